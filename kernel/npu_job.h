/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef NPU_JOB_H
#define NPU_JOB_H

#include "npu_mmu.h"
#include "npu_queue.h"

#define NPU_JOB_BUFFERS (DRM_NPU_MAX_REGIONS + 1)

struct npu_file;

/**
 * struct npu_job - A command stream and what it needs
 * @base: The scheduler's job.
 * @ref: One for the scheduler, one for the file and one for each waiter.
 * @vm: Its address space.
 * @queue: Its queue.
 * @link: In &npu_queue.backlog until it is pushed.
 * @command_address: For the register of that name.
 * @command_size: Likewise.
 * @max_cycles: For the watchdog.
 * @regions: For the REGION registers.
 * @keep_result: The job stays in its file until it is collected.
 * @buffer_count: The number of different buffers that it names.
 * @written: Which of them it writes, a bit each.
 * @buffer_lock: Guards @mappings and @retired once the job has ended.
 * @mappings: The buffers, each with a reference.
 * @retired: Buffers that were unmapped while it ran.
 * @engine_fence: Signalled as it leaves the engine.
 * @done: The scheduler's fence for the same, which is the one that others see.
 * @started: When it went to the engine.
 * @seen_cycles: Its cycle count at the last timeout.
 * @idle_timeouts: Timeouts in a row that found no progress.
 * @result: Valid once @done is signalled.
 * @cleanup: Runs when the scheduler has let go.
 */
struct npu_job {
	struct drm_sched_job base;
	struct kref ref;
	struct npu_vm *vm;
	struct npu_queue *queue;
	struct list_head link;

	u32 command_address;
	u32 command_size;
	u32 max_cycles;
	u32 regions[DRM_NPU_MAX_REGIONS];
	bool keep_result;

	unsigned int buffer_count;
	u32 written;
	struct mutex buffer_lock; /* see above */
	struct npu_mapping *mappings[NPU_JOB_BUFFERS];
	struct list_head retired;

	struct dma_fence *engine_fence;
	struct dma_fence *done;
	ktime_t started;
	u32 seen_cycles;
	unsigned int idle_timeouts;
	struct drm_npu_result result;
	struct work_struct cleanup;
};

static inline struct npu_job *to_npu_job(struct drm_sched_job *base)
{
	return container_of(base, struct npu_job, base);
}

/* npu_job.c */
int npu_job_open(struct npu_file *file);
void npu_job_close(struct npu_file *file);
int npu_ioctl_submit(struct drm_device *drm, void *data, struct drm_file *file);
int npu_ioctl_wait(struct drm_device *drm, void *data, struct drm_file *file);

/* npu_sched.c */
int npu_sched_init(struct npu_device *npu, int irq);
void npu_sched_stop(struct npu_device *npu);
void npu_sched_read_progress(struct npu_job *job, struct drm_npu_result *result);

/* npu_fence.c */
struct dma_fence *npu_fence_create(struct npu_device *npu);

/* npu_debug.c */
void npu_debugfs_init(struct npu_device *npu);
void npu_coredump(struct npu_job *job);
void npu_show_fdinfo(struct drm_printer *p, struct drm_file *file);

#endif
