// SPDX-License-Identifier: MIT
/* Look-up tables, and arithmetic on two tensors with broadcasting. */
#include "compiler/lower/weights.h"

/* The engine's ADD takes A x 2^19, which is A shifted by TFLite's 20 bits and then halved. */
#define ADD_SHIFT 20
static const struct npu_rescale half = { 1 << 30, 0 };

struct npu_arithmetic *npu_arithmetic_of_plain_sum(struct npu_lowering *lowering)
{
	struct npu_arithmetic *add = npu_arithmetic_create(lowering, NPU_METHOD_ADD);

	add->rescale = (struct npu_rescale){ half.multiplier, 2 - ADD_SHIFT };
	add->b_rescale = half;
	return add;
}

static bool check_table(const struct npu_lowering *lowering)
{
	return npu_check_bytes(lowering, lowering->output);
}

static const uint8_t *compose(struct npu_lowering *lowering, const uint8_t *first,
			      const uint8_t *second)
{
	uint8_t *table = NPU_ALLOCATE(lowering->compiler, uint8_t, NPU_TABLE_BYTES);

	for (int i = 0; i < NPU_TABLE_BYTES; i++)
		table[i] = second[first ? first[i] : i];
	return table;
}

/* The layer before applies the table on its way out, if nothing else wants its plain results. */
static void lower_table(struct npu_lowering *lowering)
{
	struct npu_channels input = npu_channels_of(lowering, lowering->input);
	const struct npu_operand_state *tensor = npu_state_of(lowering, lowering->input);
	struct npu_operand_state *result = npu_state_of(lowering, lowering->output);

	if (tensor->writer && lowering->input->consumers == 1 && !tensor->bound &&
	    npu_try_alias(lowering, lowering->input))
		result->writer = tensor->writer;
	else
		npu_add_layer(
			lowering,
			npu_pointwise_part(npu_arithmetic_create(lowering, NPU_METHOD_SUM),
					   npu_grid_of(npu_shape_of(lowering, lowering->input)),
					   input, npu_channels_of(lowering, lowering->output)),
			1);
	result->writer->table = compose(lowering, result->writer->table, lowering->op->table);
}

const struct npu_lowerer npu_lower_table = { check_table, lower_table };

void npu_complement_results(struct npu_lowering *lowering)
{
	const npu_layer_list *layers = &lowering->segment->layers;
	uint8_t *table = NPU_ALLOCATE(lowering->compiler, uint8_t, NPU_TABLE_BYTES);

	for (int i = 0; i < NPU_TABLE_BYTES; i++)
		table[i] = (uint8_t)~i;
	layers->items[layers->count - 1]->table = table;
}

void npu_complement_into(struct npu_lowering *lowering, struct npu_storage *from,
			 struct npu_storage *to, int32_t rows)
{
	struct npu_channels in = { npu_map_dense(lowering->compiler, from, rows), 1, 0 };
	struct npu_channels out = { npu_map_dense(lowering->compiler, to, rows), 1, 0 };

	npu_add_layer(lowering,
		      npu_pointwise_part(npu_arithmetic_create(lowering, NPU_METHOD_SUM),
					 (struct npu_grid){ rows, in.map->row_bytes, 1 }, in, out),
		      1);
	npu_complement_results(lowering);
}

struct npu_storage *npu_complement(struct npu_lowering *lowering, struct npu_storage *from,
				   int32_t rows)
{
	struct npu_storage *to = npu_storage_create(lowering->compiler, from->bytes);

	npu_complement_into(lowering, from, to, rows);
	return to;
}

struct term {
	struct npu_channels channels;
	const struct npu_shape *shape;
};

static struct term term_of(struct npu_lowering *lowering, const struct npu_operand *operand)
{
	struct term term = { npu_channels_of(lowering, operand), npu_shape_of(lowering, operand) };
	int32_t channels = npu_grid_of(&lowering->output->shape).channels;

	if (term.channels.pixel_bytes != channels)
		term.channels = npu_repeat_channels(lowering, term.channels,
						    npu_grid_of(term.shape), channels);
	return term;
}

/* How many output rows at a time read a tensor's rows at an even step. */
static int32_t even_rows(const struct npu_shape *shape, const struct npu_shape *output)
{
	int32_t rows = npu_grid_of(shape).rows, all = npu_grid_of(output).rows;

	return rows == 1 || rows == all ? all : output->dims[output->rank - 3];
}

static int32_t row_step(const struct npu_shape *shape, const struct npu_shape *output, int32_t rows)
{
	return rows > 1 ? npu_broadcast_row(shape, output, 1) : 1;
}

