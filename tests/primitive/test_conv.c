// SPDX-License-Identifier: MIT
/* Convolutions on $NPU_DEVICE: on paper, by finite differences, and at random. */
#include <fcntl.h>

#include "device/device.h"
#include "primitive/case.h"
#include "tests/support/stub_engine.h"
#include "tests/tensor/tensors.h"

#define RANDOM_CASES 1500
#define RANDOM_ENGINE_CASES 300

static struct npu_context *context;
static unsigned int seed = 1;

static int draw(int count)
{
	return rand_r(&seed) % count;
}

#define ANY_OF(array) (array)[draw(NPU_COUNT_OF(array))]

static int open_context(void **state)
{
	open_device(state);
	return npu_context_create(&(struct npu_context_options){ .device = device }, &context,
				  &diag);
}

static int close_context(void **state)
{
	npu_context_destroy(context);
	return close_device(state);
}

static void run_once(const struct npu_conv_config *config)
{
	struct npu_conv *conv;

	ok(npu_conv_create(context, config, &conv, &diag));
	ok(npu_conv_run(conv, &config->tensors, &diag));
	npu_conv_destroy(conv);
}

/* These also hold the reference loop's reading of the terms, which the random cases share. */
static void test_on_paper(void **state)
{
	uint8_t x[] = { 1, 2, 3, 4 }, y[3] = { 10, 10, 200 }, framed[5];
	int8_t w[] = { 1, 10 }, own[] = { 1, 0, 0, 1, 2, 2 };
	int32_t bias[] = { -22 };
	struct npu_tensor dst = TENSOR(UINT8, y, 1, 1, 3);
	struct npu_conv_config config = {
		.direction = NPU_FWD_B,
		.tensors.of = { &TENSOR(UINT8, x, 1, 1, 4), &TENSOR(INT8, w, 1, 1, 2),
				&TENSOR(INT32, bias, 1), &dst },
	};

	/* The sums are 21, 32 and 43. */
	ok(npu_conv_desc_parse("mb1ic1oc1iw4kw2", &config.desc, &diag));
	ok(npu_attr_parse("oscale=common:0.5;post_ops='relu;sum:2'", &config.attr, &diag));
	run_once(&config);
	assert_memory_equal(y, ((uint8_t[]){ 20, 25, 255 }), 3);
	config.direction = NPU_FWD_I;
	config.attr.post_op_count = 0;
	run_once(&config);
	assert_memory_equal(y, ((uint8_t[]){ 10, 16, 22 }), 3);
	config.attr.rounding = NPU_ROUND_DOWN;
	run_once(&config);
	assert_memory_equal(y, ((uint8_t[]){ 10, 16, 21 }), 3);

	config.attr = (struct npu_attr){ .scale_policy = NPU_SCALE_PER_CHANNEL,
					 .scales = (float[]){ 2 } };
	config.desc.flip = true;
	run_once(&config);
	assert_memory_equal(y, ((uint8_t[]){ 24, 46, 68 }), 3);
	config.desc.flip = false;
	config.desc.local = true;
	config.tensors.of[NPU_WEIGHTS] = &TENSOR(INT8, own, 1, 1, 3, 2);
	dst = TENSOR(UINT8, framed, 1, 1, 3);
	dst.lower[2] = dst.upper[2] = 1;
	run_once(&config);
	assert_memory_equal(framed, ((uint8_t[]){ 0, 2, 6, 28, 0 }), 5);
}

