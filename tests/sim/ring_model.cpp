// SPDX-License-Identifier: MIT
#include <cstring>
#include <memory>

#include NPU_VERILATED_HEADER

extern "C" {
#include "ring_model.h"
}

static constexpr int operand_bits = 9, lanes = 16;
static VerilatedContext context;
static std::unique_ptr<Vnpu> ring;

static void run(int cycles)
{
	for (int edge = 0; edge < 2 * cycles; edge++) {
		ring->clk_i = edge % 2;
		ring->eval();
	}
}

void ring_reset(void)
{
	ring->plain_valid_i = ring->code_valid_i = ring->parked_valid_i = ring->rst_ni = 0;
	run(4);
	ring->rst_ni = 1;
}

void ring_power_on(int seed)
{
	context.threads(1);
	context.randReset(2);
	context.randSeed(seed);
	ring = std::make_unique<Vnpu>(&context);
	ring_reset();
	ring->clearing_i = 1;
	for (int row = 0; row < RING_ROWS; row++) {
		ring->clear_row_i = row;
		run(1);
	}
	ring->clearing_i = ring->read_i = 0;
	run(1);
}

bool ring_tick(const ring_beat *beat, unsigned int *ends)
{
	bool taken = (beat->plain && ring->plain_ready_o) || (beat->coded && ring->code_ready_o);

	ring->plain_valid_i = beat->plain;
	ring->code_valid_i = beat->coded;
	ring->load_address_i = beat->address;
	ring->load_mask_i = beat->mask;
	ring->load_is_signed_i = beat->is_signed;
	ring->load_halves_i = 0;
	ring->load_zero_point_i = beat->zero_point;
	ring->load_ends_command_i = beat->ends_command;
	memcpy(static_cast<void *>(&ring->load_data_i), beat->data, sizeof(beat->data));
	run(1);
	*ends += ring->load_end_o;
	return taken;
}

static void address_all_lanes(int row)
{
	constexpr int row_bits = __builtin_ctz(RING_ROWS);
	auto *bytes = reinterpret_cast<uint8_t *>(&ring->row_i);

	memset(bytes, 0, sizeof(ring->row_i));
	for (int bit = 0; bit < lanes * row_bits; bit++)
		bytes[bit / 8] |= (row >> bit % row_bits & 1) << bit % 8;
}

void ring_read(int16_t weights[RING_BYTES])
{
	ring->plain_valid_i = ring->code_valid_i = 0;
	run(2);
	ring->read_i = 1;
	for (int row = 0; row < RING_ROWS; row++) {
		const auto *bytes = reinterpret_cast<const uint8_t *>(&ring->weights_o);

		address_all_lanes(row);
		run(2);
		for (int bit = 0; bit < lanes * RING_COLUMNS * operand_bits; bit += operand_bits) {
			int bits = (bytes[bit / 8] | bytes[bit / 8 + 1] << 8) >> bit % 8;

			*weights++ = static_cast<int16_t>((bits & 0xff) - (bits & 0x100));
		}
	}
	ring->read_i = 0;
}
