/* SPDX-License-Identifier: MIT */
/* What a part for the engine's shuffler has beyond its rows. */
#ifndef NPU_COMPILER_SHUFFLE_H
#define NPU_COMPILER_SHUFFLE_H

#include <stdint.h>
#include <sys/param.h>

#include "hw/spec/npu_regs.h"

/* A place in a map, or the way from one place to another. */
struct npu_offset {
	int32_t rows, bytes;
};

/* One loop of a rearrangement, with its steps in the input and in the output. */
struct npu_dimension {
	int32_t size;
	struct npu_offset from, to;
};

/*
 * The shuffler works in blocks, each a nest of two loops of reads and then one of writes. Loop 0 is
 * the inner one, and stays within a row. Each write takes its bytes from the same reads as the
 * first, only further on in them.
 */
struct npu_block {
	struct npu_dimension reads[2], writes[2];
	int32_t bytes; /* of a write */
	int32_t read_turn;
	uint8_t banks[NPU_LANES];	   /* of each byte of the first write */
	uint8_t reads_of_banks[NPU_LANES]; /* and the read that each bank gives it */
};

/* Each turn of the part's y axis has the rows that its blocks read, and the first that they write.
 */
struct npu_shuffle {
	struct npu_block block;
	struct npu_dimension columns, tiles; /* loops over blocks, within a row */
	/* If the y axis has only one turn, the engine's loop over rows is free for another. */
	struct npu_dimension lines;
	struct npu_offset from; /* of the first read, among the turn's rows */
	int32_t to;		/* the first write's byte in its row */
	int32_t from_step;	/* bytes that each turn of the y axis adds to the reads */
};

/* The reads that a block takes the time of. There must be at least one for each write. */
static inline int32_t npu_block_cycles(const struct npu_block *block)
{
	int32_t inner = block->reads[0].size;

	return inner * MAX(block->reads[1].size,
			   howmany(block->writes[0].size * block->writes[1].size, inner));
}

static inline int32_t npu_block_output_rows(const struct npu_block *block)
{
	return block->writes[1].to.rows ? block->writes[1].size : 1;
}

/* For each turn of the y axis. */
static inline uint64_t npu_shuffle_cycles(const struct npu_shuffle *shuffle)
{
	return (uint64_t)shuffle->tiles.size * shuffle->lines.size * shuffle->columns.size *
	       npu_block_cycles(&shuffle->block);
}

#endif
