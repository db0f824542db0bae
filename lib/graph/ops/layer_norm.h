/* SPDX-License-Identifier: MIT */
/* The integer arithmetic of LAYER_NORM and RMS_NORM, which the CPU and the engine share. */
#ifndef NPU_GRAPH_OPS_LAYER_NORM_H
#define NPU_GRAPH_OPS_LAYER_NORM_H

#include "graph/quant.h"

/* A longer line goes through float. */
#define NPU_NORM_MAX_LENGTH (1 << 15)

/* Newton's method for 1 / sqrt(m), with m from 1/4 to 1. These have NPU_ROOT_BITS fraction bits. */
#define NPU_ROOT_BITS 29
#define NPU_ROOT_GUESS_OFFSET 1143535043 /* 2.13 */
#define NPU_ROOT_GUESS_SLOPE 652727655	 /* 1.2158 */
#define NPU_ROOT_STEPS 3
#define NPU_NORM_FRACTION_BITS 23 /* of a normalised value, before its gain */

/* What depends on the operation alone. */
struct npu_norm {
	const float *gamma, *beta; /* either may be NULL */
	const struct npu_operand *output;
	bool centers;
	int32_t length;
	int32_t headroom; /* length x 2^headroom is above 2^14, and at most 2^15 */
	int64_t epsilon;
	double gain_unit;
	int32_t gain_shift;
};

struct npu_norm npu_norm_describe(const struct npu_graph *graph, const struct npu_operation *op,
				  const float *gamma, const float *beta);
/* A result is the normalised value x gain / 2^gain_shift, plus the offset. */
int32_t npu_norm_gain(const struct npu_norm *norm, size_t channel);
int32_t npu_norm_offset(const struct npu_norm *norm, size_t channel);

#endif
