// SPDX-License-Identifier: MIT
/*
 * HARD_SWISH, SQUARE and NEG of 16 bits. TFLite computes these in float32, and the engine must give
 * the same results.
 *
 * Each is x times a clamped straight line, which three instructions work out more precisely than
 * floats do. So the results differ only where float32 has pushed a value across a tie, as it does
 * with a few dozen of the 65,536. The compiler runs the kernel on every value to find those. It
 * then searches for a hash into 256 buckets such that one nudge for each bucket takes them across
 * too, and no other value with them.
 */
#include <math.h>
#include <stdlib.h>

#include "compiler/lower/math.h"
#include "graph/definition.h"

#define FRACTION_BITS 15
#define HALF (1 << (FRACTION_BITS - 1))
#define MAX_NUDGE 384 /* more than float32's roundings add up to */
#define MAX_NEAR_TIES 4096
#define BUCKETS 256
#define HASH_SHIFT 16
#define HASHES 65536
#define HASH_STEP 0x9e3779 /* the golden share of 2^24 */
#define BATCH 256

/* x (gain x clamp(x / reach, -1, 1) + offset) */
struct parabola {
	double reach, gain, offset;
};

/* An input, less its zero point, and the nudges with which it gives the kernel's result. */
struct near_tie {
	int32_t x;
	int16_t low, high;
};

struct fit {
	struct npu_instruction clamp, line, product;
	int32_t hash; /* 0 if no value needs a nudge */
	int32_t nudges[BUCKETS];
};

static struct parabola parabola_of(const struct npu_lowering *lowering)
{
	double largest = (double)lowering->input->quant.scale * (1 << 16);

	if (lowering->op->type == NPU_OP_HARD_SWISH)
		return (struct parabola){ 3, 0.5, 0.5 };
	if (lowering->op->type == NPU_OP_SQUARE)
		return (struct parabola){ largest, largest, 0 };
	return (struct parabola){ largest, 0, -1 };
}

/* The shift that gives a factor 30 bits, or as many as an instruction can. */
static int shift_for(double factor)
{
	return npu_clamp(29 - (int64_t)ilogb(factor), 0, 62);
}

static int32_t fixed(double factor, int shift)
{
	return (int32_t)fmax(fmin(round(ldexp(factor, shift)), INT32_MAX), -INT32_MAX);
}

/* The clamp is the saturation of R. */
static void fit_parabola(const struct npu_lowering *lowering, struct fit *fit)
{
	const struct parabola parabola = parabola_of(lowering);
	double step = lowering->input->quant.scale, slope = ldexp(step / parabola.reach, 31);
	double unit = ldexp(step / lowering->output->quant.scale, FRACTION_BITS);
	int shift = shift_for(unit * (fabs(parabola.gain) + fabs(parabola.offset)));

	fit->clamp = (struct npu_instruction){ .factor = fixed(slope, shift_for(slope)),
					       .shift = shift_for(slope),
					       .keeps = 1 };
	fit->line = (struct npu_instruction){ .factor = fixed(unit * parabola.gain, shift),
					      .shift = 31,
					      .addend = fixed(unit * parabola.offset, shift) };
	fit->product = (struct npu_instruction){ .x = NPU_X_V, .y = NPU_Y_R, .shift = shift };
}

static int64_t lap(const struct npu_instruction *instruction, int64_t x, int64_t y)
{
	int64_t half = INT64_C(1) << instruction->shift >> 1;

	return npu_clamp(((x * y + half) >> instruction->shift) + instruction->addend, INT32_MIN,
			 INT32_MAX);
}

static struct near_tie nudges_for(const struct npu_lowering *lowering, const struct fit *fit,
				  int32_t input, int32_t want)
{
	int32_t x = input - lowering->input->quant.zero_point;
	int64_t line = lap(&fit->line, lap(&fit->clamp, x, fit->clamp.factor), fit->line.factor);
	int64_t lack = (int64_t)(want - lowering->output->quant.zero_point) * (1 << FRACTION_BITS) -
		       lap(&fit->product, x, line);

	return (struct near_tie){
		x,
		(int16_t)npu_clamp(want == INT16_MIN ? INT32_MIN : lack - HALF, -MAX_NUDGE, HALF),
		(int16_t)npu_clamp(want == INT16_MAX ? INT32_MAX : lack + HALF - 1, -HALF,
				   MAX_NUDGE),
	};
}

