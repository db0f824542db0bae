/* SPDX-License-Identifier: MIT */
/* Label files: a label on each line, with or without a leading index. */
#ifndef NPU_CLI_LABELS_H
#define NPU_CLI_LABELS_H

#include <stdbool.h>
#include <stddef.h>

struct npu_diag;

/* What a number at the start of a line means. */
enum label_numbers {
	LABEL_NUMBERS_UNSAID, /* the file must settle it */
	LABEL_NUMBERS_FROM_0,
	LABEL_NUMBERS_FROM_1,
	LABEL_NUMBERS_TEXT,
};

struct label_file {
	const char *path;
	enum label_numbers numbers;
};

/* Reads the argument of --numbered-labels. */
bool labels_parse_numbers(const char *text, enum label_numbers *numbers);

struct labels {
	char *text;
	const char **names; /* one for each class; NULL where the file has none */
	bool has_gaps;
};

/* -ERANGE means that the file is for another number of classes. Release it in any case. */
int labels_load(struct labels *labels, const struct label_file *file, size_t classes,
		struct npu_diag *diag);
void labels_release(struct labels *labels);
/* Ends a line with "cat (3)", or with "class 3" if the label is NULL. */
void labels_print(const char *label, size_t index);

#endif
