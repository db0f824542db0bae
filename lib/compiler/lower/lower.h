/* SPDX-License-Identifier: MIT */
/* Lowering turns operations into layers. A file for each family has its limits and its layers. */
#ifndef NPU_COMPILER_LOWER_LOWER_H
#define NPU_COMPILER_LOWER_LOWER_H

#include "compiler/layer.h"

/* The most grids that one operation may fall into, for each image of a batch. */
#define NPU_MAX_PARTS 4096
/* The most terms in one sum. */
#define NPU_MAX_SUM_LENGTH (1 << 21)

struct npu_operand_state {
	bool bound;	  /* something outside its segment reads or writes it */
	uint32_t segment; /* that the rest is valid for */
	struct npu_storage *storage;
	struct npu_layer *writer; /* if one layer computes just this tensor */

	/* See attention.c. */
	bool has_pixel_rows;
	/* The tensor never exists: a matrix product reads or writes the other side of this. */
	const struct npu_operation *transposition;
};

/* One operation. While it is only being checked there is a reason, and no segment. */
struct npu_lowering {
	const struct npu_graph *graph;
	const struct npu_target *target;
	const struct npu_operation *op;
	const struct npu_operand *input, *output; /* the first of each */
	char *reason;

	struct npu_compiler *compiler;
	struct npu_segment *segment;
	struct npu_operand_state *tensors;
	bool has_pixel_rows; /* each pixel of its tensors is a row of their maps */
};

struct npu_lowerer {
	bool (*check)(const struct npu_lowering *lowering);
	void (*lower)(struct npu_lowering *lowering);
};

extern const struct npu_lowerer npu_lower_conv, npu_lower_depthwise, npu_lower_transpose_conv,
	npu_lower_dense, npu_lower_matmul, npu_lower_pool, npu_lower_reduce, npu_lower_binary,
	npu_lower_prelu, npu_lower_table, npu_lower_view, npu_lower_remap, npu_lower_concatenation,
	npu_lower_bilinear;
/* These need the math unit. */
extern const struct npu_lowerer npu_lower_softmax, npu_lower_norm, npu_lower_sum_of_halves,
	npu_lower_product_of_halves, npu_lower_extremum_of_halves, npu_lower_squared_difference,
	npu_lower_requantize, npu_lower_rectifier, npu_lower_prelu_of_halves, npu_lower_curve,
	npu_lower_sigmoid, npu_lower_parabola;

extern const struct npu_lowerer npu_lower_extremum, npu_lower_arg_max, npu_lower_picks;

void npu_lower_operation(struct npu_segment *segment, struct npu_operand_state *tensors,
			 uint32_t operation);

/* Checks. Each returns false once it has written the reason. */

