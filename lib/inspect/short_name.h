/* SPDX-License-Identifier: MIT */
#ifndef NPU_INSPECT_SHORT_NAME_H
#define NPU_INSPECT_SHORT_NAME_H

#define NPU_SHORT_NAME_BYTES 37

struct npu_short_name {
	char text[NPU_SHORT_NAME_BYTES];
};

/* The telling part of the long name that an exporter gave a layer. */
struct npu_short_name npu_shorten_name(const char *name);

#endif
