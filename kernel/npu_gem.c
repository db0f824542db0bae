// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Buffers: shmem or imported, cached for the CPU, and mapped wherever a file has a handle. */
#include "npu_gem.h"

#include <drm/drm_gem_shmem_helper.h>
#include <linux/dma-mapping.h>
#include <linux/slab.h>

#include "npu_drv.h"

/**
 * struct npu_bo - A buffer
 * @base: The shmem object.
 * @flags: DRM_NPU_BO_*.
 * @creator: Who is charged for it until it is freed, whatever keeps it alive. NULL if imported.
 * @link: In &npu_device.bos.
 * @lock: Guards @mappings.
 * @mappings: One for each file with a handle.
 */
struct npu_bo {
	struct drm_gem_shmem_object base;
	u32 flags;
	struct npu_vm *creator;
	struct list_head link;
	struct mutex lock; /* see above */
	struct list_head mappings;
};

static struct npu_bo *to_npu_bo(struct drm_gem_object *obj)
{
	return container_of(obj, struct npu_bo, base.base);
}

static void npu_bo_unmap_dma(struct npu_bo *bo)
{
	struct drm_gem_object *obj = &bo->base.base;
	struct sg_table *sgt = bo->base.sgt;

	if (!sgt)
		return;
	bo->base.sgt = NULL;
	if (obj->import_attach) {
		dma_buf_unmap_attachment_unlocked(obj->import_attach, sgt, DMA_BIDIRECTIONAL);
		return;
	}
	/* Others may go on using the pages, so what the CPU has cached must stay. */
	dma_unmap_sgtable(obj->dev->dev, sgt, DMA_BIDIRECTIONAL, DMA_ATTR_SKIP_CPU_SYNC);
	sg_free_table(sgt);
	kfree(sgt);
}

/* DMA mappings must go before the driver does. The pages and the CPU's mappings stay. */
void npu_gem_unplug(struct npu_device *npu)
{
	struct npu_bo *bo;

	mutex_lock(&npu->memory_lock);
	list_for_each_entry(bo, &npu->bos, link)
		npu_bo_unmap_dma(bo);
	mutex_unlock(&npu->memory_lock);
}

static void npu_gem_free(struct drm_gem_object *obj)
{
	struct npu_device *npu = to_npu_device(obj->dev);
	struct npu_bo *bo = to_npu_bo(obj);

	mutex_lock(&npu->memory_lock);
	list_del(&bo->link);
	npu_bo_unmap_dma(bo);
	mutex_unlock(&npu->memory_lock);

	if (bo->creator) {
		atomic64_sub(obj->size, &bo->creator->bytes);
		npu_vm_put(bo->creator);
	}
	mutex_destroy(&bo->lock);
	drm_gem_shmem_free(&bo->base);
}

static struct npu_mapping *npu_bo_find_mapping(struct npu_bo *bo, struct drm_file *file)
{
	struct npu_file *npu_file = file->driver_priv;
	struct npu_mapping *mapping;

	lockdep_assert_held(&bo->lock);
	list_for_each_entry(mapping, &bo->mappings, link) {
		if (mapping->vm == npu_file->vm)
			return mapping;
	}
	return NULL;
}

static int npu_bo_add_handle(struct npu_bo *bo, struct drm_file *file, struct sg_table *sgt)
{
	struct npu_mapping *mapping = npu_bo_find_mapping(bo, file);
	struct npu_file *npu_file = file->driver_priv;

	if (mapping) {
		kref_get(&mapping->ref);
	} else {
		mapping = npu_mapping_create(npu_file->vm, &bo->base.base, sgt,
					     !(bo->flags & DRM_NPU_BO_READ_ONLY));
		if (IS_ERR(mapping))
			return PTR_ERR(mapping);
		list_add(&mapping->link, &bo->mappings);
	}
	mapping->handles++;
	return 0;
}

static int npu_gem_open(struct drm_gem_object *obj, struct drm_file *file)
{
	struct npu_bo *bo = to_npu_bo(obj);
	struct sg_table *sgt;
	int idx, ret;

	if (!drm_dev_enter(obj->dev, &idx))
		return -ENODEV;
	sgt = drm_gem_shmem_get_pages_sgt(&bo->base);
	ret = PTR_ERR_OR_ZERO(sgt);
	if (!ret) {
		mutex_lock(&bo->lock);
		ret = npu_bo_add_handle(bo, file, sgt);
		mutex_unlock(&bo->lock);
	}
	drm_dev_exit(idx);
	return ret;
}

