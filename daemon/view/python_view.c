#include "view/python_view.h"

#include "profile/import.h"
#include "profile/merge.h"

static enum frame_kind kind_of(const struct profile *profile, uint32_t frame)
{
	return profile->functions.items[profile->frames.items[frame].function].kind;
}

static bool has_python(const struct profile *profile, const uint32_t *frames, size_t depth)
{
	for (size_t i = 0; i < depth; i++)
		if (kind_of(profile, frames[i]) == FRAME_PYTHON)
			return true;
	return false;
}

bool python_view_helps(const struct profile *profile)
{
	int64_t in_python = 0;
	bool calls_native = false;
	for (size_t row = 0; row < profile->rows.count; row++) {
		size_t depth;
		const uint32_t *frames =
			profile_stack(profile, profile->rows.items[row].stack, &depth);
		if (!has_python(profile, frames, depth))
			continue;
		in_python =
			value_sum(in_python, profile_values(profile, row)[profile->shown_value]);
		calls_native |= kind_of(profile, frames[depth - 1]) != FRAME_PYTHON;
	}
	return calls_native && in_python > profile_total(profile, profile->shown_value) / 2;
}

struct profile *python_view_of(const struct profile *profile)
{
	struct profile *view = profile_new_like(profile);
	AUTO(importer) importer = { .into = view, .from = profile };
	AUTO(id_vector) kept = {};
	for (size_t i = 0; i < profile->rows.count; i++) {
		const struct profile_row *row = &profile->rows.items[i];
		size_t depth;
		const uint32_t *frames = profile_stack(profile, row->stack, &depth);
		bool thinned = has_python(profile, frames, depth);

		kept.count = 0;
		for (size_t level = 0; level < depth; level++) {
			enum frame_kind kind = kind_of(profile, frames[level]);
			if (!thinned || kind == FRAME_PYTHON || kind == FRAME_MARKER)
				vector_push(&kept, import_frame(&importer, frames[level]));
		}
		struct profile_row copy = { row->time_ns,
					    profile_intern_stack(view, kept.items, kept.count),
					    import_labels(&importer, row->labels) };
		profile_add(view, &copy, profile_values(profile, i));
	}
	return view;
}
