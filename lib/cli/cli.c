// SPDX-License-Identifier: MIT
#include "cli/cli.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

void cli_parse(const struct argp *argp, int argc, char **argv, void *input)
{
	const struct argp_child parts[] = { { .argp = argp },
					    { .argp = &cli_threads_argp },
					    { 0 } };
	int err = argp_parse(&(struct argp){ .children = parts }, argc, argv, 0, NULL, input);

	if (err) {
		cli_note("%s", strerror(err));
		exit(CLI_FAILED);
	}
}

int cli_parse_numbers(const char *text, float *values, int capacity)
{
	int count = 0;
	char *end;

	do {
		const float value = strtof(text, &end);

		if (end == text || count == capacity || !isfinite(value))
			return -EINVAL;
		values[count++] = value;
		text = end + 1;
	} while (*end == ',');
	return *end ? -EINVAL : count;
}

int cli_finish(int err, const struct npu_diag *diag)
{
	if (err)
		cli_note("%s", diag->message);
	return err ? CLI_FAILED : CLI_OK;
}

void cli_note(const char *format, ...)
{
	char line[2 * NPU_DIAG_BYTES];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	fflush(stdout);
	fputs("npu: ", stderr);
	npu_text_print(stderr, line);
	fputc('\n', stderr);
}

void cli_print_device(const char *name)
{
	printf("\ndevice       ");
	npu_text_print(stdout, name);
	putchar('\n');
}

struct cli_shape_text cli_shape(const struct npu_operand_info *info)
{
	struct cli_shape_text shape = { "[" };
	char *end = shape.text + 1;

	for (uint32_t axis = 0; axis < info->rank; axis++)
		end += sprintf(end, "%s%u", axis ? ", " : "", info->dims[axis]);
	*end = ']';
	return shape;
}

json_t *cli_json_text(const char *text)
{
	char *clean = npu_text_repair(text);
	json_t *string = json_string(clean);

	free(clean);
	return string;
}

void cli_json_append(json_t **array, json_t *value)
{
	if (json_array_append_new(*array, value)) {
		json_decref(*array);
		*array = NULL;
	}
}

static int print_json(json_t *object, size_t layout, struct npu_diag *diag)
{
	char *text = json_dumps(object, layout | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(7));

	json_decref(object);
	if (!text)
		return npu_diag_no_memory(diag);
	puts(text);
	free(text);
	return 0;
}

int cli_print_json(json_t *object, struct npu_diag *diag)
{
	return print_json(object, JSON_INDENT(2), diag);
}

int cli_print_json_line(json_t *object, struct npu_diag *diag)
{
	return print_json(object, 0, diag);
}

bool cli_is_folder(const char *path)
{
	struct stat status;

	return !stat(path, &status) && S_ISDIR(status.st_mode);
}

int64_t cli_now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * 1000 * CLI_NS_PER_MS + now.tv_nsec;
}

double cli_ms_since(int64_t start_ns)
{
	return (double)(cli_now_ns() - start_ns) / CLI_NS_PER_MS;
}

double cli_percent(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}
