// SPDX-License-Identifier: MIT
/*
 * SOFTMAX as routines that follow graph/ops/softmax.c step by step. A record for each line carries
 * first its maximum, then its sum of exponentials, and last the reciprocal of that.
 */
#include "graph/ops/softmax.h"
#include "compiler/lower/math.h"
#include "graph/ops/fixed.h"

#define LOOKAHEAD_OPERATIONS 16

static const struct npu_channels none;

/* Whether only conversions and reshapes stand between the operation and the graph's outputs. */
static bool is_last(const struct npu_lowering *lowering)
{
	const struct npu_graph *graph = lowering->graph;
	const struct npu_operation *end = graph->operations + graph->operation_count;
	const struct npu_operand *result = lowering->output;

	for (const struct npu_operation *op = lowering->op + 1;
	     op < end && op - lowering->op < LOOKAHEAD_OPERATIONS && result->consumers == 1; op++)
		if (npu_operation_input(graph, op, 0) == result &&
		    (op->table || op->type == NPU_OP_RESHAPE || op->type == NPU_OP_DEQUANTIZE))
			result = npu_operation_output(graph, op, 0);
	return !result->consumers;
}

static bool check_softmax(const struct npu_lowering *lowering)
{
	const struct npu_shape *shape = &lowering->input->shape;

	if (!npu_check_lines(lowering))
		return false;
	if (npu_shape_elements(shape) == (size_t)shape->dims[lowering->op->attr.axis] &&
	    !lowering->input->is_input && is_last(lowering))
		return npu_decline(
			lowering,
			"it is one last line, which takes less time than its tables would");
	return true;
}

static struct npu_math_draft begin_on_input(struct npu_lowering *lowering,
					    const struct npu_operand *output)
{
	struct npu_math_draft math = npu_math_begin(lowering, lowering->input, output);

	npu_math_read_unsigned(&math);
	return math;
}

static struct npu_channels find_maxima(struct npu_lowering *lowering, struct npu_grid grid,
				       struct npu_channels input)
{
	struct npu_math_draft math = begin_on_input(lowering, NULL);

	math.arithmetic->pools = true;
	npu_math_add(&math, (struct npu_instruction){ .factor = 1 });
	return npu_math_record(&math, grid, input, none);
}

static void add_exponentials(const struct npu_math_draft *math, int dropped_bits)
{
	const struct npu_lowering *lowering = math->lowering;
	int32_t *table = npu_math_add_table(math, NPU_TABLE_BYTES, false);
	struct npu_exponentials exponentials =
		npu_exponentials_start(lowering->graph, lowering->op);

	for (int distance = 0; distance < NPU_TABLE_BYTES; distance++)
		table[distance] = (int32_t)npu_round_shift(npu_exponential(&exponentials, distance),
							   dropped_bits);
}

/* npu_fixed_invert(). The record's mantissa is its half of 1 + the fraction, and is kept negated.
 */
static struct npu_channels invert_sums(struct npu_lowering *lowering, struct npu_grid grid,
				       struct npu_channels sums)
{
	static const struct npu_instruction start[] = {
		{ .x = NPU_X_SECOND, .factor = -1, .saves = 1 },
		{ .factor = -NPU_RECIPROCAL_SLOPE, .shift = 31, .addend = NPU_RECIPROCAL_OFFSET },
	};
	static const struct npu_instruction step[] = {
		{ .x = NPU_X_SECOND,
		  .y = NPU_Y_R,
		  .shift = 31,
		  .lowers = 1,
		  .addend = 1 << 29,
		  .keeps = 1 },
		{ .x = NPU_X_V, .y = NPU_Y_R, .shift = 31 },
		{ .factor = 4, .z = NPU_Z_V },
	};
	struct npu_math_draft math = npu_math_begin(lowering, NULL, NULL);

	for (size_t k = 0; k < NPU_COUNT_OF(start); k++)
		npu_math_add(&math, start[k]);
	for (size_t k = 0; k < NPU_RECIPROCAL_STEPS * NPU_COUNT_OF(step); k++)
		npu_math_add(&math, step[k % NPU_COUNT_OF(step)]);
	npu_math_add(&math, (struct npu_instruction){ .factor = 2, .saves = 1 });
	return npu_math_record(&math, grid, none, sums);
}

