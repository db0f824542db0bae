// SPDX-License-Identifier: MIT
#include "compiler/line.h"

/* Each is at least one command. So many small ones would be faster on the CPU. */
#define MAX_GRIDS (1 << 18)
/* The furthest apart that the input rows of a pair may be. */
#define MAX_PAIR_STEP 1024
/* Fewer columns do not pay for the commands of the borders. */
#define MIN_PAIRED_INTERIOR 32

struct npu_storage *npu_storage_create(struct npu_compiler *compiler, size_t bytes)
{
	struct npu_storage *storage = NPU_ALLOCATE(compiler, struct npu_storage, 1);

	storage->bytes = bytes;
	storage->last_writer = -1;
	return storage;
}

struct npu_map *npu_map_dense(struct npu_compiler *compiler, struct npu_storage *storage,
			      int32_t rows)
{
	int32_t row_bytes = (int32_t)(storage->bytes / rows);
	struct npu_map *map;

	NPU_FOR_EACH(known, &storage->dense_maps)
		if ((*known)->rows == rows)
			return *known;
	map = NPU_ALLOCATE(compiler, struct npu_map, 1);
	*map = (struct npu_map){
		.storage = storage,
		.rows = rows,
		.row_bytes = row_bytes,
		.row_view = { .rank = 1, .dims = { rows }, .strides = { row_bytes } },
		.row_step = 1,
		.run_bytes = row_bytes,
	};
	*NPU_APPEND(compiler, &storage->dense_maps) = map;
	return map;
}

struct npu_map *npu_map_view(struct npu_compiler *compiler, struct npu_storage *storage,
			     const struct npu_view *view)
{
	int runs = view->rank - 2;
	int32_t row_bytes = view->dims[runs] * view->dims[runs + 1];
	bool dense = view->offset == 0;
	struct npu_map *map;
	int64_t bytes = 1;

	for (int i = view->rank - 1; i >= 0; i--) {
		dense &= view->dims[i] == 1 || view->strides[i] == bytes;
		bytes *= view->dims[i];
	}
	if (dense && (size_t)bytes == storage->bytes)
		return npu_map_dense(compiler, storage, (int32_t)(bytes / row_bytes));

	map = NPU_ALLOCATE(compiler, struct npu_map, 1);
	*map = (struct npu_map){
		.storage = storage,
		.rows = (int32_t)(bytes / row_bytes),
		.row_bytes = row_bytes,
		.row_view = *view,
		.row_step = 1,
		.run_bytes = view->dims[runs + 1],
		.run_stride = view->strides[runs],
	};
	map->row_view.rank = runs;
	return map;
}

struct npu_map *npu_map_scratch(struct npu_compiler *compiler, int32_t rows, int64_t row_bytes)
{
	if (rows * row_bytes > (int64_t)NPU_MAX_TENSOR_BYTES)
		npu_compiler_give_up(compiler,
				     "its intermediate results exceed the limit of %zu MiB",
				     NPU_MAX_TENSOR_BYTES >> 20);
	return npu_map_dense(compiler, npu_storage_create(compiler, rows * row_bytes), rows);
}

int64_t npu_map_locate(const struct npu_map *map, int32_t row, int32_t *even_rows, int64_t *stride)
{
	const struct npu_view *view = &map->row_view;
	int32_t position = map->first_row + row * map->row_step;
	int64_t offset = view->offset;

	*even_rows = 0;
	*stride = 0;
	for (int i = view->rank - 1; i >= 0; i--) {
		int32_t index = position % view->dims[i];

		if (!*even_rows && view->dims[i] > 1) {
			*even_rows = howmany(view->dims[i] - index, map->row_step);
			*stride = (int64_t)view->strides[i] * map->row_step;
		}
		offset += (int64_t)index * view->strides[i];
		position /= view->dims[i];
	}
	*even_rows = MAX(*even_rows, 1);
	return offset;
}

struct npu_layer *npu_layer_create(struct npu_compiler *compiler, uint32_t operation,
				   struct npu_map *output)
{
	struct npu_layer *layer = NPU_ALLOCATE(compiler, struct npu_layer, 1);

	layer->operation = operation;
	layer->output = output;
	return layer;
}

void npu_layer_add_part(struct npu_compiler *compiler, struct npu_layer *layer,
			const struct npu_part *part)
{
	layer->grids += part->images;
	if (layer->grids > MAX_GRIDS)
		npu_compiler_give_up(compiler, "it falls into more than %d regular pieces",
				     MAX_GRIDS);
	*NPU_APPEND(compiler, &layer->parts) = *part;
}

static struct npu_input *input_for(struct npu_compiler *compiler, struct npu_layer *layer,
				   struct npu_map *map)
{
	int32_t rows = layer->output->rows;
	struct npu_input *input;

