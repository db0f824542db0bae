// SPDX-License-Identifier: MIT
/* Operations that are steered by indexes, keys or hashes in their data. */
#include <string.h>

#include "graph/elements.h"

#define MAX_HASH_BITS 32

/* FarmHash's util::Fingerprint64(). The library has only C++ names. */
#if SIZE_MAX > UINT32_MAX
uint64_t npu_fingerprint(const void *bytes, size_t size) __asm__("_ZN4util13Fingerprint64EPKcm");
#else
uint64_t npu_fingerprint(const void *bytes, size_t size) __asm__("_ZN4util13Fingerprint64EPKcj");
#endif

static int append_axes(const struct npu_node *node, const struct npu_shape *from, int first,
		       int last)
{
	struct npu_shape *output = &npu_output(node, 0)->shape;
	int err = 0;

	for (int k = first; !err && k < last; k++)
		err = npu_shape_insert(node, output, output->rank, from->dims[k]);
	return err;
}

static int load_index(const struct npu_call *call, size_t position, int32_t size, size_t *index)
{
	const struct npu_operand *indexes = npu_input(call, 1);
	int64_t value = npu_load_integer(indexes->type, npu_input_data(call, 1), position);

	if (value < 0 || value >= size)
		return npu_diag_fail(call->diag, -ERANGE,
				     "index %lld in '%.80s' is out of range for a size of %d",
				     (long long)value, indexes->name, size);
	*index = value;
	return 0;
}

/* count is the number of leading axes that data and indexes share. */
static int infer_gather(struct npu_node *node)
{
	const struct npu_shape *data = &npu_input(node, 0)->shape,
			       *indexes = &npu_input(node, 1)->shape;
	struct npu_attributes *attr = node->attr;
	int err = npu_resolve_axis(node, &attr->axis, data->rank);

	if (err)
		return err;
	if (attr->count < 0)
		attr->count += indexes->rank;
	if (attr->count < 0 || attr->count > attr->axis || attr->count > indexes->rank ||
	    memcmp(data->dims, indexes->dims, attr->count * sizeof(data->dims[0])) != 0)
		return npu_refuse(node, "%s and %s do not share %d batch axes",
				  npu_shape_format(data).text, npu_shape_format(indexes).text,
				  attr->count);
	npu_output(node, 0)->shape.rank = 0;
	err = append_axes(node, data, 0, attr->axis);
	if (!err)
		err = append_axes(node, indexes, attr->count, indexes->rank);
	return err ? err : append_axes(node, data, attr->axis + 1, data->rank);
}

static int run_gather(const struct npu_call *call)
{
	const struct npu_shape *data = &npu_input(call, 0)->shape,
			       *indexes = &npu_input(call, 1)->shape;
	int axis = call->op->attr.axis, shared = call->op->attr.count;
	size_t rows = npu_shape_product(data, 0, axis),
	       batch_rows = npu_shape_product(data, shared, axis);
	size_t picks = npu_shape_product(indexes, shared, indexes->rank);
	size_t bytes = npu_operand_bytes(npu_output(call, 0)) / rows / picks;
	const char *input = npu_input_data(call, 0);
	char *output = npu_output_data(call, 0);

	for (size_t row = 0; row < rows; row++)
		for (size_t pick = 0; pick < picks; pick++, output += bytes) {
			size_t index;
			int err = load_index(call, row / batch_rows * picks + pick,
					     data->dims[axis], &index);

			if (err)
				return err;
			memcpy(output, input + (row * data->dims[axis] + index) * bytes, bytes);
		}
	return 0;
}

NPU_DEFINE(GATHER, .signature = "xi>x", .kinds = NPU_KINDS_ALL,
	   .android = { { "GATHER", "0 axis 1" } }, .infer = infer_gather, .run = run_gather);

