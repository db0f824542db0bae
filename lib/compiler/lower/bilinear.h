/* SPDX-License-Identifier: MIT */
/* What the two ways of resizing bilinearly share. */
#ifndef NPU_COMPILER_LOWER_BILINEAR_H
#define NPU_COMPILER_LOWER_BILINEAR_H

#include "compiler/lower/lower.h"
#include "graph/ops/resize_taps.h"

static inline struct npu_resize_taps npu_bilinear_taps(const struct npu_lowering *lowering,
						       int axis, int32_t index)
{
	return npu_resize_bilinear_taps(&lowering->op->attr, index,
					lowering->input->shape.dims[axis],
					lowering->output->shape.dims[axis], lowering->input->type);
}

/* For int8, at any position. */
extern const struct npu_lowerer npu_lower_bilinear_by_digits;

#endif
