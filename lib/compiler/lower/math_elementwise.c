// SPDX-License-Identifier: MIT
/* Element-wise operations as routines. Each follows its kernel in graph/ops step by step. */
#include "compiler/lower/math.h"
#include "graph/ops/unary_integer.h"

#define SIGMOID_SEGMENTS 256 /* on each side of 0 */

static const struct npu_operand *second_input(const struct npu_lowering *lowering)
{
	return npu_operation_input(lowering->graph, lowering->op, 1);
}

static bool check_binary(const struct npu_lowering *lowering)
{
	const struct npu_operand *a = lowering->input, *b = second_input(lowering);

	if (a->quant.channel_count && b->quant.channel_count)
		return npu_decline(lowering, "both inputs have a scale for each channel");
	return npu_check_math(lowering) && npu_check_scaled_numbers(lowering, a) &&
	       npu_check_scaled_numbers(lowering, b) && npu_check_broadcast(lowering);
}

static struct npu_instruction negated(struct npu_instruction instruction)
{
	instruction.factor = -instruction.factor;
	return instruction;
}

/*
 * One input goes to R and is rescaled. The other goes to V. It has the larger scale, so that its
 * rescaling is a halving, which its alignment does; or else it has a factor for each channel. If V
 * is subtracted, the routine works out the negated difference, and its last factor is negative.
 */
static void lower_sum(struct npu_lowering *lowering)
{
	const struct npu_operand *inputs[] = { lowering->input, second_input(lowering) };
	const struct npu_add_rescale add = npu_rescale_add(inputs[0], inputs[1], lowering->output);
	int v = !inputs[0]->quant.channel_count &&
		(inputs[1]->quant.channel_count || inputs[1]->quant.scale > inputs[0]->quant.scale);
	struct npu_math_draft math = npu_math_begin(lowering, inputs[!v], lowering->output);
	struct npu_instruction first = npu_rescaling(add.inputs[!v]),
			       last = npu_rescaling(add.output);
	int32_t channels = npu_grid_of(&lowering->output->shape).channels, *table;

	if (lowering->op->type == NPU_OP_SUB) {
		first = negated(first);
		first.lowers = 1;
		last = v ? negated(last) : last;
	}
	math.routine->setup.alignment = NPU_ALIGNMENT_HALVES;
	first.z = inputs[v]->quant.channel_count ? NPU_Z_CONSTANT : NPU_Z_V;
	npu_math_add(&math, first);
	if (inputs[v]->quant.channel_count) {
		table = npu_math_add_table(&math, 2 * channels, true);
		for (int32_t k = 0; k < channels; k++, table += 2)
			*table = npu_rescale_term(&add, inputs[v],
						  k % inputs[v]->quant.channel_count)
					 .multiplier;
		npu_math_add(&math, (struct npu_instruction){ .index = NPU_INDEX_TILE,
							      .x = NPU_X_V,
							      .y = NPU_Y_ENTRY,
							      .z = NPU_Z_R,
							      .shift = 30 });
	}
	npu_math_finish(&math, last);
	npu_math_combine(&math, inputs[!v], inputs[v]);
}

const struct npu_lowerer npu_lower_sum_of_halves = { check_binary, lower_sum };

static void lower_product(struct npu_lowering *lowering)
{
	const struct npu_operand *a = lowering->input, *b = second_input(lowering);
	struct npu_math_draft math = npu_math_begin(lowering, a, lowering->output);

	npu_math_add(&math, (struct npu_instruction){ .x = NPU_X_V, .y = NPU_Y_R });
	npu_math_finish(&math, npu_rescaling(npu_rescale_mul(a, b, lowering->output)));
	npu_math_combine(&math, a, b);
}

const struct npu_lowerer npu_lower_product_of_halves = { check_binary, lower_product };

static bool check_extremum(const struct npu_lowering *lowering)
{
	if (!npu_operand_same_encoding(lowering->input, second_input(lowering)))
		return npu_decline(lowering, "the inputs differ in scale or zero point");
	return npu_check_same_encoding(lowering) && check_binary(lowering);
}

/* B, plus A - B if that has the right sign. A step to the limit of 32 bits cuts off the other. */
static void lower_extremum(struct npu_lowering *lowering)
{
	int32_t limit = lowering->op->type == NPU_OP_MAXIMUM ? INT32_MIN : INT32_MAX;
	struct npu_math_draft math = npu_math_begin(lowering, lowering->input, lowering->output);

	npu_math_add(&math, (struct npu_instruction){ .x = NPU_X_V, .factor = -1, .z = NPU_Z_R });
	npu_math_add(&math, (struct npu_instruction){ .factor = 1, .addend = limit });
	npu_math_add(&math, (struct npu_instruction){ .factor = -1, .addend = limit });
	npu_math_add(&math, (struct npu_instruction){ .factor = -1, .z = NPU_Z_V });
	npu_math_finish(&math, (struct npu_instruction){ .factor = 1 });
	npu_math_combine(&math, lowering->input, second_input(lowering));
}

