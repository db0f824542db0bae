// SPDX-License-Identifier: MIT
/* The checks and shape rules of convolutions and matrix products. */
#include "graph/ops/convolution.h"
#include "graph/ops/define.h"

#include <math.h>

/* TFLite's tolerance, in steps of the output. */
#define BIAS_SCALE_TOLERANCE 0.02

static int check_bias(const struct npu_node *node, int32_t channels)
{
	const struct npu_operand *input = npu_input(node, 0), *bias = npu_input(node, 2);
	const struct npu_operand *output = npu_output(node, 0);
	double product = (double)input->quant.scale * npu_input(node, 1)->quant.scale;

	if (!bias)
		return 0;
	if (npu_shape_elements(&bias->shape) != (size_t)channels)
		return npu_need_shape(node, 2, NPU_SHAPE(channels));
	if (bias->type == NPU_DTYPE_INT64 && input->type != NPU_DTYPE_INT16)
		return npu_refuse(node, "bias '%.80s' is int64, but must be int32", bias->name);
	if (product > 0 && bias->quant.scale > 0 && output->type != NPU_DTYPE_INT32 &&
	    fabs(product - bias->quant.scale) >
		    BIAS_SCALE_TOLERANCE * npu_quant_scale(&output->quant, 0))
		return npu_refuse(node, "bias '%.80s' has scale %g, but input and filter give %g",
				  bias->name, bias->quant.scale, product);
	return 0;
}

static int check_weights(const struct npu_node *node, int channel_axis)
{
	const struct npu_operand *input = npu_input(node, 0), *filter = npu_input(node, 1);
	bool wide_matrices = node->op->type == NPU_OP_BATCH_MATMUL &&
			     npu_operand_kind(filter) == NPU_KIND_QUANT16 &&
			     input->type == NPU_DTYPE_INT16;

	if (!npu_shape_elements(&filter->shape) && node->op->type != NPU_OP_BATCH_MATMUL)
		return npu_refuse(node, "filter '%.80s' is empty", filter->name);
	if (npu_operand_is_quantized(input) && !npu_operand_is_quant8(filter) && !wide_matrices)
		return npu_refuse(node, "filter '%.80s' is %s, but must be quantised to 8 bits",
				  filter->name, npu_dtype_name(filter->type));
	if (filter->quant.channel_count && filter->quant.axis != channel_axis)
		return npu_refuse(node, "filter '%.80s' has scales along axis %d, not axis %d",
				  filter->name, filter->quant.axis, channel_axis);
	return check_bias(node, filter->shape.dims[channel_axis]);
}

static int check_operands(const struct npu_node *node, int rank, int channel_axis)
{
	int err = npu_need_rank(node, 0, rank, rank);

	if (!err)
		err = npu_need_rank(node, 1, rank, rank);
	return err ? err : check_weights(node, channel_axis);
}

static int resolve_groups(const struct npu_node *node, int32_t group_inputs, int32_t outputs)
{
	const struct npu_shape *input = &npu_input(node, 0)->shape;
	int32_t inputs = input->dims[input->rank - 1];
	int32_t groups = node->attr->groups ? node->attr->groups : inputs / group_inputs;

	if (groups < 1 || (int64_t)groups * group_inputs != inputs || outputs % groups)
		return npu_refuse(
			node, "filter '%.80s' %s does not fit %d input channels in %d group%s",
			npu_input(node, 1)->name, npu_shape_format(&npu_input(node, 1)->shape).text,
			inputs, groups, groups == 1 ? "" : "s");
	node->attr->groups = groups;
	return 0;
}

/* The windows of an input's spatial axes, with the filter's sizes from first_tap_axis on. */
static int infer_output(const struct npu_node *node, int first_tap_axis, int32_t channels)
{
	struct npu_window *windows[] = { &node->attr->z, &node->attr->y, &node->attr->x };
	struct npu_shape shape = npu_input(node, 0)->shape;
	int axes = shape.rank - 2;

	for (int k = 0; k < axes; k++) {
		struct npu_window *window = windows[NPU_SPATIAL_AXES - axes + k];

		window->size = npu_input(node, 1)->shape.dims[first_tap_axis + k];
		shape.dims[k + 1] = npu_resolve_window(node, window, shape.dims[k + 1]);
		if (shape.dims[k + 1] < 0)
			return shape.dims[k + 1];
	}
	shape.dims[axes + 1] = channels;
	npu_output(node, 0)->shape = shape;
	return 0;
}

