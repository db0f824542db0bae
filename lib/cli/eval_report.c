// SPDX-License-Identifier: MIT
#include "cli/eval_report.h"

#include <inttypes.h>

static const char *output_name(const struct samples *samples, uint32_t output)
{
	struct npu_operand_info info;

	return npu_model_get_output(samples->session->model, output, &info, NULL) ? "" : info.name;
}

static struct npu_evaluation_figures figures_of(const struct npu_evaluation *evaluation,
						bool labelled)
{
	struct npu_evaluation_figures figures;

	npu_evaluation_get_figures(evaluation, &figures);
	figures.labelled *= labelled;
	return figures;
}

/* NULL if there is nothing to take a share of. */
static json_t *share_json(uint64_t part, uint64_t whole)
{
	return whole ? json_real((double)part / (double)whole) : NULL;
}

static json_t *output_json(const char *name, const struct npu_evaluation_figures *figures)
{
	return json_pack("{s:o, s:o?, s:o?, s:o?, s:o?, s:o?, s:o?, s:I, s:o?}", "name",
			 cli_json_text(name), "top1", share_json(figures->top1, figures->labelled),
			 "top5", share_json(figures->top5, figures->labelled), "cosine",
			 json_real(figures->cosine), "worst_cosine",
			 json_real(figures->worst_cosine), "largest_difference",
			 json_real(figures->largest_difference), "agreement",
			 share_json(figures->same_top, figures->ranked), "sure_samples",
			 (json_int_t)figures->sure, "sure_agreement",
			 share_json(figures->same_top_when_sure, figures->sure));
}

int eval_report_json(const struct samples *samples, struct npu_evaluation *const *evaluations,
		     bool labelled, struct npu_diag *diag)
{
	json_t *outputs = json_array();

	for (uint32_t k = 0; k < npu_model_output_count(samples->session->model); k++) {
		const struct npu_evaluation_figures figures = figures_of(evaluations[k], labelled);

		cli_json_append(&outputs, output_json(output_name(samples, k), &figures));
	}
	return cli_print_json(json_pack("{s:I, s:O, s:o, s:o}", "samples",
					(json_int_t)samples->count, "skipped", samples->skipped,
					"device", cli_json_text(samples->session->device_info.name),
					"outputs", outputs),
			      diag);
}

static void print_share(const char *title, uint64_t part, uint64_t whole, const char *remark)
{
	if (whole)
		printf("%-13s%.1f %% (%" PRIu64 " of %" PRIu64 ")%s\n", title,
		       cli_percent(part, whole), part, whole, remark);
}

void eval_report_print(const struct samples *samples, struct npu_evaluation *const *evaluations,
		       bool labelled)
{
	const uint32_t count = npu_model_output_count(samples->session->model);

	printf("%-13s%zu\n", "samples", samples->count);
	for (uint32_t k = 0; k < count; k++) {
		const struct npu_evaluation_figures figures = figures_of(evaluations[k], labelled);

		if (count > 1 && (figures.labelled || figures.compared)) {
			printf("\noutput %u '", k);
			npu_text_print(stdout, output_name(samples, k));
			puts("'");
		}
		print_share("top-1", figures.top1, figures.labelled, "");
		print_share("top-5", figures.top5, figures.labelled, "");
		print_share("agreement", figures.same_top, figures.ranked,
			    " have the same top class");
		print_share("", figures.same_top_when_sure, figures.sure,
			    " where the other model is over 50 % sure");
		if (figures.compared)
			printf("%-13s%.4f, and %.4f at worst\n%-13s%.3g at most\n", "cosine",
			       figures.cosine, figures.worst_cosine, "difference",
			       figures.largest_difference);
	}
}
