/* SPDX-License-Identifier: MIT */
/* The engine's commands as structures, and their encoding. hw/spec/commands.toml defines them. */
#ifndef NPU_COMPILER_EMIT_COMMAND_H
#define NPU_COMPILER_EMIT_COMMAND_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "hw/spec/npu_commands.h"
#include "hw/spec/npu_regs.h"

#define NPU_MAX_RUN_BYTES 65536 /* of a transfer */

#define NPU_FIELD_MEMBER(name, low, width, is_signed) int64_t name;

struct npu_header {
	NPU_HEADER_FIELDS(NPU_FIELD_MEMBER)
};

struct npu_transfer {
	NPU_TRANSFER_FIELDS(NPU_FIELD_MEMBER)
};

struct npu_compute {
	NPU_COMPUTE_FIELDS(NPU_FIELD_MEMBER)
};

struct npu_shuffle_fields {
	NPU_SHUFFLE_FIELDS(NPU_FIELD_MEMBER)
};

static inline bool npu_field_fits(int width, bool is_signed, int64_t value)
{
	return (uint64_t)(value + (is_signed ? INT64_C(1) << (width - 1) : 0)) >> width == 0;
}

/* ORs a value into zeroed bits. Returns whether it fits. */
static inline bool npu_field_put(uint8_t *bytes, int low, int width, bool is_signed, int64_t value)
{
	uint64_t bits = ((uint64_t)value & ((UINT64_C(1) << width) - 1)) << (low % 8);

	for (bytes += low / 8; bits; bits >>= 8)
		*bytes++ |= (uint8_t)bits;
	return npu_field_fits(width, is_signed, value);
}

static inline int64_t npu_field_get(const uint8_t *bytes, int low, int width, bool is_signed)
{
	uint64_t bits = 0, sign = is_signed ? UINT64_C(1) << (width - 1) : 0;

	for (int i = (low + width - 1) / 8; i >= low / 8; i--)
		bits = bits << 8 | bytes[i];
	bits = bits >> (low % 8) & ((UINT64_C(1) << width) - 1);
	return (int64_t)(bits ^ sign) - (int64_t)sign;
}

#define NPU_FIELD_PUT(name, low, width, is_signed) \
	fits &= npu_field_put(bytes, low, width, is_signed, fields->name);

#define NPU_FIELD_GET(name, low, width, is_signed) \
	.name = npu_field_get(bytes, low, width, is_signed),

/* Adds the header to an encoded command. The mark is set here, and the waits wrap. */
static inline void npu_header_encode(uint8_t *bytes, const struct npu_header *fields)
{
	struct npu_header marked = *fields;

	marked.mark = NPU_MARK;
#define NPU_HEADER_PUT(name, low, width, is_signed) \
	npu_field_put(bytes, low, width, is_signed, marked.name);
	NPU_HEADER_FIELDS(NPU_HEADER_PUT)
#undef NPU_HEADER_PUT
}

/* These write a command with an empty header, and return whether every field fits. */
static inline bool npu_transfer_encode(uint8_t *bytes, const struct npu_transfer *fields)
{
	bool fits = true;

	memset(bytes, 0, NPU_TRANSFER_BYTES);
	NPU_TRANSFER_FIELDS(NPU_FIELD_PUT)
	return fits;
}

static inline bool npu_compute_encode(uint8_t *bytes, const struct npu_compute *fields)
{
	bool fits = true;

	memset(bytes, 0, NPU_COMPUTE_BYTES);
	NPU_COMPUTE_FIELDS(NPU_FIELD_PUT)
	return fits;
}

/* Makes the command a shuffle, with these fields in their hosts. Returns whether they fit. */
static inline bool npu_compute_set_shuffle(struct npu_compute *command,
					   const struct npu_shuffle_fields *fields)
{
	uint8_t bytes[NPU_COMPUTE_BYTES] = { 0 };
	bool fits = true;

	NPU_SHUFFLE_FIELDS(NPU_FIELD_PUT)
#define NPU_HOST_GET(name, low, width, is_signed) \
	command->name = npu_field_get(bytes, low, width, is_signed);
	NPU_SHUFFLE_HOSTS(NPU_HOST_GET)
#undef NPU_HOST_GET
	command->mode = NPU_MODE_REDUCE;
	command->shuffles = 1;
	return fits;
}

static inline struct npu_shuffle_fields npu_compute_get_shuffle(const struct npu_compute *fields)
{
	uint8_t bytes[NPU_COMPUTE_BYTES] = { 0 };

#define NPU_HOST_PUT(name, low, width, is_signed) \
	npu_field_put(bytes, low, width, is_signed, fields->name);
	NPU_SHUFFLE_HOSTS(NPU_HOST_PUT)
#undef NPU_HOST_PUT
	return (struct npu_shuffle_fields){ NPU_SHUFFLE_FIELDS(NPU_FIELD_GET) };
}

#endif
