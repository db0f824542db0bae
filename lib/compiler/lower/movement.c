// SPDX-License-Identifier: MIT
/* Operations that move bytes without changing them. */
#include "compiler/lower/lower.h"
#include "graph/ops/resize_taps.h"

#define MAX_SLICE_PARTS 64
#define LOOKAHEAD_OPERATIONS 64

enum {
	ROWS,
	COLUMNS,
	CHANNELS
};

/* The index along one axis of the input that an output comes from, or -1 for padding. */
static int32_t source_index(const struct npu_lowering *lowering, int axis, int32_t index)
{
	const struct npu_attributes *attr = &lowering->op->attr;
	int32_t size = lowering->input->shape.dims[axis], moved;

	switch (lowering->op->type) {
	case NPU_OP_SLICE:
		return attr->begin[axis] + index * attr->step[axis];
	case NPU_OP_PAD:
		moved = index - attr->before[axis];
		return moved >= 0 && moved < size ? moved : -1;
	case NPU_OP_MIRROR_PAD:
		moved = index - attr->before[axis];
		if (moved < 0)
			return -moved - !!attr->symmetric;
		return moved < size ? moved : 2 * size - 2 - moved + !!attr->symmetric;
	default:
		if (axis != 1 && axis != 2)
			return index;
		return npu_resize_nearest_source(attr, index, size,
						 lowering->output->shape.dims[axis]);
	}
}

/* The key is 1 for padding, which is its own source. */
static int32_t source_at(const struct npu_lowering *lowering, int side, int32_t index, int32_t *key)
{
	const struct npu_shape *in = &lowering->input->shape, *out = &lowering->output->shape;
	int last = in->rank - 3 + side, first = side == ROWS ? 0 : MAX(last, 0);
	int32_t source = 0, stride = 1, rest = index;

	*key = 0;
	for (int axis = last; axis >= first; axis--) {
		int32_t position = source_index(lowering, axis, rest % out->dims[axis]);

		*key |= position < 0;
		source += position * stride;
		stride *= in->dims[axis];
		rest /= out->dims[axis];
	}
	return *key ? index : source;
}

static struct npu_index_map sources_of(const struct npu_lowering *lowering, int side)
{
	struct npu_grid grid = npu_grid_of(&lowering->output->shape);
	bool resizes = lowering->op->type == NPU_OP_RESIZE_NEAREST_NEIGHBOR;

	return (struct npu_index_map){
		.count = side == ROWS	   ? grid.rows
			 : side == COLUMNS ? grid.columns
					   : grid.channels,
		.longest_period = resizes && side != CHANNELS ? NPU_LONGEST_RESIZE_PERIOD : 1,
		.adjacent = side == CHANNELS,
		.at = source_at,
		.axis = side,
	};
}

static int64_t count_parts(const struct npu_lowering *lowering)
{
	int64_t parts = 1;

	for (int side = ROWS; side <= CHANNELS; side++) {
		struct npu_index_map map = sources_of(lowering, side);

		parts *= npu_count_progressions(lowering, &map);
	}
	return parts;
}

static bool check_remap(const struct npu_lowering *lowering)
{
	const struct npu_operand *value = npu_operation_input(lowering->graph, lowering->op, 1);

	if (value && !value->data)
		return npu_decline(lowering, "the padding value is not a constant");
	return npu_check_same_encoding(lowering) &&
	       npu_check_limit(lowering, "the number of rows",
			       npu_grid_of(&lowering->output->shape).rows, NPU_MAX_ROWS) &&
	       npu_check_limit(lowering, "the number of regular pieces", count_parts(lowering),
			       4 * (int64_t)NPU_MAX_PARTS);
}

/* Padding of 16 bits is an empty sum, with the value for both of its limits. */
static const struct npu_arithmetic *padding_of_halves(struct npu_lowering *lowering,
						      const struct npu_operand *value)
{
	struct npu_arithmetic *padding = npu_arithmetic_create(lowering, NPU_METHOD_SUM);
	int32_t stored = value ? *(const int16_t *)value->data : lowering->input->quant.zero_point;

	if (!stored)
		return padding;
	padding->a.element_bytes = padding->out.element_bytes = sizeof(int16_t);
	padding->joins = true;
	padding->min = padding->max = (uint16_t)stored;
	return padding;
}

