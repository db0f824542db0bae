// SPDX-License-Identifier: MIT
/* Numbers at the edges: NaN, infinities, overflow, zero scales, empty tensors and wild indexes. */
#include <math.h>

#include "import/android.h"
#include "tests/support/graph.h"

#define LONGS(...) ((const int64_t[]){ __VA_ARGS__ })

static void expect_run_error(const void *input, int error, const char *part)
{
	struct runner runner;

	assert_ok(runner_open(&runner, graph, 0, NULL));
	memcpy(runner.inputs[0], input, npu_operand_bytes(input_operand(graph, 0)));
	assert_int_equal(runner_run(&runner), error);
	assert_message(part);
	runner_close(&runner);
}

static void test_rescale_rounds_twice_and_saturates(void **state)
{
	/* 5 / 4 rounds to 3 / 2 first. */
	assert_int_equal(npu_rescale_apply(5, npu_rescale_from(0.25)), 2);
	assert_int_equal(npu_rescale_apply(-6, npu_rescale_from(0.25)), -2);
	assert_int_equal(npu_rescale_apply(-3, npu_rescale_from(0.5)), -1);
	assert_int_equal(npu_rescale_apply(1 << 30, npu_rescale_from(4)), INT32_MAX);
	assert_int_equal(npu_rescale_apply(-3, npu_rescale_from(1e35)), INT32_MIN);
	assert_int_equal(npu_rescale_apply(0, npu_rescale_from(INFINITY)), 0);
	assert_int_equal(npu_rescale_apply(INT32_MAX, npu_rescale_from(1e-12)), 0);
	assert_int_equal(npu_rescale_apply(1000, npu_rescale_from(1 - 1e-12)), 1000);
}

static void test_every_half_survives_a_round_trip(void **state)
{
	const double values[] = { 1,	   -2,		65504,	     65520,	 0x1p-24,
				  0x1p-25, 1 + 0x1p-11, 1 + 0x3p-11, 2 - 0x1p-12 };
	const uint16_t halves[] = { 0x3c00, 0xc000, 0x7bff, 0x7c00, 1, 0, 0x3c00, 0x3c02, 0x4000 };
	uint16_t stored;

	for (size_t k = 0; k < NPU_COUNT_OF(values); k++) {
		npu_element_store(NPU_DTYPE_FLOAT16, &stored, 0, values[k]);
		assert_int_equal(stored, halves[k]);
	}
	for (uint32_t bits = 0; bits <= UINT16_MAX; bits++) {
		double value = npu_element_load(NPU_DTYPE_FLOAT16, &(uint16_t){ bits }, 0);

		npu_element_store(NPU_DTYPE_FLOAT16, &stored, 0, value);
		assert_int_equal(stored, (bits & 0x7fff) > 0x7c00 ? 0x7e00 : bits);
	}
}

static void test_conversions_saturate(void **state)
{
	const float wild[] = { NAN, INFINITY, -INFINITY, 3e38F, -3e9F, 1.25F, -1.25F, 0.24999999F };
	uint32_t x;

	begin();
	x = add_tensor(PLAIN(FLOAT32), NPU_SHAPE(8));
	assert_ok(finish(LIST(x), LIST(apply(NPU_OP_QUANTIZE, QUANT(INT8, 0.5F, 3), LIST(x)))));
	expect_output(wild, 0, NPU_SHAPE(8), BYTES(3, 127, -128, 127, -128, 6, 0, 3));
	end(x, apply(NPU_OP_CAST, PLAIN(INT32), LIST(x)));
	expect_output(wild, 0, NPU_SHAPE(8),
		      INTS(0, INT32_MAX, INT32_MIN, INT32_MAX, INT32_MIN, 1, -1, 0));
	end(x, apply(NPU_OP_LOGISTIC, PLAIN(FLOAT32), LIST(x)));
	expect_output(wild, 0, NPU_SHAPE(8), FLOATS(NAN, 1, 0, 1, 0, 0.7773F, 0.2227F, 0.56218F));
}

