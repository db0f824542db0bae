/* SPDX-License-Identifier: MIT */
/*
 * The words that operators are translated in. Only the files of this folder include them.
 *
 * ONNX gives a scale to the operators that read or write a quantised tensor, and the graph gives it
 * to the operand. An operand keeps its scale through operators that only move elements, which ask
 * for data(). All others ask for input(), and see the stored integers.
 */
#ifndef NPU_IMPORT_ONNX_TRANSLATION_H
#define NPU_IMPORT_ONNX_TRANSLATION_H

#include "import/onnx/importer.h"

#define NPU_ONNX_MAX_ATTRIBUTES 64

#define refuse(node, ...) npu_onnx_fail((node)->importer, -EINVAL, __VA_ARGS__)
#define unsupported(node, ...) npu_onnx_fail((node)->importer, -ENOTSUP, __VA_ARGS__)

#define LIST(type, ...) (type[]){ __VA_ARGS__ }, sizeof((type[]){ __VA_ARGS__ }) / sizeof(type)

/* attributes.c. Each of these marks the attribute as read. */

enum npu_onnx_attribute_type {
	NPU_ONNX_REAL = 1,
	NPU_ONNX_INTEGER,
	NPU_ONNX_TEXT,
	NPU_ONNX_TENSOR,
	NPU_ONNX_GRAPH,
	NPU_ONNX_REALS,
	NPU_ONNX_INTEGERS,
	NPU_ONNX_TEXTS,
};

/* NULL if the node lacks it. */
const NpuOnnx__Attribute *npu_onnx_attribute(struct npu_onnx_node *node, const char *name,
					     enum npu_onnx_attribute_type type);
/* For one that cannot change the result here. */
void npu_onnx_ignore(struct npu_onnx_node *node, const char *name);
int32_t npu_onnx_integer(struct npu_onnx_node *node, const char *name, int32_t otherwise);
int32_t npu_onnx_required_integer(struct npu_onnx_node *node, const char *name);
float npu_onnx_real(struct npu_onnx_node *node, const char *name, float otherwise);
/* The position of its text among the choices, which end with NULL. The first is the default. */
int npu_onnx_choice(struct npu_onnx_node *node, const char *name, const char *const *choices);
#define choice(node, name, ...) \
	npu_onnx_choice(node, name, (const char *const[]){ __VA_ARGS__, NULL })
/* Returns how many values it has, which is at most room. */
int npu_onnx_integers(struct npu_onnx_node *node, const char *name, int32_t *values, int room);
/* Numbers that older opsets have in an attribute and newer ones in an input, or NPU_NONE. */
uint32_t npu_onnx_parameter(struct npu_onnx_node *node, const char *name,
			    enum npu_onnx_attribute_type type, uint32_t slot);

/* translation.c */

/* Valid until an operand is added. NPU_NONE gives a float32 of unknown shape. */
const struct npu_operand *npu_onnx_operand(const struct npu_onnx_node *node, uint32_t operand);
/* An operand of unknown shape, for an operation to write. quant may be NULL. */
uint32_t npu_onnx_new_operand(struct npu_onnx_node *node, enum npu_dtype type,
			      const struct npu_quant *quant);
/* The same, encoded as another is. */
uint32_t npu_onnx_new_like(struct npu_onnx_node *node, uint32_t like);
/* attr may be NULL for the defaults. Returns the first output. */
uint32_t npu_onnx_emit(struct npu_onnx_node *node, enum npu_op_type type,
		       const struct npu_attributes *attr, uint32_t *outputs, size_t output_count,
		       uint32_t *inputs, size_t input_count);
/* The same with one output, which is encoded as the first input is. */
uint32_t npu_onnx_emit_like(struct npu_onnx_node *node, enum npu_op_type type,
			    const struct npu_attributes *attr, uint32_t *inputs, size_t count);
/* Copies the data. */
uint32_t npu_onnx_constant(struct npu_onnx_node *node, enum npu_dtype type, struct npu_shape shape,
			   const void *data);
uint32_t npu_onnx_scalar(struct npu_onnx_node *node, enum npu_dtype type, double value);
uint32_t npu_onnx_int64s(struct npu_onnx_node *node, const int64_t *values, size_t count);
/* Whether the operand is a constant of one element; if so, gives that. */
bool npu_onnx_known_value(const struct npu_onnx_node *node, uint32_t operand, double *value);
/* The stored values in another type, with no scale. */
uint32_t npu_onnx_cast(struct npu_onnx_node *node, uint32_t x, enum npu_dtype type);
uint32_t npu_onnx_move_axis(struct npu_onnx_node *node, uint32_t x, int32_t from, int32_t to);
uint32_t npu_onnx_slice(struct npu_onnx_node *node, uint32_t x, int32_t axis, int64_t start,
			int64_t end);
/* A negative index counts from the end. */
uint32_t npu_onnx_gather(struct npu_onnx_node *node, uint32_t x, int32_t axis, uint32_t indexes);
uint32_t npu_onnx_reduce(struct npu_onnx_node *node, enum npu_op_type type, uint32_t x,
			 uint32_t axes, bool keep_dims);
/* Broadcasts x and the shape against each other. */
uint32_t npu_onnx_expand(struct npu_onnx_node *node, uint32_t x, uint32_t shape);

/* operators.c: translates a standard operator with these inputs, and the node's attributes. */
uint32_t npu_onnx_translate_as(struct npu_onnx_node *node, const char *name, uint32_t *inputs,
			       uint32_t count);
#define translate_as(node, name, ...) npu_onnx_translate_as(node, name, LIST(uint32_t, __VA_ARGS__))

