/* SPDX-License-Identifier: MIT */
/* What defines an operation, and what its definition may use. */
#ifndef NPU_GRAPH_DEFINITION_H
#define NPU_GRAPH_DEFINITION_H

#include <npu/diag.h>

#include "base/count_of.h"
#include "graph/signature.h"

#define NPU_TABLE_BYTES 256
#define NPU_MAX_ELEMENTWISE_INPUTS 3

/* Kinds of data: a bit for each plain element type, and two for the quantised ones. */
#define NPU_KIND(name) (1U << NPU_DTYPE_##name)
#define NPU_KIND_QUANT8 (1U << NPU_DTYPE_COUNT)
#define NPU_KIND_QUANT16 (2U << NPU_DTYPE_COUNT)
#define NPU_KINDS_QUANT (NPU_KIND_QUANT8 | NPU_KIND_QUANT16)
#define NPU_KINDS_REAL (NPU_KIND(FLOAT32) | NPU_KINDS_QUANT)
#define NPU_KINDS_INDEX (NPU_KIND(INT32) | NPU_KIND(INT64))
#define NPU_KINDS_INTEGER \
	(NPU_KINDS_INDEX | NPU_KIND(INT8) | NPU_KIND(UINT8) | NPU_KIND(INT16) | NPU_KIND(UINT32))
#define NPU_KINDS_NUMBER (NPU_KINDS_REAL | NPU_KINDS_INTEGER)
#define NPU_KINDS_ALL (2 * NPU_KIND_QUANT16 - 1)

/* An operation that is being prepared. Its inputs' shapes are known. */
struct npu_node {
	struct npu_preparation *preparation;
	struct npu_graph *graph;
	struct npu_operation *op;
	struct npu_attributes *attr;
	struct npu_diag *diag;
};

/* An operation that is being run. Its outputs are not all empty. */
struct npu_call {
	const struct npu_graph *graph;
	const struct npu_operation *op;
	void *const *buffers; /* by operand */
	void *scratch;
	struct npu_diag *diag;
};

/* How the range of an operation's output follows from those of its inputs. */
enum npu_range_rule {
	NPU_RANGE_OWN,	     /* it does not */
	NPU_RANGE_OF_INPUT,  /* it lies within its input's and zero, as any view's does */
	NPU_RANGE_OF_INPUTS, /* each result is a value of one of its inputs */
	NPU_RANGE_STATED,    /* the values stay, but are rounded to a range that the model states */
};

struct npu_op_definition {
	const char *name;
	const char *alias; /* Android's name, where that differs */
	struct npu_signature signature;
	/* With none, the API takes the inputs of the signature as they are. */
	struct npu_form forms[NPU_MAX_FORMS];

	/*
	 * The kinds of data that run() takes. If float32 is among them, float16 and other quantised
	 * data is converted to it and back, and weights and biases are converted to match.
	 */
	uint32_t kinds;
	bool elementwise;
	bool activates;		 /* takes a fused activation */
	bool reads_only_shape;	 /* its result does not depend on its input's values */
	bool sized_by_data;	 /* its result's shape does, so they must be known when preparing */
	uint32_t subgraph_count; /* how many of attr.subgraphs it calls */

	/* What quantising it needs to know. The defaults are safe for any operator. */
	enum npu_range_rule output_range;
	struct npu_quant int8_output; /* the encoding that TFLite prescribes, if it does */
	bool gentle; /* an element-wise function that magnifies no rounding, such as an activation
		      */
	bool adds;   /* its inputs are terms of one sum */
	bool sorts;  /* its outputs are in the order of their scores */

	/* Checks the operands, resolves the attributes and sets the outputs' shapes. */
	int (*infer)(struct npu_node *node);
	/* Optional. Returns 0 to keep the operation, or above 0 once it has admitted others. */
	int (*simplify)(struct npu_node *node);

	/* A compound operation has only this, which admits others. See ops/compound/expansion.h. */
	int (*expand)(struct npu_node *node);

	/* The plain kernel, or a view for operations that only rearrange. */
	int (*run)(const struct npu_call *call);
	void (*view)(const struct npu_call *call, struct npu_view *view);
	uint64_t (*scratch)(const struct npu_call *call);
	uint64_t (*macs)(const struct npu_call *call); /* optional */
	const void *detail; /* for functions that serve several operations */
};

#define NPU_OP_DECLARATION(type) extern const struct npu_op_definition npu_op_##type;
NPU_OPERATIONS(NPU_OP_DECLARATION)
#undef NPU_OP_DECLARATION

const struct npu_op_definition *npu_op_definition(enum npu_op_type type);
uint32_t npu_operand_kind(const struct npu_operand *operand);
/* The kinds of data that an operation takes, directly or through float32. */
uint32_t npu_op_kinds(enum npu_op_type type);
/* Checks all but the values of the scales, which do not change once it is in a graph. */
int npu_operand_check(const struct npu_operand *operand, struct npu_diag *diag);
/* As npu_graph_add_operand(), for one whose name, scales and data outlive the graph. */
int npu_graph_borrow_operand(struct npu_graph *graph, const struct npu_operand *operand,
			     struct npu_diag *diag);
/* Points op to copies of its operand lists, table and name, in the graph's memory. */
int npu_graph_own_operation(struct npu_graph *graph, struct npu_operation *op,
			    struct npu_diag *diag);
/* Fills graph->order from the operands' producers. Refuses cycles and operands without a value. */
int npu_graph_find_order(struct npu_graph *graph, struct npu_diag *diag);
int npu_graph_reserve_subgraphs(struct npu_graph *root, uint32_t more, struct npu_diag *diag);
void npu_graph_drop_subgraphs(struct npu_graph *root, uint32_t kept);

