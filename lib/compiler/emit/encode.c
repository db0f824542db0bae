// SPDX-License-Identifier: MIT
/*
 * Turns a part's grid into the loops of compute commands. A part counts in rows and pixels of
 * maps, and a command in bytes on chip, with the steps worked out so that the engine only adds.
 * Input A wraps round its circular buffer by itself. B and the output do not, so a command ends
 * where either would.
 */
#include "compiler/emit/encode.h"

#include <stdlib.h>

#include "compiler/emit/routine.h"
#include "compiler/emit/shuffle.h"

#define MAX_ROW_BYTES (1 << 20)
#define MAX_ROW_REACH 65536

bool npu_part_is_encodable(const struct npu_part *part)
{
	int64_t reach = (int64_t)(part->x.count - 1) * part->x.in_step + npu_axis_span(&part->x);
	int64_t offset = llabs((int64_t)part->x.in - part->x.in_first) +
			 (int64_t)(npu_part_window_columns(part) - part->x.taps) * part->x.tap_step;
	int64_t channels = (int64_t)part->channels * (npu_part_is_flat(part) ? part->x.count : 1);

	return reach <= NPU_MAX_TURNS && part->x.count <= NPU_MAX_TURNS &&
	       channels << part->arithmetic->joins <= NPU_MAX_TURNS &&
	       (reach + offset + npu_part_cell_pixels(part)) * part->a.pixel_bytes < MAX_ROW_BYTES;
}

struct npu_engine_scale npu_encode_scale(struct npu_rescale rescale)
{
	int32_t shift = 31 - NPU_MIN_SHIFT - rescale.shift;

	/* Any larger factor saturates just the same. */
	return (struct npu_engine_scale){
		.multiplier = shift < 0 && rescale.multiplier ? INT32_MAX : rescale.multiplier,
		.shift = (uint8_t)MAX(shift, 0),
	};
}

static enum npu_mode mode_of(const struct npu_part *part)
{
	static const enum npu_mode modes[] = {
		[NPU_METHOD_CONV] = NPU_MODE_CONV, [NPU_METHOD_DEPTHWISE] = NPU_MODE_WALK,
		[NPU_METHOD_SUM] = NPU_MODE_SUM,   [NPU_METHOD_MAX] = NPU_MODE_MAX,
		[NPU_METHOD_ADD] = NPU_MODE_ADD,   [NPU_METHOD_MUL] = NPU_MODE_MUL,
	};

	if (part->arithmetic->routine)
		return part->b.map ? NPU_MODE_ADD : NPU_MODE_REDUCE;
	if (npu_holds_sums(&part->arithmetic->a))
		return NPU_MODE_REDUCE;
	return part->gait == NPU_GAIT_SLIDE ? NPU_MODE_SLIDE : modes[part->arithmetic->method];
}

static struct npu_compute encode_arithmetic(const struct npu_part *part)
{
	const struct npu_arithmetic *arithmetic = part->arithmetic;
	struct npu_engine_scale scale = { 0 };
	struct npu_compute command;

	if (!arithmetic->rescales_by_channel || arithmetic->adds)
		scale = npu_encode_scale(arithmetic->rescale);
	command = (struct npu_compute){
		.mode = mode_of(part),
		.shape = part->shape.group_bits,
		.vectors_last = part->shape.more_vectors,
		.horner = part->gait == NPU_GAIT_HORNER,
		.run_gap = part->shape.row_gap,
		.adds = arithmetic->adds,
		.pools = arithmetic->pools,
		.sum_is_b = arithmetic->sum_is_b,
		.sum_zero_point = arithmetic->sum_zero_point,
		.wide = npu_holds_sums(&arithmetic->out),
		.splits = arithmetic->splits,
		.joins = arithmetic->joins,
		.is_long = arithmetic->is_long,
		.a_halves = npu_holds_halves(&arithmetic->a),
		.b_halves = npu_holds_halves(&arithmetic->b),
		.a_signed = arithmetic->a.is_signed,
		.a_zero_point = npu_zero_byte(&arithmetic->a),
		.a_negate = arithmetic->negates_a,
		.b_signed = arithmetic->b.is_signed,
		.b_zero_point = npu_zero_byte(&arithmetic->b),
		.b_negate = arithmetic->negates_b,
		.b_multiplier = arithmetic->b_rescale.multiplier,
		.b_shift = -arithmetic->b_rescale.shift,
		.common_scale = !arithmetic->rescales_by_channel,
		.multiplier = scale.multiplier,
		.shift = scale.shift,
		.round_once = arithmetic->rounds_once,
		.out_signed = arithmetic->out.is_signed,
		.out_zero_point = npu_zero_byte(&arithmetic->out),
		.out_min = arithmetic->min & UINT8_MAX,
		.out_max = arithmetic->max & UINT8_MAX,
	};
	if (npu_uses_math(arithmetic))
		npu_encode_math(&command, arithmetic);
	return command;
}