/* Returns their number, of which the list may lack some, or 0 if none needs a nudge. */
static int find_near_ties(const struct npu_lowering *lowering, const struct fit *fit,
			  struct near_tie *ties)
{
	int16_t inputs[BATCH], outputs[BATCH];
	bool differs = false;
	int count = 0;

	for (int32_t first = INT16_MIN; first <= INT16_MAX; first += BATCH) {
		for (int k = 0; k < BATCH; k++)
			inputs[k] = (int16_t)(first + k);
		npu_run_elementwise(lowering->graph, lowering->op, BATCH,
				    (const void *[]){ inputs }, outputs);
		for (int k = 0; k < BATCH; k++) {
			struct near_tie tie = nudges_for(lowering, fit, inputs[k], outputs[k]);

			differs |= tie.low > 0 || tie.high < 0;
			if (tie.low > -MAX_NUDGE || tie.high < MAX_NUDGE)
				ties[count++ % MAX_NEAR_TIES] = tie;
		}
	}
	return differs ? count : 0;
}

/* With no record, DISTANCE looks up the word at minus R. */
static bool fit_nudges(struct fit *fit, const struct near_tie *ties, int count)
{
	int32_t most[BUCKETS];

	for (int bucket = 0; bucket < BUCKETS; bucket++) {
		fit->nudges[bucket] = -MAX_NUDGE;
		most[bucket] = MAX_NUDGE;
	}
	for (const struct near_tie *tie = ties; tie < ties + count; tie++) {
		uint8_t bucket = (uint8_t)(-((int64_t)tie->x * fit->hash >> HASH_SHIFT));

		fit->nudges[bucket] = MAX(fit->nudges[bucket], tie->low);
		most[bucket] = MIN(most[bucket], tie->high);
		if (fit->nudges[bucket] > most[bucket])
			return false;
	}
	return true;
}

/* The values that leave the least room come first, so that a bad hash fails early. */
static int compare_room(const void *a, const void *b)
{
	const struct near_tie *first = a, *second = b;

	return (first->high - first->low) - (second->high - second->low);
}

static bool find_fit(const struct npu_lowering *lowering, struct fit *fit)
{
	struct near_tie ties[MAX_NEAR_TIES];
	int count;

	*fit = (struct fit){ 0 };
	fit_parabola(lowering, fit);
	count = find_near_ties(lowering, fit, ties);
	if (!count || count > MAX_NEAR_TIES)
		return !count;
	qsort(ties, count, sizeof(*ties), compare_room);
	for (int tries = 0; tries < HASHES; tries++) {
		fit->hash = (fit->hash + HASH_STEP) % (BUCKETS << HASH_SHIFT);
		if (fit_nudges(fit, ties, count))
			return true;
	}
	return false;
}

static bool check_parabola(const struct npu_lowering *lowering)
{
	struct fit fit;

	return npu_check_unary_math(lowering) &&
	       (find_fit(lowering, &fit) ||
		npu_decline(lowering, "at its scales, the engine cannot round as float32 does"));
}

static void lower_parabola(struct npu_lowering *lowering)
{
	struct npu_math_draft math = npu_math_begin_unary(lowering);
	struct fit fit;

	find_fit(lowering, &fit);
	npu_math_add(&math, fit.clamp);
	npu_math_add(&math, fit.line);
	npu_math_add(&math, fit.product);
	if (fit.hash) {
		memcpy(npu_math_add_table(&math, BUCKETS, false), fit.nudges, sizeof(fit.nudges));
		npu_math_add(&math, (struct npu_instruction){ .x = NPU_X_V,
							      .factor = fit.hash,
							      .shift = HASH_SHIFT,
							      .floors = 1,
							      .keeps = 1 });
		npu_math_add(&math, (struct npu_instruction){ .index = NPU_INDEX_DISTANCE,
							      .x = NPU_X_ONE,
							      .y = NPU_Y_ENTRY,
							      .z = NPU_Z_V });
	}
	npu_math_finish(&math, (struct npu_instruction){ .factor = 1, .shift = FRACTION_BITS });
	npu_math_end_unary(&math);
}

const struct npu_lowerer npu_lower_parabola = { check_parabola, lower_parabola };
