// SPDX-License-Identifier: MIT
/*
 * Control flow and variables. A WHILE or IF keeps subgraphs of its own where their shapes are
 * fixed. Where shapes depend on the loop counter, or variables are involved, it is unrolled.
 * Variables become plain operands, so a failed run cannot have changed them.
 */
#include <stdlib.h>
#include <string.h>

#include "graph/ops/define.h"
#include "graph/passes/preparation.h"

DEFINE(WHILE, INPUTS(ANY("value", REPEATS)), OUTPUTS(ANY("result", REPEATS)),
       FORMS(FORM(SCALAR_AT(SUBGRAPHS, 0, "condition_subgraph"),
		  SCALAR_AT(SUBGRAPHS, 1, "body_subgraph"), TENSORS)),
       .kinds = NPU_KINDS_ALL, .subgraph_count = 2);
DEFINE(IF, INPUTS(BOOLS("condition"), ANY("argument", OPTIONAL, REPEATS)),
       OUTPUTS(ANY("result", REPEATS)),
       FORMS(FORM(TENSOR(0), SCALAR_AT(SUBGRAPHS, 0, "then_subgraph"),
		  SCALAR_AT(SUBGRAPHS, 1, "else_subgraph"), MAY_END, TENSORS)),
       .kinds = NPU_KINDS_ALL, .subgraph_count = 2);
DEFINE(CALL, INPUTS(ANY("argument", OPTIONAL, REPEATS)), OUTPUTS(ANY("result", REPEATS)),
       FORMS(FORM(SCALAR_AT(SUBGRAPHS, 0, "subgraph"), MAY_END, TENSORS)), .kinds = NPU_KINDS_ALL,
       .subgraph_count = 1);
DEFINE(CALL_ONCE, FORMS(FORM(SCALAR_AT(SUBGRAPHS, 0, "subgraph"))), .kinds = NPU_KINDS_ALL,
       .subgraph_count = 1);
DEFINE(READ_VARIABLE, OUTPUTS(ANY("value")), FORMS(FORM(SCALAR(VARIABLE))), .kinds = NPU_KINDS_ALL);
DEFINE(ASSIGN_VARIABLE, INPUTS(ANY("value")), FORMS(FORM(SCALAR(VARIABLE), TENSOR(0))),
       .kinds = NPU_KINDS_ALL);

bool npu_is_control(enum npu_op_type type)
{
	return !npu_op_definition(type)->infer && !npu_op_definition(type)->expand;
}

static const struct npu_graph *subgraph_of(const struct npu_node *node, int which)
{
	return node->preparation->source->subgraphs[node->attr->subgraphs[which]];
}

static int check_subgraph(const struct npu_node *node, int which, uint32_t inputs, uint32_t outputs)
{
	int32_t index = node->attr->subgraphs[which];
	const struct npu_graph *subgraph;

	if ((uint32_t)index >= node->preparation->source->subgraph_count)
		return npu_refuse(node, "there is no subgraph %lld", index + 1LL);
	subgraph = subgraph_of(node, which);
	if (subgraph->input_count != inputs || subgraph->output_count != outputs)
		return npu_refuse(
			node, "subgraph %d has %u inputs and %u outputs, but needs %u and %u",
			index + 1, subgraph->input_count, subgraph->output_count, inputs, outputs);
	return 0;
}

static int check_condition(const struct npu_node *node, const struct npu_operand *condition)
{
	if (condition->type == NPU_DTYPE_BOOL && npu_shape_elements(&condition->shape) == 1)
		return 0;
	return npu_refuse(node, "its condition '%.80s' must be one bool", condition->name);
}

/* Prepares a subgraph for these inputs of node->graph, and returns its index in the result. */
static int prepare_subgraph(const struct npu_node *node, int which, const uint32_t *arguments)
{
	const struct npu_graph *source = subgraph_of(node, which);
	int index = npu_graph_add_subgraph(node->preparation->root, node->diag);
	struct npu_node inner = *node;
	uint32_t *inputs, *outputs;
	int err;

	if (index < 0)
		return index;
	inner.graph = node->preparation->root->subgraphs[index];
	inputs = npu_graph_alloc(inner.graph,
				 (source->input_count + source->output_count) * sizeof(*inputs));
	if (!inputs)
		return npu_diag_no_memory(node->diag);
	outputs = inputs + source->input_count;
	for (uint32_t k = 0; k < source->input_count; k++) {
		struct npu_operand input = node->graph->operands[arguments[k]];
		int added;

		input.data = NULL;
		added = npu_graph_borrow_operand(inner.graph, &input, node->diag);
		if (added < 0)
			return added;
		inputs[k] = added;
	}
	err = npu_inline_graph(&inner, source, inputs, outputs);
	if (!err)
		err = npu_finish_graph(&inner, inputs, source->input_count, outputs,
				       source->output_count);
	return err ? err : index;
}

