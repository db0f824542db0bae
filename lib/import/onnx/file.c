// SPDX-License-Identifier: MIT
/* Unpacks the file's messages, within a limit on what they expand to. */
#include <stdlib.h>
#include <string.h>

#include "import/onnx/importer.h"

/* Each node, name and attribute is a block. This is ample for the largest graph that is allowed. */
#define MAX_BLOCKS (1 << 21)
#define FIRST_IR_VERSION_WITH_OPSETS 3

struct unpacking {
	struct npu_onnx_file *file;
	bool lacks_memory;
};

/* A model opens with its small IR version, and then one of the fields that follow that. */
bool npu_onnx_recognise(const uint8_t *bytes, size_t size)
{
	return size > 3 && bytes[0] == 0x08 && bytes[1] >= FIRST_IR_VERSION_WITH_OPSETS &&
	       bytes[1] < 0x80 && bytes[2] && strchr("\x12\x1a\x22\x28\x32\x3a\x42", bytes[2]);
}

void npu_onnx_allow_for(struct npu_onnx_file *file, uint64_t file_bytes)
{
	file->bytes_left += NPU_EXPANSION_FACTOR * (int64_t)file_bytes;
}

bool npu_onnx_charge(struct npu_onnx_importer *importer, uint64_t bytes)
{
	if (importer->error)
		return false;
	importer->file->bytes_left -= (int64_t)bytes;
	if (importer->file->bytes_left < 0)
		importer->error = npu_refuse_expansion(importer->diag);
	return !importer->error;
}

static void *allocate(void *context, size_t bytes)
{
	struct unpacking *unpacking = context;
	struct npu_onnx_file *file = unpacking->file;
	void *block;

	file->bytes_left -= (int64_t)bytes;
	if (--file->blocks_left < 0 || file->bytes_left < 0)
		return NULL;
	block = malloc(bytes);
	unpacking->lacks_memory |= !block;
	return block;
}

static void release(__attribute__((unused)) void *context, void *block)
{
	free(block);
}

static int unpack(struct npu_onnx_file *file, const ProtobufCMessageDescriptor *type,
		  const uint8_t *bytes, size_t size, void **message, struct npu_diag *diag)
{
	struct unpacking unpacking = { file, false };
	ProtobufCAllocator allocator = { allocate, release, &unpacking };

	*message = protobuf_c_message_unpack(type, &allocator, size, bytes);
	if (*message)
		return 0;
	if (unpacking.lacks_memory)
		return npu_diag_no_memory(diag);
	if (file->bytes_left < 0)
		return npu_refuse_expansion(diag);
	if (file->blocks_left < 0)
		return npu_diag_fail(
			diag, -E2BIG,
			"the file is above the limit of %d nodes, names and attributes",
			MAX_BLOCKS);
	return npu_diag_fail(
		diag, -EINVAL,
		"the .onnx file is truncated or corrupt: the fields of its %s do not fit its %zu bytes",
		type == &npu_onnx__model__descriptor ? "model" : "subgraph", size);
}

int npu_onnx_unpack(const uint8_t *bytes, size_t size, struct npu_onnx_file **out,
		    struct npu_diag *diag)
{
	struct npu_onnx_file *file = malloc(sizeof(*file));
	void *model;
	int err;

	*out = NULL;
	if (!file)
		return npu_diag_no_memory(diag);
	*file = (struct npu_onnx_file){ NULL, NPU_MIN_EXPANSION_MIB << 20, MAX_BLOCKS };
	npu_onnx_allow_for(file, size);
	err = unpack(file, &npu_onnx__model__descriptor, bytes, size, &model, diag);
	file->model = model;
	if (err)
		free(file);
	else
		*out = file;
	return err;
}

NpuOnnx__Graph *npu_onnx_unpack_graph(struct npu_onnx_importer *importer,
				      const ProtobufCBinaryData *bytes)
{
	void *graph = NULL;

	if (!importer->error)
		importer->error = unpack(importer->file, &npu_onnx__graph__descriptor, bytes->data,
					 bytes->len, &graph, importer->diag);
	return graph;
}

void npu_onnx_free_graph(NpuOnnx__Graph *graph)
{
	npu_onnx__graph__free_unpacked(graph, NULL);
}

void npu_onnx_free_file(struct npu_onnx_file *file)
{
	npu_onnx__model__free_unpacked(file->model, NULL);
	free(file);
}
