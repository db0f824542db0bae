// SPDX-License-Identifier: MIT
/* Matches an operand list of Android's API against the forms in the operations' definitions. */
#include "import/android.h"

#include <stdlib.h>
#include <string.h>

#include "graph/definition.h"

#define ANDROID_SIGMOID 6

struct match {
	const struct npu_graph *graph;
	const uint32_t *inputs;
	uint32_t input_count;
	uint32_t used; /* inputs matched so far */
	struct npu_operation op;
	struct npu_diag diag;
};

/* Counts *index down through an operator's own name, its alias, and the names of its forms. */
static const char *name_of(enum npu_op_type type, uint32_t *index)
{
	const struct npu_op_definition *definition = npu_op_definition(type);
	const char *previous = "";

	if (definition->expand)
		return NULL;
	if (!(*index)--)
		return definition->name;
	if (definition->alias && !(*index)--)
		return definition->alias;
	for (int k = 0; k < NPU_MAX_FORMS; k++) {
		const char *name = definition->forms[k].name;

		if (!name || !strcmp(name, previous))
			continue;
		if (!(*index)--)
			return name;
		previous = name;
	}
	return NULL;
}

const char *npu_android_name(uint32_t index)
{
	const char *name = NULL;

	for (int type = 0; !name && type < NPU_OP_COUNT; type++)
		name = name_of(type, &index);
	return name;
}

static bool answers_to(const struct npu_op_definition *definition, const struct npu_form *form,
		       const char *name)
{
	if (form->name)
		return !strcmp(form->name, name);
	return !strcmp(definition->name, name) ||
	       (definition->alias && !strcmp(definition->alias, name));
}

int npu_android_find(const char *name)
{
	for (int type = 0; type < NPU_OP_COUNT; type++) {
		const struct npu_op_definition *definition = npu_op_definition(type);

		for (int k = 0; k == 0 || (k < NPU_MAX_FORMS && definition->forms[k].arguments);
		     k++)
			if (!definition->expand &&
			    answers_to(definition, &definition->forms[k], name))
				return type;
	}
	return -ENOENT;
}

void npu_android_list_forms(enum npu_op_type type, struct npu_form_list *list)
{
	const struct npu_op_definition *definition = npu_op_definition(type);

	*list = (struct npu_form_list){ 0 };
	for (; list->count < NPU_MAX_FORMS && definition->forms[list->count].arguments;
	     list->count++)
		list->forms[list->count] = definition->forms[list->count];
	if (list->count)
		return;
	for (uint32_t slot = 0; slot < npu_signature_length(type, false); slot++) {
		bool repeats = definition->signature.inputs[slot].repeats;

		list->plain[slot].kind = repeats ? NPU_FORM_TENSORS : NPU_FORM_TENSOR;
		list->plain[slot].slot = slot;
	}
	list->forms[list->count++].arguments = list->plain;
}

const char *npu_form_item_name(const struct npu_form_item *argument)
{
	return argument->name ? argument->name : npu_attribute_table[argument->attribute].name;
}

/* Turns Android's value of an attribute into ours. False if it has no such value. */
static bool translate_integer(enum npu_attribute_id id, int32_t *value)
{
	static const int32_t sparse_kinds[] = { [1] = 1, [2] = 0, [3] = 2 };

	switch (id) {
	case NPU_ATTR_ACTIVATION:
		if (*value != ANDROID_SIGMOID)
			return *value >= 0 && *value <= NPU_ACTIVATION_TANH;
		*value = NPU_ACTIVATION_SIGMOID;
		return true;
	case NPU_ATTR_PADDING:
		return *value == NPU_PADDING_SAME || *value == NPU_PADDING_VALID;
	case NPU_ATTR_SPARSE:
		if (*value < 1 || *value > 3)
			return false;
		*value = sparse_kinds[*value];
		return true;
	case NPU_ATTR_GROUPS:
	case NPU_ATTR_MULTIPLIER:
	case NPU_ATTR_X_SIZE:
	case NPU_ATTR_Y_SIZE:
		return *value > 0;
	case NPU_ATTR_X_BEFORE:
	case NPU_ATTR_X_AFTER:
	case NPU_ATTR_Y_BEFORE:
	case NPU_ATTR_Y_AFTER:
	case NPU_ATTR_Z_BEFORE:
	case NPU_ATTR_Z_AFTER:
	case NPU_ATTR_VARIABLE:
		return *value >= 0;
	case NPU_ATTR_SUBGRAPHS:
		/* Users count the main graph as 0, as .tflite files and our messages do. */
		if (*value < 1)
			return false;
		--*value;
		return true;
	default:
		return true;
	}
}

/* The next input, if it is a constant of this many elements. */
static const struct npu_operand *next_constant(const struct match *match, size_t elements)
{
	uint32_t index = match->inputs[match->used];
	const struct npu_operand *operand =
		index == NPU_NONE ? NULL : &match->graph->operands[index];

	if (!operand || !operand->data || npu_shape_elements(&operand->shape) != elements)
		return NULL;
	return operand;
}