	NPU_FOR_EACH(known, &layer->inputs)
		if (known->map == map)
			return known;
	if ((layer->inputs.count + 1) * (uint64_t)rows > NPU_MAX_ROWS)
		npu_compiler_give_up(compiler, "it reads more than %d rows", NPU_MAX_ROWS);
	input = NPU_APPEND(compiler, &layer->inputs);
	*input = (struct npu_input){
		.map = map,
		.reader = layer,
		.lowest = NPU_ALLOCATE(compiler, int32_t, rows + 1),
		.highest = NPU_ALLOCATE(compiler, int32_t, rows + 1),
	};
	for (int32_t row = 0; row <= rows; row++)
		input->lowest[row] = map->rows;
	return input;
}

static void need_rows(struct npu_input *input, int32_t output_row, int64_t first, int64_t end)
{
	if (first < end) {
		input->lowest[output_row] = (int32_t)MIN(input->lowest[output_row], first);
		input->highest[output_row + 1] = (int32_t)MAX(input->highest[output_row + 1], end);
	}
}

/* Each window makes so many rows of the output. */
static void need_windows(struct npu_input *input, struct npu_axis y, int32_t height)
{
	for (int32_t i = 0; i < y.count; i++) {
		int64_t first = y.in + (int64_t)i * y.in_step;

		for (int32_t row = 0; row < height; row++)
			need_rows(input, y.out + i * y.out_step + row, MAX(first, y.in_first),
				  MIN(first + npu_axis_span(&y), y.in_limit));
	}
}

static void need_b_rows(struct npu_input *input, struct npu_axis y)
{
	for (int32_t i = 0; i < y.count; i++)
		need_rows(input, y.out + i * y.out_step, y.b + i * y.b_step,
			  y.b + i * y.b_step + 1);
}

struct folded_row {
	struct npu_compiler *compiler;
	struct npu_layer *layer;
	int32_t index;
};

static void need_stretches(void *context, const struct npu_part *part)
{
	const struct folded_row *row = context;
	const struct npu_stretch stretches[] = { npu_stretch_of_a(part), npu_stretch_of_b(part) };

	for (const struct npu_stretch *read = stretches; read < stretches + 2; read++)
		if (read->map)
			need_rows(input_for(row->compiler, row->layer, read->map), row->index,
				  npu_stretch_row(read, read->first),
				  npu_stretch_row(read, read->end - 1) + 1);
}

static void need_folded_rows(struct folded_row row, const struct npu_part *part)
{
	int32_t folds = part->out.map->folding.folds;

	for (int32_t image = 0; image < part->images; image++) {
		struct npu_axis y = npu_part_image_rows(part, image);

		for (int32_t i = 0; i < y.count; i++) {
			for (int32_t fold = 0; fold < folds; fold++) {
				row.index = (y.out + i * y.out_step) * folds + fold;
				npu_visit_lines(part, row.index, row.index + 1, need_stretches,
						&row);
			}
		}
	}
}

void npu_layer_find_inputs(struct npu_compiler *compiler, struct npu_layer *layer)
{
	NPU_FOR_EACH(part, &layer->parts) {
		struct npu_input *input =
			part->a.map ? input_for(compiler, layer, part->a.map) : NULL;

		if (layer->output->folding.folds) {
			if (part->b.map)
				input_for(compiler, layer, part->b.map);
			need_folded_rows((struct folded_row){ compiler, layer, 0 }, part);
			continue;
		}

		for (int32_t image = 0; input && image < part->images; image++)
			need_windows(input, npu_part_image_rows(part, image),
				     npu_part_output_rows(part));
		input = part->b.map ? input_for(compiler, layer, part->b.map) : NULL;
		for (int32_t image = 0; input && image < part->images; image++)
			need_b_rows(input, npu_part_image_rows(part, image));
	}
	NPU_FOR_EACH(input, &layer->inputs) {
		for (int32_t row = layer->output->rows - 1; row >= 0; row--)
			input->lowest[row] = MIN(input->lowest[row], input->lowest[row + 1]);
		for (int32_t row = 0; row < layer->output->rows; row++)
			input->highest[row + 1] = MAX(input->highest[row + 1], input->highest[row]);
	}
}

struct npu_axis npu_axis_identity(int32_t count)
{
	return (struct npu_axis){
		.count = count,
		.out_step = 1,
		.in_step = 1,
		.taps = 1,
		.tap_step = 1,
		.in_limit = count,
		.b_step = 1,
	};
}

struct npu_axis npu_axis_select(struct npu_axis axis, int32_t first, int32_t step, int32_t count)
{
	axis.count = count;
	axis.out += first * axis.out_step;
	axis.in += first * axis.in_step;
	axis.b += first * axis.b_step;
	if (count > 1) {
		axis.out_step *= step;
		axis.in_step *= step;
		axis.b_step *= step;
	}
	return axis;
}

struct npu_interior npu_axis_interior(const struct npu_axis *axis, int32_t cell_pixels)
{
	int64_t before = (int64_t)axis->in_first - axis->in, step = MAX(axis->in_step, 0);
	int64_t room = axis->in_limit - (axis->in + npu_axis_span(axis) - 1 + cell_pixels);
	int32_t first, end;

