// SPDX-License-Identifier: MIT
/* Control flow and variables, built through the public API. */
#include "tests/support/runtime.h"

#define NOTHING NULL, 0

static uint32_t real(struct npu_model *model)
{
	return add_tensor(model, NULL, NPU_TENSOR_FLOAT32, LIST(1));
}

static uint32_t constant(struct npu_model *model, float value)
{
	uint32_t index = real(model);

	ok(npu_model_set_value(model, index, &value, sizeof(value), &diag));
	return index;
}

static uint32_t apply(struct npu_model *model, const char *name, const uint32_t *inputs,
		      uint32_t count)
{
	enum npu_type type = strcmp(name, "LESS") ? NPU_TENSOR_FLOAT32 : NPU_TENSOR_BOOL8;
	uint32_t output = add_tensor(model, NULL, type, LIST(1));

	ok(npu_model_add_operation(model, name, inputs, count, LIST(output), &diag));
	return output;
}

/* name(x, value), left unfinished. */
static struct npu_model *function(const char *name, float value)
{
	struct npu_model *model = new_model();
	uint32_t inputs[] = { real(model), constant(model, value), add_int(model, NPU_FUSED_NONE) };
	uint32_t y = apply(model, name, inputs, strcmp(name, "LESS") ? 3 : 2);

	ok(npu_model_set_ports(model, inputs, 1, LIST(y), &diag));
	return model;
}

/* Gives up the body, and returns the operand that names it. */
static uint32_t subgraph(struct npu_model *model, struct npu_model *body)
{
	int number = ok(npu_model_add_subgraph(model, body, &diag));

	npu_model_destroy(body);
	return add_int(model, number);
}

/* while (x < limit) x = body(x) */
static struct npu_model *loop(float limit, struct npu_model *body)
{
	struct npu_model *model = new_model();
	uint32_t x = real(model), test = subgraph(model, function("LESS", limit));
	uint32_t step = subgraph(model, body), y = apply(model, "WHILE", LIST(test, step, x));

	ok(npu_model_set_ports(model, LIST(x), LIST(y), &diag));
	return model;
}

/* x < 0 ? negative(x) : otherwise(x) */
static struct npu_model *branch(struct npu_model *negative, struct npu_model *otherwise)
{
	struct npu_model *model = new_model();
	uint32_t x = real(model), test = apply(model, "LESS", LIST(x, constant(model, 0)));
	uint32_t first = subgraph(model, negative), second = subgraph(model, otherwise);
	uint32_t y = apply(model, "IF", LIST(test, first, second, x));

	ok(npu_model_set_ports(model, LIST(x), LIST(y), &diag));
	return model;
}

static struct npu_request *start(struct npu_model *model)
{
	ok(npu_model_finish(model, &diag));
	return request_for(model);
}

static void expect(struct npu_request *request, float x, float y)
{
	float result;

	ok(npu_request_set_input(request, 0, &x, sizeof(x), &diag));
	ok(npu_request_set_output(request, 0, &result, sizeof(result), &diag));
	ok(npu_request_run(request, &diag));
	assert_true(result == y);
}

static void refuse(struct npu_model *model, const char *words)
{
	refused(npu_model_finish(model, &diag), EINVAL, words);
	npu_model_destroy(model);
}

static struct npu_model *store_and_load(struct npu_model *model)
{
	struct npu_program *program;

	ok(npu_model_finish(model, &diag));
	ok(npu_program_compile(model, device, &program, &diag));
	ok(npu_program_save(program, "control.npu", &diag));
	npu_program_destroy(program);
	npu_model_destroy(model);
	ok(npu_model_load("control.npu", &model, &diag));
	remove_files("control.npu");
	return model;
}

