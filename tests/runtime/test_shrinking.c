// SPDX-License-Identifier: MIT
/* Pools whose file is truncated while the library uses it. */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>

#include "device/pool.h"
#include "runtime/request.h"
#include "tests/support/runtime.h"

/* More than a pipe holds, and not whole pages. */
#define COUNT 70000
#define RACES 200
#define CUTS 20

struct shrinker {
	int fd;
	off_t size; /* what the kernel below cuts the file to */
	atomic_bool stop;
	atomic_int cuts;
};

static int shrink_and_copy(void *context, const struct npu_array *inputs, uint32_t input_count,
			   const struct npu_array *outputs, uint32_t output_count,
			   struct npu_diag *why)
{
	const struct shrinker *shrinker = context;

	if (ftruncate(shrinker->fd, shrinker->size))
		return -errno;
	memcpy(outputs[0].data, inputs[0].data, COUNT);
	return 0;
}

static struct npu_request *copier(struct shrinker *shrinker)
{
	struct npu_model *model = new_model();
	uint32_t x = add_tensor(model, "x", NPU_TENSOR_QUANT8_ASYMM, LIST(COUNT));
	uint32_t y = add_tensor(model, "y", NPU_TENSOR_QUANT8_ASYMM, LIST(COUNT));

	ok(npu_model_add_oem_operation(model, "copy", LIST(x), LIST(y), &diag));
	ok(npu_model_set_ports(model, LIST(x), LIST(y), &diag));
	ok(npu_model_finish(model, &diag));
	ok(npu_model_register_oem(model, "copy", shrink_and_copy, shrinker, &diag));
	return request_for(model);
}

static void shrink_during_a_run(bool output, off_t size)
{
	static uint8_t memory[COUNT];
	struct shrinker shrinker = { .fd = new_file(COUNT), .size = size };
	struct npu_request *request = copier(&shrinker);
	struct npu_pool *pool;

	/* It must make no difference, as it would to pwrite(). */
	assert_int_equal(fcntl(shrinker.fd, F_SETFL, O_APPEND), 0);
	ok(npu_pool_from_file(shrinker.fd, &pool, &diag));
	ok(output ? npu_request_set_input(request, 0, memory, COUNT, &diag)
		  : npu_request_set_input_in_pool(request, 0, pool, 0, COUNT, &diag));
	ok(output ? npu_request_set_output_in_pool(request, 0, pool, 0, COUNT, &diag)
		  : npu_request_set_output(request, 0, memory, COUNT, &diag));
	refused(npu_request_run(request, &diag), ERANGE, output ? "output 0 'y'" : "input 0 'x'");
	assert_int_equal(lseek(shrinker.fd, 0, SEEK_END), size);

	shrinker.size = COUNT;
	assert_int_equal(ftruncate(shrinker.fd, COUNT), 0);
	fill(output ? memory : npu_pool_data(pool), COUNT, size + output + 1);
	ok(npu_request_run(request, &diag));
	assert_memory_equal(memory, npu_pool_data(pool), COUNT);
	npu_request_destroy(request);
	npu_pool_destroy(pool);
	close(shrinker.fd);
}

static void a_file_that_shrinks_fails_the_run(void **state)
{
	for (int output = 0; output < 2; output++) {
		shrink_during_a_run(output, 0);
		shrink_during_a_run(output, COUNT - 1);
	}
}

/* As if the file shrank just after each caller's own check. */
static void copies_survive_a_lost_page(void **state)
{
	static const off_t sizes[] = { 0, 4096, COUNT - 1 };
	static uint8_t memory[COUNT];
	int fd = new_file(COUNT);
	struct npu_pool *pool;

	ok(npu_pool_from_file(fd, &pool, &diag));
	for (size_t i = 0; i < NPU_COUNT_OF(sizes); i++) {
		assert_int_equal(ftruncate(fd, sizes[i]), 0);
		refused(npu_pool_read(pool, 1, memory, COUNT - 1, &diag), ERANGE, "outside a pool");
		refused(npu_pool_write(pool, 1, memory, COUNT - 1, &diag), ERANGE,
			"outside a pool");
	}
	npu_pool_destroy(pool);
	close(fd);
}

static struct npu_model *reshaper(struct npu_pool *constant)
{
	struct npu_model *model = new_model();
	uint32_t x = add_tensor(model, "x", NPU_TENSOR_QUANT8_ASYMM, LIST(COUNT));
	uint32_t shape = add_tensor(model, "shape", NPU_TENSOR_INT32, LIST(2));
	uint32_t y = add_tensor(model, "y", NPU_TENSOR_QUANT8_ASYMM, NULL, 0);

