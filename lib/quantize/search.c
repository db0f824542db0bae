// SPDX-License-Identifier: MIT
/*
 * The ladder's noise is only a forecast. So rungs are built and run, and each measurement corrects
 * the forecast of which rung to try next, until the lowest one that will do is known well enough.
 */
#include "quantize/search.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "quantize/ladder.h"

/* Whatever is widened gets a margin, since other samples will differ. */
#define AIM 0.9
/* Past the budget, the aim is only to stay this far below the error that ruins an output. */
#define MODEST_SHARE 0.95
#define RUINED_SHORTFALL 1.5
/* Widening may add this share of the plain model's cycles, or these few, whichever is more. */
#define BUDGET_SHARE 0.3
#define BUDGET_CYCLES 20000
#define HOST_CYCLES_IN_BUDGETS 8
/* Rungs whose cost or shortfall differ by less than these shares are as good as each other. */
#define SAME_COST 0.02
#define SAME_SHORTFALL 0.07
#define TELLING_ERROR 0.25
#define ROUNDS_PER_AIM 5

struct seeker {
	const struct npu_search *search;
	struct npu_ladder ladder;
	double *shortfalls; /* by rung; NaN until it is measured */
	struct npu_diag *diag;
};

int npu_search_measure(const struct npu_search *search, const char *activity, double *shortfall,
		       struct npu_diag *diag)
{
	struct npu_attempt *attempt = search->attempt;
	const struct npu_graph *graph = attempt->scheme->graph;
	const double ruinous = fmax(NPU_RUINOUS_ERROR / attempt->tolerance, 1);
	int err = npu_attempt_open(attempt, diag);

	err = err ?: search->compare(search->context, activity, diag);
	*shortfall = 0;
	for (uint32_t k = 0; !err && k < graph->output_count - graph->state_count; k++) {
		struct npu_quantized_output output;

		err = npu_judge_output(&attempt->judge, k, &output, diag);
		*shortfall = fmax(*shortfall, output.error / output.allowed_error);
		if (output.why_ruined)
			*shortfall = fmax(*shortfall, RUINED_SHORTFALL * ruinous);
	}
	return err;
}

/* An error stops growing once all is lost, and then says nothing of the forecast. */
static double allowed_noise(const struct npu_search *search, double noise, double shortfall)
{
	const double tolerance = search->attempt->tolerance;

	noise /= shortfall * shortfall;
	return shortfall * tolerance > TELLING_ERROR ? fmin(noise, tolerance * tolerance) : noise;
}

double npu_search_allowed_noise(const struct npu_search *search, double shortfall)
{
	return allowed_noise(search, npu_scheme_noise(search->attempt->scheme), shortfall);
}

static int build_rung(struct seeker *s, size_t rung)
{
	npu_ladder_climb(&s->ladder, rung, s->search->attempt->scheme);
	return npu_attempt_build(s->search->attempt, s->diag);
}

static double budget(const struct npu_search *search)
{
	return fmax(BUDGET_SHARE * search->plain_cycles, BUDGET_CYCLES);
}

/* Compiles the model with all layers at one width, and gives a copy of their cycles. */
static int price_width(struct seeker *s, enum npu_width width, double *cycles)
{
	struct npu_attempt *attempt = s->search->attempt;
	struct npu_scheme *scheme = attempt->scheme;
	const uint32_t count = scheme->graph->operation_count;
	struct npu_choice *kept = scheme->choices, *all = calloc(count, sizeof(*all));
	int err;

	if (!all)
		return npu_diag_no_memory(s->diag);
	for (uint32_t i = 0; i < count; i++) {
		all[i] = kept[i];
		if (npu_choice_is_integer(&all[i]) && all[i].conversion != NPU_CONVERT_IDENTITY)
			all[i].reads = all[i].writes = width;
	}
	scheme->choices = all;
	err = npu_attempt_build(attempt, s->diag);
	scheme->choices = kept;
	if (!err)
		memcpy(cycles, attempt->layer_cycles, count * sizeof(*cycles));
	free(all);
	return err;
}

static int build_ladder(struct seeker *s, double shortfall)
{
	struct npu_attempt *attempt = s->search->attempt;
	const uint32_t count = attempt->scheme->graph->operation_count;
	double *cycles = calloc(count, 2 * sizeof(double));
	const struct npu_prices prices = {
		.cycles = { cycles, cycles + count },
		.host = HOST_CYCLES_IN_BUDGETS * budget(s->search),
		.affordable = s->search->thrifty ? s->search->plain_cycles + budget(s->search) -
							   attempt->cycles
						 : INFINITY,
		.conversion = 2.0 / attempt->target.columns,
	};
	const double allowed = npu_search_allowed_noise(s->search, shortfall);
	int err = cycles ? price_width(s, NPU_WIDTH_8, cycles) : npu_diag_no_memory(s->diag);

	err = err ?: price_width(s, NPU_WIDTH_16, cycles + count);
	err = err ?: npu_ladder_build(&s->ladder, attempt->scheme, &prices, allowed, s->diag);
	free(cycles);
	s->shortfalls = err ? NULL : calloc(s->ladder.rungs.count, sizeof(double));
	if (!s->shortfalls)
		return err ?: npu_diag_no_memory(s->diag);
	for (size_t rung = 0; rung < s->ladder.rungs.count; rung++)
		s->shortfalls[rung] = rung ? NAN : shortfall;
	return 0;
}

