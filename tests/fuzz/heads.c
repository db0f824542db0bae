// SPDX-License-Identifier: MIT
/*
 * A model's outputs may hold any values in any shape. This fits a picture to a small model, reads
 * such outputs with each head, and draws what is found. The input is a struct scene, and then the
 * outputs' values, which are also the label and the layer's name.
 */
#include <npu/text.h>
#include <npu/vision.h>
#include <stdlib.h>
#include <string.h>

#include "base/count_of.h"
#include "fuzz.h"
#include "inspect/short_name.h"

#define MAX_OUTPUTS 5
#define MAX_SIDE 64
#define MAX_VALUES 4096
#define MAX_ANCHORS 4

struct scene {
	uint8_t input_height, input_width, picture_height, picture_width, fit, head, anchors,
		outputs;
	struct {
		uint8_t type, rank, dims[4];
	} shapes[MAX_OUTPUTS];
};

static void require(bool holds)
{
	if (!holds)
		abort();
}

/* Only its input and the number of its outputs matter. */
static struct npu_model *make_model(const struct scene *scene, uint32_t output_count)
{
	static const char *const fits[] = { "stretch", "crop", "letterbox" };
	const struct npu_picture_options options = { .pixels = "0..1",
						     .layout = "nhwc",
						     .fit = fits[scene->fit % NPU_COUNT_OF(fits)] };
	const struct npu_operand_info info = {
		.type = NPU_TENSOR_FLOAT32,
		.rank = 4,
		.dims = { 1, 1 + scene->input_height % MAX_SIDE, 1 + scene->input_width % MAX_SIDE,
			  3 },
	};
	uint32_t input, outputs[MAX_OUTPUTS];
	struct npu_model *model;

	require(!npu_model_create(&model, NULL));
	input = npu_model_add_operand(model, &info, NULL);
	for (uint32_t k = 0; k < output_count; k++) {
		outputs[k] = npu_model_add_operand(model, &info, NULL);
		require(npu_model_add_operation(model, "RELU", &input, 1, &outputs[k], 1, NULL) >=
			0);
	}
	require(!npu_model_set_ports(model, &input, 1, outputs, output_count, NULL));
	require(!npu_model_finish(model, NULL));
	require(!npu_model_set_picture_options(model, &options, NULL));
	return model;
}

/* Each output has an allocation of its own, so that the sanitizer sees a step past it. */
static struct npu_array make_output(const struct scene *scene, uint32_t k, const uint8_t *values,
				    size_t size)
{
	static const struct npu_operand_info kinds[] = {
		{ .name = "boxes", .type = NPU_TENSOR_FLOAT32, .bytes = 4 },
		{ .name = "logits", .type = NPU_TENSOR_FLOAT16, .bytes = 2 },
		{ .name = "", .type = NPU_TENSOR_INT32, .bytes = 4 },
		{ .name = "", .type = NPU_TENSOR_QUANT8_ASYMM, .scale = 1.0F / 255, .bytes = 1 },
	};
	struct npu_array output = { .info = kinds[scene->shapes[k].type % NPU_COUNT_OF(kinds)] };
	uint8_t *bytes;

	output.info.rank = scene->shapes[k].rank % (NPU_COUNT_OF(scene->shapes[k].dims) + 1);
	for (size_t axis = 0, count = 1; axis < output.info.rank; axis++) {
		const uint32_t wanted = scene->shapes[k].dims[axis];

		output.info.dims[axis] = count * wanted > MAX_VALUES ? 1 : wanted;
		count *= output.info.dims[axis];
		output.info.bytes *= output.info.dims[axis];
	}
	output.data = bytes = malloc(output.info.bytes);
	for (size_t i = 0; i < output.info.bytes; i++)
		bytes[i] = values[i % size];
	return output;
}

static void read_and_draw(const struct npu_head *head, const struct npu_array *outputs,
			  const struct npu_frame *frame, struct npu_picture *picture,
			  const char *label)
{
	struct npu_found_box boxes[NPU_MAX_DETECTIONS];
	const int count = npu_head_read_boxes(head, outputs, frame, boxes, NULL);
	struct npu_array mask;

	for (int i = 0; i < count; i++) {
		const struct npu_found_box *box = &boxes[i];

		require(box->left >= 0 && box->left < box->right &&
			box->right <= (float)picture->width);
		require(box->top >= 0 && box->top < box->bottom &&
			box->bottom <= (float)picture->height);
		require(box->index < head->classes && (!i || box->score <= boxes[i - 1].score));
		require(!npu_picture_draw_box(picture, box, i % 2 ? NULL : label, NULL));
	}
	if (npu_head_read_mask(head, outputs, frame, &mask, NULL))
		return;
	require(!npu_picture_draw_mask(picture, &mask, NULL));
	npu_array_release(&mask);
}

static void look(const struct scene *scene, const uint8_t *values, size_t size, const char *label)
{
	static const char *const heads[] = { NULL,     "tflite", "yolo",	 "yolov8", "yolov5",
					     "yolov3", "detr",	 "detr-sigmoid", "mask" };
	static const float anchors[2 * MAX_ANCHORS] = { 2, 3, 5, 8, 13, 21, 34, 55 };
	const struct npu_head_options options = {
		.name = heads[scene->head % NPU_COUNT_OF(heads)],
		.anchors = anchors,
		.anchor_count = scene->anchors % (MAX_ANCHORS + 1),
	};
	struct npu_picture picture = { .height = 1 + scene->picture_height,
				       .width = 1 + scene->picture_width,
				       .channels = 3 };
	const uint32_t count = 1 + scene->outputs % MAX_OUTPUTS;
	struct npu_array input, outputs[MAX_OUTPUTS];
	struct npu_model *model = make_model(scene, count);
	struct npu_frame frame;
	struct npu_diag diag;
	struct npu_head head;

	picture.pixels = calloc((size_t)picture.height * picture.width, picture.channels);
	require(!npu_model_fit_offer(model, 0, &(struct npu_offer){ .picture = &picture }, &input,
				     &frame, NULL));
	for (uint32_t k = 0; k < count; k++)
		outputs[k] = make_output(scene, k, values, size);
	if (!npu_head_find(model, outputs, &frame, &options, &head, &diag))
		read_and_draw(&head, outputs, &frame, &picture, label);
	for (uint32_t k = 0; k < count; k++)
		free(outputs[k].data);
	npu_array_release(&input);
	free(picture.pixels);
	npu_model_destroy(model);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct scene scene;
	char *label;

	if (size <= sizeof(scene))
		return 0;
	memcpy(&scene, data, sizeof(scene));
	data += sizeof(scene);
	size -= sizeof(scene);
	label = strndup((const char *)data, size);
	look(&scene, data, size, label);
	free(npu_text_repair(npu_shorten_name(label).text));
	free(label);
	return 0;
}
