// SPDX-License-Identifier: MIT
/* The forms that preparing promises to the compiler, and control flow with its variables. */
#include <math.h>
#include <stdio.h>

#include "base/arena.h"
#include "tests/support/graph.h"

#define Q8 QUANT(INT8, 0.05F, -7)
#define REAL PLAIN(FLOAT32)
#define WHOLE PLAIN(INT32)

static uint32_t reshape(uint32_t x, struct npu_shape shape)
{
	return apply(NPU_OP_RESHAPE, Q8, LIST(x, add_ints(shape.rank, shape.dims)));
}

static uint32_t convolve(uint32_t x, struct npu_shape taps)
{
	return apply(NPU_OP_CONV_2D, Q8, LIST(x, add_constant(QUANT(INT8, 0.002F, 0), taps, NULL)));
}

/* Fusing must give these operations, and change no result. */
static void expect_operations(uint32_t input, uint32_t output, const char *types)
{
	struct runner fused, unfused;
	char found[256] = "";

	assert_ok(finish(1, &input, 1, &output));
	assert_ok(runner_open(&fused, graph, 0, NULL));
	assert_ok(runner_open(&unfused, graph, NPU_PREPARE_NO_FUSION, NULL));
	for (uint32_t k = 0; k < fused.graph->operation_count; k++)
		snprintf(strchr(found, '\0'), sizeof(found) - strlen(found), k ? " %s" : "%s",
			 npu_op_name(fused.graph->operations[k].type));
	assert_string_equal(found, types);
	fill_random(input_operand(graph, 0), fused.inputs[0]);
	unfused.inputs = fused.inputs;
	assert_ok(runner_run(&fused));
	assert_ok(runner_run(&unfused));
	assert_true(npu_shape_equal(&output_operand(fused.graph, 0)->shape,
				    &output_operand(unfused.graph, 0)->shape));
	assert_memory_equal(fused.outputs[0], unfused.outputs[0],
			    npu_operand_bytes(output_operand(fused.graph, 0)));
	runner_close(&fused);
	runner_close(&unfused);
}

static void test_chains_become_one_table(void **state)
{
	struct npu_graph *prepared;
	uint32_t x, y;

	begin();
	x = add_tensor(Q8, NPU_SHAPE(50, 40));
	y = apply(NPU_OP_MUL, Q8,
		  LIST(x, apply(NPU_OP_LOGISTIC, QUANT(INT8, 1.0F / 256, -128), LIST(x))));
	y = apply(NPU_OP_NEG, REAL, LIST(apply(NPU_OP_DEQUANTIZE, REAL, LIST(y))));
	y = apply(NPU_OP_ADD, REAL, LIST(add_float(1.5F), y));
	y = apply(NPU_OP_QUANTIZE, QUANT(UINT8, 0.03F, 200), LIST(y));
	expect_operations(x, y, "TABLE");
	assert_ok(npu_graph_prepare(graph, NULL, 0, &prepared, &diag));
	for (uint32_t k = 0; k < graph->operation_count; k++)
		assert_int_equal(prepared->realized_by[k], 0);
	npu_graph_destroy(prepared);
}

static void test_a_dilated_sequence_convolution_is_recovered(void **state)
{
	uint32_t x, y, block;

	begin();
	x = add_tensor(Q8, NPU_SHAPE(2, 13, 3));
	block = add_ints(1, INTS(4));
	y = apply(NPU_OP_PAD, Q8, LIST(x, NPU_NONE, add_ints(6, INTS(0, 0, 8, 0, 0, 0))));
	y = apply(NPU_OP_SPACE_TO_BATCH_ND, Q8, LIST(y, block, add_ints(2, INTS(0, 3))));
	y = convolve(apply(NPU_OP_EXPAND_DIMS, Q8, LIST(y, add_int(1))), NPU_SHAPE(5, 1, 3, 3));
	y = apply(NPU_OP_BATCH_TO_SPACE_ND, Q8,
		  LIST(reshape(y, NPU_SHAPE(8, -1, 5)), block, add_ints(2, INTS(0, 3))));
	expect_operations(x, y, "RESHAPE CONV_2D RESHAPE");
}

