// SPDX-License-Identifier: MIT
/* Runs an arranged contraction: stages the operands, runs the task, and finishes its result. */
#include "primitive/contraction.h"

#include <stdlib.h>
#include <string.h>

#include "base/arena.h"

struct contraction_run {
	struct npu_contraction *contraction;
	const struct npu_operands *operands;
	struct npu_memory scratch;
	struct npu_conv_stats *stats;
	int64_t first[AXIS_COUNT]; /* of the chunk */
	struct npu_memory ports[PORT_COUNT];
};

static struct npu_slice stage_slice(const struct contraction_run *run, int index)
{
	const struct npu_stage *stage = &run->contraction->stages[index];
	struct npu_slice slice = npu_slice_of(&stage->addressing, stage->type,
					      (char *)run->scratch.data + stage->offset);

	slice.pool = run->scratch.pool;
	return slice;
}

static struct npu_memory memory_of(const struct npu_slice *slice)
{
	return (struct npu_memory){ .data = npu_slice_start(slice), .pool = slice->pool };
}

/* Uses the caller's memory itself if it has the stage's layout. */
static struct npu_memory copy_to_stage(struct contraction_run *run, int index,
				       const struct npu_slice *from)
{
	struct npu_slice stage = stage_slice(run, index);

	if (npu_slice_congruent(&stage, from))
		return memory_of(from);
	npu_slice_copy(&stage, from);
	run->stats->host_work |= NPU_HOST_REORDER;
	return memory_of(&stage);
}

static int64_t divide_up(int64_t value, int64_t divisor)
{
	return value > 0 ? howmany(value, divisor) : value / divisor;
}

/* Where one tap joins positions of the stage with positions of its source. */
struct tap_spans {
	struct npu_span stage, source;
};

static struct tap_spans match_tap(const struct contraction_run *run, const struct npu_stage *stage,
				  int k, int64_t tap)
{
	const struct npu_conv_axis *window = &stage->windows[k];
	int64_t first = run->first[AXIS_Z + k], end = first + stage->addressing.sizes[AXIS_Z + k];
	int64_t shift = tap * window->dilation - window->padding, stride = window->stride;
	int64_t low = divide_up((stage->backward ? first : 0) - shift, stride);
	int64_t high = divide_up((stage->backward ? end : window->input) - shift, stride);
	struct npu_span outputs, inputs;

	low = MAX(low, stage->backward ? 0 : first);
	high = MIN(high, stage->backward ? window->output : end);
	outputs = (struct npu_span){ low, MAX(high - low, 0), 1 };
	inputs = (struct npu_span){ low * stride + shift, outputs.count, stride };
	(stage->backward ? &inputs : &outputs)->first -= first;
	return stage->backward ? (struct tap_spans){ inputs, outputs }
			       : (struct tap_spans){ outputs, inputs };
}

static bool has_gaps(const struct contraction_run *run, const struct npu_stage *stage)
{
	for (int k = 0; k < NPU_CONV_MAX_RANK; k++)
		for (int64_t tap = 0; tap < stage->windows[k].kernel; tap++)
			if (match_tap(run, stage, k, tap).stage.count <
			    stage->addressing.sizes[AXIS_Z + k])
				return true;
	return false;
}

static void select_tap(const struct contraction_run *run, const struct npu_stage *stage,
		       int64_t tap, struct npu_slice *to, struct npu_slice *from)
{
	for (int k = NPU_CONV_MAX_RANK; k--; tap /= stage->windows[k].kernel) {
		int64_t index = tap % stage->windows[k].kernel;
		struct tap_spans match = match_tap(run, stage, k, index);

		npu_slice_pick(to, AXIS_U + k, index);
		npu_slice_select(to, AXIS_Z + k, match.stage);
		npu_slice_select(from, AXIS_Z + k, match.source);
		if (from->axes[AXIS_U + k].count > 1)
			npu_slice_pick(from, AXIS_U + k, index);
	}
}

