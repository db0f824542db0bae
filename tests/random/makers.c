// SPDX-License-Identifier: MIT
/* Each maker turns a draft into a random operation of one family. */
#include <math.h>

#include "draft.h"
#include "graph/definition.h"

/* Each is past the engine's limit. */
#define EXTREME_TAPS 5000
#define EXTREME_DILATION 5000
#define EXTREME_STEP 100000
#define MAX_SPAN (1 << 22)

static void add_operation_input(struct draft *draft, uint32_t operand)
{
	draft->inputs[draft->op.input_count++] = operand;
}

static bool reads_halves(const struct draft *draft)
{
	return draft->x.type == NPU_DTYPE_INT16;
}

static int32_t random_window(struct generator *generator, struct npu_window *window, int32_t inputs,
			     bool dilates)
{
	int32_t span;

	window->size = one_in(generator, 3)
			       ? 3
			       : generator_between(generator, 1, one_in(generator, 4) ? 9 : 5);
	window->stride = one_in(generator, 2) ? 1 : generator_between(generator, 1, 4);
	window->dilation = dilates && one_in(generator, 4) ? generator_between(generator, 2, 5) : 1;
	window->size = or_extreme(generator, window->size, MIN(2 * inputs, EXTREME_TAPS));
	window->stride = or_extreme(generator, window->stride, EXTREME_STEP);
	if (dilates)
		window->dilation = or_extreme(generator, window->dilation,
					      MIN(EXTREME_DILATION, MAX_SPAN / window->size));
	span = (window->size - 1) * window->dilation + 1;
	window->before =
		one_in(generator, 2) ? span / 2 : generator_between(generator, 0, span - 1);
	window->after = one_in(generator, 2) ? span / 2 : generator_between(generator, 0, span - 1);
	if (dilates && one_in(generator, 8)) {
		/* Some windows of a convolution may be all padding. */
		window->before = or_extreme(generator, span + 1, EXTREME_STEP);
		window->after = or_extreme(generator, span, EXTREME_STEP);
	} else if (generator->extreme_bits && span <= inputs && one_in(generator, 2)) {
		window->before = window->after = 0;
	}
	window->after = MAX(window->after, span - inputs - window->before);
	return (inputs + window->before + window->after - span) / window->stride + 1;
}

static void random_windows(struct generator *generator, struct draft *draft, bool dilates)
{
	int32_t *dims = draft->output.shape.dims;

	draft->op.attr.padding = NPU_PADDING_EXPLICIT;
	if (generator->has_lines && dims[1] <= 2 && !one_in(generator, 8))
		draft->op.attr.y.size = 1;
	else
		dims[1] = random_window(generator, &draft->op.attr.y, dims[1], dilates);
	if (dims[2] == 1 && one_in(generator, 2))
		draft->op.attr.x.size = 1;
	else
		dims[2] = random_window(generator, &draft->op.attr.x, dims[2], dilates);
	draft->taps = (double)draft->op.attr.y.size * draft->op.attr.x.size;
}

static void requantize(struct generator *generator, struct draft *draft, float scale)
{
	draft->output = bytes_like(generator, draft->output.shape, scale);
}

static void random_activation(struct generator *generator, struct draft *draft)
{
	if (one_in(generator, 3))
		draft->op.attr.activation =
			generator_between(generator, NPU_ACTIVATION_RELU, NPU_ACTIVATION_RELU6);
}

/* Of 8 bits, whatever the input's width. */
static struct npu_operand weights_like(struct generator *generator, struct npu_shape shape,
				       float scale)
{
	enum npu_dtype type = generator->type;
	struct npu_operand weights;

	generator->type = type == NPU_DTYPE_INT16 ? NPU_DTYPE_INT8 : type;
	weights = bytes_like(generator, shape, scale);
	generator->type = type;
	return weights;
}

