// SPDX-License-Identifier: MIT
/* Follows walks with a model of the circular buffers, which knows the row in each slot. */
#include "tests/compiler/stages.h"

struct model_buffer {
	int32_t *slots;
	int32_t rows;
	int32_t end, arrivals; /* after the last row that came, and how many did */
};

static struct model_buffer *buffers; /* by the maps' indexes */
static struct npu_walk walk;

static struct model_buffer *buffer_of(const struct npu_map *map)
{
	return &buffers[map->uses.index];
}

static void put_rows(const struct npu_map *map, int32_t first, int32_t end)
{
	struct model_buffer *buffer = buffer_of(map);

	assert_in_range(first, buffer->end, end - 1);
	assert_in_range(end, 1, map->rows);
	assert_in_range(end - first, 1, buffer->rows);
	for (int32_t row = first; row < end; row++)
		buffer->slots[row % buffer->rows] = row + 1;
	buffer->end = end;
	buffer->arrivals += end - first;
}

static void expect_row(const struct npu_map *map, int32_t row)
{
	assert_int_equal(buffer_of(map)->slots[row % buffer_of(map)->rows], row + 1);
}

static void expect_bytes(const struct npu_map *map, int32_t line, int64_t first, int64_t count)
{
	int32_t top = line * npu_map_folds(map);

	expect_row(map, top + (int32_t)(first / map->row_bytes));
	expect_row(map, top + (int32_t)((first + count - 1) / map->row_bytes));
}

static void expect_line(const struct npu_part *part, struct npu_axis y, int32_t first, int32_t end)
{
	const struct npu_axis *x = &part->x;
	const struct npu_map *out = part->out.map;

	for (int64_t i = 0; i < x->count; i++) {
		int64_t row = (int64_t)y.out * out->folding.folds +
			      (x->out + i * x->out_step) * part->out.pixel_bytes / out->row_bytes;

		for (int64_t tap = 0; row >= first && row < end && tap < x->taps; tap++) {
			int64_t pixel = x->in + i * x->in_step + tap * x->tap_step;

			if (part->a.map && y.in >= y.in_first && y.in < y.in_limit &&
			    pixel >= x->in_first && pixel < x->in_limit)
				expect_bytes(part->a.map, y.in, pixel * part->a.pixel_bytes,
					     part->a.pixel_bytes);
			if (part->b.map)
				expect_bytes(part->b.map, y.b,
					     (x->b + i * x->b_step) * part->b.pixel_bytes +
						     part->b.first,
					     npu_part_b_bytes(part));
		}
	}
}

/* From the part's axis, and not from the tables of rows that the walk itself goes by. */
static void expect_inputs(const struct npu_part *part, struct npu_axis y, int32_t first,
			  int32_t end)
{
	for (int32_t i = 0; i < y.count; i++) {
		if (part->out.map->folding.folds) {
			expect_line(part, npu_axis_select(y, i, 1, 1), first, end);
			continue;
		}
		if (y.out + i * y.out_step < first || y.out + i * y.out_step >= end)
			continue;
		for (int32_t tap = 0; part->a.map && tap < y.taps; tap++) {
			int32_t row = y.in + i * y.in_step + tap * y.tap_step;

			if (row >= y.in_first && row < y.in_limit)
				expect_row(part->a.map, row);
		}
		if (part->b.map)
			expect_row(part->b.map, y.b + i * y.b_step);
	}
}

static void load(void *context, struct npu_map *map, int32_t first, int32_t end)
{
	assert_true(!map->uses.producer || map->uses.producer->index < walk.first);
	put_rows(map, first, end);
}

static void compute(void *context, struct npu_layer *layer, int32_t first, int32_t end)
{
	assert_int_equal(first, buffer_of(layer->output)->end);
	NPU_FOR_EACH(part, &layer->parts)
		for (int32_t image = 0; image < part->images; image++)
			expect_inputs(part, npu_part_image_rows(part, image), first, end);
	put_rows(layer->output, first, end);
}

