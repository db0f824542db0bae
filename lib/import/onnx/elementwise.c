// SPDX-License-Identifier: MIT
/* Operators that work on each element by itself. */
#include <math.h>

#include "import/onnx/layers.h"

static uint32_t translate_unary(struct npu_onnx_node *node)
{
	return npu_onnx_emit_like(node, node->entry->detail, NULL, LIST(uint32_t, input(node, 0)));
}

/* Serves operators of any number of inputs too. */
static uint32_t translate_binary(struct npu_onnx_node *node)
{
	uint32_t x = input(node, 0);

	for (uint32_t slot = 1; slot < node->input_count; slot++)
		x = npu_onnx_emit_like(node, node->entry->detail, NULL,
				       LIST(uint32_t, x, input(node, slot)));
	return x;
}

static uint32_t translate_comparison(struct npu_onnx_node *node)
{
	return npu_onnx_emit(node, node->entry->detail, NULL,
			     LIST(uint32_t, npu_onnx_new_operand(node, NPU_DTYPE_BOOL, NULL)),
			     LIST(uint32_t, input(node, 0), input(node, 1)));
}

static uint32_t translate_mean(struct npu_onnx_node *node)
{
	return times(node, translate_binary(node), 1.0 / node->input_count);
}

static uint32_t translate_pow(struct npu_onnx_node *node)
{
	const uint32_t base = input(node, 0), exponent = input(node, 1);
	const enum npu_dtype type = type_of(node, is_float(node, exponent) ? exponent : base);
	double value;

	if (npu_onnx_known_value(node, exponent, &value) && value == 2 &&
	    !npu_onnx_operand(node, exponent)->shape.rank)
		return apply(node, SQUARE, base);
	return npu_onnx_cast(node,
			     apply(node, POW, npu_onnx_cast(node, base, type),
				   npu_onnx_cast(node, exponent, type)),
			     type_of(node, base));
}

/* With fmod, the result has the sign of the dividend. */
static uint32_t translate_mod(struct npu_onnx_node *node)
{
	const uint32_t a = input(node, 0), b = input(node, 1);

	if (!npu_onnx_integer(node, "fmod", 0))
		return apply(node, FLOOR_MOD, a, b);
	if (!is_float(node, a))
		return apply(node, SUB, a, apply(node, MUL, apply(node, DIV, a, b), b));
	return apply(node, MUL, apply(node, SIGN, a),
		     apply(node, FLOOR_MOD, apply(node, ABS, a), apply(node, ABS, b)));
}

static uint32_t translate_bitwise_not(struct npu_onnx_node *node)
{
	const uint32_t x = input(node, 0);

	return apply(node, BITWISE_XOR, x,
		     npu_onnx_cast(node, integer(node, -1), type_of(node, x)));
}

static uint32_t halve(struct npu_onnx_node *node, uint32_t x)
{
	return apply(node, RIGHT_SHIFT, x, integer(node, 1));
}

static uint32_t lowest_bit(struct npu_onnx_node *node, uint32_t x)
{
	return apply(node, FLOOR_MOD, x, integer(node, 2));
}

/* a + b is (a ^ b) + 2 * (a & b). Each term is halved first, so that nothing overflows. */
static uint32_t translate_bitwise_and(struct npu_onnx_node *node)
{
	const uint32_t a = npu_onnx_cast(node, input(node, 0), NPU_DTYPE_INT64);
	const uint32_t b = npu_onnx_cast(node, input(node, 1), NPU_DTYPE_INT64);
	const uint32_t carry = apply(node, MUL, lowest_bit(node, a), lowest_bit(node, b));
	const uint32_t mean = plus(node, plus(node, halve(node, a), halve(node, b)), carry);

	return npu_onnx_cast(node,
			     apply(node, SUB, mean, halve(node, apply(node, BITWISE_XOR, a, b))),
			     type_of(node, raw_input(node, 0)));
}

static uint32_t translate_bitwise_or(struct npu_onnx_node *node)
{
	return apply(node, BITWISE_XOR, apply(node, BITWISE_XOR, input(node, 0), input(node, 1)),
		     translate_bitwise_and(node));
}

