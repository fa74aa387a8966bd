#include "base/log.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"

static bool progress_shown;

int error_set(struct error *error, int code, const char *format, ...)
{
	if (error) {
		/* The arguments may include the old text. */
		struct error filled;
		va_list arguments;
		va_start(arguments, format);
		vsnprintf(filled.text, sizeof(filled.text), format, arguments);
		va_end(arguments);
		*error = filled;
	}
	return code;
}

/* systemd names its stream in JOURNAL_STREAM, and reads a level from the start of each line. */
static bool writes_to_journal(void)
{
	const char *stream = getenv("JOURNAL_STREAM");
	struct stat status;
	if (!stream || fstat(STDERR_FILENO, &status) < 0)
		return false;
	char ours[48];
	snprintf(ours, sizeof(ours), "%lu:%lu", (unsigned long)status.st_dev,
		 (unsigned long)status.st_ino);
	return text_equal(stream, ours);
}

void log_at(enum log_level level, const char *format, ...)
{
	if (level == LOG_LEVEL_DEBUG && !getenv("FLAMED_DEBUG"))
		return;

	int saved_errno = errno;
	char text[2048];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	text_make_printable(text, true);

	log_progress("");
	if (writes_to_journal())
		fprintf(stderr, "<%d>%s\n", level, text);
	else
		fprintf(stderr, "flamed: %s%s\n", level == LOG_LEVEL_WARNING ? "warning: " : "",
			text);
	errno = saved_errno;
}

void log_progress(const char *text)
{
	if (*text ? !isatty(STDERR_FILENO) : !progress_shown)
		return;
	fprintf(stderr, "\r\033[K%s", text);
	progress_shown = *text;
}

bool log_limit_allows(struct log_limit *limit)
{
	uint64_t now = clock_monotonic_ns();
	if (!limit->count || now - limit->since_ns > 600 * NS_PER_SECOND)
		*limit = (struct log_limit){ .since_ns = now };
	if (limit->count == 5)
		return false;
	limit->count++;
	return true;
}
