// SPDX-License-Identifier: MIT
/* Fits a picture to an input: its size, its layout and the values of its pixels. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "formats/picture.h"
#include "inputs/input.h"

/* YOLO is trained with bars of this grey. */
#define LETTERBOX_GREY 114

/* Converters write 1 for a size that they leave open. Then the picture keeps its own. */
static void fill_in_size(struct npu_operand *input, int axis, uint32_t own)
{
	int32_t *size = &input->shape.dims[axis];

	if (*size <= 0 || (*size == 1 && (input->flexible & (1U << axis))))
		*size = (int32_t)own;
}

/* How a picture's samples become an input's elements. */
struct encoder {
	const struct npu_picture_format *format;
	const struct npu_operand *input;
	double samples_per_level; /* of a pixel that goes from 0 to 255 */
};

/* False if the element cannot hold the value. */
static bool encode(const struct encoder *encoder, uint32_t sample, uint32_t channel, void *to,
		   size_t index)
{
	const struct npu_pixel_range *range = &encoder->format->range;
	const struct npu_operand *input = encoder->input;
	double value =
		(sample / encoder->samples_per_level - range->mean[channel]) / range->std[channel];

	if (input->quant.scale)
		value = round(value / input->quant.scale) + input->quant.zero_point;
	else if (!npu_dtype_is_float(input->type))
		value = round(value);
	npu_element_store(input->type, to, index, value);
	return input->type != NPU_DTYPE_INT16 || value <= INT16_MAX;
}

/* Whether each sample of a 16-bit picture has a value of its own only if it stays as it is. */
static bool takes_samples(const struct npu_operand *input, const struct npu_picture_format *format)
{
	return npu_dtype_size(input->type) == 2 && !npu_dtype_is_float(input->type) &&
	       (!input->quant.scale || input->quant.scale == 1) && format->range.std[0] == 1;
}

/* One channel of an 8-bit picture. The size is a constant, which makes a move of each copy. */
static inline __attribute__((always_inline)) void look_up(uint8_t *to, size_t step,
							  const void *table,
							  const struct npu_picture *picture,
							  uint32_t colour, size_t size)
{
	const size_t channels = picture->channels;
	const uint8_t *sample = picture->pixels + colour;

#pragma GCC unroll 4
	for (size_t left = (size_t)picture->height * picture->width; left;
	     left--, sample += channels, to += step * size)
		memcpy(to, (const uint8_t *)table + *sample * size, size);
}

static void encode_bytes(const struct encoder *encoder, const struct npu_picture *picture,
			 uint32_t colour, uint32_t channel, uint8_t *to, size_t step)
{
	const size_t size = npu_dtype_size(encoder->input->type);
	uint64_t table[256];

	for (uint32_t sample = 0; sample < 256; sample++)
		encode(encoder, sample, channel, table, sample);
	if (size == 1)
		look_up(to, step, table, picture, colour, 1);
	else if (size == sizeof(float))
		look_up(to, step, table, picture, colour, sizeof(float));
	else
		look_up(to, step, table, picture, colour, size);
}

static int encode_pixels(const struct npu_picture *picture, const struct npu_picture_format *format,
			 const struct npu_operand *input, bool planar, uint8_t *out,
			 struct npu_diag *diag)
{
	const bool as_they_are = picture->deep && takes_samples(input, format);
	const struct encoder encoder = { format, input, picture->deep && !as_they_are ? 257 : 1 };
	const bool swapped = format->order == NPU_CHANNELS_BGR && picture->channels >= 3;
	const size_t pixels = (size_t)picture->height * picture->width;
	const size_t step = planar ? 1 : picture->channels;

	for (uint32_t channel = 0; channel < picture->channels; channel++) {
		const uint32_t colour = swapped && channel < 3 ? 2 - channel : channel;
		uint8_t *to =
			out + (planar ? channel * pixels : channel) * npu_dtype_size(input->type);

		if (!picture->deep)
			encode_bytes(&encoder, picture, colour, channel, to, step);
		for (size_t i = 0; picture->deep && i < pixels; i++) {
			const uint32_t sample =
				npu_picture_sample(picture, i * picture->channels + colour);

			if (!encode(&encoder, sample, channel, to, i * step) && as_they_are)
				return npu_diag_fail(diag, -ERANGE,
						     "the sample %u does not fit int16: scale the "
						     "picture with --std",
						     sample);
		}
	}
	return 0;
}

/* The entries after the first are not meant for one channel, so they may be left 0. */
static int check_grey_range(const struct npu_pixel_range *range, struct npu_diag *diag)
{
	if (range->mean[1] == range->mean[2] && range->std[1] == range->std[2])
		return 0;
	return npu_diag_fail(diag, -EINVAL,
			     "the input has one channel, but the pixel range differs by colour: "
			     "give one number each for --mean and --std");
}

