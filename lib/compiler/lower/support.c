// SPDX-License-Identifier: MIT
/* Which operations the engine takes, and why not the others. */
#include <inttypes.h>
#include <stdarg.h>

#include "compiler/lower/lower.h"

#define MAX_TAPS 4096
#define MAX_DILATION 4095
#define MAX_SPAN 65535

static const struct npu_lowerer *const lowerers[NPU_OP_COUNT] = {
	[NPU_OP_CONV_2D] = &npu_lower_conv,
	[NPU_OP_DEPTHWISE_CONV_2D] = &npu_lower_depthwise,
	[NPU_OP_TRANSPOSE_CONV] = &npu_lower_transpose_conv,
	[NPU_OP_FULLY_CONNECTED] = &npu_lower_dense,
	[NPU_OP_BATCH_MATMUL] = &npu_lower_matmul,
	[NPU_OP_AVERAGE_POOL_2D] = &npu_lower_pool,
	[NPU_OP_MAX_POOL_2D] = &npu_lower_pool,
	[NPU_OP_MEAN] = &npu_lower_reduce,
	[NPU_OP_SUM] = &npu_lower_reduce,
	[NPU_OP_REDUCE_MAX] = &npu_lower_reduce,
	[NPU_OP_REDUCE_MIN] = &npu_lower_reduce,
	[NPU_OP_ARG_MAX] = &npu_lower_arg_max,
	[NPU_OP_ARG_MIN] = &npu_lower_arg_max,
	[NPU_OP_MAXIMUM] = &npu_lower_extremum,
	[NPU_OP_MINIMUM] = &npu_lower_extremum,
	[NPU_OP_GATHER] = &npu_lower_picks,
	[NPU_OP_ADD] = &npu_lower_binary,
	[NPU_OP_SUB] = &npu_lower_binary,
	[NPU_OP_MUL] = &npu_lower_binary,
	[NPU_OP_PRELU] = &npu_lower_prelu,
	[NPU_OP_PAD] = &npu_lower_remap,
	[NPU_OP_MIRROR_PAD] = &npu_lower_remap,
	[NPU_OP_RESIZE_NEAREST_NEIGHBOR] = &npu_lower_remap,
	[NPU_OP_RESIZE_BILINEAR] = &npu_lower_bilinear,
	[NPU_OP_CONCATENATION] = &npu_lower_concatenation,
	[NPU_OP_SQUARED_DIFFERENCE] = &npu_lower_squared_difference,
	[NPU_OP_SOFTMAX] = &npu_lower_softmax,
	[NPU_OP_LAYER_NORM] = &npu_lower_norm,
	[NPU_OP_RMS_NORM] = &npu_lower_norm,
	[NPU_OP_QUANTIZE] = &npu_lower_requantize,
};

