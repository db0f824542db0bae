// SPDX-License-Identifier: MIT
/* The plain kernel of every convolution and matrix product. The CPU back end has faster ones. */
#include "graph/ops/convolution.h"
#include "graph/ops/elements.h"
#include "graph/quant.h"

struct job {
	const struct npu_call *call;
	const struct npu_operand *input, *filter, *bias, *output;
	struct npu_conv_data data;
	const void *bias_data;
	struct npu_convolution conv;
	struct npu_range range;
	struct npu_rescale *rescales; /* by channel */
	int32_t *sources;	      /* by tap */
};

/* The input position that a tap of an output position reads, or -1 for padding. */
static int32_t source_on(const struct npu_convolution *conv, int axis, int32_t output, int32_t tap)
{
	const struct npu_window *window = &conv->window[axis];
	int64_t at =
		(int64_t)output * window->stride - window->before + (int64_t)tap * window->dilation;

	if (conv->transposed) {
		at = (int64_t)output + window->before - (int64_t)tap * window->dilation;
		at = at % window->stride ? -1 : at / window->stride;
	}
	return at >= 0 && at < conv->input[axis] ? (int32_t)at : -1;
}

/* For an output pixel, counted across the batch: the input pixel of each tap, or -1. */
static void find_sources(const struct npu_convolution *conv, size_t pixel, int32_t *sources)
{
	int32_t at[NPU_SPATIAL_AXES];

	for (int axis = NPU_SPATIAL_AXES; axis--; pixel /= conv->output[axis])
		at[axis] = (int32_t)(pixel % conv->output[axis]);
	for (int32_t tap_z = 0; tap_z < conv->window[NPU_Z].size; tap_z++) {
		int32_t z = source_on(conv, NPU_Z, at[NPU_Z], tap_z);

		for (int32_t tap_y = 0; tap_y < conv->window[NPU_Y].size; tap_y++) {
			int32_t y = source_on(conv, NPU_Y, at[NPU_Y], tap_y);
			int32_t row =
				((int32_t)pixel * conv->input[NPU_Z] + z) * conv->input[NPU_Y] + y;

			for (int32_t tap_x = 0; tap_x < conv->window[NPU_X].size; tap_x++) {
				int32_t x = source_on(conv, NPU_X, at[NPU_X], tap_x);

				*sources++ = (x | y | z) < 0 ? -1 : row * conv->input[NPU_X] + x;
			}
		}
	}
}

/* A value less its zero point. */
static inline int32_t centered(const struct npu_operand *operand, const void *data, size_t index)
{
	uint8_t flip = npu_sign_flip(operand);

	if (operand->type == NPU_DTYPE_INT16)
		return ((const int16_t *)data)[index] - operand->quant.zero_point;
	return (((const uint8_t *)data)[index] ^ flip) - flip - operand->quant.zero_point;
}

static int64_t dot_integers(const struct job *job, size_t input_at, size_t filter_at)
{
	int64_t sum = 0;

	for (size_t k = 0; k < job->conv.group_inputs; k++)
		sum += (int64_t)centered(job->input, job->data.input, input_at + k) *
		       centered(job->filter, job->data.filter,
				filter_at + k * job->conv.input_stride);
	return sum;
}

static double dot_reals(const struct job *job, size_t input_at, size_t filter_at)
{
	const float *input = (const float *)job->data.input + input_at;
	const float *filter = (const float *)job->data.filter + filter_at;
	double sum = 0;

	for (size_t k = 0; k < job->conv.group_inputs; k++)
		sum += (double)input[k] * filter[k * job->conv.input_stride];
	return sum;
}

static double dot_doubles(const struct job *job, size_t input_at, size_t filter_at)
{
	const double *input = (const double *)job->data.input + input_at;
	const double *filter = (const double *)job->data.filter + filter_at;
	double sum = 0;

	for (size_t k = 0; k < job->conv.group_inputs; k++)
		sum += input[k] * filter[k * job->conv.input_stride];
	return sum;
}

static int64_t finish_integer(const struct job *job, int64_t sum, size_t channel)
{
	int64_t scaled;

	if (job->bias)
		sum = (int64_t)((uint64_t)sum +
				npu_load_integer(job->bias->type, job->bias_data, channel));
	if (job->output->type == NPU_DTYPE_INT32)
		return (int32_t)sum;
	if (npu_convolution_has_long_sums(job->input, job->bias))
		scaled = npu_rescale_apply_wide(sum, job->rescales[channel]);
	else if (job->call->op->attr.rounds_once)
		scaled = npu_rescale_once((int32_t)sum, job->rescales[channel]);
	else
		scaled = npu_rescale_apply((int32_t)sum, job->rescales[channel]);
	return npu_clamp(scaled + job->output->quant.zero_point, job->range.min, job->range.max);
}

