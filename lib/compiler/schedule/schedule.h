/* SPDX-License-Identifier: MIT */
/*
 * A schedule divides a segment's layers into groups. The layers of a group are fused: they take
 * turns, a stripe of rows at a time, and pass rows on through circular buffers. Between groups a
 * map either stays whole on chip, or goes through DRAM.
 */
#ifndef NPU_COMPILER_SCHEDULE_SCHEDULE_H
#define NPU_COMPILER_SCHEDULE_SCHEDULE_H

#include "compiler/layer.h"

/* How many maps may stay on chip from one group to the next. */
#define NPU_MAX_KEPT 3

/* As a stripe's size: one row at a time, and the same through buffers with no row to spare. */
#define NPU_NARROW_STRIPE 1
#define NPU_TIGHT_STRIPE 0

/* A map's place on chip. Row r lies in slot r % rows. */
struct npu_chip_buffer {
	struct npu_map *map;
	int32_t rows;
	uint32_t address, bytes;
	size_t first_group, last_group;
	int32_t loaded_rows;
};

struct npu_group {
	int first, end; /* layers */
	int32_t stripe_bytes;
	struct npu_map *kept[NPU_MAX_KEPT]; /* whole on chip when it ends; NULL for none */
	NPU_ARRAY(struct npu_chip_buffer *) buffers;
};

struct npu_schedule {
	struct npu_segment *segment;
	NPU_ARRAY(struct npu_group) groups;
	double cycles;	   /* that the groups are expected to take */
	uint32_t *budgets; /* for each layer, the on-chip bytes that its group may take */
};

struct npu_map_progress {
	int32_t ready;	      /* the rows before this have been loaded or computed */
	int32_t held_rows;    /* the most that were needed at once */
	int32_t largest_step; /* the most that arrived at once */
	size_t first_reader;  /* the first that is not before the group */
};

struct npu_layer_progress {
	int32_t done; /* rows */
	int32_t stripe_rows, stripes;
};

/* A walk visits a group's stripes in the order in which they run. */
struct npu_walk {
	struct npu_segment *segment;
	int first, end;
	NPU_ARRAY(struct npu_map *) maps; /* all that the group touches */

	/* Of the last run. The arrays go by the maps' and layers' indexes. */
	int32_t stripe_bytes;
	struct npu_map_progress *map_progress;
	struct npu_layer_progress *layer_progress;

	/* Each may be NULL. */
	void (*load)(void *context, struct npu_map *map, int32_t first_row, int32_t end_row);
	void (*compute)(void *context, struct npu_layer *layer, int32_t first_row, int32_t end_row);
	void *context;
};

struct npu_walk npu_walk_create(struct npu_segment *segment);
/* Takes layers first to end as the group. */
void npu_walk_select(struct npu_walk *walk, int first, int end);
/* Each layer's stripe has as many rows as make about stripe_bytes of its largest map. */
void npu_walk_run(struct npu_walk *walk, int32_t stripe_bytes);

static inline struct npu_map_progress *npu_walk_map(const struct npu_walk *walk,
						    const struct npu_map *map)
{
	return &walk->map_progress[map->uses.index];
}

static inline struct npu_layer_progress *npu_walk_layer(const struct npu_walk *walk,
							const struct npu_layer *layer)
{
	return &walk->layer_progress[layer->index];
}

static inline bool npu_walk_produces(const struct npu_walk *walk, const struct npu_map *map)
{
	return map->uses.producer && map->uses.producer->index >= walk->first;
}

/* After a walk: the rows for a map's buffer, with room for the DMA to work beside the array. */
int32_t npu_walk_buffer_rows(const struct npu_walk *walk, const struct npu_map *map, bool moves);
int64_t npu_chip_buffer_bytes(const struct npu_map *map, int32_t rows,
			      const struct npu_target *target);

/* Chooses the groups that take the fewest cycles within the budgets. */
void npu_schedule_choose(struct npu_schedule *schedule);
/* Gives each buffer an address. If they do not fit, lowers some budgets and returns false. */
bool npu_schedule_allocate(struct npu_schedule *schedule);
/* Gives the tensors that go through DRAM their places in the scratch region. */
void npu_schedule_allocate_scratch(struct npu_schedule *schedule);

void npu_draw_graph(const struct npu_compiler *compiler);
void npu_draw_schedule(const struct npu_schedule *schedule);

#endif
