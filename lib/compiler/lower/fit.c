// SPDX-License-Identifier: MIT
/*
 * Fits a convolution to the array, in the shape or the gait that suits it.
 */
#include <math.h>

#include "compiler/lower/weights.h"

#define EVEN_CHANNELS 32
#define PART_CYCLES_A_ROW 16.0 /* what a second part adds in commands */

static int32_t widest_tile(const struct npu_part *part, const struct npu_target *target,
			   int32_t group_bits)
{
	return (int32_t)(target->sets * target->columns) << group_bits >> part->arithmetic->joins;
}

static struct npu_part in_shape(struct npu_part part, int32_t group_bits,
				const struct npu_target *target)
{
	int32_t channels = MIN(part.channels, widest_tile(&part, target, group_bits));

	part.shape.group_bits = group_bits;
	part.shape.more_vectors =
		((channels << part.arithmetic->joins) - 1) / (int32_t)target->columns;
	return part;
}

double npu_part_overhead(const struct npu_part *part)
{
	return PART_CYCLES_A_ROW * (part->y.count + 4) * MAX(part->images, 1);
}

/*
 * The array waits for whatever of the next tile does not fit beside the present one,
 * each time that the tiles go round, and a little for every row that it loads.
 */
double npu_part_cost(const struct npu_part *part, const struct npu_target *target)
{
	double rows = npu_part_tile_rows(part), tiles = npu_part_tiles(part, target);
	double row_cycles =
		npu_target_row_weights(target) / (npu_target_read_bytes(target) * NPU_BUS_SHARE);
	double bytes = (double)part->images * part->y.count * part->x.count *
		       (npu_part_input_bytes(part) + npu_part_output_bytes(part));
	double rounds = ceil(bytes / target->activation_bytes);

	if (part->arithmetic->method != NPU_METHOD_CONV)
		return npu_part_likely_cycles(part, target);
	if (part->shape.group_bits && rows > target->weight_rows * 0.75)
		return INFINITY;
	return npu_part_likely_cycles(part, target) + row_cycles * rows * (tiles + 0.25) / 8 +
	       row_cycles * fmax(2 * rows - target->weight_rows, 0) * (tiles - 1) * rounds;
}

/* The first channels of a part in one shape. Any others are left for a part of their own. */
struct shape_choice {
	struct npu_part part;
	double cycles; /* with the others' */
};

static struct shape_choice best_fit(const struct npu_part *whole, const struct npu_target *target,
				    int32_t most_bits, bool may_divide)
{
	struct shape_choice best = { .cycles = INFINITY };

	/* The two bytes of a value need a quad each. */
	most_bits = MIN(most_bits, NPU_MAX_GROUP_BITS - whole->arithmetic->splits);
	for (int32_t bits = 0; bits <= most_bits; bits++) {
		struct npu_part part = in_shape(*whole, bits, target), rest = *whole;
		double cycles = npu_part_cost(&part, target);

		if (cycles < best.cycles)
			best = (struct shape_choice){ part, cycles };
		rest.channels = whole->channels % widest_tile(whole, target, bits);
		part.channels -= rest.channels;
		if (!may_divide || !bits || !rest.channels || !part.channels)
			continue;
		cycles = npu_part_cost(&part, target) +
			 best_fit(&rest, target, bits - 1, true).cycles + npu_part_overhead(whole);
		if (cycles < best.cycles)
			best = (struct shape_choice){ part, cycles };
	}
	return best;
}

struct npu_part npu_part_in_best_shape(const struct npu_part *part, const struct npu_target *target)
{
	return best_fit(part, target, NPU_MAX_GROUP_BITS, false).part;
}

/* Otherwise the channels change lanes by themselves, or each lane has enough of them to be even. */
static bool wants_row_gap(const struct npu_part *part)
{
	int32_t lanes = NPU_LANES >> part->shape.group_bits;

	return part->y.taps > 1 && !part->arithmetic->splits && npu_part_joins_taps(part) &&
	       part->depth % lanes == 0 && part->depth / lanes < EVEN_CHANNELS;
}

void npu_give_weights(struct npu_compiler *compiler, struct npu_part *part,
		      const struct npu_filter *filter)
{
	part->shape.row_gap = filter->weights.data && wants_row_gap(part);
	part->weights = npu_weights_create(compiler, filter, part);
}

