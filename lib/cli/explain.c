// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "cli/session.h"

struct explain {
	struct session session;
	bool json;
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct explain *explain = state->input;

	(void)arg;
	if (key == ARGP_KEY_INIT)
		session_adopt(&explain->session, state);
	else if (key == CLI_KEY_JSON)
		explain->json = true;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static const struct argp_option options[] = {
	CLI_JSON_OPTION,
	{ 0 },
};

static const struct argp argp = {
	.options = options,
	.parser = parse_option,
	.children = session_children,
	.args_doc = "MODEL",
	.doc = "Show where each operation runs, which are fused, why any is left to the CPU, and "
	       "what the model needs. Nothing is run; inputs matter only for their shapes.\v"
	       "Examples:\n"
	       "  npu explain model.tflite\n"
	       "  npu explain model.tflite -d sim:fpga-64 --json",
};

int cli_explain(int argc, char **argv)
{
	struct explain explain = { 0 };
	struct session *session = &explain.session;
	struct npu_diag diag;
	char *report = NULL;
	int err;

	cli_parse(&argp, argc, argv, &explain);
	err = guard_stdout(&session->guard, &diag);
	err = err ?: session_open(session, &diag);
	err = err ?: session_prepare(session, &diag);
	err = err
		      ?: npu_explanation_report(session->explanation,
						explain.json ? NPU_REPORT_JSON : NPU_REPORT_TABLE,
						&report, &diag);
	if (!err)
		fputs(report, stdout);
	free(report);
	session_close(session);
	return cli_finish(err, &diag);
}
