/* SPDX-License-Identifier: MIT */
/*
 * A contraction computes one result of a convolution with one task. Its stages say in which layout
 * the task wants each operand. A run copies those that are not in it, a chunk of the batch at a
 * time.
 *
 * Data slices have the batch on AXIS_B, and weights their outputs. Both have one group's channels
 * on AXIS_F, groups on AXIS_G, taps on U, V and W, and positions on Z, Y and X.
 */
#ifndef NPU_PRIMITIVE_CONTRACTION_H
#define NPU_PRIMITIVE_CONTRACTION_H

#include "primitive/problem.h"
#include "primitive/task.h"
#include "primitive/weight_gradient.h"

enum npu_contraction_kind {
	CONTRACTION_FORWARD,
	CONTRACTION_BACKWARD_DATA, /* its weights come with inputs and outputs exchanged */
	CONTRACTION_BACKWARD_WEIGHTS,
};

/* Where the task's operand or result lies in the working memory. */
struct npu_stage {
	struct npu_addressing addressing;
	enum npu_dtype type;
	size_t offset, bytes;

	/*
	 * An unfolded stage holds, for each output position and tap of these windows, the input
	 * that it reads; or backward, for each input position and tap, the output that reads it.
	 */
	bool unfolded, backward;
	struct npu_conv_axis windows[NPU_CONV_MAX_RANK];
};

enum {
	/* The first are the task's ports. */
	STAGE_TRANSFORMED_LEFT = PORT_COUNT,
	STAGE_TRANSFORMED_RIGHT,
	STAGE_TRANSFORMED_RESULT,
	STAGE_TOTAL, /* of the chunks' weight gradients */
	STAGE_COUNT,
};

/* data and filter are the source or gradient and the weights; or, backward weights, x and dy. */
struct npu_operands {
	struct npu_slice data, filter, bias, result;
};

struct npu_contraction {
	/* The problem, which the caller fills in. */
	enum npu_contraction_kind kind;
	int64_t batch, groups, inputs, outputs; /* channels of one group, of data and result */
	struct npu_conv_axis axes[NPU_CONV_MAX_RANK];
	bool local, has_bias;
	bool data_is_ones; /* as for the bias's gradient */
	enum npu_dtype sum_type;
	struct npu_attr attr; /* with scales set unless all are 1 */
	const struct npu_winograd *winograd;
	struct npu_task task; /* its context, name and device */

	/* The arrangement. */
	struct npu_stage stages[STAGE_COUNT];
	size_t scratch_bytes;
	int64_t extent[AXIS_COUNT], chunk[AXIS_COUNT]; /* of the loop over batch and positions */
	bool swapped;				       /* the filter is the task's left operand */
	bool is_direct;	      /* weight_gradient.c does the work, and there is no task */
	bool reversed;	      /* the task takes the taps of y and x in reverse */
	bool needs_finishing; /* the task's result is not yet the final value */
	struct npu_tiling left_tiling, result_tiling;
	struct npu_weight_gradient direct; /* without its memory */
	size_t direct_scratch_offset;

	void *kept; /* the filter and bias that are compiled in */
};

/* operands need no memory. */
int npu_contraction_stage(struct npu_contraction *contraction, const struct npu_operands *operands,
			  struct npu_diag *diag);

/* Compiles the filter and bias in, unless the same already are. */
int npu_contraction_keep_weights(struct npu_contraction *contraction,
				 const struct npu_operands *operands, struct npu_memory scratch,
				 struct npu_conv_stats *stats, struct npu_diag *diag);
/* With a filter that has no data, it uses the kept one. */
int npu_contraction_run(struct npu_contraction *contraction, const struct npu_operands *operands,
			struct npu_memory scratch, struct npu_conv_stats *stats,
			struct npu_diag *diag);
void npu_contraction_release(struct npu_contraction *contraction);

#endif
