// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdlib.h>

#include "cli/hints.h"
#include "cli/output_folder.h"
#include "cli/results.h"

#define MAX_REPEATS 10000000

enum {
	OPTION_LABELS = 0x200,
	OPTION_LABEL_NUMBERS,
	OPTION_REPEAT,
	OPTION_CHECK
};

struct run {
	struct session session;
	const char *folder;
	struct label_file labels;
	unsigned long repeats;
	bool json, check;

	struct results results;
	struct npu_stats stats;
	double run_ms;
	uint32_t checked_layers;
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct run *run = state->input;
	char *end;

	switch (key) {
	case ARGP_KEY_INIT:
		session_adopt(&run->session, state);
		return 0;
	case 'o':
		run->folder = arg;
		return 0;
	case OPTION_LABELS:
		run->labels.path = arg;
		return 0;
	case OPTION_LABEL_NUMBERS:
		if (!labels_parse_numbers(arg, &run->labels.numbers))
			argp_error(state, "--numbered-labels takes from-0, from-1 or text");
		return 0;
	case OPTION_REPEAT:
		run->repeats = strtoul(arg, &end, 10);
		if (*end || !run->repeats || run->repeats > MAX_REPEATS)
			argp_error(state, "--repeat takes a number from 1 to %d", MAX_REPEATS);
		return 0;
	case CLI_KEY_JSON:
		run->json = true;
		return 0;
	case OPTION_CHECK:
		run->check = true;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option options[] = {
	{ "output", 'o', "DIR", 0,
	  "Write output K to DIR/output_K.npy, and remove those of an earlier model", 0 },
	{ "labels", OPTION_LABELS, "FILE", 0, "Name the classes, with a label on each line", 0 },
	{ "numbered-labels", OPTION_LABEL_NUMBERS, "HOW", 0,
	  "What numbers before the labels are, if the file leaves that open: classes counted "
	  "from-0 or from-1, or only text",
	  0 },
	{ "repeat", OPTION_REPEAT, "N", 0,
	  "Run N times and give the median time. A model's variables carry over", 0 },
	{ "check", OPTION_CHECK, NULL, 0,
	  "Compare with the CPU, and name the first layer that differs", 0 },
	CLI_JSON_OPTION,
	{ 0 },
};

static const struct argp argp = {
	.options = options,
	.parser = parse_option,
	.children = session_children,
	.args_doc = "MODEL",
	.doc = "Run a .tflite file, an .onnx file or a stored program.\v"
	       "Examples:\n"
	       "  npu run mobilenet.tflite -i photo.jpg --labels labels.txt\n"
	       "  npu run model.tflite -i tokens=a.npy -i mask=b.npy -o results\n"
	       "  npu run float.tflite -i photo.png --mean 127.5 --std 127.5 -d cpu\n"
	       "  npu run model.tflite -i input.npy -d sim:soc-256 --check --json",
};

static int compare_times(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) -
	       (*(const uint64_t *)a < *(const uint64_t *)b);
}

static int run_repeatedly(struct run *run, struct npu_diag *diag)
{
	struct session *session = &run->session;
	uint64_t *times = calloc(run->repeats, sizeof(*times));
	const unsigned long middle = (run->repeats - 1) / 2;
	int err = 0;

	if (!times)
		return npu_diag_no_memory(diag);
	for (unsigned long i = 0; !err && i < run->repeats; i++) {
		const bool checks = run->check && !i;
		int result = checks ? npu_request_check(session->request, diag)
				    : npu_request_run(session->request, diag);

		if (checks)
			run->checked_layers = result;
		err = session_end_run(session, result, diag);
		npu_request_get_stats(session->request, &run->stats, NULL);
		times[i] = run->stats.run_ns;
	}
	qsort(times, run->repeats, sizeof(*times), compare_times);
	run->run_ms = (double)times[middle] / CLI_NS_PER_MS;
	free(times);
	return err;
}

/* Against a dense array, so skipping zeros can take it past 100. */
static double utilisation(const struct run *run)
{
	return cli_percent(run->stats.engine_macs,
			   run->stats.cycles * run->session.device_info.multipliers);
}

static const char *plan_source(const struct run *run)
{
	static const char *const names[] = { "compiled", "stored", "cached" };

	return names[run->session.summary.source];
}

/* The type of each layer that the CPU computes, in the order that they run. */
static json_t *cpu_operations(const struct npu_explanation *explanation)
{
	json_t *types = json_array();
	struct npu_layer_info layer;
	struct npu_step_info step;

	for (uint32_t i = 0; !npu_explanation_get_step(explanation, i, &step, NULL); i++)
		if (step.place == NPU_PLACE_CPU &&
		    !npu_explanation_get_layer(explanation, step.layer, &layer, NULL))
			cli_json_append(&types, json_string(layer.type));
	return types;
}

/* Each type once, with its number. A JSON object keeps its keys in the order that they came. */
static int print_cpu_operations(const struct npu_explanation *explanation, struct npu_diag *diag)
{
	json_t *types = cpu_operations(explanation), *counts = json_object(), *count;
	const char *separator = "", *type;
	bool failed = !types || !counts;

	for (size_t i = 0; !failed && i < json_array_size(types); i++) {
		type = json_string_value(json_array_get(types, i));
		count = json_integer(json_integer_value(json_object_get(counts, type)) + 1);
		failed = json_object_set_new(counts, type, count);
	}
	if (!failed) {
		printf("on the CPU   ");
		json_object_foreach(counts, type, count)
		{
			printf("%s%s", separator, type);
			if (json_integer_value(count) > 1)
				printf(" x%" JSON_INTEGER_FORMAT, json_integer_value(count));
			separator = ", ";
		}
		puts(*separator ? "" : "nothing");
	}
	json_decref(counts);
	json_decref(types);
	return failed ? npu_diag_no_memory(diag) : 0;
}

static int print_report(const struct run *run, struct npu_diag *diag)
{
	const struct npu_device_info *device = &run->session.device_info;
	const struct npu_stats *stats = &run->stats;
	int err = 0;

	results_print(&run->results);
	cli_print_device(device->name);
	if (stats->jobs) {
		printf("cycles       %" PRIu64 " in %u job%s", stats->cycles, stats->jobs,
		       stats->jobs == 1 ? "" : "s");
		if (device->clock_hz)
			printf(", %.3f ms at %g MHz",
			       1e3 * (double)stats->cycles / (double)device->clock_hz,
			       (double)device->clock_hz / 1e6);
		printf("\nutilisation  %.1f %% of %u multipliers\n", utilisation(run),
		       device->multipliers);
		printf("DRAM         %" PRIu64 " bytes\n", stats->dram_bytes);
	}
	printf("MACs         %" PRIu64, stats->macs);
	if (device->multipliers) {
		printf(", %.1f %% on the engine\n", cli_percent(stats->engine_macs, stats->macs));
		err = print_cpu_operations(run->session.explanation, diag);
	} else {
		putchar('\n');
	}
	printf("time         %.1f ms to load and compile, %.3f ms to %s\n",
	       run->session.load_ms + run->session.compile_ms, run->run_ms,
	       stats->jobs && device->simulated ? "simulate" : "run");
	if (run->check)
		printf("check        %u layers and the outputs equal the CPU's\n",
		       run->checked_layers);
	return err;
}

static int print_json(const struct run *run, struct npu_diag *diag)
{
	const struct npu_stats *stats = &run->stats;

	/* clang-format off */
	return cli_print_json(json_pack("{so sI sI sI sI si so sf sf sf sf ss si so so}",
		"device", cli_json_text(run->session.device_info.name),
		"cycles", (json_int_t)stats->cycles,
		"macs", (json_int_t)stats->macs,
		"npu_macs", (json_int_t)stats->engine_macs,
		"dram_bytes", (json_int_t)stats->dram_bytes,
		"jobs", stats->jobs,
		"cpu_ops", cpu_operations(run->session.explanation),
		"utilisation", utilisation(run) / 100,
		"compile_ms", run->session.load_ms + run->session.compile_ms,
		"load_ms", run->session.load_ms,
		"run_ms", run->run_ms,
		"plan", plan_source(run),
		"checked_layers", run->checked_layers,
		"outputs", results_outputs_json(&run->results),
		"top", results_top_json(&run->results)), diag);
	/* clang-format on */
}

static int execute(struct run *run, struct npu_diag *diag)
{
	struct session *session = &run->session;
	uint32_t output_count;
	int err = guard_stdout(&session->guard, diag);

	err = err ?: guard_read(&session->guard, run->labels.path, "the label file", diag);
	err = err ?: session_open(session, diag);
	if (err)
		return err;
	output_count = npu_model_output_count(session->model);
	if (run->folder)
		err = output_folder_guard(run->folder, output_count, &session->guard, diag);
	err = err ?: session_prepare(session, diag);
	if (!err && run->check)
		err = session_need_engine(&run->session, diag);
	if (!err)
		err = results_init(&run->results, session, run->labels.path ? &run->labels : NULL,
				   diag);
	if (err)
		return err;
	session_invent_inputs(&run->session);
	hint_at_idle_engine(session);
	err = run_repeatedly(run, diag);
	if (!err && run->folder)
		err = output_folder_save(run->folder, output_count, session->request, diag);
	if (err)
		return err;
	return run->json ? print_json(run, diag) : print_report(run, diag);
}

int cli_run(int argc, char **argv)
{
	struct run run = { .repeats = 1 };
	struct npu_diag diag;
	int err;

	cli_parse(&argp, argc, argv, &run);
	err = execute(&run, &diag);
	results_release(&run.results);
	session_close(&run.session);
	return cli_finish(err, &diag);
}
