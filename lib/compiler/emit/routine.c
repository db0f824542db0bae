// SPDX-License-Identifier: MIT
#include "compiler/emit/routine.h"

#include <endian.h>

struct npu_engine_scale npu_encode_math_scale(struct npu_rescale rescale, bool is_long)
{
	if (is_long)
		return (struct npu_engine_scale){ npu_rescale_short_multiplier(rescale),
						  (uint8_t)(15 - rescale.shift) };
	return (struct npu_engine_scale){ rescale.multiplier, (uint8_t)(31 - rescale.shift) };
}

void npu_encode_math(struct npu_compute *command, const struct npu_arithmetic *arithmetic)
{
	struct npu_engine_scale scale =
		npu_encode_math_scale(arithmetic->rescale, arithmetic->is_long);

	command->result = arithmetic->out.holds_records	       ? NPU_RESULT_RECORDS
			  : npu_holds_halves(&arithmetic->out) ? NPU_RESULT_HALVES
							       : NPU_RESULT_BYTES;
	command->routine = arithmetic->method == NPU_METHOD_ROUTINE;
	command->round_once |= arithmetic->is_long;
	command->multiplier = arithmetic->rescales_by_channel ? 0 : scale.multiplier;
	command->shift = arithmetic->rescales_by_channel ? 0 : scale.shift;
	command->b_multiplier = arithmetic->min >> 8 | (arithmetic->max & ~UINT8_MAX);
}

void npu_encode_routine_tile(struct npu_compute *command, const struct npu_part *part, int32_t tile,
			     const struct npu_target *target)
{
	const struct npu_arithmetic *arithmetic = part->arithmetic;
	const struct npu_routine_setup *setup = &arithmetic->routine->setup;
	int64_t a_bytes = setup->repeats_a ? 0 : arithmetic->a.element_bytes;
	int64_t b_bytes = setup->repeats_b || !part->b.map ? 0 : arithmetic->b.element_bytes;
	int64_t first = (int64_t)tile * npu_part_tile_channels(part, target);

	command->a_tile_step = a_bytes * target->math_lanes;
	command->b_tile_step = b_bytes * target->math_lanes;
	command->a_base += first * a_bytes;
	command->b_address += first * b_bytes;
	command->tile_rows = 0;
	/* The row for a tile's parameters is unused. */
	command->weight_row = (command->weight_row + 1) % target->weight_rows;
	if (part->depth) {
		command->kernel_columns_last = (part->depth - 1) / target->math_lanes;
		command->x_tap_step = command->a_tile_step;
	}
}

static void place_words(uint8_t *bank, size_t row_bytes, size_t index, const int32_t *words,
			size_t count)
{
	for (size_t k = index; k < index + count; k++) {
		uint32_t word = htole32(*words++);

		memcpy(bank + k / NPU_ROW_WORDS * row_bytes + k % NPU_ROW_WORDS * sizeof(word),
		       &word, sizeof(word));
	}
}

/* Every value is within its field, by the way that the lowerers make them. */
#define PUT(name, low, width, is_signed) npu_field_put(bytes, low, width, is_signed, fields->name);

static void place_setup(uint8_t *bytes, const struct npu_routine_setup *fields)
{
	NPU_ROUTINE_FIELDS(PUT)
}

static void place_instruction(uint8_t *bytes, const struct npu_instruction *fields)
{
	NPU_INSTRUCTION_FIELDS(PUT)
}

void npu_place_routine(uint8_t *rows, const struct npu_part *part, int32_t tile,
		       const struct npu_target *target)
{
	const struct npu_routine *routine = part->arithmetic->routine;
	size_t bank_bytes = (size_t)target->sets * target->columns, lanes = target->math_lanes;
	size_t row_bytes = npu_target_row_weights(target);
	size_t tile_channels = npu_part_tile_channels(part, target), first = tile * tile_channels;
	struct npu_routine_setup setup = routine->setup;

	setup.laps_last = routine->laps - 1;
	setup.last_lane = (int64_t)((part->depth + lanes - 1) % lanes);
	place_setup(rows + NPU_ROUTINE_BANK * bank_bytes, &setup);
	for (int32_t lap = 0; lap < routine->laps; lap++)
		place_instruction(rows + lap * row_bytes + NPU_INSTRUCTION_BANK * bank_bytes,
				  &routine->instructions[lap]);
	if (!routine->table_is_by_channel) {
		for (size_t lane = 0; lane < lanes; lane++)
			place_words(rows + lane * bank_bytes, row_bytes, 0, routine->table,
				    routine->table_words);
		return;
	}
	for (size_t k = 0; k < MIN(tile_channels, part->channels - first); k++)
		place_words(rows + k % lanes * bank_bytes, row_bytes, k / lanes * 2,
			    &routine->table[2 * (first + k)], 2);
}
