// SPDX-License-Identifier: MIT
/*
 * Fits a convolution to the array: in the shape that suits it, several pixels at once if it is
 * small, and in pieces if it is deep.
 */
#include <math.h>

#include "compiler/lower/weights.h"

#define MAX_PIXELS 8
#define EVEN_CHANNELS 32
#define PART_CYCLES_A_ROW 16.0 /* what a second part adds in commands */
#define LOADED_SHARE 0.55      /* of the bus, as the scheduler takes it */

static int64_t sum_length(const struct npu_part *part)
{
	return (int64_t)part->y.taps * part->x.taps * part->depth;
}

static struct npu_part widen(struct npu_part part, int32_t pixels)
{
	part.x.taps += (pixels - 1) * part.x.in_step;
	part.x.in_step *= pixels;
	part.x.count /= pixels;
	part.channels *= pixels;
	part.out.pixel_bytes *= pixels;
	return part;
}

static int32_t widest_tile(const struct npu_target *target, int32_t group_bits)
{
	return (int32_t)(target->sets * target->columns) << group_bits;
}

static struct npu_part in_shape(struct npu_part part, int32_t group_bits,
				const struct npu_target *target)
{
	int32_t channels = MIN(part.channels, widest_tile(target, group_bits));

	part.shape.group_bits = group_bits;
	part.shape.more_vectors = (channels - 1) / (int32_t)target->columns;
	return part;
}

/*
 * In cycles. The array waits for whatever of the next tile does not fit beside the present one,
 * each time that the tiles go round, and a little for every row that it loads.
 */
static double cost_of(const struct npu_part *part, const struct npu_target *target)
{
	double rows = npu_part_tile_rows(part), tiles = npu_part_tiles(part, target);
	double row_cycles =
		npu_target_row_weights(target) / (npu_target_read_bytes(target) * LOADED_SHARE);
	double bytes = (double)part->images * part->y.count * part->x.count *
		       (part->depth + npu_part_output_bytes(part));
	double rounds = ceil(bytes / target->activation_bytes);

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

	for (int32_t bits = 0; bits <= most_bits; bits++) {
		struct npu_part part = in_shape(*whole, bits, target), rest = *whole;
		double cycles = cost_of(&part, target);

		if (cycles < best.cycles)
			best = (struct shape_choice){ part, cycles };
		rest.channels = whole->channels % widest_tile(target, bits);
		part.channels -= rest.channels;
		if (!may_divide || !bits || !rest.channels || !part.channels)
			continue;
		cycles = cost_of(&part, target) + best_fit(&rest, target, bits - 1, true).cycles +
			 PART_CYCLES_A_ROW * (whole->y.count + 4) * whole->images;
		if (cycles < best.cycles)
			best = (struct shape_choice){ part, cycles };
	}
	return best;
}

static struct shape_choice best_shape(const struct npu_part *part, const struct npu_target *target)
{
	return best_fit(part, target, NPU_MAX_GROUP_BITS, false);
}

/* Otherwise the channels change lanes by themselves, or each lane has enough of them to be even. */
static bool wants_row_gap(const struct npu_part *part)
{
	int32_t lanes = NPU_LANES >> part->shape.group_bits;

	return part->y.taps > 1 && npu_part_joins_taps(part) && part->depth % lanes == 0 &&
	       part->depth / lanes < EVEN_CHANNELS;
}

static int32_t best_pixels(const struct npu_part *part, const struct npu_filter *filter,
			   const struct npu_target *target)
{
	double least = best_fit(part, target, NPU_MAX_GROUP_BITS, true).cycles;
	int32_t best = 1;

	if (!filter->weights.data || filter->bias.storage || filter->group_depth ||
	    part->x.tap_step != 1 || part->x.out || part->x.out_step != 1 ||
	    part->out.pixel_bytes != npu_part_output_bytes(part))
		return 1;
	for (int32_t pixels = 2; pixels <= MAX_PIXELS && part->x.count % pixels == 0; pixels *= 2) {
		struct npu_part wider = widen(*part, pixels);
		double cost = best_shape(&wider, target).cycles;

		if (sum_length(&wider) <= target->weight_rows * target->lanes / 8 &&
		    cost < least - least / 16) {
			least = cost;
			best = pixels;
		}
	}
	return best;
}

/* Divides a length evenly into pieces that are multiples of unit, and no longer than most. */
static int32_t piece_length(int32_t length, int64_t most, int32_t unit)
{
	int32_t pieces = (int32_t)howmany(length, MAX(most, 1));

	return MIN(roundup(howmany(length, pieces), unit), length);
}

static void add_partial_sum(struct npu_lowering *lowering, struct npu_layer *layer,
			    struct npu_part piece, struct npu_filter filter, const int32_t start[3],
			    int32_t images)
{
	piece.y.in += start[0] * piece.y.tap_step;
	piece.x.in += start[1] * piece.x.tap_step;
	piece.a.first += start[2];
	filter.weights.offset += start[0] * filter.row_stride + start[1] * filter.column_stride +
				 start[2] * filter.depth_stride;
	filter.bias = (struct npu_source){ 0 };
	filter.scales = NULL;
	piece = best_shape(&piece, lowering->target).part;
	piece.weights = npu_weights_create(lowering->compiler, &filter, &piece);
	npu_add_images(lowering, layer, piece, images);
}

