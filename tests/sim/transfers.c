// SPDX-License-Identifier: MIT
/*
 * Usage: transfers BOARD.dtb
 * The memory side of the whole engine: coded and parked weights do what plain ones do, loads arrive
 * whole and in order at any alignment, jobs start soon, and long reads run at the DRAM's rate.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "compiler/compiler.h"
#include "compiler/emit/weight_code.h"
#include "rig.h"

#define ARRAY_FIELD(name) ((array & NPU_ARRAY_##name) >> NPU_ARRAY_##name##_SHIFT)
#define TRIALS 30
#define NEAR_BYTES 4096 /* random commands mostly stay within this much of each memory */
#define WEIGHT_BYTES (4 * PAGE)
#define PARKING_PLACE 0x10000
#define FAR_PAGES 200
#define RUN_BYTES (4 * PAGE)
#define STREAM_BYTES (32 * RUN_BYTES)

static struct rig rig;
static uint32_t row_bytes, read_bytes;
static bool parks;

static uint32_t run(uint32_t control)
{
	rig_start(&rig, NPU_CONTROL_START | control, 1000000);
	MUST(rig_finish(&rig) == NPU_FAULT_NONE);
	return npu_engine_read(&rig.engine, NPU_REG_COUNTER(NPU_COUNTER_CYCLES));
}

/* Decodes the weights after others have begun to come over the bus, and beside a store. */
static void add_parked(struct npu_transfer weights)
{
	struct npu_transfer load = { .region = weights.region,
				     .offset = weights.offset,
				     .chip = weights.inner_chip,
				     .run_last = weights.run_last };
	struct npu_transfer others = { .region = RIG_SCRATCH,
				       .chip = weights.chip,
				       .run_last = WEIGHT_BYTES - 1 };

	rig_add_transfer(&rig, NPU_UNIT_LOAD, load);
	rig_add_transfer(&rig, NPU_UNIT_WEIGHT, others);
	rig_add_transfer(&rig, NPU_UNIT_STORE,
			 (struct npu_transfer){ .region = RIG_OUTPUT, .run_last = NEAR_BYTES - 1 });
	rig.issued.wait_weight = rig.issued.wait_store = 0;
	rig_add_transfer(&rig, NPU_UNIT_WEIGHT, weights);
	rig.issued.wait_weight = 2;
	rig.issued.wait_store = 1;
}

/* The ring cannot be read back, so random commands compute with it. */
static void compute_with(struct npu_transfer weights, uint64_t seed, uint8_t results[NEAR_BYTES])
{
	uint64_t random = rig.random;

	rig.random = seed;
	fill_bytes(rig.buffers[RIG_SCRATCH].bytes, NEAR_BYTES, seed);
	rig_begin(&rig);
	rig_add_transfer(
		&rig, NPU_UNIT_LOAD,
		(struct npu_transfer){ .region = RIG_SCRATCH, .run_last = NEAR_BYTES - 1 });
	if (weights.special && weights.is_signed)
		add_parked(weights);
	else
		rig_add_transfer(&rig, NPU_UNIT_WEIGHT, weights);
	/* Only the compute commands are kept, since the others would load or spoil weights. */
	while (rig.issued.wait_compute < 12) {
		struct npu_header issued = rig.issued;
		uint32_t stream_bytes = rig.stream_bytes;

		rig_add_random(&rig, 0);
		if (rig.issued.wait_compute == issued.wait_compute) {
			rig.issued = issued;
			rig.stream_bytes = stream_bytes;
		}
	}
	rig_add_transfer(&rig, NPU_UNIT_STORE,
			 (struct npu_transfer){ .region = RIG_OUTPUT, .run_last = NEAR_BYTES - 1 });
	run(NPU_CONTROL_CLEAR);
	memcpy(results, rig.buffers[RIG_OUTPUT].bytes, NEAR_BYTES);
	rig.random = random;
}

