/* SPDX-License-Identifier: MIT */
#ifndef NPU_BASE_DIVISOR_H
#define NPU_BASE_DIVISOR_H

#include <stdint.h>

/* The greatest. Every number divides 0. */
static inline int64_t npu_common_divisor(int64_t a, int64_t b)
{
	return b ? npu_common_divisor(b, a % b) : a;
}

#endif
