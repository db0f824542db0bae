// SPDX-License-Identifier: MIT
/*
 * The axes become loops in the order that the destination lies in memory. Loops that continue one
 * another are merged, and a run that is contiguous on both sides becomes one large element. The
 * second loop is then the one along which the source is densest, and the two innermost of a
 * transposition go tile by tile, so that it uses each cache line whole.
 */
#include "base/strided.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/parallel.h"

#define SHORT_LOOP 8
#define TILE 32
#define CACHE_LINE 64
#define QUAD 4
#define BYTES_PER_STEP 8
#define ENOUGH_PARTS 8
#define WORD ((ptrdiff_t)sizeof(uint32_t))

/* Innermost first, with strides in bytes. There are always at least two loops. */
struct copy_nest {
	struct npu_strided_axis loops[NPU_MAX_STRIDED_AXES + 2];
	int depth;
	ptrdiff_t size; /* of an element */
};

static void swap_loops(struct copy_nest *nest, int a, int b)
{
	struct npu_strided_axis first = nest->loops[a];

	nest->loops[a] = nest->loops[b];
	nest->loops[b] = first;
}

static void add_loop(struct copy_nest *nest, struct npu_strided_axis axis)
{
	int at = nest->depth++;

	axis.to_stride *= nest->size;
	axis.from_stride *= nest->size;
	for (; at && labs(nest->loops[at - 1].to_stride) > labs(axis.to_stride); at--)
		nest->loops[at] = nest->loops[at - 1];
	nest->loops[at] = axis;
}

static void merge_loops(struct copy_nest *nest)
{
	int kept = 0;

	for (int k = 0; k < nest->depth; k++) {
		struct npu_strided_axis loop = nest->loops[k];
		struct npu_strided_axis *inner = kept ? &nest->loops[kept - 1] : NULL;

		if (!inner && loop.to_stride == nest->size && loop.from_stride == nest->size)
			nest->size *= loop.count;
		else if (inner && loop.to_stride == inner->to_stride * inner->count &&
			 loop.from_stride == inner->from_stride * inner->count)
			inner->count *= loop.count;
		else
			nest->loops[kept++] = loop;
	}
	nest->depth = kept;
}

static void choose_plane(struct copy_nest *nest)
{
	const struct npu_strided_axis *loops = nest->loops;

	while (nest->depth < 2)
		nest->loops[nest->depth++] = (struct npu_strided_axis){ .count = 1 };
	if (loops[0].count < SHORT_LOOP && loops[1].count > loops[0].count)
		swap_loops(nest, 0, 1);
	for (int k = 2; k < nest->depth && labs(loops[0].from_stride) > nest->size; k++)
		if (labs(loops[k].from_stride) < labs(loops[1].from_stride))
			swap_loops(nest, 1, k);
}

static inline __attribute__((always_inline)) void copy_row(char *to, const char *from,
							   struct npu_strided_axis row, size_t size)
{
#pragma GCC unroll 4
	for (ptrdiff_t k = 0; k < row.count; k++)
		memcpy(to + k * row.to_stride, from + k * row.from_stride, size);
}

/* Tiles pay only if a row takes small pieces from cache lines that the next rows use again. */
static ptrdiff_t tile_width(struct npu_strided_axis inner, struct npu_strided_axis outer,
			    ptrdiff_t size)
{
	if (size >= CACHE_LINE || (labs(inner.from_stride) <= labs(outer.from_stride) &&
				   labs(inner.to_stride) <= labs(outer.to_stride)))
		return inner.count;
	return outer.count < SHORT_LOOP ? TILE * SHORT_LOOP : TILE;
}

static inline __attribute__((always_inline)) void copy_tiles(char *to, const char *from,
							     struct npu_strided_axis inner,
							     struct npu_strided_axis outer,
							     size_t size)
{
	ptrdiff_t width = tile_width(inner, outer, (ptrdiff_t)size);

	for (ptrdiff_t top = 0; top < outer.count; top += TILE) {
		for (ptrdiff_t left = 0; left < inner.count; left += width) {
			ptrdiff_t bottom = MIN(top + TILE, outer.count);
			struct npu_strided_axis part = inner;

			part.count = MIN(width, inner.count - left);
			for (ptrdiff_t row = top; row < bottom; row++)
				copy_row(to + row * outer.to_stride + left * inner.to_stride,
					 from + row * outer.from_stride + left * inner.from_stride,
					 part, size);
		}
	}
}

typedef uint32_t quad __attribute__((vector_size(16), aligned(1), may_alias));

static inline void transpose_quads(char *to, ptrdiff_t to_pitch, const char *from,
				   ptrdiff_t from_pitch)
{
	quad a = *(const quad *)from, b = *(const quad *)(from + from_pitch);
	quad c = *(const quad *)(from + 2 * from_pitch), d = *(const quad *)(from + 3 * from_pitch);
	quad ab_low = { a[0], b[0], a[1], b[1] };
	quad ab_high = { a[2], b[2], a[3], b[3] };
	quad cd_low = { c[0], d[0], c[1], d[1] };
	quad cd_high = { c[2], d[2], c[3], d[3] };

	*(quad *)to = (quad){ ab_low[0], ab_low[1], cd_low[0], cd_low[1] };
	*(quad *)(to + to_pitch) = (quad){ ab_low[2], ab_low[3], cd_low[2], cd_low[3] };
	*(quad *)(to + 2 * to_pitch) = (quad){ ab_high[0], ab_high[1], cd_high[0], cd_high[1] };
	*(quad *)(to + 3 * to_pitch) = (quad){ ab_high[2], ab_high[3], cd_high[2], cd_high[3] };
}