/* A shift by less than 0, or by the whole width, moves every bit out. */
static uint32_t translate_bit_shift(struct npu_onnx_node *node)
{
	const enum npu_dtype type = type_of(node, raw_input(node, 0));
	const uint32_t x = npu_onnx_cast(node, input(node, 0), NPU_DTYPE_INT64);
	uint32_t bits = npu_onnx_cast(node, input(node, 1), NPU_DTYPE_INT64);

	bits = choose(node, compare(node, LESS, bits, integer(node, 0)), integer(node, 64), bits);
	if (choice(node, "direction", "LEFT", "RIGHT"))
		return npu_onnx_cast(node, apply(node, RIGHT_SHIFT, x, bits), type);
	return npu_onnx_cast(node, apply(node, MUL, x, apply(node, POW, integer(node, 2), bits)),
			     type);
}

static uint32_t translate_where(struct npu_onnx_node *node)
{
	return choose(node, input(node, 0), input(node, 1), input(node, 2));
}

static uint32_t convert(struct npu_onnx_node *node, enum npu_dtype type)
{
	uint32_t x = input(node, 0);

	/* These concern only the 8-bit floats. */
	npu_onnx_ignore(node, "saturate");
	npu_onnx_ignore(node, "round_mode");
	if (type == NPU_DTYPE_BOOL && type_of(node, x) != type)
		return compare(node, NOT_EQUAL, x, number(node, x, 0));
	if (type == NPU_DTYPE_FLOAT16)
		x = npu_onnx_cast(node, x, type);
	return npu_onnx_cast(node, x, npu_onnx_inner_type(type));
}

static uint32_t translate_cast(struct npu_onnx_node *node)
{
	return convert(node,
		       npu_onnx_port_type(node->importer, npu_onnx_required_integer(node, "to")));
}

static uint32_t translate_cast_like(struct npu_onnx_node *node)
{
	return convert(node, type_of(node, raw_input(node, 1)));
}

static uint32_t translate_relu(struct npu_onnx_node *node)
{
	const uint32_t x = input(node, 0);

	return is_float(node, x) ? apply(node, RELU, x)
				 : apply(node, MAXIMUM, x, number(node, x, 0));
}

/* Whether a bound is known to be this value. One that is omitted is infinite. */
static bool is_bound(const struct npu_onnx_node *node, uint32_t bound, double wanted)
{
	double value;

	if (bound == NPU_NONE)
		return isinf(wanted);
	return npu_onnx_known_value(node, bound, &value) && value == wanted;
}

static uint32_t translate_clip(struct npu_onnx_node *node)
{
	static const struct {
		double min, max;
		enum npu_op_type type;
	} rectifiers[] = {
		{ 0, INFINITY, NPU_OP_RELU },
		{ 0, 6, NPU_OP_RELU6 },
		{ 0, 1, NPU_OP_RELU_0_TO_1 },
		{ -1, 1, NPU_OP_RELU_N1_TO_1 },
	};
	const uint32_t min = npu_onnx_parameter(node, "min", NPU_ONNX_REAL, 1);
	const uint32_t max = npu_onnx_parameter(node, "max", NPU_ONNX_REAL, 2);
	uint32_t x = input(node, 0);

	for (size_t k = 0; is_float(node, x) && k < NPU_COUNT_OF(rectifiers); k++)
		if (is_bound(node, min, rectifiers[k].min) &&
		    is_bound(node, max, rectifiers[k].max))
			return npu_onnx_emit_like(node, rectifiers[k].type, NULL, &x, 1);
	/* With the bound first, NaN stays NaN. */
	if (min != NPU_NONE)
		x = apply(node, MAXIMUM, min, x);
	return max == NPU_NONE ? x : apply(node, MINIMUM, max, x);
}

static uint32_t with_alpha(struct npu_onnx_node *node, enum npu_op_type type, uint32_t x,
			   float alpha)
{
	struct npu_attributes attr = default_attributes();

	attr.alpha = alpha;
	return npu_onnx_emit_like(node, type, &attr, &x, 1);
}

