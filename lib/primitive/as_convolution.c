// SPDX-License-Identifier: MIT
/*
 * Forward is a 2-D convolution, with any taps in depth unfolded into channels. Backward data is
 * the transposed one, or else a convolution with the filter reversed.
 */
#include "graph/definition.h"
#include "primitive/stages.h"

/* The axis that the task convolves. Backward, the gradient has zeros between its values. */
static struct npu_conv_axis arrange_axis(struct npu_contraction *contraction, int k)
{
	struct npu_stage *left = &contraction->stages[PORT_LEFT];
	struct npu_conv_axis axis = contraction->axes[k];

	left->windows[k] = npu_conv_identity(
		contraction->kind == CONTRACTION_FORWARD ? axis.input : axis.output);
	if (contraction->reversed) {
		left->windows[k].stride = axis.stride;
		left->windows[k].input = (axis.output - 1) * axis.stride + 1;
		axis.output = axis.input;
		axis.input = left->windows[k].input;
		axis.stride = 1;
		axis.padding = (int32_t)npu_conv_span(&axis) - 1 - axis.padding;
	}
	left->addressing.sizes[AXIS_Z + k] = left->windows[k].input;
	return axis;
}

/* Each transformed point is a set of groups of its own, with a kernel that is one tap wide. */
static int arrange_winograd(struct npu_contraction *contraction, const struct npu_conv_axis *x,
			    struct npu_diag *diag)
{
	static const int sources[] = { PORT_LEFT, PORT_RIGHT, PORT_RESULT };
	int32_t points = contraction->winograd->points,
		tiles = howmany(x->output, contraction->winograd->outputs);
	struct npu_task *task = &contraction->task;
	int32_t *left = task->ports[PORT_LEFT].shape.dims,
		*right = task->ports[PORT_RIGHT].shape.dims;
	int32_t *result = task->ports[PORT_RESULT].shape.dims;
	int err = 0;

	for (int k = 0; !err && k < (int)NPU_COUNT_OF(sources); k++) {
		struct npu_stage *stage = &contraction->stages[STAGE_TRANSFORMED_LEFT + k];

		*stage = contraction->stages[sources[k]];
		if (sources[k] == PORT_RIGHT)
			stage->addressing.sizes[AXIS_W] = points;
		else
			stage->addressing.sizes[AXIS_X] = (int64_t)tiles * points;
		err = npu_stage_place(contraction, STAGE_TRANSFORMED_LEFT + k, "g b f s", diag);
	}
	if (err)
		return err;
	contraction->left_tiling = (struct npu_tiling){
		.outer = (size_t)left[0] * left[1],
		.inner = left[3],
		.tiles = tiles,
		.from_length = left[2],
		.to_length = (int64_t)tiles * points,
		.first = -x->padding,
	};
	contraction->result_tiling = (struct npu_tiling){
		.outer = (size_t)result[0] * result[1],
		.inner = result[3],
		.tiles = tiles,
		.from_length = (int64_t)tiles * points,
		.to_length = result[2],
	};
	left[2] = result[2] = tiles;
	left[3] *= points;
	result[3] *= points;
	right[0] *= points;
	right[2] = 1;
	task->ports[PORT_BIAS].shape.dims[0] *= points;
	task->attr.groups *= points;
	task->attr.x = (struct npu_window){ .size = 1, .stride = 1, .dilation = 1 };
	return 0;
}

/* CONV_3D serves for its filter, whose outputs are last, to spare the CPU a transposition. */
static void choose_convolution(struct npu_contraction *contraction, const struct npu_slice *filter)
{
	bool is_strided =
		contraction->axes[HEIGHT].stride > 1 || contraction->axes[WIDTH].stride > 1;
	bool is_backward = contraction->kind == CONTRACTION_BACKWARD_DATA;
	struct npu_task *task = &contraction->task;

	task->type = NPU_OP_CONV_2D;
	if (is_backward && is_strided && (contraction->groups == 1 || !task->on_engine) &&
	    !contraction->winograd)
		task->type = NPU_OP_TRANSPOSE_CONV;
	else if (contraction->groups > 1 &&
		 contraction->inputs * contraction->axes[DEPTH].kernel == 1 &&
		 !contraction->winograd)
		task->type = NPU_OP_DEPTHWISE_CONV_2D;
	else if (!task->on_engine && !contraction->winograd &&
		 npu_slice_stride(filter, AXIS_B) == 1)
		task->type = NPU_OP_CONV_3D;
	contraction->reversed = is_backward && task->type != NPU_OP_TRANSPOSE_CONV;
	task->attr.groups = (int32_t)contraction->groups;
}

static bool has_outputs_last(const struct npu_task *task)
{
	return task->type == NPU_OP_DEPTHWISE_CONV_2D || task->type == NPU_OP_CONV_3D;
}

