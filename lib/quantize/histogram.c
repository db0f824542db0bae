// SPDX-License-Identifier: MIT
/* A narrower range has finer steps, but clips. The best one has the least sum of both errors. */
#include "quantize/histogram.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "graph/ops/elements.h"
#include "quantize/pieces.h"

#define BINS 512
#define CANDIDATES 48
#define SHRINKAGE 0.94F
/* A gradient tells only of small errors, so every value also has this share of the mean weight. */
#define EVEN_WEIGHT 0.25
/* Clipped neighbours all err the same way, so their errors add up faster than rounding's do. */
#define CLIPPING_WEIGHT 4
#define ROWS_FOR_DRIFT 509

struct npu_bin {
	double energy, count;
};

/* What one piece of a tensor adds. The last bin takes the values that do not count. */
struct tally {
	struct npu_bin bins[BINS + 1];
	double apart, together; /* in steps */
};

struct census {
	const float *values, *gradients;
	float min, bins_per_unit, steps_per_unit;
	const float *drifts;
	size_t channels;
	struct tally *tallies;
};

/* What rounding adds to a value, in steps. */
static float miss_of(const struct census *census, float value)
{
	const float stored = value * census->steps_per_unit;

	return npu_round_to_even(stored) - stored;
}

/* Zero is exact, and what lies outside the range makes no difference. Those get the last bin. */
static int32_t bin_of(const struct census *census, float value)
{
	const float place = (value - census->min) * census->bins_per_unit;
	const bool counts = (value != 0) & (place >= 0) & (place <= BINS + 1);

	return (int32_t)(counts ? (place < BINS - 1 ? place : BINS - 1) : BINS);
}

/* Adds some rows of one more sample to the mean. */
static void note_drifts(struct npu_histogram *histogram, const struct census *census, size_t count)
{
	const size_t channels = histogram->channels, rows = count / channels;
	const size_t used = MIN(rows, ROWS_FOR_DRIFT);
	const float share = 1.0F / (float)++histogram->samples;
	float *drifts = histogram->drifts;

	for (size_t c = 0; c < channels; c++)
		drifts[c] *= 1 - share;
	for (size_t k = 0; k < used; k++) {
		const float *row = census->values + (uint64_t)k * rows / used * channels;

		for (size_t c = 0; c < channels; c++)
			drifts[c] += bin_of(census, row[c]) < BINS
					     ? share / (float)used * miss_of(census, row[c])
					     : 0;
	}
	for (size_t c = 0; c < NPU_RUN; c++)
		drifts[channels + c] = drifts[c];
}

static void tally_piece(void *context, size_t piece, size_t first, size_t end)
{
	const struct census census = *(const struct census *)context;
	struct tally *tally = &census.tallies[piece];
	float misses[NPU_RUN], errors[NPU_RUN];
	int32_t bins[NPU_RUN];

	npu_for_each_run(run, end - first) {
		const float *values = census.values + first + run.offset;
		const float *gradients = census.gradients + first + run.offset;
		const float *drifts = census.drifts + (first + run.offset) % census.channels;

		for (size_t i = 0; i < run.count; i++) {
			const float miss = miss_of(&census, values[i]);

			bins[i] = bin_of(&census, values[i]);
			misses[i] = bins[i] < BINS ? miss : 0;
			errors[i] = gradients[i] * misses[i];
			misses[i] -= drifts[i];
		}
		for (size_t i = 0; i < run.count; i++) {
			tally->bins[bins[i]].energy += (double)gradients[i] * gradients[i];
			tally->bins[bins[i]].count++;
		}
		tally->apart += npu_sum_of_products(errors, errors, run.count);
		tally->together += npu_sum_of_products(gradients, misses, run.count);
	}
}

int npu_histogram_add(struct npu_histogram *histogram, const struct npu_value_range *range,
		      const float *values, const float *gradients, size_t count,
		      struct npu_diag *diag)
{
	const double step = npu_value_range_encoding(range).scale;
	struct census census = { .values = values,
				 .gradients = gradients,
				 .min = range->min,
				 .bins_per_unit = (float)(BINS / npu_value_range_width(range)),
				 .steps_per_unit = (float)(1 / step) };
	double together = 0;

	if (!isfinite(census.bins_per_unit) || census.bins_per_unit == 0)
		return 0;
	histogram->range = *range;
	histogram->bins = histogram->bins ?: calloc(BINS, sizeof(*histogram->bins));
	census.channels = MAX(histogram->channels, 1);
	histogram->drifts = histogram->drifts ?: calloc(census.channels + NPU_RUN, sizeof(float));
	census.drifts = histogram->drifts;
	if (histogram->bins && histogram->drifts)
		census.tallies = calloc(npu_piece_count(count), sizeof(*census.tallies));
	if (!census.tallies)
		return npu_diag_no_memory(diag);
	/* The drifts come from earlier samples, or they would hide what is peculiar to this one. */
	if (histogram->channels && !histogram->samples)
		note_drifts(histogram, &census, count);
	npu_for_each_piece(count, tally_piece, &census);
	if (histogram->channels)
		note_drifts(histogram, &census, count);
	for (size_t piece = 0; piece < npu_piece_count(count); piece++) {
		const struct tally *tally = &census.tallies[piece];

		for (int i = 0; i < BINS; i++) {
			histogram->bins[i].energy += tally->bins[i].energy;
			histogram->bins[i].count += tally->bins[i].count;
			histogram->energy += tally->bins[i].energy;
			histogram->count += tally->bins[i].count;
		}
		histogram->apart += tally->apart * step * step;
		together += tally->together * step;
	}
	histogram->together += together * together;
	free(census.tallies);
	return 0;
}

void npu_histogram_release(struct npu_histogram *histogram)
{
	free(histogram->bins);
	free(histogram->drifts);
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
		for (int i = 0; *end != 0 && i < CANDIDATES; i++) {
			double cost = cost_of(histogram, &trial, seen_share);

			if (cost < least) {
				least = cost;
				*range = trial;
			}
			*end *= SHRINKAGE;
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
