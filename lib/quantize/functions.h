/* SPDX-License-Identifier: MIT */
/* Element-wise functions of one float tensor that a graph spells with one operation or several. */
#ifndef NPU_QUANTIZE_FUNCTIONS_H
#define NPU_QUANTIZE_FUNCTIONS_H

#include "graph/graph.h"

#define NPU_MAX_FUNCTION_STEPS 16
#define NPU_MAX_FUNCTION_VALUES 1024

struct npu_unary_chain {
	uint32_t input;
	uint32_t steps[NPU_MAX_FUNCTION_STEPS]; /* operations, from the last to the first */
	uint32_t step_count;
};

/*
 * Finds the longest function that ends with this operation, such that nothing else reads its input
 * or what lies within it.
 */
bool npu_function_find(const struct npu_graph *graph, const struct npu_operation *last,
		       struct npu_unary_chain *function);
/* False if a step refuses the values. */
bool npu_function_evaluate(const struct npu_graph *graph, const struct npu_unary_chain *function,
			   const float *inputs, int32_t count, float *outputs);

#endif