static void npu_gem_close(struct drm_gem_object *obj, struct drm_file *file)
{
	struct npu_bo *bo = to_npu_bo(obj);
	struct npu_mapping *mapping;

	mutex_lock(&bo->lock);
	mapping = npu_bo_find_mapping(bo, file);
	if (!--mapping->handles)
		list_del(&mapping->link);
	mutex_unlock(&bo->lock);
	npu_mapping_put(mapping);
}

static const struct drm_gem_object_funcs npu_gem_funcs = {
	.free = npu_gem_free,
	.open = npu_gem_open,
	.close = npu_gem_close,
	.print_info = drm_gem_shmem_object_print_info,
	.pin = drm_gem_shmem_object_pin,
	.unpin = drm_gem_shmem_object_unpin,
	.get_sg_table = drm_gem_shmem_object_get_sg_table,
	.vmap = drm_gem_shmem_object_vmap,
	.vunmap = drm_gem_shmem_object_vunmap,
	.mmap = drm_gem_shmem_object_mmap,
	.vm_ops = &drm_gem_shmem_vm_ops,
};

struct drm_gem_object *npu_gem_create_object(struct drm_device *drm, size_t size)
{
	struct npu_bo *bo = kzalloc(sizeof(*bo), GFP_KERNEL_ACCOUNT);

	if (!bo)
		return ERR_PTR(-ENOMEM);
	bo->base.base.funcs = &npu_gem_funcs;
	mutex_init(&bo->lock);
	INIT_LIST_HEAD(&bo->link);
	INIT_LIST_HEAD(&bo->mappings);
	return &bo->base.base;
}

static struct drm_gem_object *npu_find_import(struct npu_device *npu, struct dma_buf *dma_buf)
{
	struct drm_gem_object *found = NULL;
	struct npu_bo *bo;

	mutex_lock(&npu->memory_lock);
	list_for_each_entry(bo, &npu->bos, link) {
		struct drm_gem_object *obj = &bo->base.base;

		if (obj->import_attach && obj->import_attach->dmabuf == dma_buf &&
		    kref_get_unless_zero(&obj->refcount)) {
			found = obj;
			break;
		}
	}
	mutex_unlock(&npu->memory_lock);
	return found;
}

static void npu_bo_enlist(struct npu_bo *bo)
{
	struct npu_device *npu = to_npu_device(bo->base.base.dev);

	mutex_lock(&npu->memory_lock);
	list_move_tail(&bo->link, &npu->bos);
	mutex_unlock(&npu->memory_lock);
}

/* Files share one attachment: with bounce buffers, two would each have a copy of the bytes. */
struct drm_gem_object *npu_gem_import(struct drm_device *drm, struct dma_buf *dma_buf)
{
	struct npu_device *npu = to_npu_device(drm);
	struct drm_gem_object *obj;
	int idx;

	if (!drm_dev_enter(drm, &idx))
		return ERR_PTR(-ENODEV);
	mutex_lock(&npu->import_lock);
	obj = npu_find_import(npu, dma_buf) ?: drm_gem_prime_import(drm, dma_buf);
	if (!IS_ERR(obj))
		npu_bo_enlist(to_npu_bo(obj));
	mutex_unlock(&npu->import_lock);
	drm_dev_exit(idx);
	return obj;
}

/* Returns a reference to the handle's mapping, or NULL. */
struct npu_mapping *npu_gem_lookup(struct drm_file *file, u32 handle)
{
	struct drm_gem_object *obj = drm_gem_object_lookup(file, handle);
	struct npu_mapping *mapping;

	if (!obj)
		return NULL;
	mutex_lock(&to_npu_bo(obj)->lock);
	mapping = npu_bo_find_mapping(to_npu_bo(obj), file);
	if (mapping)
		kref_get(&mapping->ref);
	mutex_unlock(&to_npu_bo(obj)->lock);
	drm_gem_object_put(obj);
	return mapping;
}

