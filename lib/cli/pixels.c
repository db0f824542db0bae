// SPDX-License-Identifier: MIT
#include "cli/pixels.h"

#include <math.h>
#include <stdlib.h>

enum {
	OPTION_PIXELS = 0x110,
	OPTION_MEAN,
	OPTION_STD,
	OPTION_CHANNELS,
	OPTION_LAYOUT,
	OPTION_FIT
};

/* One number for all channels, or one for each. Anything else becomes NaN, which is refused. */
static const float *parse_channels(const char *text, float values[static PIXEL_CHANNELS])
{
	const int count = cli_parse_numbers(text, values, PIXEL_CHANNELS);

	if (count < 1 || count == 2)
		values[0] = NAN;
	for (int channel = count < 1 ? 1 : count; channel < PIXEL_CHANNELS; channel++)
		values[channel] = values[0];
	return values;
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct pixel_options *pixels = state->input;
	struct npu_diag diag;

	switch (key) {
	case OPTION_PIXELS:
		pixels->said.pixels = arg;
		return 0;
	case OPTION_MEAN:
		pixels->said.mean = parse_channels(arg, pixels->mean);
		return 0;
	case OPTION_STD:
		pixels->said.std = parse_channels(arg, pixels->std);
		return 0;
	case OPTION_CHANNELS:
		pixels->said.channels = arg;
		return 0;
	case OPTION_FIT:
		pixels->said.fit = arg;
		return 0;
	case OPTION_LAYOUT:
		pixels->said.layout = arg;
		return 0;
	case ARGP_KEY_END:
		if (npu_picture_options_check(&pixels->said, &diag))
			argp_error(state, "%s", diag.message);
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
	{ "fit", OPTION_FIT, "HOW", 0,
	  "How a picture gets the input's proportions: stretch, which is the default, crop to its "
	  "middle, or letterbox between grey bars",
	  0 },
	{ 0 },
};

const struct argp pixels_argp = { .options = options, .parser = parse_option };

bool pixels_given(const struct pixel_options *pixels)
{
	const struct npu_picture_options *said = &pixels->said;

	return said->pixels || said->mean || said->std || said->channels || said->layout ||
	       said->fit;
}

int pixels_record(const struct pixel_options *pixels, struct npu_model *model,
		  struct npu_diag *diag)
{
	return npu_model_set_picture_options(model, &pixels->said, diag);
}
