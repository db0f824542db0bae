// SPDX-License-Identifier: MIT
#include "graph/ops/unary_integer.h"

#include <math.h>
#include <stdlib.h>

#include "graph/ops/fixed.h"

#define RSQRT_HEADROOM 20

struct npu_range npu_rectifier_range(enum npu_op_type type, const struct npu_operand *output)
{
	float max = type == NPU_OP_RELU ? INFINITY : type == NPU_OP_RELU6 ? 6 : 1;

	return npu_quantized_range(type == NPU_OP_RELU_N1_TO_1 ? -1 : 0, max, output);
}

struct npu_rescale npu_rescale_leak(const struct npu_graph *graph, const struct npu_operation *op)
{
	return npu_rescale_from(npu_operation_input(graph, op, 0)->quant.scale * op->attr.alpha /
				npu_operation_output(graph, op, 0)->quant.scale);
}

bool npu_rectify_quantized(const struct npu_call *call, int64_t *values, size_t count)
{
	const struct npu_operand *output = npu_output(call, 0);
	struct npu_rescale rescale = npu_rescale_rectifier(npu_input(call, 0), output);
	struct npu_range range = npu_rectifier_range(call->op->type, output);

	for (size_t k = 0; k < count; k++)
		values[k] = npu_clamp(npu_rescale_apply((int32_t)values[k], rescale),
				      range.min - output->quant.zero_point,
				      range.max - output->quant.zero_point);
	return true;
}

bool npu_leaky_relu_quantized(const struct npu_call *call, int64_t *values, size_t count)
{
	const struct npu_operand *input = npu_input(call, 0), *output = npu_output(call, 0);
	struct npu_rescale above = npu_rescale_rectifier(input, output);
	struct npu_rescale below = npu_rescale_leak(call->graph, call->op);

	for (size_t k = 0; k < count; k++)
		values[k] = npu_rescale_apply((int32_t)values[k], values[k] >= 0 ? above : below);
	return true;
}

static struct npu_rescale rescale_16(float factor)
{
	struct npu_rescale rescale = npu_rescale_from(factor);

	rescale.multiplier = npu_rescale_short_multiplier(rescale);
	return rescale;
}

bool npu_hard_swish_quant8(const struct npu_call *call, int64_t *values, size_t count)
{
	float fine_scale = npu_input(call, 0)->quant.scale / 128;
	struct npu_rescale to_output = rescale_16(fine_scale / npu_output(call, 0)->quant.scale);
	struct npu_rescale to_gate = rescale_16(fine_scale / (3.0F / 32768));

	if (!npu_operand_is_quant8(npu_input(call, 0)) || to_output.shift > 0)
		return false;
	for (size_t k = 0; k < count; k++) {
		int32_t fine = (int32_t)values[k] * 128;
		int32_t gate = npu_fixed_shift(fine, to_gate.shift > 0 ? to_gate.shift - 1 : 0, 16);

		/* From -3 to 3, the gate rises from 0 to 1. */
		gate = npu_fixed_mul(gate, to_gate.multiplier, 16);
		gate = (npu_fixed_shift(gate, to_gate.shift > 0 ? 1 : to_gate.shift, 16) + 32768) /
		       2;
		values[k] = npu_round_shift(gate * npu_fixed_mul(fine, to_output.multiplier, 16) /
						    32768,
					    -to_output.shift);
	}
	return true;
}

/* TFLite fails on a negative input. Here it saturates, as 0 does. */
bool npu_rsqrt_quant8(const struct npu_call *call, int64_t *values, size_t count)
{
	float divisor = sqrtf(npu_input(call, 0)->quant.scale) * npu_output(call, 0)->quant.scale;
	struct npu_rescale rescale = npu_rescale_from(ldexp(1.0 / divisor, -RSQRT_HEADROOM));

	if (!npu_operand_is_quant8(npu_input(call, 0)))
		return false;
	for (size_t k = 0; k < count; k++) {
		struct npu_rescale root = npu_fixed_inverse_sqrt((int32_t)values[k]);

		root.shift += RSQRT_HEADROOM;
		values[k] = values[k] > 0 ? npu_rescale_apply(npu_rescale_apply(1, root), rescale)
					  : INT32_MAX;
	}
	return true;
}

