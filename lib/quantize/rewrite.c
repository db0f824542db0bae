// SPDX-License-Identifier: MIT
#include "quantize/rewrite.h"

#include <math.h>

#include "graph/passes/preparation.h"
#include "quantize/alone.h"
#include "quantize/functions.h"
#include "quantize/scheme.h"

#define PROBES 256
/* The two forms of GELU differ by ten times as much. */
#define TOLERANCE 4e-5F
#define MAX_GUARD_STEPS 8
/* A sum with this keeps nothing of a score, so a row that is masked throughout stays level. */
#define SWAMPING_MASK (-1e9F)

static bool computes(struct npu_graph *graph, struct npu_operation *op, const float *inputs,
		     const float *outputs)
{
	float expected[PROBES];

	if (npu_run_elementwise(graph, op, PROBES, (const void *[]){ inputs }, expected))
		return false;
	for (int i = 0; i < PROBES; i++)
		if (!(fabsf(outputs[i] - expected[i]) <=
		      TOLERANCE * fmaxf(1, fabsf(inputs[i]) / 4)))
			return false;
	return true;
}

/* Several operations that together compute an activation become that one. */
static void recognize_activation(struct npu_editor *editor, struct npu_operation *op)
{
	static const struct {
		enum npu_op_type type;
		bool approximate;
	} known[] = { { NPU_OP_GELU, false }, { NPU_OP_GELU, true }, { NPU_OP_HARD_SWISH, false } };
	float inputs[PROBES], outputs[PROBES];
	struct npu_unary_chain function;
	struct npu_operation single = *op;

	if (!npu_function_find(editor->graph, op, &function) || function.step_count < 2)
		return;
	for (int i = 0; i < PROBES; i++)
		inputs[i] = sinhf((float)(2 * i - PROBES) * 8 / PROBES);
	if (!npu_function_evaluate(editor->graph, &function, inputs, PROBES, outputs))
		return;
	single.inputs = &function.input;
	single.input_count = 1;
	npu_attributes_init(&single.attr);
	for (size_t k = 0; k < NPU_COUNT_OF(known); k++) {
		single.type = known[k].type;
		single.attr.approximate = known[k].approximate;
		if (!computes(editor->graph, &single, inputs, outputs))
			continue;
		npu_editor_replace(editor, op, &single);
		for (uint32_t step = 1; step < function.step_count; step++)
			npu_editor_remove(editor, &editor->graph->operations[function.steps[step]]);
		return;
	}
}

static void become_copy(struct npu_editor *editor, struct npu_operation *op, uint32_t input)
{
	struct npu_operation copy = *op;

	copy.type = NPU_OP_RESHAPE;
	copy.inputs = &input;
	copy.input_count = 1;
	npu_attributes_init(&copy.attr);
	copy.attr.shape = npu_operation_output(editor->graph, op, 0)->shape;
	npu_editor_replace(editor, op, &copy);
}

void npu_scale_constant(struct npu_editor *editor, struct npu_operation *op, uint32_t slot,
			float factor)
{
	struct npu_operand operand = *npu_operation_input(editor->graph, op, slot);
	float *values = npu_graph_copy(editor->graph, operand.data, npu_operand_bytes(&operand));
	const size_t count = npu_shape_elements(&operand.shape);

	if (!values) {
		editor->error = npu_diag_no_memory(editor->diag);
		return;
	}
	for (size_t i = 0; i < count; i++)
		values[i] *= factor;
	operand.data = values;
	npu_editor_set_input(editor, op, slot, npu_editor_add_operand(editor, &operand));
}

static bool is_float_constant(const struct npu_operand *operand)
{
	return npu_operand_is_real(operand) && operand->data;
}

/* The layer whose weights alone decide the size of a tensor, through views and products. */
static struct npu_operation *find_scaler(struct npu_editor *editor, uint32_t operand)
{
	for (;;) {
		struct npu_operation *op = npu_editor_producer(editor, operand);

		if (!op || !npu_editor_sole_user(editor, operand) || op->attr.activation)
			return NULL;
		if (npu_conversion_of(editor->graph, op) == NPU_CONVERT_WEIGHTED &&
		    is_float_constant(npu_operation_input(editor->graph, op, 1)) &&
		    is_float_constant(npu_operation_input(editor->graph, op, 2)))
			return op;
		if (!npu_op_definition(op->type)->view && op->type != NPU_OP_BATCH_MATMUL)
			return NULL;
		operand = op->inputs[0];
	}
}

