// SPDX-License-Identifier: MIT
/* Normalisations. */
#include "import/onnx/layers.h"

#define DEFAULT_EPSILON 1e-5F

struct moments {
	uint32_t mean, centred, variance;
};

static struct moments find_moments(struct npu_onnx_node *node, uint32_t x, uint32_t axes)
{
	struct moments found;

	found.mean = npu_onnx_reduce(node, NPU_OP_MEAN, x, axes, true);
	found.centred = apply(node, SUB, x, found.mean);
	found.variance =
		npu_onnx_reduce(node, NPU_OP_MEAN, apply(node, SQUARE, found.centred), axes, true);
	return found;
}

/* Statistics are always in float32, which is what stash_type asks for by default. */
static float read_epsilon(struct npu_onnx_node *node)
{
	npu_onnx_ignore(node, "stash_type");
	return npu_onnx_real(node, "epsilon", DEFAULT_EPSILON);
}

static uint32_t inverse_deviation(struct npu_onnx_node *node, uint32_t variance, float epsilon)
{
	return apply(node, RSQRT, apply(node, ADD, variance, real(node, epsilon)));
}

uint32_t npu_onnx_normalize(struct npu_onnx_node *node, enum npu_op_type type, uint32_t x,
			    uint32_t scale, uint32_t shift, float epsilon)
{
	struct npu_attributes attr = default_attributes();

	attr.epsilon = epsilon;
	return npu_onnx_emit_like(node, type, &attr, LIST(uint32_t, x, scale, shift));
}

/* The factors and terms are lists, with an entry for each index of axis 1. */
static uint32_t scale_channels(struct npu_onnx_node *node, uint32_t x, uint32_t factors,
			       uint32_t terms)
{
	x = npu_onnx_move_axis(node, x, 1, -1);
	return npu_onnx_move_axis(node, apply(node, ADD, apply(node, MUL, x, factors), terms), -1,
				  1);
}

static uint32_t blend(struct npu_onnx_node *node, uint32_t old, uint32_t new, float momentum)
{
	return apply(node, ADD, times(node, old, momentum), times(node, new, 1 - momentum));
}

static uint32_t translate_batch_norm(struct npu_onnx_node *node)
{
	const float momentum = npu_onnx_real(node, "momentum", 0.9F);
	const uint32_t x = input(node, 0);
	uint32_t mean = input(node, 3), variance = input(node, 4), factors;

	if (npu_onnx_integer(node, "spatial", 1) != 1)
		return unsupported(node, "statistics for each position are not supported");
	if (npu_onnx_integer(node, "training_mode", 0)) {
		const uint32_t channels =
			emit(node, FLATTEN, ALONG(1), npu_onnx_move_axis(node, x, 1, 0));
		const struct moments batch = find_moments(node, channels, int64s(node, 1));

		mean = apply(node, RESHAPE, batch.mean, int64s(node, -1));
		variance = apply(node, RESHAPE, batch.variance, int64s(node, -1));
		npu_onnx_set_output(node, 1, blend(node, input(node, 3), mean, momentum));
		npu_onnx_set_output(node, 2, blend(node, input(node, 4), variance, momentum));
	}
	factors = apply(node, MUL, input(node, 1),
			inverse_deviation(node, variance, read_epsilon(node)));
	return scale_channels(node, x, factors,
			      apply(node, SUB, input(node, 2), apply(node, MUL, mean, factors)));
}

static uint32_t translate_instance_norm(struct npu_onnx_node *node)
{
	const uint32_t x = input(node, 0);
	const struct moments moments = find_moments(node, x, axes_from(node, x, 2));
	const uint32_t factors = inverse_deviation(node, moments.variance, read_epsilon(node));

	return scale_channels(node, apply(node, MUL, moments.centred, factors), input(node, 1),
			      input(node, 2));
}

/* Before opset 21, the scale and the bias have an entry for each group, and not each channel. */
static uint32_t translate_group_norm(struct npu_onnx_node *node)
{
	const int32_t groups = npu_onnx_required_integer(node, "num_groups");
	const uint32_t shape = shape_of(node, input(node, 0));
	uint32_t x = apply(node, RESHAPE_COPYING, input(node, 0), int64s(node, 0, groups, -1));

	x = npu_onnx_normalize(node, NPU_OP_LAYER_NORM, x, NPU_NONE, NPU_NONE, read_epsilon(node));
	if (node->opset < 21)
		return apply(node, RESHAPE, scale_channels(node, x, input(node, 1), input(node, 2)),
			     shape);
	return scale_channels(node, apply(node, RESHAPE, x, shape), input(node, 1), input(node, 2));
}

