/* SPDX-License-Identifier: MIT */
/* The steps that arrange a contraction: its chunks, its stages, and who finishes its sums. */
#ifndef NPU_PRIMITIVE_STAGES_H
#define NPU_PRIMITIVE_STAGES_H

#include "primitive/contraction.h"

#define NPU_CHUNK_BYTES (32 << 20)

/* Gives a sized stage its layout, and a place in the working memory. */
int npu_stage_place(struct npu_contraction *contraction, int index, const char *pattern,
		    struct npu_diag *diag);
void npu_stage_size(const struct npu_contraction *contraction, struct npu_stage *stage,
		    int64_t first, int64_t channels);
/* A chunk of a data tensor. */
void npu_stage_size_data(const struct npu_contraction *contraction, struct npu_stage *stage,
			 int64_t channels);
void npu_stage_size_weights(const struct npu_contraction *contraction, struct npu_stage *stage);
void npu_stage_unfold(const struct npu_contraction *contraction, struct npu_stage *stage, int k);

double npu_contraction_taps(const struct npu_contraction *contraction);
/* How many positions of the data lie along a spatial axis, for each that the chunks count. */
double npu_contraction_data_ratio(const struct npu_contraction *contraction, int k);
/* Cuts the batch, and then positions up to the last axis, into equal parts of about most. */
void npu_contraction_choose_chunk(struct npu_contraction *contraction, double most,
				  enum npu_tensor_axis last);
bool npu_contraction_is_chunked(const struct npu_contraction *contraction);
/* Leaves to the task what it computes exactly as the attributes say. */
void npu_contraction_divide_finishing(struct npu_contraction *contraction,
				      const struct npu_operands *operands);

int npu_arrange_as_convolution(struct npu_contraction *contraction,
			       const struct npu_operands *operands, struct npu_diag *diag);
int npu_arrange_as_product(struct npu_contraction *contraction, const struct npu_operands *operands,
			   struct npu_diag *diag);

#endif
