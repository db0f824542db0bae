// SPDX-License-Identifier: MIT
/* Transposes move and cancel, and no result changes: on the CPU's kernels and on $NPU_DEVICE. */
#include <stdio.h>

#include "runtime/request.h"
#include "tests/graph/on_device.h"
#include "tests/support/graph.h"

#define Q8 QUANT(INT8, 0.05F, -7)
#define REAL PLAIN(FLOAT32)
#define MAX_OUTPUTS 3
#define MAX_STEPS 12
#define VALUES(...) add_ints(NPU_COUNT_OF(((int32_t[]){ __VA_ARGS__ })), INTS(__VA_ARGS__))

static struct encoding data; /* of every tensor */
static uint32_t input;

/* What a prepared graph has. RESHAPEs are left out, as they cost nothing. */
struct summary {
	char operations[2048];
	uint32_t transposes, others;
	size_t transposed_bytes;
};

static struct summary before, after; /* of the latest check() */

static uint32_t start(struct encoding encoding, struct npu_shape shape)
{
	begin();
	data = encoding;
	input = add_tensor(data, shape);
	return input;
}

static struct npu_shape shape_of(uint32_t x)
{
	struct npu_graph *prepared;
	struct npu_shape shape;

	end(input, x);
	assert_ok(npu_graph_prepare(graph, NULL, NPU_PREPARE_NO_FUSION, &prepared, &diag));
	shape = output_operand(prepared, 0)->shape;
	npu_graph_destroy(prepared);
	return shape;
}

static uint32_t unary(enum npu_op_type type, uint32_t x)
{
	return apply(type, data, LIST(x));
}

static uint32_t binary(enum npu_op_type type, uint32_t a, uint32_t b)
{
	return apply(type, data, LIST(a, b));
}

static uint32_t pad(uint32_t x, uint32_t around)
{
	return apply(NPU_OP_PAD, data, LIST(x, NPU_NONE, around));
}

static uint32_t along(int32_t axis, uint32_t result)
{
	last_attributes()->axis = axis;
	return result;
}

static uint32_t keeping_dims(uint32_t result)
{
	last_attributes()->keep_dims = 1;
	return result;
}

static uint32_t to_nchw(uint32_t x)
{
	return binary(NPU_OP_TRANSPOSE, x, VALUES(0, 3, 1, 2));
}

static uint32_t to_nhwc(uint32_t x)
{
	return binary(NPU_OP_TRANSPOSE, x, VALUES(0, 2, 3, 1));
}

static uint32_t add_weights(struct npu_shape shape)
{
	return add_constant(data.scale ? QUANT(INT8, 0.003F, 0) : data, shape, NULL);
}

/* To 4 channels. */
static uint32_t convolve(uint32_t x, int32_t size)
{
	return binary(NPU_OP_CONV_2D, x,
		      add_weights(NPU_SHAPE(4, size, size, shape_of(x).dims[3])));
}

static uint32_t silu(uint32_t x)
{
	return binary(NPU_OP_MUL, x, unary(NPU_OP_LOGISTIC, x));
}

/* An NCHW tensor of [2, 4, 5, 6], as it comes from a convolution. */
static uint32_t start_nchw(struct encoding encoding)
{
	return to_nchw(convolve(start(encoding, NPU_SHAPE(2, 5, 6, 3)), 1));
}

static struct summary summarize(const struct npu_graph *prepared)
{
	struct summary summary = { 0 };

	for (uint32_t k = 0; k < prepared->operation_count; k++) {
		const struct npu_operation *op = &prepared->operations[k];
		size_t used = strlen(summary.operations);

		if (op->type == NPU_OP_RESHAPE)
			continue;
		snprintf(summary.operations + used, sizeof(summary.operations) - used, "%s%s",
			 used ? " " : "", npu_op_name(op->type));
		if (op->type != NPU_OP_TRANSPOSE) {
			summary.others++;
			continue;
		}
		summary.transposes++;
		summary.transposed_bytes += npu_operand_bytes(npu_operation_input(prepared, op, 0));
	}
	return summary;
}

static void assert_same_outputs(const struct runner *want, void *const *got)
{
	for (uint32_t k = 0; k < want->graph->output_count; k++)
		if (!results_agree(output_operand(want->graph, k), got[k], want->outputs[k]))
			fail_msg("output %u: %s: %s became %s", k, diag.message, before.operations,
				 after.operations);
}

