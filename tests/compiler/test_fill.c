// SPDX-License-Identifier: MIT
/* Awkward shapes get forms that keep the engine busy. tests/random checks their results. */
#include "tests/compiler/emit/replay.h"

static uint64_t likely_cycles(void)
{
	uint64_t cycles = 0;

	NPU_FOR_EACH(layer, &segment.layers)
		cycles += (*layer)->work.cycles;
	return cycles;
}

static uint64_t cycles_of_graph(uint32_t input, uint32_t output)
{
	end(input, output);
	lower_graph(targets[0]);
	split_and_analyze();
	return likely_cycles();
}

static uint32_t begin_with(struct npu_shape shape)
{
	begin();
	return add_tensor(HALVES, shape);
}

static void one_channel_takes_less_than_a_cycle_a_pixel(void)
{
	for (int32_t width = 211; width < 215; width++) {
		uint64_t pixels = 50 * (uint64_t)width;
		struct npu_shape grey = NPU_SHAPE(1, 50, width, 1);
		uint32_t x = begin_with(grey);

		assert_in_range(cycles_of_graph(x, add_pool(x, 3, 1)), 1, pixels / 2);
		x = begin_with(grey);
		assert_in_range(cycles_of_graph(x, add_pool(x, 2, 2)), 1, pixels / 4);
		x = begin_with(grey);
		assert_in_range(cycles_of_graph(x, add_conv(x, 1, 1, 3, 1)), 1, pixels / 2);
	}
}

static void large_windows_share_their_reads(void)
{
	struct npu_shape image = NPU_SHAPE(1, 60, 60, 16);
	uint32_t x = begin_with(image);

	assert_in_range(cycles_of_graph(x, add_depthwise(x, 16, 7, 1)), 1, 60 * 60 * 7);
	x = begin_with(image);
	assert_in_range(cycles_of_graph(x, add_pool(x, 13, 1)), 1, 60 * 60 * 13);
}

/* Returns the bytes that pass through the scratch memory. */
static int64_t spilled_bytes(struct npu_shape shape, int32_t side, int target)
{
	uint32_t x = begin_with(shape), y = add_conv(x, 3, 16, 1, 1);

	end(x, add_conv(add_depthwise(y, 16, side, 1), 16, 2, 1, 1));
	lower_graph(small_target(target));
	split_and_analyze();
	schedule_and_allocate();
	npu_schedule_emit(&schedule);
	return replay_jobs().written[MEMORY_REGIONS + NPU_REGION_SCRATCH];
}

static void long_rows_stay_on_chip(void)
{
	for (int i = 0; i < TARGET_COUNT; i++) {
		assert_int_equal(spilled_bytes(NPU_SHAPE(1, 1, 20011, 3), 1, i), 0);
		assert_int_equal(spilled_bytes(NPU_SHAPE(3, 1, 5003, 3), 1, i), 0);
	}
}

static void wide_images_stay_on_chip(void)
{
	assert_int_equal(spilled_bytes(NPU_SHAPE(1, 24, 1013, 3), 3, 0), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		STAGE_TEST(one_channel_takes_less_than_a_cycle_a_pixel),
		STAGE_TEST(large_windows_share_their_reads),
		STAGE_TEST(long_rows_stay_on_chip),
		STAGE_TEST(wide_images_stay_on_chip),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
