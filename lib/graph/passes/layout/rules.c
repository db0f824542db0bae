// SPDX-License-Identifier: MIT
/* Which operations can work on tensors in another layout, and what changes when they do. */
#include "graph/passes/layout/layout.h"

enum rule {
	FIXED,
	BROADCASTS, /* its inputs may have fewer axes than its output */
	BY_AXIS,    /* its attributes have an entry or a bit for each axis */
	ALONG_AXIS,
	DROPS_AXIS,
	REDUCES,
	RESHAPES,
	DENSE,
};

static enum rule rule_of(const struct npu_graph *graph, const struct npu_operation *op)
{
	switch (op->type) {
	case NPU_OP_BROADCAST_TO:
		return BROADCASTS;
	case NPU_OP_MIRROR_PAD:
	case NPU_OP_PAD:
	case NPU_OP_REVERSE_V2:
	case NPU_OP_SLICE:
	case NPU_OP_TILE:
		return BY_AXIS;
	case NPU_OP_CHANNEL_SHUFFLE:
	case NPU_OP_CONCATENATION:
	case NPU_OP_CUMSUM:
	case NPU_OP_L2_NORMALIZATION:
	case NPU_OP_LAYER_NORM:
	case NPU_OP_LOCAL_RESPONSE_NORMALIZATION:
	case NPU_OP_LOG_SOFTMAX:
	case NPU_OP_RMS_NORM:
	case NPU_OP_SOFTMAX:
		return ALONG_AXIS;
	case NPU_OP_GATHER:
		return npu_operation_input(graph, op, 1)->shape.rank == 1 && !op->attr.batch_axes
			       ? ALONG_AXIS
			       : FIXED;
	case NPU_OP_ARG_MAX:
	case NPU_OP_ARG_MIN:
		return DROPS_AXIS;
	case NPU_OP_MEAN:
	case NPU_OP_REDUCE_ALL:
	case NPU_OP_REDUCE_ANY:
	case NPU_OP_REDUCE_MAX:
	case NPU_OP_REDUCE_MIN:
	case NPU_OP_REDUCE_PROD:
	case NPU_OP_SUM:
		return REDUCES;
	case NPU_OP_RESHAPE:
		return RESHAPES;
	case NPU_OP_FULLY_CONNECTED:
		return DENSE;
	default:
		return npu_op_definition(op->type)->elementwise ? BROADCASTS : FIXED;
	}
}

bool npu_layout_governs(const struct npu_graph *graph, const struct npu_operation *op,
			uint32_t slot)
{
	const struct npu_operand *input = npu_operation_input(graph, op, slot);

	if (!input || npu_shape_elements(&input->shape) == 1)
		return false;
	return !slot || op->type == NPU_OP_CONCATENATION || rule_of(graph, op) == BROADCASTS;
}

/* Broadcasting takes an input of lower rank as if it began with axes of size 1. */
static struct npu_layout of_last_axes(const struct npu_layout *layout, int rank)
{
	return npu_layout_without(layout, (1U << (layout->rank - rank)) - 1);
}

struct npu_layout npu_layout_wanted(const struct npu_layouts *pass, const struct npu_operation *op,
				    uint32_t slot)
{
	const struct npu_layout_operation *member = npu_layout_member(pass, op);
	int rank = npu_operation_input(pass->graph, op, slot)->shape.rank;
	struct npu_layout layout;

	if (npu_layout_of_transpose(pass->graph, op, &layout))
		return layout;
	if (member && npu_layout_governs(pass->graph, op, slot))
		return of_last_axes(&member->input, rank);
	return npu_layout_plain(rank);
}

static int32_t permute_bits(const struct npu_layout *layout, int32_t axes)
{
	int32_t bits = 0;

	for (int k = 0; k < layout->rank; k++)
		bits |= (axes >> layout->axes[k] & 1) << k;
	return bits;
}

