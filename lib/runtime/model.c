// SPDX-License-Identifier: MIT
/* Loading models, and questions about them. */
#include "runtime/model.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "graph/serialize.h"
#include "import/onnx/onnx.h"
#include "import/tflite/tflite.h"
#include "runtime/types.h"

static struct npu_model *allocate_model(void)
{
	struct npu_model *model = calloc(1, sizeof(*model));

	if (model) {
		model->references = 1;
		model->stored_plan = NPU_NO_EXTENT;
	}
	return model;
}

static int hand_over(struct npu_model *model, int err, struct npu_model **out)
{
	if (err)
		npu_model_destroy(model);
	*out = err ? NULL : model;
	return err;
}

int npu_model_create(struct npu_model **out, struct npu_diag *diag)
{
	struct npu_model *model = allocate_model();

	if (model)
		model->graph = npu_graph_create();
	return hand_over(model, model && model->graph ? 0 : npu_diag_no_memory(diag), out);
}

int npu_model_from_graph(struct npu_graph *graph, bool borrowed, struct npu_model **out,
			 struct npu_diag *diag)
{
	struct npu_model *model = allocate_model();

	if (!model) {
		if (!borrowed)
			npu_graph_destroy(graph);
		return hand_over(NULL, npu_diag_no_memory(diag), out);
	}
	model->graph = graph;
	model->borrows_graph = borrowed;
	model->finished = true;
	return hand_over(model, npu_graph_validate(graph, diag), out);
}

/* stored_plan is the whole file at first. */
static int parse_stored(struct npu_model *model, const char *signature, struct npu_diag *diag)
{
	int err = npu_stored_read(&model->stored_plan, &model->stored_graph, &model->graph,
				  &model->notes, diag);

	if (!model->stored_plan.bytes)
		npu_extent_close(&model->stored_plan);
	model->finished = true;
	if (err || !signature)
		return err;
	if (!model->notes.signature)
		return npu_diag_fail(diag, -ENOENT,
				     "the stored program has no signature '%s'; it has none",
				     signature);
	if (strcmp(signature, model->notes.signature) != 0)
		return npu_diag_fail(diag, -ENOENT,
				     "the stored program has no signature '%s'; it has '%s'",
				     signature, model->notes.signature);
	return 0;
}

/* The graph keeps nothing of the bytes. If they are the model's own, they go as soon as they can.
 */
static int parse_onnx(struct npu_model *model, const uint8_t *bytes, size_t size,
		      const char *signature, struct npu_diag *diag)
{
	struct npu_onnx_file *file;
	int err;

	if (signature)
		return npu_diag_fail(diag, -ENOENT,
				     "the model has no signature '%s'; .onnx files have none",
				     signature);
	err = npu_onnx_unpack(bytes, size, &file, diag);
	free(model->file);
	model->file = NULL;
	model->finished = true;
	return err ?: npu_onnx_import(file, model->path, &model->graph, &model->notes, diag);
}

static int parse_file(struct npu_model *model, const char *signature, struct npu_diag *diag)
{
	const struct npu_extent whole = { model->file, -1, 0, model->file_bytes };

	if (npu_stored_recognise(&whole)) {
		model->stored_plan = whole;
		return parse_stored(model, signature, diag);
	}
	if (npu_onnx_recognise(model->file, model->file_bytes))
		return parse_onnx(model, model->file, model->file_bytes, signature, diag);
	model->finished = true;
	return npu_tflite_import_signature(model->file, model->file_bytes, signature, &model->graph,
					   &model->notes, diag);
}

int npu_model_load(const char *path, struct npu_model **out, struct npu_diag *diag)
{
	return npu_model_load_signature(path, NULL, out, diag);
}

int npu_model_load_signature(const char *path, const char *signature, struct npu_model **out,
			     struct npu_diag *diag)
{
	struct npu_model *model = allocate_model();
	int err;