/* Post-ops run in the graph's kernel or on the host, depending on the scale and the algorithm. */
static void test_extreme_values(void **state)
{
	float x[] = { NAN, INFINITY, -INFINITY, 3e38F, -1 }, w[] = { 2 }, y[5];
	int8_t narrow[5];
	struct npu_conv_config config = {
		.direction = NPU_FWD_I,
		.tensors.of = { &TENSOR(FLOAT32, x, 1, 1, 5), &TENSOR(FLOAT32, w, 1, 1, 1), NULL,
				&TENSOR(FLOAT32, y, 1, 1, 5) },
	};

	ok(npu_conv_desc_parse("mb1ic1oc1iw5kw1", &config.desc, &diag));
	for (int scaled = 0; scaled < 2; scaled++) {
		ok(npu_attr_parse("oscale=common:2;post_ops='relu'", &config.attr, &diag));
		config.attr.scale_policy = scaled ? NPU_SCALE_COMMON : NPU_SCALE_NONE;
		run_once(&config);
		assert_true(isnan(y[0]));
		assert_memory_equal(y + 1, ((float[]){ INFINITY, 0, INFINITY, 0 }), 4 * sizeof(*y));
	}
	config.tensors.of[NPU_DST] = &TENSOR(INT8, narrow, 1, 1, 5);
	config.attr.post_op_count = 0;
	run_once(&config);
	assert_memory_equal(narrow, ((int8_t[]){ 0, 127, -128, 127, -4 }), sizeof(narrow));
	config.attr.scale = 0;
	run_once(&config);
	assert_memory_equal(narrow, ((int8_t[5]){ 0 }), sizeof(narrow));
}

static void test_refusals(void **state)
{
	float x[4] = { 0 }, w[1] = { 0 };
	struct npu_tensor data = TENSOR(FLOAT32, x, 1, 1, 4);
	struct npu_conv_config config = {
		.direction = NPU_FWD_I,
		.tensors.of = { &data, &TENSOR(FLOAT32, w, 1, 1, 1), NULL, &data },
	};
	struct npu_conv *conv;

	ok(npu_conv_desc_parse("mb1ic1oc1iw4kw1", &config.desc, &diag));
	ok(npu_conv_create(context, &config, &conv, &diag));
	refused(npu_conv_run(conv, &config.tensors, &diag), EINVAL,
		"the destination overlaps the source");
	npu_conv_destroy(conv);
	config.attr = (struct npu_attr){ .scale_policy = NPU_SCALE_PER_CHANNEL,
					 .scales = (float[]){ NAN } };
	refused(npu_conv_create(context, &config, &conv, &diag), EINVAL, "channel 0 is not finite");
	config.attr.scales = NULL;
	config.desc.batch = 0;
	refused(npu_conv_create(context, &config, &conv, &diag), EINVAL, "batch size (mb) is 0");
	config.desc.batch = 1;
	config.desc.axes[0] = (struct npu_conv_axis){ INT32_MIN, INT32_MIN, INT32_MIN,
						      INT32_MIN, INT32_MIN, INT32_MIN };
	refused(npu_conv_create(context, &config, &conv, &diag), EINVAL, "the input size");
	ok(npu_conv_desc_parse("mb1ic1oc1ih40000kh1", &config.desc, &diag));
	data = npu_conv_desc_tensor(&config.desc, NPU_SRC, NPU_TENSOR_FLOAT32);
	config.tensors.of[NPU_WEIGHTS] = &TENSOR(FLOAT32, w, 1, 1, 1, 1);
	refused(npu_conv_create(context, &config, &conv, &diag), E2BIG, "limit of 1024 MiB");
}

/* The types are of the source, the weights and the destination as operands, and of results. */
static void describe(struct npu_conv_case *test, const enum npu_type types[4])
{
	const enum npu_type by_role[] = { types[0], types[1], test->config.desc.accumulator,
					  types[3], types[3], types[3],
					  types[3], types[2] };

	for (int role = 0; role < NPU_ROLE_COUNT; role++)
		test->tensors[role] = npu_conv_desc_tensor(&test->config.desc, role, by_role[role]);
}

static void prepare(struct npu_conv_case *test, const char *descriptor,
		    enum npu_direction direction, bool is_float)
{
	static const enum npu_type types[2][4] = {
		{ NPU_TENSOR_UINT8, NPU_TENSOR_INT8, NPU_TENSOR_INT8, NPU_TENSOR_INT32 },
		{ NPU_TENSOR_FLOAT32, NPU_TENSOR_FLOAT32, NPU_TENSOR_FLOAT32, NPU_TENSOR_FLOAT32 },
	};

	*test = (struct npu_conv_case){ .config.direction = direction };
	ok(npu_conv_desc_parse(descriptor, &test->config.desc, &diag));
	test->config.desc.accumulator = types[is_float][3];
	describe(test, types[is_float]);
	ok(npu_conv_case_fill(test, false, &diag));
}

