// SPDX-License-Identifier: MIT
/* The public view of a compilation. Its layers are the operations of the prepared graph. */
#include "inspect/explanation.h"

#include <stdlib.h>

#include "base/refcount.h"
#include "runtime/types.h"

int npu_check_index(const char *what, uint32_t index, uint32_t count, struct npu_diag *diag)
{
	if (index < count)
		return 0;
	return npu_diag_fail(diag, -EINVAL, "there is no %s %u: there are %u", what, index, count);
}

static int explain(struct npu_program *program, struct npu_compilation *compilation,
		   struct npu_explanation **out, struct npu_diag *diag)
{
	const struct npu_graph *graph = compilation->graph;

	*out = malloc(sizeof(**out) + graph->operation_count * sizeof(struct npu_short_name));
	if (!*out)
		return npu_diag_no_memory(diag);
	npu_ref(&program->references);
	npu_ref(&compilation->references);
	**out = (struct npu_explanation){ .program = program, .compilation = compilation };
	for (uint32_t i = 0; i < graph->operation_count; i++)
		(*out)->short_names[i] = npu_shorten_name(npu_layer_name(graph, i));
	return 0;
}

int npu_program_explain(struct npu_program *program, struct npu_explanation **out,
			struct npu_diag *diag)
{
	*out = NULL;
	return npu_program_check_declared(program, diag)
		       ?: explain(program, program->declared, out, diag);
}

int npu_request_explain(struct npu_request *request, struct npu_explanation **out,
			struct npu_diag *diag)
{
	int err = npu_request_prepare(request, diag);

	*out = NULL;
	return err ?: explain(request->program, request->space.compilation, out, diag);
}

void npu_explanation_destroy(struct npu_explanation *explanation)
{
	if (!explanation)
		return;
	npu_compilation_release(explanation->compilation);
	npu_program_destroy(explanation->program);
	free(explanation);
}

void npu_explanation_get_summary(const struct npu_explanation *explanation,
				 struct npu_summary *summary)
{
	const struct npu_compilation *compilation = explanation->compilation;
	const struct npu_plan *plan = &compilation->plan;

	*summary = (struct npu_summary){
		.source = compilation->source,
		.operation_count = explanation->program->model->graph->operation_count,
		.layer_count = compilation->graph->operation_count,
		.step_count = plan->step_count,
		.jobs = compilation->totals.jobs,
		.macs = compilation->totals.macs,
		.engine_macs = compilation->totals.engine_macs,
		.on_chip_bytes = plan->peak_activation_bytes,
		.on_chip_capacity = explanation->program->device->target.activation_bytes,
		.image_bytes = plan->image_bytes,
		.request_device_bytes = compilation->device_bytes,
		.request_host_bytes = compilation->host_bytes,
	};
	for (uint32_t i = 0; i < plan->step_count; i++)
		if (plan->steps[i].kind == NPU_STEP_JOB)
			summary->worst_cycles += plan->steps[i].worst_cycles;
}

int npu_explanation_get_layer(const struct npu_explanation *explanation, uint32_t layer,
			      struct npu_layer_info *info, struct npu_diag *diag)
{
	const struct npu_graph *graph = explanation->compilation->graph;
	int err = npu_check_index("layer", layer, graph->operation_count, diag);
	const struct npu_placement *placement;
	const struct npu_operation *op;

	if (err)
		return err;
	op = &graph->operations[layer];
	placement = &explanation->compilation->plan.placements[layer];
	*info = (struct npu_layer_info){
		.type = npu_op_name(op->type),
		.name = npu_layer_name(graph, layer),
		.short_name = explanation->short_names[layer].text,
		.reason = placement->on_engine ? "" : placement->reason,
		.operation = op->origin,
		.place = placement->on_engine ? NPU_PLACE_ENGINE : NPU_PLACE_CPU,
		.group = placement->on_engine ? placement->group : 0,
		.input_count = op->input_count,
		.output_count = op->output_count,
		.macs = npu_operation_model_macs(graph, op),
	};
	return 0;
}

/* Returns the operand's index. */
static int describe_tensor(const struct npu_graph *graph, uint32_t layer, bool written,
			   uint32_t slot, struct npu_operand_info *info, struct npu_diag *diag)
{
	int err = npu_check_index("layer", layer, graph->operation_count, diag);
	const struct npu_operation *op;
	uint32_t operand;

	if (err)
		return err;
	op = &graph->operations[layer];
	err = written ? npu_check_index("output", slot, op->output_count, diag)
		      : npu_check_index("input", slot, op->input_count, diag);
	if (err)
		return npu_diag_wrap(diag, err, "layer %u", layer);
	operand = written ? op->outputs[slot] : op->inputs[slot];
	if (operand == NPU_NONE)
		return npu_diag_fail(diag, -ENOENT, "layer %u: input %u is omitted", layer, slot);
	npu_operand_to_info(&graph->operands[operand], info);
	return (int)operand;
}

int npu_explanation_get_input(const struct npu_explanation *explanation, uint32_t layer,
			      uint32_t input, struct npu_operand_info *info, struct npu_diag *diag)
{
	int operand =
		describe_tensor(explanation->compilation->graph, layer, false, input, info, diag);

	return operand < 0 ? operand : 0;
}

int npu_explanation_get_output(const struct npu_explanation *explanation, uint32_t layer,
			       uint32_t output, struct npu_operand_info *info,
			       struct npu_diag *diag)
{
	int operand =
		describe_tensor(explanation->compilation->graph, layer, true, output, info, diag);

	return operand < 0 ? operand : 0;
}

int npu_explanation_get_operation(const struct npu_explanation *explanation, uint32_t operation,
				  struct npu_operation_info *info, struct npu_diag *diag)
{
	return npu_program_describe_operation(explanation->program, explanation->compilation,
					      operation, info, diag);
}

int npu_explanation_get_step(const struct npu_explanation *explanation, uint32_t step,
			     struct npu_step_info *info, struct npu_diag *diag)
{
	const struct npu_plan *plan = &explanation->compilation->plan;
	int err = npu_check_index("step", step, plan->step_count, diag);

	if (err)
		return err;
	if (plan->steps[step].kind == NPU_STEP_JOB)
		*info = (struct npu_step_info){ .place = NPU_PLACE_ENGINE,
						.worst_cycles = plan->steps[step].worst_cycles };
	else
		*info = (struct npu_step_info){ .place = NPU_PLACE_CPU,
						.layer = plan->steps[step].operation };
	return 0;
}

int npu_request_get_layer_output(const struct npu_request *request, uint32_t layer, uint32_t output,
				 struct npu_array *array, struct npu_diag *diag)
{
	const struct npu_workspace *space = &request->space;
	int operand = npu_request_check_idle(request, diag);

	if (operand)
		return operand;
	if (!request->program->options.compile.keep_tensors)
		return npu_diag_fail(diag, -EINVAL,
				     "the program was compiled without keep_tensors");
	if (!request->succeeded)
		return npu_diag_fail(diag, -EAGAIN, "the request has no finished run");
	operand =
		describe_tensor(space->compilation->graph, layer, true, output, &array->info, diag);
	if (operand < 0)
		return operand;
	if (!space->compilation->slots[operand].placed)
		return npu_diag_fail(diag, -ENOENT, "layer %u: output %u is never stored", layer,
				     output);
	array->data = space->addresses[operand];
	return 0;
}
