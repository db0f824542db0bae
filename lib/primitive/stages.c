// SPDX-License-Identifier: MIT
#include "primitive/stages.h"

#include <float.h>
#include <math.h>

#include "base/arena.h"

#define SLACK 8
#define SMALLEST_ENGINE_SCALE 0x1p-20F /* below it, a double rounds the product too */

int npu_stage_place(struct npu_contraction *contraction, int index, const char *pattern,
		    struct npu_diag *diag)
{
	struct npu_stage *stage = &contraction->stages[index];
	int err = npu_addressing_from_pattern(&stage->addressing, pattern, diag);
	uint64_t bytes = (uint64_t)stage->addressing.elements * npu_dtype_size(stage->type);

	if (err || bytes > NPU_MAX_TENSOR_BYTES ||
	    bytes > SIZE_MAX / 2 - contraction->scratch_bytes)
		return npu_diag_fail(
			diag, -E2BIG,
			"the weights, or the operands of one batch item, are above the limit of %zu MiB",
			NPU_MAX_TENSOR_BYTES >> 20);
	stage->offset = contraction->scratch_bytes;
	stage->bytes = bytes;
	contraction->scratch_bytes += npu_arena_round(bytes);
	return 0;
}

void npu_stage_size(const struct npu_contraction *contraction, struct npu_stage *stage,
		    int64_t first, int64_t channels)
{
	for (int axis = 0; axis < AXIS_COUNT; axis++)
		stage->addressing.sizes[axis] = 1;
	stage->addressing.sizes[AXIS_B] = first;
	stage->addressing.sizes[AXIS_F] = channels;
	stage->addressing.sizes[AXIS_G] = contraction->groups;
}

void npu_stage_size_data(const struct npu_contraction *contraction, struct npu_stage *stage,
			 int64_t channels)
{
	npu_stage_size(contraction, stage, contraction->chunk[AXIS_B], channels);
	for (int k = 0; k < NPU_CONV_MAX_RANK; k++) {
		stage->addressing.sizes[AXIS_Z + k] = contraction->chunk[AXIS_Z + k];
		stage->windows[k] = npu_conv_identity((int32_t)contraction->extent[AXIS_Z + k]);
	}
}

void npu_stage_size_weights(const struct npu_contraction *contraction, struct npu_stage *stage)
{
	npu_stage_size(contraction, stage, contraction->outputs, contraction->inputs);
	for (int k = 0; k < NPU_CONV_MAX_RANK; k++) {
		stage->addressing.sizes[AXIS_U + k] = contraction->axes[k].kernel;
		if (contraction->local)
			stage->addressing.sizes[AXIS_Z + k] = contraction->extent[AXIS_Z + k];
	}
}

void npu_stage_unfold(const struct npu_contraction *contraction, struct npu_stage *stage, int k)
{
	stage->unfolded = true;
	stage->backward = contraction->kind == CONTRACTION_BACKWARD_DATA;
	stage->windows[k] = contraction->axes[k];
	stage->addressing.sizes[AXIS_U + k] = contraction->axes[k].kernel;
}

double npu_contraction_taps(const struct npu_contraction *contraction)
{
	return (double)contraction->axes[DEPTH].kernel * contraction->axes[HEIGHT].kernel *
	       contraction->axes[WIDTH].kernel;
}

/* Backward, the gradient may have zeros put between its values. */
double npu_contraction_data_ratio(const struct npu_contraction *contraction, int k)
{
	const struct npu_conv_axis *axis = &contraction->axes[k];

	if (contraction->kind == CONTRACTION_BACKWARD_DATA)
		return ((axis->output - 1.0) * axis->stride + 1) / axis->input;
	return (double)axis->input / axis->output;
}

/* The largest divisor up to most. If that is a sliver, one that is somewhat too large is better. */
static int64_t part_of(int64_t size, double most)
{
	int64_t limit = (int64_t)MAX(MIN((double)size, most), 1), part = limit;

	while (size % part)
		part--;
	for (int64_t larger = limit; part * SLACK < limit && larger <= limit * SLACK; larger++)
		if (size % larger == 0)
			return larger;
	return part;
}

