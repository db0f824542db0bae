// SPDX-License-Identifier: MIT
/*
 * Usage: random-graphs DEVICE FIRST_SEED COUNT SIDE|2^BITS|ring|lines|moves [mixed]
 *
 * Runs random graphs on an engine and on the CPU, which must agree. Each runs inputs A, B and A
 * again, from unaligned places in a device buffer that is poisoned before every run. Images are
 * of up to SIDE x SIDE pixels, or of any shape with up to 2^BITS elements. With "ring",
 * filters are a little too large for the engine's weight ring. With "lines", images have long
 * rows, as signals do. With "moves", most operations rearrange bytes or choose among them.
 * With "mixed", tensors have 8 or 16 bits, and all that the math unit does is drawn too.
 */
#include <stdlib.h>
#include <string.h>

#include "compiler/emit/command.h"
#include "generator.h"
#include "runtime/program.h"

#define POISON 0xa5

struct side {
	struct npu_device *device;
	struct npu_program *program;
	struct npu_request *request;
	struct npu_pool *pool;
};

struct trial {
	struct generator generator;
	struct npu_model *model;
	struct side cpu, engine;
	size_t offsets[2 * GENERATOR_MAX_TENSORS], pool_bytes; /* of the inputs, then the outputs */
	struct npu_diag diag;
};

static const struct npu_operand *port_operand(const struct npu_graph *graph, uint32_t port)
{
	return port < graph->input_count ? npu_graph_input(graph, port)
					 : npu_graph_output(graph, port - graph->input_count);
}

static void place_ports(struct trial *trial)
{
	const struct npu_graph *graph = trial->generator.graph;

	for (uint32_t port = 0; port < graph->input_count + graph->output_count; port++) {
		const struct npu_operand *operand = port_operand(graph, port);

		trial->offsets[port] =
			trial->pool_bytes + generator_between(&trial->generator, 1, 200);
		trial->offsets[port] -= trial->offsets[port] % npu_dtype_size(operand->type);
		trial->pool_bytes =
			trial->offsets[port] + npu_operand_bytes(operand) + sizeof(int64_t);
	}
}

static int prepare(struct trial *trial, struct side *side,
		   const struct npu_program_options *options)
{
	const struct npu_graph *graph = trial->generator.graph;
	int error = npu_program_create(trial->model, side->device, options, false, &side->program,
				       &trial->diag);

	if (!error)
		error = npu_request_create(side->program, &side->request, &trial->diag);
	if (!error)
		error = npu_pool_create(side->device, trial->pool_bytes, &side->pool, &trial->diag);
	for (uint32_t port = 0; !error && port < graph->input_count + graph->output_count; port++) {
		size_t offset = trial->offsets[port],
		       bytes = npu_operand_bytes(port_operand(graph, port));

		if (port < graph->input_count)
			error = npu_request_set_input_in_pool(side->request, port, side->pool,
							      offset, bytes, &trial->diag);
		else
			error = npu_request_set_output_in_pool(
				side->request, port - graph->input_count, side->pool, offset, bytes,
				&trial->diag);
	}
	return error;
}

static int run(struct trial *trial, struct side *side, uint64_t seed)
{
	const struct npu_graph *graph = trial->generator.graph;
	uint8_t *bytes = memset(npu_pool_data(side->pool), POISON, trial->pool_bytes);
	struct generator values = { .random = seed, .mixes_widths = trial->generator.mixes_widths };

	for (uint32_t port = 0; port < graph->input_count; port++) {
		const struct npu_operand *operand = port_operand(graph, port);
		uint8_t *data = bytes + trial->offsets[port];

		generator_fill(&values, operand, data);
		for (size_t i = 0;
		     operand->type == NPU_DTYPE_INT32 && i < npu_shape_elements(&operand->shape);
		     i++)
			((int32_t *)data)[i] >>= 16;
	}
	return npu_request_run(side->request, &trial->diag);
}

