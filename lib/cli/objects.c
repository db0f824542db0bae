// SPDX-License-Identifier: MIT
#include "cli/objects.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#define MAX_MASK_CLASSES (1 << 20)

enum {
	OPTION_HEAD = 0x120,
	OPTION_ANCHORS,
	OPTION_THRESHOLD,
	OPTION_OVERLAP,
	OPTION_DRAW
};

static bool parse_fraction(const char *text, float *value)
{
	return cli_parse_numbers(text, value, 1) == 1 && *value >= 0 && *value <= 1;
}

static bool parse_anchors(const char *text, struct objects *objects)
{
	const int count = cli_parse_numbers(text, objects->anchors, CLI_COUNT_OF(objects->anchors));

	for (int i = 0; i < count; i++)
		if (objects->anchors[i] <= 0)
			return false;
	objects->said.anchors = objects->anchors;
	objects->said.anchor_count = count / 2;
	return count > 0 && count % 2 == 0;
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct objects *objects = state->input;
	struct npu_diag diag;

	switch (key) {
	case ARGP_KEY_INIT:
		objects->threshold = objects->overlap = NAN;
		return 0;
	case OPTION_HEAD:
		objects->said.name = arg;
		if (npu_head_check_name(arg, &diag))
			argp_error(state, "%s", diag.message);
		return 0;
	case OPTION_ANCHORS:
		if (!parse_anchors(arg, objects))
			argp_error(state,
				   "--anchors takes widths and heights, such as 10,14,23,27");
		return 0;
	case OPTION_THRESHOLD:
		if (!parse_fraction(arg, &objects->threshold))
			argp_error(state, "--threshold takes a number from 0 to 1");
		return 0;
	case OPTION_OVERLAP:
		if (!parse_fraction(arg, &objects->overlap))
			argp_error(state, "--overlap takes a number from 0 to 1");
		return 0;
	case OPTION_DRAW:
		objects->drawing = arg;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option options[] = {
	{ "head", OPTION_HEAD, "NAME", 0,
	  "How the outputs hold boxes or a mask, if the model does not show it: yolo, yolov8, "
	  "yolov5, yolov3, detr, detr-sigmoid or mask",
	  0 },
	{ "anchors", OPTION_ANCHORS, "W,H,...", 0,
	  "The anchors of YOLO's raw grids, in the input's pixels, from the finest grid on", 0 },
	{ "threshold", OPTION_THRESHOLD, "SCORE", 0,
	  "The least score of a box: 0.25 for YOLO, and otherwise 0.5", 0 },
	{ "overlap", OPTION_OVERLAP, "SHARE", 0,
	  "Of two YOLO boxes that overlap by more than 0.45, or this, keep the better", 0 },
	{ "draw", OPTION_DRAW, "FILE", 0,
	  "Draw the boxes or the mask in a .png or .jpg file. For many pictures it is a folder",
	  0 },
	{ 0 },
};

const struct argp objects_argp = { .options = options, .parser = parse_option };

static bool needs_head(const struct objects *objects)
{
	return objects->said.name || objects->said.anchors || objects->drawing ||
	       !isnan(objects->threshold) || !isnan(objects->overlap);
}

static void get_outputs(struct objects *objects, const struct session *session)
{
	for (uint32_t k = 0; k < npu_model_output_count(session->model); k++)
		npu_request_get_output(session->request, k, &objects->outputs[k], NULL);
}

static int load_labels(struct objects *objects, const struct label_file *labels,
		       struct npu_diag *diag)
{
	labels_release(&objects->labels);
	if (objects->head.classes)
		return labels_load(&objects->labels, labels, objects->head.classes, diag);
	if (!objects->has_looked)
		cli_note("%s is not used: the model does not show how many classes it has",
			 labels->path);
	return 0;
}

int objects_prepare(struct objects *objects, const struct session *session,
		    const struct label_file *labels, struct npu_diag *diag)
{
	const uint32_t classes_before = objects->head.classes;
	int err;

	if (!objects->outputs)
		objects->outputs = calloc(npu_model_output_count(session->model) + 1,
					  sizeof(*objects->outputs));
	if (!objects->outputs)
		return npu_diag_no_memory(diag);
	get_outputs(objects, session);
	err = npu_head_find(session->model, objects->outputs, &session->subject.frame,
			    &objects->said, &objects->head, diag);
	if (err && needs_head(objects))
		return npu_diag_wrap(diag, err, "%s", session->model_path);
	if (err == -ENOTUNIQ && !objects->has_looked)
		cli_note("%s", diag->message);
	if (!isnan(objects->threshold))
		objects->head.threshold = objects->threshold;
	if (!isnan(objects->overlap))
		objects->head.overlap = objects->overlap;
	if (err || !labels || (objects->labels.names && objects->head.classes == classes_before))
		err = 0;
	else
		err = load_labels(objects, labels, diag);
	objects->has_looked = true;
	return err;
}

static int count_pixels(struct objects *objects, struct npu_diag *diag)
{
	const size_t count = npu_array_elements(&objects->mask);
	const int32_t *classes = objects->mask.data;
	int32_t last = 0;

	for (size_t i = 0; i < count; i++)
		last = MAX(last, classes[i]);
	if (last >= MAX_MASK_CLASSES)
		return npu_diag_fail(diag, -ERANGE, "the mask holds %d, which is no class", last);
	free(objects->pixels);
	objects->pixels = calloc(last + 1, sizeof(*objects->pixels));
	if (!objects->pixels)
		return npu_diag_no_memory(diag);
	objects->mask_classes = last + 1;
	for (size_t i = 0; i < count; i++)
		if (classes[i] >= 0)
			objects->pixels[classes[i]]++;
	return 0;
}

int objects_read(struct objects *objects, const struct session *session, struct npu_diag *diag)
{
	const struct npu_frame *frame = &session->subject.frame;

	if (!objects->head.kind)
		return 0;
	get_outputs(objects, session);
	if (objects->head.kind != NPU_HEAD_MASK) {
		objects->box_count = npu_head_read_boxes(&objects->head, objects->outputs, frame,
							 objects->boxes, diag);
		return MIN(objects->box_count, 0);
	}
	npu_array_release(&objects->mask);
	return npu_head_read_mask(&objects->head, objects->outputs, frame, &objects->mask, diag)
		       ?: count_pixels(objects, diag);
}

static const char *label_of(const struct objects *objects, uint32_t index)
{
	return objects->labels.names && index < objects->head.classes ? objects->labels.names[index]
								      : NULL;
}

int objects_draw(const struct objects *objects, const struct subject *subject, const char *path,
		 struct npu_diag *diag)
{
	struct npu_picture picture = { .channels = 3 };
	int err = npu_picture_decode(subject->file, subject->bytes, &picture, diag);

	if (!err && objects->mask.data)
		err = npu_picture_draw_mask(&picture, &objects->mask, diag);
	/* The best box comes last, and so lies on top. */
	for (int i = objects->box_count; !err && i-- > 0;)
		err = npu_picture_draw_box(&picture, &objects->boxes[i],
					   label_of(objects, objects->boxes[i].index), diag);
	err = err ?: npu_picture_save(&picture, path, diag);
	free(picture.pixels);
	return err;
}

void objects_print(const struct objects *objects, const struct npu_frame *frame)
{
	if (objects->head.kind == NPU_HEAD_MASK)
		printf("a mask");
	else
		printf("%d box%s", objects->box_count, objects->box_count == 1 ? "" : "es");
	printf(" on %u x %u pixels\n", frame->picture_width, frame->picture_height);
	for (int i = 0; i < objects->box_count; i++) {
		const struct npu_found_box *box = &objects->boxes[i];

		printf("%8.4f  from %4.0f, %4.0f to %4.0f, %4.0f  ", box->score, box->left,
		       box->top, box->right, box->bottom);
		labels_print(label_of(objects, box->index), box->index);
	}
	for (uint32_t index = 0; index < objects->mask_classes; index++) {
		if (!objects->pixels[index])
			continue;
		printf("%7.1f %%  ",
		       cli_percent(objects->pixels[index], npu_array_elements(&objects->mask)));
		labels_print(label_of(objects, index), index);
	}
}

static json_t *label_json(const struct objects *objects, uint32_t index)
{
	return label_of(objects, index) ? cli_json_text(label_of(objects, index)) : json_null();
}

json_t *objects_boxes_json(const struct objects *objects)
{
	json_t *boxes = objects->head.kind && objects->head.kind != NPU_HEAD_MASK ? json_array()
										  : json_null();

	for (int i = 0; i < objects->box_count; i++) {
		const struct npu_found_box *box = &objects->boxes[i];

		/* clang-format off */
		cli_json_append(&boxes, json_pack("{si sf so sf sf sf sf}",
			"index", box->index,
			"score", box->score,
			"label", label_json(objects, box->index),
			"left", box->left, "top", box->top, "right", box->right, "bottom", box->bottom));
		/* clang-format on */
	}
	return boxes;
}

json_t *objects_mask_json(const struct objects *objects)
{
	json_t *classes = objects->mask.data ? json_array() : json_null();

	for (uint32_t index = 0; index < objects->mask_classes; index++)
		if (objects->pixels[index])
			cli_json_append(&classes, json_pack("{si so sI}", "index", index, "label",
							    label_json(objects, index), "pixels",
							    (json_int_t)objects->pixels[index]));
	return classes;
}

void objects_release(struct objects *objects)
{
	labels_release(&objects->labels);
	npu_array_release(&objects->mask);
	free(objects->outputs);
	free(objects->pixels);
}