static struct npu_memory fill_stage(struct contraction_run *run, int index,
				    const struct npu_slice *source)
{
	const struct npu_stage *stage = &run->contraction->stages[index];
	const struct npu_slice whole = stage_slice(run, index);
	int64_t taps = 1;
	bool gaps;

	if (!stage->unfolded)
		return copy_to_stage(run, index, source);
	for (int k = 0; k < NPU_CONV_MAX_RANK; k++)
		taps *= stage->windows[k].kernel;
	gaps = has_gaps(run, stage);
	if (gaps)
		memset(whole.data, 0, stage->bytes);
	for (int64_t tap = 0; tap < taps; tap++) {
		struct npu_slice to = whole, from = *source;

		select_tap(run, stage, tap, &to, &from);
		if (taps == 1 && !gaps)
			return copy_to_stage(run, index, &from);
		npu_slice_copy(&to, &from);
	}
	run->stats->host_work |= NPU_HOST_UNFOLD;
	return memory_of(&whole);
}

static struct npu_memory transform(struct contraction_run *run, const struct npu_transform *matrix,
				   struct npu_tiling tiling, const void *from, int index)
{
	struct npu_slice to = stage_slice(run, index);

	npu_transform_apply(matrix, tiling, from, (float *)to.data);
	run->stats->host_work |= NPU_HOST_TRANSFORM;
	return memory_of(&to);
}

static void stage_weights(struct contraction_run *run)
{
	const struct npu_contraction *contraction = run->contraction;
	struct npu_slice filter = run->operands->filter, bias = stage_slice(run, PORT_BIAS);

	if (contraction->reversed) {
		npu_slice_reverse(&filter, AXIS_V);
		npu_slice_reverse(&filter, AXIS_W);
	}
	run->ports[PORT_RIGHT] = fill_stage(run, PORT_RIGHT, &filter);
	if (contraction->winograd) {
		struct npu_tiling tiling = {
			.outer = 1,
			.inner = contraction->stages[PORT_RIGHT].addressing.strides[AXIS_W],
			.tiles = 1,
			.from_length = NPU_WINOGRAD_TAPS,
			.to_length = contraction->winograd->points,
		};

		run->ports[PORT_RIGHT] =
			transform(run, &contraction->winograd->weights, tiling,
				  run->ports[PORT_RIGHT].data, STAGE_TRANSFORMED_RIGHT);
	}
	if (!contraction->task.has_bias)
		return;
	run->ports[PORT_BIAS] = memory_of(&bias);
	if (contraction->winograd) {
		/* Every output of a tile takes its second point once. */
		memset(bias.data, 0, contraction->stages[PORT_BIAS].bytes);
		npu_slice_pick(&bias, AXIS_W, 1);
	}
	npu_slice_copy(&bias, &run->operands->bias);
}

void npu_contraction_release(struct npu_contraction *contraction)
{
	npu_task_reset(&contraction->task);
	free(contraction->kept);
	contraction->kept = NULL;
	contraction->task.ports[PORT_RIGHT].data = contraction->task.ports[PORT_BIAS].data = NULL;
}

int npu_contraction_keep_weights(struct npu_contraction *contraction,
				 const struct npu_operands *operands, struct npu_memory scratch,
				 struct npu_conv_stats *stats, struct npu_diag *diag)
{
	struct npu_operand *filter = &contraction->task.ports[PORT_RIGHT],
			   *bias = &contraction->task.ports[PORT_BIAS];
	size_t filter_bytes = npu_operand_bytes(filter), bias_at = npu_arena_round(filter_bytes);
	size_t bias_bytes = contraction->task.has_bias ? npu_operand_bytes(bias) : 0;
	struct contraction_run run = {
		.contraction = contraction, .operands = operands, .scratch = scratch, .stats = stats
	};

	stage_weights(&run);
	if (contraction->kept && !memcmp(filter->data, run.ports[PORT_RIGHT].data, filter_bytes) &&
	    (!bias_bytes || !memcmp(bias->data, run.ports[PORT_BIAS].data, bias_bytes)))
		return 0;
	npu_contraction_release(contraction);
	contraction->kept =
		aligned_alloc(NPU_ARENA_ALIGNMENT, bias_at + npu_arena_round(bias_bytes));
	if (!contraction->kept)
		return npu_diag_no_memory(diag);
	filter->data = memcpy(contraction->kept, run.ports[PORT_RIGHT].data, filter_bytes);
	if (bias_bytes)
		bias->data = memcpy((char *)contraction->kept + bias_at, run.ports[PORT_BIAS].data,
				    bias_bytes);
	stats->host_work |= NPU_HOST_PACK;
	return npu_task_compile(&contraction->task, diag);
}

