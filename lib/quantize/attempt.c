// SPDX-License-Identifier: MIT
#include "quantize/attempt.h"

#include <stdlib.h>

#include "runtime/model.h"

void npu_attempt_release(struct npu_attempt *attempt)
{
	npu_judge_release(&attempt->judge);
	npu_stepper_release(&attempt->exact);
	npu_stepper_release(&attempt->rough);
	npu_stepper_release(&attempt->original);
	npu_graph_destroy(attempt->given);
	npu_graph_destroy(attempt->probe);
	npu_graph_destroy(attempt->quantized);
	free(attempt->results);
	free(attempt->layer_cycles);
	attempt->given = attempt->probe = attempt->quantized = NULL;
	attempt->results = NULL;
	attempt->layer_cycles = NULL;
}

/* A layer is charged for the operation that does its work, and for conversions within it. */
static void charge_layers(struct npu_attempt *attempt, const struct npu_graph *fused,
			  const struct npu_plan *plan, const double *cycles)
{
	for (uint32_t i = 0; i < attempt->scheme->graph->operation_count; i++) {
		const uint32_t result = attempt->results[i];
		const uint32_t op = result == NPU_NONE ? NPU_NONE : fused->realized_by[result];
		struct npu_choice *choice = &attempt->scheme->choices[i];

		choice->in_table =
			choice->why_float && op != NPU_NONE && fused->operations[op].table;
		if (op != NPU_NONE && !plan->placements[op].on_engine)
			attempt->layer_cycles[i] = -1;
		else if (op != NPU_NONE && fused->operations[op].origin == result)
			attempt->layer_cycles[i] = cycles[op];
	}
}

static int estimate(struct npu_attempt *attempt, const struct npu_graph *fused,
		    struct npu_diag *diag)
{
	struct npu_estimate estimate = { .by_operation = calloc(fused->operation_count + 1,
								sizeof(double)) };
	const struct npu_compile_options options = { .estimate = &estimate };
	struct npu_plan plan;
	int err = estimate.by_operation
			  ? npu_compile(fused, &attempt->target, &options, &plan, diag)
			  : npu_diag_no_memory(diag);

	if (!err) {
		attempt->cycles = estimate.cycles;
		charge_layers(attempt, fused, &plan, estimate.by_operation);
		npu_plan_release(&plan);
	}
	free(estimate.by_operation);
	return err;
}

int npu_attempt_build(struct npu_attempt *attempt, struct npu_diag *diag)
{
	const uint32_t count = attempt->scheme->graph->operation_count;
	struct npu_graph *fused = NULL;
	int err;

	npu_attempt_release(attempt);
	attempt->results = calloc(count + 1, sizeof(*attempt->results));
	attempt->layer_cycles = calloc(count + 1, sizeof(*attempt->layer_cycles));
	if (!attempt->results || !attempt->layer_cycles)
		return npu_diag_no_memory(diag);
	err = npu_scheme_apply(attempt->scheme, &attempt->quantized, attempt->results, diag);
	err = err ?: npu_graph_prepare(attempt->quantized, NULL, NPU_PREPARE_PRUNE, &fused, diag);
	err = err ?: estimate(attempt, fused, diag);
	npu_graph_destroy(fused);
	return err;
}

int npu_attempt_open(struct npu_attempt *attempt, struct npu_diag *diag)
{
	int err = npu_graph_prepare(attempt->quantized, NULL, NPU_PREPARE_NO_FUSION,
				    &attempt->probe, diag);

	attempt->judge = (struct npu_judge){
		.scheme = attempt->scheme,
		.exact = &attempt->exact,
		.rough = &attempt->rough,
		.results = attempt->results,
		.tolerance = attempt->tolerance,
	};
	err = err ?: npu_model_bind_kernels(attempt->model, attempt->probe, diag);
	err = err
		      ?: npu_drift_correct(&attempt->drift, attempt->scheme, attempt->quantized,
					   attempt->results, attempt->probe, diag);
	err = err ?: npu_stepper_init(&attempt->exact, attempt->scheme->graph, false, diag);
	err = err ?: npu_stepper_init(&attempt->rough, attempt->probe, false, diag);
	return err ?: npu_judge_reset(&attempt->judge, diag);
}

int npu_attempt_prepare_given(const struct npu_attempt *attempt, const struct npu_graph *like,
			      struct npu_graph **given, struct npu_diag *diag)
{
	const struct npu_graph *source = attempt->model->graph;
	struct npu_input_value *values = calloc(source->input_count + 1, sizeof(*values));
	int err;

	*given = NULL;
	if (!values)
		return npu_diag_no_memory(diag);
	for (uint32_t k = 0; k < source->input_count; k++)
		values[k].shape = &npu_graph_input(like, k)->shape;
	err = npu_graph_prepare(source, values, 0, given, diag);
	free(values);
	return err;
}

int npu_attempt_add_original(struct npu_attempt *attempt, struct npu_diag *diag)
{
	int err = npu_attempt_prepare_given(attempt, attempt->scheme->graph, &attempt->given, diag);

	err = err ?: npu_model_bind_kernels(attempt->model, attempt->given, diag);
	err = err ?: npu_stepper_init(&attempt->original, attempt->given, false, diag);
	if (!err)
		attempt->judge.original = &attempt->original;
	return err;
}
