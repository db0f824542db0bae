// SPDX-License-Identifier: MIT
/* The fast kernels of every instruction set against the plain ones, on random layers. */
#include <math.h>
#include <npu/npu.h>

#include "tests/support/graph.h"

#define TRIALS 250

static uint32_t inputs[3], input_count;

static struct encoding random_encoding(enum npu_dtype type, float scale)
{
	if (type == NPU_DTYPE_FLOAT32)
		return PLAIN(FLOAT32);
	return (struct encoding){ type, scale * (float)draw(50, 200) / 100,
				  (int32_t)draw(0, 255) - (type == NPU_DTYPE_UINT8 ? 0 : 128) };
}

static enum npu_dtype random_byte_type(void)
{
	return draw(0, 1) ? NPU_DTYPE_INT8 : NPU_DTYPE_UINT8;
}

static uint32_t add_input(struct encoding encoding, struct npu_shape shape)
{
	inputs[input_count] = add_tensor(encoding, shape);
	return inputs[input_count++];
}

static uint32_t add_either(struct encoding encoding, struct npu_shape shape)
{
	return draw(0, 3) ? add_constant(encoding, shape, NULL) : add_input(encoding, shape);
}

/* Around the edges of every vector width and tile. */
static int32_t random_channels(void)
{
	static const int32_t counts[] = { 1, 2, 3, 4, 7, 8, 9, 15, 16, 17, 33, 48, 65 };

	return counts[draw(0, NPU_COUNT_OF(counts) - 1)];
}

/* Returns false if the layer's shapes do not fit together. */
static bool compare_kernels(uint32_t output)
{
	struct runner plain, fast;

	assert_ok(finish(input_count, inputs, 1, &output));
	if (runner_open(&plain, graph, 0, NULL))
		return false;
	for (uint32_t k = 0; k < input_count; k++)
		fill_random(input_operand(graph, k), plain.inputs[k]);
	assert_ok(runner_run(&plain));
	for (unsigned int set = 0; npu_simd_available(set); set++) {
		assert_ok(runner_open(&fast, graph, 0, npu_simd_available(set)));
		fast.inputs = plain.inputs;
		assert_ok(runner_run(&fast));
		if (!results_agree(output_operand(plain.graph, 0), fast.outputs[0],
				   plain.outputs[0]))
			fail_msg("%s on %s: %s", npu_op_name(graph->operations[0].type),
				 npu_simd_available(set)->name, diag.message);
		runner_close(&fast);
	}
	runner_close(&plain);
	return true;
}

static void randomize_windows(struct npu_attributes *attr)
{
	struct npu_window *windows[] = { &attr->z, &attr->y, &attr->x };

	for (size_t k = 0; k < NPU_COUNT_OF(windows); k++)
		*windows[k] = (struct npu_window){ .stride = (int32_t)draw(1, 3),
						   .dilation = (int32_t)draw(2, 6) / 2,
						   .before = (int32_t)draw(0, 4) - 1,
						   .after = (int32_t)draw(0, 4) - 1 };
	attr->activation = draw(0, NPU_ACTIVATION_RELU6);
	attr->groups = 0;
}

/* Mostly one that suits the sums, but also ones that shift far left or right. */
static struct encoding output_encoding(enum npu_dtype type)
{
	int exponent = draw(0, 4) ? 0 : (int)draw(0, 80) - 50;

	if (type == NPU_DTYPE_FLOAT32 || type == NPU_DTYPE_INT16)
		return random_encoding(type, ldexpf(0.1F, exponent));
	return draw(0, 5) ? random_encoding(random_byte_type(), ldexpf(0.05F, exponent))
			  : PLAIN(INT32);
}

static uint32_t add_convolution(enum npu_op_type type, enum npu_dtype dtype)
{
	int32_t groups = draw(0, 2) ? 1 : (int32_t)draw(2, 3), height = (int32_t)draw(1, 3),
		width = (int32_t)draw(1, 4);
	int32_t depth = random_channels(), outputs = groups * random_channels();
	struct npu_shape image = NPU_SHAPE(draw(1, 2), draw(1, 8), draw(1, 14), groups * depth);
	struct npu_shape taps = NPU_SHAPE(outputs, height, width, depth);
	bool is_float = dtype == NPU_DTYPE_FLOAT32;
	struct encoding bias = is_float			  ? PLAIN(FLOAT32)
			       : dtype == NPU_DTYPE_INT16 ? PLAIN(INT64)
							  : PLAIN(INT32);
	uint32_t operands[3], output;

	if (type == NPU_OP_DEPTHWISE_CONV_2D) {
		image.dims[3] = depth;
		outputs = groups * depth;
		taps = NPU_SHAPE(1, height, width, outputs);
	} else if (type == NPU_OP_CONV_3D) {
		image = NPU_SHAPE(1, draw(1, 4), draw(1, 5), draw(1, 6), groups * depth);
		taps = NPU_SHAPE(draw(1, 2), height, width, depth, outputs);
	} else if (type == NPU_OP_FULLY_CONNECTED) {
		taps = NPU_SHAPE(outputs, groups * depth);
	}
	operands[0] = add_input(random_encoding(dtype, 0.02F), image);
	operands[1] =
		add_either(random_encoding(is_float ? dtype : random_byte_type(), 0.002F), taps);
	operands[2] = draw(0, 4) ? add_either(bias, NPU_SHAPE(outputs)) : NPU_NONE;
	output = apply(type, output_encoding(dtype), 3, operands);
	randomize_windows(last_attributes());
	return output;
}

