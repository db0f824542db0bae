// SPDX-License-Identifier: MIT
/* Operators that are steered by indexes, or by the positions of elements. */
#include "graph/ops/combine.h"
#include "import/onnx/translation.h"

static uint32_t translate_gather(struct npu_onnx_node *node)
{
	return npu_onnx_gather(node, data(node, 0), npu_onnx_integer(node, "axis", 0),
			       input(node, 1));
}

/* The operators that work on single elements index one axis, and take the others as they come. */
static uint32_t coordinates(struct npu_onnx_node *node)
{
	if (!node->entry->detail)
		return input(node, 1);
	return emit(node, COORDINATES, ALONG(npu_onnx_integer(node, "axis", 0)), input(node, 1));
}

static uint32_t translate_gather_nd(struct npu_onnx_node *node)
{
	struct npu_attributes attr = default_attributes();

	attr.wraps_indexes = 1;
	attr.batch_axes = npu_onnx_integer(node, "batch_dims", 0);
	return emit(node, GATHER_ND, &attr, data(node, 0), coordinates(node));
}

static uint32_t translate_scatter(struct npu_onnx_node *node)
{
	static const enum npu_combiner combiners[] = { NPU_COMBINE_REPLACE, NPU_COMBINE_ADD,
						       NPU_COMBINE_MUL, NPU_COMBINE_MAXIMUM,
						       NPU_COMBINE_MINIMUM };
	const int reduction = choice(node, "reduction", "none", "add", "mul", "max", "min");
	struct npu_attributes attr = default_attributes();

	attr.wraps_indexes = 1;
	return emit(node, UPDATE_ND, &attr, input(node, 0), coordinates(node),
		    integer(node, combiners[reduction]), input(node, 2));
}

static uint32_t translate_one_hot(struct npu_onnx_node *node)
{
	const uint32_t depth = npu_onnx_cast(node, input(node, 1), NPU_DTYPE_INT64);
	const uint32_t values = input(node, 2);
	const uint32_t off = npu_onnx_gather(node, values, 0, integer(node, 0));
	const uint32_t on = npu_onnx_gather(node, values, 0, integer(node, 1));
	uint32_t indexes = npu_onnx_cast(node, input(node, 0), NPU_DTYPE_INT64);

	indexes = choose(node, compare(node, LESS, indexes, integer(node, 0)),
			 apply(node, ADD, indexes, apply(node, SQUEEZE, depth)), indexes);
	return emit_into(node, ONE_HOT, ALONG(npu_onnx_integer(node, "axis", -1)),
			 npu_onnx_new_like(node, on), indexes, on, off, depth);
}

static uint32_t translate_reverse_sequence(struct npu_onnx_node *node)
{
	struct npu_attributes attr = on_axis(npu_onnx_integer(node, "time_axis", 0));

	attr.batch_axis = npu_onnx_integer(node, "batch_axis", 1);
	return emit(node, REVERSE_SEQUENCE, &attr, data(node, 0), input(node, 1));
}

/* For each element of x's matrices, how far it lies to the right of the diagonal. */
static uint32_t diagonals(struct npu_onnx_node *node, uint32_t x)
{
	const uint32_t rows = unsqueeze(node, count_to(node, size_of(node, x, -2)), 1);

	return apply(node, SUB, count_to(node, size_of(node, x, -1)), rows);
}

static uint32_t translate_trilu(struct npu_onnx_node *node)
{
	const uint32_t x = input(node, 0), offsets = diagonals(node, x);
	const uint32_t edge = has_input(node, 1) ? input(node, 1) : integer(node, 0);
	const uint32_t kept = npu_onnx_integer(node, "upper", 1)
				      ? compare(node, GREATER_EQUAL, offsets, edge)
				      : compare(node, LESS_EQUAL, offsets, edge);

	return choose(node, kept, x, number(node, x, 0));
}

static uint32_t translate_eye_like(struct npu_onnx_node *node)
{
	const int32_t named = npu_onnx_integer(node, "dtype", 0);
	const uint32_t x = raw_input(node, 0);
	const enum npu_dtype type =
		named ? npu_onnx_port_type(node->importer, named) : type_of(node, x);
	const uint32_t diagonal = integer(node, npu_onnx_integer(node, "k", 0));

	return npu_onnx_cast(node, compare(node, EQUAL, diagonals(node, x), diagonal),
			     npu_onnx_inner_type(type));
}

const struct npu_onnx_operator npu_onnx_indexing[] = {
	{ "EyeLike", 1, 1, translate_eye_like, 0 },
	{ "Gather", 2, 2, translate_gather, 0 },
	{ "GatherElements", 2, 2, translate_gather_nd, true },
	{ "GatherND", 2, 2, translate_gather_nd, false },
	{ "OneHot", 3, 3, translate_one_hot, 0 },
	{ "ReverseSequence", 2, 2, translate_reverse_sequence, 0 },
	{ "Scatter", 3, 3, translate_scatter, true },
	{ "ScatterElements", 3, 3, translate_scatter, true },
	{ "ScatterND", 3, 3, translate_scatter, false },
	{ "Trilu", 1, 2, translate_trilu, 0 },
	{ 0 },
};
