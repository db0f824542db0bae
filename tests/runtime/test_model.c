// SPDX-License-Identifier: MIT
/* Building models. */
#include <locale.h>
#include <math.h>
#include <wctype.h>

#include "runtime/program.h"
#include "tests/support/runtime.h"

#define F32 NPU_TENSOR_FLOAT32

/* Operands 0 to 3 are float tensors "x", "y", "z" and "w", and 4 is a zero. */
static struct npu_model *four_tensors(void)
{
	struct npu_model *model = new_model();

	for (const char *name = "x\0y\0z\0w\0"; *name; name += 2)
		add_tensor(model, name, F32, LIST(2, 3));
	add_int(model, 0);
	return model;
}

static void refuse_finish(struct npu_model *model, const char *words)
{
	struct npu_program *program;

	refused(npu_model_finish(model, &diag), 0, words);
	refused(npu_program_compile(model, device, &program, &diag), EINVAL, "not finished");
	npu_model_destroy(model);
}

static void bad_operands_are_refused(void **state)
{
	const struct {
		struct npu_operand_info info;
		const char *words;
	} cases[] = {
		{ { .type = 999 }, "no type 999" },
		{ { .type = NPU_INT32, .rank = 1 }, "scalar" },
		{ { .type = F32, .rank = 9 }, "rank 9" },
		{ { .type = F32, .rank = 1, .dims = { 1U << 31 } }, "limit" },
		{ { .type = F32, .scale = 2 }, "scale 2" },
		{ { .type = F32, .reserved = { 1 } }, "reserved" },
		{ { .name = "q", .type = NPU_TENSOR_QUANT8_ASYMM },
		  "'q': TENSOR_QUANT8_ASYMM cannot" },
		{ { .type = NPU_TENSOR_QUANT8_ASYMM, .scale = NAN }, "scale nan" },
		{ { .type = NPU_TENSOR_QUANT8_ASYMM, .scale = 1, .zero_point = 256 }, "point 256" },
		{ { .type = NPU_TENSOR_QUANT8_SYMM, .scale = 1, .zero_point = 1 }, "point 1" },
		{ { .type = NPU_TENSOR_QUANT8_SYMM_PER_CHANNEL, .rank = 1, .dims = { 2 } },
		  "scales" },
		{ { .type = NPU_TENSOR_QUANT8_SYMM_PER_CHANNEL,
		    .rank = 1,
		    .dims = { 2 },
		    .channel_scales = (const float[]){ 1, 0 } },
		  "channel 1" },
	};
	struct npu_model *model = new_model();

	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++)
		refused(npu_model_add_operand(model, &cases[i].info, &diag), EINVAL,
			cases[i].words);
	assert_int_equal(npu_model_operand_count(model), 0);
	npu_model_destroy(model);
}

static void every_scalar_type_holds_a_value(void **state)
{
	static const size_t sizes[] = { 2, 4, 1, 1, 2, 2, 4, 4, 1 };
	struct npu_model *model = new_model();
	struct npu_operand_info info;
	const uint64_t zero = 0;

	for (enum npu_type type = NPU_FLOAT16; type <= NPU_BOOL; type++) {
		uint32_t index = add_tensor(model, NULL, type, NULL, 0);

		refused(npu_model_set_value(model, index, &zero, 8, &diag), EINVAL, "not 8");
		ok(npu_model_set_value(model, index, &zero, sizes[index], &diag));
		ok(npu_model_get_operand(model, index, &info, &diag));
		assert_int_equal(info.type, type);
		assert_int_equal(npu_type_find(npu_type_name(type)), type);
	}
	npu_model_destroy(model);
}

static void bad_calls_are_refused(void **state)
{
	struct npu_model *model = four_tensors();
	struct npu_pool *pool;

	ok(npu_pool_create(device, 30, &pool, &diag));
	refused(npu_model_add_operation(model, "ADD", LIST(0, 9, 4), LIST(2), &diag), EINVAL,
		"operation 0 ADD: there is no operand 9");
	refused(npu_model_add_operation(model, "FROB", LIST(0), LIST(2), &diag), ENOENT, "FROB");
	refused(npu_model_set_ports(model, LIST(0), LIST(5), &diag), EINVAL, "no operand 5");
	refused(npu_model_set_value_in_pool(model, 1, pool, 7, 24, &diag), ERANGE, "operand 1 'y'");
	refused(npu_model_set_value_in_pool(model, 1, pool, SIZE_MAX, 24, &diag), ERANGE,
		"outside");
	npu_pool_destroy(pool);
	refused(npu_model_finish(model, &diag), EINVAL, "no outputs");
	npu_model_destroy(model);

	model = adder(1, 1);
	refused(npu_model_set_value(model, 0, "", 1, &diag), EPERM, "cannot change");
	npu_model_destroy(model);
}

