#include "view/summary.h"

#include <math.h>

#include "base/clock.h"
#include "base/text.h"

const char *summary_only_label(const struct profile *profile, const char *key)
{
	AUTO_FREE bool *seen = xcalloc(profile_label_set_count(profile), sizeof(*seen));
	const char *value = "";
	vector_for_each (row, &profile->rows) {
		const char *next =
			seen[row->labels] ? "" : profile_label(profile, row->labels, key);
		seen[row->labels] = true;
		if (*next && *value && !text_equal(next, value))
			return "";
		if (*next)
			value = next;
	}
	return value;
}

static const char *outermost_marker(const struct profile *profile, uint32_t stack)
{
	size_t count;
	const uint32_t *frames = profile_stack(profile, stack, &count);
	if (!count)
		return "";
	const struct profile_function *function =
		&profile->functions.items[profile->frames.items[frames[0]].function];
	return function->kind == FRAME_MARKER ? profile_string(profile, function->name) : "";
}

/* Markers follow the samples through filters; only the counters know of losses with no process. */
struct summary summary_of(const struct profile *profile, const struct measure *measure)
{
	double lost = 0, truncated = 0, total = 0;
	for (size_t row = 0; row < profile->rows.count; row++) {
		double value = (double)profile_values(profile, row)[measure->value];
		const char *marker = outermost_marker(profile, profile->rows.items[row].stack);
		total += value;
		lost += text_equal(marker, MARKER_LOST) ? value : 0;
		truncated += text_equal(marker, MARKER_TRUNCATED) ? value : 0;
	}
	return (struct summary){
		.lost = llround(fmax(lost * measure->samples,
				     (double)profile_counted(profile, COUNTER_LOST))),
		.truncated = llround(fmax(truncated * measure->samples, 0)),
		.skipped = profile_counted(profile, "skipped"),
		.total = total,
	};
}

static const char *time_title(const char *value_type)
{
	if (text_equal(value_type, "wall"))
		return "wall time";
	return text_equal(value_type, "cpu") ? "CPU" : value_type;
}

/* Appends "12,345 samples, 12.4 s of CPU". */
static void describe_total(const struct profile *profile, const struct measure *measure,
			   struct buffer *text)
{
	double total = (double)profile_total(profile, measure->value);
	double samples = round(total * measure->samples);
	unsigned named = measure->ns > 0 && measure->dimension == DIMENSION_COUNT
				 ? (unsigned)measure_find_time(profile)
				 : measure->value;
	const char *name = profile_string(profile, profile->value_types.items[named].name);

	if (measure->samples > 0)
		buffer_printf(text, "%s sample%s%s", format_number(samples).text,
			      samples == 1 ? "" : "s", measure->ns > 0 ? ", " : "");
	if (measure->ns > 0 || measure->dimension == DIMENSION_BYTES)
		buffer_printf(text, "%s of %s", format_amount(measure, total).text,
			      time_title(name));
	else if (measure->samples == 0)
		buffer_printf(text, "%s %s", format_amount(measure, total).text, measure->unit);
}

static struct short_text format_clock(int64_t unix_ns, const char *format)
{
	time_t seconds = unix_ns / NS_PER_SECOND;
	struct tm local = {};
	struct short_text result = {};
	tzset();
	localtime_r(&seconds, &local);
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
	strftime(result.text, sizeof(result.text), format, &local);
#pragma GCC diagnostic pop
	return result;
}

static void describe_range(const struct profile *profile, const char *separator,
			   struct buffer *text)
{
	bool one_day = text_equal(format_clock(profile->start_ns, "%F%z").text,
				  format_clock(profile->end_ns, "%F%z").text);
	buffer_printf(text, "%s%s to %s", separator,
		      format_clock(profile->start_ns, one_day ? "%F %T" : "%F %T %z").text,
		      format_clock(profile->end_ns, one_day ? "%T %z" : "%F %T %z").text);
	if (!profile->covered_ns)
		return;

	double covered = (double)profile->covered_ns / NS_PER_SECOND;
	double length = ((double)profile->end_ns - (double)profile->start_ns) / NS_PER_SECOND;
	int decimals = (length < 100) + (length < 1);
	buffer_printf(text, "%s%.*f of %.*f s covered", separator, decimals, fmin(covered, length),
		      decimals, length);
}

static void describe_count(uint64_t count, const char *what, const char *separator,
			   struct buffer *text)
{
	if (count)
		buffer_printf(text, "%s%s %s", separator, format_number((double)count).text, what);
}

static void describe_off_cpu(const struct profile *profile, const struct measure *measure,
			     struct buffer *text)
{
	AUTO_FREE bool *off = xcalloc(profile_label_set_count(profile), sizeof(*off));
	for (size_t labels = 0; labels < profile_label_set_count(profile); labels++)
		off[labels] = profile_is_off_cpu(profile, labels);
	double waited = 0;
	for (size_t row = 0; row < profile->rows.count; row++)
		if (off[profile->rows.items[row].labels])
			waited += (double)profile_values(profile, row)[measure->value];
	if (waited > 0)
		buffer_printf(text, ", %.1f%% off CPU",
			      percent_of(waited, (double)profile_total(profile, measure->value)));
}

void summary_describe(const struct profile *profile, const struct measure *measure,
		      const char *separator, struct buffer *text)
{
	describe_total(profile, measure, text);
	describe_off_cpu(profile, measure, text);
	if (profile->start_ns && profile->end_ns > profile->start_ns)
		describe_range(profile, separator, text);

	struct summary summary = summary_of(profile, measure);
	describe_count(summary.lost, "lost", separator, text);
	describe_count(summary.truncated, "truncated", separator, text);
	describe_count(profile_counted(profile, COUNTER_ESTIMATED), "estimated under overload",
		       separator, text);
	describe_count(summary.skipped, "skipped by the kernel", separator, text);
}
