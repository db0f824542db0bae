// SPDX-License-Identifier: GPL-2.0-only OR MIT
/**
 * DOC: Running jobs
 *
 * One job runs at a time, and the engine's watchdog ends it in bounded time. A fault concerns that
 * job alone, so the scheduler is never stopped. Its timeout is the backstop: it finds a lost
 * interrupt, lets a job go on while its cycle counter moves, and otherwise drains the engine. An
 * engine that will not drain goes offline.
 */
#include <drm/drm_managed.h>
#include <linux/interrupt.h>
#include <linux/pm_runtime.h>

#include "npu_drv.h"
#include "npu_job.h"

#define CREATE_TRACE_POINTS
#include "npu_trace.h"

#define NPU_TIMEOUT_MARGIN_MS 100
#define NPU_IRQ_GRACE_MS 50
/* The counter stands still while the chip is cleared, so once proves nothing. */
#define NPU_IDLE_TIMEOUTS 2

static_assert(NPU_REGION_COUNT == DRM_NPU_MAX_REGIONS);
static_assert(NPU_COUNTER_COUNT == DRM_NPU_COUNTERS);
static_assert((int)NPU_FAULT_ABORTED == DRM_NPU_FAULT_ABORTED);

static int npu_fault_errno(u32 fault)
{
	switch (fault) {
	case DRM_NPU_FAULT_NONE:
		return 0;
	case DRM_NPU_FAULT_READ:
	case DRM_NPU_FAULT_WRITE:
		return -EFAULT;
	case DRM_NPU_FAULT_COMMAND:
		return -EINVAL;
	case DRM_NPU_FAULT_WATCHDOG:
	case DRM_NPU_FAULT_ABORTED:
		return -ETIMEDOUT;
	case DRM_NPU_FAULT_OFFLINE:
		return -ENODEV;
	default:
		return -EIO;
	}
}

static void npu_job_signal(struct npu_job *job, int error)
{
	trace_npu_job_end(job);
	if (error) {
		dma_fence_set_error(job->engine_fence, error);
		/* Schedulers before 6.5 do not pass it on. */
		dma_fence_set_error(job->done, error);
	}
	npu_queue_advance(job->queue);
	dma_fence_signal(job->engine_fence);
}

static void npu_read_counters(struct npu_device *npu, struct drm_npu_result *result)
{
	for (int i = 0; i < NPU_COUNTER_COUNT; i++)
		result->counters[i] = npu_read(npu, NPU_REG_COUNTER(i));
}

void npu_sched_read_progress(struct npu_job *job, struct drm_npu_result *result)
{
	struct npu_device *npu = job->vm->npu;

	mutex_lock(&npu->lock);
	*result = job->result;
	if (npu->running == job)
		npu_read_counters(npu, result);
	mutex_unlock(&npu->lock);
}

static void npu_start_job(struct npu_device *npu, struct npu_job *job)
{
	struct npu_vm *vm = job->vm;
	bool clear = npu->chip_owner != vm->id;

	npu->running = job;
	npu->chip_owner = vm->id;
	npu_vm_enter(vm);
	job->started = ktime_get();
	trace_npu_job_start(job);

	npu_write(npu, NPU_REG_IRQ_ENABLE, NPU_IRQ_ALL);
	npu_write(npu, NPU_REG_PAGE_TABLE, vm->root.dma >> NPU_PAGE_SHIFT);
	npu_write(npu, NPU_REG_WATCHDOG, job->max_cycles);
	npu_write(npu, NPU_REG_COMMAND_ADDRESS, job->command_address);
	npu_write(npu, NPU_REG_COMMAND_SIZE, job->command_size);
	for (int i = 0; i < NPU_REGION_COUNT; i++)
		npu_write(npu, NPU_REG_REGION(i), job->regions[i]);
	npu_write(npu, NPU_REG_CONTROL, NPU_CONTROL_START | (clear ? NPU_CONTROL_CLEAR : 0));
}

