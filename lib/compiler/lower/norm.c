// SPDX-License-Identifier: MIT
/*
 * LAYER_NORM and RMS_NORM as routines that follow graph/ops/layer_norm.c step by step. A record for
 * each line carries its negated sum, then also its variance, and last the inverse root of that.
 */
#include "compiler/lower/math.h"
#include "graph/ops/layer_norm.h"

static const struct npu_channels none;

static bool check_norm(const struct npu_lowering *lowering)
{
	for (uint32_t slot = 1; slot < lowering->op->input_count; slot++) {
		const struct npu_operand *input =
			npu_operation_input(lowering->graph, lowering->op, slot);

		if (input && !input->data)
			return npu_decline(lowering, "gamma or beta is not a constant");
	}
	return npu_check_lines(lowering);
}

static const float *constant_of(const struct npu_lowering *lowering, uint32_t slot)
{
	const struct npu_operand *input = npu_operation_input(lowering->graph, lowering->op, slot);

	return input ? input->data : NULL;
}

/* With no record, FIRST is 0. */
static struct npu_instruction deviation(const struct npu_norm *norm)
{
	return (struct npu_instruction){ .factor = norm->length << norm->headroom,
					 .z = NPU_Z_FIRST,
					 .keeps = 1 };
}

static struct npu_channels find_variances(struct npu_lowering *lowering,
					  const struct npu_norm *norm, struct npu_grid grid,
					  struct npu_channels input)
{
	struct npu_math_draft sum = npu_math_begin(lowering, lowering->input, NULL);
	struct npu_math_draft square = npu_math_begin(lowering, lowering->input, NULL);
	struct npu_routine_setup *setup = &square.routine->setup;

	npu_math_add(&sum, (struct npu_instruction){ .factor = -(1 << norm->headroom) });
	npu_math_add(&square, deviation(norm));
	npu_math_add(&square, (struct npu_instruction){ .x = NPU_X_V, .y = NPU_Y_R });
	setup->normalizes = setup->by_fours = 1;
	setup->start_low = norm->epsilon & UINT32_MAX;
	setup->start_high = norm->epsilon >> 32;
	return npu_math_record(&square, grid, input,
			       norm->centers ? npu_math_record(&sum, grid, input, none) : none);
}

static struct npu_channels find_roots(struct npu_lowering *lowering, struct npu_grid grid,
				      struct npu_channels variances)
{
	struct npu_math_draft math = npu_math_begin(lowering, NULL, NULL);

	npu_math_add(&math,
		     (struct npu_instruction){ .x = NPU_X_SECOND, .factor = -1, .saves = 1 });
	npu_math_add(&math, (struct npu_instruction){ .factor = NPU_ROOT_GUESS_SLOPE,
						      .shift = 31,
						      .addend = NPU_ROOT_GUESS_OFFSET });
	for (int step = 1; step <= NPU_ROOT_STEPS; step++) {
		npu_math_add(&math,
			     (struct npu_instruction){
				     .x = NPU_X_SECOND, .y = NPU_Y_R, .shift = 31, .keeps = 1 });
		npu_math_add(&math, (struct npu_instruction){ .x = NPU_X_V,
							      .y = NPU_Y_R,
							      .shift = NPU_ROOT_BITS,
							      .addend = 3 << NPU_ROOT_BITS });
		npu_math_add(&math, (struct npu_instruction){ .x = NPU_X_V,
							      .y = NPU_Y_R,
							      .shift = NPU_ROOT_BITS + 1,
							      .saves = step == NPU_ROOT_STEPS });
	}
	return npu_math_record(&math, grid, none, variances);
}

static void lower_norm(struct npu_lowering *lowering)
{
	struct npu_norm norm = npu_norm_describe(
		lowering->graph, lowering->op, constant_of(lowering, 1), constant_of(lowering, 2));
	struct npu_pixel_lines lines = npu_read_lines(lowering);
	struct npu_channels roots = find_roots(
		lowering, lines.grid, find_variances(lowering, &norm, lines.grid, lines.input));
	struct npu_math_draft math = npu_math_begin(lowering, lowering->input, lowering->output);
	int32_t *table = npu_math_add_table(&math, 2 * norm.length, true);

	for (int32_t channel = 0; channel < norm.length; channel++) {
		*table++ = npu_norm_gain(&norm, channel);
		*table++ = npu_unsigned_value(lowering->output, npu_norm_offset(&norm, channel));
	}
	npu_math_add(&math, deviation(&norm));
	npu_math_add(&math,
		     (struct npu_instruction){ .x = NPU_X_SECOND,
					       .y = NPU_Y_R,
					       .shift = NPU_ROOT_BITS + 1 - NPU_NORM_FRACTION_BITS,
					       .adds_shift = 1 });
	npu_math_add(&math, (struct npu_instruction){ .index = NPU_INDEX_TILE,
						      .y = NPU_Y_ENTRY,
						      .z = NPU_Z_ENTRY,
						      .shift = norm.gain_shift });
	npu_math_write_lines(&math, lines.grid, lines.input, roots);
}

const struct npu_lowerer npu_lower_norm = { check_norm, lower_norm };
