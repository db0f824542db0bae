// SPDX-License-Identifier: MIT
/* One run: copies in, takes the plan's steps in order, and copies out. It allocates nothing. */
#include <string.h>

#include "base/parallel.h"
#include "cpu/cpu.h"
#include "device/pool.h"
#include "runtime/request.h"

/* The k-th of the caller's inputs and then outputs. */
static bool cpu_touches_pool(const struct npu_request *request, uint32_t k, bool *written)
{
	const struct npu_compilation *compilation = request->space.compilation;
	const uint32_t inputs = request->program->model->graph->input_count;
	const struct npu_argument *argument = &request->inputs[k];
	uint32_t operand;

	if (!argument->pool)
		return false;
	*written = k >= inputs;
	operand = *written ? compilation->graph->outputs[k - inputs].operand
			   : compilation->graph->inputs[k].operand;
	return argument->staged || (operand != NPU_NONE && compilation->slots[operand].used_by_cpu);
}

static void return_pools(const struct npu_request *request, uint32_t count)
{
	bool written;

	for (uint32_t k = 0; k < count; k++) {
		const struct npu_argument *argument = &request->inputs[k];

		if (cpu_touches_pool(request, k, &written))
			npu_pool_end_access(argument->pool, argument->offset, argument->bytes,
					    written);
	}
}

static int take_pools(const struct npu_request *request, uint32_t count, struct npu_diag *diag)
{
	bool written;

	for (uint32_t k = 0; k < count; k++) {
		const struct npu_argument *argument = &request->inputs[k];
		int err = 0;

		if (cpu_touches_pool(request, k, &written))
			err = npu_pool_begin_access(argument->pool, argument->offset,
						    argument->bytes, written, diag);
		if (err) {
			return_pools(request, k);
			return err;
		}
	}
	return 0;
}

static int copy_in(const struct npu_request *request, struct npu_diag *diag)
{
	const struct npu_graph *graph = request->space.compilation->graph;

	for (uint32_t k = 0; k < graph->input_count; k++) {
		const struct npu_argument *argument = npu_request_source(request, k);
		void *slot;
		int err = 0;

		if (!argument->staged)
			continue;
		slot = request->space.addresses[graph->inputs[k].operand];
		if (argument->pool)
			err = npu_pool_read(argument->pool, argument->offset, slot, argument->bytes,
					    diag);
		else
			memcpy(slot, argument->data, argument->bytes);
		if (err)
			return npu_model_blame_port(request->program->model, false, k, err, diag);
	}
	return 0;
}

/* The variables come last, so a failure leaves them as they were. */
static int copy_out(const struct npu_request *request, struct npu_diag *diag)
{
	const struct npu_graph *graph = request->space.compilation->graph;
	const uint32_t outputs = graph->output_count - graph->state_count;

	for (uint32_t k = 0; k < graph->output_count; k++) {
		const void *result = request->space.addresses[graph->outputs[k].operand];
		const size_t bytes = npu_operand_bytes(npu_graph_output(graph, k));
		const struct npu_argument *argument =
			k < outputs ? &request->outputs[k]
				    : &request->variables->values[k - outputs];
		int err = 0;

		if (k < outputs && !argument->staged)
			continue;
		if (argument->pool)
			err = npu_pool_write(argument->pool, argument->offset, result, bytes, diag);
		else
			memcpy(argument->data, result, k < outputs ? bytes : argument->bytes);
		if (err)
			return npu_model_blame_port(request->program->model, true, k, err, diag);
	}
	return 0;
}

static int run_steps(struct npu_request *request, struct npu_diag *diag)
{
	struct npu_workspace *space = &request->space;
	const struct npu_compilation *compilation = space->compilation;
	int64_t start = npu_now_ns(), end;

	for (uint32_t i = 0; i < compilation->plan.step_count; i++, start = end) {
		const struct npu_step *step = &compilation->plan.steps[i];
		int err;

		if (request->cancelled)
			return npu_diag_fail(diag, -ECANCELED, "the run was cancelled");
		if (step->kind == NPU_STEP_JOB) {
			npu_parallel_rest();
			err = npu_request_run_job(request, i, diag);
		} else {
			err = npu_cpu_run_operation(compilation->cpu, step->operation,
						    space->addresses, space->host_arena,
						    &request->cancelled, diag);
		}
		if (err)
			return err;
		end = npu_now_ns();
		space->results[i].elapsed_ns = end - start;
	}
	return 0;
}

int npu_request_execute(struct npu_request *request, struct npu_diag *diag)
{
	const struct npu_graph *source = request->program->model->graph;
	const uint32_t arguments = source->input_count + source->output_count;
	struct npu_device *device = request->program->device;
	int64_t start;
	int err;

	request->succeeded = false;
	request->stats = (struct npu_stats){ 0 };
	err = npu_request_bind(request, diag);
	start = npu_now_ns();
	if (!err)
		err = take_pools(request, arguments, diag);
	if (err)
		return err;

	device->running++;
	request->stats = request->space.compilation->totals;
	err = copy_in(request, diag);
	if (!err)
		err = run_steps(request, diag);
	if (!err)
		err = npu_request_check_pools(request, diag);
	if (!err)
		err = copy_out(request, diag);
	device->running--;
	if (!request->is_one_of_many)
		npu_parallel_rest();

	return_pools(request, arguments);
	request->stats.run_ns = npu_now_ns() - start;
	request->succeeded = !err;
	return err;
}
