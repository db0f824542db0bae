// SPDX-License-Identifier: MIT
/*
 * Adds every operation through the public API, and runs it. The first input of each is the model's,
 * so that it is not folded. The arithmetic is tested in tests/reference; this is about the lists.
 */
#include <math.h>

#include "base/count_of.h"
#include "tests/support/runtime.h"

#define MAX_INPUTS 24
#define MAX_OUTPUTS 4
#define MAX_BYTES 1024

struct value {
	enum npu_type type;
	uint32_t dims[NPU_MAX_RANK];
	const double *numbers; /* NULL ends a list */
	size_t count;	       /* of numbers, which repeat to fill the shape; 0 omits an input */
};

struct example {
	const char *name;
	struct value inputs[MAX_INPUTS + 1], outputs[MAX_OUTPUTS + 1];
};

/* clang-format off */
#define DIMS(...) { __VA_ARGS__ }
#define VALUE(type, dims, ...) \
	{ type, DIMS dims, (const double[]){ __VA_ARGS__ }, \
	  NPU_COUNT_OF(((double[]){ __VA_ARGS__ })) }
#define REALS(dims, ...)	VALUE(NPU_TENSOR_FLOAT32, dims, __VA_ARGS__)
#define INTS(dims, ...)		VALUE(NPU_TENSOR_INT32, dims, __VA_ARGS__)
#define BOOLS(dims, ...)	VALUE(NPU_TENSOR_BOOL8, dims, __VA_ARGS__)
#define BYTES(dims, ...)	VALUE(NPU_TENSOR_QUANT8_ASYMM, dims, __VA_ARGS__)
#define COMPLEX(dims, ...)	VALUE(NPU_TENSOR_COMPLEX64, dims, __VA_ARGS__)
#define INT(value)		VALUE(NPU_INT32, (0), value)
#define REAL(value)		VALUE(NPU_FLOAT32, (0), value)
#define FLAG(value)		VALUE(NPU_BOOL, (0), value)
#define OMITTED			{ NPU_TENSOR_FLOAT32, { 1 }, (const double[]){ 0 }, 0 }

#define PAIR		REALS((2), -1.5, 4)
#define MATRIX		REALS((2, 2), 1, 2, 3, 4)
#define IMAGE		REALS((1, 2, 2, 1), 1, 2, 3, 4)
#define NO_ACTIVATION	INT(0)
#define VALID		INT(2), INT(1), INT(1)
#define ONE		REALS((1, 1), 1)
#define ZERO		REALS((1), 0)
#define POOL		IMAGE, VALID, INT(2), INT(2), NO_ACTIVATION
#define ROWS		MATRIX, INTS((1), 1), FLAG(false)
#define BOOL_ROWS	BOOLS((2, 2), 0, 1, 1, 1), INTS((1), 1), FLAG(false)
#define SEGMENTS	REALS((3), 2, 3, 4), INTS((3), 1, 0, 1), INT(2)
/* The first two overlap by 3/4, and the second has the best score. */
#define BOXES		REALS((3, 4), 0, 0, 1, 4, 0, 0, 1, 3, 5, 5, 6, 6), REALS((3), 0.5, 0.75, 0.25), \
			INT(3), REAL(0.5), REAL(0)
#define ROW_SLICES	MATRIX, INTS((1), 1), INTS((1), 0), INTS((1), 0), INT(1)
#define ON_PAIR(name, ...)	{ name, { PAIR }, { REALS((2), __VA_ARGS__) } }
#define WITH_2(name, ...)	{ name, { PAIR, REALS((1), 2) }, { REALS((2), __VA_ARGS__) } }
#define ACTIVATED(name, ...) \
	{ name, { PAIR, REALS((1), 2), INT(1) }, { REALS((2), __VA_ARGS__) } }
#define COMPARED(name, ...) \
	{ name, { REALS((3), 1, 2, 3), REALS((1), 2) }, { BOOLS((3), __VA_ARGS__) } }

