// SPDX-License-Identifier: MIT
/*
 * Fuses a float operation that reads dequantised integers, and whose result is quantised to 8 bits,
 * into one integer operation. That is how ONNX's quantisers say what is to run in integers.
 * TensorFlow's converter does the same with the operations that it has no 16-bit kernel for. Of
 * those, the pass fuses only the ones whose results do not change.
 *
 * From each QUANTIZE, the pass goes back over views and activations to the layer. It admits that
 * layer again on the integers behind its inputs, and then the views and activations. The QUANTIZE
 * becomes a copy of the result, which leaves the float operations unread. If any step is refused,
 * the new operations are the unread ones, so nothing has to be undone.
 *
 * The weights must still be integers here, so preparing has not folded their DEQUANTIZE. Those
 * that remain in use are folded at the end.
 */
#include "graph/passes/pairs/pairs.h"

#include <math.h>
#include <stdlib.h>

#include "graph/quant.h"

/* What the pass knows of an operand that was there before it. */
struct tensor {
	uint32_t quantizers; /* the QUANTIZE operations among its readers */
	uint32_t fused;	     /* an integer form of it, plus 1 */
};

/* A layer and what follows it, up to a QUANTIZE. */
struct layer_chain {
	struct npu_operation links[NPU_MAX_PAIR_CHAIN]; /* the last comes first */
	int length;
	struct npu_operation layer;
};

static bool quantizes_floats(const struct npu_graph *graph, const struct npu_operation *op)
{
	return op->type == NPU_OP_QUANTIZE && !op->table &&
	       npu_operation_input(graph, op, 0)->type == NPU_DTYPE_FLOAT32 &&
	       (npu_operand_kind(npu_operation_output(graph, op, 0)) & NPU_KINDS_QUANT) &&
	       !npu_operation_output(graph, op, 0)->quant.channel_count;
}

bool npu_may_have_pairs(const struct npu_graph *graph)
{
	for (uint32_t k = 0; k < graph->operation_count; k++)
		if (quantizes_floats(graph, &graph->operations[k]))
			return true;
	return false;
}

/* Whether the operation is a clamp that the target's own range makes needless. */
static bool clamps_in_vain(const struct npu_graph *graph, const struct npu_operation *op,
			   const struct npu_operand *target)
{
	const struct npu_operand *bound = npu_operation_input(graph, op, 0);
	struct npu_range range;
	float value;

	if ((op->type != NPU_OP_MAXIMUM && op->type != NPU_OP_MINIMUM) || !bound->data ||
	    bound->shape.rank)
		return false;
	value = *(const float *)bound->data;
	range = op->type == NPU_OP_MAXIMUM ? npu_quantized_range(value, INFINITY, target)
					   : npu_quantized_range(-INFINITY, value, target);
	return range.min == npu_dtype_min(target->type) && range.max == npu_dtype_max(target->type);
}

/* False if the floats have another reader, for whom the layer would have to run a second time. */
static bool find_chain(const struct npu_node *node, const struct tensor *tensors, uint32_t operand,
		       const struct npu_operand *target, struct layer_chain *chain)
{
	const struct npu_graph *graph = node->graph;

	for (int steps = 0; steps < NPU_MAX_PAIR_CHAIN; steps++) {
		const struct npu_operand *floats = &graph->operands[operand];
		const struct npu_operation *op = npu_pair_writer(node, operand);

		if (!op || op->table || floats->type != NPU_DTYPE_FLOAT32)
			return false;
		chain->layer = *op;
		if (op->type == NPU_OP_DEQUANTIZE)
			return true;
		if (floats->is_output ||
		    floats->consumers != (steps ? 1 : tensors[operand].quantizers))
			return false;
		if (clamps_in_vain(graph, op, target)) {
			operand = op->inputs[1];
			continue;
		}
		if (!npu_op_definition(op->type)->view && !npu_activation_of_type(op->type))
			return true;
		chain->links[chain->length++] = *op;
		operand = op->inputs[0];
	}
	return false;
}

static bool has_views(const struct layer_chain *chain)
{
	for (int k = 0; k < chain->length; k++)
		if (npu_op_definition(chain->links[k].type)->view)
			return true;
	return false;
}

static void note_absorbed(const struct npu_node *node, const struct npu_operation *absorbed,
			  uint32_t by)
{
	if (absorbed->origin != by)
		node->preparation->absorbed_by[absorbed->origin] = by;
}

/* Gives the layer the first activation of the chain, if it takes one. */
static void take_activation(const struct npu_node *node, struct layer_chain *chain)
{
	struct npu_operation *layer = &chain->layer;

	for (int k = chain->length; k-- && npu_op_definition(layer->type)->activates;) {
		if (layer->attr.activation || !npu_activation_of_type(chain->links[k].type))
			continue;
		layer->attr.activation = npu_activation_of_type(chain->links[k].type);
		note_absorbed(node, &chain->links[k], layer->origin);
		chain->links[k].output_count = 0;
	}
}

