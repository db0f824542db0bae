// SPDX-License-Identifier: MIT
/*
 * Bounds the values of each channel by interval arithmetic. Rescaling and clamping never reverse
 * an order, so the bounds of a sum give those of its result. Every channel starts with the whole
 * range of its type, which is always right, so any rule may give up.
 */
#include <sys/param.h>

#include "graph/passes/channels/channels.h"

#define STRETCH 64 /* weights between two looks at whether a sum already spans all results */
#define CORNERS 4
#define CORNER_CHANNELS 256

struct interval {
	int64_t min, max;
};

/* The output stage of a sum. */
struct finish {
	struct npu_rescale rescale;
	struct npu_range range;
	int32_t zero_point;
	bool rounds_once;
};

/* What the output channels of one filter share. */
struct bounding {
	const struct npu_filtering *filtering;
	int16_t *lows, *highs;	 /* by input channel, less the zero point */
	struct interval *totals; /* of the taps above and left of each corner of the window */
	int64_t pull;		 /* how far further terms can move a bound inwards */
	bool has_whole_window;	 /* some output has all taps */
};

static void set_range(struct npu_channel *channel, int32_t min, int32_t max)
{
	channel->min = (int16_t)min;
	channel->max = (int16_t)max;
}

static void widen(struct npu_channel *channel, int32_t min, int32_t max)
{
	set_range(channel, MIN(channel->min, min), MAX(channel->max, max));
}

static int32_t result_of(const struct finish *finish, int64_t sum)
{
	const int32_t value = npu_clamp(sum, INT32_MIN, INT32_MAX);
	const int64_t scaled = finish->rounds_once ? npu_rescale_once(value, finish->rescale)
						   : npu_rescale_apply(value, finish->rescale);

	return npu_clamp(scaled + finish->zero_point, finish->range.min, finish->range.max);
}

/* A sum that can overflow may give any result. */
static void bound_result(struct npu_channel *channel, const struct finish *finish,
			 struct interval sum)
{
	if (sum.min < INT32_MIN || sum.max > INT32_MAX)
		return;
	set_range(channel, result_of(finish, sum.min), result_of(finish, sum.max));
	channel->sum = (int32_t)sum.min;
}

static void add_products(const struct bounding *bounding, size_t weight_at, size_t input_at,
			 size_t count, struct interval *sum)
{
	const int16_t *lows = bounding->lows + input_at, *highs = bounding->highs + input_at;
	int32_t middle = 0, spread = 0; /* both doubled */

	for (size_t k = 0; k < count; k++) {
		int16_t weight = (int16_t)npu_filtering_weight(bounding->filtering, weight_at + k);

		middle += weight * (int16_t)(highs[k] + lows[k]);
		spread += (int16_t)MAX(weight, (int16_t)-weight) * (int16_t)(highs[k] - lows[k]);
	}
	sum->min += (middle - spread) / 2;
	sum->max += (middle + spread) / 2;
}

static bool spans_all_results(const struct bounding *bounding, const struct finish *finish,
			      struct interval sum)
{
	return bounding->has_whole_window &&
	       result_of(finish, sum.max - bounding->pull) == finish->range.max &&
	       result_of(finish, sum.min + bounding->pull) == finish->range.min;
}

static struct interval *total_at(const struct bounding *bounding, size_t y, size_t x)
{
	return &bounding->totals[y * (bounding->filtering->conv.window[NPU_X].size + 1) + x];
}

/* Padding leaves an output a rectangle of taps, whose sum follows from four running totals. */
static struct interval bound_rectangles(const struct bounding *bounding)
{
	const struct npu_filtering *filtering = bounding->filtering;
	struct interval all = { INT64_MAX, INT64_MIN };

