/* Finds the very file that BPF saw mapped, whatever has become of its process or its path. */
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

#include "sandbox/filesystem.h"
#include "sandbox/opener.h"
#include "sandbox/roots.h"

#define MOST_CHROOT_DEPTH 12

struct wanted_file {
	struct request *request;
	struct file_sighting sighting;
	bool by_path;
};

struct file_sighting take_sighting(struct cursor *body)
{
	struct file_sighting sighting = {};
	cursor_copy(body, &sighting, sizeof(sighting));
	sighting.path = cursor_string(body);
	return sighting;
}

static bool has_same_contents(const struct file_identity *identity, const struct stat *status)
{
	struct timespec modified = { identity->mtime_seconds, identity->mtime_ns };
	struct timespec changed = { identity->ctime_seconds, identity->ctime_ns };
	/* Deleting a file moves its ctime. */
	return (uint64_t)status->st_size == identity->size &&
	       same_time(status->st_mtim, modified) &&
	       (same_time(status->st_ctim, changed) ||
		(status->st_nlink == 0 && status->st_ino == identity->inode));
}

static bool is_same_inode(const struct wanted_file *wanted, int fd, const struct stat *status)
{
	const struct file_sighting *sighting = &wanted->sighting;
	uint32_t device = sighting->identity.device;
	uint64_t inode = sighting->identity.inode;
	if (status->st_dev == makedev(device >> 20, device & 0xfffff))
		return status->st_ino == inode;

	/* Without the device to go by, a FUSE server could pose as somebody's private file. */
	bool forgeable = !sighting->filesystem || filesystem_has_server(sighting->filesystem);
	struct statfs filesystem;
	if ((wanted->by_path && forgeable && !(status->st_mode & S_IROTH)) ||
	    fstatfs(fd, &filesystem) < 0)
		return false;
	if (filesystem_has_subvolumes(filesystem.f_type))
		return status->st_ino == inode;

	/* overlayfs puts the layer in the number's top bits, and keeps the old one after a copy-up.
	 */
	return filesystem.f_type == OVERLAYFS_SUPER_MAGIC &&
	       (!wanted->by_path || (uint32_t)status->st_ino == (uint32_t)inode);
}

static int send_binary(struct request *request, int fd, const struct stat *status)
{
	struct file_owner owner = { status->st_uid, status->st_mode };
	int r = request_send_file(request, fd, status, PARCEL_FILE);
	if (r == 0)
		buffer_add(&request->answer, &owner, sizeof(owner));
	return r;
}

static int send_if_wanted(const struct wanted_file *wanted, int fd, const struct stat *status)
{
	if (!S_ISREG(status->st_mode) || !is_same_inode(wanted, fd, status))
		return -ENOENT;
	if (!has_same_contents(&wanted->sighting.identity, status))
		return -ESTALE;
	return send_binary(wanted->request, fd, status);
}

static int try_link(const struct wanted_file *wanted, const char *link)
{
	AUTO_FD fd = open(link, O_PATH | O_CLOEXEC);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) < 0)
		return -errno;
	return send_if_wanted(wanted, fd, &status);
}

/* /proc/TID has a map_files of its own, though /proc/PID/task/TID has none. */
static int try_range(const struct wanted_file *wanted, pid_t task, uint64_t start, uint64_t end)
{
	char link[80];
	snprintf(link, sizeof(link), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, task, start, end);
	return try_link(wanted, link);
}

/* mprotect splits and joins mappings, and a deleted file has no path to fall back on. */
static int try_changed_range(const struct wanted_file *wanted, pid_t task)
{
	char path[32];
	snprintf(path, sizeof(path), "/proc/%d/maps", task);
	AUTO_FILE maps = fopen(path, "re");
	AUTO_FREE char *line = NULL;
	int r = -ENOENT;
	for (size_t room = 0; maps && r == -ENOENT && getline(&line, &room, maps) > 0;) {
		char *rest;
		uint64_t start = strtoull(line, &rest, 16), end = strtoull(rest + 1, NULL, 16);
		if (start >= wanted->sighting.end)
			break;
		if (end > wanted->sighting.start)
			r = try_range(wanted, task, start, end);
	}
	return r;
}

