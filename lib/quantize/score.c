// SPDX-License-Identifier: MIT
/*
 * An output is ruined if it fails one of three tests, each of which sees what the others miss.
 *
 * 1. The mean error is large. A sample's error is its RMS difference over the spread of the float
 *    values about their centre. Their size would not do, as an offset would then hide any error.
 * 2. Several samples are wrong, though the mean is fine.
 * 3. The differences between samples are lost. Each element is taken about its own mean here, and
 *    each column of a narrow output counts alone. This finds a small target beside a large one.
 */
#include "quantize/score.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "base/grow.h"

/* A softmax magnifies the error of its logits wherever it is unsure. */
#define LENIENCE_FOR_PROBABILITIES 1.5
#define MAX_SAMPLE_ERROR 0.5
#define MAX_WRONG_SHARE 0.05
/* Twice that, as it includes ties. A mask gets NPU_RUINOUS_ERROR, since all its edges are ties. */
#define MAX_CHANGED_CLASSES 0.1
/* This is half of the variance. */
#define MAX_LOST_VARIATION 0.7

/* A new top class is wrong, and no tie, if float ranks it this far below its own. */
#define CLEAR_MARGIN_IN_SPREADS 0.5
#define CLEAR_MARGIN_OF_PROBABILITIES 0.25

/* Bounded outputs may barely move, so these are the least spreads that they are measured by. */
#define MIN_SPREAD_IN_STEPS 5
#define MIN_SPREAD_OF_PROBABILITY_ROW 0.05
/* A quiet sample is measured by its own spread, down to this many times below the typical. */
#define MAX_QUIETNESS 10

/* With less than this, a spread is an accident. */
#define MIN_VALUES_FOR_SPREAD 4
#define MIN_VALUES_FOR_MEDIAN 8
#define MIN_SAMPLES_FOR_VARIATION 4
#define MIN_SAMPLES_FOR_COLUMNS 8
/* Below this share of their size, float32 values differ by their own rounding. */
#define FLOAT_NOISE (4 * FLT_EPSILON)

int npu_score_init(struct npu_score *score, const struct npu_shape *shape, bool labels, double step,
		   struct npu_diag *diag)
{
	*score = (struct npu_score){
		.elements = npu_shape_elements(shape),
		.row = 1,
		.labels = labels,
		.step = step,
	};
	for (int axis = 0; axis < shape->rank; axis++) {
		if (shape->dims[axis] > 1)
			score->row = shape->dims[axis];
	}
	score->means = calloc(labels ? 1 : score->elements + 1, 2 * sizeof(double));
	return score->means ? 0 : npu_diag_no_memory(diag);
}

void npu_score_release(struct npu_score *score)
{
	free(score->samples);
	free(score->means);
	*score = (struct npu_score){};
}

static size_t column_count(const struct npu_score *score)
{
	return score->row <= NPU_MAX_SCORED_COLUMNS ? score->row : 1;
}

static bool has_top_class(const struct npu_score *score)
{
	return !score->labels && score->row > 1 && score->row == score->elements;
}

/* The label that more than half of the elements have, or NaN. This is Boyer and Moore's vote. */
static double background_of(const double *labels, size_t count)
{
	double candidate = NAN;
	size_t lead = 0, votes = 0;

	for (size_t i = 0; i < count; i++) {
		if (!lead)
			candidate = labels[i];
		lead += labels[i] == candidate ? 1 : -1;
	}
	for (size_t i = 0; i < count; i++)
		votes += labels[i] == candidate;
	return count > NPU_MAX_SCORED_COLUMNS && 2 * votes > count ? candidate : NAN;
}

/* A mask's background does not count, or a model that finds nothing would be nearly right. */
static struct npu_sample_score score_labels(struct npu_score *score, const double *exact,
					    const double *rough)
{
	const double background = background_of(exact, score->elements);
	size_t changed = 0;

	for (size_t i = 0; i < score->elements; i++) {
		changed += exact[i] != rough[i];
		score->foreground_labels += exact[i] != background || rough[i] != background;
	}
	score->changed_labels += changed;
	return (struct npu_sample_score){
		.noise = changed ? (double)changed / (double)score->elements : 0,
	};
}

static bool holds_probabilities(const struct npu_score *score, const double *values)
{
	double sum = 0;

	for (size_t i = 0; i < score->elements; i++) {
		sum += values[i];
		if (values[i] < 0 || ((i + 1) % score->row == 0 && !(fabs(sum - 1) < 0.01)))
			return false;
		if ((i + 1) % score->row == 0)
			sum = 0;
	}
	return score->row > 1;
}

size_t npu_top_class(const double *values, size_t count)
{
	size_t top = 0;

	for (size_t i = 1; i < count; i++)
		top = values[i] > values[top] ? i : top;
	return top;
}

