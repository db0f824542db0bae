// SPDX-License-Identifier: MIT
#include <inttypes.h>

#include "cli/run.h"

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

int run_print_report(const struct run *run, struct npu_diag *diag)
{
	const struct npu_device_info *device = &run->session.device_info;
	const struct npu_stats *stats = &run->stats;
	int err = 0;

	results_print(&run->results);
	if (run->objects.head.kind) {
		putchar('\n');
		objects_print(&run->objects, &run->session.subject.frame);
	}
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

json_t *run_json(const struct run *run)
{
	const struct npu_stats *stats = &run->stats;

	/* clang-format off */
	return json_pack("{so sI sI sI sI si so sf sf sf sf ss si so so so so}",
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
		"top", results_top_json(&run->results),
		"boxes", objects_boxes_json(&run->objects),
		"mask", objects_mask_json(&run->objects));
	/* clang-format on */
}
