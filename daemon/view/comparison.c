#include "view/comparison.h"

#include <errno.h>
#include <math.h>

#include "base/clock.h"
#include "base/text.h"

/* The two-sided 1 % point of the normal distribution. */
#define NOISE_DEVIATIONS 2.576
/* Amounts that differ by this share of their size differ only by rounding. */
#define ROUNDING 1e-12

static const char *const side_names[SIDE_COUNT] = { "first", "second" };

static struct measure time_or_shown(const struct profile *profile)
{
	struct measure shown = measure_of(profile, profile->shown_value);
	int time = measure_find_time(profile);
	return shown.samples > 0 && time >= 0 ? measure_of(profile, time) : shown;
}

/* A collapsed file knows no times, so samples are all that it shares with a CPU profile. */
static int choose_unit(struct comparison *comparison, struct error *error)
{
	const struct measure *sides = comparison->measures;
	bool times = sides[0].dimension == DIMENSION_TIME && sides[1].dimension == DIMENSION_TIME;
	bool alike = text_equal(sides[0].unit, sides[1].unit);

	for (unsigned side = 0; side < SIDE_COUNT; side++) {
		const struct measure *measure = &sides[side];
		comparison->scales[side] = times ? measure->ns : measure->scale;
		if (times || alike || text_equal(measure->unit, "samples") ||
		    comparison->basis == BASIS_SHARES)
			continue;
		if (!text_equal(sides[!side].unit, "samples") ||
		    (measure->samples == 0 &&
		     profile_total(comparison->profiles[side], measure->value)))
			return error_set(
				error, -EINVAL,
				"the first profile counts %s and the second %s. Choose one "
				"type with --sample-type, or compare --shares.",
				sides[0].unit, sides[1].unit);
		comparison->scales[side] = measure->samples;
	}
	comparison->common = (struct measure){
		.unit = times ? "nanoseconds" : (alike ? sides[0].unit : "samples"),
		.scale = 1,
		.dimension = times || alike ? sides[0].dimension : DIMENSION_COUNT,
		.ns = times,
	};
	return 0;
}

int comparison_start(struct comparison *comparison, const struct profile *before,
		     const struct profile *after, enum comparison_basis basis, struct error *error)
{
	*comparison = (struct comparison){
		.profiles = { before, after },
		.measures = { time_or_shown(before), time_or_shown(after) },
		.basis = basis,
	};
	int r = choose_unit(comparison, error);
	if (r < 0)
		return r;

	for (unsigned side = 0; side < SIDE_COUNT; side++) {
		const struct profile *profile = comparison->profiles[side];
		if (basis == BASIS_SHARES)
			comparison->scales[side] = percent_of(
				1,
				(double)profile_total(profile, comparison->measures[side].value));
		if (basis != BASIS_PER_SECOND)
			continue;
		if (!profile->covered_ns)
			return error_set(error, -EINVAL, "the %s profile covers no known time",
					 side_names[side]);
		comparison->scales[side] *= NS_PER_SECOND / (double)profile->covered_ns;
	}
	if (basis == BASIS_SHARES)
		comparison->common = (struct measure){ .unit = "percent", .scale = 1 };
	return 0;
}

double comparison_change(const struct comparison *comparison, const int64_t values[SIDE_COUNT])
{
	double before = comparison_amount(comparison, values, SIDE_BEFORE);
	double change = comparison_amount(comparison, values, SIDE_AFTER) - before;
	return fabs(change) > fabs(before) * ROUNDING ? change : 0;
}

bool comparison_knows_noise(const struct comparison *comparison)
{
	for (unsigned side = 0; side < SIDE_COUNT; side++)
		if (comparison->measures[side].samples == 0 || comparison->scales[side] == 0)
			return false;
	return true;
}

/*
 * The score test for two Poisson rates, or for two proportions when shares are compared. If nothing
 * changed, each of the two counts' samples fell on one side or the other in proportion to how
 * densely that side was sampled. Half a sample is the correction for continuity.
 */
bool comparison_within_noise(const struct comparison *comparison, const int64_t values[SIDE_COUNT])
{
	if (!comparison_knows_noise(comparison))
		return false;

	double counts[SIDE_COUNT], density[SIDE_COUNT];
	for (unsigned side = 0; side < SIDE_COUNT; side++) {
		counts[side] = (double)values[side] * comparison->measures[side].samples;
		density[side] = comparison->measures[side].samples / comparison->scales[side];
	}
	double both = counts[SIDE_BEFORE] + counts[SIDE_AFTER];
	double chance = density[SIDE_AFTER] / (density[SIDE_BEFORE] + density[SIDE_AFTER]);
	double variance = both * chance * (1 - chance);
	if (comparison->basis == BASIS_SHARES)
		variance *= 1 - both / (100 * (density[SIDE_BEFORE] + density[SIDE_AFTER]));
	return fabs(counts[SIDE_AFTER] - both * chance) - 0.5 <=
	       NOISE_DEVIATIONS * sqrt(fmax(variance, 0));
}

bool comparison_exceeds(const struct comparison *comparison, double percent, struct error *reason)
{
	int64_t totals[SIDE_COUNT];
	for (unsigned side = 0; side < SIDE_COUNT; side++)
		totals[side] =
			profile_total(comparison->profiles[side], comparison->measures[side].value);
	double before = comparison_amount(comparison, totals, SIDE_BEFORE);
	double after = comparison_amount(comparison, totals, SIDE_AFTER);
	if (after <= before * (1 + percent / 100 + ROUNDING))
		return false;

	error_set(reason, 0, "the total grew from %s to %s (%s), more than %g%%%s",
		  comparison_format(comparison, before).text,
		  comparison_format(comparison, after).text, format_growth(before, after).text,
		  percent,
		  comparison_within_noise(comparison, totals)
			  ? ". That is within sampling noise: record for longer to be sure."
			  : "");
	return true;
}

struct short_text comparison_format(const struct comparison *comparison, double amount)
{
	struct short_text result;
	if (comparison->basis == BASIS_SHARES)
		snprintf(result.text, sizeof(result.text), "%.2f%%", amount);
	else
		snprintf(result.text, sizeof(result.text), "%.64s%s",
			 format_amount(&comparison->common, amount).text,
			 comparison->basis == BASIS_PER_SECOND && amount != 0 ? "/s" : "");
	return result;
}

struct short_text format_growth(double before, double after)
{
	struct short_text result;
	if (before == 0 && after != 0)
		return (struct short_text){ "new" };
	if (after == 0 && before != 0)
		return (struct short_text){ "gone" };
	snprintf(result.text, sizeof(result.text), "%+.1f%%", percent_of(after - before, before));
	return result;
}
