// SPDX-License-Identifier: MIT
/*
 * Any rearrangement of a tensor. This file chooses the maps on its two sides, and move.c the parts.
 *
 * A side is best left in the rows that its neighbour writes or reads, so that the two can be fused.
 * But then the chip must hold all the input rows that go into one row of the output, which in a
 * transposition may be the whole tensor. Otherwise a side becomes a window on DRAM, and the DMA
 * does the coarse part of the work. It moves long runs of bytes well, so with windows on both sides
 * the tensor goes in tiles that have long runs in each. The cheapest of the four ways is taken.
 */
#include <math.h>
#include <stdlib.h>

#include "compiler/lower/move.h"

#define TILES_ON_CHIP 16
#define SHORTEST_RUN 32 /* a shorter one costs as much, and so a gap this long is read too */
#define TRANSFER_CYCLES 40
#define TRIP_CYCLES 400 /* to DRAM and back, beyond the bytes */

enum {
	INPUT,
	OUTPUT
};

struct side {
	struct npu_storage *storage;
	int32_t rows; /* that suit the neighbour, or 0 */
	bool on_chip; /* the neighbour is a layer that could be fused */
};

struct plan {
	struct npu_move move;
	bool in_tile[NPU_MAX_MOVE_RANK];
	int32_t turns[NPU_MAX_MOVE_RANK]; /* of each loop in a tile, with windows on both sides */
	struct npu_view windows[2];	  /* of rank 0 for a side that stays in its rows */
	double cycles;
};

static struct npu_offset *step_of(struct npu_dimension *loop, int side)
{
	return side == INPUT ? &loop->from : &loop->to;
}

static struct npu_offset *start_of(struct npu_move *move, int side)
{
	return side == INPUT ? &move->from : &move->to;
}

static int32_t *row_bytes_of(struct npu_move *move, int side)
{
	return side == INPUT ? &move->from_row_bytes : &move->to_row_bytes;
}

/* Leaves a loop so many turns, and adds one over the groups of them. */
static bool cut_loop(struct npu_move *move, int loop, int32_t turns)
{
	if (move->loops[loop].size % turns || move->rank == NPU_MAX_MOVE_RANK)
		return false;
	move->loops[move->rank++] = npu_groups_of(move->loops[loop], turns);
	move->loops[loop].size = turns;
	return true;
}

/* Has each loop step either from row to row or within one. Fails if one must do both. */
static bool lay_in_rows(struct plan *plan, int side, int32_t row_bytes)
{
	struct npu_move *move = &plan->move;
	struct npu_offset *start = start_of(move, side);
	int64_t lowest = start->bytes % row_bytes, highest = lowest;

	*start = (struct npu_offset){ start->bytes / row_bytes, start->bytes % row_bytes };
	*row_bytes_of(move, side) = row_bytes;
	for (int i = 0; i < move->rank; i++) {
		struct npu_offset *step = step_of(&move->loops[i], side);
		int64_t distance = abs(step->bytes), reach;

		plan->in_tile[i] = !distance || distance % row_bytes;
		if (!plan->in_tile[i])
			*step = (struct npu_offset){ step->bytes / row_bytes, 0 };
		else if (distance * (move->loops[i].size - 1) >= row_bytes &&
			 (row_bytes % distance ||
			  !cut_loop(move, i, (int32_t)(row_bytes / distance))))
			return false;
		reach = (int64_t)step->bytes * (move->loops[i].size - 1);
		*(reach < 0 ? &lowest : &highest) += reach;
	}
	return lowest >= 0 && highest < row_bytes;
}

/* Of the loops in the mask, the one with the shortest step on a side, or -1. */
static int shortest_step(struct npu_move *move, int side, uint64_t mask)
{
	int64_t least = INT64_MAX;
	int shortest = -1;

	for (int i = move->rank - 1; i >= 0; i--) {
		const struct npu_offset *step = step_of(&move->loops[i], side);
		int64_t distance = ((int64_t)abs(step->rows) << 32) + abs(step->bytes);

		if (mask >> i & 1 && distance < least) {
			least = distance;
			shortest = i;
		}
	}
	return shortest;
}

/* Adds an axis outside those that the view has, which so far lie at the end of its arrays. */
static bool prepend_axis(struct npu_view *view, int32_t size, int32_t stride)
{
	int first = NPU_MAX_VIEW_RANK - view->rank;

	if (view->rank > 2 && (int64_t)view->dims[first] * view->strides[first] == stride) {
		view->dims[first] *= size;
		return true;
	}
	if (!first)
		return false;
	view->dims[first - 1] = size;
	view->strides[first - 1] = stride;
	view->rank++;
	return true;
}