	if (model)
		model->path = strdup(path);
	if (!model || !model->path)
		return hand_over(model, npu_diag_no_memory(diag), out);
	if (npu_extent_open(&model->stored_plan, path) &&
	    npu_stored_recognise(&model->stored_plan)) {
		err = parse_stored(model, signature, diag);
	} else {
		npu_extent_close(&model->stored_plan);
		err = npu_file_read(path, NPU_MAX_MODEL_BYTES, &model->file, &model->file_bytes,
				    diag);
		if (err)
			return hand_over(model, err, out);
		err = parse_file(model, signature, diag);
	}
	return hand_over(model, err ? npu_diag_wrap(diag, err, "%s", path) : 0, out);
}

int npu_model_load_memory(const void *data, size_t bytes, struct npu_model **out,
			  struct npu_diag *diag)
{
	return npu_model_load_memory_signature(data, bytes, NULL, out, diag);
}

int npu_model_load_memory_signature(const void *data, size_t bytes, const char *signature,
				    struct npu_model **out, struct npu_diag *diag)
{
	struct npu_model *model;

	*out = NULL;
	if (!bytes || bytes > NPU_MAX_MODEL_BYTES)
		return npu_diag_fail(diag, -EINVAL, "a model has from 1 to %zu bytes, not %zu",
				     NPU_MAX_MODEL_BYTES, bytes);
	model = allocate_model();
	if (model && npu_onnx_recognise(data, bytes))
		return hand_over(model, parse_onnx(model, data, bytes, signature, diag), out);
	if (model)
		model->file = malloc(bytes);
	if (!model || !model->file)
		return hand_over(model, npu_diag_no_memory(diag), out);
	memcpy(model->file, data, bytes);
	model->file_bytes = bytes;
	return hand_over(model, parse_file(model, signature, diag), out);
}

const char *npu_model_data_file(const struct npu_model *model, uint32_t index)
{
	const struct npu_data_file *file = model->notes.data_files;

	while (file && index--)
		file = file->next;
	return file ? file->path : NULL;
}

struct npu_model *npu_model_ref(struct npu_model *model)
{
	npu_ref(&model->references);
	return model;
}

void npu_model_destroy(struct npu_model *model)
{
	if (!model || !npu_unref(&model->references))
		return;
	while (model->kernels) {
		struct npu_oem_kernel *kernel = model->kernels;

		model->kernels = kernel->next;
		free(kernel);
	}
	for (uint32_t i = 0; i < model->declaration_count; i++)
		npu_pool_destroy(model->declarations[i].pool);
	if (!model->borrows_graph)
		npu_graph_destroy(model->graph);
	free(model->declarations);
	free(model->calls);
	npu_extent_close(&model->stored_plan);
	free(model->stored_graph.data);
	free(model->file);
	free(model->path);
	free(model);
}

int npu_model_check_finished(const struct npu_model *model, struct npu_diag *diag)
{
	return model->finished ? 0 : npu_diag_fail(diag, -EINVAL, "the model is not finished");
}

int npu_model_digest(const struct npu_model *model, struct npu_digest *digest,
		     struct npu_diag *diag)
{
	size_t size;
	void *bytes;
	int err;

	if (model->stored_graph.data) {
		*digest = model->stored_graph.digest;
		return 0;
	}
	if (model->file) {
		const char *signature = model->notes.signature ?: "";

		*digest = npu_digest_extend(npu_digest_of(model->file, model->file_bytes),
					    signature, strlen(signature));
		return 0;
	}
	err = npu_graph_serialize(model->graph, &bytes, &size, diag);
	if (err)
		return err;
	*digest = npu_digest_of(bytes, size);
	free(bytes);
	return 0;
}

uint32_t npu_model_input_count(const struct npu_model *model)
{
	return model->graph->input_count;
}

uint32_t npu_model_output_count(const struct npu_model *model)
{
	return model->graph->output_count;
}

uint32_t npu_model_operand_count(const struct npu_model *model)
{
	return model->declarations ? model->declaration_count : model->graph->operand_count;
}

uint32_t npu_model_operation_count(const struct npu_model *model)
{
	return model->calls ? model->call_count : model->graph->operation_count;
}

