// SPDX-License-Identifier: MIT
/* Builds the quantised graph, with a conversion wherever operations of two widths meet. */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "graph/definition.h"
#include "graph/quant.h"
#include "quantize/control.h"
#include "quantize/scheme.h"

/* The operands of the new graph that stand for one of the old; -1 until they are made. */
struct forms {
	int by_width[NPU_WIDTH_FLOAT + 1]; /* the last is in the old one's type, whatever that is */
	int written;			   /* the one that the others are made from */
};

/* Functions that take this return an operand of the new graph, or a negative errno. */
struct rewriter {
	const struct npu_scheme *scheme;
	const struct npu_graph *old;
	struct npu_graph *quantized;
	struct forms *forms;
	uint32_t *inputs, *outputs; /* of the operation being built */
	struct npu_diag *diag;
};

static enum npu_dtype type_of(enum npu_width width)
{
	return width == NPU_WIDTH_8 ? NPU_DTYPE_INT8 : NPU_DTYPE_INT16;
}

static int add_encoded(struct rewriter *r, uint32_t old, enum npu_dtype type,
		       struct npu_quant quant, const void *data)
{
	struct npu_operand operand = r->old->operands[old];

	operand.flexible = 0;
	operand.type = type;
	operand.quant = quant;
	operand.data = data;
	return npu_graph_add_operand(r->quantized, &operand, r->diag);
}

static int add_plain(struct rewriter *r, uint32_t old)
{
	const struct npu_operand *operand = &r->old->operands[old];

	return add_encoded(r, old, operand->type, operand->quant, operand->data);
}

static int note_written(struct rewriter *r, uint32_t old, enum npu_width width, int form)
{
	r->forms[old].written = r->forms[old].by_width[width] = form;
	return form;
}

static struct npu_quant own_encoding(const struct rewriter *r, uint32_t old, enum npu_width width)
{
	return npu_tensor_encoding(&r->scheme->tensors[old], width);
}

/* Adds an operation of one input or two. second is NPU_NEW_OPERAND if there is none. */
static int add_step(struct rewriter *r, struct npu_operation op, int first, int second, int to)
{
	uint32_t inputs[] = { first, second }, output = to;
	int ret = MIN(first, MIN(second, to));

	op.inputs = inputs;
	op.input_count = second == NPU_NEW_OPERAND ? 1 : 2;
	op.outputs = &output;
	op.output_count = 1;
	ret = ret < 0 ? ret : npu_graph_add_operation(r->quantized, &op, r->diag);
	return ret < 0 ? ret : to;
}

static struct npu_operation of_type(enum npu_op_type type)
{
	struct npu_operation op = { .type = type };

	npu_attributes_init(&op.attr);
	return op;
}

static int add_copy(struct rewriter *r, enum npu_op_type type, int from, int to)
{
	return add_step(r, of_type(type), from, NPU_NEW_OPERAND, to);
}

static int plain_form(struct rewriter *r, uint32_t old)
{
	const struct npu_operand *operand = &r->old->operands[old];
	struct forms *forms = &r->forms[old];
	int *plain = &forms->by_width[NPU_WIDTH_FLOAT];

	if (*plain >= 0)
		return *plain;
	if (forms->written < 0)
		return note_written(r, old, NPU_WIDTH_FLOAT, add_plain(r, old));
	*plain = add_copy(r, npu_operand_is_real(operand) ? NPU_OP_DEQUANTIZE : NPU_OP_QUANTIZE,
			  forms->written, add_plain(r, old));
	return *plain;
}

/* A new form of a tensor, in any encoding. */
static int encode(struct rewriter *r, uint32_t old, enum npu_width width, struct npu_quant quant)
{
	const struct npu_operand *operand = &r->old->operands[old];
	const size_t count = npu_shape_elements(&operand->shape);
	const enum npu_dtype type = type_of(width);
	void *stored;
	int from;

	if (!operand->data || !npu_operand_is_real(operand)) {
		from = r->forms[old].written < 0 ? plain_form(r, old) : r->forms[old].written;
		return add_copy(r, NPU_OP_QUANTIZE, from, add_encoded(r, old, type, quant, NULL));
	}
	stored = npu_graph_alloc(r->quantized, count * npu_dtype_size(type));
	if (!stored)
		return npu_diag_no_memory(r->diag);
	npu_encode(operand->data, count, type, &quant, stored);
	return add_encoded(r, old, type, quant, stored);
}

static int integer_form(struct rewriter *r, uint32_t old, enum npu_width width)
{
	int *form = &r->forms[old].by_width[width];

	if (*form >= 0)
		return *form;
	if (!npu_operand_is_real(&r->old->operands[old]))
		return plain_form(r, old);
	*form = encode(r, old, width, own_encoding(r, old, width));
	return *form;
}

