// SPDX-License-Identifier: MIT
#include "quantize/judge.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "graph/definition.h"
#include "graph/ops/elements.h"
#include "quantize/pieces.h"

/* An output's error that is this many times the largest jump is not explained by it. */
#define MAX_MAGNIFICATION 20
/* Of a sorting operation, such as a detector's boxes and scores. */
#define MAX_WITNESSES_PER_OUTPUT 2

static bool holds_numbers(const struct npu_operand *operand)
{
	return npu_dtype_is_float(operand->type) || npu_operand_is_quantized(operand);
}

/* Goes back through the operations that only rearrange a tensor or change its type. */
static uint32_t source_of(const struct npu_graph *graph, uint32_t index, bool *numbers)
{
	for (;;) {
		const struct npu_operand *operand = &graph->operands[index];
		const struct npu_operation *op;
		struct npu_view view;

		*numbers |= holds_numbers(operand);
		if (operand->producer == NPU_NONE)
			return index;
		op = &graph->operations[operand->producer];
		if (op->type != NPU_OP_CAST && !npu_operation_view(graph, op, &view))
			return index;
		index = op->inputs[0];
	}
}

static int add_witness(struct npu_judge *judge, uint32_t output, uint32_t layer, uint32_t slot,
		       uint32_t index, struct npu_diag *diag)
{
	struct npu_witness *witness = &judge->witnesses[judge->witness_count++];
	const struct npu_graph *graph = judge->scheme->graph;
	bool numbers = false;
	const struct npu_value_range *range =
		&judge->scheme->tensors[source_of(graph, index, &numbers)].range;

	*witness = (struct npu_witness){ .output = output, .layer = layer, .slot = slot };
	return npu_score_init(&witness->score, &graph->operands[index].shape, !numbers,
			      range->fixed ? npu_value_range_encoding(range).scale : 0, diag);
}

static bool sorts(const struct npu_operation *op)
{
	return npu_op_definition(op->type)->sorts;
}

/* Near ties change the order of sorted results in any model, so their sources stand in. */
static int add_witnesses(struct npu_judge *judge, uint32_t output, struct npu_diag *diag)
{
	const struct npu_graph *graph = judge->scheme->graph;
	const uint32_t index = graph->outputs[output].operand, before = judge->witness_count;
	bool numbers = false;
	const uint32_t layer = graph->operands[source_of(graph, index, &numbers)].producer;
	int err = 0;

	if (layer != NPU_NONE && sorts(&graph->operations[layer])) {
		const struct npu_operation *op = &graph->operations[layer];

		for (uint32_t slot = 0; !err && slot < MAX_WITNESSES_PER_OUTPUT; slot++) {
			const struct npu_operand *input = npu_operation_input(graph, op, slot);

			if (input && !input->data)
				err = add_witness(judge, output, layer, slot, op->inputs[slot],
						  diag);
		}
	}
	return judge->witness_count > before ? err
					     : add_witness(judge, output, NPU_NONE, 0, index, diag);
}

static struct npu_judge without_figures(const struct npu_judge *judge)
{
	return (struct npu_judge){
		.scheme = judge->scheme,
		.exact = judge->exact,
		.rough = judge->rough,
		.original = judge->original,
		.results = judge->results,
		.tolerance = judge->tolerance,
	};
}

void npu_judge_release(struct npu_judge *judge)
{
	for (uint32_t i = 0; i < judge->witness_count; i++)
		npu_score_release(&judge->witnesses[i].score);
	free(judge->witnesses);
	free(judge->layers);
	free(judge->answers);
	free(judge->rough_values);
	*judge = without_figures(judge);
}

static int allocate(struct npu_judge *judge, struct npu_diag *diag)
{
	const struct npu_graph *graph = judge->scheme->graph;
	const uint32_t outputs = graph->output_count - graph->state_count;
	size_t largest = 1;

	judge->layers = calloc(graph->operation_count + 1, sizeof(*judge->layers));
	judge->witnesses =
		calloc(outputs + 1, MAX_WITNESSES_PER_OUTPUT * sizeof(*judge->witnesses));
	if (!judge->layers || !judge->witnesses)
		return npu_diag_no_memory(diag);
	for (uint32_t k = 0; k < outputs; k++) {
		int err = add_witnesses(judge, k, diag);

		if (err)
			return err;
	}
	for (uint32_t i = 0; i < judge->witness_count; i++) {
		judge->witnesses[i].first_answer = judge->answer_count;
		judge->answer_count += judge->witnesses[i].score.elements;
		largest = MAX(largest, judge->witnesses[i].score.elements);
	}
	judge->answers = calloc(judge->answer_count + 1, sizeof(double));
	judge->rough_values = calloc(largest, sizeof(double));
	return judge->answers && judge->rough_values ? 0 : npu_diag_no_memory(diag);
}

