// SPDX-License-Identifier: MIT
/* Operations with weights: the convolutions, dense layers and matrix products. */
#include "graph/ops/convolution.h"
#include "compiler/lower/weights.h"

#define MAX_DEPTHWISE_TAPS 1024
#define MAX_KERNEL_ROWS 1024

static const struct npu_operand *input_of(const struct npu_lowering *lowering, uint32_t slot)
{
	return npu_operation_input(lowering->graph, lowering->op, slot);
}

static int64_t largest_bias(const struct npu_operand *bias)
{
	int64_t largest = 0;

	for (size_t i = 0; bias && i < npu_shape_elements(&bias->shape); i++) {
		int64_t value = ((const int64_t *)bias->data)[i];

		largest = MAX(largest, value < 0 ? ~value : value);
	}
	return largest;
}

/* The sums of the low and of the high bytes have 32 bits each, and the second takes the bias. */
static bool check_long_sums(const struct npu_lowering *lowering, int64_t length)
{
	const struct npu_operand *filter = input_of(lowering, 1), *bias = input_of(lowering, 2);
	int32_t zero = npu_unsigned_value(filter, filter->quant.zero_point);
	int64_t weight = filter->type == NPU_DTYPE_INT16 ? UINT8_MAX : MAX(zero, UINT8_MAX - zero);
	int64_t most = (INT32_MAX - UINT8_MAX) / (UINT8_MAX * weight);

	if (bias && !bias->data)
		return npu_decline(lowering, "an int64 bias is not a constant");
	for (int32_t i = 0; i < npu_grid_of(&lowering->output->shape).channels; i++)
		if (npu_rescale_product(lowering->graph, lowering->op, i).shift > 15)
			return npu_decline(lowering, "its sums are multiplied by over 2^15");
	return npu_check_limit(lowering, "the length of each sum", length,
			       filter->type == NPU_DTYPE_INT16 ? MIN(most, 1 << 15) : most) &&
	       npu_check_limit(lowering, "the largest bias", largest_bias(bias),
			       (INT32_MAX - 1 - length * UINT8_MAX * weight) * 256);
}

static bool check_product(const struct npu_lowering *lowering)
{
	const struct npu_operand *filter = input_of(lowering, 1), *output = lowering->output;
	int64_t length = (int64_t)(npu_operation_macs(lowering->graph, lowering->op) /
				   npu_shape_elements(&output->shape));

	/* The outputs of a transposed convolution differ in their taps. */
	if (lowering->op->type == NPU_OP_TRANSPOSE_CONV && lowering->input->type == NPU_DTYPE_INT16)
		length = (int64_t)npu_shape_product(&filter->shape, 1, filter->shape.rank);
	if (!(filter->type == NPU_DTYPE_INT16 ? npu_check_scaled_numbers
					      : npu_check_bytes)(lowering, filter) ||
	    !npu_check_limit(lowering, "the length of each sum", length, NPU_MAX_SUM_LENGTH))
		return false;
	if (output->type == NPU_DTYPE_INT32)
		return true;
	return npu_check_numbers(lowering, lowering->input) &&
	       npu_check_scaled_numbers(lowering, output) &&
	       (!npu_convolution_has_long_sums(lowering->input, input_of(lowering, 2)) ||
		check_long_sums(lowering, length));
}

/* Only the loader of late weights takes 16 bits. */
static struct npu_source source_of(struct npu_lowering *lowering, const struct npu_operand *operand)
{
	if (!operand)
		return (struct npu_source){ 0 };
	if (operand->data && operand->type != NPU_DTYPE_INT16)
		return (struct npu_source){ .data = operand->data };
	return (struct npu_source){ .storage = npu_storage_of(lowering, operand) };
}

/* A filter with its bias and scales, and the arithmetic to go with it. The strides are not set. */
static struct npu_filter filter_of(struct npu_lowering *lowering,
				   const struct npu_arithmetic **arithmetic)
{
	const struct npu_operand *weights = input_of(lowering, 1);
	struct npu_arithmetic *own = npu_arithmetic_of(lowering, NPU_METHOD_CONV);
	int32_t outputs = npu_grid_of(&lowering->output->shape).channels;
	struct npu_encoding encoding = npu_encoding_of(weights);
	struct npu_filter filter = {
		.weights = source_of(lowering, weights),
		.is_signed = encoding.is_signed,
		.zero_point = (uint8_t)npu_zero_byte(&encoding),
		.bias = source_of(lowering, input_of(lowering, 2)),
	};
	struct npu_rescale *scales;

	*arithmetic = own;
	if (npu_holds_sums(&own->out))
		return filter;
	own->rescale = npu_rescale_product(lowering->graph, lowering->op, 0);
	own->rounds_once = lowering->op->attr.rounds_once;
	own->joins = npu_holds_halves(&encoding);
	own->is_long = filter.bias_is_long =
		npu_convolution_has_long_sums(lowering->input, input_of(lowering, 2));
	/* A long bias has its lowest byte in its channel's multiplier. */
	if (weights->quant.channel_count <= 1 && !lowering->output->quant.channel_count &&
	    !(own->is_long && filter.bias.data))
		return filter;
	scales = NPU_ALLOCATE(lowering->compiler, struct npu_rescale, outputs);
	for (int32_t i = 0; i < outputs; i++)
		scales[i] = npu_rescale_product(lowering->graph, lowering->op, i);
	own->rescales_by_channel = true;
	filter.scales = scales;
	return filter;
}

