/* SPDX-License-Identifier: MIT */
/*
 * Shows names and labels safely. They come from users' files, so they may hold any bytes. These
 * calls take text as UTF-8, whatever the locale is.
 */
#ifndef NPU_PUBLIC_TEXT_H
#define NPU_PUBLIC_TEXT_H

#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Prints text for a terminal. Each byte that a terminal would obey or cannot show becomes \\xNN.
 */
void npu_text_print(FILE *out, const char *text);

/**
 * Returns a copy of text with U+FFFD in place of each byte that is not UTF-8, as JSON needs. The
 * caller releases it with free(). The result is NULL if there is no memory.
 */
char *npu_text_repair(const char *text);

/**
 * Prints an HTML page with JSON in the place of the word PAGE_DATA, which stands in a script
 * element. Nothing in the JSON can then be taken as markup.
 */
void npu_text_print_page(FILE *out, const char *page, const char *json);

#ifdef __cplusplus
}
#endif

#endif
