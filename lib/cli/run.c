// SPDX-License-Identifier: MIT
#include "cli/run.h"

#include <libgen.h>
#include <stdlib.h>
#include <string.h>

#include "cli/hints.h"
#include "cli/output_folder.h"
#include "cli/progress.h"

#define MAX_REPEATS 10000000

enum {
	OPTION_LABELS = 0x200,
	OPTION_LABEL_NUMBERS,
	OPTION_REPEAT,
	OPTION_CHECK
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct run *run = state->input;
	char *end;

	switch (key) {
	case ARGP_KEY_INIT:
		session_adopt(&run->session, state);
		state->child_inputs[2] = &run->objects;
		return 0;
	case 'o':
		run->folder = arg;
		return 0;
	case OPTION_LABELS:
		run->labels.path = arg;
		return 0;
	case OPTION_LABEL_NUMBERS:
		if (!labels_parse_numbers(arg, &run->labels.numbers))
			argp_error(state, "--numbered-labels takes from-0, from-1 or text");
		return 0;
	case OPTION_REPEAT:
		run->repeats = strtoul(arg, &end, 10);
		if (*end || !run->repeats || run->repeats > MAX_REPEATS)
			argp_error(state, "--repeat takes a number from 1 to %d", MAX_REPEATS);
		return 0;
	case CLI_KEY_JSON:
		run->json = true;
		return 0;
	case OPTION_CHECK:
		run->check = true;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option options[] = {
	{ "output", 'o', "DIR", 0,
	  "Write output K to DIR/output_K.npy, and remove those of an earlier model", 0 },
	{ "labels", OPTION_LABELS, "FILE", 0, "Name the classes, with a label on each line", 0 },
	{ "numbered-labels", OPTION_LABEL_NUMBERS, "HOW", 0,
	  "What numbers before the labels are, if the file leaves that open: classes counted "
	  "from-0 or from-1, or only text",
	  0 },
	{ "repeat", OPTION_REPEAT, "N", 0,
	  "Run N times and give the median time. A model's variables carry over", 0 },
	{ "check", OPTION_CHECK, NULL, 0,
	  "Compare with the CPU, and name the first layer that differs", 0 },
	CLI_JSON_OPTION,
	{ 0 },
};

static const struct argp_child children[] = {
	{ .argp = &session_model_argp },
	{ .argp = &session_input_argp },
	{ .argp = &objects_argp },
	{ 0 },
};

static const struct argp argp = {
	.options = options,
	.parser = parse_option,
	.children = children,
	.args_doc = "MODEL [PICTURE|FOLDER...]",
	.doc = "Run a .tflite file, an .onnx file or a stored program. Given a folder or several pictures, it runs each of them, and --json prints a line for each.\v"
	       "Examples:\n"
	       "  npu run mobilenet.tflite -i photo.jpg --labels labels.txt\n"
	       "  npu run mobilenet.tflite -i photos --fit crop --json\n"
	       "  npu run yolo.npu -i street.jpg --fit letterbox --head yolo --draw boxes.png\n"
	       "  npu run model.tflite -i tokens=a.npy -i mask=b.npy -o results\n"
	       "  npu run float.tflite -i photo.png --mean 127.5 --std 127.5 -d cpu\n"
	       "  npu run model.tflite -i input.npy -d sim:soc-256 --check --json",
};

static int compare_times(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) -
	       (*(const uint64_t *)a < *(const uint64_t *)b);
}

static int run_repeatedly(struct run *run, struct npu_diag *diag)
{
	struct session *session = &run->session;
	uint64_t *times = calloc(run->repeats, sizeof(*times));
	const unsigned long middle = (run->repeats - 1) / 2;
	int err = 0;

	if (!times)
		return npu_diag_no_memory(diag);
	for (unsigned long i = 0; !err && i < run->repeats; i++) {
		const bool checks = run->check && !i;
		int result = checks ? npu_request_check(session->request, diag)
				    : npu_request_run(session->request, diag);

		if (checks)
			run->checked_layers = result;
		err = session_end_run(session, result, diag);
		npu_request_get_stats(session->request, &run->stats, NULL);
		times[i] = run->stats.run_ns;
	}
	qsort(times, run->repeats, sizeof(*times), compare_times);
	run->run_ms = (double)times[middle] / CLI_NS_PER_MS;
	free(times);
	return err;
}

/* Where one run's files go. Each is NULL if it is not asked for. */
struct destination {
	const char *folder, *drawing;
	char folder_text[PATH_MAX], drawing_text[PATH_MAX];
};

static int join(char path[static PATH_MAX], const char *folder, const char *name,
		const char *ending, struct npu_diag *diag)
{
	if (*folder && snprintf(path, PATH_MAX, "%s/%s%s", folder, name, ending) < PATH_MAX)
		return 0;
	return npu_diag_fail(diag, -EINVAL, "'%s': the folder's name is empty or too long", folder);
}

/* In a batch, each file's results go by its own name. file is NULL outside one. */
static int find_destination(const struct run *run, const struct sample_file *file,
			    struct destination *to, struct npu_diag *diag)
{
	int err = 0;

