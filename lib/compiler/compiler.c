// SPDX-License-Identifier: MIT
/* Takes each segment of a graph through the stages, and again if an operation has to leave it. */
#include <stdlib.h>

#include "compiler/emit/emit.h"
#include "compiler/lower/partition.h"

/* Each costs a compilation. After so many, an operation takes all later ones to the CPU with it. */
#define MAX_RESTARTS 16

/* Operations that became no layer count with the last one that made an input of theirs. */
static void complete_groups(struct npu_compiler *compiler, const uint32_t *operations,
			    uint32_t count)
{
	struct npu_placement *placements = compiler->plan->placements;
	const struct npu_graph *graph = compiler->graph;

	for (const uint32_t *index = operations; index < operations + count; index++) {
		const struct npu_operation *op = &graph->operations[*index];
		uint32_t group = 0;

		for (uint32_t slot = 0; slot < op->input_count; slot++) {
			const struct npu_operand *input = npu_operation_input(graph, op, slot);

			if (input && input->producer != NPU_NONE)
				group = MAX(group, placements[input->producer].group);
		}
		if (!placements[*index].group)
			placements[*index].group = group;
	}
}

static void add_to_estimate(struct npu_estimate *estimate, const struct npu_schedule *schedule)
{
	estimate->cycles += schedule->cycles;
	NPU_FOR_EACH(layer, &schedule->segment->layers)
		estimate->by_operation[(*layer)->operation] += (double)(*layer)->work.cycles;
}

static void compile_segment(struct npu_compiler *compiler, struct npu_operand_state *tensors,
			    const uint32_t *operations, uint32_t count)
{
	struct npu_segment *segment = NPU_ALLOCATE(compiler, struct npu_segment, 1);
	struct npu_schedule schedule = { .segment = segment };

	segment->compiler = compiler;
	segment->number = operations[0] + 1;
	for (uint32_t i = 0; i < count; i++)
		npu_lower_operation(segment, tensors, operations[i]);
	if (!segment->layers.count)
		return;
	npu_segment_pack(segment);
	npu_segment_cut_strips(segment);
	npu_segment_fold(segment);
	npu_segment_split(segment);
	npu_segment_analyze(segment);

	schedule.budgets = NPU_ALLOCATE(compiler, uint32_t, segment->layers.count);
	for (size_t i = 0; i < segment->layers.count; i++)
		schedule.budgets[i] = compiler->target.activation_bytes;
	do
		npu_schedule_choose(&schedule);
	while (!npu_schedule_allocate(&schedule));
	if (compiler->options.estimate) {
		add_to_estimate(compiler->options.estimate, &schedule);
		return;
	}
	if (compiler->options.graphviz)
		npu_draw_schedule(&schedule);
	npu_schedule_allocate_scratch(&schedule);
	npu_schedule_emit(&schedule);
	complete_groups(compiler, operations, count);
}

static void compile_graph(struct npu_compiler *compiler)
{
	uint32_t count = compiler->graph->operation_count;
	struct npu_partition partition = npu_partition_graph(compiler);
	const struct npu_allocation *mark = compiler->allocations;

	if (compiler->options.graphviz)
		npu_draw_graph(compiler);
	for (uint32_t first = 0, end; first < count; first = end) {
		uint32_t phase = partition.phases[partition.order[first]];

		end = first + 1;
		if (!npu_is_engine_phase(phase)) {
			*NPU_APPEND_RESULT(compiler, steps) =
				(struct npu_step){ .kind = NPU_STEP_CPU,
						   .operation = partition.order[first] };
			continue;
		}
		while (end < count && partition.phases[partition.order[end]] == phase)
			end++;
		compile_segment(compiler, partition.tensors, &partition.order[first], end - first);
		npu_compiler_free_since(compiler, mark);
	}
}

static bool is_power_of_two_within(uint32_t value, uint32_t low, uint32_t high)
{
	return powerof2(value) && value >= low && value <= high;
}

