// SPDX-License-Identifier: MIT
#include "sim/dram.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "sim/random.h"

enum {
	BURST_INCR = 1
};
enum {
	RESP_OKAY = 0,
	RESP_SLVERR = 2,
	RESP_DECERR = 3
};
enum {
	AR = 1,
	AW = 2,
	W = 4,
	R = 8,
	B = 16,
	ALL_CHANNELS = 31
};

void npu_dram_init(struct npu_dram *dram, const struct npu_setup *setup, unsigned int bus_bytes,
		   struct npu_memory_map map)
{
	memset(dram, 0, sizeof(*dram));
	dram->setup = *setup;
	dram->map = map;
	dram->bus_bytes = bus_bytes;
	dram->random = setup->seed;
}

void npu_dram_reset(struct npu_dram *dram, struct npu_axi_response *response)
{
	dram->reads.head = dram->reads.tail;
	dram->writes.head = dram->writes.tail;
	dram->filling = dram->writes.tail;
	dram->write_paid = false;
	dram->held = (struct npu_axi_request){ 0 };
	*response = (struct npu_axi_response){ 0 };
}

void npu_dram_violate(struct npu_dram *dram, const char *rule, uint64_t address)
{
	if (!dram->violation[0])
		snprintf(dram->violation, sizeof(dram->violation),
			 "%s (address %#" PRIx64 ", cycle %" PRIu64 ")", rule, address,
			 dram->cycle);
}

static struct npu_burst *burst_at(struct npu_burst_queue *queue, unsigned int index)
{
	return &queue->bursts[index % NPU_BOARD_MAX_BURSTS];
}

static unsigned int open_count(const struct npu_burst_queue *queue)
{
	return queue->tail - queue->head;
}

bool npu_dram_idle(const struct npu_dram *dram, const struct npu_axi_request *request)
{
	return !open_count(&dram->reads) && !open_count(&dram->writes) && !request->ar.valid &&
	       !request->aw.valid && !request->w.valid;
}

static bool same_address(const struct npu_axi_address *a, const struct npu_axi_address *b)
{
	return a->valid == b->valid && a->address == b->address && a->len == b->len &&
	       a->size == b->size && a->burst == b->burst && a->cache == b->cache &&
	       a->prot == b->prot;
}

static bool same_write(const struct npu_axi_write *a, const struct npu_axi_write *b)
{
	return a->valid == b->valid && a->last == b->last && a->strobes == b->strobes &&
	       !memcmp(a->data, b->data, sizeof(a->data));
}

static void check_held(struct npu_dram *dram, const struct npu_axi_request *request,
		       const struct npu_axi_response *response)
{
	struct npu_axi_request *held = &dram->held;

	if (held->ar.valid && !same_address(&held->ar, &request->ar))
		npu_dram_violate(dram, "AR changed before ARREADY", held->ar.address);
	if (held->aw.valid && !same_address(&held->aw, &request->aw))
		npu_dram_violate(dram, "AW changed before AWREADY", held->aw.address);
	if (held->w.valid && !same_write(&held->w, &request->w))
		npu_dram_violate(dram, "W changed before WREADY", 0);

	*held = *request;
	held->ar.valid &= !response->arready;
	held->aw.valid &= !response->awready;
	held->w.valid &= !response->wready;
}

/* AXI allows any wait within a burst, but the engine's neighbours on the bus would share it. */
static void check_prompt(struct npu_dram *dram, const struct npu_axi_request *request,
			 const struct npu_axi_response *response)
{
	bool owes_data = dram->filling != dram->writes.tail || request->aw.valid;

	dram->read_wait = response->rvalid && !request->rready ? dram->read_wait + 1 : 0;
	dram->write_wait = owes_data && !request->w.valid ? dram->write_wait + 1 : 0;
	if (dram->read_wait > NPU_AXI_MAX_WAIT)
		npu_dram_violate(dram, "RREADY stayed low within a burst", 0);
	if (dram->write_wait > NPU_AXI_MAX_WAIT)
		npu_dram_violate(dram, "WVALID stayed low within a burst", 0);
}

