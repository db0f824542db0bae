// SPDX-License-Identifier: MIT
/*
 * Each input has a list of files, and the lists run side by side. A file is a picture, an array,
 * or an archive of which some members are chosen. Each array is a stack of one sample or more.
 */
#include "cli/samples.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define OPTION_ARRAY 0x300
#define MAX_NOTED_SKIPS 3

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct sample_options *options = state->input;

	if (key != OPTION_ARRAY)
		return ARGP_ERR_UNKNOWN;
	if (!options->arrays)
		options->arrays = calloc(state->argc, sizeof(*options->arrays));
	if (!options->arrays)
		return ENOMEM;
	options->arrays[options->array_count++] = arg;
	return 0;
}

static const struct argp_option array_options[] = {
	{ "array", OPTION_ARRAY, "[INPUT=]NAME", 0,
	  "The array of a .npz file that holds the samples, where that is not plain", 0 },
	{ 0 },
};

const struct argp samples_argp = { .options = array_options, .parser = parse_option };

static const char *input_name(const struct samples *samples, uint32_t input)
{
	struct npu_operand_info info;

	return npu_model_get_input(samples->session->model, input, &info, NULL) ? "" : info.name;
}

/* Returns 1 once it has listed FOLDER/NAME or FOLDER/NAME.npy, and 0 if there is neither. */
static int find_own_files(struct samples *samples, uint32_t input, const char *folder,
			  struct npu_diag *diag)
{
	static const char *const suffixes[] = { "", ".npy" };
	const char *name = input_name(samples, input);
	int found = 0;

	for (size_t i = 0; !found && *name && i < CLI_COUNT_OF(suffixes); i++) {
		char *path;

		if (asprintf(&path, "%s/%s%s", folder, name, suffixes[i]) < 0)
			return npu_diag_no_memory(diag);
		if (!access(path, F_OK))
			found = sample_files_find(&samples->sources[input].files, path,
						  &samples->skipped, diag)
					?: 1;
		free(path);
	}
	return found;
}

static const struct sample_file *find_unmatched(const struct sample_files *files,
						const struct sample_files *others)
{
	for (size_t i = 0, j = 0; i < files->count; i++) {
		while (j < others->count &&
		       strcmp(others->items[j].name, files->items[i].name) != 0)
			j++;
		if (j == others->count)
			return &files->items[i];
	}
	return NULL;
}

static int check_partners(const struct samples *samples, uint32_t input, struct npu_diag *diag)
{
	const struct sample_files *first = &samples->sources[0].files;
	const struct sample_files *other = &samples->sources[input].files;
	const struct sample_file *alone = find_unmatched(first, other);
	const uint32_t lacking = alone ? input : 0;

	alone = alone ?: find_unmatched(other, first);
	if (alone)
		return npu_diag_fail(diag, -ENOENT,
				     "%s has no file of the same name for input '%s'", alone->path,
				     input_name(samples, lacking));
	return 0;
}

static int refuse_arrangement(const struct samples *samples, uint32_t input, const char *path,
			      struct npu_diag *diag)
{
	return npu_diag_fail(
		diag, -ENOENT,
		"%s: each of the %u inputs needs a subfolder or a .npy file of its name, "
		"such as '%s', unless the samples are .npz files",
		path, samples->input_count, input_name(samples, input));
}

static int find_for_several_inputs(struct samples *samples, const char *path, struct npu_diag *diag)
{
	struct sample_files *shared = &samples->sources[0].files;
	int found = find_own_files(samples, 0, path, diag), err;

	for (uint32_t k = 1; found > 0 && k < samples->input_count; k++) {
		found = find_own_files(samples, k, path, diag)
				?: refuse_arrangement(samples, k, path, diag);
		if (found > 0)
			found = check_partners(samples, k, diag) ?: 1;
	}
	if (found)
		return found < 0 ? found : 0;
	err = sample_files_find(shared, path, &samples->skipped, diag);
	for (size_t i = 0; !err && i < shared->count; i++) {
		if (shared->items[i].content != NPU_CONTENT_ARCHIVE)
			err = refuse_arrangement(samples, 0, shared->items[i].path, diag);
	}
	return err;
}

/* The argument is NAME or INPUT=NAME. */
static int name_array(struct samples *samples, const char *argument, struct npu_diag *diag)
{
	const char *equals = strchr(argument, '=');
	char *name = equals ? strndup(argument, equals - argument) : NULL;
	int input = 0;

	if (equals)
		input = name ? npu_model_find_input(samples->session->model, name, diag)
			     : npu_diag_no_memory(diag);
	else if (samples->input_count > 1)
		input = npu_diag_fail(diag, -EINVAL, "the model has %u inputs, so write INPUT=NAME",
				      samples->input_count);
	free(name);
	if (input >= 0 && samples->sources[input].array_name)
		input = npu_diag_fail(diag, -EINVAL, "that input already has an array");
	if (input < 0)
		return npu_diag_wrap(diag, input, "--array %s", argument);
	samples->sources[input].array_name = equals ? equals + 1 : argument;
	return 0;
}

