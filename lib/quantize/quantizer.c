// SPDX-License-Identifier: MIT
/* The public face of the quantiser: its life, and the samples that it takes. */
#include "quantize/quantizer.h"

#include <math.h>
#include <stdlib.h>

#include "base/parallel.h"
#include "quantize/gates.h"
#include "quantize/rewrite.h"
#include "runtime/model.h"
#include "runtime/types.h"

#define DEFAULT_GOAL 0.99

/* The engine of the board fpga-256. */
static const struct npu_target usual_engine = {
	.command_version = NPU_COMMAND_VERSION,
	.lanes = NPU_LANES,
	.columns = 16,
	.bus_bytes = 8,
	.activation_bytes = 256 << 10,
	.weight_rows = 512,
	.sets = 1,
	.pixels = 1,
	.ports = 1,
	.adds = 1,
	.parks = 1,
	.shuffles = 1,
	.math_lanes = 8,
};

static bool computes_in_float(const struct npu_graph *graph)
{
	for (uint32_t i = 0; i < graph->operand_count; i++) {
		if (npu_dtype_is_float(graph->operands[i].type))
			return true;
	}
	return false;
}

int npu_quantizer_create(struct npu_model *model, struct npu_quantizer **out, struct npu_diag *diag)
{
	struct npu_quantizer *quantizer;
	int err = npu_model_check_finished(model, diag);

	*out = NULL;
	if (err)
		return err;
	if (!computes_in_float(model->graph))
		return npu_diag_fail(diag, -ENOTSUP, "the model has no float tensor to quantise");
	quantizer = calloc(1, sizeof(*quantizer));
	if (quantizer)
		quantizer->inputs = calloc(model->graph->input_count + 1, sizeof(void *));
	if (!quantizer || !quantizer->inputs) {
		free(quantizer);
		return npu_diag_no_memory(diag);
	}
	quantizer->model = npu_model_ref(model);
	quantizer->goal = DEFAULT_GOAL;
	quantizer->attempt = (struct npu_attempt){ .scheme = &quantizer->scheme,
						   .model = model,
						   .target = usual_engine };
	*out = quantizer;
	return 0;
}

void npu_quantizer_destroy(struct npu_quantizer *quantizer)
{
	if (!quantizer)
		return;
	npu_attempt_release(&quantizer->attempt);
	NPU_FOR_EACH(forcing, &quantizer->forcings)
		free(forcing->pattern);
	free(quantizer->forcings.items);
	npu_calibration_release(&quantizer->calibration);
	npu_stepper_release(&quantizer->stepper);
	npu_graph_destroy(quantizer->scheme.graph);
	npu_model_destroy(quantizer->model);
	free((void *)quantizer->inputs);
	free(quantizer);
}

/* Fixes the flexible dimensions at those of this sample. */
static int prepare_for(const struct npu_model *model, const struct npu_array *inputs,
		       struct npu_graph **graph, struct npu_diag *diag)
{
	uint32_t count = model->graph->input_count;
	struct npu_input_value *values = calloc(count + 1, sizeof(*values));
	struct npu_shape *shapes = calloc(count + 1, sizeof(*shapes));
	int err = values && shapes ? 0 : npu_diag_no_memory(diag);

	for (uint32_t k = 0; !err && k < count; k++) {
		const struct npu_operand *operand = npu_graph_input(model->graph, k);

		values[k].shape = &shapes[k];
		err = npu_shape_from_dims(inputs[k].info.dims, inputs[k].info.rank, &shapes[k],
					  diag);
		if (!err && operand->steers_shapes)
			err = npu_diag_fail(
				diag, -ENOTSUP,
				"its value decides shapes, which must be fixed to quantise");
		if (err)
			npu_model_blame_port(model, false, k, err, diag);
	}
	err = err ?: npu_graph_prepare(model->graph, values, 0, graph, diag);
	free(values);
	free(shapes);
	return err;
}

static int begin_calibration(struct npu_quantizer *quantizer, struct npu_diag *diag)
{
	struct npu_graph *graph = quantizer->scheme.graph;
	int err = npu_scheme_init(&quantizer->scheme, graph, diag);

	err = err ?: npu_model_bind_kernels(quantizer->model, graph, diag);
	return err ?: npu_stepper_init(&quantizer->stepper, graph, false, diag);
}

/* A sample that was refused decides nothing, so this may be called again. */
static int start(struct npu_quantizer *quantizer, const struct npu_array *inputs,
		 struct npu_diag *diag)
{
	struct npu_scheme *scheme = &quantizer->scheme;
	int err;