void npu_touch_rows(struct npu_stream *stream, enum npu_unit unit, const struct npu_map *map,
		    int64_t first, int64_t end, bool writes)
{
	int32_t slots = map->lodging.buffer->rows;

	for (first = MAX(first, end - slots); first < end;) {
		int64_t rows = MIN(end - first, slots - first % slots);

		npu_stream_touch(stream, unit, NPU_SPACE_ACTIVATIONS, npu_row_address(map, first),
				 rows * map->spacing.pitch, writes);
		first += rows;
	}
}

/* The part's own row numbers below this output row. */
static int32_t rows_before(const struct npu_axis *y, int32_t output_row)
{
	return MIN(howmany(MAX(output_row - y->out, 0), y->out_step), y->count);
}

static uint64_t worst_cycles(const struct npu_part *part, int32_t rows, int32_t tiles,
			     const struct npu_target *target)
{
	return (npu_part_worst_row_cycles(part, target) * rows + npu_part_vectors(part)) * tiles +
	       NPU_COMMAND_WORST_CYCLES +
	       (part->arithmetic->routine ? NPU_MAX_LAPS * NPU_LAP_CYCLES : 0);
}

static int32_t image_of_row(const struct npu_part *part, int32_t output_row)
{
	return output_row / (part->out.map->rows / part->images);
}

uint64_t npu_portion_worst_cycles(const struct npu_part *part, const struct npu_portion *portion,
				  const struct npu_target *target)
{
	int32_t last = image_of_row(part, portion->end_row - 1);
	uint64_t cycles = 0;

	if (part->shuffle)
		return npu_shuffle_worst_cycles(part, portion);
	for (int32_t image = image_of_row(part, portion->first_row); image <= last; image++) {
		struct npu_axis y = npu_part_image_rows(part, image);
		int32_t rows =
			rows_before(&y, portion->end_row) - rows_before(&y, portion->first_row);

		if (rows)
			cycles += worst_cycles(part, rows, portion->tiles, target) +
				  (part->gait == NPU_GAIT_RELAY
					   ? worst_cycles(part, 0, portion->tiles, target)
					   : 0);
	}
	return cycles;
}

static int64_t buffer_offset(const struct npu_map *map, int64_t rows)
{
	int64_t slots = map->lodging.buffer->rows;

	return (rows % slots + slots) % slots * map->spacing.pitch;
}

static void encode_rows(struct npu_compute *command, const struct npu_part *part,
			const struct npu_axis *y)
{
	int64_t read_rows = npu_reads_window_rows(part->arithmetic) ? NPU_WINDOW_ROWS : 1;
	int64_t tap_step = y->taps > 1 ? y->tap_step : 0, above = (int64_t)y->in - y->in_first;
	const struct npu_map *a = part->a.map;

	command->rows_last = y->count - 1;
	command->kernel_rows_last = y->taps - 1;
	command->out_address += npu_row_address(part->out.map, y->out);
	command->out_row_step = y->count > 1 ? y->out_step * part->out.map->spacing.pitch : 0;
	if (part->b.map) {
		command->b_address += npu_row_address(part->b.map, y->b);
		command->b_row_step = y->count > 1 ? y->b_step * part->b.map->spacing.pitch : 0;
	}
	if (!a)
		return;
	command->a_base += npu_row_address(a, 0);
	command->a_size = (int64_t)a->lodging.buffer->rows * a->spacing.pitch;
	command->a_row = buffer_offset(a, y->in);
	command->a_row_step = buffer_offset(a, y->in_step);
	command->a_tap_step = buffer_offset(a, tap_step);
	command->a_tap2_step = buffer_offset(a, 2 * tap_step);
	command->a_read_step = buffer_offset(a, read_rows * tap_step);
	command->y = MAX(MIN(above, 0), -2 * MAX_ROW_REACH);
	command->y_limit =
		npu_clamp(y->in_limit - y->in_first - MAX(above, 0), 0, 2 * MAX_ROW_REACH - 1);
	command->y_step = y->count > 1 ? y->in_step : 0;
	command->y_tap_step = tap_step;
	command->y_read_step = read_rows * tap_step;
}

