// SPDX-License-Identifier: MIT
#include "import/notes.h"

#include <math.h>
#include <string.h>

#include "base/count_of.h"

int npu_notes_reserve(struct npu_notes *notes, struct npu_graph *graph, struct npu_diag *diag)
{
	if (notes->inputs)
		return 0;
	notes->inputs = npu_graph_alloc(graph, (graph->input_count + 1) * sizeof(*notes->inputs));
	if (!notes->inputs)
		return npu_diag_no_memory(diag);
	for (uint32_t k = 0; k < graph->input_count; k++)
		notes->inputs[k].position = k;
	return 0;
}

int npu_notes_name_signature(struct npu_notes *notes, struct npu_graph *graph, const char *name,
			     struct npu_diag *diag)
{
	if (!name || !*name)
		return 0;
	notes->signature = npu_graph_copy(graph, name, strlen(name) + 1);
	return notes->signature ? 0 : npu_diag_no_memory(diag);
}

const char *npu_notes_add_data_file(struct npu_notes *notes, struct npu_graph *graph,
				    const char *path)
{
	struct npu_data_file *file = npu_graph_alloc(graph, sizeof(*file) + strlen(path) + 1);

	if (!file)
		return NULL;
	file->next = notes->data_files;
	notes->data_files = file;
	return memcpy(file->path, path, strlen(path));
}

struct npu_input_note npu_notes_input(const struct npu_notes *notes, uint32_t input)
{
	return notes->inputs ? notes->inputs[input] : (struct npu_input_note){ .position = input };
}

int npu_picture_format_check(const struct npu_picture_format *format, uint32_t channels,
			     struct npu_diag *diag)
{
	const struct npu_pixel_range *range = &format->range;

	for (uint32_t channel = 0; channel < channels; channel++)
		if (!isfinite(range->mean[channel]) || !isnormal(range->std[channel]))
			return npu_diag_fail(diag, -EINVAL, "mean %g and std %g cannot be used",
					     range->mean[channel], range->std[channel]);
	if (format->order != NPU_CHANNELS_RGB && format->order != NPU_CHANNELS_BGR)
		return npu_diag_fail(diag, -EINVAL, "there is no channel order %u", format->order);
	if ((unsigned int)format->layout > NPU_LAYOUT_NCHW)
		return npu_diag_fail(diag, -EINVAL, "there is no layout %u", format->layout);
	if ((unsigned int)format->fit > NPU_FIT_LETTERBOX)
		return npu_diag_fail(diag, -EINVAL, "there is no fit %u", format->fit);
	for (size_t i = 0; i < NPU_COUNT_OF(format->reserved); i++)
		if (format->reserved[i])
			return npu_diag_fail(diag, -EINVAL, "a reserved field is not zero");
	return 0;
}
