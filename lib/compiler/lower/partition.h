/* SPDX-License-Identifier: MIT */
/* Orders a graph's operations into phases, which alternate between the CPU and the engine. */
#ifndef NPU_COMPILER_LOWER_PARTITION_H
#define NPU_COMPILER_LOWER_PARTITION_H

#include "compiler/lower/lower.h"

struct npu_partition {
	uint32_t *phases;		   /* for each operation */
	uint32_t *order;		   /* the operations, by phase */
	struct npu_operand_state *tensors; /* for each operand */
};

static inline bool npu_is_engine_phase(uint32_t phase)
{
	return phase % 2;
}

/* Follows the plan's placements, but may move a lone RESHAPE to the CPU. */
struct npu_partition npu_partition_graph(struct npu_compiler *compiler);

/* Marks the tensors of each attention, and gives all of its operations the turn of the last. */
void npu_find_attention(struct npu_compiler *compiler, struct npu_partition *partition,
			uint32_t *turns);

#endif
