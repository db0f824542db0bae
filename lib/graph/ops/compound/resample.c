// SPDX-License-Identifier: MIT
/*
 * The compound resize of any axes, as ONNX defines it. Where an image resize would read the same
 * positions, it is used, since the engine runs those. Otherwise each axis in turn gathers the cells
 * round every output position, weighs them and adds them up.
 */
#include <math.h>

#include "graph/ops/compound/expansion.h"
#include "graph/ops/resize_taps.h"
#include "graph/quant.h"

/* Positions that differ by less than this part of the axis differ only by float32's rounding. */
#define POSITION_TOLERANCE 1e-6

/* clang-format off */
enum { OPTIONS = 1, REGION, SCALES, SIZES, AXES };
/* clang-format on */

struct resampled_axis {
	int32_t input, output;
	double scale;
	double length;	   /* input * scale, which may have a fraction */
	double start, end; /* of the region, as parts of the input */
};

struct resampling {
	const struct npu_node *node;
	int32_t options[NPU_RESAMPLE_OPTIONS];
	int rank;
	struct resampled_axis axes[NPU_MAX_RANK];
};

static size_t length_of(const struct npu_node *node, uint32_t slot)
{
	return npu_input(node, slot) ? npu_shape_elements(&npu_input(node, slot)->shape) : 0;
}

static double value_of(const struct npu_node *node, uint32_t slot, size_t index)
{
	return npu_element_load(npu_input(node, slot)->type, npu_input(node, slot)->data, index);
}

static int read_options(struct resampling *plan)
{
	static const int32_t counts[NPU_RESAMPLE_OPTIONS] = {
		NPU_RESAMPLE_FILTERS, NPU_GRIDS, NPU_ROUNDINGS, NPU_ASPECTS, 2, 2
	};
	const int err = npu_read_parameter(plan->node, OPTIONS, plan->options, NPU_RESAMPLE_OPTIONS,
					   NPU_RESAMPLE_OPTIONS);

	for (int k = 0; err >= 0 && k < NPU_RESAMPLE_OPTIONS; k++)
		if (plan->options[k] < 0 || plan->options[k] >= counts[k])
			return npu_refuse(plan->node, "option %d cannot be %d", k,
					  plan->options[k]);
	return err < 0 ? err : 0;
}

/* The one scale that all the listed axes get if they keep their proportions, else 0. */
static double common_scale(const struct resampling *plan, const int32_t *listed, int count)
{
	const bool shrinks = plan->options[NPU_RESAMPLE_ASPECT] == NPU_ASPECT_NOT_LARGER;
	double common = 0;

	if (!length_of(plan->node, SIZES) ||
	    plan->options[NPU_RESAMPLE_ASPECT] == NPU_ASPECT_STRETCH)
		return 0;
	for (int k = 0; k < count; k++) {
		const double scale = value_of(plan->node, SIZES, k) / plan->axes[listed[k]].input;

		common = !k ? scale : shrinks ? fmin(common, scale) : fmax(common, scale);
	}
	return common;
}

static int size_axes(struct resampling *plan, const int32_t *listed, int count)
{
	const struct npu_node *node = plan->node;
	const double common = common_scale(plan, listed, count);

	for (int k = 0; k < count; k++) {
		struct resampled_axis *axis = &plan->axes[listed[k]];
		double output;

		if (plan->options[NPU_RESAMPLE_GRID] == NPU_GRID_CROP) {
			axis->start = value_of(node, REGION, k);
			axis->end = value_of(node, REGION, count + k);
		}
		if (common) {
			axis->scale = common;
			axis->length = axis->input * common;
			output = round(axis->length);
		} else if (length_of(node, SIZES)) {
			output = axis->length = value_of(node, SIZES, k);
			axis->scale = axis->input ? output / axis->input : 1;
		} else {
			axis->scale = value_of(node, SCALES, k);
			axis->length = (float)axis->input * (float)axis->scale;
			output = floor(axis->length);
		}
		if (!(output >= 0 && output <= NPU_MAX_TENSOR_BYTES) || !output != !axis->input ||
		    !isfinite(axis->start + axis->end))
			return npu_refuse(node, "it cannot resize axis %d from %d to %g", listed[k],
					  axis->input, output);
		axis->output = (int32_t)output;
	}
	return 0;
}

