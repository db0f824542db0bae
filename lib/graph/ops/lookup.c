// SPDX-License-Identifier: MIT
/* Operations that are steered by indexes in their data. */
#include <string.h>
#include <sys/param.h>

#include "graph/ops/combine.h"
#include "graph/ops/define.h"
#include "graph/ops/elements.h"

#define MAX_REWRITTEN_INDEXES 256

static int append_axes(const struct npu_node *node, const struct npu_shape *from, int first,
		       int last)
{
	struct npu_shape *output = &npu_output(node, 0)->shape;
	int err = 0;

	for (int k = first; !err && k < last; k++)
		err = npu_shape_insert(node, output, output->rank, from->dims[k]);
	return err;
}

static int64_t wrap_index(int64_t index, int32_t size)
{
	return index < 0 && index >= -size ? index + size : index;
}

static int load_index(const struct npu_call *call, size_t position, int32_t size, size_t *index)
{
	const struct npu_operand *indexes = npu_input(call, 1);
	int64_t value = npu_load_integer(indexes->type, npu_input_data(call, 1), position);

	if (call->op->attr.wraps_indexes)
		value = wrap_index(value, size);
	if (value < 0 || value >= size)
		return npu_diag_fail(call->diag, -ERANGE,
				     "index %lld in '%.80s' is out of range for a size of %d",
				     (long long)value, indexes->name, size);
	*index = value;
	return 0;
}

static int check_batch_axes(const struct npu_node *node, const struct npu_shape *data, int most)
{
	const struct npu_shape *indexes = &npu_input(node, 1)->shape;
	const int32_t shared = node->attr->batch_axes;

	if (shared >= 0 && shared <= most && shared <= indexes->rank &&
	    !memcmp(data->dims, indexes->dims, shared * sizeof(data->dims[0])))
		return 0;
	return npu_refuse(node, "%s and %s do not share %d batch axes", npu_shape_format(data).text,
			  npu_shape_format(indexes).text, shared);
}

static int infer_gather(struct npu_node *node)
{
	const struct npu_shape *data = &npu_input(node, 0)->shape,
			       *indexes = &npu_input(node, 1)->shape;
	struct npu_attributes *attr = node->attr;
	int err = npu_resolve_axis(node, &attr->axis, data->rank);

	if (err)
		return err;
	if (attr->batch_axes < 0)
		attr->batch_axes += indexes->rank;
	err = check_batch_axes(node, data, attr->axis);
	if (err)
		return err;
	npu_output(node, 0)->shape.rank = 0;
	err = append_axes(node, data, 0, attr->axis);
	if (!err)
		err = append_axes(node, indexes, attr->batch_axes, indexes->rank);
	return err ? err : append_axes(node, data, attr->axis + 1, data->rank);
}

/* Makes a short list of constant indexes count from the start, as the passes expect. */
static int simplify_gather(struct npu_node *node)
{
	const struct npu_operand indexes = *npu_input(node, 1);
	const int32_t size = npu_input(node, 0)->shape.dims[node->attr->axis];
	const size_t count = npu_shape_elements(&indexes.shape);
	void *wrapped;
	int copy;

	if (!node->attr->wraps_indexes || !indexes.data || count > MAX_REWRITTEN_INDEXES)
		return 0;
	copy = npu_graph_borrow_operand(node->graph, &indexes, node->diag);
	if (copy < 0)
		return copy;
	wrapped = npu_make_constant(node, copy);
	if (!wrapped)
		return npu_diag_no_memory(node->diag);
	for (size_t k = 0; k < count; k++) {
		const int64_t value = npu_load_integer(indexes.type, indexes.data, k);

		npu_store_integer(indexes.type, wrapped, k, wrap_index(value, size));
	}
	node->op->inputs[1] = copy;
	return 0;
}

