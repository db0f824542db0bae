// SPDX-License-Identifier: MIT
/*
 * Turns a move into parts. Long runs of bytes are copied as the channels of a pixel, and anything
 * else goes to the shuffler. A part has the loops that one command can run, and there is a part for
 * each turn of the others. What is left over at the end of a loop of blocks is a move of its own.
 */
#include "compiler/lower/move.h"

#include <math.h>
#include <stdlib.h>

#include "base/divisor.h"

#define COMMAND_CYCLES 60
#define STRIPE_BYTES 16384 /* as the scheduler tends to choose them */
#define MAX_TILE_STEP 255

static const struct npu_dimension once = { .size = 1 };

int64_t npu_move_bytes(const struct npu_move *move)
{
	int64_t bytes = 1;

	for (int i = 0; i < move->rank; i++)
		bytes *= move->loops[i].size;
	return bytes;
}

static int by_output_step(const void *first, const void *second)
{
	const struct npu_dimension *a = first, *b = second;

	return a->to.rows != b->to.rows ? b->to.rows - a->to.rows : b->to.bytes - a->to.bytes;
}

static bool continues(struct npu_offset outer, struct npu_offset inner, int64_t size)
{
	return outer.rows == inner.rows * size && outer.bytes == inner.bytes * size;
}

void npu_move_simplify(struct npu_move *move)
{
	int rank = 0;

	qsort(move->loops, move->rank, sizeof(*move->loops), by_output_step);
	for (int i = 0; i < move->rank; i++) {
		struct npu_dimension loop = move->loops[i];

		if (loop.size == 1)
			continue;
		if (rank && continues(move->loops[rank - 1].from, loop.from, loop.size) &&
		    continues(move->loops[rank - 1].to, loop.to, loop.size))
			loop.size *= move->loops[--rank].size;
		move->loops[rank++] = loop;
	}
	move->rank = rank;
}

struct npu_move npu_move_trim(struct npu_move *move, int loop, int32_t turns)
{
	struct npu_dimension *whole = &move->loops[loop];
	struct npu_move rest = *move;

	rest.loops[loop].size %= turns;
	whole->size -= rest.loops[loop].size;
	rest.from = npu_offset_after(rest.from, whole->from, whole->size);
	rest.to = npu_offset_after(rest.to, whole->to, whole->size);
	return rest;
}

/* The loops of a command, and those that are left for parts. */
struct command_loops {
	struct npu_dimension rows, columns, tiles;
	struct npu_dimension lines; /* for the shuffler, in place of rows */
	struct npu_move others;
};

static int32_t pixel_bytes(int32_t step, int32_t row_bytes)
{
	return (int32_t)npu_common_divisor(step, row_bytes);
}

/* The later stages want each run to lie within a pixel, and a row to be whole pixels. */
static bool runs_are_pixels(const struct npu_move *move, int32_t step, int32_t run, bool input)
{
	int32_t row_bytes = input ? move->from_row_bytes : move->to_row_bytes;
	int32_t pixel = pixel_bytes(abs(step), row_bytes);
	int64_t lowest = (input ? move->from : move->to).bytes % pixel, highest = lowest;

	for (const struct npu_dimension *loop = move->loops; loop < move->loops + move->rank;
	     loop++) {
		int64_t reach = (input ? loop->from : loop->to).bytes % pixel * (loop->size - 1LL);

		*(reach < 0 ? &lowest : &highest) += reach;
	}
	return step >= 0 && row_bytes / pixel <= NPU_MAX_TURNS && lowest >= 0 &&
	       highest + run <= pixel;
}

enum role {
	COPIED_ROWS,
	COPIED_COLUMNS,
	SHUFFLED_ROWS,
	SHUFFLED_LINES,
	SHUFFLED_COLUMNS,
	FAR_COLUMNS, /* whose steps are too long for tiles */
	SHUFFLED_TILES,
};

/* The size is that of a copy's run, or else the most turns. */
static bool can_play(const struct npu_move *move, const struct npu_dimension *loop, enum role role,
		     int32_t size)
{
	if (role == COPIED_ROWS)
		return loop->to.rows && !loop->from.bytes && loop->from.rows >= 0 &&
		       loop->from.rows <= NPU_MAX_ROW_STEP;
	if (role == SHUFFLED_ROWS)
		return loop->to.rows;
	if (role == SHUFFLED_LINES)
		return !loop->to.rows && loop->size <= size;
	if (loop->from.rows || loop->to.rows)
		return false;
	if (role == COPIED_COLUMNS)
		return runs_are_pixels(move, loop->from.bytes, size, true) &&
		       runs_are_pixels(move, loop->to.bytes, size, false) &&
		       loop->size <= NPU_MAX_TURNS;
	return loop->size <= size &&
	       (role == SHUFFLED_COLUMNS ||
		(abs(loop->from.bytes) > MAX_TILE_STEP) == (role == FAR_COLUMNS));
}

