// SPDX-License-Identifier: MIT
/* Compound products: NumPy's matmul, and convolutions of channels-first data. */
#include "graph/ops/compound/expansion.h"

/* clang-format off */
enum { INPUT, FILTER, ADDEND, OUTPUT_PADDING, OUTPUT_SIZES };
/* clang-format on */

/* Gives the windows the sizes of the filter's taps, which start at this axis of it. */
static int size_windows(const struct npu_node *node, int first_tap)
{
	const struct npu_shape *filter = &npu_input(node, FILTER)->shape;
	const int rank = npu_input(node, INPUT)->shape.rank;
	const int err = npu_need_rank(node, INPUT, 3, 5) ?: npu_need_rank(node, FILTER, rank, rank);

	for (int k = 0; !err && k < rank - 2; k++) {
		struct npu_window *window = npu_window_of(node->attr, rank, k + 1);
		const int32_t taps = filter->dims[first_tap + k];

		if (window->size && window->size != taps)
			return npu_refuse(node, "its window has %d taps, but its filter has %d",
					  window->size, taps);
		window->size = taps;
	}
	return err;
}

/* Takes data with its channels last, and a filter [outputs, taps..., inputs / groups]. */
static int admit_convolution(const struct npu_node *node, enum npu_op_type type, int data,
			     int filter)
{
	const int rank = npu_input(node, INPUT)->shape.rank;
	struct npu_shape taps = npu_shape_of(node, filter);

	if (rank == 3) {
		taps = NPU_SHAPE(taps.dims[0], 1, taps.dims[1], taps.dims[2]);
		filter = npu_admit_reshape(node, filter, taps, NPU_NEW_OPERAND);
	}
	if (rank == 5) {
		type = NPU_OP_CONV_3D;
		filter = npu_expand_move_axis(node, filter, 0, 4, NPU_NEW_OPERAND);
	} else if (type == NPU_OP_CONV_2D && taps.dims[3] == 1 && node->attr->groups > 1 &&
		   node->attr->groups == npu_input(node, INPUT)->shape.dims[1]) {
		type = NPU_OP_DEPTHWISE_CONV_2D;
		filter = npu_admit_transpose(node, filter, NPU_SHAPE(3, 1, 2, 0), NPU_NEW_OPERAND);
	}
	data = npu_expand(node, type, node->attr,
			  npu_new_operand_like(node, npu_result(node), false), data, filter,
			  npu_argument(node, ADDEND));
	return npu_expand_channels_first(node, data, rank, npu_result(node));
}

/* The filter is [outputs, taps..., inputs / groups]. */
static int expand_convolve(struct npu_node *node)
{
	int data = size_windows(node, 1) ?: npu_resolve_windows(node);

	data = data ?: npu_expand_channels_last(node, npu_argument(node, INPUT));
	return data < 0 ? data
			: admit_convolution(node, NPU_OP_CONV_2D, data, npu_argument(node, FILTER));
}

DEFINE_COMPOUND(CONVOLVE, expand_convolve,
		INPUTS(ANY("input"), ANY("filter"), ANY("bias", OPTIONAL)));

/* From [inputs, outputs / groups, taps...] to [outputs, taps..., inputs / groups]. */
static int admit_transposed_filter(const struct npu_node *node)
{
	const int32_t groups = node->attr->groups;
	struct npu_shape shape = npu_input(node, FILTER)->shape;
	const int rank = shape.rank;
	int filter = npu_argument(node, FILTER);

	if (groups < 1 || shape.dims[0] % groups)
		return npu_refuse(node, "%d input channels do not divide into %d groups",
				  shape.dims[0], groups);
	if (groups == 1)
		return npu_expand_move_axis(node, filter, 0, rank - 1, NPU_NEW_OPERAND);
	shape.dims[0] /= groups;
	filter = npu_shape_insert(node, &shape, 0, groups)
			 ?: npu_admit_reshape(node, filter, shape, NPU_NEW_OPERAND);
	filter = npu_expand_move_axis(node, filter, 1, rank, NPU_NEW_OPERAND);
	if (filter < 0)
		return filter;
	shape = npu_shape_of(node, filter);
	npu_shape_remove(&shape, 1);
	shape.dims[0] = npu_dimension((int64_t)shape.dims[0] * groups);
	return npu_admit_reshape(node, filter, shape, NPU_NEW_OPERAND);
}

/* Leaves in each window what is cut from the ends of the full result, which may be negative. */
static int resolve_transposed_windows(const struct npu_node *node)
{
	const struct npu_shape *input = &npu_input(node, INPUT)->shape;
	const bool is_sized = npu_input(node, OUTPUT_SIZES);
	const int axes = input->rank - 2;
	struct npu_attributes *attr = node->attr;
	int32_t extra[NPU_MAX_RANK] = { 0 }, sizes[NPU_MAX_RANK];
	int err = npu_read_parameter(node, OUTPUT_PADDING, extra, axes, axes);
	const int listed = npu_read_parameter(node, OUTPUT_SIZES, sizes, axes, input->rank);

	err = err < 0 ? err : listed;
	for (int k = 0; err >= 0 && k < axes; k++) {
		struct npu_window *window = npu_window_of(attr, input->rank, k + 1);
		const int64_t strided = (int64_t)input->dims[k + 2] * window->stride;
		int64_t cut;

		err = npu_resolve_window(node, window, 0);
		if (err < 0)
			break;
		if (is_sized || attr->padding == NPU_PADDING_SAME) {
			cut = strided - window->stride + (window->size - 1) * window->dilation + 1 +
			      extra[k] - (is_sized ? sizes[listed - axes + k] : strided);
			window->before =
				npu_dimension(cut < 0 ? 0
						      : (cut + (attr->padding != NPU_PADDING_SAME ||
								attr->pads_more_before)) /
								2);
			window->after = npu_dimension(cut - window->before);
		}
		window->after = npu_dimension((int64_t)window->after - extra[k]);
	}
	attr->padding = NPU_PADDING_EXPLICIT;
	return err < 0 ? err : 0;
}

