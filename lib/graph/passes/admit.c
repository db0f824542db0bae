// SPDX-License-Identifier: MIT
/* Adds one operation to a prepared graph: checked, in canonical form, or folded away. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "graph/passes/preparation.h"

#define MAX_FOLDED_TERMS (1 << 24)
#define SMALL_CONSTANT_BYTES 65536
#define FREE_FOLD_WORK 256 /* shapes and loop counters must fold, whatever else has */
#define MIN_INPUT_SLOTS 3  /* room for a bias that simplify() adds */

int npu_new_operand_like(const struct npu_node *node, int like, bool as_float)
{
	struct npu_operand operand = { .type = NPU_DTYPE_FLOAT32, .shape.rank = NPU_UNKNOWN };

	if (like < 0)
		return like;
	operand.name = node->graph->operands[like].name;
	if (!as_float) {
		operand.type = node->graph->operands[like].type;
		operand.quant = node->graph->operands[like].quant;
	}
	return npu_graph_borrow_operand(node->graph, &operand, node->diag);
}

int npu_admit_unary(const struct npu_node *node, enum npu_op_type type,
		    const struct npu_attributes *attr, int input, int output)
{
	uint32_t operands[2];
	struct npu_operation op = { .type = type,
				    .input_count = 1,
				    .inputs = &operands[0],
				    .output_count = 1,
				    .outputs = &operands[1] };
	int err;

	if (input < 0)
		return input;
	if (output == NPU_NEW_OPERAND)
		output = npu_new_operand_like(node, input, false);
	if (output < 0)
		return output;
	if (attr)
		op.attr = *attr;
	else
		npu_attributes_init(&op.attr);
	operands[0] = input;
	operands[1] = output;
	err = npu_admit(node, &op);
	return err ? err : output;
}

int npu_admit_reshape(const struct npu_node *node, int input, struct npu_shape shape, int output)
{
	struct npu_attributes attr;

	npu_attributes_init(&attr);
	attr.shape = shape;
	return npu_admit_unary(node, NPU_OP_RESHAPE, &attr, input, output);
}

int npu_admit_transpose(const struct npu_node *node, int input, struct npu_shape order, int output)
{
	struct npu_attributes attr;

	npu_attributes_init(&attr);
	memcpy(attr.permutation, order.dims, sizeof(attr.permutation));
	return npu_admit_unary(node, NPU_OP_TRANSPOSE, &attr, input, output);
}

int npu_admit_to_float(const struct npu_node *node, int input)
{
	if (node->graph->operands[input].type == NPU_DTYPE_FLOAT32)
		return input;
	return npu_admit_unary(node, NPU_OP_DEQUANTIZE, NULL, input,
			       npu_new_operand_like(node, input, true));
}

void *npu_make_constant(const struct npu_node *node, uint32_t operand)
{
	struct npu_operand *constant = &node->graph->operands[operand];
	void *data = npu_graph_alloc(node->graph, npu_operand_bytes(constant));

	constant->data = data;
	return data;
}

int npu_new_zeros(const struct npu_node *node, enum npu_dtype type, struct npu_shape shape)
{
	struct npu_preparation *preparation = node->preparation;
	struct npu_operand operand = { .type = type, .shape = shape };
	size_t bytes = npu_operand_bytes(&operand);
	int err = npu_operand_check(&operand, node->diag);

	if (err)
		return err;
	if (bytes >= preparation->zero_bytes) {
		preparation->zero_bytes = 2 * bytes;
		preparation->zeros = npu_graph_alloc(preparation->root, preparation->zero_bytes);
		if (!preparation->zeros)
			return npu_diag_no_memory(node->diag);
	}
	operand.data = preparation->zeros;
	return npu_graph_borrow_operand(node->graph, &operand, node->diag);
}

static bool holds_reals(const struct npu_operation *op, bool output, uint32_t slot)
{
	enum npu_operand_role role = npu_operation_rule(op, output, slot).role;

	return role == NPU_OPERAND_DATA || role == NPU_OPERAND_PRODUCT ||
	       role == NPU_OPERAND_WIDENED || role == NPU_OPERAND_WEIGHTS ||
	       role == NPU_OPERAND_BIAS;
}

