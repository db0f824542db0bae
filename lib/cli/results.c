// SPDX-License-Identifier: MIT
#include "cli/results.h"

#include <math.h>
#include <stdlib.h>

#define TOP_COUNT 5
#define MAX_PRINTED_ROWS 10
#define MAX_PRINTED_VALUES 8

static struct npu_array output_of(const struct results *results, uint32_t k)
{
	struct npu_array array = { 0 };

	npu_request_get_output(results->request, k, &array, NULL);
	return array;
}

/* The number of classes in [classes], [batch, classes] or [batch, 1, 1, classes], else 0. */
static size_t count_classes(const struct npu_operand_info *info)
{
	size_t classes = 1;

	for (uint32_t axis = info->rank > 1; axis < info->rank; axis++) {
		if (classes != 1 && info->dims[axis] != 1)
			return 0;
		classes *= info->dims[axis];
	}
	return classes > 1 && info->bytes ? classes : 0;
}

/*
 * Takes the first output that the labels fit. Numbered labels with gaps would fit any output that
 * is large enough, so they count only if there is no other to choose from.
 */
int results_init(struct results *results, const struct session *session,
		 const struct label_file *labels, struct npu_diag *diag)
{
	uint32_t candidates = 0;
	struct npu_diag reason;
	int refusal = 0;

	*results = (struct results){
		.request = session->request,
		.output_count = npu_model_output_count(session->model),
		.scores = NO_SCORES,
	};
	if (!labels && results->output_count > 1)
		return 0;
	for (uint32_t k = 0; k < results->output_count; k++) {
		struct npu_array array = output_of(results, k);

		candidates += count_classes(&array.info) > 0;
	}
	for (uint32_t k = 0; k < results->output_count; k++) {
		struct npu_array array = output_of(results, k);
		int err;

		results->classes = count_classes(&array.info);
		if (!results->classes)
			continue;
		labels_release(&results->labels);
		err = labels ? labels_load(&results->labels, labels, results->classes, &reason) : 0;
		if (!err && (!results->labels.has_gaps || candidates == 1)) {
			results->scores = k;
			results->rows = npu_array_elements(&array) / results->classes;
			return 0;
		}
		if (err && (err != -ERANGE || results->output_count == 1))
			refusal = npu_diag_fail(diag, err, "%s", reason.message);
	}
	if (labels && !refusal)
		cli_note("%s is not used: no output has one score for each label", labels->path);
	return refusal;
}

void results_release(struct results *results)
{
	labels_release(&results->labels);
}

struct rank {
	size_t index;
	double score;
};

/* Best first, and of equal scores the lower index. Returns how many there are. */
static size_t rank_row(const struct results *results, size_t row, struct rank top[static TOP_COUNT])
{
	struct npu_array array = output_of(results, results->scores);
	size_t count = 0;

	for (size_t index = 0; index < results->classes; index++) {
		double score = npu_array_value(&array, row * results->classes + index);
		size_t at = count;

		if (isnan(score))
			continue;
		for (; at && top[at - 1].score < score; at--)
			if (at < TOP_COUNT)
				top[at] = top[at - 1];
		if (at < TOP_COUNT)
			top[at] = (struct rank){ index, score };
		count += count < TOP_COUNT;
	}
	return count;
}

static const char *label_of(const struct results *results, size_t index)
{
	return results->labels.names ? results->labels.names[index] : NULL;
}

static void print_rank(const struct results *results, const struct rank *rank)
{
	printf("%9.4f  ", rank->score);
	labels_print(label_of(results, rank->index), rank->index);
}

static void print_classes(const struct results *results)
{
	struct rank top[TOP_COUNT];

	for (size_t row = 0; row < results->rows && row < MAX_PRINTED_ROWS; row++) {
		size_t count = rank_row(results, row, top);

		for (size_t i = 0; i < count && (results->rows == 1 || !i); i++) {
			if (results->rows == 1)
				printf("  %zu.", i + 1);
			else
				printf("  row %zu:", row);
			print_rank(results, &top[i]);
		}
	}
	if (results->rows > MAX_PRINTED_ROWS)
		printf("  and %zu more rows\n", results->rows - MAX_PRINTED_ROWS);
}

static void print_values(const struct npu_array *array)
{
	size_t count = npu_array_elements(array);

	for (size_t i = 0; i < count && i < MAX_PRINTED_VALUES; i++)
		printf("%s%.4g", i ? " " : "  ", npu_array_value(array, i));
	if (count)
		puts(count > MAX_PRINTED_VALUES ? " ..." : "");
}

void results_print(const struct results *results)
{
	for (uint32_t k = 0; k < results->output_count; k++) {
		struct npu_array array = output_of(results, k);

		printf("output %u '", k);
		npu_text_print(stdout, array.info.name);
		printf("': %s %s\n", npu_type_element_name(array.info.type),
		       cli_shape(&array.info).text);
		if (k == results->scores)
			print_classes(results);
		else
			print_values(&array);
	}
}

void results_print_briefly(const struct results *results)
{
	const struct npu_array first = output_of(results, 0);
	struct rank top[TOP_COUNT];

	if (results->scores != NO_SCORES && results->rows == 1 && rank_row(results, 0, top))
		print_rank(results, top);
	else if (npu_array_elements(&first))
		print_values(&first);
	else
		putchar('\n');
}

json_t *results_outputs_json(const struct results *results)
{
	json_t *outputs = json_array();

	for (uint32_t k = 0; k < results->output_count; k++) {
		struct npu_operand_info info = output_of(results, k).info;
		json_t *shape = json_array();

		for (uint32_t axis = 0; axis < info.rank; axis++)
			cli_json_append(&shape, json_integer(info.dims[axis]));
		cli_json_append(&outputs,
				json_pack("{so ss so sf si}", "name", cli_json_text(info.name),
					  "type", npu_type_element_name(info.type), "shape", shape,
					  "scale", info.scale, "zero_point", info.zero_point));
	}
	return outputs;
}

json_t *results_top_json(const struct results *results)
{
	struct rank top[TOP_COUNT];
	size_t count = results->scores == NO_SCORES ? 0 : rank_row(results, 0, top);
	json_t *ranks = json_array();

	for (size_t i = 0; i < count; i++) {
		const char *label = label_of(results, top[i].index);

		cli_json_append(
			&ranks,
			json_pack("{sI so so}", "index", (json_int_t)top[i].index, "score",
				  isfinite(top[i].score) ? json_real(top[i].score) : json_null(),
				  "label", label ? cli_json_text(label) : json_null()));
	}
	return ranks;
}