	ok(npu_model_set_value_in_pool(model, x, constant, 0, COUNT, &diag));
	ok(npu_model_add_operation(model, "RESHAPE", LIST(x, shape), LIST(y), &diag));
	ok(npu_model_set_ports(model, LIST(shape), LIST(y), &diag));
	return model;
}

static void constants_and_shapes_come_from_a_file(void **state)
{
	int fd = new_file(COUNT + 8);
	struct npu_request *request;
	struct npu_model *model;
	struct npu_array output;
	struct npu_pool *pool;
	int32_t *shape;

	ok(npu_pool_from_file(fd, &pool, &diag));
	fill(npu_pool_data(pool), COUNT, 1);
	model = reshaper(pool);
	ok(npu_model_finish(model, &diag));
	request = request_for(model);
	ok(npu_request_set_input_in_pool(request, 0, pool, COUNT, 8, &diag));
	shape = (int32_t *)npu_pool_data(pool) + COUNT / 4;
	for (shape[0] = 1, shape[1] = -1; shape[0] <= 2; shape[0]++) {
		ok(npu_request_run(request, &diag));
		ok(npu_request_get_output(request, 0, &output, &diag));
		assert_int_equal(output.info.dims[1], COUNT / shape[0]);
		assert_memory_equal(output.data, npu_pool_data(pool), COUNT);
	}
	assert_ptr_not_equal(request->keys[0].value, shape);

	model = reshaper(pool);
	assert_int_equal(ftruncate(fd, 0), 0);
	refused(npu_model_finish(model, &diag), ERANGE, "operand 0 'x'");
	npu_model_destroy(model);
	npu_request_destroy(request);
	npu_pool_destroy(pool);
	close(fd);
}

static void *shrink_and_grow(void *context)
{
	struct shrinker *shrinker = context;

	while (!shrinker->stop && !ftruncate(shrinker->fd, 0) &&
	       !ftruncate(shrinker->fd, shrinker->size)) {
		shrinker->cuts++;
		sched_yield();
	}
	shrinker->stop = true;
	return NULL;
}

static void a_file_may_shrink_at_any_moment(void **state)
{
	const size_t bytes = 4096;
	struct shrinker shrinker = { .fd = new_file(2 * bytes), .size = 2 * bytes };
	struct npu_request *request = request_for(adder(1, bytes));
	struct npu_pool *pool;
	pthread_t thread;

	ok(npu_pool_from_file(shrinker.fd, &pool, &diag));
	ok(npu_request_set_input_in_pool(request, 0, pool, 0, bytes, &diag));
	ok(npu_request_set_input_in_pool(request, 1, pool, 0, bytes, &diag));
	ok(npu_request_set_output_in_pool(request, 0, pool, bytes, bytes, &diag));
	assert_int_equal(pthread_create(&thread, NULL, shrink_and_grow, &shrinker), 0);
	/* The runs could all end before the thread has begun. */
	for (int i = 0; !shrinker.stop && (i < RACES || shrinker.cuts < CUTS); i++) {
		int err = npu_request_run(request, &diag);

		assert_true(!err || err == -ERANGE || err == -EIO);
	}
	shrinker.stop = true;
	pthread_join(thread, NULL);
	assert_true(shrinker.cuts >= CUTS);
	ok(npu_request_run(request, &diag));
	npu_request_destroy(request);
	npu_pool_destroy(pool);
	close(shrinker.fd);
}

static void a_sealed_file_is_used_in_place(void **state)
{
	struct shrinker shrinker = { .fd = memfd_create("sealed", MFD_ALLOW_SEALING),
				     .size = COUNT };
	struct npu_request *request = copier(&shrinker);
	struct npu_pool *pool;

	assert_int_equal(ftruncate(shrinker.fd, COUNT), 0);
	assert_int_equal(fcntl(shrinker.fd, F_ADD_SEALS, F_SEAL_SHRINK), 0);
	ok(npu_pool_from_file(shrinker.fd, &pool, &diag));
	ok(npu_request_set_input_in_pool(request, 0, pool, 0, COUNT, &diag));
	ok(npu_request_run(request, &diag));
	assert_false(request->inputs[0].staged);
	npu_request_destroy(request);
	npu_pool_destroy(pool);
	close(shrinker.fd);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_file_that_shrinks_fails_the_run),
		cmocka_unit_test(copies_survive_a_lost_page),
		cmocka_unit_test(constants_and_shapes_come_from_a_file),
		cmocka_unit_test(a_file_may_shrink_at_any_moment),
		cmocka_unit_test(a_sealed_file_is_used_in_place),
	};

	return cmocka_run_group_tests(tests, open_device, close_device);
}
