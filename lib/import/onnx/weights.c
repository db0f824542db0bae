// SPDX-License-Identifier: MIT
/*
 * ONNX stores filters and matrices in another order than the kernels read. Preparing would fold the
 * transposes, but into copies. This rearranges in place each constant that has only one reader.
 */
#include <stdlib.h>
#include <string.h>

#include "import/onnx/importer.h"

static bool is_private(const struct npu_onnx_importer *importer, const struct npu_operand *operand)
{
	return operand->data && operand->consumers == 1 && !operand->is_output &&
	       npu_operand_bytes(operand) && !operand->quant.channel_count &&
	       !npu_onnx_is_among(&importer->shared_data, operand->data);
}

static void permute(struct npu_onnx_importer *importer, struct npu_operand *constant,
		    const struct npu_shape *order)
{
	const struct npu_shape shape = constant->shape;
	const size_t bytes = npu_operand_bytes(constant);
	struct npu_view view = { .rank = shape.rank };
	void *permuted = malloc(bytes);

	if (!permuted) {
		npu_onnx_no_memory(importer);
		return;
	}
	for (int k = 0; k < shape.rank; k++) {
		view.dims[k] = constant->shape.dims[k] = shape.dims[order->dims[k]];
		view.strides[k] =
			(int32_t)npu_shape_product(&shape, order->dims[k] + 1, shape.rank);
	}
	npu_view_copy(&view, npu_dtype_size(constant->type), constant->data, permuted);
	memcpy((void *)constant->data, permuted, bytes);
	free(permuted);
}

/* Finds the permutation of a filter's MOVE_AXIS, or of a matrix's TRANSPOSE. */
static bool find_order(const struct npu_graph *graph, const struct npu_operation *op,
		       struct npu_shape *order)
{
	const int rank = npu_operation_input(graph, op, 0)->shape.rank;
	const struct npu_operand *given = npu_operation_input(graph, op, 1);
	static const int64_t swap[] = { 1, 0 };

	if (op->type == NPU_OP_MOVE_AXIS) {
		*order = npu_order_moving_axis(rank, 1, rank - 1);
		return rank > 1 && op->attr.axis == 1 && op->attr.batch_axis == -1;
	}
	*order = NPU_SHAPE(1, 0);
	return rank == 2 && (!given || (given->data && npu_operand_bytes(given) == sizeof(swap) &&
					!memcmp(given->data, swap, sizeof(swap))));
}

/* Returns whether the operation's work is done. */
static bool arrange(struct npu_onnx_importer *importer, struct npu_operation *op)
{
	struct npu_operand *operands = importer->root->operands, *weights, *result;
	struct npu_shape order;

	if (op->type == NPU_OP_MATMUL) {
		weights = &operands[op->inputs[1]];
		if (weights->shape.rank == 2 && !op->attr.transpose_b &&
		    is_private(importer, weights)) {
			permute(importer, weights, &NPU_SHAPE(1, 0));
			op->attr.transpose_b = 1;
		}
		return false;
	}
	if (op->type != NPU_OP_MOVE_AXIS && op->type != NPU_OP_TRANSPOSE)
		return false;
	weights = &operands[op->inputs[0]];
	result = &operands[op->outputs[0]];
	if (!is_private(importer, weights) || !find_order(importer->root, op, &order))
		return false;
	permute(importer, weights, &order);
	result->name = weights->name;
	result->shape = weights->shape;
	result->data = weights->data;
	weights->data = NULL;
	return true;
}

/* A stored program holds every constant of the graph, so those that nothing reads go. */
void npu_onnx_arrange_weights(struct npu_onnx_importer *importer)
{
	struct npu_graph *graph = importer->root;
	uint32_t kept = 0;

	for (uint32_t k = 0; k < graph->operation_count; k++)
		if (!arrange(importer, &graph->operations[k]))
			graph->operations[kept++] = graph->operations[k];
	graph->operation_count = kept;
	for (uint32_t k = 0; k < graph->operand_count; k++)
		if (!graph->operands[k].consumers && !graph->operands[k].is_output)
			graph->operands[k].data = NULL;
	if (!importer->error)
		importer->error = npu_graph_validate(graph, importer->diag);
}
