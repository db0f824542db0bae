// SPDX-License-Identifier: MIT
/* Each format's positions, written out here as arithmetic, and all that a reorder does. */
#include "tensors.h"

/* No size is a whole number of blocks. */
enum {
	B = 70,
	F = 37,
	Y = 3,
	X = 11
};

#define UP(size, block) (((size) + (block)-1) / (block))

/* Pairs of an index and its extent, slowest first. Gives the offset, and the product in *size. */
#define AT(...) \
	position((const int[]){ __VA_ARGS__ }, NPU_COUNT_OF(((const int[]){ __VA_ARGS__ })), size)

static int position(const int *pairs, size_t count, int *size)
{
	int offset = 0;

	*size = 1;
	for (size_t k = 0; k < count; k += 2) {
		offset = offset * pairs[k + 1] + pairs[k];
		*size *= pairs[k + 1];
	}
	return offset;
}

static bool among(const char *name, const char *names)
{
	const char *found = strstr(names, name);

	while (found && (found[-1] != ' ' || found[strlen(name)] != ' '))
		found = strstr(found + 1, name);
	return found;
}

static int plain_position(const char *name, int b, int f, int y, int x, int *size)
{
	if (among(name,
		  " BatchDepthYX OutputInputYX bfyx bf_lyx_yx x nc ncw nchw ncdhw oiw oihw oidhw goiw goihw goidhw "))
		return AT(b, B, f, F, y, Y, x, X);
	if (among(name, " BatchYXDepth OutputYXInput byxf nwc nhwc ndhwc owi ohwi odhwi "))
		return AT(b, B, y, Y, x, X, f, F);
	if (among(name, " YXDepthBatch YXInputOutput yxfb wio hwio dhwio "))
		return AT(y, Y, x, X, f, F, b, B);
	if (among(name, " InputYXOutput fyxb image_2d_weights_c1_b_fyx "))
		return AT(f, F, y, Y, x, X, b, B);
	if (among(name, " YXBatchDepth "))
		return AT(y, Y, x, X, b, B, f, F);
	fail_msg("no positions for %s", name);
	return 0;
}

static int expected_position(const char *name, int b, int f, int y, int x, int *size)
{
	int flat = (f * Y + y) * X + x, p = y * X + x;
	int block = (int)strtol(name + strlen(name) - 2, NULL, 10);
	int o = strstr(name, "swizzled") ? 32 * (b / 32) + 8 * (b % 4) + b % 32 / 4 : b;
	int outputs = strstr(name, "swizzled") ? UP(B, 32) * 32 : B;

	if (among(name, " BatchDepthYX4 OutputInputYX4 b_fs_yx_fsv4 "))
		return AT(b, B, f / 4, UP(F, 4), y, Y, x, X, f % 4, 4);
	if (among(name, " os_iyx_osv16 os_iyx_osv32 os_iyx_osv64 bs_x_bsv16 "))
		return AT(b / block, UP(B, block), flat, F * Y * X, b % block, block);
	if (among(name, " bs_xs_xsv8_bsv8 "))
		return AT(b / 8, UP(B, 8), flat, UP(F * Y * X, 8) * 8, b % 8, 8);
	if (among(name, " bs_xs_xsv8_bsv16 "))
		return AT(b / 16, UP(B, 16), flat, UP(F * Y * X, 8) * 8, b % 16, 16);
	if (among(name, " bf8_xy16 "))
		return AT(b, B, f / 8, UP(F, 8), p / 16, UP(Y * X, 16), f % 8, 8, p % 16, 16);
	if (among(name, " byxf_af32 "))
		return AT(b, B, y, Y, x, X, f, UP(F, 32) * 32);
	if (among(name, " byx8_f4 "))
		return AT(b, B, y, Y, x, UP(X, 8) * 8, f, UP(F, 4) * 4);
	if (among(name, " fs_bs_yx_bs4_fs32 "))
		return AT(f / 32, UP(F, 32), b / 4, UP(B, 4), y, Y, x, X, b % 4, 4, f % 32, 32);
	if (among(name, " os_is_yx_isa8_osv8_isv4 os_is_yx_isa8_osv8_isv4_swizzled_by_4 "))
		return AT(o / 8, UP(outputs, 8), f / 32, UP(F, 32), y, Y, x, X, f / 4 % 8, 8, o % 8,
			  8, f % 4, 4);
	if (among(name, " is_o_yx_isv32 is_o32_yx_isv32_swizzled_by_4 "))
		return AT(f / 32, UP(F, 32), o, outputs, y, Y, x, X, f % 32, 32);
	if (among(name, " os_is_y_x8_osv8_isv4 "))
		return AT(b / 8, UP(B, 8), f / 4, UP(F, 4), y, Y, x, UP(X, 8) * 8, b % 8, 8, f % 4,
			  4);
	if (among(name, " os_is_yx_osv16_isv4 "))
		return AT(b / 16, UP(B, 16), f / 4, UP(F, 4), y, Y, x, X, b % 16, 16, f % 4, 4);
	if (among(name, " image_2d_weights_c4_fyx_b "))
		return AT(b, B, flat, UP(F * Y * X, 4) * 4);
	return plain_position(name, b, f, y, x, size);
}