static void test_only_zeros_around_the_image_join_a_convolution(void **state)
{
	uint32_t x, around, y;

	begin();
	x = add_tensor(Q8, NPU_SHAPE(1, 5, 6, 2));
	around = add_ints(8, INTS(0, 0, 1, 2, 3, 0, 0, 0));
	y = apply(NPU_OP_PAD, Q8, LIST(x, NPU_NONE, around));
	expect_operations(x, convolve(y, NPU_SHAPE(3, 3, 3, 2)), "CONV_2D");
	y = apply(NPU_OP_PAD, Q8, LIST(x, add_int(9), around));
	expect_operations(x, convolve(y, NPU_SHAPE(3, 3, 3, 2)), "PAD CONV_2D");
	y = apply(NPU_OP_PAD, Q8, LIST(x, NPU_NONE, add_ints(8, INTS(0, 0, 1, 1, 1, 1, 0, 1))));
	expect_operations(x, convolve(y, NPU_SHAPE(3, 3, 3, 3)), "PAD CONV_2D");
}

/* Pads the rows and the columns alike, and takes the maxima of 3x3 windows. */
static uint32_t pad_and_pool(struct encoding encoding, uint32_t x, uint32_t value, int32_t before,
			     int32_t after)
{
	uint32_t around = add_ints(8, INTS(0, 0, before, after, before, after, 0, 0));

	x = apply(NPU_OP_PAD, encoding, LIST(x, value, around));
	x = apply(NPU_OP_MAX_POOL_2D, encoding, LIST(x));
	last_attributes()->y.size = last_attributes()->x.size = 3;
	last_attributes()->y.stride = 2;
	return x;
}

static void test_padding_that_never_wins_joins_a_maximum(void **state)
{
	uint32_t x, y;

	begin();
	x = add_tensor(Q8, NPU_SHAPE(2, 7, 6, 9));
	expect_operations(x, pad_and_pool(Q8, x, add_int(-128), 2, 2), "MAX_POOL_2D");
	expect_operations(x, pad_and_pool(Q8, x, add_int(-127), 1, 1), "PAD MAX_POOL_2D");
	expect_operations(x, pad_and_pool(Q8, x, NPU_NONE, 1, 1), "PAD MAX_POOL_2D");
	y = pad_and_pool(Q8, x, NPU_NONE, 1, 1);
	last_attributes()->activation = NPU_ACTIVATION_RELU6;
	expect_operations(x, y, "MAX_POOL_2D");
	y = apply(NPU_OP_RELU, Q8, LIST(x));
	expect_operations(x, pad_and_pool(Q8, y, NPU_NONE, 1, 1), "RELU MAX_POOL_2D");
	y = convolve(x, NPU_SHAPE(9, 1, 1, 9));
	last_attributes()->activation = NPU_ACTIVATION_RELU;
	expect_operations(x, pad_and_pool(Q8, y, NPU_NONE, 1, 1), "CONV_2D MAX_POOL_2D");
	expect_operations(x, pad_and_pool(Q8, y, add_int(-6), 1, 1), "CONV_2D PAD MAX_POOL_2D");
	y = convolve(x, NPU_SHAPE(9, 1, 1, 9));
	last_attributes()->activation = NPU_ACTIVATION_RELU1;
	expect_operations(x, pad_and_pool(Q8, y, NPU_NONE, 1, 1), "CONV_2D PAD MAX_POOL_2D");

	begin();
	x = add_tensor(REAL, NPU_SHAPE(1, 5, 6, 2));
	expect_operations(x, pad_and_pool(REAL, x, add_float(-INFINITY), 1, 1), "MAX_POOL_2D");
	y = apply(NPU_OP_RELU, REAL, LIST(x));
	expect_operations(x, pad_and_pool(REAL, y, NPU_NONE, 1, 1), "RELU PAD MAX_POOL_2D");
}

