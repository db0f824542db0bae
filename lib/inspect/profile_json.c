// SPDX-License-Identifier: MIT
/* A profile as JSON: for the report and the page, and as a trace. */
#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "inspect/report.h"

/* Not the number of any track, or Perfetto calls that one the main thread. */
#define TRACE_PROCESS 100

static json_t *figures_json(const struct npu_figure *figures, uint32_t count)
{
	json_t *object = json_object();

	for (uint32_t i = 0; i < count; i++) {
		if (json_object_set_new(object, figures[i].name,
					json_integer((json_int_t)figures[i].value))) {
			json_decref(object);
			return NULL;
		}
	}
	return object;
}

static json_t *layers_json(const struct npu_profile *profile)
{
	json_t *layers = json_array();
	struct npu_layer_info layer;
	struct npu_layer_cost cost;

	for (uint32_t i = 0; !npu_profile_get_layer(profile, i, &cost, NULL); i++) {
		npu_explanation_get_layer(npu_profile_explanation(profile), i, &layer, NULL);
		/* clang-format off */
		npu_json_append(&layers, json_pack("{si ss so so sb sI sI sI sf so}",
			"op", layer.operation,
			"type", layer.type,
			"name", npu_json_text(layer.name),
			"short_name", npu_json_text(layer.short_name),
			"on_engine", layer.place == NPU_PLACE_ENGINE,
			"macs", (json_int_t)layer.macs,
			"cycles", (json_int_t)cost.cycles,
			"dram_bytes", (json_int_t)cost.dram_bytes,
			"host_ms", (double)cost.host_ns / NPU_NS_PER_MS,
			"waited", figures_json(cost.waits, cost.wait_count)));
		/* clang-format on */
	}
	return layers;
}

static json_t *commands_json(const struct npu_profile *profile, const struct npu_figure *units)
{
	json_t *commands = json_array();
	struct npu_command_time time;

	for (uint32_t i = 0; !npu_profile_get_command(profile, i, &time, NULL); i++)
		npu_json_append(&commands, json_pack("[s i I I i]", units[time.unit].name,
						     time.layer, (json_int_t)time.start_cycle,
						     (json_int_t)time.end_cycle, time.step));
	return commands;
}

static json_t *steps_json(const struct npu_profile *profile)
{
	json_t *steps = json_array();
	struct npu_step_info step;
	struct npu_step_time time;

	for (uint32_t i = 0; !npu_profile_get_step(profile, i, &time, NULL); i++) {
		npu_explanation_get_step(npu_profile_explanation(profile), i, &step, NULL);
		/* clang-format off */
		npu_json_append(&steps, json_pack("{ss so sI sI sf}",
			"place", step.place == NPU_PLACE_ENGINE ? "engine" : "cpu",
			"layer", step.place == NPU_PLACE_CPU ? json_integer(step.layer) : json_null(),
			"start_cycle", (json_int_t)time.start_cycle,
			"end_cycle", (json_int_t)time.end_cycle,
			"host_ms", (double)time.host_ns / NPU_NS_PER_MS));
		/* clang-format on */
	}
	return steps;
}

json_t *npu_profile_json(const struct npu_profile *profile, const struct npu_device_info *device,
			 const char *model, bool with_commands)
{
	struct npu_profile_summary summary;
	json_t *report;

	npu_profile_get_summary(profile, &summary);
	/* clang-format off */
	report = json_pack("{so so sI sI si sI sf so so so so so}",
		"model", npu_json_text(model),
		"device", npu_json_text(device->name),
		"run_cycles", (json_int_t)summary.plain.cycles,
		"cycles", (json_int_t)summary.stamped.cycles,
		"multipliers", device->multipliers,
		"clock_hz", (json_int_t)device->clock_hz,
		"best_dram_bytes_per_cycle", summary.best_dram_rate,
		"run_counters", figures_json(summary.plain.counters, summary.plain.counter_count),
		"counters", figures_json(summary.stamped.counters, summary.stamped.counter_count),
		"layers", layers_json(profile),
		"steps", steps_json(profile),
		"commands", with_commands ? commands_json(profile, summary.stamped.units) : json_null());
	/* clang-format on */
	if (!with_commands)
		json_object_del(report, "commands");
	return report;
}

static json_t *track_name(const char *kind, uint32_t track, const char *name)
{
	return json_pack("{ss ss si si s{ss}}", "ph", "M", "name", kind, "pid", TRACE_PROCESS,
			 "tid", track, "args", "name", name);
}

/*
 * A trace's time is that of the engine's clock in jobs, and that of the host between them. It
 * counts whole nanoseconds, which Perfetto rounds to, so that touching slices do not overlap.
 */
