// SPDX-License-Identifier: MIT
/*
 * Makes a float layer do the work that follows it: a bias, a batch normalisation's factors, and a
 * ReLU. TFLite's converter has done this to its files, but ONNX's exporters leave each step apart.
 * Folding a constant changes the rounding of the floats, and nothing else.
 */
#include <math.h>

#include "graph/ops/convolution.h"
#include "graph/passes/preparation.h"

#define MAX_VIEWS_BETWEEN 16

static int32_t channels_of(const struct npu_operand *operand)
{
	return operand->shape.rank ? operand->shape.dims[operand->shape.rank - 1] : 1;
}

/* The float operation whose result becomes this operand, through views, and goes nowhere else. */
static struct npu_operation *find_layer(struct npu_editor *editor, uint32_t operand,
					bool by_channel)
{
	const int32_t channels = channels_of(&editor->graph->operands[operand]);

	for (int views = 0; views < MAX_VIEWS_BETWEEN; views++) {
		const struct npu_operand *result = &editor->graph->operands[operand];
		struct npu_operation *op = npu_editor_producer(editor, operand);

		if (!op || result->type != NPU_DTYPE_FLOAT32 ||
		    !npu_editor_sole_user(editor, operand) ||
		    (by_channel && channels_of(result) != channels))
			break;
		if (npu_op_definition(op->type)->activates)
			return op->attr.activation == NPU_ACTIVATION_NONE ? op : NULL;
		if (by_channel ? op->type != NPU_OP_RESHAPE : !npu_op_definition(op->type)->view)
			break;
		operand = op->inputs[0];
	}
	return NULL;
}

/* The operation now only hands on one of its inputs. */
static void absorb(struct npu_editor *editor, struct npu_operation *op, uint32_t slot,
		   const struct npu_operation *layer)
{
	struct npu_operation copy = *op;
	uint32_t input = op->inputs[slot];

	npu_editor_note_absorbed(editor, op, layer);
	copy.type = NPU_OP_RESHAPE;
	copy.inputs = &input;
	copy.input_count = 1;
	npu_attributes_init(&copy.attr);
	copy.attr.shape = npu_operation_output(editor->graph, op, 0)->shape;
	npu_editor_replace(editor, op, &copy);
}

/* Whether a constant is finite, and has one value or one for each channel of the data. */
static bool varies_by_channel(const struct npu_operand *constant, const struct npu_operand *data)
{
	const size_t count = npu_shape_elements(&constant->shape);

	if (!constant->data || constant->shape.rank > data->shape.rank ||
	    count != (size_t)channels_of(constant) ||
	    (count != 1 && count != (size_t)channels_of(data)))
		return false;
	for (size_t k = 0; k < count; k++)
		if (!isfinite(((const float *)constant->data)[k]))
			return false;
	return true;
}

/* Gives a layer a copy of a constant, in which each channel's runs have met that channel's value.
 */
static void fold_into(struct npu_editor *editor, struct npu_operation *layer, uint32_t slot,
		      size_t run, enum npu_op_type type, const struct npu_operand *values)
{
	struct npu_operand constant = *npu_operation_input(editor->graph, layer, slot);
	const size_t count = npu_shape_elements(&constant.shape), channels = channels_of(values);
	const float *from = constant.data;
	float *to = npu_graph_alloc(editor->graph, npu_operand_bytes(&constant));
	uint32_t folded;

	if (!to) {
		editor->error = npu_diag_no_memory(editor->diag);
		return;
	}
	for (size_t at = 0; at < count; at += run) {
		const float value = ((const float *)values->data)[at / run % channels];
		const float factor = type == NPU_OP_MUL ? value : 1;
		const float term = type == NPU_OP_MUL ? 0 : type == NPU_OP_ADD ? value : -value;

		for (size_t k = at; k < at + run; k++)
			to[k] = from[k] * factor + term;
	}
	constant.data = to;
	folded = npu_editor_add_operand(editor, &constant);
	if (folded != NPU_NONE)
		npu_editor_set_input(editor, layer, slot, folded);
}

static void fold_constant(struct npu_editor *editor, struct npu_operation *op, int64_t *work)
{
	const struct npu_graph *graph = editor->graph;
	const uint32_t slot = op->type != NPU_OP_SUB && npu_operation_input(graph, op, 0)->data;
	const struct npu_operand values = *npu_operation_input(graph, op, !slot);
	struct npu_operation *layer =
		values.data ? find_layer(editor, op->inputs[slot], true) : NULL;
	struct npu_convolution conv;
	int64_t bytes;

	if (!layer || !npu_convolution_describe(graph, layer, &conv) || layer->input_count < 3 ||
	    !npu_operation_input(graph, layer, 1)->data ||
	    !npu_operation_input(graph, layer, 2)->data)
		return;
	bytes = (int64_t)npu_operand_bytes(
		npu_operation_input(graph, layer, op->type == NPU_OP_MUL ? 1 : 2));
	if (bytes > *work || graph->operand_count + 2 > NPU_MAX_OPERANDS)
		return;
	*work -= bytes;
	if (!varies_by_channel(&values, npu_operation_input(graph, op, slot)))
		return;
	if (op->type == NPU_OP_MUL)
		fold_into(editor, layer, 1, conv.output_stride, op->type, &values);
	fold_into(editor, layer, 2, 1, op->type, &values);
	layer->attr.activation = op->attr.activation;
	absorb(editor, op, slot, layer);
}

static void fuse_activation(struct npu_editor *editor, struct npu_operation *op)
{
	const enum npu_activation activation = npu_activation_of_type(op->type);
	struct npu_operation *layer = activation ? find_layer(editor, op->inputs[0], false) : NULL;

	if (!layer)
		return;
	layer->attr.activation = activation;
	absorb(editor, op, 0, layer);
}

int npu_fold_into_layers(struct npu_editor *editor, int64_t *work)
{
	for (uint32_t k = 0; !editor->error && k < editor->graph->operation_count; k++) {
		struct npu_operation *op = &editor->graph->operations[k];

		if (op->type == NPU_OP_ADD || op->type == NPU_OP_SUB || op->type == NPU_OP_MUL) {
			if (!op->table)
				fold_constant(editor, op, work);
		} else {
			fuse_activation(editor, op);
		}
	}
	return npu_editor_commit(editor);
}
