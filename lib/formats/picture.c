// SPDX-License-Identifier: MIT
/* Tells a picture's format by its first bytes, and calls that format's decoder. */
#include <stdlib.h>
#include <string.h>

#include "formats/decoder.h"

#define FORMAT(name, magic, decode)                    \
	{                                              \
		name, magic, sizeof(magic) - 1, decode \
	}

static const struct file_format {
	const char *name;
	const char *magic; /* '.' stands for any byte */
	size_t magic_bytes;
	npu_decode_fn *decode;
} formats[] = {
	FORMAT("JPEG", "\xff\xd8\xff", npu_jpeg_decode),
	FORMAT("PNG", "\x89PNG", npu_png_decode),
	FORMAT("WebP", "RIFF....WEBP", npu_webp_decode),
	FORMAT("BMP", "BM.............\0\0\0", npu_bmp_decode),
	FORMAT("GIF", "GIF8.a", NULL),
	FORMAT("TIFF", "II*\0", NULL),
	FORMAT("TIFF", "MM\0*", NULL),
	FORMAT("TIFF", "II+\0", NULL),
	FORMAT("TIFF", "MM\0+", NULL),
	FORMAT("AVIF", "....ftypavi", NULL),
	FORMAT("HEIC", "....ftyphei", NULL),
	FORMAT("HEIC", "....ftyphev", NULL),
	FORMAT("HEIF", "....ftypm.f1", NULL),
	FORMAT("Canon raw", "....ftypcrx ", NULL),
	FORMAT("JPEG XL", "\xff\x0a", NULL),
	FORMAT("JPEG XL", "\0\0\0\x0cJXL ", NULL),
	FORMAT("JPEG 2000", "\0\0\0\x0cjP  ", NULL),
	FORMAT("JPEG 2000", "\xff\x4f\xff\x51", NULL),
	FORMAT("PBM", "P1\n", NULL),
	FORMAT("PGM", "P2\n", NULL),
	FORMAT("PPM", "P3\n", NULL),
	FORMAT("PBM", "P4\n", NULL),
	FORMAT("PGM", "P5\n", NULL),
	FORMAT("PGM", "P5 ", NULL),
	FORMAT("PPM", "P6\n", NULL),
	FORMAT("PPM", "P6 ", NULL),
	FORMAT("PAM", "P7\n", NULL),
	FORMAT("Photoshop", "8BPS", NULL),
	FORMAT("OpenEXR", "v/1\x01", NULL),
	FORMAT("Radiance", "#?RADIANCE", NULL),
	FORMAT("QOI", "qoif", NULL),
	FORMAT("SVG", "<svg", NULL),
	{ 0 },
};

static const struct file_format *find_format(const uint8_t *file, size_t size)
{
	for (const struct file_format *format = formats; format->name; format++) {
		size_t at = 0;

		while (at < format->magic_bytes && at < size &&
		       (format->magic[at] == '.' || (uint8_t)format->magic[at] == file[at]))
			at++;
		if (at == format->magic_bytes)
			return format;
	}
	return NULL;
}

bool npu_picture_recognise(const uint8_t *file, size_t size)
{
	return find_format(file, size);
}

int npu_picture_check_format(const uint8_t *file, size_t size, struct npu_diag *diag)
{
	const struct file_format *format = find_format(file, size);

	if (!format)
		return npu_diag_fail(diag, -EINVAL, "not a picture");
	if (format->decode)
		return 0;
	return npu_diag_fail(diag, -ENOTSUP,
			     "%s pictures cannot be read: convert it to JPEG, PNG, WebP or BMP",
			     format->name);
}

int npu_picture_check_size(long long width, long long height, struct npu_diag *diag)
{
	if (width * height <= NPU_MAX_PICTURE_PIXELS)
		return 0;
	return npu_diag_fail(diag, -EFBIG, "%lld x %lld pixels are above the limit of %u", width,
			     height, NPU_MAX_PICTURE_PIXELS);
}

int npu_picture_allocate(struct npu_picture *picture, uint32_t width, uint32_t height,
			 struct npu_diag *diag)
{
	int err = npu_picture_check_size(width, height, diag);

	if (err)
		return err;
	picture->width = width;
	picture->height = height;
	picture->pixels = calloc((size_t)width * height, npu_picture_pixel_bytes(picture));
	return picture->pixels ? 0 : npu_diag_no_memory(diag);
}

