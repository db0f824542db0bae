// SPDX-License-Identifier: MIT
#include "primitive/context.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/file.h"
#include "primitive/winners.h"
#include "tensor/tensor.h"

static const struct {
	const char *name, *reason;
} gpu_options[] = {
	{ "compiler_options", "there is no OpenCL compiler to pass them to" },
	{ "meaningful_kernels_names", "there are no OpenCL kernels to name" },
	{ "single_kernel_name", "there are no OpenCL kernels to pick from" },
	{ "dump_custom_program", "custom kernels are C callbacks, with no OpenCL source" },
	{ "enable_parallelisation", "an engine runs one job at a time" },
	{ "detection_output_gpu", "detection output runs on the CPU" },
};

/* Returns the index of value among words that are separated by spaces. */
static int choose(const char *name, const char *value, const char *words, struct npu_diag *diag)
{
	const char *word = words;

	for (int index = 0; *word; index++) {
		size_t length = strcspn(word, " ");

		if (length == strlen(value) && !strncmp(word, value, length))
			return index;
		word += length + (word[length] == ' ');
	}
	return npu_diag_fail(diag, -EINVAL, "%s is '%.80s', but must be one of: %s", name, value,
			     words);
}

static int set_choice(struct npu_context_options *options, const char *name, const char *value,
		      struct npu_diag *diag)
{
	static const enum npu_priority priorities[] = { NPU_PRIORITY_NORMAL, NPU_PRIORITY_LOW,
							NPU_PRIORITY_NORMAL, NPU_PRIORITY_HIGH };
	static const char levels[] = "disabled low med high";
	int choice;

	if (!strcmp(name, "priority_mode")) {
		choice = choose(name, value, levels, diag);
		if (choice >= 0)
			options->priority = priorities[choice];
	} else if (!strcmp(name, "throttle_mode")) {
		choice = choose(name, value, levels, diag);
		if (choice >= 0)
			options->spin = !strcmp(value, "high");
	} else if (!strcmp(name, "enable_memory_pool")) {
		choice = choose(name, value, "false true 0 1", diag);
		if (choice >= 0)
			options->private_buffers = choice % 2 == 0;
	} else if (!strcmp(name, "tuning_config")) {
		choice = choose(name, value,
				"tuning_disabled tuning_use_cache tuning_tune_and_cache", diag);
		if (choice >= 0)
			options->tuning = choice;
	} else {
		return npu_diag_fail(diag, -ENOENT, "there is no context option '%.80s'", name);
	}
	return MIN(choice, 0);
}

int npu_context_options_set(struct npu_context_options *options, const char *name,
			    const char *value, struct npu_diag *diag)
{
	const struct {
		const char *name, **field;
	} texts[] = {
		{ "device", &options->device_name },
		{ "engine_log", &options->log_path },
		{ "sources_dumps_dir", &options->stream_folder },
		{ "graph_dumps_dir", &options->graph_folder },
		{ "tuning_cache_path", &options->tuning_cache_path },
	};

	for (size_t k = 0; k < NPU_COUNT_OF(gpu_options); k++)
		if (!strcmp(name, gpu_options[k].name))
			return npu_diag_fail(diag, -ENOTSUP, "%s only makes sense on a GPU: %s",
					     name, gpu_options[k].reason);
	for (size_t k = 0; k < NPU_COUNT_OF(texts); k++) {
		if (!strcmp(name, texts[k].name)) {
			*texts[k].field = *value ? value : NULL;
			return 0;
		}
	}
	return set_choice(options, name, value, diag);
}

static int open_devices(struct npu_context *context, const struct npu_context_options *options,
			struct npu_diag *diag)
{
	int err = npu_device_open("cpu", &context->cpu, diag);

	if (!!options->device_name + !!options->device + !!options->device_fd > 1)
		return npu_diag_fail(diag, -EINVAL,
				     "give one of a device's name, handle and descriptor");
	if (options->device)
		context->device = npu_device_ref(options->device);
	else if (!err && options->device_fd)
		err = npu_device_open_fd(*options->device_fd, &context->device, diag);
	else if (!err)
		err = npu_device_open(options->device_name, &context->device, diag);

	return err;
}

/* Others may share the device, so these go with each of the context's requests. */
static int choose_queueing(struct npu_context *context, const struct npu_context_options *options,
			   struct npu_diag *diag)
{
	int priority = npu_device_queue_priority(context->device, options->priority, diag);

	if (priority < 0)
		return priority;
	if (options->spin && !context->device->has_engine)
		return npu_diag_fail(diag, -ENOTSUP, "cpu has no queue to spin on");
	context->priority = priority;
	context->spin = options->spin;
	return 0;
}

