// SPDX-License-Identifier: MIT
/*
 * LAYER_NORM and RMS_NORM.
 *
 * With n values and their sum s, the deviations d = n x - s are integers, and so is the sum of x d,
 * which is n^2 times the variance. Nothing is therefore rounded before the square root, however
 * small the variance is beside the mean, or one value beside another.
 */
#include "graph/ops/layer_norm.h"

#include <math.h>

#include "graph/ops/define.h"
#include "graph/ops/normalize.h"

#define MAX_EPSILON 0x1p61
#define MAX_OFFSET 0x1p30
#define MAX_GAIN_SHIFT 62

enum {
	INPUT,
	GAMMA,
	BETA
};

static int32_t length_of(const struct npu_graph *graph, const struct npu_operation *op)
{
	return npu_operation_input(graph, op, INPUT)->shape.dims[op->attr.axis];
}

static int headroom_of(int32_t length)
{
	int bits = 0;

	while (length && (int64_t)length << (bits + 1) <= NPU_NORM_MAX_LENGTH)
		bits++;
	return bits;
}

static double scaled_epsilon(const struct npu_graph *graph, const struct npu_operation *op)
{
	int32_t length = length_of(graph, op);
	double steps = length / (double)npu_operation_input(graph, op, INPUT)->quant.scale;

	return ldexp(op->attr.epsilon * steps * steps, headroom_of(length));
}

struct npu_norm npu_norm_describe(const struct npu_graph *graph, const struct npu_operation *op,
				  const float *gamma, const float *beta)
{
	struct npu_norm norm = { .gamma = gamma,
				 .beta = beta,
				 .output = npu_operation_output(graph, op, 0),
				 .centers = op->type == NPU_OP_LAYER_NORM,
				 .length = length_of(graph, op),
				 .headroom = headroom_of(length_of(graph, op)),
				 .epsilon = llround(scaled_epsilon(graph, op)) };
	float largest = gamma ? 0 : 1;

	for (int32_t k = 0; gamma && k < norm.length; k++)
		largest = fmaxf(largest, fabsf(gamma[k]));
	norm.gain_unit = ldexp(1 / sqrt(ldexp(1, norm.headroom)), -NPU_NORM_FRACTION_BITS) /
			 norm.output->quant.scale;
	while (norm.gain_shift < MAX_GAIN_SHIFT &&
	       ldexp(largest * norm.gain_unit, norm.gain_shift + 1) < INT32_MAX)
		norm.gain_shift++;
	return norm;
}

/* NaN gives 0. */
static int32_t round_within(double value, double limit)
{
	return isnan(value) ? 0 : (int32_t)round(fmin(fmax(value, -limit), limit));
}

int32_t npu_norm_gain(const struct npu_norm *norm, size_t channel)
{
	double gamma = norm->gamma ? norm->gamma[channel] : 1;

	return round_within(ldexp(gamma * norm->gain_unit, norm->gain_shift), INT32_MAX);
}

int32_t npu_norm_offset(const struct npu_norm *norm, size_t channel)
{
	double beta = norm->beta ? norm->beta[channel] : 0;

	return round_within(beta / norm->output->quant.scale, MAX_OFFSET) +
	       norm->output->quant.zero_point;
}

/* To nearest, with ties up. */
static int64_t scaled_product(int64_t a, int64_t b, int bits)
{
	return (a * b + ((int64_t)1 << bits >> 1)) >> bits;
}

/* 1 / sqrt(value) is the result over 2^*bits. */
static int64_t inverse_root(uint64_t value, int *bits)
{
	int top = (63 - __builtin_clzll(value | 1)) | 1;
	int64_t fraction = (int64_t)(value << (63 - top) >> 33);
	int64_t root = NPU_ROOT_GUESS_OFFSET + scaled_product(-fraction, NPU_ROOT_GUESS_SLOPE, 31);

	for (int step = 0; step < NPU_ROOT_STEPS; step++) {
		int64_t square =
			scaled_product(scaled_product(root, -fraction, 31), root, NPU_ROOT_BITS);

		root = scaled_product(square + (3 << NPU_ROOT_BITS), root, NPU_ROOT_BITS + 1);
	}
	*bits = NPU_ROOT_BITS + (top + 1) / 2;
	return root;
}

/* The scratch memory holds a line's values, and then the gains and the offsets. */
static void normalize_integers(const struct npu_call *call, const struct npu_norm *norm,
			       const struct npu_lines *lines, size_t start)
{
	const struct npu_operand *input = npu_input(call, INPUT);
	struct npu_range range = npu_activation_range(NPU_ACTIVATION_NONE, norm->output);
	int64_t *values = call->scratch, *gains = values + norm->length;
	int64_t factor = (int64_t)norm->length << norm->headroom, total = 0, root;
	int64_t *offsets = gains + norm->length, variance = norm->epsilon;
	int bits;

	for (int32_t k = 0; k < norm->length; k++) {
		values[k] = npu_load_integer(input->type, npu_input_data(call, INPUT),
					     start + k * lines->step) -
			    input->quant.zero_point;
		total += norm->centers ? values[k] * (1 << norm->headroom) : 0;
	}
	for (int32_t k = 0; k < norm->length; k++)
		variance += values[k] * (values[k] * factor - total);
	root = inverse_root(variance, &bits);
	for (int32_t k = 0; k < norm->length; k++) {
		int64_t value = scaled_product(values[k] * factor - total, root,
					       bits - NPU_NORM_FRACTION_BITS);

		value = scaled_product(value, gains[k], norm->gain_shift) + offsets[k];
		npu_store_integer(norm->output->type, npu_output_data(call, 0),
				  start + k * lines->step, npu_clamp(value, range.min, range.max));
	}
}