static void test_integer_division(void **state)
{
	uint32_t x, numerators;

	begin();
	x = add_tensor(PLAIN(INT32), NPU_SHAPE(2));
	numerators = add_constant(PLAIN(INT32), NPU_SHAPE(2), INTS(INT32_MIN, 7));
	end(x, apply(NPU_OP_FLOOR_DIV, PLAIN(INT32), LIST(numerators, x)));
	expect_output(INTS(-1, -2), 0, NPU_SHAPE(2), INTS(INT32_MIN, -4));
	expect_run_error(INTS(1, 0), -EDOM,
			 "operation 0 FLOOR_DIV 't2': 't0' holds a divisor of 0");
}

static void test_indexes_out_of_range(void **state)
{
	static const enum npu_op_type types[] = { NPU_OP_GATHER, NPU_OP_GATHER_ND,
						  NPU_OP_EMBEDDING_LOOKUP };

	for (size_t k = 0; k < NPU_COUNT_OF(types); k++) {
		uint32_t x, table;

		begin();
		x = add_tensor(PLAIN(INT32), NPU_SHAPE(1));
		table = add_constant(PLAIN(FLOAT32), NPU_SHAPE(3, 3), NULL);
		end(x, apply(types[k], PLAIN(FLOAT32), LIST(table, x)));
		expect_run_error(INTS(3), -ERANGE,
				 "index 3 in 't0' is out of range for a size of 3");
		expect_run_error(INTS(-1), -ERANGE, "index -1");
	}
}

static void test_empty_tensors(void **state)
{
	const struct encoding real = PLAIN(FLOAT32);
	uint32_t x, filter, convolved, padded;

	begin();
	x = add_tensor(real, NPU_SHAPE(0, 3, 3, 1));
	filter = add_constant(real, NPU_SHAPE(2, 2, 2, 1), NULL);
	convolved = apply(NPU_OP_CONV_2D, real, LIST(x, filter));
	end(x, apply(NPU_OP_SOFTMAX, real, LIST(convolved)));
	expect_output("", 0, NPU_SHAPE(0, 2, 2, 2), "");

	begin();
	x = add_tensor(real, NPU_SHAPE(2, 0));
	end(x, apply(NPU_OP_SUM, real, LIST(x, add_int(1))));
	expect_output("", 0, NPU_SHAPE(2), FLOATS(0, 0));
	end(x, apply(NPU_OP_MEAN, real, LIST(x, add_int(1))));
	expect_output("", 0, NPU_SHAPE(2), FLOATS(NAN, NAN));
	padded = apply(NPU_OP_PAD, real, LIST(x, add_float(7)));
	last_attributes()->after[1] = 1;
	end(x, apply(NPU_OP_CONCATENATION, real, LIST(x, padded, x)));
	expect_output("", 0, NPU_SHAPE(2, 1), FLOATS(7, 7));
}

static void test_an_imaginary_padding_is_not_zero(void **state)
{
	const struct encoding complex = PLAIN(COMPLEX64);
	uint32_t x;

	begin();
	x = add_tensor(complex, NPU_SHAPE(1));
	end(x,
	    apply(NPU_OP_PAD, complex, LIST(x, add_constant(complex, NPU_SHAPE(1), FLOATS(0, 3)))));
	last_attributes()->after[0] = 1;
	expect_output(FLOATS(1, 2), 0, NPU_SHAPE(2), FLOATS(1, 2, 0, 3));
}

static void test_every_integer_type_saturates(void **state)
{
	const float wild[] = { NAN, -NAN, INFINITY, -INFINITY, 3e38F, -3e38F };
	const struct encoding encodings[] = {
		PLAIN(INT8),
		PLAIN(UINT8),
		PLAIN(INT16),
		PLAIN(UINT16),
		PLAIN(UINT32),
		PLAIN(INT64),
		QUANT(UINT8, 1e-44F, 9),
		QUANT(INT16, 3, -9),
		QUANT(UINT16, 1e-3F, 9),
	};

	for (size_t k = 0; k < NPU_COUNT_OF(encodings); k++) {
		const struct encoding to = encodings[k];
		const int64_t min = npu_dtype_min(to.type), max = npu_dtype_max(to.type);
		const int64_t values[] = { to.zero_point, to.zero_point, max, min, max, min };
		int64_t want[NPU_COUNT_OF(wild)];
		uint32_t x;

		npu_store_integers(to.type, want, (struct npu_run){ 0, 1, NPU_COUNT_OF(wild) },
				   values);
		begin();
		x = add_tensor(PLAIN(FLOAT32), NPU_SHAPE(6));
		end(x, apply(to.scale ? NPU_OP_QUANTIZE : NPU_OP_CAST, to, LIST(x)));
		expect_output(wild, 0, NPU_SHAPE(6), want);
	}
}

