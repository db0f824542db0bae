/* SPDX-License-Identifier: MIT */
/* What the generator lends to the makers of operations. */
#ifndef NPU_TESTS_RANDOM_DRAFT_H
#define NPU_TESTS_RANDOM_DRAFT_H

#include <sys/param.h>

#include "generator.h"

#define COUNT_OF(array) ((int32_t)(sizeof(array) / sizeof((array)[0])))

/* An operation in the making, on the image x. Its output starts as a copy of x. */
struct draft {
	struct npu_operation op;
	uint32_t inputs[4];
	struct npu_operand x, output;
	double taps; /* for each output, if it has a window or a filter */
};

/* Any number names a family. These work on the last image, as a convolution can in its own pass. */
#define RESIDUAL_FAMILY UINT64_MAX
#define TILING_POOL_FAMILY (UINT64_MAX - 1)
#define ACTIVATION_FAMILY (UINT64_MAX - 2)
void make_operation(struct generator *generator, uint64_t family, struct draft *draft);
void make_mover(struct generator *generator, struct draft *draft);
void add_output_heads(struct generator *generator);

bool one_in(struct generator *generator, uint32_t period);
float near(struct generator *generator, double value, int octaves);
int32_t any_size(struct generator *generator, int64_t most);
int32_t or_extreme(struct generator *generator, int32_t size, int64_t most);
int32_t random_channels(struct generator *generator);
size_t most_elements(const struct generator *generator);

void *must_have(void *memory);
uint32_t must_add(int index);
struct npu_operand bytes_like(struct generator *generator, struct npu_shape shape, float scale);
uint32_t add_operand(struct generator *generator, struct npu_operand operand);
uint32_t add_input(struct generator *generator, struct npu_operand operand);
uint32_t add_random_constant(struct generator *generator, struct npu_operand operand);
uint32_t add_filled_constant(struct generator *generator, struct npu_operand operand);
/* Adds an operation of one input, and returns its result. */
uint32_t add_step(struct generator *generator, struct npu_operation op, uint32_t input,
		  struct npu_operand result);
uint32_t add_reversal(struct generator *generator, uint32_t operand);
uint32_t add_parameter(struct generator *generator, struct npu_operand operand);

/* For graphs that mix widths. */
void make_math(struct generator *generator, uint64_t family, struct draft *draft);
void fill_patterns(struct generator *generator, const struct npu_operand *operand, void *data);
/* Gives the output the width that the input has not, and the same range. */
void change_width(struct generator *generator, struct draft *draft);
uint32_t add_long_bias(struct generator *generator, struct draft *draft, int32_t outputs);

#endif
