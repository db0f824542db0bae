// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cli/cli.h"

struct command {
	const char *name;
	int (*main)(int argc, char **argv);
	const char *summary;
};

static const struct command commands[] = {
	{ "run", cli_run, "Run a model on pictures or .npy files" },
	{ "compile", cli_compile, "Compile a model and store the program" },
	{ "quantize", cli_quantize, "Convert a float model to integers" },
	{ "eval", cli_eval, "Measure accuracy, or compare two models" },
	{ "explain", cli_explain, "Show where each operation runs, and why" },
	{ "profile", cli_profile, "Measure where the cycles go" },
	{ "disasm", cli_disasm, "Print a model's command streams" },
	{ "conv", cli_conv, "Check and time convolutions from benchdnn lists" },
	{ "devices", cli_devices, "List the devices and what they can do" },
	{ "selftest", cli_selftest, "Test an engine and its wiring" },
};

static void print_help(FILE *out)
{
	fputs("Usage: npu COMMAND [OPTION...]\n"
	      "Run neural networks on an FPGA engine, its simulation or the CPU.\n\n"
	      "Commands:\n",
	      out);
	for (size_t i = 0; i < CLI_COUNT_OF(commands); i++)
		fprintf(out, "  %-10s%s\n", commands[i].name, commands[i].summary);
	fputs("\nExamples:\n"
	      "  npu run model.tflite -i photo.jpg --labels labels.txt\n"
	      "  npu run model.tflite -i input.npy -o results -d cpu\n"
	      "  npu profile model.tflite -i photo.jpg --html profile.html\n\n"
	      "'npu COMMAND --help' lists a command's options. The exit status is 1 for bad\n"
	      "input or a failed run, and 2 for a wrong call.\n",
	      out);
}

static int dispatch(int argc, char **argv)
{
	static char name[32];
	const char *word = argc > 1 ? argv[1] : NULL;

	if (!word) {
		print_help(stderr);
		return CLI_WRONG_CALL;
	}
	if (!strcmp(word, "--help") || !strcmp(word, "-h") || !strcmp(word, "help")) {
		print_help(stdout);
		return CLI_OK;
	}
	if (!strcmp(word, "--version")) {
		printf("npu %s\n", npu_version());
		return CLI_OK;
	}
	for (size_t i = 0; i < CLI_COUNT_OF(commands); i++) {
		if (strcmp(word, commands[i].name) != 0)
			continue;
		snprintf(name, sizeof(name), "npu %s", word);
		argv[1] = name;
		for (int k = 2; k < argc && strcmp(argv[k], "--") != 0; k++)
			if (!strcmp(argv[k], "-h"))
				argv[k] = "--help";
		return commands[i].main(argc - 1, argv + 1);
	}
	cli_note("unknown command '%s'; 'npu --help' lists them", word);
	return CLI_WRONG_CALL;
}

/* Or a file would get a closed stream's number, and with it what is printed. Writes still fail. */
static void reserve_standard_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY) < 0)
			_exit(CLI_FAILED);
}

/* -o keeps a file open for each output, until all are written. */
static void allow_many_files(void)
{
	struct rlimit files;

	if (getrlimit(RLIMIT_NOFILE, &files))
		return;
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
}

/* At exit, since argp ends the program itself after --help. */
static void check_stdout(void)
{
	if (fflush(stdout))
		cli_note("cannot write the output: %m");
	else if (ferror(stdout))
		cli_note("cannot write the output");
	else
		return;
	_exit(CLI_FAILED);
}

int main(int argc, char **argv)
{
	reserve_standard_streams();
	allow_many_files();
	atexit(check_stdout);
	/* Patterns match names as UTF-8, whatever the user's locale. */
	setlocale(LC_CTYPE, "C.UTF-8");
	/* A limit on file size should fail the write, like a full disk. */
	signal(SIGXFSZ, SIG_IGN);
	argp_err_exit_status = CLI_WRONG_CALL;
	return dispatch(argc, argv);
}