static int infer_conv_2d(struct npu_node *node)
{
	const int32_t *filter = npu_input(node, 1)->shape.dims;
	int err = check_operands(node, 4, 0);

	if (!err)
		err = resolve_groups(node, filter[3], filter[0]);
	return err ? err : infer_output(node, 1, filter[0]);
}

static int infer_depthwise(struct npu_node *node)
{
	const int32_t *filter = npu_input(node, 1)->shape.dims;
	int32_t multiplier = node->attr->multiplier;
	int err = check_operands(node, 4, 3);

	node->attr->groups = 0;
	if (!err)
		err = npu_need_shape(node, 1, NPU_SHAPE(1, filter[1], filter[2], filter[3]));
	if (!err)
		err = resolve_groups(node, 1, filter[3]);
	if (err)
		return err;
	node->attr->multiplier = filter[3] / node->attr->groups;
	if (multiplier && multiplier != node->attr->multiplier)
		return npu_refuse(node, "the multiplier is %d, but filter '%.80s' gives %d",
				  multiplier, npu_input(node, 1)->name, node->attr->multiplier);
	return infer_output(node, 1, filter[3]);
}

/* The filter is [kd, kh, kw, I / groups, O]. */
static int infer_conv_3d(struct npu_node *node)
{
	const int32_t *filter = npu_input(node, 1)->shape.dims;
	int err = check_operands(node, 5, 4);

	if (!err)
		err = resolve_groups(node, filter[3], filter[4]);
	return err ? err : infer_output(node, 0, filter[4]);
}

/* The padding is that of the convolution which would lead from the output back to the input. */
static int resolve_transposed_axis(const struct npu_node *node, struct npu_window *window, int axis)
{
	int32_t input = npu_input(node, 0)->shape.dims[axis];
	int32_t *output = &node->attr->shape.dims[axis];
	int64_t full;
	int back;

	window->size = npu_input(node, 1)->shape.dims[axis];
	back = npu_resolve_window(node, window, 0);
	if (back < 0)
		return back;
	full = (input - 1LL) * window->stride + (window->size - 1LL) * window->dilation + 1;
	if (node->attr->padding == NPU_PADDING_EXPLICIT)
		*output = npu_dimension(full - window->before - window->after);
	if (*output < 1 || *output > (int32_t)NPU_MAX_TENSOR_BYTES)
		return npu_refuse(node, "an output size of %d is out of range", *output);
	back = npu_resolve_window(node, window, *output);
	if (back < 0)
		return back;
	if (back != input)
		return npu_refuse(node, "an output size of %d needs an input size of %d, not %d",
				  *output, back, input);
	window->after = (int32_t)(full - window->before - *output);
	return 0;
}

static int infer_transpose_conv(struct npu_node *node)
{
	const int32_t *filter = npu_input(node, 1)->shape.dims;
	struct npu_shape *shape = &node->attr->shape;
	int32_t batch = npu_input(node, 0)->shape.dims[0];
	int err = check_operands(node, 4, 0);

	if (!err)
		err = resolve_groups(node, filter[3], filter[0]);
	if (!err)
		err = npu_resolve_shape(node, 3);
	if (err)
		return err;
	if (node->attr->channels_first)
		*shape = NPU_SHAPE(shape->dims[0], shape->dims[2], shape->dims[3], shape->dims[1]);
	if (node->attr->padding != NPU_PADDING_EXPLICIT &&
	    (shape->rank != 4 || shape->dims[3] != filter[0]))
		return npu_refuse(node, "output shape %s is no image of %d channels",
				  npu_shape_format(shape).text, filter[0]);
	*shape = NPU_SHAPE(batch, shape->dims[1], shape->dims[2], filter[0]);
	err = resolve_transposed_axis(node, &node->attr->y, 1);
	if (!err)
		err = resolve_transposed_axis(node, &node->attr->x, 2);
	npu_output(node, 0)->shape = *shape;
	return err;
}