/* On an input and states of 0 each gate is 1/2, so a cell of 4 becomes 2 and the output is 1. */
#define LSTM_WEIGHTS							\
	ONE, ONE, ONE, ONE, ONE, ONE, ONE, ONE, OMITTED, OMITTED, OMITTED,	\
	ZERO, ZERO, ZERO, ZERO, OMITTED, OMITTED,				\
	REALS((1, 1), 0), REALS((1, 1), 4), NO_ACTIVATION, REAL(0), REAL(0)

static const struct example examples[] = {
	ON_PAIR("ABS", 1.5, 4),
	ON_PAIR("CEIL", -1, 4),
	ON_PAIR("COS", 0.070737, -0.653644),
	ON_PAIR("EXP", 0.223130, 54.598150),
	ON_PAIR("FLOOR", -2, 4),
	ON_PAIR("GELU", -0.100211, 3.999873),
	ON_PAIR("HARD_SWISH", -0.375, 4),
	ON_PAIR("LOGISTIC", 0.182426, 0.982014),
	ON_PAIR("NEG", 1.5, -4),
	ON_PAIR("RELU", 0, 4),
	ON_PAIR("RELU1", -1, 1),
	ON_PAIR("RELU6", 0, 4),
	ON_PAIR("RELU_0_TO_1", 0, 1),
	ON_PAIR("RELU_N1_TO_1", -1, 1),
	ON_PAIR("ROUND", -2, 4),
	ON_PAIR("SIGN", -1, 1),
	ON_PAIR("SIN", -0.997495, -0.756802),
	ON_PAIR("SQUARE", 2.25, 16),
	ON_PAIR("TANH", -0.905148, 0.999329),
	ON_PAIR("ZEROS_LIKE", 0, 0),
	{ "LOG", { REALS((1), 4) }, { REALS((1), 1.386294) } },
	{ "SQRT", { REALS((1), 4) }, { REALS((1), 2) } },
	{ "RSQRT", { REALS((1), 4) }, { REALS((1), 0.5) } },
	{ "GELU", { PAIR, FLAG(true) }, { REALS((2), -0.100428, 3.999930) } },
	{ "ELU", { PAIR, REAL(2) }, { REALS((2), -1.553740, 4) } },
	{ "LEAKY_RELU", { PAIR, REAL(0.5) }, { REALS((2), -0.75, 4) } },
	{ "FAKE_QUANT", { PAIR, REAL(0), REAL(3), INT(2) }, { REALS((2), 0, 3) } },
	{ "TABLE", { BYTES((2), 1, 5), BYTES((256), 7, 8, 9) }, { BYTES((2), 8, 9) } },
	{ "CAST", { PAIR }, { INTS((2), -1, 4) } },
	{ "QUANTIZE", { PAIR }, { BYTES((2), 0, 4) } },
	{ "DEQUANTIZE", { BYTES((2), 1, 5) }, { REALS((2), 1, 5) } },

	ACTIVATED("ADD", 0.5, 6),
	ACTIVATED("SUB", 0, 2),
	ACTIVATED("MUL", 0, 8),
	ACTIVATED("DIV", 0, 2),
	WITH_2("ATAN2", -0.643501, 1.107149),
	WITH_2("FLOOR_DIV", -1, 2),
	WITH_2("FLOOR_MOD", 0.5, 0),
	WITH_2("MAXIMUM", 2, 4),
	WITH_2("MINIMUM", -1.5, 2),
	WITH_2("POW", 2.25, 16),
	WITH_2("PRELU", -3, 4),
	WITH_2("SQUARED_DIFFERENCE", 12.25, 4),
	{ "ADD_N", { PAIR, PAIR, PAIR }, { REALS((2), -4.5, 12) } },
	COMPARED("EQUAL", 0, 1, 0),
	COMPARED("NOT_EQUAL", 1, 0, 1),
	COMPARED("LESS", 1, 0, 0),
	COMPARED("LESS_EQUAL", 1, 1, 0),
	COMPARED("GREATER", 0, 0, 1),
	COMPARED("GREATER_EQUAL", 0, 1, 1),
	{ "LOGICAL_NOT", { BOOLS((2), 0, 1) }, { BOOLS((2), 1, 0) } },
	{ "LOGICAL_AND", { BOOLS((2), 0, 1), BOOLS((1), 1) }, { BOOLS((2), 0, 1) } },
	{ "LOGICAL_OR", { BOOLS((2), 0, 1), BOOLS((1), 1) }, { BOOLS((2), 1, 1) } },
	{ "SELECT", { BOOLS((2), 0, 1), PAIR, REALS((2), 9) }, { REALS((2), 9, 4) } },
	{ "SELECT_V2", { BOOLS((2), 0, 1), PAIR, REALS((1), 9) }, { REALS((2), 9, 4) } },

	{ "CONV_2D", { IMAGE, IMAGE, REALS((1), 5), VALID, NO_ACTIVATION },
	  { REALS((1, 1, 1, 1), 35) } },
	{ "GROUPED_CONV_2D", { IMAGE, IMAGE, ZERO, VALID, INT(1), NO_ACTIVATION, FLAG(false) },
	  { REALS((1, 1, 1, 1), 30) } },
	{ "DEPTHWISE_CONV_2D", { IMAGE, IMAGE, ZERO, VALID, INT(1), NO_ACTIVATION },
	  { REALS((1, 1, 1, 1), 30) } },
	{ "TRANSPOSE_CONV", { REALS((1, 1, 1, 1), 2), IMAGE, ZERO, INTS((4), 1, 2, 2, 1), VALID,
			      NO_ACTIVATION, FLAG(false) },
	  { REALS((1, 2, 2, 1), 2, 4, 6, 8) } },
	{ "TRANSPOSE_CONV_2D", { REALS((1, 1, 1, 1), 2), IMAGE, ZERO, INT(1), INT(0), INT(0), INT(0),
				 INT(1), INT(1), NO_ACTIVATION, FLAG(false) },
	  { REALS((1, 2, 1, 1), 4, 8) } },
	{ "CONV_3D", { REALS((1, 3, 1, 1, 1), 1, 2, 3), REALS((2, 1, 1, 1, 1), 1, 10), OMITTED,
		       VALID, INT(1), NO_ACTIVATION, INT(1), INT(1), INT(2) },
	  { REALS((1, 1, 1, 1, 1), 31) } },
	{ "CONV_3D", { REALS((1, 3, 1, 1, 1), 1, 2, 3), REALS((2, 1, 1, 1, 1), 1, 10), ZERO,
		       INT(0), INT(0), INT(0), INT(0), INT(1), INT(0), INT(1), INT(1), INT(2),
		       NO_ACTIVATION },
	  { REALS((1, 2, 1, 1, 1), 10, 32) } },
	{ "FULLY_CONNECTED", { MATRIX, MATRIX, REALS((2), 1), NO_ACTIVATION },
	  { REALS((2, 2), 6, 12, 12, 26) } },
	{ "BATCH_MATMUL", { MATRIX, MATRIX, FLAG(false), FLAG(false) },
	  { REALS((2, 2), 7, 10, 15, 22) } },
	{ "AVERAGE_POOL_2D", { POOL }, { REALS((1, 1, 1, 1), 2.5) } },
	{ "MAX_POOL_2D", { POOL }, { REALS((1, 1, 1, 1), 4) } },
	{ "L2_POOL_2D", { POOL }, { REALS((1, 1, 1, 1), 2.738613) } },
	{ "RESIZE_BILINEAR", { IMAGE, INT(4), INT(1) }, { REALS((1, 1, 4, 1), 1, 1.5, 2, 2) } },
	{ "RESIZE_NEAREST_NEIGHBOR", { IMAGE, INT(4), INT(1) },
	  { REALS((1, 1, 4, 1), 1, 1, 2, 2) } },

	{ "MEAN", { MATRIX, INTS((1), 1), INT(0) }, { REALS((2), 1.5, 3.5) } },
	{ "SUM", { ROWS }, { REALS((2), 3, 7) } },
	{ "REDUCE_SUM", { ROWS }, { REALS((2), 3, 7) } },
	{ "REDUCE_MAX", { ROWS }, { REALS((2), 2, 4) } },
	{ "REDUCE_MIN", { ROWS }, { REALS((2), 1, 3) } },
	{ "REDUCE_PROD", { ROWS }, { REALS((2), 2, 12) } },
	{ "REDUCE_ALL", { BOOL_ROWS }, { BOOLS((2), 0, 1) } },
	{ "REDUCE_ANY", { BOOL_ROWS }, { BOOLS((2), 1, 1) } },
	{ "CUMSUM", { MATRIX, INT(1) }, { REALS((2, 2), 1, 3, 3, 7) } },
	{ "CUMSUM", { MATRIX, INT(1), FLAG(true), FLAG(false) }, { REALS((2, 2), 0, 1, 0, 3) } },
	{ "ARG_MAX", { MATRIX, INT(1) }, { INTS((2), 1, 1) } },
	{ "ARGMAX", { MATRIX, INT(1) }, { INTS((2), 1, 1) } },
	{ "ARG_MIN", { MATRIX, INT(1) }, { INTS((2), 0, 0) } },
	{ "ARGMIN", { MATRIX, INT(1) }, { INTS((2), 0, 0) } },
	{ "TOPK_V2", { PAIR, INT(1) }, { REALS((1), 4), INTS((1), 1) } },
	{ "SOFTMAX", { MATRIX, REAL(1) }, { REALS((2, 2), 0.268941, 0.731059) } },
	{ "LOG_SOFTMAX", { MATRIX, REAL(1), INT(1) }, { REALS((2, 2), -1.313262, -0.313262) } },
	{ "L2_NORMALIZATION", { REALS((2), 3, 4) }, { REALS((2), 0.6, 0.8) } },
	{ "LAYER_NORM", { REALS((2), 3, 5), REALS((2), 1, 2), REALS((2), 0, 1), REAL(3) },
	  { REALS((2), -0.5, 2) } },
	{ "RMS_NORM", { REALS((2), 1, -1), REALS((2), 1, 2), REALS((2), 0, 3), REAL(3) },
	  { REALS((2), 0.5, 2) } },
	{ "LOCAL_RESPONSE_NORMALIZATION", { REALS((2), 3, 4), INT(1), REAL(0), REAL(1), REAL(0.5) },
	  { REALS((2), 0.6, 0.8) } },

	{ "RESHAPE", { MATRIX, INTS((1), -1) }, { REALS((4), 1, 2, 3, 4) } },
	{ "SQUEEZE", { IMAGE }, { MATRIX } },
	{ "EXPAND_DIMS", { PAIR, INT(0) }, { REALS((1, 2), -1.5, 4) } },
	{ "SHAPE", { IMAGE }, { INTS((4), 1, 2, 2, 1) } },
	{ "RANK", { IMAGE }, { INT(4) } },
	{ "BROADCAST_ARGS", { INTS((2), 3, 1), INTS((1), 4) }, { INTS((2), 3, 4) } },
	{ "BROADCAST_TO", { PAIR, INTS((2), 2, 2) }, { REALS((2, 2), -1.5, 4) } },
	{ "FILL", { INTS((1), 3), REAL(7) }, { REALS((3), 7) } },
	{ "RANGE", { INT(1), INT(6), INT(2) }, { INTS((3), 1, 3, 5) } },
	{ "SLICE", { MATRIX, INTS((2), 0, 1), INTS((2), 2, 1) }, { REALS((2, 1), 2, 4) } },
	{ "STRIDED_SLICE", { MATRIX, INTS((2), 1, 0), INTS((2), 2), INTS((2), 1), INT(0), INT(0),
			     INT(1) },
	  { REALS((2), 3, 4) } },
	{ "SPLIT", { PAIR, INT(0), INT(2) }, { REALS((1), -1.5), REALS((1), 4) } },
	{ "SPLIT_V", { REALS((3), 1, 2, 3), INTS((2), 1, -1), INT(0) },
	  { REALS((1), 1), REALS((2), 2, 3) } },
	{ "UNPACK", { MATRIX, INT(1) }, { REALS((2), 1, 3), REALS((2), 2, 4) } },
	{ "PACK", { INT(1), PAIR, PAIR }, { REALS((2, 2), -1.5, -1.5, 4, 4) } },
	{ "CONCATENATION", { PAIR, ZERO, INT(0) }, { REALS((3), -1.5, 4, 0) } },
	{ "PAD", { PAIR, INTS((1, 2), 1, 0) }, { REALS((3), 0, -1.5, 4) } },
	{ "PAD_V2", { PAIR, INTS((1, 2), 1, 0), REAL(9) }, { REALS((3), 9, -1.5, 4) } },
	{ "MIRROR_PAD", { PAIR, INTS((1, 2), 1, 0), INT(0) }, { REALS((3), 4, -1.5, 4) } },
	{ "DYNAMIC_UPDATE_SLICE", { PAIR, ZERO, INTS((1), 1) }, { REALS((2), -1.5, 0) } },
	{ "TRANSPOSE", { MATRIX }, { REALS((2, 2), 1, 3, 2, 4) } },
	{ "TILE", { PAIR, INTS((1), 2) }, { REALS((4), -1.5, 4) } },
	{ "REVERSE", { PAIR, INTS((1), 0) }, { REALS((2), 4, -1.5) } },
	{ "REVERSE_V2", { PAIR, INTS((1), 0) }, { REALS((2), 4, -1.5) } },
	{ "CHANNEL_SHUFFLE", { REALS((4), 1, 2, 3, 4), INT(2), INT(0) },
	  { REALS((4), 1, 3, 2, 4) } },
	{ "SPACE_TO_DEPTH", { IMAGE, INT(2) }, { REALS((1, 1, 1, 4), 1, 2, 3, 4) } },
	{ "DEPTH_TO_SPACE", { REALS((1, 1, 1, 4), 1, 2, 3, 4), INT(2) }, { IMAGE } },
	{ "SPACE_TO_BATCH_ND", { IMAGE, INTS((2), 2), INTS((2, 2), 0) },
	  { REALS((4, 1, 1, 1), 1, 2, 3, 4) } },
	{ "BATCH_TO_SPACE_ND", { REALS((4, 1, 1, 1), 1, 2, 3, 4), INTS((2), 2) }, { IMAGE } },

	{ "GATHER", { MATRIX, INT(1), INTS((1), 1) }, { REALS((2, 1), 2, 4) } },
	{ "GATHER_ND", { MATRIX, INTS((1, 2), 1, 0) }, { REALS((1), 3) } },
	{ "SCATTER_ND", { INTS((2, 1), 2, 0), PAIR, INTS((1), 3) }, { REALS((3), 4, 0, -1.5) } },
	{ "UPDATE_ND", { PAIR, INTS((2, 1), 1, 1), INT(0), REALS((2), 10, 20) }, { REALS((2), -1.5, 34) } },
	{ "GATHER_SLICES", { ROW_SLICES, INTS((2), 1, 2), INTS((1, 1), 7) }, { REALS((1, 2), 3, 4) } },
	{ "SCATTER_SLICES", { ROW_SLICES, INT(0), INTS((2, 1), 1, 7), REALS((2, 2), 10) },
	  { REALS((2, 2), 1, 2, 13, 14) } },
	{ "SPARSE_TO_DENSE", { INTS((2), 2, 0), INTS((1), 3), PAIR, REAL(9) },
	  { REALS((3), 4, 9, -1.5) } },
	{ "REVERSE_SEQUENCE", { MATRIX, INTS((2), 1, 2), INT(1), INT(0) },
	  { REALS((2, 2), 1, 2, 4, 3) } },
	{ "MATRIX_DIAG", { PAIR }, { REALS((2, 2), -1.5, 0, 0, 4) } },
	{ "MATRIX_SET_DIAG", { MATRIX, PAIR }, { REALS((2, 2), -1.5, 2, 3, 4) } },
	{ "SEGMENT_SUM", { MATRIX, INTS((2), 0, 0) }, { REALS((1, 2), 4, 6) } },
	{ "UNSORTED_SEGMENT_SUM", { SEGMENTS }, { REALS((2), 3, 6) } },
	{ "UNSORTED_SEGMENT_PROD", { SEGMENTS }, { REALS((2), 3, 8) } },
	{ "UNSORTED_SEGMENT_MAX", { SEGMENTS }, { REALS((2), 3, 4) } },
	{ "UNSORTED_SEGMENT_MIN", { SEGMENTS }, { REALS((2), 3, 2) } },
	{ "BUCKETIZE", { PAIR, REALS((3), 0, 4, 5) }, { INTS((2), 0, 2) } },
	{ "BITCAST", { REALS((1), 1) }, { INTS((1), 0x3f800000) } },
	{ "BITWISE_XOR", { INTS((2), 5, -1), INTS((1), 3) }, { INTS((2), 6, -4) } },
	{ "RIGHT_SHIFT", { INTS((2), 9, -9), INTS((1), 1) }, { INTS((2), 4, -5) } },
	{ "DILATE", { PAIR, INTS((1), 2), INTS((2), -1, 1), REAL(7) }, { REALS((3), 7, 4, 7) } },
	{ "REDUCE_WINDOW", { PAIR, INT(0), INTS((1), 2), OMITTED, OMITTED, OMITTED, INTS((2), 1, 0),
			     REAL(0) },
	  { REALS((2), -1.5, 2.5) } },
	{ "RFFT2D", { REALS((1, 3), 1, 2, 3), INTS((2), 1, 4) },
	  { COMPLEX((1, 3), 6, 0, -2, -2, 2, 0) } },
	{ "REAL", { COMPLEX((1), 3, -4) }, { REALS((1), 3) } },
	{ "IMAG", { COMPLEX((1), 3, -4) }, { REALS((1), -4) } },
	{ "COMPLEX_ABS", { COMPLEX((1), 3, -4) }, { REALS((1), 5) } },
	{ "CAST", { PAIR }, { COMPLEX((2), -1.5, 0, 4, 0) } },
	{ "NON_MAX_SUPPRESSION_V4", { BOXES }, { INTS((3), 1, 2, 0), INTS((0), 2) } },
	{ "NON_MAX_SUPPRESSION_V5", { BOXES, REAL(0) },
	  { INTS((3), 1, 2, 0), REALS((3), 0.75, 0.25, 0), INTS((0), 2) } },
	{ "ONE_HOT", { INTS((1), 1), INT(3), REAL(7), REAL(2) }, { REALS((1, 3), 2, 7, 2) } },
	{ "ONE_HOT", { INTS((1), 1), INT(3), REAL(7), REAL(2), INT(0) },
	  { REALS((3, 1), 2, 7, 2) } },
	{ "EMBEDDING_LOOKUP", { INTS((1), 1), MATRIX }, { REALS((1, 2), 3, 4) } },
	{ "HASHTABLE_LOOKUP", { INTS((2), 20, 15), INTS((2), 10, 20), MATRIX },
	  { REALS((2, 2), 3, 4, 0, 0), BYTES((2), 1, 0) } },
	/* With weights of 0 no score is positive, whatever the hash. */
	{ "LSH_PROJECTION", { MATRIX, INTS((1), 5), ZERO, INT(3) }, { INTS((2), 0, 4) } },
	{ "RNN", { REALS((1, 1), 2), REALS((1, 1), 3), REALS((1, 1), 10), REALS((1), 100), ONE,
		   NO_ACTIVATION },
	  { REALS((1, 1), 116), REALS((1, 1), 116) } },
	{ "RNN_STEPS", { REALS((2, 1, 1), 2, 3), REALS((1, 1), 10), REALS((1), 100), ONE, NO_ACTIVATION },
	  { REALS((2, 1, 1), 112, 1223) } },
	/* Both gates are half open. */
	{ "GRU_STEPS", { REALS((1, 1, 3), 0, 0, 2), REALS((3, 1), 0, 0, 10), REALS((3), 0, 0, 100), ONE,
			 NO_ACTIVATION, FLAG(true) },
	  { REALS((1, 1, 1), 29) } },
	{ "SVDF", { REALS((1, 1), 2), REALS((1, 1), 3), REALS((1, 1), 10), REALS((1), 100),
		    REALS((1, 1), 0), INT(1), NO_ACTIVATION },
	  { REALS((1, 1), NAN), REALS((1, 1), 160) } },
	{ "LSTM", { REALS((1, 1), 0), LSTM_WEIGHTS },
	  { REALS((1, 4), NAN), ONE, REALS((1, 1), 2), ONE } },
	{ "UNIDIRECTIONAL_SEQUENCE_LSTM", { REALS((1, 1, 1), 0), LSTM_WEIGHTS, FLAG(false) },
	  { REALS((1, 1, 1), 1) } },
	/* The offsets move the anchor's centre down by 1/10 of its height and right by 1/5. */
	{ "DETECTION_POSTPROCESS", { REALS((1, 1, 4), 1, 1, 0, 0), REALS((1, 1, 3), 0, 0.25, 0.75),
				     REALS((1, 4), 0.5, 0.5, 1, 1), REAL(10), REAL(5), REAL(1),
				     REAL(1), INT(2), INT(1), INT(1), REAL(0.5), REAL(0.5) },
	  { REALS((1, 1, 4), 0.1, 0.2, 1.1, 1.2), ONE, REALS((1, 1), 0.75), REALS((1), 1) } },
};
/* clang-format on */

