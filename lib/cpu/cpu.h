/* SPDX-License-Identifier: MIT */
/* Runs the operations of a prepared graph on the host, with the help of its other cores. */
#ifndef NPU_CPU_CPU_H
#define NPU_CPU_CPU_H

#include <stdatomic.h>

#include "graph/graph.h"

/* Read only once made, so threads may share one if each has its own scratch memory. */
struct npu_cpu;

/*
 * Packs the weights of the operations for which wanted[index] is set, or of all if wanted is
 * NULL. The graph outlives the result.
 */
int npu_cpu_create(const struct npu_graph *graph, const bool *wanted, struct npu_cpu **cpu,
		   struct npu_diag *diag);
void npu_cpu_destroy(struct npu_cpu *cpu);

/* What any one of those operations needs. Scratch memory is aligned as malloc() aligns. */
size_t npu_cpu_scratch_bytes(const struct npu_cpu *cpu);

/*
 * Allocates nothing but the pool of threads. buffers is indexed by operand, and its entries for
 * constants are ignored. Each buffer is aligned to its element, and outputs overlap nothing. Once
 * *cancelled is set, a loop fails with -ECANCELED before its next pass. cancelled may be NULL.
 */
int npu_cpu_run_operation(const struct npu_cpu *cpu, uint32_t operation, void *const *buffers,
			  void *scratch, const atomic_bool *cancelled, struct npu_diag *diag);

#endif
