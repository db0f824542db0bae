// SPDX-License-Identifier: MIT
/* Tensors in a file that shrinks, and in a dma-buf that is shared. */
#include <sys/mman.h>

#include "device/device.h"
#include "tensors.h"

#define COUNT 16384 /* whole pages of any size */
#define BYTES (COUNT * sizeof(float))

/* Each writes twice its input. */
typedef int doubling_fn(const struct npu_tensor *from, const struct npu_tensor *to);

static int by_reorder(const struct npu_tensor *from, const struct npu_tensor *to)
{
	const struct npu_mean mean = { .mode = NPU_MEAN_MULTIPLY, .per_feature = (float[]){ 2 } };

	return npu_reorder(from, to, &mean, &diag);
}

static int by_activation(const struct npu_tensor *from, const struct npu_tensor *to)
{
	return npu_activate(&(struct npu_function){ .name = "linear", .a = 2 }, from, to, &diag);
}

static int by_copy_and_descent(const struct npu_tensor *from, const struct npu_tensor *to)
{
	int err = npu_tensor_copy(from, 0, to, 0, COUNT, &diag);

	return err
		       ?: npu_sgd_update(&(struct npu_sgd){ .learning_rate = -1 }, to, from, NULL,
					 &diag);
}

static int by_reversal_and_in_place(const struct npu_tensor *from, const struct npu_tensor *to)
{
	return npu_index_reverse(from, 1, to, &diag) ?: by_activation(to, to);
}

static int by_convolution(const struct npu_tensor *from, const struct npu_tensor *to)
{
	float weight[] = { 2 };
	struct npu_conv_config config = {
		.direction = NPU_FWD_I,
		.tensors.of = { from, &TENSOR(FLOAT32, weight, 1, 1, 1), NULL, to },
	};
	struct npu_context *context;
	struct npu_conv *conv;
	int err;

	ok(npu_conv_desc_parse("mb1ic1oc1iw16384kw1", &config.desc, &diag));
	ok(npu_context_create(&(struct npu_context_options){ .device = device }, &context, &diag));
	ok(npu_conv_create(context, &config, &conv, &diag));
	err = npu_conv_run(conv, &config.tensors, &diag);
	npu_conv_destroy(conv);
	npu_context_destroy(context);
	return err;
}

static doubling_fn *const doublings[] = { by_reorder, by_activation, by_copy_and_descent,
					  by_reversal_and_in_place, by_convolution };

/* From the first half of the pool to the second. */
static int run_in(struct npu_pool *pool, doubling_fn *doubling)
{
	float *data = npu_pool_data(pool);
	struct npu_tensor from = TENSOR(FLOAT32, data, 1, 1, COUNT), to = from;

	from.memory = (struct npu_memory){ data, BYTES, pool };
	to.memory = (struct npu_memory){ data + COUNT, BYTES, pool };
	return doubling(&from, &to);
}

static void check_result(struct npu_pool *pool, doubling_fn *doubling)
{
	float *data = npu_pool_data(pool);

	for (int k = 0; k < 2 * COUNT; k++)
		data[k] = (float)k;
	ok(run_in(pool, doubling));
	for (int k = 0; k < COUNT; k++)
		assert_true(data[k] == (float)k && data[COUNT + k] == (float)(2 * k));
}

/* A page that is shut off stands for one that the file loses just after a call's own check. */
static void test_a_file_may_lose_pages(void **state)
{
	const int fd = new_file(2 * BYTES);
	struct npu_pool *pool;

	ok(npu_pool_from_file(fd, &pool, &diag));
	for (size_t i = 0; i < NPU_COUNT_OF(doublings); i++) {
		for (size_t half = 0; half < 2; half++) {
			char *lost = (char *)npu_pool_data(pool) + half * BYTES;

			assert_int_equal(mprotect(lost, BYTES, half ? PROT_READ : PROT_NONE), 0);
			refused(run_in(pool, doublings[i]), EIO, "shrank");
			assert_int_equal(mprotect(lost, BYTES, PROT_READ | PROT_WRITE), 0);
		}
		check_result(pool, doublings[i]);
	}
	npu_pool_destroy(pool);
	close(fd);
}

static void test_a_shared_pool_is_synced(void **state)
{
	const bool syncs = has_engine && !(device->query.flags & DRM_NPU_QUERY_COHERENT);
	struct npu_pool *pool;

	ok(npu_pool_create(device, 2 * BYTES, &pool, &diag));
	close(ok(npu_pool_export(pool, &diag)));
	for (size_t i = 0; i < NPU_COUNT_OF(doublings); i++) {
		const uint64_t before = device->ioctl_count;

		check_result(pool, doublings[i]);
		assert_true(!syncs || device->ioctl_count > before);
	}
	npu_pool_destroy(pool);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_file_may_lose_pages),
		cmocka_unit_test(test_a_shared_pool_is_synced),
	};

	return cmocka_run_group_tests(tests, open_device, close_device);
}
