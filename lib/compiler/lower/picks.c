// SPDX-License-Identifier: MIT
/*
 * GATHER with constant indexes. Each evenly spaced stretch of the indexes is a part that copies.
 * Where that would copy a few bytes at a time, the tensor is transposed first and again afterwards,
 * so that each index picks the bytes of many pixels at once.
 */
#include <inttypes.h>

#include "compiler/lower/lower.h"
#include "graph/ops/elements.h"

#define LONG_RUN_BYTES 8
#define LONG_ROW_BYTES 256
#define MAX_WOVEN_PARTS 64

/* The tensors as [outer, inputs or outputs, inner], in bytes. */
struct picks {
	int32_t outer, inputs, outputs, inner;
	struct npu_storage *from, *to;
};

static const struct npu_operand *indexes_of(const struct npu_lowering *lowering)
{
	return npu_operation_input(lowering->graph, lowering->op, 1);
}

static int64_t index_at(const struct npu_lowering *lowering, size_t position)
{
	return npu_load_integer(indexes_of(lowering)->type, indexes_of(lowering)->data, position);
}

static int32_t source_at(const struct npu_lowering *lowering, int axis, int32_t index, int32_t *key)
{
	*key = axis;
	return (int32_t)index_at(lowering, index);
}

static struct npu_index_map sources_of(const struct npu_lowering *lowering, bool adjacent)
{
	return (struct npu_index_map){
		.count = (int32_t)npu_shape_elements(&indexes_of(lowering)->shape),
		.longest_period = adjacent ? 1 : NPU_LANES,
		.adjacent = adjacent,
		.at = source_at,
	};
}

static bool check_picks(const struct npu_lowering *lowering)
{
	int32_t size = lowering->input->shape.dims[lowering->op->attr.axis];
	struct npu_index_map map = sources_of(lowering, false);

	if (!indexes_of(lowering)->data)
		return npu_decline(lowering, "the indexes are not constant");
	if (npu_shape_product(&lowering->input->shape, 0, lowering->op->attr.batch_axes) > 1)
		return npu_decline(lowering, "each batch has indexes of its own");
	for (int32_t i = 0; i < map.count; i++)
		if (index_at(lowering, i) < 0 || index_at(lowering, i) >= size)
			return npu_decline(lowering, "index %" PRId64 " lies outside an axis of %d",
					   index_at(lowering, i), size);
	return npu_check_same_encoding(lowering) &&
	       npu_check_limit(lowering, "the number of regular pieces",
			       npu_count_progressions(lowering, &map), 4 * (int64_t)NPU_MAX_PARTS);
}

static struct npu_part copy_of(struct npu_lowering *lowering, const struct picks *picks,
			       struct npu_grid in, struct npu_grid out)
{
	struct npu_channels from = { npu_map_dense(lowering->compiler, picks->from, in.rows),
				     in.channels, 0 };
	struct npu_channels to = { npu_map_dense(lowering->compiler, picks->to, out.rows),
				   out.channels, 0 };

	return npu_pointwise_part(npu_arithmetic_create(lowering, NPU_METHOD_SUM), out, from, to);
}

/* An index stands for so many rows. */
static void pick_rows(struct npu_lowering *lowering, const struct picks *picks, int32_t rows)
{
	struct npu_index_map map = sources_of(lowering, rows > 1);
	int32_t row_bytes = picks->inner / rows;
	struct npu_part part =
		copy_of(lowering, picks,
			(struct npu_grid){ picks->outer * picks->inputs * rows, 1, row_bytes },
			(struct npu_grid){ picks->outer * picks->outputs * rows, 1, row_bytes });
	struct npu_layer *layer = npu_begin_layer(lowering, part.out.map);

	for (const struct npu_progression *p = npu_find_progressions(lowering, &map); p->count;
	     p++) {
		part.y = npu_progression_axis(p, picks->inputs * rows);
		part.y.in *= rows;
		part.y.out *= rows;
		part.y.count *= rows;
		npu_add_images(lowering, layer, part, picks->outer);
	}
	npu_end_layer(lowering, layer);
}

