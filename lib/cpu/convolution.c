// SPDX-License-Identifier: MIT
/* The fast kernel of convolutions and matrix products, in float and 8 bits. */
#include <npu/npu.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/arena.h"
#include "base/parallel.h"
#include "cpu/conv_setup.h"

/* Depthwise goes through a block once for each vector of channels, so a block must stay cached. */
#define DEPTHWISE_BLOCK_BYTES 8192
/* Threads get whole tiles of every instruction set. */
#define SHARED_PIXELS 12
#define SHARED_VECTORS 4
#define DEPTHWISE_MULTIPLIES_PER_STEP 4
#define COPIED_BYTES_PER_STEP 8

struct padding {
	const struct npu_kernel *kernel;
	const struct npu_operand *operand;
	const uint8_t *from;
	uint8_t *padded;
};

static void copy_input(const struct padding *padding, size_t to, size_t from, size_t bytes)
{
	if (padding->operand->type == NPU_DTYPE_INT8)
		padding->kernel->simd->flip_signs(padding->padded + to, padding->from + from,
						  bytes);
	else
		memcpy(padding->padded + to, padding->from + from, bytes);
}

static void fill_margin(const struct padding *padding, size_t first, size_t end)
{
	memset(padding->padded + first,
	       padding->operand->quant.zero_point + npu_sign_flip(padding->operand), end - first);
}

static size_t count_input_rows(const struct npu_convolution *conv)
{
	return conv->batch * conv->input[NPU_Z] * conv->input[NPU_Y];
}

/* Where a row of the input starts in the copy. The one after the last starts at the copy's end. */
static size_t locate_row(const struct npu_conv_setup *setup, size_t row)
{
	const int32_t *input = setup->conv.input;
	const size_t plane = row / input[NPU_Y];

	if (row == count_input_rows(&setup->conv))
		return setup->padded_bytes;
	return plane / input[NPU_Z] * setup->image_bytes +
	       (plane % input[NPU_Z] + setup->margin[NPU_Z]) * setup->strides[NPU_Z] +
	       (row % input[NPU_Y] + setup->margin[NPU_Y]) * setup->strides[NPU_Y] +
	       setup->margin[NPU_X] * setup->strides[NPU_X];
}

/* Each row brings the margin that follows it. Without margins, the rows go as one. */
static void pad_rows(void *context, size_t first, size_t end)
{
	const struct padding *padding = context;
	const struct npu_conv_setup *setup = padding->kernel->setup;
	const size_t row_bytes = setup->conv.input[NPU_X] * setup->strides[NPU_X];
	const size_t rows =
		memcmp(setup->extent, setup->conv.input, sizeof(setup->extent)) ? 1 : end - first;
	size_t at = locate_row(setup, first), next;

	if (!first)
		fill_margin(padding, 0, at);
	for (size_t row = first; row < end; row += rows, at = next) {
		next = locate_row(setup, row + rows);
		copy_input(padding, at, row * row_bytes, rows * row_bytes);
		fill_margin(padding, at + rows * row_bytes, next);
	}
}

/* One phase of one run, which the threads share. */
struct conv_pass {
	const struct npu_simd_products *products;
	const struct npu_conv_setup *setup;
	const struct npu_conv_phase *phase;
	const char *packed;
	size_t pixels, output_bytes;
	struct npu_block_job job; /* of the first channel, and no pixels yet */
};

/* A slice is SHARED_VECTORS vectors of one set's channels, or those that are left. */
static size_t slices_per_set(const struct npu_conv_setup *setup)
{
	return howmany(setup->set_vectors, SHARED_VECTORS);
}

static void run_block(const struct conv_pass *pass, struct npu_block_job *job, size_t first_slice,
		      size_t end_slice)
{
	const struct npu_conv_setup *setup = pass->setup;
	const struct npu_conv_phase *phase = pass->phase;
	const size_t vector_bytes =
		phase->run_count * phase->run_words * setup->lanes * NPU_WORD_BYTES;
	const size_t per_set = slices_per_set(setup), width = SHARED_VECTORS * setup->lanes;

	for (size_t slice = first_slice, count; slice < end_slice; slice += count) {
		const size_t set = slice / per_set, within = slice % per_set;
		const size_t vector = set * setup->set_vectors + within * SHARED_VECTORS;
		const size_t channel = set * setup->set_channels + within * width;

		count = MIN(end_slice - slice, per_set - within);
		job->channels = MIN(count * width, setup->set_channels - within * width);
		job->input = pass->job.input +
			     (setup->is_depthwise ? channel : set * setup->conv.group_inputs) *
				     setup->element_bytes;
		job->output = pass->job.output + channel * pass->output_bytes;
		job->weights = pass->packed + phase->weights + vector * vector_bytes;
		job->finishes =
			(const struct npu_finish *)(pass->packed + phase->finishes) + vector;
		if (setup->is_depthwise)
			pass->products->convolve_depthwise(job);
		else
			pass->products->convolve(job);
	}
}

