// SPDX-License-Identifier: MIT
#include "client.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/dma-buf.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "sim/random.h"

/* The kernel keeps sw_sync out of its headers, since it is for tests alone. */
struct sw_sync_fence {
	uint32_t value;
	char name[32];
	int32_t fd;
};
#define SW_SYNC_CREATE_FENCE _IOWR('W', 0, struct sw_sync_fence)
#define SW_SYNC_INCREMENT _IOW('W', 1, uint32_t)

/* libdrm does not carry vgem's header. */
struct vgem_fence_attach {
	uint32_t handle, flags, fence, pad;
};
struct vgem_fence_signal {
	uint32_t fence, flags;
};
#define VGEM_FENCE_WRITE 1
#define VGEM_FENCE_ATTACH DRM_IOWR(DRM_COMMAND_BASE + 1, struct vgem_fence_attach)
#define VGEM_FENCE_SIGNAL DRM_IOW(DRM_COMMAND_BASE + 2, struct vgem_fence_signal)

void must(bool condition, const char *text, const char *file, int line)
{
	if (condition)
		return;
	fprintf(stderr, "# %s:%d: failed: %s (errno: %m)\n", file, line, text);
	_exit(1);
}

int64_t now_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000 * MS + time.tv_nsec;
}

bool on_sim(void)
{
	return getenv("NPU_TEST_SIM");
}

void client_open_sim(struct client *client, const char *board)
{
	void *module = dlopen(getenv("NPU_TEST_SIM"), RTLD_NOW);
	char why[256] = "";

	MUST(module);
	*client = (struct client){ .fd = -1, .ops = dlsym(module, NPU_SIM_SYMBOL) };
	MUST(client->ops);
	must(!client->ops->open(board, &client->sim, why, sizeof(why)), why, __FILE__, __LINE__);
}

int client_try_open(struct client *client, int engine)
{
	char path[128];
	glob_t nodes;

	snprintf(path, sizeof(path), "/sys/bus/platform/devices/100%d0000.npu/*/[ar]*[0-9]",
		 engine);
	if (glob(path, 0, NULL, &nodes))
		return -ENOENT;
	snprintf(path, sizeof(path), "/dev/%s/%s",
		 strstr(nodes.gl_pathv[0], "/accel/") ? "accel" : "dri",
		 strrchr(nodes.gl_pathv[0], '/') + 1);
	globfree(&nodes);
	*client = (struct client){ .fd = open(path, O_RDWR | O_CLOEXEC) };
	return client->fd < 0 ? -errno : 0;
}

void client_open(struct client *client, int engine)
{
	if (on_sim())
		client_open_sim(client, NPU_SIM_DEFAULT_BOARD);
	else
		MUST(!client_try_open(client, engine));
}

void client_close(struct client *client)
{
	if (client->sim)
		client->ops->close(client->sim);
	else
		close(client->fd);
	*client = (struct client){ .fd = -1 };
}

int client_ioctl(struct client *client, unsigned long request, void *args)
{
	if (client->sim)
		return client->ops->ioctl(client->sim, request, args);
	return ioctl(client->fd, request, args) ? -errno : 0;
}

struct drm_npu_query client_query(struct client *client)
{
	struct drm_npu_query query;

	MUST(!client_ioctl(client, DRM_IOCTL_NPU_QUERY, &query));
	return query;
}

struct buffer buffer_open(struct client *client, uint32_t handle)
{
	struct drm_npu_bo_info info = { .handle = handle };
	void *bytes = MAP_FAILED;

	MUST(!client_ioctl(client, DRM_IOCTL_NPU_BO_INFO, &info));
	if (client->sim)
		client->ops->mmap(client->sim, info.mmap_offset, info.size, &bytes);
	else
		bytes = mmap(NULL, info.size, PROT_READ | PROT_WRITE, MAP_SHARED, client->fd,
			     info.mmap_offset);
	MUST(bytes != MAP_FAILED);
	return (struct buffer){ handle, info.address, info.size, bytes };
}