/* Scales the output so that its values spread over the range. */
static void add_filter(struct generator *generator, struct draft *draft, struct npu_shape shape,
		       int axis)
{
	int32_t outputs = shape.dims[axis];
	double length = (double)npu_shape_elements(&shape) / outputs;
	struct npu_operand filter =
		weights_like(generator, shape, near(generator, 0.01 / sqrt(length), 1));
	struct npu_operand bias = { .type = NPU_DTYPE_INT32, .shape = { 1, { outputs } } };

	requantize(generator, draft,
		   near(generator, draft->x.quant.scale, one_in(generator, 16) ? 20 : 1));
	if (generator->mixes_widths && one_in(generator, 3))
		change_width(generator, draft);
	draft->output.shape.dims[3] = outputs;
	draft->taps = length;
	if (filter.type == NPU_DTYPE_INT8)
		filter.quant.zero_point = 0;
	if (filter.type == NPU_DTYPE_INT8 && outputs <= EXTREME_STEP && !one_in(generator, 4)) {
		float *scales =
			must_have(npu_graph_alloc(generator->graph, outputs * sizeof(float)));

		for (int32_t i = 0; i < outputs; i++)
			scales[i] = near(generator, filter.quant.scale, 2);
		filter.quant = (struct npu_quant){ .channel_count = outputs,
						   .axis = axis,
						   .scales = scales };
	}
	add_operation_input(draft, add_parameter(generator, filter));
	add_operation_input(draft, reads_halves(draft) && !one_in(generator, 4)
					   ? add_long_bias(generator, draft, outputs)
					   : add_parameter(generator, bias));
	if (one_in(generator, 16) && !reads_halves(draft))
		draft->output = (struct npu_operand){ .type = NPU_DTYPE_INT32,
						      .shape = draft->output.shape };
	else
		random_activation(generator, draft);
}

static int32_t random_divisor(struct generator *generator, int32_t number)
{
	int32_t divisor = generator_between(generator, 1, MIN(number, EXTREME_STEP));

	while (number % divisor)
		divisor--;
	return divisor;
}

static void make_conv(struct generator *generator, struct draft *draft)
{
	struct npu_attributes *attr = &draft->op.attr;
	int32_t depth = draft->x.shape.dims[3];

	draft->op.type = NPU_OP_CONV_2D;
	attr->groups = one_in(generator, 5) ? random_divisor(generator, depth) : 1;
	attr->y.size = attr->x.size = 1;
	if (!one_in(generator, 3))
		random_windows(generator, draft, true);
	add_filter(generator, draft,
		   (struct npu_shape){ 4,
				       { roundup(random_channels(generator), attr->groups),
					 attr->y.size, attr->x.size, depth / attr->groups } },
		   0);
}

static void make_overflowing_conv(struct generator *generator, struct draft *draft)
{
	int32_t depth = draft->x.shape.dims[3];
	int32_t percent = generator_between(generator, 90, one_in(generator, 3) ? 250 : 115);
	int32_t outputs =
		MAX(generator->ring_bytes / 100 * percent / depth >> reads_halves(draft), 1);

	draft->op.type = NPU_OP_CONV_2D;
	draft->op.attr.groups = draft->op.attr.y.size = draft->op.attr.x.size = 1;
	add_filter(generator, draft, (struct npu_shape){ 4, { outputs, 1, 1, depth } }, 0);
}

static void make_depthwise(struct generator *generator, struct draft *draft)
{
	int32_t multiplier = one_in(generator, 4) ? generator_between(generator, 2, 5) : 1;

	multiplier = or_extreme(generator, multiplier, EXTREME_STEP / draft->x.shape.dims[3]);
	draft->op.type = NPU_OP_DEPTHWISE_CONV_2D;
	random_windows(generator, draft, true);
	add_filter(generator, draft,
		   (struct npu_shape){ 4,
				       { 1, draft->op.attr.y.size, draft->op.attr.x.size,
					 draft->x.shape.dims[3] * multiplier } },
		   3);
}

static void make_transpose_conv(struct generator *generator, struct draft *draft)
{
	struct npu_attributes *attr = &draft->op.attr;
	int32_t *dims = draft->output.shape.dims;

	draft->op.type = NPU_OP_TRANSPOSE_CONV;
	attr->padding = one_in(generator, 2) ? NPU_PADDING_SAME : NPU_PADDING_VALID;
	for (int axis = 1; axis <= 2; axis++) {
		struct npu_window *window = axis == 1 ? &attr->y : &attr->x;
		int32_t span;

		window->size =
			or_extreme(generator, generator_between(generator, 1, 5), EXTREME_TAPS);
		window->stride = or_extreme(generator, generator_between(generator, 1, 3),
					    EXTREME_STEP / dims[axis]);
		if (one_in(generator, 6))
			window->dilation = or_extreme(generator, generator_between(generator, 2, 3),
						      MAX_SPAN / window->size);
		span = (window->size - 1) * window->dilation + 1;
		dims[axis] = attr->padding == NPU_PADDING_SAME
				     ? dims[axis] * window->stride
				     : (dims[axis] - 1) * window->stride + span;
	}
	add_filter(generator, draft,
		   (struct npu_shape){
			   4, { random_channels(generator), attr->y.size, attr->x.size, dims[3] } },
		   0);
	attr->shape = draft->output.shape;
}