static uint32_t add_matrix_product(__attribute__((unused)) enum npu_op_type type,
				   enum npu_dtype dtype)
{
	int32_t depth = random_channels(), columns = random_channels();
	bool flipped = draw(0, 1);
	uint32_t a = add_input(random_encoding(dtype, 0.02F), NPU_SHAPE(2, 1, draw(1, 20), depth));
	uint32_t b = add_either(
		random_encoding(dtype, 0.002F),
		NPU_SHAPE(draw(1, 2), flipped ? columns : depth, flipped ? depth : columns));
	uint32_t output = apply(NPU_OP_BATCH_MATMUL, output_encoding(dtype), LIST(a, b));

	last_attributes()->transpose_b = flipped;
	return output;
}

static uint32_t add_arithmetic(enum npu_op_type type, enum npu_dtype dtype)
{
	struct npu_shape shapes[2] = { NPU_SHAPE(2, draw(1, 4), random_channels()) };
	uint32_t operands[2], output;

	shapes[1] = shapes[0];
	for (int k = 0; k < 2; k++) {
		for (int axis = 0; axis < 3; axis++)
			shapes[k].dims[axis] = draw(0, 3) ? shapes[k].dims[axis] : 1;
		operands[k] =
			add_input(random_encoding(dtype, draw(0, 9) ? 0.02F : 1e-9F), shapes[k]);
	}
	output = apply(type, random_encoding(dtype, draw(0, 5) ? 0.03F : 1e-12F), 2, operands);
	last_attributes()->activation = draw(0, NPU_ACTIVATION_RELU6);
	return output;
}

static uint32_t add_function(enum npu_op_type type, __attribute__((unused)) enum npu_dtype dtype)
{
	const int32_t channels = random_channels();
	const bool is_norm = type == NPU_OP_LAYER_NORM || type == NPU_OP_RMS_NORM;
	uint32_t operands[] = { add_input(PLAIN(FLOAT32), NPU_SHAPE(draw(1, 3), channels)),
				add_constant(PLAIN(FLOAT32), NPU_SHAPE(channels), NULL),
				add_constant(PLAIN(FLOAT32), NPU_SHAPE(channels), NULL) };
	const uint32_t output = apply(type, PLAIN(FLOAT32), is_norm ? draw(1, 3) : 1, operands);

	last_attributes()->approximate = draw(0, 1);
	last_attributes()->epsilon = 1e-3F;
	return output;
}

static void run_trials(uint32_t (*add)(enum npu_op_type, enum npu_dtype), enum npu_op_type type)
{
	static const enum npu_dtype dtypes[] = { NPU_DTYPE_INT8, NPU_DTYPE_UINT8, NPU_DTYPE_FLOAT32,
						 NPU_DTYPE_INT16 };
	int compared[NPU_COUNT_OF(dtypes)] = { 0 };

	for (int trial = 0; trial < TRIALS; trial++) {
		begin();
		input_count = 0;
		compared[trial % NPU_COUNT_OF(dtypes)] +=
			compare_kernels(add(type, dtypes[trial % NPU_COUNT_OF(dtypes)]));
	}
	for (size_t k = 0; k < NPU_COUNT_OF(dtypes); k++)
		assert_in_range(compared[k], TRIALS / 16, TRIALS);
}

static void test_convolutions(void **state)
{
	run_trials(add_convolution, NPU_OP_CONV_2D);
	run_trials(add_convolution, NPU_OP_DEPTHWISE_CONV_2D);
	run_trials(add_convolution, NPU_OP_TRANSPOSE_CONV);
	run_trials(add_convolution, NPU_OP_CONV_3D);
}

static void test_matrix_products(void **state)
{
	run_trials(add_convolution, NPU_OP_FULLY_CONNECTED);
	run_trials(add_matrix_product, NPU_OP_BATCH_MATMUL);
}

static void test_arithmetic(void **state)
{
	run_trials(add_arithmetic, NPU_OP_ADD);
	run_trials(add_arithmetic, NPU_OP_SUB);
	run_trials(add_arithmetic, NPU_OP_MUL);
}

