// SPDX-License-Identifier: MIT
/*
 * A tensor is rounded to the narrower of the widths in which it is written and read. So a move
 * widens one tensor's writer and its readers together. Products are dear to widen, so each tensor
 * has one move that includes them and one that leaves them a narrow copy. The best move is made
 * again and again. Each takes conversions away from its neighbours, so wide stretches grow.
 */
#include "quantize/ladder.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "graph/definition.h"
#include "graph/passes/editor.h"

/* Of the noise that is allowed, a move must save this share. */
#define MIN_SAVING 2e-4
#define CYCLES_PER_COMMAND 100
/* Writing 16 bits for 8 takes no pass of its own, but more room and more traffic. */
#define WIDE_WRITE_SHARE 0.25
/* The CPU is taken to need this many cycles for each of the engine's. */
#define HOST_SLOWNESS 16
#define MAX_DEPTH 64

struct move {
	uint32_t tensor;
	enum npu_width width;
	enum {
		WRITER_ALONE,
		ALL_BUT_PRODUCTS,
		ALL_READERS,
	} reach;
};

struct climber {
	struct npu_ladder *ladder;
	struct npu_scheme *scheme;
	const struct npu_graph *graph;
	const struct npu_prices *prices;
	struct npu_editor editor; /* only for its lists of uses */
	uint32_t integer_products;

	/* The move in hand. Its changes hold the choices that are not in the scheme just now. */
	struct move move;
	struct npu_change *changes;
	uint32_t change_count;
	uint64_t stamp, *layer_stamps, *tensor_stamps;
};

struct balance {
	double noise, cost;
};

static bool is_product(const struct npu_graph *graph, uint32_t operation)
{
	return npu_op_definition(graph->operations[operation].type)->macs;
}

static bool only_moves(const struct npu_choice *choice)
{
	return choice->conversion == NPU_CONVERT_PRESERVING ||
	       choice->conversion == NPU_CONVERT_MERGING;
}

static enum npu_width written_width(const struct npu_scheme *scheme, uint32_t tensor)
{
	const struct npu_operand *operand = &scheme->graph->operands[tensor];
	const struct npu_choice *choice;

	if (operand->producer == NPU_NONE)
		return operand->is_input && scheme->int8_inputs ? NPU_WIDTH_8 : NPU_WIDTH_FLOAT;
	choice = &scheme->choices[operand->producer];
	if (choice->in_table)
		return NPU_WIDTH_8;
	return npu_choice_is_integer(choice) ? choice->writes : NPU_WIDTH_FLOAT;
}

static double noise_when_read(const struct npu_scheme *scheme, uint32_t tensor,
			      enum npu_width width)
{
	const uint32_t producer = scheme->graph->operands[tensor].producer;
	const enum npu_width written = written_width(scheme, tensor);

	if (width >= written && producer != NPU_NONE && only_moves(&scheme->choices[producer])) {
		const enum npu_op_type type = scheme->graph->operations[producer].type;

		if (type != NPU_OP_AVERAGE_POOL_2D && type != NPU_OP_RESIZE_BILINEAR)
			return 0;
	}
	width = width < written ? width : written;
	return width == NPU_WIDTH_FLOAT ? 0 : scheme->tensors[tensor].noise[width];
}

static double port_noise(const struct npu_scheme *scheme, uint32_t tensor)
{
	const bool narrow = scheme->int8_outputs && scheme->graph->operands[tensor].is_output;

	return scheme->tensors[tensor].port_share *
	       noise_when_read(scheme, tensor, narrow ? NPU_WIDTH_8 : NPU_WIDTH_FLOAT);
}

static double input_noise(const struct npu_scheme *scheme, uint32_t operation, uint32_t slot)
{
	const double share = scheme->layers[operation].shares[slot];

	if (!share)
		return 0;
	return share * noise_when_read(scheme, scheme->graph->operations[operation].inputs[slot],
				       npu_scheme_input_width(scheme, operation, slot));
}

static double weight_noise(const struct npu_scheme *scheme, uint32_t operation)
{
	return scheme->choices[operation].conversion ? scheme->layers[operation].weight_noise : 0;
}

double npu_scheme_noise(const struct npu_scheme *scheme)
{
	double noise = 0;

	for (uint32_t i = 0; i < scheme->graph->operation_count; i++) {
		noise += weight_noise(scheme, i);
		for (uint32_t slot = 0; slot < scheme->graph->operations[i].input_count; slot++)
			noise += input_noise(scheme, i, slot);
	}
	for (uint32_t i = 0; i < scheme->graph->operand_count; i++)
		noise += port_noise(scheme, i);
	return noise;
}

