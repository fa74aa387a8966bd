#include "history/range.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"

/* Nanoseconds in 63 bits last until 2262. */
#define LAST_SECOND INT64_C(9000000000)

/* A date and time as written. */
struct civil_time {
	struct tm fields;
	int64_t fraction_ns;
	bool has_date, has_offset;
	int offset_seconds;
};

static bool take_character(const char **text, const char *any_of)
{
	if (!**text || !strchr(any_of, **text))
		return false;
	(*text)++;
	return true;
}

static bool take_number(const char **text, int fewest, int most, int limit, int *value)
{
	int digits = 0;
	for (*value = 0; digits < most && isdigit((unsigned char)**text); digits++)
		*value = *value * 10 + *(*text)++ - '0';
	return digits >= fewest && *value <= limit;
}

static int64_t take_fraction(const char **text)
{
	int64_t ns = 0;
	if (take_character(text, "."))
		for (int64_t unit = NS_PER_SECOND / 10; isdigit((unsigned char)**text); unit /= 10)
			ns += unit * (*(*text)++ - '0');
	return ns;
}

static bool take_date(const char **text, struct tm *fields)
{
	if (!take_number(text, 4, 4, 2250, &fields->tm_year) || !take_character(text, "-") ||
	    !take_number(text, 1, 2, 12, &fields->tm_mon) || !take_character(text, "-") ||
	    !take_number(text, 1, 2, 31, &fields->tm_mday))
		return false;
	fields->tm_year -= 1900;
	fields->tm_mon--;
	struct tm normal = *fields;
	timegm(&normal);
	return fields->tm_year >= 70 && normal.tm_mon == fields->tm_mon;
}

static bool take_clock(const char **text, struct civil_time *time)
{
	if (!take_number(text, 1, 2, 23, &time->fields.tm_hour) || !take_character(text, ":") ||
	    !take_number(text, 2, 2, 59, &time->fields.tm_min))
		return false;
	if (!take_character(text, ":"))
		return true;
	bool valid = take_number(text, 2, 2, 60, &time->fields.tm_sec);
	time->fraction_ns = take_fraction(text);
	return valid;
}

static bool take_offset(const char **text, struct civil_time *time)
{
	time->has_offset = true;
	take_character(text, " ");
	if (strcasecmp(*text, "Z") == 0 || strcasecmp(*text, "UTC") == 0) {
		*text += strlen(*text);
		return true;
	}
	int sign = **text == '-' ? -1 : 1;
	int hours;
	int minutes = 0;
	if (!take_character(text, "+-") || !take_number(text, 2, 2, 23, &hours))
		return false;
	if ((take_character(text, ":") || **text) && !take_number(text, 2, 2, 59, &minutes))
		return false;
	time->offset_seconds = sign * (hours * 3600 + minutes * 60);
	return true;
}

static bool parse_civil(const char *text, struct civil_time *time)
{
	*time = (struct civil_time){ .has_date = text[strspn(text, "0123456789")] == '-' };
	if (time->has_date) {
		if (!take_date(&text, &time->fields))
			return false;
		if (!*text)
			return true;
		if (!take_character(&text, "Tt "))
			return false;
	}
	return take_clock(&text, time) && (!*text || take_offset(&text, time)) && !*text;
}

/* The instants at which clocks read `time`: none or two where daylight saving changes. */
static int find_instants(const struct civil_time *time, int64_t instants[2])
{
	struct tm fields = time->fields;
	time_t as_utc = timegm(&fields);
	if (time->has_offset) {
		instants[0] = (as_utc - time->offset_seconds) * NS_PER_SECOND + time->fraction_ns;
		return 1;
	}
	int count = 0;
	for (time_t near = as_utc - 86400; near <= as_utc + 86400; near += 2 * 86400L) {
		long offset = localtime_r(&near, &fields)->tm_gmtoff;
		time_t instant = as_utc - offset;
		int64_t ns = instant * NS_PER_SECOND + time->fraction_ns;
		if (localtime_r(&instant, &fields)->tm_gmtoff == offset &&
		    (!count || instants[0] != ns))
			instants[count++] = ns;
	}
	return count;
}

/* A time of day: its first occurrence after `after_ns`, or else its latest up to `now_ns`. */
static int64_t find_occurrence(struct civil_time time, int64_t now_ns, int64_t after_ns)
{
	time_t reference = (after_ns ? after_ns : now_ns) / NS_PER_SECOND;
	struct tm today;
	gmtime_r(&reference, &today);
	time.fields.tm_year = today.tm_year;
	time.fields.tm_mon = today.tm_mon;

	int64_t found = 0;
	for (int day = -3; day <= 3; day++) {
		int64_t instants[2];
		time.fields.tm_mday = today.tm_mday + day;
		for (int i = 0, count = find_instants(&time, instants); i < count; i++)
			if (after_ns ? !found && instants[i] > after_ns : instants[i] <= now_ns)
				found = instants[i];
	}
	return found;
}

static int parse_unix(const char *text, int64_t *ns, struct error *error)
{
	const char *rest = text + 1;
	int64_t seconds = 0;
	while (isdigit((unsigned char)*rest) && seconds <= LAST_SECOND)
		seconds = seconds * 10 + *rest++ - '0';
	int64_t fraction = take_fraction(&rest);
	if (*rest || !isdigit((unsigned char)text[1]) || seconds > LAST_SECOND)
		return error_set(error, -EINVAL, "'%s' is not a Unix time in seconds", text);
	*ns = seconds * NS_PER_SECOND + fraction;
	return 0;
}

