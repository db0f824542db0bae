// SPDX-License-Identifier: MIT
/* Every call of primitive.h and tensor.h that allocates, with each allocation failing in turn. */
#include <fcntl.h>

#include "tests/support/failing_allocator.h"
#include "tests/tensor/tensors.h"

static struct npu_conv_config config;
static struct npu_context_options options;

/* With the weights of each run, and then with kept ones. */
static int convolve(void)
{
	static const uint8_t data[2 * 2 * 5] = { 1, 2, 3, 4, 5, 6, 7, 8, 9 };
	static const int8_t weights[2 * 2 * 3] = { 1, -2, 3, -4, 5, -6, 7 };
	static const int32_t bias[2] = { 10, 20 };
	struct {
		int32_t data[2 * 2 * 5], weights[2 * 2 * 3], bias[2];
	} out = { 0 };
	struct npu_context *context;
	struct npu_conv *conv = NULL;
	int err = npu_context_create(&options, &context, &diag);

	config.tensors = (struct npu_conv_tensors){ {
		[NPU_SRC] = &TENSOR(UINT8, data, 2, 2, 5),
		[NPU_WEIGHTS] = &TENSOR(INT8, weights, 2, 2, 3),
		[NPU_BIAS] = &TENSOR(INT32, bias, 2),
		[NPU_DST] = &TENSOR(INT32, out.data, 2, 2, 5),
		[NPU_SRC_GRADIENT] = &TENSOR(INT32, out.data, 2, 2, 5),
		[NPU_WEIGHTS_GRADIENT] = &TENSOR(INT32, out.weights, 2, 2, 3),
		[NPU_BIAS_GRADIENT] = &TENSOR(INT32, out.bias, 2),
		[NPU_DST_GRADIENT] = &TENSOR(UINT8, data, 2, 2, 5),
	} };
	err = err ?: npu_conv_create(context, &config, &conv, &diag);
	err = err ?: npu_conv_run(conv, &config.tensors, &diag);
	if (!err && config.direction == NPU_FWD_B) {
		err = npu_conv_set_weights(conv, config.tensors.of[NPU_WEIGHTS],
					   config.tensors.of[NPU_BIAS], &diag);
		config.tensors.of[NPU_WEIGHTS] = config.tensors.of[NPU_BIAS] = NULL;
		err = err ?: npu_conv_run(conv, &config.tensors, &diag);
	}
	npu_conv_destroy(conv);
	npu_context_destroy(context);
	return err ?: digest(&out, sizeof(out));
}

static int use_defaults(void **state)
{
	options = (struct npu_context_options){ .device = device };
	config = (struct npu_conv_config){ .direction = NPU_FWD_B };
	ok(npu_device_set_cache(device, NULL, 0, &diag));
	ok(npu_attr_parse("oscale=per_oc:2", &config.attr, &diag));
	return npu_conv_desc_parse("mb2ic2oc2iw5kw3pw1", &config.desc, &diag);
}

static void convolutions_run(void **state)
{
	static const enum npu_direction directions[] = { NPU_FWD_B, NPU_BWD_DW, NPU_BWD_WB };

	for (size_t k = 0; k < NPU_COUNT_OF(directions); k++) {
		config.direction = directions[k];
		fail_each_allocation(convolve, &diag);
	}
}

static void logs_and_dumps_are_written(void **state)
{
	options.log_path = "log";
	options.stream_folder = options.graph_folder = ".";
	fail_each_allocation(convolve, &diag);
	assert_true(count_files("*.dot") > 0);
}

/* The cache must keep its other entry, whatever happens. */
static int tune(void)
{
	static const char earlier[] =
		"{\"version\": 1, \"winners\": {\"a problem of another program\": \"gemm\"}}";
	char text[1024] = "";
	int result, fd = open("cache.json", O_RDWR | O_CREAT | O_TRUNC, 0600);

	assert_int_equal(write(fd, earlier, strlen(earlier)), strlen(earlier));
	close(fd);
	result = convolve();
	fd = open("cache.json", O_RDONLY);
	assert_true(read(fd, text, sizeof(text) - 1) > 0);
	close(fd);
	assert_non_null(strstr(text, "\"a problem of another program\": \"gemm\""));
	assert_true(result < 0 || strstr(text, "FWD_B mb2ic2oc2_iw5ow5kw3pw1"));
	return result;
}

static void algorithms_are_timed(void **state)
{
	options.tuning = NPU_TUNING_TUNE_AND_CACHE;
	/* For a choice between algorithms that give the same results. */
	config.desc.accumulator = has_engine ? 0 : NPU_TENSOR_FLOAT32;
	fail_each_allocation(tune, &diag);
}

