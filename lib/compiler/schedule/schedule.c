// SPDX-License-Identifier: MIT
/*
 * Chooses the groups, by dynamic programming over the boundaries between layers.
 *
 * Each boundary has a few candidates: the next maps to be read that already exist and could be
 * whole on chip. A state is the subset of them that is. With best[b][s] the fewest cycles in which
 * the layers before boundary b can run and leave state s,
 *
 *	best[0][none] = 0
 *	best[e][t] = min over f < e, s and stripe sizes of best[f][s] + cost(f, e, s, t, stripe)
 *
 * The cost is that of layers f to e as one group, and infinite if its buffers exceed the budget.
 * A map that the group does not touch must be in t exactly if it is in s. The last boundary has no
 * candidates, and following the choices back from it gives the schedule.
 *
 * A walk is the dear part of a cost and does not depend on the states, so try_group() walks once
 * and then prices every pair of them.
 */
#include "compiler/schedule/schedule.h"

#include <math.h>

#define STATES (1 << NPU_MAX_KEPT)
#define MAX_GROUP_LAYERS 20
#define MAX_STREAMING_LAYERS 5 /* beside routines, in a group with more weights than the ring */
#define LOOKAHEAD_LAYERS 16
#define SMALLEST_STRIPE 1024

/* Like NPU_BUS_SHARE, these lie between a fast bus and a slow one. */
#define BUS_LATENCY 400.0
#define EXPOSED_SHARE 0.3 /* of a first load or a last store, which go in slivers */
#define COMMAND_CYCLES 44.0
#define COMMAND_BYTES 96
#define TRAFFIC_WEIGHT 0.25 /* even hidden traffic delays the loading of weights */

struct choice {
	double cycles;
	int from, from_state;
	int32_t stripe_bytes;
	double fast_cycles; /* the same, on a fast bus */
};

struct boundary {
	struct npu_map *maps[NPU_MAX_KEPT];
	int64_t bytes[NPU_MAX_KEPT];
	int count;
	struct choice best[STATES];
};

/* What a group, or one of its maps, asks of the chip and the bus. */
struct demand {
	int64_t chip_bytes;
	int64_t whole_bytes; /* of those, the maps that are kept */
	double dram_bytes;
	double exposed_cycles; /* while the array waits for a first load or a last store */
};

/* A map that is a candidate at either end of a group, and its demand in each of the four cases. */
struct carried {
	unsigned int before, after; /* its bit in the states, or 0 */
	struct demand demands[2][2];
};

struct search {
	struct npu_schedule *schedule;
	const struct npu_target *target;
	struct boundary *boundaries;
	struct npu_walk walk;
	double bytes_per_cycle;
};

static unsigned int bit_of(const struct boundary *boundary, const struct npu_map *map)
{
	for (int i = 0; i < boundary->count; i++)
		if (boundary->maps[i] == map)
			return 1U << i;
	return 0;
}

static void find_candidates(struct search *search, int index)
{
	const npu_layer_list *layers = &search->schedule->segment->layers;
	struct boundary *boundary = &search->boundaries[index];
	int end = MIN(index + LOOKAHEAD_LAYERS, (int)layers->count);

	*boundary = (struct boundary){ 0 };
	for (int state = 0; state < STATES; state++)
		boundary->best[state].cycles = INFINITY;
	for (int i = index; i < end; i++) {
		NPU_FOR_EACH(input, &layers->items[i]->inputs) {
			struct npu_map *map = input->map;
			int64_t bytes = npu_chip_buffer_bytes(map, map->rows, search->target);

			if (map->uses.first_layer < index &&
			    bytes < search->target->activation_bytes &&
			    boundary->count < NPU_MAX_KEPT && !bit_of(boundary, map)) {
				boundary->maps[boundary->count] = map;
				boundary->bytes[boundary->count++] = bytes;
			}
		}
	}
}

static double row_traffic(const struct npu_map *map)
{
	if (map->run_bytes == map->row_bytes || map->run_stride == map->run_bytes)
		return map->row_bytes;
	return (double)map->row_bytes / map->run_bytes * (double)npu_run_traffic(map->run_bytes);
}

