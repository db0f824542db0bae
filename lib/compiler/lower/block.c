// SPDX-License-Identifier: MIT
/*
 * Searches for the block in which the shuffler does a move fastest.
 *
 * A write is some adjacent bytes of the output, which decides what the reads must fetch. Each read
 * brings more bytes than that one write needs, and so the loops that take short steps in the input
 * give further writes from the same reads. In a transposition, 16 reads each give a byte to the
 * first write, and their other bytes to 15 more. Three planes become pixels by three reads, which
 * each give five bytes to each of three writes.
 */
#include <math.h>
#include <stdlib.h>

#include "compiler/lower/move.h"

struct block_search {
	const struct npu_move *move;
	const struct npu_target *target;
	npu_block_pricer *price;
	int32_t banks;

	struct npu_block_fit fit;
	int write_loops;	      /* the move's last loops, which lie within a write */
	uint8_t reads[NPU_LANES];     /* of each byte of the first write */
	uint8_t positions[NPU_LANES]; /* within that read */
	struct npu_block_fit *best;
	double lowest;
};

/* Turns the reads so that no two of a write's bytes lie in one bank, unless they are one byte. */
static bool assign_banks(const struct block_search *search, struct npu_block *block, int32_t lead)
{
	for (block->read_turn = 0; block->read_turn < search->banks; block->read_turn++) {
		uint32_t used = 0;
		int32_t i = 0;

		memset(block->reads_of_banks, 0, sizeof(block->reads_of_banks));
		for (; i < block->bytes; i++) {
			int32_t read = search->reads[i];
			int32_t bank = (lead + search->positions[i] + read * block->read_turn) %
				       search->banks;

			if (used >> bank & 1 && block->reads_of_banks[bank] != read)
				break;
			used |= 1U << bank;
			block->banks[i] = (uint8_t)bank;
			block->reads_of_banks[bank] = (uint8_t)read;
		}
		if (i == block->bytes)
			return true;
	}
	return false;
}

static void consider(struct block_search *search)
{
	const struct npu_dimension *writes = search->fit.block.writes;
	struct npu_block_fit fit;
	int32_t lead = 0;
	double price;

	price = search->price(search->move, &search->fit, search->target);
	if (price >= search->lowest)
		return;
	/* Writes that go backwards through the reads start some way into them. */
	for (int level = 0; level < 2; level++)
		lead -= (writes[level].size - 1) * MIN(writes[level].from.bytes, 0);
	fit = search->fit;
	fit.first_read.bytes -= lead;
	if (assign_banks(search, &fit.block, lead)) {
		*search->best = fit;
		search->lowest = price;
	}
}

/* The counts worth trying are the most, an even share, and the most that leaves nothing over. */
static bool is_promising(int32_t count, int32_t most, int32_t size)
{
	return count == most || count == howmany(size, howmany(size, most)) ||
	       (size % count == 0 && 2 * count > most);
}

static void choose_writes(struct block_search *search, int level, int32_t room);

/* With this loop of writes, a block covers so many turns of one of the move's loops. */
static void try_writes(struct block_search *search, int level, int32_t room,
		       struct npu_dimension writes, int loop, int32_t turns)
{
	int32_t before = search->fit.turns[loop];

	room -= (writes.size - 1) * abs(writes.from.bytes);
	if (room < 0)
		return;
	search->fit.block.writes[level] = writes;
	search->fit.turns[loop] = turns;
	choose_writes(search, level + 1, room);
	search->fit.turns[loop] = before;
}

/* Writes that overlap can cover a short loop, where whole ones would leave something over. */
static void try_overlaps(struct block_search *search, int32_t room, int32_t most_writes)
{
	int loop = search->move->rank - search->write_loops;
	const struct npu_dimension *whole = &search->move->loops[loop];
	int32_t turns = search->fit.turns[loop], rest = whole->size - turns;

	for (int32_t step = 1; step < turns && rest % turns && !whole->from.rows; step++)
		if (rest % step == 0 && rest / step < most_writes)
			try_writes(search, 0, room, npu_every(*whole, step, rest / step + 1), loop,
				   whole->size);
}

