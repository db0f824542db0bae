/* SPDX-License-Identifier: MIT */
/* The values of one tensor, each weighted by what an error in it costs the outputs. */
#ifndef NPU_QUANTIZE_HISTOGRAM_H
#define NPU_QUANTIZE_HISTOGRAM_H

#include "quantize/scheme.h"

/* It starts zeroed, and stays so if the range is empty or infinite. */
struct npu_histogram {
	struct npu_value_range range; /* that the bins divide */
	struct npu_bin *bins;
	double energy, count; /* the sum of the squared gradients, and their number */
	double readings;      /* the same sum, taken for each reader alone */

	/* The squared error from rounding within the range: element by element, and as a whole. */
	double apart, together;

	/* If channels is set, the whole leaves out each channel's mean error, as biases undo that.
	 */
	size_t channels;
	float *drifts; /* in steps; NPU_RUN more repeat the first ones */
	uint32_t samples;
};

int npu_histogram_add(struct npu_histogram *histogram, const struct npu_value_range *range,
		      const float *values, const float *gradients, size_t count,
		      struct npu_diag *diag);
void npu_histogram_release(struct npu_histogram *histogram);

/* Finds the range that costs least. Of the samples that set the extremes, it has seen a share. */
void npu_histogram_clip(const struct npu_histogram *histogram, bool clips_top, double seen_share,
			struct npu_value_range *range);
/* The squared error that 8 bits over this range give the outputs, summed over the samples. */
double npu_histogram_noise(const struct npu_histogram *histogram,
			   const struct npu_value_range *range);

#endif
