// SPDX-License-Identifier: MIT
/* The usual pixel ranges, and what a graph shows of the one that it was trained with. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "inputs/input.h"

#define COLOURS 3
/* Rounding the zero point moves both ends of a quantised range, by up to this many steps. */
#define ROUNDING_STEPS 1.01
/* Calibration pictures may stop short of black and of white by this part of the range. */
#define SHORTFALL 0.02
/* Widths that differ by this many bits of the eight cannot describe the same values. */
#define GROSS_BITS 5

enum {
	ZERO_TO_ONE,
	MINUS_ONE_TO_ONE,
	BYTES,
	IMAGENET,
	CAFFE,
	WORDS, /* from here on, only by name */
};

#define ALL(value)                         \
	{                                  \
		value, value, value, value \
	}

static const struct usual_format {
	const char *name;
	struct npu_pixel_range range;
	enum npu_channel_order order;
} usual[] = {
	[ZERO_TO_ONE] = { "0..1", { ALL(0), ALL(255) }, NPU_CHANNELS_RGB },
	[MINUS_ONE_TO_ONE] = { "-1..1", { ALL(127.5F), ALL(127.5F) }, NPU_CHANNELS_RGB },
	[BYTES] = { "0..255", { ALL(0), ALL(1) }, NPU_CHANNELS_RGB },
	[IMAGENET] = { "imagenet",
		       { { 123.675F, 116.28F, 103.53F, 0 }, { 58.395F, 57.12F, 57.375F, 255 } },
		       NPU_CHANNELS_RGB },
	[CAFFE] = { "caffe", { { 103.939F, 116.779F, 123.68F, 0 }, ALL(1) }, NPU_CHANNELS_BGR },
	[WORDS] = { "0..65535", { ALL(0), ALL(1.0F / 257) }, NPU_CHANNELS_RGB },
};

int npu_picture_format_find(const char *name, struct npu_picture_format *format,
			    struct npu_diag *diag)
{
	for (size_t i = 0; i < NPU_COUNT_OF(usual); i++) {
		if (strcasecmp(name, usual[i].name) != 0)
			continue;
		*format = (struct npu_picture_format){ .range = usual[i].range,
						       .order = usual[i].order };
		return 0;
	}
	return npu_diag_fail(diag, -ENOENT,
			     "'%s' is none of 0..1, -1..1, 0..255, 0..65535, imagenet and caffe",
			     name);
}

struct npu_pixel_range npu_pixel_range_uniform(double mean, double std)
{
	return (struct npu_pixel_range){ ALL((float)mean), ALL((float)std) };
}

/* The quantised range */

struct span {
	double low, high;
};

static struct span span_of_pixels(const struct npu_pixel_range *range, uint32_t channels)
{
	struct span span = { INFINITY, -INFINITY };

	for (uint32_t c = 0; c < channels && c < COLOURS; c++) {
		span.low = fmin(span.low, -range->mean[c] / range->std[c]);
		span.high = fmax(span.high, (NPU_WHITE - range->mean[c]) / range->std[c]);
	}
	return span;
}

static struct span span_of_encoding(const struct npu_operand *operand)
{
	const double scale = operand->quant.scale, zero = operand->quant.zero_point;

	return (struct span){ scale * ((double)npu_dtype_min(operand->type) - zero),
			      scale * ((double)npu_dtype_max(operand->type) - zero) };
}

bool npu_pixel_range_suits(const struct npu_pixel_range *range, const struct npu_operand *input,
			   uint32_t channels)
{
	const struct span pixels = span_of_pixels(range, channels);
	struct span stored;
	double bits;

	if (!input->quant.scale)
		return true;
	stored = span_of_encoding(input);
	bits = log2(fabs(pixels.high - pixels.low) / (stored.high - stored.low));
	/* Wider integers have steps to spare for pixels that use only a part of their range. */
	return bits < GROSS_BITS && (bits > -GROSS_BITS || !npu_operand_is_quant8(input));
}

