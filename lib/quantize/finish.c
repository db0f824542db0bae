// SPDX-License-Identifier: MIT
/* Takes a calibrated quantiser through analysis, the search for widths, and the verdict. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/parallel.h"
#include "inputs/input.h"
#include "quantize/gates.h"
#include "quantize/quantizer.h"
#include "quantize/search.h"
#include "quantize/study.h"
#include "runtime/model.h"

#define SHAPING_FLAGS (NPU_QUANTIZE_INT8_INPUTS | NPU_QUANTIZE_INT8_OUTPUTS | NPU_QUANTIZE_PLAIN)
#define ALL_FLAGS (SHAPING_FLAGS | NPU_QUANTIZE_ACCEPT_LOSS | NPU_QUANTIZE_ACCEPT_STRAYS)

#define MIN_SAMPLES_TO_HOLD_OUT 32
/* A pass takes as many samples as fit this work, in MACs. A value counts as so many MACs. */
#define WORK_OF_A_PASS 1e11
#define WORK_OF_A_VALUE 64
#define MIN_SAMPLES_OF_A_PASS 8
#define MAX_STUDIED_SAMPLES 64
#define MAX_ANSWER_BYTES (128U << 20)
/* The activations that stay shut may have this share of the noise that is allowed. */
#define GATED_SHARE 0.25

static int tell_progress(const struct npu_quantizer *quantizer, const char *activity, double done,
			 double total, struct npu_diag *diag)
{
	if (quantizer->progress &&
	    quantizer->progress(quantizer->progress_context, activity, done / total))
		return npu_diag_fail(diag, -ECANCELED, "quantising was cancelled");
	return 0;
}

static uint32_t affordable_samples(const struct npu_graph *graph)
{
	double work = 1;

	for (uint32_t i = 0; i < graph->operation_count; i++) {
		const struct npu_operation *op = &graph->operations[i];

		work += (double)npu_operation_macs(graph, op) +
			WORK_OF_A_VALUE * (double)npu_shape_elements(
						  &npu_operation_output(graph, op, 0)->shape);
	}
	return (uint32_t)fmin(fmax(WORK_OF_A_PASS / work, MIN_SAMPLES_OF_A_PASS),
			      NPU_MAX_KEPT_SAMPLES);
}

struct sample_list {
	const void **inputs[NPU_MAX_KEPT_SAMPLES];
	uint32_t count;
};

/* At most so many of the kept samples, evenly spread, from those for judging or from the others. */
static struct sample_list select_samples(const struct npu_quantizer *quantizer, bool for_judging,
					 uint32_t most)
{
	const struct npu_calibration *calibration = &quantizer->calibration;
	struct sample_list selection = { .count = 0 };

	for (uint32_t i = 0; i < calibration->kept_count; i++)
		if (!quantizer->holds_out || calibration->kept[i].held_out == for_judging)
			selection.inputs[selection.count++] = calibration->kept[i].inputs;
	for (uint32_t i = 0; most < selection.count && i < most; i++)
		selection.inputs[i] = selection.inputs[i * selection.count / most];
	selection.count = MIN(selection.count, most);
	return selection;
}

/* With few samples, none can be spared. Those that were held out then set the ranges after all. */
static int settle_extremes(struct npu_quantizer *quantizer, struct npu_diag *diag)
{
	const struct npu_calibration *calibration = &quantizer->calibration;
	uint32_t held = 0;
	int err = 0;

	for (uint32_t i = 0; i < calibration->kept_count; i++)
		held += calibration->kept[i].held_out;
	quantizer->holds_out = calibration->count >= MIN_SAMPLES_TO_HOLD_OUT && held &&
			       held < calibration->kept_count;
	for (uint32_t i = 0; !err && !quantizer->holds_out && i < calibration->kept_count; i++)
		if (calibration->kept[i].held_out)
			err = npu_quantizer_run(quantizer, calibration->kept[i].inputs, true, diag);
	return err;
}

static uint32_t calibrating_samples(const struct npu_quantizer *quantizer)
{
	return quantizer->calibration.count -
	       (quantizer->holds_out ? quantizer->calibration.held_out_count : 0);
}

static int check_strays(const struct npu_quantizer *quantizer, struct npu_diag *diag)
{
	const struct npu_calibration *calibration = &quantizer->calibration;
	const struct npu_graph *graph = quantizer->scheme.graph;

	for (uint32_t k = 0; k < quantizer->model->graph->input_count; k++) {
		const uint32_t index = graph->inputs[k].operand;
		const struct npu_operand *input = &graph->operands[index];
		const struct npu_tensor_facts *tensor = &quantizer->scheme.tensors[index];
		bool silent = npu_operand_is_real(input) && npu_operand_bytes(input) &&
			      input->consumers && !tensor->role &&
			      !npu_value_range_width(&tensor->extremes);
		int err = npu_calibration_check_strays(calibration, graph, k, diag);

		for (uint32_t i = 0; silent && i < calibration->count; i++)
			silent = !calibration->notes[i].extents[k].min &&
				 !calibration->notes[i].extents[k].max;
		if (silent)
			err = npu_diag_fail(
				diag, -EDOM,
				"is 0 in every sample, which tells nothing of its range");
		if (err)
			return npu_model_blame_port(quantizer->model, false, k, err, diag);
	}
	return 0;
}

