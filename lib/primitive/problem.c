// SPDX-License-Identifier: MIT
#include "primitive/problem.h"

#include <string.h>
#include <strings.h>

#define BIT(role) (1U << (role))

static const struct direction {
	enum npu_direction direction;
	const char *name;
	uint32_t inputs, outputs;
} directions[] = {
	{ NPU_FWD_D, "FWD_D", BIT(NPU_SRC) | BIT(NPU_WEIGHTS), BIT(NPU_DST) },
	{ NPU_FWD_I, "FWD_I", BIT(NPU_SRC) | BIT(NPU_WEIGHTS), BIT(NPU_DST) },
	{ NPU_FWD_B, "FWD_B", BIT(NPU_SRC) | BIT(NPU_WEIGHTS) | BIT(NPU_BIAS), BIT(NPU_DST) },
	{ NPU_BWD_D, "BWD_D", BIT(NPU_DST_GRADIENT) | BIT(NPU_WEIGHTS), BIT(NPU_SRC_GRADIENT) },
	{ NPU_BWD_W, "BWD_W", BIT(NPU_DST_GRADIENT) | BIT(NPU_SRC), BIT(NPU_WEIGHTS_GRADIENT) },
	{ NPU_BWD_WB, "BWD_WB", BIT(NPU_DST_GRADIENT) | BIT(NPU_SRC),
	  BIT(NPU_WEIGHTS_GRADIENT) | BIT(NPU_BIAS_GRADIENT) },
	{ NPU_BWD_DW, "BWD_DW", BIT(NPU_DST_GRADIENT) | BIT(NPU_SRC) | BIT(NPU_WEIGHTS),
	  BIT(NPU_SRC_GRADIENT) | BIT(NPU_WEIGHTS_GRADIENT) },
};

static struct direction find_direction(enum npu_direction direction)
{
	for (size_t k = 0; k < NPU_COUNT_OF(directions); k++)
		if (directions[k].direction == direction)
			return directions[k];
	return (struct direction){ 0 };
}

const char *npu_direction_name(enum npu_direction direction)
{
	return find_direction(direction).name;
}

uint32_t npu_direction_inputs(enum npu_direction direction)
{
	return find_direction(direction).inputs;
}

uint32_t npu_direction_outputs(enum npu_direction direction)
{
	return find_direction(direction).outputs;
}

int npu_direction_parse(const char *text, enum npu_direction *direction, struct npu_diag *diag)
{
	for (size_t k = 0; k < NPU_COUNT_OF(directions); k++) {
		if (!strcasecmp(directions[k].name, text)) {
			*direction = directions[k].direction;
			return 0;
		}
	}
	return npu_diag_fail(
		diag, -EINVAL,
		"direction '%.80s' is not FWD_D, FWD_I, FWD_B, BWD_D, BWD_W, BWD_WB or BWD_DW",
		text);
}

const char *npu_role_name(enum npu_role role)
{
	static const char *const names[NPU_ROLE_COUNT] = {
		"the source",
		"the weights",
		"the bias",
		"the destination",
		"the source's gradient",
		"the weights' gradient",
		"the bias's gradient",
		"the destination's gradient",
	};

	return names[role];
}

const char *npu_algorithm_name(enum npu_algorithm algorithm)
{
	static const char *const names[] = { "auto", "engine", "gemm", "winograd_2x3",
					     "winograd_6x3" };

	return (size_t)algorithm < NPU_COUNT_OF(names) ? names[algorithm] : NULL;
}

int npu_algorithm_find(const char *name)
{
	for (int algorithm = 0; algorithm <= NPU_ALGORITHM_LAST; algorithm++)
		if (!strcasecmp(name, npu_algorithm_name(algorithm)))
			return algorithm;
	return -ENOENT;
}

struct bound {
	const char *name;
	int64_t value, low, high;
};

int npu_check_range(const char *name, int64_t value, int64_t low, int64_t high,
		    struct npu_diag *diag)
{
	if (value >= low && value <= high)
		return 0;
	return npu_diag_fail(diag, -EINVAL, "%s is %lld, but must be from %lld to %lld", name,
			     (long long)value, (long long)low, (long long)high);
}

static int check_bounds(const struct bound *bounds, size_t count, struct npu_diag *diag)
{
	int err = 0;

	for (const struct bound *bound = bounds; !err && bound < bounds + count; bound++)
		err = npu_check_range(bound->name, bound->value, bound->low, bound->high, diag);
	return err;
}