/* 2^16 / (1 + exp(-k / 24)), as TFLite has it: adjusted by up to 1 to suit interpolation. */
/* clang-format off */
static const uint16_t sigmoid_table[256] = {
	32768, 33451, 34133, 34813, 35493, 36169, 36843, 37513, 38180, 38841, 39498, 40149, 40794,
	41432, 42064, 42688, 43304, 43912, 44511, 45102, 45683, 46255, 46817, 47369, 47911, 48443,
	48964, 49475, 49975, 50464, 50942, 51409, 51865, 52311, 52745, 53169, 53581, 53983, 54374,
	54755, 55125, 55485, 55834, 56174, 56503, 56823, 57133, 57433, 57724, 58007, 58280, 58544,
	58800, 59048, 59288, 59519, 59743, 59959, 60168, 60370, 60565, 60753, 60935, 61110, 61279,
	61441, 61599, 61750, 61896, 62036, 62172, 62302, 62428, 62549, 62666, 62778, 62886, 62990,
	63090, 63186, 63279, 63368, 63454, 63536, 63615, 63691, 63765, 63835, 63903, 63968, 64030,
	64090, 64148, 64204, 64257, 64308, 64357, 64405, 64450, 64494, 64536, 64576, 64614, 64652,
	64687, 64721, 64754, 64786, 64816, 64845, 64873, 64900, 64926, 64950, 64974, 64997, 65019,
	65039, 65060, 65079, 65097, 65115, 65132, 65149, 65164, 65179, 65194, 65208, 65221, 65234,
	65246, 65258, 65269, 65280, 65291, 65301, 65310, 65319, 65328, 65337, 65345, 65352, 65360,
	65367, 65374, 65381, 65387, 65393, 65399, 65404, 65410, 65415, 65420, 65425, 65429, 65433,
	65438, 65442, 65445, 65449, 65453, 65456, 65459, 65462, 65465, 65468, 65471, 65474, 65476,
	65479, 65481, 65483, 65485, 65488, 65489, 65491, 65493, 65495, 65497, 65498, 65500, 65501,
	65503, 65504, 65505, 65507, 65508, 65509, 65510, 65511, 65512, 65513, 65514, 65515, 65516,
	65517, 65517, 65518, 65519, 65520, 65520, 65521, 65522, 65522, 65523, 65523, 65524, 65524,
	65525, 65525, 65526, 65526, 65526, 65527, 65527, 65528, 65528, 65528, 65529, 65529, 65529,
	65529, 65530, 65530, 65530, 65530, 65531, 65531, 65531, 65531, 65531, 65532, 65532, 65532,
	65532, 65532, 65532, 65533, 65533, 65533, 65533, 65533, 65533, 65533, 65533, 65534, 65534,
	65534, 65534, 65534, 65534, 65534, 65534, 65534, 65534, 65535,
};
/* clang-format on */

/* Interpolates the table, at a position with that many fraction bits. */
static int32_t sigmoid_at(int64_t position, int bits, int32_t ceiling)
{
	int64_t index = position >> bits;
	int32_t lower;

	if (index >= (int64_t)NPU_COUNT_OF(sigmoid_table) - 1)
		return ceiling << bits;
	lower = sigmoid_table[index];
	return (lower << bits) +
	       (int32_t)(position - (index << bits)) * (sigmoid_table[index + 1] - lower);
}

static int32_t ceiling_of(enum npu_op_type type)
{
	return type == NPU_OP_LOGISTIC ? 0xfffe : 0xffff;
}

int32_t npu_sigmoid_point(enum npu_op_type type, int index)
{
	return sigmoid_at(index, 0, ceiling_of(type));
}

bool npu_sigmoid_describe(const struct npu_graph *graph, const struct npu_operation *op,
			  struct npu_sigmoid *sigmoid)
{
	const struct npu_operand *output = npu_operation_output(graph, op, 0);
	double factor = npu_operation_input(graph, op, 0)->quant.scale * 4096.0 * 3;
	int shift = 0;

	if (output->type != NPU_DTYPE_INT16 || output->quant.scale != 0x1p-15F ||
	    factor > INT16_MAX)
		return false;
	for (; factor <= INT16_MAX / 2.0 && shift <= 30; shift++)
		factor *= 2;
	*sigmoid = (struct npu_sigmoid){ (int32_t)factor, shift };
	return true;
}

/* LOGISTIC, and TANH as 2 LOGISTIC(2x) - 1. */
bool npu_sigmoid_int16(const struct npu_call *call, int64_t *values, size_t count)
{
	int32_t ceiling = ceiling_of(call->op->type);
	struct npu_sigmoid sigmoid;

	if (!npu_sigmoid_describe(call->graph, call->op, &sigmoid))
		return false;
	for (size_t k = 0; k < count; k++) {
		int64_t x = (values[k] * sigmoid.factor + ((int64_t)1 << sigmoid.shift >> 1)) >>
			    sigmoid.shift;

		if (call->op->type == NPU_OP_LOGISTIC) {
			int32_t upper = sigmoid_at(llabs(x), 9, ceiling);

			values[k] = (x >= 0 ? upper + 512 : (1 << 25) - upper + 511) >> 10;
		} else {
			int32_t upper = sigmoid_at(llabs(x), 8, ceiling) - (1 << 23);

			values[k] = (x >= 0 ? upper + 128 : 127 - upper) >> 8;
		}
	}
	return true;
}

/* ABS, NEG and SQUARE, which float would make inexact on large integers. */
bool npu_signed_integers(const struct npu_call *call, int64_t *values, size_t count)
{
	const struct npu_operand *input = npu_input(call, 0);
	bool is_quantized = npu_operand_kind(input) & NPU_KINDS_QUANT;
	struct npu_rescale rescale = npu_rescale_rectifier(input, npu_output(call, 0));
	enum npu_op_type type = call->op->type;

	if (is_quantized && type != NPU_OP_ABS)
		return false;
	for (size_t k = 0; k < count; k++) {
		uint64_t bits = values[k];

		if (type == NPU_OP_SQUARE)
			values[k] = (int64_t)(bits * bits);
		else if (type == NPU_OP_NEG || values[k] < 0)
			values[k] = (int64_t)-bits;
		if (is_quantized)
			values[k] = npu_rescale_apply((int32_t)values[k], rescale);
	}
	return true;
}
