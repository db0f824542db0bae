/* SPDX-License-Identifier: MIT */
/* Rounds the weights of convolutions and dense layers to 8 bits. */
#ifndef NPU_QUANTIZE_WEIGHTS_H
#define NPU_QUANTIZE_WEIGHTS_H

#include "quantize/scheme.h"

/*
 * The means and products of the values that one layer's weights are multiplied with. A column is
 * one tap of one input channel, and products are kept within blocks of columns. It starts zeroed.
 */
struct npu_moments {
	size_t blocks, block_columns; /* each group of channels has whole blocks */
	double *sums;		      /* by block and column */
	float *products;	      /* by block, column and column */
	size_t rows;
	unsigned short random_state[3];
};

int npu_moments_add(struct npu_moments *moments, const struct npu_graph *graph,
		    const struct npu_operation *op, const float *input, struct npu_diag *diag);
void npu_moments_release(struct npu_moments *moments);

/*
 * Sets the weights, scales and bias of a layer, once the ranges are settled. moments may be NULL.
 * energy is what a squared error of 1 in each of the layer's results adds to the outputs' noise.
 */
int npu_round_weights(struct npu_scheme *scheme, uint32_t operation,
		      const struct npu_moments *moments, double energy, struct npu_diag *diag);

/* Sets the weights of an embedding, and a scale for each of its rows. */
int npu_round_table(struct npu_scheme *scheme, uint32_t operation, struct npu_diag *diag);

#endif
