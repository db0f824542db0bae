// SPDX-License-Identifier: MIT
/*
 * The scheduler cuts layers into rows, so it needs layers of which a row fits the chip, a command's
 * fields and a small part of a job. Any other layer is cut here.
 *
 * Each part is isolated: it becomes a layer of its own, whose maps are windows in DRAM that hold
 * just the cells that it touches. If that is still too large it is divided, by dilation phases,
 * columns or channels, and each piece is isolated in turn. Pieces write disjoint outputs that cover
 * the layer's, and each output keeps its whole sum, so the results do not change. Every division
 * makes a piece smaller, and the end is one window of one tile.
 */
#include "base/divisor.h"
#include "compiler/emit/emit.h"
#include "compiler/line.h"

/* Far below the watchdog's limit, so that jobs can always be split between commands. */
#define MAX_ROW_CYCLES (1 << 22)
#define LONG_RUN_BYTES 64
#define MAX_PIECES (1 << 17) /* of one layer */

struct splitter {
	struct npu_compiler *compiler;
	npu_layer_list result;
	size_t first_piece; /* of the layer that is being cut */
};

static bool part_fits(const struct npu_part *whole, const struct npu_target *target)
{
	const struct npu_map *out = whole->out.map;
	struct npu_part row = *whole, *part = &row;

	if (out->folding.folds) {
		row.x = npu_axis_from(row.x, 0);
		row.x.count = npu_clamp(out->row_bytes / row.out.pixel_bytes, 1, row.x.count);
	}
	return npu_part_is_encodable(part) &&
	       npu_part_worst_row_cycles(part, target) * npu_part_tiles(part, target) <=
		       MAX_ROW_CYCLES;
}

/* Leaves room for the padding of rows and buffers. */
bool npu_layer_fits(struct npu_compiler *compiler, struct npu_layer *layer)
{
	const struct npu_target *target = &compiler->target;
	int64_t word = npu_target_word_bytes(target);
	int64_t bytes = 2 * roundup(layer->output->row_bytes, word);
	int64_t padding = 2 * NPU_ACTIVATION_BANKS * word;
	int64_t most = (int64_t)target->activation_bytes / 4 * 3;

	NPU_FOR_EACH(part, &layer->parts)
		if (bytes > most || !part_fits(part, target))
			return false;
	npu_layer_find_inputs(compiler, layer);
	NPU_FOR_EACH(input, &layer->inputs) {
		int32_t rows = 0;

		for (int32_t row = 0; row < layer->output->rows; row++)
			rows = MAX(rows, input->highest[row + 1] - input->lowest[row]);
		bytes += (int64_t)MIN(rows + 1, input->map->rows) *
			 roundup(input->map->row_bytes, word);
		bytes += padding + input->map->folding.guard_bytes;
	}
	return bytes <= most;
}

/*
 * Each stripe loads again the weights that the ring cannot hold. It may cost less to cut the
 * channels, and load the input for each piece. That is so where int32 sums make the stripes small,
 * and where late weights load slowly.
 */
static bool part_reloads_weights(const struct npu_target *target, const struct npu_layer *layer,
				 const struct npu_part *part)
{
	double late = (double)npu_part_late_traffic(part, target);
	/* Each matrix of a product has weights of its own. */
	double share =
		late > 0 ? (double)part->images * part->y.count / npu_map_lines(layer->output) : 1;
	double input = share * part->a.map->rows * part->a.map->row_bytes;
	double output = share * layer->output->rows * layer->output->row_bytes;
	double stripes = (input + output) / (target->activation_bytes / 2.0);
	double rows = (double)npu_part_tiles(part, target) * part->weights->tile_rows;
	double pixels = (double)part->images * part->y.count * part->x.count;
	double weights = MAX(rows * npu_target_row_weights(target), late);
	double pieces = rows / target->weight_rows;

	if (pieces <= 1 || stripes <= 1)
		return false;
	/*
	 * Cutting sends the results through DRAM, which pays only if the weights take longer to
	 * load than to use. Their tiles are so large that the ring holds only a few whole ones.
	 */
	if (layer->output->storage->home != NPU_HOME_OPERAND ||
	    !npu_holds_sums(&part->arithmetic->out)) {
		uint32_t tiles_held = target->weight_rows / part->weights->tile_rows;

		if (stripes * weights / npu_target_read_bytes(target) < pixels * rows)
			return false;
		pieces = (double)npu_part_tiles(part, target) / tiles_held;
	}
	return pieces * input < stripes * weights;
}

/* The cells of a fused pool finish one another's outputs on chip, so they cannot be parted. */
static bool is_divisible(const struct npu_layer *layer)
{
	NPU_FOR_EACH(part, &layer->parts)
		if (part->is_unfinished)
			return false;
	return true;
}