/* Welford's update of a mean over count values. Returns what the sum of squares about it gains. */
static double update_mean(double *mean, double value, double count)
{
	double distance = value - *mean;

	*mean += distance / count;
	return distance * (value - *mean);
}

static struct npu_sample_score score_values(struct npu_score *score, const double *exact,
					    const double *rough)
{
	const size_t columns = column_count(score);
	struct npu_sample_score sample = {};
	double finite = 0;

	for (size_t i = 0; i < score->elements; i++) {
		struct npu_column_score *column = &score->columns[i % columns];
		double difference = rough[i] - exact[i];

		/* An infinity or a NaN is right only where float has the same. */
		if (!isfinite(difference)) {
			if (exact[i] != rough[i] && !(isnan(exact[i]) && isnan(rough[i])))
				sample.noise = INFINITY;
			continue;
		}
		sample.noise += difference * difference;
		sample.variance += update_mean(&sample.mean, exact[i], ++finite);
		column->variation += update_mean(&score->means[2 * i], exact[i], score->count + 1);
		column->noise +=
			update_mean(&score->means[2 * i + 1], difference, score->count + 1);
		column->magnitude += exact[i] * exact[i];
		column->zeros += exact[i] == 0;
	}
	sample.noise /= fmax(finite, 1);
	sample.variance /= fmax(finite, 1);
	if (has_top_class(score))
		sample.margin = exact[npu_top_class(exact, score->row)] -
				exact[npu_top_class(rough, score->row)];
	score->not_probabilities |= !holds_probabilities(score, exact);
	return sample;
}

double npu_cosine(const double *a, const double *b, size_t count)
{
	double product = 0, squares[2] = { 0 };

	for (size_t i = 0; i < count; i++) {
		/* An infinity or a NaN is right only where the other has the same. */
		if (!isfinite(a[i] - b[i]) && a[i] != b[i] && !(isnan(a[i]) && isnan(b[i])))
			return 0;
		if (!isfinite(a[i]))
			continue;
		product += a[i] * b[i];
		squares[0] += a[i] * a[i];
		squares[1] += b[i] * b[i];
	}
	if (squares[0] == 0 || squares[1] == 0)
		return squares[0] == squares[1];
	return fmin(product / sqrt(squares[0]) / sqrt(squares[1]), 1);
}

int npu_score_add(struct npu_score *score, const double *exact, const double *rough,
		  struct npu_diag *diag)
{
	if (!NPU_RESERVE(score->samples, score->capacity, score->count + 1))
		return npu_diag_no_memory(diag);
	score->samples[score->count] = score->labels ? score_labels(score, exact, rough)
						     : score_values(score, exact, rough);
	score->cosines += npu_cosine(exact, rough, score->elements);
	score->count++;
	return 0;
}

