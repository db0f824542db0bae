// SPDX-License-Identifier: MIT
/*
 * Einstein's summation. Each axis of each factor has a label. The factors are multiplied two at a
 * time, as batches of matrices, and a label is summed over once nothing that follows has it.
 */
#include <ctype.h>
#include <string.h>

#include "graph/ops/compound/expansion.h"

#define MAX_EQUATION 256
/* The axes of an ellipsis come first, with its last just below the letters. */
#define FIRST_LETTER NPU_MAX_RANK
#define LETTERS 26
#define LABELS (FIRST_LETTER + 2 * LETTERS)
#define BIT(label) (1ULL << (label))

struct labelled {
	int operand;
	struct npu_shape labels; /* one for each axis */
};

struct summation {
	const struct npu_node *node;
	struct labelled factors[NPU_MAX_EINSUM_FACTORS], result;
	int count;
	int32_t sizes[LABELS];
};

static uint64_t labels_of(const struct labelled *term)
{
	uint64_t set = 0;

	for (int k = 0; k < term->labels.rank; k++)
		set |= BIT(term->labels.dims[k]);
	return set;
}

static int append(const struct npu_node *node, struct npu_shape *labels, int label)
{
	return npu_shape_insert(node, labels, labels->rank, label);
}

/* Reads the text of one term, whose ellipsis stands for this many axes. */
static int parse_term(const struct npu_node *node, const char *text, size_t length, int unnamed,
		      struct npu_shape *labels)
{
	int err = 0;

	for (size_t k = 0; !err && k < length; k++) {
		if (isascii(text[k]) && isalpha(text[k])) {
			err = append(node, labels,
				     FIRST_LETTER + (text[k] < 'a' ? text[k] - 'A'
								   : LETTERS + text[k] - 'a'));
			continue;
		}
		if (strncmp(text + k, "...", 3) != 0)
			return npu_refuse(node, "its equation cannot be read from '%.20s' on",
					  text + k);
		for (k += 2; !err && unnamed > 0; unnamed--)
			err = append(node, labels, FIRST_LETTER - unnamed);
	}
	return err;
}

static int read_factor(struct summation *sum, int index, const char *text, size_t length)
{
	const struct npu_shape *shape = &npu_input(sum->node, index + 1)->shape;
	struct labelled *factor = &sum->factors[index];
	const int unnamed = (int)length >= 3 ? shape->rank - ((int)length - 3) : 0;
	const int err = parse_term(sum->node, text, length, unnamed, &factor->labels);

	factor->operand = npu_argument(sum->node, index + 1);
	if (err || factor->labels.rank != shape->rank)
		return err
			       ?: npu_refuse(sum->node, "'%.*s' does not fit the shape %s",
					     (int)length, text, npu_shape_format(shape).text);
	for (int k = 0; k < shape->rank; k++)
		if (shape->dims[k] != 1)
			sum->sizes[factor->labels.dims[k]] = shape->dims[k];
	return 0;
}

/* With no arrow, the result has the ellipsis and then the letters that appear once, in order. */
static int read_result(struct summation *sum, const char *text)
{
	uint64_t seen = 0, repeated = 0;
	int err = 0;

	for (int index = 0; index < sum->count; index++)
		for (int k = 0; k < sum->factors[index].labels.rank; k++) {
			repeated |= seen & BIT(sum->factors[index].labels.dims[k]);
			seen |= BIT(sum->factors[index].labels.dims[k]);
		}
	for (int label = 0; !*text && !err && label < LABELS; label++)
		if (seen & BIT(label) && (label < FIRST_LETTER || !(repeated & BIT(label))))
			err = append(sum->node, &sum->result.labels, label);
	if (*text && strncmp(text, "->", 2) != 0)
		return npu_refuse(sum->node, "its equation does not have a term for each input");
	if (*text)
		err = parse_term(sum->node, text + 2, strlen(text + 2),
				 __builtin_popcountll(seen & (BIT(FIRST_LETTER) - 1)),
				 &sum->result.labels);
	if (!err && (labels_of(&sum->result) & ~seen ||
		     __builtin_popcountll(labels_of(&sum->result)) != sum->result.labels.rank))
		return npu_refuse(sum->node,
				  "each letter of its result must be there once, and in an input");
	return err;
}

