// SPDX-License-Identifier: MIT
/* The driver's use of memory: cache syncs, page tables, bounds, and running short. */
#include <fcntl.h>

#include "fixture.h"
#include "guest.h"

/* The guest has no caches, so this reads what the driver asks of the DMA API. */
static void expect_sync(struct client *client, struct drm_npu_range range, const char *event)
{
	struct drm_npu_bo_sync sync = { USER_ARRAY(&range, 1) };
	uint64_t at = range.offset;
	const char *line;

	MUST(!write_text(TRACING "/events/dma/enable", "1"));
	MUST(!close(open(TRACING "/trace", O_WRONLY | O_TRUNC)));
	MUST(!client_ioctl(client, DRM_IOCTL_NPU_BO_SYNC, &sync));
	MUST(!write_text(TRACING "/events/dma/enable", "0"));
	for (line = read_text(TRACING "/trace"); (line = strstr(line, event)); line++) {
		MUST(strtoull(strstr(line, "dma_addr=") + strlen("dma_addr="), NULL, 16) % PAGE ==
		     at % PAGE);
		at += find_number(line, "size=");
	}
	MUST(at == range.offset + range.size);
}

static void expect_syncs(struct client *client, struct buffer buffer)
{
	const uint64_t ranges[][2] = { { 0, 3 * PAGE }, { PAGE + 5, 1 }, { PAGE - 1, PAGE + 2 } };

	for (size_t i = 0; i < ARRAY_SIZE(ranges); i++) {
		struct drm_npu_range range = { buffer.handle, DRM_NPU_TO_DEVICE, ranges[i][0],
					       ranges[i][1] };

		expect_sync(client, range, "dma_sync_single_for_device");
		range.direction = DRM_NPU_FROM_DEVICE;
		expect_sync(client, range, "dma_sync_single_for_cpu");
	}
}

/* That kernel also has DMABUF_DEBUG, which hides the pages of an import. */
TEST_F(npu, a_sync_covers_just_its_range_of_any_buffer)
{
	struct client other;

	if (access("/sys/kernel/debug/dma-api", F_OK))
		SKIP(return, "only a kernel with DMA_API_DEBUG syncs for a coherent device");
	expect_syncs(CLIENT, self->to);
	expect_syncs(CLIENT, buffer_import(CLIENT, heap_allocate(3 * PAGE)));
	client_open(&other, 1);
	expect_syncs(&other, buffer_import(&other, buffer_export(CLIENT, &self->to)));
}

TEST(the_page_tables_pass_their_unit_tests)
{
	const char *results = read_text("/sys/kernel/debug/kunit/npu_mmu/results");

	if (!*results)
		SKIP(return, "the module was built without NPU_KUNIT");
	EXPECT_NE(NULL, strstr(results, "pass:2 fail:0")) TH_LOG("%s", results);
}

TEST_F(npu, pinned_memory_is_bounded_whatever_holds_it)
{
	struct drm_npu_bo_create half = { .size = client_query(CLIENT).max_bytes / 2 };
	struct buffer buffer = buffer_create(CLIENT, half.size, 0);
	int fd = buffer_export(CLIENT, &buffer);

	EXPECT_EQ(-ENOSPC, IOCTL(NPU_BO_CREATE, &half));
	buffer_close_handle(CLIENT, &buffer);
	EXPECT_EQ(-ENOSPC, IOCTL(NPU_BO_CREATE, &half));
	buffer_unmap(CLIENT, &buffer);
	EXPECT_EQ(-ENOSPC, IOCTL(NPU_BO_CREATE, &half));
	close(fd);
	EXPECT_EQ(0, IOCTL(NPU_BO_CREATE, &half));
}

static int fail_nth;

static void fail_allocation(int nth)
{
	char text[16];

	while (write(fail_nth, text, snprintf(text, sizeof(text), "%d", nth)) < 0)
		MUST(errno == EFAULT);
}

