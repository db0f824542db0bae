// SPDX-License-Identifier: MIT
#include "graph/ops/fixed.h"

#include <stdlib.h>

/* With 31 fraction bits. */
#define EXP_MINUS_ONE_EIGHTH 1895147668
#define ONE_THIRD 715827883
#define HALF_SQRT_2 1518500250
#define LOG_2 1488522236
/* With R as the fourth root of 2: 1/R, 11R/240, R/20, 2/R - R and R/4. */
#define LOG_CENTER 1805811301
#define LOG_CUBE_FACTOR 117049297
#define LOG_SQUARE_FACTOR 127690142
#define LOG_OFFSET 1057819769
#define LOG_SLOPE 638450708

static int32_t largest(int word)
{
	return INT32_MAX >> (32 - word);
}

static int32_t saturate(int64_t value, int word)
{
	return npu_clamp(value, -largest(word) - 1, largest(word));
}

static int32_t constant(int32_t value, int word)
{
	return (int32_t)npu_round_shift(value, 32 - word);
}

int32_t npu_fixed_mul(int32_t a, int32_t b, int word)
{
	return saturate(((int64_t)a * b + (1 << (word - 2))) >> (word - 1), word);
}

int32_t npu_fixed_shift(int32_t value, int bits, int word)
{
	if (bits < 0)
		return (int32_t)npu_round_shift(value, -bits);
	return saturate(value * ((int64_t)1 << bits), word);
}

/* A Taylor series about -1/8, for values from -1/4 to below 0. */
static int32_t exp_near_zero(int32_t value, int word)
{
	int32_t center = constant(EXP_MINUS_ONE_EIGHTH, word);
	int32_t x = value + (1 << (word - 4));
	int32_t square = npu_fixed_mul(x, x, word);
	int32_t cube = npu_fixed_mul(square, x, word);
	int32_t fourth = npu_fixed_mul(square, square, word);
	int32_t tail = npu_fixed_mul(npu_fixed_shift(fourth, -2, word) + cube,
				     constant(ONE_THIRD, word), word);

	tail = npu_fixed_shift(tail + square, -1, word);
	return saturate((int64_t)center + npu_fixed_mul(center, x + tail, word), word);
}

int32_t npu_fixed_exp(int32_t value, int integer_bits, int word)
{
	/* exp(-1/4), exp(-1/2), exp(-1) and so on. */
	static const int32_t factors[] = { 1672461947, 1302514674, 790015084, 290630308,
					   39332535,   720401,	   242 };
	int32_t quarter = 1 << (word - 3 - integer_bits);
	int32_t rest = (value & (quarter - 1)) - quarter;
	int64_t quarters = ((int64_t)rest - value) / quarter;
	int32_t result = exp_near_zero(npu_fixed_shift(rest, integer_bits, word), word);

	if (!value)
		return largest(word);
	for (size_t k = 0; k < sizeof(factors) / sizeof(factors[0]); k++, quarters >>= 1)
		if (quarters & 1)
			result = npu_fixed_mul(result, constant(factors[k], word), word);
	return quarters ? 0 : result;
}

/* 2 / (1 + value), with two integer bits. */
static int32_t double_reciprocal(int32_t value, int word)
{
	int32_t half = (int32_t)(((int64_t)value + largest(word) + 1) / 2);
	int32_t x = constant(NPU_RECIPROCAL_OFFSET, word) +
		    npu_fixed_mul(half, constant(NPU_RECIPROCAL_SLOPE, word), word);

	for (int step = 0; step < NPU_RECIPROCAL_STEPS; step++) {
		int32_t error = (1 << (word - 3)) - npu_fixed_mul(half, x, word);

		x += npu_fixed_shift(npu_fixed_mul(x, error, word), 2, word);
	}
	return x;
}

/* 1 / (1 + value), for value from 0 to 1. */
static int32_t reciprocal(int32_t value, int word)
{
	return npu_fixed_shift(double_reciprocal(value, word), 1, word);
}

