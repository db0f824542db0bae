// SPDX-License-Identifier: MIT
#include "rig.h"

#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "sim/random.h"

/* To clear the chip, and to drain every burst through stalls. */
#define GRACE_CYCLES 50000

void rig_open(struct rig *rig, const char *path, uint32_t seed)
{
	char text[PATH_MAX], folder[PATH_MAX];
	struct npu_why why = { text, sizeof(text) };
	struct npu_board board;

	MUST(realpath(path, folder));
	must(!npu_board_load(&board, "", path, why), text, __FILE__, __LINE__);
	board.engines[0].random_start = true;
	board.engines[0].seed = seed;
	memset(rig, 0, sizeof(*rig));
	rig->random = seed;
	must(!npu_engine_open(&rig->engine, dirname(folder), &board.engines[0],
			      npu_space_memory_map(&rig->space), why),
	     text, __FILE__, __LINE__);

	for (int i = 0; i < RIG_BUFFERS; i++) {
		struct npu_pages *buffer = &rig->buffers[i];

		buffer->pages = RIG_BUFFER_BYTES / PAGE;
		buffer->bytes = calloc(1, RIG_BUFFER_BYTES);
		buffer->writable = i == RIG_SCRATCH || i == RIG_OUTPUT;
		MUST(buffer->bytes && !npu_space_map(&rig->space, buffer));
	}
}

void rig_close(struct rig *rig)
{
	npu_engine_close(&rig->engine);
	npu_space_fini(&rig->space);
	for (int i = 0; i < RIG_BUFFERS; i++)
		free(rig->buffers[i].bytes);
}

struct npu_target rig_target(struct rig *rig)
{
	return npu_target_from_registers(npu_engine_read(&rig->engine, NPU_REG_VERSION),
					 npu_engine_read(&rig->engine, NPU_REG_ARRAY),
					 npu_engine_read(&rig->engine, NPU_REG_MEMORY));
}

uint32_t rig_below(struct rig *rig, uint32_t limit)
{
	return npu_random(&rig->random) % limit;
}

void rig_begin(struct rig *rig)
{
	rig->stream_bytes = 0;
	rig->issued = (struct npu_header){ 0 };
	for (int i = 0; i < NPU_REGION_COUNT; i++)
		rig->regions[i] = npu_pages_address(&rig->buffers[i % RIG_STREAM]);
}

static uint8_t *stream_end(struct rig *rig)
{
	MUST(rig->stream_bytes + NPU_COMPUTE_BYTES <= RIG_BUFFER_BYTES);
	return rig->buffers[RIG_STREAM].bytes + rig->stream_bytes;
}

static void commit(struct rig *rig, enum npu_unit unit, struct npu_header header)
{
	header.unit = unit;
	npu_header_encode(stream_end(rig), &header);
	rig->stream_bytes += unit == NPU_UNIT_COMPUTE ? NPU_COMPUTE_BYTES : NPU_TRANSFER_BYTES;
	count_command(&rig->issued, unit);
}

void rig_add_transfer(struct rig *rig, enum npu_unit unit, struct npu_transfer transfer)
{
	MUST(npu_transfer_encode(stream_end(rig), &transfer));
	commit(rig, unit, rig->issued);
}

void rig_add_compute(struct rig *rig, struct npu_compute compute)
{
	MUST(npu_compute_encode(stream_end(rig), &compute));
	commit(rig, NPU_UNIT_COMPUTE, rig->issued);
}

/* Loop counts stay tiny and addresses near each other, so that commands end and interact. */
static int64_t random_field(struct rig *rig, const char *name, int width, uint32_t wildness)
{
	uint64_t bits = npu_random(&rig->random);

	if (npu_random_one_in(&rig->random, wildness))
		return rig_below(rig, 4) ? (int64_t)bits >> rig_below(rig, 64) : -1;
	if (!strcmp(name, "run_last"))
		return bits % (rig_below(rig, 4) ? 40 : 300);
	if (!strcmp(name, "channels_last"))
		return bits % 40;
	if (strstr(name, "_last"))
		return rig_below(rig, 2) ? 0 : bits % 4;
	if (strstr(name, "_limit") || !strcmp(name, "a_size"))
		return bits % 2048;
	if (width <= 8 || strstr(name, "multiplier"))
		return bits;
	return bits % (1U << rig_below(rig, 11));
}

