// SPDX-License-Identifier: MIT
/*
 * A slice is the same operation on a range of one axis, at one position of the axes before it. It
 * is a small graph of its own, so the kernels need not know that they run on a part.
 */
#include "cpu/slices.h"

#include <sys/param.h>

#include "base/parallel.h"

#define MAX_OPERANDS (NPU_MAX_ELEMENTWISE_INPUTS + 1)
#define ENOUGH_POSITIONS 64

/* The rough work for each element. */
#define VECTOR_STEPS 1
#define PLAIN_STEPS 4

struct slicing {
	const struct npu_kernel *kernel;
	const struct npu_call *call;
	int axis; /* of the output */
	size_t positions;
	atomic_size_t positions_left;
};

static int run_whole(const struct npu_kernel *kernel, const struct npu_call *call)
{
	return kernel->run ? kernel->run(kernel, call) : npu_call_run(call);
}

/* How many of the output's first axes can be cut. */
static int count_free_axes(const struct npu_call *call)
{
	const struct npu_operation *op = call->op;

	if (op->input_count >= MAX_OPERANDS || op->output_count != 1)
		return 0;
	for (uint32_t slot = 0; slot < op->input_count; slot++)
		if (npu_input(call, slot) && npu_input(call, slot)->quant.channel_count)
			return 0;
	if (npu_output(call, 0)->quant.channel_count)
		return 0;
	if (op->table || npu_op_definition(op->type)->elementwise)
		return npu_output(call, 0)->shape.rank;
	if (op->type == NPU_OP_SOFTMAX || op->type == NPU_OP_LOG_SOFTMAX ||
	    op->type == NPU_OP_LAYER_NORM || op->type == NPU_OP_RMS_NORM)
		return op->attr.axis;
	return 0;
}

/* Narrows an operand that broadcasts to whole. Returns the offset of what is left, in bytes. */
static size_t narrow(struct npu_operand *operand, const struct npu_shape *whole, int axis,
		     size_t position, int32_t count)
{
	const int missing = whole->rank - operand->shape.rank;
	int32_t *dims = operand->shape.dims;
	size_t offset = 0, stride;

	if (axis < missing)
		return 0;
	stride = npu_shape_product(&operand->shape, axis - missing + 1, operand->shape.rank);
	for (int k = axis; k >= missing; position /= whole->dims[k--]) {
		if (dims[k - missing] == 1)
			continue;
		offset += position % whole->dims[k] * stride;
		stride *= dims[k - missing];
		dims[k - missing] = k == axis ? count : 1;
	}
	return offset * npu_dtype_size(operand->type);
}

static int run_slice(const struct slicing *slicing, size_t position, int32_t count)
{
	const struct npu_call *call = slicing->call;
	const struct npu_shape *whole = &npu_output(call, 0)->shape;
	const bool broadcasts = npu_op_definition(call->op->type)->elementwise;
	const uint32_t inputs = call->op->input_count;
	struct npu_operand operands[MAX_OPERANDS];
	struct npu_graph graph = { .operands = operands };
	struct npu_operation op = *call->op;
	uint32_t slots[MAX_OPERANDS];
	void *buffers[MAX_OPERANDS];

	for (uint32_t slot = 0; slot <= inputs; slot++) {
		const bool is_output = slot == inputs;
		const struct npu_operand *operand =
			is_output ? npu_output(call, 0) : npu_input(call, slot);
		char *data =
			is_output ? npu_output_data(call, 0) : (char *)npu_input_data(call, slot);

		slots[slot] = operand ? slot : NPU_NONE;
		if (!operand)
			continue;
		operands[slot] = *operand;
		operands[slot].data = NULL;
		if (broadcasts || is_output || !slot)
			data += narrow(&operands[slot], whole, slicing->axis, position, count);
		buffers[slot] = data;
	}
	op.inputs = slots;
	op.outputs = &slots[inputs];
	return run_whole(slicing->kernel,
			 &(struct npu_call){ .graph = &graph, .op = &op, .buffers = buffers });
}

static void run_slices(void *context, size_t first, size_t end)
{
	struct slicing *slicing = context;
	const size_t length = npu_output(slicing->call, 0)->shape.dims[slicing->axis];

	if (end - first == slicing->positions)
		return;
	for (size_t count; first < end; first += count) {
		count = MIN(end - first, length - first % length);
		if (!run_slice(slicing, first, (int32_t)count))
			slicing->positions_left -= count;
	}
}

int npu_kernel_run_in_slices(const struct npu_kernel *kernel, const struct npu_call *call)
{
	const struct npu_shape *whole = &npu_output(call, 0)->shape;
	const size_t elements = npu_shape_elements(whole);
	struct slicing slicing = { .kernel = kernel, .call = call };
	int axes = !elements || kernel->scratch_bytes ? 0 : count_free_axes(call);

	if (!axes)
		return run_whole(kernel, call);
	while (slicing.axis + 1 < axes &&
	       npu_shape_product(whole, 0, slicing.axis + 1) < ENOUGH_POSITIONS)
		slicing.axis++;
	slicing.positions = npu_shape_product(whole, 0, slicing.axis + 1);
	slicing.positions_left = slicing.positions;
	npu_parallel_for(slicing.positions,
			 (double)elements * (kernel->run ? VECTOR_STEPS : PLAIN_STEPS), run_slices,
			 &slicing);
	/* Either the caller was alone and cut no slices, or one failed, and kept no message. */
	return slicing.positions_left ? run_whole(kernel, call) : 0;
}
