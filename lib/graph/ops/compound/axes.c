// SPDX-License-Identifier: MIT
/* Compound operations that name axes in ways that depend on a tensor's rank or sizes. */
#include "graph/ops/compound/expansion.h"
#include "graph/ops/elements.h"

/* The axis attr.axis goes to the place attr.batch_axis, and the others keep their order. */
static int expand_move_axis(struct npu_node *node)
{
	const int rank = npu_input(node, 0)->shape.rank;
	int err = npu_resolve_axis(node, &node->attr->axis, rank);

	err = err ?: npu_resolve_axis(node, &node->attr->batch_axis, rank);
	return err
		       ?: npu_expand_move_axis(node, npu_argument(node, 0), node->attr->axis,
					       node->attr->batch_axis, npu_result(node));
}

DEFINE_COMPOUND(MOVE_AXIS, expand_move_axis, INPUTS(ANY("input")));

/* The axes are those of the output that have size 1. */
static int expand_unsqueeze(struct npu_node *node)
{
	struct npu_shape shape = npu_input(node, 0)->shape;
	int32_t axes[NPU_MAX_RANK];
	const int count = npu_read_parameter(node, 1, axes, 0, NPU_MAX_RANK);
	int err = count < 0 ? count : npu_read_axis_list(node, 1, shape.rank + count, count, axes);

	for (int axis = 0; !err && axis < 2 * NPU_MAX_RANK; axis++)
		for (int k = 0; !err && k < count; k++)
			if (axes[k] == axis)
				err = npu_shape_insert(node, &shape, axis, 1);
	return err ?: npu_admit_reshape(node, npu_argument(node, 0), shape, npu_result(node));
}

DEFINE_COMPOUND(UNSQUEEZE, expand_unsqueeze, INPUTS(ANY("input"), PARAMETER("axes")));

/* Makes a matrix, whose rows hold the axes from attr.axis on. */
static int expand_flatten(struct npu_node *node)
{
	const struct npu_shape shape = npu_input(node, 0)->shape;
	int32_t axis = node->attr->axis;
	const int err = axis == shape.rank ? 0 : npu_resolve_axis(node, &axis, shape.rank);

	if (err)
		return err;
	return npu_admit_reshape(
		node, npu_argument(node, 0),
		NPU_SHAPE(npu_dimension((int64_t)npu_shape_product(&shape, 0, axis)),
			  npu_dimension((int64_t)npu_shape_product(&shape, axis, shape.rank))),
		npu_result(node));
}

DEFINE_COMPOUND(FLATTEN, expand_flatten, INPUTS(ANY("input")));

/* A size of 0 stands for the input's size on the same axis. */
static int expand_reshape_copying(struct npu_node *node)
{
	const struct npu_shape *input = &npu_input(node, 0)->shape;
	struct npu_shape *shape = &node->attr->shape;
	const int err = npu_resolve_shape(node, 1);

	if (err)
		return err;
	for (int k = 0; k < shape->rank && k < input->rank; k++)
		if (!shape->dims[k])
			shape->dims[k] = input->dims[k];
	return npu_admit_reshape(node, npu_argument(node, 0), *shape, npu_result(node));
}

DEFINE_COMPOUND(RESHAPE_COPYING, expand_reshape_copying, INPUTS(ANY("input"), PARAMETER("shape")));

/* Gives the listed axes as int32, or if there are none, all of the input's from attr.axis on. */
static int expand_list_axes(struct npu_node *node)
{
	const int rank = npu_input(node, 0)->shape.rank;
	const int64_t first = node->attr->axis < 0 ? node->attr->axis + rank : node->attr->axis;
	int32_t axes[NPU_MAX_RANK];
	int count = npu_read_parameter(node, 1, axes, 0, NPU_MAX_RANK);

	if (count < 0)
		return count;
	if (first < 0 || first > rank)
		return npu_resolve_axis(node, &node->attr->axis, rank);
	if (!count)
		for (; count < rank - first; count++)
			axes[count] = (int32_t)first + count;
	return npu_expand_copy(node, npu_new_list(node, axes, count));
}

DEFINE_COMPOUND(LIST_AXES, expand_list_axes, INPUTS(ANY("input"), PARAMETER("axes", OPTIONAL)),
		.reads_only_shape = true);

/* For each element of a shape, its position along one axis. */
static int admit_positions(const struct npu_node *node, enum npu_dtype type, struct npu_shape shape,
			   int axis)
{
	struct npu_attributes attr;
	struct npu_shape line = shape;
	void *data;
	int positions;

	for (int k = 0; k < line.rank; k++)
		line.dims[k] = k == axis ? shape.dims[k] : 1;
	positions = npu_new_constant(node, type, line, &data);
	for (int32_t k = 0; positions >= 0 && k < shape.dims[axis]; k++)
		npu_store_integer(type, data, k, k);
	npu_attributes_init(&attr);
	attr.shape = shape;
	return npu_expand(node, NPU_OP_BROADCAST_TO, &attr, NPU_NEW_OPERAND, positions);
}

/* Adds a last axis that holds each index's own position, but the index itself for attr.axis. */
static int expand_coordinates(struct npu_node *node)
{
	const struct npu_operand indexes = *npu_input(node, 0);
	const int err = npu_resolve_axis(node, &node->attr->axis, indexes.shape.rank);
	int parts[NPU_MAX_RANK];

	if (err)
		return err;
	for (int k = 0; k < indexes.shape.rank; k++)
		parts[k] = k == node->attr->axis
				   ? npu_argument(node, 0)
				   : admit_positions(node, indexes.type, indexes.shape, k);
	return npu_expand_list(node, NPU_OP_PACK, NULL, npu_result(node), parts,
			       indexes.shape.rank);
}

DEFINE_COMPOUND(COORDINATES, expand_coordinates, INPUTS(INDEXES("indexes")));
