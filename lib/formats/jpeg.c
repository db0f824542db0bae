// SPDX-License-Identifier: MIT
/* JPEG files, through libjpeg. stb's decoder crashes on some damaged ones. */
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include <jpeglib.h>

#include <jerror.h>

#include "formats/decoder.h"

#define INKS 4
#define START_OF_SCAN 0xda

/* Left to itself, libjpeg prints its errors and exits. */
struct decoder {
	struct jpeg_decompress_struct jpeg;
	struct jpeg_error_mgr errors;
	jmp_buf escape;
};

static void give_up(j_common_ptr jpeg)
{
	longjmp(((struct decoder *)jpeg)->escape, 1);
}

/* After these warnings it would make pixels up. The others are about writers' harmless habits. */
static void check_warning(j_common_ptr jpeg, int level)
{
	const int code = jpeg->err->msg_code;

	if (level < 0 && (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER ||
			  code == JWRN_HUFF_BAD_CODE || code == JWRN_MUST_RESYNC))
		give_up(jpeg);
}

static int explain(struct decoder *decoder, struct npu_diag *diag)
{
	char reason[JMSG_LENGTH_MAX];

	if (decoder->errors.msg_code == JERR_OUT_OF_MEMORY)
		return npu_diag_no_memory(diag);
	if (decoder->errors.msg_code == JWRN_JPEG_EOF)
		return npu_picture_cut_short(diag);
	decoder->errors.format_message((j_common_ptr)&decoder->jpeg, reason);
	return npu_picture_damaged(diag, reason);
}

/* libjpeg does not convert CMYK. Adobe's files, the only ones there are, invert each ink. */
static void convert_inks(const uint8_t *inks, uint32_t width, uint32_t channels, uint8_t *out)
{
	for (uint32_t x = 0; x < width; x++, inks += INKS, out += channels) {
		uint8_t rgba[4] = { [3] = UINT8_MAX };

		for (int k = 0; k < 3; k++)
			rgba[k] = (inks[k] * inks[3] + UINT8_MAX / 2) / UINT8_MAX;
		memcpy(out, rgba, channels);
	}
}

static int read_pixels(struct jpeg_decompress_struct *jpeg, struct npu_picture *picture,
		       struct npu_diag *diag)
{
	static const J_COLOR_SPACE spaces[] = {
		[1] = JCS_GRAYSCALE, [3] = JCS_RGB, [4] = JCS_EXT_RGBA
	};
	JSAMPARRAY inks = NULL;
	int err;

	if (jpeg->out_color_space == JCS_CMYK && picture->channels == 1)
		picture->channels = 3;
	err = npu_picture_allocate(picture, jpeg->image_width, jpeg->image_height, diag);
	if (err)
		return err;
	if (jpeg->out_color_space == JCS_CMYK)
		inks = jpeg->mem->alloc_sarray((j_common_ptr)jpeg, JPOOL_IMAGE,
					       picture->width * INKS, 1);
	else
		jpeg->out_color_space = spaces[picture->channels];

	jpeg_start_decompress(jpeg);
	for (uint32_t y = 0; y < picture->height; y++) {
		uint8_t *row = picture->pixels + (size_t)y * picture->width * picture->channels;

		jpeg_read_scanlines(jpeg, inks ? inks : &row, 1);
		if (inks)
			convert_inks(inks[0], picture->width, picture->channels, row);
	}
	return 0;
}

static int decode(struct decoder *decoder, const uint8_t *file, size_t size,
		  struct npu_picture *picture, struct npu_diag *diag)
{
	struct jpeg_decompress_struct *jpeg = &decoder->jpeg;

	if (setjmp(decoder->escape))
		return explain(decoder, diag);
	jpeg_create_decompress(jpeg);
	jpeg_mem_src(jpeg, file, size);
	jpeg_read_header(jpeg, TRUE);
	return read_pixels(jpeg, picture, diag);
}

/* libexif's own search gives up at a comment, and at other segments that may come first. */
static int turn_upright(const uint8_t *file, size_t size, struct npu_picture *picture,
			struct npu_diag *diag)
{
	static const char preamble[6] = "Exif\0";

	/* A segment is 0xff, its kind, and a length that counts itself. Filler may lie between. */
	for (size_t at = 2; at + 4 + sizeof(preamble) <= size;) {
		const size_t end = MIN(at + 2 + (file[at + 2] << 8 | file[at + 3]), size);
		const uint8_t kind = file[at + 1], *content = file + at + 4;

		if (file[at] != 0xff || kind == 0xff || !kind) {
			at++;
			continue;
		}
		if (kind == START_OF_SCAN)
			break;
		if (kind == JPEG_APP0 + 1 && end >= at + 4 + sizeof(preamble) &&
		    !memcmp(content, preamble, sizeof(preamble)))
			return npu_picture_turn_upright(picture, content, end - at - 4, diag);
		at = end;
	}
	return 0;
}

int npu_jpeg_decode(const uint8_t *file, size_t size, struct npu_picture *picture,
		    struct npu_diag *diag)
{
	struct decoder decoder = { 0 };
	int err;

	decoder.jpeg.err = jpeg_std_error(&decoder.errors);
	decoder.errors.error_exit = give_up;
	decoder.errors.emit_message = check_warning;
	err = decode(&decoder, file, size, picture, diag);
	jpeg_destroy_decompress(&decoder.jpeg);
	return err ?: turn_upright(file, size, picture, diag);
}
