// SPDX-License-Identifier: MIT
/* The compound pool of channels-first data with one to three spatial axes. */
#include <math.h>
#include <sys/param.h>

#include "graph/ops/combine.h"
#include "graph/ops/compound/expansion.h"
#include "graph/ops/elements.h"

static bool is_plain_pool(const struct npu_node *node, enum npu_pool_mode mode)
{
	const struct npu_operand *input = npu_input(node, 0);

	return input->shape.rank <= 4 && mode != NPU_POOL_SUM && node->attr->x.dilation == 1 &&
	       node->attr->y.dilation == 1 && (npu_operand_kind(input) & NPU_KINDS_REAL);
}

/* Turns the padding that the model states into cells. That of a last, partial window stays. */
static int admit_zeros(const struct npu_node *node, int data, struct npu_attributes *stated)
{
	const int rank = npu_shape_of(node, data).rank;
	struct npu_attributes pad;

	npu_attributes_init(&pad);
	for (int axis = 1; axis < rank - 1; axis++) {
		struct npu_window *window = npu_window_of(node->attr, rank, axis);

		pad.before[axis] = window->before;
		pad.after[axis] = npu_window_of(stated, rank, axis)->after;
		window->before = 0;
		window->after -= pad.after[axis];
	}
	return npu_expand(node, NPU_OP_PAD, &pad, NPU_NEW_OPERAND, data);
}

static int admit_windows(const struct npu_node *node, int data, enum npu_combiner combiner)
{
	const int rank = npu_shape_of(node, data).rank;
	int32_t sizes[NPU_MAX_RANK], strides[NPU_MAX_RANK], dilations[NPU_MAX_RANK];
	int32_t paddings[2 * NPU_MAX_RANK] = { 0 };

	for (int axis = 0; axis < rank; axis++) {
		struct npu_window window = { .size = 1, .stride = 1, .dilation = 1 };

		if (axis && axis < rank - 1)
			window = *npu_window_of(node->attr, rank, axis);
		sizes[axis] = window.size;
		strides[axis] = window.stride;
		dilations[axis] = window.dilation;
		paddings[2 * axis] = window.before;
		paddings[2 * axis + 1] = window.after;
	}
	return npu_expand(node, NPU_OP_REDUCE_WINDOW, NULL, NPU_NEW_OPERAND, data,
			  npu_new_list(node, (int32_t[]){ combiner }, 1),
			  npu_new_list(node, sizes, rank), npu_new_list(node, strides, rank),
			  npu_new_list(node, dilations, rank), NPU_NEW_OPERAND,
			  npu_new_list(node, paddings, 2 * rank),
			  npu_new_scalar(node, data, combiner == NPU_COMBINE_ADD ? 0 : -INFINITY));
}

/* The divisors are the sums of the same windows over a tensor of ones. */
static int admit_general_average(const struct npu_node *node, int data)
{
	struct npu_attributes fill;
	int ones;

	if (data < 0)
		return data;
	npu_attributes_init(&fill);
	fill.shape = npu_shape_of(node, data);
	fill.shape.dims[0] = fill.shape.dims[fill.shape.rank - 1] = 1;
	ones = npu_expand(node, NPU_OP_FILL, &fill, NPU_NEW_OPERAND, npu_new_scalar(node, data, 1));
	return npu_expand(node, NPU_OP_DIV, NULL, NPU_NEW_OPERAND,
			  admit_windows(node, data, NPU_COMBINE_ADD),
			  admit_windows(node, ones, NPU_COMBINE_ADD));
}

/* The input's cells that one window covers. A tap in the padding repeats the nearest real tap. */
static int32_t *list_cells(const struct npu_node *node, const struct npu_shape *taps,
			   const int32_t *window_at, bool transposed, int32_t *cells)
{
	const struct npu_shape *input = &npu_input(node, 0)->shape;
	int32_t tap[NPU_MAX_RANK] = { 0 };

	do {
		for (int k = 0; k < taps->rank; k++) {
			const int axis = transposed ? taps->rank - 1 - k : k;
			const struct npu_window *window =
				npu_window_of(node->attr, input->rank, axis + 1);
			const int64_t size = input->dims[axis + 2], step = window->dilation;
			int64_t at = (int64_t)window_at[axis] * window->stride - window->before +
				     tap[axis] * step;

			at += (MAX(-at, 0) + step - 1) / step * step;
			at -= (MAX(at - size + 1, 0) + step - 1) / step * step;
			*cells = (int32_t)(*cells * size + MAX(at, 0));
		}
		cells++;
	} while (npu_next_position(tap, taps->dims, taps->rank));
	return cells;
}

