// SPDX-License-Identifier: MIT
/*
 * The order of a group's stripes. Work is pulled, not pushed: a layer that nothing in the group
 * reads asks for the rows that its next stripe needs, and their producers ask in turn. So a row is
 * made as late as it can be, and branches that join again keep in step with no special case.
 *
 * The scheduler walks to learn what a group needs, and the emitter to write its commands. Both see
 * the same order, so a buffer of held_rows rows never loses a row that is still to be read.
 */
#include "compiler/schedule/schedule.h"

/* So that a stripe is a small part of the longest job. */
#define MAX_STRIPE_CYCLES (1 << 20)

struct npu_walk npu_walk_create(struct npu_segment *segment)
{
	return (struct npu_walk){
		.segment = segment,
		.map_progress = NPU_ALLOCATE(segment->compiler, struct npu_map_progress,
					     segment->map_count + 1),
		.layer_progress = NPU_ALLOCATE(segment->compiler, struct npu_layer_progress,
					       segment->layers.count),
	};
}

static void note_map(struct npu_walk *walk, struct npu_map *map)
{
	NPU_FOR_EACH(known, &walk->maps)
		if (*known == map)
			return;
	*NPU_APPEND(walk->segment->compiler, &walk->maps) = map;
}

void npu_walk_select(struct npu_walk *walk, int first, int end)
{
	int next = walk->first == first && walk->end < end ? walk->end : first;

	if (next == first)
		walk->maps.count = 0;
	for (; next < end; next++) {
		struct npu_layer *layer = walk->segment->layers.items[next];

		NPU_FOR_EACH(input, &layer->inputs)
			note_map(walk, input->map);
		*NPU_APPEND(walk->segment->compiler, &walk->maps) = layer->output;
	}
	walk->first = first;
	walk->end = end;
}

