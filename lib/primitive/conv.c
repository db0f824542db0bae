// SPDX-License-Identifier: MIT
/* A convolution is a contraction for each result that its direction has. */
#include "primitive/conv.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MAX_CONTRACTIONS 2
#define ONES NPU_ROLE_COUNT /* in place of a role: a source of ones */

/* The bias's gradient is that of 1x1 weights on one channel of ones. */
static const struct recipe {
	const char *name;
	enum npu_contraction_kind kind;
	enum npu_role data, filter, result;
} recipes[] = {
	{ "forward", CONTRACTION_FORWARD, NPU_SRC, NPU_WEIGHTS, NPU_DST },
	{ "backward_data", CONTRACTION_BACKWARD_DATA, NPU_DST_GRADIENT, NPU_WEIGHTS,
	  NPU_SRC_GRADIENT },
	{ "backward_weights", CONTRACTION_BACKWARD_WEIGHTS, NPU_SRC, NPU_DST_GRADIENT,
	  NPU_WEIGHTS_GRADIENT },
	{ "backward_bias", CONTRACTION_BACKWARD_WEIGHTS, ONES, NPU_DST_GRADIENT,
	  NPU_BIAS_GRADIENT },
};

struct npu_conv {
	struct npu_context *context;
	struct npu_conv_desc desc;
	enum npu_direction direction;
	enum npu_algorithm algorithm;
	enum npu_type types[NPU_ROLE_COUNT];
	float *scales;

	struct npu_contraction contractions[MAX_CONTRACTIONS]; /* only the first may have weights */
	const struct recipe *recipes[MAX_CONTRACTIONS];
	int contraction_count;
	struct npu_scratch scratch;

	bool has_weights;
	struct npu_tensor bias; /* that came with them */
	struct npu_conv_stats stats;
};

/* The tensors of one call. */
struct call {
	uint32_t roles;
	struct npu_hold *holds;
	struct npu_access of[NPU_ROLE_COUNT];
	struct npu_addressing ones_addressing;
	double one;
};

static int open_role(const struct npu_conv *conv, struct call *call, enum npu_role role,
		     const struct npu_tensor *tensor, unsigned int flags, struct npu_diag *diag)
{
	struct npu_tensor wanted = npu_conv_desc_tensor(&conv->desc, role, conv->types[role]);
	int err = npu_access_hold(&call->holds, &call->of[role], tensor, npu_role_name(role), flags,
				  diag);

	if (err)
		return err;
	if (tensor->type != wanted.type)
		return npu_diag_fail(diag, -EINVAL, "%s is %s, but the convolution was made for %s",
				     npu_role_name(role), npu_type_name(tensor->type),
				     npu_type_name(wanted.type));
	return npu_access_check_dims(&call->of[role], &wanted, diag);
}

static int open_call(const struct npu_conv *conv, struct call *call,
		     const struct npu_conv_tensors *tensors, unsigned int flags,
		     struct npu_diag *diag)
{
	uint32_t outputs = npu_direction_outputs(conv->direction) & call->roles;
	int err = 0;

	for (int role = 0; !err && role < NPU_ROLE_COUNT; role++)
		if (call->roles >> role & 1)
			err = open_role(conv, call, role, tensors->of[role],
					flags | (outputs >> role & 1 ? NPU_ACCESS_WRITE : 0), diag);
	for (int role = 0; !(flags & NPU_ACCESS_NO_MEMORY) && role < NPU_ROLE_COUNT; role++)
		for (int other = 0; !err && (outputs >> role & 1) && other < NPU_ROLE_COUNT;
		     other++)
			if (other != role && (call->roles >> other & 1))
				err = npu_access_check_apart(&call->of[role], &call->of[other],
							     false, diag);
	return err;
}

/* Moves the taps to U, V and W, and a local filter's positions to Z, Y and X. */
static void arrange_weights(const struct npu_conv_desc *desc, struct npu_slice *slice)
{
	const struct npu_slice given = *slice;
	int rank = (int)desc->rank;

	for (int axis = AXIS_U; axis <= AXIS_X; axis++)
		slice->axes[axis].count = 1;
	for (int k = 0; k < rank; k++) {
		slice->axes[AXIS_W - k] = given.axes[AXIS_X - k];
		if (desc->local)
			slice->axes[AXIS_X - k] = given.axes[AXIS_X - rank - k];
		if (desc->flip)
			npu_slice_reverse(slice, AXIS_W - k);
	}
}

static struct npu_slice ones_like(struct call *call, const struct npu_slice *gradient)
{
	static const uint64_t still[AXIS_COUNT];

