// SPDX-License-Identifier: MIT
/*
 * Finds samples that were prepared differently from the rest, such as one of 0 to 255 among those
 * of 0 to 1. The samples are sorted by their peak, which is their largest magnitude. A wrong scale
 * shows as a wide gap beside a tight crowd. Honest data with a heavy tail has gaps too, but its
 * crowd is as loose as they are wide, so each gap is weighed against the crowd's own spread.
 * A sample of -1 to 1 among those of 0 to 1 has the right peak, and shows by its sign instead.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "quantize/calibration.h"

#define MAX_COARSE_LEVELS 32
/* A sample that is this much larger than the rest takes more than three of their eight bits. */
#define MIN_GAP_ABOVE 10
/* A few samples say little about the spread, so their gap must be wider. */
#define FEW_SAMPLES 16
#define MIN_GAP_ABOVE_FEW 50
/* Dark pictures may be this much dimmer than a bright one. */
#define MAX_DIMMING 128
#define MIN_GAP_BELOW 64
/* A sample without negative values may be a dark picture that was scaled in float. */
#define MIN_GAP_BELOW_UNSIGNED 160
/* A sample of fewer values may lie near zero by chance. */
#define MIN_ELEMENTS_BELOW 8
/* In a smaller sample, or in fewer of its values, a minus sign may be a rare but honest one. */
#define MIN_ELEMENTS_FOR_SIGN 64
#define MIN_NEGATIVE_SHARE 16
#define MAX_NAMED 4

struct sample_peak {
	double peak;
	uint32_t sample;
	struct npu_sample_extent extent;
};

struct npu_sample_extent npu_sample_extent(const float *values, size_t count)
{
	struct npu_sample_extent extent = { .min = count ? values[0] : 0,
					    .max = count ? values[0] : 0 };
	float levels[MAX_COARSE_LEVELS + 1];
	size_t level_count = 0, negatives = 0;

	for (size_t i = 0; i < count; i++) {
		extent.min = values[i] < extent.min ? values[i] : extent.min;
		extent.max = values[i] > extent.max ? values[i] : extent.max;
		negatives += values[i] < 0;
	}
	extent.often_negative =
		count >= MIN_ELEMENTS_FOR_SIGN && negatives >= count / MIN_NEGATIVE_SHARE;
	for (size_t i = 0; i < count && level_count <= MAX_COARSE_LEVELS; i++) {
		size_t level = 0;

		levels[level_count] = values[i];
		while (levels[level] != values[i])
			level++;
		level_count += level == level_count;
	}
	extent.coarse = level_count <= MAX_COARSE_LEVELS && 2 * level_count <= count;
	return extent;
}

static int by_peak(const void *left, const void *right)
{
	const struct sample_peak *a = left, *b = right;

	if (a->peak != b->peak)
		return a->peak < b->peak ? -1 : 1;
	return a->sample < b->sample ? -1 : 1;
}

/* Returns how many of the last peaks are strays. They are at most half of all. */
static uint32_t count_above(const struct sample_peak *peaks, uint32_t count)
{
	const double min_gap = count < FEW_SAMPLES ? MIN_GAP_ABOVE_FEW : MIN_GAP_ABOVE;

	for (uint32_t crowd = (count + 1) / 2; crowd < count; crowd++) {
		const struct sample_peak *top = &peaks[crowd - 1];
		double gap = peaks[crowd].peak / top->peak;
		double spread = top->peak / peaks[crowd / 2].peak;

		if (gap >= (top->extent.coarse ? MAX_DIMMING : min_gap) && gap >= spread * spread)
			return count - crowd;
	}
	return 0;
}

/*
 * Moves the strays among the first peaks to the front, and returns their number. A dark picture is
 * as small as one that was divided by 255, but it has only a few levels.
 */
static uint32_t gather_below(struct sample_peak *peaks, uint32_t count)
{
	const double median = peaks[count / 2].peak;
	const double spread = peaks[count - 1 - count / 4].peak / median;
	const double limit = median / fmax(MIN_GAP_BELOW, pow(spread, 8));
	uint32_t strays = 0;

	for (uint32_t i = 0; peaks[i].peak <= limit; i++) {
		const struct npu_sample_extent *extent = &peaks[i].extent;

		if (!extent->coarse &&
		    (extent->min < 0 || peaks[i].peak * MIN_GAP_BELOW_UNSIGNED <= median))
			peaks[strays++] = peaks[i];
	}
	return strays;
}

/* Moves the strays to the front, if at most a quarter of the samples have any negative value. */
static uint32_t gather_signed(struct sample_peak *peaks, uint32_t count)
{
	const double median = peaks[count / 2].peak;
	uint32_t signs = 0, strays = 0;

	for (uint32_t i = 0; i < count; i++)
		signs += peaks[i].extent.min < 0;
	for (uint32_t i = 0; signs <= count / 4 && i < count; i++) {
		const struct sample_peak peak = peaks[i];

		if (peak.extent.often_negative && -peak.extent.min >= median / 4) {
			peaks[i] = peaks[strays];
			peaks[strays++] = peak;
		}
	}
	return strays;
}

static int refuse(const struct npu_calibration *calibration, const struct sample_peak *strays,
		  uint32_t count, const struct sample_peak *typical, struct npu_diag *diag)
{
	struct npu_diag names = { "" }, before;

	for (uint32_t i = 0; i < count && i < MAX_NAMED; i++) {
		before = names;
		npu_diag_set(&names, "%s%s%s", before.message, i ? ", " : "",
			     calibration->notes[strays[i].sample].name);
	}
	before = names;
	if (count > MAX_NAMED)
		npu_diag_set(&names, "%s and %u more", before.message, count - MAX_NAMED);
	return npu_diag_fail(diag, -EDOM,
			     "%s %s on another scale than the other samples: the values run from "
			     "%.3g to %.3g, where %.3g to %.3g is typical",
			     names.message, count == 1 ? "is" : "are", strays->extent.min,
			     strays->extent.max, typical->extent.min, typical->extent.max);
}

int npu_calibration_check_strays(const struct npu_calibration *calibration,
				 const struct npu_graph *graph, uint32_t input,
				 struct npu_diag *diag)
{
	const struct npu_shape *shape = &graph->operands[graph->inputs[input].operand].shape;
	struct sample_peak *peaks = calloc(calibration->count + 1, sizeof(*peaks));
	uint32_t count = 0, above, below = 0;
	int err = 0;

	if (!peaks)
		return npu_diag_no_memory(diag);
	/* A sample of zeros fits any scale. */
	for (uint32_t i = 0; i < calibration->count; i++) {
		struct npu_sample_extent extent = calibration->notes[i].extents[input];

		peaks[count] = (struct sample_peak){ fmaxf(-extent.min, extent.max), i, extent };
		count += peaks[count].peak > 0;
	}
	qsort(peaks, count, sizeof(*peaks), by_peak);
	above = count_above(peaks, count);
	if (!above && count && npu_shape_elements(shape) >= MIN_ELEMENTS_BELOW)
		below = gather_below(peaks, count) ?: gather_signed(peaks, count);

	if (above)
		err = refuse(calibration, peaks + count - above, above, &peaks[(count - above) / 2],
			     diag);
	else if (below)
		err = refuse(calibration, peaks, below, &peaks[count / 2], diag);
	free(peaks);
	return err;
}
