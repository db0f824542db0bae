// SPDX-License-Identifier: MIT
#include "graphs.h"

const float identity[WIDTH * WIDTH] = { [0] = 1, [5] = 1, [10] = 1, [15] = 1 };
const float zeros[WIDTH];
const float sample[WIDTH] = { -1, 0.3F, 0.7F, 2 };

struct npu_array row_of(const float *values)
{
	return (struct npu_array){
		.info = { .type = NPU_TENSOR_FLOAT32, .rank = 2, .dims = { 1, WIDTH } },
		.data = (void *)values,
	};
}

uint32_t add_floats(struct npu_graph *graph, struct npu_shape shape, const float *data)
{
	const struct npu_operand operand = { .shape = shape, .data = data };

	return ok(npu_graph_add_operand(graph, &operand, &diag));
}

struct npu_graph *create_graph(void)
{
	struct npu_graph *graph = npu_graph_create();

	add_floats(graph, (struct npu_shape){ 2, { 1, WIDTH } }, NULL);
	return graph;
}

struct npu_attributes *add_layer(struct npu_graph *graph, enum npu_op_type type, uint32_t *inputs,
				 uint32_t count)
{
	uint32_t output = add_floats(graph, (struct npu_shape){ .rank = NPU_UNKNOWN }, NULL);
	struct npu_operation op = { .type = type,
				    .inputs = inputs,
				    .input_count = count,
				    .outputs = &output,
				    .output_count = 1 };
	int index;

	npu_attributes_init(&op.attr);
	index = ok(npu_graph_add_operation(graph, &op, &diag));
	return &graph->operations[index].attr;
}

uint32_t last(const struct npu_graph *graph)
{
	return graph->operand_count - 1;
}

uint32_t add_dense(struct npu_graph *graph, uint32_t from, const float *weights, const float *bias)
{
	uint32_t inputs[] = { from,
			      add_floats(graph, (struct npu_shape){ 2, { WIDTH, WIDTH } }, weights),
			      add_floats(graph, (struct npu_shape){ 1, { WIDTH } }, bias) };

	add_layer(graph, NPU_OP_FULLY_CONNECTED, inputs, 3);
	return last(graph);
}

static void set_ports(struct npu_graph *graph)
{
	uint32_t first = 0, output = last(graph);

	ok(npu_graph_set_ports(graph, &first, 1, &output, 1, &diag));
}

struct npu_model *finish_graph(struct npu_graph *graph)
{
	struct npu_model *model;

	set_ports(graph);
	ok(npu_model_from_graph(graph, false, &model, &diag));
	return model;
}

static int32_t add_branch(struct npu_graph *root, enum npu_op_type type)
{
	int index = ok(npu_graph_add_subgraph(root, &diag));
	struct npu_graph *branch = root->subgraphs[index];
	uint32_t x = add_floats(branch, (struct npu_shape){ 2, { 1, WIDTH } }, NULL);

	add_layer(branch, type, &x, 1)->shape = branch->operands[x].shape;
	set_ports(branch);
	return index;
}

struct npu_graph *create_stateful_graph(void)
{
	struct npu_graph *graph = create_graph();
	uint32_t terms[2] = { add_dense(graph, 0, identity, zeros) }, total, choice[2];
	struct npu_operation assign = { .type = NPU_OP_ASSIGN_VARIABLE,
					.inputs = &total,
					.input_count = 1 };
	struct npu_attributes *branches;

	add_layer(graph, NPU_OP_READ_VARIABLE, NULL, 0);
	terms[1] = last(graph);
	graph->operands[terms[1]].shape = graph->operands[0].shape;
	add_layer(graph, NPU_OP_ADD, terms, 2);
	choice[1] = total = last(graph);
	npu_attributes_init(&assign.attr);
	ok(npu_graph_add_operation(graph, &assign, &diag));

	add_layer(graph, NPU_OP_SUM, &total, 1)->axes = 3;
	terms[0] = last(graph);
	terms[1] = add_floats(graph, (struct npu_shape){ 0 }, zeros);
	add_layer(graph, NPU_OP_GREATER, terms, 2);
	choice[0] = last(graph);
	graph->operands[choice[0]].type = NPU_DTYPE_BOOL;
	branches = add_layer(graph, NPU_OP_IF, choice, 2);
	branches->subgraphs[0] = add_branch(graph, NPU_OP_RESHAPE);
	branches->subgraphs[1] = add_branch(graph, NPU_OP_NEG);
	return graph;
}
