// SPDX-License-Identifier: MIT
/* The option --threads, which every command takes. */
#include <stdlib.h>

#include "cli/cli.h"

#define KEY_THREADS 0x1fe

static error_t parse_threads(int key, char *arg, struct argp_state *state)
{
	unsigned long count;
	char *end;

	if (key != KEY_THREADS)
		return ARGP_ERR_UNKNOWN;
	count = strtoul(arg, &end, 10);
	if (*end || !count || count > NPU_MAX_THREADS)
		argp_error(state, "--threads takes a number from 1 to %d", NPU_MAX_THREADS);
	return -npu_set_threads(count, NULL);
}

static const struct argp_option options[] = {
	{ "threads", KEY_THREADS, "N", 0,
	  "Share the host's work among N threads. The default is one for each core", 0 },
	{ 0 },
};

const struct argp cli_threads_argp = { .options = options, .parser = parse_threads };