/* Returns whether the weights mattered to the results. */
static bool check_coded_weights(uint64_t seed)
{
	static uint8_t results[3][NEAR_BYTES];
	uint8_t *bytes = rig.buffers[RIG_INPUT].bytes;
	struct npu_weight_span span = { bytes, WEIGHT_BYTES, rig_below(&rig, 196), seed % 2 };
	struct npu_transfer plain = {
		.region = RIG_INPUT,
		.chip = (int64_t)rig_below(&rig, 2) * row_bytes,
		.run_last = WEIGHT_BYTES - 1,
		.zero_point = span.zero_point,
		.is_signed = span.is_signed,
	};
	struct npu_transfer coded = {
		.region = RIG_IMAGE,
		.offset = (int64_t)rig_below(&rig, 1024) * NPU_WEIGHT_CODE_ALIGNMENT,
		.chip = plain.chip,
		.special = 1,
	};

	for (size_t i = 0; i < WEIGHT_BYTES; i++)
		bytes[i] = (span.zero_point + rig_below(&rig, 1 + rig_below(&rig, 60))) ^
			   (span.is_signed ? 0x80 : 0);
	coded.run_last = (int64_t)npu_weight_encode(rig.buffers[RIG_IMAGE].bytes + coded.offset,
						    span, read_bytes) -
			 1;
	MUST(coded.run_last < WEIGHT_BYTES * 7 / 8);
	compute_with(plain, seed, results[0]);
	compute_with(coded, seed, results[1]);
	MUST(!memcmp(results[0], results[1], NEAR_BYTES));
	if (parks) {
		coded.is_signed = 1;
		coded.inner_chip = PARKING_PLACE + rig_below(&rig, 64) * 2 * read_bytes;
		compute_with(coded, seed, results[1]);
		MUST(!memcmp(results[0], results[1], NEAR_BYTES));
	}
	plain.zero_point ^= 1;
	compute_with(plain, seed, results[2]);
	return memcmp(results[0], results[2], NEAR_BYTES);
}

/* The loads overlap on chip, and weights share the bus with them. */
static void check_loads(uint64_t seed)
{
	static uint8_t chip[2 * NEAR_BYTES];
	const uint8_t *bytes = rig.buffers[RIG_INPUT].bytes;

	fill_bytes(rig.buffers[RIG_INPUT].bytes, RIG_BUFFER_BYTES, seed);
	memset(chip, 0, sizeof(chip));
	rig_begin(&rig);
	for (int i = 0; i < 20; i++) {
		struct npu_header issued = rig.issued;
		struct npu_transfer load = {
			.region = RIG_INPUT,
			.offset = rig_below(&rig, RIG_BUFFER_BYTES / 2),
			.chip = rig_below(&rig, NEAR_BYTES),
			.run_last = rig_below(&rig, 2 << rig_below(&rig, 10)),
			.inner_last = rig_below(&rig, 4),
			.inner_chip = rig_below(&rig, 1024),
			.inner_dram = rig_below(&rig, 4096),
		};

		for (int64_t n = 0; n <= load.inner_last; n++)
			memcpy(chip + load.chip + n * load.inner_chip,
			       bytes + load.offset + n * load.inner_dram, load.run_last + 1);
		rig.issued = (struct npu_header){ 0 };
		rig_add_transfer(&rig, NPU_UNIT_LOAD, load);
		rig.issued = (struct npu_header){ 0 };
		load.special = rig_below(&rig, 2);
		load.is_signed = rig_below(&rig, 2);
		rig_add_transfer(&rig, NPU_UNIT_WEIGHT, load);
		rig.issued = issued;
		count_command(&rig.issued, NPU_UNIT_LOAD);
	}
	rig_add_transfer(
		&rig, NPU_UNIT_STORE,
		(struct npu_transfer){ .region = RIG_OUTPUT, .run_last = sizeof(chip) - 1 });
	run(NPU_CONTROL_CLEAR);
	MUST(!memcmp(chip, rig.buffers[RIG_OUTPUT].bytes, sizeof(chip)));
}

