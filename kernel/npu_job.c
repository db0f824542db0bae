// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A job's life outside the engine: submitting it, waiting for it and freeing it. */
#include "npu_job.h"

#include <drm/drm_syncobj.h>
#include <linux/capability.h>
#include <linux/dma-fence-chain.h>
#include <linux/nospec.h>
#include <linux/slab.h>

#include "npu_drv.h"
#include "npu_gem.h"
#include "npu_trace.h"

/* A syncobj with all that giving it a fence will need, since that step may not fail. */
struct npu_signal {
	struct drm_syncobj *syncobj;
	struct dma_fence_chain *chain;
	u64 point;
};

static void npu_job_drop_buffers(struct npu_job *job)
{
	mutex_lock(&job->buffer_lock);
	while (job->buffer_count)
		npu_mapping_put(job->mappings[--job->buffer_count]);
	npu_mapping_free_list(&job->retired);
	mutex_unlock(&job->buffer_lock);
}

static void npu_job_release(struct kref *ref)
{
	struct npu_job *job = container_of(ref, struct npu_job, ref);

	npu_job_drop_buffers(job);
	mutex_destroy(&job->buffer_lock);
	npu_queue_put(job->queue);
	npu_vm_put(job->vm);
	dma_fence_put(job->done);
	/* Last, because this keeps the device alive. */
	dma_fence_put(job->engine_fence);
	kfree(job);
}

static void npu_job_put(struct npu_job *job)
{
	if (job)
		kref_put(&job->ref, npu_job_release);
}

static void npu_job_cleanup(struct work_struct *work)
{
	struct npu_job *job = container_of(work, struct npu_job, cleanup);

	npu_device_power_put(job->vm->npu);
	if (job->result.fault)
		npu_coredump(job);
	npu_job_drop_buffers(job);
	npu_job_put(job);
}

static struct npu_job *npu_job_create(struct npu_file *file, const struct drm_npu_submit *args)
{
	u32 priority = array_index_nospec(args->priority, NPU_PRIORITIES);
	struct npu_job *job = kzalloc(sizeof(*job), GFP_KERNEL_ACCOUNT);

	if (!job)
		return NULL;
	job->engine_fence = npu_fence_create(file->vm->npu);
	if (!job->engine_fence) {
		kfree(job);
		return NULL;
	}
	kref_init(&job->ref);
	mutex_init(&job->buffer_lock);
	INIT_LIST_HEAD(&job->retired);
	INIT_WORK(&job->cleanup, npu_job_cleanup);
	job->vm = npu_vm_get(file->vm);
	job->queue = npu_queue_get(file->queues[priority]);
	job->command_size = args->command_size;
	job->max_cycles = args->max_cycles ?: NPU_WATCHDOG_MAX;
	job->keep_result = !(args->flags & DRM_NPU_SUBMIT_NO_RESULT);
	return job;
}

static int npu_job_use_buffer(struct npu_job *job, struct drm_file *file,
			      const struct drm_npu_region *region, u32 size, u32 *address)
{
	struct npu_mapping *mapping = npu_gem_lookup(file, region->handle);
	bool write = region->flags & DRM_NPU_REGION_WRITE;
	unsigned int i = 0;

	if (!mapping)
		return -ENOENT;
	while (i < job->buffer_count && job->mappings[i] != mapping)
		i++;
	if (i < job->buffer_count)
		npu_mapping_put(mapping);
	else
		job->mappings[job->buffer_count++] = mapping;

	if (region->offset >= mapping->obj->size || size > mapping->obj->size - region->offset)
		return -EINVAL;
	if (write && !mapping->writable)
		return -EACCES;
	job->written |= write << i;
	*address = npu_mapping_address(mapping) + region->offset;
	return 0;
}

static int npu_job_add_buffers(struct npu_job *job, struct drm_file *file,
			       const struct drm_npu_submit *args)
{
	const struct drm_npu_region commands = {
		.handle = args->command_handle,
		.offset = args->command_offset,
	};
	struct drm_npu_region *regions;
	int ret;

	regions = npu_array_copy(&args->regions, sizeof(*regions), DRM_NPU_MAX_REGIONS);
	if (IS_ERR(regions))
		return PTR_ERR(regions);

	ret = npu_job_use_buffer(job, file, &commands, args->command_size, &job->command_address);
	for (u32 i = 0; !ret && i < args->regions.count; i++) {
		const struct drm_npu_region *region = &regions[i];

		if (region->flags & ~DRM_NPU_REGION_WRITE ||
		    (!region->handle && (region->flags || region->offset)))
			ret = -EINVAL;
		else if (region->handle)
			ret = npu_job_use_buffer(job, file, region, 1, &job->regions[i]);
	}
	kvfree(regions);
	return ret;
}