static void test_nested_bodies_finished_loaded_or_neither(void **state)
{
	struct npu_model *doubling = loop(100, function("MUL", 2));
	struct npu_model *counting = store_and_load(loop(0, function("ADD", 3)));
	struct npu_request *request;

	ok(npu_model_finish(doubling, &diag));
	request = request_for(store_and_load(branch(counting, doubling)));
	expect(request, 3, 192);
	expect(request, -7, 2);
	expect(request, 500, 500);
	npu_request_destroy(request);
}

static void test_a_body_is_copied_as_it_stands(void **state)
{
	struct npu_model *body = function("ADD", 1), *model = new_model();
	uint32_t x = real(model), test = apply(model, "LESS", LIST(x, constant(model, 0)));
	uint32_t first = add_int(model, ok(npu_model_add_subgraph(model, body, &diag))), second, y;
	struct npu_request *request;

	ok(npu_model_set_value(body, 1, &(float){ 10 }, sizeof(float), &diag));
	second = subgraph(model, body);
	y = apply(model, "IF", LIST(test, first, second, x));
	ok(npu_model_set_ports(model, LIST(x), LIST(y), &diag));
	request = start(model);
	expect(request, -3, -2);
	expect(request, 3, 13);
	npu_request_destroy(request);
}

static void test_a_call_runs_its_subgraph(void **state)
{
	struct npu_model *model = new_model();
	uint32_t x = real(model), body = subgraph(model, function("MUL", 3));
	uint32_t y = apply(model, "CALL", LIST(body, apply(model, "CALL", LIST(body, x))));
	struct npu_request *request;

	ok(npu_model_set_ports(model, LIST(x), LIST(y), &diag));
	request = request_for(store_and_load(model));
	expect(request, 2, 18);
	npu_request_destroy(request);
}

static int triple(void *context, const struct npu_array *inputs, uint32_t input_count,
		  const struct npu_array *outputs, uint32_t output_count, struct npu_diag *why)
{
	*(float *)outputs[0].data = 3 * *(const float *)inputs[0].data;
	return 0;
}

static void test_a_body_calls_the_kernels_of_its_model(void **state)
{
	struct npu_model *body = new_model(), *model;
	uint32_t x = real(body), y = apply(body, "OEM_OPERATION", LIST(x));
	struct npu_request *request;

	ok(npu_model_set_ports(body, LIST(x), LIST(y), &diag));
	model = loop(100, body);
	ok(npu_model_register_oem(model, "OEM_OPERATION", triple, NULL, &diag));
	request = start(model);
	expect(request, 2, 162);
	npu_request_destroy(request);
}

static void assign(struct npu_model *model, int32_t variable, uint32_t value)
{
	ok(npu_model_add_operation(model, "ASSIGN_VARIABLE", LIST(add_int(model, variable), value),
				   NOTHING, &diag));
}

/* The sum of all inputs so far, which starts at 100 or at 0. */
static struct npu_model *accumulator(bool initialised)
{
	struct npu_model *model = new_model();
	uint32_t x = real(model), total;

	if (initialised) {
		struct npu_model *setup = new_model();

		assign(setup, 5, constant(setup, 100));
		ok(npu_model_add_operation(model, "CALL_ONCE", LIST(subgraph(model, setup)),
					   NOTHING, &diag));
	}
	total = apply(model, "READ_VARIABLE", LIST(add_int(model, 5)));
	total = apply(model, "ADD", LIST(total, x, add_int(model, NPU_FUSED_NONE)));
	assign(model, 5, total);
	ok(npu_model_set_ports(model, LIST(x), LIST(total), &diag));
	return model;
}

static void test_variables_last_from_run_to_run(void **state)
{
	for (int first = 0; first <= 100; first += 100) {
		struct npu_request *request = request_for(store_and_load(accumulator(first)));

		expect(request, 1, (float)first + 1);
		expect(request, 2, (float)first + 3);
		ok(npu_request_reset_state(request, &diag));
		expect(request, 4, (float)first + 4);
		npu_request_destroy(request);
	}
}

