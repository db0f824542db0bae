// SPDX-License-Identifier: MIT
/* Operations that change or report only a shape, and those that make a tensor from one. */
#include <math.h>

#include "graph/ops/define.h"
#include "graph/ops/elements.h"

static int infer_reshape(struct npu_node *node)
{
	const struct npu_operand *input = npu_input(node, 0);
	size_t elements = npu_shape_elements(&input->shape), known;
	struct npu_shape shape;
	int err = npu_resolve_shape(node, 1), free_axis = -1;

	if (err)
		return err;
	shape = node->attr->shape;
	for (int k = 0; k < shape.rank && free_axis < 0; k++)
		if (shape.dims[k] == -1) {
			shape.dims[k] = 1;
			free_axis = k;
		}
	known = npu_shape_elements(&shape);
	if (free_axis >= 0 && known)
		shape.dims[free_axis] = (int32_t)(elements / known);
	if (!npu_shape_is_known(&shape) || npu_shape_elements(&shape) != elements)
		return npu_refuse(node, "'%.80s' %s cannot take the shape %s", input->name,
				  npu_shape_format(&input->shape).text,
				  npu_shape_format(&node->attr->shape).text);
	npu_output(node, 0)->shape = node->attr->shape = shape;
	return 0;
}

static void view_reshape(const struct npu_call *call, struct npu_view *view)
{
	view->rank = 1;
	view->dims[0] = (int32_t)npu_shape_elements(&npu_output(call, 0)->shape);
	view->strides[0] = 1;
}

/* With no axes, every one of size 1 goes. */
static int infer_squeeze(struct npu_node *node)
{
	struct npu_shape shape = npu_input(node, 0)->shape;
	int err = npu_resolve_axes(node, 1, shape.rank);
	uint32_t units = 0, axes = node->attr->axes;

	if (err)
		return err;
	for (int k = 0; k < shape.rank; k++)
		units |= (uint32_t)(shape.dims[k] == 1) << k;
	if (axes & ~units)
		return npu_refuse(node, "axis %d of shape %s does not have size 1",
				  __builtin_ctz(axes & ~units), npu_shape_format(&shape).text);
	npu_shape_remove(&shape, axes ? axes : units);
	npu_output(node, 0)->shape = shape;
	return 0;
}

static int infer_expand_dims(struct npu_node *node)
{
	struct npu_shape shape = npu_input(node, 0)->shape;
	int err = npu_resolve_axis_input(node, 1, shape.rank + 1);

	if (!err)
		err = npu_shape_insert(node, &shape, node->attr->axis, 1);
	npu_output(node, 0)->shape = shape;
	return err;
}

/* Preparing turns every view that moves nothing into a RESHAPE. */
#define DEFINE_RESHAPING(type, parameter, ...)                                             \
	DEFINE(type, DATA_TO_DATA(PARAMETER(parameter, OPTIONAL)), .kinds = NPU_KINDS_ALL, \
	       .view = view_reshape, __VA_ARGS__)

DEFINE_RESHAPING(RESHAPE, "shape", .infer = infer_reshape);
DEFINE_RESHAPING(SQUEEZE, "axes", FORMS(FORM(TENSOR(0), MAY_END, TENSOR(1))),
		 .infer = infer_squeeze);
DEFINE_RESHAPING(EXPAND_DIMS, "axis", .infer = infer_expand_dims);

/* These three leave their result in attr.shape, and simplify to a constant. */
static int infer_shape(struct npu_node *node)
{
	node->attr->shape = npu_input(node, 0)->shape;
	npu_output(node, 0)->shape = NPU_SHAPE(node->attr->shape.rank);
	return 0;
}

static int infer_rank(struct npu_node *node)
{
	node->attr->shape = NPU_SHAPE(npu_input(node, 0)->shape.rank);
	npu_output(node, 0)->shape.rank = 0;
	return 0;
}

static int infer_broadcast_args(struct npu_node *node)
{
	int err = npu_resolve_shape(node, 0);
	struct npu_shape first = node->attr->shape;

	if (!err)
		err = npu_resolve_shape(node, 1);
	if (!err)
		err = npu_broadcast(node, &node->attr->shape, &first);
	npu_output(node, 0)->shape = NPU_SHAPE(node->attr->shape.rank);
	return err;
}

static int simplify_shape(struct npu_node *node)
{
	const struct npu_shape *shape = &node->attr->shape;
	void *data = npu_make_constant(node, node->op->outputs[0]);

	if (!data)
		return npu_diag_no_memory(node->diag);
	for (int k = 0; k < shape->rank; k++)
		npu_element_store(npu_output(node, 0)->type, data, k, shape->dims[k]);
	return 1;
}

DEFINE(SHAPE, INPUTS(DATA("input")), OUTPUTS(INDEXES("shape")), .kinds = NPU_KINDS_ALL,
       .infer = infer_shape, .simplify = simplify_shape, .reads_only_shape = true);
