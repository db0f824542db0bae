// SPDX-License-Identifier: MIT
/* Attention, and the rotary embedding that goes with it. */
#include <math.h>

#include "graph/ops/compound/options.h"
#include "import/onnx/layers.h"

/* clang-format off */
enum { QUERIES, KEYS, VALUES, MASK, PAST_KEYS, PAST_VALUES, KEY_COUNTS };
enum { SCALED, CAPPED, MASKED, NORMALIZED, STAGES };
/* clang-format on */

/* Gives [batch, length, ...], whether or not x has an axis for its heads before its length. */
static uint32_t by_position(struct npu_onnx_node *node, uint32_t x)
{
	return npu_onnx_move_axis(node, x, -2, 1);
}

uint32_t npu_onnx_split_heads(struct npu_onnx_node *node, uint32_t x, int32_t heads)
{
	x = apply(node, RESHAPE_COPYING, by_position(node, x), int64s(node, 0, 0, heads, -1));
	return npu_onnx_move_axis(node, x, 2, 1);
}

uint32_t npu_onnx_join_heads(struct npu_onnx_node *node, uint32_t x, uint32_t like)
{
	const uint32_t outer =
		npu_onnx_slice(node, shape_of(node, by_position(node, like)), 0, 0, -1);

	x = apply(node, RESHAPE, by_position(node, x), join(node, outer, int64s(node, -1)));
	return npu_onnx_move_axis(node, x, 1, -2);
}

uint32_t npu_onnx_scores(struct npu_onnx_node *node, uint32_t queries, uint32_t keys, float scale)
{
	struct npu_attributes attr = default_attributes();
	const uint32_t factor =
		scale ? real(node, scale)
		      : apply(node, RSQRT, to_float(node, size_of(node, queries, -1)));

	attr.transpose_b = 1;
	return emit(node, MATMUL, &attr, apply(node, MUL, queries, factor), keys);
}

/* With no number of heads, the input has an axis for them already. */
static uint32_t by_head(struct npu_onnx_node *node, uint32_t slot, int32_t heads)
{
	return heads ? npu_onnx_split_heads(node, input(node, slot), heads) : input(node, slot);
}

/* Gives the keys or the values, with those of the past, repeated for each head of the queries. */
static uint32_t read_memory(struct npu_onnx_node *node, uint32_t slot, uint32_t queries)
{
	const uint32_t past = input(node, slot - KEYS + PAST_KEYS);
	const uint32_t heads = size_of(node, queries, 1);
	uint32_t x = by_head(node, slot, npu_onnx_integer(node, "kv_num_heads", 0));

	if (past != NPU_NONE)
		x = emit(node, CONCATENATION, ALONG(2), past, x);
	npu_onnx_set_output(node, slot, x);
	return npu_onnx_gather(node, x, 1,
			       apply(node, DIV, count_to(node, heads),
				     apply(node, DIV, heads, size_of(node, x, 1))));
}

static uint32_t bar_unless(struct npu_onnx_node *node, uint32_t allowed)
{
	return choose(node, allowed, real(node, 0), real(node, -INFINITY));
}

/* A mask that is shorter than the keys bars those past its end. */
static uint32_t given_mask(struct npu_onnx_node *node, uint32_t key_count)
{
	uint32_t mask = input(node, MASK), lacking;

	if (mask == NPU_NONE)
		return NPU_NONE;
	lacking = apply(node, SUB, key_count, size_of(node, mask, -1));
	mask = type_of(node, mask) == NPU_DTYPE_BOOL ? bar_unless(node, mask)
						     : to_float(node, mask);
	return apply(node, PAD_AXES, mask, integer(node, NPU_PAD_CONSTANT),
		     emit(node, PACK, ALONG(0), integer(node, 0), lacking), real(node, -INFINITY),
		     int64s(node, -1));
}

/* What is added to the scores, which is minus infinity for a key that a query may not see. */
static uint32_t find_mask(struct npu_onnx_node *node, uint32_t scores)
{
	const int32_t back = npu_onnx_integer(node, "left_window_size", -1);
	const int32_t ahead = npu_onnx_integer(node, "right_window_size", -1);
	const bool is_causal = npu_onnx_integer(node, "is_causal", 0);
	const uint32_t query_count = size_of(node, scores, -2),
		       key_count = size_of(node, scores, -1);
	const uint32_t keys = count_to(node, key_count);
	uint32_t queries = unsqueeze(node, count_to(node, query_count), 1), lead;
	uint32_t mask = given_mask(node, key_count);

	if (has_input(node, PAST_KEYS)) {
		queries = apply(node, ADD, queries, size_of(node, input(node, PAST_KEYS), 2));
	} else if (has_input(node, KEY_COUNTS)) {
		const uint32_t counts =
			apply(node, RESHAPE, input(node, KEY_COUNTS), int64s(node, -1, 1, 1, 1));

		queries = apply(node, ADD, queries, apply(node, SUB, counts, query_count));
		mask = plus(node, bar_unless(node, compare(node, LESS, keys, counts)), mask);
	}
	lead = apply(node, SUB, keys, queries);
	if (is_causal || ahead >= 0)
		mask = plus(node,
			    bar_unless(node, compare(node, LESS_EQUAL, lead,
						     integer(node, is_causal ? 0 : ahead))),
			    mask);
	if (back >= 0)
		mask = plus(
			node,
			bar_unless(node, compare(node, GREATER_EQUAL, lead, integer(node, -back))),
			mask);
	return mask;
}

