/* SPDX-License-Identifier: MIT */
/* The pieces of standard operators that the quantised and fused ones are made of too. */
#ifndef NPU_IMPORT_ONNX_LAYERS_H
#define NPU_IMPORT_ONNX_LAYERS_H

#include "import/onnx/translation.h"

/* elementwise.c */

/* x * sigmoid(alpha * x), where the node may give another alpha. */
uint32_t npu_onnx_swish(struct npu_onnx_node *node, float alpha);
uint32_t npu_onnx_hard_sigmoid(struct npu_onnx_node *node, uint32_t x, float alpha, float beta);

/* layers.c: convolves as the node's attributes say. The result has this type. */
uint32_t npu_onnx_convolve(struct npu_onnx_node *node, enum npu_dtype type, uint32_t x,
			   uint32_t filter, uint32_t bias);

/* norms.c: a LAYER_NORM or RMS_NORM over the last axis. shift may be NPU_NONE. */
uint32_t npu_onnx_normalize(struct npu_onnx_node *node, enum npu_op_type type, uint32_t x,
			    uint32_t scale, uint32_t shift, float epsilon);

/* quantized.c. zero may be NPU_NONE. axis counts only if there are several scales. */
uint32_t npu_onnx_dequantize(struct npu_onnx_node *node, uint32_t x, uint32_t scale, uint32_t zero,
			     int32_t axis);
/* The result has the type of zero, or else this one. */
uint32_t npu_onnx_quantize(struct npu_onnx_node *node, uint32_t x, uint32_t scale, uint32_t zero,
			   int32_t axis, enum npu_dtype type);
/* An int32 bias has the product of the scales of the input and the weights. */
uint32_t npu_onnx_dequantize_bias(struct npu_onnx_node *node, uint32_t bias, uint32_t input_scale,
				  uint32_t weight_scale);
/* Gives the uint8 values, their scale and their zero point. */
void npu_onnx_quantize_dynamically(struct npu_onnx_node *node, uint32_t x, uint32_t results[3]);

/* The input at slot, by the scale and zero point that follow it. */
static inline uint32_t dequantized_input(struct npu_onnx_node *node, uint32_t slot, int32_t axis)
{
	return npu_onnx_dequantize(node, raw_input(node, slot), input(node, slot + 1),
				   input(node, slot + 2), axis);
}

/* attention.c */

/* From [batch, length, heads * size] to [batch, heads, length, size], unless x is that already. */
uint32_t npu_onnx_split_heads(struct npu_onnx_node *node, uint32_t x, int32_t heads);
/* Back to the one of those two forms that like has. */
uint32_t npu_onnx_join_heads(struct npu_onnx_node *node, uint32_t x, uint32_t like);
/* The products of queries and keys, times the scale. A scale of 0 is 1 / sqrt(size). */
uint32_t npu_onnx_scores(struct npu_onnx_node *node, uint32_t queries, uint32_t keys, float scale);

/* microsoft_fused.c */

/* Cuts the last axis into the queries, the keys and the values. */
void npu_onnx_split_projections(struct npu_onnx_node *node, uint32_t x, uint32_t parts[3]);
/* ONNX Runtime's attention, as the node's attributes say. The last two may be NPU_NONE. */
uint32_t npu_onnx_attend(struct npu_onnx_node *node, const uint32_t parts[3], uint32_t mask,
			 uint32_t addend);

#endif
