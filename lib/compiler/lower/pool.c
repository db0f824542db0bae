// SPDX-License-Identifier: MIT
/* Pooling, and reductions, which are pooling over whole axes. */
#include "compiler/lower/math.h"
#include "compiler/lower/weights.h"

#define MAX_WINDOW_CELLS 2048
/* A reduction goes in stages, each over tiles no larger than these. */
#define TILE_COLUMNS 1024
#define TILE_CELLS 256
#define TILE_ROW_BYTES 8192
#define WOVEN_ROW_BYTES 256 /* the weights of a weave are as many as its tile's bytes */
#define LONGEST_DOT_PRODUCT 4096
#define WEIGHT_ROW_CYCLES 20
#define STREAMED_ROWS 12
/* The most 16-bit values whose sum has 32 bits, and whose average a multiplier rounds rightly. */
#define MAX_SUMMED_HALVES (1 << 15)
#define MAX_AVERAGED_HALVES (1 << 14)

/* A minimum is the maximum of the complements. */
static bool takes_maximum(const struct npu_lowering *lowering)
{
	return lowering->op->type == NPU_OP_MAX_POOL_2D ||
	       lowering->op->type == NPU_OP_REDUCE_MAX || lowering->op->type == NPU_OP_REDUCE_MIN;
}

static int64_t most_cells(const struct npu_lowering *lowering)
{
	if (lowering->input->type != NPU_DTYPE_INT16 || takes_maximum(lowering))
		return NPU_MAX_SUM_LENGTH;
	if (lowering->op->type == NPU_OP_AVERAGE_POOL_2D)
		return MAX_AVERAGED_HALVES;
	return lowering->input->quant.zero_point ? MAX_SUMMED_HALVES : 2 * MAX_SUMMED_HALVES;
}

/* On unsigned values, padding of 0 never wins. */
static struct npu_arithmetic *maximum_arithmetic(struct npu_lowering *lowering)
{
	struct npu_arithmetic *arithmetic = npu_arithmetic_of(lowering, NPU_METHOD_MAX);

	arithmetic->a.zero_point = arithmetic->out.zero_point = 0;
	return arithmetic;
}

/* TFLite averages the stored values, zero point and all. */
static struct npu_arithmetic *average_arithmetic(struct npu_lowering *lowering, int64_t cells)
{
	struct npu_arithmetic *arithmetic = npu_arithmetic_of(lowering, NPU_METHOD_SUM);

	arithmetic->a.zero_point = arithmetic->out.zero_point =
		npu_unsigned_value(lowering->input, 0);
	npu_arithmetic_divide(arithmetic, cells);
	return arithmetic;
}

static struct npu_axis tiles_axis(int32_t inputs, int32_t taps)
{
	struct npu_window window = { .size = taps, .stride = taps, .dilation = 1 };

	return npu_window_axis(&window, inputs, howmany(inputs, taps));
}

static void add_stage(struct npu_lowering *lowering, struct npu_part part, int32_t images)
{
	if (part.arithmetic->method == NPU_METHOD_MAX && part.arithmetic->joins) {
		npu_math_add_maximum(lowering, part, images);
		return;
	}
	if (npu_holds_sums(&part.arithmetic->a))
		part.weights =
			npu_weights_create(lowering->compiler, &(struct npu_filter){ 0 }, &part);
	npu_add_layer(lowering, part, images);
}

static bool is_narrow(const struct npu_lowering *lowering, struct npu_grid grid)
{
	return grid.channels <= (int32_t)lowering->target->columns / 2;
}

/*
 * With few channels the lanes must be filled with pixels. A sum does that by a weave, and a maximum
 * by going down the columns, where a row is one long pixel.
 */
