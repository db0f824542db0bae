/* SPDX-License-Identifier: MIT */
/* What the decoders of picture formats share. */
#ifndef NPU_FORMATS_DECODER_H
#define NPU_FORMATS_DECODER_H

#include <npu/diag.h>

#include "formats/picture.h"

/*
 * Gives an upright picture with picture->channels, though it may give RGB for grey. The caller
 * frees the pixels, also after a failure.
 */
typedef int npu_decode_fn(const uint8_t *file, size_t size, struct npu_picture *picture,
			  struct npu_diag *diag);

npu_decode_fn npu_bmp_decode, npu_jpeg_decode, npu_png_decode, npu_webp_decode;

int npu_picture_check_size(long long width, long long height, struct npu_diag *diag);
/* Checks the size, and allocates the pixels for it. */
int npu_picture_allocate(struct npu_picture *picture, uint32_t width, uint32_t height,
			 struct npu_diag *diag);
#define npu_picture_cut_short(diag) npu_diag_fail(diag, -EINVAL, "the picture is cut short")
#define npu_picture_damaged(diag, reason) \
	npu_diag_fail(diag, -EINVAL, "cannot decode the picture: %s", reason)

/* exif is a block of EXIF data, with or without its preamble. */
int npu_picture_turn_upright(struct npu_picture *picture, const uint8_t *exif, size_t size,
			     struct npu_diag *diag);

#endif
