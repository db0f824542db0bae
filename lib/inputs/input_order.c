// SPDX-License-Identifier: MIT
/*
 * A converter may list the inputs in one order in the file, and in another in the signature. The
 * user may have either in mind, or the order of the source code, which neither need be. So where
 * the two differ, offers without names are taken only if their types and shapes settle the order.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "inputs/input.h"
#include "runtime/types.h"

enum npu_match {
	FITS_NOT,
	FITS_CONVERTED,
	FITS_AS_IT_IS
};

/* The offers without names, and the inputs that are left for them in each of the two orders. */
struct npu_open_places {
	const struct npu_model *model;
	struct npu_offer **offers;
	uint32_t *by_file, *by_signature;
	uint32_t count;
	bool out_of_memory;
};

static size_t bytes_of(const struct npu_array *array)
{
	const int type = npu_type_dtype(array->info.type);

	return type < 0 ? 0 : npu_array_elements(array) * npu_dtype_size(type);
}

static bool same_elements(const struct npu_array *a, const struct npu_array *b)
{
	return bytes_of(a) == bytes_of(b) && !memcmp(a->data, b->data, bytes_of(a));
}

static enum npu_match fit_of(struct npu_open_places *open, const struct npu_offer *offer,
			     uint32_t input)
{
	struct npu_array fitted, saved = { 0 };
	const struct npu_array *given = offer->array ?: &saved;
	enum npu_match fit = FITS_AS_IT_IS;
	int err = npu_model_fit_offer(open->model, input, offer, &fitted, NULL, NULL);

	if (!err && offer->file &&
	    npu_content_identify(offer->file, offer->bytes) == NPU_CONTENT_ARRAY)
		err = npu_array_decode(offer->file, offer->bytes, &saved, NULL);
	/* A picture whose pixel range is not known may still be meant for this input. */
	if (err && err != -ENODATA)
		fit = FITS_NOT;
	else if (given->data && !same_elements(given, &fitted))
		fit = FITS_CONVERTED;
	open->out_of_memory |= err == -ENOMEM;
	npu_array_release(&saved);
	npu_array_release(&fitted);
	return fit;
}

static enum npu_match fit_of_order(struct npu_open_places *open, const uint32_t *order)
{
	enum npu_match worst = FITS_AS_IT_IS;

	for (uint32_t i = 0; worst && i < open->count; i++) {
		const enum npu_match fit = fit_of(open, open->offers[i], order[i]);

		worst = MIN(worst, fit);
	}
	return worst;
}

static bool same_content(const struct npu_offer *a, const struct npu_offer *b)
{
	if (a->array && b->array)
		return a->array->info.type == b->array->info.type &&
		       a->array->info.rank == b->array->info.rank &&
		       !memcmp(a->array->info.dims, b->array->info.dims,
			       a->array->info.rank * sizeof(uint32_t)) &&
		       same_elements(a->array, b->array);
	if (a->file && b->file)
		return a->bytes == b->bytes && !memcmp(a->file, b->file, a->bytes);
	return a->picture && a->picture == b->picture;
}

/* Whether two different offers would fit each other's input as well as they fit their own. */
static bool could_swap(struct npu_open_places *open, const uint32_t *order, uint32_t i, uint32_t j)
{
	const struct npu_offer *a = open->offers[i], *b = open->offers[j];
	enum npu_match a_swapped, b_swapped, worst;

	if (same_content(a, b) || !(a_swapped = fit_of(open, a, order[j])) ||
	    !(b_swapped = fit_of(open, b, order[i])))
		return false;
	worst = MIN(a_swapped, b_swapped);
	return worst >= fit_of(open, a, order[i]) || worst >= fit_of(open, b, order[j]);
}

/* Whether both orders bring each input the same content. */
static bool orders_agree(const struct npu_open_places *open)
{
	for (uint32_t i = 0; i < open->count; i++)
		for (uint32_t j = 0; j < open->count; j++)
			if (open->by_file[i] == open->by_signature[j] &&
			    !same_content(open->offers[i], open->offers[j]))
				return false;
	return true;
}

static int ask_for_names(struct npu_diag *diag)
{
	return npu_diag_fail(diag, -ENOTUNIQ,
			     "the model's signature and its file list the inputs in different "
			     "orders, and these could be swapped: give their names");
}

/* If neither order fits, this is the file's, and reading the inputs will say what is wrong. */
static int choose(struct npu_open_places *open, const uint32_t **order, struct npu_diag *diag)
{
	enum npu_match by_file, by_signature;

	*order = open->by_file;
	if (!memcmp(open->by_file, open->by_signature, open->count * sizeof(uint32_t)))
		return 0;
	by_file = fit_of_order(open, open->by_file);
	by_signature = fit_of_order(open, open->by_signature);
	if (!by_file && !by_signature)
		return 0;
	if (by_file == by_signature && !orders_agree(open))
		return ask_for_names(diag);
	if (by_signature > by_file)
		*order = open->by_signature;
	for (uint32_t i = 0; i < open->count; i++)
		for (uint32_t j = 0; j < i; j++)
			if (could_swap(open, *order, i, j))
				return ask_for_names(diag);
	return 0;
}

/* scratch has room for two numbers for each input. */
static int list_places(struct npu_open_places *open, struct npu_offer *offers, uint32_t *scratch,
		       struct npu_diag *diag)
{
	const uint32_t count = npu_model_input_count(open->model);
	uint32_t *taken = scratch, *at_position = scratch + count, by_file = 0, by_signature = 0;

	for (uint32_t k = 0; k < count; k++) {
		at_position[npu_model_input_position(open->model, k, NULL)] = k;
		if (offers[k].input == NPU_NO_INPUT)
			open->offers[open->count++] = &offers[k];
		else if (offers[k].input >= count || taken[offers[k].input])
			return npu_diag_fail(diag, -EINVAL,
					     "input %u is offered twice, or is not there",
					     offers[k].input);
		else
			taken[offers[k].input] = true;
	}
	for (uint32_t k = 0; k < count; k++) {
		if (!taken[k])
			open->by_file[by_file++] = k;
		if (!taken[at_position[k]])
			open->by_signature[by_signature++] = at_position[k];
	}
	return 0;
}

int npu_model_place_offers(const struct npu_model *model, struct npu_offer *offers,
			   struct npu_diag *diag)
{
	const size_t count = npu_model_input_count(model);
	uint32_t *numbers = calloc(4 * count + 1, sizeof(*numbers));
	struct npu_open_places open = { .model = model,
					.offers = calloc(count + 1, sizeof(struct npu_offer *)) };
	const uint32_t *order;
	int err = 0;

	open.out_of_memory = !numbers || !open.offers;
	if (!open.out_of_memory) {
		open.by_file = numbers;
		open.by_signature = numbers + count;
		err = list_places(&open, offers, numbers + 2 * count, diag);
		err = err ?: choose(&open, &order, diag);
		for (uint32_t i = 0; !err && i < open.count; i++)
			open.offers[i]->input = order[i];
	}
	free(numbers);
	free((void *)open.offers);
	return open.out_of_memory ? npu_diag_no_memory(diag) : err;
}
