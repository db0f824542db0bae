// SPDX-License-Identifier: MIT
/* Pooling. Padded cells are left out, of the divisor too. */
#include <math.h>
#include <string.h>

#include "base/parallel.h"
#include "graph/ops/define.h"
#include "graph/ops/elements.h"
#include "graph/quant.h"

/* The part of a window that lies within the input. */
struct cells {
	size_t first; /* the element at its top left */
	int32_t rows, columns;
};

static int infer_pool(struct npu_node *node)
{
	const int32_t *input = npu_input(node, 0)->shape.dims;
	int err = npu_need_rank(node, 0, 4, 4);
	int height, width;

	if (err)
		return err;
	if (node->attr->y.dilation != 1 || node->attr->x.dilation != 1)
		return npu_refuse(node, "pools cannot be dilated");
	height = npu_resolve_window(node, &node->attr->y, input[1]);
	width = height < 0 ? height : npu_resolve_window(node, &node->attr->x, input[2]);
	if (width < 0)
		return width;
	npu_output(node, 0)->shape = NPU_SHAPE(input[0], height, width, input[3]);
	return 0;
}

/* Like TFLite's, the integer kernels do not rescale. */
static int simplify_pool(struct npu_node *node)
{
	const struct npu_quant *input = &npu_input(node, 0)->quant;
	const struct npu_quant *output = &npu_output(node, 0)->quant;

	if (input->zero_point == output->zero_point &&
	    fabsf(input->scale - output->scale) <= 1e-4F * input->scale)
		return 0;
	return npu_replaced(npu_admit_through_float(node));
}

static void pool_reals(const struct npu_call *call, struct cells cells, struct npu_run run)
{
	const int32_t *dims = npu_input(call, 0)->shape.dims;
	struct npu_real_range bounds = npu_activation_bounds(call->op->attr.activation);
	float *output = (float *)npu_output_data(call, 0) + run.offset;
	const float *input = (const float *)npu_input_data(call, 0) + cells.first;
	enum npu_op_type type = call->op->type;
	int32_t count = cells.rows * cells.columns;

	for (size_t k = 0; k < run.count; k++)
		output[k] = type == NPU_OP_MAX_POOL_2D && count ? -INFINITY : 0;
	for (int32_t cell = 0; cell < count; cell++) {
		const float *values =
			input +
			((size_t)(cell / cells.columns) * dims[2] + cell % cells.columns) * dims[3];

		for (size_t k = 0; k < run.count; k++)
			if (type == NPU_OP_MAX_POOL_2D)
				output[k] = values[k] > output[k] ? values[k] : output[k];
			else
				output[k] += type == NPU_OP_L2_POOL_2D ? values[k] * values[k]
								       : values[k];
	}
	for (size_t k = 0; k < run.count; k++) {
		if (type != NPU_OP_MAX_POOL_2D && count)
			output[k] /= (float)count;
		output[k] = npu_clamp_real(type == NPU_OP_L2_POOL_2D ? sqrtf(output[k]) : output[k],
					   bounds);
	}
}

static void pool_integers(const struct npu_call *call, struct cells cells, struct npu_run run,
			  struct npu_range range)
{
	const struct npu_operand *input = npu_input(call, 0);
	const int32_t *dims = input->shape.dims;
	bool is_max = call->op->type == NPU_OP_MAX_POOL_2D;
	int32_t count = cells.rows * cells.columns;
	int64_t totals[NPU_RUN], values[NPU_RUN];

	for (size_t k = 0; k < run.count; k++)
		totals[k] = is_max ? range.min : 0;
	for (int32_t cell = 0; cell < count; cell++) {
		struct npu_run from = { cells.first, 1, run.count };

		from.offset +=
			((size_t)(cell / cells.columns) * dims[2] + cell % cells.columns) * dims[3];
		npu_load_integers(input->type, npu_input_data(call, 0), from, values);
		for (size_t k = 0; k < run.count; k++)
			if (is_max)
				totals[k] = values[k] > totals[k] ? values[k] : totals[k];
			else
				totals[k] += values[k];
	}
	for (size_t k = 0; k < run.count; k++) {
		if (!is_max && count)
			totals[k] = (totals[k] + (totals[k] > 0 ? count : -count) / 2) / count;
		else if (!is_max)
			totals[k] = input->quant.zero_point;
		totals[k] = npu_clamp(totals[k], range.min, range.max);
	}
	npu_store_integers(input->type, npu_output_data(call, 0), run, totals);
}