/* Sets the output's shape to that of the slices which the indexes pick from data. */
static int infer_picked(const struct npu_node *node, const struct npu_shape *data)
{
	const struct npu_shape *indexes = &npu_input(node, 1)->shape;
	int err = npu_need_rank(node, 1, 1, NPU_MAX_RANK);

	if (err)
		return err;
	if (indexes->dims[indexes->rank - 1] > data->rank)
		return npu_refuse(node, "indexes of shape %s have more axes than %s",
				  npu_shape_format(indexes).text, npu_shape_format(data).text);
	npu_output(node, 0)->shape.rank = 0;
	err = append_axes(node, indexes, 0, indexes->rank - 1);
	return err ? err : append_axes(node, data, indexes->dims[indexes->rank - 1], data->rank);
}

static int infer_gather_nd(struct npu_node *node)
{
	return infer_picked(node, &npu_input(node, 0)->shape);
}

/* Finds the slice of shape that one row of the indexes names. */
static int load_indexes(const struct npu_call *call, size_t row, const struct npu_shape *shape,
			size_t *slice)
{
	const struct npu_shape *indexes = &npu_input(call, 1)->shape;
	size_t depth = indexes->dims[indexes->rank - 1], index;

	*slice = 0;
	for (size_t k = 0; k < depth; k++) {
		int err = load_index(call, row * depth + k, shape->dims[k], &index);

		if (err)
			return err;
		*slice = *slice * shape->dims[k] + index;
	}
	return 0;
}

static int run_gather_nd(const struct npu_call *call)
{
	const struct npu_shape *indexes = &npu_input(call, 1)->shape;
	size_t picks = npu_shape_product(indexes, 0, indexes->rank - 1);
	size_t bytes = npu_operand_bytes(npu_output(call, 0)) / picks;

	for (size_t pick = 0; pick < picks; pick++) {
		size_t slice;
		int err = load_indexes(call, pick, &npu_input(call, 0)->shape, &slice);

		if (err)
			return err;
		memcpy((char *)npu_output_data(call, 0) + pick * bytes,
		       (const char *)npu_input_data(call, 0) + slice * bytes, bytes);
	}
	return 0;
}

NPU_DEFINE(GATHER_ND, .signature = "xi>x", .kinds = NPU_KINDS_ALL, .infer = infer_gather_nd,
	   .run = run_gather_nd);

/* The inputs are the slices, their indexes and the output's shape. Slices that meet add up. */
static int infer_scatter_nd(struct npu_node *node)
{
	int err = npu_resolve_shape(node, 2);

	if (!err)
		err = infer_picked(node, &node->attr->shape);
	if (!err)
		err = npu_need_shape(node, 0, npu_output(node, 0)->shape);
	npu_output(node, 0)->shape = node->attr->shape;
	return err;
}

static int run_scatter_nd(const struct npu_call *call)
{
	const struct npu_operand *output = npu_output(call, 0);
	const struct npu_shape *indexes = &npu_input(call, 1)->shape;
	size_t length = npu_shape_product(&output->shape, indexes->dims[indexes->rank - 1],
					  output->shape.rank);
	void *sums = memset(npu_output_data(call, 0), 0, npu_operand_bytes(output));

	for (size_t row = 0; row < npu_shape_product(indexes, 0, indexes->rank - 1); row++) {
		size_t slice;
		int err = load_indexes(call, row, &output->shape, &slice);

		if (err)
			return err;
		for (size_t k = 0; k < length; k++)
			npu_element_store(output->type, sums, slice * length + k,
					  npu_element_load(output->type, sums, slice * length + k) +
						  npu_element_load(output->type,
								   npu_input_data(call, 0),
								   row * length + k));
	}
	return 0;
}

NPU_DEFINE(SCATTER_ND, .signature = "xiP>x",
	   .kinds = NPU_KIND(FLOAT32) | NPU_KINDS_INTEGER | NPU_KIND(BOOL),
	   .infer = infer_scatter_nd, .run = run_scatter_nd);

/* The inputs are the table and the indexes. A quantised table may give a float output. */
static int infer_embedding(struct npu_node *node)
{
	node->attr->axis = node->attr->count = 0;
	return infer_gather(node);
}