static uint32_t translate_leaky_relu(struct npu_onnx_node *node)
{
	return with_alpha(node, NPU_OP_LEAKY_RELU, input(node, 0),
			  npu_onnx_real(node, "alpha", 0.01F));
}

static uint32_t translate_elu(struct npu_onnx_node *node)
{
	return with_alpha(node, NPU_OP_ELU, input(node, 0), npu_onnx_real(node, "alpha", 1));
}

static uint32_t translate_selu(struct npu_onnx_node *node)
{
	const float alpha = npu_onnx_real(node, "alpha", 1.67326319F);

	return times(node, with_alpha(node, NPU_OP_ELU, input(node, 0), alpha),
		     npu_onnx_real(node, "gamma", 1.05070102F));
}

static uint32_t translate_celu(struct npu_onnx_node *node)
{
	const float alpha = npu_onnx_real(node, "alpha", 1);

	return times(node, with_alpha(node, NPU_OP_ELU, times(node, input(node, 0), 1 / alpha), 1),
		     alpha);
}

static uint32_t translate_gelu(struct npu_onnx_node *node)
{
	struct npu_attributes attr = default_attributes();

	attr.approximate = choice(node, "approximate", "none", "tanh");
	return emit(node, GELU, &attr, input(node, 0));
}

uint32_t npu_onnx_hard_sigmoid(struct npu_onnx_node *node, uint32_t x, float alpha, float beta)
{
	return apply(node, RELU_0_TO_1, apply(node, ADD, times(node, x, alpha), real(node, beta)));
}

static uint32_t translate_hard_sigmoid(struct npu_onnx_node *node)
{
	return npu_onnx_hard_sigmoid(node, input(node, 0), npu_onnx_real(node, "alpha", 0.2F),
				     npu_onnx_real(node, "beta", 0.5F));
}

uint32_t npu_onnx_swish(struct npu_onnx_node *node, float alpha)
{
	const uint32_t x = input(node, 0);

	return apply(node, MUL, x,
		     apply(node, LOGISTIC, times(node, x, npu_onnx_real(node, "alpha", alpha))));
}

static uint32_t translate_swish(struct npu_onnx_node *node)
{
	return npu_onnx_swish(node, 1);
}

static uint32_t translate_thresholded_relu(struct npu_onnx_node *node)
{
	const uint32_t x = input(node, 0), threshold = real(node, npu_onnx_real(node, "alpha", 1));

	return choose(node, compare(node, GREATER, x, threshold), x, real(node, 0));
}

static uint32_t translate_shrink(struct npu_onnx_node *node)
{
	const uint32_t x = to_float(node, input(node, 0));
	const uint32_t threshold = real(node, npu_onnx_real(node, "lambd", 0.5F));
	const uint32_t shift = times(node, apply(node, SIGN, x), npu_onnx_real(node, "bias", 0));
	const uint32_t shrunk = choose(node, compare(node, GREATER, apply(node, ABS, x), threshold),
				       apply(node, SUB, x, shift), real(node, 0));

	return npu_onnx_cast(node, shrunk, type_of(node, raw_input(node, 0)));
}

static uint32_t translate_is_inf(struct npu_onnx_node *node)
{
	const bool negative = npu_onnx_integer(node, "detect_negative", 1);
	const bool positive = npu_onnx_integer(node, "detect_positive", 1);
	const uint32_t x = input(node, 0);

	return compare(node, EQUAL, negative && positive ? apply(node, ABS, x) : x,
		       real(node, positive   ? INFINITY
				  : negative ? -INFINITY
					     : NAN));
}

static uint32_t one_plus(struct npu_onnx_node *node, uint32_t x)
{
	return apply(node, ADD, x, real(node, 1));
}

static uint32_t one_minus(struct npu_onnx_node *node, uint32_t x)
{
	return apply(node, SUB, real(node, 1), x);
}

/* This form cannot overflow. */
static uint32_t softplus(struct npu_onnx_node *node, uint32_t x)
{
	const uint32_t small = apply(node, EXP, apply(node, NEG, apply(node, ABS, x)));

	return apply(node, ADD, apply(node, RELU, x), apply(node, LOG, one_plus(node, small)));
}

