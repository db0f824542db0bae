// SPDX-License-Identifier: MIT
/*
 * A layer's inputs are correlated, so the error from rounding one weight can be made up for by the
 * weights that are not rounded yet. With C the inputs' covariance, errors e cost e' C e. Write
 * C = U D U' with U upper triangular and ones on its diagonal. The cost is then the sum over j of
 * D[j] (e[j] + sum over i < j of U[i][j] e[i])^2, and each weight in turn is rounded so as to make
 * its own term least. This is the method of GPTQ. What is left of the error's mean goes into the
 * bias.
 */
#include "quantize/weights.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/parallel.h"
#include "graph/ops/convolution.h"
#include "graph/ops/elements.h"
#include "quantize/alone.h"
#include "quantize/pieces.h"

#define MAX_BLOCK_COLUMNS 256
#define ROWS_PER_SAMPLE 128
/* Keeps the method from trusting correlations that are nearly perfect. */
#define DAMPING 0.01
/* Leaves the other half of the accumulator to the products. */
#define MAX_BIAS (1 << 30)

static size_t group_columns(const struct npu_convolution *conv)
{
	return conv->taps * conv->group_inputs;
}

/* The first channel at one tap of an output pixel's window, or NULL if that is padding. */
static const float *locate_tap(const struct npu_convolution *conv, const float *input, size_t pixel,
			       size_t tap)
{
	const struct npu_window *y = &conv->window[NPU_Y], *x = &conv->window[NPU_X];
	const int64_t place = (int64_t)(pixel % conv->output[NPU_X]) * x->stride - x->before +
			      (int64_t)(tap % x->size) * x->dilation;
	const int64_t line =
		(int64_t)(pixel / conv->output[NPU_X] % conv->output[NPU_Y]) * y->stride -
		y->before + (int64_t)(tap / x->size) * y->dilation;
	const size_t image = pixel / conv->output[NPU_X] / conv->output[NPU_Y];

	if (line < 0 || line >= conv->input[NPU_Y] || place < 0 || place >= conv->input[NPU_X])
		return NULL;
	return input + ((image * conv->input[NPU_Y] + line) * conv->input[NPU_X] + place) *
			       conv->groups * conv->group_inputs;
}

/* The windows of some output pixels, with one row for each. They are stored by column. */
struct gathering {
	struct npu_moments *moments;
	const struct npu_convolution *conv;
	const float *input;
	size_t rows, pixels[ROWS_PER_SAMPLE];
	float ones[ROWS_PER_SAMPLE];
	float *windows;
};

static void gather_channels(void *context, size_t first, size_t end)
{
	const struct gathering *g = context;
	const struct npu_convolution *conv = g->conv;
	const size_t padded = g->moments->blocks / conv->groups * g->moments->block_columns;
	const float *sources[ROWS_PER_SAMPLE];

	for (size_t tap = 0; tap < conv->taps; tap++) {
		for (size_t row = 0; row < g->rows; row++)
			sources[row] = locate_tap(conv, g->input, g->pixels[row], tap);
		for (size_t channel = first; channel < end; channel++) {
			const size_t column = channel / conv->group_inputs * padded +
					      channel % conv->group_inputs * conv->taps + tap;
			float *values = g->windows + column * g->rows;

			for (size_t row = 0; row < g->rows; row++)
				values[row] = sources[row] ? sources[row][channel] : 0;
			g->moments->sums[column] += npu_sum_of_products(values, g->ones, g->rows);
		}
	}
}

static bool start_moments(struct npu_moments *moments, const struct npu_convolution *conv)
{
	const size_t blocks = howmany(group_columns(conv), MAX_BLOCK_COLUMNS);
	const size_t columns = howmany(group_columns(conv), blocks);

	moments->blocks = conv->groups * blocks;
	moments->block_columns = columns;
	moments->sums = calloc(moments->blocks, columns * sizeof(double));
	moments->products = calloc(moments->blocks, columns * columns * sizeof(float));
	return moments->sums && moments->products;
}