/* For an input of 16 bits. */
static const struct npu_lowerer *const lowerers_of_halves[NPU_OP_COUNT] = {
	[NPU_OP_CONV_2D] = &npu_lower_conv,
	[NPU_OP_DEPTHWISE_CONV_2D] = &npu_lower_depthwise,
	[NPU_OP_TRANSPOSE_CONV] = &npu_lower_transpose_conv,
	[NPU_OP_FULLY_CONNECTED] = &npu_lower_dense,
	[NPU_OP_BATCH_MATMUL] = &npu_lower_matmul,
	[NPU_OP_AVERAGE_POOL_2D] = &npu_lower_pool,
	[NPU_OP_MAX_POOL_2D] = &npu_lower_pool,
	[NPU_OP_MEAN] = &npu_lower_reduce,
	[NPU_OP_SUM] = &npu_lower_reduce,
	[NPU_OP_REDUCE_MAX] = &npu_lower_reduce,
	[NPU_OP_REDUCE_MIN] = &npu_lower_reduce,
	[NPU_OP_ADD] = &npu_lower_sum_of_halves,
	[NPU_OP_SUB] = &npu_lower_sum_of_halves,
	[NPU_OP_MUL] = &npu_lower_product_of_halves,
	[NPU_OP_MAXIMUM] = &npu_lower_extremum_of_halves,
	[NPU_OP_MINIMUM] = &npu_lower_extremum_of_halves,
	[NPU_OP_PRELU] = &npu_lower_prelu_of_halves,
	[NPU_OP_GATHER] = &npu_lower_picks,
	[NPU_OP_PAD] = &npu_lower_remap,
	[NPU_OP_MIRROR_PAD] = &npu_lower_remap,
	[NPU_OP_RESIZE_NEAREST_NEIGHBOR] = &npu_lower_remap,
	[NPU_OP_RESIZE_BILINEAR] = &npu_lower_bilinear,
	[NPU_OP_CONCATENATION] = &npu_lower_concatenation,
	[NPU_OP_SQUARED_DIFFERENCE] = &npu_lower_squared_difference,
	[NPU_OP_SOFTMAX] = &npu_lower_softmax,
	[NPU_OP_LAYER_NORM] = &npu_lower_norm,
	[NPU_OP_RMS_NORM] = &npu_lower_norm,
	[NPU_OP_QUANTIZE] = &npu_lower_requantize,
	[NPU_OP_RELU] = &npu_lower_rectifier,
	[NPU_OP_RELU6] = &npu_lower_rectifier,
	[NPU_OP_RELU_N1_TO_1] = &npu_lower_rectifier,
	[NPU_OP_RELU_0_TO_1] = &npu_lower_rectifier,
	[NPU_OP_LEAKY_RELU] = &npu_lower_rectifier,
	[NPU_OP_ABS] = &npu_lower_rectifier,
	[NPU_OP_GELU] = &npu_lower_curve,
	[NPU_OP_EXP] = &npu_lower_curve,
	[NPU_OP_LOG] = &npu_lower_curve,
	[NPU_OP_RSQRT] = &npu_lower_curve,
	[NPU_OP_LOGISTIC] = &npu_lower_sigmoid,
	[NPU_OP_TANH] = &npu_lower_sigmoid,
	[NPU_OP_HARD_SWISH] = &npu_lower_parabola,
	[NPU_OP_SQUARE] = &npu_lower_parabola,
	[NPU_OP_NEG] = &npu_lower_parabola,
};

static bool reads_halves(const struct npu_lowering *lowering)
{
	return lowering->input && lowering->input->type == NPU_DTYPE_INT16;
}

bool npu_engine_has_operator(enum npu_op_type type)
{
	/* These only choose among values, so they give no reason to round them. */
	if (lowerers[type] == &npu_lower_picks || lowerers[type] == &npu_lower_arg_max)
		return false;
	return lowerers[type];
}

static const struct npu_lowerer *lowerer_of(const struct npu_lowering *lowering)
{
	struct npu_view view;

	if (lowering->op->table)
		return &npu_lower_table;
	if (npu_operation_view(lowering->graph, lowering->op, &view))
		return &npu_lower_view;
	return (reads_halves(lowering) ? lowerers_of_halves : lowerers)[lowering->op->type];
}

static struct npu_lowering begin(const struct npu_graph *graph, uint32_t operation,
				 const struct npu_target *target)
{
	const struct npu_operation *op = &graph->operations[operation];

	return (struct npu_lowering){
		.graph = graph,
		.target = target,
		.op = op,
		.input = npu_operation_input(graph, op, 0),
		.output = op->output_count ? npu_operation_output(graph, op, 0) : NULL,
	};
}

bool npu_decline(const struct npu_lowering *lowering, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(lowering->reason, NPU_REASON_BYTES, format, arguments);
	va_end(arguments);
	return false;
}

bool npu_check_bytes(const struct npu_lowering *lowering, const struct npu_operand *operand)
{
	if (operand->type != NPU_DTYPE_INT8 && operand->type != NPU_DTYPE_UINT8)
		return npu_decline(lowering, "a tensor is %s, and the engine takes %s",
				   npu_dtype_name(operand->type),
				   lowering->target->math_lanes && operand->type != NPU_DTYPE_INT16
					   ? "int8, uint8 and int16"
					   : "int8 and uint8");
	if (!npu_operand_bytes(operand))
		return npu_decline(lowering, "a tensor is empty");
	return true;
}

bool npu_check_math(const struct npu_lowering *lowering)
{
	return lowering->target->math_lanes ||
	       npu_decline(lowering, "%s needs a math unit, which this engine lacks",
			   npu_op_name(lowering->op->type));
}

static bool check_elements(const struct npu_lowering *lowering, const struct npu_operand *operand)
{
	if (operand->type == NPU_DTYPE_INT16 && lowering->target->math_lanes)
		return npu_operand_bytes(operand) || npu_decline(lowering, "a tensor is empty");
	return npu_check_bytes(lowering, operand);
}