static struct npu_storage *transpose(struct npu_lowering *lowering, struct npu_storage *from,
				     int32_t rows)
{
	int32_t columns = (int32_t)(from->bytes / rows);
	struct npu_view view = { 2, { columns, rows }, { 1, columns }, 0 };
	struct npu_storage *to;

	if (rows == 1 || columns == 1)
		return from;
	to = npu_storage_create(lowering->compiler, from->bytes);
	npu_gather(lowering, from, &view, 1, to, 0);
	return to;
}

/* For a filter of [outputs, rows, columns, depth]. The loader wants late outputs adjacent. */
static void set_strides(struct npu_lowering *lowering, struct npu_filter *filter, int32_t outputs,
			int32_t rows, int32_t columns, int32_t depth)
{
	filter->depth_stride = filter->weights.storage ? outputs : 1;
	filter->column_stride = filter->depth_stride * depth;
	filter->row_stride = filter->column_stride * columns;
	filter->output_stride = filter->weights.storage ? 1 : filter->row_stride * rows;
	if (filter->weights.storage)
		filter->weights.storage = transpose(lowering, filter->weights.storage, outputs);
}

static struct npu_part image_part(struct npu_lowering *lowering)
{
	const int32_t *in = lowering->input->shape.dims, *out = lowering->output->shape.dims;

	return (struct npu_part){
		.y = npu_window_axis(&lowering->op->attr.y, in[1], out[1]),
		.x = npu_window_axis(&lowering->op->attr.x, in[2], out[2]),
		.a = npu_channels_of(lowering, lowering->input),
		.out = npu_channels_of(lowering, lowering->output),
		.channels = out[3],
		.depth = in[3],
	};
}

static bool check_conv(const struct npu_lowering *lowering)
{
	return check_product(lowering) && npu_check_windows(lowering);
}

/* Makes the last layer follow the one that wrote its input, so that the two can be fused. */
static void run_beside_writer(struct npu_lowering *lowering)
{
	const npu_layer_list *layers = &lowering->segment->layers;
	struct npu_layer **last = &layers->items[layers->count - 1], *moved = *last;
	struct npu_layer **writer =
		npu_find_recent_layer(lowering, npu_state_of(lowering, lowering->input)->writer);

	if (!writer)
		return;
	for (; last > writer + 1; last--)
		last[0] = last[-1];
	*last = moved;
}

/*
 * A large input takes many stripes, and each loads again the weights that the ring cannot hold. A
 * strided 1x1 convolution uses few of those pixels, so it pays to gather them first.
 */
static void subsample_input(struct npu_lowering *lowering, struct npu_part *part)
{
	const struct npu_target *target = lowering->target;
	int32_t images = lowering->input->shape.dims[0];
	struct npu_part copy = *part;
	struct npu_arithmetic *unchanged;

	if (part->y.taps > 1 || part->x.taps > 1 ||
	    (part->y.in_step == 1 && part->x.in_step == 1) ||
	    (int64_t)part->channels * part->depth <=
		    (int64_t)target->weight_rows * npu_target_row_weights(target) / 2 ||
	    npu_operand_bytes(lowering->input) <= target->activation_bytes / 2 ||
	    lowering->input->is_input ||
	    (part->arithmetic->splits && lowering->input->quant.zero_point))
		return;
	/* Padding stays the zero point. */
	unchanged = npu_arithmetic_create(lowering, NPU_METHOD_SUM);
	if (!npu_holds_halves(&part->arithmetic->a))
		unchanged->a = unchanged->out = npu_encoding_of(lowering->input);
	copy.arithmetic = unchanged;
	copy.channels = copy.out.pixel_bytes = part->a.pixel_bytes;
	copy.out.map = npu_map_scratch(lowering->compiler, images * part->y.count,
				       (int64_t)part->x.count * copy.channels);
	npu_add_layer(lowering, copy, images);
	run_beside_writer(lowering);
	part->a = copy.out;
	part->y = npu_axis_identity(part->y.count);
	part->x = npu_axis_identity(part->x.count);
}

