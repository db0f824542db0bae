// SPDX-License-Identifier: MIT
/* Operators that make constants and shapes, or that rearrange, cut and join tensors. */
#include "graph/ops/compound/options.h"
#include "import/onnx/translation.h"

static uint32_t translate_constant(struct npu_onnx_node *node)
{
	static const struct {
		const char *name;
		enum npu_onnx_attribute_type type;
	} forms[] = {
		{ "value", NPU_ONNX_TENSOR },	     { "value_float", NPU_ONNX_REAL },
		{ "value_floats", NPU_ONNX_REALS },  { "value_int", NPU_ONNX_INTEGER },
		{ "value_ints", NPU_ONNX_INTEGERS },
	};
	uint32_t constant = NPU_NONE;

	for (size_t k = 0; constant == NPU_NONE && k < NPU_COUNT_OF(forms); k++)
		constant = npu_onnx_parameter(node, forms[k].name, forms[k].type, NPU_NONE);
	return constant;
}

static uint32_t translate_constant_of_shape(struct npu_onnx_node *node)
{
	const uint32_t value = npu_onnx_parameter(node, "value", NPU_ONNX_TENSOR, NPU_NONE);

	return apply(node, FILL, value == NPU_NONE ? real(node, 0) : value, input(node, 0));
}

static uint32_t translate_identity(struct npu_onnx_node *node)
{
	return raw_input(node, 0);
}

static uint32_t translate_dropout(struct npu_onnx_node *node)
{
	double trains = 0, ratio;

	npu_onnx_ignore(node, "ratio");
	npu_onnx_ignore(node, "seed");
	if (has_input(node, 2) &&
	    (!npu_onnx_known_value(node, input(node, 2), &trains) || trains) &&
	    !(npu_onnx_known_value(node, input(node, 1), &ratio) && ratio == 0))
		return unsupported(node, "it may be in training mode, which is random: call "
					 "model.eval() before exporting");
	if (wants_output(node, 1))
		node->outputs[1] = apply(node, FILL, npu_onnx_scalar(node, NPU_DTYPE_BOOL, 1),
					 shape_of(node, raw_input(node, 0)));
	return raw_input(node, 0);
}

static uint32_t translate_shape(struct npu_onnx_node *node)
{
	const int32_t start = npu_onnx_integer(node, "start", 0);
	const int32_t end = npu_onnx_integer(node, "end", INT32_MAX);
	const uint32_t shape = shape_of(node, raw_input(node, 0));

	return start || end != INT32_MAX ? npu_onnx_slice(node, shape, 0, start, end) : shape;
}

static uint32_t translate_size(struct npu_onnx_node *node)
{
	return npu_onnx_reduce(node, NPU_OP_REDUCE_PROD, shape_of(node, raw_input(node, 0)),
			       int64s(node, 0), false);
}

/* A step that leads away from the limit gives nothing. */
static uint32_t translate_range(struct npu_onnx_node *node)
{
	const enum npu_dtype type = type_of(node, raw_input(node, 0));
	const enum npu_dtype wide = type == NPU_DTYPE_INT16 ? NPU_DTYPE_INT32 : type;
	const uint32_t start = npu_onnx_cast(node, input(node, 0), wide);
	const uint32_t limit = npu_onnx_cast(node, input(node, 1), wide);
	const uint32_t step = npu_onnx_cast(node, input(node, 2), wide);
	const uint32_t reached =
		choose(node, compare(node, GREATER, step, number(node, step, 0)),
		       apply(node, MAXIMUM, start, limit), apply(node, MINIMUM, start, limit));

	npu_onnx_ignore(node, "stash_type");
	return npu_onnx_cast(node, apply(node, RANGE, start, reached, step), type);
}

static uint32_t translate_reshape(struct npu_onnx_node *node)
{
	if (npu_onnx_integer(node, "allowzero", 0))
		return apply(node, RESHAPE, data(node, 0), input(node, 1));
	return apply(node, RESHAPE_COPYING, data(node, 0), input(node, 1));
}

static uint32_t translate_flatten(struct npu_onnx_node *node)
{
	return emit(node, FLATTEN, ALONG(npu_onnx_integer(node, "axis", 1)), data(node, 0));
}

/* Serves Squeeze and Unsqueeze. */
static uint32_t translate_unit_axes(struct npu_onnx_node *node)
{
	const uint32_t axes = npu_onnx_parameter(node, "axes", NPU_ONNX_INTEGERS, 1);

	return npu_onnx_emit_like(node, node->entry->detail, NULL,
				  LIST(uint32_t, data(node, 0), axes));
}

static uint32_t translate_transpose(struct npu_onnx_node *node)
{
	return apply(node, TRANSPOSE, data(node, 0),
		     npu_onnx_parameter(node, "perm", NPU_ONNX_INTEGERS, NPU_NONE));
}

static uint32_t translate_expand(struct npu_onnx_node *node)
{
	return npu_onnx_expand(node, data(node, 0), input(node, 1));
}

static uint32_t translate_tile(struct npu_onnx_node *node)
{
	return apply(node, TILE, data(node, 0), input(node, 1));
}

static uint32_t translate_concat(struct npu_onnx_node *node)
{
	const int32_t axis = npu_onnx_required_integer(node, "axis");
	bool are_alike = true;

	for (uint32_t slot = 0; slot < node->input_count; slot++)
		are_alike &= npu_operand_same_encoding(npu_onnx_operand(node, node->inputs[0]),
						       npu_onnx_operand(node, node->inputs[slot]));
	for (uint32_t slot = 0; slot < node->input_count; slot++)
		node->inputs[slot] = are_alike ? data(node, slot) : input(node, slot);
	return npu_onnx_emit_like(node, NPU_OP_CONCATENATION, ALONG(axis), node->inputs,
				  node->input_count);
}

