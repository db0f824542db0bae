// SPDX-License-Identifier: MIT
#include "compiler/lower/math.h"

#include "compiler/lower/weights.h"

struct npu_math_draft npu_math_begin(struct npu_lowering *lowering, const struct npu_operand *a,
				     const struct npu_operand *output)
{
	struct npu_math_draft math = {
		.lowering = lowering,
		.arithmetic = npu_arithmetic_create(lowering, NPU_METHOD_ROUTINE),
		.routine = NPU_ALLOCATE(lowering->compiler, struct npu_routine, 1),
	};

	math.arithmetic->routine = math.routine;
	math.arithmetic->out = NPU_ENCODING_OF_RECORDS;
	if (a)
		math.arithmetic->a = npu_encoding_of(a);
	if (output)
		npu_arithmetic_set_output(math.arithmetic, output, lowering->op->attr.activation);
	return math;
}

static void read_records(const struct npu_math_draft *math)
{
	math->arithmetic->b = NPU_ENCODING_OF_RECORDS;
	math->routine->setup.reads_records = math->routine->setup.repeats_b = 1;
}

void npu_math_read_unsigned(const struct npu_math_draft *math)
{
	math->arithmetic->a.zero_point = 0;
}

void npu_math_add(const struct npu_math_draft *math, struct npu_instruction instruction)
{
	math->routine->instructions[math->routine->laps++] = instruction;
}

void npu_math_finish(const struct npu_math_draft *math, struct npu_instruction instruction)
{
	instruction.addend += math->arithmetic->out.zero_point;
	npu_math_add(math, instruction);
}

int32_t *npu_math_add_table(const struct npu_math_draft *math, int32_t words, bool is_by_channel)
{
	int32_t *table = NPU_ALLOCATE(math->lowering->compiler, int32_t, words);

	math->routine->table = table;
	math->routine->table_words = words;
	math->routine->table_is_by_channel = is_by_channel;
	return table;
}

struct npu_instruction npu_math_curve(const struct npu_math_draft *math,
				      const struct npu_curve *curve)
{
	int32_t *table = npu_math_add_table(math, NPU_CURVE_SEGMENTS, false);

	for (int32_t k = 0; k < NPU_CURVE_SEGMENTS; k++)
		table[k] = npu_segment_word(curve->points[k] - INT16_MIN,
					    curve->points[k + 1] - curve->points[k]);
	return npu_interpolation(NPU_INDEX_SEGMENT_7);
}

static void give_routine(const struct npu_math_draft *math, struct npu_part *part)
{
	part->arithmetic = math->arithmetic;
	part->weights =
		npu_weights_create(math->lowering->compiler, &(struct npu_filter){ 0 }, part);
}

void npu_math_combine(const struct npu_math_draft *math, const struct npu_operand *a,
		      const struct npu_operand *b)
{
	int32_t channels = npu_grid_of(&math->lowering->output->shape).channels;

	math->arithmetic->b = npu_encoding_of(b);
	math->routine->setup.repeats_a = npu_grid_of(&a->shape).channels < channels;
	math->routine->setup.repeats_b = npu_grid_of(&b->shape).channels < channels;
	npu_add_binary(math->lowering, math->arithmetic, a, b);
}

void npu_math_add_maximum(struct npu_lowering *lowering, struct npu_part part, int32_t images)
{
	struct npu_math_draft math = npu_math_begin(lowering, lowering->input, lowering->output);

	math.arithmetic->pools = true;
	npu_math_read_unsigned(&math);
	npu_math_add(&math, (struct npu_instruction){ .factor = 1 });
	give_routine(&math, &part);
	npu_add_layer(lowering, part, images);
}

void npu_math_map(const struct npu_math_draft *math, struct npu_grid grid,
		  struct npu_channels input, struct npu_channels records,
		  struct npu_channels output)
{
	struct npu_part part = npu_pointwise_part(NULL, grid, input, output);

	part.b = records;
	if (records.map)
		read_records(math);
	give_routine(math, &part);
	npu_add_layer(math->lowering, part, 1);
}

struct npu_channels npu_math_record(const struct npu_math_draft *math, struct npu_grid grid,
				    struct npu_channels input, struct npu_channels records)
{
	struct npu_channels output = {
		.map = npu_map_scratch(math->lowering->compiler, grid.rows,
				       (int64_t)grid.columns * NPU_RECORD_BYTES),
		.pixel_bytes = NPU_RECORD_BYTES,
	};
	struct npu_part part = npu_pointwise_part(NULL, grid, input, output);