bool npu_layer_reloads_weights(const struct npu_compiler *compiler, const struct npu_layer *layer)
{
	if (!is_divisible(layer))
		return false;
	NPU_FOR_EACH(part, &layer->parts)
		if (part->arithmetic->method == NPU_METHOD_CONV && part->a.map &&
		    (npu_holds_sums(&part->arithmetic->out) ||
		     part->weights->filter.weights.storage) &&
		    part_reloads_weights(&compiler->target, layer, part))
			return true;
	return false;
}

/* A strided 1x1 convolution from DRAM to DRAM need only load the pixels that it uses. */
static bool skips_pixels(const struct npu_compiler *compiler, const struct npu_layer *layer)
{
	const struct npu_part *part = layer->parts.items;
	const struct npu_storage *input;

	if (layer->grids != 1 || part->arithmetic->method != NPU_METHOD_CONV || !part->a.map)
		return false;
	input = part->a.map->storage;
	return part->x.taps == 1 && part->x.in_step > 1 && part->depth >= LONG_RUN_BYTES &&
	       input->home == NPU_HOME_OPERAND &&
	       compiler->graph->operands[input->operand].is_input &&
	       layer->output->storage->home == NPU_HOME_OPERAND;
}

struct kept_run {
	int32_t first, step, count;
};

static void crop(struct npu_compiler *compiler, struct npu_channels *use, struct kept_run rows,
		 struct kept_run pixels, int32_t bytes)
{
	const struct npu_map *whole = use->map;
	int32_t stride = npu_map_is_whole_rows(whole) ? use->pixel_bytes : whole->run_stride;
	struct npu_map *map = NPU_ALLOCATE(compiler, struct npu_map, 1);

	*map = (struct npu_map){
		.storage = whole->storage,
		.rows = rows.count,
		.row_bytes = pixels.count * bytes,
		.row_view = whole->row_view,
		.first_row = whole->first_row + rows.first * whole->row_step,
		.row_step = rows.count > 1 ? rows.step * whole->row_step : 1,
		.run_bytes = bytes,
		.run_stride = pixels.count > 1 ? pixels.step * stride : 0,
	};
	map->row_view.offset += pixels.first * stride + use->first;
	*use = (struct npu_channels){ .map = map, .pixel_bytes = bytes };
}

/*
 * Makes the axis read a window that holds just the cells it touches, which may be none. Each tap
 * reads cells of the given width.
 */
static struct kept_run crop_input(struct npu_axis *axis, int32_t width)
{
	int32_t in_step = axis->count > 1 ? axis->in_step : 0;
	int32_t tap_step = axis->taps > 1 ? axis->tap_step : 0;
	int32_t step = width > 1 ? 1 : (int32_t)MAX(npu_common_divisor(in_step, tap_step), 1);
	int64_t last = axis->in + (int64_t)(axis->count - 1) * in_step + npu_axis_span(axis) - 1;
	int32_t skipped = howmany(MAX(axis->in_first - axis->in, 0), step);
	int32_t first = axis->in + skipped * step;
	int64_t end = MIN(last + width, axis->in_limit);

	axis->in = -skipped;
	axis->in_step = axis->count > 1 ? in_step / step : 1;
	axis->tap_step = MAX(tap_step / step, 1);
	axis->in_first = 0;
	axis->in_limit = end > first ? (int32_t)howmany(end - first, step) : 0;
	return (struct kept_run){ first, step, axis->in_limit };
}

static struct kept_run crop_run(int32_t *first, int32_t *step, int32_t count)
{
	struct kept_run kept = { *first, MAX(*step, 1), *step ? count : 1 };

	*first = 0;
	*step = *step ? 1 : 0;
	return kept;
}

static struct npu_layer *isolate(struct npu_compiler *compiler, const struct npu_layer *whole,
				 struct npu_part part)
{
	int32_t cell_pixels = part.a.map ? npu_part_cell_pixels(&part) : 1;
	struct kept_run rows = crop_input(&part.y, 1), pixels = crop_input(&part.x, cell_pixels);
	struct npu_layer *layer;

	if (part.a.map && rows.count && pixels.count) {
		crop(compiler, &part.a, rows, pixels, npu_part_input_bytes(&part) / cell_pixels);
	} else {
		part.a = (struct npu_channels){ .pixel_bytes = npu_part_input_bytes(&part) };
		part.x.in = 0;
	}
	if (part.b.map) {
		rows = crop_run(&part.y.b, &part.y.b_step, part.y.count);
		pixels = crop_run(&part.x.b, &part.x.b_step, part.x.count);
		crop(compiler, &part.b, rows, pixels, npu_part_b_bytes(&part));
	}
	rows = crop_run(&part.y.out, &part.y.out_step, part.y.count);
	pixels = crop_run(&part.x.out, &part.x.out_step, part.x.count);
	crop(compiler, &part.out, rows, pixels, npu_part_output_bytes(&part));

	layer = npu_layer_create(compiler, whole->operation, part.out.map);
	layer->table = whole->table;
	npu_layer_add_part(compiler, layer, &part);
	return layer;
}