static int lower_embedding(struct npu_node *node)
{
	const struct npu_operand *table = npu_input(node, 0);
	int output = (int)node->op->outputs[0], rows, err;

	if (npu_output(node, 0)->type == table->type)
		return 0;
	if (table->quant.channel_count) {
		rows = npu_emit_unary(node, NPU_OP_DEQUANTIZE, NULL, (int)node->op->inputs[0],
				      npu_emit_operand(node, output, false));
		node->op->inputs[0] = rows;
		return npu_lowered(rows < 0 ? rows : npu_emit(node, node->op));
	}
	rows = npu_emit_operand(node, (int)node->op->inputs[0], false);
	node->op->outputs[0] = rows;
	err = rows < 0 ? rows : npu_emit(node, node->op);
	return npu_lowered(err ? err : npu_emit_unary(node, NPU_OP_DEQUANTIZE, NULL, rows, output));
}

NPU_DEFINE(EMBEDDING_LOOKUP, .signature = "xi>a", .kinds = NPU_KINDS_ALL,
	   .android = { { "EMBEDDING_LOOKUP", "1 0" } }, .infer = infer_embedding,
	   .lower = lower_embedding, .run = run_gather);

/* The inputs are the indexes, the values for on and off, and the depth. */
static int infer_one_hot(struct npu_node *node)
{
	struct npu_shape shape = npu_input(node, 0)->shape;
	int err = npu_read_parameter(node, 3, &node->attr->count, 1, 1);

	if (err >= 0)
		err = npu_resolve_axis(node, &node->attr->axis, shape.rank + 1);
	for (uint32_t slot = 1; !err && slot <= 2; slot++)
		if (npu_shape_elements(&npu_input(node, slot)->shape) != 1)
			err = npu_need_shape(node, slot, (struct npu_shape){ 0 });
	if (!err)
		err = npu_shape_insert(node, &shape, node->attr->axis, node->attr->count);
	npu_output(node, 0)->shape = shape;
	return err;
}

static int run_one_hot(const struct npu_call *call)
{
	const struct npu_operand *output = npu_output(call, 0);
	struct npu_lines lines = npu_lines_along(&output->shape, call->op->attr.axis);
	size_t size = npu_dtype_size(output->type);
	char *data = npu_output_data(call, 0);

	npu_fill(data, npu_input_data(call, 2), size, lines.count * lines.length);
	for (size_t line = 0; line < lines.count; line++) {
		uint64_t hot =
			npu_load_integer(npu_input(call, 0)->type, npu_input_data(call, 0), line);

		if (hot < lines.length)
			memcpy(data + (npu_line_start(&lines, line) + hot * lines.step) * size,
			       npu_input_data(call, 1), size);
	}
	return 0;
}

NPU_DEFINE(ONE_HOT, .signature = "ixxP>x", .kinds = NPU_KINDS_ALL, .infer = infer_one_hot,
	   .run = run_one_hot);

/* The inputs are the keys to find, the table's keys in ascending order, and its rows. */
static int infer_hashtable(struct npu_node *node)
{
	struct npu_shape shape = npu_input(node, 2)->shape;
	int err = npu_need_rank(node, 0, 1, 1);

	if (!err)
		err = npu_need_rank(node, 2, 1, NPU_MAX_RANK);
	if (!err)
		err = npu_need_shape(node, 1, NPU_SHAPE(shape.dims[0]));
	if (!err && npu_dtype_size(npu_output(node, 1)->type) != 1)
		err = npu_refuse(node, "its hits '%.80s' must have 8 bits",
				 npu_output(node, 1)->name);
	shape.dims[0] = npu_input(node, 0)->shape.dims[0];
	npu_output(node, 0)->shape = shape;
	npu_output(node, 1)->shape = NPU_SHAPE(shape.dims[0]);
	return err;
}