bool npu_decline(const struct npu_lowering *lowering, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
bool npu_check_bytes(const struct npu_lowering *lowering, const struct npu_operand *operand);
bool npu_check_quantized(const struct npu_lowering *lowering, const struct npu_operand *operand);
bool npu_check_math(const struct npu_lowering *lowering);
/* Quantised to 8 bits, or to 16 if there is a math unit. Only the first allows several scales. */
bool npu_check_scaled_numbers(const struct npu_lowering *lowering,
			      const struct npu_operand *operand);
bool npu_check_numbers(const struct npu_lowering *lowering, const struct npu_operand *operand);
/* Of the first two inputs. */
bool npu_check_broadcast(const struct npu_lowering *lowering);
bool npu_check_limit(const struct npu_lowering *lowering, const char *what, int64_t value,
		     int64_t limit);
bool npu_check_same_encoding(const struct npu_lowering *lowering);
bool npu_check_windows(const struct npu_lowering *lowering);

/* Tensors and layers. */

/* A shape as rows of pixels: its last two axes are the columns and channels. */
struct npu_grid {
	int32_t rows, columns, channels;
};

struct npu_grid npu_grid_of(const struct npu_shape *shape);
/* The row of a tensor that a row of the output reads, when the one is broadcast to the other. */
int32_t npu_broadcast_row(const struct npu_shape *shape, const struct npu_shape *output,
			  int32_t row);
/* The tensor's own, or with an axis of 1 before the last if pixels are rows. */
const struct npu_shape *npu_shape_of(const struct npu_lowering *lowering,
				     const struct npu_operand *operand);
struct npu_storage *npu_storage_of(struct npu_lowering *lowering,
				   const struct npu_operand *operand);
struct npu_channels npu_channels_of(struct npu_lowering *lowering,
				    const struct npu_operand *operand);
/* Gives the output an input's bytes, if they need not lie in two places. */
bool npu_try_alias(struct npu_lowering *lowering, const struct npu_operand *input);

static inline struct npu_operand_state *npu_state_of(const struct npu_lowering *lowering,
						     const struct npu_operand *operand)
{
	return &lowering->tensors[operand - lowering->graph->operands];
}

struct npu_layer *npu_begin_layer(struct npu_lowering *lowering, struct npu_map *output);
/* Where a layer stands among the last few of the segment, or NULL if it is further back. */
struct npu_layer **npu_find_recent_layer(const struct npu_lowering *lowering,
					 const struct npu_layer *layer);
/* The rows in which a recent layer has written the whole storage, or 0. */
int32_t npu_rows_on_chip(const struct npu_lowering *lowering, const struct npu_storage *storage);
/* Gives each part of a layer the form that fills the engine's lanes best. */
void npu_fill_lanes(struct npu_lowering *lowering, struct npu_layer *layer);
/* The likely cycles of a part in that form, with its commands. */
double npu_filled_cycles(const struct npu_part *part, const struct npu_target *target);
/* Fills the layer's lanes. Layers run in the order in which they end. */
void npu_end_layer(struct npu_lowering *lowering, struct npu_layer *layer);
/* Adds a part whose rows describe the first image, for each image. */
void npu_add_images(struct npu_lowering *lowering, struct npu_layer *layer, struct npu_part part,
		    int32_t images);
void npu_add_layer(struct npu_lowering *lowering, struct npu_part part, int32_t images);

/* Each output from the same place in a grid of inputs. */
struct npu_part npu_pointwise_part(const struct npu_arithmetic *arithmetic, struct npu_grid grid,
				   struct npu_channels a, struct npu_channels out);
struct npu_axis npu_window_axis(const struct npu_window *window, int32_t inputs, int32_t outputs);

/* Arithmetic. The engine takes zero points and limits as unsigned. */

static inline int32_t npu_unsigned_value(const struct npu_operand *operand, int32_t value)
{
	return value - (int32_t)npu_dtype_min(operand->type);
}

struct npu_encoding npu_encoding_of(const struct npu_operand *operand);
/* How the arithmetic's sums are stored if they are not yet rescaled. */
struct npu_encoding npu_encoding_of_sums(const struct npu_arithmetic *arithmetic,
					 const struct npu_target *target);
/* Copies bytes, until its fields are changed. */
struct npu_arithmetic *npu_arithmetic_create(struct npu_lowering *lowering, enum npu_method method);
struct npu_arithmetic *npu_arithmetic_clone(struct npu_lowering *lowering,
					    const struct npu_arithmetic *arithmetic);
/* From the operation's first input to its output, with its activation. */
struct npu_arithmetic *npu_arithmetic_of(struct npu_lowering *lowering, enum npu_method method);
/* Adds two bytes as they are, until its encodings are changed. */
struct npu_arithmetic *npu_arithmetic_of_plain_sum(struct npu_lowering *lowering);
/* The method decides where the parts of a 16-bit input's sums lie. */
void npu_arithmetic_set_method(struct npu_arithmetic *arithmetic, enum npu_method method);
void npu_arithmetic_set_output(struct npu_arithmetic *arithmetic, const struct npu_operand *output,
			       enum npu_activation activation);
/* To nearest, with ties away from zero. Exact for averages of NPU_MAX_SUM_LENGTH bytes. */
void npu_arithmetic_divide(struct npu_arithmetic *arithmetic, int64_t divisor);

/* Pieces that several families use. */

/* Adds the layer that makes the output from A and B, which are broadcast to it. */
void npu_add_binary(struct npu_lowering *lowering, const struct npu_arithmetic *arithmetic,
		    const struct npu_operand *a, const struct npu_operand *b);

/*
 * Has the convolution that writes one input of an ADD do the addition too, if it can. inputs are
 * the addition's A and B.
 */
bool npu_fuse_addition(struct npu_lowering *lowering, const struct npu_arithmetic *addition,
		       const struct npu_operand *const inputs[2]);

/* The same for a MAX_POOL_2D. */
bool npu_fuse_pool(struct npu_lowering *lowering);
/* Lowers a CONCATENATION if it joins so few channels that copying them would be slow. */
bool npu_try_interleave(struct npu_lowering *lowering);
/* Adds the layers of a maximum pool over whole images. */
void npu_add_max_pool(struct npu_lowering *lowering, struct npu_part part, int32_t images);
/*
 * Writes the elements of a view to a storage, in order. output_rows are those of the map through
 * which the next layer will read it, or 0 if it will be read from DRAM.
 */
void npu_gather(struct npu_lowering *lowering, struct npu_storage *from,
		const struct npu_view *view, int32_t element_bytes, struct npu_storage *to,
		int32_t output_rows);
/* The rows in which the operation's result is likely to be read. */
int32_t npu_rows_wanted(const struct npu_lowering *lowering);
/* Reduces the pixels of each of so many images to one. */
void npu_reduce_images(struct npu_lowering *lowering, const struct npu_arithmetic *arithmetic,
		       struct npu_storage *from, struct npu_storage *to, struct npu_grid grid,
		       int32_t images);
/* A copy, in so many rows, with every bit inverted. That reverses the order of the values. */
struct npu_storage *npu_complement(struct npu_lowering *lowering, struct npu_storage *from,
				   int32_t rows);
void npu_complement_into(struct npu_lowering *lowering, struct npu_storage *from,
			 struct npu_storage *to, int32_t rows);
/* Has the last layer invert every bit of its results. */
void npu_complement_results(struct npu_lowering *lowering);
/* Makes a map in which each channel of the grid stands so many times in a row. */
struct npu_channels npu_repeat_channels(struct npu_lowering *lowering, struct npu_channels from,
					struct npu_grid grid, int32_t times);

/* Outputs first, first + step and so on have the same key, and evenly spaced sources. */
struct npu_progression {
	int32_t first, step, count;
	int32_t source, source_step;
	int32_t key;
};

#define NPU_LONGEST_RESIZE_PERIOD 64

struct npu_index_map {
	int32_t count;
	int32_t longest_period; /* of the patterns to look for */
	bool adjacent;		/* a progression's sources must follow each other */
	/* Returns the source of an output. */
	int32_t (*at)(const struct npu_lowering *lowering, int axis, int32_t index, int32_t *key);
	int axis;
};

int64_t npu_count_progressions(const struct npu_lowering *lowering,
			       const struct npu_index_map *map);
/* The list ends with a progression of no outputs. */
const struct npu_progression *npu_find_progressions(struct npu_lowering *lowering,
						    const struct npu_index_map *map);
struct npu_axis npu_progression_axis(const struct npu_progression *progression, int32_t inputs);

#endif
