/* SPDX-License-Identifier: MIT */
/*
 * Quicker forms of the Verilator primitives that the engine spends the most time in. As with the
 * originals, the generated code clears the bits above a result's width.
 */
#ifndef NPU_SIM_VERILATED_SHORTCUTS_H
#define NPU_SIM_VERILATED_SHORTCUTS_H

#include "verilated.h"

static inline IData npu_extend_sign(int bits, IData value)
{
	return static_cast<int32_t>(value << (32 - bits)) >> (32 - bits);
}

static inline QData npu_extend_long_sign(int bits, QData value)
{
	return static_cast<int64_t>(value << (64 - bits)) >> (64 - bits);
}

/* Hundreds of RAM cells each have such a write, and nearly all are idle in any one cycle. */
__attribute__((cold, noinline)) static void npu_write_cell(int row_bits, int bits, int lowest,
							   WDataOutP row, IData value)
{
	QData mask = ((1ULL << std::min(bits, row_bits - lowest)) - 1) << VL_BITBIT_E(lowest);
	QData cell = static_cast<QData>(value) << VL_BITBIT_E(lowest);
	EData *word = &row[VL_BITWORD_E(lowest)];

	word[0] ^= (word[0] ^ cell) & mask;
	if (mask >> VL_EDATASIZE)
		word[1] ^= (word[1] ^ cell >> VL_EDATASIZE) & mask >> VL_EDATASIZE;
}

#define VL_ASSIGNSEL_WI npu_write_cell
#define VL_EXTENDS_II(result_bits, bits, value) npu_extend_sign(bits, value)
#define VL_EXTENDS_QI(result_bits, bits, value) npu_extend_long_sign(bits, value)
#define VL_EXTENDS_QQ(result_bits, bits, value) npu_extend_long_sign(bits, value)
/* A product as wide as its factors does not depend on their signs. */
#define VL_MULS_III(bits, left, right) (static_cast<IData>(left) * static_cast<IData>(right))

#endif
