// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "cli/eval_classes.h"
#include "cli/eval_report.h"
#include "cli/progress.h"

enum {
	OPTION_AGAINST = 0x200,
	OPTION_AGAINST_SIGNATURE,
	OPTION_LABELS,
	OPTION_LABEL_NUMBERS,
	OPTION_CLASSES,
	OPTION_SCORES,
};

/* The model of --against. */
struct reference {
	const char *path, *signature;
	struct npu_model *model;
	struct npu_request *request;
	struct npu_array *inputs;	    /* by input of the model that is evaluated */
	uint32_t *its_inputs, *its_outputs; /* for each port of that model, this one's */
};

struct eval {
	struct session session;
	struct sample_options options;
	struct label_file labels;
	enum class_order order;
	const char *scores_name;
	bool json;

	struct samples samples;
	struct reference reference;
	struct class_folders folders;	     /* none if the samples have no labels */
	uint32_t scores;		     /* the output that the labels are for */
	struct npu_evaluation **evaluations; /* by output */
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct eval *eval = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		session_adopt(&eval->session, state);
		state->child_inputs[2] = &eval->options;
		return 0;
	case ARGP_KEY_ARG:
		if (!eval->session.model_path)
			return ARGP_ERR_UNKNOWN;
		if (eval->options.path)
			argp_error(state, "only one MODEL and one FOLDER are taken");
		eval->options.path = arg;
		return 0;
	case OPTION_AGAINST:
		eval->reference.path = arg;
		return 0;
	case OPTION_AGAINST_SIGNATURE:
		eval->reference.signature = arg;
		return 0;
	case OPTION_LABELS:
		eval->labels.path = arg;
		return 0;
	case OPTION_LABEL_NUMBERS:
		if (!labels_parse_numbers(arg, &eval->labels.numbers))
			argp_error(state, "--numbered-labels takes from-0, from-1 or text");
		return 0;
	case OPTION_CLASSES:
		if (!classes_parse_order(arg, &eval->order))
			argp_error(state, "--classes takes sorted, from-0 or from-1");
		return 0;
	case OPTION_SCORES:
		eval->scores_name = arg;
		return 0;
	case CLI_KEY_JSON:
		eval->json = true;
		return 0;
	case ARGP_KEY_END:
		if (!eval->options.path)
			argp_error(state, "FOLDER is missing");
		if (eval->labels.path && eval->order)
			argp_error(state, "--labels and --classes exclude each other");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option options[] = {
	{ "against", OPTION_AGAINST, "MODEL", 0,
	  "Compare every output with this model's, which is usually the float one", 0 },
	{ "against-signature", OPTION_AGAINST_SIGNATURE, "NAME", 0,
	  "Which of that model's signatures to use", 0 },
	{ "labels", OPTION_LABELS, "FILE", 0,
	  "The names of the classes, one on each line, which the subfolders are named after", 0 },
	{ "numbered-labels", OPTION_LABEL_NUMBERS, "HOW", 0, "As for npu run", 0 },
	{ "classes", OPTION_CLASSES, "ORDER", 0,
	  "The subfolders are the classes when sorted by name (sorted), or start with their "
	  "numbers (from-0 or from-1)",
	  0 },
	{ "scores", OPTION_SCORES, "OUTPUT", 0,
	  "The output that scores the classes, if several could", 0 },
	CLI_JSON_OPTION,
	{ 0 },
};

static const struct argp_child children[] = {
	{ .argp = &session_model_argp },
	{ .argp = &session_pixel_argp },
	{ .argp = &samples_argp },
	{ 0 },
};

static const struct argp argp = {
	.options = options,
	.parser = parse_option,
	.children = children,
	.args_doc = "MODEL FOLDER",
	.doc = "Measure a classifier's top-1 and top-5 accuracy on a FOLDER with a subfolder for "
	       "each class, or compare any model with another on any samples. Without -d, the CPU "
	       "stands in for a simulated engine, since it gives the same results much sooner.\v"
	       "Examples:\n"
	       "  npu eval model.npu validation --labels labels.txt\n"
	       "  npu eval model.npu photos --against float.onnx",
};

static uint32_t port_count(const struct npu_model *model, bool outputs)
{
	return outputs ? npu_model_output_count(model) : npu_model_input_count(model);
}

static struct npu_array port_of(const struct npu_model *model, bool outputs, uint32_t index)
{
	struct npu_array port = { .info.name = "" };

