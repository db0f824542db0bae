// SPDX-License-Identifier: MIT
/* Tests for first power-on. Each relies on those before it, so the first failure ends the run. */
#include <stdlib.h>
#include <string.h>

#include "base/count_of.h"
#include "compiler/emit/command.h"
#include "device/job.h"
#include "runtime/request.h"
#include "runtime/workload.h"

/* Small enough to stay in the CPU's caches, and odd so that it ends within a beat and a page. */
#define COPY_BYTES 12291
/* Ample for the slowest memory, and it keeps the wait for a dead bus short. */
#define COPY_MAX_CYCLES 250000
#define COHERENCY_ROUNDS 8

#define WRONG_DMA_COHERENT \
	"the device tree says dma-coherent, but the port does not snoop the CPU's caches"

struct selftest {
	const char *name;
	struct npu_device *device;
	struct npu_buffer *commands, *source, *target;
	struct drm_npu_result result;
	const char *cause;
	char detail[128];
};

static bool claims_coherency(const struct selftest *test)
{
	return test->device->query.flags & DRM_NPU_QUERY_COHERENT;
}

static int test_registers(struct selftest *test, struct npu_diag *diag)
{
	int err = npu_device_open(test->name, &test->device, diag);
	const struct npu_target *target;

	if (err == -EPROTO)
		test->cause = "the bitstream, the driver and libnpu come from different releases";
	else if (err == -ENOENT || (!err && !test->device->has_engine))
		test->cause =
			"the driver is not loaded, did not find the engine's ID at the device "
			"tree's reg, or refused a clock above the timed rate: see dmesg";
	if (err)
		return err;
	if (!test->device->has_engine)
		return npu_diag_fail(diag, -ENODEV, "there is no engine to test");

	target = &test->device->target;
	snprintf(test->detail, sizeof(test->detail), "%s: %u x %u multipliers, %u-bit bus, %g MHz",
		 test->device->name, target->lanes, npu_target_multipliers(target) / NPU_LANES,
		 target->bus_bytes * 8, (double)test->device->query.clock_hz / 1e6);
	test->cause = "the register port is wired wrongly";
	if (!target->lanes || !target->columns || !target->bus_bytes ||
	    target->activation_bytes < COPY_BYTES)
		return npu_diag_fail(diag, -EIO, "the sizes make no sense: %s", test->detail);
	return 0;
}

/* A load from region 0, and a store of the same bytes to region 1. */
static int make_copy_job(struct selftest *test, struct npu_diag *diag)
{
	struct npu_device *device = test->device;
	uint8_t *load, *store;
	int err;

	err = npu_buffer_create(device, 2 * NPU_TRANSFER_BYTES, 0, &test->commands, diag);
	if (!err)
		err = npu_buffer_create(device, COPY_BYTES, 0, &test->source, diag);
	if (!err)
		err = npu_buffer_create(device, COPY_BYTES, 0, &test->target, diag);
	if (err)
		return err;
	load = test->commands->data;
	store = load + NPU_TRANSFER_BYTES;
	npu_transfer_encode(load, &(struct npu_transfer){ .run_last = COPY_BYTES - 1 });
	npu_header_encode(load, &(struct npu_header){ .unit = NPU_UNIT_LOAD });
	npu_transfer_encode(store,
			    &(struct npu_transfer){ .run_last = COPY_BYTES - 1, .region = 1 });
	npu_header_encode(store, &(struct npu_header){ .unit = NPU_UNIT_STORE, .wait_load = 1 });
	return npu_buffer_sync(test->commands, DRM_NPU_TO_DEVICE, 2 * NPU_TRANSFER_BYTES, diag);
}

static int run_copy_job(struct selftest *test, unsigned int seed, struct npu_diag *diag)
{
	const struct npu_job job = {
		.commands = test->commands,
		.command_bytes = 2 * NPU_TRANSFER_BYTES,
		.max_cycles = COPY_MAX_CYCLES,
		.region_count = 2,
		.regions = { { test->source->handle, 0, 0 },
			     { test->target->handle, DRM_NPU_REGION_WRITE, 0 } },
	};
	uint32_t number;
	int err;

	npu_workload_fill(NPU_TENSOR_UINT8, test->source->data, COPY_BYTES, seed);
	err = npu_buffer_sync(test->source, DRM_NPU_TO_DEVICE, COPY_BYTES, diag);
	if (!err)
		err = npu_buffer_sync(test->target, DRM_NPU_TO_DEVICE, COPY_BYTES, diag);
	if (!err)
		err = npu_job_submit(test->device, &job, &number, diag);
	if (!err)
		err = npu_job_wait(test->device, number, INT64_MAX, &test->result, diag);
	return err ? err : npu_buffer_sync(test->target, DRM_NPU_FROM_DEVICE, COPY_BYTES, diag);
}

static const char *cause_of_fault(const struct selftest *test)
{
	switch (test->result.fault) {
	case DRM_NPU_FAULT_BUS:
		return "the AXI master cannot reach DRAM: check the interconnect's address map";
	case DRM_NPU_FAULT_READ:
	case DRM_NPU_FAULT_WRITE:
	case DRM_NPU_FAULT_COMMAND:
		return claims_coherency(test)
			       ? WRONG_DMA_COHERENT
			       : "the engine reads other data than the CPU wrote: check the port's width, "
				 "its address bits and dma-ranges";
	default:
		return "the AXI master gets no answer: check that its port is enabled, clocked and "
		       "out of reset";
	}
}