void npu_pixel_range_snap(struct npu_pixel_range *range, const struct npu_operand *input,
			  uint32_t channels)
{
	const double step = input->quant.scale;
	struct span stored;

	if (!npu_operand_is_quant8(input) || !step)
		return;
	stored = span_of_encoding(input);
	for (uint32_t c = 0; c < channels; c++) {
		const double black = -range->mean[c] / range->std[c];

		if (fabs(black - stored.low) > ROUNDING_STEPS * step ||
		    fabs(black + NPU_WHITE / range->std[c] - stored.high) > ROUNDING_STEPS * step)
			return;
	}
	*range = npu_pixel_range_uniform(
		(double)input->quant.zero_point - (double)npu_dtype_min(input->type), 1 / step);
}

/* Whether calibrating on values of this span would give the operand's encoding. */
static bool calibrates_to(struct span pixels, const struct npu_operand *operand)
{
	const struct span stored = span_of_encoding(operand);
	const double outside = ROUNDING_STEPS * (stored.high - stored.low) / NPU_WHITE;
	const double inside = SHORTFALL * (pixels.high - pixels.low);

	/* A symmetric encoding keeps only the magnitude. With 8 bits, 127 steps are exactly that.
	 */
	if (!operand->quant.zero_point && stored.low < 0) {
		const double ratio = stored.high / fmax(-pixels.low, pixels.high);

		if (!npu_operand_is_quant8(operand))
			return ratio > 1 - SHORTFALL && ratio < 1.001;
		if (fabs(ratio - 1) < 0.001)
			return true;
	}
	return stored.low > pixels.low - outside && stored.low < pixels.low + inside &&
	       stored.high < pixels.high + outside && stored.high > pixels.high - inside;
}

/*
 * Converters give all inputs of a CONCATENATION, a MAXIMUM and the like one range that covers each
 * of them, and carry it back through whatever keeps a scale. So this follows the operand's scale
 * forward. Returns 1 if another tensor joins it, 0 if none does, or -ENOMEM.
 */
static int shares_range(const struct npu_graph *graph, uint32_t operand)
{
	const float scale = graph->operands[operand].quant.scale;
	bool *reached = calloc(graph->operand_count, sizeof(*reached)), shared = false;

	if (!reached)
		return -ENOMEM;
	reached[operand] = true;
	for (uint32_t i = 0; !shared && i < graph->operation_count; i++) {
		const struct npu_operation *op = &graph->operations[graph->order[i]];
		uint32_t alike = 0;
		bool follows = false;

		for (uint32_t slot = 0; slot < op->input_count; slot++) {
			const struct npu_operand *input = npu_operation_input(graph, op, slot);

			alike += input && input->quant.scale == scale;
			follows |= input && reached[op->inputs[slot]];
		}
		for (uint32_t slot = 0; follows && slot < op->output_count; slot++) {
			if (npu_operation_output(graph, op, slot)->quant.scale != scale)
				continue;
			reached[op->outputs[slot]] = true;
			shared |= alike > 1;
		}
	}
	free(reached);
	return shared;
}

/* The usual format that explains the encoding, or -ENODATA. */
static int match_encoding(const struct npu_graph *graph, uint32_t index, uint32_t channels,
			  struct npu_diag *diag)
{
	const struct npu_operand *operand = &graph->operands[index];
	const struct span stored = span_of_encoding(operand);
	int found = -1, matches = 0, shared = 0;
	const char *why;

	for (int i = 0; i < (channels >= COLOURS ? WORDS : IMAGENET); i++) {
		if (calibrates_to(span_of_pixels(&usual[i].range, channels), operand)) {
			found = i;
			matches++;
		}
	}
	/* No usual range lies within 0..1, so that one cannot have been widened from another. */
	if (matches == 1 && found != ZERO_TO_ONE)
		shared = shares_range(graph, index);
	if (shared < 0)
		return npu_diag_no_memory(diag);

	if (!matches)
		why = "is not a usual one";
	else if (matches > 1)
		why = "fits both 0..1 and -1..1";
	else if (shared)
		why = "is shared with another tensor, which may have widened it";
	else if (found == CAFFE)
		why = "fits both caffe, which is BGR, and the same means in RGB";
	else
		return found;
	return npu_diag_fail(diag, -ENODATA, "the quantised range, %.4g to %.4g, %s", stored.low,
			     stored.high, why);
}

