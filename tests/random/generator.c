// SPDX-License-Identifier: MIT
#include "draft.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "sim/random.h"

#define MAX_OPERATIONS 9
#define MAX_EXTREME_OPERATIONS 3
#define MAX_DIMENSION (1 << 27) /* so that no maker overflows */
#define MAX_CONSTANT_BYTES (1 << 22)
#define FILTER_ROOM 8 /* times the elements of an image */
#define TRIES_PER_FAMILY 50
#define WORK_PER_ELEMENT 128 /* taps or products, for each element that a tensor may have */

int32_t generator_between(struct generator *generator, int32_t low, int32_t high)
{
	return low + (int32_t)(npu_random(&generator->random) % (uint32_t)(high - low + 1));
}

bool one_in(struct generator *generator, uint32_t period)
{
	return npu_random_one_in(&generator->random, period);
}

/* With a share of zeros that varies from none to nearly all. */
void generator_fill(struct generator *generator, const struct npu_operand *operand, void *data)
{
	uint32_t zeros = 32 * generator_between(generator, 0, 7);
	uint8_t *bytes = data, zero = (uint8_t)operand->quant.zero_point;

	if (generator->mixes_widths && npu_operand_is_quantized(operand)) {
		fill_patterns(generator, operand, data);
		return;
	}
	for (size_t i = 0; i < npu_operand_bytes(operand); i++) {
		uint64_t bits = npu_random(&generator->random);

		bytes[i] = (bits >> 8 & 0xff) < zeros ? zero : (uint8_t)bits;
	}
}

void *must_have(void *memory)
{
	if (!memory)
		abort();
	return memory;
}

uint32_t must_add(int index)
{
	if (index < 0)
		abort();
	return index;
}

float near(struct generator *generator, double value, int octaves)
{
	return (float)(value * exp2(generator_between(generator, -1000, 1000) * octaves / 1000.0));
}

/* From 1 to most, with each power of two as likely as the next. */
int32_t any_size(struct generator *generator, int64_t most)
{
	int bits = generator_between(generator, 0, 63 - __builtin_clzll(MAX(most, 1)));
	int32_t size = (1 << bits) + generator_between(generator, -1, 1);

	if (one_in(generator, 2))
		size += generator_between(generator, 0, (1 << bits) - 1);
	return (int32_t)MAX(MIN(size, most), 1);
}

/* Now and then, if shapes are extreme, this replaces an ordinary size with any up to most. */
int32_t or_extreme(struct generator *generator, int32_t size, int64_t most)
{
	return generator->extreme_bits && one_in(generator, 3) ? any_size(generator, most) : size;
}

int32_t random_channels(struct generator *generator)
{
	static const int32_t counts[] = { 1, 2, 3, 4, 8, 15, 16, 16, 17, 24, 32, 33, 48, 70 };

	return or_extreme(generator, counts[generator_between(generator, 0, COUNT_OF(counts) - 1)],
			  1 << 18);
}

size_t most_elements(const struct generator *generator)
{
	return generator->extreme_bits ? (size_t)1 << generator->extreme_bits
				       : 40 * (size_t)generator->side * generator->side;
}

struct npu_operand bytes_like(struct generator *generator, struct npu_shape shape, float scale)
{
	int32_t lowest = (int32_t)npu_dtype_min(generator->type);

	if (generator->type == NPU_DTYPE_INT16)
		return (struct npu_operand){
			.type = generator->type,
			.shape = shape,
			.quant = { .scale = scale,
				   .zero_point =
					   one_in(generator, 8)
						   ? 256 * generator_between(generator, -128, 127)
						   : 0 },
		};
	return (struct npu_operand){
		.type = generator->type,
		.shape = shape,
		.quant = { .scale = scale,
			   .zero_point =
				   lowest + (one_in(generator, 3)
						     ? 0
						     : generator_between(generator, 0, 255)) },
	};
}

uint32_t add_operand(struct generator *generator, struct npu_operand operand)
{
	operand.data = NULL;
	if (generator->extreme_bits &&
	    npu_shape_elements(&operand.shape) >
		    MIN(FILTER_ROOM * most_elements(generator),
			NPU_MAX_TENSOR_BYTES / npu_dtype_size(operand.type))) {
		generator->oversized = true;
		operand = (struct npu_operand){ .type = operand.type };
	}
	return must_add(npu_graph_add_operand(generator->graph, &operand, NULL));
}

uint32_t add_input(struct generator *generator, struct npu_operand operand)
{
	return generator->inputs[generator->input_count++] = add_operand(generator, operand);
}

