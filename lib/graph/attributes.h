/* SPDX-License-Identifier: MIT */
/* The attributes by name, for tables that map them and for files that store them. */
#ifndef NPU_GRAPH_ATTRIBUTES_H
#define NPU_GRAPH_ATTRIBUTES_H

#include "graph/operations.h"

enum npu_attribute_id {
	NPU_ATTR_ACTIVATION,
	NPU_ATTR_PADDING,
	NPU_ATTR_Z_SIZE,
	NPU_ATTR_Z_STRIDE,
	NPU_ATTR_Z_DILATION,
	NPU_ATTR_Z_BEFORE,
	NPU_ATTR_Z_AFTER,
	NPU_ATTR_Y_SIZE,
	NPU_ATTR_Y_STRIDE,
	NPU_ATTR_Y_DILATION,
	NPU_ATTR_Y_BEFORE,
	NPU_ATTR_Y_AFTER,
	NPU_ATTR_X_SIZE,
	NPU_ATTR_X_STRIDE,
	NPU_ATTR_X_DILATION,
	NPU_ATTR_X_BEFORE,
	NPU_ATTR_X_AFTER,
	NPU_ATTR_Y_SCALE,
	NPU_ATTR_X_SCALE,
	NPU_ATTR_GROUPS,
	NPU_ATTR_MULTIPLIER,
	NPU_ATTR_CHANNELS_FIRST,
	NPU_ATTR_AXIS,
	NPU_ATTR_AXES,
	NPU_ATTR_KEEP_DIMS,
	NPU_ATTR_BLOCK_SIZE,
	NPU_ATTR_RADIUS,
	NPU_ATTR_FILTER_RANK,
	NPU_ATTR_TOP_K,
	NPU_ATTR_DEPTH,
	NPU_ATTR_BATCH_AXES,
	NPU_ATTR_PARTS,
	NPU_ATTR_BITS,
	NPU_ATTR_SHAPE_RANK,
	NPU_ATTR_SHAPE_DIMS,
	NPU_ATTR_PERMUTATION,
	NPU_ATTR_BEGIN,
	NPU_ATTR_STEP,
	NPU_ATTR_BEFORE,
	NPU_ATTR_AFTER,
	NPU_ATTR_BEGIN_MASK,
	NPU_ATTR_END_MASK,
	NPU_ATTR_SHRINK_MASK,
	NPU_ATTR_ELLIPSIS_MASK,
	NPU_ATTR_NEW_AXIS_MASK,
	NPU_ATTR_END_IS_OFFSET,
	NPU_ATTR_ALIGN_CORNERS,
	NPU_ATTR_HALF_PIXEL_CENTERS,
	NPU_ATTR_TRANSPOSE_A,
	NPU_ATTR_TRANSPOSE_B,
	NPU_ATTR_APPROXIMATE,
	NPU_ATTR_SYMMETRIC,
	NPU_ATTR_EXCLUSIVE,
	NPU_ATTR_REVERSE,
	NPU_ATTR_SPARSE,
	NPU_ATTR_TIME_MAJOR,
	NPU_ATTR_ALPHA,
	NPU_ATTR_BETA,
	NPU_ATTR_BIAS,
	NPU_ATTR_MIN,
	NPU_ATTR_MAX,
	NPU_ATTR_NARROW_RANGE,
	NPU_ATTR_CELL_CLIP,
	NPU_ATTR_PROJECTION_CLIP,
	NPU_ATTR_HIDDEN_SCALE,
	NPU_ATTR_HIDDEN_ZERO_POINT,
	NPU_ATTR_GATE_SCALES,
	NPU_ATTR_MAX_DETECTIONS,
	NPU_ATTR_CLASSES_PER_DETECTION,
	NPU_ATTR_DETECTIONS_PER_CLASS,
	NPU_ATTR_REGULAR_NMS,
	NPU_ATTR_CLASSES,
	NPU_ATTR_SCORE_THRESHOLD,
	NPU_ATTR_IOU_THRESHOLD,
	NPU_ATTR_BOX_SCALES,
	NPU_ATTR_SUBGRAPHS,
	NPU_ATTR_VARIABLE,
	NPU_ATTR_BATCH_AXIS,
	NPU_ATTR_EPSILON,
	NPU_ATTR_COUNT
};

/* Every attribute is one or more 32-bit words. */
struct npu_attribute {
	const char *name; /* stored in files, so never changed */
	uint32_t offset;
	uint32_t words;
	bool is_float;
	const char *const *choices; /* an enumeration's names, ended by NULL */
};

extern const struct npu_attribute npu_attribute_table[NPU_ATTR_COUNT];

/* The attribute that a stored name means for an operation of this type, or NULL. */
const struct npu_attribute *npu_attribute_find(enum npu_op_type type, const char *name);

static inline void *npu_attribute_address(const struct npu_attribute *attribute,
					  const struct npu_attributes *attributes)
{
	return (char *)attributes + attribute->offset;
}

#endif
