// SPDX-License-Identifier: MIT
#include "cli/eval_classes.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define ADVICE "give --labels FILE, or --classes sorted, from-0 or from-1"

bool classes_parse_order(const char *text, enum class_order *order)
{
	static const char *const words[] = {
		[CLASS_ORDER_SORTED] = "sorted",
		[CLASS_ORDER_FROM_0] = "from-0",
		[CLASS_ORDER_FROM_1] = "from-1",
	};

	for (*order = CLASS_ORDER_SORTED; *order <= CLASS_ORDER_FROM_1; ++*order)
		if (!strcmp(text, words[*order]))
			return true;
	return false;
}

static int compare_with_file(const void *file, const void *folder)
{
	const char *path = ((const struct sample_file *)file)->name;
	const char *name = ((const struct class_folder *)folder)->name;
	const size_t length = strcspn(path, "/");

	return strncmp(path, name, length) ?: -!!name[length];
}

struct class_folder *classes_folder_of(const struct class_folders *folders,
				       const struct sample_file *file)
{
	return bsearch(file, folders->items, folders->count, sizeof(*folders->items),
		       compare_with_file);
}

static int list_folders(struct class_folders *folders, const struct sample_files *files,
			struct npu_diag *diag)
{
	folders->items = calloc(files->count, sizeof(*folders->items));
	if (!folders->items)
		return npu_diag_no_memory(diag);
	for (const struct sample_file *file = files->items; file < files->items + files->count;
	     file++) {
		struct class_folder *next = &folders->items[folders->count];

		if (!strchr(file->name, '/'))
			return npu_diag_fail(
				diag, -EINVAL,
				"%s is in no subfolder, so its class is not known: sort the "
				"samples into subfolders, or compare with --against",
				file->path);
		if (folders->count && !compare_with_file(file, next - 1))
			continue;
		next->name = strndup(file->name, strcspn(file->name, "/"));
		if (!next->name)
			return npu_diag_no_memory(diag);
		folders->count++;
	}
	return 0;
}

static bool is_punctuation(char c)
{
	return isascii(c) && c && !isalnum(c);
}

/* A folder's name cannot hold every sign, so "ankle_boot" is "Ankle boot". */
static bool same_letters(const char *name, const char *label, size_t length)
{
	for (const char *end = label + length;; name++, label++) {
		while (is_punctuation(*name))
			name++;
		while (label < end && is_punctuation(*label))
			label++;
		if (label == end || !*name)
			return label == end && !*name;
		if (tolower((unsigned char)*name) != tolower((unsigned char)*label))
			return false;
	}
}

/* 3 for the label itself, 2 for its letters, and 1 for its start, as in "n01440764 tench, Tinca".
 */
static int likeness(const char *name, const char *label)
{
	const size_t word = strcspn(label, " ");

	if (!strcmp(name, label))
		return 3;
	if (same_letters(name, label, strlen(label)))
		return 2;
	return same_letters(name, label, strcspn(label, ",")) ||
	       (word && isdigit((unsigned char)label[word - 1]) && same_letters(name, label, word));
}

static int find_label(struct class_folder *folder, const struct labels *labels, size_t classes,
		      struct npu_diag *diag)
{
	size_t matches = 0;
	int best = 1;

	for (size_t i = 0; i < classes; i++) {
		const int like = labels->names[i] ? likeness(folder->name, labels->names[i]) : 0;

		if (like < best)
			continue;
		matches = like > best ? 1 : matches + 1;
		best = like;
		folder->class = i;
	}
	if (matches == 1)
		return 0;
	return npu_diag_fail(diag, -EINVAL, "the subfolder '%s' has the name of %s label",
			     folder->name, matches ? "more than one" : "no");
}

static int assign_by_labels(struct class_folders *folders, size_t classes,
			    const struct label_file *file, struct npu_diag *diag)
{
	struct labels labels;
	int err = labels_load(&labels, file, classes, diag);

	for (size_t i = 0; !err && i < folders->count; i++)
		err = find_label(&folders->items[i], &labels, classes, diag);
	labels_release(&labels);
	return err;
}

/* Returns the first folder whose name does not start with the number of a class, or NULL. */
static const struct class_folder *assign_by_numbers(struct class_folders *folders, size_t classes,
						    size_t first)
{
	for (struct class_folder *folder = folders->items; folder < folders->items + folders->count;
	     folder++) {
		char *end;

		folder->class = strtoul(folder->name, &end, 10) - first;
		if (!isdigit((unsigned char)*folder->name) || isalpha((unsigned char)*end) ||
		    folder->class >= classes)
			return folder;
	}
	return NULL;
}

int classes_find(struct class_folders *folders, const struct sample_files *files, size_t classes,
		 const struct label_file *labels, enum class_order order, struct npu_diag *diag)
{
	const size_t first = order == CLASS_ORDER_FROM_1;
	const struct class_folder *odd;
	int err = list_folders(folders, files, diag);

	if (err || labels)
		return err ?: assign_by_labels(folders, classes, labels, diag);
	folders->assumed = order == CLASS_ORDER_UNSAID;
	odd = order == CLASS_ORDER_SORTED ? folders->items
					  : assign_by_numbers(folders, classes, first);
	if (!odd || (folders->assumed && !assign_by_numbers(folders, classes, 1)))
		return 0;
	if (order >= CLASS_ORDER_FROM_0)
		return npu_diag_fail(
			diag, -EINVAL,
			"the subfolder '%s' does not start with a number from %zu to %zu",
			odd->name, first, first + classes - 1);
	if (folders->count != classes)
		return npu_diag_fail(
			diag, -EINVAL,
			"there are %zu subfolders for the model's %zu classes, so their "
			"order does not tell which is which: give --labels FILE",
			folders->count, classes);
	for (size_t i = 0; i < folders->count; i++)
		folders->items[i].class = i;
	return 0;
}

/* This is Boyer and Moore's vote. */
void classes_note_answer(struct class_folder *folder, size_t answer)
{
	if (!folder->lead)
		folder->favourite = answer;
	folder->lead += answer == folder->favourite ? 1 : -1;
}

/*
 * A weak model takes some classes for others that it does know. In a wrong order, a folder is taken
 * for a class whose own folder is taken for yet another, or is missing.
 */
int classes_check(const struct class_folders *folders, struct npu_diag *diag)
{
	const struct class_folder *end = folders->items + folders->count, *suspect = NULL;
	size_t suspects = 0;

	for (const struct class_folder *folder = folders->items; folders->assumed && folder < end;
	     folder++) {
		bool explained = !folder->lead;

		for (const struct class_folder *other = folders->items; other < end; other++)
			explained |= other->class == folder->favourite &&
				     other->favourite == other->class;
		suspect = suspect ?: explained ? NULL : folder;
		suspects += !explained;
	}
	/* Among many classes, a few are confused in this way by chance. */
	if (!suspect || 8 * suspects < folders->count)
		return 0;
	return npu_diag_fail(
		diag, -EINVAL,
		"the subfolders do not seem to be in the order of the classes, since the "
		"model takes '%s' for class %zu and not %zu: " ADVICE,
		suspect->name, suspect->favourite, suspect->class);
}

void classes_release(struct class_folders *folders)
{
	for (size_t i = 0; i < folders->count; i++)
		free(folders->items[i].name);
	free(folders->items);
	*folders = (struct class_folders){ 0 };
}
