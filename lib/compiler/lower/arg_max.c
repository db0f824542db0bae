// SPDX-License-Identifier: MIT
/*
 * ARG_MAX and ARG_MIN. The lanes take neighbouring pixels, so the classes first become the columns
 * of a row. The classes that equal their pixel's maximum then get a key, which is the larger the
 * earlier they come, and the others get 0. The largest key names the first of them. A key is a
 * byte, so with more classes the step is done again, among those that are left, for the next digit.
 */
#include "compiler/lower/weights.h"

#define BASE UINT8_MAX
#define MAX_DIGITS 2
#define MAX_KEY_BYTES (1 << 22)
#define MOST_GATHERED_PIXELS 256

/* Each row has the classes of some pixels, as its columns and its channels. */
static struct npu_grid grid_of(const struct npu_lowering *lowering)
{
	const struct npu_shape *shape = &lowering->input->shape, *kept = &lowering->output->shape;
	int axis = lowering->op->attr.axis;
	int32_t all = (int32_t)npu_shape_elements(kept), pixels = npu_grid_of(kept).channels;
	int32_t inner = (int32_t)npu_shape_product(shape, axis + 1, shape->rank);
	int32_t adjacent = inner > 1 ? inner : all;

	if (pixels < NPU_LANES)
		for (pixels = MIN(adjacent, MOST_GATHERED_PIXELS); adjacent % pixels;)
			pixels--;
	return (struct npu_grid){ all / pixels, shape->dims[axis], pixels };
}

static bool check_arg_max(const struct npu_lowering *lowering)
{
	struct npu_grid grid = grid_of(lowering);

	return npu_check_limit(lowering, "the number of classes", grid.columns,
			       (int64_t)BASE * BASE) &&
	       npu_check_limit(lowering, "the length of a row",
			       (int64_t)grid.columns * grid.channels, MAX_KEY_BYTES);
}

static struct npu_storage *classes_as_columns(struct npu_lowering *lowering, struct npu_grid grid)
{
	const struct npu_shape *shape = &lowering->input->shape;
	struct npu_storage *from = npu_storage_of(lowering, lowering->input), *to;
	int32_t inner = (int32_t)npu_shape_product(shape, lowering->op->attr.axis + 1, shape->rank);
	int32_t blocks = MAX(inner / grid.channels, 1);
	struct npu_view view = {
		.rank = 4,
		.dims = { grid.rows / blocks, blocks, grid.columns, grid.channels },
		.strides = { blocks * grid.columns * grid.channels, grid.channels, inner,
			     inner > 1 ? 1 : grid.columns },
	};

	if (inner == grid.channels)
		return from;
	to = npu_storage_create(lowering->compiler, from->bytes);
	npu_gather(lowering, from, &view, 1, to, grid.rows);
	return to;
}

static struct npu_channels scratch(struct npu_lowering *lowering, struct npu_grid grid)
{
	return (struct npu_channels){ npu_map_scratch(lowering->compiler, grid.rows,
						      (int64_t)grid.columns * grid.channels),
				      grid.channels, 0 };
}

static struct npu_channels maxima_of(struct npu_lowering *lowering, struct npu_channels values,
				     struct npu_grid grid, bool is_signed)
{
	struct npu_arithmetic *maximum = npu_arithmetic_create(lowering, NPU_METHOD_MAX);
	struct npu_channels maxima =
		scratch(lowering, (struct npu_grid){ grid.rows, 1, grid.channels });

	maximum->a.is_signed = maximum->out.is_signed = is_signed;
	npu_reduce_images(lowering, maximum, values.map->storage, maxima.map->storage,
			  (struct npu_grid){ 1, grid.columns, grid.channels }, grid.rows);
	return maxima;
}

/* 1 where a value is its pixel's maximum, and otherwise 0. */
static struct npu_channels mark_maxima(struct npu_lowering *lowering, struct npu_channels values,
				       struct npu_channels maxima, struct npu_grid grid,
				       bool is_signed)
{
	struct npu_arithmetic *difference = npu_arithmetic_of_plain_sum(lowering);
	struct npu_part part =
		npu_pointwise_part(difference, grid, values, scratch(lowering, grid));

	difference->a.is_signed = difference->b.is_signed = is_signed;
	difference->negates_b = true;
	difference->out.zero_point = 1;
	part.b = maxima;
	part.x.b_step = 0;
	npu_add_layer(lowering, part, 1);
	return part.out;
}

