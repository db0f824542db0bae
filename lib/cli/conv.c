// SPDX-License-Identifier: MIT
/* npu conv: checks and times convolutions that are given in benchdnn's words. */
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"
#include "cli/conv_list.h"

enum {
	KEY_CONTEXT = 'o',
	KEY_VERBOSE = 'v',
	KEY_BATCH = 256,
	KEY_ATTR,
	KEY_OTHERS,
};

static const struct argp_option options[] = {
	CLI_DEVICE_OPTION,
	{ "option", KEY_CONTEXT, "NAME=VALUE", 0,
	  "A context option, such as engine_log=FILE or tuning_config=tuning_tune_and_cache", 0 },
	{ "batch", KEY_BATCH, "FILE", 0, "Read descriptors and the options below from a file", 0 },
	{ NULL, 0, NULL, 0, "Options for the problems that follow them:", 1 },
	{ "attr", KEY_ATTR, "ATTR", 0,
	  "Such as \"irmode=down;oscale=common:0.5;post_ops='sum;relu'\"", 0 },
	{ "dir", KEY_OTHERS, "DIR", 0,
	  "FWD_B (the default), FWD_D, FWD_I, BWD_D, BWD_W, BWD_WB or BWD_DW", 0 },
	{ "cfg", KEY_OTHERS + 1, "TYPES", 0,
	  "f32 (the default), or the types of source, weights, destination and accumulator, such as u8s8u8s32",
	  0 },
	{ "alg", KEY_OTHERS + 2, "NAME", 0,
	  "direct (the default) or auto, engine, gemm, wino or winograd_2x3, or winograd_6x3", 0 },
	{ "mb", KEY_OTHERS + 3, "N", 0, "Replace each batch size, unless N is 0", 0 },
	{ "mode", KEY_OTHERS + 4, "MODE", 0, "C checks (the default); P also measures", 0 },
	{ "match", KEY_OTHERS + 5, "REGEX", 0, "Run only the problems whose names match", 0 },
	{ "data-format", KEY_OTHERS + 6, "FORMAT", 0, "Such as nchw; the default is nhwc", 0 },
	{ "weights-format", KEY_OTHERS + 7, "FORMAT", 0, "Such as oihw; the default is ohwi", 0 },
	{ "allow-unimpl", KEY_OTHERS + 8, "BOOL", 0,
	  "Succeed even if the algorithm takes no problem", 0 },
	{ "reset", KEY_OTHERS + 9, NULL, 0, "Return to the defaults, but keep the mode", 0 },
	{ "conv", KEY_OTHERS + 10, NULL, OPTION_HIDDEN, NULL, 0 },
	{ "skip-impl", KEY_OTHERS + 11, "", OPTION_HIDDEN, NULL, 0 },
	{ "perf-template", KEY_OTHERS + 12, "", OPTION_HIDDEN, NULL, 0 },
	{ "max-ms-per-prb", KEY_OTHERS + 13, "", OPTION_HIDDEN, NULL, 0 },
	{ "fix-times-per-prb", KEY_OTHERS + 14, "", OPTION_HIDDEN, NULL, 0 },
	{ "verbose", KEY_VERBOSE, "", OPTION_HIDDEN, NULL, 0 },
	{ 0 },
};

struct word {
	const char *option; /* NULL for a descriptor */
	const char *value;
};

struct invocation {
	struct npu_context_options context;
	struct word *words;
	int count;
	int trailing; /* the first word after the last problem */
};

