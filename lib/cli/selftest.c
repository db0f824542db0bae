// SPDX-License-Identifier: MIT
#include "cli/cli.h"
#include "cli/guard.h"

struct selftest_report {
	const char *device_name;
	uint32_t stages;
	char cause[NPU_DIAG_BYTES];
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	if (key != 'd')
		return ARGP_ERR_UNKNOWN;
	((struct selftest_report *)state->input)->device_name = arg;
	return 0;
}

static const struct argp_option options[] = { CLI_DEVICE_OPTION, { 0 } };

static const struct argp argp = {
	.options = options,
	.parser = parse_option,
	.doc = "Test an engine's registers, interrupt, DMA and cache coherency, and then run a "
	       "small network. A failure names its likely cause.\v"
	       "Example:\n"
	       "  npu selftest -d /dev/accel/accel0",
};

static void print_stage(void *context, const struct npu_selftest_stage *stage)
{
	struct selftest_report *report = context;

	if (!report->stages++ && !report->device_name && stage->simulated)
		cli_note("no real engine was chosen or found, so this tests the simulator");
	printf("%-11s%s", stage->name, stage->result ? "FAILED" : "ok");
	if (stage->detail[0]) {
		printf("  ");
		npu_text_print(stdout, stage->detail);
	}
	putchar('\n');
	fflush(stdout);
	snprintf(report->cause, sizeof(report->cause), "%s", stage->likely_cause);
}

int cli_selftest(int argc, char **argv)
{
	struct selftest_report report = { 0 };
	struct guard guard = { 0 };
	struct npu_diag diag;
	int err, status;

	cli_parse(&argp, argc, argv, &report);
	err = guard_stdout(&guard, &diag) ?: guard_device(&guard, report.device_name, &diag);
	guard_release(&guard);
	err = err ?: npu_device_selftest(report.device_name, print_stage, &report, &diag);
	status = cli_finish(err, &diag);
	if (report.cause[0])
		cli_note("likely cause: %s", report.cause);
	return status;
}
