// SPDX-License-Identifier: MIT
/* The operations that mix 8 and 16 bits, against the real numbers that they stand for. */
#include <math.h>

#include "graph/ops/elements.h"
#include "tests/support/graph.h"

#define MAX_LENGTH 4096
#define NORM_CASES 3000

enum line {
	NOISE,
	OUTLIER, /* one value is 100 times the rest */
	RIPPLE,	 /* one step, on a large mean */
	SPIKE,	 /* one step, in one value */
	CONSTANT,
	SATURATED,
	LINE_KINDS
};

static int32_t draw_signed(int32_t limit)
{
	return (int32_t)draw(0, 2 * limit) - limit;
}

static void fill_line(const struct npu_operand *operand, void *data, enum line kind)
{
	int32_t top = (int32_t)npu_dtype_max(operand->type), level = draw_signed(top - 1);

	for (int32_t k = 0; k < operand->shape.dims[0]; k++) {
		const int32_t values[LINE_KINDS] = {
			[NOISE] = draw_signed(top),
			[OUTLIER] = k ? draw_signed(top / 100) : top,
			[RIPPLE] = level + draw_signed(1),
			[SPIKE] = level + !k,
			[CONSTANT] = level,
			[SATURATED] = draw(0, 1) ? top : -top - 1,
		};

		npu_store_integer(operand->type, data, k, values[kind]);
	}
}

static void expect_near(const struct runner *runner, int32_t index, double real, double steps)
{
	const struct npu_operand *output = output_operand(runner->graph, 0);
	double want = real / output->quant.scale + output->quant.zero_point;
	double got = npu_element_load(output->type, runner->outputs[0], index);

	want = fmin(fmax(want, (double)npu_dtype_min(output->type)),
		    (double)npu_dtype_max(output->type));
	if (!(fabs(got - want) <= steps))
		fail_msg("element %d of %s is %g, not %g", index,
			 npu_shape_format(&output->shape).text, got, want);
}

static double real_input(const struct runner *runner, uint32_t slot, int32_t index)
{
	const struct npu_operand *input = input_operand(runner->graph, slot);

	return (npu_element_load(input->type, runner->inputs[slot], index) -
		input->quant.zero_point) *
	       input->quant.scale;
}

static void check_norm(enum npu_op_type type, int32_t length, struct encoding in,
		       struct encoding out)
{
	static float gamma[MAX_LENGTH], beta[MAX_LENGTH];
	float epsilon = draw(0, 1) ? 1e-12F : 1e-5F;
	double mean = 0, variance = 0;
	struct runner runner;
	uint32_t x;

	for (int32_t k = 0; k < length; k++) {
		gamma[k] = (float)draw_signed(1000) / 400;
		beta[k] = (float)draw_signed(1000) / 1000;
	}
	begin();
	x = add_tensor(in, NPU_SHAPE(length));
	end(x, apply(type, out,
		     LIST(x, add_constant(PLAIN(FLOAT32), NPU_SHAPE(length), gamma),
			  add_constant(PLAIN(FLOAT32), NPU_SHAPE(length), beta))));
	last_attributes()->epsilon = epsilon;
	assert_ok(runner_open(&runner, graph, 0, NULL));
	assert_int_equal(runner.graph->operation_count, 1);
	fill_line(input_operand(graph, 0), runner.inputs[0], draw(0, LINE_KINDS - 1));
	assert_ok(runner_run(&runner));

	for (int32_t k = 0; type == NPU_OP_LAYER_NORM && k < length; k++)
		mean += real_input(&runner, 0, k);
	mean /= length;
	for (int32_t k = 0; k < length; k++)
		variance += pow(real_input(&runner, 0, k) - mean, 2) / length;
	for (int32_t k = 0; k < length; k++)
		expect_near(&runner, k,
			    (real_input(&runner, 0, k) - mean) / sqrt(variance + epsilon) *
					    gamma[k] +
				    beta[k],
			    2);
	runner_close(&runner);
}

static void test_norms_stay_within_two_steps(void **state)
{
	for (int k = 0; k < NORM_CASES; k++) {
		float scale = ldexpf(1, -(int)draw(0, 14)), range = (float)draw(2, 40);

		check_norm(draw(0, 1) ? NPU_OP_LAYER_NORM : NPU_OP_RMS_NORM,
			   (int32_t)draw(1, MAX_LENGTH >> draw(0, 10)),
			   draw(0, 3) ? QUANT(INT16, scale, 0)
				      : QUANT(INT8, scale, draw_signed(127)),
			   draw(0, 2) ? QUANT(INT16, range / 32768, 0)
				      : QUANT(INT8, range / 128, draw_signed(50)));
	}
}

/* The first channel's products are a million times the second's, and both keep their digits. */
static void test_product_with_a_scale_for_each_channel_is_added(void **state)
{
	const float filter_scales[] = { 1, 0x1p-20F }, scales[] = { 0x1p-8F, 0x1p-28F };
	uint32_t inputs[2], filter, product, sum;
	struct runner runner;

	begin();
	inputs[0] = add_tensor(QUANT(INT8, 0.5F, 1), NPU_SHAPE(1, 2));
	inputs[1] = add_tensor(QUANT(INT16, 0x1p-7F, 0), NPU_SHAPE(1, 2));
	filter = add_constant(QUANT(INT8, 1, 0), NPU_SHAPE(2, 2), BYTES(3, -1, 5, 7));
	graph->operands[filter].quant =
		(struct npu_quant){ .channel_count = 2, .scales = filter_scales };
	product = apply(NPU_OP_FULLY_CONNECTED, QUANT(INT16, 1, 0), LIST(inputs[0], filter));
	graph->operands[product].quant =
		(struct npu_quant){ .channel_count = 2, .axis = 1, .scales = scales };
	sum = apply(NPU_OP_SUB, QUANT(INT16, 0x1p-6F, 0), LIST(inputs[1], product));
	assert_ok(finish(2, inputs, LIST(sum, product)));

	assert_ok(runner_open(&runner, graph, 0, NULL));
	memcpy(runner.inputs[0], BYTES(11, 5), 2);
	memcpy(runner.inputs[1], ((const int16_t[]){ 128, -256 }), 4);
	assert_ok(runner_run(&runner));
	assert_memory_equal(runner.outputs[1], ((const int16_t[]){ 13 << 8, 39 << 8 }), 4);
	expect_near(&runner, 0, 1 - 13, 0);
	expect_near(&runner, 1, -2, 0);
	runner_close(&runner);

	graph->operands[product].quant.axis = 0;
	graph->operands[product].quant.channel_count = 1;
	expect_refusal(-EINVAL, "has scales along axis 0, not its last");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_norms_stay_within_two_steps),
		cmocka_unit_test(test_product_with_a_scale_for_each_channel_is_added),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