int npu_signature_check_types(const struct npu_node *node);
/* The first input whose role is data, or NULL. */
const struct npu_operand *npu_signature_data(const struct npu_node *node);
/* Puts the operation's index, type and first output before the message. */
void npu_operation_blame(const struct npu_graph *graph, const struct npu_operation *op,
			 uint32_t index, struct npu_diag *diag);

/* For a node or a call. Admitting moves the operands, so these do not last across it. */
#define npu_input(context, slot) npu_operation_input((context)->graph, (context)->op, slot)
#define npu_output(context, slot) (&(context)->graph->operands[(context)->op->outputs[slot]])
#define npu_detail(context) (npu_op_definition((context)->op->type)->detail)
#define npu_refuse(context, ...) npu_diag_fail((context)->diag, -EINVAL, __VA_ARGS__)

/* Running. */

/* NULL if the input is omitted. */
const void *npu_input_data(const struct npu_call *call, uint32_t slot);
void *npu_output_data(const struct npu_call *call, uint32_t slot);
int npu_call_run(const struct npu_call *call);
/* Runs an element-wise operation on count values for each input. Its constants must be scalars. */
int npu_run_elementwise(const struct npu_graph *graph, const struct npu_operation *op,
			int32_t count, const void *const *inputs, void *output);
/* Saturates, far above what any run is given. */
size_t npu_call_scratch_bytes(const struct npu_call *call);
void npu_view_copy(const struct npu_view *view, size_t element_bytes, const void *input,
		   void *output);

/* Inferring. */

/* The output has the shape of the first input. */
int npu_infer_same_shape(struct npu_node *node);
/* The output has the shape that all inputs broadcast to. */
int npu_infer_broadcast(struct npu_node *node);
/* Clamps, so that a dimension which overflows is refused with the operand. */
int32_t npu_dimension(int64_t size);
int npu_need_rank(const struct npu_node *node, uint32_t slot, int min, int max);
/* Passes an omitted input. */
int npu_need_shape(const struct npu_node *node, uint32_t slot, struct npu_shape shape);
/* The input has one element, in whatever shape. */
int npu_need_scalar(const struct npu_node *node, uint32_t slot);
int npu_need_type(const struct npu_node *node, bool output, uint32_t slot, enum npu_dtype type);
/* If the operand has several scales, they lie along its last axis. */
int npu_need_scales_by_channel(const struct npu_node *node, const struct npu_operand *operand);
int npu_resolve_axis(const struct npu_node *node, int32_t *axis, int rank);
/* These read a parameter input if it is there, and check the attribute in either case. */
int npu_resolve_axis_input(const struct npu_node *node, uint32_t slot, int rank);
int npu_resolve_axes(const struct npu_node *node, uint32_t slot, int rank);
int npu_resolve_shape(const struct npu_node *node, uint32_t slot);
int npu_resolve_paddings(const struct npu_node *node, uint32_t slot, int first_axis, int axes);
/* Reads from min to max values and returns their number. Leaves values alone if it is omitted. */
int npu_read_parameter(const struct npu_node *node, uint32_t slot, int32_t *values, int min,
		       int max);
/* Widens shape to hold other as well. */
int npu_broadcast(const struct npu_node *node, struct npu_shape *shape,
		  const struct npu_shape *other);
/* Makes the padding explicit and returns the output's size. */
int npu_resolve_window(const struct npu_node *node, struct npu_window *window, int32_t input);
int npu_shape_insert(const struct npu_node *node, struct npu_shape *shape, int axis, int32_t size);
void npu_shape_remove(struct npu_shape *shape, uint32_t axes);
/* The permutation that takes one axis to another place, and keeps the order of the rest. */
struct npu_shape npu_order_moving_axis(int rank, int from, int to);

#define NPU_SHAPE(...) \
	((struct npu_shape){ NPU_COUNT_OF(((int32_t[]){ __VA_ARGS__ })), { __VA_ARGS__ } })

/*
 * Simplifying. These return an operand or a negative errno, and pass on a negative errno that they
 * are given as an operand, so that calls can be chained.
 */

#define NPU_NEW_OPERAND INT32_MAX /* as an output: a new operand, encoded as the input is */

/* An operand of no shape yet, encoded as like is; or float32. */
int npu_new_operand_like(const struct npu_node *node, int like, bool as_float);
/* attr may be NULL for the defaults. */
int npu_admit_unary(const struct npu_node *node, enum npu_op_type type,
		    const struct npu_attributes *attr, int input, int output);
int npu_admit_to_float(const struct npu_node *node, int input);
int npu_admit_reshape(const struct npu_node *node, int input, struct npu_shape shape, int output);
int npu_admit_transpose(const struct npu_node *node, int input, struct npu_shape order, int output);
/* Makes the output a constant, and returns its zeroed data for the caller to fill, or NULL. */
void *npu_make_constant(const struct npu_node *node, uint32_t operand);
/* Adds a constant of this type and shape, whose bytes are all 0. */
int npu_new_zeros(const struct npu_node *node, enum npu_dtype type, struct npu_shape shape);

/* These return 0 or a negative errno. */
int npu_admit(const struct npu_node *node, const struct npu_operation *op);
int npu_admit_through_float(const struct npu_node *node);
/* Counts a table that a compound operation makes against the limit for all of them. */
int npu_charge_constant(const struct npu_node *node, uint64_t bytes);

/* What simplify() returns after admitting. */
static inline int npu_replaced(int result)
{
	return result < 0 ? result : 1;
}

#endif
