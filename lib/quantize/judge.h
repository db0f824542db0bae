/* SPDX-License-Identifier: MIT */
/* Runs the float model and the quantised one in step, and compares their layers and outputs. */
#ifndef NPU_QUANTIZE_JUDGE_H
#define NPU_QUANTIZE_JUDGE_H

#include "quantize/scheme.h"
#include "quantize/score.h"
#include "quantize/stepper.h"

/* Sums over all compared elements of one layer's output. */
struct npu_layer_sums {
	double squares, noise;
};

/* A tensor whose score counts for an output: the output itself, or an input of what sorted it. */
struct npu_witness {
	uint32_t output;
	uint32_t layer, slot; /* layer is NPU_NONE for the output itself */
	size_t first_answer;
	struct npu_score score;
};

struct npu_judge {
	const struct npu_scheme *scheme;
	struct npu_stepper *exact, *rough;
	struct npu_stepper *original; /* if set, the outputs are compared with its own */
	const uint32_t *results;      /* by layer: the operation of the rough graph's source */
	double tolerance;	      /* the error that the goal allows */

	struct npu_layer_sums *layers;
	struct npu_witness *witnesses;
	uint32_t witness_count;
	size_t answer_count;
	double *answers;      /* the float model's values of all witnesses, in the last sample */
	const double *known;  /* what stands in for those, during a sample */
	double *rough_values; /* room for the largest witness */
	bool running;	      /* variables carry over from the last sample */
};

/* Forgets all samples. The first six members are set. A failure changes nothing. */
int npu_judge_reset(struct npu_judge *judge, struct npu_diag *diag);
void npu_judge_release(struct npu_judge *judge);

/*
 * inputs has the float model's data for each input. If its answers are known from an earlier
 * comparison, it does not run, and no layers are compared. known is NULL otherwise.
 */
int npu_judge_compare(struct npu_judge *judge, const void *const *inputs, const double *known,
		      struct npu_diag *diag);

/* NaN if nothing was compared. */
double npu_judge_layer_error(const struct npu_judge *judge, uint32_t layer);
int npu_judge_output(const struct npu_judge *judge, uint32_t output,
		     struct npu_quantized_output *verdict, struct npu_diag *diag);

#endif
