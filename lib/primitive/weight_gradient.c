// SPDX-License-Identifier: MIT
/*
 * The output positions are taken a few at a time, so that their data stays cached for all taps. For
 * each tap, those that read no padding are listed as stretches of rows, so nothing is unfolded.
 */
#include "primitive/weight_gradient.h"

#include <string.h>

#include "base/parallel.h"
#include "cpu/depthwise.h"

/* Threads get whole tiles of every instruction set. */
#define SHARED_INPUTS 64
#define SHARED_OUTPUTS 12
#define ENOUGH_PARTS 16

struct shared_gradient {
	const struct npu_weight_gradient *problem;
	const struct npu_simd *simd;
	size_t taps, positions;
	size_t input_parts, output_parts, part_outputs;
};

/* Where a tap reads for an output, along one axis. It may lie in the padding. */
static int64_t input_of(const struct npu_conv_axis *axis, size_t output, size_t tap)
{
	return (int64_t)output * axis->stride + (int64_t)tap * axis->dilation - axis->padding;
}

/* Lists the stretches of one tap, among the positions from first on. Returns their number. */
static size_t find_stretches(const struct shared_gradient *shared, size_t tap, size_t first,
			     struct npu_position_run *stretches)
{
	const struct npu_weight_gradient *problem = shared->problem;
	const struct npu_conv_axis *z = &problem->axes[DEPTH], *y = &problem->axes[HEIGHT];
	const struct npu_conv_axis *x = &problem->axes[WIDTH];
	const size_t end = MIN(first + NPU_GRADIENT_POSITIONS, shared->positions);
	const size_t tap_y = tap / x->kernel % y->kernel, tap_z = tap / x->kernel / y->kernel;
	const int64_t left = input_of(x, 0, tap % x->kernel);
	const int64_t low = left < 0 ? howmany(-left, x->stride) : 0;
	const int64_t high = MIN(howmany(MAX(x->input - left, 0), x->stride), x->output);
	size_t row = first / x->output, plane = row / y->output, count = 0;
	size_t output_y = row % y->output, output_z = plane % z->output, item = plane / z->output;

	for (int64_t start = (int64_t)row * x->output; start < (int64_t)end; start += x->output) {
		const int64_t from = MAX(low, (int64_t)first - start);
		const int64_t to = MIN(high, (int64_t)end - start);
		const int64_t at_y = input_of(y, output_y, tap_y),
			      at_z = input_of(z, output_z, tap_z);

		if (from < to && at_y >= 0 && at_y < y->input && at_z >= 0 && at_z < z->input)
			stretches[count++] = (struct npu_position_run){
				.data = (((item * z->input + at_z) * y->input + at_y) * x->input +
					 left + from * x->stride) *
					problem->groups * problem->inputs,
				.gradient = (start + from) * problem->groups * problem->outputs,
				.count = to - from,
			};
		if (++output_y < (size_t)y->output)
			continue;
		output_y = 0;
		output_z = (output_z + 1) % z->output;
		item += !output_z;
	}
	return count;
}