/*
 * Makes a side a window. The tile's loops with short steps form a run, the longest of its others
 * lists a row's runs, and the remaining loops list the rows, in the order of the leading side.
 */
static bool lay_in_window(struct plan *plan, int side, int leading)
{
	struct npu_move *move = &plan->move;
	struct npu_view *view = &plan->windows[side];
	struct npu_offset *start = start_of(move, side);
	struct npu_dimension runs = { .size = 1 };
	uint64_t masks[2] = { 0 };
	int32_t rows = 1;
	int64_t run = 1;
	int i, longest = -1;

	for (i = 0; i < move->rank; i++)
		masks[!plan->in_tile[i]] |= (uint64_t)(move->loops[i].size > 1) << i;
	view->offset = start->bytes;
	start->bytes = 0;
	while ((i = shortest_step(move, side, masks[0])) >= 0) {
		int32_t step = step_of(&move->loops[i], side)->bytes;
		int32_t reach = step * (move->loops[i].size - 1);

		if (abs(step) > run + (side == INPUT ? SHORTEST_RUN : 0))
			break;
		run += abs(reach);
		start->bytes -= MIN(reach, 0);
		masks[0] &= ~(UINT64_C(1) << i);
	}
	view->offset -= start->bytes;
	for (i = 0; i < move->rank; i++)
		if (masks[0] >> i & 1 && move->loops[i].size > runs.size)
			runs = move->loops[longest = i];
	if (run * runs.size > INT32_MAX)
		return false;
	prepend_axis(view, (int32_t)run, 1);
	prepend_axis(view, runs.size, step_of(&runs, side)->bytes);
	*row_bytes_of(move, side) = (int32_t)run * runs.size;
	if (longest >= 0) {
		step_of(&move->loops[longest], side)->bytes = (int32_t)run;
		masks[0] &= ~(UINT64_C(1) << longest);
	}
	for (uint64_t *mask = masks; mask < masks + 2; mask++) {
		while ((i = shortest_step(move, leading, *mask)) >= 0) {
			struct npu_offset *step = step_of(&move->loops[i], side);

			if (!prepend_axis(view, move->loops[i].size, step->bytes))
				return false;
			*step = (struct npu_offset){ rows, 0 };
			rows *= move->loops[i].size;
			*mask &= ~(UINT64_C(1) << i);
		}
	}
	i = NPU_MAX_VIEW_RANK - view->rank;
	memmove(view->dims, view->dims + i, view->rank * sizeof(*view->dims));
	memmove(view->strides, view->strides + i, view->rank * sizeof(*view->strides));
	return true;
}

/* The input rows that are needed at once. Outer loops that keep to their order add none. */
static int64_t held_rows(const struct npu_move *move)
{
	int64_t span = 0;

	for (int i = 0; i < move->rank; i++)
		span += (int64_t)abs(move->loops[i].from.rows) * (move->loops[i].size - 1);
	for (const struct npu_dimension *loop = move->loops;
	     loop < move->loops + move->rank && loop->to.rows; loop++) {
		int64_t within = span - (int64_t)abs(loop->from.rows) * (loop->size - 1);

		if (loop->from.rows < within)
			break;
		span = within;
	}
	return span + 1;
}

/* The output rows that one block may write. */
static int32_t written_rows(const struct npu_move *move)
{
	for (const struct npu_dimension *loop = move->loops; loop < move->loops + move->rank;
	     loop++)
		if (loop->to.rows == 1 && !loop->from.rows && abs(loop->from.bytes) < NPU_LANES)
			return MIN(loop->size, NPU_SHUFFLE_READS);
	return 1;
}

static double side_cycles(const struct npu_lowering *lowering, const struct side *side,
			  const struct npu_view *window, int64_t held_bytes)
{
	double bus = npu_target_read_bytes(lowering->target), runs = 1, transfers = 1;
	int32_t run;

	/* Nothing hides the load of the first rows. */
	if (!window->rank)
		return side->on_chip ? 0 : (double)(side->storage->bytes + held_bytes) / bus;
	run = window->dims[window->rank - 1];
	for (int i = 0; i < window->rank - 1; i++) {
		runs *= window->dims[i];
		transfers *= i < window->rank - 3 ? window->dims[i] : 1;
	}
	return (runs * MAX(run + bus, SHORTEST_RUN) + (double)held_bytes) / bus +
	       transfers * TRANSFER_CYCLES +
	       (side->on_chip ? (double)side->storage->bytes / bus + TRIP_CYCLES : 0);
}

