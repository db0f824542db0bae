/* SPDX-License-Identifier: MIT */
/* Reads .tflite files. */
#ifndef NPU_IMPORT_TFLITE_TFLITE_H
#define NPU_IMPORT_TFLITE_TFLITE_H

#include "import/file_limits.h"
#include "import/notes.h"

/*
 * Gives a validated source graph, which borrows its constants from bytes. If the file is of
 * another kind (Keras, a Git LFS pointer...), the message says which and what to do.
 * signature is NULL for the default one, and notes starts as zeros.
 */
int npu_tflite_import_signature(const void *bytes, size_t size, const char *signature,
				struct npu_graph **graph, struct npu_notes *notes,
				struct npu_diag *diag);

/* The graph alone, of the default signature. */
static inline int npu_tflite_import(const void *bytes, size_t size, struct npu_graph **graph,
				    struct npu_diag *diag)
{
	return npu_tflite_import_signature(bytes, size, NULL, graph, &(struct npu_notes){ 0 },
					   diag);
}

#endif
