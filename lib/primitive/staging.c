// SPDX-License-Identifier: MIT
/*
 * Turns each direction into one operation of the graph.
 *
 * Forward is a 2-D convolution, with any taps in depth unfolded into channels. Backward data is
 * the transposed one, or else a convolution with the filter reversed. Weight gradients and locally
 * connected layers are matrix products with the source unfolded. Most float weight gradients have
 * loops of their own instead.
 */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "base/arena.h"
#include "cpu/depthwise.h"
#include "primitive/contraction.h"

#define CHUNK_BYTES (32 << 20)
#define CACHED_CHUNK_BYTES (4 << 20)
#define MAX_TASK_SUM (1 << 18)
#define SLACK 8
#define ENGINE_SUM 1024 /* leaves room in the weight ring for several tiles of columns */
#define SMALLEST_ENGINE_SCALE 0x1p-20F /* below it, a double rounds the product too */
#define BAND_ROWS 8
#define MAX_STRIPED_ROWS 32768
#define FEWEST_DIRECT_INPUTS 8 /* with fewer, unfolding fills the vectors better */
#define NARROW_MATRIX 16 /* with fewer columns, most of an engine's or a vector's lanes idle */

static int set_stage(struct npu_contraction *contraction, int index, const char *pattern,
		     struct npu_diag *diag)
{
	struct npu_stage *stage = &contraction->stages[index];
	int err = npu_addressing_from_pattern(&stage->addressing, pattern, diag);
	uint64_t bytes = (uint64_t)stage->addressing.elements * npu_dtype_size(stage->type);

	if (err || bytes > NPU_MAX_TENSOR_BYTES ||
	    bytes > SIZE_MAX / 2 - contraction->scratch_bytes)
		return npu_diag_fail(
			diag, -E2BIG,
			"the weights, or the operands of one batch item, are above the limit of %zu MiB",
			NPU_MAX_TENSOR_BYTES >> 20);
	stage->offset = contraction->scratch_bytes;
	stage->bytes = bytes;
	contraction->scratch_bytes += npu_arena_round(bytes);
	return 0;
}

static void size_stage(const struct npu_contraction *contraction, struct npu_stage *stage,
		       int64_t first, int64_t channels)
{
	for (int axis = 0; axis < AXIS_COUNT; axis++)
		stage->addressing.sizes[axis] = 1;
	stage->addressing.sizes[AXIS_B] = first;
	stage->addressing.sizes[AXIS_F] = channels;
	stage->addressing.sizes[AXIS_G] = contraction->groups;
}

/* A chunk of a data tensor. */
static void size_data(const struct npu_contraction *contraction, struct npu_stage *stage,
		      int64_t channels)
{
	size_stage(contraction, stage, contraction->chunk[AXIS_B], channels);
	for (int k = 0; k < NPU_CONV_MAX_RANK; k++) {
		stage->addressing.sizes[AXIS_Z + k] = contraction->chunk[AXIS_Z + k];
		stage->windows[k] = npu_conv_identity((int32_t)contraction->extent[AXIS_Z + k]);
	}
}

static void size_weights(const struct npu_contraction *contraction, struct npu_stage *stage)
{
	size_stage(contraction, stage, contraction->outputs, contraction->inputs);
	for (int k = 0; k < NPU_CONV_MAX_RANK; k++) {
		stage->addressing.sizes[AXIS_U + k] = contraction->axes[k].kernel;
		if (contraction->local)
			stage->addressing.sizes[AXIS_Z + k] = contraction->extent[AXIS_Z + k];
	}
}

static void unfold_axis(const struct npu_contraction *contraction, struct npu_stage *stage, int k)
{
	stage->unfolded = true;
	stage->backward = contraction->kind == CONTRACTION_BACKWARD_DATA;
	stage->windows[k] = contraction->axes[k];
	stage->addressing.sizes[AXIS_U + k] = contraction->axes[k].kernel;
}

static double taps_of(const struct npu_contraction *contraction)
{
	return (double)contraction->axes[DEPTH].kernel * contraction->axes[HEIGHT].kernel *
	       contraction->axes[WIDTH].kernel;
}