/* Turns the loop over rows into one over pairs of them. */
static void encode_pairs(struct npu_compute *command, const struct npu_part *part,
			 const struct npu_axis *y)
{
	command->paired = 1;
	command->odd_rows = y->count % 2;
	command->rows_last = howmany(y->count, 2) - 1;
	if (!part->a.map)
		return;
	command->a_tap_step = command->a_row_step;
	command->y_tap_step = command->y_step;
	command->a_row_step = buffer_offset(part->a.map, 2 * (int64_t)y->in_step);
	command->y_step *= 2;
}

/* The lower pixel of each pair is in the row's second half. Of an odd row, both have the middle. */
static void encode_halves(struct npu_compute *command, const struct npu_part *part)
{
	int64_t distance = part->x.count / 2;

	command->paired = 1;
	command->columns_last -= distance;
	command->a_tap_step = distance * command->x_step;
	command->y_tap_step = 0;
	command->out_row_step = distance * command->out_column_step;
}

/* A window of one row would use one of the three reads, so its columns take the place of rows. */
static void turn_window(struct npu_compute *command, const struct npu_part *part)
{
	struct npu_interior interior = npu_axis_interior(&part->x, 1);

	if ((command->mode != NPU_MODE_SUM && command->mode != NPU_MODE_MAX) || !part->a.map ||
	    part->y.taps > 1 || part->x.taps == 1 || interior.end - interior.first < part->x.count)
		return;
	command->kernel_rows_last = command->kernel_columns_last;
	command->kernel_columns_last = 0;
	command->a_tap_step = command->x_tap_step;
	command->a_tap2_step = 2 * command->x_tap_step % command->a_size;
	command->a_read_step = NPU_WINDOW_ROWS * command->x_tap_step % command->a_size;
}

/*
 * The window keeps a row's last columns when the next row starts. If those were padding, they
 * serve as the new row's padding too. A command starts with a window of zeros.
 */
static void encode_slide(struct npu_compute *command, const struct npu_part *part)
{
	const struct npu_axis *x = &part->x;
	int64_t step = npu_axis_column_step(x), stride = x->count > 1 ? x->in_step / step : 1;
	int64_t columns = (x->count - 1) * stride + x->taps;
	int64_t shared = MIN(x->in_first - x->in, x->in + (columns - 1) * step + 1 - x->in_limit);

	shared = MIN(howmany(MAX(shared, 0), step), x->taps - 1);
	command->two_passes = part->y.taps > NPU_WINDOW_ROWS;
	command->slide_columns = x->taps;
	command->slide_lead = x->taps - 1 - shared;
	command->slide_stride = stride;
	command->columns_last = columns - shared - 1;
	command->kernel_columns_last = 0;
	command->x_step = columns > 1 ? step * part->a.pixel_bytes : 0;
	command->x += shared * command->x_step;
}

/* Too few outputs for a relay walk instead, over the kernel's columns of zeros as well. */
static void encode_relay(struct npu_compute *command, const struct npu_part *part)
{
	int32_t zeros = npu_part_window_columns(part) - part->x.taps;

	if (part->x.count < NPU_WINDOW_COLUMNS) {
		command->x -= zeros * command->x_tap_step;
		command->kernel_columns_last += zeros;
		return;
	}
	command->relay = 1;
	command->columns_last = part->x.count / NPU_WINDOW_COLUMNS - 1;
	command->kernel_columns_last += NPU_WINDOW_COLUMNS - 1;
	command->slide_lead = NPU_WINDOW_COLUMNS - 1 - zeros;
	command->x_step = command->columns_last ? command->x_step * NPU_WINDOW_COLUMNS : 0;
}

