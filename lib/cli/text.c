// SPDX-License-Identifier: MIT
#include "cli/text.h"

#include <iconv.h>
#include <npu/file.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define UTF8_BOM "\xef\xbb\xbf"

/* Windows tools write UTF-16 with a byte-order mark. */
static int convert_utf16(char **text, size_t *size)
{
	size_t capacity = *size * 2, in_left = *size, out_left = capacity;
	char *utf8 = calloc(1, capacity + 1), *in = *text, *out = utf8;
	iconv_t converter = iconv_open("UTF-8", "UTF-16");
	bool opened = (intptr_t)converter != -1;
	bool done =
		utf8 && opened && iconv(converter, &in, &in_left, &out, &out_left) != (size_t)-1;

	if (opened)
		iconv_close(converter);
	free(*text);
	*text = utf8;
	*size = capacity - out_left;
	return done ? 0 : -EINVAL;
}

int text_read(const char *path, size_t limit, char **text, struct npu_diag *diag)
{
	uint8_t *data;
	size_t size;
	int err = npu_file_read(path, limit, &data, &size, diag);

	*text = (char *)data;
	if (err)
		return err;
	if (size >= 2 && (!memcmp(data, "\xff\xfe", 2) || !memcmp(data, "\xfe\xff", 2)))
		err = convert_utf16(text, &size);
	if (err || strlen(*text) != size) {
		free(*text);
		*text = NULL;
		return npu_diag_fail(diag, -EILSEQ, "%s: not a text file", path);
	}
	if (!strncmp(*text, UTF8_BOM, strlen(UTF8_BOM)))
		memmove(*text, *text + strlen(UTF8_BOM), size - strlen(UTF8_BOM) + 1);
	return 0;
}

bool text_same_but_for_digits(const char *a, const char *b)
{
	for (;; a++, b++) {
		a += strspn(a, DIGITS);
		b += strspn(b, DIGITS);
		if (*a != *b || !*a)
			return *a == *b;
	}
}
