// SPDX-License-Identifier: MIT
/* Resizing images. */
#include <math.h>
#include <string.h>

#include "base/parallel.h"
#include "graph/ops/define.h"
#include "graph/ops/elements.h"
#include "graph/ops/resize_taps.h"
#include "graph/quant.h"

static int resolve_size(const struct npu_node *node, struct npu_window *window, int32_t input)
{
	if (!window->size)
		npu_element_store(NPU_DTYPE_INT32, &window->size, 0, (float)input * window->scale);
	if (window->size < 1 || !input)
		return npu_refuse(node, "it cannot resize from %d to %d", input, window->size);
	return 0;
}

static int infer_resize(struct npu_node *node)
{
	const int32_t *input = npu_input(node, 0)->shape.dims;
	struct npu_attributes *attr = node->attr;
	int32_t sizes[2] = { attr->y.size, attr->x.size };
	int err = npu_need_rank(node, 0, 4, 4);

	if (!err)
		err = npu_read_parameter(node, 1, sizes, 2, 2);
	if (err < 0)
		return err;
	if (attr->align_corners && attr->half_pixel_centers &&
	    node->op->type == NPU_OP_RESIZE_BILINEAR)
		return npu_refuse(node, "it cannot both align corners and use half-pixel centres");
	attr->y.size = sizes[0];
	attr->x.size = sizes[1];
	err = resolve_size(node, &attr->y, input[1]);
	npu_output(node, 0)->shape = NPU_SHAPE(input[0], attr->y.size, 0, input[3]);
	if (!err)
		err = resolve_size(node, &attr->x, input[2]);
	npu_output(node, 0)->shape.dims[2] = attr->x.size;
	return err;
}

/* The taps of every output column. */
static uint64_t resize_scratch(const struct npu_call *call)
{
	return (uint64_t)call->op->attr.x.size * sizeof(struct npu_resize_taps);
}

static void share_rows(const struct npu_call *call, npu_parallel_fn *resize_rows, double steps_each)
{
	const struct npu_shape *shape = &npu_output(call, 0)->shape;

	npu_parallel_for(npu_shape_product(shape, 0, 2),
			 steps_each * (double)npu_shape_elements(shape), resize_rows, (void *)call);
}

static void copy_rows(void *context, size_t first, size_t end)
{
	const struct npu_call *call = context;
	const int32_t *in = npu_input(call, 0)->shape.dims, *out = npu_output(call, 0)->shape.dims;
	size_t pixel = in[3] * npu_dtype_size(npu_input(call, 0)->type);
	char *output = (char *)npu_output_data(call, 0) + first * out[2] * pixel;
	const int32_t *columns = call->scratch;

	for (int32_t row = (int32_t)first; row < (int32_t)end; row++) {
		size_t y = npu_resize_nearest_source(&call->op->attr, row % out[1], in[1], out[1]);
		const char *input = (const char *)npu_input_data(call, 0) +
				    ((size_t)(row / out[1]) * in[1] + y) * in[2] * pixel;

		for (int32_t x = 0; x < out[2]; x++, output += pixel)
			memcpy(output, input + columns[x] * pixel, pixel);
	}
}

static int run_nearest(const struct npu_call *call)
{
	const int32_t *in = npu_input(call, 0)->shape.dims, *out = npu_output(call, 0)->shape.dims;
	int32_t *columns = call->scratch;

	for (int32_t x = 0; x < out[2]; x++)
		columns[x] = npu_resize_nearest_source(&call->op->attr, x, in[2], out[2]);
	share_rows(call, copy_rows, 1.0 / NPU_STREAMED_PER_STEP);
	return 0;
}

/* One output row, from the two input rows around it. */
struct row {
	const void *lower, *upper;
	void *output;
	struct npu_resize_taps y;
	const struct npu_resize_taps *columns;
	size_t width, channels;
};

/* The expression has the corners a, b of the lower row and c, d of the upper, and taps x, y. */
#define BLEND(name, type, expression)                                                    \
	static void name(const struct row *row)                                          \
	{                                                                                \
		const type *restrict lower = row->lower, *restrict upper = row->upper;   \
		const struct npu_resize_taps y = row->y;                                 \
		const size_t channels = row->channels;                                   \
                                                                                         \
		for (size_t column = 0; column < row->width; column++) {                 \
			const struct npu_resize_taps x = row->columns[column];           \
			size_t left = x.lower * channels, right = x.upper * channels;    \
			void *restrict output = (type *)row->output + column * channels; \
                                                                                         \
			for (size_t k = 0; k < channels; k++) {                          \
				type a = lower[left + k], b = lower[right + k];          \
				type c = upper[left + k], d = upper[right + k];          \
                                                                                         \
				((type *)output)[k] = (expression);                      \
			}                                                                \
		}                                                                        \
	}

