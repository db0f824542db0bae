/* SPDX-License-Identifier: MIT */
/* Float weight gradients on the CPU, straight from channels-last tensors. */
#ifndef NPU_PRIMITIVE_WEIGHT_GRADIENT_H
#define NPU_PRIMITIVE_WEIGHT_GRADIENT_H

#include "primitive/problem.h"

/*
 * The result lies by group, output, tap and input. If each output has an input of its own, or if
 * there is no data, which stands for ones, it goes by channel: it then lies by tap and channel.
 */
struct npu_weight_gradient {
	const struct npu_conv_axis *axes;      /* z, y and x */
	size_t batch, groups, inputs, outputs; /* the last two count one group's channels */
	const float *data, *gradient;
	float *result;
	bool by_channel;
	bool accumulates; /* it adds to what the result holds */
};

void npu_weight_gradient_run(const struct npu_weight_gradient *problem);

#endif
