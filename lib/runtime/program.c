// SPDX-License-Identifier: MIT
#include "runtime/program.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/lock.h"
#include "graph/definition.h"
#include "graph/serialize.h"

int npu_program_create(struct npu_model *model, struct npu_device *device,
		       const struct npu_program_options *options, bool deferred,
		       struct npu_program **out, struct npu_diag *diag)
{
	struct npu_program *program;
	int err = npu_model_check_finished(model, diag);

	*out = NULL;
	if (!err)
		err = npu_device_check_owner(device, diag);
	if (err)
		return err;
	program = calloc(1, sizeof(*program));
	if (!program)
		return npu_diag_no_memory(diag);
	program->references = 1;
	program->model = npu_model_ref(model);
	program->device = npu_device_ref(device);
	if (options)
		program->options = *options;

	err = deferred ? 0 : npu_compilation_create(program, NULL, &program->declared, diag);
	if (err && err != -EAGAIN) {
		npu_program_destroy(program);
		return err;
	}
	*out = program;
	return 0;
}

int npu_program_compile(struct npu_model *model, struct npu_device *device,
			struct npu_program **out, struct npu_diag *diag)
{
	return npu_program_create(model, device, NULL, false, out, diag);
}

int npu_program_compile_with(struct npu_model *model, struct npu_device *device,
			     const struct npu_program_config *config, struct npu_program **out,
			     struct npu_diag *diag)
{
	static const struct npu_program_config defaults;
	struct npu_program_options options = { 0 };

	*out = NULL;
	config = config ?: &defaults;
	if (memcmp(config->reserved, defaults.reserved, sizeof(defaults.reserved)) != 0)
		return npu_diag_fail(diag, -EINVAL, "reserved fields must be zero");
	options.compile.keep_tensors = config->keep_tensors;
	options.compile.job_cycles = config->max_job_cycles;
	return npu_program_create(model, device, &options, config->deferred, out, diag);
}

void npu_program_destroy(struct npu_program *program)
{
	if (!program || !npu_unref(&program->references))
		return;
	npu_compilation_release(program->declared);
	for (size_t i = 0; i < NPU_RECENT_COMPILATIONS; i++)
		npu_compilation_release(program->recent[i]);
	npu_model_destroy(program->model);
	npu_device_close(program->device);
	free(program);
}

/* Puts a compilation first, in place of the one at an index, and takes a reference for the caller.
 */
static void move_to_front(struct npu_compilation **recent, size_t at,
			  struct npu_compilation *compilation)
{
	for (; at; at--)
		recent[at] = recent[at - 1];
	recent[0] = compilation;
	npu_ref(&compilation->references);
}

static struct npu_compilation *recall(struct npu_program *program, const struct npu_input_key *keys)
{
	struct npu_compilation *found = NULL;

	npu_lock();
	for (size_t at = 0; !found && at < NPU_RECENT_COMPILATIONS && program->recent[at]; at++) {
		if (npu_compilation_matches(program->recent[at], keys)) {
			found = program->recent[at];
			move_to_front(program->recent, at, found);
		}
	}
	npu_unlock();
	return found;
}

static void remember(struct npu_program *program, struct npu_compilation *compilation)
{
	const size_t last = NPU_RECENT_COMPILATIONS - 1;
	struct npu_compilation *forgotten;

	npu_lock();
	forgotten = program->recent[last];
	move_to_front(program->recent, last, compilation);
	npu_unlock();
	npu_compilation_release(forgotten);
}

/* Each process makes its own mutex, since the thread that held it does not survive a fork(). */
static void begin_compiling(struct npu_program *program)
{
	const pid_t process = getpid();

	npu_lock();
	if (program->process != process)
		pthread_mutex_init(&program->compiling, NULL);
	program->process = process;
	npu_unlock();
	pthread_mutex_lock(&program->compiling);
}

int npu_program_compilation(struct npu_program *program, const struct npu_input_key *keys,
			    struct npu_compilation **compilation, struct npu_diag *diag)
{
	int err = 0;

	if (program->declared && npu_compilation_matches(program->declared, keys)) {
		*compilation = program->declared;
		npu_ref(&(*compilation)->references);
		return 0;
	}
	*compilation = recall(program, keys);
	if (*compilation)
		return 0;

	begin_compiling(program);
	*compilation = recall(program, keys);
	if (!*compilation) {
		err = npu_compilation_create(program, keys, compilation, diag);
		if (!err)
			remember(program, *compilation);
	}
	pthread_mutex_unlock(&program->compiling);
	return err;
}

int npu_program_check_declared(const struct npu_program *program, struct npu_diag *diag)
{
	if (program->declared)
		return 0;
	return npu_diag_fail(diag, -EAGAIN,
			     "where operations run depends on shapes that a request gives");
}

int npu_program_describe_operation(const struct npu_program *program,
				   const struct npu_compilation *compilation, uint32_t operation,
				   struct npu_operation_info *info, struct npu_diag *diag)
{
	const struct npu_graph *source = program->model->graph;
	uint32_t realized;

	if (operation >= source->operation_count)
		return npu_diag_fail(diag, -EINVAL, "there is no operation %u: the model has %u",
				     operation, source->operation_count);
	if (!compilation)
		return npu_program_check_declared(program, diag);
	*info = (struct npu_operation_info){
		.type = npu_op_name(source->operations[operation].type),
		.place = NPU_PLACE_FOLDED,
		.reason = "",
	};
	realized = compilation->graph->realized_by[operation];
	if (realized == NPU_NONE)
		return 0;
	info->layer = realized;
	if (npu_op_definition(source->operations[operation].type)->expand)
		info->type = npu_op_name(compilation->graph->operations[realized].type);
	if (compilation->plan.placements[realized].on_engine) {
		info->place = NPU_PLACE_ENGINE;
	} else {
		info->place = NPU_PLACE_CPU;
		info->reason = compilation->plan.placements[realized].reason;
	}
	return 0;
}

int npu_program_get_operation(const struct npu_program *program, uint32_t operation,
			      struct npu_operation_info *info, struct npu_diag *diag)
{
	return npu_program_describe_operation(program, program->declared, operation, info, diag);
}

static int write_program(const struct npu_program *program, const struct npu_section *graph,
			 const char *path, struct npu_diag *diag)
{
	const struct npu_compilation *compilation = program->declared;
	struct npu_digest key = { 0 };
	struct npu_plan plan = { 0 };
	struct npu_new_file file;
	int err;

	if (compilation && compilation->image) {
		plan = compilation->plan;
		plan.image = compilation->image->data;
		key = npu_compilation_key(program, compilation, graph->digest);
	}
	err = npu_new_file_open(&file, path, diag);
	if (err)
		return err;
	err = npu_stored_write(graph, &program->model->notes, program->model->graph->input_count,
			       plan.image ? &plan : NULL, key, file.stream, diag);
	if (!err)
		return npu_new_file_commit(&file, diag);
	npu_new_file_discard(&file);
	return err;
}

int npu_program_save(struct npu_program *program, const char *path, struct npu_diag *diag)
{
	struct npu_section graph;
	void *bytes;
	int err = npu_graph_serialize(program->model->graph, &bytes, &graph.bytes, diag);

	if (err)
		return err;
	graph.data = bytes;
	graph.digest = npu_digest_of(bytes, graph.bytes);
	err = write_program(program, &graph, path, diag);
	free(bytes);
	return err;
}
