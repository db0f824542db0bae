// SPDX-License-Identifier: MIT
/* Chooses the operations to convert, and settles the range of each tensor. */
#include <float.h>
#include <math.h>

#include "compiler/compiler.h"
#include "graph/definition.h"
#include "graph/quant.h"
#include "quantize/scheme.h"

/* A tensor that is this much narrower than its neighbour would keep 4 of its 256 values. */
#define MAX_MERGED_RATIO 64
/* Past this, an addend is a mask and not a signal. */
#define MAX_ADDED_RATIO 4096
/* A table with shorter rows holds coordinates or the like, and would hardly shrink. */
#define MIN_EMBEDDING_WIDTH 8

static double width(const struct npu_scheme *scheme, uint32_t operand)
{
	return npu_value_range_width(&scheme->tensors[operand].range);
}

static bool is_embedding(const struct npu_graph *graph, const struct npu_operation *op)
{
	const struct npu_operand *table = npu_operation_input(graph, op, 0);

	return (op->type == NPU_OP_GATHER || op->type == NPU_OP_EMBEDDING_LOOKUP) && table->data &&
	       table->shape.rank == 2 && table->shape.dims[1] >= MIN_EMBEDDING_WIDTH &&
	       !op->attr.axis && !op->attr.batch_axes;
}

enum npu_conversion npu_conversion_of(const struct npu_graph *graph, const struct npu_operation *op)
{
	const enum npu_op_type type = op->type;
	const struct npu_op_definition *definition = npu_op_definition(type);

	if (is_embedding(graph, op))
		return NPU_CONVERT_EMBEDDING;
	if (type == NPU_OP_GATHER)
		return npu_operation_input(graph, op, 1)->data ? NPU_CONVERT_PRESERVING
							       : NPU_CONVERT_NOT;
	if (type == NPU_OP_LAYER_NORM || type == NPU_OP_RMS_NORM)
		return op->attr.axis == npu_operation_output(graph, op, 0)->shape.rank - 1
			       ? NPU_CONVERT_NORM
			       : NPU_CONVERT_NOT;
	if (definition->output_range == NPU_RANGE_STATED)
		return NPU_CONVERT_IDENTITY;
	if (definition->output_range == NPU_RANGE_OF_INPUTS)
		return NPU_CONVERT_MERGING;
	if (definition->output_range == NPU_RANGE_OF_INPUT || definition->view)
		return NPU_CONVERT_PRESERVING;
	if (definition->gentle || type == NPU_OP_SOFTMAX)
		return NPU_CONVERT_RESCALING;
	if (!npu_engine_has_operator(type))
		return NPU_CONVERT_NOT;
	return definition->signature.inputs[2].role == NPU_OPERAND_BIAS ? NPU_CONVERT_WEIGHTED
									: NPU_CONVERT_RESCALING;
}

/* The engine runs any element-wise function of one tensor, as a table. */
static bool could_be_table(const struct npu_graph *graph, const struct npu_operation *op)
{
	uint32_t tensors = 0;

	if (!npu_op_definition(op->type)->elementwise)
		return false;
	for (uint32_t slot = 0; slot < op->input_count; slot++) {
		const struct npu_operand *input = npu_operation_input(graph, op, slot);

		tensors += !input->data || npu_shape_elements(&input->shape) > 1;
	}
	return tensors == 1 && npu_operand_is_real(npu_operation_output(graph, op, 0));
}

static struct npu_value_range range_of_encoding(float scale, int64_t zero_point, int64_t min,
						int64_t max)
{
	return (struct npu_value_range){ scale * (float)(min - zero_point),
					 scale * (float)(max - zero_point), true };
}

static struct npu_value_range range_of_operand(const struct npu_operand *operand)
{
	return range_of_encoding(operand->quant.scale, operand->quant.zero_point,
				 npu_dtype_min(operand->type), npu_dtype_max(operand->type));
}

