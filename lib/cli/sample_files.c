// SPDX-License-Identifier: MIT
#include "cli/sample_files.h"

#include <ctype.h>
#include <fnmatch.h>
#include <fts.h>
#include <stdlib.h>
#include <string.h>

#define HEAD_BYTES 1024

/* File managers and version control keep their own copies of pictures in these. */
#define CLUTTER_FOLDERS "@(.*|__MACOSX|__pycache__|@eaDir)"
#define CLUTTER_FILES "@(._*|.DS_Store|Thumbs.db|ehthumbs.db)"
/* These have no signature to be known by. */
#define ONNX_FILES "*.onnx?([._]data)"
/* Text under such a name is a sample that went wrong, such as a failed download. */
#define SAMPLE_NAMES \
	"*.@(np[yz]|jp?(e)g|jfif|png|bmp|webp|gif|tif?(f)|hei[cf]|avif|jxl|svg|p[bgpn]m|x[bp]m)"

static bool matches(const char *pattern, const char *name)
{
	return !fnmatch(pattern, name, FNM_EXTMATCH | FNM_CASEFOLD);
}

static bool starts_with(const char *head, size_t bytes, size_t offset, const char *signature)
{
	return bytes >= offset + strlen(signature) &&
	       !memcmp(head + offset, signature, strlen(signature));
}

/* A .tflite file, a stored program, a PDF document or an executable. */
static bool is_other_format(const char *head, size_t bytes)
{
	return starts_with(head, bytes, 4, "TFL3") || starts_with(head, bytes, 0, "\x89NPU\r\n") ||
	       starts_with(head, bytes, 0, "%PDF-") || starts_with(head, bytes, 0, "\177ELF");
}

static bool is_text(const char *head, size_t bytes)
{
	if (starts_with(head, bytes, 0, "\xff\xfe") || starts_with(head, bytes, 0, "\xfe\xff"))
		return true;
	for (size_t i = 0; i < bytes; i++) {
		if (iscntrl((unsigned char)head[i]) && !isspace((unsigned char)head[i]))
			return false;
	}
	return !memmem(head, bytes, "<svg", strlen("<svg"));
}

/* Returns 1 if the file may hold samples, and 0 if it does not. */
static int examine(const FTSENT *entry, enum npu_content *content, struct npu_diag *diag)
{
	FILE *file = fopen(entry->fts_path, "re");
	char head[HEAD_BYTES];
	size_t bytes = file ? fread(head, 1, sizeof(head), file) : 0;
	int err = !file || ferror(file) ? npu_diag_errno(diag, "%s", entry->fts_path) : 0;

	if (file)
		fclose(file);
	if (err)
		return err;
	*content = npu_content_identify(head, bytes);
	if (entry->fts_level == 0)
		return 1;
	/* A workbook of labels is a ZIP archive too. */
	if (*content == NPU_CONTENT_ARCHIVE && matches("*.@(xlsx|ods|keras)", entry->fts_name))
		return 0;
	if (*content != NPU_CONTENT_OTHER)
		return 1;
	if (matches(CLUTTER_FILES, entry->fts_name) || matches(ONNX_FILES, entry->fts_name) ||
	    is_other_format(head, bytes))
		return 0;
	if (matches(SAMPLE_NAMES, entry->fts_name))
		return 1;
	return entry->fts_name[0] != '.' && !is_text(head, bytes);
}

static int add_file(struct sample_files *files, const char *root, const char *path,
		    enum npu_content content, struct npu_diag *diag)
{
	struct sample_file *items = reallocarray(files->items, files->count + 1, sizeof(*items));
	char *copy = items ? strdup(path) : NULL;
	const char *name;

	files->items = items ?: files->items;
	if (!copy)
		return npu_diag_no_memory(diag);
	name = copy + strnlen(copy, strlen(root));
	items[files->count++] = (struct sample_file){ copy, name + strspn(name, "/"), content };
	return 0;
}

static int visit(struct sample_files *files, const char *root, FTS *walk, FTSENT *entry,
		 json_t **skipped, struct npu_diag *diag)
{
	enum npu_content content;
	int found;

	switch (entry->fts_info) {
	case FTS_D:
		if (entry->fts_level == 0 || !matches(CLUTTER_FOLDERS, entry->fts_name))
			return 0;
		fts_set(walk, entry, FTS_SKIP);
		break;
	case FTS_DP:
	case FTS_DC: /* a link back to a folder that is being read */
		return 0;
	case FTS_F:
		found = examine(entry, &content, diag);
		if (found)
			return found < 0 ? found
					 : add_file(files, root, entry->fts_path, content, diag);
		break;
	case FTS_SLNONE:
		/* Editors lock a file with a hidden link that leads nowhere. */
		if (entry->fts_name[0] == '.' && entry->fts_level)
			break;
		return npu_diag_fail(diag, -ENOENT, "%s is a link to a file that is missing",
				     entry->fts_path);
	case FTS_DEFAULT:
		if (entry->fts_level && !matches(SAMPLE_NAMES, entry->fts_name))
			break;
		return npu_diag_fail(diag, -EINVAL, "%s is not a regular file or a folder",
				     entry->fts_path);
	default:
		errno = entry->fts_errno;
		return npu_diag_errno(diag, "%s", entry->fts_path);
	}
	cli_json_append(skipped, cli_json_text(entry->fts_path));
	return 0;
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

int sample_files_find(struct sample_files *files, const char *root, json_t **skipped,
		      struct npu_diag *diag)
{
	FTS *walk = fts_open((char *[]){ (char *)root, NULL }, FTS_LOGICAL | FTS_NOCHDIR, by_name);
	FTSENT *entry;
	int err = 0;

	if (!walk)
		return npu_diag_errno(diag, "%s", root);
	while (!err && (entry = fts_read(walk)))
		err = visit(files, root, walk, entry, skipped, diag);
	/* At the end of the walk, errno is 0. */
	if (!err && errno)
		err = npu_diag_errno(diag, "%s", root);
	fts_close(walk);
	if (!err && !files->count)
		err = npu_diag_fail(diag, -ENOENT, "%s has no .npy file, .npz file or picture",
				    root);
	return err;
}

void sample_files_release(struct sample_files *files)
{
	for (size_t i = 0; i < files->count; i++)
		free(files->items[i].path);
	free(files->items);
}
