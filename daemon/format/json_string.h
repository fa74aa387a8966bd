/* For writers that stream JSON, because a tree of all of it would take gigabytes. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"

static inline void write_json_string(const char *text, FILE *out)
{
	AUTO_FREE char *printable = xstrdup(text);
	text_make_printable(printable, false);
	json_t *string = json_string(printable);
	json_dumpf(string, out, JSON_ENCODE_ANY);
	json_decref(string);
}
