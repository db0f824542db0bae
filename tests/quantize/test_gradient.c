// SPDX-License-Identifier: MIT
/* Each rule for a gradient agrees with what a small change of the input does to the output. */
#include <math.h>
#include <stdlib.h>

#include "graphs.h"
#include "quantize/gradient.h"
#include "quantize/stepper.h"

#define MAX_VALUES 1024
#define NUDGE 2e-3F

static unsigned short random_state[3];

static float *randomize(float *values)
{
	for (int i = 0; i < MAX_VALUES; i++)
		values[i] = (float)(2 * erand48(random_state) - 1);
	return values;
}

/* The output's product with the weights. */
static double run(struct npu_stepper *stepper, float (*inputs)[MAX_VALUES], const float *weights)
{
	const struct npu_graph *graph = stepper->graph;
	const uint32_t output = graph->outputs[0].operand;
	double sum = 0;

	npu_stepper_start(stepper, graph, (const void *[]){ inputs[0], inputs[1] }, false);
	ok(npu_stepper_step(stepper, &diag));
	for (size_t i = 0; i < npu_shape_elements(&graph->operands[output].shape); i++)
		sum += (double)weights[i] * ((const float *)stepper->buffers[output])[i];
	return sum;
}

static void check_slot(struct npu_stepper *stepper, uint32_t slot)
{
	const struct npu_graph *graph = stepper->graph;
	float inputs[2][MAX_VALUES], weights[MAX_VALUES], from[MAX_VALUES], to[MAX_VALUES] = { 0 };
	const struct npu_backward step = {
		{ graph, graph->operations, stepper->buffers, NULL, &diag }, slot, from, to
	};
	const size_t count = npu_shape_elements(&npu_input(&step.call, slot)->shape);
	double squares = 0, errors = 0;

	randomize(inputs[0]);
	randomize(inputs[1]);
	memcpy(from, randomize(weights), sizeof(from));
	run(stepper, inputs, weights);
	npu_gradient_of_activation(&step.call, from);
	ok(npu_gradient_of_input(&step));
	for (size_t i = 0; i < count; i++) {
		double slope;

		inputs[slot][i] += NUDGE;
		slope = run(stepper, inputs, weights);
		inputs[slot][i] -= 2 * NUDGE;
		slope = (slope - run(stepper, inputs, weights)) / (2 * NUDGE);
		inputs[slot][i] += NUDGE;
		squares += slope * slope;
		errors += (slope - to[i]) * (slope - to[i]);
	}
	if (!(errors < squares / 400))
		fail_msg("%s, input %u: off by %g", npu_op_name(graph->operations->type), slot,
			 sqrt(errors / squares));
}

/* The first so many of the operands are inputs of the graph, and the rest are constants. */
static void check(enum npu_op_type type, const struct npu_attributes *attr, uint32_t inputs,
		  struct npu_shape first, struct npu_shape second)
{
	struct npu_graph *source = npu_graph_create(), *graph;
	float constant[MAX_VALUES];
	uint32_t operands[] = { add_floats(source, first, NULL), 0 }, output;
	struct npu_stepper stepper;

	if (second.rank)
		operands[1] = add_floats(source, second, inputs > 1 ? NULL : randomize(constant));
	*add_layer(source, type, operands, second.rank ? 2 : 1) = *attr;
	output = last(source);
	source->operands[output].shape.rank = NPU_UNKNOWN;
	ok(npu_graph_set_ports(source, operands, inputs, &output, 1, &diag));
	ok(npu_graph_validate(source, &diag));
	ok(npu_graph_prepare(source, NULL, NPU_PREPARE_NO_FUSION, &graph, &diag));
	assert_int_equal(graph->operation_count, 1);
	ok(npu_stepper_init(&stepper, graph, true, &diag));
	for (uint32_t slot = 0; slot < inputs; slot++)
		check_slot(&stepper, slot);
	npu_stepper_release(&stepper);
	npu_graph_destroy(graph);
	npu_graph_destroy(source);
}

static void windows(void **state)
{
	const struct npu_shape image = NPU_SHAPE(2, 6, 5, 4), none = { 0 };
	struct npu_attributes attr;

	for (int variant = 0; variant < 3; variant++) {
		npu_attributes_init(&attr);
		attr.y.stride = variant == 1 ? 2 : 1;
		attr.x.dilation = variant == 2 ? 2 : 1;
		attr.padding = variant ? NPU_PADDING_SAME : NPU_PADDING_VALID;
		attr.activation = variant ? NPU_ACTIVATION_NONE : NPU_ACTIVATION_RELU;
		attr.groups = 0;
		check(NPU_OP_CONV_2D, &attr, 1, image, NPU_SHAPE(6, 3, 2, 4));
		check(NPU_OP_CONV_2D, &attr, 1, image, NPU_SHAPE(6, 1, 3, 2));
		check(NPU_OP_DEPTHWISE_CONV_2D, &attr, 1, image, NPU_SHAPE(1, 3, 3, 4));
		check(NPU_OP_DEPTHWISE_CONV_2D, &attr, 1, image, NPU_SHAPE(1, 3, 3, 8));
	}
	npu_attributes_init(&attr);
	attr.y.size = attr.x.size = attr.y.stride = 2;
	check(NPU_OP_MAX_POOL_2D, &attr, 1, image, none);
	check(NPU_OP_AVERAGE_POOL_2D, &attr, 1, image, none);
	check(NPU_OP_TRANSPOSE_CONV, &attr, 1, image, NPU_SHAPE(3, 2, 2, 4));
}

static void products_and_rows(void **state)
{
	const struct npu_shape rows = NPU_SHAPE(2, 3, 5), none = { 0 };
	struct npu_attributes attr;

	npu_attributes_init(&attr);
	check(NPU_OP_FULLY_CONNECTED, &attr, 1, rows, NPU_SHAPE(7, 5));
	check(NPU_OP_BATCH_MATMUL, &attr, 2, rows, NPU_SHAPE(1, 5, 4));
	check(NPU_OP_SOFTMAX, &attr, 1, rows, none);
	check(NPU_OP_LAYER_NORM, &attr, 1, rows, NPU_SHAPE(5));
	check(NPU_OP_RMS_NORM, &attr, 1, rows, none);
	check(NPU_OP_SUB, &attr, 2, rows, NPU_SHAPE(3, 1));
	check(NPU_OP_MUL, &attr, 2, rows, NPU_SHAPE(2, 1, 5));
	check(NPU_OP_SQUARED_DIFFERENCE, &attr, 2, rows, NPU_SHAPE(5));
	check(NPU_OP_GELU, &attr, 1, rows, none);
	check(NPU_OP_CONCATENATION, &attr, 2, rows, NPU_SHAPE(2, 3, 2));
	attr.transpose_b = 1;
	check(NPU_OP_BATCH_MATMUL, &attr, 2, rows, NPU_SHAPE(2, 4, 5));
	attr.axes = 2;
	check(NPU_OP_MEAN, &attr, 1, rows, none);
	check(NPU_OP_REDUCE_MAX, &attr, 1, rows, none);
	check(NPU_OP_REVERSE_V2, &attr, 1, rows, none);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(windows),
					    cmocka_unit_test(products_and_rows) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
