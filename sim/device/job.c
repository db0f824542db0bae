// SPDX-License-Identifier: MIT
/* Submit and wait, and the thread that clocks the engine. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "hw/spec/npu_regs.h"
#include "sim/device/device.h"
#include "sim/random.h"

/* About a millisecond: how long an ioctl may have to wait for the lock. */
#define SLICE_CYCLES 512
/* Beyond its watchdog, a job may clear the chip and drain the bus. */
#define GRACE_CYCLES (1U << 20)

static void start_job(struct npu_sim *sim, const struct npu_sim_job *job)
{
	struct npu_engine *engine = &sim->engine;
	/* As the driver does for a new address space; but a random start is there to be seen. */
	bool clear = sim->has_run ? npu_random_one_in(&sim->random, sim->setup.clear_period)
				  : !sim->setup.random_start;

	npu_engine_write(engine, NPU_REG_IRQ_ENABLE, NPU_IRQ_STATUS_DONE | NPU_IRQ_STATUS_FAULT);
	npu_engine_write(engine, NPU_REG_PAGE_TABLE, npu_space_root_page());
	npu_engine_write(engine, NPU_REG_WATCHDOG, job->max_cycles);
	npu_engine_write(engine, NPU_REG_COMMAND_ADDRESS, job->command_address);
	npu_engine_write(engine, NPU_REG_COMMAND_SIZE, job->command_size);
	for (int i = 0; i < DRM_NPU_MAX_REGIONS; i++)
		npu_engine_write(engine, NPU_REG_REGION(i), job->regions[i]);
	npu_engine_write(engine, NPU_REG_CONTROL,
			 NPU_CONTROL_START | (clear ? NPU_CONTROL_CLEAR : 0));
	sim->has_run = true;
}

static void read_counters(struct npu_sim *sim, struct drm_npu_result *result)
{
	for (int i = 0; i < DRM_NPU_COUNTERS; i++)
		result->counters[i] = npu_engine_read(&sim->engine, NPU_REG_COUNTER(i));
}

static void run_job(struct npu_sim *sim, struct npu_sim_job *job)
{
	struct npu_engine *engine = &sim->engine;
	uint64_t last_cycle = engine->dram.cycle + job->max_cycles + GRACE_CYCLES;

	start_job(sim, job);
	sim->running = true;
	while (!npu_engine_run(engine, SLICE_CYCLES) && !npu_engine_violation(engine) &&
	       engine->dram.cycle < last_cycle && !sim->closing) {
		npu_sim_unlock(sim);
		npu_sim_lock(sim);
	}
	sim->running = false;

	/* This is a bug in the RTL, and no ioctl has room to describe it. */
	if (npu_engine_violation(engine))
		fprintf(stderr, "npu-sim: the engine broke a bus rule: %s\n",
			npu_engine_violation(engine));
	sim->offline = !engine->pins.irq || npu_engine_violation(engine);
	read_counters(sim, &job->result);
	job->result.fault = npu_engine_read(engine, NPU_REG_FAULT_CAUSE);
	job->result.fault_address = npu_engine_read(engine, NPU_REG_FAULT_ADDRESS);
	if (npu_random_one_in(&sim->random, sim->setup.lost_irq_period))
		job->result.flags |= DRM_NPU_RESULT_LOST_IRQ;
	npu_engine_write(engine, NPU_REG_IRQ_STATUS, NPU_IRQ_STATUS_DONE | NPU_IRQ_STATUS_FAULT);
}

static void drop_references(struct npu_sim_job *job)
{
	while (job->buffer_count)
		job->buffers[--job->buffer_count]->users--;
	while (job->wait_count)
		npu_fence_put(job->waits[--job->wait_count]);
	npu_fence_put(job->fence);
}

static void end_oldest_job(struct npu_sim *sim)
{
	struct npu_sim_job *job = sim->queue;

	sim->queue = job->next;
	if (sim->offline)
		job->result.fault = DRM_NPU_FAULT_OFFLINE;
	job->state = job->keep_result ? NPU_SIM_JOB_ENDED : NPU_SIM_JOB_FREE;
	if (job->fence)
		npu_fence_signal(sim, job->fence);
	drop_references(job);
	npu_sim_bo_collect(sim);
	npu_sim_wake(sim);
}

void npu_sim_job_cancel_all(struct npu_sim *sim)
{
	while (sim->queue)
		end_oldest_job(sim);
}

static bool is_ready(const struct npu_sim_job *job)
{
	for (unsigned int i = 0; i < job->wait_count; i++)
		if (!npu_fence_is_signalled(job->waits[i]))
			return false;
	return true;
}

static void *engine_thread(void *context)
{
	struct npu_sim *sim = context;

	pthread_setname_np(pthread_self(), "npu-engine");
	npu_sim_lock(sim);
	while (!sim->closing) {
		if (!sim->queue || !is_ready(sim->queue)) {
			npu_sim_sleep(sim, INT64_MAX, sim->queue);
			continue;
		}
		if (!sim->offline)
			run_job(sim, sim->queue);
		end_oldest_job(sim);
	}
	npu_sim_unlock(sim);
	return NULL;
}

