/* SPDX-License-Identifier: MIT */
/* Where the resizes read their input, for the CPU and the engine alike. */
#ifndef NPU_GRAPH_OPS_RESIZE_TAPS_H
#define NPU_GRAPH_OPS_RESIZE_TAPS_H

#include "graph/operations.h"

/* The input row or column that RESIZE_NEAREST_NEIGHBOR copies to this output index. */
int32_t npu_resize_nearest_source(const struct npu_attributes *attr, int32_t index,
				  int32_t input_size, int32_t output_size);

/*
 * An int8 RESIZE_BILINEAR weighs lower by 1024 - weight and upper by weight on each axis, and
 * divides the sum of the four stored values by 2^20 with npu_round_shift(). Other types use
 * fraction in float32, and uint8 then adds 0.5 and truncates. With attr.rounds_once, a weight is
 * the nearest to the true position, and else it is TFLite's.
 */
struct npu_resize_taps {
	int32_t lower, upper;
	int32_t weight;
	float fraction;
};

struct npu_resize_taps npu_resize_bilinear_taps(const struct npu_attributes *attr, int32_t index,
						int32_t input_size, int32_t output_size,
						enum npu_dtype type);

#endif
