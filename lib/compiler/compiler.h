/* SPDX-License-Identifier: MIT */
/* The compiler turns a graph whose shapes are all known into a plan. */
#ifndef NPU_COMPILER_COMPILER_H
#define NPU_COMPILER_COMPILER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include "graph/operations.h"
#include "hw/spec/npu_regs.h"

struct npu_diag;
struct npu_graph;

/* An engine, as its VERSION, ARRAY and MEMORY registers describe it. */
struct npu_target {
	uint32_t command_version;
	uint32_t lanes;
	uint32_t columns;
	uint32_t bus_bytes;
	uint32_t activation_bytes;
	uint32_t weight_rows;
	uint32_t sets, pixels, ports;
	uint32_t adds;	     /* a convolution can end in an ADD */
	uint32_t parks;	     /* 1 if coded weights can wait in activation memory */
	uint32_t shuffles;   /* 1 if it has a shuffler */
	uint32_t math_lanes; /* 0 if there is no math unit */
};

static inline struct npu_target npu_target_from_registers(uint32_t version, uint32_t array,
							  uint32_t memory)
{
#define FIELD(value, name) (((value) & (name)) >> name##_SHIFT)
	return (struct npu_target){
		.command_version = FIELD(version, NPU_VERSION_COMMAND),
		.lanes = FIELD(array, NPU_ARRAY_LANES),
		.columns = FIELD(array, NPU_ARRAY_COLUMNS),
		.bus_bytes = FIELD(array, NPU_ARRAY_BUS_BYTES),
		.activation_bytes = FIELD(memory, NPU_MEMORY_ACTIVATION_KIB) * 1024,
		.weight_rows = FIELD(memory, NPU_MEMORY_WEIGHT_ROWS),
		.sets = FIELD(array, NPU_ARRAY_SETS),
		.pixels = FIELD(array, NPU_ARRAY_PIXELS),
		.ports = FIELD(array, NPU_ARRAY_PORTS),
		.adds = !!(array & NPU_ARRAY_ADDS),
		.math_lanes = array & NPU_ARRAY_MATH ? 1U << FIELD(array, NPU_ARRAY_MATH) : 0,
		.parks = !!(memory & NPU_MEMORY_PARKS),
		.shuffles = !!(array & NPU_ARRAY_SHUFFLES),
	};
#undef FIELD
}

static inline uint32_t npu_target_multipliers(const struct npu_target *target)
{
	return target->lanes * target->columns * target->sets * target->pixels;
}

/* The bytes that all ports together can read in a cycle. */
static inline uint32_t npu_target_read_bytes(const struct npu_target *target)
{
	return target->bus_bytes * target->ports;
}

/* Of activation memory. */
static inline int32_t npu_target_word_bytes(const struct npu_target *target)
{
	return (int32_t)(target->lanes * target->pixels);
}

/* The bytes that the shuffler reads or writes at once. */
static inline int32_t npu_target_shuffle_bytes(const struct npu_target *target)
{
	return (int32_t)(target->columns < target->lanes ? target->columns : target->lanes);
}

/* The weights in a row of the ring. */
static inline int32_t npu_target_row_weights(const struct npu_target *target)
{
	return (int32_t)(target->lanes * target->columns * target->sets);
}

enum npu_region {
	NPU_REGION_IMAGE,   /* npu_plan.image, read only */
	NPU_REGION_SCRATCH, /* npu_plan.scratch_bytes, of any content when a run starts */
	NPU_REGION_OPERANDS,
};

#define NPU_MAX_BINDINGS (NPU_REGION_COUNT - NPU_REGION_OPERANDS)

/* A whole operand in its own layout, at any alignment. Never a constant. */
struct npu_binding {
	uint32_t operand;
	uint32_t written;
};

enum npu_step_kind {
	NPU_STEP_CPU,
	NPU_STEP_JOB,
};

/* Steps run in order. They hold no pointers, so they can be stored as they are. */
struct npu_step {
	uint32_t kind;
	uint32_t operation;	 /* CPU: its index in the graph */
	uint32_t command_offset; /* job: where its stream lies in the image */
	uint32_t command_bytes;
	uint32_t worst_cycles; /* job: with no zeros to skip, on a slow bus */
	uint32_t binding_count;
	struct npu_binding bindings[NPU_MAX_BINDINGS]; /* from NPU_REGION_OPERANDS on */
};

#define NPU_REASON_BYTES 120

/* Where one operation of the graph runs. */
struct npu_placement {
	uint32_t on_engine;
	uint32_t group;		       /* engine operations that are fused share a number */
	char reason[NPU_REASON_BYTES]; /* CPU: the value and the limit that sent it there */
};

/* One command of a profiling plan, in stream order. */
struct npu_probe {
	uint32_t step;
	uint32_t operation;
	uint32_t unit; /* enum npu_unit */
	uint32_t dram_bytes;
	uint32_t stamp_offset; /* in the scratch region: uint32 start and end cycle in its job */
	int32_t waits_for[4];  /* by unit, the index of the probe that it waits for, or -1 */
};

struct npu_plan {
	struct npu_step *steps;
	uint32_t step_count;
	struct npu_placement *placements; /* one for each operation */
	uint32_t placement_count;
	uint8_t *image; /* packed weights and command streams */
	size_t image_bytes;
	size_t scratch_bytes;
	uint32_t peak_activation_bytes; /* on chip */
	struct npu_probe *probes;	/* only when profiling */
	uint32_t probe_count;
};

/* The cycles that the scheduler expects, on a bus that delivers a word in every cycle. */
struct npu_estimate {
	double cycles;
	double *by_operation; /* the caller's; those of its own layers, with no waiting */
};

struct npu_compile_options {
	bool profile;	     /* jobs also write each command's times to the scratch region */
	bool keep_tensors;   /* fuse nothing, and bind every operand that the engine writes */
	uint32_t job_cycles; /* split jobs at this worst case; 0 for the watchdog's limit */
	FILE *graphviz;	     /* if set, receives a graph for each stage */
	struct npu_estimate *estimate; /* if set, is filled in, and no commands are written */
};

/*
 * Fails only for an unknown engine, a lack of memory or a bug: what is past a limit goes to the
 * CPU, as everything does with no target. The graph must outlive only this call.
 */
int npu_compile(const struct npu_graph *graph, const struct npu_target *target,
		const struct npu_compile_options *options, struct npu_plan *plan,
		struct npu_diag *diag);
void npu_plan_release(struct npu_plan *plan);

/* Whether the engine computes an operator in 8 bits, other than as a view, a table or a choice. */
bool npu_engine_has_operator(enum npu_op_type type);
/* Where one operation would run. Compiling may yet find that it falls into too many pieces. */
void npu_place_operation(const struct npu_graph *graph, uint32_t operation,
			 const struct npu_target *target, struct npu_placement *placement);

/* Prints one line for each command of a stream. */
void npu_disassemble(const uint8_t *commands, size_t size, FILE *out);

#endif
