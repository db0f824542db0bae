// SPDX-License-Identifier: MIT
/* Chooses a kernel for each operation, lays out the tensors, and runs control flow. */
#include "cpu/cpu.h"

#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "cpu/slices.h"
#include "graph/lifetimes.h"

/* Operations may share a filter. Past this much, they pack it as they run rather than keep a copy.
 */
#define MIN_PACKED_BYTES (64 << 20)
#define PACKED_BYTES_PER_CONSTANT_BYTE 16

/*
 * One graph. The root's tensors are the caller's. A subgraph's lie in a workspace, after a pointer
 * for each operand and before its own scratch memory.
 */
struct program {
	const struct npu_graph *graph;
	struct npu_kernel *kernels;
	struct npu_lifetime *tensors; /* by operand */
	size_t scratch_offset, scratch_bytes;
};

struct npu_cpu {
	struct npu_kernel_choice choice;
	struct program root;
	struct program subgraphs[];
};

struct cpu_run {
	const struct npu_cpu *cpu;
	const atomic_bool *cancelled;
	struct npu_diag *diag;
	uint32_t iterations;
};

static bool is_branching(const struct npu_operation *op)
{
	return op->type == NPU_OP_WHILE || op->type == NPU_OP_IF;
}

static size_t pointer_bytes(const struct npu_graph *graph)
{
	return npu_arena_round(graph->operand_count * sizeof(void *));
}

static uint64_t workspace_bytes(const struct program *program)
{
	return (uint64_t)program->scratch_offset + npu_arena_round(program->scratch_bytes);
}

static int place_tensors(struct program *program, struct npu_diag *diag)
{
	const struct npu_graph *graph = program->graph;
	int err;

	program->tensors = calloc(graph->operand_count + 1, sizeof(*program->tensors));
	if (!program->tensors)
		return npu_diag_no_memory(diag);
	npu_lifetimes_of_graph(program->tensors, graph);
	/* A loop's inputs and outputs change places, so both last the whole pass. */
	for (uint32_t k = 0; k < graph->operand_count; k++) {
		if (!graph->operands[k].is_input && !graph->operands[k].is_output)
			continue;
		npu_lifetime_include(&program->tensors[k], 0);
		npu_lifetime_include(&program->tensors[k], graph->operation_count);
	}
	err = npu_arena_place(program->tensors, graph->operand_count, &program->scratch_offset,
			      diag);
	program->scratch_offset += pointer_bytes(graph);
	return err;
}

static int choose_kernel(struct npu_cpu *cpu, struct program *program, uint32_t index,
			 struct npu_diag *diag)
{
	const struct npu_operation *op = &program->graph->operations[index];
	struct npu_call call = { .graph = program->graph, .op = op };
	struct npu_kernel *kernel = &program->kernels[index];
	uint64_t bytes;

	if (is_branching(op))
		bytes = workspace_bytes(&cpu->subgraphs[op->attr.subgraphs[0]]) +
			workspace_bytes(&cpu->subgraphs[op->attr.subgraphs[1]]);
	else if (npu_kernel_choose(&call, &cpu->choice, kernel))
		return npu_diag_no_memory(diag);
	else
		bytes = kernel->scratch_bytes;
	if (bytes > NPU_MAX_ARENA_BYTES - NPU_MAX_TENSOR_BYTES) {
		npu_diag_set(diag, "its working memory is above the limit of %zu MiB",
			     (NPU_MAX_ARENA_BYTES - NPU_MAX_TENSOR_BYTES) >> 20);
		npu_operation_blame(program->graph, op, op->origin, diag);
		return -E2BIG;
	}
	if (bytes > program->scratch_bytes)
		program->scratch_bytes = bytes;
	return 0;
}

static int build(struct npu_cpu *cpu, struct program *program, const bool *wanted,
		 struct npu_diag *diag)
{
	int err = 0;

	program->kernels = calloc(program->graph->operation_count + 1, sizeof(*program->kernels));
	if (!program->kernels)
		return npu_diag_no_memory(diag);
	for (uint32_t k = 0; !err && k < program->graph->operation_count; k++)
		if (!wanted || wanted[k])
			err = choose_kernel(cpu, program, k, diag);
	return err || program == &cpu->root ? err : place_tensors(program, diag);
}

int npu_cpu_create_for(const struct npu_graph *graph, const bool *wanted,
		       const struct npu_simd *simd, struct npu_cpu **result, struct npu_diag *diag)
{
	struct npu_cpu *cpu =
		calloc(1, sizeof(*cpu) + graph->subgraph_count * sizeof(struct program));
	int64_t constant_bytes = npu_graph_constant_bytes(graph);
	int err = 0;

	*result = NULL;
	if (!cpu || constant_bytes < 0) {
		free(cpu);
		return npu_diag_no_memory(diag);
	}
	cpu->choice = (struct npu_kernel_choice){
		simd, MIN_PACKED_BYTES + PACKED_BYTES_PER_CONSTANT_BYTE * constant_bytes
	};
	cpu->root.graph = graph;
	/* A prepared subgraph comes before those that it calls. */
	for (uint32_t k = graph->subgraph_count; !err && k--;) {
		cpu->subgraphs[k].graph = graph->subgraphs[k];
		err = build(cpu, &cpu->subgraphs[k], NULL, diag);
	}
	if (!err)
		err = build(cpu, &cpu->root, wanted, diag);
	if (err)
		npu_cpu_destroy(cpu);
	else
		*result = cpu;
	return err;
}

