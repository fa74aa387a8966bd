#include "profile/span_choice.h"

#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <math.h>

#include "base/buffer.h"
#include "base/text.h"

#define MOST_NAMES_LISTED 12

struct name_facts {
	uint64_t kept, tallied;
	uint64_t outermost; /* of those kept, how many lie in no span of a repeated name */
	bool wanted;
};

void span_choice_release(struct span_choice *choice)
{
	id_vector_release(&choice->spans);
	id_vector_release(&choice->names);
}

/* By string. */
static struct name_facts *survey(const struct span_tree *tree)
{
	const struct profile *profile = tree->profile;
	struct name_facts *facts = xcalloc(profile_string_count(profile), sizeof(*facts));
	vector_for_each (span, &profile->spans.list)
		facts[span->name].kept += span->kind == SPAN_WHOLE;
	vector_for_each (tally, &profile->spans.tallies)
		if (tally->kind == SPAN_WHOLE)
			facts[tally->name].tallied =
				count_sum(facts[tally->name].tallied, tally->count);
	vector_for_each (id, &tree->order) {
		uint32_t parent = tree->links[*id].parent;
		facts[span_at(tree, *id)->name].outermost +=
			span_at(tree, *id)->kind == SPAN_WHOLE &&
			(parent == NO_SPAN || facts[span_at(tree, parent)->name].kept == 1);
	}
	return facts;
}

/* Empty if there are none. */
static void list_names(const struct profile *profile, const struct name_facts *facts,
		       struct buffer *text)
{
	size_t listed = 0;
	for (size_t name = 0; name < profile_string_count(profile); name++)
		if ((facts[name].kept || facts[name].tallied) && listed++ < MOST_NAMES_LISTED)
			buffer_printf(text, "%s%s", listed > 1 ? ", " : "",
				      profile_string(profile, name));
	if (listed > MOST_NAMES_LISTED)
		buffer_printf(text, " and %zu more", listed - MOST_NAMES_LISTED);
}

static bool want_matching(const struct profile *profile, struct name_facts *facts,
			  const char *pattern)
{
	bool any = false;
	for (size_t name = 0; name < profile_string_count(profile); name++) {
		const char *text = profile_string(profile, name);
		if ((facts[name].kept || facts[name].tallied) &&
		    (text_equal(pattern, text) || fnmatch(pattern, text, FNM_NOESCAPE) == 0))
			any = facts[name].wanted = true;
	}
	return any;
}

static bool want_the_obvious(const struct profile *profile, struct name_facts *facts)
{
	size_t names = 0, repeated = 0, only_name = 0, only_repeated = 0;
	for (size_t name = 0; name < profile_string_count(profile); name++) {
		if (facts[name].kept || facts[name].tallied) {
			names++;
			only_name = name;
		}
		if (facts[name].outermost > 1 && facts[name].outermost > facts[name].kept / 2) {
			repeated++;
			only_repeated = name;
		}
	}
	if (names != 1 && repeated != 1)
		return false;
	facts[names == 1 ? only_name : only_repeated].wanted = true;
	return true;
}

static int want_names(const struct profile *profile, const struct span_query *query,
		      struct name_facts *facts, struct error *error)
{
	AUTO(buffer) known = {};
	list_names(profile, facts, &known);
	if (!known.count)
		return error_set(error, -ENOENT,
				 "the profile has no spans that ended. Record a program with "
				 "signposts, or with --span-of FUNCTION.");
	for (size_t i = 0; i < query->name_count; i++)
		if (!want_matching(profile, facts, query->names[i]))
			return error_set(error, -ENOENT,
					 "--during: the profile has no span named '%s', only %s",
					 query->names[i], buffer_text(&known));
	if (!query->name_count && !want_the_obvious(profile, facts))
		return error_set(error, -EINVAL,
				 "--slowest needs --during NAME to choose among the spans %s",
				 buffer_text(&known));
	return 0;
}

static int by_name_then_slowest(const void *left, const void *right, void *tree)
{
	const struct profile_span *a = span_at(tree, *(const uint32_t *)left);
	const struct profile_span *b = span_at(tree, *(const uint32_t *)right);
	if (a->name != b->name)
		return COMPARE(a->name, b->name);
	return COMPARE(b->duration_ns, a->duration_ns) ?: COMPARE(a->start_ns, b->start_ns);
}

static void keep_slowest(const struct span_tree *tree, double share, struct id_vector *spans)
{
	qsort_r(spans->items, spans->count, sizeof(uint32_t), by_name_then_slowest, (void *)tree);
	size_t kept = 0;
	for (size_t start = 0, end = 0; start < spans->count; start = end) {
		uint32_t name = span_at(tree, spans->items[start])->name;
		while (end < spans->count && span_at(tree, spans->items[end])->name == name)
			end++;
		/* In binary, 7 % of 100 is a little more than 7. */
		size_t count = (size_t)ceil((double)(end - start) * share * (1 - 1e-12));
		memmove(spans->items + kept, spans->items + start, count * sizeof(uint32_t));
		kept += count;
	}
	spans->count = kept;
}

static int refuse_empty(const struct span_choice *choice, const struct span_query *query,
			struct error *error)
{
	if (query->warmup && !choice->tallied)
		return error_set(error, -ENOENT, "--warmup %" PRIu64 " leaves none of the spans",
				 query->warmup);
	return error_set(error, -ENOENT,
			 "the profile has only counts of those spans, and not their times");
}

int spans_choose(const struct span_tree *tree, const struct span_query *query,
		 struct span_choice *choice, struct error *error)
{
	AUTO_FREE struct name_facts *facts = survey(tree);
	int r = want_names(tree->profile, query, facts, error);
	if (r < 0)
		return r;
	for (size_t name = 0; name < profile_string_count(tree->profile); name++) {
		if (!facts[name].wanted)
			continue;
		vector_push(&choice->names, name);
		choice->tallied = count_sum(choice->tallied, facts[name].tallied);
	}

	AUTO_FREE bool *first = span_tree_first_calls(tree, query->warmup ?: 1);
	vector_for_each (id, &tree->order)
		if (span_at(tree, *id)->kind == SPAN_WHOLE &&
		    facts[span_at(tree, *id)->name].wanted && !(query->warmup && first[*id]))
			vector_push(&choice->spans, *id);
	choice->candidates = choice->spans.count;
	if (!choice->candidates)
		return refuse_empty(choice, query, error);
	if (query->slowest_share > 0)
		keep_slowest(tree, query->slowest_share, &choice->spans);

	choice->shortest_ns = UINT64_MAX;
	vector_for_each (id, &choice->spans) {
		choice->has_first_call |= first[*id];
		if (span_at(tree, *id)->duration_ns < choice->shortest_ns)
			choice->shortest_ns = span_at(tree, *id)->duration_ns;
	}
	return 0;
}
