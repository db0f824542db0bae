/* SPDX-License-Identifier: MIT */
/* Shares a loop among the processor's cores. The process has one pool of threads for that. */
#ifndef NPU_BASE_PARALLEL_H
#define NPU_BASE_PARALLEL_H

#include <stddef.h>

/*
 * Work is counted in steps, each about one plain operation on one value. Only its rough size
 * matters. A vector instruction does many multiplies in a step's time.
 */
#define NPU_MULTIPLIES_PER_STEP 16
#define NPU_STREAMED_PER_STEP 4 /* if each needs a value of its own from memory */

/* Does the items from first up to end. */
typedef void npu_parallel_fn(void *context, size_t first, size_t end);

/*
 * Calls the function for ranges that cover count items once, and returns when all are done. The
 * ranges differ from call to call, so a result must not depend on them. The caller does everything
 * itself if the steps, which are those of all items, are few, or if the pool is in use. So calls
 * may nest.
 */
void npu_parallel_for(size_t count, double steps, npu_parallel_fn *function, void *context);

/* The threads spin between loops. This lets them sleep, once no more loops are about to come. */
void npu_parallel_rest(void);

#endif