/* The factors or terms at slot, with one for each element of x from the axis on. */
static uint32_t per_element(struct npu_onnx_node *node, uint32_t slot, int32_t axis)
{
	const uint32_t values = input(node, slot);
	const struct npu_shape *shape = &npu_onnx_operand(node, values)->shape;
	uint32_t wanted;

	if (values == NPU_NONE || (axis == -1 && shape->rank == 1 && shape->dims[0] > 1))
		return values;
	wanted = npu_onnx_slice(node, shape_of(node, input(node, 0)), 0, axis, NPU_MAX_RANK);
	return apply(node, RESHAPE, npu_onnx_expand(node, values, wanted), int64s(node, -1));
}

/* Factors and terms of several axes may differ from row to row, so they are applied afterwards. */
static uint32_t translate_layer_norm(struct npu_onnx_node *node)
{
	const int32_t axis = npu_onnx_integer(node, "axis", -1);
	const bool scales_after = npu_onnx_operand(node, raw_input(node, 1))->shape.rank > 1 ||
				  npu_onnx_operand(node, raw_input(node, 2))->shape.rank > 1;
	const uint32_t x = input(node, 0);
	const uint32_t scale = scales_after ? NPU_NONE : per_element(node, 1, axis);
	const uint32_t shift = scales_after ? NPU_NONE : per_element(node, 2, axis);
	const float epsilon = read_epsilon(node);
	uint32_t rows;

	if (node->entry->detail == NPU_OP_LAYER_NORM &&
	    (wants_output(node, 1) || wants_output(node, 2))) {
		const struct moments moments = find_moments(node, x, axes_from(node, x, axis));

		npu_onnx_set_output(node, 1, moments.mean);
		npu_onnx_set_output(node, 2, inverse_deviation(node, moments.variance, epsilon));
	}
	rows = axis == -1 ? x : emit(node, FLATTEN, ALONG(axis), x);
	rows = npu_onnx_normalize(node, node->entry->detail, rows, scale, shift, epsilon);
	rows = axis == -1 ? rows : apply(node, RESHAPE, rows, shape_of(node, x));
	return scales_after ? plus(node, apply(node, MUL, rows, input(node, 1)), input(node, 2))
			    : rows;
}

static uint32_t translate_mean_variance_norm(struct npu_onnx_node *node)
{
	const uint32_t axes = npu_onnx_parameter(node, "axes", NPU_ONNX_INTEGERS, NPU_NONE);
	const struct moments moments =
		find_moments(node, input(node, 0), axes == NPU_NONE ? int64s(node, 0, 2, 3) : axes);

	return apply(node, DIV, moments.centred,
		     apply(node, ADD, apply(node, SQRT, moments.variance), real(node, 1e-9)));
}

/* A line of zeros stays as it is. */
static uint32_t translate_lp_norm(struct npu_onnx_node *node)
{
	const uint32_t x = input(node, 0), axes = int64s(node, npu_onnx_integer(node, "axis", -1));
	const int32_t order = npu_onnx_integer(node, "p", 2);
	uint32_t norm;

	if (order != 1 && order != 2)
		return refuse(node, "its p is %d, but must be 1 or 2", order);
	norm = npu_onnx_reduce(node, NPU_OP_SUM,
			       order == 1 ? apply(node, ABS, x) : apply(node, SQUARE, x), axes,
			       true);
	norm = order == 1 ? norm : apply(node, SQRT, norm);
	return apply(node, DIV, x,
		     choose(node, compare(node, EQUAL, norm, real(node, 0)), real(node, 1), norm));
}

static uint32_t translate_lrn(struct npu_onnx_node *node)
{
	const int32_t size = npu_onnx_required_integer(node, "size");
	struct npu_attributes attr = on_axis(1);

	if (size % 2 != 1)
		return unsupported(node, "its size is %d, but must be odd", size);
	attr.radius = size / 2;
	attr.alpha = npu_onnx_real(node, "alpha", 1e-4F) / (float)size;
	attr.beta = npu_onnx_real(node, "beta", 0.75F);
	attr.bias = npu_onnx_real(node, "bias", 1);
	return emit(node, LOCAL_RESPONSE_NORMALIZATION, &attr, input(node, 0));
}

const struct npu_onnx_operator npu_onnx_norms[] = {
	{ "BatchNormalization", 5, 5, translate_batch_norm, 0 },
	{ "GroupNormalization", 3, 3, translate_group_norm, 0 },
	{ "InstanceNormalization", 3, 3, translate_instance_norm, 0 },
	{ "LRN", 1, 1, translate_lrn, 0 },
	{ "LayerNormalization", 2, 3, translate_layer_norm, NPU_OP_LAYER_NORM },
	{ "LpNormalization", 1, 1, translate_lp_norm, 0 },
	{ "MeanVarianceNormalization", 1, 1, translate_mean_variance_norm, 0 },
	{ "RMSNormalization", 2, 2, translate_layer_norm, NPU_OP_RMS_NORM },
	/* ONNX Runtime's own name for that, which it writes in the standard domain. */
	{ "SimplifiedLayerNormalization", 2, 2, translate_layer_norm, NPU_OP_RMS_NORM },
	{ 0 },
};
