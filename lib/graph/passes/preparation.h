/* SPDX-License-Identifier: MIT */
/* What the stages of npu_graph_prepare() share. */
#ifndef NPU_GRAPH_PASSES_PREPARATION_H
#define NPU_GRAPH_PASSES_PREPARATION_H

#include "graph/definition.h"
#include "graph/passes/editor.h"

/* attr.channels_first once the data is NHWC, while a shape parameter is still NCHW. */
#define NPU_WAS_CHANNELS_FIRST (-1)

/* Operands of the prepared graph, each NPU_NONE until there is one. */
struct npu_variable {
	uint32_t initial, input, current;
	bool starts_at_zero; /* it has no initialiser */
};

/* A step is the work of copying one operand's number. These are an operation's further steps. */
#define NPU_STEPS_TO_ADMIT 8
#define NPU_STEPS_TO_KEEP 24

#define NPU_MAX_TABLE_MIB 64

struct npu_preparation {
	const struct npu_graph *source;
	struct npu_graph *root;
	unsigned int flags;
	uint32_t origin; /* the source operation in hand */
	uint32_t nesting;
	bool initializing; /* within CALL_ONCE */
	bool fuses_pairs;
	bool keeps_weights; /* the DEQUANTIZE in hand is not folded, since a pair may need its input
			     */

	/* These bound the work, however loops and constants multiply. */
	int64_t steps_left;
	int64_t fold_work_left; /* in bytes read and written, and MACs */
	int64_t table_bytes_left;

	const void *zeros; /* which all missing biases share */
	size_t zero_bytes;

	struct npu_variable *variables;
	uint32_t *absorbed_by; /* by source operation, the one that it was fused into */
};

/* Adds an operation as it is. */
int npu_keep_operation(const struct npu_node *node, const struct npu_operation *op);

/* Admits all of source into node->graph, reading inputs and filling outputs. */
int npu_inline_graph(const struct npu_node *node, const struct npu_graph *source,
		     const uint32_t *inputs, uint32_t *outputs);
/* Sets the ports of node->graph, and simplifies it. May change both lists. */
int npu_finish_graph(const struct npu_node *node, uint32_t *inputs, uint32_t input_count,
		     uint32_t *outputs, uint32_t output_count);

bool npu_is_control(enum npu_op_type type);
/* Admits control flow or a variable access. It may replace node->op->outputs with other operands.
 */
int npu_admit_control(const struct npu_node *node);

/* Refuses a finished graph that is above the limits on live bytes or on MACs. */
int npu_check_totals(const struct npu_graph *graph, struct npu_diag *diag);

/* Drops what no output depends on, from a graph that is in order, and links its operands anew. */
int npu_sweep(struct npu_graph *graph, struct npu_diag *diag);

/* Of a source graph: whether it quantises floats to 8 or 16 bits. */
bool npu_may_have_pairs(const struct npu_graph *graph);
/* Takes a graph that has been swept, and may leave outputs that are constants. */
int npu_fuse_pairs(const struct npu_node *node);

/* The fused activation that does what an operation of this type does, if there is one. */
static inline enum npu_activation npu_activation_of_type(enum npu_op_type type)
{
	if (type == NPU_OP_RELU)
		return NPU_ACTIVATION_RELU;
	if (type == NPU_OP_RELU6)
		return NPU_ACTIVATION_RELU6;
	return type == NPU_OP_RELU_N1_TO_1 ? NPU_ACTIVATION_RELU1 : NPU_ACTIVATION_NONE;
}

/* The passes over a finished graph. Each commits its edits. */
int npu_fuse_patterns(struct npu_editor *editor);
int npu_skip_copies(struct npu_editor *editor);
int npu_drop_unread_pixels(struct npu_editor *editor);
int npu_fuse_tables(struct npu_editor *editor, bool joins_chains);
/* In these, work bounds the time and memory, and is counted as fold_work_left is. */
int npu_simplify_gathers(struct npu_editor *editor, int64_t *work);
int npu_move_transposes(struct npu_editor *editor, int64_t *work);
int npu_turn_upright_signals(struct npu_editor *editor, int64_t *work);
int npu_fold_into_layers(struct npu_editor *editor, int64_t *work);
int npu_drop_dead_channels(struct npu_editor *editor, int64_t work);

#endif
