// SPDX-License-Identifier: MIT
#include "tests/support/graph.h"

#include <math.h>
#include <stdio.h>

#define POISON 0xa5

struct npu_diag diag;
struct npu_graph *graph;

void assert_message(const char *part)
{
	if (!strstr(diag.message, part))
		fail_msg("'%s' is not in '%s'", part, diag.message);
}

const struct npu_operand *input_operand(const struct npu_graph *within, uint32_t index)
{
	return &within->operands[within->inputs[index].operand];
}

const struct npu_operand *output_operand(const struct npu_graph *within, uint32_t index)
{
	return &within->operands[within->outputs[index].operand];
}

uint64_t model_macs(const struct npu_graph *prepared)
{
	uint64_t macs = 0;

	for (uint32_t k = 0; k < prepared->operation_count; k++)
		macs += npu_operation_model_macs(prepared, &prepared->operations[k]);
	return macs;
}

static void *poisoned(struct npu_graph *owner, size_t bytes)
{
	void *memory = npu_graph_alloc(owner, bytes);

	assert_non_null(memory);
	return memset(memory, POISON, bytes);
}

int runner_open(struct runner *runner, const struct npu_graph *source, unsigned int flags,
		const struct npu_simd *simd)
{
	struct npu_graph *prepared;
	int err = npu_graph_prepare(source, NULL, flags, &prepared, &diag);

	*runner = (struct runner){ .graph = prepared };
	if (!err)
		err = npu_cpu_create_for(prepared, NULL, simd, &runner->cpu, &diag);
	if (err) {
		npu_graph_destroy(prepared);
		return err;
	}
	runner->scratch = poisoned(prepared, npu_cpu_scratch_bytes(runner->cpu));
	runner->buffers = poisoned(prepared, prepared->operand_count * sizeof(void *));
	for (uint32_t k = 0; k < prepared->operand_count; k++)
		if (!prepared->operands[k].data)
			runner->buffers[k] =
				poisoned(prepared, npu_operand_bytes(&prepared->operands[k]));
	runner->inputs = poisoned(prepared, prepared->input_count * sizeof(void *));
	runner->outputs = poisoned(prepared, prepared->output_count * sizeof(void *));
	for (uint32_t k = 0; k < prepared->input_count; k++)
		runner->inputs[k] = runner->buffers[prepared->inputs[k].operand];
	for (uint32_t k = 0; k < prepared->output_count; k++)
		runner->outputs[k] = runner->buffers[prepared->outputs[k].operand];
	for (uint32_t k = 0; k < prepared->state_count; k++) {
		const struct npu_operand *initial =
			&prepared->operands[prepared->initial_states[k]];

		memcpy(runner->inputs[prepared->input_count - prepared->state_count + k],
		       initial->data, npu_operand_bytes(initial));
	}
	return 0;
}

int runner_run(struct runner *runner)
{
	const struct npu_graph *prepared = runner->graph;
	int err = 0;

	for (uint32_t k = 0; k < prepared->input_count; k++)
		runner->buffers[prepared->inputs[k].operand] = runner->inputs[k];
	for (uint32_t k = 0; !err && k < prepared->operation_count; k++)
		err = npu_cpu_run_operation(runner->cpu, k, runner->buffers, runner->scratch, NULL,
					    &diag);
	for (uint32_t back = 1; !err && back <= prepared->state_count; back++)
		memcpy(runner->inputs[prepared->input_count - back],
		       runner->outputs[prepared->output_count - back],
		       npu_operand_bytes(output_operand(prepared, prepared->output_count - back)));
	return err;
}

void runner_close(struct runner *runner)
{
	npu_cpu_destroy(runner->cpu);
	npu_graph_destroy(runner->graph);
}

bool results_agree(const struct npu_operand *operand, const void *got, const void *want)
{
	/* Loading a complex element would give only its real part. */
	const bool is_complex = operand->type == NPU_DTYPE_COMPLEX64;
	const enum npu_dtype type = is_complex ? NPU_DTYPE_FLOAT32 : operand->type;
	const size_t count = npu_shape_elements(&operand->shape) * (is_complex ? 2 : 1);
	double allowed = 0;

	/* A double cannot tell all of these apart. */
	if (type == NPU_DTYPE_INT64 && memcmp(got, want, count * sizeof(int64_t)) != 0)
		return npu_diag_fail(&diag, false, "the int64 elements differ");
	for (size_t k = 0; npu_dtype_is_float(type) && k < count; k++) {
		double size = fabs(npu_element_load(type, want, k));

		allowed = fmax(allowed, isfinite(size) ? 1e-4 * size + 1e-6 : 0);
	}
	for (size_t k = 0; k < count; k++) {
		double a = npu_element_load(type, got, k), b = npu_element_load(type, want, k);

		if (a == b || fabs(a - b) <= allowed || (isnan(a) && isnan(b)))
			continue;
		npu_diag_set(&diag, "element %zu is %.9g, not %.9g", k, a, b);
		return false;
	}
	return true;
}

