// SPDX-License-Identifier: MIT
/* Convolutions for instruction sets that sum several 8-bit products in a lane, and for plain C. */
#include "cpu/rescaler.h"
#include "cpu/simd.h"

/* A tile's sums stay in registers. */
#define TILE_PIXELS (LANES == 16 ? 6 : 4)
#define TILE_VECTORS (LANES == 16 ? 4 : 2)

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

/* What finishes one vector of channels, held in registers across pixels. */
struct finisher {
	struct rescaler rescaler;
	integers bias, min, max, zero;
	struct npu_real_range bounds;
	enum npu_dtype type;
	bool shifts_left;
	size_t count;
	uint8_t *output;
};

INLINE struct finisher make_finisher(const struct npu_block_job *job, size_t vector, bool is_float)
{
	const struct npu_finish *finish = &job->finishes[vector];
	bool is_wide = is_float || job->output_type == NPU_DTYPE_INT32;
	struct finisher finisher = {
		.bias = load(finish->bias),
		.bounds = job->bounds,
		.type = job->output_type,
		.count = job->channels - vector * LANES,
		.output = job->output + vector * LANES * (is_wide ? NPU_WORD_BYTES : 1),
	};

	if (is_float)
		return finisher;
	finisher.rescaler = make_rescaler(load(finish->multiplier), load(finish->shift));
	finisher.shifts_left = job->shifts_left;
	finisher.zero = splat(job->output_zero);
	finisher.min = splat(job->range.min);
	finisher.max = splat(job->range.max);
	return finisher;
}

INLINE void finish(const struct finisher *finisher, words sums, size_t offset, bool is_float)
{
	integers values = (integers)(sums + (words)finisher->bias);
	uint8_t *output = finisher->output + offset;

	if (is_float)
		values = (integers)bound((reals)sums + (reals)finisher->bias, finisher->bounds.min,
					 finisher->bounds.max);
	if (is_float || finisher->type == NPU_DTYPE_INT32) {
		store_words(output, values, finisher->count);
		return;
	}
	values = rescale(values, &finisher->rescaler, finisher->shifts_left);
	store_bytes(output, clamp(values, finisher->min, finisher->max) + finisher->zero,
		    finisher->count);
}

INLINE words accumulate(words sums, integers values, integers weights, bool is_float)
{
	if (is_float)
		return (words)((reals)sums + (reals)values * (reals)weights);
	return dot_bytes(sums, values, weights);
}

/* The last three arguments are constants, so that the loops over them unroll. */
INLINE void sum_tile(const struct npu_block_job *job, const size_t *offsets, size_t first_vector,
		     words (*results)[TILE_VECTORS], int pixels, int vectors, bool is_float)
{
	const size_t run_words = npu_words_in_run(job), pitch = job->run_count * run_words;
	const integers *weights = (const integers *)job->weights + first_vector * pitch;
	words sums[TILE_PIXELS][TILE_VECTORS];

	FOR_EACH(k, pixels) {
		FOR_EACH(v, vectors)
			sums[k][v] = (words){ 0 };
	}
	for (size_t run = 0; run < job->run_count; run++) {
		const uint8_t *input = job->input + job->runs[run];

		for (size_t word = 0; word < run_words;
		     word++, input += NPU_WORD_BYTES, weights++) {
			FOR_EACH(k, pixels) {
				int32_t value;

				memcpy(&value, input + offsets[k], sizeof(value));
				FOR_EACH(v, vectors)
					sums[k][v] = accumulate(sums[k][v], splat(value),
								weights[v * pitch], is_float);
			}
		}
	}
	FOR_EACH(k, pixels) {
		FOR_EACH(v, vectors)
			results[k][v] = sums[k][v];
	}
}