	for (int axis = 0; axis < AXIS_COUNT; axis++)
		call->ones_addressing.sizes[axis] = axis == AXIS_F ? 1 : gradient->axes[axis].count;
	npu_addressing_from_strides(&call->ones_addressing, still, NULL);
	npu_element_store(gradient->type, &call->one, 0, 1);
	return npu_slice_of(&call->ones_addressing, gradient->type, &call->one);
}

static struct npu_slice slice_of(const struct npu_conv *conv, struct call *call,
				 const struct npu_contraction *contraction, enum npu_role role)
{
	struct npu_slice slice = { 0 };

	if (role == ONES)
		return ones_like(call, &call->of[NPU_DST_GRADIENT].slice);
	if (!(call->roles >> role & 1))
		return slice;
	slice = call->of[role].slice;
	if (role == NPU_WEIGHTS || role == NPU_WEIGHTS_GRADIENT) {
		arrange_weights(&conv->desc, &slice);
		npu_slice_group(&slice, AXIS_B, contraction->groups);
		if (contraction->kind == CONTRACTION_BACKWARD_DATA)
			npu_slice_swap(&slice, AXIS_B, AXIS_F);
		return slice;
	}
	if (role == NPU_BIAS)
		npu_slice_swap(&slice, AXIS_B, AXIS_F);
	npu_slice_group(&slice, AXIS_F, contraction->groups);
	return slice;
}

static struct npu_operands operands_of(const struct npu_conv *conv, struct call *call, int index)
{
	const struct recipe *recipe = conv->recipes[index];
	const struct npu_contraction *contraction = &conv->contractions[index];

	return (struct npu_operands){
		.data = slice_of(conv, call, contraction, recipe->data),
		.filter = slice_of(conv, call, contraction, recipe->filter),
		.bias = slice_of(conv, call, contraction, NPU_BIAS),
		.result = slice_of(conv, call, contraction, recipe->result),
	};
}

/* float64 holds every sum of wider integers that int32 would. */
static int choose_sum_type(enum npu_type accumulator, const struct npu_operands *operands,
			   struct npu_diag *diag)
{
	enum npu_dtype a = operands->data.type, b = operands->filter.type;
	bool is_float = npu_dtype_is_float(a) || npu_dtype_is_float(b);

	if (accumulator == NPU_TENSOR_FLOAT16 || accumulator == NPU_TENSOR_FLOAT32)
		return NPU_DTYPE_FLOAT32;
	if (accumulator == NPU_TENSOR_FLOAT64)
		return NPU_DTYPE_FLOAT64;
	if (is_float && accumulator)
		return npu_diag_fail(diag, -EINVAL, "an integer accumulator cannot take %s and %s",
				     npu_dtype_name(a), npu_dtype_name(b));
	if (is_float && a != NPU_DTYPE_FLOAT64 && b != NPU_DTYPE_FLOAT64)
		return NPU_DTYPE_FLOAT32;
	return npu_dtype_size(a) == 1 && npu_dtype_size(b) == 1 ? NPU_DTYPE_INT32
								: NPU_DTYPE_FLOAT64;
}

/* As in benchdnn, backward data has no post-ops, and the other gradients only round. */
static int take_attributes(struct npu_conv *conv, struct npu_contraction *contraction,
			   const struct npu_attr *attr, struct npu_diag *diag)
{
	uint32_t channels = (uint32_t)(contraction->groups * contraction->outputs);

	contraction->attr = *attr;
	contraction->attr.scales = NULL;
	if (contraction->kind != CONTRACTION_FORWARD)
		contraction->attr.post_op_count = 0;
	if (contraction->kind == CONTRACTION_BACKWARD_WEIGHTS ||
	    attr->scale_policy == NPU_SCALE_NONE)
		return 0;
	conv->scales = calloc(channels, sizeof(*conv->scales));
	if (!conv->scales)
		return npu_diag_no_memory(diag);
	npu_attr_get_scales(attr, conv->scales, channels);
	for (uint32_t k = 0; k < channels; k++) {
		if (!isfinite(conv->scales[k]))
			return npu_diag_fail(diag, -EINVAL, "the scale of channel %u is not finite",
					     k);
		if (conv->scales[k] != 1)
			contraction->attr.scales = conv->scales;
	}
	return 0;
}

static void describe_contraction(const struct npu_conv *conv, const struct recipe *recipe,
				 struct npu_contraction *contraction)
{
	const struct npu_conv_desc *desc = &conv->desc;
	bool is_bias = recipe->data == ONES,
	     is_backward = recipe->kind == CONTRACTION_BACKWARD_DATA;

