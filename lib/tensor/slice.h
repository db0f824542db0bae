/* SPDX-License-Identifier: MIT */
/* A slice is a box of elements in some layout. Everything that moves elements goes through one. */
#ifndef NPU_TENSOR_SLICE_H
#define NPU_TENSOR_SLICE_H

#include "tensor/addressing.h"

struct npu_slice {
	char *data;
	struct npu_pool *pool; /* if data lies in one */
	enum npu_dtype type;
	const struct npu_addressing *addressing;
	int64_t origin[AXIS_COUNT]; /* in the layout */

	/* Each moves along an axis of the layout. Several may move along the same one. */
	struct npu_slice_axis {
		enum npu_tensor_axis along;
		int64_t count, step;
	} axes[AXIS_COUNT];
};

struct npu_span {
	int64_t first, count, step;
};

/* All of a layout, which outlives the slice. */
struct npu_slice npu_slice_of(const struct npu_addressing *addressing, enum npu_dtype type,
			      void *data);
/* Values that vary along one axis alone. This fills in the layout. */
struct npu_slice npu_slice_of_floats(struct npu_addressing *addressing, const float *values,
				     int64_t count, enum npu_tensor_axis axis);

void npu_slice_select(struct npu_slice *slice, enum npu_tensor_axis axis, struct npu_span span);
void npu_slice_pick(struct npu_slice *slice, enum npu_tensor_axis axis, int64_t index);
void npu_slice_reverse(struct npu_slice *slice, enum npu_tensor_axis axis);
void npu_slice_swap(struct npu_slice *slice, enum npu_tensor_axis a, enum npu_tensor_axis b);
/* Leaves one group's channels on the axis, and counts the groups on AXIS_G. */
void npu_slice_group(struct npu_slice *slice, enum npu_tensor_axis axis, int64_t groups);

size_t npu_slice_elements(const struct npu_slice *slice);
/* In elements, for a linear layout; else an estimate. */
int64_t npu_slice_stride(const struct npu_slice *slice, enum npu_tensor_axis axis);
/* The first element. */
void *npu_slice_start(const struct npu_slice *slice);
/* Whether both hold the same type and sizes at the same offsets from their first elements. */
bool npu_slice_congruent(const struct npu_slice *a, const struct npu_slice *b);

#define NPU_LINE 256
#define NPU_MAX_LINE_INPUTS 4

/* Leaves its results in the first of its inputs. */
typedef void npu_formula_fn(const void *context, double (*lines)[NPU_LINE], size_t count);

struct npu_formula {
	struct npu_slice inputs[NPU_MAX_LINE_INPUTS];
	int input_count;
	npu_formula_fn *function; /* NULL passes the first input on */
	const void *context;
	bool round_down; /* integers; otherwise to even. They saturate, and NaN gives 0. */
};

/* In these, an input's axis of one element is repeated to fit. */
void npu_slice_compute(const struct npu_slice *to, const struct npu_formula *formula);
void npu_slice_copy(const struct npu_slice *to, const struct npu_slice *from);
void npu_slice_fill(const struct npu_slice *to, double value);

#endif
