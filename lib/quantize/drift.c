// SPDX-License-Identifier: MIT
/*
 * Rounding errors do not always average out. An edge detector gives one value wherever a picture is
 * flat, and that value is always rounded the same way. So the mean of each channel drifts from the
 * float model's, and the layer that reads it can take the drift off its bias.
 *
 * A correction changes all that follows, so the samples go through the quantised model side by
 * side, one operation at a time, and each layer is corrected just before it runs.
 */
#include "quantize/drift.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/parallel.h"
#include "graph/ops/convolution.h"
#include "graph/ops/elements.h"

/* Fewer samples cannot tell a drift from chance. */
#define MIN_SAMPLES 4
/* For the largest tensor of all the samples together, in float. */
#define MAX_BYTES (256 << 20)

static size_t input_channels(const struct npu_convolution *conv)
{
	return conv->groups * conv->group_inputs;
}

static bool can_correct(const struct npu_graph *graph, const struct npu_operation *op,
			struct npu_convolution *conv)
{
	return npu_conversion_of(graph, op) == NPU_CONVERT_WEIGHTED &&
	       !npu_operation_input(graph, op, 0)->data && npu_operation_macs(graph, op) &&
	       npu_convolution_describe(graph, op, conv) && !conv->transposed;
}

uint32_t npu_drift_sample_count(const struct npu_graph *graph, uint32_t affordable)
{
	size_t count =
		MIN(MAX(affordable / 2, MIN_SAMPLES), MIN(affordable, NPU_MAX_DRIFT_SAMPLES));

	for (uint32_t i = 0; i < graph->operand_count; i++)
		if (graph->operands[i].producer != NPU_NONE)
			count = MIN(count,
				    MAX_BYTES / (npu_operand_bytes(&graph->operands[i]) + 1));
	/* A model with a state needs its samples one after the other. */
	return count < MIN_SAMPLES || graph->state_count ? 0 : count;
}

struct averaging {
	const struct npu_stepper *stepper;
	uint32_t operand;
	size_t rows, channels;
	double *means;
};

static void average_channels(void *context, size_t first, size_t end)
{
	const struct averaging *a = context;
	double values[NPU_RUN];

	npu_for_each_run(run, end - first) {
		double sums[NPU_RUN] = { 0 };

		for (size_t row = 0; row < a->rows; row++) {
			npu_stepper_load(a->stepper, a->operand,
					 row * a->channels + first + run.offset, run.count, values);
			for (size_t c = 0; c < run.count; c++)
				sums[c] += values[c];
		}
		for (size_t c = 0; c < run.count; c++)
			a->means[first + run.offset + c] = sums[c] / (double)a->rows;
	}
}

static void find_means(const struct npu_stepper *stepper, uint32_t operand, size_t channels,
		       double *means)
{
	const size_t count = npu_shape_elements(&stepper->graph->operands[operand].shape);

	npu_parallel_for(
		channels, channels < NPU_RUN ? 0 : (double)count, average_channels,
		&(struct averaging){ stepper, operand, count / channels, channels, means });
}

int npu_drift_note(struct npu_drift *drift, struct npu_scheme *scheme,
		   const struct npu_stepper *stepper, const void *const *inputs,
		   struct npu_diag *diag)
{
	struct npu_graph *graph = scheme->graph;

	if (!drift->count)
		drift->means = npu_graph_alloc(graph, graph->operation_count * sizeof(double *));
	if (!drift->means)
		return npu_diag_no_memory(diag);
	for (uint32_t i = 0; i < graph->operation_count; i++) {
		struct npu_convolution conv;
		size_t channels;

		if (!can_correct(graph, &graph->operations[i], &conv))
			continue;
		channels = input_channels(&conv);
		if (!drift->count)
			drift->means[i] = npu_graph_alloc(graph, NPU_MAX_DRIFT_SAMPLES * channels *
									 sizeof(double));
		if (!drift->means[i])
			return npu_diag_no_memory(diag);
		find_means(stepper, graph->operations[i].inputs[0], channels,
			   drift->means[i] + drift->count * channels);
	}
	drift->samples[drift->count++] = inputs;
	return 0;
}

struct corrector {
	const struct npu_drift *drift;
	struct npu_graph *quantized, *probe;
	struct npu_stepper steppers[NPU_MAX_DRIFT_SAMPLES];
	struct npu_diag *diag;
};

/* Leaves each channel's drift in the first row of errors, less the part that may be chance. */
static void find_drifts(const struct corrector *c, uint32_t operand, const double *exact,
			size_t channels, double *errors)
{
	const uint32_t samples = c->drift->count;

	for (uint32_t k = 0; k < samples; k++)
		find_means(&c->steppers[k], operand, channels, errors + k * channels);
	for (size_t channel = 0; channel < channels; channel++) {
		double mean = 0, squares = 0, chance;

		for (size_t i = channel; i < samples * channels; i += channels) {
			mean += (errors[i] - exact[i]) / samples;
			squares += (errors[i] - exact[i]) * (errors[i] - exact[i]) / samples;
		}
		chance = (squares - mean * mean) / (samples - 1);
		errors[channel] = mean * mean > chance && mean != 0 ? mean - chance / mean : 0;
	}
}

