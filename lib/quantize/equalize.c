// SPDX-License-Identifier: MIT
/*
 * All channels of a tensor share one scale, so a small channel beside a large one gets few steps.
 * But a layer with weights can write each channel at any size, and the next can read it at that
 * size. So each small channel is magnified where it is written, and shrunk where it is read.
 *
 * Operations such as ReLU, pools and sums pass a magnified channel on. The tensors that they link
 * form a family, which has one factor for each channel. A family is left alone if any operation
 * needs the true values of one of its members.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/allocations.h"
#include "graph/ops/convolution.h"
#include "quantize/alone.h"
#include "quantize/gates.h"

/*
 * What a channel gains, its weights in the next layer lose, so it goes half of the way. A depthwise
 * layer has a scale for each channel and loses nothing. There a channel goes nearly all the way,
 * and keeps only some room for larger values than the samples showed.
 */
#define STRENGTH 0.5F
#define HEADROOM 2
/* A gate halves the small channels but not the large, so those get only this share of the range. */
#define HALF_OPEN 0.5F
/* A channel that the samples barely stirred is magnified no more than this beyond the median. */
#define MAX_BEYOND_MEDIAN 4
/* An input is worth a multiplication on the host if its channels differ by this much. */
#define MIN_INPUT_SPREAD 16

struct family {
	uint32_t parent; /* a member that is nearer to the one that stands for all */
	bool pinned, has_input, at_depthwise;
	bool feeds_gate; /* of this member alone */
	float *sizes;	 /* each channel's largest share of a member's range */
	float *factors;	 /* NULL if the family stays as it is */
};

struct equalizer {
	struct npu_scheme *scheme;
	struct npu_graph *graph;
	struct family *families; /* by operand */
	uint32_t operand_count;	 /* before any was added */
	struct npu_allocation *allocations;
	struct npu_diag *diag;
};

static struct family *family_of(const struct equalizer *e, uint32_t index)
{
	while (e->families[index].parent != index) {
		e->families[index].parent = e->families[e->families[index].parent].parent;
		index = e->families[index].parent;
	}
	return &e->families[index];
}

static void pin(struct equalizer *e, uint32_t index)
{
	if (index != NPU_NONE)
		family_of(e, index)->pinned = true;
}

static void join(struct equalizer *e, uint32_t a, uint32_t b)
{
	struct family *first = family_of(e, a), *second = family_of(e, b);

	if (npu_channel_count(&e->graph->operands[a]) !=
	    npu_channel_count(&e->graph->operands[b])) {
		first->pinned = second->pinned = true;
		return;
	}
	first->pinned |= second->pinned;
	second->parent = first->parent;
}

/* Whether op treats each channel of its first input alone, and any multiple of it alike. */
static bool passes_channels(const struct npu_graph *graph, const struct npu_operation *op)
{
	const struct npu_attributes *attr = &op->attr;
	const int last = npu_operation_input(graph, op, 0)->shape.rank - 1;

	if (last < 0)
		return false;
	switch (op->type) {
	case NPU_OP_RELU:
	case NPU_OP_LEAKY_RELU:
	case NPU_OP_PRELU:
	case NPU_OP_RESHAPE:
	case NPU_OP_AVERAGE_POOL_2D:
	case NPU_OP_MAX_POOL_2D:
	case NPU_OP_RESIZE_BILINEAR:
	case NPU_OP_RESIZE_NEAREST_NEIGHBOR:
		return true;
	case NPU_OP_MEAN:
	case NPU_OP_SUM:
	case NPU_OP_REDUCE_MAX:
		return !(attr->axes >> last & 1);
	case NPU_OP_TRANSPOSE:
		return attr->permutation[last] == last;
	case NPU_OP_SLICE:
		return attr->step[last] == 1;
	case NPU_OP_PAD:
		return op->input_count == 1;
	default:
		return false;
	}
}

/* Whether op has constants that can take the factors of its output. */
static bool has_own_factors(const struct npu_graph *graph, const struct npu_operation *op)
{
	const enum npu_conversion conversion = npu_conversion_of(graph, op);

	if (conversion != NPU_CONVERT_WEIGHTED && conversion != NPU_CONVERT_NORM)
		return false;
	for (uint32_t slot = 1; slot < op->input_count; slot++)
		if (op->inputs[slot] != NPU_NONE &&
		    (!npu_operand_is_real(npu_operation_input(graph, op, slot)) ||
		     !npu_operation_input(graph, op, slot)->data))
			return false;
	return npu_operation_input(graph, op, 1) && npu_operation_input(graph, op, 0) &&
	       npu_operand_bytes(npu_operation_input(graph, op, 0)) &&
	       npu_operand_bytes(npu_operation_output(graph, op, 0));
}

