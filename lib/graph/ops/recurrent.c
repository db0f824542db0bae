// SPDX-License-Identifier: MIT
/* RNN and SVDF. Their outputs are the new state and the result. */
#include "graph/ops/recurrent.h"

#include <math.h>
#include <string.h>

#include "graph/ops/define.h"
#include "graph/quant.h"

#define DOT_LANES 8

float npu_recurrent_activate(enum npu_activation activation, float value)
{
	if (activation == NPU_ACTIVATION_TANH)
		return tanhf(value);
	if (activation == NPU_ACTIVATION_SIGMOID)
		return 1 / (1 + expf(-value));
	return npu_clamp_real(value, npu_activation_bounds(activation));
}

/* Separate sums let the compiler vectorise this. */
float npu_dot(const float *a, const float *b, size_t count)
{
	float sums[DOT_LANES] = { 0 }, sum = 0;
	size_t k = 0;

	for (; k + DOT_LANES <= count; k += DOT_LANES)
		for (int lane = 0; lane < DOT_LANES; lane++)
			sums[lane] += a[k + lane] * b[k + lane];
	for (; k < count; k++)
		sum += a[k] * b[k];
	for (int lane = 0; lane < DOT_LANES; lane++)
		sum += sums[lane];
	return sum;
}

int npu_need_recurrent_activation(const struct npu_node *node)
{
	if ((unsigned int)node->attr->activation <= NPU_ACTIVATION_SIGMOID)
		return 0;
	return npu_refuse(node, "activation %d is not supported", node->attr->activation);
}

/* Input 0 is [batch, I] and input 1 [rows, I]. */
static int check_input_weights(const struct npu_node *node)
{
	int err = npu_need_recurrent_activation(node);

	for (uint32_t slot = 0; !err && slot < 3; slot++)
		err = npu_need_rank(node, slot, 2, 2);
	if (err)
		return err;
	if (!npu_operand_bytes(npu_input(node, 1)) || !npu_operand_bytes(npu_input(node, 2)))
		return npu_refuse(node, "its weights are empty");
	return npu_need_shape(
		node, 1,
		NPU_SHAPE(npu_input(node, 1)->shape.dims[0], npu_input(node, 0)->shape.dims[1]));
}

/* The inputs are x, weights, recurrent weights, bias and state. */
static int infer_rnn(struct npu_node *node)
{
	int32_t units = npu_input(node, 1)->shape.dims[0];
	struct npu_shape state = NPU_SHAPE(npu_input(node, 0)->shape.dims[0], units);
	int err = check_input_weights(node);

	if (!err)
		err = npu_need_shape(node, 2, NPU_SHAPE(units, units));
	if (!err)
		err = npu_need_shape(node, 3, NPU_SHAPE(units));
	npu_output(node, 0)->shape = npu_output(node, 1)->shape = state;
	return err ? err : npu_need_shape(node, 4, state);
}

static int run_rnn(const struct npu_call *call)
{
	const float *input = npu_input_data(call, 0), *weights = npu_input_data(call, 1);
	const float *recurrent = npu_input_data(call, 2), *bias = npu_input_data(call, 3);
	const float *state = npu_input_data(call, 4);
	const int32_t *dims = npu_input(call, 0)->shape.dims;
	size_t inputs = dims[1], units = npu_input(call, 1)->shape.dims[0];
	float *output = npu_output_data(call, 1);

	for (int32_t row = 0; row < dims[0]; row++, input += inputs, state += units)
		for (size_t unit = 0; unit < units; unit++)
			*output++ = npu_recurrent_activate(
				call->op->attr.activation,
				bias[unit] + npu_dot(input, weights + unit * inputs, inputs) +
					npu_dot(state, recurrent + unit * units, units));
	memcpy(npu_output_data(call, 0), npu_output_data(call, 1),
	       npu_operand_bytes(npu_output(call, 0)));
	return 0;
}

