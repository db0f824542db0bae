// SPDX-License-Identifier: MIT
/* Element-wise operations on tensors that broadcast against each other. */
#include <math.h>
#include <stdlib.h>

#include "graph/ops/define.h"
#include "graph/ops/elements.h"
#include "graph/ops/fixed.h"

#define COMPARISON_SHIFT 8

/* What a quantised kernel works out once. */
struct scaling {
	struct npu_add_rescale add;
	struct npu_rescale product, quotient, identity;
};

struct binary {
	/* Each leaves its results in a. */
	void (*real)(float *a, const float *b, size_t count);
	int64_t (*integer)(int64_t a, int64_t b);
	/* Optional: TFLite's integer arithmetic, on values less their zero points. */
	int32_t (*quantized)(int32_t a, int32_t b, const struct scaling *scaling);
	bool divides; /* plain integers cannot by 0 */
};

static void run_reals(const struct npu_call *call, const struct binary *binary)
{
	struct npu_real_range bounds = npu_activation_bounds(call->op->attr.activation);
	float a[NPU_RUN], b[NPU_RUN];
	struct npu_element_walk walk;

	npu_element_walk_operation(&walk, call, NPU_RUN);
	do {
		npu_load_reals(npu_input(call, 0), npu_input_data(call, 0), walk.parts[0], a);
		npu_load_reals(npu_input(call, 1), npu_input_data(call, 1), walk.parts[1], b);
		binary->real(a, b, walk.whole.count);
		for (size_t k = 0; call->op->attr.activation && k < walk.whole.count; k++)
			a[k] = npu_clamp_real(a[k], bounds);
		npu_store_reals(npu_output(call, 0), npu_output_data(call, 0), walk.whole, a);
	} while (npu_element_walk_next(&walk));
}

/* TFLite compares 8-bit values after rounding them to multiples of 1/256. */
static void compare_quant8(const struct npu_call *call, const struct binary *binary)
{
	uint8_t *output = npu_output_data(call, 0);
	int64_t values[2][NPU_RUN];
	struct npu_element_walk walk;

	npu_element_walk_operation(&walk, call, NPU_RUN);
	do {
		for (uint32_t slot = 0; slot < 2; slot++) {
			const struct npu_operand *input = npu_input(call, slot);
			struct npu_rescale rescale = npu_rescale_from(input->quant.scale);

			npu_load_integers(input->type, npu_input_data(call, slot), walk.parts[slot],
					  values[slot]);
			for (size_t k = 0; k < walk.whole.count; k++)
				values[slot][k] = npu_rescale_apply(
					((int32_t)values[slot][k] - input->quant.zero_point) *
						(1 << COMPARISON_SHIFT),
					rescale);
		}
		for (size_t k = 0; k < walk.whole.count; k++)
			*output++ = binary->integer(values[0][k], values[1][k]);
	} while (npu_element_walk_next(&walk));
}

static struct scaling scaling_of(const struct npu_call *call)
{
	const struct npu_operand *a = npu_input(call, 0), *b = npu_input(call, 1);
	const struct npu_operand *output = npu_output(call, 0);
	struct scaling scaling = {
		.add = npu_rescale_add(a, b, output),
		.product = npu_rescale_mul(a, b, output),
		.quotient =
			npu_rescale_from(a->quant.scale / (b->quant.scale * output->quant.scale)),
		.identity = npu_rescale_rectifier(a, output),
	};

	if (call->op->type == NPU_OP_SQUARED_DIFFERENCE)
		scaling.add = npu_rescale_squared_difference(a, b, output);
	return scaling;
}

/* For the inputs of an ADD or SUB that have a scale for each channel. */
static void select_channels(const struct npu_call *call, const struct npu_element_walk *walk,
			    size_t index, struct npu_add_rescale *add)
{
	for (uint32_t slot = 0; slot < 2; slot++) {
		const struct npu_operand *input = npu_input(call, slot);
		size_t at = walk->parts[slot].offset + index * walk->parts[slot].step;

		if (input->quant.channel_count)
			add->inputs[slot] =
				npu_rescale_term(add, input, at % input->quant.channel_count);
	}
}