static int infer_fully_connected(struct npu_node *node)
{
	struct npu_shape shape = npu_input(node, 0)->shape;
	const int32_t *filter = npu_input(node, 1)->shape.dims;
	size_t elements = npu_shape_elements(&shape);
	int err = npu_need_rank(node, 0, 1, NPU_MAX_RANK);

	if (!err)
		err = npu_need_rank(node, 1, 2, 2);
	if (!err)
		err = check_weights(node, 0);
	if (err)
		return err;
	if (elements % filter[1] ||
	    (node->attr->keep_dims && shape.dims[shape.rank - 1] != filter[1]))
		return npu_refuse(node, "input '%.80s' %s does not divide into rows of %d",
				  npu_input(node, 0)->name, npu_shape_format(&shape).text,
				  filter[1]);
	if (!node->attr->keep_dims)
		shape = NPU_SHAPE((int32_t)(elements / filter[1]), 0);
	shape.dims[shape.rank - 1] = filter[0];
	npu_output(node, 0)->shape = shape;
	return 0;
}

static int add_missing_bias(struct npu_node *node)
{
	const struct npu_operand *output = npu_output(node, 0);
	enum npu_dtype type =
		npu_input(node, 0)->type == NPU_DTYPE_INT16 ? NPU_DTYPE_INT64 : NPU_DTYPE_INT32;
	int index = npu_need_scales_by_channel(node, output);

	if (index)
		return index;
	if (output->quant.channel_count && node->attr->activation > NPU_ACTIVATION_RELU)
		return npu_refuse(node, "with a scale for each channel, it takes only RELU");
	if (npu_input(node, 2))
		return 0;
	index = npu_new_zeros(node, npu_dtype_is_float(output->type) ? output->type : type,
			      NPU_SHAPE(output->shape.dims[output->shape.rank - 1]));
	if (index < 0)
		return index;
	node->op->inputs[2] = index;
	if (node->op->input_count < 3)
		node->op->input_count = 3;
	return 0;
}

static int32_t matrix_size(const struct npu_operand *operand, bool last)
{
	return operand->shape.dims[operand->shape.rank - 2 + last];
}

static int infer_batch_matmul(struct npu_node *node)
{
	const struct npu_operand *a = npu_input(node, 0), *b = npu_input(node, 1);
	bool flip_a = node->attr->transpose_a, flip_b = node->attr->transpose_b;
	struct npu_shape shape = npu_matrix_batch(a), other = npu_matrix_batch(b);
	int err = npu_need_rank(node, 0, 2, NPU_MAX_RANK);

	if (!err)
		err = npu_need_rank(node, 1, 2, NPU_MAX_RANK);
	if (!err)
		err = check_weights(node, other.rank + !flip_b);
	if (!err)
		err = npu_broadcast(node, &shape, &other);
	if (err)
		return err;
	if (matrix_size(a, !flip_a) != matrix_size(b, flip_b) || !matrix_size(b, flip_b))
		return npu_refuse(node, "matrices %s and %s cannot be multiplied",
				  npu_shape_format(&a->shape).text,
				  npu_shape_format(&b->shape).text);
	shape.dims[shape.rank++] = matrix_size(a, flip_a);
	shape.dims[shape.rank++] = matrix_size(b, !flip_b);
	npu_output(node, 0)->shape = shape;
	return 0;
}

static int transpose_matrices(const struct npu_node *node, uint32_t slot)
{
	int rank = npu_input(node, slot)->shape.rank;
	struct npu_shape order = NPU_SHAPE(0, 1, 2, 3, 4, 5, 6, 7);
	int output = npu_new_operand_like(node, (int)node->op->inputs[slot], false);

	if (output < 0)
		return output;
	order.dims[rank - 2] = rank - 1;
	order.dims[rank - 1] = rank - 2;
	node->graph->operands[output].quant.axis = rank - 2;
	output = npu_admit_transpose(node, (int)node->op->inputs[slot], order, output);
	if (output < 0)
		return output;
	node->op->inputs[slot] = output;
	return 0;
}

