// SPDX-License-Identifier: MIT
/* ONNX's element types, and its tensors as constants. */
#include <math.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "import/onnx/importer.h"

enum element_storage {
	UNSUPPORTED,
	PLAIN,
	BFLOAT16, /* the upper half of a float32; for constants alone */
	NIBBLES,  /* two in a byte; the same */
};

struct element_type {
	const char *name;
	enum element_storage storage;
	enum npu_dtype type;
};

/* By ONNX's numbers. */
static const struct element_type types[] = {
	{ .name = "undefined" },
	{ "float32", PLAIN, NPU_DTYPE_FLOAT32 },
	{ "uint8", PLAIN, NPU_DTYPE_UINT8 },
	{ "int8", PLAIN, NPU_DTYPE_INT8 },
	{ "uint16", PLAIN, NPU_DTYPE_UINT16 },
	{ "int16", PLAIN, NPU_DTYPE_INT16 },
	{ "int32", PLAIN, NPU_DTYPE_INT32 },
	{ "int64", PLAIN, NPU_DTYPE_INT64 },
	{ .name = "string" },
	{ "bool", PLAIN, NPU_DTYPE_BOOL },
	{ "float16", PLAIN, NPU_DTYPE_FLOAT16 },
	{ "float64", PLAIN, NPU_DTYPE_FLOAT64 },
	{ "uint32", PLAIN, NPU_DTYPE_UINT32 },
	{ .name = "uint64" },
	{ .name = "complex64" },
	{ .name = "complex128" },
	{ "bfloat16", BFLOAT16, NPU_DTYPE_FLOAT16 },
	{ .name = "float8" },
	{ .name = "float8" },
	{ .name = "float8" },
	{ .name = "float8" },
	{ "uint4", NIBBLES, NPU_DTYPE_UINT8 },
	{ "int4", NIBBLES, NPU_DTYPE_INT8 },
	{ .name = "float4" },
	{ .name = "float8" },
	{ .name = "uint2" },
	{ .name = "int2" },
	{ .name = "float6" },
	{ .name = "float6" },
};

static const struct element_type *find_type(struct npu_onnx_importer *importer, int64_t number,
					    bool is_constant)
{
	if ((uint64_t)number >= NPU_COUNT_OF(types))
		npu_onnx_fail(importer, -ENOTSUP, "element type %lld is unknown",
			      (long long)number);
	else if (types[number].storage == PLAIN || (is_constant && types[number].storage))
		return &types[number];
	else
		npu_onnx_fail(importer, -ENOTSUP, "the type %s is not supported%s",
			      types[number].name,
			      types[number].storage ? ", except for weights" : "");
	return &types[0];
}

enum npu_dtype npu_onnx_port_type(struct npu_onnx_importer *importer, int64_t onnx_type)
{
	return find_type(importer, onnx_type, false)->type;
}

uint32_t npu_onnx_add_operand(struct npu_onnx_scope *scope, const struct npu_operand *operand)
{
	struct npu_onnx_importer *importer = scope->importer;
	struct npu_operand fresh = *operand;

	if (importer->error ||
	    !npu_onnx_charge(importer,
			     strlen(fresh.name) + fresh.quant.channel_count * sizeof(float)))
		return NPU_NONE;
	fresh.consumers = 0;
	return npu_onnx_check(importer,
			      npu_graph_add_operand(scope->graph, &fresh, importer->diag));
}

static int by_address(const void *a, const void *b)
{
	return (uintptr_t)a < (uintptr_t)b ? -1 : a != b;
}

static void note_data(struct npu_onnx_importer *importer, void **tree, const void *data)
{
	if (!tsearch(data, tree, by_address))
		npu_onnx_no_memory(importer);
}

bool npu_onnx_is_among(void *const *tree, const void *data)
{
	return tfind(data, tree, by_address);
}

uint32_t npu_onnx_share_constant(struct npu_onnx_scope *scope, const struct npu_operand *constant)
{
	note_data(scope->importer, &scope->importer->shared_data, constant->data);
	return npu_onnx_add_operand(scope, constant);
}

static bool read_shape(struct npu_onnx_importer *importer, const NpuOnnx__Tensor *tensor,
		       struct npu_operand *constant)
{
	if (tensor->n_dims > NPU_MAX_RANK)
		npu_onnx_fail(importer, -E2BIG, "rank %zu is above the limit of %d", tensor->n_dims,
			      NPU_MAX_RANK);
	for (size_t k = 0; !importer->error && k < tensor->n_dims; k++) {
		if (tensor->dims[k] < 0)
			npu_onnx_fail(importer, -EINVAL, "its dimension %zu is negative", k);
		constant->shape.dims[constant->shape.rank++] = npu_dimension(tensor->dims[k]);
	}
	if (!importer->error)
		importer->error = npu_operand_check(constant, importer->diag);
	return !importer->error;
}

/* A tensor's elements as the file stores them. */
struct stored {
	const struct element_type *type;
	size_t elements, bytes;
	const void *data;
	struct npu_extent external;
};

/* Narrow types have one value of int32 for each element, or for each pair of 4-bit ones. */
static bool find_data(struct npu_onnx_importer *importer, const NpuOnnx__Tensor *tensor,
		      struct stored *stored)
{
	const enum npu_dtype type = stored->type->type;
	size_t count = tensor->n_int32s, bytes;