static struct npu_grid choose_tile(const struct npu_lowering *lowering,
				   const struct npu_arithmetic *stage, struct npu_grid grid)
{
	int64_t row_bytes = (int64_t)grid.columns * grid.channels;
	int32_t columns = MIN(TILE_COLUMNS, MAX(TILE_ROW_BYTES / grid.channels, NPU_LANES)), rows;

	if (npu_holds_sums(&stage->a)) {
		columns = MIN(grid.columns, TILE_CELLS);
		return (struct npu_grid){ MIN(grid.rows, TILE_CELLS / columns), columns, 0 };
	}
	if (is_narrow(lowering, grid) && stage->method != NPU_METHOD_MAX) {
		columns = WOVEN_ROW_BYTES / grid.channels;
	} else if (is_narrow(lowering, grid) && grid.rows > 1) {
		rows = npu_clamp(TILE_ROW_BYTES / row_bytes, 1, NPU_LANES) * NPU_WINDOW_ROWS;
		return (struct npu_grid){ MIN(grid.rows, rows), 1, 0 };
	}
	columns = howmany(grid.columns, howmany(grid.columns, columns));
	rows = columns > 8 ? NPU_WINDOW_ROWS : TILE_CELLS / columns;
	return (struct npu_grid){ MIN(grid.rows, rows), columns, 0 };
}

/* Reduces tiles of the grid, and leaves in the part and grid what remains to be done. */
static void reduce_tiles(struct npu_lowering *lowering, struct npu_part *part,
			 struct npu_grid *grid, int32_t images)
{
	struct npu_arithmetic *stage = npu_arithmetic_clone(lowering, part->arithmetic);
	struct npu_arithmetic *rest = npu_arithmetic_clone(lowering, part->arithmetic);
	struct npu_grid tile = choose_tile(lowering, stage, *grid);
	struct npu_part tiles = *part;

	if (stage->method != NPU_METHOD_MAX)
		stage->out = rest->a = npu_encoding_of_sums(stage, lowering->target);
	tiles.arithmetic = stage;
	tiles.y = tiles_axis(grid->rows, tile.rows);
	tiles.x = tiles_axis(grid->columns, tile.columns);
	grid->rows = tiles.y.count;
	grid->columns = tiles.x.count;
	tiles.out.pixel_bytes = npu_part_output_bytes(&tiles);
	tiles.out.map = npu_map_scratch(lowering->compiler, images * grid->rows,
					(int64_t)grid->columns * tiles.out.pixel_bytes);
	add_stage(lowering, tiles, images);
	part->a = tiles.out;
	part->arithmetic = rest;
}

/* Stages let a large image stream through, and need not wait for all of it to be on chip. */
void npu_reduce_images(struct npu_lowering *lowering, const struct npu_arithmetic *arithmetic,
		       struct npu_storage *from, struct npu_storage *to, struct npu_grid grid,
		       int32_t images)
{
	struct npu_compiler *compiler = lowering->compiler;
	struct npu_part part = {
		.arithmetic = arithmetic,
		.a = { npu_map_dense(compiler, from, images * grid.rows),
		       grid.channels * arithmetic->a.element_bytes, 0 },
		.out = { npu_map_dense(compiler, to, images),
			 grid.channels * arithmetic->out.element_bytes, 0 },
		.channels = grid.channels,
	};

	if (grid.rows >= STREAMED_ROWS &&
	    (int64_t)grid.rows * part.a.map->row_bytes > lowering->target->activation_bytes / 8)
		reduce_tiles(lowering, &part, &grid, images);
	while ((int64_t)grid.rows * grid.columns > TILE_CELLS)
		reduce_tiles(lowering, &part, &grid, images);
	part.y = tiles_axis(grid.rows, grid.rows);
	part.x = tiles_axis(grid.columns, grid.columns);
	add_stage(lowering, part, images);
}

static const struct npu_window *window_of(const struct npu_lowering *lowering, int axis)
{
	return axis == 1 ? &lowering->op->attr.y : &lowering->op->attr.x;
}

/* The key is the number of cells that are not padding. */
static int32_t window_at(const struct npu_lowering *lowering, int axis, int32_t index, int32_t *key)
{
	const struct npu_window *window = window_of(lowering, axis);
	int32_t first = index * window->stride - window->before;

	*key = MIN(first + window->size, lowering->input->shape.dims[axis]) - MAX(first, 0);
	return first;
}

