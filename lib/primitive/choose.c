// SPDX-License-Identifier: MIT
/* Lists, times and chooses algorithms. */
#include <stdlib.h>
#include <string.h>

#include "primitive/conv.h"
#include "primitive/winners.h"

#define TIMED_RUNS 3

int npu_conv_list_algorithms(struct npu_context *context, const struct npu_conv_config *config,
			     enum npu_algorithm algorithms[NPU_MAX_ALGORITHMS],
			     struct npu_diag *diag)
{
	int count = 0;

	for (int algorithm = NPU_ALGORITHM_ENGINE; algorithm <= NPU_ALGORITHM_LAST; algorithm++) {
		struct npu_conv *conv;
		int err = npu_conv_create_with(context, config, algorithm, &conv, diag);

		npu_conv_destroy(conv);
		if (!err)
			algorithms[count++] = algorithm;
		else if (algorithm == NPU_ALGORITHM_GEMM || (err != -ENOTSUP && err != -E2BIG))
			return err;
	}
	return count;
}

static uint32_t roles_of(const struct npu_conv_config *config)
{
	return npu_direction_inputs(config->direction) | npu_direction_outputs(config->direction);
}

/* Ones, because the engine would skip zeros. */
static int make_sample(const struct npu_tensor *like, struct npu_tensor *sample,
		       struct npu_diag *diag)
{
	struct npu_access access;
	int err;

	*sample = *like;
	sample->memory = (struct npu_memory){ 0 };
	err = npu_tensor_allocate(sample, diag);
	if (!err)
		err = npu_access_open(&access, sample, "a sample", NPU_ACCESS_READ, diag);
	if (!err)
		npu_slice_fill(&access.slice, 1);
	return err;
}

static int time_one(struct npu_context *context, const struct npu_conv_config *config,
		    struct npu_conv_tensors tensors, struct npu_timing *timing,
		    struct npu_diag *diag)
{
	struct npu_conv *conv;
	int err = npu_conv_create_with(context, config, timing->algorithm, &conv, diag);

	/* Only inference can count on its weights staying the same. */
	if (!err && config->direction == NPU_FWD_I) {
		err = npu_conv_set_weights(conv, tensors.of[NPU_WEIGHTS], NULL, diag);
		tensors.of[NPU_WEIGHTS] = NULL;
	}
	timing->time_ns = UINT64_MAX;
	for (int run = 0; !err && run < TIMED_RUNS; run++) {
		struct npu_conv_stats stats;

		err = npu_conv_run(conv, &tensors, diag);
		npu_conv_get_stats(conv, &stats);
		timing->time_ns = MIN(timing->time_ns, stats.time_ns);
	}
	npu_conv_destroy(conv);
	return err;
}

static int compare_timings(const void *first, const void *second)
{
	const struct npu_timing *a = first, *b = second;

	return (a->time_ns > b->time_ns) - (a->time_ns < b->time_ns);
}

int npu_conv_time_algorithms(struct npu_context *context, const struct npu_conv_config *config,
			     struct npu_timing timings[NPU_MAX_ALGORITHMS], struct npu_diag *diag)
{
	enum npu_algorithm algorithms[NPU_MAX_ALGORITHMS];
	struct npu_tensor samples[NPU_ROLE_COUNT] = { 0 };
	struct npu_conv_tensors tensors = { 0 };
	int count = npu_conv_list_algorithms(context, config, algorithms, diag),
	    err = MIN(count, 0);

	for (int role = 0; !err && role < NPU_ROLE_COUNT; role++) {
		if (roles_of(config) >> role & 1) {
			err = make_sample(config->tensors.of[role], &samples[role], diag);
			tensors.of[role] = &samples[role];
		}
	}
	for (int k = 0; !err && k < count; k++) {
		timings[k].algorithm = algorithms[k];
		err = time_one(context, config, tensors, &timings[k], diag);
	}
	for (int role = 0; role < NPU_ROLE_COUNT; role++)
		npu_tensor_release(&samples[role]);
	if (err)
		return err;
	qsort(timings, count, sizeof(*timings), compare_timings);
	return count;
}

