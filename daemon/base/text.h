/* Strings, above all those that come from other programs and may hold any bytes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

static inline bool text_equal(const char *a, const char *b)
{
	return strcmp(a, b) == 0;
}

static inline bool text_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix);

/* What follows the last slash. */
const char *text_basename(const char *path);

/* The length of the well-formed UTF-8 character at `bytes`, or 0. */
size_t text_decode(const char *bytes, size_t size, uint32_t *character);

/* Replaces with `?` each byte of a control character or of malformed UTF-8. */
void text_make_printable(char *text, bool keep_newlines);
