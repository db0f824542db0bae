// SPDX-License-Identifier: MIT
/* benchdnn's descriptor strings. Their dilation counts gaps, so it is one less than ours. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "primitive/problem.h"

#define AXIS_LETTERS "dhw"
#define FIELD_LETTERS "iokspd"
#define DEFAULT_NAME "\"wip\""

static const struct npu_conv_axis unmentioned = { .stride = 1, .dilation = 1 };

static int32_t *find_key(struct npu_conv_desc *desc, const char *key, size_t length)
{
	const char *field = strchr(FIELD_LETTERS, key[0]);
	const char *letter = length == 2 ? strchr(AXIS_LETTERS, key[1]) : NULL;

	if (field && letter) {
		struct npu_conv_axis *axis = &desc->axes[letter - AXIS_LETTERS];
		int32_t *fields[] = { &axis->input,  &axis->output,  &axis->kernel,
				      &axis->stride, &axis->padding, &axis->dilation };

		return fields[field - FIELD_LETTERS];
	}
	if (length == 1)
		return key[0] == 'g' ? &desc->groups : NULL;
	if (length != 2)
		return NULL;
	if (!strncmp(key, "mb", length))
		return &desc->batch;
	if (!strncmp(key, "ic", length))
		return &desc->input_channels;
	return strncmp(key, "oc", length) ? NULL : &desc->output_channels;
}

/* Leaves *at on the fault. */
static int read_pair(const char **at, struct npu_conv_desc *desc, struct npu_diag *diag)
{
	const char *key = *at;
	int length = 0;
	int32_t *field;
	long long value;
	char *end;

	while (isalpha((unsigned char)key[length]))
		length++;
	if (!length)
		return npu_diag_fail(diag, -EINVAL, "expected a key, such as ic or kh");
	field = find_key(desc, key, length);
	if (!field)
		return npu_diag_fail(
			diag, -EINVAL,
			"'%.*s' is not g, mb, ic, oc, or one of i o k s p d before d, h or w",
			MIN(length, 20), key);
	*at += length;
	if (!isdigit((unsigned char)(*at)[**at == '-' || **at == '+']))
		return npu_diag_fail(diag, -EINVAL, "expected a number after '%.*s'", length, key);
	value = strtoll(*at, &end, 10);
	if (value > NPU_CONV_MAX_SIZE || value < -NPU_CONV_MAX_SIZE)
		return npu_diag_fail(diag, -EINVAL, "the number is beyond the limit of %d",
				     NPU_CONV_MAX_SIZE);
	if (value < 0 && key[0] != 'p')
		return npu_diag_fail(diag, -EINVAL, "'%.*s' cannot be negative", length, key);
	if (!value && key[0] == 's')
		return npu_diag_fail(diag, -EINVAL, "a stride must be above 0");
	*field = (int32_t)value + (key[0] == 'd');
	*at = end + (*end == '_');
	return 0;
}

static int32_t saturate(int64_t value)
{
	return (int32_t)MAX(MIN(value, INT32_MAX), INT32_MIN);
}

static bool is_mentioned(const struct npu_conv_axis *axis)
{
	return memcmp(axis, &unmentioned, sizeof(*axis)) != 0;
}

static int complete_axis(struct npu_conv_axis *axis, char letter, struct npu_diag *diag)
{
	if (!axis->input || !axis->kernel)
		return npu_diag_fail(diag, -EINVAL, "'%c%c' is missing or 0",
				     axis->input ? 'k' : 'i', letter);
	if (!axis->output)
		axis->output = saturate(npu_conv_even_output(axis));
	else if (!axis->padding && axis->output != npu_conv_even_output(axis))
		axis->padding = saturate(npu_conv_back_padding(axis) / 2);
	return 0;
}

