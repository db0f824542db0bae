// SPDX-License-Identifier: MIT

#include <npu/diag.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/utf8.h"

/* A message that is too long loses its middle, since its cause comes last. */
#define HEAD_BYTES (NPU_DIAG_BYTES / 3)
#define ELLIPSIS "..."
#define TAIL_BYTES (NPU_DIAG_BYTES - HEAD_BYTES - sizeof(ELLIPSIS))

static void format_message(struct npu_diag *diag, const char *format, va_list arguments)
{
	va_list again;
	char *whole;
	int length;

	va_copy(again, arguments);
	length = vsnprintf(diag->message, sizeof(diag->message), format, arguments);
	if (length >= NPU_DIAG_BYTES && vasprintf(&whole, format, again) == length) {
		snprintf(diag->message + HEAD_BYTES, NPU_DIAG_BYTES - HEAD_BYTES, ELLIPSIS "%s",
			 whole + length - TAIL_BYTES);
		free(whole);
	}
	va_end(again);
	for (char *at = diag->message; *at;) {
		uint32_t code;
		const size_t length = npu_utf8_read(at, &code);

		if (length && !npu_is_control(code))
			at += length;
		else
			*at++ = '?';
	}
}

void npu_diag_set(struct npu_diag *diag, const char *format, ...)
{
	va_list arguments;

	if (!diag)
		return;
	va_start(arguments, format);
	format_message(diag, format, arguments);
	va_end(arguments);
}

void npu_diag_prefix(struct npu_diag *diag, const char *format, ...)
{
	struct npu_diag context, cause;
	va_list arguments;

	if (!diag)
		return;
	cause = *diag;
	va_start(arguments, format);
	format_message(&context, format, arguments);
	va_end(arguments);
	npu_diag_set(diag, "%s: %s", context.message, cause.message);
}
