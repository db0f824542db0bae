// SPDX-License-Identifier: MIT
/* Checks an operation's operands against the signature in its definition. */
#include "graph/signature.h"

#include "graph/definition.h"

static const struct npu_operand_rule *rules_of(enum npu_op_type type, bool output)
{
	const struct npu_signature *signature = &npu_op_definition(type)->signature;

	return output ? signature->outputs : signature->inputs;
}

uint32_t npu_signature_length(enum npu_op_type type, bool output)
{
	const struct npu_operand_rule *rules = rules_of(type, output);
	uint32_t limit = output ? NPU_MAX_OUTPUT_RULES : NPU_MAX_INPUT_RULES, length = 0;

	while (length < limit && rules[length].role)
		length++;
	return length;
}

struct npu_operand_rule npu_operation_rule(const struct npu_operation *op, bool output,
					   uint32_t slot)
{
	/* With a table, any operation has one input. */
	enum npu_op_type type = op->table ? NPU_OP_TABLE : op->type;
	const struct npu_operand_rule *rules = rules_of(type, output);
	uint32_t length = npu_signature_length(type, output);
	struct npu_operand_rule further = { .optional = true };

	if (slot < length)
		return rules[slot];
	if (length && rules[length - 1].repeats) {
		further = rules[length - 1];
		further.optional = true;
	}
	return further;
}

static int check_list(const struct npu_operation *op, bool output, struct npu_diag *diag)
{
	const uint32_t *operands = output ? op->outputs : op->inputs;
	uint32_t count = output ? op->output_count : op->input_count;
	uint32_t length = npu_signature_length(op->type, output);
	bool allows_gaps = !output && !npu_operation_rule(op, output, length).repeats;
	const char *side = output ? "output" : "input";

	for (uint32_t slot = 0; slot < count || slot < length; slot++) {
		struct npu_operand_rule rule = npu_operation_rule(op, output, slot);
		bool omitted = slot >= count || operands[slot] == NPU_NONE;

		if (!rule.role && slot < count)
			return npu_diag_fail(diag, -EINVAL, "it has %u %ss, but takes at most %u",
					     count, side, slot);
		if (omitted && (!rule.optional || (slot < count && !allows_gaps)))
			return npu_diag_fail(diag, -EINVAL, "%s %u is missing", side, slot);
	}
	return 0;
}

int npu_signature_check_counts(const struct npu_operation *op, struct npu_diag *diag)
{
	int err = check_list(op, false, diag);

	if (!err && op->table && !npu_op_definition(op->type)->elementwise)
		return npu_diag_fail(diag, -EINVAL, "it cannot have a table");
	return err ? err : check_list(op, true, diag);
}

const struct npu_operand *npu_signature_data(const struct npu_node *node)
{
	for (uint32_t slot = 0; slot < node->op->input_count; slot++)
		if (npu_input_role(node->op, slot) == NPU_OPERAND_DATA)
			return npu_input(node, slot);
	return NULL;
}

static bool matches_data(const struct npu_operand *operand, const struct npu_operand *data)
{
	return operand->type == data->type && npu_operand_kind(operand) == npu_operand_kind(data);
}

/* Returns NULL if the operand suits the role, else what would. */
static const char *mismatch(enum npu_operand_role role, const struct npu_operand *operand,
			    const struct npu_operand *data)
{
	bool is_index = npu_operand_kind(operand) & NPU_KINDS_INDEX;
	bool is_float = operand->type == NPU_DTYPE_FLOAT32 || operand->type == NPU_DTYPE_FLOAT16;

	if (role == NPU_OPERAND_INDEXES || role == NPU_OPERAND_PARAMETER)
		return is_index ? NULL : "int32 or int64";
	if (role == NPU_OPERAND_BOOLS)
		return operand->type == NPU_DTYPE_BOOL ? NULL : "bool";
	if (data && data->type == NPU_DTYPE_FLOAT64 &&
	    (role == NPU_OPERAND_WEIGHTS || role == NPU_OPERAND_BIAS))
		return operand->type == data->type ? NULL : "float64";
	if (role == NPU_OPERAND_WEIGHTS)
		return is_float || npu_operand_is_quantized(operand) ? NULL : "float or quantised";
	if (role == NPU_OPERAND_ANY || !data)
		return NULL;
	if (role == NPU_OPERAND_BIAS && npu_dtype_is_float(data->type))
		return is_float ? NULL : "float";
	if (role == NPU_OPERAND_BIAS)
		return is_index ? NULL : "int32 or int64";
	if (role == NPU_OPERAND_PRODUCT && npu_operand_is_quant8(data) &&
	    (npu_operand_is_quant8(operand) || operand->type == NPU_DTYPE_INT32))
		return NULL;
	if ((role == NPU_OPERAND_PRODUCT || role == NPU_OPERAND_WIDENED) &&
	    (npu_operand_kind(data) | npu_operand_kind(operand)) == NPU_KINDS_QUANT)
		return NULL;
	if (matches_data(operand, data))
		return NULL;
	if (operand->type != data->type)
		return npu_dtype_name(data->type);
	return npu_operand_is_quantized(data) ? "given a scale above 0" : "without a scale";
}

/* A product of 16 bits may have a scale for each channel, and be a term of a sum as it is. */
static bool takes_channel_scales(const struct npu_node *node, enum npu_operand_role role,
				 bool output, const struct npu_operand *operand)
{
	const struct npu_op_definition *definition = npu_op_definition(node->op->type);

	return definition->kinds == NPU_KINDS_ALL ||
	       (operand->type == NPU_DTYPE_INT16 &&
		(role == NPU_OPERAND_PRODUCT || (definition->adds && !output)));
}

static int check_operand(const struct npu_node *node, bool output, uint32_t slot,
			 const struct npu_operand *data)
{
	const struct npu_operand *operand = output ? npu_output(node, slot) : npu_input(node, slot);
	enum npu_operand_role role = npu_operation_rule(node->op, output, slot).role;
	const char *side = output ? "output" : "input";
	const char *wanted;

	if (!operand)
		return 0;
	wanted = mismatch(role, operand, data);
	/* A compound operation's parameters may be floats, as scales are. */
	if (role == NPU_OPERAND_PARAMETER && npu_op_definition(node->op->type)->expand)
		wanted = NULL;
	if (wanted)
		return npu_refuse(node, "%s %u '%.80s' is %s, but must be %s", side, slot,
				  operand->name, npu_dtype_name(operand->type), wanted);
	if ((role == NPU_OPERAND_DATA || role == NPU_OPERAND_PRODUCT ||
	     role == NPU_OPERAND_WIDENED) &&
	    operand->quant.channel_count && !takes_channel_scales(node, role, output, operand))
		return npu_refuse(node, "%s %u '%.80s' cannot be quantised per channel", side, slot,
				  operand->name);
	if (role == NPU_OPERAND_PARAMETER && !operand->data)
		return npu_diag_fail(
			node->diag, -EAGAIN,
			"shapes depend on input %u '%.80s', which is computed at run time", slot,
			operand->name);
	return 0;
}

int npu_signature_check_types(const struct npu_node *node)
{
	const struct npu_operand *data = npu_signature_data(node);
	int err = 0;

	for (uint32_t slot = 0; !err && slot < node->op->input_count; slot++)
		err = check_operand(node, false, slot, data);
	for (uint32_t slot = 0; !err && slot < node->op->output_count; slot++)
		err = check_operand(node, true, slot, data);
	return err;
}