static const struct npu_operand *result_of(const struct npu_graph *graph, uint32_t index)
{
	return &graph->operands[graph->outputs[index].operand];
}

/* A WHILE's results must be like its inputs, and an IF's like those of its other branch. */
static int adopt_results(const struct npu_node *node, const struct npu_graph *first,
			 const struct npu_graph *second)
{
	bool is_loop = node->op->type == NPU_OP_WHILE;

	for (uint32_t k = 0; k < node->op->output_count; k++) {
		const struct npu_operand *other =
			is_loop ? npu_input(node, k) : result_of(first, k);
		const struct npu_operand *result = result_of(second, k);
		int err;

		if (result->type != other->type || result->type != npu_output(node, k)->type)
			return npu_refuse(node, "the type of output %u is not fixed", k);
		if (!npu_shape_equal(&result->shape, &other->shape))
			return npu_diag_fail(node->diag, -EAGAIN,
					     "the shape of output %u depends on the data: %s or %s",
					     k, npu_shape_format(&other->shape).text,
					     npu_shape_format(&result->shape).text);
		npu_output(node, k)->shape = result->shape;
		err = npu_operand_check(npu_output(node, k), node->diag);
		if (err)
			return err;
	}
	return is_loop ? check_condition(node, result_of(first, 0)) : 0;
}

static int admit_with_subgraphs(const struct npu_node *node, const uint32_t *arguments)
{
	struct npu_graph *root = node->preparation->root;
	uint32_t earlier = root->subgraph_count;
	struct npu_operation op = *node->op;
	int err = 0;

	for (int which = 0; !err && which < 2; which++) {
		op.attr.subgraphs[which] = prepare_subgraph(node, which, arguments);
		if (op.attr.subgraphs[which] < 0)
			err = op.attr.subgraphs[which];
	}
	if (!err)
		err = adopt_results(node, root->subgraphs[op.attr.subgraphs[0]],
				    root->subgraphs[op.attr.subgraphs[1]]);
	if (!err)
		return npu_keep_operation(node, &op);
	npu_graph_drop_subgraphs(root, earlier);
	return err;
}

/* If the trip count depends on the data, leaves the message that says why it had to unroll. */
static int unroll(const struct npu_node *node)
{
	uint32_t *values = node->op->outputs;

	memcpy(values, node->op->inputs, node->op->input_count * sizeof(*values));
	for (;;) {
		const struct npu_operand *condition;
		uint32_t result = 0;
		int err = npu_inline_graph(node, subgraph_of(node, 0), values, &result);

		if (err)
			return err;
		condition = &node->graph->operands[result];
		err = check_condition(node, condition);
		if (err)
			return err;
		if (!condition->data)
			return npu_diag_wrap(node->diag, -EAGAIN, "its trip count is not constant");
		if (!*(const uint8_t *)condition->data)
			return 0;
		err = npu_inline_graph(node, subgraph_of(node, 1), values, values);
		if (err)
			return err;
	}
}

static int admit_while(const struct npu_node *node)
{
	uint32_t count = node->op->input_count;
	int err = check_subgraph(node, 0, count, 1);

	if (!err)
		err = check_subgraph(node, 1, count, count);
	if (!err && node->op->output_count != count)
		err = npu_refuse(node, "it has %u inputs but %u outputs", count,
				 node->op->output_count);
	if (!err)
		err = admit_with_subgraphs(node, node->op->inputs);
	return err == -EAGAIN ? unroll(node) : err;
}

static int admit_if(const struct npu_node *node)
{
	const struct npu_operation *op = node->op;
	const uint8_t *known = npu_input(node, 0)->data;
	int err = check_condition(node, npu_input(node, 0));

	for (int which = 0; !err && which < 2; which++)
		err = check_subgraph(node, which, op->input_count - 1, op->output_count);
	if (err)
		return err;
	if (known)
		return npu_inline_graph(node, subgraph_of(node, !*known), op->inputs + 1,
					op->outputs);
	return admit_with_subgraphs(node, op->inputs + 1);
}

