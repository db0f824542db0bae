/* SPDX-License-Identifier: MIT */
/*
 * What the parts of the ONNX importer share. It follows element types, but works out no shapes:
 * whatever depends on one becomes a compound operation, or shape arithmetic that preparing folds.
 *
 * The first failure stays in importer->error, and makes every later call do nothing and give
 * NPU_NONE. So an operator's translation reads as its formula, with no checks between the steps.
 */
#ifndef NPU_IMPORT_ONNX_IMPORTER_H
#define NPU_IMPORT_ONNX_IMPORTER_H

#include "base/file.h"
#include "base/grow.h"
#include "graph/definition.h"
#include "import/file_limits.h"
#include "import/onnx/onnx.h"
#include "import/onnx_schema.pb-c.h"

#define NPU_ONNX_STANDARD_DOMAIN "ai.onnx"
#define NPU_ONNX_MICROSOFT_DOMAIN "com.microsoft"

struct npu_onnx_file {
	NpuOnnx__Model *model;
	int64_t bytes_left, blocks_left; /* of what it may expand to */
};

struct npu_onnx_importer {
	struct npu_onnx_file *file;
	struct npu_graph *root;
	struct npu_notes *notes;
	struct npu_diag *diag;
	int error;
	int64_t opset;
	uint32_t nesting;

	const char *path;

	/* Trees of tsearch(). */
	void *functions;
	void *data_files;
	void *shared_data;   /* the data that several constants point to */
	void *four_bit_data; /* that which has been widened to 8 bits */
};

/* A value of an outer graph that the branches of an If read. */
struct npu_onnx_capture {
	uint32_t outer, inner[2];
};

struct npu_onnx_captures {
	NPU_ARRAY(struct npu_onnx_capture) list;
	int branch; /* the one in hand */
};

/* The names of one graph, or of one call of a function. */
struct npu_onnx_scope {
	struct npu_onnx_importer *importer;
	struct npu_graph *graph;
	void *values;

	struct npu_onnx_scope *outer; /* a branch sees its names */
	struct npu_onnx_captures *captures;

	const NpuOnnx__Function *function;
	struct npu_onnx_node *caller;
};

/* A node that is being translated. */
struct npu_onnx_node {
	struct npu_onnx_importer *importer;
	struct npu_onnx_scope *scope;
	const NpuOnnx__Node *message;
	const struct npu_onnx_operator *entry;
	const char *name; /* that its operands get */
	int64_t opset;
	uint32_t *inputs, *outputs; /* NPU_NONE for one that is omitted */
	uint32_t input_count, output_count;
	uint64_t attributes_read; /* a bit for each */
};

/* Returns the first output, and gives any others to npu_onnx_set_output(). */
typedef uint32_t npu_onnx_translate_fn(struct npu_onnx_node *node);

#define NPU_ONNX_MANY NPU_MAX_OPERATION_OPERANDS

struct npu_onnx_operator {
	const char *name;
	uint32_t required_inputs, most_inputs;
	npu_onnx_translate_fn *translate;
	int detail; /* for functions that serve several operators */
};

/* Keeps the first failure and its message. Yields NPU_NONE. */
#define npu_onnx_fail(importer, errno_, ...)                                                      \
	({                                                                                        \
		if (!(importer)->error)                                                           \
			(importer)->error = npu_diag_fail((importer)->diag, errno_, __VA_ARGS__); \
		NPU_NONE;                                                                         \
	})
#define npu_onnx_no_memory(importer) npu_onnx_fail(importer, -ENOMEM, "out of memory")

/* For a call that returns an index or an errno, made while there was no failure yet. */
static inline uint32_t npu_onnx_check(struct npu_onnx_importer *importer, int result)
{
	if (result < 0)
		importer->error = result;
	return result < 0 ? NPU_NONE : (uint32_t)result;
}

/* file.c */

/* False, after failing, once the file has expanded above its limit. */
bool npu_onnx_charge(struct npu_onnx_importer *importer, uint64_t bytes);
void npu_onnx_allow_for(struct npu_onnx_file *file, uint64_t file_bytes);
/* NULL on failure. */
NpuOnnx__Graph *npu_onnx_unpack_graph(struct npu_onnx_importer *importer,
				      const ProtobufCBinaryData *bytes);
