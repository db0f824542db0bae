// SPDX-License-Identifier: MIT
/* A narrower range has finer steps, but clips. The best one has the least sum of both errors. */
#include "quantize/histogram.h"

#include <math.h>
#include <stdlib.h>

#include "graph/ops/elements.h"

#define BINS 512
#define CANDIDATES 48
#define SHRINKAGE 0.94F
/* A gradient tells only of small errors, so every value also has this share of the mean weight. */
#define EVEN_WEIGHT 0.25
/* Clipped neighbours all err the same way, so their errors add up faster than rounding's do. */
#define CLIPPING_WEIGHT 4

struct npu_bin {
	double energy, count;
};

int npu_histogram_add(struct npu_histogram *histogram, const struct npu_value_range *range,
		      const float *values, const float *gradients, size_t count,
		      struct npu_diag *diag)
{
	const float step = npu_value_range_encoding(range).scale, steps = 1 / step;
	const float bins = (float)(BINS / npu_value_range_width(range)), min = range->min;
	double energy = 0, apart = 0, together = 0, counted = 0;

	if (!isfinite(bins) || bins == 0)
		return 0;
	histogram->range = *range;
	histogram->bins = histogram->bins ?: calloc(BINS, sizeof(*histogram->bins));
	if (!histogram->bins)
		return npu_diag_no_memory(diag);
	for (size_t i = 0; i < count; i++) {
		const float place = (values[i] - min) * bins, stored = values[i] * steps;
		const double weight = (double)gradients[i] * gradients[i];
		struct npu_bin *bin;
		double error;

		/* Zero is exact, and what lies outside the range makes no difference. */
		if (values[i] == 0 || !(place >= 0 && place <= BINS + 1))
			continue;
		error = (double)gradients[i] * step * ((float)npu_round_real(stored) - stored);
		bin = &histogram->bins[place < BINS ? (int)place : BINS - 1];
		bin->energy += weight;
		bin->count++;
		energy += weight;
		counted++;
		apart += error * error;
		together += error;
	}
	histogram->energy += energy;
	histogram->count += counted;
	histogram->apart += apart;
	histogram->together += together * together;
	return 0;
}

void npu_histogram_release(struct npu_histogram *histogram)
{
	free(histogram->bins);
}

static double squared_excess(double value, const struct npu_value_range *range)
{
	const double excess = fmax(fmax(value - range->max, range->min - value), 0);

	return excess * excess;
}

static double rounding_cost(const struct npu_histogram *histogram,
			    const struct npu_value_range *range)
{
	const double step = npu_value_range_width(range) / 255;

	return histogram->energy * step * step / 12;
}

static double clipping_cost(const struct npu_histogram *histogram,
			    const struct npu_value_range *range, double even_weight)
{
	const double bin_width = npu_value_range_width(&histogram->range) / BINS;
	double cost = 0;

	for (int i = 0; i < BINS; i++)
		cost += (histogram->bins[i].energy + even_weight * histogram->bins[i].count) *
			squared_excess(histogram->range.min + (i + 0.5) * bin_width, range);
	return cost;
}

static double cost_of(const struct npu_histogram *histogram, const struct npu_value_range *range,
		      double seen_share)
{
	const double mean_weight = histogram->energy / histogram->count;
	/* The extremes did occur, though perhaps in a sample that was not studied. */
	const double unseen = squared_excess(histogram->range.min, range) +
			      squared_excess(histogram->range.max, range);

	return rounding_cost(histogram, range) +
	       CLIPPING_WEIGHT * (clipping_cost(histogram, range, EVEN_WEIGHT * mean_weight) +
				  seen_share * mean_weight * unseen);
}

void npu_histogram_clip(const struct npu_histogram *histogram, bool clips_top, double seen_share,
			struct npu_value_range *range)
{
	double least = cost_of(histogram, range, seen_share);

	/* Each end in turn, and both once more, since each depends a little on the other. */
	for (int turn = 0; turn < 4; turn += clips_top ? 1 : 4) {
		struct npu_value_range trial = *range;
		float *end = turn % 2 ? &trial.max : &trial.min;

		*end = turn % 2 ? histogram->range.max : histogram->range.min;
		for (int i = 0; *end != 0 && i < CANDIDATES; i++, *end *= SHRINKAGE) {
			double cost = cost_of(histogram, &trial, seen_share);

			if (cost < least) {
				least = cost;
				*range = trial;
			}
		}
	}
}

double npu_histogram_noise(const struct npu_histogram *histogram,
			   const struct npu_value_range *range)
{
	/* Errors line up where many values are alike, but the sum of few samples is uncertain. */
	const double measured = fmax(histogram->apart, histogram->together / 1.5);

	if (!histogram->energy)
		return 0;
	return measured * rounding_cost(histogram, range) /
		       rounding_cost(histogram, &histogram->range) +
	       clipping_cost(histogram, range, 0);
}