static int run_gather(const struct npu_call *call)
{
	const struct npu_shape *data = &npu_input(call, 0)->shape,
			       *indexes = &npu_input(call, 1)->shape;
	int axis = call->op->attr.axis, shared = call->op->attr.batch_axes;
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

DEFINE(GATHER, INPUTS(DATA("input"), INDEXES("indexes")), OUTPUTS(DATA("output")),
       FORMS(FORM(TENSOR(0), SCALAR(AXIS), TENSOR(1))), .kinds = NPU_KINDS_ALL,
       .infer = infer_gather, .simplify = simplify_gather, .run = run_gather);

/* Sets the output's shape to that of the slices which the indexes pick from data. */
static int infer_picked(const struct npu_node *node, const struct npu_shape *data)
{
	const struct npu_shape *indexes = &npu_input(node, 1)->shape;
	int named, err = npu_need_rank(node, 1, 1, NPU_MAX_RANK);

	err = err ?: check_batch_axes(node, data, MIN(data->rank, indexes->rank - 1));
	if (err)
		return err;
	named = node->attr->batch_axes + indexes->dims[indexes->rank - 1];
	if (named > data->rank)
		return npu_refuse(node, "indexes of shape %s have more axes than %s",
				  npu_shape_format(indexes).text, npu_shape_format(data).text);
	npu_output(node, 0)->shape.rank = 0;
	err = append_axes(node, indexes, 0, indexes->rank - 1);
	return err ? err : append_axes(node, data, named, data->rank);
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
	const int shared = call->op->attr.batch_axes;
	size_t depth = indexes->dims[indexes->rank - 1], index;

	*slice = shared ? row / npu_shape_product(indexes, shared, indexes->rank - 1) : 0;
	for (size_t k = 0; k < depth; k++) {
		int err = load_index(call, row * depth + k, shape->dims[shared + k], &index);

		if (err)
			return err;
		*slice = *slice * shape->dims[shared + k] + index;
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

DEFINE(GATHER_ND, INPUTS(DATA("input"), INDEXES("indexes")), OUTPUTS(DATA("output")),
       .kinds = NPU_KINDS_ALL, .infer = infer_gather_nd, .run = run_gather_nd);

/* The inputs are the slices, their indexes and the output's shape. Slices that meet add up. */
static int infer_scatter_nd(struct npu_node *node)
{
	int err = npu_resolve_shape(node, 2);

	node->attr->batch_axes = 0;
	if (!err)
		err = infer_picked(node, &node->attr->shape);
	if (!err)
		err = npu_need_shape(node, 0, npu_output(node, 0)->shape);
	npu_output(node, 0)->shape = node->attr->shape;
	return err;
}

/* Folds the slices of an input into those of the output that the indexes name. */
static int scatter(const struct npu_call *call, enum npu_combiner combiner, uint32_t slot)
{
	const struct npu_operand *output = npu_output(call, 0);
	const struct npu_shape *indexes = &npu_input(call, 1)->shape;
	size_t length = npu_shape_product(&output->shape, indexes->dims[indexes->rank - 1],
					  output->shape.rank);

	for (size_t row = 0; row < npu_shape_product(indexes, 0, indexes->rank - 1); row++) {
		size_t slice;
		int err = load_indexes(call, row, &output->shape, &slice);

		if (err)
			return err;
		npu_combine(call, combiner, slice * length, slot, row * length, length);
	}
	return 0;
}

static int run_scatter_nd(const struct npu_call *call)
{
	memset(npu_output_data(call, 0), 0, npu_operand_bytes(npu_output(call, 0)));
	return scatter(call, NPU_COMBINE_ADD, 0);
}

DEFINE(SCATTER_ND, INPUTS(DATA("updates"), INDEXES("indexes"), PARAMETER("shape", OPTIONAL)),
       OUTPUTS(DATA("output")), FORMS(FORM(TENSOR(1), TENSOR(0), TENSOR(2))),
       .kinds = NPU_KIND(FLOAT32) | NPU_KINDS_INTEGER | NPU_KIND(BOOL), .infer = infer_scatter_nd,
       .run = run_scatter_nd);

/* clang-format off */
enum { UPDATE_COMBINER = 2, UPDATES };
/* clang-format on */

/* Gives a copy of the input, into which the updates have been folded in order. */
static int infer_update_nd(struct npu_node *node)
{
	int err = npu_read_combiner(node, UPDATE_COMBINER);

	node->attr->batch_axes = 0;
	if (err >= 0)
		err = infer_picked(node, &npu_input(node, 0)->shape);
	err = err ?: npu_need_shape(node, UPDATES, npu_output(node, 0)->shape);
	return err ?: npu_infer_same_shape(node);
}

static int run_update_nd(const struct npu_call *call)
{
	const struct npu_node node = npu_node_of(call);

	memcpy(npu_output_data(call, 0), npu_input_data(call, 0),
	       npu_operand_bytes(npu_output(call, 0)));
	return scatter(call, npu_read_combiner(&node, UPDATE_COMBINER), UPDATES);
}

DEFINE(UPDATE_ND, INPUTS(DATA("input"), INDEXES("indexes"), PARAMETER("combiner"), DATA("updates")),
       OUTPUTS(DATA("output")), .kinds = NPU_KINDS_COMBINED, .infer = infer_update_nd,
       .run = run_update_nd);

/* The inputs are the table and the indexes. A quantised table may give a float output. */
static int infer_embedding(struct npu_node *node)
{
	node->attr->axis = node->attr->batch_axes = 0;
	return infer_gather(node);
}

static int simplify_embedding(struct npu_node *node)
{
	const struct npu_operand *table = npu_input(node, 0);
	int output = (int)node->op->outputs[0], rows, err;

	if (npu_output(node, 0)->type == table->type)
		return 0;
	if (table->quant.channel_count) {
		rows = npu_admit_unary(node, NPU_OP_DEQUANTIZE, NULL, (int)node->op->inputs[0],
				       npu_new_operand_like(node, output, false));
		node->op->inputs[0] = rows;
		return npu_replaced(rows < 0 ? rows : npu_admit(node, node->op));
	}
	rows = npu_new_operand_like(node, (int)node->op->inputs[0], false);
	node->op->outputs[0] = rows;
	err = rows < 0 ? rows : npu_admit(node, node->op);
	return npu_replaced(err ? err
				: npu_admit_unary(node, NPU_OP_DEQUANTIZE, NULL, rows, output));
}

DEFINE(EMBEDDING_LOOKUP, INPUTS(DATA("values"), INDEXES("indexes")), OUTPUTS(ANY("output")),
       FORMS(FORM(TENSOR(1), TENSOR(0))), .kinds = NPU_KINDS_ALL, .infer = infer_embedding,
       .simplify = simplify_embedding, .run = run_gather);

/* The inputs are the indexes, the values for on and off, and the depth. */
static int infer_one_hot(struct npu_node *node)
{
	struct npu_shape shape = npu_input(node, 0)->shape;
	int err = npu_read_parameter(node, 3, &node->attr->depth, 1, 1);

	if (err >= 0)
		err = npu_resolve_axis(node, &node->attr->axis, shape.rank + 1);
	for (uint32_t slot = 1; !err && slot <= 2; slot++)
		err = npu_need_scalar(node, slot);
	if (!err)
		err = npu_shape_insert(node, &shape, node->attr->axis, node->attr->depth);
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

DEFINE(ONE_HOT,
       INPUTS(INDEXES("indexes"), DATA("on_value"), DATA("off_value"),
	      PARAMETER("depth", OPTIONAL)),
       OUTPUTS(DATA("output")),
       FORMS(FORM(TENSOR(0), TENSOR(3), TENSOR(1), TENSOR(2), MAY_END, SCALAR(AXIS))),
       .kinds = NPU_KINDS_ALL, .infer = infer_one_hot, .run = run_one_hot);

static int infer_reverse_sequence(struct npu_node *node)
{
	const struct npu_shape *shape = &npu_input(node, 0)->shape;
	struct npu_attributes *attr = node->attr;
	int err = npu_resolve_axis(node, &attr->axis, shape->rank);

	err = err ?: npu_resolve_axis(node, &attr->batch_axis, shape->rank);
	if (!err && attr->axis == attr->batch_axis)
		return npu_refuse(node, "axis %d cannot be both the sequence and the batch",
				  attr->axis);
	err = err ?: npu_need_shape(node, 1, NPU_SHAPE(shape->dims[attr->batch_axis]));
	return err ?: npu_infer_same_shape(node);
}

static int run_reverse_sequence(const struct npu_call *call)
{
	const struct npu_shape *shape = &npu_input(call, 0)->shape;
	const int axis = call->op->attr.axis, batch_axis = call->op->attr.batch_axis;
	const int outer = 1 + (axis > batch_axis ? axis : batch_axis);
	const size_t blocks = npu_shape_product(shape, 0, outer);
	const size_t bytes = npu_operand_bytes(npu_output(call, 0)) / blocks;
	const size_t step = npu_shape_product(shape, axis + 1, outer);
	int32_t at[NPU_MAX_RANK] = { 0 };

	for (size_t block = 0; block < blocks; block++, npu_next_position(at, shape->dims, outer)) {
		size_t length, from = block, place = at[axis];
		int err = load_index(call, at[batch_axis], shape->dims[axis] + 1, &length);

		if (err)
			return err;
		if (place < length)
			from = block - place * step + (length - 1 - place) * step;
		memcpy((char *)npu_output_data(call, 0) + block * bytes,
		       (const char *)npu_input_data(call, 0) + from * bytes, bytes);
	}
	return 0;
}

DEFINE(REVERSE_SEQUENCE, INPUTS(DATA("input"), INDEXES("lengths")), OUTPUTS(DATA("output")),
       FORMS(FORM(TENSOR(0), TENSOR(1), SCALAR(AXIS), SCALAR(BATCH_AXIS))), .kinds = NPU_KINDS_ALL,
       .infer = infer_reverse_sequence, .run = run_reverse_sequence);

/* Indexes of a rank below 2 are places in a vector. */
static int infer_sparse_to_dense(struct npu_node *node)
{
	const struct npu_shape *indexes = &npu_input(node, 1)->shape;
	int err = npu_resolve_shape(node, 3) ?: npu_need_rank(node, 1, 0, 2);

	if (!err && (indexes->rank == 2 ? indexes->dims[1] : 1) != node->attr->shape.rank)
		return npu_refuse(node, "indexes of shape %s do not name elements of %s",
				  npu_shape_format(indexes).text,
				  npu_shape_format(&node->attr->shape).text);
	if (!err && npu_input(node, 0)->shape.rank)
		err = npu_need_shape(node, 0, NPU_SHAPE(indexes->rank ? indexes->dims[0] : 1));
	npu_output(node, 0)->shape = node->attr->shape;
	return err ?: npu_need_scalar(node, 2);
}

static int run_sparse_to_dense(const struct npu_call *call)
{
	const struct npu_operand *output = npu_output(call, 0);
	const struct npu_shape *indexes = &npu_input(call, 1)->shape;
	const size_t count = indexes->rank ? indexes->dims[0] : 1;

	npu_fill_output(call, 2);
	for (size_t row = 0; row < count; row++) {
		size_t place;
		int err = indexes->rank == 2 ? load_indexes(call, row, &output->shape, &place)
					     : load_index(call, row, output->shape.dims[0], &place);

		if (err)
			return err;
		npu_combine(call, NPU_COMBINE_REPLACE, place, 0,
			    npu_input(call, 0)->shape.rank ? row : 0, 1);
	}
	return 0;
}

DEFINE(SPARSE_TO_DENSE,
       INPUTS(DATA("values"), INDEXES("indexes"), DATA("default"), PARAMETER("shape", OPTIONAL)),
       OUTPUTS(DATA("output")), FORMS(FORM(TENSOR(1), TENSOR(3), TENSOR(0), TENSOR(2))),
       .kinds = NPU_KINDS_COMBINED, .infer = infer_sparse_to_dense, .run = run_sparse_to_dense);

static int infer_bucketize(struct npu_node *node)
{
	int err = npu_need_type(node, true, 0, NPU_DTYPE_INT32);

	err = err ?: npu_need_type(node, false, 1, NPU_DTYPE_FLOAT32);
	return err ?: npu_infer_same_shape(node);
}

/* The boundaries rise, and each result is the number of them that are not above the value. */
static int run_bucketize(const struct npu_call *call)
{
	const struct npu_operand *input = npu_input(call, 0);
	const size_t count = npu_shape_elements(&npu_input(call, 1)->shape);
	const size_t elements = npu_shape_elements(&input->shape);
	const float *boundaries = npu_input_data(call, 1);
	int32_t *output = npu_output_data(call, 0);

	for (size_t k = 0; k < elements; k++) {
		double value = npu_element_load(input->type, npu_input_data(call, 0), k);
		size_t low = 0, high = count;

		while (low < high) {
			size_t middle = (low + high) / 2;

			if (value < boundaries[middle])
				high = middle;
			else
				low = middle + 1;
		}
		output[k] = (int32_t)low;
	}
	return 0;
}

DEFINE(BUCKETIZE, INPUTS(DATA("input"), ANY("boundaries")), OUTPUTS(ANY("output")),
       .kinds = NPU_KIND(FLOAT32) | NPU_KINDS_INDEX, .infer = infer_bucketize,
       .run = run_bucketize);
