// SPDX-License-Identifier: MIT
/* Operations that combine the values along axes. */
#include <math.h>

#include "graph/ops/define.h"
#include "graph/ops/elements.h"
#include "graph/quant.h"

enum combination {
	SUM,
	PRODUCT,
	MAXIMUM,
	MINIMUM
};

static enum combination combination_of(enum npu_op_type type)
{
	if (type == NPU_OP_REDUCE_MAX || type == NPU_OP_REDUCE_ANY)
		return MAXIMUM;
	if (type == NPU_OP_REDUCE_MIN || type == NPU_OP_REDUCE_ALL)
		return MINIMUM;
	return type == NPU_OP_REDUCE_PROD ? PRODUCT : SUM;
}

static struct npu_shape reduced_shape(struct npu_shape shape, int32_t axes)
{
	for (int k = 0; k < shape.rank; k++)
		if (axes & 1 << k)
			shape.dims[k] = 1;
	return shape;
}

static int infer_reduce(struct npu_node *node)
{
	struct npu_shape shape = npu_input(node, 0)->shape;
	int err = npu_resolve_axes(node, 1, shape.rank);

	if (!node->attr->keep_dims)
		npu_shape_remove(&shape, node->attr->axes);
	else
		shape = reduced_shape(shape, node->attr->axes);
	npu_output(node, 0)->shape = shape;
	return err;
}

static int simplify_extreme(struct npu_node *node)
{
	if (!(npu_operand_kind(npu_input(node, 0)) & NPU_KINDS_QUANT) ||
	    npu_operand_same_encoding(npu_input(node, 0), npu_output(node, 0)))
		return 0;
	return npu_replaced(npu_admit_through_float(node));
}

/* The totals are double for floats, else int64. */
static uint64_t reduce_scratch(const struct npu_call *call)
{
	return (uint64_t)npu_shape_elements(&npu_output(call, 0)->shape) * sizeof(int64_t);
}

static void combine_reals(enum combination how, double *totals, size_t step, const float *values,
			  size_t count)
{
	for (size_t k = 0; k < count; k++) {
		double *total = &totals[k * step];

		if (how == SUM)
			*total += values[k];
		else if (how == PRODUCT)
			*total *= values[k];
		else if (how == MAXIMUM ? values[k] > *total : values[k] < *total)
			*total = values[k];
	}
}

static void combine_integers(enum combination how, int64_t *totals, size_t step,
			     const int64_t *values, size_t count)
{
	for (size_t k = 0; k < count; k++) {
		int64_t *total = &totals[k * step];

		if (how == SUM)
			*total = (int64_t)((uint64_t)*total + values[k]);
		else if (how == PRODUCT)
			*total = (int64_t)((uint64_t)*total * values[k]);
		else if (how == MAXIMUM ? values[k] > *total : values[k] < *total)
			*total = values[k];
	}
}

static void accumulate(const struct npu_call *call, enum combination how)
{
	const struct npu_operand *input = npu_input(call, 0);
	struct npu_shape kept = reduced_shape(input->shape, call->op->attr.axes);
	const struct npu_shape *parts[] = { &kept };
	const void *data = npu_input_data(call, 0);
	int64_t values[NPU_RUN];
	struct npu_element_walk walk;

	if (!npu_shape_elements(&input->shape))
		return;
	npu_element_walk_start(&walk, &input->shape, parts, 1, NPU_RUN);
	do {
		const struct npu_run *to = &walk.parts[0];

		if (input->type == NPU_DTYPE_FLOAT32) {
			combine_reals(how, (double *)call->scratch + to->offset, to->step,
				      (const float *)data + walk.whole.offset, to->count);
			continue;
		}
		npu_load_integers(input->type, data, walk.whole, values);
		combine_integers(how, (int64_t *)call->scratch + to->offset, to->step, values,
				 to->count);
	} while (npu_element_walk_next(&walk));
}

static void reduce_reals(const struct npu_call *call, size_t outputs, size_t count)
{
	static const double starts[] = {
		[PRODUCT] = 1, [MAXIMUM] = -INFINITY, [MINIMUM] = INFINITY
	};
	enum combination how = combination_of(call->op->type);
	double divisor = call->op->type == NPU_OP_MEAN ? (double)count : 1;
	float *output = npu_output_data(call, 0);
	double *totals = call->scratch;

	for (size_t k = 0; k < outputs; k++)
		totals[k] = starts[how];
	accumulate(call, how);
	for (size_t k = 0; k < outputs; k++)
		output[k] = (float)(totals[k] / divisor);
}

