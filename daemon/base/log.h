/* Messages for people, on standard error. An error is logged once, by whoever handles it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Why a call failed, in words for the user: what failed, the cause, and what to do. */
struct error {
	char text[1024];
};

/* Fills `error`, which may be NULL, and returns `code`, a negative errno. */
int error_set(struct error *error, int code, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* The values are syslog's. */
enum log_level { LOG_LEVEL_ERROR = 3, LOG_LEVEL_WARNING = 4, LOG_LEVEL_INFO = 6, LOG_LEVEL_DEBUG };

/* Control bytes other than newline are shown as `?`. FLAMED_DEBUG=1 turns on log_debug. */
void log_at(enum log_level level, const char *format, ...) __attribute__((format(printf, 2, 3)));

#define log_error(...) log_at(LOG_LEVEL_ERROR, __VA_ARGS__)
#define log_warning(...) log_at(LOG_LEVEL_WARNING, __VA_ARGS__)
#define log_info(...) log_at(LOG_LEVEL_INFO, __VA_ARGS__)
#define log_debug(...) log_at(LOG_LEVEL_DEBUG, __VA_ARGS__)

/* A line that the next message or progress line replaces. Only on a terminal; "" clears it. */
void log_progress(const char *text);

struct log_limit {
	uint64_t since_ns;
	unsigned count;
};
bool log_limit_allows(struct log_limit *limit);

/* At most five messages in ten minutes from one place in the source. */
#define log_limited(level, ...)                                                                    \
	do {                                                                                       \
		static struct log_limit limit_;                                                    \
		if (log_limit_allows(&limit_))                                                     \
			log_at(level, __VA_ARGS__);                                                \
	} while (0)
