/* SPDX-License-Identifier: MIT */
#ifndef NPU_CLI_PAGE_H
#define NPU_CLI_PAGE_H

#include "cli/cli.h"

/* Writes the data into a page, in the place of PAGE_DATA, and releases it. */
int page_save(const char *page, json_t *data, const char *path, struct npu_diag *diag);

#endif
