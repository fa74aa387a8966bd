/* pprof's profile.proto, with the extension that makes it lossless: see docs/formats.md. */
#pragma once

#include <stdio.h>

#include "format/source.h"
#include "profile/profile.h"

/* Writes it gzipped and flushes. Returns 0, or the negative errno of a failed write. */
int pprof_write(const struct profile *profile, FILE *out);

/* Reads any tool's file, gzipped or not. Returns 0, or a negative errno with the reason. */
int pprof_read(const void *bytes, size_t size, struct profile **out, struct error *error);
/* The same from a source that is not compressed. */
int pprof_read_source(struct source *source, struct profile **out, struct error *error);

/* Whether the first bytes of an uncompressed file look like pprof. */
bool pprof_recognise(const void *bytes, size_t size);
