// SPDX-License-Identifier: MIT
/* Turns a picture upright, as its EXIF data says. */
#include <errno.h>
#include <libexif/exif-data.h>
#include <stdlib.h>
#include <string.h>

#include "formats/decoder.h"

/* libexif goes on without what it could not allocate, which would lose the orientation. */
static _Thread_local bool exif_ran_short;

static void *exif_allocate(ExifLong bytes)
{
	void *memory = calloc(1, bytes);

	exif_ran_short |= !memory;
	return memory;
}

static void *exif_reallocate(void *old, ExifLong bytes)
{
	void *memory = realloc(old, bytes);

	exif_ran_short |= bytes && !memory;
	return memory;
}

/* libexif finds the data after a preamble, which PNG and WebP leave out. */
static void load_exif(ExifData *exif, const uint8_t *data, size_t size)
{
	static const char preamble[6] = "Exif\0";
	uint8_t *block;

	if (size < 2 || (memcmp(data, "II", 2) != 0 && memcmp(data, "MM", 2) != 0)) {
		exif_data_load_data(exif, data, size);
		return;
	}
	block = exif_allocate(sizeof(preamble) + size);
	if (block) {
		memcpy(mempcpy(block, preamble, sizeof(preamble)), data, size);
		exif_data_load_data(exif, block, sizeof(preamble) + size);
	}
	free(block);
}

/* The EXIF orientation, from 1 (upright) to 8, or -ENOMEM. */
static int read_orientation(const uint8_t *data, size_t size)
{
	ExifMem *allocator = exif_mem_new(exif_allocate, exif_reallocate, free);
	ExifData *exif = allocator ? exif_data_new_mem(allocator) : NULL;
	int orientation = 1;
	ExifEntry *entry;

	exif_mem_unref(allocator);
	if (!exif)
		return -ENOMEM;
	exif_ran_short = false;
	exif_data_unset_option(exif, EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);
	load_exif(exif, data, size);
	entry = exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
	if (entry && entry->format == EXIF_FORMAT_SHORT && entry->data && entry->size >= 2)
		orientation = exif_get_short(entry->data, exif_data_get_byte_order(exif));
	exif_data_unref(exif);
	if (exif_ran_short)
		return -ENOMEM;
	return orientation >= 1 && orientation <= 8 ? orientation : 1;
}

static int turn(struct npu_picture *picture, int orientation)
{
	static const bool mirror_x[9] = { [2] = true, [3] = true, [7] = true, [8] = true };
	static const bool mirror_y[9] = { [3] = true, [4] = true, [6] = true, [7] = true };
	const struct npu_picture stored = *picture;
	const size_t pixel_bytes = npu_picture_pixel_bytes(picture);
	const bool transposed = orientation >= 5;
	uint8_t *out;

	if (orientation == 1)
		return 0;
	out = malloc((size_t)stored.height * stored.width * pixel_bytes);
	if (!out)
		return -ENOMEM;
	picture->pixels = out;
	picture->height = transposed ? stored.width : stored.height;
	picture->width = transposed ? stored.height : stored.width;

	for (size_t y = 0; y < picture->height; y++) {
		for (size_t x = 0; x < picture->width; x++, out += pixel_bytes) {
			size_t row = transposed ? x : y, column = transposed ? y : x;

			if (mirror_y[orientation])
				row = stored.height - 1 - row;
			if (mirror_x[orientation])
				column = stored.width - 1 - column;
			memcpy(out, stored.pixels + (row * stored.width + column) * pixel_bytes,
			       pixel_bytes);
		}
	}
	free(stored.pixels);
	return 0;
}

int npu_picture_turn_upright(struct npu_picture *picture, const uint8_t *exif, size_t size,
			     struct npu_diag *diag)
{
	int orientation = read_orientation(exif, size);

	return orientation < 0 || turn(picture, orientation) ? npu_diag_no_memory(diag) : 0;
}
