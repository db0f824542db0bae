// SPDX-License-Identifier: MIT
/* Operations that scale each value by a function of its line. */
#include <math.h>

#include "graph/curve.h"
#include "graph/elements.h"
#include "graph/fixed.h"

#define DIFFERENCE_INTEGER_BITS 5
#define SUM_INTEGER_BITS 12
#define L2_EPSILON 1e-6F

static int infer_along_axis(struct npu_node *node)
{
	npu_infer_same_shape(node);
	return npu_resolve_axis(node, &node->attr->axis, npu_input(node, 0)->shape.rank);
}

typedef void line_fn(const struct npu_attributes *attr, const float *input, float *output,
		     const struct npu_lines *lines);

static int for_each_line(const struct npu_call *call, line_fn *function)
{
	struct npu_lines lines = npu_lines_along(&npu_input(call, 0)->shape, call->op->attr.axis);

	for (size_t line = 0; line < lines.count; line++) {
		size_t start = npu_line_start(&lines, line);

		function(&call->op->attr, (const float *)npu_input_data(call, 0) + start,
			 (float *)npu_output_data(call, 0) + start, &lines);
	}
	return 0;
}

#define for_each_index(at, lines) \
	for (size_t at = 0; (at) < (lines)->length * (lines)->step; (at) += (lines)->step)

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

/* exp() of each distance below the maximum, worked out when it is first needed. */
struct exponentials {
	struct npu_rescale rescale;
	int64_t radius;
	int32_t values[NPU_TABLE_BYTES];
};

static int32_t exponential(struct exponentials *table, int distance)
{
	if (distance > table->radius)
		return 0;
	if (!table->values[distance])
		table->values[distance] = npu_fixed_exp(
			npu_rescale_apply(-distance, table->rescale), DIFFERENCE_INTEGER_BITS, 32);
	return table->values[distance];
}

