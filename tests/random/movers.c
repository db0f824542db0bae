// SPDX-License-Identifier: MIT
/* Makers of the operations that move or choose bytes, in more ways than makers.c draws them. */
#include "draft.h"
#include "graph/ops/elements.h"

/* Any of them, and not the large ones more often. */
static int32_t any_divisor(struct generator *generator, int32_t number)
{
	int32_t divisor = any_size(generator, number);

	while (number % divisor)
		divisor--;
	return divisor;
}

static void make_depth_shuffle(struct generator *generator, struct draft *draft)
{
	const int32_t *in = draft->x.shape.dims;
	bool spreads = one_in(generator, 2);
	int32_t block = generator_between(generator, 2, 4);

	while (spreads ? in[3] % (block * block) : in[1] % block || in[2] % block)
		block--;
	draft->op.type = spreads ? NPU_OP_DEPTH_TO_SPACE : NPU_OP_SPACE_TO_DEPTH;
	draft->op.attr.block_size = block;
	draft->output.shape =
		spreads ? NPU_SHAPE(in[0], in[1] * block, in[2] * block, in[3] / block / block)
			: NPU_SHAPE(in[0], in[1] / block, in[2] / block, in[3] * block * block);
}

static void make_channel_shuffle(struct generator *generator, struct draft *draft)
{
	struct npu_attributes *attr = &draft->op.attr;

	draft->op.type = NPU_OP_CHANNEL_SHUFFLE;
	attr->axis = one_in(generator, 4) ? generator_between(generator, 0, 2) : 3;
	attr->groups = any_divisor(generator, draft->x.shape.dims[attr->axis]);
}

/* Cuts two axes in two, permutes all six and joins two pairs again, as a pixel shuffle does. */
static void make_permutation(struct generator *generator, struct draft *draft)
{
	struct npu_operation reshape = { .type = NPU_OP_RESHAPE };
	struct npu_operation transpose = { .type = NPU_OP_TRANSPOSE };
	struct npu_operand cut = draft->output, permuted;
	struct npu_shape *shape = &draft->output.shape;

	npu_attributes_init(&reshape.attr);
	npu_attributes_init(&transpose.attr);
	while (cut.shape.rank < 6) {
		int32_t *size =
			&cut.shape.dims[generator_between(generator, 1, cut.shape.rank - 1)];

		for (int32_t *later = &cut.shape.dims[cut.shape.rank++]; later > size; later--)
			later[0] = later[-1];
		size[1] = any_divisor(generator, size[0]);
		size[0] /= size[1];
	}
	reshape.attr.shape = cut.shape;
	for (int axis = 0; axis < 6; axis++) {
		int other = one_in(generator, 3) ? axis
						 : generator_between(generator, MIN(axis, 2), axis);

		transpose.attr.permutation[axis] = transpose.attr.permutation[other];
		transpose.attr.permutation[other] = axis;
	}
	permuted = cut;
	for (int axis = 0; axis < 6; axis++)
		permuted.shape.dims[axis] = cut.shape.dims[transpose.attr.permutation[axis]];
	draft->inputs[0] = add_step(generator, transpose,
				    add_step(generator, reshape, draft->inputs[0], cut), permuted);
	for (*shape = permuted.shape; shape->rank > 4;) {
		int axis = generator_between(generator, 1, shape->rank - 2);

		shape->dims[axis] *= shape->dims[axis + 1];
		npu_shape_remove(shape, 2U << axis);
	}
	draft->op.type = NPU_OP_RESHAPE;
	draft->op.attr.shape = *shape;
}

static void make_gather(struct generator *generator, struct draft *draft)
{
	int axis = one_in(generator, 2) ? 3 : generator_between(generator, 0, 2);
	int32_t size = draft->x.shape.dims[axis], index = 0;
	int32_t count = generator_between(generator, 1, MIN(2 * size, 400));
	int32_t jumps = generator_between(generator, 1, 4);
	struct npu_operand indexes = { .type = one_in(generator, 2) ? NPU_DTYPE_INT32
								    : NPU_DTYPE_INT64,
				       .shape = { 1, { count } } };
	void *data = must_have(npu_graph_alloc(generator->graph, npu_operand_bytes(&indexes)));

	for (int32_t i = 0; i < count; i++) {
		int64_t value = index = one_in(generator, jumps)
						? generator_between(generator, 0, size - 1)
						: (index + 1) % size;

		npu_store_integers(indexes.type, data, (struct npu_run){ .offset = i, .count = 1 },
				   &value);
	}
	indexes.data = data;
	draft->op.type = NPU_OP_GATHER;
	draft->op.attr.axis = axis;
	draft->inputs[draft->op.input_count++] = add_filled_constant(generator, indexes);
	draft->output.shape.dims[axis] = count;
}

static void make_extremum(struct generator *generator, struct draft *draft)
{
	struct npu_operand other = draft->output;
	uint32_t slot = one_in(generator, 2);

	for (int axis = 0; axis < 4; axis++) {
		if (other.shape.dims[axis] == 1 && one_in(generator, 8))
			draft->output.shape.dims[axis] = other.shape.dims[axis] = 3;
		else if (one_in(generator, 4))
			other.shape.dims[axis] = 1;
	}
	draft->op.type = one_in(generator, 2) ? NPU_OP_MAXIMUM : NPU_OP_MINIMUM;
	draft->inputs[draft->op.input_count++] = draft->inputs[0];
	draft->inputs[slot] = (one_in(generator, 2) ? add_input : add_parameter)(generator, other);
}

static void make_arg_max(struct generator *generator, struct draft *draft)
{
	struct npu_operation flatten = { .type = NPU_OP_RESHAPE };
	struct npu_shape *shape = &draft->output.shape;

	/* More classes than a byte can count. */
	if (one_in(generator, 3) && npu_shape_product(shape, 2, 4) < 4000) {
		*shape = NPU_SHAPE(shape->dims[0], 1, shape->dims[1],
				   shape->dims[2] * shape->dims[3]);
		npu_attributes_init(&flatten.attr);
		flatten.attr.shape = *shape;
		draft->inputs[0] = add_step(generator, flatten, draft->inputs[0], draft->output);
	}
	draft->op.type = one_in(generator, 3) ? NPU_OP_ARG_MIN : NPU_OP_ARG_MAX;
	draft->op.attr.axis = one_in(generator, 3) ? generator_between(generator, 0, 2) : 3;
	npu_shape_remove(shape, 1U << draft->op.attr.axis);
	draft->output = (struct npu_operand){ .type = one_in(generator, 2) ? NPU_DTYPE_INT32
									   : NPU_DTYPE_INT64,
					      .shape = *shape };
}

void make_mover(struct generator *generator, struct draft *draft)
{
	static void (*const movers[])(struct generator *, struct draft *) = {
		make_depth_shuffle, make_channel_shuffle, make_permutation, make_permutation,
		make_gather,	    make_extremum,	  make_arg_max,
	};
	/* The engine finds the index of a maximum only among bytes. */
	int32_t count = COUNT_OF(movers) - (draft->x.type == NPU_DTYPE_INT16);

	movers[generator_between(generator, 0, count - 1)](generator, draft);
}