static int keep_folder(const char *path, char **copy, struct npu_diag *diag)
{
	if (!path || !*path)
		return 0;
	*copy = strdup(path);
	return *copy ? npu_folder_create(path, 0777, diag) : npu_diag_no_memory(diag);
}

static int open_files(struct npu_context *context, const struct npu_context_options *options,
		      struct npu_diag *diag)
{
	int err = keep_folder(options->stream_folder, &context->stream_folder, diag);

	if (!err)
		err = keep_folder(options->graph_folder, &context->graph_folder, diag);
	if (!err && options->log_path && *options->log_path) {
		context->log = fopen(options->log_path, "ae");
		if (!context->log)
			return npu_diag_errno(diag, "%s: cannot open the log", options->log_path);
	}
	if (err || options->tuning == NPU_TUNING_DISABLED)
		return err;
	context->tuning_path = strdup(options->tuning_cache_path ? options->tuning_cache_path
								 : NPU_DEFAULT_TUNING_CACHE);
	if (!context->tuning_path)
		return npu_diag_no_memory(diag);
	return npu_winners_load(context->tuning_path, &context->winners, diag);
}

int npu_context_create(const struct npu_context_options *options, struct npu_context **out,
		       struct npu_diag *diag)
{
	static const struct npu_context_options defaults;
	struct npu_context *context;
	int err;

	*out = NULL;
	if (!options)
		options = &defaults;
	if ((unsigned int)options->tuning > NPU_TUNING_TUNE_AND_CACHE)
		return npu_diag_fail(diag, -EINVAL, "there is no tuning mode %d", options->tuning);
	context = calloc(1, sizeof(*context));
	if (!context)
		return npu_diag_no_memory(diag);
	context->references = 1;
	context->private_buffers = options->private_buffers;
	context->tuning = options->tuning;
	err = npu_check_reserved(options, diag);
	if (!err)
		err = open_devices(context, options, diag);
	if (!err)
		err = choose_queueing(context, options, diag);
	if (!err)
		err = open_files(context, options, diag);
	if (err) {
		npu_context_destroy(context);
		return err;
	}
	npu_context_log(context, "context on %s", context->device->name);
	*out = context;
	return 0;
}

struct npu_context *npu_context_ref(struct npu_context *context)
{
	npu_ref(&context->references);
	return context;
}

void npu_context_destroy(struct npu_context *context)
{
	if (!context || !npu_unref(&context->references))
		return;
	npu_scratch_release(context, &context->shared);
	npu_device_close(context->device);
	npu_device_close(context->cpu);
	if (context->log)
		fclose(context->log);
	json_decref(context->winners);
	free(context->stream_folder);
	free(context->graph_folder);
	free(context->tuning_path);
	free(context);
}

struct npu_device *npu_context_device(const struct npu_context *context)
{
	return context->device;
}

size_t npu_context_buffer_bytes(const struct npu_context *context)
{
	return context->buffer_bytes;
}

void npu_context_log(const struct npu_context *context, const char *format, ...)
{
	struct npu_diag line;
	char text[sizeof(line.message)];
	va_list arguments;

	if (!context->log)
		return;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	/* This takes the control characters out of users' names. */
	npu_diag_set(&line, "%s", text);
	fprintf(context->log, "%s\n", line.message);
	fflush(context->log);
}

static void release_memory(struct npu_context *context, struct npu_memory *memory)
{
	context->buffer_bytes -= memory->bytes;
	if (memory->pool)
		npu_pool_destroy(memory->pool);
	else
		free(memory->data);
	*memory = (struct npu_memory){ 0 };
}

int npu_scratch_reserve(struct npu_context *context, struct npu_scratch *scratch, bool on_engine,
			size_t bytes, struct npu_memory *memory, struct npu_diag *diag)
{
	struct npu_memory *held = on_engine ? &scratch->device : &scratch->host;

	if (held->bytes < bytes) {
		int err = 0;

		release_memory(context, held);
		if (on_engine)
			err = npu_pool_create(context->device, bytes, &held->pool, diag);
		if (err)
			return err;
		held->data = on_engine ? npu_pool_data(held->pool)
				       : aligned_alloc(NPU_ARENA_ALIGNMENT, bytes);
		if (!held->data)
			return npu_diag_no_memory(diag);
		held->bytes = bytes;
		context->buffer_bytes += bytes;
	}
	*memory = *held;
	return 0;
}

void npu_scratch_release(struct npu_context *context, struct npu_scratch *scratch)
{
	release_memory(context, &scratch->host);
	release_memory(context, &scratch->device);
}
