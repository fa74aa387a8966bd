#include "view/focus.h"

#include "profile/import.h"
#include "profile/merge.h"

void focus_release(struct focus *focus)
{
	pattern_release(&focus->wanted);
	pattern_release(&focus->ignored);
}

static bool row_matches(const struct profile *profile, const struct profile_row *row,
			const struct pattern *pattern, const bool *frames)
{
	if (!frames) {
		const char *comm = profile_label(profile, row->labels, LABEL_COMM);
		return *comm && pattern_matches(pattern, comm);
	}
	size_t count;
	const uint32_t *stack = profile_stack(profile, row->stack, &count);
	for (size_t i = 0; i < count; i++)
		if (frames[stack[i]])
			return true;
	return false;
}

void focus_apply(const struct focus *focus, const struct spelling *spelling,
		 struct profile **profile)
{
	if (!pattern_given(&focus->wanted) && !pattern_given(&focus->ignored))
		return;
	AUTO_PTR(profile) all = *profile;
	AUTO_FREE bool *wanted =
		pattern_match_frames(&focus->wanted, all, spelling, REACH_SPELLING);
	AUTO_FREE bool *ignored =
		pattern_match_frames(&focus->ignored, all, spelling, REACH_SPELLING);

	*profile = profile_new_like(all);
	AUTO(importer) importer = { .into = *profile, .from = all };
	for (size_t i = 0; i < all->rows.count; i++) {
		const struct profile_row *row = &all->rows.items[i];
		if ((pattern_given(&focus->wanted) &&
		     !row_matches(all, row, &focus->wanted, wanted)) ||
		    row_matches(all, row, &focus->ignored, ignored))
			continue;
		struct profile_row kept = { row->time_ns, import_stack(&importer, row->stack),
					    import_labels(&importer, row->labels) };
		profile_add(*profile, &kept, profile_values(all, i));
	}
}