static int check_axis(const struct npu_conv_axis *axis, struct npu_diag *diag)
{
	const struct bound bounds[] = {
		{ "the input size", axis->input, 1, NPU_CONV_MAX_SIZE },
		{ "the kernel size", axis->kernel, 1, NPU_CONV_MAX_WINDOW },
		{ "the stride", axis->stride, 1, NPU_CONV_MAX_WINDOW },
		{ "the distance between taps", axis->dilation, 1, NPU_CONV_MAX_WINDOW },
		{ "the kernel's span", npu_conv_span(axis), 1, NPU_CONV_MAX_WINDOW },
		{ "the padding", axis->padding, -NPU_CONV_MAX_WINDOW, NPU_CONV_MAX_WINDOW },
		{ "the output size", axis->output, 1, NPU_CONV_MAX_SIZE },
	};
	int64_t padded = axis->input + 2 * (int64_t)axis->padding;
	int err;

	if (axis->output < 1 && axis->input > 0 && npu_conv_span(axis) > padded)
		return npu_diag_fail(diag, -EINVAL,
				     "the kernel spans %lld, more than the padded input's %lld",
				     (long long)npu_conv_span(axis), (long long)padded);
	err = check_bounds(bounds, NPU_COUNT_OF(bounds), diag);
	return err ? err
		   : npu_check_range("the padding at the back", npu_conv_back_padding(axis),
				     -NPU_CONV_MAX_SIZE, NPU_CONV_MAX_WINDOW, diag);
}

int npu_conv_desc_check(const struct npu_conv_desc *desc, struct npu_diag *diag)
{
	static const char *const axis_names[] = { "depth", "height", "width" };
	const struct bound bounds[] = {
		{ "the number of spatial axes", desc->rank, 1, NPU_CONV_MAX_RANK },
		{ "the batch size (mb)", desc->batch, 1, NPU_CONV_MAX_SIZE },
		{ "the number of groups (g)", desc->groups, 1, NPU_CONV_MAX_SIZE },
		{ "the number of input channels (ic)", desc->input_channels, 1, NPU_CONV_MAX_SIZE },
		{ "the number of output channels (oc)", desc->output_channels, 1,
		  NPU_CONV_MAX_SIZE },
	};
	int err = check_bounds(bounds, NPU_COUNT_OF(bounds), diag);

	if (err)
		return err;
	if (desc->input_channels % desc->groups || desc->output_channels % desc->groups)
		return npu_diag_fail(diag, -EINVAL,
				     "%d groups do not divide %d input and %d output channels",
				     desc->groups, desc->input_channels, desc->output_channels);
	for (uint32_t k = desc->rank; k--;) {
		err = check_axis(&desc->axes[k], diag);
		if (err)
			return npu_diag_wrap(diag, err, "%s",
					     axis_names[NPU_CONV_MAX_RANK - desc->rank + k]);
	}
	if (desc->accumulator && npu_tensor_dtype(desc->accumulator, diag) < 0)
		return npu_diag_wrap(diag, -EINVAL, "the accumulator");
	return npu_check_reserved(desc, diag);
}

uint64_t npu_conv_desc_macs(const struct npu_conv_desc *desc)
{
	uint64_t macs, products;

	if (npu_conv_desc_check(desc, NULL))
		return 0;
	macs = (uint64_t)desc->batch * desc->output_channels;
	for (uint32_t k = 0; k <= desc->rank; k++) {
		products = k < desc->rank ? (uint64_t)desc->axes[k].output * desc->axes[k].kernel
					  : (uint64_t)desc->input_channels / desc->groups;
		if (__builtin_mul_overflow(macs, products, &macs))
			return UINT64_MAX;
	}
	return macs;
}

struct npu_tensor npu_conv_desc_tensor(const struct npu_conv_desc *desc, enum npu_role role,
				       enum npu_type type)
{
	struct npu_tensor tensor = { .type = type, .rank = 2, .format = "BatchYXDepth" };
	uint32_t rank = MIN(desc->rank, NPU_CONV_MAX_RANK);
	bool is_source = role == NPU_SRC || role == NPU_SRC_GRADIENT;
	bool is_weights = role == NPU_WEIGHTS || role == NPU_WEIGHTS_GRADIENT;

	if (role == NPU_BIAS || role == NPU_BIAS_GRADIENT)
		return (struct npu_tensor){ .type = type,
					    .rank = 1,
					    .dims = { desc->output_channels } };
	tensor.dims[0] = desc->batch;
	tensor.dims[1] = is_source ? desc->input_channels : desc->output_channels;
	for (uint32_t k = 0; k < rank && (desc->local || !is_weights); k++)
		tensor.dims[tensor.rank++] = is_source ? desc->axes[k].input : desc->axes[k].output;
	if (!is_weights)
		return tensor;
	tensor.format = desc->local ? "bf_lyx_yx" : "OutputYXInput";
	tensor.dims[0] = desc->output_channels;
	tensor.dims[1] = desc->input_channels / MAX(desc->groups, 1);
	for (uint32_t k = 0; k < rank; k++)
		tensor.dims[tensor.rank++] = desc->axes[k].kernel;
	return tensor;
}