int npu_cpu_create(const struct npu_graph *graph, const bool *wanted, struct npu_cpu **cpu,
		   struct npu_diag *diag)
{
	return npu_cpu_create_for(graph, wanted, npu_simd_available(0), cpu, diag);
}

static void release(struct program *program)
{
	for (uint32_t k = 0; program->kernels && k < program->graph->operation_count; k++)
		npu_kernel_release(&program->kernels[k]);
	free(program->kernels);
	free(program->tensors);
}

void npu_cpu_destroy(struct npu_cpu *cpu)
{
	if (!cpu)
		return;
	for (uint32_t k = 0; k < cpu->root.graph->subgraph_count; k++)
		release(&cpu->subgraphs[k]);
	release(&cpu->root);
	free(cpu);
}

size_t npu_cpu_scratch_bytes(const struct npu_cpu *cpu)
{
	return cpu->root.scratch_bytes;
}

/* Returns the workspace as its table of pointers. */
static void **lay_out(const struct program *program, void *workspace)
{
	char *tensors = (char *)workspace + pointer_bytes(program->graph);
	void **buffers = workspace;

	for (uint32_t k = 0; k < program->graph->operand_count; k++)
		buffers[k] = tensors + program->tensors[k].offset;
	return buffers;
}

static void copy(void *to, const void *from, const struct npu_operand *operand)
{
	if (npu_operand_bytes(operand))
		memcpy(to, from, npu_operand_bytes(operand));
}

static int run_program(struct cpu_run *run, const struct program *program, void **buffers);

static int run_if(struct cpu_run *run, const struct npu_call *call)
{
	bool taken = *(const uint8_t *)npu_input_data(call, 0);
	const struct program *branch = &run->cpu->subgraphs[call->op->attr.subgraphs[!taken]];
	void **buffers = lay_out(branch, call->scratch);

	for (uint32_t k = 0; k < branch->graph->input_count; k++)
		buffers[branch->graph->inputs[k].operand] = (void *)npu_input_data(call, k + 1);
	for (uint32_t k = 0; k < branch->graph->output_count; k++)
		buffers[branch->graph->outputs[k].operand] = npu_output_data(call, k);
	return run_program(run, branch, buffers);
}

/* The body's input and output buffers change places after each pass. */
static int run_while(struct cpu_run *run, const struct npu_call *call)
{
	const struct program *test = &run->cpu->subgraphs[call->op->attr.subgraphs[0]];
	const struct program *body = &run->cpu->subgraphs[call->op->attr.subgraphs[1]];
	const struct npu_port *inputs = body->graph->inputs, *outputs = body->graph->outputs;
	void **tested = lay_out(test, call->scratch);
	void **values = lay_out(body, (char *)call->scratch + workspace_bytes(test));
	uint32_t count = call->op->input_count;

	for (uint32_t k = 0; k < count; k++)
		copy(values[inputs[k].operand], npu_input_data(call, k), npu_input(call, k));
	for (;;) {
		int err;

		for (uint32_t k = 0; k < count; k++)
			tested[test->graph->inputs[k].operand] = values[inputs[k].operand];
		err = run_program(run, test, tested);
		if (err)
			return err;
		if (!*(const uint8_t *)tested[test->graph->outputs[0].operand])
			break;
		if (run->cancelled && *run->cancelled)
			return npu_diag_fail(run->diag, -ECANCELED, "the run was cancelled");
		if (run->iterations++ == NPU_MAX_LOOP_ITERATIONS)
			return npu_diag_fail(
				run->diag, -ELOOP,
				"it has not ended after %d iterations, which is the limit",
				NPU_MAX_LOOP_ITERATIONS);
		err = run_program(run, body, values);
		if (err)
			return err;
		for (uint32_t k = 0; k < count; k++) {
			void *spare = values[inputs[k].operand];

			values[inputs[k].operand] = values[outputs[k].operand];
			values[outputs[k].operand] = spare;
		}
	}
	for (uint32_t k = 0; k < count; k++)
		copy(npu_output_data(call, k), values[inputs[k].operand], npu_input(call, k));
	return 0;
}

static int run_operation(struct cpu_run *run, const struct program *program, uint32_t index,
			 void *const *buffers, void *scratch)
{
	const struct npu_operation *op = &program->graph->operations[index];
	const struct npu_kernel *kernel = &program->kernels[index];
	struct npu_call call = { program->graph, op, buffers, scratch, run->diag };
	int err;

	if (is_branching(op))
		err = op->type == NPU_OP_IF ? run_if(run, &call) : run_while(run, &call);
	else if (op->type == NPU_OP_RESHAPE && !npu_operand_bytes(npu_output(&call, 0)))
		err = 0;
	else
		err = npu_kernel_run_in_slices(kernel, &call);
	if (err)
		npu_operation_blame(program->graph, op, op->origin, run->diag);
	return err;
}

static int run_program(struct cpu_run *run, const struct program *program, void **buffers)
{
	void *scratch = (char *)buffers + program->scratch_offset;
	int err = 0;

	for (uint32_t k = 0; !err && k < program->graph->operation_count; k++)
		err = run_operation(run, program, k, buffers, scratch);
	return err;
}

int npu_cpu_run_operation(const struct npu_cpu *cpu, uint32_t operation, void *const *buffers,
			  void *scratch, const atomic_bool *cancelled, struct npu_diag *diag)
{
	struct cpu_run run = { cpu, cancelled, diag, 0 };

	return run_operation(&run, &cpu->root, operation, buffers, scratch);
}