/* The largest divisor up to most. If that is a sliver, one that is somewhat too large is better. */
static int64_t part_of(int64_t size, double most)
{
	int64_t limit = (int64_t)MAX(MIN((double)size, most), 1), part = limit;

	while (size % part)
		part--;
	for (int64_t larger = limit; part * SLACK < limit && larger <= limit * SLACK; larger++)
		if (size % larger == 0)
			return larger;
	return part;
}

/* Cuts the batch, and then positions up to the last axis, into equal parts of about most. */
static void choose_chunk(struct npu_contraction *contraction, double most,
			 enum npu_tensor_axis last)
{
	double positions = 1;

	for (int axis = 0; axis < AXIS_COUNT; axis++)
		contraction->extent[axis] = 1;
	contraction->extent[AXIS_B] = contraction->batch;
	for (int k = 0; k < NPU_CONV_MAX_RANK; k++)
		contraction->extent[AXIS_Z + k] = contraction->kind == CONTRACTION_BACKWARD_DATA
							  ? contraction->axes[k].input
							  : contraction->axes[k].output;
	for (int axis = AXIS_COUNT; axis--;) {
		int64_t size = contraction->extent[axis];

		if (axis <= (int)last)
			size = part_of(size, most / positions);
		contraction->chunk[axis] = size;
		positions *= (double)size;
	}
}

static bool is_chunked(const struct npu_contraction *contraction)
{
	for (int axis = 0; axis < AXIS_COUNT; axis++)
		if (contraction->chunk[axis] < contraction->extent[axis])
			return true;
	return false;
}

/*
 * The engine can round a scaled sum once, with ties up, where we promise ties to even. A scale is
 * an odd number over a power of two, and the smallest tie that it can give is half of that number.
 * So the two agree if that saturates a byte.
 */
static bool rounds_alike(float scale)
{
	int exponent;
	const uint32_t digits = (uint32_t)ldexpf(frexpf(fabsf(scale), &exponent), FLT_MANT_DIG);

	if (scale < SMALLEST_ENGINE_SCALE || scale > UINT8_MAX)
		return false;
	return scale == floorf(scale) || digits >> __builtin_ctz(digits) > 2 * (UINT8_MAX + 1);
}

static bool engine_can_scale(const struct npu_contraction *contraction)
{
	const float *scales = contraction->attr.scales;
	bool can = contraction->task.on_engine && contraction->attr.rounding != NPU_ROUND_DOWN;

	for (int64_t k = 0; can && k < contraction->groups * contraction->outputs; k++)
		can = rounds_alike(scales[k]) &&
		      (scales[k] == scales[0] ||
		       contraction->stages[PORT_RIGHT].type == NPU_DTYPE_INT8);
	return can;
}

/* Leaves to the task what it computes exactly as the attributes say. */
static void divide_finishing(struct npu_contraction *contraction,
			     const struct npu_operands *operands)
{
	struct npu_task *task = &contraction->task;
	bool is_matrix = task->type == NPU_OP_BATCH_MATMUL;
	bool is_integer = contraction->sum_type == NPU_DTYPE_INT32;
	bool narrows = is_integer && npu_dtype_size(operands->result.type) == 1;
	bool can_rectify = !is_matrix && !contraction->winograd &&
			   (narrows || contraction->sum_type == NPU_DTYPE_FLOAT32);

	task->has_bias = contraction->has_bias && !is_matrix &&
			 !(is_integer && npu_dtype_is_float(operands->bias.type));
	contraction->needs_finishing = contraction->has_bias != task->has_bias ||
				       (contraction->attr.scales &&
					(is_matrix || !narrows || !engine_can_scale(contraction)));
	for (uint32_t k = 0; k < contraction->attr.post_op_count; k++)
		contraction->needs_finishing |=
			contraction->attr.post_ops[k].kind != NPU_POST_OP_RELU || !can_rectify;
	task->attr.rounds_once = contraction->attr.scales && !contraction->needs_finishing;
	if (contraction->attr.post_op_count && !contraction->needs_finishing)
		task->attr.activation = NPU_ACTIVATION_RELU;
	if (narrows && !contraction->needs_finishing &&
	    !(contraction->kind == CONTRACTION_BACKWARD_WEIGHTS && is_chunked(contraction)))
		contraction->stages[PORT_RESULT].type = operands->result.type;
}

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
		err = set_stage(contraction, STAGE_TRANSFORMED_LEFT + k, "g b f s", diag);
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

