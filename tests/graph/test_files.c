// SPDX-License-Identifier: MIT
/* Reading .tflite files and stored graphs that are foreign or damaged, or when memory is short. */
#include <glob.h>
#include <stdio.h>

#include "graph/serialize.h"
#include "import/tflite/operators.h"
#include "import/tflite/tflite.h"
#include "tests/support/graph.h"

static const char *folder;

/* The linker sends the library's allocations here. */
static long allocations, failing = -1, live;

void *__real_malloc(size_t bytes);
void *__real_calloc(size_t count, size_t size);
void *__real_aligned_alloc(size_t alignment, size_t bytes);
void *__real_reallocarray(void *memory, size_t count, size_t size);
void __real_free(void *memory);

#define UNLESS_FAILING(call) (allocations++ == failing ? NULL : (live++, (call)))

void *__wrap_malloc(size_t bytes)
{
	return UNLESS_FAILING(__real_malloc(bytes));
}

void *__wrap_calloc(size_t count, size_t size)
{
	return UNLESS_FAILING(__real_calloc(count, size));
}

void *__wrap_aligned_alloc(size_t alignment, size_t bytes)
{
	return UNLESS_FAILING(__real_aligned_alloc(alignment, bytes));
}

void *__wrap_reallocarray(void *memory, size_t count, size_t size)
{
	return UNLESS_FAILING((live -= memory != NULL, __real_reallocarray(memory, count, size)));
}

void __wrap_free(void *memory)
{
	live -= memory != NULL;
	__real_free(memory);
}

static uint8_t *read_case(const char *name, size_t *size)
{
	char path[4096];

	snprintf(path, sizeof(path), "%s/%s-0.tflite", folder, name);
	return read_file(path, size);
}

static int load_all_the_way(const uint8_t *bytes, size_t size)
{
	struct npu_graph *source = NULL, *loaded = NULL, *prepared = NULL;
	struct npu_cpu *cpu = NULL;
	void *stored = NULL;
	int err = npu_tflite_import(bytes, size, &source, &diag);

	if (!err)
		err = npu_graph_serialize(source, &stored, &size, &diag);
	if (!err)
		err = npu_graph_deserialize(stored, size, &loaded, &diag);
	if (!err)
		err = npu_graph_prepare(loaded, NULL, NPU_PREPARE_PRUNE, &prepared, &diag);
	if (!err)
		err = npu_cpu_create(prepared, NULL, &cpu, &diag);
	npu_cpu_destroy(cpu);
	npu_graph_destroy(prepared);
	npu_graph_destroy(loaded);
	npu_graph_destroy(source);
	free(stored);
	return err;
}

static void test_each_allocation_may_fail(void **state)
{
	char pattern[4096];
	glob_t found;

	snprintf(pattern, sizeof(pattern), "%s/*-0.tflite", folder);
	assert_int_equal(glob(pattern, 0, NULL, &found), 0);
	for (size_t k = 0; k < found.gl_pathc; k++) {
		size_t size;
		uint8_t *bytes = read_file(found.gl_pathv[k], &size);
		long before = live;
		int err = -ENOMEM;

		for (failing = 0; err; failing++) {
			allocations = 0;
			err = load_all_the_way(bytes, size);
			if (live != before || err != (allocations > failing ? -ENOMEM : 0))
				fail_msg("%s, allocation %ld: error %d, %ld leaked",
					 found.gl_pathv[k], failing, err, live - before);
		}
		failing = -1;
		free(bytes);
	}
	globfree(&found);
}

static void test_foreign_files_are_named(void **state)
{
	static const char *const cases[][2] = {
		{ "", "empty" },
		{ "version https://git-lfs.github.com/spec/v1\n", "git lfs pull" },
		{ "....ORTM", ".ort" },
		{ "12345678{\"w\":{\"data_offsets\":", ".safetensors" },
		{ "PK\3\4 metadata.json config.json", "from_keras_model" },
		{ "PK\3\4 archive/data.pkl", "PyTorch" },
		{ "\x89HDF\r\n\x1a\n", "HDF5" },
		{ "\n\n<!DOCTYPE html>", "web page" },
		{ "some text file", "not a .tflite model" },
	};
	struct npu_graph *source;

	for (size_t k = 0; k < NPU_COUNT_OF(cases); k++) {
		assert_int_equal(
			npu_tflite_import(cases[k][0], strlen(cases[k][0]), &source, &diag),
			-ENOEXEC);
		assert_message(cases[k][1]);
	}
}

static void test_custom_operators_are_explained(void **state)
{
	static const char *const cases[][2] = {
		{ "edgetpu-custom-op", "Edge TPU" },
		{ "ethos-u", "Vela" },
		{ "Convolution2DTransposeBias", "padding and strides are missing" },
		{ "TFLite_Detection_PostProcess", "max_detections is missing" },
	};
	struct npu_operation op;

	for (size_t k = 0; k < NPU_COUNT_OF(cases); k++) {
		assert_true(npu_tflite_translate_custom(cases[k][0], NULL, 0, &op, &diag) < 0);
		assert_message(cases[k][1]);
	}
}

static void test_truncated_models_are_refused(void **state)
{
	size_t size;
	uint8_t *bytes = read_case("conv_2d-int8", &size);
	struct npu_graph *source;

	assert_ok(npu_tflite_import(bytes, size, &source, &diag));
	for (uint32_t k = 0; k < source->input_count; k++)
		size -= npu_operand_bytes(input_operand(source, k));
	size -= npu_operand_bytes(output_operand(source, 0));
	npu_graph_destroy(source);
	/* The last bytes may be padding. */
	for (size_t kept = 8; kept < size - 8; kept++) {
		assert_int_equal(npu_tflite_import(bytes, kept, &source, &diag), -EINVAL);
		assert_message("truncated or corrupt");
	}
	free(bytes);
}

static void test_stored_graphs_are_checked(void **state)
{
	struct npu_graph *source, *loaded;
	size_t size, stored_size;
	uint8_t *bytes = read_case("conv_2d-int8", &size);
	char *stored, *name;

	assert_ok(npu_tflite_import(bytes, size, &source, &diag));
	assert_ok(npu_graph_serialize(source, (void **)&stored, &stored_size, &diag));
	for (size_t kept = 0; kept < stored_size; kept++)
		assert_int_equal(npu_graph_deserialize(stored, kept, &loaded, &diag), -EINVAL);
	name = memmem(stored, stored_size, "CONV_2D", strlen("CONV_2D"));
	name[strlen("CONV_")] = '9';
	assert_int_equal(npu_graph_deserialize(stored, stored_size, &loaded, &diag), -ENOTSUP);
	assert_message("operation 'CONV_9D' is unknown");
	stored[4] = 2;
	assert_int_equal(npu_graph_deserialize(stored, stored_size, &loaded, &diag), -ENOTSUP);
	assert_message("version 2");
	npu_graph_destroy(source);
	free(stored);
	free(bytes);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_each_allocation_may_fail),
		cmocka_unit_test(test_foreign_files_are_named),
		cmocka_unit_test(test_custom_operators_are_explained),
		cmocka_unit_test(test_truncated_models_are_refused),
		cmocka_unit_test(test_stored_graphs_are_checked),
	};

	folder = argv[argc - 1];
	return cmocka_run_group_tests(tests, NULL, NULL);
}