static void pick_columns(struct npu_lowering *lowering, const struct picks *picks)
{
	struct npu_index_map map = sources_of(lowering, false);
	struct npu_part part = copy_of(
		lowering, picks, (struct npu_grid){ picks->outer, picks->inputs, picks->inner },
		(struct npu_grid){ picks->outer, picks->outputs, picks->inner });
	struct npu_layer *layer = npu_begin_layer(lowering, part.out.map);

	for (const struct npu_progression *p = npu_find_progressions(lowering, &map); p->count;
	     p++) {
		part.x = npu_progression_axis(p, picks->inputs);
		npu_add_images(lowering, layer, part, 1);
	}
	npu_end_layer(lowering, layer);
}

static void pick_channels(struct npu_lowering *lowering, const struct picks *picks)
{
	struct npu_index_map map = sources_of(lowering, true);
	struct npu_grid in = npu_grid_of(&lowering->input->shape), out = in;
	struct npu_layer *layer;
	struct npu_part part;

	in.channels = picks->inputs * picks->inner;
	out.channels = picks->outputs * picks->inner;
	part = copy_of(lowering, picks, in, out);
	layer = npu_begin_layer(lowering, part.out.map);
	for (const struct npu_progression *p = npu_find_progressions(lowering, &map); p->count;
	     p++) {
		part.a.first = p->source * picks->inner;
		part.out.first = p->first * picks->inner;
		part.channels = p->count * picks->inner;
		npu_add_images(lowering, layer, part, 1);
	}
	npu_end_layer(lowering, layer);
}

/* How many of the outer indexes to take at once: whole rows of the input, if they fit. */
static int32_t count_abreast(const struct npu_lowering *lowering, const struct picks *picks)
{
	int32_t row = MAX(picks->outer / npu_grid_of(&lowering->input->shape).rows, 1);
	int64_t most = lowering->target->activation_bytes / 16 /
		       ((int64_t)MAX(picks->inputs, picks->outputs) * picks->inner);
	int32_t count = npu_clamp(MAX(most, 2 * NPU_LANES), 1, picks->outer);

	while (picks->outer % count || (count > row && count % row))
		count--;
	return count;
}

static void pick_abreast(struct npu_lowering *lowering, const struct picks *picks, int32_t count)
{
	int32_t in = picks->inputs * picks->inner, out = picks->outputs * picks->inner;
	struct picks turned = {
		.outer = picks->outer / count,
		.inputs = picks->inputs,
		.outputs = picks->outputs,
		.inner = picks->inner * count,
		.from = npu_storage_create(lowering->compiler, picks->from->bytes),
		.to = npu_storage_create(lowering->compiler, picks->to->bytes),
	};

	npu_gather(lowering, picks->from,
		   &(struct npu_view){ 3, { turned.outer, in, count }, { count * in, 1, in }, 0 },
		   1, turned.from, turned.outer);
	pick_columns(lowering, &turned);
	npu_gather(
		lowering, turned.to,
		&(struct npu_view){ 3, { turned.outer, count, out }, { count * out, 1, count }, 0 },
		1, picks->to, npu_rows_wanted(lowering));
}

static void lower_picks(struct npu_lowering *lowering)
{
	const struct npu_shape *shape = &lowering->input->shape;
	struct npu_index_map runs = sources_of(lowering, true);
	int axis = lowering->op->attr.axis;
	struct picks picks = {
		.outer = (int32_t)npu_shape_product(shape, 0, axis),
		.inputs = shape->dims[axis],
		.outputs = runs.count,
		.inner = (int32_t)(npu_shape_product(shape, axis + 1, shape->rank) *
				   npu_dtype_size(lowering->input->type)),
		.from = npu_storage_of(lowering, lowering->input),
		.to = npu_storage_of(lowering, lowering->output),
	};
	int64_t parts = npu_count_progressions(lowering, &runs);
	int32_t abreast = count_abreast(lowering, &picks);
	bool is_last = axis == shape->rank - 1;

	if (lowering->target->shuffles && parts > (is_last ? MAX_WOVEN_PARTS : 1) &&
	    (int64_t)picks.outputs * picks.inner < parts * LONG_RUN_BYTES &&
	    abreast >= LONG_RUN_BYTES)
		pick_abreast(lowering, &picks, abreast);
	else if (is_last && picks.outer > 1)
		pick_channels(lowering, &picks);
	else if (axis < shape->rank - 2 && picks.inner >= LONG_ROW_BYTES)
		pick_rows(lowering, &picks,
			  (int32_t)npu_shape_product(shape, axis + 1, shape->rank - 2));
	else
		pick_columns(lowering, &picks);
}

const struct npu_lowerer npu_lower_picks = { check_picks, lower_picks };