uint32_t add_filled_constant(struct generator *generator, struct npu_operand operand)
{
	return must_add(npu_graph_add_operand(generator->graph, &operand, NULL));
}

uint32_t add_random_constant(struct generator *generator, struct npu_operand operand)
{
	size_t count = npu_shape_elements(&operand.shape);
	void *data = must_have(npu_graph_alloc(generator->graph, npu_operand_bytes(&operand)));

	if (operand.type != NPU_DTYPE_INT32)
		generator_fill(generator, &operand, data);
	for (size_t i = 0; operand.type == NPU_DTYPE_INT32 && i < count; i++)
		((int32_t *)data)[i] = generator_between(generator, -20000, 20000);
	operand.data = data;
	return add_filled_constant(generator, operand);
}

uint32_t add_step(struct generator *generator, struct npu_operation op, uint32_t input,
		  struct npu_operand result)
{
	uint32_t output = add_operand(generator, result);

	op.input_count = op.output_count = 1;
	op.inputs = &input;
	op.outputs = &output;
	must_add(npu_graph_add_operation(generator->graph, &op, NULL));
	return output;
}

/* Another tensor of the same shape and encoding, which an operation computes. */
uint32_t add_reversal(struct generator *generator, uint32_t operand)
{
	struct npu_operation op = { .type = NPU_OP_REVERSE_V2 };

	npu_attributes_init(&op.attr);
	op.attr.axes = 1;
	return add_step(generator, op, operand, generator->graph->operands[operand]);
}

/* A constant, or now and then an input or a result. */
uint32_t add_parameter(struct generator *generator, struct npu_operand operand)
{
	size_t most = MIN(FILTER_ROOM * most_elements(generator), MAX_CONSTANT_BYTES);
	uint32_t input;

	if (!one_in(generator, 8) &&
	    (!generator->extreme_bits || npu_shape_elements(&operand.shape) <= most))
		return add_random_constant(generator, operand);
	input = add_input(generator, operand);
	if (operand.type == generator->type && operand.shape.rank && !operand.quant.channel_count &&
	    one_in(generator, 2))
		return add_reversal(generator, input);
	return input;
}

/* Growth ends somewhere, which keeps the simulation short. */
static bool may_grow(const struct generator *generator, const struct npu_shape *shape)
{
	const int32_t *dims = shape->dims;

	if (generator->extreme_bits)
		return MAX(MAX(dims[0], dims[1]), MAX(dims[2], dims[3])) <= MAX_DIMENSION;
	return generator->image_count == 1 || generator->ring_bytes ||
	       (npu_shape_elements(shape) <= most_elements(generator) &&
		dims[0] * dims[1] <= 2048 && dims[3] <= 300);
}

static bool is_too_much(const struct generator *generator, const struct draft *draft)
{
	double share =
		(double)npu_shape_elements(&draft->output.shape) / (double)most_elements(generator);

	return share > 1 || share * draft->taps > WORK_PER_ELEMENT;
}

/* The compiler also computes some operations without a filter as convolutions. */
static bool may_be_convolution(const struct draft *draft)
{
	enum npu_op_type type = draft->op.type;

	return (draft->op.input_count > 1 && draft->taps != 0) || type == NPU_OP_TRANSPOSE ||
	       type == NPU_OP_MEAN || type == NPU_OP_SUM;
}

static void add_operation(struct generator *generator, uint64_t family)
{
	uint32_t last = generator->image_count - 1, output;
	uint32_t x =
		generator->images[family < ACTIVATION_FAMILY && one_in(generator, 4)
					  ? (uint32_t)generator_between(generator, 0, (int32_t)last)
					  : last];
	struct draft draft = { .x = generator->graph->operands[x] };

	if (generator->oversized || !may_grow(generator, &draft.x.shape))
		return;
	draft.output = (struct npu_operand){ .type = draft.x.type,
					     .shape = draft.x.shape,
					     .quant = draft.x.quant };
	generator->type = draft.x.type;
	npu_attributes_init(&draft.op.attr);
	draft.inputs[draft.op.input_count++] = x;
	make_operation(generator, family, &draft);
	if (generator->extreme_bits && is_too_much(generator, &draft))
		generator->oversized = true;
	output = add_operand(generator, draft.output);
	draft.op.inputs = draft.inputs;
	draft.op.outputs = &output;
	draft.op.output_count = 1;
	must_add(npu_graph_add_operation(generator->graph, &draft.op, NULL));
	if (draft.output.shape.rank != 4 || draft.output.type == NPU_DTYPE_INT32)
		return;
	generator->images[generator->image_count++] = output;
	if (!may_be_convolution(&draft) || one_in(generator, 2))
		return;
	if (one_in(generator, 4))
		add_operation(generator, ACTIVATION_FAMILY);
	add_operation(generator, one_in(generator, 2) ? RESIDUAL_FAMILY : TILING_POOL_FAMILY);
}

