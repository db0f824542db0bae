/* SPDX-License-Identifier: MIT */
#ifndef NPU_BASE_UTF8_H
#define NPU_BASE_UTF8_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Reads the character that text starts with, and returns its bytes, or 0 if it is not UTF-8. */
size_t npu_utf8_read(const char *text, uint32_t *code);

/* Terminals obey these. */
static inline bool npu_is_control(uint32_t code)
{
	return code < ' ' || (code >= 0x7f && code < 0xa0);
}

#endif
