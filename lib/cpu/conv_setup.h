/* SPDX-License-Identifier: MIT */
/*
 * The fast convolution reads a padded, unsigned copy of its input, in which every output pixel
 * sees the same pattern of runs. A transposed convolution has one such pattern, a phase, for each
 * position of the output within its stride.
 */
#ifndef NPU_CPU_CONV_SETUP_H
#define NPU_CPU_CONV_SETUP_H

#include "cpu/kernel.h"
#include "graph/ops/convolution.h"

struct npu_conv_phase {
	struct npu_phase_axis axes[NPU_SPATIAL_AXES];
	size_t run_taps; /* neighbouring taps of a row that form one run */
	size_t run_count, run_bytes, run_words;

	/* Where its parts lie in the packed memory. */
	size_t weights, finishes, runs;
};

struct npu_conv_setup {
	struct npu_convolution conv;
	bool is_float, dots_words;
	bool is_depthwise; /* in 8 bits; depthwise.c has that of floats */
	bool shifts_left;  /* for weights that are packed once */
	bool pads;	   /* false if the input can be read where it lies */
	size_t lanes, element_bytes;
	size_t sets, set_channels, set_vectors; /* groups; depthwise has one set of all channels */

	/* The padded copy: where the input starts in it, its size, and its strides in bytes. */
	int32_t margin[NPU_SPATIAL_AXES], extent[NPU_SPATIAL_AXES];
	size_t strides[NPU_SPATIAL_AXES], image_bytes, padded_bytes;

	size_t packed_bytes;
	size_t phase_count;
	struct npu_conv_phase phases[];
};

/* *setup is for free(), and NULL where the plain kernel serves better. Returns 0 or -ENOMEM. */
int npu_conv_setup_make(const struct npu_call *call, const struct npu_simd_products *products,
			struct npu_conv_setup **setup);

/* Fills the packed memory. Returns whether any channel's rescale shifts left. */
bool npu_conv_pack(const struct npu_conv_setup *setup, const struct npu_call *call,
		   const void *filter, void *packed);

/* The filter's zero point, once its values are signed. */
static inline int32_t npu_weight_zero(const struct npu_operand *filter)
{
	return filter->quant.zero_point - (filter->type == NPU_DTYPE_UINT8 ? 128 : 0);
}

#endif