	npu_stepper_release(&quantizer->stepper);
	npu_graph_destroy(scheme->graph);
	scheme->graph = NULL;
	err = prepare_for(quantizer->model, inputs, &scheme->graph, diag);
	err = err ?: npu_rewrite_for_quantizing(scheme->graph, diag);
	err = err ?: npu_quantizer_check_forcings(quantizer, diag);
	return err ?: begin_calibration(quantizer, diag);
}

int npu_quantizer_start_again(struct npu_quantizer *quantizer, const bool *gates,
			      struct npu_diag *diag)
{
	const struct npu_graph *source = quantizer->model->graph;
	const struct npu_scheme old = quantizer->scheme;
	struct npu_scheme *scheme = &quantizer->scheme;
	int err;

	npu_attempt_release(&quantizer->attempt);
	err = npu_attempt_prepare_given(&quantizer->attempt, old.graph, &scheme->graph, diag);
	err = err ?: npu_rewrite_for_quantizing(scheme->graph, diag);
	err = err ?: npu_gates_open(scheme->graph, gates, diag);
	err = err ?: begin_calibration(quantizer, diag);
	scheme->int8_inputs = old.int8_inputs;
	scheme->int8_outputs = old.int8_outputs;
	for (uint32_t k = 0; !err && k < source->input_count; k++)
		scheme->tensors[scheme->graph->inputs[k].operand].extremes =
			old.tensors[old.graph->inputs[k].operand].extremes;
	npu_graph_destroy(old.graph);
	return err;
}

static int check_input(const struct npu_operand *operand, const struct npu_array *array,
		       struct npu_diag *diag)
{
	struct npu_value_range range = {};
	struct npu_shape shape;
	int err = npu_shape_from_dims(array->info.dims, array->info.rank, &shape, diag);

	if (err)
		return err;
	if (!array->data || npu_type_dtype(array->info.type) != (int)operand->type)
		return npu_diag_fail(diag, -EINVAL, "needs %s data", npu_dtype_name(operand->type));
	if (!npu_shape_equal(&shape, &operand->shape))
		return npu_diag_fail(diag, -EINVAL, "has shape %s, not %s",
				     npu_shape_format(&operand->shape).text,
				     npu_shape_format(&shape).text);
	if (npu_operand_is_real(operand))
		npu_value_range_extend(&range, array->data, npu_shape_elements(&shape));
	if (!isfinite(range.min) || !isfinite(range.max))
		return npu_diag_fail(diag, -EINVAL, "is given infinite or NaN values");
	return 0;
}

static int check_input_count(const struct npu_model *model, uint32_t count, struct npu_diag *diag)
{
	if (count == model->graph->input_count)
		return 0;
	return npu_diag_fail(diag, -EINVAL, "the model has %u inputs, not %u",
			     model->graph->input_count, count);
}

static int take_sample(struct npu_quantizer *quantizer, const struct npu_array *inputs,
		       uint32_t count, struct npu_diag *diag)
{
	const struct npu_model *model = quantizer->model;
	int err = check_input_count(model, count, diag);

	if (!err && !quantizer->calibration.count)
		err = start(quantizer, inputs, diag);
	if (err)
		return err;
	for (uint32_t k = 0; k < count; k++) {
		err = check_input(npu_graph_input(quantizer->scheme.graph, k), &inputs[k], diag);
		if (err)
			return npu_model_blame_port(model, false, k, err, diag);
		quantizer->inputs[k] = inputs[k].data;
	}
	return 0;
}

int npu_quantizer_run(struct npu_quantizer *quantizer, const void *const *inputs, bool observes,
		      struct npu_diag *diag)
{
	struct npu_scheme *scheme = &quantizer->scheme;
	const struct npu_graph *graph = scheme->graph;
	struct npu_stepper *stepper = &quantizer->stepper;
	int err = 0;

	npu_stepper_start(stepper, graph, inputs, true);
	for (uint32_t k = 0; observes && k < graph->input_count; k++)
		npu_scheme_observe(scheme, graph->inputs[k].operand,
				   stepper->buffers[graph->inputs[k].operand]);
	for (uint32_t i = 0; !err && i < graph->operation_count; i++) {
		const struct npu_operation *op = &graph->operations[i];

		err = npu_stepper_step(stepper, diag);
		for (uint32_t k = 0; !err && observes && k < op->output_count; k++)
			npu_scheme_observe(scheme, op->outputs[k],
					   stepper->buffers[op->outputs[k]]);
	}
	return err;
}

/* Whether a sample can make the model fail, or can change what later samples give. */
static bool must_run_all(const struct npu_graph *graph)
{
	for (uint32_t k = 0; k < graph->input_count; k++)
		if (!npu_operand_is_real(npu_graph_input(graph, k)))
			return true;
	return graph->state_count;
}