static void bad_graphs_are_refused(void **state)
{
	struct npu_model *model = four_tensors();
	uint32_t wide;

	ok(npu_model_add_operation(model, "ADD", LIST(0, 2, 4), LIST(1), &diag));
	ok(npu_model_add_operation(model, "RELU", LIST(1), LIST(2), &diag));
	ok(npu_model_set_ports(model, LIST(0), LIST(2), &diag));
	refuse_finish(model, "cycle");

	model = four_tensors();
	ok(npu_model_add_operation(model, "RELU", LIST(0), LIST(1), &diag));
	ok(npu_model_add_operation(model, "TANH", LIST(0), LIST(1), &diag));
	ok(npu_model_set_ports(model, LIST(0), LIST(1), &diag));
	refuse_finish(model, "'y'");

	model = four_tensors();
	ok(npu_model_add_operation(model, "ADD", LIST(0, 3, 4), LIST(1), &diag));
	ok(npu_model_set_ports(model, LIST(0), LIST(1), &diag));
	refuse_finish(model, "'w'");

	model = four_tensors();
	ok(npu_model_add_operation(model, "ADD", LIST(0), LIST(1), &diag));
	ok(npu_model_set_ports(model, LIST(0), LIST(1), &diag));
	refuse_finish(model, "operation 0 ADD");

	model = four_tensors();
	wide = add_tensor(model, "wide", F32, LIST(2, 4));
	ok(npu_model_add_operation(model, "RELU", LIST(0), LIST(wide), &diag));
	ok(npu_model_set_ports(model, LIST(0), LIST(wide), &diag));
	refuse_finish(model, "'wide'");
}

static void operands_report_consumers_and_names(void **state)
{
	static const uint32_t consumers[] = { 3, 1, 0, 0, 2 };
	struct npu_model *model = four_tensors();
	struct npu_operand_info info;

	ok(npu_model_add_operation(model, "ADD", LIST(0, 0, 4), LIST(1), &diag));
	ok(npu_model_add_operation(model, "MUL", LIST(1, 0, 4), LIST(2), &diag));
	ok(npu_model_set_ports(model, LIST(0), LIST(2, 1), &diag));
	ok(npu_model_finish(model, &diag));
	for (uint32_t i = 0; i < 5; i++) {
		ok(npu_model_get_operand(model, i, &info, &diag));
		assert_int_equal(info.consumers, consumers[i]);
	}
	assert_int_equal(npu_model_operation_count(model), 2);
	assert_int_equal(npu_model_find_output(model, "y", &diag), 1);
	refused(npu_model_find_input(model, "y", &diag), ENOENT, "it has 'x'");
	refused(npu_model_get_output(model, 2, &info, &diag), EINVAL, "no output 2");
	npu_model_destroy(model);
}

static void constants_outlive_their_file(void **state)
{
	const float x[6] = { 1, 2, 3, 4, 5, 6 }, want[6] = { 2, 4, 6, 8, 10, 12 };
	struct npu_model *model = four_tensors();
	struct npu_request *request;
	struct npu_array got;
	struct npu_pool *pool;
	int fd = new_file(64);

	assert_int_equal(pwrite(fd, x, sizeof(x), 5), sizeof(x));
	ok(npu_pool_from_file(fd, &pool, &diag));
	ok(npu_model_set_value_in_pool(model, 1, pool, 5, sizeof(x), &diag));
	npu_pool_destroy(pool);
	ok(npu_model_add_operation(model, "ADD", LIST(0, 1, 4), LIST(2), &diag));
	ok(npu_model_set_ports(model, LIST(0), LIST(2), &diag));
	ok(npu_model_finish(model, &diag));
	assert_int_equal(ftruncate(fd, 0), 0);
	close(fd);

	request = request_for(model);
	ok(npu_request_set_input(request, 0, x, sizeof(x), &diag));
	ok(npu_request_run(request, &diag));
	ok(npu_request_get_output(request, 0, &got, &diag));
	assert_memory_equal(got.data, want, sizeof(want));
	npu_request_destroy(request);
}

static int reverse_bytes(void *context, const struct npu_array *inputs, uint32_t input_count,
			 const struct npu_array *outputs, uint32_t output_count,
			 struct npu_diag *why)
{
	const size_t bytes = inputs[0].info.bytes;

