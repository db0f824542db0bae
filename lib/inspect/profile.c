// SPDX-License-Identifier: MIT
/* What a run's time stamps say: when each command ran, and what each layer cost. */
#include <stdlib.h>
#include <string.h>

#include "hw/spec/npu_commands.h"
#include "inspect/explanation.h"
#include "inspect/twin.h"

/* Long against the bus's latency, so that a burst of arrivals does not pass for its rate. */
#define RATE_WINDOW_CYCLES 4096

/* The compute unit waits for one of the other units, or else for its command to be fetched. */
#define WAIT_COUNT NPU_UNIT_COUNT
#define WAIT_FOR_FETCH (WAIT_COUNT - 1)

/* In cycles since the first job began. */
struct npu_probe_span {
	uint64_t start, end;
};

struct npu_layer_account {
	uint64_t cycles, dram_bytes, host_ns;
	struct npu_figure waits[WAIT_COUNT];
	bool computes;
};

struct npu_run_account {
	struct npu_figure counters[NPU_COUNTER_COUNT], units[NPU_UNIT_COUNT];
};

struct npu_profile {
	struct npu_explanation *explanation;
	const struct npu_plan *plan;
	struct npu_probe_span *spans;	  /* one for each probe */
	struct npu_layer_account *layers; /* their cycles add up to the stamped run's */
	struct npu_step_time *steps;
	struct npu_run_account plain, stamped;
	double best_dram_rate; /* bytes a cycle */
};

static const char *const unit_names[] = NPU_UNIT_NAMES;

static int wait_for(enum npu_unit unit)
{
	return unit == NPU_UNIT_COMPUTE ? WAIT_FOR_FETCH : (int)unit - (unit > NPU_UNIT_COMPUTE);
}

/* Of the commands that this one waits for, the last to end, if that is after the given cycle. */
static const struct npu_probe *held_up_by(const struct npu_profile *profile,
					  const struct npu_probe *probe, uint64_t since)
{
	const struct npu_probe *culprit = NULL;

	for (int unit = 0; unit < NPU_UNIT_COUNT; unit++) {
		int32_t other = probe->waits_for[unit];

		if (unit != NPU_UNIT_COMPUTE && other >= 0 && profile->spans[other].end > since) {
			since = profile->spans[other].end;
			culprit = &profile->plan->probes[other];
		}
	}
	return culprit;
}

/* Moves the clock on to a cycle, and charges the layer with the difference, which it returns. */
static uint64_t charge(struct npu_layer_account *layer, uint64_t *clock, uint64_t until)
{
	uint64_t cycles = until > *clock ? until - *clock : 0;

	layer->cycles += cycles;
	*clock += cycles;
	return cycles;
}

/*
 * The units overlap, so a job's cycles are shared out along the compute unit's time. A gap goes to
 * the layer that waited, or to the one that it waited for if that only moves data.
 */
static void share_out_job(struct npu_profile *profile, uint32_t first, uint32_t end, uint64_t clock,
			  uint64_t job_end)
{
	const struct npu_probe *probes = profile->plan->probes;
	struct npu_layer_account *layer = NULL;

	for (uint32_t i = first; i < end; i++) {
		const struct npu_probe *culprit;
		struct npu_layer_account *waiter;

		if (probes[i].unit != NPU_UNIT_COMPUTE)
			continue;
		waiter = layer = &profile->layers[probes[i].operation];
		culprit = held_up_by(profile, &probes[i], clock);
		if (culprit && !profile->layers[culprit->operation].computes)
			waiter = &profile->layers[culprit->operation];
		waiter->waits[culprit ? wait_for(culprit->unit) : WAIT_FOR_FETCH].value +=
			charge(waiter, &clock, profile->spans[i].start);
		charge(layer, &clock, profile->spans[i].end);
	}
	for (uint32_t i = first; i < end; i++) {
		if (profile->spans[i].end <= clock)
			continue;
		layer = &profile->layers[probes[i].operation];
		layer->waits[wait_for(probes[i].unit)].value +=
			charge(layer, &clock, profile->spans[i].end);
	}
	if (layer)
		layer->waits[wait_for(NPU_UNIT_STORE)].value += charge(layer, &clock, job_end);
}