static int try_task(const struct wanted_file *wanted, pid_t task)
{
	int r = try_range(wanted, task, wanted->sighting.start, wanted->sighting.end);
	if (r == -ENOENT)
		return try_changed_range(wanted, task);
	if (r != -EPERM)
		return r;
	/* Unlike map_files, this link needs no capability. */
	char link[32];
	snprintf(link, sizeof(link), "/proc/%d/exe", task);
	return try_link(wanted, link);
}

/* The thread that was sampled may have ended, and the main thread too. */
static int try_other_threads(const struct wanted_file *wanted)
{
	char path[32];
	snprintf(path, sizeof(path), "/proc/%d/task", wanted->sighting.pid);
	AUTO_DIR tasks = opendir(path);
	int r = -ENOENT, tries = 0;
	for (struct dirent *entry; tasks && r < 0 && tries < 3 && (entry = readdir(tasks));) {
		pid_t task = (pid_t)strtol(entry->d_name, NULL, 10);
		if (task > 0 && task != wanted->sighting.tid) {
			r = try_task(wanted, task);
			tries++;
		}
	}
	return r;
}

int open_mapped(struct request *request)
{
	struct wanted_file wanted = { request, take_sighting(&request->body) };
	int r = try_task(&wanted, wanted.sighting.tid);
	return r == 0 || r == -ESTALE ? r : try_other_threads(&wanted);
}

/* The root may be a chroot, from where the path is shorter by some unknown directories. */
static int try_path(int root_fd, void *context)
{
	const struct wanted_file *wanted = context;
	const char *path = wanted->sighting.path;
	int result = -ENOENT;
	for (int depth = 0; path && depth < MOST_CHROOT_DEPTH; depth++) {
		struct stat status;
		AUTO_FD fd = root_open(root_fd, path, LINKS_REFUSED, &status);
		int r = fd < 0 ? fd : send_if_wanted(wanted, fd, &status);
		if (r == 0 || r == -ESTALE)
			return r;
		if (r == -EACCES)
			result = r;
		path = strchr(path + 1, '/');
	}
	return result;
}

int open_by_path(struct request *request)
{
	struct wanted_file wanted = { request, take_sighting(&request->body), .by_path = true };
	const struct file_sighting *sighting = &wanted.sighting;
	if (!*sighting->path)
		return -ENOENT;
	struct root_search search = { sighting->mount_namespace, sighting->pid, sighting->tid };
	int r = roots_search(&search, try_path, &wanted);

	/* A namespace that has gone probably shared its files with ours, or with the host's. */
	static const char *const other_roots[] = { "/", "/proc/1/root" };
	for (size_t i = 0; i < ARRAY_SIZE(other_roots) && r < 0 && r != -ESTALE; i++) {
		AUTO_FD root_fd = open(other_roots[i], O_PATH | O_CLOEXEC);
		int other = root_fd < 0 ? -ENOENT : try_path(root_fd, &wanted);
		r = other == -ENOENT ? r : other;
	}
	return r;
}

/* Every 64-bit process has the same vDSO as this one. */
int open_vdso(struct request *request)
{
	// NOLINTNEXTLINE(performance-no-int-to-ptr): the auxiliary vector holds integers
	const Elf64_Ehdr *image = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	if (!image)
		return -ENOENT;
	size_t size = image->e_shoff + (size_t)image->e_shnum * image->e_shentsize;
	AUTO_FD fd = memfd_create("vdso", MFD_CLOEXEC);
	struct stat status;
	if (fd < 0 || write(fd, image, size) < 0 || fstat(fd, &status) < 0)
		return -errno;
	return send_binary(request, fd, &status);
}
