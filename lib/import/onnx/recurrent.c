// SPDX-License-Identifier: MIT
/*
 * LSTM, GRU and RNN. Each direction is one operation over the whole sequence, with time first.
 *
 * Where sequences have lengths of their own, the steps past a sequence's end are run too, and
 * their results are replaced by zeros. The last hidden state is picked from the results.
 */
#include <string.h>

#include "graph/ops/recurrent.h"
#include "import/onnx/translation.h"

/* A gate that has this added is wholly open or shut, in float32. */
#define SATURATING_TERM 1e9

/* clang-format off */
enum { SEQUENCE, WEIGHTS, RECURRENT_WEIGHTS, BIASES, LENGTHS, HIDDEN, CELL, PEEPHOLES };
enum { FORWARD, REVERSE, BIDIRECTIONAL };
enum cell { RNN = 1, GRU = 3, LSTM = 4 }; /* the numbers of their gates */
/* clang-format on */

struct layer {
	struct npu_onnx_node *node;
	enum cell cell;
	bool batch_first;
	uint32_t x;	  /* [steps, batch, inputs] */
	uint32_t lengths; /* int64, or NPU_NONE */
	uint32_t ended;	  /* [steps, batch, 1]: whether a step lies past its sequence's end */
	uint32_t units;	  /* a scalar */
	int direction;	  /* the one in hand */
};

/* One direction's part of an input, or zeros of this shape if that is omitted. */
static uint32_t part_of(const struct layer *layer, uint32_t slot, uint32_t shape)
{
	struct npu_onnx_node *node = layer->node;
	const bool is_state = slot == HIDDEN || slot == CELL;

	if (!has_input(node, slot))
		return apply(node, FILL, real(node, 0), shape);
	return npu_onnx_gather(node, input(node, slot), is_state && layer->batch_first,
			       integer(node, layer->direction));
}

static uint32_t first_state(const struct layer *layer, uint32_t slot)
{
	struct npu_onnx_node *node = layer->node;

	return part_of(layer, slot,
		       emit(node, PACK, ALONG(0), size_of(node, layer->x, 1), layer->units));
}

/* Gives equal parts of the first axis. */
static void split(struct npu_onnx_node *node, uint32_t whole, uint32_t *parts, size_t count)
{
	for (size_t k = 0; k < count; k++)
		parts[k] = npu_onnx_new_like(node, whole);
	npu_onnx_emit(node, NPU_OP_SPLIT, ALONG(0), parts, count, &whole, 1);
}

/* Those that go with the input, and those that go with the state. */
static void read_biases(const struct layer *layer, uint32_t biases[2])
{
	struct npu_onnx_node *node = layer->node;
	const uint32_t count = unsqueeze(node, times(node, layer->units, 2 * layer->cell), 0);

	split(node, part_of(layer, BIASES, count), biases, 2);
}

/* The gates take the sigmoid. All the other functions must be the same one. */
static enum npu_activation read_activation(const struct layer *layer)
{
	static const char *const names[] = { [NPU_ACTIVATION_RELU] = "Relu",
					     [NPU_ACTIVATION_TANH] = "Tanh",
					     [NPU_ACTIVATION_SIGMOID] = "Sigmoid" };
	const NpuOnnx__Attribute *given =
		npu_onnx_attribute(layer->node, "activations", NPU_ONNX_TEXTS);
	const size_t count = layer->cell == RNN ? 1 : layer->cell - 1;
	char *const *own;

	if (!given)
		return NPU_ACTIVATION_TANH;
	if (given->n_texts < (layer->direction + 1) * count) {
		refuse(layer->node, "it lists too few activations");
		return NPU_ACTIVATION_TANH;
	}
	own = given->texts + layer->direction * count;
	for (size_t k = 0; k < NPU_COUNT_OF(names); k++)
		if (names[k] && !strcasecmp(own[count - 1], names[k]) &&
		    (count == 1 ||
		     (!strcasecmp(own[0], "Sigmoid") && !strcasecmp(own[1], names[k]))))
			return k;
	unsupported(layer->node,
		    "its gates must use Sigmoid, and the rest one of Tanh, Relu and Sigmoid");
	return NPU_ACTIVATION_TANH;
}

