/* SPDX-License-Identifier: MIT */
/* What the operations share that scale each value by a function of its line. */
#ifndef NPU_GRAPH_OPS_NORMALIZE_H
#define NPU_GRAPH_OPS_NORMALIZE_H

#include "graph/ops/elements.h"

#define for_each_index(at, lines) \
	for (size_t at = 0; (at) < (lines)->length * (lines)->step; (at) += (lines)->step)

typedef void npu_normalize_fn(const struct npu_attributes *attr, const float *input, float *output,
			      const struct npu_lines *lines);

int npu_infer_along_axis(struct npu_node *node);
/* Runs a float kernel on each line. */
int npu_run_lines(const struct npu_call *call, npu_normalize_fn *function);

/*
 * An integer kernel writes one encoding only, whose zero point is offset from the type's minimum.
 * This sends an operation with any other through float.
 */
int npu_need_encoding(struct npu_node *node, float scale, int32_t offset);

#endif