/* These need subgraphs or kernels, and run in test_control.c. */
static const char *const elsewhere[] = {
	"WHILE", "IF", "CALL_ONCE", "READ_VARIABLE", "ASSIGN_VARIABLE", "OEM_OPERATION", "CALL"
};

static uint32_t rank_of(const struct value *value)
{
	uint32_t rank = 0;

	while (value->dims[rank])
		rank++;
	return rank;
}

static size_t elements_of(const struct value *value)
{
	size_t elements = 1;

	for (uint32_t axis = 0; value->dims[axis]; axis++)
		elements *= value->dims[axis];
	/* Each part of a complex number counts. */
	return value->type == NPU_TENSOR_COMPLEX64 ? 2 * elements : elements;
}

static bool is_real(enum npu_type type)
{
	return type == NPU_FLOAT32 || type == NPU_TENSOR_FLOAT32 || type == NPU_TENSOR_COMPLEX64;
}

static bool is_int(enum npu_type type)
{
	return type == NPU_INT32 || type == NPU_TENSOR_INT32;
}

/* Returns the number of bytes. */
static size_t encode(const struct value *value, void *data)
{
	for (size_t k = 0; k < elements_of(value); k++) {
		double number = value->numbers[k % value->count];

		if (is_real(value->type))
			((float *)data)[k] = (float)number;
		else if (is_int(value->type))
			((int32_t *)data)[k] = (int32_t)number;
		else
			((uint8_t *)data)[k] = (uint8_t)number;
	}
	return elements_of(value) * (is_real(value->type) || is_int(value->type) ? 4 : 1);
}

