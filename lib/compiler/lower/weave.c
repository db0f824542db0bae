// SPDX-License-Identifier: MIT
/*
 * A convolution, a sum or a copy makes each output byte a linear function of some input bytes. If a
 * few such parts, the strands, fill a stretch of a row in a repeating pattern, then any number of
 * periods of the pattern are the channels of one pixel of a single convolution. Its filter holds
 * the strands' weights, each moved to its place, and zeros everywhere else.
 *
 *	input    a b c d e f          1 2 3 0 0 0
 *	                              0 1 2 3 0 0   a kernel of 1 2 3, four periods at once
 *	output   w x y z              0 0 1 2 3 0
 *	                              0 0 0 1 2 3
 *
 * The zeros cost cycles, but far fewer than the idle columns did. Padding and rounding stay as they
 * were, so the results are the same.
 */
#include "compiler/lower/weave.h"

#include <math.h>

#include "compiler/lower/weights.h"

#define MAX_STRANDS 64
#define MAX_PERIODS 64
#define MAX_WIDE_PERIODS 8 /* of a pattern that has enough channels, but an awkward number */
#define LOADING_CYCLES 200 /* that even the smallest filter may be waited for */

/* Where the strands lie, in bytes of the output's row and in pixels of the input's. */
struct pattern {
	int64_t start, period, length;
	const struct npu_part *reader; /* the first strand that has an input */
	int32_t first_in, last_in;     /* the first taps of the first period */
	int32_t end_in;		       /* after its last tap */
	bool has_one_kernel;	       /* all strands have the same taps */
};

static bool has_input(const struct npu_part *part)
{
	return part->a.map && part->x.in_limit > part->x.in_first;
}

static bool is_linear(const struct npu_part *part)
{
	const struct npu_arithmetic *arithmetic = part->arithmetic;

	if (arithmetic->a.element_bytes != 1 || part->b.map || arithmetic->adds ||
	    part->gait == NPU_GAIT_HORNER ||
	    (arithmetic->out.element_bytes != 1 && !npu_holds_sums(&arithmetic->out)))
		return false;
	if (arithmetic->method == NPU_METHOD_CONV || arithmetic->method == NPU_METHOD_DEPTHWISE)
		return part->weights->filter.weights.data && !part->weights->filter.bias.storage;
	return arithmetic->method == NPU_METHOD_SUM ||
	       (arithmetic->method == NPU_METHOD_MAX && part->y.taps * part->x.taps == 1);
}

static bool is_same_encoding(const struct npu_encoding *a, const struct npu_encoding *b)
{
	return a->element_bytes == b->element_bytes && a->is_signed == b->is_signed &&
	       a->zero_point == b->zero_point;
}

/* The scale may differ, since each channel of a convolution can have its own. */
static bool is_same_arithmetic(const struct npu_arithmetic *a, const struct npu_arithmetic *b)
{
	return a->method == b->method && is_same_encoding(&a->a, &b->a) &&
	       is_same_encoding(&a->out, &b->out) && a->rounds_once == b->rounds_once &&
	       a->min == b->min && a->max == b->max;
}

static bool write_in_step(const struct npu_part *a, const struct npu_part *b)
{
	return is_same_arithmetic(a->arithmetic, b->arithmetic) && a->images == b->images &&
	       !memcmp(&a->y, &b->y, sizeof(a->y)) && a->x.out_step == b->x.out_step &&
	       a->out.pixel_bytes == b->out.pixel_bytes;
}

static bool read_in_step(const struct npu_part *a, const struct npu_part *b)
{
	if (a->weights && (a->weights->filter.is_signed != b->weights->filter.is_signed ||
			   a->weights->filter.zero_point != b->weights->filter.zero_point))
		return false;
	return a->a.map == b->a.map && a->a.pixel_bytes == b->a.pixel_bytes &&
	       a->x.in_step == b->x.in_step && a->x.in_first == b->x.in_first &&
	       a->x.in_limit == b->x.in_limit;
}