/* On each pixel, or on a whole image, whose sums can be longer than the weight ring. */
static void make_dense(struct generator *generator, struct draft *draft)
{
	struct npu_shape *shape = &draft->output.shape;
	int32_t depth = (int32_t)npu_shape_product(shape, generator_between(generator, 1, 3), 4);

	draft->op.type = NPU_OP_FULLY_CONNECTED;
	draft->op.attr.keep_dims = depth == shape->dims[3];
	add_filter(generator, draft, (struct npu_shape){ 2, { random_channels(generator), depth } },
		   0);
	if (!draft->op.attr.keep_dims)
		*shape = (struct npu_shape){
			2, { (int32_t)npu_shape_elements(&draft->x.shape) / depth, shape->dims[3] }
		};
}

static void make_matmul(struct generator *generator, struct draft *draft)
{
	struct npu_attributes *attr = &draft->op.attr;
	struct npu_shape right = draft->x.shape;
	int32_t *dims = draft->output.shape.dims, depth;
	struct npu_operand weights;

	draft->op.type = NPU_OP_BATCH_MATMUL;
	attr->transpose_a = one_in(generator, 3);
	attr->transpose_b = one_in(generator, 2);
	depth = dims[3 - attr->transpose_a];
	dims[2] = dims[2 + attr->transpose_a];
	dims[3] = random_channels(generator);
	draft->taps = depth;
	right.dims[2 + attr->transpose_b] = depth;
	right.dims[3 - attr->transpose_b] = dims[3];
	for (int axis = 0; axis < 2; axis++) {
		right.dims[axis] = one_in(generator, 2) ? 1 : right.dims[axis];
		if (dims[axis] == 1 && one_in(generator, 6))
			dims[axis] = right.dims[axis] = 2;
	}
	if (reads_halves(draft) && one_in(generator, 2))
		weights = bytes_like(generator, right, 0.01F / 256 / sqrtf((float)depth));
	else
		weights = weights_like(generator, right, 0.01F / sqrtf((float)depth));
	add_operation_input(draft,
			    (one_in(generator, 2) ? add_input : add_parameter)(generator, weights));
	requantize(generator, draft, near(generator, draft->x.quant.scale, 1));
	if (generator->mixes_widths && one_in(generator, 3))
		change_width(generator, draft);
}

static void make_pool(struct generator *generator, struct draft *draft)
{
	draft->op.type = one_in(generator, 2) ? NPU_OP_MAX_POOL_2D : NPU_OP_AVERAGE_POOL_2D;
	random_activation(generator, draft);
	if (one_in(generator, 5)) {
		draft->op.attr.y.size = draft->x.shape.dims[1];
		draft->op.attr.x.size = draft->x.shape.dims[2];
		draft->output.shape.dims[1] = draft->output.shape.dims[2] = 1;
	} else {
		random_windows(generator, draft, false);
	}
}

static void make_reduction(struct generator *generator, struct draft *draft)
{
	static const enum npu_op_type types[] = { NPU_OP_MEAN, NPU_OP_MEAN, NPU_OP_SUM,
						  NPU_OP_REDUCE_MAX, NPU_OP_REDUCE_MIN };
	int first = one_in(generator, 2) ? 1 : generator_between(generator, 0, 3);
	int last = first == 1 && !one_in(generator, 4) ? 2 : generator_between(generator, first, 3);
	double count = 1;

	draft->op.type = types[generator_between(generator, 0, COUNT_OF(types) - 1)];
	draft->op.attr.keep_dims = 1;
	for (int axis = first; axis <= last; axis++) {
		if (axis > first && axis < last && !one_in(generator, 3))
			continue;
		count *= draft->x.shape.dims[axis];
		draft->op.attr.axes |= 1 << axis;
		draft->output.shape.dims[axis] = 1;
	}
	if (draft->op.type == NPU_OP_MEAN || draft->op.type == NPU_OP_SUM)
		requantize(generator, draft,
			   near(generator,
				draft->x.quant.scale * (draft->op.type == NPU_OP_SUM ? count : 1),
				1));
}