static struct npu_dimension take_longest(struct npu_move *move, enum role role, int32_t size)
{
	struct npu_dimension *longest = NULL, taken;

	for (struct npu_dimension *loop = move->loops; loop < move->loops + move->rank; loop++)
		if (loop->size > (longest ? longest->size : 1) && can_play(move, loop, role, size))
			longest = loop;
	if (!longest)
		return once;
	taken = *longest;
	*longest = once;
	return taken;
}

static int64_t count_stripes(const struct command_loops *nest, int64_t bytes)
{
	return MIN(nest->rows.size, 1 + bytes / STRIPE_BYTES);
}

static double command_cycles(const struct command_loops *nest, int64_t bytes)
{
	return (double)npu_move_bytes(&nest->others) * (double)count_stripes(nest, bytes) *
	       COMMAND_CYCLES;
}

/* The place of the part with this number. */
static void locate_part(const struct npu_move *others, int64_t number, struct npu_offset *from,
			struct npu_offset *to)
{
	*from = others->from;
	*to = others->to;
	for (int i = others->rank - 1; i >= 0; number /= others->loops[i--].size) {
		const struct npu_dimension *loop = &others->loops[i];

		*from = npu_offset_after(*from, loop->from, (int32_t)(number % loop->size));
		*to = npu_offset_after(*to, loop->to, (int32_t)(number % loop->size));
	}
}

static struct npu_axis rows_axis(const struct npu_dimension *rows, struct npu_offset from,
				 struct npu_offset to, const struct npu_map *input)
{
	struct npu_axis y = npu_axis_identity(rows->size);

	y.in = from.rows;
	y.in_step = rows->size > 1 ? rows->from.rows : 1;
	y.in_limit = input->rows;
	y.out = to.rows;
	y.out_step = MAX(rows->to.rows, 1);
	return y;
}

/* Its tiles are the bytes of a run. */
static struct command_loops nest_of_copy(const struct npu_move *move)
{
	struct command_loops nest = { .tiles = once, .others = *move };
	struct npu_dimension *last = &nest.others.loops[MAX(move->rank - 1, 0)];

	if (move->rank && last->from.bytes == 1 && last->to.bytes == 1) {
		nest.tiles = *last;
		*last = once;
	}
	nest.rows = take_longest(&nest.others, COPIED_ROWS, 0);
	nest.columns = take_longest(&nest.others, COPIED_COLUMNS, nest.tiles.size);
	return nest;
}

static double copy_cycles(const struct npu_move *move, const struct npu_target *target)
{
	struct command_loops nest = nest_of_copy(move);
	int64_t bytes = npu_move_bytes(move);
	int64_t vectors = bytes / nest.tiles.size * howmany(nest.tiles.size, target->columns);

	return nest.tiles.size > NPU_MAX_TURNS ? INFINITY
					       : (double)vectors + command_cycles(&nest, bytes);
}

static void add_copies(struct npu_lowering *lowering, const struct npu_move *move,
		       struct npu_layer *layer, struct npu_map *input)
{
	struct command_loops nest = nest_of_copy(move);
	int32_t in_pixel = pixel_bytes(nest.columns.from.bytes, input->row_bytes);
	int32_t out_pixel = pixel_bytes(nest.columns.to.bytes, layer->output->row_bytes);
	struct npu_part part = {
		.arithmetic = npu_arithmetic_create(lowering, NPU_METHOD_SUM),
		.x = npu_axis_identity(nest.columns.size),
		.channels = nest.tiles.size,
	};

	part.x.in_limit = input->row_bytes / in_pixel;
	if (nest.columns.size > 1) {
		part.x.in_step = nest.columns.from.bytes / in_pixel;
		part.x.out_step = nest.columns.to.bytes / out_pixel;
	}
	for (int64_t number = 0; number < npu_move_bytes(&nest.others); number++) {
		struct npu_offset from, to;

		locate_part(&nest.others, number, &from, &to);
		part.y = rows_axis(&nest.rows, from, to, input);
		part.x.in = from.bytes / in_pixel;
		part.x.out = to.bytes / out_pixel;
		part.a = (struct npu_channels){ input, in_pixel, from.bytes % in_pixel };
		part.out = (struct npu_channels){ layer->output, out_pixel, to.bytes % out_pixel };
		npu_add_images(lowering, layer, part, 1);
	}
}

/* Within a row the engine reads only forwards, but it writes either way. */
static void read_forwards(struct npu_move *move, struct npu_dimension *loop)
{
	if (loop->from.bytes >= 0)
		return;
	move->from = npu_offset_after(move->from, loop->from, loop->size - 1);
	move->to = npu_offset_after(move->to, loop->to, loop->size - 1);
	loop->from.bytes = -loop->from.bytes;
	loop->to.bytes = -loop->to.bytes;
}

/* Puts a loop that was taken back among the others. */
static void give_up_loop(struct npu_move *others, struct npu_dimension *loop)
{
	for (int i = 0; i < others->rank && loop->size > 1; i++) {
		if (others->loops[i].size == 1) {
			others->loops[i] = *loop;
			*loop = once;
		}
	}
}