/* The subgraph's operations take the call's place, so the engine can run them. */
static int admit_call(const struct npu_node *node)
{
	const struct npu_operation *op = node->op;
	int err = check_subgraph(node, 0, op->input_count, op->output_count);

	if (err)
		return err;
	for (uint32_t k = 0; k < op->input_count; k++) {
		const struct npu_graph *body = subgraph_of(node, 0);

		if (npu_input(node, k)->type != body->operands[body->inputs[k].operand].type)
			return npu_refuse(node, "input %u has another type in its subgraph", k);
	}
	for (uint32_t k = 0; k < op->output_count; k++)
		if (npu_output(node, k)->type != result_of(subgraph_of(node, 0), k)->type)
			return npu_refuse(node, "output %u has another type in its subgraph", k);
	return npu_inline_graph(node, subgraph_of(node, 0), op->inputs, op->outputs);
}

static int admit_call_once(const struct npu_node *node)
{
	bool was_initializing = node->preparation->initializing;
	int err = check_subgraph(node, 0, 0, 0);

	if (err)
		return err;
	node->preparation->initializing = true;
	err = npu_inline_graph(node, subgraph_of(node, 0), NULL, NULL);
	node->preparation->initializing = was_initializing;
	return err;
}

/* With no initialiser a variable has the shape that its reader declares. */
static int start_at_zero(const struct npu_node *node, struct npu_variable *variable)
{
	if (node->preparation->initializing || !npu_shape_is_known(&npu_output(node, 0)->shape))
		return npu_refuse(node, "the variable is read before it has a value");
	if (!npu_make_constant(node, node->op->outputs[0]))
		return npu_diag_no_memory(node->diag);
	variable->initial = node->op->outputs[0];
	variable->starts_at_zero = true;
	return 0;
}

static int read_variable(const struct npu_node *node, struct npu_variable *variable)
{
	if (variable->current == NPU_NONE) {
		int result = variable->initial == NPU_NONE ? start_at_zero(node, variable) : 0;

		if (result < 0)
			return result;
		if (node->preparation->initializing) {
			node->op->outputs[0] = variable->initial;
			return 0;
		}
		result = npu_new_operand_like(node, (int)variable->initial, false);
		if (result < 0)
			return result;
		node->graph->operands[result].shape =
			node->graph->operands[variable->initial].shape;
		variable->input = variable->current = result;
	}
	node->op->outputs[0] = variable->current;
	return 0;
}

static int admit_variable_access(const struct npu_node *node)
{
	struct npu_preparation *preparation = node->preparation;
	struct npu_variable *variable;

	if ((uint32_t)node->attr->variable >= NPU_MAX_VARIABLES)
		return npu_diag_fail(node->diag, -E2BIG, "variable %d is above the limit of %d",
				     node->attr->variable, NPU_MAX_VARIABLES);
	if (node->graph != preparation->root)
		return npu_diag_fail(
			node->diag, -EAGAIN,
			"variables cannot be used under a condition that depends on the data");
	variable = &preparation->variables[node->attr->variable];
	if (node->op->type == NPU_OP_READ_VARIABLE)
		return read_variable(node, variable);
	if (!preparation->initializing) {
		variable->current = node->op->inputs[0];
		return 0;
	}
	if (!npu_input(node, 0)->data || variable->current != NPU_NONE)
		return npu_diag_fail(
			node->diag, -ENOTSUP,
			"a variable must be initialised with a constant before its use");
	variable->initial = node->op->inputs[0];
	return 0;
}

int npu_admit_control(const struct npu_node *node)
{
	int err = npu_signature_check_counts(node->op, node->diag);

	if (err)
		return err;
	if (node->op->type == NPU_OP_READ_VARIABLE || node->op->type == NPU_OP_ASSIGN_VARIABLE)
		return admit_variable_access(node);
	if (node->preparation->nesting == NPU_MAX_NESTING)
		return npu_diag_fail(node->diag, -E2BIG, "subgraphs nest above the limit of %d",
				     NPU_MAX_NESTING);
	node->preparation->nesting++;
	if (node->op->type == NPU_OP_WHILE)
		err = admit_while(node);
	else if (node->op->type == NPU_OP_IF)
		err = admit_if(node);
	else if (node->op->type == NPU_OP_CALL)
		err = admit_call(node);
	else
		err = admit_call_once(node);
	node->preparation->nesting--;
	return err;
}
