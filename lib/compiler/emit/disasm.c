// SPDX-License-Identifier: MIT
/* One line for each command, with the fields that are not 0. */
#include <inttypes.h>

#include "compiler/compiler.h"
#include "compiler/emit/command.h"

struct field {
	const char *name;
	int low, width;
	bool is_signed;
};

#define FIELD(name, low, width, is_signed) { #name, low, width, is_signed },

static const struct field header_fields[] = { NPU_HEADER_FIELDS(FIELD){ 0 } };
static const struct field transfer_fields[] = { NPU_TRANSFER_FIELDS(FIELD){ 0 } };
static const struct field compute_fields[] = { NPU_COMPUTE_FIELDS(FIELD){ 0 } };
static const char *const unit_names[] = NPU_UNIT_NAMES;
static const char *const mode_names[] = NPU_MODE_NAMES;

static void print_fields(const uint8_t *bytes, const struct field *field, FILE *out)
{
	for (; field->name; field++) {
		int64_t value = npu_field_get(bytes, field->low, field->width, field->is_signed);

		if (!strcmp(field->name, "mode"))
			fprintf(out, " %s", mode_names[value]);
		else if (value && strcmp(field->name, "unit") != 0 &&
			 strcmp(field->name, "mark") != 0)
			fprintf(out, " %s=%" PRId64, field->name, value);
	}
}

/* A shuffle's own fields are printed in place of those that hold them. */
static void print_compute(const uint8_t *bytes, FILE *out)
{
	struct npu_compute command = { NPU_COMPUTE_FIELDS(NPU_FIELD_GET) };
	struct npu_shuffle_fields shuffle = npu_compute_get_shuffle(&command);
	uint8_t others[NPU_COMPUTE_BYTES];

	if (!command.shuffles) {
		print_fields(bytes, compute_fields, out);
		return;
	}
	npu_compute_set_shuffle(&command, &(struct npu_shuffle_fields){ 0 });
	npu_compute_encode(others, &command);
	print_fields(others, compute_fields, out);
#define PRINT(name, ...) fprintf(out, " " #name "=%" PRId64, shuffle.name);
	NPU_SHUFFLE_FIELDS(PRINT)
#undef PRINT
}

void npu_disassemble(const uint8_t *commands, size_t size, FILE *out)
{
	unsigned int numbers[NPU_UNIT_COUNT] = { 0 };

	for (size_t offset = 0; offset + NPU_TRANSFER_BYTES <= size;) {
		const uint8_t *bytes = commands + offset;
		struct npu_header header = { NPU_HEADER_FIELDS(NPU_FIELD_GET) };
		bool computes = header.unit == NPU_UNIT_COMPUTE;

		fprintf(out, "%06zx ", offset);
		offset += computes ? NPU_COMPUTE_BYTES : NPU_TRANSFER_BYTES;
		if (header.mark != NPU_MARK || offset > size) {
			fputs("not a command\n", out);
			return;
		}
		fprintf(out, "%-7s %4u", unit_names[header.unit], ++numbers[header.unit]);
		if (computes)
			print_compute(bytes, out);
		else
			print_fields(bytes, transfer_fields, out);
		print_fields(bytes, header_fields, out);
		fputc('\n', out);
	}
}
