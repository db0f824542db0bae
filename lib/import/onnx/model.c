// SPDX-License-Identifier: MIT
/* Reads the top of an .onnx file: its opset, and the inputs and outputs of its graph. */
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "import/onnx/translation.h"

static void read_opset(struct npu_onnx_importer *importer)
{
	const NpuOnnx__Model *model = importer->file->model;

	if (!model->graph || !model->n_opsets)
		npu_onnx_fail(importer, -EINVAL,
			      "the .onnx file is truncated or corrupt: it has no %s",
			      model->graph ? "opset" : "graph");
	for (size_t k = 0; k < model->n_opsets; k++)
		if (!strcmp(npu_onnx_domain_of(model->opsets[k]->domain), NPU_ONNX_STANDARD_DOMAIN))
			importer->opset = model->opsets[k]->version;
	if (importer->opset > NPU_ONNX_NEWEST_OPSET)
		npu_onnx_fail(
			importer, -ENOTSUP,
			"opset %lld is newer than libnpu: export with opset_version=%d or less",
			(long long)importer->opset, NPU_ONNX_NEWEST_OPSET);
}

/* So that a model is refused before its weights are read. */
static void check_external_size(struct npu_onnx_importer *importer, const NpuOnnx__Graph *graph)
{
	double bytes = 0;

	for (size_t k = 0; k < graph->n_initializers; k++)
		if (graph->initializers[k]->is_external)
			bytes += npu_onnx_stored_bytes(graph->initializers[k]);
	if (bytes > NPU_MAX_MODEL_BYTES)
		npu_onnx_fail(importer, -E2BIG, "its external data is above the limit of 2 GiB");
}

/* A dimension that has a name, or nothing, is open. */
static struct npu_shape read_shape(struct npu_onnx_importer *importer, const NpuOnnx__Shape *shape)
{
	struct npu_shape result = { .rank = shape ? 0 : NPU_UNKNOWN };

	if (shape && shape->n_dims > NPU_MAX_RANK)
		npu_onnx_fail(importer, -E2BIG, "rank %zu is above the limit of %d", shape->n_dims,
			      NPU_MAX_RANK);
	for (size_t k = 0; !importer->error && shape && k < shape->n_dims; k++) {
		const NpuOnnx__Dimension *dim = shape->dims[k];

		result.dims[result.rank++] =
			dim->has_size && dim->size >= 0 ? npu_dimension(dim->size) : NPU_UNKNOWN;
	}
	return result;
}

static struct npu_operand read_port(struct npu_onnx_importer *importer, const NpuOnnx__Port *port)
{
	const NpuOnnx__TensorType *type = port->type ? port->type->tensor : NULL;
	struct npu_operand operand = { .name = port->name };

	if (!type) {
		npu_onnx_fail(
			importer, -ENOTSUP,
			"it is no tensor; sequences, maps and optional values are not supported");
		return operand;
	}
	operand.type = npu_onnx_port_type(importer, type->element);
	operand.shape = read_shape(importer, type->shape);
	if (!importer->error)
		importer->error = npu_operand_check(&operand, importer->diag);
	return operand;
}

/* An open batch is 1 until a run says otherwise, so that the model can be compiled ahead of it. */
static uint32_t add_input(struct npu_onnx_node *node, const NpuOnnx__Port *port)
{
	struct npu_operand operand = read_port(node->importer, port);
	uint32_t index;

	if (operand.shape.rank > 1 && operand.shape.dims[0] == NPU_UNKNOWN) {
		operand.shape.dims[0] = 1;
		operand.flexible = 1;
	}
	operand.is_input = true;
	index = npu_onnx_add_operand(node->scope, &operand);
	npu_onnx_define(node->scope, port->name,
			npu_onnx_cast(node, index, npu_onnx_inner_type(operand.type)));
	return index;
}

