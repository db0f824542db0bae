/* SPDX-License-Identifier: MIT */
#ifndef NPU_INSPECT_EXPLANATION_H
#define NPU_INSPECT_EXPLANATION_H

#include "inspect/short_name.h"
#include "runtime/request.h"

/* It holds a reference to each. */
struct npu_explanation {
	struct npu_program *program;
	struct npu_compilation *compilation;
	struct npu_short_name short_names[]; /* by layer */
};

/* -EINVAL unless index is below count. what is a noun, such as "layer". */
int npu_check_index(const char *what, uint32_t index, uint32_t count, struct npu_diag *diag);

/* A layer goes by the name of its first output. */
static inline const char *npu_layer_name(const struct npu_graph *graph, uint32_t layer)
{
	const struct npu_operation *op = &graph->operations[layer];

	return op->output_count ? npu_operation_output(graph, op, 0)->name : "";
}

#endif
