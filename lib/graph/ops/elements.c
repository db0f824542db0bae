// SPDX-License-Identifier: MIT
#include "graph/ops/elements.h"

#include <string.h>

#include "graph/quant.h"

#define LOAD(type, expression)                                      \
	do {                                                        \
		const type *from = (const type *)data + run.offset; \
                                                                    \
		for (size_t k = 0; k < distinct; k++)               \
			values[k] = (expression);                   \
	} while (0)

#define STORE(type, expression)                                              \
	do {                                                                 \
		for (size_t k = 0; k < run.count; k++)                       \
			((type *)data)[run.offset + k] = (type)(expression); \
	} while (0)

void npu_load_integers(enum npu_dtype type, const void *data, struct npu_run run, int64_t *values)
{
	size_t distinct = run.step ? run.count : 1;

	if (type == NPU_DTYPE_INT8)
		LOAD(int8_t, (int64_t)from[k]);
	else if (type == NPU_DTYPE_UINT8)
		LOAD(uint8_t, from[k]);
	else if (type == NPU_DTYPE_BOOL)
		LOAD(uint8_t, from[k] != 0);
	else if (type == NPU_DTYPE_INT16)
		LOAD(int16_t, from[k]);
	else if (type == NPU_DTYPE_UINT16)
		LOAD(uint16_t, from[k]);
	else if (type == NPU_DTYPE_INT32)
		LOAD(int32_t, from[k]);
	else if (type == NPU_DTYPE_UINT32)
		LOAD(uint32_t, from[k]);
	else
		LOAD(int64_t, from[k]);
	for (size_t k = distinct; k < run.count; k++)
		values[k] = values[0];
}

int64_t npu_load_integer(enum npu_dtype type, const void *data, size_t index)
{
	int64_t value;

	npu_load_integers(type, data, (struct npu_run){ index, 1, 1 }, &value);
	return value;
}

void npu_store_integers(enum npu_dtype type, void *data, struct npu_run run, const int64_t *values)
{
	size_t size = npu_dtype_size(type);

	if (type == NPU_DTYPE_BOOL)
		STORE(uint8_t, values[k] != 0);
	else if (size == 1)
		STORE(uint8_t, values[k]);
	else if (size == 2)
		STORE(uint16_t, values[k]);
	else if (size == 4)
		STORE(uint32_t, values[k]);
	else
		STORE(int64_t, values[k]);
}

void npu_store_integer(enum npu_dtype type, void *data, size_t index, int64_t value)
{
	npu_store_integers(type, data, (struct npu_run){ index, 1, 1 }, &value);
}

void npu_load_reals(const struct npu_operand *operand, const void *data, struct npu_run run,
		    float *values)
{
	float scale = npu_operand_is_quantized(operand) ? operand->quant.scale : 1;
	int32_t zero = operand->quant.zero_point;
	size_t distinct = run.step ? run.count : 1;

	if (operand->type == NPU_DTYPE_FLOAT32)
		LOAD(float, from[k]);
	else if (operand->type == NPU_DTYPE_INT8)
		LOAD(int8_t, (float)(from[k] - zero) * scale);
	else if (operand->type == NPU_DTYPE_UINT8)
		LOAD(uint8_t, (float)(from[k] - zero) * scale);
	else if (operand->type == NPU_DTYPE_INT16)
		LOAD(int16_t, (float)(from[k] - zero) * scale);
	else if (operand->type == NPU_DTYPE_INT32)
		LOAD(int32_t, (float)(scale * ((double)from[k] - zero)));
	else
		for (size_t k = 0; k < distinct; k++)
			values[k] = (float)(scale *
					    (npu_element_load(operand->type, data, run.offset + k) -
					     zero));
	for (size_t k = distinct; k < run.count; k++)
		values[k] = values[0];
}

static inline int32_t quantize(float value, float scale, int32_t zero, struct npu_range range)
{
	int32_t stored = npu_round_real(value / scale) + zero;

	stored = stored < range.min ? range.min : stored;
	return stored > range.max ? range.max : stored;
}

static inline int32_t truncate_within(float value, struct npu_range range)
{
	const struct npu_real_range bounds = { (float)range.min, (float)range.max };

	return (int32_t)npu_clamp_real(value == value ? value : 0, bounds);
}

