// SPDX-License-Identifier: MIT
#include "quantize/functions.h"

#include "graph/definition.h"
#include "quantize/scheme.h"

static bool can_be_step(const struct npu_graph *graph, const struct npu_operation *op)
{
	const struct npu_op_definition *definition = npu_op_definition(op->type);
	const struct npu_operand *output = npu_operation_output(graph, op, 0);

	if (!definition->elementwise || definition->output_range == NPU_RANGE_STATED ||
	    !npu_operand_is_real(output))
		return false;
	for (uint32_t slot = 0; slot < op->input_count; slot++) {
		const struct npu_operand *input = npu_operation_input(graph, op, slot);

		if (!npu_operand_is_real(input) ||
		    (input->data ? npu_shape_elements(&input->shape) != 1
				 : !npu_shape_equal(&input->shape, &output->shape)))
			return false;
	}
	return true;
}

/* The tensors that the steps so far read but do not write, once for each reading. */
struct frontier {
	uint32_t operands[NPU_MAX_FUNCTION_STEPS * NPU_MAX_ELEMENTWISE_INPUTS];
	uint32_t count;
};

/* Takes out the tensor that is written last, and tells how often it was there. */
static uint32_t take_latest(const struct npu_graph *graph, struct frontier *frontier,
			    uint32_t *latest)
{
	const uint32_t before = frontier->count;

	*latest = frontier->operands[0];
	/* An input has no producer, and so counts as the earliest. */
	for (uint32_t i = 1; i < before; i++)
		if (graph->operands[frontier->operands[i]].producer + 1 >
		    graph->operands[*latest].producer + 1)
			*latest = frontier->operands[i];
	frontier->count = 0;
	for (uint32_t i = 0; i < before; i++)
		if (frontier->operands[i] != *latest)
			frontier->operands[frontier->count++] = frontier->operands[i];
	return before - frontier->count;
}

bool npu_function_find(const struct npu_graph *graph, const struct npu_operation *op,
		       struct npu_unary_chain *function)
{
	struct frontier frontier = { .count = 0 };

	function->step_count = 0;
	for (uint32_t steps = 0; steps < NPU_MAX_FUNCTION_STEPS && can_be_step(graph, op);) {
		const struct npu_operand *operand;
		uint32_t latest, readings;

		function->steps[steps++] = op - graph->operations;
		for (uint32_t slot = 0; slot < op->input_count; slot++)
			if (!npu_operation_input(graph, op, slot)->data)
				frontier.operands[frontier.count++] = op->inputs[slot];
		if (!frontier.count)
			break;
		readings = take_latest(graph, &frontier, &latest);
		operand = &graph->operands[latest];
		if (readings != operand->consumers || operand->is_output)
			break;
		if (!frontier.count) {
			function->input = latest;
			function->step_count = steps;
		}
		if (operand->producer == NPU_NONE)
			break;
		op = &graph->operations[operand->producer];
	}
	return function->step_count;
}

bool npu_function_evaluate(const struct npu_graph *graph, const struct npu_unary_chain *function,
			   const float *inputs, int32_t count, float *outputs)
{
	float results[NPU_MAX_FUNCTION_STEPS][NPU_MAX_FUNCTION_VALUES];

	for (uint32_t step = function->step_count; step--;) {
		const struct npu_operation *op = &graph->operations[function->steps[step]];
		const void *values[NPU_MAX_ELEMENTWISE_INPUTS];

		for (uint32_t slot = 0; slot < op->input_count; slot++) {
			values[slot] = inputs;
			for (uint32_t earlier = step + 1; earlier < function->step_count; earlier++)
				if (function->steps[earlier] ==
				    graph->operands[op->inputs[slot]].producer)
					values[slot] = results[earlier];
		}
		if (npu_run_elementwise(graph, op, count, values, step ? results[step] : outputs))
			return false;
	}
	return true;
}
