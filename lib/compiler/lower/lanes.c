// SPDX-License-Identifier: MIT
/*
 * The engine works on a vector of channels at a time, so a part with few of them leaves most lanes
 * idle. This gives such parts of a finished layer the fastest of the forms that fill the lanes with
 * pixels: a weave, or a row taken as one long pixel.
 */
#include <math.h>

#include "compiler/lower/weave.h"
#include "compiler/lower/weights.h"

/* The columns whose windows reach the padding on the left, those between, and those on the right.
 */
struct thirds {
	struct npu_part parts[3];
	double cycles; /* infinite if the middle would not be one long pixel */
};

static struct thirds cut_off_borders(const struct npu_part *part, const struct npu_target *target)
{
	const struct npu_axis *x = &part->x;
	struct npu_interior interior = npu_axis_interior(x, 1);
	const int32_t cuts[] = { 0, interior.first, interior.end, x->count };
	struct thirds thirds = { .cycles = -npu_part_overhead(part) };

	for (int i = 0; i < 3; i++) {
		struct npu_part *third = &thirds.parts[i];

		*third = *part;
		third->x = npu_axis_select(*x, cuts[i], 1, cuts[i + 1] - cuts[i]);
		if (third->x.count)
			thirds.cycles += npu_part_cost(third, target) + npu_part_overhead(third);
	}
	if (interior.first == interior.end || !npu_part_is_flat(&thirds.parts[1]))
		thirds.cycles = INFINITY;
	return thirds;
}

/* The first part of a layer is taken to have no overhead, as it is in a weave's cycles. */
static double cycles_apart(const struct npu_part *parts, int32_t count,
			   const struct npu_target *target)
{
	double cycles = -npu_part_overhead(parts);

	for (const struct npu_part *part = parts; part < parts + count; part++)
		cycles += npu_part_overhead(part) +
			  fmin(npu_part_cost(part, target), cut_off_borders(part, target).cycles);
	return cycles;
}

double npu_filled_cycles(const struct npu_part *part, const struct npu_target *target)
{
	return fmin(cycles_apart(part, 1, target), npu_plan_weave(part, 1, target).cycles) +
	       npu_part_overhead(part);
}

static void add_unwoven(struct npu_lowering *lowering, struct npu_layer *layer,
			const struct npu_part *part)
{
	struct thirds thirds = cut_off_borders(part, lowering->target);

	if (thirds.cycles >= npu_part_cost(part, lowering->target)) {
		npu_layer_add_part(lowering->compiler, layer, part);
		return;
	}
	for (int i = 0; i < 3; i++)
		if (thirds.parts[i].x.count)
			npu_layer_add_part(lowering->compiler, layer, &thirds.parts[i]);
}

void npu_fill_lanes(struct npu_lowering *lowering, struct npu_layer *layer)
{
	const struct npu_part *part = layer->parts.items, *end = part + layer->parts.count;

	/* More parts could take a layer past its limit. */
	if (layer->grids > NPU_MAX_PARTS)
		return;
	layer->parts = (typeof(layer->parts)){ 0 };
	layer->grids = 0;
	while (part < end) {
		struct npu_weave weave = npu_plan_weave(part, end - part, lowering->target);

		if (!isinf(weave.cycles) &&
		    weave.cycles <
			    cycles_apart(part, weave.strand_count, lowering->target) * 15 / 16) {
			npu_add_weave(lowering, layer, &weave);
			part += weave.strand_count;
		} else {
			add_unwoven(lowering, layer, part++);
		}
	}
}