static int read_equation(struct summation *sum)
{
	int32_t codes[MAX_EQUATION];
	char equation[MAX_EQUATION + 1] = "", *text = equation;
	int err = npu_read_parameter(sum->node, 0, codes, 0, MAX_EQUATION);

	for (int k = 0; k < err; k++)
		if (codes[k] != ' ')
			*text++ = (char)codes[k];
	text = equation;
	for (int index = 0; err >= 0 && index < sum->count; index++) {
		if (index && *text++ != ',')
			return npu_refuse(sum->node,
					  "its equation does not have a term for each input");
		err = read_factor(sum, index, text, strcspn(text, ",-"));
		text += strcspn(text, ",-");
	}
	return err < 0 ? err : read_result(sum, text);
}

static struct npu_shape shape_for(const struct summation *sum, struct npu_shape labels)
{
	for (int k = 0; k < labels.rank; k++)
		labels.dims[k] = sum->sizes[labels.dims[k]];
	return labels;
}

/* Transposes a term so that its axes have these labels, which are its own in another order. */
static void arrange(const struct summation *sum, struct labelled *term, struct npu_shape labels)
{
	struct npu_shape order = { .rank = labels.rank };
	uint32_t used = 0;

	for (int k = 0; k < labels.rank; k++) {
		while (term->labels.dims[order.dims[k]] != labels.dims[k] ||
		       used & 1U << order.dims[k])
			order.dims[k]++;
		used |= 1U << order.dims[k];
	}
	term->operand = npu_admit_transpose(sum->node, term->operand, order, NPU_NEW_OPERAND);
	term->labels = labels;
}

/* Appends those of a term's labels that are in a set, and returns the product of their sizes. */
static int32_t pick(const struct summation *sum, const struct labelled *term, uint64_t set,
		    struct npu_shape *labels)
{
	const int first = labels->rank;
	struct npu_shape shape;

	for (int k = 0; k < term->labels.rank; k++)
		if (set & BIT(term->labels.dims[k]))
			labels->dims[labels->rank++] = term->labels.dims[k];
	shape = shape_for(sum, *labels);
	return npu_dimension((int64_t)npu_shape_product(&shape, first, shape.rank));
}

/* The axes that share a label are made one, along which the diagonal lies at even steps. */
static void take_diagonal(const struct summation *sum, struct labelled *term, int label)
{
	const int32_t size = sum->sizes[label];
	struct npu_shape labels = { 0 };
	struct npu_attributes slice;
	int32_t cells;
	int others;

	pick(sum, term, ~BIT(label), &labels);
	others = labels.rank;
	cells = pick(sum, term, BIT(label), &labels);
	if (labels.rank - others < 2)
		return;
	arrange(sum, term, labels);
	term->labels.rank = others + 1;
	npu_attributes_init(&slice);
	slice.shape = labels = shape_for(sum, term->labels);
	slice.step[others] = size > 1 ? (cells - 1) / (size - 1) : 1;
	labels.dims[others] = cells;
	term->operand =
		npu_expand(sum->node, NPU_OP_SLICE, &slice, NPU_NEW_OPERAND,
			   npu_admit_reshape(sum->node, term->operand, labels, NPU_NEW_OPERAND));
}

