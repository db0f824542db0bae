// SPDX-License-Identifier: MIT
#include "tests/compiler/emit/footprint.h"

#define BITS(value, name) (((value) & (name)) >> name##_SHIFT)

/* For each word of activation memory, the last code in the image that was parked from there on. */
static int64_t parked_from[(1 << 20) / NPU_LANES];

struct command decode_command(const uint8_t *bytes)
{
	struct command command = { .header = { NPU_HEADER_FIELDS(NPU_FIELD_GET) } };

	assert_int_equal(command.header.mark, NPU_MARK);
	if (command.header.unit == NPU_UNIT_COMPUTE) {
		command.compute = (struct npu_compute){ NPU_COMPUTE_FIELDS(NPU_FIELD_GET) };
		command.size = NPU_COMPUTE_BYTES;
	} else {
		command.transfer = (struct npu_transfer){ NPU_TRANSFER_FIELDS(NPU_FIELD_GET) };
		command.size = NPU_TRANSFER_BYTES;
	}
	return command;
}

static void visit_ring(int64_t first, int64_t end, bool writes, cell_visitor *visit)
{
	assert_in_range(end - first, 1, compiler.target.weight_rows);
	for (int64_t row = first; row < end; row++)
		visit(MEMORY_RING, row % compiler.target.weight_rows, 1, writes);
}

/* The rows that coded weights fill, by the headers of their blocks. */
static int64_t decoded_rows(const uint8_t *code, const uint8_t *end)
{
	int64_t group = MAX(npu_target_read_bytes(&compiler.target), 16), word = group / 8;
	int64_t rows = 0, weights = 0;

	while (code < end) {
		uint32_t header = (uint32_t)npu_field_get(code, 0, 32, false);
		int64_t width = BITS(header, NPU_BLOCK_WIDTH_LAST) + 1;
		int64_t header_bytes = (BITS(header, NPU_BLOCK_HEADER_LAST) + 1) * word;
		int64_t words = width == 8 ? BITS(header, NPU_BLOCK_WORDS_LAST) + 1 : 0;

		weights += words * word;
		for (int i = 2; width < 8 && i < header_bytes && code[i] & NPU_BATCH_GROUPS; i++) {
			if (code[i] & NPU_BATCH_HAS_BATCH)
				words += BITS(code[i], NPU_BATCH_WIDTH_LAST) + 1;
			words += BITS(code[i], NPU_BATCH_GROUPS) * width;
			weights += BITS(code[i], NPU_BATCH_GROUPS) * group;
		}
		code += header_bytes + words * word;
		if (header & NPU_BLOCK_ENDS_SPAN) {
			rows += howmany(weights, npu_target_row_weights(&compiler.target));
			weights = 0;
		}
	}
	assert_ptr_equal(code, end);
	assert_int_equal(weights, 0);
	return rows;
}

static void visit_run(const struct command *command, int64_t dram, int64_t chip,
		      cell_visitor *visit)
{
	const struct npu_transfer *transfer = &command->transfer;
	int64_t bytes = transfer->run_last + 1, row = npu_target_row_weights(&compiler.target);
	enum npu_unit unit = command->header.unit;

	if (unit == NPU_UNIT_WEIGHT && transfer->special && transfer->is_signed) {
		assert_int_equal(parked_from[transfer->inner_chip / NPU_LANES], dram);
		visit(MEMORY_ACTIVATIONS, transfer->inner_chip, bytes, false);
	} else {
		visit(MEMORY_REGIONS + transfer->region, dram, bytes, unit == NPU_UNIT_STORE);
	}
	if (unit == NPU_UNIT_LOAD && transfer->is_signed)
		parked_from[chip / NPU_LANES] = dram;
	if (unit == NPU_UNIT_WEIGHT && transfer->special) {
		const uint8_t *code = compiler.image.items + dram;

		assert_int_equal(transfer->region, NPU_REGION_IMAGE);
		visit_ring(chip / row, chip / row + decoded_rows(code, code + bytes), true, visit);
	} else if (unit == NPU_UNIT_WEIGHT) {
		visit_ring(chip / row, howmany(chip + bytes, row), true, visit);
	} else if (!transfer->special) {
		visit(MEMORY_ACTIVATIONS, chip, bytes, unit == NPU_UNIT_LOAD);
	} else if (unit == NPU_UNIT_LOAD) {
		visit(MEMORY_TABLES, chip, bytes, true);
	}
}

