// SPDX-License-Identifier: MIT
#include "cli/pixels.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define CHANNELS 4

enum {
	OPTION_PIXELS = 0x110,
	OPTION_MEAN,
	OPTION_STD,
	OPTION_CHANNELS,
	OPTION_LAYOUT
};

/* One number for all channels, or one for each. */
static bool parse_channels(const char *text, float values[static CHANNELS], bool may_be_zero)
{
	int count = 0;
	char *end;

	do {
		float value = strtof(text, &end);

		if (end == text || count == CHANNELS || !isfinite(value) ||
		    (!may_be_zero && (value < 0 || !isnormal(value))))
			return false;
		values[count++] = value;
		text = end + 1;
	} while (*end == ',');
	for (int channel = count; channel < CHANNELS; channel++)
		values[channel] = values[0];
	return !*end && count != 2;
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct pixel_options *pixels = state->input;
	struct npu_diag diag;

	switch (key) {
	case OPTION_PIXELS:
		pixels->has_name = true;
		if (npu_picture_format_find(arg, &pixels->format, &diag))
			argp_error(state, "--pixels: %s", diag.message);
		return 0;
	case OPTION_MEAN:
		pixels->has_mean = true;
		if (!parse_channels(arg, pixels->format.range.mean, true))
			argp_error(state, "--mean takes one number or three, such as 127.5");
		return 0;
	case OPTION_STD:
		pixels->has_std = true;
		if (!parse_channels(arg, pixels->format.range.std, false))
			argp_error(state, "--std takes one number above 0 or three, such as 127.5");
		return 0;
	case OPTION_CHANNELS:
		if (strcasecmp(arg, "rgb") != 0 && strcasecmp(arg, "bgr") != 0)
			argp_error(state, "--channels takes rgb or bgr");
		pixels->has_order = true;
		pixels->order = strcasecmp(arg, "rgb") ? NPU_CHANNELS_BGR : NPU_CHANNELS_RGB;
		return 0;
	case OPTION_LAYOUT:
		if (strcasecmp(arg, "nhwc") != 0 && strcasecmp(arg, "nchw") != 0)
			argp_error(state, "--layout takes nhwc or nchw");
		pixels->layout = strcasecmp(arg, "nhwc") ? NPU_LAYOUT_NCHW : NPU_LAYOUT_NHWC;
		return 0;
	case ARGP_KEY_END:
		if (pixels->has_name && (pixels->has_mean || pixels->has_std))
			argp_error(state, "give either --pixels, or --mean and --std");
		for (int c = 0; pixels->has_mean && !pixels->has_std && c < CHANNELS; c++)
			pixels->format.range.std[c] = 1;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option options[] = {
	{ "pixels", OPTION_PIXELS, "RANGE", 0,
	  "The values that the model was trained with, if it does not say so itself: 0..1, -1..1, "
	  "0..255, 0..65535, imagenet, or caffe, which is BGR",
	  0 },
	{ "mean", OPTION_MEAN, "M[,M,M]", 0,
	  "For any other range: a pixel from 0 to 255 becomes (pixel - M) / S. Three numbers are in "
	  "the order of the model's channels",
	  0 },
	{ "std", OPTION_STD, "S[,S,S]", 0, "See --mean. Given alone, M is 0; and without it S is 1",
	  0 },
	{ "channels", OPTION_CHANNELS, "ORDER", 0, "The model's order of colours: rgb or bgr", 0 },
	{ "layout", OPTION_LAYOUT, "LAYOUT", 0,
	  "Where the input has its channels, if the model does not show that: nhwc or nchw", 0 },
	{ 0 },
};

const struct argp pixels_argp = { .options = options, .parser = parse_option };

static bool has_range(const struct pixel_options *pixels)
{
	return pixels->has_name || pixels->has_mean || pixels->has_std;
}

bool pixels_given(const struct pixel_options *pixels)
{
	return has_range(pixels) || pixels->has_order || pixels->layout;
}

/* Where the colours change places, each keeps its own mean and std. */
static void reorder(struct npu_picture_format *format, enum npu_channel_order order)
{
	const struct npu_pixel_range before = format->range;

	for (int c = 0; order != format->order && c < 3; c++) {
		format->range.mean[c] = before.mean[2 - c];
		format->range.std[c] = before.std[2 - c];
	}
	format->order = order;
}

/* What the options leave unsaid stays as the model has it. */
static int record(const struct pixel_options *pixels, struct npu_model *model, uint32_t input,
		  struct npu_diag *diag)
{
	struct npu_picture_format format;
	enum npu_picture_layout layout;
	int source = npu_model_get_picture_format(model, input, &format, diag);

	if (source < 0 && (source != -ENODATA || !has_range(pixels)))
		return source;
	layout = pixels->layout || source < 0 ? pixels->layout : format.layout;
	if (source < 0 || pixels->has_name)
		format = pixels->format;
	format.layout = layout;
	if (pixels->has_order)
		reorder(&format, pixels->order);
	if (pixels->has_mean || pixels->has_std)
		format.range = pixels->format.range;
	return npu_model_set_picture_format(model, input, &format, diag);
}

int pixels_record(const struct pixel_options *pixels, struct npu_model *model,
		  struct npu_diag *diag)
{
	uint32_t recorded = 0;

	if (!pixels_given(pixels))
		return 0;
	for (uint32_t k = 0; k < npu_model_input_count(model); k++) {
		int err = record(pixels, model, k, diag);

		if (err && err != -EINVAL)
			return err;
		recorded += !err;
	}
	if (recorded)
		return 0;
	return npu_diag_fail(diag, -EINVAL,
			     PIXEL_OPTIONS " apply only to pictures, and the model takes none");
}