int npu_ioctl_bo_create(struct drm_device *drm, void *data, struct drm_file *file)
{
	u64 limit = to_npu_device(drm)->facts.max_bytes;
	struct npu_file *npu_file = file->driver_priv;
	struct drm_npu_bo_create *args = data;
	struct drm_gem_shmem_object *shmem;
	struct drm_gem_object *obj;
	struct npu_bo *bo;
	int ret;

	if (!args->size || args->flags & ~DRM_NPU_BO_READ_ONLY)
		return -EINVAL;
	if (args->size > limit)
		return -ENOSPC;
	shmem = drm_gem_shmem_create(drm, args->size);
	/* shmem says ENOSPC when it has no memory for an inode. */
	if (IS_ERR(shmem))
		return -ENOMEM;
	obj = &shmem->base;
	bo = to_npu_bo(obj);
	bo->flags = args->flags;
	bo->creator = npu_vm_get(npu_file->vm);
	npu_bo_enlist(bo);

	/* The pages come with the handle. */
	if (atomic64_add_return(obj->size, &bo->creator->bytes) > limit)
		ret = -ENOSPC;
	else
		ret = drm_gem_handle_create(file, obj, &args->handle);
	if (!ret) {
		args->size = obj->size;
		args->mmap_offset = drm_vma_node_offset_addr(&obj->vma_node);
	}
	drm_gem_object_put(obj);
	return ret;
}

int npu_ioctl_bo_info(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct drm_npu_bo_info *args = data;
	struct npu_mapping *mapping = npu_gem_lookup(file, args->handle);

	if (!mapping)
		return -ENOENT;
	args->flags = to_npu_bo(mapping->obj)->flags;
	args->size = mapping->obj->size;
	args->mmap_offset = drm_vma_node_offset_addr(&mapping->obj->vma_node);
	args->address = npu_mapping_address(mapping);
	npu_mapping_put(mapping);
	return 0;
}

/* An import may be device memory or a carve-out, which the CPU neither caches nor has mapped. */
static bool npu_bo_is_cached(struct npu_bo *bo)
{
	struct page *page = sg_page(bo->base.sgt->sgl);

	return !bo->base.base.import_attach ||
	       (page && pfn_valid(page_to_pfn(page)) && !PageReserved(page));
}

/* A page at a time, since behind an IOMMU a segment need not be contiguous in memory. */
static void npu_sync_segment(struct device *dev, dma_addr_t start, size_t size, u32 direction)
{
	while (size) {
		size_t step = min_t(size_t, size, PAGE_SIZE - offset_in_page(start));

		if (direction == DRM_NPU_TO_DEVICE)
			dma_sync_single_for_device(dev, start, step, DMA_BIDIRECTIONAL);
		else
			dma_sync_single_for_cpu(dev, start, step, DMA_BIDIRECTIONAL);
		start += step;
		size -= step;
	}
}

static int npu_bo_sync(struct npu_bo *bo, const struct drm_npu_range *range)
{
	struct drm_gem_object *obj = &bo->base.base;
	u64 offset = range->offset, size = range->size;
	struct scatterlist *sg;
	unsigned int i;

	if (offset > obj->size || size > obj->size - offset)
		return -EINVAL;
	if (range->direction != DRM_NPU_TO_DEVICE && range->direction != DRM_NPU_FROM_DEVICE)
		return -EINVAL;
	if (!npu_bo_is_cached(bo))
		return 0;

	for_each_sgtable_dma_sg(bo->base.sgt, sg, i) {
		u64 skipped = min_t(u64, offset, sg_dma_len(sg));
		u64 step = min(size, sg_dma_len(sg) - skipped);

		npu_sync_segment(obj->dev->dev, sg_dma_address(sg) + skipped, step,
				 range->direction);
		offset -= skipped;
		size -= step;
		if (!size)
			break;
	}
	return 0;
}

int npu_ioctl_bo_sync(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct drm_npu_bo_sync *args = data;
	struct drm_npu_range *ranges;
	int idx, ret = 0;

	ranges = npu_array_copy(&args->ranges, sizeof(*ranges), DRM_NPU_MAX_RANGES);
	if (IS_ERR(ranges))
		return PTR_ERR(ranges);

	for (u32 i = 0; !ret && i < args->ranges.count; i++) {
		struct drm_gem_object *obj = drm_gem_object_lookup(file, ranges[i].handle);

		if (!obj) {
			ret = -ENOENT;
		} else if (drm_dev_enter(drm, &idx)) {
			ret = npu_bo_sync(to_npu_bo(obj), &ranges[i]);
			drm_dev_exit(idx);
		} else {
			ret = -ENODEV;
		}
		drm_gem_object_put(obj);
		cond_resched();
	}
	kvfree(ranges);
	return ret;
}
