// SPDX-License-Identifier: MIT
/*
 * The output positions are taken a few at a time, so that their data stays cached for all taps. For
 * each tap, those that read no padding are listed as stretches of rows, so nothing is unfolded
 * unless the inputs are few.
 *
 * Threads share a large result. For a small one they share the positions, which are cut into slabs
 * with a sum each. Only the shape decides the slabs, so the threads do not change the rounding.
 */
#include "primitive/weight_gradient.h"

#include <string.h>

#include "base/arena.h"
#include "base/parallel.h"
#include "cpu/simd.h"

/* Threads get whole tiles of every instruction set. */
#define SHARED_INPUTS 64
#define SHARED_OUTPUTS 12
#define ENOUGH_PARTS 16
#define SHARED_CHANNELS 256 /* of a depthwise layer; fewer would not stream from memory */

#define MAX_SLABS 8
#define MAX_SLAB_RESULT 65536 /* floats */
/* A slab's own sum costs about a position of a depthwise layer, and many of a dense one. */
#define DEPTHWISE_SLAB_COST 16
#define DENSE_SLAB_COST 96

struct shared_gradient {
	const struct npu_weight_gradient *problem;
	const struct npu_simd *simd;
	size_t taps, positions, result_floats;
	size_t slabs, slab_floats; /* in the scratch: a sum, and then any unfolded positions */
	size_t parts;		   /* of a slab's result */
	size_t input_parts, output_parts, part_outputs;
};

struct slab {
	size_t first, end; /* positions */
	float *result, *unfolded;
	bool accumulates;
};

static size_t whole_lines(size_t floats)
{
	return npu_arena_round(floats * sizeof(float)) / sizeof(float);
}

static struct shared_gradient cut_into_slabs(const struct npu_weight_gradient *problem)
{
	const size_t cost =
		problem->method == GRADIENT_DEPTHWISE ? DEPTHWISE_SLAB_COST : DENSE_SLAB_COST;
	struct shared_gradient shared = { .problem = problem,
					  .simd = npu_simd_available(0),
					  .taps = 1,
					  .positions = problem->batch,
					  .slabs = 1,
					  .parts = 1 };

	for (int k = 0; k < NPU_CONV_MAX_RANK; k++) {
		shared.taps *= problem->axes[k].kernel;
		shared.positions *= problem->axes[k].output;
	}
	shared.result_floats = problem->groups * problem->outputs * shared.taps * problem->inputs;
	while (shared.slabs < MAX_SLABS && shared.result_floats <= MAX_SLAB_RESULT &&
	       4 * shared.slabs * shared.slabs * cost <= shared.positions)
		shared.slabs *= 2;
	if (shared.slabs > 1)
		shared.slab_floats = whole_lines(shared.result_floats);
	if (problem->method == GRADIENT_UNFOLDED)
		shared.slab_floats +=
			whole_lines(NPU_GRADIENT_POSITIONS * shared.taps * problem->inputs);
	return shared;
}

size_t npu_weight_gradient_scratch_bytes(const struct npu_weight_gradient *problem)
{
	const struct shared_gradient shared = cut_into_slabs(problem);

	return shared.slabs * shared.slab_floats * sizeof(float);
}

/* The first slab's sum is the result itself. */
static struct slab slab_of(const struct shared_gradient *shared, size_t index)
{
	const struct npu_weight_gradient *problem = shared->problem;
	float *own = problem->scratch + index * shared->slab_floats;

	return (struct slab){
		.first = (uint64_t)shared->positions * index / shared->slabs,
		.end = (uint64_t)shared->positions * (index + 1) / shared->slabs,
		.result = index ? own : problem->result,
		.unfolded = own + (shared->slabs > 1 ? whole_lines(shared->result_floats) : 0),
		.accumulates = problem->accumulates && !index,
	};
}

/* Where a tap reads for an output, along one axis. It may lie in the padding. */
static int64_t input_of(const struct npu_conv_axis *axis, size_t output, size_t tap)
{
	return (int64_t)output * axis->stride + (int64_t)tap * axis->dilation - axis->padding;
}