/* Every part but the last has the size rounded up, and the last has what is left. */
static uint32_t equal_sizes(struct npu_onnx_node *node, int32_t axis)
{
	const int64_t parts = node->output_count;
	const uint32_t whole = size_of(node, raw_input(node, 0), axis);
	const uint32_t size = apply(node, DIV, apply(node, ADD, whole, integer(node, parts - 1)),
				    integer(node, parts));

	if (npu_onnx_integer(node, "num_outputs", (int32_t)parts) != parts)
		return refuse(node, "its num_outputs is not the number of its outputs");
	return join(node, apply(node, FILL, size, int64s(node, parts - 1)), int64s(node, -1));
}

static uint32_t translate_split(struct npu_onnx_node *node)
{
	const int32_t axis = npu_onnx_integer(node, "axis", 0);
	const uint32_t x = data(node, 0);
	uint32_t sizes = npu_onnx_parameter(node, "split", NPU_ONNX_INTEGERS, 1);

	if (sizes == NPU_NONE)
		sizes = equal_sizes(node, axis);
	for (uint32_t slot = 0; slot < node->output_count; slot++)
		node->outputs[slot] = npu_onnx_new_like(node, x);
	return npu_onnx_emit(node, NPU_OP_SPLIT_V, ALONG(axis), node->outputs, node->output_count,
			     LIST(uint32_t, x, sizes));
}

static uint32_t translate_slice(struct npu_onnx_node *node)
{
	const uint32_t starts = npu_onnx_parameter(node, "starts", NPU_ONNX_INTEGERS, 1);
	const uint32_t ends = npu_onnx_parameter(node, "ends", NPU_ONNX_INTEGERS, 2);
	const uint32_t axes = npu_onnx_parameter(node, "axes", NPU_ONNX_INTEGERS, 3);

	return apply(node, SLICE_AXES, data(node, 0), starts, ends, axes, input(node, 4));
}

/* The value is a stored one, so for a quantised tensor its default of 0 is not real zero. */
static uint32_t translate_pad(struct npu_onnx_node *node)
{
	const int mode = choice(node, "mode", "constant", "reflect", "edge", "wrap");
	const uint32_t amounts = npu_onnx_parameter(node, "pads", NPU_ONNX_INTEGERS, 1);
	const uint32_t value = npu_onnx_parameter(node, "value", NPU_ONNX_REAL, 2);
	const uint32_t x = data(node, 0);
	const bool has_scale = npu_operand_is_quantized(npu_onnx_operand(node, x));

	return apply(node, PAD_AXES, x, integer(node, mode), amounts,
		     value == NPU_NONE && has_scale ? number(node, x, 0) : value, input(node, 3));
}

/* Reads the channels as a matrix of this shape, and transposes that. */
static uint32_t shuffle_channels(struct npu_onnx_node *node, uint32_t x, uint32_t matrix)
{
	uint32_t order = apply(node, RESHAPE, count_to(node, size_of(node, x, 1)), matrix);

	order = apply(node, RESHAPE, apply(node, TRANSPOSE, order), int64s(node, -1));
	return npu_onnx_gather(node, x, 1, order);
}

/* In the mode CRD, the cells of one channel's block lie together. */
static uint32_t translate_block_shuffle(struct npu_onnx_node *node)
{
	const bool keeps_blocks = choice(node, "mode", "DCR", "CRD");
	struct npu_attributes attr = default_attributes();
	uint32_t x = data(node, 0);
	int64_t cells;

	attr.channels_first = 1;
	attr.block_size = npu_onnx_required_integer(node, "blocksize");
	cells = (int64_t)attr.block_size * attr.block_size;
	if (keeps_blocks && node->entry->detail == NPU_OP_DEPTH_TO_SPACE)
		x = shuffle_channels(node, x, int64s(node, -1, cells));
	x = npu_onnx_emit_like(node, node->entry->detail, &attr, &x, 1);
	if (keeps_blocks && node->entry->detail == NPU_OP_SPACE_TO_DEPTH)
		x = shuffle_channels(node, x, int64s(node, cells, -1));
	return x;
}

const struct npu_onnx_operator npu_onnx_shapes[] = {
	{ "Concat", 1, NPU_ONNX_MANY, translate_concat, 0 },
	{ "Constant", 0, 0, translate_constant, 0 },
	{ "ConstantOfShape", 1, 1, translate_constant_of_shape, 0 },
	{ "DepthToSpace", 1, 1, translate_block_shuffle, NPU_OP_DEPTH_TO_SPACE },
	{ "Dropout", 1, 3, translate_dropout, 0 },
	{ "Expand", 2, 2, translate_expand, 0 },
	{ "Flatten", 1, 1, translate_flatten, 0 },
	{ "Identity", 1, 1, translate_identity, 0 },
	{ "Pad", 1, 4, translate_pad, 0 },
	{ "Range", 3, 3, translate_range, 0 },
	{ "Reshape", 2, 2, translate_reshape, 0 },
	{ "Shape", 1, 1, translate_shape, 0 },
	{ "Size", 1, 1, translate_size, 0 },
	{ "Slice", 1, 5, translate_slice, 0 },
	{ "SpaceToDepth", 1, 1, translate_block_shuffle, NPU_OP_SPACE_TO_DEPTH },
	{ "Split", 1, 2, translate_split, 0 },
	{ "Squeeze", 1, 2, translate_unit_axes, NPU_OP_SQUEEZE },
	{ "Tile", 2, 2, translate_tile, 0 },
	{ "Transpose", 1, 1, translate_transpose, 0 },
	{ "Unsqueeze", 1, 2, translate_unit_axes, NPU_OP_UNSQUEEZE },
	{ 0 },
};