static int npu_job_add_waits(struct npu_job *job, struct drm_file *file,
			     const struct drm_npu_array *array)
{
	struct drm_npu_sync *syncs = npu_array_copy(array, sizeof(*syncs), DRM_NPU_MAX_SYNCS);
	struct dma_fence *fence;
	int ret = 0;

	if (IS_ERR(syncs))
		return PTR_ERR(syncs);
	for (u32 i = 0; !ret && i < array->count; i++) {
		if (syncs[i].pad)
			ret = -EINVAL;
		else
			ret = drm_syncobj_find_fence(file, syncs[i].handle, syncs[i].point, 0,
						     &fence);
		if (!ret)
			ret = drm_sched_job_add_dependency(&job->base, fence);
	}
	kvfree(syncs);
	return ret;
}

static void npu_signals_free(struct npu_signal *signals, u32 count)
{
	for (u32 i = 0; i < count; i++) {
		if (signals[i].syncobj)
			drm_syncobj_put(signals[i].syncobj);
		dma_fence_chain_free(signals[i].chain);
	}
	kfree(signals);
}

static int npu_signal_init(struct npu_signal *signal, struct drm_file *file,
			   const struct drm_npu_sync *sync)
{
	if (sync->pad)
		return -EINVAL;
	signal->syncobj = drm_syncobj_find(file, sync->handle);
	if (!signal->syncobj)
		return -ENOENT;
	signal->point = sync->point;
	if (!sync->point)
		return 0;
	signal->chain = dma_fence_chain_alloc();
	return signal->chain ? 0 : -ENOMEM;
}

static struct npu_signal *npu_signals_create(struct drm_file *file,
					     const struct drm_npu_array *array)
{
	struct drm_npu_sync *syncs = npu_array_copy(array, sizeof(*syncs), DRM_NPU_MAX_SYNCS);
	struct npu_signal *signals;
	int ret;

	if (IS_ERR(syncs))
		return ERR_CAST(syncs);
	signals = kcalloc(array->count, sizeof(*signals), GFP_KERNEL);
	ret = signals ? 0 : -ENOMEM;
	for (u32 i = 0; !ret && i < array->count; i++)
		ret = npu_signal_init(&signals[i], file, &syncs[i]);
	kvfree(syncs);
	if (ret && signals)
		npu_signals_free(signals, array->count);
	return ret ? ERR_PTR(ret) : signals;
}

static void npu_signals_publish(struct npu_signal *signals, u32 count, struct dma_fence *fence)
{
	for (struct npu_signal *signal = signals; count--; signal++) {
		if (signal->chain)
			drm_syncobj_add_point(signal->syncobj, signal->chain, fence, signal->point);
		else
			drm_syncobj_replace_fence(signal->syncobj, fence);
		signal->chain = NULL;
	}
}

/* Orders the job against its buffers' other users and queues it. Fails only before arming. */
static int npu_job_push(struct npu_job *job)
{
	struct drm_gem_object *objs[NPU_JOB_BUFFERS];
	unsigned int count = job->buffer_count;
	struct ww_acquire_ctx context;
	int ret;

	for (unsigned int i = 0; i < count; i++)
		objs[i] = job->mappings[i]->obj;
	ret = drm_gem_lock_reservations(objs, count, &context);
	if (ret)
		return ret;

	for (unsigned int i = 0; !ret && i < count; i++) {
		ret = dma_resv_reserve_fences(objs[i]->resv, 1);
		if (!ret)
			ret = drm_sched_job_add_implicit_dependencies(&job->base, objs[i],
								      job->written & BIT(i));
	}
	if (!ret) {
		drm_sched_job_arm(&job->base);
		job->done = dma_fence_get(&job->base.s_fence->finished);
		for (unsigned int i = 0; i < count; i++)
			dma_resv_add_fence(objs[i]->resv, job->done,
					   job->written & BIT(i) ? DMA_RESV_USAGE_WRITE
								 : DMA_RESV_USAGE_READ);
	}
	drm_gem_unlock_reservations(objs, count, &context);
	if (ret)
		return ret;

	trace_npu_job_submit(job);
	kref_get(&job->ref);
	npu_queue_add(job->queue, job);
	return 0;
}

static int npu_file_find_slot(struct npu_file *file)
{
	lockdep_assert_held(&file->lock);
	for (int slot = 0; slot < DRM_NPU_MAX_JOBS; slot++) {
		struct npu_job *job = file->jobs[slot];

		if (job && (job->keep_result || !dma_fence_is_signaled(job->done)))
			continue;
		file->jobs[slot] = NULL;
		npu_job_put(job);
		return slot;
	}
	return -EBUSY;
}

static int npu_job_queue(struct npu_job *job, struct drm_file *file, struct drm_npu_submit *args)
{
	struct npu_signal *signals = npu_signals_create(file, &args->out_syncs);
	struct npu_file *npu_file = file->driver_priv;
	int ret, slot;

	if (IS_ERR(signals))
		return PTR_ERR(signals);
	ret = npu_device_power_get(job->vm->npu);
	if (ret)
		goto out_free;
	ret = mutex_lock_interruptible(&npu_file->lock);
	if (ret)
		goto out_power;

	slot = npu_file_find_slot(npu_file);
	ret = slot < 0 ? slot : npu_job_push(job);
	if (!ret) {
		npu_signals_publish(signals, args->out_syncs.count, job->done);
		kref_get(&job->ref);
		npu_file->jobs[slot] = job;
		args->job = job->keep_result ? slot + 1 : 0;
	}
	mutex_unlock(&npu_file->lock);
out_power:
	if (ret)
		npu_device_power_put(job->vm->npu);
out_free:
	npu_signals_free(signals, args->out_syncs.count);
	return ret;
}

