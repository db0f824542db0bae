/* SPDX-License-Identifier: MIT */
/* What the lowerers share that write routines for the math unit. */
#ifndef NPU_COMPILER_LOWER_MATH_H
#define NPU_COMPILER_LOWER_MATH_H

#include "compiler/lower/lower.h"
#include "graph/ops/curve.h"

/* The most values that one record can sum up, for each lane. */
#define NPU_MAX_READS_OF_A_RECORD 4096

/* A routine in the making, with the arithmetic of the parts that will run it. */
struct npu_math_draft {
	struct npu_lowering *lowering;
	struct npu_arithmetic *arithmetic;
	struct npu_routine *routine;
};

/* With no A it reads none, and with no output it writes records. */
struct npu_math_draft npu_math_begin(struct npu_lowering *lowering, const struct npu_operand *a,
				     const struct npu_operand *output);
/* Has A count from its lowest value, which is what a maximum needs. */
void npu_math_read_unsigned(const struct npu_math_draft *math);
void npu_math_add(const struct npu_math_draft *math, struct npu_instruction instruction);
/* Adds an instruction that also adds the output's zero point. */
void npu_math_finish(const struct npu_math_draft *math, struct npu_instruction instruction);
/* Returns the table's words, for the caller to fill. */
int32_t *npu_math_add_table(const struct npu_math_draft *math, int32_t words, bool is_by_channel);
/* Adds a table, and returns the instruction that gives the curve at R, as unsigned. */
struct npu_instruction npu_math_curve(const struct npu_math_draft *math,
				      const struct npu_curve *curve);

/* npu_rescale_apply() of R. */
static inline struct npu_instruction npu_rescaling(struct npu_rescale rescale)
{
	return (struct npu_instruction){ .factor = rescale.multiplier,
					 .shift = 31 - rescale.shift,
					 .twice = 1 };
}

static inline struct npu_instruction npu_interpolation(enum npu_index index)
{
	return (struct npu_instruction){
		.index = index, .x = NPU_X_FRACTION, .y = NPU_Y_ENTRY, .z = NPU_Z_ENTRY, .shift = 25
	};
}

/* The word of a table for one of its straight segments. */
static inline int32_t npu_segment_word(int32_t start, int32_t slope)
{
	return (int32_t)((uint32_t)slope << 16 | (uint16_t)start);
}

/* Adds the layer that makes the operation's output from two inputs, which are broadcast to it. */
void npu_math_combine(const struct npu_math_draft *math, const struct npu_operand *a,
		      const struct npu_operand *b);
/* Adds the layer that takes the maximum of each of a part's windows, of 16-bit values. */
void npu_math_add_maximum(struct npu_lowering *lowering, struct npu_part part, int32_t images);

/*
 * These add a layer that works on each pixel of a grid. Each takes a record for the pixel, unless
 * that has no map.
 */

/* Computes each channel of the output from that of the input. */
void npu_math_map(const struct npu_math_draft *math, struct npu_grid grid,
		  struct npu_channels input, struct npu_channels records,
		  struct npu_channels output);
/* Makes a record, from all channels of the input if that has a map. */
struct npu_channels npu_math_record(const struct npu_math_draft *math, struct npu_grid grid,
				    struct npu_channels input, struct npu_channels records);

/* For operations that make each output from the same element of their first input. */
bool npu_check_unary_math(const struct npu_lowering *lowering);
struct npu_math_draft npu_math_begin_unary(struct npu_lowering *lowering);
void npu_math_end_unary(const struct npu_math_draft *math);

/* For operations on the lines along one axis. Those are pixels, if need be by transposing. */

struct npu_pixel_lines {
	struct npu_grid grid;
	struct npu_channels input;
};

bool npu_check_lines(const struct npu_lowering *lowering);
struct npu_pixel_lines npu_read_lines(struct npu_lowering *lowering);
/* As npu_math_map(), to the operation's output. */
void npu_math_write_lines(const struct npu_math_draft *math, struct npu_grid grid,
			  struct npu_channels input, struct npu_channels records);

#endif
