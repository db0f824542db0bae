// SPDX-License-Identifier: MIT
/* Replays the jobs of whole segments. */
#include "tests/compiler/emit/replay.h"

static struct replay_totals emit_and_replay(void)
{
	schedule_and_allocate();
	npu_schedule_emit(&schedule);
	return replay_jobs();
}

static void commands_that_share_bytes_are_ordered(void)
{
	for (uint64_t seed = 0; seed < 150; seed++) {
		analyze_random_graph(seed);
		assert_true(emit_and_replay().commands[NPU_UNIT_STORE]);
	}
}

static void a_job_finds_nothing_on_chip(void)
{
	size_t jobs = 0, graphs = 30;

	for (uint64_t seed = 0; seed < graphs; seed++) {
		analyze_random_graph(1000 + seed);
		compiler.options.job_cycles = 5000;
		emit_and_replay();
		jobs += compiler.steps.count;
	}
	assert_true(jobs > 2 * graphs);
}

static void profiling_keeps_the_order(void)
{
	for (uint64_t seed = 0; seed < 30; seed++) {
		struct replay_totals totals;

		analyze_random_graph(2000 + seed);
		compiler.options.profile = true;
		totals = emit_and_replay();
		NPU_FOR_EACH(probe, &compiler.probes)
			totals.commands[probe->unit]--;
		/* What is left stores the time stamps. */
		assert_int_equal(totals.commands[NPU_UNIT_COMPUTE], 0);
		assert_true(totals.commands[NPU_UNIT_STORE]);
	}
}

static void weights_that_fit_the_ring_are_loaded_once(void)
{
	for (int i = 0; i < TARGET_COUNT; i++) {
		struct replay_totals totals;
		uint64_t rows = 0;
		uint32_t x;

		begin();
		x = add_tensor(HALVES, NPU_SHAPE(1, 200, 16, 16));
		end(x, add_residual_block(x, 16));
		lower_graph(small_target(i));
		split_and_analyze();
		totals = emit_and_replay();
		NPU_FOR_EACH(layer, &segment.layers)
			rows += (*layer)->work.weight_rows;
		assert_int_equal(totals.written[MEMORY_RING], rows);
		assert_true(totals.read[MEMORY_RING] > 2 * (int64_t)rows);
	}
}

static void weights_that_overflow_the_ring_wait_for_their_place(void)
{
	for (int i = 0; i < TARGET_COUNT; i++) {
		uint32_t x;

		begin();
		x = add_tensor(HALVES, NPU_SHAPE(1, 12, 2, 200));
		end(x, add_conv(x, 200, 400, 3, 1));
		lower_graph(small_target(i));
		split_and_analyze();
		assert_true(emit_and_replay().written[MEMORY_RING] > compiler.target.weight_rows);
	}
}

/* A ring of few rows sends many of the weights through activation memory. */
static void parked_weights_take_only_idle_memory(void)
{
	int64_t parks = 0, graphs = 60;

	for (int64_t seed = 0; seed < graphs; seed++) {
		struct npu_target target = small_target(0);
		uint32_t input, x;

		target.weight_rows = 64;
		target.activation_bytes <<= seed % 2;
		begin();
		x = input = add_tensor(HALVES, NPU_SHAPE(1, draw(4, 24), draw(4, 12), 32));
		for (int i = draw(1, 3); i--;)
			x = add_residual_block(x, 32);
		end(input, add_conv(x, 32, draw(32, 200), 3, draw(1, 2)));
		lower_graph(target);
		split_and_analyze();
		compiler.options.profile = seed % 3 == 1;
		compiler.options.job_cycles = seed % 3 == 2 ? 60000 : 0;
		parks += emit_and_replay().parks;
	}
	assert_true(parks > graphs);
}

static void a_job_ends_when_its_regions_run_out(void)
{
	uint32_t inputs[2 * NPU_MAX_BINDINGS], sum = 0;

	begin();
	for (size_t i = 0; i < NPU_COUNT_OF(inputs); i++) {
		inputs[i] = add_tensor(HALVES, NPU_SHAPE(1, 4, 4, 8));
		sum = i ? apply(NPU_OP_ADD, HALVES, LIST(sum, inputs[i])) : inputs[i];
	}
	assert_ok(finish(NPU_COUNT_OF(inputs), inputs, LIST(sum)));
	lower_graph(small_target(0));
	split_and_analyze();
	emit_and_replay();
	assert_int_equal(compiler.steps.count, 3);
}

/* The graph's input cannot be written in place, so the concatenation has to copy all three. */
static void a_copied_piece_of_a_concatenation_can_be_an_output(void)
{
	uint32_t x, first, second, whole, flat;
	struct replay_totals totals;

	begin();
	x = add_tensor(HALVES, NPU_SHAPE(1, 4, 4, 16));
	first = add_pool(x, 2, 1);
	second = add_pool(x, 3, 1);
	whole = apply(NPU_OP_CONCATENATION, HALVES, LIST(first, second, x));
	last_attributes()->axis = 0;
	flat = apply(NPU_OP_RESHAPE, HALVES, LIST(second));
	last_attributes()->shape = NPU_SHAPE(256);
	assert_ok(finish(LIST(x), LIST(whole, flat)));
	lower_graph(targets[0]);
	split_and_analyze();
	totals = emit_and_replay();
	for (uint32_t i = 0; i < compiler.steps.items->binding_count; i++) {
		const struct npu_binding *binding = &compiler.steps.items->bindings[i];
		const struct npu_operand *operand = &compiler.graph->operands[binding->operand];

		assert_int_equal(totals.written[MEMORY_REGIONS + NPU_REGION_OPERANDS + i],
				 operand->is_output ? npu_operand_bytes(operand) : 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		STAGE_TEST(commands_that_share_bytes_are_ordered),
		STAGE_TEST(a_job_finds_nothing_on_chip),
		STAGE_TEST(profiling_keeps_the_order),
		STAGE_TEST(weights_that_fit_the_ring_are_loaded_once),
		STAGE_TEST(weights_that_overflow_the_ring_wait_for_their_place),
		STAGE_TEST(parked_weights_take_only_idle_memory),
		STAGE_TEST(a_job_ends_when_its_regions_run_out),
		STAGE_TEST(a_copied_piece_of_a_concatenation_can_be_an_output),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
