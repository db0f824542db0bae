// SPDX-License-Identifier: MIT
/*
 * Quantised operators. Where the scale and the zero point are constants, they become an operand's
 * encoding. A QLinear operator is its float form between DEQUANTIZE and QUANTIZE, which preparing
 * fuses again. Parameters that no encoding can hold are applied by float arithmetic.
 */
#include <math.h>
#include <string.h>

#include "import/onnx/layers.h"

/* Whether all zero points are one known number. */
static bool find_zero_point(const struct npu_onnx_node *node, uint32_t zero, int32_t *point)
{
	const struct npu_operand *points = npu_onnx_operand(node, zero);

	*point = 0;
	if (zero == NPU_NONE)
		return true;
	if (!points->data || !npu_operand_bytes(points) ||
	    !npu_onnx_charge(node->importer, npu_operand_bytes(points) / 16))
		return false;
	npu_element_store(NPU_DTYPE_INT32, point, 0,
			  npu_element_load(points->type, points->data, 0));
	return !memcmp(points->data, (const char *)points->data + npu_dtype_size(points->type),
		       npu_operand_bytes(points) - npu_dtype_size(points->type));
}

/* Scales for each channel need a tensor whose shape is known, as that of weights is. */
static bool find_encoding(struct npu_onnx_node *node, uint32_t x, uint32_t scale, uint32_t zero,
			  int32_t axis, struct npu_quant *quant)
{
	const struct npu_operand *scales = npu_onnx_operand(node, scale);
	const struct npu_shape *shape = &npu_onnx_operand(node, x)->shape;
	size_t count;

	*quant = (struct npu_quant){ 0 };
	if (!scales->data || scales->type != NPU_DTYPE_FLOAT32 || scales->shape.rank > 1 ||
	    npu_onnx_integer(node, "block_size", 0) ||
	    !find_zero_point(node, zero, &quant->zero_point))
		return false;
	count = npu_shape_elements(&scales->shape);
	if (count == 1) {
		quant->scale = *(const float *)scales->data;
		return isnormal(quant->scale) && quant->scale > 0;
	}
	quant->axis = axis < 0 && shape->rank > 0 ? axis + shape->rank : axis;
	if (!count || !npu_shape_is_known(shape) || quant->axis < 0 || quant->axis >= shape->rank ||
	    (size_t)shape->dims[quant->axis] != count || !npu_onnx_charge(node->importer, count))
		return false;
	quant->channel_count = count;
	quant->scales = scales->data;
	for (size_t k = 0; k < count; k++)
		if (!isnormal(quant->scales[k]) || quant->scales[k] < 0)
			return false;
	return true;
}

static bool has_encoding(const struct npu_operand *operand, const struct npu_quant *quant)
{
	const struct npu_quant *own = &operand->quant;

	return own->scale == quant->scale && own->zero_point == quant->zero_point &&
	       own->channel_count == quant->channel_count &&
	       (!own->channel_count ||
		(own->axis == quant->axis &&
		 !memcmp(own->scales, quant->scales, own->channel_count * sizeof(float))));
}

/* The same stored values, in this encoding. An input that nothing has read yet simply gets it. */
static uint32_t encode_as(struct npu_onnx_node *node, uint32_t x, const struct npu_quant *quant,
			  bool may_mark_input)
{
	struct npu_operand operand = *npu_onnx_operand(node, x);

	if (node->importer->error || has_encoding(&operand, quant))
		return x;
	if (may_mark_input && operand.is_input && !operand.consumers && !quant->channel_count) {
		operand.quant = *quant;
		node->importer->error = npu_operand_check(&operand, node->importer->diag);
		node->scope->graph->operands[x] = operand;
		return x;
	}
	operand.quant = *quant;
	if (operand.data)
		return npu_onnx_share_constant(node->scope, &operand);
	return emit_into(node, CAST, NULL, npu_onnx_new_operand(node, operand.type, quant), x);
}

/* Lays a list along one axis of x, so that it broadcasts against it. A scalar stays one. */
static uint32_t lay_along(struct npu_onnx_node *node, uint32_t list, uint32_t x, int32_t axis)
{
	const uint32_t axes = npu_onnx_slice(node, shape_of(node, x), 0, axis, NPU_MAX_RANK);
	const uint32_t later_axes = npu_onnx_slice(node, axes, 0, 1, NPU_MAX_RANK);
	const uint32_t count = apply(node, MUL, shape_of(node, later_axes), rank_of(node, list));

	return apply(node, RESHAPE, list,
		     join(node, shape_of(node, list), apply(node, FILL, integer(node, 1), count)));
}

