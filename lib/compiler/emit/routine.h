/* SPDX-License-Identifier: MIT */
/* What the math unit adds to a compute command, and its routines as the ring holds them. */
#ifndef NPU_COMPILER_EMIT_ROUTINE_H
#define NPU_COMPILER_EMIT_ROUTINE_H

#include "compiler/emit/encode.h"

/* For a sum that the math unit rescales. */
struct npu_engine_scale npu_encode_math_scale(struct npu_rescale rescale, bool is_long);
/* Completes the arithmetic of a command whose results the math unit makes. */
void npu_encode_math(struct npu_compute *command, const struct npu_arithmetic *arithmetic);
/* The loop over channels of a routine, for one of its part's tiles. */
void npu_encode_routine_tile(struct npu_compute *command, const struct npu_part *part, int32_t tile,
			     const struct npu_target *target);
/* Writes one of a part's tiles to zeroed rows. */
void npu_place_routine(uint8_t *rows, const struct npu_part *part, int32_t tile,
		       const struct npu_target *target);

#endif
