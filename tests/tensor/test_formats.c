// SPDX-License-Identifier: MIT
/* benchdnn's strings, tensor files and protocol buffers. It runs in a scratch folder. */
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>

#include "tensors.h"

static void test_descriptors(void **state)
{
	static const char *const cases[][2] = {
		{ "ic3ih8oc4kh3", "mb2ic3oc4_ih8oh6kh3_n\"wip\"" },
		{ "mb9mb1g2ic4oc6iw9kw3sw2dw1pw2n1d", "g2mb1ic4oc6_iw9ow5kw3sw2dw1pw2_n1d" },
		{ "ic1oc1_ih13oh13kh3_nx", "mb2ic1oc1_ih13oh13kh3ph1_nx" },
		{ "ic1oc1ih13oh12kh3ph0nx", "mb2ic1oc1_ih13oh12kh3_nx" },
		{ "ic1oc1id5kd2nx", "mb2ic1oc1_id5od4kd2_nx" },
		{ "ic1oc1id5kd2ih7kh1nx", "mb2ic1oc1_id5od4kd2_ih7oh7kh1_iw7ow7kw1_nx" },
		{ "ic1oc1ih9oh3kh1nx", "mb2ic1oc1_ih9oh3kh1ph-3_nx" },
	};
	static const char *const faults[][2] = {
		{ "ic3ih8oc4kq3", "column 10: 'kq' is not" },
		{ "ic3ih8oc4kh", "column 12: expected a number after 'kh'" },
		{ "ic3__ih8", "column 5: expected a key" },
		{ "ih8oc4kh3", "'ic' is missing" },
		{ "ic3ih8oc4kh3sh0", "column 15: a stride must be above 0" },
		{ "ic3ih8oc4kh3iw8", "'kw' is missing" },
		{ "g2ic3ih8oc4kh3", "2 groups do not divide 3" },
		{ "ic3ih2oc4kh5", "the kernel spans 5" },
		{ "ic99999999999999999999", "column 3: the number is beyond" },
	};
	char text[NPU_CONV_TEXT_BYTES];
	struct npu_conv_desc desc, again;

	for (size_t k = 0; k < NPU_COUNT_OF(cases); k++) {
		ok(npu_conv_desc_parse(cases[k][0], &desc, &diag));
		ok(npu_conv_desc_print(&desc, text, &diag));
		assert_string_equal(text, cases[k][1]);
		ok(npu_conv_desc_parse(text, &again, &diag));
		assert_memory_equal(desc.axes, again.axes, sizeof(desc.axes));
	}
	desc.axes[0].padding = 0;
	refused(npu_conv_desc_print(&desc, text, &diag), ENOTSUP, "no words");
	for (size_t k = 0; k < NPU_COUNT_OF(faults); k++)
		refused(npu_conv_desc_parse(faults[k][0], &desc, &diag), EINVAL, faults[k][1]);
}