static struct npu_index_map windows_of(const struct npu_lowering *lowering, int axis)
{
	return (struct npu_index_map){ .count = lowering->output->shape.dims[axis],
				       .at = window_at,
				       .axis = axis };
}

static bool is_global(const struct npu_lowering *lowering)
{
	for (int axis = 1; axis <= 2; axis++) {
		int32_t cells;

		window_at(lowering, axis, 0, &cells);
		if (lowering->output->shape.dims[axis] > 1 ||
		    cells < lowering->input->shape.dims[axis])
			return false;
	}
	return true;
}

static bool check_pool(const struct npu_lowering *lowering)
{
	const struct npu_attributes *attr = &lowering->op->attr;
	const int32_t *in = lowering->input->shape.dims;
	struct npu_index_map rows = windows_of(lowering, 1), columns = windows_of(lowering, 2);

	if (!npu_check_numbers(lowering, lowering->input) || !npu_check_same_encoding(lowering))
		return false;
	if (is_global(lowering))
		return npu_check_limit(lowering, "the window's area", (int64_t)in[1] * in[2],
				       most_cells(lowering));
	return npu_check_windows(lowering) &&
	       npu_check_limit(lowering, "the window's area", (int64_t)attr->y.size * attr->x.size,
			       MAX_WINDOW_CELLS) &&
	       npu_check_limit(lowering, "the padding of rows", MAX(attr->y.before, attr->y.after),
			       attr->y.size - 1) &&
	       npu_check_limit(lowering, "the padding of columns",
			       MAX(attr->x.before, attr->x.after), attr->x.size - 1) &&
	       (takes_maximum(lowering) ||
		npu_check_limit(lowering, "the number of border cases",
				npu_count_progressions(lowering, &rows) *
					npu_count_progressions(lowering, &columns),
				NPU_MAX_PARTS));
}

/* Windows that overlap may be faster as a depthwise filter of ones, which reads a column once. */
static void add_average(struct npu_lowering *lowering, struct npu_layer *layer,
			struct npu_part part, int32_t images)
{
	static const uint8_t one = 1;
	const struct npu_target *target = lowering->target;
	struct npu_arithmetic depthwise = *part.arithmetic;
	struct npu_part filtered;
	double cycles;

	part.images = images;
	filtered = part;
	depthwise.method = NPU_METHOD_DEPTHWISE;
	filtered.arithmetic = &depthwise;
	cycles = npu_choose_gait(&filtered, target);
	cycles += WEIGHT_ROW_CYCLES * npu_part_tiles(&filtered, target) *
		  npu_part_tile_rows(&filtered);
	if (filtered.gait != NPU_GAIT_WALK &&
	    cycles + npu_part_overhead(&part) < npu_filled_cycles(&part, target))
		npu_add_depthwise(lowering, layer, part,
				  &(struct npu_filter){ .weights.data = &one }, images);
	else
		npu_add_images(lowering, layer, part, images);
}

/* Padding is left out of the divisor, so the borders are parts of their own. */
static void add_averages(struct npu_lowering *lowering, struct npu_part whole)
{
	struct npu_index_map row_map = windows_of(lowering, 1),
			     column_map = windows_of(lowering, 2);
	const struct npu_progression *columns = npu_find_progressions(lowering, &column_map);
	struct npu_layer *layer = npu_begin_layer(lowering, whole.out.map);

	for (const struct npu_progression *y = npu_find_progressions(lowering, &row_map); y->count;
	     y++) {
		for (const struct npu_progression *x = columns; x->count; x++) {
			struct npu_part part = whole;

			part.arithmetic = average_arithmetic(lowering, (int64_t)y->key * x->key);
			part.y = npu_axis_select(whole.y, y->first, 1, y->count);
			part.x = npu_axis_select(whole.x, x->first, 1, x->count);
			add_average(lowering, layer, part, lowering->input->shape.dims[0]);
		}
	}
	npu_end_layer(lowering, layer);
}