static struct npu_tensor like(struct npu_tensor tensor, const char *format)
{
	tensor.format = format;
	ok(npu_tensor_allocate(&tensor, &diag));
	memset(tensor.memory.data, 0x55, tensor.memory.bytes);
	return tensor;
}

static void test_positions_and_round_trips(void **state)
{
	static int32_t counting[B * F * Y * X];
	struct npu_tensor plain = TENSOR(INT32, counting, B, F, Y, X);
	const char *name;

	for (size_t k = 0; k < NPU_COUNT_OF(counting); k++)
		counting[k] = (int32_t)k + 1;
	for (uint32_t index = 0; (name = npu_format_name(index, NULL)); index++) {
		struct npu_tensor stored, back;
		int32_t *values;
		int size = 0, used = 0;

		if (strstr(name, "winograd"))
			continue;
		stored = like(plain, name);
		back = like(plain, NULL);
		values = stored.memory.data;
		ok(npu_reorder(&plain, &stored, NULL, &diag));
		for (int k = 0; k < B * F * Y * X; k += 7)
			if (values[expected_position(name, k / (F * Y * X), k / (Y * X) % F,
						     k / X % Y, k % X, &size)] != k + 1)
				fail_msg("%s misplaces element %d", name, k);
		assert_int_equal(stored.memory.bytes, size * sizeof(*values));
		for (int k = 0; k < size; k++)
			used += values[k] != 0;
		assert_int_equal(used, NPU_COUNT_OF(counting));
		ok(npu_reorder(&stored, &back, NULL, &diag));
		assert_memory_equal(back.memory.data, counting, sizeof(counting));
		npu_tensor_release(&stored);
		npu_tensor_release(&back);
	}
}

enum {
	O = 19,
	I = 5
};

/* t is the transformed index, and k the kernel's other one. */
static int winograd_position(const char *name, int o, int i, int t, int k, int *size)
{
	if (strstr(name, "2x3_s1_weights"))
		return AT(t, 4, k, 3, i, I, o, O);
	if (strstr(name, "2x3_s1_fused"))
		return AT(i, I, o / 8, UP(O, 8), t, 4, k, 3, o % 8, 8);
	if (strstr(name, "fbxyb"))
		return AT(i, I, o / 16, UP(O, 16), t, 8, k, 3, o % 16, 16);
	return AT(t, 8, i, I, o / 16, UP(O, 16), k, 3, o % 16, 16);
}