/* Returns the index of the next job's first probe. */
static uint32_t read_job(struct npu_profile *profile, const struct npu_workspace *space,
			 uint32_t step, uint32_t first, uint64_t start)
{
	const struct npu_plan *plan = profile->plan;
	const uint32_t *counters = space->results[step].job.counters;
	uint32_t end;

	for (end = first; end < plan->probe_count && plan->probes[end].step == step; end++) {
		const struct npu_probe *probe = &plan->probes[end];
		struct npu_layer_account *layer = &profile->layers[probe->operation];
		uint32_t stamps[2];

		memcpy(stamps, space->device_arena->data + probe->stamp_offset, sizeof(stamps));
		for (int i = 0; i < 2; i++)
			if (stamps[i] > counters[NPU_COUNTER_CYCLES])
				stamps[i] = counters[NPU_COUNTER_CYCLES];
		profile->spans[end] = (struct npu_probe_span){
			start + stamps[0],
			start + (stamps[1] > stamps[0] ? stamps[1] : stamps[0]),
		};
		layer->dram_bytes += probe->dram_bytes;
		layer->computes |= probe->unit == NPU_UNIT_COMPUTE;
	}
	share_out_job(profile, first, end, start, start + counters[NPU_COUNTER_CYCLES]);
	return end;
}

/* The engine does not know its DRAM's rate, so the roofline takes the best that this run saw. */
static int find_best_dram_rate(struct npu_profile *profile, struct npu_diag *diag)
{
	const struct npu_plan *plan = profile->plan;
	const uint64_t cycles = profile->stamped.counters[NPU_COUNTER_CYCLES].value;
	double *windows = calloc(cycles / RATE_WINDOW_CYCLES + 1, sizeof(*windows));

	if (!windows)
		return npu_diag_no_memory(diag);
	for (uint32_t i = 0; i < plan->probe_count; i++) {
		const struct npu_probe_span *span = &profile->spans[i];

		for (uint64_t at = span->start, next; at < span->end; at = next) {
			double *rate = &windows[at / RATE_WINDOW_CYCLES];

			next = (at / RATE_WINDOW_CYCLES + 1) * RATE_WINDOW_CYCLES;
			if (next > span->end)
				next = span->end;
			*rate += (double)plan->probes[i].dram_bytes * (double)(next - at) /
				 (double)(span->end - span->start) / RATE_WINDOW_CYCLES;
			if (*rate > profile->best_dram_rate)
				profile->best_dram_rate = *rate;
		}
	}
	if (profile->best_dram_rate >
	    npu_target_read_bytes(&profile->explanation->program->device->target))
		profile->best_dram_rate =
			npu_target_read_bytes(&profile->explanation->program->device->target);
	free(windows);
	return 0;
}

static void add_up_jobs(struct npu_run_account *run, const struct npu_workspace *space)
{
	static const char *const counter_names[] = NPU_COUNTER_NAMES;
	const struct npu_plan *plan = &space->compilation->plan;

	for (int i = 0; i < NPU_COUNTER_COUNT; i++) {
		run->counters[i].name = counter_names[i];
		for (uint32_t step = 0; step < plan->step_count; step++)
			if (plan->steps[step].kind == NPU_STEP_JOB)
				run->counters[i].value += space->results[step].job.counters[i];
	}
	for (int unit = 0; unit < NPU_UNIT_COUNT; unit++)
		run->units[unit] = (struct npu_figure){
			unit_names[unit],
			run->counters[NPU_COUNTER_WEIGHT_BUSY + unit].value,
		};
}

static int read_stamps(struct npu_profile *profile, const struct npu_workspace *space,
		       struct npu_diag *diag)
{
	const uint32_t layer_count = space->compilation->graph->operation_count;
	const struct npu_plan *plan = &space->compilation->plan;
	uint64_t clock = 0;
	int err = 0;

	profile->plan = plan;
	profile->spans = calloc(plan->probe_count + 1, sizeof(*profile->spans));
	profile->layers = calloc(layer_count + 1, sizeof(*profile->layers));
	profile->steps = calloc(plan->step_count + 1, sizeof(*profile->steps));
	if (!profile->spans || !profile->layers || !profile->steps)
		return npu_diag_no_memory(diag);
	if (space->device_arena)
		err = npu_buffer_sync(space->device_arena, DRM_NPU_FROM_DEVICE, plan->scratch_bytes,
				      diag);
	if (err)
		return err;
	for (uint32_t i = 0; i < layer_count; i++)
		for (int unit = 0; unit < NPU_UNIT_COUNT; unit++)
			profile->layers[i].waits[wait_for(unit)].name =
				unit == NPU_UNIT_COMPUTE ? "fetch" : unit_names[unit];
	for (uint32_t i = 0, probe = 0; i < plan->step_count; i++) {
		struct npu_step_time *time = &profile->steps[i];

		time->start_cycle = clock;
		if (plan->steps[i].kind == NPU_STEP_JOB) {
			probe = read_job(profile, space, i, probe, clock);
			clock += space->results[i].job.counters[NPU_COUNTER_CYCLES];
		} else {
			time->host_ns = space->results[i].elapsed_ns;
			profile->layers[plan->steps[i].operation].host_ns = time->host_ns;
		}
		time->end_cycle = clock;
	}
	return find_best_dram_rate(profile, diag);
}

