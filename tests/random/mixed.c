// SPDX-License-Identifier: MIT
/* The makers of operations that need the math unit, and the values that strain it. */
#include <math.h>

#include "draft.h"
#include "graph/definition.h"

#define LONGEST_LINE 2048
#define MOST_TOKENS 400

enum pattern {
	ANY_VALUE,
	SMALL_VALUES,
	HALF_ZEROS,
	BOTH_LIMITS,
	ONE_LIMIT,
	CONSTANT,
	ONE_OUTLIER,
	PATTERN_COUNT
};

/* A pattern lasts for a line along the last axis, or for the whole tensor. */
void fill_patterns(struct generator *generator, const struct npu_operand *operand, void *data)
{
	int32_t min = (int32_t)npu_dtype_min(operand->type), zero = operand->quant.zero_point;
	int32_t max = (int32_t)npu_dtype_max(operand->type), level = 0, spread = 0, pattern = 0;
	size_t count = npu_shape_elements(&operand->shape), line = count;

	if (operand->shape.rank && !one_in(generator, 3))
		line = operand->shape.dims[operand->shape.rank - 1];
	for (size_t i = 0; i < count; i++) {
		int32_t any = generator_between(generator, min, max), value = any;

		if (i % line == 0) {
			pattern = generator_between(generator, ANY_VALUE, PATTERN_COUNT + 2);
			spread = any_size(generator, max);
			level = any;
		}
		if (pattern == SMALL_VALUES || pattern > PATTERN_COUNT)
			value = zero + any % (spread + 1);
		else if (pattern == HALF_ZEROS)
			value = one_in(generator, 2) ? zero : any;
		else if (pattern == BOTH_LIMITS || pattern == ONE_LIMIT)
			value = (pattern == ONE_LIMIT ? level : any) % 2 ? min : max;
		else if (pattern == CONSTANT)
			value = level;
		else if (pattern == ONE_OUTLIER)
			value = i % line == spread % line ? max : zero + any / 100;
		npu_element_store(operand->type, data, i, value);
	}
}

void change_width(struct generator *generator, struct draft *draft)
{
	bool is_wide = draft->x.type == NPU_DTYPE_INT16;

	generator->type = is_wide ? NPU_DTYPE_INT8 : NPU_DTYPE_INT16;
	draft->output = bytes_like(generator, draft->output.shape,
				   draft->output.quant.scale * (is_wide ? 256 : 1.0F / 256));
	generator->type = draft->x.type;
}

/* Some are too large for 32 bits, so the sums saturate unless the scale is as large. */
uint32_t add_long_bias(struct generator *generator, struct draft *draft, int32_t outputs)
{
	uint32_t bias =
		add_random_constant(generator, (struct npu_operand){ .type = NPU_DTYPE_INT64,
								     .shape = { 1, { outputs } } });
	int64_t *values = (int64_t *)generator->graph->operands[bias].data;
	int bits = one_in(generator, 4) ? generator_between(generator, 24, 37) : 22;

	for (int32_t i = 0; i < outputs; i++)
		values[i] = (int64_t)generator_between(generator, -(1 << 20), 1 << 20) *
				    (INT64_C(1) << (bits - 20)) +
			    generator_between(generator, 0, 255);
	draft->output.quant.scale *= ldexpf(1, MAX(bits - 26, 0));
	return bias;
}

static float *random_reals(struct generator *generator, int32_t count, double size, bool is_signed)
{
	float *values = must_have(npu_graph_alloc(generator->graph, count * sizeof(float)));

	for (int32_t i = 0; i < count; i++)
		values[i] = near(generator, is_signed && one_in(generator, 4) ? -size : size, 3);
	return values;
}

static uint32_t add_reals(struct generator *generator, int32_t count)
{
	struct npu_operand reals = { .type = NPU_DTYPE_FLOAT32,
				     .shape = { 1, { count } },
				     .data = random_reals(generator, count, 0.3, true) };

	return (uint32_t)npu_graph_add_operand(generator->graph, &reals, NULL);
}

