// SPDX-License-Identifier: MIT
/* Finds a node's operator, and does what the translations of all nodes have in common. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "import/onnx/translation.h"

#define MAX_PLACED_NAME 256

static const struct {
	const char *domain;
	const struct npu_onnx_operator *operators;
} families[] = {
	{ NPU_ONNX_STANDARD_DOMAIN, npu_onnx_shapes },
	{ NPU_ONNX_STANDARD_DOMAIN, npu_onnx_elementwise },
	{ NPU_ONNX_STANDARD_DOMAIN, npu_onnx_layers },
	{ NPU_ONNX_STANDARD_DOMAIN, npu_onnx_indexing },
	{ NPU_ONNX_STANDARD_DOMAIN, npu_onnx_quantized },
	{ NPU_ONNX_STANDARD_DOMAIN, npu_onnx_norms },
	{ NPU_ONNX_STANDARD_DOMAIN, npu_onnx_reductions },
	{ NPU_ONNX_STANDARD_DOMAIN, npu_onnx_resize },
	{ NPU_ONNX_STANDARD_DOMAIN, npu_onnx_sampling },
	{ NPU_ONNX_STANDARD_DOMAIN, npu_onnx_spectra },
	{ NPU_ONNX_STANDARD_DOMAIN, npu_onnx_recurrent },
	{ NPU_ONNX_STANDARD_DOMAIN, npu_onnx_attention },
	{ NPU_ONNX_STANDARD_DOMAIN, npu_onnx_control },
	{ NPU_ONNX_MICROSOFT_DOMAIN, npu_onnx_microsoft_fused },
	{ NPU_ONNX_MICROSOFT_DOMAIN, npu_onnx_microsoft_quantized },
};

const char *npu_onnx_operator_name(size_t index, const char **domain)
{
	for (size_t k = 0; k < NPU_COUNT_OF(families); k++) {
		*domain = families[k].domain;
		for (const struct npu_onnx_operator *at = families[k].operators; at->name; at++)
			if (!index--)
				return at->name;
	}
	return NULL;
}

const char *npu_onnx_domain_of(const char *written)
{
	return *written ? written : NPU_ONNX_STANDARD_DOMAIN;
}

const struct npu_onnx_operator *npu_onnx_find_operator(const char *domain, const char *name)
{
	for (size_t k = 0; k < NPU_COUNT_OF(families); k++) {
		if (strcmp(families[k].domain, npu_onnx_domain_of(domain)) != 0)
			continue;
		for (const struct npu_onnx_operator *at = families[k].operators; at->name; at++)
			if (at->name[0] == name[0] && !strcmp(at->name, name))
				return at;
	}
	return NULL;
}

const char *npu_onnx_node_name(const NpuOnnx__Node *message)
{
	return *message->name || !message->n_outputs ? message->name : message->outputs[0];
}

uint32_t npu_onnx_translate_as(struct npu_onnx_node *node, const char *name, uint32_t *inputs,
			       uint32_t count)
{
	struct npu_onnx_node other = *node;
	uint32_t result;

	if (node->importer->error)
		return NPU_NONE;
	other.entry = npu_onnx_find_operator("", name);
	other.inputs = inputs;
	other.input_count = count;
	other.output_count = 1;
	result = other.entry->translate(&other);
	node->attributes_read = other.attributes_read;
	return result;
}

static void check_inputs(struct npu_onnx_node *node)
{
	if (node->input_count > node->entry->most_inputs)
		refuse(node, "it has %u inputs, but takes at most %u", node->input_count,
		       node->entry->most_inputs);
	for (uint32_t slot = 0; slot < node->entry->required_inputs; slot++)
		if (!has_input(node, slot))
			refuse(node, "its input %u is missing", slot);
}

/* An attribute that nothing has read might change the result, so it cannot be passed over. */
static void check_attributes(struct npu_onnx_node *node)
{
	for (size_t k = 0; k < node->message->n_attributes; k++)
		if (!(node->attributes_read >> k & 1))
			unsupported(node, "its attribute '%.40s' is not supported",
				    node->message->attributes[k]->name);
}

