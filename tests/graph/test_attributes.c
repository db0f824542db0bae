// SPDX-License-Identifier: MIT
/* The stored names of attributes, which programs on users' disks depend on. */
#include "graph/serialize.h"
#include "tests/support/graph.h"

/* clang-format off */
#define PIN(name, member) { name, offsetof(struct npu_attributes, member) }
/* clang-format on */

struct pin {
	const char *name;
	size_t offset;
};

/* This list may only grow. */
static void test_stored_names_keep_their_meaning(void **state)
{
	static const struct pin pins[] = {
		PIN("activation", activation),
		PIN("padding", padding),
		PIN("z.size", z.size),
		PIN("z.stride", z.stride),
		PIN("z.dilation", z.dilation),
		PIN("z.before", z.before),
		PIN("z.after", z.after),
		PIN("y.size", y.size),
		PIN("y.stride", y.stride),
		PIN("y.dilation", y.dilation),
		PIN("y.before", y.before),
		PIN("y.after", y.after),
		PIN("x.size", x.size),
		PIN("x.stride", x.stride),
		PIN("x.dilation", x.dilation),
		PIN("x.before", x.before),
		PIN("x.after", x.after),
		PIN("y.scale", y.scale),
		PIN("x.scale", x.scale),
		PIN("groups", groups),
		PIN("multiplier", multiplier),
		PIN("channels_first", channels_first),
		PIN("axis", axis),
		PIN("axes", axes),
		PIN("keep_dims", keep_dims),
		PIN("block_size", block_size),
		PIN("radius", radius),
		PIN("filter_rank", filter_rank),
		PIN("top_k", top_k),
		PIN("depth", depth),
		PIN("batch_axes", batch_axes),
		PIN("parts", parts),
		PIN("bits", bits),
		PIN("shape.rank", shape.rank),
		PIN("shape.dims", shape.dims),
		PIN("permutation", permutation),
		PIN("begin", begin),
		PIN("step", step),
		PIN("before", before),
		PIN("after", after),
		PIN("begin_mask", begin_mask),
		PIN("end_mask", end_mask),
		PIN("shrink_mask", shrink_mask),
		PIN("ellipsis_mask", ellipsis_mask),
		PIN("new_axis_mask", new_axis_mask),
		PIN("end_is_offset", end_is_offset),
		PIN("align_corners", align_corners),
		PIN("half_pixel_centers", half_pixel_centers),
		PIN("transpose_a", transpose_a),
		PIN("transpose_b", transpose_b),
		PIN("approximate", approximate),
		PIN("symmetric", symmetric),
		PIN("exclusive", exclusive),
		PIN("reverse", reverse),
		PIN("sparse", sparse),
		PIN("time_major", time_major),
		PIN("alpha", alpha),
		PIN("beta", beta),
		PIN("bias", bias),
		PIN("min", min),
		PIN("max", max),
		PIN("narrow_range", narrow_range),
		PIN("cell_clip", cell_clip),
		PIN("projection_clip", projection_clip),
		PIN("hidden_scale", hidden_scale),
		PIN("hidden_zero_point", hidden_zero_point),
		PIN("gate_scales", gate_scales),
		PIN("max_detections", max_detections),
		PIN("classes_per_detection", classes_per_detection),
		PIN("detections_per_class", detections_per_class),
		PIN("regular_nms", regular_nms),
		PIN("classes", classes),
		PIN("score_threshold", score_threshold),
		PIN("iou_threshold", iou_threshold),
		PIN("box_scales", box_scales),
		PIN("subgraphs", subgraphs),
		PIN("variable", variable),
		PIN("batch_axis", batch_axis),
		PIN("epsilon", epsilon),
		PIN("resets_after", resets_after),
		PIN("rounds_up", rounds_up),
		PIN("pads_more_before", pads_more_before),
		PIN("wraps_indexes", wraps_indexes),
		PIN("ties_to_even", ties_to_even),
		PIN("rounds_once", rounds_once),
	};

	assert_int_equal(NPU_COUNT_OF(pins), NPU_ATTR_COUNT);
	for (size_t k = 0; k < NPU_COUNT_OF(pins); k++) {
		const struct npu_attribute *found = npu_attribute_find(NPU_OP_ADD, pins[k].name);

		assert_non_null(found);
		assert_int_equal(found->offset, pins[k].offset);
	}
	assert_null(npu_attribute_find(NPU_OP_ADD, "counts"));
}

/* An attribute that the table lacked would be lost from stored graphs. Depth is never resized. */
static void test_every_attribute_has_a_name(void **state)
{
	size_t bytes = sizeof(((struct npu_attributes *)NULL)->z.scale);

	for (int id = 0; id < NPU_ATTR_COUNT; id++)
		bytes += npu_attribute_table[id].words * sizeof(uint32_t);
	assert_int_equal(bytes, sizeof(struct npu_attributes));
}

/* "parts" is as long as "count", so a graph of today can be turned into one of 0.1.0. */
static void test_count_of_the_first_release_is_understood(void **state)
{
	static const struct pin meanings[] = {
		PIN("DEPTH_TO_SPACE", block_size),
		PIN("SPACE_TO_DEPTH", block_size),
		PIN("LOCAL_RESPONSE_NORMALIZATION", radius),
		PIN("SVDF", filter_rank),
		PIN("TOPK_V2", top_k),
		PIN("ONE_HOT", depth),
		PIN("GATHER", batch_axes),
		PIN("FAKE_QUANT", bits),
		PIN("SPLIT", parts),
		PIN("UNPACK", parts),
	};

	for (size_t k = 0; k < NPU_COUNT_OF(meanings); k++) {
		uint32_t inputs[NPU_MAX_INPUT_RULES] = { 0 }, outputs[NPU_MAX_OUTPUT_RULES];
		struct npu_operation op = { .type = npu_op_find(meanings[k].name),
					    .inputs = inputs,
					    .outputs = outputs };
		struct npu_attributes want;
		struct npu_graph *loaded;
		size_t size;
		void *bytes;

		begin();
		add_tensor(PLAIN(FLOAT32), NPU_SHAPE(4));
		op.input_count = npu_signature_length(op.type, false);
		while (op.output_count < npu_signature_length(op.type, true))
			outputs[op.output_count++] = add_result(PLAIN(FLOAT32));
		npu_attributes_init(&op.attr);
		want = op.attr;
		*(int32_t *)((char *)&want + meanings[k].offset) = 7;
		op.attr.parts = 7;
		assert_ok(npu_graph_add_operation(graph, &op, &diag));
		assert_ok(finish(1, inputs, 1, outputs));
		assert_ok(npu_graph_serialize(graph, &bytes, &size, &diag));
		memcpy(memmem(bytes, size, "parts", sizeof("parts")), "count", sizeof("count"));
		assert_ok(npu_graph_deserialize(bytes, size, &loaded, &diag));
		assert_memory_equal(&loaded->operations[0].attr, &want, sizeof(want));
		npu_graph_destroy(loaded);
		free(bytes);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_stored_names_keep_their_meaning),
		cmocka_unit_test(test_every_attribute_has_a_name),
		cmocka_unit_test(test_count_of_the_first_release_is_understood),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