/* Walks once for the sizes, and again through buffers with no row to spare. */
static void follow(int first, int end, int32_t stripe_bytes)
{
	walk = npu_walk_create(&segment);
	npu_walk_select(&walk, first, end);
	npu_walk_run(&walk, stripe_bytes);
	buffers = NPU_ALLOCATE(&compiler, struct model_buffer, segment.map_count + 1);
	NPU_FOR_EACH(map, &walk.maps) {
		int32_t rows = MAX(npu_walk_map(&walk, *map)->held_rows, 1);

		assert_in_range(npu_walk_buffer_rows(&walk, *map, false), rows, (*map)->rows);
		assert_in_range(npu_walk_buffer_rows(&walk, *map, true), rows, (*map)->rows);
		buffer_of(*map)->rows = rows;
		buffer_of(*map)->slots = NPU_ALLOCATE(&compiler, int32_t, rows);
	}
	walk.load = load;
	walk.compute = compute;
	npu_walk_run(&walk, stripe_bytes);
	for (int i = first; i < end; i++) {
		const struct npu_map *map = segment.layers.items[i]->output;

		if (map->uses.must_store || map->uses.last_layer >= end)
			assert_int_equal(buffer_of(map)->arrivals, map->rows);
	}
}

static void follow_short_groups(void)
{
	static const int32_t stripes[] = { NPU_TIGHT_STRIPE, NPU_NARROW_STRIPE, 700, 4096,
					   1 << 20 };
	int count = MIN((int)segment.layers.count, 12);

	for (int first = 0; first < count; first++)
		for (int end = first + 1;
		     end <= count && segment.layers.items[end - 1]->barrier < first; end++)
			for (size_t i = 0; i < NPU_COUNT_OF(stripes); i++)
				follow(first, end, stripes[i]);
}

static void no_row_is_dropped_where_branches_join(void)
{
	for (int i = 0; i < TARGET_COUNT; i++) {
		uint32_t x, y;

		begin();
		x = add_tensor(HALVES, NPU_SHAPE(1, 37, 10, 8));
		y = add_residual_block(add_depthwise(add_residual_block(x, 8), 8, 5, 2), 8);
		end(x, add_pool(y, 2, 2));
		lower_graph(targets[i]);
		split_and_analyze();
		follow_short_groups();
	}
}

static void no_row_is_dropped_in_random_graphs(void)
{
	for (uint64_t seed = 0; seed < 100; seed++) {
		analyze_random_graph(seed);
		follow_short_groups();
	}
}

static void follow_narrowly(void)
{
	lower_graph(targets[0]);
	split_and_analyze();
	follow(0, (int)segment.layers.count, NPU_NARROW_STRIPE);
}

static const struct model_buffer *input_buffer(int layer)
{
	return buffer_of(segment.layers.items[layer]->inputs.items[0].map);
}

static void a_chain_holds_only_its_windows(void)
{
	uint32_t x;

	begin();
	x = add_tensor(HALVES, NPU_SHAPE(1, 100, 8, 16));
	end(x, add_conv(add_depthwise(add_conv(x, 16, 16, 3, 1), 16, 5, 2), 16, 16, 1, 1));
	follow_narrowly();
	assert_int_equal(input_buffer(0)->rows, 3);
	assert_int_equal(input_buffer(1)->rows, 5);
	assert_int_equal(input_buffer(2)->rows, 1);
}

/* Row r of the sum needs input row r, and through the two kernels the rows up to r + 2. */
static void a_shortcut_holds_only_what_the_other_branch_lags(void)
{
	uint32_t x;

	begin();
	x = add_tensor(HALVES, NPU_SHAPE(1, 100, 8, 16));
	end(x, add_residual_block(x, 16));
	follow_narrowly();
	assert_int_equal(input_buffer(0)->rows, 3);
	assert_int_equal(input_buffer(0)->arrivals, 100);
}

static void rows_that_a_stride_skips_are_not_loaded(void)
{
	uint32_t x;

	begin();
	x = add_tensor(HALVES, NPU_SHAPE(1, 30, 6, 4));
	end(x, add_conv(x, 4, 4, 1, 3));
	follow_narrowly();
	assert_int_equal(input_buffer(0)->arrivals, 10);
}

static void rows_that_a_stride_skips_are_still_made_for_others(void)
{
	uint32_t x, y, z;

	begin();
	x = add_tensor(HALVES, NPU_SHAPE(1, 30, 6, 4));
	y = add_conv(x, 4, 4, 3, 1);
	z = add_conv(y, 4, 4, 1, 3);
	assert_ok(finish(LIST(x), LIST(y, z)));
	follow_narrowly();
	assert_int_equal(input_buffer(1)->arrivals, 30);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		STAGE_TEST(no_row_is_dropped_where_branches_join),
		STAGE_TEST(no_row_is_dropped_in_random_graphs),
		STAGE_TEST(a_chain_holds_only_its_windows),
		STAGE_TEST(a_shortcut_holds_only_what_the_other_branch_lags),
		STAGE_TEST(rows_that_a_stride_skips_are_not_loaded),
		STAGE_TEST(rows_that_a_stride_skips_are_still_made_for_others),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
