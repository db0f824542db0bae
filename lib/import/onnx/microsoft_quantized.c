// SPDX-License-Identifier: MIT
/* The operators that ONNX Runtime's quantisers write where the standard has none. */
#include <string.h>

#include "import/onnx/layers.h"

static uint32_t translate_standard(struct npu_onnx_node *node)
{
	return npu_onnx_translate_as(node, node->entry->name, node->inputs, node->input_count);
}

/* The standard operator that a QLinear one stands for. */
static const char *float_form(const struct npu_onnx_node *node)
{
	return node->entry->name + strlen("QLinear");
}

/* By the scale at slot and the zero point after it, to the type of the input like. */
static uint32_t quantize_result(struct npu_onnx_node *node, uint32_t x, uint32_t slot,
				uint32_t like)
{
	return npu_onnx_quantize(node, x, input(node, slot), input(node, slot + 1), 1,
				 type_of(node, raw_input(node, like)));
}

static uint32_t translate_unary(struct npu_onnx_node *node)
{
	const int32_t channels = npu_onnx_integer(node, "channels_last", 0) ? -1 : 1;
	uint32_t x = npu_onnx_move_axis(node, dequantized_input(node, 0, 1), channels, 1);

	node->opset = npu_onnx_integer(node, "opset", (int32_t)node->opset);
	x = translate_as(node, float_form(node), x);
	return quantize_result(node, npu_onnx_move_axis(node, x, 1, channels), 3, 0);
}

static uint32_t translate_binary(struct npu_onnx_node *node)
{
	const uint32_t a = dequantized_input(node, 0, 1), b = dequantized_input(node, 3, 1);

	return quantize_result(node, translate_as(node, float_form(node), a, b), 6, 0);
}

static uint32_t translate_where(struct npu_onnx_node *node)
{
	const uint32_t a = dequantized_input(node, 1, 1), b = dequantized_input(node, 4, 1);

	return quantize_result(node, choose(node, input(node, 0), a, b), 7, 1);
}

/* The result's scale and zero point come first, and then each part with its own. */
static uint32_t translate_concat(struct npu_onnx_node *node)
{
	const uint32_t count = (node->input_count - 2) / 3;
	uint32_t *parts = node->inputs + 2;

	for (uint32_t k = 0; k < count; k++)
		parts[k] = dequantized_input(node, 2 + 3 * k, 1);
	return quantize_result(node, npu_onnx_translate_as(node, "Concat", parts, count), 0, 1);
}

/* The int32 addend is added to the products before alpha scales them. */
static uint32_t translate_gemm(struct npu_onnx_node *node)
{
	const uint32_t a = dequantized_input(node, 0, 0);
	const uint32_t b = dequantized_input(node, 3, !npu_onnx_integer(node, "transB", 0));
	uint32_t result =
		npu_onnx_dequantize_bias(node, input(node, 6), input(node, 1), input(node, 4));

	if (result != NPU_NONE)
		result = times(node, result, npu_onnx_real(node, "alpha", 1));
	result = translate_as(node, "Gemm", a, b, result);
	return has_input(node, 7) ? quantize_result(node, result, 7, 0) : result;
}

/* a and b are each the values, their scale and their zero point. */
static uint32_t multiply_to_float(struct npu_onnx_node *node, const uint32_t a[3],
				  const uint32_t b[3], uint32_t bias)
{
	const uint32_t sums = translate_as(node, "MatMulInteger", a[0], b[0], a[2], b[2]);

	return plus(node, apply(node, MUL, to_float(node, sums), apply(node, MUL, a[1], b[1])),
		    bias);
}

#define FACTOR(node, values, scale, zero) \
	((const uint32_t[]){ raw_input(node, values), input(node, scale), input(node, zero) })

static uint32_t translate_matmul_to_float(struct npu_onnx_node *node)
{
	return multiply_to_float(node, FACTOR(node, 0, 2, 4), FACTOR(node, 1, 3, 5),
				 input(node, 6));
}

static uint32_t translate_dynamic_matmul(struct npu_onnx_node *node)
{
	uint32_t a[3];

	npu_onnx_quantize_dynamically(node, input(node, 0), a);
	return multiply_to_float(node, a, FACTOR(node, 1, 2, 3), input(node, 4));
}

static uint32_t translate_attention(struct npu_onnx_node *node)
{
	uint32_t parts[3];

	npu_onnx_split_projections(node,
				   multiply_to_float(node, FACTOR(node, 0, 3, 6),
						     FACTOR(node, 1, 4, 7), input(node, 2)),
				   parts);
	return npu_onnx_attend(node, parts, input(node, 5), NPU_NONE);
}

/* Weights of a few bits, whose rows are cut into blocks that each have a scale. */
struct packed_weights {
	size_t rows, columns, block, blocks, bits;
	const uint8_t *values, *zeros;
	const float *scales;
};

static size_t bytes_for(const struct packed_weights *weights, size_t count)
{
	return (count * weights->bits + 7) / 8;
}

