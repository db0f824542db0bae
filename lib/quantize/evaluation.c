// SPDX-License-Identifier: MIT
/* Sums up how often one output is right, and how near it stays to another model's. */
#include <math.h>
#include <npu/quantize.h>
#include <stdlib.h>
#include <sys/param.h>

#include "quantize/score.h"

#define TOP_FEW 5
#define SURE 0.5

struct npu_evaluation {
	struct npu_evaluation_figures sums; /* the means are still sums */
	size_t elements;
	double *values, *reference;
};

int npu_evaluation_create(struct npu_evaluation **evaluation, struct npu_diag *diag)
{
	*evaluation = calloc(1, sizeof(**evaluation));
	return *evaluation ? 0 : npu_diag_no_memory(diag);
}

void npu_evaluation_destroy(struct npu_evaluation *evaluation)
{
	if (evaluation)
		free(evaluation->values);
	free(evaluation);
}

/* The number of classes, if the array is one row of scores, and otherwise 0. */
static size_t class_count(const struct npu_array *array)
{
	const size_t elements = npu_array_elements(array);

	for (uint32_t axis = 0; elements > 1 && axis < array->info.rank; axis++)
		if (array->info.dims[axis] == elements)
			return elements;
	return 0;
}

/* How many classes come before this one. Of equals, the first wins, as it does in ARG_MAX. */
static size_t rank_of(const double *scores, size_t count, size_t class)
{
	size_t rank = 0;

	for (size_t i = 0; i < count; i++)
		rank += isnan(scores[class]) || scores[i] > scores[class] ||
			(scores[i] == scores[class] && i < class);
	return rank;
}

/* Scores that are not probabilities already are taken for logits. */
static double probability_of(const double *scores, size_t count, size_t class)
{
	double sum = 0, powers = 0;
	bool negative = false;

	for (size_t i = 0; i < count; i++) {
		negative |= scores[i] < 0;
		sum += scores[i];
		powers += exp(scores[i] - scores[class]);
	}
	return !negative && scores[class] <= 1 && sum < 1.1 ? scores[class] : 1 / powers;
}

/* A NaN is right only where the other has one too. */
static double distance(double a, double b)
{
	if (isnan(a) || isnan(b))
		return isnan(a) && isnan(b) ? 0 : INFINITY;
	return a == b ? 0 : fabs(a - b);
}

static void compare(struct npu_evaluation *evaluation, size_t count, size_t classes)
{
	const double *values = evaluation->values, *reference = evaluation->reference;
	struct npu_evaluation_figures *sums = &evaluation->sums;
	const double cosine = npu_cosine(values, reference, count);
	size_t top;
	bool same, sure;

	sums->worst_cosine = sums->compared++ ? fmin(sums->worst_cosine, cosine) : cosine;
	sums->cosine += cosine;
	for (size_t i = 0; i < count; i++)
		sums->largest_difference =
			fmax(sums->largest_difference, distance(values[i], reference[i]));
	if (!classes)
		return;
	top = npu_top_class(reference, classes);
	same = !rank_of(values, classes, top);
	sure = probability_of(reference, classes, top) > SURE;
	sums->ranked++;
	sums->same_top += same;
	sums->sure += sure;
	sums->same_top_when_sure += sure && same;
}

static int load(struct npu_evaluation *evaluation, const struct npu_array *output,
		const struct npu_array *reference, struct npu_diag *diag)
{
	const size_t count = npu_array_elements(output);

	if (!evaluation->values || count > evaluation->elements) {
		double *values = calloc(count + 1, 2 * sizeof(double));

		if (!values)
			return npu_diag_no_memory(diag);
		free(evaluation->values);
		evaluation->values = values;
		evaluation->reference = values + count;
		evaluation->elements = count;
	}
	for (size_t i = 0; i < count; i++) {
		evaluation->values[i] = npu_array_value(output, i);
		evaluation->reference[i] = reference ? npu_array_value(reference, i) : 0;
	}
	return 0;
}

int npu_evaluation_add(struct npu_evaluation *evaluation, const struct npu_array *output,
		       const struct npu_array *reference, int64_t label, struct npu_diag *diag)
{
	const size_t count = npu_array_elements(output), classes = class_count(output);
	struct npu_evaluation_figures *sums = &evaluation->sums;
	int err;

	if (reference && npu_array_elements(reference) != count)
		return npu_diag_fail(diag, -EINVAL,
				     "the output has %zu values, and the reference %zu", count,
				     npu_array_elements(reference));
	if (label >= 0 && (uint64_t)label >= classes)
		return npu_diag_fail(diag, -EINVAL, "the output has no score for class %lld",
				     (long long)label);
	err = load(evaluation, output, reference, diag);
	if (err)
		return err;
	sums->samples++;
	if (label >= 0) {
		const size_t rank = rank_of(evaluation->values, classes, label);

		sums->labelled++;
		sums->top1 += rank == 0;
		sums->top5 += rank < MIN(TOP_FEW, classes);
	}
	if (reference)
		compare(evaluation, count, classes);
	return 0;
}

void npu_evaluation_get_figures(const struct npu_evaluation *evaluation,
				struct npu_evaluation_figures *figures)
{
	*figures = evaluation->sums;
	figures->cosine = figures->compared ? figures->cosine / (double)figures->compared : NAN;
	if (!figures->compared)
		figures->worst_cosine = figures->largest_difference = NAN;
}