/* A last block that would overhang moves back instead, and copies some elements twice. */
static void transpose_words(char *to, const char *from, struct npu_strided_axis inner,
			    struct npu_strided_axis outer)
{
	for (ptrdiff_t top = 0; top < outer.count; top += TILE / 2) {
		for (ptrdiff_t left = 0; left < inner.count; left += QUAD) {
			ptrdiff_t k = MIN(left, inner.count - QUAD);

			for (ptrdiff_t next = top; next < MIN(top + TILE / 2, outer.count);
			     next += QUAD) {
				ptrdiff_t row = MIN(next, outer.count - QUAD);

				transpose_quads(to + row * outer.to_stride + k * WORD,
						outer.to_stride,
						from + k * inner.from_stride + row * WORD,
						inner.from_stride);
			}
		}
	}
}

/* A constant size turns each small memcpy() into a move. */
static void copy_plane(char *to, const char *from, const struct copy_nest *nest)
{
	struct npu_strided_axis inner = nest->loops[0], outer = nest->loops[1];

	if (nest->size == WORD && inner.to_stride == WORD && outer.from_stride == WORD &&
	    MIN(inner.count, outer.count) >= QUAD)
		transpose_words(to, from, inner, outer);
	else if (nest->size == 1)
		copy_tiles(to, from, inner, outer, 1);
	else if (nest->size == 2)
		copy_tiles(to, from, inner, outer, 2);
	else if (nest->size == 3)
		copy_tiles(to, from, inner, outer, 3);
	else if (nest->size == 4)
		copy_tiles(to, from, inner, outer, 4);
	else if (nest->size == 8)
		copy_tiles(to, from, inner, outer, 8);
	else if (nest->size == 16)
		copy_tiles(to, from, inner, outer, 16);
	else
		copy_tiles(to, from, inner, outer, nest->size);
}

static void copy_planes(char *to, const char *from, const struct copy_nest *nest)
{
	ptrdiff_t index[NPU_MAX_STRIDED_AXES + 2];
	int k;

	memset(index, 0, nest->depth * sizeof(index[0]));
	do {
		copy_plane(to, from, nest);
		for (k = 2; k < nest->depth; k++) {
			const struct npu_strided_axis *loop = &nest->loops[k];
			ptrdiff_t move = ++index[k] < loop->count ? 1 : 1 - loop->count;

			to += move * loop->to_stride;
			from += move * loop->from_stride;
			if (index[k] < loop->count)
				break;
			index[k] = 0;
		}
	} while (k < nest->depth);
}

/* The threads share one of the loops. */
struct shared_copy {
	char *to;
	const char *from;
	struct copy_nest nest;
	int loop;
};

static void copy_part(void *context, size_t first, size_t end)
{
	const struct shared_copy *copy = context;
	struct copy_nest nest;
	struct npu_strided_axis *loop = &nest.loops[copy->loop];

	nest.depth = copy->nest.depth;
	nest.size = copy->nest.size;
	memcpy(nest.loops, copy->nest.loops, nest.depth * sizeof(*loop));
	loop->count = (ptrdiff_t)(end - first);
	copy_planes(copy->to + (ptrdiff_t)first * loop->to_stride,
		    copy->from + (ptrdiff_t)first * loop->from_stride, &nest);
}

/* The outermost that is long enough, or else the longest. */
static int choose_shared_loop(const struct copy_nest *nest)
{
	int chosen = nest->depth - 1;

	for (int k = chosen; k-- && nest->loops[chosen].count < ENOUGH_PARTS;)
		if (nest->loops[k].count > nest->loops[chosen].count)
			chosen = k;
	return chosen;
}

/* Returns false if there is nothing to copy. */
static bool make_nest(struct copy_nest *nest, const struct npu_strided_axis *axes, int rank,
		      size_t element_bytes)
{
	nest->depth = 0;
	nest->size = (ptrdiff_t)element_bytes;
	for (int k = 0; k < rank; k++) {
		if (!axes[k].count)
			return false;
		if (axes[k].count > 1)
			add_loop(nest, axes[k]);
	}
	merge_loops(nest);
	choose_plane(nest);
	return true;
}

void npu_strided_copy_alone(void *to, const void *from, const struct npu_strided_axis *axes,
			    int rank, size_t element_bytes)
{
	struct copy_nest nest;

	if (make_nest(&nest, axes, rank, element_bytes))
		copy_planes(to, from, &nest);
}

void npu_strided_copy(void *to, const void *from, const struct npu_strided_axis *axes, int rank,
		      size_t element_bytes)
{
	struct shared_copy copy;
	double elements = 1;

	if (!make_nest(&copy.nest, axes, rank, element_bytes))
		return;
	copy.to = to;
	copy.from = from;
	copy.loop = choose_shared_loop(&copy.nest);
	for (int k = 0; k < copy.nest.depth; k++)
		elements *= (double)copy.nest.loops[k].count;
	npu_parallel_for(copy.nest.loops[copy.loop].count,
			 elements * (1 + (double)copy.nest.size / BYTES_PER_STEP), copy_part,
			 &copy);
}