/* The lines are the sums, then those of bias, scales and earlier content that are needed. */
static void finish_line(const void *context, double (*lines)[NPU_LINE], size_t count)
{
	const struct npu_contraction *contraction = context;
	double *values = lines[0];
	int next = 1;

	if (contraction->has_bias && !contraction->task.has_bias) {
		for (size_t k = 0; k < count; k++)
			values[k] += lines[next][k];
		next++;
	}
	if (contraction->attr.scales) {
		for (size_t k = 0; k < count; k++)
			values[k] *= lines[next][k];
		next++;
	}
	for (uint32_t index = 0; index < contraction->attr.post_op_count; index++) {
		const struct npu_post_op op = contraction->attr.post_ops[index];

		for (size_t k = 0; op.kind == NPU_POST_OP_SUM && k < count; k++)
			values[k] += op.scale * lines[next][k];
		for (size_t k = 0; op.kind == NPU_POST_OP_RELU && k < count; k++)
			values[k] = values[k] < 0 ? 0 : values[k];
	}
}

static void finish(struct contraction_run *run, int index, const struct npu_slice *result)
{
	const struct npu_contraction *contraction = run->contraction;
	struct npu_formula formula = {
		.inputs = { stage_slice(run, index) },
		.input_count = 1,
		.function = contraction->needs_finishing ? finish_line : NULL,
		.context = contraction,
		.round_down = contraction->attr.rounding == NPU_ROUND_DOWN,
	};
	struct npu_addressing addressing;
	bool sums = false;

	if (!contraction->needs_finishing && result->type == formula.inputs[0].type) {
		npu_slice_copy(result, &formula.inputs[0]);
		run->stats->host_work |= NPU_HOST_REORDER;
		return;
	}
	if (contraction->has_bias && !contraction->task.has_bias)
		formula.inputs[formula.input_count++] = run->operands->bias;
	if (contraction->attr.scales) {
		struct npu_slice *scales = &formula.inputs[formula.input_count++];

		*scales = npu_slice_of_floats(&addressing, contraction->attr.scales,
					      contraction->groups * contraction->outputs, AXIS_F);
		npu_slice_group(scales, AXIS_F, contraction->groups);
	}
	for (uint32_t k = 0; k < contraction->attr.post_op_count; k++)
		sums |= contraction->attr.post_ops[k].kind == NPU_POST_OP_SUM;
	if (sums)
		formula.inputs[formula.input_count++] = *result;
	npu_slice_compute(result, &formula);
	run->stats->host_work |= NPU_HOST_ARITHMETIC;
}

#define ADD(type)                                               \
	for (size_t k = 0; k < stage->addressing.elements; k++) \
	((type *)total)[k] += ((const type *)part)[k]

/* Integers wrap, as the engine's sums do. */
static void add_to_total(struct contraction_run *run)
{
	const struct npu_stage *stage = &run->contraction->stages[STAGE_TOTAL];
	void *restrict total = stage_slice(run, STAGE_TOTAL).data;
	const void *restrict part = stage_slice(run, PORT_RESULT).data;

	if (stage->type == NPU_DTYPE_FLOAT32)
		ADD(float);
	else if (stage->type == NPU_DTYPE_FLOAT64)
		ADD(double);
	else
		ADD(uint32_t);
	run->stats->host_work |= NPU_HOST_ARITHMETIC;
}

static struct npu_slice chunk_of(const struct contraction_run *run, struct npu_slice slice,
				 int axes)
{
	for (int axis = 0; axis < axes; axis++)
		if (run->contraction->extent[axis] > 1)
			npu_slice_select(&slice, axis,
					 (struct npu_span){ run->first[axis],
							    run->contraction->chunk[axis], 1 });
	return slice;
}

static void stage_data(struct contraction_run *run)
{
	const struct npu_contraction *contraction = run->contraction;
	struct npu_slice data = chunk_of(run, run->operands->data, AXIS_B + 1);
	enum npu_task_port port = contraction->swapped ? PORT_RIGHT : PORT_LEFT;

	run->ports[port] = fill_stage(run, port, &data);
	if (contraction->winograd)
		run->ports[port] =
			transform(run, &contraction->winograd->data, contraction->left_tiling,
				  run->ports[port].data, STAGE_TRANSFORMED_LEFT);
	if (contraction->kind != CONTRACTION_BACKWARD_WEIGHTS)
		return;
	data = chunk_of(run, run->operands->filter, AXIS_B + 1);
	port = contraction->swapped ? PORT_LEFT : PORT_RIGHT;
	run->ports[port] = fill_stage(run, port, &data);
}