static void run_quantized(const struct npu_call *call, const struct binary *binary)
{
	const struct npu_operand *left = npu_input(call, 0), *right = npu_input(call, 1);
	const struct npu_operand *output = npu_output(call, 0);
	struct npu_range range = npu_activation_range(call->op->attr.activation, output);
	struct scaling scaling = scaling_of(call);
	int64_t a[NPU_RUN], b[NPU_RUN];
	struct npu_element_walk walk;

	npu_element_walk_operation(&walk, call, NPU_RUN);
	do {
		npu_load_integers(left->type, npu_input_data(call, 0), walk.parts[0], a);
		npu_load_integers(right->type, npu_input_data(call, 1), walk.parts[1], b);
		for (size_t k = 0; k < walk.whole.count; k++) {
			int64_t result;

			if (left->quant.channel_count || right->quant.channel_count)
				select_channels(call, &walk, k, &scaling.add);
			result = binary->quantized((int32_t)a[k] - left->quant.zero_point,
						   (int32_t)b[k] - right->quant.zero_point,
						   &scaling);
			a[k] = npu_clamp(result + output->quant.zero_point, range.min, range.max);
		}
		npu_store_integers(output->type, npu_output_data(call, 0), walk.whole, a);
	} while (npu_element_walk_next(&walk));
}

static void activate_integers(const struct npu_call *call, int64_t *values, size_t count)
{
	struct npu_real_range bounds = npu_activation_bounds(call->op->attr.activation);
	int64_t min = (int64_t)bounds.min;
	int64_t max =
		isinf(bounds.max) ? npu_dtype_max(npu_output(call, 0)->type) : (int64_t)bounds.max;

	for (size_t k = 0; k < count; k++)
		values[k] = values[k] < min ? min : values[k] > max ? max : values[k];
}

static int run_integers(const struct npu_call *call, const struct binary *binary)
{
	const struct npu_operand *left = npu_input(call, 0), *right = npu_input(call, 1);
	int64_t a[NPU_RUN], b[NPU_RUN];
	struct npu_element_walk walk;

	npu_element_walk_operation(&walk, call, NPU_RUN);
	do {
		npu_load_integers(left->type, npu_input_data(call, 0), walk.parts[0], a);
		npu_load_integers(right->type, npu_input_data(call, 1), walk.parts[1], b);
		for (size_t k = 0; k < walk.whole.count; k++) {
			if (binary->divides && !b[k])
				return npu_diag_fail(call->diag, -EDOM,
						     "'%.80s' holds a divisor of 0", right->name);
			a[k] = binary->integer(a[k], b[k]);
		}
		if (call->op->attr.activation)
			activate_integers(call, a, walk.whole.count);
		npu_store_integers(npu_output(call, 0)->type, npu_output_data(call, 0), walk.whole,
				   a);
	} while (npu_element_walk_next(&walk));
	return 0;
}

static int run_binary(const struct npu_call *call)
{
	const struct binary *binary = npu_detail(call);
	uint32_t kind = npu_operand_kind(npu_input(call, 0));

	if (!(kind & NPU_KINDS_REAL))
		return run_integers(call, binary);
	if ((kind & NPU_KINDS_QUANT) && binary->quantized)
		run_quantized(call, binary);
	else if (kind == NPU_KIND_QUANT8 && npu_output(call, 0)->type == NPU_DTYPE_BOOL)
		compare_quant8(call, binary);
	else
		run_reals(call, binary);
	return 0;
}

static int32_t aligned(int32_t value, int input, const struct scaling *scaling)
{
	return npu_rescale_apply(value * (1 << scaling->add.left_shift),
				 scaling->add.inputs[input]);
}

static int32_t add_quantized(int32_t a, int32_t b, const struct scaling *scaling)
{
	return npu_rescale_apply(aligned(a, 0, scaling) + aligned(b, 1, scaling),
				 scaling->add.output);
}

static int32_t sub_quantized(int32_t a, int32_t b, const struct scaling *scaling)
{
	return npu_rescale_apply(aligned(a, 0, scaling) - aligned(b, 1, scaling),
				 scaling->add.output);
}

static int32_t mul_quantized(int32_t a, int32_t b, const struct scaling *scaling)
{
	return npu_rescale_apply(npu_clamp((int64_t)a * b, INT32_MIN, INT32_MAX), scaling->product);
}