	if (room < 0 || axis->in_step < 0 || (before > 0 && !step))
		return (struct npu_interior){ 0 };
	first = before > 0 ? (int32_t)MIN(howmany(before, step), axis->count) : 0;
	end = step ? (int32_t)MIN(room / step + 1, axis->count) : axis->count;
	return (struct npu_interior){ first, MAX(first, end) };
}

struct npu_axis npu_part_image_rows(const struct npu_part *part, int32_t image)
{
	int32_t rows_above = part->a.map ? npu_map_lines(part->a.map) / part->images * image : 0;
	struct npu_axis y = part->y;

	y.in += rows_above;
	y.in_first += rows_above;
	y.in_limit += rows_above;
	y.out += npu_map_lines(part->out.map) / part->images * image;
	y.b += part->b.map ? npu_map_lines(part->b.map) / part->images * image : 0;
	return y;
}

void npu_part_read_b_like_output(struct npu_part *part, struct npu_map *map)
{
	part->b = part->out;
	part->b.map = map;
	part->y.b = part->y.out;
	part->y.b_step = part->y.out_step;
	part->x.b = part->x.out;
	part->x.b_step = part->x.out_step;
}

int32_t npu_part_input_bytes(const struct npu_part *part)
{
	const struct npu_arithmetic *arithmetic = part->arithmetic;
	const struct npu_routine *routine = arithmetic->routine;

	if (arithmetic->method == NPU_METHOD_CONV || (routine && routine->setup.totals))
		return part->depth * arithmetic->a.element_bytes;
	return npu_encoded_bytes(&arithmetic->a,
				 routine && routine->setup.repeats_a ? 1 : part->channels);
}

int32_t npu_part_b_bytes(const struct npu_part *part)
{
	const struct npu_routine *routine = part->arithmetic->routine;

	return npu_encoded_bytes(&part->arithmetic->b,
				 routine && routine->setup.repeats_b ? 1 : part->channels);
}

int32_t npu_part_output_bytes(const struct npu_part *part)
{
	return npu_encoded_bytes(&part->arithmetic->out, part->channels);
}

bool npu_part_has_gait(const struct npu_part *part, enum npu_gait gait)
{
	const struct npu_axis *x = &part->x;
	int32_t column_step = npu_axis_column_step(x);

	if (gait == NPU_GAIT_RELAY)
		return x->in_step == column_step;
	return gait == NPU_GAIT_WALK ||
	       (x->taps <= NPU_WINDOW_COLUMNS && part->y.taps <= 2 * NPU_WINDOW_ROWS &&
		x->in_step >= 1 && x->in_step % column_step == 0 &&
		x->in_step / column_step <= x->taps);
}

bool npu_part_joins_taps(const struct npu_part *part)
{
	return part->x.tap_step == 1 && npu_part_input_bytes(part) == part->a.pixel_bytes;
}

static bool treats_channels_alike(const struct npu_part *part)
{
	const struct npu_routine *routine = part->arithmetic->routine;
	enum npu_method method = part->arithmetic->method;

	if (routine)
		return !routine->table_is_by_channel && !routine->setup.repeats_a &&
		       !routine->setup.repeats_b && !routine->setup.totals &&
		       part->channels <= NPU_ROUTINE_CHANNELS;
	return !part->weights && method != NPU_METHOD_CONV && method != NPU_METHOD_DEPTHWISE;
}

bool npu_part_is_flat(const struct npu_part *part)
{
	const struct npu_axis *x = &part->x;

	return treats_channels_alike(part) && x->in_step == 1 && x->out_step == 1 &&
	       x->in >= x->in_first && x->in + x->count - 1 + npu_axis_span(x) <= x->in_limit &&
	       part->a.pixel_bytes == npu_part_input_bytes(part) &&
	       part->out.pixel_bytes == npu_part_output_bytes(part) &&
	       (!part->b.map || (x->b_step == 1 && part->b.pixel_bytes == npu_part_b_bytes(part)));
}

bool npu_part_pairs_halves(const struct npu_part *part, const struct npu_target *target)
{
	struct npu_interior interior;

	if (target->pixels == 1 || part->arithmetic->method != NPU_METHOD_CONV || !part->a.map)
		return false;
	interior = npu_axis_interior(&part->x, npu_part_cell_pixels(part));
	return interior.end - interior.first >=
	       (interior.first || interior.end < part->x.count ? MIN_PAIRED_INTERIOR : 2);
}

bool npu_part_pairs_rows(const struct npu_part *part, const struct npu_target *target)
{
	return target->pixels > 1 && part->arithmetic->method == NPU_METHOD_CONV &&
	       part->y.count > 1 && part->y.in_step <= MAX_PAIR_STEP &&
	       !(part->out.map && part->out.map->folding.folds);
}
