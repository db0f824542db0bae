// SPDX-License-Identifier: MIT
/* Where operations of extreme shapes are placed. tests/random checks their results. */
#include "tests/compiler/stages.h"
#include "tests/random/generator.h"

static struct npu_plan plan;

static void compile(const struct npu_graph *source, const struct npu_target *target, FILE *graphviz)
{
	struct npu_compile_options options = { .graphviz = graphviz };
	struct npu_graph *prepared;

	npu_plan_release(&plan);
	assert_ok(npu_graph_prepare(source, NULL, NPU_PREPARE_NO_FUSION, &prepared, &diag));
	assert_ok(npu_compile(prepared, target, &options, &plan, &diag));
	npu_graph_destroy(prepared);
	for (uint32_t i = 0; i < plan.step_count; i++)
		assert_in_range(plan.steps[i].worst_cycles, 0, NPU_WATCHDOG_MAX);
}

/* The reason is empty for the engine. */
static void expect_reason(uint32_t operation, const char *reason)
{
	assert_string_equal(plan.placements[operation].reason, reason);
	assert_int_equal(plan.placements[operation].on_engine, !reason[0]);
}

static void expect_on_every_engine(const char *reason)
{
	for (size_t i = 0; i < NPU_COUNT_OF(targets); i++) {
		compile(graph, &targets[i], NULL);
		expect_reason(0, reason);
	}
}

static void make_unary(enum npu_op_type type, struct npu_shape shape)
{
	uint32_t x;

	begin();
	x = add_tensor(HALVES, shape);
	assert_ok(finish(LIST(x), LIST(apply(type, HALVES, LIST(x)))));
}

static void make_binary(enum npu_op_type type, struct npu_shape first, struct npu_shape second)
{
	uint32_t a, b, y;

	begin();
	a = add_tensor(HALVES, first);
	b = add_tensor(HALVES, second);
	y = apply(type, HALVES, LIST(a, b));
	assert_ok(finish(LIST(a, b), LIST(y)));
}

static void millions_of_channels(void **state)
{
	make_unary(NPU_OP_HARD_SWISH, NPU_SHAPE(2, 3 << 20));
	expect_on_every_engine("");
}

static void a_broadcast_along_more_columns_than_a_command_has(void **state)
{
	make_binary(NPU_OP_MUL, NPU_SHAPE(1, 1), NPU_SHAPE(100000, 1));
	expect_on_every_engine("");
}

static void a_late_filter_beyond_the_stride_of_a_transfer(void **state)
{
	make_binary(NPU_OP_BATCH_MATMUL, NPU_SHAPE(1, 2), NPU_SHAPE(2, NPU_MAX_DRAM_STRIDE));
	expect_on_every_engine("the terms of its filter lie too far apart");
}

/* At some of these widths the kernel's rows fit on chip, but not twice. */
static void tall_kernels_at_any_width(void **state)
{
	for (int32_t width = 128; width <= 8192; width += width / 4) {
		make_binary(NPU_OP_CONV_2D, NPU_SHAPE(1, 40, width, 16), NPU_SHAPE(1, 15, 1, 16));
		expect_on_every_engine("");
	}
}

static void large_batches_with_padding(void **state)
{
	make_binary(NPU_OP_CONV_2D, NPU_SHAPE(20000, 2, 2, 4), NPU_SHAPE(4, 3, 3, 4));
	last_attributes()->padding = NPU_PADDING_SAME;
	expect_on_every_engine("");
	make_binary(NPU_OP_CONV_2D, NPU_SHAPE(300000, 2, 2, 4), NPU_SHAPE(4, 3, 3, 4));
	last_attributes()->padding = NPU_PADDING_SAME;
	expect_on_every_engine("it falls into more than 262144 regular pieces");
}

static void large_rearrangements_of_prime_sizes(void **state)
{
	const struct npu_shape shapes[] = {
		NPU_SHAPE(1, 1087, 1913, 3), NPU_SHAPE(1, 3, 1087, 1913),
		NPU_SHAPE(1, 1, 4099, 2053), NPU_SHAPE(1, 1, 2, 3000017), NPU_SHAPE(100003, 3, 5, 2)
	};

	for (size_t i = 0; i < NPU_COUNT_OF(shapes); i++) {
		for (int turn = 1; turn <= 2; turn++) {
			make_unary(NPU_OP_TRANSPOSE, shapes[i]);
			for (int axis = 1; axis < 4; axis++)
				last_attributes()->permutation[axis] = (axis + turn - 1) % 3 + 1;
			expect_on_every_engine("");
		}
	}
}