void npu_contraction_choose_chunk(struct npu_contraction *contraction, double most,
				  enum npu_tensor_axis last)
{
	double positions = 1;

	for (int axis = 0; axis < AXIS_COUNT; axis++)
		contraction->extent[axis] = 1;
	contraction->extent[AXIS_B] = contraction->batch;
	for (int k = 0; k < NPU_CONV_MAX_RANK; k++)
		contraction->extent[AXIS_Z + k] = contraction->kind == CONTRACTION_BACKWARD_DATA
							  ? contraction->axes[k].input
							  : contraction->axes[k].output;
	for (int axis = AXIS_COUNT; axis--;) {
		int64_t size = contraction->extent[axis];

		if (axis <= (int)last)
			size = part_of(size, most / positions);
		contraction->chunk[axis] = size;
		positions *= (double)size;
	}
}

bool npu_contraction_is_chunked(const struct npu_contraction *contraction)
{
	for (int axis = 0; axis < AXIS_COUNT; axis++)
		if (contraction->chunk[axis] < contraction->extent[axis])
			return true;
	return false;
}

/*
 * The engine can round a scaled sum once, with ties up, where we promise ties to even. A scale is
 * an odd number over a power of two, and the smallest tie that it can give is half of that number.
 * So the two agree if that saturates a byte.
 */
static bool rounds_alike(float scale)
{
	int exponent;
	const uint32_t digits = (uint32_t)ldexpf(frexpf(fabsf(scale), &exponent), FLT_MANT_DIG);

	if (scale < SMALLEST_ENGINE_SCALE || scale > UINT8_MAX)
		return false;
	return scale == floorf(scale) || digits >> __builtin_ctz(digits) > 2 * (UINT8_MAX + 1);
}

static bool engine_can_scale(const struct npu_contraction *contraction)
{
	const float *scales = contraction->attr.scales;
	bool can = contraction->task.on_engine && contraction->attr.rounding != NPU_ROUND_DOWN;

	for (int64_t k = 0; can && k < contraction->groups * contraction->outputs; k++)
		can = rounds_alike(scales[k]) &&
		      (scales[k] == scales[0] ||
		       contraction->stages[PORT_RIGHT].type == NPU_DTYPE_INT8);
	return can;
}

void npu_contraction_divide_finishing(struct npu_contraction *contraction,
				      const struct npu_operands *operands)
{
	struct npu_task *task = &contraction->task;
	bool is_matrix = task->type == NPU_OP_BATCH_MATMUL;
	bool is_integer = contraction->sum_type == NPU_DTYPE_INT32;
	bool narrows = is_integer && npu_dtype_size(operands->result.type) == 1;
	bool can_rectify = !is_matrix && !contraction->winograd &&
			   (narrows || contraction->sum_type == NPU_DTYPE_FLOAT32);

	task->has_bias = contraction->has_bias && !is_matrix &&
			 !(is_integer && npu_dtype_is_float(operands->bias.type));
	contraction->needs_finishing = contraction->has_bias != task->has_bias ||
				       (contraction->attr.scales &&
					(is_matrix || !narrows || !engine_can_scale(contraction)));
	for (uint32_t k = 0; k < contraction->attr.post_op_count; k++)
		contraction->needs_finishing |=
			contraction->attr.post_ops[k].kind != NPU_POST_OP_RELU || !can_rectify;
	task->attr.rounds_once = contraction->attr.scales && !contraction->needs_finishing;
	if (contraction->attr.post_op_count && !contraction->needs_finishing)
		task->attr.activation = NPU_ACTIVATION_RELU;
	if (narrows && !contraction->needs_finishing &&
	    !(contraction->kind == CONTRACTION_BACKWARD_WEIGHTS &&
	      npu_contraction_is_chunked(contraction)))
		contraction->stages[PORT_RESULT].type = operands->result.type;
}
