// SPDX-License-Identifier: MIT
/* Reads the top of a .tflite file: the subgraphs that the chosen signature needs. */
#include "import/tflite/tflite.h"

#include <stdlib.h>
#include <string.h>

#include "import/foreign.h"
#include "import/tflite/importer.h"

int npu_import_charge(struct npu_importer *importer, uint64_t bytes)
{
	importer->bytes_left -= (int64_t)bytes;
	return importer->bytes_left >= 0 ? 0 : npu_refuse_expansion(importer->diag);
}

/* The main subgraph becomes the root, and subgraph 0 takes its place among the others. */
static uint32_t body_index(const struct npu_importer *importer, uint32_t subgraph)
{
	return subgraph == importer->main ? NPU_NONE : (subgraph ?: importer->main) - 1;
}

int32_t npu_import_need_subgraph(struct npu_importer *importer, uint32_t subgraph)
{
	const uint32_t body = body_index(importer, subgraph);

	if (body >= importer->root->subgraph_count)
		return (int32_t)body;
	for (uint32_t k = 0; k < importer->needed_count; k++)
		if (importer->needed[k] == subgraph)
			return (int32_t)body;
	importer->needed[importer->needed_count++] = subgraph;
	return (int32_t)body;
}

/* Those that nothing calls stay empty, so that another signature's operators do not matter. */
static int read_subgraphs(struct npu_importer *importer, struct npu_vector subgraphs)
{
	struct npu_graph *root = importer->root;
	int err = 0;

	for (uint32_t k = 1; err >= 0 && k < subgraphs.count; k++)
		err = npu_graph_add_subgraph(root, importer->diag);
	if (err >= 0)
		err = npu_import_subgraph(importer, root,
					  npu_vector_table(subgraphs, importer->main));
	for (uint32_t k = 0; !err && k < importer->needed_count; k++) {
		const uint32_t subgraph = importer->needed[k];

		err = npu_import_subgraph(importer, root->subgraphs[body_index(importer, subgraph)],
					  npu_vector_table(subgraphs, subgraph));
		if (err && err != -ENOENT)
			npu_diag_prefix(importer->diag, "subgraph %u", subgraph);
	}
	return err == -ENOENT ? npu_import_refuse_missing(importer) : err;
}

static int read_model(struct npu_importer *importer, const char *signature_name,
		      struct npu_notes *notes)
{
	struct npu_table model = npu_flatbuffer_root(&importer->file);
	struct npu_vector subgraphs = npu_table_vector(model, MODEL_SUBGRAPHS, 4);
	uint32_t version = npu_table_scalar(model, MODEL_VERSION, 4, 0);
	struct npu_table signature;
	int err;

	if (version != SCHEMA_VERSION)
		return npu_diag_fail(importer->diag, -ENOTSUP, "schema version %u is not %d",
				     version, SCHEMA_VERSION);
	if (!subgraphs.count)
		return npu_diag_fail(importer->diag, -EINVAL, "the model has no subgraphs");
	if (subgraphs.count - 1 > NPU_MAX_SUBGRAPHS)
		return npu_diag_fail(importer->diag, -E2BIG,
				     "%u subgraphs beside the main one are above the limit of %d",
				     subgraphs.count - 1, NPU_MAX_SUBGRAPHS);
	importer->subgraphs = subgraphs;
	importer->codes = npu_table_vector(model, MODEL_CODES, 4);
	importer->buffers = npu_table_vector(model, MODEL_BUFFERS, 4);
	err = npu_import_choose_signature(importer, npu_table_vector(model, MODEL_SIGNATURES, 4),
					  signature_name, &signature);
	if (err)
		return err;
	importer->main = npu_table_scalar(signature, SIGNATURE_SUBGRAPH, 4, 0);
	if (importer->main >= subgraphs.count)
		return npu_diag_fail(importer->diag, -EINVAL,
				     "the signature names subgraph %u, but the model has %u",
				     importer->main, subgraphs.count);
	err = read_subgraphs(importer, subgraphs);
	err = err ?: npu_notes_reserve(notes, importer->root, importer->diag);
	err = err ?: npu_import_signature(importer, signature, notes);
	if (err)
		return err;
	npu_import_metadata(importer, model, notes->inputs);
	err = npu_graph_validate(importer->root, importer->diag);
	if (err || !importer->root->subgraph_count)
		return err;
	for (uint32_t k = 0; k < importer->root->subgraph_count; k++)
		npu_import_list_updates(importer->root->subgraphs[k]);
	return npu_graph_validate(importer->root, importer->diag);
}

int npu_tflite_import_signature(const void *bytes, size_t size, const char *signature,
				struct npu_graph **graph, struct npu_notes *notes,
				struct npu_diag *diag)
{
	struct npu_importer importer = {
		.file = { bytes, size, false },
		.diag = diag,
		.bytes_left = (NPU_MIN_EXPANSION_MIB << 20) + NPU_EXPANSION_FACTOR * (int64_t)size,
	};
	int err;

	*graph = NULL;
	if (size < 8 || memcmp((const char *)bytes + 4, SCHEMA_IDENTIFIER, 4) != 0)
		return npu_diag_fail(diag, -ENOEXEC, "%s", npu_foreign_describe(bytes, size));
	if (size > NPU_MAX_MODEL_BYTES)
		return npu_diag_fail(diag, -E2BIG, "the file is above the limit of 2 GiB");
	importer.root = npu_graph_create();
	importer.variables = calloc(NPU_MAX_VARIABLES, sizeof(*importer.variables));
	err = importer.root && importer.variables ? read_model(&importer, signature, notes)
						  : npu_diag_no_memory(diag);
	if (importer.file.damaged)
		err = npu_diag_fail(
			diag, -EINVAL,
			"the .tflite file is truncated or corrupt: its tables point outside its %zu bytes",
			size);
	npu_import_release_variables(&importer);
	if (err)
		npu_graph_destroy(importer.root);
	else
		*graph = importer.root;
	return err;
}
