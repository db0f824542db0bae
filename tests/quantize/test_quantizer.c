// SPDX-License-Identifier: MIT
/* The quantiser's API, on graphs that converters seldom write. */
#include <math.h>

#include "graphs.h"

static struct npu_quantizer *create_quantizer(struct npu_graph *graph)
{
	struct npu_model *model = finish_graph(graph);
	struct npu_quantizer *quantizer;

	ok(npu_quantizer_create(model, &quantizer, &diag));
	npu_model_destroy(model);
	return quantizer;
}

struct outcome {
	struct npu_operand_info info;
	double values[2 * WIDTH];
	bool last_layer_is_float;
};

/* Calibrates with so many runs of a row. The result runs as often, after the quantiser has gone. */
static struct outcome quantize_with(struct npu_graph *graph, uint32_t flags, const float *row,
				    int runs)
{
	struct npu_quantizer *quantizer = create_quantizer(graph);
	struct npu_array input = row_of(row), output;
	struct npu_quantized_layer layer;
	struct npu_request *request;
	struct npu_model *model;
	struct outcome outcome;

	for (int run = 0; run < runs; run++)
		ok(npu_quantizer_calibrate(quantizer, &input, 1, &diag));
	ok(npu_quantizer_finish(quantizer, flags, &model, &diag));
	ok(npu_quantizer_get_layer(quantizer, npu_quantizer_layer_count(quantizer) - 1, &layer,
				   &diag));
	outcome.last_layer_is_float = layer.why_float;
	npu_quantizer_destroy(quantizer);

	request = request_for(model);
	ok(npu_request_set_input_array(request, 0, &input, &diag));
	for (int run = 0; run < runs; run++)
		ok(npu_request_run(request, &diag));
	ok(npu_request_get_output(request, 0, &output, &diag));
	outcome.info = output.info;
	for (size_t i = 0; i < npu_array_elements(&output); i++)
		outcome.values[i] = npu_array_value(&output, i);

	npu_request_destroy(request);
	return outcome;
}

static struct outcome quantize_and_run(struct npu_graph *graph, uint32_t flags)
{
	return quantize_with(graph, flags, sample, 1);
}

static void a_fake_quant_range_overrides_calibration(void **state)
{
	struct npu_graph *graph = create_graph();
	uint32_t dense = add_dense(graph, 0, identity, zeros);
	struct npu_attributes *attr = add_layer(graph, NPU_OP_FAKE_QUANT, &dense, 1);
	struct outcome outcome;

	attr->min = -0.55F;
	attr->max = 25 - 0.05F;
	attr->bits = 8;
	outcome = quantize_and_run(graph, NPU_QUANTIZE_INT8_OUTPUTS);
	assert_close(outcome.info.scale, 0.1, 1e-6);
	assert_close(outcome.values[0], -0.55, 0.051);
	assert_close(outcome.values[3], 2, 1e-5);
}

static void a_channel_without_weights_keeps_its_bias(void **state)
{
	static const float weights[WIDTH * WIDTH] = { [0] = 1, [5] = 1e-12F };
	static const float bias[WIDTH] = { 0, 1.5F, -2, 0 };
	static const double expected[WIDTH] = { -1, 1.5, -2, 0 };
	struct npu_graph *graph = create_graph();
	struct outcome outcome;

	add_dense(graph, 0, weights, bias);
	outcome = quantize_and_run(graph, 0);
	for (int i = 0; i < WIDTH; i++)
		assert_close(outcome.values[i], expected[i], 0.02);
}

static void boxes_do_not_drown_scores(void **state)
{
	static const float corners[WIDTH] = { 640, 640, 640, 640 };
	struct npu_graph *graph = create_graph();
	uint32_t heads[] = { add_dense(graph, 0, identity, zeros),
			     add_dense(graph, 0, identity, corners) };
	struct outcome outcome;

	add_layer(graph, NPU_OP_CONCATENATION, heads, 2)->axis = 1;
	outcome = quantize_and_run(graph, 0);
	assert_true(outcome.last_layer_is_float);
	for (int i = 0; i < WIDTH; i++)
		assert_close(outcome.values[i], sample[i], 0.02);
}

