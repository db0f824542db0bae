/* SPDX-License-Identifier: MIT */
/* Recognises the files that people mistake for a model. */
#ifndef NPU_IMPORT_FOREIGN_H
#define NPU_IMPORT_FOREIGN_H

#include <stddef.h>
#include <stdint.h>

/* Says what the file is and what to do. */
const char *npu_foreign_describe(const uint8_t *bytes, size_t size);

#endif
