// SPDX-License-Identifier: MIT
/*
 * Small errors d in a tensor change the outputs by J d, where J is the Jacobian. For a vector v of
 * random signs, the mean of (v . J d)^2 is |J d|^2, and one backward pass gives g = v J for every
 * tensor at once. So g^2 tells what an error in each element costs, at the price of about three
 * runs of the model for each sample, however many tensors there are.
 *
 * v is divided by the error that each output may have, so a noise of 1 uses all of that up.
 */
#include "quantize/study.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "base/allocations.h"
#include "quantize/gradient.h"
#include "quantize/pieces.h"
#include "quantize/score.h"

static size_t elements_of(const struct npu_study *study, uint32_t index)
{
	return npu_shape_elements(&study->scheme->graph->operands[index].shape);
}

static const float *values_of(const struct npu_study *study, uint32_t index)
{
	return study->scheme->graph->operands[index].data ?: study->stepper.buffers[index];
}

/* Labels and sorted results have no gradient, so the numbers that they come from stand in. */
static void find_judged(struct npu_study *study)
{
	const struct npu_graph *graph = study->scheme->graph;

	for (uint32_t k = 0; k < graph->output_count; k++)
		study->judged[graph->outputs[k].operand] = true;
	for (uint32_t i = graph->operation_count; i--;) {
		const struct npu_operation *op = &graph->operations[i];
		bool passes_on = false;

		for (uint32_t slot = 0; slot < op->output_count; slot++) {
			bool *judged = &study->judged[op->outputs[slot]];

			if (npu_op_definition(op->type)->sorts ||
			    !npu_operand_is_real(npu_operation_output(graph, op, slot))) {
				passes_on |= *judged;
				*judged = false;
			}
		}
		for (uint32_t slot = 0; passes_on && slot < op->input_count; slot++)
			if (op->inputs[slot] != NPU_NONE && !graph->operands[op->inputs[slot]].data)
				study->judged[op->inputs[slot]] = true;
	}
}

int npu_study_init(struct npu_study *study, struct npu_scheme *scheme, bool corrects_drift,
		   struct npu_diag *diag)
{
	struct npu_graph *graph = scheme->graph;
	struct npu_allocation **pool = &study->allocations;

	*study = (struct npu_study){ .scheme = scheme };
	study->histograms =
		npu_allocations_add(pool, graph->operand_count, sizeof(*study->histograms));
	study->moments = npu_allocations_add(pool, graph->operation_count, sizeof(*study->moments));
	study->gradients = npu_allocations_add(pool, graph->operand_count, sizeof(float *));
	study->judged = npu_allocations_add(pool, graph->operand_count, sizeof(bool));
	if (!study->histograms || !study->moments || !study->gradients || !study->judged)
		return npu_diag_no_memory(diag);
	for (uint32_t i = 0; i < graph->operation_count; i++) {
		scheme->layers[i].shares =
			npu_graph_alloc(graph, graph->operations[i].input_count * sizeof(double));
		if (!scheme->layers[i].shares)
			return npu_diag_no_memory(diag);
	}
	find_judged(study);
	for (uint32_t i = 0; corrects_drift && i < graph->operand_count; i++)
		if (scheme->tensors[i].channels && !study->judged[i])
			study->histograms[i].channels = npu_channel_count(&graph->operands[i]);
	return npu_stepper_init(&study->stepper, graph, true, diag);
}

void npu_study_release(struct npu_study *study)
{
	const struct npu_graph *graph = study->scheme->graph;

	for (uint32_t i = 0; study->gradients && i < graph->operand_count; i++)
		free(study->gradients[i]);
	for (uint32_t i = 0; study->histograms && i < graph->operand_count; i++)
		npu_histogram_release(&study->histograms[i]);
	for (uint32_t i = 0; study->moments && i < graph->operation_count; i++)
		npu_moments_release(&study->moments[i]);
	npu_stepper_release(&study->stepper);
	npu_allocations_free_since(&study->allocations, NULL);
}

static float random_sign(struct npu_study *study)
{
	return jrand48(study->random_state) < 0 ? -1 : 1;
}

static double sum_of_squares(const float *values, size_t count, double centre)
{
	double sum = 0;

	for (size_t i = 0; i < count; i++)
		sum += isfinite(values[i]) ? (values[i] - centre) * (values[i] - centre) : 0;
	return sum;
}

struct addition {
	float *contribution, *gradient;
	double energies[NPU_MAX_PIECES];
};

