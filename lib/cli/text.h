/* SPDX-License-Identifier: MIT */
#ifndef NPU_CLI_TEXT_H
#define NPU_CLI_TEXT_H

#include <npu/diag.h>
#include <stdbool.h>
#include <stddef.h>

/* A text file as UTF-8 without a byte-order mark, for free(). -EILSEQ if it is not text. */
int text_read(const char *path, size_t limit, char **text, struct npu_diag *diag);

/* Whether two texts differ only in their digits, as "arr_9" and "arr_10" do. */
bool text_same_but_for_digits(const char *a, const char *b);

#endif
