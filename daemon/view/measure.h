/* What a profile's values count, and how amounts are written for people. */
#pragma once

#include <stdio.h>

#include "profile/profile.h"

enum dimension { DIMENSION_COUNT, DIMENSION_TIME, DIMENSION_BYTES };

struct measure {
	unsigned value; /* the profile's value type */
	const char *unit; /* "samples", "nanoseconds", "alloc_objects"; may be the profile's */
	double scale; /* from a stored value to that unit */
	enum dimension dimension;
	double ns; /* the time that a stored value of 1 stands for; 0 if unknown */
	double samples; /* the samples that it stands for; 0 if unknown */
};

struct measure measure_of(const struct profile *profile, unsigned value);

/* The profile's first value type that is a time, or -1. */
int measure_find_time(const struct profile *profile);

struct short_text {
	char text[96];
};

/* 1,234,567 and 334.618 */
struct short_text format_number(double number);
/* Like %.*f, with up to 6 decimals, but quick enough for every frame of a picture. */
void write_fixed(double number, unsigned decimals, FILE *out);
/* 1.23 s, 45.6 ms */
struct short_text format_time(double ns);
/* 4.50 MiB */
struct short_text format_bytes(double bytes);
/* A stored value in its handiest form: 1.23 s or 4.5 MiB where known, else a bare number. */
struct short_text format_amount(const struct measure *measure, double value);

static inline double percent_of(double part, double whole)
{
	return whole > 0 ? 100 * part / whole : 0;
}
