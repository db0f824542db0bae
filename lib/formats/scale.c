// SPDX-License-Identifier: MIT
/*
 * Scales pictures with a triangle filter that widens as it shrinks them, like the bilinear resize
 * of training tools. stb's resizer is not used because it aborts on some sizes.
 *
 * A new row is a weighted sum of old rows, in integers, which vectorises on any processor. Columns
 * are scaled by the same loop, on a band of rows that has been turned on its side. All of it is
 * for one thread: decoding takes longer and cannot be shared, so cores go to whole pictures.
 */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/neon.h"
#include "base/strided.h"
#include "formats/picture.h"

#define WEIGHT_BITS 15
#define DEEP_WEIGHT_BITS 31
#define SUMMED_SAMPLES 512
#define BAND_ROWS 32

/* For each new point, the run of old ones that it sums. */
struct filter {
	uint32_t from, to, most_taps;
	bool deep;
	struct taps {
		uint32_t first, count;
	} * taps;
	uint32_t *weights; /* most_taps for each point */
};

/* It is the running total that is rounded, so that the weights add up to exactly 1. */
static void weigh(struct filter *filter, uint32_t point, int bits)
{
	const double step = (double)filter->from / filter->to, reach = MAX(step, 1);
	const double centre = (point + 0.5) * step - 0.5;
	const uint32_t first = (uint32_t)MAX(centre - reach + 1, 0);
	const uint32_t last = (uint32_t)MIN(centre + reach, filter->from - 1);
	uint32_t *weights = filter->weights + (size_t)point * filter->most_taps, given = 0;
	double total = 0, sum = 0;

	filter->taps[point] = (struct taps){ first, last - first + 1 };
	for (uint32_t at = first; at <= last; at++)
		total += reach - fabs(at - centre);
	for (uint32_t at = first; at <= last; given += *weights++, at++) {
		sum += reach - fabs(at - centre);
		*weights = (uint32_t)(sum / total * (1U << bits) + 0.5) - given;
	}
}

static bool make_filter(struct filter *filter, uint32_t from, uint32_t to, bool deep)
{
	*filter = (struct filter){ from, to, 2 * howmany(from, to) + 2, deep, NULL, NULL };
	filter->taps = calloc(to, sizeof(*filter->taps));
	filter->weights = calloc(to, filter->most_taps * sizeof(*filter->weights));
	if (!filter->taps || !filter->weights)
		return false;
	for (uint32_t point = 0; point < to; point++)
		weigh(filter, point, deep ? DEEP_WEIGHT_BITS : WEIGHT_BITS);
	return true;
}

/* Two rows go at once, which halves the loads and stores of the sums. */
#define SUM_ROWS(sample_t, weight_t, sum_t, bits)                                                \
	for (size_t at = 0; at < samples; at += SUMMED_SAMPLES) {                                \
		const size_t count = MIN(SUMMED_SAMPLES, samples - at);                          \
		const sample_t *row = (const sample_t *)rows + at;                               \
		sum_t sums[SUMMED_SAMPLES];                                                      \
		uint32_t tap = taps % 2;                                                         \
                                                                                                 \
		for (size_t k = 0; k < count; k++)                                               \
			sums[k] = (sum_t)(weight_t)(tap * weights[0]) * row[k];                  \
		for (row += tap * samples; tap < taps; tap += 2, row += 2 * samples)             \
			for (size_t k = 0; k < count; k++)                                       \
				sums[k] += (sum_t)(weight_t)weights[tap] * row[k] +              \
					   (sum_t)(weight_t)weights[tap + 1] * row[samples + k]; \
		for (size_t k = 0; k < count; k++)                                               \
			((sample_t *)sum)[at + k] = (sums[k] + (1U << (bits) >> 1)) >> (bits);   \
	}

static inline __attribute__((always_inline)) void sum_bytes(void *restrict sum, const void *rows,
							    size_t samples, const uint32_t *weights,
							    uint32_t taps)
{
	SUM_ROWS(uint8_t, uint16_t, uint32_t, WEIGHT_BITS)
}

