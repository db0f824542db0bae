/* SPDX-License-Identifier: MIT */
/* A routine for the math unit. hw/spec/routines.toml says what the fields mean. */
#ifndef NPU_COMPILER_ROUTINE_H
#define NPU_COMPILER_ROUTINE_H

#include <stdbool.h>
#include <stdint.h>

#include "hw/spec/npu_routines.h"

#define NPU_MAX_LAPS 32
#define NPU_LAP_CYCLES 15
#define NPU_TABLE_WORDS 512 /* at most, in each lane */
#define NPU_ROW_WORDS 4
#define NPU_ROUTINE_CHANNELS 16384 /* of a tile, unless they have words of their own */

#define NPU_ROUTINE_MEMBER(name, low, width, is_signed) int64_t name;

struct npu_instruction {
	NPU_INSTRUCTION_FIELDS(NPU_ROUTINE_MEMBER)
};

struct npu_routine_setup {
	NPU_ROUTINE_FIELDS(NPU_ROUTINE_MEMBER)
};

struct npu_routine {
	struct npu_routine_setup setup; /* but for its laps and its last lane */
	struct npu_instruction instructions[NPU_MAX_LAPS];
	int32_t laps;

	/* Either the same words for every lane, or two for each channel. */
	const int32_t *table;
	int32_t table_words;
	bool table_is_by_channel;
};

#endif
