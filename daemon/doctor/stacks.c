#include "doctor/stacks.h"

#include <inttypes.h>

#include "base/buffer.h"
#include "base/text.h"
#include "unwind_state.h"

/* Below this share of the samples, a fault is only noted. */
#define WARNING_PERCENT 1.0

static const struct explanation {
	const char *cause, *fix;
} explanations[STACK_ENDS] = {
	[CUT_TOO_DEEP] = { "they are deeper than flamed follows, and keep their innermost frames" },
	[CUT_NOT_CODE] = { "a return address lies outside all code, as when a program switches "
			   "stacks or its unwind tables are wrong",
			   "Mark the entry point of coroutines with `.cfi_undefined rip`." },
	[CUT_MANY_MAPPINGS] = { "they pass through more libraries than one sample can hold" },
	[CUT_MEMORY] = { "the stack could not be read: it is swapped out, or too large to copy "
			 "while a library is first seen",
			 "Record for longer, and check that the host is not swapping." },
	[CUT_NO_FRAME_POINTER] = { "the code has neither unwind tables nor frame pointers",
				   "Build it with -fasynchronous-unwind-tables or "
				   "-fno-omit-frame-pointer, and keep its .eh_frame section." },
	[CUT_UNSUPPORTED_CFI] = { "an unwind table holds a rule that flamed cannot follow",
				  "Report it with the binary, or build that with frame pointers." },
	[CUT_REGISTER] = { "an unwind rule needs a register that an inner frame did not save",
			   "Complete the .cfi directives in its hand-written assembly." },
	[CUT_FILE] = { "a binary could not be opened or read",
		       "Run as root, and check that the file is intact and its mount answers." },
	[CUT_32_BIT] = { "the process is 32-bit", "Use a 64-bit build." },
	[CUT_OVERLOAD] = { "samples came faster than flamed could load unwind rules",
			   "Pass a lower -F." },
	[CUT_PYTHON] = { "there are more Python frames than flamed follows, or they changed while "
			 "being read" },
};

static const struct explanation *explanation_of(const char *reason)
{
#define COUNTER_NAME(cut, counter) [cut] = counter,
	static const char *const counters[STACK_ENDS] = { STACK_CUTS(COUNTER_NAME) };
	for (size_t i = 0; i < STACK_ENDS; i++)
		if (counters[i] && explanations[i].cause && text_equal(counters[i], reason))
			return &explanations[i];
	return NULL;
}

/* What follows `prefix` in the counter's name; NULL if it is of another kind, or zero. */
static const char *counter_topic(const struct profile *profile,
				 const struct profile_counter *counter, const char *prefix)
{
	const char *name = profile_string(profile, counter->name);
	return counter->count && text_starts_with(name, prefix) ? name + strlen(prefix) : NULL;
}

static double percent_of(const struct profile *profile, uint64_t samples)
{
	return 100.0 * samples / profile_total(profile, VALUE_SAMPLES);
}

static enum verdict verdict_on(double percent)
{
	return percent < WARNING_PERCENT ? VERDICT_NOTE : VERDICT_WARNING;
}

/* As in "libfoo.so (12), app (3)". */
static const char *list_counters(const struct profile *profile, const char *prefix,
				 struct buffer *list)
{
	vector_for_each (counter, &profile->counters) {
		const char *topic = counter_topic(profile, counter, prefix);
		if (topic)
			buffer_printf(list, "%s%s (%" PRIu64 ")", list->count ? ", " : "", topic,
				      counter->count);
	}
	return buffer_text(list);
}

static void judge_losses(const struct profile *profile, struct findings *findings)
{
	double lost = percent_of(profile, profile_counted(profile, COUNTER_LOST));
	if (lost == 0)
		return;
	AUTO(buffer) causes = {};
	findings_add(findings, verdict_on(lost), "samples", "%.1f %% were lost: %s.", lost,
		     list_counters(profile, COUNTER_LOST, &causes));
	findings_fix(findings, "Pass a lower -F.");
}

static void judge_truncation(const struct profile *profile, struct findings *findings)
{
	double truncated = percent_of(profile, profile_counted(profile, COUNTER_TRUNCATED));
	if (truncated == 0) {
		findings_add(findings, VERDICT_OK, "stacks", "all whole");
		return;
	}

	AUTO(buffer) binaries = {};
	list_counters(profile, COUNTER_TRUNCATED_IN, &binaries);
	findings_add(findings, verdict_on(truncated), "stacks", "%.1f %% are truncated%s%s.",
		     truncated, binaries.count ? ", in " : "", buffer_text(&binaries));

	vector_for_each (counter, &profile->counters) {
		const char *reason = counter_topic(profile, counter, COUNTER_TRUNCATED);
		if (!reason)
			continue;
		const struct explanation *why = explanation_of(reason);
		double percent = percent_of(profile, counter->count);
		findings_add(findings, verdict_on(percent), "stacks", "%.1f %% end early%s%s (%s).",
			     percent, why ? " because " : "", why ? why->cause : "", reason);
		if (why && why->fix && verdict_on(percent) == VERDICT_WARNING)
			findings_fix(findings, "%s", why->fix);
	}
}

void stacks_judge(const struct profile *profile, struct findings *findings)
{
	judge_losses(profile, findings);
	judge_truncation(profile, findings);
}