static int arrange_convolution(struct npu_contraction *contraction,
			       const struct npu_operands *operands, struct npu_diag *diag)
{
	struct npu_stage *stages = contraction->stages;
	double area = (double)contraction->axes[HEIGHT].stride * contraction->axes[WIDTH].stride;
	double channels = (double)contraction->inputs * contraction->axes[DEPTH].kernel * area +
			  (double)contraction->outputs;
	struct npu_conv_axis y, x;
	int err;

	choose_convolution(contraction, &operands->filter);
	choose_chunk(contraction,
		     CHUNK_BYTES / (channels * (double)contraction->groups * sizeof(float)),
		     AXIS_Z);
	divide_finishing(contraction, operands);
	size_data(contraction, &stages[PORT_LEFT], contraction->inputs);
	unfold_axis(contraction, &stages[PORT_LEFT], DEPTH);
	y = arrange_axis(contraction, HEIGHT);
	x = arrange_axis(contraction, WIDTH);
	contraction->task.attr.y = npu_conv_window(&y);
	contraction->task.attr.x = npu_conv_window(&x);
	size_weights(contraction, &stages[PORT_RIGHT]);
	size_stage(contraction, &stages[PORT_BIAS], 1, contraction->outputs);
	stages[PORT_BIAS].addressing.sizes[AXIS_W] =
		contraction->winograd ? contraction->winograd->points : 1;
	size_data(contraction, &stages[PORT_RESULT], contraction->outputs);

	err = set_stage(contraction, PORT_LEFT, "b z y x g u f", diag);
	if (!err)
		err = set_stage(contraction, PORT_RIGHT, filter_pattern(contraction), diag);
	if (!err)
		err = set_stage(contraction, PORT_BIAS, "w g f", diag);
	if (!err)
		err = set_stage(contraction, PORT_RESULT, "b z y x g f", diag);
	if (err)
		return err;
	shape_convolution(contraction);
	return contraction->winograd ? arrange_winograd(contraction, &x, diag) : 0;
}

/* For the unfolded source, the other operand and the result, as matrices by "|". */
struct product {
	const char *data, *filter, *result;
	bool swapped;
};

static const struct product local_data = { "z y x g b | u v w f", "z y x g u v w f | b",
					   "z y x g b | f", false };
static const struct product local_weights = { "z y x g b | u v w f", "z y x g f | b",
					      "z y x g b | u v w f", true };
static const struct product outputs_first = { "g b z y x | u v w f", "g f | b z y x",
					      "g b | u v w f", true };
static const struct product outputs_last = { "g u v w f | b z y x", "g b z y x | f",
					     "g u v w f | b", false };

/*
 * The engine holds the right-hand side on chip, and loads it at half the rate of the left, so it
 * gets the smaller operand there. On the CPU the gradient comes out in its own order.
 */
static const struct product *choose_product(const struct npu_contraction *contraction,
					    const struct npu_slice *result)
{
	double length = taps_of(contraction) * (double)contraction->inputs,
	       outputs = (double)contraction->outputs;

	if (contraction->local)
		return contraction->kind == CONTRACTION_BACKWARD_WEIGHTS ? &local_weights
									 : &local_data;
	if (contraction->task.on_engine && contraction->groups == 1)
		return length > outputs ? &outputs_last : &outputs_first;
	if (MIN(length, outputs) < NARROW_MATRIX)
		return length > outputs ? &outputs_first : &outputs_last;
	return llabs(npu_slice_stride(result, AXIS_B)) == 1 ? &outputs_last : &outputs_first;
}

static void shape_matrices(struct npu_contraction *contraction, enum npu_task_port port,
			   int64_t matrices)
{
	const struct npu_addressing *addressing = &contraction->stages[port].addressing;

	contraction->task.ports[port].shape =
		NPU_SHAPE((int32_t)matrices, (int32_t)(addressing->texture_rows / matrices),
			  (int32_t)(addressing->elements / addressing->texture_rows));
}

/* The compiler cuts a batch of matrices into stripes, but not the rows of one. */
static void cut_into_bands(struct npu_task *task)
{
	int32_t *left = task->ports[PORT_LEFT].shape.dims;
	int32_t *result = task->ports[PORT_RESULT].shape.dims;
	int32_t rows = BAND_ROWS;

	if (!task->on_engine || left[0] > 1 || left[1] > MAX_STRIPED_ROWS)
		return;
	while (left[1] % rows)
		rows--;
	left[0] = result[0] = left[1] / rows;
	left[1] = result[1] = rows;
}

