/* SPDX-License-Identifier: MIT */
/* What encode.h does for other parts, for those whose output is folded. */
#ifndef NPU_COMPILER_EMIT_FOLDED_H
#define NPU_COMPILER_EMIT_FOLDED_H

#include "compiler/emit/encode.h"

uint64_t npu_folded_worst_cycles(const struct npu_part *part, const struct npu_portion *portion,
				 const struct npu_target *target);
void npu_encode_folded(struct npu_stream *stream, const struct npu_part *part,
		       const struct npu_portion *portion);

#endif