static int complete(struct npu_conv_desc *desc, struct npu_diag *diag)
{
	const struct npu_conv_axis point = npu_conv_identity(1);
	struct npu_conv_axis *axes = desc->axes;
	bool given[NPU_CONV_MAX_RANK];

	if (!desc->input_channels || !desc->output_channels)
		return npu_diag_fail(diag, -EINVAL, "'%s' is missing or 0",
				     desc->input_channels ? "oc" : "ic");
	for (int k = 0; k < NPU_CONV_MAX_RANK; k++) {
		int err = 0;

		given[k] = k == DEPTH ? axes[k].input > 0 : is_mentioned(&axes[k]);
		if (given[k])
			err = complete_axis(&axes[k], AXIS_LETTERS[k], diag);
		else
			axes[k] = point;
		if (err)
			return err;
	}
	if (!given[DEPTH] && !given[HEIGHT] && !given[WIDTH])
		return npu_diag_fail(diag, -EINVAL,
				     "it needs an input and a kernel size, such as ih and kh");
	if (!given[HEIGHT] && !given[WIDTH])
		axes[HEIGHT] = axes[DEPTH];
	if (!given[WIDTH])
		axes[WIDTH] = axes[HEIGHT];

	desc->rank = given[WIDTH] && !given[HEIGHT] ? 1 : 2;
	if (memcmp(&axes[DEPTH], &point, sizeof(point)) != 0)
		desc->rank = 3;
	memmove(axes, axes + NPU_CONV_MAX_RANK - desc->rank, desc->rank * sizeof(*axes));
	memset(axes + desc->rank, 0, (NPU_CONV_MAX_RANK - desc->rank) * sizeof(*axes));
	return npu_conv_desc_check(desc, diag);
}

int npu_conv_desc_parse(const char *text, struct npu_conv_desc *desc, struct npu_diag *diag)
{
	const char *at = text;
	int err = 0;

	*desc = (struct npu_conv_desc){
		.axes = { unmentioned, unmentioned, unmentioned },
		.batch = 2,
		.groups = 1,
	};
	while (!err && *at && *at != 'n')
		err = read_pair(&at, desc, diag);
	if (!err && snprintf(desc->name, sizeof(desc->name), "%s", *at ? at + 1 : DEFAULT_NAME) >=
			    (int)sizeof(desc->name))
		err = npu_diag_fail(diag, -EINVAL, "the name is longer than %zu bytes",
				    sizeof(desc->name) - 1);
	if (err)
		return npu_diag_wrap(diag, err, "descriptor '%.160s', column %d", text,
				     (int)(at - text) + 1);
	err = complete(desc, diag);
	return err ? npu_diag_wrap(diag, err, "descriptor '%.160s'", text) : 0;
}

int npu_conv_desc_print_sizes(const struct npu_conv_desc *desc, char text[NPU_CONV_TEXT_BYTES])
{
	bool is_square = desc->rank > 1;
	char *at = text;

	if (desc->groups != 1)
		at += sprintf(at, "g%d", desc->groups);
	at += sprintf(at, "mb%dic%doc%d", desc->batch, desc->input_channels, desc->output_channels);
	for (uint32_t k = 1; k < desc->rank; k++)
		is_square &= !memcmp(&desc->axes[k], &desc->axes[0], sizeof(desc->axes[0]));
	for (uint32_t k = 0; k < (is_square ? 1 : desc->rank); k++) {
		const struct npu_conv_axis *axis = &desc->axes[k];
		char letter = AXIS_LETTERS[NPU_CONV_MAX_RANK - desc->rank + k];

		at += sprintf(at, "_i%c%do%c%dk%c%d", letter, axis->input, letter, axis->output,
			      letter, axis->kernel);
		if (axis->stride != 1)
			at += sprintf(at, "s%c%d", letter, axis->stride);
		if (axis->dilation != 1)
			at += sprintf(at, "d%c%d", letter, axis->dilation - 1);
		if (axis->padding)
			at += sprintf(at, "p%c%d", letter, axis->padding);
	}
	return (int)(at - text);
}

int npu_conv_desc_print(const struct npu_conv_desc *desc, char text[NPU_CONV_TEXT_BYTES],
			struct npu_diag *diag)
{
	int length, err = npu_conv_desc_check(desc, diag);

	text[0] = 0;
	for (uint32_t k = 0; !err && k < desc->rank; k++) {
		struct npu_conv_axis read_back = desc->axes[k];

		complete_axis(&read_back, 0, NULL);
		if (read_back.padding != desc->axes[k].padding)
			err = npu_diag_fail(
				diag, -ENOTSUP,
				"benchdnn has no words for padding of 0 at the front and %lld at the back",
				(long long)npu_conv_back_padding(&desc->axes[k]));
	}
	if (err)
		return err;
	length = npu_conv_desc_print_sizes(desc, text);
	snprintf(text + length, NPU_CONV_TEXT_BYTES - length, "_n%.*s", NPU_CONV_NAME_BYTES - 1,
		 desc->name);
	return 0;
}
