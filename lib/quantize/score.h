/* SPDX-License-Identifier: MIT */
/* Compares one tensor of the quantised model with the float model's, over many samples. */
#ifndef NPU_QUANTIZE_SCORE_H
#define NPU_QUANTIZE_SCORE_H

#include <npu/quantize.h>

#include "graph/graph.h"

#define NPU_MAX_SCORED_COLUMNS 64
#define NPU_MIN_VALUES_FOR_OWN_SPREAD 8
/* An error of 0.2 is a cosine of 0.98. */
#define NPU_RUINOUS_ERROR 0.2

/* A lone value has no cosine. It is read as a number, so it may err only this share as much. */
static inline double npu_score_strictness(size_t elements)
{
	return elements < NPU_MIN_VALUES_FOR_OWN_SPREAD ? 1.0 / 8 : 1;
}

size_t npu_top_class(const double *values, size_t count);
/* The cosine of two vectors, where two zero vectors are alike. */
double npu_cosine(const double *a, const double *b, size_t count);

/* Of one sample. Each is a mean over the elements, or belongs to the top class. */
struct npu_sample_score {
	double mean, variance; /* of the float values */
	double noise;	       /* the squared difference; for labels, the share that changed */
	double margin;	       /* how far the float model ranks the new top class below its own */
};

/* Sums of squares about each element's own mean, for the elements of one column. */
struct npu_column_score {
	double variation, noise, magnitude;
	uint64_t zeros;
};

struct npu_score {
	size_t elements, row;
	bool labels;
	double step; /* of a range that the model states, else 0 */

	struct npu_sample_score *samples;
	uint32_t count;
	size_t capacity;
	bool not_probabilities;
	double cosines; /* their sum */
	double *means;	/* of each element's value and difference, in pairs */
	struct npu_column_score columns[NPU_MAX_SCORED_COLUMNS];
	uint64_t changed_labels, foreground_labels;
};

/* Release the score even if this fails. */
int npu_score_init(struct npu_score *score, const struct npu_shape *shape, bool labels, double step,
		   struct npu_diag *diag);
void npu_score_release(struct npu_score *score);

int npu_score_add(struct npu_score *score, const double *exact, const double *rough,
		  struct npu_diag *diag);
/* Fills in all but the name and the layer. tolerance is the error that the goal allows. */
int npu_score_conclude(const struct npu_score *score, double tolerance,
		       struct npu_quantized_output *verdict, struct npu_diag *diag);

#endif
