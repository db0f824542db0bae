/* SPDX-License-Identifier: MIT */
/* The quantised graph for a scheme's present choices, with what it costs and how well it does. */
#ifndef NPU_QUANTIZE_ATTEMPT_H
#define NPU_QUANTIZE_ATTEMPT_H

#include "compiler/compiler.h"
#include "quantize/drift.h"
#include "quantize/judge.h"

struct npu_model;

struct npu_attempt {
	/* The caller sets these. */
	struct npu_scheme *scheme;
	struct npu_model *model; /* for its custom kernels */
	struct npu_target target;
	double tolerance;
	struct npu_drift drift;

	struct npu_graph *quantized;
	uint32_t *results;    /* by layer: an operation of quantized */
	double cycles;	      /* on the engine, as the compiler estimates them */
	double *layer_cycles; /* by layer; negative for one that runs on the CPU */

	/* The probe is the quantised graph, prepared so that it keeps every tensor. */
	struct npu_graph *probe;
	struct npu_stepper exact, rough;
	struct npu_judge judge;

	/* The float model as it was given, before any rewriting. */
	struct npu_graph *given;
	struct npu_stepper original;
};

/* Converts and estimates, and sets each choice's in_table. It forgets any earlier attempt. */
int npu_attempt_build(struct npu_attempt *attempt, struct npu_diag *diag);
/* After that, corrects the biases and makes the judge ready for samples. */
int npu_attempt_open(struct npu_attempt *attempt, struct npu_diag *diag);
/* Before any sample, has the judge compare with the given model, so a bad rewrite shows too. */
int npu_attempt_add_original(struct npu_attempt *attempt, struct npu_diag *diag);
/* Prepares the given model for the input shapes of another graph. */
int npu_attempt_prepare_given(const struct npu_attempt *attempt, const struct npu_graph *like,
			      struct npu_graph **given, struct npu_diag *diag);
void npu_attempt_release(struct npu_attempt *attempt);

#endif
