/* SPDX-License-Identifier: MIT */
/* The parts of the in-process device. All of them run with the device locked. */
#ifndef NPU_SIM_DEVICE_H
#define NPU_SIM_DEVICE_H

#include <pthread.h>
#include <sys/types.h>

#include "sim/device/space.h"
#include "sim/engine.h"
#include "uapi/npu_accel.h"

#define NPU_SIM_MAX_BYTES ((uint64_t)(NPU_SPACE_PAGES - 3) * NPU_PAGE_SIZE)

/* Objects by handle, from 1 on. */
struct npu_handles {
	void **objects;
	uint32_t capacity;
};

struct npu_sim_buffer {
	struct npu_sim_buffer *next;
	struct npu_pages extent; /* its bytes are the DRAM's */
	uint8_t *cached;	 /* what the CPU sees; the DRAM itself if the port snoops */
	uint8_t *clean;		 /* @cached as of the last sync, which tells the dirty lines */
	size_t size;
	bool imported;
	int fd;		    /* once shared, else -1 */
	uint32_t handle;    /* 0 once closed */
	unsigned int users; /* CPU mappings and jobs */
};

/* A job's fence, someone else's file, or a point on a timeline. */
struct npu_sim_fence {
	unsigned int references;
	bool signalled;
	int fd;
	/* A point is signalled once its own fence and the point before are. */
	uint64_t point, earlier_point;
	struct npu_sim_fence *own, *earlier;
};

struct npu_sim_export;

enum npu_sim_job_state {
	NPU_SIM_JOB_FREE,
	NPU_SIM_JOB_QUEUED,
	NPU_SIM_JOB_ENDED
};

struct npu_sim_job {
	struct npu_sim_job *next;
	enum npu_sim_job_state state;
	bool keep_result;
	uint32_t command_address, command_size, max_cycles;
	uint32_t regions[DRM_NPU_MAX_REGIONS];
	struct npu_sim_buffer *buffers[DRM_NPU_MAX_REGIONS + 1];
	struct npu_sim_fence *waits[DRM_NPU_MAX_SYNCS];
	unsigned int buffer_count, wait_count;
	struct npu_sim_fence *fence;
	struct drm_npu_result result;
};

struct npu_sim {
	/* Whoever holds @turnstile gets @lock next, so the busy engine thread starves nobody. */
	pthread_mutex_t lock, turnstile;
	uint32_t events; /* a futex that counts changes worth waking for */
	pid_t pid;
	pthread_t thread;
	bool has_thread, closing, offline, has_run;
	uint64_t random;
	struct npu_setup setup;
	struct npu_engine engine;
	struct npu_space space;
	struct npu_handles buffer_handles, syncobjs;
	struct npu_sim_buffer *buffers;
	struct npu_sim_export *exports;
	struct npu_sim_job *queue; /* oldest first */
	bool running;		   /* the oldest job is on the engine */
	struct npu_sim_job jobs[DRM_NPU_MAX_JOBS];
};

/* common.c */
void npu_sim_lock(struct npu_sim *sim);
void npu_sim_unlock(struct npu_sim *sim);
void npu_sim_wake(struct npu_sim *sim);
/* Unlocks until a wake (0), the deadline (-ETIME) or a signal (-EINTR). @poll wakes it in 1 ms. */
int npu_sim_sleep(struct npu_sim *sim, int64_t deadline_ns, bool poll);
int npu_handles_add(struct npu_handles *handles, void *object, uint32_t *handle);
void *npu_handles_find(const struct npu_handles *handles, uint32_t handle);
int npu_array_copy(void *entries, size_t size, uint32_t max_count,
		   const struct drm_npu_array *array);

static inline void *npu_user_pointer(uint64_t pointer)
{
	return (void *)(uintptr_t)pointer;
}

/* buffer.c */
int npu_sim_bo_create(struct npu_sim *sim, struct drm_npu_bo_create *args);
uint64_t npu_sim_bo_bytes(const struct npu_sim *sim);
int npu_sim_bo_info(struct npu_sim *sim, struct drm_npu_bo_info *args);
int npu_sim_bo_sync(struct npu_sim *sim, const struct drm_npu_bo_sync *args);
int npu_sim_bo_close(struct npu_sim *sim, const struct drm_gem_close *args);
int npu_sim_bo_export(struct npu_sim *sim, struct drm_prime_handle *args);
int npu_sim_bo_import(struct npu_sim *sim, struct drm_prime_handle *args);
int npu_sim_bo_mmap(struct npu_sim *sim, uint64_t offset, size_t size, void **address);
int npu_sim_bo_munmap(struct npu_sim *sim, const void *address);
/* Frees the buffers that nothing needs, unless a job is running, which could reach any of them. */
void npu_sim_bo_collect(struct npu_sim *sim);

/* cache.c */
void npu_cache_clean(struct npu_sim_buffer *buffer, size_t offset, size_t size);
void npu_cache_invalidate(struct npu_sim_buffer *buffer, size_t offset, size_t size);

/* fence.c */
struct npu_sim_fence *npu_fence_create(void);
struct npu_sim_fence *npu_fence_get(struct npu_sim_fence *fence);
void npu_fence_put(struct npu_sim_fence *fence);
void npu_fence_signal(struct npu_sim *sim, struct npu_sim_fence *fence);
bool npu_fence_is_signalled(struct npu_sim_fence *fence);
int npu_fence_export(struct npu_sim *sim, struct npu_sim_fence *fence, int *fd);
/* Makes the exported files of signalled fences readable; when closing, those of all fences. */
void npu_fence_update_exports(struct npu_sim *sim);

/* syncobj.c */
/* Gives a reference, or NULL for a point that has long been passed. */
int npu_syncobj_find_fence(struct npu_sim *sim, const struct drm_npu_sync *sync,
			   struct npu_sim_fence **fence);
/* Gives @fence to all of the syncobjs, or to none. */
int npu_syncobj_add_fence(struct npu_sim *sim, const struct drm_npu_sync *syncs, uint32_t count,
			  struct npu_sim_fence *fence);
int npu_syncobj_ioctl(struct npu_sim *sim, unsigned long request, void *args);
void npu_syncobj_fini(struct npu_sim *sim);

/* job.c */
int npu_sim_submit(struct npu_sim *sim, struct drm_npu_submit *args);
int npu_sim_wait(struct npu_sim *sim, struct drm_npu_wait *args);
/* Ends every job that is still queued, once the engine's thread has gone. */
void npu_sim_job_cancel_all(struct npu_sim *sim);

#endif
