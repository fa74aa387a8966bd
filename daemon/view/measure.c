#include "view/measure.h"

#include <math.h>

#include "base/text.h"

struct step {
	const char *name;
	double size;
};

static double ns_in_unit(const char *unit)
{
	static const struct step units[] = {
		{ "nanoseconds", 1 },
		{ "microseconds", 1e3 },
		{ "milliseconds", 1e6 },
		{ "seconds", 1e9 },
	};
	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (text_equal(unit, units[i].name))
			return units[i].size;
	return 0;
}

static double scale_of(const struct profile_value_type *type)
{
	return pow(10, -(double)type->decimals);
}

static double ns_of(const struct profile *profile, unsigned value)
{
	const struct profile_value_type *type = &profile->value_types.items[value];
	return ns_in_unit(profile_string(profile, type->unit)) * scale_of(type);
}

int measure_find_time(const struct profile *profile)
{
	for (unsigned value = 0; value < profile->value_types.count; value++)
		if (ns_of(profile, value) > 0)
			return (int)value;
	return -1;
}

/* Fractional weights are no count of samples, whatever they are called. */
static int find_samples(const struct profile *profile)
{
	for (unsigned value = 0; value < profile->value_types.count; value++) {
		const struct profile_value_type *type = &profile->value_types.items[value];
		if (text_equal(profile_string(profile, type->name), "samples") && !type->decimals &&
		    ns_of(profile, value) == 0)
			return (int)value;
	}
	return -1;
}

static double mean_ratio(const struct profile *profile, unsigned value, unsigned per_value)
{
	int64_t divisor = profile_total(profile, per_value);
	return divisor > 0 ? (double)profile_total(profile, value) / (double)divisor : 0;
}

struct measure measure_of(const struct profile *profile, unsigned value)
{
	const struct profile_value_type *type = &profile->value_types.items[value];
	const char *unit = profile_string(profile, type->unit);
	struct measure measure = {
		.value = value,
		.unit = *unit && !text_equal(unit, "count") ? unit
							    : profile_string(profile, type->name),
		.scale = scale_of(type),
		.ns = ns_of(profile, value),
	};
	int samples = find_samples(profile);
	int time = measure_find_time(profile);

	if (measure.ns > 0) {
		measure.dimension = DIMENSION_TIME;
		measure.samples = samples < 0 ? 0 : mean_ratio(profile, samples, value);
	} else if (text_equal(unit, "bytes")) {
		measure.dimension = DIMENSION_BYTES;
	} else if (samples == (int)value) {
		measure.samples = 1;
		if (time >= 0)
			measure.ns = mean_ratio(profile, time, value) * ns_of(profile, time);
	}
	return measure;
}

#define FIXED_SIZE 48

/* Returns where in `room` the text starts. */
static char *spell_fixed(double number, unsigned decimals, char room[FIXED_SIZE])
{
	static const double scales[] = { 1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6 };
	double scaled = number * scales[decimals];
	if (!(scaled >= 0 && scaled < 1e15)) {
		snprintf(room, FIXED_SIZE, "%.*f", (int)decimals, number);
		return room;
	}
	char *next = room + FIXED_SIZE - 1;
	*next = '\0';
	uint64_t rest = (uint64_t)llrint(scaled);
	for (unsigned place = 0; rest || place <= decimals; place++, rest /= 10) {
		if (place && place == decimals)
			*--next = '.';
		*--next = (char)('0' + rest % 10);
	}
	return next;
}

void write_fixed(double number, unsigned decimals, FILE *out)
{
	char room[FIXED_SIZE];
	fputs_unlocked(spell_fixed(number, decimals, room), out);
}

struct short_text format_number(double number)
{
	char room[FIXED_SIZE];
	const char *plain = spell_fixed(fabs(number), fabs(number) < 1 ? 6 : 3, room);
	size_t whole = strcspn(plain, ".");
	size_t length = strlen(plain);
	while (length > whole && strchr("0.", plain[length - 1]))
		length--;

	struct short_text result = {};
	char *next = result.text;
	if (number < 0)
		*next++ = '-';
	for (size_t i = 0; i < length; i++) {
		if (i && i < whole && (whole - i) % 3 == 0)
			*next++ = ',';
		*next++ = plain[i];
	}
	return result;
}

/* Three significant digits, in the largest step that fits. */
static struct short_text format_steps(double amount, const struct step *steps, size_t count)
{
	size_t at = 0;
	while (at + 1 < count && fabs(amount) >= steps[at + 1].size * 0.9995)
		at++;
	double scaled = amount / steps[at].size;
	int decimals = at ? (fabs(scaled) < 99.95) + (fabs(scaled) < 9.995) : 0;
	struct short_text result;
	snprintf(result.text, sizeof(result.text), "%.*f %s", decimals, scaled, steps[at].name);
	return result;
}

struct short_text format_time(double ns)
{
	static const struct step steps[] = {
		{ "ns", 1 }, { "us", 1e3 }, { "ms", 1e6 }, { "s", 1e9 }
	};
	return ns == 0 ? (struct short_text){ "0" } : format_steps(ns, steps, ARRAY_SIZE(steps));
}

struct short_text format_bytes(double bytes)
{
	static const struct step steps[] = { { "B", 1 },
					     { "KiB", 0x1p10 },
					     { "MiB", 0x1p20 },
					     { "GiB", 0x1p30 },
					     { "TiB", 0x1p40 } };
	return format_steps(bytes, steps, ARRAY_SIZE(steps));
}

struct short_text format_amount(const struct measure *measure, double value)
{
	if (measure->ns > 0)
		return format_time(value * measure->ns);
	if (measure->dimension == DIMENSION_BYTES)
		return format_bytes(value * measure->scale);
	return format_number(value * measure->scale);
}
