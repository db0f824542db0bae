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
/* The second port's AR and R are the bits above the first's. */
enum {
	AW = 1,
	W = 2,
	B = 4,
	AR = 8,
	R = 32,
	ALL_CHANNELS = 127
};

void npu_dram_init(struct npu_dram *dram, const struct npu_setup *setup, unsigned int bus_bytes,
		   unsigned int ports, struct npu_memory_map map)
{
	memset(dram, 0, sizeof(*dram));
	dram->setup = *setup;
	dram->map = map;
	dram->bus_bytes = bus_bytes;
	dram->ports = ports;
	dram->random = setup->seed;
}

void npu_dram_reset(struct npu_dram *dram, struct npu_axi_response *response)
{
	for (unsigned int port = 0; port < dram->ports; port++)
		dram->reads[port].head = dram->reads[port].tail;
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
	for (unsigned int port = 0; port < dram->ports; port++)
		if (open_count(&dram->reads[port]) || request->ar[port].valid)
			return false;
	return !open_count(&dram->writes) && !request->aw.valid && !request->w.valid;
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

	for (unsigned int port = 0; port < dram->ports; port++)
		if (held->ar[port].valid && !same_address(&held->ar[port], &request->ar[port]))
			npu_dram_violate(dram, "AR changed before ARREADY", held->ar[port].address);
	if (held->aw.valid && !same_address(&held->aw, &request->aw))
		npu_dram_violate(dram, "AW changed before AWREADY", held->aw.address);
	if (held->w.valid && !same_write(&held->w, &request->w))
		npu_dram_violate(dram, "W changed before WREADY", 0);

	*held = *request;
	for (unsigned int port = 0; port < dram->ports; port++)
		held->ar[port].valid &= !response->arready[port];
	held->aw.valid &= !response->awready;
	held->w.valid &= !response->wready;
}

/* AXI allows any wait within a burst, but the engine's neighbours on the bus would share it. */
static void check_prompt(struct npu_dram *dram, const struct npu_axi_request *request,
			 const struct npu_axi_response *response)
{
	bool owes_data = dram->filling != dram->writes.tail || request->aw.valid;

	for (unsigned int port = 0; port < dram->ports; port++) {
		if (!response->r[port].valid || request->rready[port])
			dram->read_wait[port] = 0;
		else if (++dram->read_wait[port] > NPU_AXI_MAX_WAIT)
			npu_dram_violate(dram, "RREADY stayed low within a burst", 0);
	}
	dram->write_wait = owes_data && !request->w.valid ? dram->write_wait + 1 : 0;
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
static void take_read(struct npu_dram *dram, unsigned int port,
		      const struct npu_axi_address *address)
{
	struct npu_burst *burst = open_burst(dram, &dram->reads[port], address);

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

static void offer_read_beat(struct npu_dram *dram, struct npu_burst_queue *queue,
			    struct npu_axi_read *beat)
{
	struct npu_burst *burst = burst_at(queue, queue->head);

	if (burst->read_late && !burst->moved)
		load(dram, burst);
	memcpy(beat->data, burst->data + burst->moved++ * dram->bus_bytes, dram->bus_bytes);
	beat->valid = true;
	beat->response = burst->response;
	beat->last = burst->moved == burst->beats;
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
	bits = npu_random(&dram->random);
	if (!(bits & 0x1ff)) {
		dram->frozen_cycles = bits >> 9 & 0x7f;
		dram->frozen_channels = bits >> 16 & ALL_CHANNELS;
	}
	return stalled;
}

/* Each port's reads and the writes take turns at one rate. At most a beat of it is saved up. */
static void share_rate(struct npu_dram *dram, struct npu_axi_response *response,
		       unsigned int stalled)
{
	uint32_t cost = dram->bus_bytes * 1000, rate = dram->setup.millibytes_per_cycle;
	unsigned int waiting = (!dram->write_paid && dram->filling != dram->writes.tail)
			       << dram->ports;

	for (unsigned int port = 0; port < dram->ports; port++) {
		struct npu_burst_queue *queue = &dram->reads[port];

		if (!response->r[port].valid && !(stalled & R << port) && open_count(queue) &&
		    burst_at(queue, queue->head)->due <= dram->cycle)
			waiting |= 1U << port;
	}

	dram->credit = (dram->credit < cost ? dram->credit : cost - 1) + rate;
	while (waiting && dram->credit >= cost) {
		unsigned int turn = dram->turn;

		dram->turn = turn == dram->ports ? 0 : turn + 1;
		if (!(waiting & 1U << turn))
			continue;
		waiting &= ~(1U << turn);
		dram->credit -= cost;
		if (turn == dram->ports)
			dram->write_paid = true;
		else
			offer_read_beat(dram, &dram->reads[turn], &response->r[turn]);
	}
}

void npu_dram_step(struct npu_dram *dram, const struct npu_axi_request *request,
		   struct npu_axi_response *response)
{
	unsigned int stalled = stalled_channels(dram);
	struct npu_burst *oldest_write;

	check_held(dram, request, response);
	check_prompt(dram, request, response);
	for (unsigned int port = 0; port < dram->ports; port++) {
		if (request->ar[port].valid && response->arready[port])
			take_read(dram, port, &request->ar[port]);
		if (response->r[port].valid && request->rready[port]) {
			dram->reads[port].head += response->r[port].last;
			response->r[port].valid = false;
		}
	}
	if (request->w.valid && response->wready)
		take_write_beat(dram, &request->w);
	if (request->aw.valid && response->awready)
		open_burst(dram, &dram->writes, &request->aw);
	if (response->bvalid && request->bready) {
		dram->writes.head++;
		response->bvalid = false;
	}

	dram->cycle++;
	/* A slave may wait for WVALID before it takes an address. */
	if (dram->setup.stall_percent && !request->w.valid)
		stalled |= AW;
	share_rate(dram, response, stalled);
	for (unsigned int port = 0; port < dram->ports; port++)
		response->arready[port] = !(stalled & AR << port) &&
					  open_count(&dram->reads[port]) < dram->setup.open_bursts;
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
