// SPDX-License-Identifier: MIT
/* The operators that ONNX Runtime's optimisers fuse standard ones into. */
#include <float.h>
#include <string.h>

#include "import/onnx/layers.h"

#define DEFAULT_EPSILON 1e-12F

static uint32_t translate_gelu(struct npu_onnx_node *node)
{
	struct npu_attributes attr = default_attributes();

	attr.approximate = node->entry->detail;
	return emit(node, GELU, &attr, plus(node, input(node, 0), input(node, 1)));
}

static uint32_t translate_quick_gelu(struct npu_onnx_node *node)
{
	return npu_onnx_swish(node, 1.702F);
}

static uint32_t translate_skip_norm(struct npu_onnx_node *node)
{
	const bool has_shift = node->entry->detail == NPU_OP_LAYER_NORM;
	const uint32_t sum = apply(
		node, ADD, plus(node, input(node, 0), input(node, 3 + has_shift)), input(node, 1));

	npu_onnx_set_output(node, 3, sum);
	return npu_onnx_normalize(node, node->entry->detail, sum, input(node, 2),
				  has_shift ? input(node, 3) : NPU_NONE,
				  npu_onnx_real(node, "epsilon", DEFAULT_EPSILON));
}

/* clang-format off */
enum { TOKENS, SEGMENTS, TOKEN_TABLE, POSITION_TABLE, SEGMENT_TABLE, GAMMA, BETA, MASK, POSITIONS };
/* clang-format on */

/* The second output has the length of each sequence. */
static uint32_t translate_embedding(struct npu_onnx_node *node)
{
	const uint32_t tokens = input(node, TOKENS);
	const uint32_t positions = has_input(node, POSITIONS)
					   ? input(node, POSITIONS)
					   : count_to(node, size_of(node, tokens, 1));
	const uint32_t mask =
		has_input(node, MASK) ? input(node, MASK) : apply(node, ZEROS_LIKE, tokens);
	uint32_t sum = apply(node, ADD, npu_onnx_gather(node, input(node, TOKEN_TABLE), 0, tokens),
			     npu_onnx_gather(node, input(node, POSITION_TABLE), 0, positions));

	npu_onnx_ignore(node, "mask_index_type");
	if (has_input(node, SEGMENTS))
		sum = apply(node, ADD, sum,
			    npu_onnx_gather(node, input(node, SEGMENT_TABLE), 0,
					    input(node, SEGMENTS)));
	npu_onnx_set_output(node, 1,
			    npu_onnx_reduce(node, NPU_OP_SUM, mask, int64s(node, 1), false));
	npu_onnx_set_output(node, 2, sum);
	return npu_onnx_normalize(node, NPU_OP_LAYER_NORM, sum, input(node, GAMMA),
				  input(node, BETA),
				  npu_onnx_real(node, "epsilon", DEFAULT_EPSILON));
}

/* A mask has the length of each sequence, or a flag for each key, or one for each query and key. */
static uint32_t visible_keys(struct npu_onnx_node *node, uint32_t mask, uint32_t scores)
{
	const uint32_t rank = rank_of(node, mask), one = integer(node, 1);
	const uint32_t has_lengths = compare(node, EQUAL, rank, one),
		       keys = size_of(node, scores, -1);
	const uint32_t rows = choose(node, compare(node, EQUAL, rank, integer(node, 3)),
				     size_of(node, scores, -2), one);
	const uint32_t shape = emit(node, PACK, ALONG(0), size_of(node, scores, 0), one, rows,
				    choose(node, has_lengths, one, keys));

	return compare(node, LESS,
		       choose(node, has_lengths, count_to(node, keys), integer(node, 0)),
		       apply(node, RESHAPE, npu_onnx_cast(node, mask, NPU_DTYPE_INT64), shape));
}

uint32_t npu_onnx_attend(struct npu_onnx_node *node, const uint32_t parts[3], uint32_t mask,
			 uint32_t addend)
{
	const int32_t heads = npu_onnx_required_integer(node, "num_heads");
	const uint32_t hidden = real(node, npu_onnx_real(node, "mask_filter_value", -10000));
	const uint32_t queries = npu_onnx_split_heads(node, parts[0], heads);
	const uint32_t keys = npu_onnx_split_heads(node, parts[1], heads);
	uint32_t scores =
		plus(node, npu_onnx_scores(node, queries, keys, npu_onnx_real(node, "scale", 0)),
		     addend);

	npu_onnx_ignore(node, "past_present_share_buffer");
	if (npu_onnx_integer(node, "do_rotary", 0))
		return unsupported(node, "rotary embeddings within it are not supported");
	if (mask != NPU_NONE)
		scores = apply(
			node, ADD, scores,
			choose(node, visible_keys(node, mask, scores), real(node, 0), hidden));
	if (npu_onnx_integer(node, "unidirectional", 0)) {
		const uint32_t length = size_of(node, scores, -2);
		const uint32_t rows = unsqueeze(node, count_to(node, length), 1);
		const uint32_t earlier =
			compare(node, LESS_EQUAL, count_to(node, size_of(node, scores, -1)), rows);
		/* ONNX Runtime shows all keys to the last query, even if there are more of them. */
		const uint32_t last =
			compare(node, EQUAL, apply(node, ADD, rows, int64s(node, 1)), length);

		scores = choose(node, apply(node, LOGICAL_OR, earlier, last), scores,
				real(node, -FLT_MAX));
	}
	return npu_onnx_join_heads(node,
				   apply(node, MATMUL, apply(node, SOFTMAX, scores),
					 npu_onnx_split_heads(node, parts[2], heads)),
				   parts[0]);
}

