/*
 * Where one output goes. A regular file, also behind a symbolic link, is replaced atomically.
 * Standard output, a pipe or a device is written as it is.
 */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "base/log.h"

typedef int destination_writer(FILE *out, void *context);

struct destination {
	char *path; /* as it was given */
	const char *backup; /* if set, the name that the file being replaced gets */
	FILE *stream; /* NULL for a regular file */
};

bool is_stdout_path(const char *path);
/* Whether the path is a pipe, a device or the like, whose name tells no format. */
bool is_stream_path(const char *path);

/* Checks that it can be written, and leaves nothing behind. Waits for the reader of a FIFO. */
int destination_open(struct destination *destination, const char *path, struct error *error);
int destination_write(struct destination *destination, destination_writer *write, void *context,
		      struct error *error);
void destination_release(struct destination *destination);