static void lower_bytes(struct npu_lowering *lowering, struct npu_grid grid,
			struct npu_channels input, struct npu_channels maxima)
{
	struct npu_math_draft sum = begin_on_input(lowering, NULL);
	struct npu_math_draft divide = begin_on_input(lowering, lowering->output);
	int bits = 8 * (int)npu_dtype_size(lowering->output->type);
	struct npu_channels records;

	add_exponentials(&sum, NPU_SOFTMAX_SUM_BITS);
	npu_math_add(&sum, (struct npu_instruction){ .x = NPU_X_ONE, .y = NPU_Y_ENTRY });
	sum.routine->setup.normalizes = 1;
	records = invert_sums(lowering, grid, npu_math_record(&sum, grid, input, maxima));

	add_exponentials(&divide, 0);
	npu_math_add(&divide, (struct npu_instruction){ .x = NPU_X_SECOND,
							.y = NPU_Y_ENTRY,
							.shift = 31 + NPU_SOFTMAX_SUM_BITS - bits,
							.adds_shift = 1,
							.twice = 1 });
	npu_math_write_lines(&divide, grid, input, records);
}

/* The exponentials are stored, as plain int16. */
static void lower_halves(struct npu_lowering *lowering, struct npu_grid grid,
			 struct npu_channels input, struct npu_channels maxima)
{
	const struct npu_operand plain = { .type = NPU_DTYPE_INT16, .quant.scale = 1 };
	struct npu_math_draft raise = begin_on_input(lowering, &plain);
	struct npu_math_draft sum = npu_math_begin(lowering, &plain, NULL);
	struct npu_math_draft invert = npu_math_begin(lowering, NULL, NULL);
	struct npu_math_draft divide = npu_math_begin(lowering, &plain, lowering->output);
	struct npu_channels powers = input, records;
	struct npu_instruction instruction;
	struct npu_softmax_curves curves;

	npu_softmax_fit_curves(&curves, lowering->graph, lowering->op);
	powers.map = npu_map_scratch(lowering->compiler, grid.rows, input.map->row_bytes);
	npu_math_add(&raise, (struct npu_instruction){ .factor = -1, .z = NPU_Z_FIRST });
	instruction = npu_rescaling(curves.rescale);
	instruction.factor = -instruction.factor;
	instruction.addend = INT16_MAX;
	npu_math_add(&raise, instruction);
	npu_math_add(&raise, npu_math_curve(&raise, &curves.exp));
	npu_math_map(&raise, grid, input, maxima, powers);

	npu_math_add(&sum, (struct npu_instruction){ .factor = 1 });
	sum.routine->setup.normalizes = 1;
	records = npu_math_record(&sum, grid, powers, none);

	npu_math_add(&invert, (struct npu_instruction){ .x = NPU_X_SECOND,
							.factor = 1,
							.shift = 14,
							.addend = INT16_MIN - (1 << 16) });
	npu_math_add(&invert, npu_math_curve(&invert, &curves.reciprocal));
	npu_math_add(&invert,
		     (struct npu_instruction){ .factor = 1, .addend = INT16_MIN, .saves = 1 });
	records = npu_math_record(&invert, grid, none, records);

	npu_math_finish(&divide, (struct npu_instruction){
					 .x = NPU_X_SECOND, .y = NPU_Y_R, .adds_shift = 1 });
	npu_math_write_lines(&divide, grid, powers, records);
}

static void lower_softmax(struct npu_lowering *lowering)
{
	struct npu_pixel_lines lines = npu_read_lines(lowering);
	struct npu_channels maxima = find_maxima(lowering, lines.grid, lines.input);

	if (lowering->input->type == NPU_DTYPE_INT16)
		lower_halves(lowering, lines.grid, lines.input, maxima);
	else
		lower_bytes(lowering, lines.grid, lines.input, maxima);
}

const struct npu_lowerer npu_lower_softmax = { check_softmax, lower_softmax };