static void lower_conv(struct npu_lowering *lowering)
{
	const struct npu_target *target = lowering->target;
	struct npu_part part = image_part(lowering);
	struct npu_filter filter = filter_of(lowering, &part.arithmetic);
	struct npu_layer *layer = npu_begin_layer(lowering, part.out.map);
	int32_t groups = MAX(lowering->op->attr.groups, 1), merged = 1;
	int32_t outputs = part.channels / groups, depth = part.depth / groups;
	int64_t length =
		(int64_t)part.y.taps * part.x.taps * depth * npu_dtype_size(lowering->input->type);

	subsample_input(lowering, &part);
	set_strides(lowering, &filter, part.channels, part.y.taps, part.x.taps, depth);
	if (groups > 1 && filter.weights.data)
		merged = (int32_t)MIN(target->sets * target->columns / outputs,
				      target->weight_rows * target->lanes / 4 / length);
	if (merged > 1) {
		filter.group_outputs = outputs;
		filter.group_depth = depth;
	}
	for (int32_t group = 0; group < groups; group += MAX(merged, 1)) {
		int32_t count = npu_clamp(merged, 1, groups - group);

		part.channels = count * outputs;
		part.depth = count * depth;
		npu_add_conv(lowering, layer, part, npu_filter_from(filter, group * outputs),
			     lowering->input->shape.dims[0]);
		part.a.first += npu_part_input_bytes(&part);
		part.out.first += npu_part_output_bytes(&part);
	}
	npu_end_layer(lowering, layer);
}

const struct npu_lowerer npu_lower_conv = { check_conv, lower_conv };

/*
 * The window takes constant filters of moderate size. With any other, each input channel is a
 * convolution of its own, which is slower.
 */
static void lower_depthwise(struct npu_lowering *lowering)
{
	struct npu_part part = image_part(lowering);
	struct npu_filter filter = filter_of(lowering, &part.arithmetic);
	struct npu_layer *layer = npu_begin_layer(lowering, part.out.map);
	int32_t images = lowering->input->shape.dims[0], inputs = part.depth;
	int32_t multiplier = part.channels / inputs;
	int32_t taps = roundup(part.y.taps, NPU_WINDOW_ROWS) * part.x.taps;

	filter.output_stride = 1;
	filter.column_stride = part.channels;
	filter.row_stride = filter.column_stride * part.x.taps;
	if (inputs > 1 && filter.weights.data && taps <= MAX_DEPTHWISE_TAPS &&
	    (!part.arithmetic->splits || (multiplier == 1 && !filter.bias.storage))) {
		if (multiplier > 1)
			part.a = npu_repeat_channels(
				lowering, part.a, npu_grid_of(&lowering->input->shape), multiplier);
		npu_add_depthwise(lowering, layer, part, &filter, images);
	} else {
		part.channels = multiplier;
		part.depth = 1;
		filter.depth_stride = filter.column_stride;
		for (int32_t input = 0; input < inputs; input++) {
			npu_add_conv(lowering, layer, part,
				     npu_filter_from(filter, input * multiplier), images);
			part.a.first += npu_part_input_bytes(&part);
			part.out.first += npu_part_output_bytes(&part);
		}
	}
	npu_end_layer(lowering, layer);
}

const struct npu_lowerer npu_lower_depthwise = { check_conv, lower_depthwise };

static bool check_transpose_conv(const struct npu_lowering *lowering)
{
	const struct npu_attributes *attr = &lowering->op->attr;

	return check_conv(lowering) &&
	       npu_check_limit(lowering, "the number of groups", attr->groups, 1) &&
	       npu_check_limit(lowering, "the product of the strides",
			       (int64_t)attr->y.stride * attr->x.stride, NPU_MAX_PARTS);
}

/* Outputs a stride apart meet the same taps, so they are a convolution with those, reversed. */
struct phase {
	struct npu_axis axis;
	int32_t first_tap, tap_step;
};

static struct phase phase_of(const struct npu_convolution *conv, int axis, int32_t position)
{
	struct npu_phase_axis taps = npu_convolution_phase(conv, axis, position);
	struct phase phase = { .axis = npu_axis_identity(taps.outputs) };

