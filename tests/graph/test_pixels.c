// SPDX-License-Identifier: MIT
/* Unread pixels are not computed, and no result changes: on the CPU's kernels and on $NPU_DEVICE.
 */
#include <math.h>
#include <stdio.h>
#include <sys/param.h>

#include "runtime/request.h"
#include "tests/graph/on_device.h"
#include "tests/support/graph.h"

#define Q8 QUANT(INT8, 0.05F, -7)
#define CHANNELS 5
#define MAX_OUTPUTS 16
#define RANDOM_STEPS 7

static struct encoding data; /* of every image */
static uint32_t input;

/* What the latest check() found. */
static char operations[1024];
static bool saved_macs;

static uint32_t start(struct encoding encoding, int32_t batch, int32_t rows, int32_t columns)
{
	begin();
	data = encoding;
	input = add_tensor(data, NPU_SHAPE(batch, rows, columns, CHANNELS));
	return input;
}

/* A convolution or a pool, with SAME padding. */
static uint32_t slide(enum npu_op_type type, uint32_t x, int32_t rows, int32_t columns,
		      int32_t stride)
{
	struct encoding weights = data.scale ? QUANT(INT8, 0.003F, 0) : data;
	struct npu_shape taps =
		NPU_SHAPE(type == NPU_OP_CONV_2D ? CHANNELS : 1, rows, columns, CHANNELS);

	if (type == NPU_OP_CONV_2D || type == NPU_OP_DEPTHWISE_CONV_2D)
		x = apply(type, data, LIST(x, add_constant(weights, taps, NULL)));
	else
		x = apply(type, data, LIST(x));
	last_attributes()->padding = NPU_PADDING_SAME;
	last_attributes()->y.size = rows;
	last_attributes()->x.size = columns;
	last_attributes()->y.stride = last_attributes()->x.stride = stride;
	return x;
}

static uint32_t convolve(uint32_t x, int32_t size, int32_t stride)
{
	return slide(NPU_OP_CONV_2D, x, size, size, stride);
}

/* As x[:, first::step, first::step] is in Python, or x[:, ::step, ::step] if that goes backwards.
 */
static uint32_t sample(uint32_t x, int32_t first, int32_t step)
{
	x = apply(NPU_OP_STRIDED_SLICE, data,
		  LIST(x, add_ints(3, INTS(0, first, first)), add_ints(3, INTS(0, 0, 0)),
		       add_ints(3, INTS(1, step, step))));
	last_attributes()->begin_mask = step < 0 ? 7 : 0;
	last_attributes()->end_mask = 7;
	return x;
}

static uint32_t add(uint32_t a, uint32_t b)
{
	return apply(NPU_OP_ADD, data, LIST(a, b));
}

static void describe(const struct npu_graph *prepared)
{
	operations[0] = '\0';
	saved_macs = false;
	for (uint32_t k = 0; k < prepared->operation_count; k++) {
		const struct npu_operation *op = &prepared->operations[k];
		const int32_t *dims = npu_operation_output(prepared, op, 0)->shape.dims;
		const char *name = npu_op_name(op->type);

		snprintf(strchr(operations, '\0'), sizeof(operations) - strlen(operations),
			 "%s%.*s %dx%d", k ? ", " : "", (int)strcspn(name, "_"), name, dims[1],
			 dims[2]);
		saved_macs |= op->dropped_macs > 0;
	}
}

static void assert_same_outputs(const struct runner *want, void *const *got)
{
	for (uint32_t k = 0; k < want->graph->output_count; k++)
		if (memcmp(got[k], want->outputs[k],
			   npu_operand_bytes(output_operand(want->graph, k))) != 0)
			fail_msg("output %u differs: %s", k, operations);
}

static void check_device(const struct runner *whole)
{
	void *outputs[MAX_OUTPUTS];
	struct npu_graph *dense;
	struct npu_stats stats;

	for (uint32_t k = 0; k < graph->output_count; k++)
		outputs[k] =
			npu_graph_alloc(graph, npu_operand_bytes(output_operand(whole->graph, k)));
	assert_ok(npu_graph_run(graph, device, NULL, (const void *const *)whole->inputs, outputs,
				&stats, &diag));
	assert_same_outputs(whole, outputs);
	assert_ok(npu_graph_prepare(graph, NULL, 0, &dense, &diag));
	assert_int_equal(stats.macs, model_macs(dense));
	npu_graph_destroy(dense);
}

