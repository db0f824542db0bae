// SPDX-License-Identifier: MIT
#include "graph/ops/compound/expansion.h"

#include <string.h>

int npu_expand_list(const struct npu_node *node, enum npu_op_type type,
		    const struct npu_attributes *attr, int output, const int *inputs,
		    uint32_t count)
{
	uint32_t operands[NPU_MAX_EXPANDED_INPUTS], result;
	struct npu_operation op = { .type = type,
				    .input_count = count,
				    .inputs = operands,
				    .output_count = 1,
				    .outputs = &result };

	for (uint32_t slot = 0; slot < count; slot++) {
		if (inputs[slot] < 0)
			return inputs[slot];
		operands[slot] =
			inputs[slot] == NPU_NEW_OPERAND ? NPU_NONE : (uint32_t)inputs[slot];
	}
	if (output == NPU_NEW_OPERAND)
		output = npu_new_operand_like(node, inputs[0], false);
	if (output < 0)
		return output;
	result = output;
	if (attr)
		op.attr = *attr;
	else
		npu_attributes_init(&op.attr);
	return npu_admit(node, &op) ?: output;
}

int npu_expand_move_axis(const struct npu_node *node, int input, int from, int to, int output)
{
	const struct npu_shape order =
		npu_order_moving_axis(npu_shape_of(node, input).rank, from, to);

	return npu_admit_transpose(node, input, order, output);
}

int npu_expand_gather(const struct npu_node *node, int input, int axis, int indexes, int output)
{
	struct npu_attributes attr;

	npu_attributes_init(&attr);
	attr.axis = axis;
	return npu_expand(node, NPU_OP_GATHER, &attr, output, input, indexes);
}

int npu_expand_copy(const struct npu_node *node, int input)
{
	return npu_admit_reshape(node, input, npu_shape_of(node, input), npu_result(node));
}

int npu_new_constant(const struct npu_node *node, enum npu_dtype type, struct npu_shape shape,
		     void **data)
{
	const struct npu_operand operand = { .type = type, .shape = shape };
	const int index = npu_graph_borrow_operand(node->graph, &operand, node->diag);
	int err = index < 0 ? index : npu_charge_constant(node, npu_operand_bytes(&operand));

	if (err < 0)
		return err;
	*data = npu_make_constant(node, index);
	return *data ? index : npu_diag_no_memory(node->diag);
}

int npu_new_list(const struct npu_node *node, const int32_t *values, int count)
{
	void *data = NULL;
	const int index = npu_new_constant(node, NPU_DTYPE_INT32, NPU_SHAPE(count), &data);

	if (data)
		memcpy(data, values, count * sizeof(*values));
	return index;
}

int npu_new_scalar(const struct npu_node *node, int like, double stored)
{
	const int index = npu_new_operand_like(node, like, false);
	void *data;

	if (index < 0)
		return index;
	node->graph->operands[index].shape.rank = 0;
	data = npu_make_constant(node, index);
	if (!data)
		return npu_diag_no_memory(node->diag);
	npu_element_store(node->graph->operands[index].type, data, 0, stored);
	return index;
}

int npu_read_choice(const struct npu_node *node, uint32_t slot, int count)
{
	int32_t choice = 0;
	const int err = npu_read_parameter(node, slot, &choice, 1, 1);

	if (err < 0)
		return err;
	if (choice < 0 || choice >= count)
		return npu_refuse(node, "mode %d is unknown", choice);
	return choice;
}

int npu_read_axis_list(const struct npu_node *node, uint32_t slot, int rank, int count,
		       int32_t *axes)
{
	uint32_t seen = 0;
	int err;

	for (int k = 0; k < count; k++)
		axes[k] = k;
	err = npu_read_parameter(node, slot, axes, count, count);
	for (int k = 0; err >= 0 && k < count; k++) {
		err = npu_resolve_axis(node, &axes[k], rank);
		if (err)
			break;
		if (seen & 1U << axes[k])
			return npu_refuse(node, "axis %d is listed twice", axes[k]);
		seen |= 1U << axes[k];
	}
	return err < 0 ? err : 0;
}

/* Adds the padding that a last, partial window needs, unless it would start past the input. */
static void round_up(struct npu_window *window, int32_t input)
{
	const int32_t span = (window->size - 1) * window->dilation + 1;
	const int32_t left = input + window->before + window->after - span;
	const int32_t lacking = (window->stride - left % window->stride) % window->stride;

	if (left + lacking < input + window->before)
		window->after += lacking;
}

int npu_resolve_windows(const struct npu_node *node)
{
	const struct npu_shape shape = npu_input(node, 0)->shape;
	struct npu_attributes *attr = node->attr;

	if (shape.rank < 5 && npu_window_of(attr, shape.rank, 0)->size)
		return npu_refuse(node, "its window has more axes than the shape %s",
				  npu_shape_format(&shape).text);
	for (int axis = 2; axis < shape.rank; axis++) {
		struct npu_window *window = npu_window_of(attr, shape.rank, axis - 1);
		/* With no input, this only checks the window's own numbers. */
		int err = npu_resolve_window(node, window, 0);

		if (err < 0)
			return err;
		if (attr->padding == NPU_PADDING_EXPLICIT && (window->before | window->after) < 0)
			return npu_refuse(node, "its padding cannot be negative");
		if (attr->rounds_up && attr->padding != NPU_PADDING_SAME)
			round_up(window, shape.dims[axis]);
		if (attr->padding != NPU_PADDING_SAME)
			continue;
		err = npu_resolve_window(node, window, shape.dims[axis]);
		if (err < 0)
			return err;
		if (attr->pads_more_before && window->after > window->before) {
			window->before++;
			window->after--;
		}
	}
	attr->padding = NPU_PADDING_EXPLICIT;
	attr->rounds_up = attr->pads_more_before = 0;
	return 0;
}

int npu_expand_channels_last(const struct npu_node *node, int input)
{
	struct npu_shape shape = npu_shape_of(node, input);

	input = npu_expand_move_axis(node, input, 1, shape.rank - 1, NPU_NEW_OPERAND);
	if (shape.rank != 3)
		return input;
	shape = NPU_SHAPE(shape.dims[0], 1, shape.dims[2], shape.dims[1]);
	return npu_admit_reshape(node, input, shape, NPU_NEW_OPERAND);
}

int npu_expand_channels_first(const struct npu_node *node, int input, int rank, int output)
{
	struct npu_shape shape = npu_shape_of(node, input);

	if (rank == 3) {
		npu_shape_remove(&shape, 1U << 1);
		input = npu_admit_reshape(node, input, shape, NPU_NEW_OPERAND);
	}
	return npu_expand_move_axis(node, input, rank - 1, 1, output);
}