/* Parts count by tap, group, inputs and outputs. Neighbours in the last are done as one. */
static void sum_parts(void *context, size_t first, size_t end)
{
	const struct shared_gradient *shared = context;
	const struct npu_weight_gradient *problem = shared->problem;
	struct npu_position_run stretches[NPU_GRADIENT_POSITIONS];

	for (size_t at = 0; at < shared->positions; at += NPU_GRADIENT_POSITIONS) {
		struct npu_gradient_job job = {
			.stretches = stretches,
			.data_step =
				problem->groups * problem->inputs * problem->axes[WIDTH].stride,
			.gradient_step = problem->groups * problem->outputs,
			.result_step = shared->taps * problem->inputs,
			.accumulates = problem->accumulates || at,
		};
		size_t listed_tap = SIZE_MAX, count;

		for (size_t part = first; part < end; part += count) {
			const size_t column = part / shared->output_parts;
			const size_t output = part % shared->output_parts * shared->part_outputs;
			const size_t input = column % shared->input_parts * SHARED_INPUTS;
			const size_t group = column / shared->input_parts % problem->groups;
			const size_t tap = column / shared->input_parts / problem->groups;

			if (tap != listed_tap)
				job.stretch_count = find_stretches(shared, tap, at, stretches);
			listed_tap = tap;
			count = MIN(end, (column + 1) * shared->output_parts) - part;
			job.inputs = MIN(SHARED_INPUTS, problem->inputs - input);
			job.outputs = MIN(count * shared->part_outputs, problem->outputs - output);
			job.data = problem->data + group * problem->inputs + input;
			job.gradient = problem->gradient + group * problem->outputs + output;
			job.result = problem->result + tap * problem->inputs + input +
				     (group * problem->outputs + output) * job.result_step;
			shared->simd->sum_gradient(&job);
		}
	}
}

static void sum_dense(struct shared_gradient *shared)
{
	const struct npu_weight_gradient *problem = shared->problem;
	const double sums = (double)shared->positions * (double)shared->taps *
			    (double)(problem->groups * problem->outputs);
	size_t columns;

	shared->input_parts = howmany(problem->inputs, SHARED_INPUTS);
	columns = shared->taps * problem->groups * shared->input_parts;
	shared->part_outputs =
		roundup(howmany(problem->outputs, howmany(ENOUGH_PARTS, columns)), SHARED_OUTPUTS);
	shared->output_parts = howmany(problem->outputs, shared->part_outputs);
	npu_parallel_for(columns * shared->output_parts,
			 sums * (double)howmany(problem->inputs, NPU_MULTIPLIES_PER_STEP),
			 sum_parts, shared);
}

static void sum_depthwise(const struct npu_weight_gradient *problem, size_t taps)
{
	struct npu_convolution conv = { .batch = problem->batch,
					.taps = taps,
					.groups = problem->groups };

	for (int k = 0; k < NPU_CONV_MAX_RANK; k++) {
		conv.input[k] = problem->axes[k].input;
		conv.output[k] = problem->axes[k].output;
		conv.window[k] = npu_conv_window(&problem->axes[k]);
	}
	npu_depthwise_add_gradient(&conv, problem->data, problem->gradient, problem->result);
}

/* In short sums, which keep more digits than one long one. */
static void sum_positions(const struct npu_weight_gradient *problem, size_t positions)
{
	const size_t channels = problem->outputs;

	for (size_t at = 0; at < positions; at += NPU_GRADIENT_POSITIONS) {
		const size_t end = MIN(at + NPU_GRADIENT_POSITIONS, positions);

		for (size_t first = 0; first < channels; first += NPU_RUN) {
			const size_t count = MIN(NPU_RUN, channels - first);
			float sums[NPU_RUN];

			memset(sums, 0, count * sizeof(float));
			for (size_t position = at; position < end; position++)
				for (size_t k = 0; k < count; k++)
					sums[k] +=
						problem->gradient[position * channels + first + k];
			for (size_t k = 0; k < count; k++)
				problem->result[first + k] += sums[k];
		}
	}
}

void npu_weight_gradient_run(const struct npu_weight_gradient *problem)
{
	struct shared_gradient shared = { .problem = problem,
					  .simd = npu_simd_available(0),
					  .taps = 1,
					  .positions = problem->batch };
	const size_t channels = problem->groups * problem->outputs;

	for (int k = 0; k < NPU_CONV_MAX_RANK; k++) {
		shared.taps *= problem->axes[k].kernel;
		shared.positions *= problem->axes[k].output;
	}
	if (problem->by_channel && !problem->accumulates)
		memset(problem->result, 0, shared.taps * channels * sizeof(float));
	if (!problem->data)
		sum_positions(problem, shared.positions);
	else if (problem->by_channel)
		sum_depthwise(problem, shared.taps);
	else
		sum_dense(&shared);
}
