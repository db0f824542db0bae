// SPDX-License-Identifier: MIT
#include "quantize/calibration.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/arena.h"
#include "base/grow.h"
#include "quantize/scheme.h"

#define MAX_KEPT_BYTES ((uint64_t)128 << 20)
#define MIN_KEPT_SAMPLES 8
#define GOLDEN_FRACTION 0x9e3779b9U

static size_t input_bytes(const struct npu_graph *graph, uint32_t input)
{
	return npu_operand_bytes(&graph->operands[graph->inputs[input].operand]);
}

static size_t copy_bytes(const struct npu_graph *graph, uint32_t input_count)
{
	size_t bytes = npu_arena_round((input_count + 1) * sizeof(void *));

	for (uint32_t k = 0; k < input_count; k++)
		bytes += npu_arena_round(input_bytes(graph, k));
	return bytes;
}

static const void **copy_inputs(const struct npu_graph *graph, const void *const *inputs,
				uint32_t input_count)
{
	const void **copy = malloc(copy_bytes(graph, input_count));
	size_t offset = npu_arena_round((input_count + 1) * sizeof(void *));

	for (uint32_t k = 0; copy && k < input_count; k++) {
		copy[k] = memcpy((char *)copy + offset, inputs[k], input_bytes(graph, k));
		offset += npu_arena_round(input_bytes(graph, k));
	}
	return copy;
}

/* Multiples of the golden ratio spread evenly, and keep step with no period in the samples. */
bool npu_calibration_holds_out(const struct npu_calibration *calibration)
{
	return (calibration->count + 1) * GOLDEN_FRACTION >> 30 == 3;
}

/*
 * Reservoir sampling: once there is no more room, sample n takes a random place with the chance
 * room / n. Every sample is then as likely to stay, however the caller has sorted them.
 */
static int keep(struct npu_calibration *calibration, const struct npu_graph *graph,
		const void *const *inputs, uint32_t input_count)
{
	const uint64_t fitting = MAX_KEPT_BYTES / copy_bytes(graph, input_count);
	const uint32_t room = MAX(MIN(fitting, NPU_MAX_KEPT_SAMPLES), MIN_KEPT_SAMPLES);
	struct npu_kept_sample *kept = calibration->kept;
	uint32_t place = calibration->count;
	const void **copy;

	if (place >= room)
		place = nrand48(calibration->random_state) % (calibration->count + 1);
	if (place >= room)
		return 0;
	copy = copy_inputs(graph, inputs, input_count);
	if (!copy)
		return -ENOMEM;
	if (calibration->kept_count == room) {
		free((void *)kept[place].inputs);
		memmove(kept + place, kept + place + 1,
			(--calibration->kept_count - place) * sizeof(*kept));
	}
	kept[calibration->kept_count++] =
		(struct npu_kept_sample){ copy, npu_calibration_holds_out(calibration) };
	return 0;
}

static char *copy_name(const char *name, uint32_t index)
{
	char number[32];

	snprintf(number, sizeof(number), "sample %u", index);
	return strdup(name ?: number);
}

int npu_calibration_add(struct npu_calibration *calibration, const struct npu_graph *graph,
			const char *name, const void *const *inputs, struct npu_diag *diag)
{
	const uint32_t input_count = graph->input_count - graph->state_count;
	struct npu_sample_note note;

	if (!NPU_RESERVE(calibration->notes, calibration->capacity, calibration->count + 1))
		return npu_diag_no_memory(diag);
	note.name = copy_name(name, calibration->count);
	note.extents = calloc(input_count + 1, sizeof(*note.extents));
	if (!note.name || !note.extents || keep(calibration, graph, inputs, input_count)) {
		free(note.name);
		free(note.extents);
		return npu_diag_no_memory(diag);
	}
	for (uint32_t k = 0; k < input_count; k++) {
		const struct npu_operand *input = &graph->operands[graph->inputs[k].operand];

		if (npu_operand_is_real(input))
			note.extents[k] =
				npu_sample_extent(inputs[k], npu_shape_elements(&input->shape));
	}
	calibration->held_out_count += npu_calibration_holds_out(calibration);
	calibration->notes[calibration->count++] = note;
	return 0;
}

void npu_calibration_release(struct npu_calibration *calibration)
{
	for (uint32_t i = 0; i < calibration->count; i++) {
		free(calibration->notes[i].name);
		free(calibration->notes[i].extents);
	}
	for (uint32_t i = 0; i < calibration->kept_count; i++)
		free((void *)calibration->kept[i].inputs);
	free(calibration->notes);
}
