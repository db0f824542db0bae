/* SPDX-License-Identifier: MIT */
/* What the reports on explanations and profiles share. */
#ifndef NPU_INSPECT_REPORT_H
#define NPU_INSPECT_REPORT_H

#include <jansson.h>
#include <npu/inspect.h>
#include <npu/text.h>

/* A report that is being written to memory. */
struct npu_report {
	FILE *out;
	char *text;
	size_t bytes;
	bool failed;
};

int npu_report_open(struct npu_report *report, struct npu_diag *diag);
/* Gives out the text, unless any of it could not be written. */
int npu_report_close(struct npu_report *report, char **text, struct npu_diag *diag);
/* Writes an indented object and releases it. NULL fails the report. */
void npu_report_json(struct npu_report *report, json_t *object);
/* Starts the figures that follow a table. */
void npu_report_device(struct npu_report *report, const struct npu_device_info *device);

/* A JSON string, with U+FFFD for bytes that are not UTF-8. */
json_t *npu_json_text(const char *text);
/* Appends to an array. Any failure makes the array NULL. */
void npu_json_append(json_t **array, json_t *value);

static inline double npu_percent(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

/* profile_json.c: the figures, with every command's span if wanted, and a trace for Perfetto. */
json_t *npu_profile_json(const struct npu_profile *profile, const struct npu_device_info *device,
			 const char *model, bool with_commands);
json_t *npu_profile_trace(const struct npu_profile *profile, const struct npu_device_info *device);

#endif
