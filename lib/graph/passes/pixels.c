// SPDX-License-Identifier: MIT
/*
 * Stops computing the pixels that nothing reads, such as those which a 1x1 convolution with a
 * stride passes over.
 *
 * A sweep backwards finds, for the rows and for the columns of each image, the sparsest even
 * spacing that has all those which are read. A sweep forwards then shrinks the images to that.
 * Shrinking starts only at a convolution or a pool, which takes the spacing into its strides at no
 * cost. An operation that merely passes pixels on follows if one of its inputs has shrunk.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "base/divisor.h"
#include "graph/passes/preparation.h"

#define IMAGE_RANK 4
#define AXES 2 /* rows and columns, which are the tensor's axes 1 and 2 */
/* No window gets a longer stride or a later start, so that any engine can still run it. */
#define MAX_SKIP 32767

/* The rows or columns first + k * step, for k below count. The step of a single one is 0. */
struct spacing {
	int64_t first, step, count;
};

struct image {
	struct spacing lines[AXES]; /* those that are read, and later those that it holds */
	bool has_shrunk;
	uint32_t sample; /* the latest SLICE of it that was added, or 0 */
};

struct thinning {
	struct npu_editor *editor;
	struct npu_graph *graph;
	struct image *images; /* by operand, of those that the graph began with */
};

static struct spacing spaced(int64_t first, int64_t step, int64_t count)
{
	return (struct spacing){ first, count > 1 ? step : 0, count };
}

static int64_t last_of(struct spacing lines)
{
	return lines.first + (lines.count - 1) * lines.step;
}

static struct spacing covering(struct spacing a, struct spacing b)
{
	int64_t first = MIN(a.first, b.first), last = MAX(last_of(a), last_of(b));
	int64_t step =
		npu_common_divisor(npu_common_divisor(a.step, b.step), llabs(a.first - b.first));

	return a.count ? spaced(first, step, (last - first) / MAX(step, 1) + 1) : b;
}

/* Where some lines of an image lie once it holds only these. */
static struct spacing within(struct spacing some, struct spacing held)
{
	int64_t step = MAX(held.step, 1);

	return spaced((some.first - held.first) / step, some.step / step, some.count);
}

static struct spacing all_lines(const struct npu_operand *image, int axis)
{
	return spaced(0, 1, image->shape.dims[axis + 1]);
}

static bool is_image(const struct npu_operand *operand)
{
	return operand && operand->shape.rank == IMAGE_RANK && npu_operand_bytes(operand) &&
	       !operand->quant.channel_count;
}

static bool is_pool(const struct npu_operation *op)
{
	return op->type == NPU_OP_MAX_POOL_2D || op->type == NPU_OP_AVERAGE_POOL_2D ||
	       op->type == NPU_OP_L2_POOL_2D;
}

static bool has_window(const struct npu_operation *op)
{
	return op->type == NPU_OP_CONV_2D || op->type == NPU_OP_DEPTHWISE_CONV_2D || is_pool(op);
}

static struct npu_window *window_on(struct npu_operation *op, int axis)
{
	return axis ? &op->attr.x : &op->attr.y;
}

/* How many of its first inputs an operation takes pixels from. With none, it cannot shrink. */
static uint32_t pixel_inputs(const struct npu_graph *graph, const struct npu_operation *op)
{
	if (op->output_count != 1 || !is_image(npu_operation_output(graph, op, 0)))
		return 0;
	if (npu_op_definition(op->type)->elementwise)
		return op->input_count;
	return (has_window(op) || op->type == NPU_OP_SLICE) &&
	       is_image(npu_operation_input(graph, op, 0));
}

/* The lines of its input at which these lines of an operation's output start to read. */
static struct spacing sources_of(struct npu_operation *op, int axis, struct spacing output)
{
	int64_t first = 0, step = 1;

	if (has_window(op)) {
		first = -window_on(op, axis)->before;
		step = window_on(op, axis)->stride;
	} else if (op->type == NPU_OP_SLICE) {
		first = op->attr.begin[axis + 1];
		step = op->attr.step[axis + 1];
	}
	return spaced(first + output.first * step, output.step * step, output.count);
}

/* Whether an element-wise operation's input is the same for all lines. */
static bool is_broadcast(const struct npu_operand *input, int axis)
{
	int own_axis = axis + 1 - (IMAGE_RANK - input->shape.rank);

	return own_axis < 0 || input->shape.dims[own_axis] == 1;
}

static bool can_write_only(const struct npu_graph *graph, struct npu_operation *op, int axis,
			   struct spacing lines)
{
	struct spacing sources = sources_of(op, axis, lines);

