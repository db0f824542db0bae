// SPDX-License-Identifier: MIT
/*
 * Links a segment's layers through their maps, and spaces each map's rows over the banks.
 *
 * Rows pass from layer to layer on chip only within one map. Where a layer reads bytes that were
 * written through another map of the same storage, they go through DRAM: their writers must store
 * them, and the last writer is a barrier, which cannot be in the reader's group.
 *
 * Two reads of one bank take turns. So the pitch is padded until the rows of a window lie in
 * different banks, and two maps that are added start half of the banks apart.
 */
#include "compiler/layer.h"

#define ANY_BUFFER_SIZE 0xff
#define EVEN_BUFFER_SIZES 0x55

static void read_through_dram(struct npu_layer *layer, struct npu_storage *storage)
{
	storage->shared = true;
	layer->barrier = MAX(layer->barrier, storage->last_writer);
}

static void read_late_data(struct npu_layer *layer, struct npu_source *data)
{
	for (; data->storage && data->storage->parent; data->storage = data->storage->parent)
		data->offset += (int64_t)data->storage->offset;
	if (data->storage)
		read_through_dram(layer, data->storage);
}

static void enrol(struct npu_segment *segment, struct npu_map *map)
{
	if (map->uses.index)
		return;
	map->uses.index = ++segment->map_count;
	/* A piece of a concatenation is a window on the whole. */
	while (map->storage->parent) {
		map->row_view.offset += (int32_t)map->storage->offset;
		map->storage = map->storage->parent;
	}
}

static uint64_t weight_bytes(const struct npu_part *part, const struct npu_target *target)
{
	const struct npu_weights *weights = part->weights;
	const uint32_t *offsets =
		&weights->piece_offsets[(size_t)part->first_tile * weights->tile_pieces];

	return offsets[(size_t)npu_part_tiles(part, target) * weights->tile_pieces] - offsets[0] +
	       npu_part_late_traffic(part, target);
}

/* Each matrix of a product has its own right-hand one. */
static int32_t count_weight_sets(const struct npu_layer *layer)
{
	const struct npu_part *part = layer->parts.items;

	if (!part->weights || !part->weights->filter.weights.storage || part->images > 1 ||
	    part->y.out_step > 1)
		return 1;
	return MAX(npu_map_lines(layer->output) / part->y.count, 1);
}

static void link_layer(struct npu_segment *segment, struct npu_layer *layer)
{
	struct npu_compiler *compiler = segment->compiler;
	const struct npu_weights *previous = NULL;
	struct npu_map *output = layer->output;

	compiler->operation = layer->operation;
	layer->barrier = -1;
	layer->work.row_unit = 1;
	layer->work.weight_sets = count_weight_sets(layer);
	NPU_FOR_EACH(input, &layer->inputs) {
		struct npu_map *map = input->map;

		enrol(segment, map);
		if (!map->uses.producer && !map->uses.readers.count)
			map->uses.first_layer = layer->index;
		if (!map->uses.producer)
			read_through_dram(layer, map->storage);
		map->uses.last_layer = layer->index;
		*NPU_APPEND(compiler, &map->uses.readers) = input;
	}
	NPU_FOR_EACH(part, &layer->parts) {
		uint64_t tiles = npu_part_tiles(part, &compiler->target);
		struct npu_weights *weights = part->weights;

		layer->work.cycles += (uint64_t)npu_part_likely_cycles(part, &compiler->target);
		if (npu_part_pairs_rows(part, &compiler->target))
			layer->work.row_unit = 2 * part->y.out_step;
		if (npu_part_output_rows(part) > layer->work.row_unit)
			layer->work.row_unit = output->spacing.block_rows =
				npu_part_output_rows(part);
		if (!weights || weights == previous)
			continue;
		read_late_data(layer, &weights->filter.weights);
		read_late_data(layer, &weights->filter.bias);
		layer->work.weight_rows += tiles * weights->tile_rows;
		layer->work.weight_bytes += weight_bytes(part, &compiler->target);
		previous = weights;
	}
	enrol(segment, output);
	output->uses.producer = layer;
	output->uses.first_layer = layer->index;
	output->uses.last_layer = layer->index;
	output->storage->last_writer = layer->index;
	if (layer->table)
		layer->table_offset =
			npu_image_add(compiler, layer->table, NPU_TABLE_BYTES, NPU_TABLE_BYTES);
}

