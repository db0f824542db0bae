// SPDX-License-Identifier: MIT
/* Gives each of a picture's pixels the class of the output's cell that it lies in. */
#include <math.h>
#include <stdlib.h>

#include "runtime/types.h"
#include "vision/head.h"

bool npu_mask_holds_classes(const struct npu_array *output)
{
	return !output->info.scale && !npu_dtype_is_float(npu_type_dtype(output->info.type));
}

/* A single score is a probability if it stays from 0 to 1, and otherwise a logit. */
static double find_boundary(const struct npu_array *scores)
{
	const size_t count = npu_array_elements(scores);

	for (size_t i = 0; i < count; i++)
		if (fabs(npu_array_value(scores, i) - 0.5) > 0.5 + scores->info.scale)
			return 0;
	return 0.5;
}

/* One score tells two classes apart. With another number, the floats are an ARG_MAX's results. */
static void classify_cells(const struct npu_head *head, const struct npu_cells *grid,
			   int32_t *classes)
{
	const bool numbered = npu_mask_holds_classes(grid->array) || head->classes != 2;
	const double boundary = grid->channels == 1 && !numbered ? find_boundary(grid->array) : 0;

	for (size_t cell = 0; cell < (size_t)grid->height * grid->width; cell++) {
		const double value = npu_cells_value(grid, cell, 0);

		if (grid->channels > 1)
			classes[cell] = (int32_t)npu_cells_best(grid, cell, 0, grid->channels);
		else if (numbered)
			classes[cell] =
				value >= 0 && value <= INT32_MAX ? (int32_t)round(value) : -1;
		else
			classes[cell] = value > boundary;
	}
}

/* The cell under a pixel's middle, along one axis, or -1 outside the input. */
static int32_t cell_under(uint32_t pixel, uint32_t pixels, float start, float length,
			  uint32_t input, uint32_t cells)
{
	const double at = (start + (pixel + 0.5) / pixels * length) / input * cells;

	return at >= 0 && at < cells ? (int32_t)at : -1;
}

int npu_head_read_mask(const struct npu_head *head, const struct npu_array *outputs,
		       const struct npu_frame *frame, struct npu_array *mask, struct npu_diag *diag)
{
	const uint32_t width = frame->picture_width, height = frame->picture_height;
	int err = npu_head_check_run(head, outputs, frame, diag);
	int32_t *classes, *pixels;
	struct npu_cells grid;

	*mask = (struct npu_array){ .info = { .name = "",
					      .type = NPU_TENSOR_INT32,
					      .rank = 2,
					      .dims = { height, width },
					      .bytes = (size_t)height * width * sizeof(*pixels) } };
	if (!err && head->kind != NPU_HEAD_MASK)
		err = npu_diag_fail(diag, -EINVAL, "the model gives boxes, and no mask");
	if (err)
		return err;
	grid = npu_cells_of_map(&outputs[head->outputs[0]], head->channels_first);
	classes = calloc((size_t)grid.height * grid.width, sizeof(*classes));
	mask->data = pixels = classes ? malloc(mask->info.bytes) : NULL;
	if (pixels)
		classify_cells(head, &grid, classes);
	for (uint32_t y = 0; pixels && y < height; y++) {
		const int32_t row = cell_under(y, height, frame->top, frame->height,
					       frame->input_height, grid.height);

		for (uint32_t x = 0; x < width; x++) {
			const int32_t column = cell_under(x, width, frame->left, frame->width,
							  frame->input_width, grid.width);

			*pixels++ = row < 0 || column < 0
					    ? -1
					    : classes[(size_t)row * grid.width + column];
		}
	}
	free(classes);
	return pixels ? 0 : npu_diag_no_memory(diag);
}