static void chunk_product(struct npu_contraction *contraction)
{
	double length = taps_of(contraction) * (double)contraction->inputs,
	       outputs = (double)contraction->outputs;
	double position_bytes = (double)contraction->groups * (length + outputs) *
				(double)npu_dtype_size(contraction->stages[PORT_LEFT].type);
	double result_bytes = (double)contraction->groups * length * outputs * sizeof(float);
	double bytes = contraction->task.on_engine ? CHUNK_BYTES : CACHED_CHUNK_BYTES;
	double most = MAX_TASK_SUM;

	/* Adding each chunk's gradient to the total must cost little beside computing it. */
	bytes = MAX(bytes, MIN(4 * result_bytes, 8.0 * CHUNK_BYTES));
	if (contraction->task.on_engine && MIN(length, outputs) >= NARROW_MATRIX)
		most = ENGINE_SUM;
	choose_chunk(contraction, MIN(bytes / position_bytes, most),
		     contraction->local ? AXIS_B : AXIS_X);
}

static int arrange_product(struct npu_contraction *contraction, const struct npu_operands *operands,
			   struct npu_diag *diag)
{
	const struct product *product = choose_product(contraction, &operands->result);
	enum npu_task_port data = product->swapped ? PORT_RIGHT : PORT_LEFT;
	enum npu_task_port filter = product->swapped ? PORT_LEFT : PORT_RIGHT;
	struct npu_stage *stages = contraction->stages, left = stages[PORT_LEFT];
	int64_t matrices = contraction->groups;
	int err;

	contraction->task.type = NPU_OP_BATCH_MATMUL;
	contraction->swapped = product->swapped;
	chunk_product(contraction);
	divide_finishing(contraction, operands);
	stages[filter].type = stages[PORT_RIGHT].type;
	stages[data].type = left.type;
	size_data(contraction, &stages[data], contraction->inputs);
	if (contraction->kind == CONTRACTION_BACKWARD_WEIGHTS) {
		size_data(contraction, &stages[filter], contraction->outputs);
		stages[filter].unfolded = true;
		size_weights(contraction, &stages[PORT_RESULT]);
	} else {
		size_weights(contraction, &stages[filter]);
		size_data(contraction, &stages[PORT_RESULT], contraction->outputs);
	}
	for (int k = 0; k < NPU_CONV_MAX_RANK; k++) {
		unfold_axis(contraction, &stages[data], k);
		if (contraction->kind == CONTRACTION_BACKWARD_DATA)
			unfold_axis(contraction, &stages[filter], k);
	}

	err = set_stage(contraction, data, product->data, diag);
	if (!err)
		err = set_stage(contraction, filter, product->filter, diag);
	if (!err)
		err = set_stage(contraction, PORT_RESULT, product->result, diag);
	stages[STAGE_TOTAL] = stages[PORT_RESULT];
	stages[STAGE_TOTAL].bytes = 0;
	if (!err && contraction->kind == CONTRACTION_BACKWARD_WEIGHTS && is_chunked(contraction))
		err = set_stage(contraction, STAGE_TOTAL, product->result, diag);
	if (err)
		return err;
	for (int k = 0; contraction->local && k < NPU_CONV_MAX_RANK; k++)
		matrices *= contraction->extent[AXIS_Z + k];
	shape_matrices(contraction, PORT_LEFT, matrices);
	shape_matrices(contraction, PORT_RIGHT, matrices);
	shape_matrices(contraction, PORT_RESULT, matrices);
	cut_into_bands(&contraction->task);
	return 0;
}

static bool can_be_direct(const struct npu_contraction *contraction)
{
	return contraction->kind == CONTRACTION_BACKWARD_WEIGHTS && !contraction->local &&
	       contraction->sum_type == NPU_DTYPE_FLOAT32 &&
	       (contraction->data_is_ones || contraction->groups > 1 ||
		contraction->inputs >= FEWEST_DIRECT_INPUTS);
}

