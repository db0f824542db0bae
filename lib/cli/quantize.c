// SPDX-License-Identifier: MIT
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/progress.h"
#include "cli/quantize_report.h"

enum {
	OPTION_CALIBRATE = 0x200,
	OPTION_GOAL,
	OPTION_PRECISION,
	OPTION_PLAIN,
	OPTION_LAYERS,
	OPTION_HTML,
	OPTION_INT8_INPUTS,
	OPTION_INT8_OUTPUTS,
	OPTION_ACCEPT_LOSS,
	OPTION_ACCEPT_STRAYS,
};

struct forced_layer {
	const char *name;
	enum npu_precision precision;
};

struct quantize {
	struct session session;
	struct sample_options options;
	const char *path, *html;
	double goal; /* 0 unless it is given */
	struct forced_layer *forced;
	uint32_t forced_count;
	uint32_t flags;
	bool json, all_layers;

	struct samples samples;
	struct npu_quantizer *quantizer;
	struct npu_model *result;
};

static error_t parse_precision(struct quantize *quantize, char *arg, struct argp_state *state)
{
	char *equals = strrchr(arg, '=');
	enum npu_precision precision;

	if (!equals || equals == arg || !quantize_parse_precision(equals + 1, &precision)) {
		argp_error(state, "--precision takes LAYER=int8, LAYER=int16 or LAYER=float");
		return EINVAL;
	}
	if (!quantize->forced)
		quantize->forced = calloc(state->argc, sizeof(*quantize->forced));
	if (!quantize->forced)
		return ENOMEM;
	*equals = 0;
	quantize->forced[quantize->forced_count++] = (struct forced_layer){ arg, precision };
	return 0;
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct quantize *quantize = state->input;
	char *end;

	switch (key) {
	case ARGP_KEY_INIT:
		session_adopt(&quantize->session, state);
		state->child_inputs[2] = &quantize->options;
		return 0;
	case 'o':
		quantize->path = arg;
		return 0;
	case OPTION_CALIBRATE:
		quantize->options.path = arg;
		return 0;
	case OPTION_GOAL:
		quantize->goal = strtod(arg, &end);
		if (*end || !(quantize->goal >= NPU_QUANTIZE_MIN_GOAL && quantize->goal < 1))
			argp_error(state, "--goal takes a cosine from %g to below 1, such as 0.995",
				   NPU_QUANTIZE_MIN_GOAL);
		return 0;
	case OPTION_PRECISION:
		return parse_precision(quantize, arg, state);
	case OPTION_PLAIN:
		quantize->flags |= NPU_QUANTIZE_PLAIN;
		return 0;
	case OPTION_LAYERS:
		quantize->all_layers = true;
		return 0;
	case OPTION_HTML:
		quantize->html = arg;
		return 0;
	case OPTION_ACCEPT_LOSS:
		quantize->flags |= NPU_QUANTIZE_ACCEPT_LOSS;
		return 0;
	case OPTION_ACCEPT_STRAYS:
		quantize->flags |= NPU_QUANTIZE_ACCEPT_STRAYS;
		return 0;
	case OPTION_INT8_INPUTS:
		quantize->flags |= NPU_QUANTIZE_INT8_INPUTS;
		return 0;
	case OPTION_INT8_OUTPUTS:
		quantize->flags |= NPU_QUANTIZE_INT8_OUTPUTS;
		return 0;
	case CLI_KEY_JSON:
		quantize->json = true;
		return 0;
	case ARGP_KEY_END:
		if (!quantize->options.path || !quantize->path)
			argp_error(state, "%s is missing",
				   quantize->options.path ? "-o FILE" : "--calibrate FOLDER");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option options[] = {
	{ "calibrate", OPTION_CALIBRATE, "FOLDER", 0,
	  "Typical inputs; about 200 are enough. A folder of pictures, .npy and .npz files, or one "
	  "such file. An array may be a stack of samples. For several inputs, name a subfolder, "
	  "a .npy file or an array of a .npz file after each",
	  0 },
	{ "output", 'o', "FILE", 0, "Where to store the program", 0 },
	{ "goal", OPTION_GOAL, "COSINE", 0,
	  "Widen layers, at any cost, until every output keeps this cosine to float. Without it the "
	  "aim is 0.99, for up to 30 % more cycles",
	  0 },
	{ "precision", OPTION_PRECISION, "LAYER=TYPE", 0,
	  "Force int8, int16 or float on a layer. LAYER is a name, a shell pattern, or # and a number",
	  0 },
	{ "plain", OPTION_PLAIN, NULL, 0,
	  "Give every tensor 8 bits between its extremes, and improve nothing", 0 },
	{ "layers", OPTION_LAYERS, NULL, 0, "List every layer, with its error", 0 },
	{ "html", OPTION_HTML, "FILE", 0, "Write a page that plots the error along the network",
	  0 },
	{ "int8-inputs", OPTION_INT8_INPUTS, NULL, 0, "Make float inputs int8", 0 },
	{ "int8-outputs", OPTION_INT8_OUTPUTS, NULL, 0, "Make float outputs int8", 0 },
	{ "accept-loss", OPTION_ACCEPT_LOSS, NULL, 0,
	  "Store the program even if its outputs are ruined", 0 },
	{ "accept-strays", OPTION_ACCEPT_STRAYS, NULL, 0,
	  "Calibrate even with samples that are far larger or smaller than the rest, or all zero",
	  0 },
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
	.args_doc = "MODEL --calibrate FOLDER -o FILE",
	.doc = "Convert a float, float16 or dynamic-range model to 8 bits, which the engine runs, "
	       "and to 16 bits where its accuracy needs them. Its outputs are judged against the "
	       "float model's, and if they are ruined, nothing is written. FILE is a MODEL for the "
	       "other commands, and not a .tflite file.\v"
	       "Examples:\n"
	       "  npu quantize float.tflite --calibrate photos --pixels 0..1 -o model.npu\n"
	       "  npu quantize float.tflite --calibrate samples.npz -o model.npu",
};

static int calibrate_with(void *context, const char *name, const struct npu_array *inputs,
			  struct npu_diag *diag)
{
	const struct quantize *quantize = context;
	const struct samples *samples = &quantize->samples;
	int err = 0;

	for (uint32_t k = 0; !err && k < samples->input_count; k++) {
		if (samples->sources[k].file->content != NPU_CONTENT_PICTURE)
			err = npu_model_check_pixel_span(quantize->session.model, k, &inputs[k],
							 diag);
	}
	progress_draw(samples_fraction(samples), "calibrating with sample %zu", samples->count + 1);
	return err
		       ?: npu_quantizer_calibrate_named(quantize->quantizer, name, inputs,
							samples->input_count, diag);
}

/* A picture may be brighter or darker than any sample, and must not be clipped. */
static int span_all_pixels(struct quantize *quantize, struct npu_diag *diag)
{
	int err = 0;

	for (uint32_t k = 0; !err && k < quantize->samples.input_count; k++) {
		float low, high;
		const int source =
			npu_model_get_pixel_span(quantize->session.model, k, &low, &high, NULL);

		if (source == NPU_PIXELS_RECORDED || quantize->samples.sources[k].had_picture)
			err = npu_quantizer_widen_input(quantize->quantizer, k, low, high, diag);
	}
	return err;
}

static int show_progress(void *context, const char *activity, double fraction)
{
	(void)context;
	progress_draw(fraction, "%s", activity);
	return 0;
}

static int create_quantizer(struct quantize *quantize, struct npu_diag *diag)
{
	int err = npu_quantizer_create(quantize->session.model, &quantize->quantizer, diag);

	if (err)
		return err;
	npu_quantizer_set_progress(quantize->quantizer, show_progress, NULL);
	err = npu_quantizer_set_device(quantize->quantizer, quantize->session.device, diag);
	if (!err && quantize->goal)
		err = npu_quantizer_set_goal(quantize->quantizer, quantize->goal, diag);
	for (uint32_t i = 0; !err && i < quantize->forced_count; i++)
		err = npu_quantizer_force_layer(quantize->quantizer, quantize->forced[i].name,
						quantize->forced[i].precision, diag);
	return err;
}

static int calibrate(struct quantize *quantize, struct npu_diag *diag)
{
	struct samples *samples = &quantize->samples;
	int err = samples_find(samples, &quantize->session, &quantize->options, diag);

	if (err)
		return err;
	err = create_quantizer(quantize, diag);
	err = err ?: samples_for_each(samples, calibrate_with, quantize, diag);
	progress_wipe();
	if (err)
		return err;
	samples_note_skipped(samples);
	return span_all_pixels(quantize, diag);
}

static int suggest(const char *advice, int err, struct npu_diag *diag)
{
	const struct npu_diag cause = *diag;

	return npu_diag_fail(diag, err, "%s. %s", cause.message, advice);
}

/* The tool reports on a ruined model too, so it takes the verdict apart from the conversion. */
static int convert(struct quantize *quantize, struct npu_diag *diag)
{
	int err;

	err = npu_quantizer_finish(quantize->quantizer, quantize->flags | NPU_QUANTIZE_ACCEPT_LOSS,
				   &quantize->result, diag);
	progress_wipe();
	if (err == -EDOM)
		return suggest("Give typical samples, all prepared alike, or use --accept-strays",
			       err, diag);
	return err ? npu_diag_wrap(diag, err, "%s", quantize->session.model_path) : 0;
}

static int store(const struct quantize *quantize, struct npu_diag *diag)
{
	struct npu_program *program = NULL;
	int err = npu_program_compile(quantize->result, quantize->session.device, &program, diag);

	err = err ?: npu_program_save(program, quantize->path, diag);
	npu_program_destroy(program);
	return err;
}

static int conclude(const struct quantize *quantize, struct npu_diag *diag)
{
	struct npu_diag verdict;
	const int judged = npu_quantizer_judge(quantize->quantizer, &verdict);
	struct quantize_report report = {
		.quantizer = quantize->quantizer,
		.samples = &quantize->samples,
		.path = quantize->path,
		.why_ruined = judged ? verdict.message : NULL,
		.written = !judged || (quantize->flags & NPU_QUANTIZE_ACCEPT_LOSS),
	};
	int err = npu_quantizer_get_summary(quantize->quantizer, &report.summary, diag);

	if (judged && judged != -ERANGE)
		return npu_diag_fail(diag, judged, "%s", verdict.message);
	if (!err && quantize->html)
		err = quantize_report_save_page(&report, quantize->html, diag);
	if (!err && report.written)
		err = store(quantize, diag);
	if (!err)
		err = quantize->json ? quantize_report_json(&report, diag)
				     : quantize_report_print(&report, quantize->all_layers, diag);
	if (err || report.written)
		return err;
	fflush(stdout);
	*diag = verdict;
	return suggest("Nothing was written; --accept-loss stores it anyway", judged, diag);
}

int cli_quantize(int argc, char **argv)
{
	struct quantize quantize = { 0 };
	struct npu_diag diag;
	int err;

	cli_parse(&argp, argc, argv, &quantize);
	err = guard_stdout(&quantize.session.guard, &diag);
	err = err ?: guard_write(&quantize.session.guard, quantize.path, "the file of -o", &diag);
	err = err
		      ?: guard_write(&quantize.session.guard, quantize.html, "the file of --html",
				     &diag);
	err = err ?: guard_program_name(quantize.path, &diag);
	err = err ?: session_open(&quantize.session, &diag);
	err = err ?: calibrate(&quantize, &diag);
	err = err ?: convert(&quantize, &diag);
	err = err ?: conclude(&quantize, &diag);

	npu_model_destroy(quantize.result);
	npu_quantizer_destroy(quantize.quantizer);
	samples_release(&quantize.samples);
	session_close(&quantize.session);
	free(quantize.forced);
	free((void *)quantize.options.arrays);
	return cli_finish(err, &diag);
}