/* The highest rung that stays on the engine, and that the compiler finds within the budget. */
static int find_affordable(struct seeker *s, size_t *result)
{
	const struct npu_rung *rungs = s->ladder.rungs.items;
	size_t low = 0, high = 1;
	int err = 0;

	while (high < s->ladder.rungs.count &&
	       rungs[high].cost < HOST_CYCLES_IN_BUDGETS * budget(s->search))
		high++;
	while (!err && high - low > 1 &&
	       rungs[high - 1].cost - rungs[low].cost > SAME_COST * budget(s->search)) {
		const size_t middle = (low + high) / 2;

		err = build_rung(s, middle);
		if (s->search->attempt->cycles <= s->search->plain_cycles + budget(s->search))
			low = middle;
		else
			high = middle;
	}
	*result = low;
	return err;
}

/* The noise at which the aim is expected, from a rung that missed it and perhaps one that did not.
 */
static double noise_for(const struct seeker *s, double aim, size_t missed, size_t met, bool has_met)
{
	const struct npu_rung *rungs = s->ladder.rungs.items;
	const double above = pow(s->shortfalls[missed], 2),
		     wanted = pow(aim * (1 - SAME_SHORTFALL / 2), 2);
	double below;

	if (has_met) {
		below = pow(s->shortfalls[met], 2);
		return rungs[met].noise + fmin(rungs[missed].noise - rungs[met].noise,
					       rungs[met].noise * above / below) *
						  (wanted - below) / (above - below);
	}
	return wanted * allowed_noise(s->search, rungs[missed].noise, s->shortfalls[missed]);
}

/* Measures rungs up to top, in search of the lowest that meets the aim. */
static int seek(struct seeker *s, double aim, size_t top)
{
	const struct npu_rung *rungs = s->ladder.rungs.items;
	int err = 0;

	for (int round = 1; !err && round <= ROUNDS_PER_AIM; round++) {
		size_t missed = 0, met = 0, next;
		double noise;

		for (; met <= top && !(s->shortfalls[met] <= aim); met++)
			missed = isnan(s->shortfalls[met]) ? missed : met;
		if (met <= missed + 1 ||
		    (met <= top &&
		     (s->shortfalls[met] > aim * (1 - SAME_SHORTFALL) ||
		      rungs[met].cost - rungs[missed].cost < SAME_COST * s->search->plain_cycles)))
			break;
		noise = met > top && round == ROUNDS_PER_AIM
				? 0
				: noise_for(s, aim, missed, met, met <= top);
		for (next = missed + 1; next + 1 < met && rungs[next].noise > noise;)
			next++;
		err = build_rung(s, next)
			      ?: npu_search_measure(s->search, "trying wider layers",
						    &s->shortfalls[next], s->diag);
	}
	return err;
}

/* The lowest rung up to top that meets the aim, or else that is about as good as the best. */
static size_t pick(const struct seeker *s, double aim, size_t top)
{
	double least = INFINITY;
	size_t rung = 0;

	for (size_t i = 0; i <= top; i++)
		least = fmin(least, s->shortfalls[i]);
	while (!(s->shortfalls[rung] <= (least <= aim ? aim : least * (1 + SAME_SHORTFALL / 2))))
		rung++;
	return rung;
}

static int choose_rung(struct seeker *s, size_t *rung)
{
	const double modest = MODEST_SHARE * NPU_RUINOUS_ERROR / s->search->attempt->tolerance;
	const size_t last = s->ladder.rungs.count - 1;
	size_t top = last;
	int err = s->search->thrifty ? find_affordable(s, &top) : 0;

	err = err ?: seek(s, AIM, top);
	if (err)
		return err;
	*rung = pick(s, AIM, top);
	if (top == last || s->shortfalls[*rung] <= modest)
		return 0;
	err = seek(s, modest, last);
	if (!err)
		*rung = pick(s, modest, last);
	return err;
}

int npu_search_widths(const struct npu_search *search, double shortfall, struct npu_diag *diag)
{
	struct seeker s = { .search = search, .diag = diag };
	size_t rung;
	int err;

	if (shortfall <= 1)
		return 0;
	err = build_ladder(&s, shortfall);
	err = err ?: choose_rung(&s, &rung);
	if (!err)
		npu_ladder_climb(&s.ladder, rung, search->attempt->scheme);
	npu_ladder_release(&s.ladder);
	free(s.shortfalls);
	return err;
}
