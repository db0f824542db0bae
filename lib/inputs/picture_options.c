// SPDX-License-Identifier: MIT
/* Merges what a user has said about pictures with what a model says itself. */
#include <math.h>
#include <string.h>

#include "inputs/input.h"

static const char *const orders[] = {
	[NPU_CHANNELS_RGB] = "rgb", [NPU_CHANNELS_BGR] = "bgr", NULL
};
static const char *const layouts[] = { "nhwc", "nchw", NULL };
static const char *const fits[] = {
	[NPU_FIT_STRETCH] = "stretch",
	[NPU_FIT_CROP] = "crop",
	[NPU_FIT_LETTERBOX] = "letterbox",
	NULL,
};

static int find_word(const char *const *words, const char *word)
{
	for (int i = 0; words[i]; i++)
		if (!strcasecmp(words[i], word))
			return i;
	return -ENOENT;
}

static bool has_range(const struct npu_picture_options *options)
{
	return options->pixels || options->mean || options->std;
}

int npu_picture_options_check(const struct npu_picture_options *options, struct npu_diag *diag)
{
	struct npu_picture_format format;

	if (options->pixels && (options->mean || options->std))
		return npu_diag_fail(diag, -EINVAL, "give either --pixels, or --mean and --std");
	if (options->pixels && npu_picture_format_find(options->pixels, &format, diag))
		return npu_diag_wrap(diag, -EINVAL, "--pixels");
	for (size_t c = 0; c < NPU_COUNT_OF(format.range.mean); c++) {
		if (options->mean && !isfinite(options->mean[c]))
			return npu_diag_fail(diag, -EINVAL,
					     "--mean takes one number or three, such as 127.5");
		if (options->std && (options->std[c] < 0 || !isnormal(options->std[c])))
			return npu_diag_fail(
				diag, -EINVAL,
				"--std takes one number above 0 or three, such as 127.5");
	}
	if (options->channels && find_word(orders, options->channels) < 0)
		return npu_diag_fail(diag, -EINVAL, "--channels takes rgb or bgr");
	if (options->layout && find_word(layouts, options->layout) < 0)
		return npu_diag_fail(diag, -EINVAL, "--layout takes nhwc or nchw");
	if (options->fit && find_word(fits, options->fit) < 0)
		return npu_diag_fail(diag, -EINVAL, "--fit takes stretch, crop or letterbox");
	return 0;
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

/* A name brings its own order of the colours, but a model whose layers take BGR still gets that. */
static int find_named(const char *name, const struct npu_model *model, uint32_t input,
		      uint32_t channels, struct npu_picture_format *format, struct npu_diag *diag)
{
	struct npu_picture_format shown;

	if (npu_picture_format_infer(model->graph, input, channels, &shown, NULL) == -ENOMEM)
		return npu_diag_no_memory(diag);
	npu_picture_format_find(name, format, NULL);
	if (shown.order == NPU_CHANNELS_BGR)
		reorder(format, NPU_CHANNELS_BGR);
	return 0;
}

static int record_values(const struct npu_picture_options *options, struct npu_model *model,
			 uint32_t input, uint32_t channels, struct npu_diag *diag)
{
	struct npu_picture_format format;
	const int source = npu_model_get_picture_format(model, input, &format, diag);

	if (source < 0 && (source != -ENODATA || !has_range(options)))
		return source;
	if (source < 0)
		format = (struct npu_picture_format){ 0 };
	if (options->pixels && find_named(options->pixels, model, input, channels, &format, diag))
		return -ENOMEM;
	if (options->channels)
		reorder(&format, find_word(orders, options->channels));
	if (options->mean || options->std)
		format.range = npu_pixel_range_uniform(0, 1);
	if (options->mean)
		memcpy(format.range.mean, options->mean, sizeof(format.range.mean));
	if (options->std)
		memcpy(format.range.std, options->std, sizeof(format.range.std));
	format.layout = npu_notes_input(&model->notes, input).format.layout;
	format.fit = npu_notes_input(&model->notes, input).format.fit;
	return npu_model_set_picture_format(model, input, &format, diag);
}

static bool has_values(const struct npu_picture_options *options)
{
	return has_range(options) || options->channels;
}

/* Returns 1 if the input takes a picture. Its layout and its fit do not depend on its range. */
static int record(const struct npu_picture_options *options, struct npu_model *model,
		  uint32_t input, struct npu_diag *diag)
{
	struct npu_picture_format *noted = &model->notes.inputs[input].format;
	const enum npu_picture_layout layout =
		options->layout ? NPU_LAYOUT_NHWC + (uint32_t)find_word(layouts, options->layout)
				: noted->layout;
	struct npu_picture_input found;
	int err = npu_picture_input_find(model->graph, input, layout, &found, diag);

	if (err)
		return err == -EINVAL ? 0 : err;
	noted->layout = layout;
	if (options->fit)
		noted->fit = find_word(fits, options->fit);
	if (has_values(options))
		err = record_values(options, model, input, found.axes.channel_count, diag);
	return err ?: 1;
}

int npu_model_set_picture_options(struct npu_model *model,
				  const struct npu_picture_options *options, struct npu_diag *diag)
{
	int result =
		npu_model_check_finished(model, diag) ?: npu_picture_options_check(options, diag);
	bool recorded = false;

	if (result || (!has_values(options) && !options->layout && !options->fit))
		return result;
	result = npu_notes_reserve(&model->notes, model->graph, diag);
	for (uint32_t k = 0; result >= 0 && k < model->graph->input_count; k++) {
		result = record(options, model, k, diag);
		recorded |= result > 0;
	}
	if (result < 0 || recorded)
		return result < 0 ? result : 0;
	return npu_diag_fail(
		diag, -EINVAL,
		"--pixels, --mean, --std, --channels, --layout and --fit apply only to "
		"pictures, and the model takes none");
}
