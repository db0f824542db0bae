// SPDX-License-Identifier: MIT
/* Turns a source graph into a prepared one, by admitting its operations in order. */
#include <stdlib.h>
#include <string.h>

#include "graph/ops/elements.h"
#include "graph/passes/preparation.h"

#define SPARE_STEPS (1 << 22) /* beyond those of admitting each subgraph once */
#define MIN_FOLD_WORK (32 << 20)
#define FOLD_WORK_PER_CONSTANT_BYTE 16
#define MAX_FUSED_CHAIN 256
#define UNMAPPED (NPU_NONE - 1)

/* Copies an operand of the source when it is first used. */
static int map_operand(const struct npu_node *node, const struct npu_graph *source, uint32_t *map,
		       uint32_t index, uint32_t *mapped)
{
	if (index != NPU_NONE && map[index] == UNMAPPED) {
		struct npu_operand operand = source->operands[index];
		int added;

		operand.flexible = 0;
		added = npu_graph_borrow_operand(node->graph, &operand, node->diag);
		if (added < 0)
			return added;
		map[index] = added;
	}
	*mapped = index == NPU_NONE ? NPU_NONE : map[index];
	return 0;
}

/* Returns the operand that stands for the source's operand index, or a negative errno. */
static int take_as_declared(const struct npu_node *node, const struct npu_graph *source,
			    uint32_t index, uint32_t result)
{
	const struct npu_operand *declared = &source->operands[index];
	const struct npu_operand *actual = &node->graph->operands[result];

	if (npu_operand_accepts(declared, &actual->shape))
		return (int)result;
	/* Android's API has no tensors of rank 0. */
	if (!actual->shape.rank && npu_operand_accepts(declared, &NPU_SHAPE(1)))
		return npu_admit_reshape(node, (int)result, NPU_SHAPE(1), NPU_NEW_OPERAND);
	return npu_refuse(node, "operand %u '%.80s' is declared as %s, but comes out as %s", index,
			  declared->name, npu_shape_format(&declared->shape).text,
			  npu_shape_format(&actual->shape).text);
}

static int64_t steps_to_map(const struct npu_operation *op)
{
	return op->input_count + op->output_count + 1;
}

static int64_t steps_to_enter(const struct npu_graph *source)
{
	return source->operand_count + source->output_count + NPU_STEPS_TO_ADMIT;
}

static int64_t steps_to_admit_once(const struct npu_graph *source)
{
	int64_t steps = steps_to_enter(source);

	for (uint32_t k = 0; k < source->operation_count; k++)
		steps += steps_to_map(&source->operations[k]) + NPU_STEPS_TO_ADMIT +
			 NPU_STEPS_TO_KEEP;
	return steps;
}

static bool may_open_pair(const struct npu_graph *source, const struct npu_operation *op)
{
	return op->type == NPU_OP_DEQUANTIZE &&
	       npu_operand_is_quantized(npu_operation_input(source, op, 0)) &&
	       !npu_operation_output(source, op, 0)->steers_shapes;
}

static int inline_operation(const struct npu_node *parent, const struct npu_graph *source,
			    uint32_t *map, const struct npu_operation *original)
{
	uint32_t *lists =
		calloc(original->input_count + original->output_count + 1, sizeof(*lists));
	struct npu_operation op = *original;
	struct npu_node node = *parent;
	int err = 0;

	if (!lists)
		return npu_diag_no_memory(node.diag);
	op.inputs = lists;
	op.outputs = lists + op.input_count;
	node.op = &op;
	node.attr = &op.attr;
	node.preparation->steps_left -= steps_to_map(&op);
	for (uint32_t slot = 0; !err && slot < op.input_count; slot++)
		err = map_operand(&node, source, map, original->inputs[slot], &op.inputs[slot]);
	for (uint32_t slot = 0; !err && slot < op.output_count; slot++)
		err = map_operand(&node, source, map, original->outputs[slot], &op.outputs[slot]);
	node.preparation->keeps_weights =
		node.preparation->fuses_pairs && may_open_pair(source, original);
	if (!err)
		err = npu_is_control(op.type) ? npu_admit_control(&node) : npu_admit(&node, &op);
	node.preparation->keeps_weights = false;
	for (uint32_t slot = 0; !err && slot < op.output_count; slot++) {
		const uint32_t index = original->outputs[slot];
		const int result = take_as_declared(&node, source, index, op.outputs[slot]);

		map[index] = result;
		err = result < 0 ? result : 0;
	}
	free(lists);
	return err;
}

