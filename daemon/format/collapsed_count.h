/* The number at the end of a collapsed line. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Finer digits are rounded. */
#define COLLAPSED_MAX_DECIMALS 6

struct collapsed_count {
	int64_t value; /* times 10^decimals; INT64_MAX if it is too large */
	unsigned decimals; /* the fewest that hold it */
};

/* Takes `12`, `31.25`, `.5` and `1.5e3`. False if the text is anything else. */
bool collapsed_parse_count(const char *text, size_t length, struct collapsed_count *count);
