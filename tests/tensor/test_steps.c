// SPDX-License-Identifier: MIT
/* Activations, index_select, SGD and detection output, against values worked out on paper. */
#include "tensors.h"

static void test_activations(void **state)
{
	/* With a = 0.25 and b = 2. */
	static const struct {
		const char *name;
		float input, output;
	} cases[] = {
		/* clang-format off */
		{ "None", -3, -3 }, { "Sigmoid", 1, 0.7310586F }, { "Relu", -1, 0 }, { "Relu6", 7, 6 },
		{ "ReluX", 1, 0.25F }, { "Tanh", 1, 0.7615942F }, { "BandPass", -1, -0.25F },
		{ "none", 3, 3 }, { "logistic", -1, 0.2689414F }, { "hyperbolic_tan", -1, -0.7615942F },
		{ "relu", 2, 2 }, { "relu_negative_slope", -2, -0.5F }, { "clamp", 3, 2 },
		{ "softrelu", 1, 1.3132617F }, { "abs", -2, 2 }, { "linear", 4, 3 }, { "square", -3, 9 },
		{ "sqrt", 9, 3 }, { "elu", -1, -0.1580301F }, { "sin", 1, 0.841471F },
		{ "asin", 0.5F, 0.5235988F }, { "sinh", 1, 1.1752012F }, { "cos", 1, 0.5403023F },
		{ "acos", 0.5F, 1.0471976F }, { "cosh", 1, 1.5430806F }, { "log", 2, 0.6931472F },
		{ "log2", 8, 3 }, { "exp", 1, 2.7182818F }, { "tan", 1, 1.5574077F },
		{ "atan", 1, 0.7853982F }, { "floor", -1.5F, -2 }, { "ceil", -1.5F, -1 },
		{ "negative", 2, -2 }, { "not", 0, 1 },
		{ "softrelu", 1000, 1000 }, { "clamp", 0, 0.25F }, { "not", 3, 0 }, { "elu", 2, 2 },
		/* clang-format on */
	};
	float value[1];
	struct npu_tensor tensor = TENSOR(FLOAT32, value, 1);

	for (uint32_t k = 0; k < NPU_COUNT_OF(cases); k++) {
		if (npu_function_name(k))
			assert_string_equal(npu_function_name(k), cases[k].name);
		value[0] = cases[k].input;
		ok(npu_activate(&(struct npu_function){ cases[k].name, 0.25F, 2, NULL }, &tensor,
				&tensor, &diag));
		assert_floats(value, cases[k].output);
	}
	refused(npu_activate(&(struct npu_function){ .name = "gelu" }, &tensor, &tensor, &diag),
		EINVAL, "'gelu'");
}

static void test_parameters_and_gradients(void **state)
{
	float input[] = { -1, 2, 0, -4 }, pairs[] = { 2, 10, 3, 20 }, dy[] = { 1, 2, 3, 4 }, got[4];
	struct npu_tensor x = TENSOR(FLOAT32, input, 1, 2, 2), out = TENSOR(FLOAT32, got, 1, 2, 2);
	struct npu_tensor gradient = TENSOR(FLOAT32, dy, 1, 2, 2);
	struct npu_function function = { "linear", .parameters = &TENSOR(FLOAT32, pairs, 2, 2) };

	ok(npu_activate(&function, &x, &out, &diag));
	assert_floats(got, 8, 14, 20, 8);
	refused(npu_activate_backward(&function, &x, &gradient, &out, &diag), ENOTSUP,
		"no gradient");
	function.name = "relu_negative_slope";
	ok(npu_activate_backward(&function, &x, &gradient, &out, &diag));
	assert_floats(got, 2, 2, 9, 12);
	function.name = "relu";
	ok(npu_activate_backward(&function, &x, &gradient, &out, &diag));
	assert_floats(got, 0, 2, 0, 0);
	function.name = "none";
	ok(npu_activate_backward(&function, &x, &gradient, &out, &diag));
	assert_floats(got, 1, 2, 3, 4);
	function = (struct npu_function){ "clamp", .parameters = &TENSOR(FLOAT32, pairs, 2) };
	refused(npu_activate(&function, &x, &out, &diag), EINVAL, "[2, 2]");
	x.format = "nwc";
	x.memory = out.memory;
	refused(npu_activate(&(struct npu_function){ .name = "abs" }, &x, &out, &diag), EINVAL,
		"overlaps");
}

static void test_index_select(void **state)
{
	float input[] = { 1, 2, 3, 4, 5, 6 }, got[9];
	int32_t indexes[] = { 1, 1, 0 };
	struct npu_tensor x = TENSOR(FLOAT32, input, 1, 2, 1, 3),
			  list = TENSOR(INT32, indexes, 1, 1, 3, 1);
	struct npu_tensor same = TENSOR(FLOAT32, got, 1, 2, 1, 3);

	ok(npu_index_select(&x, 1, &list, &TENSOR(FLOAT32, got, 1, 3, 1, 3), &diag));
	assert_floats(got, 4, 5, 6, 4, 5, 6, 1, 2, 3);
	ok(npu_index_select(&x, 3, &list, &same, &diag));
	assert_floats(got, 2, 2, 1, 5, 5, 4);
	ok(npu_index_reverse(&x, 1 << 1 | 1 << 3, &same, &diag));
	assert_floats(got, 6, 5, 4, 3, 2, 1);
	indexes[2] = -1;
	refused(npu_index_select(&x, 3, &list, &same, &diag), ERANGE, "index 2 is -1");
	assert_floats(got, 6, 5, 4, 3, 2, 1);
	refused(npu_index_reverse(&x, 1 << 4, &same, &diag), EINVAL, "no axis 4");
}

