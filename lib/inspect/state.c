// SPDX-License-Identifier: MIT
/* What carries over from run to run, and what may keep a run going. */
#include <string.h>

#include "inspect/explanation.h"
#include "runtime/types.h"

static bool has_operation(const struct npu_graph *graph, const char *type)
{
	for (uint32_t i = 0; i < graph->operation_count; i++)
		if (!strcmp(npu_op_name(graph->operations[i].type), type))
			return true;
	return false;
}

bool npu_model_has_operation(const struct npu_model *model, const char *type)
{
	for (uint32_t i = 0; i < model->graph->subgraph_count; i++)
		if (model->graph->subgraphs[i] && has_operation(model->graph->subgraphs[i], type))
			return true;
	return has_operation(model->graph, type);
}

int npu_request_get_variable(const struct npu_request *request, uint32_t variable,
			     struct npu_array *array, struct npu_diag *diag)
{
	const struct npu_graph *graph;
	int err = npu_request_check_idle(request, diag);

	if (err)
		return err;
	if (!request->space.compilation)
		return npu_diag_fail(diag, -EAGAIN, "the request has not been prepared or run");
	graph = request->space.compilation->graph;
	err = npu_check_index("variable", variable, graph->state_count, diag);
	if (err)
		return err;
	npu_operand_to_info(
		npu_graph_input(graph, graph->input_count - graph->state_count + variable),
		&array->info);
	array->data = request->variables->values[variable].data;
	return 0;
}
