/* SPDX-License-Identifier: MIT */
/* What the quantiser remembers of its samples: the size of each, and copies of some. */
#ifndef NPU_QUANTIZE_CALIBRATION_H
#define NPU_QUANTIZE_CALIBRATION_H

#include "graph/graph.h"

#define NPU_MAX_KEPT_SAMPLES 256

/* One float input of one sample. */
struct npu_sample_extent {
	float min, max;
	bool coarse; /* a few values repeat, as in a dark picture or a mask */
	bool often_negative;
};

struct npu_sample_note {
	char *name;
	struct npu_sample_extent *extents; /* by input */
};

struct npu_kept_sample {
	const void **inputs; /* one allocation with their data */
	bool held_out;	     /* it set no range */
};

struct npu_calibration {
	struct npu_sample_note *notes;
	uint32_t count, held_out_count;
	size_t capacity;
	struct npu_kept_sample kept[NPU_MAX_KEPT_SAMPLES]; /* in the order in which they came */
	uint32_t kept_count;
	unsigned short random_state[3];
};

/* Whether the next sample is one of the quarter that is kept apart, to judge the result on. */
bool npu_calibration_holds_out(const struct npu_calibration *calibration);
/* inputs has the data for each input of the prepared graph. name may be NULL. */
int npu_calibration_add(struct npu_calibration *calibration, const struct npu_graph *graph,
			const char *name, const void *const *inputs, struct npu_diag *diag);
void npu_calibration_release(struct npu_calibration *calibration);

struct npu_sample_extent npu_sample_extent(const float *values, size_t count);
/* Fails with -EDOM, naming them, if some samples are on another scale than the rest. */
int npu_calibration_check_strays(const struct npu_calibration *calibration,
				 const struct npu_graph *graph, uint32_t input,
				 struct npu_diag *diag);

#endif
