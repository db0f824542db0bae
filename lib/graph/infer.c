// SPDX-License-Identifier: MIT
/* Checks and shape rules that several operations share. */
#include <string.h>

#include "graph/definition.h"
#include "graph/quant.h"

/* Keeps all arithmetic on window positions within 32 bits. */
#define MAX_WINDOW (1 << 24)

int npu_infer_same_shape(struct npu_node *node)
{
	npu_output(node, 0)->shape = npu_input(node, 0)->shape;
	return 0;
}

int npu_infer_broadcast(struct npu_node *node)
{
	struct npu_shape shape = { 0 };
	int err = 0;

	if (!npu_op_definition(node->op->type)->activates)
		node->attr->activation = NPU_ACTIVATION_NONE;
	for (uint32_t slot = 0; !err && slot < node->op->input_count; slot++)
		err = npu_broadcast(node, &shape, &npu_input(node, slot)->shape);
	npu_output(node, 0)->shape = shape;
	return err;
}

int32_t npu_dimension(int64_t size)
{
	return npu_clamp(size, INT32_MIN, INT32_MAX);
}

int npu_need_rank(const struct npu_node *node, uint32_t slot, int min, int max)
{
	const struct npu_operand *input = npu_input(node, slot);

	if (input->shape.rank >= min && input->shape.rank <= max)
		return 0;
	return npu_refuse(node, "input %u '%.80s' has shape %s, but needs a rank of %s%d", slot,
			  input->name, npu_shape_format(&input->shape).text,
			  min == max		    ? ""
			  : input->shape.rank < min ? "at least "
						    : "at most ",
			  input->shape.rank < min ? min : max);
}

int npu_need_shape(const struct npu_node *node, uint32_t slot, struct npu_shape shape)
{
	const struct npu_operand *input = npu_input(node, slot);

	if (!input || npu_shape_equal(&input->shape, &shape))
		return 0;
	return npu_refuse(node, "input %u '%.80s' has shape %s, but needs %s", slot, input->name,
			  npu_shape_format(&input->shape).text, npu_shape_format(&shape).text);
}

int npu_need_scalar(const struct npu_node *node, uint32_t slot)
{
	if (npu_shape_elements(&npu_input(node, slot)->shape) == 1)
		return 0;
	return npu_need_shape(node, slot, (struct npu_shape){ 0 });
}

int npu_need_type(const struct npu_node *node, bool output, uint32_t slot, enum npu_dtype type)
{
	const struct npu_operand *operand = output ? npu_output(node, slot) : npu_input(node, slot);

	if (operand->type == type)
		return 0;
	return npu_refuse(node, "%s %u '%.80s' is %s, but must be %s", output ? "output" : "input",
			  slot, operand->name, npu_dtype_name(operand->type), npu_dtype_name(type));
}

int npu_read_parameter(const struct npu_node *node, uint32_t slot, int32_t *values, int min,
		       int max)
{
	const struct npu_operand *input = npu_input(node, slot);
	size_t count;

	if (!input)
		return 0;
	count = npu_shape_elements(&input->shape);
	if (count < (size_t)min || count > (size_t)max)
		return npu_refuse(node, "input %u '%.80s' has %zu values, but needs %s%d", slot,
				  input->name, count,
				  min == max		? ""
				  : count < (size_t)min ? "at least "
							: "at most ",
				  count < (size_t)min ? min : max);
	for (size_t k = 0; k < count; k++)
		npu_element_store(NPU_DTYPE_INT32, values, k,
				  npu_element_load(input->type, input->data, k));
	return (int)count;
}

int npu_need_scales_by_channel(const struct npu_node *node, const struct npu_operand *operand)
{
	if (operand->quant.channel_count && operand->quant.axis != operand->shape.rank - 1)
		return npu_refuse(node, "'%.80s' has scales along axis %d, not its last",
				  operand->name, operand->quant.axis);
	return 0;
}

int npu_resolve_axis(const struct npu_node *node, int32_t *axis, int rank)
{
	if (*axis < -rank || *axis >= rank)
		return npu_refuse(node, "axis %d is out of range for rank %d", *axis, rank);
	if (*axis < 0)
		*axis += rank;
	return 0;
}

int npu_resolve_axis_input(const struct npu_node *node, uint32_t slot, int rank)
{
	int count = npu_read_parameter(node, slot, &node->attr->axis, 1, 1);

	return count < 0 ? count : npu_resolve_axis(node, &node->attr->axis, rank);
}

int npu_resolve_axes(const struct npu_node *node, uint32_t slot, int rank)
{
	int32_t axes[2 * NPU_MAX_RANK];
	int count = npu_read_parameter(node, slot, axes, 0, NPU_COUNT_OF(axes));

	if (count < 0)
		return count;
	if (npu_input(node, slot))
		node->attr->axes = 0;
	for (int k = 0; k < count && rank; k++) {
		int err = npu_resolve_axis(node, &axes[k], rank);

		if (err)
			return err;
		node->attr->axes |= 1 << axes[k];
	}
	if (node->attr->axes >> rank)
		return npu_refuse(node, "an axis is out of range for rank %d", rank);
	return 0;
}