static int compare(struct trial *trial)
{
	const uint8_t *want = npu_pool_data(trial->cpu.pool),
		      *got = npu_pool_data(trial->engine.pool);
	const struct npu_graph *graph = trial->generator.graph;

	for (size_t i = 0, port = 0; i < trial->pool_bytes; i++) {
		if (port + 1 < graph->input_count + graph->output_count &&
		    i == trial->offsets[port + 1])
			port++;
		if (want[i] != got[i])
			return npu_diag_fail(
				&trial->diag, -EIO, "byte %td of operand %td is %u, not %u",
				(ptrdiff_t)(i - trial->offsets[port]),
				port_operand(graph, port) - graph->operands, got[i], want[i]);
	}
	return 0;
}

/* The layout pass may leave a rearrangement of an ARG_MAX's indexes, which is for the CPU. */
static bool suits_the_cpu(const struct npu_graph *graph, uint32_t operation)
{
	const struct npu_operation *op = &graph->operations[operation];
	const struct npu_shape *shape = &npu_operation_output(graph, op, 0)->shape;
	struct npu_view view;

	if (op->type == NPU_OP_SOFTMAX)
		return npu_shape_elements(shape) == (size_t)shape->dims[op->attr.axis];
	return npu_operation_view(graph, op, &view) &&
	       npu_dtype_size(npu_operation_input(graph, op, 0)->type) >= sizeof(int32_t);
}

static int check_plan(struct trial *trial)
{
	const struct npu_plan *plan = &trial->engine.program->declared->plan;

	if (trial->generator.mixes_widths && !trial->engine.device->target.math_lanes)
		return 0;
	for (uint32_t i = 0; i < plan->placement_count; i++)
		if (!plan->placements[i].on_engine && !trial->generator.extreme_bits &&
		    !suits_the_cpu(trial->engine.program->declared->graph, i))
			return npu_diag_fail(&trial->diag, -EIO, "operation %u is on the CPU: %s",
					     i, plan->placements[i].reason);
	return 0;
}

static bool parks_weights(const struct npu_compilation *compilation)
{
	const struct npu_plan *plan = &compilation->plan;

	for (const struct npu_step *job = plan->steps; job < plan->steps + plan->step_count;
	     job++) {
		for (uint32_t at = 0; job->kind == NPU_STEP_JOB && at < job->command_bytes;) {
			const uint8_t *bytes =
				(uint8_t *)compilation->image->data + job->command_offset + at;
			struct npu_header header = { NPU_HEADER_FIELDS(NPU_FIELD_GET) };
			struct npu_transfer transfer = { NPU_TRANSFER_FIELDS(NPU_FIELD_GET) };

			if (header.unit == NPU_UNIT_LOAD && transfer.is_signed)
				return true;
			at += header.unit == NPU_UNIT_COMPUTE ? NPU_COMPUTE_BYTES
							      : NPU_TRANSFER_BYTES;
		}
	}
	return false;
}

static void release(struct side *side)
{
	npu_request_destroy(side->request);
	npu_program_destroy(side->program);
	npu_pool_destroy(side->pool);
}