static void test_functions(void **state)
{
	static const enum npu_op_type types[] = { NPU_OP_ERF,	     NPU_OP_GELU,
						  NPU_OP_HARD_SWISH, NPU_OP_LOGISTIC,
						  NPU_OP_SOFTMAX,    NPU_OP_LAYER_NORM,
						  NPU_OP_RMS_NORM };

	for (size_t k = 0; k < NPU_COUNT_OF(types); k++)
		run_trials(add_function, types[k]);
}

/* Each result must be right to its own size, and not only to that of the largest. */
static void test_functions_far_from_one(void **state)
{
	static const enum npu_op_type types[] = { NPU_OP_ERF, NPU_OP_GELU, NPU_OP_LOGISTIC,
						  NPU_OP_SOFTMAX };
	static const float values[] = { -INFINITY, -1e30F, -60,	  -9,	 -2, -0.31F,
					-1e-20F,   0,	   1e-6F, 0.29F, 1,  5 };

	for (size_t k = 0; k < NPU_COUNT_OF(types); k++) {
		struct runner plain, fast;
		uint32_t x;

		begin();
		x = add_tensor(PLAIN(FLOAT32), NPU_SHAPE(NPU_COUNT_OF(values)));
		end(x, apply(types[k], PLAIN(FLOAT32), LIST(x)));
		assert_ok(runner_open(&plain, graph, 0, NULL));
		memcpy(plain.inputs[0], values, sizeof(values));
		assert_ok(runner_run(&plain));
		for (unsigned int set = 0; npu_simd_available(set); set++) {
			assert_ok(runner_open(&fast, graph, 0, npu_simd_available(set)));
			fast.inputs = plain.inputs;
			assert_ok(runner_run(&fast));
			for (size_t at = 0; at < NPU_COUNT_OF(values); at++) {
				const float got = ((float *)fast.outputs[0])[at],
					    want = ((float *)plain.outputs[0])[at];

				assert_true(isnan(want) ? isnan(got)
							: fabsf(got - want) <= 1e-5F * fabsf(want));
			}
			runner_close(&fast);
		}
		runner_close(&plain);
	}
}

/* Dead channels of real models have such biases, with tiny weights' scales. */
static void test_sums_at_the_ends_of_int32(void **state)
{
	const int32_t biases[] = { INT32_MAX - 40000, INT32_MIN + 40000, 1 << 30, -(1 << 30) };

	for (int exponent = -33; exponent <= -20; exponent++) {
		uint32_t x, filter, bias;

		begin();
		input_count = 0;
		x = add_input(QUANT(INT8, ldexpf(0.999F, exponent), 0), NPU_SHAPE(3, 1));
		filter = add_constant(QUANT(INT8, 1, 0), NPU_SHAPE(4, 1), NULL);
		bias = add_constant(PLAIN(INT32), NPU_SHAPE(4), biases);
		assert_true(compare_kernels(
			apply(NPU_OP_FULLY_CONNECTED, QUANT(INT8, 1, 5), LIST(x, filter, bias))));
	}
}

static void compare_threads(uint32_t input, uint32_t output)
{
	struct runner alone, shared;

	end(input, output);
	assert_ok(runner_open(&alone, graph, 0, NULL));
	assert_ok(runner_open(&shared, graph, 0, NULL));
	fill_random(input_operand(graph, 0), alone.inputs[0]);
	shared.inputs = alone.inputs;
	assert_ok(npu_set_threads(1, &diag));
	assert_ok(runner_run(&alone));
	assert_ok(npu_set_threads(3, &diag));
	assert_ok(runner_run(&shared));
	assert_ok(npu_set_threads(0, &diag));
	assert_memory_equal(shared.outputs[0], alone.outputs[0],
			    npu_operand_bytes(output_operand(alone.graph, 0)));
	runner_close(&shared);
	runner_close(&alone);
}

static void test_resizes_and_searches_on_any_threads(void **state)
{
	static const enum npu_op_type resizes[] = { NPU_OP_RESIZE_BILINEAR,
						    NPU_OP_RESIZE_NEAREST_NEIGHBOR };
	const struct encoding bytes = QUANT(INT8, 0.1F, 3);
	uint32_t x;

	for (size_t k = 0; k < NPU_COUNT_OF(resizes); k++) {
		begin();
		x = add_tensor(bytes, NPU_SHAPE(2, 13, 17, 21));
		compare_threads(x, apply(resizes[k], bytes, LIST(x, add_ints(2, INTS(101, 90)))));
	}
	for (int32_t axis = 0; axis < 3; axis++) {
		begin();
		x = add_tensor(bytes, NPU_SHAPE(97, 89, 21));
		compare_threads(x, apply(NPU_OP_ARG_MAX, PLAIN(INT32), LIST(x, add_int(axis))));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_convolutions),
		cmocka_unit_test(test_matrix_products),
		cmocka_unit_test(test_arithmetic),
		cmocka_unit_test(test_functions),
		cmocka_unit_test(test_functions_far_from_one),
		cmocka_unit_test(test_sums_at_the_ends_of_int32),
		cmocka_unit_test(test_resizes_and_searches_on_any_threads),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