static void lower_pool(struct npu_lowering *lowering)
{
	const int32_t *in = lowering->input->shape.dims, *out = lowering->output->shape.dims;
	struct npu_part part = {
		.y = npu_window_axis(&lowering->op->attr.y, in[1], out[1]),
		.x = npu_window_axis(&lowering->op->attr.x, in[2], out[2]),
		.a = npu_channels_of(lowering, lowering->input),
		.out = npu_channels_of(lowering, lowering->output),
		.channels = in[3],
	};

	if (takes_maximum(lowering) && npu_fuse_pool(lowering))
		return;
	if (is_global(lowering)) {
		npu_reduce_images(lowering,
				  takes_maximum(lowering)
					  ? maximum_arithmetic(lowering)
					  : average_arithmetic(lowering, (int64_t)in[1] * in[2]),
				  part.a.map->storage, part.out.map->storage,
				  (struct npu_grid){ in[1], in[2], in[3] }, in[0]);
	} else if (takes_maximum(lowering) && lowering->input->type == NPU_DTYPE_INT16) {
		npu_math_add_maximum(lowering, part, in[0]);
	} else if (takes_maximum(lowering)) {
		part.arithmetic = maximum_arithmetic(lowering);
		npu_add_max_pool(lowering, part, in[0]);
	} else {
		add_averages(lowering, part);
	}
}

const struct npu_lowerer npu_lower_pool = { check_pool, lower_pool };

/* The input, in an order of axes in which the reduced ones are first to below end. */
struct reduction {
	struct npu_shape shape;
	struct npu_view view;
	int first, end;
	bool moves;
};

static bool is_reduced(const struct npu_lowering *lowering, int axis)
{
	return lowering->op->attr.axes >> axis & 1 && lowering->input->shape.dims[axis] > 1;
}

/* Appends the reduced or the kept axes from a range of the input's. */
static void append_axes(const struct npu_lowering *lowering, struct reduction *reduction, int first,
			int end, bool reduced)
{
	const struct npu_shape *in = &lowering->input->shape;
	struct npu_view *view = &reduction->view;

	for (int axis = first; axis < end; axis++) {
		if (is_reduced(lowering, axis) != reduced)
			continue;
		view->dims[view->rank] = reduction->shape.dims[view->rank] = in->dims[axis];
		view->strides[view->rank] = (int32_t)npu_shape_product(in, axis + 1, in->rank);
		for (int before = 0; before < view->rank && in->dims[axis] > 1; before++)
			reduction->moves |= view->dims[before] > 1 &&
					    view->strides[before] < view->strides[view->rank];
		reduction->shape.rank = ++view->rank;
	}
}

/* The lanes cannot take a maximum across each other, so a kept axis should come last for that. */
static struct reduction reduction_of(const struct npu_lowering *lowering)
{
	const struct npu_shape *in = &lowering->input->shape;
	struct reduction reduction = { 0 };
	int tail = in->rank, kept;

	while (tail > 0 && !is_reduced(lowering, tail - 1))
		tail--;
	for (kept = tail - 1; kept >= 0 && (is_reduced(lowering, kept) || in->dims[kept] == 1);)
		kept--;
	if (takes_maximum(lowering) && lowering->target->shuffles && kept >= 0 &&
	    in->dims[kept] >= NPU_LANES / 2 && npu_shape_product(in, tail, in->rank) == 1)
		tail = kept;
	append_axes(lowering, &reduction, 0, tail, false);
	reduction.first = reduction.shape.rank;
	append_axes(lowering, &reduction, 0, in->rank, true);
	reduction.end = reduction.shape.rank;
	append_axes(lowering, &reduction, tail, in->rank, false);
	return reduction;
}

static bool check_reduce(const struct npu_lowering *lowering)
{
	struct reduction reduction = reduction_of(lowering);

	if (!npu_check_numbers(lowering, lowering->input) ||
	    !npu_check_numbers(lowering, lowering->output) ||
	    (takes_maximum(lowering) && !npu_check_same_encoding(lowering)))
		return false;
	return npu_check_limit(
		lowering, "the length of each sum",
		(int64_t)npu_shape_product(&reduction.shape, reduction.first, reduction.end),
		most_cells(lowering));
}