/* The order of these steps is TFLite's, and decides how uint8 rounds. */
static inline float blend_reals(float a, float b, float c, float d, float x, float y)
{
	return a * (1 - y) * (1 - x) + c * y * (1 - x) + b * (1 - y) * x + d * y * x;
}

static inline int32_t blend_bytes(int32_t a, int32_t b, int32_t c, int32_t d, int32_t x, int32_t y)
{
	int32_t sum = (a * (1024 - x) + b * x) * (1024 - y) + (c * (1024 - x) + d * x) * y;

	return (sum + (1 << 19) - (sum < 0)) >> 20;
}

static inline int64_t blend_words(int64_t a, int64_t b, int64_t c, int64_t d, int32_t x, int32_t y)
{
	return npu_round_shift((a * (1024 - x) + b * x) * (1024 - y) + (c * (1024 - x) + d * x) * y,
			       20);
}

BLEND(blend_float32, float, blend_reals(a, b, c, d, x.fraction, y.fraction))
/* NOLINTNEXTLINE(bugprone-incorrect-roundings): TFLite rounds so, and the sum is not negative. */
BLEND(blend_uint8, uint8_t, (int32_t)(blend_reals(a, b, c, d, x.fraction, y.fraction) + 0.5F))
BLEND(blend_int8, int8_t, (int8_t)blend_bytes(a, b, c, d, x.weight, y.weight))
BLEND(blend_int16, int16_t, (int16_t)blend_words(a, b, c, d, x.weight, y.weight))

static void blend_rows(void *context, size_t first, size_t end)
{
	static void (*const blends[NPU_DTYPE_COUNT])(const struct row *row) = {
		[NPU_DTYPE_FLOAT32] = blend_float32,
		[NPU_DTYPE_UINT8] = blend_uint8,
		[NPU_DTYPE_INT8] = blend_int8,
		[NPU_DTYPE_INT16] = blend_int16,
	};
	const struct npu_call *call = context;
	const int32_t *in = npu_input(call, 0)->shape.dims, *out = npu_output(call, 0)->shape.dims;
	enum npu_dtype type = npu_input(call, 0)->type;
	size_t pixel = in[3] * npu_dtype_size(type), pitch = in[2] * pixel;
	struct row row = { .columns = call->scratch, .width = out[2], .channels = out[3] };

	for (int32_t k = (int32_t)first; k < (int32_t)end; k++) {
		const char *image =
			(const char *)npu_input_data(call, 0) + k / out[1] * pitch * in[1];

		row.y = npu_resize_bilinear_taps(&call->op->attr, k % out[1], in[1], out[1], type);
		row.lower = image + row.y.lower * pitch;
		row.upper = image + row.y.upper * pitch;
		row.output = (char *)npu_output_data(call, 0) + k * pixel * out[2];
		blends[type](&row);
	}
}

static int run_bilinear(const struct npu_call *call)
{
	const struct npu_operand *input = npu_input(call, 0);
	const int32_t width = npu_output(call, 0)->shape.dims[2];
	struct npu_resize_taps *columns = call->scratch;

	for (int32_t x = 0; x < width; x++)
		columns[x] = npu_resize_bilinear_taps(&call->op->attr, x, input->shape.dims[2],
						      width, input->type);
	share_rows(call, blend_rows, 1);
	return 0;
}

#define OPTIONS                                                               \
	MAY_END, FLAG(CHANNELS_FIRST), MAY_END, FLAG(ALIGN_CORNERS), MAY_END, \
		FLAG(HALF_PIXEL_CENTERS)
#define DEFINE_RESIZE(type, taken, kernel)                                        \
	DEFINE(type, DATA_TO_DATA(PARAMETER("size", OPTIONAL)),                   \
	       FORMS(FORM(TENSOR(0), SCALAR(X_SIZE), SCALAR(Y_SIZE), OPTIONS),    \
		     FORM(TENSOR(0), SCALAR(X_SCALE), SCALAR(Y_SCALE), OPTIONS)), \
	       .kinds = (taken), .infer = infer_resize, .run = (kernel),          \
	       .scratch = resize_scratch, .output_range = NPU_RANGE_OF_INPUT)

DEFINE_RESIZE(RESIZE_NEAREST_NEIGHBOR, NPU_KINDS_ALL, run_nearest);
DEFINE_RESIZE(RESIZE_BILINEAR, NPU_KINDS_REAL, run_bilinear);