/* Preparing a prepared graph infers its shapes again, which must be those that the pass set. */
static void check(uint32_t count, const uint32_t *outputs)
{
	void *results[MAX_OUTPUTS];
	struct runner plain, moved;
	struct npu_graph *again;
	struct npu_stats stats;

	assert_ok(finish(1, &input, count, outputs));
	assert_ok(runner_open(&plain, graph, NPU_PREPARE_NO_FUSION, NULL));
	assert_ok(runner_open(&moved, graph, 0, NULL));
	before = summarize(plain.graph);
	after = summarize(moved.graph);
	assert_true(after.transposed_bytes <= before.transposed_bytes);
	assert_ok(npu_graph_prepare(moved.graph, NULL, 0, &again, &diag));
	npu_graph_destroy(again);
	for (uint32_t k = 0; k < count; k++) {
		const struct npu_operand *output = output_operand(plain.graph, k);

		assert_true(
			npu_shape_equal(&output_operand(moved.graph, k)->shape, &output->shape));
		results[k] = npu_graph_alloc(graph, npu_operand_bytes(output));
	}
	fill_random(input_operand(graph, 0), plain.inputs[0]);
	moved.inputs = plain.inputs;
	assert_ok(runner_run(&plain));
	assert_ok(runner_run(&moved));
	assert_same_outputs(&plain, moved.outputs);
	assert_ok(npu_graph_run(graph, device, NULL, (const void *const *)plain.inputs, results,
				&stats, &diag));
	assert_same_outputs(&plain, results);
	runner_close(&plain);
	runner_close(&moved);
}

#define expect(wanted, ...)                                    \
	do {                                                   \
		check(LIST(__VA_ARGS__));                      \
		assert_string_equal(after.operations, wanted); \
	} while (0)

static void test_patterns_fire_once_the_transposes_are_gone(void **state)
{
	uint32_t x = start(Q8, NPU_SHAPE(1, 3, 6, 7));

	for (int k = 0; k < 2; k++) {
		x = pad(x, VALUES(0, 0, 0, 0, 1, 1, 2, 0));
		x = silu(to_nchw(convolve(to_nhwc(x), 3)));
	}
	expect("TRANSPOSE CONV_2D TABLE CONV_2D TABLE TRANSPOSE", x);
}

static void test_chains_and_repeats(void **state)
{
	uint32_t x = start(Q8, NPU_SHAPE(2, 3, 4, 5));

	expect("", to_nhwc(to_nchw(x)));
	expect("TRANSPOSE", to_nhwc(to_nhwc(x)));
	expect("TRANSPOSE", to_nhwc(x), to_nhwc(x));
	expect("TRANSPOSE CONV_2D CONV_2D", convolve(to_nhwc(x), 1), convolve(to_nhwc(x), 2));
	expect("TRANSPOSE TANH", unary(NPU_OP_TANH, to_nhwc(x)));
	x = start(Q8, NPU_SHAPE(4, 4));
	expect("TRANSPOSE ADD", binary(NPU_OP_ADD, x, binary(NPU_OP_TRANSPOSE, x, VALUES(1, 0))));
	x = start(QUANT(UINT8, 0.04F, 120), NPU_SHAPE(4, 4));
	expect("TRANSPOSE ADD", binary(NPU_OP_ADD, x, binary(NPU_OP_TRANSPOSE, x, VALUES(1, 0))));
}

static void test_broadcasting(void **state)
{
	const struct npu_shape shapes[] = { NPU_SHAPE(6), NPU_SHAPE(5, 6), NPU_SHAPE(4, 1, 1),
					    NPU_SHAPE(2, 4, 5, 6), NPU_SHAPE(1, 4, 1, 6) };
	uint32_t x = start_nchw(Q8), y;

	for (size_t k = 0; k < NPU_COUNT_OF(shapes); k++) {
		uint32_t constant = add_constant(data, shapes[k], NULL);

		y = binary(NPU_OP_SUB, constant, binary(NPU_OP_MUL, x, constant));
		expect("CONV_2D MUL SUB", to_nhwc(y));
	}
	y = binary(NPU_OP_ADD, x, binary(NPU_OP_REDUCE_MAX, x, VALUES(0)));
	expect("CONV_2D REDUCE_MAX ADD", to_nhwc(y));
}

static void test_slopes_stay_on_the_last_axis(void **state)
{
	const uint32_t x = start_nchw(Q8);

	expect("CONV_2D PRELU",
	       to_nhwc(binary(NPU_OP_PRELU, x, add_constant(data, NPU_SHAPE(4, 1, 1), NULL))));
	expect("CONV_2D TRANSPOSE PRELU TRANSPOSE",
	       to_nhwc(binary(NPU_OP_PRELU, x, add_constant(data, NPU_SHAPE(6), NULL))));
}

