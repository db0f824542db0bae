// SPDX-License-Identifier: MIT
#include "compiler/line.h"

static bool is_dense(const struct npu_map *map)
{
	return !map || (map->row_view.rank == 1 && map->row_view.strides[0] == map->row_bytes &&
			npu_map_is_whole_rows(map) && !map->row_view.offset);
}

bool npu_part_can_be_cut(const struct npu_part *part)
{
	return npu_method_has_windows(part->arithmetic->method) && part->x.in_step >= 0 &&
	       part->x.b_step >= 0 && is_dense(part->a.map) && is_dense(part->b.map) &&
	       is_dense(part->out.map);
}

struct npu_stretch npu_stretch_of_a(const struct npu_part *part)
{
	const struct npu_axis *x = &part->x;
	int64_t last = x->in + (int64_t)(x->count - 1) * x->in_step + npu_axis_span(x) - 1;
	int64_t first = MAX(x->in, x->in_first);
	int64_t end = MIN(last + npu_part_cell_pixels(part), x->in_limit);

	if (!part->a.map || first >= end)
		return (struct npu_stretch){ 0 };
	return (struct npu_stretch){ part->a.map, part->y.in, first * part->a.pixel_bytes,
				     end * part->a.pixel_bytes };
}

static struct npu_stretch stretch_of(const struct npu_channels *use, int32_t line, int64_t pixel,
				     int64_t further_pixels, int32_t bytes)
{
	int64_t first = pixel * use->pixel_bytes + use->first;

	return (struct npu_stretch){ use->map, line, first,
				     first + further_pixels * use->pixel_bytes + bytes };
}

struct npu_stretch npu_stretch_of_b(const struct npu_part *part)
{
	return stretch_of(&part->b, part->y.b, part->x.b,
			  (int64_t)(part->x.count - 1) * part->x.b_step, npu_part_b_bytes(part));
}

struct npu_stretch npu_stretch_of_output(const struct npu_part *part)
{
	return stretch_of(&part->out, part->y.out, part->x.out,
			  (int64_t)(part->x.count - 1) * part->x.out_step,
			  npu_part_output_bytes(part));
}

void npu_part_count_from_its_first_column(struct npu_part *part)
{
	struct npu_stretch a = npu_stretch_of_a(part);
	struct npu_axis *x = &part->x;

	part->a.map = a.map;
	part->a.first += (int32_t)a.first;
	part->b.first = (int32_t)npu_stretch_of_b(part).first;
	part->out.first = (int32_t)npu_stretch_of_output(part).first;
	x->in = a.map ? MIN(x->in - x->in_first, 0) : 0;
	x->in_limit = a.map ? (int32_t)((a.end - a.first) / part->a.pixel_bytes) : 0;
	x->in_first = x->b = x->out = 0;
}

int32_t npu_part_columns_before(const struct npu_part *part, int64_t byte)
{
	int64_t first = npu_stretch_of_output(part).first;

	return (int32_t)MIN(
		howmany(MAX(byte - first, 0), (int64_t)part->x.out_step * part->out.pixel_bytes),
		part->x.count);
}

void npu_visit_lines(const struct npu_part *part, int32_t first_row, int32_t end_row,
		     npu_line_visitor *visit, void *context)
{
	const struct npu_map *out = part->out.map;
	int32_t folds = out->folding.folds, image_lines = npu_map_lines(out) / part->images;

	for (int32_t line = first_row / folds; line * folds < end_row; line++) {
		struct npu_axis y = npu_part_image_rows(part, line / image_lines);
		int64_t top = (int64_t)line * folds;
		int32_t first = npu_part_columns_before(part, (first_row - top) * out->row_bytes);
		int32_t end = npu_part_columns_before(part, (end_row - top) * out->row_bytes);
		struct npu_part piece = *part;

		if (line < y.out || (line - y.out) % y.out_step ||
		    (line - y.out) / y.out_step >= y.count || first == end)
			continue;
		piece.images = 1;
		piece.y = npu_axis_select(y, (line - y.out) / y.out_step, 1, 1);
		piece.x = npu_axis_select(part->x, first, 1, end - first);
		if (piece.y.in < y.in_first || piece.y.in >= y.in_limit)
			piece.a.map = NULL;
		visit(context, &piece);
	}
}
