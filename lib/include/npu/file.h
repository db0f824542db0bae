/* SPDX-License-Identifier: MIT */
/*
 * Reading whole files, and writing them so that a reader sees the old file or the whole of the new
 * one, even after a full disk or a kill. The conventions of <npu/npu.h> hold.
 */
#ifndef NPU_PUBLIC_FILE_H
#define NPU_PUBLIC_FILE_H

#include <npu/diag.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

struct npu_array;

/**
 * Reads all of a file or a pipe into new memory, which the caller releases with free(). One zero
 * byte follows the content, and size does not count it. More than limit bytes give -EFBIG.
 */
int npu_file_read(const char *path, size_t limit, uint8_t **data, size_t *size,
		  struct npu_diag *diag);

/** Creates a folder and its parents with the permissions in mode, unless they exist. */
int npu_folder_create(const char *path, unsigned int mode, struct npu_diag *diag);

/** A file that is being written and has no name yet. All but stream belongs to the library. */
struct npu_new_file {
	FILE *stream; /* write here; flushing and committing report its errors */
	char *path;
	char *temporary; /* its name while it is written, if it has one */
	bool in_place;	 /* a pipe or a device, which cannot be replaced */
	uint32_t reserved[4];
};

/**
 * Begins a file that will replace the one at path, or the target of a symbolic link there, and
 * keep its permissions. A pipe or a device cannot be replaced, so it is written directly.
 */
int npu_new_file_open(struct npu_new_file *file, const char *path, struct npu_diag *diag);

/**
 * Puts the content on the disk, after which a full disk can hardly fail the commit. To replace
 * several files together, flush each of them before you commit the first.
 */
int npu_new_file_flush(struct npu_new_file *file, struct npu_diag *diag);

/** Flushes the file, gives it its name and closes it. A failure discards it. */
int npu_new_file_commit(struct npu_new_file *file, struct npu_diag *diag);

/** Closes the file and leaves the old one as it was. It accepts a zeroed or committed file. */
void npu_new_file_discard(struct npu_new_file *file);

/**
 * Fails with -EINVAL if a name that a user chose for a stored program promises another format, as
 * model.tflite does. Such a file is most likely the model itself.
 */
int npu_program_check_path(const char *path, struct npu_diag *diag);

/** Writes an array to a stream in the .npy format. Errors of the stream stay in the stream. */
int npu_array_write(const struct npu_array *array, FILE *out, struct npu_diag *diag);

#ifdef __cplusplus
}
#endif

#endif