/* Long enough for the loops that the compiler vectorises. */
static void test_saturation_does_not_depend_on_the_position(void **state)
{
	const float wild[] = { NAN, INFINITY, -INFINITY, 3e9F, -3e9F };
	const int8_t saturated[] = { -5, 127, -128, 127, -128 };
	float values[300];
	int8_t want[300];
	uint32_t x;

	for (size_t k = 0; k < NPU_COUNT_OF(values); k++) {
		values[k] = wild[k % NPU_COUNT_OF(wild)];
		want[k] = saturated[k % NPU_COUNT_OF(wild)];
	}
	begin();
	x = add_tensor(PLAIN(FLOAT32), NPU_SHAPE(300));
	end(x, apply(NPU_OP_QUANTIZE, QUANT(INT8, 1, -5), LIST(x)));
	expect_output(values, 0, NPU_SHAPE(300), want);
}

static void test_quantized_functions_outside_their_domain(void **state)
{
	const struct encoding unit = QUANT(INT8, 1, 0), result = QUANT(INT8, 1, 7);
	uint32_t x;

	begin();
	x = add_tensor(unit, NPU_SHAPE(3));
	end(x, apply(NPU_OP_LOG, result, LIST(x)));
	expect_output(BYTES(-1, 0, 1), 0, NPU_SHAPE(3), BYTES(7, -128, 7));
	end(x, apply(NPU_OP_EXP, result, LIST(x)));
	expect_output(BYTES(-128, 0, 127), 0, NPU_SHAPE(3), BYTES(7, 8, 127));
	end(x,
	    apply(NPU_OP_DIV, result, LIST(x, add_constant(unit, NPU_SHAPE(3), BYTES(0, 0, 0)))));
	expect_output(BYTES(-1, 0, 1), 0, NPU_SHAPE(3), BYTES(-128, 7, 127));
	/* TFLite's kernel shifts these by 32 bits and more. */
	end(x, apply(NPU_OP_DIV, result,
		     LIST(x, add_constant(unit, NPU_SHAPE(3), BYTES(100, -100, 3)))));
	expect_output(BYTES(-1, 1, 2), 0, NPU_SHAPE(3), BYTES(7, 7, 8));
}

static void test_wild_attributes(void **state)
{
	const struct encoding unit = QUANT(INT8, 1, 0);
	uint32_t x;

	begin();
	x = add_tensor(unit, NPU_SHAPE(1, 1, 1, 2));
	end(x, apply(NPU_OP_LEAKY_RELU, unit, LIST(x)));
	last_attributes()->alpha = INFINITY;
	expect_output(BYTES(-1, 1), 0, NPU_SHAPE(1, 1, 1, 2), BYTES(-128, 1));
	last_attributes()->alpha = NAN;
	expect_output(BYTES(-1, 1), 0, NPU_SHAPE(1, 1, 1, 2), BYTES(0, 1));
	end(x, apply(NPU_OP_SOFTMAX, QUANT(INT8, 1.0F / 256, -128), LIST(x)));
	last_attributes()->beta = INFINITY;
	expect_output(BYTES(-1, 1), 0, NPU_SHAPE(1, 1, 1, 2), BYTES(-128, 127));
	last_attributes()->beta = NAN;
	expect_refusal(-EINVAL, "beta nan");
	graph->operation_count = 0;
	end(x, apply(NPU_OP_RESIZE_BILINEAR, unit, LIST(x)));
	last_attributes()->y.scale = last_attributes()->x.scale = NAN;
	expect_refusal(-EINVAL, "cannot resize from 1 to 0");
	last_attributes()->y.scale = last_attributes()->x.scale = INFINITY;
	expect_refusal(-EINVAL,
		       "dimension 1 of shape [1, 2147483647, 2147483647, 2] is out of range");
}