int npu_moments_add(struct npu_moments *moments, const struct npu_graph *graph,
		    const struct npu_operation *op, const float *input, struct npu_diag *diag)
{
	struct npu_convolution conv;
	struct gathering gathering = { .moments = moments, .conv = &conv, .input = input };
	size_t pixels, rows, columns;
	float *windows, *products;
	int err;

	if (!npu_operand_is_real(npu_operation_input(graph, op, 0)) ||
	    !npu_operation_macs(graph, op) || !npu_convolution_describe(graph, op, &conv) ||
	    conv.transposed)
		return 0;
	if (!moments->blocks && !start_moments(moments, &conv))
		return npu_diag_no_memory(diag);
	pixels = conv.batch * conv.output[NPU_Y] * conv.output[NPU_X];
	rows = MIN(pixels, ROWS_PER_SAMPLE);
	columns = moments->blocks * moments->block_columns;
	windows = calloc(columns, (rows + moments->block_columns) * sizeof(float));
	if (!windows)
		return npu_diag_no_memory(diag);
	products = windows + columns * rows;

	/* One pixel at random from each of as many equal stretches. */
	for (size_t row = 0; row < rows; row++) {
		size_t first = (uint64_t)row * pixels / rows;
		size_t stretch = (uint64_t)(row + 1) * pixels / rows - first;

		gathering.pixels[row] = first + nrand48(moments->random_state) % stretch;
		gathering.ones[row] = 1;
	}
	gathering.rows = rows;
	gathering.windows = windows;
	npu_parallel_for(conv.groups * conv.group_inputs, 2 * (double)(columns * rows),
			 gather_channels, &gathering);
	err = npu_multiply_matrices((struct npu_product_shape){ moments->blocks,
								moments->block_columns, rows,
								moments->block_columns, true },
				    windows, windows, products, diag);
	for (size_t i = 0; i < columns * moments->block_columns; i++)
		moments->products[i] += products[i];
	moments->rows += rows;
	free(windows);
	return err;
}

void npu_moments_release(struct npu_moments *moments)
{
	free(moments->sums);
	free(moments->products);
}

/* One block of columns, ready for rounding. */
struct block {
	size_t columns;
	size_t *offsets; /* of each column's weight, from its output's first */
	double *means, *variances;
	double *covariance;
	float *feedback; /* U */

	/* The layer, and the first of its outputs that read these columns. */
	struct npu_layer_facts *layer;
	const float *weights;
	size_t first_output, output_stride;
	double *noises; /* by output: the variance of the error that is left in its results */
};

/* Few rows show correlations that are not there, so the diagonal grows as they get fewer. */
static void find_covariance(struct block *block, const struct npu_moments *moments, size_t index)
{
	const size_t pitch = moments->block_columns, n = block->columns;
	const float *products = moments->products + index * pitch * pitch;
	const double rows = (double)moments->rows;

	for (size_t i = 0; i < n; i++)
		block->means[i] = moments->sums[index * pitch + i] / rows;
	for (size_t i = 0; i < n; i++) {
		for (size_t j = i; j < n; j++)
			block->covariance[i * n + j] =
				products[i * pitch + j] / rows - block->means[i] * block->means[j];
		block->covariance[i * n + i] += (DAMPING + (double)n / rows) *
						fmax(block->covariance[i * n + i],
						     DAMPING * products[i * pitch + i] / rows);
	}
}

static void factorize(struct block *block)
{
	const size_t n = block->columns;
	double *c = block->covariance, mean = 0;
	float column[MAX_BLOCK_COLUMNS];

	for (size_t i = 0; i < n; i++)
		mean += c[i * n + i] / (double)n;
	/* A channel that the samples left silent may yet speak, so it cannot take any error. */
	for (size_t i = 0; i < n; i++)
		c[i * n + i] += DAMPING * mean;
	for (size_t j = n; j--;) {
		const double variance = c[j * n + j];
		const bool usable = variance > 0 && isfinite(variance);

		block->variances[j] = usable ? variance : 0;
		for (size_t i = 0; i < j; i++)
			block->feedback[i * n + j] = usable ? (float)(c[i * n + j] / variance) : 0;
		for (size_t i = 0; usable && i < j; i++)
			column[i] = (float)c[i * n + j];
		for (size_t i = 0; usable && i < j; i++)
			for (size_t k = i; k < j; k++)
				c[i * n + k] -= (double)block->feedback[i * n + j] * column[k];
	}
}

