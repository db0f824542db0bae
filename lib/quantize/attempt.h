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
};

/* Converts and estimates, and sets each choice's in_table. It forgets any earlier attempt. */
int npu_attempt_build(struct npu_attempt *attempt, struct npu_diag *diag);
/* After that, corrects the biases and makes the judge ready for samples. */
int npu_attempt_open(struct npu_attempt *attempt, struct npu_diag *diag);
void npu_attempt_release(struct npu_attempt *attempt);

#endif
