#include "sandbox/parcel.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#include "sandbox/protocol.h"

union fd_space {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(REQUEST_MAX_CHUTES * sizeof(int))];
};

ssize_t send_with_fds(int socket_fd, struct iovec *parts, size_t part_count, const int *fds,
		      size_t fd_count)
{
	union fd_space space = {};
	struct msghdr message = { .msg_iov = parts, .msg_iovlen = part_count };
	if (fd_count) {
		message.msg_control = &space;
		message.msg_controllen = CMSG_SPACE(fd_count * sizeof(int));
		space.header.cmsg_len = CMSG_LEN(fd_count * sizeof(int));
		space.header.cmsg_level = SOL_SOCKET;
		space.header.cmsg_type = SCM_RIGHTS;
		memcpy(space.bytes + CMSG_LEN(0), fds, fd_count * sizeof(int));
	}
	ssize_t sent = sendmsg(socket_fd, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
	return sent < 0 ? -errno : sent;
}

ssize_t receive_with_fds(int socket_fd, void *bytes, size_t size, int flags, int *fds)
{
	union fd_space space = {};
	struct iovec part = { bytes, size };
	struct msghdr message = { .msg_iov = &part,
				  .msg_iovlen = 1,
				  .msg_control = &space,
				  .msg_controllen = sizeof(space) };
	for (size_t i = 0; i < REQUEST_MAX_CHUTES; i++)
		fds[i] = -1;
	ssize_t got = recvmsg(socket_fd, &message, flags);
	if (got < 0)
		return -errno;
	if (message.msg_controllen && space.header.cmsg_type == SCM_RIGHTS)
		memcpy(fds, space.bytes + CMSG_LEN(0), space.header.cmsg_len - CMSG_LEN(0));
	return got;
}

bool parcel_receive(struct parcel *parcel)
{
	int fds[REQUEST_MAX_CHUTES];
	/* A parcel comes empty if this process has run out of descriptors. */
	do {
		if (receive_with_fds(SANDBOX_CHUTE_FD, parcel, sizeof(*parcel), MSG_DONTWAIT,
				     fds) != sizeof(*parcel))
			return false;
	} while (fds[0] < 0);
	parcel->fd = fds[0];
	return true;
}

bool parcel_is_unchanged(struct parcel *parcel)
{
	const struct stat *then = &parcel->status;
	struct stat now;
	if (fstat(parcel->fd, &now) < 0 || now.st_size != then->st_size ||
	    !same_time(now.st_mtim, then->st_mtim))
		return false;

	/*
	 * `cp -p` leaves no trace but the ctime. An upgrade moves that too, as it unlinks the file
	 * that is still running, and so does chmod.
	 */
	if (!same_time(now.st_ctim, then->st_ctim) && now.st_nlink == then->st_nlink &&
	    now.st_mode == then->st_mode && now.st_nlink > 0)
		return false;
	parcel->status = now;
	return true;
}
