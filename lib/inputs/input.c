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

int npu_model_fit_input(const struct npu_model *model, uint32_t input, const struct npu_array *from,
			struct npu_array *array, struct npu_diag *diag)
{
	const struct npu_array source = *from;
	struct npu_operand operand;
	int err = begin(model, input, &operand, array, diag);

	if (err)
		return err;
	err = npu_input_fit_array(&source, &operand, array, diag);
	return end(model, input, &operand, err, array, diag);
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

static int decode_picture(const struct npu_model *model, uint32_t input, const uint8_t *file,
			  size_t size, const struct npu_pixel_range *range,
			  struct npu_operand *operand, struct npu_array *array,
			  struct npu_diag *diag)
{
	struct npu_picture_format format;
	struct npu_picture_input target;
	int err, source = npu_model_get_picture_format(model, input, &format, diag);

	if (source < 0 && (!range || source == -ENOMEM))
		return source;
	if (source < 0)
		format = (struct npu_picture_format){ .order = NPU_CHANNELS_RGB };
	if (range) {
		format.range = *range;
		source = NPU_PIXELS_RECORDED;
	}
	err = npu_picture_input_find(model->graph, input, format.layout, &target, diag);
	err = err ?: npu_input_fit_picture(file, size, &format, source, &target, array, diag);
	*operand = target.operand;
	return err;
}

int npu_model_decode_input(const struct npu_model *model, uint32_t input, const void *data,
			   size_t bytes, const struct npu_pixel_range *range,
			   struct npu_array *array, struct npu_diag *diag)
{
	struct npu_operand operand;
	int err = begin(model, input, &operand, array, diag);

	if (err)
		return err;
	switch (npu_content_identify(data, bytes)) {
	case NPU_CONTENT_ARRAY:
		err = decode_array(data, bytes, &operand, array, diag);
		break;
	case NPU_CONTENT_PICTURE:
		err = npu_picture_check_format(data, bytes, diag);
		err = err
			      ?: decode_picture(model, input, data, bytes, range, &operand, array,
						diag);
		break;
	case NPU_CONTENT_ARCHIVE:
		err = npu_diag_fail(diag, -EINVAL,
				    "a .npz archive: read its arrays with npu_archive_read()");
		break;
	default:
		err = npu_diag_fail(diag, -EINVAL, "not a .npy, JPEG, PNG, WebP or BMP file");
	}
	return end(model, input, &operand, err, array, diag);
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
