// SPDX-License-Identifier: MIT
/*
 * Two rules cover most operators by running them. An element-wise function is run again on slightly
 * different values. An operator that only moves values is run on their positions, which shows where
 * each of them went.
 */
#include "quantize/gradient.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "graph/ops/elements.h"
#include "graph/quant.h"
#include "quantize/alone.h"
#include "quantize/scheme.h"

#define RELATIVE_NUDGE 1e-3F
/* The bits of 1.0. Positions that are added to them stay ordinary floats. */
#define FIRST_POSITION 0x3f800000U

static size_t input_elements(const struct npu_backward *step)
{
	return npu_shape_elements(&npu_input(&step->call, step->slot)->shape);
}

static size_t output_elements(const struct npu_backward *step)
{
	return npu_shape_elements(&npu_output(&step->call, 0)->shape);
}

void npu_gradient_of_activation(const struct npu_call *call, float *gradient)
{
	const struct npu_real_range bounds = npu_activation_bounds(call->op->attr.activation);
	const size_t count = npu_shape_elements(&npu_output(call, 0)->shape);
	const float *output = npu_output_data(call, 0);

	if (!npu_op_definition(call->op->type)->activates || !call->op->attr.activation)
		return;
	for (size_t i = 0; i < count; i++)
		gradient[i] = output[i] > bounds.min && output[i] < bounds.max ? gradient[i] : 0;
}

/* Adds from x factors to the input's gradient. Both that and the factors may be broadcast. */
static void gather_products(const struct npu_backward *step, const float *factors,
			    const struct npu_shape *shape)
{
	const struct npu_shape *parts[] = { &npu_input(&step->call, step->slot)->shape, shape };
	struct npu_element_walk walk;

	npu_element_walk_start(&walk, &npu_output(&step->call, 0)->shape, parts, 2, SIZE_MAX);
	do {
		const struct npu_run to = walk.parts[0], by = walk.parts[1];

		for (size_t k = 0; k < walk.whole.count; k++)
			step->to[to.offset + k * to.step] += step->from[walk.whole.offset + k] *
							     factors[by.offset + k * by.step];
	} while (npu_element_walk_next(&walk));
}

/* Runs op with other values in the slot, and with zeros in the other float inputs if asked. */
static int run_with(const struct npu_backward *step, const struct npu_operation *op,
		    const void *values, bool zeroes_others, void *result)
{
	const struct npu_call *call = &step->call;
	struct npu_operand *operands = calloc(op->input_count + 1, sizeof(*operands));
	size_t largest = 1;
	void *zeros;
	int err;

	for (uint32_t slot = 0; zeroes_others && slot < op->input_count; slot++)
		if (npu_input(call, slot) && npu_operand_bytes(npu_input(call, slot)) > largest)
			largest = npu_operand_bytes(npu_input(call, slot));
	zeros = calloc(largest, 1);
	for (uint32_t slot = 0; operands && slot < op->input_count; slot++) {
		if (!npu_input(call, slot))
			continue;
		operands[slot] = *npu_input(call, slot);
		operands[slot].data = zeroes_others && npu_operand_is_real(&operands[slot])
					      ? zeros
					      : npu_input_data(call, slot);
	}
	if (operands && zeros) {
		operands[step->slot].data = values;
		operands[op->input_count] = npu_float_tensor(npu_output(call, 0)->shape, result);
		err = npu_run_alone(op, operands, call->diag);
	} else {
		err = npu_diag_no_memory(call->diag);
	}
	free(zeros);
	free(operands);
	return err;
}

static int through_function(const struct npu_backward *step)
{
	const float *input = npu_input_data(&step->call, step->slot);
	const float *output = npu_output_data(&step->call, 0);
	const size_t inputs = input_elements(step), outputs = output_elements(step);
	float *nudged = calloc(inputs + outputs, sizeof(float)), *changes = nudged + inputs;
	double size = 0;
	int err;

	if (!nudged)
		return npu_diag_no_memory(step->call.diag);
	for (size_t i = 0; i < inputs; i++)
		size += isfinite(input[i]) ? fabsf(input[i]) : 0;
	size = size / (double)inputs / 16;
	for (size_t i = 0; i < inputs; i++)
		nudged[i] = input[i] + RELATIVE_NUDGE * (fabsf(input[i]) + (float)size);
	err = run_with(step, step->call.op, nudged, false, changes);
	for (size_t i = 0; i < outputs; i++)
		changes[i] -= output[i];
	gather_products(step, changes, &npu_output(&step->call, 0)->shape);
	for (size_t i = 0; i < inputs; i++)
		step->to[i] /= nudged[i] - input[i];
	free(nudged);
	return err;
}