/* Disarms it too. A failure that is still due may hit these calls themselves. */
static bool allocation_failed(void)
{
	char text[16] = "";
	bool failed = pread(fail_nth, text, sizeof(text) - 1, 0) > 0 && !atoi(text);

	fail_allocation(0);
	return failed;
}

/*
 * Returns how many of the call's allocations made it fail. Now and then a slab cache takes a new
 * page, which moves the later allocations on by one. So each place is tried several times.
 */
static int fail_each_allocation(struct client *client, unsigned long request, void *args)
{
	int refused = 0, last_refused = 0;

	for (int attempt = 0;; attempt++) {
		int nth = 1 + attempt / 3, error;

		fail_allocation(nth);
		error = client_ioctl(client, request, args);
		if (!allocation_failed()) {
			MUST(!error);
			return refused;
		}
		MUST(!error || error == -ENOMEM || error == -EFAULT);
		if (error == -ENOMEM && last_refused != nth) {
			last_refused = nth;
			refused++;
		}
		/* Some failures are survived, and a second import would only find the first. */
		if (!error && request == DRM_IOCTL_PRIME_FD_TO_HANDLE)
			buffer_close_handle(client,
					    &(struct buffer){ .handle = *(uint32_t *)args });
	}
}

/* kmemleak, at the end of the run, is the other half of this test. */
TEST_F(npu, each_allocation_may_fail)
{
	struct drm_npu_range range = { self->to.handle, DRM_NPU_TO_DEVICE, 0, PAGE };
	struct drm_npu_bo_sync sync = { USER_ARRAY(&range, 1) };
	struct drm_prime_handle prime = { .fd = buffer_export(CLIENT, &self->from) };
	struct drm_npu_bo_create create = { .size = 2 * PAGE };
	struct gate gate = gate_create(CLIENT);
	struct client other;
	char path[64];
	int refused = 0, fd;

	ASSERT_EQ(0, write_text("/sys/kernel/debug/failslab/ignore-gfp-wait", "N"));
	ASSERT_EQ(0, write_text("/sys/kernel/debug/fail_page_alloc/ignore-gfp-wait", "N"));
	ASSERT_EQ(0, write_text("/sys/kernel/debug/fail_page_alloc/ignore-gfp-highmem", "N"));
	ASSERT_EQ(0, write_text("/sys/kernel/debug/fail_page_alloc/min-order", "0"));
	write_text("/sys/kernel/debug/failslab/verbose", "0");
	write_text("/sys/kernel/debug/fail_page_alloc/verbose", "0");
	write_text("/sys/kernel/debug/fail_usercopy/verbose", "0");
	fail_nth = open("/proc/thread-self/fail-nth", O_RDWR);

	snprintf(path, sizeof(path), "/proc/self/fd/%d", self->client.fd);
	for (bool failed = true; failed; close(fd)) {
		fail_allocation(++refused);
		fd = open(path, O_RDWR);
		failed = allocation_failed();
	}
	EXPECT_LT(5, refused);
	EXPECT_LT(4, fail_each_allocation(CLIENT, DRM_IOCTL_NPU_BO_CREATE, &create));
	EXPECT_LT(0, fail_each_allocation(CLIENT, DRM_IOCTL_NPU_BO_SYNC, &sync));
	client_open(&other, 1);
	EXPECT_LT(2, fail_each_allocation(&other, DRM_IOCTL_PRIME_FD_TO_HANDLE, &prime));

	job_wait_for(JOB, gate.syncobj, 0);
	job_signal(JOB, syncobj_create(CLIENT), 1);
	buffer_sync(CLIENT, &self->job.commands, DRM_NPU_TO_DEVICE);
	EXPECT_LT(6, fail_each_allocation(CLIENT, DRM_IOCTL_NPU_SUBMIT, &self->job.submit));
	gate_open(&gate);
	EXPECT_EQ(0, job_finish(CLIENT, JOB).fault);
	EXPECT_TRUE(buffer_holds(CLIENT, &self->to, SEED));
	EXPECT_TRUE(engine_is_exact(&other, SEED));
}

TEST_HARNESS_MAIN
