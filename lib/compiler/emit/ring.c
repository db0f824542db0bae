// SPDX-License-Identifier: MIT
#include "compiler/emit/ring.h"

/* Smaller pieces free the ring sooner, and cost more commands. */
#define PIECES 8
#define SLOWEST_DECODED_WEIGHTS 4 /* in a cycle */

static const struct npu_target *target_of(const struct npu_ring *ring)
{
	return &ring->stream->compiler->target;
}

int32_t npu_ring_piece_rows(const struct npu_target *target)
{
	/* Half of the longest run leaves room for weights that grow when they are compressed. */
	return MIN((int32_t)target->weight_rows / PIECES,
		   NPU_MAX_RUN_BYTES / 2 / npu_target_row_weights(target));
}

void npu_ring_init(struct npu_ring *ring, struct npu_stream *stream)
{
	*ring = (struct npu_ring){ .stream = stream, .image = { .home = NPU_HOME_IMAGE } };
}

void npu_ring_forget(struct npu_ring *ring)
{
	ring->job_start = ring->end;
	memset(ring->tables, 0, sizeof(ring->tables));
}

static bool holds(const struct npu_ring *ring, const struct npu_weights *weights, int32_t tile)
{
	uint64_t end = weights->ring_ends[tile];

	return end > ring->job_start &&
	       ring->end - end + weights->tile_rows <= target_of(ring)->weight_rows;
}

int32_t npu_ring_next_tiles(const struct npu_ring *ring, const struct npu_part *part,
			    int32_t first_tile, int32_t end_tile)
{
	const struct npu_weights *weights = part->weights;
	int32_t left = end_tile - first_tile, count = 1;
	int32_t tile = part->first_tile + first_tile;
	uint64_t piece_rows = npu_ring_piece_rows(target_of(ring));

	if (!weights)
		return left;
	if (part->arithmetic->routine)
		return 1;
	if (holds(ring, weights, tile)) {
		while (count < left &&
		       weights->ring_ends[tile + count] ==
			       weights->ring_ends[tile + count - 1] + weights->tile_rows)
			count++;
		return count;
	}
	/* Nothing can be computed until a job's first piece is there. */
	piece_rows = MIN(piece_rows, MAX(ring->end - ring->job_start, piece_rows / 8));
	while (count < left && (uint64_t)(count + 1) * weights->tile_rows <= piece_rows &&
	       !holds(ring, weights, tile + count))
		count++;
	return count;
}

uint64_t npu_ring_worst_cycles(const struct npu_ring *ring, const struct npu_part *part,
			       const struct npu_portion *portion)
{
	const struct npu_target *target = target_of(ring);
	struct npu_transfer lanes = { .run_last = target->sets * target->columns - 1 };

	if (part->weights)
		lanes.inner_last = (int64_t)portion->tiles * part->weights->tile_rows * NPU_LANES;
	return 2 * npu_transfer_worst_cycles(&lanes, target);
}

static void load(struct npu_ring *ring, struct npu_storage *storage, struct npu_transfer transfer,
		 int64_t ring_bytes)
{
	const struct npu_target *target = target_of(ring);

	transfer.chip %= (int64_t)target->weight_rows * npu_target_row_weights(target);
	npu_stream_touch(ring->stream, NPU_UNIT_WEIGHT, NPU_SPACE_WEIGHTS, transfer.chip,
			 ring_bytes, true);
	npu_stream_transfer(ring->stream, NPU_UNIT_WEIGHT, storage, transfer);
}

/* Loads pieces first to end, which fill so many rows from the given one. */
static void load_pieces(struct npu_ring *ring, const struct npu_weights *weights, int64_t first,
			int64_t end, uint64_t row, int64_t rows)
{
	int64_t row_weights = npu_target_row_weights(target_of(ring));
	const uint32_t *offsets = weights->piece_offsets;

	ring->stream->worst_cycles += rows * row_weights / SLOWEST_DECODED_WEIGHTS;
	load(ring, &ring->image,
	     (struct npu_transfer){
		     .offset = (int64_t)weights->image_offset + offsets[first],
		     .chip = (int64_t)row * row_weights,
		     .run_last = offsets[end] - offsets[first] - 1,
		     .special = 1,
	     },
	     rows * row_weights);
}

/* A large tile goes in pieces, so that most of it can enter while another is in use. */
static void load_packed(struct npu_ring *ring, const struct npu_weights *weights, int32_t tile)
{
	int64_t piece_rows = npu_ring_piece_rows(target_of(ring));
	int64_t first = (int64_t)tile * weights->tile_pieces;

	for (int64_t piece = 0; piece < weights->tile_pieces; piece++)
		load_pieces(ring, weights, first + piece, first + piece + 1,
			    ring->end + piece * piece_rows,
			    MIN(weights->tile_rows - piece * piece_rows, piece_rows));
}

