// SPDX-License-Identifier: MIT
/*
 * Exporters spell a norm in many ways, so it is recognised by what it computes. Near a square root,
 * each tensor is tried as the input. The operations that depend on it alone are run on a probe x
 * and on -x, which gives the gain and offset that any of their results would have as a norm. A
 * third probe, whose rows differ in mean and size, then shows whether it is one. Only a quiet row
 * shows where the epsilon stands, so an input of one row gets that as a fourth probe.
 */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "base/allocations.h"
#include "graph/definition.h"
#include "quantize/alone.h"
#include "quantize/rewrite.h"
#include "quantize/scheme.h"

#define MAX_STEPS 40
#define MAX_CANDIDATES 24
#define TOLERANCE 2e-3

enum {
	FORWARD,
	REVERSED,
	VARIED,
	QUIET,
	PROBES
};

struct suspect {
	struct npu_editor *editor;
	struct npu_allocation *allocations;
	uint32_t input;
	size_t length, elements; /* of a row, and of the input */
	float epsilon;

	uint32_t steps[MAX_STEPS], step_count; /* each after those that it reads */
	float *values[PROBES][MAX_STEPS + 1];  /* the input's, and then each step's */
	float *gains, *offsets;
};

static bool can_be_part(const struct npu_graph *graph, const struct npu_operation *op)
{
	if (!op || op->output_count != 1 || op->input_count > 2 || op->attr.activation ||
	    !npu_operand_is_real(npu_operation_output(graph, op, 0)))
		return false;
	switch (op->type) {
	case NPU_OP_ADD:
	case NPU_OP_SUB:
	case NPU_OP_MUL:
	case NPU_OP_DIV:
	case NPU_OP_NEG:
	case NPU_OP_POW:
	case NPU_OP_SQRT:
	case NPU_OP_RSQRT:
	case NPU_OP_SQUARE:
	case NPU_OP_SQUARED_DIFFERENCE:
	case NPU_OP_MEAN:
	case NPU_OP_SUM:
	case NPU_OP_RESHAPE:
	case NPU_OP_BROADCAST_TO:
	case NPU_OP_TILE:
		return true;
	default:
		return false;
	}
}

static bool takes_root(const struct npu_graph *graph, const struct npu_operation *op)
{
	float exponent;

	return op->type == NPU_OP_SQRT || op->type == NPU_OP_RSQRT ||
	       (op->type == NPU_OP_POW && npu_scalar_input(graph, op, 1, &exponent) &&
		fabsf(exponent) == 0.5F);
}

/* The number that op adds to a tensor, or 0. */
static float added_number(const struct npu_graph *graph, const struct npu_operation *op)
{
	float number = 0;

	if (op && op->type == NPU_OP_ADD && !npu_scalar_input(graph, op, 1, &number))
		npu_scalar_input(graph, op, 0, &number);
	return number;
}

/* An epsilon that is added after the root has its square stand in, or a row of zeros gives NaN. */
static float find_epsilon(const struct npu_editor *editor, const struct npu_operation *root)
{
	const struct npu_operation *before = npu_editor_producer(editor, root->inputs[0]);
	const struct npu_operation *after = npu_editor_sole_user(editor, root->outputs[0]);
	float inside, outside;

	while (before && before->type == NPU_OP_RESHAPE)
		before = npu_editor_producer(editor, before->inputs[0]);
	while (after && after->type == NPU_OP_RESHAPE)
		after = npu_editor_sole_user(editor, after->outputs[0]);
	inside = added_number(editor->graph, before);
	outside = added_number(editor->graph, after);
	return inside == 0 && outside > 0 ? fmaxf(outside * outside, FLT_MIN) : inside;
}

/* The place of an operand among the values, or -1. */
static int place_of(const struct suspect *suspect, uint32_t operand)
{
	for (uint32_t step = 0; step < suspect->step_count; step++)
		if (suspect->editor->graph->operations[suspect->steps[step]].outputs[0] == operand)
			return (int)step + 1;
	return operand == suspect->input ? 0 : -1;
}

static uint32_t operand_at(const struct suspect *suspect, uint32_t place)
{
	return place ? suspect->editor->graph->operations[suspect->steps[place - 1]].outputs[0]
		     : suspect->input;
}

static void gather_steps(struct suspect *suspect)
{
	const struct npu_graph *graph = suspect->editor->graph;

	for (uint32_t place = 0; place <= suspect->step_count; place++) {
		npu_for_each_use(use, suspect->editor, operand_at(suspect, place)) {
			const struct npu_operation *op = &graph->operations[use->operation];
			bool joins =
				suspect->step_count < MAX_STEPS && can_be_part(graph, op) &&
				place_of(suspect, op->outputs[0]) < 0 &&
				npu_shape_elements(&npu_operation_output(graph, op, 0)->shape) <=
					suspect->elements;

			for (uint32_t slot = 0; joins && slot < op->input_count; slot++)
				joins = npu_operation_input(graph, op, slot)->data ||
					place_of(suspect, op->inputs[slot]) >= 0;
			if (joins)
				suspect->steps[suspect->step_count++] = use->operation;
		}
	}
}

