// SPDX-License-Identifier: MIT
/* Names all the operators that a model needs and we lack, so that one try tells the whole story. */
#include <stdio.h>
#include <string.h>

#include "import/onnx/importer.h"

#define MAX_MISSING 48
#define MAX_NAME_BYTES 48
#define MAX_LIST_BYTES 340 /* leaves room in a message for the model's path */

/* The first node that has one missing operator. */
struct missing_operator {
	char domain[MAX_NAME_BYTES], type[MAX_NAME_BYTES], node[MAX_NAME_BYTES];
};

struct survey {
	struct npu_onnx_importer *importer;
	struct missing_operator found[MAX_MISSING];
	size_t count;
	bool has_more;
};

/* The end of a long name tells more than its start. */
static const char *tail_of(const char *name, size_t bytes)
{
	return name + (strlen(name) > bytes ? strlen(name) - bytes : 0);
}

static void note(struct survey *survey, const NpuOnnx__Node *node)
{
	struct missing_operator entry;

	snprintf(entry.domain, sizeof(entry.domain), "%s", npu_onnx_domain_of(node->domain));
	snprintf(entry.type, sizeof(entry.type), "%s", node->type);
	snprintf(entry.node, sizeof(entry.node), "%s",
		 tail_of(npu_onnx_node_name(node), sizeof(entry.node) - 1));
	for (size_t k = 0; k < survey->count; k++)
		if (!strcmp(survey->found[k].type, entry.type) &&
		    !strcmp(survey->found[k].domain, entry.domain))
			return;
	if (survey->count < MAX_MISSING)
		survey->found[survey->count++] = entry;
	else
		survey->has_more = true;
}

static void search(struct survey *survey, NpuOnnx__Node *const *nodes, size_t count);

static void search_within(struct survey *survey, NpuOnnx__Node *const *nodes, size_t count)
{
	if (!npu_onnx_descend(survey->importer))
		return;
	search(survey, nodes, count);
	survey->importer->nesting--;
}

static void search(struct survey *survey, NpuOnnx__Node *const *nodes, size_t count)
{
	struct npu_onnx_importer *importer = survey->importer;

	for (NpuOnnx__Node *const *at = nodes; count-- && !importer->error; at++) {
		const NpuOnnx__Node *node = *at;
		const NpuOnnx__Function *function = npu_onnx_find_function(importer, node);
		const bool is_known = npu_onnx_find_operator(node->domain, node->type);

		npu_onnx_charge(importer, MAX_NAME_BYTES + node->n_attributes +
						  strlen(npu_onnx_node_name(node)));
		if (!is_known && function)
			search_within(survey, function->nodes, function->n_nodes);
		else if (!is_known)
			note(survey, node);
		for (size_t k = 0; k < node->n_attributes; k++) {
			NpuOnnx__Graph *graph =
				node->attributes[k]->has_graph
					? npu_onnx_unpack_graph(importer,
								&node->attributes[k]->graph)
					: NULL;

			if (graph)
				search_within(survey, graph->nodes, graph->n_nodes);
			npu_onnx_free_graph(graph);
		}
	}
}

/* False if the list does not fit. It names the domain only where that changes, if need be. */
static bool write_list(const struct survey *survey, size_t node_bytes, char *list)
{
	size_t used = 0;

	for (size_t k = 0; k < survey->count && used < MAX_LIST_BYTES; k++) {
		const struct missing_operator *entry = &survey->found[k];
		const char *node = tail_of(entry->node, node_bytes), *comma = k ? ", " : "";
		const size_t room = MAX_LIST_BYTES - used;

		if (node_bytes)
			used += snprintf(list + used, room, "%s%s (%s, node '%s%s')", comma,
					 entry->type, entry->domain,
					 node == entry->node ? "" : "...", node);
		else if (!k || strcmp(entry->domain, entry[-1].domain) != 0)
			used += snprintf(list + used, room, "%s%s: %s", k ? "; " : "",
					 entry->domain, entry->type);
		else
			used += snprintf(list + used, room, "%s%s", comma, entry->type);
	}
	return used < MAX_LIST_BYTES;
}

void npu_onnx_check_operators(struct npu_onnx_importer *importer)
{
	const NpuOnnx__Graph *graph = importer->file->model->graph;
	struct survey survey = { .importer = importer };
	char list[MAX_LIST_BYTES];

	search(&survey, graph->nodes, graph->n_nodes);
	if (!survey.count)
		return;
	/* A byte less than is kept, so that a name which was cut shows that. */
	if (!write_list(&survey, MAX_NAME_BYTES - 2, list) &&
	    !write_list(&survey, MAX_NAME_BYTES / 3, list))
		survey.has_more |= !write_list(&survey, 0, list);
	npu_onnx_fail(importer, -ENOTSUP, "%s not supported: %s%s",
		      survey.count == 1 ? "this operator is" : "these operators are", list,
		      survey.has_more ? " and more" : "");
}
