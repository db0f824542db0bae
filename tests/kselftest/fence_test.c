// SPDX-License-Identifier: MIT
/* Syncobjs, the order of jobs, and signals. The driver and the simulator must both pass. */
#include <poll.h>
#include <sys/time.h>

#include "fixture.h"

TEST_F(npu, a_job_waits_for_its_fence_and_signals_its_own)
{
	struct gate gate = gate_create(CLIENT);
	uint32_t done = syncobj_create(CLIENT);
	struct pollfd file = { .events = POLLIN };

	job_wait_for(JOB, gate.syncobj, 0);
	job_signal(JOB, done, 0);
	ASSERT_EQ(0, job_submit(CLIENT, JOB));
	file.fd = syncobj_export(CLIENT, done);
	EXPECT_EQ(-ETIME, syncobj_wait(CLIENT, done, 0, A_WHILE));
	EXPECT_EQ(-ETIME, job_wait(CLIENT, JOB, 0, NULL));
	EXPECT_EQ(0, poll(&file, 1, 0));
	EXPECT_TRUE(buffer_holds(CLIENT, &self->to, 0));

	gate_open(&gate);
	EXPECT_EQ(1, poll(&file, 1, 20000));
	EXPECT_EQ(0, syncobj_wait(CLIENT, done, 0, 0));
	EXPECT_TRUE(buffer_holds(CLIENT, &self->to, SEED));
	EXPECT_EQ(0, job_wait(CLIENT, JOB, 0, NULL));
}

static uint64_t timeline_value(struct client *client, uint32_t timeline)
{
	uint64_t point;
	struct drm_syncobj_timeline_array query = { USER_POINTER(&timeline), USER_POINTER(&point),
						    1, 0 };

	MUST(!client_ioctl(client, DRM_IOCTL_SYNCOBJ_QUERY, &query));
	return point;
}

TEST_F(npu, timeline_points_signal_in_order)
{
	const uint64_t first = 3, second = 1ULL << 40;
	uint32_t timeline = syncobj_create(CLIENT);
	struct gate gates[] = { gate_create(CLIENT), gate_create(CLIENT) };

	job_wait_for(JOB, gates[0].syncobj, 0);
	job_signal(JOB, timeline, first);
	ASSERT_EQ(0, job_submit(CLIENT, JOB));
	job_wait_for(JOB, gates[1].syncobj, 0);
	job_signal(JOB, timeline, second);
	ASSERT_EQ(0, job_submit(CLIENT, JOB));
	job_wait_for(JOB, timeline, second);
	job_signal(JOB, timeline, second + 1);
	ASSERT_EQ(0, job_submit(CLIENT, JOB));
	EXPECT_EQ(0, timeline_value(CLIENT, timeline));

	gate_open(&gates[0]);
	EXPECT_EQ(0, syncobj_wait(CLIENT, timeline, first - 1, LONG_ENOUGH));
	EXPECT_EQ(-ETIME, syncobj_wait(CLIENT, timeline, first + 1, A_WHILE));
	EXPECT_EQ(first, timeline_value(CLIENT, timeline));
	gate_open(&gates[1]);
	EXPECT_EQ(0, syncobj_wait(CLIENT, timeline, second + 1, LONG_ENOUGH));
	EXPECT_EQ(second + 1, timeline_value(CLIENT, timeline));
}

TEST_F(npu, the_host_signals_and_resets_a_syncobj)
{
	uint32_t syncobj = syncobj_create(CLIENT);
	struct drm_syncobj_array one = { USER_POINTER(&syncobj), 1, 0 };
	struct drm_syncobj_wait wait = { .handles = one.handles, .count_handles = 1 };
	struct drm_syncobj_destroy destroy = { .handle = syncobj };

	job_wait_for(JOB, syncobj, 0);
	ASSERT_EQ(0, IOCTL(SYNCOBJ_SIGNAL, &one));
	EXPECT_EQ(0, IOCTL(SYNCOBJ_WAIT, &wait));
	EXPECT_EQ(0, job_run(CLIENT, JOB).fault);
	ASSERT_EQ(0, IOCTL(SYNCOBJ_RESET, &one));
	EXPECT_EQ(-EINVAL, job_submit(CLIENT, JOB));
	wait.flags = DRM_SYNCOBJ_WAIT_FLAGS_WAIT_FOR_SUBMIT;
	EXPECT_EQ(-ETIME, IOCTL(SYNCOBJ_WAIT, &wait));
	ASSERT_EQ(0, IOCTL(SYNCOBJ_DESTROY, &destroy));
	EXPECT_EQ(-ENOENT, job_submit(CLIENT, JOB));
}

