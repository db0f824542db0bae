// SPDX-License-Identifier: MIT
#include "exercise.h"

#include <stdlib.h>
#include <string.h>

#include "compiler/compiler.h"
#include "cpu/kernel.h"

#define MAX_BYTES (1 << 17)
#define MAX_MACS (1 << 20)

/* A loop without end is refused, but only after more time than a fuzzer can spare. */
static bool is_quick(const struct npu_graph *graph)
{
	uint64_t bytes = 0, macs = 0;

	for (uint32_t k = 0; k < graph->operand_count; k++)
		bytes += npu_operand_bytes(&graph->operands[k]);
	for (uint32_t k = 0; k < graph->operation_count; k++) {
		if (graph->operations[k].type == NPU_OP_WHILE)
			return false;
		macs += npu_operation_macs(graph, &graph->operations[k]);
	}
	for (uint32_t k = 0; k < graph->subgraph_count; k++)
		if (!is_quick(graph->subgraphs[k]))
			return false;
	return bytes < MAX_BYTES && macs < MAX_MACS;
}

static bool has_floats(const struct npu_graph *graph)
{
	for (uint32_t k = 0; k < graph->operand_count; k++)
		if (npu_dtype_is_float(graph->operands[k].type))
			return true;
	return graph->subgraph_count;
}

/* Each tensor has an allocation of its own, so that the sanitizer sees a step past any. */
static void **run(struct npu_graph *graph, const struct npu_simd *simd)
{
	static const uint8_t pattern[] = {
		1, 0, 0, 0, 0, 0, 0, 0, 200, 3, 0xc0, 0x7f, 255, 77, 0x80
	};
	void **buffers = npu_graph_alloc(graph, graph->operand_count * sizeof(void *));
	struct npu_diag diag;
	struct npu_cpu *cpu;
	void *scratch;
	int err;

	if (npu_cpu_create_for(graph, NULL, simd, &cpu, &diag))
		return NULL;
	for (uint32_t k = 0; k < graph->operand_count; k++) {
		uint8_t *bytes = buffers[k] =
			npu_graph_alloc(graph, npu_operand_bytes(&graph->operands[k]));

		for (size_t at = 0; at < npu_operand_bytes(&graph->operands[k]); at++)
			bytes[at] = pattern[at % sizeof(pattern)];
	}
	scratch = malloc(npu_cpu_scratch_bytes(cpu) + 1);
	err = !scratch;
	for (uint32_t k = 0; !err && k < graph->operation_count; k++)
		err = npu_cpu_run_operation(cpu, k, buffers, scratch, NULL, &diag);
	free(scratch);
	npu_cpu_destroy(cpu);
	return err ? NULL : buffers;
}

static void compare_kernels(struct npu_graph *graph)
{
	void **plain = run(graph, NULL), **fast = run(graph, npu_simd_available(0));

	for (uint32_t k = 0; plain && fast && !has_floats(graph) && k < graph->output_count; k++) {
		uint32_t output = graph->outputs[k].operand;

		if (memcmp(plain[output], fast[output],
			   npu_operand_bytes(&graph->operands[output])))
			abort();
	}
}

void fuzz_exercise_graph(const struct npu_graph *source)
{
	static const struct npu_target target = {
		NPU_COMMAND_VERSION, 16, 16, 8, 256 << 10, 512, 1, 1, 1, 1, 1, 1, 8
	};
	struct npu_graph *graph;
	struct npu_diag diag;
	struct npu_plan plan;

	if (npu_graph_prepare(source, NULL, NPU_PREPARE_PRUNE, &graph, &diag))
		return;
	if (is_quick(graph)) {
		compare_kernels(graph);
		if (!npu_compile(graph, &target, &(struct npu_compile_options){ 0 }, &plan, &diag))
			npu_plan_release(&plan);
	}
	npu_graph_destroy(graph);
}