/* Which of the data's rows a tap reads for a row of outputs, or -1 if it reads padding. */
static int64_t input_row(const struct npu_weight_gradient *problem, size_t row, size_t tap)
{
	const struct npu_conv_axis *z = &problem->axes[DEPTH], *y = &problem->axes[HEIGHT];
	const size_t tap_row = tap / problem->axes[WIDTH].kernel, plane = row / y->output;
	const int64_t at_y = input_of(y, row % y->output, tap_row % y->kernel);
	const int64_t at_z = input_of(z, plane % z->output, tap_row / y->kernel);

	if (at_y < 0 || at_y >= y->input || at_z < 0 || at_z >= z->input)
		return -1;
	return ((int64_t)(plane / z->output) * z->input + at_z) * y->input + at_y;
}

/* Lists the stretches of one tap, among those positions. Returns their number. */
static size_t find_stretches(const struct npu_weight_gradient *problem, size_t tap, size_t first,
			     size_t end, struct npu_position_run *stretches)
{
	const struct npu_conv_axis *x = &problem->axes[WIDTH];
	const int64_t left = input_of(x, 0, tap % x->kernel);
	const int64_t low = left < 0 ? howmany(-left, x->stride) : 0;
	const int64_t high = MIN(howmany(MAX(x->input - left, 0), x->stride), x->output);
	size_t count = 0;

	for (size_t row = first / x->output; row * x->output < end; row++) {
		const int64_t start = (int64_t)row * x->output, read = input_row(problem, row, tap);
		const int64_t from = MAX(low, (int64_t)first - start);
		const int64_t to = MIN(high, (int64_t)end - start);

		if (from < to && read >= 0)
			stretches[count++] = (struct npu_position_run){
				.data = (read * x->input + left + from * x->stride) *
					problem->groups * problem->inputs,
				.gradient = (start + from) * problem->groups * problem->outputs,
				.count = to - from,
			};
	}
	return count;
}

/* Parts count by tap, group, inputs and outputs. Neighbours in the last are done as one. */
static void sum_by_tap(const struct shared_gradient *shared, struct slab slab, size_t first,
		       size_t end)
{
	const struct npu_weight_gradient *problem = shared->problem;
	struct npu_position_run stretches[NPU_GRADIENT_POSITIONS];

	for (size_t at = slab.first; at < slab.end; at += NPU_GRADIENT_POSITIONS) {
		const size_t until = MIN(at + NPU_GRADIENT_POSITIONS, slab.end);
		struct npu_gradient_job job = {
			.stretches = stretches,
			.data_step =
				problem->groups * problem->inputs * problem->axes[WIDTH].stride,
			.gradient_step = problem->groups * problem->outputs,
			.result_step = shared->taps * problem->inputs,
			.accumulates = slab.accumulates || at > slab.first,
		};
		size_t listed_tap = SIZE_MAX, count;

		for (size_t part = first; part < end; part += count) {
			const size_t column = part / shared->output_parts;
			const size_t output = part % shared->output_parts * shared->part_outputs;
			const size_t input = column % shared->input_parts * SHARED_INPUTS;
			const size_t group = column / shared->input_parts % problem->groups;
			const size_t tap = column / shared->input_parts / problem->groups;

			if (tap != listed_tap)
				job.stretch_count =
					find_stretches(problem, tap, at, until, stretches);
			listed_tap = tap;
			count = MIN(end, (column + 1) * shared->output_parts) - part;
			job.inputs = MIN(SHARED_INPUTS, problem->inputs - input);
			job.outputs = MIN(count * shared->part_outputs, problem->outputs - output);
			job.data = problem->data + group * problem->inputs + input;
			job.gradient = problem->gradient + group * problem->outputs + output;
			job.result = slab.result + tap * problem->inputs + input +
				     (group * problem->outputs + output) * job.result_step;
			shared->simd->gradients->sum(&job);
		}
	}
}

