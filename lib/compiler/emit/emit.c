// SPDX-License-Identifier: MIT
/*
 * Walks through the groups once more, and turns each stripe into commands: loads of the rows that
 * it needs, then weights and computing a few tiles at a time, then stores of its result.
 *
 * They come in an order in which they could run one by one, and stream.c finds what may overlap.
 * A job finds nothing on chip, so where one has to end, the group's buffers are stored, and the
 * next job starts by loading them again.
 */
#include <math.h>

#include "compiler/emit/folded.h"
#include "compiler/emit/ring.h"

#define MAX_RUNS 32768
#define MAX_SLIVERS 8
#define SLIVER_CYCLES 100 /* about what each further sliver costs */

struct emitter {
	struct npu_compiler *compiler;
	struct npu_stream stream;
	struct npu_ring ring;
	struct npu_walk walk;
	struct npu_storage *spill; /* holds the chip's contents between jobs */
	bool has_worked;	   /* the job has done more than restore them */
	int32_t arriving_slivers;  /* of the loads since the last stripe, or 0 */
};

static void move_buffers(struct emitter *emitter, enum npu_unit unit)
{
	NPU_FOR_EACH(item, &emitter->stream.group->buffers) {
		const struct npu_chip_buffer *buffer = *item;

		for (uint32_t done = 0; done < buffer->bytes; done += NPU_MAX_RUN_BYTES) {
			struct npu_transfer transfer = {
				.offset = buffer->address + done,
				.chip = buffer->address + done,
				.run_last = MIN(buffer->bytes - done, NPU_MAX_RUN_BYTES) - 1,
			};

			npu_stream_touch(&emitter->stream, unit, NPU_SPACE_ACTIVATIONS,
					 transfer.chip, transfer.run_last + 1,
					 unit == NPU_UNIT_LOAD);
			npu_stream_transfer(&emitter->stream, unit, emitter->spill, transfer);
		}
	}
}

/* Starts a new job if this one is full, and returns whether it did. */
static bool make_room(struct emitter *emitter, uint64_t worst_cycles,
		      const struct npu_storage *first, const struct npu_storage *second)
{
	struct npu_compiler *compiler = emitter->compiler;

	if (!emitter->has_worked ||
	    npu_stream_has_room(&emitter->stream, worst_cycles, first, second)) {
		emitter->has_worked = true;
		return false;
	}
	if (!emitter->spill) {
		emitter->spill = npu_storage_create(compiler, compiler->target.activation_bytes);
		emitter->spill->offset = compiler->scratch_bytes;
		compiler->scratch_bytes += emitter->spill->bytes;
	}
	/* The last job's restoring loads read what these stores overwrite. */
	emitter->stream.fences_loads = true;
	move_buffers(emitter, NPU_UNIT_STORE);
	npu_stream_end_job(&emitter->stream);
	npu_ring_forget(&emitter->ring);
	move_buffers(emitter, NPU_UNIT_LOAD);
	return true;
}

static bool stride_fits(int64_t stride)
{
	return stride >= -NPU_MAX_DRAM_STRIDE && stride < NPU_MAX_DRAM_STRIDE;
}

/* Shapes a transfer for the bytes of each row from done on, and returns how many it covers. */
static int64_t shape_runs(struct npu_transfer *transfer, const struct npu_map *map,
			  int64_t row_bytes, int64_t done)
{
	bool dense = npu_map_is_whole_rows(map) || map->run_stride == map->run_bytes;
	int64_t run = dense ? row_bytes : map->run_bytes, runs = 1;

	transfer->offset += done / run * map->run_stride + done % run;
	transfer->chip += done;
	if (run <= NPU_MAX_RUN_BYTES && stride_fits(map->run_stride))
		runs = MIN((row_bytes - done) / run, MAX_RUNS);
	transfer->run_last = MIN(run - done % run, NPU_MAX_RUN_BYTES) - 1;
	transfer->inner_last = runs - 1;
	transfer->inner_chip = runs > 1 ? run : 0;
	transfer->inner_dram = runs > 1 ? map->run_stride : 0;
	return runs * (transfer->run_last + 1);
}

/* Rows that follow each other on both sides make longer bursts as one run. */
static void merge_rows(struct npu_transfer *transfer)
{
	int64_t run = transfer->run_last + 1, bytes = run * (transfer->outer_last + 1);

	if (transfer->outer_dram == run && transfer->outer_chip == run &&
	    bytes <= NPU_MAX_RUN_BYTES && !transfer->inner_last) {
		transfer->run_last = bytes - 1;
		transfer->outer_last = 0;
	}
}

