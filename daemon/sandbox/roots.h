/* In the opener: paths as other processes see them. All descriptors here are O_PATH. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/types.h>

/* Tries one thing under a root directory. Returns 0 to end the search, or a negative errno. */
typedef int root_fn(int root_fd, void *context);

struct root_search {
	uint32_t mount_namespace;
	pid_t pid, tid; /* tried first */
	uint64_t started_by_ns; /* if set, younger processes are passed over; CLOCK_MONOTONIC */
};

/* Offers the roots of a few processes in the namespace. Returns 0, or the best failure. */
int roots_search(const struct root_search *search, root_fn *try, void *context);

/* The directory that really holds the file at `path`, once its links have been followed. */
int root_open_parent(int root_fd, const char *path, const struct stat *file);
int root_open_ours(void);
/* Whether a live process has the pid, and started after that time on CLOCK_MONOTONIC. */
bool process_is_younger(pid_t pid, uint64_t start_ns);

enum link_policy {
	LINKS_REFUSED,
	LINKS_IN_DIRECTORIES, /* a link at the end of the path is opened itself */
	LINKS_FOLLOWED,
};

/* Nothing leads out of `root_fd`. Returns a descriptor, or a negative errno. */
int root_open(int root_fd, const char *path, enum link_policy links, struct stat *status);

static inline bool same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}