/* A class's key is BASE less its digit in this place. */
static struct npu_channels give_keys(struct npu_lowering *lowering, struct npu_channels marks,
				     struct npu_grid grid, int32_t place)
{
	struct npu_compiler *compiler = lowering->compiler;
	struct npu_storage *keys = npu_storage_create(compiler, marks.map->row_bytes);
	struct npu_part part = npu_pointwise_part(npu_arithmetic_create(lowering, NPU_METHOD_MUL),
						  grid, marks, scratch(lowering, grid));

	keys->home = NPU_HOME_IMAGE;
	keys->offset = npu_image_reserve(compiler, keys->bytes, NPU_LANES);
	for (int32_t column = 0; column < grid.columns; column++)
		memset(compiler->image.items + keys->offset + (size_t)column * grid.channels,
		       BASE - column / place % BASE, grid.channels);
	part.b = (struct npu_channels){ npu_map_dense(compiler, keys, 1), grid.channels, 0 };
	part.y.b_step = 0;
	npu_add_layer(lowering, part, 1);
	return part.out;
}

static struct npu_channels side_by_side(struct npu_lowering *lowering,
					const struct npu_channels *keys, struct npu_grid grid)
{
	struct npu_part part = npu_pointwise_part(npu_arithmetic_create(lowering, NPU_METHOD_SUM),
						  (struct npu_grid){ grid.rows, 1, grid.channels },
						  *keys, scratch(lowering, grid));
	struct npu_layer *layer = npu_begin_layer(lowering, part.out.map);

	for (; part.x.out < grid.columns; part.x.out++) {
		part.a = keys[part.x.out];
		npu_add_images(lowering, layer, part, 1);
	}
	npu_end_layer(lowering, layer);
	return part.out;
}

/*
 * A convolution adds up the digits. With BASE as both zero points, keys and weights are negative.
 * The upper half of an int64 is a channel whose weights are 0.
 */
static void write_indexes(struct npu_lowering *lowering, const struct npu_channels *keys,
			  struct npu_grid grid)
{
	static const uint8_t weights[2][MAX_DIGITS] = { { 0, BASE - 1 }, { BASE, BASE } };
	struct npu_arithmetic *sum = npu_arithmetic_create(lowering, NPU_METHOD_CONV);
	int32_t index_bytes = (int32_t)npu_dtype_size(lowering->output->type);
	struct npu_map *input = (grid.columns > 1 ? side_by_side(lowering, keys, grid) : *keys).map;
	struct npu_map *output = npu_map_dense(
		lowering->compiler, npu_storage_of(lowering, lowering->output), grid.rows);
	struct npu_part part =
		npu_pointwise_part(sum,
				   (struct npu_grid){ grid.rows, grid.channels,
						      index_bytes / (int32_t)sizeof(int32_t) },
				   (struct npu_channels){ input, 1, 0 },
				   (struct npu_channels){ output, index_bytes, 0 });
	struct npu_layer *layer = npu_begin_layer(lowering, output);

	sum->a.zero_point = BASE;
	sum->out = NPU_ENCODING_OF_SUMS;
	part.depth = 1;
	part.x.taps = grid.columns;
	part.x.tap_step = grid.columns > 1 ? grid.channels : 1;
	part.x.in_limit = input->row_bytes;
	npu_add_conv(lowering, layer, part,
		     (struct npu_filter){ .weights.data = &weights[0][MAX_DIGITS - grid.columns],
					  .output_stride = MAX_DIGITS,
					  .column_stride = 1,
					  .zero_point = BASE },
		     1);
	npu_end_layer(lowering, layer);
}

static void lower_arg_max(struct npu_lowering *lowering)
{
	struct npu_grid grid = grid_of(lowering);
	struct npu_storage *storage = classes_as_columns(lowering, grid);
	bool is_signed = lowering->input->type == NPU_DTYPE_INT8;
	struct npu_channels values, maxima, keys[MAX_DIGITS];
	int32_t digits = 0;

	if (lowering->op->type == NPU_OP_ARG_MIN)
		storage = npu_complement(lowering, storage, grid.rows);
	values = (struct npu_channels){ npu_map_dense(lowering->compiler, storage, grid.rows),
					grid.channels, 0 };
	maxima = maxima_of(lowering, values, grid, is_signed);
	for (int32_t place = grid.columns > BASE ? BASE : 1; place; place /= BASE) {
		values = mark_maxima(lowering, values, maxima, grid, is_signed && !digits);
		values = give_keys(lowering, values, grid, place);
		maxima = keys[digits++] = maxima_of(lowering, values, grid, false);
	}
	write_indexes(lowering, keys, (struct npu_grid){ grid.rows, digits, grid.channels });
}

const struct npu_lowerer npu_lower_arg_max = { check_arg_max, lower_arg_max };