/* The first layers */

/* What has become of the picture: each channel of operand is gain * pixel + offset. */
struct trail {
	const struct npu_graph *graph;
	uint32_t channels, operand;
	double gain[COLOURS], offset[COLOURS];
	bool computed, reversed;

	uint32_t encoded; /* the first quantised operand before any arithmetic, or NPU_NONE */
	bool rescaled, takes_bgr;
};

/* A constant, also one that is stored as float16 or quantised behind a DEQUANTIZE. */
static const struct npu_operand *constant_input(const struct npu_graph *graph,
						const struct npu_operation *op, uint32_t slot)
{
	const struct npu_operand *operand = npu_operation_input(graph, op, slot);

	if (operand && operand->producer != NPU_NONE &&
	    graph->operations[operand->producer].type == NPU_OP_DEQUANTIZE)
		operand = npu_operation_input(graph, &graph->operations[operand->producer], 0);
	if (!operand || !operand->data || operand->quant.channel_count ||
	    !npu_shape_elements(&operand->shape))
		return NULL;
	return operand;
}

static double real_value(const struct npu_operand *constant, size_t index)
{
	const double stored = npu_element_load(constant->type, constant->data, index);

	return constant->quant.scale ? constant->quant.scale * (stored - constant->quant.zero_point)
				     : stored;
}

static bool follow_arithmetic(struct trail *trail, const struct npu_operation *op)
{
	const bool on_left = op->inputs[0] == trail->operand;
	const struct npu_operand *constant = constant_input(trail->graph, op, on_left);
	const size_t count = constant ? npu_shape_elements(&constant->shape) : 0;

	if ((count != 1 && count != trail->channels) ||
	    (!on_left && op->type != NPU_OP_ADD && op->type != NPU_OP_MUL))
		return false;
	for (size_t c = 0; c < COLOURS; c++) {
		double value = real_value(constant, c % count);

		if (op->type == NPU_OP_ADD || op->type == NPU_OP_SUB) {
			trail->offset[c] += op->type == NPU_OP_ADD ? value : -value;
		} else {
			value = op->type == NPU_OP_MUL ? value : 1 / value;
			trail->gain[c] *= value;
			trail->offset[c] *= value;
		}
	}
	trail->computed = true;
	return true;
}

/* Whether a REVERSE_V2 or a STRIDED_SLICE is x[..., ::-1], which swaps RGB and BGR. */
static bool reverses_channels(const struct trail *trail, const struct npu_operation *op)
{
	const struct npu_shape *shape = &trail->graph->operands[trail->operand].shape;
	const bool by_axis = op->type == NPU_OP_REVERSE_V2;
	const struct npu_operand *list = constant_input(trail->graph, op, by_axis ? 1 : 3);
	double last;

	if (!list || trail->computed || shape->rank < 1 || shape->dims[shape->rank - 1] != COLOURS)
		return false;
	last = real_value(list, npu_shape_elements(&list->shape) - 1);
	return last == -1 || (by_axis && last == shape->rank - 1);
}

/* False for an operation after which the values are no longer pixels. */
static bool follow(struct trail *trail, const struct npu_operation *op)
{
	switch (op->type) {
	case NPU_OP_ADD:
	case NPU_OP_SUB:
	case NPU_OP_MUL:
	case NPU_OP_DIV:
		return follow_arithmetic(trail, op);
	case NPU_OP_REVERSE_V2:
	case NPU_OP_STRIDED_SLICE:
		if (!reverses_channels(trail, op))
			return false;
		trail->reversed = !trail->reversed;
		return true;
	case NPU_OP_CAST:
	case NPU_OP_DEQUANTIZE:
	case NPU_OP_EXPAND_DIMS:
	case NPU_OP_MIRROR_PAD:
	case NPU_OP_MOVE_AXIS:
	case NPU_OP_PAD:
	case NPU_OP_PAD_AXES:
	case NPU_OP_QUANTIZE:
	case NPU_OP_RESAMPLE:
	case NPU_OP_RESHAPE:
	case NPU_OP_RESHAPE_COPYING:
	case NPU_OP_RESIZE_BILINEAR:
	case NPU_OP_RESIZE_NEAREST_NEIGHBOR:
	case NPU_OP_SQUEEZE:
	case NPU_OP_TRANSPOSE:
	case NPU_OP_UNSQUEEZE:
		return op->inputs[0] == trail->operand;
	default:
		return false;
	}
}

