// SPDX-License-Identifier: MIT
/* Operations that combine or rank the values along axes. */
#include <math.h>
#include <string.h>

#include "graph/elements.h"
#include "graph/quant.h"

#define MAX_KEYED (1 << 23)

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

static int lower_extreme(struct npu_node *node)
{
	if (!(npu_operand_kind(npu_input(node, 0)) & NPU_KINDS_QUANT) ||
	    npu_operand_same_encoding(npu_input(node, 0), npu_output(node, 0)))
		return 0;
	return npu_lowered(npu_emit_through_float(node));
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
	struct npu_walk walk;

	if (!npu_shape_elements(&input->shape))
		return;
	npu_walk_start(&walk, &input->shape, parts, 1, NPU_RUN);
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
	} while (npu_walk_next(&walk));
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

#define REDUCTION(type, taken, ...)                                                    \
	NPU_DEFINE(type, .signature = "xP>x", .kinds = (taken), .infer = infer_reduce, \
		   .run = run_reduce, .scratch = reduce_scratch, __VA_ARGS__)
#define ANDROID(name) .android = { { name, "0 1 ?keep_dims" } }

REDUCTION(MEAN, NPU_KINDS_NUMBER, .android = { { "MEAN", "0 1 keep_dims" } });
REDUCTION(SUM, NPU_KINDS_NUMBER, ANDROID("REDUCE_SUM"));
REDUCTION(REDUCE_MAX, NPU_KINDS_NUMBER, ANDROID("REDUCE_MAX"), .lower = lower_extreme);
REDUCTION(REDUCE_MIN, NPU_KINDS_NUMBER, ANDROID("REDUCE_MIN"), .lower = lower_extreme);
REDUCTION(REDUCE_PROD, NPU_KIND(FLOAT32) | NPU_KINDS_INTEGER, ANDROID("REDUCE_PROD"));
REDUCTION(REDUCE_ANY, NPU_KIND(BOOL), ANDROID("REDUCE_ANY"));
REDUCTION(REDUCE_ALL, NPU_KIND(BOOL), ANDROID("REDUCE_ALL"));

static int infer_arg(struct npu_node *node)
{
	struct npu_shape shape = npu_input(node, 0)->shape;
	int err = npu_resolve_axis_input(node, 1, shape.rank);

	if (err)
		return err;
	if (!shape.dims[node->attr->axis])
		return npu_refuse(node, "axis %d is empty", node->attr->axis);
	npu_shape_remove(&shape, 1U << node->attr->axis);
	npu_output(node, 0)->shape = shape;
	return 0;
}

static inline bool is_greater(enum npu_dtype type, const void *data, size_t a, size_t b)
{
	if (type == NPU_DTYPE_FLOAT32)
		return ((const float *)data)[a] > ((const float *)data)[b];
	return npu_load_integer(type, data, a) > npu_load_integer(type, data, b);
}

/* A byte and its position make one key, so that the search needs no branch. */
static size_t find_byte(const uint8_t *line, const struct npu_lines *lines, uint8_t flip)
{
	int32_t best = 0;

	for (int32_t k = 0; k < (int32_t)lines->length; k++) {
		int32_t key = (line[k * lines->step] ^ flip) * MAX_KEYED + (MAX_KEYED - 1 - k);

		best = key > best ? key : best;
	}
	return MAX_KEYED - 1 - best % MAX_KEYED;
}

/* Of equal values, the first. */
static size_t find_best(const struct npu_operand *input, const void *data,
			const struct npu_lines *lines, size_t start, bool wants_max)
{
	size_t best = 0;

	if ((input->type == NPU_DTYPE_INT8 || input->type == NPU_DTYPE_UINT8) &&
	    lines->length <= MAX_KEYED)
		return find_byte((const uint8_t *)data + start, lines,
				 npu_sign_flip(input) ^ (wants_max ? 0 : UINT8_MAX));
	for (size_t k = 1; k < lines->length; k++) {
		size_t at = start + k * lines->step, rival = start + best * lines->step;

		if (is_greater(input->type, data, wants_max ? at : rival, wants_max ? rival : at))
			best = k;
	}
	return best;
}

static int run_arg(const struct npu_call *call)
{
	const struct npu_operand *input = npu_input(call, 0);
	struct npu_lines lines = npu_lines_along(&input->shape, call->op->attr.axis);
	const void *data = npu_input_data(call, 0);
	int64_t found[NPU_RUN];

	npu_for_each_run(run, lines.count) {
		for (size_t k = 0; k < run.count; k++)
			found[k] = (int64_t)find_best(input, data, &lines,
						      npu_line_start(&lines, run.offset + k),
						      call->op->type == NPU_OP_ARG_MAX);
		npu_store_integers(npu_output(call, 0)->type, npu_output_data(call, 0), run, found);
	}
	return 0;
}