	phase.axis.out = taps.first_output;
	phase.axis.out_step = taps.output_step;
	/* With no taps the outputs are their bias. */
	phase.axis.in_limit = taps.taps ? conv->input[axis] : 0;
	if (!taps.taps)
		return phase;
	phase.first_tap = taps.first_tap + (taps.taps - 1) * taps.tap_step;
	phase.axis.in = taps.origin + (taps.taps - 1) * taps.tap_distance;
	phase.axis.taps = taps.taps;
	if (taps.taps > 1) {
		phase.tap_step = -taps.tap_step;
		phase.axis.tap_step = -taps.tap_distance;
	}
	return phase;
}

static void lower_transpose_conv(struct npu_lowering *lowering)
{
	const int32_t *in = lowering->input->shape.dims;
	const struct npu_attributes *attr = &lowering->op->attr;
	struct npu_convolution conv;
	struct npu_part part = image_part(lowering);
	struct npu_filter whole = filter_of(lowering, &part.arithmetic);
	struct npu_layer *layer = npu_begin_layer(lowering, part.out.map);

	set_strides(lowering, &whole, part.channels, attr->y.size, attr->x.size, part.depth);
	npu_convolution_describe(lowering->graph, lowering->op, &conv);
	for (int32_t y = 0; y < npu_convolution_phase_count(&conv, NPU_Y); y++) {
		for (int32_t x = 0; x < npu_convolution_phase_count(&conv, NPU_X); x++) {
			struct phase rows = phase_of(&conv, NPU_Y, y);
			struct phase columns = phase_of(&conv, NPU_X, x);
			struct npu_filter filter = whole;

			filter.weights.offset += rows.first_tap * whole.row_stride +
						 columns.first_tap * whole.column_stride;
			filter.row_stride *= rows.tap_step;
			filter.column_stride *= columns.tap_step;
			part.y = rows.axis;
			part.x = columns.axis;
			part.depth = part.y.in_limit && part.x.in_limit ? in[3] : 1;
			npu_add_conv(lowering, layer, part, filter, in[0]);
		}
	}
	npu_end_layer(lowering, layer);
}

const struct npu_lowerer npu_lower_transpose_conv = { check_transpose_conv, lower_transpose_conv };

static void lower_dense(struct npu_lowering *lowering)
{
	struct npu_storage *input = npu_storage_of(lowering, lowering->input);
	struct npu_grid grid = npu_grid_of(&lowering->output->shape);
	int32_t depth = input_of(lowering, 1)->shape.dims[1], kernel_rows = 1;
	struct npu_part part = npu_pointwise_part(NULL, grid, (struct npu_channels){ 0 },
						  npu_channels_of(lowering, lowering->output));
	struct npu_filter filter = filter_of(lowering, &part.arithmetic);
	struct npu_layer *layer = npu_begin_layer(lowering, part.out.map);

	/* A flattened image is read in the rows that it was made in, to keep it on chip. */
	if (npu_shape_elements(&lowering->input->shape) == (size_t)depth &&
	    input->dense_maps.count && depth % input->dense_maps.items[0]->rows == 0 &&
	    input->dense_maps.items[0]->rows <= MAX_KERNEL_ROWS)
		kernel_rows = input->dense_maps.items[0]->rows;
	part.a.map = npu_map_dense(lowering->compiler, input, grid.rows * kernel_rows);
	part.depth = depth / kernel_rows;
	part.a.pixel_bytes = npu_part_input_bytes(&part);
	part.y.taps = kernel_rows;
	part.y.in_limit *= kernel_rows;
	set_strides(lowering, &filter, grid.channels, kernel_rows, 1, part.depth);
	npu_add_conv(lowering, layer, part, filter, 1);
	npu_end_layer(lowering, layer);
}

const struct npu_lowerer npu_lower_dense = { check_product, lower_dense };

static bool check_matmul(const struct npu_lowering *lowering)
{
	return check_product(lowering) &&
	       (npu_grid_of(&input_of(lowering, 1)->shape).rows == 1 ||
		npu_check_limit(lowering, "the number of pairs of matrices",
				npu_grid_of(&lowering->output->shape).rows, NPU_MAX_PARTS));
}

/* Where a tensor's elements lie, which may be on the other side of a TRANSPOSE. */
struct placed {
	const struct npu_operand *home;
	struct npu_view view; /* with all of the tensor's axes */
};

static struct placed place(const struct npu_lowering *lowering, const struct npu_operand *operand)
{
	const struct npu_operation *transpose = npu_state_of(lowering, operand)->transposition;
	struct placed placed = { operand, { .rank = operand->shape.rank } };
	bool is_result = operand == lowering->output;

