// SPDX-License-Identifier: MIT
/*
 * Hard-swish and SiLU are x g(x), where the gate g runs from 0 to 1. As one table they cost
 * nothing, but they need every channel at its true size, and in MobileNetV3 some channels are 200
 * times smaller than others. Only the gate needs that size, though. So it gets a copy of x of its
 * own, from a 1x1 depthwise convolution. Equalising then magnifies the small channels of x and of
 * the product, and that convolution shrinks them again for the gate. It costs two more passes.
 *
 * Squeeze-and-excitation multiplies x by a gate for each channel, which may be tiny. The same
 * convolution after that gate lets it be equalised too, at next to no cost.
 */
#include "quantize/gates.h"

#include "graph/definition.h"
#include "quantize/rewrite.h"

/* An activation must have this share of the noise that is wanted. */
#define MIN_SAVING 0.01
/* Equalising gains little unless the small channels are this much below the largest. */
#define MIN_SPREAD 3
#define SILU_SHUT_BELOW (-12)

static bool excites(const struct npu_graph *graph, const struct npu_operation *op, int slot)
{
	const struct npu_operand *x = npu_operation_input(graph, op, slot);
	const struct npu_operand *gate = npu_operation_input(graph, op, !slot);

	return op->type == NPU_OP_MUL && !op->attr.activation && !x->data &&
	       gate->producer != NPU_NONE && x->shape.rank == 4 &&
	       x->shape.dims[1] * x->shape.dims[2] > 1 &&
	       npu_shape_equal(&gate->shape, &NPU_SHAPE(x->shape.dims[0], 1, 1, x->shape.dims[3]));
}

/* The slot of x if op ends such an activation, and otherwise -1. */
static int gated_slot(const struct npu_graph *graph, const struct npu_operation *op)
{
	const struct npu_operand *output = npu_operation_output(graph, op, 0);

	if (!npu_operand_is_real(output) || output->shape.rank != 4 || output->is_output)
		return -1;
	if (op->type == NPU_OP_HARD_SWISH) {
		const struct npu_operand *x = npu_operation_input(graph, op, 0);

		/* Opening it divides x by 6, which nothing else may see. */
		return x->consumers == 1 && !x->is_output ? 0 : -1;
	}
	for (int slot = 0; op->type == NPU_OP_MUL && slot < 2; slot++) {
		const struct npu_operand *gate = npu_operation_input(graph, op, !slot);

		if (excites(graph, op, slot))
			return slot;
		if (gate->producer != NPU_NONE && gate->consumers == 1 && !gate->is_output &&
		    graph->operations[gate->producer].type == NPU_OP_LOGISTIC &&
		    graph->operations[gate->producer].inputs[0] == op->inputs[slot] &&
		    npu_operation_input(graph, op, slot)->consumers == 2)
			return slot;
	}
	return -1;
}

static bool has_small_channels(const struct npu_scheme *scheme, uint32_t index)
{
	const struct npu_tensor_facts *tensor = &scheme->tensors[index];
	const size_t channels = npu_channel_count(&scheme->graph->operands[index]);
	size_t small = 0;

	for (size_t c = 0; tensor->channels && c < channels; c++)
		small += MIN_SPREAD * npu_value_range_width(&tensor->channels[c]) <
			 npu_value_range_width(&tensor->range);
	return small;
}

/* The noise that opening an activation would save. */
static double saving_of(const struct npu_scheme *scheme, const struct npu_operation *op, int slot)
{
	const uint32_t producer = npu_operation_input(scheme->graph, op, slot)->producer;

	if (op->type == NPU_OP_MUL && excites(scheme->graph, op, slot))
		return 0;
	if (producer == NPU_NONE || scheme->choices[producer].conversion != NPU_CONVERT_WEIGHTED ||
	    scheme->graph->operations[producer].attr.activation ||
	    !has_small_channels(scheme, op->outputs[0]))
		return 0;
	return scheme->tensors[op->inputs[slot]].noise[NPU_WIDTH_8] +
	       scheme->tensors[op->outputs[0]].noise[NPU_WIDTH_8];
}

static uint32_t choose_excitations(const struct npu_scheme *scheme, double min_saving, bool *chosen)
{
	const struct npu_graph *graph = scheme->graph;
	uint32_t count = 0;

	for (uint32_t i = 0; i < graph->operation_count; i++) {
		const struct npu_operation *op = &graph->operations[i];
		const int slot = gated_slot(graph, op);

		if (slot < 0)
			continue;
		*chosen = op->type == NPU_OP_MUL && excites(graph, op, slot) &&
			  scheme->tensors[op->inputs[0]].noise[NPU_WIDTH_8] +
					  scheme->tensors[op->inputs[1]].noise[NPU_WIDTH_8] +
					  scheme->tensors[op->outputs[0]].noise[NPU_WIDTH_8] >
				  min_saving;
		count += *chosen++;
	}
	return count;
}

