#include "view/pattern.h"

#include <errno.h>

#include "base/text.h"

/* glibc knows \w, \s and \b, but would take \d for a plain d. */
static void translate_digits(const char *text, struct buffer *posix)
{
	for (bool in_set = false; *text; text++) {
		if (text_starts_with(text, "\\d")) {
			buffer_add_text(posix, in_set ? "0-9" : "[0-9]");
			text++;
			continue;
		}
		if (*text == '\\' && text[1] && !in_set)
			vector_push(posix, *text++);
		else if (*text == '[' || *text == ']')
			in_set = *text == '[';
		vector_push(posix, *text);
	}
}

int pattern_add(struct pattern *pattern, const char *text, struct error *error)
{
	AUTO(buffer) posix = {};
	translate_digits(text, &posix);
	AUTO_FREE regex_t *compiled = NEW(regex_t);
	int code = regcomp(compiled, buffer_text(&posix), REG_EXTENDED | REG_NOSUB);
	if (code != 0) {
		char reason[128];
		regerror(code, compiled, reason, sizeof(reason));
		return error_set(error, -EINVAL, "'%s' is not a regular expression: %s", text,
				 reason);
	}
	vector_push(&pattern->choices, { text, TAKE(compiled) });
	return 0;
}

void pattern_release(struct pattern *pattern)
{
	vector_for_each (choice, &pattern->choices) {
		regfree(choice->compiled);
		free(choice->compiled);
	}
	free(pattern->choices.items);
	*pattern = (struct pattern){};
}

bool pattern_matches(const struct pattern *pattern, const char *text)
{
	vector_for_each (choice, &pattern->choices)
		if (text_equal(choice->text, text) ||
		    regexec(choice->compiled, text, 0, NULL, 0) == 0)
			return true;
	return false;
}

static bool match_names(const struct pattern *pattern, const struct profile *profile, bool *frames)
{
	AUTO_FREE bool *functions = xcalloc(profile->functions.count, sizeof(*functions));
	for (size_t id = 0; id < profile->functions.count; id++)
		functions[id] = pattern_matches(
			pattern, profile_string(profile, profile->functions.items[id].name));

	bool any = false;
	for (size_t id = 0; id < profile->frames.count; id++) {
		frames[id] = functions[profile->frames.items[id].function];
		any |= frames[id];
	}
	return any;
}

static bool match_spellings(const struct pattern *pattern, const struct profile *profile,
			    const struct spelling *spelling, bool *frames)
{
	AUTO(speller) speller = speller_for(profile, spelling);
	VECTOR(bool) verdicts = {};
	bool any = false;
	for (size_t id = 0; id < profile->frames.count; id++) {
		uint32_t name = speller_frame(&speller, id);
		if (name >= verdicts.count)
			vector_push(&verdicts,
				    pattern_matches(pattern, pool_text(&speller.names, name)));
		frames[id] |= verdicts.items[name];
		any |= frames[id];
	}
	free(verdicts.items);
	return any;
}

bool *pattern_match_frames(const struct pattern *pattern, const struct profile *profile,
			   const struct spelling *spelling, enum pattern_reach reach)
{
	if (!pattern_given(pattern))
		return NULL;
	AUTO_FREE bool *frames = xcalloc(profile->frames.count, sizeof(*frames));
	bool any = match_names(pattern, profile, frames);
	if (!any || reach == REACH_SPELLING)
		any = match_spellings(pattern, profile, spelling, frames);
	return any ? TAKE(frames) : NULL;
}
