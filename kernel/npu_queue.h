/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef NPU_QUEUE_H
#define NPU_QUEUE_H

#include <linux/kref.h>
#include <linux/workqueue.h>

#include "npu_device.h"

/**
 * struct npu_queue - An open file's jobs of one priority
 * @ref: One for the file and one for each job.
 * @npu: The engine.
 * @entity: The scheduler's queue, which lasts until the file is closed.
 * @finish: Ends @entity, on a kernel where that may block.
 * @lock: Guards @busy and @backlog. It is taken where fences signal.
 * @closed: Its file is gone, so none of its jobs is to start.
 * @busy: The scheduler has one of its jobs.
 * @backlog: The armed jobs behind that one, in order.
 */
struct npu_queue {
	struct kref ref;
	struct npu_device *npu;
	struct drm_sched_entity entity;
	struct work_struct finish;
	struct mutex lock; /* see above */
	bool closed;
	bool busy;
	struct list_head backlog;
};

struct npu_queue *npu_queue_open(struct npu_device *npu, enum drm_sched_priority priority);
void npu_queue_close(struct npu_queue *queue);
struct npu_queue *npu_queue_get(struct npu_queue *queue);
void npu_queue_put(struct npu_queue *queue);
void npu_queue_add(struct npu_queue *queue, struct npu_job *job);
void npu_queue_advance(struct npu_queue *queue);

#endif