/* Other units get no commands while a step's transfers, beyond a queue's worth, are dealt out. */
static double unqueued_share(const struct npu_map *map, int32_t step_rows)
{
	int32_t transfer_rows;
	int64_t stride;

	npu_map_locate(map, 0, &transfer_rows, &stride);
	return MAX(1 - (double)NPU_QUEUED_TRANSFERS * transfer_rows / MAX(step_rows, 1), 0);
}

static struct demand map_demand(const struct search *search, const struct npu_map *map, bool before,
				bool after)
{
	const struct npu_walk *walk = &search->walk;
	bool produced = npu_walk_produces(walk, map), lives_on = map->uses.last_layer >= walk->end;
	bool moves = produced ? map->uses.must_store || (lives_on && !after) : !before;
	bool evicted = before && lives_on && !after && map->uses.producer && !map->uses.must_store;
	int32_t rows = before || after ? map->rows : npu_walk_buffer_rows(walk, map, moves);
	struct demand demand = { .chip_bytes = npu_chip_buffer_bytes(map, rows, search->target) };

	if (before || after)
		demand.whole_bytes = demand.chip_bytes;
	if (moves || evicted)
		demand.dram_bytes = row_traffic(map) * map->rows;
	if (moves) {
		int32_t step_rows = npu_walk_map(walk, map)->largest_step;
		double exposed_rows =
			step_rows * EXPOSED_SHARE + map->rows * unqueued_share(map, step_rows);

		demand.exposed_cycles =
			BUS_LATENCY + row_traffic(map) * exposed_rows / search->bytes_per_cycle;
	}
	return demand;
}

static void add_demand(struct demand *sum, const struct demand *more)
{
	sum->chip_bytes += more->chip_bytes;
	sum->whole_bytes += more->whole_bytes;
	sum->dram_bytes += more->dram_bytes;
	sum->exposed_cycles += more->exposed_cycles;
}

static bool walk_touches(const struct npu_walk *walk, const struct npu_map *map)
{
	NPU_FOR_EACH(touched, &walk->maps)
		if (*touched == map)
			return true;
	return false;
}

/* The cycles that the group's layers compute for. Adds what their weights and commands load. */
static double layers_demand(const struct search *search, struct demand *demand)
{
	struct npu_layer **layers = search->schedule->segment->layers.items;
	const struct npu_walk *walk = &search->walk;
	uint64_t weight_rows = 0;
	double cycles = 0;
	int tables = 0;

	for (int i = search->walk.first; i < search->walk.end; i++) {
		weight_rows += layers[i]->work.weight_rows / layers[i]->work.weight_sets;
		tables += layers[i]->table != NULL;
	}
	for (int i = search->walk.first; i < search->walk.end; i++) {
		const struct npu_layer *layer = layers[i];
		double commands =
			(double)npu_walk_layer(walk, layer)->stripes * (double)layer->grids;
		int loads = weight_rows > search->target->weight_rows
				    ? howmany(npu_walk_layer(walk, layer)->stripes,
					      layer->work.weight_sets)
				    : 1;

		cycles += (double)layer->work.cycles + commands * COMMAND_CYCLES;
		demand->dram_bytes +=
			(double)layer->work.weight_bytes * loads + commands * COMMAND_BYTES;
		if (layer->table && tables > NPU_TABLE_SLOTS)
			cycles += npu_walk_layer(walk, layer)->stripes * BUS_LATENCY / 2;
	}
	return cycles;
}

/* Fills in the maps whose demand depends on the states, and adds the others' to fixed. */
static int find_carried(const struct search *search, struct carried *carried, struct demand *fixed)
{
	const struct boundary *start = &search->boundaries[search->walk.first];
	const struct boundary *end = &search->boundaries[search->walk.end];
	int count = 0;

	NPU_FOR_EACH(map, &search->walk.maps) {
		struct carried entry = { .before = bit_of(start, *map),
					 .after = bit_of(end, *map) };

		for (int before = 0; before <= !!entry.before; before++)
			for (int after = 0; after <= !!entry.after; after++)
				entry.demands[before][after] =
					map_demand(search, *map, before, after);
		if (entry.before || entry.after)
			carried[count++] = entry;
		else
			add_demand(fixed, &entry.demands[0][0]);
	}
	return count;
}

