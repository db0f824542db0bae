/* SPDX-License-Identifier: MIT */
/* Settles which of a model's classes each subfolder of samples stands for. */
#ifndef NPU_CLI_EVAL_CLASSES_H
#define NPU_CLI_EVAL_CLASSES_H

#include "cli/labels.h"
#include "cli/sample_files.h"

enum class_order {
	CLASS_ORDER_UNSAID, /* the names suggest one, and the model's answers must bear it out */
	CLASS_ORDER_SORTED,
	CLASS_ORDER_FROM_0,
	CLASS_ORDER_FROM_1,
};

struct class_folder {
	char *name;
	size_t class;
	size_t favourite, lead; /* the model's usual answer for it, and by how many votes */
};

/* It starts zeroed. */
struct class_folders {
	struct class_folder *items; /* in the order of the files */
	size_t count;
	bool assumed;
};

/* Reads the argument of --classes. */
bool classes_parse_order(const char *text, enum class_order *order);

/* labels may be NULL. Release the folders even if this fails. */
int classes_find(struct class_folders *folders, const struct sample_files *files, size_t classes,
		 const struct label_file *labels, enum class_order order, struct npu_diag *diag);
struct class_folder *classes_folder_of(const struct class_folders *folders,
				       const struct sample_file *file);
void classes_note_answer(struct class_folder *folder, size_t answer);
/* Fails if the order was assumed, and the answers show that it is another. */
int classes_check(const struct class_folders *folders, struct npu_diag *diag);
void classes_release(struct class_folders *folders);

#endif
