// SPDX-License-Identifier: MIT
#include "cli/session.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/progress.h"

enum {
	OPTION_CACHE = 0x100,
	OPTION_SIGNATURE
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct session *session = state->input;

	switch (key) {
	case 'd':
		session->device_name = arg;
		return 0;
	case OPTION_CACHE:
		session->cache = arg;
		return 0;
	case OPTION_SIGNATURE:
		session->signature = arg;
		return 0;
	case ARGP_KEY_ARG:
		if (session->model_path && session->takes_many) {
			if (access(arg, F_OK))
				argp_error(state, "%s: %m; only files and folders may follow MODEL",
					   arg);
			return session_add_input(session, arg, state);
		}
		if (session->model_path)
			argp_error(state, "only one MODEL is taken; inputs follow -i");
		session->model_path = arg;
		return 0;
	case ARGP_KEY_END:
		if (!session->model_path)
			argp_error(state, "MODEL is missing");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option options[] = {
	CLI_DEVICE_OPTION,
	{ "cache", OPTION_CACHE, "DIR", 0, "Keep compilations in DIR, as $NPU_CACHE_DIR does", 0 },
	{ "signature", OPTION_SIGNATURE, "NAME", 0, "Which of the model's signatures to use", 0 },
	{ 0 },
};

const struct argp session_model_argp = { .options = options, .parser = parse_option };

const struct argp_child session_children[] = {
	{ .argp = &session_model_argp },
	{ .argp = &session_input_argp },
	{ 0 },
};

void session_adopt(struct session *session, struct argp_state *state)
{
	state->child_inputs[0] = session;
	state->child_inputs[1] = session;
}

static int guard_sources(struct session *session, struct npu_diag *diag)
{
	struct guard *guard = &session->guard;
	int err = guard_read(guard, session->model_path, "the model itself", diag);

	/* Only the model can tell NAME=FILE from a path, so both readings count. */
	for (uint32_t i = 0; !err && i < session->input_arg_count; i++) {
		const char *arg = session->input_args[i], *equals = strchr(arg, '=');

		err = guard_read(guard, arg, "an input", diag);
		if (!err && equals)
			err = guard_read(guard, equals + 1, "an input", diag);
	}
	return err ?: guard_device(guard, session->device_name, diag);
}

int session_open(struct session *session, struct npu_diag *diag)
{
	int err = guard_sources(session, diag);
	int64_t start = cli_now_ns();

	if (!err)
		err = npu_model_load_signature(session->model_path, session->signature,
					       &session->model, diag);
	session->load_ms = cli_ms_since(start);
	for (uint32_t k = 0; !err && npu_model_data_file(session->model, k); k++)
		err = guard_read(&session->guard, npu_model_data_file(session->model, k),
				 "a file of the model's weights", diag);
	if (!err)
		err = pixels_record(&session->pixels, session->model, diag);
	if (!err)
		err = npu_device_open(session->device_name, &session->device, diag);
	if (!err && session->cache)
		err = npu_device_set_cache(session->device, session->cache, 0, diag);
	if (!err)
		npu_device_get_info(session->device, &session->device_info);
	return err;
}

int session_need_engine(const struct session *session, struct npu_diag *diag)
{
	if (session->device_info.multipliers)
		return 0;
	return npu_diag_fail(diag, -ENOTSUP, "the device cpu has no engine: choose one with -d");
}

static void draw_progress(void *context, double fraction, uint64_t cycles)
{
	(void)context;
	progress_draw(fraction, "%" PRIu64 " cycles", cycles);
}

int session_create_request(const struct session *session, struct npu_model *model,
			   struct npu_request **request, struct npu_diag *diag)
{
	const struct npu_program_config config = { .deferred = true };
	struct npu_program *program;
	int err = npu_program_compile_with(model, session->device, &config, &program, diag);

	err = err ?: npu_request_create(program, request, diag);
	npu_program_destroy(program);
	return err;
}

static int make_request(struct session *session, struct npu_diag *diag)
{
	int err = session_create_request(session, session->model, &session->request, diag);

	if (!err && isatty(STDERR_FILENO) && !session->is_batch)
		err = npu_request_set_progress(session->request, draw_progress, NULL, diag);
	return err;
}

int session_bind(struct session *session, struct npu_diag *diag)
{
	const int64_t start = cli_now_ns();
	int err = session->request ? 0 : make_request(session, diag);

	for (uint32_t k = 0; !err && k < npu_model_input_count(session->model); k++)
		err = npu_request_set_input_array(session->request, k, &session->inputs[k], diag);
	npu_explanation_destroy(session->explanation);
	session->explanation = NULL;
	err = err ?: npu_request_explain(session->request, &session->explanation, diag);
	session->compile_ms = cli_ms_since(start);
	if (!err)
		npu_explanation_get_summary(session->explanation, &session->summary);
	return err;
}

int session_prepare(struct session *session, struct npu_diag *diag)
{
	return session_read_inputs(session, diag) ?: session_bind(session, diag);
}

int session_end_run(struct session *session, int result, struct npu_diag *diag)
{
	progress_wipe();
	return result < 0 ? npu_diag_wrap(diag, result, "%s", session->model_path) : 0;
}

void session_close(struct session *session)
{
	npu_explanation_destroy(session->explanation);
	npu_request_destroy(session->request);
	for (uint32_t k = 0; session->inputs && k < npu_model_input_count(session->model); k++)
		npu_array_release(&session->inputs[k]);
	npu_model_destroy(session->model);
	npu_device_close(session->device);
	guard_release(&session->guard);
	free(session->subject.file);
	free(session->inputs);
	free((void *)session->input_args);
}
