/* What `flamed doctor` has found: a list of verdicts, each with what to do about it. */
#pragma once

#include <stdio.h>

#include "base/vector.h"

/* From best to worst. */
enum verdict {
	VERDICT_OK,
	VERDICT_NOTE, /* as intended, but worth knowing */
	VERDICT_WARNING, /* profiles are poorer for it */
	VERDICT_PROBLEM, /* there are no profiles until it is fixed */
};

struct finding {
	enum verdict verdict;
	const char *subject; /* one word, and a constant */
	char *text;
	char *fix; /* or NULL */
};

struct findings {
	VECTOR_FIELDS(struct finding);
};
void findings_release(struct findings *findings);

void findings_add(struct findings *findings, enum verdict verdict, const char *subject,
		  const char *format, ...) __attribute__((format(printf, 4, 5)));
/* Gives the last finding its fix. */
void findings_fix(struct findings *findings, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
/* Adds an error's first line as the text, and any others as the fix. */
void findings_add_error(struct findings *findings, enum verdict verdict, const char *subject,
			const char *message);

enum verdict findings_worst(const struct findings *findings);
void findings_print(const struct findings *findings, FILE *out);