static void test_operations_with_axes(void **state)
{
	uint32_t x = start_nchw(Q8), y;

	expect("CONV_2D PAD", to_nhwc(pad(x, VALUES(0, 1, 2, 0, 1, 3, 0, 0))));
	expect("CONV_2D MIRROR_PAD",
	       to_nhwc(binary(NPU_OP_MIRROR_PAD, x, VALUES(0, 0, 0, 0, 1, 2, 3, 0))));
	expect("CONV_2D TILE", to_nhwc(binary(NPU_OP_TILE, x, VALUES(1, 2, 1, 3))));
	expect("CONV_2D REVERSE_V2", to_nhwc(binary(NPU_OP_REVERSE_V2, x, VALUES(1, 2))));
	expect("CONV_2D CONCATENATION", to_nhwc(along(1, binary(NPU_OP_CONCATENATION, x, x))));
	expect("CONV_2D GATHER", to_nhwc(along(1, binary(NPU_OP_GATHER, x, VALUES(3, 0, 1)))));
	y = apply(NPU_OP_SLICE, data, LIST(x, VALUES(0, 1, 2, 3), VALUES(2, 3, 2, 2)));
	expect("CONV_2D SLICE", to_nhwc(y));
	expect("CONV_2D ARG_MAX", apply(NPU_OP_ARG_MAX, PLAIN(INT32), LIST(x, add_int(1))));
	x = start_nchw(REAL);
	expect("CONV_2D SOFTMAX", to_nhwc(along(1, unary(NPU_OP_SOFTMAX, x))));
	expect("CONV_2D CUMSUM", to_nhwc(along(3, unary(NPU_OP_CUMSUM, x))));
}

static void test_reductions(void **state)
{
	uint32_t x = start_nchw(Q8);

	expect("CONV_2D MEAN", binary(NPU_OP_MEAN, x, VALUES(2, 3)));
	expect("CONV_2D SUM", keeping_dims(binary(NPU_OP_SUM, x, VALUES(1))));
	expect("CONV_2D MEAN TRANSPOSE", binary(NPU_OP_MEAN, x, VALUES(3)));
	/* Without the transpose, these two axes would not be neighbours. */
	expect("CONV_2D TRANSPOSE MEAN", binary(NPU_OP_MEAN, x, VALUES(1, 2)));
}

static void test_reshapes(void **state)
{
	uint32_t x = start_nchw(Q8), y;

	y = binary(NPU_OP_RESHAPE, x, VALUES(2, 4, 30));
	expect("CONV_2D", binary(NPU_OP_TRANSPOSE, y, VALUES(0, 2, 1)));
	y = binary(NPU_OP_RESHAPE, x, VALUES(2, 20, 6));
	expect("CONV_2D TRANSPOSE", binary(NPU_OP_TRANSPOSE, y, VALUES(0, 2, 1)));
	y = binary(NPU_OP_RESHAPE, x, VALUES(2, 3, 40));
	expect("CONV_2D TRANSPOSE TRANSPOSE", binary(NPU_OP_TRANSPOSE, y, VALUES(0, 2, 1)));
	/* This is how PyTorch shuffles channels. */
	y = binary(NPU_OP_RESHAPE, x, VALUES(2, 2, 2, 5, 6));
	y = binary(NPU_OP_TRANSPOSE, y, VALUES(0, 2, 1, 3, 4));
	expect("CONV_2D TRANSPOSE", to_nhwc(binary(NPU_OP_RESHAPE, y, VALUES(2, 4, 5, 6))));
}

static uint32_t dense(uint32_t x, int32_t row)
{
	return binary(NPU_OP_FULLY_CONNECTED, x, add_weights(NPU_SHAPE(4, row)));
}

static void test_a_dense_layer_takes_the_layout_into_its_weights(void **state)
{
	uint32_t x = start_nchw(Q8), flat = binary(NPU_OP_RESHAPE, x, VALUES(2, 120));
	uint32_t y = dense(flat, 120);

	expect("CONV_2D FULLY_CONNECTED", y);
	expect("CONV_2D FULLY_CONNECTED", dense(x, 120));
	expect("CONV_2D FULLY_CONNECTED FULLY_CONNECTED", y, dense(flat, 120));
	expect("CONV_2D TRANSPOSE FULLY_CONNECTED", y, flat);
	expect("CONV_2D TRANSPOSE FULLY_CONNECTED", dense(x, 30));
	expect("CONV_2D TRANSPOSE FULLY_CONNECTED", binary(NPU_OP_FULLY_CONNECTED, flat, flat));
}

