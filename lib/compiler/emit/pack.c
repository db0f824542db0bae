// SPDX-License-Identifier: MIT
/* Puts filters and their parameters in the order of the ring, and compresses them into the image.
 */
#include <endian.h>

#include "compiler/emit/ring.h"
#include "compiler/emit/routine.h"
#include "compiler/emit/weight_code.h"

/* One tile's rows as the ring will hold them. */
struct tile {
	const struct npu_weights *weights;
	const struct npu_target *target;
	uint8_t *parameters, *matrix;
};

static void put_word(uint8_t *bytes, uint32_t word)
{
	word = htole32(word);
	memcpy(bytes, &word, sizeof(word));
}

static int64_t bias_of(const struct npu_filter *filter, int32_t output)
{
	int64_t wide = 0;
	int32_t narrow = 0;

	if (filter->bias.data && filter->bias_is_long)
		memcpy(&wide, filter->bias.data + filter->bias.offset + output * sizeof(wide),
		       sizeof(wide));
	else if (filter->bias.data)
		memcpy(&narrow, filter->bias.data + filter->bias.offset + output * sizeof(narrow),
		       sizeof(narrow));
	return wide + narrow;
}

/* A long bias is added to the sum of the high bytes, but for its own lowest byte. */
static void place_parameters(const struct tile *tile, int32_t channel, int32_t output)
{
	const struct npu_filter *filter = &tile->weights->filter;
	const struct npu_arithmetic *arithmetic = tile->weights->part.arithmetic;
	size_t columns = tile->target->columns, channels = columns >> arithmetic->joins;
	size_t column = channel % channels;
	uint8_t *row = tile->parameters + channel / channels * columns * NPU_PARAMETER_BYTES;
	uint8_t *bias_at = row + (column << arithmetic->joins) * sizeof(uint32_t);
	int64_t bias = bias_of(filter, output);
	struct npu_engine_scale scale;

	if (arithmetic->is_long && arithmetic->joins) {
		put_word(bias_at, bias & UINT8_MAX);
		bias_at += sizeof(uint32_t);
	}
	put_word(bias_at, (uint32_t)(arithmetic->is_long ? bias >> 8 : bias));
	if (!filter->scales)
		return;
	if (npu_uses_math(arithmetic))
		scale = npu_encode_math_scale(filter->scales[output], arithmetic->is_long);
	else
		scale = npu_encode_scale(filter->scales[output]);
	scale.multiplier |= arithmetic->is_long ? (bias & UINT8_MAX) << 16 : 0;
	put_word(row + (columns + column) * sizeof(uint32_t), scale.multiplier);
	row[2 * columns * sizeof(uint32_t) + column] = scale.shift;
}

/* In these, to points at the channel's weight in the first line of the matrix. */

static void place_conv(uint8_t *to, const struct npu_weights *weights, int32_t output)
{
	const struct npu_filter *filter = &weights->filter;
	const struct npu_part *part = &weights->part;
	const uint8_t *data =
		filter->weights.data + filter->weights.offset + output * filter->output_stride;
	int32_t depth = filter->group_depth ? filter->group_depth : part->depth;
	int64_t depth_stride = filter->depth_stride, line = weights->line_weights;
	int64_t term = line << part->arithmetic->splits;

	if (filter->group_depth)
		to += (int64_t)(output / filter->group_outputs) * depth * term;
	for (int64_t y = 0; y < part->y.taps; y++) {
		for (int64_t x = 0; x < part->x.taps; x++) {
			const uint8_t *from =
				data + y * filter->row_stride + x * filter->column_stride;
			uint8_t *cell =
				to + y * npu_part_row_lines(part) * line + x * part->depth * term;

			for (int64_t i = 0; i < depth; i++)
				cell[i * term] = from[i * depth_stride];
		}
	}
}

/* The window moves a column with each read, and fires with a row of weights. */
static size_t depthwise_line(const struct npu_part *part, int32_t y, int32_t x)
{
	int32_t columns = npu_part_window_columns(part);
	int32_t reads = howmany(part->y.taps, NPU_WINDOW_ROWS) * columns;
	int32_t width = part->gait == NPU_GAIT_SLIDE ? columns : NPU_WINDOW_COLUMNS;
	int32_t read = (y / NPU_WINDOW_ROWS + 1) * columns - part->x.taps + x, row = read / width;
	int32_t age = MIN((row + 1) * width, reads) - 1 - read;

	return row * NPU_LANES + age * NPU_WINDOW_ROWS + y % NPU_WINDOW_ROWS;
}

static void place_depthwise(uint8_t *to, const struct npu_weights *weights, int32_t output)
{
	const struct npu_filter *filter = &weights->filter;
	const uint8_t *data =
		filter->weights.data + filter->weights.offset + output * filter->output_stride;

	for (int32_t y = 0; y < weights->part.y.taps; y++)
		for (int32_t x = 0; x < weights->part.x.taps; x++)
			to[depthwise_line(&weights->part, y, x) * weights->line_weights] =
				data[y * filter->row_stride + x * filter->column_stride];
}

