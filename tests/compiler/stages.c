// SPDX-License-Identifier: MIT
#include "tests/compiler/stages.h"

#include "compiler/lower/partition.h"
#include "tests/random/generator.h"

const struct npu_target targets[TARGET_COUNT] = {
	{ NPU_COMMAND_VERSION, 16, 16, 8, 256 << 10, 512, 1, 1, 1, 1, 1, 1, 8 },
	{ NPU_COMMAND_VERSION, 16, 4, 8, 128 << 10, 1024, 1, 1, 1, 0, 0, 0, 0 },
	{ NPU_COMMAND_VERSION, 16, 32, 16, 1024 << 10, 512, 2, 2, 2, 0, 0, 1, 4 },
	{ NPU_COMMAND_VERSION, 16, 16, 16, 512 << 10, 512, 2, 1, 1, 1, 0, 1, 4 },
	{ NPU_COMMAND_VERSION, 16, 8, 8, 256 << 10, 1024, 2, 1, 1, 1, 0, 1, 0 },
};

struct npu_compiler compiler;
struct npu_segment segment;
struct npu_schedule schedule;

static struct npu_plan plan;
static struct npu_graph *prepared;

struct npu_target small_target(uint64_t number)
{
	struct npu_target target = targets[number % TARGET_COUNT];

	target.activation_bytes = 32 << 10;
	return target;
}

static void release_compiler(void)
{
	npu_compiler_free_since(&compiler, NULL);
	free(compiler.image.items);
	free(compiler.steps.items);
	free(compiler.probes.items);
	npu_plan_release(&plan);
	npu_graph_destroy(prepared);
	prepared = NULL;
	/* The running test's place to unwind to stays. */
	memset(&compiler, 0, offsetof(struct npu_compiler, failure));
}

void start_compiler(struct npu_target target)
{
	release_compiler();
	compiler.target = target;
	compiler.diag = &diag;
	compiler.plan = &plan;
	compiler.error = 0;
	segment = (struct npu_segment){ .compiler = &compiler, .number = 1 };
	schedule = (struct npu_schedule){ .segment = &segment };
}

static void lower_source(const struct npu_graph *source, struct npu_target target)
{
	struct npu_partition partition;

	start_compiler(target);
	assert_ok(npu_graph_prepare(source, NULL, NPU_PREPARE_NO_FUSION, &prepared, &diag));
	compiler.graph = prepared;
	plan.placement_count = prepared->operation_count;
	plan.placements = calloc(plan.placement_count + 1, sizeof(*plan.placements));
	assert_non_null(plan.placements);
	for (uint32_t i = 0; i < plan.placement_count; i++)
		npu_place_operation(prepared, i, &target, &plan.placements[i]);
	partition = npu_partition_graph(&compiler);
	for (uint32_t i = 0; i < plan.placement_count; i++)
		if (partition.phases[i] == 1)
			npu_lower_operation(&segment, partition.tensors, i);
	npu_segment_pack(&segment);
}

void lower_graph(struct npu_target target)
{
	lower_source(graph, target);
	assert_true(segment.layers.count);
}

void split_and_analyze(void)
{
	npu_segment_cut_strips(&segment);
	npu_segment_fold(&segment);
	npu_segment_split(&segment);
	npu_segment_analyze(&segment);
}

void analyze_random_graph(uint64_t seed)
{
	struct generator generator = { .random = seed,
				       .side = 24,
				       .has_lines = seed % 4 == 3,
				       .mixes_widths = seed % 3 == 2 };

	do {
		struct npu_graph *source = generator_make_graph(&generator);

		assert_ok(npu_graph_validate(source, &diag));
		lower_source(source, small_target(seed));
	} while (!segment.layers.count);
	split_and_analyze();
	npu_graph_destroy(graph);
	graph = generator.graph;
}

void start_schedule(uint32_t budget)
{
	schedule.budgets = NPU_ALLOCATE(&compiler, uint32_t, segment.layers.count);
	for (size_t i = 0; i < segment.layers.count; i++)
		schedule.budgets[i] = budget;
}

void schedule_and_allocate(void)
{
	start_schedule(compiler.target.activation_bytes);
	do
		npu_schedule_choose(&schedule);
	while (!npu_schedule_allocate(&schedule));
	npu_schedule_allocate_scratch(&schedule);
}

static uint32_t with_window(uint32_t output, int32_t side, int32_t stride)
{
	struct npu_attributes *attributes = last_attributes();

	attributes->padding = NPU_PADDING_SAME;
	attributes->y.size = attributes->x.size = side;
	attributes->y.stride = attributes->x.stride = stride;
	return output;
}

uint32_t add_conv(uint32_t input, int32_t inputs, int32_t outputs, int32_t side, int32_t stride)
{
	uint32_t filter = add_constant(HALVES, NPU_SHAPE(outputs, side, side, inputs), NULL);

	return with_window(apply(NPU_OP_CONV_2D, HALVES, LIST(input, filter)), side, stride);
}

uint32_t add_depthwise(uint32_t input, int32_t channels, int32_t side, int32_t stride)
{
	uint32_t filter = add_constant(HALVES, NPU_SHAPE(1, side, side, channels), NULL);

	return with_window(apply(NPU_OP_DEPTHWISE_CONV_2D, HALVES, LIST(input, filter)), side,
			   stride);
}

uint32_t add_pool(uint32_t input, int32_t side, int32_t stride)
{
	return with_window(apply(NPU_OP_MAX_POOL_2D, HALVES, LIST(input)), side, stride);
}

uint32_t add_residual_block(uint32_t input, int32_t channels)
{
	uint32_t first = add_conv(input, channels, channels, 3, 1);
	uint32_t second = add_conv(first, channels, channels, 3, 1);

	return apply(NPU_OP_ADD, HALVES, LIST(input, second));
}

void run_stage_test(void **state)
{
	const struct stage_test *test = *state;

	if (setjmp(compiler.failure))
		fail_msg("%s", compiler.error == -E2BIG ? plan.placements[compiler.operation].reason
							: diag.message);
	test->run();
	release_compiler();
}
