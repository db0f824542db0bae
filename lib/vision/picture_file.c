// SPDX-License-Identifier: MIT
/* Writes pictures as PNG and JPEG files. */
#include <npu/file.h>
#include <npu/vision.h>
#include <png.h>
#include <stb_image_write.h>
#include <stdlib.h>
#include <string.h>

#include "formats/picture.h"

#define JPEG_QUALITY 90
#define MAX_JPEG_SIDE 65535

static bool ends_in(const char *path, const char *ending)
{
	return !strcasecmp(strrchr(path, '.') ?: "", ending);
}

int npu_picture_check_path(const char *path, struct npu_diag *diag)
{
	if (ends_in(path, ".png") || ends_in(path, ".jpg") || ends_in(path, ".jpeg"))
		return 0;
	return npu_diag_fail(diag, -EINVAL, "%s: a picture's name must end in .png or .jpg", path);
}

static int write_png(const struct npu_picture *picture, FILE *out, struct npu_diag *diag)
{
	static const png_uint_32 formats[] = {
		[1] = PNG_FORMAT_GRAY, [3] = PNG_FORMAT_RGB, [4] = PNG_FORMAT_RGBA
	};
	png_image image = { .version = PNG_IMAGE_VERSION,
			    .width = picture->width,
			    .height = picture->height,
			    .format = formats[picture->channels],
			    .flags = PNG_IMAGE_FLAG_FAST };

	/* The commit has the better reason for an error of the stream. */
	if (png_image_write_to_stdio(&image, out, 0, picture->pixels, 0, NULL) || ferror(out))
		return 0;
	return npu_diag_fail(diag, -EIO, "cannot make a PNG file: %s", image.message);
}

static void write_bytes(void *out, void *data, int bytes)
{
	fwrite(data, 1, bytes, out);
}

static int write_jpeg(const struct npu_picture *picture, FILE *out, struct npu_diag *diag)
{
	if (picture->width <= MAX_JPEG_SIDE && picture->height <= MAX_JPEG_SIDE &&
	    stbi_write_jpg_to_func(write_bytes, out, (int)picture->width, (int)picture->height,
				   (int)picture->channels, picture->pixels, JPEG_QUALITY))
		return 0;
	return npu_diag_fail(diag, -EFBIG, "the picture is too large for JPEG: use .png");
}

int npu_picture_save(const struct npu_picture *picture, const char *path, struct npu_diag *diag)
{
	const size_t samples = (size_t)picture->width * picture->height * picture->channels;
	struct npu_picture narrow = *picture;
	struct npu_new_file file = { 0 };
	uint8_t *bytes = NULL;
	int err = npu_picture_check_path(path, diag) ?: npu_picture_check(picture, diag);

	if (!err && picture->deep) {
		narrow.pixels = bytes = malloc(samples);
		if (!bytes)
			return npu_diag_no_memory(diag);
		for (size_t i = 0; i < samples; i++)
			bytes[i] = npu_picture_sample(picture, i) >> 8;
	}
	err = err ?: npu_new_file_open(&file, path, diag);
	if (!err)
		err = (ends_in(path, ".png") ? write_png : write_jpeg)(&narrow, file.stream, diag);
	err = err ?: npu_new_file_commit(&file, diag);
	npu_new_file_discard(&file);
	free(bytes);
	return err;
}