static void test_attributes_and_directions(void **state)
{
	static const char *const cases[][2] = {
		{ "", "irmode=nearest;oscale=none:1;post_ops=''" },
		{ "POST_OPS='relu';oscale=Per_OC;irmode=DOWN;post_ops='sum:0.1;relu;sum';",
		  "irmode=down;oscale=per_oc:1;post_ops='sum:0.1;relu;sum'" },
		{ "oscale=common:2.25", "irmode=nearest;oscale=common:2.25;post_ops=''" },
	};
	static const char *const faults[][2] = {
		{ "irmode=up", "column 8: expected nearest or down" },
		{ "oscale=common:-1", "column 15: expected a number of 0 or more" },
		{ "post_ops=relu", "column 10: expected a list in single quotes" },
		{ "post_ops='sum:0'", "column 15: expected a number above 0" },
		{ "post_ops='relu:1'", "column 15: expected ';'" },
		{ "post_ops='sum;sum;sum;sum;sum'", "at most 4" },
		{ "scale=2", "column 1" },
	};
	char text[NPU_ATTR_TEXT_BYTES];
	enum npu_direction direction;
	struct npu_attr attr;
	float scales[16];

	for (size_t k = 0; k < NPU_COUNT_OF(cases); k++) {
		ok(npu_attr_parse(cases[k][0], &attr, &diag));
		ok(npu_attr_print(&attr, text, &diag));
		assert_string_equal(text, cases[k][1]);
	}
	for (size_t k = 0; k < NPU_COUNT_OF(faults); k++)
		refused(npu_attr_parse(faults[k][0], &attr, &diag), EINVAL, faults[k][1]);
	ok(npu_attr_parse("oscale=per_oc", &attr, &diag));
	npu_attr_get_scales(&attr, scales, NPU_COUNT_OF(scales));
	assert_floats(scales, 1, 0.5F, 0.5F, 1, 0.25F, 2, 0.125F, 4, 0.0625F, 8, 0.03125F, 16, 16,
		      32, 8, 0.0625F);

	ok(npu_direction_parse("bwd_wb", &direction, &diag));
	assert_int_equal(direction, 64 | 2 | 4);
	assert_string_equal(npu_direction_name(32 | 128 | 1), "FWD_I");
	refused(npu_direction_parse("FWD", &direction, &diag), EINVAL, "'FWD'");
}

/* What protoc prints, for a message of singa.proto or dnn.proto. */
static struct npu_memory protoc(const char *action, const char *type, const void *input,
				size_t bytes)
{
	static char output[1024], command[256];
	FILE *file = fopen("input", "w");

	assert_int_equal(fwrite(input, 1, bytes, file), bytes);
	fclose(file);
	if (type)
		snprintf(command, sizeof(command),
			 "protoc -I\"$LIB_FOLDER/tensor:$LIB_FOLDER/primitive\" "
			 "--%s=npu.%s %.*s.proto <input",
			 action, type, (int)strcspn(type, "."), type);
	else
		strcpy(command, "protoc --decode_raw <input");
	file = popen(command, "r");
	bytes = fread(output, 1, sizeof(output) - 1, file);
	output[bytes] = 0;
	assert_int_equal(pclose(file), 0);
	return (struct npu_memory){ output, bytes, NULL };
}

static struct npu_memory encode(const char *type, const char *text)
{
	return protoc("encode", type, text, strlen(text));
}

/* With no type, fields go by their numbers. It frees the message. */
static void assert_decodes(const char *type, struct npu_memory message, const char *wanted)
{
	char *text = protoc("decode", type, message.data, message.bytes).data;

	for (char *at = text; (at = strchr(at, '\n'));)
		*at = at[1] ? ' ' : 0;
	assert_string_equal(text, wanted);
	free(message.data);
}

static int load_text(const char *text, struct npu_tensor *tensor)
{
	struct npu_memory message = encode("singa.TensorProto", text);

	return npu_tensor_decode(message.data, message.bytes, tensor, &diag);
}

static void test_tensor_proto(void **state)
{
	static const char *const faults[][2] = {
		{ "shape: [2, 3] float_data: [1, 2]", "needs 6 values, but float_data has 2" },
		{ "shape: 1 data_type: kInt float_data: 1", "int_data has 0" },
		{ "shape: [2, 1] stride: [5, 1] float_data: [1, 2]", "stride reaches past" },
		{ "shape: [2, 1] stride: 1 float_data: [1, 2]", "transpose flag" },
		{ "shape: [1, 1, 1, 1, 1, 1, 1, 1, 1]", "9 sizes" },
	};
	struct npu_memory saved = { .data = malloc(256) };
	struct npu_tensor tensor;
	FILE *file;

	ok(load_text("shape: [2, 3] stride: [1, 2] float_data: [1, 2, 3, 4, 5, 6]", &tensor));
	assert_floats((float *)tensor.memory.data, 1, 3, 5, 2, 4, 6);
	tensor.dims[0] = 1;
	ok(npu_tensor_save(&tensor, "saved", NPU_ENCODING_SINGA, &diag));
	npu_tensor_release(&tensor);
	file = fopen("saved", "r");
	saved.bytes = fread(saved.data, 1, 256, file);
	fclose(file);
	assert_memory_equal(saved.data, "\x08\x01\x08\x03\x10\x00\x18\x03\x18\x01\x22\x0c", 12);
	refused(npu_tensor_decode(saved.data, saved.bytes - 1, &tensor, &diag), EINVAL,
		"cut short");
	assert_decodes(
		"singa.TensorProto", saved,
		"shape: 1 shape: 3 data_type: kFloat32 stride: 3 stride: 1 float_data: 1 float_data: 3 float_data: 5");
	for (size_t k = 0; k < NPU_COUNT_OF(faults); k++)
		refused(load_text(faults[k][0], &tensor), EINVAL, faults[k][1]);
	refused(npu_tensor_load("absent", &tensor, &diag), ENOENT, "absent");
}

