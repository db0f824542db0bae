// SPDX-License-Identifier: MIT
/* Whether a position is computed in float or in fixed point follows TFLite, and changes results. */
#include "graph/ops/resize_taps.h"

#include <math.h>

#include "graph/quant.h"

#define RESIZE_ONE 1024

/* Input positions per output position, as a fraction. */
struct ratio {
	int32_t input, output;
};

static struct ratio resize_ratio(const struct npu_attributes *attr, int32_t input, int32_t output)
{
	int corner = attr->align_corners && output > 1;

	return (struct ratio){ input - corner, output - corner };
}

int32_t npu_resize_nearest_source(const struct npu_attributes *attr, int32_t index,
				  int32_t input_size, int32_t output_size)
{
	struct ratio ratio = resize_ratio(attr, input_size, output_size);
	float position = ((float)index + (attr->half_pixel_centers ? 0.5F : 0)) *
			 ((float)ratio.input / (float)ratio.output);

	return npu_clamp((int64_t)(attr->align_corners ? roundf(position) : position), 0,
			 input_size - 1);
}

/* In 1024ths. TFLite rounds the step, so its positions drift along the axis. */
static int64_t fixed_position(const struct npu_attributes *attr, int32_t index, struct ratio ratio)
{
	const int64_t step = ((int64_t)RESIZE_ONE * ratio.input + ratio.output / 2) / ratio.output;
	const double half = attr->half_pixel_centers ? 0.5 : 0;

	if (attr->rounds_once)
		return llround(((index + half) * ratio.input / ratio.output - half) * RESIZE_ONE);
	return index * step + (attr->half_pixel_centers ? step / 2 - RESIZE_ONE / 2 : 0);
}

struct npu_resize_taps npu_resize_bilinear_taps(const struct npu_attributes *attr, int32_t index,
						int32_t input_size, int32_t output_size,
						enum npu_dtype type)
{
	struct ratio ratio = resize_ratio(attr, input_size, output_size);
	struct npu_resize_taps taps = { 0 };

	if (type == NPU_DTYPE_INT8 || type == NPU_DTYPE_INT16) {
		int64_t position = fixed_position(attr, index, ratio);

		taps.lower = npu_clamp(position / RESIZE_ONE, 0, input_size - 1);
		taps.upper = npu_clamp((position + RESIZE_ONE - 1) / RESIZE_ONE, 0, input_size - 1);
		if (taps.lower != taps.upper)
			taps.weight = (int32_t)(position % RESIZE_ONE);
	} else {
		float step = (float)ratio.input / (float)ratio.output;
		float position = attr->half_pixel_centers ? ((float)index + 0.5F) * step - 0.5F
							  : (float)index * step;

		taps.lower = npu_clamp((int64_t)floorf(position), 0, input_size - 1);
		taps.upper = npu_clamp((int64_t)ceilf(position), 0, input_size - 1);
		taps.fraction = position - (float)taps.lower;
	}
	return taps;
}