/* A row is one long pixel only if both inputs have all its columns, so it may pay to repeat one. */
static void spread_over_columns(struct npu_lowering *lowering, struct term *term,
				const struct npu_part *binary, struct npu_shape *spread)
{
	struct npu_grid grid = npu_grid_of(term->shape);
	struct npu_part copy, flat = *binary;

	if (grid.columns == binary->x.count || binary->arithmetic->routine)
		return;
	grid.columns = binary->x.count;
	grid.channels = binary->channels;
	copy = npu_pointwise_part(npu_arithmetic_create(lowering, NPU_METHOD_SUM), grid,
				  term->channels, term->channels);
	copy.x.in_step = 0;
	copy.x.in_limit = 1;
	flat.x.in_step = 0;
	if (npu_filled_cycles(&copy, lowering->target) +
		    npu_filled_cycles(binary, lowering->target) >
	    npu_filled_cycles(&flat, lowering->target) * 3 / 4)
		return;
	copy.out.map = npu_map_scratch(lowering->compiler, grid.rows,
				       (int64_t)grid.columns * grid.channels);
	npu_add_layer(lowering, copy, 1);
	*spread = term->shape->rank > 2 ? *term->shape : (struct npu_shape){ .rank = 2 };
	spread->dims[spread->rank - 2] = grid.columns;
	spread->dims[spread->rank - 1] = grid.channels;
	*term = (struct term){ copy.out, spread };
}

static void add_binary(struct npu_lowering *lowering, const struct npu_arithmetic *arithmetic,
		       struct term a, struct term b, struct npu_channels out)
{
	const struct npu_shape *shape = npu_shape_of(lowering, lowering->output);
	struct npu_grid grid = npu_grid_of(shape);
	struct npu_part part = npu_pointwise_part(arithmetic, grid, a.channels, out);
	struct npu_layer *layer = npu_begin_layer(lowering, out.map);
	struct npu_shape spread[2];

	spread_over_columns(lowering, &a, &part, &spread[0]);
	spread_over_columns(lowering, &b, &part, &spread[1]);
	part.a = a.channels;
	part.b = b.channels;
	if (arithmetic->routine)
		part.weights =
			npu_weights_create(lowering->compiler, &(struct npu_filter){ 0 }, &part);
	part.x.in_limit = npu_grid_of(a.shape).columns;
	part.x.in_step = part.x.in_limit == grid.columns;
	part.x.b_step = npu_grid_of(b.shape).columns == grid.columns;
	part.y.count = MIN(even_rows(a.shape, shape), even_rows(b.shape, shape));
	part.y.in_limit = a.channels.map->rows;
	part.y.in_step = row_step(a.shape, shape, part.y.count);
	part.y.b_step = row_step(b.shape, shape, part.y.count);
	for (; part.y.out < grid.rows; part.y.out += part.y.count) {
		part.y.in = npu_broadcast_row(a.shape, shape, part.y.out);
		part.y.b = npu_broadcast_row(b.shape, shape, part.y.out);
		npu_add_images(lowering, layer, part, 1);
	}
	npu_end_layer(lowering, layer);
}

/* The math unit repeats a lone channel by itself. */
void npu_add_binary(struct npu_lowering *lowering, const struct npu_arithmetic *arithmetic,
		    const struct npu_operand *a, const struct npu_operand *b)
{
	const struct npu_operand *inputs[] = { a, b };
	struct term terms[2];

	for (int i = 0; i < 2; i++) {
		terms[i] = (struct term){ npu_channels_of(lowering, inputs[i]),
					  npu_shape_of(lowering, inputs[i]) };
		if (!arithmetic->routine)
			terms[i] = term_of(lowering, inputs[i]);
	}
	add_binary(lowering, arithmetic, terms[0], terms[1],
		   npu_channels_of(lowering, lowering->output));
}

static void set_inputs(struct npu_arithmetic *arithmetic, const struct npu_operand *a,
		       const struct npu_operand *b)
{
	arithmetic->a = npu_encoding_of(a);
	arithmetic->b = npu_encoding_of(b);
}

bool npu_check_broadcast(const struct npu_lowering *lowering)
{
	const struct npu_operand *b = npu_operation_input(lowering->graph, lowering->op, 1);
	const struct npu_shape *shape = &lowering->output->shape;
	int32_t rows = MIN(even_rows(&lowering->input->shape, shape), even_rows(&b->shape, shape));

	return npu_check_numbers(lowering, lowering->output) &&
	       npu_check_limit(lowering, "the number of broadcast blocks",
			       npu_grid_of(shape).rows / rows, NPU_MAX_PARTS);
}

static bool check_binary(const struct npu_lowering *lowering)
{
	return npu_check_quantized(lowering, lowering->input) &&
	       npu_check_quantized(lowering,
				   npu_operation_input(lowering->graph, lowering->op, 1)) &&
	       npu_check_broadcast(lowering);
}

