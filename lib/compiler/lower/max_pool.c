// SPDX-License-Identifier: MIT
/*
 * A maximum pool in stages. A window's maximum is that of a few smaller windows which cover it, and
 * they may overlap. Neighbouring outputs then share the small windows, so the work grows with the
 * logarithm of the window's width. An earlier stage may also go without the stride, so that a row
 * of few channels is one long pixel to it.
 */
#include <math.h>

#include "base/divisor.h"
#include "compiler/lower/lower.h"

/* A pool as a last stage, over the results of a pool with smaller windows. */
struct stages {
	struct npu_part earlier, last;
};

/* Leaves the axis with so many taps, and returns the axis of the pool that they read. */
static struct npu_axis divide_axis(struct npu_axis *axis, int32_t taps, bool passes_stride)
{
	int32_t distance = taps > 1 ? axis->taps / taps : 0;
	int32_t step = passes_stride ? (int32_t)npu_common_divisor(axis->in_step, distance) : 1;
	int32_t size = axis->taps - (taps - 1) * distance;
	/* Windows that lie wholly in the padding are padding themselves. */
	int32_t skipped = howmany(MAX(1 - size - axis->in, 0), step);
	int64_t last =
		axis->in + (int64_t)(axis->count - 1) * axis->in_step + (taps - 1) * distance;
	int32_t first = axis->in + skipped * step;
	struct npu_axis earlier =
		npu_axis_identity((int32_t)((MIN(last, axis->in_limit - 1) - first + step) / step));

	earlier.in = first;
	earlier.in_step = step;
	earlier.taps = size;
	earlier.in_limit = axis->in_limit;
	axis->in = -skipped;
	axis->in_step /= step;
	axis->taps = taps;
	axis->tap_step = MAX(distance / step, 1);
	axis->in_limit = earlier.count;
	return earlier;
}

/* The engine reads three rows at no more cost than one, so a stage triples the rows. */
static struct stages divide(const struct npu_part *part, bool only_subsamples)
{
	struct stages stages = { *part, *part };
	bool divides_rows = !only_subsamples && part->y.taps > NPU_WINDOW_ROWS;
	bool divides_columns = !only_subsamples && part->x.taps > 3;

	stages.earlier.y = divide_axis(&stages.last.y, divides_rows ? NPU_WINDOW_ROWS : 1, true);
	stages.earlier.x = divide_axis(&stages.last.x, divides_columns ? 2 : 1, !only_subsamples);
	return stages;
}

static bool can_divide(const struct npu_part *part, bool only_subsamples)
{
	if (only_subsamples)
		return part->x.in_step > 1 && part->x.taps * part->y.taps > 1;
	return part->y.taps > NPU_WINDOW_ROWS || part->x.taps > 3;
}

/* Returns the fewest cycles. If those take stages, it leaves them in best and sets is_divided. */
static double plan_stages(const struct npu_part *part, const struct npu_target *target,
			  struct stages *best, bool *is_divided)
{
	double least = npu_filled_cycles(part, target);

	*is_divided = false;
	for (int only_subsamples = 0; only_subsamples <= 1; only_subsamples++) {
		struct stages stages, unused;
		double cycles;
		bool more;

		if (!can_divide(part, only_subsamples))
			continue;
		stages = divide(part, only_subsamples);
		if (stages.earlier.y.count < 1 || stages.earlier.x.count < 1)
			continue;
		cycles = npu_filled_cycles(&stages.last, target) +
			 plan_stages(&stages.earlier, target, &unused, &more);
		if (cycles < least * 7 / 8) {
			least = cycles;
			*best = stages;
			*is_divided = true;
		}
	}
	return least;
}

void npu_add_max_pool(struct npu_lowering *lowering, struct npu_part part, int32_t images)
{
	struct stages stages;
	bool is_divided;

	part.images = images;
	plan_stages(&part, lowering->target, &stages, &is_divided);
	if (is_divided) {
		struct npu_part *earlier = &stages.earlier;

		earlier->out.map =
			npu_map_scratch(lowering->compiler, images * earlier->y.count,
					(int64_t)earlier->x.count * part.out.pixel_bytes);
		npu_add_max_pool(lowering, *earlier, images);
		part = stages.last;
		part.a = earlier->out;
	}
	npu_add_layer(lowering, part, images);
}
