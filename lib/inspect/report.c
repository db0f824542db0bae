// SPDX-License-Identifier: MIT
#include "inspect/report.h"

#include <stdlib.h>

int npu_report_open(struct npu_report *report, struct npu_diag *diag)
{
	*report = (struct npu_report){ 0 };
	report->out = open_memstream(&report->text, &report->bytes);
	return report->out ? 0 : npu_diag_no_memory(diag);
}

int npu_report_close(struct npu_report *report, char **text, struct npu_diag *diag)
{
	if ((ferror(report->out) | fclose(report->out)) || report->failed || !report->text) {
		free(report->text);
		return npu_diag_no_memory(diag);
	}
	*text = report->text;
	return 0;
}

void npu_report_json(struct npu_report *report, json_t *object)
{
	if (json_dumpf(object, report->out,
		       JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(7)))
		report->failed = true;
	fputc('\n', report->out);
	json_decref(object);
}

void npu_report_device(struct npu_report *report, const struct npu_device_info *device)
{
	fputs("\ndevice       ", report->out);
	npu_text_print(report->out, device->name);
	fputc('\n', report->out);
}

json_t *npu_json_text(const char *text)
{
	char *clean = npu_text_repair(text);
	json_t *string = json_string(clean);

	free(clean);
	return string;
}

void npu_json_append(json_t **array, json_t *value)
{
	if (json_array_append_new(*array, value)) {
		json_decref(*array);
		*array = NULL;
	}
}
