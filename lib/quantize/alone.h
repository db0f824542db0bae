/* SPDX-License-Identifier: MIT */
/* Runs one operation on tensors of the caller's, with the CPU's fastest kernel for it. */
#ifndef NPU_QUANTIZE_ALONE_H
#define NPU_QUANTIZE_ALONE_H

#include "graph/graph.h"

static inline struct npu_operand npu_float_tensor(struct npu_shape shape, const float *data)
{
	return (struct npu_operand){
		.name = "", .type = NPU_DTYPE_FLOAT32, .shape = shape, .data = data
	};
}

/*
 * op is as in a prepared graph, and has one output. operands has its inputs and then that output,
 * each with its data.
 */
int npu_run_alone(const struct npu_operation *op, struct npu_operand *operands,
		  struct npu_diag *diag);

/* The sizes of a batch of matrix products. */
struct npu_product_shape {
	int32_t batch, rows, depth, columns;
	bool transpose_b; /* b is [columns, depth] */
};

int npu_multiply_matrices(struct npu_product_shape shape, const float *a, const float *b,
			  float *result, struct npu_diag *diag);

#endif