static void cut_into_parts(struct shared_gradient *shared)
{
	const struct npu_weight_gradient *problem = shared->problem;
	size_t columns;

	shared->input_parts = howmany(problem->inputs, SHARED_INPUTS);
	columns = shared->slabs * shared->taps * problem->groups * shared->input_parts;
	shared->part_outputs =
		roundup(howmany(problem->outputs, howmany(ENOUGH_PARTS, columns)), SHARED_OUTPUTS);
	shared->output_parts = howmany(problem->outputs, shared->part_outputs);
	shared->parts = shared->taps * problem->groups * shared->input_parts * shared->output_parts;
}

/* Copies what one row of taps reads for some neighbouring outputs. row is NULL in the padding. */
static void unfold_row(const struct npu_weight_gradient *problem, const float *row, size_t first,
		       size_t count, float *to, size_t step)
{
	const struct npu_conv_axis x = problem->axes[WIDTH];
	const size_t inputs = problem->inputs, bytes = inputs * sizeof(float);

	for (size_t output = first; output < first + count; output++, to += step) {
		const int64_t left = input_of(&x, output, 0);

		if (row && x.dilation == 1 && left >= 0 && left + x.kernel <= x.input) {
			memcpy(to, row + left * inputs, x.kernel * bytes);
			continue;
		}
		for (int32_t tap = 0; tap < x.kernel; tap++) {
			const int64_t at = input_of(&x, output, tap);

			if (row && at >= 0 && at < x.input)
				memcpy(to + tap * inputs, row + at * inputs, bytes);
			else
				memset(to + tap * inputs, 0, bytes);
		}
	}
}

/* Writes each position's taps and inputs, as the result has them. */
static void unfold(const struct shared_gradient *shared, size_t first, size_t end, float *to)
{
	const struct npu_weight_gradient *problem = shared->problem;
	const struct npu_conv_axis *x = &problem->axes[WIDTH];
	const size_t step = shared->taps * problem->inputs;

	for (size_t count; first < end; first += count, to += count * step) {
		const size_t column = first % x->output;

		count = MIN(end - first, x->output - column);
		for (size_t tap = 0; tap < shared->taps; tap += x->kernel) {
			const int64_t row = input_row(problem, first / x->output, tap);

			unfold_row(problem,
				   row < 0 ? NULL
					   : problem->data + row * x->input * problem->inputs,
				   column, count, to + tap * problem->inputs, step);
		}
	}
}

static void sum_unfolded(const struct shared_gradient *shared, struct slab slab)
{
	const struct npu_weight_gradient *problem = shared->problem;
	const size_t length = shared->taps * problem->inputs;

	for (size_t at = slab.first; at < slab.end; at += NPU_GRADIENT_POSITIONS) {
		const struct npu_position_run all = {
			.gradient = at * problem->outputs,
			.count = MIN(NPU_GRADIENT_POSITIONS, slab.end - at),
		};

		unfold(shared, at, at + all.count, slab.unfolded);
		shared->simd->gradients->sum(&(struct npu_gradient_job){
			.data = slab.unfolded,
			.gradient = problem->gradient,
			.result = slab.result,
			.inputs = length,
			.outputs = problem->outputs,
			.stretches = &all,
			.stretch_count = 1,
			.data_step = length,
			.gradient_step = problem->outputs,
			.result_step = length,
			.accumulates = slab.accumulates || at > slab.first,
		});
	}
}

