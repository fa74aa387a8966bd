#include "cli/report_spans.h"

#include <errno.h>
#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"
#include "profile/during.h"
#include "profile/span_choice.h"
#include "view/measure.h"

static int set_warmup(void *field, const char *value, struct error *error)
{
	return parse_unsigned(value, 0, UINT32_MAX, field, error);
}

static int set_scope(void *field, const char *value, struct error *error)
{
	if (!text_equal(value, "thread") && !text_equal(value, "process"))
		return error_set(error, -EINVAL, "'%s' is neither thread nor process", value);
	return option_text(field, value, error);
}

static int set_slowest(void *field, const char *value, struct error *error)
{
	char *end;
	double percent = strtod(value, &end);
	bool plain = end > value && end == value + strspn(value, "0123456789.");
	end += strspn(end, " ");
	if (!plain || (*end && !text_equal(end, "%")) || percent < 1e-9 || percent > 100)
		return error_set(error, -EINVAL,
				 "'%s' is not a percentage above 0 and up to 100, such as 1%%",
				 value);
	*(double *)field = percent / 100;
	return 0;
}

#define FIELD(name) offsetof(struct span_options, name)

const struct option_spec span_option_specs[] = {
	{ "spans", 0, NULL, "each span's count, percentiles, histogram and breakdown", option_flag,
	  FIELD(table) },
	{ "warmup", 0, "N", "set apart each span's first N calls in each process", set_warmup,
	  FIELD(warmup) },
	{ "during", 0, "NAME", "keep only what ran inside these spans; a glob; repeatable",
	  option_list, FIELD(during) },
	{ "slowest", 0, "PERCENT", "and only inside their slowest, such as 1%", set_slowest,
	  FIELD(slowest_share) },
	{ "during-scope", 0, "thread|process", "the thread that began it, or all (thread)",
	  set_scope, FIELD(scope) },
	{},
};

void span_options_release(struct span_options *options)
{
	word_list_release(&options->during);
	buffer_release(&options->chosen);
}

static bool chooses_spans(const struct span_options *options)
{
	return options->during.count || options->slowest_share > 0;
}

int span_options_check(const struct span_options *options, const struct command *command)
{
	if (options->scope && !chooses_spans(options))
		return usage_error(command, "--during-scope needs --during or --slowest");
	if (options->warmup && !options->table && !chooses_spans(options))
		return usage_error(command, "--warmup needs --spans, --during or --slowest");
	return EXIT_OK;
}

static void describe_choice(struct span_options *options, const struct profile *profile,
			    const struct span_choice *choice)
{
	struct buffer *text = &options->chosen;
	if (options->slowest_share > 0)
		buffer_printf(text, "the slowest %s of ",
			      format_number((double)choice->spans.count).text);
	buffer_printf(text, "%s ", format_number((double)choice->candidates).text);
	if (choice->names.count == 1)
		buffer_printf(text, "'%s' ", profile_string(profile, choice->names.items[0]));
	buffer_printf(text, "span%s", choice->candidates == 1 ? "" : "s");
	if (choice->names.count > 1)
		buffer_printf(text, " with %zu names", choice->names.count);
	if (options->warmup)
		buffer_add_text(text, " after the warm-up");
	if (options->slowest_share > 0)
		buffer_printf(text, " (%s or longer)",
			      format_time((double)choice->shortest_ns).text);
	buffer_text(text);
}

static bool has_sample_times(const struct profile *profile)
{
	vector_for_each (row, &profile->rows)
		if (row->time_ns)
			return true;
	return !profile->rows.count;
}

static void log_outcome(const struct span_options *options, const struct span_choice *choice,
			const struct profile *whole, const struct profile *part)
{
	log_info("keeping what ran during %s: %.2f%% of the profile", options->chosen.items,
		 percent_of((double)profile_total(part, part->shown_value),
			    (double)profile_total(whole, whole->shown_value)));
	if (choice->tallied)
		log_warning("%s more spans were only counted, and are left out",
			    format_number((double)choice->tallied).text);
	if (choice->has_first_call && choice->spans.count < choice->candidates)
		log_info("a first call is among them; --warmup 1 leaves it out");
	if (!part->rows.count && !options->table)
		log_warning("no sample fell inside them. For spans that wait, record with --event "
			    "wall; for work on other threads, give --during-scope process.");
}

int span_options_apply(struct span_options *options, struct profile **profile)
{
	if (!chooses_spans(options))
		return EXIT_OK;
	struct span_query query = { options->during.items, options->during.count,
				    options->slowest_share, options->warmup };
	AUTO(span_tree) tree = span_tree_of(*profile);
	AUTO(span_choice) choice = {};
	struct error error;
	int r = spans_choose(&tree, &query, &choice, &error);
	if (r == 0 && !options->table && !has_sample_times(*profile))
		r = error_set(&error, -ENODATA,
			      "the profile's samples have no times, so they cannot be matched "
			      "with its spans. `flamed record` keeps them; the daemon does not.");
	if (r < 0) {
		log_error("%s", error.text);
		return r == -EINVAL ? EXIT_USAGE : EXIT_FAILED;
	}

	AUTO_PTR(profile) whole = *profile;
	bool process = options->scope && text_equal(options->scope, "process");
	*profile = profile_during(&tree, &choice.spans, process ? DURING_PROCESS : DURING_THREAD);
	describe_choice(options, whole, &choice);
	log_outcome(options, &choice, whole, *profile);
	return EXIT_OK;
}
