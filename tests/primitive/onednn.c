// SPDX-License-Identifier: MIT
/*
 * Compares float results with oneDNN's, and with --mode=P their times.
 *
 * Usage: onednn [--threads=N] [--mb=N] [--mode=P] --batch=FILE | DESCRIPTOR...
 *
 * oneDNN gets its tensors in the layouts that it asks for, reordered before the clock starts.
 */
#include <err.h>
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/parallel.h"
#include "cli/conv_list.h"
#include "onednn_api.h"
#include "primitive/case.h"
#include "primitive/problem.h"

#define TOLERANCE 1e-4 /* of the largest result */
#define THREADS "--threads="
#define TIMED_RUNS 10

static const enum npu_direction directions[] = { NPU_FWD_B, NPU_BWD_D, NPU_BWD_W, NPU_BWD_WB };
static const int arguments[NPU_ROLE_COUNT] = {
	DNNL_ARG_SRC,	   DNNL_ARG_WEIGHTS,	  DNNL_ARG_BIAS,      DNNL_ARG_DST,
	DNNL_ARG_DIFF_SRC, DNNL_ARG_DIFF_WEIGHTS, DNNL_ARG_DIFF_BIAS, DNNL_ARG_DIFF_DST,
};

static struct npu_diag diag;
static struct npu_context *context;
static dnnl_engine_t engine;
static dnnl_stream_t stream;

static void check(int status)
{
	if (status < 0)
		errx(1, "%s", diag.message);
}

struct peer {
	dnnl_primitive_t primitive;
	dnnl_exec_arg_t arguments[NPU_ROLE_COUNT];
	enum npu_role roles[NPU_ROLE_COUNT];
	int count;
};

/* Our tensor's channels are last. For oneDNN, grouped weights have an axis of groups. */
static peer_layout *describe(const struct npu_conv_desc *desc, enum npu_role role, bool any)
{
	struct npu_tensor tensor = npu_conv_desc_tensor(desc, role, NPU_TENSOR_FLOAT32);
	int first = role % NPU_SRC_GRADIENT == NPU_WEIGHTS && desc->groups > 1,
	    rank = first + (int)tensor.rank;
	dnnl_dims_t dims, strides;
	int64_t stride = rank > 1 ? tensor.dims[1] : 1;

	dims[0] = desc->groups;
	for (int k = (int)tensor.rank; k--;) {
		dims[first + k] = tensor.dims[k] / (first && !k ? desc->groups : 1);
		strides[first + k] = k == 1 ? 1 : stride;
		stride *= k == 1 ? 1 : dims[first + k];
	}
	if (first)
		strides[0] = stride;
	return make_layout(rank, dims, any ? NULL : strides);
}

static dnnl_primitive_desc_t describe_primitive(const struct npu_conv_desc *desc,
						enum npu_direction direction)
{
	peer_layout *x = describe(desc, NPU_SRC, true), *w = describe(desc, NPU_WEIGHTS, true);
	peer_layout *b = describe(desc, NPU_BIAS, true), *y = describe(desc, NPU_DST, true);
	const dnnl_alg_kind_t direct = dnnl_convolution_direct;
	dnnl_dims_t strides, gaps, front, back;
	dnnl_primitive_desc_t forward, wanted;

	for (uint32_t k = 0; k < desc->rank; k++) {
		strides[k] = desc->axes[k].stride;
		gaps[k] = desc->axes[k].dilation - 1;
		front[k] = desc->axes[k].padding;
		back[k] = npu_conv_back_padding(&desc->axes[k]);
	}
	DESCRIBE_FORWARD(&forward, engine, dnnl_forward_training, direct, x, w, b, y, strides, gaps,
			 front, back);
	if (direction == NPU_FWD_B)
		DNNL(dnnl_primitive_desc_clone(&wanted, forward));
	else if (direction == NPU_BWD_D)
		DESCRIBE_BACKWARD(data, &wanted, engine, forward, direct, x, w, y, strides, gaps,
				  front, back);
	else
		DESCRIBE_BACKWARD(weights, &wanted, engine, forward, direct, x, w,
				  direction == NPU_BWD_WB ? b : NULL, y, strides, gaps, front,
				  back);
	dnnl_primitive_desc_destroy(forward);
	free_layout(x);
	free_layout(w);
	free_layout(b);
	free_layout(y);
	return wanted;
}

