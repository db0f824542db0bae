// SPDX-License-Identifier: MIT
/* The integer form of each float operation that has one whose results are within a step of it. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "graph/passes/pairs/pairs.h"

#define MAX_BIAS_STEPS (1 << 30) /* leaves the other half of an int32 to the products */

static const struct npu_operand *operand_at(const struct npu_node *node, int index)
{
	return &node->graph->operands[index];
}

static int new_like(const struct npu_node *node, int like)
{
	return npu_new_operand_like(node, like, false);
}

int npu_requantize(const struct npu_node *node, int input, int target)
{
	if (input < 0 || target < 0)
		return input < 0 ? input : target;
	if (npu_operand_same_encoding(operand_at(node, input), operand_at(node, target)))
		return input;
	return npu_expand(node, NPU_OP_QUANTIZE, NULL, new_like(node, target), input);
}

/* An input's integers, if they have 8 bits and one scale. */
static int byte_source(const struct npu_node *node, uint32_t operand)
{
	const int source = npu_integer_source(node, operand);

	if (source >= 0 && (!npu_operand_is_quant8(operand_at(node, source)) ||
			    operand_at(node, source)->quant.channel_count))
		return NPU_STAYS_FLOAT;
	return source;
}

/* The same, signed or unsigned as the target is. */
static int data_source(const struct npu_node *node, uint32_t operand, int target)
{
	const int source = byte_source(node, operand);
	struct npu_operand *flipped;
	int like;

	if (source < 0 || operand_at(node, source)->type == operand_at(node, target)->type)
		return source;
	like = new_like(node, source);
	if (like < 0)
		return like;
	flipped = &node->graph->operands[like];
	flipped->type = operand_at(node, target)->type;
	flipped->quant.zero_point += flipped->type == NPU_DTYPE_INT8 ? -128 : 128;
	return npu_requantize(node, source, like);
}

/* One channel's bias, in steps of its products. */
static double bias_steps(const struct npu_node *node, int bias, int data, int filter,
			 size_t channel)
{
	return ((const float *)operand_at(node, bias)->data)[channel] /
	       ((double)operand_at(node, data)->quant.scale *
		npu_quant_scale(&operand_at(node, filter)->quant, channel));
}

static bool bias_fits(const struct npu_node *node, int bias, int data, int filter)
{
	for (size_t k = 0; k < npu_shape_elements(&operand_at(node, bias)->shape); k++)
		if (!(fabs(bias_steps(node, bias, data, filter, k)) <= MAX_BIAS_STEPS))
			return false;
	return true;
}

/*
 * A dead channel's weights are so small that its bias fills an int32, and a sum could overflow.
 * This copies the filter with coarser steps there, which changes nothing next to such a bias.
 */
static int coarsen_filter(const struct npu_node *node, int bias, int data, int filter)
{
	const struct npu_operand fine = *operand_at(node, filter);
	const size_t channels = fine.quant.channel_count, count = npu_shape_elements(&fine.shape);
	float *scales = npu_graph_alloc(node->graph, channels * sizeof(*scales));
	void *weights;
	int coarse;

	if (!scales)
		return npu_diag_no_memory(node->diag);
	if (!channels || !fine.data)
		return NPU_STAYS_FLOAT;
	for (size_t k = 0; k < channels; k++) {
		scales[k] = (float)(fine.quant.scales[k] *
				    fmax(1, 2 * fabs(bias_steps(node, bias, data, filter, k)) /
						    MAX_BIAS_STEPS));
		if (!isnormal(scales[k]))
			return NPU_STAYS_FLOAT;
	}
	coarse = npu_new_constant(node, fine.type, fine.shape, &weights);
	if (coarse < 0)
		return coarse;
	node->graph->operands[coarse].quant = fine.quant;
	node->graph->operands[coarse].quant.scales = scales;
	for (size_t at = 0,
		    run = npu_shape_product(&fine.shape, fine.quant.axis + 1, fine.shape.rank);
	     at < count; at++) {
		const size_t k = at / run % channels;
		const double steps =
			npu_element_load(fine.type, fine.data, at) - fine.quant.zero_point;

		npu_element_store(fine.type, weights, at,
				  round(steps * fine.quant.scales[k] / scales[k]) +
					  fine.quant.zero_point);
	}
	return coarse;
}

