/* SPDX-License-Identifier: MIT */
/* A progress bar on stderr, which shows only if that is a terminal. */
#ifndef NPU_CLI_PROGRESS_H
#define NPU_CLI_PROGRESS_H

void progress_draw(double fraction, const char *format, ...) __attribute__((format(printf, 2, 3)));
void progress_wipe(void);

#endif
