/* SPDX-License-Identifier: MIT */
/*
 * The geometry of layers that are cut along their rows: folded ones, and those in strips.
 *
 * A signal or a list of points is a tensor with very long rows, here called lines. A folded map
 * cuts each line into rows of a convenient size, so that it moves and stays on chip as an image
 * does. The parts of a layer with a folded output still count in lines and their pixels.
 */
#ifndef NPU_COMPILER_LINE_H
#define NPU_COMPILER_LINE_H

#include "compiler/layer.h"

/* Where the bytes of a map's line lie, for a map that is folded or not. */
struct npu_stretch {
	struct npu_map *map; /* NULL if there are none */
	int32_t line;
	int64_t first, end;
};

static inline int32_t npu_stretch_row(const struct npu_stretch *stretch, int64_t byte)
{
	const struct npu_map *map = stretch->map;

	return stretch->line * npu_map_folds(map) + (int32_t)(byte / map->row_bytes);
}

/* The axis from one of its outputs on, with no input before the first that it reads. */
static inline struct npu_axis npu_axis_from(struct npu_axis axis, int32_t output)
{
	axis = npu_axis_select(axis, output, 1, axis.count - output);
	axis.in_first = MAX(axis.in_first, axis.in);
	return axis;
}

/* Whether any range of the part's columns can be computed from a stretch of each input. */
bool npu_part_can_be_cut(const struct npu_part *part);
/* How many of the part's columns start before a byte of the output's line. */
int32_t npu_part_columns_before(const struct npu_part *part, int64_t byte);
/* Moves the place of the first column from the axis into the part's first bytes. */
void npu_part_count_from_its_first_column(struct npu_part *part);

/* These are for the part's first line. What it reads is in whole pixels, without the padding. */
struct npu_stretch npu_stretch_of_a(const struct npu_part *part);
struct npu_stretch npu_stretch_of_b(const struct npu_part *part);
struct npu_stretch npu_stretch_of_output(const struct npu_part *part);

typedef void npu_line_visitor(void *context, const struct npu_part *part);

/* Cuts out what a part writes in some rows of its folded output, as a part for each line. */
void npu_visit_lines(const struct npu_part *part, int32_t first_row, int32_t end_row,
		     npu_line_visitor *visit, void *context);

#endif