/* study is NULL for a plain conversion. */
static int round_all_weights(struct npu_quantizer *quantizer, const struct npu_study *study,
			     struct npu_diag *diag)
{
	struct npu_scheme *scheme = &quantizer->scheme;
	const uint32_t count = scheme->graph->operation_count;
	int err = 0;

	npu_scheme_choose(scheme);
	for (uint32_t i = 0; !err && i < count; i++) {
		const uint32_t output = scheme->graph->operations[i].outputs[0];

		if (scheme->choices[i].conversion == NPU_CONVERT_EMBEDDING)
			err = npu_round_table(scheme, i, diag);
		if (scheme->choices[i].conversion != NPU_CONVERT_WEIGHTED)
			continue;
		err = npu_round_weights(
			scheme, i, study ? &study->moments[i] : NULL,
			study ? study->histograms[output].energy / study->samples : 0, diag);
		err = err ?: tell_progress(quantizer, "rounding the weights", i + 1, count, diag);
	}
	return err;
}

static int study_samples(struct npu_quantizer *quantizer, struct npu_diag *diag)
{
	const struct sample_list samples = select_samples(
		quantizer, false,
		MIN(affordable_samples(quantizer->scheme.graph), MAX_STUDIED_SAMPLES));
	const uint32_t noted = npu_drift_sample_count(quantizer->scheme.graph, samples.count);
	struct npu_drift *drift = &quantizer->attempt.drift;
	struct npu_study study;
	int err = npu_study_init(&study, &quantizer->scheme, noted, diag);

	*drift = (struct npu_drift){};
	for (uint32_t i = 0; !err && i < samples.count; i++) {
		err = tell_progress(quantizer, "weighing the tensors", i, samples.count, diag)
			      ?: npu_study_add(&study, samples.inputs[i], diag);
		if (!err && drift->count * samples.count < (i + 1) * noted)
			err = npu_drift_note(drift, &quantizer->scheme, &study.stepper,
					     samples.inputs[i], diag);
	}
	npu_stepper_release(&study.stepper);
	if (!err)
		npu_study_conclude(&study, calibrating_samples(quantizer));
	err = err ?: round_all_weights(quantizer, &study, diag);
	npu_study_release(&study);
	return err;
}

static int analyse(struct npu_quantizer *quantizer, struct npu_diag *diag)
{
	struct npu_scheme *scheme = &quantizer->scheme;
	struct npu_graph *graph = scheme->graph;
	const bool plain = quantizer->flags & NPU_QUANTIZE_PLAIN;
	int err = 0;

	npu_stepper_release(&quantizer->stepper);
	if (!plain)
		err = npu_scheme_equalize(scheme, diag);
	if (err)
		return err;
	if (!plain)
		npu_scheme_add_margins(scheme, calibrating_samples(quantizer));
	npu_scheme_start_ranges(scheme, !plain);
	err = plain ? round_all_weights(quantizer, NULL, diag) : study_samples(quantizer, diag);
	if (err)
		return err;
	quantizer->narrowest = npu_graph_copy(graph, scheme->choices,
					      graph->operation_count * sizeof(*scheme->choices));
	quantizer->names =
		npu_graph_alloc(graph, graph->operation_count * sizeof(*quantizer->names));
	if (!quantizer->narrowest || !quantizer->names)
		return npu_diag_no_memory(diag);
	for (uint32_t i = 0; i < graph->operation_count; i++)
		quantizer->names[i] = npu_shorten_name(
			npu_operation_output(graph, &graph->operations[i], 0)->name);
	for (uint32_t i = 0; i < graph->operation_count; i++)
		if (npu_feeds_gate(&graph->operations[i]) && quantizer->narrowest[i].conversion)
			quantizer->narrowest[i].why_wide =
				"it lets the channels at a gate be equalised";
	return 0;
}

static int judge_all_samples(struct npu_quantizer *quantizer, struct npu_diag *diag)
{
	const struct sample_list samples = select_samples(quantizer, true, NPU_MAX_KEPT_SAMPLES);
	int err = 0;

	for (uint32_t i = 0; !err && i < samples.count; i++)
		err = tell_progress(quantizer, "judging", i, samples.count, diag)
			      ?: npu_judge_compare(&quantizer->attempt.judge, samples.inputs[i],
						   NULL, diag);
	return err;
}