static void define_outputs(struct npu_onnx_node *node, uint32_t first_new_operand)
{
	struct npu_graph *graph = node->scope->graph;

	for (uint32_t slot = 0; !node->importer->error && slot < node->output_count; slot++) {
		const char *name = node->message->outputs[slot];
		const uint32_t operand = node->outputs[slot];

		if (!*name)
			continue;
		if (operand == NPU_NONE) {
			unsupported(node, "its output %u is not supported", slot);
		} else if (slot && operand >= first_new_operand) {
			graph->operands[operand].name =
				npu_graph_copy(graph, name, strlen(name) + 1);
			if (!graph->operands[operand].name)
				npu_onnx_no_memory(node->importer);
		}
		npu_onnx_define(node->scope, name, operand);
	}
}

static void translate(struct npu_onnx_node *node)
{
	const NpuOnnx__Node *message = node->message;
	uint32_t first_new_operand;

	for (uint32_t slot = 0; slot < node->input_count; slot++)
		node->inputs[slot] = npu_onnx_look_up(node->scope, message->inputs[slot]);
	first_new_operand = node->scope->graph->operand_count;
	if (node->entry)
		check_inputs(node);
	if (node->importer->error)
		return;
	node->outputs[0] =
		node->entry ? node->entry->translate(node) : npu_onnx_call_function(node);
	if (node->entry)
		check_attributes(node);
	define_outputs(node, first_new_operand);
}

/*
 * PyTorch calls a result "getitem_3", and notes the modules that it was made in as a Python list,
 * such as "['', 'layer1', 'layer1.0.bn1', 'batch_norm']". The innermost goes before the name.
 */
static const char *place_in_module(const NpuOnnx__Node *message, const char *name,
				   char placed[static MAX_PLACED_NAME])
{
	for (size_t k = 0; k < message->n_metadata; k++) {
		const char *list = message->metadata[k]->value, *end, *start;

		if (strcmp(message->metadata[k]->key, "pkg.torch.onnx.name_scopes") != 0 ||
		    strncmp(list, "['', ", strlen("['', ")) != 0)
			continue;
		end = strrchr(list, ',') - 1;
		start = (const char *)memrchr(list, '\'', end - list) + 1;
		if (start < end && snprintf(placed, MAX_PLACED_NAME, "%.*s/%s", (int)(end - start),
					    start, name) < MAX_PLACED_NAME)
			return placed;
	}
	return name;
}

void npu_onnx_translate_node(struct npu_onnx_scope *scope, const NpuOnnx__Node *message)
{
	struct npu_onnx_importer *importer = scope->importer;
	const size_t slots = message->n_inputs + message->n_outputs;
	struct npu_onnx_node node = {
		.importer = importer,
		.scope = scope,
		.message = message,
		.entry = npu_onnx_find_operator(message->domain, message->type),
		.opset = importer->opset,
		.input_count = message->n_inputs,
		.output_count = message->n_outputs,
	};

	if (!message->n_outputs)
		refuse(&node, "it has no outputs");
	else if (message->n_inputs > NPU_ONNX_MANY || message->n_outputs > NPU_ONNX_MANY)
		npu_onnx_fail(importer, -E2BIG, "it is above the limit of %d inputs or outputs",
			      NPU_ONNX_MANY);
	else if (message->n_attributes > NPU_ONNX_MAX_ATTRIBUTES)
		npu_onnx_fail(importer, -E2BIG, "it is above the limit of %d attributes",
			      NPU_ONNX_MAX_ATTRIBUTES);
	if (message->n_outputs && npu_onnx_charge(importer, slots)) {
		char placed[MAX_PLACED_NAME];

		node.name = place_in_module(
			message, *message->outputs[0] ? message->outputs[0] : message->name,
			placed);
		node.inputs = malloc(slots * sizeof(*node.inputs));
		if (node.inputs) {
			memset(node.inputs, 0xff, slots * sizeof(*node.inputs));
			node.outputs = node.inputs + node.input_count;
			translate(&node);
		} else {
			npu_onnx_no_memory(importer);
		}
		free(node.inputs);
	}
	if (importer->error)
		npu_diag_prefix(importer->diag, "node %.40s '%.80s'", message->type,
				npu_onnx_node_name(message));
}
