#include "base/atomic_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/text.h"

#define FILE_MODE 0640

static void name_temporary(struct atomic_file *file)
{
	snprintf(file->temporary, sizeof(file->temporary), ATOMIC_FILE_PREFIX "%016" PRIx64,
		 hash_pair(clock_monotonic_ns(), gettid()));
}

static int create(struct atomic_file *file)
{
	/* Giving an unnamed file its name takes /proc. */
	if (access("/proc/self/fd", F_OK) == 0) {
		int fd = openat(file->dir_fd, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, FILE_MODE);
		if (fd >= 0)
			return fd;
	}
	name_temporary(file);
	int fd = openat(file->dir_fd, file->temporary, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC,
			FILE_MODE);
	if (fd >= 0)
		return fd;
	file->temporary[0] = '\0';
	return -errno;
}

int atomic_file_open(struct atomic_file *file, int dir_fd, const char *path)
{
	const char *name = text_basename(path);
	if (!*name)
		return *path ? -EISDIR : -ENOENT;
	if (strlen(name) > NAME_MAX)
		return -ENAMETOOLONG;
	AUTO_FREE char *directory = name == path ? xstrdup(".") : xstrndup(path, name - path);
	file->dir_fd = openat(dir_fd, directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (file->dir_fd < 0)
		return -errno;
	file->name = xstrdup(name);

	AUTO_FD fd = create(file);
	if (fd < 0)
		return fd;
	file->stream = fdopen(fd, "w");
	if (!file->stream)
		return -errno;
	fd = -1;
	return 0;
}

int stream_flush(FILE *stream)
{
	int earlier = errno;
	if (fflush(stream) != 0)
		return errno ? -errno : -EIO;
	if (ferror(stream))
		return earlier ? -earlier : -EIO;
	return 0;
}

int atomic_file_flush(struct atomic_file *file)
{
	int r = stream_flush(file->stream);
	if (r < 0)
		return r;
	if (file->durable)
		return fsync(fileno(file->stream)) < 0 ? -errno : 0;
	/* NFS reports a full disk only when a descriptor is closed. */
	int copy = fcntl(fileno(file->stream), F_DUPFD_CLOEXEC, 0);
	return copy >= 0 && close(copy) < 0 ? -errno : 0;
}

static int link_as(const struct atomic_file *file, const char *name)
{
	char path[sizeof("/proc/self/fd/-2147483648")];
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fileno(file->stream));
	return linkat(AT_FDCWD, path, file->dir_fd, name, AT_SYMLINK_FOLLOW) < 0 ? -errno : 0;
}

static int give_name(struct atomic_file *file)
{
	if (!file->temporary[0]) {
		int r = link_as(file, file->name);
		if (r != -EEXIST)
			return r;
		name_temporary(file);
		r = link_as(file, file->temporary);
		if (r < 0) {
			file->temporary[0] = '\0';
			return r;
		}
	}
	if (renameat(file->dir_fd, file->temporary, file->dir_fd, file->name) < 0)
		return -errno;
	file->temporary[0] = '\0';
	return 0;
}

int atomic_file_commit(struct atomic_file *file)
{
	int r = atomic_file_flush(file);
	if (r == 0)
		r = give_name(file);
	if (r < 0 || !file->durable)
		return r;
	AUTO_FD directory = openat(file->dir_fd, ".", O_RDONLY | O_CLOEXEC);
	return directory < 0 || fsync(directory) < 0 ? -errno : 0;
}

void atomic_file_release(struct atomic_file *file)
{
	if (!file->name)
		return;
	if (file->stream)
		fclose(file->stream);
	if (file->temporary[0])
		unlinkat(file->dir_fd, file->temporary, 0);
	close(file->dir_fd);
	free(file->name);
	*file = (struct atomic_file){};
}
