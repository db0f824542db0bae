// SPDX-License-Identifier: MIT
/*
 * Which axes of an input are a picture's. Most shapes fit only one layout. For the others, the
 * first convolution or pool tells where it wants the channels. Axes count from the end here.
 */
#include <stdlib.h>

#include "graph/definition.h"
#include "inputs/input.h"

#define CHANNELS_LAST (-1)
#define CHANNELS_FIRST (-3)

/* Where the two axes that may be the input's channels have gone, in a tensor made from it. */
struct candidates {
	int8_t last, first; /* 0 in a tensor that is not one of those */
};

static bool is_channel_count(int32_t size)
{
	return size == 1 || size == 3 || size == 4;
}

static int8_t transposed(const struct npu_graph *graph, const struct npu_operation *op, int rank,
			 int8_t axis)
{
	const struct npu_operand *order = npu_operation_input(graph, op, 1);

	if (order && (!order->data || npu_shape_elements(&order->shape) != (size_t)rank))
		return 0;
	for (int k = 0; k < rank; k++)
		if ((order ? npu_element_load(order->type, order->data, k)
			   : op->attr.permutation[k]) == axis + rank)
			return (int8_t)(k - rank);
	return 0;
}

static struct candidates follow(const struct npu_graph *graph, const struct npu_operation *op,
				int rank, struct candidates from)
{
	switch (op->type) {
	case NPU_OP_TRANSPOSE:
		return (struct candidates){ transposed(graph, op, rank, from.last),
					    transposed(graph, op, rank, from.first) };
	case NPU_OP_CONCATENATION:
	case NPU_OP_MIRROR_PAD:
	case NPU_OP_PAD:
	case NPU_OP_PAD_AXES:
	case NPU_OP_RESAMPLE:
	case NPU_OP_REVERSE_V2:
	case NPU_OP_SLICE:
	case NPU_OP_SLICE_AXES:
		return from;
	default:
		return npu_op_definition(op->type)->elementwise ? from : (struct candidates){ 0 };
	}
}

/* Where an operation on images has its channels, or 0 for any other. */
static int channel_axis_of(const struct npu_operation *op)
{
	switch (op->type) {
	case NPU_OP_CONVOLVE:
	case NPU_OP_CONVOLVE_TRANSPOSED:
	case NPU_OP_POOL:
		return CHANNELS_FIRST;
	case NPU_OP_AVERAGE_POOL_2D:
	case NPU_OP_CONV_2D:
	case NPU_OP_DEPTHWISE_CONV_2D:
	case NPU_OP_DEPTH_TO_SPACE:
	case NPU_OP_L2_POOL_2D:
	case NPU_OP_MAX_POOL_2D:
	case NPU_OP_RESIZE_BILINEAR:
	case NPU_OP_RESIZE_NEAREST_NEIGHBOR:
	case NPU_OP_SPACE_TO_DEPTH:
	case NPU_OP_TRANSPOSE_CONV:
		return op->attr.channels_first ? CHANNELS_FIRST : CHANNELS_LAST;
	default:
		return 0;
	}
}

/* The channels that a convolution's filter takes, or NPU_UNKNOWN. */
static int32_t filter_channels(const struct npu_graph *graph, const struct npu_operation *op)
{
	const struct npu_operand *filter = npu_operation_input(graph, op, 1);
	int axis = 3;

	if ((op->type != NPU_OP_CONVOLVE && op->type != NPU_OP_CONV_2D) || op->attr.groups > 1)
		return NPU_UNKNOWN;
	while (filter->producer != NPU_NONE) {
		const struct npu_operation *writer = &graph->operations[filter->producer];

		if (writer->type == NPU_OP_MOVE_AXIS && writer->attr.axis == 1)
			axis = 1;
		else if (writer->type != NPU_OP_DEQUANTIZE && writer->type != NPU_OP_QUANTIZE)
			return NPU_UNKNOWN;
		filter = npu_operation_input(graph, writer, 0);
	}
	return filter->shape.rank == 4 ? filter->shape.dims[axis] : NPU_UNKNOWN;
}