/* An expected NaN stands for any value. */
static void check_output(const char *name, const struct value *want, const struct npu_array *got)
{
	assert_int_equal(got->info.rank, rank_of(want));
	assert_memory_equal(got->info.dims, want->dims, got->info.rank * sizeof(want->dims[0]));
	for (size_t k = 0; k < elements_of(want); k++) {
		double number = is_real(want->type)  ? (double)((const float *)got->data)[k]
				: is_int(want->type) ? ((const int32_t *)got->data)[k]
						     : ((const uint8_t *)got->data)[k];
		double expected = want->numbers[k % want->count];

		if (!isnan(expected) && !(fabs(number - expected) <= 1e-5))
			fail_msg("%s: element %zu is %f, not %f", name, k, number, expected);
	}
}

/* The input that a request gives: the first, but for PACK, which starts with its axis. */
static uint32_t open_slot(const struct example *example)
{
	return !strcmp(example->name, "PACK");
}

/* Returns the result of finishing the model. Outputs are declared with no shape. */
static int build(struct npu_model *model, const struct example *example)
{
	uint32_t inputs[MAX_INPUTS], outputs[MAX_OUTPUTS], input_count = 0, output_count = 0;
	_Alignas(float) uint8_t data[MAX_BYTES];

	for (const struct value *input = example->inputs; input->numbers; input++) {
		uint32_t operand =
			add_tensor(model, NULL, input->type, input->dims, rank_of(input));

		if (!input->count)
			ok(npu_model_set_value(model, operand, NULL, 0, &diag));
		else if (input_count != open_slot(example))
			ok(npu_model_set_value(model, operand, data, encode(input, data), &diag));
		inputs[input_count++] = operand;
	}
	for (const struct value *output = example->outputs; output->numbers; output++)
		outputs[output_count++] = add_tensor(model, NULL, output->type, NULL, 0);
	ok(npu_model_add_operation(model, example->name, inputs, input_count, outputs, output_count,
				   &diag));
	ok(npu_model_set_ports(model, &inputs[open_slot(example)], 1, outputs, output_count,
			       &diag));
	return npu_model_finish(model, &diag);
}

