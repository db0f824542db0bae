/* SPDX-License-Identifier: MIT */
/* The operands that an operator takes in the graph, and the arguments that it takes in the API. */
#ifndef NPU_GRAPH_SIGNATURE_H
#define NPU_GRAPH_SIGNATURE_H

#include "graph/attributes.h"
#include "graph/graph.h"

#define NPU_MAX_INPUT_RULES 24
#define NPU_MAX_OUTPUT_RULES 4
#define NPU_MAX_FORMS 4

/* What an operand is to its operation, which decides the types that it may have. */
enum npu_operand_role {
	NPU_OPERAND_NONE,      /* there is no such operand */
	NPU_OPERAND_DATA,      /* all of an operation's data has one type */
	NPU_OPERAND_PRODUCT,   /* of quantised data, any quantised type, or from 8 bits int32 */
	NPU_OPERAND_WIDENED,   /* as the data, but it may change between 8 and 16 quantised bits */
	NPU_OPERAND_WEIGHTS,   /* float or quantised */
	NPU_OPERAND_BIAS,      /* float, or integer for quantised data */
	NPU_OPERAND_INDEXES,   /* int32 or int64 */
	NPU_OPERAND_BOOLS,     /* bool */
	NPU_OPERAND_PARAMETER, /* integers that must be known when preparing */
	NPU_OPERAND_ANY,
};

struct npu_operand_rule {
	const char *name; /* for the manual */
	enum npu_operand_role role;
	bool optional;
	bool repeats; /* any number of the same may follow; only the last rule can say so */
};

/*
 * Parameters that come last are dropped once infer() has moved them to the attributes. Those that
 * come before other inputs stay, as constants for the kernel to read.
 */
struct npu_signature {
	struct npu_operand_rule inputs[NPU_MAX_INPUT_RULES];
	struct npu_operand_rule outputs[NPU_MAX_OUTPUT_RULES];
};

enum npu_form_item_kind {
	NPU_FORM_END,
	NPU_FORM_TENSOR,  /* the operation's input of that slot */
	NPU_FORM_TENSORS, /* one or more tensors, which fill the next slots */
	NPU_FORM_SCALAR,  /* a constant INT32 or float, as the attribute is, which sets it */
	NPU_FORM_FLAG,	  /* the same from a BOOL */
	NPU_FORM_TABLE,	  /* 256 constant bytes, which become the operation's table */
	NPU_FORM_MAY_END, /* no argument: the list may stop here */
};

struct npu_form_item {
	enum npu_form_item_kind kind;
	uint32_t slot;
	enum npu_attribute_id attribute;
	uint32_t word;	  /* of an attribute that has several */
	const char *name; /* where the slot or the attribute does not give it */
};

/* One list of inputs that npu_model_add_operation() takes. Where Android has one, it is that. */
struct npu_form {
	const char *name; /* NULL for the operator's own name and its alias */
	const struct npu_form_item *arguments;
};

/* The rule for an operand of an operation. Past the last, its role is NPU_OPERAND_NONE. */
struct npu_operand_rule npu_operation_rule(const struct npu_operation *op, bool output,
					   uint32_t slot);

static inline enum npu_operand_role npu_input_role(const struct npu_operation *op, uint32_t slot)
{
	return npu_operation_rule(op, false, slot).role;
}

/* The number of rules that an operator has for its inputs or outputs. */
uint32_t npu_signature_length(enum npu_op_type type, bool output);
/* Checks that the required operands, and no others, are there. */
int npu_signature_check_counts(const struct npu_operation *op, struct npu_diag *diag);

#endif
