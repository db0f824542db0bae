// SPDX-License-Identifier: MIT
/* A float layer that is fused with its DEQUANTIZE and QUANTIZE stays within a step. */
#include "tests/support/graph.h"

#define REAL PLAIN(FLOAT32)
#define Q8 QUANT(INT8, 0.05F, -7)

static uint32_t dequantize(uint32_t x)
{
	return apply(NPU_OP_DEQUANTIZE, REAL, LIST(x));
}

static bool has_floats(const struct npu_graph *prepared)
{
	for (uint32_t k = 0; k < prepared->operand_count; k++)
		if (prepared->operands[k].type == NPU_DTYPE_FLOAT32)
			return true;
	return false;
}

/* Quantises the floats, and runs the graph both as it stands and in integers. */
static void compare(uint32_t input, uint32_t floats, struct encoding encoding)
{
	struct runner fused, unfused;
	const int8_t *got, *want;

	end(input, apply(NPU_OP_QUANTIZE, encoding, LIST(floats)));
	assert_ok(runner_open(&fused, graph, 0, NULL));
	assert_ok(runner_open(&unfused, graph, NPU_PREPARE_NO_FUSION, NULL));
	fill_random(input_operand(graph, 0), fused.inputs[0]);
	unfused.inputs = fused.inputs;
	assert_ok(runner_run(&fused));
	assert_ok(runner_run(&unfused));
	got = fused.outputs[0];
	want = unfused.outputs[0];
	for (size_t k = 0; k < npu_operand_bytes(output_operand(unfused.graph, 0)); k++)
		assert_in_range(abs(got[k] - want[k]), 0, 1);
	assert_false(has_floats(fused.graph));
	runner_close(&fused);
	runner_close(&unfused);
}

static void compare_resize(int32_t from, int32_t to, bool half_pixel_centers, bool align_corners)
{
	uint32_t x, y;

	begin();
	x = add_tensor(Q8, NPU_SHAPE(1, from, from, 2));
	y = apply(NPU_OP_RESIZE_BILINEAR, REAL, LIST(dequantize(x)));
	last_attributes()->y.size = last_attributes()->x.size = to;
	last_attributes()->half_pixel_centers = half_pixel_centers;
	last_attributes()->align_corners = align_corners;
	compare(x, y, Q8);
}

/* TFLite's int8 kernel moves in whole 1024ths of a pixel, and is 38 steps out in the first case. */
static void test_a_resize_does_not_drift(void **state)
{
	compare_resize(100, 300, true, false);
	compare_resize(64, 128, false, true);
	compare_resize(300, 224, false, false);
	for (int32_t from = 1; from <= 9; from++)
		for (int32_t to = 1; to <= 20; to++)
			for (int way = 0; way < 3; way++)
				compare_resize(from, to, way == 1, way == 2);
}

/* 6 lies between two steps of the input. */
static void test_a_maximum_is_clamped_in_the_steps_of_its_result(void **state)
{
	uint32_t x, y;

	begin();
	x = add_tensor(QUANT(INT8, 0.487F, 0), NPU_SHAPE(1, 8, 8, 4));
	y = apply(NPU_OP_MAX_POOL_2D, REAL, LIST(dequantize(x)));
	last_attributes()->y.size = last_attributes()->x.size = 2;
	compare(x, apply(NPU_OP_RELU6, REAL, LIST(y)), QUANT(INT8, 6.0F / 255, -128));
}

static void test_a_scalar_that_is_declared_as_one_element_keeps_that_shape(void **state)
{
	uint32_t x, y;

	begin();
	x = add_tensor(Q8, NPU_SHAPE(5));
	y = apply(NPU_OP_REDUCE_MAX, REAL, LIST(dequantize(x), add_int(0)));
	graph->operands[y].shape = NPU_SHAPE(1);
	compare(x, apply(NPU_OP_TILE, REAL, LIST(y, add_int(40))), Q8);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_resize_does_not_drift),
		cmocka_unit_test(test_a_maximum_is_clamped_in_the_steps_of_its_result),
		cmocka_unit_test(test_a_scalar_that_is_declared_as_one_element_keeps_that_shape),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
