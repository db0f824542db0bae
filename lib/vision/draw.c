// SPDX-License-Identifier: MIT
#include <math.h>
#include <npu/vision.h>
#include <stdio.h>
#include <sys/param.h>

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-function"
#pragma GCC diagnostic ignored "-Wmissing-braces"
#include <stb_easy_font.h>
#pragma GCC diagnostic pop

#include "base/count_of.h"
#include "base/utf8.h"
#include "formats/picture.h"

#define MAX_LABEL 32
/* In the font's own pixels, which grow by one for each PIXELS_PER_ZOOM of the picture. */
#define CAPTION_HEIGHT 12
#define CAPTION_MARGIN 2
#define PIXELS_PER_ZOOM 400
#define MAX_STROKES_PER_LETTER 16

/* Each of these bears white letters. */
static const uint32_t colours[] = { 0x0072b2, 0xd55e00, 0x009e73, 0xb5179e, 0xb8860b, 0x5e3c99,
				    0xc1121f, 0x0a9396, 0x6a994e, 0x8c564b, 0x3a0ca3 };

/* As stb_easy_font_print() writes it. Four of them, clockwise from the top left, are a stroke. */
struct npu_vertex {
	float x, y, z;
	uint8_t colour[4];
};

static int check_canvas(const struct npu_picture *picture, struct npu_diag *diag)
{
	if (picture->channels != 3)
		return npu_diag_fail(diag, -EINVAL, "only an RGB picture can be drawn on");
	return npu_picture_check(picture, diag);
}

static void paint(struct npu_picture *picture, size_t pixel, uint32_t colour, bool halfway)
{
	for (size_t c = 0; c < 3; c++) {
		const uint32_t sample = (colour >> (16 - 8 * c) & 0xff) * (picture->deep ? 257 : 1);
		const uint32_t under =
			halfway ? npu_picture_sample(picture, 3 * pixel + c) : sample;

		npu_picture_set_sample(picture, 3 * pixel + c, (sample + under) / 2);
	}
}

static size_t clip(float at, uint32_t size)
{
	return (size_t)fmin(fmax(roundf(at), 0), size);
}

static void fill(struct npu_picture *picture, float left, float top, float right, float bottom,
		 uint32_t colour)
{
	const size_t first = clip(left, picture->width), end = clip(right, picture->width);

	for (size_t y = clip(top, picture->height); y < clip(bottom, picture->height); y++)
		for (size_t x = first; x < end; x++)
			paint(picture, y * picture->width + x, colour, false);
}

static void word_caption(const struct npu_found_box *box, const char *label, char *caption,
			 size_t size)
{
	size_t length = label ? 0 : snprintf(caption, size, "%u", box->index);

	for (uint32_t code; label && *label && length < MAX_LABEL; length++) {
		const size_t bytes = npu_utf8_read(label, &code);

		caption[length] = (char)(bytes == 1 && !npu_is_control(code) ? code : '?');
		label += bytes ?: 1;
	}
	snprintf(caption + length, size - length, " %.0f%%", 100 * box->score);
}

/* It stands on the box where there is room, and otherwise hangs inside it. */
static void draw_caption(struct npu_picture *picture, const struct npu_found_box *box,
			 char *caption, float zoom, uint32_t colour)
{
	const float width = zoom * (float)(stb_easy_font_width(caption) + 2 * CAPTION_MARGIN),
		    height = zoom * CAPTION_HEIGHT;
	const float top = roundf(box->top >= height ? box->top - height : box->top);
	float left = roundf(fmaxf(fminf(box->left, (float)picture->width - width), 0));
	struct npu_vertex strokes[MAX_STROKES_PER_LETTER][4];

	fill(picture, left, top, left + width, top + height, colour);
	for (; *caption; caption++) {
		char letter[] = { *caption, 0 };
		const int count = stb_easy_font_print(CAPTION_MARGIN, CAPTION_MARGIN, letter, NULL,
						      strokes, sizeof(strokes));

		for (int i = 0; i < count; i++)
			fill(picture, left + zoom * strokes[i][0].x, top + zoom * strokes[i][0].y,
			     left + zoom * strokes[i][2].x, top + zoom * strokes[i][2].y, 0xffffff);
		left += zoom * (float)stb_easy_font_width(letter);
	}
}

int npu_picture_draw_box(struct npu_picture *picture, const struct npu_found_box *box,
			 const char *label, struct npu_diag *diag)
{
	const float zoom = fmaxf(
			    roundf((float)MAX(picture->width, picture->height) / PIXELS_PER_ZOOM),
			    1),
		    line = zoom + 1;
	const uint32_t colour = colours[box->index % NPU_COUNT_OF(colours)];
	char caption[MAX_LABEL + sizeof(" 100%")];
	int err = check_canvas(picture, diag);

	if (err)
		return err;
	fill(picture, box->left, box->top, box->right, box->top + line, colour);
	fill(picture, box->left, box->bottom - line, box->right, box->bottom, colour);
	fill(picture, box->left, box->top, box->left + line, box->bottom, colour);
	fill(picture, box->right - line, box->top, box->right, box->bottom, colour);
	word_caption(box, label, caption, sizeof(caption));
	draw_caption(picture, box, caption, zoom, colour);
	return 0;
}

int npu_picture_draw_mask(struct npu_picture *picture, const struct npu_array *mask,
			  struct npu_diag *diag)
{
	const int32_t *classes = mask->data;
	int err = check_canvas(picture, diag);

	if (err)
		return err;
	if (mask->info.type != NPU_TENSOR_INT32 || mask->info.rank != 2 || !classes ||
	    mask->info.dims[0] != picture->height || mask->info.dims[1] != picture->width)
		return npu_diag_fail(diag, -EINVAL,
				     "the mask is not int32 [%u, %u], as the picture needs",
				     picture->height, picture->width);
	for (size_t i = 0; i < (size_t)picture->height * picture->width; i++)
		if (classes[i] > 0)
			paint(picture, i, colours[classes[i] % NPU_COUNT_OF(colours)], true);
	return 0;
}
