/* SPDX-License-Identifier: MIT */
/* A fast kernel stands in for an operation's plain one. Integer results are the same. */
#ifndef NPU_CPU_KERNEL_H
#define NPU_CPU_KERNEL_H

#include "cpu/cpu.h"
#include "cpu/simd.h"

struct npu_kernel {
	int (*run)(const struct npu_kernel *kernel, const struct npu_call *call);
	const struct npu_simd *simd;
	void *setup, *packed;	   /* for free() */
	struct npu_kernel *planes; /* int16: one for each byte */
	size_t scratch_bytes;
};

struct npu_kernel_choice {
	const struct npu_simd *simd; /* NULL for the plain kernels */
	uint64_t packed_bytes_left;  /* for weights that are packed once */
};

/* These leave kernel->run NULL unless a fast kernel suits. They return 0 or -ENOMEM. */
int npu_kernel_choose(const struct npu_call *call, struct npu_kernel_choice *choice,
		      struct npu_kernel *kernel);
int npu_kernel_choose_convolution(const struct npu_call *call, struct npu_kernel_choice *choice,
				  struct npu_kernel *kernel);
int npu_kernel_choose_wide(const struct npu_call *call, struct npu_kernel_choice *choice,
			   struct npu_kernel *kernel);
/* For an operation whose output is float32. The second returns whether it suits. */
void npu_kernel_choose_reals(const struct npu_call *call, struct npu_kernel *kernel);
bool npu_kernel_choose_depthwise(const struct npu_call *call, struct npu_kernel *kernel);
void npu_kernel_release(struct npu_kernel *kernel);

/* As npu_cpu_create(), for one instruction set. With none, every kernel is the plain one. */
int npu_cpu_create_for(const struct npu_graph *graph, const bool *wanted,
		       const struct npu_simd *simd, struct npu_cpu **result, struct npu_diag *diag);

/* The activation's range, less the zero point. */
struct npu_range npu_kernel_range(const struct npu_call *call);

#endif
