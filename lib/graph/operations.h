/* SPDX-License-Identifier: MIT */
/* The operation types, as TFLite spells them, and their attributes. */
#ifndef NPU_GRAPH_OPERATIONS_H
#define NPU_GRAPH_OPERATIONS_H

#include "graph/operand.h"
#include "graph/operator_list.h"

/* Each is defined under ops/. The numbers may change: store names. */
/* clang-format off */
enum npu_op_type {
#define NPU_OP_ENUMERATOR(name) NPU_OP_##name,
	NPU_OPERATIONS(NPU_OP_ENUMERATOR)
#undef NPU_OP_ENUMERATOR
	NPU_OP_COUNT
};
/* clang-format on */

enum npu_activation {
	NPU_ACTIVATION_NONE,
	NPU_ACTIVATION_RELU,
	NPU_ACTIVATION_RELU1, /* to [-1, 1] */
	NPU_ACTIVATION_RELU6,
	NPU_ACTIVATION_TANH,	/* recurrent operations only */
	NPU_ACTIVATION_SIGMOID, /* the same */
};

enum npu_padding {
	NPU_PADDING_EXPLICIT,
	NPU_PADDING_SAME,
	NPU_PADDING_VALID,
};

/*
 * One spatial axis of a convolution, pool or resize. Tap t of output o reads input
 * o * stride - before + t * dilation. TRANSPOSE_CONV exchanges "input" and "output" in that rule.
 */
struct npu_window {
	int32_t size; /* taps, taken from the filter if there is one; resizes: the output's size */
	int32_t stride;
	int32_t dilation; /* 1 is dense */
	int32_t before;
	int32_t after; /* negative where trailing input is cut off */
	float scale;   /* resizes: gives the size when that is 0 */
};

/*
 * Every front end fills in this one structure, starting from npu_attributes_init(). A parameter
 * that TFLite passes as a tensor (shape, axes, paddings) may be given as that input or here.
 * Preparing resolves all of them to here, makes padding explicit and axes non-negative.
 */
struct npu_attributes {
	enum npu_activation activation;
	enum npu_padding padding;
	struct npu_window z, y, x;
	int32_t groups;		/* convolutions; 0 takes it from the filter, as depthwise does */
	int32_t multiplier;	/* depthwise: checked against the filter unless 0 */
	int32_t channels_first; /* the data is NCHW; never once prepared */
	int32_t axis;
	int32_t axes; /* reductions, SQUEEZE, REVERSE_V2: a bit for each axis */
	int32_t keep_dims;
	int32_t block_size;	/* DEPTH_TO_SPACE, SPACE_TO_DEPTH */
	int32_t radius;		/* LOCAL_RESPONSE_NORMALIZATION */
	int32_t filter_rank;	/* SVDF: filters for each unit */
	int32_t top_k;		/* TOPK_V2 */
	int32_t depth;		/* ONE_HOT */
	int32_t batch_axes;	/* gathers: leading axes that data and indexes share */
	int32_t batch_axis;	/* REVERSE_SEQUENCE. MOVE_AXIS: where axis goes */
	int32_t parts;		/* SPLIT, UNPACK: checked unless 0. Segment operators: how many */
	int32_t bits;		/* FAKE_QUANT */
	struct npu_shape shape; /* of the output: RESHAPE, SLICE, FILL, TRANSPOSE_CONV... */
	int32_t permutation[NPU_MAX_RANK]; /* output axis k is input axis permutation[k] */
	int32_t begin[NPU_MAX_RANK];	   /* SLICE reads begin + index * step; step may be < 0 */
	int32_t step[NPU_MAX_RANK];	   /* also TILE's repeats and the batch shuffles' blocks */
	int32_t before[NPU_MAX_RANK];	   /* pads and crops, by tensor axis */
	int32_t after[NPU_MAX_RANK];
	int32_t begin_mask, end_mask, shrink_mask, ellipsis_mask, new_axis_mask, end_is_offset;
	int32_t align_corners, half_pixel_centers;
	int32_t transpose_a, transpose_b; /* BATCH_MATMUL */
	int32_t approximate;		  /* GELU by tanh */
	int32_t symmetric;		  /* MIRROR_PAD repeats the edge */
	int32_t exclusive, reverse;	  /* CUMSUM */
	int32_t sparse;			  /* LSH_PROJECTION: 1, or 2 to offset each hash */
	int32_t time_major;
	int32_t resets_after;	  /* GRU_STEPS: the reset gate scales the product, not the state */
	int32_t rounds_up;	  /* POOL: a last window may hang over the end */
	int32_t pads_more_before; /* compound windows: where SAME puts an odd cell */
	int32_t wraps_indexes;	  /* gathers and UPDATE_ND: -1 is the last */
	int32_t ties_to_even;	  /* QUANTIZE from float */
	int32_t rounds_once; /* sums of 32 bits: as npu_rescale_once(). See resize_taps.h too */
	float alpha, beta, bias;
	float epsilon;	/* LAYER_NORM, RMS_NORM */
	float min, max; /* FAKE_QUANT */
	int32_t narrow_range;
	float cell_clip, projection_clip;
	float hidden_scale; /* integer LSTM, before its projection */
	int32_t hidden_zero_point;
	float gate_scales[4]; /* integer LSTM, before layer normalisation */
	int32_t max_detections, classes_per_detection, detections_per_class, regular_nms, classes;
	float score_threshold, iou_threshold, box_scales[4];
	int32_t subgraphs[2]; /* WHILE: condition, body. IF: then, else. Calls: the first */
	int32_t variable;
};

/* Strides, dilations, steps, groups and beta are 1, axis is -1, and the rest is 0. */
void npu_attributes_init(struct npu_attributes *attributes);

const char *npu_op_name(enum npu_op_type type);
/* Returns the type, or -ENOENT. */
int npu_op_find(const char *name);
/* Whether the CPU runs the operation on data of this type, directly or through float32. */
bool npu_op_supports(enum npu_op_type type, enum npu_dtype dtype);

#endif
