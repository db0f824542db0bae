// SPDX-License-Identifier: MIT
/* Attention keeps its scores on chip. tests/random checks its results. */
#include "tests/compiler/emit/replay.h"

#define HEADS 3
#define DEPTH 64
#define MOST_TOKENS 512

static uint32_t exchange_heads_and_tokens(uint32_t x)
{
	uint32_t y = apply(NPU_OP_TRANSPOSE, HALVES, LIST(x));

	memcpy(last_attributes()->permutation, INTS(0, 2, 1, 3), 4 * sizeof(int32_t));
	return y;
}

/* The values come last, as they do in most exported models. */
static uint32_t add_attention(uint32_t x, int32_t tokens)
{
	static const int8_t mask[MOST_TOKENS];
	uint32_t scores = apply(NPU_OP_BATCH_MATMUL, HALVES,
				LIST(exchange_heads_and_tokens(x), exchange_heads_and_tokens(x)));

	last_attributes()->transpose_b = true;
	scores = apply(NPU_OP_ADD, HALVES,
		       LIST(scores, add_constant(HALVES, NPU_SHAPE(1, 1, 1, tokens), mask)));
	scores = apply(NPU_OP_SOFTMAX, QUANT(INT8, 0x1p-8F, -128), LIST(scores));
	last_attributes()->axis = 3;
	return exchange_heads_and_tokens(
		apply(NPU_OP_BATCH_MATMUL, HALVES, LIST(scores, exchange_heads_and_tokens(x))));
}

/* While the ring holds one head's keys and values. Only the keys are rearranged, for its loader. */
static void scores_stay_on_chip(void)
{
	static const int32_t lengths[] = { 50, 197, 257, MOST_TOKENS };

	for (size_t i = 0; i < NPU_COUNT_OF(lengths); i++) {
		uint32_t x;

		begin();
		x = add_tensor(HALVES, NPU_SHAPE(1, lengths[i], HEADS, DEPTH));
		end(x, add_attention(x, lengths[i]));
		lower_graph(targets[0]);
		split_and_analyze();
		schedule_and_allocate();
		npu_schedule_emit(&schedule);
		assert_in_range(replay_jobs().written[MEMORY_REGIONS + NPU_REGION_SCRATCH], 0,
				npu_operand_bytes(&graph->operands[x]));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		STAGE_TEST(scores_stay_on_chip),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
