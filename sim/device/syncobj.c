// SPDX-License-Identifier: MIT
/* The DRM core's syncobj ioctls. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

#include "sim/device/device.h"

struct syncobj {
	struct npu_sim_fence *fence;
};

int npu_syncobj_find_fence(struct npu_sim *sim, const struct drm_npu_sync *sync,
			   struct npu_sim_fence **found)
{
	struct syncobj *syncobj = npu_handles_find(&sim->syncobjs, sync->handle);
	struct npu_sim_fence *fence;

	if (!syncobj)
		return -ENOENT;
	fence = syncobj->fence;
	if (sync->pad || !fence || fence->point < sync->point)
		return -EINVAL;
	while (fence && sync->point && fence->earlier_point >= sync->point)
		fence = fence->earlier;
	*found = npu_fence_get(fence);
	return 0;
}

/* Takes the reference to @fence. */
static void replace_fence(struct syncobj *syncobj, struct npu_sim_fence *fence)
{
	npu_fence_put(syncobj->fence);
	syncobj->fence = fence;
}

static void add_point(struct syncobj *syncobj, struct npu_sim_fence *link, uint64_t point,
		      struct npu_sim_fence *fence)
{
	link->own = npu_fence_get(fence);
	link->earlier_point = syncobj->fence ? syncobj->fence->point : 0;
	link->point = point > link->earlier_point ? point : link->earlier_point;
	if (!npu_fence_is_signalled(syncobj->fence))
		link->earlier = npu_fence_get(syncobj->fence);
	replace_fence(syncobj, link);
}

int npu_syncobj_add_fence(struct npu_sim *sim, const struct drm_npu_sync *syncs, uint32_t count,
			  struct npu_sim_fence *fence)
{
	struct npu_sim_fence *links[DRM_NPU_MAX_SYNCS] = { 0 };
	int error = 0;

	for (uint32_t i = 0; !error && i < count; i++) {
		links[i] = syncs[i].point ? npu_fence_create() : NULL;
		if (syncs[i].pad)
			error = -EINVAL;
		else if (!npu_handles_find(&sim->syncobjs, syncs[i].handle))
			error = -ENOENT;
		else if (syncs[i].point && !links[i])
			error = -ENOMEM;
	}
	for (uint32_t i = 0; i < count; i++) {
		struct syncobj *syncobj = npu_handles_find(&sim->syncobjs, syncs[i].handle);

		if (error)
			npu_fence_put(links[i]);
		else if (links[i])
			add_point(syncobj, links[i], syncs[i].point, fence);
		else
			replace_fence(syncobj, npu_fence_get(fence));
	}
	npu_sim_wake(sim);
	return error;
}

static int signal_point(struct npu_sim *sim, uint32_t handle, uint64_t point)
{
	struct drm_npu_sync sync = { .handle = handle, .point = point };
	struct npu_sim_fence *fence = npu_fence_create();
	int error;

	if (!fence)
		return -ENOMEM;
	fence->signalled = true;
	error = npu_syncobj_add_fence(sim, &sync, 1, fence);
	npu_fence_put(fence);
	return error;
}

static int destroy(struct npu_sim *sim, uint32_t handle)
{
	struct syncobj *syncobj = npu_handles_find(&sim->syncobjs, handle);

	if (!syncobj)
		return -EINVAL;
	sim->syncobjs.objects[handle - 1] = NULL;
	npu_fence_put(syncobj->fence);
	free(syncobj);
	return 0;
}

static int create(struct npu_sim *sim, struct drm_syncobj_create *args)
{
	struct syncobj *syncobj;

	if (args->flags & ~DRM_SYNCOBJ_CREATE_SIGNALED)
		return -EINVAL;
	syncobj = calloc(1, sizeof(*syncobj));
	if (!syncobj || npu_handles_add(&sim->syncobjs, syncobj, &args->handle)) {
		free(syncobj);
		return -ENOMEM;
	}
	if (args->flags && signal_point(sim, args->handle, 0)) {
		destroy(sim, args->handle);
		return -ENOMEM;
	}
	return 0;
}

static int export_sync_file(struct npu_sim *sim, struct drm_syncobj_handle *args)
{
	struct drm_npu_sync sync = { .handle = args->handle };
	struct npu_sim_fence *fence;
	int error;

	if (args->flags != DRM_SYNCOBJ_HANDLE_TO_FD_FLAGS_EXPORT_SYNC_FILE)
		return -EOPNOTSUPP;
	error = npu_syncobj_find_fence(sim, &sync, &fence);
	if (error)
		return error;
	error = npu_fence_export(sim, fence, &args->fd);
	npu_fence_put(fence);
	return error;
}

static int import_sync_file(struct npu_sim *sim, const struct drm_syncobj_handle *args)
{
	struct drm_npu_sync sync = { .handle = args->handle };
	struct npu_sim_fence *fence;
	int error;

	if (args->flags != DRM_SYNCOBJ_FD_TO_HANDLE_FLAGS_IMPORT_SYNC_FILE)
		return -EOPNOTSUPP;
	fence = npu_fence_create();
	if (!fence)
		return -ENOMEM;
	fence->fd = fcntl(args->fd, F_DUPFD_CLOEXEC, 0);
	error = fence->fd < 0 ? -EINVAL : npu_syncobj_add_fence(sim, &sync, 1, fence);
	npu_fence_put(fence);
	return error;
}

