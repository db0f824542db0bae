// SPDX-License-Identifier: MIT
#include "cpu/simd.h"

#include "cpu/vector.h"

/* A tile's sums stay in registers. */
#define TILE_PIXELS (LANES == 16 ? 6 : 4)
#define TILE_VECTORS (REGISTERS == 32 ? 4 : 2)
#define UNROLLED _Pragma("GCC unroll 8")

/* A rescale, taken apart for each lane. */
struct rescaler {
	integers multiplier, left, limit;
	words right, half;
};

INLINE struct rescaler make_rescaler(integers multiplier, integers shift)
{
	integers left = shift & (shift > 0);
	words right = (words)(left - shift);

	return (struct rescaler){ multiplier, left, splat(1 << 30) >> left, right,
				  ((words)splat(1) << right) >> 1 };
}

/* As npu_rescale_apply(), except that results far beyond 16 bits saturate earlier. */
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

/* What finishes one vector of channels, held in registers across pixels. */
struct finisher {
	struct rescaler rescaler;
	integers bias, min, max, zero;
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
		.type = job->output_type,
		.count = job->channels - vector * LANES,
		.output = job->output + vector * LANES * (is_wide ? NPU_WORD_BYTES : 1),
	};

	if (is_float) {
		finisher.min = (integers)(job->bounds.min - (reals){ 0 });
		finisher.max = (integers)(job->bounds.max - (reals){ 0 });
		return finisher;
	}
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

	if (is_float) {
		values = (integers)((reals)sums + (reals)finisher->bias);
		values = blend((reals)values < (reals)finisher->min, finisher->min, values);
		values = blend((reals)values > (reals)finisher->max, finisher->max, values);
	}
	if (is_float || finisher->type == NPU_DTYPE_INT32) {
		store_words(output, values, finisher->count);
		return;
	}
	values = rescale(values, &finisher->rescaler, finisher->shifts_left);
	store_bytes(output, clamp(values, finisher->min, finisher->max) + finisher->zero,
		    finisher->count);
}

INLINE size_t words_in_run(const struct npu_block_job *job)
{
	return (job->run_bytes + NPU_WORD_BYTES - 1) / NPU_WORD_BYTES;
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
	const size_t run_words = words_in_run(job), pitch = job->run_count * run_words;
	const integers *weights = (const integers *)job->weights + first_vector * pitch;
	words sums[TILE_PIXELS][TILE_VECTORS];

	UNROLLED
	for (int k = 0; k < pixels; k++) {
		UNROLLED
		for (int v = 0; v < vectors; v++)
			sums[k][v] = (words){ 0 };
	}
	for (size_t run = 0; run < job->run_count; run++) {
		const uint8_t *input = job->input + job->runs[run];

		for (size_t word = 0; word < run_words;
		     word++, input += NPU_WORD_BYTES, weights++) {
			UNROLLED
			for (int k = 0; k < pixels; k++) {
				int32_t value;

				memcpy(&value, input + offsets[k], sizeof(value));
				UNROLLED
				for (int v = 0; v < vectors; v++)
					sums[k][v] = accumulate(sums[k][v], splat(value),
								weights[v * pitch], is_float);
			}
		}
	}
	UNROLLED
	for (int k = 0; k < pixels; k++) {
		UNROLLED
		for (int v = 0; v < vectors; v++)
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
			   size_t vector, size_t first, int pixels, bool is_float)
{
	const integers *weights = (const integers *)job->weights + vector * job->run_count;
	const uint8_t *channels = job->input + vector * LANES * (is_float ? sizeof(float) : 1);
	words sums[TILE_PIXELS];

	UNROLLED
	for (int k = 0; k < pixels; k++)
		sums[k] = (words){ 0 };
	for (size_t run = 0; run < job->run_count; run++) {
		UNROLLED
		for (int k = 0; k < pixels; k++) {
			const uint8_t *input =
				channels + job->runs[run] + job->input_offsets[first + k];

			sums[k] = is_float ? (words)((reals)sums[k] +
						     (reals)load(input) * (reals)weights[run])
					   : multiply_add(sums[k], load_bytes(input), weights[run]);
		}
	}
	UNROLLED
	for (int k = 0; k < pixels; k++)
		finish(finisher, sums[k], job->output_offsets[first + k], is_float);
}

INLINE void depthwise_as(const struct npu_block_job *job, bool is_float)
{
	for (size_t vector = 0; vector * LANES < job->channels; vector++) {
		const struct finisher finisher = make_finisher(job, vector, is_float);
		size_t pixel = 0;

		for (; pixel + TILE_PIXELS <= job->pixels; pixel += TILE_PIXELS)
			depthwise_tile(job, &finisher, vector, pixel, TILE_PIXELS, is_float);
		for (; pixel < job->pixels; pixel++)
			depthwise_tile(job, &finisher, vector, pixel, 1, is_float);
	}
}

static void convolve_depthwise(const struct npu_block_job *job)
{
	if (job->output_type == NPU_DTYPE_FLOAT32)
		depthwise_as(job, true);
	else
		depthwise_as(job, false);
}

INLINE integers load_operand(const uint8_t *data, const struct npu_run *run, size_t at)
{
	uint8_t tail[LANES] = { 0 };

	if (!run->step)
		return splat(data[run->offset]);
	if (at + LANES <= run->count)
		return load_bytes(data + run->offset + at);
	memcpy(tail, data + run->offset + at, run->count - at);
	return load_bytes(tail);
}

INLINE struct rescaler uniform_rescaler(struct npu_rescale factor)
{
	return make_rescaler(splat(factor.multiplier), splat(factor.shift));
}

static void combine(const struct npu_simd_arithmetic *given, const uint8_t *const inputs[2],
		    uint8_t *output, const struct npu_element_walk *walk)
{
	const struct npu_simd_arithmetic how = *given;
	const struct rescaler left = uniform_rescaler(how.add.inputs[0]);
	const struct rescaler right = uniform_rescaler(how.add.inputs[1]);
	const struct rescaler result = uniform_rescaler(how.add.output);
	const struct npu_run whole = walk->whole, parts[] = { walk->parts[0], walk->parts[1] };

	for (size_t at = 0; at < whole.count; at += LANES) {
		integers a = (load_operand(inputs[0], &parts[0], at) ^ how.flip) - how.zeros[0];
		integers b = (load_operand(inputs[1], &parts[1], at) ^ how.flip) - how.zeros[1];

		if (how.type == NPU_OP_MUL) {
			a *= b;
		} else {
			a = rescale((integers)((words)a << how.add.left_shift), &left, false);
			b = rescale((integers)((words)b << how.add.left_shift), &right, false);
			a = how.type == NPU_OP_ADD ? a + b : a - b;
		}
		a = rescale(a, &result, how.add.output.shift > 0);
		store_bytes(output + whole.offset + at,
			    clamp(a, splat(how.range.min), splat(how.range.max)) + how.output_zero,
			    whole.count - at);
	}
}

static void flip_signs(uint8_t *restrict to, const uint8_t *restrict from, size_t bytes)
{
	for (size_t k = 0; k < bytes; k++)
		to[k] = from[k] ^ 0x80;
}

const struct npu_simd SIMD = { SIMD_NAME, LANES,      convolve,	  convolve_depthwise,
			       combine,	  flip_signs, &SIMD_REALS };
