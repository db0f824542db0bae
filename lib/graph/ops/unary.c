// SPDX-License-Identifier: MIT
/* Element-wise functions of one tensor. */
#include <math.h>
#include <stdlib.h>

#include "graph/ops/curve.h"
#include "graph/ops/define.h"
#include "graph/ops/elements.h"
#include "graph/ops/unary_integer.h"
#include "graph/quant.h"

struct unary {
	npu_real_fn *real;
	npu_unary_integer_fn *integer; /* optional */
	bool has_curve;		       /* TFLite approximates it on int16 by straight segments */
};

/*
 * Bytes go through float exactly as in TFLite's look-up tables, and 16 bits as they would between
 * a DEQUANTIZE and a QUANTIZE.
 */
static void run_reals(const struct npu_call *call, const struct unary *unary, struct npu_run run)
{
	struct npu_operand output = *npu_output(call, 0);
	float values[NPU_RUN];

	npu_load_reals(npu_input(call, 0), npu_input_data(call, 0), run, values);
	unary->real(values, run.count, &call->op->attr);
	if (npu_operand_is_quant8(&output)) {
		float inverse = 1 / output.quant.scale;

		for (size_t k = 0; k < run.count; k++)
			values[k] *= inverse;
		output.quant.scale = 1;
	}
	npu_store_reals(&output, npu_output_data(call, 0), run, values);
}

static bool run_integers(const struct npu_call *call, const struct unary *unary, struct npu_run run)
{
	const struct npu_operand *input = npu_input(call, 0), *output = npu_output(call, 0);
	struct npu_range range = npu_activation_range(NPU_ACTIVATION_NONE, output);
	bool is_quantized = npu_operand_kind(input) & NPU_KINDS_QUANT;
	int64_t values[NPU_RUN];

	npu_load_integers(input->type, npu_input_data(call, 0), run, values);
	for (size_t k = 0; is_quantized && k < run.count; k++)
		values[k] -= input->quant.zero_point;
	if (!unary->integer(call, values, run.count))
		return false;
	for (size_t k = 0; is_quantized && k < run.count; k++)
		values[k] = npu_clamp(values[k] + output->quant.zero_point, range.min, range.max);
	npu_store_integers(output->type, npu_output_data(call, 0), run, values);
	return true;
}

bool npu_unary_fit_curve(const struct npu_graph *graph, const struct npu_operation *op,
			 struct npu_curve *curve)
{
	const struct unary *unary = npu_op_definition(op->type)->detail;
	const struct npu_operand *output = npu_operation_output(graph, op, 0);

	if (!unary->has_curve || output->type != NPU_DTYPE_INT16 || output->quant.zero_point)
		return false;
	npu_curve_fit(curve, unary->real, &op->attr, &npu_operation_input(graph, op, 0)->quant,
		      &output->quant);
	return true;
}

static int run_curve(const struct npu_call *call, const struct npu_curve *curve, size_t elements)
{
	const int16_t *input = npu_input_data(call, 0);
	int16_t *output = npu_output_data(call, 0);

	for (size_t k = 0; k < elements; k++)
		output[k] = npu_curve_at(curve, input[k]);
	return 0;
}

static int run_unary(const struct npu_call *call)
{
	const struct unary *unary = npu_detail(call);
	size_t elements = npu_shape_elements(&npu_output(call, 0)->shape);
	bool has_integer = unary->integer && npu_input(call, 0)->type != NPU_DTYPE_FLOAT32;
	struct npu_curve curve;

	if (npu_unary_fit_curve(call->graph, call->op, &curve))
		return run_curve(call, &curve, elements);
	npu_for_each_run(run, elements)
		if (!has_integer || !run_integers(call, unary, run))
			run_reals(call, unary, run);
	return 0;
}

static float clip(float x, float min, float max)
{
	return npu_clamp_real(x, (struct npu_real_range){ min, max });
}

static float gelu(float x, bool approximate)
{
	const float root_2_over_pi = (float)(M_2_SQRTPI * M_SQRT1_2);

	if (approximate)
		return 0.5F * x * (1 + tanhf(root_2_over_pi * (x + 0.044715F * x * x * x)));
	return 0.5F * x * erfcf(x * (float)-M_SQRT1_2);
}