/* Shapes scales or zero points so that they broadcast against x, and makes floats of them. */
static uint32_t spread(struct npu_onnx_node *node, uint32_t parameter, uint32_t x, uint32_t scale,
		       int32_t axis)
{
	const int32_t block = npu_onnx_integer(node, "block_size", 0);
	const struct npu_shape scales = npu_onnx_operand(node, scale)->shape;
	uint32_t values = to_float(node, parameter);

	if (parameter == NPU_NONE)
		return real(node, 0);
	if (block)
		return npu_onnx_gather(node, values, axis,
				       apply(node, DIV, count_to(node, size_of(node, x, axis)),
					     integer(node, block)));
	if (npu_shape_is_known(&scales) && npu_shape_elements(&scales) == 1)
		return apply(node, RESHAPE, values, npu_onnx_int64s(node, NULL, 0));
	if (scales.rank == 1)
		values = apply(node, RESHAPE, values, unsqueeze(node, size_of(node, x, axis), 0));
	return scales.rank > 1 ? values : lay_along(node, values, x, axis);
}

/*
 * An encoding has one zero point. Where constant weights have one for each channel, this gives the
 * weights less those, if that fits int8, and else NPU_NONE.
 */
static uint32_t centre_weights(struct npu_onnx_node *node, uint32_t x, uint32_t zero,
			       const struct npu_quant *quant)
{
	const struct npu_operand weights = *npu_onnx_operand(node, x),
				 zeros = *npu_onnx_operand(node, zero);
	size_t count, inner;
	uint32_t centred;

	if (!weights.data || !zeros.data || npu_dtype_size(weights.type) != 1 ||
	    !quant->channel_count || npu_shape_elements(&zeros.shape) != quant->channel_count)
		return NPU_NONE;
	count = npu_shape_elements(&weights.shape);
	inner = npu_shape_product(&weights.shape, quant->axis + 1, weights.shape.rank);
	centred = npu_onnx_constant(node, NPU_DTYPE_INT8, weights.shape, weights.data);
	for (size_t k = 0; centred != NPU_NONE && k < count; k++) {
		const double value =
			npu_element_load(weights.type, weights.data, k) -
			npu_element_load(zeros.type, zeros.data, k / inner % quant->channel_count);

		if (!(value >= INT8_MIN && value <= INT8_MAX))
			return NPU_NONE;
		((int8_t *)npu_onnx_operand(node, centred)->data)[k] = (int8_t)value;
	}
	return centred;
}

uint32_t npu_onnx_dequantize(struct npu_onnx_node *node, uint32_t x, uint32_t scale, uint32_t zero,
			     int32_t axis)
{
	struct npu_quant quant;
	uint32_t steps = NPU_NONE;

	if (is_float(node, x))
		return refuse(node, "'%.80s' is no integer", npu_onnx_operand(node, x)->name);
	if (find_encoding(node, x, scale, zero, axis, &quant))
		steps = x;
	else if (find_encoding(node, x, scale, NPU_NONE, axis, &quant))
		steps = centre_weights(node, x, zero, &quant);
	if (steps != NPU_NONE)
		return emit_typed(node, DEQUANTIZE, NULL, NPU_DTYPE_FLOAT32,
				  encode_as(node, steps, &quant, true));
	steps = apply(node, SUB, to_float(node, x), spread(node, zero, x, scale, axis));
	return apply(node, MUL, steps, spread(node, scale, x, scale, axis));
}

uint32_t npu_onnx_quantize(struct npu_onnx_node *node, uint32_t x, uint32_t scale, uint32_t zero,
			   int32_t axis, enum npu_dtype type)
{
	struct npu_attributes attr = default_attributes();
	struct npu_operand result = { .name = node->name, .shape.rank = NPU_UNKNOWN };
	uint32_t steps;

	if (npu_onnx_is_among(&node->importer->four_bit_data, npu_onnx_operand(node, zero)->data))
		return unsupported(node, "quantising to 4 bits is not supported");
	result.type = zero == NPU_NONE ? type : type_of(node, zero);
	if (npu_dtype_is_float(result.type) || npu_dtype_size(result.type) > 2)
		return unsupported(node, "quantising to %s is not supported",
				   npu_dtype_name(result.type));
	x = to_float(node, x);
	if (find_encoding(node, x, scale, zero, axis, &result.quant)) {
		if (result.quant.channel_count)
			result.shape = npu_onnx_operand(node, x)->shape;
		attr.ties_to_even = 1;
		return emit_into(node, QUANTIZE, &attr, npu_onnx_add_operand(node->scope, &result),
				 x);
	}
	steps = apply(node, ROUND, apply(node, DIV, x, spread(node, scale, x, scale, axis)));
	return npu_onnx_cast(node, apply(node, ADD, steps, spread(node, zero, x, scale, axis)),
			     result.type);
}