/* The slot of an ADD, SUB or MUL that holds a constant for each channel, or -1. */
static int channel_constant(const struct npu_graph *graph, const struct npu_operation *op)
{
	const size_t channels = npu_channel_count(npu_operation_output(graph, op, 0));

	if (op->type != NPU_OP_ADD && op->type != NPU_OP_SUB && op->type != NPU_OP_MUL)
		return -1;
	for (int slot = 0; slot < 2; slot++)
		if (npu_operation_input(graph, op, slot)->data &&
		    npu_channel_count(npu_operation_input(graph, op, slot)) == channels &&
		    npu_channel_count(npu_operation_input(graph, op, !slot)) == channels)
			return slot;
	return -1;
}

/* Of a product of two tensors, one can carry the factors. A gate cannot, so it takes the other. */
static int carrier(const struct equalizer *e, const struct npu_operation *op)
{
	const size_t first = npu_operand_bytes(npu_operation_input(e->graph, op, 0));
	const size_t second = npu_operand_bytes(npu_operation_input(e->graph, op, 1));

	return first != second ? first < second : family_of(e, op->inputs[0])->pinned;
}

/* Whether both sides of a MUL can have factors. The product then has the product of those. */
static bool has_free_gate(const struct npu_graph *graph, const struct npu_operation *op)
{
	const struct npu_operand *output = npu_operation_output(graph, op, 0);
	const struct npu_operation *user = op + 1;
	bool found = false;

	for (uint32_t slot = 0; op->type == NPU_OP_MUL && slot < 2; slot++)
		found |=
			npu_operand_bytes(npu_operation_input(graph, op, slot)) <
				npu_operand_bytes(output) &&
			npu_operation_input(graph, op, slot)->producer != NPU_NONE &&
			npu_feeds_gate(
				&graph->operations[npu_operation_input(graph, op, slot)->producer]);
	if (!found || output->consumers != 1 || output->is_output)
		return false;
	while (user < graph->operations + graph->operation_count &&
	       !(user->input_count && user->inputs[0] == op->outputs[0]))
		user++;
	return user < graph->operations + graph->operation_count && user->type == NPU_OP_CONV_2D &&
	       has_own_factors(graph, user);
}

static void link_operation(struct equalizer *e, const struct npu_operation *op)
{
	const struct npu_graph *graph = e->graph;
	const uint32_t output = op->outputs[0];
	const int constant = channel_constant(graph, op);
	struct npu_convolution conv;

	if (op->attr.activation > NPU_ACTIVATION_RELU)
		pin(e, output);
	if (has_own_factors(graph, op)) {
		if (!npu_convolution_describe(graph, op, &conv) ||
		    conv.groups * conv.group_inputs !=
			    npu_channel_count(npu_operation_input(graph, op, 0)))
			pin(e, op->inputs[0]);
	} else if (constant >= 0) {
		if (op->type != NPU_OP_MUL)
			join(e, output, op->inputs[!constant]);
	} else if (has_free_gate(graph, op)) {
		return;
	} else if (op->type == NPU_OP_MUL) {
		const int slot = carrier(e, op);

		pin(e, op->inputs[!slot]);
		join(e, output, op->inputs[slot]);
	} else if (op->type == NPU_OP_ADD || op->type == NPU_OP_SUB ||
		   op->type == NPU_OP_CONCATENATION) {
		for (uint32_t slot = 0; slot < op->input_count; slot++)
			join(e, output, op->inputs[slot]);
	} else {
		const bool passes = npu_operation_input(graph, op, 0) && passes_channels(graph, op);

		if (passes)
			join(e, output, op->inputs[0]);
		for (uint32_t slot = passes; slot < op->input_count; slot++)
			pin(e, op->inputs[slot]);
		for (uint32_t slot = passes; slot < op->output_count; slot++)
			pin(e, op->outputs[slot]);
	}
}

