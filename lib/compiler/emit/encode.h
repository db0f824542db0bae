/* SPDX-License-Identifier: MIT */
/* The compute commands for some rows and tiles of a part, once its maps have buffers. */
#ifndef NPU_COMPILER_EMIT_ENCODE_H
#define NPU_COMPILER_EMIT_ENCODE_H

#include "compiler/emit/emit.h"
#include "compiler/emit/stream.h"

#define NPU_COMMAND_WORST_CYCLES 200 /* beyond those of its loops */

struct npu_portion {
	int32_t first_row, end_row; /* of the layer's output */
	int32_t first_tile, tiles;  /* of the part */
	uint64_t weight_row;	    /* of the first of them */
	int table_slot;		    /* or -1 */
};

struct npu_engine_scale {
	uint32_t multiplier;
	uint8_t shift;
};

struct npu_engine_scale npu_encode_scale(struct npu_rescale rescale);

uint64_t npu_portion_worst_cycles(const struct npu_part *part, const struct npu_portion *portion,
				  const struct npu_target *target);
void npu_encode_portion(struct npu_stream *stream, const struct npu_part *part,
			const struct npu_portion *portion);

static inline int64_t npu_row_address(const struct npu_map *map, int64_t row)
{
	return map->lodging.buffer->address + map->spacing.skew +
	       row % map->lodging.buffer->rows * map->spacing.pitch;
}

/* Says that the next command touches rows first to end of a map's buffer. */
void npu_touch_rows(struct npu_stream *stream, enum npu_unit unit, const struct npu_map *map,
		    int64_t first, int64_t end, bool writes);

#endif