/* Finds where count pixels of the phase, from the first on, read and write. */
static void locate_pixels(const struct conv_pass *pass, size_t first, size_t count, size_t *inputs,
			  size_t *outputs)
{
	const struct npu_conv_setup *setup = pass->setup;
	const struct npu_phase_axis *axes = pass->phase->axes;
	const struct npu_phase_axis *z = &axes[NPU_Z], *y = &axes[NPU_Y], *x = &axes[NPU_X];
	const size_t pixel_bytes = setup->sets * setup->set_channels * pass->output_bytes;
	const size_t input_step = x->input_step * setup->strides[NPU_X];
	const size_t output_step = x->output_step * pixel_bytes;
	size_t column = first % x->outputs, row = first / x->outputs % y->outputs;
	size_t plane = first / x->outputs / y->outputs;

	for (size_t pixel = 0; pixel < count; column = 0) {
		const size_t end = MIN(count, pixel + x->outputs - column);
		const size_t output_row =
			plane * setup->conv.output[NPU_Y] + y->first_output + row * y->output_step;
		size_t input = plane / z->outputs * setup->image_bytes +
			       plane % z->outputs * z->input_step * setup->strides[NPU_Z] +
			       row * y->input_step * setup->strides[NPU_Y] + column * input_step;
		size_t output =
			(output_row * setup->conv.output[NPU_X] + x->first_output) * pixel_bytes +
			column * output_step;

		for (; pixel < end; pixel++, input += input_step, output += output_step) {
			inputs[pixel] = input;
			outputs[pixel] = output;
		}
		if (++row == (size_t)y->outputs) {
			row = 0;
			plane++;
		}
	}
}

static size_t block_pixels(const struct npu_conv_setup *setup)
{
	size_t fitting = DEPTHWISE_BLOCK_BYTES / setup->strides[NPU_X];

	if (!setup->is_depthwise)
		return NPU_BLOCK_PIXELS;
	return npu_clamp((int64_t)(fitting - fitting % SHARED_PIXELS), SHARED_PIXELS,
			 NPU_BLOCK_PIXELS);
}

static void run_part(const struct conv_pass *pass, size_t first_pixel, size_t end_pixel,
		     size_t first_slice, size_t end_slice)
{
	size_t inputs[NPU_BLOCK_PIXELS], outputs[NPU_BLOCK_PIXELS];
	const size_t most = block_pixels(pass->setup);
	struct npu_block_job job = pass->job;

	job.input_offsets = inputs;
	job.output_offsets = outputs;
	for (size_t pixel = first_pixel; pixel < end_pixel; pixel += job.pixels) {
		job.pixels = MIN(most, end_pixel - pixel);
		locate_pixels(pass, pixel, job.pixels, inputs, outputs);
		run_block(pass, &job, first_slice, end_slice);
	}
}

static void run_pixels(void *context, size_t first, size_t end)
{
	const struct conv_pass *pass = context;

	run_part(pass, first * SHARED_PIXELS, MIN(end * SHARED_PIXELS, pass->pixels), 0,
		 pass->setup->sets * slices_per_set(pass->setup));
}

static void run_channels(void *context, size_t first, size_t end)
{
	const struct conv_pass *pass = context;

	run_part(pass, 0, pass->pixels, first, end);
}

