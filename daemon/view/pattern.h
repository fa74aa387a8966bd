/* A REGEX from the command line, and the frames that it picks. */
#pragma once

#include <regex.h>

#include "format/spelling.h"

struct pattern_choice {
	const char *text;
	regex_t *compiled;
};

/* POSIX extended syntax, with \d as well. Zeroed, it was not given. */
struct pattern {
	VECTOR(struct pattern_choice) choices;
};

/* Adds an alternative; `text` must outlive the pattern. Returns 0, or -EINVAL with the reason. */
int pattern_add(struct pattern *pattern, const char *text, struct error *error);
void pattern_release(struct pattern *pattern);

static inline bool pattern_given(const struct pattern *pattern)
{
	return pattern->choices.count > 0;
}

/* A name pasted from a table matches itself, whatever its brackets mean in a regex. */
bool pattern_matches(const struct pattern *pattern, const char *text);

enum pattern_reach {
	REACH_SPELLING, /* the function's bare name, or the frame as it is spelt with its file */
	REACH_NAME_FIRST, /* the spelling only if no bare name matches */
};

/* A flag for each of the profile's frames, which the caller frees; NULL if none matches. */
bool *pattern_match_frames(const struct pattern *pattern, const struct profile *profile,
			   const struct spelling *spelling, enum pattern_reach reach);
