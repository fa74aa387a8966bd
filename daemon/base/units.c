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

int parse_duration(const char *text, uint64_t *ns, struct error *error)
{
	static const struct {
		const char *name;
		double ms;
	} units[] = {
		{ "ms", 1 },   { "", 1e3 },	{ "s", 1e3 },	 { "sec", 1e3 },
		{ "m", 60e3 }, { "min", 60e3 }, { "h", 3600e3 }, { "d", 86400e3 },
	};

	char *end;
	double number = strtod(text, &end);
	bool plain = end > text && end == text + strspn(text, "0123456789.");
	end += strspn(end, " ");
	for (size_t i = 0; plain && i < ARRAY_SIZE(units); i++) {
		if (strcasecmp(end, units[i].name) != 0)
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
