/* SPDX-License-Identifier: MIT */
/* The unary functions that TFLite computes in integers. */
#ifndef NPU_GRAPH_OPS_UNARY_INTEGER_H
#define NPU_GRAPH_OPS_UNARY_INTEGER_H

#include "graph/definition.h"
#include "graph/ops/curve.h"
#include "graph/quant.h"

/* Works in place, on values less their zero points. False leaves the work to the float kernel. */
typedef bool npu_unary_integer_fn(const struct npu_call *call, int64_t *values, size_t count);

npu_unary_integer_fn npu_rectify_quantized, npu_leaky_relu_quantized, npu_hard_swish_quant8,
	npu_rsqrt_quant8, npu_sigmoid_int16, npu_signed_integers;

/* What the compiler needs to repeat these kernels on the engine. */

/* The stored values that RELU and its bounded forms give. */
struct npu_range npu_rectifier_range(enum npu_op_type type, const struct npu_operand *output);
/* For LEAKY_RELU below 0. */
struct npu_rescale npu_rescale_leak(const struct npu_graph *graph, const struct npu_operation *op);

/* LOGISTIC and TANH of int16 look up the position x factor / 2^shift. */
struct npu_sigmoid {
	int32_t factor, shift;
};

/* These return false if the operation is computed in another way. */
bool npu_sigmoid_describe(const struct npu_graph *graph, const struct npu_operation *op,
			  struct npu_sigmoid *sigmoid);
bool npu_unary_fit_curve(const struct npu_graph *graph, const struct npu_operation *op,
			 struct npu_curve *curve);
/* A point of their table, with 16 fraction bits. */
int32_t npu_sigmoid_point(enum npu_op_type type, int index);

#endif
