// SPDX-License-Identifier: MIT
/* The inner loops of float weight gradients. Their sums run over positions, and not channels. */
#include <sys/param.h>

#include "cpu/simd.h"
#include "cpu/vector.h"

/* A tile's sums stay in registers. */
#define TILE_OUTPUTS 6
#define TILE_VECTORS (LANES == 16 ? 4 : 2)
/* With more taps, a power of two of channels would put all their inputs in one set of the cache. */
#define ROW_TAPS 3
#define ROW_VECTORS 4

/* The data of one tile of inputs, side by side for all outputs to read. */
struct data_panel {
	reals data[NPU_GRADIENT_POSITIONS][TILE_VECTORS];
	const float *gradients[NPU_GRADIENT_POSITIONS];
	size_t positions;
};

INLINE reals load_sums(const struct npu_gradient_job *job, const float *result, size_t count)
{
	return job->accumulates ? load_reals(result, count, 0) : (reals){ 0 };
}

INLINE void fill_panel(const struct npu_gradient_job *job, size_t first, struct data_panel *panel,
		       int vectors)
{
	size_t position = 0;

	for (size_t k = 0; k < job->stretch_count; k++) {
		const struct npu_position_run stretch = job->stretches[k];

		for (size_t at = 0; at < stretch.count; at++, position++) {
			const float *data = job->data + stretch.data + at * job->data_step + first;

			panel->gradients[position] =
				job->gradient + stretch.gradient + at * job->gradient_step;
			FOR_EACH(v, vectors)
				panel->data[position][v] = load_reals(
					data + v * LANES, job->inputs - first - v * LANES, 0);
		}
	}
	panel->positions = position;
}

/* The last two arguments are constants, so that the loops over them unroll. */
INLINE void sum_tile(const struct npu_gradient_job *job, const struct data_panel *panel,
		     size_t input, size_t output, int outputs, int vectors)
{
	float *result = job->result + output * job->result_step + input;
	const size_t inputs = job->inputs - input, step = job->result_step;
	reals sums[TILE_OUTPUTS][TILE_VECTORS];

	FOR_EACH(k, outputs) {
		FOR_EACH(v, vectors)
			sums[k][v] = (reals){ 0 };
	}
	for (size_t position = 0; position < panel->positions; position++) {
		const float *gradient = panel->gradients[position] + output;

		FOR_EACH(k, outputs) {
			FOR_EACH(v, vectors)
				sums[k][v] += gradient[k] * panel->data[position][v];
		}
	}
	FOR_EACH(k, outputs) {
		FOR_EACH(v, vectors) {
			float *to = result + k * step + v * LANES;
			const size_t count = v + 1 < vectors ? LANES : inputs - v * LANES;

			store_words(to, (integers)(load_sums(job, to, count) + sums[k][v]), count);
		}
	}
}

INLINE void sum_panel(const struct npu_gradient_job *job, size_t input, int vectors)
{
	struct data_panel panel;
	size_t output = 0;

	fill_panel(job, input, &panel, vectors);
	for (; output + TILE_OUTPUTS <= job->outputs; output += TILE_OUTPUTS)
		sum_tile(job, &panel, input, output, TILE_OUTPUTS, vectors);
	for (; output + 2 <= job->outputs; output += 2)
		sum_tile(job, &panel, input, output, 2, vectors);
	if (output < job->outputs)
		sum_tile(job, &panel, input, output, 1, vectors);
}

static void sum(const struct npu_gradient_job *given)
{
	const struct npu_gradient_job job = *given;

	for (size_t input = 0; input < job.inputs; input += TILE_VECTORS * LANES) {
		const size_t vectors = howmany(job.inputs - input, LANES);

		if (vectors >= TILE_VECTORS)
			sum_panel(&job, input, TILE_VECTORS);
		else if (vectors == 1)
			sum_panel(&job, input, 1);
		else if (vectors == 2)
			sum_panel(&job, input, 2);
		else
			sum_panel(&job, input, TILE_VECTORS - 1);
	}
}

/* Each vector has count channels. The last two arguments are constants, so that loops unroll. */
INLINE void add_row_tile(const struct npu_row_gradient_job *job, size_t tap, size_t channel,
			 size_t count, int taps, int vectors)
{
	const size_t step = job->step, gap = job->window.dilation;
	reals sums[ROW_TAPS][ROW_VECTORS];

	FOR_EACH(k, taps)
		FOR_EACH(v, vectors)
			sums[k][v] = (reals){ 0 };
	for (size_t row = 0; row < job->row_count; row++) {
		const float *data = job->data + job->rows[row].data + channel;
		const float *gradient = job->gradient + job->rows[row].gradient + channel;
		size_t at =
			tap * gap - job->window.before; /* the padding wraps to beyond the width */

		for (size_t left = job->rows[row].count; left;
		     left--, gradient += step, at += job->window.stride) {
			reals factors[ROW_VECTORS];

			FOR_EACH(v, vectors)
				factors[v] = load_reals(gradient + v * LANES, count, 0);
			FOR_EACH(k, taps) {
				if (at + k * gap >= job->width)
					continue;
				FOR_EACH(v, vectors)
					sums[k][v] +=
						factors[v] *
						load_reals(data + (at + k * gap) * step + v * LANES,
							   count, 0);
			}
		}
	}
	FOR_EACH(k, taps)
		FOR_EACH(v, vectors) {
			float *total = job->result + (tap + k) * step + channel + v * LANES;

			store_words(total, (integers)(load_reals(total, count, 0) + sums[k][v]),
				    count);
		}
}

INLINE void add_row_taps(const struct npu_row_gradient_job *job, size_t tap, int taps)
{
	size_t channel = 0;

	for (; channel + ROW_VECTORS * LANES <= job->channels; channel += ROW_VECTORS * LANES)
		add_row_tile(job, tap, channel, LANES, taps, ROW_VECTORS);
	for (; channel < job->channels; channel += LANES)
		add_row_tile(job, tap, channel, job->channels - channel, taps, 1);
}

static void add_rows(const struct npu_row_gradient_job *given)
{
	const struct npu_row_gradient_job job = *given;
	const size_t taps = job.window.size;
	size_t tap = 0;

	for (; tap + ROW_TAPS <= taps; tap += ROW_TAPS)
		add_row_taps(&job, tap, ROW_TAPS);
	for (; tap < taps; tap++)
		add_row_taps(&job, tap, 1);
}

const struct npu_simd_gradients SIMD(npu_gradients) = { sum, add_rows };
