/* SPDX-License-Identifier: MIT */
/*
 * The compiler's form of a run of engine operations.
 *
 * A storage is a tensor's bytes. A map is a storage, or a strided window on one, seen as rows: the
 * unit in which data move and stay on chip. A layer computes one map from others. It is made of
 * parts, each a regular grid of outputs that one command can compute for any range of rows.
 */
#ifndef NPU_COMPILER_LAYER_H
#define NPU_COMPILER_LAYER_H

#include "compiler/arithmetic.h"
#include "compiler/context.h"
#include "compiler/shuffle.h"

#define NPU_STORAGE_GRANULES 64
#define NPU_TABLE_BYTES 256
/* Of a layer's output, times the maps that it reads. The compiler has a table of that size. */
#define NPU_MAX_ROWS (1 << 22)
/* What the fields of a command hold. */
#define NPU_MAX_DRAM_STRIDE (1 << 26)
#define NPU_MAX_TURNS 65536 /* of a loop */
#define NPU_MAX_ROW_STEP 4095
/* Of the bus's rate. The plan is made without knowing the board, which may be fast or slow. */
#define NPU_BUS_SHARE 0.55

enum npu_home {
	NPU_HOME_SCRATCH,
	NPU_HOME_OPERAND,
	NPU_HOME_IMAGE,
};

struct npu_storage {
	enum npu_home home;
	uint32_t operand;
	size_t offset; /* in its parent if it has one, else in its region */
	size_t bytes;
	struct npu_storage *parent; /* a concatenation that it is a piece of */
	NPU_ARRAY(struct npu_map *) dense_maps;

	bool shared;	   /* read through a map that no layer writes, so only DRAM has it */
	int last_writer;   /* a layer's index, or -1 */
	uint32_t lifetime; /* its place among the scratch buffers, from 1 */
	uint32_t stored_by[NPU_STORAGE_GRANULES]; /* the last store to each piece */
};

/* Who writes and reads a map. npu_segment_analyze() finds this. */
struct npu_map_uses {
	int index;			       /* among the segment's maps, from 1 */
	struct npu_layer *producer;	       /* NULL if it comes from DRAM */
	NPU_ARRAY(struct npu_input *) readers; /* in layer order */
	int first_layer, last_layer;
	bool must_store; /* whatever the schedule, since something reads it from DRAM */
};

/* How a map's rows lie over the banks. npu_segment_analyze() chooses this. */
struct npu_map_spacing {
	int32_t pitch;	    /* bytes from one row to the next */
	uint8_t good_sizes; /* bit n: a buffer of n rows, modulo 8, has no bank conflicts */
	int32_t block_rows; /* if not 0, the rows of a buffer should be a multiple of this */
	int32_t skew;	    /* keeps it out of the banks of a map that it is added to */
};

/* What the schedule does with a map. npu_schedule_allocate() decides this. */
struct npu_map_lodging {
	struct npu_chip_buffer *buffer; /* in the group that is in hand */
	bool loaded;			/* by some group, so its producer has to store it */
};

/* line.h explains folding. npu_segment_fold() fills this in. */
struct npu_map_folding {
	/* Of a folded map. The last row of a line may be short. */
	int32_t folds, line_bytes;
	int32_t guard_bytes; /* behind its buffer: the longest window that reads it */

	/* Of any other. */
	struct npu_map *twin; /* the same bytes, folded */
	bool is_written_whole, is_read_whole;
};

struct npu_map {
	struct npu_storage *storage;
	int32_t rows, row_bytes;

	/* In DRAM, row r is position first_row + r * row_step of row_view, and is made of runs. */
	struct npu_view row_view;
	int32_t first_row, row_step;
	int32_t run_bytes, run_stride;

	struct npu_map_folding folding;
	struct npu_map_uses uses;
	struct npu_map_spacing spacing;
	struct npu_map_lodging lodging;
};

/* Tap t of output i reads input in + i * in_step + t * tap_step, if that is inside the limits. */
struct npu_axis {
	int32_t count;
	int32_t out, out_step;
	int32_t in, in_step;
	int32_t taps, tap_step;
	int32_t in_first, in_limit;
	int32_t b, b_step;
};