static void visit_transfer(const struct command *command, cell_visitor *visit)
{
	const struct npu_transfer *t = &command->transfer;

	for (int64_t outer = 0; outer <= t->outer_last; outer++)
		for (int64_t inner = 0; inner <= t->inner_last; inner++)
			visit_run(command,
				  t->offset + outer * t->outer_dram + inner * t->inner_dram,
				  t->chip + outer * t->outer_chip + inner * t->inner_chip, visit);
}

/* A routine's command does not say how far a total's last read goes, so this takes one value. */
static void visit_values(const struct npu_compute *c, int64_t address, int64_t step, bool halves,
			 cell_visitor *visit)
{
	visit(MEMORY_ACTIVATIONS, address, (step ? c->channels_last + 1 : 1) << halves, false);
}

/* The channels of a pixel, tile by tile. */
static void visit_tiles(const struct npu_compute *c, int64_t address, int64_t step,
			cell_visitor *visit)
{
	int64_t columns = compiler.target.columns, element = c->mode == NPU_MODE_REDUCE ? 4 : 1;

	for (int64_t left = c->channels_last + 1; left > 0; left -= columns, address += step)
		visit(MEMORY_ACTIVATIONS, address, MIN(left, columns) * element, false);
}

static int64_t pixel_bytes_written(const struct npu_compute *c)
{
	if (c->result == NPU_RESULT_RECORDS)
		return NPU_RECORD_BYTES;
	if (c->result)
		return ((c->channels_last >> c->joins) + 1) << (c->result == NPU_RESULT_HALVES);
	if (c->wide && c->splits)
		return roundup(c->channels_last + 1, compiler.target.columns) * 8;
	return (c->channels_last + 1) * (c->wide ? 4 : 1);
}

static void visit_input_row(const struct npu_compute *c, int64_t address, cell_visitor *visit)
{
	for (int64_t column = 0; column <= c->columns_last; column++) {
		for (int64_t tap = 0; tap <= c->kernel_columns_last; tap++) {
			int64_t x = c->x + column * c->x_step + tap * c->x_tap_step;
			int64_t first = MAX(x, 0), end = MIN(x + c->run_last + 1, c->x_limit);

			if (c->mode == NPU_MODE_CONV && first < end)
				visit(MEMORY_ACTIVATIONS, address + first, end - first, false);
			else if (c->routine && x >= 0 && x < c->x_limit)
				visit_values(c, address + x, c->a_tile_step, c->a_halves, visit);
			else if (c->mode != NPU_MODE_CONV && x >= 0 && x < c->x_limit)
				visit_tiles(c, address + x, c->a_tile_step, visit);
		}
	}
}

static void visit_inputs(const struct npu_compute *c, int64_t row, cell_visitor *visit)
{
	bool one_row = c->mode == NPU_MODE_CONV || c->mode == NPU_MODE_REDUCE;
	int64_t within[] = { 0, c->a_tap_step, c->a_tap2_step }, turn = row >> c->paired;

	for (int64_t tap = 0; tap <= c->kernel_rows_last; tap++) {
		int64_t read = one_row ? tap : tap / NPU_WINDOW_ROWS;
		int64_t port = one_row ? row & c->paired : tap % NPU_WINDOW_ROWS;
		int64_t y = c->y + turn * c->y_step + read * c->y_read_step + port * c->y_tap_step;
		int64_t offset =
			c->a_row + turn * c->a_row_step + read * c->a_read_step + within[port];

		if (y >= 0 && y < c->y_limit)
			visit_input_row(c, c->a_base + offset % c->a_size, visit);
	}
	if (c->mode != NPU_MODE_ADD && c->mode != NPU_MODE_MUL && !c->adds)
		return;
	for (int64_t column = 0; column <= c->columns_last; column++) {
		int64_t step = c->b_column_step + (c->adds ? c->b_tile_step : 0);
		int64_t address = (c->b_address + row * c->b_row_step + column * step) % (1 << 20);

		if (c->routine)
			visit_values(c, address, c->b_tile_step, c->b_halves, visit);
		else
			visit_tiles(c, address, compiler.target.columns, visit);
	}
}