/* A divisor of 0 saturates, as the float result would. */
static int32_t div_quantized(int32_t a, int32_t b, const struct scaling *scaling)
{
	int32_t dividend = b < 0 ? -a : a, quotient;
	int headroom = __builtin_clrsb(dividend), magnitude, shift;

	if (!a || !b)
		return npu_clamp((int64_t)a * INT32_MAX, INT32_MIN, INT32_MAX);
	quotient = npu_fixed_mul(npu_fixed_shift(dividend, headroom, 32),
				 npu_fixed_invert(abs(b), &magnitude), 32);
	quotient = npu_fixed_mul(quotient, scaling->quotient.multiplier, 32);
	shift = scaling->quotient.shift - magnitude - headroom;
	return shift < -31 ? 0 : npu_fixed_shift(quotient, shift, 32);
}

static int32_t squared_difference_quantized(int32_t a, int32_t b, const struct scaling *scaling)
{
	int64_t difference = aligned(a, 0, scaling) - aligned(b, 1, scaling);

	return npu_rescale_apply(npu_clamp(difference * difference, 0, INT32_MAX),
				 scaling->add.output);
}

static int32_t prelu_quantized(int32_t a, int32_t b, const struct scaling *scaling)
{
	return a >= 0 ? npu_rescale_apply(a, scaling->identity) : mul_quantized(a, b, scaling);
}

/* Integers wrap around. */
static int64_t add(int64_t a, int64_t b)
{
	return (int64_t)((uint64_t)a + (uint64_t)b);
}

static int64_t subtract(int64_t a, int64_t b)
{
	return (int64_t)((uint64_t)a - (uint64_t)b);
}

static int64_t multiply(int64_t a, int64_t b)
{
	return (int64_t)((uint64_t)a * (uint64_t)b);
}

static int64_t divide(int64_t a, int64_t b)
{
	return b == -1 ? subtract(0, a) : a / b;
}

static int64_t floor_divide(int64_t a, int64_t b)
{
	return divide(a, b) - (multiply(divide(a, b), b) != a && (a < 0) != (b < 0));
}

static float floor_modulo(float a, float b)
{
	float rest = fmodf(a, b);

	return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

static int64_t power(int64_t base, int64_t exponent)
{
	int64_t result = 1;

	if (exponent < 0 && base != 1 && base != -1)
		return 0;
	for (; exponent; exponent /= 2, base = multiply(base, base))
		if (exponent % 2)
			result = multiply(result, base);
	return result;
}

static int simplify_sum(struct npu_node *node)
{
	int err = npu_need_scales_by_channel(node, npu_input(node, 0));

	return err ? err : npu_need_scales_by_channel(node, npu_input(node, 1));
}

/* The two expressions give the result for floats and for integers x and y. */
#define DEFINE_BINARY(type, on_reals, on_integers, on_quantized, checks_divisor, ...)           \
	static void real_##type(float *a, const float *b, size_t count)                         \
	{                                                                                       \
		for (size_t k = 0; k < count; k++) {                                            \
			float x = a[k], y = b[k];                                               \
                                                                                                \
			a[k] = (on_reals);                                                      \
		}                                                                               \
	}                                                                                       \
	static int64_t integer_##type(int64_t x, int64_t y)                                     \
	{                                                                                       \
		return (on_integers);                                                           \
	}                                                                                       \
	static const struct binary binary_##type = { real_##type, integer_##type, on_quantized, \
						     checks_divisor };                          \
	DEFINE(type, INPUTS(DATA("a"), DATA("b")), .elementwise = true,                         \
	       .infer = npu_infer_broadcast, .run = run_binary, .detail = &binary_##type,       \
	       __VA_ARGS__)