static void draw_sizes(struct npu_conv_desc *desc)
{
	desc->rank = 1 + draw(3);
	desc->batch = 1 + draw(3);
	desc->groups = draw(2) ? 1 : 2 + draw(3);
	desc->local = !draw(6);
	desc->flip = !draw(3);
	desc->input_channels = desc->groups * (draw(3) ? 1 + draw(desc->local ? 3 : 20) : 1);
	desc->output_channels = desc->groups * (draw(3) ? 1 + draw(desc->local ? 3 : 20) : 1);
	for (uint32_t k = 0; k < desc->rank; k++) {
		struct npu_conv_axis *axis = &desc->axes[k];

		axis->input = 1 + draw(18 / (int)desc->rank);
		axis->kernel = draw(2) ? 3 : 1 + draw(4);
		axis->stride = draw(2) ? 1 : 1 + draw(3);
		axis->dilation = draw(3) ? 1 : 1 + draw(3);
		axis->padding = draw(5) - 1;
		axis->output = 1 + draw(axis->input / axis->stride + 2);
	}
}

static void draw_case(struct npu_conv_case *test)
{
	static const enum npu_type all[] = { NPU_TENSOR_INT8,	 NPU_TENSOR_UINT8,
					     NPU_TENSOR_INT32,	 NPU_TENSOR_FLOAT32,
					     NPU_TENSOR_FLOAT16, NPU_TENSOR_FLOAT64 };
	static const enum npu_direction directions[] = { NPU_FWD_D, NPU_FWD_I, NPU_FWD_B,
							 NPU_BWD_D, NPU_BWD_W, NPU_BWD_WB,
							 NPU_BWD_DW };
	static const char *const formats[] = { "nchw", "yxfb", "fyxb", "BatchDepthYX4",
					       "os_iyx_osv16" };
	static const char *const attributes[] = {
		"",
		"",
		"post_ops='relu'",
		"oscale=common:0.3",
		"oscale=per_oc:0.0123;post_ops='relu'",
		"oscale=common:0.015625",
		"irmode=down;oscale=per_oc:0.5",
		"oscale=per_oc;post_ops='sum:0.5;relu;sum'",
	};
	bool is_float = !has_engine && draw(2);
	enum npu_type types[4];

	*test = (struct npu_conv_case){ .config.direction = ANY_OF(directions) };
	draw_sizes(&test->config.desc);
	ok(npu_attr_parse(ANY_OF(attributes), &test->config.attr, &diag));
	test->config.desc.accumulator = is_float ? all[draw(4) ? 3 : 5] : NPU_TENSOR_INT32;
	for (int k = 0; k < 3; k++)
		types[k] = is_float ? all[draw(2) ? 3 : draw(6)]
				    : all[draw(has_engine || draw(9) ? 2 : 3)];
	types[3] = all[is_float && draw(2) ? 3 : draw(4)];
	describe(test, types);
	if (!draw(4))
		test->tensors[NPU_BIAS].type = NPU_TENSOR_FLOAT32;
	for (int role = 0; role < NPU_ROLE_COUNT; role++) {
		if (!draw(3))
			test->tensors[role].format = ANY_OF(formats);
		if (!draw(8))
			test->tensors[role].lower[test->tensors[role].rank - 1] = 2;
	}
	ok(npu_conv_case_fill(test, false, &diag));
}

static void test_random_problems(void **state)
{
	int chosen[NPU_MAX_ALGORITHMS] = { 0 };

	for (int index = 0; index < (has_engine ? RANDOM_ENGINE_CASES : RANDOM_CASES); index++) {
		enum npu_algorithm list[NPU_MAX_ALGORITHMS];
		struct npu_conv_case test;
		int count;

		draw_case(&test);
		count = ok(npu_conv_list_algorithms(context, &test.config, list, &diag));
		test.config.algorithm = has_engine ? NPU_ALGORITHM_ENGINE : list[draw(count)];
		chosen[test.config.algorithm]++;
		run_once(&test.config);
		if (npu_conv_case_check(&test, test.config.algorithm, &diag))
			fail_msg("case %d: %s", index, diag.message);
		npu_conv_case_release(&test);
	}
	assert_true(has_engine || (chosen[NPU_ALGORITHM_WINOGRAD_2X3] > 10 &&
				   chosen[NPU_ALGORITHM_WINOGRAD_6X3] > 10));
}

