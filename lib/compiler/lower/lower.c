// SPDX-License-Identifier: MIT
/* What all lowerers share: tensors, layers and arithmetic. */
#include "compiler/lower/lower.h"

#define CONSTANT_ALIGNMENT 64
#define RECENT_LAYERS 64

struct npu_grid npu_grid_of(const struct npu_shape *shape)
{
	int rank = shape->rank;

	return (struct npu_grid){
		.rows = rank > 2 ? (int32_t)npu_shape_product(shape, 0, rank - 2) : 1,
		.columns = rank > 1 ? shape->dims[rank - 2] : 1,
		.channels = rank > 0 ? shape->dims[rank - 1] : 1,
	};
}

int32_t npu_broadcast_row(const struct npu_shape *shape, const struct npu_shape *output,
			  int32_t row)
{
	int32_t result = 0, stride = 1;

	for (int back = 3; back <= shape->rank; back++) {
		int32_t size = shape->dims[shape->rank - back],
			outputs = output->dims[output->rank - back];

		result += size > 1 ? row % outputs * stride : 0;
		stride *= size;
		row /= outputs;
	}
	return result;
}

const struct npu_shape *npu_shape_of(const struct npu_lowering *lowering,
				     const struct npu_operand *operand)
{
	int rank = operand->shape.rank;
	struct npu_shape *shape;

	if (!lowering->has_pixel_rows || rank < 2)
		return &operand->shape;
	shape = NPU_ALLOCATE(lowering->compiler, struct npu_shape, 1);
	*shape = operand->shape;
	shape->dims[shape->rank++] = shape->dims[rank - 1];
	shape->dims[rank - 1] = 1;
	return shape;
}

static void bind_storage(struct npu_lowering *lowering, struct npu_storage *storage,
			 const struct npu_operand *operand)
{
	storage->home = NPU_HOME_OPERAND;
	storage->operand = (uint32_t)(operand - lowering->graph->operands);
}

static void assign_storage(struct npu_lowering *lowering, const struct npu_operand *operand,
			   struct npu_storage *storage)
{
	struct npu_operand_state *tensor = npu_state_of(lowering, operand);

	tensor->segment = lowering->segment->number;
	tensor->storage = storage;
	tensor->writer = NULL;
	if (operand->data) {
		storage->home = NPU_HOME_IMAGE;
		storage->offset = npu_image_add(lowering->compiler, operand->data, storage->bytes,
						CONSTANT_ALIGNMENT);
		storage->offset = npu_image_share(lowering->compiler, storage->offset);
	} else if (tensor->bound) {
		bind_storage(lowering, storage, operand);
	}
}

struct npu_storage *npu_storage_of(struct npu_lowering *lowering, const struct npu_operand *operand)
{
	struct npu_operand_state *tensor = npu_state_of(lowering, operand);

	if (tensor->segment != lowering->segment->number)
		assign_storage(lowering, operand,
			       npu_storage_create(lowering->compiler, npu_operand_bytes(operand)));
	return tensor->storage;
}

struct npu_channels npu_channels_of(struct npu_lowering *lowering,
				    const struct npu_operand *operand)
{
	struct npu_grid grid = npu_grid_of(npu_shape_of(lowering, operand));

	return (struct npu_channels){
		.map = npu_map_dense(lowering->compiler, npu_storage_of(lowering, operand),
				     grid.rows),
		.pixel_bytes = grid.channels * (int32_t)npu_dtype_size(operand->type),
	};
}

bool npu_try_alias(struct npu_lowering *lowering, const struct npu_operand *input)
{
	struct npu_storage *storage = npu_storage_of(lowering, input);

	if (npu_state_of(lowering, lowering->output)->bound &&
	    (storage->home != NPU_HOME_SCRATCH || storage->parent))
		return false;
	assign_storage(lowering, lowering->output, storage);
	return true;
}

struct npu_layer *npu_begin_layer(struct npu_lowering *lowering, struct npu_map *output)
{
	return npu_layer_create(lowering->compiler,
				(uint32_t)(lowering->op - lowering->graph->operations), output);
}

struct npu_layer **npu_find_recent_layer(const struct npu_lowering *lowering,
					 const struct npu_layer *layer)
{
	const npu_layer_list *layers = &lowering->segment->layers;

	for (size_t at = layers->count; at > 0 && layers->count - at < RECENT_LAYERS; at--)
		if (layers->items[at - 1] == layer)
			return &layers->items[at - 1];
	return NULL;
}

int32_t npu_rows_on_chip(const struct npu_lowering *lowering, const struct npu_storage *storage)
{
	const npu_layer_list *layers = &lowering->segment->layers;

	for (size_t at = layers->count; at > 0 && layers->count - at < RECENT_LAYERS; at--)
		NPU_FOR_EACH(map, &storage->dense_maps)
			if (layers->items[at - 1]->output == *map)
				return (*map)->rows;
	return 0;
}

static bool uses_math(const struct npu_layer *layer)
{
	NPU_FOR_EACH(part, &layer->parts)
		if (npu_uses_math(part->arithmetic))
			return true;
	return false;
}

void npu_end_layer(struct npu_lowering *lowering, struct npu_layer *layer)
{
	struct npu_operand_state *tensor = npu_state_of(lowering, lowering->output);
	const struct npu_map *map = layer->output;

	npu_fill_lanes(lowering, layer);
	*NPU_APPEND(lowering->compiler, &lowering->segment->layers) = layer;
	/* Later operations are fused into the output lanes, which the math unit passes by. */
	if (!uses_math(layer) && tensor->segment == lowering->segment->number &&
	    map->storage == tensor->storage &&
	    (size_t)map->rows * map->row_bytes == map->storage->bytes)
		tensor->writer = layer;
}

