// SPDX-License-Identifier: MIT
/* L2 and local response normalisation, and what they share with the softmaxes. */
#include "graph/ops/normalize.h"

#include <math.h>

#include "graph/ops/define.h"
#include "graph/ops/fixed.h"

#define L2_EPSILON 1e-6F

int npu_infer_along_axis(struct npu_node *node)
{
	npu_infer_same_shape(node);
	return npu_resolve_axis(node, &node->attr->axis, npu_input(node, 0)->shape.rank);
}

int npu_run_lines(const struct npu_call *call, npu_normalize_fn *function)
{
	struct npu_lines lines = npu_lines_along(&npu_input(call, 0)->shape, call->op->attr.axis);

	for (size_t line = 0; line < lines.count; line++) {
		size_t start = npu_line_start(&lines, line);

		function(&call->op->attr, (const float *)npu_input_data(call, 0) + start,
			 (float *)npu_output_data(call, 0) + start, &lines);
	}
	return 0;
}

int npu_need_encoding(struct npu_node *node, float scale, int32_t offset)
{
	const struct npu_operand *output = npu_output(node, 0);

	if (output->type == NPU_DTYPE_FLOAT32 ||
	    (fabsf(output->quant.scale - scale) <= 0.001F * scale &&
	     output->quant.zero_point == npu_dtype_min(output->type) + offset))
		return 0;
	return npu_replaced(npu_admit_through_float(node));
}

static void l2_line(__attribute__((unused)) const struct npu_attributes *attr, const float *input,
		    float *output, const struct npu_lines *lines)
{
	double sum = 0;
	float norm;

	for_each_index(at, lines)
		sum += (double)input[at] * input[at];
	norm = npu_clamp_real((float)sqrt(sum), (struct npu_real_range){ L2_EPSILON, INFINITY });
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
		return npu_run_lines(call, l2_line);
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

static int simplify_l2(struct npu_node *node)
{
	return npu_need_encoding(node, 1.0F / 128, 128);
}

static int infer_local_response(struct npu_node *node)
{
	if (node->attr->radius < 0)
		return npu_refuse(node, "radius %d is negative", node->attr->radius);
	return npu_infer_along_axis(node);
}

static void local_response_line(const struct npu_attributes *attr, const float *input,
				float *output, const struct npu_lines *lines)
{
	size_t radius = attr->radius;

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
	return npu_run_lines(call, local_response_line);
}

DEFINE(L2_NORMALIZATION, DATA_TO_DATA(), FORMS(FORM(TENSOR(0), MAY_END, SCALAR(AXIS))),
       .kinds = NPU_KIND(FLOAT32) | NPU_KIND_QUANT8, .infer = npu_infer_along_axis,
       .simplify = simplify_l2, .run = run_l2);
DEFINE(LOCAL_RESPONSE_NORMALIZATION, DATA_TO_DATA(),
       FORMS(FORM(TENSOR(0), SCALAR(RADIUS), SCALAR(BIAS), SCALAR(ALPHA), SCALAR(BETA), MAY_END,
		  SCALAR(AXIS))),
       .kinds = NPU_KIND(FLOAT32), .infer = infer_local_response, .run = run_local_response);