/* Preparing a prepared graph infers its shapes again, which must be those that the pass set. */
static void check_kernels(const struct npu_simd *simd)
{
	struct runner whole, thinned;
	struct npu_graph *again;

	assert_ok(runner_open(&whole, graph, NPU_PREPARE_NO_FUSION | NPU_PREPARE_PRUNE, simd));
	assert_ok(runner_open(&thinned, graph, NPU_PREPARE_PRUNE, simd));
	describe(whole.graph);
	assert_false(saved_macs);
	describe(thinned.graph);
	assert_ok(npu_graph_prepare(thinned.graph, NULL, 0, &again, &diag));
	npu_graph_destroy(again);
	fill_random(input_operand(graph, 0), whole.inputs[0]);
	thinned.inputs = whole.inputs;
	assert_ok(runner_run(&whole));
	assert_ok(runner_run(&thinned));
	assert_same_outputs(&whole, thinned.outputs);
	if (simd)
		check_device(&whole);
	runner_close(&whole);
	runner_close(&thinned);
}

static void check(uint32_t count, const uint32_t *outputs)
{
	assert_ok(finish(1, &input, count, outputs));
	check_kernels(NULL);
	check_kernels(npu_simd_available(0));
}

#define expect(wanted, ...)                              \
	do {                                             \
		check(LIST(__VA_ARGS__));                \
		assert_string_equal(operations, wanted); \
	} while (0)

static void test_a_residual_block_computes_a_quarter(void **state)
{
	uint32_t x = start(Q8, 1, 8, 7), y, left;

	y = convolve(convolve(convolve(x, 1, 1), 3, 1), 1, 1);
	y = apply(NPU_OP_TANH, data, LIST(add(x, y)));
	left = convolve(y, 1, 2);
	expect("CONV 8x7, CONV 4x4, CONV 4x4, SLICE 4x4, ADD 4x4, TANH 4x4, CONV 4x4, CONV 4x4",
	       left, convolve(y, 1, 2));
}

static void test_windows_keep_their_padding(void **state)
{
	for (int32_t side = 7; side <= 8; side++) {
		uint32_t x = start(Q8, 2, side, side), y;

		expect("CONV 4x4", sample(convolve(x, 4, 1), 0, 2));
		expect("CONV 2x2", sample(convolve(x, 3, 2), 1, 2));
		expect("CONV 1x1", sample(convolve(x, 3, 1), 5, 4));
		expect("AVERAGE 3x3", sample(slide(NPU_OP_AVERAGE_POOL_2D, x, 3, 2, 1), 0, 3));
		expect("MAX 2x2", sample(slide(NPU_OP_MAX_POOL_2D, x, 3, 3, 1), 3, 3));
		y = slide(NPU_OP_DEPTHWISE_CONV_2D, x, 3, 3, 1);
		last_attributes()->y.dilation = 3;
		expect("DEPTHWISE 4x4", slide(NPU_OP_MAX_POOL_2D, y, 1, 1, 2));
	}
}

static void test_what_is_read_stays(void **state)
{
	uint32_t x = start(Q8, 1, 8, 8), y = convolve(x, 3, 1), z = convolve(y, 1, 2);

	expect("CONV 8x8, CONV 4x4", y, z);
	expect("CONV 8x8, CONV 4x4, CONV 4x4", z, convolve(y, 3, 2));
	expect("CONV 8x8, CONV 4x4, CONV 3x3", z, convolve(y, 1, 3));
	expect("CONV 8x8, CONV 4x4, SLICE 4x4", z, sample(y, 1, 2));
	expect("CONV 8x8, SLICE 4x4", sample(y, 0, -2));
	z = convolve(y, 1, 2);
	last_attributes()->padding = NPU_PADDING_EXPLICIT;
	last_attributes()->y.before = last_attributes()->x.after = 1;
	expect("CONV 8x8, CONV 5x5", z);
}

