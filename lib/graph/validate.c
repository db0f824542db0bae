// SPDX-License-Identifier: MIT
/* Checks the structure of a graph, and finds an order in which it can run. */
#include <stdlib.h>

#include "base/arena.h"
#include "graph/definition.h"

static int mark_ports(struct npu_graph *graph, struct npu_diag *diag)
{
	for (uint32_t k = 0; k < graph->operand_count; k++) {
		struct npu_operand *operand = &graph->operands[k];

		operand->producer = NPU_NONE;
		operand->consumers = 0;
		operand->is_input = operand->is_output = operand->steers_shapes = false;
	}
	for (uint32_t k = 0; k < graph->input_count; k++) {
		uint32_t index = graph->inputs[k].operand;
		struct npu_operand *operand = &graph->operands[index];

		if (operand->is_input || operand->data)
			return npu_diag_fail(diag, -EINVAL, "input %u, operand %u '%.80s', is %s",
					     k, index, operand->name,
					     operand->data ? "a constant" : "listed twice");
		operand->is_input = true;
	}
	for (uint32_t k = 0; k < graph->output_count; k++)
		graph->operands[graph->outputs[k].operand].is_output = true;
	return 0;
}

static int check_index(const struct npu_graph *graph, uint32_t index, const char *role,
		       uint32_t slot, struct npu_diag *diag)
{
	if (index < graph->operand_count)
		return 0;
	return npu_diag_fail(diag, -EINVAL, "%s %u is operand %u, but there are only %u", role,
			     slot, index, graph->operand_count);
}

static int link_operation(struct npu_graph *graph, uint32_t index, struct npu_diag *diag)
{
	const struct npu_operation *op = &graph->operations[index];
	int err = npu_signature_check_counts(op, diag);

	if (err)
		return err;
	for (uint32_t slot = 0; slot < op->input_count; slot++) {
		if (op->inputs[slot] == NPU_NONE)
			continue;
		err = check_index(graph, op->inputs[slot], "input", slot, diag);
		if (err)
			return err;
		graph->operands[op->inputs[slot]].consumers++;
	}
	for (uint32_t slot = 0; slot < op->output_count; slot++) {
		struct npu_operand *output;

		err = check_index(graph, op->outputs[slot], "output", slot, diag);
		if (err)
			return err;
		output = &graph->operands[op->outputs[slot]];
		if (output->data || output->is_input)
			return npu_diag_fail(diag, -EINVAL,
					     "it writes operand %u '%.80s', which is %s",
					     op->outputs[slot], output->name,
					     output->data ? "a constant" : "an input of the model");
		if (output->producer != NPU_NONE)
			return npu_diag_fail(
				diag, -EINVAL,
				"operand %u '%.80s' is written twice, first by operation %u",
				op->outputs[slot], output->name, output->producer);
		output->producer = index;
	}
	return 0;
}

static int check_written(const struct npu_graph *graph, uint32_t index, struct npu_diag *diag)
{
	const struct npu_operand *operand = &graph->operands[index];

	if (operand->data || operand->is_input || operand->producer != NPU_NONE)
		return 0;
	return npu_diag_fail(diag, -EINVAL, "operand %u '%.80s' is never written", index,
			     operand->name);
}

struct visit {
	enum {
		UNSEEN,
		OPEN,
		PLACED
	} state;
	uint32_t slot;	 /* the next input to look at */
	uint32_t caller; /* the operation that waits for this one */
};