	contraction->kind = recipe->kind;
	contraction->batch = desc->batch;
	contraction->groups = is_bias ? 1 : desc->groups;
	contraction->inputs =
		(is_backward ? desc->output_channels : desc->input_channels) / contraction->groups;
	contraction->outputs =
		(is_backward ? desc->input_channels : desc->output_channels) / contraction->groups;
	for (int k = 0; k < NPU_CONV_MAX_RANK; k++) {
		contraction->axes[k] = npu_conv_axis_of(desc, k);
		if (is_bias)
			contraction->axes[k] = npu_conv_identity(contraction->axes[k].output);
	}
	if (is_bias)
		contraction->inputs = 1;
	contraction->data_is_ones = is_bias;
	contraction->local = desc->local && !is_bias;
	contraction->has_bias = conv->direction == NPU_FWD_B;
	if (conv->algorithm == NPU_ALGORITHM_WINOGRAD_2X3)
		contraction->winograd = &npu_winograd_2x3;
	if (conv->algorithm == NPU_ALGORITHM_WINOGRAD_6X3)
		contraction->winograd = &npu_winograd_6x3;
	contraction->task.context = conv->context;
	contraction->task.name = recipe->name;
	contraction->task.on_engine = conv->algorithm == NPU_ALGORITHM_ENGINE;
}

static int add_contraction(struct npu_conv *conv, struct call *call, const struct recipe *recipe,
			   const struct npu_attr *attr, struct npu_diag *diag)
{
	struct npu_contraction *contraction = &conv->contractions[conv->contraction_count];
	struct npu_operands operands;
	int result;

	conv->recipes[conv->contraction_count] = recipe;
	describe_contraction(conv, recipe, contraction);
	operands = operands_of(conv, call, conv->contraction_count++);
	result = choose_sum_type(conv->desc.accumulator, &operands, diag);
	if (result < 0)
		return result;
	contraction->sum_type = result;
	result = take_attributes(conv, contraction, attr, diag);
	return result ? result : npu_contraction_stage(contraction, &operands, diag);
}

static int check_config(const struct npu_conv_config *config, struct npu_diag *diag)
{
	int err = npu_conv_desc_check(&config->desc, diag);

	if (!err)
		err = npu_attr_check(&config->attr, diag);
	if (err)
		return err;
	if (!npu_direction_name(config->direction))
		return npu_diag_fail(diag, -EINVAL, "there is no direction %d", config->direction);
	if ((unsigned int)config->math > NPU_MATH_CPU)
		return npu_diag_fail(diag, -EINVAL, "there is no math type %d", config->math);
	return npu_check_reserved(config, diag);
}

static int arrange_contractions(struct npu_conv *conv, const struct npu_conv_config *config,
				struct npu_diag *diag)
{
	uint32_t outputs = npu_direction_outputs(conv->direction);
	struct call call = { .roles = npu_direction_inputs(conv->direction) | outputs };
	int err;

	for (int role = 0; role < NPU_ROLE_COUNT; role++)
		if ((call.roles >> role & 1) && config->tensors.of[role])
			conv->types[role] = config->tensors.of[role]->type;
	err = open_call(conv, &call, &config->tensors, NPU_ACCESS_NO_MEMORY, diag);
	if (!err && conv->algorithm == NPU_ALGORITHM_ENGINE && !conv->context->device->has_engine)
		err = npu_diag_fail(diag, -ENOTSUP, "the device has none");
	if (!err && conv->algorithm == NPU_ALGORITHM_ENGINE && config->math != NPU_MATH_ENGINE)
		err = npu_diag_fail(diag, -ENOTSUP, "the math type forbids it");
	for (size_t k = 0; !err && k < NPU_COUNT_OF(recipes); k++)
		if (outputs >> recipes[k].result & 1)
			err = add_contraction(conv, &call, &recipes[k], &config->attr, diag);
	if (err == -ENOTSUP)
		npu_diag_prefix(diag, "%s cannot run this", npu_algorithm_name(conv->algorithm));
	return err;
}

int npu_conv_create_with(struct npu_context *context, const struct npu_conv_config *config,
			 enum npu_algorithm algorithm, struct npu_conv **out, struct npu_diag *diag)
{
	struct npu_conv *conv;
	int err = check_config(config, diag);

	*out = NULL;
	if (err)
		return err;
	conv = calloc(1, sizeof(*conv));
	if (!conv)
		return npu_diag_no_memory(diag);
	conv->context = npu_context_ref(context);
	conv->desc = config->desc;
	conv->desc.name[NPU_CONV_NAME_BYTES - 1] = 0;
	conv->direction = config->direction;
	conv->algorithm = algorithm;
	err = arrange_contractions(conv, config, diag);
	if (err)
		npu_conv_destroy(conv);
	else
		*out = conv;
	return err;
}

