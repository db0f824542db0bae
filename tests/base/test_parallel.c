// SPDX-License-Identifier: MIT
/* The pool of threads. A loop that must be shared is tried until it is, since stalls pause that. */
#include <errno.h>
#include <npu/npu.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/parallel.h"

#define ITEMS 101
#define MANY_STEPS 1e9
#define ATTEMPTS 5000

struct tally {
	atomic_int visits[ITEMS];
	pthread_t caller;
	atomic_bool helped, helper_takes_signals;
	bool nests;
};

static bool visits_each_once(struct tally *tally, size_t count, double steps);

static void visit(void *context, size_t first, size_t end)
{
	struct tally *tally = context;
	sigset_t blocked;

	if (pthread_equal(pthread_self(), tally->caller)) {
		usleep(200);
	} else {
		pthread_sigmask(SIG_BLOCK, NULL, &blocked);
		if (!sigismember(&blocked, SIGINT) || !sigismember(&blocked, SIGUSR1))
			tally->helper_takes_signals = true;
		tally->helped = true;
	}
	if (tally->nests && !visits_each_once(&(struct tally){ 0 }, ITEMS, MANY_STEPS))
		return;
	while (first < end)
		tally->visits[first++]++;
}

static bool visits_each_once(struct tally *tally, size_t count, double steps)
{
	bool right = true;

	tally->caller = pthread_self();
	npu_parallel_for(count, steps, visit, tally);
	for (size_t k = 0; k < ITEMS; k++)
		right &= tally->visits[k] == (k < count);
	return right && !tally->helper_takes_signals;
}

static bool gets_help(void)
{
	for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
		struct tally tally = { 0 };

		if (!visits_each_once(&tally, ITEMS, MANY_STEPS))
			return false;
		if (tally.helped)
			return true;
		usleep(1000);
	}
	return false;
}

static void test_every_count_of_threads_and_items(void **state)
{
	for (unsigned int threads = 1; threads <= 5; threads++) {
		assert_int_equal(npu_set_threads(threads, NULL), 0);
		assert_int_equal(npu_get_threads(), threads);
		for (size_t count = 0; count <= ITEMS; count += 1 + count / 4) {
			struct tally tally = { .nests = count % 2 };

			assert_true(visits_each_once(&tally, count, MANY_STEPS));
			assert_false(threads == 1 && tally.helped);
		}
		assert_true(threads == 1 || gets_help());
		npu_parallel_rest();
	}
}

static void test_small_loops_stay_with_the_caller(void **state)
{
	struct tally tally = { 0 };

	npu_set_threads(2, NULL);
	assert_true(visits_each_once(&tally, ITEMS, 1000));
	assert_false(tally.helped);
}

static void test_default_is_the_cores_allowed(void **state)
{
	cpu_set_t allowed, one;

	assert_int_equal(sched_getaffinity(0, sizeof(allowed), &allowed), 0);
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	assert_int_equal(sched_setaffinity(0, sizeof(one), &one), 0);
	npu_set_threads(0, NULL);
	assert_int_equal(npu_get_threads(), 1);
	assert_int_equal(sched_setaffinity(0, sizeof(allowed), &allowed), 0);
	npu_set_threads(0, NULL);
	assert_int_equal(npu_get_threads(), CPU_COUNT(&allowed));
	assert_int_equal(npu_set_threads(NPU_MAX_THREADS + 1, NULL), -EINVAL);
}

static void *loop_for_a_while(void *wrong)
{
	for (int k = 0; k < 200; k++) {
		if (!visits_each_once(&(struct tally){ 0 }, ITEMS, MANY_STEPS))
			*(atomic_bool *)wrong = true;
		npu_parallel_rest();
	}
	return NULL;
}

static void test_callers_at_once(void **state)
{
	atomic_bool wrong = false;
	pthread_t other;

	npu_set_threads(2, NULL);
	assert_int_equal(pthread_create(&other, NULL, loop_for_a_while, &wrong), 0);
	loop_for_a_while(&wrong);
	pthread_join(other, NULL);
	assert_false(wrong);
}

static void expect_in_child(bool (*check)(void))
{
	const pid_t child = fork();
	int status;

	if (!child) {
		alarm(60);
		_exit(!check());
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}

static void test_fork_amid_loops(void **state)
{
	atomic_bool wrong = false;
	pthread_t other;

	npu_set_threads(2, NULL);
	assert_int_equal(pthread_create(&other, NULL, loop_for_a_while, &wrong), 0);
	for (int k = 0; k < 5; k++)
		expect_in_child(gets_help);
	pthread_join(other, NULL);
	assert_false(wrong);
}

/* There is room for the stacks of only a few. */
static bool works_with_too_many_threads(void)
{
	FILE *sizes = fopen("/proc/self/statm", "r");
	struct rlimit limit;
	char line[128];

	if (!sizes || !fgets(line, sizeof(line), sizes))
		return false;
	limit.rlim_max = strtoul(line, NULL, 10) * getpagesize() + (20 << 20);
	limit.rlim_cur = limit.rlim_max;
	return !setrlimit(RLIMIT_AS, &limit) && !npu_set_threads(NPU_MAX_THREADS, NULL) &&
	       visits_each_once(&(struct tally){ 0 }, ITEMS, MANY_STEPS);
}

static void test_threads_that_cannot_start(void **state)
{
	expect_in_child(works_with_too_many_threads);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_every_count_of_threads_and_items),
		cmocka_unit_test(test_small_loops_stay_with_the_caller),
		cmocka_unit_test(test_default_is_the_cores_allowed),
		cmocka_unit_test(test_callers_at_once),
		cmocka_unit_test(test_fork_amid_loops),
		cmocka_unit_test(test_threads_that_cannot_start),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
