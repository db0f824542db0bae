/* SPDX-License-Identifier: MIT */
/*
 * For programs that take whatever their users have: files, arrays, or pictures in memory such as a
 * video's frames. The tool and the Python package are built on these calls. The conventions of
 * <npu/npu.h> hold.
 */
#ifndef NPU_INPUTS_H
#define NPU_INPUTS_H

#include <npu/npu.h>

#ifdef __cplusplus
extern "C" {
#endif

/** A picture in memory. Its rows run from the top, with no gaps between them. */
struct npu_picture {
	uint32_t height;
	uint32_t width;
	uint32_t channels; /* 1: grey, 3: RGB, 4: RGBA */
	bool deep;	   /* a sample is a uint16_t, and not a byte */
	uint8_t *pixels;
};

/**
 * Decodes the content of a JPEG, PNG, WebP or BMP file, and turns it upright. Set picture->channels
 * first, and the call fills in the rest. The caller releases the pixels with free().
 */
int npu_picture_decode(const uint8_t *file, size_t size, struct npu_picture *picture,
		       struct npu_diag *diag);

/**
 * What a user has said about pictures, as with the tool's options of the same names. Where a field
 * is NULL, the model keeps what it has.
 */
struct npu_picture_options {
	const char *pixels;   /* a name that npu_picture_format_find() takes */
	const float *mean;    /* four entries; with std alone it is 0 */
	const float *std;     /* four entries; with mean alone it is 1 */
	const char *channels; /* "rgb" or "bgr" */
	const char *layout;   /* "nhwc" or "nchw" */
	const char *fit;      /* "stretch", "crop" or "letterbox" */
	void *reserved[4];
};

/** Checks that the options are well formed and do not contradict each other. */
int npu_picture_options_check(const struct npu_picture_options *options, struct npu_diag *diag);

/**
 * Records the options for each of a model's inputs that takes a picture, as
 * npu_model_set_picture_format() does. If an option is set and there is no such input, the result
 * is -EINVAL.
 */
int npu_model_set_picture_options(struct npu_model *model,
				  const struct npu_picture_options *options, struct npu_diag *diag);

/** This is the input of an offer that has not been placed yet. */
#define NPU_NO_INPUT UINT32_MAX

/** Something that a user offers for an input. Exactly one of file, array and picture is set. */
struct npu_offer {
	const void *file; /* the content of a .npy, JPEG, PNG, WebP or BMP file */
	size_t bytes;	  /* of that file */
	const struct npu_array *array;
	const struct npu_picture *picture;
	uint32_t input; /* for npu_model_place_offers() */
	uint32_t reserved[3];
};

/**
 * Takes as many offers as the model has inputs, and gives those with NPU_NO_INPUT the inputs that
 * are left, in order. A converter may list the inputs in one order in the file and in another in
 * the signature. Then the offers' types and shapes must settle the order, or the result is
 * -ENOTUNIQ.
 */
int npu_model_place_offers(const struct npu_model *model, struct npu_offer *offers,
			   struct npu_diag *diag);

/**
 * Says where a picture lies on the input that it was fitted to, so that results can be carried back
 * to it. After a crop it reaches past the input's edges, and in a letterbox it stops short of them.
 */
struct npu_frame {
	uint32_t picture_width, picture_height; /* once it is upright */
	uint32_t input_width, input_height;
	float left, top, width, height; /* of the whole picture, in the input's pixels */
	bool channels_first;		/* the input's layout is NCHW */
	uint32_t reserved[3];
};

/**
 * Makes a new array for an input from an offer, as npu_model_decode_input() and
 * npu_model_fit_input() do. Release it with npu_array_release(). If frame is not NULL, it is filled
 * in. An array counts as a picture of its own size, and the frame is zeroed if the input's shape is
 * not that of one picture.
 */
int npu_model_fit_offer(const struct npu_model *model, uint32_t input,
			const struct npu_offer *offer, struct npu_array *array,
			struct npu_frame *frame, struct npu_diag *diag);

/**
 * Gives the least and the greatest value that a picture can put in an input. It returns and fails
 * as npu_model_get_picture_format() does.
 */
int npu_model_get_pixel_span(const struct npu_model *model, uint32_t input, float *low, float *high,
			     struct npu_diag *diag);

/**
 * Fails with -ERANGE if an input has a recorded picture format, and the array holds values far
 * outside its span. A model that was calibrated with such arrays would spoil every picture.
 */
int npu_model_check_pixel_span(const struct npu_model *model, uint32_t input,
			       const struct npu_array *array, struct npu_diag *diag);

#ifdef __cplusplus
}
#endif

#endif
