// SPDX-License-Identifier: MIT
/*
 * The mean of a function of one 8-bit tensor. ONNX Runtime's quantiser passes over both ReduceMean
 * and HardSwish, so the tensor between them has no scale. The function has only 256 results. One
 * table holds them in 8 bits, a second holds what that rounding lost, and their means are added.
 */
#include <math.h>
#include <string.h>

#include "graph/passes/pairs/pairs.h"

#define MAX_FUNCTION_DEPTH 4

/* Admits the operand's value for each byte of *root, which is -1 until a DEQUANTIZE names it. */
static int evaluate(const struct npu_node *node, uint32_t operand, int *root, int depth)
{
	const struct npu_operand *value = &node->graph->operands[operand];
	const struct npu_operation *writer = npu_pair_writer(node, operand);
	int inputs[NPU_MAX_ELEMENTWISE_INPUTS];
	struct npu_operation op;
	uint8_t *bytes;

	if (npu_shape_elements(&value->shape) == 1)
		return npu_admit_reshape(node, npu_constant_source(node, operand), NPU_SHAPE(1),
					 NPU_NEW_OPERAND);
	if (!writer || !depth || !npu_op_definition(writer->type)->elementwise ||
	    value->type != NPU_DTYPE_FLOAT32)
		return NPU_STAYS_FLOAT;
	op = *writer;
	if (op.type != NPU_OP_DEQUANTIZE) {
		for (uint32_t slot = 0; slot < op.input_count; slot++)
			inputs[slot] = evaluate(node, op.inputs[slot], root, depth - 1);
		return npu_expand_list(node, op.type, &op.attr,
				       npu_new_operand_like(node, (int)operand, true), inputs,
				       op.input_count);
	}
	value = npu_operation_input(node->graph, &op, 0);
	if ((*root >= 0 && *root != (int)op.inputs[0]) || !npu_operand_is_quant8(value) ||
	    value->quant.channel_count)
		return NPU_STAYS_FLOAT;
	*root = (int)op.inputs[0];
	inputs[0] =
		npu_new_constant(node, value->type, NPU_SHAPE(NPU_TABLE_BYTES), (void **)&bytes);
	if (inputs[0] < 0)
		return inputs[0];
	for (int k = 0; k < NPU_TABLE_BYTES; k++)
		bytes[k] = k;
	node->graph->operands[inputs[0]].quant = node->graph->operands[*root].quant;
	return npu_expand(node, NPU_OP_DEQUANTIZE, NULL, npu_new_operand_like(node, *root, true),
			  inputs[0]);
}

/* Admits a table of the values in 8 bits of the target's type, and leaves in them what it lost. */
static int admit_table(const struct npu_node *node, int root, int target, float *values)
{
	uint32_t input = root, output;
	uint8_t table[NPU_TABLE_BYTES];
	struct npu_operation op = { .type = NPU_OP_TABLE,
				    .input_count = 1,
				    .inputs = &input,
				    .output_count = 1,
				    .outputs = &output,
				    .table = table };
	const int index = npu_new_operand_like(node, target, false);
	struct npu_operand *result;
	float low = 0, high = 0, step;

	if (index < 0)
		return index;
	for (int k = 0; k < NPU_TABLE_BYTES; k++) {
		if (!isfinite(values[k]))
			return NPU_STAYS_FLOAT;
		low = fminf(low, values[k]);
		high = fmaxf(high, values[k]);
	}
	result = &node->graph->operands[index];
	step = fmaxf((high - low) / UINT8_MAX, result->quant.scale / UINT8_MAX);
	if (!isnormal(step))
		return NPU_STAYS_FLOAT;
	result->quant.scale = step;
	result->quant.zero_point =
		(int32_t)npu_dtype_min(result->type) - (int32_t)roundf(low / step);
	for (int k = 0; k < NPU_TABLE_BYTES; k++) {
		npu_element_store(result->type, table, k,
				  roundf(values[k] / step) + (float)result->quant.zero_point);
		values[k] -= step * (float)(npu_element_load(result->type, table, k) -
					    result->quant.zero_point);
	}
	output = index;
	npu_attributes_init(&op.attr);
	return npu_admit(node, &op) ?: index;
}

int npu_integer_mean_of_function(const struct npu_node *node, const struct npu_operation *op,
				 int target)
{
	const struct npu_shape shape = npu_operation_input(node->graph, op, 0)->shape;
	float values[NPU_TABLE_BYTES];
	int root = -1, coarse, fine;
	const int results = evaluate(node, op->inputs[0], &root, MAX_FUNCTION_DEPTH);

	if (results < 0)
		return results;
	if (root < 0 || !node->graph->operands[results].data ||
	    !npu_shape_equal(&shape, &node->graph->operands[root].shape))
		return NPU_STAYS_FLOAT;
	memcpy(values, node->graph->operands[results].data, sizeof(values));
	coarse = admit_table(node, root, target, values);
	coarse = npu_expand(node, op->type, &op->attr, npu_new_operand_like(node, target, false),
			    coarse);
	fine = coarse < 0 ? coarse : admit_table(node, root, target, values);
	fine = npu_expand(node, op->type, &op->attr, NPU_NEW_OPERAND, fine);
	return npu_expand(node, NPU_OP_ADD, NULL, NPU_NEW_OPERAND, coarse, fine);
}
