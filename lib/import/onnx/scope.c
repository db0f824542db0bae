// SPDX-License-Identifier: MIT
/* The values that names stand for, and an order in which the nodes can be translated. */
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "import/onnx/importer.h"

#define NO_NODE SIZE_MAX

struct value {
	const char *name;
	uint32_t operand;
	NpuOnnx__Tensor *initializer; /* until it is first read */
	size_t writer;		      /* the node that has yet to give it an operand */
};

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct value *)a)->name, ((const struct value *)b)->name);
}

static struct value *find(const struct npu_onnx_scope *scope, const char *name)
{
	struct value **found = tfind(&(struct value){ .name = name }, &scope->values, by_name);

	return found ? *found : NULL;
}

/* The name is copied, since a branch within a branch defines names that outlast its message. */
static void add(struct npu_onnx_scope *scope, struct value value)
{
	struct npu_onnx_importer *importer = scope->importer;
	struct value *added, **found;

	if (!*value.name || !npu_onnx_charge(importer, sizeof(value) + strlen(value.name)))
		return;
	added = malloc(sizeof(*added) + strlen(value.name) + 1);
	if (added) {
		*added = value;
		added->name = memcpy(added + 1, value.name, strlen(value.name) + 1);
	}
	found = added ? tsearch(added, &scope->values, by_name) : NULL;
	if (found && *found == added)
		return;
	free(added);
	if (found)
		npu_onnx_fail(importer, -EINVAL, "'%.80s' is defined twice", value.name);
	else
		npu_onnx_no_memory(importer);
}

void npu_onnx_define(struct npu_onnx_scope *scope, const char *name, uint32_t operand)
{
	struct value *promised = find(scope, name);

	if (promised && promised->writer != NO_NODE)
		*promised = (struct value){ promised->name, operand, NULL, NO_NODE };
	else
		add(scope, (struct value){ name, operand, NULL, NO_NODE });
}

void npu_onnx_define_initializers(struct npu_onnx_scope *scope, const NpuOnnx__Graph *graph)
{
	if (graph->n_sparse_initializers)
		npu_onnx_fail(scope->importer, -ENOTSUP, "sparse initializers are not supported");
	for (size_t k = 0; k < graph->n_initializers; k++)
		add(scope, (struct value){ graph->initializers[k]->name, NPU_NONE,
					   graph->initializers[k], NO_NODE });
}

bool npu_onnx_is_defined(const struct npu_onnx_scope *scope, const char *name)
{
	return find(scope, name);
}

/* The message's copy of the data goes at once, so that a model is never in memory twice. */
static void read_initializer(struct npu_onnx_scope *scope, struct value *value)
{
	NpuOnnx__Tensor *tensor = value->initializer;

	value->operand = npu_onnx_add_tensor(scope, tensor, tensor->name);
	value->initializer = NULL;
	free(tensor->raw.data);
	free(tensor->floats);
	tensor->raw = (ProtobufCBinaryData){ 0 };
	tensor->floats = NULL;
	tensor->n_floats = 0;
}

uint32_t npu_onnx_look_up(struct npu_onnx_scope *scope, const char *name)
{
	struct value *value;
	uint32_t captured;

	if (!npu_onnx_charge(scope->importer, 1 + strlen(name)) || !*name)
		return NPU_NONE;
	value = find(scope, name);
	if (!value && scope->outer) {
		captured = npu_onnx_capture(scope, npu_onnx_look_up(scope->outer, name));
		npu_onnx_define(scope, name, captured);
		return captured;
	}
	if (!value || value->writer != NO_NODE)
		return npu_onnx_fail(scope->importer, -EINVAL, "'%.80s' is %s", name,
				     value ? "read before it is written" : "never written");
	if (value->initializer)
		read_initializer(scope, value);
	return value->operand;
}

struct node_visit {
	bool seen;
	size_t slot;   /* the next input to look at */
	size_t caller; /* the node that waits for this one */
};

/* A node that is part of a cycle is translated too early, and so fails with the reason. */
static void translate_after_inputs(struct npu_onnx_scope *scope, NpuOnnx__Node *const *nodes,
				   struct node_visit *visits, size_t index)
{
	visits[index] = (struct node_visit){ true, 0, NO_NODE };
	while (!scope->importer->error && index != NO_NODE) {
		const struct value *input;

		if (visits[index].slot == nodes[index]->n_inputs) {
			npu_onnx_translate_node(scope, nodes[index]);
			index = visits[index].caller;
			continue;
		}
		input = find(scope, nodes[index]->inputs[visits[index].slot++]);
		if (input && input->writer != NO_NODE && !visits[input->writer].seen) {
			visits[input->writer] = (struct node_visit){ true, 0, index };
			index = input->writer;
		}
	}
}

/* ONNX asks for sorted nodes, but tools that edit a model append theirs at the end. */
void npu_onnx_translate_nodes(struct npu_onnx_scope *scope, NpuOnnx__Node *const *nodes,
			      size_t count)
{
	struct npu_onnx_importer *importer = scope->importer;
	struct node_visit *visits;

	if (!npu_onnx_charge(importer, (count + 1) * sizeof(*visits)))
		return;
	visits = calloc(count + 1, sizeof(*visits));
	if (!visits) {
		npu_onnx_no_memory(importer);
		return;
	}
	for (size_t k = 0; k < count; k++)
		for (size_t slot = 0; slot < nodes[k]->n_outputs; slot++)
			add(scope, (struct value){ nodes[k]->outputs[slot], NPU_NONE, NULL, k });
	for (size_t k = 0; !importer->error && k < count; k++)
		if (!visits[k].seen)
			translate_after_inputs(scope, nodes, visits, k);
	free(visits);
}

void npu_onnx_close_scope(struct npu_onnx_scope *scope)
{
	tdestroy(scope->values, free);
}