/* The cosine of the angle whose sine is x. */
static uint32_t other_side(struct npu_onnx_node *node, uint32_t x)
{
	return apply(node, SQRT, apply(node, MUL, one_minus(node, x), one_plus(node, x)));
}

static uint32_t hyperbolic_cosine(struct npu_onnx_node *node, uint32_t x)
{
	return times(node,
		     apply(node, ADD, apply(node, EXP, x), apply(node, EXP, apply(node, NEG, x))),
		     0.5);
}

/* log(x + sqrt(x * x + offset)). Long before the square overflows, that is log(2 * x). */
static uint32_t area(struct npu_onnx_node *node, uint32_t x, float offset)
{
	const uint32_t sum = apply(node, ADD, apply(node, SQUARE, x), real(node, offset));

	return choose(node, compare(node, GREATER, x, real(node, 1e9F)),
		      apply(node, ADD, apply(node, LOG, x), real(node, (float)M_LN2)),
		      apply(node, LOG, apply(node, ADD, x, apply(node, SQRT, sum))));
}

#define FORMULA(name, expression)                                    \
	static uint32_t translate_##name(struct npu_onnx_node *node) \
	{                                                            \
		const uint32_t x = input(node, 0);                   \
                                                                     \
		return (expression);                                 \
	}

FORMULA(is_nan, compare(node, NOT_EQUAL, x, x))
FORMULA(reciprocal, apply(node, DIV, real(node, 1), x))
FORMULA(softplus, softplus(node, x))
FORMULA(softsign, apply(node, DIV, x, one_plus(node, apply(node, ABS, x))))
FORMULA(mish, apply(node, MUL, x, apply(node, TANH, softplus(node, x))))
FORMULA(tan, apply(node, DIV, apply(node, SIN, x), apply(node, COS, x)))
FORMULA(asin, apply(node, ATAN2, x, other_side(node, x)))
FORMULA(acos, apply(node, ATAN2, other_side(node, x), x))
FORMULA(atan, apply(node, ATAN2, x, real(node, 1)))
FORMULA(cosh, hyperbolic_cosine(node, x))
FORMULA(sinh, apply(node, MUL, hyperbolic_cosine(node, x), apply(node, TANH, x)))
FORMULA(asinh, apply(node, MUL, apply(node, SIGN, x), area(node, apply(node, ABS, x), 1)))
FORMULA(acosh, area(node, x, -1))
FORMULA(atanh,
	times(node, apply(node, LOG, apply(node, DIV, one_plus(node, x), one_minus(node, x))), 0.5))

