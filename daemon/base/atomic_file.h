/*
 * A file that appears whole or not at all. It has no name until it is committed, so a crash leaves
 * nothing behind. Where the file system lacks O_TMPFILE, and for an instant during a commit that
 * replaces a file, it is called ATOMIC_FILE_PREFIX followed by random digits.
 */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

#define ATOMIC_FILE_PREFIX ".flamed-tmp-"

/* `AUTO(atomic_file) file = {};` discards it unless it was committed. */
struct atomic_file {
	FILE *stream;
	bool durable; /* set it before committing to survive a power cut: syncs file and directory
		       */

	/* Private. */
	int dir_fd;
	char *name;
	char temporary[sizeof(ATOMIC_FILE_PREFIX) + 16];
};

/* `path` is relative to `dir_fd`, which may be AT_FDCWD. The mode is 0640, less the umask. */
int atomic_file_open(struct atomic_file *file, int dir_fd, const char *path);

/* Flushes, so that a full disk shows before anything is replaced. Committing does it too. */
int atomic_file_flush(struct atomic_file *file);
/* Replaces whatever has the name, a symbolic link included. */
int atomic_file_commit(struct atomic_file *file);
void atomic_file_release(struct atomic_file *file);

/* Flushes a stream. Returns 0, or the negative errno of this or an earlier failed write. */
int stream_flush(FILE *stream);