static float *new_floats(struct suspect *suspect, size_t count)
{
	float *values = npu_allocations_add(&suspect->allocations, count, sizeof(float));

	if (!values)
		suspect->editor->error = npu_diag_no_memory(suspect->editor->diag);
	return values;
}

static int probe_count(const struct suspect *suspect)
{
	return suspect->elements == suspect->length ? PROBES : QUIET;
}

/* The first two probes keep every value well away from its row's mean, and from zero. */
static void fill_probe(const struct suspect *suspect, int probe, float *values)
{
	unsigned short state[3] = { 0 };

	for (size_t i = 0; i < suspect->elements; i++) {
		const size_t row = i / suspect->length + (probe == QUIET);
		const size_t column = i % suspect->length;
		const double noise = erand48(state);

		if (probe < VARIED)
			values[i] = (float)((column % 2 == (size_t)probe ? 1 : -1) * (2 + noise));
		else
			values[i] = (float)((noise - 0.3 + 0.1 * (double)(row % 5)) *
					    (row % 3 == 1 ? 0.02 : 1 + (double)(row % 7)));
	}
}

static bool run_probe(struct suspect *suspect, int probe)
{
	struct npu_editor *editor = suspect->editor;
	float **values = suspect->values[probe];

	values[0] = new_floats(suspect, suspect->elements);
	if (values[0])
		fill_probe(suspect, probe, values[0]);
	for (uint32_t step = 0; !editor->error && step < suspect->step_count; step++) {
		const struct npu_operation *op = &editor->graph->operations[suspect->steps[step]];
		struct npu_operand operands[3];

		for (uint32_t slot = 0; slot < op->input_count; slot++) {
			operands[slot] = *npu_operation_input(editor->graph, op, slot);
			if (!operands[slot].data)
				operands[slot].data = values[place_of(suspect, op->inputs[slot])];
		}
		operands[op->input_count] = *npu_operation_output(editor->graph, op, 0);
		operands[op->input_count].data = values[step + 1] =
			new_floats(suspect, npu_shape_elements(&operands[op->input_count].shape));
		editor->error = editor->error ?: npu_run_alone(op, operands, editor->diag);
	}
	return !editor->error;
}

struct row_measure {
	double mean, factor;
};

static struct row_measure measure_row(const struct suspect *suspect, const float *row, bool centres)
{
	const double length = (double)suspect->length;
	double mean = 0, variance = 0;

	for (size_t c = 0; centres && c < suspect->length; c++)
		mean += row[c] / length;
	for (size_t c = 0; c < suspect->length; c++)
		variance += (row[c] - mean) * (row[c] - mean) / length;
	return (struct row_measure){ mean, 1 / sqrt(variance + suspect->epsilon) };
}

/* Whether a probe gave what a norm with the suspect's gains and offsets gives. */
static bool matches(const struct suspect *suspect, int probe, uint32_t place, bool centres,
		    double largest_gain)
{
	const float *input = suspect->values[probe][0], *results = suspect->values[probe][place];

	for (size_t first = 0; first < suspect->elements; first += suspect->length) {
		const struct row_measure row = measure_row(suspect, input + first, centres);

		for (size_t c = 0; c < suspect->length; c++) {
			const double expected =
				(input[first + c] - row.mean) * row.factor * suspect->gains[c] +
				suspect->offsets[c];

			if (!(fabs(results[first + c] - expected) <
			      TOLERANCE * (fabsf(suspect->gains[c]) + largest_gain / 64)))
				return false;
		}
	}
	return true;
}

static bool is_norm(struct suspect *suspect, uint32_t place, bool centres)
{
	const float *input = suspect->values[FORWARD][0];
	const struct row_measure row = measure_row(suspect, input, centres);
	double largest = 0;

	for (size_t c = 0; c < suspect->length; c++) {
		const double forward = suspect->values[FORWARD][place][c];
		const double reversed = suspect->values[REVERSED][place][c];

		suspect->offsets[c] = (float)((forward + reversed) / 2);
		suspect->gains[c] =
			(float)((forward - reversed) / 2 / (input[c] - row.mean) / row.factor);
		largest = fmax(largest, fabsf(suspect->gains[c]));
	}
	for (int probe = VARIED; probe < probe_count(suspect); probe++)
		if (!matches(suspect, probe, place, centres, largest))
			return false;
	return true;
}

static uint32_t add_row(struct suspect *suspect, const float *values)
{
	struct npu_editor *editor = suspect->editor;
	const struct npu_operand row = npu_float_tensor(
		NPU_SHAPE(suspect->length),
		npu_graph_copy(editor->graph, values, suspect->length * sizeof(float)));

	if (!row.data)
		editor->error = npu_diag_no_memory(editor->diag);
	return npu_editor_add_operand(editor, &row);
}

