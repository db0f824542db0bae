/* SPDX-License-Identifier: MIT */
/* Runs a prepared graph on the CPU one operation at a time, so that each result can be read. */
#ifndef NPU_QUANTIZE_STEPPER_H
#define NPU_QUANTIZE_STEPPER_H

#include "cpu/cpu.h"

struct npu_stepper {
	const struct npu_graph *graph;
	struct npu_cpu *cpu;
	void **buffers; /* by operand; an operation's tensors last until the next step, outputs for
			   good */
	void *arena;
	void *scratch;
	uint32_t next; /* the operation that the next step runs */
};

/* With keeps_all, every tensor lasts for good. Release the stepper even if this fails. */
int npu_stepper_init(struct npu_stepper *stepper, const struct npu_graph *graph, bool keeps_all,
		     struct npu_diag *diag);
/* The same, but it makes only the buffers. The caller then runs the operations on them. */
int npu_stepper_place(struct npu_stepper *stepper, const struct npu_graph *graph, bool keeps_all,
		      struct npu_diag *diag);
void npu_stepper_release(struct npu_stepper *stepper);

/*
 * Starts again, with a copy of each input. The data is for the inputs of the graph given_for, and
 * is quantised where those are float and the stepper's are int8. Variables carry over from a whole
 * run, if asked.
 */
void npu_stepper_start(struct npu_stepper *stepper, const struct npu_graph *given_for,
		       const void *const *inputs, bool keep_state);
int npu_stepper_step(struct npu_stepper *stepper, struct npu_diag *diag);
int npu_stepper_run_until(struct npu_stepper *stepper, uint32_t end, struct npu_diag *diag);
/* Gives the real values of count elements of an operand, from first on. */
void npu_stepper_load(const struct npu_stepper *stepper, uint32_t index, size_t first, size_t count,
		      double *values);

#endif
