// SPDX-License-Identifier: MIT
/* Convolutions in two layers: one makes int32 sums of pieces, and the other adds those up. */
#include "compiler/lower/weights.h"

/* Below this, a sum's weights take less time to load than a second layer would. */
#define SHORTEST_DEALT_SUM 512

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
	piece.a.first += start[2] * piece.arithmetic->a.element_bytes;
	filter.weights.offset += start[0] * filter.row_stride + start[1] * filter.column_stride +
				 start[2] * filter.depth_stride;
	filter.bias = (struct npu_source){ 0 };
	filter.scales = NULL;
	piece = npu_part_in_best_shape(&piece, lowering->target);
	piece.weights = npu_weights_create(lowering->compiler, &filter, &piece);
	npu_add_images(lowering, layer, piece, images);
}

/* The part that makes the sums, before it has a place for them. */
static struct npu_part summing_part(struct npu_lowering *lowering, struct npu_part part)
{
	struct npu_arithmetic *wide = npu_arithmetic_clone(lowering, part.arithmetic);

	wide->out = npu_encoding_of_sums(wide, lowering->target);
	part.arithmetic = wide;
	part.y.out = part.x.out = 0;
	part.y.out_step = part.x.out_step = 1;
	return part;
}

/* Each pixel has some cells of sums side by side. Those that are so far apart belong together. */
static void add_total(struct npu_lowering *lowering, struct npu_layer *layer,
		      const struct npu_part *part, struct npu_filter filter, struct npu_map *sums,
		      int32_t distance)
{
	struct npu_arithmetic *reduce = npu_arithmetic_clone(lowering, part->arithmetic);
	struct npu_encoding encoding = npu_encoding_of_sums(reduce, lowering->target);
	int32_t sum_bytes = npu_encoded_bytes(&encoding, part->channels);
	struct npu_part total = npu_pointwise_part(
		reduce, (struct npu_grid){ part->y.count, part->x.count, part->channels },
		(struct npu_channels){ .map = sums, .pixel_bytes = sum_bytes }, part->out);

	reduce->method = NPU_METHOD_SUM;
	reduce->a = encoding;
	total.y.out = part->y.out;
	total.y.out_step = part->y.out_step;
	total.x.out = part->x.out;
	total.x.out_step = part->x.out_step;
	total.x.in_limit = sums->row_bytes / sum_bytes;
	total.x.in_step = total.x.in_limit / part->x.count;
	total.x.taps = howmany(total.x.in_step, distance);
	total.x.tap_step = distance;
	filter.weights = (struct npu_source){ 0 };
	total.weights = npu_weights_create(lowering->compiler, &filter, &total);
	npu_add_images(lowering, layer, total, part->images);
}

/* For a sum with too many weights for the ring. Returns the pieces' sums. */
static struct npu_map *add_pieces(struct npu_lowering *lowering, const struct npu_part *part,
				  const struct npu_filter *filter)
{
	int32_t lanes = (int32_t)lowering->target->lanes;
	int64_t most =
		(int64_t)lowering->target->weight_rows / 2 * lanes >> part->arithmetic->splits;
	int32_t depth = piece_length(part->depth, most, lanes);
	int32_t columns = piece_length(part->x.taps, most / depth, 1);
	int32_t rows = piece_length(part->y.taps, most / depth / columns, 1);
	int32_t count = howmany(part->depth, depth) * howmany(part->x.taps, columns) *
			howmany(part->y.taps, rows);
	struct npu_part piece = summing_part(lowering, *part);
	int32_t sum_bytes = npu_part_output_bytes(&piece), at[3];
	struct npu_map *sums = npu_map_scratch(lowering->compiler, part->images * part->y.count,
					       (int64_t)part->x.count * count * sum_bytes);
	struct npu_layer *layer = npu_begin_layer(lowering, sums);

	piece.out = (struct npu_channels){ .map = sums, .pixel_bytes = count * sum_bytes };
	for (at[0] = 0; at[0] < part->y.taps; at[0] += rows) {
		for (at[1] = 0; at[1] < part->x.taps; at[1] += columns) {
			for (at[2] = 0; at[2] < part->depth; at[2] += depth) {
				piece.y.taps = MIN(rows, part->y.taps - at[0]);
				piece.x.taps = MIN(columns, part->x.taps - at[1]);
				piece.depth = MIN(depth, part->depth - at[2]);
				add_partial_sum(lowering, layer, piece, *filter, at, part->images);
				piece.out.first += sum_bytes;
			}
		}
	}
	npu_end_layer(lowering, layer);
	return sums;
}

