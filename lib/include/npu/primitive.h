/* SPDX-License-Identifier: MIT */
/*
 * Convolution in each direction, and the other steps of a network, one call at a time.
 *
 * Errors are as in npu.h. A zeroed options, attribute or configuration structure holds the
 * defaults. A context and its convolutions are for one thread at a time; calls that take neither
 * may run on any. No output may overlap another tensor of its call, except where stated.
 */
#ifndef NPU_PRIMITIVE_H
#define NPU_PRIMITIVE_H

#include <npu/tensor.h>

#ifdef __cplusplus
extern "C" {
#endif

struct npu_context;
struct npu_conv;

/* Contexts */

enum npu_tuning_mode {
	NPU_TUNING_DISABLED,
	NPU_TUNING_USE_CACHE,
	NPU_TUNING_TUNE_AND_CACHE,
};

struct npu_context_options {
	/* At most one of these three. With none, the device is npu_device_open()'s default. */
	const char *device_name;
	struct npu_device *device; /* takes on the priority and spin below */
	const int *device_fd;	   /* a descriptor on an engine's node, which stays the caller's */

	const char *log_path;	   /* gets a line for each choice, compilation and run */
	const char *stream_folder; /* gets each compilation's command streams, as text */
	const char *graph_folder;  /* gets the Graphviz drawings of each compilation */
	enum npu_priority priority;
	bool spin;	      /* poll for the engine rather than sleep */
	bool private_buffers; /* each convolution keeps working memory of its own */
	enum npu_tuning_mode tuning;
	const char *tuning_cache_path; /* NULL is "cache.json" */
	uint32_t reserved[8];
};

/* Sets an option from text, by clDNN's name for it. The options borrow value. */
int npu_context_options_set(struct npu_context_options *options, const char *name,
			    const char *value, struct npu_diag *diag);

int npu_context_create(const struct npu_context_options *options, struct npu_context **context,
		       struct npu_diag *diag);
void npu_context_destroy(struct npu_context *context);
/* Good for as long as the context. */
struct npu_device *npu_context_device(const struct npu_context *context);
/* The memory that its convolutions now hold for rearranged tensors. */
size_t npu_context_buffer_bytes(const struct npu_context *context);

/* Describing a convolution */

#define NPU_CONV_MAX_RANK 3
#define NPU_CONV_NAME_BYTES 256
#define NPU_CONV_TEXT_BYTES 640

/* Tap t of output o reads input o * stride - padding + t * dilation, or zero outside it. */
struct npu_conv_axis {
	int32_t input, output, kernel;
	int32_t stride;
	int32_t dilation; /* 1 is dense */
	int32_t padding;  /* at the front; the sizes imply that at the back */
};

struct npu_conv_desc {
	uint32_t rank;				      /* spatial axes, from 1 to 3 */
	struct npu_conv_axis axes[NPU_CONV_MAX_RANK]; /* the first rank of them, x last */
	int32_t batch, groups;
	int32_t input_channels, output_channels; /* of all groups together */
	bool flip;  /* true convolution, which reverses the filter; else cross-correlation */
	bool local; /* a filter for each position: weights are (o, i, output..., kernel...) */
	enum npu_type accumulator; /* 0 takes it from the operands */
	char name[NPU_CONV_NAME_BYTES];
	uint32_t reserved[8];
};

/* benchdnn's descriptors, such as mb1ic3ih224oc64kh7sh2ph3n"conv1". */
int npu_conv_desc_parse(const char *text, struct npu_conv_desc *desc, struct npu_diag *diag);
/* Leaves out flip, local and accumulator, for which the grammar has no words. */
int npu_conv_desc_print(const struct npu_conv_desc *desc, char text[NPU_CONV_TEXT_BYTES],
			struct npu_diag *diag);
/* Multiply-accumulates of one direction, counting those that meet padding. It saturates. */
uint64_t npu_conv_desc_macs(const struct npu_conv_desc *desc);

/* The numbers are benchdnn's. */
enum npu_direction {
	NPU_DIRECTION_DAT = 1,
	NPU_DIRECTION_WEI = 2,
	NPU_DIRECTION_BIA = 4,
	NPU_DIRECTION_FWD = 32,
	NPU_DIRECTION_BWD = 64,
	NPU_DIRECTION_INF = 128,

	NPU_FWD_D = NPU_DIRECTION_FWD | NPU_DIRECTION_DAT,
	NPU_FWD_I = NPU_FWD_D | NPU_DIRECTION_INF,
	NPU_FWD_B = NPU_FWD_D | NPU_DIRECTION_BIA,
	NPU_BWD_D = NPU_DIRECTION_BWD | NPU_DIRECTION_DAT,
	NPU_BWD_W = NPU_DIRECTION_BWD | NPU_DIRECTION_WEI,
	NPU_BWD_WB = NPU_BWD_W | NPU_DIRECTION_BIA,
	NPU_BWD_DW = NPU_BWD_D | NPU_DIRECTION_WEI,
};

int npu_direction_parse(const char *text, enum npu_direction *direction, struct npu_diag *diag);
/* Such as "FWD_B", or NULL. */
const char *npu_direction_name(enum npu_direction direction);

enum npu_rounding {
	NPU_ROUND_NEAREST, /* ties to even */
	NPU_ROUND_DOWN,
};

enum npu_scale_policy {
	NPU_SCALE_NONE,
	NPU_SCALE_COMMON,
	NPU_SCALE_PER_CHANNEL,
};

enum npu_post_op_kind {
	NPU_POST_OP_SUM, /* adds scale times the destination's earlier content */
	NPU_POST_OP_RELU,
};

struct npu_post_op {
	enum npu_post_op_kind kind;
	float scale;
};

#define NPU_MAX_POST_OPS 4
#define NPU_ATTR_TEXT_BYTES 160

/* A result is: sum, plus bias, times scale, through the post-ops, rounded once, saturated. */
struct npu_attr {
	enum npu_rounding rounding;
	enum npu_scale_policy scale_policy;
	float scale;
	const float *scales; /* by channel of the result; NULL is benchdnn's series from scale */
	uint32_t post_op_count;
	struct npu_post_op post_ops[NPU_MAX_POST_OPS];
	uint32_t reserved[4];
};

/* benchdnn's attributes, such as irmode=down;oscale=common:0.5;post_ops='sum:2;relu'. */
int npu_attr_parse(const char *text, struct npu_attr *attr, struct npu_diag *diag);
int npu_attr_print(const struct npu_attr *attr, char text[NPU_ATTR_TEXT_BYTES],
		   struct npu_diag *diag);
/* The factor of each of count channels, under any policy. */
void npu_attr_get_scales(const struct npu_attr *attr, float *scales, uint32_t count);

/* These numbers are stream_executor's algo_id, and will not change. */
enum npu_algorithm {
	NPU_ALGORITHM_AUTO, /* the tuning cache's winner, else the engine if it can, else GEMM */
	NPU_ALGORITHM_ENGINE,
	NPU_ALGORITHM_GEMM,
	NPU_ALGORITHM_WINOGRAD_2X3,
	NPU_ALGORITHM_WINOGRAD_6X3,
};

#define NPU_MAX_ALGORITHMS 8

/* Such as "winograd_2x3", or NULL. */
const char *npu_algorithm_name(enum npu_algorithm algorithm);
/* The algorithm of that name, or -ENOENT. */
int npu_algorithm_find(const char *name);

enum npu_math {
	NPU_MATH_ENGINE, /* the engine may be used: stream_executor's TENSOR_OP_MATH */
	NPU_MATH_CPU,	 /* it may not: DEFAULT_MATH */
};

/*
 * Forward reads SRC, WEIGHTS and BIAS, and writes DST. Backward data reads DST_GRADIENT and
 * WEIGHTS. Backward weights reads DST_GRADIENT and SRC.
 */
enum npu_role {
	NPU_SRC,
	NPU_WEIGHTS,
	NPU_BIAS,
	NPU_DST,
	NPU_SRC_GRADIENT,
	NPU_WEIGHTS_GRADIENT,
	NPU_BIAS_GRADIENT,
	NPU_DST_GRADIENT,
	NPU_ROLE_COUNT,
};

/* Those that a direction does not use are ignored. */
struct npu_conv_tensors {
	const struct npu_tensor *of[NPU_ROLE_COUNT];
};

/* The tensor of a role, without memory, in the format that needs least rearranging. */
struct npu_tensor npu_conv_desc_tensor(const struct npu_conv_desc *desc, enum npu_role role,
				       enum npu_type type);

struct npu_conv_config {
	struct npu_conv_desc desc;
	enum npu_direction direction;
	struct npu_conv_tensors tensors; /* their memory is not used */
	struct npu_attr attr;
	enum npu_algorithm algorithm;
	enum npu_math math;
	uint32_t reserved[8];
};

/* stream_executor's AlgorithmProto, for config's algorithm and math. */
int npu_algorithm_decode(const void *data, size_t bytes, struct npu_conv_config *config,
			 struct npu_diag *diag);
int npu_algorithm_encode(const struct npu_conv_config *config, struct npu_memory *message,
			 struct npu_diag *diag);
/* Its ConvolutionDescriptorProto, which leaves the sizes to the tensors. */
int npu_conv_desc_decode(const void *data, size_t bytes, const struct npu_tensor *src,
			 const struct npu_tensor *weights, struct npu_conv_desc *desc,
			 struct npu_diag *diag);
int npu_conv_desc_encode(const struct npu_conv_desc *desc, struct npu_memory *message,
			 struct npu_diag *diag);

/* Running a convolution */

/* Both ignore config->algorithm, and return how many algorithms can run the problem. */
int npu_conv_list_algorithms(struct npu_context *context, const struct npu_conv_config *config,
			     enum npu_algorithm algorithms[NPU_MAX_ALGORITHMS],
			     struct npu_diag *diag);

struct npu_timing {
	enum npu_algorithm algorithm;
	uint64_t time_ns;
};

/* Runs each on tensors of its own. The fastest comes first. */
int npu_conv_time_algorithms(struct npu_context *context, const struct npu_conv_config *config,
			     struct npu_timing timings[NPU_MAX_ALGORITHMS], struct npu_diag *diag);

/* Copies config. -ENOTSUP means that the algorithm asked for cannot run this problem. */
int npu_conv_create(struct npu_context *context, const struct npu_conv_config *config,
		    struct npu_conv **conv, struct npu_diag *diag);
void npu_conv_destroy(struct npu_conv *conv);
/* Never NPU_ALGORITHM_AUTO. */
enum npu_algorithm npu_conv_algorithm(const struct npu_conv *conv);

/*
 * Packs a copy of the weights, and of the bias for FWD_B, for the runs that pass neither. The
 * copy lasts until a run passes its own.
 */
int npu_conv_set_weights(struct npu_conv *conv, const struct npu_tensor *weights,
			 const struct npu_tensor *bias, struct npu_diag *diag);
/* The tensors have the configuration's types and sizes, in any format. */
int npu_conv_run(struct npu_conv *conv, const struct npu_conv_tensors *tensors,
		 struct npu_diag *diag);

/* What the host did around the multiplications. */
enum npu_host_work {
	NPU_HOST_PACK = 1,	  /* packed new weights for the engine */
	NPU_HOST_REORDER = 2,	  /* copied a tensor to or from another layout or type */
	NPU_HOST_UNFOLD = 4,	  /* copied an operand once for each tap, or spread it out */
	NPU_HOST_TRANSFORM = 8,	  /* Winograd's */
	NPU_HOST_ARITHMETIC = 16, /* added sums, or applied bias, scales, post-ops or rounding */
};

struct npu_conv_stats {
	uint64_t time_ns; /* a simulated engine's share is its cycles at its clock's rate */
	uint64_t cycles;  /* the engine's counter, summed over the jobs */
	uint64_t dram_bytes;
	uint32_t jobs;
	uint32_t host_work;
	uint64_t reserved[4];
};

/* For the last run. */
void npu_conv_get_stats(const struct npu_conv *conv, struct npu_conv_stats *stats);

/* Other primitives, which run on the CPU */

struct npu_function {
	const char *name; /* clDNN's, such as "relu", or stream_executor's, such as "ReluX" */
	float a, b;	  /* a is also stream_executor's value_max */
	const struct npu_tensor *parameters; /* instead of those: (features, 1 or 2) */
};

/* Lists the activations: NULL once index is past the last. */
const char *npu_function_name(uint32_t index);

/* The output may be an input itself. */
int npu_activate(const struct npu_function *function, const struct npu_tensor *input,
		 const struct npu_tensor *output, struct npu_diag *diag);
/* For none, relu and relu_negative_slope. */
int npu_activate_backward(const struct npu_function *function, const struct npu_tensor *input,
			  const struct npu_tensor *output_gradient,
			  const struct npu_tensor *input_gradient, struct npu_diag *diag);

/* Gathers along an axis of dims. indexes is int32, with at most one size above 1. */
int npu_index_select(const struct npu_tensor *input, uint32_t axis,
		     const struct npu_tensor *indexes, const struct npu_tensor *output,
		     struct npu_diag *diag);
/* Mirrors the axes whose bits are set. */
int npu_index_reverse(const struct npu_tensor *input, uint32_t axes,
		      const struct npu_tensor *output, struct npu_diag *diag);

struct npu_sgd {
	float learning_rate, momentum, weight_decay;
};

/* With clDNN's momentum and weight decay. */
#define NPU_SGD_DEFAULTS(learning_rate) ((struct npu_sgd){ (learning_rate), 0.9F, 0.0005F })

/*
 * step = momentum * step + learning_rate * (gradient + weight_decay * weights); weights -= step.
 * step starts as zeros, and may be NULL if there is no momentum.
 */
int npu_sgd_update(const struct npu_sgd *sgd, const struct npu_tensor *weights,
		   const struct npu_tensor *gradient, const struct npu_tensor *step,
		   struct npu_diag *diag);

enum npu_box_coding {
	NPU_BOX_CORNER,
	NPU_BOX_CENTER_SIZE,
	NPU_BOX_CORNER_SIZE,
};

struct npu_detection {
	uint32_t classes;
	uint32_t keep_top_k; /* rows for each image */
	int32_t background;  /* a class, or -1 */
	int32_t top_k;	     /* candidates for each class, or -1 for all */
	float confidence_threshold, nms_threshold, eta;
	enum npu_box_coding coding;
	uint32_t image_width, image_height; /* of priors in pixels; 0 if they are normalised */
	bool share_location, variance_encoded_in_target, clip, decrease_label_id;
	uint32_t reserved[4];
};

/* With clDNN's defaults. */
struct npu_detection npu_detection_defaults(uint32_t classes, uint32_t keep_top_k);

/*
 * SSD's last layer. In row-major order, locations is [image][prior][class, unless shared][4],
 * confidences [image][prior][class], and priors the boxes (xmin, ymin, xmax, ymax) and then their
 * variances. output gets rows of (image, label, score, xmin, ymin, xmax, ymax).
 */
int npu_detection_output(const struct npu_detection *detection, const struct npu_tensor *locations,
			 const struct npu_tensor *confidences, const struct npu_tensor *priors,
			 const struct npu_tensor *output, struct npu_diag *diag);

#ifdef __cplusplus
}
#endif

#endif
