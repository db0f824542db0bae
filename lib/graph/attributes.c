// SPDX-License-Identifier: MIT
#include "graph/attributes.h"

#include <string.h>

#include "base/count_of.h"

#define MEMBER(member) (((struct npu_attributes *)NULL)->member)
/* clang-format off */
#define ENTRY(name, member, is_float, choices) \
	{ name, offsetof(struct npu_attributes, member), \
	  sizeof(MEMBER(member)) / (sizeof(int32_t)), is_float, choices }
/* clang-format on */
#define INTEGER(name, member) ENTRY(name, member, false, NULL)
#define REAL(name, member) ENTRY(name, member, true, NULL)
#define CHOICE(name, member, choices) ENTRY(name, member, false, choices)

static const char *const activations[] = {
	"none", "relu", "relu1", "relu6", "tanh", "sigmoid", NULL
};
static const char *const paddings[] = { "explicit", "same", "valid", NULL };

/* The names are the stored format. A member may be renamed, but its name here may not. */
const struct npu_attribute npu_attribute_table[NPU_ATTR_COUNT] = {
	[NPU_ATTR_ACTIVATION] = CHOICE("activation", activation, activations),
	[NPU_ATTR_PADDING] = CHOICE("padding", padding, paddings),
	[NPU_ATTR_Z_SIZE] = INTEGER("z.size", z.size),
	[NPU_ATTR_Z_STRIDE] = INTEGER("z.stride", z.stride),
	[NPU_ATTR_Z_DILATION] = INTEGER("z.dilation", z.dilation),
	[NPU_ATTR_Z_BEFORE] = INTEGER("z.before", z.before),
	[NPU_ATTR_Z_AFTER] = INTEGER("z.after", z.after),
	[NPU_ATTR_Y_SIZE] = INTEGER("y.size", y.size),
	[NPU_ATTR_Y_STRIDE] = INTEGER("y.stride", y.stride),
	[NPU_ATTR_Y_DILATION] = INTEGER("y.dilation", y.dilation),
	[NPU_ATTR_Y_BEFORE] = INTEGER("y.before", y.before),
	[NPU_ATTR_Y_AFTER] = INTEGER("y.after", y.after),
	[NPU_ATTR_X_SIZE] = INTEGER("x.size", x.size),
	[NPU_ATTR_X_STRIDE] = INTEGER("x.stride", x.stride),
	[NPU_ATTR_X_DILATION] = INTEGER("x.dilation", x.dilation),
	[NPU_ATTR_X_BEFORE] = INTEGER("x.before", x.before),
	[NPU_ATTR_X_AFTER] = INTEGER("x.after", x.after),
	[NPU_ATTR_Y_SCALE] = REAL("y.scale", y.scale),
	[NPU_ATTR_X_SCALE] = REAL("x.scale", x.scale),
	[NPU_ATTR_GROUPS] = INTEGER("groups", groups),
	[NPU_ATTR_MULTIPLIER] = INTEGER("multiplier", multiplier),
	[NPU_ATTR_CHANNELS_FIRST] = INTEGER("channels_first", channels_first),
	[NPU_ATTR_AXIS] = INTEGER("axis", axis),
	[NPU_ATTR_AXES] = INTEGER("axes", axes),
	[NPU_ATTR_KEEP_DIMS] = INTEGER("keep_dims", keep_dims),
	[NPU_ATTR_BLOCK_SIZE] = INTEGER("block_size", block_size),
	[NPU_ATTR_RADIUS] = INTEGER("radius", radius),
	[NPU_ATTR_FILTER_RANK] = INTEGER("filter_rank", filter_rank),
	[NPU_ATTR_TOP_K] = INTEGER("top_k", top_k),
	[NPU_ATTR_DEPTH] = INTEGER("depth", depth),
	[NPU_ATTR_BATCH_AXES] = INTEGER("batch_axes", batch_axes),
	[NPU_ATTR_PARTS] = INTEGER("parts", parts),
	[NPU_ATTR_BITS] = INTEGER("bits", bits),
	[NPU_ATTR_SHAPE_RANK] = INTEGER("shape.rank", shape.rank),
	[NPU_ATTR_SHAPE_DIMS] = INTEGER("shape.dims", shape.dims),
	[NPU_ATTR_PERMUTATION] = INTEGER("permutation", permutation),
	[NPU_ATTR_BEGIN] = INTEGER("begin", begin),
	[NPU_ATTR_STEP] = INTEGER("step", step),
	[NPU_ATTR_BEFORE] = INTEGER("before", before),
	[NPU_ATTR_AFTER] = INTEGER("after", after),
	[NPU_ATTR_BEGIN_MASK] = INTEGER("begin_mask", begin_mask),
	[NPU_ATTR_END_MASK] = INTEGER("end_mask", end_mask),
	[NPU_ATTR_SHRINK_MASK] = INTEGER("shrink_mask", shrink_mask),
	[NPU_ATTR_ELLIPSIS_MASK] = INTEGER("ellipsis_mask", ellipsis_mask),
	[NPU_ATTR_NEW_AXIS_MASK] = INTEGER("new_axis_mask", new_axis_mask),
	[NPU_ATTR_END_IS_OFFSET] = INTEGER("end_is_offset", end_is_offset),
	[NPU_ATTR_ALIGN_CORNERS] = INTEGER("align_corners", align_corners),
	[NPU_ATTR_HALF_PIXEL_CENTERS] = INTEGER("half_pixel_centers", half_pixel_centers),
	[NPU_ATTR_TRANSPOSE_A] = INTEGER("transpose_a", transpose_a),
	[NPU_ATTR_TRANSPOSE_B] = INTEGER("transpose_b", transpose_b),
	[NPU_ATTR_APPROXIMATE] = INTEGER("approximate", approximate),
	[NPU_ATTR_SYMMETRIC] = INTEGER("symmetric", symmetric),
	[NPU_ATTR_EXCLUSIVE] = INTEGER("exclusive", exclusive),
	[NPU_ATTR_REVERSE] = INTEGER("reverse", reverse),
	[NPU_ATTR_SPARSE] = INTEGER("sparse", sparse),
	[NPU_ATTR_TIME_MAJOR] = INTEGER("time_major", time_major),
	[NPU_ATTR_RESETS_AFTER] = INTEGER("resets_after", resets_after),
	[NPU_ATTR_ROUNDS_UP] = INTEGER("rounds_up", rounds_up),
	[NPU_ATTR_PADS_MORE_BEFORE] = INTEGER("pads_more_before", pads_more_before),
	[NPU_ATTR_WRAPS_INDEXES] = INTEGER("wraps_indexes", wraps_indexes),
	[NPU_ATTR_TIES_TO_EVEN] = INTEGER("ties_to_even", ties_to_even),
	[NPU_ATTR_ROUNDS_ONCE] = INTEGER("rounds_once", rounds_once),
	[NPU_ATTR_ALPHA] = REAL("alpha", alpha),
	[NPU_ATTR_BETA] = REAL("beta", beta),
	[NPU_ATTR_BIAS] = REAL("bias", bias),
	[NPU_ATTR_MIN] = REAL("min", min),
	[NPU_ATTR_MAX] = REAL("max", max),
	[NPU_ATTR_NARROW_RANGE] = INTEGER("narrow_range", narrow_range),
	[NPU_ATTR_CELL_CLIP] = REAL("cell_clip", cell_clip),
	[NPU_ATTR_PROJECTION_CLIP] = REAL("projection_clip", projection_clip),
	[NPU_ATTR_HIDDEN_SCALE] = REAL("hidden_scale", hidden_scale),
	[NPU_ATTR_HIDDEN_ZERO_POINT] = INTEGER("hidden_zero_point", hidden_zero_point),
	[NPU_ATTR_GATE_SCALES] = REAL("gate_scales", gate_scales),
	[NPU_ATTR_MAX_DETECTIONS] = INTEGER("max_detections", max_detections),
	[NPU_ATTR_CLASSES_PER_DETECTION] = INTEGER("classes_per_detection", classes_per_detection),
	[NPU_ATTR_DETECTIONS_PER_CLASS] = INTEGER("detections_per_class", detections_per_class),
	[NPU_ATTR_REGULAR_NMS] = INTEGER("regular_nms", regular_nms),
	[NPU_ATTR_CLASSES] = INTEGER("classes", classes),
	[NPU_ATTR_SCORE_THRESHOLD] = REAL("score_threshold", score_threshold),
	[NPU_ATTR_IOU_THRESHOLD] = REAL("iou_threshold", iou_threshold),
	[NPU_ATTR_BOX_SCALES] = REAL("box_scales", box_scales),
	[NPU_ATTR_SUBGRAPHS] = INTEGER("subgraphs", subgraphs),
	[NPU_ATTR_VARIABLE] = INTEGER("variable", variable),
	[NPU_ATTR_BATCH_AXIS] = INTEGER("batch_axis", batch_axis),
	[NPU_ATTR_EPSILON] = REAL("epsilon", epsilon),
};