/* Attention scales its queries, its keys or its scores. Weights or the softmax can do that. */
static void fold_scale(struct npu_editor *editor, struct npu_operation *op)
{
	const struct npu_graph *graph = editor->graph;
	struct npu_operation *taker;
	uint32_t slot = 0;
	float factor;

	if ((op->type != NPU_OP_MUL && op->type != NPU_OP_DIV) || op->attr.activation)
		return;
	if (!npu_scalar_input(graph, op, 1, &factor) &&
	    (op->type == NPU_OP_DIV || !npu_scalar_input(graph, op, slot++, &factor)))
		return;
	factor = op->type == NPU_OP_DIV ? 1 / factor : factor;
	if (!isnormal(factor) || factor < 0)
		return;
	taker = npu_editor_sole_user(editor, op->outputs[0]);
	if (taker && taker->type == NPU_OP_SOFTMAX) {
		taker->attr.beta *= factor;
	} else {
		taker = find_scaler(editor, op->inputs[slot]);
		if (!taker)
			return;
		npu_scale_constant(editor, taker, 1, factor);
		npu_scale_constant(editor, taker, 2, factor);
	}
	become_copy(editor, op, op->inputs[slot]);
}

/* Whether a constant holds one value throughout, which is then given. */
static bool is_uniform(const struct npu_operand *operand, float *value)
{
	const float *values = operand->data;

	if (!is_float_constant(operand) || !npu_operand_bytes(operand))
		return false;
	*value = values[0];
	for (size_t i = npu_shape_elements(&operand->shape); i--;)
		if (values[i] != *value)
			return false;
	return true;
}

/* Attention without a mask is exported with one of zeros. */
static void drop_zero_term(struct npu_editor *editor, struct npu_operation *op)
{
	float value;

	for (uint32_t slot = 0; op->type == NPU_OP_ADD && !op->attr.activation && slot < 2; slot++)
		if (is_uniform(npu_operation_input(editor->graph, op, !slot), &value) &&
		    value == 0 &&
		    npu_shape_equal(&npu_operation_input(editor->graph, op, slot)->shape,
				    &npu_operation_output(editor->graph, op, 0)->shape))
			become_copy(editor, op, op->inputs[slot]);
}

/* Of a selection between a tensor of the result's shape and one value, the tensor's slot; or 0. */
static uint32_t filled_slot(const struct npu_graph *graph, const struct npu_operation *op,
			    float *value)
{
	if (op->type != NPU_OP_SELECT && op->type != NPU_OP_SELECT_V2)
		return 0;
	for (uint32_t slot = 1; slot <= 2; slot++)
		if (is_uniform(npu_operation_input(graph, op, 3 - slot), value) &&
		    !npu_operation_input(graph, op, slot)->data &&
		    npu_shape_equal(&npu_operation_input(graph, op, slot)->shape,
				    &npu_operation_output(graph, op, 0)->shape))
			return slot;
	return 0;
}

/* Whether a condition only tests a softmax's result for NaN, or its input for minus infinity. */
static bool guards(const struct npu_editor *editor, uint32_t condition,
		   const struct npu_operation *softmax)
{
	for (int steps = 0; steps < MAX_GUARD_STEPS; steps++) {
		const struct npu_operation *op = npu_editor_producer(editor, condition);
		float value;

		if (!op)
			return false;
		if (op->type == NPU_OP_EQUAL || op->type == NPU_OP_NOT_EQUAL)
			return op->inputs[0] == softmax->outputs[0]
				       ? op->inputs[1] == op->inputs[0]
				       : op->inputs[0] == softmax->inputs[0] &&
						 is_uniform(
							 npu_operation_input(editor->graph, op, 1),
							 &value) &&
						 value == -INFINITY;
		if (op->input_count != 1)
			return false;
		condition = op->inputs[0];
	}
	return false;
}

/* PyTorch zeroes the NaNs of a row that is masked throughout. An integer softmax gives none. */
static void drop_softmax_guard(struct npu_editor *editor, struct npu_operation *op)
{
	float value;
	const uint32_t slot = filled_slot(editor->graph, op, &value);
	const struct npu_operation *softmax =
		slot ? npu_editor_producer(editor, op->inputs[slot]) : NULL;

	if (softmax && softmax->type == NPU_OP_SOFTMAX && value == 0 &&
	    guards(editor, op->inputs[0], softmax))
		become_copy(editor, op, op->inputs[slot]);
}

