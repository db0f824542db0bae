// SPDX-License-Identifier: MIT
/* A board that misbehaves, processes and drivers that go away, and power. */
#include "fixture.h"
#include "guest.h"
#include "hw/spec/npu_regs.h"

#define COREDUMP DEVICE_0 "/devcoredump/data"
#define POWER_STATE DEVICE_0 "/power/runtime_status"
#define SPACES "/sys/kernel/debug/*/10000000.npu/address_spaces"

static void reopen(struct client *client)
{
	client_close(client);
	client_open(client, 0);
}

TEST_F(npu, a_fault_leaves_an_error_a_dump_and_a_reset)
{
	long long resets = engine_statistic("resets: ");
	int fence;

	while (!write_text(COREDUMP, "discard"))
		usleep(10000);
	self->job.regions[1].offset = PAGE;
	fence = submit_with_fence(CLIENT, JOB);
	EXPECT_EQ(-EFAULT, await_fence(fence));
	EXPECT_EQ(resets + 1, engine_statistic("resets: "));
	ASSERT_TRUE(await_text(COREDUMP, "fault: write"));
	EXPECT_EQ(self->to.address + self->to.size,
		  find_number(read_text(COREDUMP), "fault_address: "));
	EXPECT_EQ(getpid(), find_number(read_text(COREDUMP), "pid "));
}

TEST_F(npu, a_bus_error_fails_the_job)
{
	for (int engine = 0; engine < 2; engine++) {
		struct client client;
		struct buffer buffer;
		struct job job;

		client_open(&client, engine);
		buffer = buffer_create(&client, PAGE, 0);
		job_init(&client, &job, &buffer, NULL);
		job_spin(&job, ENDLESS);
		ASSERT_EQ(0, job_submit(&client, &job));
		job_await_start(&client, &job);
		set_switch(engine, NPU_LINE_BUS_ERRORS, true);
		EXPECT_EQ(DRM_NPU_FAULT_BUS, job_finish(&client, &job).fault);
		set_switch(engine, NPU_LINE_BUS_ERRORS, false);
		EXPECT_TRUE(engine_is_exact(&client, SEED));
	}
}

TEST_F(npu, a_lost_interrupt_loses_no_job)
{
	struct drm_npu_result result;
	int fence;

	set_switch(0, NPU_LINE_CUT_IRQ, true);
	fence = submit_with_fence(CLIENT, JOB);
	result = job_finish(CLIENT, JOB);
	set_switch(0, NPU_LINE_CUT_IRQ, false);
	EXPECT_EQ(0, result.fault);
	EXPECT_EQ(DRM_NPU_RESULT_LOST_IRQ, result.flags);
	EXPECT_EQ(1, fence_status(fence));
	EXPECT_TRUE(buffer_holds(CLIENT, &self->to, SEED));
	EXPECT_EQ(0, job_run(CLIENT, JOB).flags);
}

/* The simulation is far slower than the tree says, so the job outlasts many timeouts. */
TEST_F(npu, a_slow_clock_is_no_hang)
{
	long long timeout_ms = engine_statistic("timeout_ms: ");

	EXPECT_LE(NPU_WATCHDOG_MAX * 1000LL / client_query(CLIENT).clock_hz, timeout_ms);
	job_spin(JOB, ENDLESS);
	ASSERT_EQ(0, job_submit(CLIENT, JOB));
	job_await_start(CLIENT, JOB);
	EXPECT_EQ(-ETIME, job_wait(CLIENT, JOB, 6 * timeout_ms * MS, NULL));
	set_switch(0, NPU_LINE_BUS_ERRORS, true);
	EXPECT_EQ(DRM_NPU_FAULT_BUS, job_finish(CLIENT, JOB).fault);
	set_switch(0, NPU_LINE_BUS_ERRORS, false);
}

/* The bus returns while the driver, after its timeouts, waits for the engine to drain. */
TEST_F(npu, a_bus_that_pauses_costs_one_job)
{
	long long timeout_ms = engine_statistic("timeout_ms: ");

	self->job.submit.max_cycles = 1000;
	set_switch(0, NPU_LINE_DEAD_BUS, true);
	ASSERT_EQ(0, job_submit(CLIENT, JOB));
	usleep(3 * timeout_ms * 1000);
	set_switch(0, NPU_LINE_DEAD_BUS, false);
	EXPECT_EQ(DRM_NPU_FAULT_WATCHDOG, job_finish(CLIENT, JOB).fault);
	EXPECT_TRUE(engine_is_exact(CLIENT, SEED));
}

TEST_F(npu, a_bus_that_never_answers_takes_the_engine_offline)
{
	struct client second;
	int fences[2];

	self->job.submit.max_cycles = 1000;
	set_switch(0, NPU_LINE_DEAD_BUS, true);
	for (int i = 0; i < 2; i++)
		fences[i] = submit_with_fence(CLIENT, JOB);
	EXPECT_EQ(DRM_NPU_FAULT_OFFLINE, job_finish(CLIENT, JOB).fault);
	EXPECT_EQ(-ENODEV, fence_status(fences[0]));
	EXPECT_EQ(-ENODEV, fence_status(fences[1]));
	EXPECT_EQ(-ENODEV, job_submit(CLIENT, JOB));
	client_open(&second, 1);
	EXPECT_TRUE(engine_is_exact(&second, SEED));

	/* Pages that the engine may yet write stay taken. */
	buffer_destroy(CLIENT, &self->to);
	EXPECT_EQ(2 * self->to.size + self->job.commands.size,
		  find_number(strstr(read_text(SPACES), "platform_test"), "), "));

	set_switch(0, NPU_LINE_DEAD_BUS, false);
	set_bound(0, false);
	set_bound(0, true);
	reopen(CLIENT);
	EXPECT_TRUE(engine_is_exact(CLIENT, SEED));
}