static bool lies_outside(const struct npu_pixel_range *range, uint32_t channel, double pixel,
			 double low, double high)
{
	const double value = (pixel - range->mean[channel]) / range->std[channel];

	return value < low || value > high;
}

/* The samples are looked at only if black or white would lie outside. */
static bool has_value_outside(const struct npu_picture *picture,
			      const struct npu_pixel_range *range, double low, double high)
{
	const size_t count = (size_t)picture->height * picture->width * picture->channels;
	bool possible = false;

	for (uint32_t channel = 0; channel < picture->channels; channel++)
		possible |= lies_outside(range, channel, 0, low, high) ||
			    lies_outside(range, channel, NPU_WHITE, low, high);
	for (size_t i = 0; possible && i < count; i++)
		if (lies_outside(range, i % picture->channels,
				 npu_picture_sample(picture, i) / (picture->deep ? 257.0 : 1), low,
				 high))
			return true;
	return false;
}

/*
 * A range that is far from the input's own leaves nothing of a picture. It may still be right for
 * one that uses only its lowest values, such as a mask, so this looks at the picture too. A std
 * below 1 stretches the pixels on purpose, as for a threshold.
 */
static int check_survives(const struct npu_picture *picture, const struct npu_pixel_range *range,
			  const struct npu_operand *input, struct npu_diag *diag)
{
	const bool is_plain = !input->quant.scale;
	const double scale = is_plain ? 1 : input->quant.scale;
	const double low = scale * ((double)npu_dtype_min(input->type) - input->quant.zero_point);
	const double high = scale * ((double)npu_dtype_max(input->type) - input->quant.zero_point);
	const double margin = is_plain ? 0.5 : high - low;
	bool too_few_steps;

	if (fabsf(range->std[0]) < 1 ||
	    (is_plain ? input->type != NPU_DTYPE_INT8 && input->type != NPU_DTYPE_UINT8
		      : npu_pixel_range_suits(range, input, picture->channels)))
		return 0;
	too_few_steps =
		!is_plain && fabs(NPU_WHITE / range->std[0]) < NPU_MIN_PICTURE_STEPS * scale;
	if (!too_few_steps && !has_value_outside(picture, range, low - margin, high + margin))
		return 0;
	if (is_plain)
		return npu_diag_fail(
			diag, -ERANGE,
			"the pixel range is %.4g to %.4g, but the input holds plain integers from %g to %g: leave the range out",
			(0 - range->mean[0]) / range->std[0],
			(NPU_WHITE - range->mean[0]) / range->std[0], low, high);
	return npu_diag_fail(
		diag, -ERANGE,
		"the pixel range is %.4g to %.4g, but the input is quantised for %.4g "
		"to %.4g: give the range of the real values, not of the stored integers",
		(0 - range->mean[0]) / range->std[0], (NPU_WHITE - range->mean[0]) / range->std[0],
		low, high);
}

struct npu_frame npu_input_frame(const struct npu_operand *input,
				 const struct npu_picture_axes *axes)
{
	struct npu_frame frame = { 0 };

	frame.picture_width = frame.input_width = input->shape.dims[axes->width];
	frame.picture_height = frame.input_height = input->shape.dims[axes->height];
	frame.width = (float)frame.input_width;
	frame.height = (float)frame.input_height;
	frame.channels_first = axes->channel >= 0 && axes->channel < axes->height;
	return frame;
}

/* The largest patch in the middle of a rectangle that has the proportions of another. */
static struct npu_patch centred(uint32_t width, uint32_t height, uint32_t across, uint32_t down)
{
	struct npu_patch patch = { .width = width, .height = height };

	if ((uint64_t)width * down > (uint64_t)height * across)
		patch.width = (uint32_t)fmax(round((double)height * across / down), 1);
	else
		patch.height = (uint32_t)fmax(round((double)width * down / across), 1);
	patch.left = (width - patch.width) / 2;
	patch.top = (height - patch.height) / 2;
	return patch;
}

/* The part that is taken from the picture is scaled onto a part of the input. */
static int resize(const struct npu_picture *whole, enum npu_fit fit, struct npu_picture *picture,
		  struct npu_frame *frame, struct npu_diag *diag)
{
	const uint32_t width = frame->input_width, height = frame->input_height;
	struct npu_patch taken = { 0, 0, whole->width, whole->height },
			 onto = { 0, 0, width, height };
	float across, down;
	int err = 0;

	if (fit == NPU_FIT_CROP)
		taken = centred(whole->width, whole->height, width, height);
	else if (fit == NPU_FIT_LETTERBOX)
		onto = centred(width, height, whole->width, whole->height);
	across = (float)onto.width / (float)taken.width;
	down = (float)onto.height / (float)taken.height;
	frame->picture_width = whole->width;
	frame->picture_height = whole->height;
	frame->left = (float)onto.left - across * (float)taken.left;
	frame->top = (float)onto.top - down * (float)taken.top;
	frame->width = across * (float)whole->width;
	frame->height = down * (float)whole->height;