static uint32_t translate_quantize(struct npu_onnx_node *node)
{
	const int32_t named = npu_onnx_integer(node, "output_dtype", 0);

	npu_onnx_ignore(node, "saturate");
	npu_onnx_ignore(node, "precision");
	return npu_onnx_quantize(node, input(node, 0), input(node, 1), input(node, 2),
				 npu_onnx_integer(node, "axis", 1),
				 named ? npu_onnx_port_type(node->importer, named)
				       : NPU_DTYPE_UINT8);
}

static uint32_t translate_dequantize(struct npu_onnx_node *node)
{
	npu_onnx_ignore(node, "output_dtype");
	return dequantized_input(node, 0, npu_onnx_integer(node, "axis", 1));
}

/* The product is made here, since it has to be a constant to become the bias's encoding. */
uint32_t npu_onnx_dequantize_bias(struct npu_onnx_node *node, uint32_t bias, uint32_t input_scale,
				  uint32_t weight_scale)
{
	const struct npu_operand scales = *npu_onnx_operand(node, weight_scale);
	uint32_t product;
	double factor;

	if (bias == NPU_NONE)
		return NPU_NONE;
	if (!npu_onnx_known_value(node, input_scale, &factor) || !scales.data ||
	    scales.type != NPU_DTYPE_FLOAT32)
		return apply(node, MUL, to_float(node, bias),
			     apply(node, MUL, input_scale, weight_scale));
	product = npu_onnx_constant(node, NPU_DTYPE_FLOAT32, scales.shape, scales.data);
	for (size_t k = 0; product != NPU_NONE && k < npu_shape_elements(&scales.shape); k++)
		((float *)npu_onnx_operand(node, product)->data)[k] *= (float)factor;
	return npu_onnx_dequantize(node, bias, product, NPU_NONE, -1);
}

static uint32_t translate_qlinear_conv(struct npu_onnx_node *node)
{
	const uint32_t x = dequantized_input(node, 0, 1), filter = dequantized_input(node, 3, 0);
	const uint32_t bias =
		npu_onnx_dequantize_bias(node, input(node, 8), input(node, 1), input(node, 4));

	return npu_onnx_quantize(node, npu_onnx_convolve(node, NPU_DTYPE_FLOAT32, x, filter, bias),
				 input(node, 6), input(node, 7), 1, NPU_DTYPE_UINT8);
}

static uint32_t translate_qlinear_matmul(struct npu_onnx_node *node)
{
	const uint32_t a = dequantized_input(node, 0, -2), b = dequantized_input(node, 3, -1);

	return npu_onnx_quantize(node, apply(node, MATMUL, a, b), input(node, 6), input(node, 7),
				 -2, NPU_DTYPE_UINT8);
}

void npu_onnx_quantize_dynamically(struct npu_onnx_node *node, uint32_t x, uint32_t results[3])
{
	const uint32_t axes = axes_from(node, x, 0), zero = real(node, 0);
	const uint32_t low = apply(node, MINIMUM,
				   npu_onnx_reduce(node, NPU_OP_REDUCE_MIN, x, axes, false), zero);
	const uint32_t high = apply(node, MAXIMUM,
				    npu_onnx_reduce(node, NPU_OP_REDUCE_MAX, x, axes, false), zero);
	const uint32_t step = apply(node, DIV, apply(node, SUB, high, low), real(node, UINT8_MAX));
	const uint32_t scale = choose(node, compare(node, EQUAL, step, zero), real(node, 1), step);
	const uint32_t point = apply(node, ROUND, apply(node, DIV, apply(node, NEG, low), scale));

	results[1] = scale;
	results[2] = npu_onnx_cast(node, point, NPU_DTYPE_UINT8);
	results[0] = npu_onnx_quantize(node, x, scale, results[2], 1, NPU_DTYPE_UINT8);
}

