#include "cli/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/atomic_file.h"
#include "base/caller.h"
#include "base/cleanup.h"
#include "base/planted.h"
#include "base/text.h"
#include "base/units.h"

#define MAX_LINKS 40

/* The descriptor that a path such as /dev/fd/3 stands for, or -1. */
static int descriptor_named(const char *path)
{
	if (text_equal(path, "-") || text_equal(path, "/dev/stdout"))
		return STDOUT_FILENO;
	if (text_equal(path, "/dev/stderr"))
		return STDERR_FILENO;
	uint64_t fd;
	if ((text_starts_with(path, "/dev/fd/") || text_starts_with(path, "/proc/self/fd/")) &&
	    parse_unsigned(text_basename(path), 0, INT_MAX, &fd, NULL) == 0)
		return (int)fd;
	return -1;
}

bool is_stdout_path(const char *path)
{
	return descriptor_named(path) == STDOUT_FILENO;
}

bool is_stream_path(const char *path)
{
	struct stat status;
	return descriptor_named(path) >= 0 ||
	       (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

/* Where the path's chain of symbolic links ends, whether or not a file is there. */
static char *follow_links(const char *path)
{
	char *current = xstrdup(path);
	char target[PATH_MAX];
	for (int links = 0; links < MAX_LINKS; links++) {
		int length = (int)readlink(current, target, sizeof(target));
		if (length <= 0)
			break;
		int kept = target[0] == '/' ? 0 : (int)(text_basename(current) - current);
		char *next = xasprintf("%.*s%.*s", kept, current, length, target);
		free(current);
		current = next;
	}
	return current;
}

static int open_file(struct atomic_file *file, const char *path)
{
	/* The kernel judges first: read-only files, directories, and links that it protects. */
	AUTO_FD old = open(path, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (old < 0 && errno != ENOENT)
		return -errno;

	AUTO_FREE char *target = follow_links(path);
	int r = atomic_file_open(file, AT_FDCWD, target);
	struct stat before;
	struct stat now;
	/* A file that its owner made private stays so. Not every file system has modes. */
	if (r == 0 && old >= 0 && fstat(old, &before) == 0 &&
	    fstat(fileno(file->stream), &now) == 0)
		fchmod(fileno(file->stream), now.st_mode & (before.st_mode | S_IRWXU) & ALLPERMS);
	return r;
}

static int probe_file(const char *path)
{
	AUTO(atomic_file) file = {};
	int r = open_file(&file, path);
	if (r < 0)
		return r;
	fputc('\n', file.stream);
	return atomic_file_flush(&file);
}

static int copy_descriptor(int fd)
{
	int flags = fcntl(fd, F_GETFL);
	if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY)
		return -EBADF;
	int copy = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	return copy < 0 ? -errno : copy;
}

static int open_device(const char *path)
{
	const int flags = O_WRONLY | O_NOCTTY | O_CLOEXEC;
	struct stat status;
	int fd = open(path, flags | O_NONBLOCK);
	if (fd >= 0) {
		fcntl(fd, F_SETFL, 0);
	} else if (errno == ENXIO && stat(path, &status) == 0 && S_ISFIFO(status.st_mode)) {
		log_info("waiting for a reader of %s", path);
		fd = open(path, flags);
	}
	return fd < 0 ? -errno : fd;
}

static int open_stream(struct destination *destination)
{
	int named = descriptor_named(destination->path);
	AUTO_FD fd = named >= 0 ? copy_descriptor(named) : open_device(destination->path);
	if (fd < 0)
		return fd;
	destination->stream = fdopen(fd, "w");
	if (!destination->stream)
		return -errno;
	fd = -1;
	return 0;
}

static int explain(const struct destination *destination, int r, struct error *error)
{
	uid_t uid;
	gid_t gid;
	const char *hint = "";
	if (r == -ENOENT)
		hint = " (its directory must exist)";
	else if (r == -EACCES && caller_find(&uid, &gid))
		hint = " (under sudo, files are written with your own rights)";
	const char *name =
		is_stdout_path(destination->path) ? "standard output" : destination->path;
	return error_set(error, r, "cannot write %s: %s%s", name, strerror(-r), hint);
}

/* Others know whose directories they write to; root's profiles hold everybody's stacks. */
static int check_path(const char *path, struct error *error)
{
	if (geteuid() != 0 || descriptor_named(path) >= 0 || refuse_planted(path, error) == 0)
		return 0;
	return error_set(error, -EPERM, "cannot write %s: %s", path, error->text);
}

int destination_open(struct destination *destination, const char *path, struct error *error)
{
	destination->path = xstrdup(path);
	if (check_path(path, error) < 0)
		return -EPERM;
	AUTO(caller_rights) rights = {};
	int r = caller_rights_assume(&rights);
	if (r == 0)
		r = is_stream_path(path) ? open_stream(destination) : probe_file(path);
	return r < 0 ? explain(destination, r, error) : 0;
}

static int write_file(const struct destination *destination, destination_writer *write,
		      void *context)
{
	AUTO(caller_rights) rights = {};
	AUTO(atomic_file) file = {};
	int r = caller_rights_assume(&rights);
	if (r == 0)
		r = open_file(&file, destination->path);
	if (r == 0)
		r = write(file.stream, context);
	if (r == 0)
		r = atomic_file_flush(&file);
	if (r < 0)
		return r;

	if (destination->backup) {
		AUTO_FREE char *previous = follow_links(destination->path);
		if (rename(previous, destination->backup) < 0 && errno != ENOENT)
			log_warning("cannot keep the previous profile as %s: %s",
				    destination->backup, strerror(errno));
	}
	return atomic_file_commit(&file);
}

int destination_write(struct destination *destination, destination_writer *write, void *context,
		      struct error *error)
{
	int r;
	if (destination->stream) {
		fflush(stdout);
		r = write(destination->stream, context);
		if (r == 0)
			r = stream_flush(destination->stream);
	} else {
		if (check_path(destination->path, error) < 0)
			return -EPERM;
		r = write_file(destination, write, context);
	}
	return r < 0 ? explain(destination, r, error) : 0;
}

void destination_release(struct destination *destination)
{
	if (destination->stream)
		fclose(destination->stream);
	free(destination->path);
	*destination = (struct destination){};
}