static int read_axes(struct resampling *plan)
{
	const struct npu_node *node = plan->node;
	const struct npu_shape *shape = &npu_input(node, 0)->shape;
	int32_t listed[NPU_MAX_RANK];
	const int count = npu_input(node, AXES)
				  ? npu_read_parameter(node, AXES, listed, 0, shape->rank)
				  : shape->rank;
	const int err =
		count < 0 ? count : npu_read_axis_list(node, AXES, shape->rank, count, listed);

	if (err)
		return err;
	if (length_of(node, length_of(node, SIZES) ? SIZES : SCALES) != (size_t)count)
		return npu_refuse(node, "it needs a size or a scale for each of %d axes", count);
	if (plan->options[NPU_RESAMPLE_GRID] == NPU_GRID_CROP &&
	    length_of(node, REGION) != 2 * (size_t)count)
		return npu_refuse(node, "its region needs a start and an end for %d axes", count);
	plan->rank = shape->rank;
	for (int k = 0; k < shape->rank; k++)
		plan->axes[k] = (struct resampled_axis){
			shape->dims[k], shape->dims[k], 1, shape->dims[k], 0, 1
		};
	return size_axes(plan, listed, count);
}

static double position_of(const struct resampling *plan, const struct resampled_axis *axis,
			  int32_t index)
{
	const double centred = (index + 0.5) / axis->scale - 0.5, last = axis->input - 1;
	const double part = axis->length > 1 ? index / (axis->length - 1) : 0;

	switch (plan->options[NPU_RESAMPLE_GRID]) {
	case NPU_GRID_HALF_PIXEL_SYMMETRIC:
		return centred + axis->input * (1 - axis->output / axis->length) / 2;
	case NPU_GRID_PYTORCH_HALF_PIXEL:
		return axis->output > 1 ? centred : 0;
	case NPU_GRID_ALIGN_CORNERS:
		return part * last;
	case NPU_GRID_ALIGN_LAST_CELLS:
		return axis->output > 1 ? index * last / (axis->output - 1) : 0;
	case NPU_GRID_ASYMMETRIC:
		return index / axis->scale;
	case NPU_GRID_CROP:
		return (axis->start + (axis->length > 1 ? part : 0.5) * (axis->end - axis->start)) *
		       last;
	case NPU_GRID_HALF_PIXEL_FOR_NEAREST:
		return centred + 0.5;
	default:
		return centred;
	}
}

static int32_t cell_at(const struct resampled_axis *axis, double position)
{
	return (int32_t)fmin(fmax(position, 0), axis->input - 1);
}

static int32_t nearest_cell(const struct resampling *plan, const struct resampled_axis *axis,
			    int32_t index)
{
	/* As a float, a position that should be a whole number or a tie is one. */
	const float position = (float)position_of(plan, axis, index);

	switch (plan->options[NPU_RESAMPLE_ROUNDING]) {
	case NPU_ROUND_TIES_DOWN:
		return cell_at(axis, ceil(position - 0.5));
	case NPU_ROUND_TIES_UP:
		return cell_at(axis, floor(position + 0.5));
	case NPU_ROUND_DOWN:
		return cell_at(axis, floorf(position));
	case NPU_ROUND_UP_IF_SHRINKING:
		return cell_at(axis, axis->scale < 1 ? ceilf(position) : floorf(position));
	default:
		return cell_at(axis, ceilf(position));
	}
}

static bool is_unchanged(const struct resampled_axis *axis)
{
	return axis->scale == 1 && axis->start == 0 && axis->end == 1;
}

/* Below 1, the filter is stretched over more cells. */
static double sharpness_of(const struct resampling *plan, const struct resampled_axis *axis)
{
	return plan->options[NPU_RESAMPLE_ANTIALIASES] ? fmin(axis->scale, 1) : 1;
}

