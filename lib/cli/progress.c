// SPDX-License-Identifier: MIT
#include "cli/progress.h"

#include <stdarg.h>
#include <unistd.h>

#include "cli/cli.h"

#define BAR_WIDTH 30
#define TEXT_WIDTH 36
#define MIN_PAUSE_MS 50

static int64_t drawn_ns; /* 0 while there is no bar */

void progress_draw(double fraction, const char *format, ...)
{
	char bar[BAR_WIDTH + 1] = "", text[TEXT_WIDTH + 1];
	va_list arguments;

	if ((drawn_ns && cli_ms_since(drawn_ns) < MIN_PAUSE_MS) || !isatty(STDERR_FILENO))
		return;
	for (int i = 0; i < BAR_WIDTH; i++)
		bar[i] = i < fraction * BAR_WIDTH ? '#' : '.';
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	fprintf(stderr, "\r[%s] %3.0f %%  %-*s", bar, 100 * fraction, TEXT_WIDTH, text);
	drawn_ns = cli_now_ns();
}

void progress_wipe(void)
{
	if (drawn_ns)
		fprintf(stderr, "\r%*s\r", BAR_WIDTH + TEXT_WIDTH + (int)sizeof("[] 100 % "), "");
	drawn_ns = 0;
}