static int inline_operations(const struct npu_node *node, const struct npu_graph *source,
			     uint32_t *map)
{
	for (uint32_t k = 0; k < source->operation_count; k++) {
		uint32_t index = source->order[k];
		int err;

		if (source == node->preparation->source)
			node->preparation->origin = index;
		err = inline_operation(node, source, map, &source->operations[index]);
		if (err) {
			npu_operation_blame(source, &source->operations[index], index, node->diag);
			return err;
		}
	}
	return 0;
}

int npu_inline_graph(const struct npu_node *node, const struct npu_graph *source,
		     const uint32_t *inputs, uint32_t *outputs)
{
	uint32_t *map;
	int err;

	if (node->preparation->steps_left < steps_to_admit_once(source))
		return npu_diag_fail(
			node->diag, -E2BIG,
			"unrolling its loops and calls is above the limit of about 100,000 operations");
	node->preparation->steps_left -= steps_to_enter(source);
	map = calloc(source->operand_count + 1, sizeof(*map));
	if (!map)
		return npu_diag_no_memory(node->diag);
	for (uint32_t k = 0; k < source->operand_count; k++)
		map[k] = UNMAPPED;
	for (uint32_t k = 0; k < source->input_count; k++)
		map[source->inputs[k].operand] = inputs[k];
	err = inline_operations(node, source, map);
	for (uint32_t k = 0; !err && k < source->output_count; k++) {
		err = map_operand(node, source, map, source->outputs[k].operand, &outputs[k]);
		if (!err && outputs[k] == NPU_NONE)
			err = npu_refuse(node, "output %u is an input that was omitted", k);
	}
	free(map);
	return err;
}

/* Gives an output a buffer and a writer of its own. */
static int separate_output(const struct npu_node *node, uint32_t *output)
{
	uint32_t original = *output;
	struct npu_operation op = { .type = NPU_OP_RESHAPE,
				    .input_count = 1,
				    .inputs = &original,
				    .output_count = 1,
				    .outputs = output };
	int copy = npu_new_operand_like(node, (int)original, false);

	if (copy < 0)
		return copy;
	*output = copy;
	npu_attributes_init(&op.attr);
	op.attr.shape = node->graph->operands[original].shape;
	node->graph->operands[copy].shape = op.attr.shape;
	return npu_keep_operation(node, &op);
}

static int run_passes(const struct npu_node *node)
{
	bool fuses = !(node->preparation->flags & NPU_PREPARE_NO_FUSION);
	bool prunes = (node->preparation->flags & NPU_PREPARE_PRUNE) &&
		      node->graph == node->preparation->root;
	struct npu_editor editor;
	int err = npu_editor_open(&editor, node->graph, node->diag);

	editor.absorbed_by = node->preparation->absorbed_by;
	if (!err && fuses)
		err = npu_simplify_gathers(&editor, &node->preparation->fold_work_left);
	if (!err && fuses)
		err = npu_move_transposes(&editor, &node->preparation->fold_work_left);
	if (!err && fuses)
		err = npu_fold_into_layers(&editor, &node->preparation->fold_work_left);
	if (!err && fuses)
		err = npu_fuse_patterns(&editor);
	if (!err)
		err = npu_fuse_tables(&editor, fuses);
	if (!err && fuses && prunes)
		err = npu_drop_dead_channels(&editor, node->preparation->fold_work_left);
	if (!err && fuses && prunes)
		err = npu_drop_unread_pixels(&editor);
	if (!err && fuses && prunes)
		err = npu_turn_upright_signals(&editor, &node->preparation->fold_work_left);
	npu_editor_close(&editor);
	return err;
}

