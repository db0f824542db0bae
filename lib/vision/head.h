/* SPDX-License-Identifier: MIT */
#ifndef NPU_VISION_HEAD_H
#define NPU_VISION_HEAD_H

#include <npu/vision.h>

/* The places of a head's outputs in npu_head.outputs. TFLite's operator has them in this order. */
enum {
	NPU_HEAD_BOXES,
	NPU_HEAD_CLASSES,
	NPU_HEAD_SCORES,
	NPU_HEAD_COUNT
};

/* A YOLO candidate starts with a centre and a size. Before version 8 its objectness follows. */
#define NPU_BOX_NUMBERS 4

static inline bool npu_head_is_yolo(const struct npu_head *head)
{
	return head->kind >= NPU_HEAD_YOLOV8 && head->kind <= NPU_HEAD_YOLOV3;
}

/* An output as cells over the input, each with some numbers. A list is a grid of one row. */
struct npu_cells {
	const struct npu_array *array;
	uint32_t height, width, channels;
	bool channels_first;
};

/* The output has two axes besides its batch and its channels, which it may lack. */
struct npu_cells npu_cells_of_map(const struct npu_array *output, bool channels_first);
/* The output has one axis besides its batch and its channels. */
struct npu_cells npu_cells_of_list(const struct npu_array *output, bool channels_first);

static inline double npu_cells_value(const struct npu_cells *grid, size_t cell, uint32_t channel)
{
	const size_t cells = (size_t)grid->height * grid->width;

	return npu_array_value(grid->array, grid->channels_first ? channel * cells + cell
								 : cell * grid->channels + channel);
}

/* Of a cell's channels from first up to end, the one with the greatest value. */
uint32_t npu_cells_best(const struct npu_cells *grid, size_t cell, uint32_t first, uint32_t end);

/* mask.c: whether an output has classes' numbers, rather than scores. */
bool npu_mask_holds_classes(const struct npu_array *output);

/* Fails unless the outputs are those of a finished run, and the frame is that of a picture. */
int npu_head_check_run(const struct npu_head *head, const struct npu_array *outputs,
		       const struct npu_frame *frame, struct npu_diag *diag);

#endif