/* A plain convolution with the filter reversed, of the input with zeros between its cells. */
static int admit_transposed_3d(const struct npu_node *node, int data, int filter)
{
	int32_t steps[5] = { 1, 1, 1, 1, 1 }, paddings[10] = { 0 };
	struct npu_attributes reverse;

	for (int axis = 1; axis <= 3; axis++) {
		struct npu_window *window = npu_window_of(node->attr, 5, axis);
		const int64_t reach = (window->size - 1LL) * window->dilation;

		steps[axis] = window->stride;
		paddings[2 * axis] = npu_dimension(reach - window->before);
		paddings[2 * axis + 1] = npu_dimension(reach - window->after);
		*window = (struct npu_window){ .stride = 1, .dilation = window->dilation };
	}
	npu_attributes_init(&reverse);
	reverse.axes = 1 << 1 | 1 << 2 | 1 << 3;
	data = npu_expand(node, NPU_OP_DILATE, NULL, NPU_NEW_OPERAND, data,
			  npu_new_list(node, steps, NPU_COUNT_OF(steps)),
			  npu_new_list(node, paddings, NPU_COUNT_OF(paddings)),
			  npu_new_scalar(node, data, 0));
	filter = npu_expand(node, NPU_OP_REVERSE_V2, &reverse, NPU_NEW_OPERAND, filter);
	return admit_convolution(node, NPU_OP_CONV_3D, data, filter);
}

/* The filter is [inputs, outputs / groups, taps...]. */
static int expand_convolve_transposed(struct npu_node *node)
{
	int data, filter = size_windows(node, 2) ?: resolve_transposed_windows(node);

	filter = filter ?: admit_transposed_filter(node);
	if (filter < 0)
		return filter;
	data = npu_expand_channels_last(node, npu_argument(node, INPUT));
	if (npu_input(node, INPUT)->shape.rank == 5)
		return admit_transposed_3d(node, data, filter);
	return admit_convolution(node, NPU_OP_TRANSPOSE_CONV, data, filter);
}

DEFINE_COMPOUND(CONVOLVE_TRANSPOSED, expand_convolve_transposed,
		INPUTS(ANY("input"), ANY("filter"), ANY("bias", OPTIONAL),
		       PARAMETER("output_padding", OPTIONAL), PARAMETER("output_sizes", OPTIONAL)));

static bool is_dense_layer(const struct npu_node *node)
{
	const struct npu_shape *weights = &npu_input(node, FILTER)->shape;
	const struct npu_shape *addend = &npu_input(node, ADDEND)->shape;
	const int32_t units = weights->dims[!node->attr->transpose_b];

	return weights->rank == 2 && !node->attr->transpose_a && addend->rank &&
	       addend->rank <= 2 && npu_input(node, INPUT)->shape.rank >= addend->rank &&
	       addend->dims[addend->rank - 1] == units &&
	       npu_shape_elements(addend) == (size_t)units;
}

static int admit_dense_layer(const struct npu_node *node)
{
	int weights = npu_argument(node, FILTER);
	struct npu_attributes attr;

	if (!node->attr->transpose_b)
		weights = npu_expand_move_axis(node, weights, 0, 1, NPU_NEW_OPERAND);
	npu_attributes_init(&attr);
	attr.keep_dims = 1;
	return npu_expand(node, NPU_OP_FULLY_CONNECTED, &attr, npu_result(node),
			  npu_argument(node, INPUT), weights, npu_argument(node, ADDEND));
}

/* A vector is a row if it comes first, and else a column. The result lacks that axis. */
static int admit_product(const struct npu_node *node, int output)
{
	const struct npu_shape a = npu_input(node, INPUT)->shape,
			       b = npu_input(node, FILTER)->shape;
	int first = npu_argument(node, INPUT), second = npu_argument(node, FILTER), product;
	struct npu_shape shape;

	if (a.rank != 1 && b.rank != 1)
		return npu_expand(node, NPU_OP_BATCH_MATMUL, node->attr, output, first, second);
	if (a.rank == 1)
		first = npu_admit_reshape(node, first, NPU_SHAPE(1, a.dims[0]), NPU_NEW_OPERAND);
	if (b.rank == 1)
		second = npu_admit_reshape(node, second, NPU_SHAPE(b.dims[0], 1), NPU_NEW_OPERAND);
	product = npu_expand(node, NPU_OP_BATCH_MATMUL, node->attr,
			     npu_new_operand_like(node, output, false), first, second);
	if (product < 0)
		return product;
	shape = npu_shape_of(node, product);
	npu_shape_remove(&shape, ((a.rank == 1) | (b.rank == 1) << 1) << (shape.rank - 2));
	return npu_admit_reshape(node, product, shape, output);
}

static int expand_matmul(struct npu_node *node)
{
	if (!npu_input(node, ADDEND))
		return admit_product(node, npu_result(node));
	if (is_dense_layer(node))
		return admit_dense_layer(node);
	return npu_expand(node, NPU_OP_ADD, NULL, npu_result(node),
			  admit_product(node, npu_new_operand_like(node, npu_result(node), false)),
			  npu_argument(node, ADDEND));
}

DEFINE_COMPOUND(MATMUL, expand_matmul, INPUTS(ANY("a"), ANY("b"), ANY("addend", OPTIONAL)));
