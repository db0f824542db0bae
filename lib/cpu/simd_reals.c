// SPDX-License-Identifier: MIT
/*
 * The float operations that take most of a network's time after its products. Like simd.c, this is
 * compiled once for each instruction set. The functions are right to a few parts in 10^7.
 */
#include <math.h>

#include "cpu/simd.h"
#include "cpu/vector.h"

#define LEAST_EXPONENT (-87.0F) /* below it, exp() is no normal float */

INLINE reals magnitude(reals x)
{
	return (reals)((integers)x & INT32_MAX);
}

INLINE float sum_of_lanes(reals x)
{
	float sum = 0;

	for (int lane = 0; lane < LANES; lane++)
		sum += x[lane];
	return sum;
}

INLINE reals polynomial(reals x, const float *coefficients, int count)
{
	reals sum = all(coefficients[0]);

#pragma GCC unroll 16
	for (int k = 1; k < count; k++)
		sum = sum * x + coefficients[k];
	return sum;
}

/* For x of at most about 0. It is 2^n * exp(rest), where the rest lies within half of log(2). */
INLINE reals exponential(reals x)
{
	static const float series[] = { 1.0F / 5040, 1.0F / 720, 1.0F / 120, 1.0F / 24,
					1.0F / 6,    0.5F,	 1,	     1 };
	/* Adding this leaves n, rounded, in the lowest bits. */
	const float rounder = 0x1.8p23F;
	const reals shifted = x * (float)M_LOG2E + rounder, n = shifted - rounder;
	const reals rest = x - n * 0x1.63p-1F - n * (float)(M_LN2 - 0x1.63p-1);
	const reals power = (reals)(((words)shifted + 127) << 23);

	return choose(x < LEAST_EXPONENT, all(0),
		      polynomial(rest, series, NPU_COUNT_OF(series)) * power);
}

INLINE reals logistic(reals x)
{
	const reals small = exponential(-magnitude(x));

	return choose(x < 0, small, all(1)) / (1 + small);
}

/* erfc(|x|), by the Chebyshev fit that Numerical Recipes gives. */
INLINE reals error_tail(reals x)
{
	static const float fit[] = { 0.17087277F, -0.82215223F, 1.48851587F, -1.13520398F,
				     0.27886807F, -0.18628806F, 0.09678418F, 0.37409196F,
				     1.00002368F, -1.26551223F };
	const reals t = 1 / (1 + 0.5F * magnitude(x));

	return t * exponential(polynomial(t, fit, NPU_COUNT_OF(fit)) - x * x);
}

/* Near 0, the tail is too close to 1 to leave the result its digits. */
INLINE reals error_function(reals x)
{
	static const float series[] = { 1.0F / 216, -1.0F / 42, 1.0F / 10, -1.0F / 3, 1 };
	const reals near = x * (float)M_2_SQRTPI * polynomial(x * x, series, NPU_COUNT_OF(series));
	const reals far = 1 - error_tail(x);

	return choose(magnitude(x) < 0.3F, near, choose(x < 0, -far, far));
}

INLINE reals gelu(reals x)
{
	const reals tail = error_tail(x * (float)M_SQRT1_2);

	return 0.5F * x * choose(x < 0, tail, 2 - tail);
}

/* Stores the expression, which is one of the vector x, for every element. */
#define MAP(expression)                                                       \
	for (size_t at = 0; at < count; at += LANES) {                        \
		const reals x = load_reals(input + at, count - at, 0);        \
                                                                              \
		store_words(output + at, (integers)(expression), count - at); \
	}

static void map(const struct npu_operation *op, const float *input, float *output, size_t count)
{
	if (op->type == NPU_OP_ERF)
		MAP(error_function(x))
	else if (op->type == NPU_OP_LOGISTIC)
		MAP(logistic(x))
	else if (op->type == NPU_OP_HARD_SWISH)
		MAP(x * bound(x + 3, 0, 6) / 6)
	else if (op->attr.approximate)
		MAP(x * logistic((float)(M_2_SQRTPI * M_SQRT2) * (x + 0.044715F * x * x * x)))
	else
		MAP(gelu(x))
}

INLINE reals load_part(const float *data, const struct npu_run *part, size_t at)
{
	return part->step ? load_reals(data + part->offset + at, part->count - at, 0)
			  : all(data[part->offset]);
}

static void combine(const struct npu_operation *op, const float *const inputs[2], float *output,
		    const struct npu_element_walk *walk)
{
	const struct npu_run whole = walk->whole, parts[] = { walk->parts[0], walk->parts[1] };
	const struct npu_real_range bounds = npu_activation_bounds(op->attr.activation);
	const enum npu_op_type type = op->type;

	for (size_t at = 0; at < whole.count; at += LANES) {
		const reals a = load_part(inputs[0], &parts[0], at),
			    b = load_part(inputs[1], &parts[1], at);
		const reals x = type == NPU_OP_ADD   ? a + b
				: type == NPU_OP_MUL ? a * b
				: type == NPU_OP_SUB ? a - b
						     : a / b;

		store_words(output + whole.offset + at, (integers)bound(x, bounds.min, bounds.max),
			    whole.count - at);
	}
}

static void softmax(float beta, const float *input, float *output, size_t count)
{
	reals largest = all(-INFINITY), sums = { 0 };
	float max = -INFINITY, factor;

	for (size_t at = 0; at < count; at += LANES) {
		const reals x = load_reals(input + at, count - at, -INFINITY);

		largest = choose(x > largest, x, largest);
	}
	for (int lane = 0; lane < LANES; lane++)
		max = largest[lane] > max ? largest[lane] : max;
	for (size_t at = 0; at < count; at += LANES) {
		const reals share =
			exponential((load_reals(input + at, count - at, -INFINITY) - max) * beta);

		sums += share;
		store_words(output + at, (integers)share, count - at);
	}
	factor = 1 / sum_of_lanes(sums);
	input = output;
	MAP(x * factor)
}

/* The first value is taken off before the sum, so that a large mean costs no digits. */
static void normalize(const struct npu_operation *op, const float *const inputs[3], float *output,
		      size_t count)
{
	const float *input = inputs[0], *gamma = inputs[1], *beta = inputs[2];
	reals sums = { 0 }, squares = { 0 };
	float mean = 0, factor;

	if (op->type == NPU_OP_LAYER_NORM) {
		for (size_t at = 0; at < count; at += LANES)
			sums += load_reals(input + at, count - at, input[0]) - input[0];
		mean = input[0] + sum_of_lanes(sums) / (float)count;
	}
	for (size_t at = 0; at < count; at += LANES) {
		const reals centred = load_reals(input + at, count - at, mean) - mean;

		squares += centred * centred;
	}
	factor = 1 / sqrtf(sum_of_lanes(squares) / (float)count + op->attr.epsilon);
	MAP((x - mean) * factor * (gamma ? load_reals(gamma + at, count - at, 0) : all(1)) +
	    (beta ? load_reals(beta + at, count - at, 0) : all(0)))
}

const struct npu_simd_reals SIMD(npu_reals) = { map, combine, softmax, normalize };
