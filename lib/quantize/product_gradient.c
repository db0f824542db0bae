// SPDX-License-Identifier: MIT
/* The gradient of a product is another product, so the CPU's fast kernels compute it. */
#include <stdlib.h>

#include "graph/ops/convolution.h"
#include "quantize/alone.h"
#include "quantize/gradient.h"

/* A convolution and a transposed one undo each other's windows, with the channels exchanged. */
static int through_convolution(const struct npu_backward *step, const struct npu_convolution *conv)
{
	const struct npu_call *call = &step->call;
	const float *filter = npu_input_data(call, 1);
	const size_t inputs = conv->groups * conv->group_inputs;
	float *exchanged = malloc(npu_operand_bytes(npu_input(call, 1))), *next = exchanged;
	struct npu_operation op = *call->op;
	struct npu_operand operands[] = {
		npu_float_tensor(npu_output(call, 0)->shape, step->from),
		npu_float_tensor(
			NPU_SHAPE(inputs, op.attr.y.size, op.attr.x.size, conv->group_outputs),
			exchanged),
		npu_float_tensor(npu_input(call, 0)->shape, step->to),
	};
	int err;

	if (!exchanged)
		return npu_diag_no_memory(call->diag);
	for (size_t input = 0; input < inputs; input++) {
		const float *first =
			filter + input % conv->group_inputs * conv->input_stride +
			input / conv->group_inputs * conv->group_outputs * conv->output_stride;

		for (size_t tap = 0; tap < conv->taps; tap++)
			for (size_t output = 0; output < conv->group_outputs; output++)
				*next++ = first[tap * conv->tap_stride +
						output * conv->output_stride];
	}
	op.type = conv->transposed ? NPU_OP_CONV_2D : NPU_OP_TRANSPOSE_CONV;
	op.input_count = 2;
	op.attr.activation = NPU_ACTIVATION_NONE;
	err = npu_run_alone(&op, operands, call->diag);
	free(exchanged);
	return err;
}

struct matrices {
	const struct npu_backward *step;
	int32_t rows, depth, columns;
	float *transposed, *result;
	int *error;
};

static const float *transpose(const float *from, size_t rows, size_t columns, float *to)
{
	for (size_t row = 0; row < rows; row++)
		for (size_t column = 0; column < columns; column++)
			to[column * rows + row] = from[row * columns + column];
	return to;
}

static void through_matrix(const void *context, const struct npu_call *call,
			   const struct npu_conv_data *data)
{
	const struct matrices *m = context;
	const struct npu_backward *step = m->step;
	const float *from =
		step->from + ((float *)data->output - (float *)npu_output_data(call, 0));
	const float *own = step->slot ? data->filter : data->input, *a = from, *b = data->filter;
	float *to = step->to + (own - (const float *)npu_input_data(call, step->slot));
	struct npu_product_shape shape = { 1, m->rows, m->columns, m->depth,
					   !call->op->attr.transpose_b };

	if (step->slot && call->op->attr.transpose_b) {
		shape = (struct npu_product_shape){ 1, m->columns, m->rows, m->depth, false };
		a = transpose(from, m->rows, m->columns, m->transposed);
		b = data->input;
	} else if (step->slot) {
		shape = (struct npu_product_shape){ 1, m->depth, m->rows, m->columns, false };
		a = transpose(data->input, m->rows, m->depth, m->transposed);
		b = from;
	}
	*m->error = *m->error ?: npu_multiply_matrices(shape, a, b, m->result, call->diag);
	/* A matrix that is broadcast is met several times. */
	for (size_t i = 0; !*m->error && i < (size_t)shape.rows * shape.columns; i++)
		to[i] += m->result[i];
}

static int through_matrices(const struct npu_backward *step, const struct npu_convolution *conv)
{
	const size_t rows = conv->batch, depth = conv->group_inputs, columns = conv->group_outputs;
	int err = 0;
	const struct matrices m = {
		.step = step,
		.rows = (int32_t)rows,
		.depth = (int32_t)depth,
		.columns = (int32_t)columns,
		.transposed = calloc(rows, (depth + columns) * sizeof(float)),
		.result = calloc(depth, (rows + columns) * sizeof(float)),
		.error = &err,
	};

	if (m.transposed && m.result)
		npu_convolution_for_each(&step->call, through_matrix, &m);
	else
		err = npu_diag_no_memory(step->call.diag);
	free(m.transposed);
	free(m.result);
	return err;
}

int npu_gradient_of_product(const struct npu_backward *step)
{
	const struct npu_call *call = &step->call;
	struct npu_convolution conv;

	if (!npu_convolution_describe(call->graph, call->op, &conv))
		return -ENOTSUP;
	if (call->op->type == NPU_OP_BATCH_MATMUL)
		return through_matrices(step, &conv);
	if (step->slot || !npu_dtype_is_float(npu_input(call, 1)->type))
		return -ENOTSUP;
	if (call->op->type == NPU_OP_FULLY_CONNECTED)
		return npu_multiply_matrices(
			(struct npu_product_shape){ 1, conv.batch, conv.group_outputs,
						    conv.group_inputs, false },
			step->from, npu_input_data(call, 1), step->to, call->diag);
	return npu_input(call, 0)->shape.rank == 4 ? through_convolution(step, &conv) : -ENOTSUP;
}
