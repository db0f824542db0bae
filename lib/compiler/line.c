// SPDX-License-Identifier: MIT
#include "compiler/line.h"

struct npu_stretch npu_stretch_of_a(const struct npu_part *part)
{
	const struct npu_axis *x = &part->x, *y = &part->y;
	int64_t last = x->in + (int64_t)(x->count - 1) * x->in_step + npu_axis_span(x) - 1;
	int64_t first = MAX(x->in, x->in_first);
	int64_t end = MIN(last + npu_part_cell_pixels(part), x->in_limit);

	if (!part->a.map || first >= end || y->in < y->in_first || y->in >= y->in_limit)
		return (struct npu_stretch){ 0 };
	return (struct npu_stretch){ part->a.map, y->in, first * part->a.pixel_bytes,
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
			  (int64_t)(part->x.count - 1) * part->x.b_step,
			  part->channels * part->arithmetic->b.element_bytes);
}

struct npu_stretch npu_stretch_of_output(const struct npu_part *part)
{
	return stretch_of(&part->out, part->y.out, part->x.out,
			  (int64_t)(part->x.count - 1) * part->x.out_step,
			  npu_part_output_bytes(part));
}

/* How many of the part's columns start before a byte of the line. */
static int32_t columns_before(const struct npu_part *part, int64_t byte)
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
		int32_t first = columns_before(part, (first_row - top) * out->row_bytes);
		int32_t end = columns_before(part, (end_row - top) * out->row_bytes);
		struct npu_part piece = *part;

		if (line < y.out || (line - y.out) % y.out_step ||
		    (line - y.out) / y.out_step >= y.count || first == end)
			continue;
		piece.images = 1;
		piece.y = npu_axis_select(y, (line - y.out) / y.out_step, 1, 1);
		piece.x = npu_axis_select(part->x, first, 1, end - first);
		visit(context, &piece);
	}
}
