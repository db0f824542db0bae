/* SPDX-License-Identifier: MIT */
#ifndef NPU_CLI_EVAL_REPORT_H
#define NPU_CLI_EVAL_REPORT_H

#include <npu/quantize.h>

#include "cli/samples.h"

/* evaluations has one for each output of the samples' model. Accuracy is shown if labelled. */
int eval_report_json(const struct samples *samples, struct npu_evaluation *const *evaluations,
		     bool labelled, struct npu_diag *diag);
void eval_report_print(const struct samples *samples, struct npu_evaluation *const *evaluations,
		       bool labelled);

#endif