static void load_late_bias(struct npu_ring *ring, const struct npu_source *bias, int64_t first,
			   int64_t outputs)
{
	const struct npu_target *target = target_of(ring);
	uint64_t row = ring->end;

	for (int64_t done = 0; done < outputs; done += target->columns) {
		int64_t bytes = MIN(outputs - done, target->columns) * (int64_t)sizeof(int32_t);

		load(ring, bias->storage,
		     (struct npu_transfer){
			     .offset = bias->offset + (first + done) * (int64_t)sizeof(int32_t),
			     .chip = (int64_t)row++ * npu_target_row_weights(target),
			     .run_last = bytes - 1,
		     },
		     bytes);
	}
}

/*
 * A late filter has its output channels adjacent, so each line of the matrix is one run. For a
 * 16-bit input this loads the lines of one of its bytes.
 */
static void load_late_filter(struct npu_ring *ring, const struct npu_weights *weights,
			     int64_t first, int64_t outputs, int64_t byte)
{
	const struct npu_filter *filter = &weights->filter;
	const struct npu_part *part = &weights->part;
	int64_t dims[3] = { part->y.taps, part->x.taps, part->depth };
	int64_t strides[3] = { filter->row_stride, filter->column_stride, filter->depth_stride };
	int64_t line = weights->line_weights << part->arithmetic->splits;
	int64_t skipped = byte * weights->line_weights;
	int64_t chip = (int64_t)(ring->end + npu_part_vectors(part)) *
		       npu_target_row_weights(target_of(ring));

	/* Fold the kernel's columns into its inputs, and then its rows, where they are adjacent. */
	for (int pass = 0; pass < 2; pass++) {
		if (dims[1] > 1 && strides[1] != dims[2] * strides[2])
			break;
		dims[2] *= dims[1];
		dims[1] = dims[0];
		strides[1] = strides[0];
		dims[0] = 1;
	}
	for (int64_t row = 0; row < dims[0]; row++) {
		struct npu_transfer transfer = {
			.offset = filter->weights.offset + row * strides[0] +
				  first * filter->output_stride,
			.chip = chip + row * dims[1] * dims[2] * line + skipped,
			.run_last = outputs * filter->output_stride - 1,
			.halves = part->arithmetic->joins,
			.inner_last = dims[2] - 1,
			.inner_dram = dims[2] > 1 ? strides[2] : 0,
			.inner_chip = line,
			.outer_last = dims[1] - 1,
			.outer_dram = dims[1] > 1 ? strides[1] : 0,
			.outer_chip = dims[2] * line,
			.is_signed = filter->is_signed,
			.zero_point = filter->zero_point,
		};

		load(ring, filter->weights.storage, transfer, dims[1] * dims[2] * line - skipped);
	}
}

static void load_tiles(struct npu_ring *ring, struct npu_weights *weights, int32_t tile,
		       int32_t count)
{
	const struct npu_filter *filter = &weights->filter;
	int64_t channels = npu_part_tile_channels(&weights->part, target_of(ring));
	bool together = weights->tile_pieces == 1 && !filter->weights.storage;

	if (together)
		load_pieces(ring, weights, tile, tile + count, ring->end,
			    (int64_t)count * weights->tile_rows);
	for (int32_t end = tile + count; tile < end; tile++) {
		int64_t first = tile * channels;
		int64_t outputs = MIN(weights->part.channels - first, channels);

		if (!together)
			load_packed(ring, weights, tile);
		if (filter->bias.storage)
			load_late_bias(ring, &filter->bias, first, outputs);
		for (int byte = 0;
		     filter->weights.storage && byte <= weights->part.arithmetic->splits; byte++)
			load_late_filter(ring, weights, first, outputs, byte);
		ring->end += weights->tile_rows;
		weights->ring_ends[tile] = ring->end;
	}
}

static int supply_table(struct npu_ring *ring, const struct npu_layer *layer)
{
	int slot = 0;

	while (slot < NPU_TABLE_SLOTS && ring->tables[slot] != layer)
		slot++;
	if (slot == NPU_TABLE_SLOTS) {
		struct npu_transfer transfer = {
			.offset = (int64_t)layer->table_offset,
			.chip = (int64_t)ring->next_table * NPU_TABLE_BYTES,
			.run_last = NPU_TABLE_BYTES - 1,
			.special = 1,
		};

		slot = ring->next_table;
		ring->tables[slot] = layer;
		npu_stream_touch(ring->stream, NPU_UNIT_LOAD, NPU_SPACE_TABLES, transfer.chip,
				 NPU_TABLE_BYTES, true);
		npu_stream_transfer(ring->stream, NPU_UNIT_LOAD, &ring->image, transfer);
	}
	ring->next_table = (slot + 1) % NPU_TABLE_SLOTS;
	return slot;
}

void npu_ring_supply(struct npu_ring *ring, const struct npu_layer *layer,
		     const struct npu_part *part, struct npu_portion *portion)
{
	int32_t tile = part->first_tile + portion->first_tile;

	portion->table_slot = layer->table ? supply_table(ring, layer) : -1;
	if (!part->weights)
		return;
	if (!holds(ring, part->weights, tile))
		load_tiles(ring, part->weights, tile, portion->tiles);
	portion->weight_row = part->weights->ring_ends[tile] - part->weights->tile_rows;
}