static void add_piece(void *context, size_t piece, size_t first, size_t end)
{
	struct addition *addition = context;
	float *contribution = addition->contribution, *gradient = addition->gradient;

	for (size_t i = first; i < end; i++)
		contribution[i] = fabsf(contribution[i]) <= FLT_MAX ? contribution[i] : 0;
	addition->energies[piece] =
		npu_sum_of_products(contribution + first, contribution + first, end - first);
	for (size_t i = first; gradient && i < end; i++)
		gradient[i] += contribution[i];
}

/* Takes over the contribution, and adds its sum of squares to *energy. */
static void add_gradient(struct npu_study *study, uint32_t index, float *contribution,
			 double *energy)
{
	struct addition addition = { .contribution = contribution,
				     .gradient = study->gradients[index] };

	npu_for_each_piece(elements_of(study, index), add_piece, &addition);
	for (int piece = 0; piece < NPU_MAX_PIECES; piece++)
		*energy += addition.energies[piece];
	if (addition.gradient)
		free(contribution);
	else
		study->gradients[index] = contribution;
}

/* Follows the measure of score.c: the spread of a sample, or that of all where it has few values.
 */
static int seed(struct npu_study *study, uint32_t index, struct npu_diag *diag)
{
	struct npu_tensor_facts *tensor = &study->scheme->tensors[index];
	const size_t count = elements_of(study, index);
	const float *values = values_of(study, index);
	float *gradient = calloc(count, sizeof(*gradient));
	double mean = 0, spread = npu_value_range_width(&tensor->extremes) / 6;

	if (!gradient)
		return npu_diag_no_memory(diag);
	for (size_t i = 0; i < count; i++)
		mean += isfinite(values[i]) ? values[i] / (double)count : 0;
	if (count >= NPU_MIN_VALUES_FOR_OWN_SPREAD)
		spread = fmax(sqrt(sum_of_squares(values, count, mean) / (double)count),
			      spread / 64);
	spread *= npu_score_strictness(count) * sqrt((double)count);
	for (size_t i = 0; i < count; i++)
		gradient[i] = (float)(random_sign(study) / spread);
	add_gradient(study, index, gradient, &tensor->port_share);
	return 0;
}

/* An operator without a rule is taken to keep the relative size of an error. */
static void guess_gradient(struct npu_study *study, const struct npu_operation *op, uint32_t slot,
			   float *to)
{
	const size_t count = elements_of(study, op->inputs[slot]);
	double weight = 0;

	for (const uint32_t *output = op->outputs; output < op->outputs + op->output_count;
	     output++)
		if (study->gradients[*output])
			weight += sum_of_squares(study->gradients[*output],
						 elements_of(study, *output), 0) *
				  sum_of_squares(values_of(study, *output),
						 elements_of(study, *output), 0) /
				  (double)elements_of(study, *output);
	weight = sqrt(weight / sum_of_squares(values_of(study, op->inputs[slot]), count, 0));
	for (size_t i = 0; i < count; i++)
		to[i] = (float)weight * random_sign(study);
}

/* Of the constants, only those that are rounded as any other tensor is are followed. */
static bool is_followed(const struct npu_graph *graph, const struct npu_operation *op,
			uint32_t slot)
{
	const struct npu_operand *input = npu_operation_input(graph, op, slot);
	const enum npu_conversion conversion = npu_conversion_of(graph, op);

	if (!npu_operand_is_real(input) || !npu_operand_bytes(input))
		return false;
	return !input->data || conversion == NPU_CONVERT_RESCALING ||
	       conversion == NPU_CONVERT_MERGING;
}

static int step_back(struct npu_study *study, uint32_t index, struct npu_diag *diag)
{
	const struct npu_graph *graph = study->scheme->graph;
	const struct npu_operation *op = &graph->operations[index];
	float *gradient = study->gradients[op->outputs[0]];
	struct npu_backward step = {
		.call = { .graph = graph,
			  .op = op,
			  .buffers = study->stepper.buffers,
			  .diag = diag },
		.from = gradient,
	};

	if (gradient)
		npu_gradient_of_activation(&step.call, gradient);
	for (; step.slot < op->input_count; step.slot++) {
		int err;

		if (!is_followed(graph, op, step.slot))
			continue;
		step.to = calloc(elements_of(study, op->inputs[step.slot]), sizeof(float));
		if (!step.to)
			return npu_diag_no_memory(diag);
		err = gradient && op->output_count == 1 ? npu_gradient_of_input(&step) : -ENOTSUP;
		if (err == -ENOTSUP)
			guess_gradient(study, op, step.slot, step.to);
		add_gradient(study, op->inputs[step.slot], step.to,
			     &study->scheme->layers[index].shares[step.slot]);
		if (err && err != -ENOTSUP)
			return err;
	}
	return 0;
}