uint32_t npu_add_uniform(struct npu_editor *editor, struct npu_shape shape, float value)
{
	const size_t count = npu_shape_elements(&shape);
	float *values = npu_graph_alloc(editor->graph, count * sizeof(float));
	const struct npu_operand constant = npu_float_tensor(shape, values);

	if (!values)
		editor->error = npu_diag_no_memory(editor->diag);
	for (size_t i = 0; values && i < count; i++)
		values[i] = value;
	return npu_editor_add_operand(editor, &constant);
}

/* masked_fill() before a softmax becomes the sum of the scores and a mask, which the engine runs.
 */
static void make_mask_additive(struct npu_editor *editor, struct npu_operation *op)
{
	struct npu_graph *graph = editor->graph;
	const struct npu_operation *user = npu_editor_sole_user(editor, op->outputs[0]);
	uint32_t terms[2], choices[3];
	struct npu_operation edited = *op;
	float value;
	const uint32_t slot = filled_slot(graph, op, &value);

	if (!slot || value >= NPU_HIDDEN_BELOW || !user || user->type != NPU_OP_SOFTMAX ||
	    (op->type == NPU_OP_SELECT && npu_operation_input(graph, op, 0)->shape.rank == 1) ||
	    !npu_operation_input(graph, op, 0)->shape.rank)
		return;
	choices[0] = op->inputs[0];
	choices[slot] = npu_add_uniform(editor, NPU_SHAPE(1), 0);
	choices[3 - slot] = npu_add_uniform(editor, NPU_SHAPE(1), fminf(value, SWAMPING_MASK));
	terms[0] = op->inputs[slot];
	terms[1] = npu_editor_add_like(editor, op->outputs[0], graph->operands[choices[0]].shape);
	edited.type = NPU_OP_ADD;
	edited.inputs = terms;
	edited.input_count = 2;
	npu_editor_replace(editor, op, &edited);

	edited.type = NPU_OP_SELECT_V2;
	edited.inputs = choices;
	edited.input_count = 3;
	edited.outputs = &terms[1];
	npu_editor_insert(editor, &edited);
}

static bool reads_with_weights(const struct npu_editor *editor, const struct npu_operation *op)
{
	while (op && op->type == NPU_OP_RESHAPE)
		op = npu_editor_sole_user(editor, op->outputs[0]);
	return op && npu_conversion_of(editor->graph, op) == NPU_CONVERT_WEIGHTED;
}

/*
 * In BERT, a norm feeds both the residual stream and dense layers. Those get a copy of the norm,
 * whose channels can then be equalised, and which can be narrow while the stream is wide.
 */
static void split_norm(struct npu_editor *editor, struct npu_operation *op)
{
	struct npu_graph *graph = editor->graph;
	const uint32_t shared = op->outputs[0];
	struct npu_operation copy = *op;
	uint32_t weighted = 0, own;

	if (npu_conversion_of(graph, op) != NPU_CONVERT_NORM)
		return;
	npu_for_each_use(use, editor, shared)
		weighted += reads_with_weights(editor, &graph->operations[use->operation]);
	if (!weighted || weighted == graph->operands[shared].consumers)
		return;
	own = npu_editor_add_like(editor, shared, graph->operands[shared].shape);
	copy.outputs = &own;
	if (!npu_editor_insert(editor, &copy))
		return;
	for (uint32_t at = npu_editor_first_use(editor, shared), slot; at != NPU_NONE;) {
		struct npu_operation *user = npu_editor_next_user(editor, &at, &slot);

		if (reads_with_weights(editor, user))
			npu_editor_set_input(editor, user, slot, own);
	}
}

int npu_rewrite_for_quantizing(struct npu_graph *graph, struct npu_diag *diag)
{
	static npu_pass_fn *const passes[] = {
		npu_recognize_norm, recognize_activation, drop_softmax_guard, drop_zero_term,
		make_mask_additive, fold_scale,		  split_norm,
	};
	struct npu_editor editor;
	int err = npu_editor_open(&editor, graph, diag);

	for (size_t pass = 0; !err && pass < NPU_COUNT_OF(passes); pass++)
		err = npu_editor_run(&editor, passes[pass]) ?: npu_skip_copies(&editor);
	npu_editor_close(&editor);
	return err ?: npu_graph_validate(graph, diag);
}