/* The last step becomes a RESHAPE of the norm's result, which is dropped later if it is idle. */
static void replace(struct suspect *suspect, uint32_t place, bool centres)
{
	struct npu_editor *editor = suspect->editor;
	const uint32_t last = suspect->steps[place - 1];
	uint32_t output = operand_at(suspect, place), inputs[3] = { suspect->input };
	uint32_t result =
		npu_editor_add_like(editor, output, editor->graph->operands[suspect->input].shape);
	struct npu_operation op = { .type = centres ? NPU_OP_LAYER_NORM : NPU_OP_RMS_NORM,
				    .input_count = 3,
				    .inputs = inputs,
				    .output_count = 1,
				    .outputs = &result,
				    .origin = editor->graph->operations[last].origin };

	inputs[1] = add_row(suspect, suspect->gains);
	inputs[2] = add_row(suspect, suspect->offsets);
	npu_attributes_init(&op.attr);
	op.attr.axis = editor->graph->operands[suspect->input].shape.rank - 1;
	op.attr.epsilon = suspect->epsilon;
	npu_editor_insert(editor, &op);

	op.type = NPU_OP_RESHAPE;
	op.input_count = 1;
	op.inputs = &result;
	op.outputs = &output;
	op.attr.shape = editor->graph->operands[output].shape;
	npu_editor_replace(editor, &editor->graph->operations[last], &op);
}

/* Whether anything but a step reads what lies at this place, perhaps after a RESHAPE. */
static bool is_read_outside(const struct suspect *suspect, uint32_t place)
{
	const struct npu_graph *graph = suspect->editor->graph;

	npu_for_each_use(use, suspect->editor, operand_at(suspect, place)) {
		const struct npu_operation *op = &graph->operations[use->operation];

		if (op->type == NPU_OP_RESHAPE || place_of(suspect, op->outputs[0]) < 0)
			return true;
	}
	return graph->operands[operand_at(suspect, place)].is_output;
}

static bool try_input(struct suspect *suspect, uint32_t root)
{
	const struct npu_graph *graph = suspect->editor->graph;
	bool found = false;
	int first;

	gather_steps(suspect);
	first = place_of(suspect, root);
	if (first < 0)
		return false;
	suspect->gains = new_floats(suspect, suspect->length);
	suspect->offsets = new_floats(suspect, suspect->length);
	for (int probe = 0; probe < probe_count(suspect); probe++)
		if (!run_probe(suspect, probe))
			return false;
	/* The last norm is the whole one. An earlier stage of it may have readers of its own. */
	for (int place = (int)suspect->step_count; !suspect->editor->error && place > first;
	     place--) {
		const struct npu_operation *op = &graph->operations[suspect->steps[place - 1]];

		if (op->type == NPU_OP_RESHAPE || (found && !is_read_outside(suspect, place)) ||
		    npu_shape_elements(&npu_operation_output(graph, op, 0)->shape) !=
			    suspect->elements)
			continue;
		for (int centres = 0; centres < 2; centres++) {
			if (!is_norm(suspect, place, centres))
				continue;
			replace(suspect, place, centres);
			found = true;
			break;
		}
	}
	return found;
}

/* The tensors that the root comes from, the nearest first. */
static uint32_t find_candidates(const struct npu_editor *editor, const struct npu_operation *root,
				uint32_t *candidates)
{
	uint32_t count = 1;

	candidates[0] = root->inputs[0];
	for (uint32_t next = 0; next < count; next++) {
		const struct npu_operation *op = npu_editor_producer(editor, candidates[next]);

		for (uint32_t slot = 0; can_be_part(editor->graph, op) && slot < op->input_count;
		     slot++) {
			bool known = npu_operation_input(editor->graph, op, slot)->data;

			for (uint32_t i = 0; i < count; i++)
				known |= candidates[i] == op->inputs[slot];
			if (!known && count < MAX_CANDIDATES)
				candidates[count++] = op->inputs[slot];
		}
	}
	return count;
}

void npu_recognize_norm(struct npu_editor *editor, struct npu_operation *op)
{
	uint32_t candidates[MAX_CANDIDATES], root;
	size_t rows;
	float epsilon;
	bool found = false;

	if (!can_be_part(editor->graph, op) || !takes_root(editor->graph, op))
		return;
	root = op->outputs[0];
	rows = npu_shape_elements(&editor->graph->operands[root].shape);
	epsilon = find_epsilon(editor, op);
	/* The farthest comes first, or a layer norm would be taken for an RMS norm after a SUB. */
	for (uint32_t i = find_candidates(editor, op, candidates);
	     !found && !editor->error && i--;) {
		const struct npu_operand *input = &editor->graph->operands[candidates[i]];
		struct suspect suspect = { .editor = editor,
					   .input = candidates[i],
					   .length = npu_channel_count(input),
					   .elements = npu_shape_elements(&input->shape),
					   .epsilon = epsilon };

		found = npu_operand_is_real(input) && suspect.length > 1 && rows && epsilon >= 0 &&
			suspect.elements == rows * suspect.length && try_input(&suspect, root);
		npu_allocations_free_since(&suspect.allocations, NULL);
	}
}
