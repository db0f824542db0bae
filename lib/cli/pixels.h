/* SPDX-License-Identifier: MIT */
/* The options that say how a picture becomes an input's values. */
#ifndef NPU_CLI_PIXELS_H
#define NPU_CLI_PIXELS_H

#include <npu/inputs.h>

#include "cli/cli.h"

#define PIXEL_OPTIONS "--pixels, --mean, --std, --channels, --layout and --fit"
#define PIXEL_CHANNELS 4

struct pixel_options {
	struct npu_picture_options said;
	float mean[PIXEL_CHANNELS], std[PIXEL_CHANNELS];
};

/* The parser's input is a struct pixel_options. */
extern const struct argp pixels_argp;

bool pixels_given(const struct pixel_options *pixels);
/* Records the options, if there are any, for each of the model's inputs that takes a picture. */
int pixels_record(const struct pixel_options *pixels, struct npu_model *model,
		  struct npu_diag *diag);

#endif
