// SPDX-License-Identifier: MIT
#include "cli/system_report.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <gnu/libc-version.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>
#include <zlib.h>

#include "cli/cli.h"

/* A read of /dev/kmsg fails unless the whole record fits. */
#define LINE_BYTES 8192
#define PROPERTY_CELLS 16
#define OPTIONS \
	"^(# )?CONFIG_(DRM|DRM_(ACCEL|SCHED|GEM_SHMEM_HELPER|LIBNPU)|FPGA|OF_OVERLAY|PM)[= ]"
#define LOG_WORDS "(^|[^a-z])(npu|fpga|fclk|afi)([^a-z]|$)"

static void print_line(const char *label, char *text)
{
	text[strcspn(text, "\n")] = 0;
	printf("%-11s", label);
	npu_text_print(stdout, text);
	putchar('\n');
}

/* zlib reads a file that is not compressed as it is. */
static void print_matches(const char *label, const char *path, const regex_t *wanted, bool *found)
{
	gzFile file = gzopen(path, "re");
	char line[LINE_BYTES];

	while (file && gzgets(file, line, sizeof(line))) {
		if (!regexec(wanted, line, 0, NULL, 0)) {
			print_line(label, line);
			*found = true;
		}
	}
	gzclose(file);
}

/* Prints the lines that match @expression, of the files that match @pattern. */
static void print_files(const char *label, const char *pattern, const char *expression,
			const char *otherwise)
{
	bool found = false;
	regex_t wanted;
	glob_t paths;

	if (regcomp(&wanted, expression, REG_EXTENDED | REG_NOSUB))
		return;
	if (!glob(pattern, GLOB_BRACE, NULL, &paths))
		for (size_t i = 0; i < paths.gl_pathc; i++)
			print_matches(label, paths.gl_pathv[i], &wanted, &found);
	if (!found)
		printf("%-11s%s\n", label, otherwise);
	globfree(&paths);
	regfree(&wanted);
}

static void print_property(const char *device, const char *name)
{
	uint32_t cells[PROPERTY_CELLS];
	char path[PATH_MAX];
	size_t count;
	FILE *file;

	snprintf(path, sizeof(path), "%s/of_node/%s", device, name);
	file = fopen(path, "re");
	if (!file)
		return;
	count = fread(cells, sizeof(*cells), PROPERTY_CELLS, file);
	fclose(file);
	printf("%-11s  %s", "", name);
	for (size_t i = 0; i < count; i++)
		printf(strcmp(name, "reg") ? " %u" : " %#x", be32toh(cells[i]));
	putchar('\n');
}

static void print_nodes(void)
{
	static const char *const properties[] = {
		"reg",	  "interrupts",	  "clocks", "assigned-clock-rates", "libnpu,max-clock-hz",
		"resets", "dma-coherent", "iommus",
	};
	glob_t devices;

	if (glob("/sys/bus/platform/devices/*.npu", 0, NULL, &devices))
		printf("%-11sthe device tree has no npu node\n", "node");
	for (size_t i = 0; i < devices.gl_pathc; i++) {
		const char *device = devices.gl_pathv[i];
		char driver[PATH_MAX];

		snprintf(driver, sizeof(driver), "%s/driver", device);
		printf("%-11s%s, %s the driver\n", "node", strrchr(device, '/') + 1,
		       access(driver, F_OK) ? "without" : "with");
		for (size_t k = 0; k < CLI_COUNT_OF(properties); k++)
			print_property(device, properties[k]);
	}
	globfree(&devices);
}

/* A record is "priority,number,microseconds,flags;text". */
static void print_log(void)
{
	int log = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	char record[LINE_BYTES];
	regex_t wanted;
	ssize_t size;

	if (log < 0) {
		printf("%-11scannot be read; try with sudo\n", "log");
		return;
	}
	if (!regcomp(&wanted, LOG_WORDS, REG_EXTENDED | REG_ICASE | REG_NOSUB)) {
		while ((size = read(log, record, sizeof(record) - 1)) > 0 ||
		       (size < 0 && errno == EPIPE)) {
			char *text;

			record[size < 0 ? 0 : size] = 0;
			record[strcspn(record, "\n")] = 0;
			text = strchr(record, ';');
			if (text && !regexec(&wanted, text + 1, 0, NULL, 0))
				print_line("log", text + 1);
		}
		regfree(&wanted);
	}
	close(log);
}

void report_system(void)
{
	struct utsname system = { 0 };
	char config[PATH_MAX] = "/proc/config.gz";

	uname(&system);
	if (access(config, R_OK))
		snprintf(config, sizeof(config), "/boot/config-%s", system.release);
	printf("%-11s%s, with glibc %s\n", "libnpu", npu_version(), gnu_get_libc_version());
	print_files("board", "/proc/device-tree/model", ".", "there is no device tree");
	print_files("system", "/etc/os-release", "^PRETTY_NAME=", "unknown");
	printf("%-11s%s %s, with %ld CPUs\n", "kernel", system.release, system.machine,
	       sysconf(_SC_NPROCESSORS_ONLN));
	print_files("options", config, OPTIONS, "unknown");
	print_files("memory", "/proc/meminfo", "^Mem(Total|Available)", "unknown");
	print_files("fpga", "/sys/class/fpga_manager/*/{name,state}", ".", "no FPGA manager");
	printf("%-11s%s\n", "driver", access("/sys/module/npu", F_OK) ? "not loaded" : "loaded");
	print_nodes();
	putchar('\n');
	fflush(stdout);
}

void report_driver(void)
{
	putchar('\n');
	print_files("irq", "/proc/interrupts", "\\.npu", "none is the driver's");
	print_files("engine", "/sys/kernel/debug/{accel,dri}/[0-9]/engine", ".",
		    "none in debugfs, which only root can read");
	print_log();
}