static void place_turns(uint8_t *to, const struct npu_weights *weights)
{
	for (int64_t line = 0; line < weights->terms; line++)
		to[line * weights->line_weights] = weights->filter.weights.data[line];
}

static size_t matrix_bytes(const struct npu_weights *weights)
{
	if (!weights->filter.weights.data && !weights->part.arithmetic->routine)
		return 0;
	return (size_t)weights->terms * weights->line_weights;
}

static void fill_tile(const struct tile *tile, int32_t index)
{
	const struct npu_weights *weights = tile->weights;
	const struct npu_filter *filter = &weights->filter;
	const struct npu_part *part = &weights->part;
	int32_t channels = npu_part_tile_channels(part, tile->target), first = index * channels;
	size_t columns = tile->target->columns, bytes = part->arithmetic->a.element_bytes;

	memset(tile->parameters, 0, npu_part_vectors(part) * columns * NPU_PARAMETER_BYTES);
	memset(tile->matrix, npu_filter_zero(filter), matrix_bytes(weights));
	if (part->arithmetic->routine) {
		npu_place_routine(tile->matrix, part, index, tile->target);
		return;
	}
	for (int32_t i = 0; i < MIN(channels, part->channels - first); i++) {
		int32_t output = first + i;

		place_parameters(tile, i, output);
		/* Each byte of a 16-bit input meets a copy of the weight. */
		for (size_t byte = 0; filter->weights.data && byte < bytes; byte++) {
			if (part->arithmetic->method == NPU_METHOD_CONV)
				place_conv(tile->matrix + i + byte * weights->line_weights, weights,
					   output);
			else if (part->gait == NPU_GAIT_HORNER)
				place_turns(tile->matrix + i, weights);
			else
				place_depthwise(tile->matrix + i * bytes + byte, weights, output);
		}
	}
}

static void add_span(struct npu_compiler *compiler, struct npu_weight_span span)
{
	size_t offset = npu_image_reserve(compiler, npu_weight_code_bound(span.size), 1);

	compiler->image.count =
		offset + npu_weight_encode(compiler->image.items + offset, span,
					   npu_target_read_bytes(&compiler->target));
}

/* Notes where each of the tile's pieces ends. */
static void add_tile(struct npu_compiler *compiler, const struct tile *tile, uint32_t *ends)
{
	const struct npu_weights *weights = tile->weights;
	const struct npu_filter *filter = &weights->filter;
	size_t columns = tile->target->columns, done = 0;
	int32_t vectors = npu_part_vectors(&weights->part);

	for (int32_t i = 0; i < vectors; i++)
		add_span(compiler,
			 (struct npu_weight_span){
				 .bytes = tile->parameters + i * columns * NPU_PARAMETER_BYTES,
				 .size = columns *
					 (filter->scales ? NPU_PARAMETER_BYTES : sizeof(int32_t)),
			 });
	for (int32_t piece = 0; piece < weights->tile_pieces; piece++) {
		size_t rows = (piece + 1) * npu_ring_piece_rows(tile->target) - vectors;
		size_t end =
			MIN(rows * npu_target_row_weights(tile->target), matrix_bytes(weights));

		if (end > done)
			add_span(compiler,
				 (struct npu_weight_span){ tile->matrix + done, end - done,
							   filter->zero_point, filter->is_signed });
		done = end;
		ends[piece] = (uint32_t)(compiler->image.count - weights->image_offset);
	}
}

static void pack(struct npu_compiler *compiler, struct npu_weights *weights, struct tile *tile)
{
	int32_t tiles = npu_part_tiles(&weights->part, tile->target);

	tile->weights = weights;
	weights->tile_pieces = matrix_bytes(weights) ? howmany(weights->tile_rows,
							       npu_ring_piece_rows(tile->target))
						     : 1;
	weights->piece_offsets =
		NPU_ALLOCATE(compiler, uint32_t, (size_t)tiles * weights->tile_pieces + 1);
	weights->image_offset = npu_image_reserve(compiler, 0, npu_target_read_bytes(tile->target));
	for (int32_t index = 0; index < tiles; index++) {
		fill_tile(tile, index);
		add_tile(compiler, tile,
			 &weights->piece_offsets[(size_t)index * weights->tile_pieces + 1]);
	}
	/* An unrolled loop uses the same filter many times. */
	weights->image_offset = npu_image_share(compiler, weights->image_offset);
}

void npu_segment_pack(struct npu_segment *segment)
{
	struct npu_compiler *compiler = segment->compiler;
	const struct npu_target *target = &compiler->target;
	size_t widest = target->sets * target->columns << NPU_MAX_GROUP_BITS;
	struct tile tile = {
		.target = target,
		.parameters = NPU_ALLOCATE(compiler, uint8_t, widest * NPU_PARAMETER_BYTES),
		.matrix =
			NPU_ALLOCATE(compiler, uint8_t,
				     (size_t)target->weight_rows * npu_target_row_weights(target)),
	};

	NPU_FOR_EACH(layer, &segment->layers) {
		compiler->operation = (*layer)->operation;
		NPU_FOR_EACH(part, &(*layer)->parts)
			if (part->weights && !part->weights->piece_offsets)
				pack(compiler, part->weights, &tile);
	}
}