int npu_judge_reset(struct npu_judge *judge, struct npu_diag *diag)
{
	struct npu_judge fresh = without_figures(judge);
	int err = allocate(&fresh, diag);

	npu_judge_release(err ? &fresh : judge);
	if (!err)
		*judge = fresh;
	return err;
}

struct comparison {
	const float *exact;
	const struct npu_stepper *stepper;
	uint32_t rough;
	struct npu_layer_sums sums[NPU_MAX_PIECES];
};

static void compare_piece(void *context, size_t piece, size_t first, size_t end)
{
	struct comparison *comparison = context;
	struct npu_layer_sums sums = { 0 };
	float differences[NPU_RUN];
	double actual[NPU_RUN];

	npu_for_each_run(run, end - first) {
		const float *expected = comparison->exact + first + run.offset;

		npu_stepper_load(comparison->stepper, comparison->rough, first + run.offset,
				 run.count, actual);
		for (size_t i = 0; i < run.count; i++)
			differences[i] = (float)(actual[i] - expected[i]);
		sums.squares += npu_sum_of_products(expected, expected, run.count);
		sums.noise += npu_sum_of_products(differences, differences, run.count);
	}
	comparison->sums[piece] = sums;
}

static void compare_layer(struct npu_judge *judge, uint32_t layer, uint32_t exact, uint32_t rough)
{
	const struct npu_operand *operand = &judge->exact->graph->operands[exact];
	struct comparison comparison = { .exact = judge->exact->buffers[exact],
					 .stepper = judge->rough,
					 .rough = rough };

	if (!npu_operand_is_real(operand) ||
	    !npu_shape_equal(&operand->shape, &judge->rough->graph->operands[rough].shape))
		return;
	npu_for_each_piece(npu_shape_elements(&operand->shape), compare_piece, &comparison);
	for (int piece = 0; piece < NPU_MAX_PIECES; piece++) {
		judge->layers[layer].squares += comparison.sums[piece].squares;
		judge->layers[layer].noise += comparison.sums[piece].noise;
	}
}

static int hear(struct npu_judge *judge, struct npu_witness *witness,
		const struct npu_stepper *source, uint32_t exact, uint32_t rough,
		struct npu_diag *diag)
{
	const size_t first = witness->first_answer, count = witness->score.elements;

	if (!judge->known)
		npu_stepper_load(source, exact, 0, count, judge->answers + first);
	npu_stepper_load(judge->rough, rough, 0, count, judge->rough_values);
	return npu_score_add(&witness->score, (judge->known ?: judge->answers) + first,
			     judge->rough_values, diag);
}

static int run_layer(struct npu_judge *judge, uint32_t layer, struct npu_diag *diag)
{
	const struct npu_operation *exact = &judge->exact->graph->operations[layer], *rough;
	uint32_t result = judge->results[layer];
	int err = judge->known ? 0 : npu_stepper_step(judge->exact, diag);

	if (result != NPU_NONE)
		result = judge->rough->graph->realized_by[result];
	if (err || result == NPU_NONE || result < judge->rough->next)
		return err;
	err = npu_stepper_run_until(judge->rough, result + 1, diag);
	if (err)
		return err;
	rough = &judge->rough->graph->operations[result];
	if (!judge->known)
		compare_layer(judge, layer, exact->outputs[0], rough->outputs[0]);
	for (uint32_t i = 0; !err && sorts(exact) && i < judge->witness_count; i++) {
		struct npu_witness *witness = &judge->witnesses[i];

		if (witness->layer == layer)
			err = hear(judge, witness, judge->exact, exact->inputs[witness->slot],
				   rough->inputs[witness->slot], diag);
	}
	return err;
}

/* The two models run in step, since each overwrites a tensor once it has been read. */
int npu_judge_compare(struct npu_judge *judge, const void *const *inputs, const double *known,
		      struct npu_diag *diag)
{
	const struct npu_graph *exact = judge->exact->graph, *rough = judge->rough->graph;
	struct npu_stepper *source = judge->original ?: judge->exact;
	int err = 0;

