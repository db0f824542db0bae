// SPDX-License-Identifier: MIT
/* How long the engine takes over a part: a bound for the watchdog, and an estimate for choices. */
#include <math.h>

#include "compiler/layer.h"

#define STEP_BYTES (2 * NPU_LANES)
#define SPARSE_DENSITY 0.55
#define USUAL_DENSITY 0.85
#define SHORTEST_FULL_RATE_RUN 32

/* The reads of one output of a convolution. Each takes a cycle at least. */
static uint64_t conv_steps(const struct npu_part *part)
{
	bool one_run = npu_part_joins_taps(part);
	uint64_t runs = (uint64_t)part->y.taps * (one_run ? 1 : part->x.taps);
	uint64_t run_bytes = (uint64_t)npu_part_input_bytes(part) * (one_run ? part->x.taps : 1);

	return runs * howmany(run_bytes, STEP_BYTES) +
	       (part->arithmetic->adds ? npu_part_vectors(part) : 0);
}

static uint64_t terms_of_a_lane(const struct npu_part *part)
{
	return howmany(npu_part_sum_length(part), NPU_LANES >> part->shape.group_bits);
}

/*
 * An output lane writes one byte a cycle, or one in two if it adds as well. The math unit takes a
 * channel for each of its lanes in a cycle.
 */
static uint64_t writing_cycles(const struct npu_part *part, const struct npu_target *target)
{
	const struct npu_arithmetic *arithmetic = part->arithmetic;
	uint64_t cycles = npu_holds_sums(&arithmetic->out) ? 4 : 1 + arithmetic->adds;

	if (npu_uses_math(arithmetic))
		cycles = target->columns / target->math_lanes >> arithmetic->joins;
	return npu_part_vectors(part) * cycles << arithmetic->splits;
}

/* For one row of one tile. The reads of a window overlap the laps of the one before. */
static uint64_t routine_row_cycles(const struct npu_part *part, const struct npu_target *target)
{
	uint64_t values = howmany(MAX(part->channels, part->depth), npu_part_tiles(part, target));
	uint64_t reads = npu_part_is_flat(part)
				 ? howmany(part->x.count * values, target->math_lanes)
				 : part->x.count * howmany(values, target->math_lanes);

	return reads * MAX(part->arithmetic->routine->laps, part->y.taps * part->x.taps);
}

/* The vectors of a flat row are shared out among the tiles that the part would otherwise have. */
static uint64_t tile_outputs(const struct npu_part *part, const struct npu_target *target)
{
	if (!npu_part_is_flat(part))
		return part->x.count;
	return howmany((uint64_t)part->x.count * part->channels,
		       (uint64_t)npu_part_tile_channels(part, target) *
			       npu_part_tiles(part, target));
}

/* For one row of one tile of a part that is no convolution, if no reads clash. */
static uint64_t window_row_cycles(const struct npu_part *part, const struct npu_target *target)
{
	const struct npu_encoding *a = &part->arithmetic->a;
	uint64_t outputs = tile_outputs(part, target),
		 passes = howmany(part->y.taps, NPU_WINDOW_ROWS);
	uint64_t pauses = outputs * (writing_cycles(part, target) - 1);

	if (part->shuffle)
		return npu_shuffle_cycles(part->shuffle);
	if (part->arithmetic->routine)
		return routine_row_cycles(part, target);
	if (part->gait == NPU_GAIT_SLIDE)
		return ((outputs - 1) * part->x.in_step / npu_axis_column_step(&part->x) +
			part->x.taps) *
			       passes +
		       pauses;
	if (part->gait == NPU_GAIT_RELAY && outputs >= NPU_WINDOW_COLUMNS)
		return howmany(outputs, NPU_WINDOW_COLUMNS) * passes *
			       (part->x.taps + NPU_WINDOW_COLUMNS - 1) +
		       pauses;
	if (part->gait == NPU_GAIT_RELAY)
		return outputs * passes * roundup(part->x.taps, NPU_WINDOW_COLUMNS) + pauses;
	if (npu_holds_sums(a))
		return outputs * part->y.taps * part->x.taps *
			       (a->element_bytes >> part->arithmetic->joins) +
		       pauses;
	return outputs * passes * part->x.taps + pauses;
}

uint64_t npu_part_worst_row_cycles(const struct npu_part *part, const struct npu_target *target)
{
	if (part->arithmetic->method != NPU_METHOD_CONV)
		return window_row_cycles(part, target) * NPU_WINDOW_ROWS;
	/* Runs that do not fill their steps may load the lanes unevenly. */
	return part->x.count * (terms_of_a_lane(part) + writing_cycles(part, target) +
				(part->depth % NPU_LANES ? conv_steps(part) : 0));
}

/*
 * A sum lasts until its busiest lane is done. That lane is some standard deviations above the mean,
 * the more the more lanes there are, and lanes cannot make up all that they fall behind.
 */
static double busiest_lane(const struct npu_part *part, double density)
{
	static const double deviations[] = { 1.77, 1.42, 1.03 }, losses[] = { 1.16, 1.08, 1.05 };
	double terms = (double)terms_of_a_lane(part);

	return fmin(terms, terms * density * losses[part->shape.group_bits] +
				   deviations[part->shape.group_bits] *
					   sqrt(terms * density * (1 - density)));
}

double npu_part_likely_cycles(const struct npu_part *part, const struct npu_target *target)
{
	double tiles = (double)npu_part_tiles(part, target) * MAX(part->images, 1);
	double density = part->arithmetic->a_is_sparse ? SPARSE_DENSITY : USUAL_DENSITY, cycles;
	int32_t pixels = npu_part_pairs_rows(part, target) ? 2 : 1;
	int32_t rows = howmany(part->y.count, pixels), columns = part->x.count;

	if (part->arithmetic->method != NPU_METHOD_CONV)
		return tiles * rows * (double)window_row_cycles(part, target);
	if (pixels == 1 && npu_part_pairs_halves(part, target)) {
		pixels = 2;
		columns = howmany(columns, 2);
	}
	/* A pair skips only what is 0 in both of its pixels. */
	if (pixels > 1)
		density = sqrt(density);
	cycles = fmax(busiest_lane(part, density),
		      (double)MAX(conv_steps(part), writing_cycles(part, target) * pixels));
	return tiles * rows * columns * cycles;
}

int64_t npu_run_traffic(int64_t bytes)
{
	return MAX(bytes, SHORTEST_FULL_RATE_RUN);
}

uint64_t npu_part_late_traffic(const struct npu_part *part, const struct npu_target *target)
{
	const struct npu_weights *weights = part->weights;
	int32_t tiles = npu_part_tiles(part, target);

	if (!weights->filter.weights.storage)
		return 0;
	return (uint64_t)tiles * weights->terms *
	       npu_run_traffic(howmany(part->channels, tiles) * weights->filter.output_stride);
}