/* Each is cut into chunks: of the batch, the depth, the rows or one long row. */
static void test_large_problems(void **state)
{
	static const char *const on_cpu[] = { "mb6ic2oc2ih700kh1", "mb1ic2oc2id6kd3pd1sd2ih900kh1",
					      "mb1ic4oc1ih300kh3ph1", "mb1ic4oc1iw200000kw3pw1" };
	static const char *const on_engine[] = { "mb6ic16oc16ih18kh1", "mb1ic2oc16ih48kh3ph1",
						 "mb1ic1024oc160ih12kh1sh2" };

	for (size_t k = 0; k < (has_engine ? NPU_COUNT_OF(on_engine) : NPU_COUNT_OF(on_cpu)); k++) {
		for (int backward = 0; backward < 2; backward++) {
			struct npu_conv_case test;

			prepare(&test, has_engine ? on_engine[k] : on_cpu[k],
				backward ? NPU_BWD_DW : NPU_FWD_B, false);
			run_once(&test.config);
			ok(npu_conv_case_check(&test, NPU_ALGORITHM_GEMM, &diag));
			npu_conv_case_release(&test);
		}
	}
}

/* One item fits the limit of 1 GiB many times. Its source and destination differ much in size. */
static void test_any_batch_is_taken(void **state)
{
	static const char *const descriptors[] = { "mb4096ic512oc10ih14kh14",
						   "mb512ic64oc8ih112kh1sh16",
						   "mb20000ic64oc64ih2kh1ph10",
						   "mb512ic32oc8id32kd32" };
	static const enum npu_direction directions[] = { NPU_FWD_B, NPU_BWD_D, NPU_BWD_WB };
	struct npu_tensor tensors[NPU_ROLE_COUNT];
	struct npu_conv_config config = { 0 };
	struct npu_conv *conv;

	/* A 32-bit host cannot even describe such tensors. */
	if (sizeof(size_t) < 8)
		skip();
	for (size_t k = 0; k < NPU_COUNT_OF(descriptors); k++) {
		ok(npu_conv_desc_parse(descriptors[k], &config.desc, &diag));
		for (int role = 0; role < NPU_ROLE_COUNT; role++) {
			tensors[role] =
				npu_conv_desc_tensor(&config.desc, role, NPU_TENSOR_FLOAT32);
			config.tensors.of[role] = &tensors[role];
		}
		for (size_t d = 0; d < NPU_COUNT_OF(directions); d++) {
			config.direction = directions[d];
			ok(npu_conv_create(context, &config, &conv, &diag));
			npu_conv_destroy(conv);
		}
	}
}

static void check_on_any_threads(struct npu_conv_case *test)
{
	const struct npu_memory data = test->tensors[NPU_SRC].memory;
	const struct npu_memory sums = test->tensors[NPU_WEIGHTS_GRADIENT].memory;
	void *alone = test_malloc(sums.bytes);

	for (size_t k = 0; k < data.bytes / sizeof(float); k++)
		((float *)data.data)[k] /= (float)(3 + k % 7);
	ok(npu_set_threads(1, &diag));
	run_once(&test->config);
	memcpy(alone, sums.data, sums.bytes);
	ok(npu_set_threads(3, &diag));
	run_once(&test->config);
	assert_memory_equal(alone, sums.data, sums.bytes);
	ok(npu_set_threads(0, &diag));
	test_free(alone);
}