/* Which bytes of a map's pixels a part uses. */
struct npu_channels {
	struct npu_map *map;
	int32_t pixel_bytes;
	int32_t first;
};

/* Either constant data, or a storage that has them at run time, or neither. */
struct npu_source {
	const uint8_t *data;
	struct npu_storage *storage;
	int64_t offset; /* in bytes */
};

/* A window on a filter tensor. The part that it is made for gives its sizes. */
struct npu_filter {
	struct npu_source weights;
	int64_t output_stride, row_stride, column_stride, depth_stride;
	bool is_signed;
	uint8_t zero_point; /* as unsigned */

	struct npu_source bias; /* int32, or int64 if bias_is_long */
	bool bias_is_long;
	const struct npu_rescale *scales; /* NULL if the arithmetic has the only one */

	/*
	 * Several groups of few channels may share a part, at the price of zeros. Each sees its own
	 * group_depth inputs.
	 */
	int32_t group_outputs, group_depth;
};

/* The byte that stands for a weight of 0. */
static inline uint8_t npu_filter_zero(const struct npu_filter *filter)
{
	return filter->zero_point ^ (filter->is_signed ? 0x80 : 0);
}

/*
 * How a convolution uses the array. Its lanes form 1, 2 or 4 groups, each with channels of its own.
 * More groups leave fewer lanes to share a sum, so their shares of its non-zero terms come out more
 * even, but a tile then needs more channels and more of the ring.
 */
struct npu_array_shape {
	int32_t group_bits;
	int32_t more_vectors; /* a tile has this many vectors of output lanes, beyond the first */
	/*
	 * Some channels are 0 far more often than others. An unused line of weights after each of
	 * the kernel's rows moves the next row's channels to other lanes, which evens that out.
	 */
	bool row_gap;
};

#define NPU_MAX_GROUP_BITS 2

/* How a depthwise part goes over its input. This decides the order of its weights. */
enum npu_gait {
	NPU_GAIT_WALK,	/* each output reads all of its taps */
	NPU_GAIT_SLIDE, /* each input column is read once, which needs a kernel as small as the
			   window */
	NPU_GAIT_RELAY, /* NPU_WINDOW_COLUMNS neighbouring outputs share their reads */
	/*
	 * Each read is a turn, which multiplies the sum by 256 and adds the whole window's
	 * products. The filter has NPU_LANES weights for each turn, in the order of the window's
	 * lanes.
	 */
	NPU_GAIT_HORNER,
};

struct npu_part {
	const struct npu_arithmetic *arithmetic;
	struct npu_axis y, x;	       /* in rows and in pixels */
	struct npu_channels a, b, out; /* with no map for A, every cell is padding */
	int32_t channels;
	/* CONV, or a routine that totals: the channels of a tap, maybe those of several pixels. */
	int32_t depth;
	struct npu_weights *weights;
	const struct npu_shuffle *shuffle;
	int32_t first_tile;
	struct npu_array_shape shape;
	bool is_unfinished; /* a later part pools its results, so the table is not for them */
	enum npu_gait gait;
	/* y describes the first. Each map's rows divide evenly among them. */
	int32_t images;
};

/*
 * A part's filter as tiles, which each hold the parameters and weights of some output channels. In
 * the ring a tile is a row of parameters for each vector, and then a matrix with a line for each
 * term of the sum.
 */
struct npu_weights {
	struct npu_filter filter;
	struct npu_part part; /* as it was before any splitting */
	int32_t terms, line_weights;
	int32_t tile_rows; /* in the ring */

	/* Found by npu_segment_pack(). A tile has one or more pieces, which load separately. */
	size_t image_offset;
	int32_t tile_pieces;
	uint32_t *piece_offsets; /* from image_offset, and after the last piece its end */

	uint64_t *ring_ends; /* for each tile, how many rows had entered the ring once it had */
};

struct npu_input {
	struct npu_map *map;
	struct npu_layer *reader;
	int32_t *lowest;  /* [r]: the first row that outputs from r on need */
	int32_t *highest; /* [r]: the rows that outputs before r need */
};