static int convert_inputs(const struct npu_node *node)
{
	struct npu_operation *op = node->op;

	for (uint32_t slot = 0; slot < op->input_count; slot++) {
		int converted;

		if (!npu_input(node, slot) || !holds_reals(op, false, slot))
			continue;
		converted = npu_admit_to_float(node, (int)op->inputs[slot]);
		if (converted < 0)
			return converted;
		op->inputs[slot] = converted;
	}
	return 0;
}

int npu_admit_through_float(const struct npu_node *node)
{
	struct npu_operation op;
	int result = convert_inputs(node);

	if (result)
		return result;
	op = *node->op;
	op.outputs = npu_graph_copy(node->graph, op.outputs, op.output_count * sizeof(uint32_t));
	if (!op.outputs)
		return npu_diag_no_memory(node->diag);
	for (uint32_t slot = 0; slot < op.output_count; slot++) {
		if (!holds_reals(&op, true, slot) ||
		    npu_output(node, slot)->type == NPU_DTYPE_FLOAT32)
			continue;
		result = npu_new_operand_like(node, (int)op.outputs[slot], true);
		if (result < 0)
			return result;
		op.outputs[slot] = result;
	}
	result = npu_admit(node, &op);
	for (uint32_t slot = 0; result >= 0 && slot < op.output_count; slot++) {
		bool is_half = npu_output(node, slot)->type == NPU_DTYPE_FLOAT16;

		if (op.outputs[slot] != node->op->outputs[slot])
			result = npu_admit_unary(node, is_half ? NPU_OP_CAST : NPU_OP_QUANTIZE,
						 NULL, (int)op.outputs[slot],
						 (int)node->op->outputs[slot]);
	}
	return result < 0 ? result : 0;
}

static bool needs_float(const struct npu_node *node, const struct npu_operand *data)
{
	const struct npu_operation *op = node->op;

	if (data->type != NPU_DTYPE_FLOAT32)
		return !(npu_operand_kind(data) & npu_op_definition(op->type)->kinds);
	for (uint32_t slot = 0; slot < op->input_count; slot++)
		if (npu_input(node, slot) && holds_reals(op, false, slot) &&
		    npu_input(node, slot)->type != NPU_DTYPE_FLOAT32)
			return true;
	for (uint32_t slot = 0; slot < op->output_count; slot++)
		if (holds_reals(op, true, slot) &&
		    npu_output(node, slot)->type != NPU_DTYPE_FLOAT32)
			return true;
	return false;
}

static int check_kind(const struct npu_node *node, const struct npu_operand *data)
{
	if (npu_operand_kind(data) & npu_op_kinds(node->op->type))
		return 0;
	return npu_diag_fail(node->diag, -ENOTSUP, "it does not take '%.80s', which is %s%s",
			     data->name, npu_dtype_name(data->type),
			     npu_op_supports(node->op->type, data->type) ? " with a scale of 0"
									 : "");
}

static int admit_channels_last(const struct npu_node *node)
{
	struct npu_operation *op = node->op;
	int output = (int)op->outputs[0];
	int result = npu_need_rank(node, 0, 4, 4);

	if (!result)
		result = npu_admit_transpose(node, (int)op->inputs[0], NPU_SHAPE(0, 2, 3, 1),
					     NPU_NEW_OPERAND);
	if (result < 0)
		return result;
	op->inputs[0] = result;
	result = npu_new_operand_like(node, output, false);
	if (result < 0)
		return result;
	op->outputs[0] = result;
	op->attr.channels_first = NPU_WAS_CHANNELS_FIRST;
	result = npu_admit(node, op);
	if (!result)
		result = npu_admit_transpose(node, (int)op->outputs[0], NPU_SHAPE(0, 3, 1, 2),
					     output);
	return result < 0 ? result : 0;
}