/* Whatever form the model has the bias in, it is made anew from its real values. */
static int integer_layer_with_bias(const struct npu_node *node, const struct npu_operation *op,
				   int data, int filter, int target)
{
	const int reals = npu_constant_source(node, op->inputs[2]);
	const uint32_t channels = operand_at(node, filter)->quant.channel_count;
	int32_t *steps, count;
	int bias;

	if (reals < 0)
		return reals;
	count = (int32_t)npu_shape_elements(&operand_at(node, reals)->shape);
	if (channels && channels != (uint32_t)count)
		return NPU_STAYS_FLOAT;
	if (!bias_fits(node, reals, data, filter))
		filter = coarsen_filter(node, reals, data, filter);
	if (filter < 0 || !bias_fits(node, reals, data, filter))
		return filter < 0 ? filter : NPU_STAYS_FLOAT;
	bias = npu_new_constant(node, NPU_DTYPE_INT32, NPU_SHAPE(count), (void **)&steps);
	for (int32_t k = 0; bias >= 0 && k < count; k++)
		steps[k] = (int32_t)round(bias_steps(node, reals, data, filter, k));
	return npu_expand(node, op->type, &op->attr, new_like(node, target), data, filter, bias);
}

static int integer_product(const struct npu_node *node, const struct npu_operation *op, int target)
{
	const int data = byte_source(node, op->inputs[0]);
	const int filter = data < 0 ? data : npu_integer_source(node, op->inputs[1]);

	if (filter >= 0 && op->input_count > 2)
		return integer_layer_with_bias(node, op, data, filter, target);
	return npu_expand(node, op->type, &op->attr, new_like(node, target), data, filter);
}

/* A function of one 8-bit tensor is left to become a table, which is exact. */
static bool becomes_table(const struct npu_node *node, const struct npu_operation *op)
{
	for (uint32_t slot = 0; slot < 2; slot++)
		if (npu_shape_elements(&npu_operation_input(node->graph, op, slot)->shape) == 1 &&
		    npu_constant_source(node, op->inputs[slot]) >= 0)
			return true;
	return op->inputs[0] == op->inputs[1];
}

/* For operations that rescale, and whose inputs are all data. */
static int integer_arithmetic(const struct npu_node *node, struct npu_operation op, int target)
{
	uint32_t *operands = malloc((op.input_count + 1) * sizeof(*operands));
	int result = operands ? 0 : npu_diag_no_memory(node->diag);

	for (uint32_t slot = 0; result >= 0 && slot <= op.input_count; slot++) {
		result = slot < op.input_count ? data_source(node, op.inputs[slot], target)
					       : new_like(node, target);
		operands[slot] = result;
	}
	if (result >= 0) {
		op.inputs = operands;
		op.outputs = operands + op.input_count;
		result = npu_admit(node, &op) ?: result;
	}
	free(operands);
	return result;
}

static int integer_mean(const struct npu_node *node, struct npu_operation op, int target)
{
	const int result = integer_arithmetic(node, op, target);

	return result == NPU_STAYS_FLOAT ? npu_integer_mean_of_function(node, &op, target) : result;
}

/*
 * Its results are among its input's values, so it works in that encoding. An activation's bounds
 * other than 0 may lie between those values, and then it works in the target's.
 */
static int integer_selection(const struct npu_node *node, const struct npu_operation *op,
			     int target)
{
	const int indexes = op->input_count > 1 ? (int)op->inputs[1] : NPU_NEW_OPERAND;
	int data = byte_source(node, op->inputs[0]);

	if (op->attr.activation > NPU_ACTIVATION_RELU)
		data = npu_requantize(node, data, target);
	return npu_requantize(node,
			      npu_expand_list(node, op->type, &op->attr, NPU_NEW_OPERAND,
					      (const int[]){ data, indexes }, op->input_count),
			      target);
}

/* The integer pools and resizes cannot rescale, but a depthwise filter of ones can. */
static int integer_blend(const struct npu_node *node, struct npu_operation op, int target)
{
	const int data = data_source(node, op.inputs[0], target);
	const struct npu_window *y = &op.attr.y, *x = &op.attr.x;
	void *ones;
	int filter;

	op.attr.rounds_once = op.type == NPU_OP_RESIZE_BILINEAR;
	if (data < 0 || npu_operand_same_encoding(operand_at(node, data), operand_at(node, target)))
		return npu_expand(node, op.type, &op.attr, NPU_NEW_OPERAND, data);
	if (op.type != NPU_OP_AVERAGE_POOL_2D || y->before > 0 || y->after > 0 || x->before > 0 ||
	    x->after > 0)
		return NPU_STAYS_FLOAT;
	filter = npu_new_constant(
		node, NPU_DTYPE_INT8,
		NPU_SHAPE(1, y->size, x->size, operand_at(node, data)->shape.dims[3]), &ones);
	if (filter < 0)
		return filter;
	memset(ones, 1, npu_operand_bytes(operand_at(node, filter)));
	node->graph->operands[filter].quant.scale = 1 / ((float)y->size * (float)x->size);
	op.attr.multiplier = 0;
	return npu_expand(node, NPU_OP_DEPTHWISE_CONV_2D, &op.attr, new_like(node, target), data,
			  filter);
}