/* A constant [windows, taps]. */
static int new_cell_table(const struct npu_node *node, const struct npu_shape *windows,
			  bool transposed)
{
	struct npu_shape taps = { .rank = windows->rank };
	int32_t at[NPU_MAX_RANK] = { 0 }, *cells;
	int table;

	for (int k = 0; k < taps.rank; k++)
		taps.dims[k] = npu_window_of(node->attr, taps.rank + 2, k + 1)->size;
	table = npu_new_constant(node, NPU_DTYPE_INT32,
				 NPU_SHAPE(npu_dimension((int64_t)npu_shape_elements(windows)),
					   npu_dimension((int64_t)npu_shape_elements(&taps))),
				 (void **)&cells);
	if (table < 0)
		return table;
	do
		cells = list_cells(node, &taps, at, transposed, cells);
	while (npu_next_position(at, windows->dims, windows->rank));
	return table;
}

/* A constant of int32 that goes from 0 in these steps. */
static int new_ramp(const struct npu_node *node, struct npu_shape shape, int32_t step)
{
	int32_t *values;
	const int ramp = npu_new_constant(node, NPU_DTYPE_INT32, shape, (void **)&values);

	for (int32_t k = 0; ramp >= 0 && k < shape.dims[0]; k++)
		values[k] = k * step;
	return ramp;
}

/* Gathers each window's cells, finds the best tap, and looks that tap's position up. */
static int admit_positions(const struct npu_node *node, bool transposed)
{
	const struct npu_shape input = npu_input(node, 0)->shape;
	struct npu_shape output = input, windows, cells;
	int32_t planes, area;
	int data, table, best;

	if (!npu_shape_elements(&input))
		return npu_refuse(node, "an empty tensor has no largest value");
	planes = input.dims[0] * input.dims[1];
	area = (int32_t)npu_shape_product(&input, 2, input.rank);
	for (int k = 2; k < input.rank; k++) {
		output.dims[k] = npu_resolve_window(
			node, npu_window_of(node->attr, input.rank, k - 1), input.dims[k]);
		if (output.dims[k] < 0)
			return output.dims[k];
	}
	windows = output;
	npu_shape_remove(&windows, 1 << 0 | 1 << 1);
	table = new_cell_table(node, &windows, false);
	data = npu_admit_reshape(node, npu_argument(node, 0), NPU_SHAPE(planes, area),
				 NPU_NEW_OPERAND);
	data = npu_expand_gather(node, data, 1, table, NPU_NEW_OPERAND);
	best = npu_expand(node, NPU_OP_ARG_MAX, NULL, npu_new_operand_like(node, table, false),
			  data);
	if (best < 0)
		return best;
	cells = npu_shape_of(node, table);
	best = npu_expand(node, NPU_OP_ADD, NULL, NPU_NEW_OPERAND, best,
			  new_ramp(node, NPU_SHAPE(cells.dims[0]), cells.dims[1]));
	table = npu_admit_reshape(node, transposed ? new_cell_table(node, &windows, true) : table,
				  NPU_SHAPE(-1), NPU_NEW_OPERAND);
	best = npu_expand(node, NPU_OP_ADD, NULL, NPU_NEW_OPERAND,
			  npu_expand_gather(node, table, 0, best, NPU_NEW_OPERAND),
			  new_ramp(node, NPU_SHAPE(planes, 1), area));
	return npu_expand(node, NPU_OP_CAST, NULL, npu_result(node),
			  npu_admit_reshape(node, best, output, NPU_NEW_OPERAND));
}

static int expand_pool(struct npu_node *node)
{
	const int mode = npu_read_choice(node, 1, NPU_POOL_MODES);
	const int rank = npu_input(node, 0)->shape.rank;
	struct npu_attributes stated = *node->attr;
	struct npu_node unrounded = *node;
	int data = mode < 0 ? mode : npu_need_rank(node, 0, 3, 5);

	stated.rounds_up = 0;
	unrounded.attr = &stated;
	data = data ?: npu_resolve_windows(&unrounded) ?: npu_resolve_windows(node);
	if (data)
		return data;
	if (mode == NPU_POOL_POSITION || mode == NPU_POOL_TRANSPOSED_POSITION)
		return admit_positions(node, mode == NPU_POOL_TRANSPOSED_POSITION);
	if (rank == 3)
		stated.y = node->attr->y =
			(struct npu_window){ .size = 1, .stride = 1, .dilation = 1 };
	data = npu_expand_channels_last(node, npu_argument(node, 0));
	if (mode == NPU_POOL_PADDED_AVERAGE)
		data = admit_zeros(node, data, &stated);
	if (is_plain_pool(node, mode))
		data = npu_expand(node,
				  mode == NPU_POOL_MAXIMUM ? NPU_OP_MAX_POOL_2D
							   : NPU_OP_AVERAGE_POOL_2D,
				  node->attr, NPU_NEW_OPERAND, data);
	else if (mode == NPU_POOL_MAXIMUM || mode == NPU_POOL_SUM)
		data = admit_windows(node, data,
				     mode == NPU_POOL_SUM ? NPU_COMBINE_ADD : NPU_COMBINE_MAXIMUM);
	else
		data = admit_general_average(node, data);
	return npu_expand_channels_first(node, data, rank, npu_result(node));
}

DEFINE_COMPOUND(POOL, expand_pool, INPUTS(ANY("input"), PARAMETER("mode")));
