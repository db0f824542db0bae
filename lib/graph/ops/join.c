// SPDX-License-Identifier: MIT
/* Operations that place tensors within a larger one. */
#include <string.h>

#include "graph/ops/define.h"
#include "graph/ops/elements.h"
#include "graph/quant.h"

#define PLACEABLE (NPU_KINDS_ALL & ~NPU_KIND(FLOAT64))

static int infer_concatenation(struct npu_node *node)
{
	struct npu_shape shape = npu_input(node, 0)->shape;
	int err = npu_resolve_axis(node, &node->attr->axis, shape.rank);
	int axis = node->attr->axis;
	int64_t total = 0;

	if (err)
		return err;
	if (node->attr->activation)
		return npu_refuse(node, "it cannot have a fused activation");
	for (uint32_t slot = 0; !err && slot < node->op->input_count; slot++) {
		const struct npu_shape *part = &npu_input(node, slot)->shape;

		if (part->rank == shape.rank)
			shape.dims[axis] = part->dims[axis];
		err = npu_need_shape(node, slot, shape);
		total += shape.dims[axis];
	}
	shape.dims[axis] = npu_dimension(total);
	npu_output(node, 0)->shape = shape;
	return err;
}

/* TFLite rescales 8-bit parts in float, unlike its QUANTIZE. */
static int rescale_part(const struct npu_node *node, uint32_t slot)
{
	const struct npu_operand *part = npu_input(node, slot), *whole = npu_output(node, 0);
	float scale = part->quant.scale * (1 / whole->quant.scale);
	float bias = (float)-part->quant.zero_point * scale;
	uint8_t table[NPU_TABLE_BYTES];
	struct npu_operation op = { .type = NPU_OP_QUANTIZE,
				    .input_count = 1,
				    .inputs = &(uint32_t){ node->op->inputs[slot] },
				    .output_count = 1,
				    .outputs = &node->op->inputs[slot] };
	int output;

	for (int64_t value = npu_dtype_min(part->type);
	     npu_operand_is_quant8(part) && value <= npu_dtype_max(part->type); value++) {
		npu_element_store(part->type, table, (uint8_t)value,
				  npu_round_real((float)value * scale + bias) +
					  whole->quant.zero_point);
		op.table = table;
	}
	output = npu_new_operand_like(node, (int)node->op->outputs[0], false);
	if (output < 0)
		return output;
	op.outputs[0] = output;
	npu_attributes_init(&op.attr);
	return npu_admit(node, &op);
}

static int simplify_concatenation(struct npu_node *node)
{
	struct npu_operation *op = node->op;
	uint32_t kept = 0;

	for (uint32_t slot = 0; slot < op->input_count; slot++) {
		int err = 0;

		if (!npu_operand_bytes(npu_input(node, slot)))
			continue;
		if ((npu_operand_kind(npu_output(node, 0)) & NPU_KINDS_QUANT) &&
		    !npu_operand_same_encoding(npu_input(node, slot), npu_output(node, 0)))
			err = rescale_part(node, slot);
		if (err)
			return err;
		op->inputs[kept++] = op->inputs[slot];
	}
	op->input_count = kept;
	if (kept > 1)
		return 0;
	return npu_replaced(npu_admit_reshape(node, (int)op->inputs[0], npu_output(node, 0)->shape,
					      (int)op->outputs[0]));
}

static int run_concatenation(const struct npu_call *call)
{
	size_t rows = npu_shape_product(&npu_output(call, 0)->shape, 0, call->op->attr.axis);
	size_t pitch = npu_operand_bytes(npu_output(call, 0)) / rows;
	char *output = npu_output_data(call, 0);

	for (uint32_t slot = 0; slot < call->op->input_count; slot++) {
		size_t bytes = npu_operand_bytes(npu_input(call, slot)) / rows;
		const char *input = npu_input_data(call, slot);

		for (size_t row = 0; row < rows; row++)
			memcpy(output + row * pitch, input + row * bytes, bytes);
		output += bytes;
	}
	return 0;
}

DEFINE(CONCATENATION, INPUTS(DATA("input", REPEATS)), OUTPUTS(DATA("output")),
       FORMS(FORM(TENSORS, SCALAR(AXIS))), .kinds = PLACEABLE, .infer = infer_concatenation,
       .simplify = simplify_concatenation, .run = run_concatenation,
       .output_range = NPU_RANGE_OF_INPUTS);

