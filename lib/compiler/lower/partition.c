// SPDX-License-Identifier: MIT
#include "compiler/lower/partition.h"

#include <stdlib.h>

/* Each operation runs as early as it can, which makes the fewest changes of device. */
static void assign_phases(const struct npu_compiler *compiler, uint32_t *phases)
{
	const struct npu_graph *graph = compiler->graph;

	for (uint32_t index = 0; index < graph->operation_count; index++) {
		const struct npu_operation *op = &graph->operations[index];
		uint32_t phase = 0;

		for (uint32_t slot = 0; slot < op->input_count; slot++) {
			const struct npu_operand *input = npu_operation_input(graph, op, slot);

			if (input && input->producer != NPU_NONE)
				phase = MAX(phase, phases[input->producer]);
		}
		phases[index] = phase + (npu_is_engine_phase(phase) !=
					 !!compiler->plan->placements[index].on_engine);
	}
}

/* A job that would only copy bytes between two CPU operations is not worth starting. */
static void drop_lone_reshapes(struct npu_compiler *compiler, const uint32_t *phases)
{
	const struct npu_graph *graph = compiler->graph;
	bool *works = NPU_ALLOCATE(compiler, bool, graph->operation_count + 2), uses_cpu = false;

	for (uint32_t index = 0; index < graph->operation_count; index++) {
		works[phases[index]] |= graph->operations[index].type != NPU_OP_RESHAPE;
		uses_cpu |= !npu_is_engine_phase(phases[index]);
	}
	for (uint32_t index = 0; uses_cpu && index < graph->operation_count; index++)
		if (npu_is_engine_phase(phases[index]) && !works[phases[index]])
			compiler->plan->placements[index] = (struct npu_placement){
				.reason = "it would be a job of its own, for a plain copy",
			};
}

/* Operations run by phase, then by turn, and then as the graph has them. */
struct ranks {
	const uint32_t *phases;
	uint32_t *turns;
};

static int compare_ranks(const void *a, const void *b, void *context)
{
	uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
	const struct ranks *ranks = context;

	if (ranks->phases[first] != ranks->phases[second])
		return ranks->phases[first] < ranks->phases[second] ? -1 : 1;
	if (ranks->turns[first] != ranks->turns[second])
		return ranks->turns[first] < ranks->turns[second] ? -1 : 1;
	return first < second ? -1 : first > second;
}

static void mark_bound_tensors(const struct npu_compiler *compiler, struct npu_partition *partition)
{
	const struct npu_graph *graph = compiler->graph;

	for (uint32_t index = 0; index < graph->operand_count; index++)
		partition->tensors[index].bound = compiler->options.keep_tensors ||
						  graph->operands[index].is_input ||
						  graph->operands[index].is_output;
	for (uint32_t index = 0; index < graph->operation_count; index++) {
		const struct npu_operation *op = &graph->operations[index];

		for (uint32_t slot = 0; slot < op->input_count; slot++) {
			const struct npu_operand *input = npu_operation_input(graph, op, slot);

			if (input && input->producer != NPU_NONE &&
			    partition->phases[input->producer] != partition->phases[index])
				partition->tensors[op->inputs[slot]].bound = true;
		}
	}
}

struct npu_partition npu_partition_graph(struct npu_compiler *compiler)
{
	const struct npu_graph *graph = compiler->graph;
	struct npu_partition partition = {
		.phases = NPU_ALLOCATE(compiler, uint32_t, graph->operation_count),
		.order = NPU_ALLOCATE(compiler, uint32_t, graph->operation_count),
		.tensors = NPU_ALLOCATE(compiler, struct npu_operand_state, graph->operand_count),
	};
	struct ranks ranks = { partition.phases,
			       NPU_ALLOCATE(compiler, uint32_t, graph->operation_count) };

	for (uint32_t index = 0; index < graph->operation_count; index++)
		partition.order[index] = ranks.turns[index] = index;
	assign_phases(compiler, partition.phases);
	drop_lone_reshapes(compiler, partition.phases);
	assign_phases(compiler, partition.phases);
	mark_bound_tensors(compiler, &partition);
	npu_find_attention(compiler, &partition, ranks.turns);
	qsort_r(partition.order, graph->operation_count, sizeof(uint32_t), compare_ranks, &ranks);
	return partition;
}