/* A map may have thousands of readers, and each group that reads it is walked many times. */
static size_t first_reader_from(const struct npu_map *map, int layer)
{
	size_t low = 0, high = map->uses.readers.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (map->uses.readers.items[middle]->reader->index < layer)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool reads_in_group(const struct npu_walk *walk, const struct npu_map *map, size_t reader)
{
	return reader < map->uses.readers.count &&
	       map->uses.readers.items[reader]->reader->index < walk->end;
}

static int32_t lowest_needed(const struct npu_walk *walk, const struct npu_map *map)
{
	int32_t lowest = map->rows;

	for (size_t i = npu_walk_map(walk, map)->first_reader; reads_in_group(walk, map, i); i++) {
		const struct npu_input *input = map->uses.readers.items[i];

		lowest = MIN(lowest, input->lowest[npu_walk_layer(walk, input->reader)->done]);
	}
	return lowest;
}

static void add_rows(struct npu_map_progress *progress, int32_t lowest, int32_t first, int32_t end)
{
	progress->held_rows = MAX(progress->held_rows, end - MIN(lowest, first));
	progress->largest_step = MAX(progress->largest_step, end - first);
	progress->ready = end;
}

static void compute_rows(struct npu_walk *walk, struct npu_layer *layer, int32_t rows);

static void supply_rows(struct npu_walk *walk, struct npu_map *map, int32_t rows)
{
	int32_t lowest, first;

	if (npu_walk_produces(walk, map)) {
		compute_rows(walk, map->uses.producer, rows);
		return;
	}
	lowest = lowest_needed(walk, map);
	first = MAX(npu_walk_map(walk, map)->ready, lowest);
	if (first < rows) {
		add_rows(npu_walk_map(walk, map), lowest, first, rows);
		if (walk->load)
			walk->load(walk->context, map, first, rows);
	}
}

static void compute_stripe(struct npu_walk *walk, struct npu_layer *layer, int32_t rows)
{
	struct npu_layer_progress *progress = npu_walk_layer(walk, layer);
	int32_t first = progress->done, left = rows - first, end = rows;

	if (left > progress->stripe_rows)
		end = first + howmany(left, howmany(left, progress->stripe_rows));
	if (walk->stripe_bytes > NPU_NARROW_STRIPE && layer->work.row_unit > 1)
		end = MIN(roundup(end, layer->work.row_unit), layer->output->rows);
	NPU_FOR_EACH(input, &layer->inputs)
		if (npu_walk_map(walk, input->map)->ready < input->highest[end])
			supply_rows(walk, input->map, input->highest[end]);
	add_rows(npu_walk_map(walk, layer->output), lowest_needed(walk, layer->output), first, end);
	if (walk->compute)
		walk->compute(walk->context, layer, first, end);
	progress->done = end;
	progress->stripes++;
}

static void compute_rows(struct npu_walk *walk, struct npu_layer *layer, int32_t rows)
{
	while (npu_walk_layer(walk, layer)->done < rows)
		compute_stripe(walk, layer, rows);
}

static int32_t stripe_rows(const struct npu_layer *layer, int32_t stripe_bytes)
{
	int64_t rows = layer->output->rows, bytes = rows * layer->output->spacing.pitch;

	NPU_FOR_EACH(input, &layer->inputs)
		bytes = MAX(bytes, (int64_t)input->map->rows * input->map->spacing.pitch);
	return (int32_t)MAX(MIN(rows * stripe_bytes / bytes,
				rows * MAX_STRIPE_CYCLES / (int64_t)(layer->work.cycles + 1)),
			    1);
}

/* Of the layers that nothing in the group reads, the one that is furthest behind. */
static struct npu_layer *next_sink(const struct npu_walk *walk)
{
	struct npu_layer *next = NULL;

	for (int i = walk->first; i < walk->end; i++) {
		struct npu_layer *layer = walk->segment->layers.items[i];
		const struct npu_map *map = layer->output;

		if (npu_walk_layer(walk, layer)->done == map->rows || reads_in_group(walk, map, 0))
			continue;
		if (!next || (int64_t)npu_walk_layer(walk, layer)->done * next->output->rows <
				     (int64_t)npu_walk_layer(walk, next)->done * map->rows)
			next = layer;
	}
	return next;
}

void npu_walk_run(struct npu_walk *walk, int32_t stripe_bytes)
{
	struct npu_layer **layers = walk->segment->layers.items, *sink;

	walk->stripe_bytes = stripe_bytes;
	NPU_FOR_EACH(map, &walk->maps)
		*npu_walk_map(walk, *map) = (struct npu_map_progress){
			.first_reader = first_reader_from(*map, walk->first),
		};
	for (int i = walk->first; i < walk->end; i++)
		walk->layer_progress[i] = (struct npu_layer_progress){
			.stripe_rows = stripe_rows(layers[i], stripe_bytes),
		};
	while ((sink = next_sink(walk)))
		compute_stripe(walk, sink, sink->output->rows);
	/* Strided readers may have left last rows that others want. */
	for (int i = walk->end - 1; i >= walk->first; i--) {
		const struct npu_map *map = layers[i]->output;

		if (map->uses.must_store || map->uses.last_layer >= walk->end)
			compute_rows(walk, layers[i], map->rows);
	}
}

int32_t npu_walk_buffer_rows(const struct npu_walk *walk, const struct npu_map *map, bool moves)
{
	int32_t rows = MAX(npu_walk_map(walk, map)->held_rows +
				   (moves ? npu_walk_map(walk, map)->largest_step : 0),
			   1);
	int32_t spare =
		(int32_t)walk->segment->compiler->target.activation_bytes / 16 / map->spacing.pitch;

	if (walk->stripe_bytes == NPU_TIGHT_STRIPE)
		return MAX(npu_walk_map(walk, map)->held_rows, 1);
	if (map->spacing.block_rows && walk->stripe_bytes > NPU_NARROW_STRIPE)
		return MIN(roundup(rows, map->spacing.block_rows), map->rows);
	for (int32_t more = 0; more <= spare && more < NPU_ACTIVATION_BANKS; more++) {
		if (map->spacing.good_sizes >> (rows + more) % NPU_ACTIVATION_BANKS & 1) {
			rows += more;
			break;
		}
	}
	return MIN(rows, map->rows);
}

int64_t npu_chip_buffer_bytes(const struct npu_map *map, int32_t rows,
			      const struct npu_target *target)
{
	int64_t stripe = (int64_t)NPU_ACTIVATION_BANKS * npu_target_word_bytes(target);
	int64_t guard = rows < map->rows ? map->folding.guard_bytes : 0;

	return ((int64_t)rows * map->spacing.pitch + map->spacing.skew + guard + stripe - 1) &
	       -stripe;
}
