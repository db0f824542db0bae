/* SPDX-License-Identifier: MIT */
/* A series of ever wider schemes. Each rung saves the most noise for the cycles that it adds. */
#ifndef NPU_QUANTIZE_LADDER_H
#define NPU_QUANTIZE_LADDER_H

#include "base/grow.h"
#include "quantize/scheme.h"

struct npu_change {
	uint32_t operation;
	struct npu_choice choice;
};

struct npu_rung {
	size_t changes; /* how many lead up to it */
	double noise;	/* that is expected there */
	double cost;	/* in cycles above the first rung; work on the CPU counts as very many */
};

struct npu_ladder {
	struct npu_choice *first; /* the choices of the first rung */
	NPU_ARRAY(struct npu_change) changes;
	NPU_ARRAY(struct npu_rung) rungs;
};

/* Cycles by layer, negative for one that runs on the CPU. */
struct npu_prices {
	const double *cycles[NPU_WIDTH_FLOAT]; /* when all layers have 8 bits, and 16 */
	double host;			       /* for leaving the engine at all */
	double affordable;		       /* what is left of the budget */
	double conversion;		       /* for changing the width of one value */
};

/*
 * Starts from the scheme's choices, and leaves them at the top. It ends when next to nothing of the
 * noise that is allowed can still be saved. Release the ladder even if this fails.
 */
int npu_ladder_build(struct npu_ladder *ladder, struct npu_scheme *scheme,
		     const struct npu_prices *prices, double allowed_noise, struct npu_diag *diag);
/* The noise that is expected of the scheme's choices. */
double npu_scheme_noise(const struct npu_scheme *scheme);
void npu_ladder_climb(const struct npu_ladder *ladder, size_t rung, struct npu_scheme *scheme);
void npu_ladder_release(struct npu_ladder *ladder);

#endif