static bool image_resize_agrees(const struct resampling *plan, const struct resampled_axis *axis,
				const struct npu_attributes *attr)
{
	for (int32_t k = 0; k < axis->output; k++) {
		struct npu_resize_taps taps;
		double wanted, found;

		if (plan->options[NPU_RESAMPLE_FILTER] == NPU_RESAMPLE_NEAREST) {
			if (nearest_cell(plan, axis, k) !=
			    npu_resize_nearest_source(attr, k, axis->input, axis->output))
				return false;
			continue;
		}
		taps = npu_resize_bilinear_taps(attr, k, axis->input, axis->output,
						NPU_DTYPE_FLOAT32);
		wanted = fmin(fmax(position_of(plan, axis, k), 0), axis->input - 1);
		found = taps.lower + (double)taps.fraction * (taps.upper - taps.lower);
		if (fabs(wanted - found) > POSITION_TOLERANCE * axis->input)
			return false;
	}
	return sharpness_of(plan, axis) == 1;
}

/* Finds the attributes of an image resize that does the same to a channels-first image. */
static bool find_image_resize(const struct resampling *plan, struct npu_attributes *attr)
{
	const struct resampled_axis *axes = plan->axes;

	if (plan->rank != 4 || !is_unchanged(&axes[0]) || !is_unchanged(&axes[1]) ||
	    !axes[2].input || !axes[3].input ||
	    plan->options[NPU_RESAMPLE_FILTER] == NPU_RESAMPLE_CUBIC ||
	    plan->options[NPU_RESAMPLE_GRID] == NPU_GRID_CROP)
		return false;
	npu_attributes_init(attr);
	attr->channels_first = 1;
	attr->y.size = axes[2].output;
	attr->x.size = axes[3].output;
	for (int way = 0; way < 3; way++) {
		attr->half_pixel_centers = way == 0;
		attr->align_corners = way == 2;
		if (image_resize_agrees(plan, &axes[2], attr) &&
		    image_resize_agrees(plan, &axes[3], attr))
			return true;
	}
	return false;
}

static double weight_at(const struct resampling *plan, double distance)
{
	const double a = plan->node->attr->alpha, x = fabs(distance);

	if (plan->options[NPU_RESAMPLE_FILTER] == NPU_RESAMPLE_LINEAR)
		return fmax(1 - x, 0);
	if (x <= 1)
		return ((a + 2) * x - (a + 3)) * x * x + 1;
	return x < 2 ? a * (((x - 5) * x + 8) * x - 4) : 0;
}

static void weigh_taps(const struct resampling *plan, const struct resampled_axis *axis,
		       double position, int32_t taps, int32_t *cells, float *weights)
{
	const int32_t before = taps / 2 - 1;
	const double first = floor(position) - before;
	double sum = 0;

	for (int32_t k = 0; k < taps; k++) {
		cells[k] = cell_at(axis, first + k);
		if (!plan->options[NPU_RESAMPLE_EXCLUDES_OUTSIDE] || cells[k] == first + k)
			weights[k] = (float)weight_at(plan, (first + k - position) *
								    sharpness_of(plan, axis));
		sum += weights[k];
	}
	for (int32_t k = 0; sum && k < taps; k++)
		weights[k] = (float)(weights[k] / sum);
}

/* A shape that broadcasts the given sizes onto the axis, and onto those that follow it. */
static struct npu_shape along(const struct resampling *plan, int axis, struct npu_shape shape)
{
	for (int k = axis + 1; k < plan->rank && shape.rank < NPU_MAX_RANK; k++)
		shape.dims[shape.rank++] = 1;
	return shape;
}

