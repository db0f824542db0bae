// SPDX-License-Identifier: MIT
/*
 * Lays an upright signal on its side. Some converters write a signal as an image that is one pixel
 * wide, but it is along a row that pixels lie together for a kernel. The two forms have the same
 * bytes, so each convolution or pool gets a RESHAPE on either side, and the layout pass then
 * cancels those.
 */
#include "graph/passes/preparation.h"

static struct npu_shape turned(struct npu_shape shape)
{
	int32_t rows = shape.dims[1];

	shape.dims[1] = shape.dims[2];
	shape.dims[2] = rows;
	return shape;
}

static bool has_filter(const struct npu_operation *op)
{
	return op->type == NPU_OP_CONV_2D || op->type == NPU_OP_DEPTHWISE_CONV_2D ||
	       op->type == NPU_OP_TRANSPOSE_CONV;
}

static bool is_upright(const struct npu_graph *graph, const struct npu_operation *op)
{
	const struct npu_operand *input;

	if (!has_filter(op) && op->type != NPU_OP_MAX_POOL_2D && op->type != NPU_OP_AVERAGE_POOL_2D)
		return false;
	input = npu_operation_input(graph, op, 0);
	return input->shape.dims[1] > 1 && input->shape.dims[2] == 1 && op->attr.x.size == 1 &&
	       npu_operation_output(graph, op, 0)->shape.dims[2] == 1 &&
	       npu_operand_is_quant8(input) &&
	       npu_operand_is_quant8(npu_operation_output(graph, op, 0)) &&
	       (!has_filter(op) || npu_operation_input(graph, op, 1)->data);
}

static void add_reshape(struct npu_editor *editor, uint32_t from, uint32_t to, uint32_t origin)
{
	struct npu_operation *op =
		npu_editor_insert_unary(editor, NPU_OP_RESHAPE, from, to, origin);

	if (op)
		op->attr.shape = editor->graph->operands[to].shape;
}

static void turn(struct npu_editor *editor, struct npu_operation *op)
{
	const struct npu_graph *graph = editor->graph;
	uint32_t input = op->inputs[0], output = op->outputs[0], origin = op->origin, from, to;
	struct npu_window rows = op->attr.y;

	if (!is_upright(graph, op) || graph->operation_count + 2 > NPU_MAX_OPERATIONS ||
	    graph->operand_count + 3 > NPU_MAX_OPERANDS)
		return;
	from = npu_editor_add_like(editor, input, turned(graph->operands[input].shape));
	to = npu_editor_add_like(editor, output, turned(graph->operands[output].shape));
	if (has_filter(op)) {
		struct npu_operand filter = *npu_operation_input(graph, op, 1);
		uint32_t index;

		filter.shape = turned(filter.shape);
		index = npu_editor_add_operand(editor, &filter);
		if (!editor->error)
			npu_editor_set_input(editor, op, 1, index);
	}
	if (editor->error)
		return;
	op->attr.y = op->attr.x;
	op->attr.x = rows;
	if (op->type == NPU_OP_TRANSPOSE_CONV)
		op->attr.shape = graph->operands[to].shape;
	npu_editor_set_input(editor, op, 0, from);
	npu_editor_set_output(editor, op, 0, to);
	add_reshape(editor, input, from, origin);
	add_reshape(editor, to, output, origin);
}

int npu_turn_upright_signals(struct npu_editor *editor, int64_t *work)
{
	uint32_t count = editor->graph->operation_count;

	if (npu_editor_run(editor, turn) || editor->graph->operation_count == count)
		return editor->error;
	return npu_move_transposes(editor, work) ? editor->error : npu_skip_copies(editor);
}