void npu_store_reals(const struct npu_operand *operand, void *data, struct npu_run run,
		     const float *values)
{
	struct npu_range range = npu_activation_range(NPU_ACTIVATION_NONE, operand);
	int32_t zero = operand->quant.zero_point;
	float scale = operand->quant.scale;
	size_t size = npu_dtype_size(operand->type);

	if (operand->type == NPU_DTYPE_FLOAT32)
		STORE(float, values[k]);
	else if (npu_operand_is_quantized(operand) && size == 1)
		STORE(uint8_t, quantize(values[k], scale, zero, range));
	else if (npu_operand_is_quantized(operand) && size == 2)
		STORE(uint16_t, quantize(values[k], scale, zero, range));
	else if (operand->type == NPU_DTYPE_BOOL)
		STORE(uint8_t, values[k] != 0);
	else if (size == 1)
		STORE(uint8_t, truncate_within(values[k], range));
	else
		for (size_t k = 0; k < run.count; k++)
			npu_element_store(operand->type, data, run.offset + k, values[k]);
}

void npu_fill(void *data, const void *element, size_t bytes, size_t count)
{
	size_t total = bytes * count;

	if (bytes == 1 || !count) {
		memset(data, *(const uint8_t *)element, count);
		return;
	}
	memcpy(data, element, bytes);
	for (size_t done = bytes; done < total; done *= 2)
		memcpy((char *)data + done, data, done < total - done ? done : total - done);
}

static void measure_run(struct npu_element_walk *walk)
{
	size_t left = walk->dims[0] - walk->index[0];

	walk->whole.count = left < walk->longest ? left : walk->longest;
	for (int part = 0; part < walk->part_count; part++)
		walk->parts[part].count = walk->whole.count;
}

void npu_element_walk_start(struct npu_element_walk *walk, const struct npu_shape *whole,
			    const struct npu_shape *const *parts, int part_count, size_t longest)
{
	size_t sizes[NPU_MAX_WALKED] = { 1, 1, 1 };
	unsigned int previous = ~0U;

	*walk = (struct npu_element_walk){
		.whole.step = 1,
		.longest = longest,
		.part_count = part_count,
		.dims = { 1 },
	};
	for (int back = 1; back <= whole->rank; back++) {
		size_t size = whole->dims[whole->rank - back];
		unsigned int moving = 0;

		if (size == 1)
			continue;
		for (int part = 0; part < part_count; part++)
			if (back <= parts[part]->rank &&
			    parts[part]->dims[parts[part]->rank - back] != 1)
				moving |= 1U << part;
		/* Neighbouring axes along which the same parts move are one. */
		if (moving != previous) {
			for (int part = 0; part < part_count; part++)
				walk->strides[part][walk->rank] =
					moving >> part & 1 ? sizes[part] : 0;
			walk->dims[walk->rank++] = 1;
		}
		walk->dims[walk->rank - 1] *= size;
		for (int part = 0; part < part_count; part++)
			sizes[part] *= moving >> part & 1 ? size : 1;
		previous = moving;
	}
	for (int part = 0; part < part_count; part++)
		walk->parts[part].step = walk->strides[part][0];
	measure_run(walk);
}

void npu_element_walk_operation(struct npu_element_walk *walk, const struct npu_call *call,
				size_t longest)
{
	const struct npu_shape *parts[NPU_MAX_WALKED];
	int count = 0;

	for (; count < NPU_MAX_WALKED && npu_input(call, count); count++)
		parts[count] = &npu_input(call, count)->shape;
	npu_element_walk_start(walk, &npu_output(call, 0)->shape, parts, count, longest);
}

bool npu_element_walk_next(struct npu_element_walk *walk)
{
	size_t advance = walk->whole.count;

	walk->whole.offset += advance;
	for (int k = 0; k < walk->rank; k++, advance = 1) {
		walk->index[k] += advance;
		for (int part = 0; part < walk->part_count; part++)
			walk->parts[part].offset += advance * walk->strides[part][k];
		if (walk->index[k] < walk->dims[k]) {
			measure_run(walk);
			return true;
		}
		for (int part = 0; part < walk->part_count; part++)
			walk->parts[part].offset -= walk->dims[k] * walk->strides[part][k];
		walk->index[k] = 0;
	}
	return false;
}