TEST_F(npu, killing_clients_under_load_harms_no_other)
{
	for (int i = 0; i < 8; i++) {
		pid_t loads[] = { start_load(), start_load() };

		ASSERT_EQ(0, job_submit(CLIENT, JOB));
		usleep(i * 3000);
		stop_load(loads[0]);
		stop_load(loads[1]);
		EXPECT_EQ(0, job_finish(CLIENT, JOB).fault);
		EXPECT_TRUE(engine_is_exact(CLIENT, SEED + i));
	}
}

TEST_F(npu, closing_cancels_queued_jobs_and_lets_the_running_one_end)
{
	int fences[2];

	job_spin(JOB, 300000);
	fences[0] = submit_with_fence(CLIENT, JOB);
	job_await_start(CLIENT, JOB);
	fences[1] = submit_with_fence(CLIENT, JOB);
	buffer_unmap(CLIENT, &self->from);
	buffer_unmap(CLIENT, &self->to);
	buffer_unmap(CLIENT, &self->job.commands);
	reopen(CLIENT);
	EXPECT_EQ(1, await_fence(fences[0]));
	EXPECT_EQ(-ESRCH, await_fence(fences[1]));
}

TEST_F(npu, unbinding_under_load)
{
	int shared = buffer_export(CLIENT, &self->from), fences[2], status;
	pid_t load = start_load();
	struct client second;
	struct buffer imported;

	client_open(&second, 1);
	imported = buffer_import(&second, shared);
	job_spin(JOB, ENDLESS);
	fences[0] = submit_with_fence(CLIENT, JOB);
	job_await_start(CLIENT, JOB);
	fences[1] = submit_with_fence(CLIENT, JOB);

	set_bound(0, false);
	EXPECT_EQ(-ENODEV, await_fence(fences[0]));
	EXPECT_EQ(-ENODEV, await_fence(fences[1]));
	EXPECT_EQ(-ENODEV, job_submit(CLIENT, JOB));
	EXPECT_TRUE(bytes_hold(self->from.bytes, self->from.size, SEED));
	EXPECT_TRUE(buffer_holds(&second, &imported, SEED));
	ASSERT_EQ(load, waitpid(load, &status, 0));
	EXPECT_EQ(0, status);

	set_bound(0, true);
	reopen(CLIENT);
	EXPECT_TRUE(engine_is_exact(CLIENT, SEED));
}

/* The board stops the test if a register is touched without a clock, or that stops mid-job. */
TEST_F(npu, an_idle_engine_powers_down)
{
	ASSERT_TRUE(await_text(POWER_STATE, "suspended"));
	job_spin(JOB, 300000);
	ASSERT_EQ(0, job_submit(CLIENT, JOB));
	job_await_start(CLIENT, JOB);
	EXPECT_STREQ("active\n", read_text(POWER_STATE));
	EXPECT_EQ(0, job_finish(CLIENT, JOB).fault);
	EXPECT_TRUE(await_text(POWER_STATE, "suspended"));
	EXPECT_TRUE(engine_is_exact(CLIENT, SEED));
}

TEST_F(npu, jobs_survive_a_system_suspend)
{
	int fences[4];

	if (sysconf(_SC_NPROCESSORS_ONLN) > 1)
		SKIP(return, "User-Mode Linux cannot suspend with several CPUs");
	job_spin(JOB, 100000);
	ASSERT_EQ(0, write_text("/sys/power/pm_test", "devices"));
	ASSERT_EQ(0, write_text("/sys/module/suspend/parameters/pm_test_delay", "0"));
	write_text("/sys/power/sync_on_suspend", "0");
	for (int i = 0; i < 4; i++)
		fences[i] = submit_with_fence(CLIENT, JOB);
	EXPECT_EQ(0, write_text("/sys/power/state", "mem"));
	for (int i = 0; i < 4; i++)
		EXPECT_EQ(1, await_fence(fences[i]));
	EXPECT_TRUE(buffer_holds(CLIENT, &self->to, SEED));
	EXPECT_TRUE(engine_is_exact(CLIENT, SEED));
}

TEST_F(npu, fdinfo_and_tracepoints_give_the_cycles)
{
	char path[64];
	uint32_t cycles;

	ASSERT_EQ(0, write_text(TRACING "/events/npu/enable", "1"));
	cycles = job_run(CLIENT, JOB).counters[NPU_COUNTER_CYCLES];
	ASSERT_EQ(0, write_text(TRACING "/events/npu/enable", "0"));
	EXPECT_EQ(cycles,
		  find_number(strstr(read_text(TRACING "/trace"), "npu_job_end"), "cycles="));
	snprintf(path, sizeof(path), "/proc/self/fdinfo/%d", self->client.fd);
	EXPECT_EQ(cycles, find_number(read_text(path), "drm-cycles-npu:"));
	EXPECT_LT(0, find_number(read_text(path), "drm-engine-npu:"));
}

TEST_HARNESS_MAIN