static void test_nan_in_a_line(void **state)
{
	const float values[] = { NAN, 2, NAN, -INFINITY, 5 };
	uint32_t x, outputs[2];

	begin();
	x = add_tensor(PLAIN(FLOAT32), NPU_SHAPE(5));
	end(x, apply(NPU_OP_L2_NORMALIZATION, PLAIN(FLOAT32), LIST(x)));
	expect_output(FLOATS(1, 2, NAN, 3, 4), 0, NPU_SHAPE(5), FLOATS(NAN, NAN, NAN, NAN, NAN));
	outputs[0] = add_result(PLAIN(FLOAT32));
	outputs[1] = add_result(PLAIN(INT32));
	assert_ok(npu_android_add(graph, "TOPK_V2", (uint32_t[]){ x, add_int(4) }, 2, outputs, 2,
				  &diag));
	end(x, outputs[1]);
	expect_output(values, 0, NPU_SHAPE(4), INTS(4, 1, 3, 0));
}

static void test_integers_are_exact_and_wrap(void **state)
{
	const int64_t large = ((int64_t)1 << 60) + 1;
	const struct encoding wide = PLAIN(INT64);
	uint32_t x, places;

	begin();
	x = add_tensor(wide, NPU_SHAPE(2));
	end(x, apply(NPU_OP_CUMSUM, wide, LIST(x)));
	expect_output(LONGS(large, 2), 0, NPU_SHAPE(2), LONGS(large, large + 2));
	expect_output(LONGS(INT64_MAX, 1), 0, NPU_SHAPE(2), LONGS(INT64_MAX, INT64_MIN));
	places = add_constant(PLAIN(INT32), NPU_SHAPE(2, 1), INTS(1, 1));
	end(x, apply(NPU_OP_SCATTER_ND, wide, LIST(x, places, add_int(2))));
	expect_output(LONGS(large, 2), 0, NPU_SHAPE(2), LONGS(0, large + 2));
	end(x, apply(NPU_OP_ADD, wide, LIST(x, x)));
	last_attributes()->activation = NPU_ACTIVATION_RELU;
	expect_output(LONGS(large, -2), 0, NPU_SHAPE(2), LONGS(2 * large, 0));
	end(x, apply(NPU_OP_RANGE, wide,
		     LIST(add_constant(wide, SCALAR, &large),
			  add_constant(wide, SCALAR, LONGS(large + 3)),
			  add_constant(wide, SCALAR, LONGS(2)))));
	expect_output(LONGS(0, 0), 0, NPU_SHAPE(2), LONGS(large, large + 2));
}

/* The values are TFLite's. Rounding the real result gives 11, and -127. */
static void test_log_softmax_rounds_as_tflite(void **state)
{
	const struct encoding result = QUANT(INT8, 1.0F / 16, 127);
	uint32_t x;

	begin();
	x = add_tensor(QUANT(INT8, 135.0F / 4096, 0), NPU_SHAPE(2));
	end(x, apply(NPU_OP_LOG_SOFTMAX, result, LIST(x)));
	expect_output(BYTES(127, -92), 0, NPU_SHAPE(2), BYTES(127, 12));
	graph->operands[x].quant.scale = 1.0F / 16;
	expect_output(BYTES(127, -127), 0, NPU_SHAPE(2), BYTES(127, -128));
}

/* TFLite's sum of exponentials wraps at 4,096. log(20,000) is 158.46 sixteenths. */
static void test_log_softmax_of_a_long_line(void **state)
{
	static int8_t equal[20000], want[20000];
	uint32_t x;

	memset(want, 127 - 158, sizeof(want));
	begin();
	x = add_tensor(QUANT(INT8, 1, 0), NPU_SHAPE(20000));
	end(x, apply(NPU_OP_LOG_SOFTMAX, QUANT(INT8, 1.0F / 16, 127), LIST(x)));
	expect_output(equal, 0, NPU_SHAPE(20000), want);
}

static void test_zero_scales(void **state)
{
	const struct encoding unit = QUANT(INT8, 1, 0);
	uint32_t x, filter;

	/* A channel that training has killed. */
	begin();
	x = add_tensor(unit, NPU_SHAPE(1, 1));
	filter = add_constant(unit, NPU_SHAPE(2, 1), BYTES(3, 3));
	graph->operands[filter].quant =
		(struct npu_quant){ .channel_count = 2, .scales = FLOATS(0, 2) };
	end(x, apply(NPU_OP_FULLY_CONNECTED, QUANT(INT8, 1, 4), LIST(x, filter)));
	expect_output(BYTES(5), 0, NPU_SHAPE(1, 2), BYTES(4, 34));

	begin();
	x = add_tensor(PLAIN(INT8), NPU_SHAPE(2));
	end(x, apply(NPU_OP_ADD, PLAIN(INT8), LIST(x, x)));
	expect_output(BYTES(3, 100), 0, NPU_SHAPE(2), BYTES(6, -56));
	end(x, apply(NPU_OP_SOFTMAX, unit, LIST(x)));
	expect_refusal(-EINVAL, "must be without a scale");
	graph->operands[graph->operand_count - 1].quant.scale = 0;
	expect_refusal(-ENOTSUP, "it does not take 't0', which is int8 with a scale of 0");
}