/* The draft's input becomes a new one now and then, with lines of any length. */
static int32_t choose_lines(struct generator *generator, struct draft *draft)
{
	if (one_in(generator, 4)) {
		draft->x.shape = NPU_SHAPE(
			1, generator_between(generator, 1, 2), generator_between(generator, 1, 4),
			one_in(generator, 4) ? LONGEST_LINE : any_size(generator, LONGEST_LINE));
		draft->output.shape = draft->x.shape;
		draft->inputs[0] = add_input(generator, draft->x);
	}
	draft->op.attr.axis = one_in(generator, 5) ? generator_between(generator, 0, 2) : 3;
	return draft->x.shape.dims[draft->op.attr.axis];
}

static struct npu_operand probabilities_of(struct generator *generator, struct npu_operand scores,
					   struct npu_attributes *attr)
{
	double range = scores.quant.scale * (double)npu_dtype_max(scores.type);
	struct npu_operand result = { .type = scores.type,
				      .shape = scores.shape,
				      .quant.scale = 0x1p-15F };

	attr->beta = near(generator, 4 / range, one_in(generator, 4) ? 12 : 3);
	if (scores.type == NPU_DTYPE_INT16)
		return result;
	if (one_in(generator, 3))
		result.type = NPU_DTYPE_INT16;
	result.quant.scale = result.type == NPU_DTYPE_INT16 ? 0x1p-16F : 0x1p-8F;
	result.quant.zero_point = (int32_t)npu_dtype_min(result.type);
	return result;
}

static void make_softmax(struct generator *generator, struct draft *draft)
{
	choose_lines(generator, draft);
	draft->op.type = NPU_OP_SOFTMAX;
	draft->output = probabilities_of(generator, draft->x, &draft->op.attr);
}

static void make_norm(struct generator *generator, struct draft *draft)
{
	int32_t length = choose_lines(generator, draft);
	double step = draft->x.quant.scale;

	draft->op.type = one_in(generator, 2) ? NPU_OP_LAYER_NORM : NPU_OP_RMS_NORM;
	draft->op.attr.epsilon = one_in(generator, 4) ? 0 : near(generator, step * step, 20);
	for (int more = generator_between(generator, 0, 3); more && draft->op.input_count < 3;
	     more--)
		draft->inputs[draft->op.input_count++] = add_reals(generator, length);
	draft->output = bytes_like(generator, draft->output.shape,
				   near(generator, 4.0 / (double)npu_dtype_max(draft->x.type), 2));
	if (one_in(generator, 2))
		change_width(generator, draft);
}

static void make_requantize(struct generator *generator, struct draft *draft)
{
	draft->op.type = NPU_OP_QUANTIZE;
	draft->output.quant.scale =
		near(generator, draft->x.quant.scale, one_in(generator, 8) ? 20 : 1);
	if (!one_in(generator, 4))
		change_width(generator, draft);
}

static void make_function(struct generator *generator, struct draft *draft)
{
	static const enum npu_op_type types[] = { NPU_OP_LOGISTIC, NPU_OP_TANH,	      NPU_OP_GELU,
						  NPU_OP_EXP,	   NPU_OP_RSQRT,      NPU_OP_ABS,
						  NPU_OP_RELU6,	   NPU_OP_LEAKY_RELU, NPU_OP_RELU };
	int kind = generator_between(generator, 0, COUNT_OF(types) - 1);

	/* The curves are smooth only over a moderate range. */
	if (kind < 5 && draft->x.type == NPU_DTYPE_INT16 &&
	    (draft->x.quant.scale > 0x1p-8F || one_in(generator, 2))) {
		draft->x.quant.scale = near(generator, 0x1p-12, 3);
		draft->inputs[0] = add_input(generator, draft->x);
	}
	draft->op.type = types[kind];
	draft->op.attr.alpha = near(generator, one_in(generator, 4) ? -0.2 : 0.2, 3);
	draft->output = bytes_like(generator, draft->x.shape,
				   near(generator, kind < 5 ? 0x1p-10 : draft->x.quant.scale, 1));
	if (kind < 5 && draft->x.type == NPU_DTYPE_INT16)
		draft->output.quant.zero_point = 0;
	if (kind < 2 && draft->x.type == NPU_DTYPE_INT16)
		draft->output.quant.scale = 0x1p-15F;
}

static struct npu_operation operation_of(enum npu_op_type type)
{
	struct npu_operation op = { .type = type };

	npu_attributes_init(&op.attr);
	return op;
}