static int64_t first_byte(const struct npu_part *part)
{
	return (int64_t)part->x.out * part->out.pixel_bytes + part->out.first;
}

/* How many of the parts fill one period, or 0. */
static int32_t count_strands(const struct npu_part *parts, size_t count, int64_t period)
{
	int64_t filled = 0;
	size_t i = 0;

	for (; i < MIN(count, MAX_STRANDS) && filled < period; i++) {
		if (!is_linear(&parts[i]) || !write_in_step(parts, &parts[i]))
			return 0;
		filled += npu_part_output_bytes(&parts[i]);
	}
	return filled == period ? (int32_t)i : 0;
}

static bool add_reader(struct pattern *pattern, const struct npu_part *strand)
{
	const struct npu_part *reader = pattern->reader ? pattern->reader : strand;

	pattern->reader = reader;
	pattern->first_in = MIN(pattern->first_in, strand->x.in);
	pattern->last_in = MAX(pattern->last_in, strand->x.in);
	pattern->end_in = MAX(pattern->end_in, strand->x.in + (int32_t)npu_axis_span(&strand->x));
	pattern->has_one_kernel &=
		strand->x.taps == reader->x.taps && strand->x.tap_step == reader->x.tap_step;
	return read_in_step(reader, strand) && strand->x.in_step >= 0 &&
	       npu_part_cell_pixels(strand) == 1 && npu_map_is_whole_rows(strand->a.map);
}

/* Parts never overlap. So they leave no gap if they have as many bytes as the stretch has. */
static bool find_pattern(const struct npu_part *strands, int32_t count, struct pattern *pattern)
{
	int64_t end = 0, first_end = 0;

	*pattern = (struct pattern){
		.start = INT64_MAX,
		.period = (int64_t)strands->x.out_step * strands->out.pixel_bytes,
		.first_in = INT32_MAX,
		.last_in = INT32_MIN,
		.end_in = INT32_MIN,
		.has_one_kernel = true,
	};
	for (const struct npu_part *strand = strands; strand < strands + count; strand++) {
		int64_t first = first_byte(strand), bytes = npu_part_output_bytes(strand);

		pattern->start = MIN(pattern->start, first);
		pattern->length += strand->x.count * bytes;
		first_end = MAX(first_end, first + bytes);
		end = MAX(end, first + (strand->x.count - 1) * pattern->period + bytes);
		if (has_input(strand) && !add_reader(pattern, strand))
			return false;
	}
	return count && pattern->reader && npu_map_is_whole_rows(strands->out.map) &&
	       end - pattern->start == pattern->length &&
	       first_end - pattern->start == pattern->period;
}

/*
 * The kernel either covers all that the periods read, or keeps the strands' dilation and has each
 * tap read a cell of several pixels. Returns false if that is too much for the ring.
 */
static bool shape_part(struct npu_weave *weave, const struct pattern *pattern, bool keeps_taps,
		       const struct npu_target *target)
{
	const struct npu_part *reader = pattern->reader;
	int64_t bytes = weave->periods * pattern->period, taps = reader->x.taps, cell = 1;
	int64_t further = (int64_t)(weave->periods - 1) * reader->x.in_step;
	int64_t span = pattern->end_in - pattern->first_in + further;
	struct npu_part *part = &weave->part;

	if (keeps_taps)
		cell = pattern->last_in - pattern->first_in + further + 1;
	else
		taps = span;
	if (span * reader->a.pixel_bytes > target->activation_bytes / 64 ||
	    reader->y.taps * taps * cell * reader->a.pixel_bytes >
		    target->weight_rows * target->lanes / 8 ||
	    (int64_t)weave->periods * reader->x.in_step > UINT16_MAX)
		return false;
	*part = (struct npu_part){
		.arithmetic = &weave->arithmetic,
		.y = reader->y,
		.x = npu_axis_identity((int32_t)(pattern->length / bytes)),
		.a = { reader->a.map, reader->a.pixel_bytes, 0 },
		.out = { reader->out.map, (int32_t)bytes, (int32_t)pattern->start },
		.channels = (int32_t)(bytes / weave->arithmetic.out.element_bytes),
		.depth = (int32_t)cell * reader->a.pixel_bytes,
		.images = reader->images,
	};
	part->x.in = pattern->first_in;
	part->x.in_step = weave->periods * reader->x.in_step;
	part->x.taps = (int32_t)taps;
	part->x.tap_step = keeps_taps ? reader->x.tap_step : 1;
	part->x.in_first = reader->x.in_first;
	part->x.in_limit = reader->x.in_limit;
	weave->last_channels =
		(int32_t)(pattern->length % bytes / weave->arithmetic.out.element_bytes);
	return true;
}

