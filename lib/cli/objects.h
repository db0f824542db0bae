/* SPDX-License-Identifier: MIT */
/* A detector's boxes or a segmenter's mask: the options, and printing and drawing them. */
#ifndef NPU_CLI_OBJECTS_H
#define NPU_CLI_OBJECTS_H

#include <npu/vision.h>

#include "cli/labels.h"
#include "cli/session.h"

#define MAX_ANCHORS 32

struct objects {
	struct npu_head_options said;
	float anchors[2 * MAX_ANCHORS];
	float threshold, overlap; /* NaN unless they are given */
	const char *drawing;

	struct npu_head head; /* its kind is 0 if the model has none */
	struct labels labels;
	bool has_looked;
	struct npu_array *outputs;

	/* Of the last run. */
	struct npu_found_box boxes[NPU_MAX_DETECTIONS];
	int box_count;
	struct npu_array mask;
	size_t *pixels; /* by class */
	uint32_t mask_classes;
};

/* --head, --anchors, --threshold, --overlap and --draw. The parser's input is a struct objects. */
extern const struct argp objects_argp;

/* Looks for a head, once the session is bound. labels may be NULL. */
int objects_prepare(struct objects *objects, const struct session *session,
		    const struct label_file *labels, struct npu_diag *diag);
/* After a run. */
int objects_read(struct objects *objects, const struct session *session, struct npu_diag *diag);
int objects_draw(const struct objects *objects, const struct subject *subject, const char *path,
		 struct npu_diag *diag);
void objects_print(const struct objects *objects, const struct npu_frame *frame);
/* Each is null unless the head gives it. */
json_t *objects_boxes_json(const struct objects *objects);
json_t *objects_mask_json(const struct objects *objects);
void objects_release(struct objects *objects);

#endif
