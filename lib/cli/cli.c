// SPDX-License-Identifier: MIT
#include "cli/cli.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <wchar.h>
#include <wctype.h>

#define REPLACEMENT "\xef\xbf\xbd"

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
	cli_print_text(stderr, line);
	fputc('\n', stderr);
}

/* The length of the UTF-8 character that the text starts with, or 0 if there is none. */
static size_t next_character(const char *text, wchar_t *character)
{
	size_t length = mbrtowc(character, text, 4, &(mbstate_t){ 0 });

	return length > 4 || *character > 0x10ffff ? 0 : length;
}

static bool reorders_text(wchar_t character)
{
	return (character >= 0x202a && character <= 0x202e) ||
	       (character >= 0x2066 && character <= 0x2069);
}

void cli_print_text(FILE *out, const char *text)
{
	while (*text) {
		wchar_t character;
		size_t length = next_character(text, &character);

		if (length && iswprint(character) && !reorders_text(character)) {
			fwrite(text, 1, length, out);
			text += length;
		} else {
			fprintf(out, "\\x%02x", (unsigned char)*text++);
		}
	}
}

void cli_print_device(const char *name)
{
	printf("\ndevice       ");
	cli_print_text(stdout, name);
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
	char *clean = malloc(strlen(text) * strlen(REPLACEMENT) + 1), *end = clean;
	json_t *string;

	if (!clean)
		return NULL;
	while (*text) {
		wchar_t character;
		size_t length = next_character(text, &character);

		end = length ? mempcpy(end, text, length) : stpcpy(end, REPLACEMENT);
		text += length ? length : 1;
	}
	string = json_stringn(clean, end - clean);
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

int cli_print_json(json_t *object, struct npu_diag *diag)
{
	char *text =
		json_dumps(object, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(7));

	json_decref(object);
	if (!text)
		return npu_diag_no_memory(diag);
	puts(text);
	free(text);
	return 0;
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
