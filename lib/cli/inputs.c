// SPDX-License-Identifier: MIT
/* Fills a session's inputs: from the files of -i, or with seeded values. */
#include <npu/archive.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "cli/session.h"

struct input_file {
	const char *path;
	uint8_t *data; /* NULL for the input that a batch fills */
	size_t bytes;
	uint32_t input;
};

error_t session_add_input(struct session *session, const char *arg, const struct argp_state *state)
{
	if (!session->input_args)
		session->input_args = calloc(state->argc, sizeof(*session->input_args));
	if (!session->input_args)
		return ENOMEM;
	session->input_args[session->input_arg_count++] = arg;
	return 0;
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct session *session = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &session->pixels;
		return 0;
	case 'i':
		return session_add_input(session, arg, state);
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option options[] = {
	{ "input", 'i', "[NAME=]FILE", 0,
	  "A .npy, JPEG, PNG, WebP or BMP file for the next input, or for the one of that name. "
	  "A .npz file gives several inputs",
	  0 },
	{ 0 },
};

static const struct argp_child children[] = { { .argp = &pixels_argp }, { 0 } };

const struct argp session_input_argp = { .options = options,
					 .parser = parse_option,
					 .children = children };
const struct argp session_pixel_argp = { .parser = parse_option, .children = children };

static int refuse_input(const struct session *session, uint32_t input, const char *why,
			struct npu_diag *diag)
{
	struct npu_operand_info info;
	int err = npu_model_get_input(session->model, input, &info, diag);

	return err ?: npu_diag_fail(diag, -EINVAL, "input %u '%s': %s", input, info.name, why);
}

int session_split_input(const struct session *session, const char *arg, const char **path,
			uint32_t *named, struct npu_diag *diag)
{
	const char *equals = strchr(arg, '=');
	char *name;
	int input;

	*path = arg;
	*named = NPU_NO_INPUT;
	if (!equals)
		return 0;
	name = strndup(arg, equals - arg);
	if (!name)
		return npu_diag_no_memory(diag);
	input = npu_model_find_input(session->model, name, diag);
	free(name);
	if (input < 0)
		return access(arg, F_OK) ? npu_diag_wrap(diag, -EINVAL, "'%s' is no file, and", arg)
					 : 0;
	*path = equals + 1;
	*named = input;
	return 0;
}

/* The files of -i, with each array of a .npz file as one. There is room for one too many. */
struct input_files {
	struct input_file *items;
	uint32_t count;
};

/* numpy.savez() calls the arrays that it is given without names arr_0, arr_1 and so on. */
static int name_member(const struct session *session, const struct npu_archive *archive,
		       uint32_t index, struct input_file *file, struct npu_diag *diag)
{
	const char *name = npu_archive_name(archive, index);
	const bool alone = !npu_archive_name(archive, 1);
	char unnamed[16];
	int input;

	if (file->input != NPU_NO_INPUT)
		return alone ? 0
			     : npu_diag_fail(diag, -EINVAL, "one input cannot take several arrays");
	input = npu_model_find_input(session->model, name, diag);
	if (input >= 0) {
		file->input = input;
		return 0;
	}
	snprintf(unnamed, sizeof(unnamed), "arr_%u", index);
	if (!strcmp(name, unnamed) || (alone && npu_model_input_count(session->model) == 1))
		return 0;
	return input;
}

/* Gives the member the form of a .npy file, so that it takes the same route as one. */
static int load_member(struct npu_archive *archive, uint32_t index, struct input_file *file,
		       struct npu_diag *diag)
{
	struct npu_array array;
	char *data = NULL;
	FILE *out;
	int err = npu_archive_read(archive, index, &array, diag);

	if (err)
		return err;
	out = open_memstream(&data, &file->bytes);
	err = out ? npu_array_write(&array, out, diag) : 0;
	if (!out || (ferror(out) | fclose(out)) || !data)
		err = npu_diag_no_memory(diag);
	file->data = (uint8_t *)data;
	npu_array_release(&array);
	return err;
}

static int add_members(const struct session *session, const struct input_file *whole,
		       struct input_files *files, struct npu_diag *diag)
{
	struct npu_archive *archive;
	int err = npu_archive_open(whole->path, &archive, diag);

	if (err)
		return err;
	for (uint32_t i = 0; !err && npu_archive_name(archive, i) &&
			     files->count <= npu_model_input_count(session->model);
	     i++) {
		struct input_file *file = &files->items[files->count++];

		*file = (struct input_file){ .path = whole->path, .input = whole->input };
		err = name_member(session, archive, i, file, diag);
		err = err ?: load_member(archive, i, file, diag);
	}
	npu_archive_close(archive);
	return err ? npu_diag_wrap(diag, err, "%s", whole->path) : 0;
}

static int add_argument(const struct session *session, const char *arg, struct input_files *files,
			struct npu_diag *diag)
{
	struct input_file file = { 0 };
	int err = session_split_input(session, arg, &file.path, &file.input, diag);

	if (!err && session->is_batch && cli_is_folder(file.path)) {
		files->items[files->count++] = file;
		return 0;
	}
	err = err
		      ?: npu_file_read(file.path, NPU_MAX_INPUT_FILE_BYTES, &file.data, &file.bytes,
				       diag);
	if (err)
		return err;
	if (npu_content_identify(file.data, file.bytes) != NPU_CONTENT_ARCHIVE) {
		files->items[files->count++] = file;
		return 0;
	}
	free(file.data);
	return add_members(session, &file, files, diag);
}

/* Names take their inputs first, and there must be one other file for each of the rest. */
static int check_count(const struct session *session, const struct input_files *files,
		       struct npu_diag *diag)
{
	const uint32_t count = npu_model_input_count(session->model);
	bool *named = calloc(count + 1, sizeof(*named));
	uint32_t unnamed = 0;
	int err = named ? 0 : npu_diag_no_memory(diag);

	for (uint32_t i = 0; !err && i < files->count; i++) {
		const uint32_t input = files->items[i].input;

		if (input == NPU_NO_INPUT)
			unnamed++;
		else if (named[input])
			err = refuse_input(session, input, "is given twice", diag);
		else
			named[input] = true;
	}
	if (!err && files->count > count)
		err = npu_diag_fail(diag, -EINVAL, "%s: the model has %u input%s, not %u%s",
				    session->model_path, count, count == 1 ? "" : "s",
				    MAX(files->count, session->input_arg_count),
				    files->count > session->input_arg_count ? " or more" : "");
	for (uint32_t k = 0; !err && k < count; k++)
		if (!named[k] && !unnamed--)
			err = refuse_input(session, k, "is missing; give one -i for each input",
					   diag);
	free(named);
	return err;
}

static int ask_for_names(const struct session *session, const struct npu_offer *offers,
			 struct npu_diag *diag)
{
	const uint32_t count = npu_model_input_count(session->model);
	const char *joint = ", as in";

	for (uint32_t i = 0; i < count * count; i++) {
		const uint32_t input = i % count;
		const struct npu_diag so_far = *diag;
		struct npu_operand_info info;
		bool wanted =
			npu_model_input_position(session->model, input, NULL) == (int)(i / count);

		for (uint32_t k = 0; wanted && k < count; k++)
			wanted = offers[k].input != input;
		if (wanted && !npu_model_get_input(session->model, input, &info, NULL)) {
			npu_diag_set(diag, "%s%s -i %s=FILE", so_far.message, joint, info.name);
			joint = "";
		}
	}
	return -EINVAL;
}

static int place_files(const struct session *session, struct input_files *files,
		       struct npu_diag *diag)
{
	struct npu_offer *offers = calloc(files->count + 1, sizeof(*offers));
	int err;

	if (!offers)
		return npu_diag_no_memory(diag);
	for (uint32_t i = 0; i < files->count; i++)
		offers[i] = (struct npu_offer){ .file = files->items[i].data,
						.bytes = files->items[i].bytes,
						.input = files->items[i].input };
	err = npu_model_place_offers(session->model, offers, diag);
	if (err == -ENOTUNIQ)
		err = ask_for_names(session, offers, diag);
	for (uint32_t i = 0; i < files->count; i++)
		files->items[i].input = offers[i].input;
	free(offers);
	return err;
}

/* Results are shown on the first picture, or else on the first array that has a picture's shape. */
static int fit_file(struct session *session, struct input_file *file, struct npu_diag *diag)
{
	const struct npu_offer offer = { .file = file->data, .bytes = file->bytes };
	const bool is_picture =
		npu_content_identify(file->data, file->bytes) == NPU_CONTENT_PICTURE;
	struct npu_frame frame;
	int err = npu_model_fit_offer(session->model, file->input, &offer,
				      &session->inputs[file->input], &frame, diag);

	if (err)
		return npu_diag_wrap(diag, err, "%s", file->path);
	if (is_picture && !session->subject.file) {
		session->subject = (struct subject){ file->data, file->bytes, frame };
		file->data = NULL;
	} else if (!session->subject.frame.input_width) {
		session->subject.frame = frame;
	}
	return 0;
}

static int read_files(struct session *session, struct input_files *files, struct npu_diag *diag)
{
	const uint32_t count = npu_model_input_count(session->model);
	int err = 0;

	for (uint32_t i = 0; !err && i < session->input_arg_count && files->count <= count; i++)
		err = add_argument(session, session->input_args[i], files, diag);
	err = err ?: check_count(session, files, diag);
	err = err ?: place_files(session, files, diag);
	for (uint32_t i = 0; !err && i < count; i++)
		if (files->items[i].data)
			err = fit_file(session, &files->items[i], diag);
	if (err || session->subject.file || session->is_batch || !pixels_given(&session->pixels))
		return err;
	return npu_diag_fail(diag, -EINVAL,
			     PIXEL_OPTIONS " apply only to pictures. An array must hold the values "
					   "that the model takes");
}

/* Its pages stay untouched until a run, so a model that is too large is refused quickly. */
static int reserve_input(struct session *session, uint32_t input, struct npu_diag *diag)
{
	struct npu_array *array = &session->inputs[input];
	int err = npu_model_get_input(session->model, input, &array->info, diag);

	if (err)
		return err;
	if (npu_model_input_decides_shapes(session->model, input))
		return refuse_input(session, input, "decides the model's shapes: give it with -i",
				    diag);
	array->data = calloc(1, array->info.bytes + 1);
	return array->data ? 0 : npu_diag_no_memory(diag);
}

int session_read_inputs(struct session *session, struct npu_diag *diag)
{
	const uint32_t count = npu_model_input_count(session->model);
	struct input_files files = { calloc(count + 1, sizeof(*files.items)), 0 };
	int err = 0;

	session->inputs = calloc(count + 1, sizeof(*session->inputs));
	if (!files.items || !session->inputs)
		err = npu_diag_no_memory(diag);
	if (!err && session->input_arg_count && !(session->is_batch && count == 1))
		err = read_files(session, &files, diag);
	for (uint32_t k = 0; !err && !session->input_arg_count && k < count; k++)
		err = reserve_input(session, k, diag);
	for (uint32_t i = 0; i < files.count; i++)
		free(files.items[i].data);
	free(files.items);
	return err;
}

/* level is a byte. Plain integers may be indexes, and stay 0. */
static void invent_element(const struct npu_array *array, size_t i, int level)
{
	/* As float16, which C lacks: either sign, and a size from 1/16 up to 1/8. */
	const uint16_t half = (level & 0x80) << 8 | 0x2c00 | (level & 0x7f) << 3;

	switch (array->info.type) {
	case NPU_FLOAT16:
	case NPU_TENSOR_FLOAT16:
		((uint16_t *)array->data)[i] = half;
		break;
	case NPU_FLOAT32:
	case NPU_TENSOR_FLOAT32:
		((float *)array->data)[i] = (float)(level - 128) / 1024;
		break;
	case NPU_TENSOR_FLOAT64:
		((double *)array->data)[i] = (level - 128) / 1024.0;
		break;
	case NPU_TENSOR_QUANT8_ASYMM:
		((uint8_t *)array->data)[i] = level;
		break;
	case NPU_TENSOR_QUANT8_ASYMM_SIGNED:
	case NPU_TENSOR_QUANT8_SYMM:
	case NPU_TENSOR_QUANT8_SYMM_PER_CHANNEL:
		((int8_t *)array->data)[i] = (int8_t)(level - 128);
		break;
	case NPU_TENSOR_QUANT16_ASYMM:
	case NPU_TENSOR_QUANT16_SYMM:
		((int16_t *)array->data)[i] = (int16_t)(level - 128);
		break;
	default:
		break;
	}
}

void session_invent_inputs(struct session *session)
{
	const uint32_t count = npu_model_input_count(session->model);

	if (session->input_arg_count || !count)
		return;
	cli_note("no -i was given, so the inputs are random");
	for (uint32_t k = 0; k < count; k++) {
		const size_t elements = npu_array_elements(&session->inputs[k]);
		unsigned int seed = k;

		for (size_t i = 0; i < elements; i++)
			invent_element(&session->inputs[k], i, rand_r(&seed) % 256);
	}
}