const struct npu_lowerer npu_lower_extremum_of_halves = { check_extremum, lower_extremum };

/* The square has no sign, so this always takes the smaller scale's input from the other. */
static void lower_squared_difference(struct npu_lowering *lowering)
{
	const struct npu_operand *inputs[] = { lowering->input, second_input(lowering) };
	const struct npu_add_rescale add =
		npu_rescale_squared_difference(inputs[0], inputs[1], lowering->output);
	int v = inputs[1]->quant.scale > inputs[0]->quant.scale;
	struct npu_math_draft math = npu_math_begin(lowering, inputs[!v], lowering->output);
	struct npu_instruction first = negated(npu_rescaling(add.inputs[!v]));

	first.lowers = 1;
	first.z = add.left_shift ? NPU_Z_V : NPU_Z_CONSTANT;
	npu_math_add(&math, first);
	if (add.left_shift)
		math.routine->setup.alignment = NPU_ALIGNMENT_BYTES;
	else
		npu_math_add(&math, (struct npu_instruction){
					    .x = NPU_X_V, .factor = 1, .shift = 1, .z = NPU_Z_R });
	npu_math_add(&math, (struct npu_instruction){ .y = NPU_Y_R });
	npu_math_finish(&math, npu_rescaling(add.output));
	npu_math_combine(&math, inputs[!v], inputs[v]);
}

const struct npu_lowerer npu_lower_squared_difference = { check_binary, lower_squared_difference };

static void lower_requantize(struct npu_lowering *lowering)
{
	struct npu_math_draft math = npu_math_begin_unary(lowering);

	npu_math_finish(&math,
			npu_rescaling(npu_rescale_requantize(lowering->input, lowering->output)));
	npu_math_end_unary(&math);
}

const struct npu_lowerer npu_lower_requantize = { npu_check_unary_math, lower_requantize };

/* R becomes -1 below 0 and otherwise 0, and V the input. */
static const struct npu_instruction sign = { .factor = 1, .shift = 31, .floors = 1, .keeps = 1 };
static const struct npu_instruction times_input = { .x = NPU_X_V, .y = NPU_Y_R };

/* R becomes the result for the input's part above 0, and V the negated part below. */
static void add_upper_branch(const struct npu_math_draft *math)
{
	const struct npu_lowering *lowering = math->lowering;

	npu_math_add(math, sign);
	npu_math_add(math, times_input);
	npu_math_add(math, (struct npu_instruction){ .factor = 1, .z = NPU_Z_V, .keeps = 1 });
	npu_math_finish(math,
			npu_rescaling(npu_rescale_rectifier(lowering->input, lowering->output)));
}

static void lower_rectifier(struct npu_lowering *lowering)
{
	const struct npu_operand *input = lowering->input, *output = lowering->output;
	struct npu_instruction rescaling = npu_rescaling(npu_rescale_rectifier(input, output));
	struct npu_math_draft math = npu_math_begin_unary(lowering);
	struct npu_range range;

	if (lowering->op->type == NPU_OP_ABS) {
		npu_math_add(&math, sign);
		npu_math_add(&math, (struct npu_instruction){ .factor = 2, .addend = 1 });
		npu_math_add(&math, times_input);
		npu_math_finish(&math, rescaling);
	} else if (lowering->op->type == NPU_OP_LEAKY_RELU) {
		add_upper_branch(&math);
		rescaling = negated(npu_rescaling(npu_rescale_leak(lowering->graph, lowering->op)));
		rescaling.x = NPU_X_V;
		rescaling.z = NPU_Z_R;
		npu_math_add(&math, rescaling);
	} else {
		range = npu_rectifier_range(lowering->op->type, output);
		math.arithmetic->min = npu_unsigned_value(output, range.min);
		math.arithmetic->max = npu_unsigned_value(output, range.max);
		npu_math_finish(&math, rescaling);
	}
	npu_math_end_unary(&math);
}

const struct npu_lowerer npu_lower_rectifier = { npu_check_unary_math, lower_rectifier };

