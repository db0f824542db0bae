/* SPDX-License-Identifier: MIT */
/* The calls that differ between oneDNN 2, which Debian 12 has, and oneDNN 3. */
#ifndef NPU_TESTS_PRIMITIVE_ONEDNN_API_H
#define NPU_TESTS_PRIMITIVE_ONEDNN_API_H

#include <dnnl.h>
#include <err.h>
#include <stdlib.h>

#define DNNL(call) ((call) == dnnl_success ? (void)0 : errx(1, "%s failed", #call))

#if DNNL_VERSION_MAJOR >= 3

typedef struct dnnl_memory_desc peer_layout;

/* Without strides, oneDNN chooses the layout. */
static inline peer_layout *make_layout(int rank, const int64_t *dims, const int64_t *strides)
{
	peer_layout *layout;

	if (strides)
		DNNL(dnnl_memory_desc_create_with_strides(&layout, rank, dims, dnnl_f32, strides));
	else
		DNNL(dnnl_memory_desc_create_with_tag(&layout, rank, dims, dnnl_f32,
						      dnnl_format_tag_any));
	return layout;
}

#define free_layout dnnl_memory_desc_destroy
#define DESCRIBE_FORWARD(result, engine, ...) \
	DNNL(dnnl_convolution_forward_primitive_desc_create(result, engine, __VA_ARGS__, NULL))
#define DESCRIBE_BACKWARD(of, result, engine, forward, ...)                                      \
	DNNL(dnnl_convolution_backward_##of##_primitive_desc_create(result, engine, __VA_ARGS__, \
								    forward, NULL))

#else

typedef dnnl_memory_desc_t peer_layout;

static inline peer_layout *make_layout(int rank, const int64_t *dims, const int64_t *strides)
{
	peer_layout *layout = malloc(sizeof(*layout));

	if (strides)
		DNNL(dnnl_memory_desc_init_by_strides(layout, rank, dims, dnnl_f32, strides));
	else
		DNNL(dnnl_memory_desc_init_by_tag(layout, rank, dims, dnnl_f32,
						  dnnl_format_tag_any));
	return layout;
}

#define free_layout free
#define DESCRIBE(kind, result, engine, forward, ...)                                    \
	do {                                                                            \
		dnnl_convolution_desc_t conv;                                           \
                                                                                        \
		DNNL(dnnl_dilated_convolution_##kind##_desc_init(&conv, __VA_ARGS__));  \
		DNNL(dnnl_primitive_desc_create(result, &conv, NULL, engine, forward)); \
	} while (0)
#define DESCRIBE_FORWARD(result, engine, ...) DESCRIBE(forward, result, engine, NULL, __VA_ARGS__)
#define DESCRIBE_BACKWARD(of, ...) DESCRIBE(backward_##of, __VA_ARGS__)

#endif

#endif