/* An earlier image that has the shape on the given axes, if there is one. */
static uint32_t find_image(struct generator *generator, const struct npu_shape *shape,
			   int ignored_axis)
{
	uint32_t start = generator_between(generator, 0, GENERATOR_MAX_TENSORS);

	for (uint32_t i = 0; i < generator->image_count; i++) {
		uint32_t operand = generator->images[(start + i) % generator->image_count];
		bool same = generator->graph->operands[operand].type == generator->type;

		for (int axis = 0; axis < 4; axis++)
			same &= axis == ignored_axis ||
				generator->graph->operands[operand].shape.dims[axis] ==
					shape->dims[axis];
		if (same)
			return operand;
	}
	return NPU_NONE;
}

static void make_binary(struct generator *generator, struct draft *draft)
{
	static const enum npu_op_type types[] = { NPU_OP_ADD, NPU_OP_ADD, NPU_OP_SUB, NPU_OP_MUL,
						  NPU_OP_PRELU };
	uint32_t other = find_image(generator, &draft->x.shape, -1);
	float scale = draft->x.quant.scale, other_scale, steps = reads_halves(draft) ? 8192 : 64;

	draft->op.type = types[generator_between(generator, 0, COUNT_OF(types) - 1)];
	if (generator->mixes_widths && draft->op.type == NPU_OP_PRELU)
		draft->op.type = NPU_OP_SQUARED_DIFFERENCE;
	if (one_in(generator, 2)) {
		struct npu_shape shape = draft->x.shape;

		for (int axis = 0; axis < 4; axis++) {
			if (shape.dims[axis] == 1 && draft->op.type != NPU_OP_PRELU &&
			    one_in(generator, 8))
				draft->output.shape.dims[axis] = shape.dims[axis] =
					or_extreme(generator, 3, EXTREME_STEP);
			else if (one_in(generator, 3))
				shape.dims[axis] = 1;
		}
		while (shape.rank && shape.dims[0] == 1 && one_in(generator, 2))
			npu_shape_remove(&shape, 1);
		other = (one_in(generator, 2) ? add_input : add_parameter)(
			generator,
			bytes_like(generator, shape,
				   near(generator, scale, one_in(generator, 8) ? 24 : 2)));
	}
	other_scale = generator->graph->operands[other].quant.scale;
	add_operation_input(draft, other);
	if (draft->op.type != NPU_OP_PRELU && one_in(generator, 2)) {
		draft->inputs[1] = draft->inputs[0];
		draft->inputs[0] = other;
	}
	if (draft->op.type == NPU_OP_MUL)
		scale *= steps * other_scale;
	else if (draft->op.type == NPU_OP_SQUARED_DIFFERENCE)
		scale = steps * (scale + other_scale) * (scale + other_scale);
	else if (draft->op.type != NPU_OP_PRELU)
		scale += other_scale;
	requantize(generator, draft, near(generator, fminf(fmaxf(scale, 1e-12F), 1e12F), 1));
	if (npu_op_definition(draft->op.type)->activates)
		random_activation(generator, draft);
}

static void make_residual(struct generator *generator, struct draft *draft)
{
	uint32_t other = find_image(generator, &draft->x.shape, -1), first = one_in(generator, 2);
	float scale = draft->x.quant.scale;

	if (other == draft->inputs[0])
		other = (one_in(generator, 2) ? add_input : add_parameter)(
			generator,
			bytes_like(generator, draft->x.shape, near(generator, scale, 2)));
	draft->op.type = one_in(generator, 4) ? NPU_OP_SUB : NPU_OP_ADD;
	add_operation_input(draft, draft->inputs[0]);
	draft->inputs[first] = other;
	scale += generator->graph->operands[other].quant.scale;
	requantize(generator, draft, near(generator, fminf(fmaxf(scale, 1e-12F), 1e12F), 1));
	random_activation(generator, draft);
}

static int32_t tile_axis(struct generator *generator, struct npu_window *window, int32_t inputs)
{
	int32_t size = one_in(generator, 2) ? 2 : generator_between(generator, 1, 3);

	window->size = MIN(size, inputs);
	window->stride = window->size + one_in(generator, 6);
	return (inputs - window->size) / window->stride + 1;
}

static void make_tiling_pool(struct generator *generator, struct draft *draft)
{
	int32_t *dims = draft->output.shape.dims;

	draft->op.type = NPU_OP_MAX_POOL_2D;
	draft->op.attr.padding = NPU_PADDING_VALID;
	dims[1] = tile_axis(generator, &draft->op.attr.y, dims[1]);
	dims[2] = tile_axis(generator, &draft->op.attr.x, dims[2]);
	random_activation(generator, draft);
}

