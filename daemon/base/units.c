#include "base/units.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/clock.h"

int parse_unsigned(const char *text, uint64_t minimum, uint64_t maximum, uint64_t *value,
		   struct error *error)
{
	errno = 0;
	uint64_t number = strtoull(text, NULL, 10);
	if (!*text || text[strspn(text, "0123456789")] || errno || number < minimum ||
	    number > maximum)
		return error_set(error, -EINVAL,
				 "'%s' is not a whole number from %" PRIu64 " to %" PRIu64, text,
				 minimum, maximum);
	*value = number;
	return 0;
}

static bool is_among(const char *word, const char *const *names, size_t count)
{
	for (size_t i = 0; i < count && names[i]; i++)
		if (strcasecmp(word, names[i]) == 0)
			return true;
	return false;
}

int parse_duration(const char *text, uint64_t *ns, struct error *error)
{
	static const struct {
		const char *names[6];
		double ms;
	} units[] = {
		{ { "ms" }, 1 },
		{ { "", "s", "sec", "secs", "second", "seconds" }, 1e3 },
		{ { "m", "min", "mins", "minute", "minutes" }, 60e3 },
		{ { "h", "hr", "hrs", "hour", "hours" }, 3600e3 },
		{ { "d", "day", "days" }, 86400e3 },
		{ { "w", "week", "weeks" }, 7 * 86400e3 },
	};

	char *end;
	double number = strtod(text, &end);
	bool plain = end > text && end == text + strspn(text, "0123456789.");
	end += strspn(end, " ");
	for (size_t i = 0; plain && i < ARRAY_SIZE(units); i++) {
		if (!is_among(end, units[i].names, ARRAY_SIZE(units[i].names)))
			continue;
		double total = number * units[i].ms * NS_PER_MS;
		if (total < NS_PER_MS || total > 100 * 365 * 86400.0 * NS_PER_SECOND)
			return error_set(error, -EINVAL, "'%s' is not between 1ms and 100 years",
					 text);
		*ns = (uint64_t)total;
		return 0;
	}
	return error_set(error, -EINVAL, "'%s' is not a time such as 500ms, 10s, 5m, 2h or 7d",
			 text);
}

int parse_size(const char *text, uint64_t *bytes, struct error *error)
{
	static const char prefixes[] = "kmgt";
	char *unit;
	double size = strtod(text, &unit);
	bool plain = unit > text && unit == text + strspn(text, "0123456789.");
	unit += strspn(unit, " ");
	const char *prefix = *unit ? strchr(prefixes, *unit | 0x20) : NULL;
	if (prefix) {
		size *= (double)(UINT64_C(1) << 10 * (prefix - prefixes + 1));
		unit += 1 + ((unit[1] | 0x20) == 'i');
	}
	if (!plain || (*unit && strcasecmp(unit, "B") != 0))
		return error_set(error, -EINVAL, "'%s' is not a size such as 500M, 1G or 1.5 GiB",
				 text);
	*bytes = size < 0x1p63 ? (uint64_t)size : UINT64_MAX;
	return 0;
}
