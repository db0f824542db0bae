/* SPDX-License-Identifier: MIT */
/* Many files for one input. The next are read and decoded while the present one runs. */
#ifndef NPU_CLI_BATCH_H
#define NPU_CLI_BATCH_H

#include <pthread.h>

#include "cli/sample_files.h"
#include "cli/session.h"

/* Decoding a large picture takes longer than a run, so it gets several cores. */
#define BATCH_MAX_READERS 8

/* Reads one file, on a thread of its own if it can have one. */
struct batch_reader {
	const struct batch *batch;
	const char *path;
	pthread_t thread;
	bool has_thread;
	struct subject subject;
	struct npu_array array;
	struct npu_diag diag;
	int err;
};

/* It starts zeroed. */
struct batch {
	struct sample_files files;
	uint32_t input;
	const struct npu_model *model;

	struct batch_reader readers[BATCH_MAX_READERS]; /* they take the files in turn */
	size_t taken, begun;				/* numbers of files */
};

/*
 * Sets is_batch if the open session's inputs name a folder, or several pictures for a model with
 * one input. It then lists the files, and tells the guard of them.
 */
int batch_find(struct batch *batch, struct session *session, struct npu_diag *diag);
/* Puts the next file in the session's input, or returns why that one file cannot be read. */
int batch_advance(struct batch *batch, struct session *session, struct npu_diag *diag);
void batch_release(struct batch *batch);

#endif