static void check_winograd_weights(const char *name)
{
	static const float two[][3] = {
		{ 90, 0, 0 }, { 45, 45, 45 }, { 45, -45, 45 }, { 0, 0, 90 }
	};
	static const float six[][3] = { { 90, 0, 0 },	 { -20, -20, -20 }, { -20, 20, -20 },
					{ 1, 2, 4 },	 { 1, -2, 4 },	    { 64, 32, 16 },
					{ 64, -32, 16 }, { 0, 0, 90 } };
	float weights[O * I * 9], back[O * I * 9];
	struct npu_tensor plain = TENSOR(FLOAT32, weights, O, I, 3, 3), stored = like(plain, name);
	int points = strstr(name, "6x3") ? 8 : 4, step = strstr(name, "s1_weights") ? 1 : 3,
	    size = 0;

	for (size_t k = 0; k < NPU_COUNT_OF(weights); k++)
		weights[k] = sinf((float)k);
	ok(npu_reorder(&plain, &stored, NULL, &diag));
	for (int n = 0; n < O * I * 3 * points; n++) {
		int t = n % points, k = n / points % 3, filter = n / points / 3;
		const float *row = points == 8 ? six[t] : two[t],
			    *taps = &weights[filter * 9 + k * (3 / step)];

		assert_floats((float *)stored.memory.data +
				      winograd_position(name, filter / I, filter % I, t, k, &size),
			      (row[0] * taps[0] + row[1] * taps[step] + row[2] * taps[2 * step]) /
				      90);
	}
	assert_int_equal(stored.memory.bytes, size * sizeof(float));
	ok(npu_reorder(&stored, &TENSOR(FLOAT32, back, O, I, 3, 3), NULL, &diag));
	for (size_t k = 0; k < NPU_COUNT_OF(weights); k++)
		assert_floats(back + k, weights[k]);
	npu_tensor_release(&stored);
}

static void test_winograd_formats(void **state)
{
	float rows[] = { 1, 2, 4, 8, 16, 0, 0, 1, 0, 0 }, tiles[16], back[10];
	struct npu_tensor stored = TENSOR(FLOAT32, tiles, 1, 1, 2, 5);
	const char *name;

	for (uint32_t index = 0; (name = npu_format_name(index, NULL)); index++)
		if (strstr(name, "winograd") && strstr(name, "weights"))
			check_winograd_weights(name);
	stored.format = "winograd_2x3_s1_data";
	ok(npu_reorder(&TENSOR(FLOAT32, rows, 1, 1, 2, 5), &stored, NULL, &diag));
	assert_floats(tiles, -3, -1, 6, 1, 2, 1, -6, 0, -12, 1, 24, 0, 8, 0, 8, 0);
	ok(npu_reorder(&stored, &TENSOR(FLOAT32, back, 1, 1, 2, 5), NULL, &diag));
	assert_memory_equal(back, rows, sizeof(rows));
}

static void test_image_sizes_and_defaults(void **state)
{
	struct npu_tensor tensor = {
		NPU_TENSOR_FLOAT16, 4, { 20, 8, 3, 3 }, .format = "image_2d_weights_c4_fyx_b"
	};
	struct npu_tensor_size size;

	ok(npu_tensor_measure(&tensor, &size, &diag));
	assert_true(size.image_width == 18 && size.image_height == 20);
	tensor.format = "image_2d_weights_c1_b_fyx";
	ok(npu_tensor_measure(&tensor, &size, &diag));
	assert_true(size.image_width == 20 && size.image_height == 72);
	tensor.format = "image_2d_weights_winograd_6x3_s1_xfbyb";
	ok(npu_tensor_measure(&tensor, &size, &diag));
	assert_true(size.image_width == 96 && size.image_height == 64);

	assert_string_equal(npu_format_default(NPU_DATA_DATA, 1), "ncw");
	assert_string_equal(npu_format_default(NPU_DATA_WEI, 2), "oihw");
	assert_string_equal(npu_format_default(NPU_DATA_GWEI, 3), "goidhw");
	assert_null(npu_format_default(NPU_DATA_SRC, 4));
}