/* Neither job names the buffer between them, so only the queue orders them. */
TEST_F(npu, jobs_of_one_priority_run_in_order)
{
	struct buffer last = buffer_create(CLIENT, self->to.size, 0);
	struct gate gate = gate_create(CLIENT);
	struct job second;

	job_init(CLIENT, &second, NULL, &last);
	job_transfer(
		&second, NPU_UNIT_LOAD,
		(struct npu_transfer){ .run_last = last.size - 1, .offset = self->to.address });
	job_transfer(&second, NPU_UNIT_STORE,
		     (struct npu_transfer){ .run_last = last.size - 1, .region = 1 });
	job_wait_for(JOB, gate.syncobj, 0);
	ASSERT_EQ(0, job_submit(CLIENT, JOB));
	ASSERT_EQ(0, job_submit(CLIENT, &second));
	EXPECT_EQ(-ETIME, job_wait(CLIENT, &second, A_WHILE, NULL));
	gate_open(&gate);
	EXPECT_EQ(0, job_finish(CLIENT, &second).fault);
	EXPECT_TRUE(buffer_holds(CLIENT, &last, SEED));
}

TEST_F(npu, closing_does_not_wait_for_a_fence_that_never_signals)
{
	struct gate gate = gate_create(CLIENT);

	/* Linux 6.1's scheduler lets go of the first job's fence, and waits for the second's. */
	job_wait_for(JOB, gate.syncobj, 0);
	for (int i = 0; i < 2; i++)
		ASSERT_EQ(0, job_submit(CLIENT, JOB));
	buffer_unmap(CLIENT, &self->from);
	buffer_unmap(CLIENT, &self->to);
	buffer_unmap(CLIENT, &self->job.commands);
	client_close(CLIENT);
	client_open(CLIENT, 0);
	EXPECT_TRUE(engine_is_exact(CLIENT, SEED));
	/* sw_sync deadlocks if it is closed while the scheduler holds a fence's last reference. */
	gate_open(&gate);
}

static volatile sig_atomic_t signals;

static void count_signal(int number)
{
	signals += number == SIGALRM;
}

static void signal_after(int microseconds, int interval)
{
	struct sigaction action = { .sa_handler = count_signal };
	struct itimerval timer = { { 0, interval }, { 0, microseconds } };

	MUST(!sigaction(SIGALRM, &action, NULL) && !setitimer(ITIMER_REAL, &timer, NULL));
}

TEST_F(npu, a_signal_ends_a_wait_but_not_the_job)
{
	struct gate gate = gate_create(CLIENT);

	job_wait_for(JOB, gate.syncobj, 0);
	ASSERT_EQ(0, job_submit(CLIENT, JOB));
	signal_after(10000, 10000);
	EXPECT_EQ(-EINTR, job_wait(CLIENT, JOB, LONG_ENOUGH, NULL));
	signal_after(0, 0);
	gate_open(&gate);
	EXPECT_EQ(0, job_finish(CLIENT, JOB).fault);
	EXPECT_TRUE(buffer_holds(CLIENT, &self->to, SEED));
}

/* Each job moves the bytes down by one, so a job that is lost or run twice shows. */
TEST_F(npu, jobs_run_once_in_a_storm_of_signals)
{
	enum {
		JOBS = 200
	};
	uint8_t expected[3 * PAGE];
	struct job job;
	int error;

	fill_bytes(expected, sizeof(expected), SEED);
	job_init(CLIENT, &job, &self->from, &self->from);
	job.regions[0].offset = 1;
	job_copy(&job, PAGE);
	for (int i = 0; i < JOBS; i++) {
		signal_after(1 + i * i / 20, 0);
		while ((error = job_submit(CLIENT, &job)) == -EINTR)
			;
		ASSERT_EQ(0, error);
		while ((error = job_wait(CLIENT, &job, LONG_ENOUGH, NULL)) == -EINTR)
			;
		ASSERT_EQ(0, error);
	}
	signal_after(0, 0);
	EXPECT_LT(10, signals);
	buffer_sync(CLIENT, &self->from, DRM_NPU_FROM_DEVICE);
	EXPECT_EQ(0, memcmp(self->from.bytes, expected + JOBS, PAGE - JOBS));
}

TEST_HARNESS_MAIN
