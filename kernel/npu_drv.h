/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef NPU_DRV_H
#define NPU_DRV_H

#include "npu_queue.h"

#define NPU_PRIORITIES (DRM_NPU_PRIORITY_HIGH + 1)

/**
 * struct npu_file - An open file
 * @vm: Its address space.
 * @queues: By &enum drm_npu_priority.
 * @lock: Guards @jobs, and keeps arming and queueing a job together. Taken before reservations.
 * @jobs: Its jobs that are unfinished or uncollected, by number less one, each with a reference.
 */
struct npu_file {
	struct npu_vm *vm;
	struct npu_queue *queues[NPU_PRIORITIES];
	struct mutex lock; /* see above */
	struct npu_job *jobs[DRM_NPU_MAX_JOBS];
};

/* For what follows a job but may sleep, take reservations or drop the last device reference. */
extern struct workqueue_struct *npu_cleanup_wq;

void *npu_array_copy(const struct drm_npu_array *array, size_t size, u32 max_count);

#endif