static void visit_compute(const struct npu_compute *c, cell_visitor *visit)
{
	int64_t rows = ((c->rows_last + 1) << c->paired) - c->odd_rows;
	int64_t tiles = c->channels_last / (compiler.target.columns * (c->vectors_last + 1)) + 1;
	int64_t columns = c->mode == NPU_MODE_SLIDE
				  ? (c->columns_last - c->slide_lead) / c->slide_stride + 1
				  : (c->columns_last + 1) * (c->relay ? NPU_WINDOW_COLUMNS : 1);

	if (c->routine)
		visit_ring(c->weight_row, c->weight_row + 1, false, visit);
	else if (c->mode <= NPU_MODE_REDUCE)
		visit_ring(c->weight_row, c->weight_row + tiles * c->tile_rows, false, visit);
	if (c->use_table)
		visit(MEMORY_TABLES, c->table_slot * NPU_TABLE_BYTES, NPU_TABLE_BYTES, false);
	for (int64_t row = 0; row < rows; row++)
		visit_inputs(c, row, visit);
	for (int64_t row = 0; row < rows; row++)
		for (int64_t column = 0; column < columns; column++)
			visit(MEMORY_ACTIVATIONS,
			      c->out_address + row * c->out_row_step + column * c->out_column_step,
			      pixel_bytes_written(c), true);
}

static void visit_write(const struct npu_compute *c, int64_t from, int64_t turn, int64_t to,
			cell_visitor *visit)
{
	struct npu_shuffle_fields s = npu_compute_get_shuffle(c);
	uint64_t sources = (uint64_t)s.sources_high << 32 | s.sources_low;
	uint64_t reads = (uint64_t)s.reads_high << 32 | s.reads_low;
	int64_t banks = npu_target_shuffle_bytes(&compiler.target);

	for (int64_t i = 0; i <= s.bytes_last; i++) {
		int64_t bank = (int64_t)(sources >> 4 * i & 15);
		int64_t read = (int64_t)(reads >> 4 * bank & 15), taps = c->kernel_columns_last + 1;
		int64_t row = (from + read / taps * c->a_read_step) % c->a_size;

		assert_true(read / taps < c->y_limit);
		visit(MEMORY_ACTIVATIONS,
		      (c->a_base + row + read % taps * c->x_tap_step + c->x +
		       ((bank + turn - read * s.read_turn) & (banks - 1))) %
			      (1 << 20),
		      1, false);
	}
	visit(MEMORY_ACTIVATIONS, to % (1 << 20), s.bytes_last + 1, true);
}

/* Only the bytes that reach a write count as read. */
static void visit_shuffle(struct npu_compute c, cell_visitor *visit)
{
	struct npu_shuffle_fields s = npu_compute_get_shuffle(&c);
	const int64_t counts[] = { s.inner_last + 1, s.outer_last + 1, c.columns_last + 1,
				   c.rows_last + 1, c.channels_last / compiler.target.columns + 1 };
	const int64_t steps[] = { s.inner_step, s.outer_step, c.out_column_step, c.out_row_step,
				  s.tile_step };
	int64_t at[5] = { 0 }, to = c.out_address;

	assert_true(counts[0] * counts[1] <=
		    (c.kernel_rows_last + 1) * (c.kernel_columns_last + 1));
	for (int level = 0; level < 5;) {
		c.x = at[2] * c.x_step + at[4] * c.a_tile_step;
		visit_write(&c, c.a_row + at[3] * c.a_row_step,
			    at[0] * s.inner_turn + at[1] * s.outer_turn, to, visit);
		for (level = 0; level < 5 && ++at[level] == counts[level]; level++)
			at[level] = 0;
		to += steps[level % 5];
	}
}

void visit_footprint(const struct command *command, cell_visitor *visit)
{
	if (command->header.unit == NPU_UNIT_COMPUTE && command->compute.shuffles)
		visit_shuffle(command->compute, visit);
	else if (command->header.unit == NPU_UNIT_COMPUTE)
		visit_compute(&command->compute, visit);
	else
		visit_transfer(command, visit);
}
