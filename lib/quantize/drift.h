/* SPDX-License-Identifier: MIT */
/* Corrects each layer's bias for the mean error that its input has in the quantised model. */
#ifndef NPU_QUANTIZE_DRIFT_H
#define NPU_QUANTIZE_DRIFT_H

#include "quantize/scheme.h"
#include "quantize/stepper.h"

#define NPU_MAX_DRIFT_SAMPLES 32

/* Some samples, and what the float model made of them. It starts zeroed, and corrects nothing. */
struct npu_drift {
	const void *const *samples[NPU_MAX_DRIFT_SAMPLES]; /* borrowed */
	uint32_t count;
	double **
		means; /* by layer, sample and input channel, in the memory of the scheme's graph */
};

/* How many samples to note, if a pass through the model can afford so many. */
uint32_t npu_drift_sample_count(const struct npu_graph *graph, uint32_t affordable);
/* The stepper has run the scheme's graph on the sample, and has kept all tensors. */
int npu_drift_note(struct npu_drift *drift, struct npu_scheme *scheme,
		   const struct npu_stepper *stepper, const void *const *inputs,
		   struct npu_diag *diag);
/*
 * Changes the biases in the quantised graph and in probe, which was prepared from it without
 * fusion. results is as npu_scheme_apply() gave it.
 */
int npu_drift_correct(const struct npu_drift *drift, const struct npu_scheme *scheme,
		      struct npu_graph *quantized, const uint32_t *results, struct npu_graph *probe,
		      struct npu_diag *diag);

#endif
