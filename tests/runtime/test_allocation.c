// SPDX-License-Identifier: MIT
/* Fails each allocation in turn, across the calls of npu.h. */
#include <stdio.h>

#include "base/file.h"
#include "runtime/stored.h"
#include "runtime/workload.h"
#include "tests/support/failing_allocator.h"
#include "tests/support/runtime.h"

#define TFLITE SOURCE_ROOT "/demo/fashion_int8.tflite"
#define CONTROL_FLOW SOURCE_ROOT "/tests/reference/models/while-int32-0.tflite"
#define VARIABLES SOURCE_ROOT "/tests/reference/models/svdf-float32-0.tflite"
#define ONNX_BRANCHES SOURCE_ROOT "/tests/fuzz/inputs/onnx/branches-and-functions.onnx"
#define ONNX_PAIRS SOURCE_ROOT "/tests/fuzz/inputs/onnx/quantized-depthwise.onnx"

/* What the present scenario works on. */
static const char *path;
static struct npu_model *subject;

static int digest_output(const struct npu_request *request)
{
	struct npu_array output;
	int err = npu_request_get_output(request, 0, &output, &diag);

	return err ? err : digest(output.data, output.info.bytes);
}

/* Every input gets the same seeded bytes, from a pool. */
static int bind_inputs(const struct npu_model *model, struct npu_request *request)
{
	struct npu_operand_info input;
	int err = 0;

	for (uint32_t k = 0; !err && !npu_model_get_input(model, k, &input, NULL); k++) {
		struct npu_pool *pool;

		err = npu_pool_create(device, input.bytes, &pool, &diag);
		if (err)
			break;
		fill(npu_pool_data(pool), input.bytes, 1);
		err = npu_request_set_input_in_pool(request, k, pool, 0, input.bytes, &diag);
		npu_pool_destroy(pool);
	}
	return err;
}

/* Compiles, stores and runs in the background. Gives up the model. */
static int use_model(struct npu_model *model)
{
	struct npu_program *program = NULL;
	struct npu_request *request = NULL;
	int result = npu_program_compile(model, device, &program, &diag);

	result = result ?: npu_program_save(program, "program.npu", &diag);
	result = result ?: npu_request_create(program, &request, &diag);
	result = result ?: bind_inputs(model, request);
	result = result ?: npu_request_submit(request, NULL, 0, NULL, &diag);
	result = result ?: npu_request_wait(request, -1, &diag);
	result = result ?: digest_output(request);
	npu_request_destroy(request);
	npu_program_destroy(program);
	npu_model_destroy(model);
	return result;
}

static int load_file(void)
{
	struct npu_model *model;

	return npu_model_load(path, &model, &diag) ?: use_model(model);
}

static int load_memory(void)
{
	struct npu_model *model;
	uint8_t *bytes;
	size_t size;
	int err = npu_file_read(path, INT32_MAX, &bytes, &size, &diag);

	err = err ?: npu_model_load_memory(bytes, size, &model, &diag);
	free(bytes);
	return err ?: use_model(model);
}

static void files_are_loaded(void **state)
{
	static const char *const files[] = { TFLITE,	 CONTROL_FLOW, ONNX_BRANCHES,
					     ONNX_PAIRS, VARIABLES,    NULL };

	for (const char *const *file = files; *file; file++) {
		path = *file;
		fail_each_allocation(load_file, &diag);
		assert_int_equal(rename("program.npu", "stored.npu"), 0);
		path = "stored.npu";
		fail_each_allocation(file[1] ? load_file : load_memory, &diag);
	}
}

static int copy(void *context, const struct npu_array *inputs, uint32_t input_count,
		const struct npu_array *outputs, uint32_t output_count, struct npu_diag *why)
{
	memcpy(outputs[0].data, inputs[0].data, inputs[0].info.bytes);
	return 0;
}

/* copy(x + constant), where the constant comes from a pool. */
static int describe_model(struct npu_model *model, struct npu_pool *pool)
{
	const struct npu_operand_info tensor = {
		.name = "t", .type = NPU_TENSOR_QUANT8_ASYMM, .rank = 1, .dims = { 16 }, .scale = 1
	};
	const struct npu_operand_info scalar = { .type = NPU_INT32 };
	int result = 0;

	for (int i = 0; result >= 0 && i < 5; i++)
		result = npu_model_add_operand(model, i < 4 ? &tensor : &scalar, &diag);
	if (result >= 0)
		result = npu_model_add_operation(model, "ADD", LIST(0, 1, 4), LIST(2), &diag);
	if (result >= 0)
		result = npu_model_add_oem_operation(model, "copy", LIST(2), LIST(3), &diag);
	if (result < 0)
		return result;
	result = npu_model_set_value_in_pool(model, 1, pool, 0, 16, &diag);
	result = result ?: npu_model_set_value(model, 4, &(int32_t){ 0 }, sizeof(int32_t), &diag);
	result = result ?: npu_model_set_ports(model, LIST(0), LIST(3), &diag);
	result = result ?: npu_model_finish(model, &diag);
	return result ?: npu_model_register_oem(model, "copy", copy, NULL, &diag);
}

