/* Says why a SELECT found nothing, from the labels of the samples that it passed over. */
#pragma once

#include "history/segment.h"
#include "profile/select.h"

/* Zeroed, it has seen nothing. */
struct no_match {
	struct profile *seen; /* counters of samples, named KEY=VALUE */
};
void no_match_release(struct no_match *no_match);

/* `weights` has one for each series in `tables`. */
void no_match_add(struct no_match *no_match, const struct selection *selection,
		  const struct tables *tables, const struct weight *weights);

/* Adds a line, unless there were no samples at all. */
void no_match_explain(const struct no_match *no_match, const struct selection *selection,
		      struct buffer *warnings);
