// SPDX-License-Identifier: MIT
/* Checks an operation's operands against the signature in its definition. */
#include <ctype.h>
#include <string.h>

#include "graph/definition.h"

static char letter_as_written(const struct npu_operation *op, bool output, uint32_t slot)
{
	/* With a table, any operation has one input. */
	const char *letters =
		op->table ? npu_op_TABLE.signature : npu_op_definition(op->type)->signature;
	size_t count;

	if (output)
		letters = strchr(letters, '>') + 1;
	count = strcspn(letters, "*>");
	if (slot < count)
		return letters[slot];
	return letters[count] == '*' ? (char)toupper(letters[count - 1]) : '\0';
}

char npu_signature_letter(const struct npu_operation *op, bool output, uint32_t slot)
{
	return (char)tolower(letter_as_written(op, output, slot));
}

static int check_list(const struct npu_operation *op, bool output, struct npu_diag *diag)
{
	const uint32_t *operands = output ? op->outputs : op->inputs;
	uint32_t count = output ? op->output_count : op->input_count;
	bool repeats = letter_as_written(op, output, NPU_MAX_OPERATION_OPERANDS);
	uint32_t longest = (uint32_t)strlen(npu_op_definition(op->type)->signature);
	const char *role = output ? "output" : "input";

	for (uint32_t slot = 0; slot < count || slot < longest; slot++) {
		char letter = letter_as_written(op, output, slot);
		bool omitted = slot >= count || operands[slot] == NPU_NONE;

		if (!letter && slot < count)
			return npu_diag_fail(diag, -EINVAL, "it has %u %ss, but takes at most %u",
					     count, role, slot);
		if (omitted && (islower(letter) || (slot < count && (repeats || output))))
			return npu_diag_fail(diag, -EINVAL, "%s %u is missing", role, slot);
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
		if (npu_signature_letter(node->op, false, slot) == 'x')
			return npu_input(node, slot);
	return NULL;
}

static bool matches_data(const struct npu_operand *operand, const struct npu_operand *data)
{
	return operand->type == data->type && npu_operand_kind(operand) == npu_operand_kind(data);
}

/* Returns NULL if the operand suits the letter, else what would. */
static const char *mismatch(char letter, const struct npu_operand *operand,
			    const struct npu_operand *data)
{
	bool is_index = npu_operand_kind(operand) & NPU_KINDS_INDEX;
	bool is_float = operand->type == NPU_DTYPE_FLOAT32 || operand->type == NPU_DTYPE_FLOAT16;

	if (letter == 'i' || letter == 'p')
		return is_index ? NULL : "int32 or int64";
	if (letter == 'c')
		return operand->type == NPU_DTYPE_BOOL ? NULL : "bool";
	if (data && data->type == NPU_DTYPE_FLOAT64 && strchr("wb", letter))
		return operand->type == data->type ? NULL : "float64";
	if (letter == 'w')
		return is_float || npu_operand_is_quantized(operand) ? NULL : "float or quantised";
	if (letter == 'a' || !data)
		return NULL;
	if (letter == 'b' && npu_dtype_is_float(data->type))
		return is_float ? NULL : "float";
	if (letter == 'b')
		return is_index ? NULL : "int32 or int64";
	if (letter == 'y' && npu_operand_is_quant8(data) &&
	    (npu_operand_is_quant8(operand) || operand->type == NPU_DTYPE_INT32))
		return NULL;
	if (matches_data(operand, data))
		return NULL;
	if (operand->type != data->type)
		return npu_dtype_name(data->type);
	return npu_operand_is_quantized(data) ? "given a scale above 0" : "without a scale";
}

static int check_operand(const struct npu_node *node, bool output, uint32_t slot,
			 const struct npu_operand *data)
{
	const struct npu_operand *operand = output ? npu_output(node, slot) : npu_input(node, slot);
	char letter = npu_signature_letter(node->op, output, slot);
	const char *role = output ? "output" : "input";
	const char *wanted;

	if (!operand)
		return 0;
	wanted = mismatch(letter, operand, data);
	if (wanted)
		return npu_refuse(node, "%s %u '%.80s' is %s, but must be %s", role, slot,
				  operand->name, npu_dtype_name(operand->type), wanted);
	if ((letter == 'x' || letter == 'y') && operand->quant.channel_count &&
	    npu_op_definition(node->op->type)->kinds != NPU_KINDS_ALL)
		return npu_refuse(node, "%s %u '%.80s' cannot be quantised per channel", role, slot,
				  operand->name);
	if (letter == 'p' && !operand->data)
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
