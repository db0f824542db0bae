/* SPDX-License-Identifier: MIT */
/* Gives parts their weights, fitted to the array. */
#ifndef NPU_COMPILER_LOWER_WEIGHTS_H
#define NPU_COMPILER_LOWER_WEIGHTS_H

#include "compiler/lower/lower.h"

/* The same filter from another output on. */
struct npu_filter npu_filter_from(struct npu_filter filter, int32_t output);

/* The rows of the ring that each of the part's tiles will take. */
int32_t npu_part_tile_rows(const struct npu_part *part);
/* The filter's data must last until the segment is packed. */
struct npu_weights *npu_weights_create(struct npu_compiler *compiler,
				       const struct npu_filter *filter,
				       const struct npu_part *part);

/* Where the layer stands that writes the operand, if it may take on the operand's one reader. */
struct npu_layer **npu_find_lone_convolution(struct npu_lowering *lowering,
					     const struct npu_operand *operand);
/* Frees the arithmetic's own factor for the second pass. */
void npu_move_scale_to_weights(struct npu_compiler *compiler, const struct npu_part *part);

/* Estimates in cycles: of a part with the loading of its weights, and of its commands. */
double npu_part_cost(const struct npu_part *part, const struct npu_target *target);
double npu_part_overhead(const struct npu_part *part);
/* For a convolution, first its shape and then its weights. */
struct npu_part npu_part_in_best_shape(const struct npu_part *part,
				       const struct npu_target *target);
void npu_give_weights(struct npu_compiler *compiler, struct npu_part *part,
		      const struct npu_filter *filter);

/* For a depthwise part. Returns its likely cycles. */
double npu_choose_gait(struct npu_part *part, const struct npu_target *target);

/* Computes a convolution by way of int32 sums if it needs that or gains by it, and says whether. */
bool npu_add_partial_sums(struct npu_lowering *lowering, struct npu_layer *layer,
			  const struct npu_part *part, const struct npu_filter *filter);
/* Each gives the part its weights, and adds the part to the layer for each image. */
void npu_add_conv(struct npu_lowering *lowering, struct npu_layer *layer, struct npu_part part,
		  struct npu_filter filter, int32_t images);
/* This one also sets the method. */
void npu_add_depthwise(struct npu_lowering *lowering, struct npu_layer *layer, struct npu_part part,
		       const struct npu_filter *filter, int32_t images);

#endif
