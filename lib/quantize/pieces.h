/* SPDX-License-Identifier: MIT */
/* Sums over a tensor that come out the same, bit for bit, on any number of threads. */
#ifndef NPU_QUANTIZE_PIECES_H
#define NPU_QUANTIZE_PIECES_H

#include <stddef.h>

#define NPU_MAX_PIECES 16

/* Does the items from first up to end, and keeps its sums apart from those of other pieces. */
typedef void npu_piece_fn(void *context, size_t piece, size_t first, size_t end);

/* The pieces depend on the count alone. There is always one. */
size_t npu_piece_count(size_t count);
void npu_for_each_piece(size_t count, npu_piece_fn *function, void *context);

double npu_sum_of_products(const float *a, const float *b, size_t count);

#endif
