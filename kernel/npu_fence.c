// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The fence that signals as a job leaves the engine. */
#include <linux/module.h>
#include <linux/slab.h>

#include "npu_drv.h"
#include "npu_job.h"

/* Other drivers may hold a fence for ever, so each pins the device and the module. */
struct npu_fence {
	struct dma_fence base;
	spinlock_t lock; /* for base */
	struct npu_device *npu;
	struct work_struct release;
};

static const char *npu_fence_name(struct dma_fence *fence)
{
	return KBUILD_MODNAME;
}

static void npu_fence_free(struct work_struct *work)
{
	struct npu_fence *fence = container_of(work, struct npu_fence, release);

	drm_dev_put(&fence->npu->drm);
	dma_fence_free(&fence->base);
	module_put(THIS_MODULE);
}

static void npu_fence_release(struct dma_fence *base)
{
	queue_work(npu_cleanup_wq, &container_of(base, struct npu_fence, base)->release);
}

static const struct dma_fence_ops npu_fence_ops = {
	.get_driver_name = npu_fence_name,
	.get_timeline_name = npu_fence_name,
	.release = npu_fence_release,
};

/* Jobs do not run in the order of submission, so each has a timeline of its own. */
struct dma_fence *npu_fence_create(struct npu_device *npu)
{
	struct npu_fence *fence = kzalloc(sizeof(*fence), GFP_KERNEL_ACCOUNT);

	if (!fence)
		return NULL;
	spin_lock_init(&fence->lock);
	INIT_WORK(&fence->release, npu_fence_free);
	dma_fence_init(&fence->base, &npu_fence_ops, &fence->lock, dma_fence_context_alloc(1), 1);
	fence->npu = npu;
	drm_dev_get(&npu->drm);
	__module_get(THIS_MODULE);
	return &fence->base;
}