/* A query that may see no key gives zeros. */
static uint32_t translate_attention(struct npu_onnx_node *node)
{
	const int32_t heads = npu_onnx_integer(node, "q_num_heads", 0);
	const int32_t shown = npu_onnx_integer(node, "qk_matmul_output_mode", SCALED);
	const float cap = npu_onnx_real(node, "softcap", 0);
	const uint32_t queries = by_head(node, QUERIES, heads);
	const uint32_t keys = read_memory(node, KEYS, queries),
		       values = read_memory(node, VALUES, queries);
	uint32_t stages[STAGES], mask, result;

	npu_onnx_ignore(node, "softmax_precision");
	if (shown < 0 || shown >= STAGES)
		return refuse(node, "its qk_matmul_output_mode %d is unknown", shown);
	stages[SCALED] = stages[CAPPED] =
		npu_onnx_scores(node, queries, keys, npu_onnx_real(node, "scale", 0));
	if (cap > 0)
		stages[CAPPED] =
			times(node, apply(node, TANH, times(node, stages[SCALED], 1 / cap)), cap);
	mask = find_mask(node, stages[CAPPED]);
	stages[MASKED] = plus(node, stages[CAPPED], mask);
	stages[NORMALIZED] = apply(node, SOFTMAX, stages[MASKED]);
	if (has_input(node, MASK) || has_input(node, KEY_COUNTS) ||
	    npu_onnx_integer(node, "left_window_size", -1) >= 0) {
		const uint32_t best =
			npu_onnx_reduce(node, NPU_OP_REDUCE_MAX, mask, int64s(node, -1), true);

		stages[NORMALIZED] = choose(node, compare(node, EQUAL, best, real(node, -INFINITY)),
					    real(node, 0), stages[NORMALIZED]);
	}
	npu_onnx_set_output(node, 3, stages[shown]);
	result = apply(node, MATMUL, stages[NORMALIZED], values);
	return heads ? npu_onnx_join_heads(node, result, input(node, QUERIES)) : result;
}

/* The cosines or sines, as [batch, 1, length, pairs]. */
static uint32_t read_angles(struct npu_onnx_node *node, uint32_t slot)
{
	const uint32_t table = input(node, slot);

	return unsqueeze(
		node, has_input(node, 3) ? npu_onnx_gather(node, table, 0, input(node, 3)) : table,
		1);
}

/* Turns pairs of values, which are neighbours or else half the turned values apart. */
static uint32_t rotate(struct npu_onnx_node *node, uint32_t x)
{
	const int32_t axis = npu_onnx_integer(node, "interleaved", 0) ? -1 : -2;
	const uint32_t cosines = read_angles(node, 1), sines = read_angles(node, 2);
	const uint32_t pairs =
		apply(node, RESHAPE_COPYING, x,
		      axis == -1 ? int64s(node, 0, 0, 0, -1, 2) : int64s(node, 0, 0, 0, 2, -1));
	const uint32_t a = npu_onnx_gather(node, pairs, axis, integer(node, 0));
	const uint32_t b = npu_onnx_gather(node, pairs, axis, integer(node, 1));
	const uint32_t first =
		apply(node, SUB, apply(node, MUL, a, cosines), apply(node, MUL, b, sines));
	const uint32_t second =
		apply(node, ADD, apply(node, MUL, a, sines), apply(node, MUL, b, cosines));

	return apply(node, RESHAPE, emit(node, PACK, ALONG(axis), first, second),
		     shape_of(node, x));
}

static uint32_t translate_rotary_embedding(struct npu_onnx_node *node)
{
	const int32_t heads = npu_onnx_integer(node, "num_heads", 0);
	const int32_t turned = npu_onnx_integer(node, "rotary_embedding_dim", 0);
	uint32_t x = by_head(node, 0, heads);

	if (turned)
		x = emit(node, CONCATENATION, ALONG(-1),
			 rotate(node, npu_onnx_slice(node, x, -1, 0, turned)),
			 npu_onnx_slice(node, x, -1, turned, INT32_MAX));
	else
		x = rotate(node, x);
	return heads ? npu_onnx_join_heads(node, x, input(node, 0)) : x;
}

const struct npu_onnx_operator npu_onnx_attention[] = {
	{ "Attention", 3, 7, translate_attention, 0 },
	{ "RotaryEmbedding", 3, 4, translate_rotary_embedding, 0 },
	{ 0 },
};