/* A job that faults raises the interrupt too, so this needs no working DMA. */
static int test_interrupt(struct selftest *test, struct npu_diag *diag)
{
	int err = make_copy_job(test, diag);

	if (!err)
		err = run_copy_job(test, 0, diag);
	if (err)
		return err;
	if (test->result.fault >= DRM_NPU_FAULT_ABORTED) {
		test->cause = cause_of_fault(test);
		return npu_job_check(test->device, &test->result, diag);
	}
	test->cause = "the interrupt is not wired, or the device tree's interrupts has the wrong "
		      "number or is not level-high";
	if (test->result.flags & DRM_NPU_RESULT_LOST_IRQ)
		return npu_diag_fail(diag, -EIO, "a job ended, but no interrupt arrived");
	return 0;
}

static int check_copy(struct selftest *test, struct npu_diag *diag)
{
	size_t wrong = 0;

	test->cause = cause_of_fault(test);
	if (test->result.fault)
		return npu_job_check(test->device, &test->result, diag);
	for (size_t i = 0; i < COPY_BYTES; i++)
		wrong += test->source->data[i] != test->target->data[i];
	if (!wrong)
		return 0;
	test->cause =
		claims_coherency(test)
			? WRONG_DMA_COHERENT
			: "the port's width in the processor's settings is not the bitstream's";
	return npu_diag_fail(diag, -EIO, "%zu of %d copied bytes are wrong", wrong, COPY_BYTES);
}

static int test_dma(struct selftest *test, struct npu_diag *diag)
{
	snprintf(test->detail, sizeof(test->detail), "%d bytes there and back in %u cycles",
		 COPY_BYTES, test->result.counters[NPU_COUNTER_CYCLES]);
	return check_copy(test, diag);
}

/* Now the CPU's caches hold both buffers from the round before. */
static int test_coherency(struct selftest *test, struct npu_diag *diag)
{
	snprintf(test->detail, sizeof(test->detail), "%s",
		 claims_coherency(test) ? "the port snoops" : "by explicit cache syncs");
	for (unsigned int round = 1; round <= COHERENCY_ROUNDS; round++) {
		int err = run_copy_job(test, round, diag);

		test->cause = NULL;
		if (!err)
			err = check_copy(test, diag);
		if (err)
			return err;
	}
	return 0;
}

static int test_network(struct selftest *test, struct npu_diag *diag)
{
	int8_t input[NPU_WORKLOAD_ELEMENTS], got[NPU_WORKLOAD_ELEMENTS],
		want[NPU_WORKLOAD_ELEMENTS];
	const enum npu_type type = NPU_TENSOR_QUANT8_ASYMM_SIGNED;
	const void *const inputs[] = { input };
	struct npu_device *cpu = NULL;
	struct npu_model *model;
	struct npu_stats stats;
	int err = npu_workload_model(type, &model, diag);

	npu_workload_fill(type, input, sizeof(input), 0);
	if (!err)
		err = npu_device_open("cpu", &cpu, diag);
	if (!err)
		err = npu_graph_run(model->graph, cpu, NULL, inputs, (void *[]){ want }, NULL,
				    diag);
	if (!err) {
		test->cause = "the design misses timing at this clock, or its supply is weak";
		err = npu_graph_run(model->graph, test->device, NULL, inputs, (void *[]){ got },
				    &stats, diag);
	}
	npu_device_close(cpu);
	npu_model_destroy(model);
	if (err)
		return err;
	if (memcmp(got, want, sizeof(got)) != 0)
		return npu_diag_fail(diag, -EIO, "the engine's result is not the CPU's");
	test->cause = "this engine is too small for the test's network";
	if (stats.engine_macs != stats.macs)
		return npu_diag_fail(diag, -ENOTSUP, "the compiler left layers to the CPU");
	snprintf(test->detail, sizeof(test->detail), "bit-exact in %llu cycles",
		 (unsigned long long)stats.cycles);
	return 0;
}

static const struct {
	const char *name;
	int (*run)(struct selftest *test, struct npu_diag *diag);
} stages[] = {
	{ "registers", test_registers }, { "interrupt", test_interrupt }, { "DMA", test_dma },
	{ "coherency", test_coherency }, { "network", test_network },
};

int npu_device_selftest(const char *name, npu_selftest_fn *report, void *context,
			struct npu_diag *diag)
{
	struct selftest test = { .name = name };
	int err = 0;

	for (size_t i = 0; !err && i < NPU_COUNT_OF(stages); i++) {
		struct npu_selftest_stage stage = { .name = stages[i].name };

		test.cause = NULL;
		test.detail[0] = 0;
		stage.result = err = stages[i].run(&test, diag);
		stage.detail = err ? "" : test.detail;
		stage.likely_cause = err && err != -ENOMEM && test.cause ? test.cause : "";
		stage.simulated = test.device && test.device->transport.sim;
		if (report)
			report(context, &stage);
	}
	npu_buffer_release(test.commands);
	npu_buffer_release(test.source);
	npu_buffer_release(test.target);
	npu_device_close(test.device);
	return err;
}