static int unpack_value(const struct packed_weights *weights, const uint8_t *row, size_t index)
{
	const size_t bit = index * weights->bits;

	return row[bit / 8] >> bit % 8 & ((1 << weights->bits) - 1);
}

static void unpack_row(const struct packed_weights *weights, size_t row, float *to)
{
	const uint8_t *values =
		weights->values + row * weights->blocks * bytes_for(weights, weights->block);

	for (size_t k = 0; k < weights->columns; k++) {
		const size_t block = k / weights->block;
		int zero = 1 << (weights->bits - 1);

		if (weights->zeros)
			zero = unpack_value(
				weights, weights->zeros + row * bytes_for(weights, weights->blocks),
				block);
		to[k] = (float)(unpack_value(weights, values, k) - zero) *
			weights->scales[row * weights->blocks + block];
	}
}

/* The data of a constant input, which must have this type and this many elements for each row. */
static const void *packed_input(struct npu_onnx_node *node, uint32_t slot, enum npu_dtype type,
				const struct packed_weights *weights, size_t per_row)
{
	const struct npu_operand *operand = npu_onnx_operand(node, raw_input(node, slot));

	if (!operand->data || operand->type != type ||
	    npu_shape_elements(&operand->shape) != (uint64_t)weights->rows * per_row)
		unsupported(node, "its input %u must be a constant of %zu by %zu %s", slot,
			    weights->rows, per_row, npu_dtype_name(type));
	return operand->data;
}

/* The weights become floats, as blockwise ones of a .tflite file do. */
static uint32_t translate_matmul_n_bits(struct npu_onnx_node *node)
{
	struct npu_operand matrix = { .name = node->name,
				      .shape = NPU_SHAPE(npu_onnx_required_integer(node, "N"),
							 npu_onnx_required_integer(node, "K")) };
	const int32_t block = npu_onnx_required_integer(node, "block_size"),
		      bits = npu_onnx_integer(node, "bits", 4);
	struct packed_weights weights = { matrix.shape.dims[0], matrix.shape.dims[1], block,
					  .bits = bits };
	struct npu_attributes attr = default_attributes();
	float *unpacked;

	npu_onnx_ignore(node, "accuracy_level");
	if (has_input(node, 4) || (bits != 2 && bits != 4 && bits != 8) || block < 8 ||
	    block > 1 << 16 || block % 8 || matrix.shape.dims[0] < 1 || matrix.shape.dims[1] < 1 ||
	    npu_operand_check(&matrix, NULL))
		return unsupported(node,
				   "its sizes, its bits or its group indexes are not supported");
	weights.blocks = (weights.columns + weights.block - 1) / weights.block;
	weights.values = packed_input(node, 1, NPU_DTYPE_UINT8, &weights,
				      weights.blocks * bytes_for(&weights, block));
	weights.scales = packed_input(node, 2, NPU_DTYPE_FLOAT32, &weights, weights.blocks);
	if (has_input(node, 3))
		weights.zeros = packed_input(node, 3, NPU_DTYPE_UINT8, &weights,
					     bytes_for(&weights, weights.blocks));
	if (!npu_onnx_charge(node->importer, npu_operand_bytes(&matrix)))
		return NPU_NONE;
	matrix.data = unpacked = npu_graph_alloc(node->importer->root, npu_operand_bytes(&matrix));
	if (!unpacked)
		return npu_onnx_no_memory(node->importer);
	for (size_t row = 0; row < weights.rows; row++)
		unpack_row(&weights, row, unpacked + row * weights.columns);
	attr.transpose_b = 1;
	return emit(node, MATMUL, &attr, input(node, 0), npu_onnx_add_operand(node->scope, &matrix),
		    input(node, 5));
}

const struct npu_onnx_operator npu_onnx_microsoft_quantized[] = {
	{ "DequantizeLinear", 2, 3, translate_standard, 0 },
	{ "DynamicQuantizeMatMul", 3, 5, translate_dynamic_matmul, 0 },
	{ "MatMulIntegerToFloat", 4, 7, translate_matmul_to_float, 0 },
	{ "MatMulNBits", 3, 6, translate_matmul_n_bits, 0 },
	{ "QAttention", 5, 8, translate_attention, 0 },
	{ "QGemm", 6, 9, translate_gemm, 0 },
	{ "QLinearAdd", 2, 8, translate_binary, 0 },
	{ "QLinearAveragePool", 2, 5, translate_unary, 0 },
	{ "QLinearConcat", 5, NPU_ONNX_MANY, translate_concat, 0 },
	{ "QLinearGlobalAveragePool", 5, 5, translate_unary, 0 },
	{ "QLinearLeakyRelu", 2, 5, translate_unary, 0 },
	{ "QLinearMul", 2, 8, translate_binary, 0 },
	{ "QLinearSigmoid", 2, 5, translate_unary, 0 },
	{ "QLinearSoftmax", 2, 5, translate_unary, 0 },
	{ "QLinearWhere", 9, 9, translate_where, 0 },
	{ "QuantizeLinear", 2, 3, translate_standard, 0 },
	{ 0 },
};
