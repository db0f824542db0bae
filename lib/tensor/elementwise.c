// SPDX-License-Identifier: MIT
/* Activations with their gradients, and the SGD step. */
#include <math.h>
#include <npu/primitive.h>
#include <string.h>

#include "tensor/tensor.h"

/* These three keep a NaN. */
static double positive(double v)
{
	return v < 0 ? 0 : v;
}

static double negative(double v)
{
	return v > 0 ? 0 : v;
}

static double clamp(double v, double low, double high)
{
	v = v > high ? high : v;
	return v < low ? low : v;
}

/* Both values are read beforehand, so that the compiler needs no branch, which would be random. */
static double by_sign(double v, double if_positive, double otherwise)
{
	return v > 0 ? if_positive : otherwise;
}

/* An expression of the input V with the parameters A and B, or with the output's gradient DY. */
#define FORMULA(name, expression)                                                               \
	static void name(__attribute__((unused)) const void *context, double(*lines)[NPU_LINE], \
			 size_t count)                                                          \
	{                                                                                       \
		for (size_t k = 0; k < count; k++)                                              \
			lines[0][k] = (expression);                                             \
	}
#define V lines[0][k]
#define A lines[1][k]
#define B lines[2][k]
#define DY lines[1][k]
#define SLOPE lines[2][k]

/* clang-format off */
FORMULA(apply_none, V)
FORMULA(apply_logistic, 1 / (1 + exp(-V)))
FORMULA(apply_tanh, tanh(V))
FORMULA(apply_relu, positive(V))
FORMULA(apply_relu6, clamp(V, 0, 6))
FORMULA(apply_relu_x, clamp(V, 0, A))
FORMULA(apply_band_pass, clamp(V, -A, A))
FORMULA(apply_slope, positive(V) + A * negative(V))
FORMULA(apply_clamp, clamp(V, A, B))
FORMULA(apply_softrelu, positive(V) + log1p(exp(-fabs(V))))
FORMULA(apply_abs, fabs(V))
FORMULA(apply_linear, A * V + B)
FORMULA(apply_square, V * V)
FORMULA(apply_sqrt, sqrt(V))
FORMULA(apply_elu, positive(V) + A * expm1(negative(V)))
FORMULA(apply_sin, sin(V))
FORMULA(apply_asin, asin(V))
FORMULA(apply_sinh, sinh(V))
FORMULA(apply_cos, cos(V))
FORMULA(apply_acos, acos(V))
FORMULA(apply_cosh, cosh(V))
FORMULA(apply_log, log(V))
FORMULA(apply_log2, log2(V))
FORMULA(apply_exp, exp(V))
FORMULA(apply_tan, tan(V))
FORMULA(apply_atan, atan(V))
FORMULA(apply_floor, floor(V))
FORMULA(apply_ceil, ceil(V))
FORMULA(apply_negative, -V)
FORMULA(apply_not, V == 0)
FORMULA(derive_none, DY)
FORMULA(derive_relu, by_sign(V, DY, 0))
FORMULA(derive_slope, by_sign(V, DY, SLOPE * DY))
/* clang-format on */