static void softmax_line_quant8(struct exponentials *table, uint8_t flip, const uint8_t *input,
				uint8_t *output, const struct npu_lines *lines)
{
	int max = 0, magnitude;
	int32_t reciprocal;
	uint64_t sum = 0;

	for_each_index(at, lines)
		max = (input[at] ^ flip) > max ? input[at] ^ flip : max;
	for_each_index(at, lines)
		sum += npu_round_shift(exponential(table, max - (input[at] ^ flip)),
				       SUM_INTEGER_BITS);
	/* sum = (1 + fraction) * 2^magnitude */
	magnitude = 63 - __builtin_clzll(sum | 1);
	reciprocal = npu_fixed_reciprocal((int32_t)(sum << (63 - magnitude) >> 32 & INT32_MAX), 32);
	for_each_index(at, lines) {
		int32_t share =
			npu_fixed_mul(reciprocal, exponential(table, max - (input[at] ^ flip)), 32);

		output[at] = npu_clamp(npu_round_shift(share, magnitude + SUM_INTEGER_BITS - 8), 0,
				       UINT8_MAX) ^
			     flip;
	}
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

/* exp() from -10 to 0, and 1 / (1 + x) from 0 to 1. */
struct softmax_curves {
	struct npu_curve exp, reciprocal;
	struct npu_rescale rescale;
};

static void softmax_line_int16(const struct softmax_curves *curves, const int16_t *input,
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
	const struct npu_quant exponents = { .scale = 10.0F / UINT16_MAX, .zero_point = INT16_MAX };
	const struct npu_quant fractions = { .scale = 1.0F / UINT16_MAX, .zero_point = INT16_MIN };
	const struct npu_quant results = { .scale = 2.0F / UINT16_MAX };
	struct softmax_curves curves;

	npu_curve_fit(&curves.exp, powers_of_e, NULL, &exponents, &results);
	npu_curve_fit(&curves.reciprocal, reciprocals, NULL, &fractions, &results);
	curves.rescale = npu_rescale_from(npu_input(call, 0)->quant.scale * call->op->attr.beta /
					  (10.0 / UINT16_MAX));
	for (size_t line = 0; line < lines->count; line++)
		softmax_line_int16(
			&curves,
			(const int16_t *)npu_input_data(call, 0) + npu_line_start(lines, line),
			(int16_t *)npu_output_data(call, 0) + npu_line_start(lines, line), lines);
	return 0;
}

static int run_softmax(const struct npu_call *call)
{
	const int fraction_bits = 31 - DIFFERENCE_INTEGER_BITS;
	const struct npu_operand *input = npu_input(call, 0);
	struct npu_lines lines = npu_lines_along(&input->shape, call->op->attr.axis);
	struct exponentials table = { 0 };

	if (input->type == NPU_DTYPE_FLOAT32)
		return for_each_line(call, softmax_line);
	if (input->type == NPU_DTYPE_INT16)
		return run_softmax_int16(call, &lines);
	table.rescale = npu_rescale_from(
		ldexp((double)call->op->attr.beta * input->quant.scale, fraction_bits));
	table.radius = (int64_t)ldexp(31, fraction_bits - table.rescale.shift);
	for (size_t line = 0; line < lines.count; line++) {
		size_t start = npu_line_start(&lines, line);

		softmax_line_quant8(&table, npu_sign_flip(input),
				    (const uint8_t *)npu_input_data(call, 0) + start,
				    (uint8_t *)npu_output_data(call, 0) + start, &lines);
	}
	return 0;
}

/* The integer kernels write one encoding only. offset is its zero point, from the type's minimum.
 */
static int need_encoding(struct npu_node *node, float scale, int32_t offset)
{
	const struct npu_operand *output = npu_output(node, 0);

	if (output->type == NPU_DTYPE_FLOAT32 ||
	    (fabsf(output->quant.scale - scale) <= 0.001F * scale &&
	     output->quant.zero_point == npu_dtype_min(output->type) + offset))
		return 0;
	return npu_lowered(npu_emit_through_float(node));
}

static int lower_softmax(struct npu_node *node)
{
	if (!(node->attr->beta >= 0))
		return npu_refuse(node, "beta %g is not a positive number", node->attr->beta);
	if (npu_output(node, 0)->type == NPU_DTYPE_INT16)
		return need_encoding(node, 0x1p-15F, -INT16_MIN);
	return need_encoding(node, 1.0F / 256, 0);
}

static int run_log_softmax(const struct npu_call *call)
{
	return for_each_line(call, log_softmax_line);
}

static void l2_line(__attribute__((unused)) const struct npu_attributes *attr, const float *input,
		    float *output, const struct npu_lines *lines)
{
	double sum = 0;
	float norm;

	for_each_index(at, lines)
		sum += (double)input[at] * input[at];
	norm = fmaxf((float)sqrt(sum), L2_EPSILON);
	for_each_index(at, lines)
		output[at] = input[at] / norm;
}

static int run_l2(const struct npu_call *call)
{
	const struct npu_operand *input = npu_input(call, 0);
	struct npu_lines lines = npu_lines_along(&input->shape, call->op->attr.axis);
	uint8_t flip = npu_sign_flip(input);
	int32_t zero = input->quant.zero_point + flip;

	if (input->type == NPU_DTYPE_FLOAT32)
		return for_each_line(call, l2_line);
	for (size_t line = 0; line < lines.count; line++) {
		const uint8_t *from =
			(const uint8_t *)npu_input_data(call, 0) + npu_line_start(&lines, line);
		uint8_t *to = (uint8_t *)npu_output_data(call, 0) + npu_line_start(&lines, line);
		struct npu_rescale rescale;
		int64_t sum = 0;

		for_each_index(at, &lines)
			sum += (int64_t)((from[at] ^ flip) - zero) * ((from[at] ^ flip) - zero);
		rescale = sum > INT32_MAX ? npu_rescale_from(1 / sqrt((double)sum))
					  : npu_fixed_inverse_sqrt((int32_t)sum);
		/* TFLite scales by 128 through the shift for int8, and beforehand for uint8. */
		rescale.shift += flip ? 7 : 0;
		for_each_index(at, &lines) {
			int32_t scaled = npu_rescale_apply(
				((from[at] ^ flip) - zero) * (flip ? 1 : 128), rescale);

			to[at] = npu_clamp(128 + scaled, 0, UINT8_MAX) ^ flip;
		}
	}
	return 0;
}

static int lower_l2(struct npu_node *node)
{
	return need_encoding(node, 1.0F / 128, 128);
}

static int infer_local_response(struct npu_node *node)
{
	if (node->attr->count < 0)
		return npu_refuse(node, "radius %d is negative", node->attr->count);
	return infer_along_axis(node);
}

static void local_response_line(const struct npu_attributes *attr, const float *input,
				float *output, const struct npu_lines *lines)
{
	size_t radius = attr->count;

	for (size_t k = 0; k < lines->length; k++) {
		float sum = 0;

		for (size_t j = k > radius ? k - radius : 0; j <= k + radius && j < lines->length;
		     j++)
			sum += input[j * lines->step] * input[j * lines->step];
		output[k * lines->step] =
			input[k * lines->step] * powf(attr->bias + attr->alpha * sum, -attr->beta);
	}
}

static int run_local_response(const struct npu_call *call)
{
	return for_each_line(call, local_response_line);
}

NPU_DEFINE(SOFTMAX, .signature = "x>x", .kinds = NPU_KINDS_REAL,
	   .android = { { "SOFTMAX", "0 beta | axis" } }, .infer = infer_along_axis,
	   .lower = lower_softmax, .run = run_softmax);
NPU_DEFINE(LOG_SOFTMAX, .signature = "x>x", .kinds = NPU_KIND(FLOAT32),
	   .android = { { "LOG_SOFTMAX", "0 beta axis" } }, .infer = infer_along_axis,
	   .run = run_log_softmax);
NPU_DEFINE(L2_NORMALIZATION, .signature = "x>x", .kinds = NPU_KIND(FLOAT32) | NPU_KIND_QUANT8,
	   .android = { { "L2_NORMALIZATION", "0 | axis" } }, .infer = infer_along_axis,
	   .lower = lower_l2, .run = run_l2);
NPU_DEFINE(LOCAL_RESPONSE_NORMALIZATION, .signature = "x>x", .kinds = NPU_KIND(FLOAT32),
	   .android = { { "LOCAL_RESPONSE_NORMALIZATION", "0 count bias alpha beta | axis" } },
	   .infer = infer_local_response, .run = run_local_response);
