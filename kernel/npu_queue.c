// SPDX-License-Identifier: GPL-2.0-only OR MIT
/**
 * DOC: Taking turns
 *
 * Within a priority the scheduler runs the job that was pushed first, so a file with a long queue
 * would hold up the others for all of it. Hence a queue pushes one job at a time, each as the one
 * before leaves the engine, which puts it behind those that are already waiting.
 *
 * That gives a job's fence nothing new to wait for. Jobs are still pushed in the order in which
 * they were armed, and all of them before their entity goes.
 */
#include "npu_queue.h"

#include <linux/slab.h>

#include "npu_drv.h"
#include "npu_job.h"

struct npu_queue *npu_queue_open(struct npu_device *npu, enum drm_sched_priority priority)
{
	struct npu_queue *queue = kzalloc(sizeof(*queue), GFP_KERNEL_ACCOUNT);
	struct drm_gpu_scheduler *sched = &npu->sched;
	int ret;

	if (!queue)
		return ERR_PTR(-ENOMEM);
	ret = drm_sched_entity_init(&queue->entity, priority, &sched, 1, NULL);
	if (ret) {
		kfree(queue);
		return ERR_PTR(ret);
	}
	kref_init(&queue->ref);
	queue->npu = npu;
	mutex_init(&queue->lock);
	INIT_LIST_HEAD(&queue->backlog);
	return queue;
}

struct npu_queue *npu_queue_get(struct npu_queue *queue)
{
	kref_get(&queue->ref);
	return queue;
}

static void npu_queue_release(struct kref *ref)
{
	struct npu_queue *queue = container_of(ref, struct npu_queue, ref);

	mutex_destroy(&queue->lock);
	kfree(queue);
}

void npu_queue_put(struct npu_queue *queue)
{
	kref_put(&queue->ref, npu_queue_release);
}

static bool npu_queue_push_next(struct npu_queue *queue)
{
	struct npu_job *job = list_first_entry_or_null(&queue->backlog, struct npu_job, link);

	lockdep_assert_held(&queue->lock);
	if (job) {
		list_del(&job->link);
		drm_sched_entity_push_job(&job->base);
	}
	return job;
}

/* Takes an armed job, with the scheduler's reference to it. */
void npu_queue_add(struct npu_queue *queue, struct npu_job *job)
{
	mutex_lock(&queue->lock);
	list_add_tail(&job->link, &queue->backlog);
	if (!queue->busy)
		queue->busy = npu_queue_push_next(queue);
	mutex_unlock(&queue->lock);
}

/* Call before an ended job's fence signals, so that the scheduler sees the next when it chooses. */
void npu_queue_advance(struct npu_queue *queue)
{
	mutex_lock(&queue->lock);
	queue->busy = npu_queue_push_next(queue);
	mutex_unlock(&queue->lock);
}

static void npu_queue_finish(struct work_struct *work)
{
	struct npu_queue *queue = container_of(work, struct npu_queue, finish);
	struct drm_device *drm = &queue->npu->drm;

	/* That scheduler leaks a fence when it kills a job, so run_job cancels them instead. */
	if (NPU_ENTITY_FINI_BLOCKS)
		drm_sched_entity_flush(&queue->entity, MAX_SCHEDULE_TIMEOUT);
	drm_sched_entity_fini(&queue->entity);
	npu_queue_put(queue);
	drm_dev_put(drm);
}

/* Cancels the jobs rather than wait, for they may depend on anything. A running job ends. */
void npu_queue_close(struct npu_queue *queue)
{
	bool busy;

	mutex_lock(&queue->lock);
	WRITE_ONCE(queue->closed, true);
	busy = queue->busy;
	while (!list_empty(&queue->backlog))
		npu_queue_push_next(queue);
	mutex_unlock(&queue->lock);

	drm_dev_get(&queue->npu->drm);
	INIT_WORK(&queue->finish, npu_queue_finish);
	if (NPU_ENTITY_FINI_BLOCKS && busy)
		queue_work(npu_cleanup_wq, &queue->finish);
	else
		npu_queue_finish(&queue->finish);
}