static void normalize_reals(const struct npu_call *call, const struct npu_lines *lines,
			    size_t start)
{
	const float *input = (const float *)npu_input_data(call, INPUT) + start;
	const float *gamma = npu_input_data(call, GAMMA), *beta = npu_input_data(call, BETA);
	float *output = (float *)npu_output_data(call, 0) + start;
	double mean = 0, squares = 0, factor;

	for_each_index(at, lines)
		mean += input[at];
	mean = call->op->type == NPU_OP_LAYER_NORM ? mean / (double)lines->length : 0;
	for_each_index(at, lines)
		squares += (input[at] - mean) * (input[at] - mean);
	factor = 1 / sqrt(squares / (double)lines->length + call->op->attr.epsilon);
	for (size_t k = 0; k < lines->length; k++)
		output[k * lines->step] =
			(float)((input[k * lines->step] - mean) * factor * (gamma ? gamma[k] : 1) +
				(beta ? beta[k] : 0));
}

static int run_norm(const struct npu_call *call)
{
	struct npu_lines lines =
		npu_lines_along(&npu_input(call, INPUT)->shape, call->op->attr.axis);
	int64_t *gains = call->scratch;
	struct npu_norm norm;

	if (npu_input(call, INPUT)->type == NPU_DTYPE_FLOAT32) {
		for (size_t line = 0; line < lines.count; line++)
			normalize_reals(call, &lines, npu_line_start(&lines, line));
		return 0;
	}
	norm = npu_norm_describe(call->graph, call->op, npu_input_data(call, GAMMA),
				 npu_input_data(call, BETA));
	gains += lines.length;
	for (size_t k = 0; k < lines.length; k++) {
		gains[k] = npu_norm_gain(&norm, k);
		gains[lines.length + k] = npu_norm_offset(&norm, k);
	}
	for (size_t line = 0; line < lines.count; line++)
		normalize_integers(call, &norm, &lines, npu_line_start(&lines, line));
	return 0;
}

static uint64_t norm_scratch(const struct npu_call *call)
{
	if (npu_input(call, INPUT)->type == NPU_DTYPE_FLOAT32)
		return 0;
	return 3 * sizeof(int64_t) * length_of(call->graph, call->op);
}

static int infer_norm(struct npu_node *node)
{
	int err = npu_infer_along_axis(node);

	if (!err && !(node->attr->epsilon >= 0 && isfinite(node->attr->epsilon)))
		return npu_refuse(node, "epsilon %g is not a positive number", node->attr->epsilon);
	for (uint32_t slot = GAMMA; !err && slot <= BETA; slot++) {
		const struct npu_operand *input = npu_input(node, slot);
		int32_t length = length_of(node->graph, node->op);

		if (input && npu_shape_elements(&input->shape) != (size_t)length)
			err = npu_need_shape(node, slot, NPU_SHAPE(length));
	}
	return err;
}

/* Whatever the data, gamma and beta are float32 once prepared. */
static int simplify_norm(struct npu_node *node)
{
	const struct npu_operand *input = npu_input(node, INPUT);

	if (input->type == NPU_DTYPE_FLOAT32)
		return 0;
	if (length_of(node->graph, node->op) > NPU_NORM_MAX_LENGTH ||
	    scaled_epsilon(node->graph, node->op) > MAX_EPSILON)
		return npu_replaced(npu_admit_through_float(node));
	for (uint32_t slot = GAMMA; slot <= BETA; slot++) {
		int converted;

		if (!npu_input(node, slot))
			continue;
		converted = npu_admit_to_float(node, (int)node->op->inputs[slot]);
		if (converted < 0)
			return converted;
		node->op->inputs[slot] = converted;
	}
	return 0;
}

#define NORM                                                                                     \
	INPUTS(DATA("input"), WEIGHTS("gamma", OPTIONAL), WEIGHTS("beta", OPTIONAL)),            \
		OUTPUTS(WIDENED("output")),                                                      \
		FORMS(FORM(TENSOR(INPUT), TENSOR(GAMMA), TENSOR(BETA), SCALAR(EPSILON), MAY_END, \
			   SCALAR(AXIS))),                                                       \
		.kinds = NPU_KINDS_REAL, .infer = infer_norm, .simplify = simplify_norm,         \
		.run = run_norm, .scratch = norm_scratch

DEFINE(LAYER_NORM, NORM);
DEFINE(RMS_NORM, NORM);
