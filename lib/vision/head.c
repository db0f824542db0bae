// SPDX-License-Identifier: MIT
/*
 * Tells a model's head. Many heads share their shapes and differ in what the numbers mean, so
 * shapes alone only ever lead to a question, or choose among the versions that a user has named.
 */
#include "vision/head.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/model.h"
#include "runtime/types.h"

#define HEAD_NAMES "tflite, yolo, yolov8, yolov5, yolov3, detr, detr-sigmoid or mask"
/* The limits that YOLO's own tools use. */
#define YOLO_THRESHOLD 0.25F
#define YOLO_OVERLAP 0.45F
#define USUAL_THRESHOLD 0.5F
#define YOLOV5_ANCHORS_PER_CELL 3
#define MAX_STEPS_BACK 8

struct npu_head_search {
	const struct npu_graph *graph;
	const struct npu_array *outputs;
	const struct npu_frame *frame;
	struct npu_head *head;
};

struct npu_cells npu_cells_of_map(const struct npu_array *output, bool channels_first)
{
	const uint32_t *dims = output->info.dims + 1;

	if (output->info.rank == 3)
		return (struct npu_cells){ output, dims[0], dims[1], 1, false };
	if (channels_first)
		return (struct npu_cells){ output, dims[1], dims[2], dims[0], true };
	return (struct npu_cells){ output, dims[0], dims[1], dims[2], false };
}

struct npu_cells npu_cells_of_list(const struct npu_array *output, bool channels_first)
{
	const uint32_t *dims = output->info.dims + 1;

	return (struct npu_cells){ output, 1, dims[channels_first], dims[!channels_first],
				   channels_first };
}

uint32_t npu_cells_best(const struct npu_cells *grid, size_t cell, uint32_t first, uint32_t end)
{
	double greatest = npu_cells_value(grid, cell, first);
	uint32_t best = first;

	for (uint32_t channel = first + 1; channel < end; channel++) {
		const double value = npu_cells_value(grid, cell, channel);

		if (value > greatest) {
			greatest = value;
			best = channel;
		}
	}
	return best;
}

static bool is_single(const struct npu_array *output, uint32_t rank)
{
	return output->info.rank == rank && output->info.dims[0] == 1 && npu_array_elements(output);
}

static bool keeps_values(enum npu_op_type type)
{
	return type == NPU_OP_RESHAPE || type == NPU_OP_CAST || type == NPU_OP_QUANTIZE ||
	       type == NPU_OP_DEQUANTIZE || type == NPU_OP_SQUEEZE || type == NPU_OP_EXPAND_DIMS ||
	       type == NPU_OP_RESHAPE_COPYING || type == NPU_OP_UNSQUEEZE;
}

static const struct npu_operation *find_writer(const struct npu_graph *graph, uint32_t operand,
					       uint32_t *slot)
{
	for (uint32_t i = 0; i < graph->operation_count; i++)
		for (*slot = 0; *slot < graph->operations[i].output_count; ++*slot)
			if (graph->operations[i].outputs[*slot] == operand)
				return &graph->operations[i];
	return NULL;
}

/* The operation that computes an output's values, if it has this type. */
static const struct npu_operation *made_by(const struct npu_graph *graph, uint32_t output,
					   enum npu_op_type type, uint32_t *slot)
{
	const struct npu_operation *op = find_writer(graph, graph->outputs[output].operand, slot);

	for (int step = 0; op && keeps_values(op->type) && step < MAX_STEPS_BACK; step++)
		op = find_writer(graph, op->inputs[0], slot);
	return op && op->type == type ? op : NULL;
}

static bool find_tflite(const struct npu_head_search *search)
{
	const struct npu_operation *detector = NULL;
	struct npu_head *head = search->head;
	uint32_t found = 0, slot;
	size_t boxes;

	for (uint32_t k = 0; k < search->graph->output_count; k++) {
		const struct npu_operation *op =
			made_by(search->graph, k, NPU_OP_DETECTION_POSTPROCESS, &slot);

		if (!op || (detector && op != detector))
			continue;
		detector = op;
		head->outputs[slot] = k;
		found |= 1U << slot;
	}
	if (found != (1U << NPU_COUNT_OF(head->outputs)) - 1)
		return false;
	head->kind = NPU_HEAD_TFLITE;
	head->classes = detector->attr.classes;
	head->output_count = NPU_COUNT_OF(head->outputs);
	boxes = npu_array_elements(&search->outputs[head->outputs[NPU_HEAD_SCORES]]);
	return npu_array_elements(&search->outputs[head->outputs[NPU_HEAD_BOXES]]) ==
	       NPU_BOX_NUMBERS * boxes;
}

