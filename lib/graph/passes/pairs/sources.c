// SPDX-License-Identifier: MIT
/* Finds the integers behind a float operation's inputs. */
#include "graph/passes/pairs/pairs.h"

/* Where a view puts the axis that has the scales, or -1 if it does not keep that whole. */
static int follow_axis(const struct npu_operation *view, const struct npu_shape *from,
		       const struct npu_shape *to, int axis)
{
	for (int k = 0; k < to->rank; k++) {
		if (view->type == NPU_OP_TRANSPOSE && view->attr.permutation[k] == axis)
			return k;
		if (view->type == NPU_OP_RESHAPE && to->dims[k] == from->dims[axis] &&
		    npu_shape_product(to, 0, k) == npu_shape_product(from, 0, axis))
			return k;
	}
	return -1;
}

static bool only_moves(const struct npu_operation *op)
{
	return npu_op_definition(op->type)->view || op->type == NPU_OP_MIRROR_PAD ||
	       (op->type == NPU_OP_PAD && op->input_count == 1);
}

static int find_source(const struct npu_node *node, uint32_t operand, int steps_left)
{
	const struct npu_operation *writer = npu_pair_writer(node, operand);
	struct npu_operation op;
	struct npu_operand *moved;
	int input, output;

	if (!writer || !steps_left)
		return NPU_STAYS_FLOAT;
	op = *writer;
	if (op.type == NPU_OP_DEQUANTIZE &&
	    npu_operand_is_quantized(npu_operation_input(node->graph, &op, 0)))
		return (int)op.inputs[0];
	input = only_moves(&op) ? find_source(node, op.inputs[0], steps_left - 1) : NPU_STAYS_FLOAT;
	output = npu_new_operand_like(node, input, false);
	if (output < 0)
		return output;
	moved = &node->graph->operands[output];
	if (moved->quant.channel_count)
		moved->quant.axis =
			follow_axis(&op, &node->graph->operands[input].shape,
				    &node->graph->operands[operand].shape, moved->quant.axis);
	if (moved->quant.axis < 0)
		return NPU_STAYS_FLOAT;
	return npu_expand(node, op.type, &op.attr, output, input);
}

int npu_integer_source(const struct npu_node *node, uint32_t operand)
{
	return find_source(node, operand, NPU_MAX_PAIR_CHAIN);
}

int npu_constant_source(const struct npu_node *node, uint32_t operand)
{
	int source = (int)operand;

	if (!node->graph->operands[operand].data) {
		source = npu_integer_source(node, operand);
		source = npu_expand(node, NPU_OP_DEQUANTIZE, NULL,
				    npu_new_operand_like(node, source, true), source);
	}
	return source < 0 || node->graph->operands[source].data ? source : NPU_STAYS_FLOAT;
}