/* Each has enough positions for several slabs. The last three also take the batch in chunks. */
static void test_float_gradients_in_slabs(void **state)
{
	static const char *const descriptors[] = {
		"mb2ic3oc13ih61kh7sh2ph3",     "mb1ic2oc5id9kd3pd1sd2ih21kh3dh1ph2",
		"mb1ic1oc7iw9000kw400sw3pw50", "mb1ic5oc3iw900kw500",
		"mb3ic70oc26ih23kh3ph1",       "g3mb1ic9oc6ih41kh2",
		"g75mb2ic75oc75ih15kh5ph2",    "g40mb1ic40oc40id5kd3pd1ih19kh4sh2dh1ph3",
		"g600mb2ic600oc600ih7kh3ph1",  "g530mb2ic530oc530ih13kh3sh2ph1",
		"g9mb1ic9oc9iw3000kw7pw3",     "mb4ic2oc2ih800kh1",
		"g8mb2ic8oc8ih600kh1",	       "mb2ic8oc1ih700kh1",
	};

	if (has_engine)
		skip();
	for (size_t k = 0; k < NPU_COUNT_OF(descriptors); k++) {
		struct npu_conv_case test;

		prepare(&test, descriptors[k], NPU_BWD_WB, true);
		run_once(&test.config);
		if (npu_conv_case_check(&test, NPU_ALGORITHM_GEMM, &diag))
			fail_msg("%s: %s", descriptors[k], diag.message);
		check_on_any_threads(&test);
		npu_conv_case_release(&test);
	}
}

static double loss(struct npu_conv *conv, const struct npu_conv_case *forward,
		   const struct npu_tensor *dy)
{
	const float *y = forward->tensors[NPU_DST].memory.data;
	double sum = 0;

	ok(npu_conv_run(conv, &forward->config.tensors, &diag));
	for (size_t k = 0; k < dy->memory.bytes / sizeof(float); k++)
		sum += (double)y[k] * ((const float *)dy->memory.data)[k];
	return sum;
}

static void check_gradient(struct npu_conv *conv, struct npu_conv_case *forward, enum npu_role role,
			   const struct npu_conv_case *backward)
{
	const struct npu_tensor *dy = &backward->tensors[NPU_DST_GRADIENT];
	const float *gradient = backward->tensors[NPU_SRC_GRADIENT + role].memory.data;
	float *values = forward->tensors[role].memory.data;

	for (size_t k = 0; k < forward->tensors[role].memory.bytes / sizeof(float); k++) {
		double above;

		values[k] += 0.5F;
		above = loss(conv, forward, dy);
		values[k] -= 1;
		assert_true(above - loss(conv, forward, dy) == gradient[k]);
		values[k] += 0.5F;
	}
}

/* Each role gets the same values in every direction. */
static void test_finite_differences(void **state)
{
	static const char *const problems[] = { "g2ic4oc6iw9kw3sw2pw1dw1", "ic3oc2ih6kh3sh2ph1",
						"ic2oc2id4kd2sd2pd1" };

	for (size_t k = 0; k < NPU_COUNT_OF(problems); k++) {
		struct npu_conv_case forward, both, bias;
		struct npu_conv *conv;

		prepare(&forward, problems[k], NPU_FWD_B, true);
		prepare(&both, problems[k], NPU_BWD_DW, true);
		prepare(&bias, problems[k], NPU_BWD_WB, true);
		forward.config.desc.flip = both.config.desc.flip = k == 1;
		run_once(&both.config);
		run_once(&bias.config);
		ok(npu_conv_create(context, &forward.config, &conv, &diag));
		check_gradient(conv, &forward, NPU_SRC, &both);
		check_gradient(conv, &forward, NPU_WEIGHTS, &both);
		check_gradient(conv, &forward, NPU_BIAS, &bias);
		npu_conv_destroy(conv);
		npu_conv_case_release(&forward);
		npu_conv_case_release(&both);
		npu_conv_case_release(&bias);
	}
}