/* The first matrix is never transposed once prepared, and one constant second is a dense layer. */
static int simplify_batch_matmul(struct npu_node *node)
{
	struct npu_operation *op = node->op;
	int err = npu_need_scales_by_channel(node, npu_output(node, 0));

	if (!err && op->attr.transpose_a)
		err = transpose_matrices(node, 0);
	op->attr.transpose_a = 0;
	op->attr.activation = NPU_ACTIVATION_NONE;
	if (err)
		return err;
	if (npu_input(node, 1)->type == NPU_DTYPE_INT16 || !npu_input(node, 1)->data ||
	    npu_input(node, 1)->shape.rank != 2)
		return 0;
	err = op->attr.transpose_b ? 0 : transpose_matrices(node, 1);
	op->type = NPU_OP_FULLY_CONNECTED;
	op->attr.keep_dims = 1;
	return npu_replaced(err ? err : npu_admit(node, op));
}

static void describe_matrices(const struct npu_operation *op, const struct npu_operand *input,
			      const struct npu_operand *output, struct npu_convolution *conv)
{
	conv->batch = npu_shape_product(&output->shape, 0, output->shape.rank - 1);
	conv->group_inputs = npu_shape_elements(&input->shape) / conv->batch;
	if (op->type == NPU_OP_BATCH_MATMUL) {
		conv->batch = matrix_size(output, false);
		conv->group_inputs = matrix_size(input, true);
	}
}

static void describe_windows(const struct npu_operation *op, const struct npu_shape *input,
			     const struct npu_shape *output, struct npu_convolution *conv)
{
	const struct npu_window windows[] = { op->attr.z, op->attr.y, op->attr.x };
	int missing = NPU_SPATIAL_AXES + 2 - input->rank;

	conv->batch = input->dims[0];
	conv->groups = op->attr.groups;
	conv->group_inputs = input->dims[input->rank - 1] / conv->groups;
	for (int axis = missing; axis < NPU_SPATIAL_AXES; axis++) {
		conv->input[axis] = input->dims[1 + axis - missing];
		conv->output[axis] = output->dims[1 + axis - missing];
		conv->window[axis] = windows[axis];
		conv->taps *= windows[axis].size;
	}
}

bool npu_convolution_describe(const struct npu_graph *graph, const struct npu_operation *op,
			      struct npu_convolution *conv)
{
	const struct npu_window point = { .size = 1, .stride = 1, .dilation = 1 };
	const struct npu_operand *input, *output;
	size_t channels;

	if (npu_op_definition(op->type)->run != npu_convolution_run)
		return false;
	input = npu_operation_input(graph, op, 0);
	output = npu_operation_output(graph, op, 0);
	*conv = (struct npu_convolution){ .input = { 1, 1, 1 },
					  .output = { 1, 1, 1 },
					  .window = { point, point, point },
					  .taps = 1,
					  .groups = 1,
					  .transposed = op->type == NPU_OP_TRANSPOSE_CONV };
	if (op->type == NPU_OP_FULLY_CONNECTED || op->type == NPU_OP_BATCH_MATMUL)
		describe_matrices(op, input, output, conv);
	else
		describe_windows(op, &input->shape, &output->shape, conv);
	channels = output->shape.dims[output->shape.rank - 1];
	conv->group_outputs = channels / conv->groups;
	conv->input_stride = 1;
	conv->output_stride = conv->taps * conv->group_inputs;
	if (op->type == NPU_OP_DEPTHWISE_CONV_2D || op->type == NPU_OP_CONV_3D ||
	    (op->type == NPU_OP_BATCH_MATMUL && !op->attr.transpose_b)) {
		conv->input_stride = channels;
		conv->output_stride = 1;
	}
	conv->tap_stride = conv->group_inputs * conv->input_stride;
	return true;
}

static uint64_t convolution_macs(const struct npu_call *call)
{
	struct npu_convolution conv;

	if (!npu_convolution_describe(call->graph, call->op, &conv))
		return 0;
	if (conv.transposed)
		return (uint64_t)conv.taps * conv.group_outputs *
		       npu_shape_elements(&npu_input(call, 0)->shape);
	return (uint64_t)conv.taps * conv.group_inputs *
	       npu_shape_elements(&npu_output(call, 0)->shape);
}

