/* SPDX-License-Identifier: MIT */
/* TFLite's integer arithmetic, which the compiler and the CPU kernels share. */
#ifndef NPU_GRAPH_QUANT_H
#define NPU_GRAPH_QUANT_H

#include "graph/graph.h"

/* multiplier * 2^(shift - 31), with multiplier from 0 to 2^31 - 1 and shift from -31 to 30. */
struct npu_rescale {
	int32_t multiplier;
	int32_t shift;
};

/* Factors too small to represent become 0, and those too large saturate. */
struct npu_rescale npu_rescale_from(double factor);

static inline int32_t npu_clamp(int64_t value, int32_t min, int32_t max)
{
	return value < min ? min : value > max ? max : (int32_t)value;
}

/* Divides by 2^bits, to nearest, with ties away from zero. */
static inline int64_t npu_round_shift(int64_t value, int bits)
{
	return bits ? (value + ((int64_t)1 << (bits - 1)) - (value < 0)) >> bits : value;
}

/* Rounds twice, as TFLite does. Where a left shift overflows there, this saturates. */
static inline int32_t npu_rescale_apply(int32_t value, struct npu_rescale rescale)
{
	int first = rescale.shift > 0 ? 31 - rescale.shift : 31;
	int64_t high = ((int64_t)value * rescale.multiplier + ((int64_t)1 << (first - 1))) >> first;

	if (rescale.shift < 0)
		high = npu_round_shift(high, -rescale.shift);
	return npu_clamp(high, INT32_MIN, INT32_MAX);
}

/* Rounds once, with ties up. */
static inline int32_t npu_rescale_once(int32_t value, struct npu_rescale rescale)
{
	const int bits = 31 - rescale.shift;

	return npu_clamp(((int64_t)value * rescale.multiplier + ((int64_t)1 << (bits - 1))) >> bits,
			 INT32_MIN, INT32_MAX);
}

static inline int32_t npu_rescale_short_multiplier(struct npu_rescale rescale)
{
	return npu_clamp(npu_round_shift(rescale.multiplier, 16), 0, INT16_MAX);
}

/* For the 64-bit sums of 16-bit data: 16 bits of the multiplier, and one rounding. */
static inline int32_t npu_rescale_apply_wide(int64_t value, struct npu_rescale rescale)
{
	const int64_t largest = (int64_t)1 << 47;
	int bits = 15 - rescale.shift;

	value = value < -largest ? -largest : value > largest ? largest : value;
	value *= npu_rescale_short_multiplier(rescale);
	if (bits > 0)
		value = (value + ((int64_t)1 << (bits - 1))) >> bits;
	else
		value = npu_clamp(value, INT32_MIN, INT32_MAX) * ((int64_t)1 << -bits);
	return npu_clamp(value, INT32_MIN, INT32_MAX);
}

struct npu_range {
	int32_t min, max;
};

struct npu_real_range {
	float min, max;
};

struct npu_real_range npu_activation_bounds(enum npu_activation activation);

/* NaN stays NaN. */
static inline float npu_clamp_real(float value, struct npu_real_range range)
{
	value = value < range.min ? range.min : value;
	return value > range.max ? range.max : value;
}

/* The stored values between two real bounds. */
struct npu_range npu_quantized_range(float min, float max, const struct npu_operand *output);
/* The stored values that a quantised output may take after a fused activation. */
struct npu_range npu_activation_range(enum npu_activation activation,
				      const struct npu_operand *output);

/* For one output channel of a convolution, FULLY_CONNECTED or BATCH_MATMUL. */
struct npu_rescale npu_rescale_product(const struct npu_graph *graph,
				       const struct npu_operation *op, uint32_t channel);

/* ADD and SUB: output(inputs[0](a << left_shift) +- inputs[1](b << left_shift)). */
struct npu_add_rescale {
	double common_scale;
	int32_t left_shift; /* 20 for 8 bits */
	struct npu_rescale inputs[2];
	struct npu_rescale output;
};

struct npu_add_rescale npu_rescale_add(const struct npu_operand *a, const struct npu_operand *b,
				       const struct npu_operand *output);
/* In place of inputs[], for one channel. Of an input with several scales, the shift is 0. */
struct npu_rescale npu_rescale_term(const struct npu_add_rescale *add,
				    const struct npu_operand *input, size_t channel);
/* The output's factor is for the square of the difference. */
struct npu_add_rescale npu_rescale_squared_difference(const struct npu_operand *a,
						      const struct npu_operand *b,
						      const struct npu_operand *output);
struct npu_rescale npu_rescale_mul(const struct npu_operand *a, const struct npu_operand *b,
				   const struct npu_operand *output);
/* For the sum of count values, each less its zero point. SUM has a count of 1. */
struct npu_rescale npu_rescale_mean(const struct npu_operand *input,
				    const struct npu_operand *output, uint32_t count);
struct npu_rescale npu_rescale_requantize(const struct npu_operand *input,
					  const struct npu_operand *output);
/* For RELU, and for PRELU from 0 up. Below 0, PRELU rescales as MUL does. */
struct npu_rescale npu_rescale_rectifier(const struct npu_operand *input,
					 const struct npu_operand *output);

#endif
