/* SPDX-License-Identifier: MIT */
/* Turns parts with few channels into one convolution that computes several pixels at once. */
#ifndef NPU_COMPILER_LOWER_WEAVE_H
#define NPU_COMPILER_LOWER_WEAVE_H

#include "compiler/lower/lower.h"

/* A plan, for which nothing has been allocated. */
struct npu_weave {
	const struct npu_part *strands; /* which follow each other in their layer */
	int32_t strand_count;
	int32_t periods; /* of the strands' pattern, in one output of the convolution */
	struct npu_arithmetic arithmetic;
	struct npu_part part;
	int32_t last_channels; /* of a further, short output at the end of each row */
	double cycles;	       /* infinite if the parts cannot be woven */
};

/* Finds the fastest weave of the first few of these parts. */
struct npu_weave npu_plan_weave(const struct npu_part *parts, size_t count,
				const struct npu_target *target);
void npu_add_weave(struct npu_lowering *lowering, struct npu_layer *layer,
		   const struct npu_weave *weave);

#endif