/* Rounds one output's weights. Returns the variance of the error that is left in its results. */
static double round_block(const struct block *block, const float *weights, float scale,
			  int8_t *stored, float *bias)
{
	const size_t n = block->columns;
	/* What the errors so far add to each later weight. */
	float pushes[MAX_BLOCK_COLUMNS] = { 0 };
	double variance = 0, mean = 0;

	for (size_t i = 0; i < n; i++) {
		const float *restrict feedback = block->feedback + i * n;
		const float exact = weights[block->offsets[i]] / scale, wanted = exact + pushes[i];
		/* A zero stays one, so that pruned weights and dead channels still cost nothing. */
		const int32_t whole = exact == 0 ? 0 : npu_round_real(wanted);
		const int8_t rounded = (int8_t)MAX(MIN(whole, INT8_MAX), -INT8_MAX);
		const float error = exact - (float)rounded;

		stored[block->offsets[i]] = rounded;
		for (size_t j = i + 1; j < n; j++)
			pushes[j] += feedback[j] * error;
		variance += block->variances[i] * (error + pushes[i]) * (error + pushes[i]);
		mean += block->means[i] * error;
	}
	if (isfinite(mean))
		*bias += (float)(mean * scale);
	return variance * scale * scale;
}

static void round_outputs(void *context, size_t first, size_t end)
{
	const struct block *block = context;
	struct npu_layer_facts *layer = block->layer;

	for (size_t o = block->first_output + first; o < block->first_output + end; o++)
		block->noises[o] += round_block(
			block, block->weights + o * block->output_stride, layer->scales[o],
			layer->weights + o * block->output_stride, &layer->bias[o]);
}

static int round_with_feedback(struct npu_layer_facts *layer, const struct npu_convolution *conv,
			       const float *weights, const struct npu_moments *moments,
			       struct npu_diag *diag)
{
	const size_t pitch = moments->block_columns, group_blocks = moments->blocks / conv->groups;
	const size_t outputs = conv->groups * conv->group_outputs;
	double *doubles = calloc((pitch + 2) * pitch + outputs, sizeof(double));
	float *floats = calloc(pitch, pitch * sizeof(float));
	size_t *offsets = calloc(pitch, sizeof(*offsets));
	const bool ready = doubles && floats && offsets;

	for (size_t index = 0; ready && index < moments->blocks; index++) {
		const size_t first = index % group_blocks * pitch;
		struct block block = {
			.columns =
				MIN(pitch, group_columns(conv) - MIN(first, group_columns(conv))),
			.offsets = offsets,
			.noises = doubles,
			.means = doubles + outputs,
			.variances = doubles + outputs + pitch,
			.covariance = doubles + outputs + 2 * pitch,
			.feedback = floats,
			.layer = layer,
			.weights = weights,
			.first_output = index / group_blocks * conv->group_outputs,
			.output_stride = conv->output_stride,
		};

		for (size_t i = 0; i < block.columns; i++)
			offsets[i] = (first + i) / conv->taps * conv->input_stride +
				     (first + i) % conv->taps * conv->tap_stride;
		find_covariance(&block, moments, index);
		factorize(&block);
		npu_parallel_for(conv->group_outputs,
				 (double)(conv->group_outputs * pitch * pitch) /
					 NPU_MULTIPLIES_PER_STEP,
				 round_outputs, &block);
	}
	for (size_t o = 0; ready && o < outputs; o++)
		layer->weight_noise += doubles[o];
	free(offsets);
	free(floats);
	free(doubles);
	return ready ? 0 : npu_diag_no_memory(diag);
}

