// SPDX-License-Identifier: MIT
/* Reads a node's attributes. */
#include <string.h>

#include "import/onnx/translation.h"

static const NpuOnnx__Attribute *find(struct npu_onnx_node *node, const char *name);

/* Within a function, an attribute may stand for one of the call, or for its default. */
static const NpuOnnx__Attribute *follow(const struct npu_onnx_scope *scope, const char *name)
{
	const NpuOnnx__Attribute *given;

	if (!scope->function ||
	    !npu_onnx_charge(scope->importer, (scope->function->n_defaults + 1) * strlen(name)))
		return NULL;
	given = find(scope->caller, name);
	for (size_t k = 0; !given && k < scope->function->n_defaults; k++)
		if (!strcmp(scope->function->defaults[k]->name, name))
			given = scope->function->defaults[k];
	return given;
}

static const NpuOnnx__Attribute *find(struct npu_onnx_node *node, const char *name)
{
	for (size_t k = 0; k < node->message->n_attributes; k++) {
		const NpuOnnx__Attribute *attribute = node->message->attributes[k];

		if (strcmp(attribute->name, name) != 0)
			continue;
		node->attributes_read |= 1ULL << k;
		return *attribute->reference ? follow(node->scope, attribute->reference)
					     : attribute;
	}
	return NULL;
}

const NpuOnnx__Attribute *npu_onnx_attribute(struct npu_onnx_node *node, const char *name,
					     enum npu_onnx_attribute_type type)
{
	static const char *const names[] = {
		[NPU_ONNX_REAL] = "a float",
		[NPU_ONNX_INTEGER] = "an integer",
		[NPU_ONNX_TEXT] = "a string",
		[NPU_ONNX_TENSOR] = "a tensor",
		[NPU_ONNX_GRAPH] = "a graph",
		[NPU_ONNX_REALS] = "a list of floats",
		[NPU_ONNX_TEXTS] = "a list of strings",
		[NPU_ONNX_INTEGERS] = "a list of integers",
	};
	const NpuOnnx__Attribute *attribute = find(node, name);

	if (!attribute ||
	    (attribute->type == (int32_t)type && (type != NPU_ONNX_TENSOR || attribute->tensor)))
		return attribute;
	refuse(node, "its attribute '%s' must be %s", name, names[type]);
	return NULL;
}

void npu_onnx_ignore(struct npu_onnx_node *node, const char *name)
{
	find(node, name);
}

int32_t npu_onnx_integer(struct npu_onnx_node *node, const char *name, int32_t otherwise)
{
	const NpuOnnx__Attribute *attribute = npu_onnx_attribute(node, name, NPU_ONNX_INTEGER);

	return attribute ? npu_dimension(attribute->integer) : otherwise;
}

int32_t npu_onnx_required_integer(struct npu_onnx_node *node, const char *name)
{
	if (!find(node, name))
		refuse(node, "its attribute '%s' is missing", name);
	return npu_onnx_integer(node, name, 1);
}

float npu_onnx_real(struct npu_onnx_node *node, const char *name, float otherwise)
{
	const NpuOnnx__Attribute *attribute = npu_onnx_attribute(node, name, NPU_ONNX_REAL);

	return attribute ? attribute->real : otherwise;
}

int npu_onnx_choice(struct npu_onnx_node *node, const char *name, const char *const *choices)
{
	const NpuOnnx__Attribute *attribute = npu_onnx_attribute(node, name, NPU_ONNX_TEXT);

	if (!attribute || !*attribute->text)
		return 0;
	for (int k = 0; choices[k]; k++)
		if (!strcmp(choices[k], attribute->text))
			return k;
	unsupported(node, "its %s '%.40s' is not supported", name, attribute->text);
	return 0;
}

int npu_onnx_integers(struct npu_onnx_node *node, const char *name, int32_t *values, int room)
{
	const NpuOnnx__Attribute *attribute = npu_onnx_attribute(node, name, NPU_ONNX_INTEGERS);

	if (!attribute)
		return 0;
	if (attribute->n_integers > (size_t)room) {
		unsupported(node, "its attribute '%s' has %zu values, but may have at most %d",
			    name, attribute->n_integers, room);
		return 0;
	}
	for (size_t k = 0; k < attribute->n_integers; k++)
		values[k] = npu_dimension(attribute->integers[k]);
	return (int)attribute->n_integers;
}

uint32_t npu_onnx_parameter(struct npu_onnx_node *node, const char *name,
			    enum npu_onnx_attribute_type type, uint32_t slot)
{
	const NpuOnnx__Attribute *attribute = npu_onnx_attribute(node, name, type);

	if (!attribute)
		return input(node, slot);
	if (type == NPU_ONNX_REAL)
		return real(node, attribute->real);
	if (type == NPU_ONNX_INTEGER)
		return integer(node, attribute->integer);
	if (type == NPU_ONNX_INTEGERS)
		return npu_onnx_int64s(node, attribute->integers, attribute->n_integers);
	if (type == NPU_ONNX_TENSOR)
		return npu_onnx_add_tensor(node->scope, attribute->tensor, node->name);
	return npu_onnx_constant(node, NPU_DTYPE_FLOAT32, NPU_SHAPE((int32_t)attribute->n_reals),
				 attribute->reals);
}