static void pool_largest_bytes(const struct npu_call *call, struct cells cells, struct npu_run run,
			       struct npu_range range)
{
	const int32_t *dims = npu_input(call, 0)->shape.dims;
	const uint8_t *input = (const uint8_t *)npu_input_data(call, 0) + cells.first;
	uint8_t *output = (uint8_t *)npu_output_data(call, 0) + run.offset;
	uint8_t flip = npu_sign_flip(npu_input(call, 0)), ceiling = range.max + flip;
	uint8_t largest[NPU_RUN];

	memset(largest, range.min + flip, run.count);
	for (int32_t row = 0; row < cells.rows; row++)
		for (int32_t column = 0; column < cells.columns; column++) {
			const uint8_t *values = input + ((size_t)row * dims[2] + column) * dims[3];

			for (size_t k = 0; k < run.count; k++) {
				uint8_t value = values[k] ^ flip;

				largest[k] = value > largest[k] ? value : largest[k];
			}
		}
	for (size_t k = 0; k < run.count; k++)
		output[k] = (largest[k] < ceiling ? largest[k] : ceiling) ^ flip;
}

/* Returns how many cells of one axis lie within the input. */
static int32_t clip(const struct npu_window *window, size_t output, int32_t size, int32_t *first)
{
	int64_t start = (int64_t)output * window->stride - window->before;

	*first = npu_clamp(start, 0, size);
	return npu_clamp(start + window->size, 0, size) - *first;
}

static void pool_pixels(void *context, size_t first, size_t end)
{
	const struct npu_call *call = context;
	const struct npu_operand *output = npu_output(call, 0);
	const int32_t *in = npu_input(call, 0)->shape.dims, *out = output->shape.dims;
	struct npu_range range = npu_activation_range(call->op->attr.activation, output);
	size_t channels = out[3];

	for (size_t pixel = first; pixel < end; pixel++) {
		size_t row = pixel / out[2], image = row / out[1];
		struct cells cells;
		int32_t y, x;

		cells.rows = clip(&call->op->attr.y, row % out[1], in[1], &y);
		cells.columns = clip(&call->op->attr.x, pixel % out[2], in[2], &x);
		npu_for_each_run(run, channels) {
			struct npu_run to = { pixel * channels + run.offset, 1, run.count };

			cells.first = ((image * in[1] + y) * in[2] + x) * channels + run.offset;
			if (output->type == NPU_DTYPE_FLOAT32)
				pool_reals(call, cells, to);
			else if (call->op->type == NPU_OP_MAX_POOL_2D &&
				 npu_operand_is_quant8(output))
				pool_largest_bytes(call, cells, to, range);
			else
				pool_integers(call, cells, to, range);
		}
	}
}

static int run_pool(const struct npu_call *call)
{
	const struct npu_shape *shape = &npu_output(call, 0)->shape;
	const double cells = (double)call->op->attr.y.size * call->op->attr.x.size;

	npu_parallel_for(npu_shape_product(shape, 0, 3), cells * (double)npu_shape_elements(shape),
			 pool_pixels, (void *)call);
	return 0;
}

#define WINDOW \
	STRIDES, SCALAR(X_SIZE), SCALAR(Y_SIZE), SCALAR(ACTIVATION), MAY_END, FLAG(CHANNELS_FIRST)
#define DEFINE_POOL(type, taken, ...)                                    \
	DEFINE(type, DATA_TO_DATA(),                                     \
	       FORMS(FORM(TENSOR(0), EXPLICIT_PADDING, WINDOW),          \
		     FORM(TENSOR(0), SCALAR(PADDING), WINDOW)),          \
	       .kinds = (taken), .activates = true, .infer = infer_pool, \
	       .simplify = simplify_pool, .run = run_pool, __VA_ARGS__)

DEFINE_POOL(AVERAGE_POOL_2D, NPU_KINDS_REAL, .output_range = NPU_RANGE_OF_INPUT);
DEFINE_POOL(MAX_POOL_2D, NPU_KINDS_REAL, .output_range = NPU_RANGE_OF_INPUT);
DEFINE_POOL(L2_POOL_2D, NPU_KIND(FLOAT32));