static void make_prelu(struct generator *generator, struct draft *draft)
{
	struct npu_shape shape = NPU_SHAPE(one_in(generator, 4) ? 1 : draft->x.shape.dims[3]);
	float scale = near(generator, 0.5 / (double)npu_dtype_max(draft->x.type), 2);

	draft->op.type = NPU_OP_PRELU;
	draft->inputs[draft->op.input_count++] =
		add_random_constant(generator, bytes_like(generator, shape, scale));
	draft->output =
		bytes_like(generator, draft->x.shape, near(generator, draft->x.quant.scale, 1));
}

/* As TensorFlow's converter writes an operation that it has no 16-bit kernel for. */
static void make_float_pair(struct generator *generator, struct draft *draft)
{
	static const enum npu_op_type types[] = { NPU_OP_HARD_SWISH, NPU_OP_SQUARE, NPU_OP_NEG,
						  NPU_OP_REVERSE_V2 };
	const struct npu_operand floats = { .type = NPU_DTYPE_FLOAT32, .shape = draft->x.shape };
	struct npu_operation op =
		operation_of(types[generator_between(generator, 0, COUNT_OF(types) - 1)]);
	double scale = draft->x.quant.scale;

	op.attr.axes = 1 << generator_between(generator, 0, 3);
	draft->inputs[0] = add_step(
		generator, op,
		add_step(generator, operation_of(NPU_OP_DEQUANTIZE), draft->inputs[0], floats),
		floats);
	draft->op.type = NPU_OP_QUANTIZE;
	if (op.type == NPU_OP_SQUARE)
		scale *= scale * (double)npu_dtype_max(draft->x.type);
	if (op.type == NPU_OP_SQUARE || (op.type != NPU_OP_REVERSE_V2 && one_in(generator, 2)))
		draft->output = bytes_like(generator, draft->x.shape,
					   near(generator, fmin(fmax(scale, 1e-12), 1e12), 1));
}

static uint32_t add_binary_step(struct generator *generator, struct npu_operation op, uint32_t left,
				uint32_t right, struct npu_operand result)
{
	uint32_t operands[] = { left, right,
				(uint32_t)npu_graph_add_operand(generator->graph, &result, NULL) };

	op.input_count = 2;
	op.inputs = operands;
	op.output_count = 1;
	op.outputs = &operands[2];
	npu_graph_add_operation(generator->graph, &op, NULL);
	return operands[2];
}

/* A dense layer with a 16-bit result and a scale for each channel, and the sum that takes it. */
static void make_projection(struct generator *generator, struct draft *draft)
{
	int32_t depth = draft->x.shape.dims[3], outputs = random_channels(generator);
	struct npu_operand filter = { .type = NPU_DTYPE_INT8,
				      .shape = { 2, { outputs, depth } },
				      .quant.scale = 0.01F / sqrtf((float)depth) };
	float scale = draft->x.quant.scale * (float)npu_dtype_max(draft->x.type) / INT16_MAX;
	uint32_t x = draft->inputs[0], weights = add_random_constant(generator, filter);
	struct npu_operation dense = operation_of(NPU_OP_FULLY_CONNECTED);
	struct npu_operand product;
	int slot = one_in(generator, 2);

	generator->type = NPU_DTYPE_INT16;
	draft->output.shape.dims[3] = outputs;
	product = draft->output = bytes_like(generator, draft->output.shape, 4 * scale);
	product.quant.channel_count = outputs;
	product.quant.axis = 3;
	product.quant.scales = random_reals(generator, outputs, scale, false);
	dense.attr.keep_dims = 1;

	draft->op.type = one_in(generator, 3) ? NPU_OP_SUB : NPU_OP_ADD;
	draft->op.input_count = 2;
	draft->inputs[slot] = add_binary_step(generator, dense, x, weights, product);
	draft->inputs[!slot] = add_input(
		generator, bytes_like(generator, product.shape, near(generator, scale, 4)));
}