	judge->known = known;
	npu_stepper_start(judge->exact, exact, inputs, judge->running);
	npu_stepper_start(judge->rough, exact, inputs, judge->running);
	for (uint32_t layer = 0; !err && layer < exact->operation_count; layer++)
		err = run_layer(judge, layer, diag);
	err = err ?: npu_stepper_run_until(judge->rough, rough->operation_count, diag);
	if (!err && judge->original) {
		npu_stepper_start(source, exact, inputs, judge->running);
		err = npu_stepper_run_until(source, source->graph->operation_count, diag);
	}
	for (uint32_t i = 0; !err && i < judge->witness_count; i++) {
		struct npu_witness *witness = &judge->witnesses[i];

		if (witness->layer == NPU_NONE)
			err = hear(judge, witness, source,
				   source->graph->outputs[witness->output].operand,
				   rough->outputs[witness->output].operand, diag);
	}
	judge->running = !err;
	return err;
}

double npu_judge_layer_error(const struct npu_judge *judge, uint32_t layer)
{
	const struct npu_layer_sums *sums = &judge->layers[layer];

	return sums->squares > 0 ? sqrt(sums->noise / sums->squares) : NAN;
}

struct layer_blame {
	double error, jump;
	bool feeds_output;
};

static uint32_t feeder(const struct npu_graph *graph, uint32_t layer, uint32_t slot)
{
	const struct npu_operand *input =
		npu_operation_input(graph, &graph->operations[layer], slot);

	return input ? input->producer : NPU_NONE;
}

/* A layer's jump is what its error has above the worst of its inputs'. Returns the largest. */
static double find_jumps(const struct npu_judge *judge, uint32_t last, struct layer_blame *blames)
{
	const struct npu_graph *graph = judge->scheme->graph;
	double largest = 0;

	blames[last].feeds_output = true;
	for (uint32_t layer = last + 1; layer-- > 0;) {
		for (uint32_t slot = 0; slot < graph->operations[layer].input_count; slot++) {
			if (feeder(graph, layer, slot) != NPU_NONE)
				blames[feeder(graph, layer, slot)].feeds_output |=
					blames[layer].feeds_output;
		}
	}
	for (uint32_t layer = 0; layer <= last; layer++) {
		double error = npu_judge_layer_error(judge, layer), before = 0;

		for (uint32_t slot = 0; slot < graph->operations[layer].input_count; slot++) {
			if (feeder(graph, layer, slot) != NPU_NONE)
				before = fmax(before, blames[feeder(graph, layer, slot)].error);
		}
		blames[layer].error = isnan(error) ? before : fmin(error, 1);
		blames[layer].jump = blames[layer].feeds_output ? blames[layer].error - before : 0;
		largest = fmax(largest, blames[layer].jump);
	}
	return largest;
}

/*
 * Later layers magnify an error, so the first jump that is a third of the largest is taken for the
 * cause. If no layer's error comes near the output's, as when an offset hides the loss, it
 * lies in the last layer that was rounded, or else in the rounding of the output itself.
 */
static int blame_layer(const struct npu_judge *judge, uint32_t output,
		       struct npu_quantized_output *verdict, struct npu_diag *diag)
{
	const struct npu_graph *graph = judge->scheme->graph;
	const uint32_t last = graph->operands[graph->outputs[output].operand].producer;
	struct layer_blame *blames = calloc(last + 1, sizeof(*blames));
	uint32_t layer = 0;
	double largest;

	if (!blames)
		return npu_diag_no_memory(diag);
	largest = find_jumps(judge, last, blames);
	if (verdict->kind == NPU_OUTPUT_VALUES &&
	    largest < fmax(verdict->error, verdict->lost_variation) / MAX_MAGNIFICATION) {
		layer = last;
		for (uint32_t i = 0; i <= last; i++)
			if (blames[i].feeds_output && npu_scheme_rounds(judge->scheme, i))
				layer = i;
	} else {
		while (!blames[layer].feeds_output || blames[layer].jump < largest / 3)
			layer++;
	}
	verdict->jump_layer = (int32_t)layer;
	free(blames);
	return 0;
}

static bool is_worse(const struct npu_quantized_output *a, const struct npu_quantized_output *b)
{
	return !a->why_ruined != !b->why_ruined ? !!a->why_ruined : a->error >= b->error;
}

int npu_judge_output(const struct npu_judge *judge, uint32_t output,
		     struct npu_quantized_output *verdict, struct npu_diag *diag)
{
	*verdict = (struct npu_quantized_output){};
	for (uint32_t i = 0; i < judge->witness_count; i++) {
		struct npu_quantized_output heard;
		int err;

		if (judge->witnesses[i].output != output)
			continue;
		err = npu_score_conclude(&judge->witnesses[i].score, judge->tolerance, &heard,
					 diag);
		if (err)
			return err;
		if (is_worse(&heard, verdict))
			*verdict = heard;
	}
	verdict->name = judge->scheme->graph->outputs[output].name;
	verdict->jump_layer = -1;
	return verdict->why_ruined ? blame_layer(judge, output, verdict, diag) : 0;
}
