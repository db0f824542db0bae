// SPDX-License-Identifier: MIT
#include "tensor/slice.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/parallel.h"
#include "base/strided.h"

#define ENOUGH_PARTS 8
#define MAX_SLICES (NPU_MAX_LINE_INPUTS + 1)
#define SHORT_LINE 8

struct npu_slice npu_slice_of(const struct npu_addressing *addressing, enum npu_dtype type,
			      void *data)
{
	struct npu_slice slice = { .data = data, .type = type, .addressing = addressing };

	for (int axis = 0; axis < AXIS_COUNT; axis++)
		slice.axes[axis] = (struct npu_slice_axis){ axis, addressing->sizes[axis], 1 };
	return slice;
}

static struct npu_slice vector(struct npu_addressing *addressing, enum npu_dtype type,
			       const void *values, int64_t count, enum npu_tensor_axis axis)
{
	uint64_t strides[AXIS_COUNT] = { 0 };

	for (int k = 0; k < AXIS_COUNT; k++)
		addressing->sizes[k] = 1;
	addressing->sizes[axis] = count;
	strides[axis] = 1;
	npu_addressing_from_strides(addressing, strides, NULL);
	return npu_slice_of(addressing, type, (void *)values);
}

struct npu_slice npu_slice_of_floats(struct npu_addressing *addressing, const float *values,
				     int64_t count, enum npu_tensor_axis axis)
{
	return vector(addressing, NPU_DTYPE_FLOAT32, values, count, axis);
}

void npu_slice_select(struct npu_slice *slice, enum npu_tensor_axis axis, struct npu_span span)
{
	struct npu_slice_axis *selected = &slice->axes[axis];

	slice->origin[selected->along] += span.first * selected->step;
	selected->count = span.count;
	selected->step *= span.step;
}

void npu_slice_pick(struct npu_slice *slice, enum npu_tensor_axis axis, int64_t index)
{
	npu_slice_select(slice, axis, (struct npu_span){ index, 1, 1 });
}

void npu_slice_reverse(struct npu_slice *slice, enum npu_tensor_axis axis)
{
	int64_t count = slice->axes[axis].count;

	npu_slice_select(slice, axis, (struct npu_span){ count - 1, count, -1 });
}

void npu_slice_swap(struct npu_slice *slice, enum npu_tensor_axis a, enum npu_tensor_axis b)
{
	struct npu_slice_axis first = slice->axes[a];

	slice->axes[a] = slice->axes[b];
	slice->axes[b] = first;
}

void npu_slice_group(struct npu_slice *slice, enum npu_tensor_axis axis, int64_t groups)
{
	struct npu_slice_axis *channels = &slice->axes[axis];

	channels->count /= groups;
	slice->axes[AXIS_G] = (struct npu_slice_axis){ channels->along, groups,
						       channels->count * channels->step };
}

size_t npu_slice_elements(const struct npu_slice *slice)
{
	size_t elements = 1;

	for (int axis = 0; axis < AXIS_COUNT; axis++)
		elements *= slice->axes[axis].count;
	return elements;
}

static int64_t step_of(const struct npu_slice *slice, int axis)
{
	return slice->axes[axis].count > 1 ? slice->axes[axis].step : 0;
}

int64_t npu_slice_stride(const struct npu_slice *slice, enum npu_tensor_axis axis)
{
	return step_of(slice, axis) * slice->addressing->strides[slice->axes[axis].along];
}

static int64_t position_in(const struct npu_addressing *addressing, const struct npu_term *term,
			   const int64_t *coordinates)
{
	int64_t position = 0;

	for (uint32_t axes = term->axes; axes; axes &= axes - 1)
		position = position * addressing->sizes[__builtin_ctz(axes)] +
			   coordinates[__builtin_ctz(axes)];
	return position;
}

/* The offsets of count elements, from some coordinates on and a step apart. */
static void find_offsets(const struct npu_addressing *addressing, const int64_t *coordinates,
			 const int64_t *steps, size_t count, int64_t *offsets)
{
	int64_t common = 0;

	memset(offsets, 0, count * sizeof(*offsets));
	for (const struct npu_term *term = addressing->terms;
	     term < addressing->terms + addressing->term_count; term++) {
		uint64_t position = position_in(addressing, term, coordinates);
		uint64_t step = position_in(addressing, term, steps);

		if (!step)
			common += (int64_t)(position >> term->shift & term->mask) * term->stride;
		for (size_t k = 0; step && k < count; k++, position += step)
			offsets[k] +=
				(int64_t)(position >> term->shift & term->mask) * term->stride;
	}
	for (size_t k = 0; k < count; k++)
		offsets[k] += common;
}

static int64_t first_offset(const struct npu_slice *slice)
{
	static const int64_t still[AXIS_COUNT];
	int64_t offset;

	find_offsets(slice->addressing, slice->origin, still, 1, &offset);
	return offset;
}

void *npu_slice_start(const struct npu_slice *slice)
{
	return slice->data + first_offset(slice) * (int64_t)npu_dtype_size(slice->type);
}