	(outputs ? npu_model_get_output : npu_model_get_input)(model, index, &port.info, NULL);
	return port;
}

/* Converters reorder ports, so a partner has the same name, or is the only one of that size. */
static int pair_ports(const struct eval *eval, bool outputs, uint32_t **partners,
		      struct npu_diag *diag)
{
	const struct npu_model *model = eval->session.model, *other = eval->reference.model;

	*partners = calloc(port_count(model, outputs) + 1, sizeof(**partners));
	if (!*partners)
		return npu_diag_no_memory(diag);
	if (!outputs && port_count(model, outputs) != port_count(other, outputs))
		return npu_diag_fail(diag, -EINVAL, "the models have different numbers of inputs");
	for (uint32_t k = 0; k < port_count(model, outputs); k++) {
		const struct npu_array port = port_of(model, outputs, k);
		uint32_t named = 0, sized = 0, by_name = 0, by_size = 0;

		for (uint32_t j = 0; j < port_count(other, outputs); j++) {
			const struct npu_array candidate = port_of(other, outputs, j);

			if (!strcmp(port.info.name, candidate.info.name) && (!named++ || j == k))
				by_name = j;
			if (npu_array_elements(&port) == npu_array_elements(&candidate) && !sized++)
				by_size = j;
		}
		if (!named && sized != 1 &&
		    port_count(model, outputs) + port_count(other, outputs) > 2)
			return npu_diag_fail(
				diag, -EINVAL,
				"neither a name nor a size tells which %s of %s is '%s'",
				outputs ? "output" : "input", eval->reference.path, port.info.name);
		(*partners)[k] = named ? by_name : by_size;
	}
	return 0;
}

/* A float model seldom says how its pixels were scaled, but the one that was made from it does. */
static int share_picture_formats(const struct eval *eval, struct npu_diag *diag)
{
	const struct reference *reference = &eval->reference;
	int err = 0;

	for (uint32_t k = 0; !err && k < npu_model_input_count(eval->session.model); k++) {
		struct npu_picture_format format, own;

		if (npu_model_get_picture_format(eval->session.model, k, &format, NULL) > 0 &&
		    npu_model_get_picture_format(reference->model, reference->its_inputs[k], &own,
						 NULL) == -ENODATA)
			err = npu_model_set_picture_format(reference->model,
							   reference->its_inputs[k], &format, diag);
	}
	return err;
}

static int open_reference(struct eval *eval, struct npu_diag *diag)
{
	struct reference *reference = &eval->reference;
	struct session *session = &eval->session;
	int err = npu_model_load_signature(reference->path, reference->signature, &reference->model,
					   diag);

	reference->inputs =
		calloc(npu_model_input_count(session->model) + 1, sizeof(*reference->inputs));
	if (!err && !reference->inputs)
		err = npu_diag_no_memory(diag);
	err = err ?: pair_ports(eval, false, &reference->its_inputs, diag);
	err = err ?: pair_ports(eval, true, &reference->its_outputs, diag);
	err = err ?: pixels_record(&session->pixels, reference->model, diag);
	err = err ?: share_picture_formats(eval, diag);
	return err ?: session_create_request(session, reference->model, &reference->request, diag);
}

/* The number of classes, if an output is one row of scores, and otherwise 0. */
static size_t class_count(const struct npu_model *model, uint32_t output)
{
	const struct npu_array port = port_of(model, true, output);
	size_t classes = 0, long_axes = 0;

	for (uint32_t axis = 0; axis < port.info.rank; axis++)
		if (port.info.dims[axis] > 1 && !long_axes++)
			classes = port.info.dims[axis];
	return long_axes == 1 ? classes : 0;
}

static int find_scores(const struct eval *eval, struct npu_diag *diag)
{
	const struct npu_model *model = eval->session.model;
	int found = eval->scores_name ? npu_model_find_output(model, eval->scores_name, diag) : 0;
	uint32_t candidates = eval->scores_name && found >= 0 && class_count(model, found);

	for (uint32_t k = 0; !eval->scores_name && k < npu_model_output_count(model); k++)
		if (class_count(model, k) && !candidates++)
			found = (int)k;
	if (found < 0 || candidates == 1)
		return found;
	return npu_diag_fail(
		diag, -EINVAL,
		candidates ? "several outputs could score the classes: give --scores OUTPUT"
			   : "no output is one row of scores, so there are no classes to get "
			     "right: compare with another model by --against");
}

/* Beside a comparison, accuracy is a bonus, unless an option asks for it. */
static int give_up_labels(struct eval *eval, int err)
{
	if (err != -EINVAL || !eval->reference.path || eval->labels.path || eval->order ||
	    eval->scores_name)
		return err;
	classes_release(&eval->folders);
	return 0;
}

static int find_labels(struct eval *eval, struct npu_diag *diag)
{
	const int scores = find_scores(eval, diag);

	if (scores < 0)
		return scores;
	eval->scores = scores;
	return classes_find(&eval->folders, &eval->samples.sources->files,
			    class_count(eval->session.model, scores),
			    eval->labels.path ? &eval->labels : NULL, eval->order, diag);
}

static int run_reference(struct eval *eval, struct npu_diag *diag)
{
	struct reference *reference = &eval->reference;
	int err = 0;

	for (uint32_t k = 0; !err && k < eval->samples.input_count; k++) {
		npu_array_release(&reference->inputs[k]);
		err = samples_fit_other(&eval->samples, k, reference->model,
					reference->its_inputs[k], &reference->inputs[k], diag);
		err = err
			      ?: npu_request_set_input_array(reference->request,
							     reference->its_inputs[k],
							     &reference->inputs[k], diag);
	}
	err = err ?: npu_request_run(reference->request, diag);
	return err ? npu_diag_wrap(diag, err, "%s", reference->path) : 0;
}

static int rate_output(struct eval *eval, uint32_t k, struct npu_diag *diag)
{
	const struct reference *reference = &eval->reference;
	struct class_folder *folder =
		eval->folders.count && k == eval->scores
			? classes_folder_of(&eval->folders, eval->samples.sources->file)
			: NULL;
	struct npu_array output, expected;
	size_t top = 0;
	int err = npu_request_get_output(eval->session.request, k, &output, diag);

	if (!err && reference->request)
		err = npu_request_get_output(reference->request, reference->its_outputs[k],
					     &expected, diag);
	for (size_t i = 0; !err && folder && i < npu_array_elements(&output); i++)
		top = npu_array_value(&output, i) > npu_array_value(&output, top) ? i : top;
	if (folder)
		classes_note_answer(folder, top);
	return err
		       ?: npu_evaluation_add(eval->evaluations[k], &output,
					     reference->request ? &expected : NULL,
					     folder ? (int64_t)folder->class : -1, diag);
}

/* A stack may be a stream, but one file says nothing of the next. */
static int reset_variables(const struct eval *eval, struct npu_diag *diag)
{
	int err = npu_request_reset_state(eval->session.request, diag);

	if (!err && eval->reference.request)
		err = npu_request_reset_state(eval->reference.request, diag);
	return err;
}

static int rate_sample(void *context, const char *name, const struct npu_array *inputs,
		       struct npu_diag *diag)
{
	struct eval *eval = context;
	int err = 0;