INLINE void sum_pixels(const struct npu_block_job *job, size_t first_vector,
		       words (*results)[TILE_VECTORS], int vectors, bool is_float)
{
	size_t pixel = 0;

	for (; pixel + TILE_PIXELS <= job->pixels; pixel += TILE_PIXELS)
		sum_tile(job, &job->input_offsets[pixel], first_vector, &results[pixel],
			 TILE_PIXELS, vectors, is_float);
	for (; pixel < job->pixels; pixel++)
		sum_tile(job, &job->input_offsets[pixel], first_vector, &results[pixel], 1, vectors,
			 is_float);
}

/* What each pixel's inputs contribute through the weights' zero point. */
static void correct_for_zero(const struct npu_block_job *job, uint32_t *corrections)
{
	for (size_t pixel = 0; pixel < job->pixels; pixel++) {
		uint32_t sum = 0;

		for (size_t run = 0; job->weight_zero && run < job->run_count; run++) {
			const uint8_t *input =
				job->input + job->input_offsets[pixel] + job->runs[run];

			for (size_t k = 0; k < job->run_bytes; k++)
				sum += input[k];
		}
		corrections[pixel] = sum * job->weight_zero;
	}
}

INLINE void convolve_as(const struct npu_block_job *job, bool is_float)
{
	const size_t vectors = (job->channels + LANES - 1) / LANES, pixels = job->pixels;
	words sums[NPU_BLOCK_PIXELS][TILE_VECTORS];
	uint32_t corrections[NPU_BLOCK_PIXELS];

	if (!is_float)
		correct_for_zero(job, corrections);
	for (size_t first = 0; first < vectors; first += TILE_VECTORS) {
		size_t count = vectors - first < TILE_VECTORS ? vectors - first : TILE_VECTORS;

		if (count == TILE_VECTORS)
			sum_pixels(job, first, sums, TILE_VECTORS, is_float);
		else if (count == 1)
			sum_pixels(job, first, sums, 1, is_float);
		else if (count == 2)
			sum_pixels(job, first, sums, 2, is_float);
		else
			sum_pixels(job, first, sums, TILE_VECTORS - 1, is_float);
		for (size_t v = 0; v < count; v++) {
			const struct finisher finisher = make_finisher(job, first + v, is_float);

			for (size_t pixel = 0; pixel < pixels; pixel++)
				finish(&finisher,
				       sums[pixel][v] - (is_float ? 0 : corrections[pixel]),
				       job->output_offsets[pixel], is_float);
		}
	}
}

static void convolve(const struct npu_block_job *job)
{
	if (job->output_type == NPU_DTYPE_FLOAT32)
		convolve_as(job, true);
	else
		convolve_as(job, false);
}

INLINE void depthwise_tile(const struct npu_block_job *job, const struct finisher *finisher,
			   size_t vector, size_t first, int pixels)
{
	const integers *weights = (const integers *)job->weights + vector * job->run_count;
	const uint8_t *inputs[TILE_PIXELS];
	words sums[TILE_PIXELS];

	FOR_EACH(k, pixels) {
		inputs[k] = job->input + vector * LANES + job->input_offsets[first + k];
		sums[k] = (words){ 0 };
	}
	for (size_t run = 0; run < job->run_count; run++)
		FOR_EACH(k, pixels)
			sums[k] = multiply_add(sums[k], load_bytes(inputs[k] + job->runs[run]),
					       weights[run]);
	FOR_EACH(k, pixels)
		finish(finisher, sums[k], job->output_offsets[first + k], false);
}

static void convolve_depthwise(const struct npu_block_job *given)
{
	const struct npu_block_job job = *given;

	for (size_t vector = 0; vector * LANES < job.channels; vector++) {
		const struct finisher finisher = make_finisher(&job, vector, false);
		size_t pixel = 0;

		for (; pixel + TILE_PIXELS <= job.pixels; pixel += TILE_PIXELS)
			depthwise_tile(&job, &finisher, vector, pixel, TILE_PIXELS);
		for (; pixel < job.pixels; pixel++)
			depthwise_tile(&job, &finisher, vector, pixel, 1);
	}
}

const struct npu_simd_products SIMD(npu_products) = { LANES, true, convolve, convolve_depthwise };
