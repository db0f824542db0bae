// SPDX-License-Identifier: MIT
#include "graph/attributes.h"

#include <string.h>

#define WORDS(member) (sizeof(((struct npu_attributes *)NULL)->member) / (sizeof(int32_t)))
#define ENTRY(member, is_float, choices)                                                           \
	{                                                                                          \
#member, offsetof(struct npu_attributes, member), WORDS(member), is_float, choices \
	}
#define INTEGER(member) ENTRY(member, false, NULL)
#define REAL(member) ENTRY(member, true, NULL)

static const char *const activations[] = {
	"none", "relu", "relu1", "relu6", "tanh", "sigmoid", NULL
};
static const char *const paddings[] = { "explicit", "same", "valid", NULL };

/* clang-format off */
const struct npu_attribute npu_attribute_table[] = {
	ENTRY(activation, false, activations), ENTRY(padding, false, paddings),
	INTEGER(z.size), INTEGER(z.stride), INTEGER(z.dilation), INTEGER(z.before), INTEGER(z.after),
	INTEGER(y.size), INTEGER(y.stride), INTEGER(y.dilation), INTEGER(y.before), INTEGER(y.after),
	INTEGER(x.size), INTEGER(x.stride), INTEGER(x.dilation), INTEGER(x.before), INTEGER(x.after),
	REAL(y.scale), REAL(x.scale), INTEGER(groups), INTEGER(multiplier), INTEGER(channels_first),
	INTEGER(axis), INTEGER(axes), INTEGER(keep_dims), INTEGER(count),
	INTEGER(shape.rank), INTEGER(shape.dims), INTEGER(permutation), INTEGER(begin),
	INTEGER(step), INTEGER(before), INTEGER(after),
	INTEGER(begin_mask), INTEGER(end_mask), INTEGER(shrink_mask), INTEGER(ellipsis_mask),
	INTEGER(new_axis_mask), INTEGER(end_is_offset),
	INTEGER(align_corners), INTEGER(half_pixel_centers),
	INTEGER(transpose_a), INTEGER(transpose_b), INTEGER(approximate), INTEGER(symmetric),
	INTEGER(exclusive), INTEGER(reverse), INTEGER(sparse), INTEGER(time_major),
	REAL(alpha), REAL(beta), REAL(bias), REAL(min), REAL(max), INTEGER(narrow_range),
	REAL(cell_clip), REAL(projection_clip), REAL(hidden_scale), INTEGER(hidden_zero_point),
	REAL(gate_scales),
	INTEGER(max_detections), INTEGER(classes_per_detection), INTEGER(detections_per_class),
	INTEGER(regular_nms), INTEGER(classes), REAL(score_threshold), REAL(iou_threshold),
	REAL(box_scales), INTEGER(subgraphs), INTEGER(variable),
	{ 0 },
};
/* clang-format on */

const struct npu_attribute *npu_attribute_find(const char *name, size_t length)
{
	for (const struct npu_attribute *entry = npu_attribute_table; entry->name; entry++)
		if (entry->name[0] == name[0] && strlen(entry->name) == length &&
		    !memcmp(entry->name, name, length))
			return entry;
	return NULL;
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
