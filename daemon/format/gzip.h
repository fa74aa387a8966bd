/* Reading and writing gzip streams. */
#pragma once

#include <stdio.h>

#include "base/cleanup.h"
#include "format/source.h"

/* Looks at the window, which must have been filled. */
bool is_gzip(const struct source *source);

/* The contents of `compressed`, which must outlive the result. Joined files read as one. */
struct source source_gunzip(struct source *compressed);

struct gzip_writer;
struct gzip_writer *gzip_writer_new(FILE *out);
void gzip_writer_free(struct gzip_writer *writer);
DEFINE_AUTO_PTR(gzip_writer);

void gzip_write(struct gzip_writer *writer, const void *bytes, size_t size);
/* Ends the stream and flushes. Returns 0, or the negative errno of any failed write. */
int gzip_finish(struct gzip_writer *writer);
