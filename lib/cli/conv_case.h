/* SPDX-License-Identifier: MIT */
/* Random tensors for a convolution, and the plain loop that checks its results. */
#ifndef NPU_CLI_CONV_CASE_H
#define NPU_CLI_CONV_CASE_H

#include "cli/conv_list.h"

#define CONV_OFFSET_AMPLITUDE 20 /* of a bias, and of what a sum adds */

/* It points into itself, so it cannot be copied. */
struct conv_case {
	struct npu_conv_config config;
	struct npu_tensor tensors[NPU_ROLE_COUNT];
	struct npu_tensor earlier; /* the destination before the run */
};

/* Sets config and the tensors' descriptions. The problem outlives the case. */
void conv_case_describe(struct conv_case *test, const struct conv_problem *problem);
/*
 * Takes config and the tensors' descriptions, and fills in the rest. The values are integers so
 * small that every sum is exact and few saturate. With dense, no operand has a zero.
 */
int conv_case_fill(struct conv_case *test, bool dense, struct npu_diag *diag);
/* Gives -EDOM and the first wrong element. Only Winograd's results may differ at all. */
int conv_case_check(const struct conv_case *test, enum npu_algorithm algorithm,
		    struct npu_diag *diag);
void conv_case_release(struct conv_case *test);

#endif
