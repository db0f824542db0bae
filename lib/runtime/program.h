/* SPDX-License-Identifier: MIT */
/* A program, and its compilations: one for each set of input shapes. */
#ifndef NPU_RUNTIME_PROGRAM_H
#define NPU_RUNTIME_PROGRAM_H

#include <npu/inspect.h>

#include "device/device.h"
#include "runtime/model.h"

#define NPU_RECENT_COMPILATIONS 8

struct npu_program_options {
	/* With keep_tensors, operands share no memory, so that all can be read after a run. */
	struct npu_compile_options compile;
	unsigned int prepare_flags;
	bool uncached; /* its plans are neither looked for in the device's cache, nor put there */
};

/* All that a compilation depends on, of one input. */
struct npu_input_key {
	struct npu_shape shape;
	bool omitted;
	const void *value; /* if it steers shapes */
	size_t value_bytes;
};

/* Where an operand lives during a run. */
struct npu_slot {
	size_t offset; /* in the device arena if a job binds it, else in the host arena */
	bool placed;
	bool used_by_job;
	bool used_by_cpu;
};

/* Read only once made. */
struct npu_compilation {
	atomic_uint references;
	struct npu_input_key *keys;
	uint32_t key_count;

	struct npu_graph *graph; /* prepared */
	struct npu_plan plan;	 /* without its image */
	enum npu_plan_source source;
	struct npu_buffer *image;
	struct npu_cpu *cpu;
	struct npu_stats totals; /* what is known before a run */

	/* The device arena starts with the jobs' scratch region, the host's with the CPU's. */
	struct npu_slot *slots;
	size_t device_bytes, host_bytes;
};

struct npu_program {
	atomic_uint references;
	struct npu_model *model;
	struct npu_device *device;
	struct npu_program_options options;
	struct npu_compilation *declared; /* for the model's own shapes; NULL if they are open */

	struct npu_compilation
		*recent[NPU_RECENT_COMPILATIONS]; /* under npu_lock(); the last used first */

	/* Guards no data. It saves threads that bring the same shapes from each compiling them. */
	pthread_mutex_t compiling;
	pid_t process; /* that made the mutex, under npu_lock() */
};

/* With options NULL and nothing deferred, this is npu_program_compile(). */
int npu_program_create(struct npu_model *model, struct npu_device *device,
		       const struct npu_program_options *options, bool deferred,
		       struct npu_program **out, struct npu_diag *diag);
/* Returns a reference to the compilation for these inputs, compiling it if need be. */
int npu_program_compilation(struct npu_program *program, const struct npu_input_key *keys,
			    struct npu_compilation **compilation, struct npu_diag *diag);

/* -EAGAIN unless the program has a compilation for the model's own shapes. */
int npu_program_check_declared(const struct npu_program *program, struct npu_diag *diag);
/* npu_program_get_operation() for any of its compilations. */
int npu_program_describe_operation(const struct npu_program *program,
				   const struct npu_compilation *compilation, uint32_t operation,
				   struct npu_operation_info *info, struct npu_diag *diag);

/* keys is NULL for the declared shapes. */
int npu_compilation_create(struct npu_program *program, const struct npu_input_key *keys,
			   struct npu_compilation **out, struct npu_diag *diag);
void npu_compilation_release(struct npu_compilation *compilation);
bool npu_compilation_matches(const struct npu_compilation *compilation,
			     const struct npu_input_key *keys);
/* Names the compilation's plan for a model of this digest. */
struct npu_digest npu_compilation_key(const struct npu_program *program,
				      const struct npu_compilation *compilation,
				      struct npu_digest model);
/* Fills in slots, device_bytes and host_bytes. */
int npu_compilation_assign_slots(struct npu_compilation *compilation, bool share_memory,
				 struct npu_diag *diag);

#endif
