/* SPDX-License-Identifier: MIT */
#ifndef NPU_CLI_RUN_H
#define NPU_CLI_RUN_H

#include "cli/batch.h"
#include "cli/objects.h"
#include "cli/results.h"

struct run {
	struct session session;
	const char *folder;
	struct label_file labels;
	unsigned long repeats;
	bool json, check;

	struct batch batch;
	struct objects objects;
	struct results results;
	struct npu_stats stats;
	double run_ms;
	uint32_t checked_layers;
};

/* run_report.c: what the last run gave and cost. */
int run_print_report(const struct run *run, struct npu_diag *diag);
json_t *run_json(const struct run *run);

#endif