static void an_infinite_mask_stays_in_float(void **state)
{
	static const float mask[WIDTH] = { 0, -INFINITY, 0, 0 };
	struct npu_graph *graph = create_graph();
	uint32_t terms[] = { add_dense(graph, 0, identity, zeros),
			     add_floats(graph, (struct npu_shape){ 1, { WIDTH } }, mask) };
	struct outcome outcome;

	add_layer(graph, NPU_OP_ADD, terms, 2);
	outcome = quantize_and_run(graph, 0);
	assert_true(outcome.last_layer_is_float);
	assert_true(isinf(outcome.values[1]));
	assert_close(outcome.values[2], sample[2], 0.02);
}

static void a_small_square_does_not_round_to_zero(void **state)
{
	static const float weights[WIDTH * WIDTH] = { [0] = 1, [5] = 1, [10] = 1, [15] = 8 };
	struct npu_graph *graph = create_graph();
	uint32_t dense = add_dense(graph, 0, weights, zeros);

	add_layer(graph, NPU_OP_MUL, (uint32_t[]){ dense, dense }, 2);
	add_layer(graph, NPU_OP_RSQRT, (uint32_t[]){ last(graph) }, 1);
	assert_true(fabs(quantize_and_run(graph, 0).values[2] - 1 / sample[2]) < 0.2);
}

static void variables_and_branches_carry_over(void **state)
{
	static const float opposite[WIDTH] = { 1, -0.3F, -0.7F, -2 };

	for (int branch = 0; branch < 2; branch++) {
		struct outcome outcome =
			quantize_with(create_stateful_graph(), 0, branch ? opposite : sample, 3);

		for (int i = 0; i < WIDTH; i++)
			assert_close(outcome.values[i], 3 * sample[i], 0.1);
	}
}

static void constant_and_extreme_samples_come_back(void **state)
{
	static const float sizes[] = { 0, 5, -5, 1e-30F, 3e38F, -3e38F };

	for (size_t k = 0; k < sizeof(sizes) / sizeof(sizes[0]); k++) {
		const float row[WIDTH] = { sizes[k], sizes[k], sizes[k], sizes[k] };
		const uint32_t flags = sizes[k] ? 0 : NPU_QUANTIZE_ACCEPT_STRAYS;
		struct npu_graph *graph = create_graph();

		add_dense(graph, 0, identity, zeros);
		assert_true(fabs(quantize_with(graph, flags, row, 1).values[0] - sizes[k]) <=
			    fabs(sizes[k]) / 100);
	}
}

static void a_bias_that_dwarfs_the_input_survives(void **state)
{
	static const float tiny[WIDTH] = { 1e-20F }, bias[WIDTH] = { 1e20F, 1e20F };
	struct npu_graph *graph = create_graph();

	add_dense(graph, add_dense(graph, 0, identity, zeros), identity, bias);
	assert_true(fabs(quantize_with(graph, 0, tiny, 1).values[1] / bias[1] - 1) < 0.01);
}

static void an_infinite_value_before_a_stated_range_saturates(void **state)
{
	static const float mask[WIDTH] = { 0, INFINITY, 0, 0 };
	struct npu_graph *graph = create_graph();
	uint32_t terms[] = { add_dense(graph, 0, identity, zeros),
			     add_floats(graph, (struct npu_shape){ 1, { WIDTH } }, mask) };
	struct npu_attributes *attr;

	add_layer(graph, NPU_OP_ADD, terms, 2);
	terms[0] = last(graph);
	attr = add_layer(graph, NPU_OP_FAKE_QUANT, terms, 1);
	attr->max = 6;
	attr->bits = 8;
	terms[1] = last(graph);
	add_layer(graph, NPU_OP_MINIMUM, terms, 2);
	assert_close(quantize_and_run(graph, 0).values[1], 6, 1e-4);
}