	assert_int_equal(npu_device_status(device), NPU_STATUS_BUSY);
	if (*(bool *)context || input_count != 1 || output_count != 1) {
		strcpy(why->message, "told to fail");
		return -EDOM;
	}
	for (size_t i = 0; i < bytes; i++)
		((uint8_t *)outputs[0].data)[i] = ((uint8_t *)inputs[0].data)[bytes - 1 - i];
	return 0;
}

/* On an engine this is a job, a step on the CPU and another job. */
static void oem_kernel_runs_between_jobs(void **state)
{
	struct npu_model *model = new_model();
	struct npu_operation_info where;
	struct npu_program *program;
	struct npu_request *request;
	uint8_t x[37], got[37];
	bool fails = false;

	for (int i = 0; i < 4; i++)
		add_tensor(model, NULL, NPU_TENSOR_QUANT8_ASYMM, LIST(1, 37));
	add_int(model, 0);
	ok(npu_model_add_operation(model, "ADD", LIST(0, 0, 4), LIST(1), &diag));
	ok(npu_model_add_oem_operation(model, "reverse", LIST(1), LIST(2), &diag));
	ok(npu_model_add_operation(model, "ADD", LIST(0, 2, 4), LIST(3), &diag));
	ok(npu_model_set_ports(model, LIST(0), LIST(3), &diag));
	ok(npu_model_finish(model, &diag));
	refused(npu_program_compile(model, device, &program, &diag), ENOTSUP, "'reverse'");
	ok(npu_model_register_oem(model, "reverse", reverse_bytes, &fails, &diag));

	ok(npu_program_compile(model, device, &program, &diag));
	refused(npu_model_register_oem(model, "late", reverse_bytes, NULL, &diag), EBUSY, "before");
	ok(npu_program_get_operation(program, 0, &where, &diag));
	assert_int_equal(where.place, has_engine ? NPU_PLACE_ENGINE : NPU_PLACE_CPU);
	ok(npu_program_get_operation(program, 1, &where, &diag));
	assert_int_equal(where.place, NPU_PLACE_CPU);
	assert_true(where.reason[0]);
	npu_program_destroy(program);

	request = request_for(model);
	ok(npu_request_set_input(request, 0, x, sizeof(x), &diag));
	ok(npu_request_set_output(request, 0, got, sizeof(got), &diag));
	for (unsigned int seed = 0; seed < 3; seed++) {
		fill(x, sizeof(x), seed);
		fails = true;
		refused(npu_request_run(request, &diag), EDOM, "told to fail");
		fails = false;
		ok(npu_request_run(request, &diag));
		for (size_t i = 0; i < sizeof(x); i++)
			assert_int_equal(got[i], x[i] + 2 * x[sizeof(x) - 1 - i]);
	}
	npu_request_destroy(request);
}

/* The range for a float picture that meets one operation, with a constant or a quantised result. */
static int pixel_range_before(const char *type, float number, struct npu_pixel_range *range)
{
	const struct npu_operand_info quantised = { .type = NPU_TENSOR_QUANT8_ASYMM,
						    .rank = 4,
						    .dims = { 1, 2, 2, 3 },
						    .scale = number,
						    .zero_point = 128 };
	struct npu_model *model = new_model();
	uint32_t x = add_tensor(model, "x", F32, LIST(1, 2, 2, 3)), y;
	int stated;

	if (!strcmp(type, "QUANTIZE")) {
		y = ok(npu_model_add_operand(model, &quantised, &diag));
		ok(npu_model_add_operation(model, type, LIST(x), LIST(y), &diag));
	} else {
		uint32_t constant = add_tensor(model, "c", F32, LIST(1)), none = add_int(model, 0);

		ok(npu_model_set_value(model, constant, &number, sizeof(number), &diag));
		y = add_tensor(model, "y", F32, LIST(1, 2, 2, 3));
		ok(npu_model_add_operation(model, type, LIST(x, constant, none), LIST(y), &diag));
	}
	ok(npu_model_set_ports(model, LIST(x), LIST(y), &diag));
	ok(npu_model_finish(model, &diag));
	stated = npu_model_pixel_range(model, 0, range, &diag);
	npu_model_destroy(model);
	return stated;
}

