/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The driver is written for current kernels. This is all that older ones, back to 6.1, need. */
#ifndef NPU_COMPAT_H
#define NPU_COMPAT_H

#include <drm/drm_drv.h>
#include <drm/drm_file.h>
#include <drm/drm_gem.h>
#include <drm/drm_ioctl.h>
#include <drm/drm_prime.h>
#include <drm/drm_print.h>
#include <drm/gpu_scheduler.h>
#include <linux/dma-buf.h>
#include <linux/mm.h>

#include "npu_features.h"

#ifdef HAVE_TIMEOUT_HEADER
#include <drm/drm_timeout.h>
#else
#include <drm/drm_utils.h>
#endif

#ifdef HAVE_BARE_NAMESPACE
#define NPU_DMA_BUF_NAMESPACE DMA_BUF
#else
#define NPU_DMA_BUF_NAMESPACE "DMA_BUF"
#endif
#define NPU_IMPORT_NS(name) MODULE_IMPORT_NS(name)

#if IS_ENABLED(CONFIG_DRM_ACCEL) && !defined(NPU_RENDER_NODE)
#include <drm/drm_accel.h>
#define NPU_NODE_FEATURE DRIVER_COMPUTE_ACCEL
#define npu_node_open accel_open
#define npu_node_minor(drm) ((drm)->accel)
#else
#define NPU_NODE_FEATURE DRIVER_RENDER
#define npu_node_open drm_open
#define npu_node_minor(drm) ((drm)->primary)
#endif

#ifndef HAVE_DMA_BUF_UNLOCKED
#define dma_buf_unmap_attachment_unlocked dma_buf_unmap_attachment
#endif

#ifndef HAVE_SCHED_PRIORITY_LOW
#define DRM_SCHED_PRIORITY_LOW DRM_SCHED_PRIORITY_MIN
#endif

/* Whether drm_sched_entity_fini() sleeps until the dependencies of the jobs it kills signal. */
#ifdef HAVE_SCHED_BLOCKING_FINI
#define NPU_ENTITY_FINI_BLOCKS true
#else
#define NPU_ENTITY_FINI_BLOCKS false
#endif

/* add_mm_counter() without its tracepoint, which no kernel exports. */
static inline void npu_compat_add_rss(struct mm_struct *mm, long pages)
{
#ifdef HAVE_ATOMIC_RSS
	atomic_long_add(pages, &mm->rss_stat.count[MM_SHMEMPAGES]);
#else
	percpu_counter_add(&mm->rss_stat[MM_SHMEMPAGES], pages);
#endif
}

/* Fills in what the core has since come to do by itself. */
static inline void npu_compat_driver(struct drm_driver *driver)
{
#ifdef HAVE_DRIVER_DATE
	driver->date = "0";
#endif
#ifdef HAVE_DRIVER_PRIME_MMAP
	driver->prime_handle_to_fd = drm_gem_prime_handle_to_fd;
	driver->prime_fd_to_handle = drm_gem_prime_fd_to_handle;
	driver->gem_prime_mmap = drm_gem_prime_mmap;
#endif
}

/* One job at a time, so that the scheduler chooses again after each. */
static inline int npu_compat_sched_init(struct drm_gpu_scheduler *sched,
					const struct drm_sched_backend_ops *ops, long timeout,
					struct device *dev)
{
#if defined(HAVE_SCHED_INIT_ARGS)
	const struct drm_sched_init_args args = {
		.ops = ops,
#ifdef HAVE_SCHED_INIT_ARGS_NUM_RQS
		.num_rqs = DRM_SCHED_PRIORITY_COUNT,
#endif
		.credit_limit = 1,
		.timeout = timeout,
		.name = KBUILD_MODNAME,
		.dev = dev,
	};

	return drm_sched_init(sched, &args);
#elif defined(HAVE_SCHED_WORKQUEUE)
	return drm_sched_init(sched, ops, NULL, DRM_SCHED_PRIORITY_COUNT, 1, 0, timeout, NULL, NULL,
			      KBUILD_MODNAME, dev);
#elif defined(HAVE_SCHED_NUM_RQS)
	return drm_sched_init(sched, ops, DRM_SCHED_PRIORITY_COUNT, 1, 0, timeout, NULL, NULL,
			      KBUILD_MODNAME, dev);
#else
	return drm_sched_init(sched, ops, 1, 0, timeout, NULL, NULL, KBUILD_MODNAME, dev);
#endif
}

static inline int npu_compat_job_init(struct drm_sched_job *job, struct drm_sched_entity *entity,
				      struct drm_file *file)
{
#if defined(HAVE_SCHED_JOB_CLIENT_ID)
	return drm_sched_job_init(job, entity, 1, file, file->client_id);
#elif defined(HAVE_SCHED_JOB_CREDITS)
	return drm_sched_job_init(job, entity, 1, file);
#else
	return drm_sched_job_init(job, entity, file);
#endif
}

/* What a timeout handler returns to hand the job back, running or ended, with no restart. */
static inline enum drm_gpu_sched_stat npu_compat_no_hang(struct drm_sched_job *job)
{
#ifdef HAVE_SCHED_NO_HANG
	return DRM_GPU_SCHED_STAT_NO_HANG;
#else
	struct drm_gpu_scheduler *sched = job->sched;

	spin_lock(&sched->job_list_lock);
	list_add(&job->list, &sched->pending_list);
	spin_unlock(&sched->job_list_lock);
#ifdef HAVE_SCHED_WORKQUEUE
	queue_work(sched->submit_wq, &sched->work_free_job);
#else
	wake_up_interruptible(&sched->wake_up_worker);
#endif
	return DRM_GPU_SCHED_STAT_NOMINAL;
#endif
}

#ifndef HAVE_DRIVER_FDINFO
void npu_show_fdinfo(struct drm_printer *p, struct drm_file *file);

static inline void drm_show_memory_stats(struct drm_printer *p, struct drm_file *file)
{
}

static inline void drm_show_fdinfo(struct seq_file *m, struct file *filp)
{
	struct drm_printer p = drm_seq_file_printer(m);

	drm_printf(&p, "drm-driver:\t%s\n", KBUILD_MODNAME);
	npu_show_fdinfo(&p, filp->private_data);
}
#endif

#endif