static int record(struct npu_study *study, uint32_t index, struct npu_diag *diag)
{
	if (!study->gradients[index])
		return 0;
	return npu_histogram_add(&study->histograms[index], &study->scheme->tensors[index].range,
				 values_of(study, index), study->gradients[index],
				 elements_of(study, index), diag);
}

static void forget(struct npu_study *study, uint32_t index)
{
	free(study->gradients[index]);
	study->gradients[index] = NULL;
}

static int run_backwards(struct npu_study *study, struct npu_diag *diag)
{
	const struct npu_graph *graph = study->scheme->graph;
	int err = 0;

	for (uint32_t i = 0; !err && i < graph->operand_count; i++)
		if (study->judged[i] && npu_operand_is_real(&graph->operands[i]) &&
		    elements_of(study, i))
			err = seed(study, i, diag);
	for (uint32_t i = graph->operation_count; !err && i--;) {
		const struct npu_operation *op = &graph->operations[i];
		bool matters = false;

		for (uint32_t slot = 0; !err && slot < op->output_count; slot++) {
			matters |= study->gradients[op->outputs[slot]] != NULL;
			err = record(study, op->outputs[slot], diag);
		}
		if (!err && matters)
			err = step_back(study, i, diag);
		for (uint32_t slot = 0; slot < op->output_count; slot++)
			forget(study, op->outputs[slot]);
	}
	for (uint32_t i = 0; i < graph->operand_count; i++) {
		err = err ?: record(study, i, diag);
		forget(study, i);
	}
	return err;
}

int npu_study_add(struct npu_study *study, const void *const *inputs, struct npu_diag *diag)
{
	const struct npu_graph *graph = study->scheme->graph;
	int err = 0;

	npu_stepper_start(&study->stepper, graph, inputs, true);
	for (uint32_t i = 0; !err && i < graph->operation_count; i++) {
		const struct npu_operation *op = &graph->operations[i];

		err = npu_stepper_step(&study->stepper, diag);
		if (!err && npu_conversion_of(graph, op) == NPU_CONVERT_WEIGHTED)
			err = npu_moments_add(&study->moments[i], graph, op,
					      values_of(study, op->inputs[0]), diag);
	}
	study->samples++;
	return err ?: run_backwards(study, diag);
}

/* The sums of squares of all that reads a tensor become shares that add up to 1. */
static void share_out(struct npu_study *study)
{
	struct npu_scheme *scheme = study->scheme;
	const struct npu_graph *graph = scheme->graph;

	for (uint32_t i = 0; i < graph->operand_count; i++)
		study->histograms[i].readings = scheme->tensors[i].port_share;
	for (int divides = 0; divides < 2; divides++) {
		for (uint32_t i = 0; i < graph->operation_count; i++) {
			const struct npu_operation *op = &graph->operations[i];

			for (uint32_t slot = 0; slot < op->input_count; slot++) {
				double *share = &scheme->layers[i].shares[slot];

				if (*share && divides)
					*share /= study->histograms[op->inputs[slot]].readings;
				else if (*share)
					study->histograms[op->inputs[slot]].readings += *share;
			}
		}
	}
	for (uint32_t i = 0; i < graph->operand_count; i++)
		if (scheme->tensors[i].port_share)
			scheme->tensors[i].port_share /= study->histograms[i].readings;
}

void npu_study_conclude(struct npu_study *study, uint32_t all_samples)
{
	struct npu_scheme *scheme = study->scheme;

	share_out(study);
	for (uint32_t i = 0; i < scheme->graph->operand_count; i++) {
		const struct npu_operand *operand = &scheme->graph->operands[i];
		const struct npu_histogram *histogram = &study->histograms[i];
		struct npu_tensor_facts *tensor = &scheme->tensors[i];
		const double step = npu_tensor_encoding(tensor, NPU_WIDTH_16).scale;
		/* What a user gives or gets is never clipped, and nor is the peak of a softmax. */
		const bool whole = operand->producer == NPU_NONE || study->judged[i] ||
				   tensor->range.fixed || tensor->role == NPU_TENSOR_MASKED_SCORES;

		if (!histogram->bins || tensor->role == NPU_TENSOR_MASK)
			continue;
		if (!whole)
			npu_histogram_clip(histogram, tensor->role != NPU_TENSOR_SCORES,
					   (double)study->samples / all_samples, &tensor->range);
		tensor->noise[NPU_WIDTH_8] =
			npu_histogram_noise(histogram, &tensor->range) / study->samples;
		tensor->noise[NPU_WIDTH_16] =
			fmin(histogram->energy * step * step / 12 / study->samples,
			     tensor->noise[NPU_WIDTH_8]);
	}
}
