// SPDX-License-Identifier: MIT
/* Conversions between types. */
#include <string.h>

#include "graph/ops/define.h"
#include "graph/ops/elements.h"
#include "graph/quant.h"

static bool is_real(const struct npu_operand *operand)
{
	return npu_dtype_is_float(operand->type) || npu_operand_is_quantized(operand);
}

static int refuse_types(const struct npu_node *node)
{
	const struct npu_operand *input = npu_input(node, 0), *output = npu_output(node, 0);

	return npu_refuse(node, "it cannot convert '%.80s' from %s%s to %s%s", input->name,
			  npu_dtype_name(input->type), is_real(input) ? "" : " with a scale of 0",
			  npu_dtype_name(output->type),
			  is_real(output) ? "" : " with a scale of 0");
}

static int infer_quantize(struct npu_node *node)
{
	const struct npu_operand *input = npu_input(node, 0), *output = npu_output(node, 0);
	bool narrow = npu_dtype_size(output->type) <= 2;

	if (!is_real(input) || !npu_operand_is_quantized(output) ||
	    (!narrow && (npu_dtype_is_float(input->type) || output->type != NPU_DTYPE_INT32 ||
			 input->quant.channel_count || output->quant.channel_count)))
		return refuse_types(node);
	return npu_infer_same_shape(node);
}

static int infer_dequantize(struct npu_node *node)
{
	if (!is_real(npu_input(node, 0)) || !npu_dtype_is_float(npu_output(node, 0)->type))
		return refuse_types(node);
	return npu_infer_same_shape(node);
}

/* Makes a copy of the operand per-tensor for the elements at run, and cuts the run to those. */
static void select_channel(const struct npu_operand *operand, struct npu_run *run,
			   struct npu_operand *copy)
{
	const struct npu_shape *shape = &operand->shape;
	size_t inner, left;

	if (!operand->quant.channel_count)
		return;
	inner = npu_shape_product(shape, operand->quant.axis + 1, shape->rank);
	left = inner - run->offset % inner;
	copy->quant.scale =
		operand->quant.scales[run->offset / inner % operand->quant.channel_count];
	if (run->count > left)
		run->count = left;
}

static int run_through_reals(const struct npu_call *call)
{
	struct npu_operand input = *npu_input(call, 0), output = *npu_output(call, 0);
	size_t elements = npu_shape_elements(&output.shape);
	const bool rounds_to_even =
		call->op->attr.ties_to_even && npu_operand_is_quantized(&output);
	float values[NPU_RUN];

	npu_for_each_run(run, elements) {
		select_channel(npu_input(call, 0), &run, &input);
		select_channel(npu_output(call, 0), &run, &output);
		npu_load_reals(&input, npu_input_data(call, 0), run, values);
		for (size_t k = 0; rounds_to_even && k < run.count; k++)
			values[k] = npu_round_to_even(values[k] / output.quant.scale) *
				    output.quant.scale;
		npu_store_reals(&output, npu_output_data(call, 0), run, values);
	}
	return 0;
}

static int run_quantize(const struct npu_call *call)
{
	const struct npu_operand *input = npu_input(call, 0), *output = npu_output(call, 0);
	struct npu_range range = npu_activation_range(NPU_ACTIVATION_NONE, output);
	struct npu_rescale rescale = npu_rescale_requantize(input, output);
	size_t elements = npu_shape_elements(&output->shape);
	int64_t values[NPU_RUN];

	if (input->quant.scale == 0 || output->quant.scale == 0)
		return run_through_reals(call);
	npu_for_each_run(run, elements) {
		npu_load_integers(input->type, npu_input_data(call, 0), run, values);
		for (size_t k = 0; k < run.count; k++) {
			int64_t value = (int64_t)npu_clamp(values[k], INT32_MIN, INT32_MAX) -
					input->quant.zero_point;

			value = npu_rescale_apply(npu_clamp(value, INT32_MIN, INT32_MAX), rescale);
			values[k] =
				npu_clamp(value + output->quant.zero_point, range.min, range.max);
		}
		npu_store_integers(output->type, npu_output_data(call, 0), run, values);
	}
	return 0;
}

static int copy_bytes(const struct npu_call *call)
{
	memcpy(npu_output_data(call, 0), npu_input_data(call, 0),
	       npu_operand_bytes(npu_output(call, 0)));
	return 0;
}

/* Stored values, whatever their scale. Integers wrap around, and floats saturate. */
static int run_cast(const struct npu_call *call)
{
	struct npu_operand input = { .type = npu_input(call, 0)->type };
	struct npu_operand output = { .type = npu_output(call, 0)->type };
	size_t elements = npu_shape_elements(&npu_output(call, 0)->shape);
	const void *from = npu_input_data(call, 0);
	void *to = npu_output_data(call, 0);
	bool is_complex = input.type == NPU_DTYPE_COMPLEX64 || output.type == NPU_DTYPE_COMPLEX64;
	int64_t integers[NPU_RUN];

	if (input.type == output.type && is_complex)
		return copy_bytes(call);
	npu_for_each_run(run, elements) {
		if (!is_complex && !npu_dtype_is_float(input.type) &&
		    !npu_dtype_is_float(output.type)) {
			npu_load_integers(input.type, from, run, integers);
			npu_store_integers(output.type, to, run, integers);
		} else if (!is_complex && output.type == NPU_DTYPE_FLOAT32) {
			npu_load_reals(&input, from, run, (float *)to + run.offset);
		} else if (!is_complex && input.type == NPU_DTYPE_FLOAT32) {
			npu_store_reals(&output, to, run, (const float *)from + run.offset);
		} else {
			for (size_t k = run.offset; k < run.offset + run.count; k++)
				npu_element_store(output.type, to, k,
						  npu_element_load(input.type, from, k));
		}
	}
	return 0;
}

#define DEFINE_CONVERSION(type, ...) \
	DEFINE(type, INPUTS(ANY("input")), OUTPUTS(ANY("output")), .elementwise = true, __VA_ARGS__)

DEFINE_CONVERSION(QUANTIZE, .kinds = NPU_KINDS_REAL, .infer = infer_quantize, .run = run_quantize,
		  .output_range = NPU_RANGE_STATED);
DEFINE_CONVERSION(DEQUANTIZE, .kinds = NPU_KINDS_QUANT | NPU_KIND(FLOAT16),
		  .infer = infer_dequantize, .run = run_through_reals,
		  .output_range = NPU_RANGE_STATED);
DEFINE_CONVERSION(CAST, .kinds = NPU_KINDS_ALL, .infer = npu_infer_same_shape, .run = run_cast);

/* Narrower elements lie along a new last axis, and wider ones take up the last axis. */
static int infer_bitcast(struct npu_node *node)
{
	const int32_t from = (int32_t)npu_dtype_size(npu_input(node, 0)->type);
	const int32_t to = (int32_t)npu_dtype_size(npu_output(node, 0)->type);
	struct npu_shape *shape = &npu_output(node, 0)->shape;

	*shape = npu_input(node, 0)->shape;
	if (from == to)
		return 0;
	if (from > to)
		return npu_shape_insert(node, shape, shape->rank, from / to);
	if (!shape->rank || shape->dims[shape->rank - 1] != to / from)
		return npu_refuse(node, "the last axis of %s must have a size of %d",
				  npu_shape_format(shape).text, to / from);
	npu_shape_remove(shape, 1U << (shape->rank - 1));
	return 0;
}

DEFINE(BITCAST, INPUTS(ANY("input")), OUTPUTS(ANY("output")), .kinds = NPU_KINDS_ALL,
       .infer = infer_bitcast, .run = copy_bytes);