bool npu_slice_congruent(const struct npu_slice *a, const struct npu_slice *b)
{
	if (a->type != b->type || !a->addressing->is_linear || !b->addressing->is_linear)
		return false;
	for (int axis = 0; axis < AXIS_COUNT; axis++)
		if (a->axes[axis].count != b->axes[axis].count ||
		    npu_slice_stride(a, axis) != npu_slice_stride(b, axis))
			return false;
	return true;
}

/* Loops over the elements of several slices, innermost first. The first slice is the output. */
struct nest {
	const struct npu_slice *slices[MAX_SLICES];
	int slice_count, depth;
	bool is_linear;
	struct loop {
		int axis;
		int64_t count, index;
		int64_t strides[MAX_SLICES];
	} loops[AXIS_COUNT + 2];
	int64_t offsets[MAX_SLICES]; /* of the present element, in linear layouts */
};

static void swap_loops(struct nest *nest, int a, int b)
{
	struct loop first = nest->loops[a];

	nest->loops[a] = nest->loops[b];
	nest->loops[b] = first;
}

static void merge_loops(struct nest *nest)
{
	int kept = 0;

	for (int k = 1; k < nest->depth; k++) {
		struct loop *inner = &nest->loops[kept];
		bool continues = true;

		for (int s = 0; s < nest->slice_count; s++)
			continues &= nest->loops[k].strides[s] == inner->strides[s] * inner->count;
		if (continues)
			inner->count *= nest->loops[k].count;
		else
			nest->loops[++kept] = nest->loops[k];
	}
	nest->depth = kept + 1;
}

/* Orders the loops as the output lies in memory. There are always at least two. */
static void start_nest(struct nest *nest)
{
	nest->is_linear = true;
	for (int s = 0; s < nest->slice_count; s++) {
		nest->is_linear &= nest->slices[s]->addressing->is_linear;
		nest->offsets[s] = first_offset(nest->slices[s]);
	}
	for (int axis = 0; axis < AXIS_COUNT; axis++) {
		struct loop loop = { .axis = axis, .count = nest->slices[0]->axes[axis].count };
		int at = nest->depth;

		if (loop.count == 1)
			continue;
		for (int s = 0; s < nest->slice_count; s++)
			loop.strides[s] = npu_slice_stride(nest->slices[s], axis);
		for (; at && llabs(nest->loops[at - 1].strides[0]) > llabs(loop.strides[0]); at--)
			nest->loops[at] = nest->loops[at - 1];
		nest->loops[at] = loop;
		nest->depth++;
	}
	if (nest->is_linear && nest->depth)
		merge_loops(nest);
	while (nest->depth < 2)
		nest->loops[nest->depth++] = (struct loop){ .count = 1 };
	if (nest->loops[0].count < SHORT_LINE && nest->loops[1].count > nest->loops[0].count)
		swap_loops(nest, 0, 1);
}

/* Steps the loops from the given one outward. False after the last element. */
static bool advance(struct nest *nest, int first)
{
	for (struct loop *loop = &nest->loops[first]; loop < &nest->loops[nest->depth]; loop++) {
		int64_t move = ++loop->index < loop->count ? 1 : 1 - loop->count;

		for (int s = 0; s < nest->slice_count; s++)
			nest->offsets[s] += move * loop->strides[s];
		if (loop->index < loop->count)
			return true;
		loop->index = 0;
	}
	return false;
}

/* Elements of one slice along the innermost loop: adjacent from first on, or else at offsets. */
struct line {
	bool adjacent;
	int64_t first;
	size_t count;
	int64_t offsets[NPU_LINE];
};

static void find_line(const struct nest *nest, int s, int64_t start, struct line *line)
{
	const struct npu_slice *slice = nest->slices[s];
	int64_t coordinates[AXIS_COUNT], steps[AXIS_COUNT] = { 0 };
	int64_t stride = nest->loops[0].strides[s];

	line->adjacent = slice->addressing->is_linear && stride == 1;
	line->first = nest->offsets[s] + start * stride;
	if (slice->addressing->is_linear) {
		for (size_t k = 0; !line->adjacent && k < line->count; k++)
			line->offsets[k] = line->first + (int64_t)k * stride;
		return;
	}
	memcpy(coordinates, slice->origin, sizeof(coordinates));
	for (int k = 0; k < nest->depth; k++) {
		int axis = nest->loops[k].axis;

		coordinates[slice->axes[axis].along] +=
			(k ? nest->loops[k].index : start) * step_of(slice, axis);
	}
	steps[slice->axes[nest->loops[0].axis].along] = step_of(slice, nest->loops[0].axis);
	find_offsets(slice->addressing, coordinates, steps, line->count, line->offsets);
}

/* Runs a statement for each element k of a line, which lies at the offset at. */
#define FOR_LINE(line, statement)                                      \
	do {                                                           \
		int64_t at = (line)->first;                            \
		size_t k = 0, count = (line)->count;                   \
                                                                       \
		for (; (line)->adjacent && k < count; k++, at++)       \
			(statement);                                   \
		for (; k < count && (at = (line)->offsets[k], 1); k++) \
			(statement);                                   \
	} while (0)