static void lower_remap(struct npu_lowering *lowering)
{
	const struct npu_operand *value = npu_operation_input(lowering->graph, lowering->op, 1);
	struct npu_arithmetic *arithmetic = npu_arithmetic_create(lowering, NPU_METHOD_SUM);
	const struct npu_arithmetic *padding = arithmetic;
	int32_t bytes = (int32_t)npu_dtype_size(lowering->input->type);
	struct npu_channels input = npu_channels_of(lowering, lowering->input);
	struct npu_part part = { .out = npu_channels_of(lowering, lowering->output) };
	struct npu_layer *layer = npu_begin_layer(lowering, part.out.map);
	struct npu_grid grid = npu_grid_of(&lowering->input->shape);
	const struct npu_progression *sides[3];

	/* Cells that are not read count as the zero point, and the others pass unchanged. */
	if (bytes == 1)
		arithmetic->a.zero_point = arithmetic->out.zero_point =
			value ? *(const uint8_t *)value->data
			      : (uint8_t)lowering->input->quant.zero_point;
	else
		padding = padding_of_halves(lowering, value);
	for (int side = ROWS; side <= CHANNELS; side++) {
		struct npu_index_map map = sources_of(lowering, side);

		sides[side] = npu_find_progressions(lowering, &map);
	}
	for (const struct npu_progression *y = sides[ROWS]; y->count; y++) {
		for (const struct npu_progression *x = sides[COLUMNS]; x->count; x++) {
			for (const struct npu_progression *c = sides[CHANNELS]; c->count; c++) {
				part.y = npu_progression_axis(y, grid.rows);
				part.x = npu_progression_axis(x, grid.columns);
				part.arithmetic = arithmetic;
				part.a = input;
				part.a.first = c->source * bytes;
				if (y->key || x->key || c->key) {
					part.arithmetic = padding;
					part.a = (struct npu_channels){ 0 };
				}
				part.out.first = c->first * bytes;
				part.channels =
					c->count * bytes / part.arithmetic->out.element_bytes;
				npu_add_images(lowering, layer, part, 1);
			}
		}
	}
	npu_end_layer(lowering, layer);
}

const struct npu_lowerer npu_lower_remap = { check_remap, lower_remap };

static bool check_view(const struct npu_lowering *lowering)
{
	struct npu_view view;

	npu_operation_view(lowering->graph, lowering->op, &view);
	return npu_check_limit(lowering, "the number of axes that move", view.rank,
			       NPU_MAX_VIEW_RANK - 2);
}

/* A RESHAPE needs no layer, so it is the shape after it that the next layer reads. */
int32_t npu_rows_wanted(const struct npu_lowering *lowering)
{
	const struct npu_graph *graph = lowering->graph;
	const struct npu_operand *result = lowering->output;
	ptrdiff_t left = graph->operations + graph->operation_count - lowering->op;

	for (ptrdiff_t i = 1; i < MIN(left, LOOKAHEAD_OPERATIONS) && result->consumers == 1; i++)
		if (lowering->op[i].type == NPU_OP_RESHAPE &&
		    npu_operation_input(graph, &lowering->op[i], 0) == result)
			result = npu_operation_output(graph, &lowering->op[i], 0);
	return npu_grid_of(&result->shape).rows;
}

/* A slice that keeps runs of channels in their order, between layers that see the same pixels. */
static bool is_crop(const struct npu_lowering *lowering, const struct npu_storage *input)
{
	const struct npu_shape *shape = &lowering->output->shape;
	int32_t rows = npu_rows_on_chip(lowering, input);

	if (lowering->op->type != NPU_OP_SLICE ||
	    (rows && rows != npu_grid_of(&lowering->input->shape).rows) ||
	    npu_rows_wanted(lowering) != npu_grid_of(shape).rows)
		return false;
	for (int axis = 0; axis < shape->rank; axis++) {
		int32_t step = lowering->op->attr.step[axis];

		if (shape->dims[axis] > 1 && (step < 0 || (step > 1 && axis == shape->rank - 1)))
			return false;
	}
	return count_parts(lowering) <= MAX_SLICE_PARTS;
}

