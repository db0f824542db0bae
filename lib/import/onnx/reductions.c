// SPDX-License-Identifier: MIT
/* Operators that combine or rank the values along axes. */
#include <float.h>

#include "import/onnx/translation.h"

/* No axes mean all of them, unless the node says that they mean none. */
static uint32_t reduced_axes(struct npu_onnx_node *node)
{
	const uint32_t axes = npu_onnx_parameter(node, "axes", NPU_ONNX_INTEGERS, 1);
	const struct npu_operand *listed = npu_onnx_operand(node, axes);

	if (npu_onnx_integer(node, "noop_with_empty_axes", 0) ||
	    (listed->data && npu_operand_bytes(listed)))
		return axes;
	return emit_typed(node, LIST_AXES, ALONG(0), NPU_DTYPE_INT32, raw_input(node, 0), axes);
}

static uint32_t reduce(struct npu_onnx_node *node, enum npu_op_type type, uint32_t x)
{
	return npu_onnx_reduce(node, type, x, reduced_axes(node),
			       npu_onnx_integer(node, "keepdims", 1));
}

static uint32_t translate_reduce(struct npu_onnx_node *node)
{
	enum npu_op_type type = node->entry->detail;

	if (type_of(node, raw_input(node, 0)) == NPU_DTYPE_BOOL)
		type = type == NPU_OP_REDUCE_MAX   ? NPU_OP_REDUCE_ANY
		       : type == NPU_OP_REDUCE_MIN ? NPU_OP_REDUCE_ALL
						   : type;
	return reduce(node, type, input(node, 0));
}

/* Sums a function of the elements. */
static uint32_t translate_sum_of(struct npu_onnx_node *node)
{
	return reduce(node, NPU_OP_SUM,
		      npu_onnx_emit_like(node, node->entry->detail, NULL,
					 LIST(uint32_t, input(node, 0))));
}

static uint32_t translate_l2(struct npu_onnx_node *node)
{
	const uint32_t squares = translate_sum_of(node);
	const uint32_t root = apply(node, SQRT, to_float(node, squares));

	return npu_onnx_cast(node, root, type_of(node, squares));
}

static uint32_t translate_log_sum(struct npu_onnx_node *node)
{
	return apply(node, LOG, reduce(node, NPU_OP_SUM, input(node, 0)));
}

/* The largest value is taken out first, so that nothing overflows. */
static uint32_t translate_log_sum_exp(struct npu_onnx_node *node)
{
	const uint32_t x = input(node, 0);
	uint32_t largest = npu_onnx_reduce(node, NPU_OP_REDUCE_MAX, x, reduced_axes(node), true);
	uint32_t sum;

	largest = apply(node, MAXIMUM, largest, real(node, -FLT_MAX));
	largest = apply(node, MINIMUM, largest, real(node, FLT_MAX));
	sum = reduce(node, NPU_OP_SUM, apply(node, EXP, apply(node, SUB, x, largest)));
	return apply(node, ADD, apply(node, LOG, sum),
		     apply(node, RESHAPE, largest, shape_of(node, sum)));
}

static uint32_t find_extreme(struct npu_onnx_node *node, enum npu_op_type type, uint32_t x,
			     int32_t axis)
{
	return npu_onnx_emit(node, type, ALONG(axis),
			     LIST(uint32_t, npu_onnx_new_operand(node, NPU_DTYPE_INT64, NULL)), &x,
			     1);
}

static uint32_t translate_arg(struct npu_onnx_node *node)
{
	const int32_t axis = npu_onnx_integer(node, "axis", 0);
	const bool wants_last = npu_onnx_integer(node, "select_last_index", 0);
	const uint32_t x = data(node, 0);
	uint32_t found =
		find_extreme(node, node->entry->detail,
			     wants_last ? apply(node, REVERSE_V2, x, int64s(node, axis)) : x, axis);

	if (wants_last)
		found = apply(node, SUB, apply(node, SUB, size_of(node, x, axis), integer(node, 1)),
			      found);
	return npu_onnx_integer(node, "keepdims", 1) ? unsqueeze(node, found, axis) : found;
}

/* Reverses the order of all values, and undoes that if it is applied again. */
static uint32_t turn_over(struct npu_onnx_node *node, uint32_t x)
{
	return is_float(node, x) ? apply(node, NEG, x) : translate_as(node, "BitwiseNot", x);
}