int samples_find(struct samples *samples, struct session *session,
		 const struct sample_options *options, struct npu_diag *diag)
{
	const uint32_t count = npu_model_input_count(session->model);
	const char *path = options->path;
	int err;

	*samples = (struct samples){
		.session = session,
		.sources = calloc(count + 1, sizeof(*samples->sources)),
		.inputs = calloc(count + 1, sizeof(*samples->inputs)),
		.skipped = json_array(),
	};
	if (!samples->sources || !samples->inputs)
		return npu_diag_no_memory(diag);
	if (!count)
		return npu_diag_fail(diag, -EINVAL, "the model has no input to give samples to");
	samples->input_count = count;
	err = count > 1
		      ? find_for_several_inputs(samples, path, diag)
		      : sample_files_find(&samples->sources->files, path, &samples->skipped, diag);
	for (uint32_t k = 0; k < count; k++) {
		const struct sample_files *files = &samples->sources[k].files;

		for (size_t i = 0; !err && i < files->count; i++)
			err = guard_read(&session->guard, files->items[i].path, "a sample", diag);
	}
	for (uint32_t i = 0; !err && i < options->array_count; i++)
		err = name_array(samples, options->arrays[i], diag);
	return err;
}

static int open_file(struct samples *samples, uint32_t input, size_t index, struct npu_diag *diag)
{
	struct sample_source *source = &samples->sources[input];
	const struct sample_files *files =
		source->files.count ? &source->files : &samples->sources[0].files;
	int err;

	source->file = &files->items[index];
	if (source->file->content != NPU_CONTENT_ARCHIVE)
		return 0;
	err = npu_archive_open(source->file->path, &source->archive, diag);
	if (err)
		return err;
	err = members_choose(&source->members, source->archive, samples->session->model, input,
			     source->array_name, diag);
	return err ? npu_diag_wrap(diag, err, "%s", source->file->path) : 0;
}

static void close_file(struct sample_source *source)
{
	npu_archive_close(source->archive);
	free(source->members.indexes);
	source->archive = NULL;
	source->members = (struct members){ 0 };
}

/* An archive's order says nothing of the inputs', so only names or shapes may pair them. */
static int check_one_array_each(const struct samples *samples, struct npu_diag *diag)
{
	for (uint32_t k = 0; k < samples->input_count; k++) {
		const struct sample_source *source = &samples->sources[k];
		bool unsettled = source->members.count > 1;

		for (uint32_t j = 0; source->archive && !source->array_name && j < k; j++)
			unsettled |= samples->sources[j].file == source->file &&
				     samples->sources[j].members.indexes[0] ==
					     source->members.indexes[0];
		if (unsettled)
			return npu_diag_fail(
				diag, -EINVAL,
				"%s: nothing tells which array is for input '%s': give "
				"it that name, or use --array %s=NAME",
				source->file->path, input_name(samples, k), input_name(samples, k));
	}
	return 0;
}

static bool is_chosen(const struct samples *samples, const struct sample_file *file,
		      uint32_t member)
{
	for (uint32_t k = 0; k < samples->input_count; k++) {
		const struct sample_source *source = &samples->sources[k];

		if (source->file == file && members_include(&source->members, member))
			return true;
	}
	return false;
}

static void note_skipped_members(struct samples *samples, const struct sample_source *source)
{
	struct npu_diag name;

	for (uint32_t i = 0; source->archive && npu_archive_name(source->archive, i); i++) {
		if (is_chosen(samples, source->file, i))
			continue;
		npu_diag_set(&name, "%s['%s']", source->file->path,
			     npu_archive_name(source->archive, i));
		cli_json_append(&samples->skipped, cli_json_text(name.message));
	}
}

/* part counts the chosen members of an archive. */
static int read_stack(struct samples *samples, uint32_t input, uint32_t part, struct npu_diag *diag)
{
	struct sample_source *source = &samples->sources[input];
	const uint32_t member = source->archive ? source->members.indexes[part] : 0;
	const char *path = source->file->path;
	struct npu_array *array = &source->stack.array;
	int err;

	npu_array_release(array);
	free(source->name);
	if (!source->archive)
		source->name = strdup(path);
	else if (asprintf(&source->name, "%s['%s']", path,
			  npu_archive_name(source->archive, member)) < 0)
		source->name = NULL;
	if (!source->name)
		return npu_diag_no_memory(diag);

	if (source->archive) {
		err = npu_archive_read(source->archive, member, array, diag);
		if (err)
			npu_diag_prefix(diag, "%s", path);
	} else if (source->file->content == NPU_CONTENT_ARRAY) {
		err = npu_array_load(path, array, diag);
	} else {
		err = npu_model_read_input(samples->session->model, input, path, NULL, array, diag);
		source->had_picture = true;
	}
	if (!err)
		stack_divide(&source->stack, samples->session->model, input);
	return err;
}

