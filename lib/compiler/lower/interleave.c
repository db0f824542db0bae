// SPDX-License-Identifier: MIT
/*
 * Concatenates a few channels. Copying them would take a cycle for each pixel of each input.
 * Instead a weave spreads each input to its place among zeros, and the results are added as whole
 * rows.
 */
#include "compiler/lower/lower.h"

static struct npu_channels scratch_like(struct npu_lowering *lowering, struct npu_channels out)
{
	out.map = npu_map_scratch(lowering->compiler, out.map->rows, out.map->row_bytes);
	return out;
}

static struct npu_channels spread(struct npu_lowering *lowering, struct npu_channels from,
				  struct npu_channels out, int32_t first)
{
	const int32_t cuts[] = { 0, first, first + from.pixel_bytes, out.pixel_bytes };
	struct npu_channels to = scratch_like(lowering, out);
	struct npu_part part = npu_pointwise_part(npu_arithmetic_create(lowering, NPU_METHOD_SUM),
						  npu_grid_of(&lowering->output->shape), from, to);
	struct npu_layer *layer = npu_begin_layer(lowering, to.map);

	for (int i = 0; i < 3; i++) {
		part.a = i == 1 ? from : (struct npu_channels){ 0 };
		part.out.first = cuts[i];
		part.channels = cuts[i + 1] - cuts[i];
		if (part.channels)
			npu_add_images(lowering, layer, part, 1);
	}
	npu_end_layer(lowering, layer);
	return to;
}

bool npu_try_interleave(struct npu_lowering *lowering)
{
	const struct npu_operation *op = lowering->op;
	struct npu_grid grid = npu_grid_of(&lowering->output->shape);
	struct npu_channels out = npu_channels_of(lowering, lowering->output), sum = { 0 };
	int32_t inputs = (int32_t)op->input_count, first = 0;
	int32_t columns = (int32_t)lowering->target->columns;

	/* It takes twice as many passes, less one, and each is as long as the output. */
	if (op->attr.axis != lowering->output->shape.rank - 1 || inputs < 2 ||
	    out.pixel_bytes != grid.channels || grid.columns < columns ||
	    (2 * inputs - 1) * (int64_t)grid.channels * 4 > 3 * (int64_t)inputs * columns)
		return false;
	for (int32_t slot = 0; slot < inputs; slot++)
		if (!npu_operand_bytes(npu_operation_input(lowering->graph, op, slot)))
			return false;
	for (int32_t slot = 0; slot < inputs; slot++) {
		struct npu_channels input =
			npu_channels_of(lowering, npu_operation_input(lowering->graph, op, slot));
		struct npu_channels term = spread(lowering, input, out, first);

		first += input.pixel_bytes;
		if (slot) {
			struct npu_part part = npu_pointwise_part(
				npu_arithmetic_of_plain_sum(lowering), grid, sum,
				slot + 1 < inputs ? scratch_like(lowering, out) : out);

			part.b = term;
			npu_add_layer(lowering, part, 1);
			term = part.out;
		}
		sum = term;
	}
	return true;
}