static void execute(dnnl_primitive_t primitive, int count, const dnnl_exec_arg_t *list)
{
	DNNL(dnnl_primitive_execute(primitive, stream, count, list));
	DNNL(dnnl_stream_wait(stream));
}

static void exchange(const struct npu_conv_desc *desc, enum npu_role role, void *ours,
		     dnnl_memory_t theirs, bool to_them)
{
	dnnl_exec_arg_t list[2] = { { to_them ? DNNL_ARG_FROM : DNNL_ARG_TO, NULL },
				    { to_them ? DNNL_ARG_TO : DNNL_ARG_FROM, theirs } };
	peer_layout *layout = describe(desc, role, false);
	const peer_layout *other;
	dnnl_primitive_desc_t description;
	dnnl_primitive_t reorder;

	DNNL(dnnl_memory_create(&list[0].memory, layout, engine, ours));
	DNNL(dnnl_memory_get_memory_desc(theirs, &other));
	DNNL(dnnl_reorder_primitive_desc_create(&description, to_them ? layout : other, engine,
						to_them ? other : layout, engine, NULL));
	DNNL(dnnl_primitive_create(&reorder, description));
	execute(reorder, 2, list);
	dnnl_primitive_destroy(reorder);
	dnnl_primitive_desc_destroy(description);
	dnnl_memory_destroy(list[0].memory);
	free_layout(layout);
}

/* Also replaces the integers of the case with fractions. */
static void open_peer(struct peer *peer, const struct npu_conv_case *test)
{
	dnnl_primitive_desc_t description =
		describe_primitive(&test->config.desc, test->config.direction);

	for (int role = 0; role < NPU_ROLE_COUNT; role++) {
		const struct npu_memory *memory = &test->tensors[role].memory;
		dnnl_exec_arg_t *argument = &peer->arguments[peer->count];

		if (!memory->data)
			continue;
		for (size_t k = 0; k < memory->bytes / sizeof(float); k++)
			((float *)memory->data)[k] *= 0.1F + (float)(k % 61) / 97;
		peer->roles[peer->count++] = role;
		argument->arg = arguments[role];
		DNNL(dnnl_memory_create(&argument->memory,
					dnnl_primitive_desc_query_md(
						description, dnnl_query_exec_arg_md, argument->arg),
					engine, DNNL_MEMORY_ALLOCATE));
		exchange(&test->config.desc, role, memory->data, argument->memory, true);
	}
	DNNL(dnnl_primitive_create(&peer->primitive, description));
	dnnl_primitive_desc_destroy(description);
}

static void compare(const struct npu_conv_case *test, enum npu_role role, dnnl_memory_t theirs)
{
	const struct npu_memory *memory = &test->tensors[role].memory;
	float *wanted = malloc(memory->bytes), *got = memory->data, largest = 0;

	if (!wanted)
		errx(1, "out of memory");
	exchange(&test->config.desc, role, wanted, theirs, false);
	for (size_t k = 0; k < memory->bytes / sizeof(float); k++)
		largest = fmaxf(largest, fabsf(wanted[k]));
	for (size_t k = 0; k < memory->bytes / sizeof(float); k++)
		if (!(fabsf(got[k] - wanted[k]) <= TOLERANCE * largest))
			errx(1, "%s: %s has %g at %zu, and oneDNN %g", test->config.desc.name,
			     npu_role_name(role), got[k], k, wanted[k]);
	free(wanted);
}

/* Each side's threads spin for a while, and would be in the other's way. */
static void rest_threads(void)
{
	npu_parallel_rest();
	omp_pause_resource_all(omp_pause_soft);
}

static double time_of(struct npu_conv *conv, const struct npu_conv_tensors *tensors,
		      const struct peer *peer)
{
	double best = INFINITY;

	for (int run = 0; run < TIMED_RUNS; run++) {
		int64_t start = npu_now_ns();

		if (conv)
			check(npu_conv_run(conv, tensors, &diag));
		else
			execute(peer->primitive, peer->count, peer->arguments);
		best = fmin(best, (double)(npu_now_ns() - start) / NPU_NS_PER_SECOND);
	}
	rest_threads();
	return best;
}

