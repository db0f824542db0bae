// SPDX-License-Identifier: MIT
/* Makes a compilation: prepares the graph, finds or compiles its plan, and uploads it. */
#include <stdlib.h>
#include <string.h>

#include "cpu/cpu.h"
#include "runtime/cache.h"
#include "runtime/compiler_digest.h"
#include "runtime/program.h"

static int copy_keys(struct npu_compilation *compilation, const struct npu_graph *source,
		     const struct npu_input_key *keys, struct npu_diag *diag)
{
	compilation->keys = calloc(source->input_count + 1, sizeof(*compilation->keys));
	if (!compilation->keys)
		return npu_diag_no_memory(diag);
	compilation->key_count = source->input_count;

	for (uint32_t k = 0; k < source->input_count; k++) {
		struct npu_input_key *key = &compilation->keys[k];
		void *value;

		if (!keys) {
			key->shape = npu_graph_input(source, k)->shape;
			continue;
		}
		*key = keys[k];
		if (!key->value)
			continue;
		key->value = value = malloc(key->value_bytes + 1);
		if (!value)
			return npu_diag_no_memory(diag);
		memcpy(value, keys[k].value, key->value_bytes);
	}
	return 0;
}

bool npu_compilation_matches(const struct npu_compilation *compilation,
			     const struct npu_input_key *keys)
{
	for (uint32_t k = 0; k < compilation->key_count; k++) {
		const struct npu_input_key *own = &compilation->keys[k], *key = &keys[k];

		if (own->omitted != key->omitted)
			return false;
		if (!own->omitted && !npu_shape_equal(&own->shape, &key->shape))
			return false;
		if (own->value && (!key->value || memcmp(own->value, key->value, own->value_bytes)))
			return false;
	}
	return true;
}

struct npu_digest npu_compilation_key(const struct npu_program *program,
				      const struct npu_compilation *compilation,
				      struct npu_digest model)
{
	const struct npu_program_options *options = &program->options;
	const uint32_t settings[] = {
		options->prepare_flags,
		options->compile.profile,
		options->compile.job_cycles,
		options->compile.keep_tensors,
	};
	struct npu_digest key;

	key = npu_digest_extend(model, NPU_COMPILER_DIGEST, sizeof(NPU_COMPILER_DIGEST));
	key = npu_digest_extend(key, settings, sizeof(settings));
	key = npu_digest_extend(key, &program->device->target, sizeof(struct npu_target));
	for (uint32_t k = 0; k < compilation->key_count; k++) {
		const struct npu_input_key *input = &compilation->keys[k];
		size_t rank = input->omitted || input->shape.rank < 0 ? 0 : input->shape.rank;

		key = npu_digest_extend(key, &input->omitted, sizeof(input->omitted));
		key = npu_digest_extend(key, input->shape.dims, rank * sizeof(int32_t));
		key = npu_digest_extend(key, input->value, input->value_bytes);
	}
	return key;
}

static int prepare(const struct npu_program *program, struct npu_compilation *compilation,
		   bool declared, struct npu_diag *diag)
{
	struct npu_input_value *inputs = calloc(compilation->key_count + 1, sizeof(*inputs));
	unsigned int flags = program->options.prepare_flags |
			     (program->options.compile.keep_tensors ? 0 : NPU_PREPARE_PRUNE);
	int err;

	if (!inputs)
		return npu_diag_no_memory(diag);
	for (uint32_t k = 0; k < compilation->key_count; k++) {
		const struct npu_input_key *key = &compilation->keys[k];

		inputs[k] = (struct npu_input_value){ key->omitted ? NULL : &key->shape, key->value,
						      key->omitted };
	}
	err = npu_graph_prepare(program->model->graph, declared ? NULL : inputs, flags,
				&compilation->graph, diag);
	free(inputs);
	return err ? err : npu_model_bind_kernels(program->model, compilation->graph, diag);
}

static int allocate_image(struct npu_device *device, struct npu_compilation *compilation,
			  struct npu_diag *diag)
{
	return npu_buffer_create(device, compilation->plan.image_bytes, DRM_NPU_BO_READ_ONLY,
				 &compilation->image, diag);
}

static int adopt_plan(struct npu_device *device, struct npu_compilation *compilation,
		      const struct npu_extent *from, struct npu_digest key, struct npu_diag *diag)
{
	int err = npu_plan_read(from, key, compilation->graph, &compilation->plan);

	if (err == -ENOMEM)
		err = npu_diag_no_memory(diag);
	if (!err)
		err = allocate_image(device, compilation, diag);
	if (!err && !npu_plan_read_image(from, key, &compilation->plan, compilation->image->data))
		err = -ESTALE;
	if (err) {
		npu_buffer_release(compilation->image);
		npu_plan_release(&compilation->plan);
		compilation->image = NULL;
		compilation->plan = (struct npu_plan){ 0 };
	}
	return err;
}