static int infer_pack(struct npu_node *node)
{
	struct npu_shape shape = npu_input(node, 0)->shape;
	int err = npu_resolve_axis(node, &node->attr->axis, shape.rank + 1);

	for (uint32_t slot = 1; !err && slot < node->op->input_count; slot++)
		err = npu_need_shape(node, slot, shape);
	if (!err)
		err = npu_shape_insert(node, &shape, node->attr->axis,
				       (int32_t)node->op->input_count);
	npu_output(node, 0)->shape = shape;
	return err;
}

static int simplify_pack(struct npu_node *node)
{
	struct npu_shape part = npu_output(node, 0)->shape;

	part.dims[node->attr->axis] = 1;
	for (uint32_t slot = 0; slot < node->op->input_count; slot++) {
		int reshaped =
			npu_admit_reshape(node, (int)node->op->inputs[slot], part, NPU_NEW_OPERAND);

		if (reshaped < 0)
			return reshaped;
		node->op->inputs[slot] = reshaped;
	}
	node->op->type = NPU_OP_CONCATENATION;
	return npu_replaced(npu_admit(node, node->op));
}

DEFINE(PACK, INPUTS(DATA("input", REPEATS)), OUTPUTS(DATA("output")),
       FORMS(FORM(SCALAR(AXIS), TENSORS)), .kinds = PLACEABLE, .infer = infer_pack,
       .simplify = simplify_pack);

/* Copies all of an input into the output, starting at a position there. */
static void place(const struct npu_call *call, uint32_t slot, const int32_t *start)
{
	const struct npu_shape *part = &npu_input(call, slot)->shape;
	const struct npu_shape *whole = &npu_output(call, 0)->shape;
	size_t size = npu_dtype_size(npu_output(call, 0)->type);
	size_t total = npu_operand_bytes(npu_input(call, slot)), run;
	int axis = part->rank ? part->rank - 1 : 0;

	while (axis && part->dims[axis] == whole->dims[axis])
		axis--;
	run = npu_shape_product(part, axis, part->rank) * size;
	for (size_t done = 0; done < total; done += run) {
		size_t index = done / run, offset = 0;

		for (int k = part->rank ? axis : -1; k >= 0; k--) {
			offset += (start[k] + (k < axis ? index % part->dims[k] : 0)) *
				  npu_shape_product(whole, k + 1, whole->rank);
			index /= k < axis ? part->dims[k] : 1;
		}
		memcpy((char *)npu_output_data(call, 0) + offset * size,
		       (const char *)npu_input_data(call, slot) + done, run);
	}
}

static int infer_padded(struct npu_node *node, uint32_t slot)
{
	struct npu_shape shape = npu_input(node, 0)->shape;
	int err = npu_resolve_paddings(node, slot, 0, shape.rank);

	for (int k = 0; k < shape.rank; k++)
		shape.dims[k] = npu_dimension((int64_t)shape.dims[k] + node->attr->before[k] +
					      node->attr->after[k]);
	npu_output(node, 0)->shape = shape;
	return err;
}

/* Input 1 is the value, as stored; Android's API gives that of quantised data as an INT32. */
static int infer_pad(struct npu_node *node)
{
	const struct npu_operand *value = npu_input(node, 1);

	if (value &&
	    (npu_shape_elements(&value->shape) != 1 ||
	     npu_dtype_is_float(value->type) != npu_dtype_is_float(npu_input(node, 0)->type)))
		return npu_refuse(node, "the value '%.80s' must be a scalar of the data's type",
				  value->name);
	return infer_padded(node, 2);
}

static int simplify_pad(struct npu_node *node)
{
	const struct npu_operand *value = npu_input(node, 1), *output = npu_output(node, 0);
	int converted;

	if (npu_shape_equal(&npu_input(node, 0)->shape, &output->shape))
		return npu_replaced(npu_admit_reshape(node, (int)node->op->inputs[0], output->shape,
						      (int)node->op->outputs[0]));
	if (value && value->data && value->type != NPU_DTYPE_COMPLEX64 &&
	    npu_element_load(value->type, value->data, 0) == output->quant.zero_point) {
		node->op->inputs[1] = NPU_NONE;
		return 0;
	}
	if (!value || value->type == output->type)
		return 0;
	converted = npu_admit_unary(node, NPU_OP_CAST, NULL, (int)node->op->inputs[1],
				    npu_new_operand_like(node, (int)node->op->outputs[0], false));
	node->op->inputs[1] = converted;
	return converted < 0 ? converted : 0;
}

