// SPDX-License-Identifier: MIT
/*
 * Operators that read or write an image at computed positions. A position is a last axis with an
 * entry for each spatial axis, so one formula serves images and volumes.
 */
#include "graph/ops/combine.h"
#include "graph/ops/compound/options.h"
#include "import/onnx/translation.h"

#define CUBIC_COEFFICIENT (-0.75)

/* clang-format off */
enum { ZEROS, BORDER, REFLECTION };
/* clang-format on */

static uint32_t offset(struct npu_onnx_node *node, uint32_t x, double term)
{
	return apply(node, ADD, x, number(node, x, term));
}

static uint32_t product_of(struct npu_onnx_node *node, uint32_t x)
{
	return npu_onnx_reduce(node, NPU_OP_REDUCE_PROD, x, int64s(node, -1), false);
}

static uint32_t spatial_part(struct npu_onnx_node *node, uint32_t shape)
{
	return npu_onnx_slice(node, shape, 0, 2, NPU_MAX_RANK);
}

/* A grid lists x before y, and a shape has them the other way round. */
static uint32_t swap_coordinates(struct npu_onnx_node *node, uint32_t positions)
{
	return apply(node, REVERSE_V2, positions, int64s(node, -1));
}

/* The position of each cell of a box, in the order that they are stored: [cells, axes]. */
static uint32_t list_cells(struct npu_onnx_node *node, uint32_t sizes)
{
	const uint32_t axes = count_to(node, size_of(node, sizes, 0));
	const uint32_t is_later = compare(node, GREATER, axes, unsqueeze(node, axes, 1));
	const uint32_t strides = product_of(node, choose(node, is_later, sizes, integer(node, 1)));
	const uint32_t numbers = unsqueeze(node, count_to(node, product_of(node, sizes)), 1);

	return apply(node, FLOOR_MOD, apply(node, DIV, numbers, strides), sizes);
}

/* How many cells a grid's -1 and 1 are apart: from edge to edge, or between the outer centres. */
static uint32_t grid_span(struct npu_onnx_node *node, uint32_t sizes)
{
	return npu_onnx_integer(node, "align_corners", 0) ? offset(node, sizes, -1) : sizes;
}

static uint32_t at_least_one(struct npu_onnx_node *node, uint32_t x)
{
	return apply(node, MAXIMUM, x, number(node, x, 1));
}

static uint32_t translate_affine_grid(struct npu_onnx_node *node)
{
	const uint32_t shape = input(node, 1), sizes = spatial_part(node, shape);
	struct npu_attributes attr = default_attributes();
	uint32_t points =
		apply(node, SUB, times(node, list_cells(node, sizes), 2), offset(node, sizes, -1));

	points = apply(node, DIV, to_float(node, points),
		       to_float(node, at_least_one(node, grid_span(node, sizes))));
	points = apply(node, PAD_AXES, swap_coordinates(node, points),
		       integer(node, NPU_PAD_CONSTANT), int64s(node, 0, 0, 0, 1), real(node, 1));
	attr.transpose_b = 1;
	return apply(
		node, RESHAPE, emit(node, MATMUL, &attr, points, input(node, 0)),
		join(node, npu_onnx_slice(node, shape, 0, 0, 1), sizes, shape_of(node, sizes)));
}

/* Keys's kernel, for distances up to 2. */
static uint32_t cubic_weights(struct npu_onnx_node *node, uint32_t distance)
{
	const uint32_t from_one = offset(node, distance, -1);
	const uint32_t slope = offset(node, times(node, distance, CUBIC_COEFFICIENT + 2), -1);
	const uint32_t near = offset(node, apply(node, MUL, slope, distance), -1);
	const uint32_t far =
		times(node, apply(node, SQUARE, offset(node, distance, -2)), CUBIC_COEFFICIENT);

	return apply(node, MUL, from_one,
		     choose(node, compare(node, LESS, from_one, real(node, 0)), near, far));
}

/* The cells that each position reads, and their weights along each axis: [..., taps, axes]. */
struct sampled_cells {
	uint32_t cells, weights;
};

static struct sampled_cells find_taps(struct npu_onnx_node *node, uint32_t positions)
{
	const int mode = node->opset < 20 ? choice(node, "mode", "bilinear", "nearest", "bicubic")
					  : choice(node, "mode", "linear", "nearest", "cubic");
	const bool is_cubic = mode == 2;
	uint32_t box, distance;
	struct sampled_cells taps;

	positions = unsqueeze(node, positions, -2);
	if (mode == 1)
		return (struct sampled_cells){ apply(node, ROUND, positions), real(node, 1) };
	box = apply(node, FILL, integer(node, is_cubic ? 4 : 2),
		    unsqueeze(node, size_of(node, positions, -1), 0));
	taps.cells = apply(node, ADD, apply(node, FLOOR, positions),
			   to_float(node, offset(node, list_cells(node, box), -is_cubic)));
	distance = apply(node, ABS, apply(node, SUB, positions, taps.cells));
	taps.weights = is_cubic ? cubic_weights(node, distance)
				: apply(node, SUB, real(node, 1), distance);
	return taps;
}