static int check_outputs(const struct npu_node *node)
{
	for (uint32_t slot = 0; slot < node->op->output_count; slot++) {
		const struct npu_operand *output = npu_output(node, slot);
		int err = npu_operand_check(output, node->diag);

		if (err)
			return npu_diag_wrap(node->diag, err, "output %u", slot);
		if (!npu_shape_is_known(&output->shape))
			return npu_refuse(node, "the shape %s of output %u is not fully known",
					  npu_shape_format(&output->shape).text, slot);
	}
	return 0;
}

static uint64_t output_bytes(const struct npu_node *node)
{
	uint64_t bytes = 0;

	for (uint32_t slot = 0; slot < node->op->output_count; slot++)
		bytes += npu_operand_bytes(npu_output(node, slot));
	return bytes;
}

/* The multiplies, or the cells of all windows. Either can far outnumber the values. */
static uint64_t count_terms(const struct npu_node *node)
{
	const struct npu_attributes *attr = &node->op->attr;
	const uint64_t outputs = npu_shape_elements(&npu_output(node, 0)->shape);
	const int32_t *dims;

	switch (node->op->type) {
	case NPU_OP_AVERAGE_POOL_2D:
	case NPU_OP_L2_POOL_2D:
	case NPU_OP_MAX_POOL_2D:
		dims = npu_input(node, 0)->shape.dims;
		return outputs * MIN(attr->y.size, dims[1]) * MIN(attr->x.size, dims[2]);
	case NPU_OP_LOCAL_RESPONSE_NORMALIZATION:
		dims = npu_input(node, 0)->shape.dims;
		return outputs * MIN(2 * (int64_t)attr->radius + 1, dims[attr->axis]);
	default:
		return npu_operation_macs(node->graph, node->op);
	}
}

/* Whether the operation is to be folded. If so, takes its work from the budget. */
static bool reserve_folding(const struct npu_node *node)
{
	const struct npu_operation *op = node->op;
	uint64_t read = 0, written = output_bytes(node), terms;
	int64_t work;

	if (op->type == NPU_OP_OEM_OPERATION || node->preparation->keeps_weights)
		return false;
	for (uint32_t slot = 0; slot < op->input_count; slot++) {
		const struct npu_operand *input = npu_input(node, slot);

		if (input && !input->data)
			return false;
		read += input ? npu_operand_bytes(input) : 0;
	}
	if (op->type == NPU_OP_RESHAPE)
		return true;
	/* Folding a TILE or FILL of any size would only trade a little time for much memory. */
	terms = count_terms(node);
	if (written > sizeof(float) * read + SMALL_CONSTANT_BYTES || terms > MAX_FOLDED_TERMS)
		return false;
	/* A view reads only what it writes. */
	work = (int64_t)(written + terms + (npu_op_definition(op->type)->view ? 0 : read));
	if (work <= FREE_FOLD_WORK)
		return true;
	if (work > node->preparation->fold_work_left)
		return false;
	node->preparation->fold_work_left -= work;
	return true;
}

int npu_charge_constant(const struct npu_node *node, uint64_t bytes)
{
	if (bytes <= FREE_FOLD_WORK)
		return 0;
	if ((int64_t)bytes > node->preparation->table_bytes_left)
		return npu_diag_fail(node->diag, -E2BIG,
				     "its tables of positions are above the limit of %d MiB",
				     NPU_MAX_TABLE_MIB);
	node->preparation->table_bytes_left -= (int64_t)bytes;
	return 0;
}

static int make_outputs_constant(const struct npu_node *node)
{
	for (uint32_t slot = 0; slot < node->op->output_count; slot++)
		if (!npu_make_constant(node, node->op->outputs[slot]))
			return npu_diag_no_memory(node->diag);
	return 0;
}

static int fold(const struct npu_node *node)
{
	struct npu_call call = { .graph = node->graph, .op = node->op, .diag = node->diag };
	int err;

	if (node->op->type == NPU_OP_RESHAPE) {
		npu_output(node, 0)->data = npu_input(node, 0)->data;
		return 0;
	}
	err = make_outputs_constant(node);
	if (err)
		return err;
	call.scratch = malloc(npu_call_scratch_bytes(&call) + 1);
	err = call.scratch ? npu_call_run(&call) : npu_diag_no_memory(node->diag);
	free(call.scratch);
	return err;
}

