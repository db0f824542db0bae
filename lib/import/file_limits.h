/* SPDX-License-Identifier: MIT */
/* The limits that hold for a model file of any format. */
#ifndef NPU_IMPORT_FILE_LIMITS_H
#define NPU_IMPORT_FILE_LIMITS_H

#include <npu/diag.h>
#include <stddef.h>
#include <stdint.h>

#define NPU_MAX_MODEL_BYTES ((size_t)INT32_MAX)
#define NPU_MIN_EXPANSION_MIB 16
#define NPU_EXPANSION_FACTOR 16

#define npu_refuse_expansion(diag)                                                         \
	npu_diag_fail(diag, -E2BIG,                                                        \
		      "the file expands above the limit of %d MiB plus %d times its size", \
		      NPU_MIN_EXPANSION_MIB, NPU_EXPANSION_FACTOR)

#endif
