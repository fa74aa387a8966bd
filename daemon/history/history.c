#include "history/history.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/atomic_file.h"
#include "base/caller.h"
#include "base/clock.h"
#include "base/directories.h"
#include "base/planted.h"
#include "base/text.h"

/* Under sudo the history belongs to the caller, unless it lies where they cannot write. */
static int make_directories_as_caller(const char *path)
{
	AUTO(caller_rights) rights = {};
	int r = caller_rights_assume(&rights);
	return r < 0 ? r : make_directories(path, 0750, 0750);
}

static int open_directories(struct history *history, const char *path)
{
	AUTO_FREE char *inner = xasprintf("%s/" HISTORY_DIRECTORY, path);
	int r = make_directories_as_caller(inner) == 0 ? 0 : make_directories(inner, 0750, 0750);
	if (r < 0)
		return r;
	history->output_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (history->output_fd < 0)
		return -errno;
	history->segments_fd = openat(history->output_fd, HISTORY_DIRECTORY,
				      O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;
	if (history->segments_fd < 0 || fstat(history->segments_fd, &status) < 0 ||
	    faccessat(history->segments_fd, ".", W_OK, AT_EACCESS) < 0)
		return -errno;
	history->owner = (struct file_owner){ status.st_uid, status.st_gid };
	return 0;
}

/* The children of a writer that was just killed take a moment to go. */
static int lock(int fd)
{
	for (int tries = 0; flock(fd, LOCK_EX | LOCK_NB) < 0; tries++) {
		if (errno != EWOULDBLOCK || tries == 200)
			return -errno;
		usleep(10000);
	}
	return 0;
}

static void remove_unfinished_files(const struct history *history)
{
	int fd = openat(history->segments_fd, ".", O_RDONLY | O_CLOEXEC);
	AUTO_DIR dir = fd < 0 ? NULL : fdopendir(fd);
	for (const struct dirent *file; dir && (file = readdir(dir));)
		if (text_starts_with(file->d_name, ATOMIC_FILE_PREFIX))
			history->disk->remove(history->segments_fd, file->d_name);
}

int history_open(struct history *history, const char *path, struct error *error)
{
	history->output_fd = history->segments_fd = -1;
	history->ceiling_bytes = 0;
	/* Its files are given to the owner of history/. */
	AUTO_FREE char *inner = xasprintf("%s/" HISTORY_DIRECTORY, path);
	int r = refuse_planted(inner, error);
	if (r < 0)
		return r;
	r = open_directories(history, path);
	if (r == 0 && refuse_planted(inner, error) < 0) {
		history_close(history);
		return -EPERM;
	}
	if (r == 0 && !history_is_at(history, path))
		r = -ESTALE;
	if (r == 0)
		r = lock(history->segments_fd);
	if (r == 0) {
		remove_unfinished_files(history);
		return 0;
	}

	history_close(history);
	if (r == -EWOULDBLOCK)
		return error_set(
			error, -EBUSY,
			"another flamed daemon is writing to %s. Stop it, or give this one its "
			"own --output-dir.",
			path);
	return error_set(error, r, "cannot keep a history in %s/%s: %s", path, HISTORY_DIRECTORY,
			 strerror(-r));
}

void history_close(struct history *history)
{
	cleanup_fd(&history->output_fd);
	cleanup_fd(&history->segments_fd);
}

bool history_is_at(const struct history *history, const char *path)
{
	AUTO_FREE char *inner = xasprintf("%s/" HISTORY_DIRECTORY, path);
	struct stat named;
	struct stat held;
	if (fstat(history->segments_fd, &held) < 0 || !held.st_nlink)
		return false;
	if (stat(inner, &named) < 0)
		return errno != ENOENT && errno != ENOTDIR;
	return named.st_dev == held.st_dev && named.st_ino == held.st_ino;
}

int history_save(const struct history *history, const struct segment *segment,
		 enum compression level, struct error *error)
{
	AUTO(buffer) file = {};
	segment_encode(segment, level, &file);
	struct segment_name name =
		segment_name(segment->slots.items[0].number,
			     segment->slots.items[segment->slots.count - 1].number);
	int r = history->disk->put(history->segments_fd, name.text, file.items, file.count,
				   history->owner);
	if (r < 0)
		return error_set(error, r, "cannot write %s/%s: %s", HISTORY_DIRECTORY, name.text,
				 strerror(-r));
	return 0;
}

int64_t history_resume_age_clock(const struct history_summary *summary, int64_t now_ns)
{
	/* A long pause cannot be told from a wrong date, so it counts as a day at most. */
	const int64_t day_ns = 86400 * NS_PER_SECOND;
	int64_t pause_ns = summary->newest_end_ns ? now_ns - summary->newest_end_ns : 0;
	if (pause_ns < 0)
		pause_ns = 0;
	return summary->newest_age_clock_ns + (pause_ns < day_ns ? pause_ns : day_ns);
}