/* A smaller memory and shorter jobs take small graphs down the paths of large ones. */
static int run_trial(struct trial *trial, uint64_t seed)
{
	struct generator *generator = &trial->generator;
	struct npu_target *target = &trial->engine.device->target, whole = *target;
	/* Otherwise a pass that rewrites the graph wrongly would do so on both sides. */
	const struct npu_program_options as_written = { .prepare_flags = NPU_PREPARE_NO_FUSION };
	struct npu_program_options options = { 0 };
	int error = npu_model_from_graph(generator_make_graph(generator), true, &trial->model,
					 &trial->diag);

	place_ports(trial);
	if (!error)
		error = prepare(trial, &trial->cpu, &as_written);
	options.compile.profile = !generator_between(generator, 0, 7);
	options.compile.job_cycles = generator_between(generator, 0, 7) ? 0 : 100000;
	if (generator_between(generator, 0, 1))
		target->activation_bytes = (npu_target_word_bytes(target) * 1024)
					   << generator_between(generator, 0, 1);
	if (!error)
		error = prepare(trial, &trial->engine, &options);
	if (!error && check_plan(trial) && target->activation_bytes < whole.activation_bytes) {
		*target = whole;
		release(&trial->engine);
		error = prepare(trial, &trial->engine, &options);
	}
	*target = whole;
	if (!error)
		error = check_plan(trial);
	for (uint64_t turn = 0; !error && turn < 3; turn++) {
		error = run(trial, &trial->cpu, 2 * seed + turn % 2);
		if (!error)
			error = run(trial, &trial->engine, 2 * seed + turn % 2);
		if (!error)
			error = compare(trial);
	}
	return error;
}

static void describe(const struct npu_graph *graph)
{
	for (uint32_t i = 0; i < graph->operation_count; i++) {
		const struct npu_operation *op = &graph->operations[i];

		printf("  %u %s = %s", op->outputs[0],
		       npu_shape_format(&npu_operation_output(graph, op, 0)->shape).text,
		       npu_op_name(op->type));
		for (uint32_t slot = 0; slot < op->input_count; slot++)
			printf(" %u%s %s", op->inputs[slot],
			       npu_operation_input(graph, op, slot)->data ? "c" : "",
			       npu_shape_format(&npu_operation_input(graph, op, slot)->shape).text);
		putchar('\n');
	}
}

int main(int argc, char **argv)
{
	struct npu_device *cpu, *engine;
	unsigned long first, count, failed = 0, parked = 0;
	struct generator sizes = { 0 };
	struct npu_diag diag;

	if (argc != 5 && (argc != 6 || strcmp(argv[5], "mixed") != 0)) {
		fputs("usage: random-graphs DEVICE FIRST_SEED COUNT SIDE|2^BITS|ring|lines|moves [mixed]\n",
		      stderr);
		return 2;
	}
	first = strtoul(argv[2], NULL, 10);
	count = strtoul(argv[3], NULL, 10);
	if (strncmp(argv[4], "2^", 2) == 0)
		sizes.extreme_bits = (int32_t)strtol(argv[4] + 2, NULL, 10);
	else if (strcmp(argv[4], "lines") == 0)
		sizes = (struct generator){ .side = 48, .has_lines = true };
	else if (strcmp(argv[4], "moves") == 0)
		sizes = (struct generator){ .side = 24, .mostly_moves = true };
	else if (strcmp(argv[4], "ring") != 0)
		sizes.side = (int32_t)strtol(argv[4], NULL, 10);
	sizes.mixes_widths = argc == 6;
	if (npu_device_open("cpu", &cpu, &diag) || npu_device_open(argv[1], &engine, &diag)) {
		fprintf(stderr, "%s\n", diag.message);
		return 1;
	}
	if (strcmp(argv[4], "ring") == 0)
		sizes.ring_bytes = (int32_t)engine->target.weight_rows *
				   npu_target_row_weights(&engine->target);
	for (unsigned long seed = first; seed < first + count; seed++) {
		struct trial trial = {
			.generator = sizes,
			.cpu.device = cpu,
			.engine.device = engine,
		};

		trial.generator.random = seed;
		if (run_trial(&trial, seed)) {
			printf("seed %lu: %s\n", seed, trial.diag.message);
			describe(trial.generator.graph);
			failed++;
		} else {
			parked += parks_weights(trial.engine.program->declared);
		}
		release(&trial.cpu);
		release(&trial.engine);
		npu_model_destroy(trial.model);
		npu_graph_destroy(trial.generator.graph);
	}
	npu_device_close(cpu);
	npu_device_close(engine);
	printf("%lu passed, %lu failed, %lu parked weights\n", count - failed, failed, parked);
	return failed != 0;
}
