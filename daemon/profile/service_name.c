#include "profile/service_name.h"

#include "base/text.h"

#define DIGITS "0123456789"
/* Kubernetes makes its random suffixes and template hashes of these. */
#define KUBERNETES_LETTERS "bcdfghjklmnpqrstvwxz2456789"

/* Cuts off a last `-WORD` made of `shortest` to `longest` of these letters. */
static bool cut_suffix(char *name, const char *letters, size_t shortest, size_t longest)
{
	char *dash = strrchr(name, '-');
	size_t length = dash ? strlen(dash + 1) : 0;
	if (!dash || dash == name || length < shortest || length > longest ||
	    strspn(dash + 1, letters) != length)
		return false;
	*dash = '\0';
	return true;
}

/* A Deployment adds a hash and five letters, a CronJob a time and five, a StatefulSet a number. */
static void shorten_pod(char *name)
{
	if (!cut_suffix(name, KUBERNETES_LETTERS, 5, 5))
		cut_suffix(name, DIGITS, 1, 4);
	else if (!cut_suffix(name, KUBERNETES_LETTERS, 7, 10))
		cut_suffix(name, DIGITS, 8, 10);
}

static void shorten_unit(char *name)
{
	char *type = strrchr(name, '.');
	char *at = strchr(name, '@');
	if (!type)
		return;
	bool is_scope = text_equal(type, ".scope");
	*type = '\0';
	if (at && at < type)
		at[1] = '\0';
	else if (text_starts_with(name, "run-") && strpbrk(name, DIGITS))
		name[strlen("run")] = '\0';
	else if (is_scope && strpbrk(name, DIGITS))
		while (cut_suffix(name, DIGITS "abcdef", 1, 64))
			continue;
	char *end = name + strlen(name);
	*type = '.';
	memmove(end, type, strlen(type) + 1);
}

/* Kernel threads have their CPU or device after a slash. */
static void shorten_comm(char *name)
{
	char *slash = strchr(name, '/');
	if (slash && slash != name)
		*slash = '\0';
}

struct service_name service_name(const struct profile *profile, uint32_t labels)
{
	static const struct {
		const char *key;
		void (*shorten)(char *name);
	} sources[] = {
		{ LABEL_POD, shorten_pod },
		{ LABEL_CONTAINER, NULL },
		{ LABEL_UNIT, shorten_unit },
		{ LABEL_COMM, shorten_comm },
	};

	struct service_name name = { "unknown" };
	for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
		const char *value = profile_label(profile, labels, sources[i].key);
		if (!*value)
			continue;
		snprintf(name.text, sizeof(name.text), "%s", value);
		text_make_printable(name.text, false); /* a character may have been cut in two */
		if (sources[i].shorten)
			sources[i].shorten(name.text);
		break;
	}
	return name;
}
