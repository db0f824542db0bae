// SPDX-License-Identifier: MIT
#include "cli/batch.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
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

static void *read_file(void *context)
{
	struct batch_reader *reader = context;
	struct subject *subject = &reader->subject;

	reader->err = npu_file_read(reader->path, NPU_MAX_INPUT_FILE_BYTES, &subject->file,
				    &subject->bytes, &reader->diag);
	if (reader->err)
		return NULL;
	reader->err = npu_model_fit_offer(
		reader->batch->model, reader->batch->input,
		&(struct npu_offer){ .file = subject->file, .bytes = subject->bytes },
		&reader->array, &subject->frame, &reader->diag);
	if (reader->err)
		npu_diag_prefix(&reader->diag, "%s", reader->path);
	if (npu_content_identify(subject->file, subject->bytes) != NPU_CONTENT_PICTURE) {
		free(subject->file);
		subject->file = NULL;
	}
	return NULL;
}

static void read_ahead(struct batch *batch)
{
	const size_t end =
		MIN(batch->taken + MIN(npu_get_threads(), BATCH_MAX_READERS), batch->files.count);

	for (; batch->begun < end; batch->begun++) {
		struct batch_reader *reader = &batch->readers[batch->begun % BATCH_MAX_READERS];

		reader->batch = batch;
		reader->path = batch->files.items[batch->begun].path;
		reader->has_thread = !pthread_create(&reader->thread, NULL, read_file, reader);
	}
}

int batch_advance(struct batch *batch, struct session *session, struct npu_diag *diag)
{
	struct batch_reader *reader = &batch->readers[batch->taken % BATCH_MAX_READERS];
	int err;

	read_ahead(batch);
	if (reader->has_thread)
		pthread_join(reader->thread, NULL);
	else
		read_file(reader);
	err = reader->err;
	*diag = reader->diag;
	npu_array_release(&session->inputs[batch->input]);
	free(session->subject.file);
	session->inputs[batch->input] = reader->array;
	session->subject = reader->subject;
	*reader = (struct batch_reader){ 0 };
	batch->taken++;
	read_ahead(batch);
	return err;
}

void batch_release(struct batch *batch)
{
	for (size_t k = 0; k < BATCH_MAX_READERS; k++) {
		struct batch_reader *reader = &batch->readers[k];

		if (reader->has_thread)
			pthread_join(reader->thread, NULL);
		npu_array_release(&reader->array);
		free(reader->subject.file);
	}
	sample_files_release(&batch->files);
}
