// SPDX-License-Identifier: MIT
/* The inner loops of float depthwise convolutions. */
#include "cpu/simd.h"
#include "cpu/vector.h"

/* A tile's sums stay in registers. */
#define TILE_PIXELS 4
#define TILE_VECTORS 2
#define LONE_PIXEL_VECTORS 8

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

/* This copies the job, so that the compiler knows that no store of results changes it. */
void SIMD(npu_convolve_depthwise)(const struct npu_depthwise_job *given)
{
	const struct npu_depthwise_job job = *given;
	size_t pixel = 0;

	for (; pixel + TILE_PIXELS <= job.pixels; pixel += TILE_PIXELS)
		convolve_pixels(&job, pixel, TILE_PIXELS);
	for (; pixel < job.pixels; pixel++)
		convolve_pixels(&job, pixel, 1);
}
