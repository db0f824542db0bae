// SPDX-License-Identifier: MIT
/*
 * Decides which layers are folded. line.h says what that means.
 *
 * A layer can be folded if each of its outputs reads a single line of each input. It then writes a
 * folded twin of its map, and reads the twins of its inputs where they have them. Any other layer
 * keeps the original maps. Between a map and its twin, data go through DRAM, so a layer stays whole
 * if it fits the chip and one of its readers stays whole.
 */
#include "compiler/line.h"
#include "compiler/schedule/schedule.h"

#define LONG_ROW_BYTES 16384
#define FOLD_BYTES 2048 /* of a row of the layer's largest map */
#define MAX_GUARD_BYTES 65536

static bool is_long(const struct npu_map *map, const struct npu_target *target)
{
	return map &&
	       (map->folding.twin ||
		map->row_bytes > MIN((int32_t)target->activation_bytes / 16, LONG_ROW_BYTES));
}

static int64_t window_bytes(const struct npu_part *part)
{
	return (npu_axis_span(&part->x) - 1 + npu_part_cell_pixels(part)) * part->a.pixel_bytes;
}

static bool can_fold_part(const struct npu_part *part)
{
	return npu_part_can_be_cut(part) && part->y.taps == 1 &&
	       part->out.first + npu_part_output_bytes(part) <= part->out.pixel_bytes &&
	       window_bytes(part) <= MAX_GUARD_BYTES && part->b.pixel_bytes <= MAX_GUARD_BYTES;
}

static bool can_fold(const struct npu_layer *layer)
{
	NPU_FOR_EACH(part, &layer->parts)
		if (!can_fold_part(part) ||
		    layer->parts.items->out.pixel_bytes % part->out.pixel_bytes)
			return false;
	return true;
}

/* The bytes of the longest line that the layer touches, or 0 if none is worth folding. */
static int32_t longest_line(const struct npu_layer *layer, const struct npu_target *target)
{
	int32_t longest = is_long(layer->output, target) ? layer->output->row_bytes : 0;

	NPU_FOR_EACH(part, &layer->parts) {
		if (is_long(part->a.map, target))
			longest = MAX(longest, part->a.map->row_bytes);
		if (is_long(part->b.map, target))
			longest = MAX(longest, part->b.map->row_bytes);
	}
	return longest;
}

/* A power of two of pixels, which keeps most rows aligned. */
static struct npu_map *create_twin(struct npu_compiler *compiler, const struct npu_map *map,
				   int32_t pixel_bytes, int32_t wanted_folds)
{
	struct npu_map *twin = NPU_ALLOCATE(compiler, struct npu_map, 1);
	int32_t row_bytes = pixel_bytes, folds;

	while (2 * row_bytes <= map->row_bytes / wanted_folds)
		row_bytes *= 2;
	folds = howmany(map->row_bytes, row_bytes);
	*twin = (struct npu_map){
		.storage = map->storage,
		.rows = map->rows * folds,
		.row_bytes = row_bytes,
		.row_view = { 2, { map->rows, folds }, { map->row_bytes, row_bytes }, 0 },
		.row_step = 1,
		.run_bytes = row_bytes,
		.folding = { .folds = folds, .line_bytes = map->row_bytes },
	};
	return twin;
}

static void read_twin(struct npu_compiler *compiler, struct npu_channels *use, int64_t window)
{
	struct npu_map *map = use->map, *twin;

	if (!map)
		return;
	if (!map->folding.twin && !map->folding.is_written_whole && is_long(map, &compiler->target))
		map->folding.twin =
			create_twin(compiler, map, 1, howmany(map->row_bytes, FOLD_BYTES));
	twin = map->folding.twin;
	if (!twin)
		return;
	twin->folding.guard_bytes = (int32_t)MAX(twin->folding.guard_bytes, window);
	use->map = twin;
}

static struct npu_layer *fold(struct npu_compiler *compiler, const struct npu_layer *layer,
			      int32_t longest)
{
	struct npu_map *twin =
		create_twin(compiler, layer->output, layer->parts.items->out.pixel_bytes,
			    howmany(longest, FOLD_BYTES));
	struct npu_layer *folded = npu_layer_create(compiler, layer->operation, twin);

	folded->table = layer->table;
	NPU_FOR_EACH(original, &layer->parts) {
		struct npu_part part = *original;

		part.out.map = twin;
		read_twin(compiler, &part.a, window_bytes(&part));
		read_twin(compiler, &part.b, part.b.pixel_bytes);
		npu_layer_add_part(compiler, folded, &part);
	}
	return folded;
}

/* A twin with one row to a line would be the same as its map, which any layer can read. */
static void write_original(struct npu_layer *folded, struct npu_map *map)
{
	map->folding = (struct npu_map_folding){ .folds = 1,
						 .line_bytes = map->row_bytes,
						 .is_written_whole = true };
	folded->output = map;
	NPU_FOR_EACH(part, &folded->parts)
		part->out.map = map;
}

static void mark_inputs_read_whole(const struct npu_layer *layer)
{
	NPU_FOR_EACH(part, &layer->parts) {
		if (part->a.map)
			part->a.map->folding.is_read_whole = true;
		if (part->b.map)
			part->b.map->folding.is_read_whole = true;
	}
}

static bool stays_whole(struct npu_compiler *compiler, struct npu_layer *layer)
{
	if (npu_layer_reloads_weights(compiler, layer))
		return true;
	return (!can_fold(layer) || layer->output->folding.is_read_whole) &&
	       (!longest_line(layer, &compiler->target) || npu_layer_fits(compiler, layer));
}

static bool has_too_many_rows(const struct npu_layer *layer)
{
	return (int64_t)layer->output->rows * (int64_t)(2 * layer->parts.count + 1) > NPU_MAX_ROWS;
}

void npu_segment_fold(struct npu_segment *segment)
{
	struct npu_compiler *compiler = segment->compiler;
	const struct npu_target *target = &compiler->target;
	struct npu_layer **layers = segment->layers.items;

	for (size_t i = segment->layers.count; i--;) {
		compiler->operation = layers[i]->operation;
		if (stays_whole(compiler, layers[i])) {
			layers[i]->output->folding.is_written_whole = true;
			mark_inputs_read_whole(layers[i]);
		}
	}
	NPU_FOR_EACH(layer, &segment->layers) {
		struct npu_map *output = (*layer)->output;
		int32_t longest = longest_line(*layer, target);
		struct npu_layer *folded;

		compiler->operation = (*layer)->operation;
		if (!longest || output->folding.is_written_whole || !can_fold(*layer))
			continue;
		folded = fold(compiler, *layer, longest);
		if (has_too_many_rows(folded) || !npu_layer_fits(compiler, folded))
			continue;
		if (folded->output->folding.folds > 1)
			output->folding.twin = folded->output;
		else
			write_original(folded, output);
		*layer = folded;
	}
}
