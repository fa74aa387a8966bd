/* Finding and reading the source file that a profile names. */
#pragma once

#include "base/buffer.h"

struct source_file {
	char *path; /* where it was found */
	int64_t modified_ns;
	VECTOR(char *) lines; /* printable, with tabs expanded; line 1 is first */
};
void source_file_release(struct source_file *file);

/*
 * Looks in each directory for the longest tail of `recorded_path` that exists there, and then at
 * that path itself. Returns 0, or the negative errno of the last try.
 */
int source_file_read(struct source_file *file, const char *recorded_path,
		     const char *const *directories, size_t directory_count);

/* "" past the end. */
static inline const char *source_file_line(const struct source_file *file, uint32_t number)
{
	return number && number <= file->lines.count ? file->lines.items[number - 1] : "";
}

/* The last line of the definition that holds lines `first` and `inside`, going by indentation. */
uint32_t source_file_block_end(const struct source_file *file, uint32_t first, uint32_t inside);

/* 0 if the file cannot be examined. */
int64_t file_modified_ns(const char *path);
