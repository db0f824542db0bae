/* SPDX-License-Identifier: MIT */
/*
 * Fixed-point functions that round as gemmlowp's do, on which TFLite's integer kernels rest.
 * A value is a signed word of 16 or 32 bits. Results have no integer bits.
 */
#ifndef NPU_GRAPH_OPS_FIXED_H
#define NPU_GRAPH_OPS_FIXED_H

#include "graph/quant.h"

/* Newton's first guess at 1 / d is 48/17 - 32/17 d. These have 29 fraction bits. */
#define NPU_RECIPROCAL_OFFSET 1515870810
#define NPU_RECIPROCAL_SLOPE (-1010580540)
#define NPU_RECIPROCAL_STEPS 3

/* The high word of 2ab, rounded and saturated. */
int32_t npu_fixed_mul(int32_t a, int32_t b, int word);
/* Multiplies by 2^bits: saturating to the left, rounding to the right. */
int32_t npu_fixed_shift(int32_t value, int bits, int word);

/* For value <= 0. */
int32_t npu_fixed_exp(int32_t value, int integer_bits, int word);
int32_t npu_fixed_logistic(int32_t value, int integer_bits, int word);
int32_t npu_fixed_tanh(int32_t value, int integer_bits, int word);

/* These take a positive integer. */

/* 1 / value is the result, in 32 bits, over 2^*magnitude. */
int32_t npu_fixed_invert(uint64_t value, int *magnitude);
/* The natural logarithm of value / 2^fraction_bits, from 0 to 32, with 26 fraction bits. */
int32_t npu_fixed_log(uint64_t value, int fraction_bits);
/* 1 / sqrt(value). */
struct npu_rescale npu_fixed_inverse_sqrt(int32_t value);

#endif