static uint32_t run_gru_or_rnn(const struct layer *layer, uint32_t x)
{
	struct npu_onnx_node *node = layer->node;
	struct npu_attributes dense = default_attributes(), steps = dense;
	uint32_t biases[2];

	read_biases(layer, biases);
	dense.transpose_b = 1;
	steps.activation = read_activation(layer);
	if (layer->cell == GRU)
		steps.resets_after = npu_onnx_integer(node, "linear_before_reset", 0) != 0;
	x = emit(node, MATMUL, &dense, x, part_of(layer, WEIGHTS, NPU_NONE), biases[0]);
	return npu_onnx_emit_like(node, layer->cell == GRU ? NPU_OP_GRU_STEPS : NPU_OP_RNN_STEPS,
				  &steps,
				  LIST(uint32_t, x, part_of(layer, RECURRENT_WEIGHTS, NPU_NONE),
				       biases[1], first_state(layer, HIDDEN)));
}

/* ONNX has the gates in another order. */
static void split_gates(struct npu_onnx_node *node, uint32_t whole, uint32_t *gates)
{
	uint32_t parts[NPU_GATES];

	split(node, whole, parts, NPU_GATES);
	gates[NPU_GATE_INPUT] = parts[0];
	gates[NPU_GATE_OUTPUT] = parts[1];
	gates[NPU_GATE_FORGET] = parts[2];
	gates[NPU_GATE_CELL] = parts[3];
}

/* Past a sequence's end, one more input shuts the input gate and keeps the cell as it is. */
static void hold_cell_at_end(const struct layer *layer, uint32_t *inputs)
{
	struct npu_onnx_node *node = layer->node;
	const uint32_t column = emit(node, PACK, ALONG(0), layer->units, integer(node, 1));

	inputs[0] = emit(node, CONCATENATION, ALONG(2),
			 choose(node, layer->ended, real(node, 0), inputs[0]),
			 npu_onnx_cast(node, layer->ended, NPU_DTYPE_FLOAT32));
	for (int gate = 0; gate < NPU_GATES; gate++) {
		const int sign = (gate == NPU_GATE_FORGET) - (gate == NPU_GATE_INPUT);
		uint32_t *weights = &inputs[NPU_LSTM_INPUT_WEIGHTS + gate];

		*weights = emit(node, CONCATENATION, ALONG(1), *weights,
				apply(node, FILL, real(node, sign * SATURATING_TERM), column));
	}
}

static uint32_t run_lstm(const struct layer *layer, uint32_t x, uint32_t *last_cell)
{
	struct npu_onnx_node *node = layer->node;
	struct npu_attributes attr = default_attributes();
	uint32_t inputs[NPU_LSTM_NORMS], outputs[3], biases[2], peepholes[3];

	if (npu_onnx_integer(node, "input_forget", 0))
		return unsupported(node, "coupled input and forget gates are not supported");
	memset(inputs, 0xff, sizeof(inputs));
	inputs[0] = x;
	read_biases(layer, biases);
	split_gates(node, part_of(layer, WEIGHTS, NPU_NONE), &inputs[NPU_LSTM_INPUT_WEIGHTS]);
	split_gates(node, part_of(layer, RECURRENT_WEIGHTS, NPU_NONE),
		    &inputs[NPU_LSTM_RECURRENT_WEIGHTS]);
	split_gates(node, apply(node, ADD, biases[0], biases[1]), &inputs[NPU_LSTM_BIASES]);
	if (has_input(node, PEEPHOLES)) {
		split(node, part_of(layer, PEEPHOLES, NPU_NONE), peepholes, 3);
		inputs[npu_lstm_peephole(NPU_GATE_INPUT)] = peepholes[0];
		inputs[npu_lstm_peephole(NPU_GATE_OUTPUT)] = peepholes[1];
		inputs[npu_lstm_peephole(NPU_GATE_FORGET)] = peepholes[2];
	}
	inputs[NPU_LSTM_HIDDEN] = first_state(layer, HIDDEN);
	inputs[NPU_LSTM_CELL] = first_state(layer, CELL);
	if (layer->lengths != NPU_NONE)
		hold_cell_at_end(layer, inputs);
	for (size_t k = 0; k < NPU_COUNT_OF(outputs); k++)
		outputs[k] = npu_onnx_new_like(node, x);
	attr.activation = read_activation(layer);
	attr.time_major = 1;
	*last_cell = outputs[2];
	return npu_onnx_emit(node, NPU_OP_UNIDIRECTIONAL_SEQUENCE_LSTM, &attr, outputs,
			     NPU_COUNT_OF(outputs), inputs, NPU_COUNT_OF(inputs));
}