/* The last row of a folded line may be short, and then moves alone. Returns the bytes of each. */
static int64_t limit_to_equal_rows(const struct npu_map *map, int32_t first, int32_t *rows)
{
	int64_t left =
		map->folding.line_bytes - (int64_t)(first % npu_map_folds(map)) * map->row_bytes;

	if (npu_map_folds(map) == 1)
		return map->row_bytes;
	*rows = npu_clamp(left / map->row_bytes, 1, *rows);
	return MIN(left, map->row_bytes);
}

static void move_rows(struct emitter *emitter, enum npu_unit unit, struct npu_map *map,
		      int32_t first, int32_t end)
{
	for (int32_t rows; first < end; first += rows) {
		int64_t stride, offset = npu_map_locate(map, first, &rows, &stride), row_bytes;

		rows = MIN(MIN(rows, end - first),
			   map->lodging.buffer->rows - first % map->lodging.buffer->rows);
		rows = MIN(rows, stride_fits(stride) ? MAX_RUNS : 1);
		row_bytes = limit_to_equal_rows(map, first, &rows);
		for (int64_t done = 0; done < row_bytes;) {
			struct npu_transfer transfer = {
				.offset = offset,
				.chip = npu_row_address(map, first),
				.outer_last = rows - 1,
				.outer_dram = rows > 1 ? stride : 0,
				.outer_chip = rows > 1 ? map->spacing.pitch : 0,
			};

			done += shape_runs(&transfer, map, row_bytes, done);
			merge_rows(&transfer);
			make_room(emitter,
				  npu_transfer_worst_cycles(&transfer, &emitter->compiler->target),
				  map->storage, NULL);
			npu_touch_rows(&emitter->stream, unit, map, first, first + rows,
				       unit == NPU_UNIT_LOAD);
			npu_stream_transfer(&emitter->stream, unit, map->storage, transfer);
		}
	}
}

/*
 * Nothing can hide a buffer's first load, or its last store, but the stripe that they belong to. So
 * those go in slivers of rows, and the stripe is computed in as many.
 */
static int32_t count_slivers(const struct emitter *emitter, const struct npu_map *map, int32_t rows)
{
	double cycles =
		(double)rows * map->row_bytes / npu_target_read_bytes(&emitter->compiler->target);

	return npu_clamp((int64_t)sqrt(cycles / SLIVER_CYCLES), 1, MIN(rows, MAX_SLIVERS));
}

static void load_rows(void *context, struct npu_map *map, int32_t first, int32_t end)
{
	struct emitter *emitter = context;
	struct npu_chip_buffer *buffer = map->lodging.buffer;
	size_t reader = npu_walk_map(&emitter->walk, map)->first_reader;
	int32_t slivers;

	/* A later group may need the rows that this one skips. */
	if (buffer->last_group > buffer->first_group)
		first = buffer->loaded_rows;
	if (first >= end)
		return;
	emitter->compiler->operation = map->uses.readers.items[reader]->reader->operation;
	slivers = buffer->loaded_rows ? 1 : count_slivers(emitter, map, end - first);
	emitter->arriving_slivers = MAX(emitter->arriving_slivers, slivers);
	for (int32_t rows; first < end; first += rows) {
		rows = (end - first) / slivers--;
		move_rows(emitter, NPU_UNIT_LOAD, map, first, first + rows);
	}
	buffer->loaded_rows = end;
}

/*
 * Parts that share their weights run tile by tile together, from the portion's first tile to before
 * end_tile. Returns where they end.
 */
static const struct npu_part *compute_parts(struct emitter *emitter, const struct npu_layer *layer,
					    const struct npu_part *first,
					    struct npu_portion portion, int32_t end_tile)
{
	const struct npu_target *target = &emitter->compiler->target;
	const struct npu_part *end = first + 1;
	const struct npu_weights *weights = first->weights;
	bool is_folded = layer->output->folding.folds;

	while (end < layer->parts.items + layer->parts.count && weights &&
	       end->weights == weights && end->channels == first->channels)
		end++;
	end_tile = MIN(end_tile, npu_part_tiles(first, target));
	while (portion.first_tile < end_tile) {
		uint64_t cycles = 0;

		portion.tiles =
			npu_ring_next_tiles(&emitter->ring, first, portion.first_tile, end_tile);
		for (const struct npu_part *part = first; part < end; part++)
			cycles += is_folded ? npu_folded_worst_cycles(part, &portion, target)
					    : npu_portion_worst_cycles(part, &portion, target);
		if (!cycles)
			break;
		if (make_room(emitter,
			      cycles + npu_ring_worst_cycles(&emitter->ring, first, &portion),
			      weights ? weights->filter.weights.storage : NULL,
			      weights ? weights->filter.bias.storage : NULL))
			portion.tiles = npu_ring_next_tiles(&emitter->ring, first,
							    portion.first_tile, end_tile);
		npu_ring_supply(&emitter->ring, layer, first, &portion);
		for (const struct npu_part *part = first; part < end; part++)
			(is_folded ? npu_encode_folded : npu_encode_portion)(&emitter->stream, part,
									     &portion);
		portion.first_tile += portion.tiles;
	}
	return end;
}

