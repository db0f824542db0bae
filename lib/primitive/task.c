// SPDX-License-Identifier: MIT
#include "primitive/task.h"

#include <unistd.h>

#include "base/file.h"
#include "device/pool.h"
#include "runtime/request.h"

static bool is_input(const struct npu_task *task, enum npu_task_port port)
{
	return port != PORT_RESULT && !task->ports[port].data &&
	       (port != PORT_BIAS || task->has_bias);
}

static int fill_graph(const struct npu_task *task, struct npu_graph *graph, struct npu_diag *diag)
{
	uint32_t operands[PORT_COUNT], inputs[PORT_COUNT], input_count = 0;
	struct npu_operation op = {
		.type = task->type,
		.attr = task->attr,
		.inputs = operands,
		.input_count = task->has_bias ? PORT_BIAS + 1 : PORT_BIAS,
		.outputs = &operands[PORT_RESULT],
		.output_count = 1,
	};
	int result;

	for (int port = 0; port < PORT_COUNT; port++) {
		if (port == PORT_BIAS && !task->has_bias)
			continue;
		result = npu_graph_add_operand(graph, &task->ports[port], diag);
		if (result < 0)
			return result;
		operands[port] = result;
		if (is_input(task, port))
			inputs[input_count++] = result;
	}
	result = npu_graph_add_operation(graph, &op, diag);
	return result < 0 ? result
			  : npu_graph_set_ports(graph, inputs, input_count, op.outputs, 1, diag);
}

static int make_model(const struct npu_task *task, struct npu_model **model, struct npu_diag *diag)
{
	struct npu_graph *graph = npu_graph_create();
	int err = graph ? fill_graph(task, graph, diag) : npu_diag_no_memory(diag);

	*model = NULL;
	if (!err)
		return npu_model_from_graph(graph, false, model, diag);
	npu_graph_destroy(graph);
	return err;
}

int npu_task_check(const struct npu_task *task, struct npu_diag *diag)
{
	struct npu_graph *prepared = NULL;
	struct npu_model *model;
	int err = make_model(task, &model, diag);

	if (!err)
		err = npu_graph_prepare(model->graph, NULL, 0, &prepared, diag);
	for (uint32_t k = 0; !err && task->on_engine && k < prepared->operation_count; k++) {
		struct npu_placement placement;

		npu_place_operation(prepared, k, npu_device_target(task->context->device),
				    &placement);
		if (!placement.on_engine)
			err = npu_diag_fail(diag, -ENOTSUP, "%s", placement.reason);
	}
	npu_graph_destroy(prepared);
	npu_model_destroy(model);
	return err;
}

static int open_dump(const struct npu_task *task, const char *folder, unsigned int number,
		     const char *extension, struct npu_new_file *file, struct npu_diag *diag)
{
	char path[PATH_MAX];

	if (!folder)
		return 0;
	if (snprintf(path, sizeof(path), "%s/%d-%04u-%s.%s", folder, getpid(), number, task->name,
		     extension) >= (int)sizeof(path))
		return npu_diag_fail(diag, -ENAMETOOLONG, "the dump folder's name is too long");
	return npu_new_file_open(file, path, diag);
}

static void dump_streams(const struct npu_compilation *compilation, FILE *out)
{
	for (uint32_t k = 0; k < compilation->plan.step_count; k++) {
		const struct npu_step *step = &compilation->plan.steps[k];

		if (step->kind != NPU_STEP_JOB)
			continue;
		fprintf(out, "; job %u\n", k);
		npu_disassemble(compilation->image->data + step->command_offset,
				step->command_bytes, out);
	}
}

int npu_task_compile(struct npu_task *task, struct npu_diag *diag)
{
	static atomic_uint compilations;
	const struct npu_context *context = task->context;
	struct npu_new_file drawing = { 0 }, streams = { 0 };
	/* Each new set of weights is a compilation, and would push models out of the cache. */
	struct npu_program_options options = { .uncached = true };
	struct npu_program *program = NULL;
	struct npu_model *model;
	unsigned int number;
	int err;

	if (task->request)
		return 0;
	number = compilations++;
	err = make_model(task, &model, diag);
	if (!err)
		err = open_dump(task, context->graph_folder, number, "dot", &drawing, diag);
	if (!err && task->on_engine)
		err = open_dump(task, context->stream_folder, number, "txt", &streams, diag);
	options.compile.graphviz = drawing.stream;
	if (!err)
		err = npu_program_create(model, task->on_engine ? context->device : context->cpu,
					 &options, false, &program, diag);
	if (!err && drawing.stream)
		err = npu_new_file_commit(&drawing, diag);
	if (!err && streams.stream) {
		dump_streams(program->declared, streams.stream);
		err = npu_new_file_commit(&streams, diag);
	}
	if (!err)
		err = npu_request_create(program, &task->request, diag);
	if (!err) {
		task->request->priority = context->priority;
		task->request->spin = context->spin;
		task->request->is_one_of_many = true;
	}
	if (!err)
		npu_context_log(context, "compilation %u: %s as %s of %s and %s", number,
				task->name, npu_op_name(task->type),
				npu_shape_format(&task->ports[PORT_LEFT].shape).text,
				npu_shape_format(&task->ports[PORT_RIGHT].shape).text);
	npu_new_file_discard(&drawing);
	npu_new_file_discard(&streams);
	npu_program_destroy(program);
	npu_model_destroy(model);
	return err;
}

static int bind_port(struct npu_request *request, bool is_output, uint32_t index,
		     const struct npu_memory *memory, size_t bytes, struct npu_diag *diag)
{
	struct npu_pool *pool = memory->pool;
	size_t offset = pool ? (uint8_t *)memory->data - pool->data : 0;

	if (is_output)
		return pool ? npu_request_set_output_in_pool(request, index, pool, offset, bytes,
							     diag)
			    : npu_request_set_output(request, index, memory->data, bytes, diag);
	return pool ? npu_request_set_input_in_pool(request, index, pool, offset, bytes, diag)
		    : npu_request_set_input(request, index, memory->data, bytes, diag);
}

static void add_stats(const struct npu_task *task, struct npu_conv_stats *stats)
{
	const struct npu_stats *run = &task->request->stats;
	struct npu_device_info info;

	stats->cycles += run->cycles;
	stats->dram_bytes += run->dram_bytes;
	stats->jobs += run->jobs;
	npu_device_get_info(task->request->program->device, &info);
	if (info.simulated && info.clock_hz)
		stats->time_ns += (uint64_t)((double)run->cycles * NPU_NS_PER_SECOND /
					     (double)info.clock_hz) -
				  run->run_ns;
}

int npu_task_run(struct npu_task *task, const struct npu_memory memory[PORT_COUNT],
		 struct npu_conv_stats *stats, struct npu_diag *diag)
{
	uint32_t inputs = 0;
	int err = npu_task_compile(task, diag);

	for (int port = 0; !err && port < PORT_COUNT; port++)
		if (port == PORT_RESULT || is_input(task, port))
			err = bind_port(task->request, port == PORT_RESULT,
					port == PORT_RESULT ? 0 : inputs++, &memory[port],
					npu_operand_bytes(&task->ports[port]), diag);
	if (!err)
		err = npu_request_run(task->request, diag);
	if (!err)
		add_stats(task, stats);
	return err;
}

void npu_task_reset(struct npu_task *task)
{
	npu_request_destroy(task->request);
	task->request = NULL;
}
