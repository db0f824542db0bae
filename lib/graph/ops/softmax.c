// SPDX-License-Identifier: MIT
/* SOFTMAX and LOG_SOFTMAX. */
#include "graph/ops/softmax.h"

#include <math.h>

#include "graph/ops/define.h"
#include "graph/ops/fixed.h"
#include "graph/ops/normalize.h"

/* The fixed-point formats of the 8-bit kernels. */
#define DIFFERENCE_INTEGER_BITS 5
#define DIFFERENCE_FRACTION_BITS (31 - DIFFERENCE_INTEGER_BITS)
#define LOG_FRACTION_BITS 4

/* Leaves exp(beta * (value - max)) in output, and returns their sum. */
static double exponentiate(float beta, const float *input, float *output,
			   const struct npu_lines *lines, float *max)
{
	double sum = 0;

	*max = -INFINITY;
	for_each_index(at, lines)
		*max = input[at] > *max ? input[at] : *max;
	for_each_index(at, lines) {
		output[at] = expf((input[at] - *max) * beta);
		sum += output[at];
	}
	return sum;
}

static void softmax_line(const struct npu_attributes *attr, const float *input, float *output,
			 const struct npu_lines *lines)
{
	float max, sum = (float)exponentiate(attr->beta, input, output, lines, &max);

	for_each_index(at, lines)
		output[at] /= sum;
}

static void log_softmax_line(const struct npu_attributes *attr, const float *input, float *output,
			     const struct npu_lines *lines)
{
	float max, offset = (float)log(exponentiate(attr->beta, input, output, lines, &max));

	for_each_index(at, lines)
		output[at] = (input[at] - max) * attr->beta - offset;
}

struct npu_exponentials npu_exponentials_start(const struct npu_graph *graph,
					       const struct npu_operation *op)
{
	double scale = npu_operation_input(graph, op, 0)->quant.scale;
	struct npu_exponentials table = {
		.rescale = npu_rescale_from(ldexp(op->attr.beta * scale, DIFFERENCE_FRACTION_BITS)),
	};

	table.radius = (int64_t)ldexp(31, DIFFERENCE_FRACTION_BITS - table.rescale.shift);
	return table;
}

int32_t npu_exponential(struct npu_exponentials *table, int distance)
{
	if (distance > table->radius)
		return 0;
	if (!table->values[distance])
		table->values[distance] = npu_fixed_exp(
			npu_rescale_apply(-distance, table->rescale), DIFFERENCE_INTEGER_BITS, 32);
	return table->values[distance];
}

/* A line of 8-bit values. flip makes them unsigned. */
struct byte_line {
	const struct npu_lines *lines;
	const uint8_t *input;
	uint8_t *output;
	int16_t *wide_output; /* in its place, for an int16 result */
	uint8_t flip;
	int max;
	uint64_t sum; /* of the exponentials */
};

static int distance_at(const struct byte_line *line, size_t at)
{
	return line->max - (line->input[at] ^ line->flip);
}

static void softmax_line_quant8(struct npu_exponentials *table, struct byte_line line)
{
	int magnitude, bits = line.wide_output ? 16 : 8;
	int32_t reciprocal = npu_fixed_invert(line.sum, &magnitude);

	for_each_index(at, line.lines) {
		int32_t share = npu_fixed_mul(reciprocal,
					      npu_exponential(table, distance_at(&line, at)), 32);
		int64_t steps = npu_round_shift(share, magnitude + NPU_SOFTMAX_SUM_BITS - bits);

		if (line.wide_output)
			line.wide_output[at] =
				(int16_t)(npu_clamp(steps, 0, UINT16_MAX) + INT16_MIN);
		else
			line.output[at] = npu_clamp(steps, 0, UINT8_MAX) ^ line.flip;
	}
}

static void log_softmax_line_quant8(struct npu_exponentials *table, struct byte_line line)
{
	int64_t offset = npu_fixed_log(line.sum, 31 - NPU_SOFTMAX_SUM_BITS);

	for_each_index(at, line.lines) {
		int distance = distance_at(&line, at);
		int64_t steps =
			npu_round_shift(npu_rescale_apply(-distance, table->rescale) - offset,
					DIFFERENCE_FRACTION_BITS - LOG_FRACTION_BITS);

		if (distance > table->radius)
			steps = -UINT8_MAX;
		line.output[at] = npu_clamp(steps + UINT8_MAX, 0, UINT8_MAX) ^ line.flip;
	}
}

static int run_quant8(const struct npu_call *call,
		      void (*finish)(struct npu_exponentials *table, struct byte_line line))
{
	const struct npu_operand *input = npu_input(call, 0);
	struct npu_lines lines = npu_lines_along(&input->shape, call->op->attr.axis);
	struct npu_exponentials table = npu_exponentials_start(call->graph, call->op);

	for (size_t k = 0; k < lines.count; k++) {
		size_t start = npu_line_start(&lines, k);
		struct byte_line line = { .lines = &lines,
					  .input = (const uint8_t *)npu_input_data(call, 0) + start,
					  .output = (uint8_t *)npu_output_data(call, 0) + start,
					  .flip = npu_sign_flip(input) };

		if (npu_output(call, 0)->type == NPU_DTYPE_INT16)
			line.wide_output = (int16_t *)npu_output_data(call, 0) + start;
		for_each_index(at, &lines) {
			int value = line.input[at] ^ line.flip;

			line.max = value > line.max ? value : line.max;
		}
		for_each_index(at, &lines)
			line.sum += npu_round_shift(npu_exponential(&table, distance_at(&line, at)),
						    NPU_SOFTMAX_SUM_BITS);
		finish(&table, line);
	}
	return 0;
}