struct npu_trace {
	const struct npu_profile *profile;
	double ns_per_cycle;
	uint64_t *host_ns_before; /* each step */
	uint64_t *track_free;	  /* by unit */
};

static uint64_t time_of(const struct npu_trace *trace, uint32_t step, uint64_t cycle)
{
	return trace->host_ns_before[step] + (uint64_t)((double)cycle * trace->ns_per_cycle);
}

static json_t *slice(json_t *name, uint32_t track, uint64_t start, uint64_t end, json_t *details)
{
	return json_pack("{ss so si si sf sf so}", "ph", "X", "name", name, "pid", TRACE_PROCESS,
			 "tid", track, "ts", (double)start / 1000, "dur",
			 (double)(end - start) / 1000, "args", details);
}

/* A unit begins a command before the last has drained, but the slices of a track cannot. */
static json_t *command_slice(const struct npu_trace *trace, const struct npu_command_time *time)
{
	uint64_t *track_free = &trace->track_free[time->unit];
	const uint64_t start = MAX(time_of(trace, time->step, time->start_cycle), *track_free);
	struct npu_layer_info layer;

	npu_explanation_get_layer(npu_profile_explanation(trace->profile), time->layer, &layer,
				  NULL);
	*track_free = MAX(time_of(trace, time->step, time->end_cycle), start);
	/* clang-format off */
	return slice(json_sprintf("%u %s", layer.operation, layer.type), time->unit + 1, start,
		     *track_free, json_pack("{so sI sI sI}",
			"tensor", npu_json_text(layer.name),
			"start_cycle", (json_int_t)time->start_cycle,
			"end_cycle", (json_int_t)time->end_cycle,
			"dram_bytes", (json_int_t)time->dram_bytes));
	/* clang-format on */
}

/* Jobs go on this track, and the host's steps on the next. */
static void add_steps(const struct npu_trace *trace, uint32_t track, json_t **events)
{
	const struct npu_explanation *explanation = npu_profile_explanation(trace->profile);
	struct npu_layer_info layer;
	struct npu_step_info step;
	struct npu_step_time time;

	npu_json_append(events, track_name("thread_name", track, "jobs"));
	npu_json_append(events, track_name("thread_name", track + 1, "host"));
	for (uint32_t i = 0, jobs = 0; !npu_profile_get_step(trace->profile, i, &time, NULL); i++) {
		const uint64_t start = time_of(trace, i, time.start_cycle);
		const uint64_t end = time_of(trace, i, time.end_cycle) + time.host_ns;
		json_t *name, *details;

		trace->host_ns_before[i + 1] = trace->host_ns_before[i] + time.host_ns;
		npu_explanation_get_step(explanation, i, &step, NULL);
		if (step.place == NPU_PLACE_ENGINE) {
			name = json_sprintf("job %u", ++jobs);
			details = json_pack("{sI sI}", "start_cycle", (json_int_t)time.start_cycle,
					    "end_cycle", (json_int_t)time.end_cycle);
		} else {
			npu_explanation_get_layer(explanation, step.layer, &layer, NULL);
			name = json_sprintf("%u %s", layer.operation, layer.type);
			details = json_pack("{so}", "tensor", npu_json_text(layer.name));
		}
		npu_json_append(events, slice(name, track + (step.place == NPU_PLACE_CPU), start,
					      end, details));
	}
}

json_t *npu_profile_trace(const struct npu_profile *profile, const struct npu_device_info *device)
{
	struct npu_trace trace = { .profile = profile,
				   .ns_per_cycle =
					   device->clock_hz ? 1e9 / (double)device->clock_hz : 1 };
	struct npu_profile_summary summary;
	struct npu_command_time time;
	struct npu_summary model;
	uint32_t units;
	json_t *events;

	npu_profile_get_summary(profile, &summary);
	npu_explanation_get_summary(npu_profile_explanation(profile), &model);
	units = summary.stamped.unit_count;
	trace.track_free = calloc(units + model.step_count + 1, sizeof(*trace.track_free));
	if (!trace.track_free)
		return NULL;
	trace.host_ns_before = trace.track_free + units;
	events = json_array();
	npu_json_append(&events, track_name("process_name", 0, "engine"));
	for (uint32_t unit = 0; unit < units; unit++)
		npu_json_append(&events, track_name("thread_name", unit + 1,
						    summary.stamped.units[unit].name));
	add_steps(&trace, units + 1, &events);
	for (uint32_t i = 0; !npu_profile_get_command(profile, i, &time, NULL); i++)
		npu_json_append(&events, command_slice(&trace, &time));
	free(trace.track_free);
	return json_pack("{ss so}", "displayTimeUnit", "ns", "traceEvents", events);
}
