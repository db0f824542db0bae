/* SPDX-License-Identifier: MIT */
/* The quantiser's state, for the files that implement its public calls. */
#ifndef NPU_QUANTIZE_QUANTIZER_H
#define NPU_QUANTIZE_QUANTIZER_H

#include <npu/quantize.h>

#include "base/grow.h"
#include "inspect/short_name.h"
#include "quantize/attempt.h"
#include "quantize/calibration.h"

enum npu_quantizer_stage {
	NPU_STAGE_CALIBRATING,
	NPU_STAGE_SPOILT,   /* the analysis failed halfway */
	NPU_STAGE_ANALYSED, /* the ranges and the weights are settled */
	NPU_STAGE_JUDGED,   /* there are figures, but the model was withheld */
	NPU_STAGE_FINISHED, /* the model was given out */
};

struct npu_forcing {
	char *pattern;
	enum npu_precision precision;
};

struct npu_quantizer {
	struct npu_model *model;
	const void **inputs; /* of the present sample */
	enum npu_quantizer_stage stage;

	double goal;
	bool goal_is_users;
	NPU_ARRAY(struct npu_forcing) forcings;
	npu_quantize_progress_fn *progress;
	void *progress_context;

	/* From the first sample on. */
	struct npu_scheme scheme;
	struct npu_stepper stepper; /* while calibrating */
	struct npu_calibration calibration;

	/* Once analysed. */
	uint32_t flags;
	bool holds_out;		      /* some samples set no range, and only those are judged on */
	struct npu_choice *narrowest; /* by layer: 8 bits wherever they are possible */
	struct npu_short_name *names; /* by layer */
	struct npu_attempt attempt;
	double plain_cycles;
	bool has_gates;
	bool measuring; /* the judge has the caller's samples, and not the kept ones */
};

/*
 * Begins again with a new float graph, of the same shapes as before, in which these activations are
 * opened. Of all that was seen, it knows only the extremes of the inputs.
 */
int npu_quantizer_start_again(struct npu_quantizer *quantizer, const bool *gates,
			      struct npu_diag *diag);
/* Runs a sample through the float graph, and notes the extremes if asked. */
int npu_quantizer_run(struct npu_quantizer *quantizer, const void *const *inputs, bool observes,
		      struct npu_diag *diag);
/* Fails if a layer is forced that the graph does not have. */
int npu_quantizer_check_forcings(const struct npu_quantizer *quantizer, struct npu_diag *diag);
/* Gives the layers their forced precisions, in a scheme that has 8 bits wherever it can. */
int npu_quantizer_apply_forcings(struct npu_quantizer *quantizer, struct npu_diag *diag);
int npu_scheme_check_converts(const struct npu_scheme *scheme, struct npu_diag *diag);
int npu_quantizer_check_judged(const struct npu_quantizer *quantizer, struct npu_diag *diag);

#endif