static const struct activation {
	const char *name;
	npu_formula_fn *apply;
	int parameters;
	npu_formula_fn *derive;
} activations[] = {
	{ "None", apply_none, 0, derive_none },
	{ "Sigmoid", apply_logistic, 0, NULL },
	{ "Relu", apply_relu, 0, derive_relu },
	{ "Relu6", apply_relu6, 0, NULL },
	{ "ReluX", apply_relu_x, 1, NULL },
	{ "Tanh", apply_tanh, 0, NULL },
	{ "BandPass", apply_band_pass, 1, NULL },

	{ "none", apply_none, 0, derive_none },
	{ "logistic", apply_logistic, 0, NULL },
	{ "hyperbolic_tan", apply_tanh, 0, NULL },
	{ "relu", apply_relu, 0, derive_relu },
	{ "relu_negative_slope", apply_slope, 1, derive_slope },
	{ "clamp", apply_clamp, 2, NULL },
	{ "softrelu", apply_softrelu, 0, NULL },
	{ "abs", apply_abs, 0, NULL },
	{ "linear", apply_linear, 2, NULL },
	{ "square", apply_square, 0, NULL },
	{ "sqrt", apply_sqrt, 0, NULL },
	{ "elu", apply_elu, 1, NULL },
	{ "sin", apply_sin, 0, NULL },
	{ "asin", apply_asin, 0, NULL },
	{ "sinh", apply_sinh, 0, NULL },
	{ "cos", apply_cos, 0, NULL },
	{ "acos", apply_acos, 0, NULL },
	{ "cosh", apply_cosh, 0, NULL },
	{ "log", apply_log, 0, NULL },
	{ "log2", apply_log2, 0, NULL },
	{ "exp", apply_exp, 0, NULL },
	{ "tan", apply_tan, 0, NULL },
	{ "atan", apply_atan, 0, NULL },
	{ "floor", apply_floor, 0, NULL },
	{ "ceil", apply_ceil, 0, NULL },
	{ "negative", apply_negative, 0, NULL },
	{ "not", apply_not, 0, NULL },
};

const char *npu_function_name(uint32_t index)
{
	return index < NPU_COUNT_OF(activations) ? activations[index].name : NULL;
}

static const struct activation *find_activation(const char *name, struct npu_diag *diag)
{
	for (size_t k = 0; name && k < NPU_COUNT_OF(activations); k++)
		if (!strcmp(activations[k].name, name))
			return &activations[k];
	npu_diag_set(diag, "there is no activation '%.80s'", name ? name : "");
	return NULL;
}

/* An output, and a formula of tensors of its size. */
struct pointwise {
	struct npu_hold *holds;
	struct npu_access output, inputs[NPU_MAX_LINE_INPUTS];
	struct npu_formula formula;
};

static int add_input(struct pointwise *call, const struct npu_tensor *tensor, const char *name,
		     struct npu_diag *diag)
{
	struct npu_access *input = &call->inputs[call->formula.input_count];
	int err = npu_access_hold(&call->holds, input, tensor, name, NPU_ACCESS_READ, diag);

	if (!err)
		err = npu_access_check_dims(input, call->output.tensor, diag);
	if (!err)
		err = npu_access_check_apart(&call->output, input, true, diag);
	if (!err)
		call->formula.inputs[call->formula.input_count++] = input->slice;
	return err;
}

static int add_parameter(struct pointwise *call, const struct npu_function *function, int index,
			 struct npu_diag *diag)
{
	struct npu_access *access = &call->inputs[call->formula.input_count];
	struct npu_slice *slice = &call->formula.inputs[call->formula.input_count++];
	const struct npu_tensor *tensor = function->parameters;
	int64_t features = call->output.slice.axes[AXIS_F].count;
	int err;

	if (!tensor) {
		*slice = npu_slice_of_floats(&access->addressing,
					     index ? &function->b : &function->a, 1, AXIS_F);
		return 0;
	}
	err = npu_access_hold(&call->holds, access, tensor, "the parameters", NPU_ACCESS_READ,
			      diag);
	if (err)
		return err;
	*slice = access->slice;
	if (tensor->rank > 2 || slice->axes[AXIS_B].count != features ||
	    slice->axes[AXIS_F].count <= index)
		return npu_diag_fail(diag, -EINVAL, "%s needs parameters of the sizes [%lld, %d]",
				     function->name, (long long)features, index + 1);
	npu_slice_pick(slice, AXIS_F, index);
	npu_slice_swap(slice, AXIS_B, AXIS_F);
	return npu_access_check_apart(&call->output, access, false, diag);
}

static void finish(struct pointwise *call, npu_formula_fn *function)
{
	call->formula.function = function;
	npu_slice_compute(&call->output.slice, &call->formula);
	npu_access_fill_border(&call->output);
}

