#include "profile/select.h"

#include <fnmatch.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "profile/profile.h"

#define SHORT_CONTAINER_ID 12

void selection_add(struct selection *selection, const char *key, const char *pattern)
{
	vector_push(&selection->terms, (struct selection_term){ xstrdup(key), xstrdup(pattern) });
}

void selection_copy(struct selection *to, const struct selection *from)
{
	vector_for_each (term, &from->terms) {
		selection_add(to, term->key, term->pattern);
	}
}

void selection_release(struct selection *selection)
{
	vector_for_each (term, &selection->terms) {
		free(term->key);
		free(term->pattern);
	}
	free(selection->terms.items);
	*selection = (struct selection){};
}

bool selection_has_key(const struct selection *selection, const char *key)
{
	vector_for_each (term, &selection->terms) {
		if (text_equal(term->key, key))
			return true;
	}
	return false;
}

/* Unit names hold backslashes, and some comms brackets, which users paste as they are. */
static bool glob_matches(const char *pattern, const char *value, int flags)
{
	return text_equal(pattern, value) || fnmatch(pattern, value, FNM_NOESCAPE | flags) == 0;
}

static bool unit_matches(const char *pattern, const char *unit)
{
	if (!text_ends_with(unit, ".service"))
		return false;
	AUTO_FREE char *stem = xstrndup(unit, strlen(unit) - strlen(".service"));
	return glob_matches(pattern, stem, 0);
}

static bool cgroup_matches(const char *pattern, const char *cgroup)
{
	if (text_starts_with(pattern, "/sys/fs/cgroup/"))
		pattern += strlen("/sys/fs/cgroup");
	pattern += strspn(pattern, "/");
	AUTO_FREE char *stem = xstrndup(pattern, strlen(pattern) - text_ends_with(pattern, "/"));
	return *cgroup &&
	       (!*stem || glob_matches(stem, cgroup + strspn(cgroup, "/"), FNM_LEADING_DIR));
}

static bool is_container_id(const char *text)
{
	return strlen(text) >= SHORT_CONTAINER_ID && !text[strspn(text, "0123456789abcdef")];
}

static bool container_matches(const char *pattern, const char *container)
{
	return is_container_id(container) &&
	       (text_starts_with(container, pattern) ||
		(is_container_id(pattern) && text_starts_with(pattern, container)));
}

bool selection_term_matches(const struct selection_term *term, const char *value)
{
	if (glob_matches(term->pattern, value, 0))
		return true;
	if (!*term->pattern)
		return false;
	if (text_equal(term->key, LABEL_COMM) || text_equal(term->key, LABEL_THREAD))
		return strlen(value) == LONGEST_COMM && text_starts_with(term->pattern, value);
	if (text_equal(term->key, LABEL_UNIT))
		return unit_matches(term->pattern, value);
	if (text_equal(term->key, LABEL_CGROUP))
		return cgroup_matches(term->pattern, value);
	return text_equal(term->key, LABEL_CONTAINER) && container_matches(term->pattern, value);
}

static bool key_matches(const struct selection *selection, const char *key, const char *value)
{
	vector_for_each (term, &selection->terms) {
		if (text_equal(term->key, key) && selection_term_matches(term, value))
			return true;
	}
	return false;
}

static bool ancestor_matches(const struct selection *selection, const char *ancestors)
{
	AUTO_FREE char *list = xstrdup(ancestors ?: "");
	for (char *rest = list; rest && *rest;)
		if (key_matches(selection, LABEL_PID, strsep(&rest, " ")))
			return true;
	return false;
}

bool selection_matches(const struct selection *selection,
		       const char *(*label)(const char *key, void *context), void *context)
{
	const char *judged = NULL;
	vector_for_each (term, &selection->terms) {
		if (judged && text_equal(judged, term->key))
			continue;
		judged = term->key;
		const char *value = label(judged, context);
		if (!value || key_matches(selection, judged, value))
			continue;
		if (!text_equal(judged, LABEL_PID) ||
		    !ancestor_matches(selection, label(LABEL_ANCESTORS, context)))
			return false;
	}
	return true;
}