static void test_types_round_to_even_and_saturate(void **state)
{
	double reals[] = { 0.5, 1.5, -2.5, 300, -1e10, NAN };
	int8_t bytes[6];
	int32_t words[6];
	uint16_t halves[6];

	ok(npu_reorder(&TENSOR(FLOAT64, reals, 6), &TENSOR(INT8, bytes, 6), NULL, &diag));
	assert_memory_equal(bytes, ((int8_t[]){ 0, 2, -2, 127, -128, 0 }), sizeof(bytes));
	ok(npu_reorder(&TENSOR(FLOAT64, reals, 6), &TENSOR(UINT8, bytes, 6), NULL, &diag));
	assert_memory_equal(bytes, ((uint8_t[]){ 0, 2, 0, 255, 0, 0 }), sizeof(bytes));
	ok(npu_reorder(&TENSOR(FLOAT64, reals, 6), &TENSOR(INT32, words, 6), NULL, &diag));
	assert_memory_equal(words, ((int32_t[]){ 0, 2, -2, 300, INT32_MIN, 0 }), sizeof(words));
	ok(npu_reorder(&TENSOR(FLOAT64, reals, 5), &TENSOR(FLOAT16, halves, 5), NULL, &diag));
	assert_memory_equal(halves, ((uint16_t[]){ 0x3800, 0x3e00, 0xc100, 0x5cb0, 0xfc00 }), 10);
}

/* A plain cast of these gives one thing on x86 and another on Arm. */
static void test_values_that_no_integer_holds(void **state)
{
	float reals[] = { INFINITY, -INFINITY, -NAN, 3e38F, 0x1p31F, -1 };
	uint16_t halves[6];
	int32_t words[6];
	uint8_t bytes[6];

	ok(npu_reorder(&TENSOR(FLOAT32, reals, 6), &TENSOR(INT32, words, 6), NULL, &diag));
	assert_memory_equal(words,
			    ((int32_t[]){ INT32_MAX, INT32_MIN, 0, INT32_MAX, INT32_MAX, -1 }),
			    sizeof(words));
	ok(npu_reorder(&TENSOR(FLOAT32, reals, 6), &TENSOR(FLOAT16, halves, 6), NULL, &diag));
	assert_true((halves[2] & 0x7fff) > 0x7c00 && halves[3] == 0x7c00);
	ok(npu_reorder(&TENSOR(FLOAT16, halves, 6), &TENSOR(UINT8, bytes, 6), NULL, &diag));
	assert_memory_equal(bytes, ((uint8_t[]){ 255, 0, 0, 255, 255, 0 }), sizeof(bytes));
}

static void test_empty_tensors(void **state)
{
	struct npu_tensor from = { NPU_TENSOR_FLOAT32, 4, { 2, 0, 3, 3 }, .format = NULL },
			  to = from;
	int8_t border[2] = { 0 };
	struct npu_tensor framed = TENSOR(INT8, border, 0);

	for (uint32_t index = 0; (to.format = npu_format_name(index, NULL)); index++) {
		ok(npu_reorder(&from, &to, NULL, &diag));
		ok(npu_reorder(&to, &from, NULL, &diag));
	}
	framed.lower[0] = framed.upper[0] = 1;
	framed.fill = 5;
	from = (struct npu_tensor){ .type = NPU_TENSOR_FLOAT32, .rank = 1 };
	ok(npu_activate(&(struct npu_function){ .name = "exp" }, &from, &framed, &diag));
	assert_memory_equal(border, ((int8_t[]){ 5, 5 }), sizeof(border));
}