/* Whether a grid has the input's proportions, to within a cell. */
static bool covers_input(struct npu_cells grid, const struct npu_frame *frame)
{
	const int64_t width = frame->input_width, height = frame->input_height;

	return grid.height * (uint64_t)grid.width > 1 &&
	       llabs(grid.height * width - grid.width * height) < width + height;
}

/* A map has the input's own layout, unless only the other one has the input's proportions. */
static bool find_layout(const struct npu_array *output, const struct npu_frame *frame,
			bool *channels_first)
{
	if (!is_single(output, 3) && !is_single(output, 4))
		return false;
	*channels_first = frame->channels_first;
	if (!covers_input(npu_cells_of_map(output, *channels_first), frame))
		*channels_first = !*channels_first;
	return covers_input(npu_cells_of_map(output, *channels_first), frame);
}

static uint32_t count_choices(const struct npu_graph *graph, const struct npu_operation *arg_max,
			      const struct npu_cells *mask)
{
	const struct npu_shape *scores = &graph->operands[arg_max->inputs[0]].shape;

	return npu_shape_is_known(scores) ? npu_shape_elements(scores) / mask->height / mask->width
					  : 0;
}

/* Exactly one output must be a mask, and an ARG_MAX goes before any map of scores. */
static bool find_mask(const struct npu_head_search *search, bool by_arg_max)
{
	struct npu_head *head = search->head;
	uint32_t found = 0, slot;

	for (uint32_t k = 0; k < search->graph->output_count; k++) {
		const struct npu_operation *op = made_by(search->graph, k, NPU_OP_ARG_MAX, &slot);
		const struct npu_array *output = &search->outputs[k];
		bool channels_first;
		struct npu_cells grid;

		if ((by_arg_max && !op) || !find_layout(output, search->frame, &channels_first))
			continue;
		grid = npu_cells_of_map(output, channels_first);
		if (op && grid.channels > 1)
			continue;
		found++;
		head->outputs[0] = k;
		head->channels_first = channels_first;
		if (op)
			head->classes = count_choices(search->graph, op, &grid);
		else if (grid.channels > 1)
			head->classes = grid.channels;
		else
			head->classes = npu_mask_holds_classes(output) ? 0 : 2;
	}
	head->kind = NPU_HEAD_MASK;
	head->output_count = 1;
	return found == 1;
}

static bool find_any_mask(const struct npu_head_search *search)
{
	return find_mask(search, true) || find_mask(search, false);
}

/* Whether that many cells tile the input at strides from 4, 8 or 16 up to 32 or 64. */
static bool tiles_input(uint64_t cells, const struct npu_frame *frame)
{
	for (uint32_t finest = 4; finest <= 16; finest *= 2) {
		uint64_t sum = 0;

		for (uint32_t stride = finest; stride <= 64; stride *= 2) {
			sum += (uint64_t)((frame->input_width + stride - 1) / stride) *
			       ((frame->input_height + stride - 1) / stride);
			if (stride >= 32 && sum == cells)
				return true;
		}
	}
	return false;
}

/* Whether the only output is a list with so many candidates for each of YOLO's cells. */
static bool lists_cells(const struct npu_head_search *search, bool channels_first,
			uint32_t per_cell)
{
	const uint32_t count = npu_cells_of_list(search->outputs, channels_first).width;

	return search->graph->output_count == 1 && is_single(search->outputs, 3) &&
	       count % per_cell == 0 && tiles_input(count / per_cell, search->frame);
}

/* Each version has its usual layout, but an exporter may have transposed it. */
static bool find_yolo_list(const struct npu_head_search *search, enum npu_head_kind kind)
{
	const bool v8 = kind == NPU_HEAD_YOLOV8;
	const uint32_t per_cell = v8 ? 1 : YOLOV5_ANCHORS_PER_CELL, before = NPU_BOX_NUMBERS + !v8;
	struct npu_head *head = search->head;
	uint32_t channels;

	if (search->graph->output_count != 1 || !is_single(search->outputs, 3))
		return false;
	head->kind = kind;
	head->output_count = 1;
	head->outputs[0] = 0;
	head->channels_first = v8;
	if (!lists_cells(search, v8, per_cell) && lists_cells(search, !v8, per_cell))
		head->channels_first = !v8;
	channels = npu_cells_of_list(search->outputs, head->channels_first).channels;
	head->classes = channels - before;
	return channels > before;
}

