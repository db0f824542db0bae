// SPDX-License-Identifier: MIT
/* What only the sim device has: its cache, its settings, and its life within a process. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/kselftest/client.h"

enum {
	SYNC_INPUT = 1,
	SYNC_OUTPUT_BEFORE = 2,
	SYNC_OUTPUT_AFTER = 4,
	SYNC_ALL = 7
};

static struct client client;
static struct buffer from, to;
static struct job job;

static void open_board(const char *board, const char *variable, const char *value)
{
	if (variable)
		setenv(variable, value, 1);
	client_open_sim(&client, board);
	if (variable)
		unsetenv(variable);
	from = buffer_create(&client, PAGE, 0);
	to = buffer_create(&client, PAGE, 0);
	job_init(&client, &job, &from, &to);
	job_copy(&job, PAGE);
}

/* The CPU writes both buffers, as when it poisons an output or reuses its memory. */
static bool copy_is_right(unsigned int syncs, uint64_t seed)
{
	fill_bytes(from.bytes, PAGE, seed);
	fill_bytes(to.bytes, PAGE, seed + 100);
	if (syncs & SYNC_INPUT)
		buffer_sync(&client, &from, DRM_NPU_TO_DEVICE);
	if (syncs & SYNC_OUTPUT_BEFORE)
		buffer_sync(&client, &to, DRM_NPU_TO_DEVICE);
	assert_int_equal(job_run(&client, &job).fault, 0);
	if (syncs & SYNC_OUTPUT_AFTER)
		buffer_sync(&client, &to, DRM_NPU_FROM_DEVICE);
	return bytes_hold(to.bytes, PAGE, seed);
}

static void each_sync_is_needed_and_together_they_suffice(void **state)
{
	(void)state;
	open_board("fpga-256", NULL, NULL);
	for (unsigned int syncs = 0; syncs <= SYNC_ALL; syncs++) {
		assert_int_equal(copy_is_right(syncs, 1 + syncs), syncs == SYNC_ALL);
		assert_true(copy_is_right(SYNC_ALL, 20 + syncs));
	}
	client_close(&client);
}

static void a_coherent_board_needs_none(void **state)
{
	(void)state;
	open_board("soc-256", NULL, NULL);
	assert_int_equal(client_query(&client).flags, DRM_NPU_QUERY_COHERENT);
	assert_true(copy_is_right(0, 1));
	client_close(&client);
}

static void a_wrong_dma_coherent_gives_wrong_bytes(void **state)
{
	(void)state;
	open_board("soc-256", "NPU_SIM_SNOOPING", "0");
	/* Not even the commands arrive. */
	assert_int_equal(job_run(&client, &job).fault, DRM_NPU_FAULT_COMMAND);
	client_close(&client);
}

static uint32_t cycles_with(const char *variable, const char *value)
{
	struct drm_npu_result result;

	open_board("fpga-256", variable, value);
	buffer_fill(&client, &from, 1);
	result = job_run(&client, &job);
	assert_true(!result.fault && buffer_holds(&client, &to, 1));
	client_close(&client);
	return result.counters[0];
}

static void stalls_follow_the_seed(void **state)
{
	uint32_t plain = cycles_with(NULL, NULL), stalled;

	(void)state;
	setenv("NPU_SIM_STALL_PERCENT", "50", 1);
	stalled = cycles_with("NPU_SIM_SEED", "1");
	assert_true(stalled > plain * 3 / 2);
	assert_int_equal(cycles_with("NPU_SIM_SEED", "1"), stalled);
	/* Two seeds may give the same count by chance. */
	assert_true(cycles_with("NPU_SIM_SEED", "2") != stalled ||
		    cycles_with("NPU_SIM_SEED", "3") != stalled);
	unsetenv("NPU_SIM_STALL_PERCENT");
}

static void a_random_start_shows_on_chip(void **state)
{
	(void)state;
	for (int random = 0; random < 2; random++) {
		open_board("fpga-256", "NPU_SIM_RANDOM_START", random ? "1" : "0");
		job_init(&client, &job, NULL, &to);
		/* Before its first reset, the engine may happen to clear the first row. */
		job_transfer(&job, NPU_UNIT_STORE,
			     (struct npu_transfer){ .chip = 4096, .run_last = 99, .region = 1 });
		assert_int_equal(job_run(&client, &job).fault, 0);
		assert_int_equal(buffer_holds(&client, &to, 0), !random);
		client_close(&client);
	}
}

static void the_board_can_be_broken(void **state)
{
	(void)state;
	open_board("fpga-256", "NPU_SIM_BUS_ERROR_PERIOD", "1");
	assert_int_equal(job_run(&client, &job).fault, DRM_NPU_FAULT_BUS);
	client_close(&client);
	open_board("fpga-256", "NPU_SIM_LOST_IRQ_PERIOD", "1");
	assert_int_equal(job_run(&client, &job).flags, DRM_NPU_RESULT_LOST_IRQ);
	client_close(&client);
}

static void assert_refused(const char *board, int error, const char *words)
{
	struct npu_sim *sim;
	char why[512];

	assert_int_equal(client.ops->open(board, &sim, why, sizeof(why)), -error);
	if (!strstr(why, words))
		fail_msg("wanted '%s', got '%s'", words, why);
}

static void bad_boards_are_named(void **state)
{
	(void)state;
	open_board("fpga-256", NULL, NULL);
	assert_refused("zynq", ENOENT, "no board is called 'zynq'; there are fpga-256");
	assert_refused("missing.dtb", ENOENT, "missing.dtb: No such file");
	assert_refused("/dev/null", EINVAL, "not a compiled device tree");
	assert_refused("/dev/zero", EFBIG, "at most 1 MiB");
	setenv("NPU_SIM_OPEN_BURSTS", "65", 1);
	assert_refused("fpga-256", EINVAL, "NPU_SIM_OPEN_BURSTS must be a number from 1 to 64");
	unsetenv("NPU_SIM_OPEN_BURSTS");
	client_close(&client);
}

static void assert_child(bool usable)
{
	pid_t pid = fork();
	int status;

	if (!pid) {
		MUST(usable ? engine_is_exact(&client, 1) : job_submit(&client, &job) == -ENODEV);
		client_close(&client);
		_exit(0);
	}
	assert_int_equal(waitpid(pid, &status, 0), pid);
	assert_int_equal(status, 0);
}

static void a_child_can_use_an_idle_board_and_is_refused_a_busy_one(void **state)
{
	(void)state;
	open_board("fpga-256", NULL, NULL);
	assert_true(copy_is_right(SYNC_ALL, 1));
	assert_child(true);
	job_spin(&job, 16000000);
	assert_int_equal(job_submit(&client, &job), 0);
	job_await_start(&client, &job);
	assert_child(false);
	/* This abandons the job. */
	client_close(&client);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_sync_is_needed_and_together_they_suffice),
		cmocka_unit_test(a_coherent_board_needs_none),
		cmocka_unit_test(a_wrong_dma_coherent_gives_wrong_bytes),
		cmocka_unit_test(stalls_follow_the_seed),
		cmocka_unit_test(a_random_start_shows_on_chip),
		cmocka_unit_test(the_board_can_be_broken),
		cmocka_unit_test(bad_boards_are_named),
		cmocka_unit_test(a_child_can_use_an_idle_board_and_is_refused_a_busy_one),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