static int integer_form_as(struct rewriter *r, uint32_t old, enum npu_width width,
			   struct npu_quant quant)
{
	const struct npu_operand wanted = { .type = type_of(width), .quant = quant };
	const struct npu_operand own = { .type = wanted.type,
					 .quant = own_encoding(r, old, width) };
	int form = r->forms[old].by_width[width];

	if (form < 0 && !npu_operand_is_real(&r->old->operands[old]))
		form = plain_form(r, old);
	else if (form < 0 && npu_operand_same_encoding(&own, &wanted))
		return integer_form(r, old, width);
	if (form >= 0 && npu_operand_same_encoding(&r->quantized->operands[form], &wanted))
		return form;
	return form < -1 ? form : encode(r, old, width, quant);
}

/* Sets the filter and the bias of the operation being built, whose first input is in place. */
static int add_weights(struct rewriter *r, uint32_t index)
{
	const struct npu_operation *op = &r->old->operations[index];
	const struct npu_layer_facts *layer = &r->scheme->layers[index];
	const float input_scale = r->quantized->operands[r->inputs[0]].quant.scale;
	const enum npu_dtype bias_type =
		r->scheme->choices[index].reads == NPU_WIDTH_8 ? NPU_DTYPE_INT32 : NPU_DTYPE_INT64;
	const uint32_t channels = npu_channel_count(npu_operation_input(r->old, op, 2));
	float *bias_scales = npu_graph_alloc(r->quantized, channels * sizeof(float));
	void *bias = npu_graph_alloc(r->quantized, channels * npu_dtype_size(bias_type));
	struct npu_quant quant = { .channel_count = channels,
				   .axis = op->type == NPU_OP_DEPTHWISE_CONV_2D ? 3 : 0,
				   .scales = layer->scales };
	int ret;

	if (!bias_scales || !bias)
		return npu_diag_no_memory(r->diag);
	for (uint32_t c = 0; c < channels; c++) {
		bias_scales[c] = input_scale * layer->scales[c];
		npu_element_store(bias_type, bias, c,
				  round((double)layer->bias[c] / bias_scales[c]));
	}
	ret = add_encoded(r, op->inputs[1], NPU_DTYPE_INT8, quant, layer->weights);
	if (ret < 0)
		return ret;
	r->inputs[1] = ret;
	quant = (struct npu_quant){ .channel_count = channels, .scales = bias_scales };
	ret = add_encoded(r, op->inputs[2], bias_type, quant, bias);
	r->inputs[2] = ret;
	return ret;
}

/* Returns the operation's index. */
static int add_operation(struct rewriter *r, const struct npu_operation *old)
{
	struct npu_operation op = *old;

	op.inputs = r->inputs;
	op.outputs = r->outputs;
	return npu_graph_add_operation(r->quantized, &op, r->diag);
}

static int keep_operation(struct rewriter *r, const struct npu_operation *op)
{
	int ret;

	for (uint32_t i = 0; i < op->input_count; i++) {
		r->inputs[i] = NPU_NONE;
		if (op->inputs[i] == NPU_NONE)
			continue;
		ret = plain_form(r, op->inputs[i]);
		if (ret < 0)
			return ret;
		r->inputs[i] = ret;
	}
	for (uint32_t i = 0; i < op->output_count; i++) {
		ret = plain_form(r, op->outputs[i]);
		if (ret < 0)
			return ret;
		r->outputs[i] = ret;
	}
	return add_operation(r, op);
}

static int add_column(struct rewriter *r, uint32_t like, const float *data)
{
	int ret = add_encoded(r, like, NPU_DTYPE_FLOAT32, (struct npu_quant){}, data);
	struct npu_shape *shape = ret < 0 ? NULL : &r->quantized->operands[ret].shape;

	if (shape)
		shape->dims[shape->rank - 1] = 1;
	return ret;
}

/* These return the index of their last operation. Here rows and their scales are looked up alike.
 */
static int convert_embedding(struct rewriter *r, uint32_t index)
{
	const struct npu_operation *op = &r->old->operations[index];
	const struct npu_layer_facts *layer = &r->scheme->layers[index];
	const uint32_t table = op->inputs[0], output = op->outputs[0];
	const struct npu_quant whole = { .scale = 1 };
	const int indexes = plain_form(r, op->inputs[1]);
	int rows = add_encoded(r, table, NPU_DTYPE_INT8, whole, layer->weights);
	int scales = add_column(r, table, layer->scales);

	rows = add_step(r, *op, rows, indexes, add_encoded(r, output, NPU_DTYPE_INT8, whole, NULL));
	rows = add_copy(r, NPU_OP_DEQUANTIZE, rows, add_plain(r, output));
	scales = add_step(r, *op, scales, indexes, add_column(r, output, NULL));
	rows = add_step(r, of_type(NPU_OP_MUL), rows, scales, plain_form(r, output));
	return rows < 0 ? rows : (int)r->quantized->operation_count - 1;
}