int npu_quantizer_calibrate_named(struct npu_quantizer *quantizer, const char *name,
				  const struct npu_array *inputs, uint32_t input_count,
				  struct npu_diag *diag)
{
	struct npu_calibration *calibration = &quantizer->calibration;
	const bool observes = !npu_calibration_holds_out(calibration);
	int err;

	if (quantizer->stage != NPU_STAGE_CALIBRATING)
		return npu_diag_fail(diag, -EINVAL, "calibration has ended");
	err = take_sample(quantizer, inputs, input_count, diag);
	if (!err && (observes || must_run_all(quantizer->scheme.graph)))
		err = npu_quantizer_run(quantizer, quantizer->inputs, observes, diag);
	npu_parallel_rest();
	return err
		       ?: npu_calibration_add(calibration, quantizer->scheme.graph, name,
					      quantizer->inputs, diag);
}

int npu_quantizer_calibrate(struct npu_quantizer *quantizer, const struct npu_array *inputs,
			    uint32_t input_count, struct npu_diag *diag)
{
	return npu_quantizer_calibrate_named(quantizer, NULL, inputs, input_count, diag);
}

int npu_quantizer_widen_input(struct npu_quantizer *quantizer, uint32_t input, float min, float max,
			      struct npu_diag *diag)
{
	struct npu_tensor_facts *tensor;
	int err = npu_model_check_port(quantizer->model, false, input, diag);

	if (err)
		return err;
	if (!quantizer->calibration.count || quantizer->stage != NPU_STAGE_CALIBRATING ||
	    !isfinite(min) || !isfinite(max))
		return npu_diag_fail(diag, -EINVAL,
				     "widening takes finite values, during calibration");
	tensor = &quantizer->scheme.tensors[quantizer->scheme.graph->inputs[input].operand];
	npu_value_range_extend(&tensor->extremes, (float[]){ min, max }, 2);
	for (size_t c = 0; tensor->channels &&
			   c < npu_channel_count(npu_graph_input(quantizer->scheme.graph, input));
	     c++)
		npu_value_range_extend(&tensor->channels[c], (float[]){ min, max }, 2);
	return 0;
}

int npu_scheme_check_converts(const struct npu_scheme *scheme, struct npu_diag *diag)
{
	for (uint32_t i = 0; i < scheme->graph->operation_count; i++) {
		enum npu_conversion conversion = scheme->choices[i].conversion;

		if (conversion && conversion != NPU_CONVERT_IDENTITY)
			return 0;
	}
	return npu_diag_fail(
		diag, -ENOTSUP,
		"the model has no float convolution or dense layer that can become 8-bit");
}

int npu_quantizer_preview(struct npu_model *model, const struct npu_array *inputs,
			  uint32_t input_count, uint64_t *macs, struct npu_diag *diag)
{
	struct npu_scheme scheme;
	struct npu_graph *graph = NULL;
	int err = npu_model_check_finished(model, diag);

	*macs = 0;
	err = err ?: check_input_count(model, input_count, diag);
	err = err ?: prepare_for(model, inputs, &graph, diag);
	err = err ?: npu_scheme_init(&scheme, graph, diag);
	/* Any ordinary range will do in place of the calibrated one. */
	for (uint32_t i = 0; !err && i < graph->operand_count; i++)
		if (!graph->operands[i].data)
			scheme.tensors[i].extremes =
				(struct npu_value_range){ .min = -1, .max = 1 };
	if (!err) {
		npu_scheme_start_ranges(&scheme, false);
		npu_scheme_choose(&scheme);
	}
	err = err ?: npu_scheme_check_converts(&scheme, diag);
	for (uint32_t i = 0; !err && i < graph->operation_count; i++)
		if (scheme.choices[i].conversion)
			*macs += npu_operation_macs(graph, &graph->operations[i]);
	npu_graph_destroy(graph);
	return err;
}

int npu_quantizer_measure(struct npu_quantizer *quantizer, const struct npu_array *inputs,
			  uint32_t input_count, struct npu_diag *diag)
{
	int err = npu_quantizer_check_judged(quantizer, diag);

	err = err ?: take_sample(quantizer, inputs, input_count, diag);
	if (!err && !quantizer->measuring)
		err = npu_judge_reset(&quantizer->attempt.judge, diag);
	if (err)
		return err;
	quantizer->measuring = true;
	err = npu_judge_compare(&quantizer->attempt.judge, quantizer->inputs, NULL, diag);
	npu_parallel_rest();
	return err;
}
