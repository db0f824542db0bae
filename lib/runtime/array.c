// SPDX-License-Identifier: MIT
/* Between public arrays and the .npy codec. */
#include <math.h>
#include <npu/diag.h>
#include <npu/file.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "formats/npy.h"
#include "runtime/types.h"

_Static_assert(NPU_MAX_INPUT_FILE_BYTES > NPU_MAX_TENSOR_BYTES, "any tensor can be read");

size_t npu_array_elements(const struct npu_array *array)
{
	struct npu_shape shape = npu_info_shape(&array->info);

	return shape.rank < 0 ? 0 : npu_shape_elements(&shape);
}

double npu_array_value(const struct npu_array *array, size_t index)
{
	const struct npu_operand_info *info = &array->info;
	int dtype = npu_type_dtype(info->type);
	double stored, scale = info->scale;
	union {
		double real;
		int64_t integer;
	} element;
	size_t size;

	if (dtype < 0)
		return NAN;
	/* An output may be bound at any address. */
	size = npu_dtype_size(dtype);
	memcpy(&element, (const uint8_t *)array->data + index * size, size);
	stored = npu_element_load(dtype, &element, 0);
	if (info->channel_scales) {
		struct npu_shape shape = npu_info_shape(info);
		size_t inner = npu_shape_product(&shape, (int)info->channel_axis + 1, shape.rank);

		scale = info->channel_scales[index / inner % info->dims[info->channel_axis]];
	}
	return scale ? scale * (stored - info->zero_point) : stored;
}

/* NumPy's letter for a type is the first of its name: bool, complex, float, int or uint. */
static char kind_of(enum npu_dtype dtype)
{
	return npu_dtype_name(dtype)[0];
}

static int describe(const struct npu_npy *npy, struct npu_operand_info *info, struct npu_diag *diag)
{
	struct npu_operand operand = { .name = "" };
	char name[16];
	int err;

	while (operand.type < NPU_DTYPE_COUNT &&
	       (kind_of(operand.type) != npy->kind ||
		npu_dtype_size(operand.type) != npy->element_bytes))
		operand.type++;
	if (operand.type == NPU_DTYPE_COUNT)
		return npu_diag_fail(diag, -EINVAL, "no tensor has the type %s",
				     npu_npy_type_name(npy, name));
	err = npu_shape_from_dims(npy->dims, npy->rank, &operand.shape, diag);
	if (!err)
		npu_operand_to_info(&operand, info);
	return err;
}

/* No tensor holds uint64, but up to INT64_MAX an int64 has the same bits. */
static int take_as_signed(struct npu_npy *npy, struct npu_diag *diag)
{
	const int64_t *values = npy->data;

	for (size_t i = 0; i < npy->bytes / sizeof(*values); i++)
		if (values[i] < 0)
			return npu_diag_fail(diag, -ERANGE,
					     "element %zu is a uint64 that does not fit int64", i);
	npy->kind = 'i';
	return 0;
}

int npu_array_decode(const void *data, size_t bytes, struct npu_array *array, struct npu_diag *diag)
{
	struct npu_npy npy;
	int err = npu_npy_decode(data, bytes, &npy, diag);

	*array = (struct npu_array){ .data = npy.data };
	if (!err && npy.kind == 'u' && npy.element_bytes == sizeof(uint64_t))
		err = take_as_signed(&npy, diag);
	if (!err)
		err = describe(&npy, &array->info, diag);
	if (err)
		npu_array_release(array);
	return err;
}

int npu_array_load(const char *path, struct npu_array *array, struct npu_diag *diag)
{
	uint8_t *file;
	size_t size;
	int err = npu_file_read(path, NPU_MAX_INPUT_FILE_BYTES, &file, &size, diag);

	*array = (struct npu_array){ 0 };
	if (err)
		return err;
	err = npu_array_decode(file, size, array, diag);
	free(file);
	return err ? npu_diag_wrap(diag, err, "%s", path) : 0;
}

int npu_array_write(const struct npu_array *array, FILE *out, struct npu_diag *diag)
{
	int dtype = npu_type_dtype(array->info.type);
	struct npu_npy npy = { .rank = array->info.rank, .data = array->data };
	struct npu_shape shape;

	if (dtype < 0 || npy.rank > NPU_MAX_RANK || !npy.data)
		return npu_diag_fail(diag, -EINVAL, "the array has a bad type or rank, or no data");
	npy.kind = kind_of(dtype);
	npy.element_bytes = npu_dtype_size(dtype);
	if (npu_shape_from_dims(array->info.dims, npy.rank, &shape, NULL) ||
	    npu_shape_elements(&shape) > NPU_MAX_TENSOR_BYTES / npy.element_bytes)
		return npu_diag_fail(diag, -EFBIG,
				     "the array is larger than a file's limit of 1 GiB");
	npy.bytes = npu_shape_elements(&shape) * npy.element_bytes;
	memcpy(npy.dims, array->info.dims, sizeof(array->info.dims));
	npu_npy_write(&npy, out);
	return 0;
}

int npu_array_save(const struct npu_array *array, const char *path, struct npu_diag *diag)
{
	struct npu_new_file file;
	int err = npu_new_file_open(&file, path, diag);

	if (!err)
		err = npu_array_write(array, file.stream, diag);
	if (!err)
		return npu_new_file_commit(&file, diag);
	npu_new_file_discard(&file);
	return err;
}

void npu_array_release(struct npu_array *array)
{
	if (!array)
		return;
	free(array->data);
	array->data = NULL;
}