/* Returns 1 if the wait is over. */
static int check_wait(struct npu_sim *sim, struct drm_syncobj_timeline_wait *args)
{
	const uint32_t *handles = npu_user_pointer(args->handles);
	const uint64_t *points = npu_user_pointer(args->points);
	bool available = args->flags & DRM_SYNCOBJ_WAIT_FLAGS_WAIT_AVAILABLE;
	bool patient = available || args->flags & DRM_SYNCOBJ_WAIT_FLAGS_WAIT_FOR_SUBMIT;
	uint32_t ready = 0;

	for (uint32_t i = 0; i < args->count_handles; i++) {
		struct drm_npu_sync sync = { .handle = handles[i],
					     .point = points ? points[i] : 0 };
		struct npu_sim_fence *fence;
		int error = npu_syncobj_find_fence(sim, &sync, &fence);

		if (error == -EINVAL && patient)
			continue;
		if (error)
			return error;
		if ((available || npu_fence_is_signalled(fence)) && !ready++)
			args->first_signaled = i;
		npu_fence_put(fence);
	}
	return args->flags & DRM_SYNCOBJ_WAIT_FLAGS_WAIT_ALL ? ready == args->count_handles
							     : ready > 0;
}

static int wait_points(struct npu_sim *sim, struct drm_syncobj_timeline_wait *args)
{
	int status = args->count_handles ? 0 : -EINVAL;

	while (!status && !(status = check_wait(sim, args)))
		status = npu_sim_sleep(sim, args->timeout_nsec, true);
	return status < 0 ? status : 0;
}

static int wait_binary(struct npu_sim *sim, struct drm_syncobj_wait *args)
{
	struct drm_syncobj_timeline_wait timeline = {
		.handles = args->handles,
		.timeout_nsec = args->timeout_nsec,
		.count_handles = args->count_handles,
		.flags = args->flags,
	};
	int error = wait_points(sim, &timeline);

	args->first_signaled = timeline.first_signaled;
	return error;
}

static uint64_t last_signalled_point(struct npu_sim_fence *fence)
{
	for (; fence && !npu_fence_is_signalled(fence); fence = fence->earlier)
		if (!fence->earlier)
			return fence->earlier_point;
	return fence ? fence->point : 0;
}

/* RESET, SIGNAL, TIMELINE_SIGNAL and QUERY. */
static int each_syncobj(struct npu_sim *sim, unsigned long request,
			const struct drm_syncobj_timeline_array *args)
{
	const uint32_t *handles = npu_user_pointer(args->handles);
	uint64_t *points = npu_user_pointer(args->points);
	int error = 0;

	if (request == DRM_IOCTL_SYNCOBJ_QUERY && !points)
		return -EFAULT;
	for (uint32_t i = 0; !error && i < args->count_handles; i++) {
		struct syncobj *syncobj = npu_handles_find(&sim->syncobjs, handles[i]);

		if (!syncobj)
			error = -ENOENT;
		else if (request == DRM_IOCTL_SYNCOBJ_RESET)
			replace_fence(syncobj, NULL);
		else if (request != DRM_IOCTL_SYNCOBJ_QUERY)
			error = signal_point(sim, handles[i], points ? points[i] : 0);
		else if (args->flags & DRM_SYNCOBJ_QUERY_FLAGS_LAST_SUBMITTED)
			points[i] = syncobj->fence ? syncobj->fence->point : 0;
		else
			points[i] = last_signalled_point(syncobj->fence);
	}
	return error;
}

static int each_binary(struct npu_sim *sim, unsigned long request,
		       const struct drm_syncobj_array *args)
{
	struct drm_syncobj_timeline_array timeline = {
		.handles = args->handles,
		.count_handles = args->count_handles,
	};

	return each_syncobj(sim, request, &timeline);
}

int npu_syncobj_ioctl(struct npu_sim *sim, unsigned long request, void *args)
{
	switch (request) {
	case DRM_IOCTL_SYNCOBJ_CREATE:
		return create(sim, args);
	case DRM_IOCTL_SYNCOBJ_DESTROY:
		return destroy(sim, ((struct drm_syncobj_destroy *)args)->handle);
	case DRM_IOCTL_SYNCOBJ_HANDLE_TO_FD:
		return export_sync_file(sim, args);
	case DRM_IOCTL_SYNCOBJ_FD_TO_HANDLE:
		return import_sync_file(sim, args);
	case DRM_IOCTL_SYNCOBJ_WAIT:
		return wait_binary(sim, args);
	case DRM_IOCTL_SYNCOBJ_TIMELINE_WAIT:
		return wait_points(sim, args);
	case DRM_IOCTL_SYNCOBJ_RESET:
	case DRM_IOCTL_SYNCOBJ_SIGNAL:
		return each_binary(sim, request, args);
	case DRM_IOCTL_SYNCOBJ_TIMELINE_SIGNAL:
	case DRM_IOCTL_SYNCOBJ_QUERY:
		return each_syncobj(sim, request, args);
	default:
		return -ENOTTY;
	}
}

void npu_syncobj_fini(struct npu_sim *sim)
{
	for (uint32_t handle = 1; handle <= sim->syncobjs.capacity; handle++)
		destroy(sim, handle);
	free(sim->syncobjs.objects);
}