static int admit_blend(const struct resampling *plan, int data, int index)
{
	const struct npu_node *node = plan->node;
	const struct resampled_axis *axis = &plan->axes[index];
	const double reach = plan->options[NPU_RESAMPLE_FILTER] == NPU_RESAMPLE_CUBIC ? 2 : 1;
	const int32_t taps = npu_dimension(2 * (int64_t)ceil(reach / sharpness_of(plan, axis)));
	const struct npu_shape shape = NPU_SHAPE(axis->output, taps);
	struct npu_attributes sum;
	int32_t *cells;
	float *weights;
	const int table = npu_new_constant(node, NPU_DTYPE_INT32, shape, (void **)&cells);
	const int factors =
		table < 0 ? table
			  : npu_new_constant(node, NPU_DTYPE_FLOAT32, along(plan, index, shape),
					     (void **)&weights);

	if (factors < 0)
		return factors;
	for (int32_t k = 0; k < axis->output; k++, cells += taps, weights += taps)
		weigh_taps(plan, axis, position_of(plan, axis, k), taps, cells, weights);
	data = npu_expand_gather(node, data, index, table, NPU_NEW_OPERAND);
	data = npu_expand(node, NPU_OP_MUL, NULL, NPU_NEW_OPERAND, data, factors);
	npu_attributes_init(&sum);
	sum.axes = 1 << (index + 1);
	return npu_expand(node, NPU_OP_SUM, &sum, NPU_NEW_OPERAND, data);
}

static int admit_nearest(const struct resampling *plan, int data, int index)
{
	const struct resampled_axis *axis = &plan->axes[index];
	int32_t *cells;
	const int table = npu_new_constant(plan->node, NPU_DTYPE_INT32, NPU_SHAPE(axis->output),
					   (void **)&cells);

	for (int32_t k = 0; table >= 0 && k < axis->output; k++)
		cells[k] = nearest_cell(plan, axis, k);
	return npu_expand_gather(plan->node, data, index, table, NPU_NEW_OPERAND);
}

/* Where the region lies outside the input, the result is attr.bias. */
static int admit_outside(const struct resampling *plan, int data, int index)
{
	const struct npu_node *node = plan->node;
	const struct resampled_axis *axis = &plan->axes[index];
	uint8_t *inside;
	const int mask =
		npu_new_constant(node, NPU_DTYPE_BOOL, along(plan, index, NPU_SHAPE(axis->output)),
				 (void **)&inside);

	for (int32_t k = 0; mask >= 0 && k < axis->output; k++) {
		const double position = position_of(plan, axis, k);

		inside[k] = position >= 0 && position <= axis->input - 1;
	}
	return npu_expand(node, NPU_OP_SELECT_V2, NULL, npu_new_operand_like(node, data, false),
			  mask, data, npu_new_scalar(node, data, node->attr->bias));
}

static int check_size(const struct resampling *plan)
{
	struct npu_operand output = *npu_input(plan->node, 0);
	uint64_t positions = 0;

	for (int k = 0; k < plan->rank; k++) {
		output.shape.dims[k] = plan->axes[k].output;
		positions += is_unchanged(&plan->axes[k]) ? 0 : plan->axes[k].output;
	}
	return npu_operand_check(&output, plan->node->diag)
		       ?: npu_charge_constant(plan->node, positions * sizeof(int32_t));
}

/* attr.alpha is the cubic filter's coefficient. */
static int expand_resample(struct npu_node *node)
{
	struct resampling plan = { .node = node };
	const int err = read_options(&plan) ?: read_axes(&plan) ?: check_size(&plan);
	const bool is_nearest = plan.options[NPU_RESAMPLE_FILTER] == NPU_RESAMPLE_NEAREST;
	int data = npu_argument(node, 0);
	struct npu_attributes attr;

	if (err)
		return err;
	if (find_image_resize(&plan, &attr))
		return npu_expand(
			node, is_nearest ? NPU_OP_RESIZE_NEAREST_NEIGHBOR : NPU_OP_RESIZE_BILINEAR,
			&attr, npu_result(node), data);
	for (int k = 0; data >= 0 && k < plan.rank; k++) {
		if (is_unchanged(&plan.axes[k]) || !plan.axes[k].input)
			continue;
		data = is_nearest ? admit_nearest(&plan, data, k) : admit_blend(&plan, data, k);
		if (plan.options[NPU_RESAMPLE_GRID] == NPU_GRID_CROP)
			data = admit_outside(&plan, data, k);
	}
	return npu_expand_copy(node, data);
}

DEFINE_COMPOUND(RESAMPLE, expand_resample,
		INPUTS(ANY("input"), PARAMETER("options"), PARAMETER("region", OPTIONAL),
		       PARAMETER("scales", OPTIONAL), PARAMETER("sizes", OPTIONAL),
		       PARAMETER("axes", OPTIONAL)));
