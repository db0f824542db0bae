// SPDX-License-Identifier: MIT
#include "cli/quantize_report.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/quantize_page.h"

#define MAX_LISTED_LAYERS 10
#define MAX_LISTED_OUTPUTS 6

static const char *const precisions[] = {
	[NPU_PRECISION_UNCHANGED] = "unchanged",
	[NPU_PRECISION_INT8] = "int8",
	[NPU_PRECISION_INT16] = "int16",
	[NPU_PRECISION_FLOAT] = "float",
};

struct listed_layer {
	uint32_t index;
	struct npu_quantized_layer facts;
	struct npu_layer_choice choice;
};

bool quantize_parse_precision(const char *text, enum npu_precision *precision)
{
	for (*precision = NPU_PRECISION_INT8; *precision <= NPU_PRECISION_FLOAT; ++*precision)
		if (!strcmp(text, precisions[*precision]))
			return true;
	return false;
}

static bool get_layer(const struct quantize_report *report, uint32_t index,
		      struct listed_layer *layer)
{
	layer->index = index;
	return !npu_quantizer_get_layer(report->quantizer, index, &layer->facts, NULL) &&
	       !npu_quantizer_get_choice(report->quantizer, index, &layer->choice, NULL);
}

static uint32_t output_count(const struct quantize_report *report)
{
	return npu_model_output_count(report->samples->session->model);
}

static json_t *layers_json(const struct quantize_report *report)
{
	json_t *layers = json_array();
	struct listed_layer layer;

	for (uint32_t i = 0; get_layer(report, i, &layer); i++)
		cli_json_append(
			&layers,
			json_pack("{s:s, s:o, s:I, s:o?, s:s?, s:o, s:s, s:s, s:s?, s:o?}", "type",
				  layer.facts.type, "name", cli_json_text(layer.facts.name), "macs",
				  (json_int_t)layer.facts.macs, "error",
				  json_real(layer.facts.error), "why_float", layer.facts.why_float,
				  "short_name", cli_json_text(layer.choice.short_name), "reads",
				  precisions[layer.choice.reads], "writes",
				  precisions[layer.choice.writes], "why", layer.choice.why,
				  "saved_error", json_real(layer.choice.saved_error)));
	return layers;
}

static json_t *optional_json(int32_t value)
{
	return value < 0 ? json_null() : json_integer(value);
}

static json_t *output_json(const struct npu_quantizer *quantizer, uint32_t index)
{
	static const char *const kinds[] = {
		[NPU_OUTPUT_VALUES] = "values",
		[NPU_OUTPUT_PROBABILITIES] = "probabilities",
		[NPU_OUTPUT_LABELS] = "labels",
	};
	struct npu_quantized_output output;

	if (npu_quantizer_get_output(quantizer, index, &output, NULL))
		return NULL;
	return json_pack("{s:o, s:s, s:I, s:f, s:f, s:I, s:o, s:f, s:s?, s:o, s:o?, s:f}", "name",
			 cli_json_text(output.name), "kind", kinds[output.kind], "samples",
			 (json_int_t)output.samples, "error", output.error, "worst_error",
			 output.worst_error, "wrong_samples", (json_int_t)output.wrong_samples,
			 "same_top", optional_json(output.same_top), "lost_variation",
			 output.lost_variation, "why_ruined", output.why_ruined, "jump_layer",
			 optional_json(output.jump_layer), "cosine", json_real(output.cosine),
			 "allowed_error", output.allowed_error);
}

static json_t *report_json(const struct quantize_report *report)
{
	const struct npu_quantize_summary *summary = &report->summary;
	json_t *outputs = json_array();

	for (uint32_t k = 0; k < output_count(report); k++)
		cli_json_append(&outputs, output_json(report->quantizer, k));
	return json_pack(
		"{s:I, s:O, s:o, s:o, s:b, s:s?, s:s, s:f, s:b, s:b, s:I, s:I, s:I, s:I, s:I, s:I}",
		"samples", (json_int_t)report->samples->count, "skipped", report->samples->skipped,
		"layers", layers_json(report), "outputs", outputs, "written", report->written,
		"why_ruined", report->why_ruined, "verdict", report->why_ruined ? "ruined" : "good",
		"goal", summary->goal, "meets_goal", summary->meets_goal, "held_out",
		summary->held_out, "cycles", (json_int_t)summary->cycles, "plain_cycles",
		(json_int_t)summary->plain_cycles, "macs", (json_int_t)summary->macs, "int16_macs",
		(json_int_t)summary->int16_macs, "float_macs", (json_int_t)summary->float_macs,
		"engine_macs", (json_int_t)summary->engine_macs);
}

int quantize_report_json(const struct quantize_report *report, struct npu_diag *diag)
{
	return cli_print_json(report_json(report), diag);
}

int quantize_report_save_page(const struct quantize_report *report, const char *path,
			      struct npu_diag *diag)
{
	json_t *data = json_pack("{s:o, s:o}", "model",
				 cli_json_text(report->samples->session->model_path), "report",
				 report_json(report));
	char *text = json_dumps(data, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(13));
	struct npu_new_file file;
	int err = text ? npu_new_file_open(&file, path, diag) : npu_diag_no_memory(diag);

	if (!err) {
		npu_text_print_page(file.stream, quantize_page, text);
		err = npu_new_file_commit(&file, diag);
	}
	json_decref(data);
	free(text);
	return err;
}

