// SPDX-License-Identifier: MIT
/*
 * Usage: soak INFERENCES [SEED]
 * In the guest, eight processes run different networks through libnpu, and are killed at random,
 * while a ninth causes resets. The board supplies stalls, bus errors and lost interrupts. No result
 * may be wrong, and only a bus error may fail a run.
 */
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "block.h"
#include "sim/random.h"
#include "tests/kselftest/guest.h"

#define WORKERS 8
#define INFERENCES_PER_UPSET 100

static struct {
	atomic_long exact, bus_errors;
} * tally;

static void work(uint32_t index, uint64_t seed)
{
	static struct block block;
	uint8_t output[BLOCK_MAX_BYTES];
	struct npu_request *request;
	struct npu_device *device;

	block_init(&block, 4 + 2 * (index % 3), 3 + 2 * index);
	NPU_OK(npu_device_open("/dev/accel/accel0", &device, &diag));
	request = block_request(&block, device);
	NPU_OK(npu_request_set_output(request, 0, output, block.output_bytes, &diag));
	for (;;) {
		block_draw(&block, npu_random(&seed) | 1);
		if (npu_request_run(request, &diag)) {
			must(strstr(diag.message, "bus"), diag.message, __FILE__, __LINE__);
			tally->bus_errors++;
		} else {
			MUST(!memcmp(output, block.expected, block.output_bytes));
			tally->exact++;
		}
	}
}

static pid_t start_worker(uint32_t index, uint64_t seed)
{
	pid_t pid = fork();

	MUST(pid >= 0);
	if (!pid)
		work(index, seed);
	return pid;
}

static void cause_reset(struct client *client)
{
	struct job job;

	job_init(client, &job, NULL, NULL);
	job_copy(&job, 1);
	MUST(job_run(client, &job).fault);
	buffer_destroy(client, &job.commands);
}

static bool has_met_each_fault(void)
{
	return tally->bus_errors && engine_statistic("lost_irqs: ");
}

/* The board's faults come by chance, so a short run may have to go on until it has met them. */
static bool is_done(long inferences, long wanted)
{
	return inferences >= (has_met_each_fault() ? wanted : 10 * wanted);
}

int main(int argc, char **argv)
{
	long count = argc > 1 ? atol(argv[1]) : 0, upsets = 0;
	uint64_t seed = argc > 2 ? atoll(argv[2]) : 1;
	pid_t workers[WORKERS];
	struct client client;

	tally = mmap(NULL, sizeof(*tally), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		     0);
	MUST(count > 0 && tally != MAP_FAILED);
	for (int i = 0; i < WORKERS; i++)
		workers[i] = start_worker(i, npu_random(&seed));
	client_open(&client, 0);

	for (; !is_done(upsets * INFERENCES_PER_UPSET, count); upsets++) {
		int64_t deadline = now_ns() + 120000 * MS;
		int victim = npu_random(&seed) % WORKERS;

		for (; tally->exact < (upsets + 1) * INFERENCES_PER_UPSET; usleep(20000))
			MUST(!waitpid(-1, NULL, WNOHANG) && now_ns() < deadline);
		cause_reset(&client);
		stop_load(workers[victim]);
		workers[victim] = start_worker(victim, npu_random(&seed));
	}
	for (int i = 0; i < WORKERS; i++)
		stop_load(workers[i]);

	printf("%ld exact, %ld failed by bus errors, %ld kills, %lld resets, %lld lost interrupts\n",
	       tally->exact, tally->bus_errors, upsets, engine_statistic("resets: "),
	       engine_statistic("lost_irqs: "));
	/* A worker may be killed before it has counted its failure. */
	MUST(tally->bus_errors + upsets <= engine_statistic("faults: "));
	MUST(has_met_each_fault());
	return 0;
}