/* A job's first bytes take four round trips: for two page tables, the commands and themselves. */
static void check_rate(enum npu_unit unit, uint32_t skip)
{
	const struct npu_setup *dram = &rig.engine.dram.setup;
	struct npu_pages pages = { .pages = STREAM_BYTES / PAGE + 1 };
	uint32_t cycles, least = 1000ULL * STREAM_BYTES / dram->millibytes_per_cycle;

	pages.bytes = calloc(pages.pages, PAGE);
	MUST(pages.bytes && !npu_space_map(&rig.space, &pages));
	rig_begin(&rig);
	rig.regions[RIG_INPUT] = npu_pages_address(&pages) + skip;
	for (int64_t offset = 0; offset < STREAM_BYTES; offset += RUN_BYTES) {
		rig.issued = (struct npu_header){ 0 };
		rig_add_transfer(&rig, unit,
				 (struct npu_transfer){ .region = RIG_INPUT,
							.offset = offset,
							.run_last = RUN_BYTES - 1 });
	}
	cycles = run(0);
	printf("%.2f bytes a cycle, and %u cycles lost\n", (double)STREAM_BYTES / cycles,
	       cycles - least);
	fflush(stdout);
	MUST(cycles <= least + least / 100 + 4 * dram->read_latency + 300);
	npu_space_unmap(&rig.space, &pages);
	free(pages.bytes);
}

/* A region far from the commands needs other page-table entries, but no round trip more. */
static void check_start(void)
{
	struct npu_pages pages = { .pages = FAR_PAGES };
	uint32_t cycles[2];

	pages.bytes = calloc(pages.pages, PAGE);
	MUST(pages.bytes && !npu_space_map(&rig.space, &pages));
	for (int far = 0; far < 2; far++) {
		rig_begin(&rig);
		if (far)
			rig.regions[RIG_IMAGE] = npu_pages_address(&pages) + (FAR_PAGES - 1) * PAGE;
		/* Neither a page nor a table that is not there may fault before it is used. */
		rig.regions[RIG_SCRATCH] = 0;
		rig.regions[RIG_INPUT] = rig.regions[RIG_OUTPUT] = UINT32_MAX;
		rig_add_transfer(&rig, NPU_UNIT_WEIGHT,
				 (struct npu_transfer){ .region = RIG_IMAGE });
		cycles[far] = run(0);
	}
	printf("the first byte takes %u cycles, and from afar %u\n", cycles[0], cycles[1]);
	fflush(stdout);
	/* A round trip takes the latency and then its beats. */
	MUST(cycles[1] <= cycles[0] + rig.engine.dram.setup.read_latency);
	npu_space_unmap(&rig.space, &pages);
	free(pages.bytes);
}

int main(int argc, char **argv)
{
	uint32_t array, mattered = 0;

	MUST(argc == 2);
	rig_open(&rig, argv[1], 1);
	array = npu_engine_read(&rig.engine, NPU_REG_ARRAY);
	row_bytes = ARRAY_FIELD(LANES) * ARRAY_FIELD(SETS) * ARRAY_FIELD(COLUMNS);
	read_bytes = ARRAY_FIELD(BUS_BYTES) * ARRAY_FIELD(PORTS);
	parks = rig_target(&rig).parks;
	check_start();
	check_rate(NPU_UNIT_WEIGHT, 0);
	check_rate(NPU_UNIT_LOAD, 21);
	for (int i = 0; i < TRIALS; i++) {
		rig.engine.dram.setup.stall_percent = i % 3 * 25;
		check_loads(i + 1);
		if (i % 3 != 2)
			mattered += check_coded_weights(i);
	}
	MUST(mattered >= 3);
	rig_close(&rig);
	return 0;
}
