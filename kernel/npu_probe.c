// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Kbuild compiles this bare, then with each PROBE_X, and defines HAVE_X for those that build. */
#include <drm/drm_drv.h>
#include <drm/drm_file.h>
#include <drm/gpu_scheduler.h>
#include <linux/dma-buf.h>
#include <linux/mm.h>

#define HAS_MEMBER(type, member) static_assert(sizeof_field(struct type, member))

#ifdef PROBE_SCHED_INIT_ARGS
HAS_MEMBER(drm_sched_init_args, ops);
#endif

#ifdef PROBE_SCHED_INIT_ARGS_NUM_RQS
HAS_MEMBER(drm_sched_init_args, num_rqs);
#endif

#ifdef PROBE_SCHED_NUM_RQS
HAS_MEMBER(drm_gpu_scheduler, num_rqs);
#endif

#ifdef PROBE_SCHED_WORKQUEUE
HAS_MEMBER(drm_gpu_scheduler, work_free_job);
#endif

#ifdef PROBE_SCHED_JOB_CREDITS
HAS_MEMBER(drm_sched_job, credits);
#endif

#ifdef PROBE_SCHED_JOB_CLIENT_ID
static_assert(__same_type(drm_sched_job_init, int(struct drm_sched_job *, struct drm_sched_entity *,
						  u32, void *, u64)));
#endif

#ifdef PROBE_SCHED_PRIORITY_LOW
static_assert(DRM_SCHED_PRIORITY_LOW != DRM_SCHED_PRIORITY_HIGH);
#endif

/* This member went in the series that made killing a job wait in callbacks. */
#ifdef PROBE_SCHED_BLOCKING_FINI
HAS_MEMBER(drm_sched_backend_ops, dependency);
#endif

#ifdef PROBE_SCHED_NO_HANG
static_assert(DRM_GPU_SCHED_STAT_NO_HANG != DRM_GPU_SCHED_STAT_ENODEV);
#endif

#ifdef PROBE_DRIVER_FDINFO
HAS_MEMBER(drm_driver, show_fdinfo);
#endif

#ifdef PROBE_DRIVER_DATE
HAS_MEMBER(drm_driver, date);
#endif

#ifdef PROBE_DRIVER_PRIME_MMAP
HAS_MEMBER(drm_driver, gem_prime_mmap);
#endif

#ifdef PROBE_DMA_BUF_UNLOCKED
typeof(dma_buf_unmap_attachment_unlocked) *npu_probe_function;
#endif

#ifdef PROBE_ATOMIC_RSS
HAS_MEMBER(mm_struct, rss_stat.count);
#endif

#ifdef PROBE_TIMEOUT_HEADER
#include <drm/drm_timeout.h>
#endif

#ifdef PROBE_BARE_NAMESPACE
#include <linux/module.h>
MODULE_IMPORT_NS(DMA_BUF);
#endif
