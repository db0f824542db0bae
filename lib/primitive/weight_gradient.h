/* SPDX-License-Identifier: MIT */
/* Float weight gradients on the CPU, straight from channels-last tensors. */
#ifndef NPU_PRIMITIVE_WEIGHT_GRADIENT_H
#define NPU_PRIMITIVE_WEIGHT_GRADIENT_H

#include "primitive/problem.h"

/* The result lies by group, output, tap and input, unless the method says otherwise. */
enum npu_gradient_method {
	GRADIENT_BY_TAP,
	GRADIENT_UNFOLDED,  /* of one group, whose few inputs would not fill a vector */
	GRADIENT_DEPTHWISE, /* the result lies by tap and channel */
	GRADIENT_OF_BIAS,   /* there is no data, which stands for ones */
};

struct npu_weight_gradient {
	enum npu_gradient_method method;
	const struct npu_conv_axis *axes;      /* z, y and x */
	size_t batch, groups, inputs, outputs; /* the last two count one group's channels */

	const float *data, *gradient;
	float *result, *scratch;
	bool accumulates; /* it adds to what the result holds */
};

size_t npu_weight_gradient_scratch_bytes(const struct npu_weight_gradient *problem);
void npu_weight_gradient_run(const struct npu_weight_gradient *problem);

#endif
