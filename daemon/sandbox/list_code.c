/* The opener's listing of the files whose code a process has mapped. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/statfs.h>

#include "sandbox/opener.h"
#include "sandbox/probing.h"

#define MAX_LISTED 4096

static int describe(struct request *request, struct code_file *file, const char *link,
		    const char *path)
{
	AUTO_FD fd = open(link, O_PATH | O_CLOEXEC);
	struct stat status;
	struct statfs filesystem;
	if (fd < 0 || fstat(fd, &status) < 0 || fstatfs(fd, &filesystem) < 0)
		return -errno;
	if (!S_ISREG(status.st_mode))
		return -ENOEXEC;
	file->sighting.identity = file_identity_of(&status);
	file->sighting.filesystem = filesystem.f_type;
	buffer_add(&request->answer, file, sizeof(*file));
	buffer_add(&request->answer, path, strlen(path) + 1);
	return 0;
}

/* "START-END r-xp OFFSET MAJOR:MINOR INODE   PATH". Returns the path, or NULL unless it is code. */
static char *parse_mapping(char *line, struct code_file *file)
{
	file->sighting.start = strtoull(line, &line, 16);
	file->sighting.end = strtoull(line + 1, &line, 16);
	if (strlen(line) < 6 || line[3] != 'x' || line[4] != 'p')
		return NULL;
	strtoull(line + 5, &line, 16);
	file->major = strtoul(line, &line, 16);
	file->minor = strtoul(line + (*line == ':'), &line, 16);
	file->inode = strtoull(line, &line, 10);
	line[strcspn(line, "\n")] = '\0';
	return file->inode ? line + strspn(line, " ") : NULL;
}

static int list_task(struct request *request, pid_t pid, pid_t tid)
{
	char link[80];
	struct stat namespace;
	snprintf(link, sizeof(link), "/proc/%d/ns/mnt", tid);
	if (stat(link, &namespace) < 0)
		return -errno;
	snprintf(link, sizeof(link), "/proc/%d/maps", tid);
	AUTO_FILE maps = fopen(link, "re");
	if (!maps)
		return -errno;

	AUTO_FREE char *line = NULL;
	for (size_t room = 0, listed = 0; listed < MAX_LISTED && getline(&line, &room, maps) > 0;) {
		struct code_file file = {
			.sighting = { .pid = pid, .tid = tid, .mount_namespace = namespace.st_ino },
		};
		const char *path = parse_mapping(line, &file);
		if (!path)
			continue;
		snprintf(link, sizeof(link), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid,
			 file.sighting.start, file.sighting.end);
		describe(request, &file, link, path);
		listed++;
	}
	return 0;
}

/* The main thread may have ended before the others. */
static int list_process(struct request *request, pid_t pid)
{
	char path[32];
	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	AUTO_DIR tasks = opendir(path);
	int r = -ESRCH, tries = 0;
	for (struct dirent *entry; tasks && r < 0 && tries < 3 && (entry = readdir(tasks));) {
		pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);
		if (tid > 0) {
			r = list_task(request, pid, tid);
			tries++;
		}
	}
	return r;
}

int list_code(struct request *request)
{
	pid_t pid = (pid_t)cursor_u32(&request->body);
	const char *path = cursor_string(&request->body);
	return pid ? list_process(request, pid)
		   : describe(request, &(struct code_file){}, path, path);
}