/* The range that the model or TFLite's quantisation rules state for an operation's output. */
static struct npu_value_range stated_range(const struct npu_graph *graph,
					   const struct npu_operation *op)
{
	const struct npu_op_definition *definition = npu_op_definition(op->type);
	const struct npu_operand *input = npu_operation_input(graph, op, 0);
	const struct npu_operand *output = npu_operation_output(graph, op, 0);
	float min = fminf(op->attr.min, 0), max = fmaxf(op->attr.max, 0);

	if (op->type == NPU_OP_SOFTMAX)
		return range_of_encoding(1.0F / 256, INT8_MIN, INT8_MIN, INT8_MAX);
	if (definition->int8_output.scale)
		return range_of_encoding(definition->int8_output.scale,
					 definition->int8_output.zero_point, INT8_MIN, INT8_MAX);
	if (definition->output_range != NPU_RANGE_STATED)
		return (struct npu_value_range){};
	if (npu_operand_is_quant8(output))
		return range_of_operand(output);
	if (npu_operand_is_quant8(input) && npu_operand_is_real(output))
		return range_of_operand(input);
	if (op->attr.bits != 8)
		return (struct npu_value_range){};

	/* A narrow range leaves out the lowest step. */
	return (struct npu_value_range){ op->attr.narrow_range ? min - (max - min) / 254 : min, max,
					 true };
}

void npu_scheme_fix_stated_ranges(struct npu_scheme *scheme)
{
	const struct npu_graph *graph = scheme->graph;

	for (uint32_t i = 0; i < graph->operation_count; i++) {
		const struct npu_operation *op = &graph->operations[i];
		enum npu_conversion conversion = npu_conversion_of(scheme->graph, op);
		struct npu_value_range range;

		if (conversion == NPU_CONVERT_NOT)
			continue;
		range = stated_range(graph, op);
		if (!range.fixed)
			continue;
		scheme->tensors[op->outputs[0]].range = range;
		if (conversion != NPU_CONVERT_IDENTITY)
			scheme->tensors[op->outputs[0]].extremes =
				(struct npu_value_range){ -1, 1, true };
		/* The layer before can then round and clamp in this operation's place. */
		if (conversion == NPU_CONVERT_IDENTITY &&
		    !scheme->tensors[op->inputs[0]].range.fixed &&
		    graph->operands[op->inputs[0]].consumers == 1 &&
		    !graph->operands[op->inputs[0]].is_output)
			scheme->tensors[op->inputs[0]].range = range;
	}
}

/* The widest input's range over that of the narrowest one that varies. */
static double input_ratio(const struct npu_scheme *scheme, const struct npu_operation *op)
{
	double widest = 0, narrowest = INFINITY;

	for (uint32_t i = 0; i < op->input_count; i++) {
		double input = width(scheme, op->inputs[i]);

		widest = fmax(widest, input);
		if (input > 0 && !scheme->graph->operands[op->inputs[i]].data)
			narrowest = fmin(narrowest, input);
	}
	return widest / narrowest;
}

/* The bias's range, in steps of the input. */
static double bias_steps(const struct npu_scheme *scheme, const struct npu_operation *op)
{
	return width(scheme, op->inputs[2]) /
	       npu_value_range_encoding(&scheme->tensors[op->inputs[0]].range).scale;
}

/* Why an operation stays in float for what its tensors are, whatever their ranges. */
static const char *role_obstacle(const struct npu_scheme *scheme, const struct npu_operation *op)
{
	const enum npu_purpose role = scheme->tensors[op->outputs[0]].role;

	if (npu_operation_macs(scheme->graph, op))
		return NULL;
	if (role == NPU_TENSOR_MASK || role == NPU_TENSOR_MASK_SOURCE)
		return "it computes a mask";
	if (op->type == NPU_OP_SOFTMAX && scheme->tensors[op->inputs[0]].role < NPU_TENSOR_SCORES)
		return "its probabilities need more than 8 bits";
	for (uint32_t slot = 0; slot < op->input_count; slot++) {
		const struct npu_operand *input = npu_operation_input(scheme->graph, op, slot);

		if (!npu_operand_is_real(input))
			continue;
		if (scheme->tensors[op->inputs[slot]].role == NPU_TENSOR_COORDINATE)
			return "coordinates are never rounded";
		if (scheme->tensors[op->inputs[slot]].role == NPU_TENSOR_FEATURES)
			return "it brings the input's features to one size";
	}
	return NULL;
}