static int match_scalar(struct match *match, const struct npu_form_item *argument)
{
	const struct npu_attribute *attribute = &npu_attribute_table[argument->attribute];
	enum npu_dtype wanted = attribute->is_float		  ? NPU_DTYPE_FLOAT32
				: argument->kind == NPU_FORM_FLAG ? NPU_DTYPE_BOOL
								  : NPU_DTYPE_INT32;
	void *words = npu_attribute_address(attribute, &match->op.attr);
	const struct npu_operand *operand = next_constant(match, 1);
	int32_t *integer = (int32_t *)words + argument->word;
	double value;

	if (!operand || (operand->type != wanted &&
			 !(attribute->is_float && operand->type == NPU_DTYPE_FLOAT16)))
		return npu_diag_fail(&match->diag, -EINVAL,
				     "input %u (%s), operand %d, must be a constant %s scalar",
				     match->used, npu_form_item_name(argument),
				     (int)match->inputs[match->used], npu_dtype_name(wanted));
	match->used++;
	value = npu_element_load(operand->type, operand->data, 0);
	if (attribute->is_float) {
		((float *)words)[argument->word] = (float)value;
		return 0;
	}
	*integer = (int32_t)value;
	if (!translate_integer(argument->attribute, integer))
		return npu_diag_fail(&match->diag, -EINVAL, "input %u (%s) cannot be %d",
				     match->used - 1, npu_form_item_name(argument), *integer);
	return 0;
}

static int match_table(struct match *match)
{
	const struct npu_operand *operand = next_constant(match, NPU_TABLE_BYTES);

	if (!operand || npu_dtype_size(operand->type) != 1)
		return npu_diag_fail(&match->diag, -EINVAL,
				     "input %u (table) must be a constant of %d 8-bit values",
				     match->used, NPU_TABLE_BYTES);
	match->used++;
	match->op.table = operand->data;
	return 0;
}

static void match_tensor(struct match *match, uint32_t slot)
{
	while (match->op.input_count <= slot)
		match->op.inputs[match->op.input_count++] = NPU_NONE;
	match->op.inputs[slot] = match->inputs[match->used++];
}

/* Whether the form takes this many inputs, for one of the places where it may end. */
static bool count_fits(const struct npu_form_item *argument, uint32_t count)
{
	bool takes_more = false;
	uint32_t taken = 0;

	for (; argument->kind; argument++) {
		if (argument->kind == NPU_FORM_MAY_END && taken == count)
			return true;
		taken += argument->kind != NPU_FORM_MAY_END;
		takes_more |= argument->kind == NPU_FORM_TENSORS;
	}
	return takes_more ? count >= taken : count == taken;
}

/* A run of tensors takes all inputs but one for each argument after it. */
static void match_tensors(struct match *match, const struct npu_form_item *argument)
{
	uint32_t end = match->input_count;

	while ((++argument)->kind)
		end--;
	while (match->used < end)
		match_tensor(match, match->op.input_count);
}

static int match_form(struct match *match, const struct npu_form_item *argument)
{
	int err = 0;

	match->used = 0;
	match->op.input_count = 0;
	npu_attributes_init(&match->op.attr);
	for (; !err && match->used < match->input_count; argument++) {
		if (argument->kind == NPU_FORM_TENSOR)
			match_tensor(match, argument->slot);
		else if (argument->kind == NPU_FORM_TENSORS)
			match_tensors(match, argument);
		else if (argument->kind == NPU_FORM_TABLE)
			err = match_table(match);
		else if (argument->kind != NPU_FORM_MAY_END)
			err = match_scalar(match, argument);
	}
	return err;
}

/* Of the forms that fail, the one that got furthest explains why. */
static int match_forms(struct match *match, const char *name, struct npu_diag *diag)
{
	struct npu_form_list list;
	int64_t furthest = -1;

	for (uint32_t k = 0; k < match->input_count; k++)
		if (match->inputs[k] != NPU_NONE && match->inputs[k] >= match->graph->operand_count)
			return npu_diag_fail(diag, -EINVAL,
					     "input %u is operand %u, but there are only %u", k,
					     match->inputs[k], match->graph->operand_count);
	npu_android_list_forms(match->op.type, &list);
	for (const struct npu_form *form = list.forms; form < list.forms + list.count; form++) {
		if (!answers_to(npu_op_definition(match->op.type), form, name) ||
		    !count_fits(form->arguments, match->input_count))
			continue;
		if (!match_form(match, form->arguments))
			return 0;
		if (match->used > furthest) {
			furthest = match->used;
			npu_diag_set(diag, "%s", match->diag.message);
		}
	}
	if (furthest < 0)
		npu_diag_set(diag, "none of its signatures has %u inputs", match->input_count);
	return -EINVAL;
}

int npu_android_add(struct npu_graph *graph, const char *name, const uint32_t *inputs,
		    uint32_t input_count, const uint32_t *outputs, uint32_t output_count,
		    struct npu_diag *diag)
{
	struct match match = { .graph = graph, .inputs = inputs, .input_count = input_count };
	int result = npu_android_find(name);

	if (result < 0)
		return npu_diag_fail(diag, result, "operation %u: '%.80s' is unknown",
				     graph->operation_count, name);
	match.op.type = result;
	match.op.outputs = (uint32_t *)outputs;
	match.op.output_count = output_count;
	match.op.inputs = calloc((size_t)input_count + NPU_MAX_INPUT_RULES, sizeof(uint32_t));
	if (!match.op.inputs)
		return npu_diag_no_memory(diag);
	result = match_forms(&match, name, diag);
	if (!result)
		result = npu_graph_add_operation(graph, &match.op, diag);
	free(match.op.inputs);
	if (result < 0)
		npu_diag_prefix(diag, "operation %u %s", graph->operation_count, name);
	return result;
}