static int64_t count_rows(const struct side *side, const struct plan *plan, int which)
{
	return plan->windows[which].rank ? INT32_MAX : side->rows;
}

/* The cycles stay infinite if the rows would take more than so many bytes of the chip. */
static void price(struct npu_lowering *lowering, const struct side sides[2], struct plan *plan,
		  int64_t most_bytes)
{
	struct npu_move *move = &plan->move;
	int64_t word = npu_target_word_bytes(lowering->target);
	int64_t in = roundup(move->from_row_bytes, word), out = roundup(move->to_row_bytes, word);
	int64_t held, written;

	npu_move_simplify(move);
	held = held_rows(move);
	written = written_rows(move);
	if (MIN(held + 1, count_rows(&sides[INPUT], plan, INPUT)) * in +
		    MIN(written + 1, MAX(count_rows(&sides[OUTPUT], plan, OUTPUT), 2)) * out >
	    most_bytes)
		return;
	plan->cycles = npu_add_move(lowering, *move, NULL, NULL) +
		       side_cycles(lowering, &sides[INPUT], &plan->windows[INPUT], held * in) +
		       side_cycles(lowering, &sides[OUTPUT], &plan->windows[OUTPUT], written * out);
}

static int64_t most_chip_bytes(const struct npu_target *target)
{
	return (int64_t)target->activation_bytes / 16 * 11;
}

/* A loop whose bytes lie between those of the tile joins it, or they would be loaded twice. */
static void fill_gaps(struct plan *plan)
{
	const struct npu_dimension *loops = plan->move.loops;
	int32_t widest = 0;

	for (int i = 0; i < plan->move.rank; i++)
		if (plan->in_tile[i] && loops[i].size > 1)
			widest = MAX(widest, abs(loops[i].from.bytes));
	for (int i = 0; i < plan->move.rank; i++)
		plan->in_tile[i] |=
			loops[i].from.bytes && abs(loops[i].from.bytes) < MIN(widest, SHORTEST_RUN);
}

/* Leaves the sides in the mask in their rows. The other, if any, becomes a window. */
static struct plan plan_rows(struct npu_lowering *lowering, const struct side sides[2],
			     const struct npu_move *move, unsigned int mask)
{
	struct plan plan = { .move = *move, .cycles = INFINITY };

	for (int side = INPUT; side <= OUTPUT; side++)
		if (mask >> side & 1 &&
		    (!sides[side].rows ||
		     !lay_in_rows(&plan, side,
				  (int32_t)(sides[side].storage->bytes / sides[side].rows))))
			return plan;
	if (!(mask >> INPUT & 1))
		fill_gaps(&plan);
	for (int side = INPUT; side <= OUTPUT; side++)
		if (!(mask >> side & 1) && !lay_in_window(&plan, side, !side))
			return plan;
	price(lowering, sides, &plan, most_chip_bytes(lowering->target));
	return plan;
}

/* No more than so many turns: a divisor if one is nearly as large, or else an even share. */
static int32_t tile_turns(int32_t size, int32_t most)
{
	for (int32_t turns = MIN(size, most); 2 * turns > MIN(size, most); turns--)
		if (size % turns == 0)
			return turns;
	return howmany(size, howmany(size, most));
}

/* Widens the tile until it spans so many bytes of a side. */
static void widen_tile(struct npu_move *move, int side, int32_t bytes, int32_t *turns)
{
	uint64_t left = (UINT64_C(1) << move->rank) - 1;
	int64_t elements = 1, span = 1;

	for (int i; (i = shortest_step(move, side, left)) >= 0; left &= ~(UINT64_C(1) << i)) {
		int64_t distance = abs(step_of(&move->loops[i], side)->bytes);
		int64_t spacing = distance > span + SHORTEST_RUN ? MAX(span, elements)
								 : MAX(distance, elements);
		int32_t wanted = tile_turns(move->loops[i].size, (int32_t)MAX(bytes / spacing, 1));

		turns[i] = MAX(turns[i], wanted);
		if (wanted < move->loops[i].size)
			break;
		elements *= wanted;
		span += (wanted - 1) * (distance ? spacing : 0);
	}
}