static void test_readers_share_the_sparsest_spacing(void **state)
{
	uint32_t x = start(Q8, 1, 12, 12), y = convolve(x, 3, 1), z = convolve(y, 1, 4);

	expect("CONV 6x6, CONV 3x3, CONV 6x6", z, convolve(y, 1, 2));
	expect("CONV 6x6, CONV 3x3, SLICE 3x3", z, sample(y, 2, 4));
	expect("CONV 6x12, CONV 6x6", slide(NPU_OP_CONV_2D, y, 1, 3, 2));
}

static void test_no_slice_is_added_for_nothing(void **state)
{
	uint32_t x = start(Q8, 1, 8, 8), y = convolve(x, 3, 1), z = convolve(x, 3, 1);

	expect("CONV 8x8, ADD 8x8, CONV 4x4", y, convolve(add(x, y), 1, 2));
	expect("CONV 8x8, ADD 8x8, SLICE 7x7", sample(add(x, y), 1, 1));
	y = sample(add(x, y), 0, 2);
	expect("CONV 4x4, CONV 4x4, SLICE 4x4, ADD 4x4, ADD 4x4", y, sample(add(x, z), 0, 2));
}

static void test_broadcast_inputs(void **state)
{
	uint32_t x = start(Q8, 1, 8, 8), y = convolve(x, 3, 1), row, z;

	z = add(y, add_constant(data, NPU_SHAPE(CHANNELS), NULL));
	expect("CONV 4x4, ADD 4x4", sample(z, 0, 2));
	z = add(y, add_constant(data, NPU_SHAPE(8, CHANNELS), NULL));
	expect("CONV 4x8, ADD 4x8, SLICE 4x4", sample(z, 0, 2));
	z = add(y, add_constant(data, NPU_SHAPE(1, 8, 8, 1), NULL));
	expect("CONV 8x8, ADD 8x8, SLICE 4x4", sample(z, 0, 2));
	z = add(y, apply(NPU_OP_RESHAPE, data, LIST(x, add_ints(3, INTS(8, 8, CHANNELS)))));
	expect("CONV 8x8, RESHAPE 8x5, ADD 8x8, SLICE 4x4", sample(z, 0, 2));
	row = apply(NPU_OP_MEAN, data, LIST(x, add_int(1)));
	last_attributes()->keep_dims = 1;
	expect("CONV 4x4, MEAN 1x8, SLICE 1x4, ADD 4x4", sample(add(row, y), 1, 2));
}

/* It would turn NaN into minus infinity. */
static void test_a_pool_of_one_real_stays(void **state)
{
	uint32_t y = convolve(start(PLAIN(FLOAT32), 1, 8, 8), 3, 1);

	expect("CONV 4x4, MAX 4x4", slide(NPU_OP_MAX_POOL_2D, y, 1, 1, 2));
}

static void test_a_stride_stays_within_the_engines_reach(void **state)
{
	uint32_t y = convolve(start(Q8, 1, 1, 40000), 1, 200);

	expect("CONV 1x200, CONV 1x2", convolve(y, 1, 180));
}

static void test_a_long_chain_shares_one_slice(void **state)
{
	const uint32_t additions = 20000;
	uint32_t x = start(Q8, 1, 2, 2), y = convolve(x, 3, 1);
	struct npu_graph *prepared;

	for (uint32_t k = 0; k < additions; k++)
		y = add(y, x);
	end(x, sample(y, 0, 2));
	assert_ok(npu_graph_prepare(graph, NULL, NPU_PREPARE_PRUNE, &prepared, &diag));
	assert_int_equal(prepared->operation_count, additions + 2);
	assert_int_equal(prepared->operations[1].type, NPU_OP_SLICE);
	npu_graph_destroy(prepared);
}

