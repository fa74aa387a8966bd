#include "service/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"

static int attach(const char *path, bool listening, int flags)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const size_t room = sizeof(address.sun_path);
	AUTO_FD dir_fd = -1;
	if ((size_t)snprintf(address.sun_path, room, "%s", path) >= room) {
		const char *name = text_basename(path);
		AUTO_FREE char *directory = xasprintf("%.*s.", (int)(name - path), path);
		dir_fd = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
		if (dir_fd < 0)
			return -errno;
		if ((size_t)snprintf(address.sun_path, room, "/proc/self/fd/%d/%s", dir_fd, name) >=
		    room)
			return -ENAMETOOLONG;
	}

	AUTO_FD fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0);
	const struct sockaddr *generic = (const struct sockaddr *)&address;
	if (fd < 0 || (listening ? bind(fd, generic, sizeof(address))
				 : connect(fd, generic, sizeof(address))) < 0)
		return -errno;
	return TAKE_FD(fd);
}

int socket_connect(const char *path)
{
	return *path ? attach(path, false, 0) : -ENOENT;
}

static int remove_if_stale(const char *path)
{
	struct stat status;
	if (lstat(path, &status) < 0)
		return errno == ENOENT ? 0 : -errno;
	if (!S_ISSOCK(status.st_mode))
		return -ENOTSOCK;
	AUTO_FD probe = attach(path, false, SOCK_NONBLOCK);
	if (probe != -ECONNREFUSED)
		return -EADDRINUSE;
	return unlink(path) < 0 ? -errno : 0;
}

int socket_listen(const char *path)
{
	int r = remove_if_stale(path);
	if (r < 0)
		return r;

	mode_t mask = umask(0);
	AUTO_FREE char *directory = xstrndup(path, text_basename(path) - path);
	mkdir(directory, 0755);
	umask(0111);
	AUTO_FD fd = attach(path, true, SOCK_NONBLOCK);
	umask(mask);
	if (fd >= 0 && listen(fd, SOMAXCONN) < 0)
		return -errno;
	return TAKE_FD(fd);
}