static void test_weights_change_or_stay(void **state)
{
	struct npu_conv_tensors without;
	struct npu_conv_stats stats;
	struct npu_conv_case test;
	struct npu_conv *conv;
	int8_t *weights;

	prepare(&test, "mb1ic8oc8ih5kh3", NPU_FWD_B, false);
	weights = test.tensors[NPU_WEIGHTS].memory.data;
	without = test.config.tensors;
	without.of[NPU_WEIGHTS] = without.of[NPU_BIAS] = NULL;
	ok(npu_conv_create(context, &test.config, &conv, &diag));
	refused(npu_conv_run(conv, &without, &diag), EINVAL, "no tensor is given for the weights");
	for (int run = 0; run < 4; run++) {
		weights[0] ^= run == 2;
		*(int32_t *)test.tensors[NPU_BIAS].memory.data += run == 3;
		ok(npu_conv_run(conv, &test.config.tensors, &diag));
		ok(npu_conv_case_check(&test, NPU_ALGORITHM_GEMM, &diag));
		npu_conv_get_stats(conv, &stats);
		assert_int_equal(stats.host_work, has_engine && run != 1 ? NPU_HOST_PACK : 0);
		assert_int_equal(stats.cycles > 0, has_engine);
	}
	ok(npu_conv_set_weights(conv, &test.tensors[NPU_WEIGHTS], &test.tensors[NPU_BIAS], &diag));
	weights[0] ^= 0x40;
	ok(npu_conv_run(conv, &without, &diag));
	refused(npu_conv_case_check(&test, NPU_ALGORITHM_GEMM, &diag), EDOM, "should have");
	weights[0] ^= 0x40;
	ok(npu_conv_case_check(&test, NPU_ALGORITHM_GEMM, &diag));
	without.of[NPU_DST] = without.of[NPU_SRC];
	refused(npu_conv_run(conv, &without, &diag), EINVAL, "the destination is TENSOR_UINT8");
	npu_conv_destroy(conv);
	npu_conv_case_release(&test);
}

static void test_weights_stay_out_of_the_cache(void **state)
{
	struct npu_conv_case test;

	prepare(&test, "mb1ic8oc8ih5kh3", NPU_FWD_B, false);
	ok(npu_device_set_cache(device, ".", 0, &diag));
	run_once(&test.config);
	ok(npu_device_set_cache(device, NULL, 0, &diag));
	assert_int_equal(count_files("*.npuplan"), 0);
	npu_conv_case_release(&test);
}

static void test_tensors_in_device_memory(void **state)
{
	struct npu_heap_config config = { .initial_mib = 1, .device_count = 1 };
	struct npu_conv_case test;
	struct npu_tensor src, dst;
	struct npu_heap *heap;

	prepare(&test, "mb1ic8oc8ih5kh3", NPU_FWD_D, false);
	src = test.tensors[NPU_SRC];
	dst = test.tensors[NPU_DST];
	ok(npu_heap_create(&config, &device, 1, &heap, &diag));
	ok(npu_heap_allocate(heap, 0, src.memory.bytes, &src.memory, &diag));
	ok(npu_heap_allocate(heap, 0, dst.memory.bytes, &dst.memory, &diag));
	ok(npu_reorder(&test.tensors[NPU_SRC], &src, NULL, &diag));
	test.config.tensors.of[NPU_SRC] = &src;
	test.config.tensors.of[NPU_DST] = &dst;
	run_once(&test.config);
	ok(npu_reorder(&dst, &test.tensors[NPU_DST], NULL, &diag));
	ok(npu_conv_case_check(&test, NPU_ALGORITHM_GEMM, &diag));
	npu_heap_destroy(heap);
	npu_conv_case_release(&test);
}

static void test_algorithms(void **state)
{
	enum npu_algorithm list[NPU_MAX_ALGORITHMS];
	struct npu_timing timings[NPU_MAX_ALGORITHMS];
	struct npu_conv_case test;
	struct npu_conv *conv;

	prepare(&test, "ic4oc4ih8kh3", NPU_FWD_I, true);
	assert_int_equal(npu_conv_time_algorithms(context, &test.config, timings, &diag), 3);
	assert_true(timings[0].time_ns > 0 && timings[0].time_ns <= timings[2].time_ns);
	npu_conv_case_release(&test);

	prepare(&test, "ic4oc4ih8kh3", NPU_FWD_I, false);
	assert_int_equal(npu_conv_list_algorithms(context, &test.config, list, &diag),
			 1 + has_engine);
	test.config.math = NPU_MATH_CPU;
	assert_int_equal(npu_conv_list_algorithms(context, &test.config, list, &diag), 1);
	test.config.algorithm = NPU_ALGORITHM_ENGINE;
	refused(npu_conv_create(context, &test.config, &conv, &diag), ENOTSUP,
		has_engine ? "math type" : "has none");
	npu_conv_case_release(&test);
}

