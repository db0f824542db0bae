// SPDX-License-Identifier: MIT
#include <string.h>

#include "cli/cli.h"
#include "cli/guard.h"

struct listing {
	const char *only;
	bool json, verbose;
	json_t *devices;
	int err;
};

static const enum npu_type measured_types[] = { NPU_TENSOR_FLOAT16, NPU_TENSOR_FLOAT32,
						NPU_TENSOR_QUANT8_ASYMM };
static const char *const status_names[] = { "available", "busy", "offline", "unknown" };

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct listing *listing = state->input;

	if (key == 'd')
		listing->only = arg;
	else if (key == 'v')
		listing->verbose = true;
	else if (key == CLI_KEY_JSON)
		listing->json = true;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static const struct argp_option options[] = {
	{ "device", 'd', "DEVICE", 0, "Show only this device", 0 },
	{ "verbose", 'v', NULL, 0, "Also time a small workload in each type", 0 },
	{ "json", CLI_KEY_JSON, NULL, 0, "Print one JSON object, with the supported operations",
	  0 },
	{ 0 },
};

static const struct argp argp = {
	.options = options,
	.parser = parse_option,
	.doc = "List the devices. A star marks the default.\v"
	       "Examples:\n"
	       "  npu devices\n"
	       "  npu devices -v -d /dev/accel/accel0",
};

static json_t *operations_json(struct npu_device *device)
{
	json_t *operations = json_array();

	for (uint32_t i = 0; npu_operation_name(i); i++) {
		json_t *types = json_array();

		for (int type = NPU_TENSOR_FLOAT16; type <= NPU_TENSOR_QUANT16_SYMM; type++)
			if (npu_device_supports(device, npu_operation_name(i), type))
				cli_json_append(&types, json_string(npu_type_name(type)));
		cli_json_append(&operations, json_pack("{ss so}", "name", npu_operation_name(i),
						       "types", types));
	}
	return operations;
}

static int measure(struct listing *listing, struct npu_device *device, json_t **figures,
		   struct npu_diag *diag)
{
	for (size_t i = 0; i < CLI_COUNT_OF(measured_types); i++) {
		const char *type = npu_type_name(measured_types[i]);
		struct npu_performance result;
		int err = npu_device_measure(device, measured_types[i], &result, diag);
		bool has_energy;

		if (err)
			return err;
		has_energy = result.energy_pj != NPU_ENERGY_UNKNOWN;
		if (listing->json) {
			cli_json_append(
				figures,
				json_pack("{ss ss sI so sb}", "type", type, "workload",
					  result.workload, "time_ns", (json_int_t)result.time_ns,
					  "energy_pj",
					  has_energy ? json_integer((json_int_t)result.energy_pj)
						     : json_null(),
					  "on_engine", result.on_engine));
			continue;
		}
		if (!i)
			printf("    %s:\n", result.workload);
		printf("      %-21s%9.1f us on the %s, ", type, (double)result.time_ns / 1e3,
		       result.on_engine ? "engine" : "CPU");
		if (has_energy)
			printf("%.1f uJ\n", (double)result.energy_pj / 1e6);
		else
			puts("energy unknown");
	}
	return 0;
}

static void print_device(const struct listing *listing, const struct npu_device_info *info,
			 const char *status, bool is_default)
{
	printf("%c ", is_default ? '*' : ' ');
	npu_text_print(stdout, info->name);
	printf("%*s%-10s", strlen(info->name) < 20 ? 20 - (int)strlen(info->name) : 1, "", status);
	if (info->multipliers)
		printf("%4u multipliers, %u KiB, %g MHz, %s%s\n", info->multipliers,
		       info->on_chip_bytes / 1024, (double)info->clock_hz / 1e6,
		       info->coherent ? "coherent" : "not coherent",
		       info->simulated ? ", simulated RTL" : "");
	else
		printf("the host, on %u thread%s\n", npu_get_threads(),
		       npu_get_threads() == 1 ? "" : "s");
	if (listing->verbose)
		printf("    opened in %.1f ms; compilations are %scached\n",
		       (double)info->boot_ns / CLI_NS_PER_MS,
		       info->caches_compilations ? "" : "not ");
}

static int describe(struct listing *listing, struct npu_device *device, struct npu_diag *diag)
{
	const char *status = status_names[npu_device_status(device)];
	const bool is_default = npu_device_is_default(device);
	json_t *figures = json_array();
	struct npu_device_info info;
	int err = 0;

	npu_device_get_info(device, &info);
	if (!listing->json)
		print_device(listing, &info, status, is_default);
	if (listing->verbose)
		err = measure(listing, device, &figures, diag);
	/* clang-format off */
	cli_json_append(&listing->devices, json_pack("{so ss sb si si sI sb sb sI sb so so}",
		"name", cli_json_text(info.name),
		"status", status,
		"default", is_default,
		"multipliers", info.multipliers,
		"on_chip_bytes", info.on_chip_bytes,
		"clock_hz", (json_int_t)info.clock_hz,
		"coherent", info.coherent,
		"simulated", info.simulated,
		"boot_ns", (json_int_t)info.boot_ns,
		"caches_compilations", info.caches_compilations,
		"performance", figures,
		"operations", operations_json(device)));
	/* clang-format on */
	return err;
}

/* A device that will not open is reported, and the list goes on. */
static void visit(void *context, const char *name)
{
	struct listing *listing = context;
	struct npu_device *device;
	struct npu_diag diag;
	int err = npu_device_open(name, &device, &diag);

	if (!err)
		err = describe(listing, device, &diag);
	npu_device_close(device);
	if (cli_finish(err, &diag))
		listing->err = err;
}

int cli_devices(int argc, char **argv)
{
	struct listing listing = { 0 };
	struct guard guard = { 0 };
	struct npu_diag diag;
	int err;

	cli_parse(&argp, argc, argv, &listing);
	listing.devices = json_array();
	err = guard_stdout(&guard, &diag) ?: guard_device(&guard, listing.only, &diag);
	guard_release(&guard);
	if (!err && listing.only)
		visit(&listing, listing.only);
	else if (!err)
		err = npu_device_list(visit, &listing, &diag);
	if (!err && listing.json)
		err = cli_print_json(json_pack("{sO}", "devices", listing.devices), &diag);
	json_decref(listing.devices);
	return cli_finish(err, &diag) || listing.err ? CLI_FAILED : CLI_OK;
}
