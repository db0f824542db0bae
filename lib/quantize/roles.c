// SPDX-License-Identifier: MIT
/* Finds the tensors that are no ordinary signals, and gives them the ranges that they need. */
#include <math.h>
#include <stdlib.h>

#include "graph/definition.h"
#include "quantize/functions.h"
#include "quantize/scheme.h"

/* All the scores that are this far below a row's peak together get a share of 0.01 %. */
#define NEGLIGIBLE_SCORE 9.2F
#define PROBES 1024
/* A function is flat where it moves by less than this share of its range, or half a step. */
#define FLAT_SHARE (0.5F / 255)

static bool looks_up(const struct npu_operation *op)
{
	return op->type == NPU_OP_GATHER || op->type == NPU_OP_EMBEDDING_LOOKUP ||
	       op->type == NPU_OP_GATHER_ND;
}

static bool passes_values_on(const struct npu_operation *op)
{
	const struct npu_op_definition *definition = npu_op_definition(op->type);

	return definition->elementwise || definition->view || op->type == NPU_OP_CONCATENATION;
}

static void give_role(struct npu_scheme *scheme, uint32_t index, enum npu_purpose role)
{
	if (index != NPU_NONE && !scheme->tensors[index].role)
		scheme->tensors[index].role = role;
}

/* Roles spread from an operation's output to its inputs, so the graph is walked backwards. */
static void inherit_roles(struct npu_scheme *scheme, const struct npu_operation *op)
{
	const enum npu_purpose role = scheme->tensors[op->outputs[0]].role;

	if (looks_up(op))
		give_role(scheme, op->inputs[1], NPU_TENSOR_COORDINATE);
	for (uint32_t slot = 0; slot < op->input_count; slot++) {
		const struct npu_operand *input = npu_operation_input(scheme->graph, op, slot);

		if (!input || input->data || input->type == NPU_DTYPE_BOOL)
			continue;
		if (role == NPU_TENSOR_MASK || role == NPU_TENSOR_MASK_SOURCE)
			give_role(scheme, op->inputs[slot], NPU_TENSOR_MASK_SOURCE);
		if (role == NPU_TENSOR_COORDINATE && passes_values_on(op))
			give_role(scheme, op->inputs[slot], role);
	}
}

struct lineage {
	bool follows_product, precedes_product;
};

static void mark_attention(struct npu_scheme *scheme, const struct lineage *lineages,
			   uint32_t scores)
{
	const struct npu_graph *graph = scheme->graph;
	const uint32_t producer = graph->operands[scores].producer;
	const struct npu_operation *op = producer == NPU_NONE ? NULL : &graph->operations[producer];

	if (!op || graph->operands[scores].consumers > 1 || graph->operands[scores].is_output)
		return;
	scheme->tensors[scores].role = NPU_TENSOR_SCORES;
	if (op->type == NPU_OP_RESHAPE) {
		mark_attention(scheme, lineages, op->inputs[0]);
		scheme->tensors[scores].role = scheme->tensors[op->inputs[0]].role;
	} else if (op->type == NPU_OP_ADD && lineages[op->inputs[0]].follows_product !=
						     lineages[op->inputs[1]].follows_product) {
		const int mask = lineages[op->inputs[0]].follows_product;

		mark_attention(scheme, lineages, op->inputs[!mask]);
		scheme->tensors[op->inputs[mask]].role = NPU_TENSOR_MASK;
		scheme->tensors[scores].role = NPU_TENSOR_MASKED_SCORES;
	}
}

static void trace_lineages(const struct npu_graph *graph, struct lineage *lineages)
{
	const struct npu_operation *first = graph->operations,
				   *end = first + graph->operation_count;

	for (const struct npu_operation *op = first; op < end; op++) {
		bool follows = npu_operation_macs(graph, op);

		for (uint32_t slot = 0; slot < op->input_count; slot++)
			follows |= op->inputs[slot] != NPU_NONE &&
				   lineages[op->inputs[slot]].follows_product;
		for (uint32_t slot = 0; slot < op->output_count; slot++)
			lineages[op->outputs[slot]].follows_product = follows;
	}
	for (const struct npu_operation *op = end; op-- > first;)
		for (uint32_t slot = 0; slot < op->input_count; slot++)
			if (op->inputs[slot] != NPU_NONE)
				lineages[op->inputs[slot]].precedes_product |=
					npu_operation_macs(graph, op) ||
					lineages[op->outputs[0]].precedes_product;
}

