/* SPDX-License-Identifier: MIT */
/*
 * Turns the outputs of detectors and segmenters into boxes and masks on the picture that they were
 * given, and draws those. The head is the way in which a model's outputs hold its results. The
 * conventions of <npu/npu.h> hold.
 */
#ifndef NPU_VISION_H
#define NPU_VISION_H

#include <npu/inputs.h>

#ifdef __cplusplus
extern "C" {
#endif

/** The heads that libnpu reads. N counts candidates, and C classes. */
enum npu_head_kind {
	/** "tflite": the four outputs of TFLite's detection operator. */
	NPU_HEAD_TFLITE = 1,
	/** "yolov8": [1, 4 + C, N], with a centre, a size and scores. Versions 9 and 11 have it
	 * too. */
	NPU_HEAD_YOLOV8,
	/** "yolov5": [1, N, 5 + C], with a score for there being any object after the size. */
	NPU_HEAD_YOLOV5,
	/** "yolov3": a grid of raw logits for each scale, which needs the anchors. */
	NPU_HEAD_YOLOV3,
	/** "detr": boxes [1, N, 4], and logits [1, N, C + 1] whose last stands for no object. */
	NPU_HEAD_DETR,
	/** "detr-sigmoid": boxes, and logits [1, N, C] that stand alone, as those of RT-DETR do. */
	NPU_HEAD_DETR_SIGMOID,
	/** "mask": a class for each pixel, or a score for each class and pixel. */
	NPU_HEAD_MASK,
};

/** A model's head. npu_head_find() fills it in, and the caller may then change the two limits. */
struct npu_head {
	enum npu_head_kind kind;
	uint32_t classes; /* 0 if the model does not show how many there are */
	float threshold;  /* the least score of a box */
	float overlap; /* of two YOLO boxes of a class that overlap by more, the weaker is dropped
			*/

	/* The rest belongs to the library. */
	uint32_t outputs[4], output_count;
	bool channels_first;
	const float *anchors;
	uint32_t anchor_count;
	uint32_t reserved[4];
};

/** What a user has said about a head. */
struct npu_head_options {
	/* One of the names above, or "yolo" for whichever version the shapes show, or NULL. */
	const char *name;
	/* For "yolov3": pairs of a width and a height in the input's pixels, finest grid first. */
	const float *anchors;
	uint32_t anchor_count; /* of pairs */
	uint32_t reserved[5];
};

/** Fails with -ENOENT unless a head has this name. The message lists the names. */
int npu_head_check_name(const char *name, struct npu_diag *diag);

/**
 * Finds a model's head from the options and from the shapes of its outputs, of which there is an
 * array for each. The anchors must last as long as the head is used.
 *
 * Without a name, the model itself must show the head, by ending in TFLite's detection operator or
 * in an ARG_MAX for each pixel. Otherwise the result is -ENODATA, or -ENOTUNIQ if the outputs look
 * like a detector's, and the message asks for the name. A name that is not known gives -ENOENT,
 * and outputs that do not suit the name give -EINVAL.
 */
int npu_head_find(const struct npu_model *model, const struct npu_array *outputs,
		  const struct npu_frame *frame, const struct npu_head_options *options,
		  struct npu_head *head, struct npu_diag *diag);

/** No more boxes than this are found in one picture. */
#define NPU_MAX_DETECTIONS 300

/** A box, in the pixels of the upright picture. It never reaches past the picture's edges. */
struct npu_found_box {
	float left, top, right, bottom;
	float score;
	uint32_t index; /* of its class */
};

/**
 * Fills in the boxes that a run's outputs hold, best first, and returns their number. There must be
 * room for NPU_MAX_DETECTIONS. Values that this head cannot have made give -ERANGE.
 */
int npu_head_read_boxes(const struct npu_head *head, const struct npu_array *outputs,
			const struct npu_frame *frame, struct npu_found_box *boxes,
			struct npu_diag *diag);

/**
 * Makes an int32 array [height, width] with the class of each of the picture's pixels, or -1 where
 * a crop hid it from the model. A single score for each pixel tells class 1 from class 0. Release
 * the array with npu_array_release().
 */
int npu_head_read_mask(const struct npu_head *head, const struct npu_array *outputs,
		       const struct npu_frame *frame, struct npu_array *mask,
		       struct npu_diag *diag);

/**
 * Draws a box in the colour of its class on an RGB picture, with its label and its score. Without a
 * label it shows the class's number. The lettering has ASCII alone, and shows '?' for the rest.
 */
int npu_picture_draw_box(struct npu_picture *picture, const struct npu_found_box *box,
			 const char *label, struct npu_diag *diag);

/** Tints each pixel of an RGB picture with the colour of its class. Class 0 stays as it is. */
int npu_picture_draw_mask(struct npu_picture *picture, const struct npu_array *mask,
			  struct npu_diag *diag);

/** Fails with -EINVAL unless a path ends in .png, .jpg or .jpeg. */
int npu_picture_check_path(const char *path, struct npu_diag *diag);

/**
 * Writes a picture with 8 bits a sample, in the format that the path's ending names. A failure
 * leaves the old file, or none.
 */
int npu_picture_save(const struct npu_picture *picture, const char *path, struct npu_diag *diag);

#ifdef __cplusplus
}
#endif

#endif