static bool is_near(double value, double target, double margin)
{
	return fabs(value - target) <= margin;
}

/*
 * (x - mean) / std is plainly meant for 0 to 255 if it divides by all or half of that, or if it
 * takes away a middle grey and then divides by nothing or by a picture's likely contrast.
 */
static bool rescales_bytes(double mean, double std)
{
	if (is_near(mean, 0, 1))
		return is_near(std, NPU_WHITE, 2) || is_near(std, NPU_WHITE / 2, 1);
	if (is_near(std, 1, 0.01))
		return mean > 96 && mean < 136;
	return mean > 64 && mean < 192 && std > 32 && std < NPU_WHITE + 2;
}

static void judge(struct trail *trail)
{
	const float *rgb_means = usual[IMAGENET].range.mean;
	bool rescaled = true, rgb = true, bgr = true;

	if (trail->encoded == NPU_NONE && !trail->computed &&
	    trail->graph->operands[trail->operand].quant.scale)
		trail->encoded = trail->operand;
	for (size_t c = 0; c < COLOURS; c++) {
		const double mean = -trail->offset[c] / trail->gain[c];

		rescaled &= rescales_bytes(mean, 1 / trail->gain[c]);
		rgb &= is_near(mean, rgb_means[c], 3);
		bgr &= is_near(mean, rgb_means[COLOURS - 1 - c], 3);
	}
	trail->rescaled |= rescaled;
	/* ImageNet's means differ by colour, so they tell the order too. */
	if (rgb || bgr)
		trail->takes_bgr = bgr != trail->reversed;
}

static bool reads_values(const struct npu_operation *op, uint32_t operand)
{
	for (uint32_t slot = 0; slot < op->input_count; slot++)
		if (op->inputs[slot] == operand)
			return op->type != NPU_OP_SHAPE && op->output_count;
	return false;
}

static void walk(struct trail *trail)
{
	const struct npu_graph *graph = trail->graph;

	judge(trail);
	for (uint32_t i = 0; i < graph->operation_count; i++) {
		const struct npu_operation *op = &graph->operations[graph->order[i]];

		if (!reads_values(op, trail->operand))
			continue;
		if (!follow(trail, op))
			return;
		trail->operand = op->outputs[0];
		judge(trail);
	}
}

int npu_picture_format_infer(const struct npu_graph *graph, uint32_t input, uint32_t channels,
			     struct npu_picture_format *format, struct npu_diag *diag)
{
	struct trail trail = { .graph = graph,
			       .channels = channels,
			       .operand = graph->inputs[input].operand,
			       .gain = { 1, 1, 1 },
			       .encoded = NPU_NONE };
	const struct npu_operand *operand = npu_graph_input(graph, input);
	int found = -ENODATA;

	walk(&trail);
	*format = (struct npu_picture_format){
		.range = usual[BYTES].range,
		.order = trail.takes_bgr ? NPU_CHANNELS_BGR : NPU_CHANNELS_RGB,
	};
	if (!npu_dtype_is_float(operand->type) && !npu_operand_is_quantized(operand)) {
		if (operand->type == NPU_DTYPE_INT8)
			format->range = npu_pixel_range_uniform(128, 1);
		return NPU_PIXELS_INTEGERS;
	}
	if (trail.encoded != NPU_NONE)
		found = match_encoding(graph, trail.encoded, channels, diag);
	if (found >= 0) {
		format->range = usual[found].range;
		npu_pixel_range_snap(&format->range, &graph->operands[trail.encoded], channels);
		return NPU_PIXELS_QUANTIZATION;
	}
	if (trail.rescaled && found == -ENODATA)
		return NPU_PIXELS_FIRST_LAYER;
	if (trail.encoded == NPU_NONE)
		npu_diag_set(diag, "nothing in the model says what it is");
	return found;
}
