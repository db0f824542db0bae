/* SPDX-License-Identifier: MIT */
#ifndef NPU_RUNTIME_MODEL_H
#define NPU_RUNTIME_MODEL_H

#include <npu/npu.h>

#include "base/clock.h"
#include "base/count_of.h"
#include "base/refcount.h"
#include "graph/graph.h"
#include "runtime/stored.h"

/* What the caller said of an operand, which the graph does not keep. */
struct npu_declaration {
	enum npu_type type;
	uint32_t consumers;
	bool omitted;
	struct npu_pool *pool; /* of its value, until the model is finished */
	size_t offset;
};

struct npu_oem_kernel {
	struct npu_oem_kernel *next;
	npu_oem_fn *function;
	void *context;
	char name[];
};

struct npu_model {
	atomic_uint references;
	struct npu_graph *graph;
	bool finished;
	bool borrows_graph;
	struct npu_oem_kernel *kernels;
	struct npu_notes notes;

	/* Loaded models. The constants of a .tflite file or a stored program point into these. */
	char *path;
	uint8_t *file;
	size_t file_bytes;
	struct npu_section stored_graph;
	struct npu_extent stored_plan;

	/* Models built call by call. Operations join the graph once their scalars have values. */
	struct npu_declaration *declarations;
	uint32_t declaration_count;
	size_t declaration_capacity;
	struct npu_declared_operation *calls;
	uint32_t call_count;
	size_t call_capacity;
	bool spoiled; /* finishing failed part of the way */
};

/* A finished model around a graph, which this validates. The model destroys it unless borrowed. */
int npu_model_from_graph(struct npu_graph *graph, bool borrowed, struct npu_model **out,
			 struct npu_diag *diag);
struct npu_model *npu_model_ref(struct npu_model *model);
int npu_model_check_finished(const struct npu_model *model, struct npu_diag *diag);

/* Tells models apart for the cache. */
int npu_model_digest(const struct npu_model *model, struct npu_digest *digest,
		     struct npu_diag *diag);
/* Gives each OEM_OPERATION its registered kernel, and fails if one has none. */
int npu_model_bind_kernels(const struct npu_model *model, struct npu_graph *prepared,
			   struct npu_diag *diag);

int npu_model_check_port(const struct npu_model *model, bool output, uint32_t index,
			 struct npu_diag *diag);
/* Puts "input 0 'name'" before the message, and yields err. */
int npu_model_blame_port(const struct npu_model *model, bool output, uint32_t index, int err,
			 struct npu_diag *diag);

static inline const struct npu_operand *npu_graph_input(const struct npu_graph *graph, uint32_t k)
{
	return &graph->operands[graph->inputs[k].operand];
}

static inline const struct npu_operand *npu_graph_output(const struct npu_graph *graph, uint32_t k)
{
	return &graph->operands[graph->outputs[k].operand];
}

#endif