static void test_a_transpose_stays_on_the_smaller_side(void **state)
{
	uint32_t x = start_nchw(Q8);

	expect("CONV_2D TRANSPOSE TILE", binary(NPU_OP_TILE, x, VALUES(1, 1, 2, 2)));
	expect("CONV_2D TABLE TRANSPOSE DEQUANTIZE", apply(NPU_OP_DEQUANTIZE, REAL, LIST(silu(x))));
	x = start(REAL, NPU_SHAPE(1, 3, 5, 6));
	x = to_nhwc(x);
	data = Q8;
	expect("QUANTIZE TRANSPOSE CONV_2D", convolve(unary(NPU_OP_QUANTIZE, x), 1));
}

static void test_a_transpose_that_went_is_part_of_its_neighbor(void **state)
{
	uint32_t x = start_nchw(Q8);
	struct npu_graph *prepared;

	end(input, to_nhwc(unary(NPU_OP_TANH, x)));
	assert_ok(npu_graph_prepare(graph, NULL, 0, &prepared, &diag));
	assert_int_equal(prepared->operation_count, 2);
	for (uint32_t k = 0; k < 4; k++)
		assert_int_equal(prepared->realized_by[k], k > 0);
	npu_graph_destroy(prepared);
}

static void test_regular_gathers(void **state)
{
	uint32_t x = start(Q8, NPU_SHAPE(2, 3, 6));
	struct runner runner;

	expect("SLICE", binary(NPU_OP_GATHER, x, VALUES(1, 3, 5)));
	expect("SLICE", along(1, binary(NPU_OP_GATHER, x, VALUES(2, 1, 0))));
	expect("SLICE", along(0, binary(NPU_OP_GATHER, x, add_int(1))));
	expect("SLICE", binary(NPU_OP_GATHER, x,
			       add_constant(PLAIN(INT32), NPU_SHAPE(2, 2), INTS(1, 2, 3, 4))));
	expect("", along(1, binary(NPU_OP_GATHER, x, VALUES(0, 1, 2))));
	expect("CHANNEL_SHUFFLE", binary(NPU_OP_GATHER, x, VALUES(0, 3, 1, 4, 2, 5)));
	expect("CHANNEL_SHUFFLE", binary(NPU_OP_GATHER, x, VALUES(0, 2, 4, 1, 3, 5)));
	expect("GATHER", binary(NPU_OP_GATHER, x, VALUES(0, 2, 4, 1, 5, 3)));
	expect("GATHER", binary(NPU_OP_GATHER, x, VALUES(0, 2, 1, 3)));
	expect("GATHER", binary(NPU_OP_GATHER, x, VALUES(2, 2)));
	end(x, binary(NPU_OP_GATHER, x, VALUES(2, 4, 6)));
	assert_ok(runner_open(&runner, graph, 0, NULL));
	assert_int_equal(runner_run(&runner), -ERANGE);
	runner_close(&runner);
}

static void test_a_long_network_loses_all_its_transposes(void **state)
{
	const uint32_t blocks = 5000;
	uint32_t x = start(Q8, NPU_SHAPE(1, 4, 2, 2)), weights = add_weights(NPU_SHAPE(4, 1, 1, 4));
	struct npu_graph *prepared;

	for (uint32_t k = 0; k < blocks; k++)
		x = binary(NPU_OP_ADD, x, to_nchw(binary(NPU_OP_CONV_2D, to_nhwc(x), weights)));
	end(input, x);
	assert_ok(npu_graph_prepare(graph, NULL, 0, &prepared, &diag));
	assert_int_equal(prepared->operation_count, 2 * blocks + 2);
	npu_graph_destroy(prepared);
}

/* One tensor of a network, and the same in the network's NCHW twin. */
struct twins {
	uint32_t nhwc, nchw;
};

static struct twins both(enum npu_op_type type, struct twins a, struct twins b)
{
	uint32_t nhwc = binary(type, a.nhwc, b.nhwc);

	return (struct twins){ nhwc, binary(type, a.nchw, b.nchw) };
}

/* It keeps the size, and gives 4 channels. */
static struct twins convolve_both(struct twins x, int32_t margin)
{
	int32_t size = 2 * margin + 1;
	uint32_t weights = add_weights(NPU_SHAPE(4, size, size, shape_of(x.nhwc).dims[3]));
	struct twins around = { VALUES(0, 0, margin, margin, margin, margin, 0, 0),
				VALUES(0, 0, 0, 0, margin, margin, margin, margin) };