/* The program's signals must go to the program's own threads. */
static int start_thread(struct npu_sim *sim)
{
	sigset_t all, before;

	if (sim->has_thread)
		return 0;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	sim->has_thread = !pthread_create(&sim->thread, NULL, engine_thread, sim);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return sim->has_thread ? 0 : -ENOMEM;
}

static int use_buffer(struct npu_sim *sim, struct npu_sim_job *job,
		      const struct drm_npu_region *region, uint32_t size, uint32_t *address)
{
	struct npu_sim_buffer *buffer = npu_handles_find(&sim->buffer_handles, region->handle);

	if (!buffer)
		return -ENOENT;
	if (region->offset >= buffer->size || size > buffer->size - region->offset)
		return -EINVAL;
	if (region->flags & DRM_NPU_REGION_WRITE && !buffer->extent.writable)
		return -EACCES;
	buffer->users++;
	job->buffers[job->buffer_count++] = buffer;
	*address = npu_pages_address(&buffer->extent) + region->offset;
	return 0;
}

static int add_buffers(struct npu_sim *sim, struct npu_sim_job *job,
		       const struct drm_npu_submit *args)
{
	struct drm_npu_region commands = { args->command_handle, 0, args->command_offset };
	struct drm_npu_region regions[DRM_NPU_MAX_REGIONS];
	int error = npu_array_copy(regions, sizeof(*regions), DRM_NPU_MAX_REGIONS, &args->regions);

	if (!error)
		error = use_buffer(sim, job, &commands, args->command_size, &job->command_address);
	for (uint32_t i = 0; !error && i < args->regions.count; i++) {
		const struct drm_npu_region *region = &regions[i];

		if (region->flags & ~DRM_NPU_REGION_WRITE ||
		    (!region->handle && (region->flags || region->offset)))
			error = -EINVAL;
		else if (region->handle)
			error = use_buffer(sim, job, region, 1, &job->regions[i]);
	}
	return error;
}

/* The last step that can fail, because it publishes the job's fence. */
static int add_fences(struct npu_sim *sim, struct npu_sim_job *job,
		      const struct drm_npu_submit *args)
{
	struct drm_npu_sync syncs[DRM_NPU_MAX_SYNCS];
	int error = npu_array_copy(syncs, sizeof(*syncs), DRM_NPU_MAX_SYNCS, &args->in_syncs);

	for (uint32_t i = 0; !error && i < args->in_syncs.count; i++)
		error = npu_syncobj_find_fence(sim, &syncs[i], &job->waits[job->wait_count++]);
	if (!error)
		error = npu_array_copy(syncs, sizeof(*syncs), DRM_NPU_MAX_SYNCS, &args->out_syncs);
	if (error || !args->out_syncs.count)
		return error;
	job->fence = npu_fence_create();
	if (!job->fence)
		return -ENOMEM;
	return npu_syncobj_add_fence(sim, syncs, args->out_syncs.count, job->fence);
}

int npu_sim_submit(struct npu_sim *sim, struct drm_npu_submit *args)
{
	struct npu_sim_job *job = sim->jobs, **tail = &sim->queue;
	int error;

	if (args->flags & ~DRM_NPU_SUBMIT_NO_RESULT || args->priority > DRM_NPU_PRIORITY_HIGH ||
	    args->max_cycles > NPU_WATCHDOG_MAX || !args->command_size ||
	    (args->command_size | args->command_offset) % DRM_NPU_COMMAND_ALIGN)
		return -EINVAL;
	if (sim->offline)
		return -ENODEV;
	while (job->state != NPU_SIM_JOB_FREE)
		if (++job == sim->jobs + DRM_NPU_MAX_JOBS)
			return -EBUSY;

	memset(job, 0, sizeof(*job));
	job->keep_result = !(args->flags & DRM_NPU_SUBMIT_NO_RESULT);
	job->command_size = args->command_size;
	job->max_cycles = args->max_cycles ? args->max_cycles : NPU_WATCHDOG_MAX;
	error = start_thread(sim);
	if (!error)
		error = add_buffers(sim, job, args);
	if (!error)
		error = add_fences(sim, job, args);
	if (error) {
		drop_references(job);
		return error;
	}

	while (*tail)
		tail = &(*tail)->next;
	*tail = job;
	job->state = NPU_SIM_JOB_QUEUED;
	args->job = job->keep_result ? job - sim->jobs + 1 : 0;
	npu_sim_wake(sim);
	return 0;
}

int npu_sim_wait(struct npu_sim *sim, struct drm_npu_wait *args)
{
	struct npu_sim_job *job;
	int error = 0;

	if (args->flags)
		return -EINVAL;
	if (args->job - 1 >= DRM_NPU_MAX_JOBS)
		return -ENOENT;
	job = &sim->jobs[args->job - 1];
	while (!error && job->keep_result && job->state == NPU_SIM_JOB_QUEUED)
		error = npu_sim_sleep(sim, args->deadline_ns, false);
	if (!job->keep_result || job->state == NPU_SIM_JOB_FREE)
		return -ENOENT;
	if (error == -EINTR)
		return error;

	args->result = job->result;
	if (!error)
		job->state = NPU_SIM_JOB_FREE;
	else if (sim->running && job == sim->queue)
		read_counters(sim, &args->result);
	return error;
}