/* Whether the rows that one step reads stay width banks apart all round a circular buffer. */
static bool rows_keep_apart(const struct npu_axis *y, int pitch_words, int held_rows, int width)
{
	for (int row = 0; row < held_rows; row++) {
		for (int tap = 1; tap < MIN(y->taps, NPU_WINDOW_ROWS); tap++) {
			int other = (row + tap * y->tap_step) % held_rows;
			int apart = (other - row) * pitch_words & (NPU_ACTIVATION_BANKS - 1);

			if (apart < width || NPU_ACTIVATION_BANKS - apart < width)
				return false;
		}
	}
	return true;
}

/* The rows that a part reads at once, and the bytes of each. */
struct joint_read {
	struct npu_axis rows;
	int32_t bytes;
	const struct npu_channels *channels;
};

static bool find_joint_read(const struct npu_map *map, const struct npu_target *target,
			    struct joint_read *read)
{
	NPU_FOR_EACH(input, &map->uses.readers) {
		NPU_FOR_EACH(part, &(*input)->reader->parts) {
			*read = (struct joint_read){ part->y, (int32_t)target->columns, &part->a };
			if (part->a.map != map)
				continue;
			if (part->y.taps > 1 && npu_reads_window_rows(part->arithmetic))
				return true;
			if (npu_part_pairs_rows(part, target)) {
				read->rows.taps = 2;
				read->rows.tap_step = part->y.in_step;
				read->bytes = npu_target_word_bytes(target);
				return true;
			}
		}
	}
	return false;
}

static void choose_pitch(struct npu_map *map, const struct npu_target *target)
{
	int word = npu_target_word_bytes(target), words = howmany(map->row_bytes, word), width;
	struct joint_read read;
	bool joint = !map->folding.folds && find_joint_read(map, target, &read);
	/* A command ends where its output wraps, which should not part a pair of rows. */
	uint8_t wanted = map->uses.producer && map->uses.producer->work.row_unit > 1
				 ? EVEN_BUFFER_SIZES
				 : ANY_BUFFER_SIZE;

	/* Folded rows must lie end to end. Short ones do, so that the DMA can move many in a burst.
	 */
	map->spacing.pitch =
		map->folding.folds || (!joint && words <= 2) ? map->row_bytes : words * word;
	map->spacing.good_sizes = wanted;
	/* Tall windows are read once or so, and padding them could cost more than the chip has. */
	if (!joint || map->rows == 1 ||
	    npu_axis_span(&read.rows) * NPU_ACTIVATION_BANKS * word > target->activation_bytes / 32)
		return;
	width = read.channels->pixel_bytes % read.bytes || read.channels->first % read.bytes ? 2
											     : 1;
	for (int padded = words; padded < words + NPU_ACTIVATION_BANKS; padded++) {
		uint8_t sizes = 0;

		for (int size = 0; size < NPU_ACTIVATION_BANKS; size++)
			sizes |= rows_keep_apart(&read.rows, padded, 256 + size, width) << size;
		if (sizes & wanted) {
			map->spacing.pitch = padded * word;
			map->spacing.good_sizes = sizes & wanted;
			return;
		}
	}
}

void npu_segment_analyze(struct npu_segment *segment)
{
	const struct npu_target *target = &segment->compiler->target;
	int32_t half_banks = NPU_ACTIVATION_BANKS / 2 * npu_target_word_bytes(target);
	int index = 0;

	NPU_FOR_EACH(layer, &segment->layers) {
		(*layer)->index = index++;
		link_layer(segment, *layer);
	}
	NPU_FOR_EACH(item, &segment->layers) {
		struct npu_layer *layer = *item;
		struct npu_map *output = layer->output;
		struct npu_map *a = layer->parts.items->a.map, *b = layer->parts.items->b.map;

		output->uses.must_store =
			output->storage->shared || output->storage->home == NPU_HOME_OPERAND;
		choose_pitch(output, target);
		NPU_FOR_EACH(input, &layer->inputs)
			if (!input->map->spacing.pitch)
				choose_pitch(input->map, target);
		if (a && b && a->uses.first_layer > b->uses.first_layer)
			a->spacing.skew = b->spacing.skew ^ half_banks;
		else if (a && b && a != b)
			b->spacing.skew = a->spacing.skew ^ half_banks;
	}
}