static bool find_yolov8(const struct npu_head_search *search)
{
	return find_yolo_list(search, NPU_HEAD_YOLOV8);
}

static bool find_yolov5(const struct npu_head_search *search)
{
	return find_yolo_list(search, NPU_HEAD_YOLOV5);
}

/* Sorts the outputs from the finest grid, and returns their number of channels, or 0. */
static uint32_t find_grids(const struct npu_head_search *search)
{
	const struct npu_array *outputs = search->outputs;
	struct npu_head *head = search->head;
	uint32_t channels;

	head->output_count = search->graph->output_count;
	if (head->output_count > NPU_COUNT_OF(head->outputs) ||
	    !find_layout(outputs, search->frame, &head->channels_first))
		return 0;
	channels = npu_cells_of_map(outputs, head->channels_first).channels;
	for (uint32_t k = 0, at; k < head->output_count; k++) {
		const struct npu_cells grid = npu_cells_of_map(&outputs[k], head->channels_first);

		if (!is_single(&outputs[k], 4) || grid.channels != channels ||
		    !covers_input(grid, search->frame))
			return 0;
		for (at = k; at && npu_array_elements(&outputs[head->outputs[at - 1]]) <
					   npu_array_elements(&outputs[k]);
		     at--)
			head->outputs[at] = head->outputs[at - 1];
		head->outputs[at] = k;
	}
	return channels;
}

static bool find_yolov3(const struct npu_head_search *search)
{
	struct npu_head *head = search->head;
	const uint32_t channels = find_grids(search);
	const uint32_t per_cell = head->anchor_count / head->output_count;

	if (!per_cell || head->anchor_count % head->output_count || channels % per_cell ||
	    channels / per_cell <= NPU_BOX_NUMBERS + 1)
		return false;
	head->kind = NPU_HEAD_YOLOV3;
	head->classes = channels / per_cell - NPU_BOX_NUMBERS - 1;
	return true;
}

static bool find_listing_yolo(const struct npu_head_search *search)
{
	if (lists_cells(search, true, 1))
		return find_yolov8(search);
	return lists_cells(search, false, YOLOV5_ANCHORS_PER_CELL) && find_yolov5(search);
}

static bool find_yolo(const struct npu_head_search *search)
{
	return search->head->anchor_count ? find_yolov3(search) : find_listing_yolo(search);
}

static bool is_named(const struct npu_array *output, const char *word)
{
	return output->info.name && strcasestr(output->info.name, word);
}

/* Shapes tell the boxes from the logits. Where several pairs would do, their names must. */
static bool find_queries(const struct npu_head_search *search, bool by_name)
{
	const struct npu_array *outputs = search->outputs;
	struct npu_head *head = search->head;
	uint32_t found = 0;

	for (uint32_t b = 0; b < search->graph->output_count; b++) {
		if (!is_single(&outputs[b], 3) || outputs[b].info.dims[2] != NPU_BOX_NUMBERS ||
		    (by_name && !is_named(&outputs[b], "box")))
			continue;
		for (uint32_t c = 0; c < search->graph->output_count; c++) {
			if (c == b || !is_single(&outputs[c], 3) ||
			    outputs[c].info.dims[1] != outputs[b].info.dims[1] ||
			    (by_name && !is_named(&outputs[c], "logit")))
				continue;
			found++;
			head->outputs[NPU_HEAD_BOXES] = b;
			head->outputs[NPU_HEAD_CLASSES] = c;
			head->classes = outputs[c].info.dims[2];
		}
	}
	head->output_count = 2;
	return found == 1;
}

static bool find_detr_sigmoid(const struct npu_head_search *search)
{
	search->head->kind = NPU_HEAD_DETR_SIGMOID;
	return find_queries(search, false) || find_queries(search, true);
}

static bool find_detr(const struct npu_head_search *search)
{
	if (!find_detr_sigmoid(search))
		return false;
	search->head->kind = NPU_HEAD_DETR;
	return --search->head->classes > 0;
}

