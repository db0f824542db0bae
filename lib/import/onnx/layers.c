// SPDX-License-Identifier: MIT
/* Convolutions, matrix products and pools. */
#include "import/onnx/layers.h"

#include <string.h>

#include "graph/ops/compound/options.h"

#define MAX_SPATIAL_AXES 3

/* Reads a list with this many values for each spatial axis. *axes is 0 until that is known. */
static bool read_list(struct npu_onnx_node *node, const char *name, int per_axis, int *axes,
		      int32_t *values)
{
	const int count = npu_onnx_integers(node, name, values, per_axis * MAX_SPATIAL_AXES);

	if (!*axes)
		*axes = (count + per_axis - 1) / per_axis;
	if (count && count != per_axis * *axes)
		refuse(node, "its attribute '%s' has %d values, but needs %d", name, count,
		       per_axis * *axes);
	return count && !node->importer->error;
}

/* The last entry of each list is that of x. filter may be NPU_NONE. */
static struct npu_attributes read_windows(struct npu_onnx_node *node, uint32_t filter)
{
	const int filter_rank = npu_onnx_operand(node, filter)->shape.rank;
	const int padding = choice(node, "auto_pad", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER");
	struct npu_attributes attr = default_attributes();
	struct npu_window *windows[] = { &attr.x, &attr.y, &attr.z };
	int32_t values[2 * MAX_SPATIAL_AXES];
	int axes = filter_rank > 2 ? filter_rank - 2 : 0;

	if (read_list(node, "kernel_shape", 1, &axes, values))
		for (int k = 0; k < axes; k++)
			windows[axes - 1 - k]->size = values[k];
	if (read_list(node, "strides", 1, &axes, values))
		for (int k = 0; k < axes; k++)
			windows[axes - 1 - k]->stride = values[k];
	if (read_list(node, "dilations", 1, &axes, values))
		for (int k = 0; k < axes; k++)
			windows[axes - 1 - k]->dilation = values[k];
	if (read_list(node, "pads", 2, &axes, values))
		for (int k = 0; k < axes; k++) {
			windows[axes - 1 - k]->before = values[k];
			windows[axes - 1 - k]->after = values[axes + k];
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
	struct npu_attributes attr = read_windows(node, filter);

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
	struct npu_attributes attr = read_windows(node, raw_input(node, 1));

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
	const uint32_t addend =
		has_input(node, 2) && beta != 0 ? times(node, input(node, 2), beta) : NPU_NONE;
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
	struct npu_attributes attr = read_windows(node, NPU_NONE);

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
	{ 0 },
};
