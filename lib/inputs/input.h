/* SPDX-License-Identifier: MIT */
/* Fitting pictures and arrays to a model's inputs. */
#ifndef NPU_INPUTS_INPUT_H
#define NPU_INPUTS_INPUT_H

#include <npu/inputs.h>

#include "runtime/model.h"

#define NPU_WHITE 255.0
/* In fewer quantised steps than this, nothing is left of a picture. */
#define NPU_MIN_PICTURE_STEPS 4

/* The axes of an input that takes a picture. The others have size 1. */
struct npu_picture_axes {
	int height, width;
	int channel; /* -1 for a grey picture with no such axis */
	uint32_t channel_count;
};

/* An input that takes a picture. */
struct npu_picture_input {
	struct npu_operand operand; /* with its number of channels, if the model left that open */
	enum npu_picture_layout layout; /* unstated if only the shape tells */
	struct npu_picture_axes axes;
};

/* input.c: gives array->data room for the input, whose shape is known. */
int npu_input_allocate(const struct npu_operand *input, struct npu_array *array,
		       struct npu_diag *diag);

/* Each of the next two fills in array->data, and gives input the shape that it has. */

/* array_input.c */
int npu_input_fit_array(const struct npu_array *from, struct npu_operand *input,
			struct npu_array *array, struct npu_diag *diag);

/* picture_input.c. source is that of the format. */
int npu_input_fit_picture(const struct npu_offer *offer, const struct npu_picture_format *format,
			  enum npu_pixel_source source, struct npu_picture_input *target,
			  struct npu_array *array, struct npu_frame *frame, struct npu_diag *diag);
/* The frame of a picture that has the input's own size. */
struct npu_frame npu_input_frame(const struct npu_operand *input,
				 const struct npu_picture_axes *axes);

/* picture_axes.c */

/* By the shape alone. False if it holds no picture in this layout. */
bool npu_input_picture_axes(const struct npu_operand *input, enum npu_picture_layout layout,
			    struct npu_picture_axes *axes);
bool npu_input_fits_both_layouts(const struct npu_operand *input);
/* Asks the graph where neither the shape nor the given layout settles the axes. */
int npu_picture_input_find(const struct npu_graph *graph, uint32_t index,
			   enum npu_picture_layout layout, struct npu_picture_input *found,
			   struct npu_diag *diag);

/* picture_format.c */

/*
 * Gives a model that was made from another, with the same inputs, the other's signature and the
 * picture format of each input that has one.
 */
int npu_model_inherit_notes(struct npu_model *model, const struct npu_model *from,
			    struct npu_diag *diag);

/* pixel_range.c */

struct npu_pixel_range npu_pixel_range_uniform(double mean, double std);
/* False if a quantised input's range is far too wide or too narrow for these pixels. */
bool npu_pixel_range_suits(const struct npu_pixel_range *range, const struct npu_operand *input,
			   uint32_t channels);
/* If a quantised input's steps are the range's pixels to within one, makes them exactly so. */
void npu_pixel_range_snap(struct npu_pixel_range *range, const struct npu_operand *input,
			  uint32_t channels);
/* What the graph itself shows. Returns the source, or -ENODATA with why it shows nothing. */
int npu_picture_format_infer(const struct npu_graph *graph, uint32_t input, uint32_t channels,
			     struct npu_picture_format *format, struct npu_diag *diag);

#endif