/* Whether these axes lie together in a layout, with at most axes of size 1 between them. */
static bool are_neighbors(const struct npu_shape *shape, int32_t axes,
			  const struct npu_layout *layout)
{
	bool was_chosen = false;
	int runs = 0;

	for (int k = 0; k < layout->rank; k++) {
		bool is_chosen = axes >> layout->axes[k] & 1;

		if (shape->dims[layout->axes[k]] == 1)
			continue;
		runs += is_chosen && !was_chosen;
		was_chosen = is_chosen;
	}
	return runs <= 1;
}

/* The engine reduces only neighbouring axes, so those stay neighbours. */
static bool can_reduce(const struct npu_operand *input, int32_t axes,
		       const struct npu_layout *layout)
{
	struct npu_layout plain = npu_layout_plain(layout->rank);

	return !npu_operand_is_quant8(input) || !are_neighbors(&input->shape, axes, &plain) ||
	       are_neighbors(&input->shape, axes, layout);
}

/* The first axis of what a dense layer takes as one row, if the layout moves bytes only there. */
static int row_axis(const struct npu_graph *graph, const struct npu_operation *dense,
		    const struct npu_shape *shape, const struct npu_layout *layout)
{
	const struct npu_operand *weights;
	int first = 0;

	if (dense->type != NPU_OP_FULLY_CONNECTED)
		return NPU_UNKNOWN;
	weights = npu_operation_input(graph, dense, 1);
	if (!weights->data || (weights->quant.channel_count && weights->quant.axis))
		return NPU_UNKNOWN;
	for (; first < shape->rank; first++) {
		if (npu_shape_product(shape, first, shape->rank) == (size_t)weights->shape.dims[1])
			return first;
		if (layout->axes[first] != first)
			break;
	}
	return NPU_UNKNOWN;
}

/* Whether only dense layers read a RESHAPE's result, so that their weights can take the layout. */
static bool flattens_for_dense(struct npu_layouts *pass, const struct npu_operation *op,
			       const struct npu_layout *layout)
{
	const struct npu_graph *graph = pass->graph;
	const struct npu_shape *shape = &npu_operation_input(graph, op, 0)->shape;

	npu_for_each_use(use, pass->editor, op->outputs[0]) {
		pass->steps_left--;
		if (use->slot || npu_layout_member(pass, &graph->operations[use->operation]) ||
		    row_axis(graph, &graph->operations[use->operation], shape, layout) < 0)
			return false;
	}
	return !npu_operation_output(graph, op, 0)->is_output;
}

static bool carry_reshape(struct npu_layouts *pass, const struct npu_operation *op, bool backwards,
			  struct npu_layout_operation *found)
{
	const struct npu_shape *input = &npu_operation_input(pass->graph, op, 0)->shape;
	const struct npu_shape *output = &npu_operation_output(pass->graph, op, 0)->shape;

	if (backwards)
		return npu_layout_reshape(&found->output, output, input, &found->input);
	if (npu_layout_reshape(&found->input, input, output, &found->output))
		return true;
	found->output = npu_layout_plain(output->rank);
	return flattens_for_dense(pass, op, &found->input);
}

static bool can_be_permuted(const struct npu_operand *operand)
{
	return !operand->quant.channel_count && npu_operand_bytes(operand);
}

/* The engine would have to transpose such an operation's lines back. */
static bool spreads_lines(const struct npu_operation *op, const struct npu_operand *input,
			  const struct npu_layout *layout)
{
	const struct npu_shape *shape = &input->shape;
	int last = shape->rank - 1;

	if ((op->type != NPU_OP_SOFTMAX && op->type != NPU_OP_LAYER_NORM &&
	     op->type != NPU_OP_RMS_NORM) ||
	    !npu_operand_is_quantized(input) ||
	    npu_shape_product(shape, op->attr.axis + 1, shape->rank) > 1)
		return false;
	while (layout->axes[last] != op->attr.axis && shape->dims[layout->axes[last]] == 1)
		last--;
	return layout->axes[last] != op->attr.axis;
}

/* The engine takes a PRELU's slopes only along the last axis, so those stay there. */
static bool moves_slopes(const struct npu_graph *graph, const struct npu_operation *op,
			 const struct npu_layout *layout)
{
	const struct npu_operand *slopes =
		op->type == NPU_OP_PRELU ? npu_operation_input(graph, op, 1) : NULL;

	return slopes && npu_operand_is_quantized(slopes) && npu_layout_governs(graph, op, 1) &&
	       npu_shape_product(&slopes->shape, 0, slopes->shape.rank - 1) == 1 &&
	       layout->axes[layout->rank - 1] != layout->rank - 1;
}