static void encode_columns(struct npu_compute *command, const struct npu_part *part)
{
	const struct npu_axis *x = &part->x;
	int64_t pixel = part->a.pixel_bytes;

	command->columns_last = x->count - 1;
	command->kernel_columns_last = x->taps - 1;
	command->a_base = x->in_first * pixel + part->a.first;
	command->x = (x->in - x->in_first) * pixel;
	command->x_limit = part->a.map ? (x->in_limit - x->in_first) * pixel : 0;
	command->x_tap_step = x->taps > 1 ? x->tap_step * pixel : 0;
	command->b_address = (int64_t)x->b * part->b.pixel_bytes + part->b.first;
	command->out_address = (int64_t)x->out * part->out.pixel_bytes + part->out.first;
	if (x->count > 1) {
		command->x_step = x->in_step * pixel;
		command->b_column_step = (int64_t)x->b_step * part->b.pixel_bytes;
		command->out_column_step = (int64_t)x->out_step * part->out.pixel_bytes;
	}
	if (command->mode == NPU_MODE_SLIDE) {
		encode_slide(command, part);
	} else if (part->gait == NPU_GAIT_RELAY) {
		encode_relay(command, part);
	} else if (command->mode == NPU_MODE_CONV && npu_part_joins_taps(part)) {
		command->run_last = x->taps * pixel - 1;
		command->kernel_columns_last = 0;
	} else if (command->mode == NPU_MODE_CONV) {
		command->run_last = npu_part_input_bytes(part) - 1;
	}
}

static void encode_tile_steps(struct npu_compute *command, const struct npu_part *part,
			      int32_t first_tile, const struct npu_target *target)
{
	int64_t channels = npu_part_tile_channels(part, target);

	if (command->mode != NPU_MODE_CONV)
		command->a_tile_step = channels * part->arithmetic->a.element_bytes;
	if (command->mode == NPU_MODE_REDUCE)
		command->run_last = 4 * (int64_t)target->columns - 1;
	command->b_tile_step = part->b.map ? channels : 0;
	command->b_address += first_tile * command->b_tile_step;
	/* The engine has already stepped over the tile's vectors, and addresses wrap. */
	if (command->adds)
		command->b_column_step = (command->b_column_step - channels) & (MAX_ROW_BYTES - 1);
	command->a_base += first_tile * command->a_tile_step;
}

static void encode_tiles(struct npu_compute *command, const struct npu_part *part,
			 const struct npu_portion *portion, const struct npu_target *target)
{
	int64_t tile_channels = npu_part_tile_channels(part, target);
	int64_t first = portion->first_tile * tile_channels;
	int64_t channels = MIN(part->channels - first, portion->tiles * tile_channels);

	if (npu_part_is_flat(part)) {
		channels = (int64_t)part->x.count * part->channels;
		command->columns_last = 0;
	}
	command->channels_last = (channels << part->arithmetic->joins) - 1;
	command->out_address += first * part->arithmetic->out.element_bytes;
	command->weight_row = (int64_t)(portion->weight_row % target->weight_rows);
	command->tile_rows = part->weights ? part->weights->tile_rows : 0;
	command->use_table = portion->table_slot >= 0 && !part->is_unfinished;
	command->table_slot = MAX(portion->table_slot, 0);
	if (command->routine)
		npu_encode_routine_tile(command, part, portion->first_tile, target);
	else
		encode_tile_steps(command, part, portion->first_tile, target);
}

/* The two vectors of a split sum follow each other, and the engine takes them as kernel rows. */
static void encode_split_sums(struct npu_compute *command)
{
	command->kernel_rows_last = 1;
	command->a_read_step = command->run_last + 1;
}

static void touch(struct npu_stream *stream, const struct npu_part *part, const struct npu_axis *y,
		  const struct npu_portion *portion)
{
	const struct npu_target *target = &stream->compiler->target;
	uint64_t row_bytes = npu_target_row_weights(target);
	int64_t last = y->count - 1;

	if (part->a.map)
		npu_touch_rows(stream, NPU_UNIT_COMPUTE, part->a.map, MAX(y->in, y->in_first),
			       MIN(y->in + last * y->in_step + npu_axis_span(y), y->in_limit),
			       false);
	if (part->b.map)
		npu_touch_rows(stream, NPU_UNIT_COMPUTE, part->b.map, y->b,
			       y->b + last * y->b_step + 1, false);
	npu_touch_rows(stream, NPU_UNIT_COMPUTE, part->out.map, y->out,
		       y->out + last * y->out_step + 1, true);
	if (part->weights)
		npu_stream_touch(stream, NPU_UNIT_COMPUTE, NPU_SPACE_WEIGHTS,
				 portion->weight_row * row_bytes,
				 row_bytes * portion->tiles * part->weights->tile_rows, false);
	if (portion->table_slot >= 0)
		npu_stream_touch(stream, NPU_UNIT_COMPUTE, NPU_SPACE_TABLES,
				 (uint64_t)portion->table_slot * NPU_TABLE_BYTES, NPU_TABLE_BYTES,
				 false);
}