	for (uint32_t i = 0; i < filtering->span_count[NPU_Y]; i++) {
		for (uint32_t j = 0; j < filtering->span_count[NPU_X]; j++) {
			struct npu_tap_span y = filtering->spans[NPU_Y][i];
			struct npu_tap_span x = filtering->spans[NPU_X][j];
			const struct interval *a = total_at(bounding, y.end, x.end);
			const struct interval *b = total_at(bounding, y.first, x.end);
			const struct interval *c = total_at(bounding, y.end, x.first);
			const struct interval *d = total_at(bounding, y.first, x.first);

			all.min = MIN(all.min, a->min - b->min - c->min + d->min);
			all.max = MAX(all.max, a->max - b->max - c->max + d->max);
		}
	}
	return all;
}

/* Most channels span all results after a few weights, so most of a large filter is never read. */
static void bound_filtered(const struct bounding *bounding, const struct finish *finish,
			   size_t output, struct npu_channel *channel)
{
	const struct npu_filtering *filtering = bounding->filtering;
	const struct npu_convolution *conv = &filtering->conv;
	size_t first_input = output / conv->group_outputs * conv->group_inputs;
	size_t width = conv->window[NPU_X].size, unchecked = 0, y = 0, x = 0;
	int32_t bias = filtering->biases[output];
	struct interval sum = { bias, bias }, row_start = sum;

	set_range(channel, finish->range.min, finish->range.max);
	for (size_t tap = 0; tap < conv->taps; tap++) {
		size_t weight_at = output * conv->output_stride + tap * conv->tap_stride;

		for (size_t k = 0; k < conv->group_inputs; k += STRETCH) {
			size_t count = MIN(STRETCH, conv->group_inputs - k);

			add_products(bounding, weight_at + k, first_input + k, count, &sum);
			unchecked += count;
			if (unchecked >= STRETCH && spans_all_results(bounding, finish, sum))
				return;
			unchecked %= STRETCH;
		}
		if (!filtering->is_padded)
			continue;
		x++;
		*total_at(bounding, y + 1, x) = (struct interval){
			total_at(bounding, y, x)->min + sum.min - row_start.min,
			total_at(bounding, y, x)->max + sum.max - row_start.max,
		};
		if (x == width) {
			row_start = sum;
			x = 0;
			y++;
		}
	}
	if (filtering->is_padded) {
		sum = bound_rectangles(bounding);
		sum = (struct interval){ sum.min + bias, sum.max + bias };
	}
	bound_result(channel, finish, sum);
}

static bool has_whole_span(const struct npu_filtering *filtering, int axis)
{
	for (uint32_t k = 0; k < filtering->span_count[axis]; k++)
		if (filtering->spans[axis][k].end - filtering->spans[axis][k].first ==
		    filtering->conv.window[axis].size)
			return true;
	return false;
}

static struct finish finish_of(const struct npu_pruning *pruning, const struct npu_operation *op)
{
	const struct npu_operand *output = npu_operation_output(pruning->graph, op, 0);
	bool activates = npu_op_definition(op->type)->activates;

	return (struct finish){
		.range = npu_activation_range(activates ? op->attr.activation : NPU_ACTIVATION_NONE,
					      output),
		.zero_point = output->quant.zero_point,
		.rounds_once = op->attr.rounds_once,
	};
}

static void bound_filtering(struct npu_pruning *pruning, const struct npu_operation *op,
			    const struct npu_filtering *filtering)
{
	const struct npu_channel_set *in = &pruning->sets[op->inputs[0]];
	const struct npu_channel_set *out = &pruning->sets[op->outputs[0]];
	const struct npu_window *window = filtering->conv.window;
	int32_t zero_point = npu_operation_input(pruning->graph, op, 0)->quant.zero_point;
	bool has_own_scales = npu_operation_input(pruning->graph, op, 1)->quant.channel_count;
	struct finish finish = finish_of(pruning, op);
	struct bounding bounding = {
		.filtering = filtering,
		.lows = npu_pruning_alloc(pruning, in->count, sizeof(int16_t)),
		.highs = npu_pruning_alloc(pruning, in->count, sizeof(int16_t)),
		.totals = npu_pruning_alloc(pruning,
					    (window[NPU_Y].size + 1UL) * (window[NPU_X].size + 1),
					    sizeof(struct interval)),
		.has_whole_window =
			has_whole_span(filtering, NPU_Y) && has_whole_span(filtering, NPU_X),
	};

	if (pruning->editor->error)
		return;
	for (uint32_t k = 0; k < in->count; k++) {
		bounding.lows[k] = (int16_t)(in->channels[k].min - zero_point);
		bounding.highs[k] = (int16_t)(in->channels[k].max - zero_point);
		bounding.pull += MAX(0, MAX(bounding.lows[k], -bounding.highs[k]));
	}
	bounding.pull *= (int64_t)filtering->conv.taps * UINT8_MAX;
	for (uint32_t k = 0; k < out->count; k++) {
		if (!k || has_own_scales)
			finish.rescale = npu_rescale_product(pruning->graph, op, k);
		bound_filtered(&bounding, &finish, k, &out->channels[k]);
	}
}

