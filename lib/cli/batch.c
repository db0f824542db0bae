// SPDX-License-Identifier: MIT
#include "cli/batch.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static bool is_picture_file(const char *path)
{
	char start[NPU_CONTENT_BYTES];
	struct stat status;
	/* Looking into a pipe would use it up. */
	FILE *file = !stat(path, &status) && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
	const size_t bytes = file ? fread(start, 1, sizeof(start), file) : 0;

	if (file)
		fclose(file);
	return npu_content_identify(start, bytes) == NPU_CONTENT_PICTURE;
}

static bool has_picture(const struct sample_files *files, size_t first)
{
	for (size_t i = first; i < files->count; i++)
		if (files->items[i].content == NPU_CONTENT_PICTURE)
			return true;
	return false;
}

/* Arrays that lie among pictures are their labels or results. */
static void drop_arrays(struct sample_files *files, size_t first)
{
	size_t kept = first;

	for (size_t i = first; i < files->count; i++) {
		if (files->items[i].content == NPU_CONTENT_ARRAY ||
		    files->items[i].content == NPU_CONTENT_ARCHIVE)
			free(files->items[i].path);
		else
			files->items[kept++] = files->items[i];
	}
	files->count = kept;
}

static int add_path(struct sample_files *files, const char *path, struct npu_diag *diag)
{
	const size_t first = files->count;
	json_t *skipped = NULL;
	int err = sample_files_find(files, path, &skipped, diag);

	if (!err && files->count == first)
		err = npu_diag_fail(diag, -ENOENT, "%s has no picture or .npy file", path);
	if (!err && !cli_is_folder(path))
		files->items[first].name = basename(files->items[first].path);
	else if (!err && has_picture(files, first))
		drop_arrays(files, first);
	return err;
}

static int list_files(struct batch *batch, const struct session *session, struct npu_diag *diag)
{
	const bool alone = npu_model_input_count(session->model) == 1;
	int err = 0;

	for (uint32_t i = 0; !err && i < session->input_arg_count; i++) {
		const char *path;
		uint32_t input;

		err = session_split_input(session, session->input_args[i], &path, &input, diag);
		if (err || (!alone && !cli_is_folder(path)))
			continue;
		if (!alone && (input == NPU_NO_INPUT || batch->files.count))
			return npu_diag_fail(
				diag, -EINVAL,
				"%s: one of a model's several inputs may take a folder, as in -i NAME=FOLDER",
				path);
		batch->input = alone ? 0 : input;
		err = add_path(&batch->files, path, diag);
	}
	return err;
}

int batch_find(struct batch *batch, struct session *session, struct npu_diag *diag)
{
	const bool too_many =
		npu_model_input_count(session->model) == 1 && session->input_arg_count > 1;
	struct npu_picture_format format;
	int err = 0;

	for (uint32_t i = 0; !session->is_batch && i < session->input_arg_count; i++) {
		const char *path;
		uint32_t input;

		err = session_split_input(session, session->input_args[i], &path, &input, diag);
		if (err)
			return err;
		session->is_batch = cli_is_folder(path) || (too_many && is_picture_file(path));
	}
	if (!session->is_batch)
		return 0;
	batch->model = session->model;
	err = list_files(batch, session, diag);
	for (size_t i = 0; !err && i < batch->files.count; i++)
		err = guard_read(&session->guard, batch->files.items[i].path, "an input", diag);
	if (err)
		return err;
	if (!has_picture(&batch->files, 0))
		return pixels_given(&session->pixels)
			       ? npu_diag_fail(diag, -EINVAL,
					       PIXEL_OPTIONS " apply only to pictures")
			       : 0;
	/* What is wrong with the model is said once, and not for each picture. */
	err = npu_model_get_picture_format(session->model, batch->input, &format, diag);
	return err < 0 ? npu_diag_wrap(diag, err, "%s", session->model_path) : 0;
}

static void *read_next(void *context)
{
	struct batch *batch = context;
	const char *path = batch->files.items[batch->next].path;
	struct subject *subject = &batch->subject;

	batch->err = npu_file_read(path, NPU_MAX_INPUT_FILE_BYTES, &subject->file, &subject->bytes,
				   &batch->diag);
	if (batch->err)
		return NULL;
	batch->err = npu_model_fit_offer(
		batch->model, batch->input,
		&(struct npu_offer){ .file = subject->file, .bytes = subject->bytes },
		&batch->array, &subject->frame, &batch->diag);
	if (batch->err)
		npu_diag_prefix(&batch->diag, "%s", path);
	if (npu_content_identify(subject->file, subject->bytes) != NPU_CONTENT_PICTURE) {
		free(subject->file);
		subject->file = NULL;
	}
	return NULL;
}

int batch_advance(struct batch *batch, struct session *session, struct npu_diag *diag)
{
	int err;

	if (batch->has_thread)
		pthread_join(batch->thread, NULL);
	else
		read_next(batch);
	err = batch->err;
	*diag = batch->diag;
	npu_array_release(&session->inputs[batch->input]);
	free(session->subject.file);
	session->inputs[batch->input] = batch->array;
	session->subject = batch->subject;
	batch->array = (struct npu_array){ 0 };
	batch->subject = (struct subject){ 0 };
	batch->has_thread = ++batch->next < batch->files.count &&
			    !pthread_create(&batch->thread, NULL, read_next, batch);
	return err;
}

void batch_release(struct batch *batch)
{
	if (batch->has_thread)
		pthread_join(batch->thread, NULL);
	npu_array_release(&batch->array);
	free(batch->subject.file);
	sample_files_release(&batch->files);
}
