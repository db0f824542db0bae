/* SPDX-License-Identifier: MIT */
#ifndef NPU_TESTS_TENSOR_TENSORS_H
#define NPU_TESTS_TENSOR_TENSORS_H

#include <math.h>
#include <npu/primitive.h>

#include "base/count_of.h"
#include "tests/support/runtime.h"

/* A row-major tensor on an array. */
#define TENSOR(kind, array, ...)                                                   \
	((struct npu_tensor){ .type = NPU_TENSOR_##kind,                           \
			      .rank = NPU_COUNT_OF(((uint32_t[]){ __VA_ARGS__ })), \
			      .dims = { __VA_ARGS__ },                             \
			      .memory = { (void *)(array), sizeof(array), NULL } })

#define assert_floats(got, ...)                                              \
	do {                                                                 \
		const float wanted[] = { __VA_ARGS__ };                      \
                                                                             \
		for (size_t at = 0; at < NPU_COUNT_OF(wanted); at++)         \
			assert_true(fabsf((got)[at] - wanted[at]) <= 1e-5F); \
	} while (0)

#endif
