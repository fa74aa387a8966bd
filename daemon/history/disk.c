#include "history/disk.h"

#include <errno.h>
#include <sys/statvfs.h>

#include "base/atomic_file.h"
#include "base/cleanup.h"

static int measure(int dir_fd, struct disk_space *space)
{
	struct statvfs status;
	if (fstatvfs(dir_fd, &status) < 0)
		return -errno;
	space->total = (uint64_t)status.f_blocks * status.f_frsize;
	space->available = (uint64_t)status.f_bavail * status.f_frsize;
	return 0;
}

static int put(int dir_fd, const char *name, const void *bytes, size_t size,
	       struct file_owner owner)
{
	AUTO(atomic_file) file = { .durable = true };
	int r = atomic_file_open(&file, dir_fd, name);
	if (r < 0)
		return r;
	/* Some file systems have no owners to give. */
	if (geteuid() == 0 && fchown(fileno(file.stream), owner.uid, owner.gid) < 0 &&
	    errno == EDQUOT)
		return -errno;
	if (size && fwrite(bytes, 1, size, file.stream) != size)
		return -errno;
	return atomic_file_commit(&file);
}

static int remove_file(int dir_fd, const char *name)
{
	return unlinkat(dir_fd, name, 0) < 0 && errno != ENOENT ? -errno : 0;
}

const struct disk real_disk = { measure, put, remove_file };