static const struct npu_head_name {
	const char *name;
	bool (*find)(const struct npu_head_search *search);
	const char *needs;
} heads[] = {
	{ "tflite", find_tflite, "the four outputs of TFLite_Detection_PostProcess" },
	{ "yolo", find_yolo,
	  "a version that the shapes do not show: give --head yolov8 or yolov5, or --anchors for raw grids" },
	{ "yolov8", find_yolov8, "one output [1, 4 + classes, candidates]" },
	{ "yolov5", find_yolov5, "one output [1, candidates, 5 + classes]" },
	{ "yolov3", find_yolov3,
	  "--anchors, and grids with 5 + classes channels for each of a grid's anchors" },
	{ "detr", find_detr,
	  "one output of boxes [1, N, 4] and one of logits [1, N, classes + 1]" },
	{ "detr-sigmoid", find_detr_sigmoid,
	  "one output of boxes [1, N, 4] and one of logits [1, N, classes]" },
	{ "mask", find_any_mask, "exactly one output with the proportions of the input" },
};

static const struct npu_head_name *find_name(const char *name, struct npu_diag *diag)
{
	for (size_t i = 0; i < NPU_COUNT_OF(heads); i++)
		if (!strcasecmp(name, heads[i].name))
			return &heads[i];
	npu_diag_set(diag, "--head takes " HEAD_NAMES ", not '%s'", name);
	return NULL;
}

int npu_head_check_name(const char *name, struct npu_diag *diag)
{
	return find_name(name, diag) ? 0 : -ENOENT;
}

static int find_named(const struct npu_head_search *search, const char *name, struct npu_diag *diag)
{
	const struct npu_shape first = npu_info_shape(&search->outputs->info);
	const struct npu_head_name *named = find_name(name, diag);
	const uint32_t count = search->graph->output_count;

	if (!named)
		return -ENOENT;
	if (named->find(search))
		return 0;
	return npu_diag_fail(diag, -EINVAL, "the head %s needs %s. The model has %u output%s %s",
			     named->name, named->needs, count,
			     count == 1 ? "," : "s, of which the first is",
			     npu_shape_format(&first).text);
}

static int find_unnamed(const struct npu_head_search *search, struct npu_diag *diag)
{
	if (find_tflite(search) || find_mask(search, true))
		return 0;
	if (find_listing_yolo(search))
		return npu_diag_fail(
			diag, -ENOTUNIQ,
			"the output has the shape of YOLO's. If it holds only boxes and classes, give --head yolo");
	if (find_queries(search, true))
		return npu_diag_fail(
			diag, -ENOTUNIQ,
			"the outputs look like DETR's. Give --head detr if the last logit stands for no object, "
			"as in DETR and YOLOS, or --head detr-sigmoid if not, as in RT-DETR");
	return npu_diag_fail(
		diag, -ENODATA,
		"the model does not show what its outputs hold: give --head " HEAD_NAMES);
}

static int check_frame(const struct npu_frame *frame, int err, struct npu_diag *diag)
{
	if (frame->input_width && frame->input_height && frame->picture_width &&
	    frame->picture_height && frame->width > 0 && frame->height > 0)
		return 0;
	return npu_diag_fail(diag, err, "boxes and masks need a model that takes one picture");
}

int npu_head_find(const struct npu_model *model, const struct npu_array *outputs,
		  const struct npu_frame *frame, const struct npu_head_options *options,
		  struct npu_head *head, struct npu_diag *diag)
{
	const struct npu_head_search search = { model->graph, outputs, frame, head };
	const char *name = options->name ?: options->anchor_count ? "yolov3" : NULL;
	int err = npu_model_check_finished(model, diag);

	*head = (struct npu_head){ .anchors = options->anchors,
				   .anchor_count = options->anchor_count,
				   .overlap = YOLO_OVERLAP };
	err = err ?: check_frame(frame, name ? -EINVAL : -ENODATA, diag);
	if (!err && !model->graph->output_count)
		err = npu_diag_fail(diag, -ENODATA, "the model has no outputs");
	if (!err)
		err = name ? find_named(&search, name, diag) : find_unnamed(&search, diag);
	if (!err && head->anchor_count && head->kind != NPU_HEAD_YOLOV3)
		err = npu_diag_fail(diag, -EINVAL, "only the head yolov3 takes --anchors");
	if (err)
		head->kind = 0;
	head->threshold = npu_head_is_yolo(head) ? YOLO_THRESHOLD : USUAL_THRESHOLD;
	return err;
}

int npu_head_check_run(const struct npu_head *head, const struct npu_array *outputs,
		       const struct npu_frame *frame, struct npu_diag *diag)
{
	if (!head->kind)
		return npu_diag_fail(diag, -EINVAL, "no head was found");
	for (uint32_t i = 0; i < head->output_count; i++)
		if (!outputs[head->outputs[i]].data)
			return npu_diag_fail(diag, -EAGAIN,
					     "the outputs are not those of a finished run");
	return check_frame(frame, -EINVAL, diag);
}