/* For all of a layer's rows, with its weights loaded once. */
struct npu_layer_work {
	uint64_t cycles, weight_bytes, weight_rows;
	int32_t weight_sets; /* that take turns, each for its own rows */
	int32_t row_unit;    /* its stripes should be multiples of this */
};

struct npu_layer {
	uint32_t operation;
	struct npu_map *output;
	NPU_ARRAY(struct npu_part) parts;
	int64_t grids;	      /* the images of all parts */
	const uint8_t *table; /* applied to every result */
	size_t table_offset;  /* in the image */

	NPU_ARRAY(struct npu_input) inputs;

	/* Found by npu_segment_analyze(). */
	int index;
	int barrier; /* the last layer that reaches this one through DRAM alone, or -1 */
	struct npu_layer_work work;
};

typedef NPU_ARRAY(struct npu_layer *) npu_layer_list;

/* Operations that run on the engine with no CPU operation between them. */
struct npu_segment {
	struct npu_compiler *compiler;
	uint32_t number; /* its own, and not 0 */
	npu_layer_list layers;
	int map_count; /* found by npu_segment_analyze() */
};

struct npu_storage *npu_storage_create(struct npu_compiler *compiler, size_t bytes);
/* The whole storage as rows. Equal requests get the same map. */
struct npu_map *npu_map_dense(struct npu_compiler *compiler, struct npu_storage *storage,
			      int32_t rows);
/* The last axis of the view is contiguous, the one before it lists a row's runs. */
struct npu_map *npu_map_view(struct npu_compiler *compiler, struct npu_storage *storage,
			     const struct npu_view *view);
struct npu_map *npu_map_scratch(struct npu_compiler *compiler, int32_t rows, int64_t row_bytes);
static inline bool npu_map_is_whole_rows(const struct npu_map *map)
{
	return map->run_bytes == map->row_bytes;
}

static inline int32_t npu_map_folds(const struct npu_map *map)
{
	return MAX(map->folding.folds, 1);
}

/* The rows that it would have if it were not folded. */
static inline int32_t npu_map_lines(const struct npu_map *map)
{
	return map->rows / npu_map_folds(map);
}

/* Returns where a row starts in its storage, and how many rows from there are evenly spaced. */
int64_t npu_map_locate(const struct npu_map *map, int32_t row, int32_t *even_rows, int64_t *stride);

struct npu_layer *npu_layer_create(struct npu_compiler *compiler, uint32_t operation,
				   struct npu_map *output);
void npu_layer_add_part(struct npu_compiler *compiler, struct npu_layer *layer,
			const struct npu_part *part);
/* Lists the maps that the parts read, and the rows of them that each output row needs. */
void npu_layer_find_inputs(struct npu_compiler *compiler, struct npu_layer *layer);

/* Outputs 0 to count, each from the same index of A and of B. */
struct npu_axis npu_axis_identity(int32_t count);
/* Keeps count outputs: first, first + step and so on. */
struct npu_axis npu_axis_select(struct npu_axis axis, int32_t first, int32_t step, int32_t count);

static inline int64_t npu_axis_span(const struct npu_axis *axis)
{
	return (int64_t)(axis->taps - 1) * axis->tap_step + 1;
}

/* The outputs whose windows, with cells of so many pixels, do not reach the padding. */
struct npu_interior {
	int32_t first, end;
};

struct npu_interior npu_axis_interior(const struct npu_axis *axis, int32_t cell_pixels);

/* The pixels between the columns that pass through the depthwise window. */
static inline int32_t npu_axis_column_step(const struct npu_axis *axis)
{
	return axis->taps > 1 ? axis->tap_step : MAX(axis->in_step, 1);
}

/* The rows of one of a part's images. */
struct npu_axis npu_part_image_rows(const struct npu_part *part, int32_t image);
/* Has each output read B from its own place, in a map of the same shape. */
void npu_part_read_b_like_output(struct npu_part *part, struct npu_map *map);
/* The bytes of a pixel that a part reads from A and from B, and that it writes. */
int32_t npu_part_input_bytes(const struct npu_part *part);
int32_t npu_part_b_bytes(const struct npu_part *part);
int32_t npu_part_output_bytes(const struct npu_part *part);
bool npu_part_has_gait(const struct npu_part *part, enum npu_gait gait);
/* Whether each row of a convolution's kernel reads one run of bytes, and not one for each tap. */
bool npu_part_joins_taps(const struct npu_part *part);
/* Whether the engine can take each row as one long pixel, because it treats all channels alike. */
bool npu_part_is_flat(const struct npu_part *part);
/* Whether the engine computes the two halves of a row at once, if that row has no partner. */
bool npu_part_pairs_halves(const struct npu_part *part, const struct npu_target *target);
/* Whether the engine computes two of the part's rows at once. */
bool npu_part_pairs_rows(const struct npu_part *part, const struct npu_target *target);

