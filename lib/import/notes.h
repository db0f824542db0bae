/* SPDX-License-Identifier: MIT */
/* What a model's file says beside the graph. */
#ifndef NPU_IMPORT_NOTES_H
#define NPU_IMPORT_NOTES_H

#include <npu/npu.h>

#include "graph/graph.h"

/* Stored programs hold this as it is. */
struct npu_input_note {
	uint32_t position; /* in the signature's order */
	uint32_t source;   /* of format: NPU_PIXELS_RECORDED, NPU_PIXELS_METADATA or 0 for none */
	struct npu_picture_format format; /* its layout and fit need no source */
};

/* A further file that weights were read from. */
struct npu_data_file {
	struct npu_data_file *next;
	char path[];
};

/* Their memory is the graph's. */
struct npu_notes {
	const char *signature;	       /* NULL if it has no name */
	struct npu_input_note *inputs; /* NULL if there is nothing to say of any */
	struct npu_data_file *data_files;
};

/* Unless the inputs have notes, gives each one that says nothing. */
int npu_notes_reserve(struct npu_notes *notes, struct npu_graph *graph, struct npu_diag *diag);
/* Copies the name. */
int npu_notes_name_signature(struct npu_notes *notes, struct npu_graph *graph, const char *name,
			     struct npu_diag *diag);
/* Returns its own copy of the path, or NULL if memory is lacking. */
const char *npu_notes_add_data_file(struct npu_notes *notes, struct npu_graph *graph,
				    const char *path);
struct npu_input_note npu_notes_input(const struct npu_notes *notes, uint32_t input);

int npu_picture_format_check(const struct npu_picture_format *format, uint32_t channels,
			     struct npu_diag *diag);

#endif
