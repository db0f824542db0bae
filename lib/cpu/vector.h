/* SPDX-License-Identifier: MIT */
/*
 * Vectors of 32-bit lanes, in the compiler's own vector types. The few steps that C cannot spell
 * in one instruction have a version for each instruction set, and one for any other.
 */
#ifndef NPU_CPU_VECTOR_H
#define NPU_CPU_VECTOR_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if defined(NPU_SIMD_AVX512)
#include <immintrin.h>
#define LANES 16
#define REGISTERS 32
#define X86(name, a, b) ((integers)_mm512_##name((__m512i)(a), (__m512i)(b)))
#elif defined(NPU_SIMD_AVX2)
#include <immintrin.h>
#define LANES 8
#define REGISTERS 16
#define X86(name, a, b) ((integers)_mm256_##name((__m256i)(a), (__m256i)(b)))
#elif defined(__aarch64__)
#include <arm_neon.h>
#define LANES 4
#define REGISTERS 32
#else
#define LANES 4
#define REGISTERS 16
#endif

#if defined(NPU_SIMD_AVX512)
#define SIMD npu_simd_avx512
#define SIMD_REALS npu_reals_avx512
#define SIMD_NAME "avx512"
#elif defined(NPU_SIMD_AVX2)
#define SIMD npu_simd_avx2
#define SIMD_REALS npu_reals_avx2
#define SIMD_NAME "avx2"
#else
#define SIMD npu_simd_portable
#define SIMD_REALS npu_reals_portable
#define SIMD_NAME "portable"
#endif

#define INLINE static inline __attribute__((always_inline))
#define VECTOR(bytes) __attribute__((vector_size(bytes)))

typedef int32_t integers VECTOR(4 * LANES);
typedef uint32_t words VECTOR(4 * LANES); /* sums wrap around, as TFLite's do */
typedef float reals VECTOR(4 * LANES);
typedef int16_t halves VECTOR(4 * LANES);
typedef uint16_t unsigned_halves VECTOR(4 * LANES);
typedef uint64_t pairs VECTOR(4 * LANES);
typedef uint8_t narrow VECTOR(LANES);

INLINE integers splat(int32_t value)
{
	return (integers){ 0 } + value;
}

INLINE integers load(const void *from)
{
	integers vector;

	memcpy(&vector, from, sizeof(vector));
	return vector;
}

INLINE integers blend(integers mask, integers chosen, integers other)
{
	return (chosen & mask) | (other & ~mask);
}

INLINE integers clamp(integers value, integers min, integers max)
{
#if defined(X86)
	return X86(min_epi32, X86(max_epi32, value, min), max);
#elif defined(__aarch64__)
	return vminq_s32(vmaxq_s32(value, min), max);
#else
	return blend(value < min, min, blend(value > max, max, value));
#endif
}

/* One unsigned byte to each lane. */
INLINE integers load_bytes(const uint8_t *from)
{
#if defined(NPU_SIMD_AVX512)
	return (integers)_mm512_cvtepu8_epi32(_mm_loadu_si128((const void *)from));
#elif defined(NPU_SIMD_AVX2)
	return (integers)_mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)from));
#else
	narrow bytes;

	memcpy(&bytes, from, sizeof(bytes));
	return __builtin_convertvector(bytes, integers);
#endif
}

/* These store the first count lanes, or all if there are fewer. */
INLINE void store_bytes(void *to, integers vector, size_t count)
{
#if defined(NPU_SIMD_AVX512)
	_mm_mask_storeu_epi8(to, count < LANES ? (1U << count) - 1 : UINT16_MAX,
			     _mm512_cvtepi32_epi8((__m512i)vector));
#else
#if defined(NPU_SIMD_AVX2)
	integers low = X86(shuffle_epi8, vector, splat(0x0c080400));
	int32_t bytes[] = { low[0], low[4] };
#else
	narrow bytes = __builtin_convertvector(vector, narrow);
#endif

	if (count < LANES)
		memcpy(to, &bytes, count);
	else
		memcpy(to, &bytes, LANES);
#endif
}

INLINE void store_words(void *to, integers vector, size_t count)
{
#if defined(NPU_SIMD_AVX512)
	_mm512_mask_storeu_epi32(to, count < LANES ? (1U << count) - 1 : UINT16_MAX,
				 (__m512i)vector);
#else
	if (count < LANES)
		memcpy(to, &vector, count * sizeof(int32_t));
	else
		memcpy(to, &vector, sizeof(vector));
#endif
}

/* Adds to each lane the product of two values of 16 bits, of which the first is not negative. */
INLINE words multiply_add(words sums, integers values, integers weights)
{
#if defined(NPU_SIMD_AVX512)
	return (words)_mm512_dpwssd_epi32((__m512i)sums, (__m512i)values, (__m512i)weights);
#elif defined(NPU_SIMD_AVX2)
	return sums + (words)X86(madd_epi16, values, weights);
#else
	return sums + (words)(values * weights);
#endif
}

#if !defined(NPU_SIMD_AVX512)
/* Adds to each lane two products, each of which fits in 16 bits. */
INLINE words dot_halves(words sums, halves values, halves weights)
{
#if defined(NPU_SIMD_AVX2)
	return sums + (words)X86(madd_epi16, values, weights);
#elif defined(__aarch64__)
	return (words)vpadalq_s16((integers)sums, values * weights);
#else
	words products = (words)(values * weights);

	return sums + (words)(((integers)(products << 16) >> 16) + ((integers)products >> 16));
#endif
}
#endif

/* Adds to each lane the four products of its unsigned and its signed bytes. */
INLINE words dot_bytes(words sums, integers values, integers weights)
{
#if defined(NPU_SIMD_AVX512)
	/* With the intrinsic, GCC 12 copies the sums to and fro at every step. */
	__asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(values), "v"(weights));
	return sums;
#else
	sums = dot_halves(sums, (halves)values & 0xff,
			  (halves)((unsigned_halves)weights << 8) >> 8);
	return dot_halves(sums, (halves)((unsigned_halves)values >> 8), (halves)weights >> 8);
#endif
}

/* (value * multiplier + 2^30) >> 31, for a multiplier that is not negative. */
INLINE integers multiply_high(integers value, integers multiplier)
{
#if defined(X86)
	pairs even = (pairs)X86(mul_epi32, value, multiplier) + (1 << 30);
	pairs odd = (pairs)X86(mul_epi32, (pairs)value >> 32, (pairs)multiplier >> 32) + (1 << 30);

	return blend((integers)((pairs){ 0 } + UINT32_MAX), (integers)(even >> 31),
		     (integers)(odd << 1));
#elif defined(__aarch64__)
	return vqrdmulhq_s32(value, multiplier);
#else
	for (int lane = 0; lane < LANES; lane++)
		value[lane] =
			(int32_t)(((int64_t)value[lane] * multiplier[lane] + (1 << 30)) >> 31);
	return value;
#endif
}

#endif