int npu_model_get_operand(const struct npu_model *model, uint32_t operand,
			  struct npu_operand_info *info, struct npu_diag *diag)
{
	if (operand >= npu_model_operand_count(model))
		return npu_diag_fail(diag, -EINVAL, "there is no operand %u: the model has %u",
				     operand, npu_model_operand_count(model));
	npu_operand_to_info(&model->graph->operands[operand], info);
	if (model->declarations) {
		info->type = model->declarations[operand].type;
		info->consumers = model->declarations[operand].consumers;
	}
	return 0;
}

static const struct npu_port *ports_of(const struct npu_model *model, bool output, uint32_t *count)
{
	*count = output ? model->graph->output_count : model->graph->input_count;
	return output ? model->graph->outputs : model->graph->inputs;
}

static const char *port_kind(bool output)
{
	return output ? "output" : "input";
}

int npu_model_check_port(const struct npu_model *model, bool output, uint32_t index,
			 struct npu_diag *diag)
{
	uint32_t count;

	ports_of(model, output, &count);
	if (index < count)
		return 0;
	return npu_diag_fail(diag, -EINVAL, "there is no %s %u: the model has %u",
			     port_kind(output), index, count);
}

int npu_model_blame_port(const struct npu_model *model, bool output, uint32_t index, int err,
			 struct npu_diag *diag)
{
	uint32_t count;

	return npu_diag_wrap(diag, err, "%s %u '%s'", port_kind(output), index,
			     ports_of(model, output, &count)[index].name);
}

static int get_port(const struct npu_model *model, bool output, uint32_t index,
		    struct npu_operand_info *info, struct npu_diag *diag)
{
	uint32_t count;
	const struct npu_port *ports = ports_of(model, output, &count);
	int err = npu_model_check_port(model, output, index, diag);

	if (!err)
		err = npu_model_get_operand(model, ports[index].operand, info, diag);
	if (!err)
		info->name = ports[index].name;
	return err;
}

int npu_model_get_input(const struct npu_model *model, uint32_t input,
			struct npu_operand_info *info, struct npu_diag *diag)
{
	return get_port(model, false, input, info, diag);
}

int npu_model_get_output(const struct npu_model *model, uint32_t output,
			 struct npu_operand_info *info, struct npu_diag *diag)
{
	return get_port(model, true, output, info, diag);
}

static int find_port(const struct npu_model *model, bool output, const char *name,
		     struct npu_diag *diag)
{
	char names[NPU_DIAG_BYTES] = "";
	uint32_t count;
	const struct npu_port *ports = ports_of(model, output, &count);

	for (uint32_t k = 0; k < count; k++)
		if (!strcmp(ports[k].name, name))
			return (int)k;
	for (uint32_t k = 0; k < count; k++) {
		size_t used = strlen(names);

		if (!strcmp(model->graph->operands[ports[k].operand].name, name))
			return (int)k;
		snprintf(names + used, sizeof(names) - used, "%s'%s'", k ? ", " : "",
			 ports[k].name);
	}
	return npu_diag_fail(diag, -ENOENT, "the model has no %s '%s'; it has %s",
			     port_kind(output), name, count ? names : "none");
}

int npu_model_find_input(const struct npu_model *model, const char *name, struct npu_diag *diag)
{
	return find_port(model, false, name, diag);
}

int npu_model_find_output(const struct npu_model *model, const char *name, struct npu_diag *diag)
{
	return find_port(model, true, name, diag);
}

int npu_model_input_position(const struct npu_model *model, uint32_t input, struct npu_diag *diag)
{
	return npu_model_check_port(model, false, input, diag)
		       ?: (int)npu_notes_input(&model->notes, input).position;
}

bool npu_model_input_decides_shapes(const struct npu_model *model, uint32_t input)
{
	const struct npu_operand *operand;

	if (input >= model->graph->input_count)
		return false;
	operand = npu_graph_input(model->graph, input);
	return !npu_shape_is_known(&operand->shape) || operand->steers_shapes;
}