static void lower_binary(struct npu_lowering *lowering)
{
	const struct npu_operand *inputs[2] = {
		lowering->input, npu_operation_input(lowering->graph, lowering->op, 1)
	};
	bool multiplies = lowering->op->type == NPU_OP_MUL,
	     subtracts = lowering->op->type == NPU_OP_SUB;
	struct npu_arithmetic *arithmetic =
		npu_arithmetic_of(lowering, multiplies ? NPU_METHOD_MUL : NPU_METHOD_ADD);
	int first = 0;

	if (multiplies) {
		arithmetic->rescale = npu_rescale_mul(inputs[0], inputs[1], lowering->output);
	} else {
		struct npu_add_rescale rescale =
			npu_rescale_add(inputs[0], inputs[1], lowering->output);

		first = inputs[1]->quant.scale > inputs[0]->quant.scale;
		arithmetic->rescale = rescale.output;
		arithmetic->b_rescale = rescale.inputs[!first];
		arithmetic->negates_a = subtracts && first;
		arithmetic->negates_b = subtracts && !first;
	}
	set_inputs(arithmetic, inputs[first], inputs[!first]);
	if (!multiplies &&
	    npu_fuse_addition(lowering, arithmetic,
			      (const struct npu_operand *[]){ inputs[first], inputs[!first] }))
		return;
	npu_add_binary(lowering, arithmetic, inputs[first], inputs[!first]);
}

const struct npu_lowerer npu_lower_binary = { check_binary, lower_binary };

static struct term scratch_term(struct npu_lowering *lowering)
{
	struct npu_grid grid = npu_grid_of(&lowering->output->shape);
	struct npu_map *map = npu_map_scratch(lowering->compiler, grid.rows,
					      (int64_t)grid.columns * grid.channels);

	return (struct term){ { map, grid.channels, 0 }, &lowering->output->shape };
}

static bool check_prelu(const struct npu_lowering *lowering)
{
	if (!npu_shape_equal(&lowering->input->shape, &lowering->output->shape))
		return npu_decline(lowering,
				   "the slopes have more elements than the input along an axis");
	return check_binary(lowering);
}

/* The sum of the two branches, each of which is zero where the other applies. */
static void lower_prelu(struct npu_lowering *lowering)
{
	const struct npu_operand *input = lowering->input, *output = lowering->output;
	const struct npu_operand *slopes = npu_operation_input(lowering->graph, lowering->op, 1);
	struct npu_arithmetic *rescale = npu_arithmetic_of(lowering, NPU_METHOD_SUM);
	struct npu_arithmetic *clamp = npu_arithmetic_of(lowering, NPU_METHOD_SUM);
	struct npu_arithmetic *multiply = npu_arithmetic_of(lowering, NPU_METHOD_MUL);
	struct npu_arithmetic *add = npu_arithmetic_of_plain_sum(lowering);
	struct term above = scratch_term(lowering), below = scratch_term(lowering);
	struct term sloped = scratch_term(lowering), factors = term_of(lowering, slopes);
	struct npu_channels from = npu_channels_of(lowering, input);
	struct npu_grid grid = npu_grid_of(&output->shape);

	rescale->rescale = npu_rescale_rectifier(input, output);
	rescale->min = rescale->out.zero_point;
	npu_add_layer(lowering, npu_pointwise_part(rescale, grid, from, above.channels), 1);

	clamp->out = clamp->a;
	clamp->max = clamp->a.zero_point;
	npu_add_layer(lowering, npu_pointwise_part(clamp, grid, from, below.channels), 1);
	multiply->rescale = npu_rescale_mul(input, slopes, output);
	set_inputs(multiply, input, slopes);
	add_binary(lowering, multiply, below, factors, sloped.channels);

	add->out = npu_encoding_of(output);
	set_inputs(add, output, output);
	add_binary(lowering, add, above, sloped, npu_channels_of(lowering, output));
}

const struct npu_lowerer npu_lower_prelu = { check_prelu, lower_prelu };

static bool check_extremum(const struct npu_lowering *lowering)
{
	struct npu_lowering of_b = *lowering;

	of_b.input = npu_operation_input(lowering->graph, lowering->op, 1);
	return npu_check_bytes(lowering, lowering->output) && check_binary(lowering) &&
	       npu_check_same_encoding(lowering) && npu_check_same_encoding(&of_b);
}

/* The excess of A over B, or 0, is what B lacks to be the larger and A to be the smaller. */
static void lower_extremum(struct npu_lowering *lowering)
{
	struct npu_arithmetic *subtract = npu_arithmetic_of_plain_sum(lowering);
	struct npu_arithmetic *correct = npu_arithmetic_of_plain_sum(lowering);
	struct term a = term_of(lowering, lowering->input), excess = scratch_term(lowering);
	struct term b = term_of(lowering, npu_operation_input(lowering->graph, lowering->op, 1));

	subtract->a.is_signed = subtract->b.is_signed = correct->a.is_signed =
		correct->out.is_signed = lowering->output->type == NPU_DTYPE_INT8;
	subtract->negates_b = true;
	correct->negates_b = lowering->op->type == NPU_OP_MINIMUM;
	add_binary(lowering, subtract, a, b, excess.channels);
	add_binary(lowering, correct, correct->negates_b ? a : b, excess,
		   npu_channels_of(lowering, lowering->output));
}

const struct npu_lowerer npu_lower_extremum = { check_extremum, lower_extremum };
