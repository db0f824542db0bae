// SPDX-License-Identifier: MIT
/* An explanation as a table and as JSON. */
#include <inttypes.h>

#include "inspect/explanation.h"
#include "inspect/report.h"
#include "runtime/types.h"

static bool fused_with(const struct npu_explanation *explanation,
		       const struct npu_layer_info *layer, uint32_t other_index)
{
	struct npu_layer_info other;

	return !npu_explanation_get_layer(explanation, other_index, &other, NULL) &&
	       layer->place == NPU_PLACE_ENGINE && other.place == NPU_PLACE_ENGINE &&
	       layer->group == other.group;
}

static void print_layer(FILE *out, const struct npu_explanation *explanation, uint32_t index)
{
	struct npu_shape shape = { 0 };
	struct npu_operand_info output;
	struct npu_layer_info layer;
	bool above, below;
	char group[16] = "";

	npu_explanation_get_layer(explanation, index, &layer, NULL);
	if (!npu_explanation_get_output(explanation, index, 0, &output, NULL))
		shape = npu_info_shape(&output);
	/* A bracket down the margin joins fused layers. */
	above = fused_with(explanation, &layer, index - 1);
	below = fused_with(explanation, &layer, index + 1);
	if (above || below)
		snprintf(group, sizeof(group), "%c %u", above ? "\\|"[below] : '/', layer.group);
	fprintf(out, "%5u  %-23s %-19s %12" PRIu64 "  %-9s%-8s", layer.operation, layer.type,
		layer.output_count ? npu_shape_format(&shape).text : "", layer.macs,
		layer.place == NPU_PLACE_ENGINE ? "engine" : "CPU", group);
	npu_text_print(out, layer.short_name);
	fputc('\n', out);
	if (layer.place != NPU_PLACE_ENGINE) {
		fprintf(out, "%9s", "");
		npu_text_print(out, layer.reason);
		fputc('\n', out);
	}
}

/* Whether an operation has no row of its own. Unless it was folded, it is then part of host. */
static bool was_absorbed(const struct npu_explanation *explanation, uint32_t index,
			 struct npu_operation_info *operation, uint32_t *host)
{
	struct npu_layer_info layer;

	npu_explanation_get_operation(explanation, index, operation, NULL);
	*host = index;
	if (operation->place == NPU_PLACE_FOLDED)
		return true;
	npu_explanation_get_layer(explanation, operation->layer, &layer, NULL);
	*host = layer.operation;
	return *host != index;
}

static void print_operations(FILE *out, const struct npu_explanation *explanation,
			     const struct npu_summary *summary)
{
	const char *heading = "\n";

	fprintf(out, "%5s  %-24s%-20s%12s  %-7s%-8s%s\n", "op", "type", "output", "MACs", "runs on",
		"  fused", "  name");
	for (uint32_t i = 0; i < summary->layer_count; i++)
		print_layer(out, explanation, i);
	for (uint32_t i = 0, host; i < summary->operation_count; i++) {
		struct npu_operation_info operation;

		if (!was_absorbed(explanation, i, &operation, &host))
			continue;
		fprintf(out, "%s%5u  %-24s", heading, i, operation.type);
		if (operation.place == NPU_PLACE_FOLDED)
			fputs("folded when compiling\n", out);
		else
			fprintf(out, "part of op %u\n", host);
		heading = "";
	}
}

static void print_needs(FILE *out, const struct npu_summary *summary)
{
	const uint32_t on_cpu = summary->step_count - summary->jobs;

	fprintf(out, "MACs         %" PRIu64 ", %.1f %% on the engine\n", summary->macs,
		npu_percent(summary->engine_macs, summary->macs));
	fprintf(out, "steps        %u job%s, and %u operation%s on the CPU\n", summary->jobs,
		summary->jobs == 1 ? "" : "s", on_cpu, on_cpu == 1 ? "" : "s");
	if (summary->jobs) {
		fprintf(out,
			"worst case   %" PRIu64 " cycles, with no zeros to skip and a slow bus\n",
			summary->worst_cycles);
		fprintf(out, "on chip      %" PRIu64 " of %" PRIu64 " bytes of activation memory\n",
			summary->on_chip_bytes, summary->on_chip_capacity);
		fprintf(out,
			"DRAM         %" PRIu64 " bytes of weights and commands, and %" PRIu64
			" for each request\n",
			summary->image_bytes, summary->request_device_bytes);
	}
	fprintf(out, "host memory  %" PRIu64 " bytes for each request\n",
		summary->request_host_bytes);
}