static void resizes_of_wide_images(void **state)
{
	for (int32_t channels = 3; channels < 2000; channels *= 7) {
		make_unary(NPU_OP_RESIZE_BILINEAR, NPU_SHAPE(1, 7, 65, channels));
		last_attributes()->y.size = 20;
		last_attributes()->x.size = 521;
		expect_on_every_engine("");
	}
}

static void too_many_rows(void **state)
{
	make_unary(NPU_OP_HARD_SWISH, NPU_SHAPE(1 << 30, 1, 1));
	expect_on_every_engine("it reads more than 4194304 rows");
}

static void a_window_larger_than_the_chip(void **state)
{
	struct npu_target small = targets[0];

	small.activation_bytes = 16 << 10;
	make_binary(NPU_OP_CONV_2D, NPU_SHAPE(1, 2000, 1, 1), NPU_SHAPE(1, 2000, 1, 1));
	compile(graph, &small, NULL);
	expect_reason(0, "one window of 2000 x 1 x 1 bytes does not fit on chip");
}

/* Every other operation has too many rows. Those between are small. */
static void make_mixture(uint32_t pairs)
{
	uint32_t inputs[2], tall, small;

	begin();
	tall = inputs[0] = add_tensor(HALVES, NPU_SHAPE(1 << 23, 1, 1));
	small = inputs[1] = add_tensor(HALVES, NPU_SHAPE(4, 4));
	for (uint32_t i = 0; i < pairs; i++) {
		tall = apply(NPU_OP_ADD, HALVES, LIST(tall, tall));
		small = apply(NPU_OP_ADD, HALVES, LIST(small, small));
	}
	assert_ok(finish(2, inputs, LIST(tall, small)));
}

static uint32_t count_reasons(const char *reason)
{
	uint32_t count = 0;

	for (uint32_t i = 0; i < plan.placement_count; i++)
		count += !strcmp(plan.placements[i].reason, reason);
	return count;
}

static void only_what_is_too_large_leaves_the_engine(void **state)
{
	char *text = NULL;
	size_t size;
	FILE *graphviz = open_memstream(&text, &size);

	make_mixture(3);
	compile(graph, &targets[0], graphviz);
	fclose(graphviz);
	assert_int_equal(count_reasons(""), 3);
	assert_int_equal(count_reasons("it reads more than 4194304 rows"), 3);
	assert_int_equal(plan.step_count, 4);
	assert_int_equal(plan.steps[3].kind, NPU_STEP_JOB);
	assert_ptr_equal(strstr(text, "digraph partition"), text);
	assert_null(strstr(text + 1, "digraph partition"));
	free(text);
}

static void compiling_does_not_start_again_for_ever(void **state)
{
	make_mixture(1000);
	compile(graph, &targets[0], NULL);
	assert_int_equal(count_reasons("it reads more than 4194304 rows"), 17);
	assert_in_range(count_reasons("too many earlier operations were too large to compile"), 983,
			1967);
}

static void partial_sums_larger_than_a_tensor(void **state)
{
	make_binary(NPU_OP_FULLY_CONNECTED, NPU_SHAPE(32768, 16384), NPU_SHAPE(8192, 16384));
	expect_on_every_engine("its intermediate results exceed the limit of 1024 MiB");
}

static void a_filter_that_is_used_again_is_stored_once(void **state)
{
	uint32_t x, y, filters[2];

	begin();
	y = x = add_tensor(HALVES, NPU_SHAPE(1, 256));
	for (int i = 0; i < 2; i++)
		filters[i] = add_constant(HALVES, NPU_SHAPE(256, 256), NULL);
	for (int i = 0; i < 20; i++)
		y = apply(NPU_OP_FULLY_CONNECTED, HALVES, LIST(y, filters[i % 2]));
	assert_ok(finish(LIST(x), LIST(y)));
	compile(graph, &targets[0], NULL);
	assert_int_equal(count_reasons(""), 20);
	assert_in_range(plan.image_bytes, 2 << 16, 3 << 16);
}

static void expect_on_cpu(const char *reason)
{
	compile(graph, &targets[0], NULL);
	assert_false(plan.placements[0].on_engine);
	if (!strstr(plan.placements[0].reason, reason))
		fail_msg("the reason is: %s", plan.placements[0].reason);
}

