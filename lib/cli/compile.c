// SPDX-License-Identifier: MIT
#include "cli/session.h"

struct compile {
	struct session session;
	const char *path;
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct compile *compile = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		session_adopt(&compile->session, state);
		return 0;
	case 'o':
		compile->path = arg;
		return 0;
	case ARGP_KEY_END:
		if (!compile->path)
			argp_error(state, "-o FILE is missing");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option options[] = {
	{ "output", 'o', "FILE", 0, "Where to store the program", 0 },
	{ 0 },
};

static const struct argp_child children[] = {
	{ .argp = &session_model_argp },
	{ .argp = &session_pixel_argp },
	{ 0 },
};

static const struct argp argp = {
	.options = options,
	.parser = parse_option,
	.children = children,
	.args_doc = "MODEL -o FILE",
	.doc = "Compile a model and store the program. FILE is a MODEL for the other commands. On "
	       "another engine or release it is compiled again as it loads. It records the signature "
	       "and the pixel options.\v"
	       "Examples:\n"
	       "  npu compile model.tflite -o model.npu\n"
	       "  npu compile float.tflite -o model.npu --pixels 0..1\n"
	       "  npu compile model.tflite -o kv260.npu -d sim:kv260",
};

/* explanation is NULL if the model's shapes are open. */
static void print_summary(const struct compile *compile, const struct npu_explanation *explanation)
{
	struct npu_summary summary;

	npu_text_print(stderr, compile->path);
	fputs(": compiled for ", stderr);
	npu_text_print(stderr, compile->session.device_info.name);
	if (!explanation) {
		fputs(", as far as its shapes are known\n", stderr);
		return;
	}
	npu_explanation_get_summary(explanation, &summary);
	fprintf(stderr, ", with %u job%s and %.1f %% of the MACs on the engine\n", summary.jobs,
		summary.jobs == 1 ? "" : "s", cli_percent(summary.engine_macs, summary.macs));
}

int cli_compile(int argc, char **argv)
{
	struct compile compile = { 0 };
	struct session *session = &compile.session;
	struct npu_program *program = NULL;
	struct npu_diag diag;
	int err;

	cli_parse(&argp, argc, argv, &compile);
	err = guard_write(&session->guard, compile.path, "the file of -o", &diag);
	if (!err)
		err = session_open(session, &diag);
	if (!err)
		err = guard_program_name(compile.path, &diag);
	if (!err)
		err = npu_program_compile(session->model, session->device, &program, &diag);
	if (!err && npu_program_explain(program, &session->explanation, &diag) == -ENOMEM)
		err = -ENOMEM;
	if (!err)
		err = npu_program_save(program, compile.path, &diag);
	if (!err)
		print_summary(&compile, session->explanation);
	npu_program_destroy(program);
	session_close(session);
	return cli_finish(err, &diag);
}