int npu_activate(const struct npu_function *function, const struct npu_tensor *input,
		 const struct npu_tensor *output, struct npu_diag *diag)
{
	const struct activation *activation = find_activation(function->name, diag);
	struct pointwise call = { 0 };
	int err;

	if (!activation)
		return -EINVAL;
	err = npu_access_hold(&call.holds, &call.output, output, "the output", NPU_ACCESS_WRITE,
			      diag);
	if (!err)
		err = add_input(&call, input, "the input", diag);
	for (int k = 0; !err && k < activation->parameters; k++)
		err = add_parameter(&call, function, k, diag);
	if (!err)
		finish(&call, activation->apply);
	return npu_holds_end(call.holds, err, diag);
}

int npu_activate_backward(const struct npu_function *function, const struct npu_tensor *input,
			  const struct npu_tensor *output_gradient,
			  const struct npu_tensor *input_gradient, struct npu_diag *diag)
{
	const struct activation *activation = find_activation(function->name, diag);
	struct pointwise call = { 0 };
	int err;

	if (!activation)
		return -EINVAL;
	if (!activation->derive)
		return npu_diag_fail(diag, -ENOTSUP,
				     "%s has no gradient; none, relu and relu_negative_slope have",
				     activation->name);
	err = npu_access_hold(&call.holds, &call.output, input_gradient, "the input's gradient",
			      NPU_ACCESS_WRITE, diag);
	if (!err)
		err = add_input(&call, input, "the input", diag);
	if (!err)
		err = add_input(&call, output_gradient, "the output's gradient", diag);
	if (!err && activation->parameters)
		err = add_parameter(&call, function, 0, diag);
	if (!err)
		finish(&call, activation->derive);
	return npu_holds_end(call.holds, err, diag);
}

/* The lines are the weights, their gradient and the last step. */
static void next_step(const void *context, double (*lines)[NPU_LINE], size_t count)
{
	const struct npu_sgd sgd = *(const struct npu_sgd *)context;

	for (size_t k = 0; k < count; k++)
		lines[0][k] = sgd.momentum * lines[2][k] +
			      sgd.learning_rate * (lines[1][k] + sgd.weight_decay * lines[0][k]);
}

static void descend(const void *context, double (*lines)[NPU_LINE], size_t count)
{
	const struct npu_sgd sgd = *(const struct npu_sgd *)context;

	for (size_t k = 0; k < count; k++)
		lines[0][k] -= sgd.learning_rate * (lines[1][k] + sgd.weight_decay * lines[0][k]);
}

int npu_sgd_update(const struct npu_sgd *sgd, const struct npu_tensor *weights,
		   const struct npu_tensor *gradient, const struct npu_tensor *step,
		   struct npu_diag *diag)
{
	static const struct npu_sgd subtraction = { .learning_rate = 1 };
	struct pointwise call = { .formula.context = sgd };
	struct npu_access last;
	int err = npu_access_hold(&call.holds, &call.output, weights, "the weights",
				  NPU_ACCESS_WRITE, diag);

	if (!err && !isfinite(sgd->learning_rate + sgd->momentum + sgd->weight_decay))
		err = npu_diag_fail(diag, -EINVAL, "the rate, momentum or decay is not finite");
	if (!err)
		err = add_input(&call, weights, "the weights", diag);
	if (!err)
		err = add_input(&call, gradient, "the gradient", diag);
	if (!err && (step || sgd->momentum != 0)) {
		err = npu_access_hold(&call.holds, &last, step, "the step", NPU_ACCESS_WRITE, diag);
		if (!err)
			err = add_input(&call, step, "the step", diag);
		for (int k = 0; !err && k < 2; k++)
			err = npu_access_check_apart(&last, &call.inputs[k], false, diag);
		if (err)
			return npu_holds_end(call.holds, err, diag);
		call.formula.function = next_step;
		npu_slice_compute(&last.slice, &call.formula);
		npu_access_fill_border(&last);
		call.formula.inputs[1] = last.slice;
		call.formula.input_count = 2;
		call.formula.context = &subtraction;
	}
	if (!err)
		finish(&call, descend);
	return npu_holds_end(call.holds, err, diag);
}