static NPU_WITH_NEON void sum_bytes_with_neon(void *sum, const void *rows, size_t samples,
					      const uint32_t *weights, uint32_t taps)
{
	sum_bytes(sum, rows, samples, weights, taps);
}

static void sum_deep(void *restrict sum, const void *rows, size_t samples, const uint32_t *weights,
		     uint32_t taps)
{
	SUM_ROWS(uint16_t, uint32_t, uint64_t, DEEP_WEIGHT_BITS)
}

/* Old and new rows have this many samples. */
static void filter_rows(const struct filter *filter, uint8_t *to, const uint8_t *from,
			size_t samples)
{
	const bool deep = filter->deep, has_neon = npu_has_optional_neon();
	const size_t bytes = samples << deep;

	for (size_t row = 0; row < filter->to; row++) {
		const uint32_t *weights = filter->weights + row * filter->most_taps;
		const uint8_t *rows = from + filter->taps[row].first * bytes;
		const uint32_t taps = filter->taps[row].count;

		if (deep)
			sum_deep(to + row * bytes, rows, samples, weights, taps);
		else if (has_neon)
			sum_bytes_with_neon(to + row * bytes, rows, samples, weights, taps);
		else
			sum_bytes(to + row * bytes, rows, samples, weights, taps);
	}
}

static void transpose(void *to, const void *from, size_t rows, size_t columns, size_t pixel_bytes)
{
	const struct npu_strided_axis axes[] = { { (ptrdiff_t)rows, 1, (ptrdiff_t)columns },
						 { (ptrdiff_t)columns, (ptrdiff_t)rows, 1 } };

	npu_strided_copy_alone(to, from, axes, 2, pixel_bytes);
}

static bool filter_columns(const struct filter *filter, uint8_t *scaled,
			   const struct npu_picture *picture)
{
	const size_t from = filter->from, to = filter->to;
	const size_t pixel_bytes = picture->channels << picture->deep;
	const size_t column_bytes = MIN(BAND_ROWS, picture->height) * pixel_bytes;
	uint8_t *turned = reallocarray(NULL, from + to, column_bytes);

	if (!turned)
		return false;
	for (size_t top = 0; top < picture->height; top += BAND_ROWS) {
		const size_t rows = MIN(BAND_ROWS, picture->height - top);
		uint8_t *filtered = turned + from * column_bytes;

		transpose(turned, picture->pixels + top * from * pixel_bytes, rows, from,
			  pixel_bytes);
		filter_rows(filter, filtered, turned, rows * picture->channels);
		transpose(scaled + top * to * pixel_bytes, filtered, to, rows, pixel_bytes);
	}
	free(turned);
	return true;
}

/* One of the two sizes stays. */
static int scale_to(struct npu_picture *picture, uint32_t height, uint32_t width)
{
	const size_t samples = (size_t)width * picture->channels;
	const bool down = height != picture->height;
	struct filter filter;
	uint8_t *scaled;
	bool done;

	if (!down && width == picture->width)
		return 0;
	scaled = reallocarray(NULL, height, samples << picture->deep);
	done = make_filter(&filter, down ? picture->height : picture->width, down ? height : width,
			   picture->deep) &&
	       scaled;
	if (done && down)
		filter_rows(&filter, scaled, picture->pixels, samples);
	else if (done)
		done = filter_columns(&filter, scaled, picture);
	free(filter.taps);
	free(filter.weights);
	free(done ? picture->pixels : scaled);
	if (!done)
		return -ENOMEM;
	picture->pixels = scaled;
	picture->height = height;
	picture->width = width;
	return 0;
}

int npu_picture_scale(struct npu_picture *picture, uint32_t height, uint32_t width)
{
	/* Shrinking goes first, so that the picture in between is no larger than either end. */
	int err = scale_to(picture, MIN(height, picture->height), picture->width);

	err = err ?: scale_to(picture, picture->height, width);
	return err ?: scale_to(picture, height, width);
}
