// SPDX-License-Identifier: MIT
#include "cli/page.h"

#include <stdlib.h>
#include <string.h>

#define DATA_MARK "PAGE_DATA"

/* Within a script element only "<" is markup, and in JSON that occurs only in strings. */
static void write_page(const char *page, const char *json, FILE *out)
{
	const char *mark = strstr(page, DATA_MARK);

	fwrite(page, 1, mark - page, out);
	for (; *json; json++) {
		if (*json == '<')
			fputs("\\u003c", out);
		else
			fputc(*json, out);
	}
	fputs(mark + strlen(DATA_MARK), out);
}

int page_save(const char *page, json_t *data, const char *path, struct npu_diag *diag)
{
	char *text = json_dumps(data, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(13));
	struct npu_new_file file;
	int err = text ? npu_new_file_open(&file, path, diag) : npu_diag_no_memory(diag);

	if (!err) {
		if (page)
			write_page(page, text, file.stream);
		else
			fputs(text, file.stream);
		err = npu_new_file_commit(&file, diag);
	}
	json_decref(data);
	free(text);
	return err;
}
