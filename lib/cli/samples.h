/* SPDX-License-Identifier: MIT */
/* The samples in a folder or a file, read one after another. */
#ifndef NPU_CLI_SAMPLES_H
#define NPU_CLI_SAMPLES_H

#include "cli/members.h"
#include "cli/sample_files.h"
#include "cli/session.h"
#include "cli/stack.h"

/* Where one input's samples come from. */
struct sample_source {
	struct sample_files files; /* empty for later inputs, if all inputs share archives */
	const char *array_name;	   /* from --array */
	bool had_picture;

	/* Of the present file. */
	const struct sample_file *file;
	struct npu_archive *archive;
	struct members members;
	struct stack stack;
	char *name;
};

struct sample_options {
	const char *path;
	const char **arrays; /* the arguments of --array; for free() */
	uint32_t array_count;
};

/* --array. The parser's input is a struct sample_options. */
extern const struct argp samples_argp;

struct samples {
	struct session *session;
	struct sample_source *sources; /* by input */
	struct npu_array *inputs;      /* the present sample */
	uint32_t input_count;
	size_t file;	      /* the place of the present sample: its file, */
	uint32_t part, index; /* its array there, and its place in that stack */
	size_t count;	      /* of the samples so far */
	json_t *skipped;      /* the names of the files and arrays that hold no samples */
};

typedef int sample_fn(void *context, const char *name, const struct npu_array *inputs,
		      struct npu_diag *diag);

/* Lists the files, and tells the session's guard of them. Release the samples even if this fails.
 */
int samples_find(struct samples *samples, struct session *session,
		 const struct sample_options *options, struct npu_diag *diag);
int samples_for_each(struct samples *samples, sample_fn *consume, void *context,
		     struct npu_diag *diag);
/* While a sample is consumed: about what share of all came before it. */
double samples_fraction(const struct samples *samples);
/* While a sample is consumed: makes a new array from one of its inputs, for another model. */
int samples_fit_other(const struct samples *samples, uint32_t input, const struct npu_model *other,
		      uint32_t its_input, struct npu_array *array, struct npu_diag *diag);
/* Names the first few files that were passed over, on stderr. */
void samples_note_skipped(const struct samples *samples);
void samples_release(struct samples *samples);

#endif
