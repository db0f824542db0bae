// SPDX-License-Identifier: MIT
/* Fences, and the files that stand for them. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "sim/device/device.h"

/* An eventfd that stands for a sync file. */
struct npu_sim_export {
	struct npu_sim_export *next;
	struct npu_sim_fence *fence;
	int fd;
};

struct npu_sim_fence *npu_fence_create(void)
{
	struct npu_sim_fence *fence = malloc(sizeof(*fence));

	if (fence)
		*fence = (struct npu_sim_fence){ .references = 1, .fd = -1 };
	return fence;
}

struct npu_sim_fence *npu_fence_get(struct npu_sim_fence *fence)
{
	if (fence)
		fence->references++;
	return fence;
}

void npu_fence_put(struct npu_sim_fence *fence)
{
	while (fence && !--fence->references) {
		struct npu_sim_fence *earlier = fence->earlier;

		npu_fence_put(fence->own);
		if (fence->fd >= 0)
			close(fence->fd);
		free(fence);
		fence = earlier;
	}
}

bool npu_fence_is_signalled(struct npu_sim_fence *fence)
{
	struct pollfd file = { .events = POLLIN };

	if (!fence || fence->signalled)
		return true;
	if (!fence->own) {
		file.fd = fence->fd;
		fence->signalled = fence->fd >= 0 && poll(&file, 1, 0) > 0;
		return fence->signalled;
	}
	if (npu_fence_is_signalled(fence->earlier)) {
		npu_fence_put(fence->earlier);
		fence->earlier = NULL;
		fence->signalled = npu_fence_is_signalled(fence->own);
	}
	return fence->signalled;
}

void npu_fence_update_exports(struct npu_sim *sim)
{
	for (struct npu_sim_export **link = &sim->exports; *link;) {
		struct npu_sim_export *export = *link;

		if (!sim->closing && !npu_fence_is_signalled(export->fence)) {
			link = &export->next;
			continue;
		}
		*link = export->next;
		eventfd_write(export->fd, 1);
		close(export->fd);
		npu_fence_put(export->fence);
		free(export);
	}
}

void npu_fence_signal(struct npu_sim *sim, struct npu_sim_fence *fence)
{
	fence->signalled = true;
	npu_fence_update_exports(sim);
}

int npu_fence_export(struct npu_sim *sim, struct npu_sim_fence *fence, int *fd)
{
	struct npu_sim_export *export;
	int event;

	if (fence->fd >= 0) {
		*fd = fcntl(fence->fd, F_DUPFD_CLOEXEC, 0);
		return *fd < 0 ? -EMFILE : 0;
	}
	export = malloc(sizeof(*export));
	if (!export)
		return -ENOMEM;
	event = eventfd(0, EFD_CLOEXEC);
	*fd = event < 0 ? -1 : fcntl(event, F_DUPFD_CLOEXEC, 0);
	if (*fd < 0) {
		if (event >= 0)
			close(event);
		free(export);
		return -EMFILE;
	}
	*export = (struct npu_sim_export){ sim->exports, npu_fence_get(fence), event };
	sim->exports = export;
	npu_fence_update_exports(sim);
	return 0;
}