static struct npu_part last_part(const struct npu_weave *weave, struct npu_part part)
{
	part.x = npu_axis_select(part.x, part.x.count, 1, 1);
	part.channels = weave->last_channels;
	return part;
}

static void try_weave(struct npu_weave *best, struct npu_weave weave, const struct pattern *pattern,
		      bool keeps_taps, const struct npu_target *target)
{
	if (!shape_part(&weave, pattern, keeps_taps, target))
		return;
	weave.part = npu_part_in_best_shape(&weave.part, target);
	weave.cycles = npu_part_cost(&weave.part, target);
	if (!pattern->reader->weights)
		weave.cycles += LOADING_CYCLES;
	if (weave.last_channels) {
		struct npu_part last = last_part(&weave, weave.part);

		weave.cycles += npu_part_likely_cycles(&last, target) + npu_part_overhead(&last);
	}
	if (weave.cycles < best->cycles - best->cycles / 32 || isinf(best->cycles))
		*best = weave;
}

struct npu_weave npu_plan_weave(const struct npu_part *parts, size_t count,
				const struct npu_target *target)
{
	int64_t widest = target->sets * target->columns << NPU_MAX_GROUP_BITS;
	struct npu_weave weave = {
		.strands = parts,
		.strand_count = count_strands(parts, count,
					      (int64_t)parts->x.out_step * parts->out.pixel_bytes),
		.arithmetic = *parts->arithmetic,
		.cycles = INFINITY,
	};
	struct npu_weave best = weave;
	struct pattern pattern;

	if (!find_pattern(parts, weave.strand_count, &pattern) || pattern.period > 16 * widest)
		return best;
	weave.arithmetic.method = NPU_METHOD_CONV;
	for (weave.periods = 1; weave.periods <= MIN(pattern.length / pattern.period, MAX_PERIODS);
	     weave.periods++) {
		if (weave.periods * pattern.period > widest * weave.arithmetic.out.element_bytes &&
		    (weave.periods > MAX_WIDE_PERIODS || !powerof2(weave.periods)))
			continue;
		try_weave(&best, weave, &pattern, false, target);
		if (pattern.has_one_kernel && pattern.reader->x.tap_step > 1)
			try_weave(&best, weave, &pattern, true, target);
	}
	best.part.arithmetic = NULL;
	return best;
}

/* The woven filter, as [outputs, rows, columns, depth], and what else each output has. */
struct cloth {
	const struct npu_part *part;
	uint8_t *weights;
	int32_t *biases;
	struct npu_rescale *scales;
};

static const struct npu_filter *filter_of(const struct npu_part *strand)
{
	static const uint8_t one = 1;
	static const struct npu_filter ones = { .weights.data = &one };

	return strand->weights ? &strand->weights->filter : &ones;
}

