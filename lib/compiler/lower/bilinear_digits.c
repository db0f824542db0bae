// SPDX-License-Identifier: MIT
/*
 * An int8 bilinear resize at any position. TFLite weighs each axis in 1024ths and rounds only the
 * final sum, so neither the weights nor the values between the two axes fit a byte. Both are cut
 * into bytes, and Horner's rule puts the products together again, as in long multiplication.
 *
 * The first layer blends neighbouring columns, into int32 sums of 18 bits. The second sorts their
 * three bytes into vectors of their own, and the third blends neighbouring rows of those.
 */
#include "compiler/lower/bilinear.h"

#include "compiler/lower/weights.h"

#define ONE 1024
#define DIGITS 3 /* of a blend of two columns */
#define COLUMN_TURNS 3
#define ROW_TURNS (DIGITS + 1)
#define MOST_VECTOR_BYTES 256
#define TILE_CYCLES 90 /* to load its weights */

/* The key is the upper neighbour's weight. */
static int32_t source_at(const struct npu_lowering *lowering, int axis, int32_t index, int32_t *key)
{
	struct npu_resize_taps taps = npu_bilinear_taps(lowering, axis, index);

	*key = taps.weight;
	return taps.lower;
}

static struct npu_index_map sources_of(const struct npu_lowering *lowering, int axis)
{
	return (struct npu_index_map){
		.count = lowering->output->shape.dims[axis],
		.longest_period = NPU_LONGEST_RESIZE_PERIOD,
		.at = source_at,
		.axis = axis,
	};
}

static bool check_digits(const struct npu_lowering *lowering)
{
	struct npu_index_map rows = sources_of(lowering, 1), columns = sources_of(lowering, 2);

	return npu_check_limit(lowering, "the number of regular pieces",
			       MAX(npu_count_progressions(lowering, &rows),
				   npu_count_progressions(lowering, &columns)),
			       NPU_MAX_PARTS);
}

/* Puts a weight's two bytes in two turns. The cell that it is for ages by a read between them. */
static void place_weight(uint8_t *turns, int turn, int age, int row, int32_t weight)
{
	uint8_t *high = turns + turn * NPU_LANES + age * NPU_WINDOW_ROWS + row;

	high[0] = (uint8_t)(weight >> 8);
	high[NPU_LANES + NPU_WINDOW_ROWS] = (uint8_t)weight;
}

static void add_part(struct npu_lowering *lowering, struct npu_layer *layer, struct npu_part part,
		     const struct npu_filter *filter, int32_t images)
{
	part.gait = NPU_GAIT_HORNER;
	part.weights = npu_weights_create(lowering->compiler, filter, &part);
	npu_add_images(lowering, layer, part, images);
}

/* The values count as unsigned, so that the bytes of their blends do too. */
static struct npu_storage *blend_columns(struct npu_lowering *lowering, struct npu_storage *from,
					 struct npu_grid grid)
{
	struct npu_arithmetic *arithmetic = npu_arithmetic_create(lowering, NPU_METHOD_DEPTHWISE);
	struct npu_index_map map = sources_of(lowering, 2);
	int32_t sum_bytes = grid.channels * (int32_t)sizeof(int32_t);
	struct npu_map *blends =
		npu_map_scratch(lowering->compiler, grid.rows, (int64_t)map.count * sum_bytes);
	struct npu_part part = npu_pointwise_part(
		arithmetic, grid,
		(struct npu_channels){ npu_map_dense(lowering->compiler, from, grid.rows),
				       grid.channels, 0 },
		(struct npu_channels){ blends, sum_bytes, 0 });
	struct npu_layer *layer = npu_begin_layer(lowering, blends);

	arithmetic->a.is_signed = true;
	arithmetic->out = NPU_ENCODING_OF_SUMS;
	for (const struct npu_progression *x = npu_find_progressions(lowering, &map); x->count;
	     x++) {
		uint8_t *turns =
			NPU_ALLOCATE(lowering->compiler, uint8_t, COLUMN_TURNS * NPU_LANES);

		place_weight(turns, 1, 1, 0, ONE - x->key);
		place_weight(turns, 1, 0, 0, x->key);
		part.x = npu_progression_axis(x, grid.columns);
		part.x.taps = COLUMN_TURNS;
		add_part(lowering, layer, part, &(struct npu_filter){ .weights.data = turns }, 1);
	}
	npu_end_layer(lowering, layer);
	return blends->storage;
}

/* The bias takes off the 128 that made the values unsigned. Each later turn multiplies it by 256.
 */
