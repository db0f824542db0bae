// SPDX-License-Identifier: MIT
#include "sim/board.h"

#include <ctype.h>
#include <errno.h>
#include <libfdt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "hw/spec/npu_regs.h"

#define MAX_TREE_BYTES (1 << 20)
#define MAX_CLOCK_DEPTH 8

/* A setting whose minimum is above 0 is required. */
static const struct setting {
	const char *name;
	size_t offset;
	uint32_t min, max;
} settings[] = {
	{ "millibytes-per-cycle", offsetof(struct npu_setup, millibytes_per_cycle), 10, 1000000 },
	{ "read-latency", offsetof(struct npu_setup, read_latency), 1, 100000 },
	{ "write-latency", offsetof(struct npu_setup, write_latency), 1, 100000 },
	{ "open-bursts", offsetof(struct npu_setup, open_bursts), 1, NPU_BOARD_MAX_BURSTS },
	{ "snooping", offsetof(struct npu_setup, snooping), 0, 1 },
	{ "seed", offsetof(struct npu_setup, seed), 0, UINT32_MAX },
	{ "random-start", offsetof(struct npu_setup, random_start), 0, 1 },
	{ "stall-percent", offsetof(struct npu_setup, stall_percent), 0, 100 },
	{ "bus-error-period", offsetof(struct npu_setup, bus_error_period), 0, UINT32_MAX },
	{ "lost-irq-period", offsetof(struct npu_setup, lost_irq_period), 0, UINT32_MAX },
	{ "clear-period", offsetof(struct npu_setup, clear_period), 0, UINT32_MAX },
};

int npu_why_fail(struct npu_why why, int error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(why.text, why.size, format, arguments);
	va_end(arguments);
	return error;
}

static bool first_cell(const void *tree, int node, const char *name, uint32_t *value)
{
	int size;
	const fdt32_t *cells = fdt_getprop(tree, node, name, &size);

	if (!cells || size < (int)sizeof(*cells))
		return false;
	*value = fdt32_ld(cells);
	return true;
}

static int follow(const void *tree, int node, const char *name)
{
	uint32_t phandle;

	if (!first_cell(tree, node, name, &phandle))
		return -FDT_ERR_NOTFOUND;
	return fdt_node_offset_by_phandle(tree, phandle);
}

static int read_setting(const void *tree, int node, const struct setting *setting, uint32_t *value,
			struct npu_why why)
{
	char variable[64];
	unsigned long long number;
	const char *text;
	char *end;

	snprintf(variable, sizeof(variable), "NPU_SIM_%s", setting->name);
	for (char *c = variable; *c; c++)
		*c = *c == '-' ? '_' : toupper(*c);

	text = getenv(variable);
	if (text && *text) {
		number = strtoull(text, &end, 10);
		if (*end || number < setting->min || number > setting->max)
			return npu_why_fail(why, -EINVAL, "%s must be a number from %u to %u",
					    variable, setting->min, setting->max);
		*value = number;
		return 0;
	}

	if (!first_cell(tree, node, setting->name, value) &&
	    (setting->min || fdt_getprop(tree, node, setting->name, NULL)))
		return npu_why_fail(why, -EINVAL, "the simulator node needs a number for '%s'",
				    setting->name);
	if (*value < setting->min || *value > setting->max)
		return npu_why_fail(why, -EINVAL, "'%s' is %u, but must be from %u to %u",
				    setting->name, *value, setting->min, setting->max);
	return 0;
}

/* A number of multipliers is short for the name of that fpga engine. */
static int read_engine_name(const void *tree, int node, struct npu_setup *setup, struct npu_why why)
{
	static const struct setting macs_setting = { .name = "macs", .max = UINT32_MAX };
	static const char *const names[] = { NPU_ENGINE_NAMES };
	const char *name = getenv("NPU_SIM_ENGINE_NAME");
	char numbered[16];
	uint32_t macs = 0;
	int error = read_setting(tree, node, &macs_setting, &macs, why);

	if (error)
		return error;
	snprintf(numbered, sizeof(numbered), "fpga-%u", macs);
	if (!name || !*name)
		name = macs ? numbered : fdt_stringlist_get(tree, node, "engine-name", 0, NULL);
	if (!name)
		return npu_why_fail(why, -EINVAL,
				    "the simulator node needs a string for 'engine-name'");
	for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++) {
		if (!strcmp(name, names[i])) {
			setup->engine_name = names[i];
			return 0;
		}
	}
	return npu_why_fail(why, -EINVAL,
			    "'%s' asks for the engine '%.32s', but there are %s, %s, %s, %s and %s",
			    name == numbered ? "macs" : "engine-name", name, NPU_ENGINE_NAMES);
}