/* False if the model is refused. */
static bool run(const struct example *example)
{
	struct npu_model *model = new_model();
	_Alignas(float) uint8_t data[MAX_BYTES];
	struct npu_request *request;

	if (build(model, example)) {
		npu_model_destroy(model);
		return false;
	}
	request = request_for(model);
	ok(npu_request_set_input(request, 0, data,
				 encode(&example->inputs[open_slot(example)], data), &diag));
	ok(npu_request_run(request, &diag));
	for (uint32_t k = 0; example->outputs[k].numbers; k++) {
		struct npu_array output;

		ok(npu_request_get_output(request, k, &output, &diag));
		check_output(example->name, &example->outputs[k], &output);
	}
	npu_request_destroy(request);
	return true;
}

static void test_the_examples(void **state)
{
	for (size_t k = 0; k < NPU_COUNT_OF(examples); k++)
		if (!run(&examples[k]))
			fail_msg("%s: %s", examples[k].name, diag.message);
}

static bool has_example(const char *name)
{
	for (size_t k = 0; k < NPU_COUNT_OF(examples); k++)
		if (!strcmp(examples[k].name, name))
			return true;
	for (size_t k = 0; k < NPU_COUNT_OF(elsewhere); k++)
		if (!strcmp(elsewhere[k], name))
			return true;
	return false;
}