static void lower_view(struct npu_lowering *lowering)
{
	struct npu_storage *input = npu_storage_of(lowering, lowering->input);
	struct npu_grid grid = npu_grid_of(&lowering->output->shape);
	int32_t bytes = (int32_t)npu_dtype_size(lowering->input->type);
	struct npu_view view;
	bool unmoved;

	npu_operation_view(lowering->graph, lowering->op, &view);
	grid.channels *= bytes;
	unmoved = input->bytes == npu_operand_bytes(lowering->output) && view.rank == 1 &&
		  (view.strides[0] == 1 || view.dims[0] == 1);
	if (unmoved && npu_try_alias(lowering, lowering->input))
		return;
	if (unmoved) {
		struct npu_channels from = { npu_map_dense(lowering->compiler, input, grid.rows),
					     grid.channels, 0 };

		npu_add_layer(lowering,
			      npu_pointwise_part(npu_arithmetic_create(lowering, NPU_METHOD_SUM),
						 grid, from,
						 npu_channels_of(lowering, lowering->output)),
			      1);
	} else if (is_crop(lowering, input)) {
		lower_remap(lowering);
	} else {
		npu_gather(lowering, input, &view, bytes,
			   npu_storage_of(lowering, lowering->output), npu_rows_wanted(lowering));
	}
}

const struct npu_lowerer npu_lower_view = { check_view, lower_view };

static bool check_concatenation(const struct npu_lowering *lowering)
{
	return lowering->output->type == lowering->input->type ||
	       npu_check_bytes(lowering, lowering->output);
}

static struct npu_storage *storage_of_input(struct npu_lowering *lowering, uint32_t slot)
{
	return npu_storage_of(lowering, npu_operation_input(lowering->graph, lowering->op, slot));
}

/* Whole inputs that follow each other in a tensor bound for DRAM are written straight there. */
static bool adopt_inputs(struct npu_lowering *lowering)
{
	const struct npu_operation *op = lowering->op;
	struct npu_storage *whole = npu_storage_of(lowering, lowering->output);
	uint32_t adopted = 0;
	size_t offset = 0;

	if (npu_shape_product(&lowering->output->shape, 0, op->attr.axis) > 1 ||
	    (whole->home != NPU_HOME_OPERAND &&
	     whole->bytes < lowering->target->activation_bytes / 4 &&
	     lowering->output->shape.rank > 3))
		return false;
	for (; adopted < op->input_count; adopted++) {
		struct npu_storage *piece = storage_of_input(lowering, adopted);

		if (piece->home != NPU_HOME_SCRATCH || piece->parent)
			break;
		piece->parent = whole;
		piece->offset = offset;
		offset += piece->bytes;
	}
	if (adopted == op->input_count)
		return true;
	/* A RESHAPE may yet bind one of them to an operand, where its offset would count. */
	while (adopted--) {
		struct npu_storage *piece = storage_of_input(lowering, adopted);

		piece->parent = NULL;
		piece->offset = 0;
	}
	return false;
}

static void lower_concatenation(struct npu_lowering *lowering)
{
	const struct npu_shape *shape = &lowering->output->shape;
	struct npu_arithmetic *copy = npu_arithmetic_create(lowering, NPU_METHOD_SUM);
	struct npu_channels out = npu_channels_of(lowering, lowering->output);
	struct npu_layer *layer = npu_begin_layer(lowering, out.map);
	int axis = lowering->op->attr.axis, side = MAX(axis - (shape->rank - 3), ROWS);
	int32_t images = side == ROWS ? (int32_t)npu_shape_product(shape, 0, axis) : 1;
	struct npu_grid start = { 0 };

	if (adopt_inputs(lowering) || npu_try_interleave(lowering))
		return;
	for (uint32_t slot = 0; slot < lowering->op->input_count; slot++) {
		const struct npu_operand *input =
			npu_operation_input(lowering->graph, lowering->op, slot);
		struct npu_grid grid = npu_grid_of(&input->shape);
		struct npu_part part;

		if (!npu_operand_bytes(input))
			continue;
		grid.rows /= images;
		grid.channels *= (int32_t)npu_dtype_size(input->type);
		part = npu_pointwise_part(copy, grid, npu_channels_of(lowering, input), out);
		part.y.out = start.rows;
		part.x.out = start.columns;
		part.out.first = start.channels;
		npu_add_images(lowering, layer, part, images);
		start.rows += side == ROWS ? grid.rows : 0;
		start.columns += side == COLUMNS ? grid.columns : 0;
		start.channels += side == CHANNELS ? grid.channels : 0;
	}
	npu_end_layer(lowering, layer);
}

const struct npu_lowerer npu_lower_concatenation = { check_concatenation, lower_concatenation };