static void test_a_quantised_variable_starts_at_real_zero(void **state)
{
	struct npu_operand_info info = { .type = NPU_TENSOR_QUANT16_ASYMM,
					 .rank = 1,
					 .dims = { 1 },
					 .scale = 2,
					 .zero_point = 1000 };
	struct npu_model *model = new_model();
	uint32_t x = real(model), stored = ok(npu_model_add_operand(model, &info, &diag)), y;
	struct npu_request *request;

	ok(npu_model_add_operation(model, "READ_VARIABLE", LIST(add_int(model, 0)), LIST(stored),
				   &diag));
	y = apply(model, "DEQUANTIZE", LIST(stored));
	ok(npu_model_set_ports(model, LIST(x), LIST(y), &diag));
	request = start(model);
	expect(request, 1, 0);
	npu_request_destroy(request);
}

static void test_calls_must_fit_their_subgraphs(void **state)
{
	struct npu_model *model = new_model(), *body = new_model();
	uint32_t x = real(model), one = add_int(model, 1), y;

	y = apply(model, "WHILE", LIST(one, one, x));
	ok(npu_model_set_ports(model, LIST(x), LIST(y), &diag));
	refused(npu_model_add_subgraph(body, model, &diag), EINVAL, "there is no subgraph 1");
	refuse(model, "there is no subgraph 1");
	refuse(loop(1, body), "subgraph 2: it has 0 inputs, but needs 1");
	refuse(loop(1, function("LESS", 1)), "subgraph 2: output 0: it is both float32 and bool");

	body = new_model();
	x = add_tensor(body, NULL, NPU_TENSOR_FLOAT32, LIST(3));
	ok(npu_model_set_ports(body, LIST(x), LIST(x), &diag));
	refuse(branch(function("ADD", 1), body), "declared as [3], but is given [1]");
}

static void test_variables_must_be_unambiguous(void **state)
{
	struct npu_operand_info info = {
		.type = NPU_TENSOR_QUANT8_ASYMM, .rank = 1, .dims = { 1 }, .scale = 2
	};
	struct npu_model *model = new_model(), *loaded = store_and_load(accumulator(false));
	uint32_t x = add_tensor(model, NULL, info.type, LIST(1));
	uint32_t y = ok(npu_model_add_operand(model, &info, &diag)), late;

	refused(npu_model_add_subgraph(model, loaded, &diag), ENOTSUP, "has variables");
	npu_model_destroy(loaded);
	assign(model, 0, x);
	ok(npu_model_add_operation(model, "READ_VARIABLE", LIST(add_int(model, 0)), LIST(y),
				   &diag));
	ok(npu_model_set_ports(model, LIST(x), LIST(y), &diag));
	refuse(model, "variable 0: it has scale 1 and zero point 0, but also 2 and 0");

	/* The first operation would pull the read ahead of the assignment. */
	model = new_model();
	x = real(model);
	late = real(model);
	y = apply(model, "NEG", LIST(late));
	assign(model, 0, x);
	ok(npu_model_add_operation(model, "READ_VARIABLE", LIST(add_int(model, 0)), LIST(late),
				   &diag));
	ok(npu_model_set_ports(model, LIST(x), LIST(y), &diag));
	refuse(model, "in the order that they run");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_nested_bodies_finished_loaded_or_neither),
		cmocka_unit_test(test_a_body_is_copied_as_it_stands),
		cmocka_unit_test(test_a_call_runs_its_subgraph),
		cmocka_unit_test(test_a_body_calls_the_kernels_of_its_model),
		cmocka_unit_test(test_variables_last_from_run_to_run),
		cmocka_unit_test(test_a_quantised_variable_starts_at_real_zero),
		cmocka_unit_test(test_calls_must_fit_their_subgraphs),
		cmocka_unit_test(test_variables_must_be_unambiguous),
	};

	return cmocka_run_group_tests(tests, open_device, close_device);
}