/* Ends the running job. Unless it is stuck, the engine has left the bus. */
static void npu_end_job(struct npu_device *npu)
{
	struct npu_job *job = npu->running;
	struct drm_npu_result *result = &job->result;

	lockdep_assert_held(&npu->lock);
	npu_read_counters(npu, result);
	result->fault = npu_read(npu, NPU_REG_FAULT_CAUSE);
	if (result->fault) {
		result->fault_address = npu_read(npu, NPU_REG_FAULT_ADDRESS);
		drm_dbg(&npu->drm, "client %llu: fault %u at %#x\n", job->vm->id, result->fault,
			result->fault_address);
	}
	if (npu->stuck || (npu->offline && result->fault == DRM_NPU_FAULT_ABORTED))
		result->fault = DRM_NPU_FAULT_OFFLINE;

	npu_write(npu, NPU_REG_IRQ_ENABLE, 0);
	npu_write(npu, NPU_REG_IRQ_STATUS, NPU_IRQ_ALL);
	/* The writes are posted: have the line fall before the interrupt is unmasked. */
	npu_read(npu, NPU_REG_IRQ_STATUS);

	npu->stats.jobs++;
	npu->stats.faults += result->fault != DRM_NPU_FAULT_NONE;
	npu->stats.cycles += result->counters[NPU_COUNTER_CYCLES];
	atomic64_add(result->counters[NPU_COUNTER_CYCLES], &job->vm->cycles);
	atomic64_add(ktime_to_ns(ktime_sub(ktime_get(), job->started)), &job->vm->busy_ns);

	if (!npu->stuck) {
		if (result->fault)
			npu_device_reset(npu);
		npu_vm_leave(job->vm, &job->retired);
	}
	WRITE_ONCE(npu->running, NULL);
	wake_up_all(&npu->changed);
	npu_job_signal(job, npu_fault_errno(result->fault));
}

static void npu_abort_job(struct npu_device *npu)
{
	if (npu_device_drain(npu)) {
		drm_err(&npu->drm, "the bus does not answer; taking the engine offline\n");
		pm_runtime_get_noresume(npu->drm.dev);
		WRITE_ONCE(npu->stuck, npu_vm_get(npu->running->vm));
		WRITE_ONCE(npu->offline, true);
	}
	npu_end_job(npu);
}

static bool npu_job_has_ended(struct npu_device *npu)
{
	return npu->running && npu_read(npu, NPU_REG_IRQ_STATUS) & NPU_IRQ_ALL;
}

static irqreturn_t npu_irq_thread(int irq, void *data)
{
	struct npu_device *npu = data;
	bool cookie = dma_fence_begin_signalling();
	bool ended;

	mutex_lock(&npu->lock);
	ended = npu_job_has_ended(npu);
	if (ended)
		npu_end_job(npu);
	mutex_unlock(&npu->lock);
	dma_fence_end_signalling(cookie);
	return IRQ_RETVAL(ended);
}

static struct dma_fence *npu_sched_run_job(struct drm_sched_job *base)
{
	struct npu_job *job = to_npu_job(base);
	struct npu_device *npu = job->vm->npu;
	bool cookie = dma_fence_begin_signalling();

	mutex_lock(&npu->lock);
	while (npu->asleep) {
		mutex_unlock(&npu->lock);
		wait_event(npu->changed, !READ_ONCE(npu->asleep));
		mutex_lock(&npu->lock);
	}
	if (npu->offline) {
		job->result.fault = DRM_NPU_FAULT_OFFLINE;
		npu_job_signal(job, npu_fault_errno(job->result.fault));
	} else if (READ_ONCE(job->queue->closed)) {
		npu_job_signal(job, -ESRCH);
	} else {
		npu_start_job(npu, job);
	}
	mutex_unlock(&npu->lock);
	dma_fence_end_signalling(cookie);
	return dma_fence_get(job->engine_fence);
}

