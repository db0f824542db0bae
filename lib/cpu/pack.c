// SPDX-License-Identifier: MIT
/* Lays out a convolution's weights in the order in which its inner loops read them. */
#include <string.h>

#include "base/parallel.h"
#include "cpu/conv_setup.h"

/* One run of weights, for one vector of channels. */
struct panel {
	const void *filter; /* the first channel's first weight */
	size_t channels, channel_stride, elements, element_stride, lanes;
	void *packed;
	size_t packed_bytes;
};

/* Finds a run's first tap in the filter, and its offset in the padded input. */
static size_t locate_run(const struct npu_conv_setup *setup, const struct npu_conv_phase *phase,
			 size_t run, ptrdiff_t *offset)
{
	size_t index = run * phase->run_taps, tap = 0, taps_within = 1;

	*offset = 0;
	for (int axis = NPU_SPATIAL_AXES; axis--;) {
		const struct npu_phase_axis *along = &phase->axes[axis];
		int32_t step = (int32_t)(index % along->taps);

		*offset += (setup->margin[axis] + along->origin + step * along->tap_distance) *
			   (ptrdiff_t)setup->strides[axis];
		tap += (along->first_tap + step * along->tap_step) * taps_within;
		taps_within *= setup->conv.window[axis].size;
		index /= along->taps;
	}
	return tap;
}

static void pack_reals(const struct panel *panel)
{
	const size_t channels = panel->channels, stride = panel->channel_stride;
	const float *restrict filter = panel->filter;
	float *restrict packed = panel->packed;

	if (channels < panel->lanes)
		memset(packed, 0, panel->packed_bytes);
	for (size_t k = 0; k < panel->elements;
	     k++, packed += panel->lanes, filter += panel->element_stride)
		for (size_t lane = 0; lane < channels; lane++)
			packed[lane] = filter[lane * stride];
}

/* Adds each channel's weights, less their zero point, to its sum. */
static void sum_bytes(const struct panel *panel, const struct npu_operand *operand, uint32_t *sums)
{
	const uint8_t flip = npu_sign_flip(operand) ^ 0x80;

	for (size_t lane = 0; lane < panel->channels; lane++) {
		const uint8_t *filter =
			(const uint8_t *)panel->filter + lane * panel->channel_stride;
		uint32_t sum = -(uint32_t)panel->elements * npu_weight_zero(operand);

		for (size_t k = 0; k < panel->elements; k++)
			sum += (int8_t)(filter[k * panel->element_stride] ^ flip);
		sums[lane] += sum;
	}
}

static void pack_words(const struct panel *given, const struct npu_operand *operand)
{
	const struct panel panel = *given;
	const size_t whole = panel.element_stride == 1 ? panel.elements / NPU_WORD_BYTES : 0;
	const uint8_t flip = npu_sign_flip(operand) ^ 0x80;
	uint32_t *packed = panel.packed, word;

	memset(packed, 0, panel.packed_bytes);
	for (size_t lane = 0; lane < panel.channels; lane++) {
		const uint8_t *filter = (const uint8_t *)panel.filter + lane * panel.channel_stride;

		for (size_t k = 0; k < whole; k++) {
			memcpy(&word, filter + k * NPU_WORD_BYTES, sizeof(word));
			packed[k * panel.lanes + lane] = word ^ flip * 0x01010101U;
		}
		for (size_t k = whole * NPU_WORD_BYTES; k < panel.elements; k++)
			packed[k / NPU_WORD_BYTES * panel.lanes + lane] |=
				(uint32_t)(filter[k * panel.element_stride] ^ flip)
				<< k % NPU_WORD_BYTES * 8;
	}
}

/* Loops that read this layout take the zero point off each weight, so it fills the last word. */
static void pack_bytes(const struct panel *given, const struct npu_operand *operand)
{
	const struct panel panel = *given;
	const uint8_t flip = npu_sign_flip(operand) ^ 0x80, *filter = panel.filter;
	uint8_t *packed = panel.packed;

	memset(packed, npu_weight_zero(operand), panel.packed_bytes);
	for (size_t lane = 0; lane < panel.channels; lane++, filter += panel.channel_stride)
		for (size_t k = 0; k < panel.elements; k++)
			packed[k * panel.lanes + lane] = filter[k * panel.element_stride] ^ flip;
}