void npu_onnx_split_projections(struct npu_onnx_node *node, uint32_t x, uint32_t parts[3])
{
	const uint32_t sizes =
		npu_onnx_parameter(node, "qkv_hidden_sizes", NPU_ONNX_INTEGERS, NPU_NONE);

	for (int k = 0; k < 3; k++)
		parts[k] = npu_onnx_new_like(node, x);
	npu_onnx_emit(node, sizes == NPU_NONE ? NPU_OP_SPLIT : NPU_OP_SPLIT_V, ALONG(-1), parts, 3,
		      LIST(uint32_t, x, sizes));
}

static uint32_t translate_attention(struct npu_onnx_node *node)
{
	uint32_t parts[3];

	if (has_input(node, 4))
		return unsupported(node, "past keys and values are not supported");
	npu_onnx_split_projections(
		node, apply(node, MATMUL, input(node, 0), input(node, 1), input(node, 2)), parts);
	return npu_onnx_attend(node, parts, input(node, 3), input(node, 5));
}

static uint32_t translate_multi_head_attention(struct npu_onnx_node *node)
{
	uint32_t parts[3] = { NPU_NONE, NPU_NONE, NPU_NONE };

	if (has_input(node, 6) || has_input(node, 7))
		return unsupported(node, "past keys and values are not supported");
	if (has_input(node, 3))
		npu_onnx_split_projections(node, input(node, 3), parts);
	for (uint32_t k = 0; k < 3; k++)
		parts[k] = plus(node, input(node, k), parts[k]);
	return npu_onnx_attend(node, parts, input(node, 4), input(node, 5));
}

static uint32_t translate_fused_matmul(struct npu_onnx_node *node)
{
	uint32_t factors[2] = { input(node, 0), input(node, 1) };
	struct npu_attributes attr = default_attributes();

	if (npu_onnx_integer(node, "transBatchA", 0))
		factors[0] = npu_onnx_move_axis(node, factors[0], 0, -2);
	if (npu_onnx_integer(node, "transBatchB", 0))
		factors[1] = npu_onnx_move_axis(node, factors[1], 0, -2);
	attr.transpose_a = npu_onnx_integer(node, "transA", 0) != 0;
	attr.transpose_b = npu_onnx_integer(node, "transB", 0) != 0;
	return times(node, emit(node, MATMUL, &attr, factors[0], factors[1]),
		     npu_onnx_real(node, "alpha", 1));
}

static uint32_t activate(struct npu_onnx_node *node, uint32_t x, const float parameters[2])
{
	static const char *const names[] = { "Identity",    "Relu",	 "Sigmoid",
					     "Tanh",	    "HardSwish", "LeakyRelu",
					     "HardSigmoid", "Clip",	 NULL };
	const char *name = names[npu_onnx_choice(node, "activation", names)];
	struct npu_attributes attr = default_attributes();

	attr.alpha = parameters[0];
	if (!strcmp(name, "LeakyRelu"))
		return emit(node, LEAKY_RELU, &attr, x);
	if (!strcmp(name, "HardSigmoid"))
		return npu_onnx_hard_sigmoid(node, x, parameters[0], parameters[1]);
	if (!strcmp(name, "Clip"))
		return translate_as(node, name, x, real(node, parameters[0]),
				    real(node, parameters[1]));
	return translate_as(node, name, x);
}

static uint32_t translate_fused_conv(struct npu_onnx_node *node)
{
	const NpuOnnx__Attribute *given =
		npu_onnx_attribute(node, "activation_params", NPU_ONNX_REALS);
	const uint32_t x =
		translate_as(node, "Conv", input(node, 0), input(node, 1), input(node, 2));
	float parameters[2] = { 0 };

	for (size_t k = 0; given && k < given->n_reals && k < NPU_COUNT_OF(parameters); k++)
		parameters[k] = given->reals[k];
	return activate(node, plus(node, x, input(node, 3)), parameters);
}

static uint32_t translate_fused_gemm(struct npu_onnx_node *node)
{
	const float parameters[] = { npu_onnx_real(node, "activation_alpha", 0),
				     npu_onnx_real(node, "activation_beta", 0) };

	return activate(node,
			translate_as(node, "Gemm", input(node, 0), input(node, 1), input(node, 2)),
			parameters);
}

const struct npu_onnx_operator npu_onnx_microsoft_fused[] = {
	{ "Attention", 2, 7, translate_attention, 0 },
	{ "BiasGelu", 2, 2, translate_gelu, false },
	{ "EmbedLayerNormalization", 1, 9, translate_embedding, 0 },
	{ "FastGelu", 1, 2, translate_gelu, true },
	{ "FusedConv", 2, 4, translate_fused_conv, 0 },
	{ "FusedGemm", 2, 3, translate_fused_gemm, 0 },
	{ "FusedMatMul", 2, 2, translate_fused_matmul, 0 },
	{ "Gelu", 1, 1, translate_gelu, false },
	{ "MultiHeadAttention", 3, 8, translate_multi_head_attention, 0 },
	{ "QuickGelu", 1, 1, translate_quick_gelu, 0 },
	{ "SkipLayerNormalization", 3, 5, translate_skip_norm, NPU_OP_LAYER_NORM },
	{ "SkipSimplifiedLayerNormalization", 3, 4, translate_skip_norm, NPU_OP_RMS_NORM },
	{ 0 },
};