	if (tensor->is_external)
		return npu_onnx_open_external(importer, tensor, stored->bytes, &stored->external);
	if (type == NPU_DTYPE_FLOAT32) {
		count = tensor->n_floats;
		stored->data = tensor->floats;
	} else if (type == NPU_DTYPE_FLOAT64) {
		count = tensor->n_doubles;
		stored->data = tensor->doubles;
	} else if (type == NPU_DTYPE_INT64) {
		count = tensor->n_int64s;
		stored->data = tensor->int64s;
	} else if (type == NPU_DTYPE_UINT32) {
		count = tensor->n_uint64s;
	}
	if (tensor->raw.len)
		stored->data = tensor->raw.data;
	bytes = tensor->raw.len ?: count * npu_dtype_size(type);
	if (bytes != stored->bytes)
		npu_onnx_fail(importer, -EINVAL,
			      "it has %zu bytes, but its type and shape need %zu", bytes,
			      stored->bytes);
	return !importer->error;
}

static void copy_stored(struct npu_onnx_importer *importer, const NpuOnnx__Tensor *tensor,
			const struct stored *stored, void *to)
{
	const size_t size = npu_dtype_size(stored->type->type);

	if (tensor->is_external) {
		if (!npu_extent_read(&stored->external, 0, to, stored->bytes))
			npu_onnx_fail(importer, -EIO, "its external data cannot be read");
	} else if (stored->data) {
		memcpy(to, stored->data, stored->bytes);
	} else {
		for (size_t k = 0; k < stored->bytes / size; k++)
			memcpy((char *)to + k * size,
			       stored->type->type == NPU_DTYPE_UINT32 ? (void *)&tensor->uint64s[k]
								      : (void *)&tensor->int32s[k],
			       size);
	}
}

/* Converts in place. Those that grow go from the end, so that nothing unread is overwritten. */
static void widen(const struct stored *stored, void *data)
{
	const enum npu_dtype type = stored->type->type;
	uint8_t *bytes = data;

	for (size_t k = 0; type == NPU_DTYPE_BOOL && k < stored->elements; k++)
		bytes[k] = bytes[k] != 0;
	for (size_t k = 0; type == NPU_DTYPE_FLOAT64 && k < stored->elements; k++) {
		double wide;

		memcpy(&wide, bytes + k * sizeof(wide), sizeof(wide));
		memcpy(bytes + k * sizeof(float), &(float){ (float)wide }, sizeof(float));
	}
	for (size_t k = stored->elements; type == NPU_DTYPE_FLOAT16 && k--;) {
		uint16_t half;

		memcpy(&half, bytes + k * sizeof(half), sizeof(half));
		if (stored->type->storage == BFLOAT16)
			memcpy(bytes + k * sizeof(float), (uint16_t[]){ 0, half }, sizeof(float));
		else
			npu_element_store(NPU_DTYPE_FLOAT32, data, k,
					  npu_element_load(type, &half, 0));
	}
	for (size_t k = stored->elements; stored->type->storage == NIBBLES && k--;) {
		const uint8_t nibble = bytes[k / 2] >> (k % 2 * 4) & 0xf;

		bytes[k] = type == NPU_DTYPE_INT8 ? (nibble ^ 8) - 8 : nibble;
	}
}

static void *read_data(struct npu_onnx_importer *importer, const NpuOnnx__Tensor *tensor,
		       struct stored *stored, size_t bytes)
{
	const size_t room = bytes > stored->bytes ? bytes : stored->bytes;
	void *data;

	if (!find_data(importer, tensor, stored) || !npu_onnx_charge(importer, room))
		return NULL;
	data = npu_graph_alloc(importer->root, room);
	if (!data) {
		npu_onnx_no_memory(importer);
		return NULL;
	}
	copy_stored(importer, tensor, stored, data);
	widen(stored, data);
	if (stored->type->storage == NIBBLES)
		note_data(importer, &importer->four_bit_data, data);
	return data;
}

uint32_t npu_onnx_add_tensor(struct npu_onnx_scope *scope, const NpuOnnx__Tensor *tensor,
			     const char *name)
{
	struct npu_onnx_importer *importer = scope->importer;
	struct stored stored = { .external = NPU_NO_EXTENT };
	struct npu_operand constant = { .name = name };

	if (importer->error)
		return NPU_NONE;
	stored.type = find_type(importer, tensor->type, true);
	constant.type = npu_onnx_inner_type(stored.type->type);
	if (read_shape(importer, tensor, &constant)) {
		stored.elements = npu_shape_elements(&constant.shape);
		stored.bytes = (size_t)npu_onnx_stored_bytes(tensor);
		constant.data = read_data(importer, tensor, &stored, npu_operand_bytes(&constant));
		npu_extent_close(&stored.external);
	}
	if (importer->error)
		npu_diag_prefix(importer->diag, "tensor '%.80s'", name);
	return npu_onnx_add_operand(scope, &constant);
}

double npu_onnx_stored_bytes(const NpuOnnx__Tensor *tensor)
{
	const struct element_type *type =
		&types[(uint32_t)tensor->type < NPU_COUNT_OF(types) ? tensor->type : 0];
	double bytes = type->storage == NIBBLES ? 0.5 : (double)npu_dtype_size(type->type);

	for (size_t k = 0; k < tensor->n_dims; k++)
		bytes *= (double)(tensor->dims[k] > 0 ? tensor->dims[k] : 0);
	return type->storage ? ceil(bytes) : 0;
}
