/* SPDX-License-Identifier: MIT */
/* Builds and runs small graphs for the tests. Any error that is not expected fails the test. */
#ifndef NPU_TESTS_SUPPORT_GRAPH_H
#define NPU_TESTS_SUPPORT_GRAPH_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "cpu/kernel.h"

extern struct npu_diag diag;

#define assert_ok(call)                                          \
	do {                                                     \
		if ((call) < 0)                                  \
			fail_msg("%s: %s", #call, diag.message); \
	} while (0)

void assert_message(const char *part);

/* A prepared graph, ready to run, with buffers for all of its inputs and outputs. */
struct runner {
	struct npu_graph *graph;
	struct npu_cpu *cpu;
	void **inputs, **outputs;
	void **buffers; /* by operand */
	void *scratch;
};

const struct npu_operand *input_operand(const struct npu_graph *graph, uint32_t index);
const struct npu_operand *output_operand(const struct npu_graph *graph, uint32_t index);

/* Of a whole prepared graph, as users are told them. */
uint64_t model_macs(const struct npu_graph *prepared);

/* With no simd, the kernels are the plain ones. */
int runner_open(struct runner *runner, const struct npu_graph *source, unsigned int flags,
		const struct npu_simd *simd);
/* Carries the variables over if the run succeeds. */
int runner_run(struct runner *runner);
void runner_close(struct runner *runner);

/* Integers must be equal, and floats within 1e-4 of the largest expected one. */
bool results_agree(const struct npu_operand *operand, const void *got, const void *want);

/* Whole file, for free(). */
uint8_t *read_file(const char *path, size_t *size);

/* Building, in the graph that begin() makes. It lasts until the next begin(). */

extern struct npu_graph *graph;

#define SCALAR ((struct npu_shape){ 0 })
#define FLOATS(...) ((const float[]){ __VA_ARGS__ })
#define BYTES(...) ((const int8_t[]){ __VA_ARGS__ })
#define INTS(...) ((const int32_t[]){ __VA_ARGS__ })
#define LIST(...) NPU_COUNT_OF(((uint32_t[]){ __VA_ARGS__ })), ((uint32_t[]){ __VA_ARGS__ })

struct encoding {
	enum npu_dtype type;
	float scale;
	int32_t zero_point;
};

#define PLAIN(name) ((struct encoding){ NPU_DTYPE_##name, 0, 0 })
#define QUANT(name, scale, zero_point) ((struct encoding){ NPU_DTYPE_##name, scale, zero_point })

void begin(void);
uint32_t add_tensor(struct encoding encoding, struct npu_shape shape);
/* Copies the data. With none, the values are random. */
uint32_t add_constant(struct encoding encoding, struct npu_shape shape, const void *data);
uint32_t add_int(int32_t value);
uint32_t add_ints(int32_t count, const int32_t *values);
uint32_t add_float(float value);
/* Of unknown shape. */
uint32_t add_result(struct encoding encoding);
/* Returns the output. Its attributes, at their defaults, are last_attributes(). */
uint32_t apply(enum npu_op_type type, struct encoding encoding, uint32_t count, uint32_t *inputs);
struct npu_attributes *last_attributes(void);
int finish(uint32_t input_count, const uint32_t *inputs, uint32_t output_count,
	   const uint32_t *outputs);
/* Finishes a graph of one input and one output. */
void end(uint32_t input, uint32_t output);

/* Seeded, and the same on every machine. */
uint32_t draw(uint32_t min, uint32_t max);
void fill_random(const struct npu_operand *operand, void *data);

/* Runs the graph on the fastest kernels, with this as its first input, and checks one output. */
void expect_output(const void *input, uint32_t index, struct npu_shape shape, const void *want);
/* Preparing must fail with this error, and a message that has this part. */
void expect_refusal(int error, const char *part);

#endif
