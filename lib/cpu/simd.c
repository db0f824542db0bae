// SPDX-License-Identifier: MIT
/* 8-bit arithmetic, and the table of one instruction set's loops. */
#include "cpu/simd.h"

#include "cpu/rescaler.h"

INLINE integers load_operand(const uint8_t *data, const struct npu_run *run, size_t at)
{
	uint8_t tail[LANES] = { 0 };

	if (!run->step)
		return splat(data[run->offset]);
	if (at + LANES <= run->count)
		return load_bytes(data + run->offset + at);
	memcpy(tail, data + run->offset + at, run->count - at);
	return load_bytes(tail);
}

INLINE struct rescaler uniform_rescaler(struct npu_rescale factor)
{
	return make_rescaler(splat(factor.multiplier), splat(factor.shift));
}

static void combine(const struct npu_simd_arithmetic *given, const uint8_t *const inputs[2],
		    uint8_t *output, const struct npu_element_walk *walk)
{
	const struct npu_simd_arithmetic how = *given;
	const struct rescaler left = uniform_rescaler(how.add.inputs[0]);
	const struct rescaler right = uniform_rescaler(how.add.inputs[1]);
	const struct rescaler result = uniform_rescaler(how.add.output);
	const struct npu_run whole = walk->whole, parts[] = { walk->parts[0], walk->parts[1] };

	for (size_t at = 0; at < whole.count; at += LANES) {
		integers a = (load_operand(inputs[0], &parts[0], at) ^ how.flip) - how.zeros[0];
		integers b = (load_operand(inputs[1], &parts[1], at) ^ how.flip) - how.zeros[1];

		if (how.type == NPU_OP_MUL) {
			a *= b;
		} else {
			a = rescale((integers)((words)a << how.add.left_shift), &left, false);
			b = rescale((integers)((words)b << how.add.left_shift), &right, false);
			a = how.type == NPU_OP_ADD ? a + b : a - b;
		}
		a = rescale(a, &result, how.add.output.shift > 0);
		store_bytes(output + whole.offset + at,
			    clamp(a, splat(how.range.min), splat(how.range.max)) + how.output_zero,
			    whole.count - at);
	}
}

static void flip_signs(uint8_t *restrict to, const uint8_t *restrict from, size_t bytes)
{
	for (size_t k = 0; k < bytes; k++)
		to[k] = from[k] ^ 0x80;
}

const struct npu_simd SIMD(npu_simd) = {
	.name = SIMD_NAME,
	.products = &SIMD(npu_products),
	.combine = combine,
	.flip_signs = flip_signs,
	.reals = &SIMD(npu_reals),
	.convolve_depthwise = SIMD(npu_convolve_depthwise),
	.gradients = &SIMD(npu_gradients),
};