static void test_every_type_survives_a_file(void **state)
{
	static const enum npu_type types[] = { NPU_TENSOR_FLOAT16, NPU_TENSOR_FLOAT32,
					       NPU_TENSOR_FLOAT64, NPU_TENSOR_INT8,
					       NPU_TENSOR_UINT8,   NPU_TENSOR_INT32 };
	float values[] = { 1, 2, 3, 4, 5, 100 }, back[6];

	for (size_t k = 0; k < 2 * NPU_COUNT_OF(types); k++) {
		struct npu_tensor stored = { types[k / 2], 3, { 1, 3, 2 }, .format = "byxf_af32" },
				  loaded;

		ok(npu_tensor_allocate(&stored, &diag));
		ok(npu_reorder(&TENSOR(FLOAT32, values, 1, 3, 2), &stored, NULL, &diag));
		ok(npu_tensor_save(&stored, "saved", k % 2, &diag));
		ok(npu_tensor_load("saved", &loaded, &diag));
		assert_int_equal(loaded.type, stored.type);
		ok(npu_reorder(&loaded, &TENSOR(FLOAT32, back, 1, 3, 2), NULL, &diag));
		assert_memory_equal(back, values, sizeof(values));
		npu_tensor_release(&stored);
		npu_tensor_release(&loaded);
	}
}

static void test_a_failed_save_leaves_the_old_file(void **state)
{
	static const float values[4096] = { 7 };
	struct npu_tensor vast = TENSOR(FLOAT32, values, 1 << 20, 1 << 20), loaded;
	struct rlimit before;

	vast.format = "strided";
	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &before);
	for (int encoding = 0; encoding <= NPU_ENCODING_SINGA; encoding++) {
		int err;

		ok(npu_tensor_save(&TENSOR(FLOAT32, values, 1), "saved", encoding, &diag));
		refused(npu_tensor_save(&vast, "saved", encoding, &diag), EFBIG, "1 GiB");
		setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 1000, before.rlim_max });
		err = npu_tensor_save(&TENSOR(FLOAT32, values, 4096), "saved", encoding, &diag);
		setrlimit(RLIMIT_FSIZE, &before);
		refused(err, EFBIG, "saved");
		ok(npu_tensor_load("saved", &loaded, &diag));
		assert_int_equal(loaded.memory.bytes, sizeof(float));
		assert_floats((float *)loaded.memory.data, 7);
		npu_tensor_release(&loaded);
	}
}

static void test_empty_tensors_survive_a_file(void **state)
{
	struct npu_tensor empty = { NPU_TENSOR_INT8, 2, { 0, 3 }, .format = NULL }, loaded;

	for (int encoding = 0; encoding <= NPU_ENCODING_SINGA; encoding++) {
		ok(npu_tensor_save(&empty, "saved", encoding, &diag));
		ok(npu_tensor_load("saved", &loaded, &diag));
		assert_memory_equal(loaded.dims, empty.dims, sizeof(empty.dims));
		npu_tensor_release(&loaded);
	}
}

