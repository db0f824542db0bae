/* SPDX-License-Identifier: MIT */
/* The commands of a part for the shuffler. */
#ifndef NPU_COMPILER_EMIT_SHUFFLE_H
#define NPU_COMPILER_EMIT_SHUFFLE_H

#include "compiler/emit/encode.h"

uint64_t npu_shuffle_worst_cycles(const struct npu_part *part, const struct npu_portion *portion);
void npu_encode_shuffle(struct npu_stream *stream, const struct npu_part *part,
			const struct npu_portion *portion);

#endif
