/* SPDX-License-Identifier: MIT */
/* Element-wise kernels work on short runs in float or int64, whatever the tensors' types. */
#ifndef NPU_GRAPH_OPS_ELEMENTS_H
#define NPU_GRAPH_OPS_ELEMENTS_H

#include <math.h>

#include "graph/definition.h"

#define NPU_RUN 256
#define NPU_MAX_WALKED 3

/* Elements of a tensor: count of them from offset, or with a step of 0 the same one. */
struct npu_run {
	size_t offset, step, count;
};

/* The next run of a tensor of this many elements. Its count is 0 past the end. */
static inline struct npu_run npu_run_at(size_t offset, size_t elements)
{
	size_t left = offset < elements ? elements - offset : 0;

	return (struct npu_run){ offset, 1, left < NPU_RUN ? left : NPU_RUN };
}

#define npu_for_each_run(run, elements)                                 \
	for (struct npu_run run = npu_run_at(0, elements); (run).count; \
	     (run) = npu_run_at((run).offset + (run).count, elements))

/* To nearest, ties away from zero. Saturates far outside any 16-bit range; NaN gives 0. */
static inline int32_t npu_round_real(float value)
{
	int32_t whole;

	value = value == value ? value : 0;
	value = value < -0x1p20F ? -0x1p20F : value;
	value = value > 0x1p20F ? 0x1p20F : value;
	whole = (int32_t)value;
	value -= (float)whole;
	return whole + (value >= 0.5F) - (value <= -0.5F);
}

/* As nearbyintf(), in a form that vectorises: a float from 2^23 on has no bits for a fraction. */
static inline float npu_round_to_even(float value)
{
	const float size = fabsf(value);

	return copysignf(size < 0x1p23F ? size + 0x1p23F - 0x1p23F : size, value);
}

/* Flipping the top bit of an int8 gives the uint8 that is 128 higher. */
static inline uint8_t npu_sign_flip(const struct npu_operand *operand)
{
	return operand->type == NPU_DTYPE_INT8 ? 0x80 : 0;
}

/* Stored values. Stores keep the low bits. */
void npu_load_integers(enum npu_dtype type, const void *data, struct npu_run run, int64_t *values);
void npu_store_integers(enum npu_dtype type, void *data, struct npu_run run, const int64_t *values);
int64_t npu_load_integer(enum npu_dtype type, const void *data, size_t index);
void npu_store_integer(enum npu_dtype type, void *data, size_t index, int64_t value);

/* Real values, by the operand's per-tensor quantisation if it has any. */
void npu_load_reals(const struct npu_operand *operand, const void *data, struct npu_run run,
		    float *values);
void npu_store_reals(const struct npu_operand *operand, void *data, struct npu_run run,
		     const float *values);

/* Repeats one element of that many bytes. */
void npu_fill(void *data, const void *element, size_t bytes, size_t count);

/* A tensor that is not empty, as lines along one axis. */
struct npu_lines {
	size_t count, length, step;
};

static inline struct npu_lines npu_lines_along(const struct npu_shape *shape, int axis)
{
	size_t step = npu_shape_product(shape, axis + 1, shape->rank);

	return (struct npu_lines){ npu_shape_product(shape, 0, axis) * step, shape->dims[axis],
				   step };
}

static inline size_t npu_line_start(const struct npu_lines *lines, size_t line)
{
	if (lines->step == 1)
		return line * lines->length;
	return line / lines->step * lines->step * lines->length + line % lines->step;
}

/* Steps through the first axes of a shape in order. Gives false on coming back to the start. */
static inline bool npu_next_position(int32_t *position, const int32_t *dims, int axes)
{
	while (axes--) {
		if (++position[axes] < dims[axes])
			return true;
		position[axes] = 0;
	}
	return false;
}

/* Goes through a shape that is not empty, run by run, with others that broadcast to it. */
struct npu_element_walk {
	struct npu_run whole;
	struct npu_run parts[NPU_MAX_WALKED];

	size_t longest;
	int rank, part_count;
	size_t dims[NPU_MAX_RANK], index[NPU_MAX_RANK]; /* innermost first */
	size_t strides[NPU_MAX_WALKED][NPU_MAX_RANK];
};

void npu_element_walk_start(struct npu_element_walk *walk, const struct npu_shape *whole,
			    const struct npu_shape *const *parts, int part_count, size_t longest);
/* For an operation's output and its inputs. */
void npu_element_walk_operation(struct npu_element_walk *walk, const struct npu_call *call,
				size_t longest);
bool npu_element_walk_next(struct npu_element_walk *walk);

#endif