	if (transpose)
		placed.home = is_result ? npu_operation_output(lowering->graph, transpose, 0)
					: npu_operation_input(lowering->graph, transpose, 0);
	for (int axis = 0, rank = placed.view.rank; axis < rank; axis++) {
		int other = transpose ? transpose->attr.permutation[axis] : axis;

		placed.view.dims[axis] = operand->shape.dims[axis];
		placed.view.strides[is_result ? other : axis] = (int32_t)npu_shape_product(
			&placed.home->shape, (is_result ? axis : other) + 1, rank);
	}
	return placed;
}

static struct npu_channels matrices_of(struct npu_lowering *lowering,
				       const struct npu_operand *operand)
{
	int32_t bytes = (int32_t)npu_dtype_size(operand->type);
	struct placed placed = place(lowering, operand);
	struct npu_view *view = &placed.view;
	int last = view->rank - 1;

	if (placed.home == operand)
		return npu_channels_of(lowering, operand);
	for (int axis = 0; axis < last; axis++)
		view->strides[axis] *= bytes;
	view->dims[view->rank] = view->dims[last] * bytes;
	view->strides[view->rank++] = view->dims[last] = 1;
	return (struct npu_channels){ npu_map_view(lowering->compiler,
						   npu_storage_of(lowering, placed.home), view),
				      view->dims[last + 1], 0 };
}

/* Sets the filter's strides, and returns its view as matrices of [depth, outputs]. */
static struct npu_view arrange_right(struct npu_lowering *lowering, struct npu_filter *filter)
{
	struct placed right = place(lowering, input_of(lowering, 1));
	int32_t bytes = (int32_t)npu_dtype_size(right.home->type);
	struct npu_view view = right.view;
	int last = view.rank - 1;

	for (int axis = last - 1; lowering->op->attr.transpose_b && axis <= last; axis++) {
		view.dims[axis] = right.view.dims[2 * last - 1 - axis];
		view.strides[axis] = right.view.strides[2 * last - 1 - axis];
	}
	filter->weights = source_of(lowering, right.home);
	if (view.dims[last] == 1)
		view.strides[last] = 1;
	/* The loader wants late outputs adjacent. */
	if (filter->weights.storage && view.strides[last] != 1) {
		struct npu_storage *from = filter->weights.storage;

		filter->weights.storage = npu_storage_create(lowering->compiler, from->bytes);
		npu_gather(lowering, from, &view, bytes, filter->weights.storage, 0);
		view.strides[last] = 1;
		for (int axis = last; axis > 0; axis--)
			view.strides[axis - 1] = view.strides[axis] * view.dims[axis];
	}
	filter->output_stride = (int64_t)view.strides[last] * bytes;
	filter->depth_stride = (int64_t)view.strides[last - 1] * bytes;
	return view;
}

static int64_t start_of_matrix(const struct npu_view *view, int32_t matrix)
{
	int64_t start = 0;

	for (int axis = view->rank - 3; axis >= 0; matrix /= view->dims[axis--])
		start += (int64_t)(matrix % view->dims[axis]) * view->strides[axis];
	return start;
}

static void lower_matmul(struct npu_lowering *lowering)
{
	const struct npu_operand *left = lowering->input, *right = input_of(lowering, 1);
	const struct npu_shape *shape = &lowering->output->shape;
	struct npu_grid grid = npu_grid_of(npu_shape_of(lowering, lowering->output));
	int32_t matrix_rows = grid.rows / npu_grid_of(shape).rows;
	struct npu_part part = npu_pointwise_part(NULL, grid, matrices_of(lowering, left),
						  matrices_of(lowering, lowering->output));
	struct npu_filter filter = filter_of(lowering, &part.arithmetic);
	struct npu_view matrices = arrange_right(lowering, &filter);
	struct npu_layer *layer = npu_begin_layer(lowering, part.out.map);

	part.depth = npu_grid_of(&left->shape).channels;
	part.y.in_limit = part.a.map->rows;
	if (npu_grid_of(&right->shape).rows > 1)
		part.y.count = matrix_rows;
	for (; part.y.out < grid.rows; part.y.out += part.y.count) {
		int32_t matrix = part.y.out / matrix_rows;

		part.y.in = npu_broadcast_row(&left->shape, shape, matrix) * matrix_rows;
		filter.weights.offset =
			start_of_matrix(&matrices,
					npu_broadcast_row(&right->shape, shape, matrix)) *
			(int64_t)npu_dtype_size(right->type);
		npu_add_conv(lowering, layer, part, filter, 1);
	}
	npu_end_layer(lowering, layer);
}

const struct npu_lowerer npu_lower_matmul = { check_matmul, lower_matmul };
