// SPDX-License-Identifier: MIT
/* The ranges that tensors show, and the encodings that cover them. */
#include "quantize/scheme.h"

#include <float.h>
#include <math.h>

#include "graph/ops/elements.h"
#include "graph/quant.h"

/* A last axis that is longer than this holds no channels, but samples of a signal. */
#define MAX_CHANNELS 16384
/* 16 bits can spare one for values that the samples did not show. */
#define WIDE_HEADROOM 2
/* A few values tell little of the next. n of them get a margin of this over the root of n. */
#define MARGIN 3
#define MAX_MARGIN 0.5
#define MAX_VALUES_FOR_MARGIN 1024
/* Equalising gives each operation at most so many new constants. */
#define NEW_OPERANDS_PER_OPERATION 2

void npu_value_range_extend(struct npu_value_range *range, const float *values, size_t count)
{
	float min = range->min, max = range->max;
	bool has_nan = false;

	for (size_t i = 0; i < count; i++) {
		min = values[i] < min ? values[i] : min;
		max = values[i] > max ? values[i] : max;
		has_nan |= isnan(values[i]);
	}
	range->min = min;
	range->max = has_nan ? INFINITY : max;
}

struct npu_quant npu_value_range_encoding(const struct npu_value_range *range)
{
	float scale = (float)(npu_value_range_width(range) / 255);

	if (scale < FLT_MIN)
		scale = 1.0f / 256;
	return (struct npu_quant){
		.scale = scale,
		.zero_point = npu_clamp(INT8_MIN - lroundf(range->min / scale), INT8_MIN, INT8_MAX),
	};
}

struct npu_quant npu_tensor_encoding(const struct npu_tensor_facts *tensor, enum npu_width width)
{
	const struct npu_value_range *range = &tensor->extremes;
	float scale = fmaxf(-range->min, range->max) / -INT16_MIN;

	if (width == NPU_WIDTH_8)
		return npu_value_range_encoding(&tensor->range);
	scale *= range->fixed ? 1 : WIDE_HEADROOM;
	return (struct npu_quant){ .scale = scale < FLT_MIN ? 1.0f / -INT16_MIN : scale };
}

void npu_encode(const float *values, size_t count, enum npu_dtype type,
		const struct npu_quant *quant, void *stored)
{
	for (size_t i = 0; i < count; i++)
		npu_element_store(type, stored, i,
				  round((double)values[i] / quant->scale) + quant->zero_point);
}

static void observe_scores(struct npu_tensor_facts *tensor, const float *values, size_t count,
			   size_t length)
{
	const bool hides = tensor->role != NPU_TENSOR_SCORES;

	for (const float *row = values; row < values + count; row += length) {
		float least = INFINITY, peak = -INFINITY;

		for (size_t i = 0; i < length; i++) {
			least = row[i] < least && !(hides && row[i] < NPU_HIDDEN_BELOW) ? row[i]
											: least;
			peak = row[i] > peak ? row[i] : peak;
		}
		if (least > peak)
			continue;
		npu_value_range_extend(&tensor->extremes, (float[]){ least, peak }, 2);
		tensor->least_peak = fminf(tensor->least_peak, peak);
	}
}

static void observe_channels(struct npu_tensor_facts *tensor, const float *values, size_t count,
			     size_t length)
{
	struct npu_value_range *channels = tensor->channels;
	bool has_nan = false;

	for (const float *row = values; row < values + count; row += length) {
		for (size_t c = 0; c < length; c++) {
			channels[c].min = row[c] < channels[c].min ? row[c] : channels[c].min;
			channels[c].max = row[c] > channels[c].max ? row[c] : channels[c].max;
			has_nan |= isnan(row[c]);
		}
	}
	for (size_t c = 0; c < length; c++)
		npu_value_range_extend(&tensor->extremes,
				       (float[]){ channels[c].min, channels[c].max }, 2);
	if (has_nan)
		tensor->extremes.max = INFINITY;
}

void npu_scheme_observe(struct npu_scheme *scheme, uint32_t index, const float *values)
{
	const struct npu_operand *operand = &scheme->graph->operands[index];
	const size_t count = npu_shape_elements(&operand->shape);
	struct npu_tensor_facts *tensor = &scheme->tensors[index];

	if (!npu_operand_is_real(operand))
		return;
	if (tensor->role >= NPU_TENSOR_MASK)
		observe_scores(tensor, values, count, npu_channel_count(operand));
	else if (tensor->channels)
		observe_channels(tensor, values, count, npu_channel_count(operand));
	else
		npu_value_range_extend(&tensor->extremes, values, count);
}

void npu_scheme_add_margins(struct npu_scheme *scheme, uint32_t samples)
{
	for (uint32_t i = 0; i < scheme->graph->operand_count; i++) {
		const struct npu_operand *operand = &scheme->graph->operands[i];
		const double values = (double)samples * (double)npu_shape_elements(&operand->shape);
		const float factor = (float)(1 + fmin(MARGIN / sqrt(values), MAX_MARGIN));
		struct npu_value_range *extremes = &scheme->tensors[i].extremes;

		if (values > MAX_VALUES_FOR_MARGIN || (operand->is_input && scheme->int8_inputs) ||
		    npu_value_range_width(extremes) * factor > FLT_MAX)
			continue;
		extremes->min *= factor;
		extremes->max *= factor;
	}
}

int npu_scheme_init(struct npu_scheme *scheme, struct npu_graph *graph, struct npu_diag *diag)
{
	/* Equalising may put an operation after each input. */
	const size_t operations = (size_t)graph->operation_count + graph->input_count;
	const size_t operands = graph->operand_count + NEW_OPERANDS_PER_OPERATION * operations;
	int err;

	*scheme = (struct npu_scheme){
		.graph = graph,
		.tensors = npu_graph_alloc(graph, operands * sizeof(*scheme->tensors)),
		.layers = npu_graph_alloc(graph, operations * sizeof(*scheme->layers)),
		.choices = npu_graph_alloc(graph, operations * sizeof(*scheme->choices)),
	};
	if (!scheme->tensors || !scheme->layers || !scheme->choices)
		return npu_diag_no_memory(diag);
	err = npu_scheme_find_roles(scheme, diag);
	for (uint32_t i = 0; !err && i < graph->operand_count; i++) {
		const struct npu_operand *operand = &graph->operands[i];
		struct npu_tensor_facts *tensor = &scheme->tensors[i];
		const size_t channels = npu_channel_count(operand);

		tensor->least_peak = INFINITY;
		if (!npu_operand_is_real(operand) || operand->data || tensor->role ||
		    !npu_operand_bytes(operand) || channels > MAX_CHANNELS)
			continue;
		tensor->channels = npu_graph_alloc(graph, channels * sizeof(*tensor->channels));
		if (!tensor->channels)
			err = npu_diag_no_memory(diag);
	}
	return err;
}
