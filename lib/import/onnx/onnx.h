/* SPDX-License-Identifier: MIT */
/*
 * Reads .onnx files, in two steps. Unpacking copies the weights, so the caller can free the file's
 * bytes before importing moves them into the graph. No more than two copies exist at any time.
 */
#ifndef NPU_IMPORT_ONNX_ONNX_H
#define NPU_IMPORT_ONNX_ONNX_H

#include "import/notes.h"

#define NPU_ONNX_NEWEST_OPSET 28

struct npu_onnx_file;

bool npu_onnx_recognise(const uint8_t *bytes, size_t size);
int npu_onnx_unpack(const uint8_t *bytes, size_t size, struct npu_onnx_file **file,
		    struct npu_diag *diag);
/*
 * Gives a validated source graph that borrows nothing, and frees the file even if it fails. path
 * is where the bytes came from, or NULL, which refuses external data. notes starts as zeros.
 */
int npu_onnx_import(struct npu_onnx_file *file, const char *path, struct npu_graph **graph,
		    struct npu_notes *notes, struct npu_diag *diag);

/* The operators that can be imported. Returns the name, or NULL past the last. */
const char *npu_onnx_operator_name(size_t index, const char **domain);

#endif
