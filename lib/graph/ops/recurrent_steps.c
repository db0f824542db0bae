// SPDX-License-Identifier: MIT
/*
 * The recurrent half of a GRU or of a plain RNN, over a whole sequence. What the inputs add to the
 * gates is one dense layer before it, which has a fast kernel and can run on the engine.
 */
#include "graph/ops/define.h"
#include "graph/ops/recurrent.h"

/* clang-format off */
enum { TERMS, RECURRENT_WEIGHTS, RECURRENT_BIAS, STATE };
enum { UPDATE_GATE, RESET_GATE, CANDIDATE, GRU_GATES };
/* clang-format on */

static int32_t gates_of(const struct npu_operation *op)
{
	return op->type == NPU_OP_GRU_STEPS ? GRU_GATES : 1;
}

/* The terms are [steps, batch, gates * units], and the state is [batch, units]. */
static int infer_steps(struct npu_node *node)
{
	const int32_t *terms = npu_input(node, TERMS)->shape.dims;
	const int32_t batch = npu_input(node, STATE)->shape.dims[0];
	const int32_t units = npu_input(node, STATE)->shape.dims[1];
	const int32_t rows = npu_dimension((int64_t)gates_of(node->op) * units);
	int err = npu_need_recurrent_activation(node) ?: npu_need_rank(node, STATE, 2, 2);

	err = err ?: npu_need_shape(node, TERMS, NPU_SHAPE(terms[0], batch, rows));
	err = err ?: npu_need_shape(node, RECURRENT_WEIGHTS, NPU_SHAPE(rows, units));
	npu_output(node, 0)->shape = NPU_SHAPE(terms[0], batch, units);
	return err ?: npu_need_shape(node, RECURRENT_BIAS, NPU_SHAPE(rows));
}

static float recur(const struct npu_call *call, size_t row, const float *state, size_t units)
{
	const float *weights = npu_input_data(call, RECURRENT_WEIGHTS);
	const float *bias = npu_input_data(call, RECURRENT_BIAS);

	return npu_dot(state, weights + row * units, units) + bias[row];
}

static void step_rnn(const struct npu_call *call, const float *terms, const float *state,
		     float *next, size_t units)
{
	for (size_t k = 0; k < units; k++)
		next[k] = npu_recurrent_activate(call->op->attr.activation,
						 terms[k] + recur(call, k, state, units));
}

static float open_gate(const struct npu_call *call, const float *terms, size_t row,
		       const float *state, size_t units)
{
	return npu_recurrent_activate(NPU_ACTIVATION_SIGMOID,
				      terms[row] + recur(call, row, state, units));
}

static void step_gru(const struct npu_call *call, const float *terms, const float *state,
		     float *next, size_t units)
{
	const bool resets_after = call->op->attr.resets_after;
	float *reset = call->scratch;

	for (size_t k = 0; k < units; k++)
		reset[k] = open_gate(call, terms, RESET_GATE * units + k, state, units) *
			   (resets_after ? 1 : state[k]);
	for (size_t k = 0, row = CANDIDATE * units; k < units; k++, row++) {
		const float update = open_gate(call, terms, UPDATE_GATE * units + k, state, units);
		const float recalled = resets_after ? reset[k] * recur(call, row, state, units)
						    : recur(call, row, reset, units);
		const float candidate =
			npu_recurrent_activate(call->op->attr.activation, terms[row] + recalled);

		next[k] = (1 - update) * candidate + update * state[k];
	}
}

static int run_steps(const struct npu_call *call)
{
	const int32_t *dims = npu_output(call, 0)->shape.dims;
	const size_t batch = dims[1], units = dims[2];
	const float *terms = npu_input_data(call, TERMS), *first = npu_input_data(call, STATE);
	float *output = npu_output_data(call, 0);

	for (size_t row = 0; row < dims[0] * batch; row++, terms += gates_of(call->op) * units) {
		const float *state =
			row < batch ? first + row * units : output + (row - batch) * units;

		if (call->op->type == NPU_OP_GRU_STEPS)
			step_gru(call, terms, state, output + row * units, units);
		else
			step_rnn(call, terms, state, output + row * units, units);
	}
	return 0;
}

static uint64_t steps_scratch(const struct npu_call *call)
{
	return (uint64_t)npu_output(call, 0)->shape.dims[2] * sizeof(float);
}

static uint64_t steps_macs(const struct npu_call *call)
{
	return (uint64_t)npu_shape_elements(&npu_input(call, TERMS)->shape) *
	       npu_output(call, 0)->shape.dims[2];
}

#define DEFINE_STEPS(type, ...)                                                               \
	DEFINE(type,                                                                          \
	       INPUTS(DATA("terms"), WEIGHTS("recurrent_weights"), WEIGHTS("recurrent_bias"), \
		      DATA("state")),                                                         \
	       OUTPUTS(DATA("states")), .kinds = NPU_KIND(FLOAT32), .infer = infer_steps,     \
	       .run = run_steps, .scratch = steps_scratch, .macs = steps_macs,                \
	       FORMS(FORM(TENSOR(0), TENSOR(1), TENSOR(2), TENSOR(3), __VA_ARGS__)))

DEFINE_STEPS(GRU_STEPS, SCALAR(ACTIVATION), FLAG(RESETS_AFTER));
DEFINE_STEPS(RNN_STEPS, SCALAR(ACTIVATION));