static int take_steps(void)
{
	static const float values[12] = { 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12 };
	static const float priors[8] = { 0, 0, 1, 1, 1, 1, 1, 1 };
	static const int32_t indexes[2] = { 1, 0 };
	struct npu_detection detection = npu_detection_defaults(2, 1);
	struct npu_tensor tiles = TENSOR(FLOAT32, values, 1, 1, 2, 6);
	struct {
		float back[12], selected[2], row[7];
	} out = { 0 };
	int err;

	tiles.format = "winograd_2x3_s1_data";
	tiles.memory.data = NULL;
	err = npu_tensor_allocate(&tiles, &diag);
	err = err ?: npu_reorder(&TENSOR(FLOAT32, values, 1, 1, 2, 6), &tiles, NULL, &diag);
	err = err ?: npu_reorder(&tiles, &TENSOR(FLOAT32, out.back, 1, 1, 2, 6), NULL, &diag);
	npu_tensor_release(&tiles);
	if (!err)
		err = npu_index_select(&TENSOR(FLOAT32, values, 12), 0, &TENSOR(INT32, indexes, 2),
				       &TENSOR(FLOAT32, out.selected, 2), &diag);
	if (!err)
		err = npu_detection_output(
			&detection, &TENSOR(FLOAT32, values, 1, 4), &TENSOR(FLOAT32, values, 1, 2),
			&TENSOR(FLOAT32, priors, 8), &TENSOR(FLOAT32, out.row, 7), &diag);
	return err ?: digest(&out, sizeof(out));
}

static void other_steps_run(void **state)
{
	fail_each_allocation(take_steps, &diag);
}

static int save_and_load(void)
{
	static const int8_t values[6] = { 1, -2, 3, -4, 5, -6 };
	int result = 0;

	for (int encoding = 0; result >= 0 && encoding <= NPU_ENCODING_SINGA; encoding++) {
		struct npu_tensor loaded = { 0 };
		int err;

		unlink("tensor");
		err = npu_tensor_save(&TENSOR(INT8, values, 2, 3), "tensor", encoding, &diag);
		assert_int_equal(access("tensor", F_OK) == 0, !err);
		err = err ?: npu_tensor_load("tensor", &loaded, &diag);
		result = err ?: result / 2 ^ digest(loaded.memory.data, loaded.memory.bytes);
		npu_tensor_release(&loaded);
	}
	return result;
}

static void tensors_go_through_files(void **state)
{
	fail_each_allocation(save_and_load, &diag);
}

static int encode_and_decode(void)
{
	static const float values[20];
	struct npu_tensor src = TENSOR(FLOAT32, values, 2, 2, 5);
	struct npu_heap_config heap = { .initial_mib = 3, .device_count = 1 };
	struct npu_memory messages[4] = { 0 };
	struct npu_conv_config back = { 0 };
	int err = npu_heap_config_encode(&heap, &messages[0], &diag);

	err = err ?: npu_tensor_descriptor_encode(&src, false, &messages[1], &diag);
	err = err ?: npu_algorithm_encode(&config, &messages[2], &diag);
	err = err ?: npu_conv_desc_encode(&config.desc, &messages[3], &diag);
	err = err ?: npu_heap_config_decode(messages[0].data, messages[0].bytes, &heap, &diag);
	err = err ?: npu_tensor_descriptor_decode(messages[1].data, messages[1].bytes, &src, &diag);
	err = err ?: npu_algorithm_decode(messages[2].data, messages[2].bytes, &back, &diag);
	if (!err)
		err = npu_conv_desc_decode(messages[3].data, messages[3].bytes, &src,
					   &TENSOR(FLOAT32, values, 2, 2, 3), &back.desc, &diag);
	for (size_t k = 0; k < NPU_COUNT_OF(messages); k++)
		free(messages[k].data);
	return err ?: (int)heap.initial_mib + digest(back.desc.axes, sizeof(back.desc.axes)) / 2;
}

static void messages_go_both_ways(void **state)
{
	fail_each_allocation(encode_and_decode, &diag);
}

static int use_heap(void)
{
	struct npu_heap_config sizes = { .initial_mib = 1, .device_count = 1 };
	size_t reserved = 0, allocated = 0;
	struct npu_memory pieces[3];
	struct npu_heap *heap;
	int err = npu_heap_create(&sizes, &device, 1, &heap, &diag);

	for (size_t k = 0; !err && k < NPU_COUNT_OF(pieces); k++)
		err = npu_heap_allocate(heap, 0, 400000, &pieces[k], &diag);
	err = err ?: npu_heap_free(heap, &pieces[1], &diag);
	if (!err)
		npu_heap_get_usage(heap, &reserved, &allocated);
	npu_heap_destroy(heap);
	return err ?: (int)(reserved + allocated);
}

static void heaps_grow(void **state)
{
	fail_each_allocation(use_heap, &diag);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(convolutions_run, use_defaults),
		cmocka_unit_test_setup(logs_and_dumps_are_written, use_defaults),
		cmocka_unit_test_setup(algorithms_are_timed, use_defaults),
		cmocka_unit_test(other_steps_run),
		cmocka_unit_test(tensors_go_through_files),
		cmocka_unit_test_setup(messages_go_both_ways, use_defaults),
		cmocka_unit_test(heaps_grow),
	};

	return cmocka_run_group_tests(tests, open_device, close_device);
}
