// SPDX-License-Identifier: MIT
#include "cli/members.h"

#include <stdlib.h>
#include <string.h>

#include "cli/stack.h"
#include "cli/text.h"

/* What reading one array of the archive showed. */
struct member_survey {
	bool fits;
	uint32_t samples;
	uint32_t rank, length; /* both 0 if it does not hold numbers */
	size_t bytes;
};

static int survey_member(struct npu_archive *archive, uint32_t index, const struct npu_model *model,
			 uint32_t input, struct member_survey *survey, struct npu_diag *diag)
{
	struct npu_array first;
	struct stack stack;
	int err = npu_archive_read(archive, index, &stack.array, diag);

	if (err)
		return err == -EINVAL ? 0 : err;
	stack_divide(&stack, model, input);
	err = stack_fit(&stack, 0, model, input, &first, diag);
	*survey = (struct member_survey){ !err, stack.count, stack.array.info.rank,
					  stack.array.info.dims[0], stack.array.info.bytes };
	npu_array_release(&first);
	npu_array_release(&stack.array);
	return err == -ENOMEM ? err : 0;
}

/* Labels and other notes have fewer axes than the samples, or an entry for each of them. */
static bool is_annotation(const struct member_survey *other, const struct member_survey *samples)
{
	return other->rank < samples->rank || !other->bytes ||
	       (samples->samples > 1 && other->length == samples->length);
}

/* An array that is meant as a sample is chosen even if it does not fit, to be refused by name. */
static int choose_by_shape(struct members *members, const struct npu_archive *archive,
			   const struct member_survey *surveys, uint32_t count,
			   struct npu_diag *diag)
{
	uint32_t best = 0;

	for (uint32_t i = 0; i < count; i++) {
		if (surveys[i].fits != surveys[best].fits ? surveys[i].fits
							  : surveys[i].bytes > surveys[best].bytes)
			best = i;
	}
	for (uint32_t i = 0; i < count; i++) {
		const char *name = npu_archive_name(archive, i);

		if (surveys[i].fits && surveys[best].samples > 1 &&
		    !text_same_but_for_digits(name, npu_archive_name(archive, best)))
			return npu_diag_fail(diag, -EINVAL,
					     "the arrays '%s' and '%s' both fit: choose one with "
					     "--array NAME",
					     npu_archive_name(archive, best), name);
		if (i == best || surveys[i].fits ||
		    (surveys[best].fits && !is_annotation(&surveys[i], &surveys[best])))
			members->indexes[members->count++] = i;
	}
	return 0;
}

static int refuse_name(const struct npu_archive *archive, const char *wanted, struct npu_diag *diag)
{
	struct npu_diag names = { "" }, before;

	for (uint32_t i = 0; npu_archive_name(archive, i); i++) {
		before = names;
		npu_diag_set(&names, "%s%s'%s'", before.message, i ? ", " : "",
			     npu_archive_name(archive, i));
	}
	return npu_diag_fail(diag, -ENOENT, "there is no array '%s', only %s", wanted,
			     names.message);
}

int members_choose(struct members *members, struct npu_archive *archive,
		   const struct npu_model *model, uint32_t input, const char *wanted,
		   struct npu_diag *diag)
{
	struct member_survey *surveys;
	uint32_t count = 0;
	int err = 0;

	while (npu_archive_name(archive, count))
		count++;
	if (!count)
		return npu_diag_fail(diag, -ENOENT, "the archive is empty");
	members->indexes = calloc(count, sizeof(*members->indexes));
	if (!members->indexes)
		return npu_diag_no_memory(diag);
	for (uint32_t i = 0; i < count; i++) {
		const char *name = npu_archive_name(archive, i);

		if (wanted ? !strcmp(name, wanted)
			   : count == 1 || npu_model_find_input(model, name, NULL) == (int)input) {
			members->indexes[members->count++] = i;
			return 0;
		}
	}
	if (wanted)
		return refuse_name(archive, wanted, diag);

	surveys = calloc(count, sizeof(*surveys));
	if (!surveys)
		return npu_diag_no_memory(diag);
	for (uint32_t i = 0; !err && i < count; i++) {
		/* An array with another input's name is that input's. */
		if (npu_model_find_input(model, npu_archive_name(archive, i), NULL) < 0)
			err = survey_member(archive, i, model, input, &surveys[i], diag);
	}
	err = err ?: choose_by_shape(members, archive, surveys, count, diag);
	free(surveys);
	return err;
}

static int by_index(const void *left, const void *right)
{
	const uint32_t *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

bool members_include(const struct members *members, uint32_t index)
{
	return bsearch(&index, members->indexes, members->count, sizeof(index), by_index);
}
