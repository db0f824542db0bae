/* SPDX-License-Identifier: MIT */
/* Convolutions and matrix products, all described as one grouped convolution in 3 dimensions. */
#ifndef NPU_GRAPH_OPS_CONVOLUTION_H
#define NPU_GRAPH_OPS_CONVOLUTION_H

#include "graph/definition.h"

enum {
	NPU_Z,
	NPU_Y,
	NPU_X,
	NPU_SPATIAL_AXES
};

struct npu_convolution {
	size_t batch; /* BATCH_MATMUL: the rows of one matrix */
	int32_t input[NPU_SPATIAL_AXES], output[NPU_SPATIAL_AXES];
	struct npu_window window[NPU_SPATIAL_AXES];
	size_t taps;
	size_t groups, group_inputs, group_outputs;	/* the last two count channels */
	size_t output_stride, tap_stride, input_stride; /* of the filter, in elements */
	bool transposed;
};

/* False for other operations. */
bool npu_convolution_describe(const struct npu_graph *graph, const struct npu_operation *op,
			      struct npu_convolution *conv);

/* Output first_output + j * output_step reads input origin + j * input_step + i * tap_distance. */
struct npu_phase_axis {
	int32_t outputs, first_output, output_step;
	int32_t taps, first_tap, tap_step; /* tap i is the filter's first_tap + i * tap_step */
	int32_t origin, input_step, tap_distance;
};

/* The phases of an axis. A convolution that is not transposed has one. */
int32_t npu_convolution_phase_count(const struct npu_convolution *conv, int axis);
/* The phase whose first output is at position. If it has no taps, its outputs are their bias. */
struct npu_phase_axis npu_convolution_phase(const struct npu_convolution *conv, int axis,
					    int32_t position);

struct npu_conv_data {
	const void *input, *filter;
	void *output;
};

typedef void npu_conv_fn(const void *context, const struct npu_call *call,
			 const struct npu_conv_data *data);

/* Calls the function once, or for BATCH_MATMUL once for each matrix of the output. */
void npu_convolution_for_each(const struct npu_call *call, npu_conv_fn *function,
			      const void *context);

/* BATCH_MATMUL: the axes of an operand that count matrices. */
static inline struct npu_shape npu_matrix_batch(const struct npu_operand *operand)
{
	struct npu_shape batch = operand->shape;

	batch.rank -= 2;
	return batch;
}

/* Whether the sums have 48 bits, and go through npu_rescale_apply_wide(). Others wrap at 32. */
static inline bool npu_convolution_has_long_sums(const struct npu_operand *input,
						 const struct npu_operand *bias)
{
	return bias ? bias->type == NPU_DTYPE_INT64 : input->type == NPU_DTYPE_INT16;
}

uint64_t npu_convolution_scratch(const struct npu_call *call);
int npu_convolution_run(const struct npu_call *call);

#endif
