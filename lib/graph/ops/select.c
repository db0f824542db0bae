// SPDX-License-Identifier: MIT
/* Choosing between two tensors, element by element. */
#include <string.h>

#include "graph/ops/define.h"
#include "graph/ops/elements.h"

static int run_select(const struct npu_call *call)
{
	const uint8_t *condition = npu_input_data(call, 0);
	size_t size = npu_dtype_size(npu_output(call, 0)->type);
	const char *data[] = { NULL, npu_input_data(call, 1), npu_input_data(call, 2) };
	char *output = npu_output_data(call, 0);
	struct npu_element_walk walk;

	npu_element_walk_operation(&walk, call, SIZE_MAX);
	do {
		for (size_t k = 0; k < walk.whole.count; k++, output += size) {
			int slot = condition[walk.parts[0].offset + k * walk.parts[0].step] ? 1 : 2;
			const struct npu_run *from = &walk.parts[slot];
			const char *chosen = data[slot] + (from->offset + k * from->step) * size;

			/* A size that is known here makes a plain move of the copy. */
			if (size == sizeof(float))
				memcpy(output, chosen, sizeof(float));
			else
				memcpy(output, chosen, size);
		}
	} while (npu_element_walk_next(&walk));
	return 0;
}

static int simplify_select_v2(struct npu_node *node)
{
	for (uint32_t slot = 1; slot <= 2; slot++) {
		int converted;

		if (!(npu_operand_kind(npu_output(node, 0)) & NPU_KINDS_QUANT) ||
		    npu_operand_same_encoding(npu_input(node, slot), npu_output(node, 0)))
			continue;
		converted = npu_admit_unary(
			node, NPU_OP_QUANTIZE, NULL, (int)node->op->inputs[slot],
			npu_new_operand_like(node, (int)node->op->outputs[0], false));
		if (converted < 0)
			return converted;
		node->op->inputs[slot] = converted;
	}
	return 0;
}

static int infer_select(struct npu_node *node)
{
	const struct npu_shape *condition = &npu_input(node, 0)->shape;
	struct npu_shape shape = npu_input(node, 1)->shape;
	bool picks_rows = condition->rank == 1 && shape.rank && condition->dims[0] == shape.dims[0];
	int err = npu_need_shape(node, 2, shape);

	npu_output(node, 0)->shape = shape;
	if (err || picks_rows || !condition->rank)
		return err;
	return npu_need_shape(node, 0, shape);
}

/* A condition of rank 1 picks along the first axis. */
static int simplify_select(struct npu_node *node)
{
	struct npu_shape shape = npu_input(node, 0)->shape;
	int condition;

	while (shape.rank < npu_output(node, 0)->shape.rank)
		shape.dims[shape.rank++] = 1;
	condition = npu_admit_reshape(node, (int)node->op->inputs[0], shape, NPU_NEW_OPERAND);
	if (condition < 0)
		return condition;
	node->op->inputs[0] = condition;
	node->op->type = NPU_OP_SELECT_V2;
	return npu_replaced(npu_admit(node, node->op));
}

DEFINE(SELECT, INPUTS(BOOLS("condition"), DATA("if_true"), DATA("if_false")),
       OUTPUTS(DATA("output")), .kinds = NPU_KINDS_ALL, .infer = infer_select,
       .simplify = simplify_select);
DEFINE(SELECT_V2, INPUTS(BOOLS("condition"), DATA("if_true"), DATA("if_false")),
       OUTPUTS(DATA("output")), .kinds = NPU_KINDS_NUMBER | NPU_KIND(BOOL), .elementwise = true,
       .infer = npu_infer_broadcast, .simplify = simplify_select_v2, .run = run_select);
