// SPDX-License-Identifier: MIT
/*
 * A block may write several rows. Where a stripe or the output's buffer ends among those, a command
 * of its own makes just the writes on one side.
 */
#include "compiler/emit/shuffle.h"

#define ADDRESS_MASK ((1 << 20) - 1)

/* One command: some turns of the y axis, and of each block some of the rows. */
struct share {
	int32_t turn, turns;
	int32_t row, rows;
};

/* Finds the share that starts at or after *next, and moves that past it. */
static bool next_share(const struct npu_part *part, int32_t *next, int32_t end, struct share *share)
{
	const struct npu_axis *y = &part->y;
	int32_t height = npu_block_output_rows(&part->shuffle->block);
	int32_t slots = part->out.map->lodging.buffer->rows, top, first;

	share->turn = howmany(MAX(*next - y->out - height + 1, 0), y->out_step);
	top = y->out + share->turn * y->out_step;
	first = MAX(*next, top);
	if (share->turn >= y->count || first >= end)
		return false;
	end = MIN(end, first + slots - first % slots);
	share->row = first - top;
	share->rows = MIN(top + height, end) - first;
	share->turns = share->rows < height ? 1 : (end - top - height) / y->out_step + 1;
	share->turns = MIN(MIN(share->turns, y->count - share->turn), UINT16_MAX + 1);
	*next = first + (share->turns - 1) * y->out_step + share->rows;
	return true;
}

static uint64_t worst_cycles(const struct npu_part *part, const struct share *share)
{
	return npu_shuffle_cycles(part->shuffle) * share->turns + part->shuffle->tiles.size +
	       NPU_COMMAND_WORST_CYCLES;
}

uint64_t npu_shuffle_worst_cycles(const struct npu_part *part, const struct npu_portion *portion)
{
	uint64_t cycles = 0;
	struct share share;

	for (int32_t row = portion->first_row; next_share(part, &row, portion->end_row, &share);)
		cycles += worst_cycles(part, &share);
	return cycles;
}

static int64_t ring_offset(const struct npu_map *map, struct npu_offset place)
{
	int64_t size = (int64_t)map->lodging.buffer->rows * map->spacing.pitch;

	return (((int64_t)place.rows * map->spacing.pitch + place.bytes) % size + size) % size;
}

/* What the engine's loop over rows does. */
static struct npu_dimension row_loop(const struct npu_part *part, const struct share *share)
{
	if (part->y.count == 1)
		return part->shuffle->lines;
	return (struct npu_dimension){ share->turns,
				       { part->y.in_step, part->shuffle->from_step },
				       { part->y.out_step, 0 } };
}

/* Reads that only make time for writes count as padding, and so use no bank. */
static struct npu_compute encode_reads(const struct npu_part *part, const struct share *share,
				       const struct npu_target *target)
{
	const struct npu_shuffle *shuffle = part->shuffle;
	const struct npu_block *block = &shuffle->block;
	const struct npu_map *map = part->a.map;
	struct npu_offset start = { part->y.in + shuffle->from.rows + share->turn * part->y.in_step,
				    shuffle->from.bytes + share->turn * shuffle->from_step };

	return (struct npu_compute){
		.a_base = (npu_row_address(map, 0) +
			   (int64_t)share->row * block->writes[1].from.bytes) &
			  ADDRESS_MASK,
		.a_size = (int64_t)map->lodging.buffer->rows * map->spacing.pitch,
		.a_row = ring_offset(map, start),
		.channels_last = (int64_t)(shuffle->tiles.size - 1) * target->columns,
		.a_tile_step = shuffle->tiles.from.bytes,
		.rows_last = row_loop(part, share).size - 1,
		.a_row_step = ring_offset(map, row_loop(part, share).from),
		.columns_last = shuffle->columns.size - 1,
		.x_step = shuffle->columns.from.bytes,
		.kernel_rows_last = npu_block_cycles(block) / block->reads[0].size - 1,
		.a_read_step = ring_offset(map, block->reads[1].from),
		.y_read_step = 1,
		.y_limit = block->reads[1].size,
		.kernel_columns_last = block->reads[0].size - 1,
		.x_tap_step = block->reads[0].from.bytes,
		.x_limit = map->row_bytes,
	};
}

static int64_t nibbles(const uint8_t *values)
{
	int64_t word = 0;

	for (int i = 0; i < 8; i++)
		word |= (int64_t)values[i] << 4 * i;
	return word;
}

/* The engine counts each loop's step from the last write of the loops within it. */
static int64_t step_from_last(int64_t *reach, int64_t count, int64_t step)
{
	int64_t rest = (step - *reach) & ADDRESS_MASK;

	*reach += (count - 1) * step;
	return count > 1 ? rest : 0;
}

static bool encode_writes(struct npu_compute *command, const struct npu_part *part,
			  const struct share *share, int32_t first_row)
{
	const struct npu_shuffle *shuffle = part->shuffle;
	const struct npu_block *block = &shuffle->block;
	const struct npu_dimension *inner = &block->writes[0], *outer = &block->writes[1];
	struct npu_dimension rows = row_loop(part, share);
	int64_t pitch = part->out.map->spacing.pitch, reach = 0;
	struct npu_shuffle_fields fields = {
		.bytes_last = block->bytes - 1,
		.inner_last = inner->size - 1,
		.outer_last = (outer->to.rows ? share->rows : outer->size) - 1,
		.read_turn = block->read_turn,
		.inner_turn = inner->from.bytes & (NPU_LANES - 1),
		.outer_turn = outer->from.bytes & (NPU_LANES - 1),
		.sources_low = nibbles(block->banks),
		.sources_high = nibbles(block->banks + 8),
		.reads_low = nibbles(block->reads_of_banks),
		.reads_high = nibbles(block->reads_of_banks + 8),
	};

	command->out_address = npu_row_address(part->out.map, first_row) + shuffle->to;
	fields.inner_step = step_from_last(&reach, inner->size, inner->to.bytes);
	fields.outer_step = step_from_last(&reach, fields.outer_last + 1,
					   outer->to.rows * pitch + outer->to.bytes);
	command->out_column_step =
		step_from_last(&reach, shuffle->columns.size, shuffle->columns.to.bytes);
	command->out_row_step =
		step_from_last(&reach, rows.size, rows.to.rows * pitch + rows.to.bytes);
	fields.tile_step = step_from_last(&reach, shuffle->tiles.size, shuffle->tiles.to.bytes);
	return npu_compute_set_shuffle(command, &fields);
}

void npu_encode_shuffle(struct npu_stream *stream, const struct npu_part *part,
			const struct npu_portion *portion)
{
	const struct npu_axis *y = &part->y;
	struct share share;

	for (int32_t row = portion->first_row; next_share(part, &row, portion->end_row, &share);) {
		struct npu_compute command = encode_reads(part, &share, &stream->compiler->target);
		int32_t first_row = y->out + share.turn * y->out_step + share.row;
		int32_t first_in = y->in + share.turn * y->in_step;
		int32_t last_in = first_in + (share.turns - 1) * y->in_step;

		if (!encode_writes(&command, part, &share, first_row))
			npu_compiler_fail(stream->compiler, "a shuffle does not fit its command");
		npu_touch_rows(stream, NPU_UNIT_COMPUTE, part->a.map, MIN(first_in, last_in),
			       MAX(first_in, last_in) + npu_axis_span(y), false);
		npu_touch_rows(stream, NPU_UNIT_COMPUTE, part->out.map, first_row, row, true);
		npu_stream_compute(stream, &command, worst_cycles(part, &share));
	}
}