	/* A mere crop saves too little to pay for a SLICE. */
	if (lines.step == 1 || npu_operation_output(graph, op, 0)->is_output)
		return false;
	if (has_window(op))
		return sources.step <= MAX_SKIP && sources.first <= MAX_SKIP;
	for (uint32_t slot = 0; slot < op->input_count; slot++) {
		const struct npu_operand *input = npu_operation_input(graph, op, slot);

		if (input && !is_broadcast(input, axis) && (input->data || !is_image(input)))
			return false;
	}
	return true;
}

static struct spacing lines_read(const struct thinning *thinning, struct npu_operation *op,
				 const struct npu_operand *input, int axis)
{
	struct spacing all = all_lines(input, axis);
	struct spacing read = sources_of(op, axis, thinning->images[op->outputs[0]].lines[axis]);

	if (has_window(op) && window_on(op, axis)->size > 1)
		return all;
	/* It reads backwards, reads padding, or broadcasts. */
	return read.step < 0 || read.first < 0 || last_of(read) >= all.count ? all : read;
}

/* All readers of the operation's output have been seen. */
static void find_lines_read(struct thinning *thinning, struct npu_operation *op)
{
	const struct npu_graph *graph = thinning->graph;
	uint32_t passed = pixel_inputs(graph, op);

	for (int axis = 0; axis < AXES; axis++) {
		struct spacing *written = &thinning->images[op->outputs[0]].lines[axis];

		if (passed && !can_write_only(graph, op, axis, *written))
			*written = all_lines(npu_operation_output(graph, op, 0), axis);
		for (uint32_t slot = 0; slot < op->input_count; slot++) {
			const struct npu_operand *input = npu_operation_input(graph, op, slot);
			struct spacing *read;

			if (!is_image(input))
				continue;
			read = &thinning->images[op->inputs[slot]].lines[axis];
			*read = covering(*read, slot < passed
							? lines_read(thinning, op, input, axis)
							: all_lines(input, axis));
		}
	}
}

/* Where the operation starts to read an input as that is now, to write these lines. */
static struct spacing locate_sources(const struct thinning *thinning, struct npu_operation *op,
				     uint32_t slot, int axis)
{
	const struct image *input = &thinning->images[op->inputs[slot]];
	struct spacing read = sources_of(op, axis, thinning->images[op->outputs[0]].lines[axis]);

	return input->has_shrunk ? within(read, input->lines[axis]) : read;
}

static void move_window(struct npu_window *window, struct spacing starts, int32_t input_size)
{
	int64_t end = last_of(starts) + (window->size - 1LL) * window->dilation + 1;

	window->stride = (int32_t)MAX(starts.step, 1);
	window->before = (int32_t)-starts.first;
	window->after = (int32_t)(end - input_size);
	/* What is too short for another stride need not be cut off. */
	if (window->after < 0 && -window->after < window->stride)
		window->after = 0;
}

static void move_slice(struct npu_attributes *slice, int axis, struct spacing lines)
{
	slice->begin[axis + 1] = (int32_t)lines.first;
	slice->step[axis + 1] = lines.step ? (int32_t)lines.step : 1;
	slice->shape.dims[axis + 1] = (int32_t)lines.count;
}

static bool is_same_slice(const struct npu_attributes *a, const struct npu_attributes *b)
{
	for (int k = 1; k <= AXES; k++)
		if (a->begin[k] != b->begin[k] || a->step[k] != b->step[k])
			return false;
	return npu_shape_equal(&a->shape, &b->shape);
}

/* Puts a SLICE before an element-wise operation's input, if that holds more than is needed. */
static void sample_input(struct thinning *thinning, uint32_t index, uint32_t slot)
{
	struct npu_graph *graph = thinning->graph;
	struct npu_operation *op = &graph->operations[index];
	uint32_t input = op->inputs[slot], *sample = &thinning->images[input].sample;
	struct npu_operand part = graph->operands[input];
	struct npu_operation slice = { .type = NPU_OP_SLICE,
				       .input_count = 1,
				       .inputs = &input,
				       .output_count = 1,
				       .outputs = sample,
				       .origin = op->origin };

	if (!is_image(&part))
		return;
	npu_attributes_init(&slice.attr);
	slice.attr.shape = part.shape;
	for (int axis = 0; axis < AXES; axis++)
		if (!is_broadcast(&part, axis))
			move_slice(&slice.attr, axis, locate_sources(thinning, op, slot, axis));
	if (npu_shape_equal(&slice.attr.shape, &part.shape))
		return;
	if (!*sample ||
	    !is_same_slice(&npu_editor_producer(thinning->editor, *sample)->attr, &slice.attr)) {
		part.shape = slice.attr.shape;
		*sample = npu_editor_add_operand(thinning->editor, &part);
		if (!npu_editor_insert(thinning->editor, &slice))
			return;
	}
	npu_editor_set_input(thinning->editor, &graph->operations[index], slot, *sample);
}