/* The weights lie in runs, which belong to the channels in turn. */
static void find_scales(const float *weights, size_t count, size_t run, size_t channels,
			float *scales)
{
	for (size_t first = 0; first < count; first += run) {
		struct npu_value_range range = {};
		float *scale = &scales[first / run % channels];

		npu_value_range_extend(&range, weights + first, run);
		*scale = fmaxf(*scale, fmaxf(-range.min, range.max) / INT8_MAX);
	}
}

static void round_to_nearest(const float *weights, size_t count, size_t run, size_t channels,
			     struct npu_layer_facts *layer)
{
	for (size_t first = 0; first < count; first += run) {
		const float scale = layer->scales[first / run % channels];

		for (size_t i = first; i < first + run; i++)
			layer->weights[i] = (int8_t)npu_round_real(weights[i] / scale);
	}
}

int npu_round_table(struct npu_scheme *scheme, uint32_t operation, struct npu_diag *diag)
{
	struct npu_graph *graph = scheme->graph;
	const struct npu_operand *table =
		npu_operation_input(graph, &graph->operations[operation], 0);
	const size_t rows = table->shape.dims[0], run = table->shape.dims[1];
	struct npu_layer_facts *layer = &scheme->layers[operation];

	layer->weights = npu_graph_alloc(graph, rows * run);
	layer->scales = npu_graph_alloc(graph, rows * sizeof(float));
	if (!layer->weights || !layer->scales)
		return npu_diag_no_memory(diag);
	find_scales(table->data, rows * run, run, rows, layer->scales);
	for (size_t row = 0; row < rows; row++)
		layer->scales[row] = fmaxf(layer->scales[row], FLT_MIN);
	round_to_nearest(table->data, rows * run, run, rows, layer);
	return 0;
}

int npu_round_weights(struct npu_scheme *scheme, uint32_t operation,
		      const struct npu_moments *moments, double energy, struct npu_diag *diag)
{
	struct npu_graph *graph = scheme->graph;
	const struct npu_operation *op = &graph->operations[operation];
	const struct npu_operand *filter = npu_operation_input(graph, op, 1);
	const float input_scale =
		npu_tensor_encoding(&scheme->tensors[op->inputs[0]], NPU_WIDTH_8).scale;
	const size_t channels = npu_channel_count(npu_operation_input(graph, op, 2));
	const size_t count = npu_shape_elements(&filter->shape);
	const size_t run = op->type == NPU_OP_DEPTHWISE_CONV_2D ? 1 : count / MAX(channels, 1);
	struct npu_layer_facts *layer = &scheme->layers[operation];
	const float *weights = filter->data;
	struct npu_convolution conv;
	int err = 0;

	layer->weights = npu_graph_alloc(graph, count);
	layer->scales = npu_graph_alloc(graph, channels * sizeof(float));
	layer->bias = npu_graph_copy(graph, npu_operation_input(graph, op, 2)->data,
				     channels * sizeof(float));
	layer->weight_noise = 0;
	if (!layer->weights || !layer->scales || !layer->bias)
		return npu_diag_no_memory(diag);
	find_scales(weights, count, run, channels, layer->scales);
	for (size_t c = 0; c < channels; c++) {
		/* A channel with next to no weights must still carry its bias. */
		layer->scales[c] =
			fmaxf(layer->scales[c], fabsf(layer->bias[c]) / input_scale / MAX_BIAS);
		layer->scales[c] = fmaxf(layer->scales[c], FLT_MIN / fminf(input_scale, 1) * 2);
	}
	if (moments && moments->rows && npu_convolution_describe(graph, op, &conv))
		err = round_with_feedback(layer, &conv, weights, moments, diag);
	else
		round_to_nearest(weights, count, run, channels, layer);
	layer->weight_noise *= energy / (double)MAX(channels, 1);
	return err;
}