struct buffer buffer_create(struct client *client, size_t size, uint32_t flags)
{
	struct drm_npu_bo_create create = { .size = size, .flags = flags };

	MUST(!client_ioctl(client, DRM_IOCTL_NPU_BO_CREATE, &create));
	return buffer_open(client, create.handle);
}

/* Newer kernels map an import only through its own file. */
struct buffer buffer_import(struct client *client, int fd)
{
	struct drm_prime_handle prime = { .fd = fd };
	struct drm_npu_bo_info info = { 0 };
	void *bytes;

	MUST(!client_ioctl(client, DRM_IOCTL_PRIME_FD_TO_HANDLE, &prime));
	info.handle = prime.handle;
	MUST(!client_ioctl(client, DRM_IOCTL_NPU_BO_INFO, &info));
	bytes = mmap(NULL, info.size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	MUST(bytes != MAP_FAILED);
	return (struct buffer){ info.handle, info.address, info.size, bytes };
}

int buffer_export(struct client *client, const struct buffer *buffer)
{
	struct drm_prime_handle prime = { .handle = buffer->handle, .flags = DRM_RDWR };

	MUST(!client_ioctl(client, DRM_IOCTL_PRIME_HANDLE_TO_FD, &prime));
	return prime.fd;
}

void buffer_unmap(struct client *client, const struct buffer *buffer)
{
	if (client->sim)
		MUST(!client->ops->munmap(client->sim, buffer->bytes, buffer->size));
	else
		MUST(!munmap(buffer->bytes, buffer->size));
}

void buffer_close_handle(struct client *client, const struct buffer *buffer)
{
	struct drm_gem_close close = { .handle = buffer->handle };

	MUST(!client_ioctl(client, DRM_IOCTL_GEM_CLOSE, &close));
}

void buffer_destroy(struct client *client, const struct buffer *buffer)
{
	buffer_unmap(client, buffer);
	buffer_close_handle(client, buffer);
}

int buffer_try_sync(struct client *client, const struct buffer *buffer, uint32_t direction)
{
	struct drm_npu_range range = { buffer->handle, direction, 0, buffer->size };
	struct drm_npu_bo_sync sync = { USER_ARRAY(&range, 1) };

	return client_ioctl(client, DRM_IOCTL_NPU_BO_SYNC, &sync);
}

void buffer_sync(struct client *client, const struct buffer *buffer, uint32_t direction)
{
	MUST(!buffer_try_sync(client, buffer, direction));
}

void fill_bytes(uint8_t *bytes, size_t size, uint64_t seed)
{
	uint64_t state = seed;

	for (size_t i = 0; i < size; i++)
		bytes[i] = seed ? npu_random(&state) : 0;
}

bool bytes_hold(const uint8_t *bytes, size_t size, uint64_t seed)
{
	uint64_t state = seed;

	for (size_t i = 0; i < size; i++)
		if (bytes[i] != (uint8_t)(seed ? npu_random(&state) : 0))
			return false;
	return true;
}

void buffer_fill(struct client *client, const struct buffer *buffer, uint64_t seed)
{
	fill_bytes(buffer->bytes, buffer->size, seed);
	buffer_sync(client, buffer, DRM_NPU_TO_DEVICE);
}

bool buffer_holds(struct client *client, const struct buffer *buffer, uint64_t seed)
{
	buffer_sync(client, buffer, DRM_NPU_FROM_DEVICE);
	return bytes_hold(buffer->bytes, buffer->size, seed);
}

uint32_t syncobj_create(struct client *client)
{
	struct drm_syncobj_create create = { 0 };

	MUST(!client_ioctl(client, DRM_IOCTL_SYNCOBJ_CREATE, &create));
	return create.handle;
}

int syncobj_wait(struct client *client, uint32_t syncobj, uint64_t point, int64_t timeout_ns)
{
	struct drm_syncobj_timeline_wait wait = {
		.handles = USER_POINTER(&syncobj),
		.points = USER_POINTER(&point),
		.timeout_nsec = now_ns() + timeout_ns,
		.count_handles = 1,
	};

	return client_ioctl(client, DRM_IOCTL_SYNCOBJ_TIMELINE_WAIT, &wait);
}

int syncobj_export(struct client *client, uint32_t syncobj)
{
	struct drm_syncobj_handle export = {
		.handle = syncobj,
		.flags = DRM_SYNCOBJ_HANDLE_TO_FD_FLAGS_EXPORT_SYNC_FILE,
	};

	MUST(!client_ioctl(client, DRM_IOCTL_SYNCOBJ_HANDLE_TO_FD, &export));
	return export.fd;
}

uint32_t syncobj_import(struct client *client, int sync_file)
{
	struct drm_syncobj_handle import = {
		.handle = syncobj_create(client),
		.flags = DRM_SYNCOBJ_FD_TO_HANDLE_FLAGS_IMPORT_SYNC_FILE,
		.fd = sync_file,
	};

	MUST(!client_ioctl(client, DRM_IOCTL_SYNCOBJ_FD_TO_HANDLE, &import));
	return import.handle;
}

static int open_vgem(void)
{
	char path[64];
	glob_t nodes;

	MUST(!glob("/sys/devices/*/vgem/drm/card*", 0, NULL, &nodes));
	snprintf(path, sizeof(path), "/dev/dri%s", strrchr(nodes.gl_pathv[0], '/'));
	globfree(&nodes);
	return open(path, O_RDWR);
}

/* Distributions leave sw_sync out. vgem's fences serve too, but signal by themselves in 10 s. */
static int create_vgem_fence(struct gate *gate)
{
	struct drm_mode_create_dumb buffer = { .width = 1, .height = 1, .bpp = 8 };
	struct dma_buf_export_sync_file export = { .flags = DMA_BUF_SYNC_READ };
	struct vgem_fence_attach attach = { .flags = VGEM_FENCE_WRITE };
	struct drm_prime_handle prime = { 0 };

	gate->fd = open_vgem();
	MUST(!ioctl(gate->fd, DRM_IOCTL_MODE_CREATE_DUMB, &buffer));
	attach.handle = prime.handle = buffer.handle;
	MUST(!ioctl(gate->fd, DRM_IOCTL_PRIME_HANDLE_TO_FD, &prime));
	MUST(!ioctl(gate->fd, VGEM_FENCE_ATTACH, &attach));
	MUST(!ioctl(prime.fd, DMA_BUF_IOCTL_EXPORT_SYNC_FILE, &export));
	close(prime.fd);
	gate->vgem_fence = attach.fence;
	return export.fd;
}

struct gate gate_create(struct client *client)
{
	struct sw_sync_fence fence = { .value = 1 };
	struct gate gate = { 0 };

	if (on_sim()) {
		gate.fd = eventfd(0, 0);
		fence.fd = dup(gate.fd);
	} else {
		gate.fd = open("/sys/kernel/debug/sync/sw_sync", O_RDWR);
		if (gate.fd < 0)
			fence.fd = create_vgem_fence(&gate);
		else
			MUST(!ioctl(gate.fd, SW_SYNC_CREATE_FENCE, &fence));
	}
	gate.syncobj = syncobj_import(client, fence.fd);
	close(fence.fd);
	return gate;
}

void gate_open(const struct gate *gate)
{
	struct vgem_fence_signal signal = { .fence = gate->vgem_fence };
	uint32_t one = 1;

	if (on_sim())
		MUST(!eventfd_write(gate->fd, one));
	else if (gate->vgem_fence) /* This fails if the fence has timed out. */
		MUST(!ioctl(gate->fd, VGEM_FENCE_SIGNAL, &signal));
	else
		MUST(!ioctl(gate->fd, SW_SYNC_INCREMENT, &one));
	close(gate->fd);
}
