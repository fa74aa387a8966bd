/* Scope guards, so that functions leave early and free nothing by hand. */
#pragma once

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define CLEANUP(function) __attribute__((cleanup(function)))

/* `AUTO(buffer) b = {};` calls buffer_release(&b) when the scope ends. */
#define AUTO(type) CLEANUP(type##_release) struct type

/* `AUTO_PTR(profile) p = ...;` calls profile_free(p), which accepts NULL. */
#define AUTO_PTR(type) CLEANUP(type##_freep) struct type *
#define DEFINE_AUTO_PTR(type)                                                                      \
	static inline void type##_freep(struct type **object)                                      \
	{                                                                                          \
		type##_free(*object);                                                              \
	}                                                                                          \
	struct type

#define AUTO_FREE CLEANUP(cleanup_memory)
#define AUTO_FD CLEANUP(cleanup_fd) int
#define AUTO_FILE CLEANUP(cleanup_file) FILE *
#define AUTO_DIR CLEANUP(cleanup_dir) DIR *

/* Move a pointer or a descriptor out of its guard. */
#define TAKE(pointer) TAKE_LEAVING(pointer, NULL)
#define TAKE_FD(fd) TAKE_LEAVING(fd, -1)
#define TAKE_LEAVING(variable, empty)                                                              \
	({                                                                                         \
		typeof(variable) taken_ = (variable);                                              \
		(variable) = (empty);                                                              \
		taken_;                                                                            \
	})

static inline void cleanup_memory(void *pointer)
{
	free(*(void **)pointer);
}

static inline void cleanup_fd(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

static inline void cleanup_file(FILE **file)
{
	if (*file)
		fclose(*file);
}

static inline void cleanup_dir(DIR **dir)
{
	if (*dir)
		closedir(*dir);
}
