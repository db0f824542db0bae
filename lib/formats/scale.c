// SPDX-License-Identifier: MIT
/*
 * Scales pictures with a triangle filter that widens as it shrinks them, like the bilinear resize
 * of training tools. stb's resizer is not used because it aborts on some sizes.
 *
 * A new row is a weighted sum of old rows, in integers, which vectorises on any processor. Columns
 * are scaled by the same loop, on a band of rows that has been turned on its side.
 */
#include <errno.h>
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/neon.h"
#include "base/parallel.h"
#include "base/strided.h"
#include "formats/picture.h"

#define WEIGHT_BITS 15
#define DEEP_WEIGHT_BITS 31
#define SUMMED_SAMPLES 512
#define BAND_ROWS 32
#define SAMPLES_PER_STEP 4

/* For each new point, the run of old ones that it sums. */
struct filter {
	uint32_t from, to, most_taps;
	struct taps {
		uint32_t first, count;
	} * taps;
	uint32_t *weights; /* most_taps for each point */
};

struct scaling {
	const struct npu_picture *picture;
	struct filter filter;
	uint8_t *scaled;
	atomic_bool lacks_memory;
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
	*filter = (struct filter){ from, to, 2 * howmany(from, to) + 2, NULL, NULL };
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

/* Makes the new rows from first up to end. Old and new rows have this many samples. */
static void filter_rows(const struct scaling *scaling, uint8_t *to, const uint8_t *from,
			size_t samples, size_t first, size_t end)
{
	const struct filter *filter = &scaling->filter;
	const bool deep = scaling->picture->deep, has_neon = npu_has_optional_neon();
	const size_t bytes = samples << deep;

	for (size_t row = first; row < end; row++) {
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

static void scale_rows(void *context, size_t first, size_t end)
{
	const struct scaling *scaling = context;
	const struct npu_picture *picture = scaling->picture;

	filter_rows(scaling, scaling->scaled, picture->pixels,
		    (size_t)picture->width * picture->channels, first, end);
}

static void transpose(void *to, const void *from, size_t rows, size_t columns, size_t pixel_bytes)
{
	const struct npu_strided_axis axes[] = { { (ptrdiff_t)rows, 1, (ptrdiff_t)columns },
						 { (ptrdiff_t)columns, (ptrdiff_t)rows, 1 } };

	npu_strided_copy(to, from, axes, 2, pixel_bytes);
}

static void scale_bands(void *context, size_t first, size_t end)
{
	struct scaling *scaling = context;
	const struct npu_picture *picture = scaling->picture;
	const size_t from = scaling->filter.from, to = scaling->filter.to;
	const size_t pixel_bytes = picture->channels << picture->deep;
	const size_t column_bytes = MIN(BAND_ROWS, picture->height) * pixel_bytes;
	uint8_t *turned = reallocarray(NULL, from + to, column_bytes);

	if (!turned) {
		scaling->lacks_memory = true;
		return;
	}
	for (size_t top = first * BAND_ROWS; top < MIN(end * BAND_ROWS, picture->height);
	     top += BAND_ROWS) {
		const size_t rows = MIN(BAND_ROWS, picture->height - top);
		uint8_t *filtered = turned + from * column_bytes;

		transpose(turned, picture->pixels + top * from * pixel_bytes, rows, from,
			  pixel_bytes);
		filter_rows(scaling, filtered, turned, rows * picture->channels, 0, to);
		transpose(scaling->scaled + top * to * pixel_bytes, filtered, to, rows,
			  pixel_bytes);
	}
	free(turned);
}

/* One of the two sizes stays. */
static int scale_to(struct npu_picture *picture, uint32_t height, uint32_t width)
{
	const bool down = height != picture->height;
	const double samples = (double)MAX(height, picture->height) * MAX(width, picture->width) *
			       picture->channels;
	struct scaling scaling = { .picture = picture };

	if (!down && width == picture->width)
		return 0;
	scaling.scaled =
		reallocarray(NULL, height, (size_t)width * picture->channels << picture->deep);
	if (!scaling.scaled ||
	    !make_filter(&scaling.filter, down ? picture->height : picture->width,
			 down ? height : width, picture->deep))
		scaling.lacks_memory = true;
	else if (down)
		npu_parallel_for(height, samples / SAMPLES_PER_STEP, scale_rows, &scaling);
	else
		npu_parallel_for(howmany(height, BAND_ROWS), samples, scale_bands, &scaling);
	free(scaling.filter.taps);
	free(scaling.filter.weights);
	free(scaling.lacks_memory ? scaling.scaled : picture->pixels);
	if (scaling.lacks_memory)
		return -ENOMEM;
	picture->pixels = scaling.scaled;
	picture->height = height;
	picture->width = width;
	return 0;
}

int npu_picture_scale(struct npu_picture *picture, uint32_t height, uint32_t width)
{
	/* Shrinking goes first, so that the picture in between is no larger than either end. */
	int err = scale_to(picture, MIN(height, picture->height), picture->width);

	err = err ?: scale_to(picture, picture->height, width);
	err = err ?: scale_to(picture, height, width);
	npu_parallel_rest();
	return err;
}