/* A slab has the rows that end in it. */
static void sum_depthwise(const struct shared_gradient *shared, struct slab slab, size_t first_part,
			  size_t end_part)
{
	const struct npu_weight_gradient *problem = shared->problem;
	const struct npu_conv_axis *x = &problem->axes[WIDTH];
	const size_t end = slab.end / x->output, block = howmany(NPU_GRADIENT_POSITIONS, x->output);
	const size_t channel = first_part * SHARED_CHANNELS;
	struct npu_position_run rows[NPU_GRADIENT_POSITIONS];
	struct npu_row_gradient_job job = {
		.data = problem->data + channel,
		.gradient = problem->gradient + channel,
		.channels = MIN(end_part * SHARED_CHANNELS, problem->groups) - channel,
		.step = problem->groups,
		.width = x->input,
		.window = npu_conv_window(x),
		.rows = rows,
	};

	for (size_t tap = 0; !slab.accumulates && tap < shared->taps; tap++)
		memset(slab.result + tap * job.step + channel, 0, job.channels * sizeof(float));
	for (size_t first = slab.first / x->output; first < end; first += block)
		for (size_t tap = 0; tap < shared->taps; tap += x->kernel) {
			job.result = slab.result + tap * job.step + channel;
			job.row_count = 0;
			for (size_t row = first; row < MIN(first + block, end); row++) {
				const int64_t read = input_row(problem, row, tap);

				if (read >= 0)
					rows[job.row_count++] = (struct npu_position_run){
						.data = read * x->input * job.step,
						.gradient = row * x->output * job.step,
						.count = x->output,
					};
			}
			shared->simd->gradients->add_rows(&job);
		}
}

/* In short sums, which keep more digits than one long one. */
static void sum_positions(const struct shared_gradient *shared, struct slab slab)
{
	const struct npu_weight_gradient *problem = shared->problem;
	const size_t channels = problem->outputs;

	if (!slab.accumulates)
		memset(slab.result, 0, shared->result_floats * sizeof(float));
	for (size_t at = slab.first; at < slab.end; at += NPU_GRADIENT_POSITIONS) {
		const size_t end = MIN(at + NPU_GRADIENT_POSITIONS, slab.end);

		for (size_t first = 0; first < channels; first += NPU_RUN) {
			const size_t count = MIN(NPU_RUN, channels - first);
			float sums[NPU_RUN];

			memset(sums, 0, count * sizeof(float));
			for (size_t position = at; position < end; position++)
				for (size_t k = 0; k < count; k++)
					sums[k] +=
						problem->gradient[position * channels + first + k];
			for (size_t k = 0; k < count; k++)
				slab.result[first + k] += sums[k];
		}
	}
}

static void sum_parts(void *context, size_t first, size_t end)
{
	const struct shared_gradient *shared = context;
	const enum npu_gradient_method method = shared->problem->method;
	const size_t parts = shared->parts;

	for (size_t index = first / parts; index * parts < end; index++) {
		const size_t from = MAX(first, index * parts) - index * parts;
		const size_t until = MIN(end - index * parts, parts);
		const struct slab slab = slab_of(shared, index);

		if (method == GRADIENT_BY_TAP)
			sum_by_tap(shared, slab, from, until);
		else if (method == GRADIENT_DEPTHWISE)
			sum_depthwise(shared, slab, from, until);
		else if (method == GRADIENT_UNFOLDED)
			sum_unfolded(shared, slab);
		else
			sum_positions(shared, slab);
	}
}

static void add_up_slabs(void *context, size_t first, size_t end)
{
	const struct shared_gradient *shared = context;
	float *restrict total = shared->problem->result;

	for (size_t index = 1; index < shared->slabs; index++) {
		const float *restrict sum = slab_of(shared, index).result;

		for (size_t k = first; k < end; k++)
			total[k] += sum[k];
	}
}

void npu_weight_gradient_run(const struct npu_weight_gradient *problem)
{
	struct shared_gradient shared = cut_into_slabs(problem);
	const size_t sums = shared.result_floats / problem->inputs;
	const double steps = (double)shared.positions * (double)sums *
			     (double)howmany(problem->inputs, NPU_MULTIPLIES_PER_STEP);

	if (problem->method == GRADIENT_BY_TAP)
		cut_into_parts(&shared);
	else if (problem->method == GRADIENT_DEPTHWISE)
		shared.parts = howmany(problem->groups, SHARED_CHANNELS);
	npu_parallel_for(shared.slabs * shared.parts,
			 problem->method == GRADIENT_BY_TAP ? steps : steps / NPU_STREAMED_PER_STEP,
			 sum_parts, &shared);
	npu_parallel_for(shared.result_floats,
			 (double)((shared.slabs - 1) * shared.result_floats) /
				 NPU_STREAMED_PER_STEP,
			 add_up_slabs, &shared);
}
