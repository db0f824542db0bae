/* SPDX-License-Identifier: MIT */
/*
 * Float depthwise convolutions do so little with each value that a padded copy would double their
 * time. So they read the input where it lies, and each pixel leaves out the taps that meet padding.
 */
#ifndef NPU_CPU_DEPTHWISE_H
#define NPU_CPU_DEPTHWISE_H

#include "cpu/simd.h"
#include "graph/ops/convolution.h"

#define NPU_MAX_DEPTHWISE_TAPS 1024

/* The filter's gradient, by tap and channel. It is added to what the result holds. */
void npu_depthwise_add_gradient(const struct npu_convolution *conv, const float *input,
				const float *output_gradient, float *result);

#endif
