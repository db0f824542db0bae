// SPDX-License-Identifier: MIT
#include "tests/support/stub_engine.h"

#include <stdlib.h>
#include <string.h>

#include "device/device.h"

#define MAX_BUFFERS 16
#define MAX_BUFFER_BYTES (1 << 20)

/* Buffers have just the size that was asked for, so that a sanitizer sees a step past one. */
struct npu_sim {
	uint64_t sizes[MAX_BUFFERS]; /* by handle; 0 if it is free */
};

static int create_buffer(struct npu_sim *stub, struct drm_npu_bo_create *create)
{
	uint32_t handle = 1;

	while (handle < MAX_BUFFERS && stub->sizes[handle])
		handle++;
	if (handle == MAX_BUFFERS || create->size > MAX_BUFFER_BYTES)
		return -ENOSPC;
	stub->sizes[handle] = create->size;
	create->handle = handle;
	return 0;
}

static void check_range(const struct npu_sim *stub, uint32_t handle, uint64_t offset, uint64_t size)
{
	if (handle >= MAX_BUFFERS || offset + size > stub->sizes[handle])
		abort();
}

uint32_t stub_engine_last_priority;

static void check_job(const struct npu_sim *stub, const struct drm_npu_submit *job)
{
	const struct drm_npu_region *regions = (const void *)(uintptr_t)job->regions.pointer;

	stub_engine_last_priority = job->priority;
	check_range(stub, job->command_handle, job->command_offset, job->command_size);
	for (uint32_t i = 0; i < job->regions.count; i++)
		check_range(stub, regions[i].handle, regions[i].offset, 1);
}

static void check_sync(const struct npu_sim *stub, const struct drm_npu_bo_sync *sync)
{
	const struct drm_npu_range *ranges = (const void *)(uintptr_t)sync->ranges.pointer;

	for (uint32_t i = 0; i < sync->ranges.count; i++)
		check_range(stub, ranges[i].handle, ranges[i].offset, ranges[i].size);
}

static int stub_ioctl(struct npu_sim *stub, unsigned long request, void *argument)
{
	struct drm_npu_wait *wait = argument;

	switch (request) {
	case DRM_IOCTL_NPU_BO_CREATE:
		return create_buffer(stub, argument);
	case DRM_IOCTL_GEM_CLOSE:
		stub->sizes[((struct drm_gem_close *)argument)->handle] = 0;
		return 0;
	case DRM_IOCTL_NPU_BO_SYNC:
		check_sync(stub, argument);
		return 0;
	case DRM_IOCTL_NPU_SUBMIT:
		check_job(stub, argument);
		return 0;
	case DRM_IOCTL_NPU_WAIT:
		memset(wait->result.counters, 0xff, sizeof(wait->result.counters));
		return 0;
	default:
		return -ENOTTY;
	}
}

static int stub_mmap(struct npu_sim *stub, uint64_t offset, size_t size, void **address)
{
	*address = calloc(1, size);
	return *address ? 0 : -ENOMEM;
}

static int stub_munmap(struct npu_sim *stub, void *address, size_t size)
{
	free(address);
	return 0;
}

static void stub_close(struct npu_sim *stub)
{
	free(stub);
}

struct npu_device *open_stub_engine(void)
{
	static const struct npu_sim_ops ops = {
		.close = stub_close,
		.ioctl = stub_ioctl,
		.mmap = stub_mmap,
		.munmap = stub_munmap,
	};
	struct npu_sim *stub = calloc(1, sizeof(*stub));
	struct npu_device *device;

	if (!stub || npu_device_open("cpu", &device, NULL))
		abort();
	npu_device_set_cache(device, NULL, 0, NULL);
	device->has_engine = true;
	device->transport.sim_ops = &ops;
	device->transport.sim = stub;
	device->target = (struct npu_target){
		NPU_COMMAND_VERSION, 16, 16, 8, 256 << 10, 512, 1, 1, 1, 1, 1, 1, 8
	};
	return device;
}
