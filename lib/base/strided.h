/* SPDX-License-Identifier: MIT */
/* Copies elements between two arrays that each have strides of their own. */
#ifndef NPU_BASE_STRIDED_H
#define NPU_BASE_STRIDED_H

#include <stddef.h>

#define NPU_MAX_STRIDED_AXES 32

/* Strides count elements, and may be negative. A source's may also be 0. */
struct npu_strided_axis {
	ptrdiff_t count;
	ptrdiff_t to_stride, from_stride;
};

/* The pointers are to the element whose indexes are all 0. The axes may come in any order. */
void npu_strided_copy(void *to, const void *from, const struct npu_strided_axis *axes, int rank,
		      size_t element_bytes);
/* The same without the pool of threads. */
void npu_strided_copy_alone(void *to, const void *from, const struct npu_strided_axis *axes,
			    int rank, size_t element_bytes);

#endif
