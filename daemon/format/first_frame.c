#include "format/first_frame.h"

#include "base/id_map.h"
#include "base/text.h"
#include "format/spelling.h"
#include "profile/import.h"
#include "profile/merge.h"

/* Nothing calls these. */
static const char *const entry_points[] = {
	"_start",
	"clone",
	"clone3",
	"__clone",
	"__clone3",
	"__GI___clone3",
	"runtime.goexit",
	"runtime.mstart",
	"ret_from_fork",
	"thread_start",
	NULL,
};

/* Stacks often start here, when a tool misses or hides the frames above. */
static const char *const usual_roots[] = {
	"main",
	"__libc_start_main",
	"__libc_start_call_main",
	"start_thread",
	"<module>",
	"runtime.main",
	"[unknown]",
	NULL,
};

static bool is_among(const char *name, const char *const *names)
{
	for (; *names; names++)
		if (text_equal(name, *names))
			return true;
	return false;
}

/* Allows for the `-PID/TID` that stackcollapse-perf.pl can add. */
static bool could_be_comm(const char *name)
{
	const char *dash = strrchr(name, '-');
	bool has_pid = dash && dash[1] && !dash[1 + strspn(dash + 1, "0123456789/?")];
	size_t length = has_pid ? (size_t)(dash - name) : strlen(name);
	bool is_worker = text_starts_with(name, "kworker/");
	return (length <= LONGEST_COMM || is_worker) && !strstr(name, "_[") &&
	       !(strstr(name, " (") && text_ends_with(name, ")")) && !strstr(name, "::");
}

enum evidence { EVIDENCE_NONE, EVIDENCE_WEAK, EVIDENCE_STRONG };

/* How much a frame looks like the start of a stack. */
static enum evidence root_evidence(const struct profile *profile, uint32_t frame)
{
	const struct profile_function *function =
		&profile->functions.items[profile->frames.items[frame].function];
	const char *name = profile_string(profile, function->name);
	if (function->kind == FRAME_MARKER || is_among(name, entry_points))
		return EVIDENCE_STRONG;
	if (function->kind != FRAME_NATIVE || name[0] == '[' || is_among(name, usual_roots))
		return EVIDENCE_WEAK;
	return EVIDENCE_NONE;
}

/* 1 for a comm, -1 for a function, 0 if the row does not tell. */
static int vote(const struct profile *profile, const struct profile_row *row)
{
	const char *first = profile_label(profile, row->labels, LABEL_COMM);
	size_t depth;
	const uint32_t *frames = profile_stack(profile, row->stack, &depth);
	enum evidence next = depth ? root_evidence(profile, frames[0]) : EVIDENCE_NONE;
	/* A thread's name may stand between the comm and the stack. */
	if (next == EVIDENCE_STRONG ||
	    (depth > 1 && root_evidence(profile, frames[1]) == EVIDENCE_STRONG))
		return is_among(first, entry_points) && next != EVIDENCE_STRONG ? -1 : 1;
	if (!could_be_comm(first) || is_among(first, entry_points) || is_among(first, usual_roots))
		return -1;
	return next == EVIDENCE_WEAK;
}

bool first_frames_are_comms(const struct profile *profile)
{
	int64_t votes = 0;
	vector_for_each (row, &profile->rows)
		votes += vote(profile, row);
	return votes > 0;
}

struct profile *first_frames_to_functions(const struct profile *profile)
{
	struct profile *result = profile_new_like(profile);
	AUTO(importer) importer = { .into = result, .from = profile };
	AUTO(id_vector) first_frames = {}; /* by label set, plus one */
	AUTO(id_vector) stack = {};

	for (size_t i = 0; i < profile->rows.count; i++) {
		const struct profile_row *row = &profile->rows.items[i];
		stack.count = 0;
		if (row->labels) {
			uint32_t *first = id_map_slot(&first_frames, row->labels);
			if (!*first) {
				const char *name = profile_label(profile, row->labels, LABEL_COMM);
				*first = parse_frame(result, name, strlen(name)) + 1;
			}
			vector_push(&stack, *first - 1);
		}
		size_t depth;
		const uint32_t *frames = profile_stack(profile, row->stack, &depth);
		for (size_t f = 0; f < depth; f++)
			vector_push(&stack, import_frame(&importer, frames[f]));
		struct profile_row moved = {
			.stack = profile_intern_stack(result, stack.items, stack.count),
		};
		profile_add(result, &moved, profile_values(profile, i));
	}
	return result;
}