static void test_means(void **state)
{
	uint8_t pixels[] = { 10, 20, 30, 40, 50, 60, 70, 80 };
	float list[] = { 2, 5 }, image[] = { 1, 2, 3, 4 }, got[8];
	struct npu_tensor from = TENSOR(UINT8, pixels, 2, 2, 2), to = TENSOR(FLOAT32, got, 2, 2, 2);
	struct npu_mean mean = { NPU_MEAN_SUBTRACT, NULL, &TENSOR(FLOAT32, image, 1, 2, 2) };

	ok(npu_reorder(&from, &to, &mean, &diag));
	assert_floats(got, 9, 18, 27, 36, 49, 58, 67, 76);
	mean.per_feature = list;
	mean.mode = NPU_MEAN_MULTIPLY;
	ok(npu_reorder(&from, &to, &mean, &diag));
	assert_floats(got, 20, 40, 150, 200, 100, 120, 350, 400);
	mean.mode = NPU_MEAN_DIVIDE;
	to.format = "nwc";
	ok(npu_reorder(&from, &to, &mean, &diag));
	assert_floats(got, 5, 6, 10, 8, 25, 14, 30, 16);
	mean = (struct npu_mean){ NPU_MEAN_DIVIDE, NULL, &TENSOR(FLOAT32, image, 1, 4, 1) };
	refused(npu_reorder(&from, &to, &mean, &diag), EINVAL, "the mean has the sizes [1, 4, 1]");
}

static void test_borders_and_strides(void **state)
{
	float values[] = { 1, 2, 3, 4 }, spaced[7] = { 0, 9, 0, 9, 0, 9, 0 };
	int8_t framed[12];
	struct npu_tensor from = TENSOR(FLOAT32, values, 2, 2), to = TENSOR(INT8, framed, 2, 2);

	to.lower[0] = to.lower[1] = to.upper[1] = 1;
	to.fill = -7.9;
	ok(npu_reorder(&from, &to, NULL, &diag));
	assert_memory_equal(framed, ((int8_t[]){ -7, -7, -7, -7, -7, 1, 2, -7, -7, 3, 4, -7 }), 12);

	from = TENSOR(FLOAT32, spaced, 2, 2);
	from.format = "strided";
	from.strides[0] = 2;
	from.strides[1] = 4;
	ok(npu_reorder(&to, &from, NULL, &diag));
	assert_floats(spaced, 1, 9, 3, 9, 2, 9, 4);
	from.strides[1] = 2;
	refused(npu_reorder(&to, &from, NULL, &diag), EINVAL, "strides let elements overlap");
}

static void test_bad_tensors(void **state)
{
	static const char *const formats[][2] = {
		{ "nhwq", "'nhwq' is not a known name" },
		{ "b f/3 s f%3", "power of two from 2 to 65536 at column 5" },
		{ "b f/4 s", "must hold axis f" },
		{ "b f x", "must hold axis y, of size 2" },
		{ "b f s x", "must hold axis x" },
		{ "winograd_2x3_s1_weights", "needs a width of 3, not 2" },
	};
	float values[16], others[16];
	struct npu_tensor good = TENSOR(FLOAT32, values, 2, 2, 2, 2),
			  bad = TENSOR(FLOAT32, others, 2, 2, 2, 2);

	for (size_t k = 0; k < NPU_COUNT_OF(formats); k++) {
		bad.format = formats[k][0];
		refused(npu_reorder(&good, &bad, NULL, &diag), EINVAL, formats[k][1]);
	}
	bad.format = "BatchDepthYX4";
	refused(npu_reorder(&good, &bad, NULL, &diag), EINVAL, "the output: 128 bytes");
	refused(npu_reorder(&good, &good, NULL, &diag), EINVAL, "overlaps");
	refused(npu_reorder(&good, &TENSOR(FLOAT32, others, 4, 4), NULL, &diag), EINVAL, "[4, 4]");
	refused(npu_reorder(&TENSOR(INT16, others, 2), &good, NULL, &diag), EINVAL, "INT16");
	refused(npu_tensor_allocate(&TENSOR(INT8, others, 1 << 30, 1 << 30, 1 << 30), &diag), E2BIG,
		"limit");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_positions_and_round_trips),
		cmocka_unit_test(test_winograd_formats),
		cmocka_unit_test(test_image_sizes_and_defaults),
		cmocka_unit_test(test_types_round_to_even_and_saturate),
		cmocka_unit_test(test_values_that_no_integer_holds),
		cmocka_unit_test(test_empty_tensors),
		cmocka_unit_test(test_means),
		cmocka_unit_test(test_borders_and_strides),
		cmocka_unit_test(test_bad_tensors),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