/* The mirrors stand at the grid's -1 and 1. */
static uint32_t reflect(struct npu_onnx_node *node, uint32_t cells, uint32_t sizes)
{
	const uint32_t span = grid_span(node, sizes);
	const uint32_t folded =
		apply(node, FLOOR_MOD, cells, at_least_one(node, times(node, span, 2)));

	return apply(node, MINIMUM, folded,
		     apply(node, SUB, offset(node, plus(node, sizes, span), -1), folded));
}

/* Gathers the cells round each position, weighs them and adds them up. */
static uint32_t translate_grid_sample(struct npu_onnx_node *node)
{
	const int padding = choice(node, "padding_mode", "zeros", "border", "reflection");
	const uint32_t x = to_float(node, input(node, 0));
	const uint32_t sizes = to_float(node, spatial_part(node, shape_of(node, x)));
	const uint32_t last = offset(node, sizes, -1);
	const uint32_t from_centre =
		apply(node, MUL, swap_coordinates(node, input(node, 1)), grid_span(node, sizes));
	const struct sampled_cells taps =
		find_taps(node, times(node, plus(node, from_centre, last), 0.5));
	struct npu_attributes attr = default_attributes();
	uint32_t cells = padding == REFLECTION ? reflect(node, taps.cells, sizes) : taps.cells;
	uint32_t weights = taps.weights, values;

	/* With the bound last, NaN becomes a cell too. */
	cells = apply(node, MINIMUM, apply(node, MAXIMUM, cells, real(node, 0)), last);
	if (padding == ZEROS)
		weights = choose(node, compare(node, EQUAL, cells, taps.cells), weights,
				 real(node, 0));
	attr.batch_axes = 1;
	values = emit(node, GATHER_ND, &attr, npu_onnx_move_axis(node, x, 1, -1),
		      npu_onnx_cast(node, cells, NPU_DTYPE_INT32));
	weights = product_of(node, npu_onnx_expand(node, weights, shape_of(node, cells)));
	values = npu_onnx_reduce(node, NPU_OP_SUM,
				 apply(node, MUL, values, unsqueeze(node, weights, -1)),
				 int64s(node, -2), false);
	return npu_onnx_cast(node, npu_onnx_move_axis(node, values, -1, 1),
			     type_of(node, raw_input(node, 0)));
}

/* The node's list, or else this value for each entry of another list. */
static uint32_t list_or(struct npu_onnx_node *node, const char *name, int64_t value, uint32_t like)
{
	const uint32_t list = npu_onnx_parameter(node, name, NPU_ONNX_INTEGERS, NPU_NONE);

	return list == NPU_NONE ? apply(node, FILL, integer(node, value), shape_of(node, like))
				: apply(node, RESHAPE, list, shape_of(node, like));
}

/* Adds each tap of each window to its cell of the padded image, and then cuts the padding off. */
static uint32_t translate_col2im(struct npu_onnx_node *node)
{
	const uint32_t image = input(node, 1), window = input(node, 2);
	const uint32_t dilations = list_or(node, "dilations", 1, image);
	const uint32_t strides = list_or(node, "strides", 1, image);
	const uint32_t pads = list_or(node, "pads", 0, join(node, image, image));
	const uint32_t ends = apply(node, RESHAPE, pads, int64s(node, 2, -1));
	const uint32_t padded =
		plus(node, image, npu_onnx_reduce(node, NPU_OP_SUM, ends, int64s(node, 0), false));
	const uint32_t reach = apply(node, MUL, offset(node, window, -1), dilations);
	const uint32_t room = offset(node, apply(node, SUB, padded, reach), -1);
	const uint32_t windows = offset(node, apply(node, FLOOR_DIV, room, strides), 1);
	const uint32_t taps = apply(node, MUL, list_cells(node, window), dilations);
	const uint32_t cells = plus(node, unsqueeze(node, taps, 1),
				    apply(node, MUL, list_cells(node, windows), strides));
	const uint32_t by_tap = apply(
		node, RESHAPE_COPYING, input(node, 0),
		join(node, int64s(node, 0, -1),
		     npu_onnx_slice(node, shape_of(node, cells), 0, 0, 1),
		     npu_onnx_slice(node, shape_of(node, input(node, 0)), 0, -1, NPU_MAX_RANK)));
	const uint32_t planes = npu_onnx_slice(node, shape_of(node, by_tap), 0, 0, 2);
	uint32_t sums = apply(node, FILL, number(node, by_tap, 0), join(node, padded, planes));

	sums = apply(node, UPDATE_ND, sums, cells, integer(node, NPU_COMBINE_ADD),
		     apply(node, TRANSPOSE, by_tap, int64s(node, 2, 3, 0, 1)));
	sums = npu_onnx_move_axis(node, npu_onnx_move_axis(node, sums, -1, 0), -1, 0);
	return apply(node, PAD_AXES, sums, integer(node, NPU_PAD_CONSTANT), apply(node, NEG, pads),
		     NPU_NONE, axes_from(node, sums, 2));
}

const struct npu_onnx_operator npu_onnx_sampling[] = {
	{ "AffineGrid", 2, 2, translate_affine_grid, 0 },
	{ "Col2Im", 3, 3, translate_col2im, 0 },
	{ "GridSample", 2, 2, translate_grid_sample, 0 },
	{ 0 },
};
