// SPDX-License-Identifier: MIT
/*
 * Convolutions with int16 data or results. Those of int16 data are two of 8 bits, on its low and
 * its high bytes.
 */
#include <stdlib.h>

#include "cpu/kernel.h"
#include "graph/ops/convolution.h"
#include "graph/ops/elements.h"

/* The sums of 8 bits must not wrap around. */
#define MAX_PRODUCTS (INT32_MAX / UINT8_MAX / UINT8_MAX)

enum {
	INPUT,
	FILTER,
	SUMS,
	OPERANDS
};

/* The convolution of one byte plane, as a graph of its own. */
struct plane {
	struct npu_operand operands[OPERANDS];
	uint32_t slots[OPERANDS];
	struct npu_graph graph;
	struct npu_operation op;
	struct npu_call call;
};

static int count_planes(const struct npu_call *call)
{
	return (int)npu_dtype_size(npu_input(call, 0)->type);
}

static void describe_plane(const struct npu_call *call, int byte, struct plane *plane)
{
	int32_t zero = npu_input(call, 0)->quant.zero_point;

	*plane = (struct plane){
		.operands = { *npu_input(call, 0), *npu_input(call, 1), *npu_output(call, 0) },
		.slots = { INPUT, FILTER, SUMS },
		.graph.operands = plane->operands,
		.op = *call->op,
		.call = { .graph = &plane->graph, .op = &plane->op },
	};
	if (count_planes(call) > 1) {
		plane->operands[INPUT].type = byte ? NPU_DTYPE_INT8 : NPU_DTYPE_UINT8;
		plane->operands[INPUT].quant.zero_point = byte ? zero >> 8 : zero & UINT8_MAX;
	}
	plane->operands[INPUT].data = NULL;
	plane->operands[SUMS].type = NPU_DTYPE_INT32;
	plane->operands[SUMS].quant = (struct npu_quant){ .scale = 1 };
	plane->op.input_count = SUMS;
	plane->op.inputs = plane->slots;
	plane->op.outputs = &plane->slots[SUMS];
}

static void combine(const struct npu_kernel *kernel, const struct npu_call *call,
		    const int32_t *sums)
{
	const struct npu_operand *output = npu_output(call, 0);
	struct npu_range range = npu_activation_range(call->op->attr.activation, output);
	size_t channels = output->shape.dims[output->shape.rank - 1];
	size_t count = npu_shape_elements(&output->shape);
	const struct npu_rescale *rescales = kernel->setup;
	const void *bias = npu_input_data(call, 2);
	bool is_long = npu_input(call, 2)->type == NPU_DTYPE_INT64,
	     has_high = count_planes(call) > 1;
	void *results = npu_output_data(call, 0);
	int64_t values[NPU_RUN];
	size_t channel = 0;

	npu_for_each_run(run, count) {
		for (size_t k = 0; k < run.count; k++) {
			uint64_t sum = is_long ? ((const int64_t *)bias)[channel]
					       : ((const int32_t *)bias)[channel];
			int64_t scaled;

			sum += sums[run.offset + k];
			sum += has_high ? 256 * (int64_t)sums[count + run.offset + k] : 0;
			scaled = is_long ? npu_rescale_apply_wide((int64_t)sum, rescales[channel])
					 : npu_rescale_apply((int32_t)sum, rescales[channel]);
			values[k] =
				npu_clamp(scaled + output->quant.zero_point, range.min, range.max);
			channel = channel + 1 < channels ? channel + 1 : 0;
		}
		npu_store_integers(output->type, results, run, values);
	}
}

/* The scratch memory holds both planes' sums, one plane, and what that plane's kernel needs. */
static int run_wide(const struct npu_kernel *kernel, const struct npu_call *call)
{
	size_t inputs = npu_shape_elements(&npu_input(call, 0)->shape);
	size_t outputs = npu_shape_elements(&npu_output(call, 0)->shape);
	const uint16_t *values = npu_input_data(call, 0);
	int32_t *sums = call->scratch;
	uint8_t *bytes = (uint8_t *)(sums + 2 * outputs);

	for (int byte = 0; byte < count_planes(call); byte++) {
		void *buffers[OPERANDS] = { [INPUT] = bytes, [SUMS] = sums + byte * outputs };
		struct plane plane;

		if (count_planes(call) == 1)
			buffers[INPUT] = (void *)values;
		else
			for (size_t k = 0; k < inputs; k++)
				bytes[k] = values[k] >> 8 * byte;
		describe_plane(call, byte, &plane);
		plane.call.buffers = buffers;
		plane.call.scratch = bytes + inputs;
		kernel->planes[byte].run(&kernel->planes[byte], &plane.call);
	}
	combine(kernel, call, sums);
	return 0;
}

int npu_kernel_choose_wide(const struct npu_call *call, struct npu_kernel_choice *choice,
			   struct npu_kernel *kernel)
{
	const struct npu_operand *bias = npu_input(call, 2), *output = npu_output(call, 0);
	struct npu_convolution conv;
	struct npu_rescale *rescales;

	if (!npu_convolution_describe(call->graph, call->op, &conv) || !npu_input(call, 1)->data ||
	    !bias || conv.taps * conv.group_inputs > MAX_PRODUCTS ||
	    npu_operand_bytes(output) > NPU_MAX_TENSOR_BYTES / 16)
		return 0;
	kernel->planes = calloc(2, sizeof(*kernel->planes));
	kernel->setup = rescales = calloc(conv.groups * conv.group_outputs, sizeof(*rescales));
	if (!kernel->planes || !rescales)
		return -ENOMEM;
	for (size_t k = 0; k < conv.groups * conv.group_outputs; k++)
		rescales[k] = npu_rescale_product(call->graph, call->op, k);
	for (int byte = 0; byte < count_planes(call); byte++) {
		struct plane plane;
		int err;

		describe_plane(call, byte, &plane);
		err = npu_kernel_choose(&plane.call, choice, &kernel->planes[byte]);
		if (err || !kernel->planes[byte].run)
			return err;
	}
	kernel->run = run_wide;
	/* The signed plane always makes a padded copy, and so needs the more. */
	kernel->scratch_bytes = 2 * sizeof(int32_t) * npu_shape_elements(&output->shape) +
				npu_shape_elements(&npu_input(call, 0)->shape) +
				kernel->planes[count_planes(call) - 1].scratch_bytes;
	return 0;
}