/* Plans tiles that span so many bytes, for as much of the move as whole ones cover. */
static struct plan try_tiles(struct npu_lowering *lowering, const struct side sides[2],
			     const struct npu_move *move, int32_t bytes)
{
	struct plan plan = { .move = *move, .cycles = INFINITY };
	int64_t elements = 1;

	for (int i = 0; i < move->rank; i++)
		plan.turns[i] = 1;
	widen_tile(&plan.move, INPUT, bytes, plan.turns);
	widen_tile(&plan.move, OUTPUT, bytes, plan.turns);
	for (int i = 0; i < move->rank; i++) {
		elements *= plan.turns[i];
		plan.in_tile[i] = true;
		npu_move_trim(&plan.move, i, plan.turns[i]);
		if (!cut_loop(&plan.move, i, plan.turns[i]))
			return plan;
	}
	if (elements <= lowering->target->activation_bytes / TILES_ON_CHIP &&
	    lay_in_window(&plan, INPUT, OUTPUT) && lay_in_window(&plan, OUTPUT, OUTPUT))
		price(lowering, sides, &plan, most_chip_bytes(lowering->target) / 2);
	plan.cycles *= (double)npu_move_bytes(move) / (double)npu_move_bytes(&plan.move);
	return plan;
}

/* Smaller tiles have shorter runs, but the first arrives sooner. */
static struct plan plan_tiles(struct npu_lowering *lowering, const struct side sides[2],
			      const struct npu_move *move)
{
	struct plan best = { .cycles = INFINITY };

	for (int32_t bytes = (int32_t)lowering->target->activation_bytes / TILES_ON_CHIP; bytes;
	     bytes /= 2) {
		struct plan plan = try_tiles(lowering, sides, move, bytes);

		if (plan.cycles < best.cycles)
			best = plan;
		else if (plan.cycles > best.cycles)
			break;
	}
	return best;
}

static void add_layer(struct npu_lowering *lowering, const struct side sides[2],
		      const struct plan *plan)
{
	struct npu_compiler *compiler = lowering->compiler;
	struct npu_operand_state *result = npu_state_of(lowering, lowering->output);
	struct npu_map *maps[2];
	struct npu_layer *layer;

	if (isinf(plan->cycles))
		npu_compiler_give_up(compiler, "it moves more axes than the engine's loops can");
	for (int side = INPUT; side <= OUTPUT; side++)
		maps[side] =
			plan->windows[side].rank
				? npu_map_view(compiler, sides[side].storage, &plan->windows[side])
				: npu_map_dense(compiler, sides[side].storage, sides[side].rows);
	layer = npu_begin_layer(lowering, maps[OUTPUT]);
	npu_add_move(lowering, plan->move, layer, maps[INPUT]);
	npu_end_layer(lowering, layer);
	if (!npu_layer_fits(compiler, layer))
		npu_compiler_give_up(compiler, "the rows that it rearranges do not fit on chip");
	/* The shuffler bypasses the look-up tables, so no later operation may join this layer. */
	NPU_FOR_EACH(part, &layer->parts)
		if (part->shuffle && result->writer == layer)
			result->writer = NULL;
}

static void add_tiles(struct npu_lowering *lowering, const struct side sides[2],
		      struct npu_move move)
{
	struct plan plan;

	npu_move_simplify(&move);
	plan = plan_tiles(lowering, sides, &move);
	add_layer(lowering, sides, &plan);
	for (int i = 0; i < move.rank; i++)
		if (move.loops[i].size % plan.turns[i])
			add_tiles(lowering, sides, npu_move_trim(&move, i, plan.turns[i]));
}

void npu_gather(struct npu_lowering *lowering, struct npu_storage *from,
		const struct npu_view *view, int32_t element_bytes, struct npu_storage *to,
		int32_t output_rows)
{
	int32_t input_rows = npu_rows_on_chip(lowering, from);
	const struct side sides[2] = {
		{ from, input_rows, input_rows > 0 },
		{ to, output_rows, output_rows > 0 && to->home == NPU_HOME_SCRATCH },
	};
	struct npu_move move = { .from.bytes = view->offset * element_bytes,
				 .rank = view->rank + 1 };
	struct plan best = { .cycles = INFINITY };
	int32_t stride = element_bytes;

	move.loops[view->rank] = (struct npu_dimension){ element_bytes, { 0, 1 }, { 0, 1 } };
	for (int i = view->rank - 1; i >= 0; stride *= view->dims[i--])
		move.loops[i] = (struct npu_dimension){ view->dims[i],
							{ 0, view->strides[i] * element_bytes },
							{ 0, stride } };
	npu_move_simplify(&move);
	for (unsigned int mask = 1 << INPUT | 1 << OUTPUT; mask; mask--) {
		struct plan plan = plan_rows(lowering, sides, &move, mask);

		if (plan.cycles < best.cycles)
			best = plan;
	}
	if (best.cycles <= plan_tiles(lowering, sides, &move).cycles)
		add_layer(lowering, sides, &best);
	else
		add_tiles(lowering, sides, move);
}
