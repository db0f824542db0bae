// SPDX-License-Identifier: MIT
/*
 * The choice of groups. The scheduler's source is included, so that a search through every schedule
 * can use its prices for single groups, whatever they are tuned to.
 */
#include "compiler/schedule/schedule.c" /* NOLINT(bugprone-suspicious-include) */

#include "tests/compiler/stages.h"

#define MOST_LAYERS 8
#define PROHIBITIVE 1e15

/* By the first layer, the state before it, the end, and the state after that. */
static struct choice prices[MOST_LAYERS][STATES][MOST_LAYERS + 1][STATES];
static struct boundary boundaries[MOST_LAYERS + 1];
static int layer_count;

static void forget_choices(struct search *search)
{
	for (int i = 0; i <= layer_count; i++)
		find_candidates(search, i);
}

/* Which stripes are tried depends on the states that can be reached, so those stay the same. */
static void find_prices(void)
{
	struct search search = {
		.schedule = &schedule,
		.target = &compiler.target,
		.boundaries = boundaries,
		.walk = npu_walk_create(&segment),
		.bytes_per_cycle = npu_target_read_bytes(&compiler.target) * NPU_BUS_SHARE,
	};
	bool reached[MOST_LAYERS + 1][STATES] = { { true } };

	layer_count = (int)segment.layers.count;
	assert_in_range(layer_count, 1, MOST_LAYERS);
	for (int first = 0; first < layer_count; first++) {
		for (int from = 0; from < STATES; from++) {
			forget_choices(&search);
			for (int state = 0; state < STATES; state++)
				if (reached[first][state])
					boundaries[first].best[state].cycles =
						state == from ? 0 : PROHIBITIVE;
			try_groups_from(&search, first);
			for (int end = first + 1; end <= layer_count; end++) {
				memcpy(prices[first][from][end], boundaries[end].best,
				       sizeof(boundaries[end].best));
				for (int to = 0; to < STATES; to++)
					reached[end][to] |= !isinf(boundaries[end].best[to].cycles);
			}
		}
	}
}

static double cheapest_from(int first, int from)
{
	double least = first == layer_count ? 0 : INFINITY;

	for (int end = first + 1; end <= layer_count; end++)
		for (int to = 0; to < STATES; to++)
			if (prices[first][from][end][to].cycles < PROHIBITIVE)
				least = fmin(least, prices[first][from][end][to].cycles +
							    cheapest_from(end, to));
	return least;
}

static double price_of_schedule(void)
{
	unsigned int from = 0;
	double cycles = 0;

	NPU_FOR_EACH(group, &schedule.groups) {
		const struct choice *price = prices[group->first][from][group->end];

		from = 0;
		for (int i = 0; i < NPU_MAX_KEPT; i++)
			from |= bit_of(&boundaries[group->end], group->kept[i]);
		assert_int_equal(group->stripe_bytes, price[from].stripe_bytes);
		cycles += price[from].cycles;
	}
	return cycles;
}

static void make_chain(void)
{
	int32_t channels = 8 * (int32_t)draw(1, 6), side = (int32_t)draw(6, 32);
	uint32_t x, y;

	begin();
	y = x = add_tensor(HALVES, NPU_SHAPE(1, side, side, channels));
	if (draw(0, 1))
		y = add_residual_block(y, channels);
	for (int i = 0; i < 4; i++) {
		int32_t outputs = 16 * (int32_t)draw(1, 6);

		y = add_conv(y, channels, outputs, draw(0, 1) ? 3 : 1, draw(0, 3) ? 1 : 2);
		channels = outputs;
	}
	end(x, y);
}

static void the_choice_is_as_cheap_as_any(void)
{
	int divided = 0, fused = 0, kept = 0;

	for (int trial = 0; trial < 40; trial++) {
		make_chain();
		lower_graph(small_target(trial));
		split_and_analyze();
		if (segment.layers.count > MOST_LAYERS)
			continue;
		start_schedule(compiler.target.activation_bytes);
		npu_schedule_choose(&schedule);
		find_prices();
		assert_true(fabs(price_of_schedule() / cheapest_from(0, 0) - 1) < 1e-9);
		divided += schedule.groups.count > 1;
		fused += schedule.groups.count < segment.layers.count;
		kept += schedule.groups.items[0].kept[0] != NULL;
	}
	/* Or there was nothing to choose. */
	assert_true(divided && fused && kept);
}

static void expect_sound_groups(void)
{
	int next = 0;

	NPU_FOR_EACH(group, &schedule.groups) {
		assert_int_equal(group->first, next);
		assert_true(group->end > group->first);
		for (; next < group->end; next++)
			assert_true(segment.layers.items[next]->barrier < group->first);
		for (int i = 0; i < NPU_MAX_KEPT; i++)
			if (group->kept[i])
				assert_in_range(group->end, group->kept[i]->uses.first_layer + 1,
						group->kept[i]->uses.last_layer);
	}
	assert_int_equal(next, segment.layers.count);
}

static void groups_cover_the_layers_and_respect_barriers(void)
{
	int barriers = 0;

	for (uint64_t seed = 0; seed < 100; seed++) {
		analyze_random_graph(seed);
		schedule_and_allocate();
		expect_sound_groups();
		NPU_FOR_EACH(layer, &segment.layers)
			barriers += (*layer)->barrier >= 0;
	}
	assert_true(barriers);
}

/* A layer alone may have all of the memory. */
static void fused_groups_stay_within_their_budget(void)
{
	for (int trial = 0; trial < 20; trial++) {
		uint32_t budget = draw(8 << 10, 24 << 10);

		make_chain();
		lower_graph(small_target(trial));
		split_and_analyze();
		start_schedule(budget);
		npu_schedule_choose(&schedule);
		expect_sound_groups();
		npu_schedule_allocate(&schedule);
		NPU_FOR_EACH(group, &schedule.groups) {
			uint32_t bytes = 0;

			NPU_FOR_EACH(buffer, &group->buffers)
				bytes += (*buffer)->bytes;
			if (group->end > group->first + 1)
				assert_in_range(bytes, 1, budget);
		}
	}
}

static void maps_larger_than_the_chip_are_fused_unless_they_are_wanted(void)
{
	for (int wanted = 0; wanted <= 1; wanted++) {
		uint32_t x;

		begin();
		x = add_tensor(HALVES, NPU_SHAPE(1, 400, 64, 16));
		end(x, add_pool(add_depthwise(add_pool(x, 3, 1), 16, 3, 1), 3, 1));
		lower_graph(targets[0]);
		compiler.options.keep_tensors = wanted;
		split_and_analyze();
		schedule_and_allocate();
		assert_int_equal(schedule.groups.count, wanted ? 3 : 1);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		STAGE_TEST(the_choice_is_as_cheap_as_any),
		STAGE_TEST(groups_cover_the_layers_and_respect_barriers),
		STAGE_TEST(fused_groups_stay_within_their_budget),
		STAGE_TEST(maps_larger_than_the_chip_are_fused_unless_they_are_wanted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