/* There is no HARD_SWISH of 16 bits, so it is spelt x RELU6(x + 3) / 6. The 6 goes into a scale. */
static int convert_wide_hard_swish(struct rewriter *r, uint32_t old)
{
	static const int16_t three = 1 << 14;
	const struct npu_operand offset = {
		.name = "", .type = NPU_DTYPE_INT16, .quant.scale = 3.0F / three, .data = &three
	};
	struct npu_operation add = of_type(NPU_OP_ADD);
	int gate = add_encoded(r, old, NPU_DTYPE_INT16,
			       (struct npu_quant){ .scale = 6.0F / INT16_MAX }, NULL);
	int sixth = add_encoded(r, old, NPU_DTYPE_INT16,
				(struct npu_quant){ .scale = 1.0F / INT16_MAX }, NULL);
	struct npu_operation relabel = of_type(NPU_OP_RESHAPE);

	add.attr.activation = NPU_ACTIVATION_RELU6;
	relabel.attr.shape = r->old->operands[old].shape;
	gate = add_step(r, add, (int)r->inputs[0],
			npu_graph_add_operand(r->quantized, &offset, r->diag), gate);
	gate = add_step(r, relabel, gate, NPU_NEW_OPERAND, sixth);
	gate = add_step(r, of_type(NPU_OP_MUL), (int)r->inputs[0], gate, (int)r->outputs[0]);
	return gate < 0 ? gate : (int)r->quantized->operation_count - 1;
}

static struct npu_quant output_encoding(const struct rewriter *r, uint32_t index)
{
	const struct npu_operation *op = &r->old->operations[index];
	const struct npu_choice *choice = &r->scheme->choices[index];

	if (choice->conversion == NPU_CONVERT_PRESERVING)
		return r->quantized->operands[r->inputs[0]].quant;
	if (op->type == NPU_OP_SOFTMAX && choice->reads < choice->writes)
		return (struct npu_quant){ .scale = 0x1p-16F, .zero_point = INT16_MIN };
	return own_encoding(r, op->outputs[0], choice->writes);
}

static int convert_input(struct rewriter *r, uint32_t index, uint32_t slot)
{
	const uint32_t old = r->old->operations[index].inputs[slot];
	const enum npu_conversion conversion = r->scheme->choices[index].conversion;
	const enum npu_width width = npu_scheme_input_width(r->scheme, index, slot);
	int ret;

	r->inputs[slot] = NPU_NONE;
	if (old == NPU_NONE || (slot && conversion == NPU_CONVERT_WEIGHTED))
		return 0;
	if (slot && conversion == NPU_CONVERT_NORM)
		ret = plain_form(r, old);
	else if (conversion == NPU_CONVERT_MERGING)
		ret = integer_form_as(r, old, width, output_encoding(r, index));
	else
		ret = integer_form(r, old, width);
	r->inputs[slot] = ret;
	return ret;
}

static int convert_operation(struct rewriter *r, uint32_t index)
{
	const struct npu_operation *op = &r->old->operations[index];
	const struct npu_choice *choice = &r->scheme->choices[index];
	struct npu_operation converted = *op;
	int ret = 0;

	for (uint32_t slot = 0; ret >= 0 && slot < op->input_count; slot++)
		ret = convert_input(r, index, slot);
	if (ret >= 0 && choice->conversion == NPU_CONVERT_WEIGHTED)
		ret = add_weights(r, index);
	if (ret >= 0 && !npu_operand_is_real(npu_operation_output(r->old, op, 0)))
		ret = plain_form(r, op->outputs[0]);
	else if (ret >= 0)
		ret = note_written(r, op->outputs[0], choice->writes,
				   add_encoded(r, op->outputs[0], type_of(choice->writes),
					       output_encoding(r, index), NULL));
	if (ret < 0)
		return ret;
	r->outputs[0] = ret;
	if (op->type == NPU_OP_HARD_SWISH && choice->writes == NPU_WIDTH_16)
		return convert_wide_hard_swish(r, op->outputs[0]);
	/* TFLite's integer positions would drift away from those of the float layer. */
	converted.attr.rounds_once |= op->type == NPU_OP_RESIZE_BILINEAR;
	return add_operation(r, &converted);
}