static void find_nest_of_blocks(struct command_loops *nest, const struct npu_move *move,
				const struct npu_block_fit *fit, const struct npu_target *target)
{
	struct npu_move *others = &nest->others;

	others->from = npu_offset_after(move->from, fit->first_read, 1);
	others->to = move->to;
	others->rank = move->rank;
	for (int i = 0; i < move->rank; i++)
		others->loops[i] = npu_groups_of(move->loops[i], fit->turns[i]);
	nest->rows = take_longest(others, SHUFFLED_ROWS, 0);
	nest->columns = take_longest(others, FAR_COLUMNS, NPU_MAX_TURNS);
	if (nest->columns.size == 1)
		nest->columns = take_longest(others, SHUFFLED_COLUMNS, NPU_MAX_TURNS);
	nest->tiles =
		take_longest(others, SHUFFLED_TILES, NPU_MAX_TURNS / (int32_t)target->columns);
	nest->lines = take_longest(others, SHUFFLED_LINES, NPU_MAX_TURNS);
	if (nest->lines.size * count_stripes(nest, npu_move_bytes(move)) > nest->rows.size &&
	    nest->lines.size > 1)
		give_up_loop(others, &nest->rows);
	else
		give_up_loop(others, &nest->lines);
	read_forwards(others, &nest->columns);
	read_forwards(others, &nest->tiles);
}

/* Takes what is left over to cost whole blocks, and as many commands again. */
static double price_blocks(const struct npu_move *move, const struct npu_block_fit *fit,
			   const struct npu_target *target)
{
	double cycles = npu_block_cycles(&fit->block), kinds = 1;
	struct command_loops nest;

	for (int i = 0; i < move->rank; i++) {
		int32_t blocks = howmany(move->loops[i].size, fit->turns[i]);

		cycles *= blocks;
		kinds *= move->loops[i].size % fit->turns[i] ? 2 : 1;
	}
	find_nest_of_blocks(&nest, move, fit, target);
	return cycles + kinds * command_cycles(&nest, npu_move_bytes(move));
}

static void add_blocks(struct npu_lowering *lowering, const struct npu_move *move,
		       const struct npu_block_fit *fit, struct npu_layer *layer,
		       struct npu_map *input)
{
	const struct npu_dimension *outer_reads = &fit->block.reads[1];
	struct npu_part part = {
		.arithmetic = npu_arithmetic_create(lowering, NPU_METHOD_SHUFFLE),
		.x = npu_axis_identity(1),
		.a = { input, input->row_bytes, 0 },
		.out = { layer->output, layer->output->row_bytes, 0 },
		.channels = 1,
	};
	struct command_loops nest;
	int32_t line_rows;

	find_nest_of_blocks(&nest, move, fit, lowering->target);
	line_rows = (nest.lines.size - 1) * nest.lines.from.rows;
	for (int64_t number = 0; number < npu_move_bytes(&nest.others); number++) {
		struct npu_shuffle *shuffle =
			NPU_ALLOCATE(lowering->compiler, struct npu_shuffle, 1);
		struct npu_offset from, to;

		locate_part(&nest.others, number, &from, &to);
		*shuffle = (struct npu_shuffle){
			.block = fit->block,
			.columns = nest.columns,
			.tiles = nest.tiles,
			.lines = nest.lines,
			.from = { MAX(-line_rows, 0), from.bytes },
			.to = to.bytes,
			.from_step = nest.rows.from.bytes,
		};
		part.shuffle = shuffle;
		part.y = rows_axis(&nest.rows, from, to, input);
		part.y.out_step = MAX(part.y.out_step, npu_block_output_rows(&fit->block));
		part.y.in -= shuffle->from.rows;
		part.y.taps = abs(line_rows) + (outer_reads->size - 1) * outer_reads->from.rows + 1;
		npu_add_images(lowering, layer, part, 1);
	}
}

double npu_add_move(struct npu_lowering *lowering, struct npu_move move, struct npu_layer *layer,
		    struct npu_map *input)
{
	const struct npu_target *target = lowering->target;
	struct npu_block_fit fit;
	double copied, shuffled = INFINITY;

	npu_move_simplify(&move);
	copied = copy_cycles(&move, target);
	if (target->shuffles)
		shuffled = npu_find_block(&move, target, price_blocks, &fit);
	/* A copy can pass its bytes through a table, which is worth a little. */
	if (shuffled >= copied * 15 / 16) {
		if (layer)
			add_copies(lowering, &move, layer, input);
		return copied;
	}
	if (!layer)
		return shuffled;
	for (int i = 0; i < move.rank; i++)
		if (move.loops[i].size % fit.turns[i])
			npu_add_move(lowering, npu_move_trim(&move, i, fit.turns[i]), layer, input);
	add_blocks(lowering, &move, &fit, layer, input);
	return shuffled;
}