	/* A picture that was decoded for this call is scaled where it is. */
	if (picture->pixels != whole->pixels || fit == NPU_FIT_CROP) {
		uint8_t *decoded = picture->pixels;

		picture->pixels = NULL;
		err = npu_picture_cut(whole, taken, picture, diag);
		free(decoded);
	}
	if (!err && npu_picture_scale(picture, onto.height, onto.width))
		err = npu_diag_no_memory(diag);
	if (err || fit != NPU_FIT_LETTERBOX)
		return err;
	return npu_picture_mount(picture, (struct npu_patch){ onto.left, onto.top, width, height },
				 LETTERBOX_GREY, diag);
}

/* A picture in memory is only checked, and leaves picture without pixels. */
static int get_pixels(const struct npu_offer *offer, struct npu_picture *picture,
		      struct npu_diag *diag)
{
	if (offer->picture)
		return npu_picture_check(offer->picture, diag);
	return npu_picture_decode(offer->file, offer->bytes, picture, diag);
}

static int decode(const struct npu_offer *offer, const struct npu_picture_format *format,
		  const struct npu_picture_axes *axes, struct npu_picture *picture,
		  struct npu_diag *diag)
{
	int err = npu_picture_format_check(format, axes->channel_count, diag);

	*picture = (struct npu_picture){ .channels = axes->channel_count };
	if (!err && picture->channels == 1)
		err = check_grey_range(&format->range, diag);
	return err ?: get_pixels(offer, picture, diag);
}

static bool has_size(const struct npu_picture *picture, const struct npu_operand *input,
		     const struct npu_picture_axes *axes)
{
	return input->shape.dims[axes->height] == (int32_t)picture->height &&
	       input->shape.dims[axes->width] == (int32_t)picture->width;
}

/* Where nothing in the model tells the layout, a picture of just the right size for one does. */
static int settle_layout(const struct npu_offer *offer, struct npu_picture_input *input,
			 struct npu_diag *diag)
{
	struct npu_picture picture = { .channels = 1 };
	struct npu_picture_axes planar;
	int err;

	if (input->layout || !npu_input_fits_both_layouts(&input->operand))
		return 0;
	err = get_pixels(offer, &picture, diag);
	if (err)
		return err;
	free(picture.pixels);
	if (offer->picture)
		picture = *offer->picture;
	npu_input_picture_axes(&input->operand, NPU_LAYOUT_NCHW, &planar);
	if (has_size(&picture, &input->operand, &planar) ==
		    has_size(&picture, &input->operand, &input->axes) &&
	    npu_shape_elements(&input->operand.shape) != 1)
		return npu_diag_fail(
			diag, -ENODATA,
			"the shape %s could have its channels first or last, and the model does not "
			"show which: give --layout nchw or nhwc (in C, npu_model_set_picture_format())",
			npu_shape_format(&input->operand.shape).text);
	if (has_size(&picture, &input->operand, &planar))
		input->axes = planar;
	return 0;
}

int npu_input_fit_picture(const struct npu_offer *offer, const struct npu_picture_format *format,
			  enum npu_pixel_source source, struct npu_picture_input *target,
			  struct npu_array *array, struct npu_frame *frame, struct npu_diag *diag)
{
	struct npu_operand *input = &target->operand;
	int32_t *dims = input->shape.dims;
	struct npu_picture_axes axes;
	struct npu_picture whole, picture;
	int err = settle_layout(offer, target, diag);

	axes = target->axes;
	err = err ?: decode(offer, format, &axes, &picture, diag);
	if (err)
		return err;
	whole = offer->picture ? *offer->picture : picture;
	fill_in_size(input, axes.height, whole.height);
	fill_in_size(input, axes.width, whole.width);
	if (dims[0] == NPU_UNKNOWN)
		dims[0] = 1;
	*frame = npu_input_frame(input, &axes);
	if (whole.deep && source == NPU_PIXELS_INTEGERS && npu_dtype_size(input->type) > 2)
		err = npu_diag_fail(diag, -ENODATA,
				    "the picture has 16 bits, and %s could take either range: give "
				    "--pixels 0..255 or 0..65535",
				    npu_dtype_name(input->type));
	err = err ?: npu_input_allocate(input, array, diag);
	err = err ?: resize(&whole, format->fit, &picture, frame, diag);
	err = err ?: check_survives(&picture, &format->range, input, diag);
	if (!err)
		err = encode_pixels(&picture, format, input, axes.channel < axes.height,
				    array->data, diag);
	free(picture.pixels);
	return err;
}
