/* SPDX-License-Identifier: MIT */
/* Opens hard-swish and SiLU to equalisation, where a model needs that. */
#ifndef NPU_QUANTIZE_GATES_H
#define NPU_QUANTIZE_GATES_H

#include "quantize/scheme.h"

/*
 * Chooses the activations to open, until the others have no more noise than is wanted. chosen has
 * an entry for each operation, and is filled by the activations' order among themselves. Returns
 * how many were chosen.
 */
uint32_t npu_gates_choose(const struct npu_scheme *scheme, double wanted_noise, bool *chosen);
/* graph is a new copy of the one that they were chosen in, which has not been equalised. */
int npu_gates_open(struct npu_graph *graph, const bool *chosen, struct npu_diag *diag);

/*
 * Whether the operation is a copy that was added at a gate. If that is an activation's, attr.min is
 * the value below which the activation gives 0.
 */
static inline bool npu_feeds_gate(const struct npu_operation *op)
{
	return op->type == NPU_OP_DEPTHWISE_CONV_2D && op->origin == NPU_NONE;
}

#endif
