// SPDX-License-Identifier: MIT
/* Weights that lie in files beside the model. A model must not be able to read any other file. */
#include <ctype.h>
#include <libgen.h>
#include <limits.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "import/onnx/importer.h"

static const char *entry_of(const NpuOnnx__Tensor *tensor, const char *key)
{
	for (size_t k = 0; k < tensor->n_external; k++)
		if (!strcmp(tensor->external[k]->key, key))
			return tensor->external[k]->value;
	return NULL;
}

static uint64_t number_of(struct npu_onnx_importer *importer, const NpuOnnx__Tensor *tensor,
			  const char *key, uint64_t otherwise)
{
	const char *text = entry_of(tensor, key);
	uint64_t number;
	char *end;

	if (!text)
		return otherwise;
	number = strtoull(text, &end, 10);
	if (!isdigit((unsigned char)*text) || *end)
		npu_onnx_fail(importer, -EINVAL, "the %s '%.40s' of its external data is no number",
			      key, text);
	return number;
}

static bool climbs_out(const char *location)
{
	for (const char *part = location; part; part = strchr(part, '/')) {
		part += *part == '/';
		if (!strncmp(part, "..", 2) && (!part[2] || part[2] == '/'))
			return true;
	}
	return *location == '/';
}

/* What follows the folder in a path below it, or NULL. Both have been resolved. */
static const char *below(const char *folder, const char *path)
{
	const size_t length = strcmp(folder, "/") ? strlen(folder) : 0;

	return !strncmp(path, folder, length) && path[length] == '/' ? path + length + 1 : NULL;
}

/*
 * A link may not lead out of the model's folder, with one exception. Where the model is a link
 * too, as in Hugging Face's cache, the data may lie right beside the file that it leads to.
 */
static bool is_with_model(const char *folder, const char *model, const char *data)
{
	char real[PATH_MAX];
	const char *rest;

	if (realpath(folder, real) && below(real, data))
		return true;
	rest = realpath(model, real) ? below(dirname(real), data) : NULL;
	return rest && !strchr(rest, '/');
}

static bool resolve(struct npu_onnx_importer *importer, const char *location,
		    char resolved[static PATH_MAX])
{
	char model[PATH_MAX], path[PATH_MAX];
	const char *folder;

	snprintf(model, sizeof(model), "%s", importer->path);
	folder = dirname(model);
	errno = ENAMETOOLONG;
	if (climbs_out(location))
		npu_onnx_fail(importer, -EPERM,
			      "its external data '%.200s' lies outside the model's folder",
			      location);
	else if (snprintf(path, sizeof(path), "%s/%s", folder, location) >= (int)sizeof(path) ||
		 !realpath(path, resolved))
		importer->error = npu_diag_errno(importer->diag,
						 "its data file '%.200s' must lie beside the model",
						 location);
	else if (!is_with_model(folder, importer->path, resolved))
		npu_onnx_fail(
			importer, -EPERM,
			"its data file '%.200s' is a link that leads out of the model's folder",
			location);
	return !importer->error;
}

static int by_text(const void *a, const void *b)
{
	return strcmp(a, b);
}

/* A file adds to what the model may expand to only once, however many tensors name it. */
static void note_file(struct npu_onnx_importer *importer, const char *path, uint64_t bytes)
{
	const char *kept;

	if (tfind(path, &importer->data_files, by_text))
		return;
	kept = npu_notes_add_data_file(importer->notes, importer->root, path);
	if (!kept || !tsearch(kept, &importer->data_files, by_text))
		npu_onnx_no_memory(importer);
	npu_onnx_allow_for(importer->file,
			   bytes < NPU_MAX_MODEL_BYTES ? bytes : NPU_MAX_MODEL_BYTES);
}

bool npu_onnx_open_external(struct npu_onnx_importer *importer, const NpuOnnx__Tensor *tensor,
			    uint64_t bytes, struct npu_extent *data)
{
	const char *location = entry_of(tensor, "location");
	const uint64_t offset = number_of(importer, tensor, "offset", 0);
	const uint64_t length = number_of(importer, tensor, "length", bytes);
	char path[PATH_MAX];

	if (!location || !*location)
		npu_onnx_fail(importer, -EINVAL, "its data is external, but it names no file");
	else if (!importer->path)
		npu_onnx_fail(importer, -ENOTSUP,
			      "its data is in the file '%.200s', so load the model from its path",
			      location);
	else if (length != bytes)
		npu_onnx_fail(importer, -EINVAL,
			      "its external data has %llu bytes, but its type and shape need %llu",
			      (unsigned long long)length, (unsigned long long)bytes);
	if (!location || importer->error || !resolve(importer, location, path))
		return false;
	if (!npu_extent_open(data, path))
		npu_onnx_fail(importer, -EINVAL,
			      "its data file '%.200s' is no regular file that can be read",
			      location);
	else if (offset > data->bytes || bytes > data->bytes - offset)
		npu_onnx_fail(
			importer, -EINVAL,
			"its data file '%.200s' is truncated: it has %llu bytes, but the tensor takes %llu from %llu on",
			location, (unsigned long long)data->bytes, (unsigned long long)bytes,
			(unsigned long long)offset);
	else
		note_file(importer, path, data->bytes);
	data->offset = offset;
	return !importer->error;
}