static int run_pad(const struct npu_call *call)
{
	const struct npu_operand *output = npu_output(call, 0);
	max_align_t zero;

	npu_element_store(output->type, &zero, 0, output->quant.zero_point);
	npu_fill(npu_output_data(call, 0), npu_input(call, 1) ? npu_input_data(call, 1) : &zero,
		 npu_dtype_size(output->type), npu_shape_elements(&output->shape));
	place(call, 0, call->op->attr.before);
	return 0;
}

DEFINE(PAD, INPUTS(DATA("input"), ANY("value", OPTIONAL), PARAMETER("paddings", OPTIONAL)),
       OUTPUTS(DATA("output")),
       FORMS(FORM(TENSOR(0), TENSOR(2)), NAMED_FORM("PAD_V2", TENSOR(0), TENSOR(2), TENSOR(1))),
       .kinds = PLACEABLE, .infer = infer_pad, .simplify = simplify_pad, .run = run_pad,
       .output_range = NPU_RANGE_OF_INPUT);

static int infer_mirror_pad(struct npu_node *node)
{
	const struct npu_shape *input = &npu_input(node, 0)->shape;
	int err = infer_padded(node, 1);

	for (int k = 0; !err && k < input->rank; k++) {
		int32_t before = node->attr->before[k], after = node->attr->after[k];
		int32_t widest = before > after ? before : after;

		if (widest && widest > input->dims[k] - !node->attr->symmetric)
			return npu_refuse(node, "axis %d of %s is too short to mirror %d values", k,
					  npu_shape_format(input).text, widest);
	}
	return err;
}

/* From the innermost axis out, copies whole slabs into the borders. */
static int run_mirror_pad(const struct npu_call *call)
{
	const struct npu_operand *output = npu_output(call, 0);
	const struct npu_attributes *attr = &call->op->attr;
	char *data = npu_output_data(call, 0), *end = data + npu_operand_bytes(output);
	size_t slab = npu_dtype_size(output->type), edge = !!attr->symmetric;

	memset(data, 0, end - data);
	place(call, 0, attr->before);
	for (int k = output->shape.rank; k--; slab *= output->shape.dims[k]) {
		size_t first = attr->before[k], last = output->shape.dims[k] - attr->after[k] - 1;

		for (char *line = data; line < end; line += slab * output->shape.dims[k]) {
			for (size_t n = 1; n <= (size_t)attr->before[k]; n++)
				memcpy(line + (first - n) * slab, line + (first + n - edge) * slab,
				       slab);
			for (size_t n = 1; n <= (size_t)attr->after[k]; n++)
				memcpy(line + (last + n) * slab, line + (last - n + edge) * slab,
				       slab);
		}
	}
	return 0;
}

DEFINE(MIRROR_PAD, DATA_TO_DATA(PARAMETER("paddings", OPTIONAL)),
       FORMS(FORM(TENSOR(0), TENSOR(1), SCALAR(SYMMETRIC))), .kinds = PLACEABLE,
       .infer = infer_mirror_pad, .run = run_mirror_pad, .output_range = NPU_RANGE_OF_INPUT);

static int infer_update_slice(struct npu_node *node)
{
	const struct npu_shape *whole = &npu_input(node, 0)->shape,
			       *part = &npu_input(node, 1)->shape;
	int err = npu_need_rank(node, 1, whole->rank, whole->rank);

	for (int k = 0; !err && k < whole->rank; k++)
		if (part->dims[k] > whole->dims[k])
			return npu_refuse(node, "an update of %s does not fit in %s",
					  npu_shape_format(part).text,
					  npu_shape_format(whole).text);
	npu_infer_same_shape(node);
	return err ? err : npu_need_shape(node, 2, NPU_SHAPE(whole->rank));
}

/* The start is moved, if need be, so that the update fits. */
static int run_update_slice(const struct npu_call *call)
{
	const struct npu_shape *whole = &npu_input(call, 0)->shape,
			       *part = &npu_input(call, 1)->shape;
	int32_t start[NPU_MAX_RANK] = { 0 };

	for (int k = 0; k < whole->rank; k++)
		start[k] = npu_clamp(
			npu_load_integer(npu_input(call, 2)->type, npu_input_data(call, 2), k), 0,
			whole->dims[k] - part->dims[k]);
	memcpy(npu_output_data(call, 0), npu_input_data(call, 0),
	       npu_operand_bytes(npu_input(call, 0)));
	place(call, 1, start);
	return 0;
}

DEFINE(DYNAMIC_UPDATE_SLICE, INPUTS(DATA("input"), DATA("update"), INDEXES("start")),
       OUTPUTS(DATA("output")), .kinds = PLACEABLE, .infer = infer_update_slice,
       .run = run_update_slice);
