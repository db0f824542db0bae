/* SPDX-License-Identifier: MIT */
/* Finds the cheapest widths with which the outputs meet the goal. */
#ifndef NPU_QUANTIZE_SEARCH_H
#define NPU_QUANTIZE_SEARCH_H

#include "quantize/attempt.h"

/* Gives samples to the attempt's judge. */
typedef int npu_compare_fn(void *context, const char *activity, struct npu_diag *diag);

struct npu_search {
	struct npu_attempt *attempt;
	npu_compare_fn *compare;
	void *context;
	double plain_cycles;
	bool thrifty; /* a little accuracy may be given up to stay within the budget of cycles */
};

/*
 * Runs the attempt, which has been built. Gives its shortfall, which is an output's error over the
 * error that the goal allows it, for the worst output.
 */
int npu_search_measure(const struct npu_search *search, const char *activity, double *shortfall,
		       struct npu_diag *diag);
/* The forecast of noise at which a scheme with this shortfall is expected to meet the goal. */
double npu_search_allowed_noise(const struct npu_search *search, double shortfall);
/*
 * Starts from the scheme's choices, which have this shortfall. It leaves the best choices in the
 * scheme, whether or not they meet the goal.
 */
int npu_search_widths(const struct npu_search *search, double shortfall, struct npu_diag *diag);

#endif