uint8_t *read_file(const char *path, size_t *size)
{
	FILE *file = fopen(path, "rb");
	uint8_t *bytes;

	assert_non_null(file);
	fseek(file, 0, SEEK_END);
	*size = ftell(file);
	rewind(file);
	bytes = malloc(*size);
	assert_int_equal(fread(bytes, 1, *size, file), *size);
	fclose(file);
	return bytes;
}

void begin(void)
{
	npu_graph_destroy(graph);
	graph = npu_graph_create();
}

static uint32_t add_operand(struct encoding encoding, struct npu_shape shape, const void *data)
{
	char name[16];
	struct npu_operand operand = { .name = name,
				       .type = encoding.type,
				       .shape = shape,
				       .data = data,
				       .quant = { .scale = encoding.scale,
						  .zero_point = encoding.zero_point } };

	snprintf(name, sizeof(name), "t%u", graph->operand_count);
	assert_ok(npu_graph_add_operand(graph, &operand, &diag));
	return graph->operand_count - 1;
}

uint32_t add_tensor(struct encoding encoding, struct npu_shape shape)
{
	return add_operand(encoding, shape, NULL);
}

uint32_t add_constant(struct encoding encoding, struct npu_shape shape, const void *data)
{
	struct npu_operand like = { .type = encoding.type, .shape = shape };
	void *copy = poisoned(graph, npu_operand_bytes(&like));

	if (data)
		memcpy(copy, data, npu_operand_bytes(&like));
	else
		fill_random(&like, copy);
	return add_operand(encoding, shape, copy);
}

uint32_t add_int(int32_t value)
{
	return add_constant(PLAIN(INT32), SCALAR, &value);
}

uint32_t add_ints(int32_t count, const int32_t *values)
{
	return add_constant(PLAIN(INT32), NPU_SHAPE(count), values);
}

uint32_t add_float(float value)
{
	return add_constant(PLAIN(FLOAT32), SCALAR, &value);
}

uint32_t add_result(struct encoding encoding)
{
	return add_tensor(encoding, (struct npu_shape){ .rank = NPU_UNKNOWN });
}

uint32_t apply(enum npu_op_type type, struct encoding encoding, uint32_t count, uint32_t *inputs)
{
	uint32_t output = add_result(encoding);
	struct npu_operation op = { .type = type,
				    .input_count = count,
				    .inputs = inputs,
				    .output_count = 1,
				    .outputs = &output };

	npu_attributes_init(&op.attr);
	assert_ok(npu_graph_add_operation(graph, &op, &diag));
	return output;
}

struct npu_attributes *last_attributes(void)
{
	return &graph->operations[graph->operation_count - 1].attr;
}

int finish(uint32_t input_count, const uint32_t *inputs, uint32_t output_count,
	   const uint32_t *outputs)
{
	int err = npu_graph_set_ports(graph, inputs, input_count, outputs, output_count, &diag);

	return err ? err : npu_graph_validate(graph, &diag);
}

void end(uint32_t input, uint32_t output)
{
	assert_ok(finish(1, &input, 1, &output));
}

uint32_t draw(uint32_t min, uint32_t max)
{
	static unsigned short state[3] = { 1, 2, 3 };

	return min + (uint32_t)nrand48(state) % (max - min + 1);
}

void fill_random(const struct npu_operand *operand, void *data)
{
	for (size_t k = 0; k < npu_shape_elements(&operand->shape); k++) {
		double value = (double)draw(0, 20000) - 10000;

		if (npu_dtype_size(operand->type) == 1)
			((uint8_t *)data)[k] = draw(0, 255);
		else
			npu_element_store(operand->type, data, k,
					  npu_dtype_is_float(operand->type) ? value / 10000
									    : value);
	}
}

void expect_output(const void *input, uint32_t index, struct npu_shape shape, const void *want)
{
	const struct npu_operand *output;
	struct runner runner;

	assert_ok(runner_open(&runner, graph, 0, npu_simd_available(0)));
	memcpy(runner.inputs[0], input, npu_operand_bytes(input_operand(runner.graph, 0)));
	assert_ok(runner_run(&runner));
	output = output_operand(runner.graph, index);
	assert_string_equal(npu_shape_format(&output->shape).text, npu_shape_format(&shape).text);
	if (!results_agree(output, runner.outputs[index], want))
		fail_msg("%s", diag.message);
	runner_close(&runner);
}

void expect_refusal(int error, const char *part)
{
	struct runner runner;
	int err = runner_open(&runner, graph, 0, NULL);

	if (!err)
		fail_msg("a graph was accepted that should give '%s'", part);
	assert_message(part);
	assert_int_equal(err, error);
}
