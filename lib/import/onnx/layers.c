// SPDX-License-Identifier: MIT
/* Convolutions, matrix products, pools and resizes. */
#include "import/onnx/layers.h"

#include <string.h>

#include "graph/ops/compound/options.h"

#define MAX_SPATIAL_AXES 3

/* Each list has an entry for each spatial axis, so its last entry is that of x. */
static struct npu_attributes read_windows(struct npu_onnx_node *node)
{
	const int padding = choice(node, "auto_pad", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER");
	struct npu_attributes attr = default_attributes();
	struct npu_window *windows[] = { &attr.x, &attr.y, &attr.z };
	int32_t values[2 * MAX_SPATIAL_AXES];
	int count;

	count = npu_onnx_integers(node, "kernel_shape", values, MAX_SPATIAL_AXES);
	for (int k = 0; k < count; k++)
		windows[count - 1 - k]->size = values[k];
	count = npu_onnx_integers(node, "strides", values, MAX_SPATIAL_AXES);
	for (int k = 0; k < count; k++)
		windows[count - 1 - k]->stride = values[k];
	count = npu_onnx_integers(node, "dilations", values, MAX_SPATIAL_AXES);
	for (int k = 0; k < count; k++)
		windows[count - 1 - k]->dilation = values[k];
	count = npu_onnx_integers(node, "pads", values, 2 * MAX_SPATIAL_AXES) / 2;
	for (int k = 0; k < count; k++) {
		windows[count - 1 - k]->before = values[k];
		windows[count - 1 - k]->after = values[count + k];
	}
	attr.padding = !padding	      ? NPU_PADDING_EXPLICIT
		       : padding == 1 ? NPU_PADDING_VALID
				      : NPU_PADDING_SAME;
	attr.pads_more_before = padding == 3;
	return attr;
}

uint32_t npu_onnx_convolve(struct npu_onnx_node *node, enum npu_dtype type, uint32_t x,
			   uint32_t filter, uint32_t bias)
{
	struct npu_attributes attr = read_windows(node);

	attr.groups = npu_onnx_integer(node, "group", 1);
	return emit_typed(node, CONVOLVE, &attr, type, x, npu_onnx_move_axis(node, filter, 1, -1),
			  bias);
}

static uint32_t translate_conv(struct npu_onnx_node *node)
{
	return npu_onnx_convolve(node, NPU_DTYPE_FLOAT32, input(node, 0), input(node, 1),
				 input(node, 2));
}

static uint32_t translate_conv_transpose(struct npu_onnx_node *node)
{
	const uint32_t extra =
		npu_onnx_parameter(node, "output_padding", NPU_ONNX_INTEGERS, NPU_NONE);
	const uint32_t sizes =
		npu_onnx_parameter(node, "output_shape", NPU_ONNX_INTEGERS, NPU_NONE);
	struct npu_attributes attr = read_windows(node);

	attr.groups = npu_onnx_integer(node, "group", 1);
	return emit(node, CONVOLVE_TRANSPOSED, &attr, input(node, 0), input(node, 1),
		    input(node, 2), extra, sizes);
}

static uint32_t translate_matmul(struct npu_onnx_node *node)
{
	return apply(node, MATMUL, input(node, 0), input(node, 1));
}

static uint32_t translate_gemm(struct npu_onnx_node *node)
{
	const float alpha = npu_onnx_real(node, "alpha", 1), beta = npu_onnx_real(node, "beta", 1);
	const uint32_t a = input(node, 0), b = input(node, 1);
	const uint32_t addend = has_input(node, 2) ? times(node, input(node, 2), beta) : NPU_NONE;
	struct npu_attributes attr = default_attributes();

	attr.transpose_a = npu_onnx_integer(node, "transA", 0) != 0;
	attr.transpose_b = npu_onnx_integer(node, "transB", 0) != 0;
	if (alpha == 1)
		return emit(node, MATMUL, &attr, a, b, addend);
	return plus(node, times(node, emit(node, MATMUL, &attr, a, b), alpha), addend);
}

static uint32_t translate_einsum(struct npu_onnx_node *node)
{
	const NpuOnnx__Attribute *equation = npu_onnx_attribute(node, "equation", NPU_ONNX_TEXT);
	uint32_t inputs[NPU_MAX_EINSUM_FACTORS + 1];

	if (!equation)
		return refuse(node, "its attribute 'equation' is missing");
	inputs[0] = npu_onnx_constant(node, NPU_DTYPE_UINT8,
				      NPU_SHAPE((int32_t)strlen(equation->text)), equation->text);
	for (uint32_t slot = 0; slot < node->input_count; slot++)
		inputs[slot + 1] = input(node, slot);
	return npu_onnx_emit(node, NPU_OP_EINSUM, NULL,
			     LIST(uint32_t, npu_onnx_new_like(node, input(node, 0))), inputs,
			     node->input_count + 1);
}

static uint32_t pool(struct npu_onnx_node *node, enum npu_pool_mode mode, uint32_t x)
{
	const bool finds_positions =
		mode == NPU_POOL_POSITION || mode == NPU_POOL_TRANSPOSED_POSITION;
	struct npu_attributes attr = read_windows(node);

	attr.rounds_up = npu_onnx_integer(node, "ceil_mode", 0) != 0;
	if (finds_positions)
		return emit_typed(node, POOL, &attr, NPU_DTYPE_INT64, x, integer(node, mode));
	return emit(node, POOL, &attr, x, integer(node, mode));
}

static uint32_t translate_max_pool(struct npu_onnx_node *node)
{
	const bool transposed = npu_onnx_integer(node, "storage_order", 0);

	if (wants_output(node, 1))
		node->outputs[1] =
			pool(node, transposed ? NPU_POOL_TRANSPOSED_POSITION : NPU_POOL_POSITION,
			     data(node, 0));
	return pool(node, NPU_POOL_MAXIMUM, data(node, 0));
}

static uint32_t translate_average_pool(struct npu_onnx_node *node)
{
	const bool counts_padding = npu_onnx_integer(node, "count_include_pad", 0);

	return pool(node, counts_padding ? NPU_POOL_PADDED_AVERAGE : NPU_POOL_AVERAGE,
		    input(node, 0));
}

static uint32_t pool_globally(struct npu_onnx_node *node, enum npu_op_type type, uint32_t x)
{
	return npu_onnx_reduce(node, type, x, axes_from(node, x, 2), true);
}

static uint32_t translate_global_pool(struct npu_onnx_node *node)
{
	return pool_globally(node, node->entry->detail, input(node, 0));
}

static uint32_t translate_lp_pool(struct npu_onnx_node *node)
{
	const int32_t order = npu_onnx_integer(node, "p", 2);
	const uint32_t powers =
		apply(node, POW, apply(node, ABS, input(node, 0)), real(node, order));
	const uint32_t sums = node->entry->detail ? pool_globally(node, NPU_OP_SUM, powers)
						  : pool(node, NPU_POOL_SUM, powers);

	return apply(node, POW, sums, real(node, 1.0 / order));
}

/* Integers are blended as floats, and a quantised tensor stays one if the engine can blend it. */
static uint32_t resample(struct npu_onnx_node *node, const int64_t *options,
			 const struct npu_attributes *attr, const uint32_t lists[4])
{
	const uint32_t x = data(node, 0);
	const bool has_scale = npu_operand_is_quantized(npu_onnx_operand(node, x));
	const bool converts =
		options[NPU_RESAMPLE_FILTER] != NPU_RESAMPLE_NEAREST && !is_float(node, x);
	uint32_t result = x;

	if (converts)
		result = has_scale ? emit_typed(node, DEQUANTIZE, NULL, NPU_DTYPE_FLOAT32, x)
				   : npu_onnx_cast(node, x, NPU_DTYPE_FLOAT32);
	result = emit(node, RESAMPLE, attr, result,
		      npu_onnx_int64s(node, options, NPU_RESAMPLE_OPTIONS), lists[0], lists[1],
		      lists[2], lists[3]);
	if (!converts)
		return result;
	return has_scale ? emit_into(node, QUANTIZE, NULL, npu_onnx_new_like(node, x), result)
			 : npu_onnx_cast(node, apply(node, ROUND, result), type_of(node, x));
}

/* Resize of opset 10 is this too. */
static uint32_t translate_upsample(struct npu_onnx_node *node)
{
	const int64_t options[NPU_RESAMPLE_OPTIONS] = {
		[NPU_RESAMPLE_FILTER] = choice(node, "mode", "nearest", "linear"),
		[NPU_RESAMPLE_GRID] = NPU_GRID_ASYMMETRIC,
		[NPU_RESAMPLE_ROUNDING] = NPU_ROUND_DOWN,
	};
	const uint32_t scales = npu_onnx_parameter(node, "scales", NPU_ONNX_REALS, 1);

	return resample(node, options, NULL, (uint32_t[]){ NPU_NONE, scales, NPU_NONE, NPU_NONE });
}

static uint32_t translate_resize(struct npu_onnx_node *node)
{
	struct npu_attributes attr = default_attributes();
	int64_t options[NPU_RESAMPLE_OPTIONS];
	uint32_t lists[4];

	if (node->opset < 11)
		return translate_upsample(node);
	options[NPU_RESAMPLE_FILTER] = choice(node, "mode", "nearest", "linear", "cubic");
	options[NPU_RESAMPLE_GRID] =
		choice(node, "coordinate_transformation_mode", "half_pixel", "half_pixel_symmetric",
		       "pytorch_half_pixel", "align_corners", "asymmetric", "tf_crop_and_resize",
		       "tf_half_pixel_for_nn");
	options[NPU_RESAMPLE_ROUNDING] = choice(node, "nearest_mode", "round_prefer_floor",
						"round_prefer_ceil", "floor", "ceil");
	options[NPU_RESAMPLE_ASPECT] =
		choice(node, "keep_aspect_ratio_policy", "stretch", "not_larger", "not_smaller");
	options[NPU_RESAMPLE_ANTIALIASES] = npu_onnx_integer(node, "antialias", 0) != 0;
	options[NPU_RESAMPLE_EXCLUDES_OUTSIDE] = npu_onnx_integer(node, "exclude_outside", 0) != 0;
	attr.alpha = npu_onnx_real(node, "cubic_coeff_a", -0.75F);
	attr.bias = npu_onnx_real(node, "extrapolation_value", 0);
	for (uint32_t slot = 1; slot <= 3; slot++)
		lists[slot - 1] = input(node, slot);
	lists[3] = npu_onnx_parameter(node, "axes", NPU_ONNX_INTEGERS, NPU_NONE);
	return resample(node, options, &attr, lists);
}

const struct npu_onnx_operator npu_onnx_layers[] = {
	{ "AveragePool", 1, 1, translate_average_pool, 0 },
	{ "Conv", 2, 3, translate_conv, 0 },
	{ "ConvTranspose", 2, 3, translate_conv_transpose, 0 },
	{ "Einsum", 1, NPU_MAX_EINSUM_FACTORS, translate_einsum, 0 },
	{ "Gemm", 2, 3, translate_gemm, 0 },
	{ "GlobalAveragePool", 1, 1, translate_global_pool, NPU_OP_MEAN },
	{ "GlobalLpPool", 1, 1, translate_lp_pool, true },
	{ "GlobalMaxPool", 1, 1, translate_global_pool, NPU_OP_REDUCE_MAX },
	{ "LpPool", 1, 1, translate_lp_pool, false },
	{ "MatMul", 2, 2, translate_matmul, 0 },
	{ "MaxPool", 1, 1, translate_max_pool, 0 },
	{ "Resize", 1, 4, translate_resize, 0 },
	{ "Upsample", 1, 2, translate_upsample, 0 },
	{ 0 },
};
