/* SPDX-License-Identifier: MIT */
/* A model on a device with its inputs: the options and the set-up that most subcommands share. */
#ifndef NPU_CLI_SESSION_H
#define NPU_CLI_SESSION_H

#include "cli/cli.h"
#include "cli/guard.h"
#include "cli/pixels.h"

/* The picture that a run's boxes or mask belong to. */
struct subject {
	uint8_t *file; /* NULL if it was given as an array */
	size_t bytes;
	struct npu_frame frame;
};

struct session {
	const char *model_path, *signature, *device_name, *cache;
	const char **input_args;
	uint32_t input_arg_count;
	struct pixel_options pixels;
	bool takes_many; /* words after MODEL are inputs too */
	bool is_batch;	 /* one input is filled anew for each of many files */

	struct guard guard;
	struct npu_model *model;
	struct npu_device *device;
	struct npu_device_info device_info;
	struct npu_array *inputs;
	struct subject subject;
	struct npu_request *request;
	struct npu_explanation *explanation; /* of the request */
	struct npu_summary summary;
	double load_ms, compile_ms;
};

/* Children of a subcommand's parser, whose input is a session. */
extern const struct argp session_model_argp; /* MODEL, --signature, --device and --cache */
extern const struct argp session_input_argp; /* --input and the pixel options */
extern const struct argp session_pixel_argp; /* the pixel options alone */
extern const struct argp_child session_children[];

/* For ARGP_KEY_INIT in a parser that has session_children. */
void session_adopt(struct session *session, struct argp_state *state);

/* Loads the model and opens the device. The guard learns of their files, and of the inputs'. */
int session_open(struct session *session, struct npu_diag *diag);
/* A request for any model on the session's device, which compiles when it knows its shapes. */
int session_create_request(const struct session *session, struct npu_model *model,
			   struct npu_request **request, struct npu_diag *diag);
/* After opening, reads the inputs and makes a prepared request. Without --input they are zeros. */
int session_prepare(struct session *session, struct npu_diag *diag);
/* The second half of that, which may be called again once inputs have been replaced. */
int session_bind(struct session *session, struct npu_diag *diag);
/*
 * A long run draws a progress bar if stderr is a terminal. This takes the run's result, wipes the
 * bar, and puts the model's name before a failure's cause.
 */
int session_end_run(struct session *session, int result, struct npu_diag *diag);
void session_close(struct session *session);

error_t session_add_input(struct session *session, const char *arg, const struct argp_state *state);
/* An argument is NAME=FILE if the model has that name. Otherwise it is a path, for NPU_NO_INPUT. */
int session_split_input(const struct session *session, const char *arg, const char **path,
			uint32_t *named, struct npu_diag *diag);
int session_read_inputs(struct session *session, struct npu_diag *diag);
/* Before a run without --input: fills the inputs with seeded random values, and says so. */
void session_invent_inputs(struct session *session);
int session_need_engine(const struct session *session, struct npu_diag *diag);

#endif
