// SPDX-License-Identifier: MIT
/*
 * Gives images of a finished graph further readers in other ranks, as the heads of a detector do.
 * A tensor is then seen in several shapes, and may belong to several concatenations and outputs.
 */
#include "draft.h"
#include "graph/definition.h"

#define MAX_HEADS 2
#define MAX_JOINED 3

static uint32_t any_image(struct generator *generator)
{
	return generator
		->images[generator_between(generator, 0, (int32_t)generator->image_count - 1)];
}

static uint32_t add_reshape(struct generator *generator, uint32_t operand, struct npu_shape shape)
{
	struct npu_operation op = { .type = NPU_OP_RESHAPE };
	struct npu_operand result = generator->graph->operands[operand];

	npu_attributes_init(&op.attr);
	op.attr.shape = result.shape = shape;
	return add_step(generator, op, operand, result);
}

static int32_t count_elements(const struct generator *generator, uint32_t operand)
{
	return (int32_t)npu_shape_elements(&generator->graph->operands[operand].shape);
}

static void add_flattened(struct generator *generator, uint32_t operand)
{
	add_reshape(generator, operand, NPU_SHAPE(1, count_elements(generator, operand)));
}

/* Each image that suits becomes rows of the first one's channels, in the first one's batches. */
static void add_joined_rows(struct generator *generator, uint32_t first)
{
	struct npu_operand whole = generator->graph->operands[first];
	const int32_t batches = one_in(generator, 2) ? whole.shape.dims[0] : 1;
	const int32_t channels = one_in(generator, 2) ? whole.shape.dims[3] : 1;
	uint32_t parts[MAX_JOINED], output;
	struct npu_operation op = {
		.type = NPU_OP_CONCATENATION, .inputs = parts, .output_count = 1, .outputs = &output
	};

	npu_attributes_init(&op.attr);
	op.attr.axis = 1;
	whole.shape = NPU_SHAPE(batches, 0, channels);
	for (int k = 0; k < MAX_JOINED; k++) {
		const uint32_t image = k ? any_image(generator) : first;
		const int32_t elements = count_elements(generator, image);
		const int32_t rows = elements / batches / channels;

		if (generator->graph->operands[image].type != whole.type ||
		    elements % (batches * channels))
			continue;
		parts[op.input_count++] =
			add_reshape(generator, image, NPU_SHAPE(batches, rows, channels));
		whole.shape.dims[1] += rows;
	}
	output = add_operand(generator, whole);
	must_add(npu_graph_add_operation(generator->graph, &op, NULL));
	if (one_in(generator, 2))
		add_flattened(generator, parts[op.input_count / 2]);
}

void add_output_heads(struct generator *generator)
{
	/* Extreme shapes would grow too large. */
	if (generator->extreme_bits || generator->ring_bytes)
		return;
	for (int left = generator_between(generator, 0, MAX_HEADS); left; left--) {
		const uint32_t image = any_image(generator);

		if (one_in(generator, 2))
			add_joined_rows(generator, image);
		else
			add_flattened(generator, image);
	}
}