static void test_a_pool_keeps_a_real_cell_in_each_window(void **state)
{
	uint32_t x, y, lowest;

	begin();
	x = add_tensor(Q8, NPU_SHAPE(1, 7, 6, 2));
	lowest = add_int(-128);
	expect_operations(x, pad_and_pool(Q8, x, lowest, 3, 0), "PAD MAX_POOL_2D");
	expect_operations(x, pad_and_pool(Q8, x, lowest, 0, 3), "PAD MAX_POOL_2D");
	y = pad_and_pool(Q8, x, lowest, 1, 1);
	last_attributes()->padding = NPU_PADDING_SAME;
	expect_operations(x, y, "MAX_POOL_2D");
	y = pad_and_pool(Q8, x, lowest, 2, 0);
	last_attributes()->padding = NPU_PADDING_SAME;
	expect_operations(x, y, "PAD MAX_POOL_2D");
	y = pad_and_pool(Q8, x, lowest, 1, 1);
	graph->operations[graph->operation_count - 1].type = NPU_OP_AVERAGE_POOL_2D;
	expect_operations(x, y, "PAD AVERAGE_POOL_2D");
}

static uint32_t take(uint32_t x, int32_t first_row, int32_t rows, int32_t first, int32_t count)
{
	return apply(NPU_OP_SLICE, Q8,
		     LIST(x, add_ints(2, INTS(first_row, first)), add_ints(2, INTS(rows, count))));
}

static void test_all_pieces_in_order_are_the_whole(void **state)
{
	uint32_t x, left, right, other;

	begin();
	x = add_tensor(Q8, NPU_SHAPE(4, 7));
	left = take(x, 0, 4, 0, 3);
	right = take(x, 0, 4, 3, 4);
	other = apply(NPU_OP_RELU, Q8, LIST(x));
	expect_operations(x, apply(NPU_OP_CONCATENATION, Q8, LIST(left, right)), "RESHAPE");
	expect_operations(x, apply(NPU_OP_CONCATENATION, Q8, LIST(other, left, right, x, right)),
			  "SLICE RELU CONCATENATION");
	expect_operations(x, apply(NPU_OP_CONCATENATION, Q8, LIST(right, left)),
			  "SLICE SLICE CONCATENATION");
	expect_operations(x, apply(NPU_OP_CONCATENATION, Q8, LIST(left, take(x, 0, 4, 3, 3))),
			  "SLICE SLICE CONCATENATION");
	expect_operations(x, apply(NPU_OP_CONCATENATION, Q8, LIST(left, take(other, 0, 4, 3, 4))),
			  "SLICE RELU SLICE CONCATENATION");
	left = take(x, 0, 3, 0, 3);
	expect_operations(x, apply(NPU_OP_CONCATENATION, Q8, LIST(left, take(x, 1, 3, 3, 4))),
			  "SLICE SLICE CONCATENATION");
}

static void test_keras_upsampling_is_one_resize(void **state)
{
	uint32_t x, y;

	begin();
	x = add_tensor(Q8, NPU_SHAPE(2, 5, 7, 3));
	y = apply(NPU_OP_TILE, Q8,
		  LIST(reshape(x, NPU_SHAPE(2, 5, 1, 7, 3)), add_ints(5, INTS(1, 1, 3, 1, 1))));
	y = apply(NPU_OP_TILE, Q8,
		  LIST(reshape(y, NPU_SHAPE(2, 15, 7, 1, 3)), add_ints(5, INTS(1, 1, 1, 2, 1))));
	expect_operations(x, reshape(y, NPU_SHAPE(2, 15, 14, 3)), "RESIZE_NEAREST_NEIGHBOR");
}