static int through_movement(const struct npu_backward *step)
{
	const size_t inputs = input_elements(step), outputs = output_elements(step);
	uint32_t *positions = calloc(inputs + outputs, sizeof(*positions));
	struct npu_operation op = *step->call.op;
	int err;

	if (!positions)
		return npu_diag_no_memory(step->call.diag);
	/* The nearest pixel stands for the four. */
	if (op.type == NPU_OP_RESIZE_BILINEAR)
		op.type = NPU_OP_RESIZE_NEAREST_NEIGHBOR;
	op.attr.activation = NPU_ACTIVATION_NONE;
	for (size_t i = 0; i < inputs; i++)
		positions[i] = FIRST_POSITION + i;
	err = run_with(step, &op, positions, true, positions + inputs);
	for (size_t i = 0; !err && i < outputs; i++)
		if (positions[inputs + i] - FIRST_POSITION < inputs)
			step->to[positions[inputs + i] - FIRST_POSITION] += step->from[i];
	free(positions);
	return err;
}

static void through_reduction(const struct npu_backward *step)
{
	const struct npu_call *call = &step->call;
	const struct npu_shape *whole = &npu_input(call, 0)->shape;
	const float *input = npu_input_data(call, 0), *output = npu_output_data(call, 0);
	const bool selects = call->op->type != NPU_OP_MEAN && call->op->type != NPU_OP_SUM;
	const float share = call->op->type == NPU_OP_MEAN
				    ? (float)output_elements(step) / (float)input_elements(step)
				    : 1;
	struct npu_shape kept = *whole;
	struct npu_element_walk walk;

	for (int axis = 0; axis < kept.rank; axis++)
		if (call->op->attr.axes >> axis & 1)
			kept.dims[axis] = 1;
	npu_element_walk_start(&walk, whole, (const struct npu_shape *[]){ &kept }, 1, SIZE_MAX);
	do {
		for (size_t k = 0; k < walk.whole.count; k++) {
			size_t i = walk.whole.offset + k;
			size_t o = walk.parts[0].offset + k * walk.parts[0].step;

			step->to[i] = selects && input[i] != output[o] ? 0 : share * step->from[o];
		}
	} while (npu_element_walk_next(&walk));
}

static void through_window(const struct npu_backward *step, const int32_t *pixel, size_t first)
{
	const struct npu_call *call = &step->call;
	const struct npu_window *y = &call->op->attr.y, *x = &call->op->attr.x;
	const int32_t *dims = npu_input(call, 0)->shape.dims;
	const float *input = npu_input_data(call, 0), *output = npu_output_data(call, 0);
	const bool selects = call->op->type == NPU_OP_MAX_POOL_2D;
	const float share = selects ? 1 : 1 / ((float)y->size * (float)x->size);
	const int64_t top = (int64_t)pixel[1] * y->stride - y->before;
	const int64_t left = (int64_t)pixel[2] * x->stride - x->before;

	for (int64_t row = top < 0 ? 0 : top; row < top + y->size && row < dims[1]; row++) {
		for (int64_t column = left < 0 ? 0 : left;
		     column < left + x->size && column < dims[2]; column++) {
			size_t at =
				(((size_t)pixel[0] * dims[1] + row) * dims[2] + column) * dims[3];

			for (int32_t c = 0; c < dims[3]; c++)
				step->to[at + c] += selects && input[at + c] != output[first + c]
							    ? 0
							    : share * step->from[first + c];
		}
	}
}

static void through_pool(const struct npu_backward *step)
{
	const int32_t *dims = npu_output(&step->call, 0)->shape.dims;
	int32_t pixel[3] = { 0 };
	size_t first = 0;

	do {
		through_window(step, pixel, first);
		first += dims[3];
	} while (npu_next_position(pixel, dims, 3));
}