static void compute_tiles(struct emitter *emitter, const struct npu_layer *layer,
			  struct npu_portion portion, int32_t end_tile)
{
	const struct npu_part *part = layer->parts.items;

	while (part < layer->parts.items + layer->parts.count)
		part = compute_parts(emitter, layer, part, portion, end_tile);
}

static void compute_rows(void *context, struct npu_layer *layer, int32_t first, int32_t end)
{
	struct emitter *emitter = context;
	struct npu_map *output = layer->output;
	int32_t ring_rows = (int32_t)emitter->compiler->target.weight_rows;
	bool stores = output->uses.must_store || output->lodging.loaded;
	bool streams = layer->work.weight_rows > (uint64_t)ring_rows;
	int32_t slivers = layer->parts.count > 2 ? 1 : MAX(emitter->arriving_slivers, 1);
	/* Each sliver needs the same tiles, so only those that the ring can hold go that way. */
	int32_t sliver_tiles = INT32_MAX;

	emitter->compiler->operation = layer->operation;
	emitter->arriving_slivers = 0;
	if (streams && slivers > 1 && layer->parts.count == 1)
		sliver_tiles = MAX(ring_rows / 2 / layer->parts.items->weights->tile_rows, 1);
	else if (streams)
		slivers = 1;
	else if (stores && end == output->rows && layer->parts.count <= 2)
		slivers = MAX(slivers, count_slivers(emitter, output, end - first));

	for (int32_t row = first, rows; row < end; row += rows) {
		rows = MIN(roundup(howmany(end - row, slivers), layer->work.row_unit), end - row);
		slivers--;
		compute_tiles(emitter, layer,
			      (struct npu_portion){ .first_row = row, .end_row = row + rows },
			      sliver_tiles);
		if (stores && sliver_tiles == INT32_MAX)
			move_rows(emitter, NPU_UNIT_STORE, output, row, row + rows);
	}
	if (sliver_tiles == INT32_MAX)
		return;
	compute_tiles(emitter, layer,
		      (struct npu_portion){
			      .first_row = first, .end_row = end, .first_tile = sliver_tiles },
		      INT32_MAX);
	if (stores)
		move_rows(emitter, NPU_UNIT_STORE, output, first, end);
}

static void emit_group(struct emitter *emitter, const struct npu_group *group)
{
	struct npu_compiler *compiler = emitter->compiler;

	emitter->stream.group = group;
	emitter->arriving_slivers = 0;
	emitter->stream.fences_loads = true;
	NPU_FOR_EACH(buffer, &group->buffers)
		(*buffer)->map->lodging.buffer = *buffer;
	npu_walk_select(&emitter->walk, group->first, group->end);
	npu_walk_run(&emitter->walk, group->stripe_bytes);
	for (int i = 0; i < NPU_MAX_KEPT; i++)
		if (group->kept[i])
			load_rows(emitter, group->kept[i], 0, group->kept[i]->rows);

	compiler->group_count++;
	for (int i = group->first; i < group->end; i++) {
		uint32_t operation = emitter->walk.segment->layers.items[i]->operation;

		compiler->plan->placements[operation].group = compiler->group_count;
	}
}

void npu_schedule_emit(struct npu_schedule *schedule)
{
	struct npu_compiler *compiler = schedule->segment->compiler;
	struct emitter emitter = { .compiler = compiler,
				   .walk = npu_walk_create(schedule->segment) };

	emitter.walk.load = load_rows;
	emitter.walk.compute = compute_rows;
	emitter.walk.context = &emitter;
	npu_stream_init(&emitter.stream, compiler);
	npu_ring_init(&emitter.ring, &emitter.stream);
	NPU_FOR_EACH(group, &schedule->groups)
		emit_group(&emitter, group);
	npu_stream_end_job(&emitter.stream);

	compiler->plan->scratch_bytes = MAX(compiler->plan->scratch_bytes, compiler->scratch_bytes);
	if (!compiler->options.profile)
		compiler->scratch_bytes = 0;
}