/* The pixels that one tap reads. */
static inline int32_t npu_part_cell_pixels(const struct npu_part *part)
{
	return howmany(npu_part_input_bytes(part), MAX(part->a.pixel_bytes, 1));
}

/* In lines of weights. A term of 16 bits has one for each of its bytes. */
static inline int64_t npu_part_sum_length(const struct npu_part *part)
{
	return (int64_t)part->y.taps * part->x.taps * part->depth << part->arithmetic->splits;
}

/* That each turn of the y axis writes. */
static inline int32_t npu_part_output_rows(const struct npu_part *part)
{
	return part->shuffle ? npu_block_output_rows(&part->shuffle->block) : 1;
}

static inline int32_t npu_part_vectors(const struct npu_part *part)
{
	return 1 + part->shape.more_vectors;
}

static inline int32_t npu_part_tile_channels(const struct npu_part *part,
					     const struct npu_target *target)
{
	const struct npu_routine *routine = part->arithmetic->routine;

	if (routine && routine->table_is_by_channel)
		return NPU_TABLE_WORDS / 2 * (int32_t)target->math_lanes;
	if (routine)
		return NPU_ROUTINE_CHANNELS;
	return npu_part_vectors(part) * (int32_t)target->columns >> part->arithmetic->joins;
}

static inline int32_t npu_part_tiles(const struct npu_part *part, const struct npu_target *target)
{
	return howmany(part->channels, npu_part_tile_channels(part, target));
}

/* Of a depthwise kernel. In a relay, columns of zeros on its left make it fill whole windows. */
static inline int32_t npu_part_window_columns(const struct npu_part *part)
{
	return roundup(part->x.taps, part->gait == NPU_GAIT_RELAY ? NPU_WINDOW_COLUMNS : 1);
}

/* The lines of a convolution's weights from one of the kernel's rows to the next. */
static inline int32_t npu_part_row_lines(const struct npu_part *part)
{
	return (part->x.taps * part->depth << part->arithmetic->splits) + part->shape.row_gap;
}

/* Cycles for one row of one tile: at most, with no zeros to skip and a clash on every read. */
uint64_t npu_part_worst_row_cycles(const struct npu_part *part, const struct npu_target *target);
/* Cycles for the whole part, as they are likely to be. */
double npu_part_likely_cycles(const struct npu_part *part, const struct npu_target *target);
/* The bytes that a run is worth on the bus. A short one wastes beats, and cannot hide latency. */
int64_t npu_run_traffic(int64_t bytes);
/* The same for all the weights that the part gets at run time. Each line of a tile is a run. */
uint64_t npu_part_late_traffic(const struct npu_part *part, const struct npu_target *target);

/*
 * Whether the layer can run whole. npu_segment_split() may still cut it to save traffic, unless it
 * has a fused pool. This finds the layer's inputs.
 */
bool npu_layer_fits(struct npu_compiler *compiler, struct npu_layer *layer);
/* Whether it would still cut the channels, so that no weights are loaded again for each stripe. */
bool npu_layer_reloads_weights(const struct npu_compiler *compiler, const struct npu_layer *layer);
/* Cuts chains of layers on wide images into strips of columns. */
void npu_segment_cut_strips(struct npu_segment *segment);
/* Gives layers with long rows maps of shorter ones. */
void npu_segment_fold(struct npu_segment *segment);
/* Cuts layers that are too large for the chip into layers on windows of their maps. */
void npu_segment_split(struct npu_segment *segment);
/* Links maps and layers, and chooses each map's layout on chip. */
void npu_segment_analyze(struct npu_segment *segment);

#endif
