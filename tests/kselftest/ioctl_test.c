// SPDX-License-Identifier: MIT
/* Each ioctl, and each rejection alone. The driver and the simulator must both pass. */
#include <sys/mman.h>

#include "fixture.h"
#include "hw/spec/npu_regs.h"

#ifndef IS_QEMU_GUEST
#define IS_QEMU_GUEST 0
#endif

TEST_F(npu, version_and_query)
{
	char name[16] = "";
	struct drm_version version = { .name = name, .name_len = sizeof(name) - 1 };
	struct drm_npu_query query = client_query(CLIENT);

	ASSERT_EQ(0, IOCTL(VERSION, &version));
	EXPECT_STREQ(DRM_NPU_NAME, name);
	EXPECT_EQ(DRM_NPU_VERSION_MAJOR, version.version_major);
	EXPECT_EQ(NPU_INTERFACE_VERSION << 16 | NPU_COMMAND_VERSION, query.version);
	EXPECT_EQ(256, (query.array & NPU_ARRAY_LANES) * (query.array >> 8 & 0xff));
	EXPECT_NE(0, query.memory & NPU_MEMORY_ACTIVATION_KIB);
	/* User-Mode Linux has no caches to keep. The clocks are those of the three trees. */
	EXPECT_EQ(on_sim() || IS_QEMU_GUEST ? 0 : DRM_NPU_QUERY_COHERENT, query.flags);
	EXPECT_EQ(on_sim() ? 200000000 : IS_QEMU_GUEST ? 1000000 : 1000000000, query.clock_hz);
}

TEST_F(npu, buffers_are_zeroed_whole_pages_at_low_addresses)
{
	struct buffer first = buffer_create(CLIENT, PAGE + 1, 0), second;

	EXPECT_EQ(2 * PAGE, first.size);
	EXPECT_EQ(PAGE, self->from.address);
	EXPECT_EQ(self->from.address + 4 * PAGE, self->to.address);
	buffer_fill(CLIENT, &first, SEED);
	buffer_destroy(CLIENT, &first);
	second = buffer_create(CLIENT, 2 * PAGE, 0);
	EXPECT_EQ(first.address, second.address);
	EXPECT_TRUE(buffer_holds(CLIENT, &second, 0));
}

