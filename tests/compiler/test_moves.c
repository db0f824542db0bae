// SPDX-License-Identifier: MIT
/* Rearrangements are fast at any size, and stay on chip. tests/random checks their results. */
#include "tests/compiler/emit/replay.h"

/* In bytes a cycle. Very small matrices do not fill a block of the shuffler. */
#define RATE 8
#define SMALL_RATE 6
#define SMALL_BYTES 128

static const int32_t sizes[] = { 2, 3, 4, 5, 7, 9, 13, 17, 31, 67, 257 };

static uint32_t transpose_of(uint32_t x, const int32_t *permutation, int rank)
{
	uint32_t y = apply(NPU_OP_TRANSPOSE, HALVES, LIST(x));

	for (int axis = 0; axis < rank; axis++)
		last_attributes()->permutation[axis] = permutation[axis];
	return y;
}

/* Makes every command too, so that their waits and what they touch are checked. */
static struct replay_totals compile_graph(uint32_t input, uint32_t output)
{
	end(input, output);
	lower_graph(targets[0]);
	split_and_analyze();
	schedule_and_allocate();
	npu_schedule_emit(&schedule);
	return replay_jobs();
}

static void expect_rate(uint32_t input, uint32_t output, int64_t rate)
{
	int64_t bytes = (int64_t)npu_operand_bytes(&graph->operands[input]), cycles = 0;
	struct npu_shape shape = graph->operands[input].shape;

	assert_int_equal(compile_graph(input, output).written[MEMORY_REGIONS + NPU_REGION_SCRATCH],
			 0);
	NPU_FOR_EACH(layer, &segment.layers)
		cycles += (int64_t)(*layer)->work.cycles;
	if (cycles * rate > bytes)
		fail_msg("%s moves %.1f bytes a cycle", npu_shape_format(&shape).text,
			 (double)bytes / (double)cycles);
}

/* Of elements of 1 to 3 bytes. */
static void matrices_of_any_size_are_transposed_fast(void)
{
	for (size_t i = 0; i < NPU_COUNT_OF(sizes); i++) {
		for (size_t j = 0; j < NPU_COUNT_OF(sizes); j++) {
			for (int32_t bytes = 1; bytes <= 3; bytes++) {
				int32_t matrix = sizes[i] * sizes[j] * bytes;
				uint32_t x;

				begin();
				x = add_tensor(HALVES, NPU_SHAPE(30000 / matrix | 1, sizes[i],
								 sizes[j], bytes));
				expect_rate(x, transpose_of(x, INTS(0, 2, 1, 3), 4),
					    matrix < SMALL_BYTES ? SMALL_RATE : RATE);
			}
		}
	}
}

static void channels_are_reversed_fast(void)
{
	for (size_t i = 0; i < NPU_COUNT_OF(sizes); i++) {
		uint32_t x, y;

		begin();
		x = add_tensor(HALVES, NPU_SHAPE(1, 11, 97, sizes[i]));
		y = apply(NPU_OP_REVERSE_V2, HALVES, LIST(x));
		last_attributes()->axes = 1 << 3;
		expect_rate(x, y, RATE);
	}
}

/* The tensors between the layers are larger than the chip. */
static void depth_shuffles_fuse_with_their_neighbours(void)
{
	for (int32_t block = 2; block <= 4; block++) {
		for (int32_t channels = 1; channels <= 3; channels += 2) {
			int32_t depth = block * block * channels;
			uint32_t x, y;

			begin();
			x = add_tensor(HALVES, NPU_SHAPE(1, 300000 / (127 * depth), 127, 2));
			y = apply(NPU_OP_DEPTH_TO_SPACE, HALVES, LIST(add_conv(x, 2, depth, 1, 1)));
			last_attributes()->block_size = block;
			y = apply(NPU_OP_SPACE_TO_DEPTH, HALVES, LIST(add_pool(y, 3, 1)));
			last_attributes()->block_size = block;
			y = add_conv(y, depth, 1, 1, 1);
			assert_int_equal(
				compile_graph(x, y).written[MEMORY_REGIONS + NPU_REGION_SCRATCH],
				0);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		STAGE_TEST(matrices_of_any_size_are_transposed_fast),
		STAGE_TEST(channels_are_reversed_fast),
		STAGE_TEST(depth_shuffles_fuse_with_their_neighbours),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
