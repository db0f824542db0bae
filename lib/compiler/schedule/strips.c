// SPDX-License-Identifier: MIT
/*
 * Cuts a chain of layers over a wide image into strips of columns, so that they can still be fused.
 *
 * Each strip is a copy of the whole chain, whose maps are windows on the chain's own. A window
 * holds the strip's share of the columns, and those beside it that the later layers of the strip
 * read. Neighbouring strips both compute those, and get the same bytes.
 */
#include "compiler/line.h"

#define MAX_LAYERS 8
#define MAX_MAPS (3 * MAX_LAYERS)
#define MAX_STRIPS 64
#define MAX_WIDENINGS 64
/* Shares of the activation memory. Wide rows leave no room for fusing, and narrow ones end a chain.
 */
#define WIDE_SHARE 10
#define NARROW_SHARE 32
#define SPARE_ROWS 2 /* that a buffer needs beyond a window's */

/* The bytes of a map's rows that the strip in hand has. */
struct window {
	struct npu_map *whole, *map;
	int64_t first, end;
	int64_t rows; /* that are needed at once */
	bool is_written, is_passed_on;
};

struct chain {
	struct npu_compiler *compiler;
	struct npu_layer **layers;
	int count;
	struct window windows[MAX_MAPS];
	int window_count;
	int64_t weight_rows;
	double cycles;
};

static struct window *find_window(struct chain *chain, const struct npu_map *map)
{
	for (int i = 0; i < chain->window_count; i++)
		if (chain->windows[i].whole == map)
			return &chain->windows[i];
	return NULL;
}

static const struct npu_storage *root_of(const struct npu_storage *storage)
{
	while (storage && storage->parent)
		storage = storage->parent;
	return storage;
}

/* Whether the chain writes these bytes through another map, so that they are late for a strip. */
static bool is_written_otherwise(const struct chain *chain, const struct npu_storage *storage,
				 const struct npu_map *map)
{
	for (const struct window *window = chain->windows;
	     window < chain->windows + chain->window_count; window++)
		if (window->is_written && window->whole != map &&
		    root_of(window->whole->storage) == root_of(storage))
			return true;
	return false;
}

static bool note_input(struct chain *chain, struct npu_map *map, int64_t rows)
{
	struct window *window = find_window(chain, map);

	if (!map)
		return true;
	if (is_written_otherwise(chain, map->storage, map) ||
	    (!window && chain->window_count == MAX_MAPS - 1))
		return false;
	if (!window) {
		window = &chain->windows[chain->window_count++];
		*window = (struct window){ .whole = map };
	}
	window->rows = MAX(window->rows, rows);
	window->is_passed_on = window->is_written;
	return true;
}

static bool is_above(const struct npu_map *map, int32_t share, const struct npu_target *target)
{
	return map && map->rows > 1 && map->row_bytes > (int32_t)target->activation_bytes / share;
}

/* Returns false if the layer cannot join, and then leaves the chain unfit for use. */
static bool add_layer(struct chain *chain, const struct npu_layer *layer)
{
	const struct npu_target *target = &chain->compiler->target;
	const struct npu_weights *previous = NULL;
	bool is_narrow = !is_above(layer->output, NARROW_SHARE, target);

	NPU_FOR_EACH(part, &layer->parts) {
		const struct npu_weights *weights = part->weights;

		if (!npu_part_can_be_cut(part) ||
		    !note_input(chain, part->a.map, npu_axis_span(&part->y)) ||
		    !note_input(chain, part->b.map, 1) ||
		    (weights && (weights->filter.weights.storage || weights->filter.bias.storage)))
			return false;
		if (weights && weights != previous)
			chain->weight_rows +=
				(int64_t)npu_part_tiles(part, target) * weights->tile_rows;
		previous = weights;
		chain->cycles += npu_part_likely_cycles(part, target);
		is_narrow &= !is_above(part->a.map, NARROW_SHARE, target);
	}
	if (is_narrow || chain->count == MAX_LAYERS || chain->window_count == MAX_MAPS ||
	    chain->weight_rows > target->weight_rows)
		return false;
	chain->windows[chain->window_count++] =
		(struct window){ .whole = layer->output, .rows = 1, .is_written = true };
	chain->count++;
	return true;
}

static struct chain longest_chain(struct npu_compiler *compiler, struct npu_layer **layers,
				  size_t count)
{
	struct chain chain = { .compiler = compiler, .layers = layers }, longer = chain;

	while ((size_t)chain.count < count && add_layer(&longer, layers[chain.count]))
		chain = longer;
	return chain;
}

/* One strip is enough if the chain fits or can be folded, or if the array hides its traffic. */
static int64_t count_strips(const struct chain *chain)
{
	const struct npu_target *target = &chain->compiler->target;
	bool has_tall_window = false, has_wide_map = false;
	double traffic = 0;
	int64_t bytes = 0;

	for (const struct window *window = chain->windows;
	     window < chain->windows + chain->window_count; window++) {
		const struct npu_map *map = window->whole;

		bytes += MIN(window->rows + SPARE_ROWS, map->rows) * map->row_bytes;
		has_wide_map |= is_above(map, WIDE_SHARE, target);
		has_tall_window |= window->rows > 1;
		if (window->is_passed_on)
			traffic += 2.0 * map->rows * map->row_bytes;
	}
	if (!has_wide_map || !has_tall_window ||
	    traffic / npu_target_read_bytes(target) < chain->cycles / 4)
		return 1;
	return howmany(bytes, target->activation_bytes / 4 * 3);
}