int32_t npu_fixed_logistic(int32_t value, int integer_bits, int word)
{
	int32_t upper = reciprocal(npu_fixed_exp(-abs(value), integer_bits, word), word);

	if (!value)
		return 1 << (word - 2);
	return value > 0 ? upper : largest(word) - upper;
}

int32_t npu_fixed_tanh(int32_t value, int integer_bits, int word)
{
	int32_t decay = npu_fixed_exp(-abs(value), integer_bits + 1, word);
	int32_t upper =
		npu_fixed_shift(double_reciprocal(decay, word) - (1 << (word - 3)), 2, word);

	if (!value)
		return 0;
	return value > 0 ? upper : -upper;
}

static int32_t mul(int32_t a, int32_t b)
{
	return npu_fixed_mul(a, b, 32);
}

int32_t npu_fixed_invert(uint64_t value, int *magnitude)
{
	/* value = (1 + fraction) * 2^magnitude */
	*magnitude = 63 - __builtin_clzll(value | 1);
	return reciprocal((int32_t)(value << (63 - *magnitude) >> 32 & INT32_MAX), 32);
}

/* log(value / LOG_CENTER) as a ratio of polynomials, for value from 1 / sqrt(2) to 1. */
static int32_t log_near_one(int32_t value, int integer_bits)
{
	int32_t mean = (int32_t)(((int64_t)value + LOG_CENTER + 1) / 2);
	int32_t distance = 2 * (value - LOG_CENTER);
	int32_t square = mul(distance, distance);
	int32_t numerator = mul(distance, value) + mul(mul(distance, square), LOG_CUBE_FACTOR);
	int32_t denominator_less_one =
		mul(mean, LOG_OFFSET + distance + mul(LOG_SQUARE_FACTOR, square)) +
		mul(LOG_SLOPE, distance);

	return mul(npu_fixed_shift(numerator, -integer_bits, 32),
		   reciprocal(denominator_less_one, 32));
}

int32_t npu_fixed_log(uint64_t value, int fraction_bits)
{
	const int integer_bits = 6; /* one more than the result has */
	int excess = value > INT32_MAX ? 33 - __builtin_clzll(value) : 0;
	int32_t whole = (int32_t)(value >> excess);
	int top = 31 - fraction_bits + excess;
	/* Of two ways to scale it by a power of sqrt(2), the one that does not saturate counts. */
	int odd_shift = __builtin_clz(whole) - 1;
	int even_shift = __builtin_clz(mul(whole, HALF_SQRT_2)) - 1;
	int32_t odd =
		npu_fixed_shift(mul(npu_fixed_shift(whole, odd_shift, 32), HALF_SQRT_2), 1, 32);
	int32_t even = npu_fixed_shift(whole, even_shift, 32);
	int odd_quarters = 4 * (top - odd_shift) - 3, even_quarters = 4 * (top - even_shift) - 1;
	int32_t power = npu_fixed_shift(odd_quarters > even_quarters ? odd_quarters : even_quarters,
					29 - integer_bits, 32);

	return npu_fixed_shift(
		mul(power, LOG_2) + log_near_one(odd < even ? odd : even, integer_bits), 1, 32);
}

struct npu_rescale npu_fixed_inverse_sqrt(int32_t value)
{
	const int32_t one = 1 << 28; /* with three integer bits */
	int32_t half, x = one;
	int shift = -11;

	if (value <= 1)
		return (struct npu_rescale){ INT32_MAX, 0 };
	for (; value >= 1 << 29; value /= 4)
		shift--;
	for (; value < 1 << 27; value *= 4)
		shift++;
	half = npu_fixed_shift(value >> 1, -1, 32);
	for (int step = 0; step < 5; step++) {
		int32_t cube = npu_fixed_shift(mul(mul(x, x), x), 6, 32);

		x = mul(one + one / 2, x) - mul(half, cube);
		x = npu_fixed_shift(x, 3, 32);
	}
	x = mul(x, HALF_SQRT_2);
	if (shift > 0)
		return (struct npu_rescale){ npu_fixed_shift(x, shift, 32), 0 };
	return (struct npu_rescale){ x, shift };
}