static int run_chunk(struct contraction_run *run, struct npu_diag *diag)
{
	struct npu_contraction *contraction = run->contraction;
	bool has_total = contraction->stages[STAGE_TOTAL].bytes;
	struct npu_slice sums =
		stage_slice(run, contraction->winograd ? STAGE_TRANSFORMED_RESULT : PORT_RESULT);
	struct npu_slice result =
		chunk_of(run, run->operands->result,
			 contraction->kind == CONTRACTION_BACKWARD_WEIGHTS ? 0 : AXIS_COUNT);
	bool in_place = !contraction->needs_finishing && !contraction->winograd && !has_total &&
			npu_slice_congruent(&sums, &result);
	int err;

	stage_data(run);
	run->ports[PORT_RESULT] = memory_of(in_place ? &result : &sums);
	err = npu_task_run(&contraction->task, run->ports, run->stats, diag);
	if (err || in_place)
		return err;
	if (contraction->winograd)
		transform(run, &contraction->winograd->result, contraction->result_tiling,
			  sums.data, PORT_RESULT);
	if (has_total)
		add_to_total(run);
	else
		finish(run, PORT_RESULT, &result);
	return 0;
}

static bool next_chunk(struct contraction_run *run)
{
	for (int axis = AXIS_COUNT; axis--;) {
		run->first[axis] += run->contraction->chunk[axis];
		if (run->first[axis] < run->contraction->extent[axis])
			return true;
		run->first[axis] = 0;
	}
	return false;
}

static void run_direct(struct contraction_run *run)
{
	const struct npu_contraction *contraction = run->contraction;
	const struct npu_slice sums = stage_slice(run, PORT_RESULT),
			       *result = &run->operands->result;
	const bool in_place = npu_slice_congruent(&sums, result);
	struct npu_weight_gradient problem = contraction->direct;

	problem.result = npu_slice_start(in_place ? result : &sums);
	problem.scratch = (float *)((char *)run->scratch.data + contraction->direct_scratch_offset);
	do {
		const struct npu_slice data = chunk_of(run, run->operands->data, AXIS_B + 1);
		const struct npu_slice gradient = chunk_of(run, run->operands->filter, AXIS_B + 1);

		if (!contraction->data_is_ones)
			problem.data = copy_to_stage(run, PORT_LEFT, &data).data;
		problem.gradient = copy_to_stage(run, PORT_RIGHT, &gradient).data;
		npu_weight_gradient_run(&problem);
		problem.accumulates = true;
	} while (next_chunk(run));
	if (!in_place)
		finish(run, PORT_RESULT, result);
}

int npu_contraction_run(struct npu_contraction *contraction, const struct npu_operands *operands,
			struct npu_memory scratch, struct npu_conv_stats *stats,
			struct npu_diag *diag)
{
	struct contraction_run run = {
		.contraction = contraction, .operands = operands, .scratch = scratch, .stats = stats
	};
	size_t total_bytes = contraction->stages[STAGE_TOTAL].bytes;
	int err = 0;

	if (contraction->is_direct) {
		run_direct(&run);
		return 0;
	}
	/* The engine is much faster with packed weights, which repays a compilation. */
	if (contraction->kind != CONTRACTION_BACKWARD_WEIGHTS && operands->filter.data) {
		if (contraction->task.on_engine) {
			err = npu_contraction_keep_weights(contraction, operands, scratch, stats,
							   diag);
		} else {
			if (contraction->kept)
				npu_contraction_release(contraction);
			stage_weights(&run);
		}
	}
	if (total_bytes)
		memset(stage_slice(&run, STAGE_TOTAL).data, 0, total_bytes);
	while (!err) {
		err = run_chunk(&run, diag);
		if (!next_chunk(&run))
			break;
	}
	if (!err && total_bytes)
		finish(&run, STAGE_TOTAL, &operands->result);
	return err;
}
