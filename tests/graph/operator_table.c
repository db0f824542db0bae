// SPDX-License-Identifier: MIT
/* Prints the manual's table of operators from their definitions. */
#include <stdio.h>

#include "graph/definition.h"
#include "import/android.h"

static void print_kinds(uint32_t kinds)
{
	static const struct {
		uint32_t kind;
		const char *name;
	} names[] = {
		{ NPU_KIND(FLOAT32), "float" }, { NPU_KIND_QUANT8, "8-bit" },
		{ NPU_KIND_QUANT16, "16-bit" }, { NPU_KIND(INT32), "integer" },
		{ NPU_KIND(BOOL), "bool" },	{ NPU_KIND(COMPLEX64), "complex" },
	};
	const char *separator = "";

	for (size_t k = 0; k < NPU_COUNT_OF(names); k++) {
		bool converts = (names[k].kind & NPU_KINDS_QUANT) && (kinds & NPU_KIND(FLOAT32));

		if (!(kinds & names[k].kind) && !converts)
			continue;
		printf(kinds & names[k].kind ? "%s%s" : "%s(%s)", separator, names[k].name);
		separator = ", ";
	}
}

static void print_rule(const struct npu_operand_rule *rule)
{
	printf("%s%s", rule->name, rule->repeats ? "..." : "");
}

static void print_arguments(enum npu_op_type type, const struct npu_form_item *argument)
{
	const struct npu_operand_rule *rules = npu_op_definition(type)->signature.inputs;
	int open = 0;

	for (const char *separator = ""; argument->kind; argument++, separator = ", ") {
		if (argument->kind == NPU_FORM_MAY_END) {
			open += printf(" [") > 0;
			continue;
		}
		fputs(separator, stdout);
		if (argument->kind == NPU_FORM_TENSOR)
			print_rule(&rules[argument->slot]);
		else if (argument->kind == NPU_FORM_TENSORS)
			print_rule(&rules[npu_signature_length(type, false) - 1]);
		else if (argument->kind == NPU_FORM_TABLE)
			fputs(npu_form_item_name(argument), stdout);
		else
			printf("%s:%s", npu_form_item_name(argument),
			       argument->kind == NPU_FORM_FLAG			   ? "b"
			       : npu_attribute_table[argument->attribute].is_float ? "f"
										   : "i");
	}
	while (open--)
		putchar(']');
}

static void print_outputs(enum npu_op_type type)
{
	const struct npu_operand_rule *rules = npu_op_definition(type)->signature.outputs;
	uint32_t count = npu_signature_length(type, true);
	int open = 0;

	if (!count)
		fputs("none", stdout);
	for (uint32_t slot = 0; slot < count; slot++) {
		if (rules[slot].optional)
			open += printf(" [") > 0;
		fputs(slot ? ", " : "", stdout);
		print_rule(&rules[slot]);
	}
	while (open--)
		putchar(']');
}

static void print_row(enum npu_op_type type, const struct npu_form *form)
{
	const struct npu_op_definition *definition = npu_op_definition(type);

	printf("   * - %s", form->name ? form->name : definition->name);
	if (!form->name && definition->alias)
		printf(" or %s", definition->alias);
	printf("\n     - ");
	print_arguments(type, form->arguments);
	printf("\n     - ");
	print_outputs(type);
	printf("\n     - ");
	print_kinds(definition->kinds);
	putchar('\n');
}

int main(void)
{
	printf(".. Generated from the definitions in lib/graph/ops when the manual is built.\n\n"
	       ".. list-table::\n   :header-rows: 1\n\n"
	       "   * - Name\n     - Inputs\n     - Outputs\n     - Data\n");
	for (int type = 0; type < NPU_OP_COUNT; type++) {
		struct npu_form_list list;

		if (npu_op_definition(type)->expand)
			continue;
		npu_android_list_forms(type, &list);
		for (uint32_t k = 0; k < list.count; k++)
			print_row(type, &list.forms[k]);
	}
	return 0;
}