/* Leaves a term with one axis of full size for each of its labels that is still needed. */
static void reduce(const struct summation *sum, struct labelled *term, uint64_t needed)
{
	struct npu_attributes attr;

	npu_attributes_init(&attr);
	attr.shape = shape_for(sum, term->labels);
	term->operand =
		npu_expand(sum->node, NPU_OP_BROADCAST_TO, &attr, NPU_NEW_OPERAND, term->operand);
	for (int label = 0; label < LABELS; label++)
		take_diagonal(sum, term, label);
	for (int k = 0; k < term->labels.rank; k++)
		attr.axes |= !(needed & BIT(term->labels.dims[k])) << k;
	if (attr.axes)
		term->operand =
			npu_expand(sum->node, NPU_OP_SUM, &attr, NPU_NEW_OPERAND, term->operand);
	npu_shape_remove(&term->labels, attr.axes);
}

/* Makes a term [batch, own, summed], with the shared labels in the order that another has them. */
static void make_matrices(const struct summation *sum, struct labelled *term,
			  const struct labelled *order, uint64_t batch, uint64_t summed)
{
	struct npu_shape labels = { 0 }, shape = { .rank = 3 };

	shape.dims[0] = pick(sum, order, batch, &labels);
	shape.dims[1] = pick(sum, term, ~(batch | summed), &labels);
	shape.dims[2] = pick(sum, order, summed, &labels);
	arrange(sum, term, labels);
	term->operand = npu_admit_reshape(sum->node, term->operand, shape, NPU_NEW_OPERAND);
}

static struct labelled multiply(const struct summation *sum, struct labelled a, struct labelled b,
				uint64_t needed)
{
	const uint64_t shared = labels_of(&a) & labels_of(&b);
	struct npu_attributes attr;
	struct labelled product = { 0 };

	reduce(sum, &a, needed | shared);
	reduce(sum, &b, needed | shared);
	if (__builtin_popcountll((labels_of(&a) | labels_of(&b)) & needed) > NPU_MAX_RANK) {
		product.operand =
			npu_diag_fail(sum->node->diag, -E2BIG,
				      "a product is above the limit of rank %d", NPU_MAX_RANK);
		return product;
	}
	make_matrices(sum, &a, &a, shared & needed, shared & ~needed);
	make_matrices(sum, &b, &a, shared & needed, shared & ~needed);
	pick(sum, &a, needed, &product.labels);
	pick(sum, &b, ~shared, &product.labels);
	npu_attributes_init(&attr);
	attr.transpose_b = 1;
	product.operand = npu_expand(sum->node, NPU_OP_BATCH_MATMUL, &attr, NPU_NEW_OPERAND,
				     a.operand, b.operand);
	product.operand = npu_admit_reshape(sum->node, product.operand,
					    shape_for(sum, product.labels), NPU_NEW_OPERAND);
	return product;
}

/* The first input has the characters of the equation. */
static int expand_einsum(struct npu_node *node)
{
	struct summation sum = { .node = node, .count = (int)node->op->input_count - 1 };
	struct labelled total;
	int err;

	if (sum.count > NPU_MAX_EINSUM_FACTORS)
		return npu_diag_fail(node->diag, -E2BIG, "it is above the limit of %d inputs",
				     NPU_MAX_EINSUM_FACTORS);
	for (int label = 0; label < LABELS; label++)
		sum.sizes[label] = 1;
	err = read_equation(&sum);
	if (err)
		return err;
	total = sum.factors[0];
	for (int index = 1; total.operand >= 0 && index < sum.count; index++) {
		uint64_t needed = labels_of(&sum.result);

		for (int later = index + 1; later < sum.count; later++)
			needed |= labels_of(&sum.factors[later]);
		total = multiply(&sum, total, sum.factors[index], needed);
	}
	if (total.operand < 0)
		return total.operand;
	reduce(&sum, &total, labels_of(&sum.result));
	arrange(&sum, &total, sum.result.labels);
	return npu_expand_copy(node, total.operand);
}

DEFINE_COMPOUND(EINSUM, expand_einsum, INPUTS(PARAMETER("equation"), ANY("factor", REPEATS)));
