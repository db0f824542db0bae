// SPDX-License-Identifier: MIT
/* Nodes that hold other nodes: If, and calls of the functions that a model defines. */
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "import/onnx/translation.h"

bool npu_onnx_descend(struct npu_onnx_importer *importer)
{
	if (importer->nesting == NPU_MAX_NESTING)
		npu_onnx_fail(importer, -E2BIG,
			      "subgraphs and functions nest above the limit of %d",
			      NPU_MAX_NESTING);
	importer->nesting += !importer->error;
	return !importer->error;
}

static int by_identity(const void *left, const void *right)
{
	const NpuOnnx__Function *a = left, *b = right;

	return strcmp(a->name, b->name) ?: strcmp(a->domain, b->domain) ?:
					   strcmp(a->overload, b->overload);
}

void npu_onnx_list_functions(struct npu_onnx_importer *importer)
{
	const NpuOnnx__Model *model = importer->file->model;

	for (size_t k = 0; k < model->n_functions; k++)
		if (!tsearch(model->functions[k], &importer->functions, by_identity))
			npu_onnx_no_memory(importer);
}

NpuOnnx__Function *npu_onnx_find_function(struct npu_onnx_importer *importer,
					  const NpuOnnx__Node *message)
{
	const NpuOnnx__Function wanted = { .name = message->type,
					   .domain = message->domain,
					   .overload = message->overload };
	NpuOnnx__Function **found = tfind(&wanted, &importer->functions, by_identity);

	npu_onnx_charge(importer,
			strlen(wanted.name) + strlen(wanted.domain) + strlen(wanted.overload));
	return found ? *found : NULL;
}

/* The function's nodes take the call's place. */
uint32_t npu_onnx_call_function(struct npu_onnx_node *node)
{
	const NpuOnnx__Function *function = npu_onnx_find_function(node->importer, node->message);
	struct npu_onnx_scope scope = { .importer = node->importer,
					.graph = node->scope->graph,
					.function = function,
					.caller = node };

	if (!function)
		return unsupported(node, "this operator is not supported");
	if (node->input_count > function->n_inputs || node->output_count > function->n_outputs)
		return refuse(node, "it has more inputs or outputs than its function");
	if (!npu_onnx_charge(node->importer, function->n_inputs) ||
	    !npu_onnx_descend(node->importer))
		return NPU_NONE;
	for (size_t slot = 0; slot < function->n_inputs; slot++)
		npu_onnx_define(&scope, function->inputs[slot], raw_input(node, slot));
	npu_onnx_translate_nodes(&scope, function->nodes, function->n_nodes);
	for (uint32_t slot = 0; slot < node->output_count; slot++)
		if (wants_output(node, slot))
			node->outputs[slot] = npu_onnx_look_up(&scope, function->outputs[slot]);
	npu_onnx_close_scope(&scope);
	node->importer->nesting--;
	return node->outputs[0];
}

/* An operand of a branch that stands for one of the graph around it. */
static uint32_t add_stand_in(struct npu_onnx_scope *branch, uint32_t outer)
{
	struct npu_operand operand = branch->outer->graph->operands[outer];

	operand.is_input = false;
	if (operand.data)
		return npu_onnx_share_constant(branch, &operand);
	branch->outer->graph->operands[outer].consumers++;
	operand.shape.rank = NPU_UNKNOWN;
	return npu_onnx_add_operand(branch, &operand);
}

/* Both branches take all that either reads as their inputs. Constants stay constants. */
uint32_t npu_onnx_capture(struct npu_onnx_scope *branch, uint32_t outer)
{
	struct npu_onnx_captures *captures = branch->captures;
	struct npu_onnx_capture *capture = NULL;

	if (outer == NPU_NONE || !npu_onnx_charge(branch->importer, captures->list.count / 16))
		return NPU_NONE;
	if (branch->outer->graph->operands[outer].data)
		return add_stand_in(branch, outer);
	NPU_FOR_EACH(earlier, &captures->list)
		if (earlier->outer == outer)
			capture = earlier;
	if (!capture) {
		capture = NPU_PUSH(&captures->list);
		if (!capture)
			return npu_onnx_no_memory(branch->importer);
		*capture = (struct npu_onnx_capture){ outer, { NPU_NONE, NPU_NONE } };
	}
	if (capture->inner[captures->branch] == NPU_NONE)
		capture->inner[captures->branch] = add_stand_in(branch, outer);
	return capture->inner[captures->branch];
}

