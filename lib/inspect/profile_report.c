// SPDX-License-Identifier: MIT
/* A profile as a table, as JSON, as a page and as a trace. */
#include <inttypes.h>
#include <stdlib.h>

#include "inspect/explanation.h"
#include "inspect/profile_page.h"
#include "inspect/report.h"

static void print_layer(FILE *out, const struct npu_profile *profile, uint32_t index,
			uint64_t all_cycles, uint32_t multipliers)
{
	struct npu_figure longest = { "", 0 };
	struct npu_layer_info layer;
	struct npu_layer_cost cost;
	uint64_t waited = 0;

	npu_explanation_get_layer(npu_profile_explanation(profile), index, &layer, NULL);
	npu_profile_get_layer(profile, index, &cost, NULL);
	for (uint32_t i = 0; i < cost.wait_count; i++) {
		waited += cost.waits[i].value;
		if (cost.waits[i].value > longest.value)
			longest = cost.waits[i];
	}
	fprintf(out, "%5u  %-24s", layer.operation, layer.type);
	if (layer.place == NPU_PLACE_ENGINE)
		fprintf(out, "%10" PRIu64 "%6.1f %%%6.0f %%%12" PRIu64 "%9" PRIu64 " %-8s",
			cost.cycles, npu_percent(cost.cycles, all_cycles),
			npu_percent(layer.macs, cost.cycles * multipliers), cost.dram_bytes, waited,
			longest.name);
	else
		fprintf(out, "%10.3f ms on the CPU%32s", (double)cost.host_ns / NPU_NS_PER_MS, "");
	npu_text_print(out, layer.short_name);
	fputc('\n', out);
}

static void print_totals(FILE *out, const struct npu_profile_summary *summary, uint64_t engine_macs,
			 uint32_t multipliers)
{
	const struct npu_run_totals *run = &summary->plain;
	const uint64_t capacity = run->cycles * multipliers;

	fprintf(out,
		"cycles       %" PRIu64 "; the table adds up to %" PRIu64
		" (%+.1f %%), with the storing of time stamps\n",
		run->cycles, summary->stamped.cycles,
		npu_percent(summary->stamped.cycles, run->cycles) - 100);
	fprintf(out, "utilisation  %.1f %% by dense MACs, %.1f %% by the multiplies done\n",
		npu_percent(engine_macs, capacity), npu_percent(run->multiplies, capacity));
	fprintf(out, "busy         ");
	for (uint32_t i = 0; i < run->unit_count; i++)
		fprintf(out, "%s%s %.0f %%", i ? ", " : "", run->units[i].name,
			npu_percent(run->units[i].value, run->cycles));
	fprintf(out,
		"\nDRAM         %" PRIu64 " bytes read, %" PRIu64 " written, %" PRIu64
		" TLB misses\n",
		run->read_bytes, run->written_bytes, run->tlb_misses);
	fprintf(out,
		"conflicts    %" PRIu64 " cycles in the compute unit, %" PRIu64 " in the DMA\n",
		run->compute_conflicts, run->dma_conflicts);
}

static void print_table(struct npu_report *report, const struct npu_profile *profile,
			const struct npu_device_info *device)
{
	FILE *out = report->out;
	struct npu_summary model;
	struct npu_profile_summary summary;

	npu_profile_get_summary(profile, &summary);
	npu_explanation_get_summary(npu_profile_explanation(profile), &model);
	fprintf(out, "%5s  %-24s%10s%8s%8s%12s%9s %-8s%s\n", "op", "type", "cycles", "share",
		"array", "DRAM bytes", "waited", "for", "name");
	for (uint32_t i = 0; i < model.layer_count; i++)
		print_layer(out, profile, i, summary.stamped.cycles, device->multipliers);
	npu_report_device(report, device);
	if (summary.plain.cycles)
		print_totals(out, &summary, model.engine_macs, device->multipliers);
}

static void write_compactly(struct npu_report *report, json_t *data, bool as_page)
{
	char *json = json_dumps(data, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(13));

	if (!json)
		report->failed = true;
	else if (as_page)
		npu_text_print_page(report->out, profile_page, json);
	else
		fputs(json, report->out);
	json_decref(data);
	free(json);
}

int npu_profile_report(const struct npu_profile *profile, enum npu_report_form form,
		       const char *title, char **text, struct npu_diag *diag)
{
	struct npu_device_info device;
	struct npu_report report;

	*text = NULL;
	if ((unsigned int)form > NPU_REPORT_TRACE)
		return npu_diag_fail(diag, -EINVAL, "there is no form of report %u", form);
	if (npu_report_open(&report, diag))
		return -ENOMEM;
	title = title ?: "model";
	npu_device_get_info(npu_profile_explanation(profile)->program->device, &device);
	if (form == NPU_REPORT_TABLE)
		print_table(&report, profile, &device);
	else if (form == NPU_REPORT_JSON)
		npu_report_json(&report, npu_profile_json(profile, &device, title, false));
	else if (form == NPU_REPORT_PAGE)
		write_compactly(&report, npu_profile_json(profile, &device, title, true), true);
	else
		write_compactly(&report, npu_profile_trace(profile, &device), false);
	return npu_report_close(&report, text, diag);
}
