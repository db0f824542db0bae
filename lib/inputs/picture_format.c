// SPDX-License-Identifier: MIT
/* An input's picture format: its sources in order, and recording one. */
#include <math.h>

#include "inputs/input.h"

#define COLOURS 3

static int find_axes(const struct npu_model *model, uint32_t input, enum npu_picture_layout layout,
		     struct npu_picture_axes *axes, struct npu_diag *diag)
{
	struct npu_picture_input found = { 0 };
	int err = npu_model_check_finished(model, diag);

	if (!err)
		err = npu_model_check_port(model, false, input, diag);
	err = err ?: npu_picture_input_find(model->graph, input, layout, &found, diag);
	*axes = found.axes;
	return err;
}

int npu_model_get_picture_format(const struct npu_model *model, uint32_t input,
				 struct npu_picture_format *format, struct npu_diag *diag)
{
	const struct npu_operand *operand;
	struct npu_picture_axes axes;
	struct npu_input_note note;
	int result = npu_model_check_port(model, false, input, diag);

	if (result)
		return result;
	note = npu_notes_input(&model->notes, input);
	result = find_axes(model, input, note.format.layout, &axes, diag);
	if (result)
		return result;
	operand = npu_graph_input(model->graph, input);
	*format = note.format;
	if (note.source == NPU_PIXELS_RECORDED)
		return NPU_PIXELS_RECORDED;

	/* Plain integers cannot hold normalised values: such a model does that step itself. */
	if (!note.source || (!npu_dtype_is_float(operand->type) && !operand->quant.scale)) {
		result = npu_picture_format_infer(model->graph, input, axes.channel_count, format,
						  diag);
	} else if (npu_picture_format_check(format, axes.channel_count, NULL) ||
		   !npu_pixel_range_suits(&format->range, operand, axes.channel_count)) {
		result = npu_diag_fail(diag, -ENODATA,
				       "the model's metadata is damaged or does not fit the input");
	} else {
		npu_pixel_range_snap(&format->range, operand, axes.channel_count);
		result = NPU_PIXELS_METADATA;
	}
	format->layout = note.format.layout;
	format->fit = note.format.fit;
	if (result != -ENODATA || !diag)
		return result;
	return npu_diag_fail(
		diag, -ENODATA,
		"the pixel range is not known: %s. Give the one that the model was "
		"trained with: --pixels 0..1, -1..1, 0..255, imagenet or caffe, or "
		"--mean and --std (in C, npu_model_set_picture_format())",
		(struct npu_diag[]) { *diag } -> message);
}

int npu_model_pixel_range(const struct npu_model *model, uint32_t input,
			  struct npu_pixel_range *range, struct npu_diag *diag)
{
	struct npu_picture_format format;
	int source = npu_model_get_picture_format(model, input, &format, diag);

	if (source < 0)
		return source;
	*range = format.range;
	return 1;
}

int npu_model_get_pixel_span(const struct npu_model *model, uint32_t input, float *low, float *high,
			     struct npu_diag *diag)
{
	struct npu_picture_format format;
	const int source = npu_model_get_picture_format(model, input, &format, diag);

	*low = INFINITY;
	*high = -INFINITY;
	for (int c = 0; source > 0 && c < COLOURS && format.range.std[c]; c++) {
		const float black = -format.range.mean[c] / format.range.std[c];
		const float white = ((float)NPU_WHITE - format.range.mean[c]) / format.range.std[c];

		*low = fminf(*low, fminf(black, white));
		*high = fmaxf(*high, fmaxf(black, white));
	}
	return source;
}

int npu_model_check_pixel_span(const struct npu_model *model, uint32_t input,
			       const struct npu_array *array, struct npu_diag *diag)
{
	const size_t count = npu_array_elements(array);
	float low, high;
	int err = npu_model_check_port(model, false, input, diag);

	if (err || npu_notes_input(&model->notes, input).source != NPU_PIXELS_RECORDED ||
	    npu_model_get_pixel_span(model, input, &low, &high, NULL) < 0)
		return err;
	for (size_t i = 0; i < count; i++) {
		const double value = npu_array_value(array, i), margin = (high - low) / 4;

		if (isfinite(value) && (value < low - margin || value > high + margin))
			return npu_diag_fail(
				diag, -ERANGE,
				"it holds %g, but pixels are to run from %g to %g. Arrays "
				"are not rescaled, so save the values that the model takes",
				value, low, high);
	}
	return 0;
}

int npu_model_set_picture_format(struct npu_model *model, uint32_t input,
				 const struct npu_picture_format *format, struct npu_diag *diag)
{
	struct npu_picture_axes axes;
	int err = find_axes(model, input, format->layout, &axes, diag);

	err = err ?: npu_picture_format_check(format, axes.channel_count, diag);
	err = err ?: npu_notes_reserve(&model->notes, model->graph, diag);
	if (err)
		return err;
	model->notes.inputs[input].source = NPU_PIXELS_RECORDED;
	model->notes.inputs[input].format = *format;
	return 0;
}

int npu_model_inherit_notes(struct npu_model *model, const struct npu_model *from,
			    struct npu_diag *diag)
{
	int err = npu_notes_reserve(&model->notes, model->graph, diag);

	if (!err)
		err = npu_notes_name_signature(&model->notes, model->graph, from->notes.signature,
					       diag);
	for (uint32_t k = 0; !err && k < model->graph->input_count; k++) {
		struct npu_input_note *note = &model->notes.inputs[k];
		struct npu_picture_format format;
		int source = npu_model_get_picture_format(from, k, &format, NULL);

		*note = npu_notes_input(&from->notes, k);
		if (source == -ENOMEM)
			return npu_diag_no_memory(diag);
		/* Plain integers stay as they are, and say the same again. */
		if (source > 0 && source != NPU_PIXELS_INTEGERS)
			err = npu_model_set_picture_format(model, k, &format, diag);
	}
	return err;
}