static double conversion_cost(const struct climber *c, uint32_t tensor)
{
	return c->prices->conversion *
	       (double)npu_shape_elements(&c->graph->operands[tensor].shape);
}

static void add_tensor(const struct climber *c, uint32_t tensor, struct balance *balance)
{
	const struct npu_choice *choices = c->scheme->choices;
	const uint32_t producer = c->graph->operands[tensor].producer;
	const enum npu_width written = written_width(c->scheme, tensor);
	bool converts = false, breaks_table = false;

	balance->noise += port_noise(c->scheme, tensor);
	npu_for_each_use(use, &c->editor, tensor) {
		const enum npu_width read =
			npu_scheme_input_width(c->scheme, use->operation, use->slot);

		balance->noise += input_noise(c->scheme, use->operation, use->slot);
		converts |=
			read != written && read != NPU_WIDTH_FLOAT && written != NPU_WIDTH_FLOAT;
		breaks_table |= read != written && producer != NPU_NONE &&
				(choices[use->operation].in_table || choices[producer].in_table);
	}
	balance->cost += converts ? conversion_cost(c, tensor) + CYCLES_PER_COMMAND : 0;
	balance->cost += breaks_table ? c->prices->host : 0;
}

static double layer_cost(const struct climber *c, uint32_t operation)
{
	const struct npu_choice *choice = &c->scheme->choices[operation];
	const double narrow = c->prices->cycles[NPU_WIDTH_8][operation];
	const double wide = c->prices->cycles[NPU_WIDTH_16][operation];
	const double write =
		WIDE_WRITE_SHARE * conversion_cost(c, c->graph->operations[operation].outputs[0]);
	const double on_host = c->prices->host + HOST_SLOWNESS * fmax(narrow, 0);

	if (!npu_choice_is_integer(choice))
		return 2 * on_host;
	if (choice->writes == NPU_WIDTH_8 && choice->reads == NPU_WIDTH_8)
		return 0;
	if (wide < 0 && narrow >= 0)
		return on_host;
	return (choice->reads == NPU_WIDTH_16 ? fmax(wide - fmax(narrow, 0), 0) : 0) +
	       (choice->writes == NPU_WIDTH_16 ? write : 0);
}

/* Of the layers that the move changes, and the tensors at them. */
static struct balance weigh(struct climber *c)
{
	struct balance balance = { 0 };

	c->stamp++;
	for (uint32_t i = 0; i < c->change_count; i++) {
		const uint32_t operation = c->changes[i].operation;
		const struct npu_operation *op = &c->graph->operations[operation];

		balance.noise += weight_noise(c->scheme, operation);
		balance.cost += layer_cost(c, operation);
		for (uint32_t slot = 0; slot <= op->input_count; slot++) {
			const uint32_t tensor =
				slot < op->input_count ? op->inputs[slot] : op->outputs[0];

			if (tensor == NPU_NONE || c->tensor_stamps[tensor] == c->stamp)
				continue;
			c->tensor_stamps[tensor] = c->stamp;
			add_tensor(c, tensor, &balance);
		}
	}
	return balance;
}

/* Undoes the move in hand, or makes it again. */
static void swap_changes(struct climber *c)
{
	for (struct npu_change *change = c->changes; change < c->changes + c->change_count;
	     change++) {
		const struct npu_choice present = c->scheme->choices[change->operation];

		c->scheme->choices[change->operation] = change->choice;
		change->choice = present;
	}
}

/* Widens the side of a layer that is asked for, and the other if it must. False if nothing changes.
 */
static bool widen(struct climber *c, uint32_t operation, bool writes, const char *why)
{
	struct npu_choice *choice = &c->scheme->choices[operation];
	const bool to_float = c->move.width == NPU_WIDTH_FLOAT;
	const bool mixes = npu_scheme_mixes_widths(c->scheme, operation);

	if (!npu_choice_is_integer(choice) || choice->forced ||
	    choice->conversion == NPU_CONVERT_IDENTITY ||
	    (writes ? choice->writes : choice->reads) >= c->move.width)
		return false;
	if (c->layer_stamps[operation] != c->stamp)
		c->changes[c->change_count++] = (struct npu_change){ operation, *choice };
	c->layer_stamps[operation] = c->stamp;
	if (to_float) {
		*choice = (struct npu_choice){ .why_float = "even 16 bits lose too much here" };
		return true;
	}
	if (!writes || !mixes)
		choice->reads = NPU_WIDTH_16;
	if (writes || !mixes || c->graph->operations[operation].type == NPU_OP_SOFTMAX)
		choice->writes = NPU_WIDTH_16;
	choice->why_wide = choice->why_wide ?: why;
	return true;
}