bool npu_check_scaled_numbers(const struct npu_lowering *lowering,
			      const struct npu_operand *operand)
{
	if (!check_elements(lowering, operand))
		return false;
	if (!npu_operand_is_quantized(operand))
		return npu_decline(lowering, "a tensor has 0 scales, and the engine needs 1");
	if (operand->type == NPU_DTYPE_INT16 && operand->quant.zero_point % 256)
		return npu_decline(lowering, "an int16 zero point of %d is no multiple of 256",
				   operand->quant.zero_point);
	return true;
}

bool npu_check_numbers(const struct npu_lowering *lowering, const struct npu_operand *operand)
{
	return npu_check_scaled_numbers(lowering, operand) &&
	       (!operand->quant.channel_count ||
		npu_decline(lowering, "a tensor has %u scales, and the engine needs 1",
			    operand->quant.channel_count));
}

bool npu_check_quantized(const struct npu_lowering *lowering, const struct npu_operand *operand)
{
	return npu_check_bytes(lowering, operand) && npu_check_numbers(lowering, operand);
}

bool npu_check_limit(const struct npu_lowering *lowering, const char *what, int64_t value,
		     int64_t limit)
{
	if (value > limit)
		return npu_decline(lowering, "%s is %" PRId64 ", above the limit of %" PRId64, what,
				   value, limit);
	return true;
}

bool npu_check_same_encoding(const struct npu_lowering *lowering)
{
	const struct npu_quant *in = &lowering->input->quant, *out = &lowering->output->quant;

	if (!npu_operand_same_encoding(lowering->input, lowering->output))
		return npu_decline(
			lowering,
			"scale and zero point change from %g and %d to %g and %d, and must not",
			in->scale, in->zero_point, out->scale, out->zero_point);
	return true;
}

static bool check_window(const struct npu_lowering *lowering, const struct npu_window *window)
{
	return npu_check_limit(lowering, "the kernel's side", window->size, MAX_TAPS) &&
	       npu_check_limit(lowering, "the dilation", window->dilation, MAX_DILATION) &&
	       npu_check_limit(lowering, "the dilated kernel's side",
			       (int64_t)(window->size - 1) * window->dilation + 1, MAX_SPAN) &&
	       npu_check_limit(lowering, "the stride", window->stride, MAX_SPAN) &&
	       npu_check_limit(lowering, "the padding", MAX(window->before, window->after),
			       MAX_SPAN);
}

bool npu_check_windows(const struct npu_lowering *lowering)
{
	return check_window(lowering, &lowering->op->attr.y) &&
	       check_window(lowering, &lowering->op->attr.x);
}

void npu_place_operation(const struct npu_graph *graph, uint32_t operation,
			 const struct npu_target *target, struct npu_placement *placement)
{
	struct npu_lowering lowering = begin(graph, operation, target);
	const struct npu_lowerer *lowerer = lowerer_of(&lowering);

	*placement = (struct npu_placement){ 0 };
	lowering.reason = placement->reason;
	if (!target)
		npu_decline(&lowering, "the device has no engine");
	else if (lowering.input && !check_elements(&lowering, lowering.input))
		return;
	else if (!lowerer || !lowering.input)
		npu_decline(&lowering, "the engine has no %s%s", npu_op_name(lowering.op->type),
			    reads_halves(&lowering) ? " of int16" : "");
	else if (!npu_operand_bytes(lowering.output))
		npu_decline(&lowering, "a tensor is empty");
	else
		placement->on_engine = lowerer->check(&lowering);
}

void npu_lower_operation(struct npu_segment *segment, struct npu_operand_state *tensors,
			 uint32_t operation)
{
	struct npu_compiler *compiler = segment->compiler;
	struct npu_lowering lowering = begin(compiler->graph, operation, &compiler->target);
	const struct npu_operand_state *input, *output;

	compiler->operation = operation;
	lowering.compiler = compiler;
	lowering.segment = segment;
	lowering.tensors = tensors;
	input = npu_state_of(&lowering, lowering.input);
	output = npu_state_of(&lowering, lowering.output);
	lowering.has_pixel_rows = input->has_pixel_rows || output->has_pixel_rows;
	if (input->transposition != lowering.op && output->transposition != lowering.op)
		lowerer_of(&lowering)->lower(&lowering);
}