/* The integer softmax has steps of 1/256, which do not serve a target with finer ones. */
static int integer_softmax(const struct npu_node *node, const struct npu_operation *op, int target)
{
	const int data = byte_source(node, op->inputs[0]), shares = new_like(node, data);
	struct npu_operand *result;

	if (shares < 0)
		return shares;
	result = &node->graph->operands[shares];
	result->quant.scale = 1.0F / 256;
	result->quant.zero_point = (int32_t)npu_dtype_min(result->type);
	if (operand_at(node, target)->quant.scale < result->quant.scale)
		return NPU_STAYS_FLOAT;
	return npu_requantize(node, npu_expand(node, op->type, &op->attr, shares, data), target);
}

static int integer_norm(const struct npu_node *node, const struct npu_operation *op, int target)
{
	int inputs[3] = { data_source(node, op->inputs[0], target) };

	for (uint32_t slot = 1; slot < op->input_count; slot++)
		inputs[slot] = op->inputs[slot] == NPU_NONE
				       ? NPU_NEW_OPERAND
				       : npu_constant_source(node, op->inputs[slot]);
	return npu_expand_list(node, op->type, &op->attr, new_like(node, target), inputs,
			       op->input_count);
}

int npu_integer_layer(const struct npu_node *node, struct npu_operation op, int target)
{
	switch (op.type) {
	case NPU_OP_BATCH_MATMUL:
	case NPU_OP_CONV_2D:
	case NPU_OP_CONV_3D:
	case NPU_OP_DEPTHWISE_CONV_2D:
	case NPU_OP_FULLY_CONNECTED:
	case NPU_OP_TRANSPOSE_CONV:
		return integer_product(node, &op, target);
	case NPU_OP_ADD:
	case NPU_OP_MAXIMUM:
	case NPU_OP_MINIMUM:
	case NPU_OP_MUL:
	case NPU_OP_PRELU:
	case NPU_OP_SUB:
		return becomes_table(node, &op) ? NPU_STAYS_FLOAT
						: integer_arithmetic(node, op, target);
	case NPU_OP_CONCATENATION:
	case NPU_OP_SUM:
		return integer_arithmetic(node, op, target);
	case NPU_OP_MEAN:
		return integer_mean(node, op, target);
	case NPU_OP_GATHER:
	case NPU_OP_MAX_POOL_2D:
	case NPU_OP_REDUCE_MAX:
	case NPU_OP_REDUCE_MIN:
	case NPU_OP_RESIZE_NEAREST_NEIGHBOR:
		return integer_selection(node, &op, target);
	case NPU_OP_AVERAGE_POOL_2D:
	case NPU_OP_RESIZE_BILINEAR:
		return integer_blend(node, op, target);
	case NPU_OP_SOFTMAX:
		return integer_softmax(node, &op, target);
	case NPU_OP_LAYER_NORM:
	case NPU_OP_RMS_NORM:
		return integer_norm(node, &op, target);
	default:
		return NPU_STAYS_FLOAT;
	}
}

/* The 16-bit kernels of these functions go through floats, just as the pair does. */
int npu_layer_of_halves(const struct npu_node *node, const struct npu_operation *op,
			const struct npu_operation *quantize)
{
	const int target = (int)quantize->outputs[0];
	const bool computes = op->type == NPU_OP_HARD_SWISH || op->type == NPU_OP_NEG ||
			      op->type == NPU_OP_SQUARE;
	const int source = npu_integer_source(node, computes ? op->inputs[0] : op->outputs[0]);

	if (source < 0)
		return source;
	if (npu_operand_same_encoding(operand_at(node, source), operand_at(node, target)) &&
	    !computes)
		return source;
	if (!computes || quantize->attr.ties_to_even ||
	    operand_at(node, source)->type != NPU_DTYPE_INT16 ||
	    operand_at(node, source)->quant.channel_count)
		return NPU_STAYS_FLOAT;
	return npu_expand(node, op->type, &op->attr, new_like(node, target), source);
}