static int npu_submit_check(struct npu_device *npu, const struct drm_npu_submit *args)
{
	if (args->flags & ~DRM_NPU_SUBMIT_NO_RESULT || args->priority >= NPU_PRIORITIES ||
	    args->max_cycles > NPU_WATCHDOG_MAX || !args->command_size ||
	    !IS_ALIGNED(args->command_size | args->command_offset, DRM_NPU_COMMAND_ALIGN))
		return -EINVAL;
	if (args->priority == DRM_NPU_PRIORITY_HIGH && !capable(CAP_SYS_NICE))
		return -EACCES;
	return READ_ONCE(npu->offline) ? -ENODEV : 0;
}

int npu_ioctl_submit(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct drm_npu_submit *args = data;
	struct npu_job *job;
	int ret;

	ret = npu_submit_check(to_npu_device(drm), args);
	if (ret)
		return ret;
	job = npu_job_create(file->driver_priv, args);
	if (!job)
		return -ENOMEM;
	ret = npu_compat_job_init(&job->base, &job->queue->entity, file);
	if (ret)
		goto out_put;

	ret = npu_job_add_buffers(job, file, args);
	if (!ret)
		ret = npu_job_add_waits(job, file, &args->in_syncs);
	if (!ret)
		ret = npu_job_queue(job, file, args);
	if (ret)
		drm_sched_job_cleanup(&job->base);
out_put:
	npu_job_put(job);
	return ret;
}

static struct npu_job *npu_file_get_job(struct npu_file *file, u32 slot)
{
	struct npu_job *job;

	mutex_lock(&file->lock);
	job = file->jobs[slot];
	if (job && job->keep_result)
		kref_get(&job->ref);
	else
		job = NULL;
	mutex_unlock(&file->lock);
	return job;
}

/* Of several threads that wait for one job, only the first collects it. */
static int npu_file_collect(struct npu_file *file, u32 slot, struct npu_job *job)
{
	bool found;

	mutex_lock(&file->lock);
	found = file->jobs[slot] == job;
	if (found)
		file->jobs[slot] = NULL;
	mutex_unlock(&file->lock);
	if (!found)
		return -ENOENT;

	/* So that a buffer which the caller closes next is gone at once. */
	npu_job_drop_buffers(job);
	npu_job_put(job);
	return 0;
}

int npu_ioctl_wait(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct npu_file *npu_file = file->driver_priv;
	struct drm_npu_wait *args = data;
	struct npu_job *job;
	long ret;
	u32 slot;

	if (args->flags)
		return -EINVAL;
	if (args->job - 1 >= DRM_NPU_MAX_JOBS)
		return -ENOENT;
	slot = array_index_nospec(args->job - 1, DRM_NPU_MAX_JOBS);
	job = npu_file_get_job(npu_file, slot);
	if (!job)
		return -ENOENT;

	ret = dma_fence_wait_timeout(job->done, true,
				     drm_timeout_abs_to_jiffies(args->deadline_ns));
	if (ret > 0) {
		args->result = job->result;
		ret = npu_file_collect(npu_file, slot, job);
	} else if (!ret) {
		npu_sched_read_progress(job, &args->result);
		ret = -ETIME;
	}
	npu_job_put(job);
	return ret;
}

int npu_job_open(struct npu_file *file)
{
	static const enum drm_sched_priority priorities[NPU_PRIORITIES] = {
		[DRM_NPU_PRIORITY_NORMAL] = DRM_SCHED_PRIORITY_NORMAL,
		[DRM_NPU_PRIORITY_LOW] = DRM_SCHED_PRIORITY_LOW,
		[DRM_NPU_PRIORITY_HIGH] = DRM_SCHED_PRIORITY_HIGH,
	};

	for (int i = 0; i < NPU_PRIORITIES; i++) {
		struct npu_queue *queue = npu_queue_open(file->vm->npu, priorities[i]);

		if (IS_ERR(queue)) {
			while (i--)
				npu_queue_close(file->queues[i]);
			return PTR_ERR(queue);
		}
		file->queues[i] = queue;
	}
	mutex_init(&file->lock);
	return 0;
}

void npu_job_close(struct npu_file *file)
{
	for (int i = 0; i < NPU_PRIORITIES; i++)
		npu_queue_close(file->queues[i]);
	for (int i = 0; i < DRM_NPU_MAX_JOBS; i++)
		npu_job_put(file->jobs[i]);
	mutex_destroy(&file->lock);
}
