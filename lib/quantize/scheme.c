// SPDX-License-Identifier: MIT
/* The ranges that tensors show, and the encodings that cover them. */
#include "quantize/scheme.h"

#include <float.h>
#include <math.h>
#include <pthread.h>
#include <sys/param.h>

#include "base/parallel.h"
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
#define SCORE_LANES 32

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

struct observation {
	struct npu_tensor_facts *tensor;
	const float *values;
	size_t length;	      /* of a row */
	pthread_mutex_t lock; /* for the tensor's facts, which are the same in any order */
};

/* The extremes of some columns. Each is apart from the others, so the loops vectorise. */
struct columns {
	float min[NPU_RUN], max[NPU_RUN];
};

static void start_columns(struct columns *columns, size_t count)
{
	for (size_t c = 0; c < count; c++) {
		columns->min[c] = INFINITY;
		columns->max[c] = -INFINITY;
	}
}

static void observe_scores(void *context, size_t first, size_t end)
{
	struct observation *seen = context;
	const float floor = seen->tensor->role == NPU_TENSOR_SCORES ? -INFINITY : NPU_HIDDEN_BELOW;
	struct npu_value_range extremes = {};
	float least_peak = INFINITY;
	struct columns lanes;

	for (size_t row = first; row < end; row++) {
		float least = INFINITY, peak = -INFINITY;

		start_columns(&lanes, SCORE_LANES);
		for (size_t at = 0; at < seen->length; at += SCORE_LANES) {
			const float *values = seen->values + row * seen->length + at;

			for (size_t c = 0; c < MIN(seen->length - at, SCORE_LANES); c++) {
				const float shown = values[c] < floor ? INFINITY : values[c];

				lanes.min[c] = shown < lanes.min[c] ? shown : lanes.min[c];
				lanes.max[c] = values[c] > lanes.max[c] ? values[c] : lanes.max[c];
			}
		}
		for (size_t c = 0; c < SCORE_LANES; c++) {
			least = MIN(least, lanes.min[c]);
			peak = MAX(peak, lanes.max[c]);
		}
		if (least > peak)
			continue;
		npu_value_range_extend(&extremes, (float[]){ least, peak }, 2);
		least_peak = fminf(least_peak, peak);
	}
	pthread_mutex_lock(&seen->lock);
	npu_value_range_extend(&seen->tensor->extremes, (float[]){ extremes.min, extremes.max }, 2);
	seen->tensor->least_peak = fminf(seen->tensor->least_peak, least_peak);
	pthread_mutex_unlock(&seen->lock);
}

static void observe_channels(void *context, size_t first, size_t end)
{
	struct observation *seen = context;
	struct columns columns;

	npu_for_each_run(run, seen->length) {
		start_columns(&columns, run.count);
		for (size_t row = first; row < end; row++) {
			const float *values = seen->values + row * seen->length + run.offset;

			for (size_t c = 0; c < run.count; c++) {
				const float value = isnan(values[c]) ? INFINITY : values[c];

				columns.min[c] = value < columns.min[c] ? value : columns.min[c];
				columns.max[c] = value > columns.max[c] ? value : columns.max[c];
			}
		}
		pthread_mutex_lock(&seen->lock);
		for (size_t c = 0; c < run.count; c++) {
			const float ends[] = { columns.min[c], columns.max[c] };

			npu_value_range_extend(&seen->tensor->channels[run.offset + c], ends, 2);
			npu_value_range_extend(&seen->tensor->extremes, ends, 2);
		}
		pthread_mutex_unlock(&seen->lock);
	}
}

void npu_scheme_observe(struct npu_scheme *scheme, uint32_t index, const float *values)
{
	const struct npu_operand *operand = &scheme->graph->operands[index];
	const size_t count = npu_shape_elements(&operand->shape);
	struct npu_tensor_facts *tensor = &scheme->tensors[index];
	struct observation seen = { tensor, values, npu_channel_count(operand),
				    PTHREAD_MUTEX_INITIALIZER };

	if (!npu_operand_is_real(operand) || !count)
		return;
	if (tensor->role >= NPU_TENSOR_MASK || tensor->channels)
		npu_parallel_for(count / seen.length, (double)count,
				 tensor->channels ? observe_channels : observe_scores, &seen);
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