static int by_value(const void *left, const void *right)
{
	const double *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

/* The median if it is asked for and is not 0, and otherwise the mean. */
static double typical(double *values, uint32_t count, bool by_median)
{
	double sum = 0;

	qsort(values, count, sizeof(*values), by_value);
	if (by_median && values[count / 2] != 0)
		return values[count / 2];
	for (uint32_t i = 0; i < count; i++)
		sum += values[i];
	return sum / count;
}

static double square_about(const struct npu_sample_score *sample, double centre)
{
	return sample->variance + (sample->mean - centre) * (sample->mean - centre);
}

static double least_spread(const struct npu_score *score)
{
	if (!score->not_probabilities)
		return MIN_SPREAD_OF_PROBABILITY_ROW / sqrt((double)score->row);
	return MIN_SPREAD_IN_STEPS * score->step;
}

/* What is left where there is no signal at all: nothing is lost only if nothing differs. */
static double share(double noise, double signal)
{
	return noise > 0 ? fmin(noise / signal, 1) : 0;
}

/* values has room for a number for each sample. */
static void rate_samples(const struct npu_score *score, double *values,
			 struct npu_quantized_output *verdict)
{
	const uint64_t value_count = (uint64_t)score->count * score->elements;
	const bool unbounded = !least_spread(score);
	/* One huge sample cannot move a median. */
	const bool by_median = unbounded && value_count >= MIN_VALUES_FOR_MEDIAN;
	double centre, spread;

	for (uint32_t i = 0; i < score->count; i++)
		values[i] = score->samples[i].mean;
	centre = typical(values, score->count, by_median);
	for (uint32_t i = 0; i < score->count; i++)
		values[i] = square_about(&score->samples[i], centre);
	spread = sqrt(typical(values, score->count, by_median));
	if (value_count < MIN_VALUES_FOR_SPREAD || spread <= FLOAT_NOISE * fabs(centre))
		spread = fmax(spread, fabs(centre));
	else if (unbounded && score->elements >= NPU_MIN_VALUES_FOR_OWN_SPREAD)
		spread /= MAX_QUIETNESS;
	spread = fmax(spread, least_spread(score));

	for (uint32_t i = 0; i < score->count; i++) {
		const struct npu_sample_score *sample = &score->samples[i];
		double signal = fmax(sqrt(square_about(sample, centre)), spread);
		double error = share(sqrt(sample->noise), signal);
		double clear = score->not_probabilities ? CLEAR_MARGIN_IN_SPREADS * signal
							: CLEAR_MARGIN_OF_PROBABILITIES;

		verdict->error += error / score->count;
		verdict->worst_error = fmax(verdict->worst_error, error);
		verdict->wrong_samples += error > MAX_SAMPLE_ERROR || sample->margin > clear;
		verdict->same_top += has_top_class(score) && !(sample->margin > 0);
	}
}

static double lost_in(const struct npu_score *score, const struct npu_column_score *column,
		      double values)
{
	double least = least_spread(score);

	if (column->variation <= FLOAT_NOISE * FLOAT_NOISE * column->magnitude)
		return 0;
	return sqrt(share(column->noise, fmax(column->variation, least * least * values)));
}

static double lost_variation(const struct npu_score *score)
{
	const size_t columns = column_count(score);
	const double values = (double)score->count * (double)score->elements / (double)columns;
	const bool by_column = score->count >= MIN_SAMPLES_FOR_COLUMNS;
	struct npu_column_score all = {};
	double lost = 0;

	/* Probabilities have no offset, and may rightly be much the same for all samples. */
	if (score->count < MIN_SAMPLES_FOR_VARIATION || !score->not_probabilities)
		return 0;
	for (const struct npu_column_score *c = score->columns; c < score->columns + columns; c++) {
		all.variation += c->variation;
		all.noise += c->noise;
		all.magnitude += c->magnitude;
		/* A feature that a ReLU nearly always turns off has next to nothing to lose. */
		if (by_column && 2 * (double)c->zeros < values)
			lost = fmax(lost, lost_in(score, c, values));
	}
	return fmax(lost, lost_in(score, &all, values * (double)columns));
}

static void rate_labels(const struct npu_score *score, struct npu_quantized_output *verdict)
{
	verdict->kind = NPU_OUTPUT_LABELS;
	verdict->error = share((double)score->changed_labels, (double)score->foreground_labels);
	for (uint32_t i = 0; i < score->count; i++) {
		verdict->worst_error = fmax(verdict->worst_error, score->samples[i].noise);
		verdict->wrong_samples += score->samples[i].noise > MAX_SAMPLE_ERROR;
	}
	verdict->worst_error = fmax(verdict->worst_error, verdict->error);
	/* A lone label also changes at a tie, so only the mean can tell. */
	if (verdict->error > NPU_RUINOUS_ERROR ||
	    (score->elements <= NPU_MAX_SCORED_COLUMNS && score->changed_labels > 1 &&
	     verdict->error > MAX_CHANGED_CLASSES))
		verdict->why_ruined = "too many of its values change";
}

int npu_score_conclude(const struct npu_score *score, double tolerance,
		       struct npu_quantized_output *verdict, struct npu_diag *diag)
{
	double *values, lenience;

	*verdict = (struct npu_quantized_output){
		.samples = score->count,
		.same_top = has_top_class(score) ? 0 : -1,
		.cosine = NAN,
		/* Labels are few, and so are known less surely, unless they form a mask. */
		.allowed_error =
			score->elements > NPU_MAX_SCORED_COLUMNS ? tolerance : tolerance / 2,
	};
	if (score->labels)
		rate_labels(score, verdict);
	if (score->labels || !score->count || !score->elements)
		return 0;
	values = calloc(score->count, sizeof(*values));
	if (!values)
		return npu_diag_no_memory(diag);
	rate_samples(score, values, verdict);
	free(values);
	verdict->kind = score->not_probabilities ? NPU_OUTPUT_VALUES : NPU_OUTPUT_PROBABILITIES;
	verdict->lost_variation = lost_variation(score);

	lenience = score->not_probabilities ? 1 : LENIENCE_FOR_PROBABILITIES;
	verdict->cosine = score->cosines / score->count;
	verdict->allowed_error = tolerance * lenience;
	if (!least_spread(score))
		verdict->allowed_error *= npu_score_strictness(score->elements);
	if (verdict->error > lenience * fmax(tolerance, NPU_RUINOUS_ERROR))
		verdict->why_ruined = "its mean error is too large";
	else if (verdict->wrong_samples > fmax(1, MAX_WRONG_SHARE * score->count))
		verdict->why_ruined = "too many samples are wrong";
	else if (verdict->lost_variation > MAX_LOST_VARIATION)
		verdict->why_ruined = "some of its values no longer follow the input";
	return 0;
}
