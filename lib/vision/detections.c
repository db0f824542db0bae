// SPDX-License-Identifier: MIT
/* Reads each head's candidates as boxes on the input, and carries the best to the picture. */
#include <math.h>
#include <stdlib.h>

#include "base/count_of.h"
#include "base/grow.h"
#include "graph/ops/boxes.h"
#include "vision/head.h"

/* Boxes in fractions of the input stay below this, and some box in pixels always passes it. */
#define LARGEST_FRACTION 4
/* Quantised probabilities may pass 0 and 1 by a step. */
#define PROBABILITY_MARGIN 0.05

struct npu_sighting {
	struct npu_box box; /* in fractions of the input */
	float score;
	uint32_t index;
};

/* The candidates that pass the threshold. */
struct npu_sightings {
	const struct npu_head *head;
	const struct npu_array *outputs;
	const struct npu_frame *frame;
	struct npu_sighting *items;
	size_t count, capacity;
	bool out_of_memory;
};

static const struct npu_array *output_for(const struct npu_sightings *seen, uint32_t place)
{
	return &seen->outputs[seen->head->outputs[place]];
}

static void add(struct npu_sightings *seen, struct npu_box box, double score, uint32_t index)
{
	if (!(isfinite(score) && score >= seen->head->threshold && box.min_x < box.max_x &&
	      box.min_y < box.max_y))
		return;
	if (!NPU_RESERVE(seen->items, seen->capacity, seen->count + 1))
		seen->out_of_memory = true;
	else
		seen->items[seen->count++] = (struct npu_sighting){ box, (float)score, index };
}

static struct npu_box around(double x, double y, double width, double height)
{
	return (struct npu_box){ (float)(y - height / 2), (float)(x - width / 2),
				 (float)(y + height / 2), (float)(x + width / 2) };
}

/* The cell starts with a centre and a size, in units of which the input has across and down. */
static struct npu_box box_of_cell(const struct npu_cells *list, size_t cell, double across,
				  double down)
{
	return around(
		npu_cells_value(list, cell, 0) / across, npu_cells_value(list, cell, 1) / down,
		npu_cells_value(list, cell, 2) / across, npu_cells_value(list, cell, 3) / down);
}

static double sigmoid(double logit)
{
	return 1 / (1 + exp(-logit));
}

static void read_tflite(struct npu_sightings *seen)
{
	const struct npu_array *boxes = output_for(seen, NPU_HEAD_BOXES),
			       *scores = output_for(seen, NPU_HEAD_SCORES);
	const double count = npu_array_value(output_for(seen, NPU_HEAD_COUNT), 0);

	for (size_t i = 0; (double)i + 0.5 < count && i < npu_array_elements(scores); i++) {
		const double index = round(npu_array_value(output_for(seen, NPU_HEAD_CLASSES), i));
		float corners[NPU_BOX_NUMBERS];

		for (size_t k = 0; k < NPU_BOX_NUMBERS; k++)
			corners[k] = (float)npu_array_value(boxes, NPU_BOX_NUMBERS * i + k);
		if (index >= 0 && index < seen->head->classes)
			add(seen,
			    (struct npu_box){ corners[0], corners[1], corners[2], corners[3] },
			    npu_array_value(scores, i), (uint32_t)index);
	}
}

/*
 * Exports to ONNX count in pixels, and those to TFLite in fractions of the input. There is a
 * candidate for every cell, found or not, so their centres always show which it is.
 */
static bool counts_in_pixels(const struct npu_cells *list)
{
	for (size_t cell = 0; cell < list->width; cell++)
		if (fmax(npu_cells_value(list, cell, 0), npu_cells_value(list, cell, 1)) >
		    LARGEST_FRACTION)
			return true;
	return false;
}

static bool is_fraction(double value)
{
	return value >= -PROBABILITY_MARGIN && value <= 1 + PROBABILITY_MARGIN;
}