static bool feeds_only_products(const struct climber *c, uint32_t operation, int depth)
{
	const uint32_t output = c->graph->operations[operation].outputs[0];

	if (is_product(c->graph, operation))
		return true;
	if (!only_moves(&c->scheme->choices[operation]) || c->graph->operands[output].is_output ||
	    depth == MAX_DEPTH)
		return false;
	npu_for_each_use(use, &c->editor, output)
		if (!feeds_only_products(c, use->operation, depth + 1))
			return false;
	return true;
}

static const char passes_on[] = "it passes a 16-bit tensor on";

/* A neighbour that can change the width itself does so, which saves a conversion. */
static void spare_conversions(struct climber *c, uint32_t operation)
{
	const struct npu_operation *op = &c->graph->operations[operation];

	if (c->move.width != NPU_WIDTH_16 || npu_scheme_mixes_widths(c->scheme, operation))
		return;
	for (uint32_t slot = 0; slot < op->input_count; slot++) {
		const struct npu_operand *input = npu_operation_input(c->graph, op, slot);

		if (input && input->producer != NPU_NONE &&
		    npu_scheme_mixes_widths(c->scheme, input->producer))
			widen(c, input->producer, true, "a 16-bit layer reads its result");
	}
	npu_for_each_use(use, &c->editor, op->outputs[0])
		if (c->scheme->choices[use->operation].conversion == NPU_CONVERT_NORM)
			widen(c, use->operation, false, "it reads a 16-bit tensor");
}

static void widen_writer(struct climber *c, uint32_t tensor, int depth)
{
	const uint32_t operation = c->graph->operands[tensor].producer;
	const bool moves = operation != NPU_NONE && only_moves(&c->scheme->choices[operation]);

	if (operation == NPU_NONE || depth == MAX_DEPTH ||
	    !widen(c, operation, true,
		   moves ? passes_on : "the outputs are sensitive to its result"))
		return;
	for (uint32_t slot = 0; moves && slot < c->graph->operations[operation].input_count; slot++)
		widen_writer(c, c->graph->operations[operation].inputs[slot], depth + 1);
	spare_conversions(c, operation);
}

static void widen_readers(struct climber *c, uint32_t tensor, int depth)
{
	npu_for_each_use(use, &c->editor, tensor) {
		const bool moves = only_moves(&c->scheme->choices[use->operation]);

		if ((c->move.reach == ALL_BUT_PRODUCTS &&
		     feeds_only_products(c, use->operation, 0)) ||
		    !widen(c, use->operation, false,
			   moves ? passes_on : "the outputs are sensitive to its input"))
			continue;
		if (moves && depth < MAX_DEPTH)
			widen_readers(c, c->graph->operations[use->operation].outputs[0],
				      depth + 1);
		spare_conversions(c, use->operation);
	}
}

/* While the move is made. */
static uint32_t products_lost(const struct climber *c)
{
	uint32_t count = 0;

	for (uint32_t i = 0; i < c->change_count; i++)
		count += is_product(c->graph, c->changes[i].operation) &&
			 !c->scheme->choices[c->changes[i].operation].conversion;
	return count;
}

/* Returns what the move would add, and leaves it in hand but not made. */
static struct balance try_move(struct climber *c, struct move move)
{
	struct balance after, before;
	uint32_t lost;

	c->move = move;
	c->change_count = 0;
	c->stamp++;
	widen_writer(c, move.tensor, 0);
	if (move.reach != WRITER_ALONE)
		widen_readers(c, move.tensor, 0);
	lost = products_lost(c);
	after = weigh(c);
	swap_changes(c);
	before = weigh(c);
	/* A model with no integer product left would not be a quantised one. */
	if (lost && lost == c->integer_products)
		return (struct balance){ 0 };
	return (struct balance){ after.noise - before.noise, after.cost - before.cost };
}