static int32_t value_of(enum npu_dtype type, uint8_t byte)
{
	return type == NPU_DTYPE_INT8 ? (int8_t)byte : byte;
}

static void bound_table(const struct npu_operation *op, enum npu_dtype type,
			const struct npu_channel_set *in, const struct npu_channel_set *out)
{
	for (uint32_t k = 0; k < out->count; k++) {
		const struct npu_channel *from = &in->channels[k];
		struct npu_channel *to = &out->channels[k];

		if (k && from->min == from[-1].min && from->max == from[-1].max) {
			*to = to[-1];
			continue;
		}
		set_range(to, INT16_MAX, INT16_MIN);
		for (int32_t x = from->min; x <= from->max; x++) {
			int32_t y = value_of(type, op->table[(uint8_t)x]);

			widen(to, y, y);
		}
	}
}

/* Sums and products are at their extremes where both inputs are, so the kernel is run there. */
static void bound_binary(const struct npu_pruning *pruning, const struct npu_operation *op)
{
	const struct npu_channel *a = pruning->sets[op->inputs[0]].channels;
	const struct npu_channel *b = pruning->sets[op->inputs[1]].channels;
	const struct npu_channel_set *out = &pruning->sets[op->outputs[0]];
	enum npu_dtype type = npu_operation_output(pruning->graph, op, 0)->type;
	int corners = op->type == NPU_OP_ADD ? 2 : CORNERS;
	uint8_t values[3][CORNER_CHANNELS * CORNERS];

	for (uint32_t first = 0; first < out->count; first += CORNER_CHANNELS) {
		uint32_t end = MIN(first + CORNER_CHANNELS, out->count);
		int32_t at = 0;

		for (uint32_t k = first; k < end; k++) {
			for (int corner = 0; corner < corners; corner++, at++) {
				values[0][at] = corner % 2 ? a[k].max : a[k].min;
				values[1][at] = corner == 1 || corner == 2 ? b[k].max : b[k].min;
			}
		}
		if (npu_run_elementwise(pruning->graph, op, at,
					(const void *[]){ values[0], values[1] }, values[2]))
			return;
		at = 0;
		for (uint32_t k = first; k < end; k++) {
			set_range(&out->channels[k], INT16_MAX, INT16_MIN);
			for (int corner = 0; corner < corners; corner++, at++)
				widen(&out->channels[k], value_of(type, values[2][at]),
				      value_of(type, values[2][at]));
		}
	}
}

static void bound_mean(const struct npu_pruning *pruning, const struct npu_operation *op,
		       const struct npu_channel_set *in, const struct npu_channel_set *out)
{
	const struct npu_operand *input = npu_operation_input(pruning->graph, op, 0);
	const struct npu_operand *output = npu_operation_output(pruning->graph, op, 0);
	int64_t count = (int64_t)(npu_operand_bytes(input) / npu_operand_bytes(output));
	struct finish finish = finish_of(pruning, op);

	finish.rescale = npu_rescale_mean(input, output, count);
	for (uint32_t k = 0; k < out->count; k++)
		bound_result(&out->channels[k], &finish,
			     (struct interval){
				     count * (in->channels[k].min - input->quant.zero_point),
				     count * (in->channels[k].max - input->quant.zero_point) });
}