static int check_target(const struct npu_target *target, struct npu_diag *diag)
{
	if (target->command_version < NPU_COMMAND_VERSION)
		return npu_diag_fail(
			diag, -ENOTSUP,
			"the engine takes commands of version %u, and this library writes version %u: rebuild the FPGA's bitstream from this release's RTL",
			target->command_version, NPU_COMMAND_VERSION);
	if (target->command_version > NPU_COMMAND_VERSION)
		return npu_diag_fail(
			diag, -ENOTSUP,
			"the engine takes commands of version %u, and this library writes version %u: install the release that the bitstream came from",
			target->command_version, NPU_COMMAND_VERSION);
	if (target->lanes != NPU_LANES || !is_power_of_two_within(target->sets, 1, 2) ||
	    !is_power_of_two_within(target->pixels, 1, 2) ||
	    !is_power_of_two_within(target->ports, 1, 2) ||
	    !is_power_of_two_within(target->columns, 4, npu_target_word_bytes(target)) ||
	    (target->math_lanes && target->columns < NPU_RECORD_BYTES) ||
	    !is_power_of_two_within(target->bus_bytes, 8, 16) ||
	    !is_power_of_two_within(target->activation_bytes, 1 << 14, 1 << 20) ||
	    !is_power_of_two_within(target->weight_rows, 512, 1024))
		return npu_diag_fail(diag, -ENOTSUP,
				     "an engine of %u x %u with %u bytes is not supported",
				     target->lanes, target->columns, target->activation_bytes);
	return 0;
}

static void start_over(struct npu_compiler *compiler)
{
	struct npu_estimate *estimate = compiler->options.estimate;
	struct npu_plan *plan = compiler->plan;

	npu_compiler_free_since(compiler, NULL);
	compiler->image.count = compiler->steps.count = compiler->probes.count = 0;
	compiler->scratch_bytes = plan->scratch_bytes = 0;
	compiler->group_count = plan->peak_activation_bytes = 0;
	compiler->error = 0;
	if (estimate) {
		estimate->cycles = 0;
		memset(estimate->by_operation, 0, plan->placement_count * sizeof(double));
	}
	memset(compiler->known_blocks, 0, sizeof(compiler->known_blocks));
	for (uint32_t index = 0; index < plan->placement_count; index++)
		plan->placements[index].group = 0;
}

/* Kept apart from its caller so that no variable there changes between setjmp() and longjmp(). */
static __attribute__((noinline)) int try_compile(struct npu_compiler *compiler)
{
	start_over(compiler);
	if (!setjmp(compiler->failure))
		compile_graph(compiler);
	return compiler->error;
}

static void give_up_later_operations(struct npu_compiler *compiler)
{
	struct npu_plan *plan = compiler->plan;

	for (uint32_t index = compiler->operation; index < plan->placement_count; index++)
		if (plan->placements[index].on_engine)
			plan->placements[index] = (struct npu_placement){
				.reason = "too many earlier operations were too large to compile",
			};
}

/* Draws only the attempt that succeeds. */
static int compile_what_fits(struct npu_compiler *compiler)
{
	FILE *graphviz = compiler->options.graphviz;
	int error;

	compiler->options.graphviz = NULL;
	for (int restarts = 0; (error = try_compile(compiler)) == -E2BIG; restarts++)
		if (restarts >= MAX_RESTARTS)
			give_up_later_operations(compiler);
	compiler->options.graphviz = graphviz;
	return !error && graphviz ? try_compile(compiler) : error;
}

int npu_compile(const struct npu_graph *graph, const struct npu_target *target,
		const struct npu_compile_options *options, struct npu_plan *plan,
		struct npu_diag *diag)
{
	struct npu_compiler compiler = { .graph = graph, .diag = diag, .plan = plan };
	int error = target ? check_target(target, diag) : 0;

	*plan = (struct npu_plan){ 0 };
	if (error)
		return error;
	if (target)
		compiler.target = *target;
	if (options)
		compiler.options = *options;
	plan->placements = calloc(graph->operation_count + 1, sizeof(*plan->placements));
	if (!plan->placements)
		return npu_diag_no_memory(diag);
	plan->placement_count = graph->operation_count;
	for (uint32_t index = 0; index < graph->operation_count; index++)
		npu_place_operation(graph, index, target, &plan->placements[index]);

	error = compile_what_fits(&compiler);
	npu_compiler_free_since(&compiler, NULL);
	plan->steps = compiler.steps.items;
	plan->step_count = (uint32_t)compiler.steps.count;
	plan->image = compiler.image.items;
	plan->image_bytes = compiler.image.count;
	plan->probes = compiler.probes.items;
	plan->probe_count = (uint32_t)compiler.probes.count;
	if (error)
		npu_plan_release(plan);
	return error;
}

void npu_plan_release(struct npu_plan *plan)
{
	free(plan->steps);
	free(plan->placements);
	free(plan->image);
	free(plan->probes);
	*plan = (struct npu_plan){ 0 };
}
