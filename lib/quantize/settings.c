// SPDX-License-Identifier: MIT
/* What the user asks of a quantiser: the goal, the engine, and the precision of single layers. */
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "device/device.h"
#include "quantize/quantizer.h"

static int check_unsettled(const struct npu_quantizer *quantizer, struct npu_diag *diag)
{
	if (quantizer->stage != NPU_STAGE_CALIBRATING)
		return npu_diag_fail(diag, -EINVAL, "settings must be made before finishing");
	return 0;
}

int npu_quantizer_set_goal(struct npu_quantizer *quantizer, double cosine, struct npu_diag *diag)
{
	int err = check_unsettled(quantizer, diag);

	if (err)
		return err;
	if (!(cosine >= NPU_QUANTIZE_MIN_GOAL && cosine < 1))
		return npu_diag_fail(diag, -EINVAL,
				     "the goal is %g, but must be from %g to below 1", cosine,
				     NPU_QUANTIZE_MIN_GOAL);
	quantizer->goal = cosine;
	quantizer->goal_is_users = true;
	return 0;
}

int npu_quantizer_set_device(struct npu_quantizer *quantizer, const struct npu_device *device,
			     struct npu_diag *diag)
{
	int err = check_unsettled(quantizer, diag);

	if (!err && npu_device_target(device))
		quantizer->attempt.target = *npu_device_target(device);
	return err;
}

void npu_quantizer_set_progress(struct npu_quantizer *quantizer, npu_quantize_progress_fn *function,
				void *context)
{
	quantizer->progress = function;
	quantizer->progress_context = context;
}

int npu_quantizer_force_layer(struct npu_quantizer *quantizer, const char *name,
			      enum npu_precision precision, struct npu_diag *diag)
{
	struct npu_forcing *forcing;
	char *pattern;
	int err = check_unsettled(quantizer, diag);

	if (err)
		return err;
	if (!name || !*name || precision < NPU_PRECISION_INT8 || precision > NPU_PRECISION_FLOAT)
		return npu_diag_fail(diag, -EINVAL,
				     "a layer needs a name, and int8, int16 or float");
	pattern = strdup(name);
	forcing = pattern ? NPU_PUSH(&quantizer->forcings) : NULL;
	if (!forcing) {
		free(pattern);
		return npu_diag_no_memory(diag);
	}
	*forcing = (struct npu_forcing){ pattern, precision };
	return 0;
}

static bool is_named(const struct npu_graph *graph, uint32_t layer, const char *pattern)
{
	const char *name = npu_operation_output(graph, &graph->operations[layer], 0)->name;
	const struct npu_short_name brief = npu_shorten_name(name);
	char number[sizeof("#4294967295")];

	snprintf(number, sizeof(number), "#%u", layer);
	return !strcmp(pattern, name) || !strcmp(pattern, brief.text) || !strcmp(pattern, number) ||
	       !fnmatch(pattern, name, 0) || !fnmatch(pattern, brief.text, 0);
}

static int refuse_name(const struct npu_forcing *forcing, struct npu_diag *diag)
{
	return npu_diag_fail(diag, -ENOENT, "the model has no layer '%s'", forcing->pattern);
}

int npu_quantizer_check_forcings(const struct npu_quantizer *quantizer, struct npu_diag *diag)
{
	const struct npu_graph *graph = quantizer->scheme.graph;

	NPU_FOR_EACH(forcing, &quantizer->forcings) {
		/* Numbers are those of the report, and layers may yet be added before it. */
		bool found = forcing->pattern[0] == '#';

		for (uint32_t layer = 0; !found && layer < graph->operation_count; layer++)
			found = is_named(graph, layer, forcing->pattern);
		if (!found)
			return refuse_name(forcing, diag);
	}
	return 0;
}

/* Returns why the layer cannot have the precision, or NULL once it has it. */
static const char *force(struct npu_choice *choice, const struct npu_choice *narrowest,
			 enum npu_precision precision)
{
	static const char asked[] = "that was asked for";

	if (precision == NPU_PRECISION_FLOAT) {
		if (narrowest->conversion || narrowest->why_float)
			*choice = (struct npu_choice){ .why_float = asked, .forced = true };
		return NULL;
	}
	if (!narrowest->conversion && !narrowest->in_table)
		return narrowest->why_float ?: "it has no float tensor";
	if (precision == NPU_PRECISION_INT16 &&
	    (!npu_choice_is_integer(narrowest) || narrowest->conversion == NPU_CONVERT_IDENTITY))
		return "it has only an 8-bit form";
	*choice = *narrowest;
	choice->forced = true;
	if (precision == NPU_PRECISION_INT16) {
		choice->reads = choice->writes = NPU_WIDTH_16;
		choice->why_wide = asked;
	}
	return NULL;
}

int npu_quantizer_apply_forcings(struct npu_quantizer *quantizer, struct npu_diag *diag)
{
	struct npu_scheme *scheme = &quantizer->scheme;

	NPU_FOR_EACH(forcing, &quantizer->forcings) {
		const char *obstacle = NULL;
		bool forced = false;

		for (uint32_t layer = 0; layer < scheme->graph->operation_count; layer++) {
			if (!is_named(scheme->graph, layer, forcing->pattern))
				continue;
			obstacle = force(&scheme->choices[layer], &quantizer->narrowest[layer],
					 forcing->precision);
			forced |= !obstacle;
		}
		if (!forced && obstacle)
			return npu_diag_fail(diag, -ENOTSUP, "layer '%s' cannot have %d bits: %s",
					     forcing->pattern,
					     forcing->precision == NPU_PRECISION_INT8 ? 8 : 16,
					     obstacle);
		if (!forced)
			return refuse_name(forcing, diag);
	}
	return 0;
}