static void the_first_layer_tells_the_pixel_range(void **state)
{
	static const struct {
		const char *type;
		float number, mean, std;
		int stated;
	} cases[] = {
		{ "MUL", 1.0F / 255, 0, 1, 1 },
		{ "MUL", 0.5F, 0, 0, -ENODATA },
		{ "SUB", 127.5F, 0, 1, 1 },
		{ "SUB", 0.5F, 0, 0, -ENODATA },
		{ "QUANTIZE", 1.0F / 128, 128, 128, 1 },
		{ "QUANTIZE", 1.0F / 64, 0, 0, -ENODATA },
	};

	for (size_t i = 0; i < NPU_COUNT_OF(cases); i++) {
		struct npu_pixel_range range = { 0 };

		assert_int_equal(pixel_range_before(cases[i].type, cases[i].number, &range),
				 cases[i].stated);
		assert_true(range.mean[2] == cases[i].mean && range.std[2] == cases[i].std);
	}
}

static struct npu_model *doubler(const char *name)
{
	struct npu_model *model = new_model();

	for (int i = 0; i < 2; i++)
		add_tensor(model, name, NPU_TENSOR_QUANT8_ASYMM, LIST(1, 16));
	add_int(model, 0);
	ok(npu_model_add_operation(model, "ADD", LIST(0, 0, 2), LIST(1), &diag));
	ok(npu_model_set_ports(model, LIST(0), LIST(1), &diag));
	ok(npu_model_finish(model, &diag));
	return model;
}

static char *draw(const char *name)
{
	struct npu_program_options options = { 0 };
	struct npu_model *model = doubler(name);
	struct npu_program *program;
	size_t size;
	char *text;

	options.compile.graphviz = open_memstream(&text, &size);
	ok(npu_program_create(model, device, &options, false, &program, &diag));
	fclose(options.compile.graphviz);
	npu_program_destroy(program);
	npu_model_destroy(model);
	return text;
}

static void names_stay_out_of_drawings(void **state)
{
	char *plain = draw("x"), *awkward = draw("\"]; a -> b [label=<<b>\\N\n");

	assert_non_null(strstr(plain, "op0 [label="));
	assert_string_equal(plain, awkward);
	free(plain);
	free(awkward);
}

static void refuse_in_plain_text(int result, const char *cause)
{
	wchar_t wide[NPU_DIAG_BYTES];

	assert_true(mbstowcs(wide, diag.message, NPU_DIAG_BYTES) < NPU_DIAG_BYTES);
	for (const wchar_t *c = wide; *c; c++)
		assert_false(iswcntrl(*c));
	refused(result, 0, cause);
}

/* Converters join the names of fused layers, so some are longer than a message. */
static void messages_stay_text_and_keep_their_cause(void **state)
{
	static const char *const pieces[] = { "\033[2J\n", "\xc2\x9b", "\x9b\xff", "€", "a€" };

	assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
	for (size_t i = 0; i < 2 * NPU_COUNT_OF(pieces); i++) {
		char name[4 * NPU_DIAG_BYTES], *end = name;
		struct npu_request *request;
		struct npu_model *model;

		do
			end = stpcpy(end, pieces[i / 2]);
		while (i % 2 && end - name < 3 * NPU_DIAG_BYTES);
		model = doubler(name);
		refuse_in_plain_text(npu_model_find_input(model, "absent", &diag),
				     "no input 'absent'");
		request = request_for(model);
		refuse_in_plain_text(npu_request_run(request, &diag), "is not bound");
		npu_request_destroy(request);
	}
}

static void an_array_that_is_too_large_is_not_saved(void **state)
{
	float value = 0;
	const struct npu_array arrays[] = {
		{ { .type = NPU_TENSOR_UINT8, .rank = 1, .dims = { (1U << 30) + 1 } }, &value },
		{ { .type = F32, .rank = 3, .dims = { 1U << 30, 1U << 30, 1U << 30 } }, &value },
	};

	for (size_t i = 0; i < NPU_COUNT_OF(arrays); i++)
		refused(npu_array_save(&arrays[i], "large.npy", &diag), EFBIG, "1 GiB");
	assert_int_equal(count_files("large.npy*"), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(bad_operands_are_refused),
		cmocka_unit_test(an_array_that_is_too_large_is_not_saved),
		cmocka_unit_test(every_scalar_type_holds_a_value),
		cmocka_unit_test(bad_calls_are_refused),
		cmocka_unit_test(bad_graphs_are_refused),
		cmocka_unit_test(operands_report_consumers_and_names),
		cmocka_unit_test(constants_outlive_their_file),
		cmocka_unit_test(oem_kernel_runs_between_jobs),
		cmocka_unit_test(the_first_layer_tells_the_pixel_range),
		cmocka_unit_test(names_stay_out_of_drawings),
		cmocka_unit_test(messages_stay_text_and_keep_their_cause),
	};

	return cmocka_run_group_tests(tests, open_device, close_device);
}