static int read_yolo_list(struct npu_sightings *seen, struct npu_diag *diag)
{
	const struct npu_cells list =
		npu_cells_of_list(output_for(seen, 0), seen->head->channels_first);
	const uint32_t first = list.channels - seen->head->classes;
	const bool in_pixels = counts_in_pixels(&list);
	const double across = in_pixels ? seen->frame->input_width : 1,
		     down = in_pixels ? seen->frame->input_height : 1;

	if (in_pixels && list.array->info.scale > PROBABILITY_MARGIN)
		return npu_diag_fail(
			diag, -ERANGE,
			"boxes in pixels share the output's scale of %g with the scores, which leaves nothing of those: keep the output in float",
			list.array->info.scale);
	for (size_t cell = 0; cell < list.width; cell++) {
		const uint32_t best = npu_cells_best(&list, cell, first, list.channels);
		const double any =
			first > NPU_BOX_NUMBERS ? npu_cells_value(&list, cell, NPU_BOX_NUMBERS) : 1;
		const double score = npu_cells_value(&list, cell, best);

		if (!is_fraction(score) || !is_fraction(any))
			return npu_diag_fail(
				diag, -ERANGE,
				"candidate %zu has the score %g, which is no probability, so the model has another head",
				cell, is_fraction(any) ? score : any);
		add(seen, box_of_cell(&list, cell, across, down), any * score, best - first);
	}
	return 0;
}

/* A centre lies within its cell, and a size is the logarithm of a multiple of its anchor's. */
static void read_yolo_grid(struct npu_sightings *seen, uint32_t level)
{
	const struct npu_head *head = seen->head;
	const struct npu_cells grid =
		npu_cells_of_map(output_for(seen, level), head->channels_first);
	const uint32_t per_cell = head->anchor_count / head->output_count,
		       pitch = grid.channels / per_cell;

	for (size_t i = 0; i < (size_t)grid.height * grid.width * per_cell; i++) {
		const size_t cell = i / per_cell, row = cell / grid.width,
			     column = cell % grid.width;
		const uint32_t at = i % per_cell * pitch, first = at + NPU_BOX_NUMBERS + 1;
		const float *anchor = head->anchors + 2 * ((size_t)level * per_cell + i % per_cell);
		const uint32_t best = npu_cells_best(&grid, cell, first, at + pitch);

		add(seen,
		    around(((double)column + sigmoid(npu_cells_value(&grid, cell, at))) /
				   grid.width,
			   ((double)row + sigmoid(npu_cells_value(&grid, cell, at + 1))) /
				   grid.height,
			   anchor[0] * exp(npu_cells_value(&grid, cell, at + 2)) /
				   seen->frame->input_width,
			   anchor[1] * exp(npu_cells_value(&grid, cell, at + 3)) /
				   seen->frame->input_height),
		    sigmoid(npu_cells_value(&grid, cell, first - 1)) *
			    sigmoid(npu_cells_value(&grid, cell, best)),
		    best - first);
	}
}

static double softmax(const struct npu_cells *logits, size_t cell, uint32_t channel)
{
	const double own = npu_cells_value(logits, cell, channel);
	double sum = 0;

	for (uint32_t other = 0; other < logits->channels; other++)
		sum += exp(npu_cells_value(logits, cell, other) - own);
	return 1 / sum;
}

static int read_detr(struct npu_sightings *seen, struct npu_diag *diag)
{
	const struct npu_cells boxes = npu_cells_of_list(output_for(seen, NPU_HEAD_BOXES), false);
	const struct npu_cells logits =
		npu_cells_of_list(output_for(seen, NPU_HEAD_CLASSES), false);

	if (counts_in_pixels(&boxes))
		return npu_diag_fail(
			diag, -ERANGE,
			"the boxes are not in fractions of the picture, so the model has another head");
	for (size_t cell = 0; cell < boxes.width; cell++) {
		const uint32_t best = npu_cells_best(&logits, cell, 0, seen->head->classes);

		add(seen, box_of_cell(&boxes, cell, 1, 1),
		    seen->head->kind == NPU_HEAD_DETR
			    ? softmax(&logits, cell, best)
			    : sigmoid(npu_cells_value(&logits, cell, best)),
		    best);
	}
	return 0;
}