DEFINE(RNN,
       INPUTS(DATA("input"), WEIGHTS("weights"), WEIGHTS("recurrent_weights"), BIAS("bias"),
	      WEIGHTS("state")),
       OUTPUTS(WEIGHTS("new_state"), DATA("output")),
       FORMS(FORM(TENSOR(0), TENSOR(1), TENSOR(2), TENSOR(3), TENSOR(4), SCALAR(ACTIVATION))),
       .kinds = NPU_KIND(FLOAT32), .infer = infer_rnn, .run = run_rnn);

/* The inputs are x, feature weights, time weights, bias and state. */
static int infer_svdf(struct npu_node *node)
{
	int32_t batch = npu_input(node, 0)->shape.dims[0],
		filters = npu_input(node, 1)->shape.dims[0];
	int32_t memory = npu_input(node, 2)->shape.dims[1], rank = node->attr->filter_rank;
	struct npu_shape state = NPU_SHAPE(batch, npu_dimension((int64_t)filters * memory));
	int err = check_input_weights(node);

	if (err)
		return err;
	if (rank < 1 || filters % rank)
		return npu_refuse(node, "%d filters do not divide by rank %d", filters, rank);
	if (npu_input(node, 3) && !npu_operand_bytes(npu_input(node, 3)))
		node->op->inputs[3] = NPU_NONE;
	err = npu_need_shape(node, 2, NPU_SHAPE(filters, memory));
	if (!err)
		err = npu_need_shape(node, 3, NPU_SHAPE(filters / rank));
	npu_output(node, 0)->shape = state;
	npu_output(node, 1)->shape = NPU_SHAPE(batch, filters / rank);
	return err ? err : npu_need_shape(node, 4, state);
}

/* Returns one filter's response, and moves its memory one slot towards 0. */
static float filter_step(float feature, const float *time_weights, const float *state,
			 float *new_state, size_t memory)
{
	float response;

	memcpy(new_state, state, memory * sizeof(*state));
	new_state[memory - 1] = feature;
	response = npu_dot(new_state, time_weights, memory);
	memmove(new_state, new_state + 1, (memory - 1) * sizeof(*state));
	new_state[memory - 1] = 0;
	return response;
}

static int run_svdf(const struct npu_call *call)
{
	const float *input = npu_input_data(call, 0), *feature_weights = npu_input_data(call, 1);
	const float *time_weights = npu_input_data(call, 2), *bias = npu_input_data(call, 3);
	const float *state = npu_input_data(call, 4);
	float *new_state = npu_output_data(call, 0), *output = npu_output_data(call, 1);
	const int32_t *dims = npu_output(call, 1)->shape.dims;
	size_t inputs = npu_input(call, 0)->shape.dims[1],
	       memory = npu_input(call, 2)->shape.dims[1];
	size_t rank = call->op->attr.filter_rank;

	for (int32_t row = 0; row < dims[0]; row++, input += inputs)
		for (int32_t unit = 0; unit < dims[1]; unit++) {
			float sum = bias ? bias[unit] : 0;

			for (size_t filter = unit * rank; filter < (unit + 1) * rank; filter++) {
				sum += filter_step(
					npu_dot(input, feature_weights + filter * inputs, inputs),
					time_weights + filter * memory, state, new_state, memory);
				state += memory;
				new_state += memory;
			}
			*output++ = npu_recurrent_activate(call->op->attr.activation, sum);
		}
	return 0;
}

DEFINE(SVDF,
       INPUTS(DATA("input"), WEIGHTS("feature_weights"), WEIGHTS("time_weights"),
	      BIAS("bias", OPTIONAL), WEIGHTS("state")),
       OUTPUTS(WEIGHTS("new_state"), DATA("output")),
       FORMS(FORM(TENSOR(0), TENSOR(1), TENSOR(2), TENSOR(3), TENSOR(4), SCALAR(FILTER_RANK),
		  SCALAR(ACTIVATION))),
       .kinds = NPU_KIND(FLOAT32), .infer = infer_svdf, .run = run_svdf);
