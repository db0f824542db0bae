// SPDX-License-Identifier: MIT
#include "tests/support/runtime.h"

#include <glob.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>

#define CHILD_SECONDS 60
#define MAX_ADDED_BYTES 1024

struct npu_diag diag;
struct npu_device *device;
bool has_engine;

static char folder[] = "/tmp/npu-test-XXXXXX";
static size_t descriptors_before;

int expect_success(int result, const char *file, int line)
{
	if (result < 0) {
		print_error("error %d: %s\n", result, diag.message);
		_fail(file, line);
	}
	return result;
}

void expect_failure(int result, int error, const char *words, const char *file, int line)
{
	if (result >= 0 || (error && result != -error) || !strstr(diag.message, words)) {
		print_error("wanted %d with '%s', got %d: %s\n", -error, words, result,
			    diag.message);
		_fail(file, line);
	}
	diag.message[0] = 0;
}

void expect_close(double got, double want, double error, const char *file, int line)
{
	if (!(got >= want - error && got <= want + error)) {
		print_error("%.9g is not within %g of %.9g\n", got, error, want);
		_fail(file, line);
	}
}

static size_t visit_files(const char *pattern, bool remove)
{
	glob_t found = { 0 };
	size_t count;

	glob(pattern, 0, NULL, &found);
	for (count = 0; count < found.gl_pathc; count++)
		if (remove)
			unlink(found.gl_pathv[count]);
	globfree(&found);
	return count;
}

size_t count_files(const char *pattern)
{
	return visit_files(pattern, false);
}

void remove_files(const char *pattern)
{
	visit_files(pattern, true);
}

void in_child(void (*function)(void *context), void *context)
{
	int status;
	pid_t child;

	fflush(NULL);
	child = fork();
	if (!child) {
		/* Or a failure would go on to the next test. */
		setenv("CMOCKA_TEST_ABORT", "1", 1);
		alarm(CHILD_SECONDS);
		function(context);
		_exit(0);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}

int open_device(void **state)
{
	struct npu_device_info info;

	(void)state;
	descriptors_before = count_files(DESCRIPTORS);
	ok(npu_device_open(NULL, &device, &diag));
	npu_device_get_info(device, &info);
	has_engine = info.multipliers;
	assert_non_null(mkdtemp(folder));
	assert_int_equal(chdir(folder), 0);
	return 0;
}

int close_device(void **state)
{
	(void)state;
	npu_device_close(device);
	if (!chdir(folder))
		remove_files("*");
	rmdir(folder);
	/* cmocka leaves a failed group teardown out of the exit status. */
	if (count_files(DESCRIPTORS) != descriptors_before) {
		print_error("descriptors are left open\n");
		exit(1);
	}
	return 0;
}

struct npu_model *new_model(void)
{
	struct npu_model *model;

	ok(npu_model_create(&model, &diag));
	return model;
}

uint32_t add_tensor(struct npu_model *model, const char *name, enum npu_type type,
		    const uint32_t *dims, uint32_t rank)
{
	struct npu_operand_info info = {
		.name = name,
		.type = type,
		.rank = rank,
		.scale = type >= NPU_TENSOR_QUANT8_ASYMM,
	};

	for (uint32_t axis = 0; axis < rank; axis++)
		info.dims[axis] = dims[axis];
	return ok(npu_model_add_operand(model, &info, &diag));
}

uint32_t add_int(struct npu_model *model, int32_t value)
{
	uint32_t index = add_tensor(model, NULL, NPU_INT32, NULL, 0);

	ok(npu_model_set_value(model, index, &value, sizeof(value), &diag));
	return index;
}

struct npu_model *adder(uint32_t rows, uint32_t columns)
{
	struct npu_model *model = new_model();
	uint32_t a = add_tensor(model, "a", NPU_TENSOR_QUANT8_ASYMM, LIST(rows, columns));
	uint32_t b = add_tensor(model, "b", NPU_TENSOR_QUANT8_ASYMM, LIST(rows, columns));
	uint32_t sum = add_tensor(model, "sum", NPU_TENSOR_QUANT8_ASYMM, LIST(rows, columns));
	uint32_t none = add_int(model, NPU_FUSED_NONE);

	ok(npu_model_add_operation(model, "ADD", LIST(a, b, none), LIST(sum), &diag));
	ok(npu_model_set_ports(model, LIST(a, b), LIST(sum), &diag));
	ok(npu_model_finish(model, &diag));
	return model;
}

struct npu_request *request_for(struct npu_model *model)
{
	struct npu_program *program;
	struct npu_request *request;

	ok(npu_program_compile(model, device, &program, &diag));
	npu_model_destroy(model);
	ok(npu_request_create(program, &request, &diag));
	npu_program_destroy(program);
	return request;
}

void fill(uint8_t *data, size_t count, unsigned int seed)
{
	for (size_t i = 0; i < count; i++)
		data[i] = rand_r(&seed) % 80;
}

void assert_sum(const uint8_t *sum, const uint8_t *a, const uint8_t *b, size_t count)
{
	for (size_t i = 0; i < count; i++)
		assert_int_equal(sum[i], a[i] + b[i]);
}

int add_rows(struct npu_request *request, uint32_t rows, uint32_t columns, unsigned int seed,
	     bool background)
{
	const size_t count = (size_t)rows * columns;
	uint8_t a[MAX_ADDED_BYTES], sum[MAX_ADDED_BYTES];
	int err = count > sizeof(a) ? -E2BIG : npu_request_set_output(request, 0, sum, count, NULL);

	for (uint32_t k = 0; !err && k < 2; k++)
		err = npu_request_set_input_shape(request, k, LIST(rows, columns), NULL)
			      ?: npu_request_set_input(request, k, a, count, NULL);
	if (err)
		return err;
	fill(a, count, seed);
	if (background)
		err = npu_request_submit(request, NULL, 0, NULL, NULL)
			      ?: npu_request_wait(request, -1, NULL);
	else
		err = npu_request_run(request, NULL);
	for (size_t i = 0; !err && i < count; i++)
		err = sum[i] == 2 * a[i] ? 0 : -EDOM;
	return err;
}

int new_file(size_t bytes)
{
	int fd = memfd_create("test", MFD_CLOEXEC);

	assert_true(fd >= 0);
	assert_int_equal(ftruncate(fd, (off_t)bytes), 0);
	return fd;
}