static float to_picture(float fraction, uint32_t input, float start, float length, uint32_t picture)
{
	return (float)picture * fminf(fmaxf((fraction * (float)input - start) / length, 0), 1);
}

static struct npu_found_box on_picture(const struct npu_sighting *sighting,
				       const struct npu_frame *frame)
{
	const uint32_t width = frame->picture_width, height = frame->picture_height;
	const struct npu_box *box = &sighting->box;

	return (struct npu_found_box){
		to_picture(box->min_x, frame->input_width, frame->left, frame->width, width),
		to_picture(box->min_y, frame->input_height, frame->top, frame->height, height),
		to_picture(box->max_x, frame->input_width, frame->left, frame->width, width),
		to_picture(box->max_y, frame->input_height, frame->top, frame->height, height),
		sighting->score,
		sighting->index,
	};
}

/* Quantised scores are often equal, and the order must not then be left to qsort(). */
static int by_falling_score(const void *first, const void *second)
{
	const struct npu_sighting *a = first, *b = second;
	const float keys[][2] = { { b->score, a->score },
				  { (float)a->index, (float)b->index },
				  { a->box.min_y, b->box.min_y },
				  { a->box.min_x, b->box.min_x } };

	for (size_t i = 0; i < NPU_COUNT_OF(keys); i++)
		if (keys[i][0] != keys[i][1])
			return keys[i][0] < keys[i][1] ? -1 : 1;
	return 0;
}

static int keep_best(struct npu_sightings *seen, bool suppresses, struct npu_found_box *boxes)
{
	struct npu_sighting *items = seen->items;
	int kept = 0;

	if (seen->count)
		qsort(items, seen->count, sizeof(*items), by_falling_score);
	for (size_t i = 0; i < seen->count && kept < NPU_MAX_DETECTIONS; i++) {
		const struct npu_found_box box = on_picture(&items[i], seen->frame);
		bool stands = box.left < box.right && box.top < box.bottom;

		for (int rival = 0; suppresses && stands && rival < kept; rival++)
			stands = items[rival].index != box.index ||
				 npu_box_overlap(&items[rival].box, &items[i].box) <=
					 seen->head->overlap;
		if (stands) {
			items[kept] = items[i];
			boxes[kept++] = box;
		}
	}
	return kept;
}

int npu_head_read_boxes(const struct npu_head *head, const struct npu_array *outputs,
			const struct npu_frame *frame, struct npu_found_box *boxes,
			struct npu_diag *diag)
{
	struct npu_sightings seen = { .head = head, .outputs = outputs, .frame = frame };
	int result = npu_head_check_run(head, outputs, frame, diag);

	if (result)
		return result;
	if (!(head->threshold >= 0 && head->threshold <= 1 && head->overlap >= 0 &&
	      head->overlap <= 1))
		return npu_diag_fail(diag, -EINVAL,
				     "the threshold and the overlap lie from 0 to 1");
	switch (head->kind) {
	case NPU_HEAD_TFLITE:
		read_tflite(&seen);
		break;
	case NPU_HEAD_YOLOV8:
	case NPU_HEAD_YOLOV5:
		result = read_yolo_list(&seen, diag);
		break;
	case NPU_HEAD_YOLOV3:
		for (uint32_t level = 0; level < head->output_count; level++)
			read_yolo_grid(&seen, level);
		break;
	case NPU_HEAD_DETR:
	case NPU_HEAD_DETR_SIGMOID:
		result = read_detr(&seen, diag);
		break;
	default:
		result = npu_diag_fail(diag, -EINVAL, "the model gives a mask, and no boxes");
	}
	if (!result && seen.out_of_memory)
		result = npu_diag_no_memory(diag);
	result = result ?: keep_best(&seen, npu_head_is_yolo(head), boxes);
	free(seen.items);
	return result;
}