static void a_refused_sample_fixes_no_shape(void **state)
{
	static const float two_rows[2 * WIDTH] = { NAN };
	struct npu_array bad = row_of(two_rows), good = row_of(sample);
	struct npu_graph *graph = create_graph();
	struct npu_quantizer *quantizer;

	graph->operands[0].flexible = 1;
	add_dense(graph, 0, identity, zeros);
	quantizer = create_quantizer(graph);
	bad.info.dims[0] = 2;
	refused(npu_quantizer_calibrate(quantizer, &bad, 1, &diag), EINVAL, "NaN");
	ok(npu_quantizer_calibrate(quantizer, &good, 1, &diag));
	npu_quantizer_destroy(quantizer);
}

static void calls_out_of_order_are_refused(void **state)
{
	struct npu_array input = row_of(sample);
	struct npu_graph *graph = create_graph();
	struct npu_quantizer *quantizer;
	struct npu_model *model;

	add_dense(graph, 0, identity, zeros);
	quantizer = create_quantizer(graph);
	assert_int_equal(npu_quantizer_finish(quantizer, 0, &model, &diag), -EINVAL);
	assert_non_null(strstr(diag.message, "no sample"));
	assert_int_equal(npu_quantizer_measure(quantizer, &input, 1, &diag), -EINVAL);
	assert_int_equal(npu_quantizer_widen_input(quantizer, 0, 0, 1, &diag), -EINVAL);
	assert_int_equal(npu_quantizer_calibrate(quantizer, &input, 0, &diag), -EINVAL);
	ok(npu_quantizer_calibrate(quantizer, &input, 1, &diag));
	assert_int_equal(npu_quantizer_finish(quantizer, 32, &model, &diag), -EINVAL);
	ok(npu_quantizer_finish(quantizer, 0, &model, &diag));
	assert_int_equal(npu_quantizer_calibrate(quantizer, &input, 1, &diag), -EINVAL);
	npu_model_destroy(model);
	npu_quantizer_destroy(quantizer);
}

/* The offset takes the whole of the output's range, and leaves the signal less than a step. */
static void a_ruined_model_is_withheld_until_the_loss_is_accepted(void **state)
{
	static const float offset[WIDTH] = { 1e4F, 1e4F, 1e4F, 1e4F };
	struct npu_array input = row_of(sample);
	struct npu_graph *graph = create_graph();
	struct npu_quantized_output output;
	struct npu_quantizer *quantizer;
	struct npu_model *model;

	add_dense(graph, add_dense(graph, 0, identity, zeros), identity, offset);
	quantizer = create_quantizer(graph);
	ok(npu_quantizer_calibrate(quantizer, &input, 1, &diag));
	refused(npu_quantizer_finish(quantizer, NPU_QUANTIZE_PLAIN, &model, &diag), ERANGE,
		"layer 1");
	assert_null(model);
	ok(npu_quantizer_get_output(quantizer, 0, &output, &diag));
	assert_true(output.why_ruined && output.jump_layer == 1 && output.samples == 1);
	refused(npu_quantizer_get_output(quantizer, 1, &output, &diag), EINVAL, "output");

	refused(npu_quantizer_finish(quantizer, 0, &model, &diag), EINVAL, "plain");
	ok(npu_quantizer_finish(quantizer, NPU_QUANTIZE_PLAIN | NPU_QUANTIZE_ACCEPT_LOSS, &model,
				&diag));
	refused(npu_quantizer_judge(quantizer, &diag), ERANGE, "ruin output 0");
	npu_model_destroy(model);
	npu_quantizer_destroy(quantizer);
}