/* Into how many shares the sum of a single pixel with few channels is best dealt out. */
static int32_t count_shares(const struct npu_part *part, const struct npu_filter *filter,
			    const struct npu_target *target)
{
	if (!filter->weights.data || filter->group_depth || part->x.count > 1 || part->x.in ||
	    part->x.in_first || part->x.taps > 1 || part->depth != part->a.map->row_bytes ||
	    (int64_t)part->y.count * part->images > 1 || part->arithmetic->a.element_bytes != 1 ||
	    npu_part_sum_length(part) < SHORTEST_DEALT_SUM)
		return 1;
	return MIN((int32_t)(target->sets * target->columns) / part->channels,
		   part->depth / (NPU_LANES / 4));
}

/*
 * A line of the ring has a weight for every column, so a filter with few outputs would be mostly
 * padding. Instead each row of the input is cut into shares, which become pixels, and the weights
 * of each share get columns of their own. Only the sums of a share with its own weights are used.
 */
static struct npu_map *add_shares(struct npu_lowering *lowering, const struct npu_part *part,
				  const struct npu_filter *filter, int32_t shares)
{
	int32_t share = howmany(part->depth, shares), rows = part->y.taps;
	int64_t length = (int64_t)rows * share, size = length * shares * part->channels;
	uint8_t *weights = NPU_ALLOCATE(lowering->compiler, uint8_t, size), *to = weights;
	struct npu_part dealt = summing_part(lowering, *part);
	struct npu_layer *layer;

	for (int64_t first = 0; first < (int64_t)shares * share; first += share) {
		for (int64_t line = 0; line < (int64_t)part->channels * rows; line++) {
			const uint8_t *from = filter->weights.data + filter->weights.offset +
					      line / rows * filter->output_stride +
					      line % rows * filter->row_stride;

			for (int64_t i = first; i < first + share; i++)
				*to++ = i < part->depth ? from[i * filter->depth_stride]
							: npu_filter_zero(filter);
		}
	}
	dealt.channels *= shares;
	dealt.depth = dealt.a.pixel_bytes = 1;
	dealt.x = npu_axis_identity(shares);
	dealt.x.taps = dealt.x.in_step = share;
	dealt.x.in_limit = part->depth;
	dealt.out = (struct npu_channels){ .pixel_bytes = npu_part_output_bytes(&dealt) };
	dealt.out.map =
		npu_map_scratch(lowering->compiler, 1, (int64_t)shares * dealt.out.pixel_bytes);
	layer = npu_begin_layer(lowering, dealt.out.map);
	npu_add_conv(lowering, layer, dealt,
		     (struct npu_filter){ .weights.data = weights,
					  .output_stride = length,
					  .row_stride = share,
					  .column_stride = 1,
					  .is_signed = filter->is_signed,
					  .zero_point = filter->zero_point },
		     1);
	npu_end_layer(lowering, layer);
	return dealt.out.map;
}

bool npu_add_partial_sums(struct npu_lowering *lowering, struct npu_layer *layer,
			  const struct npu_part *part, const struct npu_filter *filter)
{
	const struct npu_target *target = lowering->target;
	int32_t shares = count_shares(part, filter, target);

	if (shares > 1)
		add_total(lowering, layer, part, *filter,
			  add_shares(lowering, part, filter, shares), shares + 1);
	else if (npu_part_sum_length(part) > target->weight_rows / 4 * 3 * target->lanes)
		add_total(lowering, layer, part, *filter, add_pieces(lowering, part, filter), 1);
	else
		return false;
	return true;
}