static void test_channels_first_layers_transpose_only_at_the_ends(void **state)
{
	uint32_t x, y;

	begin();
	y = x = add_tensor(Q8, NPU_SHAPE(1, 2, 6, 7));
	for (int layer = 0; layer < 3; layer++) {
		y = convolve(y, NPU_SHAPE(2, 2, 2, 2));
		last_attributes()->channels_first = 1;
	}
	expect_operations(x, y, "TRANSPOSE CONV_2D CONV_2D CONV_2D TRANSPOSE");
}

static void test_constants_fold_and_dead_operations_go(void **state)
{
	uint32_t x, weights, shape;

	begin();
	x = add_tensor(REAL, NPU_SHAPE(2, 3));
	apply(NPU_OP_EXP, REAL, LIST(x));
	weights = add_constant(PLAIN(FLOAT16), NPU_SHAPE(3, 4), NULL);
	weights = apply(NPU_OP_DEQUANTIZE, REAL, LIST(weights));
	expect_operations(x, apply(NPU_OP_BATCH_MATMUL, REAL, LIST(x, weights)), "FULLY_CONNECTED");
	shape = apply(NPU_OP_REVERSE_V2, WHOLE,
		      LIST(apply(NPU_OP_SHAPE, WHOLE, LIST(x)), add_int(0)));
	expect_operations(x, apply(NPU_OP_RESHAPE, REAL, LIST(x, shape)), "RESHAPE");
	expect_output(FLOATS(1, 2, 3, 4, 5, 6), 0, NPU_SHAPE(3, 2), FLOATS(1, 2, 3, 4, 5, 6));
	assert_ok(finish(LIST(x), LIST(shape, x, x)));
	expect_output(FLOATS(1, 2, 3, 4, 5, 6), 0, NPU_SHAPE(2), INTS(3, 2));
	expect_output(FLOATS(1, 2, 3, 4, 5, 6), 2, NPU_SHAPE(2, 3), FLOATS(1, 2, 3, 4, 5, 6));
}

static void test_shapes_and_values_given_at_run_time(void **state)
{
	struct npu_input_value given[] = { { .shape = &NPU_SHAPE(6, 2) }, { 0 } };
	struct npu_graph *prepared;
	uint32_t x, shape;

	begin();
	x = add_tensor(REAL, NPU_SHAPE(NPU_UNKNOWN, 2));
	shape = add_tensor(WHOLE, NPU_SHAPE(2));
	assert_ok(finish(LIST(x, shape), LIST(apply(NPU_OP_RESHAPE, REAL, LIST(x, shape)))));
	assert_false(graph->operands[x].steers_shapes);
	assert_true(graph->operands[shape].steers_shapes);
	expect_refusal(-EAGAIN, "input 0 't0': its shape [?, 2] is not fully known");
	assert_int_equal(npu_graph_prepare(graph, given, 0, &prepared, &diag), -EAGAIN);
	assert_message("input 1 't1': shapes depend on its value");
	given[1].data = INTS(-1, 4);
	assert_ok(npu_graph_prepare(graph, given, 0, &prepared, &diag));
	assert_string_equal(npu_shape_format(&output_operand(prepared, 0)->shape).text, "[3, 4]");
	npu_graph_destroy(prepared);
	given[0].shape = &NPU_SHAPE(4, 3);
	assert_int_equal(npu_graph_prepare(graph, given, 0, &prepared, &diag), -EINVAL);
	assert_message("shape [4, 3] was given, but the model takes [?, 2]");
}

/* A subgraph of one input, which it combines with a constant. */
static int32_t add_body(enum npu_op_type type, struct encoding result, struct npu_shape shape,
			int32_t constant)
{
	struct npu_graph *root = graph;
	int index = npu_graph_add_subgraph(root, &diag);
	uint32_t x, y;

	graph = root->subgraphs[index];
	x = add_tensor(WHOLE, NPU_SHAPE(1));
	y = apply(type, result, LIST(x, add_constant(WHOLE, shape, &constant)));
	assert_ok(npu_graph_set_ports(graph, &x, 1, &y, 1, &diag));
	graph = root;
	return index;
}

