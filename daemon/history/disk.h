/* Every change that the history makes to a file system, so that tests can stand in for it. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct disk_space {
	uint64_t total, available;
};

struct file_owner {
	uid_t uid;
	gid_t gid;
};

/* Each returns 0 or a negative errno. */
struct disk {
	int (*measure)(int dir_fd, struct disk_space *space);
	/* Whole or not at all, and safe from a power cut once it returns. */
	int (*put)(int dir_fd, const char *name, const void *bytes, size_t size,
		   struct file_owner owner);
	int (*remove)(int dir_fd, const char *name);
};

extern const struct disk real_disk;