/* Adds the logarithms of our time over theirs: with weights passed to each run, and packed. */
static void run_problem(const struct conv_problem *problem, enum npu_direction direction,
			double logs[2])
{
	struct npu_conv_case test = { .config = { .desc = problem->desc, .direction = direction } };
	struct npu_conv_tensors *tensors = &test.config.tensors;
	struct peer peer = { 0 };
	struct npu_conv *conv;

	for (int role = 0; role < NPU_ROLE_COUNT; role++)
		test.tensors[role] = npu_conv_desc_tensor(&problem->desc, role, NPU_TENSOR_FLOAT32);
	check(npu_conv_case_fill(&test, true, &diag));
	rest_threads();
	open_peer(&peer, &test);
	rest_threads();
	check(npu_conv_create(context, &test.config, &conv, &diag));
	check(npu_conv_run(conv, tensors, &diag));
	rest_threads();
	execute(peer.primitive, peer.count, peer.arguments);
	rest_threads();
	for (int k = 0; k < peer.count; k++)
		if (npu_direction_outputs(direction) >> peer.roles[k] & 1)
			compare(&test, peer.roles[k], peer.arguments[k].memory);
	rest_threads();
	if (problem->settings.timed) {
		double theirs = time_of(NULL, NULL, &peer), ours = time_of(conv, tensors, NULL);

		logs[0] += log(ours / theirs);
		if (npu_direction_inputs(direction) >> NPU_WEIGHTS & 1) {
			check(npu_conv_set_weights(conv, tensors->of[NPU_WEIGHTS],
						   tensors->of[NPU_BIAS], &diag));
			tensors->of[NPU_WEIGHTS] = tensors->of[NPU_BIAS] = NULL;
			ours = time_of(conv, tensors, NULL);
		}
		logs[1] += log(ours / theirs);
		printf("%-7s %-32s %9.4f ms, oneDNN %9.4f ms\n", npu_direction_name(direction),
		       problem->desc.name, 1e3 * ours, 1e3 * theirs);
	}
	for (int k = 0; k < peer.count; k++)
		dnnl_memory_destroy(peer.arguments[k].memory);
	dnnl_primitive_destroy(peer.primitive);
	npu_conv_destroy(conv);
	npu_conv_case_release(&test);
}

int main(int argc, char **argv)
{
	struct conv_list list;

	conv_list_init(&list);
	check(npu_set_threads(1, &diag));
	for (int k = 1; k < argc; k++)
		if (strncmp(argv[k], THREADS, strlen(THREADS)) == 0)
			check(npu_set_threads(strtoul(argv[k] + strlen(THREADS), NULL, 10), &diag));
		else
			check(conv_list_read_word(&list, argv[k], &diag));
	if (!list.count)
		errx(2,
		     "usage: onednn [--threads=N] [--mb=N] [--mode=P] --batch=FILE | DESCRIPTOR...");
	omp_set_num_threads((int)npu_get_threads());
	DNNL(dnnl_engine_create(&engine, dnnl_cpu, 0));
	DNNL(dnnl_stream_create(&stream, engine, dnnl_stream_default_flags));
	check(npu_context_create(&(struct npu_context_options){ .device_name = "cpu" }, &context,
				 &diag));
	for (size_t d = 0; d < NPU_COUNT_OF(directions); d++) {
		double logs[2] = { 0 }, count = (double)list.count;

		for (size_t k = 0; k < list.count; k++)
			run_problem(&list.problems[k], directions[d], logs);
		printf("%s: %zu problems agree", npu_direction_name(directions[d]), list.count);
		if (list.settings.timed)
			printf("; time over oneDNN's: %.2f with weights set once, %.2f with each run",
			       exp(logs[1] / count), exp(logs[0] / count));
		putchar('\n');
	}
	npu_context_destroy(context);
	dnnl_stream_destroy(stream);
	dnnl_engine_destroy(engine);
	conv_list_release(&list);
	return 0;
}