static void read_branch(const struct npu_onnx_node *node, struct npu_onnx_scope *scope,
			const NpuOnnx__Graph *graph, uint32_t *results)
{
	struct npu_onnx_node inner = *node;

	inner.scope = scope;
	if (graph->n_inputs || graph->n_outputs != node->output_count)
		refuse(node, "a branch must have no inputs and %u outputs", node->output_count);
	npu_onnx_define_initializers(scope, graph);
	npu_onnx_translate_nodes(scope, graph->nodes, graph->n_nodes);
	for (uint32_t slot = 0; !node->importer->error && slot < node->output_count; slot++) {
		const uint32_t result = npu_onnx_look_up(scope, graph->outputs[slot]->name);

		results[slot] = npu_onnx_cast(&inner, result, type_of(&inner, result));
	}
	npu_onnx_close_scope(scope);
}

/* Returns the subgraph's index. */
static int32_t add_branch(struct npu_onnx_node *node, const char *name,
			  struct npu_onnx_scope *scope, uint32_t *results)
{
	struct npu_onnx_importer *importer = node->importer;
	const NpuOnnx__Attribute *attribute = npu_onnx_attribute(node, name, NPU_ONNX_GRAPH);
	NpuOnnx__Graph *graph =
		attribute ? npu_onnx_unpack_graph(importer, &attribute->graph) : NULL;
	uint32_t index;

	if (!graph)
		return (int32_t)refuse(node, "its attribute '%s' is missing", name);
	index = npu_onnx_check(importer, npu_graph_add_subgraph(importer->root, importer->diag));
	if (npu_onnx_descend(importer)) {
		scope->graph = importer->root->subgraphs[index];
		read_branch(node, scope, graph, results);
		importer->nesting--;
	}
	npu_onnx_free_graph(graph);
	return (int32_t)index;
}

/* operands has room for the condition and the captures. */
static void connect(struct npu_onnx_node *node, struct npu_onnx_scope branches[2],
		    const uint32_t *results, const struct npu_attributes *attr, uint32_t *operands)
{
	struct npu_onnx_importer *importer = node->importer;
	const struct npu_onnx_capture *captures = branches->captures->list.items;
	const uint32_t count = branches->captures->list.count;

	for (int which = 0; which < 2; which++) {
		for (uint32_t k = 0; k < count; k++)
			operands[k] = captures[k].inner[which] != NPU_NONE
					      ? captures[k].inner[which]
					      : add_stand_in(&branches[which], captures[k].outer);
		if (!importer->error)
			importer->error =
				npu_graph_set_ports(branches[which].graph, operands, count,
						    results + (size_t)which * node->output_count,
						    node->output_count, importer->diag);
	}
	for (uint32_t slot = 0; !importer->error && slot < node->output_count; slot++) {
		const enum npu_dtype type = branches[0].graph->operands[results[slot]].type;

		if (type != branches[1].graph->operands[results[node->output_count + slot]].type)
			refuse(node, "its branches give different types for output %u", slot);
		node->outputs[slot] = npu_onnx_new_operand(node, type, NULL);
	}
	operands[0] = input(node, 0);
	for (uint32_t k = 0; k < count; k++)
		operands[k + 1] = captures[k].outer;
	npu_onnx_emit(node, NPU_OP_IF, attr, node->outputs, node->output_count, operands,
		      count + 1);
}

static uint32_t translate_if(struct npu_onnx_node *node)
{
	static const char *const names[] = { "then_branch", "else_branch" };
	uint32_t *results = calloc(2 * (size_t)node->output_count, sizeof(*results)), *operands;
	struct npu_attributes attr = default_attributes();
	struct npu_onnx_captures captures = { 0 };
	struct npu_onnx_scope branches[2];

	if (!results)
		return npu_onnx_no_memory(node->importer);
	for (int which = 0; which < 2; which++) {
		branches[which] = (struct npu_onnx_scope){ .importer = node->importer,
							   .outer = node->scope,
							   .captures = &captures,
							   .function = node->scope->function,
							   .caller = node->scope->caller };
		captures.branch = which;
		attr.subgraphs[which] = add_branch(node, names[which], &branches[which],
						   results + (size_t)which * node->output_count);
	}
	operands = calloc(captures.list.count + 1, sizeof(*operands));
	if (!operands)
		npu_onnx_no_memory(node->importer);
	else if (!node->importer->error)
		connect(node, branches, results, &attr, operands);
	free(operands);
	free(captures.list.items);
	free(results);
	return node->outputs[0];
}

const struct npu_onnx_operator npu_onnx_control[] = {
	{ "If", 1, 1, translate_if, 0 },
	{ 0 },
};