/* Chooses the loops of writes from this level out, within the room that the reads have to spare. */
static void choose_writes(struct block_search *search, int level, int32_t room)
{
	struct npu_block *block = &search->fit.block;
	int32_t most_writes = NPU_SHUFFLE_READS - NPU_SHUFFLE_READS % block->reads[0].size;

	if (level == 2) {
		consider(search);
		return;
	}
	block->writes[level] = (struct npu_dimension){ .size = 1 };
	choose_writes(search, level + 1, room);
	if (level)
		most_writes /= block->writes[0].size;
	else if (search->write_loops)
		try_overlaps(search, room, most_writes);
	for (int i = 0; i < search->move->rank; i++) {
		int32_t turns = search->fit.turns[i];
		struct npu_dimension all = npu_groups_of(search->move->loops[i], turns);
		int32_t distance = abs(all.from.bytes);
		int32_t most =
			MIN(MIN(all.size, most_writes), distance ? room / distance + 1 : INT32_MAX);

		if (all.from.rows || all.to.rows > level)
			continue;
		for (int32_t count = most; count > 1; count--)
			if (is_promising(count, most, all.size))
				try_writes(search, level, room, npu_every(all, 1, count), i,
					   turns * count);
	}
}

/* The outer loop of reads follows one of the move's loops, or none, and the inner one a step. */
static void try_reads(struct block_search *search, int outer, int32_t step)
{
	const struct npu_move *move = search->move;
	struct npu_block_fit *fit = &search->fit;
	struct npu_dimension *reads = fit->block.reads;
	int32_t offsets[NPU_LANES], outer_reads[NPU_LANES], furthest = 0, reach = 0;

	fit->first_read = (struct npu_offset){ 0 };
	reads[1] = (struct npu_dimension){ .size = 1 };
	offsets[0] = outer_reads[0] = 0;
	for (int i = move->rank - 1, known = 1; i >= move->rank - search->write_loops; i--) {
		struct npu_offset from = move->loops[i].from;
		int32_t turns = fit->turns[i];
		bool descends = from.rows < 0 || from.bytes < 0;

		if (from.rows && i != outer)
			return;
		if (descends)
			fit->first_read = npu_offset_after(fit->first_read, from, turns - 1);
		from = (struct npu_offset){ abs(from.rows), abs(from.bytes) };
		if (i == outer)
			reads[1] = (struct npu_dimension){ .size = turns, .from = from };
		for (int byte = known * turns - 1; byte >= 0; byte--) {
			int32_t turn = descends ? turns - 1 - byte / known : byte / known;

			offsets[byte] =
				offsets[byte % known] + (i == outer ? 0 : turn * from.bytes);
			outer_reads[byte] = i == outer ? turn : outer_reads[byte % known];
			furthest = MAX(furthest, offsets[byte]);
		}
		known *= turns;
	}
	reads[0] = (struct npu_dimension){ .size = furthest / step + 1 };
	reads[0].from.bytes = reads[0].size > 1 ? step : 0;
	if ((int64_t)reads[0].size * reads[1].size > NPU_SHUFFLE_READS)
		return;
	for (int32_t byte = 0; byte < fit->block.bytes; byte++) {
		reach = MAX(reach, offsets[byte] % step);
		search->positions[byte] = (uint8_t)(offsets[byte] % step);
		search->reads[byte] =
			(uint8_t)(outer_reads[byte] * reads[0].size + offsets[byte] / step);
	}
	if (reach < search->banks)
		choose_writes(search, 0, search->banks - 1 - reach);
}

/* One read may cover all of the inner loop, or so many turns of one of the move's loops. */
static void choose_reads(struct block_search *search)
{
	const struct npu_move *move = search->move;
	int first = move->rank - search->write_loops;

	for (int outer = first - 1; outer < move->rank; outer++) {
		try_reads(search, outer, INT32_MAX);
		for (int i = first; i < move->rank; i++) {
			int32_t distance = abs(move->loops[i].from.bytes);

			for (int32_t turns = 1;
			     i != outer && distance && turns < search->fit.turns[i] &&
			     (turns - 1) * distance < search->banks;
			     turns++)
				try_reads(search, outer, turns * distance);
		}
	}
}

double npu_find_block(const struct npu_move *move, const struct npu_target *target,
		      npu_block_pricer *price, struct npu_block_fit *best)
{
	struct block_search search = { .move = move,
				       .target = target,
				       .price = price,
				       .banks = npu_target_shuffle_bytes(target),
				       .fit.block.bytes = 1,
				       .best = best,
				       .lowest = INFINITY };

	for (int i = 0; i < move->rank; i++)
		search.fit.turns[i] = 1;
	choose_reads(&search);
	for (int i = move->rank - 1, bytes = 1; i >= 0 && move->loops[i].to.bytes == bytes; i--) {
		search.write_loops++;
		for (int32_t turns = 2; turns <= MIN(move->loops[i].size, search.banks / bytes);
		     turns++) {
			search.fit.turns[i] = turns;
			search.fit.block.bytes = turns * bytes;
			choose_reads(&search);
		}
		if (search.fit.turns[i] < move->loops[i].size)
			break;
		bytes *= move->loops[i].size;
	}
	return search.lowest;
}