static const char *broken_rule(const struct npu_dram *dram, const struct npu_axi_address *address)
{
	if (address->burst != BURST_INCR)
		return "a burst is not INCR";
	if (1U << address->size != dram->bus_bytes || address->address % dram->bus_bytes)
		return "a burst is narrow or unaligned";
	if (address->len >= NPU_AXI_MAX_BEATS)
		return "a burst has more than 16 beats";
	if (address->address % NPU_PAGE_SIZE + (address->len + 1) * dram->bus_bytes > NPU_PAGE_SIZE)
		return "a burst crosses a 4 KiB boundary";
	return NULL;
}

static struct npu_burst *open_burst(struct npu_dram *dram, struct npu_burst_queue *queue,
				    const struct npu_axi_address *address)
{
	struct npu_burst *burst = burst_at(queue, queue->tail++);
	const char *rule = broken_rule(dram, address);

	burst->address = address->address;
	burst->beats = address->len % NPU_AXI_MAX_BEATS + 1;
	burst->moved = 0;
	burst->response = RESP_OKAY;
	if (rule) {
		npu_dram_violate(dram, rule, address->address);
		burst->response = RESP_SLVERR;
	} else if (npu_random_one_in(&dram->random, dram->setup.bus_error_period)) {
		burst->response = npu_random(&dram->random) & 1 ? RESP_SLVERR : RESP_DECERR;
		dram->failed_bursts++;
	}
	return burst;
}

/* NULL if the burst fails. */
static uint8_t *find_bytes(struct npu_dram *dram, struct npu_burst *burst, bool write)
{
	uint8_t *page =
		dram->map.find_page(dram->map.context, burst->address / NPU_PAGE_SIZE, write);

	if (!page) {
		npu_dram_violate(dram,
				 write ? "a write left the address space"
				       : "a read left the address space",
				 burst->address);
		burst->response = RESP_DECERR;
	}
	return burst->response == RESP_OKAY ? page + burst->address % NPU_PAGE_SIZE : NULL;
}

static void load(struct npu_dram *dram, struct npu_burst *burst)
{
	const uint8_t *bytes = find_bytes(dram, burst, false);

	if (bytes) {
		memcpy(burst->data, bytes, burst->beats * dram->bus_bytes);
		return;
	}
	for (size_t i = 0; i < sizeof(burst->data); i++)
		burst->data[i] = npu_random(&dram->random);
}

static void store(struct npu_dram *dram, struct npu_burst *burst)
{
	uint8_t *bytes = find_bytes(dram, burst, true);
	unsigned int at = 0;

	for (unsigned int beat = 0; bytes && beat < burst->beats; beat++)
		for (unsigned int lane = 0; lane < dram->bus_bytes; lane++, at++)
			if (burst->strobes[beat] >> lane & 1)
				bytes[at] = burst->data[at];
}

/*
 * AXI does not order reads against writes. To punish a master that thinks so, a read takes its
 * data at once (or, among stalls, at the last moment) and a write lands only with its response.
 */
static void take_read(struct npu_dram *dram, const struct npu_axi_address *address)
{
	struct npu_burst *burst = open_burst(dram, &dram->reads, address);

	burst->due = dram->cycle + dram->setup.read_latency;
	burst->read_late = dram->setup.stall_percent && npu_random(&dram->random) & 1;
	if (!burst->read_late)
		load(dram, burst);
}

static void take_write_beat(struct npu_dram *dram, const struct npu_axi_write *beat)
{
	struct npu_burst *burst = burst_at(&dram->writes, dram->filling);

	memcpy(burst->data + burst->moved * dram->bus_bytes, beat->data, dram->bus_bytes);
	burst->strobes[burst->moved++] = beat->strobes;
	dram->write_paid = false;
	if (beat->last != (burst->moved == burst->beats))
		npu_dram_violate(dram, "WLAST is not on the last beat alone", burst->address);
	if (burst->moved == burst->beats) {
		burst->due = dram->cycle + dram->setup.write_latency;
		dram->filling++;
	}
}

