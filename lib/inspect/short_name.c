// SPDX-License-Identifier: MIT
/*
 * Exporters name a layer by its path through the model, and join the paths of fused layers with
 * semicolons. The end of the first path tells most, as long as it shows which of the model's
 * numbered blocks this is. To make room for that, the last part goes first, since it only names
 * the operation, and then the parts in between.
 */
#include "inspect/short_name.h"

#include <ctype.h>
#include <string.h>

#define ROOM (NPU_SHORT_NAME_BYTES - 1)
#define MAX_PATH_BYTES 1024
#define ONNX_SUFFIX "_output_0"
#define GAP "/*/"

/* "torch.nn.modules.conv.Conv2d_stem" is a class and then a place, but "layer1.0" is all place. */
static const char *skip_class(const char *part, const char *end)
{
	const char *dot = memrchr(part, '.', end - part), *place;

	if (!dot || !isupper((unsigned char)dot[1]) ||
	    (*part != '_' && !memchr(part, '.', dot - part)))
		return part;
	place = memchr(dot, '_', end - dot);
	return (place && place + 1 < end ? place : dot) + 1;
}

/* Copies the first path without its classes, and returns the end of the copy. */
static char *copy_path(const char *name, char path[static MAX_PATH_BYTES])
{
	const char *part = name + strspn(name, ";/"), *end = part + strcspn(part, ";");
	const size_t suffix = strlen(ONNX_SUFFIX);

	if (*name == '/' && (size_t)(end - part) > suffix &&
	    !memcmp(end - suffix, ONNX_SUFFIX, suffix))
		end -= suffix;
	if (end - part >= MAX_PATH_BYTES)
		part = end - (MAX_PATH_BYTES - 1);
	while (part < end) {
		const char *slash = memchr(part, '/', end - part), *next = slash ? slash + 1 : end;

		part = skip_class(part, slash ?: end);
		path = mempcpy(path, part, next - part);
		part = next;
	}
	*path = 0;
	return path;
}

/* The longest ending that fits: of whole parts, or else of whole words, or else of characters. */
static const char *ending(const char *path, size_t room)
{
	const size_t length = strlen(path);
	const char *first, *boundary;

	if (length <= room)
		return path;
	first = path + length - room;
	boundary = strchr(first - 1, '/') ?: strchr(first - 1, '.');
	if (boundary && boundary[1])
		return boundary + 1;
	while ((*first & 0xc0) == 0x80)
		first++;
	return first;
}

/* The last part before end that has a number of its own, as "block_3" has and "relu6" has not. */
static const char *find_block(const char *path, const char *end)
{
	const char *block = end, *part = path;

	for (const char *at = path; at < end; at++) {
		if (*at == '/')
			part = at + 1;
		else if (isdigit((unsigned char)*at) && (at == part || strchr("._", at[-1])))
			block = part;
	}
	return block;
}

struct npu_short_name npu_shorten_name(const char *name)
{
	char path[MAX_PATH_BYTES];
	char *const last_slash = memrchr(path, '/', copy_path(name, path) - path);
	const char *block = find_block(path, last_slash ?: path), *shown = ending(path, ROOM);
	struct npu_short_name result = { "" };
	char *out = result.text;

	if (last_slash && shown > block) {
		*last_slash = 0;
		shown = ending(path, ROOM);
	}
	if (shown > block && strchr(block, '/')) {
		const size_t length = strcspn(block, "/"), taken = length + strlen(GAP);

		if (taken + strlen(strrchr(path, '/') + 1) <= ROOM) {
			out = stpcpy(mempcpy(out, block, length), GAP);
			shown = ending(path, ROOM - taken);
		}
	}
	memcpy(out, shown, strlen(shown) + 1);
	return result;
}