static int build_model(void)
{
	struct npu_model *model = NULL;
	struct npu_pool *pool;
	int err = npu_pool_create(device, 16, &pool, &diag);

	err = err ?: npu_model_create(&model, &diag);
	err = err ?: describe_model(model, pool);
	npu_pool_destroy(pool);
	if (!err)
		return use_model(model);
	npu_model_destroy(model);
	return err;
}

static int build_with_empty_cache(void)
{
	remove_files("*.npuplan");
	return build_model();
}

static void models_are_built_and_cached(void **state)
{
	fail_each_allocation(build_model, &diag);
	ok(npu_device_set_cache(device, ".", 0, &diag));
	fail_each_allocation(build_with_empty_cache, &diag);
	fail_each_allocation(build_model, &diag);
	ok(npu_device_set_cache(device, NULL, 0, &diag));
}

/* A request that has run short must still be good for another try. */
static int change_shapes(void)
{
	struct npu_request *request = NULL;
	struct npu_program *program;
	int result = npu_program_compile(subject, device, &program, &diag);

	result = result ?: npu_request_create(program, &request, &diag);
	for (uint32_t rows = 1; !result && rows <= 2; rows++) {
		result = add_rows(request, rows, 2, rows, false);
		if (result == -ENOMEM)
			result = add_rows(request, rows, 2, rows, false);
	}
	npu_request_destroy(request);
	npu_program_destroy(program);
	return result;
}

static void shapes_change(void **state)
{
	subject = adder(0, 2);
	fail_each_allocation(change_shapes, &diag);
	npu_model_destroy(subject);
}

static int read_input(void)
{
	struct npu_array array;
	int result = npu_model_read_input(subject, 0, path, NULL, &array, &diag);

	result = result ?: npu_array_save(&array, "array.npy", &diag);
	npu_array_release(&array);
	result = result ?: npu_array_load("array.npy", &array, &diag);
	result = result ?: digest(array.data, array.info.bytes);
	npu_array_release(&array);
	return result;
}

/* The pictures lie on their side, and have another size than the input. */
static void inputs_are_read(void **state)
{
	static const char *const paths[] = { SOURCE_ROOT "/tests/inputs/pictures/turned.jpg",
					     SOURCE_ROOT "/tests/inputs/pictures/turned.png",
					     "array.npy" };

	ok(npu_model_load(SOURCE_ROOT "/demo/fashion_int8.tflite", &subject, &diag));
	for (size_t i = 0; i < sizeof(paths) / sizeof(paths[0]); i++) {
		path = paths[i];
		fail_each_allocation(read_input, &diag);
	}
	npu_model_destroy(subject);
}

static int share_pool(void)
{
	struct npu_pool *pool, *imported = NULL, *mapped = NULL;
	int fd = npu_pool_create(device, 100, &pool, &diag) ?: npu_pool_export(pool, &diag);
	int err = fd < 0 ? fd : npu_pool_from_dmabuf(device, fd, &imported, &diag);

	err = err ?: npu_pool_from_file(fd, &mapped, &diag);
	if (fd >= 0)
		close(fd);
	npu_pool_destroy(mapped);
	npu_pool_destroy(imported);
	npu_pool_destroy(pool);
	return err;
}

static int measure_device(void)
{
	struct npu_performance performance;

	return npu_device_measure(device, NPU_TENSOR_FLOAT16, &performance, &diag);
}

static void count_name(void *count, const char *name)
{
	++*(int *)count;
}

/* Not sim: Verilator's constructors give the error, but may leak. */
static int list_and_open(void)
{
	struct npu_device *other = NULL;
	int count = 0, err = npu_device_list(count_name, &count, &diag);

	err = err ?: npu_device_open("cpu", &other, &diag);
	npu_device_close(other);
	return err ?: count;
}

static void devices_and_pools_are_made(void **state)
{
	fail_each_allocation(share_pool, &diag);
	fail_each_allocation(measure_device, &diag);
	fail_each_allocation(list_and_open, &diag);
}

static void a_repeated_run_allocates_nothing(void **state)
{
	static uint8_t inputs[2][NPU_WORKLOAD_ELEMENTS];
	struct npu_request *request;
	struct npu_model *model;

	ok(npu_workload_model(NPU_TENSOR_QUANT8_ASYMM, &model, &diag));
	request = request_for(model);
	for (int round = 0; round < 4; round++) {
		const long before = count_allocations();

		ok(npu_request_set_input(request, 0, inputs[round % 2], sizeof(inputs[0]), &diag));
		ok(npu_request_run(request, &diag));
		assert_int_equal(count_allocations() > before, round == 0);
	}
	npu_request_destroy(request);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(files_are_loaded),
		cmocka_unit_test(models_are_built_and_cached),
		cmocka_unit_test(shapes_change),
		cmocka_unit_test(inputs_are_read),
		cmocka_unit_test(devices_and_pools_are_made),
		cmocka_unit_test(a_repeated_run_allocates_nothing),
	};

	return cmocka_run_group_tests(tests, open_device, close_device);
}
