// SPDX-License-Identifier: MIT
/* Compound operations that cut or extend some of a tensor's axes. */
#include <sys/param.h>

#include "graph/ops/compound/expansion.h"
#include "graph/quant.h"

/* clang-format off */
enum { STARTS = 1, ENDS, SLICED_AXES, STEPS };
enum { MODE = 1, AMOUNTS, VALUE, PADDED_AXES };
/* clang-format on */

/* Each listed axis is sliced as in Python, but a start before the first cell is that cell. */
static int expand_slice_axes(struct npu_node *node)
{
	const int rank = npu_input(node, 0)->shape.rank;
	int32_t lists[STEPS + 1][NPU_MAX_RANK], whole[STEPS + 1][NPU_MAX_RANK];
	const int count = npu_read_parameter(node, STARTS, lists[STARTS], 0, rank);
	int err = count;

	for (int k = 0; k < NPU_MAX_RANK; k++) {
		whole[STARTS][k] = 0;
		whole[ENDS][k] = INT32_MAX;
		whole[STEPS][k] = lists[STEPS][k] = 1;
	}
	if (err >= 0)
		err = npu_read_parameter(node, ENDS, lists[ENDS], count, count);
	if (err >= 0)
		err = npu_read_parameter(node, STEPS, lists[STEPS], count, count);
	if (err >= 0)
		err = npu_read_axis_list(node, SLICED_AXES, rank, count, lists[SLICED_AXES]);
	if (err < 0)
		return err;
	for (int k = 0; k < count; k++) {
		const int32_t axis = lists[SLICED_AXES][k];

		whole[STARTS][axis] = MAX(lists[STARTS][k], -npu_input(node, 0)->shape.dims[axis]);
		whole[ENDS][axis] = lists[ENDS][k];
		whole[STEPS][axis] = lists[STEPS][k];
	}
	return npu_expand(node, NPU_OP_STRIDED_SLICE, NULL, npu_result(node), npu_argument(node, 0),
			  npu_new_list(node, whole[STARTS], rank),
			  npu_new_list(node, whole[ENDS], rank),
			  npu_new_list(node, whole[STEPS], rank));
}

DEFINE_COMPOUND(SLICE_AXES, expand_slice_axes,
		INPUTS(ANY("input"), PARAMETER("starts"), PARAMETER("ends"),
		       PARAMETER("axes", OPTIONAL), PARAMETER("steps", OPTIONAL)));

/* The list has the amounts before each axis, and then those after each. */
static int read_amounts(const struct npu_node *node, struct npu_attributes *pad)
{
	const int rank = npu_input(node, 0)->shape.rank;
	int32_t amounts[2 * NPU_MAX_RANK], axes[NPU_MAX_RANK];
	const int count = npu_input(node, PADDED_AXES)
				  ? npu_read_parameter(node, PADDED_AXES, axes, 0, rank)
				  : rank;
	int err = count < 0 ? count : npu_read_axis_list(node, PADDED_AXES, rank, count, axes);

	err = err ?: npu_read_parameter(node, AMOUNTS, amounts, 2 * count, 2 * count);
	npu_attributes_init(pad);
	for (int k = 0; err >= 0 && k < count; k++) {
		pad->before[axes[k]] = amounts[k];
		pad->after[axes[k]] = amounts[count + k];
	}
	return err < 0 ? err : 0;
}

/* Takes the negative amounts out of pad. */
static int admit_cut(const struct npu_node *node, struct npu_attributes *pad)
{
	struct npu_attributes slice;

	npu_attributes_init(&slice);
	slice.shape = npu_input(node, 0)->shape;
	for (int k = 0; k < slice.shape.rank; k++) {
		const int64_t size = (int64_t)slice.shape.dims[k] + MIN(pad->before[k], 0) +
				     MIN(pad->after[k], 0);

		if (size < 0)
			return npu_refuse(node,
					  "the amounts %d and %d cut more than all of axis %d",
					  pad->before[k], pad->after[k], k);
		slice.begin[k] = -MIN(pad->before[k], 0);
		slice.shape.dims[k] = (int32_t)size;
		pad->before[k] = MAX(pad->before[k], 0);
		pad->after[k] = MAX(pad->after[k], 0);
	}
	return npu_expand(node, NPU_OP_SLICE, &slice, NPU_NEW_OPERAND, npu_argument(node, 0));
}

static int32_t source_of(enum npu_pad_mode mode, int64_t position, int32_t size)
{
	const int64_t period = mode == NPU_PAD_WRAP ? size : 2 * (size - 1LL);

	if (mode == NPU_PAD_EDGE || !period)
		return npu_clamp(position, 0, size - 1);
	position = (position % period + period) % period;
	return (int32_t)(position < size ? position : period - position);
}

static int admit_repeated_border(const struct npu_node *node, int data, enum npu_pad_mode mode,
				 const struct npu_attributes *pad, int axis)
{
	const int32_t size = npu_shape_of(node, data).dims[axis];
	const int32_t padded = npu_dimension((int64_t)size + pad->before[axis] + pad->after[axis]);
	int32_t *sources;
	int indexes;

	if (data < 0 || padded == size)
		return data;
	if (!size)
		return npu_refuse(node, "axis %d is empty, so it has nothing to pad with", axis);
	indexes = npu_new_constant(node, NPU_DTYPE_INT32, NPU_SHAPE(padded), (void **)&sources);
	for (int32_t k = 0; indexes >= 0 && k < padded; k++)
		sources[k] = source_of(mode, (int64_t)k - pad->before[axis], size);
	return npu_expand_gather(node, data, axis, indexes, NPU_NEW_OPERAND);
}

static bool can_mirror(const struct npu_shape *shape, const struct npu_attributes *pad)
{
	for (int k = 0; k < shape->rank; k++)
		if (MAX(pad->before[k], pad->after[k]) > shape->dims[k] - !pad->symmetric)
			return false;
	return true;
}

static bool repeats_edge_once(const struct npu_attributes *pad)
{
	for (int k = 0; k < NPU_MAX_RANK; k++)
		if (MAX(pad->before[k], pad->after[k]) > 1)
			return false;
	return true;
}

/* Negative amounts cut. With no value, it pads with real zero. */
static int expand_pad_axes(struct npu_node *node)
{
	const int mode = npu_read_choice(node, MODE, NPU_PAD_MODES);
	struct npu_attributes pad;
	struct npu_shape shape;
	int data = mode < 0 ? mode : read_amounts(node, &pad);

	data = data ?: admit_cut(node, &pad);
	if (data < 0)
		return data;
	if (mode == NPU_PAD_CONSTANT)
		return npu_expand(node, NPU_OP_PAD, &pad, npu_result(node), data,
				  npu_argument(node, VALUE));
	shape = npu_shape_of(node, data);
	pad.symmetric = mode == NPU_PAD_EDGE && repeats_edge_once(&pad);
	if ((mode == NPU_PAD_REFLECT || pad.symmetric) && can_mirror(&shape, &pad))
		return npu_expand(node, NPU_OP_MIRROR_PAD, &pad, npu_result(node), data);
	for (int axis = 0; axis < shape.rank; axis++)
		data = admit_repeated_border(node, data, mode, &pad, axis);
	return npu_expand_copy(node, data);
}

DEFINE_COMPOUND(PAD_AXES, expand_pad_axes,
		INPUTS(ANY("input"), PARAMETER("mode"), PARAMETER("amounts"),
		       ANY("value", OPTIONAL), PARAMETER("axes", OPTIONAL)));