uint32_t npu_gates_choose(const struct npu_scheme *scheme, double wanted_noise, bool *chosen)
{
	const struct npu_graph *graph = scheme->graph;
	uint32_t count = choose_excitations(scheme, MIN_SAVING * wanted_noise, chosen);

	for (;; count++) {
		double best_ratio = 0, left = 0;
		uint32_t place = 0, best = 0;

		for (uint32_t i = 0; i < graph->operation_count; i++) {
			const struct npu_operation *op = &graph->operations[i];
			const int slot = gated_slot(graph, op);
			double saving, ratio;

			if (slot < 0 || chosen[place++])
				continue;
			saving = saving_of(scheme, op, slot);
			left += saving;
			ratio = saving /
				(double)npu_operand_bytes(npu_operation_output(graph, op, 0));
			if (saving > MIN_SAVING * wanted_noise && ratio > best_ratio) {
				best_ratio = ratio;
				best = place - 1;
			}
		}
		if (!best_ratio || left <= wanted_noise)
			return count;
		chosen[best] = true;
	}
}

/* What the added convolution computes from each value. */
struct gate_copy {
	float gain, offset;
	enum npu_activation activation;
	float shut_below;
};

static uint32_t add_copy(struct npu_editor *editor, uint32_t x, struct gate_copy copy)
{
	const struct npu_shape shape = editor->graph->operands[x].shape;
	uint32_t inputs[3] = { x }, output = npu_editor_add_like(editor, x, shape);
	struct npu_operation op = { .type = NPU_OP_DEPTHWISE_CONV_2D,
				    .input_count = 3,
				    .inputs = inputs,
				    .output_count = 1,
				    .outputs = &output,
				    .origin = NPU_NONE };

	inputs[1] = npu_add_uniform(editor, NPU_SHAPE(1, 1, 1, shape.dims[3]), copy.gain);
	inputs[2] = npu_add_uniform(editor, NPU_SHAPE(shape.dims[3]), copy.offset);
	npu_attributes_init(&op.attr);
	op.attr.activation = copy.activation;
	op.attr.min = copy.shut_below;
	op.attr.groups = shape.dims[3];
	op.attr.z.size = op.attr.y.size = op.attr.x.size = 1;
	npu_editor_insert(editor, &op);
	return output;
}

/* The layer before now writes u = x / 6, and the result is u RELU6(6 u + 3). */
static void open_hard_swish(struct npu_editor *editor, uint32_t index)
{
	struct npu_operation op = editor->graph->operations[index];
	uint32_t inputs[] = { op.inputs[0], 0 };

	for (uint32_t slot = 1; slot <= 2; slot++)
		npu_scale_constant(editor, npu_editor_producer(editor, inputs[0]), slot, 1.0F / 6);
	inputs[1] = add_copy(editor, inputs[0],
			     (struct gate_copy){ 6, 3, NPU_ACTIVATION_RELU6, -0.5F });
	op.type = NPU_OP_MUL;
	op.inputs = inputs;
	op.input_count = 2;
	op.attr.activation = NPU_ACTIVATION_NONE;
	npu_editor_replace(editor, &editor->graph->operations[index], &op);
}

static void open_gate(struct npu_editor *editor, uint32_t index, int slot)
{
	const struct npu_operation op = editor->graph->operations[index];
	uint32_t copy;

	if (op.type == NPU_OP_HARD_SWISH) {
		open_hard_swish(editor, index);
	} else if (excites(editor->graph, &op, slot)) {
		copy = add_copy(editor, op.inputs[!slot], (struct gate_copy){ .gain = 1 });
		npu_editor_set_input(editor, &editor->graph->operations[index], !slot, copy);
	} else {
		copy = add_copy(editor, op.inputs[slot],
				(struct gate_copy){ .gain = 1, .shut_below = SILU_SHUT_BELOW });
		npu_editor_set_input(editor, npu_editor_producer(editor, op.inputs[!slot]), 0,
				     copy);
	}
}

int npu_gates_open(struct npu_graph *graph, const bool *chosen, struct npu_diag *diag)
{
	const uint32_t count = graph->operation_count;
	struct npu_editor editor;
	int err = npu_editor_open(&editor, graph, diag);

	for (uint32_t i = 0; !editor.error && i < count; i++) {
		const int slot = gated_slot(graph, &graph->operations[i]);

		if (slot >= 0 && *chosen++)
			open_gate(&editor, i, slot);
	}
	err = err ?: npu_editor_commit(&editor);
	npu_editor_close(&editor);
	return err ?: npu_graph_validate(graph, diag);
}