static bool is_read(const struct npu_graph *graph, uint32_t operand)
{
	for (uint32_t i = 0; i < graph->operation_count; i++)
		for (uint32_t slot = 0; slot < graph->operations[i].input_count; slot++)
			if (graph->operations[i].inputs[slot] == operand)
				return true;
	return false;
}

static struct npu_shape extreme_shape(struct generator *generator)
{
	struct npu_shape shape = { 4, { 1, 1, 1, 1 } };
	int64_t left = (int64_t)most_elements(generator) >> generator_between(generator, 0, 3);

	for (int turn = generator_between(generator, 0, 4); turn >= 0; turn--) {
		int32_t *size = &shape.dims[generator_between(generator, 0, 3)];
		int64_t most = MAX(MIN(left, MAX_DIMENSION / *size), 1);
		int32_t factor = turn ? any_size(generator, most) : (int32_t)most;

		*size *= factor;
		left /= factor;
	}
	if (shape.dims[2] > 8 && one_in(generator, 2))
		shape.dims[2] -= generator_between(generator, 0, 7);
	return shape;
}

static struct npu_shape input_shape(struct generator *generator)
{
	struct npu_shape shape = { .rank = 4 };

	if (generator->extreme_bits)
		return extreme_shape(generator);
	if (generator->ring_bytes)
		return (struct npu_shape){ 4,
					   { 1, generator_between(generator, 8, 24),
					     generator_between(generator, 1, 6),
					     generator_between(generator, 200, 1200) } };
	do {
		shape.dims[0] = one_in(generator, 5) ? generator_between(generator, 2, 3) : 1;
		shape.dims[1] = generator_between(generator, 1, generator->side);
		shape.dims[2] = generator_between(generator, 1, generator->side);
		shape.dims[3] = random_channels(generator);
		if (generator->mostly_moves)
			shape.dims[3] = any_size(generator, 300);
		if (generator->has_lines) {
			int32_t pixels = shape.dims[1] * shape.dims[2];

			shape.dims[1] =
				one_in(generator, 2) ? generator_between(generator, 2, 7) : 1;
			shape.dims[2] = howmany(pixels, shape.dims[1]);
		}
	} while (npu_shape_elements(&shape) > most_elements(generator));
	return shape;
}

/* Tries again with the same families, or the costly ones would be rare. */
static struct npu_graph *make_operations(struct generator *generator)
{
	int most = generator->ring_bytes     ? 2
		   : generator->extreme_bits ? MAX_EXTREME_OPERATIONS
					     : MAX_OPERATIONS;
	uint64_t seed = 0;
	int tries = 0;

	do {
		uint64_t families;

		if (tries++ % TRIES_PER_FAMILY == 0)
			seed = npu_random(&generator->random);
		families = seed;
		npu_graph_destroy(generator->graph);
		generator->graph = must_have(npu_graph_create());
		generator->oversized = false;
		generator->input_count = generator->image_count = 0;
		generator->type = one_in(generator, 2) ? NPU_DTYPE_INT8 : NPU_DTYPE_UINT8;
		if (generator->mixes_widths && !one_in(generator, 3))
			generator->type = NPU_DTYPE_INT16;
		generator->images[generator->image_count++] =
			add_input(generator,
				  bytes_like(generator, input_shape(generator),
					     generator->type == NPU_DTYPE_INT16 ? 0.0002F : 0.03F));
		for (uint64_t count = 1 + npu_random(&families) % most; count; count--)
			add_operation(generator, npu_random(&families));
	} while (generator->oversized);
	return generator->graph;
}

struct npu_graph *generator_make_graph(struct generator *generator)
{
	struct npu_graph *graph = make_operations(generator);
	uint32_t outputs[GENERATOR_MAX_TENSORS], output_count = 0;

	add_output_heads(generator);
	for (uint32_t i = 0; i < graph->operation_count; i++) {
		uint32_t operand = graph->operations[i].outputs[0];

		/* Only the CPU can write the floats within a pair. */
		if (graph->operands[operand].type != NPU_DTYPE_FLOAT32 &&
		    (!is_read(graph, operand) || one_in(generator, 8)))
			outputs[output_count++] = operand;
	}
	must_add(npu_graph_set_ports(graph, generator->inputs, generator->input_count, outputs,
				     output_count, NULL));
	return graph;
}