static void copy_weights(const struct cloth *cloth, int32_t output, const struct npu_part *strand,
			 int32_t channel, int32_t period)
{
	const struct npu_filter *filter = filter_of(strand);
	const struct npu_part *part = cloth->part;
	const uint8_t *from =
		filter->weights.data + filter->weights.offset + channel * filter->output_stride;
	int64_t pixel = part->a.pixel_bytes, row = (int64_t)part->x.taps * part->depth;
	int64_t tap = part->x.tap_step > 1 ? part->depth : strand->x.tap_step * pixel;
	uint8_t *to = cloth->weights + (int64_t)output * part->y.taps * row + strand->a.first +
		      (strand->x.in + period * strand->x.in_step - part->x.in) * pixel;
	int32_t depth = filter->group_depth ? filter->group_depth : strand->depth;

	if (strand->arithmetic->method != NPU_METHOD_CONV) {
		to += channel;
		depth = 1;
	} else if (filter->group_depth) {
		to += (int64_t)(channel / filter->group_outputs) * depth;
	}
	for (int64_t y = 0; y < strand->y.taps; y++)
		for (int64_t x = 0; x < strand->x.taps; x++)
			for (int64_t i = 0; i < depth; i++)
				to[y * row + x * tap + i] =
					from[y * filter->row_stride + x * filter->column_stride +
					     i * filter->depth_stride];
}

static void add_strand(const struct cloth *cloth, const struct npu_part *strand, int32_t periods)
{
	const struct npu_filter *filter = filter_of(strand);
	const struct npu_part *part = cloth->part;
	int32_t first = (int32_t)((first_byte(strand) - part->out.first) /
				  strand->arithmetic->out.element_bytes);

	for (int32_t period = 0; period < periods; period++) {
		for (int32_t channel = 0; channel < strand->channels; channel++) {
			int32_t output = first + period * (part->channels / periods) + channel;

			if (filter->bias.data)
				memcpy(&cloth->biases[output],
				       filter->bias.data + filter->bias.offset +
					       channel * sizeof(int32_t),
				       sizeof(int32_t));
			cloth->scales[output] = filter->scales ? filter->scales[channel]
							       : strand->arithmetic->rescale;
			if (has_input(strand))
				copy_weights(cloth, output, strand, channel, period);
		}
	}
}

void npu_add_weave(struct npu_lowering *lowering, struct npu_layer *layer,
		   const struct npu_weave *weave)
{
	struct npu_compiler *compiler = lowering->compiler;
	struct npu_arithmetic *arithmetic = npu_arithmetic_clone(lowering, &weave->arithmetic);
	const struct npu_filter *original = filter_of(weave->strands);
	struct npu_part part = weave->part;
	int64_t row = (int64_t)part.x.taps * part.depth, length = part.y.taps * row;
	struct cloth cloth = {
		.part = &part,
		.weights = NPU_ALLOCATE(compiler, uint8_t, part.channels * length),
		.biases = NPU_ALLOCATE(compiler, int32_t, part.channels),
		.scales = NPU_ALLOCATE(compiler, struct npu_rescale, part.channels),
	};
	struct npu_filter filter = {
		.weights.data = cloth.weights,
		.output_stride = length,
		.row_stride = row,
		.column_stride = part.depth,
		.depth_stride = 1,
		.is_signed = original->is_signed,
		.zero_point = original->zero_point,
		.bias.data = (const uint8_t *)cloth.biases,
	};

	memset(cloth.weights, npu_filter_zero(&filter), part.channels * length);
	for (int32_t i = 0; i < weave->strand_count; i++) {
		add_strand(&cloth, &weave->strands[i], weave->periods);
		arithmetic->rescales_by_channel |=
			!!memcmp(&weave->strands[i].arithmetic->rescale, &arithmetic->rescale,
				 sizeof(arithmetic->rescale));
	}
	if (arithmetic->rescales_by_channel && !npu_holds_sums(&arithmetic->out))
		filter.scales = cloth.scales;
	part.arithmetic = arithmetic;
	npu_give_weights(compiler, &part, &filter);
	npu_layer_add_part(compiler, layer, &part);
	if (weave->last_channels) {
		part = last_part(weave, part);
		npu_layer_add_part(compiler, layer, &part);
	}
}