/* Maps that the group leaves alone must stay as they are. Returns the bytes that they hold. */
static int64_t pass_through(const struct search *search, unsigned int state, unsigned int untouched,
			    unsigned int *next_state)
{
	const struct boundary *start = &search->boundaries[search->walk.first];
	int64_t bytes = 0;

	*next_state = 0;
	for (int i = 0; i < start->count; i++) {
		unsigned int bit = bit_of(&search->boundaries[search->walk.end], start->maps[i]);

		if (!(state & untouched & 1U << i))
			continue;
		if (!bit)
			return -1;
		*next_state |= bit;
		bytes += start->bytes[i];
	}
	return bytes;
}

static double on_fast_bus(const struct search *search, double compute_cycles,
			  const struct demand *demand)
{
	return MAX(compute_cycles, demand->dram_bytes / npu_target_read_bytes(search->target));
}

struct appraisal {
	double cycles; /* the fewest for the group itself; infinite if it does not fit */
	bool cramped;  /* smaller buffers would let it fit with more states */
};

/* Improves best[end] with the selected group, from every state that its start can be in. */
static struct appraisal try_group(struct search *search, int32_t stripe_bytes, int64_t budget)
{
	const struct boundary *start = &search->boundaries[search->walk.first];
	struct boundary *end = &search->boundaries[search->walk.end];
	struct carried carried[2 * NPU_MAX_KEPT];
	unsigned int untouched = 0, keepable = 0;
	struct demand fixed = { 0 };
	double compute_cycles;
	struct appraisal outcome = { INFINITY, false };
	bool alone = search->walk.end == search->walk.first + 1;
	int count;

	npu_walk_run(&search->walk, stripe_bytes);
	compute_cycles = layers_demand(search, &fixed);
	count = find_carried(search, carried, &fixed);
	for (int i = 0; i < start->count; i++)
		untouched |= (unsigned int)!walk_touches(&search->walk, start->maps[i]) << i;
	for (int i = 0; i < count; i++)
		keepable |= carried[i].after;

	for (unsigned int state = 0; state < STATES; state++) {
		unsigned int passed;
		int64_t passing_bytes;

		if (isinf(start->best[state].cycles))
			continue;
		passing_bytes = pass_through(search, state, untouched, &passed);
		for (unsigned int kept = 0; passing_bytes >= 0 && kept <= keepable; kept++) {
			struct demand demand = fixed;
			double dram_cycles, cycles;

			if (kept & ~keepable)
				continue;
			for (const struct carried *map = carried; map < carried + count; map++)
				add_demand(&demand, &map->demands[!!(state & map->before)]
								 [!!(kept & map->after)]);
			/* A layer on its own cannot fragment the memory, and may have it all. */
			if (demand.chip_bytes + passing_bytes >
			    (alone && !state && !kept ? search->target->activation_bytes
						      : budget)) {
				outcome.cramped |=
					demand.whole_bytes + passing_bytes < budget / 16 * 15;
				continue;
			}
			dram_cycles = demand.dram_bytes / search->bytes_per_cycle;
			cycles = MAX(compute_cycles, dram_cycles) + TRAFFIC_WEIGHT * dram_cycles +
				 demand.exposed_cycles;
			outcome.cycles = MIN(outcome.cycles, cycles);
			cycles += start->best[state].cycles;
			if (cycles < end->best[kept | passed].cycles)
				end->best[kept | passed] = (struct choice){
					cycles, search->walk.first, (int)state, stripe_bytes,
					start->best[state].fast_cycles +
						on_fast_bus(search, compute_cycles, &demand)
				};
		}
	}
	return outcome;
}

/*
 * Tries ever smaller stripes, for as long as they are faster or let more stay on chip. Leaves in
 * stripe_bytes the largest that fits, which a longer group cannot exceed.
 */
