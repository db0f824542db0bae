// SPDX-License-Identifier: MIT
#include "cpu/conv_setup.h"

#include <stdlib.h>

#include "base/arena.h"

#define MAX_PASSES 1024
/* Padding and packing may cost this many times the tensors, before the plain kernel is better. */
#define MAX_GROWTH 16
#define FREE_BYTES (1 << 20)
#define MAX_BYTES ((double)NPU_MAX_TENSOR_BYTES / 2)

static void set_up_phase(struct npu_conv_setup *setup, size_t index, uint64_t *packed_bytes)
{
	const struct npu_convolution *conv = &setup->conv;
	struct npu_conv_phase *phase = &setup->phases[index];
	const struct npu_phase_axis *x = &phase->axes[NPU_X];
	uint64_t vectors = (uint64_t)setup->sets * setup->set_vectors;

	phase->run_count = 1;
	for (int axis = NPU_SPATIAL_AXES; axis--;
	     index /= npu_convolution_phase_count(conv, axis)) {
		phase->axes[axis] = npu_convolution_phase(
			conv, axis, (int32_t)(index % npu_convolution_phase_count(conv, axis)));
		phase->run_count *= phase->axes[axis].taps;
	}
	phase->run_taps = conv->groups == 1 && x->tap_distance == 1 ? x->taps : 1;
	phase->run_count /= phase->run_taps;
	phase->run_bytes = phase->run_taps * conv->group_inputs * setup->element_bytes;
	phase->run_words = (phase->run_bytes + NPU_WORD_BYTES - 1) / NPU_WORD_BYTES;
	setup->pads |= phase->run_bytes % NPU_WORD_BYTES;

	phase->weights = *packed_bytes;
	*packed_bytes +=
		vectors * phase->run_count * phase->run_words * setup->lanes * NPU_WORD_BYTES;
	phase->finishes = *packed_bytes;
	*packed_bytes += vectors * sizeof(struct npu_finish);
	phase->runs = *packed_bytes;
	*packed_bytes += npu_arena_round(phase->run_count * sizeof(ptrdiff_t));
}

/* Returns the size of the padded input. */
static double set_up_padding(struct npu_conv_setup *setup)
{
	const struct npu_convolution *conv = &setup->conv;
	double bytes = (double)(conv->groups * conv->group_inputs * setup->element_bytes);

	for (int axis = NPU_SPATIAL_AXES; axis--;) {
		int64_t low = 0, high = conv->input[axis] - 1;

		for (size_t k = 0; k < setup->phase_count; k++) {
			const struct npu_phase_axis *phase = &setup->phases[k].axes[axis];
			int64_t reach = (phase->taps - 1LL) * phase->tap_distance;
			int64_t first = phase->origin + (reach < 0 ? reach : 0);
			int64_t last = phase->origin + (reach > 0 ? reach : 0) +
				       (phase->outputs - 1LL) * phase->input_step;

			low = first < low ? first : low;
			high = last > high ? last : high;
		}
		setup->margin[axis] = npu_dimension(-low);
		setup->extent[axis] = npu_dimension(high - low + 1);
		setup->pads |= setup->extent[axis] != conv->input[axis];
		setup->strides[axis] = bytes < MAX_BYTES ? (size_t)bytes : 0;
		bytes *= setup->extent[axis];
	}
	setup->image_bytes = bytes < MAX_BYTES ? (size_t)bytes : 0;
	return bytes * (double)conv->batch;
}

static bool is_affordable(double bytes, double tensor_bytes)
{
	return bytes < MAX_BYTES && bytes <= MAX_GROWTH * tensor_bytes + FREE_BYTES;
}

int npu_conv_setup_make(const struct npu_call *call, const struct npu_simd_products *products,
			struct npu_conv_setup **result)
{
	const size_t lanes = products->lanes;
	const struct npu_operand *input = npu_input(call, 0);
	struct npu_convolution conv;
	struct npu_conv_setup *setup;
	uint64_t packed_bytes = 0, phase_count;
	double padded_bytes;

	*result = NULL;
	if (!npu_convolution_describe(call->graph, call->op, &conv) ||
	    input->type == NPU_DTYPE_FLOAT64)
		return 0;
	phase_count = (uint64_t)npu_convolution_phase_count(&conv, NPU_Y) *
		      npu_convolution_phase_count(&conv, NPU_X);
	if (phase_count > MAX_PASSES)
		return 0;
	setup = calloc(1, sizeof(*setup) + phase_count * sizeof(setup->phases[0]));
	if (!setup)
		return -ENOMEM;
	setup->conv = conv;
	setup->lanes = lanes;
	setup->dots_words = products->dots_words;
	setup->phase_count = phase_count;
	setup->element_bytes = npu_dtype_size(input->type);
	setup->is_float = input->type == NPU_DTYPE_FLOAT32;
	setup->is_depthwise = !setup->is_float && conv.groups > 1 && conv.group_inputs == 1 &&
			      conv.group_outputs == 1;
	setup->sets = setup->is_depthwise ? 1 : conv.groups;
	setup->set_channels = setup->is_depthwise ? conv.groups : conv.group_outputs;
	setup->set_vectors = (setup->set_channels + lanes - 1) / lanes;
	/* Whole words and vectors are read, and only the copy has room past its end. */
	setup->pads = input->type == NPU_DTYPE_INT8 || setup->is_depthwise;
	for (size_t k = 0; k < phase_count; k++)
		set_up_phase(setup, k, &packed_bytes);
	padded_bytes = set_up_padding(setup);
	if (!is_affordable(padded_bytes, (double)npu_operand_bytes(input) +
						 (double)npu_operand_bytes(npu_output(call, 0))) ||
	    !is_affordable((double)packed_bytes,
			   (double)npu_operand_bytes(npu_input(call, 1)) * (double)lanes)) {
		free(setup);
		return 0;
	}
	setup->packed_bytes = npu_arena_round(packed_bytes);
	setup->padded_bytes =
		setup->pads ? (size_t)padded_bytes + NPU_MAX_LANES * NPU_WORD_BYTES : 0;
	*result = setup;
	return 0;
}