static int rewrite_operations(struct rewriter *r, uint32_t *results)
{
	for (uint32_t i = 0; i < r->old->operation_count; i++) {
		const struct npu_operation *op = &r->old->operations[i];
		enum npu_conversion conversion = r->scheme->choices[i].conversion;
		int ret;

		if (conversion == NPU_CONVERT_IDENTITY)
			ret = note_written(
				r, op->outputs[0], NPU_WIDTH_8,
				integer_form_as(r, op->inputs[0], NPU_WIDTH_8,
						own_encoding(r, op->outputs[0], NPU_WIDTH_8)));
		else if (conversion == NPU_CONVERT_EMBEDDING)
			ret = convert_embedding(r, i);
		else
			ret = conversion ? convert_operation(r, i) : keep_operation(r, op);
		if (ret < 0)
			return ret;
		results[i] = conversion == NPU_CONVERT_IDENTITY ? NPU_NONE : (uint32_t)ret;
	}
	return 0;
}

static int add_port(struct rewriter *r, const struct npu_port *port, bool int8, bool is_input)
{
	const uint32_t old = port->operand;
	const struct npu_quant quant = own_encoding(r, old, NPU_WIDTH_8);

	if (!int8 || !npu_operand_is_real(&r->old->operands[old]))
		return plain_form(r, old);
	if (!isfinite(quant.scale))
		return npu_diag_fail(r->diag, -EINVAL,
				     "'%s' takes infinite or NaN values, so it cannot be int8",
				     port->name);
	if (!is_input)
		return integer_form(r, old, NPU_WIDTH_8);
	return note_written(r, old, NPU_WIDTH_8, add_encoded(r, old, NPU_DTYPE_INT8, quant, NULL));
}

/* The last ports of the old graph are its variables. */
static int add_ports(struct rewriter *r, bool is_input, bool int8, uint32_t *indexes)
{
	const struct npu_port *ports = is_input ? r->old->inputs : r->old->outputs;
	uint32_t count =
		(is_input ? r->old->input_count : r->old->output_count) - r->old->state_count;
	int ret = 0;

	for (uint32_t k = 0; ret >= 0 && k < count; k++)
		indexes[k] = ret = add_port(r, &ports[k], int8, is_input);
	for (uint32_t k = 0; ret >= 0 && k < r->old->state_count; k++)
		ret = npu_control_access(r->quantized,
					 is_input ? NPU_OP_READ_VARIABLE : NPU_OP_ASSIGN_VARIABLE,
					 k, plain_form(r, ports[count + k].operand), r->diag);
	return ret < 0 ? ret : 0;
}

static int rewrite(struct rewriter *r, uint32_t *ports, uint32_t *results)
{
	const struct npu_graph *old = r->old;
	uint32_t *outputs = ports + old->input_count;
	int ret;

	for (uint32_t i = 0; i < old->operand_count; i++)
		r->forms[i] = (struct forms){ { -1, -1, -1 }, -1 };
	ret = npu_control_copy(r->quantized, old, r->diag);
	ret = ret ?: add_ports(r, true, r->scheme->int8_inputs, ports);
	ret = ret ?: rewrite_operations(r, results);
	ret = ret ?: add_ports(r, false, r->scheme->int8_outputs, outputs);
	if (!ret)
		ret = npu_graph_set_ports(r->quantized, ports, old->input_count - old->state_count,
					  outputs, old->output_count - old->state_count, r->diag);
	if (ret)
		return ret;
	for (uint32_t k = 0; k < r->quantized->input_count; k++)
		r->quantized->inputs[k].name = old->inputs[k].name;
	for (uint32_t k = 0; k < r->quantized->output_count; k++)
		r->quantized->outputs[k].name = old->outputs[k].name;
	return npu_graph_validate(r->quantized, r->diag);
}

int npu_scheme_apply(const struct npu_scheme *scheme, struct npu_graph **quantized,
		     uint32_t *results, struct npu_diag *diag)
{
	const struct npu_graph *old = scheme->graph;
	uint32_t *ports = calloc(old->input_count + old->output_count, sizeof(*ports));
	struct rewriter r = {
		.scheme = scheme,
		.old = old,
		.quantized = npu_graph_create(),
		.forms = calloc(old->operand_count, sizeof(*r.forms)),
		.inputs = calloc(NPU_MAX_OPERATION_OPERANDS, sizeof(*r.inputs)),
		.outputs = calloc(NPU_MAX_OPERATION_OPERANDS, sizeof(*r.outputs)),
		.diag = diag,
	};
	int ret;

	if (ports && r.quantized && r.forms && r.inputs && r.outputs)
		ret = rewrite(&r, ports, results);
	else
		ret = npu_diag_no_memory(diag);
	if (ret)
		npu_graph_destroy(r.quantized);
	else
		*quantized = r.quantized;
	free(r.outputs);
	free(r.inputs);
	free(r.forms);
	free(ports);
	return ret;
}
