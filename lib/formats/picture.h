/* SPDX-License-Identifier: MIT */
/* JPEG, PNG, WebP and BMP files as upright pixels. */
#ifndef NPU_FORMATS_PICTURE_H
#define NPU_FORMATS_PICTURE_H

#include <npu/inputs.h>

#define NPU_MAX_PICTURE_PIXELS (1U << 28)

static inline size_t npu_picture_pixel_bytes(const struct npu_picture *picture)
{
	return (size_t)picture->channels << picture->deep;
}

static inline uint32_t npu_picture_sample(const struct npu_picture *picture, size_t index)
{
	return picture->deep ? ((const uint16_t *)picture->pixels)[index] : picture->pixels[index];
}

static inline void npu_picture_set_sample(struct npu_picture *picture, size_t index,
					  uint32_t sample)
{
	if (picture->deep)
		((uint16_t *)picture->pixels)[index] = sample;
	else
		picture->pixels[index] = sample;
}

/* Also true of formats that we know but cannot decode. */
bool npu_picture_recognise(const uint8_t *file, size_t size);
/* Refuses such a format by its name. */
int npu_picture_check_format(const uint8_t *file, size_t size, struct npu_diag *diag);

/* A rectangle of pixels. */
struct npu_patch {
	uint32_t left, top, width, height;
};

/* Checks a picture that a caller made. */
int npu_picture_check(const struct npu_picture *picture, struct npu_diag *diag);
/* Copies a patch into new pixels with to->channels, and fills in the rest. */
int npu_picture_cut(const struct npu_picture *from, struct npu_patch patch, struct npu_picture *to,
		    struct npu_diag *diag);
/* Puts the picture at left and top on an opaque grey ground of the patch's size. */
int npu_picture_mount(struct npu_picture *picture, struct npu_patch ground, uint8_t grey,
		      struct npu_diag *diag);
/* Scales the whole picture to a size that is not empty. After -ENOMEM it can only be freed. */
int npu_picture_scale(struct npu_picture *picture, uint32_t height, uint32_t width);

#endif