static void test_sgd(void **state)
{
	float weights[] = { 1, -2 }, gradient[] = { 4, 8 }, step[2] = { 0 };
	struct npu_tensor w = TENSOR(FLOAT32, weights, 2), g = TENSOR(FLOAT32, gradient, 2);
	float bordered[3] = { 0 };
	struct npu_tensor framed = TENSOR(FLOAT32, bordered, 2);
	struct npu_sgd sgd = { 0.5F, 0.25F, 1 };

	ok(npu_sgd_update(&sgd, &w, &g, &TENSOR(FLOAT32, step, 2), &diag));
	assert_floats(weights, -1.5F, -5);
	ok(npu_sgd_update(&sgd, &w, &g, &TENSOR(FLOAT32, step, 2), &diag));
	assert_floats(step, 1.875F, 2.25F);
	assert_floats(weights, -3.375F, -7.25F);
	refused(npu_sgd_update(&sgd, &w, &g, NULL, &diag), EINVAL,
		"no tensor is given for the step");
	ok(npu_sgd_update(&(struct npu_sgd){ .learning_rate = 1 }, &w, &g, NULL, &diag));
	assert_floats(weights, -7.375F, -15.25F);
	framed.upper[0] = 1;
	framed.fill = 9;
	ok(npu_sgd_update(&sgd, &w, &g, &framed, &diag));
	assert_floats(bordered, -1.6875F, -3.625F, 9);
}

static void test_box_codings(void **state)
{
	float prior[] = { 20, 20, 60, 40, 0.1F, 0.1F, 0.2F, 0.2F }, location[] = { 1, -2, 0, 5 };
	float scores[] = { 0.1F, 0.9F }, row[7];
	struct npu_tensor l = TENSOR(FLOAT32, location, 1, 4), c = TENSOR(FLOAT32, scores, 1, 2);
	struct npu_tensor p = TENSOR(FLOAT32, prior, 1, 2, 4), out = TENSOR(FLOAT32, row, 1, 7);
	struct npu_detection settings = npu_detection_defaults(2, 1);

	settings.image_width = 100;
	settings.image_height = 200;
	ok(npu_detection_output(&settings, &l, &c, &p, &out, &diag));
	assert_floats(row, 0, 1, 0.9F, 0.3F, -0.1F, 0.6F, 1.2F);
	settings.clip = settings.decrease_label_id = true;
	ok(npu_detection_output(&settings, &l, &c, &p, &out, &diag));
	assert_floats(row, 0, 0, 0.9F, 0.3F, 0, 0.6F, 1);
	settings.coding = NPU_BOX_CORNER_SIZE;
	ok(npu_detection_output(&settings, &l, &c, &p, &out, &diag));
	assert_floats(row + 3, 0.24F, 0.08F, 0.6F, 0.3F);
	settings.variance_encoded_in_target = true;
	ok(npu_detection_output(&settings, &l, &c, &p, &out, &diag));
	assert_floats(row + 3, 0.6F, 0, 0.6F, 0.7F);
	settings.variance_encoded_in_target = settings.clip = false;
	settings.coding = NPU_BOX_CENTER_SIZE;
	ok(npu_detection_output(&settings, &l, &c, &p, &out, &diag));
	assert_floats(row + 3, 0.24F, 0.13F - 0.1359141F, 0.64F, 0.13F + 0.1359141F);
	settings.share_location = false;
	refused(npu_detection_output(&settings, &l, &c, &p, &out, &diag), EINVAL,
		"the locations: 4 values");
}

static void test_suppression_and_order(void **state)
{
	/* The first two priors overlap by 0.6. */
	float priors[24] = { 0, 0, 4, 1, 1, 0, 5, 1, 8, 0, 9, 1 }, locations[24] = { 0 },
	      rows[6][7];
	float scores[] = { 1, 0.5F, 0.9F, 1, 0.6F, 0, 1, 0.2F, 0.3F, 1, 0, 0, 1, 0, 0.7F, 1, 0, 0 };
	struct npu_tensor l = TENSOR(FLOAT32, locations, 2, 12), c = TENSOR(FLOAT32, scores, 2, 9);
	struct npu_tensor p = TENSOR(FLOAT32, priors, 24), out = TENSOR(FLOAT32, rows, 6, 7);
	struct npu_detection settings = npu_detection_defaults(3, 3);

	ok(npu_detection_output(&settings, &l, &c, &p, &out, &diag));
	assert_floats(rows[0], 0, 1, 0.6F, 1, 0, 5, 1);
	assert_floats(rows[1], 0, 2, 0.9F, 0, 0, 4, 1);
	assert_floats(rows[2], 0, 2, 0.3F, 8, 0, 9, 1);
	assert_floats(rows[3], 1, 2, 0.7F, 1, 0, 5, 1);
	assert_floats(rows[4], -1, 0, 0, 0, 0, 0, 0);
	settings.nms_threshold = 0.7F;
	ok(npu_detection_output(&settings, &l, &c, &p, &out, &diag));
	assert_floats(rows[1], 0, 1, 0.5F);
	settings.eta = 0.8F;
	ok(npu_detection_output(&settings, &l, &c, &p, &out, &diag));
	assert_floats(rows[1], 0, 2, 0.9F);
	settings.top_k = 1;
	ok(npu_detection_output(&settings, &l, &c, &p, &out, &diag));
	assert_floats(rows[2], 1, 2, 0.7F);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_activations),
		cmocka_unit_test(test_parameters_and_gradients),
		cmocka_unit_test(test_index_select),
		cmocka_unit_test(test_sgd),
		cmocka_unit_test(test_box_codings),
		cmocka_unit_test(test_suppression_and_order),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