void npu_add_conv(struct npu_lowering *lowering, struct npu_layer *layer, struct npu_part part,
		  struct npu_filter filter, int32_t images)
{
	const struct npu_target *target = lowering->target;

	part.images = images;
	if (npu_add_partial_sums(lowering, layer, &part, &filter))
		return;
	while (part.channels) {
		struct npu_part first =
			best_fit(&part, target, NPU_MAX_GROUP_BITS, !filter.group_depth).part;

		npu_give_weights(lowering->compiler, &first, &filter);
		npu_add_images(lowering, layer, first, images);
		filter = npu_filter_from(filter, first.channels);
		part.out.first += npu_part_output_bytes(&first);
		part.channels -= first.channels;
	}
}

double npu_choose_gait(struct npu_part *part, const struct npu_target *target)
{
	struct npu_part other = *part;
	double least;

	part->gait = npu_part_has_gait(part, NPU_GAIT_SLIDE) ? NPU_GAIT_SLIDE : NPU_GAIT_WALK;
	least = npu_part_likely_cycles(part, target);
	other.gait = NPU_GAIT_RELAY;
	if (npu_part_has_gait(part, NPU_GAIT_RELAY) && part->x.taps > 1 &&
	    !npu_holds_sums(&part->arithmetic->out) &&
	    npu_part_tile_rows(&other) <= (int32_t)target->weight_rows / 2 &&
	    npu_part_likely_cycles(&other, target) < least)
		*part = other;
	return npu_part_likely_cycles(part, target);
}

static struct npu_part column_phase(struct npu_part part, int32_t phase, int32_t phases)
{
	part.x = npu_axis_select(part.x, phase, phases, howmany(part.x.count - phase, phases));
	return part;
}

/* With a dilation, it is outputs that far apart that share their columns. They may go together. */
void npu_add_depthwise(struct npu_lowering *lowering, struct npu_layer *layer, struct npu_part part,
		       const struct npu_filter *filter, int32_t images)
{
	const struct npu_target *target = lowering->target;
	struct npu_arithmetic *arithmetic = npu_arithmetic_clone(lowering, part.arithmetic);
	int32_t phases = part.x.in_step == 1 ? MIN(part.x.tap_step, part.x.count) : 1;
	struct npu_part first;

	npu_arithmetic_set_method(arithmetic, NPU_METHOD_DEPTHWISE);
	part.arithmetic = arithmetic;
	part.images = images;
	first = column_phase(part, 0, phases);
	if (phases * (npu_choose_gait(&first, target) + npu_part_overhead(&part)) <
	    npu_choose_gait(&part, target))
		part.gait = first.gait;
	else
		phases = 1;
	part.weights = npu_weights_create(lowering->compiler, filter, &part);
	for (int32_t phase = 0; phase < phases; phase++)
		npu_add_images(lowering, layer, column_phase(part, phase, phases), images);
}

struct npu_channels npu_repeat_channels(struct npu_lowering *lowering, struct npu_channels from,
					struct npu_grid grid, int32_t times)
{
	static const uint8_t one = 1;
	struct npu_channels to = {
		.map = npu_map_scratch(lowering->compiler, grid.rows,
				       (int64_t)grid.columns * grid.channels * times),
		.pixel_bytes = grid.channels * times,
	};
	struct npu_filter ones = { .weights.data = &one, .group_outputs = times, .group_depth = 1 };
	struct npu_part part = npu_pointwise_part(npu_arithmetic_create(lowering, NPU_METHOD_CONV),
						  grid, from, to);
	struct npu_layer *layer = npu_begin_layer(lowering, to.map);

	for (int32_t first = 0; first < grid.channels; first += part.depth) {
		int32_t depth = MIN(grid.channels - first, (int32_t)lowering->target->columns);

		part.a.first = from.first + first;
		part.out.first = first * times;
		if (depth != part.depth) {
			part.depth = depth;
			part.channels = depth * times;
			part = in_shape(part, 0, lowering->target);
			part.weights = npu_weights_create(lowering->compiler, &ones, &part);
		}
		npu_add_images(lowering, layer, part, 1);
	}
	npu_end_layer(lowering, layer);
	return to;
}