#define RANDOM_FIELD(name, low, width, is_signed) \
	fields.name = random_field(rig, #name, width, wildness);

void rig_add_random(struct rig *rig, uint32_t wildness)
{
	enum npu_unit unit = rig_below(rig, 3) ? rig_below(rig, NPU_UNIT_COUNT) : NPU_UNIT_COMPUTE;
	struct npu_header header = rig->issued;

	if (unit == NPU_UNIT_COMPUTE) {
		struct npu_compute fields;

		NPU_COMPUTE_FIELDS(RANDOM_FIELD)
		if (rig_below(rig, 4)) {
			fields.out_min = 0;
			fields.out_max = 255;
		}
		if (fields.shuffles && !rig_below(rig, 4))
			fields.mode = NPU_MODE_REDUCE;
		if (rig_below(rig, 2))
			fields.result = fields.splits = 0;
		else if (rig_below(rig, 2))
			fields.b_multiplier = 0xff00;
		if (fields.result && fields.routine && rig_below(rig, 2))
			fields.mode = rig_below(rig, 2) ? NPU_MODE_REDUCE : NPU_MODE_ADD;
		npu_compute_encode(stream_end(rig), &fields);
	} else {
		struct npu_transfer fields;

		NPU_TRANSFER_FIELDS(RANDOM_FIELD)
		if (unit == NPU_UNIT_STORE && !npu_random_one_in(&rig->random, wildness))
			fields.region |= 1;
		npu_transfer_encode(stream_end(rig), &fields);
	}
	if (wildness && rig_below(rig, 2))
		header = (struct npu_header){ 0 };
	if (npu_random_one_in(&rig->random, 8 * wildness))
		header.wait_compute = rig_below(rig, 1 << NPU_WAIT_BITS);
	commit(rig, unit, header);
}

void rig_start(struct rig *rig, uint32_t control, uint32_t watchdog)
{
	struct npu_engine *engine = &rig->engine;

	npu_engine_write(engine, NPU_REG_IRQ_ENABLE, IRQ_ALL);
	npu_engine_write(engine, NPU_REG_PAGE_TABLE, npu_space_root_page());
	npu_engine_write(engine, NPU_REG_WATCHDOG, watchdog);
	npu_engine_write(engine, NPU_REG_COMMAND_ADDRESS,
			 npu_pages_address(&rig->buffers[RIG_STREAM]));
	npu_engine_write(engine, NPU_REG_COMMAND_SIZE, rig->stream_bytes);
	for (int i = 0; i < NPU_REGION_COUNT; i++)
		npu_engine_write(engine, NPU_REG_REGION(i), rig->regions[i]);
	engine->dram.failed_bursts = 0;
	npu_engine_write(engine, NPU_REG_CONTROL, control);
}

enum npu_fault rig_finish(struct rig *rig)
{
	struct npu_engine *engine = &rig->engine;
	bool ended =
		npu_engine_run(engine, npu_engine_read(engine, NPU_REG_WATCHDOG) + GRACE_CYCLES);
	uint32_t fault = npu_engine_read(engine, NPU_REG_FAULT_CAUSE);

	must(!npu_engine_violation(engine), npu_engine_violation(engine), __FILE__, __LINE__);
	MUST(ended && fault < NPU_FAULT_COUNT);
	MUST(engine->dram.failed_bursts ? fault != NPU_FAULT_NONE : fault != NPU_FAULT_BUS);
	MUST(!(npu_engine_read(engine, NPU_REG_STATE) & NPU_STATE_BUSY));
	MUST(npu_engine_read(engine, NPU_REG_IRQ_STATUS) ==
	     (fault ? NPU_IRQ_STATUS_FAULT : NPU_IRQ_STATUS_DONE));
	npu_engine_write(engine, NPU_REG_IRQ_STATUS, IRQ_ALL);
	return fault;
}