/* Each thread reads all the weights or all the input, so they divide whichever is larger. */
static void run_phase(struct conv_pass *pass)
{
	const struct npu_conv_setup *setup = pass->setup;
	const struct npu_conv_phase *phase = pass->phase;
	const size_t slices = setup->sets * slices_per_set(setup);
	const size_t channels = setup->sets * setup->set_channels;
	const size_t taps = phase->run_count * phase->run_taps;
	size_t groups_of_pixels;
	double steps;

	pass->pixels = setup->conv.batch;
	for (int axis = 0; axis < NPU_SPATIAL_AXES; axis++)
		pass->pixels *= phase->axes[axis].outputs;
	pass->job.runs = (const ptrdiff_t *)(pass->packed + phase->runs);
	pass->job.run_count = phase->run_count;
	pass->job.run_bytes = phase->run_bytes;
	groups_of_pixels = howmany(pass->pixels, SHARED_PIXELS);
	/* With few pixels, the time goes into loading the weights. */
	steps = (double)groups_of_pixels * SHARED_PIXELS * (double)channels *
		(1 + (double)(taps * setup->conv.group_inputs) /
			     (setup->is_depthwise ? DEPTHWISE_MULTIPLIES_PER_STEP
						  : NPU_MULTIPLIES_PER_STEP));
	if (slices >= groups_of_pixels || (!setup->is_depthwise && pass->pixels < channels * taps &&
					   slices >= 2 * npu_get_threads()))
		npu_parallel_for(slices, steps, run_channels, pass);
	else
		npu_parallel_for(groups_of_pixels, steps, run_pixels, pass);
}

static void convolve(const void *context, const struct npu_call *call,
		     const struct npu_conv_data *data)
{
	const struct npu_kernel *kernel = context;
	const struct npu_conv_setup *setup = kernel->setup;
	const struct npu_operand *output = npu_output(call, 0);
	char *scratch =
		(char *)call->scratch + (-(uintptr_t)call->scratch & (NPU_ARENA_ALIGNMENT - 1));
	struct conv_pass pass = {
		.products = kernel->simd->products,
		.setup = setup,
		.packed = kernel->packed,
		.output_bytes = npu_dtype_size(output->type),
		.job = { .input = data->input,
			 .output = data->output,
			 .weight_zero = npu_weight_zero(npu_input(call, 1)),
			 .output_type = output->type,
			 .shifts_left = setup->shifts_left,
			 .output_zero = output->quant.zero_point,
			 .range = npu_kernel_range(call),
			 .bounds = npu_activation_bounds(call->op->attr.activation) },
	};

	if (!kernel->packed) {
		pass.job.shifts_left = npu_conv_pack(setup, call, data->filter, scratch);
		pass.packed = scratch;
		scratch += setup->packed_bytes;
	}
	if (setup->pads) {
		struct padding padding = { kernel, npu_input(call, 0), data->input,
					   (uint8_t *)scratch };

		npu_parallel_for(count_input_rows(&setup->conv),
				 (double)setup->padded_bytes / COPIED_BYTES_PER_STEP, pad_rows,
				 &padding);
		pass.job.input = padding.padded;
	}
	for (pass.phase = setup->phases; pass.phase < setup->phases + setup->phase_count;
	     pass.phase++)
		run_phase(&pass);
}

static int run_convolution(const struct npu_kernel *kernel, const struct npu_call *call)
{
	npu_convolution_for_each(call, convolve, kernel);
	return 0;
}

int npu_kernel_choose_convolution(const struct npu_call *call, struct npu_kernel_choice *choice,
				  struct npu_kernel *kernel)
{
	const struct npu_operand *filter = npu_input(call, 1), *bias = npu_input(call, 2);
	struct npu_conv_setup *setup;
	int err = npu_conv_setup_make(call, kernel->simd->products, &setup);

	if (err || !setup)
		return err;
	kernel->setup = setup;
	kernel->run = run_convolution;
	kernel->scratch_bytes = NPU_ARENA_ALIGNMENT + setup->padded_bytes;
	if (!filter->data || (bias && !bias->data) || call->op->type == NPU_OP_BATCH_MATMUL ||
	    setup->packed_bytes > choice->packed_bytes_left) {
		kernel->scratch_bytes += setup->packed_bytes;
		return 0;
	}
	choice->packed_bytes_left -= setup->packed_bytes;
	kernel->packed = aligned_alloc(NPU_ARENA_ALIGNMENT, setup->packed_bytes);
	if (!kernel->packed)
		return -ENOMEM;
	setup->shifts_left = npu_conv_pack(setup, call, filter->data, kernel->packed);
	return 0;
}