static bool has_empty_window(const struct npu_window *window, int32_t inputs, int32_t outputs)
{
	return window->before >= window->size ||
	       (outputs - 1LL) * window->stride - window->before >= inputs;
}

static void bound_pool(const struct npu_pruning *pruning, const struct npu_operation *op,
		       const struct npu_channel_set *in, const struct npu_channel_set *out)
{
	const int32_t *inputs = npu_operation_input(pruning->graph, op, 0)->shape.dims;
	const int32_t *outputs = npu_operation_output(pruning->graph, op, 0)->shape.dims;
	struct npu_range range = finish_of(pruning, op).range;

	if (has_empty_window(&op->attr.y, inputs[1], outputs[1]) ||
	    has_empty_window(&op->attr.x, inputs[2], outputs[2]))
		return;
	for (uint32_t k = 0; k < out->count; k++)
		set_range(&out->channels[k], npu_clamp(in->channels[k].min, range.min, range.max),
			  npu_clamp(in->channels[k].max, range.min, range.max));
}

/* For operations that only move values, and for PAD, which adds the zero point to them. */
static void bound_moved(const struct npu_pruning *pruning, const struct npu_operation *op,
			enum npu_channel_role role)
{
	const struct npu_channel_set *out = &pruning->sets[op->outputs[0]];
	int32_t zero_point = npu_operation_output(pruning->graph, op, 0)->quant.zero_point;
	struct npu_channel *to = out->channels;

	for (uint32_t k = 0; k < out->count; k++) {
		set_range(&to[k], INT16_MAX, INT16_MIN);
		if (op->type == NPU_OP_PAD)
			widen(&to[k], zero_point, zero_point);
	}
	for (uint32_t slot = 0; slot < op->input_count; slot++) {
		const struct npu_channel_set *in = &pruning->sets[op->inputs[slot]];
		uint32_t count = role == NPU_CHANNELS_JOINED ? in->count : out->count;

		for (uint32_t k = 0; k < count; k++)
			widen(&to[k], in->channels[k % in->count].min,
			      in->channels[k % in->count].max);
		to += role == NPU_CHANNELS_JOINED ? count : 0;
	}
}

static void bound_other(const struct npu_pruning *pruning, const struct npu_operation *op,
			enum npu_channel_role role)
{
	const struct npu_channel_set *in = &pruning->sets[op->inputs[0]];
	const struct npu_channel_set *out = &pruning->sets[op->outputs[0]];

	if (op->table) {
		bound_table(op, npu_operation_output(pruning->graph, op, 0)->type, in, out);
		return;
	}
	switch (op->type) {
	case NPU_OP_ADD:
	case NPU_OP_SUB:
	case NPU_OP_MUL:
		bound_binary(pruning, op);
		break;
	case NPU_OP_MEAN:
		bound_mean(pruning, op, in, out);
		break;
	case NPU_OP_AVERAGE_POOL_2D:
	case NPU_OP_MAX_POOL_2D:
		bound_pool(pruning, op, in, out);
		break;
	case NPU_OP_CONCATENATION:
	case NPU_OP_PAD:
	case NPU_OP_RESHAPE:
	case NPU_OP_RESIZE_NEAREST_NEIGHBOR:
	case NPU_OP_SLICE:
		bound_moved(pruning, op, role);
		break;
	default:
		break;
	}
}

void npu_bound_channels(struct npu_pruning *pruning)
{
	for (uint32_t k = 0; !pruning->editor->error && k < pruning->graph->operation_count; k++) {
		const struct npu_operation *op = &pruning->graph->operations[k];
		const struct npu_channel_flow *flow = &pruning->flows[k];

		if (flow->filtering)
			bound_filtering(pruning, op, flow->filtering);
		else if (flow->role != NPU_CHANNELS_FIXED)
			bound_other(pruning, op, flow->role);
	}
}