void npu_conv_destroy(struct npu_conv *conv)
{
	if (!conv)
		return;
	for (int k = 0; k < conv->contraction_count; k++)
		npu_contraction_release(&conv->contractions[k]);
	npu_scratch_release(conv->context, &conv->scratch);
	npu_context_destroy(conv->context);
	npu_tensor_release(&conv->bias);
	free(conv->scales);
	free(conv);
}

enum npu_algorithm npu_conv_algorithm(const struct npu_conv *conv)
{
	return conv->algorithm;
}

void npu_conv_get_stats(const struct npu_conv *conv, struct npu_conv_stats *stats)
{
	*stats = conv->stats;
}

static int reserve(struct npu_conv *conv, const struct npu_contraction *contraction,
		   struct npu_memory *scratch, struct npu_diag *diag)
{
	struct npu_context *context = conv->context;

	return npu_scratch_reserve(
		context, context->private_buffers ? &conv->scratch : &context->shared,
		contraction->task.on_engine, contraction->scratch_bytes, scratch, diag);
}

int npu_conv_set_weights(struct npu_conv *conv, const struct npu_tensor *weights,
			 const struct npu_tensor *bias, struct npu_diag *diag)
{
	const struct npu_conv_tensors tensors = {
		.of = { [NPU_WEIGHTS] = weights, [NPU_BIAS] = bias }
	};
	struct call call = { .roles = npu_direction_inputs(conv->direction) &
				      (1U << NPU_WEIGHTS | 1U << NPU_BIAS) };
	struct npu_conv_stats unreported = { 0 };
	struct npu_operands operands;
	struct npu_memory scratch;
	int err;

	if (!call.roles)
		return npu_diag_fail(diag, -EINVAL, "%s reads no weights",
				     npu_direction_name(conv->direction));
	err = open_call(conv, &call, &tensors, NPU_ACCESS_READ, diag);
	if (!err)
		err = reserve(conv, &conv->contractions[0], &scratch, diag);
	if (err)
		return npu_holds_end(call.holds, err, diag);
	npu_tensor_release(&conv->bias);
	if (conv->direction == NPU_FWD_B)
		err = npu_tensor_flatten(bias, npu_role_name(NPU_BIAS), bias->type, &conv->bias,
					 diag);
	operands = operands_of(conv, &call, 0);
	if (!err)
		err = npu_contraction_keep_weights(&conv->contractions[0], &operands, scratch,
						   &unreported, diag);
	conv->has_weights = !err;
	return npu_holds_end(call.holds, err, diag);
}

static int run_contractions(struct npu_conv *conv, struct call *call, struct npu_diag *diag)
{
	for (int k = 0; k < conv->contraction_count; k++) {
		struct npu_operands operands = operands_of(conv, call, k);
		struct npu_memory scratch;
		int err = reserve(conv, &conv->contractions[k], &scratch, diag);

		if (!err)
			err = npu_contraction_run(&conv->contractions[k], &operands, scratch,
						  &conv->stats, diag);
		if (err)
			return err;
		npu_access_fill_border(&call->of[conv->recipes[k]->result]);
	}
	return 0;
}

int npu_conv_run(struct npu_conv *conv, const struct npu_conv_tensors *given, struct npu_diag *diag)
{
	uint32_t outputs = npu_direction_outputs(conv->direction);
	struct call call = { .roles = npu_direction_inputs(conv->direction) | outputs };
	struct npu_conv_tensors tensors = *given;
	bool uses_kept = conv->has_weights && !tensors.of[NPU_WEIGHTS] &&
			 !(tensors.of[NPU_BIAS] && conv->direction == NPU_FWD_B);
	int64_t start = npu_now_ns();
	int err;

	if (uses_kept) {
		call.roles &= ~(1U << NPU_WEIGHTS);
		tensors.of[NPU_BIAS] = &conv->bias;
	}
	conv->stats = (struct npu_conv_stats){ 0 };
	err = open_call(conv, &call, &tensors, NPU_ACCESS_READ, diag);
	if (!err) {
		conv->has_weights = uses_kept;
		err = run_contractions(conv, &call, diag);
	}
	err = npu_holds_end(call.holds, err, diag);
	conv->stats.time_ns += npu_now_ns() - start;
	if (err)
		return err;
	npu_context_log(conv->context, "run of %s %s: %llu ns, %llu cycles", conv->desc.name,
			npu_direction_name(conv->direction),
			(unsigned long long)conv->stats.time_ns,
			(unsigned long long)conv->stats.cycles);
	return 0;
}
