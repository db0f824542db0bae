/* SPDX-License-Identifier: MIT */
/*
 * Converts a trained float model to integers, and measures how accurate a model is.
 *
 * Create a quantiser, calibrate it with typical inputs, and finish it. Finishing gives the model 8
 * bits, widens as few layers to 16 bits as its accuracy needs, and compares the result with the
 * float model. The new model is given out only if its outputs are still good. A quantiser is for
 * one thread at a time, and the conventions of <npu/npu.h> hold.
 */
#ifndef NPU_QUANTIZE_H
#define NPU_QUANTIZE_H

#include <npu/npu.h>

#ifdef __cplusplus
extern "C" {
#endif

/** A quantiser converts one model, and remembers what it found out while it did so. */
struct npu_quantizer;

/**
 * Finds how many multiply-accumulates of a finished model a quantiser would turn from float to 8
 * bits, for inputs of these shapes. It runs nothing, so it is quick, and it cannot tell how
 * accurate the result would be. It fails for a model that no samples could make a quantiser take.
 */
int npu_quantizer_preview(struct npu_model *model, const struct npu_array *inputs,
			  uint32_t input_count, uint64_t *macs, struct npu_diag *diag);

/**
 * Creates a quantiser for a finished model. The model's flexible dimensions will become those of
 * the first sample. It fails with -ENOTSUP if the model has no float tensor.
 */
int npu_quantizer_create(struct npu_model *model, struct npu_quantizer **quantizer,
			 struct npu_diag *diag);

/** Destroys a quantiser. The model that it gave out stays valid. */
void npu_quantizer_destroy(struct npu_quantizer *quantizer);

/** No goal may be lower than this. */
#define NPU_QUANTIZE_MIN_GOAL 0.5

/**
 * Sets the goal, which is the cosine that each output is to keep with the float model's, from 0.5
 * to below 1. It is taken about the output's centre, so that an offset cannot flatter it. Layers
 * are then widened at any cost, and finishing fails if the goal is missed all the same. Without
 * this call the goal is 0.99, and it gives way a little where it would cost over 30 % more cycles.
 */
int npu_quantizer_set_goal(struct npu_quantizer *quantizer, double cosine, struct npu_diag *diag);

/**
 * Names the device whose cycles decide which layers are cheapest to widen. The result runs on any
 * device. Without this call, or if the device has no engine, that of the board fpga-256 is taken.
 */
int npu_quantizer_set_device(struct npu_quantizer *quantizer, const struct npu_device *device,
			     struct npu_diag *diag);

/** This is the kind of number that a layer reads or writes. Weights have 8 bits or are float. */
enum npu_precision {
	NPU_PRECISION_UNCHANGED, /* The layer had no float tensor to begin with. */
	NPU_PRECISION_INT8,
	NPU_PRECISION_INT16,
	NPU_PRECISION_FLOAT,
};

/**
 * Fixes the precision of the layers of this name. It may be a layer's whole name, its short name, a
 * shell pattern for either, or its number after a "#". Of several calls for one layer, the last
 * holds. The first sample or finishing fails with -ENOENT if no layer has the name, and finishing
 * fails with -ENOTSUP if none of them can have the precision.
 */
int npu_quantizer_force_layer(struct npu_quantizer *quantizer, const char *name,
			      enum npu_precision precision, struct npu_diag *diag);

/**
 * A function that is told what npu_quantizer_finish() is doing, and what share of that is done. If
 * it returns anything but 0, finishing fails with -ECANCELED.
 */
typedef int npu_quantize_progress_fn(void *context, const char *activity, double fraction);

/** Has a function told of the progress of finishing. NULL turns that off. */
void npu_quantizer_set_progress(struct npu_quantizer *quantizer, npu_quantize_progress_fn *function,
				void *context);

/**
 * Takes one sample, which is an array for each input, and notes the range of every tensor. The
 * arrays must have the inputs' own types and shapes, and a sample with NaN or infinite values is
 * refused. If there are 32 samples or more, one in four sets no range, and is kept apart to judge
 * the result on. The quantiser keeps copies of up to 256 samples, chosen evenly from all that it is
 * given. They take at most 128 MiB, unless 8 samples are larger than that.
 */
int npu_quantizer_calibrate(struct npu_quantizer *quantizer, const struct npu_array *inputs,
			    uint32_t input_count, struct npu_diag *diag);

/**
 * Does the same as npu_quantizer_calibrate(), and gives the sample a name, such as that of its
 * file. Messages use the name. Without one they call the first sample "sample 0".
 */
int npu_quantizer_calibrate_named(struct npu_quantizer *quantizer, const char *name,
				  const struct npu_array *inputs, uint32_t input_count,
				  struct npu_diag *diag);

/**
 * Makes room for values from min to max in a float input, although no sample had them. Call it
 * after the first sample and before finishing.
 */
int npu_quantizer_widen_input(struct npu_quantizer *quantizer, uint32_t input, float min, float max,
			      struct npu_diag *diag);

/** These flags for npu_quantizer_finish() may be combined. */
enum npu_quantize_flags {
	NPU_QUANTIZE_INT8_INPUTS = 1,	/* Float inputs become int8. */
	NPU_QUANTIZE_INT8_OUTPUTS = 2,	/* Float outputs become int8. */
	NPU_QUANTIZE_ACCEPT_LOSS = 4,	/* The model is given out even if it is ruined. */
	NPU_QUANTIZE_ACCEPT_STRAYS = 8, /* The samples are used whatever their ranges. */
	NPU_QUANTIZE_PLAIN = 16, /* All gets 8 bits from its extremes, and nothing is improved. */
};

/**
 * Converts the model, and judges each output of the result on the samples that were kept. On
 * success it gives a finished model, which the caller destroys. Calibration ends here.
 *
 * It fails with -EDOM if the values of some samples are far larger or smaller than those of the
 * rest, and the message names them. It does so too if a float input is 0 in every sample and was
 * not widened. It fails with -ERANGE if an output is ruined, and the message names the layer where
 * the error jumps. It does so too if a goal was set and is missed. After -ERANGE the outputs and
 * layers can be read as after a success. After either failure the call may be made again, with the
 * flag that accepts it.
 */
int npu_quantizer_finish(struct npu_quantizer *quantizer, uint32_t flags, struct npu_model **result,
			 struct npu_diag *diag);

/**
 * Runs one more float sample through both models, once the quantiser is finished. The first call
 * forgets the figures from the calibration samples, so that the outputs and layers then describe
 * the measured samples alone.
 */
int npu_quantizer_measure(struct npu_quantizer *quantizer, const struct npu_array *inputs,
			  uint32_t input_count, struct npu_diag *diag);

/**
 * Gives the verdict on the samples that were compared so far. It returns 0 if every output is
 * good, and otherwise -ERANGE with the message that npu_quantizer_finish() would give.
 */
int npu_quantizer_judge(const struct npu_quantizer *quantizer, struct npu_diag *diag);

/** This tells what an output holds, which decides how its error is measured. */
enum npu_output_kind {
	NPU_OUTPUT_VALUES,	  /* It holds real numbers, such as logits or a regression. */
	NPU_OUTPUT_PROBABILITIES, /* It holds rows that add up to 1. */
	NPU_OUTPUT_LABELS,	  /* It holds integers that are either right or wrong. */
};

/**
 * This tells how well one output of the quantised model follows the float model's. An error lies
 * between 0 and 1. For numbers it is the RMS difference over the spread of the float values, so
 * that a constant offset hides nothing. For labels it is the share that changed.
 */
struct npu_quantized_output {
	const char *name; /* This is the output's name. */
	enum npu_output_kind kind;
	uint32_t samples;	/* This many samples were compared. */
	uint32_t wrong_samples; /* These are far off, or have a clearly different top class. */
	int32_t same_top;	/* These kept their top class. It is -1 unless there is one row. */
	double error;		/* This is the mean of the samples' errors. */
	double worst_error;	/* This is the largest of them. */
	/* This is the share of the differences between samples that is lost, at its worst. */
	double lost_variation;
	const char *why_ruined; /* This is NULL if the output is good. */
	int32_t jump_layer;	/* The error of a ruined output jumps here. Otherwise it is -1. */
	float cosine; /* This is the mean of the samples' cosines to float, or NaN for labels. */
	float allowed_error; /* The output meets the goal if its error is no more than this. */
	uint32_t reserved[6];
};

/**
 * Describes one of the model's outputs, once the quantiser is finished. The text lasts as long as
 * the quantiser.
 */
int npu_quantizer_get_output(const struct npu_quantizer *quantizer, uint32_t output,
			     struct npu_quantized_output *info, struct npu_diag *diag);

/** This tells what became of one operation of the float model. */
struct npu_quantized_layer {
	const char *type;      /* This is the operator's name, such as "CONV_2D". */
	const char *name;      /* This is the name of its output. */
	const char *why_float; /* This is NULL unless it still computes in float. */
	uint64_t macs;	       /* It does this many multiply-accumulates. */
	/*
	 * This is the RMS of its output's difference from float, over the RMS of the float output.
	 * It includes what earlier layers contributed, and is NaN where there is nothing to
	 * compare.
	 */
	double error;
	uint32_t reserved[4];
};

/** Returns the number of layers, which is 0 until the quantiser is finished. */
uint32_t npu_quantizer_layer_count(const struct npu_quantizer *quantizer);

/**
 * Describes one layer, once the quantiser is finished. Layers are in the order in which they run,
 * and their text lasts as long as the quantiser.
 */
int npu_quantizer_get_layer(const struct npu_quantizer *quantizer, uint32_t layer,
			    struct npu_quantized_layer *info, struct npu_diag *diag);

/** This tells which precision a layer was given, and why. */
struct npu_layer_choice {
	const char *short_name;	   /* This is the telling part of its name, in up to 36 bytes. */
	enum npu_precision reads;  /* It takes its input in this precision. */
	enum npu_precision writes; /* It gives its result in this one. */
	const char *why;	   /* This is NULL unless it is wider than 8 bits, or was added. */
	/*
	 * This is the error that the outputs are expected to have been spared by widening it. Where
	 * several layers were widened together, the first has all of it.
	 */
	double saved_error;
	uint32_t reserved[8];
};

/** Describes the choice for one layer, as npu_quantizer_get_layer() describes the layer. */
int npu_quantizer_get_choice(const struct npu_quantizer *quantizer, uint32_t layer,
			     struct npu_layer_choice *choice, struct npu_diag *diag);

/** This sums up what a quantised model achieves and what it costs. */
struct npu_quantize_summary {
	double goal;		 /* This cosine was aimed at. */
	bool meets_goal;	 /* Every output is good, and within its allowed error. */
	bool held_out;		 /* The samples that were judged on set no range. */
	uint32_t judged_samples; /* This is their number. */
	uint64_t cycles;	 /* The compiler expects the engine to take this long for a run. */
	uint64_t plain_cycles;	 /* It would take this long with no layer widened. */
	uint64_t macs;		 /* The model does this many multiply-accumulates. */
	uint64_t int16_macs;	 /* These of them take 16-bit values. */
	uint64_t float_macs;	 /* These are still in float. */
	uint64_t engine_macs;	 /* These run on the engine. */
	uint64_t reserved[8];
};

/** Fills in the summary, once the quantiser is finished. */
int npu_quantizer_get_summary(const struct npu_quantizer *quantizer,
			      struct npu_quantize_summary *summary, struct npu_diag *diag);

/** An evaluation sums up one output of any model over many samples, in constant memory. */
struct npu_evaluation;

/** Creates an evaluation that has seen no sample. */
int npu_evaluation_create(struct npu_evaluation **evaluation, struct npu_diag *diag);

/** Destroys an evaluation. */
void npu_evaluation_destroy(struct npu_evaluation *evaluation);

/**
 * Adds the output for one sample. reference is what another model gave for that sample, or NULL.
 * label is the right class, or negative if that is not known. With a label, the output must be one
 * row that has a score for it. The arrays may be of any types, and their real values are compared.
 */
int npu_evaluation_add(struct npu_evaluation *evaluation, const struct npu_array *output,
		       const struct npu_array *reference, int64_t label, struct npu_diag *diag);

/** These are the figures of an evaluation. Those that compare are NaN if nothing was compared. */
struct npu_evaluation_figures {
	uint64_t samples;	     /* This many samples were added. */
	uint64_t labelled;	     /* These had a label. */
	uint64_t top1;		     /* In these, it had the highest score. */
	uint64_t top5;		     /* In these, it was among the five highest. */
	uint64_t compared;	     /* These had a reference. */
	uint64_t ranked;	     /* These of them were one row of scores. */
	uint64_t same_top;	     /* These of those had the reference's top class. */
	uint64_t sure;		     /* In these, the reference gave its top class over 50 %. */
	uint64_t same_top_when_sure; /* These of those had its top class. */
	double cosine;		     /* This is the mean cosine to the reference. */
	double worst_cosine;	     /* This is the least. */
	double largest_difference;   /* No value differed from the reference's by more. */
	uint64_t reserved[8];
};

/** Fills in the figures for the samples so far. */
void npu_evaluation_get_figures(const struct npu_evaluation *evaluation,
				struct npu_evaluation_figures *figures);

#ifdef __cplusplus
}
#endif

#endif