/* Every trial has the same samples, so the float model's answers are kept if they are small. */
struct trials {
	struct npu_quantizer *quantizer;
	struct sample_list samples;
	double *answers[NPU_MAX_KEPT_SAMPLES];
};

static int run_trial(void *context, const char *activity, struct npu_diag *diag)
{
	struct trials *trials = context;
	struct npu_judge *judge = &trials->quantizer->attempt.judge;
	const size_t bytes = judge->answer_count * sizeof(double);
	const uint32_t count = trials->samples.count;

	for (uint32_t i = 0; i < count; i++) {
		int err = tell_progress(trials->quantizer, activity, i, count, diag)
				  ?: npu_judge_compare(judge, trials->samples.inputs[i],
						       trials->answers[i], diag);

		if (err)
			return err;
		if (trials->answers[i] || bytes > MAX_ANSWER_BYTES / count)
			continue;
		trials->answers[i] = malloc(bytes + 1);
		if (!trials->answers[i])
			return npu_diag_no_memory(diag);
		memcpy(trials->answers[i], judge->answers, bytes);
	}
	return 0;
}

/* Coordinates that a product writes cannot be exact, but they can have 16 bits. */
static bool widen_coordinates(struct npu_scheme *scheme)
{
	bool found = false;

	for (uint32_t i = 0; i < scheme->graph->operation_count; i++) {
		struct npu_choice *choice = &scheme->choices[i];

		if (!npu_choice_is_integer(choice) || !npu_scheme_mixes_widths(scheme, i) ||
		    scheme->tensors[scheme->graph->operations[i].outputs[0]].role !=
			    NPU_TENSOR_COORDINATE)
			continue;
		choice->writes = NPU_WIDTH_16;
		choice->why_wide = "an index is computed from its result";
		found = true;
	}
	return found;
}

/* Builds the attempt with 8 bits wherever they are possible. */
static int try_narrowest(struct npu_quantizer *quantizer, struct npu_diag *diag)
{
	struct npu_scheme *scheme = &quantizer->scheme;
	const size_t bytes = scheme->graph->operation_count * sizeof(*scheme->choices);
	int err;

	memcpy(scheme->choices, quantizer->narrowest, bytes);
	err = npu_scheme_check_converts(scheme, diag)
		      ?: npu_attempt_build(&quantizer->attempt, diag);
	memcpy(quantizer->narrowest, scheme->choices, bytes);
	return err;
}

/* Analyses the model anew with some activations opened, if it has any that are worth it. */
static int open_gates(struct npu_quantizer *quantizer, double allowed_noise, struct npu_diag *diag)
{
	const struct sample_list samples = select_samples(quantizer, false, NPU_MAX_KEPT_SAMPLES);
	bool *chosen = calloc(quantizer->scheme.graph->operation_count, sizeof(*chosen));
	int err = 0;

	if (!chosen)
		return npu_diag_no_memory(diag);
	quantizer->has_gates =
		npu_gates_choose(&quantizer->scheme, GATED_SHARE * allowed_noise, chosen);
	if (quantizer->has_gates) {
		quantizer->stage = NPU_STAGE_SPOILT;
		err = npu_quantizer_start_again(quantizer, chosen, diag);
		for (uint32_t i = 0; !err && i < samples.count; i++)
			err = tell_progress(quantizer, "calibrating again", i, samples.count, diag)
				      ?: npu_quantizer_run(quantizer, samples.inputs[i], true,
							   diag);
		err = err ?: analyse(quantizer, diag);
		quantizer->stage = err ? NPU_STAGE_SPOILT : NPU_STAGE_ANALYSED;
		err = err ?: try_narrowest(quantizer, diag);
	}
	free(chosen);
	return err;
}

/* The layers' numbers are settled before the user's precisions are applied, since those may use
 * them. */
static int try_widths(struct trials *trials, struct npu_diag *diag)
{
	struct npu_quantizer *quantizer = trials->quantizer;
	struct npu_search search = { .attempt = &quantizer->attempt,
				     .compare = run_trial,
				     .context = trials,
				     .thrifty = !quantizer->goal_is_users };
	const bool had_gates = quantizer->has_gates;
	double shortfall = 0;
	bool changed;
	int err = try_narrowest(quantizer, diag);

	if (!had_gates)
		quantizer->plain_cycles = quantizer->attempt.cycles;
	search.plain_cycles = quantizer->plain_cycles;
	if (err || (quantizer->flags & NPU_QUANTIZE_PLAIN))
		return err ?: npu_quantizer_apply_forcings(quantizer, diag);
	err = npu_search_measure(&search, "trying 8 bits", &shortfall, diag);
	if (!err && shortfall > 1 && !had_gates)
		err = open_gates(quantizer, npu_search_allowed_noise(&search, shortfall), diag);
	if (err)
		return err;
	changed = widen_coordinates(&quantizer->scheme) || quantizer->forcings.count ||
		  quantizer->has_gates != had_gates;
	err = npu_quantizer_apply_forcings(quantizer, diag);
	if (!err && changed)
		err = npu_attempt_build(&quantizer->attempt, diag)
			      ?: npu_search_measure(&search, "trying again", &shortfall, diag);
	return err ?: npu_search_widths(&search, shortfall, diag);
}

