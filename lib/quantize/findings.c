// SPDX-License-Identifier: MIT
/* What a finished quantiser tells of its outputs, its layers and its cost. */
#include <math.h>

#include "quantize/quantizer.h"
#include "runtime/model.h"

int npu_quantizer_check_judged(const struct npu_quantizer *quantizer, struct npu_diag *diag)
{
	if (quantizer->stage < NPU_STAGE_JUDGED)
		return npu_diag_fail(diag, -EINVAL, "the quantiser is not finished");
	return 0;
}

int npu_quantizer_get_output(const struct npu_quantizer *quantizer, uint32_t output,
			     struct npu_quantized_output *info, struct npu_diag *diag)
{
	int err = npu_quantizer_check_judged(quantizer, diag);

	err = err ?: npu_model_check_port(quantizer->model, true, output, diag);
	return err ?: npu_judge_output(&quantizer->attempt.judge, output, info, diag);
}

static int refuse_output(const struct npu_quantizer *quantizer, uint32_t index,
			 const struct npu_quantized_output *output, struct npu_diag *diag)
{
	const struct npu_operation *op = &quantizer->scheme.graph->operations[output->jump_layer];

	return npu_diag_fail(
		diag, -ERANGE,
		"8 bits ruin output %u '%s': %s (mean error %.0f %%, %u of %u samples wrong). The "
		"error jumps at layer %d, %s '%s'",
		index, output->name, output->why_ruined, 100 * output->error, output->wrong_samples,
		output->samples, output->jump_layer, npu_op_name(op->type),
		quantizer->names[output->jump_layer].text);
}

int npu_quantizer_judge(const struct npu_quantizer *quantizer, struct npu_diag *diag)
{
	int missed = 0;

	for (uint32_t k = 0; k < quantizer->model->graph->output_count; k++) {
		struct npu_quantized_output output;
		int err = npu_quantizer_get_output(quantizer, k, &output, diag);

		if (err)
			return err;
		if (output.why_ruined)
			return refuse_output(quantizer, k, &output, diag);
		if (!missed && quantizer->goal_is_users && output.error > output.allowed_error)
			missed = npu_diag_fail(
				diag, -ERANGE,
				"output %u '%s' misses the goal of %g: its mean error is "
				"%.2g %%, where %.2g %% is allowed",
				k, output.name, quantizer->goal, 100 * output.error,
				100 * output.allowed_error);
	}
	return missed;
}

uint32_t npu_quantizer_layer_count(const struct npu_quantizer *quantizer)
{
	return quantizer->stage >= NPU_STAGE_JUDGED ? quantizer->scheme.graph->operation_count : 0;
}

static enum npu_precision precision_of(const struct npu_choice *choice, enum npu_width width)
{
	if (choice->in_table)
		return NPU_PRECISION_INT8;
	if (!choice->conversion)
		return choice->why_float ? NPU_PRECISION_FLOAT : NPU_PRECISION_UNCHANGED;
	return width == NPU_WIDTH_8 ? NPU_PRECISION_INT8 : NPU_PRECISION_INT16;
}

int npu_quantizer_get_layer(const struct npu_quantizer *quantizer, uint32_t layer,
			    struct npu_quantized_layer *info, struct npu_diag *diag)
{
	const struct npu_graph *graph = quantizer->scheme.graph;
	const struct npu_choice *choice;
	const struct npu_operation *op;
	int err = npu_quantizer_check_judged(quantizer, diag);

	if (err)
		return err;
	if (layer >= graph->operation_count)
		return npu_diag_fail(diag, -EINVAL, "there is no layer %u: the model has %u", layer,
				     graph->operation_count);
	op = &graph->operations[layer];
	choice = &quantizer->scheme.choices[layer];
	*info = (struct npu_quantized_layer){
		.type = npu_op_name(op->type),
		.name = npu_operation_output(graph, op, 0)->name,
		.why_float = choice->in_table ? NULL : choice->why_float,
		.macs = npu_operation_macs(graph, op),
		.error = npu_judge_layer_error(&quantizer->attempt.judge, layer),
	};
	return 0;
}

int npu_quantizer_get_choice(const struct npu_quantizer *quantizer, uint32_t layer,
			     struct npu_layer_choice *info, struct npu_diag *diag)
{
	const struct npu_choice *choice;
	struct npu_quantized_layer checked;
	int err = npu_quantizer_get_layer(quantizer, layer, &checked, diag);

	if (err)
		return err;
	choice = &quantizer->scheme.choices[layer];
	*info = (struct npu_layer_choice){
		.short_name = quantizer->names[layer].text,
		.reads = precision_of(choice, choice->reads),
		.writes = precision_of(choice, choice->writes),
		.why = checked.why_float ?: choice->why_wide,
		.saved_error = sqrt(choice->saved_noise),
	};
	return 0;
}

int npu_quantizer_get_summary(const struct npu_quantizer *quantizer,
			      struct npu_quantize_summary *summary, struct npu_diag *diag)
{
	const struct npu_graph *graph = quantizer->scheme.graph;
	int err = npu_quantizer_check_judged(quantizer, diag);

	if (err)
		return err;
	*summary = (struct npu_quantize_summary){
		.goal = quantizer->goal,
		.meets_goal = true,
		.held_out = quantizer->holds_out || quantizer->measuring,
		.cycles = (uint64_t)quantizer->attempt.cycles,
		.plain_cycles = (uint64_t)quantizer->plain_cycles,
	};
	for (uint32_t k = 0; !err && k < quantizer->model->graph->output_count; k++) {
		struct npu_quantized_output output = { 0 };

		err = npu_quantizer_get_output(quantizer, k, &output, diag);
		summary->meets_goal &= !output.why_ruined && output.error <= output.allowed_error;
		summary->judged_samples = output.samples;
	}
	for (uint32_t i = 0; i < graph->operation_count; i++) {
		const struct npu_choice *choice = &quantizer->scheme.choices[i];
		const uint64_t macs = npu_operation_macs(graph, &graph->operations[i]);

		summary->macs += macs;
		summary->int16_macs +=
			choice->conversion && choice->reads == NPU_WIDTH_16 ? macs : 0;
		summary->float_macs += choice->why_float ? macs : 0;
		summary->engine_macs += quantizer->attempt.layer_cycles[i] >= 0 ? macs : 0;
	}
	return err;
}
