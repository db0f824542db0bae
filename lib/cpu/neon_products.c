// SPDX-License-Identifier: MIT
/*
 * Convolutions for Arm cores with no dot product, such as the Cortex-A53 and the Cortex-A9. These
 * multiply a vector by one lane of another. So a pixel's inputs are loaded as a vector, and each of
 * them in turn multiplies the weights of eight channels. Bytes are widened to 16 bits as they come.
 */
#include "cpu/rescaler.h"
#include "cpu/simd.h"

#define CHANNELS 8 /* of a packed vector, which takes two registers of sums */
#define VECTOR_WORD_BYTES (CHANNELS * NPU_WORD_BYTES)
#define TILE_PIXELS 4

#if defined(__aarch64__)
#define TILE_VECTORS 2
#define DEPTHWISE_PIXELS 6
#define ADD_LOW(sums, weights, values, k) vmlal_laneq_s16(sums, vget_low_s16(weights), values, k)
#define ADD_HIGH(sums, weights, values, k) vmlal_high_laneq_s16(sums, weights, values, k)
#define ADD_REALS(sums, weights, values, k) vfmaq_laneq_f32(sums, weights, values, k)
#else
#define TILE_VECTORS 1
#define DEPTHWISE_PIXELS 4
#define HALF(type, values, k, lanes) \
	((k) < (lanes) ? vget_low_##type(values) : vget_high_##type(values)), (k) % (lanes)
#define ADD_LOW(sums, weights, values, k) \
	vmlal_lane_s16(sums, vget_low_s16(weights), HALF(s16, values, k, 4))
#define ADD_HIGH(sums, weights, values, k) \
	vmlal_lane_s16(sums, vget_high_s16(weights), HALF(s16, values, k, 4))
#define ADD_REALS(sums, weights, values, k) vmlaq_lane_f32(sums, weights, HALF(f32, values, k, 2))
#endif

/* Of eight channels. They hold the bits of floats, too. */
struct sums {
	integers low, high;
};

INLINE struct sums load_sums(const void *from)
{
	return (struct sums){ vld1q_s32(from), vld1q_s32((const int32_t *)from + LANES) };
}

INLINE int16x8_t widen(uint8x8_t bytes)
{
	return vreinterpretq_s16_u16(vmovl_u8(bytes));
}

/* The last vector of a layer may be partly empty. */
static __attribute__((noinline)) void store_part(void *to, integers low, integers high,
						 size_t bytes)
{
	const integers both[] = { low, high };

	memcpy(to, both, bytes);
}

INLINE void store_sums(uint8_t *to, struct sums sums, size_t channels)
{
	if (channels < CHANNELS) {
		store_part(to, sums.low, sums.high, channels * NPU_WORD_BYTES);
		return;
	}
	vst1q_s32((int32_t *)to, sums.low);
	vst1q_s32((int32_t *)to + LANES, sums.high);
}

INLINE void store_results(uint8_t *to, uint8x8_t bytes, size_t channels)
{
	if (channels < CHANNELS)
		store_part(to, vreinterpretq_s32_u8(vcombine_u8(bytes, bytes)), splat(0), channels);
	else
		vst1_u8(to, bytes);
}

INLINE void finish_reals(const struct npu_block_job *job, size_t first_channel, size_t channels,
			 const size_t *offsets, const struct sums *sums, int pixels)
{
	const float min = job->bounds.min, max = job->bounds.max;
	uint8_t *output = job->output + first_channel * NPU_WORD_BYTES;

	FOR_EACH(k, pixels)
		store_sums(output + offsets[k],
			   (struct sums){ (integers)bound((reals)sums[k].low, min, max),
					  (integers)bound((reals)sums[k].high, min, max) },
			   channels);
}

INLINE void finish_bytes(const struct npu_block_job *job, size_t first_channel, size_t channels,
			 const size_t *offsets, const struct sums *sums, int pixels,
			 bool shifts_left)
{
	const struct npu_finish *finish = &job->finishes[first_channel / CHANNELS];
	const struct sums multipliers = load_sums(finish->multiplier);
	const struct sums shifts = load_sums(finish->shift);
	const struct rescaler low = make_rescaler(multipliers.low, shifts.low);
	const struct rescaler high = make_rescaler(multipliers.high, shifts.high);
	const int16x8_t min = vdupq_n_s16(job->range.min), max = vdupq_n_s16(job->range.max);
	const uint8x8_t zero = vdup_n_u8(job->output_zero);
	uint8_t *output = job->output + first_channel;

	FOR_EACH(k, pixels) {
		int16x8_t values =
			vcombine_s16(vqmovn_s32(rescale(sums[k].low, &low, shifts_left)),
				     vqmovn_s32(rescale(sums[k].high, &high, shifts_left)));

		values = vminq_s16(vmaxq_s16(values, min), max);
		store_results(output + offsets[k],
			      vadd_u8(vreinterpret_u8_s8(vmovn_s16(values)), zero), channels);
	}
}

/* For all integers but whole vectors of bytes that shift right. */
static __attribute__((noinline)) void finish_rarely(const struct npu_block_job *job,
						    size_t first_channel, size_t pixel,
						    const struct sums *sums, int pixels)
{
	const size_t channels = job->channels - first_channel;
	const size_t *offsets = &job->output_offsets[pixel];

	for (int k = 0; k < pixels; k++) {
		if (job->output_type == NPU_DTYPE_INT32)
			store_sums(job->output + first_channel * NPU_WORD_BYTES + offsets[k],
				   sums[k], channels);
		else
			finish_bytes(job, first_channel, channels, &offsets[k], &sums[k], 1, true);
	}
}

/* What a tile computes. It is a constant wherever it is passed, as are the tile's sizes. */
enum kind {
	REALS,
	BYTES,
	RARE_INTEGERS,
};

INLINE void finish(const struct npu_block_job *job, size_t vector, size_t pixel,
		   const struct sums *sums, int pixels, enum kind kind)
{
	const size_t *offsets = &job->output_offsets[pixel];
	struct sums kept[DEPTHWISE_PIXELS];

	if (kind == REALS) {
		finish_reals(job, vector * CHANNELS, job->channels - vector * CHANNELS, offsets,
			     sums, pixels);
	} else if (kind == BYTES) {
		finish_bytes(job, vector * CHANNELS, CHANNELS, offsets, sums, pixels, false);
	} else {
		/* The sums stay in registers only if their own address is never taken. */
		FOR_EACH(k, pixels)
			kept[k] = sums[k];
		finish_rarely(job, vector * CHANNELS, pixel, kept, pixels);
	}
}

/* Steps through the weights, while each pixel has its next inputs in a vector. */
struct product_tile {
	struct sums sums[TILE_VECTORS][TILE_PIXELS];
	const uint8_t *inputs[TILE_PIXELS];
	const int8_t *weights[TILE_VECTORS];
	int8x8_t weight_zero;
};

/* These are macros, since a lane's number must be a constant even before inlining. */
#define ADD_BYTE(lane)                                                                            \
	FOR_EACH(v, vectors) {                                                                    \
		const int16x8_t weights = vsubl_s8(vld1_s8(tile->weights[v]), tile->weight_zero); \
                                                                                                  \
		tile->weights[v] += CHANNELS;                                                     \
		FOR_EACH(k, pixels) {                                                             \
			struct sums *sums = &tile->sums[v][k];                                    \
                                                                                                  \
			sums->low = ADD_LOW(sums->low, weights, values[k], lane);                 \
			sums->high = ADD_HIGH(sums->high, weights, values[k], lane);              \
		}                                                                                 \
	}

#define ADD_REAL(lane)                                                                           \
	FOR_EACH(v, vectors) {                                                                   \
		const struct sums weights = load_sums(tile->weights[v]);                         \
                                                                                                 \
		tile->weights[v] += VECTOR_WORD_BYTES;                                           \
		FOR_EACH(k, pixels) {                                                            \
			struct sums *sums = &tile->sums[v][k];                                   \
                                                                                                 \
			sums->low = (integers)ADD_REALS((reals)sums->low, (reals)weights.low,    \
							values[k], lane);                        \
			sums->high = (integers)ADD_REALS((reals)sums->high, (reals)weights.high, \
							 values[k], lane);                       \
		}                                                                                \
	}

/* Takes one word or two. */
INLINE void add_bytes(struct product_tile *tile, int words, int pixels, int vectors)
{
	int16x8_t values[TILE_PIXELS];

	FOR_EACH(k, pixels) {
		uint32_t word;

		memcpy(&word, tile->inputs[k], sizeof(word));
		values[k] = widen(words > 1 ? vld1_u8(tile->inputs[k])
					    : vreinterpret_u8_u32(vdup_n_u32(word)));
		tile->inputs[k] += words * NPU_WORD_BYTES;
	}
	ADD_BYTE(0)
	ADD_BYTE(1)
	ADD_BYTE(2)
	ADD_BYTE(3)
	if (words == 1)
		return;
	ADD_BYTE(4)
	ADD_BYTE(5)
	ADD_BYTE(6)
	ADD_BYTE(7)
}

/* Takes one word or four. */
INLINE void add_reals(struct product_tile *tile, int words, int pixels, int vectors)
{
	float32x4_t values[TILE_PIXELS];

	FOR_EACH(k, pixels) {
		const float *input = (const float *)tile->inputs[k];

		values[k] = words > 1 ? vld1q_f32(input) : vld1q_dup_f32(input);
		tile->inputs[k] += words * NPU_WORD_BYTES;
	}
	ADD_REAL(0)
	if (words == 1)
		return;
	ADD_REAL(1)
	ADD_REAL(2)
	ADD_REAL(3)
}

INLINE void convolve_tile(const struct npu_block_job *job, size_t vector, size_t pixel, int pixels,
			  int vectors, enum kind kind)
{
	const size_t run_words = npu_words_in_run(job);
	const int wide = kind == REALS ? 4 : 2;
	struct product_tile tile;

	tile.weight_zero = vdup_n_s8(job->weight_zero);
	FOR_EACH(v, vectors) {
		tile.weights[v] = (const int8_t *)job->weights +
				  (vector + v) * job->run_count * run_words * VECTOR_WORD_BYTES;
		FOR_EACH(k, pixels)
			tile.sums[v][k] = load_sums(job->finishes[vector + v].bias);
	}
	for (size_t run = 0; run < job->run_count; run++) {
		FOR_EACH(k, pixels)
			tile.inputs[k] =
				job->input + job->runs[run] + job->input_offsets[pixel + k];
		for (size_t left = run_words / wide; left; left--)
			if (kind == REALS)
				add_reals(&tile, wide, pixels, vectors);
			else
				add_bytes(&tile, wide, pixels, vectors);
		for (size_t left = run_words % wide; left; left--)
			if (kind == REALS)
				add_reals(&tile, 1, pixels, vectors);
			else
				add_bytes(&tile, 1, pixels, vectors);
	}
	FOR_EACH(v, vectors)
		finish(job, vector + v, pixel, tile.sums[v], pixels, kind);
}

INLINE void depthwise_tile(const struct npu_block_job *job, size_t vector, size_t pixel, int pixels,
			   enum kind kind)
{
	const int8_t *packed =
		(const int8_t *)job->weights + vector * job->run_count * VECTOR_WORD_BYTES;
	const uint8_t *channels = job->input + vector * CHANNELS;
	const uint8_t *inputs[DEPTHWISE_PIXELS];
	struct sums sums[DEPTHWISE_PIXELS];

	FOR_EACH(k, pixels) {
		sums[k] = load_sums(job->finishes[vector].bias);
		inputs[k] = channels + job->input_offsets[pixel + k];
	}
	for (size_t run = 0; run < job->run_count; run++, packed += VECTOR_WORD_BYTES) {
		const struct sums weights = load_sums(packed);
		const int16x8_t narrow =
			vcombine_s16(vmovn_s32(weights.low), vmovn_s32(weights.high));

		FOR_EACH(k, pixels) {
			const int16x8_t values = widen(vld1_u8(inputs[k] + job->runs[run]));

			sums[k].low =
				vmlal_s16(sums[k].low, vget_low_s16(values), vget_low_s16(narrow));
			sums[k].high = vmlal_s16(sums[k].high, vget_high_s16(values),
						 vget_high_s16(narrow));
		}
	}
	finish(job, vector, pixel, sums, pixels, kind);
}

/* No vectors stands for depthwise, which takes one. */
INLINE void run_tiles(const struct npu_block_job *job, size_t vector, int vectors, enum kind kind)
{
	const int pixels = vectors ? TILE_PIXELS : DEPTHWISE_PIXELS;
	size_t pixel = 0;

	for (; pixel + pixels <= job->pixels; pixel += pixels)
		if (vectors)
			convolve_tile(job, vector, pixel, pixels, vectors, kind);
		else
			depthwise_tile(job, vector, pixel, pixels, kind);
	for (; pixel < job->pixels; pixel++)
		if (vectors)
			convolve_tile(job, vector, pixel, 1, vectors, kind);
		else
			depthwise_tile(job, vector, pixel, 1, kind);
}

INLINE void run_vectors(const struct npu_block_job *job, size_t vector, int vectors)
{
	const bool is_whole = (vector + (vectors ?: 1)) * CHANNELS <= job->channels;

	if (vectors && job->output_type == NPU_DTYPE_FLOAT32)
		run_tiles(job, vector, vectors, REALS);
	else if (is_whole && job->output_type != NPU_DTYPE_INT32 && !job->shifts_left)
		run_tiles(job, vector, vectors, BYTES);
	else
		run_tiles(job, vector, vectors, RARE_INTEGERS);
}

/* These copy the job, so that the compiler knows that no store of results changes it. */
static void convolve(const struct npu_block_job *given)
{
	const struct npu_block_job job = *given;
	const size_t vectors = (job.channels + CHANNELS - 1) / CHANNELS;
	size_t vector = 0;

	for (; vector + TILE_VECTORS <= vectors; vector += TILE_VECTORS)
		run_vectors(&job, vector, TILE_VECTORS);
	if (vector < vectors)
		run_vectors(&job, vector, 1);
}

static void convolve_depthwise(const struct npu_block_job *given)
{
	const struct npu_block_job job = *given;

	for (size_t vector = 0; vector * CHANNELS < job.channels; vector++)
		run_vectors(&job, vector, 0);
}

const struct npu_simd_products npu_products_neon = { CHANNELS, false, convolve,
						     convolve_depthwise };