/* The arguments must be refused with one field changed, and then accepted as they were. */
#define REFUSES(error, request, args, field, value)       \
	do {                                              \
		__typeof__(field) before = (field);       \
		(field) = (value);                        \
		EXPECT_EQ(-(error), IOCTL(request, args)) \
		TH_LOG(#field " = " #value);              \
		(field) = before;                         \
		EXPECT_EQ(0, IOCTL(request, args));       \
	} while (0)

TEST_F(npu, create_rejects)
{
	struct drm_npu_bo_create args = { .size = PAGE };

	REFUSES(EINVAL, NPU_BO_CREATE, &args, args.size, 0);
	REFUSES(EINVAL, NPU_BO_CREATE, &args, args.flags, 2);
	REFUSES(ENOSPC, NPU_BO_CREATE, &args, args.size, client_query(CLIENT).max_bytes + 1);
	REFUSES(ENOSPC, NPU_BO_CREATE, &args, args.size, UINT64_MAX);
	EXPECT_EQ(-EFAULT, IOCTL(NPU_BO_CREATE, NULL));
}

TEST_F(npu, info)
{
	struct drm_npu_bo_info args = { .handle = self->job.commands.handle };

	REFUSES(ENOENT, NPU_BO_INFO, &args, args.handle, 0);
	REFUSES(ENOENT, NPU_BO_INFO, &args, args.handle, 99);
	EXPECT_EQ(DRM_NPU_BO_READ_ONLY, args.flags);
	buffer_close_handle(CLIENT, &self->job.commands);
	EXPECT_EQ(-ENOENT, IOCTL(NPU_BO_INFO, &args));
}

TEST_F(npu, sync_rejects)
{
	struct {
		struct drm_npu_range range;
		uint64_t unknown;
	} entry = { { self->to.handle, DRM_NPU_TO_DEVICE, 1, 3 * PAGE - 1 }, 0 };
	struct drm_npu_bo_sync args = { USER_ARRAY(&entry, 1) };

	REFUSES(ENOENT, NPU_BO_SYNC, &args, entry.range.handle, 99);
	REFUSES(EINVAL, NPU_BO_SYNC, &args, entry.range.direction, 0);
	REFUSES(EINVAL, NPU_BO_SYNC, &args, entry.range.direction, 3);
	REFUSES(EINVAL, NPU_BO_SYNC, &args, entry.range.offset, 2);
	REFUSES(EINVAL, NPU_BO_SYNC, &args, entry.range.offset, UINT64_MAX);
	REFUSES(EINVAL, NPU_BO_SYNC, &args, entry.range.size, UINT64_MAX);
	REFUSES(E2BIG, NPU_BO_SYNC, &args, entry.unknown, 1);
	REFUSES(EINVAL, NPU_BO_SYNC, &args, args.ranges.stride, sizeof(entry.range) - 1);
	REFUSES(EINVAL, NPU_BO_SYNC, &args, args.ranges.stride, DRM_NPU_MAX_STRIDE + 1);
	REFUSES(EINVAL, NPU_BO_SYNC, &args, args.ranges.count, DRM_NPU_MAX_RANGES + 1);
	REFUSES(EFAULT, NPU_BO_SYNC, &args, args.ranges.pointer, 0);
}

TEST_F(npu, submit_rejects)
{
	struct drm_npu_submit *args = &self->job.submit;
	struct drm_npu_region *regions = self->job.regions;
	uint32_t size = self->job.commands.size;

	buffer_sync(CLIENT, &self->job.commands, DRM_NPU_TO_DEVICE);
	REFUSES(EINVAL, NPU_SUBMIT, args, args->flags, 2);
	REFUSES(EINVAL, NPU_SUBMIT, args, args->priority, 3);
	REFUSES(EINVAL, NPU_SUBMIT, args, args->max_cycles, NPU_WATCHDOG_MAX + 1);
	REFUSES(ENOENT, NPU_SUBMIT, args, args->command_handle, 0);
	REFUSES(ENOENT, NPU_SUBMIT, args, args->command_handle, 99);
	REFUSES(EINVAL, NPU_SUBMIT, args, args->command_size, 0);
	REFUSES(EINVAL, NPU_SUBMIT, args, args->command_size, 48);
	REFUSES(EINVAL, NPU_SUBMIT, args, args->command_size, size + 32);
	REFUSES(EINVAL, NPU_SUBMIT, args, args->command_offset, 16);
	REFUSES(EINVAL, NPU_SUBMIT, args, args->command_offset, size - 32);
	REFUSES(EINVAL, NPU_SUBMIT, args, args->command_offset, (uint64_t)-32);
	REFUSES(EINVAL, NPU_SUBMIT, args, args->regions.count, DRM_NPU_MAX_REGIONS + 1);
	REFUSES(EINVAL, NPU_SUBMIT, args, args->regions.stride, 8);
	REFUSES(EFAULT, NPU_SUBMIT, args, args->regions.pointer, 0);
	REFUSES(ENOENT, NPU_SUBMIT, args, regions[1].handle, 99);
	REFUSES(EINVAL, NPU_SUBMIT, args, regions[1].flags, 2);
	REFUSES(EINVAL, NPU_SUBMIT, args, regions[1].offset, self->to.size);
	REFUSES(EINVAL, NPU_SUBMIT, args, regions[1].offset, 1ULL << 32);
	REFUSES(EACCES, NPU_SUBMIT, args, regions[1].handle, self->job.commands.handle);
	REFUSES(EINVAL, NPU_SUBMIT, args, regions[2].offset, 1);
	REFUSES(EINVAL, NPU_SUBMIT, args, regions[2].flags, DRM_NPU_REGION_WRITE);
	EXPECT_EQ(0, job_finish(CLIENT, JOB).fault);
}

TEST_F(npu, submit_rejects_syncs)
{
	struct drm_npu_submit *args = &self->job.submit;
	uint32_t timeline = syncobj_create(CLIENT), empty = syncobj_create(CLIENT);

	job_signal(JOB, timeline, 1);
	ASSERT_EQ(0, job_submit(CLIENT, JOB));
	job_wait_for(JOB, timeline, 1);
	job_signal(JOB, syncobj_create(CLIENT), 0);
	REFUSES(ENOENT, NPU_SUBMIT, args, self->job.in.handle, 99);
	REFUSES(EINVAL, NPU_SUBMIT, args, self->job.in.handle, empty);
	REFUSES(EINVAL, NPU_SUBMIT, args, self->job.in.point, 2);
	REFUSES(EINVAL, NPU_SUBMIT, args, self->job.in.pad, 1);
	REFUSES(EINVAL, NPU_SUBMIT, args, args->in_syncs.count, DRM_NPU_MAX_SYNCS + 1);
	REFUSES(EFAULT, NPU_SUBMIT, args, args->in_syncs.pointer, 0);
	REFUSES(ENOENT, NPU_SUBMIT, args, self->job.out.handle, 99);
	REFUSES(EINVAL, NPU_SUBMIT, args, self->job.out.pad, 1);
	REFUSES(EINVAL, NPU_SUBMIT, args, args->out_syncs.count, DRM_NPU_MAX_SYNCS + 1);
	REFUSES(EFAULT, NPU_SUBMIT, args, args->out_syncs.pointer, 0);
}

TEST_F(npu, a_refused_submit_leaves_no_fence)
{
	struct drm_npu_sync outs[] = { { .handle = syncobj_create(CLIENT) }, { .handle = 99 } };

	self->job.submit.out_syncs = USER_ARRAY(outs, 2);
	EXPECT_EQ(-ENOENT, job_submit(CLIENT, JOB));
	EXPECT_EQ(-EINVAL, syncobj_wait(CLIENT, outs[0].handle, 0, 0));
	EXPECT_TRUE(buffer_holds(CLIENT, &self->to, 0));
}

TEST_F(npu, wait_rejects)
{
	struct drm_npu_wait args = { .job = 1, .deadline_ns = INT64_MAX };

	ASSERT_EQ(0, job_submit(CLIENT, JOB));
	REFUSES(EINVAL, NPU_WAIT, &args, args.flags, 1);
	EXPECT_EQ(-ENOENT, IOCTL(NPU_WAIT, &args));
	ASSERT_EQ(0, job_submit(CLIENT, JOB));
	REFUSES(ENOENT, NPU_WAIT, &args, args.job, 0);
	ASSERT_EQ(0, job_submit(CLIENT, JOB));
	REFUSES(ENOENT, NPU_WAIT, &args, args.job, 2);
	ASSERT_EQ(0, job_submit(CLIENT, JOB));
	REFUSES(ENOENT, NPU_WAIT, &args, args.job, DRM_NPU_MAX_JOBS + 1);
}

TEST_F(npu, a_job_reports_its_counters)
{
	struct drm_npu_result result = job_run(CLIENT, JOB);

	EXPECT_EQ(DRM_NPU_FAULT_NONE, result.fault);
	EXPECT_EQ(0, result.flags);
	EXPECT_EQ(2, result.counters[NPU_COUNTER_COMMANDS]);
	EXPECT_EQ(3 * PAGE, result.counters[NPU_COUNTER_WRITE_BYTES]);
	/* The board moves 8 bytes a cycle. */
	EXPECT_LT(6 * PAGE / 8, result.counters[NPU_COUNTER_CYCLES]);
	EXPECT_GT(7 * PAGE / 8, result.counters[NPU_COUNTER_CYCLES]);
	EXPECT_TRUE(buffer_holds(CLIENT, &self->to, SEED));
	EXPECT_TRUE(engine_is_exact(CLIENT, SEED));
}

TEST_F(npu, every_region_binds_at_any_alignment)
{
	enum {
		BYTES = 301
	};
	struct job job;

	job_init(CLIENT, &job, &self->from, NULL);
	job.submit.command_size = job.submit.command_offset = 96;
	job_transfer(&job, NPU_UNIT_LOAD, (struct npu_transfer){ .run_last = BYTES - 1 });
	for (int i = 1; i < DRM_NPU_MAX_REGIONS; i++) {
		job.regions[i] =
			(struct drm_npu_region){ self->to.handle, DRM_NPU_REGION_WRITE, i * 577 };
		job_transfer(&job, NPU_UNIT_STORE,
			     (struct npu_transfer){ .run_last = BYTES - 1, .region = i });
	}
	job.submit.command_size -= job.submit.command_offset;
	ASSERT_EQ(0, job_run(CLIENT, &job).fault);
	buffer_sync(CLIENT, &self->to, DRM_NPU_FROM_DEVICE);
	for (int i = 1; i < DRM_NPU_MAX_REGIONS; i++) {
		EXPECT_TRUE(bytes_hold(self->to.bytes + i * 577, BYTES, SEED));
		EXPECT_TRUE(bytes_hold(self->to.bytes + i * 577 + BYTES, 577 - BYTES, 0));
	}
}

TEST_F(npu, a_buffer_may_span_page_tables)
{
	enum {
		TABLE_SPAN = 4 << 20
	};
	struct buffer large = buffer_create(CLIENT, TABLE_SPAN + PAGE, 0);

	self->job.regions[1].handle = large.handle;
	self->job.regions[1].offset = TABLE_SPAN - large.address - PAGE - 1;
	ASSERT_EQ(0, job_run(CLIENT, JOB).fault);
	buffer_sync(CLIENT, &large, DRM_NPU_FROM_DEVICE);
	EXPECT_TRUE(bytes_hold(large.bytes + self->job.regions[1].offset, self->to.size, SEED));
}

TEST_F(npu, wait_shows_progress)
{
	struct drm_npu_result early, late;

	job_spin(JOB, 400000);
	ASSERT_EQ(0, job_submit(CLIENT, JOB));
	job_await_start(CLIENT, JOB);
	ASSERT_EQ(-ETIME, job_wait(CLIENT, JOB, 0, &early));
	late = job_finish(CLIENT, JOB);
	EXPECT_EQ(0, late.fault);
	EXPECT_LT(early.counters[NPU_COUNTER_CYCLES], late.counters[NPU_COUNTER_CYCLES]);
}

TEST_F(npu, queued_jobs_are_bounded)
{
	struct gate gate = gate_create(CLIENT);
	uint32_t last = syncobj_create(CLIENT);
	struct job job;

	job_init(CLIENT, &job, &self->from, &self->to);
	job_copy(&job, 1);
	job_wait_for(&job, gate.syncobj, 0);
	job_signal(&job, last, 0);
	job.submit.flags = DRM_NPU_SUBMIT_NO_RESULT;
	for (int i = 0; i < DRM_NPU_MAX_JOBS; i++)
		ASSERT_EQ(0, job_submit(CLIENT, &job));
	EXPECT_EQ(0, job.submit.job);
	EXPECT_EQ(-EBUSY, job_submit(CLIENT, JOB));
	job.submit.job = 1;
	EXPECT_EQ(-ENOENT, job_wait(CLIENT, &job, 0, NULL));
	gate_open(&gate);
	ASSERT_EQ(0, syncobj_wait(CLIENT, last, 0, LONG_ENOUGH));
	EXPECT_EQ(0, job_run(CLIENT, JOB).fault);
}

TEST_F(npu, a_queued_job_keeps_its_closed_buffers)
{
	struct gate gate = gate_create(CLIENT);
	struct buffer other;

	job_wait_for(JOB, gate.syncobj, 0);
	ASSERT_EQ(0, job_submit(CLIENT, JOB));
	buffer_destroy(CLIENT, &self->from);
	buffer_destroy(CLIENT, &self->job.commands);
	other = buffer_create(CLIENT, self->from.size, 0);
	buffer_fill(CLIENT, &other, SEED + 1);
	gate_open(&gate);
	EXPECT_EQ(0, job_finish(CLIENT, JOB).fault);
	EXPECT_TRUE(buffer_holds(CLIENT, &self->to, SEED));
}

TEST_F(npu, a_shared_buffer_is_the_same_memory)
{
	int fd = buffer_export(CLIENT, &self->from);
	struct buffer again = buffer_import(CLIENT, fd), imported;
	struct client other;
	struct job job;

	EXPECT_EQ(self->from.handle, again.handle);
	EXPECT_TRUE(bytes_hold(again.bytes, again.size, SEED));

	client_open(&other, 0);
	imported = buffer_import(&other, fd);
	job_init(&other, &job, NULL, &imported);
	job.regions[0].handle = buffer_create(&other, imported.size, 0).handle;
	job_copy(&job, imported.size);
	EXPECT_EQ(0, job_run(&other, &job).fault);
	EXPECT_TRUE(buffer_holds(&other, &imported, 0));
	EXPECT_TRUE(bytes_hold(self->from.bytes, self->from.size, 0));
	client_close(&other);
}

TEST_HARNESS_MAIN