/* Gives -ESTALE if neither the model's file nor the cache has the plan. */
static int find_plan(const struct npu_program *program, struct npu_compilation *compilation,
		     const struct npu_cache *cache, struct npu_digest *key, struct npu_diag *diag)
{
	const struct npu_extent *stored = &program->model->stored_plan;
	struct npu_digest model;
	struct npu_extent entry;
	int err;

	if (!stored->bytes && !cache->folder[0])
		return -ESTALE;
	err = npu_model_digest(program->model, &model, diag);
	if (err)
		return err;
	*key = npu_compilation_key(program, compilation, model);

	compilation->source = NPU_PLAN_STORED;
	err = adopt_plan(program->device, compilation, stored, *key, diag);
	if (err != -ESTALE || !cache->folder[0])
		return err;
	compilation->source = NPU_PLAN_CACHED;
	entry = npu_cache_open(cache, *key);
	err = adopt_plan(program->device, compilation, &entry, *key, diag);
	npu_extent_close(&entry);
	return err;
}

static int make_plan(const struct npu_program *program, struct npu_compilation *compilation,
		     struct npu_diag *diag)
{
	const struct npu_compile_options *options = &program->options.compile;
	struct npu_device *device = program->device;
	/* Probes and drawings come only from compiling. */
	bool reusable = device->has_engine && !options->profile && !options->graphviz;
	struct npu_cache cache =
		program->options.uncached ? (struct npu_cache){ 0 } : npu_device_cache(device);
	struct npu_digest key = { 0 };
	int err = reusable ? find_plan(program, compilation, &cache, &key, diag) : -ESTALE;

	if (err != -ESTALE)
		return err;
	compilation->source = NPU_PLAN_COMPILED;
	err = npu_compile(compilation->graph, npu_device_target(device), options,
			  &compilation->plan, diag);
	if (err) {
		compilation->plan = (struct npu_plan){ 0 };
		return err;
	}
	if (!compilation->plan.image_bytes)
		return 0;
	if (reusable && cache.folder[0])
		npu_cache_write(&cache, key, &compilation->plan);
	err = allocate_image(device, compilation, diag);
	if (!err)
		memcpy(compilation->image->data, compilation->plan.image,
		       compilation->plan.image_bytes);
	free(compilation->plan.image);
	compilation->plan.image = NULL;
	return err;
}

static int make_kernels(struct npu_compilation *compilation, struct npu_diag *diag)
{
	const struct npu_graph *graph = compilation->graph;
	const struct npu_plan *plan = &compilation->plan;
	bool *on_cpu = calloc(graph->operation_count + 1, sizeof(*on_cpu));
	struct npu_stats *totals = &compilation->totals;
	int err;

	if (!on_cpu)
		return npu_diag_no_memory(diag);
	for (const struct npu_step *step = plan->steps; step < plan->steps + plan->step_count;
	     step++) {
		if (step->kind == NPU_STEP_JOB) {
			totals->jobs++;
		} else {
			totals->cpu_operations++;
			on_cpu[step->operation] = true;
		}
	}
	for (uint32_t i = 0; i < graph->operation_count; i++) {
		uint64_t macs = npu_operation_model_macs(graph, &graph->operations[i]);

		totals->macs += macs;
		totals->engine_macs += on_cpu[i] ? 0 : macs;
	}
	err = npu_cpu_create(graph, on_cpu, &compilation->cpu, diag);
	free(on_cpu);
	return err;
}

int npu_compilation_create(struct npu_program *program, const struct npu_input_key *keys,
			   struct npu_compilation **out, struct npu_diag *diag)
{
	struct npu_compilation *compilation = calloc(1, sizeof(*compilation));
	int err;

	if (!compilation)
		return npu_diag_no_memory(diag);
	compilation->references = 1;
	err = copy_keys(compilation, program->model->graph, keys, diag);
	if (!err)
		err = prepare(program, compilation, !keys, diag);
	if (!err)
		err = make_plan(program, compilation, diag);
	if (!err && compilation->image)
		err = npu_buffer_sync(compilation->image, DRM_NPU_TO_DEVICE,
				      compilation->plan.image_bytes, diag);
	if (!err)
		err = make_kernels(compilation, diag);
	if (!err)
		err = npu_compilation_assign_slots(compilation,
						   !program->options.compile.keep_tensors, diag);
	if (!err) {
		*out = compilation;
		return 0;
	}
	npu_compilation_release(compilation);
	return program->model->path ? npu_diag_wrap(diag, err, "%s", program->model->path) : err;
}

void npu_compilation_release(struct npu_compilation *compilation)
{
	if (!compilation || !npu_unref(&compilation->references))
		return;
	npu_cpu_destroy(compilation->cpu);
	npu_buffer_release(compilation->image);
	npu_plan_release(&compilation->plan);
	npu_graph_destroy(compilation->graph);
	for (uint32_t k = 0; k < compilation->key_count; k++)
		free((void *)compilation->keys[k].value);
	free(compilation->keys);
	free(compilation->slots);
	free(compilation);
}