static void blend_rows(struct npu_lowering *lowering, struct npu_channels digits)
{
	struct npu_arithmetic *arithmetic = npu_arithmetic_create(lowering, NPU_METHOD_DEPTHWISE);
	struct npu_index_map map = sources_of(lowering, 1);
	struct npu_channels out = { npu_channels_of(lowering, lowering->output).map,
				    digits.pixel_bytes, 0 };
	struct npu_part part = npu_pointwise_part(
		arithmetic,
		(struct npu_grid){ 1, out.map->row_bytes / out.pixel_bytes, out.pixel_bytes },
		digits, out);
	struct npu_layer *layer = npu_begin_layer(lowering, out.map);
	int32_t *biases = NPU_ALLOCATE(lowering->compiler, int32_t, part.channels);

	for (int32_t i = 0; i < part.channels; i++)
		biases[i] = INT8_MIN * ONE * ONE / (1 << 8 * (ROW_TURNS - 1));
	arithmetic->out.is_signed = true;
	arithmetic->out.zero_point = -INT8_MIN;
	npu_arithmetic_divide(arithmetic, (int64_t)ONE * ONE);
	part.x.taps = ROW_TURNS;
	part.x.in_step = DIGITS;
	part.x.in_limit *= DIGITS;
	for (const struct npu_progression *y = npu_find_progressions(lowering, &map); y->count;
	     y++) {
		uint8_t *turns = NPU_ALLOCATE(lowering->compiler, uint8_t, ROW_TURNS * NPU_LANES);

		for (int digit = 0; digit < DIGITS; digit++) {
			place_weight(turns, digit, 0, 0, ONE - y->key);
			place_weight(turns, digit, 0, 1, y->key);
		}
		part.y = npu_progression_axis(y, lowering->input->shape.dims[1]);
		part.y.taps += y->key != 0;
		add_part(lowering, layer, part,
			 &(struct npu_filter){ .weights.data = turns,
					       .bias.data = (const uint8_t *)biases },
			 lowering->input->shape.dims[0]);
	}
	npu_end_layer(lowering, layer);
}

/* With few channels, the first layer fills its lanes with those of several rows. */
static int32_t count_rows_abreast(const struct npu_target *target, struct npu_grid grid)
{
	int32_t rows = target->shuffles ? MAX((int32_t)target->columns / grid.channels, 1) : 1;

	while (grid.rows % rows)
		rows--;
	return rows;
}

/* What the last layer takes as a pixel: some whole pixels, or an even share of one. */
static int32_t vector_bytes(const struct npu_target *target, struct npu_grid grid)
{
	int32_t row_bytes = grid.columns * grid.channels, best = 1;
	int64_t fewest = INT64_MAX;

	for (int32_t bytes = 1; bytes <= MOST_VECTOR_BYTES; bytes++) {
		int64_t cycles = howmany(bytes, target->columns) *
				 ((int64_t)row_bytes / bytes * ROW_TURNS + TILE_CYCLES);

		if (row_bytes % bytes == 0 &&
		    (bytes % grid.channels == 0 || grid.channels % bytes == 0) && cycles < fewest) {
			fewest = cycles;
			best = bytes;
		}
	}
	return best;
}

/* From [rows, columns, abreast, channels] of int32 to a row's vectors, the highest byte's first. */
static struct npu_channels sort_digits(struct npu_lowering *lowering, struct npu_storage *blends,
				       struct npu_grid grid, int32_t abreast)
{
	const int32_t sum = sizeof(int32_t), bytes = vector_bytes(lowering->target, grid);
	int32_t pixels = MAX(bytes / grid.channels, 1), channels = bytes / pixels;
	int32_t column = abreast * grid.channels * sum;
	struct npu_map *digits = npu_map_scratch(lowering->compiler, grid.rows,
						 (int64_t)grid.columns * grid.channels * DIGITS);
	const struct npu_view view = {
		.rank = 7,
		.dims = { grid.rows / abreast, abreast, grid.columns / pixels,
			  grid.channels / channels, DIGITS, pixels, channels },
		.strides = { grid.columns * column, grid.channels * sum, pixels * column,
			     channels * sum, -1, column, sum },
		.offset = DIGITS - 1,
	};

	npu_gather(lowering, blends, &view, 1, digits->storage, grid.rows);
	return (struct npu_channels){ digits, bytes, 0 };
}

static void lower_digits(struct npu_lowering *lowering)
{
	struct npu_storage *input = npu_storage_of(lowering, lowering->input), *blends;
	struct npu_grid grid = npu_grid_of(&lowering->input->shape);
	int32_t abreast = count_rows_abreast(lowering->target, grid);
	int32_t row_bytes = grid.columns * grid.channels;
	const struct npu_view side_by_side = {
		.rank = 4,
		.dims = { grid.rows / abreast, grid.columns, abreast, grid.channels },
		.strides = { abreast * row_bytes, grid.channels, row_bytes, 1 },
	};

	if (abreast > 1) {
		struct npu_storage *moved = npu_storage_create(lowering->compiler, input->bytes);

		npu_gather(lowering, input, &side_by_side, 1, moved, grid.rows / abreast);
		input = moved;
	}
	blends = blend_columns(
		lowering, input,
		(struct npu_grid){ grid.rows / abreast, grid.columns, abreast * grid.channels });
	grid.columns = lowering->output->shape.dims[2];
	blend_rows(lowering, sort_digits(lowering, blends, grid, abreast));
}

const struct npu_lowerer npu_lower_bilinear_by_digits = { check_digits, lower_digits };
