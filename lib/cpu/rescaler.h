/* SPDX-License-Identifier: MIT */
/* TFLite's rescale of 32-bit sums, on vectors. */
#ifndef NPU_CPU_RESCALER_H
#define NPU_CPU_RESCALER_H

#include <stdbool.h>

#include "cpu/vector.h"

/*
 * A rescaler is a rescale, taken apart for each lane. rescale() does as npu_rescale_apply(), except
 * that results far beyond 16 bits may saturate earlier.
 */
struct rescaler {
#if defined(NPU_SIMD_NEON)
	integers multiplier, left, right; /* the last is negative */
#else
	integers multiplier, left, limit;
	words right, half;
#endif
};

#if defined(NPU_SIMD_NEON)

INLINE struct rescaler make_rescaler(integers multiplier, integers shift)
{
	return (struct rescaler){ multiplier, vmaxq_s32(shift, splat(0)),
				  vminq_s32(shift, splat(0)) };
}

INLINE integers rescale(integers value, const struct rescaler *rescaler, bool shifts_left)
{
	if (shifts_left)
		value = vqshlq_s32(value, rescaler->left);
	value = vqrdmulhq_s32(value, rescaler->multiplier);
	/* The shift rounds ties up, so a negative value that it will shift loses 1 first. */
	return vrshlq_s32(vsraq_n_s32(value, value & rescaler->right, 31), rescaler->right);
}

#else

/* (value * multiplier + 2^30) >> 31, for a multiplier that is not negative. */
INLINE integers multiply_high(integers value, integers multiplier)
{
#if defined(X86)
	pairs even = (pairs)X86(mul_epi32, value, multiplier) + (1 << 30);
	pairs odd = (pairs)X86(mul_epi32, (pairs)value >> 32, (pairs)multiplier >> 32) + (1 << 30);

	return blend((integers)((pairs){ 0 } + UINT32_MAX), (integers)(even >> 31),
		     (integers)(odd << 1));
#else
	for (int lane = 0; lane < LANES; lane++)
		value[lane] =
			(int32_t)(((int64_t)value[lane] * multiplier[lane] + (1 << 30)) >> 31);
	return value;
#endif
}

INLINE struct rescaler make_rescaler(integers multiplier, integers shift)
{
	integers left = shift & (shift > 0);
	words right = (words)(left - shift);

	return (struct rescaler){ multiplier, left, splat(1 << 30) >> left, right,
				  ((words)splat(1) << right) >> 1 };
}

INLINE integers rescale(integers value, const struct rescaler *rescaler, bool shifts_left)
{
	integers sign;

	if (shifts_left)
		value = blend(rescaler->left > 0,
			      (integers)((words)clamp(value, -rescaler->limit, rescaler->limit)
					 << rescaler->left),
			      value);
	value = multiply_high(value, rescaler->multiplier);
	sign = value >> 31;
	value = (integers)(((words)((value ^ sign) - sign) + rescaler->half) >> rescaler->right);
	return (value ^ sign) - sign;
}

#endif
#endif