static size_t bytes_for_two(struct npu_context_options options)
{
	struct npu_conv *convs[2];
	struct npu_context *own;
	struct npu_conv_case test;
	size_t bytes;

	prepare(&test, "ic4oc4ih8kh3", NPU_BWD_W, false);
	ok(npu_context_create(&options, &own, &diag));
	for (int k = 0; k < 2; k++) {
		ok(npu_conv_create(own, &test.config, &convs[k], &diag));
		ok(npu_conv_run(convs[k], &test.config.tensors, &diag));
		ok(npu_conv_case_check(&test, NPU_ALGORITHM_GEMM, &diag));
	}
	bytes = npu_context_buffer_bytes(own);
	npu_context_destroy(own);
	npu_conv_destroy(convs[0]);
	npu_conv_destroy(convs[1]);
	npu_conv_case_release(&test);
	return bytes;
}

static void test_context_options(void **state)
{
	size_t shared = bytes_for_two((struct npu_context_options){ .device = device });
	const char *name = getenv("NPU_DEVICE");
	bool is_node = name && name[0] == '/';
	int fd = open(is_node ? name : "/dev/null", O_RDWR);
	struct npu_context_options options = { .device_fd = &fd };
	struct npu_context *own;

	if (is_node)
		assert_int_equal(bytes_for_two(options), shared);
	else
		assert_true(npu_context_create(&options, &own, &diag) < 0);
	assert_int_equal(close(fd), 0);

	options = (struct npu_context_options){ .device = device };
	ok(npu_context_options_set(&options, "enable_memory_pool", "false", &diag));
	assert_true(shared && bytes_for_two(options) == 2 * shared);
	ok(npu_context_options_set(&options, "priority_mode", "low", &diag));
	ok(npu_context_options_set(&options, "throttle_mode", "high", &diag));
	if (has_engine) {
		bytes_for_two(options);
		assert_true(!device->spin && device->priority == DRM_NPU_PRIORITY_NORMAL);
	} else {
		refused(npu_context_create(&options, &own, &diag), ENOTSUP, "no queue");
	}
	refused(npu_context_options_set(&options, "compiler_options", "-O2", &diag), ENOTSUP,
		"GPU");
	refused(npu_context_options_set(&options, "throttle_mode", "max", &diag), EINVAL,
		"low med high");
}

static void test_contexts_on_one_device_keep_their_own_priorities(void **state)
{
	static const enum npu_priority priorities[] = { NPU_PRIORITY_NORMAL, NPU_PRIORITY_LOW };
	static const uint32_t expected[] = { DRM_NPU_PRIORITY_NORMAL, DRM_NPU_PRIORITY_LOW };
	struct npu_context_options options = { .device = open_stub_engine() };
	struct npu_context *contexts[2];
	struct npu_conv *conv;
	struct npu_conv_case test;

	prepare(&test, "ic4oc4ih8kh3", NPU_FWD_B, false);
	for (int k = 0; k < 2; k++) {
		options.priority = priorities[k];
		ok(npu_context_create(&options, &contexts[k], &diag));
	}
	for (int k = 2; k-- > 0;) {
		ok(npu_conv_create(contexts[k], &test.config, &conv, &diag));
		ok(npu_conv_run(conv, &test.config.tensors, &diag));
		assert_int_equal(stub_engine_last_priority, expected[k]);
		npu_conv_destroy(conv);
		npu_context_destroy(contexts[k]);
	}
	npu_conv_case_release(&test);
	npu_device_close(options.device);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_on_paper),
		cmocka_unit_test(test_extreme_values),
		cmocka_unit_test(test_refusals),
		cmocka_unit_test(test_random_problems),
		cmocka_unit_test(test_large_problems),
		cmocka_unit_test(test_any_batch_is_taken),
		cmocka_unit_test(test_float_gradients_in_slabs),
		cmocka_unit_test(test_finite_differences),
		cmocka_unit_test(test_weights_change_or_stay),
		cmocka_unit_test(test_weights_stay_out_of_the_cache),
		cmocka_unit_test(test_contexts_on_one_device_keep_their_own_priorities),
		cmocka_unit_test(test_tensors_in_device_memory),
		cmocka_unit_test(test_algorithms),
		cmocka_unit_test(test_context_options),
	};

	return cmocka_run_group_tests(tests, open_context, close_context);
}