static void test_sizes_do_not_wrap(void **state)
{
	struct npu_conv_desc desc;

	ok(npu_conv_desc_parse("g2mb3ic4oc6ih8kh3", &desc, &diag));
	assert_int_equal(npu_conv_desc_macs(&desc), 3 * 2 * 6 * 36 * 9);
	ok(npu_conv_desc_parse("mb268435456ic268435456oc268435456ih1kh1", &desc, &diag));
	assert_int_equal(npu_conv_desc_macs(&desc), UINT64_MAX);
}

static void test_pool_configuration(void **state)
{
	struct npu_memory message =
		encode("singa.MemPoolConf", "max_size: 512 flag: 2 device: [0, 3]");
	struct npu_heap_config config;

	ok(npu_heap_config_decode(message.data, message.bytes, &config, &diag));
	assert_int_equal(config.flags, NPU_HEAP_NO_STEAL);
	ok(npu_heap_config_encode(&config, &message, &diag));
	assert_decodes(NULL, message, "2: 256 3: 512 11: 2 12: 0 12: 3");
	message = encode("singa.MemPoolConf", "init_size: 1");
	refused(npu_heap_config_decode(message.data, message.bytes, &config, &diag), EINVAL,
		"devices, not 0");
}

static void test_stream_executor(void **state)
{
	struct npu_tensor src, weights = { NPU_TENSOR_INT8, 4, { 6, 2, 3, 3 }, .format = "hwio" };
	struct npu_conv_config config;
	struct npu_memory message;

	message = encode("dnn.TensorDescriptorProto",
			 "dimensions: [1, 4, 9, 9] data_type: kInt8 data_layout: kBatchDepthYX4");
	ok(npu_tensor_descriptor_decode(message.data, message.bytes, &src, &diag));
	assert_string_equal(src.format, "BatchDepthYX4");
	ok(npu_tensor_descriptor_encode(&weights, true, &message, &diag));
	assert_decodes(NULL, message, "1: \"\\006\\002\\003\\003\" 2: 3 4: 4");

	message = encode(
		"dnn.ConvolutionDescriptorProto",
		"paddings: [1, 0] strides: [2, 1] compute_mode: kInt32 group_count: 2 convolution_mode: CONVOLUTION");
	ok(npu_conv_desc_decode(message.data, message.bytes, &src, &weights, &config.desc, &diag));
	assert_true(config.desc.flip && config.desc.axes[0].output == 5 &&
		    config.desc.axes[1].output == 7);
	ok(npu_conv_desc_encode(&config.desc, &message, &diag));
	assert_decodes(NULL, message,
		       "1: \"\\001\\000\" 2: \"\\002\\001\" 3: \"\\001\\001\" 4: 4 5: 2 6: 1");
	message = encode("dnn.ConvolutionDescriptorProto", "strides: 1");
	refused(npu_conv_desc_decode(message.data, message.bytes, &src, &weights, &config.desc,
				     &diag),
		EINVAL, "strides has 1 values");

	ok(npu_algorithm_decode("\x08\x02", 2, &config, &diag));
	assert_true(config.algorithm == NPU_ALGORITHM_GEMM && config.math == NPU_MATH_CPU);
	config.math = NPU_MATH_ENGINE;
	ok(npu_algorithm_encode(&config, &message, &diag));
	assert_decodes("dnn.AlgorithmProto", message, "algo_id: 2 math_type: TENSOR_OP_MATH");
	refused(npu_algorithm_decode("\x08\x09", 2, &config, &diag), EINVAL, "algo_id is 9");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_descriptors),
		cmocka_unit_test(test_attributes_and_directions),
		cmocka_unit_test(test_tensor_proto),
		cmocka_unit_test(test_every_type_survives_a_file),
		cmocka_unit_test(test_a_failed_save_leaves_the_old_file),
		cmocka_unit_test(test_empty_tensors_survive_a_file),
		cmocka_unit_test(test_sizes_do_not_wrap),
		cmocka_unit_test(test_pool_configuration),
		cmocka_unit_test(test_stream_executor),
	};

	return cmocka_run_group_tests(tests, open_device, close_device);
}