static bool try_stripes(struct search *search, int32_t *stripe_bytes, int64_t budget)
{
	int64_t largest = 0, narrowest = INT32_MAX;
	/* Short groups cost little to walk through, and are the ones squeezed between kept maps. */
	int tries = 0,
	    most_tries = search->walk.end - search->walk.first > MAX_STREAMING_LAYERS ? 2 : 8;
	double fewest = INFINITY;

	NPU_FOR_EACH(map, &search->walk.maps) {
		largest = MAX(largest, (int64_t)(*map)->rows * (*map)->spacing.pitch);
		narrowest = MIN(narrowest, (*map)->spacing.pitch);
	}
	for (int32_t bytes = *stripe_bytes;; bytes /= 2) {
		struct appraisal outcome;

		if (bytes / 2 >= largest && bytes > SMALLEST_STRIPE)
			continue;
		outcome = try_group(search, bytes, budget);
		if (isinf(outcome.cycles))
			*stripe_bytes = MAX(bytes / 2, SMALLEST_STRIPE);
		else if (outcome.cycles >= fewest && !outcome.cramped)
			break;
		fewest = MIN(fewest, outcome.cycles);
		tries += !isinf(outcome.cycles);
		if (bytes <= MAX(narrowest, SMALLEST_STRIPE) || tries == most_tries)
			break;
	}
	return !isinf(fewest) || !isinf(try_group(search, NPU_NARROW_STRIPE, budget).cycles);
}

static void try_groups_from(struct search *search, int first)
{
	const struct npu_segment *segment = search->schedule->segment;
	int most = segment->compiler->options.keep_tensors ? 1 : MAX_GROUP_LAYERS;
	int64_t budget = search->target->activation_bytes;
	int32_t stripe_bytes = (int32_t)budget, routines = 0;
	uint64_t weight_rows = 0;

	for (int end = first + 1; end <= MIN(first + most, (int)segment->layers.count); end++) {
		const struct npu_layer *layer = segment->layers.items[end - 1];

		weight_rows += layer->work.weight_rows / layer->work.weight_sets;
		routines += !!layer->parts.items->arithmetic->routine;
		budget = MIN(budget, search->schedule->budgets[end - 1]);
		if (layer->barrier >= first || (weight_rows > search->target->weight_rows &&
						end - first - routines > MAX_STREAMING_LAYERS))
			return;
		npu_walk_select(&search->walk, first, end);
		if (try_stripes(search, &stripe_bytes, budget))
			continue;
		segment->compiler->operation = layer->operation;
		if (end == first + 1 && isinf(try_group(search, NPU_TIGHT_STRIPE, budget).cycles))
			npu_compiler_give_up(segment->compiler,
					     "the rows that one output reads do not fit on chip");
		return;
	}
}

void npu_schedule_choose(struct npu_schedule *schedule)
{
	struct npu_compiler *compiler = schedule->segment->compiler;
	int count = (int)schedule->segment->layers.count, state = 0;
	struct search search = {
		.schedule = schedule,
		.target = &compiler->target,
		.boundaries = NPU_ALLOCATE(compiler, struct boundary, count + 1),
		.walk = npu_walk_create(schedule->segment),
		.bytes_per_cycle = npu_target_read_bytes(&compiler->target) * NPU_BUS_SHARE,
	};
	struct npu_group *groups;

	for (int i = 0; i <= count; i++)
		find_candidates(&search, i);
	search.boundaries[0].best[0].cycles = 0;
	for (int i = 0; i < count; i++)
		try_groups_from(&search, i);

	schedule->cycles = search.boundaries[count].best[0].fast_cycles;
	schedule->groups.count = 0;
	for (int end = count; end > 0;) {
		const struct boundary *boundary = &search.boundaries[end];
		const struct choice *choice = &boundary->best[state];
		struct npu_group *group = NPU_APPEND(compiler, &schedule->groups);

		*group = (struct npu_group){ .first = choice->from,
					     .end = end,
					     .stripe_bytes = choice->stripe_bytes };
		for (int i = 0; i < boundary->count; i++)
			group->kept[i] = state >> i & 1 ? boundary->maps[i] : NULL;
		end = choice->from;
		state = choice->from_state;
	}
	groups = schedule->groups.items;
	for (size_t low = 0, high = schedule->groups.count; low + 1 < high; low++, high--) {
		struct npu_group swapped = groups[low];

		groups[low] = groups[high - 1];
		groups[high - 1] = swapped;
	}
}