static void print_verdict(const struct quantize_report *report)
{
	const struct npu_quantize_summary *summary = &report->summary;

	npu_text_print(stdout, report->path);
	if (report->why_ruined) {
		printf(": ruined, %s: ",
		       report->written ? "but written as asked" : "so not written");
		npu_text_print(stdout, report->why_ruined);
		putchar('\n');
	} else {
		printf(": good%s the goal of %g\n",
		       summary->meets_goal ? ": it meets" : ", but short of", summary->goal);
	}
	printf("cycles   about %" PRIu64 " on the engine", summary->cycles);
	if (summary->cycles != summary->plain_cycles && summary->plain_cycles)
		printf(", %.2f times those with 8 bits throughout",
		       (double)summary->cycles / (double)summary->plain_cycles);
	printf("\nMACs     %.1f %% 8-bit, %.1f %% 16-bit, %.1f %% float; %.1f %% on the engine\n",
	       cli_percent(summary->macs - summary->int16_macs - summary->float_macs,
			   summary->macs),
	       cli_percent(summary->int16_macs, summary->macs),
	       cli_percent(summary->float_macs, summary->macs),
	       cli_percent(summary->engine_macs, summary->macs));
	printf("samples  calibrated with %zu sample%s, judged on %u %s\n", report->samples->count,
	       report->samples->count == 1 ? "" : "s", summary->judged_samples,
	       summary->held_out ? "of them that set no range" : "of the same");
}

static void print_output(uint32_t index, const struct npu_quantized_output *output)
{
	printf("output %u '", index);
	npu_text_print(stdout, output->name);
	printf("'\n         ");
	if (!isnan(output->cosine))
		printf("cosine %.4f, ", output->cosine);
	printf("error %.1f %%, worst %.1f %%, %u wrong", 100 * output->error,
	       100 * output->worst_error, output->wrong_samples);
	if (output->same_top >= 0)
		printf(", same top class %d", output->same_top);
	putchar('\n');
}

static void print_heading(const char *figure)
{
	printf("%5s  %-18s%-8s%7s  %s\n", "layer", "type", "bits", figure, "name");
}

static void print_layer(const struct listed_layer *layer, double figure)
{
	static const char *const bits[] = { "-", "8", "16", "float" };
	const struct npu_layer_choice *choice = &layer->choice;
	char text[16];

	snprintf(text, sizeof(text), choice->reads == choice->writes ? "%s" : "%s > %s",
		 bits[choice->reads], bits[choice->writes]);
	printf("%5u  %-17.17s %-7s", layer->index, layer->facts.type, text);
	if (isfinite(figure))
		printf("%6.1f %%  ", 100 * figure);
	else
		printf("%8s  ", "-");
	npu_text_print(stdout, choice->short_name);
	putchar('\n');
}

static void print_all_layers(const struct quantize_report *report)
{
	struct listed_layer layer;

	putchar('\n');
	print_heading("error");
	for (uint32_t i = 0; get_layer(report, i, &layer); i++) {
		print_layer(&layer, layer.facts.error);
		if (layer.choice.why)
			printf("%9s%s\n", "", layer.choice.why);
	}
}

static int by_importance(const void *left, const void *right)
{
	const struct listed_layer *a = left, *b = right;

	if (a->choice.saved_error != b->choice.saved_error)
		return a->choice.saved_error < b->choice.saved_error ? 1 : -1;
	if (a->facts.macs != b->facts.macs)
		return a->facts.macs < b->facts.macs ? 1 : -1;
	return a->index < b->index ? -1 : 1;
}

/* Lists the most telling of the layers that have the same reason as the first, and marks all. */
static void print_reason(struct listed_layer *layers, size_t count, size_t most)
{
	const char *why = layers->choice.why;
	size_t found = 0;
	const bool narrow = layers->choice.reads == NPU_PRECISION_INT8 &&
			    layers->choice.writes == NPU_PRECISION_INT8;

	printf("%s, because %s:\n",
	       layers->facts.why_float ? "In float"
	       : narrow		       ? "Added"
				       : "Widened",
	       why);
	for (struct listed_layer *layer = layers; layer < layers + count; layer++) {
		if (!layer->choice.why || strcmp(layer->choice.why, why) != 0)
			continue;
		if (found++ < most)
			print_layer(layer, layer->choice.saved_error ?: NAN);
		layer->choice.why = NULL;
	}
	if (found > most)
		printf("%7sand %zu more\n", "", found - most);
}

static int print_wide_layers(const struct quantize_report *report, struct npu_diag *diag)
{
	struct listed_layer *layers =
		calloc(npu_quantizer_layer_count(report->quantizer) + 1, sizeof(*layers));
	size_t count = 0, most = MAX_LISTED_LAYERS;

	if (!layers)
		return npu_diag_no_memory(diag);
	for (uint32_t i = 0; get_layer(report, i, &layers[count]); i++)
		count += layers[count].choice.why != NULL;
	qsort(layers, count, sizeof(*layers), by_importance);
	if (count) {
		putchar('\n');
		print_heading("saves");
	}
	for (size_t i = 0; i < count; i++) {
		if (!layers[i].choice.why)
			continue;
		print_reason(layers + i, count - i, most);
		most = most / 3 + 1;
	}
	free(layers);
	return 0;
}

int quantize_report_print(const struct quantize_report *report, bool all_layers,
			  struct npu_diag *diag)
{
	uint32_t unlisted = 0;

	print_verdict(report);
	for (uint32_t k = 0; k < output_count(report); k++) {
		struct npu_quantized_output output;
		int err = npu_quantizer_get_output(report->quantizer, k, &output, diag);

		if (err)
			return err;
		if (k < MAX_LISTED_OUTPUTS || all_layers || output.error > output.allowed_error)
			print_output(k, &output);
		else
			unlisted++;
	}
	if (unlisted)
		printf("and %u more outputs\n", unlisted);
	if (!all_layers)
		return print_wide_layers(report, diag);
	print_all_layers(report);
	return 0;
}