static void make_unary(struct generator *generator, struct draft *draft)
{
	static const enum npu_op_type types[] = { NPU_OP_QUANTIZE, NPU_OP_HARD_SWISH,
						  NPU_OP_LEAKY_RELU, NPU_OP_RELU };

	draft->op.type = types[generator_between(generator, 0, COUNT_OF(types) - 1)];
	if (reads_halves(draft) && draft->op.type == NPU_OP_RELU && one_in(generator, 2))
		draft->op.type = NPU_OP_RELU_N1_TO_1;
	draft->op.attr.alpha = 0.1F;
	requantize(generator, draft, near(generator, draft->x.quant.scale, 1));
}

static void make_pad(struct generator *generator, struct draft *draft)
{
	struct npu_attributes *attr = &draft->op.attr;

	draft->op.type = one_in(generator, 3) ? NPU_OP_MIRROR_PAD : NPU_OP_PAD;
	attr->symmetric = one_in(generator, 2);
	for (int axis = 0; axis < 4; axis++) {
		int32_t most = or_extreme(generator, 3, EXTREME_STEP);

		if (draft->op.type == NPU_OP_MIRROR_PAD)
			most = MIN(most, draft->x.shape.dims[axis] - 1);
		if ((axis == 0 || axis == 3) && !one_in(generator, 5))
			continue;
		attr->before[axis] = generator_between(generator, 0, most);
		attr->after[axis] = generator_between(generator, 0, most);
		draft->output.shape.dims[axis] += attr->before[axis] + attr->after[axis];
	}
	if (draft->op.type == NPU_OP_PAD && one_in(generator, 4)) {
		struct npu_operand value = { .type = draft->x.type, .quant = draft->x.quant };

		add_operation_input(draft, add_random_constant(generator, value));
	}
}

static void make_resize(struct generator *generator, struct draft *draft)
{
	struct npu_attributes *attr = &draft->op.attr;
	int32_t *dims = draft->output.shape.dims;

	draft->op.type =
		one_in(generator, 2) ? NPU_OP_RESIZE_BILINEAR : NPU_OP_RESIZE_NEAREST_NEIGHBOR;
	attr->align_corners = one_in(generator, 3);
	attr->half_pixel_centers = !attr->align_corners && one_in(generator, 2);
	attr->rounds_once = dims[1] % 2;
	for (int axis = 1; axis <= 2; axis++) {
		int32_t factor = 1 << generator_between(generator, 0, 2);

		if ((draft->op.type == NPU_OP_RESIZE_NEAREST_NEIGHBOR ||
		     generator->type == NPU_DTYPE_INT8) &&
		    one_in(generator, 2))
			dims[axis] = or_extreme(
				generator,
				generator_between(generator, 1, MIN(2 * dims[axis] + 1, 100)),
				EXTREME_STEP);
		else
			dims[axis] = attr->align_corners ? (dims[axis] - 1) * factor + 1
							 : dims[axis] * factor;
	}
	attr->y.size = dims[1];
	attr->x.size = dims[2];
}

static void make_concatenation(struct generator *generator, struct draft *draft)
{
	int axis = one_in(generator, 2) ? 3 : generator_between(generator, 0, 2);
	bool results = axis < 2 && one_in(generator, 2);

	draft->op.type = NPU_OP_CONCATENATION;
	draft->op.attr.axis = axis;
	/* Results that nothing else reads can be written straight into the whole. */
	if (results)
		draft->inputs[0] = add_reversal(generator, draft->inputs[0]);
	for (int more = generator_between(generator, 1, 2); more; more--) {
		uint32_t other = find_image(generator, &draft->x.shape, axis);

		if (results)
			other = add_reversal(generator, other);
		add_operation_input(draft, other);
		draft->output.shape.dims[axis] +=
			generator->graph->operands[other].shape.dims[axis];
	}
}

static void make_slice(struct generator *generator, struct draft *draft)
{
	struct npu_attributes *attr = &draft->op.attr;

	draft->op.type = NPU_OP_SLICE;
	for (int axis = 0; axis < 4; axis++) {
		int32_t *size = &draft->output.shape.dims[axis];

		attr->step[axis] = 1;
		if (one_in(generator, 2))
			continue;
		attr->begin[axis] = generator_between(generator, 0, *size - 1);
		attr->step[axis] = one_in(generator, 2) ? 1 : generator_between(generator, 1, 3);
		attr->step[axis] = or_extreme(generator, attr->step[axis], *size);
		*size = howmany(*size - attr->begin[axis], attr->step[axis]);
		if (one_in(generator, 6)) {
			attr->begin[axis] += (*size - 1) * attr->step[axis];
			attr->step[axis] *= -1;
		}
	}
	attr->shape = draft->output.shape;
}

