/* SPDX-License-Identifier: MIT */
/* The choices that compound operations take as parameters. Stored programs have these numbers. */
#ifndef NPU_GRAPH_OPS_COMPOUND_OPTIONS_H
#define NPU_GRAPH_OPS_COMPOUND_OPTIONS_H

#define NPU_MAX_EINSUM_FACTORS 16

enum npu_pad_mode {
	NPU_PAD_CONSTANT,
	NPU_PAD_REFLECT,
	NPU_PAD_EDGE,
	NPU_PAD_WRAP,
	NPU_PAD_MODES
};

enum npu_pool_mode {
	NPU_POOL_MAXIMUM,
	NPU_POOL_AVERAGE,
	NPU_POOL_PADDED_AVERAGE, /* padded cells count as zeros */
	NPU_POOL_SUM,
	NPU_POOL_POSITION,	      /* of the maximum, within the whole tensor */
	NPU_POOL_TRANSPOSED_POSITION, /* the same, if the spatial axes were stored in reverse */
	NPU_POOL_MODES
};

enum npu_resample_filter {
	NPU_RESAMPLE_NEAREST,
	NPU_RESAMPLE_LINEAR,
	NPU_RESAMPLE_CUBIC,
	NPU_RESAMPLE_FILTERS
};

/* How a position of the output leads to one of the input. ONNX's Resize defines them. */
enum npu_resample_grid {
	NPU_GRID_HALF_PIXEL,
	NPU_GRID_HALF_PIXEL_SYMMETRIC,
	NPU_GRID_PYTORCH_HALF_PIXEL,
	NPU_GRID_ALIGN_CORNERS,
	NPU_GRID_ASYMMETRIC,
	NPU_GRID_CROP,
	NPU_GRID_HALF_PIXEL_FOR_NEAREST,
	NPU_GRID_ALIGN_LAST_CELLS, /* ALIGN_CORNERS, for the length that is left after rounding */
	NPU_GRIDS
};

enum npu_resample_rounding {
	NPU_ROUND_TIES_DOWN,
	NPU_ROUND_TIES_UP,
	NPU_ROUND_DOWN,
	NPU_ROUND_UP,
	NPU_ROUND_UP_IF_SHRINKING,
	NPU_ROUNDINGS
};

enum npu_resample_aspect {
	NPU_ASPECT_STRETCH,
	NPU_ASPECT_NOT_LARGER,
	NPU_ASPECT_NOT_SMALLER,
	NPU_ASPECTS
};

/* The entries of RESAMPLE's list of options. */
enum npu_resample_option {
	NPU_RESAMPLE_FILTER,
	NPU_RESAMPLE_GRID,
	NPU_RESAMPLE_ROUNDING,
	NPU_RESAMPLE_ASPECT,
	NPU_RESAMPLE_ANTIALIASES,
	NPU_RESAMPLE_EXCLUDES_OUTSIDE,
	NPU_RESAMPLE_OPTIONS
};

#endif