static void a_stray_is_refused_and_measuring_starts_afresh(void **state)
{
	static const float large[WIDTH] = { -255, 70, 190, 500 };
	struct npu_array usual = row_of(sample), stray = row_of(large);
	struct npu_graph *graph = create_graph();
	struct npu_quantized_output output;
	struct npu_quantizer *quantizer;
	struct npu_model *model;

	add_dense(graph, 0, identity, zeros);
	quantizer = create_quantizer(graph);
	for (int i = 0; i < 5; i++)
		ok(npu_quantizer_calibrate(quantizer, i == 3 ? &stray : &usual, 1, &diag));
	refused(npu_quantizer_finish(quantizer, 0, &model, &diag), EDOM, "sample 3 is");
	refused(npu_quantizer_finish(quantizer, NPU_QUANTIZE_PLAIN | NPU_QUANTIZE_ACCEPT_STRAYS,
				     &model, &diag),
		ERANGE, "4 of 5");
	ok(npu_quantizer_measure(quantizer, &stray, 1, &diag));
	ok(npu_quantizer_get_output(quantizer, 0, &output, &diag));
	assert_int_equal(output.samples, 1);
	ok(npu_quantizer_judge(quantizer, &diag));
	npu_quantizer_destroy(quantizer);
}

static int cancel(void *context, const char *activity, double fraction)
{
	assert_true(*activity && fraction >= 0 && fraction <= 1);
	return --*(int *)context < 0;
}

static void finishing_can_be_cancelled_at_any_point(void **state)
{
	struct npu_array input = row_of(sample);
	int err = -ECANCELED, calls;

	for (calls = 0; err == -ECANCELED; calls++) {
		struct npu_graph *graph = create_graph();
		struct npu_quantizer *quantizer;
		struct npu_model *model;
		int left = calls;

		add_dense(graph, 0, identity, zeros);
		quantizer = create_quantizer(graph);
		npu_quantizer_set_progress(quantizer, cancel, &left);
		ok(npu_quantizer_calibrate(quantizer, &input, 1, &diag));
		err = npu_quantizer_finish(quantizer, 0, &model, &diag);
		assert_true(!err == !!model);
		npu_model_destroy(model);
		npu_quantizer_destroy(quantizer);
	}
	assert_int_equal(err, 0);
	assert_true(calls > 3);
}

static void bad_settings_are_refused(void **state)
{
	struct npu_array input = row_of(sample);
	struct npu_graph *graph = create_graph();
	struct npu_quantizer *quantizer;

	add_dense(graph, 0, identity, zeros);
	quantizer = create_quantizer(graph);
	refused(npu_quantizer_set_goal(quantizer, 1, &diag), EINVAL, "goal");
	refused(npu_quantizer_set_goal(quantizer, NAN, &diag), EINVAL, "goal");
	refused(npu_quantizer_force_layer(quantizer, "x", NPU_PRECISION_UNCHANGED, &diag), EINVAL,
		"int8");
	ok(npu_quantizer_force_layer(quantizer, "absent", NPU_PRECISION_INT16, &diag));
	refused(npu_quantizer_calibrate(quantizer, &input, 1, &diag), ENOENT, "no layer 'absent'");
	npu_quantizer_destroy(quantizer);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_fake_quant_range_overrides_calibration),
		cmocka_unit_test(a_channel_without_weights_keeps_its_bias),
		cmocka_unit_test(boxes_do_not_drown_scores),
		cmocka_unit_test(an_infinite_mask_stays_in_float),
		cmocka_unit_test(a_small_square_does_not_round_to_zero),
		cmocka_unit_test(variables_and_branches_carry_over),
		cmocka_unit_test(constant_and_extreme_samples_come_back),
		cmocka_unit_test(a_bias_that_dwarfs_the_input_survives),
		cmocka_unit_test(an_infinite_value_before_a_stated_range_saturates),
		cmocka_unit_test(a_refused_sample_fixes_no_shape),
		cmocka_unit_test(calls_out_of_order_are_refused),
		cmocka_unit_test(a_ruined_model_is_withheld_until_the_loss_is_accepted),
		cmocka_unit_test(a_stray_is_refused_and_measuring_starts_afresh),
		cmocka_unit_test(finishing_can_be_cancelled_at_any_point),
		cmocka_unit_test(bad_settings_are_refused),
	};

	return cmocka_run_group_tests(tests, open_device, close_device);
}
