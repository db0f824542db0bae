// SPDX-License-Identifier: MIT
/* Operations that find the largest or smallest values along an axis. */
#include <math.h>
#include <string.h>

#include "base/parallel.h"
#include "graph/ops/define.h"
#include "graph/ops/elements.h"

#define MAX_KEYED (1 << 23)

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

static void search_lines(void *context, size_t first, size_t end)
{
	const struct npu_call *call = context;
	const struct npu_operand *input = npu_input(call, 0);
	struct npu_lines lines = npu_lines_along(&input->shape, call->op->attr.axis);
	const void *data = npu_input_data(call, 0);
	int64_t found[NPU_RUN];

	npu_for_each_run(run, end - first) {
		struct npu_run to = { first + run.offset, 1, run.count };

		for (size_t k = 0; k < to.count; k++)
			found[k] = (int64_t)find_best(input, data, &lines,
						      npu_line_start(&lines, to.offset + k),
						      call->op->type == NPU_OP_ARG_MAX);
		npu_store_integers(npu_output(call, 0)->type, npu_output_data(call, 0), to, found);
	}
}

static int run_arg(const struct npu_call *call)
{
	npu_parallel_for(npu_shape_elements(&npu_output(call, 0)->shape),
			 (double)npu_shape_elements(&npu_input(call, 0)->shape), search_lines,
			 (void *)call);
	return 0;
}

DEFINE(ARG_MAX, INPUTS(DATA("input"), PARAMETER("axis", OPTIONAL)), OUTPUTS(INDEXES("indexes")),
       .alias = "ARGMAX", .kinds = NPU_KINDS_NUMBER | NPU_KIND(BOOL), .infer = infer_arg,
       .run = run_arg);
DEFINE(ARG_MIN, INPUTS(DATA("input"), PARAMETER("axis", OPTIONAL)), OUTPUTS(INDEXES("indexes")),
       .alias = "ARGMIN", .kinds = NPU_KINDS_NUMBER | NPU_KIND(BOOL), .infer = infer_arg,
       .run = run_arg);

static int infer_top_k(struct npu_node *node)
{
	struct npu_shape shape = npu_input(node, 0)->shape;
	int err = npu_need_rank(node, 0, 1, NPU_MAX_RANK);

	if (!err)
		err = npu_read_parameter(node, 1, &node->attr->top_k, 1, 1);
	if (err < 0)
		return err;
	if (node->attr->top_k < 0 || node->attr->top_k > shape.dims[shape.rank - 1])
		return npu_refuse(node, "it cannot take the top %d of %d values", node->attr->top_k,
				  shape.dims[shape.rank - 1]);
	shape.dims[shape.rank - 1] = node->attr->top_k;
	npu_output(node, 0)->shape = npu_output(node, 1)->shape = shape;
	return 0;
}

static uint64_t top_k_scratch(const struct npu_call *call)
{
	return (uint64_t)call->op->attr.top_k * sizeof(int64_t);
}

/* The best positions so far in a line, as a heap with the worst of them on top. */
struct ranking {
	enum npu_dtype type;
	const void *line;
	int64_t *best;
};

/* NaN comes last, and of equal values the first stays ahead. */
static bool is_ahead(const struct ranking *ranking, int64_t a, int64_t b)
{
	const float *reals = ranking->line;

	if (ranking->type == NPU_DTYPE_FLOAT32 && !isnan(reals[a]) != !isnan(reals[b]))
		return isnan(reals[b]);
	if (a < b)
		return !is_greater(ranking->type, ranking->line, b, a);
	return is_greater(ranking->type, ranking->line, a, b);
}

static void sift_down(const struct ranking *ranking, size_t count, size_t at, int64_t moving)
{
	int64_t *best = ranking->best;

	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && is_ahead(ranking, best[child], best[child + 1]);
		if (is_ahead(ranking, best[child], moving))
			break;
		best[at] = best[child];
	}
	best[at] = moving;
}

/* Leaves the wanted positions in order. */
static void rank_line(const struct ranking *ranking, size_t length, size_t wanted)
{
	int64_t *best = ranking->best;

	for (size_t k = wanted; k--;)
		sift_down(ranking, wanted, k, (int64_t)k);
	for (size_t k = wanted; k < length; k++)
		if (is_ahead(ranking, (int64_t)k, best[0]))
			sift_down(ranking, wanted, 0, (int64_t)k);
	for (size_t last = wanted - 1; last; last--) {
		int64_t moving = best[last];

		best[last] = best[0];
		sift_down(ranking, last, 0, moving);
	}
}

static int run_top_k(const struct npu_call *call)
{
	const struct npu_operand *input = npu_input(call, 0);
	struct npu_lines lines = npu_lines_along(&input->shape, input->shape.rank - 1);
	size_t wanted = call->op->attr.top_k, size = npu_dtype_size(input->type);
	char *values = npu_output_data(call, 0);
	int64_t *best = call->scratch;

	for (size_t line = 0; line < lines.count; line++) {
		const char *data =
			(const char *)npu_input_data(call, 0) + line * lines.length * size;

		rank_line(&(struct ranking){ input->type, data, best }, lines.length, wanted);
		for (size_t k = 0; k < wanted; k++, values += size)
			memcpy(values, data + best[k] * size, size);
		npu_store_integers(npu_output(call, 1)->type, npu_output_data(call, 1),
				   (struct npu_run){ line * wanted, 1, wanted }, best);
	}
	return 0;
}

DEFINE(TOPK_V2, INPUTS(DATA("input"), PARAMETER("k", OPTIONAL)),
       OUTPUTS(DATA("values"), INDEXES("indexes")), .kinds = NPU_KINDS_NUMBER, .infer = infer_top_k,
       .run = run_top_k, .scratch = top_k_scratch, .sorts = true);
