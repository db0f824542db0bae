/* SPDX-License-Identifier: MIT */
/* The inner loops of the fast kernels. They are compiled once for each instruction set. */
#ifndef NPU_CPU_SIMD_H
#define NPU_CPU_SIMD_H

#include "graph/ops/elements.h"
#include "graph/quant.h"

#define NPU_MAX_LANES 16
#define NPU_BLOCK_PIXELS 192
#define NPU_GRADIENT_POSITIONS 96
#define NPU_WORD_BYTES 4 /* one float, or four 8-bit values */

/* What turns the sums of one vector of channels into results. Floats use only the bias. */
struct npu_finish {
	int32_t bias[NPU_MAX_LANES];
	int32_t multiplier[NPU_MAX_LANES];
	int32_t shift[NPU_MAX_LANES];
};

/*
 * Up to NPU_BLOCK_PIXELS output pixels of a convolution. Each pixel reads the same runs of words,
 * relative to its own input offset. 8-bit inputs are unsigned and their weights signed.
 */
struct npu_block_job {
	const uint8_t *input;
	uint8_t *output;
	size_t pixels, channels;
	const size_t *input_offsets, *output_offsets; /* of each pixel, in bytes */
	const ptrdiff_t *runs;
	size_t run_count, run_bytes;

	/* By vector of channels, run, word and lane. Depthwise has one word a run, of 16 bits. */
	const void *weights;
	const struct npu_finish *finishes;
	int32_t weight_zero; /* the sum of a pixel's inputs, times this, is taken off */

	enum npu_dtype output_type;
	bool shifts_left;
	int32_t output_zero;
	struct npu_range range; /* less the zero point */
	struct npu_real_range bounds;
};

static inline size_t npu_words_in_run(const struct npu_block_job *job)
{
	return (job->run_bytes + NPU_WORD_BYTES - 1) / NPU_WORD_BYTES;
}

/* ADD, SUB or MUL of 8-bit tensors. */
struct npu_simd_arithmetic {
	enum npu_op_type type;
	uint8_t flip; /* makes the bytes unsigned; the zero points are for after it */
	int32_t zeros[2];
	struct npu_add_rescale add; /* MUL uses only its output */
	int32_t output_zero;
	struct npu_range range; /* less the zero point */
};

/* simd_reals.c. A norm's inputs are one line, and then gamma and beta, which may be NULL. */
struct npu_simd_reals {
	void (*map)(const struct npu_operation *op, const float *input, float *output,
		    size_t count);
	void (*combine)(const struct npu_operation *op, const float *const inputs[2], float *output,
			const struct npu_element_walk *walk);
	void (*softmax)(float beta, const float *input, float *output, size_t count);
	void (*normalize)(const struct npu_operation *op, const float *const inputs[3],
			  float *output, size_t count);
};

/* Where a tap's first channel lies, in the input of a job's first pixel and among the weights. */
struct npu_depthwise_tap {
	size_t input, weight;
};

/* Neighbouring pixels of a float depthwise convolution with the same taps. Steps count floats. */
struct npu_depthwise_job {
	const float *input, *weights, *bias;
	float *output;
	const struct npu_depthwise_tap *taps;
	size_t tap_count, pixels, channels;
	size_t input_step, output_step;
	struct npu_real_range bounds;
};

/* Neighbouring output positions, and where in the data and the gradient the first of them lies. */
struct npu_position_run {
	size_t data, gradient, count;
};

/* One tap's weight gradient, over up to NPU_GRADIENT_POSITIONS positions. Counts are of floats. */
struct npu_gradient_job {
	const float *data, *gradient;
	float *result;
	size_t inputs, outputs;
	const struct npu_position_run *stretches;
	size_t stretch_count;
	size_t data_step, gradient_step; /* from one position to the next */
	size_t result_step;		 /* from one output to the next */
	bool accumulates;
};

/* One row of taps of a depthwise filter's gradient, over whole rows. It adds to the result. */
struct npu_row_gradient_job {
	const float *data, *gradient;
	float *result;	       /* by tap and channel */
	size_t channels, step; /* those to do, and all of a pixel or a tap */
	size_t width;	       /* of the data */
	struct npu_window window;
	const struct npu_position_run *rows;
	size_t row_count;
};

/* simd_products.c, or neon_products.c. */
struct npu_simd_products {
	size_t lanes;
	bool dots_words; /* a lane's four 8-bit weights lie together, and not a vector apart */
	void (*convolve)(const struct npu_block_job *job);
	void (*convolve_depthwise)(const struct npu_block_job *job);
};

/* simd_gradient.c */
struct npu_simd_gradients {
	void (*sum)(const struct npu_gradient_job *job);
	void (*add_rows)(const struct npu_row_gradient_job *job);
};

struct npu_simd {
	const char *name;
	const struct npu_simd_products *products;
	void (*combine)(const struct npu_simd_arithmetic *arithmetic,
			const uint8_t *const inputs[2], uint8_t *output,
			const struct npu_element_walk *walk);
	void (*flip_signs)(uint8_t *to, const uint8_t *from, size_t bytes);
	const struct npu_simd_reals *reals;
	void (*convolve_depthwise)(const struct npu_depthwise_job *job); /* simd_depthwise.c */
	const struct npu_simd_gradients *gradients;
};

#define NPU_DECLARE_SIMD(set)                                                   \
	extern const struct npu_simd_products npu_products_##set;               \
	extern const struct npu_simd_reals npu_reals_##set;                     \
	extern const struct npu_simd_gradients npu_gradients_##set;             \
	void npu_convolve_depthwise_##set(const struct npu_depthwise_job *job); \
	extern const struct npu_simd npu_simd_##set

NPU_DECLARE_SIMD(portable);
NPU_DECLARE_SIMD(avx2);
NPU_DECLARE_SIMD(avx512);
NPU_DECLARE_SIMD(neon);

/* Those that this processor has, fastest first. NULL past the last. */
const struct npu_simd *npu_simd_available(unsigned int index);

#endif