static uint32_t add_loop(uint32_t x, int32_t test, int32_t body)
{
	uint32_t y = apply(NPU_OP_WHILE, WHOLE, LIST(x));

	last_attributes()->subgraphs[0] = test;
	last_attributes()->subgraphs[1] = body;
	return y;
}

static void test_loops_are_bounded(void **state)
{
	struct runner runner;
	int32_t test;
	uint32_t x;

	begin();
	x = add_tensor(WHOLE, NPU_SHAPE(1));
	test = add_body(NPU_OP_NOT_EQUAL, PLAIN(BOOL), SCALAR, 10);
	assert_ok(finish(LIST(x), LIST(add_loop(x, test, add_body(NPU_OP_ADD, WHOLE, SCALAR, 2)))));
	expect_output(INTS(-4), 0, NPU_SHAPE(1), INTS(10));
	assert_ok(runner_open(&runner, graph, 0, NULL));
	*(int32_t *)runner.inputs[0] = 1;
	assert_int_equal(runner_run(&runner), -ELOOP);
	assert_message("WHILE 't1': it has not ended after 1000000 iterations");
	runner_close(&runner);

	graph->operations[0].attr.subgraphs[1] =
		add_body(NPU_OP_CONCATENATION, WHOLE, NPU_SHAPE(1), 0);
	assert_ok(npu_graph_validate(graph, &diag));
	expect_refusal(-ENOTSUP, "its trip count is not constant");
	graph->operations[0].attr.subgraphs[1] = 7;
	expect_refusal(-EINVAL, "there is no subgraph 8");
}

static void test_a_subgraph_cannot_call_itself(void **state)
{
	struct npu_graph *root;
	int32_t test, body;
	uint32_t x, y;

	begin();
	root = graph;
	x = add_tensor(WHOLE, NPU_SHAPE(1));
	test = add_body(NPU_OP_LESS, PLAIN(BOOL), SCALAR, 1);
	body = add_body(NPU_OP_ADD, WHOLE, SCALAR, 1);
	y = add_loop(x, test, body);
	graph = root->subgraphs[body];
	add_loop(0, test, body);
	graph = root;
	assert_ok(finish(1, &x, 1, &y));
	expect_refusal(-E2BIG, "above the limit of 16");
}

static void test_a_failed_run_leaves_variables_alone(void **state)
{
	struct npu_operation assign = { .type = NPU_OP_ASSIGN_VARIABLE, .input_count = 1 };
	const int32_t steps[] = { 5, 0, 7 }, totals[] = { 5, 5, 12 };
	struct runner runner;
	uint32_t x, total;

	begin();
	x = add_tensor(WHOLE, NPU_SHAPE(1));
	total = apply(NPU_OP_READ_VARIABLE, WHOLE, 0, NULL);
	graph->operands[total].shape = NPU_SHAPE(1);
	total = apply(NPU_OP_ADD, WHOLE, LIST(total, x));
	assign.inputs = &total;
	assert_ok(npu_graph_add_operation(graph, &assign, &diag));
	assert_ok(finish(LIST(x), LIST(apply(NPU_OP_DIV, WHOLE, LIST(total, x)))));
	assert_ok(runner_open(&runner, graph, 0, NULL));
	assert_int_equal(runner.graph->state_count, 1);
	for (size_t k = 0; k < NPU_COUNT_OF(steps); k++) {
		*(int32_t *)runner.inputs[0] = steps[k];
		assert_int_equal(runner_run(&runner), steps[k] ? 0 : -EDOM);
		assert_int_equal(*(int32_t *)runner.inputs[1], totals[k]);
	}
	runner_close(&runner);
}