static int run_hashtable(const struct npu_call *call)
{
	const struct npu_operand *wanted = npu_input(call, 0), *keys = npu_input(call, 1);
	size_t count = wanted->shape.dims[0],
	       bytes = npu_operand_bytes(npu_output(call, 0)) / count;
	uint8_t *output = npu_output_data(call, 0), *hits = npu_output_data(call, 1);

	for (size_t k = 0; k < count; k++, output += bytes) {
		int64_t key = npu_load_integer(wanted->type, npu_input_data(call, 0), k);
		size_t low = 0, high = keys->shape.dims[0];

		hits[k] = 0;
		while (low < high && !hits[k]) {
			size_t middle = low + (high - low) / 2;
			int64_t found =
				npu_load_integer(keys->type, npu_input_data(call, 1), middle);

			hits[k] = found == key;
			low = found < key ? middle + 1 : low;
			high = found < key ? high : middle;
		}
		if (hits[k] && bytes)
			memcpy(output, (const char *)npu_input_data(call, 2) + high * bytes, bytes);
		else if (bytes)
			memset(output, 0, bytes);
	}
	return 0;
}

NPU_DEFINE(HASHTABLE_LOOKUP, .signature = "iix>xa", .kinds = NPU_KINDS_ALL,
	   .android = { { "HASHTABLE_LOOKUP", "0 1 2" } }, .infer = infer_hashtable,
	   .run = run_hashtable);

/* The inputs are the seeds, the rows to hash, and their weights. */
static int infer_lsh(struct npu_node *node)
{
	const int32_t *seeds = npu_input(node, 0)->shape.dims;
	int err = npu_need_rank(node, 0, 2, 2);

	if (!err)
		err = npu_need_rank(node, 1, 1, NPU_MAX_RANK);
	if (!err && npu_input(node, 2) && npu_operand_bytes(npu_input(node, 2)))
		err = npu_need_shape(node, 2, NPU_SHAPE(npu_input(node, 1)->shape.dims[0]));
	if (err)
		return err;
	if (seeds[1] > MAX_HASH_BITS || !npu_operand_bytes(npu_input(node, 1)))
		return npu_refuse(node, "it needs rows to hash, and at most %d bits a hash",
				  MAX_HASH_BITS);
	npu_output(node, 0)->shape =
		NPU_SHAPE(npu_dimension((int64_t)seeds[0] * (node->attr->sparse ? 1 : seeds[1])));
	return 0;
}

/* A seed and one row. */
static uint64_t lsh_scratch(const struct npu_call *call)
{
	return sizeof(float) +
	       npu_operand_bytes(npu_input(call, 1)) / npu_input(call, 1)->shape.dims[0];
}

static bool hash_bit(const struct npu_call *call, const float *seed)
{
	const struct npu_operand *weighted = npu_input(call, 2);
	const float *weights =
		weighted && npu_operand_bytes(weighted) ? npu_input_data(call, 2) : NULL;
	size_t key_bytes = lsh_scratch(call), row_bytes = key_bytes - sizeof(*seed);
	const char *rows = npu_input_data(call, 1);
	char *key = call->scratch;
	double score = 0;

	memcpy(key, seed, sizeof(*seed));
	for (int32_t row = 0; row < npu_input(call, 1)->shape.dims[0]; row++) {
		memcpy(key + sizeof(*seed), rows + row * row_bytes, row_bytes);
		score += (weights ? weights[row] : 1) *
			 (double)(int64_t)npu_fingerprint(key, key_bytes);
	}
	return score > 0;
}

static int run_lsh(const struct npu_call *call)
{
	const struct npu_operand *output = npu_output(call, 0);
	int sparse = call->op->attr.sparse, bits = sparse ? npu_input(call, 0)->shape.dims[1] : 1;
	const float *seed = npu_input_data(call, 0);

	for (size_t k = 0; k < npu_shape_elements(&output->shape); k++) {
		int64_t hash = sparse == 2 ? (int64_t)k : 0;

		for (int bit = 0; bit < bits; bit++)
			hash = hash * 2 + hash_bit(call, seed++);
		npu_store_integers(output->type, npu_output_data(call, 0),
				   (struct npu_run){ k, 1, 1 }, &hash);
	}
	return 0;
}

NPU_DEFINE(LSH_PROJECTION, .signature = "xaX>i", .kinds = NPU_KIND(FLOAT32),
	   .android = { { "LSH_PROJECTION", "0 1 2 sparse" } }, .infer = infer_lsh, .run = run_lsh,
	   .scratch = lsh_scratch);