	to->folder = run->folder;
	to->drawing = run->objects.drawing;
	if (file && to->folder) {
		err = join(to->folder_text, to->folder, file->name, "", diag);
		to->folder = to->folder_text;
	}
	if (!err && file && to->drawing) {
		if (!npu_picture_check_path(to->drawing, NULL))
			return npu_diag_fail(diag, -EINVAL,
					     "%s: for many pictures, --draw takes a folder",
					     to->drawing);
		err = join(to->drawing_text, to->drawing, file->name,
			   npu_picture_check_path(file->name, NULL) ? ".png" : "", diag);
		to->drawing = to->drawing_text;
	}
	return err;
}

static int guard_destination(struct run *run, const struct sample_file *file, struct npu_diag *diag)
{
	struct session *session = &run->session;
	struct destination to;
	int err = find_destination(run, file, &to, diag);

	if (!err && to.folder)
		err = output_folder_guard(to.folder, npu_model_output_count(session->model),
					  &session->guard, diag);
	if (!err && to.drawing)
		err = npu_picture_check_path(to.drawing, diag)
			      ?: guard_write(&session->guard, to.drawing, "a file of --draw", diag);
	return err;
}

static int save(struct run *run, const struct sample_file *file, struct npu_diag *diag)
{
	const struct session *session = &run->session;
	struct destination to;
	int err = find_destination(run, file, &to, diag);

	if (!err && to.drawing && file)
		err = npu_folder_create(dirname(strdupa(to.drawing)), 0777, diag);
	if (!err && to.drawing)
		err = objects_draw(&run->objects, &session->subject, to.drawing, diag);
	if (!err && to.folder)
		err = output_folder_save(to.folder, npu_model_output_count(session->model),
					 session->request, diag);
	return err;
}

static bool outputs_changed(const struct run *run)
{
	for (uint32_t k = 0; k < run->results.output_count; k++) {
		struct npu_array now;

		if (npu_request_get_output(run->session.request, k, &now, NULL) ||
		    memcmp(now.info.dims, run->objects.outputs[k].info.dims,
			   sizeof(now.info.dims)) != 0)
			return true;
	}
	return false;
}

/* The labels are those of the boxes or the mask, if the model gives either. */
static int prepare_results(struct run *run, struct npu_diag *diag)
{
	const struct label_file *labels = run->labels.path ? &run->labels : NULL;
	const bool stale = !run->results.request || outputs_changed(run);
	int err = objects_prepare(&run->objects, &run->session, labels, diag);

	if (err || !stale)
		return err;
	results_release(&run->results);
	return results_init(&run->results, &run->session, run->objects.head.kind ? NULL : labels,
			    diag);
}

/* Runs the inputs that the session has read. */
static int run_one(struct run *run, const struct sample_file *file, struct npu_diag *diag)
{
	struct session *session = &run->session;
	const bool first = !session->request;
	int err = 0;

	if (run->objects.drawing && !session->subject.file)
		return npu_diag_fail(diag, -EINVAL,
				     "--draw needs a picture to draw on, given with -i");
	err = session_bind(session, diag);
	if (!err && run->check)
		err = session_need_engine(session, diag);
	err = err ?: prepare_results(run, diag);
	err = err ?: npu_request_reset_state(session->request, diag);
	if (err)
		return err;
	if (first) {
		session_invent_inputs(session);
		hint_at_idle_engine(session);
	}
	err = run_repeatedly(run, diag);
	err = err ?: objects_read(&run->objects, session, diag);
	return err ?: save(run, file, diag);
}

static int print_line(const struct run *run, const char *path, const struct npu_diag *failure,
		      struct npu_diag *diag)
{
	if (failure)
		cli_note("%s", failure->message);
	if (run->json) {
		json_t *line = json_pack("{so so}", "file", cli_json_text(path), "error",
					 failure ? cli_json_text(failure->message) : json_null());

		if (!failure && json_object_update_new(line, run_json(run))) {
			json_decref(line);
			line = NULL;
		}
		return cli_print_json_line(line, diag);
	}
	if (failure)
		return 0;
	npu_text_print(stdout, path);
	fputs(run->objects.head.kind ? ": " : ":", stdout);
	if (run->objects.head.kind)
		objects_print(&run->objects, &run->session.subject.frame);
	else
		results_print_briefly(&run->results);
	return 0;
}

/* A file that cannot be read is reported and passed over. Any other failure ends the batch. */
static int run_batch(struct run *run, struct npu_diag *diag)
{
	const struct sample_files *files = &run->batch.files;
	const int64_t start = cli_now_ns();
	double seconds = 0, set_up_ms = 0;
	size_t done = 0;
	int err = 0;

	for (size_t i = 0; !err && i < files->count; i++) {
		struct npu_diag failure;
		const int unread = batch_advance(&run->batch, &run->session, &failure);

		if (!unread)
			err = run_one(run, &files->items[i], diag);
		if (!unread && !done++)
			set_up_ms = run->session.compile_ms;
		seconds = (cli_ms_since(start) - set_up_ms) / 1000;
		progress_wipe();
		err = err ?: print_line(run, files->items[i].path, unread ? &failure : NULL, diag);
		if (!err && fflush(stdout))
			err = npu_diag_errno(diag, "cannot write the output");
		if (!err && i + 1 < files->count)
			progress_draw((double)(i + 1) / (double)files->count,
				      "%zu done, %.1f pictures a second", i + 1,
				      (double)done / seconds);
	}
	if (err)
		return err;
	fprintf(run->json ? stderr : stdout, "%zu picture%s in %.2f s, %.1f pictures a second\n",
		done, done == 1 ? "" : "s", seconds, (double)done / seconds);
	if (done == files->count)
		return 0;
	return npu_diag_fail(diag, -EINVAL, "%zu of %zu files could not be read",
			     files->count - done, files->count);
}

static int execute(struct run *run, struct npu_diag *diag)
{
	struct session *session = &run->session;
	int err = guard_stdout(&session->guard, diag);

	err = err ?: guard_read(&session->guard, run->labels.path, "the label file", diag);
	err = err ?: session_open(session, diag);
	err = err ?: batch_find(&run->batch, session, diag);
	for (size_t i = 0; !err && i < run->batch.files.count; i++)
		err = guard_destination(run, &run->batch.files.items[i], diag);
	if (!err && !session->is_batch)
		err = guard_destination(run, NULL, diag);
	err = err ?: session_read_inputs(session, diag);
	if (err || session->is_batch)
		return err ?: run_batch(run, diag);
	err = run_one(run, NULL, diag);
	if (err)
		return err;
	return run->json ? cli_print_json(run_json(run), diag) : run_print_report(run, diag);
}

int cli_run(int argc, char **argv)
{
	struct run run = { .session.takes_many = true, .repeats = 1 };
	struct npu_diag diag;
	int err;

	cli_parse(&argp, argc, argv, &run);
	err = execute(&run, &diag);
	batch_release(&run.batch);
	objects_release(&run.objects);
	results_release(&run.results);
	session_close(&run.session);
	return cli_finish(err, &diag);
}
