/* Descriptors in transit: above all, an opened file on its way from an opener to a reader. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/uio.h>

/* Never blocks. Returns the bytes sent or a negative errno. At most REQUEST_MAX_CHUTES `fds`. */
ssize_t send_with_fds(int socket_fd, struct iovec *parts, size_t part_count, const int *fds,
		      size_t fd_count);
/* `fds` has room for REQUEST_MAX_CHUTES, and -1 where none came. */
ssize_t receive_with_fds(int socket_fd, void *bytes, size_t size, int flags, int *fds);

enum parcel_kind {
	PARCEL_FILE,
	PARCEL_DEBUG_FILE, /* a candidate, which only the reader can verify */
};

struct parcel {
	uint64_t handle;
	enum parcel_kind kind;
	int fd;
	struct stat status; /* when the opener checked it */
};

/* In a reader: the next parcel in its chute. False if there is none now. */
bool parcel_receive(struct parcel *parcel);

/* Whether the file still holds what the opener saw. */
bool parcel_is_unchanged(struct parcel *parcel);

static inline bool same_time(struct timespec a, struct timespec b)
{
	return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}
