/* SPDX-License-Identifier: MIT */
/* The tables of a quantised SOFTMAX, which the CPU and the engine share. */
#ifndef NPU_GRAPH_OPS_SOFTMAX_H
#define NPU_GRAPH_OPS_SOFTMAX_H

#include "graph/definition.h"
#include "graph/ops/curve.h"
#include "graph/quant.h"

/* For 8-bit data: the integer bits of a sum of exponentials. */
#define NPU_SOFTMAX_SUM_BITS 12

/* exp() of each distance below the maximum, worked out when it is first needed. */
struct npu_exponentials {
	struct npu_rescale rescale;
	int64_t radius;
	int32_t values[NPU_TABLE_BYTES];
};

struct npu_exponentials npu_exponentials_start(const struct npu_graph *graph,
					       const struct npu_operation *op);
int32_t npu_exponential(struct npu_exponentials *table, int distance);

/* For int16 data: exp() from -10 to 0, and 1 / (1 + x) from 0 to 1. */
struct npu_softmax_curves {
	struct npu_curve exp, reciprocal;
	struct npu_rescale rescale;
};

void npu_softmax_fit_curves(struct npu_softmax_curves *curves, const struct npu_graph *graph,
			    const struct npu_operation *op);

#endif