NPU_DEFINE(ARG_MAX, .signature = "xP>i", .kinds = NPU_KINDS_NUMBER | NPU_KIND(BOOL),
	   .android = { { "ARGMAX", "0 1" } }, .infer = infer_arg, .run = run_arg);
NPU_DEFINE(ARG_MIN, .signature = "xP>i", .kinds = NPU_KINDS_NUMBER | NPU_KIND(BOOL),
	   .android = { { "ARGMIN", "0 1" } }, .infer = infer_arg, .run = run_arg);

static int infer_cumsum(struct npu_node *node)
{
	npu_infer_same_shape(node);
	return npu_resolve_axis_input(node, 1, npu_input(node, 0)->shape.rank);
}

static int run_cumsum(const struct npu_call *call)
{
	const struct npu_attributes *attr = &call->op->attr;
	enum npu_dtype type = npu_input(call, 0)->type;
	struct npu_lines lines = npu_lines_along(&npu_input(call, 0)->shape, attr->axis);

	for (size_t line = 0; line < lines.count; line++) {
		double total = 0;

		for (size_t k = 0; k < lines.length; k++) {
			size_t at = npu_line_start(&lines, line) +
				    (attr->reverse ? lines.length - 1 - k : k) * lines.step;
			double next = total + npu_element_load(type, npu_input_data(call, 0), at);

			npu_element_store(type, npu_output_data(call, 0), at,
					  attr->exclusive ? total : next);
			total = next;
		}
	}
	return 0;
}

NPU_DEFINE(CUMSUM, .signature = "xP>x", .kinds = NPU_KIND(FLOAT32) | NPU_KINDS_INDEX,
	   .infer = infer_cumsum, .run = run_cumsum);

static int infer_top_k(struct npu_node *node)
{
	struct npu_shape shape = npu_input(node, 0)->shape;
	int err = npu_need_rank(node, 0, 1, NPU_MAX_RANK);

	if (!err)
		err = npu_read_parameter(node, 1, &node->attr->count, 1, 1);
	if (err < 0)
		return err;
	if (node->attr->count < 0 || node->attr->count > shape.dims[shape.rank - 1])
		return npu_refuse(node, "it cannot take the top %d of %d values", node->attr->count,
				  shape.dims[shape.rank - 1]);
	shape.dims[shape.rank - 1] = node->attr->count;
	npu_output(node, 0)->shape = npu_output(node, 1)->shape = shape;
	return 0;
}

static uint64_t top_k_scratch(const struct npu_call *call)
{
	return ((uint64_t)call->op->attr.count + 1) * sizeof(int64_t);
}

/* Keeps the best so far in order. Of equal values, the first stays ahead. */
static void rank_line(enum npu_dtype type, const void *line, size_t length, int64_t *best,
		      size_t wanted)
{
	for (size_t k = 0; k < length; k++) {
		size_t held = k < wanted ? k : wanted, low = 0, high = held;

		while (low < high) {
			size_t middle = low + (high - low) / 2;

			if (is_greater(type, line, k, best[middle]))
				high = middle;
			else
				low = middle + 1;
		}
		memmove(best + low + 1, best + low, (held - low) * sizeof(*best));
		best[low] = (int64_t)k;
	}
}

static int run_top_k(const struct npu_call *call)
{
	const struct npu_operand *input = npu_input(call, 0);
	struct npu_lines lines = npu_lines_along(&input->shape, input->shape.rank - 1);
	size_t wanted = call->op->attr.count, size = npu_dtype_size(input->type);
	char *values = npu_output_data(call, 0);
	int64_t *best = call->scratch;

	for (size_t line = 0; line < lines.count; line++) {
		const char *data =
			(const char *)npu_input_data(call, 0) + line * lines.length * size;

		rank_line(input->type, data, lines.length, best, wanted);
		for (size_t k = 0; k < wanted; k++, values += size)
			memcpy(values, data + best[k] * size, size);
		npu_store_integers(npu_output(call, 1)->type, npu_output_data(call, 1),
				   (struct npu_run){ line * wanted, 1, wanted }, best);
	}
	return 0;
}

NPU_DEFINE(TOPK_V2, .signature = "xP>xi", .kinds = NPU_KINDS_NUMBER,
	   .android = { { "TOPK_V2", "0 1" } }, .infer = infer_top_k, .run = run_top_k,
	   .scratch = top_k_scratch);