/* An operation without a row of its own has no name, and host is the one that does its work. */
static json_t *row_json(const struct npu_layer_info *layer, uint32_t host)
{
	static const char *const places[] = {
		[NPU_PLACE_CPU] = "cpu",
		[NPU_PLACE_ENGINE] = "engine",
		[NPU_PLACE_FOLDED] = "folded",
	};

	/* clang-format off */
	return json_pack("{si ss so so sI ss so so so}",
		"op", layer->operation,
		"type", layer->type,
		"name", layer->name ? npu_json_text(layer->name) : json_null(),
		"short_name", layer->name ? npu_json_text(layer->short_name) : json_null(),
		"macs", (json_int_t)layer->macs,
		"place", places[layer->place],
		"group", layer->place == NPU_PLACE_ENGINE ? json_integer(layer->group) : json_null(),
		"reason", layer->place == NPU_PLACE_CPU ? npu_json_text(layer->reason) : json_null(),
		"part_of", host != layer->operation ? json_integer(host) : json_null());
	/* clang-format on */
}

static json_t *operations_json(const struct npu_explanation *explanation,
			       const struct npu_summary *summary)
{
	struct npu_operation_info operation;
	json_t *rows = json_array();
	struct npu_layer_info layer;

	for (uint32_t i = 0; !npu_explanation_get_layer(explanation, i, &layer, NULL); i++)
		npu_json_append(&rows, row_json(&layer, layer.operation));
	for (uint32_t i = 0, host; i < summary->operation_count; i++) {
		if (!was_absorbed(explanation, i, &operation, &host))
			continue;
		layer = (struct npu_layer_info){ .type = operation.type,
						 .operation = i,
						 .place = NPU_PLACE_FOLDED };
		npu_json_append(&rows, row_json(&layer, host));
	}
	return rows;
}

static json_t *explanation_json(const struct npu_explanation *explanation,
				const struct npu_summary *summary,
				const struct npu_device_info *device)
{
	/* clang-format off */
	return json_pack("{so sI sI si sI sI sI sI sI so}",
		"device", npu_json_text(device->name),
		"macs", (json_int_t)summary->macs,
		"npu_macs", (json_int_t)summary->engine_macs,
		"jobs", summary->jobs,
		"worst_cycles", (json_int_t)summary->worst_cycles,
		"on_chip_bytes", (json_int_t)summary->on_chip_bytes,
		"image_bytes", (json_int_t)summary->image_bytes,
		"request_device_bytes", (json_int_t)summary->request_device_bytes,
		"request_host_bytes", (json_int_t)summary->request_host_bytes,
		"operations", operations_json(explanation, summary));
	/* clang-format on */
}

int npu_explanation_report(const struct npu_explanation *explanation, enum npu_report_form form,
			   char **text, struct npu_diag *diag)
{
	struct npu_device_info device;
	struct npu_summary summary;
	struct npu_report report;

	*text = NULL;
	if (form != NPU_REPORT_TABLE && form != NPU_REPORT_JSON)
		return npu_diag_fail(diag, -EINVAL,
				     "an explanation is reported as a table or JSON");
	if (npu_report_open(&report, diag))
		return -ENOMEM;
	npu_device_get_info(explanation->program->device, &device);
	npu_explanation_get_summary(explanation, &summary);
	if (form == NPU_REPORT_JSON) {
		npu_report_json(&report, explanation_json(explanation, &summary, &device));
	} else {
		print_operations(report.out, explanation, &summary);
		npu_report_device(&report, &device);
		print_needs(report.out, &summary);
	}
	return npu_report_close(&report, text, diag);
}