#define emit(node, type, attr, ...) \
	npu_onnx_emit_like(node, NPU_OP_##type, attr, LIST(uint32_t, __VA_ARGS__))
#define emit_into(node, type, attr, output, ...)                           \
	npu_onnx_emit(node, NPU_OP_##type, attr, &(uint32_t){ output }, 1, \
		      LIST(uint32_t, __VA_ARGS__))
#define emit_typed(node, type, attr, dtype, ...) \
	emit_into(node, type, attr, npu_onnx_new_operand(node, dtype, NULL), __VA_ARGS__)
#define apply(node, type, ...) emit(node, type, NULL, __VA_ARGS__)
#define compare(node, type, a, b) emit_typed(node, type, NULL, NPU_DTYPE_BOOL, a, b)
#define join(node, ...) emit(node, CONCATENATION, ALONG(0), __VA_ARGS__)
#define int64s(node, ...) npu_onnx_int64s(node, LIST(int64_t, __VA_ARGS__))

/* The default attributes, for a caller to change. */
static inline struct npu_attributes on_axis(int32_t axis)
{
	struct npu_attributes attr;

	npu_attributes_init(&attr);
	attr.axis = axis;
	return attr;
}

#define default_attributes() on_axis(-1)
#define ALONG(axis) ((struct npu_attributes[]){ on_axis(axis) })

static inline enum npu_dtype type_of(const struct npu_onnx_node *node, uint32_t x)
{
	return npu_onnx_operand(node, x)->type;
}

static inline bool is_float(const struct npu_onnx_node *node, uint32_t x)
{
	return npu_dtype_is_float(type_of(node, x));
}

static inline bool has_input(const struct npu_onnx_node *node, uint32_t slot)
{
	return slot < node->input_count && node->inputs[slot] != NPU_NONE;
}

static inline bool wants_output(const struct npu_onnx_node *node, uint32_t slot)
{
	return slot < node->output_count && *node->message->outputs[slot];
}

static inline void npu_onnx_set_output(struct npu_onnx_node *node, uint32_t slot, uint32_t x)
{
	if (slot < node->output_count)
		node->outputs[slot] = x;
}

/* An input with whatever scale it has, or NPU_NONE. */
static inline uint32_t raw_input(const struct npu_onnx_node *node, uint32_t slot)
{
	return has_input(node, slot) ? node->inputs[slot] : NPU_NONE;
}

static inline uint32_t input(struct npu_onnx_node *node, uint32_t slot)
{
	const uint32_t x = raw_input(node, slot);

	return npu_onnx_cast(node, x, type_of(node, x));
}

static inline uint32_t data(struct npu_onnx_node *node, uint32_t slot)
{
	const uint32_t x = raw_input(node, slot);

	return npu_operand_kind(npu_onnx_operand(node, x)) & NPU_KINDS_QUANT &&
			       !npu_onnx_operand(node, x)->quant.channel_count
		       ? x
		       : input(node, slot);
}

/* A scalar of the type that x has. */
static inline uint32_t number(struct npu_onnx_node *node, uint32_t x, double value)
{
	return npu_onnx_scalar(node, type_of(node, x), value);
}

static inline uint32_t real(struct npu_onnx_node *node, double value)
{
	return npu_onnx_scalar(node, NPU_DTYPE_FLOAT32, value);
}

static inline uint32_t integer(struct npu_onnx_node *node, int64_t value)
{
	return npu_onnx_constant(node, NPU_DTYPE_INT64, (struct npu_shape){ 0 }, &value);
}

static inline uint32_t choose(struct npu_onnx_node *node, uint32_t condition, uint32_t if_true,
			      uint32_t if_false)
{
	return emit_into(node, SELECT_V2, NULL, npu_onnx_new_like(node, if_true), condition,
			 if_true, if_false);
}

static inline uint32_t shape_of(struct npu_onnx_node *node, uint32_t x)
{
	return emit_typed(node, SHAPE, NULL, NPU_DTYPE_INT64, x);
}

static inline uint32_t rank_of(struct npu_onnx_node *node, uint32_t x)
{
	return emit_typed(node, RANK, NULL, NPU_DTYPE_INT64, x);
}

/* The size of one axis, as a scalar. */
static inline uint32_t size_of(struct npu_onnx_node *node, uint32_t x, int32_t axis)
{
	return npu_onnx_gather(node, shape_of(node, x), 0, integer(node, axis));
}

/* The numbers from 0 to below a scalar. */
static inline uint32_t count_to(struct npu_onnx_node *node, uint32_t limit)
{
	return apply(node, RANGE, number(node, limit, 0), limit, number(node, limit, 1));
}

/* The axes of x from the first on. */
static inline uint32_t axes_from(struct npu_onnx_node *node, uint32_t x, int32_t first)
{
	return emit_typed(node, LIST_AXES, ALONG(first), NPU_DTYPE_INT32, x);
}

/* Adds an axis of size 1. */
static inline uint32_t unsqueeze(struct npu_onnx_node *node, uint32_t x, int32_t axis)
{
	return emit(node, EXPAND_DIMS, ALONG(axis), x);
}

static inline uint32_t to_float(struct npu_onnx_node *node, uint32_t x)
{
	return npu_onnx_cast(node, x, NPU_DTYPE_FLOAT32);
}

/* Gives x as it is if the other is omitted. */
static inline uint32_t plus(struct npu_onnx_node *node, uint32_t x, uint32_t addend)
{
	return addend == NPU_NONE ? x : apply(node, ADD, x, addend);
}

static inline uint32_t times(struct npu_onnx_node *node, uint32_t x, double factor)
{
	return factor == 1 ? x : apply(node, MUL, x, number(node, x, factor));
}

#endif
