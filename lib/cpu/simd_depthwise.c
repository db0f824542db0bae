// SPDX-License-Identifier: MIT
/* The inner loops of float depthwise convolutions, and of their filters' gradients. */
#include "cpu/simd.h"
#include "cpu/vector.h"

/* A tile's sums stay in registers. */
#define TILE_PIXELS 4
#define TILE_VECTORS 2
#define LONE_PIXEL_VECTORS 8
/* With more taps, a power of two of channels would put all their inputs in one set of the cache. */
#define GRADIENT_TAPS 3
#define GRADIENT_VECTORS 4

/* Each vector has count channels. The last two arguments are constants, so that loops unroll. */
INLINE void convolve_tile(const struct npu_depthwise_job *job, size_t pixel, size_t channel,
			  size_t count, int pixels, int vectors)
{
	const float *input = job->input + pixel * job->input_step + channel;
	float *output = job->output + pixel * job->output_step + channel;
	reals sums[TILE_PIXELS][LONE_PIXEL_VECTORS];

	FOR_EACH(k, pixels)
		FOR_EACH(v, vectors)
			sums[k][v] = load_reals(job->bias + channel + v * LANES, count, 0);
	for (size_t tap = 0; tap < job->tap_count; tap++) {
		const float *weights = job->weights + channel + job->taps[tap].weight;
		const float *values = input + job->taps[tap].input;

		FOR_EACH(v, vectors) {
			const reals weight = load_reals(weights + v * LANES, count, 0);

			FOR_EACH(k, pixels)
				sums[k][v] += weight *
					      load_reals(values + k * job->input_step + v * LANES,
							 count, 0);
		}
	}
	FOR_EACH(k, pixels)
		FOR_EACH(v, vectors)
			store_words(output + k * job->output_step + v * LANES,
				    (integers)bound(sums[k][v], job->bounds.min, job->bounds.max),
				    count);
}

INLINE void convolve_pixels(const struct npu_depthwise_job *job, size_t pixel, int pixels)
{
	size_t channel = 0;

	for (; pixels == 1 && channel + LONE_PIXEL_VECTORS * LANES <= job->channels;
	     channel += LONE_PIXEL_VECTORS * LANES)
		convolve_tile(job, pixel, channel, LANES, 1, LONE_PIXEL_VECTORS);
	for (; channel + TILE_VECTORS * LANES <= job->channels; channel += TILE_VECTORS * LANES)
		convolve_tile(job, pixel, channel, LANES, pixels, TILE_VECTORS);
	for (; channel < job->channels; channel += LANES)
		convolve_tile(job, pixel, channel, job->channels - channel, pixels, 1);
}

/* These copy the job, so that the compiler knows that no store of results changes it. */
static void convolve(const struct npu_depthwise_job *given)
{
	const struct npu_depthwise_job job = *given;
	size_t pixel = 0;

	for (; pixel + TILE_PIXELS <= job.pixels; pixel += TILE_PIXELS)
		convolve_pixels(&job, pixel, TILE_PIXELS);
	for (; pixel < job.pixels; pixel++)
		convolve_pixels(&job, pixel, 1);
}

INLINE void add_tile(const struct npu_depthwise_job *job, const struct npu_depthwise_tap *first,
		     size_t channel, size_t count, int taps, int vectors)
{
	const float *input = job->input + channel, *output = job->output + channel;
	reals sums[GRADIENT_TAPS][GRADIENT_VECTORS];

	FOR_EACH(k, taps)
		FOR_EACH(v, vectors)
			sums[k][v] = (reals){ 0 };
	for (size_t left = job->pixels; left;
	     left--, input += job->input_step, output += job->output_step)
		FOR_EACH(v, vectors) {
			const reals gradient = load_reals(output + v * LANES, count, 0);

			FOR_EACH(k, taps)
				sums[k][v] +=
					gradient *
					load_reals(input + first[k].input + v * LANES, count, 0);
		}
	FOR_EACH(k, taps)
		FOR_EACH(v, vectors) {
			float *total = job->weights + channel + first[k].weight + v * LANES;

			store_words(total, (integers)(load_reals(total, count, 0) + sums[k][v]),
				    count);
		}
}

INLINE void add_taps(const struct npu_depthwise_job *job, size_t first, int taps)
{
	struct npu_depthwise_tap own[GRADIENT_TAPS];
	size_t channel = 0;

	memcpy(own, &job->taps[first], taps * sizeof(own[0]));
	for (; channel + GRADIENT_VECTORS * LANES <= job->channels;
	     channel += GRADIENT_VECTORS * LANES)
		add_tile(job, own, channel, LANES, taps, GRADIENT_VECTORS);
	for (; channel < job->channels; channel += LANES)
		add_tile(job, own, channel, job->channels - channel, taps, 1);
}

static void add_gradient(const struct npu_depthwise_job *given)
{
	const struct npu_depthwise_job job = *given;
	size_t tap = 0;

	for (; tap + GRADIENT_TAPS <= job.tap_count; tap += GRADIENT_TAPS)
		add_taps(&job, tap, GRADIENT_TAPS);
	for (; tap < job.tap_count; tap++)
		add_taps(&job, tap, 1);
}

const struct npu_simd_depthwise SIMD(npu_depthwise) = { convolve, add_gradient };