/* Editing a model often leaves the shapes of its outputs out of date, so they bind nothing. */
static uint32_t add_output(struct npu_onnx_node *node, const NpuOnnx__Port *port)
{
	uint32_t index = npu_onnx_look_up(node->scope, port->name);
	struct npu_operand declared, *output;

	if (index == NPU_NONE)
		return refuse(node, "it has no name");
	if (!port->type)
		return index;
	declared = read_port(node->importer, port);
	if (npu_onnx_inner_type(declared.type) != type_of(node, index))
		refuse(node, "it is declared as %s, but comes out as %s",
		       npu_dtype_name(declared.type), npu_dtype_name(type_of(node, index)));
	if (declared.type != type_of(node, index))
		index = npu_onnx_cast(node, index, declared.type);
	if (node->importer->error)
		return NPU_NONE;
	output = &node->scope->graph->operands[index];
	if (!output->data && !output->is_input && !output->quant.channel_count) {
		output->shape = declared.shape;
		output->flexible = NPU_ANY_SHAPE;
	}
	return index;
}

/* Old files list their initializers among the inputs. Returns how many true ports there are. */
static uint32_t add_ports(struct npu_onnx_scope *scope, NpuOnnx__Port *const *ports, size_t count,
			  bool outputs, uint32_t *operands)
{
	struct npu_onnx_importer *importer = scope->importer;
	uint32_t added = 0;

	for (size_t k = 0; !importer->error && k < count; k++) {
		struct npu_onnx_node node = { .importer = importer,
					      .scope = scope,
					      .name = ports[k]->name };

		if (!outputs && npu_onnx_is_defined(scope, node.name))
			continue;
		operands[added++] =
			outputs ? add_output(&node, ports[k]) : add_input(&node, ports[k]);
		if (importer->error)
			npu_diag_prefix(importer->diag, "%s '%.80s'", outputs ? "output" : "input",
					node.name);
	}
	return added;
}

static void name_outputs(struct npu_onnx_importer *importer, const NpuOnnx__Graph *graph)
{
	struct npu_graph *root = importer->root;

	for (size_t k = 0; !importer->error && k < graph->n_outputs; k++) {
		const char *name = graph->outputs[k]->name;

		root->outputs[k].name = npu_graph_copy(root, name, strlen(name) + 1);
		if (!root->outputs[k].name)
			npu_onnx_no_memory(importer);
	}
}

static void read_graph(struct npu_onnx_importer *importer, const NpuOnnx__Graph *graph)
{
	struct npu_onnx_scope scope = { .importer = importer, .graph = importer->root };
	uint32_t *ports = calloc(graph->n_inputs + graph->n_outputs + 1, sizeof(*ports));
	uint32_t inputs, outputs;

	if (!ports) {
		npu_onnx_no_memory(importer);
		return;
	}
	check_external_size(importer, graph);
	npu_onnx_define_initializers(&scope, graph);
	inputs = add_ports(&scope, graph->inputs, graph->n_inputs, false, ports);
	npu_onnx_translate_nodes(&scope, graph->nodes, graph->n_nodes);
	outputs = add_ports(&scope, graph->outputs, graph->n_outputs, true, ports + inputs);
	if (!importer->error)
		importer->error = npu_graph_set_ports(importer->root, ports, inputs, ports + inputs,
						      outputs, importer->diag);
	name_outputs(importer, graph);
	npu_onnx_close_scope(&scope);
	free(ports);
}

static void keep(__attribute__((unused)) void *key)
{
}

int npu_onnx_import(struct npu_onnx_file *file, const char *path, struct npu_graph **graph,
		    struct npu_notes *notes, struct npu_diag *diag)
{
	struct npu_onnx_importer importer = {
		.file = file, .root = npu_graph_create(), .notes = notes, .diag = diag, .path = path
	};

	if (!importer.root)
		npu_onnx_no_memory(&importer);
	read_opset(&importer);
	npu_onnx_list_functions(&importer);
	if (!importer.error)
		npu_onnx_check_operators(&importer);
	if (!importer.error)
		read_graph(&importer, file->model->graph);
	tdestroy(importer.functions, keep);
	npu_onnx_free_file(file);
	if (!importer.error)
		importer.error = npu_graph_validate(importer.root, diag);
	if (!importer.error)
		npu_onnx_arrange_weights(&importer);
	tdestroy(importer.data_files, keep);
	tdestroy(importer.shared_data, keep);
	tdestroy(importer.four_bit_data, keep);
	if (importer.error)
		npu_graph_destroy(importer.root);
	*graph = importer.error ? NULL : importer.root;
	return importer.error;
}
