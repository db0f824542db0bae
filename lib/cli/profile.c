// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "cli/session.h"

enum {
	OPTION_TRACE = 0x200,
	OPTION_HTML
};

struct profile {
	struct session session;
	const char *trace, *html;
	bool json;
	struct npu_profile *result;
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct profile *profile = state->input;

	if (key == ARGP_KEY_INIT)
		session_adopt(&profile->session, state);
	else if (key == OPTION_TRACE)
		profile->trace = arg;
	else if (key == OPTION_HTML)
		profile->html = arg;
	else if (key == CLI_KEY_JSON)
		profile->json = true;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static const struct argp_option options[] = {
	{ "trace", OPTION_TRACE, "FILE", 0, "Write the units' commands as a trace for Perfetto",
	  0 },
	{ "html", OPTION_HTML, "FILE", 0, "Write one page with a timeline and a roofline plot", 0 },
	CLI_JSON_OPTION,
	{ 0 },
};

static const struct argp argp = {
	.options = options,
	.parser = parse_option,
	.children = session_children,
	.args_doc = "MODEL",
	.doc = "Run a model with time stamps, and show each layer's cycles, utilisation, DRAM bytes "
	       "and waits. Storing the stamps takes cycles, so the totals come from a run without them. Zeros are skipped, so give a real input.\v"
	       "Examples:\n"
	       "  npu profile model.tflite -i photo.jpg\n"
	       "  npu profile model.tflite -i photo.jpg --html page.html --trace trace.json",
};

/* Without a path, the report is printed. */
static int report(const struct profile *profile, enum npu_report_form form, const char *path,
		  struct npu_diag *diag)
{
	struct npu_new_file file = { .stream = stdout };
	char *text;
	int err = npu_profile_report(profile->result, form, basename(profile->session.model_path),
				     &text, diag);

	if (!err && path)
		err = npu_new_file_open(&file, path, diag);
	if (!err)
		fputs(text, file.stream);
	if (!err && path)
		err = npu_new_file_commit(&file, diag);
	free(text);
	return err;
}

static int measure(struct profile *profile, struct npu_diag *diag)
{
	struct session *session = &profile->session;
	int err = guard_stdout(&session->guard, diag);

	err = err ?: guard_write(&session->guard, profile->trace, "the file of --trace", diag);
	err = err ?: guard_write(&session->guard, profile->html, "the file of --html", diag);
	err = err ?: session_open(session, diag);
	err = err ?: session_prepare(session, diag);
	if (err)
		return err;
	session_invent_inputs(session);
	err = npu_request_profile(session->request, &profile->result, diag);
	err = session_end_run(session, err, diag);
	if (!err && profile->trace)
		err = report(profile, NPU_REPORT_TRACE, profile->trace, diag);
	if (!err && profile->html)
		err = report(profile, NPU_REPORT_PAGE, profile->html, diag);
	return err
		       ?: report(profile, profile->json ? NPU_REPORT_JSON : NPU_REPORT_TABLE, NULL,
				 diag);
}

int cli_profile(int argc, char **argv)
{
	struct profile profile = { 0 };
	struct npu_diag diag;
	int err;

	cli_parse(&argp, argc, argv, &profile);
	err = measure(&profile, &diag);
	npu_profile_destroy(profile.result);
	session_close(&profile.session);
	return cli_finish(err, &diag);
}
