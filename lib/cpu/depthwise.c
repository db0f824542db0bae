// SPDX-License-Identifier: MIT
/*
 * Float depthwise convolutions do so little with each value that a padded copy would double their
 * time. So they read the input where it lies, and each pixel leaves out the taps that meet padding.
 */
#include <sys/param.h>

#include "base/parallel.h"
#include "base/strided.h"
#include "cpu/kernel.h"
#include "cpu/simd.h"
#include "graph/ops/convolution.h"

#define MAX_TAPS 1024

struct depthwise {
	struct npu_convolution conv;
	void (*loop)(const struct npu_depthwise_job *job);
	struct npu_depthwise_job job; /* of all channels, and no pixels yet */
};

/* The taps of a phase that read within the input, along one axis. */
struct tap_range {
	int32_t first, end;
};

static int64_t position_of(const struct npu_phase_axis *axis, int32_t output, int32_t tap)
{
	return axis->origin + (int64_t)output * axis->input_step +
	       (int64_t)tap * axis->tap_distance;
}

static struct tap_range taps_within(const struct npu_phase_axis *axis, int32_t output, int32_t size)
{
	struct tap_range range = { 0, axis->taps };

	while (range.end && (uint64_t)position_of(axis, output, range.end - 1) >= (uint64_t)size)
		range.end--;
	while (range.end && (uint64_t)position_of(axis, output, range.first) >= (uint64_t)size)
		range.first++;
	return range;
}

/* Lists the taps of the pixel at that position of a phase. Returns their number. */
static size_t list_taps(const struct npu_convolution *conv, const struct npu_phase_axis *axes,
			const int32_t *at, const struct tap_range *ranges,
			struct npu_depthwise_tap *taps)
{
	size_t count = 1;

	taps[0] = (struct npu_depthwise_tap){ 0 };
	for (int axis = 0; axis < NPU_SPATIAL_AXES; axis++) {
		const struct npu_phase_axis *along = &axes[axis];
		const size_t more = ranges[axis].end - ranges[axis].first;
		const size_t unit = axis == NPU_X ? conv->groups : 1;
		struct npu_depthwise_tap *to = taps + count * more;

		/* Each tap so far becomes several, from the back so that none is lost. */
		for (size_t k = count; k--;) {
			const struct npu_depthwise_tap outer = taps[k];

			for (int32_t tap = ranges[axis].end; tap-- > ranges[axis].first;)
				*--to = (struct npu_depthwise_tap){
					unit * (outer.input * conv->input[axis] +
						position_of(along, at[axis], tap)),
					unit * (outer.weight * conv->window[axis].size +
						along->first_tap + tap * along->tap_step),
				};
		}
		count *= more;
	}
	return count;
}

/* How many pixels from this one on have its taps. Only those that have all taps are counted. */
static int32_t count_alike(const struct npu_phase_axis *x, int32_t column, struct tap_range range,
			   int32_t width)
{
	const int64_t rightmost = position_of(x, column, x->tap_distance > 0 ? x->taps - 1 : 0);

	if (!x->taps)
		return x->outputs - column;
	if (range.end - range.first < x->taps)
		return 1;
	return (int32_t)MIN((width - 1 - rightmost) / x->input_step + 1, x->outputs - column);
}

/* job points to the image and to the row. axes and at hold the row's z and y. */
static void run_row(const struct depthwise *depthwise, struct npu_depthwise_job job,
		    struct npu_phase_axis *axes, int32_t *at)
{
	const struct npu_convolution *conv = &depthwise->conv;
	struct npu_depthwise_tap taps[MAX_TAPS];
	struct npu_phase_axis *x = &axes[NPU_X];
	struct tap_range ranges[NPU_SPATIAL_AXES];
	float *row = job.output;

