// SPDX-License-Identifier: MIT
/*
 * Usage: shuffler BOARD.dtb
 * Random shuffles against a model of the manual's words, and a job that looks into the buffer for
 * what the job before it left.
 */
#include <stdio.h>

#include "rig.h"

#define SHUFFLES 300
#define BYTES 2048 /* of the input, and of the output that follows it */
#define WATCHDOG 100000

static struct rig rig;
static int32_t banks;

static int64_t nibble(int64_t low, int64_t high, int64_t index)
{
	return (index < 8 ? low : high) >> 4 * (index % 8) & 15;
}

static void run(struct npu_compute command, const struct npu_shuffle_fields *shuffle,
		uint32_t control)
{
	MUST(npu_compute_set_shuffle(&command, shuffle));
	command.a_size = command.x_limit = command.y_limit = BYTES;
	command.out_address += BYTES;
	rig_begin(&rig);
	rig_add_transfer(&rig, NPU_UNIT_LOAD,
			 (struct npu_transfer){ .run_last = 2 * BYTES - 1, .region = RIG_INPUT });
	rig_add_compute(&rig, command);
	rig_add_transfer(&rig, NPU_UNIT_STORE,
			 (struct npu_transfer){
				 .run_last = BYTES - 1, .chip = BYTES, .region = RIG_OUTPUT });
	rig_start(&rig, NPU_CONTROL_START | control, WATCHDOG);
	MUST(rig_finish(&rig) == NPU_FAULT_NONE);
}

/* Returns the address of the block's last write. */
static uint8_t *model_block(const struct npu_compute *c, const struct npu_shuffle_fields *s,
			    const uint8_t *from, uint8_t *to)
{
	for (int64_t outer = 0; outer <= s->outer_last; outer++) {
		for (int64_t inner = 0; inner <= s->inner_last; inner++) {
			int64_t turn = outer * s->outer_turn + inner * s->inner_turn;

			to += inner ? s->inner_step : outer ? s->outer_step : 0;
			for (int64_t i = 0; i <= s->bytes_last; i++) {
				int64_t bank = nibble(s->sources_low, s->sources_high, i) % banks;
				int64_t read = nibble(s->reads_low, s->reads_high, bank);

				to[i] = from[read / (c->kernel_columns_last + 1) * c->a_read_step +
					     read % (c->kernel_columns_last + 1) * c->x_tap_step +
					     ((bank + turn - read * s->read_turn) & (banks - 1))];
			}
		}
	}
	return to;
}

static int64_t random_nibbles(uint32_t limit)
{
	int64_t nibbles = 0;

	for (int i = 0; i < 8; i++)
		nibbles = nibbles << 4 | rig_below(&rig, limit);
	return nibbles;
}

static void check_random_shuffle(void)
{
	uint32_t columns = 1 + rig_below(&rig, 4), rows = 1 + rig_below(&rig, 16 / columns);
	uint32_t reads = rows * columns, inner = 1 + rig_below(&rig, reads);
	uint32_t tiles = 1 + rig_below(&rig, 2);
	struct npu_compute c = {
		.channels_last = (tiles - 1) * rig_target(&rig).columns,
		.kernel_rows_last = rows - 1,
		.kernel_columns_last = columns - 1,
	};
	struct npu_shuffle_fields s = { .inner_last = inner - 1 };
	int64_t *steps[] = { &c.a_base,	    &c.a_row_step, &c.a_read_step,     &c.a_tile_step,
			     &c.x_step,	    &c.x_tap_step, &c.out_address,     &s.tile_step,
			     &s.inner_step, &s.outer_step, &c.out_column_step, &c.out_row_step };
	const uint8_t *input = rig.buffers[RIG_INPUT].bytes;
	uint8_t expected[4 * BYTES], *to = expected;

	for (size_t i = 0; i < sizeof(steps) / sizeof(*steps); i++)
		*steps[i] = rig_below(&rig, 24);
	c.rows_last = rig_below(&rig, 2);
	c.columns_last = rig_below(&rig, 3);
	s.bytes_last = rig_below(&rig, banks);
	s.outer_last = rig_below(&rig, reads / inner);
	s.read_turn = rig_below(&rig, 16);
	s.inner_turn = rig_below(&rig, 16);
	s.outer_turn = rig_below(&rig, 16);
	s.sources_low = random_nibbles(16);
	s.sources_high = random_nibbles(16);
	s.reads_low = random_nibbles(reads);
	s.reads_high = random_nibbles(reads);

	memcpy(expected, input + BYTES, BYTES);
	for (int64_t tile = 0; tile < tiles; tile++)
		for (int64_t y = 0; y <= c.rows_last; y++)
			for (int64_t x = 0; x <= c.columns_last; x++)
				to = model_block(&c, &s,
						 input + c.a_base + tile * c.a_tile_step +
							 y * c.a_row_step + x * c.x_step,
						 to + (x      ? c.out_column_step
						       : y    ? c.out_row_step
						       : tile ? s.tile_step
							      : c.out_address));
	run(c, &s, 0);
	MUST(!memcmp(expected, rig.buffers[RIG_OUTPUT].bytes, BYTES));
}

/* Fills both halves of the buffer. The next job reads less, and writes what it has not read. */
static bool sees_victim(int64_t read, uint32_t control)
{
	static const uint8_t zeros[2 * NPU_LANES];
	int64_t all = read * 0x11111111;

	run((struct npu_compute){ .kernel_rows_last = NPU_SHUFFLE_READS - 1, .columns_last = 1 },
	    &(struct npu_shuffle_fields){ 0 }, 0);
	run((struct npu_compute){ .columns_last = 1, .out_column_step = banks },
	    &(struct npu_shuffle_fields){ .bytes_last = banks - 1,
					  .sources_low = 0x76543210,
					  .sources_high = 0xfedcba98,
					  .reads_low = all,
					  .reads_high = all },
	    control);
	return memcmp(rig.buffers[RIG_OUTPUT].bytes, zeros, 2 * banks);
}

int main(int argc, char **argv)
{
	struct npu_target target;

	MUST(argc == 2);
	rig_open(&rig, argv[1], 1);
	target = rig_target(&rig);
	banks = npu_target_shuffle_bytes(&target);
	fill_bytes(rig.buffers[RIG_INPUT].bytes, RIG_BUFFER_BYTES, 1);
	for (int i = 0; target.shuffles && i < SHUFFLES; i++)
		check_random_shuffle();
	for (int read = 1; target.shuffles && read < NPU_SHUFFLE_READS; read++)
		MUST(sees_victim(read, 0) && !sees_victim(read, NPU_CONTROL_CLEAR));
	rig_close(&rig);
	return target.shuffles ? 0 : 77;
}