static void test_a_quantized_variable_starts_at_real_zero(void **state)
{
	uint32_t x, value;

	begin();
	x = add_tensor(Q8, NPU_SHAPE(2));
	value = apply(NPU_OP_READ_VARIABLE, Q8, 0, NULL);
	graph->operands[value].shape = NPU_SHAPE(2);
	end(x, value);
	expect_output(BYTES(0, 0), 0, NPU_SHAPE(2), BYTES(-7, -7));
}

/* 2,000 tensors share one buffer, and folding each of them would take 125 MiB. */
static void test_shared_constants_do_not_multiply(void **state)
{
	const struct npu_shape shape = NPU_SHAPE(1 << 14);
	uint32_t results[2000], x, shared, shape_of_x;
	struct npu_graph *prepared;

	begin();
	x = add_tensor(REAL, NPU_SHAPE(1));
	shared = add_constant(REAL, shape, NULL);
	for (size_t k = 0; k < NPU_COUNT_OF(results); k++) {
		uint32_t alias = add_tensor(REAL, shape);

		graph->operands[alias].data = graph->operands[shared].data;
		results[k] = apply(NPU_OP_NEG, REAL, LIST(alias));
	}
	assert_int_equal(npu_graph_constant_bytes(graph), sizeof(float) << 14);
	/* Shapes must still fold after that. */
	shape_of_x = apply(NPU_OP_ABS, WHOLE, LIST(apply(NPU_OP_SHAPE, WHOLE, LIST(x))));
	results[0] = apply(NPU_OP_RESHAPE, REAL, LIST(x, shape_of_x));
	assert_ok(finish(1, &x, NPU_COUNT_OF(results), results));
	assert_ok(npu_graph_prepare(graph, NULL, 0, &prepared, &diag));
	assert_in_range(npu_graph_constant_bytes(prepared), 1 << 20, 32 << 20);
	npu_graph_destroy(prepared);
}

static void test_large_windows_are_not_folded(void **state)
{
	const struct npu_shape shape = NPU_SHAPE(1, 100, 100, 1);
	uint32_t x, y;

	for (int32_t size = 3; size < 100; size += 90) {
		begin();
		x = add_tensor(REAL, shape);
		y = apply(NPU_OP_MAX_POOL_2D, REAL, LIST(add_constant(REAL, shape, NULL)));
		last_attributes()->padding = NPU_PADDING_SAME;
		last_attributes()->y.size = last_attributes()->x.size = size;
		expect_operations(x, apply(NPU_OP_ADD, REAL, LIST(x, y)),
				  size == 3 ? "ADD" : "MAX_POOL_2D ADD");
	}
	begin();
	x = add_tensor(REAL, NPU_SHAPE(1, 1, 1, 10000));
	y = apply(NPU_OP_LOCAL_RESPONSE_NORMALIZATION, REAL,
		  LIST(add_constant(REAL, NPU_SHAPE(1, 1, 1, 10000), NULL)));
	last_attributes()->radius = INT32_MAX;
	expect_operations(x, apply(NPU_OP_ADD, REAL, LIST(x, y)),
			  "LOCAL_RESPONSE_NORMALIZATION ADD");
}

static void test_a_filter_past_the_budget_is_packed_as_it_runs(void **state)
{
	struct npu_kernel_choice choice = { .simd = npu_simd_available(0) };
	struct npu_kernel kernel;
	struct runner plain;
	struct npu_call call;
	int8_t result[5];
	uint32_t x;

	begin();
	x = add_tensor(Q8, NPU_SHAPE(1, 1, 1, 9));
	end(x, convolve(x, NPU_SHAPE(5, 1, 1, 9)));
	assert_ok(runner_open(&plain, graph, 0, NULL));
	assert_ok(runner_run(&plain));
	call = (struct npu_call){ plain.graph, plain.graph->operations, plain.buffers, NULL,
				  &diag };
	assert_ok(npu_kernel_choose(&call, &choice, &kernel));
	assert_null(kernel.packed);
	call.scratch = npu_graph_alloc(plain.graph, kernel.scratch_bytes);
	plain.buffers[call.op->outputs[0]] = result;
	assert_ok(kernel.run(&kernel, &call));
	assert_memory_equal(result, plain.outputs[0], sizeof(result));
	npu_kernel_release(&kernel);
	runner_close(&plain);
}