	job.taps = taps;
	for (int axis = NPU_Z; axis < NPU_X; axis++)
		ranges[axis] = taps_within(&axes[axis], at[axis], conv->input[axis]);
	for (int32_t phase = 0; phase < npu_convolution_phase_count(conv, NPU_X); phase++) {
		*x = npu_convolution_phase(conv, NPU_X, phase);
		job.input_step = x->input_step * conv->groups;
		job.output_step = x->output_step * conv->groups;
		for (at[NPU_X] = 0; at[NPU_X] < x->outputs; at[NPU_X] += (int32_t)job.pixels) {
			ranges[NPU_X] = taps_within(x, at[NPU_X], conv->input[NPU_X]);
			job.pixels = count_alike(x, at[NPU_X], ranges[NPU_X], conv->input[NPU_X]);
			job.tap_count = list_taps(conv, axes, at, ranges, taps);
			job.output =
				row + x->first_output * conv->groups + at[NPU_X] * job.output_step;
			depthwise->loop(&job);
		}
	}
}

static void run_rows(void *context, size_t first, size_t end)
{
	const struct depthwise *depthwise = context;
	const struct npu_convolution *conv = &depthwise->conv;
	const size_t image =
		conv->groups * conv->input[NPU_Z] * conv->input[NPU_Y] * conv->input[NPU_X];

	for (size_t row = first; row < end; row++) {
		struct npu_depthwise_job job = depthwise->job;
		struct npu_phase_axis axes[NPU_SPATIAL_AXES];
		int32_t at[NPU_SPATIAL_AXES];
		size_t rest = row;

		for (int axis = NPU_Y; axis >= NPU_Z; rest /= conv->output[axis--]) {
			const int32_t position = (int32_t)(rest % conv->output[axis]);
			const int32_t phases = npu_convolution_phase_count(conv, axis);

			axes[axis] = npu_convolution_phase(conv, axis, position % phases);
			at[axis] = position / phases;
		}
		job.input += rest * image;
		job.output += row * conv->output[NPU_X] * conv->groups;
		run_row(depthwise, job, axes, at);
	}
}

static void *lay_by_tap(void *to, const void *filter, const struct npu_convolution *conv)
{
	const struct npu_strided_axis axes[] = {
		{ (ptrdiff_t)conv->taps, (ptrdiff_t)conv->groups, (ptrdiff_t)conv->tap_stride },
		{ (ptrdiff_t)conv->groups, 1, (ptrdiff_t)conv->output_stride },
	};

	npu_strided_copy(to, filter, axes, 2, sizeof(float));
	return to;
}

static int run_depthwise(const struct npu_kernel *kernel, const struct npu_call *call)
{
	struct depthwise depthwise = {
		.loop = kernel->simd->convolve_depthwise,
		.job = { .input = npu_input_data(call, 0),
			 .weights = npu_input_data(call, 1),
			 .bias = npu_input_data(call, 2),
			 .output = npu_output_data(call, 0),
			 .bounds = npu_activation_bounds(call->op->attr.activation) },
	};
	const struct npu_convolution *conv = &depthwise.conv;
	size_t rows;

	npu_convolution_describe(call->graph, call->op, &depthwise.conv);
	depthwise.job.channels = conv->groups;
	if (kernel->scratch_bytes)
		depthwise.job.weights = lay_by_tap(call->scratch, depthwise.job.weights, conv);
	rows = conv->batch * conv->output[NPU_Z] * conv->output[NPU_Y];
	npu_parallel_for(rows,
			 (double)rows * conv->output[NPU_X] * (double)conv->groups *
				 (double)conv->taps / NPU_STREAMED_PER_STEP,
			 run_rows, &depthwise);
	return 0;
}

bool npu_kernel_choose_depthwise(const struct npu_call *call, struct npu_kernel *kernel)
{
	struct npu_convolution conv;

	if (!npu_convolution_describe(call->graph, call->op, &conv) || conv.groups == 1 ||
	    conv.group_inputs > 1 || conv.group_outputs > 1 || conv.taps > MAX_TAPS ||
	    !npu_input(call, 2))
		return false;
	kernel->run = run_depthwise;
	kernel->scratch_bytes = conv.output_stride == 1 ? 0 : npu_operand_bytes(npu_input(call, 1));
	return true;
}
