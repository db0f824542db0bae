// SPDX-License-Identifier: MIT
#include <npu/text.h>
#include <stdlib.h>
#include <string.h>

#include "base/utf8.h"

#define DATA_MARK "PAGE_DATA"
#define REPLACEMENT "\xef\xbf\xbd"

size_t npu_utf8_read(const char *text, uint32_t *code)
{
	/* Below these lie overlong forms. */
	static const uint32_t least[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	const unsigned char *bytes = (const unsigned char *)text;
	const size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;

	*code = bytes[0];
	if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
		return bytes[0] < 0x80;
	*code &= 0x7f >> length;
	for (size_t k = 1; k < length; k++) {
		if ((bytes[k] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (bytes[k] & 0x3f);
	}
	if (*code < least[length] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return length;
}

static bool breaks_or_reorders_line(uint32_t code)
{
	return (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

void npu_text_print(FILE *out, const char *text)
{
	while (*text) {
		uint32_t code;
		const size_t length = npu_utf8_read(text, &code);

		if (length && !npu_is_control(code) && !breaks_or_reorders_line(code)) {
			fwrite(text, 1, length, out);
			text += length;
		} else {
			fprintf(out, "\\x%02x", (unsigned char)*text++);
		}
	}
}

char *npu_text_repair(const char *text)
{
	char *clean = calloc(strlen(text) + 1, strlen(REPLACEMENT)), *end = clean;

	while (clean && *text) {
		uint32_t code;
		const size_t length = npu_utf8_read(text, &code);

		end = length ? mempcpy(end, text, length) : stpcpy(end, REPLACEMENT);
		text += length ?: 1;
	}
	return clean;
}

/* Within a script element only "<" is markup, and in JSON that occurs only in strings. */
void npu_text_print_page(FILE *out, const char *page, const char *json)
{
	const char *mark = strstr(page, DATA_MARK);

	if (!mark) {
		fputs(page, out);
		return;
	}
	fwrite(page, 1, mark - page, out);
	for (; *json; json++) {
		if (*json == '<')
			fputs("\\u003c", out);
		else
			fputc(*json, out);
	}
	fputs(mark + strlen(DATA_MARK), out);
}