static const char *filter_pattern(const struct npu_contraction *contraction)
{
	if (contraction->winograd)
		return "w g b v u f";
	return has_outputs_last(&contraction->task) ? "v w u f g b" : "g b v w u f";
}

static void shape_convolution(struct npu_contraction *contraction)
{
	const int64_t *left = contraction->stages[PORT_LEFT].addressing.sizes;
	int32_t items = (int32_t)(left[AXIS_B] * left[AXIS_Z]);
	int32_t depth = (int32_t)(left[AXIS_U] * left[AXIS_F]),
		groups = (int32_t)contraction->groups;
	int32_t outputs = groups * (int32_t)contraction->outputs;
	int32_t rows = contraction->axes[HEIGHT].kernel, columns = contraction->axes[WIDTH].kernel;
	struct npu_operand *ports = contraction->task.ports;

	ports[PORT_LEFT].shape = NPU_SHAPE(items, left[AXIS_Y], left[AXIS_X], groups * depth);
	ports[PORT_RIGHT].shape = contraction->task.type == NPU_OP_DEPTHWISE_CONV_2D
					  ? NPU_SHAPE(1, rows, columns, outputs)
					  : NPU_SHAPE(outputs, rows, columns, depth);
	ports[PORT_BIAS].shape = NPU_SHAPE(outputs);
	ports[PORT_RESULT].shape =
		NPU_SHAPE(items, contraction->chunk[AXIS_Y], contraction->chunk[AXIS_X], outputs);
	if (contraction->task.type != NPU_OP_CONV_3D)
		return;
	ports[PORT_LEFT].shape = NPU_SHAPE(items, 1, left[AXIS_Y], left[AXIS_X], groups * depth);
	ports[PORT_RIGHT].shape = NPU_SHAPE(1, rows, columns, depth, outputs);
	ports[PORT_RESULT].shape = NPU_SHAPE(items, 1, contraction->chunk[AXIS_Y],
					     contraction->chunk[AXIS_X], outputs);
}

/* The output's scales stand as those of the filter. */
static void scale_filter(struct npu_contraction *contraction)
{
	struct npu_operand *filter = &contraction->task.ports[PORT_RIGHT];

	filter->quant.scale = contraction->attr.scales[0];
	if (contraction->stages[PORT_RIGHT].type != NPU_DTYPE_INT8)
		return;
	filter->quant.scales = contraction->attr.scales;
	filter->quant.channel_count = (uint32_t)(contraction->groups * contraction->outputs);
	filter->quant.axis = has_outputs_last(&contraction->task) ? filter->shape.rank - 1 : 0;
}

int npu_arrange_as_convolution(struct npu_contraction *contraction,
			       const struct npu_operands *operands, struct npu_diag *diag)
{
	struct npu_stage *stages = contraction->stages;
	double area = npu_contraction_data_ratio(contraction, HEIGHT) *
		      npu_contraction_data_ratio(contraction, WIDTH);
	double channels = (double)contraction->inputs * contraction->axes[DEPTH].kernel * area +
			  (double)contraction->outputs;
	struct npu_conv_axis y, x;
	int err;

	choose_convolution(contraction, &operands->filter);
	npu_contraction_choose_chunk(
		contraction,
		NPU_CHUNK_BYTES / (channels * (double)contraction->groups * sizeof(float)), AXIS_Z);
	npu_contraction_divide_finishing(contraction, operands);
	npu_stage_size_data(contraction, &stages[PORT_LEFT], contraction->inputs);
	npu_stage_unfold(contraction, &stages[PORT_LEFT], DEPTH);
	y = arrange_axis(contraction, HEIGHT);
	x = arrange_axis(contraction, WIDTH);
	contraction->task.attr.y = npu_conv_window(&y);
	contraction->task.attr.x = npu_conv_window(&x);
	npu_stage_size_weights(contraction, &stages[PORT_RIGHT]);
	npu_stage_size(contraction, &stages[PORT_BIAS], 1, contraction->outputs);
	stages[PORT_BIAS].addressing.sizes[AXIS_W] =
		contraction->winograd ? contraction->winograd->points : 1;
	npu_stage_size_data(contraction, &stages[PORT_RESULT], contraction->outputs);

	err = npu_stage_place(contraction, PORT_LEFT, "b z y x g u f", diag);
	if (!err)
		err = npu_stage_place(contraction, PORT_RIGHT, filter_pattern(contraction), diag);
	if (!err)
		err = npu_stage_place(contraction, PORT_BIAS, "w g f", diag);
	if (!err)
		err = npu_stage_place(contraction, PORT_RESULT, "b z y x g f", diag);
	if (err)
		return err;
	shape_convolution(contraction);
	if (contraction->task.attr.rounds_once)
		scale_filter(contraction);
	return contraction->winograd ? arrange_winograd(contraction, &x, diag) : 0;
}
