/* SPDX-License-Identifier: MIT */
/*
 * Brings a prepared float graph into the form that quantises best. Unlike the passes of
 * npu_graph_prepare(), these may change the last bits of a float result.
 */
#ifndef NPU_QUANTIZE_REWRITE_H
#define NPU_QUANTIZE_REWRITE_H

#include "graph/passes/editor.h"

int npu_rewrite_for_quantizing(struct npu_graph *graph, struct npu_diag *diag);

/* Adds a float constant that holds one value throughout. */
uint32_t npu_add_uniform(struct npu_editor *editor, struct npu_shape shape, float value);

/* Gives op a float constant of its own, which is the old one times the factor. */
void npu_scale_constant(struct npu_editor *editor, struct npu_operation *op, uint32_t slot,
			float factor);

/* Replaces the layer norm or RMS norm whose square root op takes, however it is spelt. */
void npu_recognize_norm(struct npu_editor *editor, struct npu_operation *op);

#endif
