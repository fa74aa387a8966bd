/* The syntax of configuration files: `key = value` lines, however an editor saved them. */
#pragma once

#include "base/buffer.h"
#include "base/log.h"

#define DEFAULT_CONFIG_FILE "/etc/flamed/flamed.conf"

struct config_line {
	char *key; /* in lower case, with - for _ */
	char *value; /* without its quotes */
	char *place; /* FILE:LINE */
};

struct config_lines {
	VECTOR_FIELDS(struct config_line);
};
void config_lines_release(struct config_lines *lines);

/*
 * Appends the bytes as UTF-8 with newlines for line ends, and without byte order marks or no-break
 * spaces. False if they are not text.
 */
bool config_decode(const char *bytes, size_t size, struct buffer *text);

/* Appends the settings in one file's bytes. Returns 0, or -EINVAL naming the line. */
int config_parse(const char *name, const char *bytes, size_t size, struct config_lines *lines,
		 struct error *error);

int config_read_file(const char *path, struct config_lines *lines, struct error *error);

/*
 * Reads the file, then each conf.d/NAME.conf beside it in order of name. A `path` of NULL is the
 * default file, which need not exist.
 */
int config_read(const char *path, struct config_lines *lines, struct error *error);