static void test_a_buffer_takes_the_tightest_gap(void **state)
{
	/* After step 6, gaps of 256, 64 + 64 and 128 bytes open. */
	struct npu_lifetime buffers[] = {
		{ 256, 0, 6, true, 0 }, { 1, 1, 9, true, 0 },	{ 64, 2, 6, true, 0 },
		{ 64, 3, 6, true, 0 },	{ 1, 4, 9, true, 0 },	{ 128, 5, 6, true, 0 },
		{ 1, 6, 9, true, 0 },	{ 100, 7, 9, true, 0 }, { 100, 7, 9, true, 0 },
		{ 300, 8, 9, true, 0 }, { 0, 8, 9, true, 5 },	{ 200, 9, 9, true, 0 },
	};
	const size_t offsets[] = { 0, 256, 320, 384, 448, 512, 640, 320, 512, 704, 0, 0 };
	size_t total;

	assert_ok(npu_arena_place(buffers, NPU_COUNT_OF(buffers), &total, &diag));
	for (size_t k = 0; k < NPU_COUNT_OF(buffers); k++)
		assert_int_equal(buffers[k].offset, offsets[k]);
	assert_int_equal(total, 1024);
}

static void test_live_buffers_never_overlap(void **state)
{
	struct npu_lifetime buffers[300];
	size_t total, sum = 0;

	for (size_t k = 0; k < NPU_COUNT_OF(buffers); k++) {
		buffers[k] = (struct npu_lifetime){ .bytes = draw(1, 5000), .first = draw(0, 200) };
		buffers[k].last = buffers[k].first + draw(0, 8);
		sum += buffers[k].bytes;
	}
	assert_ok(npu_arena_place(buffers, NPU_COUNT_OF(buffers), &total, &diag));
	assert_in_range(total, 5000, sum / 8);
	for (const struct npu_lifetime *a = buffers; a < buffers + NPU_COUNT_OF(buffers); a++) {
		assert_in_range(a->offset + a->bytes, 1, total);
		for (const struct npu_lifetime *b = buffers; b < a; b++)
			assert_true(a->last < b->first || b->last < a->first ||
				    a->offset + a->bytes <= b->offset ||
				    b->offset + b->bytes <= a->offset);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_chains_become_one_table),
		cmocka_unit_test(test_a_dilated_sequence_convolution_is_recovered),
		cmocka_unit_test(test_only_zeros_around_the_image_join_a_convolution),
		cmocka_unit_test(test_padding_that_never_wins_joins_a_maximum),
		cmocka_unit_test(test_a_pool_keeps_a_real_cell_in_each_window),
		cmocka_unit_test(test_all_pieces_in_order_are_the_whole),
		cmocka_unit_test(test_keras_upsampling_is_one_resize),
		cmocka_unit_test(test_channels_first_layers_transpose_only_at_the_ends),
		cmocka_unit_test(test_constants_fold_and_dead_operations_go),
		cmocka_unit_test(test_large_windows_are_not_folded),
		cmocka_unit_test(test_shapes_and_values_given_at_run_time),
		cmocka_unit_test(test_loops_are_bounded),
		cmocka_unit_test(test_a_subgraph_cannot_call_itself),
		cmocka_unit_test(test_a_failed_run_leaves_variables_alone),
		cmocka_unit_test(test_a_quantized_variable_starts_at_real_zero),
		cmocka_unit_test(test_shared_constants_do_not_multiply),
		cmocka_unit_test(test_a_filter_past_the_budget_is_packed_as_it_runs),
		cmocka_unit_test(test_a_buffer_takes_the_tightest_gap),
		cmocka_unit_test(test_live_buffers_never_overlap),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
