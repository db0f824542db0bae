// SPDX-License-Identifier: MIT
/* Weight gradients and locally connected layers are matrix products with the source unfolded. */
#include <stdlib.h>

#include "graph/definition.h"
#include "primitive/stages.h"

#define CACHED_CHUNK_BYTES (4 << 20)
#define MAX_TASK_SUM (1 << 18)
#define ENGINE_SUM 1024 /* leaves room in the weight ring for several tiles of columns */
#define BAND_ROWS 8
#define MAX_STRIPED_ROWS 32768
#define NARROW_MATRIX 16 /* with fewer columns, most of an engine's or a vector's lanes idle */

/* For the unfolded source, the other operand and the result, as matrices by "|". */
struct product {
	const char *data, *filter, *result;
	bool swapped;
};

static const struct product local_data = { "z y x g b | u v w f", "z y x g u v w f | b",
					   "z y x g b | f", false };
static const struct product local_weights = { "z y x g b | u v w f", "z y x g f | b",
					      "z y x g b | u v w f", true };
static const struct product outputs_first = { "g b z y x | u v w f", "g f | b z y x",
					      "g b | u v w f", true };
static const struct product outputs_last = { "g u v w f | b z y x", "g b z y x | f",
					     "g u v w f | b", false };

/*
 * The engine holds the right-hand side on chip, and loads it at half the rate of the left, so it
 * gets the smaller operand there. On the CPU the gradient comes out in its own order.
 */
static const struct product *choose_product(const struct npu_contraction *contraction,
					    const struct npu_slice *result)
{
	double length = npu_contraction_taps(contraction) * (double)contraction->inputs,
	       outputs = (double)contraction->outputs;

	if (contraction->local)
		return contraction->kind == CONTRACTION_BACKWARD_WEIGHTS ? &local_weights
									 : &local_data;
	if (contraction->task.on_engine && contraction->groups == 1)
		return length > outputs ? &outputs_last : &outputs_first;
	if (MIN(length, outputs) < NARROW_MATRIX)
		return length > outputs ? &outputs_first : &outputs_last;
	return llabs(npu_slice_stride(result, AXIS_B)) == 1 ? &outputs_last : &outputs_first;
}

static void shape_matrices(struct npu_contraction *contraction, enum npu_task_port port,
			   int64_t matrices)
{
	const struct npu_addressing *addressing = &contraction->stages[port].addressing;

	contraction->task.ports[port].shape =
		NPU_SHAPE((int32_t)matrices, (int32_t)(addressing->texture_rows / matrices),
			  (int32_t)(addressing->elements / addressing->texture_rows));
}

/* The compiler cuts a batch of matrices into stripes, but not the rows of one. */
static void cut_into_bands(struct npu_task *task)
{
	int32_t *left = task->ports[PORT_LEFT].shape.dims;
	int32_t *result = task->ports[PORT_RESULT].shape.dims;
	int32_t rows = BAND_ROWS;

	if (!task->on_engine || left[0] > 1 || left[1] > MAX_STRIPED_ROWS)
		return;
	while (left[1] % rows)
		rows--;
	left[0] = result[0] = left[1] / rows;
	left[1] = result[1] = rows;
}

static void chunk_product(struct npu_contraction *contraction)
{
	double length = npu_contraction_taps(contraction) * (double)contraction->inputs,
	       outputs = (double)contraction->outputs;
	double position_bytes = (double)contraction->groups * (length + outputs) *
				(double)npu_dtype_size(contraction->stages[PORT_LEFT].type);
	double result_bytes = (double)contraction->groups * length * outputs * sizeof(float);
	double bytes = contraction->task.on_engine ? NPU_CHUNK_BYTES : CACHED_CHUNK_BYTES;
	double most = MAX_TASK_SUM;

	/* Adding each chunk's gradient to the total must cost little beside computing it. */
	bytes = MAX(bytes, MIN(4 * result_bytes, 8.0 * NPU_CHUNK_BYTES));
	if (contraction->task.on_engine && MIN(length, outputs) >= NARROW_MATRIX)
		most = ENGINE_SUM;
	npu_contraction_choose_chunk(contraction, MIN(bytes / position_bytes, most),
				     contraction->local ? AXIS_B : AXIS_X);
}

int npu_arrange_as_product(struct npu_contraction *contraction, const struct npu_operands *operands,
			   struct npu_diag *diag)
{
	const struct product *product = choose_product(contraction, &operands->result);
	enum npu_task_port data = product->swapped ? PORT_RIGHT : PORT_LEFT;
	enum npu_task_port filter = product->swapped ? PORT_LEFT : PORT_RIGHT;
	struct npu_stage *stages = contraction->stages, left = stages[PORT_LEFT];
	int64_t matrices = contraction->groups;
	int err;

	contraction->task.type = NPU_OP_BATCH_MATMUL;
	contraction->swapped = product->swapped;
	chunk_product(contraction);
	npu_contraction_divide_finishing(contraction, operands);
	stages[filter].type = stages[PORT_RIGHT].type;
	stages[data].type = left.type;
	npu_stage_size_data(contraction, &stages[data], contraction->inputs);
	if (contraction->kind == CONTRACTION_BACKWARD_WEIGHTS) {
		npu_stage_size_data(contraction, &stages[filter], contraction->outputs);
		stages[filter].unfolded = true;
		npu_stage_size_weights(contraction, &stages[PORT_RESULT]);
	} else {
		npu_stage_size_weights(contraction, &stages[filter]);
		npu_stage_size_data(contraction, &stages[PORT_RESULT], contraction->outputs);
	}
	for (int k = 0; k < NPU_CONV_MAX_RANK; k++) {
		npu_stage_unfold(contraction, &stages[data], k);
		if (contraction->kind == CONTRACTION_BACKWARD_DATA)
			npu_stage_unfold(contraction, &stages[filter], k);
	}

	err = npu_stage_place(contraction, data, product->data, diag);
	if (!err)
		err = npu_stage_place(contraction, filter, product->filter, diag);
	if (!err)
		err = npu_stage_place(contraction, PORT_RESULT, product->result, diag);
	stages[STAGE_TOTAL] = stages[PORT_RESULT];
	stages[STAGE_TOTAL].bytes = 0;
	if (!err && contraction->kind == CONTRACTION_BACKWARD_WEIGHTS &&
	    npu_contraction_is_chunked(contraction))
		err = npu_stage_place(contraction, STAGE_TOTAL, product->result, diag);
	if (err)
		return err;
	for (int k = 0; contraction->local && k < NPU_CONV_MAX_RANK; k++)
		matrices *= contraction->extent[AXIS_Z + k];
	shape_matrices(contraction, PORT_LEFT, matrices);
	shape_matrices(contraction, PORT_RIGHT, matrices);
	shape_matrices(contraction, PORT_RESULT, matrices);
	cut_into_bands(&contraction->task);
	return 0;
}