/* The share of the outputs for which a tap reads the input, and not the padding. */
static double coverage(const struct npu_convolution *conv, size_t tap)
{
	double share = 1;

	for (int axis = NPU_SPATIAL_AXES; axis--; tap /= conv->window[axis].size) {
		const struct npu_window *window = &conv->window[axis];
		int64_t place = (int64_t)(tap % window->size) * window->dilation - window->before;
		int32_t inside = 0;

		for (int32_t i = 0; i < conv->output[axis]; i++, place += window->stride)
			inside += place >= 0 && place < conv->input[axis];
		share *= (double)inside / conv->output[axis];
	}
	return share;
}

/* Adds what the drifts do to each output, in steps of its weights. */
static void weigh_drifts(const struct npu_convolution *conv, const int8_t *weights,
			 const double *drifts, double *shifts)
{
	for (size_t tap = 0; tap < conv->taps; tap++) {
		const double share = coverage(conv, tap);

		for (size_t o = 0; o < conv->groups * conv->group_outputs; o++) {
			const int8_t *row =
				weights + o * conv->output_stride + tap * conv->tap_stride;
			const double *own = drifts + o / conv->group_outputs * conv->group_inputs;
			double sum = 0;

			for (size_t i = 0; i < conv->group_inputs; i++)
				sum += row[i * conv->input_stride] * own[i];
			shifts[o] += share * sum;
		}
	}
}

/* op is the probe's, and source is the one that it was prepared from. */
static int correct_layer(struct corrector *c, const struct npu_operation *op,
			 const struct npu_operation *source, const double *exact)
{
	struct npu_operand *bias = &c->probe->operands[op->inputs[2]];
	const double step = npu_operation_input(c->probe, op, 0)->quant.scale;
	const size_t outputs = npu_shape_elements(&bias->shape);
	void *corrected = npu_graph_alloc(c->quantized, npu_operand_bytes(bias));
	struct npu_convolution conv;
	double *shifts;

	npu_convolution_describe(c->probe, op, &conv);
	shifts = calloc(outputs + c->drift->count * input_channels(&conv), sizeof(*shifts));
	if (!shifts || !corrected) {
		free(shifts);
		return npu_diag_no_memory(c->diag);
	}
	find_drifts(c, op->inputs[0], exact, input_channels(&conv), shifts + outputs);
	weigh_drifts(&conv, npu_operation_input(c->probe, op, 1)->data, shifts + outputs, shifts);
	for (size_t o = 0; o < outputs; o++)
		npu_element_store(bias->type, corrected, o,
				  npu_element_load(bias->type, bias->data, o) -
					  round(shifts[o] / step));
	bias->data = c->quantized->operands[source->inputs[2]].data = corrected;
	free(shifts);
	return 0;
}

/* A kernel takes in the bias when it is made, so each is made only when its turn has come. */
static int run_all_samples(struct corrector *c, uint32_t operation, bool *wanted)
{
	struct npu_cpu *cpu;
	void *scratch;
	int err;

	wanted[operation] = true;
	err = npu_cpu_create(c->probe, wanted, &cpu, c->diag);
	wanted[operation] = false;
	if (err)
		return err;
	scratch = malloc(npu_cpu_scratch_bytes(cpu) + 1);
	err = scratch ? 0 : npu_diag_no_memory(c->diag);
	for (uint32_t k = 0; !err && k < c->drift->count; k++)
		err = npu_cpu_run_operation(cpu, operation, c->steppers[k].buffers, scratch, NULL,
					    c->diag);
	free(scratch);
	npu_cpu_destroy(cpu);
	return err;
}

int npu_drift_correct(const struct npu_drift *drift, const struct npu_scheme *scheme,
		      struct npu_graph *quantized, const uint32_t *results, struct npu_graph *probe,
		      struct npu_diag *diag)
{
	struct corrector c = {
		.drift = drift, .quantized = quantized, .probe = probe, .diag = diag
	};
	bool *wanted = calloc(probe->operation_count + 1, sizeof(*wanted));
	int err = wanted ? 0 : npu_diag_no_memory(diag);
	uint32_t next = 0;

	for (uint32_t k = 0; !err && k < drift->count; k++) {
		err = npu_stepper_place(&c.steppers[k], probe, false, diag);
		if (!err)
			npu_stepper_start(&c.steppers[k], scheme->graph, drift->samples[k], false);
	}
	for (uint32_t i = 0; !err && drift->count && i < scheme->graph->operation_count; i++) {
		const struct npu_operation *source;
		uint32_t place;

		if (!drift->means[i] || !scheme->choices[i].conversion)
			continue;
		source = &quantized->operations[results[i]];
		place = probe->realized_by[results[i]];
		if (place == NPU_NONE || place < next ||
		    probe->operations[place].type != source->type)
			continue;
		while (!err && next < place)
			err = run_all_samples(&c, next++, wanted);
		err = err ?: correct_layer(&c, &probe->operations[place], source, drift->means[i]);
	}
	for (uint32_t k = 0; k < drift->count; k++)
		npu_stepper_release(&c.steppers[k]);
	free(wanted);
	return err;
}
