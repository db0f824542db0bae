// SPDX-License-Identifier: MIT
#include "quantize/stepper.h"

#include <stdlib.h>
#include <string.h>

#include "graph/lifetimes.h"
#include "quantize/scheme.h"

static void find_lifetimes(const struct npu_graph *graph, bool keeps_all,
			   struct npu_lifetime *lifetimes)
{
	npu_lifetimes_of_graph(lifetimes, graph);
	for (uint32_t i = 0; i < graph->operand_count; i++) {
		if (graph->operands[i].data || !(keeps_all || graph->operands[i].is_output))
			continue;
		npu_lifetime_include(&lifetimes[i], 0);
		npu_lifetime_include(&lifetimes[i], graph->operation_count);
	}
}

int npu_stepper_place(struct npu_stepper *stepper, const struct npu_graph *graph, bool keeps_all,
		      struct npu_diag *diag)
{
	struct npu_lifetime *lifetimes = calloc(graph->operand_count + 1, sizeof(*lifetimes));
	size_t bytes;
	int ret;

	*stepper = (struct npu_stepper){ .graph = graph };
	if (!lifetimes)
		return npu_diag_no_memory(diag);
	find_lifetimes(graph, keeps_all, lifetimes);
	ret = npu_arena_place(lifetimes, graph->operand_count, &bytes, diag);
	if (!ret) {
		stepper->arena = malloc(bytes + 1);
		stepper->buffers = calloc(graph->operand_count + 1, sizeof(*stepper->buffers));
		ret = stepper->arena && stepper->buffers ? 0 : npu_diag_no_memory(diag);
	}
	for (uint32_t i = 0; !ret && i < graph->operand_count; i++)
		stepper->buffers[i] = (char *)stepper->arena + lifetimes[i].offset;
	free(lifetimes);
	return ret;
}

int npu_stepper_init(struct npu_stepper *stepper, const struct npu_graph *graph, bool keeps_all,
		     struct npu_diag *diag)
{
	int ret = npu_stepper_place(stepper, graph, keeps_all, diag);

	ret = ret ?: npu_cpu_create(graph, NULL, &stepper->cpu, diag);
	if (ret)
		return ret;
	stepper->scratch = malloc(npu_cpu_scratch_bytes(stepper->cpu) + 1);
	return stepper->scratch ? 0 : npu_diag_no_memory(diag);
}

void npu_stepper_release(struct npu_stepper *stepper)
{
	npu_cpu_destroy(stepper->cpu);
	free(stepper->buffers);
	free(stepper->arena);
	free(stepper->scratch);
	*stepper = (struct npu_stepper){};
}

static void set_input(struct npu_stepper *stepper, uint32_t input, const void *data)
{
	uint32_t operand = stepper->graph->inputs[input].operand;

	memcpy(stepper->buffers[operand], data,
	       npu_operand_bytes(&stepper->graph->operands[operand]));
}

void npu_stepper_start(struct npu_stepper *stepper, const struct npu_graph *given_for,
		       const void *const *inputs, bool keep_state)
{
	const struct npu_graph *graph = stepper->graph;
	const uint32_t input_count = graph->input_count - graph->state_count;
	const struct npu_port *states = graph->outputs + graph->output_count - graph->state_count;

	for (uint32_t k = 0; k < graph->state_count; k++)
		set_input(stepper, input_count + k,
			  keep_state && stepper->next == graph->operation_count
				  ? stepper->buffers[states[k].operand]
				  : graph->operands[graph->initial_states[k]].data);
	for (uint32_t k = 0; k < input_count; k++) {
		const uint32_t index = graph->inputs[k].operand;
		const struct npu_operand *input = &graph->operands[index];

		if (input->type == given_for->operands[given_for->inputs[k].operand].type)
			set_input(stepper, k, inputs[k]);
		else
			npu_encode(inputs[k], npu_shape_elements(&input->shape), input->type,
				   &input->quant, stepper->buffers[index]);
	}
	stepper->next = 0;
}

int npu_stepper_step(struct npu_stepper *stepper, struct npu_diag *diag)
{
	int ret = npu_cpu_run_operation(stepper->cpu, stepper->next, stepper->buffers,
					stepper->scratch, NULL, diag);

	stepper->next += !ret;
	return ret;
}

int npu_stepper_run_until(struct npu_stepper *stepper, uint32_t end, struct npu_diag *diag)
{
	int err = 0;

	while (!err && stepper->next < end)
		err = npu_stepper_step(stepper, diag);
	return err;
}

void npu_stepper_load(const struct npu_stepper *stepper, uint32_t index, size_t first, size_t count,
		      double *values)
{
	const struct npu_operand *operand = &stepper->graph->operands[index];
	const double scale = operand->quant.scale ?: 1, zero = operand->quant.zero_point;
	const void *data = stepper->buffers[index];

	if (operand->type == NPU_DTYPE_FLOAT32) {
		for (size_t i = 0; i < count; i++)
			values[i] = ((const float *)data)[first + i];
	} else if (operand->type == NPU_DTYPE_INT16) {
		for (size_t i = 0; i < count; i++)
			values[i] = (((const int16_t *)data)[first + i] - zero) * scale;
	} else if (operand->type == NPU_DTYPE_INT8) {
		for (size_t i = 0; i < count; i++)
			values[i] = (((const int8_t *)data)[first + i] - zero) * scale;
	} else {
		for (size_t i = 0; i < count; i++)
			values[i] =
				(npu_element_load(operand->type, data, first + i) - zero) * scale;
	}
}
