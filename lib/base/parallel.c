// SPDX-License-Identifier: MIT
/*
 * The threads are pthreadpool's. It ends a loop only when every thread has checked in, so a thread
 * that has lost its core to another program holds all the others up. Such a stall is noticed, and
 * the caller then works alone for long enough that stalls cost a small part of its time.
 */
#include "base/parallel.h"

#include <npu/npu.h>
#include <pthread.h>
#include <pthreadpool.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/param.h>

#include "base/clock.h"

/* ThreadSanitizer cannot see how pthreadpool orders a loop's start, its pieces and its end. */
#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#define HAPPENS_BEFORE(token) __tsan_release(token)
#define HAPPENS_AFTER(token) __tsan_acquire(token)
#else
#define HAPPENS_BEFORE(token) (void)(token)
#define HAPPENS_AFTER(token) (void)(token)
#endif

#define STEPS_PER_PIECE 16384.0 /* less is not worth handing to another core */
#define PIECES_PER_THREAD 4	/* so that a slow thread can be helped out */
#define WAKING_NS 500000	/* a wait beyond this and the caller's own share is a stall */
#define TIME_ALONE_PER_STALL 16
#define LONGEST_ALONE_NS (250 * NPU_NS_PER_MS)
#define TIME_WARY_PER_STALL 4 /* in which the threads do not spin, and a further stall counts */

static atomic_uint chosen_threads; /* or 0 */
static atomic_uint cores;	   /* 0 until they have been counted */
static atomic_bool pool_taken;
static char loop_start, loop_end; /* tokens */

/* Whoever has set pool_taken owns this. */
static struct pool {
	pthreadpool_t threads; /* NULL if none could be started */
	unsigned int wanted;
	bool spins;
	int64_t alone_until_ns, wary_until_ns;
} pool;

struct shared_loop {
	npu_parallel_fn *function;
	void *context;
	size_t count, pieces;
	pthread_t caller;
	int64_t caller_done_ns;
};

int npu_set_threads(unsigned int count, struct npu_diag *diag)
{
	if (count > NPU_MAX_THREADS)
		return npu_diag_fail(diag, -EINVAL, "%u threads are above the limit of %d", count,
				     NPU_MAX_THREADS);
	chosen_threads = count;
	cores = 0;
	return 0;
}

unsigned int npu_get_threads(void)
{
	unsigned int count = chosen_threads;
	cpu_set_t allowed;

	if (!count)
		count = cores;
	if (count)
		return count;
	count = sched_getaffinity(0, sizeof(allowed), &allowed) ? 1 : CPU_COUNT(&allowed);
	count = MIN(count, NPU_MAX_THREADS);
	cores = count;
	return count;
}

static void *pass_gate(void *gate)
{
	pthread_mutex_lock(gate);
	pthread_mutex_unlock(gate);
	return NULL;
}

/* pthreadpool waits for ever for a thread that it could not start, so we try them first. */
static unsigned int count_startable(unsigned int wanted)
{
	pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
	pthread_t threads[NPU_MAX_THREADS];
	unsigned int count = 0;

	pthread_mutex_lock(&gate);
	while (count < wanted && !pthread_create(&threads[count], NULL, pass_gate, &gate))
		count++;
	pthread_mutex_unlock(&gate);
	for (unsigned int k = 0; k < count; k++)
		pthread_join(threads[k], NULL);
	return count;
}

static void restart_pool(unsigned int wanted)
{
	unsigned int startable;
	sigset_t all, callers;

	pthreadpool_destroy(pool.threads);
	pool = (struct pool){ .wanted = wanted };
	/* The caller's signals go to the caller's threads. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &callers);
	/*
	 * The caller is one of the pool's threads, so this tries one more than is needed. Near a
	 * limit, half are left, since the kernel may still count a thread that has been joined.
	 */
	startable = count_startable(wanted);
	if (startable < wanted)
		startable /= 2;
	if (startable > 1)
		pool.threads = pthreadpool_create(startable);
	pthread_sigmask(SIG_SETMASK, &callers, NULL);
}

static void run_piece(void *context, size_t piece)
{
	struct shared_loop *loop = context;

	HAPPENS_AFTER(&loop_start);
	loop->function(loop->context, (uint64_t)loop->count * piece / loop->pieces,
		       (uint64_t)loop->count * (piece + 1) / loop->pieces);
	if (pthread_equal(pthread_self(), loop->caller))
		loop->caller_done_ns = npu_now_ns();
	HAPPENS_BEFORE(&loop_end);
}

/* Returns false, having done nothing, if the caller had better work alone. */
static bool share(struct shared_loop *loop, bool spin_after)
{
	const int64_t start = npu_now_ns();
	const bool wary = start < pool.wary_until_ns;
	int64_t end, waited;

	if (!pool.threads || start < pool.alone_until_ns)
		return false;
	loop->caller = pthread_self();
	loop->caller_done_ns = start;
	pool.spins = spin_after && !wary;
	HAPPENS_BEFORE(&loop_start);
	pthreadpool_parallelize_1d(pool.threads, run_piece, loop, loop->pieces,
				   pool.spins ? 0 : PTHREADPOOL_FLAG_YIELD_WORKERS);
	HAPPENS_AFTER(&loop_end);
	end = npu_now_ns();
	waited = end - loop->caller_done_ns;
	if (waited > WAKING_NS + loop->caller_done_ns - start) {
		/* One stall may be chance. It is the next that shows the cores to be busy. */
		pool.alone_until_ns =
			end + (wary ? MIN(TIME_ALONE_PER_STALL * waited, LONGEST_ALONE_NS) : 0);
		pool.wary_until_ns = pool.alone_until_ns + TIME_WARY_PER_STALL * waited;
	}
	return true;
}

void npu_parallel_for(size_t count, double steps, npu_parallel_fn *function, void *context)
{
	struct shared_loop loop = { .function = function, .context = context, .count = count };
	const double worth = MIN(steps / STEPS_PER_PIECE, (double)count);
	const unsigned int threads = worth < 2 ? 1 : npu_get_threads();
	bool shared = false;

	if (threads > 1 && !atomic_exchange(&pool_taken, true)) {
		if (pool.wanted != threads)
			restart_pool(threads);
		loop.pieces = (size_t)MIN(worth, threads * PIECES_PER_THREAD);
		if (loop.pieces > threads && loop.pieces < count)
			loop.pieces -= loop.pieces % threads;
		shared = share(&loop, true);
		pool_taken = false;
	}
	if (!shared && count)
		function(context, 0, count);
}

static void do_nothing(__attribute__((unused)) void *context, __attribute__((unused)) size_t first,
		       __attribute__((unused)) size_t end)
{
}

void npu_parallel_rest(void)
{
	struct shared_loop loop = { .function = do_nothing, .pieces = 2 };

	if (atomic_exchange(&pool_taken, true))
		return;
	if (pool.spins)
		share(&loop, false);
	pool_taken = false;
}

/* The threads stay behind in the parent. The child starts its own when it needs them. */
static void forget_pool(void)
{
	pool = (struct pool){ 0 };
	pool_taken = false;
}

__attribute__((constructor)) static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, forget_pool);
}

/* The threads must not outlive their code, if the library is unloaded. */
__attribute__((destructor)) static void stop_pool(void)
{
	if (!atomic_exchange(&pool_taken, true))
		pthreadpool_destroy(pool.threads);
}