int npu_scheme_find_roles(struct npu_scheme *scheme, struct npu_diag *diag)
{
	const struct npu_graph *graph = scheme->graph;
	struct lineage *lineages = calloc(graph->operand_count + 1, sizeof(*lineages));

	if (!lineages)
		return npu_diag_no_memory(diag);
	trace_lineages(graph, lineages);
	for (uint32_t i = graph->operation_count; i--;) {
		const struct npu_operation *op = &graph->operations[i];

		if (op->type == NPU_OP_SOFTMAX && lineages[op->outputs[0]].precedes_product &&
		    op->attr.beta > 0 &&
		    op->attr.axis == npu_operation_output(graph, op, 0)->shape.rank - 1)
			mark_attention(scheme, lineages, op->inputs[0]);
		inherit_roles(scheme, op);
	}
	free(lineages);
	return 0;
}

/*
 * A softmax cannot tell one very low score from another, so they may all saturate. A mask then
 * needs only to take the highest score down to that floor, and its two values are both exact.
 */
static void bound_scores(struct npu_scheme *scheme, uint32_t index, float floor)
{
	const struct npu_graph *graph = scheme->graph;
	struct npu_tensor_facts *scores = &scheme->tensors[index];
	const struct npu_operation *op = &graph->operations[graph->operands[index].producer];

	if (scores->role == NPU_TENSOR_SCORES) {
		scores->range.min = fmaxf(scores->range.min, floor);
		return;
	}
	scores->range.min = floor;
	scores->extremes.min = fminf(scores->extremes.min, floor);
	for (uint32_t slot = 0; slot < op->input_count; slot++) {
		struct npu_tensor_facts *input = &scheme->tensors[op->inputs[slot]];
		const struct npu_tensor_facts *other;

		if (input->role == NPU_TENSOR_MASK) {
			other = &scheme->tensors[op->inputs[!slot]];
			input->range.min = fminf(input->range.min, floor - other->extremes.max);
			input->extremes.min = input->range.min;
		} else if (input->role == NPU_TENSOR_MASKED_SCORES) {
			bound_scores(scheme, op->inputs[slot], floor);
		}
	}
}

/* Hard-swish gives 0 for all below -3, so no step need be spent there. Others are much alike. */
static void trim_flat_ends(struct npu_scheme *scheme, const struct npu_unary_chain *function)
{
	struct npu_value_range *range = &scheme->tensors[function->input].range, results = {};
	const struct npu_graph *graph = scheme->graph;
	float inputs[PROBES], outputs[PROBES], tolerance;
	int first = 0, last = PROBES - 1;

	for (int i = 0; i < PROBES; i++)
		inputs[i] = (float)(range->min + npu_value_range_width(range) * i / (PROBES - 1));
	if (!npu_function_evaluate(graph, function, inputs, PROBES, outputs))
		return;
	npu_value_range_extend(&results, outputs, PROBES);
	tolerance = FLAT_SHARE * fminf((float)npu_value_range_width(&results), 1);
	if (!isfinite(results.max - results.min) || results.min == results.max)
		return;
	while (first + 1 < last && fabsf(outputs[first + 1] - outputs[0]) <= tolerance)
		first++;
	while (last - 1 > first && fabsf(outputs[last - 1] - outputs[PROBES - 1]) <= tolerance)
		last--;
	range->min = fminf(inputs[first], 0);
	range->max = fmaxf(inputs[last], 0);
	for (const struct npu_operand *operand = &graph->operands[function->input];
	     operand->producer != NPU_NONE &&
	     graph->operations[operand->producer].type == NPU_OP_RESHAPE;) {
		const uint32_t index = graph->operations[operand->producer].inputs[0];

		operand = &graph->operands[index];
		if (operand->consumers > 1 || operand->is_input || operand->is_output)
			break;
		scheme->tensors[index].range = *range;
	}
}

void npu_scheme_start_ranges(struct npu_scheme *scheme, bool trims)
{
	const struct npu_graph *graph = scheme->graph;

	for (uint32_t i = 0; i < graph->operand_count; i++) {
		if (graph->operands[i].data && graph->operands[i].consumers)
			npu_scheme_observe(scheme, i, graph->operands[i].data);
		scheme->tensors[i].range = scheme->tensors[i].extremes;
	}
	for (uint32_t i = 0; i < graph->operation_count; i++) {
		const struct npu_operation *op = &graph->operations[i];
		struct npu_unary_chain function;

		if (op->type == NPU_OP_SOFTMAX &&
		    scheme->tensors[op->inputs[0]].role >= NPU_TENSOR_SCORES) {
			float length = (float)npu_channel_count(npu_operation_input(graph, op, 0));
			float margin = (NEGLIGIBLE_SCORE + logf(length)) / op->attr.beta;

			bound_scores(scheme, op->inputs[0],
				     fminf(scheme->tensors[op->inputs[0]].least_peak - margin, 0));
		}
		if (trims && npu_function_find(graph, op, &function) &&
		    !graph->operands[function.input].is_input)
			trim_flat_ends(scheme, &function);
	}
	npu_scheme_fix_stated_ranges(scheme);
}