const struct npu_onnx_operator npu_onnx_elementwise[] = {
	{ "Abs", 1, 1, translate_unary, NPU_OP_ABS },
	{ "Acos", 1, 1, translate_acos, 0 },
	{ "Acosh", 1, 1, translate_acosh, 0 },
	{ "Add", 2, 2, translate_binary, NPU_OP_ADD },
	{ "And", 2, 2, translate_binary, NPU_OP_LOGICAL_AND },
	{ "Asin", 1, 1, translate_asin, 0 },
	{ "Asinh", 1, 1, translate_asinh, 0 },
	{ "Atan", 1, 1, translate_atan, 0 },
	{ "Atanh", 1, 1, translate_atanh, 0 },
	{ "BitShift", 2, 2, translate_bit_shift, 0 },
	{ "BitwiseAnd", 2, 2, translate_bitwise_and, 0 },
	{ "BitwiseNot", 1, 1, translate_bitwise_not, 0 },
	{ "BitwiseOr", 2, 2, translate_bitwise_or, 0 },
	{ "BitwiseXor", 2, 2, translate_binary, NPU_OP_BITWISE_XOR },
	{ "Cast", 1, 1, translate_cast, 0 },
	{ "CastLike", 2, 2, translate_cast_like, 0 },
	{ "Ceil", 1, 1, translate_unary, NPU_OP_CEIL },
	{ "Celu", 1, 1, translate_celu, 0 },
	{ "Clip", 1, 3, translate_clip, 0 },
	{ "Cos", 1, 1, translate_unary, NPU_OP_COS },
	{ "Cosh", 1, 1, translate_cosh, 0 },
	{ "Div", 2, 2, translate_binary, NPU_OP_DIV },
	{ "Elu", 1, 1, translate_elu, 0 },
	{ "Equal", 2, 2, translate_comparison, NPU_OP_EQUAL },
	{ "Erf", 1, 1, translate_unary, NPU_OP_ERF },
	{ "Exp", 1, 1, translate_unary, NPU_OP_EXP },
	{ "Floor", 1, 1, translate_unary, NPU_OP_FLOOR },
	{ "Gelu", 1, 1, translate_gelu, 0 },
	{ "Greater", 2, 2, translate_comparison, NPU_OP_GREATER },
	{ "GreaterOrEqual", 2, 2, translate_comparison, NPU_OP_GREATER_EQUAL },
	{ "HardSigmoid", 1, 1, translate_hard_sigmoid, 0 },
	{ "HardSwish", 1, 1, translate_unary, NPU_OP_HARD_SWISH },
	{ "IsInf", 1, 1, translate_is_inf, 0 },
	{ "IsNaN", 1, 1, translate_is_nan, 0 },
	{ "LeakyRelu", 1, 1, translate_leaky_relu, 0 },
	{ "Less", 2, 2, translate_comparison, NPU_OP_LESS },
	{ "LessOrEqual", 2, 2, translate_comparison, NPU_OP_LESS_EQUAL },
	{ "Log", 1, 1, translate_unary, NPU_OP_LOG },
	{ "Max", 1, NPU_ONNX_MANY, translate_binary, NPU_OP_MAXIMUM },
	{ "Mean", 1, NPU_ONNX_MANY, translate_mean, NPU_OP_ADD },
	{ "Min", 1, NPU_ONNX_MANY, translate_binary, NPU_OP_MINIMUM },
	{ "Mish", 1, 1, translate_mish, 0 },
	{ "Mod", 2, 2, translate_mod, 0 },
	{ "Mul", 2, 2, translate_binary, NPU_OP_MUL },
	{ "Neg", 1, 1, translate_unary, NPU_OP_NEG },
	{ "Not", 1, 1, translate_unary, NPU_OP_LOGICAL_NOT },
	{ "Or", 2, 2, translate_binary, NPU_OP_LOGICAL_OR },
	{ "PRelu", 2, 2, translate_binary, NPU_OP_PRELU },
	{ "Pow", 2, 2, translate_pow, 0 },
	{ "Reciprocal", 1, 1, translate_reciprocal, 0 },
	{ "Relu", 1, 1, translate_relu, 0 },
	{ "Round", 1, 1, translate_unary, NPU_OP_ROUND },
	{ "Selu", 1, 1, translate_selu, 0 },
	{ "Shrink", 1, 1, translate_shrink, 0 },
	{ "Sigmoid", 1, 1, translate_unary, NPU_OP_LOGISTIC },
	{ "Sign", 1, 1, translate_unary, NPU_OP_SIGN },
	{ "Sin", 1, 1, translate_unary, NPU_OP_SIN },
	{ "Sinh", 1, 1, translate_sinh, 0 },
	{ "Softplus", 1, 1, translate_softplus, 0 },
	{ "Softsign", 1, 1, translate_softsign, 0 },
	{ "Sqrt", 1, 1, translate_unary, NPU_OP_SQRT },
	{ "Sub", 2, 2, translate_binary, NPU_OP_SUB },
	{ "Sum", 1, NPU_ONNX_MANY, translate_binary, NPU_OP_ADD },
	{ "Swish", 1, 1, translate_swish, 0 },
	{ "Tan", 1, 1, translate_tan, 0 },
	{ "Tanh", 1, 1, translate_unary, NPU_OP_TANH },
	{ "ThresholdedRelu", 1, 1, translate_thresholded_relu, 0 },
	{ "Where", 3, 3, translate_where, 0 },
	{ "Xor", 2, 2, translate_comparison, NPU_OP_NOT_EQUAL },
	{ 0 },
};
