/* SPDX-License-Identifier: MIT */
#ifndef NPU_RUNTIME_REQUEST_H
#define NPU_RUNTIME_REQUEST_H

#include "runtime/program.h"

/* The memory behind an input or output. */
struct npu_argument {
	uint8_t *data; /* NULL for an omitted input or an output that is not bound */
	size_t bytes;
	struct npu_pool *pool;
	size_t offset;	 /* in the pool */
	void *key_value; /* a copy of an input that steers shapes, if its pool may shrink */
	bool given;
	bool staged; /* steps use the operand's slot, and the run copies */
};

/* Where the engine finds an operand. */
struct npu_location {
	uint32_t handle;
	uint64_t offset;
};

struct npu_step_result {
	uint64_t elapsed_ns;
	struct drm_npu_result job;
};

/* What a request holds for its present compilation. */
struct npu_workspace {
	struct npu_compilation *compilation;
	uint8_t *host_arena;
	struct npu_buffer *device_arena;
	void **addresses;		/* by operand */
	struct npu_location *locations; /* by operand */
	struct npu_step_result *results;
};

struct npu_variables {
	uint32_t count;
	struct npu_argument values[];
};

struct npu_request {
	struct npu_program *program;
	struct npu_argument *inputs, *outputs; /* one array, in that order */
	struct npu_input_key *keys;
	bool rebound; /* since the arguments were last checked and resolved */

	struct npu_workspace space;
	struct npu_variables *variables; /* NULL if the model has none */

	bool is_one_of_many; /* more work follows each run at once, so the threads keep spinning */
	bool succeeded;
	struct npu_stats stats;
	npu_progress_fn *progress;
	void *progress_context;
	uint32_t priority; /* of its jobs; with DRM_NPU_PRIORITY_NORMAL, the device's holds */
	bool spin;	   /* even if the device does not */

	struct npu_worker *worker;
	bool pending;
	atomic_bool cancelled;
};

int npu_request_check_idle(const struct npu_request *request, struct npu_diag *diag);
/* npu_request_prepare() and npu_request_run() without that check. */
int npu_request_bind(struct npu_request *request, struct npu_diag *diag);
int npu_request_execute(struct npu_request *request, struct npu_diag *diag);
/* Fails if a file has shrunk from under an input or an output. */
int npu_request_check_pools(const struct npu_request *request, struct npu_diag *diag);

int npu_request_run_job(struct npu_request *request, uint32_t index, struct npu_diag *diag);
void npu_workspace_release(struct npu_workspace *space);
void npu_worker_destroy(struct npu_request *request);

/* Variables carry over to a graph for new input shapes, unless their own sizes change. */
int npu_request_fit_variables(struct npu_request *request, const struct npu_graph *graph,
			      struct npu_diag *diag);
void npu_variables_destroy(struct npu_variables *variables);

/* What lies behind an input of the prepared graph: one of the caller's, or then a variable. */
static inline struct npu_argument *npu_request_source(const struct npu_request *request, uint32_t k)
{
	const uint32_t inputs = request->program->model->graph->input_count;

	return k < inputs ? &request->inputs[k] : &request->variables->values[k - inputs];
}

/*
 * Compiles a graph for its declared shapes and runs it once, on host memory of the right sizes.
 * options and stats may be NULL. For repeated runs, start from npu_model_from_graph().
 */
int npu_graph_run(struct npu_graph *graph, struct npu_device *device,
		  const struct npu_program_options *options, const void *const *inputs,
		  void *const *outputs, struct npu_stats *stats, struct npu_diag *diag);

#endif
