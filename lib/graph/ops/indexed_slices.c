// SPDX-License-Identifier: MIT
/*
 * StableHLO's gather and scatter. Both relate a whole tensor to a tensor of its slices, which is
 * the gather's output and the scatter's updates. The window axes of that one run along the whole's
 * axes, apart from the collapsed ones. Its other axes run along those of the indexes, apart from
 * the index axis. Along the index axis lies the start of a slice, for the axes in the index map.
 */
#include "graph/ops/combine.h"
#include "graph/ops/define.h"
#include "graph/ops/elements.h"
#include "graph/quant.h"

/* clang-format off */
enum { WINDOW_AXES = 1, COLLAPSED_AXES, INDEX_MAP, INDEX_AXIS, SIZES, STARTS, UPDATES };
enum { COMBINER = SIZES };
/* clang-format on */

struct indexed_slicing {
	struct npu_shape shape; /* of the slices */
	uint32_t window_axes;
	int32_t along[NPU_MAX_RANK]; /* for each of its axes: one of the whole, or of the indexes */
	int32_t sizes[NPU_MAX_RANK]; /* of one slice, by the axes of the whole */
	int32_t index_map[NPU_MAX_RANK], index_axis;
	int index_count;
};

/* Returns a bit for each axis that a parameter lists, or a negative errno. */
static int read_axes(const struct npu_node *node, uint32_t slot, int rank, int32_t *axes)
{
	int count = npu_read_parameter(node, slot, axes, 0, NPU_MAX_RANK), bits = 0;

	for (int k = 0; k < count; k++) {
		if (axes[k] < 0 || axes[k] >= rank || bits >> axes[k] & 1)
			return npu_refuse(node,
					  "axis %d in input %u '%.80s' is out of range or repeats",
					  axes[k], slot, npu_input(node, slot)->name);
		bits |= 1 << axes[k];
	}
	return count < 0 ? count : bits;
}

static int read_index_map(const struct npu_node *node, struct indexed_slicing *slicing)
{
	const struct npu_shape *indexes = &npu_input(node, STARTS)->shape;
	int result = npu_read_parameter(node, INDEX_AXIS, &slicing->index_axis, 1, 1);

	if (result >= 0)
		result = read_axes(node, INDEX_MAP, npu_input(node, 0)->shape.rank,
				   slicing->index_map);
	if (result < 0)
		return result;
	slicing->index_count = __builtin_popcount(result);
	if (slicing->index_axis < 0 || slicing->index_axis > indexes->rank ||
	    slicing->index_count !=
		    (slicing->index_axis < indexes->rank ? indexes->dims[slicing->index_axis] : 1))
		return npu_refuse(node, "indexes of shape %s do not have %d values along axis %d",
				  npu_shape_format(indexes).text, slicing->index_count,
				  slicing->index_axis);
	return 0;
}

/* Leaves the sizes of the window axes to the caller. */
static int read_slicing(const struct npu_node *node, struct indexed_slicing *slicing)
{
	const struct npu_shape *indexes = &npu_input(node, STARTS)->shape;
	const int rank = npu_input(node, 0)->shape.rank;
	int32_t listed[NPU_MAX_RANK], whole_axis = 0, batch_axis = 0;
	int collapsed, windows, kept;

	*slicing = (struct indexed_slicing){ 0 };
	collapsed = read_index_map(node, slicing) ?: read_axes(node, COLLAPSED_AXES, rank, listed);
	if (collapsed < 0)
		return collapsed;
	kept = rank - __builtin_popcount(collapsed);
	slicing->shape.rank = kept + indexes->rank - (slicing->index_axis < indexes->rank);
	if (slicing->shape.rank > NPU_MAX_RANK)
		return npu_diag_fail(node->diag, -E2BIG,
				     "its slices are above the limit of rank %d", NPU_MAX_RANK);
	windows = read_axes(node, WINDOW_AXES, slicing->shape.rank, listed);
	if (windows < 0)
		return windows;
	if (__builtin_popcount(windows) != kept)
		return npu_refuse(node, "its window axes and collapsed axes are not %d together",
				  rank);
	slicing->window_axes = windows;
	for (int k = 0; k < slicing->shape.rank; k++) {
		if (windows >> k & 1) {
			while (collapsed >> whole_axis & 1)
				whole_axis++;
			slicing->along[k] = whole_axis++;
		} else {
			batch_axis += batch_axis == slicing->index_axis;
			slicing->shape.dims[k] = indexes->dims[batch_axis];
			slicing->along[k] = batch_axis++;
		}
	}
	return 0;
}

/* Sets the place in the whole of the start of the slice that has this element. */
static void find_start(const struct npu_call *call, const struct indexed_slicing *slicing,
		       const int32_t *at, int64_t *place)
{
	const struct npu_operand *indexes = npu_input(call, STARTS);
	const struct npu_shape *shape = &indexes->shape;
	const size_t step = npu_shape_product(shape, slicing->index_axis + 1, shape->rank);
	size_t first = 0;

	for (int k = 0; k < slicing->shape.rank; k++)
		if (!(slicing->window_axes >> k & 1))
			first += at[k] *
				 npu_shape_product(shape, slicing->along[k] + 1, shape->rank);
	for (int k = 0; k < slicing->index_count; k++)
		place[slicing->index_map[k]] =
			npu_clamp(npu_load_integer(indexes->type, npu_input_data(call, STARTS),
						   first + k * step),
				  INT32_MIN, INT32_MAX);
}