/* Makes an input that a TRANSPOSE, or nothing, turns into the tensor. */
static uint32_t add_heads(struct generator *generator, struct npu_operand heads)
{
	static const int32_t orders[][4] = {
		{ 0, 2, 1, 3 }, { 0, 2, 1, 3 }, { 0, 2, 3, 1 }, { 1, 2, 0, 3 }, { 0, 1, 3, 2 },
	};
	const int32_t *order = orders[generator_between(generator, 0, COUNT_OF(orders) - 1)];
	struct npu_operation transpose = operation_of(NPU_OP_TRANSPOSE);
	struct npu_operand input = heads;

	if (one_in(generator, 4))
		return add_parameter(generator, heads);
	for (int axis = 0; axis < 4; axis++) {
		transpose.attr.permutation[axis] = order[axis];
		input.shape.dims[order[axis]] = heads.shape.dims[axis];
	}
	return add_step(generator, transpose, add_input(generator, input), heads);
}

/* The right operand and the result have the type. Some matrices may share their right operand. */
static uint32_t add_product(struct generator *generator, uint32_t left, int32_t outputs,
			    enum npu_dtype type)
{
	struct npu_operation product = operation_of(NPU_OP_BATCH_MATMUL);
	struct npu_operand x = generator->graph->operands[left], right;
	float scale = 0.01F / sqrtf((float)x.shape.dims[3]);
	struct npu_shape shape = x.shape;

	product.attr.transpose_b = one_in(generator, 2);
	shape.dims[2 + product.attr.transpose_b] = x.shape.dims[3];
	shape.dims[3 - product.attr.transpose_b] = outputs;
	if (one_in(generator, 4))
		shape.dims[one_in(generator, 2)] = 1;
	generator->type = type;
	right = bytes_like(generator, shape, type == NPU_DTYPE_INT16 ? scale / 256 : scale);
	x.shape.dims[3] = outputs;
	scale = x.quant.scale * (float)npu_dtype_max(x.type) / (float)npu_dtype_max(type);
	return add_binary_step(generator, product, left, add_heads(generator, right),
			       bytes_like(generator, x.shape, scale));
}

static uint32_t add_mask(struct generator *generator, uint32_t scores)
{
	struct npu_operand x = generator->graph->operands[scores];
	struct npu_shape shape = x.shape;

	for (int axis = 0; axis < 3; axis++)
		if (one_in(generator, 2))
			shape.dims[axis] = 1;
	return add_binary_step(
		generator, operation_of(NPU_OP_ADD), scores,
		add_parameter(generator, bytes_like(generator, shape, x.quant.scale)),
		bytes_like(generator, x.shape, 2 * x.quant.scale));
}

static void make_attention(struct generator *generator, struct draft *draft)
{
	static const int32_t order[] = { 0, 2, 1, 3 };
	struct npu_operation softmax = operation_of(NPU_OP_SOFTMAX);
	int32_t most = generator->extreme_bits ? MOST_TOKENS : MOST_TOKENS / 8;
	enum npu_dtype type = draft->x.type == NPU_DTYPE_UINT8 ? NPU_DTYPE_INT8 : draft->x.type;
	struct npu_shape shape =
		NPU_SHAPE(generator_between(generator, 1, 2), generator_between(generator, 1, 3),
			  any_size(generator, most), any_size(generator, 40));
	struct npu_operand product;
	uint32_t x;

	generator->type = type;
	x = add_heads(generator, bytes_like(generator, shape, draft->x.quant.scale));
	x = add_product(generator, x, any_size(generator, most), type);
	if (one_in(generator, 2))
		x = add_mask(generator, x);
	softmax.attr.axis = 3;
	draft->output = probabilities_of(generator, generator->graph->operands[x], &softmax.attr);
	x = add_step(generator, softmax, x, draft->output);
	draft->inputs[0] = x = add_product(generator, x, any_size(generator, 40), type);

	draft->op.type = NPU_OP_TRANSPOSE;
	product = generator->graph->operands[x];
	draft->output =
		(struct npu_operand){ .type = type, .shape.rank = 4, .quant = product.quant };
	for (int axis = 0; axis < 4; axis++) {
		draft->op.attr.permutation[axis] = order[axis];
		draft->output.shape.dims[axis] = product.shape.dims[order[axis]];
	}
}

void make_math(struct generator *generator, uint64_t family, struct draft *draft)
{
	static void (*const makers[])(struct generator *, struct draft *) = {
		make_softmax,	make_softmax,  make_norm,	make_norm,
		make_function,	make_function, make_requantize, make_projection,
		make_attention, make_prelu,    make_float_pair,
	};

	makers[family % COUNT_OF(makers)](generator, draft);
}
