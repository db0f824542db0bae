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
#define SIMD(name) name##_avx512
#define SIMD_NAME "avx512"
#define X86(name, a, b) ((integers)_mm512_##name((__m512i)(a), (__m512i)(b)))
#elif defined(NPU_SIMD_AVX2)
#include <immintrin.h>
#define LANES 8
#define SIMD(name) name##_avx2
#define SIMD_NAME "avx2"
#define X86(name, a, b) ((integers)_mm256_##name((__m256i)(a), (__m256i)(b)))
#elif defined(NPU_SIMD_NEON)
#include <arm_neon.h>
#define LANES 4
#define SIMD(name) name##_neon
#define SIMD_NAME "neon"
#else
#define LANES 4
#define SIMD(name) name##_portable
#define SIMD_NAME "portable"
#endif

/* A loop that is unrolled whole, so that arrays which it indexes can stay in registers. */
#define FOR_EACH(index, count) \
	_Pragma("GCC unroll 16") for (int(index) = 0; (index) < (count); (index)++)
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

INLINE reals all(float value)
{
	return value - (reals){ 0 };
}

#if defined(NPU_SIMD_AVX2)
INLINE __m256i first_lanes(size_t count)
{
	return (__m256i)((integers){ 0, 1, 2, 3, 4, 5, 6, 7 } < (int32_t)count);
}
#endif

/* Lanes past the count get the filler. */
INLINE reals load_reals(const float *from, size_t count, float filler)
{
	reals vector = all(filler);

	if (count >= LANES)
		return (reals)load(from);
#if defined(NPU_SIMD_AVX512)
	return _mm512_mask_loadu_ps(vector, (1U << count) - 1, from);
#elif defined(NPU_SIMD_AVX2)
	return _mm256_blendv_ps(vector, _mm256_maskload_ps(from, first_lanes(count)),
				(reals)first_lanes(count));
#else
	memcpy(&vector, from, count * sizeof(float));
	return vector;
#endif
}

INLINE integers blend(integers mask, integers chosen, integers other)
{
	return (chosen & mask) | (other & ~mask);
}

INLINE reals choose(integers mask, reals chosen, reals other)
{
	return (reals)blend(mask, (integers)chosen, (integers)other);
}

/* NaN stays NaN. */
INLINE reals bound(reals x, float min, float max)
{
#if defined(NPU_SIMD_AVX512)
	return _mm512_min_ps(all(max), _mm512_max_ps(all(min), x));
#elif defined(NPU_SIMD_AVX2)
	return _mm256_min_ps(all(max), _mm256_max_ps(all(min), x));
#elif defined(NPU_SIMD_NEON)
	return vminq_f32(vmaxq_f32(x, all(min)), all(max));
#else
	x = choose(x < min, all(min), x);
	return choose(x > max, all(max), x);
#endif
}

INLINE integers clamp(integers value, integers min, integers max)
{
#if defined(X86)
	return X86(min_epi32, X86(max_epi32, value, min), max);
#elif defined(NPU_SIMD_NEON)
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
#elif defined(NPU_SIMD_NEON)
	uint32_t word;

	memcpy(&word, from, sizeof(word));
	return (integers)vmovl_u16(vget_low_u16(vmovl_u8(vreinterpret_u8_u32(vdup_n_u32(word)))));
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
#elif defined(NPU_SIMD_NEON)
	int16x4_t low = vmovn_s32(vector);
	int32_t bytes = vget_lane_s32(vreinterpret_s32_s8(vmovn_s16(vcombine_s16(low, low))), 0);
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

#endif