#define KINDS (NPU_KINDS_REAL | NPU_KIND(FLOAT64))

#define DEFINE_CONVOLUTION(type, inference, ...)                                               \
	DEFINE(type, OUTPUTS(PRODUCT("output")), .kinds = KINDS, .activates = true,            \
	       .infer = (inference), .simplify = add_missing_bias, .run = npu_convolution_run, \
	       .scratch = npu_convolution_scratch, .macs = convolution_macs, __VA_ARGS__)

#define FILTERED DATA("input"), WEIGHTS("filter"), BIAS("bias", OPTIONAL)
#define EXPLICIT TENSOR(0), TENSOR(1), TENSOR(2), EXPLICIT_PADDING, STRIDES
#define IMPLICIT TENSOR(0), TENSOR(1), TENSOR(2), SCALAR(PADDING), STRIDES
#define OPTIONS                                                                         \
	SCALAR(ACTIVATION), MAY_END, FLAG(CHANNELS_FIRST), MAY_END, SCALAR(X_DILATION), \
		SCALAR(Y_DILATION)
#define GROUPED_OPTIONS SCALAR(GROUPS), SCALAR(ACTIVATION), FLAG(CHANNELS_FIRST)
#define OPTIONS_3D                                                                             \
	SCALAR(Z_STRIDE), SCALAR(ACTIVATION), MAY_END, SCALAR(X_DILATION), SCALAR(Y_DILATION), \
		SCALAR(Z_DILATION)

DEFINE_CONVOLUTION(CONV_2D, infer_conv_2d, INPUTS(FILTERED),
		   FORMS(FORM(EXPLICIT, OPTIONS), FORM(IMPLICIT, OPTIONS),
			 NAMED_FORM("GROUPED_CONV_2D", EXPLICIT, GROUPED_OPTIONS),
			 NAMED_FORM("GROUPED_CONV_2D", IMPLICIT, GROUPED_OPTIONS)));
DEFINE_CONVOLUTION(DEPTHWISE_CONV_2D, infer_depthwise, INPUTS(FILTERED),
		   FORMS(FORM(EXPLICIT, SCALAR(MULTIPLIER), OPTIONS),
			 FORM(IMPLICIT, SCALAR(MULTIPLIER), OPTIONS)));
DEFINE_CONVOLUTION(TRANSPOSE_CONV, infer_transpose_conv, .alias = "TRANSPOSE_CONV_2D",
		   INPUTS(FILTERED, PARAMETER("output_shape", OPTIONAL)),
		   FORMS(FORM(EXPLICIT, SCALAR(ACTIVATION), FLAG(CHANNELS_FIRST)),
			 FORM(TENSOR(0), TENSOR(1), TENSOR(2), TENSOR(3), SCALAR(PADDING), STRIDES,
			      SCALAR(ACTIVATION), FLAG(CHANNELS_FIRST))));
DEFINE_CONVOLUTION(CONV_3D, infer_conv_3d, INPUTS(FILTERED),
		   FORMS(FORM(TENSOR(0), TENSOR(1), TENSOR(2), EXPLICIT_PADDING, SCALAR(Z_BEFORE),
			      SCALAR(Z_AFTER), STRIDES, OPTIONS_3D),
			 FORM(IMPLICIT, OPTIONS_3D)));
DEFINE_CONVOLUTION(FULLY_CONNECTED, infer_fully_connected, INPUTS(FILTERED),
		   FORMS(FORM(TENSOR(0), TENSOR(1), TENSOR(2), SCALAR(ACTIVATION))));
DEFINE(BATCH_MATMUL, INPUTS(DATA("a"), WEIGHTS("b")), OUTPUTS(PRODUCT("output")),
       FORMS(FORM(TENSOR(0), TENSOR(1), FLAG(TRANSPOSE_A), FLAG(TRANSPOSE_B))), .kinds = KINDS,
       .infer = infer_batch_matmul, .simplify = simplify_batch_matmul, .run = npu_convolution_run,
       .scratch = npu_convolution_scratch, .macs = convolution_macs);