/* The expression gives the result for a float x. */
#define DEFINE_FUNCTION(type, expression, on_integers, curved, ...)                        \
	static void real_##type(float *values, size_t count,                               \
				__attribute__((unused)) const struct npu_attributes *attr) \
	{                                                                                  \
		for (size_t k = 0; k < count; k++) {                                       \
			float x = values[k];                                               \
                                                                                           \
			values[k] = (expression);                                          \
		}                                                                          \
	}                                                                                  \
	static const struct unary unary_##type = { real_##type, on_integers, curved };     \
	DEFINE(type, DATA_TO_DATA(), .elementwise = true, .run = run_unary,                \
	       .detail = &unary_##type, __VA_ARGS__)

#define DEFINE_UNARY(type, expression, on_integers, ...) \
	DEFINE_FUNCTION(type, expression, on_integers, false, __VA_ARGS__)
#define DEFINE_CURVE(type, expression, on_integers, ...) \
	DEFINE_FUNCTION(type, expression, on_integers, true, __VA_ARGS__)

#define TAKES(taken) .kinds = (taken), .infer = npu_infer_same_shape
#define REALS TAKES(NPU_KINDS_REAL)
#define GENTLE .gentle = true

/* clang-format off */
DEFINE_UNARY(RELU, clip(x, 0, INFINITY), npu_rectify_quantized, REALS, GENTLE);
DEFINE_UNARY(RELU6, clip(x, 0, 6), npu_rectify_quantized, REALS, GENTLE);
DEFINE_UNARY(RELU_N1_TO_1, clip(x, -1, 1), npu_rectify_quantized, REALS, GENTLE,
	     .alias = "RELU1");
DEFINE_UNARY(RELU_0_TO_1, clip(x, 0, 1), npu_rectify_quantized, REALS, GENTLE);
DEFINE_UNARY(LEAKY_RELU, x > 0 ? x : x * attr->alpha, npu_leaky_relu_quantized, REALS, GENTLE,
	     FORMS(FORM(TENSOR(0), SCALAR(ALPHA))));
DEFINE_UNARY(LOGISTIC, 1 / (1 + expf(-x)), npu_sigmoid_int16, REALS, GENTLE,
	     .int8_output = { .scale = 1.0F / 256, .zero_point = INT8_MIN });
DEFINE_UNARY(TANH, tanhf(x), npu_sigmoid_int16, REALS, GENTLE, .int8_output.scale = 1.0F / 128);
DEFINE_UNARY(HARD_SWISH, x * clip(x + 3, 0, 6) / 6, npu_hard_swish_quant8, REALS, GENTLE);
DEFINE_CURVE(GELU, gelu(x, attr->approximate), NULL, REALS, GENTLE,
	     FORMS(FORM(TENSOR(0), MAY_END, FLAG(APPROXIMATE))));
DEFINE_UNARY(ELU, x < 0 ? attr->alpha * expm1f(x) : x, NULL, REALS, GENTLE,
	     FORMS(FORM(TENSOR(0), SCALAR(ALPHA))));
DEFINE_UNARY(ABS, fabsf(x), npu_signed_integers, TAKES(NPU_KINDS_NUMBER), GENTLE);
DEFINE_UNARY(NEG, -x, npu_signed_integers, TAKES(NPU_KINDS_NUMBER), GENTLE);
DEFINE_UNARY(SIGN, (x > 0) - (x < 0), NULL, TAKES(NPU_KINDS_NUMBER));
DEFINE_UNARY(SQUARE, x * x, npu_signed_integers, TAKES(NPU_KINDS_NUMBER));
DEFINE_CURVE(EXP, expf(x), NULL, REALS);
DEFINE_CURVE(LOG, logf(x), NULL, REALS);
DEFINE_UNARY(SQRT, sqrtf(x), NULL, REALS);
DEFINE_CURVE(RSQRT, 1 / sqrtf(x), npu_rsqrt_quant8, REALS);
DEFINE_UNARY(ERF, erff(x), NULL, REALS, GENTLE);
DEFINE_UNARY(SIN, sinf(x), NULL, REALS);
DEFINE_UNARY(COS, cosf(x), NULL, REALS);
DEFINE_UNARY(FLOOR, floorf(x), NULL, REALS);
DEFINE_UNARY(CEIL, ceilf(x), NULL, REALS);
DEFINE_UNARY(ROUND, npu_round_to_even(x), NULL, REALS);
DEFINE_UNARY(LOGICAL_NOT, x == 0, NULL, TAKES(NPU_KIND(BOOL)));
/* clang-format on */

/* With no range and no bit count, these are TensorFlow's defaults. */
static int infer_fake_quant(struct npu_node *node)
{
	struct npu_attributes *attr = node->attr;

	if (!attr->bits)
		attr->bits = 8;
	if (attr->min == 0 && attr->max == 0) {
		attr->min = -6;
		attr->max = 6;
	}
	if (attr->bits < 2 || attr->bits > 16 || !(attr->min < attr->max))
		return npu_refuse(node, "%d bits from %g to %g make no quantisation", attr->bits,
				  attr->min, attr->max);
	return npu_infer_same_shape(node);
}

static float fake_quantize(float x, const struct npu_attributes *attr)
{
	float steps = (float)((1 << attr->bits) - 1 - !!attr->narrow_range);
	float scale = (attr->max - attr->min) / steps;
	float zero = clip(roundf(-attr->min / scale), 0, steps);

	return (clip(floorf(x / scale + zero + 0.5F), 0, steps) - zero) * scale;
}

DEFINE_UNARY(FAKE_QUANT, fake_quantize(x, attr), NULL, .kinds = NPU_KIND(FLOAT32),
	     .infer = infer_fake_quant, .output_range = NPU_RANGE_STATED,
	     FORMS(FORM(TENSOR(0), MAY_END, SCALAR(MIN), SCALAR(MAX), MAY_END, SCALAR(BITS),
			MAY_END, FLAG(NARROW_RANGE))));

static int infer_table(struct npu_node *node)
{
	if (!node->op->table || npu_dtype_size(npu_input(node, 0)->type) != 1 ||
	    npu_dtype_size(npu_output(node, 0)->type) != 1)
		return npu_refuse(node, "it needs a table, and an input and output of 8 bits");
	return npu_infer_same_shape(node);
}

static int run_table(const struct npu_call *call)
{
	const uint8_t *restrict input = npu_input_data(call, 0), *restrict table = call->op->table;
	uint8_t *restrict output = npu_output_data(call, 0);
	size_t elements = npu_shape_elements(&npu_output(call, 0)->shape);

	for (size_t k = 0; k < elements; k++)
		output[k] = table[input[k]];
	return 0;
}

DEFINE(TABLE, INPUTS(ANY("input")), OUTPUTS(ANY("output")), FORMS(FORM(TENSOR(0), TABLE_BYTES)),
       .kinds = NPU_KIND_QUANT8, .elementwise = true, .infer = infer_table, .run = run_table);