/* Admits the chain's layer with a result of 8 bits. It may take an activation out of the chain. */
static int admit_layer(const struct npu_node *node, struct layer_chain *chain,
		       const struct npu_operation *quantize)
{
	const int target = (int)quantize->outputs[0];
	const uint32_t floats = chain->layer.outputs[0];
	struct layer_chain fused = *chain;
	int result, source;

	take_activation(node, &fused);
	result = npu_integer_layer(node, fused.layer, target);
	if (result >= 0)
		*chain = fused;
	if (result >= 0 || result == -ENOMEM)
		return result;
	/* What is left may be a function of one tensor, which then becomes a table. */
	source = npu_integer_source(node, floats);
	if (source >= 0 && npu_operand_same_encoding(&node->graph->operands[source],
						     &node->graph->operands[target]))
		return source;
	if (source >= 0 && chain->layer.type != NPU_OP_DEQUANTIZE &&
	    !node->graph->operands[source].quant.channel_count)
		return npu_requantize(node, source, target);
	if (has_views(chain) && npu_op_definition(chain->layer.type)->elementwise)
		return npu_expand(node, NPU_OP_QUANTIZE, &quantize->attr,
				  npu_new_operand_like(node, target, false), (int)floats);
	return result;
}

/* Rounding keeps the order of values, so views and activations can as well come after it. */
static int admit_chain(const struct npu_node *node, struct layer_chain chain,
		       const struct npu_operation *quantize)
{
	int result;

	node->preparation->origin = chain.layer.origin;
	if (npu_operation_output(node->graph, quantize, 0)->type == NPU_DTYPE_INT16)
		result = npu_layer_of_halves(node, &chain.layer, quantize);
	else
		result = admit_layer(node, &chain, quantize);
	for (int k = chain.length; k--;) {
		node->preparation->origin = chain.links[k].origin;
		if (chain.links[k].output_count)
			result = npu_expand(node, chain.links[k].type, &chain.links[k].attr,
					    NPU_NEW_OPERAND, result);
	}
	return result;
}

static int fuse(const struct npu_node *node, struct tensor *tensors, uint32_t index)
{
	struct npu_graph *graph = node->graph;
	const struct npu_operation quantize = graph->operations[index];
	const struct npu_operand target = *npu_operation_output(graph, &quantize, 0);
	struct tensor *floats = &tensors[quantize.inputs[0]];
	struct layer_chain chain = { .length = 0 };
	struct npu_operation *copy;
	int result = (int)floats->fused - 1;

	if (!find_chain(node, tensors, quantize.inputs[0], &target, &chain))
		return 0;
	if (result < 0 || !npu_operand_same_encoding(&graph->operands[result], &target))
		result = admit_chain(node, chain, &quantize);
	if (result < 0)
		return result == -ENOMEM ? result : 0;
	floats->fused = result + 1;
	note_absorbed(node, &quantize, chain.layer.origin);
	copy = &graph->operations[index];
	copy->type = NPU_OP_RESHAPE;
	copy->inputs[0] = result;
	copy->attr.shape = target.shape;
	return 0;
}

/* Puts the operations that were admitted in their places, and drops those that are unread. */
static int reorder(const struct npu_node *node)
{
	struct npu_editor editor;
	int err;

	for (uint32_t k = 0; k < node->graph->operand_count; k++)
		node->graph->operands[k].producer = NPU_NONE;
	err = npu_editor_open(&editor, node->graph, node->diag);
	editor.changed = true;
	err = err ?: npu_editor_commit(&editor);
	npu_editor_close(&editor);
	return err;
}

/* Whether admitting the operation again would fold it, or make a dense layer of it. */
static bool has_become_constant(const struct npu_graph *graph, const struct npu_operation *op)
{
	if (npu_is_control(op->type) || op->type == NPU_OP_OEM_OPERATION)
		return false;
	for (uint32_t slot = op->type == NPU_OP_BATCH_MATMUL; slot < op->input_count; slot++)
		if (op->inputs[slot] != NPU_NONE && !npu_operation_input(graph, op, slot)->data)
			return false;
	return true;
}

static int fold_weights(const struct npu_node *node)
{
	struct npu_graph *graph = node->graph;
	const uint32_t count = graph->operation_count;
	int err = 0;

	for (uint32_t k = 0; !err && k < count; k++) {
		const struct npu_operation op = graph->operations[k];

		if (!has_become_constant(graph, &op))
			continue;
		graph->operations[k].input_count = graph->operations[k].output_count = 0;
		node->preparation->origin = op.origin;
		err = npu_admit(node, &op);
	}
	return err;
}

int npu_fuse_pairs(const struct npu_node *node)
{
	struct npu_graph *graph = node->graph;
	const uint32_t count = graph->operation_count, origin = node->preparation->origin;
	struct tensor *tensors = calloc(graph->operand_count + 1, sizeof(*tensors));
	int err = 0;

	if (!tensors)
		return npu_diag_no_memory(node->diag);
	for (uint32_t k = 0; k < count; k++)
		if (quantizes_floats(graph, &graph->operations[k]))
			tensors[graph->operations[k].inputs[0]].quantizers++;
	for (uint32_t k = 0; !err && k < count; k++)
		if (quantizes_floats(graph, &graph->operations[k]))
			err = fuse(node, tensors, k);
	free(tensors);
	err = err ?: reorder(node) ?: fold_weights(node) ?: reorder(node);
	node->preparation->origin = origin;
	return err;
}
