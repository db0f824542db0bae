/* SPDX-License-Identifier: MIT */
/* What the subcommands of npu share. Each is one file, and one row of the table in main.c. */
#ifndef NPU_CLI_CLI_H
#define NPU_CLI_CLI_H

#include <argp.h>
#include <jansson.h>
#include <npu/file.h>
#include <npu/inspect.h>
#include <npu/text.h>
#include <stdio.h>

#define CLI_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CLI_NS_PER_MS 1000000

enum cli_status {
	CLI_OK,
	CLI_FAILED,
	CLI_WRONG_CALL
};

/* argv[0] is "npu NAME". They return the exit status. */
int cli_compile(int argc, char **argv);
int cli_conv(int argc, char **argv);
int cli_devices(int argc, char **argv);
int cli_disasm(int argc, char **argv);
int cli_eval(int argc, char **argv);
int cli_explain(int argc, char **argv);
int cli_profile(int argc, char **argv);
int cli_quantize(int argc, char **argv);
int cli_run(int argc, char **argv);
int cli_selftest(int argc, char **argv);

#define CLI_DEVICE_OPTION                                                                                      \
	{                                                                                                      \
		"device", 'd', "DEVICE", 0,                                                                    \
			"cpu, sim, sim:BOARD, sim:FILE.dtb or /dev/accel/accelN. The default is $NPU_DEVICE, " \
			"else the first real engine, else sim, else cpu",                                      \
			0                                                                                      \
	}

#define CLI_KEY_JSON 0x1ff
#define CLI_JSON_OPTION                                                   \
	{                                                                 \
		"json", CLI_KEY_JSON, NULL, 0, "Print one JSON object", 0 \
	}

extern const struct argp cli_threads_argp;

/* Adds --threads. Returns only if the call is right. */
void cli_parse(const struct argp *argp, int argc, char **argv, void *input);
/* Reads finite numbers with commas between them, and returns how many, or -EINVAL. */
int cli_parse_numbers(const char *text, float *values, int capacity);
/* The exit status for a result of 0 or a negative errno, with the cause on stderr. */
int cli_finish(int err, const struct npu_diag *diag);
/* One line on stderr. Users' text in it stays text. */
void cli_note(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Starts the figures that follow a table: an empty line, and then the device's. */
void cli_print_device(const char *name);
/* "[1, 224, 224, 3]", for use within one expression: cli_shape(&info).text */
struct cli_shape_text {
	char text[NPU_MAX_RANK * sizeof("4294967295, ") + sizeof("[]")];
};
struct cli_shape_text cli_shape(const struct npu_operand_info *info);
/* A JSON string, with U+FFFD for bytes that are not UTF-8. */
json_t *cli_json_text(const char *text);
/* Appends to an array. Any failure makes the array NULL, which the final call reports. */
void cli_json_append(json_t **array, json_t *value);
/* Prints and releases the object. */
int cli_print_json(json_t *object, struct npu_diag *diag);
/* The same, on one line. */
int cli_print_json_line(json_t *object, struct npu_diag *diag);

bool cli_is_folder(const char *path);
int64_t cli_now_ns(void);
double cli_ms_since(int64_t start_ns);
double cli_percent(uint64_t part, uint64_t whole);

#endif