static int check_channels(uint32_t channels, struct npu_diag *diag)
{
	if (channels == 1 || channels == 3 || channels == 4)
		return 0;
	return npu_diag_fail(diag, -EINVAL, "a picture has 1, 3 or 4 channels, not %u", channels);
}

int npu_picture_check(const struct npu_picture *picture, struct npu_diag *diag)
{
	if (!picture->pixels || (int32_t)picture->width <= 0 || (int32_t)picture->height <= 0)
		return npu_diag_fail(diag, -EINVAL, "the picture is empty");
	return check_channels(picture->channels, diag)
		       ?: npu_picture_check_size(picture->width, picture->height, diag);
}

/* With the weights of ITU-R 601, as JPEG's own grey has them. */
static uint32_t grey_of(const struct npu_picture *picture, size_t pixel)
{
	const size_t red = pixel * picture->channels;

	return (299 * npu_picture_sample(picture, red) +
		587 * npu_picture_sample(picture, red + 1) +
		114 * npu_picture_sample(picture, red + 2) + 500) /
	       1000;
}

static void make_grey(struct npu_picture *picture)
{
	for (size_t i = 0; i < (size_t)picture->height * picture->width; i++)
		npu_picture_set_sample(picture, i, grey_of(picture, i));
	picture->channels = 1;
}

/* A sample of a pixel, as a picture with another number of channels has it. */
static uint32_t converted(const struct npu_picture *from, size_t pixel, uint32_t channel,
			  uint32_t channels)
{
	if (channels == 1)
		return grey_of(from, pixel);
	if (channel == 3)
		return UINT16_MAX;
	return npu_picture_sample(from,
				  from->channels == 1 ? pixel : pixel * from->channels + channel);
}

int npu_picture_cut(const struct npu_picture *from, struct npu_patch patch, struct npu_picture *to,
		    struct npu_diag *diag)
{
	const size_t row_samples = (size_t)patch.width * to->channels;
	int err;

	to->deep = from->deep;
	err = npu_picture_allocate(to, patch.width, patch.height, diag);
	for (size_t y = 0; !err && y < patch.height; y++) {
		const size_t first = (patch.top + y) * from->width + patch.left;

		if (to->channels == from->channels)
			memcpy(to->pixels + (y * row_samples << to->deep),
			       from->pixels + first * npu_picture_pixel_bytes(from),
			       row_samples << to->deep);
		for (size_t i = 0; to->channels != from->channels && i < row_samples; i++)
			npu_picture_set_sample(to, y * row_samples + i,
					       converted(from, first + i / to->channels,
							 i % to->channels, to->channels));
	}
	return err;
}

int npu_picture_mount(struct npu_picture *picture, struct npu_patch ground, uint8_t grey,
		      struct npu_diag *diag)
{
	const size_t pixels = (size_t)ground.width * ground.height;
	const size_t size = npu_picture_pixel_bytes(picture), row = picture->width * size;
	struct npu_picture mounted = *picture;
	int err = npu_picture_allocate(&mounted, ground.width, ground.height, diag);

	if (err)
		return err;
	/* Two equal bytes are the same grey in 16 bits. */
	memset(mounted.pixels, grey, pixels * size);
	for (size_t i = 0; mounted.channels == 4 && i < pixels; i++)
		npu_picture_set_sample(&mounted, 4 * i + 3, UINT16_MAX);
	for (size_t y = 0; y < picture->height; y++)
		memcpy(mounted.pixels + ((ground.top + y) * ground.width + ground.left) * size,
		       picture->pixels + y * row, row);
	free(picture->pixels);
	*picture = mounted;
	return 0;
}

int npu_picture_decode(const uint8_t *file, size_t size, struct npu_picture *picture,
		       struct npu_diag *diag)
{
	const uint32_t channels = picture->channels;
	int err = check_channels(channels, diag) ?: npu_picture_check_format(file, size, diag);

	*picture = (struct npu_picture){ .channels = channels };
	err = err ?: find_format(file, size)->decode(file, size, picture, diag);
	if (err) {
		free(picture->pixels);
		picture->pixels = NULL;
	} else if (picture->channels != channels) {
		make_grey(picture);
	}
	return err;
}