bool npu_layout_carry(struct npu_layouts *pass, const struct npu_operation *op, uint32_t slot,
		      const struct npu_layout *layout, struct npu_layout_operation *found)
{
	const struct npu_graph *graph = pass->graph;
	enum rule rule = rule_of(graph, op);
	const struct npu_operand *input, *output;
	bool backwards = slot == NPU_NONE;

	if (rule == FIXED || (!backwards && !npu_layout_governs(graph, op, slot)))
		return false;
	input = npu_operation_input(graph, op, 0);
	output = npu_operation_output(graph, op, 0);
	pass->steps_left -= op->input_count;
	for (uint32_t k = 0; k < op->input_count; k++)
		if (npu_layout_governs(graph, op, k) &&
		    !can_be_permuted(npu_operation_input(graph, op, k)))
			return false;
	if (!can_be_permuted(output))
		return false;
	found->input = found->output = *layout;
	switch (rule) {
	case BROADCASTS:
		return layout->rank == output->shape.rank && !moves_slopes(graph, op, layout);
	case DROPS_AXIS:
		found->output = npu_layout_without(layout, 1U << op->attr.axis);
		return !backwards;
	case REDUCES:
		if (!op->attr.keep_dims)
			found->output = npu_layout_without(layout, op->attr.axes);
		return (op->attr.keep_dims || !backwards) &&
		       can_reduce(input, op->attr.axes, layout);
	case RESHAPES:
		return carry_reshape(pass, op, backwards, found);
	case DENSE:
		found->output = npu_layout_plain(output->shape.rank);
		return !backwards && !op->attr.keep_dims &&
		       row_axis(graph, op, &input->shape, layout) >= 0;
	default:
		return !spreads_lines(op, input, layout);
	}
}

/* Whether a member is a RESHAPE that leaves its layout to the dense layers that read it. */
static bool is_flatten(const struct npu_layouts *pass, const struct npu_operation *op)
{
	struct npu_layout unused;

	return op->type == NPU_OP_RESHAPE &&
	       !npu_layout_reshape(&npu_layout_member(pass, op)->input,
				   &npu_operation_input(pass->graph, op, 0)->shape,
				   &npu_operation_output(pass->graph, op, 0)->shape, &unused);
}

static bool is_governed_constant(const struct npu_graph *graph, const struct npu_operation *op,
				 uint32_t slot)
{
	return npu_layout_governs(graph, op, slot) && npu_operation_input(graph, op, slot)->data;
}

static int64_t count_input(const struct npu_graph *graph, const struct npu_operation *op,
			   uint32_t slot, uint32_t *count)
{
	++*count;
	return (int64_t)npu_operand_bytes(npu_operation_input(graph, op, slot));
}

int64_t npu_layout_constant_bytes(const struct npu_layouts *pass, const struct npu_operation *op,
				  uint32_t *count)
{
	const struct npu_graph *graph = pass->graph;
	int64_t bytes = op->type == NPU_OP_FULLY_CONNECTED ? count_input(graph, op, 1, count) : 0;

	for (uint32_t slot = 0; slot < op->input_count; slot++)
		if (is_governed_constant(graph, op, slot))
			bytes += count_input(graph, op, slot, count);
	if (is_flatten(pass, op))
		npu_for_each_use(use, pass->editor, op->outputs[0])
			bytes += count_input(graph, &graph->operations[use->operation], 1, count);
	return bytes;
}

