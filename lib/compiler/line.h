/* SPDX-License-Identifier: MIT */
/*
 * The geometry of folded layers.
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

/* These take a part of one line. What it reads is in whole pixels, and without the padding. */
struct npu_stretch npu_stretch_of_a(const struct npu_part *part);
struct npu_stretch npu_stretch_of_b(const struct npu_part *part);
struct npu_stretch npu_stretch_of_output(const struct npu_part *part);

typedef void npu_line_visitor(void *context, const struct npu_part *part);

/* Cuts out what a part writes in some rows of its folded output, as a part for each line. */
void npu_visit_lines(const struct npu_part *part, int32_t first_row, int32_t end_row,
		     npu_line_visitor *visit, void *context);

#endif