static uint32_t translate_dynamic_quantize(struct npu_onnx_node *node)
{
	uint32_t results[3];

	npu_onnx_quantize_dynamically(node, input(node, 0), results);
	npu_onnx_set_output(node, 1, results[1]);
	npu_onnx_set_output(node, 2, results[2]);
	return results[0];
}

/* One factor of an integer product: its values less its zero points. */
struct factor {
	uint32_t values;
	uint32_t zeros; /* NPU_NONE if the encoding of the values holds the zero point */
};

static struct factor read_factor(struct npu_onnx_node *node, uint32_t slot)
{
	struct factor factor = { raw_input(node, slot), input(node, slot + 2) };
	struct npu_quant quant = { .scale = 1 };

	if (find_zero_point(node, factor.zeros, &quant.zero_point))
		factor.zeros = NPU_NONE;
	else
		quant.zero_point = 0;
	factor.values = encode_as(node, factor.values, &quant, false);
	return factor;
}

static uint32_t repeat_zeros(struct npu_onnx_node *node, uint32_t zeros, uint32_t shape)
{
	return encode_as(node, npu_onnx_expand(node, zeros, shape),
			 &(struct npu_quant){ .scale = 1 }, false);
}

static uint32_t multiply(struct npu_onnx_node *node, bool convolves, uint32_t a, uint32_t b)
{
	return convolves ? npu_onnx_convolve(node, NPU_DTYPE_INT32, a, b, NPU_NONE)
			 : emit_typed(node, MATMUL, NULL, NPU_DTYPE_INT32, a, b);
}

static uint32_t multiply_by_factor(struct npu_onnx_node *node, bool convolves, uint32_t a,
				   struct factor b)
{
	const uint32_t product = multiply(node, convolves, a, b.values);

	return b.zeros == NPU_NONE
		       ? product
		       : apply(node, SUB, product, multiply(node, convolves, a, b.zeros));
}

/* Products are linear, so those of zero points that no encoding holds are taken off afterwards. */
static uint32_t multiply_factors(struct npu_onnx_node *node, bool convolves, struct factor a,
				 struct factor b)
{
	const uint32_t product = multiply_by_factor(node, convolves, a.values, b);

	if (a.zeros == NPU_NONE)
		return product;
	return apply(node, SUB, product, multiply_by_factor(node, convolves, a.zeros, b));
}

/* One row of a's zero points is enough, unless each row has its own. The same holds for columns. */
static uint32_t translate_matmul_integer(struct npu_onnx_node *node)
{
	struct factor a = read_factor(node, 0), b = read_factor(node, 1);

	if (a.zeros != NPU_NONE) {
		if (npu_onnx_operand(node, a.zeros)->shape.rank <= 1)
			a.zeros = lay_along(node, a.zeros, a.values, -2);
		a.zeros = repeat_zeros(node, a.zeros,
				       unsqueeze(node, size_of(node, a.values, -1), 0));
	}
	if (b.zeros != NPU_NONE)
		b.zeros = repeat_zeros(
			node, b.zeros,
			emit(node, PACK, ALONG(0), size_of(node, a.values, -1), integer(node, 1)));
	return multiply_factors(node, false, a, b);
}

static uint32_t translate_conv_integer(struct npu_onnx_node *node)
{
	struct factor x = read_factor(node, 0), filter = read_factor(node, 1);

	if (x.zeros != NPU_NONE)
		x.zeros = repeat_zeros(node, x.zeros, shape_of(node, x.values));
	if (filter.zeros != NPU_NONE)
		filter.zeros = repeat_zeros(node, lay_along(node, filter.zeros, filter.values, 0),
					    shape_of(node, filter.values));
	return multiply_factors(node, true, x, filter);
}

const struct npu_onnx_operator npu_onnx_quantized[] = {
	{ "ConvInteger", 2, 4, translate_conv_integer, 0 },
	{ "DequantizeLinear", 2, 3, translate_dequantize, 0 },
	{ "DynamicQuantizeLinear", 1, 1, translate_dynamic_quantize, 0 },
	{ "MatMulInteger", 2, 4, translate_matmul_integer, 0 },
	{ "QLinearConv", 8, 9, translate_qlinear_conv, 0 },
	{ "QLinearMatMul", 8, 8, translate_qlinear_matmul, 0 },
	{ "QuantizeLinear", 2, 3, translate_quantize, 0 },
	{ 0 },
};