	(void)name;
	progress_draw(samples_fraction(&eval->samples), "sample %zu", eval->samples.count + 1);
	if (!eval->samples.part && !eval->samples.index)
		err = reset_variables(eval, diag);
	for (uint32_t k = 0; !err && k < eval->samples.input_count; k++)
		err = npu_request_set_input_array(eval->session.request, k, &inputs[k], diag);
	err = err ?: npu_request_run(eval->session.request, diag);
	if (!err && eval->reference.request)
		err = run_reference(eval, diag);
	for (uint32_t k = 0; !err && k < npu_model_output_count(eval->session.model); k++)
		err = rate_output(eval, k, diag);
	return err;
}

static int open_models(struct eval *eval, struct npu_diag *diag)
{
	struct session *session = &eval->session;
	int err = guard_stdout(&session->guard, diag);

	err = err ?: guard_read(&session->guard, eval->labels.path, "the label file", diag);
	err = err
		      ?: guard_read(&session->guard, eval->reference.path, "the model of --against",
				    diag);
	err = err ?: session_open(session, diag);
	if (!err && session->device_info.simulated && !session->device_name &&
	    !getenv("NPU_DEVICE")) {
		npu_device_close(session->device);
		session->device = NULL;
		err = npu_device_open("cpu", &session->device, diag);
		if (!err)
			npu_device_get_info(session->device, &session->device_info);
	}
	err = err ?: session_create_request(session, session->model, &session->request, diag);
	return !err && eval->reference.path ? open_reference(eval, diag) : err;
}

static int evaluate(struct eval *eval, struct npu_diag *diag)
{
	const uint32_t outputs = npu_model_output_count(eval->session.model);
	int err = samples_find(&eval->samples, &eval->session, &eval->options, diag);

	err = err ?: give_up_labels(eval, find_labels(eval, diag));
	eval->evaluations = calloc(outputs, sizeof(struct npu_evaluation *));
	if (!err && !eval->evaluations)
		err = npu_diag_no_memory(diag);
	for (uint32_t k = 0; !err && k < outputs; k++)
		err = npu_evaluation_create(&eval->evaluations[k], diag);
	err = err ?: samples_for_each(&eval->samples, rate_sample, eval, diag);
	progress_wipe();
	if (err)
		return err;
	samples_note_skipped(&eval->samples);
	err = classes_check(&eval->folders, diag);
	if (err && !give_up_labels(eval, err)) {
		cli_note("accuracy is left out: %s", diag->message);
		err = 0;
	}
	return err;
}

static void release(struct eval *eval)
{
	struct reference *reference = &eval->reference;

	for (uint32_t k = 0; eval->evaluations && k < npu_model_output_count(eval->session.model);
	     k++)
		npu_evaluation_destroy(eval->evaluations[k]);
	npu_request_destroy(reference->request);
	for (uint32_t k = 0; reference->inputs && k < npu_model_input_count(eval->session.model);
	     k++)
		npu_array_release(&reference->inputs[k]);
	npu_model_destroy(reference->model);
	free(reference->inputs);
	free(reference->its_inputs);
	free(reference->its_outputs);
	free((void *)eval->evaluations);
	free((void *)eval->options.arrays);
	classes_release(&eval->folders);
	samples_release(&eval->samples);
	session_close(&eval->session);
}

int cli_eval(int argc, char **argv)
{
	struct eval eval = { 0 };
	struct npu_diag diag;
	int err;

	cli_parse(&argp, argc, argv, &eval);
	err = open_models(&eval, &diag);
	err = err ?: evaluate(&eval, &diag);
	if (!err && eval.json)
		err = eval_report_json(&eval.samples, eval.evaluations, eval.folders.count, &diag);
	else if (!err)
		eval_report_print(&eval.samples, eval.evaluations, eval.folders.count);
	release(&eval);
	return cli_finish(err, &diag);
}