/* All that the times depend on, as text for free(). config has been checked. */
static char *describe(const struct npu_context *context, const struct npu_conv_config *config)
{
	const struct npu_conv_desc *desc = &config->desc;
	char sizes[NPU_CONV_TEXT_BYTES], attr[NPU_ATTR_TEXT_BYTES], *text = NULL;
	size_t length;
	bool failed;
	FILE *out = open_memstream(&text, &length);

	if (!out)
		return NULL;
	npu_conv_desc_print_sizes(desc, sizes);
	failed = npu_attr_print(&config->attr, attr, NULL);
	fprintf(out, "%s %s %s%s%s %s",
		config->math == NPU_MATH_CPU ? "cpu" : context->device->name,
		npu_direction_name(config->direction), sizes, desc->flip ? " flip" : "",
		desc->local ? " local" : "", attr);
	for (int role = 0; role < NPU_ROLE_COUNT; role++) {
		const struct npu_tensor *tensor = config->tensors.of[role];

		if (roles_of(config) >> role & 1)
			fprintf(out, " %s[%s]",
				npu_dtype_name(npu_tensor_dtype(tensor->type, NULL)),
				npu_format_find(tensor->format).pattern);
	}
	if (desc->accumulator)
		fprintf(out, " %s", npu_dtype_name(npu_tensor_dtype(desc->accumulator, NULL)));
	failed |= ferror(out);
	if (fclose(out) || failed) {
		free(text);
		return NULL;
	}
	/* JSON takes only UTF-8, and a device's name may be any path. */
	for (char *at = text; at && *at; at++)
		if (*at & 0x80)
			*at = '?';
	return text;
}

/* Returns the algorithm. The list starts with the default. */
static int choose(struct npu_context *context, const struct npu_conv_config *config,
		  const char *problem, const enum npu_algorithm *list, int count,
		  struct npu_diag *diag)
{
	const char *cached = json_string_value(json_object_get(context->winners, problem));
	struct npu_timing timings[NPU_MAX_ALGORITHMS] = { { list[0], 0 } };
	int err = 0;

	for (int k = 0; cached && k < count; k++)
		if (npu_algorithm_find(cached) == (int)list[k])
			return (int)list[k];
	if (context->tuning != NPU_TUNING_TUNE_AND_CACHE)
		return (int)list[0];
	if (count > 1)
		err = npu_conv_time_algorithms(context, config, timings, diag);
	for (int k = 0; k < err; k++)
		npu_context_log(context, "timed %s: %llu ns",
				npu_algorithm_name(timings[k].algorithm),
				(unsigned long long)timings[k].time_ns);
	if (err >= 0)
		err = npu_winners_add(context->tuning_path, problem,
				      npu_algorithm_name(timings[0].algorithm), &context->winners,
				      diag);
	return err ? err : (int)timings[0].algorithm;
}

static int create_automatically(struct npu_context *context, const struct npu_conv_config *config,
				struct npu_conv **conv, struct npu_diag *diag)
{
	enum npu_algorithm list[NPU_MAX_ALGORITHMS];
	int result = npu_conv_list_algorithms(context, config, list, diag);
	char *problem;

	if (result < 0)
		return result;
	problem = describe(context, config);
	result = problem ? choose(context, config, problem, list, result, diag)
			 : npu_diag_no_memory(diag);
	free(problem);
	return result < 0 ? result : npu_conv_create_with(context, config, result, conv, diag);
}

int npu_conv_create(struct npu_context *context, const struct npu_conv_config *config,
		    struct npu_conv **conv, struct npu_diag *diag)
{
	char sizes[NPU_CONV_TEXT_BYTES];
	int err;

	*conv = NULL;
	if (!npu_algorithm_name(config->algorithm))
		return npu_diag_fail(diag, -EINVAL, "there is no algorithm %d", config->algorithm);
	if (config->algorithm == NPU_ALGORITHM_AUTO)
		err = create_automatically(context, config, conv, diag);
	else
		err = npu_conv_create_with(context, config, config->algorithm, conv, diag);
	if (err)
		return err;
	npu_conv_desc_print_sizes(&config->desc, sizes);
	npu_context_log(context, "chose %s for %s %s_n%.*s",
			npu_algorithm_name(npu_conv_algorithm(*conv)),
			npu_direction_name(config->direction), sizes, NPU_CONV_NAME_BYTES - 1,
			config->desc.name);
	return 0;
}