/* 10m, -10m or "10m ago". */
static bool parse_ago(const char *text, uint64_t *ns)
{
	char span[64];
	if (snprintf(span, sizeof(span), "%s", text + (*text == '-')) >= (int)sizeof(span))
		return false;
	if (text_ends_with(span, " ago"))
		span[strlen(span) - strlen(" ago")] = '\0';
	return span[strspn(span, "0123456789. ")] && parse_duration(span, ns, NULL) == 0;
}

static int parse_when(const char *text, int64_t now_ns, int64_t after_ns, int64_t *ns,
		      struct error *error)
{
	uint64_t ago = 0;
	struct civil_time time;
	int64_t instants[2];

	if (*text == '@')
		return parse_unix(text, ns, error);
	if (*text && !text[strspn(text, "0123456789.")])
		return error_set(error, -EINVAL,
				 "'%s' could mean several things: write %ss or %sm for a time ago, "
				 "or @%s for a Unix time",
				 text, text, text, text);
	if (strcasecmp(text, "now") == 0 || parse_ago(text, &ago)) {
		*ns = now_ns - (int64_t)ago;
		return 0;
	}
	if (!parse_civil(text, &time))
		return error_set(error, -EINVAL,
				 "'%s' is not a time such as 10m (ago), 03:12, '2026-12-25 03:12', "
				 "2026-12-25T03:12:00Z or @1798168320",
				 text);
	if (!time.has_date) {
		*ns = find_occurrence(time, now_ns, after_ns);
		return 0;
	}
	int count = find_instants(&time, instants);
	if (count != 1)
		return error_set(
			error, -EINVAL,
			"'%s' %s when the clocks change: add its offset from UTC, as in +01:00",
			text, count ? "comes twice" : "is skipped");
	*ns = instants[0];
	return 0;
}

/* Nothing was recorded before 1970, and 0 would mean an open end. */
static int parse_end(const char *text, int64_t now_ns, int64_t after_ns, int64_t *ns,
		     struct error *error)
{
	int r = text ? parse_when(text, now_ns, after_ns, ns, error) : 0;
	if (text && *ns < 1)
		*ns = 1;
	return r;
}

int time_range_parse(const char *since, const char *until, int64_t now_ns, struct time_range *range,
		     struct error *error)
{
	tzset();
	*range = (struct time_range){};
	int r = parse_end(since, now_ns, 0, &range->since_ns, error);
	if (r == 0)
		r = parse_end(until, now_ns, range->since_ns, &range->until_ns, error);
	if (r == 0 && until && range->until_ns <= range->since_ns)
		return error_set(error, -EINVAL,
				 "the range ends at %s, which is not after its start, %s",
				 time_text(range->until_ns).text, time_text(range->since_ns).text);
	return r;
}

int time_range_parse_pair(const char *text, int64_t now_ns, struct time_range *range,
			  struct error *error)
{
	char since[128];
	const char *dots = strstr(text, "..");
	if (!dots || dots == text || (size_t)(dots - text) >= sizeof(since))
		return error_set(error, -EINVAL,
				 "'%s' is not a range such as 03:10..03:15 or 2h..1h", text);
	snprintf(since, sizeof(since), "%.*s", (int)(dots - text), text);
	return time_range_parse(since, dots[2] ? dots + 2 : NULL, now_ns, range, error);
}

void time_range_widen(struct time_range *span, int64_t start_ns, int64_t end_ns)
{
	if (!span->until_ns || start_ns < span->since_ns)
		span->since_ns = start_ns;
	if (end_ns > span->until_ns)
		span->until_ns = end_ns;
}

struct time_text time_text(int64_t unix_ns)
{
	struct time_text result = {};
	time_t seconds = unix_ns / NS_PER_SECOND;
	struct tm fields;
	localtime_r(&seconds, &fields);
	size_t length = strftime(result.text, sizeof(result.text), "%Y-%m-%d %H:%M:%S %z", &fields);
	/* +0100 becomes +01:00. */
	memmove(result.text + length - 1, result.text + length - 2, 2);
	result.text[length - 2] = ':';
	return result;
}

struct time_text time_range_text(int64_t since_ns, int64_t until_ns)
{
	enum { DATE = sizeof("2026-12-25"), OFFSET = sizeof("2026-12-25 03:10:00") - 1 };
	struct time_text since = time_text(since_ns);
	struct time_text until = time_text(until_ns);
	bool same_day = strncmp(since.text, until.text, DATE) == 0;
	if (text_equal(since.text + OFFSET, until.text + OFFSET))
		since.text[OFFSET] = '\0';

	struct time_text result;
	snprintf(result.text, sizeof(result.text), "%.40s to %.40s", since.text,
		 until.text + (same_day ? DATE : 0));
	return result;
}

struct time_text time_span_text(uint64_t ns)
{
	struct time_text result;
	double seconds = (double)ns / NS_PER_SECOND;
	if (seconds < 120)
		snprintf(result.text, sizeof(result.text), "%.3g s", seconds);
	else if (seconds < 2 * 3600)
		snprintf(result.text, sizeof(result.text), "%.0f min", seconds / 60);
	else if (seconds <= 48 * 3600)
		snprintf(result.text, sizeof(result.text), "%.3g h", seconds / 3600);
	else
		snprintf(result.text, sizeof(result.text), "%.*f days", seconds < 10 * 86400,
			 seconds / 86400);
	return result;
}