static int32_t rows_until_wrap(const struct npu_map *map, int32_t row, int32_t step)
{
	return map && step
		       ? howmany(map->lodging.buffer->rows - row % map->lodging.buffer->rows, step)
		       : INT32_MAX;
}

static void encode_command(struct npu_stream *stream, const struct npu_part *part,
			   const struct npu_axis *y, const struct npu_portion *portion,
			   bool pairs_halves)
{
	const struct npu_target *target = &stream->compiler->target;
	struct npu_compute command = encode_arithmetic(part);

	encode_columns(&command, part);
	encode_tiles(&command, part, portion, target);
	encode_rows(&command, part, y);
	turn_window(&command, part);
	if (command.splits && command.mode == NPU_MODE_REDUCE)
		encode_split_sums(&command);
	if (pairs_halves)
		encode_halves(&command, part);
	else if (y->count > 1 && npu_part_pairs_rows(part, target))
		encode_pairs(&command, part, y);
	touch(stream, part, y, portion);
	npu_stream_compute(stream, &command, worst_cycles(part, y->count, portion->tiles, target));
}

/* Both pixels of a pair have the same padding, so the borders go alone. */
static void encode_lone_row(struct npu_stream *stream, const struct npu_part *part,
			    const struct npu_axis *y, const struct npu_portion *portion)
{
	struct npu_interior interior = npu_axis_interior(&part->x, npu_part_cell_pixels(part));
	const int32_t cuts[] = { 0, interior.first, interior.end, part->x.count };

	for (int i = 0; i < 3; i++) {
		struct npu_part third = *part;

		third.x = npu_axis_select(part->x, cuts[i], 1, cuts[i + 1] - cuts[i]);
		if (third.x.count)
			encode_command(stream, &third, y, portion, i == 1);
	}
}

static void encode_image(struct npu_stream *stream, const struct npu_part *part,
			 struct npu_axis rows, const struct npu_portion *portion)
{
	int32_t end = rows_before(&rows, portion->end_row);

	for (int32_t first = rows_before(&rows, portion->first_row); first < end;) {
		struct npu_axis y = npu_axis_select(rows, first, 1, end - first);

		y.count = MIN(y.count, rows_until_wrap(part->out.map, y.out, y.out_step));
		y.count = MIN(y.count, rows_until_wrap(part->b.map, y.b, y.b_step));
		y.count = MIN(y.count, y.in_step > NPU_MAX_ROW_STEP
					       ? 1
					       : MAX_ROW_REACH / 2 / MAX(y.in_step, 1));
		if (y.count == 1 && npu_part_pairs_halves(part, &stream->compiler->target))
			encode_lone_row(stream, part, &y, portion);
		else
			encode_command(stream, part, &y, portion, false);
		first += y.count;
	}
}

/* The columns that a relay would leave over are one more, which computes some of them again. */
static void encode_uneven_relay(struct npu_stream *stream, const struct npu_part *part,
				const struct npu_portion *portion)
{
	int32_t count = part->x.count;
	struct npu_part piece = *part;

	piece.x.count = count - count % NPU_WINDOW_COLUMNS;
	npu_encode_portion(stream, &piece, portion);
	piece.x = npu_axis_select(part->x, count - NPU_WINDOW_COLUMNS, 1, NPU_WINDOW_COLUMNS);
	npu_encode_portion(stream, &piece, portion);
}

void npu_encode_portion(struct npu_stream *stream, const struct npu_part *part,
			const struct npu_portion *portion)
{
	int32_t last = image_of_row(part, portion->end_row - 1);
	struct npu_part in_place;

	if (part->shuffle) {
		npu_encode_shuffle(stream, part, portion);
		return;
	}
	if (part->gait == NPU_GAIT_RELAY && part->x.count > NPU_WINDOW_COLUMNS &&
	    part->x.count % NPU_WINDOW_COLUMNS) {
		encode_uneven_relay(stream, part, portion);
		return;
	}
	/* To the other stages, a part that pools its own output has no B. */
	if (part->arithmetic->pools && part->arithmetic->adds) {
		in_place = *part;
		npu_part_read_b_like_output(&in_place, part->out.map);
		part = &in_place;
	}
	for (int32_t image = image_of_row(part, portion->first_row); image <= last; image++)
		encode_image(stream, part, npu_part_image_rows(part, image), portion);
}
