/* SPDX-License-Identifier: MIT */
/* What a part computes, in the compiler's own terms. Only emit/ turns it into commands. */
#ifndef NPU_COMPILER_ARITHMETIC_H
#define NPU_COMPILER_ARITHMETIC_H

#include <sys/param.h>

#include "compiler/routine.h"
#include "graph/quant.h"

/* How the cells of input A under a window, or one cell each of A and B, become one sum. */
enum npu_method {
	NPU_METHOD_CONV,      /* a dot product with weights, over the window and the channels */
	NPU_METHOD_DEPTHWISE, /* the same within each channel */
	NPU_METHOD_SUM,	      /* of one cell, a copy */
	NPU_METHOD_MAX,	      /* of the window and 0 */
	NPU_METHOD_ADD,	      /* A x 2^19 plus B x 2^20 rescaled */
	NPU_METHOD_MUL,
	NPU_METHOD_ROUTINE, /* whatever the math unit's routine says */
	NPU_METHOD_SHUFFLE, /* no sum: the window's bytes in another order. See shuffle.h */
};

/*
 * How one of a part's tensors stores its values. An element of four bytes or more is a
 * plain sum, with four for each of its parts, unless it is a record.
 */
struct npu_encoding {
	int32_t element_bytes;
	bool is_signed;
	int32_t zero_point; /* as unsigned, so 128 higher for int8 and 32,768 for int16 */
	bool holds_records;
	int32_t granule; /* split sums lie in whole vectors, of this many channels */
};

struct npu_arithmetic {
	enum npu_method method;
	struct npu_encoding a, b, out;
	bool a_is_sparse; /* it probably comes from a rectifier, so about half of it is 0 */

	/* From a sum to a byte. */
	struct npu_rescale rescale;
	bool rescales_by_channel; /* with the weights' own factors instead */
	bool rounds_once;	  /* and not twice, as TFLite's kernels mostly do */
	int32_t min, max;	  /* as unsigned */

	/*
	 * A convolution may end in an addition. Its sum then becomes a byte by the weights'
	 * factors, and that byte stands for one of the addition's inputs, with tensor B for the
	 * other.
	 */
	bool adds;
	bool sum_is_b;
	int32_t sum_zero_point;
	/*
	 * With adds, the larger of the two takes the place of their sum, and B is the output. A
	 * routine that pools takes the maximum of each window first.
	 */
	bool pools;

	/*
	 * The array multiplies bytes, so a sum of 16-bit values has two parts, or four. Those of a
	 * convolution's input are split over two vectors. Others lie in two columns, which are
	 * joined.
	 */
	bool splits, joins;
	bool is_long; /* the sum goes through npu_rescale_apply_wide() */
	const struct npu_routine *routine;

	/* NPU_METHOD_ADD, or adds */
	struct npu_rescale b_rescale;
	bool negates_a, negates_b;
};

static inline bool npu_holds_sums(const struct npu_encoding *encoding)
{
	return encoding->element_bytes >= (int32_t)sizeof(int32_t) && !encoding->holds_records;
}

static inline bool npu_holds_halves(const struct npu_encoding *encoding)
{
	return encoding->element_bytes == sizeof(int16_t);
}

/* The zero point as the engine takes it. That of 16-bit values is a multiple of 256. */
static inline int32_t npu_zero_byte(const struct npu_encoding *encoding)
{
	return encoding->zero_point >> (npu_holds_halves(encoding) ? 8 : 0);
}

static inline int32_t npu_encoded_bytes(const struct npu_encoding *encoding, int32_t channels)
{
	return (encoding->granule ? roundup(channels, encoding->granule) : channels) *
	       encoding->element_bytes;
}

/* Whether the math unit makes the results, in place of the output lanes. */
static inline bool npu_uses_math(const struct npu_arithmetic *arithmetic)
{
	return arithmetic->routine ||
	       (!npu_holds_sums(&arithmetic->out) &&
		(arithmetic->splits || arithmetic->joins || npu_holds_halves(&arithmetic->out)));
}

#define NPU_ENCODING_OF_RECORDS \
	((struct npu_encoding){ .element_bytes = NPU_RECORD_BYTES, .holds_records = true })

#define NPU_ENCODING_OF_SUMS ((struct npu_encoding){ .element_bytes = sizeof(int32_t) })

#define NPU_ENCODING_OF_BYTES      \
	{                          \
		.element_bytes = 1 \
	}
#define NPU_ARITHMETIC_OF_A_COPY                                                                  \
	{                                                                                         \
		.method = NPU_METHOD_SUM, .a = NPU_ENCODING_OF_BYTES, .b = NPU_ENCODING_OF_BYTES, \
		.out = NPU_ENCODING_OF_BYTES, .rescale = { 1 << 30, 1 }, .max = UINT8_MAX,        \
	}

/* Whether each output needs no more of its inputs than the cells that its part's axes give. */
static inline bool npu_method_has_windows(enum npu_method method)
{
	return method <= NPU_METHOD_ROUTINE;
}

/* Whether the engine reads NPU_WINDOW_ROWS rows of A at once, rather than a run of one row. */
static inline bool npu_reads_window_rows(const struct npu_arithmetic *arithmetic)
{
	return arithmetic->method != NPU_METHOD_CONV && arithmetic->method != NPU_METHOD_SHUFFLE &&
	       !npu_holds_sums(&arithmetic->a) && !arithmetic->routine;
}

#endif
