// SPDX-License-Identifier: MIT
/* Adds operations and constants to the graph in hand. */
#include "import/onnx/translation.h"

const struct npu_operand *npu_onnx_operand(const struct npu_onnx_node *node, uint32_t operand)
{
	static const struct npu_operand none = { .name = "", .shape.rank = NPU_UNKNOWN };

	return operand == NPU_NONE ? &none : &node->scope->graph->operands[operand];
}

uint32_t npu_onnx_new_operand(struct npu_onnx_node *node, enum npu_dtype type,
			      const struct npu_quant *quant)
{
	struct npu_operand operand = { .name = node->name,
				       .type = type,
				       .shape.rank = NPU_UNKNOWN };

	if (quant)
		operand.quant = *quant;
	return npu_onnx_add_operand(node->scope, &operand);
}

uint32_t npu_onnx_new_like(struct npu_onnx_node *node, uint32_t like)
{
	return npu_onnx_new_operand(node, type_of(node, like),
				    &npu_onnx_operand(node, like)->quant);
}

uint32_t npu_onnx_emit(struct npu_onnx_node *node, enum npu_op_type type,
		       const struct npu_attributes *attr, uint32_t *outputs, size_t output_count,
		       uint32_t *inputs, size_t input_count)
{
	struct npu_onnx_importer *importer = node->importer;
	struct npu_graph *graph = node->scope->graph;
	const struct npu_operation op = { .type = type,
					  .input_count = input_count,
					  .inputs = inputs,
					  .output_count = output_count,
					  .outputs = outputs,
					  .attr = attr ? *attr : default_attributes() };

	/* The graph's own limit on operations does not count those of its branches. */
	if (!npu_onnx_charge(importer, graph == importer->root ? 0 : sizeof(op)))
		return NPU_NONE;
	importer->error = npu_signature_check_counts(&op, importer->diag);
	if (!importer->error)
		npu_onnx_check(importer, npu_graph_add_operation(graph, &op, importer->diag));
	for (size_t slot = 0; slot < input_count; slot++)
		if (inputs[slot] != NPU_NONE)
			graph->operands[inputs[slot]].consumers++;
	return importer->error ? NPU_NONE : outputs[0];
}

uint32_t npu_onnx_emit_like(struct npu_onnx_node *node, enum npu_op_type type,
			    const struct npu_attributes *attr, uint32_t *inputs, size_t count)
{
	uint32_t output = npu_onnx_new_like(node, inputs[0]);

	return npu_onnx_emit(node, type, attr, &output, 1, inputs, count);
}

uint32_t npu_onnx_constant(struct npu_onnx_node *node, enum npu_dtype type, struct npu_shape shape,
			   const void *values)
{
	struct npu_operand constant = { .name = node->name, .type = type, .shape = shape };

	if (!npu_onnx_charge(node->importer, npu_operand_bytes(&constant)))
		return NPU_NONE;
	constant.data = npu_graph_copy(node->importer->root, values, npu_operand_bytes(&constant));
	return constant.data ? npu_onnx_add_operand(node->scope, &constant)
			     : npu_onnx_no_memory(node->importer);
}

uint32_t npu_onnx_scalar(struct npu_onnx_node *node, enum npu_dtype type, double value)
{
	max_align_t element;

	npu_element_store(type, &element, 0, value);
	return npu_onnx_constant(node, type, (struct npu_shape){ 0 }, &element);
}

uint32_t npu_onnx_int64s(struct npu_onnx_node *node, const int64_t *values, size_t count)
{
	return npu_onnx_constant(node, NPU_DTYPE_INT64, NPU_SHAPE((int32_t)count), values);
}

bool npu_onnx_known_value(const struct npu_onnx_node *node, uint32_t operand, double *value)
{
	const struct npu_operand *constant = npu_onnx_operand(node, operand);

	if (!constant->data || npu_shape_elements(&constant->shape) != 1)
		return false;
	*value = npu_element_load(constant->type, constant->data, 0);
	return true;
}

uint32_t npu_onnx_cast(struct npu_onnx_node *node, uint32_t x, enum npu_dtype type)
{
	if (x == NPU_NONE ||
	    (type_of(node, x) == type && !npu_operand_is_quantized(npu_onnx_operand(node, x))))
		return x;
	return emit_typed(node, CAST, NULL, type, x);
}

uint32_t npu_onnx_move_axis(struct npu_onnx_node *node, uint32_t x, int32_t from, int32_t to)
{
	struct npu_attributes attr = on_axis(from);

	attr.batch_axis = to;
	return from == to ? x : emit(node, MOVE_AXIS, &attr, x);
}

uint32_t npu_onnx_slice(struct npu_onnx_node *node, uint32_t x, int32_t axis, int64_t start,
			int64_t end)
{
	return apply(node, SLICE_AXES, x, int64s(node, start), int64s(node, end),
		     int64s(node, axis));
}

uint32_t npu_onnx_gather(struct npu_onnx_node *node, uint32_t x, int32_t axis, uint32_t indexes)
{
	struct npu_attributes attr = on_axis(axis);

	attr.wraps_indexes = 1;
	return emit(node, GATHER, &attr, x, indexes);
}

uint32_t npu_onnx_reduce(struct npu_onnx_node *node, enum npu_op_type type, uint32_t x,
			 uint32_t axes, bool keep_dims)
{
	struct npu_attributes attr = default_attributes();

	attr.keep_dims = keep_dims;
	return npu_onnx_emit_like(node, type, &attr, LIST(uint32_t, x, axes));
}

uint32_t npu_onnx_expand(struct npu_onnx_node *node, uint32_t x, uint32_t shape)
{
	return apply(node, BROADCAST_TO, x, apply(node, BROADCAST_ARGS, shape_of(node, x), shape));
}