/* Returns the layout, which is NPU_LAYOUT_UNSTATED if no operation tells, or -ENOMEM. */
static int find_layout(const struct npu_graph *graph, uint32_t input, int32_t *channels)
{
	const int rank = npu_graph_input(graph, input)->shape.rank;
	struct candidates *reached = calloc(graph->operand_count, sizeof(*reached));
	int layout = NPU_LAYOUT_UNSTATED;

	if (!reached)
		return -ENOMEM;
	reached[graph->inputs[input].operand] =
		(struct candidates){ CHANNELS_LAST, CHANNELS_FIRST };
	for (uint32_t k = 0; !layout && k < graph->operation_count; k++) {
		const struct npu_operation *op = &graph->operations[graph->order[k]];
		const int axis = rank == 4 ? channel_axis_of(op) : 0;

		for (uint32_t slot = 0; slot < op->input_count && op->output_count; slot++) {
			const struct candidates from = op->inputs[slot] == NPU_NONE
							       ? (struct candidates){ 0 }
							       : reached[op->inputs[slot]];

			if (!from.last)
				continue;
			reached[op->outputs[0]] = follow(graph, op, rank, from);
			if (slot || !axis || (axis != from.last && axis != from.first))
				continue;
			layout = axis == from.last ? NPU_LAYOUT_NHWC : NPU_LAYOUT_NCHW;
			*channels = filter_channels(graph, op);
		}
	}
	free(reached);
	return layout;
}

bool npu_input_picture_axes(const struct npu_operand *input, enum npu_picture_layout layout,
			    struct npu_picture_axes *axes)
{
	const int32_t *dims = input->shape.dims;
	const int rank = input->shape.rank;
	const bool single = rank >= 3 && (dims[0] == 1 || dims[0] == NPU_UNKNOWN);

	if (input->type == NPU_DTYPE_BOOL || input->quant.channel_count ||
	    (rank != 3 && (rank != 4 || !single)))
		return false;
	if (layout != NPU_LAYOUT_NCHW && is_channel_count(dims[rank - 1]))
		*axes = (struct npu_picture_axes){ rank - 3, rank - 2, rank - 1, dims[rank - 1] };
	else if (rank == 3 && single)
		*axes = (struct npu_picture_axes){ 1, 2, -1, 1 };
	else if (layout != NPU_LAYOUT_NHWC && is_channel_count(dims[rank - 3]))
		*axes = (struct npu_picture_axes){ rank - 2, rank - 1, rank - 3, dims[rank - 3] };
	else
		return false;
	return true;
}

bool npu_input_fits_both_layouts(const struct npu_operand *input)
{
	struct npu_picture_axes last, first;

	return npu_input_picture_axes(input, NPU_LAYOUT_NHWC, &last) &&
	       npu_input_picture_axes(input, NPU_LAYOUT_NCHW, &first) &&
	       last.channel != first.channel;
}

int npu_picture_input_find(const struct npu_graph *graph, uint32_t index,
			   enum npu_picture_layout layout, struct npu_picture_input *found,
			   struct npu_diag *diag)
{
	const struct npu_operand *declared = npu_graph_input(graph, index);
	struct npu_operand *input = &found->operand;
	int32_t channels = NPU_UNKNOWN;

	*found = (struct npu_picture_input){ .operand = *declared, .layout = layout };
	if (npu_input_fits_both_layouts(input) ||
	    !npu_input_picture_axes(input, layout, &found->axes)) {
		const int shown = find_layout(graph, index, &channels);

		if (shown < 0)
			return npu_diag_no_memory(diag);
		found->layout = layout ?: (enum npu_picture_layout)shown;
	}
	if (channels != NPU_UNKNOWN &&
	    input->shape.dims[found->layout == NPU_LAYOUT_NCHW ? 1 : 3] == NPU_UNKNOWN)
		input->shape.dims[found->layout == NPU_LAYOUT_NCHW ? 1 : 3] = channels;
	if (npu_input_picture_axes(input, found->layout, &found->axes))
		return 0;
	return npu_diag_fail(
		diag, -EINVAL, "the model takes %s %s, which is not one picture%s: use a .npy file",
		npu_dtype_name(declared->type), npu_shape_format(&declared->shape).text,
		layout ? " in that layout" : "");
}
