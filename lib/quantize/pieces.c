// SPDX-License-Identifier: MIT
#include "quantize/pieces.h"

#include <stdint.h>
#include <sys/param.h>

#include "base/parallel.h"

#define MIN_PIECE 16384
#define STEPS_PER_ITEM 2
/* Separate sums do not wait for each other, and so fill a vector. */
#define LANES 8

struct pieces {
	size_t count;
	npu_piece_fn *function;
	void *context;
};

size_t npu_piece_count(size_t count)
{
	return MAX(MIN(count / MIN_PIECE, NPU_MAX_PIECES), 1);
}

static void run_pieces(void *context, size_t first, size_t end)
{
	const struct pieces *loop = context;
	const uint64_t count = loop->count, pieces = npu_piece_count(count);

	for (size_t piece = first; piece < end; piece++)
		loop->function(loop->context, piece, count * piece / pieces,
			       count * (piece + 1) / pieces);
}

void npu_for_each_piece(size_t count, npu_piece_fn *function, void *context)
{
	npu_parallel_for(npu_piece_count(count), STEPS_PER_ITEM * (double)count, run_pieces,
			 &(struct pieces){ count, function, context });
}

double npu_sum_of_products(const float *a, const float *b, size_t count)
{
	const size_t whole = count - count % LANES;
	double lanes[LANES] = { 0 }, sum = 0;

	for (size_t i = 0; i < whole; i += LANES)
		for (size_t lane = 0; lane < LANES; lane++)
			lanes[lane] += (double)a[i + lane] * b[i + lane];
	for (size_t i = whole; i < count; i++)
		sum += (double)a[i] * b[i];
	for (size_t lane = 0; lane < LANES; lane++)
		sum += lanes[lane];
	return sum;
}