static void compute(const struct job *job, size_t pixel, size_t channel)
{
	const struct npu_convolution *conv = &job->conv;
	struct npu_run at = { pixel * conv->groups * conv->group_outputs + channel, 1, 1 };
	bool is_float = job->input->type == NPU_DTYPE_FLOAT32;
	bool is_double = job->input->type == NPU_DTYPE_FLOAT64;
	size_t group = channel / conv->group_outputs;
	int64_t integer = 0;
	double real = 0;

	for (size_t tap = 0; tap < conv->taps; tap++) {
		size_t input_at = (job->sources[tap] * conv->groups + group) * conv->group_inputs;
		size_t filter_at = channel * conv->output_stride + tap * conv->tap_stride;

		if (job->sources[tap] < 0)
			continue;
		if (is_float)
			real += dot_reals(job, input_at, filter_at);
		else if (is_double)
			real += dot_doubles(job, input_at, filter_at);
		else
			integer += dot_integers(job, input_at, filter_at);
	}
	if (is_float) {
		real += job->bias ? ((const float *)job->bias_data)[channel] : 0;
		((float *)job->data.output)[at.offset] = npu_clamp_real(
			(float)real, npu_activation_bounds(job->call->op->attr.activation));
	} else if (is_double) {
		struct npu_real_range bounds =
			npu_activation_bounds(job->call->op->attr.activation);

		real += job->bias ? ((const double *)job->bias_data)[channel] : 0;
		real = real < bounds.min ? bounds.min : real;
		((double *)job->data.output)[at.offset] = real > bounds.max ? bounds.max : real;
	} else {
		integer = finish_integer(job, integer, channel);
		npu_store_integers(job->output->type, job->data.output, at, &integer);
	}
}

static void convolve(const void *context, const struct npu_call *call,
		     const struct npu_conv_data *data)
{
	struct job job = *(const struct job *)context;
	const struct npu_convolution *conv = &job.conv;
	size_t pixels =
		conv->batch * conv->output[NPU_Z] * conv->output[NPU_Y] * conv->output[NPU_X];

	job.call = call;
	job.data = *data;
	for (size_t pixel = 0; pixel < pixels; pixel++) {
		find_sources(conv, pixel, job.sources);
		for (size_t channel = 0; channel < conv->groups * conv->group_outputs; channel++)
			compute(&job, pixel, channel);
	}
}

static const char *matrix_at(const struct npu_operand *operand, const void *data, size_t index)
{
	const struct npu_shape *shape = &operand->shape;

	return (const char *)data + index * npu_shape_product(shape, shape->rank - 2, shape->rank) *
					    npu_dtype_size(operand->type);
}

void npu_convolution_for_each(const struct npu_call *call, npu_conv_fn *function,
			      const void *context)
{
	const struct npu_operand *input = npu_input(call, 0), *filter = npu_input(call, 1);
	const struct npu_operand *output = npu_output(call, 0);
	struct npu_conv_data all = { npu_input_data(call, 0), npu_input_data(call, 1),
				     npu_output_data(call, 0) };
	struct npu_shape whole = npu_matrix_batch(output);
	struct npu_shape left = npu_matrix_batch(input), right = npu_matrix_batch(filter);
	const struct npu_shape *parts[] = { &left, &right };
	struct npu_element_walk walk;

	if (call->op->type != NPU_OP_BATCH_MATMUL) {
		function(context, call, &all);
		return;
	}
	npu_element_walk_start(&walk, &whole, parts, 2, 1);
	do {
		struct npu_conv_data one = { matrix_at(input, all.input, walk.parts[0].offset),
					     matrix_at(filter, all.filter, walk.parts[1].offset),
					     (void *)matrix_at(output, all.output,
							       walk.whole.offset) };

		function(context, call, &one);
	} while (npu_element_walk_next(&walk));
}

uint64_t npu_convolution_scratch(const struct npu_call *call)
{
	struct npu_convolution conv;

	npu_convolution_describe(call->graph, call->op, &conv);
	return (uint64_t)conv.groups * conv.group_outputs * sizeof(struct npu_rescale) +
	       (uint64_t)conv.taps * sizeof(int32_t);
}

int npu_convolution_run(const struct npu_call *call)
{
	struct job job = {
		.input = npu_input(call, 0),
		.filter = npu_input(call, 1),
		.bias = npu_input(call, 2),
		.output = npu_output(call, 0),
		.bias_data = npu_input_data(call, 2),
		.range = npu_activation_range(call->op->attr.activation, npu_output(call, 0)),
		.rescales = call->scratch,
	};
	size_t channels = job.output->shape.dims[job.output->shape.rank - 1];

	npu_convolution_describe(call->graph, call->op, &job.conv);
	job.sources = (int32_t *)(job.rescales + channels);
	for (size_t channel = 0; channel < channels; channel++)
		job.rescales[channel] = npu_rescale_product(call->graph, call->op, channel);
	npu_convolution_for_each(call, convolve, &job);
	return 0;
}