static void through_softmax(const struct npu_backward *step)
{
	const struct npu_call *call = &step->call;
	const struct npu_lines lines =
		npu_lines_along(&npu_input(call, 0)->shape, call->op->attr.axis);
	const float *output = npu_output_data(call, 0);

	for (size_t line = 0; line < lines.count; line++) {
		const size_t first = npu_line_start(&lines, line);
		const size_t end = first + lines.length * lines.step;
		float mean = 0;

		for (size_t i = first; i < end; i += lines.step)
			mean += output[i] * step->from[i];
		for (size_t i = first; i < end; i += lines.step)
			step->to[i] = call->op->attr.beta * output[i] * (step->from[i] - mean);
	}
}

/* A norm takes out of the gradient what would only shift a row, or only scale it. */
static void through_norm(const struct npu_backward *step)
{
	const struct npu_call *call = &step->call;
	const size_t length = npu_channel_count(npu_input(call, 0));
	const float *gains = npu_input_data(call, 1);
	const bool centres = call->op->type == NPU_OP_LAYER_NORM;

	for (size_t first = 0; first < input_elements(step); first += length) {
		const float *input = (const float *)npu_input_data(call, 0) + first;
		double mean = 0, variance = 0, shift = 0, stretch = 0;
		float *to = step->to + first;

		for (size_t c = 0; c < length; c++) {
			to[c] = step->from[first + c] * (gains ? gains[c] : 1);
			mean += centres ? input[c] / (double)length : 0;
			shift += centres ? to[c] / (double)length : 0;
		}
		for (size_t c = 0; c < length; c++) {
			variance += (input[c] - mean) * (input[c] - mean);
			stretch += to[c] * (input[c] - mean);
		}
		variance = variance / (double)length + call->op->attr.epsilon;
		stretch /= (double)length * variance;
		variance = 1 / sqrt(variance);
		for (size_t c = 0; c < length; c++)
			to[c] = (float)((to[c] - shift - (input[c] - mean) * stretch) * variance);
	}
}

static int through_others(const struct npu_backward *step)
{
	const struct npu_op_definition *definition = npu_op_definition(step->call.op->type);

	if (definition->view)
		return through_movement(step);
	return definition->elementwise ? through_function(step) : npu_gradient_of_product(step);
}

int npu_gradient_of_input(const struct npu_backward *step)
{
	const struct npu_call *call = &step->call;

	switch (call->op->type) {
	case NPU_OP_RESHAPE:
		memcpy(step->to, step->from, input_elements(step) * sizeof(float));
		return 0;
	case NPU_OP_ADD:
	case NPU_OP_SUB:
		gather_products(step,
				&(float){ call->op->type == NPU_OP_SUB && step->slot ? -1 : 1 },
				&NPU_SHAPE(1));
		return 0;
	case NPU_OP_MUL:
		gather_products(step, npu_input_data(call, !step->slot),
				&npu_input(call, !step->slot)->shape);
		return 0;
	case NPU_OP_FLOOR:
	case NPU_OP_CEIL:
	case NPU_OP_ROUND:
	case NPU_OP_SIGN:
		return 0;
	case NPU_OP_FAKE_QUANT:
		gather_products(step, &(float){ 1 }, &NPU_SHAPE(1));
		return 0;
	case NPU_OP_MEAN:
	case NPU_OP_SUM:
	case NPU_OP_REDUCE_MAX:
	case NPU_OP_REDUCE_MIN:
		through_reduction(step);
		return 0;
	case NPU_OP_AVERAGE_POOL_2D:
	case NPU_OP_MAX_POOL_2D:
		through_pool(step);
		return 0;
	case NPU_OP_SOFTMAX:
		through_softmax(step);
		return 0;
	case NPU_OP_LAYER_NORM:
	case NPU_OP_RMS_NORM:
		if (step->slot || call->op->attr.axis != npu_input(call, 0)->shape.rank - 1)
			return -ENOTSUP;
		through_norm(step);
		return 0;
	case NPU_OP_CONCATENATION:
	case NPU_OP_PAD:
	case NPU_OP_MIRROR_PAD:
	case NPU_OP_GATHER:
	case NPU_OP_GATHER_ND:
	case NPU_OP_SELECT:
	case NPU_OP_SELECT_V2:
	case NPU_OP_RESIZE_NEAREST_NEIGHBOR:
	case NPU_OP_RESIZE_BILINEAR:
		return through_movement(step);
	default:
		return through_others(step);
	}
}