/* Takes a constant's data as blocks of this shape, and stores each in the layout. */
static void permute_data(struct npu_layouts *pass, struct npu_operand *constant,
			 const struct npu_shape *shape, const struct npu_layout *layout)
{
	size_t block = npu_shape_elements(shape);
	struct npu_view view = { .rank = shape->rank + 1,
				 .dims = { npu_shape_elements(&constant->shape) / block },
				 .strides = { block } };
	void *data;

	if (!npu_layout_moves_bytes(layout, shape))
		return;
	data = npu_graph_alloc(pass->graph, npu_operand_bytes(constant));
	if (!data) {
		pass->editor->error = npu_diag_no_memory(pass->editor->diag);
		return;
	}
	for (int k = 0; k < shape->rank; k++) {
		view.dims[k + 1] = shape->dims[layout->axes[k]];
		view.strides[k + 1] = npu_shape_product(shape, layout->axes[k] + 1, shape->rank);
	}
	npu_view_copy(&view, npu_dtype_size(constant->type), constant->data, data);
	pass->bytes_left -= (int64_t)npu_operand_bytes(constant);
	constant->data = data;
}

static void permute_constant(struct npu_layouts *pass, struct npu_operation *op, uint32_t slot,
			     const struct npu_layout *layout)
{
	struct npu_layout_operand *state = &pass->operands[op->inputs[slot]];
	struct npu_operand constant = *npu_operation_input(pass->graph, op, slot);
	struct npu_shape shape = npu_layout_widen(&constant.shape, layout->rank);

	if (!state->copy || !npu_layout_equal(&state->layout, layout)) {
		permute_data(pass, &constant, &shape, layout);
		constant.shape = npu_layout_shape(layout, &shape);
		state->copy = npu_editor_add_operand(pass->editor, &constant) + 1;
		state->layout = *layout;
	}
	if (state->copy)
		npu_editor_set_input(pass->editor, op, slot, state->copy - 1);
}

/* Each row of weights is permuted as a row of the input, which has this shape, now is. */
static void permute_weights(struct npu_layouts *pass, struct npu_operation *dense,
			    struct npu_shape shape, const struct npu_layout *layout)
{
	struct npu_operand weights = *npu_operation_input(pass->graph, dense, 1);
	int first = row_axis(pass->graph, dense, &shape, layout);
	uint32_t permuted;

	for (int k = 0; k < first; k++)
		shape.dims[k] = 1;
	permute_data(pass, &weights, &shape, layout);
	permuted = npu_editor_add_operand(pass->editor, &weights);
	if (permuted != NPU_NONE)
		npu_editor_set_input(pass->editor, dense, 1, permuted);
}

static void permute_attributes(struct npu_attributes *attr, enum rule rule,
			       const struct npu_layout *layout)
{
	if (rule == ALONG_AXIS || rule == DROPS_AXIS)
		attr->axis = npu_layout_inverse(layout).axes[attr->axis];
	if (rule == BY_AXIS || rule == REDUCES)
		attr->axes = permute_bits(layout, attr->axes);
	if (rule == BY_AXIS) {
		npu_layout_permute(layout, attr->begin);
		npu_layout_permute(layout, attr->step);
		npu_layout_permute(layout, attr->before);
		npu_layout_permute(layout, attr->after);
	}
}

void npu_layout_rewrite(struct npu_layouts *pass, struct npu_operation *op)
{
	const struct npu_layout_operation *member = npu_layout_member(pass, op);
	struct npu_graph *graph = pass->graph;
	struct npu_shape input = npu_operation_input(graph, op, 0)->shape;

	permute_attributes(&op->attr, rule_of(graph, op), &member->input);
	if (op->type == NPU_OP_RESHAPE || op->type == NPU_OP_SLICE ||
	    op->type == NPU_OP_BROADCAST_TO)
		op->attr.shape = npu_layout_shape(&member->output,
						  &npu_operation_output(graph, op, 0)->shape);
	if (op->type == NPU_OP_FULLY_CONNECTED)
		permute_weights(pass, op, input, &member->input);
	if (is_flatten(pass, op))
		for (uint32_t at = npu_editor_first_use(pass->editor, op->outputs[0]);
		     at != NPU_NONE;)
			permute_weights(pass, npu_editor_next_user(pass->editor, &at, NULL), input,
					&member->input);
	for (uint32_t slot = 0; slot < op->input_count; slot++)
		if (is_governed_constant(graph, op, slot))
			permute_constant(pass, op, slot, &member->input);
}