static bool widen(struct window *window, struct npu_stretch stretch)
{
	struct window before = *window;

	window->first = MIN(window->first, stretch.first);
	window->end = MAX(window->end, stretch.end);
	return window->first != before.first || window->end != before.end;
}

/* The part's columns that write any byte of the window. It may have none. */
static struct npu_part part_within(const struct npu_part *part, const struct window *window)
{
	int32_t first =
		npu_part_columns_before(part, window->first - npu_part_output_bytes(part) + 1);
	struct npu_part piece = *part;

	piece.x = npu_axis_select(part->x, first, 1,
				  npu_part_columns_before(part, window->end) - first);
	return piece;
}

/* A window is stored whole, so it must end where no output lies across. */
static bool widen_to_whole_outputs(const struct npu_layer *layer, struct window *window)
{
	for (int turn = 0; turn < MAX_WIDENINGS; turn++) {
		bool has_grown = false;

		NPU_FOR_EACH(part, &layer->parts) {
			struct npu_part piece = part_within(part, window);

			has_grown |= piece.x.count && widen(window, npu_stretch_of_output(&piece));
		}
		if (!has_grown)
			return true;
	}
	return false;
}

/* Returns the strip's likely cycles, or a negative number if it has no windows. */
static double find_windows(struct chain *chain, int64_t strip, int64_t strips)
{
	double cycles = 0;

	for (struct window *window = chain->windows; window < chain->windows + chain->window_count;
	     window++) {
		int64_t bytes = window->whole->row_bytes;

		window->first = window->is_written ? bytes * strip / strips : bytes;
		window->end = window->is_written ? howmany(bytes * (strip + 1), strips) : 0;
	}
	for (int i = chain->count - 1; i >= 0; i--) {
		struct window *output = find_window(chain, chain->layers[i]->output);

		if (!widen_to_whole_outputs(chain->layers[i], output))
			return -1;
		NPU_FOR_EACH(part, &chain->layers[i]->parts) {
			struct npu_part piece = part_within(part, output);
			struct npu_stretch a = npu_stretch_of_a(&piece);

			if (!piece.x.count)
				continue;
			if (a.map)
				widen(find_window(chain, a.map), a);
			if (piece.b.map)
				widen(find_window(chain, piece.b.map), npu_stretch_of_b(&piece));
			cycles += npu_part_likely_cycles(&piece, &chain->compiler->target);
		}
	}
	return cycles;
}

static bool is_worth_cutting(struct chain *chain, int64_t strips)
{
	double cycles = 0;

	if (strips < 2 || strips > MAX_STRIPS)
		return false;
	for (int64_t strip = 0; strip < strips; strip++) {
		double more = find_windows(chain, strip, strips);

		if (more < 0)
			return false;
		cycles += more;
	}
	return cycles < chain->cycles * 5 / 4;
}

static void move_to_window(struct chain *chain, struct npu_channels *use)
{
	const struct window *window = find_window(chain, use->map);

	if (!window)
		return;
	use->map = window->map;
	use->first -= (int32_t)window->first;
}

static struct npu_layer *copy_layer(struct chain *chain, const struct npu_layer *layer)
{
	const struct window *output = find_window(chain, layer->output);
	struct npu_layer *copy = npu_layer_create(chain->compiler, layer->operation, output->map);

	copy->table = layer->table;
	NPU_FOR_EACH(part, &layer->parts) {
		struct npu_part piece = part_within(part, output);

		if (!piece.x.count)
			continue;
		npu_part_count_from_its_first_column(&piece);
		move_to_window(chain, &piece.a);
		move_to_window(chain, &piece.b);
		move_to_window(chain, &piece.out);
		npu_layer_add_part(chain->compiler, copy, &piece);
	}
	return copy;
}

static void add_strip(struct chain *chain, npu_layer_list *result)
{
	for (struct window *window = chain->windows; window < chain->windows + chain->window_count;
	     window++) {
		const struct npu_map *whole = window->whole;

		window->map = NPU_ALLOCATE(chain->compiler, struct npu_map, 1);
		*window->map = (struct npu_map){
			.storage = whole->storage,
			.rows = whole->rows,
			.row_bytes = (int32_t)(window->end - window->first),
			.row_view = whole->row_view,
			.row_step = 1,
			.run_bytes = (int32_t)(window->end - window->first),
		};
		window->map->row_view.offset += (int32_t)window->first;
	}
	for (int i = 0; i < chain->count; i++) {
		struct npu_layer *copy = copy_layer(chain, chain->layers[i]);

		*NPU_APPEND(chain->compiler, result) = copy;
	}
}

void npu_segment_cut_strips(struct npu_segment *segment)
{
	struct npu_compiler *compiler = segment->compiler;
	const npu_layer_list *layers = &segment->layers;
	npu_layer_list result = { 0 };

	for (size_t i = 0; i < layers->count;) {
		struct chain chain = longest_chain(compiler, &layers->items[i], layers->count - i);
		int64_t strips = count_strips(&chain);

		compiler->operation = layers->items[i]->operation;
		if (!is_worth_cutting(&chain, strips)) {
			*NPU_APPEND(compiler, &result) = layers->items[i++];
			continue;
		}
		for (int64_t strip = 0; strip < strips; strip++) {
			find_windows(&chain, strip, strips);
			add_strip(&chain, &result);
		}
		i += chain.count;
	}
	segment->layers = result;
}
