/* SPDX-License-Identifier: MIT */
/* How wide each operation of a prepared float graph becomes, and the graph that results. */
#ifndef NPU_QUANTIZE_SCHEME_H
#define NPU_QUANTIZE_SCHEME_H

#include "graph/graph.h"

struct npu_value_range {
	float min, max; /* always include 0 */
	bool fixed;	/* the model states it, so calibration does not count */
};

/* Exporters hide scores by adding -10,000, -1e9 or the lowest float. */
#define NPU_HIDDEN_BELOW (-5000.0F)

enum npu_width {
	NPU_WIDTH_8,
	NPU_WIDTH_16,
	NPU_WIDTH_FLOAT,
};

/* What a tensor is for, where that limits how it may be rounded. */
enum npu_purpose {
	NPU_TENSOR_PLAIN,
	NPU_TENSOR_COORDINATE,	  /* an index is computed from it */
	NPU_TENSOR_FEATURES,	  /* an input whose channels are brought to one size in float */
	NPU_TENSOR_MASK_SOURCE,	  /* a mask is computed from it */
	NPU_TENSOR_MASK,	  /* it is added to scores, to hide some of them from a softmax */
	NPU_TENSOR_SCORES,	  /* attention's softmax reads it, perhaps after a mask */
	NPU_TENSOR_MASKED_SCORES, /* the sum of those two */
};

/* What is known of one operand. */
struct npu_tensor_facts {
	enum npu_purpose role;
	struct npu_value_range extremes;  /* of all that was seen; 16 bits cover these */
	struct npu_value_range range;	  /* what 8 bits cover */
	struct npu_value_range *channels; /* the extremes along the last axis, or NULL */
	float least_peak;		  /* scores: the lowest maximum of any row */

	/* What rounding it to 8 and to 16 bits is expected to add to the outputs' squared error. */
	double noise[NPU_WIDTH_FLOAT];
	double port_share; /* of that, the part that reaches the outputs through no operation */
};

enum npu_conversion {
	NPU_CONVERT_NOT,
	NPU_CONVERT_WEIGHTED,	/* a filter with a scale for each channel, and an integer bias */
	NPU_CONVERT_NORM,	/* the gains and offsets stay as they are */
	NPU_CONVERT_RESCALING,	/* each tensor has an encoding of its own */
	NPU_CONVERT_PRESERVING, /* the output has the encoding of the one input */
	NPU_CONVERT_MERGING,	/* the inputs have the encoding of the output */
	NPU_CONVERT_IDENTITY,	/* at most a change of encoding is left */
	NPU_CONVERT_EMBEDDING,	/* a table of 8 bits with a scale for each row, and float results */
};

struct npu_choice {
	enum npu_conversion conversion;
	enum npu_width reads, writes;
	const char *why_float; /* set if the operation computes in float */
	const char *why_wide;  /* set if it reads or writes 16 bits */
	double saved_noise;    /* what widening it is expected to have saved */
	bool in_table;	       /* it is in float, but preparing makes it part of an 8-bit table */
	bool forced;	       /* the user chose its width */
};

/* What is known of one operation. */
struct npu_layer_facts {
	double *shares; /* by slot: the part of that input's noise that passes through here */

	/* If it is weighted. */
	int8_t *weights;
	float *scales, *bias;
	double weight_noise;
};

struct npu_scheme {
	struct npu_graph *graph;	  /* whose memory holds all the rest */
	struct npu_tensor_facts *tensors; /* by operand */
	struct npu_layer_facts *layers;	  /* by operation */
	struct npu_choice *choices;	  /* by operation */
	bool int8_inputs, int8_outputs;
};

static inline bool npu_operand_is_real(const struct npu_operand *operand)
{
	return operand && operand->type == NPU_DTYPE_FLOAT32;
}

/* Whether an input is a float constant of one element, whose value is then given. */
static inline bool npu_scalar_input(const struct npu_graph *graph, const struct npu_operation *op,
				    uint32_t slot, float *value)
{
	const struct npu_operand *input = npu_operation_input(graph, op, slot);

	if (!npu_operand_is_real(input) || !input->data || npu_shape_elements(&input->shape) != 1)
		return false;
	*value = *(const float *)input->data;
	return true;
}

static inline size_t npu_channel_count(const struct npu_operand *operand)
{
	return operand->shape.rank ? operand->shape.dims[operand->shape.rank - 1] : 1;
}

static inline double npu_value_range_width(const struct npu_value_range *range)
{
	return (double)range->max - range->min;
}

static inline bool npu_choice_is_integer(const struct npu_choice *choice)
{
	return choice->conversion != NPU_CONVERT_NOT && choice->conversion != NPU_CONVERT_EMBEDDING;
}

/* Whether an operation's result is rounded afresh, and not only moved. */
static inline bool npu_scheme_rounds(const struct npu_scheme *scheme, uint32_t operation)
{
	enum npu_conversion conversion = scheme->choices[operation].conversion;

	return conversion != NPU_CONVERT_NOT && conversion != NPU_CONVERT_PRESERVING;
}

/* Widens a range to hold a float tensor. A NaN makes it infinite. */
void npu_value_range_extend(struct npu_value_range *range, const float *values, size_t count);
struct npu_quant npu_value_range_encoding(const struct npu_value_range *range);
struct npu_quant npu_tensor_encoding(const struct npu_tensor_facts *tensor, enum npu_width width);
void npu_encode(const float *values, size_t count, enum npu_dtype type,
		const struct npu_quant *quant, void *stored);

/* Starts a scheme for a graph of which nothing has been seen, and finds the tensors' roles. */
int npu_scheme_init(struct npu_scheme *scheme, struct npu_graph *graph, struct npu_diag *diag);
/* Notes the values that an operand has in one sample. */
void npu_scheme_observe(struct npu_scheme *scheme, uint32_t operand, const float *values);
int npu_scheme_find_roles(struct npu_scheme *scheme, struct npu_diag *diag);
/* Widens the extremes of the tensors of which so many samples have shown only a few values. */
void npu_scheme_add_margins(struct npu_scheme *scheme, uint32_t samples);
/* Sets every range from the extremes and the role. It may trim what no reader can tell apart. */
void npu_scheme_start_ranges(struct npu_scheme *scheme, bool trims);

/* Gives tensors the ranges that the model or TFLite's rules state for them. */
void npu_scheme_fix_stated_ranges(struct npu_scheme *scheme);

/* Moves the differences in size between a tensor's channels into the constants around it. */
int npu_scheme_equalize(struct npu_scheme *scheme, struct npu_diag *diag);

/* How an operation is converted if nothing stands in the way. */
enum npu_conversion npu_conversion_of(const struct npu_graph *graph,
				      const struct npu_operation *op);
/* Chooses 8 bits for all operations that can have them, and settles the ranges. */
void npu_scheme_choose(struct npu_scheme *scheme);

/* Whether an operation can write another width than it reads. */
bool npu_scheme_mixes_widths(const struct npu_scheme *scheme, uint32_t operation);
/* The width in which an operation takes one of its inputs. */
enum npu_width npu_scheme_input_width(const struct npu_scheme *scheme, uint32_t operation,
				      uint32_t slot);

/*
 * Builds the quantised graph, which borrows constants from the scheme's. results[i] is the
 * operation that computes what operation i did, or NPU_NONE.
 */
int npu_scheme_apply(const struct npu_scheme *scheme, struct npu_graph **quantized,
		     uint32_t *results, struct npu_diag *diag);

#endif