/* Release 0.1.0 stored each of these as "count". */
static const struct {
	enum npu_op_type type;
	enum npu_attribute_id attribute;
} counts[] = {
	{ NPU_OP_DEPTH_TO_SPACE, NPU_ATTR_BLOCK_SIZE },
	{ NPU_OP_SPACE_TO_DEPTH, NPU_ATTR_BLOCK_SIZE },
	{ NPU_OP_LOCAL_RESPONSE_NORMALIZATION, NPU_ATTR_RADIUS },
	{ NPU_OP_SVDF, NPU_ATTR_FILTER_RANK },
	{ NPU_OP_TOPK_V2, NPU_ATTR_TOP_K },
	{ NPU_OP_ONE_HOT, NPU_ATTR_DEPTH },
	{ NPU_OP_GATHER, NPU_ATTR_BATCH_AXES },
	{ NPU_OP_FAKE_QUANT, NPU_ATTR_BITS },
};

const struct npu_attribute *npu_attribute_find(enum npu_op_type type, const char *name)
{
	for (const struct npu_attribute *entry = npu_attribute_table;
	     entry < npu_attribute_table + NPU_ATTR_COUNT; entry++)
		if (entry->name[0] == name[0] && !strcmp(entry->name, name))
			return entry;
	if (strcmp(name, "count") != 0)
		return NULL;
	for (size_t k = 0; k < NPU_COUNT_OF(counts); k++)
		if (counts[k].type == type)
			return &npu_attribute_table[counts[k].attribute];
	/* That leaves SPLIT and UNPACK, and operations made from others, which never read it. */
	return &npu_attribute_table[NPU_ATTR_PARTS];
}

/* Files leave out attributes that have these values, so they never change. */
void npu_attributes_init(struct npu_attributes *attributes)
{
	const struct npu_window dense = { .stride = 1, .dilation = 1 };

	*attributes = (struct npu_attributes){
		.z = dense,
		.y = dense,
		.x = dense,
		.groups = 1,
		.axis = -1,
		.beta = 1,
	};
	for (int k = 0; k < NPU_MAX_RANK; k++)
		attributes->step[k] = 1;
}