DEFINE(RANK, INPUTS(DATA("input")), OUTPUTS(INDEXES("rank")), .kinds = NPU_KINDS_ALL,
       .infer = infer_rank, .simplify = simplify_shape, .reads_only_shape = true);
DEFINE(BROADCAST_ARGS, INPUTS(PARAMETER("shape_a"), PARAMETER("shape_b")),
       OUTPUTS(INDEXES("shape")), .kinds = NPU_KINDS_INDEX, .infer = infer_broadcast_args,
       .simplify = simplify_shape);

/* The value is input 0, and the shape input 1. */
static int infer_fill(struct npu_node *node)
{
	int err = npu_resolve_shape(node, 1) ?: npu_need_scalar(node, 0);

	npu_output(node, 0)->shape = node->attr->shape;
	return err;
}

static int run_fill(const struct npu_call *call)
{
	const struct npu_operand *output = npu_output(call, 0);

	npu_fill(npu_output_data(call, 0), npu_input_data(call, 0), npu_dtype_size(output->type),
		 npu_shape_elements(&output->shape));
	return 0;
}

DEFINE(FILL, INPUTS(DATA("value"), PARAMETER("shape", OPTIONAL)), OUTPUTS(DATA("output")),
       FORMS(FORM(TENSOR(1), TENSOR(0))), .kinds = NPU_KINDS_ALL, .infer = infer_fill,
       .run = run_fill);

static int simplify_zeros_like(struct npu_node *node)
{
	int zero = npu_new_operand_like(node, (int)node->op->outputs[0], false);
	struct npu_operand *operand;
	void *data;

	if (zero < 0)
		return zero;
	operand = &node->graph->operands[zero];
	operand->shape.rank = 0;
	data = npu_make_constant(node, zero);
	if (!data)
		return npu_diag_no_memory(node->diag);
	npu_element_store(operand->type, data, 0, operand->quant.zero_point);
	node->attr->shape = npu_output(node, 0)->shape;
	return npu_replaced(
		npu_admit_unary(node, NPU_OP_FILL, node->attr, zero, (int)node->op->outputs[0]));
}

DEFINE(ZEROS_LIKE, DATA_TO_DATA(), .kinds = NPU_KINDS_NUMBER | NPU_KIND(BOOL),
       .infer = npu_infer_same_shape, .simplify = simplify_zeros_like);

/* limit - start. Integers are subtracted first, since a double may not hold an int64. */
static double range_span(const struct npu_node *node)
{
	const struct npu_operand *start = npu_input(node, 0), *limit = npu_input(node, 1);
	int64_t span;

	if (start->type != NPU_DTYPE_FLOAT32 &&
	    !__builtin_sub_overflow(npu_load_integer(limit->type, limit->data, 0),
				    npu_load_integer(start->type, start->data, 0), &span))
		return (double)span;
	return npu_element_load(limit->type, limit->data, 0) -
	       npu_element_load(start->type, start->data, 0);
}

/* The inputs are start, limit and step. */
static int infer_range(struct npu_node *node)
{
	double values[3], count;

	for (uint32_t slot = 0; slot < 3; slot++) {
		const struct npu_operand *input = npu_input(node, slot);
		const int err = npu_need_scalar(node, slot);

		if (err)
			return err;
		if (!input->data)
			return npu_diag_fail(
				node->diag, -EAGAIN,
				"its length depends on '%.80s', which is computed at run time",
				input->name);
		values[slot] = npu_element_load(input->type, input->data, 0);
	}
	count = ceil(range_span(node) / values[2]);
	if (!(count >= 0 && count <= INT32_MAX))
		return npu_refuse(node, "steps of %g do not lead from %g to %g", values[2],
				  values[0], values[1]);
	npu_output(node, 0)->shape = NPU_SHAPE((int32_t)count);
	return 0;
}

static int run_range(const struct npu_call *call)
{
	enum npu_dtype type = npu_output(call, 0)->type;
	const void *start = npu_input_data(call, 0), *step = npu_input_data(call, 2);
	void *output = npu_output_data(call, 0);

	for (int32_t k = 0; k < npu_output(call, 0)->shape.dims[0]; k++)
		if (type == NPU_DTYPE_FLOAT32)
			((float *)output)[k] =
				(float)(*(const float *)start + (double)k * *(const float *)step);
		else
			npu_store_integer(type, output, k,
					  (int64_t)(npu_load_integer(type, start, 0) +
						    (uint64_t)k * npu_load_integer(type, step, 0)));
	return 0;
}

DEFINE(RANGE, INPUTS(DATA("start"), DATA("limit"), DATA("step")), OUTPUTS(DATA("output")),
       .kinds = NPU_KIND(FLOAT32) | NPU_KINDS_INDEX, .infer = infer_range, .run = run_range,
       .sized_by_data = true);