static int choose_widths(struct npu_quantizer *quantizer, struct npu_diag *diag)
{
	struct trials trials = {
		.quantizer = quantizer,
		.samples = select_samples(quantizer, true,
					  affordable_samples(quantizer->scheme.graph)),
	};
	const int err = try_widths(&trials, diag);

	for (uint32_t i = 0; i < trials.samples.count; i++)
		free(trials.answers[i]);
	return err;
}

static int convert(struct npu_quantizer *quantizer, uint32_t flags, struct npu_diag *diag)
{
	int err = 0;

	quantizer->flags = flags;
	quantizer->scheme.int8_inputs = flags & NPU_QUANTIZE_INT8_INPUTS;
	quantizer->scheme.int8_outputs = flags & NPU_QUANTIZE_INT8_OUTPUTS;
	quantizer->attempt.tolerance = sqrt(1 - quantizer->goal * quantizer->goal);
	if (quantizer->stage == NPU_STAGE_CALIBRATING) {
		quantizer->stage = NPU_STAGE_SPOILT;
		err = settle_extremes(quantizer, diag) ?: analyse(quantizer, diag);
	}
	if (err)
		return err;
	quantizer->stage = NPU_STAGE_ANALYSED;
	quantizer->measuring = false;
	err = choose_widths(quantizer, diag);
	err = err ?: npu_attempt_build(&quantizer->attempt, diag);
	err = err ?: npu_attempt_open(&quantizer->attempt, diag);
	err = err ?: npu_attempt_add_original(&quantizer->attempt, diag);
	err = err ?: judge_all_samples(quantizer, diag);
	if (!err)
		quantizer->stage = NPU_STAGE_JUDGED;
	return err;
}

/* The copy borrows nothing from the float model. */
static int give_out(const struct npu_quantizer *quantizer, struct npu_model **model,
		    struct npu_diag *diag)
{
	struct npu_graph *copy;
	int err = npu_graph_clone(quantizer->attempt.quantized, &copy, diag);

	err = err ?: npu_model_from_graph(copy, false, model, diag);
	err = err ?: npu_model_inherit_notes(*model, quantizer->model, diag);
	if (err) {
		npu_model_destroy(*model);
		*model = NULL;
	}
	return err;
}

static int check_can_finish(const struct npu_quantizer *quantizer, uint32_t flags,
			    struct npu_diag *diag)
{
	if (flags & ~ALL_FLAGS)
		return npu_diag_fail(diag, -EINVAL, "unknown flags %#x", flags);
	if (quantizer->stage == NPU_STAGE_FINISHED)
		return npu_diag_fail(diag, -EINVAL, "the quantiser is already finished");
	if (quantizer->stage == NPU_STAGE_SPOILT)
		return npu_diag_fail(diag, -EINVAL,
				     "the quantiser was stopped halfway: make another");
	if (!quantizer->calibration.count)
		return npu_diag_fail(diag, -EINVAL, "there was no sample to calibrate with");
	if (quantizer->stage == NPU_STAGE_CALIBRATING)
		return flags & NPU_QUANTIZE_ACCEPT_STRAYS ? 0 : check_strays(quantizer, diag);
	if ((flags ^ quantizer->flags) & NPU_QUANTIZE_PLAIN)
		return npu_diag_fail(diag, -EINVAL, "the first call settled whether it is plain");
	return 0;
}

int npu_quantizer_finish(struct npu_quantizer *quantizer, uint32_t flags, struct npu_model **result,
			 struct npu_diag *diag)
{
	int err = check_can_finish(quantizer, flags, diag);

	*result = NULL;
	if (!err && (quantizer->stage < NPU_STAGE_JUDGED || quantizer->measuring ||
		     ((flags ^ quantizer->flags) & SHAPING_FLAGS)))
		err = convert(quantizer, flags, diag);
	npu_parallel_rest();
	if (!err && !(flags & NPU_QUANTIZE_ACCEPT_LOSS))
		err = npu_quantizer_judge(quantizer, diag);
	err = err ?: give_out(quantizer, result, diag);
	if (!err)
		quantizer->stage = NPU_STAGE_FINISHED;
	return err;
}
