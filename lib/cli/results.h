/* SPDX-License-Identifier: MIT */
/* A run's outputs, printed and as JSON. */
#ifndef NPU_CLI_RESULTS_H
#define NPU_CLI_RESULTS_H

#include "cli/labels.h"
#include "cli/session.h"

#define NO_SCORES UINT32_MAX

struct results {
	const struct npu_request *request;
	uint32_t output_count;
	uint32_t scores; /* the output that ranks classes, or NO_SCORES */
	size_t classes, rows;
	struct labels labels;
};

/* The session has been prepared. labels may be NULL. */
int results_init(struct results *results, const struct session *session,
		 const struct label_file *labels, struct npu_diag *diag);
void results_release(struct results *results);

void results_print(const struct results *results);
/* Ends a line with the best class, or with the first values. */
void results_print_briefly(const struct results *results);
json_t *results_outputs_json(const struct results *results);
json_t *results_top_json(const struct results *results);

#endif