static void find_families(struct equalizer *e)
{
	const struct npu_graph *graph = e->graph;
	const uint32_t inputs = graph->input_count - graph->state_count;

	for (uint32_t i = 0; i < graph->operand_count; i++) {
		const struct npu_tensor_facts *tensor = &e->scheme->tensors[i];

		e->families[i] = (struct family){
			.parent = i,
			.pinned = !tensor->channels || graph->operands[i].is_output ||
				  !isfinite(npu_value_range_width(&tensor->extremes)),
		};
	}
	for (uint32_t i = 0; i < graph->operation_count; i++)
		link_operation(e, &graph->operations[i]);
	for (uint32_t i = 0; i < graph->operation_count; i++) {
		const struct npu_operation *op = &graph->operations[i];

		if (op->type == NPU_OP_DEPTHWISE_CONV_2D)
			family_of(e, op->inputs[0])->at_depthwise =
				family_of(e, op->outputs[0])->at_depthwise = true;
	}
	for (uint32_t k = 0; k < graph->input_count; k++) {
		struct family *family = family_of(e, graph->inputs[k].operand);

		family->has_input = true;
		family->pinned |= k >= inputs || e->scheme->int8_inputs;
	}
}

/* Whether the tensor is the result of an activation that was opened. */
static bool is_gated(const struct equalizer *e, uint32_t index)
{
	const uint32_t producer = e->graph->operands[index].producer;
	const struct npu_operation *op =
		producer == NPU_NONE ? NULL : &e->graph->operations[producer];

	return op && op->type == NPU_OP_MUL &&
	       (e->families[op->inputs[0]].feeds_gate || e->families[op->inputs[1]].feeds_gate);
}

/* A mean that only sets a gate matters little, and would keep steady channels from growing. */
static bool is_side_mean(const struct npu_graph *graph, uint32_t index)
{
	const uint32_t producer = graph->operands[index].producer;
	const struct npu_operation *op = producer == NPU_NONE ? NULL : &graph->operations[producer];

	if (op && op->type == NPU_OP_RESHAPE)
		return is_side_mean(graph, op->inputs[0]);
	return op && (op->type == NPU_OP_MEAN || op->type == NPU_OP_AVERAGE_POOL_2D) &&
	       npu_operation_input(graph, op, 0)->consumers > 1 &&
	       npu_shape_elements(&graph->operands[index].shape) ==
		       npu_channel_count(&graph->operands[index]);
}

static int measure_member(struct equalizer *e, uint32_t index)
{
	const struct npu_tensor_facts *tensor = &e->scheme->tensors[index];
	const size_t channels = npu_channel_count(&e->graph->operands[index]);
	const float peak = fmaxf(-tensor->extremes.min, tensor->extremes.max) *
			   (is_gated(e, index) ? HALF_OPEN : 1);
	struct family *family = family_of(e, index);

	if (family->pinned || peak == 0 || is_side_mean(e->graph, index))
		return 0;
	family->sizes =
		family->sizes ?: npu_allocations_add(&e->allocations, channels, sizeof(float));
	if (!family->sizes)
		return npu_diag_no_memory(e->diag);
	for (size_t c = 0; c < channels; c++)
		family->sizes[c] =
			fmaxf(family->sizes[c],
			      fmaxf(-tensor->channels[c].min, tensor->channels[c].max) / peak);
	return 0;
}

/* Far enough below 0 a gate is shut, so lower values may saturate and need no room. */
static void trim_at_gate(struct equalizer *e, const struct npu_operation *op)
{
	struct npu_tensor_facts *tensor = &e->scheme->tensors[op->inputs[0]];
	const size_t channels = npu_channel_count(npu_operation_input(e->graph, op, 0));

	e->families[op->inputs[0]].feeds_gate = true;
	for (size_t c = 0; tensor->channels && c < channels; c++)
		tensor->channels[c].min = fmaxf(tensor->channels[c].min, op->attr.min);
}

static int by_size(const void *left, const void *right)
{
	const float *a = left, *b = right;

	return (*a < *b) - (*a > *b);
}