static void reasons_name_the_value_and_the_limit(void **state)
{
	make_binary(NPU_OP_CONV_2D, NPU_SHAPE(1, 5000, 1, 1), NPU_SHAPE(1, 4097, 1, 1));
	expect_on_cpu("the kernel's side is 4097, above the limit of 4096");
	make_binary(NPU_OP_PRELU, NPU_SHAPE(1, 4), NPU_SHAPE(3, 4));
	expect_on_cpu("the slopes have more elements");
	make_unary(NPU_OP_RESIZE_BILINEAR, NPU_SHAPE(1, 4, 4, 1));
	last_attributes()->y.size = last_attributes()->x.size = 12;
	graph->operands[0].type = graph->operands[1].type = NPU_DTYPE_UINT8;
	expect_on_cpu("resizing 4 to 12 samples between the sixteenths");
	make_binary(NPU_OP_POW, NPU_SHAPE(2, 4), NPU_SHAPE(2, 4));
	expect_on_cpu("the engine has no POW");
	make_unary(NPU_OP_HARD_SWISH, NPU_SHAPE(0, 4));
	expect_on_cpu("a tensor is empty");
}

/* 0.1.0's fpga-256, whose ARRAY register has no sets, pixels or ports. */
static void the_owner_of_an_older_bitstream_is_told_to_rebuild_it(void **state)
{
	struct npu_target old = npu_target_from_registers(0x10001, 0x081010, 0x2000100);

	make_unary(NPU_OP_RELU, NPU_SHAPE(4));
	npu_plan_release(&plan);
	assert_int_equal(npu_compile(graph, &old, NULL, &plan, &diag), -ENOTSUP);
	assert_message("the engine takes commands of version 1,");
	assert_message("rebuild the FPGA's bitstream");
}

static void unknown_engines_are_refused(void **state)
{
	struct npu_target newer = targets[0], wider = targets[0];

	newer.command_version++;
	wider.lanes = 64;
	make_unary(NPU_OP_RELU, NPU_SHAPE(4));
	npu_plan_release(&plan);
	assert_int_equal(npu_compile(graph, &newer, NULL, &plan, &diag), -ENOTSUP);
	assert_message("install the release that the bitstream came from");
	assert_int_equal(npu_compile(graph, &wider, NULL, &plan, &diag), -ENOTSUP);
	assert_message("an engine of 64 x 16");
}

/* A value outside its field fails the compilation. A row that does not fit gives a reason. */
static void random_shapes_fit_their_commands(void **state)
{
	for (uint64_t seed = 0; seed < 150; seed++) {
		struct generator generator = { .random = seed,
					       .mixes_widths = seed % 3 == 2,
					       .extreme_bits = 14 + (int)seed % 11 };
		struct npu_graph *source = generator_make_graph(&generator);

		assert_ok(npu_graph_validate(source, &diag));
		compile(source, &targets[seed % NPU_COUNT_OF(targets)], NULL);
		for (uint32_t i = 0; i < plan.placement_count; i++)
			if (strstr(plan.placements[i].reason, "on chip"))
				fail_msg("seed %d: %s", (int)seed, plan.placements[i].reason);
		npu_graph_destroy(source);
	}
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(millions_of_channels),
		cmocka_unit_test(a_broadcast_along_more_columns_than_a_command_has),
		cmocka_unit_test(a_late_filter_beyond_the_stride_of_a_transfer),
		cmocka_unit_test(tall_kernels_at_any_width),
		cmocka_unit_test(large_batches_with_padding),
		cmocka_unit_test(large_rearrangements_of_prime_sizes),
		cmocka_unit_test(resizes_of_wide_images),
		cmocka_unit_test(too_many_rows),
		cmocka_unit_test(a_window_larger_than_the_chip),
		cmocka_unit_test(only_what_is_too_large_leaves_the_engine),
		cmocka_unit_test(compiling_does_not_start_again_for_ever),
		cmocka_unit_test(partial_sums_larger_than_a_tensor),
		cmocka_unit_test(a_filter_that_is_used_again_is_stored_once),
		cmocka_unit_test(reasons_name_the_value_and_the_limit),
		cmocka_unit_test(the_owner_of_an_older_bitstream_is_told_to_rebuild_it),
		cmocka_unit_test(unknown_engines_are_refused),
		cmocka_unit_test(random_shapes_fit_their_commands),
	};
	int failed = cmocka_run_group_tests(tests, NULL, NULL);

	npu_plan_release(&plan);
	return failed;
}