#define DEFINE_BITWISE(type, on_integers, taken)                                              \
	static int64_t integer_##type(int64_t x, int64_t y)                                   \
	{                                                                                     \
		return (on_integers);                                                         \
	}                                                                                     \
	static const struct binary binary_##type = { .integer = integer_##type };             \
	DEFINE(type, INPUTS(DATA("a"), DATA("b")), OUTPUTS(DATA("output")), .kinds = (taken), \
	       .elementwise = true, .infer = npu_infer_broadcast, .run = run_binary,          \
	       .detail = &binary_##type)

#define NUMBERS OUTPUTS(DATA("output")), .kinds = NPU_KINDS_NUMBER
#define ACTIVATED NUMBERS, .activates = true, FORMS(FORM(TENSOR(0), TENSOR(1), SCALAR(ACTIVATION)))
#define SUMMED ACTIVATED, .adds = true, .simplify = simplify_sum

/* clang-format off */
DEFINE_BINARY(ADD, x + y, add(x, y), add_quantized, false, SUMMED);
DEFINE_BINARY(SUB, x - y, subtract(x, y), sub_quantized, false, SUMMED);
DEFINE_BINARY(MUL, x * y, multiply(x, y), mul_quantized, false, ACTIVATED);
DEFINE_BINARY(DIV, x / y, divide(x, y), div_quantized, true, ACTIVATED);
DEFINE_BINARY(MAXIMUM, x > y ? x : y, x > y ? x : y, NULL, false, NUMBERS,
	      .output_range = NPU_RANGE_OF_INPUTS);
DEFINE_BINARY(MINIMUM, x < y ? x : y, x < y ? x : y, NULL, false, NUMBERS,
	      .output_range = NPU_RANGE_OF_INPUTS);
DEFINE_BINARY(PRELU, x >= 0 ? x : x * y, x >= 0 ? x : multiply(x, y), prelu_quantized, false,
	      NUMBERS);
DEFINE_BINARY(POW, powf(x, y), power(x, y), NULL, false, NUMBERS);
DEFINE_BINARY(SQUARED_DIFFERENCE, (x - y) * (x - y), power(subtract(x, y), 2),
	      squared_difference_quantized, false, NUMBERS);
DEFINE_BINARY(ATAN2, atan2f(x, y), (int64_t)atan2((double)x, (double)y), NULL, false, NUMBERS);
DEFINE_BINARY(FLOOR_DIV, floorf(x / y), floor_divide(x, y), NULL, true, NUMBERS);
DEFINE_BINARY(FLOOR_MOD, floor_modulo(x, y), subtract(x, multiply(floor_divide(x, y), y)), NULL,
	      true, NUMBERS);

#define DEFINE_PREDICATE(type, expression, taken)                                          \
	DEFINE_BINARY(type, expression, expression, NULL, false, OUTPUTS(BOOLS("output")), \
		      .kinds = (taken))
#define COMPARABLE (NPU_KINDS_NUMBER | NPU_KIND(BOOL))

DEFINE_BITWISE(BITWISE_XOR, x ^ y, NPU_KINDS_INTEGER | NPU_KIND(UINT16));
DEFINE_BITWISE(RIGHT_SHIFT, x >> npu_clamp(y, 0, 63),
	       NPU_KIND(INT8) | NPU_KIND(INT16) | NPU_KINDS_INDEX);
DEFINE_PREDICATE(EQUAL, x == y, COMPARABLE);
DEFINE_PREDICATE(NOT_EQUAL, x != y, COMPARABLE);
DEFINE_PREDICATE(LESS, x < y, COMPARABLE);
DEFINE_PREDICATE(LESS_EQUAL, x <= y, COMPARABLE);
DEFINE_PREDICATE(GREATER, x > y, COMPARABLE);
DEFINE_PREDICATE(GREATER_EQUAL, x >= y, COMPARABLE);
DEFINE_PREDICATE(LOGICAL_AND, x != 0 && y != 0, NPU_KIND(BOOL));
DEFINE_PREDICATE(LOGICAL_OR, x != 0 || y != 0, NPU_KIND(BOOL));
/* clang-format on */

static int simplify_add_n(struct npu_node *node)
{
	uint32_t count = node->op->input_count, operands[] = { node->op->inputs[0], 0, 0 };
	struct npu_operation step = { .type = NPU_OP_ADD,
				      .input_count = 2,
				      .inputs = operands,
				      .output_count = 1,
				      .outputs = &operands[2],
				      .attr = *node->attr };

	for (uint32_t slot = 1; slot < count; slot++) {
		int sum = (int)node->op->outputs[0];

		if (slot + 1 < count)
			sum = npu_new_operand_like(node, sum, false);
		operands[1] = node->op->inputs[slot];
		operands[2] = sum;
		if (sum >= 0)
			sum = npu_admit(node, &step);
		if (sum < 0)
			return sum;
		operands[0] = operands[2];
	}
	return 1;
}

DEFINE(ADD_N, INPUTS(DATA("a"), DATA("b", REPEATS)), OUTPUTS(DATA("output")),
       .kinds = NPU_KIND(FLOAT32) | NPU_KINDS_INDEX, .infer = npu_infer_broadcast,
       .simplify = simplify_add_n);
