// SPDX-License-Identifier: MIT
/* Fits a user's file or array to one of a model's inputs. */
#include "inputs/input.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "formats/npy.h"
#include "formats/picture.h"
#include "runtime/types.h"

enum npu_content npu_content_identify(const void *data, size_t bytes)
{
	if (npu_npy_recognise(data, bytes))
		return NPU_CONTENT_ARRAY;
	if (npu_picture_recognise(data, bytes))
		return NPU_CONTENT_PICTURE;
	if (bytes >= 4 && (!memcmp(data, "PK\3\4", 4) || !memcmp(data, "PK\5\6", 4)))
		return NPU_CONTENT_ARCHIVE;
	return NPU_CONTENT_OTHER;
}

int npu_input_allocate(const struct npu_operand *input, struct npu_array *array,
		       struct npu_diag *diag)
{
	if (npu_shape_elements(&input->shape) > NPU_MAX_TENSOR_BYTES / npu_dtype_size(input->type))
		return npu_diag_fail(diag, -EFBIG, "%s %s is above the limit of %zu MiB",
				     npu_dtype_name(input->type),
				     npu_shape_format(&input->shape).text,
				     NPU_MAX_TENSOR_BYTES >> 20);
	array->data = malloc(npu_operand_bytes(input) + 1);
	return array->data ? 0 : npu_diag_no_memory(diag);
}

static int begin(const struct npu_model *model, uint32_t index, struct npu_operand *input,
		 struct npu_array *array, struct npu_diag *diag)
{
	int err = npu_model_check_port(model, false, index, diag);

	*array = (struct npu_array){ 0 };
	if (!err)
		*input = *npu_graph_input(model->graph, index);
	return err;
}

static int end(const struct npu_model *model, uint32_t index, const struct npu_operand *input,
	       int err, struct npu_array *array, struct npu_diag *diag)
{
	if (err) {
		npu_array_release(array);
		return npu_model_blame_port(model, false, index, err, diag);
	}
	npu_operand_to_info(input, &array->info);
	array->info.name = model->graph->inputs[index].name;
	return 0;
}

static int decode_array(const uint8_t *file, size_t size, struct npu_operand *operand,
			struct npu_array *array, struct npu_diag *diag)
{
	struct npu_array from;
	int err = npu_array_decode(file, size, &from, diag);

	err = err ?: npu_input_fit_array(&from, operand, array, diag);
	npu_array_release(&from);
	return err;
}

static int fit_picture(const struct npu_model *model, uint32_t input, const struct npu_offer *offer,
		       const struct npu_pixel_range *range, struct npu_operand *operand,
		       struct npu_array *array, struct npu_frame *frame, struct npu_diag *diag)
{
	const struct npu_picture_format noted = npu_notes_input(&model->notes, input).format;
	struct npu_picture_format format;
	struct npu_picture_input target;
	int err, source = npu_model_get_picture_format(model, input, &format, diag);

	if (source < 0 && (!range || source == -ENOMEM))
		return source;
	if (source < 0)
		format = (struct npu_picture_format){ .layout = noted.layout, .fit = noted.fit };
	if (range) {
		format.range = *range;
		source = NPU_PIXELS_RECORDED;
	}
	err = npu_picture_input_find(model->graph, input, format.layout, &target, diag);
	err = err ?: npu_input_fit_picture(offer, &format, source, &target, array, frame, diag);
	*operand = target.operand;
	return err;
}

/* operand has the array's shape. */
static int frame_array(const struct npu_model *model, uint32_t input,
		       const struct npu_operand *operand, struct npu_frame *frame,
		       struct npu_diag *diag)
{
	const enum npu_picture_layout layout = npu_notes_input(&model->notes, input).format.layout;
	struct npu_picture_input target;
	int err = npu_picture_input_find(model->graph, input, layout, &target, NULL);

	if (!err && npu_input_picture_axes(operand, target.layout, &target.axes))
		*frame = npu_input_frame(operand, &target.axes);
	return err == -ENOMEM ? npu_diag_no_memory(diag) : 0;
}

static int fit_offer(const struct npu_model *model, uint32_t input, const struct npu_offer *offer,
		     const struct npu_pixel_range *range, struct npu_array *array,
		     struct npu_frame *frame, struct npu_diag *diag)
{
	/* The result may take the place of the array that is offered. */
	const struct npu_array from = offer->array ? *offer->array : (struct npu_array){ 0 };
	const enum npu_content content =
		offer->file ? npu_content_identify(offer->file, offer->bytes) : NPU_CONTENT_OTHER;
	struct npu_frame framed = { 0 };
	struct npu_operand operand;
	int err = begin(model, input, &operand, array, diag);

	if (err)
		return err;
	if (offer->array)
		err = npu_input_fit_array(&from, &operand, array, diag);
	else if (offer->picture)
		err = fit_picture(model, input, offer, range, &operand, array, &framed, diag);
	else if (content == NPU_CONTENT_ARRAY)
		err = decode_array(offer->file, offer->bytes, &operand, array, diag);
	else if (content == NPU_CONTENT_PICTURE)
		err = npu_picture_check_format(offer->file, offer->bytes, diag)
			      ?: fit_picture(model, input, offer, range, &operand, array, &framed,
					     diag);
	else if (content == NPU_CONTENT_ARCHIVE)
		err = npu_diag_fail(diag, -EINVAL,
				    "a .npz archive: read its arrays with npu_archive_read()");
	else
		err = npu_diag_fail(diag, -EINVAL, "not a .npy, JPEG, PNG, WebP or BMP file");
	if (!err && frame && !framed.input_width)
		err = frame_array(model, input, &operand, &framed, diag);
	if (frame)
		*frame = framed;
	return end(model, input, &operand, err, array, diag);
}

int npu_model_fit_offer(const struct npu_model *model, uint32_t input,
			const struct npu_offer *offer, struct npu_array *array,
			struct npu_frame *frame, struct npu_diag *diag)
{
	return fit_offer(model, input, offer, NULL, array, frame, diag);
}

int npu_model_fit_input(const struct npu_model *model, uint32_t input, const struct npu_array *from,
			struct npu_array *array, struct npu_diag *diag)
{
	return fit_offer(model, input, &(struct npu_offer){ .array = from }, NULL, array, NULL,
			 diag);
}

int npu_model_decode_input(const struct npu_model *model, uint32_t input, const void *data,
			   size_t bytes, const struct npu_pixel_range *range,
			   struct npu_array *array, struct npu_diag *diag)
{
	return fit_offer(model, input, &(struct npu_offer){ .file = data, .bytes = bytes }, range,
			 array, NULL, diag);
}

int npu_model_read_input(const struct npu_model *model, uint32_t input, const char *path,
			 const struct npu_pixel_range *range, struct npu_array *array,
			 struct npu_diag *diag)
{
	uint8_t *file;
	size_t size;
	int err = npu_model_check_port(model, false, input, diag);

	*array = (struct npu_array){ 0 };
	err = err ?: npu_file_read(path, NPU_MAX_INPUT_FILE_BYTES, &file, &size, diag);
	if (err)
		return err;
	err = npu_model_decode_input(model, input, file, size, range, array, diag);
	free(file);
	return err ? npu_diag_wrap(diag, err, "%s", path) : 0;
}