static int read_engine(const void *tree, int node, struct npu_setup *setup, struct npu_why why)
{
	int npu = follow(tree, node, "engine");
	int clock = npu;
	int error;

	*setup = (struct npu_setup){ 0 };
	error = read_engine_name(tree, node, setup, why);
	for (size_t i = 0; !error && i < sizeof(settings) / sizeof(*settings); i++) {
		uint32_t *value = (uint32_t *)((char *)setup + settings[i].offset);

		error = read_setting(tree, node, &settings[i], value, why);
	}
	if (error)
		return error;

	if (npu < 0 || fdt_node_check_compatible(tree, npu, "libnpu,npu"))
		return npu_why_fail(why, -EINVAL, "'engine' does not point to a libnpu,npu node");
	setup->dma_coherent = fdt_getprop(tree, npu, "dma-coherent", NULL);
	first_cell(tree, npu, "libnpu,power-microwatt", &setup->power_uw);

	for (int depth = 0; depth < MAX_CLOCK_DEPTH && clock >= 0 && !setup->clock_hz; depth++) {
		clock = follow(tree, clock, "clocks");
		if (clock >= 0)
			first_cell(tree, clock, "clock-frequency", &setup->clock_hz);
	}
	if (!setup->clock_hz)
		return npu_why_fail(why, -EINVAL,
				    "the engine's 'clocks' lead to no clock-frequency");
	return 0;
}

/* libfdt 1.6 lets a huge length wrap, and may then read the same property for ever. */
static int check_lengths(const void *tree)
{
	for (int offset = 0, next;; offset = next) {
		const uint32_t tag = fdt_next_tag(tree, offset, &next);
		const struct fdt_property *property;

		if (tag == FDT_END)
			return 0;
		if (tag != FDT_PROP)
			continue;
		property = fdt_offset_ptr(tree, offset, sizeof(*property));
		if (!property || fdt32_to_cpu(property->len) > fdt_size_dt_struct(tree))
			return -FDT_ERR_BADSTRUCTURE;
	}
}

static int check_tree(const void *tree, size_t size)
{
	int error = size < sizeof(struct fdt_header) ? -FDT_ERR_TRUNCATED : fdt_check_header(tree);

	if (error)
		return error;
	/* libfdt 1.6 does not check trees older than version 16 safely. */
	if (fdt_version(tree) < 17)
		return -FDT_ERR_BADVERSION;
	if (fdt_off_dt_struct(tree) % FDT_TAGSIZE)
		return -FDT_ERR_BADLAYOUT;
	error = fdt_totalsize(tree) > size ? -FDT_ERR_TRUNCATED : check_lengths(tree);
	return error ? error : fdt_check_full(tree, size);
}

int npu_board_parse(struct npu_board *board, const void *tree, size_t size, struct npu_why why)
{
	int error = check_tree(tree, size);
	int node = -1;

	if (error)
		return npu_why_fail(why, -EINVAL, "not a compiled device tree (%s)",
				    fdt_strerror(error));

	board->engine_count = 0;
	while ((node = fdt_node_offset_by_compatible(tree, node, "libnpu,simulator")) >= 0) {
		if (board->engine_count == NPU_BOARD_MAX_ENGINES)
			return npu_why_fail(why, -EINVAL, "more than %d engines",
					    NPU_BOARD_MAX_ENGINES);
		error = read_engine(tree, node, &board->engines[board->engine_count++], why);
		if (error)
			return error;
	}
	if (!board->engine_count)
		return npu_why_fail(why, -EINVAL, "no node is compatible with libnpu,simulator");
	return 0;
}

static int read_tree(struct npu_board *board, FILE *file, struct npu_why why)
{
	char *tree = malloc(MAX_TREE_BYTES + 1);
	size_t size;
	int error;

	if (!tree)
		return npu_why_fail(why, -ENOMEM, "out of memory");
	size = fread(tree, 1, MAX_TREE_BYTES + 1, file);
	if (ferror(file))
		error = npu_why_fail(why, -errno, "%m");
	else if (size > MAX_TREE_BYTES)
		error = npu_why_fail(why, -EFBIG, "a device tree may have at most 1 MiB");
	else
		error = npu_board_parse(board, tree, size, why);
	free(tree);
	return error;
}

int npu_board_load(struct npu_board *board, const char *folder, const char *name,
		   struct npu_why why)
{
	bool is_path = strpbrk(name, "/.");
	char reason[256];
	FILE *file;
	int error;

	if (is_path)
		snprintf(board->path, sizeof(board->path), "%s", name);
	else
		snprintf(board->path, sizeof(board->path), "%s/%s.dtb", folder, name);
	file = fopen(board->path, "re");
	if (!file && !is_path && errno == ENOENT)
		return npu_why_fail(why, -ENOENT,
				    "no board is called '%s'; there are %s, %s, %s, %s, %s and %s",
				    name, NPU_BOARD_NAMES);
	if (!file)
		return npu_why_fail(why, -errno, "%s: %m", board->path);

	error = read_tree(board, file, (struct npu_why){ reason, sizeof(reason) });
	fclose(file);
	return error ? npu_why_fail(why, error, "%s: %s", name, reason) : 0;
}