static int close_graph(const struct npu_node *node, const uint32_t *inputs, uint32_t input_count,
		       uint32_t *outputs, uint32_t output_count)
{
	struct npu_graph *graph = node->graph;
	int err = 0;

	for (uint32_t k = 0; k < graph->operand_count; k++)
		graph->operands[k].is_input = graph->operands[k].is_output = false;
	for (uint32_t k = 0; k < input_count; k++)
		graph->operands[inputs[k]].is_input = true;
	for (uint32_t k = 0; !err && k < output_count; k++) {
		struct npu_operand *output = &graph->operands[outputs[k]];

		if (output->data || output->is_input || output->is_output)
			err = separate_output(node, &outputs[k]);
		else
			output->is_output = true;
	}
	if (!err)
		err = npu_graph_set_ports(graph, inputs, input_count, outputs, output_count,
					  node->diag);
	return err ?: npu_sweep(graph, node->diag);
}

int npu_finish_graph(const struct npu_node *node, uint32_t *inputs, uint32_t input_count,
		     uint32_t *outputs, uint32_t output_count)
{
	int err = close_graph(node, inputs, input_count, outputs, output_count);

	if (err || !node->preparation->fuses_pairs)
		return err ?: run_passes(node);
	err = npu_fuse_pairs(node);
	for (uint32_t k = 0; k < input_count; k++)
		inputs[k] = node->graph->inputs[k].operand;
	for (uint32_t k = 0; k < output_count; k++)
		outputs[k] = node->graph->outputs[k].operand;
	return err ?: close_graph(node, inputs, input_count, outputs, output_count) ?: run_passes(node);
}

/* Adds an input's operand as *port. *value is what operations read in its place. */
static int add_input(const struct npu_node *node, const struct npu_operand *declared,
		     const struct npu_input_value *given, uint32_t *port, uint32_t *value)
{
	struct npu_operand operand = *declared;
	int index;

	if (given->omitted)
		operand = (struct npu_operand){ .type = declared->type, .shape = NPU_SHAPE(0) };
	else if (given->shape)
		operand.shape = *given->shape;
	operand.flexible = 0;
	index = npu_operand_check(&operand, node->diag);
	if (index < 0)
		return index;
	if (!npu_shape_is_known(&operand.shape))
		return npu_diag_fail(node->diag, -EAGAIN, "its shape %s is not fully known",
				     npu_shape_format(&operand.shape).text);
	if (!given->omitted && !npu_operand_accepts(declared, &operand.shape))
		return npu_refuse(node, "shape %s was given, but the model takes %s",
				  npu_shape_format(&operand.shape).text,
				  npu_shape_format(&declared->shape).text);
	index = npu_graph_borrow_operand(node->graph, &operand, node->diag);
	if (index < 0)
		return index;
	*port = index;
	*value = given->omitted ? NPU_NONE : *port;
	if (given->omitted || !declared->steers_shapes)
		return 0;
	if (!given->data)
		return npu_diag_fail(node->diag, -EAGAIN, "shapes depend on its value");
	operand.data = npu_graph_copy(node->graph, given->data, npu_operand_bytes(&operand));
	if (!operand.data)
		return npu_diag_no_memory(node->diag);
	index = npu_graph_borrow_operand(node->graph, &operand, node->diag);
	*value = index;
	return index < 0 ? index : 0;
}

