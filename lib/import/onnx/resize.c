// SPDX-License-Identifier: MIT
/* Resize, and Upsample which came before it. */
#include <string.h>

#include "graph/ops/compound/options.h"
#include "import/onnx/translation.h"

/* Integers are blended as floats, and a quantised tensor stays one if the engine can blend it. */
static uint32_t resample(struct npu_onnx_node *node, const int64_t *options,
			 const struct npu_attributes *attr, const uint32_t lists[4])
{
	const uint32_t x = data(node, 0);
	const bool has_scale = npu_operand_is_quantized(npu_onnx_operand(node, x));
	const bool converts =
		options[NPU_RESAMPLE_FILTER] != NPU_RESAMPLE_NEAREST && !is_float(node, x);
	uint32_t result = x;

	if (converts)
		result = has_scale ? emit_typed(node, DEQUANTIZE, NULL, NPU_DTYPE_FLOAT32, x)
				   : to_float(node, x);
	result = emit(node, RESAMPLE, attr, result,
		      npu_onnx_int64s(node, options, NPU_RESAMPLE_OPTIONS), lists[0], lists[1],
		      lists[2], lists[3]);
	if (!converts)
		return result;
	return has_scale ? emit_into(node, QUANTIZE, NULL, npu_onnx_new_like(node, x), result)
			 : npu_onnx_cast(node, apply(node, ROUND, result), type_of(node, x));
}

/* Resize of opset 10 is this too. */
static uint32_t translate_upsample(struct npu_onnx_node *node)
{
	const int64_t options[NPU_RESAMPLE_OPTIONS] = {
		[NPU_RESAMPLE_FILTER] = choice(node, "mode", "nearest", "linear"),
		[NPU_RESAMPLE_GRID] = NPU_GRID_ASYMMETRIC,
		[NPU_RESAMPLE_ROUNDING] = NPU_ROUND_UP_IF_SHRINKING,
	};
	const uint32_t scales = npu_onnx_parameter(node, "scales", NPU_ONNX_REALS, 1);

	return resample(node, options, NULL, (uint32_t[]){ NPU_NONE, scales, NPU_NONE, NPU_NONE });
}

/*
 * A scale can give a length with a fraction, such as 7 * 0.5. ONNX's reference then aligns the
 * input's last cell with the end of 3.5 cells, but PyTorch and ONNX Runtime with the end of 3.
 * Their exporters and tools write nothing to say so, apart from their own names.
 */
static bool aligns_last_cells(const NpuOnnx__Model *model)
{
	static const char *const producers[] = { "pytorch", "onnx.quantize", "onnxruntime" };

	for (size_t k = 0; k < NPU_COUNT_OF(producers); k++)
		if (!strncmp(model->producer, producers[k], strlen(producers[k])))
			return true;
	return false;
}

static uint32_t translate_resize(struct npu_onnx_node *node)
{
	struct npu_attributes attr = default_attributes();
	int64_t options[NPU_RESAMPLE_OPTIONS];
	uint32_t lists[4];

	if (node->opset < 11)
		return translate_upsample(node);
	options[NPU_RESAMPLE_FILTER] = choice(node, "mode", "nearest", "linear", "cubic");
	options[NPU_RESAMPLE_GRID] =
		choice(node, "coordinate_transformation_mode", "half_pixel", "half_pixel_symmetric",
		       "pytorch_half_pixel", "align_corners", "asymmetric", "tf_crop_and_resize",
		       "tf_half_pixel_for_nn");
	if (options[NPU_RESAMPLE_GRID] == NPU_GRID_ALIGN_CORNERS &&
	    aligns_last_cells(node->importer->file->model))
		options[NPU_RESAMPLE_GRID] = NPU_GRID_ALIGN_LAST_CELLS;
	options[NPU_RESAMPLE_ROUNDING] = choice(node, "nearest_mode", "round_prefer_floor",
						"round_prefer_ceil", "floor", "ceil");
	options[NPU_RESAMPLE_ASPECT] =
		choice(node, "keep_aspect_ratio_policy", "stretch", "not_larger", "not_smaller");
	options[NPU_RESAMPLE_ANTIALIASES] = npu_onnx_integer(node, "antialias", 0) != 0;
	options[NPU_RESAMPLE_EXCLUDES_OUTSIDE] = npu_onnx_integer(node, "exclude_outside", 0) != 0;
	attr.alpha = npu_onnx_real(node, "cubic_coeff_a", -0.75F);
	attr.bias = npu_onnx_real(node, "extrapolation_value", 0);
	for (uint32_t slot = 1; slot <= 3; slot++)
		lists[slot - 1] = input(node, slot);
	lists[3] = npu_onnx_parameter(node, "axes", NPU_ONNX_INTEGERS, NPU_NONE);
	return resample(node, options, &attr, lists);
}

const struct npu_onnx_operator npu_onnx_resize[] = {
	{ "Resize", 1, 4, translate_resize, 0 },
	{ "Upsample", 1, 2, translate_upsample, 0 },
	{ 0 },
};