static const char *obstacle(const struct npu_scheme *scheme, const struct npu_operation *op,
			    enum npu_conversion conversion)
{
	static const char not_finite[] = "it meets infinite or NaN values";
	const struct npu_graph *graph = scheme->graph;
	const bool adds = npu_op_definition(op->type)->adds;
	const bool has_weights =
		conversion == NPU_CONVERT_WEIGHTED || conversion == NPU_CONVERT_NORM;
	bool finite;

	if (conversion == NPU_CONVERT_EMBEDDING)
		return isfinite(width(scheme, op->inputs[0])) ? NULL : not_finite;
	if (conversion == NPU_CONVERT_NOT && could_be_table(graph, op))
		return "it is not between 8-bit layers, and rounding for its sake would lose too much";
	if (conversion == NPU_CONVERT_NOT)
		return "the engine has no 8-bit form of it";
	if (conversion == NPU_CONVERT_IDENTITY && !isfinite(width(scheme, op->inputs[0])))
		return not_finite;
	if (conversion == NPU_CONVERT_IDENTITY)
		return stated_range(graph, op).fixed ? NULL : "its range is not of 8 bits";
	if (op->type == NPU_OP_PAD && op->input_count > 1)
		return "it pads with a value other than zero";
	/* A variance that rounds to 0 would make the normalisation after it infinite. */
	if (conversion == NPU_CONVERT_RESCALING && npu_op_definition(op->type)->elementwise &&
	    !adds && op->input_count == 2 && op->inputs[0] == op->inputs[1])
		return "a square needs more than 8 bits";

	finite = isfinite(width(scheme, op->outputs[0]));
	for (uint32_t i = 0; i < op->input_count; i++) {
		const struct npu_operand *input = npu_operation_input(graph, op, i);

		if ((!input && conversion == NPU_CONVERT_NORM) || (i && op->type == NPU_OP_GATHER))
			continue;
		if (!npu_operand_is_real(input))
			return "not all of its inputs are float32";
		if (has_weights && i > 0 && !input->data)
			return "its weights are not constant";
		finite &= isfinite(width(scheme, op->inputs[i]));
	}
	if (!finite)
		return not_finite;
	if (conversion == NPU_CONVERT_WEIGHTED && bias_steps(scheme, op) > FLT_MAX)
		return "its bias is too large for the scale of its input";
	if ((conversion == NPU_CONVERT_MERGING && input_ratio(scheme, op) > MAX_MERGED_RATIO) ||
	    (adds && input_ratio(scheme, op) > MAX_ADDED_RATIO))
		return "its inputs' ranges differ too much for 8 bits";
	return NULL;
}

static bool touches_float(const struct npu_graph *graph, const struct npu_operation *op)
{
	bool found = false;

	for (uint32_t i = 0; i < op->input_count; i++)
		found |= npu_operand_is_real(npu_operation_input(graph, op, i));
	for (uint32_t i = 0; i < op->output_count; i++)
		found |= npu_operand_is_real(npu_operation_output(graph, op, i));
	return found;
}

static const char isolated[] = "no 8-bit layer is next to it";

/* Takes every operation that can be converted for isolated, unless it is worth it alone. */
static struct npu_choice first_choice(const struct npu_scheme *scheme,
				      const struct npu_operation *op)
{
	enum npu_conversion conversion = npu_conversion_of(scheme->graph, op);
	const char *why;

	if (!touches_float(scheme->graph, op))
		return (struct npu_choice){};
	why = role_obstacle(scheme, op) ?: obstacle(scheme, op, conversion);
	if (why)
		return (struct npu_choice){ .why_float = why };
	if (conversion == NPU_CONVERT_IDENTITY || conversion == NPU_CONVERT_EMBEDDING ||
	    npu_operation_macs(scheme->graph, op))
		return (struct npu_choice){ .conversion = conversion };
	return (struct npu_choice){ .why_float = isolated };
}