/* So that a new element-wise operator is run too, before anyone writes its example. */
static bool runs_element_wise(const char *name)
{
	const struct value tensors[] = { REALS((2), 1, 2), INTS((2), 1, 2), BOOLS((2), 1) };
	const struct value results[] = { REALS((2), NAN), INTS((2), NAN), BOOLS((2), NAN) };

	for (size_t in = 0; in < NPU_COUNT_OF(tensors); in++)
		for (size_t out = 0; out < NPU_COUNT_OF(results); out++)
			if (run(&(struct example){ name, { tensors[in] }, { results[out] } }) ||
			    run(&(struct example){
				    name, { tensors[in], tensors[in] }, { results[out] } }))
				return true;
	return false;
}

static void test_every_listed_name_runs(void **state)
{
	assert_true(runs_element_wise("ATAN2"));
	assert_false(runs_element_wise("CONV_2D"));
	for (uint32_t k = 0; npu_operation_name(k); k++) {
		const char *name = npu_operation_name(k);
		bool supported = false;

		for (int type = NPU_TENSOR_FLOAT16; type <= NPU_TENSOR_QUANT16_SYMM; type++)
			supported |= npu_device_supports(device, name, type);
		assert_true(supported);
		if (!has_example(name) && !runs_element_wise(name))
			fail_msg("%s needs an example", name);
	}
}

static void test_every_example_is_listed(void **state)
{
	for (size_t k = 0; k < NPU_COUNT_OF(examples); k++) {
		uint32_t listed = 0;

		for (uint32_t index = 0; npu_operation_name(index); index++)
			listed += !strcmp(npu_operation_name(index), examples[k].name);
		assert_int_equal(listed, 1);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_the_examples),
		cmocka_unit_test(test_every_listed_name_runs),
		cmocka_unit_test(test_every_example_is_listed),
	};

	return cmocka_run_group_tests(tests, open_device, close_device);
}
