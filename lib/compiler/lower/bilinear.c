// SPDX-License-Identifier: MIT
/*
 * A bilinear resize is a 2x2 depthwise convolution for each pair of fractional positions. That is
 * exact where the positions are sixteenths, so that the products of their weights fit a byte.
 * bilinear_digits.c has a slower way for the others.
 */
#include "compiler/lower/bilinear.h"

#include "compiler/lower/weights.h"

#define FRACTION_BITS 4
#define ONE (1 << FRACTION_BITS)

/* The key is the upper neighbour's weight in sixteenths, or -1 if it is no such number. */
static int32_t source_at(const struct npu_lowering *lowering, int axis, int32_t index, int32_t *key)
{
	enum npu_dtype type = lowering->input->type;
	struct npu_resize_taps taps = npu_bilinear_taps(lowering, axis, index);
	float weight =
		type == NPU_DTYPE_UINT8 ? taps.fraction * ONE : (float)taps.weight / 1024 * ONE;

	*key = (int32_t)weight;
	if ((float)*key != weight && (type == NPU_DTYPE_UINT8 || taps.upper != taps.lower))
		*key = -1;
	else if (taps.upper == taps.lower)
		*key = 0;
	return taps.lower;
}

static struct npu_index_map sources_of(const struct npu_lowering *lowering, int axis)
{
	return (struct npu_index_map){
		.count = lowering->output->shape.dims[axis],
		.longest_period = NPU_LONGEST_RESIZE_PERIOD,
		.at = source_at,
		.axis = axis,
	};
}

/* The first axis that has a position between the sixteenths, or 0. */
static int find_fine_axis(const struct npu_lowering *lowering)
{
	for (int axis = 1; axis <= 2; axis++) {
		for (int32_t index = 0, key; index < lowering->output->shape.dims[axis]; index++) {
			source_at(lowering, axis, index, &key);
			if (key < 0 || key >= ONE)
				return axis;
		}
	}
	return 0;
}

static int64_t count_parts(const struct npu_lowering *lowering)
{
	struct npu_index_map rows = sources_of(lowering, 1), columns = sources_of(lowering, 2);

	return npu_count_progressions(lowering, &rows) * npu_count_progressions(lowering, &columns);
}

static bool needs_digits(const struct npu_lowering *lowering)
{
	return lowering->input->type == NPU_DTYPE_INT8 &&
	       (find_fine_axis(lowering) || count_parts(lowering) > NPU_MAX_PARTS);
}

static bool check_bilinear(const struct npu_lowering *lowering)
{
	int axis = find_fine_axis(lowering);

	if (!npu_check_same_encoding(lowering))
		return false;
	if (needs_digits(lowering))
		return npu_lower_bilinear_by_digits.check(lowering);
	if (axis)
		return npu_decline(
			lowering,
			"resizing %d to %d samples between the sixteenths of a pixel, which only int8 may",
			lowering->input->shape.dims[axis], lowering->output->shape.dims[axis]);
	return npu_check_limit(lowering, "the number of regular pieces", count_parts(lowering),
			       NPU_MAX_PARTS);
}

static int32_t weight_of(int32_t key, int tap)
{
	return !key ? 1 : tap ? key : ONE - key;
}

static void lower_sixteenths(struct npu_lowering *lowering)
{
	struct npu_index_map row_map = sources_of(lowering, 1),
			     column_map = sources_of(lowering, 2);
	const struct npu_progression *columns = npu_find_progressions(lowering, &column_map);
	struct npu_arithmetic *arithmetic = npu_arithmetic_of(lowering, NPU_METHOD_DEPTHWISE);
	const int32_t *in = lowering->input->shape.dims;
	struct npu_part part = {
		.arithmetic = arithmetic,
		.a = npu_channels_of(lowering, lowering->input),
		.out = npu_channels_of(lowering, lowering->output),
		.channels = in[3],
	};
	struct npu_layer *layer = npu_begin_layer(lowering, part.out.map);
	struct npu_filter filter = { .row_stride = 2, .column_stride = 1 };

	arithmetic->a.zero_point = arithmetic->out.zero_point =
		npu_unsigned_value(lowering->input, 0);
	for (const struct npu_progression *y = npu_find_progressions(lowering, &row_map); y->count;
	     y++) {
		for (const struct npu_progression *x = columns; x->count; x++) {
			uint8_t *weights = NPU_ALLOCATE(lowering->compiler, uint8_t, 4);

			filter.weights.data = weights;
			part.y = npu_progression_axis(y, in[1]);
			part.x = npu_progression_axis(x, in[2]);
			part.y.taps += y->key != 0;
			part.x.taps += x->key != 0;
			for (int tap = 0; tap < 4; tap++)
				weights[tap] = (uint8_t)(weight_of(y->key, tap / 2) *
							 weight_of(x->key, tap % 2));
			npu_arithmetic_divide(arithmetic,
					      1 << FRACTION_BITS * (!!y->key + !!x->key));
			npu_add_depthwise(lowering, layer, part, &filter, in[0]);
		}
	}
	npu_end_layer(lowering, layer);
}

static void lower_bilinear(struct npu_lowering *lowering)
{
	if (needs_digits(lowering))
		npu_lower_bilinear_by_digits.lower(lowering);
	else
		lower_sixteenths(lowering);
}

const struct npu_lowerer npu_lower_bilinear = { check_bilinear, lower_bilinear };
