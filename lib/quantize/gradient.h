/* SPDX-License-Identifier: MIT */
/* Carries a gradient backwards through one float operation. */
#ifndef NPU_QUANTIZE_GRADIENT_H
#define NPU_QUANTIZE_GRADIENT_H

#include "graph/definition.h"

struct npu_backward {
	struct npu_call call; /* with the tensors of a forward run */
	uint32_t slot;	      /* a float input that is not empty */
	const float *from;    /* the gradient of the first output, before any fused activation */
	float *to;	      /* that of the input; it starts as zeros */
};

/* Zeroes the output's gradient wherever a fused activation clamped the output. */
void npu_gradient_of_activation(const struct npu_call *call, float *gradient);

/* Gives -ENOTSUP, and no message, if there is no rule for the operation and the slot. */
int npu_gradient_of_input(const struct npu_backward *step);

/* The same, for convolutions and matrix products alone. */
int npu_gradient_of_product(const struct npu_backward *step);

#endif