static void pack_integers(const struct npu_conv_setup *setup, const struct panel *panel,
			  const struct npu_operand *operand, uint32_t *sums)
{
	sum_bytes(panel, operand, sums);
	if (setup->is_depthwise) {
		/* A run has one weight, which is then its own sum. */
		memset(panel->packed, 0, panel->packed_bytes);
		sum_bytes(panel, operand, panel->packed);
	} else if (setup->dots_words) {
		pack_words(panel, operand);
	} else {
		pack_bytes(panel, operand);
	}
}

/* The input's zero point comes off through the bias. */
static bool pack_finish(const struct npu_call *call, size_t first, size_t channels,
			const uint32_t *sums, struct npu_finish *finish)
{
	const struct npu_operand *input = npu_input(call, 0);
	const int32_t *bias = npu_input_data(call, 2);
	uint32_t zero = input->quant.zero_point + npu_sign_flip(input);
	bool shifts_left = false;

	memset(finish, 0, sizeof(*finish));
	if (bias)
		memcpy(finish->bias, bias + first, channels * sizeof(*bias));
	for (size_t lane = 0; input->type != NPU_DTYPE_FLOAT32 && lane < channels; lane++) {
		struct npu_rescale rescale =
			npu_rescale_product(call->graph, call->op, first + lane);

		finish->bias[lane] = (int32_t)(finish->bias[lane] - zero * sums[lane]);
		finish->multiplier[lane] = rescale.multiplier;
		finish->shift[lane] = rescale.shift;
		shifts_left |= rescale.shift > 0;
	}
	return shifts_left;
}

static bool pack_vector(const struct npu_conv_setup *setup, const struct npu_conv_phase *phase,
			const struct npu_call *call, const char *filter, char *packed,
			size_t vector)
{
	const struct npu_convolution *conv = &setup->conv;
	size_t within = vector % setup->set_vectors * setup->lanes,
	       left = setup->set_channels - within;
	size_t first = vector / setup->set_vectors * setup->set_channels + within;
	size_t run_size = phase->run_words * setup->lanes * NPU_WORD_BYTES;
	struct panel panel = { .channels = left < setup->lanes ? left : setup->lanes,
			       .channel_stride = conv->output_stride,
			       .elements = phase->run_taps * conv->group_inputs,
			       .element_stride = conv->input_stride,
			       .lanes = setup->lanes,
			       .packed_bytes = run_size };
	uint32_t sums[NPU_MAX_LANES] = { 0 };

	for (size_t run = 0; run < phase->run_count; run++) {
		ptrdiff_t offset;
		size_t tap = locate_run(setup, phase, run, &offset);

		if (!vector)
			((ptrdiff_t *)(packed + phase->runs))[run] = offset;
		panel.filter = filter + (first * conv->output_stride + tap * conv->tap_stride) *
						setup->element_bytes;
		panel.packed =
			packed + phase->weights + (vector * phase->run_count + run) * run_size;
		if (setup->is_float)
			pack_reals(&panel);
		else
			pack_integers(setup, &panel, npu_input(call, 1), sums);
	}
	return pack_finish(call, first, panel.channels, sums,
			   (struct npu_finish *)(packed + phase->finishes) + vector);
}

struct packing {
	const struct npu_conv_setup *setup;
	const struct npu_call *call;
	const void *filter;
	void *packed;
	atomic_bool shifts_left;
};

static void pack_vectors(void *context, size_t first, size_t end)
{
	struct packing *packing = context;
	const struct npu_conv_setup *setup = packing->setup;

	for (size_t k = 0; k < setup->phase_count; k++)
		for (size_t vector = first; vector < end; vector++)
			if (pack_vector(setup, &setup->phases[k], packing->call, packing->filter,
					packing->packed, vector))
				packing->shifts_left = true;
}

bool npu_conv_pack(const struct npu_conv_setup *setup, const struct npu_call *call,
		   const void *filter, void *packed)
{
	struct packing packing = { setup, call, filter, packed, false };

	npu_parallel_for(setup->sets * setup->set_vectors,
			 (double)setup->packed_bytes / (double)setup->element_bytes, pack_vectors,
			 &packing);
	return packing.shifts_left;
}