static void npu_check_job(struct npu_device *npu, struct npu_job *job)
{
	u32 cycles = npu_read(npu, NPU_REG_COUNTER(NPU_COUNTER_CYCLES));

	if (cycles != job->seen_cycles && cycles < job->max_cycles) {
		job->seen_cycles = cycles;
		job->idle_timeouts = 0;
	} else if (++job->idle_timeouts == NPU_IDLE_TIMEOUTS) {
		npu_abort_job(npu);
	}
}

static void npu_recover_lost_irq(struct npu_device *npu, struct npu_job *job)
{
	/* The interrupt may merely be on its way. */
	wait_event_timeout(npu->changed, READ_ONCE(npu->running) != job,
			   msecs_to_jiffies(NPU_IRQ_GRACE_MS));
	mutex_lock(&npu->lock);
	if (npu->running == job) {
		dev_notice_ratelimited(npu->drm.dev, "a job ended without an interrupt\n");
		npu->stats.lost_irqs++;
		job->result.flags |= DRM_NPU_RESULT_LOST_IRQ;
		npu_end_job(npu);
	}
	mutex_unlock(&npu->lock);
}

static enum drm_gpu_sched_stat npu_sched_timedout_job(struct drm_sched_job *base)
{
	struct npu_job *job = to_npu_job(base);
	struct npu_device *npu = job->vm->npu;
	bool cookie = dma_fence_begin_signalling();
	bool ended = false;

	mutex_lock(&npu->lock);
	if (npu->running == job) {
		ended = npu_job_has_ended(npu);
		if (!ended)
			npu_check_job(npu, job);
	}
	mutex_unlock(&npu->lock);
	if (ended)
		npu_recover_lost_irq(npu, job);
	dma_fence_end_signalling(cookie);
	return npu_compat_no_hang(base);
}

static void npu_sched_free_job(struct drm_sched_job *base)
{
	drm_sched_job_cleanup(base);
	queue_work(npu_cleanup_wq, &to_npu_job(base)->cleanup);
}

static const struct drm_sched_backend_ops npu_sched_ops = {
	.run_job = npu_sched_run_job,
	.timedout_job = npu_sched_timedout_job,
	.free_job = npu_sched_free_job,
};

/* Fails the running job and all later ones. Afterwards nothing touches the registers. */
void npu_sched_stop(struct npu_device *npu)
{
	bool cookie = dma_fence_begin_signalling();
	struct npu_vm *unstuck = NULL;
	LIST_HEAD(retired);

	mutex_lock(&npu->lock);
	WRITE_ONCE(npu->offline, true);
	if (npu->running) {
		npu_abort_job(npu);
	} else if (npu->stuck && !npu_device_drain(npu)) {
		swap(unstuck, npu->stuck);
		npu_vm_leave(unstuck, &retired);
	}
	mutex_unlock(&npu->lock);
	dma_fence_end_signalling(cookie);

	if (unstuck) {
		npu_device_power_put(npu);
		npu_mapping_free_list(&retired);
		npu_vm_put(unstuck);
	}
}

/* Every job holds the device, so none is left by now. */
static void npu_sched_fini(struct drm_device *drm, void *data)
{
	drm_sched_fini(&to_npu_device(drm)->sched);
}

int npu_sched_init(struct npu_device *npu, int irq)
{
	u64 watchdog_ms = div64_u64((u64)NPU_WATCHDOG_MAX * MSEC_PER_SEC, npu->facts.clock_hz);
	unsigned int timeout_ms = min_t(u64, watchdog_ms + NPU_TIMEOUT_MARGIN_MS, INT_MAX);
	struct device *dev = npu->drm.dev;
	int ret;

	ret = npu_compat_sched_init(&npu->sched, &npu_sched_ops, msecs_to_jiffies(timeout_ms), dev);
	if (ret)
		return ret;
	ret = drmm_add_action_or_reset(&npu->drm, npu_sched_fini, NULL);
	if (ret)
		return ret;
	return devm_request_threaded_irq(dev, irq, NULL, npu_irq_thread, IRQF_ONESHOT,
					 dev_name(dev), npu);
}
