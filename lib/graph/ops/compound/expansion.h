/* SPDX-License-Identifier: MIT */
/*
 * A compound operation stands for plain ones that can be chosen only once its inputs' shapes are
 * known. It lets a front end write a graph with open dimensions, and work out no shapes itself.
 * Preparing replaces it, so it has no kernel, and the API does not offer it.
 *
 * As in definition.h, these calls return an operand or a negative errno, and pass on an errno that
 * they are given as an operand. An output may be NPU_NEW_OPERAND.
 */
#ifndef NPU_GRAPH_OPS_COMPOUND_EXPANSION_H
#define NPU_GRAPH_OPS_COMPOUND_EXPANSION_H

#include "graph/ops/compound/options.h"
#include "graph/ops/define.h"

#define DEFINE_COMPOUND(type, expansion, ...) \
	DEFINE(type, OUTPUTS(ANY("output")), .expand = (expansion), __VA_ARGS__)

/* The operand of an input, or NPU_NEW_OPERAND, which npu_expand() omits, if there is none. */
static inline int npu_argument(const struct npu_node *node, uint32_t slot)
{
	return npu_input(node, slot) ? (int)node->op->inputs[slot] : NPU_NEW_OPERAND;
}

static inline int npu_result(const struct npu_node *node)
{
	return (int)node->op->outputs[0];
}

/* Gives a scalar's shape for an errno. */
static inline struct npu_shape npu_shape_of(const struct npu_node *node, int operand)
{
	return operand < 0 ? (struct npu_shape){ 0 } : node->graph->operands[operand].shape;
}

#define NPU_MAX_EXPANDED_INPUTS 8

int npu_expand_list(const struct npu_node *node, enum npu_op_type type,
		    const struct npu_attributes *attr, int output, const int *inputs,
		    uint32_t count);
/* Admits an operation of one output, with the inputs that follow. attr may be NULL. */
#define npu_expand(node, type, attr, output, ...)                               \
	npu_expand_list(node, type, attr, output, (const int[]){ __VA_ARGS__ }, \
			sizeof((const int[]){ __VA_ARGS__ }) / sizeof(int))

int npu_expand_move_axis(const struct npu_node *node, int input, int from, int to, int output);
int npu_expand_gather(const struct npu_node *node, int input, int axis, int indexes, int output);
/* Hands a value on as the node's result. */
int npu_expand_copy(const struct npu_node *node, int input);

/* A constant of zeros, whose data the caller may fill in. */
int npu_new_constant(const struct npu_node *node, enum npu_dtype type, struct npu_shape shape,
		     void **data);
/* A constant list of int32. */
int npu_new_list(const struct npu_node *node, const int32_t *values, int count);
/* A constant that is encoded as like is, and stores this value. */
int npu_new_scalar(const struct npu_node *node, int like, double stored);

/* Returns the choice that a parameter makes, which is below count, or a negative errno. */
int npu_read_choice(const struct npu_node *node, uint32_t slot, int count);
/* Reads count different axes. If the parameter is omitted, they are the first ones. Returns 0. */
int npu_read_axis_list(const struct npu_node *node, uint32_t slot, int rank, int count,
		       int32_t *axes);

/* The window of an axis of a channels-last tensor of this rank, which is from 3 to 5. */
static inline struct npu_window *npu_window_of(struct npu_attributes *attr, int rank, int axis)
{
	return axis == rank - 2 ? &attr->x : axis == rank - 3 ? &attr->y : &attr->z;
}

/* Makes the padding of the node's windows explicit, for its channels-first input. Returns 0. */
int npu_resolve_windows(const struct npu_node *node);
/* From [N, C, ...] to [N, ..., C], where a sequence becomes an image of one row; and back. */
int npu_expand_channels_last(const struct npu_node *node, int input);
int npu_expand_channels_first(const struct npu_node *node, int input, int rank, int output);

#endif