/* Converts an isolated operation if its neighbour is converted. */
static void spread(struct npu_scheme *scheme, uint32_t neighbour, uint32_t index)
{
	if (neighbour == NPU_NONE || index == NPU_NONE)
		return;
	if (npu_choice_is_integer(&scheme->choices[neighbour]) &&
	    scheme->choices[index].why_float == isolated)
		scheme->choices[index] = (struct npu_choice){
			.conversion =
				npu_conversion_of(scheme->graph, &scheme->graph->operations[index]),
		};
}

static uint32_t producer(const struct npu_graph *graph, const struct npu_operation *op,
			 uint32_t slot)
{
	const struct npu_operand *input = npu_operation_input(graph, op, slot);

	return input ? input->producer : NPU_NONE;
}

/* Gives inputs the range of the output that they are copied to, which saves rescaling them. */
static void share_range(struct npu_scheme *scheme, const struct npu_operation *op)
{
	const struct npu_tensor_facts *output = &scheme->tensors[op->outputs[0]];

	for (uint32_t i = 0; i < op->input_count; i++) {
		const struct npu_operand *operand = npu_operation_input(scheme->graph, op, i);
		struct npu_tensor_facts *input = &scheme->tensors[op->inputs[i]];
		bool has_other_readers = operand->consumers > 1 || operand->is_output;

		/* Those lose at most one bit. */
		if (input->range.fixed ||
		    (has_other_readers &&
		     width(scheme, op->outputs[0]) > 2 * width(scheme, op->inputs[i])))
			continue;
		npu_value_range_extend(&input->range,
				       (float[]){ output->range.min, output->range.max }, 2);
		npu_value_range_extend(&input->extremes,
				       (float[]){ output->extremes.min, output->extremes.max }, 2);
	}
}

void npu_scheme_choose(struct npu_scheme *scheme)
{
	const struct npu_graph *graph = scheme->graph;

	for (uint32_t i = 0; i < graph->operation_count; i++) {
		const struct npu_operation *op = &graph->operations[i];

		scheme->choices[i] = first_choice(scheme, op);
		for (uint32_t slot = 0; slot < op->input_count; slot++)
			spread(scheme, producer(graph, op, slot), i);
	}
	for (uint32_t i = graph->operation_count; i-- > 0;) {
		const struct npu_operation *op = &graph->operations[i];
		enum npu_conversion conversion = scheme->choices[i].conversion;

		for (uint32_t slot = 0; slot < op->input_count; slot++)
			spread(scheme, i, producer(graph, op, slot));
		if (conversion == NPU_CONVERT_MERGING || conversion == NPU_CONVERT_PRESERVING)
			share_range(scheme, op);
	}
}

bool npu_scheme_mixes_widths(const struct npu_scheme *scheme, uint32_t operation)
{
	const struct npu_operation *op = &scheme->graph->operations[operation];

	return npu_op_definition(op->type)->macs || op->type == NPU_OP_SOFTMAX ||
	       npu_conversion_of(scheme->graph, op) == NPU_CONVERT_NORM;
}

enum npu_width npu_scheme_input_width(const struct npu_scheme *scheme, uint32_t operation,
				      uint32_t slot)
{
	const struct npu_choice *choice = &scheme->choices[operation];

	if (choice->in_table)
		return NPU_WIDTH_8;
	if (!npu_choice_is_integer(choice))
		return NPU_WIDTH_FLOAT;
	/* The second matrix takes the place of the weights. */
	if (slot && scheme->graph->operations[operation].type == NPU_OP_BATCH_MATMUL)
		return NPU_WIDTH_8;
	return choice->reads;
}