int npu_resolve_shape(const struct npu_node *node, uint32_t slot)
{
	struct npu_shape *shape = &node->attr->shape;
	int count = npu_read_parameter(node, slot, shape->dims, 0, NPU_MAX_RANK);

	if (count < 0)
		return count;
	if (npu_input(node, slot))
		shape->rank = count;
	if (shape->rank < 0 || shape->rank > NPU_MAX_RANK)
		return npu_refuse(node, "rank %d is outside the limits of 0 and %d", shape->rank,
				  NPU_MAX_RANK);
	return 0;
}

int npu_resolve_paddings(const struct npu_node *node, uint32_t slot, int first_axis, int axes)
{
	struct npu_attributes *attr = node->attr;
	int32_t pairs[NPU_MAX_RANK][2];
	int count = npu_read_parameter(node, slot, pairs[0], 2 * axes, 2 * axes);

	if (count < 0)
		return count;
	for (int k = 0; k < NPU_MAX_RANK; k++) {
		if (k < first_axis || k >= first_axis + axes) {
			attr->before[k] = attr->after[k] = 0;
		} else if (count) {
			attr->before[k] = pairs[k - first_axis][0];
			attr->after[k] = pairs[k - first_axis][1];
		}
		if (attr->before[k] < 0 || attr->after[k] < 0)
			return npu_refuse(node,
					  "the amounts %d and %d on axis %d cannot be negative",
					  attr->before[k], attr->after[k], k);
	}
	return 0;
}

int npu_broadcast(const struct npu_node *node, struct npu_shape *shape,
		  const struct npu_shape *other)
{
	const struct npu_shape *shorter = shape->rank < other->rank ? shape : other;
	struct npu_shape wide = shape->rank < other->rank ? *other : *shape;

	for (int k = 0; k < shorter->rank; k++) {
		int32_t *size = &wide.dims[wide.rank - shorter->rank + k];

		if (*size == 1)
			*size = shorter->dims[k];
		else if (shorter->dims[k] != 1 && shorter->dims[k] != *size)
			return npu_refuse(node, "shapes %s and %s do not broadcast",
					  npu_shape_format(shape).text,
					  npu_shape_format(other).text);
	}
	*shape = wide;
	return 0;
}

int npu_resolve_window(const struct npu_node *node, struct npu_window *window, int32_t input)
{
	int64_t span = ((int64_t)window->size - 1) * window->dilation + 1;
	int64_t padded;

	if (window->size < 1 || window->stride < 1 || window->dilation < 1)
		return npu_refuse(node,
				  "window size %d, stride %d and dilation %d must be positive",
				  window->size, window->stride, window->dilation);
	if (node->attr->padding != NPU_PADDING_EXPLICIT)
		window->before = window->after = 0;
	if (span > MAX_WINDOW || window->stride > MAX_WINDOW || window->dilation > MAX_WINDOW ||
	    window->before > MAX_WINDOW || window->before < -MAX_WINDOW ||
	    window->after > MAX_WINDOW)
		return npu_diag_fail(node->diag, -E2BIG,
				     "its window, stride or padding is above the limit of %d",
				     MAX_WINDOW);
	if (!input)
		return 0;
	if (node->attr->padding == NPU_PADDING_SAME) {
		int32_t total = npu_clamp(span - 1 - (input - 1) % window->stride, 0, INT32_MAX);

		window->before = total / 2;
		window->after = total - window->before;
	}
	padded = (int64_t)input + window->before + window->after;
	if (padded < span)
		return npu_refuse(node, "a window of %lld does not fit a padded input of %lld",
				  (long long)span, (long long)padded);
	return (int)((padded - span) / window->stride + 1);
}

int npu_shape_insert(const struct npu_node *node, struct npu_shape *shape, int axis, int32_t size)
{
	if (shape->rank == NPU_MAX_RANK)
		return npu_diag_fail(node->diag, -E2BIG, "its output is above the limit of rank %d",
				     NPU_MAX_RANK);
	memmove(&shape->dims[axis + 1], &shape->dims[axis], (shape->rank - axis) * sizeof(size));
	shape->dims[axis] = size;
	shape->rank++;
	return 0;
}

void npu_shape_remove(struct npu_shape *shape, uint32_t axes)
{
	struct npu_shape kept = { 0 };

	for (int k = 0; k < shape->rank; k++)
		if (!(axes & 1U << k))
			kept.dims[kept.rank++] = shape->dims[k];
	*shape = kept;
}

struct npu_shape npu_order_moving_axis(int rank, int from, int to)
{
	struct npu_shape order = { .rank = rank };

	for (int k = 0, next = 0; k < rank; k++) {
		next += next == from;
		order.dims[k] = k == to ? from : next++;
	}
	return order;
}
