// SPDX-License-Identifier: MIT
#include "cli/hints.h"

#include <npu/quantize.h>

/* Returns the index of the layer on the CPU that has the most work, or -ENOENT. */
static int find_heaviest_on_cpu(const struct npu_explanation *explanation,
				struct npu_layer_info *heaviest)
{
	struct npu_layer_info layer;
	int index = -ENOENT;

	for (int i = 0; !npu_explanation_get_layer(explanation, i, &layer, NULL); i++) {
		if (layer.place == NPU_PLACE_CPU && (index < 0 || layer.macs > heaviest->macs)) {
			*heaviest = layer;
			index = i;
		}
	}
	return index;
}

/* Only the quantiser knows what it takes. It must take at least as much as the heaviest layer. */
static bool quantizing_would_help(const struct session *session,
				  const struct npu_layer_info *heaviest)
{
	const uint32_t input_count = npu_model_input_count(session->model);
	uint64_t macs;

	return input_count && heaviest->macs &&
	       !npu_quantizer_preview(session->model, session->inputs, input_count, &macs, NULL) &&
	       macs >= heaviest->macs;
}

void hint_at_idle_engine(const struct session *session)
{
	const struct npu_summary *summary = &session->summary;
	struct npu_operand_info data;
	struct npu_layer_info layer = { 0 };
	const int index = find_heaviest_on_cpu(session->explanation, &layer);

	if (!session->device_info.multipliers || index < 0 ||
	    (summary->jobs && summary->engine_macs >= summary->macs / 2))
		return;
	if (summary->jobs)
		cli_note("only %.1f %% of this model's MACs run on the engine",
			 cli_percent(summary->engine_macs, summary->macs));
	else
		cli_note("nothing of this model runs on the engine");
	cli_note("operation %u %s is on the CPU: %s", layer.operation, layer.type, layer.reason);

	if (quantizing_would_help(session, &layer))
		cli_note(
			"the engine computes in integers; convert the float model with: npu quantize MODEL --calibrate FOLDER -o FILE");
	else if (!npu_explanation_get_input(session->explanation, index, 0, &data, NULL) &&
		 (data.type == NPU_TENSOR_QUANT16_SYMM || data.type == NPU_TENSOR_QUANT16_ASYMM))
		cli_note(
			"this model has 16-bit activations, of which engines take fewer or none; quantise its float original to int8 instead");
	else
		cli_note("'npu explain MODEL' has each operation's reason");
}