/* Returns the part that adds up the pieces' int32 sums, which lie side by side in each pixel. */
static struct npu_part add_pieces(struct npu_lowering *lowering, struct npu_part part,
				  const struct npu_filter *filter, int32_t images)
{
	int32_t lanes = (int32_t)lowering->target->lanes;
	int64_t most = (int64_t)lowering->target->weight_rows / 2 * lanes;
	int32_t depth = piece_length(part.depth, most, lanes);
	int32_t columns = piece_length(part.x.taps, most / depth, 1);
	int32_t rows = piece_length(part.y.taps, most / depth / columns, 1);
	int32_t count = howmany(part.depth, depth) * howmany(part.x.taps, columns) *
			howmany(part.y.taps, rows);
	int32_t sum_bytes = part.channels * (int32_t)sizeof(int32_t), at[3];
	struct npu_map *sums = npu_map_scratch(lowering->compiler, images * part.y.count,
					       (int64_t)part.x.count * count * sum_bytes);
	struct npu_arithmetic *wide = npu_arithmetic_clone(lowering, part.arithmetic);
	struct npu_arithmetic *reduce = npu_arithmetic_clone(lowering, part.arithmetic);
	struct npu_layer *layer = npu_begin_layer(lowering, sums);
	struct npu_part piece = part;

	wide->out.element_bytes = sizeof(int32_t);
	piece.arithmetic = wide;
	piece.y.out = piece.x.out = 0;
	piece.y.out_step = piece.x.out_step = 1;
	piece.out = (struct npu_channels){ .map = sums, .pixel_bytes = count * sum_bytes };
	for (at[0] = 0; at[0] < part.y.taps; at[0] += rows) {
		for (at[1] = 0; at[1] < part.x.taps; at[1] += columns) {
			for (at[2] = 0; at[2] < part.depth; at[2] += depth) {
				piece.y.taps = MIN(rows, part.y.taps - at[0]);
				piece.x.taps = MIN(columns, part.x.taps - at[1]);
				piece.depth = MIN(depth, part.depth - at[2]);
				add_partial_sum(lowering, layer, piece, *filter, at, images);
				piece.out.first += sum_bytes;
			}
		}
	}
	npu_end_layer(lowering, layer);

	reduce->method = NPU_METHOD_SUM;
	reduce->a = NPU_ENCODING_OF_SUMS;
	piece = npu_pointwise_part(
		reduce, (struct npu_grid){ part.y.count, part.x.count, part.channels },
		(struct npu_channels){ .map = sums, .pixel_bytes = sum_bytes }, part.out);
	piece.y.out = part.y.out;
	piece.y.out_step = part.y.out_step;
	piece.x.out = part.x.out;
	piece.x.out_step = part.x.out_step;
	piece.x.taps = piece.x.in_step = count;
	piece.x.in_limit *= count;
	return piece;
}

void npu_add_conv(struct npu_lowering *lowering, struct npu_layer *layer, struct npu_part part,
		  struct npu_filter filter, int32_t images)
{
	const struct npu_target *target = lowering->target;
	int32_t pixels;

	part.images = images;
	if (sum_length(&part) > target->weight_rows / 4 * 3 * target->lanes) {
		part = add_pieces(lowering, part, &filter, images);
		filter.weights = (struct npu_source){ 0 };
		part.weights = npu_weights_create(lowering->compiler, &filter, &part);
		npu_add_images(lowering, layer, part, images);
		return;
	}
	pixels = best_pixels(&part, &filter, target);
	if (pixels > 1) {
		filter.pixels = pixels;
		filter.columns = part.x.taps;
		filter.column_step = part.x.in_step;
		part = widen(part, pixels);
	}
	while (part.channels) {
		bool may_divide = pixels == 1 && !filter.group_depth;
		struct npu_part first =
			best_fit(&part, target, NPU_MAX_GROUP_BITS, may_divide).part;

		first.shape.row_gap = filter.weights.data && wants_row_gap(&first);
		first.weights = npu_weights_create(lowering->compiler, &filter, &first);
		npu_add_images(lowering, layer, first, images);
		filter = npu_filter_from(filter, first.channels);
		part.out.first += npu_part_output_bytes(&first);
		part.channels -= first.channels;
	}
}

/* Returns the cycles. */
static double choose_gait(struct npu_part *part, const struct npu_target *target)
{
	struct npu_part other = *part;
	double least;

	part->gait = npu_part_has_gait(part, NPU_GAIT_SLIDE) ? NPU_GAIT_SLIDE : NPU_GAIT_WALK;
	least = npu_part_likely_cycles(part, target);
	other.gait = NPU_GAIT_RELAY;
	if (npu_part_has_gait(part, NPU_GAIT_RELAY) && part->x.taps > 1 &&
	    part->arithmetic->out.element_bytes == 1 &&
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

	arithmetic->method = NPU_METHOD_DEPTHWISE;
	part.arithmetic = arithmetic;
	first = column_phase(part, 0, phases);
	if (phases * (choose_gait(&first, target) + PART_CYCLES_A_ROW * (part.y.count + 4)) <
	    choose_gait(&part, target))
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