/* The input as the reduction wants it, for a reader of so many rows. */
static struct npu_storage *arrange_input(struct npu_lowering *lowering,
					 const struct reduction *reduction, int32_t rows)
{
	struct npu_storage *input = npu_storage_of(lowering, lowering->input), *moved = input;

	if (reduction->moves) {
		moved = npu_storage_create(lowering->compiler, input->bytes);
		npu_gather(lowering, input, &reduction->view,
			   (int32_t)npu_dtype_size(lowering->input->type), moved, rows);
	}
	return lowering->op->type == NPU_OP_REDUCE_MIN ? npu_complement(lowering, moved, rows)
						       : moved;
}

/* A sum over the last axes is a convolution with ones. */
static void sum_last_axes(struct npu_lowering *lowering, struct npu_arithmetic *arithmetic,
			  const struct reduction *reduction)
{
	static const uint8_t one = 1;
	struct npu_compiler *compiler = lowering->compiler;
	struct npu_shape shape = reduction->shape;
	int first = reduction->first;
	struct npu_channels in = { 0 }, out = { .pixel_bytes = arithmetic->out.element_bytes };
	struct npu_layer *layer;
	struct npu_part part;
	struct npu_grid grid;

	shape.dims[first] = (int32_t)npu_shape_product(&shape, first, shape.rank);
	shape.rank = first + 1;
	grid = npu_grid_of(&shape);
	in.map = npu_map_dense(compiler, arrange_input(lowering, reduction, grid.rows), grid.rows);
	in.pixel_bytes = grid.channels * arithmetic->a.element_bytes;
	out.map = npu_map_dense(compiler, npu_storage_of(lowering, lowering->output), grid.rows);

	npu_arithmetic_set_method(arithmetic, NPU_METHOD_CONV);
	part = npu_pointwise_part(arithmetic, grid, in, out);
	part.depth = grid.channels;
	part.channels = 1;
	layer = npu_begin_layer(lowering, out.map);
	npu_add_conv(lowering, layer, part, (struct npu_filter){ .weights.data = &one }, 1);
	npu_end_layer(lowering, layer);
}

static void lower_reduce(struct npu_lowering *lowering)
{
	const struct reduction reduction = reduction_of(lowering);
	const struct npu_shape *shape = &reduction.shape;
	int first = reduction.first, end = reduction.end;
	int32_t count = (int32_t)npu_shape_product(shape, first, end);
	int32_t images = (int32_t)npu_shape_product(shape, 0, first);
	struct npu_storage *input, *results, *output;
	struct npu_arithmetic *arithmetic;
	struct npu_grid grid;

	if (takes_maximum(lowering)) {
		arithmetic = maximum_arithmetic(lowering);
	} else {
		arithmetic = npu_arithmetic_of(lowering, NPU_METHOD_SUM);
		arithmetic->rescale =
			npu_rescale_mean(lowering->input, lowering->output,
					 lowering->op->type == NPU_OP_MEAN ? count : 1);
	}
	if (count > 1 && count <= LONGEST_DOT_PRODUCT &&
	    npu_shape_product(shape, end, shape->rank) == 1 && !takes_maximum(lowering)) {
		sum_last_axes(lowering, arithmetic, &reduction);
		return;
	}
	grid.columns = end > first ? shape->dims[end - 1] : 1;
	grid.rows = count / grid.columns;
	grid.channels = (int32_t)npu_shape_product(shape, end, shape->rank);
	input = arrange_input(lowering, &reduction, images * grid.rows);
	results = output = npu_storage_of(lowering, lowering->output);
	/* The math unit's results pass by the look-up tables. */
	if (lowering->op->type == NPU_OP_REDUCE_MIN && arithmetic->joins)
		results = npu_storage_create(lowering->compiler, output->bytes);
	npu_reduce_images(lowering, arithmetic, input, results, grid, images);
	if (results != output)
		npu_complement_into(lowering, results, output, images);
	else if (lowering->op->type == NPU_OP_REDUCE_MIN)
		npu_complement_results(lowering);
}

const struct npu_lowerer npu_lower_reduce = { check_reduce, lower_reduce };