static void name_sample(const struct sample_source *source, uint32_t index, struct npu_diag *name)
{
	if (source->stack.count > 1)
		npu_diag_set(name, "%s[%u]", source->name, index);
	else
		npu_diag_set(name, "%s", source->name);
}

static int consume_sample(struct samples *samples, uint32_t index, sample_fn *consume,
			  void *context, struct npu_diag *diag)
{
	struct npu_diag name;
	int err = 0;

	samples->index = index;
	for (uint32_t k = samples->input_count; !err && k-- > 0;) {
		name_sample(&samples->sources[k], index, &name);
		npu_array_release(&samples->inputs[k]);
		err = stack_fit(&samples->sources[k].stack, index, samples->session->model, k,
				&samples->inputs[k], diag);
	}
	err = err ?: consume(context, name.message, samples->inputs, diag);
	samples->count++;
	return err ? npu_diag_wrap(diag, err, "%s", name.message) : 0;
}

static int consume_part(struct samples *samples, uint32_t part, sample_fn *consume, void *context,
			struct npu_diag *diag)
{
	const struct sample_source *first = samples->sources;
	int err = 0;

	samples->part = part;
	for (uint32_t k = 0; !err && k < samples->input_count; k++) {
		const struct sample_source *source = &samples->sources[k];

		err = read_stack(samples, k, part, diag);
		if (!err && !source->stack.count)
			err = npu_diag_fail(diag, -EINVAL, "%s is empty", source->name);
		if (!err && source->stack.count != first->stack.count)
			err = npu_diag_fail(diag, -EINVAL, "%s holds %u samples, but %s holds %u",
					    first->name, first->stack.count, source->name,
					    source->stack.count);
	}
	for (uint32_t i = 0; !err && i < first->stack.count; i++)
		err = consume_sample(samples, i, consume, context, diag);
	return err;
}

int samples_for_each(struct samples *samples, sample_fn *consume, void *context,
		     struct npu_diag *diag)
{
	const struct sample_source *first = samples->sources;
	int err = 0;

	for (size_t i = 0; !err && i < first->files.count; i++) {
		samples->file = i;
		for (uint32_t k = 0; !err && k < samples->input_count; k++)
			err = open_file(samples, k, i, diag);
		if (!err && samples->input_count > 1)
			err = check_one_array_each(samples, diag);
		for (uint32_t k = 0; !err && k < samples->input_count; k++) {
			if (samples->sources[k].files.count)
				note_skipped_members(samples, &samples->sources[k]);
		}
		for (uint32_t part = 0; !err && part < (first->members.count ?: 1); part++)
			err = consume_part(samples, part, consume, context, diag);
		for (uint32_t k = 0; k < samples->input_count; k++)
			close_file(&samples->sources[k]);
	}
	return err;
}

double samples_fraction(const struct samples *samples)
{
	const struct sample_source *first = samples->sources;
	const double of_file = (samples->part + (double)samples->index / first->stack.count) /
			       (first->members.count ?: 1);

	return ((double)samples->file + of_file) / (double)first->files.count;
}

int samples_fit_other(const struct samples *samples, uint32_t input, const struct npu_model *other,
		      uint32_t its_input, struct npu_array *array, struct npu_diag *diag)
{
	const struct sample_source *source = &samples->sources[input];

	if (source->file->content == NPU_CONTENT_PICTURE)
		return npu_model_read_input(other, its_input, source->file->path, NULL, array,
					    diag);
	return stack_fit(&source->stack, samples->index, other, its_input, array, diag);
}

void samples_note_skipped(const struct samples *samples)
{
	const size_t count = json_array_size(samples->skipped);

	for (size_t i = 0; i < count && i < MAX_NOTED_SKIPS; i++)
		cli_note("%s holds no samples",
			 json_string_value(json_array_get(samples->skipped, i)));
	if (count > MAX_NOTED_SKIPS)
		cli_note("nor do %zu more, which --json lists", count - MAX_NOTED_SKIPS);
}

void samples_release(struct samples *samples)
{
	for (uint32_t k = 0; k < samples->input_count; k++) {
		sample_files_release(&samples->sources[k].files);
		npu_array_release(&samples->sources[k].stack.array);
		npu_array_release(&samples->inputs[k]);
		free(samples->sources[k].name);
	}
	free(samples->sources);
	free(samples->inputs);
	json_decref(samples->skipped);
}