/* Moves on from the start to the element. Gives false if that lies outside the whole. */
static bool find_offset(const struct npu_call *call, const struct indexed_slicing *slicing,
			const int32_t *at, int64_t *place, size_t *offset)
{
	const struct npu_shape *whole = &npu_input(call, 0)->shape;

	for (int k = 0; k < slicing->shape.rank; k++)
		if (slicing->window_axes >> k & 1)
			place[slicing->along[k]] += at[k];
	*offset = 0;
	for (int k = 0; k < whole->rank; k++) {
		if (place[k] < 0 || place[k] >= whole->dims[k])
			return false;
		*offset = *offset * whole->dims[k] + (size_t)place[k];
	}
	return true;
}

static int read_gather(const struct npu_node *node, struct indexed_slicing *slicing)
{
	const struct npu_shape *whole = &npu_input(node, 0)->shape;
	int err = read_slicing(node, slicing);
	uint32_t kept = 0;

	err = err ?: npu_read_parameter(node, SIZES, slicing->sizes, whole->rank, whole->rank);
	if (err < 0)
		return err;
	for (int k = 0; k < slicing->shape.rank; k++)
		if (slicing->window_axes >> k & 1) {
			slicing->shape.dims[k] = slicing->sizes[slicing->along[k]];
			kept |= 1U << slicing->along[k];
		}
	for (int k = 0; k < whole->rank; k++)
		if (slicing->sizes[k] < 0 || slicing->sizes[k] > whole->dims[k] ||
		    (!(kept >> k & 1) && slicing->sizes[k] != 1))
			return npu_refuse(node, "a slice of %d does not suit axis %d of %s",
					  slicing->sizes[k], k, npu_shape_format(whole).text);
	return 0;
}

static int infer_gather_slices(struct npu_node *node)
{
	struct indexed_slicing slicing;
	int err = read_gather(node, &slicing);

	if (!err)
		npu_output(node, 0)->shape = slicing.shape;
	return err;
}

/* A start is moved as far as it takes for the slice to lie within the input. */
static int run_gather_slices(const struct npu_call *call)
{
	const struct npu_shape *whole = &npu_input(call, 0)->shape;
	const struct npu_node node = npu_node_of(call);
	int32_t at[NPU_MAX_RANK] = { 0 };
	struct indexed_slicing slicing;
	int err = read_gather(&node, &slicing), outer = slicing.shape.rank;
	size_t length = 1, to = 0, from;

	if (err)
		return err;
	if (outer && slicing.window_axes >> (outer - 1) &&
	    slicing.along[outer - 1] == whole->rank - 1)
		length = slicing.shape.dims[--outer];
	do {
		int64_t place[NPU_MAX_RANK] = { 0 };

		find_start(call, &slicing, at, place);
		for (int k = 0; k < whole->rank; k++)
			place[k] = npu_clamp(place[k], 0, whole->dims[k] - slicing.sizes[k]);
		find_offset(call, &slicing, at, place, &from);
		npu_combine(call, NPU_COMBINE_REPLACE, to, 0, from, length);
		to += length;
	} while (npu_next_position(at, slicing.shape.dims, outer));
	return 0;
}

#define SLICING                                                                                   \
	DATA("input"), PARAMETER("window_axes", OPTIONAL), PARAMETER("collapsed_axes", OPTIONAL), \
		PARAMETER("index_map", OPTIONAL), PARAMETER("index_axis")

DEFINE(GATHER_SLICES, INPUTS(SLICING, PARAMETER("sizes"), INDEXES("indexes")),
       OUTPUTS(DATA("output")), .kinds = NPU_KINDS_NUMBER | NPU_KIND(BOOL),
       .infer = infer_gather_slices, .run = run_gather_slices);

static int read_scatter(const struct npu_node *node, struct indexed_slicing *slicing)
{
	int err = read_slicing(node, slicing);

	for (int k = 0; !err && k < slicing->shape.rank; k++)
		if (slicing->window_axes >> k & 1)
			slicing->shape.dims[k] = npu_input(node, UPDATES)->shape.dims[k];
	err = err ?: npu_need_shape(node, UPDATES, slicing->shape);
	return err ?: npu_read_combiner(node, COMBINER);
}

static int infer_scatter_slices(struct npu_node *node)
{
	struct indexed_slicing slicing;
	int combiner = read_scatter(node, &slicing);

	return combiner < 0 ? combiner : npu_infer_same_shape(node);
}

/* Updates that fall outside the input are left out. */
static int run_scatter_slices(const struct npu_call *call)
{
	const size_t count = npu_shape_elements(&npu_input(call, UPDATES)->shape);
	const struct npu_node node = npu_node_of(call);
	int32_t at[NPU_MAX_RANK] = { 0 };
	struct indexed_slicing slicing;
	int combiner = read_scatter(&node, &slicing);

	if (combiner < 0)
		return combiner;
	npu_combine(call, NPU_COMBINE_REPLACE, 0, 0, 0,
		    npu_shape_elements(&npu_output(call, 0)->shape));
	for (size_t from = 0; from < count; from++) {
		int64_t place[NPU_MAX_RANK] = { 0 };
		size_t to;

		find_start(call, &slicing, at, place);
		if (find_offset(call, &slicing, at, place, &to))
			npu_combine(call, combiner, to, UPDATES, from, 1);
		npu_next_position(at, slicing.shape.dims, slicing.shape.rank);
	}
	return 0;
}

DEFINE(SCATTER_SLICES, INPUTS(SLICING, PARAMETER("combiner"), INDEXES("indexes"), DATA("updates")),
       OUTPUTS(DATA("output")), .kinds = NPU_KINDS_COMBINED, .infer = infer_scatter_slices,
       .run = run_scatter_slices);
