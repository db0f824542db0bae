// SPDX-License-Identifier: MIT
/*
 * The commands of a folded layer. The rows of a folded map lie end to end in its circular buffer,
 * so any stretch of a line is one row to a command, until it comes to the buffer's end. A line is
 * cut there. A window may still lie across that end, so the bytes that it lacks are first copied
 * from the buffer's start to a guard behind its end.
 */
#include "compiler/emit/folded.h"

#include "compiler/line.h"

struct cutter {
	struct npu_stream *stream; /* NULL to count the cycles only */
	const struct npu_target *target;
	struct npu_portion portion;
	uint64_t worst_cycles;
};

/* A stretch on chip, as the map of one row that a command sees. */
struct lodged_stretch {
	struct npu_map map;
	struct npu_chip_buffer buffer;
};

static struct npu_channels lodge(struct lodged_stretch *lodged, int64_t address, int64_t bytes,
				 int32_t pixel_bytes)
{
	lodged->buffer = (struct npu_chip_buffer){ .rows = 1, .address = (uint32_t)address };
	lodged->map = (struct npu_map){ .rows = 1,
					.row_bytes = (int32_t)bytes,
					.spacing.pitch = (int32_t)bytes,
					.lodging.buffer = &lodged->buffer };
	return (struct npu_channels){ &lodged->map, pixel_bytes, 0 };
}

static int64_t address_of(const struct npu_stretch *stretch)
{
	return npu_row_address(stretch->map, npu_stretch_row(stretch, stretch->first)) +
	       stretch->first % stretch->map->row_bytes;
}

static int64_t buffer_end(const struct npu_map *map)
{
	return npu_row_address(map, 0) + (int64_t)map->lodging.buffer->rows * map->spacing.pitch;
}

static void run(struct cutter *cutter, const struct npu_part *part,
		const struct npu_portion *portion)
{
	if (cutter->stream)
		npu_encode_portion(cutter->stream, part, portion);
	else
		cutter->worst_cycles += npu_portion_worst_cycles(part, portion, cutter->target);
}

static void fill_guard(struct cutter *cutter, const struct npu_map *map, int64_t bytes)
{
	static const struct npu_arithmetic copy = NPU_ARITHMETIC_OF_A_COPY;
	struct lodged_stretch start, guard;
	struct npu_part part = {
		.arithmetic = &copy,
		.y = npu_axis_identity(1),
		.x = npu_axis_identity(1),
		.a = lodge(&start, npu_row_address(map, 0), bytes, (int32_t)bytes),
		.out = lodge(&guard, buffer_end(map), bytes, (int32_t)bytes),
		.channels = (int32_t)bytes,
		.images = 1,
	};

	run(cutter, &part,
	    &(struct npu_portion){ .end_row = 1,
				   .tiles = npu_part_tiles(&part, cutter->target),
				   .table_slot = -1 });
}

static void lodge_use(struct cutter *cutter, struct npu_channels *use, struct npu_stretch stretch,
		      struct lodged_stretch *lodged)
{
	int64_t address, bytes = stretch.end - stretch.first;

	use->map = NULL;
	if (!stretch.map)
		return;
	address = address_of(&stretch);
	if (address + bytes > buffer_end(stretch.map))
		fill_guard(cutter, stretch.map, address + bytes - buffer_end(stretch.map));
	*use = lodge(lodged, address, bytes, use->pixel_bytes);
}

/* Runs columns whose cells and windows all start before the ends of their buffers. */
static void run_columns(struct cutter *cutter, const struct npu_part *part)
{
	struct lodged_stretch lodged[3];
	struct npu_part piece = *part;

	npu_part_count_from_its_first_column(&piece);
	lodge_use(cutter, &piece.a, npu_stretch_of_a(part), &lodged[0]);
	lodge_use(cutter, &piece.b, npu_stretch_of_b(part), &lodged[1]);
	lodge_use(cutter, &piece.out, npu_stretch_of_output(part), &lodged[2]);
	piece.a.first = part->a.first;
	piece.y = npu_axis_identity(1);
	run(cutter, &piece, &cutter->portion);
}

/* How many cells, at this distance, start from the stretch's first byte to its buffer's end. */
static int64_t cells_until_wrap(struct npu_stretch stretch, int64_t step)
{
	if (!stretch.map || !step || !stretch.map->folding.folds)
		return INT32_MAX;
	return howmany(buffer_end(stretch.map) - address_of(&stretch), step);
}

/* Leaves the part as many columns as one command can take. */
static void limit_columns(struct npu_part *part)
{
	struct npu_axis *x = &part->x;
	int64_t most = MIN(
		cells_until_wrap(npu_stretch_of_a(part), (int64_t)x->in_step * part->a.pixel_bytes),
		cells_until_wrap(npu_stretch_of_b(part), (int64_t)x->b_step * part->b.pixel_bytes));

	most = MIN(most, cells_until_wrap(npu_stretch_of_output(part),
					  (int64_t)x->out_step * part->out.pixel_bytes));
	x->count = (int32_t)MIN(x->count, most);
	while (x->count > 1 && !npu_part_is_encodable(part))
		x->count = howmany(x->count, 2);
}

static void cut_line(void *context, const struct npu_part *line)
{
	struct npu_part piece = *line;

	for (int32_t done = 0; done < line->x.count; done += piece.x.count) {
		piece.x = npu_axis_from(line->x, done);
		limit_columns(&piece);
		run_columns(context, &piece);
	}
}

static uint64_t cut(struct cutter cutter, const struct npu_part *part,
		    const struct npu_portion *portion)
{
	cutter.portion = *portion;
	cutter.portion.first_row = 0;
	cutter.portion.end_row = 1;
	npu_visit_lines(part, portion->first_row, portion->end_row, cut_line, &cutter);
	return cutter.worst_cycles;
}

uint64_t npu_folded_worst_cycles(const struct npu_part *part, const struct npu_portion *portion,
				 const struct npu_target *target)
{
	return cut((struct cutter){ .target = target }, part, portion);
}

void npu_encode_folded(struct npu_stream *stream, const struct npu_part *part,
		       const struct npu_portion *portion)
{
	cut((struct cutter){ .stream = stream, .target = &stream->compiler->target }, part,
	    portion);
}