	x = (struct twins){ pad(x.nhwc, around.nhwc), pad(x.nchw, around.nchw) };
	x.nchw = to_nhwc(x.nchw);
	x = both(NPU_OP_CONV_2D, x, (struct twins){ weights, weights });
	return (struct twins){ x.nhwc, to_nchw(x.nchw) };
}

static struct twins squeeze_and_excite(struct twins x)
{
	struct twins gate = both(NPU_OP_MEAN, x, (struct twins){ VALUES(1, 2), VALUES(2, 3) });

	gate = both(NPU_OP_RESHAPE, gate,
		    (struct twins){ VALUES(-1, 1, 1, 4), VALUES(-1, 4, 1, 1) });
	gate = convolve_both(gate, 0);
	return both(NPU_OP_MUL, x, (struct twins){ silu(gate.nhwc), silu(gate.nchw) });
}

static struct twins random_layer(struct twins x, struct twins other)
{
	uint32_t constant;

	switch (draw(0, 6)) {
	case 0:
		return (struct twins){ silu(x.nhwc), silu(x.nchw) };
	case 1:
		return both(NPU_OP_ADD, x, other);
	case 2:
		constant = add_constant(data, NPU_SHAPE(1, 1, 1, 4), NULL);
		return both(NPU_OP_PRELU, x, (struct twins){ constant, to_nchw(constant) });
	case 3:
		x.nhwc = along(3, binary(NPU_OP_CONCATENATION, x.nhwc, other.nhwc));
		x.nchw = along(1, binary(NPU_OP_CONCATENATION, x.nchw, other.nchw));
		return convolve_both(x, 0);
	case 4:
		return squeeze_and_excite(x);
	case 5:
		return both(NPU_OP_REVERSE_V2, x, (struct twins){ VALUES(3), VALUES(1) });
	default:
		return convolve_both(x, (int32_t)draw(0, 1));
	}
}

static void check_twins(struct encoding encoding)
{
	int32_t batch = (int32_t)draw(1, 2), channels = (int32_t)draw(1, 4);
	int32_t rows = (int32_t)draw(1, 5), columns = (int32_t)draw(2, 5);
	uint32_t x = start(encoding, NPU_SHAPE(batch, channels, rows, columns));
	struct twins layers[MAX_STEPS + 1] = { convolve_both((struct twins){ to_nhwc(x), x }, 1) };
	uint32_t steps = draw(1, MAX_STEPS), twin_others;
	struct runner runner;

	for (uint32_t k = 0; k < steps; k++)
		layers[k + 1] = random_layer(layers[k], layers[draw(0, k)]);
	x = to_nchw(layers[steps].nhwc);
	check(1, &x);
	twin_others = after.others;
	check(1, &layers[steps].nchw);
	if (after.transposes > 2 || after.others != twin_others)
		fail_msg("%s became %s", before.operations, after.operations);
	assert_ok(finish(1, &input, LIST(x, layers[steps].nchw)));
	assert_ok(runner_open(&runner, graph, 0, NULL));
	fill_random(input_operand(graph, 0), runner.inputs[0]);
	assert_ok(runner_run(&runner));
	assert_true(results_agree(output_operand(runner.graph, 0), runner.outputs[1],
				  runner.outputs[0]));
	runner_close(&runner);
}

static void test_random_networks_cost_what_their_twins_do(void **state)
{
	bool is_cpu = !npu_device_target(device);

	for (int k = 0; k < (is_cpu ? 400 : 20); k++)
		check_twins(is_cpu && k % 2 ? REAL : Q8);
}

static uint32_t random_transpose(uint32_t x, int rank)
{
	int32_t order[NPU_MAX_RANK] = { 0 };

	for (int k = 0; k < rank; k++) {
		uint32_t other = draw(0, k);

		order[k] = order[other];
		order[other] = k;
	}
	return binary(NPU_OP_TRANSPOSE, x, add_ints(rank, order));
}

