// SPDX-License-Identifier: MIT
/*
 * Exporters name a layer by its path through the model, and join the paths of fused layers with
 * semicolons. The end of the first path tells most.
 */
#include "inspect/short_name.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

/* "torch.nn.modules.conv.Conv2d_0" is a class and its module, but "layer1.0" is a place. */
static const char *skip_module(const char *part, const char *end)
{
	for (const char *at = end; at-- > part + 1;)
		if (at[-1] == '.' && isupper((unsigned char)*at))
			return memchr(part, '.', at - 1 - part) || *part == '_' ? at : part;
	return part;
}

struct npu_short_name npu_shorten_name(const char *name)
{
	static const char onnx_suffix[] = "_output_0";
	const size_t suffix = strlen(onnx_suffix);
	struct npu_short_name result = { "" };
	char *const last = result.text + sizeof(result.text) - 1;
	const char *start = name + strspn(name, ";/"), *end = start + strcspn(start, ";");
	char *first = last;

	if (*name == '/' && (size_t)(end - start) > suffix &&
	    !memcmp(end - suffix, onnx_suffix, suffix))
		end -= suffix;
	while (end > start) {
		const char *slash = memrchr(start, '/', end - start);
		const char *part = skip_module(slash ? slash + 1 : start, end);
		const bool joins = first < last;

		if (end - part + joins > first - result.text) {
			if (joins)
				break;
			/* One long part keeps its end, from a whole UTF-8 character on. */
			for (part = end - (first - result.text); (*part & 0xc0) == 0x80;)
				part++;
		}
		if (joins)
			*--first = '/';
		first -= end - part;
		memcpy(first, part, end - part);
		end = slash ?: start;
	}
	memmove(result.text, first, last + 1 - first);
	return result;
}