static void load_line(const struct npu_slice *slice, const struct line *restrict line,
		      double *restrict values)
{
	const void *data = slice->data;

	if (slice->type == NPU_DTYPE_FLOAT32)
		FOR_LINE(line, values[k] = ((const float *)data)[at]);
	else if (slice->type == NPU_DTYPE_INT32)
		FOR_LINE(line, values[k] = ((const int32_t *)data)[at]);
	else
		FOR_LINE(line, values[k] = npu_element_load(slice->type, data, at));
}

static void store_line(const struct npu_slice *slice, const struct line *restrict line,
		       const double *restrict values, bool round_down)
{
	void *data = slice->data;

	if (slice->type == NPU_DTYPE_FLOAT32)
		FOR_LINE(line, ((float *)data)[at] = (float)values[k]);
	else if (npu_dtype_is_float(slice->type))
		FOR_LINE(line, npu_element_store(slice->type, data, at, values[k]));
	else
		FOR_LINE(line, npu_element_store(slice->type, data, at,
						 round_down ? floor(values[k]) : rint(values[k])));
}

static void compute(const struct npu_slice *to, const struct npu_formula *formula)
{
	struct nest nest = { .slices = { to }, .slice_count = 1 + formula->input_count };
	double values[NPU_MAX_LINE_INPUTS][NPU_LINE];
	struct line line;

	for (int s = 0; s < formula->input_count; s++)
		nest.slices[1 + s] = &formula->inputs[s];
	start_nest(&nest);
	do {
		for (int64_t start = 0; start < nest.loops[0].count; start += NPU_LINE) {
			line.count = MIN(nest.loops[0].count - start, NPU_LINE);
			for (int s = 0; s < formula->input_count; s++) {
				find_line(&nest, 1 + s, start, &line);
				load_line(&formula->inputs[s], &line, values[s]);
			}
			if (formula->function)
				formula->function(formula->context, values, line.count);
			find_line(&nest, 0, start, &line);
			store_line(to, &line, values[0], formula->round_down);
		}
	} while (advance(&nest, 1));
}

/* The threads share one axis. */
struct shared_formula {
	const struct npu_slice *to;
	const struct npu_formula *formula;
	enum npu_tensor_axis axis;
};

static void compute_part(void *context, size_t first, size_t end)
{
	const struct shared_formula *shared = context;
	const struct npu_span span = { (int64_t)first, (int64_t)(end - first), 1 };
	struct npu_formula formula = *shared->formula;
	struct npu_slice to = *shared->to;

	npu_slice_select(&to, shared->axis, span);
	for (int s = 0; s < formula.input_count; s++)
		if (formula.inputs[s].axes[shared->axis].count > 1)
			npu_slice_select(&formula.inputs[s], shared->axis, span);
	compute(&to, &formula);
}

/* Long enough to share, and far apart in memory. */
static int64_t fitness_to_share(const struct npu_slice *slice, enum npu_tensor_axis axis)
{
	const int64_t count = slice->axes[axis].count;

	return count < ENOUGH_PARTS ? count : ENOUGH_PARTS + llabs(npu_slice_stride(slice, axis));
}

void npu_slice_compute(const struct npu_slice *to, const struct npu_formula *formula)
{
	struct shared_formula shared = { to, formula, 0 };
	const size_t elements = npu_slice_elements(to);

	if (!elements)
		return;
	for (int axis = 1; axis < AXIS_COUNT; axis++)
		if (fitness_to_share(to, axis) > fitness_to_share(to, shared.axis))
			shared.axis = axis;
	npu_parallel_for(to->axes[shared.axis].count, (double)elements * (2 + formula->input_count),
			 compute_part, &shared);
}

static void copy_linear(const struct npu_slice *to, const struct npu_slice *from)
{
	struct npu_strided_axis axes[AXIS_COUNT];

	for (int axis = 0; axis < AXIS_COUNT; axis++)
		axes[axis] = (struct npu_strided_axis){ (ptrdiff_t)to->axes[axis].count,
							(ptrdiff_t)npu_slice_stride(to, axis),
							(ptrdiff_t)npu_slice_stride(from, axis) };
	npu_strided_copy(npu_slice_start(to), npu_slice_start(from), axes, AXIS_COUNT,
			 npu_dtype_size(to->type));
}

void npu_slice_copy(const struct npu_slice *to, const struct npu_slice *from)
{
	if (to->type != from->type || !to->addressing->is_linear || !from->addressing->is_linear)
		npu_slice_compute(to,
				  &(struct npu_formula){ .inputs = { *from }, .input_count = 1 });
	else if (npu_slice_elements(to))
		copy_linear(to, from);
}

void npu_slice_fill(const struct npu_slice *to, double value)
{
	struct npu_addressing addressing;
	struct npu_slice one = vector(&addressing, NPU_DTYPE_FLOAT64, &value, 1, AXIS_B);

	npu_slice_copy(to, &one);
}