/* Images whose windows never reach the padding can run as one tall image. */
static bool merge_images(struct npu_axis *y, int32_t images, int32_t in_rows, int32_t out_rows)
{
	int64_t end = y->in + (int64_t)(y->count - 1) * y->in_step + npu_axis_span(y);

	if (y->in < y->in_first || end > y->in_limit)
		return false;
	if (y->count == 1) {
		y->in_step = in_rows;
		y->out_step = out_rows;
	}
	if ((int64_t)y->count * y->in_step != in_rows || y->count * y->out_step != out_rows)
		return false;
	y->count *= images;
	y->in_limit += (images - 1) * in_rows;
	return true;
}

void npu_add_images(struct npu_lowering *lowering, struct npu_layer *layer, struct npu_part part,
		    int32_t images)
{
	int32_t in_rows = part.a.map ? part.a.map->rows / images : 0;
	int32_t out_rows = layer->output->rows / images;

	part.images = images > 1 && merge_images(&part.y, images, in_rows, out_rows) ? 1 : images;
	npu_layer_add_part(lowering->compiler, layer, &part);
}

void npu_add_layer(struct npu_lowering *lowering, struct npu_part part, int32_t images)
{
	struct npu_layer *layer = npu_begin_layer(lowering, part.out.map);

	npu_add_images(lowering, layer, part, images);
	npu_end_layer(lowering, layer);
}

struct npu_part npu_pointwise_part(const struct npu_arithmetic *arithmetic, struct npu_grid grid,
				   struct npu_channels a, struct npu_channels out)
{
	return (struct npu_part){
		.arithmetic = arithmetic,
		.y = npu_axis_identity(grid.rows),
		.x = npu_axis_identity(grid.columns),
		.a = a,
		.out = out,
		.channels = grid.channels,
	};
}

struct npu_axis npu_window_axis(const struct npu_window *window, int32_t inputs, int32_t outputs)
{
	struct npu_axis axis = npu_axis_identity(outputs);

	axis.in = -window->before;
	axis.in_step = outputs > 1 ? window->stride : 1;
	axis.taps = window->size;
	axis.tap_step = window->size > 1 ? window->dilation : 1;
	axis.in_limit = inputs;
	return axis;
}

struct npu_arithmetic *npu_arithmetic_clone(struct npu_lowering *lowering,
					    const struct npu_arithmetic *arithmetic)
{
	return memcpy(NPU_ALLOCATE(lowering->compiler, struct npu_arithmetic, 1), arithmetic,
		      sizeof(*arithmetic));
}

struct npu_arithmetic *npu_arithmetic_create(struct npu_lowering *lowering, enum npu_method method)
{
	struct npu_arithmetic arithmetic = NPU_ARITHMETIC_OF_A_COPY;

	arithmetic.method = method;
	return npu_arithmetic_clone(lowering, &arithmetic);
}

struct npu_encoding npu_encoding_of(const struct npu_operand *operand)
{
	if (operand->type == NPU_DTYPE_INT32)
		return NPU_ENCODING_OF_SUMS;
	return (struct npu_encoding){
		.element_bytes = (int32_t)npu_dtype_size(operand->type),
		.is_signed = operand->type != NPU_DTYPE_UINT8,
		.zero_point = npu_unsigned_value(operand, operand->quant.zero_point),
	};
}

struct npu_encoding npu_encoding_of_sums(const struct npu_arithmetic *arithmetic,
					 const struct npu_target *target)
{
	struct npu_encoding sums = NPU_ENCODING_OF_SUMS;

	sums.element_bytes <<= arithmetic->splits + arithmetic->joins;
	sums.granule = arithmetic->splits ? (int32_t)target->columns >> arithmetic->joins : 0;
	return sums;
}

void npu_arithmetic_set_method(struct npu_arithmetic *arithmetic, enum npu_method method)
{
	arithmetic->method = method;
	arithmetic->splits = npu_holds_halves(&arithmetic->a) && method == NPU_METHOD_CONV;
	arithmetic->joins = npu_holds_halves(&arithmetic->a) && method != NPU_METHOD_CONV;
}

void npu_arithmetic_set_output(struct npu_arithmetic *arithmetic, const struct npu_operand *output,
			       enum npu_activation activation)
{
	struct npu_range range = npu_activation_range(activation, output);

	arithmetic->out = npu_encoding_of(output);
	if (npu_holds_sums(&arithmetic->out))
		return;
	arithmetic->min = npu_unsigned_value(output, range.min);
	arithmetic->max = npu_unsigned_value(output, range.max);
}

struct npu_arithmetic *npu_arithmetic_of(struct npu_lowering *lowering, enum npu_method method)
{
	struct npu_arithmetic *arithmetic = npu_arithmetic_create(lowering, method);

	arithmetic->a = npu_encoding_of(lowering->input);
	arithmetic->a_is_sparse = !arithmetic->a.zero_point && !lowering->input->is_input;
	npu_arithmetic_set_method(arithmetic, method);
	npu_arithmetic_set_output(arithmetic, lowering->output, lowering->op->attr.activation);
	return arithmetic;
}

void npu_arithmetic_divide(struct npu_arithmetic *arithmetic, int64_t divisor)
{
	int bits = 30;

	while (divisor > INT64_C(1) << (bits - 30))
		bits++;
	/* Just above the reciprocal, so that a tie of either sign lands beyond the half. */
	arithmetic->rescale =
		(struct npu_rescale){ (int32_t)((INT64_C(1) << bits) / divisor + 1), 31 - bits };
	arithmetic->rounds_once = true;
}
