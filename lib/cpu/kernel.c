// SPDX-License-Identifier: MIT
/* Picks the instruction set, and the kernel for each operation. */
#include "cpu/kernel.h"

#include <stdlib.h>

#include "base/neon.h"

const struct npu_simd *npu_simd_available(unsigned int index)
{
#if defined(__x86_64__)
	if (__builtin_cpu_supports("avx512vnni") && __builtin_cpu_supports("avx512bw") &&
	    __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") && !index--)
		return &npu_simd_avx512;
	if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && !index--)
		return &npu_simd_avx2;
#elif defined(__aarch64__)
	if (!index--)
		return &npu_simd_neon;
#elif defined(__ARM_PCS_VFP)
	if (npu_has_optional_neon() && !index--)
		return &npu_simd_neon;
#endif
	return index ? NULL : &npu_simd_portable;
}

struct npu_range npu_kernel_range(const struct npu_call *call)
{
	const struct npu_operand *output = npu_output(call, 0);
	struct npu_range range = npu_activation_range(call->op->attr.activation, output);

	if (!npu_operand_is_quant8(output))
		return range;
	return (struct npu_range){ range.min - output->quant.zero_point,
				   range.max - output->quant.zero_point };
}

static int run_arithmetic(const struct npu_kernel *kernel, const struct npu_call *call)
{
	const struct npu_operand *a = npu_input(call, 0), *b = npu_input(call, 1);
	const struct npu_operand *output = npu_output(call, 0);
	const uint8_t *inputs[] = { npu_input_data(call, 0), npu_input_data(call, 1) };
	uint8_t flip = npu_sign_flip(output);
	struct npu_simd_arithmetic arithmetic = {
		.type = call->op->type,
		.flip = flip,
		.zeros = { a->quant.zero_point + flip, b->quant.zero_point + flip },
		.add = npu_rescale_add(a, b, output),
		.output_zero = output->quant.zero_point,
		.range = npu_kernel_range(call),
	};
	struct npu_element_walk walk;

	if (call->op->type == NPU_OP_MUL)
		arithmetic.add.output = npu_rescale_mul(a, b, output);
	npu_element_walk_operation(&walk, call, SIZE_MAX);
	do {
		kernel->simd->combine(&arithmetic, inputs, npu_output_data(call, 0), &walk);
	} while (npu_element_walk_next(&walk));
	return 0;
}

int npu_kernel_choose(const struct npu_call *call, struct npu_kernel_choice *choice,
		      struct npu_kernel *kernel)
{
	enum npu_op_type type = call->op->type;

	*kernel = (struct npu_kernel){ .simd = choice->simd,
				       .scratch_bytes = npu_call_scratch_bytes(call) };
	if (!choice->simd || call->op->table || call->op->attr.rounds_once)
		return 0;
	if ((type == NPU_OP_ADD || type == NPU_OP_SUB || type == NPU_OP_MUL) &&
	    npu_operand_is_quant8(npu_output(call, 0)))
		kernel->run = run_arithmetic;
	if (npu_output(call, 0)->type == NPU_DTYPE_FLOAT32) {
		if (npu_kernel_choose_depthwise(call, kernel))
			return 0;
		npu_kernel_choose_reals(call, kernel);
	}
	if (npu_output(call, 0)->type == NPU_DTYPE_INT16 ||
	    (npu_input(call, 0) && npu_input(call, 0)->type == NPU_DTYPE_INT16))
		return npu_kernel_choose_wide(call, choice, kernel);
	return npu_kernel_choose_convolution(call, choice, kernel);
}

void npu_kernel_release(struct npu_kernel *kernel)
{
	for (int byte = 0; kernel->planes && byte < 2; byte++)
		npu_kernel_release(&kernel->planes[byte]);
	free(kernel->planes);
	free(kernel->setup);
	free(kernel->packed);
}
