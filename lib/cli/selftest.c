// SPDX-License-Identifier: MIT
#include "cli/cli.h"
#include "cli/guard.h"
#include "cli/system_report.h"

#define KEY_REPORT 0x100

struct selftest_report {
	const char *device_name;
	bool is_full;
	uint32_t stages;
	char cause[NPU_DIAG_BYTES];
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct selftest_report *report = state->input;

	if (key == 'd')
		report->device_name = arg;
	else if (key == KEY_REPORT)
		report->is_full = true;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static const struct argp_option options[] = {
	CLI_DEVICE_OPTION,
	{ "report", KEY_REPORT, NULL, 0,
	  "Also print what a report of a problem needs: the board, the kernel, the engine's node "
	  "and the driver's log",
	  0 },
	{ 0 },
};

static const struct argp argp = {
	.options = options,
	.parser = parse_option,
	.doc = "Test an engine's registers, interrupt, DMA and cache coherency, and then run a "
	       "small network. A failure names its likely cause.\v"
	       "Examples:\n"
	       "  npu selftest -d /dev/accel/accel0\n"
	       "  sudo npu selftest --report | tee report.txt",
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

/* The report is to be complete even if only stdout is saved. */
static void finish_report(const struct selftest_report *report, int err,
			  const struct npu_diag *diag)
{
	if (err) {
		printf("%-11s", "error");
		npu_text_print(stdout, diag->message);
		putchar('\n');
	}
	if (report->cause[0])
		printf("%-11s%s\n", "cause", report->cause);
	report_driver();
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
	if (err)
		return cli_finish(err, &diag);

	if (report.is_full)
		report_system();
	err = npu_device_selftest(report.device_name, print_stage, &report, &diag);
	if (report.is_full)
		finish_report(&report, err, &diag);
	status = cli_finish(err, &diag);
	if (report.cause[0])
		cli_note("likely cause: %s", report.cause);
	return status;
}