static int arrange_direct(struct npu_contraction *contraction, struct npu_diag *diag)
{
	const double channels =
		(double)contraction->groups * (double)(contraction->inputs + contraction->outputs);
	struct npu_stage *stages = contraction->stages;
	int err = 0;

	contraction->is_direct = true;
	contraction->by_channel = contraction->data_is_ones ||
				  (contraction->inputs == 1 && contraction->outputs == 1 &&
				   taps_of(contraction) <= NPU_MAX_DEPTHWISE_TAPS);
	choose_chunk(contraction, CHUNK_BYTES / (channels * sizeof(float)), AXIS_B);
	size_data(contraction, &stages[PORT_LEFT], contraction->inputs);
	for (int k = 0; k < NPU_CONV_MAX_RANK; k++)
		stages[PORT_LEFT].addressing.sizes[AXIS_Z + k] = contraction->axes[k].input;
	size_data(contraction, &stages[PORT_RIGHT], contraction->outputs);
	size_weights(contraction, &stages[PORT_RESULT]);
	if (!contraction->data_is_ones)
		err = set_stage(contraction, PORT_LEFT, "b z y x g f", diag);
	err = err ?: set_stage(contraction, PORT_RIGHT, "b z y x g f", diag);
	return err
		       ?: set_stage(contraction, PORT_RESULT,
				    contraction->by_channel ? "u v w g b f" : "g b u v w f", diag);
}

/* The output's scales stand as those of the filter. */
static void scale_filter(struct npu_contraction *contraction)
{
	struct npu_operand *filter = &contraction->task.ports[PORT_RIGHT];

	filter->quant.scale = contraction->attr.scales[0];
	if (filter->type != NPU_DTYPE_INT8)
		return;
	filter->quant.scales = contraction->attr.scales;
	filter->quant.channel_count = (uint32_t)(contraction->groups * contraction->outputs);
	filter->quant.axis = has_outputs_last(&contraction->task) ? filter->shape.rank - 1 : 0;
}

static int check_algorithm(const struct npu_contraction *contraction, struct npu_diag *diag)
{
	const struct npu_conv_axis *x = &contraction->axes[WIDTH];

	if (contraction->task.on_engine && contraction->sum_type != NPU_DTYPE_INT32)
		return npu_diag_fail(diag, -ENOTSUP,
				     "it takes 8-bit operands and an s32 accumulator");
	if (!contraction->winograd)
		return 0;
	if (contraction->sum_type != NPU_DTYPE_FLOAT32)
		return npu_diag_fail(diag, -ENOTSUP, "it takes an f32 accumulator");
	if (contraction->kind == CONTRACTION_BACKWARD_WEIGHTS || contraction->local)
		return npu_diag_fail(diag, -ENOTSUP,
				     "it runs shared filters forward and backward data");
	if (x->kernel != NPU_WINOGRAD_TAPS || x->stride != 1 || x->dilation != 1)
		return npu_diag_fail(diag, -ENOTSUP,
				     "it takes a dense kernel 3 wide, with stride 1 in x");
	return 0;
}

int npu_contraction_stage(struct npu_contraction *contraction, const struct npu_operands *operands,
			  struct npu_diag *diag)
{
	static const char *const names[] = { "data", "filter", "bias", "result" };
	int err = check_algorithm(contraction, diag);

	if (err)
		return err;
	npu_attributes_init(&contraction->task.attr);
	for (int k = 0; k < STAGE_COUNT; k++)
		contraction->stages[k].type = contraction->sum_type;
	if (contraction->sum_type == NPU_DTYPE_INT32) {
		contraction->stages[PORT_LEFT].type = operands->data.type;
		contraction->stages[PORT_RIGHT].type = operands->filter.type;
	}
	if (can_be_direct(contraction))
		return arrange_direct(contraction, diag);
	if (contraction->local || contraction->kind == CONTRACTION_BACKWARD_WEIGHTS)
		err = arrange_product(contraction, operands, diag);
	else
		err = arrange_convolution(contraction, operands, diag);
	for (int k = 0; k < PORT_COUNT; k++) {
		struct npu_operand *port = &contraction->task.ports[k];

		port->name = names[k];
		port->type = contraction->stages[k].type;
		port->quant.scale = npu_dtype_size(port->type) == 1;
	}
	if (contraction->task.attr.rounds_once)
		scale_filter(contraction);
	return err ? err : npu_task_check(&contraction->task, diag);
}
