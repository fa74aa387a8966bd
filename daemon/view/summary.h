/* The facts about a profile that head a table or a flame graph. */
#pragma once

#include "base/buffer.h"
#include "view/measure.h"

struct summary {
	uint64_t lost, truncated; /* samples */
	uint64_t skipped; /* ticks that the kernel left out, which no total includes */
	double total; /* as stored */
};

struct summary summary_of(const struct profile *profile, const struct measure *measure);

/* The one value that the profile's samples have for a label; "" if they have none, or several. */
const char *summary_only_label(const struct profile *profile, const char *key);

/* Appends the total, the time range, how much of it was covered, and the losses. */
void summary_describe(const struct profile *profile, const struct measure *measure,
		      const char *separator, struct buffer *text);