/* Places an operation after all that it depends on. A graph that is in order stays so. */
static int place(struct npu_graph *graph, struct visit *visits, uint32_t index, uint32_t *placed,
		 struct npu_diag *diag)
{
	visits[index] = (struct visit){ .state = OPEN, .caller = NPU_NONE };
	while (index != NPU_NONE) {
		const struct npu_operation *op = &graph->operations[index];
		uint32_t input, producer;
		int err;

		if (visits[index].slot == op->input_count) {
			visits[index].state = PLACED;
			graph->order[(*placed)++] = index;
			index = visits[index].caller;
			continue;
		}
		input = op->inputs[visits[index].slot++];
		if (input == NPU_NONE)
			continue;
		producer = graph->operands[input].producer;
		err = check_written(graph, input, diag);
		if (producer != NPU_NONE && visits[producer].state == OPEN)
			err = npu_diag_fail(diag, -EINVAL, "operand %u '%.80s' is part of a cycle",
					    input, graph->operands[input].name);
		if (err) {
			npu_operation_blame(graph, op, index, diag);
			return err;
		}
		if (producer != NPU_NONE && visits[producer].state == UNSEEN) {
			visits[producer] = (struct visit){ .state = OPEN, .caller = index };
			index = producer;
		}
	}
	return 0;
}

int npu_graph_find_order(struct npu_graph *graph, struct npu_diag *diag)
{
	struct visit *visits = calloc(graph->operation_count + 1, sizeof(*visits));
	uint32_t placed = 0;
	int err = 0;

	free(graph->order);
	graph->order = calloc(graph->operation_count + 1, sizeof(*graph->order));
	if (!visits || !graph->order)
		err = npu_diag_no_memory(diag);
	for (uint32_t k = 0; !err && k < graph->operation_count; k++)
		if (visits[k].state == UNSEEN)
			err = place(graph, visits, k, &placed, diag);
	free(visits);
	for (uint32_t k = 0; !err && k < graph->output_count; k++) {
		err = check_written(graph, graph->outputs[k].operand, diag);
		if (err)
			npu_diag_prefix(diag, "output %u", k);
	}
	return err;
}

static void mark_steering(struct npu_graph *graph)
{
	for (uint32_t k = graph->operation_count; k--;) {
		const struct npu_operation *op = &graph->operations[graph->order[k]];
		const struct npu_op_definition *definition = npu_op_definition(op->type);
		bool steers = definition->sized_by_data;

		for (uint32_t slot = 0; slot < op->output_count; slot++)
			steers |= graph->operands[op->outputs[slot]].steers_shapes;
		steers &= !definition->reads_only_shape;
		for (uint32_t slot = 0; slot < op->input_count; slot++)
			if (op->inputs[slot] != NPU_NONE &&
			    (steers || npu_input_role(op, slot) == NPU_OPERAND_PARAMETER))
				graph->operands[op->inputs[slot]].steers_shapes = true;
	}
}

static int validate_one(struct npu_graph *graph, struct npu_diag *diag)
{
	int err = mark_ports(graph, diag);

	for (uint32_t k = 0; !err && k < graph->operation_count; k++) {
		err = link_operation(graph, k, diag);
		if (err)
			npu_operation_blame(graph, &graph->operations[k], k, diag);
	}
	if (!err)
		err = npu_graph_find_order(graph, diag);
	if (!err)
		mark_steering(graph);
	return err;
}

/* Callers make room for the inputs before they prepare the graph, so this cannot wait for that. */
static int check_input_bytes(const struct npu_graph *graph, struct npu_diag *diag)
{
	uint64_t bytes = 0;

	for (uint32_t k = 0; k < graph->input_count; k++) {
		const struct npu_operand *input = &graph->operands[graph->inputs[k].operand];

		if (npu_shape_is_known(&input->shape))
			bytes += npu_operand_bytes(input);
	}
	return npu_arena_check(bytes, diag);
}

int npu_graph_validate(struct npu_graph *graph, struct npu_diag *diag)
{
	int err;

	if (!graph->output_count)
		return npu_diag_fail(diag, -EINVAL, "the model has no outputs");
	for (uint32_t k = 0; k < graph->subgraph_count; k++) {
		err = validate_one(graph->subgraphs[k], diag);
		if (err)
			return npu_diag_wrap(diag, err, "subgraph %u", k + 1);
	}
	err = validate_one(graph, diag);
	return err ? err : check_input_bytes(graph, diag);
}
