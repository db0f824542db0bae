/* SPDX-License-Identifier: MIT */
/* Shares among the threads an operation that treats each of its outer positions by itself. */
#ifndef NPU_CPU_SLICES_H
#define NPU_CPU_SLICES_H

#include "cpu/kernel.h"

/* Runs the kernel, or else the plain one, in slices if the operation allows that. */
int npu_kernel_run_in_slices(const struct npu_kernel *kernel, const struct npu_call *call);

#endif
