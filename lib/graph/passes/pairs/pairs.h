/* SPDX-License-Identifier: MIT */
/* What the parts of the pass that fuses DEQUANTIZE and QUANTIZE share. pairs.c explains it. */
#ifndef NPU_GRAPH_PASSES_PAIRS_PAIRS_H
#define NPU_GRAPH_PASSES_PAIRS_PAIRS_H

#include "graph/ops/compound/expansion.h"
#include "graph/passes/preparation.h"

/* These return an operand or a negative errno. This one means that the floats stay as they are. */
#define NPU_STAYS_FLOAT (-ENOTSUP)

/* The most views and activations on either side of a layer. */
#define NPU_MAX_PAIR_CHAIN 8

/* For an operand that was there before the pass. NULL for a constant or an input of the graph. */
static inline const struct npu_operation *npu_pair_writer(const struct npu_node *node,
							  uint32_t operand)
{
	const uint32_t producer = node->graph->operands[operand].producer;

	return producer == NPU_NONE ? NULL : &node->graph->operations[producer];
}

/* sources.c */

/* Admits the integers that a float operand was dequantised from, rearranged as it has been. */
int npu_integer_source(const struct npu_node *node, uint32_t operand);
/* Admits a float constant with the operand's values, if they are known. */
int npu_constant_source(const struct npu_node *node, uint32_t operand);

/* layers.c */

/* Admits the integer form of a float operation. Its result is encoded as the target is. */
int npu_integer_layer(const struct npu_node *node, struct npu_operation op, int target);
/* The same for a QUANTIZE to 16 bits, if the integer form gives just the same results. */
int npu_layer_of_halves(const struct npu_node *node, const struct npu_operation *op,
			const struct npu_operation *quantize);
int npu_requantize(const struct npu_node *node, int input, int target);

/* functions.c: as npu_integer_layer(), for a MEAN whose input is computed from one 8-bit tensor. */
int npu_integer_mean_of_function(const struct npu_node *node, const struct npu_operation *op,
				 int target);

#endif
