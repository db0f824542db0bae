// SPDX-License-Identifier: MIT
#include "cli/session.h"

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	(void)arg;
	if (key != ARGP_KEY_INIT)
		return ARGP_ERR_UNKNOWN;
	session_adopt(state->input, state);
	return 0;
}

static const struct argp argp = {
	.parser = parse_option,
	.children = session_children,
	.args_doc = "MODEL",
	.doc = "Print the command stream of each job, and the steps on the CPU between them. Inputs "
	       "matter only for their shapes.\v"
	       "Example:\n"
	       "  npu disasm model.tflite -d sim:fpga-64 | less",
};

static void print_line(void *out, const char *line)
{
	npu_text_print(out, line);
	fputc('\n', out);
}

int cli_disasm(int argc, char **argv)
{
	struct session session = { 0 };
	struct npu_diag diag;
	int err;

	cli_parse(&argp, argc, argv, &session);
	err = guard_stdout(&session.guard, &diag);
	err = err ?: session_open(&session, &diag);
	err = err ?: session_need_engine(&session, &diag);
	err = err ?: session_prepare(&session, &diag);
	err = err ?: npu_explanation_disassemble(session.explanation, print_line, stdout, &diag);
	session_close(&session);
	return cli_finish(err, &diag);
}