static bool check_prelu(const struct npu_lowering *lowering)
{
	const struct npu_operand *slopes = second_input(lowering);

	if (!slopes->data || !npu_shape_equal(&lowering->input->shape, &lowering->output->shape) ||
	    npu_shape_elements(&slopes->shape) != (size_t)npu_grid_of(&slopes->shape).channels)
		return npu_decline(lowering, "its slopes are not one constant for each channel");
	return npu_check_unary_math(lowering) && npu_check_numbers(lowering, slopes);
}

static void lower_prelu(struct npu_lowering *lowering)
{
	const struct npu_operand *slopes = second_input(lowering);
	struct npu_instruction rescaling =
		npu_rescaling(npu_rescale_mul(lowering->input, slopes, lowering->output));
	struct npu_math_draft math = npu_math_begin_unary(lowering);
	int32_t channels = npu_grid_of(&lowering->output->shape).channels;
	int32_t *table = npu_math_add_table(&math, 2 * channels, true);

	for (int32_t k = 0; k < channels; k++, table += 2)
		*table = slopes->quant.zero_point -
			 ((const int16_t *)slopes->data)[k % npu_shape_elements(&slopes->shape)];
	add_upper_branch(&math);
	npu_math_add(&math,
		     (struct npu_instruction){
			     .index = NPU_INDEX_TILE, .x = NPU_X_V, .y = NPU_Y_ENTRY, .keeps = 1 });
	rescaling.z = NPU_Z_V;
	npu_math_add(&math, rescaling);
	npu_math_end_unary(&math);
}

const struct npu_lowerer npu_lower_prelu_of_halves = { check_prelu, lower_prelu };

static bool check_curve(const struct npu_lowering *lowering)
{
	struct npu_curve curve;

	if (!npu_check_unary_math(lowering))
		return false;
	if (!npu_unary_fit_curve(lowering->graph, lowering->op, &curve))
		return npu_decline(lowering, "the output's zero point is not 0");
	for (int k = 0; k < NPU_CURVE_SEGMENTS; k++) {
		int32_t slope = curve.points[k + 1] - curve.points[k];

		if (slope != (int16_t)slope)
			return npu_decline(lowering, "its curve jumps over half of the range");
	}
	return true;
}

static void lower_curve(struct npu_lowering *lowering)
{
	struct npu_math_draft math = npu_math_begin_unary(lowering);
	struct npu_curve curve;

	npu_unary_fit_curve(lowering->graph, lowering->op, &curve);
	/* The curve is a function of the stored value. */
	math.arithmetic->a.zero_point = npu_unsigned_value(lowering->input, 0);
	npu_math_add(&math, npu_math_curve(&math, &curve));
	npu_math_end_unary(&math);
}

const struct npu_lowerer npu_lower_curve = { check_curve, lower_curve };

static bool check_sigmoid(const struct npu_lowering *lowering)
{
	struct npu_sigmoid sigmoid;

	if (!npu_sigmoid_describe(lowering->graph, lowering->op, &sigmoid))
		return npu_decline(lowering, "its scales are not those that TFLite's kernel takes");
	if (lowering->output->quant.zero_point)
		return npu_decline(lowering, "the output's zero point is not 0");
	return npu_check_unary_math(lowering);
}

/* The kernel mirrors its table below 0. Here the table has both sides, and ties go away from 0. */
static void lower_sigmoid(struct npu_lowering *lowering)
{
	struct npu_math_draft math = npu_math_begin_unary(lowering);
	int32_t *middle = npu_math_add_table(&math, 2 * SIGMOID_SEGMENTS, false) + SIGMOID_SEGMENTS;
	struct npu_instruction segment = npu_interpolation(NPU_INDEX_SEGMENT_8);
	enum npu_op_type type = lowering->op->type;
	struct npu_sigmoid sigmoid;

	for (int k = 0; k < SIGMOID_SEGMENTS; k++) {
		int32_t start = npu_sigmoid_point(type, k), end = npu_sigmoid_point(type, k + 1);

		middle[k] = npu_segment_word(start, end - start);
		middle[-1 - k] = npu_segment_word((1 << 16) - end, end - start);
	}
	npu_sigmoid_describe(lowering->graph, lowering->op, &sigmoid);
	npu_math_add(&math,
		     (struct npu_instruction){ .factor = sigmoid.factor, .shift = sigmoid.shift });
	segment.lowers_negative = 1;
	if (type == NPU_OP_LOGISTIC) {
		segment.index = NPU_INDEX_SEGMENT_9;
		segment.floors = 1;
	}
	npu_math_add(&math, segment);
	if (type == NPU_OP_LOGISTIC)
		npu_math_finish(&math, (struct npu_instruction){ .factor = 1, .shift = 1 });
	npu_math_end_unary(&math);
}

const struct npu_lowerer npu_lower_sigmoid = { check_sigmoid, lower_sigmoid };
