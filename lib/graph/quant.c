// SPDX-License-Identifier: MIT
/* Whether a factor is computed in float or in double below follows TFLite, and changes results. */
#include "graph/quant.h"

#include <math.h>

#define MAX_LEFT_SHIFT 30
#define MAX_RIGHT_SHIFT 31
#define SQUARED_DIFFERENCE_SHIFT 7

struct npu_rescale npu_rescale_from(double factor)
{
	int shift = MAX_LEFT_SHIFT + 1;
	int64_t multiplier = 0;

	if (isnan(factor))
		return (struct npu_rescale){ 0, 0 };
	if (isfinite(factor))
		multiplier = llround(frexp(factor, &shift) * 0x1p31);
	if (multiplier > INT32_MAX) {
		multiplier /= 2;
		shift++;
	}
	if (shift > MAX_LEFT_SHIFT)
		return (struct npu_rescale){ factor < 0 ? -INT32_MAX : INT32_MAX, MAX_LEFT_SHIFT };
	if (shift < -MAX_RIGHT_SHIFT)
		return (struct npu_rescale){ 0, 0 };
	return (struct npu_rescale){ (int32_t)multiplier, shift };
}

static int32_t quantize_bound(float bound, const struct npu_operand *output, struct npu_range range)
{
	double stored = (double)roundf(bound / output->quant.scale) + output->quant.zero_point;

	return (int32_t)fmin(fmax(stored, range.min), range.max);
}

struct npu_range npu_quantized_range(float min, float max, const struct npu_operand *output)
{
	struct npu_range whole = { npu_clamp(npu_dtype_min(output->type), INT32_MIN, 0),
				   npu_clamp(npu_dtype_max(output->type), 0, INT32_MAX) };

	/* Only 0 is the same in every channel. */
	if (output->quant.channel_count)
		return (struct npu_range){ min == 0 ? output->quant.zero_point : whole.min,
					   whole.max };
	if (output->quant.scale == 0)
		return (struct npu_range){ min > -INFINITY ? (int32_t)min : whole.min,
					   max < INFINITY ? (int32_t)max : whole.max };
	return (struct npu_range){ quantize_bound(min, output, whole),
				   quantize_bound(max, output, whole) };
}

struct npu_real_range npu_activation_bounds(enum npu_activation activation)
{
	switch (activation) {
	case NPU_ACTIVATION_RELU:
		return (struct npu_real_range){ 0, INFINITY };
	case NPU_ACTIVATION_RELU1:
		return (struct npu_real_range){ -1, 1 };
	case NPU_ACTIVATION_RELU6:
		return (struct npu_real_range){ 0, 6 };
	default:
		return (struct npu_real_range){ -INFINITY, INFINITY };
	}
}

struct npu_range npu_activation_range(enum npu_activation activation,
				      const struct npu_operand *output)
{
	struct npu_real_range bounds = npu_activation_bounds(activation);

	return npu_quantized_range(bounds.min, bounds.max, output);
}

struct npu_rescale npu_rescale_product(const struct npu_graph *graph,
				       const struct npu_operation *op, uint32_t channel)
{
	const struct npu_operand *input = npu_operation_input(graph, op, 0);
	const struct npu_quant *filter = &npu_operation_input(graph, op, 1)->quant;
	bool is_matrix = op->type == NPU_OP_FULLY_CONNECTED || op->type == NPU_OP_BATCH_MATMUL;
	double product = (double)input->quant.scale * npu_quant_scale(filter, channel);

	if (!filter->channel_count && (is_matrix || input->type == NPU_DTYPE_UINT8))
		product = (float)product;
	return npu_rescale_from(
		product / npu_quant_scale(&npu_operation_output(graph, op, 0)->quant, channel));
}

static float largest_scale(const struct npu_operand *operand)
{
	float scale = operand->quant.scale;

	for (uint32_t channel = 0; channel < operand->quant.channel_count; channel++)
		scale = fmaxf(scale, operand->quant.scales[channel]);
	return scale;
}

struct npu_add_rescale npu_rescale_add(const struct npu_operand *a, const struct npu_operand *b,
				       const struct npu_operand *output)
{
	double common = 2.0 * fmaxf(largest_scale(a), largest_scale(b));
	int left_shift = output->type == NPU_DTYPE_INT16 ? 15 : 20;

	return (struct npu_add_rescale){
		.common_scale = common,
		.left_shift = left_shift,
		.inputs = { npu_rescale_from(a->quant.scale / common),
			    npu_rescale_from(b->quant.scale / common) },
		.output = npu_rescale_from(common / ldexp(output->quant.scale, left_shift)),
	};
}

struct npu_rescale npu_rescale_term(const struct npu_add_rescale *add,
				    const struct npu_operand *input, size_t channel)
{
	double factor = npu_quant_scale(&input->quant, channel) / add->common_scale;

	if (!input->quant.channel_count)
		return npu_rescale_from(factor);
	return (struct npu_rescale){ factor > 0 ? (int32_t)llround(ldexp(factor, 31)) : 0, 0 };
}

struct npu_add_rescale npu_rescale_squared_difference(const struct npu_operand *a,
						      const struct npu_operand *b,
						      const struct npu_operand *output)
{
	struct npu_add_rescale add = npu_rescale_add(a, b, output);

	add.left_shift = output->type == NPU_DTYPE_INT16 ? 0 : SQUARED_DIFFERENCE_SHIFT;
	add.output = npu_rescale_from(add.common_scale * add.common_scale /
				      ldexp(output->quant.scale, 2 * add.left_shift));
	return add;
}

struct npu_rescale npu_rescale_mul(const struct npu_operand *a, const struct npu_operand *b,
				   const struct npu_operand *output)
{
	return npu_rescale_from(a->quant.scale * b->quant.scale / output->quant.scale);
}

struct npu_rescale npu_rescale_requantize(const struct npu_operand *input,
					  const struct npu_operand *output)
{
	return npu_rescale_from((double)input->quant.scale / output->quant.scale);
}

struct npu_rescale npu_rescale_rectifier(const struct npu_operand *input,
					 const struct npu_operand *output)
{
	return npu_rescale_from(input->quant.scale / output->quant.scale);
}

struct npu_rescale npu_rescale_mean(const struct npu_operand *input,
				    const struct npu_operand *output, uint32_t count)
{
	struct npu_rescale rescale = npu_rescale_requantize(input, output);
	int extra;

	if (!count)
		return rescale;
	extra = npu_clamp(31 - __builtin_clz(count), 0, MAX_RIGHT_SHIFT + rescale.shift);
	rescale.multiplier = (int32_t)(((int64_t)rescale.multiplier << extra) / count);
	rescale.shift -= extra;
	return rescale;
}