/* A pool of one real changes NaN and minus zero, so that is no copy. */
static bool only_copies(const struct npu_graph *graph, const struct npu_operation *op)
{
	const struct npu_operand *input = npu_operation_input(graph, op, 0);
	const struct npu_attributes *attr = &op->attr;

	if (!npu_shape_equal(&input->shape, &npu_operation_output(graph, op, 0)->shape))
		return false;
	if (op->type == NPU_OP_SLICE) {
		for (int k = 0; k < IMAGE_RANK; k++)
			if (attr->begin[k])
				return false;
		return true;
	}
	return is_pool(op) && npu_operand_is_quantized(input) && !attr->activation &&
	       attr->y.size == 1 && attr->y.stride == 1 && !attr->y.before && attr->x.size == 1 &&
	       attr->x.stride == 1 && !attr->x.before;
}

static void move_reader(struct thinning *thinning, struct npu_operation *op)
{
	const struct npu_graph *graph = thinning->graph;

	for (int axis = 0; axis < AXES; axis++) {
		struct spacing starts = locate_sources(thinning, op, 0, axis);

		if (has_window(op))
			move_window(window_on(op, axis), starts,
				    npu_operation_input(graph, op, 0)->shape.dims[axis + 1]);
		else
			move_slice(&op->attr, axis, starts);
	}
	if (only_copies(graph, op)) {
		op->type = NPU_OP_RESHAPE;
		op->attr.shape = npu_operation_output(graph, op, 0)->shape;
	}
}

/* All writers of the operation's inputs have been seen. Returns whether it has changed. */
static bool shrink(struct thinning *thinning, uint32_t index)
{
	struct npu_graph *graph = thinning->graph;
	struct npu_operation *op = &graph->operations[index];
	struct image *output = &thinning->images[op->outputs[0]];
	struct npu_shape *shape = &graph->operands[op->outputs[0]].shape;
	uint64_t model_macs = npu_operation_model_macs(graph, op);
	uint32_t passed = pixel_inputs(graph, op);
	bool input_has_shrunk = false;

	for (uint32_t slot = 0; slot < passed; slot++)
		input_has_shrunk |= thinning->images[op->inputs[slot]].has_shrunk;
	if (!passed || !(input_has_shrunk || has_window(op)))
		return false;
	for (int axis = 0; axis < AXES; axis++) {
		output->has_shrunk |= output->lines[axis].count < shape->dims[axis + 1];
		shape->dims[axis + 1] = (int32_t)output->lines[axis].count;
	}
	if (!input_has_shrunk && !output->has_shrunk)
		return false;
	op->dropped_macs = model_macs - npu_operation_macs(graph, op);
	if (!npu_op_definition(op->type)->elementwise)
		move_reader(thinning, op);
	else
		for (uint32_t slot = 0; !thinning->editor->error && slot < passed; slot++)
			sample_input(thinning, index, slot);
	return true;
}

/* At worst, each input of each element-wise operation gets a SLICE. */
static bool has_room_for_slices(const struct npu_graph *graph)
{
	uint32_t slices = 0;

	for (uint32_t k = 0; k < graph->operation_count; k++)
		if (npu_op_definition(graph->operations[k].type)->elementwise)
			slices += pixel_inputs(graph, &graph->operations[k]);
	return graph->operation_count + slices <= NPU_MAX_OPERATIONS &&
	       graph->operand_count + slices <= NPU_MAX_OPERANDS;
}

int npu_drop_unread_pixels(struct npu_editor *editor)
{
	struct npu_graph *graph = editor->graph;
	struct thinning thinning = { .editor = editor, .graph = graph };
	uint32_t count = graph->operation_count;
	bool changed = false;

	if (!has_room_for_slices(graph))
		return 0;
	thinning.images = calloc(graph->operand_count + 1, sizeof(*thinning.images));
	if (!thinning.images)
		return npu_diag_no_memory(editor->diag);
	for (uint32_t k = count; k--;)
		find_lines_read(&thinning, &graph->operations[k]);
	for (uint32_t k = 0; !editor->error && k < count; k++)
		changed |= shrink(&thinning, k);
	free(thinning.images);
	if (npu_editor_commit(editor) || !changed)
		return editor->error;
	return npu_skip_copies(editor);
}