static int measure(struct npu_profile *profile, struct npu_request *plain,
		   struct npu_request *stamped, struct npu_diag *diag)
{
	int err = npu_request_run(plain, diag);

	if (!err && stamped != plain)
		err = npu_request_run(stamped, diag);
	err = err ?: npu_request_explain(stamped, &profile->explanation, diag);
	if (err)
		return err;
	add_up_jobs(&profile->plain, &plain->space);
	add_up_jobs(&profile->stamped, &stamped->space);
	return read_stamps(profile, &stamped->space, diag);
}

int npu_request_profile(struct npu_request *request, struct npu_profile **out,
			struct npu_diag *diag)
{
	struct npu_program_options options = request->program->options;
	struct npu_profile *profile = calloc(1, sizeof(*profile));
	struct npu_request *twin = NULL;
	int err = profile ? npu_request_prepare(request, diag) : npu_diag_no_memory(diag);

	options.compile.profile = true;
	if (!err && request->space.compilation->totals.jobs)
		err = npu_twin_create(request, request->program->device, &options, &twin, diag);
	err = err ?: measure(profile, request, twin ?: request, diag);
	npu_request_destroy(twin);
	if (err)
		npu_profile_destroy(profile);
	*out = err ? NULL : profile;
	return err;
}

void npu_profile_destroy(struct npu_profile *profile)
{
	if (!profile)
		return;
	npu_explanation_destroy(profile->explanation);
	free(profile->spans);
	free(profile->layers);
	free(profile->steps);
	free(profile);
}

const struct npu_explanation *npu_profile_explanation(const struct npu_profile *profile)
{
	return profile->explanation;
}

static struct npu_run_totals totals_of(const struct npu_run_account *run,
				       const struct npu_target *target)
{
	const struct npu_figure *counters = run->counters;

	return (struct npu_run_totals){
		.cycles = counters[NPU_COUNTER_CYCLES].value,
		.multiplies = counters[NPU_COUNTER_LANE_STEPS].value *
			      npu_target_multipliers(target) / NPU_LANES,
		.read_bytes = counters[NPU_COUNTER_READ_BYTES].value,
		.written_bytes = counters[NPU_COUNTER_WRITE_BYTES].value,
		.tlb_misses = counters[NPU_COUNTER_TLB_MISSES].value,
		.compute_conflicts = counters[NPU_COUNTER_BANK_CONFLICTS].value,
		.dma_conflicts = counters[NPU_COUNTER_DMA_CONFLICTS].value,
		.units = run->units,
		.counters = counters,
		.unit_count = NPU_UNIT_COUNT,
		.counter_count = NPU_COUNTER_COUNT,
	};
}

void npu_profile_get_summary(const struct npu_profile *profile, struct npu_profile_summary *summary)
{
	const struct npu_target *target = &profile->explanation->program->device->target;

	*summary = (struct npu_profile_summary){
		.plain = totals_of(&profile->plain, target),
		.stamped = totals_of(&profile->stamped, target),
		.best_dram_rate = profile->best_dram_rate,
		.command_count = profile->plan->probe_count,
	};
}

int npu_profile_get_layer(const struct npu_profile *profile, uint32_t layer,
			  struct npu_layer_cost *cost, struct npu_diag *diag)
{
	int err = npu_check_index("layer", layer,
				  profile->explanation->compilation->graph->operation_count, diag);

	if (!err)
		*cost = (struct npu_layer_cost){
			.cycles = profile->layers[layer].cycles,
			.dram_bytes = profile->layers[layer].dram_bytes,
			.host_ns = profile->layers[layer].host_ns,
			.waits = profile->layers[layer].waits,
			.wait_count = WAIT_COUNT,
		};
	return err;
}

int npu_profile_get_command(const struct npu_profile *profile, uint32_t command,
			    struct npu_command_time *time, struct npu_diag *diag)
{
	int err = npu_check_index("command", command, profile->plan->probe_count, diag);

	if (!err)
		*time = (struct npu_command_time){
			.unit = profile->plan->probes[command].unit,
			.layer = profile->plan->probes[command].operation,
			.step = profile->plan->probes[command].step,
			.start_cycle = profile->spans[command].start,
			.end_cycle = profile->spans[command].end,
			.dram_bytes = profile->plan->probes[command].dram_bytes,
		};
	return err;
}

int npu_profile_get_step(const struct npu_profile *profile, uint32_t step,
			 struct npu_step_time *time, struct npu_diag *diag)
{
	int err = npu_check_index("step", step, profile->plan->step_count, diag);

	if (!err)
		*time = profile->steps[step];
	return err;
}