static void make_repetition(struct generator *generator, struct draft *draft)
{
	struct npu_attributes *attr = &draft->op.attr;
	int axis = generator_between(generator, 0, 3);
	int32_t *size = &draft->output.shape.dims[axis];

	draft->op.type = one_in(generator, 2) ? NPU_OP_TILE : NPU_OP_REVERSE_V2;
	if (draft->op.type == NPU_OP_REVERSE_V2) {
		attr->axes = generator_between(generator, 1, 15);
		return;
	}
	attr->step[axis] =
		or_extreme(generator, generator_between(generator, 2, 3), EXTREME_STEP / *size);
	*size *= attr->step[axis];
}

static void make_rearrangement(struct generator *generator, struct draft *draft)
{
	struct npu_attributes *attr = &draft->op.attr;
	int32_t *dims = draft->output.shape.dims;

	if (dims[3] % 4 == 0 && one_in(generator, 4)) {
		draft->op.type = NPU_OP_DEPTH_TO_SPACE;
		attr->block_size = 2;
		draft->output.shape =
			(struct npu_shape){ 4, { dims[0], dims[1] * 2, dims[2] * 2, dims[3] / 4 } };
		return;
	}
	if (dims[1] % 2 == 0 && dims[2] % 2 == 0 && one_in(generator, 4)) {
		draft->op.type = NPU_OP_SPACE_TO_DEPTH;
		attr->block_size = 2;
		draft->output.shape =
			(struct npu_shape){ 4, { dims[0], dims[1] / 2, dims[2] / 2, dims[3] * 4 } };
		return;
	}
	/* A few planes become the channels of each pixel. */
	if (dims[1] <= 8 && one_in(generator, 2)) {
		draft->op.type = NPU_OP_TRANSPOSE;
		for (int axis = 1; axis < 4; axis++)
			attr->permutation[axis] = axis % 3 + 1;
		draft->output.shape = NPU_SHAPE(dims[0], dims[2], dims[3], dims[1]);
		return;
	}
	for (int axis = 0; axis < 4; axis++) {
		int other = generator_between(generator, axis > 0 && !one_in(generator, 6), axis);

		attr->permutation[axis] = attr->permutation[other];
		attr->permutation[other] = axis;
	}
	for (int axis = 0; axis < 4; axis++)
		dims[axis] = draft->x.shape.dims[attr->permutation[axis]];
	draft->op.type = one_in(generator, 2) ? NPU_OP_TRANSPOSE : NPU_OP_RESHAPE;
	attr->shape = draft->output.shape;
}

static void (*const makers[])(struct generator *, struct draft *) = {
	make_conv,	 make_conv,	     make_conv,
	make_depthwise,	 make_depthwise,     make_transpose_conv,
	make_dense,	 make_matmul,	     make_pool,
	make_reduction,	 make_binary,	     make_binary,
	make_unary,	 make_pad,	     make_resize,
	make_slice,	 make_concatenation, make_rearrangement,
	make_repetition, make_mover,	     make_mover,
};

static void (*const moving_makers[])(struct generator *, struct draft *) = {
	make_mover,	    make_mover,		make_mover,	 make_mover,
	make_rearrangement, make_rearrangement, make_repetition, make_slice,
	make_reduction,	    make_resize,	make_unary,
};

void make_operation(struct generator *generator, uint64_t family, struct draft *draft)
{
	if (family == RESIDUAL_FAMILY)
		make_residual(generator, draft);
	else if (family == TILING_POOL_FAMILY)
		make_tiling_pool(generator, draft);
	else if (family == ACTIVATION_FAMILY)
		make_unary(generator, draft);
	else if (generator->ring_bytes)
		make_overflowing_conv(generator, draft);
	else if (generator->mostly_moves)
		moving_makers[family % COUNT_OF(moving_makers)](generator, draft);
	else if (generator->mixes_widths && family >> 32 < UINT32_MAX / 3)
		make_math(generator, family, draft);
	else
		makers[family % COUNT_OF(makers)](generator, draft);
}
