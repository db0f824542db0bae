/* SPDX-License-Identifier: MIT */
/* What "npu quantize" prints: the verdict, the outputs, and then the layers. */
#ifndef NPU_CLI_QUANTIZE_REPORT_H
#define NPU_CLI_QUANTIZE_REPORT_H

#include <npu/quantize.h>

#include "cli/samples.h"

/* Reads "int8", "int16" or "float". */
bool quantize_parse_precision(const char *text, enum npu_precision *precision);

struct quantize_report {
	struct npu_quantize_summary summary;
	const struct npu_quantizer *quantizer;
	const struct samples *samples;
	const char *path;
	const char *why_ruined; /* NULL if every output is good */
	bool written;
};

int quantize_report_save_page(const struct quantize_report *report, const char *path,
			      struct npu_diag *diag);
int quantize_report_print(const struct quantize_report *report, bool all_layers,
			  struct npu_diag *diag);
int quantize_report_json(const struct quantize_report *report, struct npu_diag *diag);

#endif
