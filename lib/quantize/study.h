/* SPDX-License-Identifier: MIT */
/* Finds how much each tensor matters to the outputs, and what the weights are multiplied with. */
#ifndef NPU_QUANTIZE_STUDY_H
#define NPU_QUANTIZE_STUDY_H

#include "quantize/histogram.h"
#include "quantize/stepper.h"
#include "quantize/weights.h"

struct npu_study {
	struct npu_scheme *scheme;
	struct npu_stepper stepper;
	struct npu_allocation *allocations;
	struct npu_histogram *histograms; /* by operand */
	struct npu_moments *moments;	  /* by operation */
	float **gradients;		  /* by operand, during a sample */
	bool *judged;			  /* by operand: an output, or what one is made from */
	uint32_t samples;
	unsigned short random_state[3];
};

/* The scheme has its first ranges. Release the study even if this fails. */
int npu_study_init(struct npu_study *study, struct npu_scheme *scheme, bool corrects_drift,
		   struct npu_diag *diag);
void npu_study_release(struct npu_study *study);

/* inputs has the data for each input of the graph. */
int npu_study_add(struct npu_study *study, const void *const *inputs, struct npu_diag *diag);
/* Narrows the ranges, and notes the noise of each tensor. All samples set the extremes. */
void npu_study_conclude(struct npu_study *study, uint32_t all_samples);

#endif
