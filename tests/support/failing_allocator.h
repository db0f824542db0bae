/* SPDX-License-Identifier: MIT */
/* Replaces the C library's allocator, to count allocations and to fail each in turn. */
#ifndef NPU_TESTS_SUPPORT_FAILING_ALLOCATOR_H
#define NPU_TESTS_SUPPORT_FAILING_ALLOCATOR_H

#include <npu/diag.h>

#include "runtime/stored.h"

/* A number that is not negative, and changes with the bytes. */
static inline int digest(const void *data, size_t bytes)
{
	return (int)(npu_digest_of(data, bytes).words[0] % INT32_MAX);
}

/* By this thread so far. */
long count_allocations(void);

/*
 * Calls the scenario once for each of its allocations, with that one failing. It must leak nothing,
 * and give -ENOMEM with a reason, or else what it gives when nothing fails: a digest of its results
 * that is not negative.
 */
void fail_each_allocation(int (*scenario)(void), struct npu_diag *diag);

#endif
