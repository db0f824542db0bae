// SPDX-License-Identifier: MIT
#include "cli/page.h"

#include <stdlib.h>

int page_save(const char *page, json_t *data, const char *path, struct npu_diag *diag)
{
	char *text = json_dumps(data, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(13));
	struct npu_new_file file;
	int err = text ? npu_new_file_open(&file, path, diag) : npu_diag_no_memory(diag);

	if (!err) {
		npu_text_print_page(file.stream, page, text);
		err = npu_new_file_commit(&file, diag);
	}
	json_decref(data);
	free(text);
	return err;
}