static uint32_t random_window(uint32_t x, int32_t stride)
{
	static const enum npu_op_type types[] = { NPU_OP_CONV_2D, NPU_OP_DEPTHWISE_CONV_2D,
						  NPU_OP_MAX_POOL_2D, NPU_OP_AVERAGE_POOL_2D };
	uint32_t type = draw(0, 3), largest = draw(0, 1) ? 1 : 4;
	int32_t rows = (int32_t)draw(1, largest), columns = (int32_t)draw(1, largest);

	x = slide(types[type], x, rows, columns, stride);
	last_attributes()->y.dilation = type < 2 ? (int32_t)draw(1, 3) : 1;
	last_attributes()->activation = draw(0, 2) ? NPU_ACTIVATION_NONE : NPU_ACTIVATION_RELU;
	return x;
}

/* It keeps the size. Its PAD joins the pool if x comes from a ReLU, or if the value is low. */
static uint32_t random_padded_pool(uint32_t x)
{
	int32_t above = (int32_t)draw(0, 2), left = (int32_t)draw(0, 2);
	uint32_t lowest =
		data.scale ? add_int((int32_t)npu_dtype_min(data.type)) : add_float(-INFINITY);
	uint32_t around = add_ints(8, INTS(0, 0, above, 2 - above, left, 2 - left, 0, 0));

	x = apply(NPU_OP_PAD, data, LIST(x, draw(0, 1) ? lowest : NPU_NONE, around));
	x = slide(NPU_OP_MAX_POOL_2D, x, 3, 3, 1);
	last_attributes()->padding = NPU_PADDING_VALID;
	return x;
}

static uint32_t random_layer(uint32_t x, uint32_t other)
{
	switch (draw(0, 6)) {
	case 0:
		return apply(NPU_OP_RELU6, data, LIST(x));
	case 1:
		return random_padded_pool(x);
	case 2:
		return apply(NPU_OP_MUL, data, LIST(other, x));
	case 3:
		return add(x, other);
	default:
		return random_window(x, 1);
	}
}

/* Layers of one size, and then readers with strides on the last and on some of the others. */
static void check_random_graph(struct encoding encoding)
{
	int32_t rows = (int32_t)draw(1, 13), columns = (int32_t)draw(1, 13);
	uint32_t images[RANDOM_STEPS + 1] = { start(encoding, (int32_t)draw(1, 2), rows, columns) };
	uint32_t outputs[3], count = draw(1, 3), steps = draw(1, RANDOM_STEPS);
	int32_t stride = (int32_t)draw(2, 3);

	for (uint32_t k = 0; k < steps; k++)
		images[k + 1] = random_layer(images[k], images[draw(0, k)]);
	for (uint32_t k = 0; k < count; k++) {
		uint32_t x = images[k ? draw(1, steps) : steps];
		int32_t step = stride * (int32_t)draw(1, 2);
		int32_t first = (int32_t)draw(0, MIN(rows, columns) - 1);

		if (draw(0, 1))
			x = random_window(x, step);
		else
			x = sample(x, first, draw(0, 7) ? step : -step);
		outputs[k] = draw(0, 3) ? x : random_window(x, 2);
	}
	check(count, outputs);
}

static void test_random_graphs(void **state)
{
	const struct encoding encodings[] = { Q8, QUANT(UINT8, 0.04F, 120), PLAIN(FLOAT32),
					      QUANT(INT16, 0.0004F, 0) };
	bool is_cpu = !npu_device_target(device);
	int count = is_cpu ? 2000 : 150, thinned = 0;

	for (int k = 0; k < count; k++) {
		check_random_graph(encodings[k % (is_cpu ? 4 : 2)]);
		thinned += saved_macs;
	}
	assert_true(thinned > count / 10);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_residual_block_computes_a_quarter),
		cmocka_unit_test(test_windows_keep_their_padding),
		cmocka_unit_test(test_what_is_read_stays),
		cmocka_unit_test(test_readers_share_the_sparsest_spacing),
		cmocka_unit_test(test_no_slice_is_added_for_nothing),
		cmocka_unit_test(test_broadcast_inputs),
		cmocka_unit_test(test_a_pool_of_one_real_stays),
		cmocka_unit_test(test_a_stride_stays_within_the_engines_reach),
		cmocka_unit_test(test_a_long_chain_shares_one_slice),
		cmocka_unit_test(test_random_graphs),
	};

	return cmocka_run_group_tests(tests, open_device, close_device);
}