/* Each variable that is read before it is assigned becomes an input and an output. */
static int add_states(const struct npu_node *node, uint32_t *inputs, uint32_t *outputs)
{
	const struct npu_variable *variables = node->preparation->variables;
	struct npu_graph *graph = node->graph;
	uint32_t count = 0;

	for (uint32_t k = 0; k < NPU_MAX_VARIABLES; k++)
		count += variables[k].input != NPU_NONE;
	graph->initial_states = npu_graph_alloc(graph, count * sizeof(uint32_t));
	if (!graph->initial_states)
		return npu_diag_no_memory(node->diag);
	for (uint32_t k = 0; k < NPU_MAX_VARIABLES; k++) {
		const struct npu_operand *before, *after;

		if (variables[k].input == NPU_NONE)
			continue;
		before = &graph->operands[variables[k].input];
		after = &graph->operands[variables[k].current];
		if (before->type != after->type || !npu_shape_equal(&before->shape, &after->shape))
			return npu_diag_fail(
				node->diag, -ENOTSUP,
				"variable '%.80s' changes from %s %s to %s %s", before->name,
				npu_dtype_name(before->type), npu_shape_format(&before->shape).text,
				npu_dtype_name(after->type), npu_shape_format(&after->shape).text);
		inputs[graph->state_count] = variables[k].input;
		outputs[graph->state_count] = variables[k].current;
		graph->initial_states[graph->state_count++] = variables[k].initial;
	}
	return 0;
}

/* This comes last, so that a graph which is refused has not touched their memory. */
static void set_states_to_zero(const struct npu_node *node)
{
	const struct npu_variable *variables = node->preparation->variables;
	const uint32_t *state = node->graph->initial_states;

	for (uint32_t k = 0; k < NPU_MAX_VARIABLES; k++) {
		const struct npu_operand *initial;
		uint64_t zero;

		if (variables[k].input == NPU_NONE)
			continue;
		initial = &node->graph->operands[*state++];
		if (!variables[k].starts_at_zero || !initial->quant.zero_point)
			continue;
		npu_element_store(initial->type, &zero, 0, initial->quant.zero_point);
		npu_fill((void *)initial->data, &zero, npu_dtype_size(initial->type),
			 npu_shape_elements(&initial->shape));
	}
}

/* Of several parts, the one that kept the type stands for all, or else one that is no view. */
static bool stands_for(const struct npu_operation *part, const struct npu_operation *whole)
{
	if (npu_op_definition(whole->type)->expand)
		return !npu_op_definition(part->type)->view;
	return part->type == whole->type;
}

static int trace_origins(const struct npu_node *node)
{
	const struct npu_graph *source = node->preparation->source;
	struct npu_graph *graph = node->graph;
	uint32_t *realized_by =
		npu_graph_alloc(graph, (source->operation_count + 1) * sizeof(uint32_t));

	if (!realized_by)
		return npu_diag_no_memory(node->diag);
	memset(realized_by, 0xff, (source->operation_count + 1) * sizeof(uint32_t));
	for (uint32_t k = 0; k < graph->operation_count; k++) {
		const struct npu_operation *op = &graph->operations[k];

		if (op->origin < source->operation_count &&
		    (realized_by[op->origin] == NPU_NONE ||
		     stands_for(op, &source->operations[op->origin])))
			realized_by[op->origin] = k;
	}
	for (uint32_t k = source->operation_count; k--;) {
		uint32_t at = k;

		for (int hops = 0; hops < MAX_FUSED_CHAIN && at != NPU_NONE; hops++) {
			realized_by[k] = realized_by[at];
			at = realized_by[at] == NPU_NONE ? node->preparation->absorbed_by[at]
							 : NPU_NONE;
		}
	}
	graph->realized_by = realized_by;
	return 0;
}

