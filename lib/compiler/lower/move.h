/* SPDX-License-Identifier: MIT */
/* A rearrangement of bytes from one map to another, as a nest of loops in no particular order. */
#ifndef NPU_COMPILER_LOWER_MOVE_H
#define NPU_COMPILER_LOWER_MOVE_H

#include "compiler/lower/lower.h"

/* A view's, and those that rows, tiles and blocks cut out of them. */
#define NPU_MAX_MOVE_RANK (2 * NPU_MAX_VIEW_RANK)

struct npu_move {
	struct npu_offset from, to; /* of its first byte */
	int32_t from_row_bytes, to_row_bytes;
	int rank;
	struct npu_dimension loops[NPU_MAX_MOVE_RANK];
};

static inline struct npu_offset npu_offset_after(struct npu_offset place, struct npu_offset step,
						 int32_t steps)
{
	return (struct npu_offset){ place.rows + steps * step.rows,
				    place.bytes + steps * step.bytes };
}

/* A loop of so many turns, each of which is some steps of another. */
static inline struct npu_dimension npu_every(struct npu_dimension loop, int32_t steps, int32_t size)
{
	const struct npu_offset none = { 0 };

	if (size == 1)
		return (struct npu_dimension){ .size = 1 };
	return (struct npu_dimension){ size, npu_offset_after(none, loop.from, steps),
				       npu_offset_after(none, loop.to, steps) };
}

/* The loop over the whole groups of so many turns. */
static inline struct npu_dimension npu_groups_of(struct npu_dimension loop, int32_t turns)
{
	return npu_every(loop, turns, loop.size / turns);
}

int64_t npu_move_bytes(const struct npu_move *move);
/* Drops loops of one turn, joins those that continue each other, and sorts by the output's step. */
void npu_move_simplify(struct npu_move *move);
/* Shortens a loop to a multiple of so many turns, and returns the move that does the rest. */
struct npu_move npu_move_trim(struct npu_move *move, int loop, int32_t turns);

/* Returns the likely cycles. Given a layer and its input, it also adds the parts. */
double npu_add_move(struct npu_lowering *lowering, struct npu_move move, struct npu_layer *layer,
		    struct npu_map *input);

/* A block, and how many turns of each of a move's loops it covers. */
struct npu_block_fit {
	struct npu_block block;
	int32_t turns[NPU_MAX_MOVE_RANK];
	struct npu_offset first_read; /* from the block's first byte */
};

typedef double npu_block_pricer(const struct npu_move *move, const struct npu_block_fit *fit,
				const struct npu_target *target);

/* Finds the block of the lowest price, and returns that. The move must be simplified. */
double npu_find_block(const struct npu_move *move, const struct npu_target *target,
		      npu_block_pricer *price, struct npu_block_fit *best);

#endif
