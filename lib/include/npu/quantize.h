/* SPDX-License-Identifier: MIT */
/*
 * Post-training quantisation of a float model to int8, with a weight scale for each channel.
 * Calibrate with typical inputs, finish, and then measure the error on any inputs. A quantiser is
 * for one thread at a time, and the conventions of <npu/npu.h> hold.
 */
#ifndef NPU_QUANTIZE_H
#define NPU_QUANTIZE_H

#include <npu/npu.h>

#ifdef __cplusplus
extern "C" {
#endif

struct npu_quantizer;

/* The model is finished. Its flexible dimensions become those of the first sample. */
int npu_quantizer_create(struct npu_model *model, struct npu_quantizer **quantizer,
			 struct npu_diag *diag);
void npu_quantizer_destroy(struct npu_quantizer *quantizer);

/* Runs one sample, an array for each input, and notes the range of every tensor. */
int npu_quantizer_calibrate(struct npu_quantizer *quantizer, const struct npu_array *inputs,
			    uint32_t input_count, struct npu_diag *diag);

/* After a sample: makes room for values that a float input can take but no sample had. */
int npu_quantizer_widen_input(struct npu_quantizer *quantizer, uint32_t input, float min, float max,
			      struct npu_diag *diag);

/* Without these, float inputs and outputs stay float. */
enum npu_quantize_flags {
	NPU_QUANTIZE_INT8_INPUTS = 1,
	NPU_QUANTIZE_INT8_OUTPUTS = 2,
};

/* Gives a finished model, which the caller destroys. Calibration ends here. */
int npu_quantizer_finish(struct npu_quantizer *quantizer, uint32_t flags, struct npu_model **result,
			 struct npu_diag *diag);

/* Runs one float sample through both models, and adds the differences to each layer's error. */
int npu_quantizer_measure(struct npu_quantizer *quantizer, const struct npu_array *inputs,
			  uint32_t input_count, struct npu_diag *diag);

struct npu_quantized_layer {
	const char *type;
	const char *name;      /* of its output */
	const char *why_float; /* NULL unless it still computes in float */
	uint64_t macs;
	/* The RMS of its output's difference from float, over that of float. NaN if unmeasured. */
	double error;
	uint32_t reserved[4];
};

/* Once finished. Layers are in execution order, and their text lasts as long as the quantiser. */
uint32_t npu_quantizer_layer_count(const struct npu_quantizer *quantizer);
int npu_quantizer_get_layer(const struct npu_quantizer *quantizer, uint32_t layer,
			    struct npu_quantized_layer *info, struct npu_diag *diag);

#ifdef __cplusplus
}
#endif

#endif