static int choose_factors(struct equalizer *e, struct family *family, size_t channels)
{
	float *factors = npu_allocations_add(&e->allocations, channels, sizeof(float));
	float least;
	size_t live = 0;

	if (!factors)
		return npu_diag_no_memory(e->diag);
	memcpy(factors, family->sizes, channels * sizeof(float));
	qsort(factors, channels, sizeof(float), by_size);
	while (live < channels && isnormal(factors[live]))
		live++;
	least = factors[live / 2] / MAX_BEYOND_MEDIAN;
	/* Each feature of an input has a unit of its own, so there a small one is no accident. */
	if (family->has_input)
		least = factors[live - 1];
	if (family->has_input && least * MIN_INPUT_SPREAD > 1)
		return 0;
	/* A silent channel is magnified too, or its weights would dwarf those that are shrunk. */
	for (size_t c = 0; c < channels; c++) {
		const float size = fmaxf(family->sizes[c], least);

		factors[c] = powf(size, -STRENGTH);
		if (family->at_depthwise)
			factors[c] = fminf(fmaxf(factors[c], 1 / (size * HEADROOM)), 1 / size);
		if (family->has_input)
			factors[c] = isnormal(family->sizes[c]) ? 1 / size : 1;
	}
	family->factors = factors;
	return 0;
}

static const float *factors_of(const struct equalizer *e, uint32_t index)
{
	return index < e->operand_count ? family_of(e, index)->factors : NULL;
}

static int multiply_factors(struct equalizer *e, const struct npu_operation *op)
{
	const size_t channels = npu_channel_count(npu_operation_output(e->graph, op, 0));
	const float *first = factors_of(e, op->inputs[0]), *second = factors_of(e, op->inputs[1]);
	float *factors = npu_allocations_add(&e->allocations, channels, sizeof(float));

	if (!factors)
		return npu_diag_no_memory(e->diag);
	for (size_t c = 0; c < channels; c++)
		factors[c] = (first ? first[c] : 1) * (second ? second[c] : 1);
	family_of(e, op->outputs[0])->factors = factors;
	return 0;
}

/* Gives op a copy of a constant that others may share, and returns its values or NULL. */
static float *own_constant(struct equalizer *e, struct npu_operation *op, uint32_t slot)
{
	struct npu_operand operand = *npu_operation_input(e->graph, op, slot);
	float *values = npu_graph_copy(e->graph, operand.data, npu_operand_bytes(&operand));
	int index;

	operand.data = values;
	index = values ? npu_graph_add_operand(e->graph, &operand, e->diag) : -ENOMEM;
	if (index < 0)
		return NULL;
	op->inputs[slot] = index;
	return values;
}

/* Multiplies a constant along its last axis by one list, and divides it by another. */
static int scale_constant(struct equalizer *e, struct npu_operation *op, uint32_t slot,
			  const float *times, const float *over)
{
	const size_t count = npu_shape_elements(&npu_operation_input(e->graph, op, slot)->shape);
	const size_t channels = npu_channel_count(npu_operation_output(e->graph, op, 0));
	float *values;

	if (!times && !over)
		return 0;
	values = own_constant(e, op, slot);
	if (!values)
		return npu_diag_no_memory(e->diag);
	for (size_t i = 0; i < count; i++)
		values[i] *= (times ? times[i % channels] : 1) / (over ? over[i % channels] : 1);
	return 0;
}

static int scale_filter(struct equalizer *e, struct npu_operation *op,
			const struct npu_convolution *conv, const float *times, const float *over)
{
	float *weights = own_constant(e, op, 1);

	if (!weights)
		return npu_diag_no_memory(e->diag);
	for (size_t o = 0; o < conv->groups * conv->group_outputs; o++) {
		const size_t first = o / conv->group_outputs * conv->group_inputs;

		for (size_t tap = 0; tap < conv->taps; tap++) {
			float *row = weights + o * conv->output_stride + tap * conv->tap_stride;

			for (size_t i = 0; i < conv->group_inputs; i++)
				row[i * conv->input_stride] *=
					(times ? times[o] : 1) / (over ? over[first + i] : 1);
		}
	}
	return scale_constant(e, op, 2, times, NULL);
}

static int scale_operation(struct equalizer *e, struct npu_operation *op)
{
	const float *times = factors_of(e, op->outputs[0]);
	const int constant = channel_constant(e->graph, op);
	struct npu_convolution conv;
	int err = 0;

	if (constant >= 0)
		return scale_constant(e, op, constant, times,
				      op->type == NPU_OP_MUL ? factors_of(e, op->inputs[!constant])
							     : NULL);
	if (!has_own_factors(e->graph, op) || (!times && !factors_of(e, op->inputs[0])))
		return 0;
	if (npu_convolution_describe(e->graph, op, &conv))
		return scale_filter(e, op, &conv, times, factors_of(e, op->inputs[0]));
	for (uint32_t slot = 1; !err && slot < op->input_count; slot++)
		if (op->inputs[slot] != NPU_NONE)
			err = scale_constant(e, op, slot, times, NULL);
	return err;
}

