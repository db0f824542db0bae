/* SPDX-License-Identifier: MIT */
/* The description of a convolution: its checks, its sizes and its text. */
#ifndef NPU_PRIMITIVE_PROBLEM_H
#define NPU_PRIMITIVE_PROBLEM_H

#include <npu/primitive.h>

#include "graph/operations.h"
#include "tensor/tensor.h"

#define NPU_ALGORITHM_LAST NPU_ALGORITHM_WINOGRAD_6X3
#define NPU_CONV_MAX_WINDOW (1 << 20) /* a kernel's span, a stride or a padding */

/* The spatial axes, whatever the rank. */
enum {
	DEPTH,
	HEIGHT,
	WIDTH
};

int npu_check_range(const char *name, int64_t value, int64_t low, int64_t high,
		    struct npu_diag *diag);
int npu_conv_desc_check(const struct npu_conv_desc *desc, struct npu_diag *diag);
int npu_attr_check(const struct npu_attr *attr, struct npu_diag *diag);

/* A bit for each role that a direction reads or writes. */
uint32_t npu_direction_inputs(enum npu_direction direction);
uint32_t npu_direction_outputs(enum npu_direction direction);
const char *npu_role_name(enum npu_role role);

/* An axis along which each output is its input. */
static inline struct npu_conv_axis npu_conv_identity(int32_t size)
{
	return (struct npu_conv_axis){ size, size, 1, 1, 1, 0 };
}

/* As z, y and x, whatever the rank. */
static inline struct npu_conv_axis npu_conv_axis_of(const struct npu_conv_desc *desc, int axis)
{
	int index = axis - (NPU_CONV_MAX_RANK - (int)desc->rank);

	return index < 0 ? npu_conv_identity(1) : desc->axes[index];
}

static inline int64_t npu_conv_span(const struct npu_conv_axis *axis)
{
	return ((int64_t)axis->kernel - 1) * axis->dilation + 1;
}

/* With as much padding at the back as at the front. */
static inline int64_t npu_conv_even_output(const struct npu_conv_axis *axis)
{
	return (axis->input - npu_conv_span(axis) + 2 * (int64_t)axis->padding) / axis->stride + 1;
}

static inline int64_t npu_conv_back_padding(const struct npu_conv_axis *axis)
{
	return ((int64_t)axis->output - 1) * axis->stride + npu_conv_span(axis) - axis->input -
	       axis->padding;
}

static inline struct npu_window npu_conv_window(const struct npu_conv_axis *axis)
{
	return (struct npu_window){
		.size = axis->kernel,
		.stride = axis->stride,
		.dilation = axis->dilation,
		.before = axis->padding,
		.after = (int32_t)npu_conv_back_padding(axis),
	};
}

#endif
