// SPDX-License-Identifier: MIT
/* Heaps and copies, on $NPU_DEVICE and "cpu". */
#include "tensors.h"

#define MIB ((size_t)1 << 20)

/* Devices 0 and 2 are $NPU_DEVICE, opened twice. */
static struct npu_heap *new_heap(uint32_t initial, uint32_t maximum, uint32_t flags)
{
	struct npu_heap_config config = { initial, maximum, flags, 2, { 0, 2 }, { 0 } };
	struct npu_device *devices[3] = { device };
	struct npu_heap *heap;

	ok(npu_device_open(NULL, &devices[2], &diag));
	ok(npu_heap_create(&config, devices, NPU_COUNT_OF(devices), &heap, &diag));
	npu_device_close(devices[2]);
	return heap;
}

static size_t reserved(struct npu_heap *heap)
{
	size_t bytes, allocated;

	npu_heap_get_usage(heap, &bytes, &allocated);
	return bytes;
}

static void test_growth_and_maximum(void **state)
{
	struct npu_heap *heap = new_heap(2, 5, 0);
	struct npu_memory a, b, c, stale;

	assert_int_equal(reserved(heap), 0);
	ok(npu_heap_allocate(heap, 0, 1, &a, &diag));
	assert_int_equal(reserved(heap), 2 * MIB);
	ok(npu_heap_allocate(heap, 0, 3 * MIB, &b, &diag));
	assert_int_equal(reserved(heap), 5 * MIB);
	refused(npu_heap_allocate(heap, 0, 2 * MIB, &c, &diag), ENOMEM, "maximum of 5 MiB");
	refused(npu_heap_allocate(heap, 1, 1, &c, &diag), ENODEV, "device 1");
	stale = a;
	ok(npu_heap_free(heap, &a, &diag));
	refused(npu_heap_free(heap, &stale, &diag), EINVAL, "not allocated");
	ok(npu_heap_allocate(heap, 0, 2 * MIB, &c, &diag));
	assert_ptr_equal(c.data, stale.data);
	npu_heap_destroy(heap);
}

static void test_flags(void **state)
{
	struct npu_heap *heap = new_heap(1, 0, NPU_HEAP_NO_GROW);
	struct npu_memory a, b;

	ok(npu_heap_allocate(heap, 0, MIB, &a, &diag));
	refused(npu_heap_allocate(heap, 0, 1, &b, &diag), ENOMEM, "may not grow");
	ok(npu_heap_allocate(heap, 2, 1, &b, &diag));
	npu_heap_destroy(heap);

	for (uint32_t flags = 0; flags <= NPU_HEAP_NO_STEAL; flags += NPU_HEAP_NO_STEAL) {
		heap = new_heap(1, 1, flags);
		ok(npu_heap_allocate(heap, 0, 1, &a, &diag));
		ok(npu_heap_free(heap, &a, &diag));
		assert_int_equal(npu_heap_allocate(heap, 2, 1, &b, &diag), flags ? -ENOMEM : 0);
		npu_heap_destroy(heap);
	}
}

/* Freed in a scattered order, the pieces must join again. */
static void test_many_pieces(void **state)
{
	static struct npu_memory pieces[MIB / 64];
	struct npu_heap *heap = new_heap(1, 0, NPU_HEAP_NO_GROW);
	struct npu_memory whole;

	for (size_t k = 0; k < NPU_COUNT_OF(pieces); k++) {
		ok(npu_heap_allocate(heap, 0, 1 + k % 64, &pieces[k], &diag));
		assert_ptr_equal(pieces[k].data, (char *)pieces[0].data + 64 * k);
	}
	refused(npu_heap_allocate(heap, 0, 1, &whole, &diag), ENOMEM, "may not grow");
	for (size_t k = 0; k < NPU_COUNT_OF(pieces); k++)
		ok(npu_heap_free(heap, &pieces[k * 7919 % NPU_COUNT_OF(pieces)], &diag));
	ok(npu_heap_allocate(heap, 0, MIB, &whole, &diag));
	npu_heap_destroy(heap);
}

static void test_copies(void **state)
{
	char text[] = "abcdef", copy[7] = "", back[7] = "";
	struct npu_memory host = { text, 6, NULL }, other = { copy, 6, NULL }, first, second;
	struct npu_heap *heap = new_heap(1, 0, 0);
	struct npu_tensor on_device = TENSOR(UINT8, back, 6);

	ok(npu_heap_allocate(heap, 0, 6, &first, &diag));
	ok(npu_heap_allocate(heap, 2, 6, &second, &diag));
	ok(npu_memory_copy(&host, 0, &other, 0, 6, NPU_COPY_HOST_TO_HOST, &diag));
	ok(npu_memory_copy(&other, 0, &first, 0, 6, has_engine ? NPU_COPY_HOST_TO_DEVICE : 0,
			   &diag));
	ok(npu_memory_copy(&first, 2, &second, 1, 4, has_engine ? NPU_COPY_DEVICE_TO_DEVICE : 0,
			   &diag));
	ok(npu_memory_copy(&second, 1, &host, 0, 3, has_engine ? NPU_COPY_DEVICE_TO_HOST : 0,
			   &diag));
	assert_string_equal(text, "cdedef");
	ok(npu_memory_copy(&host, 0, &host, 1, 5, NPU_COPY_HOST_TO_HOST, &diag));
	assert_string_equal(text, "ccdede");
	refused(npu_memory_copy(&host, 0, &other, 0, 6, NPU_COPY_HOST_TO_DEVICE, &diag), EINVAL,
		"host to host");
	refused(npu_memory_copy(&host, 1, &other, 0, 6, 0, &diag), EINVAL,
		"source: 6 bytes at offset 1");

	on_device.memory = first;
	ok(npu_tensor_copy(&on_device, 4, &TENSOR(INT8, back, 6), 0, 2, &diag));
	assert_string_equal(back, "ef");
	refused(npu_tensor_copy(&on_device, 0, &TENSOR(FLOAT16, back, 3), 0, 1, &diag), EINVAL,
		"width");
	npu_heap_destroy(heap);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_growth_and_maximum),
		cmocka_unit_test(test_flags),
		cmocka_unit_test(test_many_pieces),
		cmocka_unit_test(test_copies),
	};

	return cmocka_run_group_tests(tests, open_device, close_device);
}