static void offer_read_beat(struct npu_dram *dram, struct npu_axi_response *response)
{
	struct npu_burst *burst = burst_at(&dram->reads, dram->reads.head);

	if (burst->read_late && !burst->moved)
		load(dram, burst);
	memcpy(response->rdata, burst->data + burst->moved++ * dram->bus_bytes, dram->bus_bytes);
	response->rvalid = true;
	response->rresp = burst->response;
	response->rlast = burst->moved == burst->beats;
}

/* Each channel stalls on its own for single cycles, and now and then some stop for longer. */
static unsigned int stalled_channels(struct npu_dram *dram)
{
	unsigned int threshold = dram->setup.stall_percent * 256 / 100, stalled = 0;
	uint64_t bits;

	if (!threshold)
		return 0;
	bits = npu_random(&dram->random);
	for (unsigned int channel = 1; channel & ALL_CHANNELS; channel <<= 1, bits >>= 8)
		if ((bits & 0xff) < threshold)
			stalled |= channel;

	if (dram->frozen_cycles) {
		dram->frozen_cycles--;
		return stalled | dram->frozen_channels;
	}
	if (!(bits & 0x1ff)) {
		dram->frozen_cycles = bits >> 9 & 0x7f;
		dram->frozen_channels = bits >> 16 & ALL_CHANNELS;
	}
	return stalled;
}

/* Reads and writes take turns at one rate, which cannot be saved up beyond a beat. */
static void share_rate(struct npu_dram *dram, struct npu_axi_response *response,
		       unsigned int stalled)
{
	uint32_t cost = dram->bus_bytes * 1000, rate = dram->setup.millibytes_per_cycle;
	bool write = !dram->write_paid && dram->filling != dram->writes.tail;
	bool read = !response->rvalid && !(stalled & R) && open_count(&dram->reads) &&
		    burst_at(&dram->reads, dram->reads.head)->due <= dram->cycle;

	dram->credit = (dram->credit < cost ? dram->credit : cost - 1) + rate;
	while ((read || write) && dram->credit >= cost) {
		dram->credit -= cost;
		if (write && (dram->writes_first || !read)) {
			dram->write_paid = true;
			dram->writes_first = false;
			write = false;
		} else {
			offer_read_beat(dram, response);
			dram->writes_first = true;
			read = false;
		}
	}
}

void npu_dram_step(struct npu_dram *dram, const struct npu_axi_request *request,
		   struct npu_axi_response *response)
{
	unsigned int stalled = stalled_channels(dram);
	struct npu_burst *oldest_write;

	check_held(dram, request, response);
	check_prompt(dram, request, response);
	if (request->ar.valid && response->arready)
		take_read(dram, &request->ar);
	if (request->w.valid && response->wready)
		take_write_beat(dram, &request->w);
	if (request->aw.valid && response->awready)
		open_burst(dram, &dram->writes, &request->aw);
	if (response->rvalid && request->rready) {
		dram->reads.head += response->rlast;
		response->rvalid = false;
	}
	if (response->bvalid && request->bready) {
		dram->writes.head++;
		response->bvalid = false;
	}

	dram->cycle++;
	/* A slave may wait for WVALID before it takes an address. */
	if (dram->setup.stall_percent && !request->w.valid)
		stalled |= AW;
	share_rate(dram, response, stalled);
	response->arready = !(stalled & AR) && open_count(&dram->reads) < dram->setup.open_bursts;
	response->awready = !(stalled & AW) && open_count(&dram->writes) < dram->setup.open_bursts;
	response->wready = !(stalled & W) && dram->write_paid;

	oldest_write = burst_at(&dram->writes, dram->writes.head);
	if (!response->bvalid && !(stalled & B) && dram->writes.head != dram->filling &&
	    oldest_write->due <= dram->cycle) {
		store(dram, oldest_write);
		response->bvalid = true;
		response->bresp = oldest_write->response;
	}
}