static void reciprocals(float *values, size_t count,
			__attribute__((unused)) const struct npu_attributes *attr)
{
	for (size_t k = 0; k < count; k++)
		values[k] = 1 / (1 + values[k]);
}

static void powers_of_e(float *values, size_t count,
			__attribute__((unused)) const struct npu_attributes *attr)
{
	for (size_t k = 0; k < count; k++)
		values[k] = expf(values[k]);
}

void npu_softmax_fit_curves(struct npu_softmax_curves *curves, const struct npu_graph *graph,
			    const struct npu_operation *op)
{
	const struct npu_quant exponents = { .scale = 10.0F / UINT16_MAX, .zero_point = INT16_MAX };
	const struct npu_quant fractions = { .scale = 1.0F / UINT16_MAX, .zero_point = INT16_MIN };
	const struct npu_quant results = { .scale = 2.0F / UINT16_MAX };

	npu_curve_fit(&curves->exp, powers_of_e, NULL, &exponents, &results);
	npu_curve_fit(&curves->reciprocal, reciprocals, NULL, &fractions, &results);
	curves->rescale = npu_rescale_from(npu_operation_input(graph, op, 0)->quant.scale *
					   op->attr.beta / (10.0 / UINT16_MAX));
}

static void softmax_line_int16(const struct npu_softmax_curves *curves, const int16_t *input,
			       int16_t *output, const struct npu_lines *lines)
{
	int32_t max = INT16_MIN, fraction, reciprocal;
	uint64_t sum = 0;
	int magnitude;

	for_each_index(at, lines)
		max = input[at] > max ? input[at] : max;
	for_each_index(at, lines) {
		int64_t position = npu_rescale_apply(input[at] - max, curves->rescale);

		output[at] = npu_curve_at(&curves->exp,
					  npu_clamp(position + INT16_MAX, INT16_MIN, INT16_MAX));
		sum += output[at];
	}
	magnitude = 63 - __builtin_clzll(sum | 2);
	fraction = (int32_t)npu_round_shift((int64_t)(sum << 16), magnitude) - (1 << 16);
	reciprocal = npu_curve_at(&curves->reciprocal,
				  npu_clamp(fraction + INT16_MIN, INT16_MIN, INT16_MAX));
	for_each_index(at, lines)
		output[at] = (int16_t)npu_clamp(
			npu_round_shift((int64_t)output[at] * reciprocal, magnitude), 0, INT16_MAX);
}

static int run_softmax_int16(const struct npu_call *call, const struct npu_lines *lines)
{
	struct npu_softmax_curves curves;

	npu_softmax_fit_curves(&curves, call->graph, call->op);
	for (size_t line = 0; line < lines->count; line++)
		softmax_line_int16(
			&curves,
			(const int16_t *)npu_input_data(call, 0) + npu_line_start(lines, line),
			(int16_t *)npu_output_data(call, 0) + npu_line_start(lines, line), lines);
	return 0;
}

static int run_softmax(const struct npu_call *call)
{
	const struct npu_operand *input = npu_input(call, 0);
	struct npu_lines lines = npu_lines_along(&input->shape, call->op->attr.axis);

	if (input->type == NPU_DTYPE_FLOAT32)
		return npu_run_lines(call, softmax_line);
	if (input->type == NPU_DTYPE_INT16)
		return run_softmax_int16(call, &lines);
	return run_quant8(call, softmax_line_quant8);
}

static int simplify_softmax(struct npu_node *node)
{
	if (!(node->attr->beta >= 0))
		return npu_refuse(node, "beta %g is not a positive number", node->attr->beta);
	if (npu_input(node, 0)->type == NPU_DTYPE_INT16)
		return npu_need_encoding(node, 0x1p-15F, -INT16_MIN);
	if (npu_output(node, 0)->type == NPU_DTYPE_INT16)
		return npu_need_encoding(node, 0x1p-16F, 0);
	return npu_need_encoding(node, 1.0F / 256, 0);
}

static int run_log_softmax(const struct npu_call *call)
{
	if (npu_input(call, 0)->type == NPU_DTYPE_FLOAT32)
		return npu_run_lines(call, log_softmax_line);
	return run_quant8(call, log_softmax_line_quant8);
}

static int simplify_log_softmax(struct npu_node *node)
{
	if (npu_output(node, 0)->type != NPU_DTYPE_FLOAT32 && !(node->attr->beta >= 0))
		return npu_replaced(npu_admit_through_float(node));
	return npu_need_encoding(node, 1.0F / (1 << LOG_FRACTION_BITS), UINT8_MAX);
}

DEFINE(SOFTMAX, INPUTS(DATA("input")), OUTPUTS(WIDENED("output")),
       FORMS(FORM(TENSOR(0), SCALAR(BETA), MAY_END, SCALAR(AXIS))), .kinds = NPU_KINDS_REAL,
       .infer = npu_infer_along_axis, .simplify = simplify_softmax, .run = run_softmax);
DEFINE(LOG_SOFTMAX, DATA_TO_DATA(), FORMS(FORM(TENSOR(0), SCALAR(BETA), SCALAR(AXIS))),
       .kinds = NPU_KIND(FLOAT32) | NPU_KIND_QUANT8, .infer = npu_infer_along_axis,
       .simplify = simplify_log_softmax, .run = run_log_softmax);