static uint32_t translate_top_k(struct npu_onnx_node *node)
{
	const int32_t axis = npu_onnx_integer(node, "axis", -1);
	const bool wants_largest = npu_onnx_integer(node, "largest", 1);
	const uint32_t count = npu_onnx_parameter(node, "k", NPU_ONNX_INTEGER, 1);
	uint32_t x = npu_onnx_move_axis(node, input(node, 0), axis, -1), found[2];

	npu_onnx_ignore(node, "sorted");
	if (count == NPU_NONE)
		return refuse(node, "its input 1 is missing");
	x = wants_largest ? x : turn_over(node, x);
	found[0] = npu_onnx_new_like(node, x);
	found[1] = npu_onnx_new_operand(node, NPU_DTYPE_INT64, NULL);
	x = npu_onnx_emit(node, NPU_OP_TOPK_V2, NULL, found, 2, LIST(uint32_t, x, count));
	npu_onnx_set_output(node, 1, npu_onnx_move_axis(node, found[1], -1, axis));
	return npu_onnx_move_axis(node, wants_largest ? x : turn_over(node, x), -1, axis);
}

static uint32_t translate_cumsum(struct npu_onnx_node *node)
{
	struct npu_attributes attr = default_attributes();

	attr.exclusive = npu_onnx_integer(node, "exclusive", 0);
	attr.reverse = npu_onnx_integer(node, "reverse", 0);
	return emit(node, CUMSUM, &attr, input(node, 0), input(node, 1));
}

static uint32_t normalize_along(struct npu_onnx_node *node, uint32_t x, int32_t axis)
{
	if (node->entry->detail != NPU_OP_ARG_MAX)
		return npu_onnx_emit_like(node, node->entry->detail, ALONG(axis), &x, 1);
	return emit_into(node, ONE_HOT, ALONG(axis), npu_onnx_new_like(node, x),
			 find_extreme(node, NPU_OP_ARG_MAX, x, axis), number(node, x, 1),
			 number(node, x, 0), size_of(node, x, axis));
}

/* Before opset 13, all the axes from the given one on count as one. */
static uint32_t translate_softmax(struct npu_onnx_node *node)
{
	const bool flattens = node->opset < 13;
	const int32_t axis = npu_onnx_integer(node, "axis", flattens ? 1 : -1);
	const uint32_t x = input(node, 0);

	if (!flattens || axis == -1)
		return normalize_along(node, x, axis);
	return apply(node, RESHAPE, normalize_along(node, emit(node, FLATTEN, ALONG(axis), x), -1),
		     shape_of(node, x));
}

const struct npu_onnx_operator npu_onnx_reductions[] = {
	{ "ArgMax", 1, 1, translate_arg, NPU_OP_ARG_MAX },
	{ "ArgMin", 1, 1, translate_arg, NPU_OP_ARG_MIN },
	{ "CumSum", 2, 2, translate_cumsum, 0 },
	{ "Hardmax", 1, 1, translate_softmax, NPU_OP_ARG_MAX },
	{ "LogSoftmax", 1, 1, translate_softmax, NPU_OP_LOG_SOFTMAX },
	{ "ReduceL1", 1, 2, translate_sum_of, NPU_OP_ABS },
	{ "ReduceL2", 1, 2, translate_l2, NPU_OP_SQUARE },
	{ "ReduceLogSum", 1, 2, translate_log_sum, 0 },
	{ "ReduceLogSumExp", 1, 2, translate_log_sum_exp, 0 },
	{ "ReduceMax", 1, 2, translate_reduce, NPU_OP_REDUCE_MAX },
	{ "ReduceMean", 1, 2, translate_reduce, NPU_OP_MEAN },
	{ "ReduceMin", 1, 2, translate_reduce, NPU_OP_REDUCE_MIN },
	{ "ReduceProd", 1, 2, translate_reduce, NPU_OP_REDUCE_PROD },
	{ "ReduceSum", 1, 2, translate_reduce, NPU_OP_SUM },
	{ "ReduceSumSquare", 1, 2, translate_sum_of, NPU_OP_SQUARE },
	{ "Softmax", 1, 1, translate_softmax, NPU_OP_SOFTMAX },
	{ "TopK", 1, 2, translate_top_k, 0 },
	{ 0 },
};