static void set_context_option(struct argp_state *state, char *arg)
{
	struct invocation *call = state->input;
	char *value = strchr(arg, '=');
	struct npu_diag diag;

	if (!value) {
		argp_error(state, "--option takes NAME=VALUE");
		return;
	}
	*value++ = 0;
	if (npu_context_options_set(&call->context, arg, value, &diag))
		argp_error(state, "%s", diag.message);
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	const struct argp_option *option = options;
	struct invocation *call = state->input;
	struct conv_list trial;
	struct npu_diag diag;

	while (option < options + CLI_COUNT_OF(options) && option->key != key)
		option++;
	if (key == 'd') {
		call->context.device_name = arg;
	} else if (key == KEY_CONTEXT) {
		set_context_option(state, arg);
	} else if (key == ARGP_KEY_ARG || key == KEY_BATCH) {
		call->words[call->count++] =
			(struct word){ key == KEY_BATCH ? "batch" : NULL, arg };
		call->trailing = call->count;
	} else if (key == ARGP_KEY_END) {
		if (!call->trailing)
			argp_error(state, "give a descriptor or --batch=FILE");
	} else if (option < options + CLI_COUNT_OF(options)) {
		conv_list_init(&trial);
		if (key != KEY_ATTR && conv_list_set(&trial, option->name, arg, &diag))
			argp_error(state, "%s", diag.message);
		call->words[call->count++] = (struct word){ option->name, arg };
	} else {
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static const struct argp argp = {
	.options = options,
	.parser = parse_option,
	.children = (struct argp_child[]){ { .argp = &cli_threads_argp }, { 0 } },
	.args_doc = "DESCRIPTOR...\n--batch=FILE",
	.doc = "Run convolutions that are described as for benchdnn, and check each against a plain "
	       "loop. 8-bit ones run on the engine, and others on the CPU. Options after the last "
	       "problem count as if they came first.\v"
	       "Examples:\n"
	       "  npu conv --cfg=u8s8u8s32 --mode=P mb1ic64ih28oc64kh3ph1\n"
	       "  npu conv -d cpu --dir=BWD_WB --mb=1 --batch=resnet_50.txt",
};

static int make_list(const struct invocation *call, struct conv_list *list, struct npu_diag *diag)
{
	int err = 0;

	for (int k = 0; !err && k < call->count; k++) {
		const struct word *word = &call->words[(call->trailing + k) % call->count];

		err = word->option ? conv_list_set(list, word->option, word->value, diag)
				   : conv_list_add(list, word->value, diag);
	}
	if (!err && !list->count)
		return npu_diag_fail(diag, -ENOENT, "there is no problem to run");
	return err;
}

static int run_problem(struct npu_context *context, const struct conv_problem *problem,
		       struct npu_conv_outcome *outcome, struct npu_diag *diag)
{
	struct npu_tensor tensors[NPU_ROLE_COUNT];
	struct npu_conv_config config;

	conv_problem_describe(problem, &config, tensors);
	return npu_conv_try(context, &config, problem->settings.timed ? NPU_TRY_TIMED : 0, outcome,
			    diag);
}

static void print_problem(const struct conv_problem *problem)
{
	static const char plain[] = "irmode=nearest;oscale=none:1;post_ops=''";
	const struct conv_settings *settings = &problem->settings;
	char sizes[NPU_CONV_TEXT_BYTES], attr[NPU_ATTR_TEXT_BYTES];

	printf("--dir=%s --cfg=%s ", npu_direction_name(settings->direction), settings->cfg);
	if (!npu_attr_print(&settings->attr, attr, NULL) && strcmp(attr, plain) != 0)
		printf("--attr=\"%s\" ", attr);
	npu_conv_desc_print_sizes(&problem->desc, sizes);
	printf("%s_n", sizes);
	npu_text_print(stdout, problem->desc.name);
}

struct measure {
	uint64_t macs, cycles, time_ns;
};

static void print_measure(struct measure measure, const struct npu_device_info *device)
{
	if (measure.cycles)
		printf("%llu MACs in %llu cycles, utilisation %.1f %%",
		       (unsigned long long)measure.macs, (unsigned long long)measure.cycles,
		       cli_percent(measure.macs, measure.cycles * device->multipliers));
	else
		printf("%.3f ms, %.1f GFLOPS", (double)measure.time_ns / CLI_NS_PER_MS,
		       2.0 * (double)measure.macs / (double)measure.time_ns);
}

static void print_host_work(uint32_t work)
{
	static const char *const names[] = { "pack", "reorder", "unfold", "transform",
					     "arithmetic" };
	const char *separator = "; host: ";

	for (size_t k = 0; k < CLI_COUNT_OF(names); k++) {
		if (work >> k & 1) {
			printf("%s%s", separator, names[k]);
			separator = ", ";
		}
	}
}

struct report {
	struct npu_device_info device;
	size_t passed, failed, skipped;
	bool may_skip;
	struct measure on_cpu, on_engine;
};

static void report_pass(struct report *report, const struct conv_problem *problem,
			const struct npu_conv_outcome *outcome)
{
	struct measure *total = outcome->stats.jobs ? &report->on_engine : &report->on_cpu;
	struct measure measure = {
		npu_conv_desc_macs(&problem->desc) *
			(problem->settings.direction == NPU_BWD_DW ? 2 : 1),
		outcome->stats.cycles,
		outcome->stats.time_ns,
	};

	printf("%s on ", npu_algorithm_name(outcome->algorithm));
	npu_text_print(stdout, outcome->stats.jobs ? report->device.name : "cpu");
	if (!problem->settings.timed)
		return;
	fputs(", ", stdout);
	print_measure(measure, &report->device);
	print_host_work(outcome->stats.host_work);
	total->macs += measure.macs;
	total->cycles += measure.cycles;
	total->time_ns += measure.time_ns;
}

static void run_and_report(struct npu_context *context, const struct conv_problem *problem,
			   struct report *report)
{
	struct npu_conv_outcome outcome = { 0 };
	struct npu_diag diag;
	int err = run_problem(context, problem, &outcome, &diag);
	bool skipped = err == -ENOTSUP && outcome.algorithm == NPU_ALGORITHM_AUTO &&
		       problem->settings.algorithm != NPU_ALGORITHM_AUTO;

	printf("%zu:%s ", report->passed + report->failed + report->skipped,
	       skipped ? "SKIPPED"
	       : err   ? "FAILED"
		       : "PASSED");
	print_problem(problem);
	fputs(": ", stdout);
	if (err)
		npu_text_print(stdout, diag.message);
	else
		report_pass(report, problem, &outcome);
	putchar('\n');
	fflush(stdout);
	report->passed += !err;
	report->failed += err && !skipped;
	report->skipped += skipped;
	report->may_skip |= problem->settings.may_skip;
}

static int run_list(struct npu_context *context, const struct conv_list *list,
		    struct npu_diag *diag)
{
	struct report report = { 0 };

	npu_device_get_info(npu_context_device(context), &report.device);
	for (size_t k = 0; k < list->count; k++)
		run_and_report(context, &list->problems[k], &report);
	for (int on_engine = 0; on_engine < 2; on_engine++) {
		struct measure total = on_engine ? report.on_engine : report.on_cpu;

		if (!total.macs)
			continue;
		printf("total on the %s: ", on_engine ? "engine" : "CPU");
		print_measure(total, &report.device);
		putchar('\n');
	}
	if (report.skipped)
		printf("%zu skipped\n", report.skipped);
	printf("%zu passed, %zu failed\n", report.passed, report.failed);
	if (report.failed)
		return npu_diag_fail(diag, -EDOM, "%zu of %zu problems failed", report.failed,
				     list->count);
	if (!report.passed && !report.may_skip)
		return npu_diag_fail(diag, -ENOTSUP, "the algorithm took none of the problems");
	return 0;
}

static int guard_context(struct guard *guard, const struct npu_context_options *context,
			 struct npu_diag *diag)
{
	const char *cache = context->tuning_cache_path ?: NPU_DEFAULT_TUNING_CACHE;
	int err = guard_stdout(guard, diag);

	err = err ?: guard_device(guard, context->device_name, diag);
	err = err ?: guard_write(guard, context->log_path, "the engine_log", diag);
	if (!err && context->tuning == NPU_TUNING_USE_CACHE)
		err = guard_read(guard, cache, "the tuning cache", diag);
	if (!err && context->tuning == NPU_TUNING_TUNE_AND_CACHE)
		err = guard_write(guard, cache, "the tuning cache", diag);
	return err;
}

int cli_conv(int argc, char **argv)
{
	struct invocation call = { .words = calloc(argc, sizeof(*call.words)) };
	struct npu_context *context = NULL;
	struct conv_list list;
	struct npu_diag diag;
	int err = 0;

	conv_list_init(&list);
	if (!call.words || argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, &call))
		err = npu_diag_no_memory(&diag);
	if (!err)
		err = guard_context(&list.guard, &call.context, &diag);
	if (!err)
		err = make_list(&call, &list, &diag);
	if (!err)
		err = npu_context_create(&call.context, &context, &diag);
	if (!err)
		err = run_list(context, &list, &diag);
	npu_context_destroy(context);
	conv_list_release(&list);
	free(call.words);
	return cli_finish(err, &diag);
}