static void split_part(struct splitter *splitter, const struct npu_layer *whole,
		       const struct npu_part *part);

/* Outputs a dilation apart read the same cells, and so form an undilated convolution. */
static bool split_phases(struct splitter *splitter, const struct npu_layer *whole,
			 const struct npu_part *part, bool rows)
{
	struct npu_part piece = *part;
	struct npu_axis *axis = rows ? &piece.y : &piece.x, all = *axis;
	int32_t phases = all.tap_step / (int32_t)npu_common_divisor(all.tap_step, all.in_step);

	if (all.taps == 1 || all.count == 1 || phases == 1)
		return false;
	for (int32_t phase = 0; phase < MIN(phases, all.count); phase++) {
		*axis = npu_axis_select(all, phase, phases, howmany(all.count - phase, phases));
		split_part(splitter, whole, &piece);
	}
	return true;
}

static void split_columns(struct splitter *splitter, const struct npu_layer *whole,
			  const struct npu_part *part)
{
	struct npu_part piece = *part;
	int32_t half = part->x.count / 2;

	piece.x = npu_axis_select(part->x, 0, 1, half);
	split_part(splitter, whole, &piece);
	piece.x = npu_axis_select(part->x, half, 1, part->x.count - half);
	split_part(splitter, whole, &piece);
}

static void split_channels(struct splitter *splitter, const struct npu_layer *whole,
			   const struct npu_part *part)
{
	const struct npu_target *target = &splitter->compiler->target;
	int32_t tiles = npu_part_tiles(part, target) / 2;
	struct npu_part piece = *part;

	piece.channels = tiles * npu_part_tile_channels(part, target);
	split_part(splitter, whole, &piece);
	/* An input that does not shrink with the channels is the same for all of them. */
	if (npu_part_input_bytes(&piece) < npu_part_input_bytes(part))
		piece.a.first += npu_part_input_bytes(&piece);
	if (part->b.map && npu_part_b_bytes(&piece) < npu_part_b_bytes(part))
		piece.b.first += npu_part_b_bytes(&piece);
	piece.out.first += npu_part_output_bytes(&piece);
	piece.first_tile += tiles;
	piece.channels = part->channels - piece.channels;
	split_part(splitter, whole, &piece);
}

static void split_part(struct splitter *splitter, const struct npu_layer *whole,
		       const struct npu_part *part)
{
	struct npu_compiler *compiler = splitter->compiler;
	struct npu_layer *layer = isolate(compiler, whole, *part);
	int32_t tiles = npu_part_tiles(part, &compiler->target);

	if (splitter->result.count - splitter->first_piece == MAX_PIECES)
		npu_compiler_give_up(compiler, "it would be cut into more than %d pieces",
				     MAX_PIECES);
	part = layer->parts.items;
	if (tiles > 1 && npu_layer_reloads_weights(compiler, layer))
		split_channels(splitter, whole, part);
	else if (npu_layer_fits(compiler, layer))
		*NPU_APPEND(compiler, &splitter->result) = layer;
	else if (split_phases(splitter, whole, part, true))
		return;
	else if (part->x.count > 16 * npu_axis_span(&part->x))
		split_columns(splitter, whole, part);
	else if (split_phases(splitter, whole, part, false))
		return;
	else if (tiles > 1 && (part->arithmetic->method != NPU_METHOD_CONV || part->x.count == 1))
		split_channels(splitter, whole, part);
	else if (part->x.count > 1)
		split_columns(splitter, whole, part);
	else
		npu_compiler_give_up(compiler,
				     "one window of %d x %d x %d bytes does not fit on chip",
				     part->y.taps, part->x.taps, npu_part_input_bytes(part));
}

static void split_layer(struct splitter *splitter, const struct npu_layer *layer)
{
	if (!is_divisible(layer))
		npu_compiler_give_up(splitter->compiler, "the pool that it computes cannot be cut");
	splitter->first_piece = splitter->result.count;
	NPU_FOR_EACH(part, &layer->parts) {
		struct npu_part piece = *part;

		piece.images = 1;
		for (int32_t image = 0; image < part->images; image++) {
			piece.y = npu_part_image_rows(part, image);
			split_part(splitter, layer, &piece);
		}
	}
}

void npu_segment_split(struct npu_segment *segment)
{
	struct npu_compiler *compiler = segment->compiler;
	struct splitter splitter = { .compiler = compiler };

	NPU_FOR_EACH(layer, &segment->layers) {
		compiler->operation = (*layer)->operation;
		if ((*layer)->output->folding.folds ||
		    (npu_layer_fits(compiler, *layer) &&
		     !npu_layer_reloads_weights(compiler, *layer) &&
		     !skips_pixels(compiler, *layer)))
			*NPU_APPEND(compiler, &splitter.result) = *layer;
		else
			split_layer(&splitter, *layer);
	}
	segment->layers = splitter.result;
}