	part.b = records;
	part.channels = 1;
	part.depth = input.map ? grid.channels : 0;
	math->routine->setup.totals = part.depth > 0;
	if (records.map)
		read_records(math);
	give_routine(math, &part);
	npu_add_layer(math->lowering, part, 1);
	return output;
}

bool npu_check_unary_math(const struct npu_lowering *lowering)
{
	return npu_check_math(lowering) && npu_check_numbers(lowering, lowering->input) &&
	       npu_check_numbers(lowering, lowering->output);
}

struct npu_math_draft npu_math_begin_unary(struct npu_lowering *lowering)
{
	return npu_math_begin(lowering, lowering->input, lowering->output);
}

void npu_math_end_unary(const struct npu_math_draft *math)
{
	struct npu_lowering *lowering = math->lowering;

	npu_math_map(math, npu_grid_of(npu_shape_of(lowering, lowering->input)),
		     npu_channels_of(lowering, lowering->input), (struct npu_channels){ 0 },
		     npu_channels_of(lowering, lowering->output));
}

bool npu_check_lines(const struct npu_lowering *lowering)
{
	return npu_check_unary_math(lowering) &&
	       npu_check_limit(lowering, "the length of the axis",
			       lowering->input->shape.dims[lowering->op->attr.axis],
			       (int64_t)NPU_MAX_READS_OF_A_RECORD * lowering->target->math_lanes);
}

static int32_t elements_after_axis(const struct npu_lowering *lowering)
{
	const struct npu_shape *shape = &lowering->input->shape;

	return (int32_t)npu_shape_product(shape, lowering->op->attr.axis + 1, shape->rank);
}

static struct npu_channels pixels_of(struct npu_lowering *lowering, struct npu_storage *storage,
				     struct npu_grid grid)
{
	struct npu_map *map = npu_map_dense(lowering->compiler, storage, grid.rows);

	return (struct npu_channels){ map, map->row_bytes / grid.columns, 0 };
}

/* Exchanges the columns and the channels of a grid. */
static void transpose(struct npu_lowering *lowering, struct npu_storage *from, struct npu_grid grid,
		      const struct npu_operand *like, struct npu_storage *to, int32_t rows)
{
	const struct npu_view view = { 3,
				       { grid.rows, grid.channels, grid.columns },
				       { grid.columns * grid.channels, 1, grid.channels },
				       0 };

	npu_gather(lowering, from, &view, (int32_t)npu_dtype_size(like->type), to, rows);
}

struct npu_pixel_lines npu_read_lines(struct npu_lowering *lowering)
{
	struct npu_storage *input = npu_storage_of(lowering, lowering->input), *transposed;
	struct npu_shape shape = *npu_shape_of(lowering, lowering->input);
	int32_t step = elements_after_axis(lowering);
	struct npu_grid grid;

	shape.rank -= lowering->input->shape.rank - 1 - lowering->op->attr.axis;
	grid = npu_grid_of(&shape);
	if (step == 1)
		return (struct npu_pixel_lines){ grid, pixels_of(lowering, input, grid) };
	grid = (struct npu_grid){ grid.rows * grid.columns, step, grid.channels };
	transposed = npu_storage_create(lowering->compiler, input->bytes);
	transpose(lowering, input, (struct npu_grid){ grid.rows, grid.channels, step },
		  lowering->input, transposed, grid.rows);
	return (struct npu_pixel_lines){ grid, pixels_of(lowering, transposed, grid) };
}

void npu_math_write_lines(const struct npu_math_draft *math, struct npu_grid grid,
			  struct npu_channels input, struct npu_channels records)
{
	struct npu_lowering *lowering = math->lowering;
	struct npu_storage *output = npu_storage_of(lowering, lowering->output), *lines = output;

	if (elements_after_axis(lowering) > 1)
		lines = npu_storage_create(lowering->compiler, output->bytes);
	npu_math_map(math, grid, input, records, pixels_of(lowering, lines, grid));
	if (lines != output)
		transpose(lowering, lines, grid, lowering->output, output,
			  npu_rows_wanted(lowering));
}
