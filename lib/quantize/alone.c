// SPDX-License-Identifier: MIT
#include "quantize/alone.h"

#include <stdlib.h>

#include "cpu/slices.h"

int npu_run_alone(const struct npu_operation *op, struct npu_operand *operands,
		  struct npu_diag *diag)
{
	struct npu_kernel_choice choice = { npu_simd_available(0), UINT64_MAX };
	const struct npu_graph graph = { .operands = operands };
	uint32_t *slots = calloc(op->input_count + 1, sizeof(*slots));
	struct npu_operation copy = *op;
	struct npu_call call = { .graph = &graph, .op = &copy, .diag = diag };
	struct npu_kernel kernel;
	int err;

	if (!slots)
		return npu_diag_no_memory(diag);
	for (uint32_t slot = 0; slot <= op->input_count; slot++)
		slots[slot] = slot == op->input_count || operands[slot].data ? slot : NPU_NONE;
	copy.inputs = slots;
	copy.outputs = slots + op->input_count;
	if (!npu_kernel_choose(&call, &choice, &kernel))
		call.scratch = malloc(kernel.scratch_bytes + 1);
	if (call.scratch)
		err = npu_kernel_run_in_slices(&kernel, &call);
	else
		err = npu_diag_no_memory(diag);
	npu_kernel_release(&kernel);
	free(call.scratch);
	free(slots);
	return err;
}

int npu_multiply_matrices(struct npu_product_shape shape, const float *a, const float *b,
			  float *result, struct npu_diag *diag)
{
	struct npu_operation op = { .type = NPU_OP_BATCH_MATMUL,
				    .input_count = 2,
				    .output_count = 1 };
	struct npu_operand operands[] = {
		npu_float_tensor(NPU_SHAPE(shape.batch, shape.rows, shape.depth), a),
		npu_float_tensor(shape.transpose_b
					 ? NPU_SHAPE(shape.batch, shape.columns, shape.depth)
					 : NPU_SHAPE(shape.batch, shape.depth, shape.columns),
				 b),
		npu_float_tensor(NPU_SHAPE(shape.batch, shape.rows, shape.columns), result),
	};

	npu_attributes_init(&op.attr);
	op.attr.transpose_b = shape.transpose_b;
	return npu_run_alone(&op, operands, diag);
}