static uint32_t reverse(const struct layer *layer, uint32_t x)
{
	struct npu_attributes attr = on_axis(0);

	attr.batch_axis = 1;
	if (layer->lengths == NPU_NONE)
		return apply(layer->node, REVERSE_V2, x, int64s(layer->node, 0));
	return emit(layer->node, REVERSE_SEQUENCE, &attr, x, layer->lengths);
}

static uint32_t last_hidden(const struct layer *layer, uint32_t states)
{
	struct npu_onnx_node *node = layer->node;
	struct npu_attributes attr = on_axis(1);

	if (layer->lengths == NPU_NONE)
		return npu_onnx_gather(node, states, 0, integer(node, -1));
	attr.batch_axes = attr.wraps_indexes = 1;
	return emit(node, GATHER, &attr, npu_onnx_move_axis(node, states, 0, 1),
		    apply(node, SUB, layer->lengths, integer(node, 1)));
}

/* results are all the hidden states, the last of them, and the last cell state. */
static void run_direction(const struct layer *layer, bool reverses, uint32_t results[3])
{
	struct npu_onnx_node *node = layer->node;
	const uint32_t x = reverses ? reverse(layer, layer->x) : layer->x;
	uint32_t states;

	results[2] = NPU_NONE;
	states = layer->cell == LSTM ? run_lstm(layer, x, &results[2]) : run_gru_or_rnn(layer, x);
	if (layer->lengths != NPU_NONE)
		states = choose(node, layer->ended, real(node, 0), states);
	results[1] = last_hidden(layer, states);
	results[0] = reverses ? reverse(layer, states) : states;
	if (layer->batch_first)
		results[0] = npu_onnx_move_axis(node, results[0], 0, 1);
}

static uint32_t translate_recurrent(struct npu_onnx_node *node)
{
	const int way = choice(node, "direction", "forward", "reverse", "bidirectional");
	const int directions = way == BIDIRECTIONAL ? 2 : 1;
	struct layer layer = { .node = node,
			       .cell = node->entry->detail,
			       .batch_first = npu_onnx_integer(node, "layout", 0) };
	uint32_t results[2][3];

	npu_onnx_ignore(node, "hidden_size");
	layer.x = npu_onnx_move_axis(node, input(node, SEQUENCE), layer.batch_first, 0);
	layer.units = size_of(node, input(node, RECURRENT_WEIGHTS), -1);
	layer.lengths = npu_onnx_cast(node, input(node, LENGTHS), NPU_DTYPE_INT64);
	if (layer.lengths != NPU_NONE) {
		const uint32_t steps =
			unsqueeze(node, count_to(node, size_of(node, layer.x, 0)), 1);

		layer.ended =
			unsqueeze(node, compare(node, GREATER_EQUAL, steps, layer.lengths), 2);
	}
	for (; layer.direction < directions; layer.direction++)
		run_direction(&layer, way == REVERSE || layer.direction, results[layer.direction]);
	for (uint32_t slot = 0; slot < (layer.cell == LSTM ? 3 : 2); slot++)
		if (wants_output(node, slot))
			node->outputs[slot] = npu_onnx_emit_like(
				node, NPU_OP_PACK, ALONG(!slot + layer.batch_first),
				(uint32_t[]){ results[0][slot], results[directions - 1][slot] },
				directions);
	return node->outputs[0];
}

const struct npu_onnx_operator npu_onnx_recurrent[] = {
	{ "GRU", 3, 6, translate_recurrent, GRU },
	{ "LSTM", 3, 8, translate_recurrent, LSTM },
	{ "RNN", 3, 6, translate_recurrent, RNN },
	{ 0 },
};
