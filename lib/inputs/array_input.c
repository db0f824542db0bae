// SPDX-License-Identifier: MIT
/* Fits an array to an input: its batch dimension, and its elements where they have one meaning. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "inputs/input.h"
#include "runtime/types.h"

/*
 * A calibrated range clips a little by design. Values further outside it than this part of its
 * width have been prepared for another range.
 */
#define CLIPPING_MARGIN 0.1
/* So has a picture of a few steps, for an input whose steps are sized for raw pixels. */
#define RAW_PIXEL_STEP 0.5

/* The array as it is, or with the batch dimension that only one of the two has. */
static bool fit_batch(const struct npu_operand *input, struct npu_shape *shape)
{
	struct npu_shape other = { .rank = input->shape.rank };

	if (npu_operand_accepts(input, shape))
		return true;
	if (other.rank == shape->rank + 1) {
		other.dims[0] = 1;
		memcpy(other.dims + 1, shape->dims, shape->rank * sizeof(int32_t));
	} else if (other.rank >= 0 && other.rank == shape->rank - 1 && shape->dims[0] == 1) {
		memcpy(other.dims, shape->dims + 1, other.rank * sizeof(int32_t));
	} else {
		return false;
	}
	if (!npu_operand_accepts(input, &other))
		return false;
	*shape = other;
	return true;
}

static bool has_encoding(const struct npu_array *array)
{
	return array->info.scale || array->info.channel_scales;
}

/* An array of the input's own type holds stored values, unless it names another encoding. */
static bool is_stored_form(const struct npu_array *from, const struct npu_operand *input)
{
	return npu_type_dtype(from->info.type) == (int)input->type &&
	       (!has_encoding(from) || (from->info.scale == input->quant.scale &&
					from->info.zero_point == input->quant.zero_point));
}

/* Why elements of another type can be read two ways, or NULL. */
static const char *find_doubt(const struct npu_array *from, const struct npu_operand *input)
{
	const enum npu_dtype type = npu_type_dtype(from->info.type);
	const struct npu_quant *quant = &input->quant;

	if (quant->channel_count)
		return "An input with a scale for each channel takes only its own type";
	if (npu_dtype_is_float(type) || has_encoding(from) || type == NPU_DTYPE_BOOL)
		return NULL;
	if (quant->scale && (quant->scale != 1 || quant->zero_point))
		return "These integers could be real or stored values: save real values as floats, "
		       "or stored ones in the model's type";
	if (npu_dtype_is_float(input->type) && npu_dtype_size(type) <= 2)
		return "These could be pixels or sound that must be scaled first: save the values "
		       "that the model takes as floats";
	return NULL;
}

static int refuse_value(const struct npu_array *from, size_t index, const char *why,
			const struct npu_operand *input, struct npu_diag *diag)
{
	return npu_diag_fail(diag, -ERANGE, "the model takes %s, and element %zu, %.15g, %s",
			     npu_dtype_name(input->type), index, npu_array_value(from, index), why);
}

/* Floats round to the nearest of a narrower type. Everything else must stay exactly what it is. */
static int convert(const struct npu_array *from, const struct npu_operand *input, void *to,
		   struct npu_diag *diag)
{
	const bool rounds =
		npu_dtype_is_float(input->type) &&
		(npu_dtype_is_float(npu_type_dtype(from->info.type)) || has_encoding(from));
	const size_t count = npu_shape_elements(&input->shape);

	for (size_t i = 0; i < count; i++) {
		const double value = npu_array_value(from, i);
		double kept;

		npu_element_store(input->type, to, i, value);
		kept = npu_element_load(input->type, to, i);
		/* From 2^53 on, a double no longer tells one integer from the next. */
		if (rounds ? isinf(kept) && !isinf(value) : kept != value || fabs(value) >= 0x1p53)
			return refuse_value(from, i,
					    rounds || value == trunc(value)
						    ? "does not fit"
						    : "is not a whole number",
					    input, diag);
	}
	return 0;
}

/* It rounds as QUANTIZE does, so the result is that of the same model with a float input. */
static int quantize(const struct npu_array *from, const struct npu_operand *input, void *to,
		    struct npu_diag *diag)
{
	const double zero = input->quant.zero_point, scale = input->quant.scale;
	const double low = (double)npu_dtype_min(input->type) - zero;
	const double high = (double)npu_dtype_max(input->type) - zero;
	const double margin = CLIPPING_MARGIN * (high - low);
	const size_t count = npu_shape_elements(&input->shape);
	struct npu_picture_axes axes;
	bool inexact = false;
	double largest = 0;

	for (size_t i = 0; i < count; i++) {
		const double value = npu_array_value(from, i);
		const double steps = (float)value / input->quant.scale;

		if (isnan(steps) || steps < low - margin || steps > high + margin)
			return npu_diag_fail(
				diag, -ERANGE,
				"the input is quantised for %.4g to %.4g, but element %zu is %g: "
				"scale the values as in training, or clip them",
				low * scale, high * scale, i, value);
		npu_element_store(input->type, to, i, round(steps) + zero);
		largest = fmax(largest, fabs(steps));
		inexact |= fabs(steps - round(steps)) > 0.001;
	}
	if (inexact && largest < NPU_MIN_PICTURE_STEPS && scale > RAW_PIXEL_STEP &&
	    npu_input_picture_axes(input, NPU_LAYOUT_UNSTATED, &axes))
		return npu_diag_fail(diag, -ERANGE,
				     "the input is quantised for %.4g to %.4g, but no value is "
				     "above %g in size: scale the values as in training",
				     low * scale, high * scale, largest * scale);
	return 0;
}

int npu_input_fit_array(const struct npu_array *from, struct npu_operand *input,
			struct npu_array *array, struct npu_diag *diag)
{
	const int type = npu_type_dtype(from->info.type);
	const char *doubt = NULL;
	struct npu_shape shape;
	int err;

	if (type < 0 || !from->data)
		return npu_diag_fail(diag, -EINVAL, "the array has a bad type, or no data");
	if (type == NPU_DTYPE_COMPLEX64 && input->type != NPU_DTYPE_COMPLEX64)
		return npu_diag_fail(diag, -EINVAL, "the array is complex64, but the input is %s",
				     npu_dtype_name(input->type));
	err = npu_shape_from_dims(from->info.dims, from->info.rank, &shape, diag);
	if (err)
		return err;
	if (!is_stored_form(from, input))
		doubt = find_doubt(from, input);
	if (!fit_batch(input, &shape))
		return npu_diag_fail(diag, -EINVAL, "wrong shape: the model takes %s %s, not %s %s",
				     npu_dtype_name(input->type),
				     npu_shape_format(&input->shape).text, npu_dtype_name(type),
				     npu_shape_format(&shape).text);
	if (doubt)
		return npu_diag_fail(diag, -EINVAL, "wrong type: the model takes %s, not %s. %s",
				     npu_dtype_name(input->type), npu_dtype_name(type), doubt);
	input->shape = shape;
	err = npu_input_allocate(input, array, diag);
	if (err)
		return err;
	if (is_stored_form(from, input)) {
		memcpy(array->data, from->data, npu_operand_bytes(input));
		return 0;
	}
	/* Integers only get here if they are their own stored values, and then they must fit. */
	if (input->quant.scale &&
	    (npu_dtype_is_float(type) || has_encoding(from) || type == NPU_DTYPE_BOOL))
		return quantize(from, input, array->data, diag);
	return convert(from, input, array->data, diag);
}
