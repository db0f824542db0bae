// SPDX-License-Identifier: MIT
/* The fast kernels of float operations other than products. */
#include "cpu/kernel.h"

/* Sums in float32 keep their digits only so far. */
#define LONGEST_LINE 16384

static int run_map(const struct npu_kernel *kernel, const struct npu_call *call)
{
	kernel->simd->reals->map(call->op, npu_input_data(call, 0), npu_output_data(call, 0),
				 npu_shape_elements(&npu_output(call, 0)->shape));
	return 0;
}

static int run_combine(const struct npu_kernel *kernel, const struct npu_call *call)
{
	const float *const inputs[] = { npu_input_data(call, 0), npu_input_data(call, 1) };
	float *output = npu_output_data(call, 0);
	struct npu_element_walk walk;

	npu_element_walk_operation(&walk, call, SIZE_MAX);
	do {
		kernel->simd->reals->combine(call->op, inputs, output, &walk);
	} while (npu_element_walk_next(&walk));
	return 0;
}

static struct npu_lines lines_of(const struct npu_call *call)
{
	return npu_lines_along(&npu_input(call, 0)->shape, call->op->attr.axis);
}

static int run_lines(const struct npu_kernel *kernel, const struct npu_call *call)
{
	const float *inputs[] = { npu_input_data(call, 0), npu_input_data(call, 1),
				  npu_input_data(call, 2) };
	const struct npu_lines lines = lines_of(call);
	float *output = npu_output_data(call, 0);

	for (size_t line = 0; line < lines.count;
	     line++, inputs[0] += lines.length, output += lines.length)
		if (call->op->type == NPU_OP_SOFTMAX)
			kernel->simd->reals->softmax(call->op->attr.beta, inputs[0], output,
						     lines.length);
		else
			kernel->simd->reals->normalize(call->op, inputs, output, lines.length);
	return 0;
}

void npu_kernel_choose_reals(const struct npu_call *call, struct npu_kernel *kernel)
{
	switch (call->op->type) {
	case NPU_OP_ERF:
	case NPU_OP_GELU:
	case NPU_OP_HARD_SWISH:
	case NPU_OP_LOGISTIC:
		kernel->run = run_map;
		break;
	case NPU_OP_ADD:
	case NPU_OP_DIV:
	case NPU_OP_MUL:
	case NPU_OP_SUB:
		kernel->run = run_combine;
		break;
	case NPU_OP_LAYER_NORM:
	case NPU_OP_RMS_NORM:
	case NPU_OP_SOFTMAX:
		if (lines_of(call).step == 1 && lines_of(call).length <= LONGEST_LINE &&
		    call->op->attr.beta > 0)
			kernel->run = run_lines;
		break;
	default:
		break;
	}
}
