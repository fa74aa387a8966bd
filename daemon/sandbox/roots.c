#include "sandbox/roots.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <sys/syscall.h>

#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"

#define MOST_ROOTS 4
#define MOST_LINKS 8
/* The kernel soon reuses a namespace's number, so knowing that it was empty does not keep. */
#define EMPTY_FOR_NS (200 * NS_PER_MS)
#define START_SLACK_NS (20 * NS_PER_MS)

/* What the last scan of /proc found in each namespace. */
static struct resident {
	uint32_t mount_namespace;
	pid_t pid; /* 0 if it was empty */
	uint64_t time_ns;
} residents[251];

struct attempt {
	const struct root_search *search;
	root_fn *try;
	void *context;
	struct stat tried[MOST_ROOTS];
	size_t tried_count;
	int result;
};

int root_open(int root_fd, const char *path, enum link_policy links, struct stat *status)
{
	struct open_how how = {
		.flags = O_PATH | O_CLOEXEC | (links == LINKS_IN_DIRECTORIES ? O_NOFOLLOW : 0),
		.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS |
			   (links == LINKS_REFUSED ? RESOLVE_NO_SYMLINKS : 0),
	};
	AUTO_FD fd = -1;
	/* EAGAIN: something, anywhere, was renamed or mounted while the path went through "..". */
	for (int tries = 0; tries < 4 && fd < 0; tries++) {
		fd = (int)syscall(SYS_openat2, root_fd, path, &how, sizeof(how));
		if (fd < 0 && errno != EAGAIN)
			break;
	}
	return fd < 0 || fstat(fd, status) < 0 ? -errno : TAKE_FD(fd);
}

int root_open_ours(void)
{
	return open("/", O_PATH | O_CLOEXEC);
}

int root_open_parent(int root_fd, const char *path, const struct stat *file)
{
	AUTO_FREE char *current = xstrdup(path);
	for (int links = 0; links < MOST_LINKS; links++) {
		AUTO_FREE char *tried = TAKE(current);
		const char *name = text_basename(tried);
		AUTO_FREE char *directory = xstrndup(tried, name - tried);
		struct stat status;
		AUTO_FD fd = root_open(root_fd, directory, LINKS_FOLLOWED, &status);
		if (fd < 0 || fstatat(fd, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
			break;
		if (same_file(&status, file))
			return TAKE_FD(fd);
		char target[PATH_MAX];
		int length = (int)readlinkat(fd, name, target, sizeof(target));
		if (length <= 0)
			break;
		current = xasprintf("%s%.*s", target[0] == '/' ? "" : directory, length, target);
	}
	return -ENOENT;
}

bool process_is_younger(pid_t pid, uint64_t start_ns)
{
	char path[32];
	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	AUTO(buffer) text = {};
	if (buffer_read_file(&text, AT_FDCWD, path, 4096) < 0)
		return false;
	/* The 22nd field, in ticks since boot; the name, which may hold anything, is the second. */
	const char *field = strrchr(buffer_text(&text), ')');
	for (int number = 2; field && number < 22; number++)
		field = strchr(field + 1, ' ');
	if (!field)
		return false;
	uint64_t since_boot_ns = strtoull(field, NULL, 10) * (NS_PER_SECOND / sysconf(_SC_CLK_TCK));
	int64_t suspended_ns = clock_read_ns(CLOCK_BOOTTIME) - clock_read_ns(CLOCK_MONOTONIC);
	return since_boot_ns > start_ns + suspended_ns + START_SLACK_NS;
}

static bool is_in_namespace(const char *process, uint32_t mount_namespace)
{
	char path[48];
	snprintf(path, sizeof(path), "/proc/%.20s/ns/mnt", process);
	struct stat status;
	return stat(path, &status) == 0 && status.st_ino == mount_namespace;
}

static void try_root(struct attempt *attempt, int root_fd)
{
	struct stat *root = &attempt->tried[attempt->tried_count];
	if (attempt->tried_count == MOST_ROOTS || root_fd < 0 || fstat(root_fd, root) < 0)
		return;
	for (size_t i = 0; i < attempt->tried_count; i++)
		if (same_file(&attempt->tried[i], root))
			return;
	attempt->tried_count++;
	int r = attempt->try(root_fd, attempt->context);
	if (r == 0 || attempt->result == -ENOENT)
		attempt->result = r;
}

/* False unless the process is in the namespace. */
static bool try_process(struct attempt *attempt, pid_t pid)
{
	const struct root_search *search = attempt->search;
	char path[32];
	snprintf(path, sizeof(path), "%d", pid);
	if (pid <= 0 || !is_in_namespace(path, search->mount_namespace))
		return false;
	if (search->started_by_ns && pid != search->tid &&
	    process_is_younger(pid, search->started_by_ns))
		return false;

	snprintf(path, sizeof(path), "/proc/%d/root", pid);
	AUTO_FD root_fd = open(path, O_PATH | O_CLOEXEC);
	try_root(attempt, root_fd);
	return root_fd >= 0;
}

/* The oldest process is the likeliest to stay, and the least likely to have called chroot. */
static void try_resident(struct attempt *attempt)
{
	uint32_t mount_namespace = attempt->search->mount_namespace;
	struct resident *known = &residents[mount_namespace % ARRAY_SIZE(residents)];
	if (known->mount_namespace == mount_namespace &&
	    (known->pid ? try_process(attempt, known->pid)
			: clock_monotonic_ns() < known->time_ns + EMPTY_FOR_NS))
		return;

	*known = (struct resident){ mount_namespace, 0, clock_monotonic_ns() };
	AUTO_DIR processes = opendir("/proc");
	for (struct dirent *entry; processes && !known->pid && (entry = readdir(processes));) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
		if (try_process(attempt, pid))
			known->pid = pid;
	}
}

int roots_search(const struct root_search *search, root_fn *try, void *context)
{
	struct attempt attempt = { search, try, context, .result = -ENOENT };
	if (!try_process(&attempt, search->tid) && search->pid != search->tid)
		try_process(&attempt, search->pid);
	if (attempt.result == 0)
		return 0;

	if (is_in_namespace("self", search->mount_namespace)) {
		AUTO_FD root_fd = root_open_ours();
		try_root(&attempt, root_fd);
	} else {
		try_resident(&attempt);
	}
	return attempt.result;
}