static bool find_best_move(struct climber *c, double min_saving, double max_cost, struct move *best)
{
	static const struct move kinds[] = {
		{ 0, NPU_WIDTH_16, ALL_BUT_PRODUCTS },
		{ 0, NPU_WIDTH_16, ALL_READERS },
		{ 0, NPU_WIDTH_FLOAT, WRITER_ALONE },
		{ 0, NPU_WIDTH_FLOAT, ALL_READERS },
	};
	double best_ratio = 0;

	for (uint32_t tensor = 0; tensor < c->graph->operand_count; tensor++) {
		const uint32_t producer = c->graph->operands[tensor].producer;
		const double at_stake =
			c->scheme->tensors[tensor].noise[NPU_WIDTH_8] +
			(producer == NPU_NONE ? 0 : weight_noise(c->scheme, producer));

		for (size_t k = 0; at_stake > min_saving && k < NPU_COUNT_OF(kinds); k++) {
			const struct move move = { tensor, kinds[k].width, kinds[k].reach };
			const struct balance added = try_move(c, move);
			const double ratio = -added.noise / fmax(added.cost, CYCLES_PER_COMMAND);

			if (-added.noise > min_saving && added.cost <= max_cost &&
			    ratio > best_ratio) {
				best_ratio = ratio;
				*best = move;
			}
		}
	}
	return best_ratio > 0;
}

/* If the best move is too dear, lesser ones use up the budget first, unless they are hopeless. */
static bool choose_move(struct climber *c, const struct npu_rung *rung, double min_saving,
			struct move *move)
{
	const double left = c->prices->affordable - rung->cost;
	struct balance added;

	if (!find_best_move(c, min_saving, INFINITY, move))
		return false;
	added = try_move(c, *move);
	if (left > 0 && added.cost > left && -added.noise < rung->noise / 2)
		find_best_move(c, min_saving, left, move);
	return true;
}

static bool make_move(struct climber *c, struct move move, struct npu_rung *rung)
{
	const struct balance added = try_move(c, move);

	swap_changes(c);
	c->integer_products -= products_lost(c);
	c->scheme->choices[c->changes[0].operation].saved_noise -= added.noise;
	for (uint32_t i = 0; i < c->change_count; i++) {
		struct npu_change *change = NPU_PUSH(&c->ladder->changes);

		if (!change)
			return false;
		change->operation = c->changes[i].operation;
		change->choice = c->scheme->choices[change->operation];
	}
	*rung = (struct npu_rung){ c->ladder->changes.count, npu_scheme_noise(c->scheme),
				   rung->cost + added.cost };
	return true;
}

static bool climb(struct climber *c, double allowed_noise)
{
	struct npu_rung rung = { .noise = npu_scheme_noise(c->scheme) };
	struct move move;

	for (uint32_t i = 0; i < c->graph->operation_count; i++)
		c->integer_products += is_product(c->graph, i) && c->scheme->choices[i].conversion;
	do {
		struct npu_rung *next = NPU_PUSH(&c->ladder->rungs);

		if (!next)
			return false;
		*next = rung;
		if (!choose_move(c, &rung, MIN_SAVING * allowed_noise, &move))
			return true;
	} while (make_move(c, move, &rung));
	return false;
}

int npu_ladder_build(struct npu_ladder *ladder, struct npu_scheme *scheme,
		     const struct npu_prices *prices, double allowed_noise, struct npu_diag *diag)
{
	const uint32_t count = scheme->graph->operation_count;
	struct climber c = {
		.ladder = ladder,
		.scheme = scheme,
		.graph = scheme->graph,
		.prices = prices,
		.changes = calloc(count, sizeof(*c.changes)),
		.layer_stamps = calloc(count, sizeof(*c.layer_stamps)),
		.tensor_stamps = calloc(scheme->graph->operand_count, sizeof(*c.tensor_stamps)),
	};
	int err = npu_editor_open(&c.editor, scheme->graph, diag);

	*ladder = (struct npu_ladder){ .first = calloc(count, sizeof(*ladder->first)) };
	if (!err && !(ladder->first && c.changes && c.layer_stamps && c.tensor_stamps))
		err = npu_diag_no_memory(diag);
	if (!err) {
		memcpy(ladder->first, scheme->choices, count * sizeof(*ladder->first));
		err = climb(&c, allowed_noise) ? 0 : npu_diag_no_memory(diag);
	}
	npu_editor_close(&c.editor);
	free(c.tensor_stamps);
	free(c.layer_stamps);
	free(c.changes);
	return err;
}

void npu_ladder_climb(const struct npu_ladder *ladder, size_t rung, struct npu_scheme *scheme)
{
	memcpy(scheme->choices, ladder->first,
	       scheme->graph->operation_count * sizeof(*ladder->first));
	for (size_t i = 0; i < ladder->rungs.items[rung].changes; i++)
		scheme->choices[ladder->changes.items[i].operation] =
			ladder->changes.items[i].choice;
}

void npu_ladder_release(struct npu_ladder *ladder)
{
	free(ladder->first);
	free(ladder->changes.items);
	free(ladder->rungs.items);
}