/* Moves a factor, which may be 1, to a new axis; or joins two axes. */
static uint32_t random_reshape(uint32_t x, struct npu_shape shape, int axis)
{
	if (axis && (shape.rank > 4 || draw(0, 1))) {
		shape.dims[axis - 1] *= shape.dims[axis];
		npu_shape_remove(&shape, 1U << axis);
	} else if (shape.rank <= 4) {
		memmove(&shape.dims[axis + 1], &shape.dims[axis],
			(shape.rank++ - axis) * sizeof(shape.dims[0]));
		shape.dims[axis] = shape.dims[axis] % 2 ? 1 : 2;
		shape.dims[axis + 1] /= shape.dims[axis];
	}
	return binary(NPU_OP_RESHAPE, x, add_ints(shape.rank, shape.dims));
}

static bool broadcasts_to(const struct npu_shape *part, const struct npu_shape *whole)
{
	for (int k = 1; k <= part->rank; k++)
		if (k > whole->rank || (part->dims[part->rank - k] != 1 &&
					part->dims[part->rank - k] != whole->dims[whole->rank - k]))
			return false;
	return true;
}

static uint32_t random_operation(uint32_t x, uint32_t other)
{
	struct npu_shape shape = shape_of(x), part = shape_of(other);
	int32_t axis = (int32_t)draw(0, shape.rank - 1), around[2 * NPU_MAX_RANK] = { 0 };

	if (other != x && broadcasts_to(&part, &shape) && draw(0, 3))
		return binary(NPU_OP_SUB, other, x);
	switch (draw(0, 11)) {
	case 0:
		return random_reshape(x, shape, axis);
	case 1:
		shape.dims[axis] = 1;
		npu_shape_remove(&shape, draw(0, 1));
		return binary(NPU_OP_ADD, x, add_constant(data, shape, NULL));
	case 2:
		x = binary(NPU_OP_REDUCE_MAX, x, VALUES(axis));
		return shape.rank == 1 || draw(0, 1) ? keeping_dims(x) : x;
	case 3:
		around[2 * axis] = 1;
		return pad(x, add_ints(2 * shape.rank, around));
	case 4:
		return along(axis, binary(NPU_OP_CONCATENATION, x, unary(NPU_OP_NEG, x)));
	case 5:
		return along(axis, binary(NPU_OP_GATHER, x, VALUES(shape.dims[axis] - 1, 0)));
	case 6:
		return dense(x, (int32_t)npu_shape_product(&shape, axis, shape.rank));
	case 7:
		return shape.rank == 4 ? convolve(x, 1) : unary(NPU_OP_RELU, x);
	default:
		return random_transpose(x, shape.rank);
	}
}

static void test_any_graph_keeps_its_results_and_transposes_no_more(void **state)
{
	int count = npu_device_target(device) ? 60 : 2000, improved = 0;

	for (int k = 0; k < count; k++) {
		struct npu_shape shape = { .rank = (int32_t)draw(2, 4) };
		uint32_t tensors[MAX_STEPS + 1], outputs[MAX_OUTPUTS];

		for (int axis = 0; axis < shape.rank; axis++)
			shape.dims[axis] = k % 2 ? 2 : (int32_t)draw(1, 4);
		tensors[0] = start(Q8, shape);
		for (uint32_t step = 0; step < MAX_STEPS; step++) {
			uint32_t x = tensors[draw(0, 2) ? step : draw(0, step)];

			tensors[step + 1] = random_operation(x, tensors[draw(0, step)]);
		}
		for (int output = 0; output < MAX_OUTPUTS; output++)
			outputs[output] = tensors[output ? draw(1, MAX_STEPS) : MAX_STEPS];
		check(draw(1, MAX_OUTPUTS), outputs);
		improved += after.transposed_bytes < before.transposed_bytes;
	}
	assert_true(improved > count / 10);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_patterns_fire_once_the_transposes_are_gone),
		cmocka_unit_test(test_chains_and_repeats),
		cmocka_unit_test(test_broadcasting),
		cmocka_unit_test(test_slopes_stay_on_the_last_axis),
		cmocka_unit_test(test_operations_with_axes),
		cmocka_unit_test(test_reductions),
		cmocka_unit_test(test_reshapes),
		cmocka_unit_test(test_a_dense_layer_takes_the_layout_into_its_weights),
		cmocka_unit_test(test_a_transpose_stays_on_the_smaller_side),
		cmocka_unit_test(test_a_transpose_that_went_is_part_of_its_neighbor),
		cmocka_unit_test(test_regular_gathers),
		cmocka_unit_test(test_a_long_network_loses_all_its_transposes),
		cmocka_unit_test(test_random_networks_cost_what_their_twins_do),
		cmocka_unit_test(test_any_graph_keeps_its_results_and_transposes_no_more),
	};

	return cmocka_run_group_tests(tests, open_device, close_device);
}