void npu_onnx_free_graph(NpuOnnx__Graph *graph);
void npu_onnx_free_file(struct npu_onnx_file *file);

/* tensor.c */

/* The type that tensors of one of ONNX's types have at a model's ports. */
enum npu_dtype npu_onnx_port_type(struct npu_onnx_importer *importer, int64_t onnx_type);
/* Inside a model, every float is a float32. */
static inline enum npu_dtype npu_onnx_inner_type(enum npu_dtype type)
{
	return npu_dtype_is_float(type) ? NPU_DTYPE_FLOAT32 : type;
}
uint32_t npu_onnx_add_operand(struct npu_onnx_scope *scope, const struct npu_operand *operand);
uint32_t npu_onnx_add_tensor(struct npu_onnx_scope *scope, const NpuOnnx__Tensor *tensor,
			     const char *name);
/* The size of its data in the file, which may be far above any limit. */
double npu_onnx_stored_bytes(const NpuOnnx__Tensor *tensor);
/* Adds a constant that points to the data of another. */
uint32_t npu_onnx_share_constant(struct npu_onnx_scope *scope, const struct npu_operand *constant);
/* Asks shared_data or four_bit_data. */
bool npu_onnx_is_among(void *const *tree, const void *data);

/* external.c */

/* Opens a tensor's data, which must have this size. The caller closes it. */
bool npu_onnx_open_external(struct npu_onnx_importer *importer, const NpuOnnx__Tensor *tensor,
			    uint64_t bytes, struct npu_extent *data);

/* scope.c */

void npu_onnx_define(struct npu_onnx_scope *scope, const char *name, uint32_t operand);
void npu_onnx_define_initializers(struct npu_onnx_scope *scope, const NpuOnnx__Graph *graph);
bool npu_onnx_is_defined(const struct npu_onnx_scope *scope, const char *name);
/* The empty name gives NPU_NONE, and one that is not defined fails. */
uint32_t npu_onnx_look_up(struct npu_onnx_scope *scope, const char *name);
void npu_onnx_translate_nodes(struct npu_onnx_scope *scope, NpuOnnx__Node *const *nodes,
			      size_t count);
void npu_onnx_close_scope(struct npu_onnx_scope *scope);

/* operators.c. Each family's list ends with an entry that has no name. */

extern const struct npu_onnx_operator npu_onnx_attention[], npu_onnx_control[],
	npu_onnx_elementwise[], npu_onnx_indexing[], npu_onnx_layers[], npu_onnx_norms[],
	npu_onnx_quantized[], npu_onnx_recurrent[], npu_onnx_reductions[], npu_onnx_resize[],
	npu_onnx_sampling[], npu_onnx_shapes[], npu_onnx_spectra[], npu_onnx_microsoft_fused[],
	npu_onnx_microsoft_quantized[];

const char *npu_onnx_domain_of(const char *written);
const struct npu_onnx_operator *npu_onnx_find_operator(const char *domain, const char *name);
void npu_onnx_translate_node(struct npu_onnx_scope *scope, const NpuOnnx__Node *message);
/* What messages call a node: its name, or else its first output's. */
const char *npu_onnx_node_name(const NpuOnnx__Node *message);

/* control.c */

void npu_onnx_list_functions(struct npu_onnx_importer *importer);
NpuOnnx__Function *npu_onnx_find_function(struct npu_onnx_importer *importer,
					  const NpuOnnx__Node *message);
uint32_t npu_onnx_call_function(struct npu_onnx_node *node);
/* Gives a branch an operand for one of the outer graph. */
uint32_t npu_onnx_capture(struct npu_onnx_scope *branch, uint32_t outer);
/* False, after failing, if that is too deep. Otherwise the caller decrements nesting later. */
bool npu_onnx_descend(struct npu_onnx_importer *importer);

/* missing.c: refuses a model that needs operators which we lack, and names them all. */
void npu_onnx_check_operators(struct npu_onnx_importer *importer);

/* weights.c: stores the weights of the validated root as the layers read them. */
void npu_onnx_arrange_weights(struct npu_onnx_importer *importer);

#endif