static void scale_extremes(struct equalizer *e, uint32_t index)
{
	struct npu_tensor_facts *tensor = &e->scheme->tensors[index];
	const float *factors = factors_of(e, index);

	if (!factors || !tensor->channels)
		return;
	tensor->extremes = (struct npu_value_range){};
	for (size_t c = 0; c < npu_channel_count(&e->graph->operands[index]); c++) {
		struct npu_value_range *channel = &tensor->channels[c];

		channel->min *= factors[c];
		channel->max *= factors[c];
		npu_value_range_extend(&tensor->extremes, (float[]){ channel->min, channel->max },
				       2);
	}
}

/* The operand becomes the result of a MUL at the graph's start, and a new one takes its port. */
static int magnify_input(struct equalizer *e, struct npu_port *port)
{
	struct npu_graph *graph = e->graph;
	const struct npu_operand input = graph->operands[port->operand];
	const size_t channels = npu_channel_count(&input);
	const struct npu_operand factors = npu_float_tensor(
		NPU_SHAPE(channels),
		npu_graph_copy(graph, factors_of(e, port->operand), channels * sizeof(float)));
	uint32_t inputs[] = { graph->operand_count, graph->operand_count + 1 };
	struct npu_operation op = { .type = NPU_OP_MUL,
				    .input_count = 2,
				    .inputs = inputs,
				    .output_count = 1,
				    .outputs = &port->operand };
	int ret = factors.data ? npu_graph_add_operand(graph, &input, e->diag)
			       : npu_diag_no_memory(e->diag);

	npu_attributes_init(&op.attr);
	ret = ret < 0 ? ret : npu_graph_add_operand(graph, &factors, e->diag);
	ret = ret < 0 ? ret : npu_graph_add_operation(graph, &op, e->diag);
	if (ret < 0)
		return ret;
	op = graph->operations[ret];
	memmove(graph->operations + 1, graph->operations, ret * sizeof(op));
	graph->operations[0] = op;
	e->scheme->tensors[inputs[0]].extremes = e->scheme->tensors[port->operand].extremes;
	port->operand = inputs[0];
	e->scheme->tensors[inputs[0]].role = NPU_TENSOR_FEATURES;
	return 0;
}

static int equalize(struct equalizer *e)
{
	struct npu_graph *graph = e->graph;
	int err = 0;

	find_families(e);
	for (uint32_t i = 0; i < graph->operation_count; i++)
		if (npu_feeds_gate(&graph->operations[i]) && graph->operations[i].attr.min < 0)
			trim_at_gate(e, &graph->operations[i]);
	for (uint32_t i = 0; !err && i < e->operand_count; i++)
		err = measure_member(e, i);
	for (uint32_t i = 0; !err && i < e->operand_count; i++)
		if (e->families[i].sizes)
			err = choose_factors(e, &e->families[i],
					     npu_channel_count(&graph->operands[i]));
	for (uint32_t i = 0; !err && i < graph->operation_count; i++)
		if (has_free_gate(graph, &graph->operations[i]))
			err = multiply_factors(e, &graph->operations[i]);
	for (uint32_t i = 0; !err && i < graph->operation_count; i++)
		err = scale_operation(e, &graph->operations[i]);
	for (uint32_t k = 0; !err && k < graph->input_count; k++)
		if (factors_of(e, graph->inputs[k].operand))
			err = magnify_input(e, &graph->inputs[k]);
	for (uint32_t i = 0; !err && i < e->operand_count; i++)
		scale_extremes(e, i);
	return err ?: npu_graph_validate(graph, e->diag);
}

int npu_scheme_equalize(struct npu_scheme *scheme, struct npu_diag *diag)
{
	struct equalizer e = { .scheme = scheme,
			       .graph = scheme->graph,
			       .operand_count = scheme->graph->operand_count,
			       .diag = diag };
	int err;

	e.families = npu_allocations_add(&e.allocations, e.operand_count, sizeof(*e.families));
	err = e.families ? equalize(&e) : npu_diag_no_memory(diag);
	npu_allocations_free_since(&e.allocations, NULL);
	return err;
}