static void test_indexes_of_what_is_written(void **state)
{
	const struct encoding real = PLAIN(FLOAT32);
	uint32_t x, pair, one;

	begin();
	x = add_tensor(PLAIN(INT64), NPU_SHAPE(1));
	pair = add_constant(real, NPU_SHAPE(2), FLOATS(1, 2));
	one = add_constant(real, NPU_SHAPE(1), FLOATS(9));
	end(x, apply(NPU_OP_SCATTER_ND, real, LIST(add_float(9), x, add_int(2))));
	expect_run_error(LONGS((int64_t)1 << 32), -ERANGE,
			 "index 4294967296 in 't0' is out of range");
	end(x, apply(NPU_OP_ONE_HOT, real, LIST(x, one, add_float(0), add_int(2))));
	expect_output(LONGS((int64_t)1 << 32), 0, NPU_SHAPE(1, 2), FLOATS(0, 0));
	expect_output(LONGS(-1), 0, NPU_SHAPE(1, 2), FLOATS(0, 0));
	end(x, apply(NPU_OP_DYNAMIC_UPDATE_SLICE, real, LIST(pair, one, x)));
	expect_output(LONGS(INT64_MAX), 0, NPU_SHAPE(2), FLOATS(1, 9));
	expect_output(LONGS(INT64_MIN), 0, NPU_SHAPE(2), FLOATS(9, 2));
}

static void test_mac_counts_do_not_wrap(void **state)
{
	const struct encoding unit = QUANT(INT8, 1, 0);
	struct npu_graph *prepared;
	uint32_t x, filter, y;

	/* Each layer has 2^29 outputs, of 2^29 taps. */
	begin();
	y = x = add_tensor(unit, NPU_SHAPE(1, 1 << 15, 1 << 14, 1));
	filter = add_tensor(unit, NPU_SHAPE(1, 1 << 15, 1 << 14, 1));
	for (int layer = 1; layer <= 17; layer++) {
		y = apply(NPU_OP_CONV_2D, unit, LIST(y, filter));
		last_attributes()->padding = NPU_PADDING_SAME;
		assert_ok(finish(LIST(x, filter), LIST(y)));
		if (layer == 17)
			break;
		assert_ok(npu_graph_prepare(graph, NULL, 0, &prepared, &diag));
		assert_int_equal(npu_operation_macs(prepared, prepared->operations),
				 (uint64_t)1 << 58);
		npu_graph_destroy(prepared);
	}
	expect_refusal(-E2BIG, "above the limit of 2^62 multiply-accumulates");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_rescale_rounds_twice_and_saturates),
		cmocka_unit_test(test_every_half_survives_a_round_trip),
		cmocka_unit_test(test_conversions_saturate),
		cmocka_unit_test(test_integer_division),
		cmocka_unit_test(test_indexes_out_of_range),
		cmocka_unit_test(test_empty_tensors),
		cmocka_unit_test(test_an_imaginary_padding_is_not_zero),
		cmocka_unit_test(test_every_integer_type_saturates),
		cmocka_unit_test(test_saturation_does_not_depend_on_the_position),
		cmocka_unit_test(test_quantized_functions_outside_their_domain),
		cmocka_unit_test(test_wild_attributes),
		cmocka_unit_test(test_nan_in_a_line),
		cmocka_unit_test(test_integers_are_exact_and_wrap),
		cmocka_unit_test(test_log_softmax_rounds_as_tflite),
		cmocka_unit_test(test_log_softmax_of_a_long_line),
		cmocka_unit_test(test_zero_scales),
		cmocka_unit_test(test_indexes_of_what_is_written),
		cmocka_unit_test(test_mac_counts_do_not_wrap),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
