// SPDX-License-Identifier: MIT
/*
 * Fourier transforms, as products with a matrix, since their lengths are seldom powers of two. A
 * signal's last axis has its parts: the real one, and maybe the imaginary one.
 */
#include <math.h>

#include "import/onnx/translation.h"

struct transform {
	uint32_t length; /* a scalar */
	bool inverse;
	bool one_sided; /* the spectrum is the first half of a real signal's */
};

static uint32_t half_spectrum(struct npu_onnx_node *node, uint32_t length)
{
	return apply(node, ADD, apply(node, DIV, length, integer(node, 2)), integer(node, 1));
}

static uint32_t is_multiple(struct npu_onnx_node *node, uint32_t x, uint32_t of)
{
	return compare(node, EQUAL, apply(node, FLOOR_MOD, x, of), integer(node, 0));
}

/* The cosines of a whole turn, in which a right angle is this many steps. Its zeros are exact. */
static uint32_t list_cosines(struct npu_onnx_node *node, uint32_t right_angle)
{
	const uint32_t steps = count_to(node, times(node, right_angle, 4));
	const uint32_t angles = apply(node, DIV, times(node, to_float(node, steps), M_PI_2),
				      to_float(node, right_angle));

	return choose(
		node,
		is_multiple(node, plus(node, steps, right_angle), times(node, right_angle, 2)),
		real(node, 0), apply(node, COS, angles));
}

/* The numbers from 0 to below a scalar, on the first of this many axes. */
static uint32_t count_along(struct npu_onnx_node *node, uint32_t limit, size_t axes)
{
	return apply(node, RESHAPE, count_to(node, limit),
		     npu_onnx_int64s(node, (int64_t[]){ -1, 1, 1, 1 }, axes));
}

/*
 * What each part of each sample of x adds to each part of each result: [samples, parts, results,
 * parts]. All are cosines, since an imaginary part only turns the angle by a right one.
 */
static uint32_t find_basis(struct npu_onnx_node *node, uint32_t x, struct transform kind)
{
	const uint32_t length = kind.length, samples = count_along(node, size_of(node, x, -2), 4);
	const uint32_t results = count_along(
		node, kind.one_sided && !kind.inverse ? half_spectrum(node, length) : length, 2);
	const uint32_t right_angles = apply(
		node, SUB, count_to(node, integer(node, kind.one_sided && kind.inverse ? 1 : 2)),
		count_along(node, size_of(node, x, -1), 3));
	const uint32_t angles =
		plus(node, apply(node, MUL, times(node, samples, kind.inverse ? -4 : 4), results),
		     apply(node, MUL, right_angles, length));
	uint32_t basis = npu_onnx_gather(node, list_cosines(node, length), 0,
					 apply(node, FLOOR_MOD, angles, times(node, length, 4)));

	/* Each bin also stands for its mirror image, unless it is its own. */
	if (kind.one_sided && kind.inverse)
		basis = apply(node, MUL, basis,
			      choose(node, is_multiple(node, times(node, samples, 2), length),
				     real(node, 1), real(node, 2)));
	return basis;
}

/* Transforms the last axis but one. Samples past the length are dropped, and missing ones are 0. */
static uint32_t transform(struct npu_onnx_node *node, uint32_t x, struct transform kind)
{
	const uint32_t used =
		kind.one_sided && kind.inverse ? half_spectrum(node, kind.length) : kind.length;
	uint32_t basis, shape, result;

	x = apply(node, SLICE_AXES, x, int64s(node, 0), unsqueeze(node, used, 0), int64s(node, -2));
	basis = find_basis(node, x, kind);
	shape = join(node, npu_onnx_slice(node, shape_of(node, x), 0, 0, -2),
		     npu_onnx_slice(node, shape_of(node, basis), 0, 2, 4));
	result = apply(node, MATMUL, emit(node, FLATTEN, ALONG(-2), x),
		       emit(node, FLATTEN, ALONG(2), basis));
	if (kind.inverse)
		result = apply(node, DIV, result, to_float(node, kind.length));
	return apply(node, RESHAPE, result, shape);
}

/* PyTorch gives some scalars as lists of one. */
static uint32_t scalar_input(struct npu_onnx_node *node, uint32_t slot)
{
	return apply(node, SQUEEZE, npu_onnx_cast(node, input(node, slot), NPU_DTYPE_INT64));
}

/* The permutation that swaps the signal's axis with the last but one, and also back again. */
static uint32_t find_swap(struct npu_onnx_node *node)
{
	const uint32_t axes = axes_from(node, input(node, 0), 0);
	const int32_t stated = node->opset < 20 ? npu_onnx_integer(node, "axis", 1) : -2;
	const uint32_t from = npu_onnx_gather(
		node, axes, 0, has_input(node, 2) ? scalar_input(node, 2) : integer(node, stated));
	const uint32_t to = npu_onnx_gather(node, axes, 0, integer(node, -2));

	return choose(node, compare(node, EQUAL, axes, from), to,
		      choose(node, compare(node, EQUAL, axes, to), from, axes));
}

static uint32_t translate_dft(struct npu_onnx_node *node)
{
	const uint32_t swap = find_swap(node), x = apply(node, TRANSPOSE, input(node, 0), swap);
	struct transform kind = { size_of(node, x, -2), npu_onnx_integer(node, "inverse", 0),
				  npu_onnx_integer(node, "onesided", 0) };

	if (has_input(node, 1))
		kind.length = scalar_input(node, 1);
	else if (kind.one_sided && kind.inverse)
		kind.length = times(node, apply(node, SUB, kind.length, integer(node, 1)), 2);
	return apply(node, TRANSPOSE, transform(node, x, kind), swap);
}

static uint32_t translate_stft(struct npu_onnx_node *node)
{
	/* PyTorch leaves out the axis of the parts, and ONNX Runtime allows that. */
	const uint32_t samples = size_of(node, input(node, 0), 1), window = input(node, 2);
	const uint32_t signal =
		apply(node, RESHAPE_COPYING, input(node, 0), int64s(node, 0, 0, -1));
	struct transform kind = { samples, false, npu_onnx_integer(node, "onesided", 1) };
	uint32_t starts, frames;

	if (has_input(node, 3))
		kind.length = scalar_input(node, 3);
	else if (window != NPU_NONE)
		kind.length = size_of(node, window, 0);
	starts = apply(node, RANGE, integer(node, 0),
		       plus(node, apply(node, SUB, samples, kind.length), integer(node, 1)),
		       scalar_input(node, 1));
	frames = npu_onnx_gather(
		node, signal, 1,
		plus(node, unsqueeze(node, starts, 1), count_to(node, kind.length)));
	if (window != NPU_NONE)
		frames = apply(node, MUL, frames, unsqueeze(node, window, 1));
	return transform(node, frames, kind);
}

const struct npu_onnx_operator npu_onnx_spectra[] = {
	{ "DFT", 1, 3, translate_dft, 0 },
	{ "STFT", 2, 4, translate_stft, 0 },
	{ 0 },
};
