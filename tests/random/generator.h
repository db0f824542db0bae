/* SPDX-License-Identifier: MIT */
/* Seeded random graphs of the operations that the engine runs. */
#ifndef NPU_TESTS_RANDOM_GENERATOR_H
#define NPU_TESTS_RANDOM_GENERATOR_H

#include "graph/graph.h"

#define GENERATOR_MAX_TENSORS 64

struct generator {
	uint64_t random;
	/*
	 * Either side is the input's largest height and width, or shapes are extreme: any size,
	 * stride or padding may be large, and a tensor has up to 2^extreme_bits elements.
	 */
	int32_t side, extreme_bits;
	/* Or the graph is one or two convolutions, whose filters just overflow a ring of this size.
	 */
	int32_t ring_bytes;
	/* With a side: the input has a few long rows instead. Up to two get mostly flat windows. */
	bool has_lines;
	bool mostly_moves; /* rearrangements and choices of bytes, with any number of channels */
	/* With any of those: tensors have 8 or 16 bits, and operations may need the math unit. */
	bool mixes_widths;

	bool oversized; /* the graph has to be made again */
	struct npu_graph *graph;
	enum npu_dtype type; /* of the image that is being worked on */
	uint32_t inputs[GENERATOR_MAX_TENSORS], input_count;
	uint32_t images[GENERATOR_MAX_TENSORS], image_count; /* quantised tensors of rank 4 */
};

/* A number from low to high, both included. */
int32_t generator_between(struct generator *generator, int32_t low, int32_t high);
void generator_fill(struct generator *generator, const struct npu_operand *operand, void *data);
struct npu_graph *generator_make_graph(struct generator *generator);

#endif
