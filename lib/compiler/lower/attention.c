// SPDX-License-Identifier: MIT
/*
 * Finds attention: a matrix product, element-wise operations and a SOFTMAX on its scores, and a
 * second product with those. No operation is replaced, so no result changes. But three things let
 * the scheduler fuse them, so that the scores never leave the chip:
 *
 * - They run one straight after the other, once the values for the second product exist.
 * - Their maps have a row for each query, so a stripe can be as small as it has to be.
 * - The TRANSPOSE operations that take the heads apart and put them together again become strides.
 */
#include "compiler/lower/partition.h"

#define MAX_CHAIN 12
#define MAX_QUERIES (NPU_MAX_ROWS / 4)

struct finder {
	const struct npu_graph *graph;
	struct npu_partition *partition;
	uint32_t *readers; /* for each operand, the last operation that reads it */
};

/* Whether one operation reads the tensor, and only the engine ever sees it. */
static bool is_private(const struct finder *finder, uint32_t operand)
{
	const struct npu_operand *tensor = &finder->graph->operands[operand];

	return tensor->consumers == 1 && tensor->producer != NPU_NONE &&
	       !finder->partition->tensors[operand].bound;
}

static const struct npu_operation *next_after(const struct finder *finder,
					      const struct npu_operation *op)
{
	uint32_t output = op->outputs[0];

	return is_private(finder, output) ? &finder->graph->operations[finder->readers[output]]
					  : NULL;
}

static int32_t last_dimension(const struct npu_operand *operand)
{
	return npu_grid_of(&operand->shape).channels;
}

/* Whether the operation makes each line of its result from the same line of the scores. */
static bool keeps_lines(const struct npu_graph *graph, const struct npu_operation *op,
			const struct npu_operand *scores)
{
	const struct npu_operand *output = npu_operation_output(graph, op, 0);
	size_t matrices = npu_grid_of(&output->shape).rows;

	if (npu_shape_elements(&output->shape) != npu_shape_elements(&scores->shape) ||
	    last_dimension(output) != last_dimension(scores) || output->shape.rank < 2 ||
	    output->shape.rank == NPU_MAX_RANK || matrices > NPU_MAX_PARTS)
		return false;
	if (op->type == NPU_OP_SOFTMAX)
		return op->attr.axis == output->shape.rank - 1;
	return op->table || op->type == NPU_OP_RESHAPE || op->type == NPU_OP_QUANTIZE ||
	       op->type == NPU_OP_ADD || op->type == NPU_OP_SUB || op->type == NPU_OP_MUL;
}

/* Lists the operations from the first product to the second. Returns their number, or 0. */
static int find_chain(const struct finder *finder, const struct npu_operation *op,
		      const struct npu_operation **chain)
{
	const struct npu_operand *scores = npu_operation_output(finder->graph, op, 0);
	bool has_softmax = false;
	int count = 0;

	if (op->type != NPU_OP_BATCH_MATMUL || scores->shape.rank == NPU_MAX_RANK ||
	    npu_shape_elements(&scores->shape) / last_dimension(scores) > MAX_QUERIES ||
	    finder->partition->tensors[op->inputs[0]].has_pixel_rows)
		return 0;
	for (chain[count++] = op; count < MAX_CHAIN && (op = next_after(finder, op)); count++) {
		chain[count] = op;
		if (op->type == NPU_OP_BATCH_MATMUL)
			return has_softmax && op->inputs[0] == chain[count - 1]->outputs[0]
				       ? count + 1
				       : 0;
		if (!keeps_lines(finder->graph, op, scores))
			return 0;
		has_softmax |= op->type == NPU_OP_SOFTMAX;
	}
	return 0;
}

static const struct npu_operation *private_transpose(const struct finder *finder, uint32_t operand)
{
	const struct npu_operation *op;

	if (!is_private(finder, operand))
		return NULL;
	op = &finder->graph->operations[finder->graph->operands[operand].producer];
	return op->type == NPU_OP_TRANSPOSE ? op : NULL;
}

static bool keeps_last_axis(const struct npu_graph *graph, const struct npu_operation *transpose)
{
	int last = npu_operation_output(graph, transpose, 0)->shape.rank - 1;

	return transpose->attr.permutation[last] == last;
}

/* The DMA moves runs of bytes, so it can do a transposition that leaves the last axis alone. */
static void absorb_transposes(const struct finder *finder, const struct npu_operation *product)
{
	struct npu_operand_state *tensors = finder->partition->tensors;
	const struct npu_operation *left = private_transpose(finder, product->inputs[0]);
	const struct npu_operation *right = private_transpose(finder, product->inputs[1]);
	const struct npu_operation *after = next_after(finder, product);

	if (left && keeps_last_axis(finder->graph, left) && !tensors[left->inputs[0]].transposition)
		tensors[product->inputs[0]].transposition = left;
	if (right && !tensors[right->inputs[0]].transposition &&
	    !npu_operation_input(finder->graph, right, 0)->data)
		tensors[product->inputs[1]].transposition = right;
	if (after && after->type == NPU_OP_TRANSPOSE && keeps_last_axis(finder->graph, after) &&
	    !tensors[after->outputs[0]].transposition)
		tensors[product->outputs[0]].transposition = after;
}

void npu_find_attention(struct npu_compiler *compiler, struct npu_partition *partition,
			uint32_t *turns)
{
	const struct npu_graph *graph = compiler->graph;
	struct finder finder = { graph, partition,
				 NPU_ALLOCATE(compiler, uint32_t, graph->operand_count) };

	for (uint32_t index = 0; index < graph->operation_count; index++) {
		const struct npu_operation *op = &graph->operations[index];

		for (uint32_t slot = 0; slot < op->input_count; slot++)
			if (op->inputs[slot] != NPU_NONE)
				finder.readers[op->inputs[slot]] = index;
	}
	for (uint32_t index = 0; index < graph->operation_count; index++) {
		const struct npu_operation *chain[MAX_CHAIN];
		int count = npu_is_engine_phase(partition->phases[index])
				    ? find_chain(&finder, &graph->operations[index], chain)
				    : 0;

		if (!count)
			continue;
		for (int i = 0; i < count - 1; i++) {
			partition->tensors[chain[i]->outputs[0]].has_pixel_rows = true;
			turns[chain[i] - graph->operations] =
				turns[chain[count - 1] - graph->operations];
		}
		absorb_transposes(&finder, chain[0]);
		absorb_transposes(&finder, chain[count - 1]);
	}
}
