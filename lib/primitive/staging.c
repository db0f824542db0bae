// SPDX-License-Identifier: MIT
/*
 * Turns each direction into one operation of the graph: a convolution or a matrix product. Most
 * float weight gradients have loops of their own instead.
 */
#include "primitive/stages.h"

#define FEWEST_DIRECT_INPUTS 8 /* with fewer, unfolding fills the vectors better */
#define MAX_UNFOLDED_INPUTS 2048

static bool can_be_direct(const struct npu_contraction *contraction)
{
	return contraction->kind == CONTRACTION_BACKWARD_WEIGHTS && !contraction->local &&
	       contraction->sum_type == NPU_DTYPE_FLOAT32 &&
	       (contraction->data_is_ones || contraction->groups > 1 ||
		contraction->inputs >= FEWEST_DIRECT_INPUTS ||
		npu_contraction_taps(contraction) * (double)contraction->inputs <=
			MAX_UNFOLDED_INPUTS);
}

static enum npu_gradient_method choose_direct_method(const struct npu_contraction *contraction)
{
	if (contraction->data_is_ones)
		return GRADIENT_OF_BIAS;
	if (contraction->groups == 1)
		return contraction->inputs < FEWEST_DIRECT_INPUTS ? GRADIENT_UNFOLDED
								  : GRADIENT_BY_TAP;
	if (contraction->inputs == 1 && contraction->outputs == 1)
		return GRADIENT_DEPTHWISE;
	return GRADIENT_BY_TAP;
}

static int arrange_direct(struct npu_contraction *contraction, struct npu_diag *diag)
{
	const double volume = npu_contraction_data_ratio(contraction, DEPTH) *
			      npu_contraction_data_ratio(contraction, HEIGHT) *
			      npu_contraction_data_ratio(contraction, WIDTH);
	const double channels =
		(double)contraction->groups *
		((double)contraction->inputs * volume + (double)contraction->outputs);
	struct npu_stage *stages = contraction->stages;
	int err = 0;

	contraction->is_direct = true;
	npu_contraction_choose_chunk(contraction, NPU_CHUNK_BYTES / (channels * sizeof(float)),
				     AXIS_B);
	contraction->direct = (struct npu_weight_gradient){
		.method = choose_direct_method(contraction),
		.axes = contraction->axes,
		.batch = contraction->chunk[AXIS_B],
		.groups = contraction->groups,
		.inputs = contraction->inputs,
		.outputs = contraction->outputs,
	};
	npu_stage_size_data(contraction, &stages[PORT_LEFT], contraction->inputs);
	for (int k = 0; k < NPU_CONV_MAX_RANK; k++)
		stages[PORT_LEFT].addressing.sizes[AXIS_Z + k] = contraction->axes[k].input;
	npu_stage_size_data(contraction, &stages[PORT_RIGHT], contraction->outputs);
	npu_stage_size_weights(contraction, &stages[PORT_RESULT]);
	if (!contraction->data_is_ones)
		err = npu_stage_place(contraction, PORT_LEFT, "b z y x g f", diag);
	err = err ?: npu_stage_place(contraction, PORT_RIGHT, "b z y x g f", diag);
	err = err
		      ?: npu_stage_place(contraction, PORT_RESULT,
					 contraction->direct.method == GRADIENT_DEPTHWISE
						 ? "u v w g b f"
						 : "g b u v w f",
					 diag);
	if (err)
		return err;
	contraction->direct_scratch_offset = contraction->scratch_bytes;
	contraction->scratch_bytes += npu_weight_gradient_scratch_bytes(&contraction->direct);
	return 0;
}

static int check_algorithm(const struct npu_contraction *contraction, struct npu_diag *diag)
{
	const struct npu_conv_axis *x = &contraction->axes[WIDTH];

	if (contraction->task.on_engine && contraction->sum_type != NPU_DTYPE_INT32)
		return npu_diag_fail(diag, -ENOTSUP,
				     "it takes 8-bit operands and an s32 accumulator");
	if (!contraction->winograd)
		return 0;
	if (contraction->sum_type != NPU_DTYPE_FLOAT32)
		return npu_diag_fail(diag, -ENOTSUP, "it takes an f32 accumulator");
	if (contraction->kind == CONTRACTION_BACKWARD_WEIGHTS || contraction->local)
		return npu_diag_fail(diag, -ENOTSUP,
				     "it runs shared filters forward and backward data");
	if (x->kernel != NPU_WINOGRAD_TAPS || x->stride != 1 || x->dilation != 1)
		return npu_diag_fail(diag, -ENOTSUP,
				     "it takes a dense kernel 3 wide, with stride 1 in x");
	return 0;
}

int npu_contraction_stage(struct npu_contraction *contraction, const struct npu_operands *operands,
			  struct npu_diag *diag)
{
	static const char *const names[] = { "data", "filter", "bias", "result" };
	int err = check_algorithm(contraction, diag);

	if (err)
		return err;
	npu_attributes_init(&contraction->task.attr);
	for (int k = 0; k < STAGE_COUNT; k++)
		contraction->stages[k].type = contraction->sum_type;
	if (contraction->sum_type == NPU_DTYPE_INT32) {
		contraction->stages[PORT_LEFT].type = operands->data.type;
		contraction->stages[PORT_RIGHT].type = operands->filter.type;
	}
	if (can_be_direct(contraction))
		return arrange_direct(contraction, diag);
	if (contraction->local || contraction->kind == CONTRACTION_BACKWARD_WEIGHTS)
		err = npu_arrange_as_product(contraction, operands, diag);
	else
		err = npu_arrange_as_convolution(contraction, operands, diag);
	for (int k = 0; k < PORT_COUNT; k++) {
		struct npu_operand *port = &contraction->task.ports[k];

		port->name = names[k];
		port->type = contraction->stages[k].type;
		port->quant.scale = port->quant.scale ?: npu_dtype_size(port->type) == 1;
	}
	return err ? err : npu_task_check(&contraction->task, diag);
}
