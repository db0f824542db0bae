// SPDX-License-Identifier: MIT
#include "compiler/lower/weights.h"

struct npu_filter npu_filter_from(struct npu_filter filter, int32_t output)
{
	filter.weights.offset += output * filter.output_stride;
	filter.bias.offset +=
		output * (int64_t)(filter.bias_is_long ? sizeof(int64_t) : sizeof(int32_t));
	if (filter.scales)
		filter.scales += output;
	return filter;
}

static int32_t routine_rows(const struct npu_part *part, const struct npu_target *target)
{
	const struct npu_routine *routine = part->arithmetic->routine;
	int32_t words = routine->table_words;

	if (routine->table_is_by_channel)
		words = MIN(2 * howmany(part->channels, (int32_t)target->math_lanes),
			    NPU_TABLE_WORDS);
	return MAX(routine->laps, howmany(words, NPU_ROW_WORDS));
}

/* A depthwise filter has a row of the ring for each time that the window fires. */
static int32_t count_terms(const struct npu_part *part)
{
	int32_t passes = howmany(part->y.taps, NPU_WINDOW_ROWS);

	if (part->arithmetic->method == NPU_METHOD_CONV)
		return part->y.taps * npu_part_row_lines(part) - part->shape.row_gap;
	if (part->arithmetic->method != NPU_METHOD_DEPTHWISE)
		return 0;
	if (part->gait == NPU_GAIT_HORNER)
		return part->x.taps * NPU_LANES;
	if (part->gait == NPU_GAIT_SLIDE)
		return (passes - 1) * NPU_LANES + part->x.taps * NPU_WINDOW_ROWS;
	return (passes * npu_part_window_columns(part) - 1) / NPU_WINDOW_COLUMNS * NPU_LANES +
	       NPU_WINDOW_ROWS * NPU_WINDOW_COLUMNS;
}

int32_t npu_part_tile_rows(const struct npu_part *part)
{
	return npu_part_vectors(part) +
	       howmany(count_terms(part), NPU_LANES >> part->shape.group_bits);
}

static bool is_within_reach(const struct npu_filter *filter, const struct npu_part *part)
{
	return (part->depth <= 1 || filter->depth_stride < NPU_MAX_DRAM_STRIDE) &&
	       (part->x.taps <= 1 || filter->column_stride < NPU_MAX_DRAM_STRIDE) &&
	       (part->y.taps <= 1 || filter->row_stride < NPU_MAX_DRAM_STRIDE);
}

struct npu_weights *npu_weights_create(struct npu_compiler *compiler,
				       const struct npu_filter *filter, const struct npu_part *part)
{
	const struct npu_target *target = &compiler->target;
	struct npu_weights *weights = NPU_ALLOCATE(compiler, struct npu_weights, 1);

	if (filter->weights.storage && !is_within_reach(filter, part))
		npu_compiler_give_up(compiler, "the terms of its filter lie too far apart");
	*weights = (struct npu_weights){
		.filter = *filter,
		.part = *part,
		.terms = count_terms(part),
		.line_weights = (int32_t)(target->sets * target->columns) << part->shape.group_bits,
		.tile_rows = npu_part_tile_rows(part),
		.ring_ends = NPU_ALLOCATE(compiler, uint64_t, npu_part_tiles(part, target)),
	};
	if (part->arithmetic->routine) {
		weights->terms = routine_rows(part, target) * NPU_LANES;
		weights->tile_rows += routine_rows(part, target);
	}
	return weights;
}

void npu_move_scale_to_weights(struct npu_compiler *compiler, const struct npu_part *part)
{
	struct npu_rescale *scales;

	if (part->weights->filter.scales)
		return;
	scales = NPU_ALLOCATE(compiler, struct npu_rescale, part->weights->part.channels);
	for (int32_t i = 0; i < part->weights->part.channels; i++)
		scales[i] = part->arithmetic->rescale;
	part->weights->filter.scales = scales;
}

/* A convolution that only moves bytes knows nothing of their sign and zero point. */
static bool knows_encoding(const struct npu_part *part, const struct npu_operand *result)
{
	struct npu_encoding encoding = npu_encoding_of(result);

	return part->arithmetic->out.is_signed == encoding.is_signed &&
	       part->arithmetic->out.zero_point == encoding.zero_point;
}

struct npu_layer **npu_find_lone_convolution(struct npu_lowering *lowering,
					     const struct npu_operand *operand)
{
	const struct npu_map *map = npu_channels_of(lowering, operand).map;
	const struct npu_operand_state *state = npu_state_of(lowering, operand);
	const struct npu_layer *layer = state->writer;

	if (!lowering->target->adds || !layer || layer->output != map || operand->consumers != 1 ||
	    state->bound)
		return NULL;
	NPU_FOR_EACH(part, &layer->parts)
		if (part->arithmetic->method != NPU_METHOD_CONV || part->arithmetic->adds ||
		    part->arithmetic->rounds_once ||
		    (!layer->table && !knows_encoding(part, operand)))
			return NULL;
	return npu_find_recent_layer(lowering, layer);
}