/* lists has room for the inputs twice, the outputs, and the variables twice. */
static int prepare_root(const struct npu_node *node, const struct npu_input_value *given,
			uint32_t *lists)
{
	static const struct npu_input_value as_declared;
	const struct npu_graph *source = node->preparation->source;
	uint32_t *values = lists, *inputs = values + source->input_count;
	uint32_t *outputs = inputs + source->input_count + NPU_MAX_VARIABLES;
	struct npu_graph *graph = node->graph;
	int err;

	for (uint32_t k = 0; k < source->input_count; k++) {
		err = add_input(node, &source->operands[source->inputs[k].operand],
				given ? &given[k] : &as_declared, &inputs[k], &values[k]);
		if (err)
			return npu_diag_wrap(node->diag, err, "input %u '%.80s'", k,
					     source->inputs[k].name);
	}
	err = npu_inline_graph(node, source, values, outputs);
	/* No value that the caller could give would help now. */
	if (err)
		return err == -EAGAIN ? -ENOTSUP : err;
	node->preparation->origin = source->operation_count;
	err = add_states(node, inputs + source->input_count, outputs + source->output_count);
	if (!err)
		err = npu_finish_graph(node, inputs, source->input_count + graph->state_count,
				       outputs, source->output_count + graph->state_count);
	if (!err)
		err = npu_check_totals(graph, node->diag);
	if (err)
		return err;
	set_states_to_zero(node);
	for (uint32_t k = 0; k < source->input_count; k++)
		graph->inputs[k].name = source->inputs[k].name;
	for (uint32_t k = 0; k < source->output_count; k++)
		graph->outputs[k].name = source->outputs[k].name;
	err = trace_origins(node);
	return err ? err : npu_graph_validate(graph, node->diag);
}

static int start_preparation(struct npu_preparation *preparation)
{
	const struct npu_graph *source = preparation->source;
	size_t absorbed_bytes = (source->operation_count + 1) * sizeof(uint32_t);
	int64_t constant_bytes = npu_graph_constant_bytes(source);

	preparation->root = npu_graph_create();
	preparation->variables = calloc(NPU_MAX_VARIABLES, sizeof(struct npu_variable));
	preparation->absorbed_by = malloc(absorbed_bytes);
	if (constant_bytes < 0 || !preparation->root || !preparation->variables ||
	    !preparation->absorbed_by)
		return -ENOMEM;
	for (uint32_t k = 0; k < NPU_MAX_VARIABLES; k++)
		preparation->variables[k] =
			(struct npu_variable){ NPU_NONE, NPU_NONE, NPU_NONE, false };
	memset(preparation->absorbed_by, 0xff, absorbed_bytes);
	preparation->fold_work_left = MIN_FOLD_WORK + FOLD_WORK_PER_CONSTANT_BYTE * constant_bytes;
	preparation->table_bytes_left = NPU_MAX_TABLE_MIB << 20;
	preparation->steps_left = SPARE_STEPS + steps_to_admit_once(source);
	preparation->fuses_pairs = npu_may_have_pairs(source);
	for (uint32_t k = 0; k < source->subgraph_count; k++) {
		preparation->steps_left += steps_to_admit_once(source->subgraphs[k]);
		preparation->fuses_pairs |= npu_may_have_pairs(source->subgraphs[k]);
	}
	preparation->fuses_pairs &= !(preparation->flags & NPU_PREPARE_NO_FUSION);
	return 0;
}

int npu_graph_prepare(const struct npu_graph *source, const struct npu_input_value *inputs,
		      unsigned int flags, struct npu_graph **prepared, struct npu_diag *diag)
{
	struct npu_preparation preparation = { .source = source, .flags = flags };
	uint32_t *lists =
		calloc(2 * (source->input_count + NPU_MAX_VARIABLES) + source->output_count,
		       sizeof(*lists));
	int err = start_preparation(&preparation);
	struct npu_node node = { .preparation = &preparation,
				 .graph = preparation.root,
				 .diag = diag };

	err = err || !lists ? npu_diag_no_memory(diag) : prepare_root(&node, inputs, lists);
	free(lists);
	free(preparation.variables);
	free(preparation.absorbed_by);
	if (err)
		npu_graph_destroy(preparation.root);
	*prepared = err ? NULL : preparation.root;
	return err;
}