int npu_keep_operation(const struct npu_node *node, const struct npu_operation *op)
{
	int index = npu_graph_add_operation(node->graph, op, node->diag);

	if (index < 0)
		return index;
	node->preparation->steps_left -= NPU_STEPS_TO_KEEP;
	node->graph->operations[index].origin = node->preparation->origin;
	return 0;
}

static bool moves_nothing(const struct npu_node *node)
{
	struct npu_view view;

	return npu_operation_view(node->graph, node->op, &view) && view.rank == 1 &&
	       view.strides[0] == 1 &&
	       (size_t)view.dims[0] == npu_shape_elements(&npu_input(node, 0)->shape);
}

static int infer_and_add(struct npu_node *node)
{
	struct npu_operation *op = node->op;
	const struct npu_op_definition *definition =
		op->table ? &npu_op_TABLE : npu_op_definition(op->type);
	int result = definition->infer(node);

	if (!result)
		result = check_outputs(node);
	if (result)
		return result;
	op->attr.channels_first = 0;
	op->attr.padding = NPU_PADDING_EXPLICIT;
	if (!output_bytes(node))
		return make_outputs_constant(node);
	result = definition->simplify ? definition->simplify(node) : 0;
	if (result)
		return result < 0 ? result : 0;
	while (op->input_count &&
	       (op->inputs[op->input_count - 1] == NPU_NONE ||
		npu_input_role(op, op->input_count - 1) == NPU_OPERAND_PARAMETER))
		op->input_count--;
	if (moves_nothing(node)) {
		op->type = NPU_OP_RESHAPE;
		op->attr.shape = npu_output(node, 0)->shape;
	}
	return reserve_folding(node) ? fold(node) : npu_keep_operation(node, op);
}

static int admit_node(struct npu_node *node)
{
	const struct npu_operation *op = node->op;
	const struct npu_operand *data;
	int err = npu_signature_check_counts(op, node->diag);

	if (!err)
		err = npu_signature_check_types(node);
	if (err)
		return err;
	if ((unsigned int)op->attr.padding > NPU_PADDING_VALID)
		return npu_refuse(node, "padding scheme %d is unknown", op->attr.padding);
	if (npu_op_definition(op->type)->activates &&
	    (unsigned int)op->attr.activation > NPU_ACTIVATION_RELU6)
		return npu_refuse(node, "fused activation %d is not supported",
				  op->attr.activation);
	if (npu_op_definition(op->type)->expand) {
		err = npu_op_definition(op->type)->expand(node);
		return err < 0 ? err : 0;
	}
	data = npu_signature_data(node);
	if (!data)
		return infer_and_add(node);
	err = check_kind(node, data);
	if (err)
		return err;
	if (op->attr.channels_first > 0)
		return admit_channels_last(node);
	return needs_float(node, data) ? npu_admit_through_float(node) : infer_and_add(node);
}

int npu_admit(const struct npu_node *parent, const struct npu_operation *op)
{
	uint32_t input_slots = op->input_count + MIN_INPUT_SLOTS;
	uint32_t *lists = calloc(input_slots + op->output_count, sizeof(*lists));
	struct npu_operation copy = *op;
	struct npu_node node = *parent;
	int err;

	if (!lists)
		return npu_diag_no_memory(node.diag);
	node.preparation->steps_left -= NPU_STEPS_TO_ADMIT;
	for (uint32_t slot = 0; slot < input_slots; slot++)
		lists[slot] = slot < op->input_count ? op->inputs[slot] : NPU_NONE;
	memcpy(lists + input_slots, op->outputs, op->output_count * sizeof(*lists));
	copy.inputs = lists;
	copy.outputs = lists + input_slots;
	node.op = &copy;
	node.attr = &copy.attr;
	err = admit_node(&node);
	free(lists);
	return err;
}
