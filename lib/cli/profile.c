// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/page.h"
#include "cli/profile_json.h"
#include "cli/profile_page.h"
#include "cli/session.h"

enum {
	OPTION_TRACE = 0x200,
	OPTION_HTML
};

struct profile {
	struct session session;
	const char *trace, *html;
	bool json;
	struct npu_profile *result;
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct profile *profile = state->input;

	if (key == ARGP_KEY_INIT)
		session_adopt(&profile->session, state);
	else if (key == OPTION_TRACE)
		profile->trace = arg;
	else if (key == OPTION_HTML)
		profile->html = arg;
	else if (key == CLI_KEY_JSON)
		profile->json = true;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static const struct argp_option options[] = {
	{ "trace", OPTION_TRACE, "FILE", 0, "Write the units' commands as a trace for Perfetto",
	  0 },
	{ "html", OPTION_HTML, "FILE", 0, "Write one page with a timeline and a roofline plot", 0 },
	CLI_JSON_OPTION,
	{ 0 },
};

static const struct argp argp = {
	.options = options,
	.parser = parse_option,
	.children = session_children,
	.args_doc = "MODEL",
	.doc = "Run a model with time stamps, and show each layer's cycles, utilisation, DRAM bytes "
	       "and waits. Storing the stamps takes cycles, so the totals come from a run without them. Zeros are skipped, so give a real input.\v"
	       "Examples:\n"
	       "  npu profile model.tflite -i photo.jpg\n"
	       "  npu profile model.tflite -i photo.jpg --html page.html --trace trace.json",
};

static void print_layer(const struct profile *profile, uint32_t index, uint64_t all_cycles)
{
	const uint32_t multipliers = profile->session.device_info.multipliers;
	struct npu_figure longest = { "", 0 };
	struct npu_layer_info layer;
	struct npu_layer_cost cost;
	uint64_t waited = 0;

	npu_explanation_get_layer(npu_profile_explanation(profile->result), index, &layer, NULL);
	npu_profile_get_layer(profile->result, index, &cost, NULL);
	for (uint32_t i = 0; i < cost.wait_count; i++) {
		waited += cost.waits[i].value;
		if (cost.waits[i].value > longest.value)
			longest = cost.waits[i];
	}
	printf("%5u  %-24s", layer.operation, layer.type);
	if (layer.place == NPU_PLACE_ENGINE)
		printf("%10" PRIu64 "%6.1f %%%6.0f %%%12" PRIu64 "%9" PRIu64 " %-8s", cost.cycles,
		       cli_percent(cost.cycles, all_cycles),
		       cli_percent(layer.macs, cost.cycles * multipliers), cost.dram_bytes, waited,
		       longest.name);
	else
		printf("%10.3f ms on the CPU%32s", (double)cost.host_ns / CLI_NS_PER_MS, "");
	cli_print_text(stdout, layer.name);
	putchar('\n');
}

static void print_totals(const struct session *session, const struct npu_profile_summary *summary)
{
	const struct npu_run_totals *run = &summary->plain;
	const uint64_t capacity = run->cycles * session->device_info.multipliers;

	printf("cycles       %" PRIu64 "; the table adds up to %" PRIu64
	       " (%+.1f %%), with the storing of time stamps\n",
	       run->cycles, summary->stamped.cycles,
	       cli_percent(summary->stamped.cycles, run->cycles) - 100);
	printf("utilisation  %.1f %% by dense MACs, %.1f %% by the multiplies done\n",
	       cli_percent(session->summary.engine_macs, capacity),
	       cli_percent(run->multiplies, capacity));
	printf("busy         ");
	for (uint32_t i = 0; i < run->unit_count; i++)
		printf("%s%s %.0f %%", i ? ", " : "", run->units[i].name,
		       cli_percent(run->units[i].value, run->cycles));
	printf("\nDRAM         %" PRIu64 " bytes read, %" PRIu64 " written, %" PRIu64
	       " TLB misses\n",
	       run->read_bytes, run->written_bytes, run->tlb_misses);
	printf("conflicts    %" PRIu64 " cycles in the compute unit, %" PRIu64 " in the DMA\n",
	       run->compute_conflicts, run->dma_conflicts);
}

static void print_table(const struct profile *profile)
{
	const struct session *session = &profile->session;
	struct npu_profile_summary summary;

	npu_profile_get_summary(profile->result, &summary);
	printf("%5s  %-24s%10s%8s%8s%12s%9s %-8s%s\n", "op", "type", "cycles", "share", "array",
	       "DRAM bytes", "waited", "for", "name");
	for (uint32_t i = 0; i < session->summary.layer_count; i++)
		print_layer(profile, i, summary.stamped.cycles);
	cli_print_device(session->device_info.name);
	if (summary.plain.cycles)
		print_totals(session, &summary);
}

static int measure(struct profile *profile, struct npu_diag *diag)
{
	struct session *session = &profile->session;
	const struct npu_device_info *device = &session->device_info;
	const char *model = basename(session->model_path);
	int err = guard_stdout(&session->guard, diag);

	err = err ?: guard_write(&session->guard, profile->trace, "the file of --trace", diag);
	err = err ?: guard_write(&session->guard, profile->html, "the file of --html", diag);
	err = err ?: session_open(session, diag);
	err = err ?: session_prepare(session, diag);
	if (err)
		return err;
	session_invent_inputs(session);
	err = npu_request_profile(session->request, &profile->result, diag);
	err = session_end_run(session, err, diag);
	if (!err && profile->trace)
		err = page_save(NULL, profile_trace(profile->result, device), profile->trace, diag);
	if (!err && profile->html)
		err = page_save(profile_page, profile_json(profile->result, device, model, true),
				profile->html, diag);
	if (err)
		return err;
	if (profile->json)
		return cli_print_json(profile_json(profile->result, device, model, false), diag);
	print_table(profile);
	return 0;
}

int cli_profile(int argc, char **argv)
{
	struct profile profile = { 0 };
	struct npu_diag diag;
	int err;

	cli_parse(&argp, argc, argv, &profile);
	err = measure(&profile, &diag);
	npu_profile_destroy(profile.result);
	session_close(&profile.session);
	return cli_finish(err, &diag);
}