static void reduce_integers(const struct npu_call *call, size_t outputs, size_t count)
{
	const struct npu_operand *input = npu_input(call, 0), *output = npu_output(call, 0);
	const int64_t starts[] = { [PRODUCT] = 1,
				   [MAXIMUM] = npu_dtype_min(input->type),
				   [MINIMUM] = npu_dtype_max(input->type) };
	enum combination how = combination_of(call->op->type);
	uint32_t divisor = call->op->type == NPU_OP_MEAN && count ? count : 1;
	struct npu_rescale rescale = npu_rescale_mean(input, output, divisor);
	struct npu_range range = npu_activation_range(NPU_ACTIVATION_NONE, output);
	bool rescales = how == SUM && (npu_operand_kind(input) & NPU_KINDS_QUANT);
	int64_t *totals = call->scratch;

	for (size_t k = 0; k < outputs; k++)
		totals[k] = starts[how];
	accumulate(call, how);
	for (size_t k = 0; k < outputs; k++) {
		int64_t sum;

		if (!rescales) {
			totals[k] /= divisor;
			continue;
		}
		sum = totals[k] - (int64_t)count * input->quant.zero_point;
		sum = sum == (int32_t)sum ? npu_rescale_apply((int32_t)sum, rescale)
					  : npu_rescale_apply_wide(sum, rescale);
		totals[k] = npu_clamp(sum + output->quant.zero_point, range.min, range.max);
	}
	npu_store_integers(output->type, npu_output_data(call, 0),
			   (struct npu_run){ 0, 1, outputs }, totals);
}

static int run_reduce(const struct npu_call *call)
{
	size_t outputs = npu_shape_elements(&npu_output(call, 0)->shape);
	size_t count = npu_shape_elements(&npu_input(call, 0)->shape) / outputs;

	if (npu_input(call, 0)->type == NPU_DTYPE_FLOAT32)
		reduce_reals(call, outputs, count);
	else
		reduce_integers(call, outputs, count);
	return 0;
}

#define DEFINE_REDUCTION(type, taken, ...)                                        \
	DEFINE(type, DATA_TO_DATA(PARAMETER("axes", OPTIONAL)), .kinds = (taken), \
	       .infer = infer_reduce, .run = run_reduce, .scratch = reduce_scratch, __VA_ARGS__)
#define WITH_FLAG FORMS(FORM(TENSOR(0), TENSOR(1), FLAG(KEEP_DIMS)))

DEFINE_REDUCTION(MEAN, NPU_KINDS_NUMBER, FORMS(FORM(TENSOR(0), TENSOR(1), SCALAR(KEEP_DIMS))));
DEFINE_REDUCTION(SUM, NPU_KINDS_NUMBER, WITH_FLAG, .alias = "REDUCE_SUM");
DEFINE_REDUCTION(REDUCE_MAX, NPU_KINDS_NUMBER, WITH_FLAG, .simplify = simplify_extreme,
		 .output_range = NPU_RANGE_OF_INPUT);
DEFINE_REDUCTION(REDUCE_MIN, NPU_KINDS_NUMBER, WITH_FLAG, .simplify = simplify_extreme,
		 .output_range = NPU_RANGE_OF_INPUT);
DEFINE_REDUCTION(REDUCE_PROD, NPU_KIND(FLOAT32) | NPU_KINDS_INTEGER, WITH_FLAG);
DEFINE_REDUCTION(REDUCE_ANY, NPU_KIND(BOOL), WITH_FLAG);
DEFINE_REDUCTION(REDUCE_ALL, NPU_KIND(BOOL), WITH_FLAG);

static int infer_cumsum(struct npu_node *node)
{
	npu_infer_same_shape(node);
	return npu_resolve_axis_input(node, 1, npu_input(node, 0)->shape.rank);
}

static void sum_line(const struct npu_call *call, const struct npu_lines *lines, size_t start)
{
	const struct npu_attributes *attr = &call->op->attr;
	enum npu_dtype type = npu_input(call, 0)->type;
	const void *input = npu_input_data(call, 0);
	void *output = npu_output_data(call, 0);
	uint64_t integer = 0;
	double real = 0;

	for (size_t k = 0; k < lines->length; k++) {
		size_t at = start + (attr->reverse ? lines->length - 1 - k : k) * lines->step;

		if (type == NPU_DTYPE_FLOAT32) {
			double before = real;

			real += ((const float *)input)[at];
			((float *)output)[at] = (float)(attr->exclusive ? before : real);
		} else {
			uint64_t before = integer;

			integer += npu_load_integer(type, input, at);
			npu_store_integer(type, output, at,
					  (int64_t)(attr->exclusive ? before : integer));
		}
	}
}

static int run_cumsum(const struct npu_call *call)
{
	struct npu_lines lines = npu_lines_along(&npu_input(call, 0)->shape, call->op->attr.axis);

	for (size_t line = 0; line < lines.count; line++)
		sum_line(call, &lines, npu_line_start(&lines, line));
	return 0;
}

DEFINE(CUMSUM, DATA_TO_DATA(PARAMETER("axis", OPTIONAL)),
       FORMS(FORM(TENSOR(0), TENSOR(1), MAY_END, FLAG(EXCLUSIVE), FLAG(REVERSE))),
       .kinds = NPU_KIND(FLOAT32) | NPU_KINDS_INDEX, .infer = infer_cumsum, .run = run_cumsum);
